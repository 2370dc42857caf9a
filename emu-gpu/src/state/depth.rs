//! The depth and stencil tests.

use ash::vk::{self, CompareOp, StencilOp};
use emu_guest::Registers;
use emu_guest::reg::{self, DB_DEPTH_CONTROL as control, DB_STENCIL_CONTROL as ops, DB_STENCILREFMASK as values};

use super::StateWords;
use crate::Unsupported;

/// The depth and stencil target's format and tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DepthState {
    /// The format of the depth attachment; `UNDEFINED` without one.
    pub depth_format: vk::Format,
    /// The format of the stencil attachment; `UNDEFINED` without one. With both, they are the same.
    pub stencil_format: vk::Format,
    /// The depth comparison, if depth is tested.
    pub test: Option<CompareOp>,
    /// Depth is written.
    pub write: bool,
    /// Stored depth is tested against [`super::DrawValues::depth_bounds`].
    pub bounds_test: bool,
    /// Stencil is tested with [`super::DrawValues::stencil`].
    pub stencil_test: bool,
    /// The draw stores DB_DEPTH_CLEAR in each pixel that it covers.
    pub clears_depth: bool,
    /// The draw stores DB_STENCIL_CLEAR in each pixel that it covers.
    pub clears_stencil: bool,
}

impl DepthState {
    pub(super) fn decode(words: &StateWords) -> Self {
        let has_stencil = words.flag(reg::DB_STENCIL_INFO::FORMAT);
        let z_format = words.field(reg::DB_Z_INFO::FORMAT);
        // Of the formats with stencil, only this one is on every desktop GPU.
        let format = match z_format {
            _ if has_stencil => vk::Format::D32_SFLOAT_S8_UINT,
            0 => vk::Format::UNDEFINED,
            1 => vk::Format::D16_UNORM,
            _ => vk::Format::D32_SFLOAT,
        };
        let has_depth = z_format != 0;
        let clears_depth = has_depth && words.flag(reg::DB_RENDER_CONTROL::DEPTH_CLEAR_ENABLE);
        let clears_stencil = has_stencil && words.flag(reg::DB_RENDER_CONTROL::STENCIL_CLEAR_ENABLE);
        let tested = has_depth && words.flag(control::Z_ENABLE);
        let written = tested && words.flag(control::Z_WRITE_ENABLE) && !words.flag(reg::DB_DEPTH_VIEW::Z_READ_ONLY);
        Self {
            depth_format: if has_depth { format } else { vk::Format::UNDEFINED },
            stencil_format: if has_stencil { format } else { vk::Format::UNDEFINED },
            test: match clears_depth {
                true => Some(CompareOp::ALWAYS),
                false => tested.then(|| CompareOp::from_raw(words.field(control::ZFUNC) as i32)),
            },
            write: written || clears_depth,
            bounds_test: has_depth && words.flag(control::DEPTH_BOUNDS_ENABLE),
            stencil_test: clears_stencil || has_stencil && words.flag(control::STENCIL_ENABLE),
            clears_depth,
            clears_stencil,
        }
    }
}

/// The stencil test of front or back faces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StencilFace {
    /// What happens when the stencil test fails.
    pub fail: StencilOp,
    /// What happens when both tests pass.
    pub pass: StencilOp,
    /// What happens when only the depth test fails.
    pub depth_fail: StencilOp,
    /// The comparison.
    pub compare: CompareOp,
    /// The bits that are compared.
    pub compare_mask: u32,
    /// The bits that are written.
    pub write_mask: u32,
    /// The value that is compared, and stored by `REPLACE`.
    pub reference: u32,
}

impl StencilFace {
    /// The front and the back face.
    pub(super) fn decode(state: &DepthState, registers: &Registers) -> Result<[Self; 2], Unsupported> {
        if state.clears_stencil {
            let (pass, compare) = (StencilOp::REPLACE, CompareOp::ALWAYS);
            let reference = registers.get(reg::DB_STENCIL_CLEAR) & 0xff;
            return Ok([Self { pass, compare, write_mask: 0xff, reference, ..Self::default() }; 2]);
        }
        let writable = !registers.flag(reg::DB_DEPTH_VIEW::STENCIL_READ_ONLY);
        let face = |compare, codes, word| {
            Self::new(registers.field(compare), registers.field(codes), registers.get(word), writable)
        };
        let front = face(control::STENCILFUNC, ops::FRONT, reg::DB_STENCILREFMASK)?;
        if !registers.flag(control::BACKFACE_ENABLE) {
            return Ok([front; 2]);
        }
        Ok([front, face(control::STENCILFUNC_BF, ops::BACK, reg::DB_STENCILREFMASK_BF)?])
    }

