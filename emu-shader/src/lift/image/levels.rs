//! The samples that Vulkan lacks. The shader chooses the levels itself, and then samples each where it wants.

use emu_guest::{Field, ImageDescriptor as T, ImageKind, Number, SamplerDescriptor as S};
use emu_isa::ImageKind as Kind;

use super::descriptor::Descriptor;
use super::sample::{Detail, Lookup};
use super::view::{View, axes};
use super::{Access, Lifter, Texel, components};
use crate::ir::{IntoValue, Op, Value};
use crate::plan::sampling;

/// The steps in the level of detail.
struct Levels {
    /// With the biases.
    biased: Value,
    /// Within the limits of the S# and the instruction. Above 0 the image is minified.
    clamped: Value,
    /// Within the view. Whole unless two levels are blended.
    level: Value,
}

/// A level of detail that selects the filter for minifying, and still the first level.
const JUST_MINIFIED: f32 = 0.25;
const BELOW_ONE: f32 = 1.0 - f32::EPSILON;

impl Lifter<'_, '_> {
    #[cold]
    pub(super) fn sample_by_level(
        &mut self,
        access: &Access,
        view: &View<'_>,
        sampler: &Descriptor,
        lookup: Lookup,
    ) -> Texel {
        let levels = self.choose_levels(view, sampler, &lookup);
        if access.op.kind == Kind::Lod {
            return [levels.level, levels.biased, Value::ZERO, Value::ZERO];
        }
        let mut plain = sampler.clone();
        for (field, bits) in
            [(S::MAX_ANISO_RATIO, 0), (S::MIN_LOD, 0), (S::MAX_LOD, 0xf00), (S::LOD_BIAS, 0), (S::MIP_FILTER, 1)]
        {
            self.edit_descriptor(&mut plain, field, bits);
        }
        if access.op.kind == Kind::Gather {
            for field in [S::XY_MAG_FILTER, S::XY_MIN_FILTER, S::FILTER_MODE] {
                self.edit_descriptor(&mut plain, field, 0);
            }
            let level = self.nearest_level(levels.level);
            let moved = self.on_level(view, sampler, &lookup, level, false);
            return self.gather_texels(access, view, &plain, moved, level);
        }
        if sampler.class as u8 & sampling::ANISOTROPIC != 0 && !matches!(lookup.detail, Detail::Lod(_)) {
            self.approximate("a sample whose level the shader computes is not anisotropic");
        }
        let minified = self.on_floats(Op::FLt, 0.0, levels.clamped);
        let least = self.b.select(minified, JUST_MINIFIED, 0.0);
        let split = sampler.class as u8 & sampling::SPLIT_FILTER != 0;
        if split {
            [S::XY_MAG_FILTER, S::XY_MIN_FILTER]
                .into_iter()
                .for_each(|field| self.edit_descriptor(&mut plain, field, 1));
        }
        let tap = |lifter: &mut Self, level| {
            let mut moved = lifter.on_level(view, sampler, &lookup, level, true);
            if split {
                moved.position = lifter.snap_unfiltered_axes(view, sampler, moved.position, level, minified);
            }
            moved.detail = Detail::Lod(lifter.on_floats(Op::FMax, level, least));
            lifter.host_sample(access, Kind::Sample, view, &plain, &moved, access.returned)
        };
        if view.class.number() != Number::Float {
            let level = self.nearest_level(levels.level);
            return tap(self, level);
        }
        let lower = self.b.op(Op::Floor, &[levels.level]);
        let (share, upper) = (self.b.fsub(levels.level, lower), self.b.fadd(lower, 1.0));
        let (mut texel, coarser, blends) = (tap(self, lower), tap(self, upper), self.on_floats(Op::FLt, 0.0, share));
        for at in components(access.returned) {
            let blend = self.blend_levels(sampler, texel[at], coarser[at], share);
            texel[at] = self.b.select(blends, blend, texel[at]);
        }
        texel
    }

    pub(super) fn on_floats(&mut self, op: Op, a: impl IntoValue, b: impl IntoValue) -> Value {
        let operands = [a.into_value(self.b), b.into_value(self.b)];
        self.b.op(op, &operands)
    }

    pub(super) fn between(&mut self, value: Value, least: impl IntoValue, most: impl IntoValue) -> Value {
        let raised = self.on_floats(Op::FMax, value, least);
        self.on_floats(Op::FMin, raised, most)
    }

    fn nearest_level(&mut self, value: Value) -> Value {
        let raised = self.b.fadd(value, 0.5);
        self.b.op(Op::Floor, &[raised])
    }

    pub(super) fn sampler_has(&mut self, sampler: &Descriptor, field: Field, bits: u32) -> Value {
        let found = self.descriptor_field(sampler, field);
        self.b.eq(found, bits)
    }

