//! The rules that a capture's entries must keep, and its limits.

use std::collections::HashMap;

use crate::{Capture, Command, Expect, Image, IndexBuffer, Problem, Target};

/// The largest `case.json`.
pub const MAX_CASE_BYTES: u64 = 64 << 20;
/// The largest `data.bin`, and the most that memory, images and expectations may hold together.
pub const MAX_TOTAL_BYTES: u64 = 8 << 30;
/// The largest width, height, depth or layer count, which is the hardware's.
pub const MAX_IMAGE_SIDE: u32 = 16384;

/// Checks all of an image but its bytes.
pub(crate) fn image_shape(image: &Image) -> Result<(), String> {
    let Image { extent, layers, levels, samples, .. } = *image;
    if !extent.iter().chain([&layers]).all(|side| (1..=MAX_IMAGE_SIDE).contains(side)) {
        return Err(format!("has extent {extent:?} and {layers} layers; each must be 1 to {MAX_IMAGE_SIDE}"));
    }
    let most = extent.iter().fold(0, |all, side| all | side).ilog2() + 1;
    if !(1..=most).contains(&levels) {
        return Err(format!("has {levels} levels; extent {extent:?} allows 1 to {most}"));
    }
    if ![1, 2, 4, 8, 16].contains(&samples) {
        return Err(format!("has {samples} samples; it must be 1, 2, 4, 8 or 16"));
    }
    if extent[2] > 1 && layers > 1 {
        return Err("has both depth and layers".into());
    }
    if samples > 1 && (levels > 1 || extent[2] > 1) {
        return Err("is multisampled, so it can have neither depth nor mip levels".into());
    }
    Ok(())
}

fn expectation(expect: &Expect, available: Option<usize>) -> Result<(), String> {
    let (length, size, target) = (expect.bytes.len(), expect.element.size(), expect.target);
    let available = available.ok_or_else(|| format!("names {target}, which the capture lacks"))?;
    if length > available {
        return Err(format!("has {length} bytes, but {target} has {available}"));
    }
    if !length.is_multiple_of(size) {
        return Err(format!("has {length} bytes, which is not a whole number of {size}-byte elements"));
    }
    if let Some(record) = expect.unordered.filter(|&record| record == 0 || !length.is_multiple_of(record)) {
        return Err(format!("has {length} bytes, which is not a whole number of {record}-byte records"));
    }
    if !(expect.abs >= 0.0 && expect.rel >= 0.0) {
        return Err("has a negative tolerance".into());
    }
    Ok(())
}

impl Capture {
    /// Checks that the entries agree with each other. [`Self::load`] and [`Self::save`] call it.
    pub fn validate(&self) -> Result<(), Problem> {
        if let Command::Draw { index: Some(IndexBuffer { bits, .. }), .. } = self.command
            && ![8, 16, 32].contains(&bits)
        {
            let reason = format!("has {bits} bits; it must be 8, 16 or 32");
            return Err(Problem::Entry { entry: "command.index".into(), reason });
        }
        let spans = self.memory_spans()?;
        if let Command::Dispatch { indirect: Some(address), .. } = self.command
            && self.memory_from(address).is_none_or(|bytes| bytes.len() < 12)
        {
            let reason = format!("is {address:#x}, where memory has no three dwords");
            return Err(Problem::Entry { entry: "command.indirect".into(), reason });
        }
        let mut image_sizes = HashMap::new();
        for (index, image) in self.images.iter().enumerate() {
            let refuse = |reason| Problem::entry("images", index, reason);
            image_shape(image).map_err(refuse)?;
            if image.bytes.len() != image.size() {
                return Err(refuse(format!("has {} bytes, but its texels take {}", image.bytes.len(), image.size())));
            }
            if image_sizes.insert(image.address, image.size()).is_some() {
                return Err(refuse(format!("repeats the address {:#x}", image.address)));
            }
        }
        for (index, expect) in self.expect.iter().enumerate() {
            let available = match expect.target {
                Target::Image(address) => image_sizes.get(&address).copied(),
                Target::Memory(address) => spans[..spans.partition_point(|span| span.0 <= address)]
                    .last()
                    .filter(|span| address < span.1)
                    .map(|span| (span.1 - address) as usize),
            };
            expectation(expect, available).map_err(|reason| Problem::entry("expect", index, reason))?;
        }
        Ok(())
    }

    /// The start, end and index of each region that has bytes, in order.
    fn memory_spans(&self) -> Result<Vec<(u64, u64, usize)>, Problem> {
        let mut spans = Vec::new();
        for (index, region) in self.memory.iter().enumerate().filter(|(_, region)| !region.bytes.is_empty()) {
            let end = region.address.checked_add(region.bytes.len() as u64);
            let end = end.ok_or_else(|| Problem::entry("memory", index, "runs past the last address"))?;
            spans.push((region.address, end, index));
        }
        spans.sort_unstable();
        match spans.windows(2).find(|pair| pair[1].0 < pair[0].1) {
            Some(pair) => Err(Problem::entry("memory", pair[1].2, format!("overlaps memory[{}]", pair[0].2))),
            None => Ok(spans),
        }
    }
}
