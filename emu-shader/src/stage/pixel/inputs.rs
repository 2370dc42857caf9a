//! What a pixel is launched with, and the parameters that it interpolates.

use std::cell::OnceCell;

use emu_guest::reg;
use emu_spirv::Id;
use emu_spirv::spv::{BuiltIn, Decoration, GlslStd450Op, StorageClass};

use super::barycentrics::{self, interpolate_at};
use crate::emit::Emitter;
use crate::error::{Result, host_lacks, unsupported};
use crate::ir::{Builder, Class, Merge, Op, Value, nature};
use crate::lift::Lifter;

/// The immediates of inputs that are no built-ins. A barycentric adds its mode times four, and its axis.
pub(super) const BARYCENTRIC: u32 = 1 << 16;
/// Adds a mode times 32, and a location.
pub(super) const PARAMETER: u32 = 2 << 16;

/// Modes are numbered as the bits of SPI_PS_INPUT_ENA: a place, plus `LINEAR`.
pub(super) const SAMPLE: u32 = 0;
pub(super) const CENTER: u32 = 1;
pub(super) const CENTROID: u32 = 2;
pub(super) const PULL: u32 = 3;
pub(super) const LINEAR: u32 = 4;
pub(super) const FLAT: u32 = 7;
/// This mode and the next two are the values at the corners.
pub(super) const VERTEX: u32 = 8;

#[derive(Default)]
pub(super) struct Inputs {
    /// By location: the variable, and the mode that it is declared with.
    variables: [Option<(Id, u32)>; 32],
    /// By location, a bit for each mode that it is read in.
    pub modes: [u16; 32],
    pub computes_barycentrics: bool,
    truncated: OnceCell<u32>,
}

impl Inputs {
    pub fn launch(lifter: &mut Lifter<'_, '_>) -> Self {
        let (present, helper) = (lifter.b.present(), boolean(lifter.b, BuiltIn::HelperInvocation));
        let launched = if lifter.runs_helpers { present } else { lifter.b.without(present, helper) };
        if lifter.runs_helpers {
            lifter.approximate(
                "the host cuts triangles at the viewport, so helper pixels run as live ones for quad reads",
            );
        }
        lifter.b.set_launch(present, launched);
        lifter.set_exec(launched);
        let [placed, filled] =
            [reg::SPI_PS_INPUT_ADDR, reg::SPI_PS_INPUT_ENA].map(|offset| lifter.job.register(offset, 0xffff));
        let mut vgpr = 0;
        for input in (0..16).filter(|input| placed >> input & 1 != 0) {
            let count = match input {
                PULL => 3,
                ..7 => 2,
                _ => 1,
            };
            for axis in (0..count).filter(|_| filled >> input & 1 != 0) {
                let value = launch_value(lifter, input, axis);
                lifter.pass_vectors(vgpr + axis, [value]);
            }
            vgpr += count;
        }
        Self::default()
    }

