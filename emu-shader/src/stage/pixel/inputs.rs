//! What a pixel is launched with, and the parameters that it interpolates.

use emu_guest::reg::{self, SPI_PS_INPUT_CNTL_0 as control};
use emu_isa::{Interp, Op as Guest};
use emu_spirv::Id;
use emu_spirv::spv::{BuiltIn, Decoration, GlslStd450Op, StorageClass};

use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Class, Op, Value};
use crate::lift::Lifter;

/// The immediates of inputs that are no built-ins. A barycentric adds its mode times four, and its axis.
const BARYCENTRIC: u32 = 1 << 16;
/// Adds a mode times 32, and a location.
const PARAMETER: u32 = 2 << 16;

/// Modes are numbered as the bits of SPI_PS_INPUT_ENA: a place, plus `LINEAR`.
const SAMPLE: u32 = 0;
const CENTER: u32 = 1;
const CENTROID: u32 = 2;
const PULL: u32 = 3;
const LINEAR: u32 = 4;
const FLAT: u32 = 7;

#[derive(Default)]
pub(super) struct Inputs {
    /// By location: the variable, and the mode that it is declared with.
    variables: [Option<(Id, u32)>; 32],
}

impl Inputs {
    pub fn launch(lifter: &mut Lifter<'_, '_>) -> Self {
        let (present, helper) = (lifter.b.present(), boolean(lifter.b, BuiltIn::HelperInvocation));
        let launched = lifter.b.without(present, helper);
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

    /// Both steps together, at barycentrics that the pixel was launched with, are the host's own interpolation.
    pub fn interpolate(&mut self, lifter: &mut Lifter<'_, '_>, step: Interp) -> Result {
        let (name, sources) = (u32::from(step.attribute) << 2 | u32::from(step.channel), lifter.inst.src);
        let result = match lifter.inst.op {
            Guest::v_interp_mov_f32 if step.select == 2 => parameter(lifter, step, FLAT),
            Guest::v_interp_p1_f32 => {
                let first = lifter.dword(sources[0], 0);
                lifter.b.op_with(Op::InterpolateFirst, name, &[first])
            }
            Guest::v_interp_p2_f32 => {
                let [second, partial] = [0, 1].map(|index| lifter.dword(sources[index], 0));
                let b = &*lifter.b;
                let first = b.match_op::<1>(partial, Op::InterpolateFirst).filter(|_| b[partial].imm == name);
                let mode = first.and_then(|[first]| launched_mode(b, first, second));
                parameter(lifter, step, mode.ok_or_else(|| unsupported("interpolation at computed barycentrics"))?)
            }
            _ => return Err(unsupported("this kind of interpolation")),
        };
        lifter.write(lifter.inst.dst, 0, result);
        Ok(())
    }

    pub fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        let inst = emitter.function[value];
        let vector = emitter.vector_type(Class::F, 4);
        let id = match (inst.op, BuiltIn::from_u32(inst.imm)) {
            (Op::Inputs, Some(built_in)) => {
                let variable = emitter.spirv.builtin(built_in, StorageClass::Input, vector);
                emitter.spirv.load(variable)
            }
            (Op::Inputs, None) => self.load(emitter, inst.imm % 32, (inst.imm - PARAMETER) / 32)?,
            (Op::InputFlag, Some(built_in)) => {
                let holds = emitter.builtin(built_in, Class::B);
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
            _ => return Err(unsupported("barycentrics as numbers")),
        };
        emitter.define_parts(value, 0, 4, id, Class::F);
        Ok(())
    }

    /// A location has one variable. A second place within the pixel is interpolated from it.
    fn load(&mut self, emitter: &mut Emitter<'_, '_>, location: u32, mode: u32) -> Result<Id> {
        let vector = emitter.vector_type(Class::F, 4);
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
        if mode == declared {
            return Ok(emitter.spirv.load(variable));
        } else if mode / LINEAR != declared / LINEAR || mode.max(declared) == FLAT {
            return Err(unsupported("one parameter that is interpolated in two ways"));
        }
        Ok(match mode % LINEAR {
            CENTROID => emitter.spirv.glsl(GlslStd450Op::InterpolateAtCentroid, vector, &[variable]),
            CENTER => {
                let center = emitter.spirv.const_f32s(&[0.0; 2]);
                emitter.spirv.glsl(GlslStd450Op::InterpolateAtOffset, vector, &[variable, center])
            }
            _ => {
                let sample = emitter.builtin(BuiltIn::SampleId, Class::U);
                emitter.spirv.glsl(GlslStd450Op::InterpolateAtSample, vector, &[variable, sample])
            }
        })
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
        8..11 => position(b, input - 8),
        11 => {
            let reciprocal = position(b, 3);
            b.fdiv(1.0, reciprocal)
        }
        12 => {
            let front = boolean(b, BuiltIn::FrontFacing);
            if job.flag(reg::SPI_BARYC_CNTL::FRONT_FACE_ALL_BITS) {
                b.to_int(front)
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
        14 => b.built_in(BuiltIn::SampleMask),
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

/// The mode whose two barycentrics these are.
fn launched_mode(b: &Builder, first: Value, second: Value) -> Option<u32> {
    let [first, second] = [first, second].map(|value| (b[value].op == Op::Input).then_some(b[value].imm));
    let number = first?.checked_sub(BARYCENTRIC)?;
    (number % 4 == 0 && number / 4 != PULL && second? == BARYCENTRIC + number + 1).then_some(number / 4)
}

/// One channel of an attribute, or its default where the stage before has no such parameter.
fn parameter(lifter: &mut Lifter<'_, '_>, step: Interp, mode: u32) -> Value {
    let (job, attribute) = (&mut *lifter.job, u32::from(step.attribute) % 32);
    let location = job.field(control::OFFSET.plus(attribute));
    if location >= job.parameter_count() {
        // One bit of the default gives x, y and z, and the other w.
        let one = job.field(control::DEFAULT_VAL.plus(attribute)) >> u32::from(step.channel != 3) & 1;
        return lifter.b.constant(one * 1f32.to_bits());
    }
    let mode = if job.flag(control::FLAT_SHADE.plus(attribute)) { FLAT } else { mode };
    let vector = lifter.b.op_with(Op::Inputs, PARAMETER + 32 * mode + location, &[]);
    lifter.b.extract(vector, step.channel.into())
}
