//! Loading, saving and comparing, through the public interface.

use std::fs;

use gcn2vk_capture::{Capture, Element, Error, Expect, Format, Target, find};

const CASE: &str = r#"{
 "version": 1, "isa": "gfx7", "later": true,
 "registers": {"0x2e0c": "0xabc"},
 "command": {"type": "dispatch", "groups": [4, 1, 1], "initiator": "0x45"},
 "memory": [{"address": "0x1a00", "size": 16, "data": [0, 8]}, {"address": "0x2000", "size": 4, "data": [0, 0]}],
 "images": [{"address": "0x3000", "format": "BC1_RGBA_UNORM_BLOCK", "extent": [9, 4, 1],
             "layers": 2, "levels": 3, "samples": 1, "data": [8, 8]}],
 "expect": [{"memory": "0x1a04", "data": [4, 4], "element": "u32"}]
}"#;

fn load(case: impl AsRef<[u8]>) -> Result<Capture, Error> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("case.json"), case).unwrap();
    fs::write(folder.path().join("data.bin"), Vec::from_iter(1..=16u8)).unwrap();
    Capture::load(folder.path())
}

#[test]
fn short_data_is_padded_and_levels_are_packed() {
    let capture = load(CASE).unwrap();
    assert_eq!(capture.memory_from(0x1a06).unwrap(), [7, 8, 0, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!((capture.register(0x2e0c), capture.register(1)), (0xabc, 0));
    let image = capture.image(0x3000).unwrap();
    assert_eq!([1, 2, 3].map(|level| image.level_offset(level)), [48, 64, 80]);
    assert_eq!(image.bytes.len(), 80);
    capture.check(&capture.memory, &capture.images).unwrap();
}

#[test]
fn spelling_changes_nothing() {
    let windows = format!("\u{feff}{}\r\n", CASE.replace('\n', "\r\n"));
    let shouted = CASE.replace("0xabc", "0XABC").replace("0x1a0", "0x1A0").replace("0x2e0c", "0x00002E0C");
    for variant in [windows, shouted] {
        assert_eq!(load(variant).unwrap(), load(CASE).unwrap());
    }
}

#[test]
fn utf_16_is_named() {
    let wide = Vec::from_iter(format!("\u{feff}{CASE}").encode_utf16().flat_map(u16::to_le_bytes));
    assert!(load(wide).unwrap_err().to_string().contains("UTF-16"));
}

#[test]
fn a_refusal_names_its_cause() {
    for (from, to, cause) in [
        ("\"version\": 1", "\"version\": 2", "version is 2"),
        ("gfx7", "gfx9", "gfx9"),
        ("\"0xabc\"", "\"0x123456789\"", "not a 32-bit hex number"),
        ("\"size\": 16", "\"size\": 4", "memory[0] has 8 bytes of data, but its size is 4"),
        ("\"size\": 16", "\"size\": 18446744073709551615", "the limit is"),
        ("[0, 8]", "[18446744073709551615, 8]", "data.bin has 16"),
        ("0x2000", "0x1a0c", "memory[1] overlaps memory[0]"),
        ("0x2000", "0xffffffffffffffff", "past the last address"),
        ("BC1_RGBA", "BC9", "unknown image format"),
        ("[9, 4, 1]", "[0, 4, 1]", "images[0] has extent"),
        ("\"levels\": 3", "\"levels\": 4000000000", "allows 1 to 4"),
        ("0x1a04", "0x5000", "memory 0x5000, which the capture lacks"),
        ("[4, 4]", "[4, 3]", "4-byte elements"),
        ("\"u32\"", "\"u32\", \"unordered\": 0", "0-byte records"),
        ("\"command\"", "\"order\"", "missing field `command`"),
    ] {
        let message = load(CASE.replace(from, to)).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("case.json"), "{message}");
    }
}

#[test]
fn the_corpus_survives_saving_and_loading() {
    let folder = tempfile::tempdir().unwrap();
    assert!(find(folder.path()).unwrap_err().to_string().contains("no capture"));
    for path in find(concat!(env!("CARGO_MANIFEST_DIR"), "/../../shaders-corpus/captures")).unwrap() {
        let capture = Capture::load(&path).unwrap();
        capture.save(folder.path()).unwrap();
        assert!(Capture::load(folder.path()).unwrap() == capture, "{}", path.display());
    }
}

#[test]
fn comparison_follows_the_tolerances() {
    let floats = |values: [f32; 3]| values.map(f32::to_le_bytes).concat();
    let exact = Expect::exact(Target::Memory(16), floats([100.0, f32::NAN, f32::INFINITY]));
    let close = Expect { element: Element::F32, abs: 0.5, rel: 0.01, ..exact.clone() };
    close.compare(&floats([101.5, -f32::NAN, f32::INFINITY])).unwrap();
    close.compare(&floats([100.0, f32::NAN, 1.0])).unwrap_err();
    close.compare(&[0; 4]).unwrap_err();
    let off = floats([102.0, f32::NAN, f32::INFINITY]);
    assert_eq!(
        close.compare(&off).unwrap_err().to_string(),
        "memory 0x10: 1 of 3 elements differ (0 allowed), by up to 2; \
         the first is element 0 (byte 0x0): got 102.0, want 100.0"
    );
    Expect { outliers: 1, ..close }.compare(&off).unwrap();
    let shuffled = floats([f32::INFINITY, 100.0, f32::NAN]);
    exact.compare(&shuffled).unwrap_err();
    Expect { unordered: Some(4), ..exact }.compare(&shuffled).unwrap();
}

#[test]
fn formats_have_vulkans_numbers() {
    for (name, number) in [("R8G8B8A8_SRGB", 43), ("A2B10G10R10_UINT_PACK32", 68), ("BC7_SRGB_BLOCK", 146)] {
        let format = Format::from_name(name).unwrap();
        assert_eq!((format.vk(), format.to_string().as_str()), (number, name));
    }
}
