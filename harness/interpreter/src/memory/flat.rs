//! Flat, global and scratch instructions.

use emu_isa::{Flat, Inst, Operand, Segment};

use super::transfer::{Place, Port, Transfer};
use super::{Memory, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::{Fault, Wave, lanes, ones};

pub fn execute(wave: &mut Wave, memory: &mut Memory, inst: &Inst, fields: Flat) -> Result<(), Fault> {
    let transfer = Transfer::parse(inst.op.name()).ok_or(Fault::instruction(inst))?;
    let [vector, scalar, _, data] = inst.src;
    let by_lane = inst.op.name().ends_with("addtid");
    for lane in lanes(wave.exec()) {
        let short = |operand| u64::from(wave.dword(operand, 0, lane));
        let long = |operand| wave.register(operand, 2, lane) as u64;
        let has_scalar = matches!(scalar, Operand::Sgpr(_));
        let base = match fields.segment {
            Segment::Scratch => short(if has_scalar { scalar } else { vector }),
            _ if by_lane => long(scalar).wrapping_add(4 * lane as u64),
            _ if has_scalar => long(scalar).wrapping_add(short(vector)),
            _ => long(vector),
        };
        let place = |at: u32| {
            let address = base.wrapping_add_signed(i64::from(fields.offset) + i64::from(at));
            match (fields.segment, base & !ones(32)) {
                (Segment::Scratch, _) | (Segment::Flat, PRIVATE_APERTURE) => Place::Scratch(address & ones(32)),
                (Segment::Flat, SHARED_APERTURE) => Place::Lds(address & ones(32)),
                _ => Place::Global(address),
            }
        };
        let mut port = Port { wave, memory, lane };
        if fields.lds {
            let base = (port.wave.m0() & 0xffff).wrapping_add_signed(fields.offset.into());
            port.forward_to_lds(base, port.read(place(0), transfer.unit()));
        } else {
            port.transfer(transfer, inst, data, place);
        }
    }
    Ok(())
}
