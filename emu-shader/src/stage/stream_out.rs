//! Stream-out of the legacy vertex stage. The program does its own stores; we tell it where, and how many.

use emu_guest::reg::{self, SPI_SHADER_PGM_RSRC2_VS as rsrc2};

use super::source::Source;
use crate::error::{Result, unsupported};
use crate::ir::Value;
use crate::job::Job;
use crate::lift::Lifter;

/// From the registers of one buffer to those of the next.
const BUFFER_STRIDE: u32 = 4;

/// The vertices of one primitive, and where the first comes among those that the draw streams out.
#[derive(Clone, Copy)]
pub(super) struct Streamed {
    pub vertices: u32,
    pub first: Value,
}

impl Job<'_> {
    pub(super) fn streams_out(&mut self) -> bool {
        self.flag(rsrc2::SO_EN) && self.flag(reg::VGT_STRMOUT_CONFIG::STREAMOUT_EN)
    }
}

impl Streamed {
    /// For the primitive with this number in its instance.
    pub fn new(lifter: &mut Lifter<'_, '_>, vertices: u32, primitive: Value, instance: Value) -> Result<Self> {
        let (b, job) = (&mut *lifter.b, &mut *lifter.job);
        let (shared, advance): (u32, u32) = match job.field(reg::VGT_PRIMITIVE_TYPE::PRIM_TYPE) {
            1 | 2 | 4 => (0, vertices),
            3 | 5 | 6 => (vertices - 1, 1),
            other => return Err(unsupported(format!("stream-out of primitive type {other}"))),
        };
        let restart = match lifter.isa.is_rdna() {
            true => reg::GE_MULTI_PRIM_IB_RESET_EN::RESET_EN,
            false => reg::VGT_MULTI_PRIM_IB_RESET_EN::RESET_EN,
        };
        if job.flag(restart) || job.flag(reg::DRAW_INDIRECT::ENABLE) {
            job.approximate(
                lifter.program.stage,
                0,
                "stream-out places each instance as if it had all of its primitives",
            );
        }
        let count = b.register(reg::VGT_NUM_INDICES);
        let own = b.sub(count, shared);
        let each = b.udiv(own, advance);
        let earlier = b.mul(instance, each);
        let number = b.add(earlier, primitive);
        Ok(Self { vertices, first: b.mul(number, vertices) })
    }
}

/// Fills the legacy vertex stage's SGPRs from `sgpr` on. The last is the scratch offset, if that is enabled.
pub(super) fn pass_scalars(
    lifter: &mut Lifter<'_, '_>,
    source: &Source,
    sgpr: u32,
    streamed: Option<Streamed>,
) -> Result {
    if streamed.is_none() && lifter.job.streams_out() {
        return Err(unsupported("stream-out after a geometry shader or tessellation"));
    }
    let (enabled, off_chip) = (lifter.job.flag(rsrc2::SO_EN), lifter.job.flag(rsrc2::OC_LDS_EN));
    // The off-chip offset brings the state of stream-out with it.
    let mut scalars = smallvec::SmallVec::<[Value; 8]>::from_elem(Value::ZERO, (enabled || off_chip).into());
    if enabled {
        let (Streamed { vertices, first }, b) =
            (streamed.unwrap_or(Streamed { vertices: 0, first: Value::ZERO }), &mut *lifter.b);
        let (end, mut fits) = (b.add(first, vertices), Value::TRUE);
        scalars.push(first);
        let (passed, bound) =
            (lifter.job.field(rsrc2::SO_BASE_EN), lifter.job.register(reg::VGT_STRMOUT_BUFFER_CONFIG, 15));
        for buffer in (0..4).filter(|buffer| passed >> buffer & 1 != 0) {
            let stride = b.register_field(reg::VGT_STRMOUT_VTX_STRIDE_0::STRIDE.plus(buffer * BUFFER_STRIDE));
            let [size, offset] = [reg::VGT_STRMOUT_BUFFER_SIZE_0, reg::VGT_STRMOUT_BUFFER_OFFSET_0]
                .map(|register| b.register(register + buffer * BUFFER_STRIDE));
            scalars.push(offset);
            if bound >> buffer & 1 != 0 {
                // A primitive is written whole or not at all.
                let dwords = b.mul(end, stride);
                let last = b.add(dwords, offset);
                let overflows = b.ult(size, last);
                fits = b.without(fits, overflows);
            }
        }
        scalars[0] = b.select(fits, vertices << 16, 0);
    }
    scalars.extend(off_chip.then(|| source.off_chip(lifter)));
    lifter.pass_scalars(sgpr, scalars.into_iter().chain([Value::ZERO]));
    Ok(())
}
