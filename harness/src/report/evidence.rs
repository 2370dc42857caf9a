//! What a report shows of an output that is wrong.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use gcn2vk_capture::{Capture, Expect, Image, Target};
use serde::{Deserialize, Serialize};

use crate::emulator::Outcome;
use crate::picture;

const VALUES_SHOWN: usize = 16;
/// A larger image would make the page too heavy to open.
const MOST_PICTURE_BYTES: usize = 16 << 20;
const WRONG_TEXEL: [u8; 3] = [255, 40, 40];

/// One element that differs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Value {
    /// Its offset in bytes.
    pub offset: usize,
    /// What it should be.
    pub expected: String,
    /// What it is.
    pub actual: String,
}

/// One output that differs from what its capture expects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    /// The buffer or image.
    pub place: String,
    /// The first elements that differ.
    pub values: Vec<Value>,
    /// For an image: the expected, the actual and the difference, as PNG files in base 64.
    pub pictures: Option<[String; 3]>,
}

impl Evidence {
    /// The evidence for each expectation that is not met.
    pub fn gather(capture: &Capture, outcome: &Outcome) -> Vec<Self> {
        let evidence = |expect: &Expect| {
            let actual = expect.target.bytes(&outcome.memory, &outcome.images)?;
            expect.compare(actual).err()?;
            let differences = expect.differences(actual);
            let (element, mut offsets) = (expect.element, Vec::new());
            let mut values = Vec::new();
            for (index, (got, want)) in differences {
                let offset = *offsets.push_mut(index * element.size());
                if values.len() < VALUES_SHOWN {
                    values.push(Value { offset, expected: element.show(want), actual: element.show(got) });
                }
            }
            let pictures = match expect.target {
                Target::Image(address) => pictures(capture.image(address)?, &expect.bytes, actual, &offsets),
                Target::Memory(_) => None,
            };
            Some(Self { place: expect.place(), values, pictures })
        };
        capture.expect.iter().filter_map(evidence).collect()
    }
}

/// The difference is the expected picture, dimmed, with the wrong texels in red.
fn pictures(image: &Image, expected: &[u8], actual: &[u8], wrong_offsets: &[usize]) -> Option<[String; 3]> {
    if image.level_offset(1) > MOST_PICTURE_BYTES {
        return None;
    }
    let ((width, height, expected), (.., actual)) = (picture::rgb(image, expected)?, picture::rgb(image, actual)?);
    let mut difference = Vec::from_iter(expected.as_chunks::<3>().0.iter().map(|pixel| [pixel[1] / 4; 3]));
    for offset in wrong_offsets {
        if let Some(pixel) = difference.get_mut(offset / image.format.block_bytes()) {
            *pixel = WRONG_TEXEL;
        }
    }
    let encode = |pixels: &[u8]| Some(BASE64_STANDARD.encode(picture::encode(width, height, pixels)?));
    Some([encode(&expected)?, encode(&actual)?, encode(difference.as_flattened())?])
}