    /// A number with eight bits of fraction.
    fn fixed_point(&mut self, bits: Value) -> Value {
        let real = self.b.op(Op::SToF, &[bits]);
        self.b.fmul(real, 1.0 / 256.0)
    }

    /// Vulkan leaves a least level of detail above the sampler's greatest undefined.
    pub(super) fn below_most_lod(&mut self, sampler: &Descriptor, least: Value) -> Value {
        let [most, filter] = [S::MAX_LOD, S::MIP_FILTER].map(|field| self.b.field(&sampler.dwords, field));
        let (unfiltered, first_level) = (self.b.eq(filter, 0), self.b.umin(most, (256.0 * JUST_MINIFIED) as u32));
        let most = self.b.select(unfiltered, first_level, most);
        let most = self.b.by_cpu(most);
        let most = self.fixed_point(most);
        self.on_floats(Op::FMin, least, most)
    }

    fn blend_levels(&mut self, sampler: &Descriptor, finer: Value, coarser: Value, share: Value) -> Value {
        let difference = self.b.fsub(coarser, finer);
        let mean = self.b.op(Op::Fma, &[difference, share, finer]);
        [(1, Op::FMin), (2, Op::FMax)].into_iter().fold(mean, |otherwise, (mode, op)| {
            let (reduces, extreme) =
                (self.sampler_has(sampler, S::FILTER_MODE, mode), self.on_floats(op, finer, coarser));
            self.b.select(reduces, extreme, otherwise)
        })
    }

    fn choose_levels(&mut self, view: &View<'_>, sampler: &Descriptor, lookup: &Lookup) -> Levels {
        let unbiased = match lookup.detail {
            Detail::Lod(lod) => lod,
            Detail::Gradients(gradients) => self.lod_of(view, gradients),
            Detail::Implicit => {
                let gradients = self.quad_gradients(lookup.position);
                self.lod_of(view, gradients)
            }
        };
        let bias = self.descriptor_field(sampler, S::LOD_BIAS);
        let bias = self.b.sbfe(bias, 0, S::LOD_BIAS.width);
        let biases = [Some(self.fixed_point(bias)), lookup.bias];
        let biased = biases.into_iter().flatten().fold(unbiased, |lod, bias| self.b.fadd(lod, bias));
        let [least, most] = [S::MIN_LOD, S::MAX_LOD].map(|field| {
            let bits = self.descriptor_field(sampler, field);
            self.fixed_point(bits)
        });
        let least = lookup.least_lod.map_or(least, |asked| self.on_floats(Op::FMax, least, asked));
        let clamped = self.between(biased, least, most);

        let ([first, count], floor) = (self.view_levels(view), self.b.field(&view.descriptor.dwords, T::MIN_LOD));
        let first = self.b.shl(first, 8);
        let floor = self.b.sub(floor, first);
        let floor = self.b.smax(floor, 0);
        let (floor, last) = (self.b.by_cpu(floor), self.b.sub(count, 1));
        let (floor, last) = (self.fixed_point(floor), self.b.op(Op::UToF, &[last]));
        let [unfiltered, blends] = [0, 2].map(|filter| self.sampler_has(sampler, S::MIP_FILTER, filter));
        let level = self.b.select(unfiltered, 0.0, clamped);
        let level = self.between(level, floor, last);
        let nearest = self.nearest_level(level);
        Levels { biased, clamped, level: self.b.select(blends, level, nearest) }
    }

    /// The logarithm of the longer gradient, in texels.
    fn lod_of(&mut self, view: &View<'_>, gradients: [[Value; 3]; 2]) -> Value {
        let [x, y] = gradients.map(|gradient| {
            let tiny = f32::MIN_POSITIVE.into_value(self.b);
            (0..axes(view.kind)).fold(tiny, |sum, axis| {
                let side = self.real_side(view, axis, Value::ZERO);
                let texels = self.b.fmul(gradient[axis], side);
                self.b.op(Op::Fma, &[texels, texels, sum])
            })
        });
        let longer = self.on_floats(Op::FMax, x, y);
        let doubled = self.b.op(Op::Log2, &[longer]);
        self.b.fmul(doubled, 0.5)
    }

