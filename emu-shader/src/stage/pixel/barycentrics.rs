//! Barycentrics as numbers, and parameters computed from the corners of the triangle.

use emu_spirv::Id;
use emu_spirv::spv::{self, BuiltIn, Decoration, GlslStd450Op, StorageClass};

use super::inputs::{CENTER, CENTROID, FLAT, LINEAR, PULL, SAMPLE, VERTEX};
use crate::emit::Emitter;
use crate::ir::Class;

/// An input variable at the place in the pixel that a mode names.
pub(super) fn interpolate_at(emitter: &mut Emitter<'_, '_>, ty: Id, variable: Id, mode: u32) -> Id {
    match mode % LINEAR {
        CENTROID => emitter.spirv.glsl(GlslStd450Op::InterpolateAtCentroid, ty, &[variable]),
        SAMPLE => {
            let sample = emitter.builtin(BuiltIn::SampleId, Class::U);
            emitter.spirv.glsl(GlslStd450Op::InterpolateAtSample, ty, &[variable, sample])
        }
        _ => {
            let center = emitter.spirv.const_f32s(&[0.0; 2]);
            emitter.spirv.glsl(GlslStd450Op::InterpolateAtOffset, ty, &[variable, center])
        }
    }
}

fn reciprocal_w(emitter: &mut Emitter<'_, '_>) -> Id {
    let ty = emitter.vector_type(Class::F, 4);
    let variable = emitter.spirv.builtin(BuiltIn::FragCoord, StorageClass::Input, ty);
    let position = emitter.spirv.load(variable);
    emitter.op(spv::Op::CompositeExtract, Class::F, &[position, 3])
}

/// The weight of the second or third corner. The pull model has them over w, and then 1 over w.
pub(super) fn of_triangle(emitter: &mut Emitter<'_, '_>, mode: u32, axis: u32) -> Id {
    if axis == 2 {
        return reciprocal_w(emitter);
    }
    let ty = emitter.vector_type(Class::F, 3);
    let built_in = if mode < LINEAR { BuiltIn::BaryCoordKHR } else { BuiltIn::BaryCoordNoPerspKHR };
    let variable = emitter.spirv.builtin(built_in, StorageClass::Input, ty);
    let centered = mode == PULL || mode % LINEAR == CENTER;
    let weights = if centered { emitter.spirv.load(variable) } else { interpolate_at(emitter, ty, variable, mode) };
    let weight = emitter.op(spv::Op::CompositeExtract, Class::F, &[weights, 1 + axis]);
    if mode != PULL {
        return weight;
    }
    let scale = reciprocal_w(emitter);
    emitter.op(spv::Op::FMul, Class::F, &[weight, scale])
}

/// The same at the pixel's centre, in the triangle of the quad's first three pixels.
pub(super) fn of_quad(emitter: &mut Emitter<'_, '_>, mode: u32, axis: u32) -> Id {
    let own = reciprocal_w(emitter);
    if axis == 2 {
        return own;
    }
    let lane = emitter.builtin(BuiltIn::SubgroupLocalInvocationId, Class::U);
    let [bit, one, scope, corner] =
        [axis, 1, spv::Scope::Subgroup as u32, 1 + axis].map(|number| emitter.spirv.const_u32(number));
    let step = emitter.op(spv::Op::BitFieldUExtract, Class::U, &[lane, bit, one]);
    let step = emitter.op(spv::Op::ConvertUToF, Class::F, &[step]);
    if mode >= LINEAR {
        return step;
    }
    let at_corner = emitter.op(spv::Op::GroupNonUniformQuadBroadcast, Class::F, &[scope, own, corner]);
    let over_w = emitter.op(spv::Op::FMul, Class::F, &[step, at_corner]);
    if mode == PULL { over_w } else { emitter.op(spv::Op::FDiv, Class::F, &[over_w, own]) }
}

pub(super) fn corners_variable(emitter: &mut Emitter<'_, '_>, location: u32) -> Id {
    let vector = emitter.vector_type(Class::F, 4);
    let ty = emitter.spirv.array(vector, 3);
    let variable = emitter.located(StorageClass::Input, ty, location);
    emitter.spirv.decorate(variable, Decoration::PerVertexKHR, &[]);
    variable
}

/// A parameter by AMD's formula, which is exact where the corners are equal.
pub(super) fn from_corners(emitter: &mut Emitter<'_, '_>, variable: Id, mode: u32) -> Id {
    let vector = emitter.vector_type(Class::F, 4);
    let corner = |emitter: &mut Emitter<'_, '_>, index: u32| {
        let (ty, index) = (emitter.spirv.pointer(StorageClass::Input, vector), emitter.spirv.const_u32(index));
        let pointer = emitter.spirv.op(spv::Op::AccessChain, ty, &[variable, index]);
        emitter.spirv.load(pointer)
    };
    let first = corner(emitter, mode.saturating_sub(VERTEX));
    (0..2).filter(|_| mode < FLAT).fold(first, |sum, axis| {
        let (other, weight) = (corner(emitter, 1 + axis), of_triangle(emitter, mode, axis));
        let difference = emitter.spirv.op(spv::Op::FSub, vector, &[other, first]);
        let part = emitter.spirv.op(spv::Op::VectorTimesScalar, vector, &[difference, weight]);
        emitter.spirv.op(spv::Op::FAdd, vector, &[sum, part])
    })
}