    pub fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        let inst = emitter.function[value];
        let width = if inst.imm == BuiltIn::PointCoord as u32 { 2 } else { 4 };
        let vector = emitter.vector_type(Class::F, width);
        let id = match (inst.op, BuiltIn::from_u32(inst.imm)) {
            (Op::Inputs, Some(built_in)) => {
                let variable = emitter.spirv.builtin(built_in, StorageClass::Input, vector);
                emitter.spirv.load(variable)
            }
            (Op::Inputs, None) => self.load(emitter, inst.imm % 32, (inst.imm - PARAMETER) / 32)?,
            (Op::InputFlag, Some(built_in)) => {
                let holds = emitter.builtin(built_in, Class::B);
                if built_in == BuiltIn::HelperInvocation {
                    end_empty_waves(emitter, holds);
                }
                emitter.define(value, holds, Class::B);
                return Ok(());
            }
            (Op::Input, Some(BuiltIn::SampleMask)) => {
                let uint = emitter.spirv.u32();
                let ty = emitter.spirv.array(uint, 1);
                let variable = emitter.spirv.builtin(BuiltIn::SampleMask, StorageClass::Input, ty);
                let mask = emitter.load_dword(StorageClass::Input, variable, &[0]);
                emitter.define(value, mask, Class::U);
                return Ok(());
            }
            (Op::Input, Some(_)) => return emitter.emit_built_in(value),
            (Op::Input, None) => return self.barycentric(emitter, value),
            // Only lanes that skipped the second step can hold the result of the first.
            _ if emitter.schedule.wanted(value).is_none() => return Ok(()),
            _ => return Err(unsupported("arithmetic on the first step of an interpolation")),
        };
        emitter.define_parts(value, 0, width, id, Class::F);
        Ok(())
    }

    /// A location has one variable. A second place within the pixel is interpolated from it.
    fn load(&mut self, emitter: &mut Emitter<'_, '_>, location: u32, mode: u32) -> Result<Id> {
        let vector = emitter.vector_type(Class::F, 4);
        if self.variables[location as usize].is_none() && self.needs_corners(emitter, location)? {
            self.variables[location as usize] = Some((barycentrics::corners_variable(emitter, location), VERTEX));
        }
        if let Some((corners, VERTEX)) = self.variables[location as usize] {
            return Ok(barycentrics::from_corners(emitter, corners, mode));
        }
        let (variable, declared) = *self.variables[location as usize].get_or_insert_with(|| {
            let variable = emitter.located(StorageClass::Input, vector, location);
            let qualifiers = [
                (mode == FLAT, Decoration::Flat),
                (mode != FLAT && mode >= LINEAR, Decoration::NoPerspective),
                (mode % LINEAR == SAMPLE, Decoration::Sample),
                (mode % LINEAR == CENTROID, Decoration::Centroid),
            ];
            for (_, decoration) in qualifiers.into_iter().filter(|&(applies, _)| applies) {
                emitter.spirv.decorate(variable, decoration, &[]);
            }
            (variable, mode)
        });
        let value = if mode == declared {
            emitter.spirv.load(variable)
        } else {
            interpolate_at(emitter, vector, variable, mode)
        };
        let snaps = mode != FLAT && !emitter.job.host.barycentrics && self.is_truncated(emitter, location);
        Ok(if snaps { snap_to_whole(emitter.spirv, vector, value) } else { value })
    }

    /// One variable of the host serves only one of flat, linear and perspective, and may miss a whole number.
    fn needs_corners(&self, emitter: &Emitter<'_, '_>, location: u32) -> Result<bool> {
        let modes = self.modes[location as usize];
        let families = [0xf, 0x7 << LINEAR, 1 << FLAT].into_iter().filter(|family| modes & family != 0).count();
        if !emitter.job.host.barycentrics {
            return if families > 1 { Err(host_lacks("fragment barycentrics")) } else { Ok(false) };
        }
        Ok(families > 1 || modes >> VERTEX != 0 || modes != 1 << FLAT && self.is_truncated(emitter, location))
    }

    fn is_truncated(&self, emitter: &Emitter<'_, '_>, location: u32) -> bool {
        self.truncated.get_or_init(|| truncated_locations(emitter)) >> location & 1 != 0
    }

    fn barycentric(&self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        let number = emitter.function[value].imm - BARYCENTRIC;
        let (mode, axis, stage) = (number / 4, number % 4, emitter.program.stage);
        let id = if emitter.job.host.barycentrics {
            barycentrics::of_triangle(emitter, mode, axis)
        } else if self.computes_barycentrics || axis == 2 {
            if mode != PULL && mode % LINEAR != CENTER {
                emitter.job.approximate(
                    stage,
                    0,
                    "the host has no barycentrics, so computed ones start from the centre",
                );
            }
            barycentrics::of_quad(emitter, mode, axis)
        } else if emitter.schedule.wanted(value).is_some() {
            return Err(host_lacks("fragment barycentrics"));
        } else {
            emitter.job.approximate(
                stage,
                0,
                "the host has no barycentrics, so a register that may still hold one is 0",
            );
            emitter.spirv.const_f32(0.0)
        };
        emitter.define(value, id, Class::F);
        Ok(())
    }
}

/// The guest launches no wave without a live pixel, and its loops may never end in one.
fn end_empty_waves(emitter: &mut Emitter<'_, '_>, helper: Id) {
    if emitter.function.blocks.iter().any(|block| matches!(block.merge, Merge::Loop(_))) {
        let live = emitter.spirv.logical_not(helper);
        let any_live = if emitter.schedule.natures & nature::QUAD == 0 { live } else { emitter.quad_any(live) };
        let empty = emitter.spirv.logical_not(any_live);
        emitter.return_if(empty);
    }
}

fn boolean(b: &mut Builder, built_in: BuiltIn) -> Value {
    b.op_with(Op::InputFlag, built_in as u32, &[])
}