    /// The lookup on one level, with its offset and any address mode that Vulkan lacks applied to its position.
    fn on_level(
        &mut self,
        view: &View<'_>,
        sampler: &Descriptor,
        lookup: &Lookup,
        level: Value,
        filters: bool,
    ) -> Lookup {
        let (mut position, whole_level) = (lookup.position, self.b.op(Op::FToU, &[level]));
        for (axis, at) in position.iter_mut().enumerate().take(axes(view.kind)) {
            let side = self.real_side(view, axis, whole_level);
            if lookup.offset != Value::ZERO {
                let texels = self.texel_offset(lookup, axis);
                let texels = self.b.op(Op::SToF, &[texels]);
                let step = self.b.fdiv(texels, side);
                *at = self.b.fadd(*at, step);
            }
            if view.kind == ImageKind::Cube {
                *at = self.between(*at, 1.0, 2.0 * BELOW_ONE);
            } else if sampler.class as u8 & sampling::FOREIGN_WRAP != 0 {
                *at = self.wrap_once(sampler, axis, *at, side, filters);
            }
        }
        let detail = Detail::Lod(level);
        Lookup { offset: Value::ZERO, bias: None, least_lod: None, detail, position, ..*lookup }
    }

    /// Modes 4, 5 and 7, on top of the host's clamp to the border: 4 and 5 stop halfway into it, 5 and 7 mirror once.
    fn wrap_once(&mut self, sampler: &Descriptor, axis: usize, at: Value, side: Value, filters: bool) -> Value {
        let [half, mirrored_half, mirrored] = [4, 5, 7].map(|mode| self.sampler_has(sampler, S::CLAMP[axis], mode));
        // A gather mirrors each of its texels, which keeps their order.
        let mirrors = if filters { self.b.either(mirrored_half, mirrored) } else { mirrored_half };
        let stops = self.b.either(half, mirrored_half);
        let mut folded = self.b.op(Op::FAbs, &[at]);
        if filters {
            // The texel before the first is the first again, and not the border.
            let centre = self.b.fdiv(0.5, side);
            folded = self.on_floats(Op::FMax, folded, centre);
        }
        let at = self.b.select(mirrors, folded, at);
        let stopped = self.between(at, 0.0, BELOW_ONE);
        self.b.select(stops, stopped, at)
    }

    /// Moves to the centre of the texel along each axis that the S# does not filter, so that a linear filter does not.
    fn snap_unfiltered_axes(
        &mut self,
        view: &View<'_>,
        sampler: &Descriptor,
        position: [Value; 3],
        level: Value,
        minified: Value,
    ) -> [Value; 3] {
        let [near, far, depth] =
            [S::XY_MAG_FILTER, S::XY_MIN_FILTER, S::Z_FILTER].map(|field| self.descriptor_field(sampler, field));
        let (planar, level) = (self.b.select(minified, far, near), self.b.op(Op::FToU, &[level]));
        let (planar, as_planar, linear) = (self.b.and(planar, 1), self.b.eq(depth, 0), self.b.eq(depth, 2));
        let planar = self.b.ne(planar, 0);
        let filtered = [planar, planar, self.b.select(as_planar, planar, linear)];
        [0, 1, 2].map(|axis| {
            let side = self.real_side(view, axis, level);
            let texels = self.b.fmul(position[axis], side);
            let centre = self.texel_centre(texels, 0, side);
            self.b.select(filtered[axis], position[axis], centre)
        })
    }

    /// The coordinate of the texel `step` after the one that holds a position in texels.
    fn texel_centre(&mut self, texels: Value, step: i8, side: Value) -> Value {
        let first = self.b.op(Op::Floor, &[texels]);
        let centre = self.b.fadd(first, f32::from(step) + 0.5);
        self.b.fdiv(centre, side)
    }

    /// A gather as four point samples, at the centres of the texels of its footprint.
    fn gather_texels(
        &mut self,
        access: &Access,
        view: &View<'_>,
        point: &Descriptor,
        lookup: Lookup,
        level: Value,
    ) -> Texel {
        let row = self.inst.op == emu_isa::Op::image_gather4h;
        let steps = if row { [[-1, 0], [0, 0], [1, 0], [2, 0]] } else { [[0, 1], [1, 1], [1, 0], [0, 0]] };
        let (component, level) = (access.fields.dmask.trailing_zeros() as usize & 3, self.b.op(Op::FToU, &[level]));
        steps.map(|step: [i8; 2]| {
            let mut tap = lookup;
            for (axis, step) in step.into_iter().enumerate().take(axes(view.kind)) {
                let side = self.real_side(view, axis, level);
                let texels = self.b.fmul(lookup.position[axis], side);
                let start = if row && axis == 1 { texels } else { self.b.fsub(texels, 0.5) };
                tap.position[axis] = self.texel_centre(start, step, side);
                if point.class as u8 & sampling::FOREIGN_WRAP != 0 {
                    let [half, whole] = [5, 7].map(|mode| self.sampler_has(point, S::CLAMP[axis], mode));
                    let (mirrors, folded) = (self.b.either(half, whole), self.b.op(Op::FAbs, &[tap.position[axis]]));
                    tap.position[axis] = self.b.select(mirrors, folded, tap.position[axis]);
                }
            }
            self.host_sample(access, Kind::Sample, view, point, &tap, 1 << component)[component]
        })
    }
}
