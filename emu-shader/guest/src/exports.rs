//! Which colour target each export of a pixel shader reaches.

/// The target of a colour export, given SPI_SHADER_COL_FORMAT and CB_SHADER_MASK.
///
/// The exports that have a format go, in order, to the targets that have a mask, so a shader can leave a target out
/// without leaving out an export. Where the two registers disagree on how many there are, each keeps its own number.
pub fn target_of_export(formats: u32, shader_mask: u32, export: u32) -> u32 {
    let used = |word: u32| (0..8).filter(move |index| word >> (4 * index) & 15 != 0);
    if used(formats).count() != used(shader_mask).count() {
        return export;
    }
    used(formats).zip(used(shader_mask)).find(|&(from, _)| from == export).map_or(export, |(_, target)| target)
}

#[cfg(test)]
mod tests {
    use super::target_of_export;

    #[test]
    fn exports_skip_targets_without_a_mask() {
        assert_eq!([0, 1].map(|export| target_of_export(0x84, 0xf0f, export)), [0, 2]);
        assert_eq!([0, 2].map(|export| target_of_export(0x804, 0xf0f, export)), [0, 2]);
        assert_eq!(target_of_export(0x4, 0x3000_0000, 0), 7);
        assert_eq!([0, 1].map(|export| target_of_export(0x44, 0xf, export)), [0, 1]);
    }
}