/// One VGPR of the input with this bit in SPI_PS_INPUT_ENA.
fn launch_value(lifter: &mut Lifter<'_, '_>, input: u32, axis: u32) -> Value {
    let (b, job) = (&mut *lifter.b, &mut *lifter.job);
    let position = |b: &mut Builder, axis| {
        let position = b.op_with(Op::Inputs, BuiltIn::FragCoord as u32, &[]);
        b.extract(position, axis)
    };
    match input {
        ..7 => b.op_with(Op::Input, BARYCENTRIC + 4 * input + axis, &[]),
        7 => Value::ZERO,
        8 | 9 => {
            let coordinate = position(b, input - 8);
            place_in_pixel(lifter, coordinate)
        }
        10 => position(b, 2),
        11 => {
            let reciprocal = position(b, 3);
            b.fdiv(1.0, reciprocal)
        }
        12 => {
            let front = boolean(b, BuiltIn::FrontFacing);
            if job.flag(reg::SPI_BARYC_CNTL::FRONT_FACE_ALL_BITS) {
                b.one_if(front)
            } else {
                b.select(front, 1.0, -1.0)
            }
        }
        13 => {
            let per_sample = job.flag(reg::DB_EQAA::PS_ITER_SAMPLES);
            let sample = if per_sample { b.built_in(BuiltIn::SampleId) } else { Value::ZERO };
            let layer = b.built_in(BuiltIn::Layer);
            let (sample, layer) = (b.bounded(sample, 15), b.bounded(layer, 0x7ff));
            let (sample, layer) = (b.shl(sample, 8), b.shl(layer, 16));
            b.or(sample, layer)
        }
        14 => {
            if job.flag(reg::DB_SHADER_CONTROL::PRE_SHADER_DEPTH_COVERAGE_ENABLE) {
                job.approximate(lifter.program.stage, 0, "the coverage includes samples that fail the depth test");
            }
            b.built_in(BuiltIn::SampleMask)
        }
        _ => {
            let [x, y] = [0, 1].map(|axis| {
                let coordinate = position(b, axis);
                let whole = b.op(Op::FToU, &[coordinate]);
                b.bounded(whole, 0xffff)
            });
            let y = b.shl(y, 16);
            b.or(x, y)
        }
    }
}

/// The guest's x or y of a pixel. The host's is the centre, or the sample's place when each sample is shaded.
fn place_in_pixel(lifter: &mut Lifter<'_, '_>, coordinate: Value) -> Value {
    use reg::SPI_BARYC_CNTL::{POS_FLOAT_LOCATION, POS_FLOAT_ULC};
    let (b, job) = (&mut *lifter.b, &mut *lifter.job);
    let (at_corner, location) = (job.flag(POS_FLOAT_ULC), job.field(POS_FLOAT_LOCATION));
    if location == 1 && job.flag(reg::PA_SC_AA_CONFIG::MSAA_NUM_SAMPLES) {
        job.approximate(lifter.program.stage, 0, "a pixel's position is not moved to its centroid");
    }
    if at_corner || location == 0 && job.flag(reg::DB_EQAA::PS_ITER_SAMPLES) {
        let corner = b.op(Op::Floor, &[coordinate]);
        return if at_corner { corner } else { b.fadd(corner, 0.5) };
    }
    coordinate
}

/// A bit for each location whose parameter the shader takes the whole part of, just as it was interpolated.
fn truncated_locations(emitter: &Emitter<'_, '_>) -> u32 {
    let function = emitter.function;
    let truncates = |&&value: &&Value| {
        matches!(function[value].op, Op::FToU | Op::FToS | Op::SaturateToU | Op::SaturateToS | Op::Floor | Op::Trunc)
    };
    let parts = emitter.schedule.all.values.iter().filter(truncates).map(|&value| function.arg(value, 0));
    let vectors = parts.filter_map(|part| function.match_op(part, Op::Extract)).map(|[vector]| &function[vector]);
    vectors
        .filter(|inst| inst.op == Op::Inputs && inst.imm >= PARAMETER)
        .fold(0, |bits, inst| bits | 1 << (inst.imm % 32))
}

/// Makes a whole number of each component that misses one by no more than the host's interpolation may.
fn snap_to_whole(spirv: &mut emu_spirv::Builder, vector: Id, value: Id) -> Id {
    let whole = spirv.glsl(GlslStd450Op::RoundEven, vector, &[value]);
    let (miss, error) = (spirv.f_sub(value, whole), spirv.const_f32(8.0 * f32::EPSILON));
    let allowed = spirv.vector_times_scalar(whole, error);
    let [miss, allowed] = [miss, allowed].map(|it| spirv.glsl(GlslStd450Op::FAbs, vector, &[it]));
    let near = spirv.f_ord_less_than_equal(miss, allowed);
    spirv.select(near, whole, value)
}
