//! A capture's images as pictures.

use gcn2vk_capture::{Format, Image};

/// A channel of a texel: where it goes in RGBA, its lowest bit and its width.
type Channel = (Option<usize>, u32, u32);

fn channels(format: Format) -> Option<Vec<Channel>> {
    let layout = format.layout().replace('_', "");
    let widths = layout.split(char::is_alphabetic).skip(1).map(|width| width.parse::<u32>().ok());
    let letters = layout.chars().filter(|letter| letter.is_alphabetic());
    let mut named = letters.zip(widths).map(|(letter, width)| Some((letter, width?))).collect::<Option<Vec<_>>>()?;
    // A packed format is named from its highest bit down.
    if format.to_string().contains("_PACK") {
        named.reverse();
    }
    let place = |letter| if matches!(letter, 'D' | 'S') { Some(0) } else { "RGBA".find(letter) };
    let shifted = named.into_iter().scan(0, |shift, (letter, width)| {
        *shift += width;
        Some((place(letter), *shift - width, width))
    });
    Some(shifted.collect())
}

/// A channel's value. Integers show their low byte.
fn value(numeric: &str, bits: u64, width: u32) -> f32 {
    let most = (u64::MAX >> (64 - width)) as f32;
    match (numeric, width) {
        ("UNORM" | "SRGB", _) => bits as f32 / most,
        ("SNORM", _) => ((bits << (64 - width)) as i64 >> (64 - width)) as f32 / most + 0.5,
        ("SFLOAT", 32) => f32::from_bits(bits as u32),
        ("SFLOAT", 16) => half::f16::from_bits(bits as u16).to_f32(),
        ("UFLOAT", 10 | 11) => half::f16::from_bits((bits << (15 - width)) as u16).to_f32(),
        _ => f32::from(bits as u8) / 255.0,
    }
}

/// The width, the height and the 8-bit RGB pixels of level 0 of `bytes`, which have the shape of `image`.
///
/// Layers and slices lie one below another, and samples side by side. Compressed images have no picture.
pub fn rgb(image: &Image, bytes: &[u8]) -> Option<(u32, u32, Vec<u8>)> {
    let format = image.format;
    let channels = channels(format).filter(|_| format.block_side() == 1)?;
    let texels = bytes.get(..image.level_offset(1))?.chunks(format.block_bytes());
    let pixels = texels.flat_map(|texel| {
        let texel = texel.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let mut color = [0.0; 4];
        for &(place, shift, width) in &channels {
            let bits = (texel >> shift) as u64 & u64::MAX >> (64 - width);
            let value = match format.layout() {
                "E5B9G9R9" => bits as f32 * 2f32.powi((texel >> 27) as i32 - 24),
                _ => value(format.numeric(), bits, width),
            };
            place.into_iter().for_each(|place| color[place] = value);
        }
        let grey = channels.iter().all(|&(place, ..)| place.is_none_or(|place| place == 0));
        if grey { [color[0]; 3] } else { [color[0], color[1], color[2]] }.map(|value| (value * 255.0).round() as u8)
    });
    let [width, height, depth] = image.extent;
    Some((width * image.samples, height * depth * image.layers, pixels.collect()))
}

/// [`rgb`] as a PNG file.
pub fn png(image: &Image, bytes: &[u8]) -> Option<Vec<u8>> {
    let (width, height, pixels) = rgb(image, bytes)?;
    encode(width, height, &pixels)
}

/// 8-bit RGB pixels as a PNG file.
pub fn encode(width: u32, height: u32, pixels: &[u8]) -> Option<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header().ok()?;
    writer.write_image_data(pixels).and_then(|()| writer.finish()).ok()?;
    Some(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pixel(format: &str, bytes: &[u8]) -> Vec<u8> {
        let format = Format::from_name(format).unwrap();
        let image = Image { address: 0, format, extent: [1; 3], layers: 1, levels: 1, samples: 1, bytes: Vec::new() };
        rgb(&image, bytes).unwrap().2
    }

    #[test]
    fn channels_land_in_their_places() {
        assert_eq!(pixel("B8G8R8A8_UNORM", &[1, 2, 3, 4]), [3, 2, 1]);
        assert_eq!(pixel("R5G6B5_UNORM_PACK16", &0xf800_u16.to_le_bytes()), [255, 0, 0]);
        assert_eq!(pixel("B10G11R11_UFLOAT_PACK32", &(0x1e0_u32 << 22 | 0x380).to_le_bytes()), [128, 0, 255]);
        assert_eq!(pixel("D32_SFLOAT", &0.2_f32.to_le_bytes()), [51; 3]);
    }
}
