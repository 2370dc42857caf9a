//! The steps of interpolation. At the barycentrics that a pixel was launched with, they are the host's own.
//!
//! Elsewhere a parameter is `p0 + i * p10 + j * p20`. A host without barycentrics does not tell the triangle, so the
//! first three pixels of the quad stand in for it: the formula gives the same for any triangle in the same plane.

use emu_guest::Field;
use emu_guest::reg::{self, SPI_INTERP_CONTROL_0 as sprite, SPI_PS_INPUT_CNTL_0 as control};
use emu_isa::{Interp, Op as Guest};
use emu_spirv::spv::BuiltIn;

use super::inputs::{BARYCENTRIC, CENTER, FLAT, Inputs, LINEAR, PARAMETER, PULL, VERTEX};
use crate::error::{Result, host_lacks, unsupported};
use crate::ir::{Builder, Op, Value};
use crate::job::Job;
use crate::lift::Lifter;
use crate::stage::outputs::half_to_float;

/// How many values a computed barycentric is followed back through.
const SEARCH: usize = 200;

impl Inputs {
    pub fn interpolate(&mut self, lifter: &mut Lifter<'_, '_>, step: Interp) -> Result {
        let (name, sources) = (u32::from(step.attribute) << 2 | u32::from(step.channel), lifter.inst.src);
        let result = match lifter.inst.op {
            Guest::v_interp_mov_f32 if step.select == 2 => self.parameter(lifter, step, FLAT),
            Guest::v_interp_mov_f32 => self.plane(lifter, step, None)?[1 + usize::from(step.select & 1)],
            Guest::v_interp_p1_f32 => {
                let first = lifter.dword(sources[0], 0);
                lifter.b.op_with(Op::InterpolateFirst, name, &[first])
            }
            Guest::v_interp_p2_f32 => {
                let [second, partial] = [0, 1].map(|index| lifter.dword(sources[index], 0));
                let first = lifter.b.match_op(partial, Op::InterpolateFirst).filter(|_| lifter.b[partial].imm == name);
                let [first] =
                    first.ok_or_else(|| unsupported("a second step of interpolation apart from its first"))?;
                self.at(lifter, step, [first, second])?
            }
            _ => self.half_step(lifter, step)?,
        };
        lifter.write(lifter.inst.dst, 0, result);
        Ok(())
    }

    fn at(&mut self, lifter: &mut Lifter<'_, '_>, step: Interp, [i, j]: [Value; 2]) -> Result<Value> {
        let [first, second] = [i, j].map(|value| barycentric(lifter.b, value));
        if let Some(number) =
            first.filter(|&number| number % 4 == 0 && number / 4 != PULL && second == Some(number + 1))
        {
            return Ok(self.parameter(lifter, step, number / 4));
        }
        self.computes_barycentrics = true;
        let family = computed_from(lifter.b, i).or_else(|| computed_from(lifter.b, j)).map(|mode| mode & LINEAR);
        let [p0, p10, p20] = self.plane(lifter, step, family)?;
        let partial = lifter.b.op(Op::Fma, &[i, p10, p0]);
        Ok(lifter.b.op(Op::Fma, &[j, p20, partial]))
    }

    /// A channel at the three corners. `family` says which barycentrics the quad's pixels may stand in for.
    fn corners(&mut self, lifter: &mut Lifter<'_, '_>, step: Interp, family: Option<u32>) -> Result<[Value; 3]> {
        if lifter.job.host.barycentrics {
            return Ok([0, 1, 2].map(|corner| self.parameter(lifter, step, VERTEX + corner)));
        }
        let own = self.parameter(lifter, step, family.ok_or_else(|| host_lacks("fragment barycentrics"))? + CENTER);
        Ok([0, 0x55, 0xaa].map(|corner| lifter.b.op_with(Op::QuadShuffle, corner, &[own])))
    }

    fn plane(&mut self, lifter: &mut Lifter<'_, '_>, step: Interp, family: Option<u32>) -> Result<[Value; 3]> {
        let corners = self.corners(lifter, step, family)?;
        Ok(differences(lifter.b, corners))
    }

    /// The steps for a parameter that is two 16-bit floats.
    fn half_step(&mut self, lifter: &mut Lifter<'_, '_>, step: Interp) -> Result<Value> {
        let modifiers = step.modifiers;
        if modifiers.abs | modifiers.neg | modifiers.omod != 0 || modifiers.clamp {
            return Err(unsupported("modifiers on 16-bit interpolation"));
        }
        self.computes_barycentrics = true;
        let corners = match default_half(lifter, step) {
            Some(value) => [value; 3],
            None => self.corners(lifter, step, None)?.map(|pair| half_to_float(lifter.b, pair, step.high.into())),
        };
        let [p0, p10, p20] = differences(lifter.b, corners);
        let [along, other, old] =
            [lifter.inst.src[0], lifter.inst.src[1], lifter.inst.dst].map(|source| lifter.dword(source, 0));
        let b = &mut *lifter.b;
        Ok(match lifter.inst.op {
            Guest::v_interp_p1ll_f16 => b.op(Op::Fma, &[along, p10, p0]),
            Guest::v_interp_p1lv_f16 => {
                let start = half_to_float(b, other, step.high.into());
                b.op(Op::Fma, &[along, p10, start])
            }
            _ => {
                let sum = b.op(Op::Fma, &[along, p20, other]);
                let (half, kept) = (b.op(Op::FToHalf, &[sum]), b.and(old, 0xffff_0000));
                b.or(kept, half)
            }
        })
    }

