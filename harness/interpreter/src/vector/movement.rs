//! Moves between lanes, and between registers chosen at run time.

use emu_isa::{Dpp8, Dpp16, Form, Inst, Op, Operand, Type, Vector};

use super::read;
use crate::{Fault, Wave, field, lanes};

/// Where a lane takes a source from.
#[derive(Clone, Copy)]
pub enum Source {
    Lane(usize),
    Zero,
}

/// Where a lane's first source comes from, or `None` if DPP switches the lane off.
pub fn first_source(wave: &Wave, form: Form, lane: usize) -> Result<Option<Source>, Fault> {
    Ok(match form {
        Form::Dpp8(Dpp8 { selects, fetch_inactive }) => {
            let from = lane & !7 | field(selects, 3 * (lane as u32 & 7), 3) as usize;
            checked(wave, Some(from), fetch_inactive, true)
        }
        Form::Dpp16(Dpp16 { control, row_mask, bank_mask, bound_ctrl, fetch_inactive }) => {
            let enabled = row_mask >> (lane / 16) & bank_mask >> (lane / 4 % 4) & 1 != 0;
            checked(wave, dpp16_lane(control, lane)?, fetch_inactive, bound_ctrl).filter(|_| enabled)
        }
        _ => Some(Source::Lane(lane)),
    })
}

fn checked(wave: &Wave, from: Option<usize>, fetch_inactive: bool, zero_if_invalid: bool) -> Option<Source> {
    let valid = from.filter(|&from| fetch_inactive || wave.exec() >> from & 1 != 0);
    valid.map(Source::Lane).or(zero_if_invalid.then_some(Source::Zero))
}

fn dpp16_lane(control: u16, lane: usize) -> Result<Option<usize>, Fault> {
    let (row, column, count) = (lane & !15, lane & 15, usize::from(control & 15));
    Ok(match control {
        0..=0xff => Some(lane & !3 | usize::from(control) >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + count < 16).then_some(lane + count), // row_shl
        0x111..=0x11f => column.checked_sub(count).map(|column| row + column), // row_shr
        0x121..=0x12f => Some(row + (column + 16 - count) % 16),        // row_ror
        0x130 => (lane < 63).then_some(lane + 1),                       // wave_shl
        0x134 => Some((lane + 1) % 64),                                 // wave_rol
        0x138 => lane.checked_sub(1),                                   // wave_shr
        0x13c => Some((lane + 63) % 64),                                // wave_ror
        0x140 => Some(lane ^ 15),                                       // row_mirror
        0x141 => Some(lane ^ 7),                                        // row_half_mirror
        0x142 => row.checked_sub(1),                                    // row_bcast:15
        0x143 => (lane >= 32).then_some(31),                            // row_bcast:31
        0x150..=0x15f => Some(row + count),                             // row_share
        0x160..=0x16f => Some(lane ^ count),                            // row_xmask
        _ => return Err(Fault::Field("DPP control", control.into())),
    })
}

/// Executes `inst` if it is one of these, and says whether it was.
pub fn execute(wave: &mut Wave, lds: &[u8], inst: &Inst, modifiers: Vector) -> Result<bool, Fault> {
    use Op::*;
    let first = |wave: &Wave, lane| Ok::<_, Fault>(read(wave, lds, inst, inst.src[0], Type::B32, lane)? as u32);
    let named_lane = |wave: &Wave| Ok::<_, Fault>((wave.read_scalar(inst, inst.src[1])? % wave.size.lanes()) as usize);
    let (m0, split_m0) = (wave.m0() as usize, [0, 16].map(|first| field(wave.m0(), first, 10) as usize));
    match inst.op {
        v_nop | v_clrexcp | v_pipeflush => {}
        v_readfirstlane_b32 => wave.set_dword(inst.dst, 0, 0, first(wave, lanes(wave.exec()).next().unwrap_or(0))?),
        v_readlane_b32 => wave.set_dword(inst.dst, 0, 0, first(wave, named_lane(wave)?)?),
        v_writelane_b32 => wave.set_dword(inst.dst, 0, named_lane(wave)?, first(wave, 0)?),
        v_permlane16_b32 | v_permlanex16_b32 => {
            let selects = [wave.read_scalar(inst, inst.src[1])?, wave.read_scalar(inst, inst.src[2])?];
            let other_row = if inst.op == v_permlanex16_b32 { 16 } else { 0 };
            gather(wave, inst, [0, 0], |wave, lane| {
                let column = field(selects[lane / 8 % 2], 4 * (lane as u32 % 8), 4) as usize;
                let from = (lane & !15 ^ other_row) + column;
                Ok(checked(wave, Some(from), modifiers.op_sel & 1 != 0, modifiers.op_sel & 2 != 0))
            })?;
        }
        v_movreld_b32 | v_movrels_b32 | v_movrelsd_b32 | v_movrelsd_2_b32 => {
            let offsets = match inst.op {
                v_movreld_b32 => [0, m0],
                v_movrels_b32 => [m0, 0],
                v_movrelsd_b32 => [m0, m0],
                _ => split_m0,
            };
            if matches!(modifiers.form, Form::Sdwa(_)) {
                return Err(Fault::Instruction("a relative move with SDWA"));
            }
            gather(wave, inst, offsets, |wave, lane| first_source(wave, modifiers.form, lane))?;
        }
        v_swap_b32 | v_swaprel_b32 => {
            let [from, to] = if inst.op == v_swap_b32 { [0, 0] } else { split_m0 };
            for lane in lanes(wave.exec()) {
                let (source, destination) = (wave.dword(inst.src[0], from, lane), wave.dword(inst.dst, to, lane));
                wave.set_dword(inst.dst, to, lane, source);
                wave.set_dword(inst.src[0], from, lane, destination);
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Copies the first source to the destination, each offset by a number of registers.
fn gather(
    wave: &mut Wave,
    inst: &Inst,
    [from, to]: [usize; 2],
    source: impl Fn(&Wave, usize) -> Result<Option<Source>, Fault>,
) -> Result<(), Fault> {
    let mut moves = Vec::new();
    for lane in lanes(wave.exec()) {
        moves.push((
            lane,
            match (source(wave, lane)?, inst.src[0]) {
                (None, _) => continue,
                (Some(Source::Zero), _) => 0,
                (Some(Source::Lane(other)), Operand::Vgpr(_)) => wave.dword(inst.src[0], from, other),
                (Some(Source::Lane(_)), operand) => wave.read_scalar(inst, operand)?,
            },
        ));
    }
    for (lane, value) in moves {
        wave.set_dword(inst.dst, to, lane, value);
    }
    Ok(())
}
