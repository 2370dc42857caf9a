//! Stream-out of the legacy vertex stage, as the host's transform feedback.
//!
//! The program runs as if its vertex were the first in each buffer. Each dword that it stores there becomes an output,
//! and the host puts the vertices in order.

use emu_guest::reg::{self, SPI_SHADER_PGM_RSRC2_VS as rsrc2, VGT_STRMOUT_CONFIG as config};

use super::outputs::{Outputs, Streamed};
use super::ring::{Ring, fixed_address};
use super::source::Source;
use crate::StreamOutBuffer;
use crate::error::{Result, host_lacks, past_limit, unsupported};
use crate::ir::{Block, Dominators, Value};
use crate::job::Job;
use crate::lift::Lifter;

/// From the registers of one buffer to those of the next.
const BUFFER_STRIDE: u32 = 4;

/// A dword that the program stores.
pub(super) struct Store {
    buffer: u32,
    /// The low and high half of the buffer's address.
    base: [Value; 2],
    /// Its place in the vertex, in bytes.
    offset: u32,
    data: Value,
    block: Block,
}

impl Job<'_> {
    /// A bit for each stream that goes to memory.
    pub(super) fn streamed(&mut self) -> u32 {
        if self.flag(rsrc2::SO_EN) { self.field(config::STREAMOUT_EN) } else { 0 }
    }
}

impl Lifter<'_, '_> {
    /// Notes a store to a stream-out buffer.
    pub(super) fn stream(&mut self, buffer: u32, mask: Value, address: Value, data: Value) {
        match (self.rings.base, fixed_address(self.b, address)) {
            _ if mask == Value::FALSE => {}
            (Some(base), Some(offset)) if offset % 4 == 0 && self.b.within(self.b.present(), mask) => {
                self.rings.streamed.push(Store { buffer, base, offset, data, block: self.b.block() });
            }
            _ => self.rings.refusal = Some("stream-out that depends on the vertex's data"),
        }
    }
}

/// Fills the legacy vertex stage's SGPRs from `sgpr` on, for a wave with that many vertices of a stream. The last is
/// the scratch offset, if that is enabled.
pub(super) fn pass_scalars(lifter: &mut Lifter<'_, '_>, source: &Source, sgpr: u32, stream: u32, vertices: u32) {
    let (enabled, off_chip) = (lifter.job.flag(rsrc2::SO_EN), lifter.job.flag(rsrc2::OC_LDS_EN));
    let mut scalars = smallvec::SmallVec::<[Value; 8]>::new();
    // The off-chip offset brings the state of stream-out with it.
    if enabled || off_chip {
        let count = vertices * (lifter.job.streamed() >> stream & 1);
        scalars.push(lifter.b.constant(count << 16 | stream << 24));
    }
    if enabled {
        scalars.push(Value::ZERO);
        let passed = lifter.job.field(rsrc2::SO_BASE_EN);
        let rings = (0..).zip(Ring::STREAMED).filter(|(buffer, _)| passed >> buffer & 1 != 0);
        scalars.extend(rings.map(|(_, ring)| lifter.ring_base(ring)));
    }
    scalars.extend(off_chip.then(|| source.off_chip(lifter)));
    lifter.pass_scalars(sgpr, scalars.into_iter().chain([Value::ZERO]));
}

/// At the end of a wave of the guest's `stream`, makes outputs of its stores for the host's `host_stream`.
pub(super) fn end(lifter: &mut Lifter<'_, '_>, outputs: &mut Outputs, stream: u32, host_stream: u32) -> Result {
    let (b, job) = (&mut *lifter.b, &mut *lifter.job);
    for &Store { buffer, base, offset, data, block } in &lifter.rings.streamed {
        if job.register(reg::VGT_STRMOUT_BUFFER_CONFIG, 1 << (4 * stream + buffer)) == 0 {
            continue;
        }
        let stride = 4 * job.field(reg::VGT_STRMOUT_VTX_STRIDE_0::STRIDE.plus(buffer * BUFFER_STRIDE));
        match job.host.stage_limits.stream_out_stride {
            0 => return Err(host_lacks("transform feedback")),
            most if stride > most => return Err(past_limit("bytes of a vertex in a stream-out buffer", most)),
            _ if offset >= stride => return Err(unsupported("stream-out past the end of a vertex")),
            _ if Dominators::common(b, block, b.block()) != block => {
                return Err(unsupported("stream-out that a branch may skip"));
            }
            _ if !base.iter().all(|&half| b.is_planned(half)) => {
                return Err(unsupported("a stream-out buffer whose address the GPU computes"));
            }
            _ => {}
        }
        let [size, start] = [reg::VGT_STRMOUT_BUFFER_SIZE_0, reg::VGT_STRMOUT_BUFFER_OFFSET_0].map(|register| {
            let dwords = b.register(register + buffer * BUFFER_STRIDE);
            let dwords = b.umin(dwords, u32::MAX / 4);
            let bytes = b.shl(dwords, 2);
            job.slot(b, bytes)
        });
        let address = [job.slot(b, base[0])?, job.slot(b, base[1])?];
        job.shader.stream_out.retain(|known| known.number != buffer);
        job.shader.stream_out.push(StreamOutBuffer { number: buffer, address, size: size?, start: start? });
        outputs.stream(b, Streamed { stream: host_stream, buffer, stride, offset }, data)?;
    }
    Ok(())
}
