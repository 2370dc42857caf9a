//! Scalar memory instructions.

use emu_isa::{Inst, Op, ScalarMemory};

use super::Memory;
use super::buffer::Descriptor;
use super::transfer::{Place, Port, Transfer};
use crate::{Fault, Wave};

pub fn execute(wave: &mut Wave, memory: &mut Memory, inst: &Inst, fields: ScalarMemory) -> Result<(), Fault> {
    let name = inst.op.name();
    if matches!(inst.op, Op::s_memtime | Op::s_memrealtime) {
        wave.set_register(inst.dst, 2, 0, wave.clock.into());
        return Ok(());
    }
    if ["s_dcache_", "s_gl1_", "s_atc_"].iter().any(|cache| name.starts_with(cache)) {
        return Ok(());
    }
    let transfer = Transfer::parse(name).ok_or(Fault::instruction(inst))?;
    let unit = if name.starts_with("s_scratch") { 64 } else { 1 };
    let offset = (fields.offset + unit * i64::from(wave.read_scalar(inst, inst.src[1])?)) as u64 & !3;
    let (base, size) = if name.starts_with("s_buffer") {
        let buffer = Descriptor::new(wave.isa, wave.descriptor(inst.src[0]));
        (buffer.base, Some(u64::from(buffer.records) * u64::from(buffer.stride.max(1))))
    } else {
        (wave.register(inst.src[0], 2, 0) as u64, None)
    };
    Port { wave, memory, lane: 0 }.transfer(transfer, inst, inst.src[2], |at| match offset.wrapping_add(at.into()) {
        offset if size.is_some_and(|size| offset >= size) => Place::Nowhere,
        offset => Place::Global((base & !3).wrapping_add(offset)),
    });
    Ok(())
}