    /// The guest tests against one value and stores others. Vulkan has one reference, which serves for all of them
    /// where they agree in the bits that matter.
    fn new(compare: u32, codes: u32, word: u32, writable: bool) -> Result<Self, Unsupported> {
        let compare = CompareOp::from_raw(compare as i32);
        let compare_mask = values::STENCILMASK.of(word);
        let write_mask = if writable { values::STENCILWRITEMASK.of(word) } else { 0 };
        let (test, operand) = (values::STENCILTESTVAL.of(word), values::STENCILOPVAL.of(word));
        let mut reference = test;
        let mut settled = if matches!(compare, CompareOp::ALWAYS | CompareOp::NEVER) { 0 } else { compare_mask };
        let mut convert = |code: u32, reachable: bool| {
            let unsupported = Unsupported::Value { what: "the stencil operation with DB_STENCILREFMASK", value: word };
            let (none, all) = (operand & write_mask == 0, !operand & write_mask == 0);
            let stored = match code {
                _ if write_mask == 0 || !reachable => return Ok(StencilOp::KEEP),
                0 => return Ok(StencilOp::KEEP),
                1 => return Ok(StencilOp::ZERO),
                2 => 0xff,
                3 => test,
                4 => operand,
                5 | 6 | 8 | 9 if operand == 0 => return Ok(StencilOp::KEEP),
                5 if operand == 1 => return Ok(StencilOp::INCREMENT_AND_CLAMP),
                6 if operand == 1 => return Ok(StencilOp::DECREMENT_AND_CLAMP),
                7 => return Ok(StencilOp::INVERT),
                8 if operand == 1 => return Ok(StencilOp::INCREMENT_AND_WRAP),
                9 if operand == 1 => return Ok(StencilOp::DECREMENT_AND_WRAP),
                // AND, OR, XOR and their negations, with an operand that treats every written bit alike.
                10.. if none || all => match (code, all) {
                    (10 | 15, true) | (11 | 12, false) => return Ok(StencilOp::KEEP),
                    (12 | 13, true) | (14 | 15, false) => return Ok(StencilOp::INVERT),
                    (10, false) | (14, true) => return Ok(StencilOp::ZERO),
                    _ => 0xff,
                },
                _ => return Err(unsupported),
            };
            if stored & write_mask == 0 {
                return Ok(StencilOp::ZERO);
            }
            if (reference ^ stored) & settled & write_mask != 0 {
                return Err(unsupported);
            }
            reference = reference & !write_mask | stored & write_mask;
            settled |= write_mask;
            Ok(StencilOp::REPLACE)
        };
        let fail = convert(ops::STENCILFAIL.of(codes), compare != CompareOp::ALWAYS)?;
        let pass = convert(ops::STENCILZPASS.of(codes), compare != CompareOp::NEVER)?;
        let depth_fail = convert(ops::STENCILZFAIL.of(codes), compare != CompareOp::NEVER)?;
        Ok(Self { fail, pass, depth_fail, compare, compare_mask, write_mask, reference })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guest(code: u32, old: u32, test: u32, operand: u32) -> u32 {
        let (sum, difference) = (old + operand, old.wrapping_sub(operand));
        let (and, or, xor) = (old & operand, old | operand, old ^ operand);
        let clamped = [sum.min(255), old.saturating_sub(operand)];
        [old, 0, 255, test, operand, clamped[0], clamped[1], !old, sum, difference, and, or, xor, !and, !or, !xor]
            [code as usize]
    }

    fn host(op: StencilOp, old: u32, reference: u32) -> u32 {
        [old, 0, reference, (old + 1).min(255), old.saturating_sub(1), !old, old + 1, old.wrapping_sub(1)]
            [op.as_raw() as usize]
    }

    #[test]
    fn an_accepted_stencil_face_tests_and_stores_as_the_guest_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..20_000 {
            let mut byte = || [0, 1, 0xff, 0x0f, 0xf0, random.u32(..256)][random.usize(..6)];
            let [test, compare_mask, write_mask, operand, old] = [(); 5].map(|()| byte());
            let word = test | compare_mask << 8 | write_mask << 16 | operand << 24;
            let codes = random.u32(..0x1000);
            let Ok(face) = StencilFace::new(2, codes, word, true) else { continue };
            accepted += 1;
            assert_eq!(face.reference & compare_mask, test & compare_mask);
            for (op, code) in [(face.fail, codes & 15), (face.pass, codes >> 4 & 15), (face.depth_fail, codes >> 8)] {
                let (got, want) = (host(op, old, face.reference), guest(code, old, test, operand));
                assert_eq!(got & write_mask, want & write_mask, "operation {code} with {word:#x}");
            }
        }
        assert!(accepted > 5000, "only {accepted} were accepted");
    }
}