    /// One channel of an attribute, or its default where the stage before has no such parameter.
    fn parameter(&mut self, lifter: &mut Lifter<'_, '_>, step: Interp, mode: u32) -> Value {
        let attribute = u32::from(step.attribute) % 32;
        if let Some(value) = sprite_coordinate(lifter, attribute, step.channel) {
            return value;
        }
        let job = &mut *lifter.job;
        let location = job.field(control::OFFSET.plus(attribute));
        let flat = job.flag(control::FLAT_SHADE.plus(attribute));
        if location >= job.parameter_count() {
            return default(lifter, control::DEFAULT_VAL, step);
        }
        let mode = if flat { FLAT } else { mode };
        self.modes[location as usize] |= 1 << mode;
        let vector = lifter.b.op_with(Op::Inputs, PARAMETER + 32 * mode + location, &[]);
        lifter.b.extract(vector, step.channel.into())
    }
}

/// One bit of the default in a field gives x, y and z, and the other w.
fn default(lifter: &mut Lifter<'_, '_>, field: Field, step: Interp) -> Value {
    let one = lifter.job.field(field.plus(u32::from(step.attribute) % 32)) >> u32::from(step.channel != 3) & 1;
    lifter.b.constant(one * 1f32.to_bits())
}

/// The default of one half of a 16-bit attribute, if that takes its default.
fn default_half(lifter: &mut Lifter<'_, '_>, step: Interp) -> Option<Value> {
    let (attribute, job) = (u32::from(step.attribute) % 32, &mut *lifter.job);
    let is_missing = job.field(control::OFFSET.plus(attribute)) >= job.parameter_count();
    let applies = is_missing || step.high && job.flag(control::USE_DEFAULT_ATTR1.plus(attribute));
    applies.then(|| default(lifter, if step.high { control::DEFAULT_VAL_ATTR1 } else { control::DEFAULT_VAL }, step))
}

/// What replaces a channel of an attribute in a point sprite.
fn sprite_coordinate(lifter: &mut Lifter<'_, '_>, attribute: u32, channel: u8) -> Option<Value> {
    let (job, b) = (&mut *lifter.job, &mut *lifter.b);
    if !(job.flag(control::PT_SPRITE_TEX.plus(attribute)) && job.flag(sprite::PNT_SPRITE_ENA) && draws_points(job)) {
        return None;
    }
    let overrides =
        [sprite::PNT_SPRITE_OVRD_X, sprite::PNT_SPRITE_OVRD_Y, sprite::PNT_SPRITE_OVRD_Z, sprite::PNT_SPRITE_OVRD_W];
    match job.field(overrides[usize::from(channel)]) {
        one @ (0 | 1) => Some(b.constant(one * 1f32.to_bits())),
        axis @ (2 | 3) => {
            let coordinates = b.op_with(Op::Inputs, BuiltIn::PointCoord as u32, &[]);
            let along = b.extract(coordinates, axis - 2);
            Some(if axis == 3 && job.flag(sprite::PNT_SPRITE_TOP_1) { b.fsub(1.0, along) } else { along })
        }
        _ => None,
    }
}

/// Whether the primitives that reach the rasterizer are points.
fn draws_points(job: &mut Job<'_>) -> bool {
    if job.flag(reg::VGT_SHADER_STAGES_EN::GS_EN) {
        job.field(reg::VGT_GS_OUT_PRIM_TYPE::OUTPRIM_TYPE) == 0
    } else if job.flag(reg::VGT_SHADER_STAGES_EN::HS_EN) {
        job.field(reg::VGT_TF_PARAM::TOPOLOGY) == 0
    } else {
        job.field(reg::VGT_PRIMITIVE_TYPE::PRIM_TYPE) == 1
    }
}

fn differences(b: &mut Builder, [p0, p1, p2]: [Value; 3]) -> [Value; 3] {
    [p0, b.fsub(p1, p0), b.fsub(p2, p0)]
}

/// For a barycentric that the pixel was launched with: four times its mode, plus its axis.
fn barycentric(b: &Builder, value: Value) -> Option<u32> {
    b[value].imm.checked_sub(BARYCENTRIC).filter(|_| b[value].op == Op::Input)
}

/// The mode of a launched barycentric that a value comes from.
fn computed_from(b: &Builder, value: Value) -> Option<u32> {
    let mut seen = vec![value];
    (0..SEARCH)
        .map_while(|next| {
            let value = *seen.get(next)?;
            let news: Vec<_> = b.args(value).iter().filter(|arg| !seen.contains(arg)).collect();
            seen.extend(news);
            Some(barycentric(b, value))
        })
        .flatten()
        .next()
        .map(|number| number / 4)
}
