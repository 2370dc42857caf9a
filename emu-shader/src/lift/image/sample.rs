//! Samples, gathers and LOD queries: their operands, and the forms that Vulkan has.

use emu_guest::{ImageKind, Number, SamplerDescriptor as S};
use emu_isa::ImageKind as Kind;

use super::address::Address;
use super::descriptor::Descriptor;
use super::view::{View, axes};
use super::{Access, Lifter, Texel, ZEROS};
use crate::error::Result;
use crate::ir::{Op, Sampling, Value};
use crate::plan::{Question, sampling};
use crate::stage::Shape;

/// How the level of detail is given.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// By the differences within the quad.
    Implicit,
    /// By gradients along the screen's x and y.
    Gradients([[Value; 3]; 2]),
    Lod(Value),
}

/// The operands of a sample, in the order of their registers.
#[derive(Clone, Copy)]
pub(super) struct Lookup {
    /// Six bits in each byte. It is `ZERO` if absent.
    pub offset: Value,
    pub bias: Option<Value>,
    pub reference: Option<Value>,
    pub detail: Detail,
    pub position: [Value; 3],
    pub layer: Option<Value>,
    pub least_lod: Option<Value>,
}

/// Keeps a coordinate on a texel's edge in that texel, through a division by the size and the host's multiplication.
const EDGE_MARGIN: f32 = 1.0 / 1024.0;
/// The level of detail of zero gradients: no sampler's bias brings it up to the first level.
const BELOW_ALL_LEVELS: f32 = -64.0;
/// The adjust forms' bits in the last dword of an S#.
const ADJUSTMENT: u32 = 0x3fff_f000;

/// What the code depends on in an S#, as [`sampling`] bits.
fn sampler_question(op: emu_isa::ImageOp, view: &View<'_>) -> u8 {
    let volume = view.kind == ImageKind::D3 && view.class.number() == Number::Float;
    let may_emulate = op.o || op.cl || volume || view.class.more_levels() != 0;
    (sampling::UNNORMALISED | sampling::FOREIGN_WRAP | sampling::DEGAMMA)
        | (u8::from(volume) * sampling::SPLIT_FILTER)
        | (u8::from(op.kind == Kind::Gather && op.lz) * sampling::RAISED)
        | (u8::from(may_emulate) * sampling::ANISOTROPIC)
}

impl Lifter<'_, '_> {
    /// `mask` is the T#'s last dword, which Mesa ANDs into the S# on gfx7.
    pub(super) fn sample(&mut self, access: &Access, view: &View<'_>, mask: Value) -> Result<Texel> {
        if view.kind.is_multisampled() {
            return Ok(self.mismatch("a sample of a multisampled image"));
        } else if access.op.c && (view.class.number() != Number::Float || view.kind == ImageKind::D3) {
            return Ok(self.mismatch("a depth compare on a volume or on integers"));
        }
        let mut dwords = [Value::ZERO; 8];
        (0..).zip(&mut dwords[..4]).for_each(|(index, dword)| *dword = self.dword(self.inst.src[2], index));
        if access.fields.adjust {
            self.approximate("the adjustment of a PS5 sample is ignored");
            dwords[3] = self.without_run_time_bits(dwords[3]);
        }
        if !self.b.is_planned(mask)
            && let Some([a, b]) = self.b.match_op(dwords[0], Op::And)
            && (a == mask || b == mask)
        {
            self.approximate("a T# from a table does not turn its sampler's anisotropy off");
            dwords[0] = if a == mask { b } else { a };
        }
        let lookup = self.lookup(access, view);
        let asked = sampler_question(access.op, view);
        let mut results = ZEROS;
        for sampler in &self.image_descriptors(dwords, Question::Sampler(asked))? {
            let mut texel = self.sample_with(access, view, sampler, lookup);
            if sampler.table.is_some() && sampler.class as u8 & sampling::DEGAMMA != 0 {
                let linear = Descriptor { class: sampler.class & !u32::from(sampling::DEGAMMA), ..sampler.clone() };
                let (plain, when) =
                    (self.sample_with(access, view, &linear, lookup), self.sampler_has(sampler, S::FORCE_DEGAMMA, 0));
                self.choose_texel(access, when, plain, &mut texel);
            }
            self.choose_texel(access, sampler.when, texel, &mut results);
        }
        Ok(results)
    }

    fn without_run_time_bits(&mut self, mut dword: Value) -> Value {
        while let Some([a, b]) = self.b.match_op(dword, Op::Or).filter(|_| !self.b.is_planned(dword)) {
            // The descriptor was there before what is ORed into it.
            dword = if self.b.is_planned(b) && !self.b.is_planned(a) && self.b.as_const(b).is_none() { b } else { a };
        }
        self.b.and(dword, !ADJUSTMENT)
    }

    fn lookup(&mut self, access: &Access, view: &View<'_>) -> Lookup {
        let (op, narrow, count) = (access.op, access.fields.a16, axes(view.addressed));
        let mut address = Address::new(&access.fields, self.active);
        let offset = if op.o { address.bits(self, false) } else { Value::ZERO };
        let bias = op.b.then(|| address.real(self, narrow));
        address.align();
        let reference = op.c.then(|| address.real(self, false));
        let gradients = (op.d || op.cd).then(|| {
            [(); 2].map(|()| {
                let gradient = address.reals(self, count, op.g16);
                address.align();
                gradient
            })
        });
        let implicit = gradients.is_none() && !op.l && !op.lz;
        if implicit && self.b[self.active].op != Op::QuadAny {
            address.lanes = self.b.present();
        }
        let position = address.reals(self, count, narrow);
        // A cube's face goes into the direction, whose derivatives count.
        if view.kind != ImageKind::Cube {
            address.lanes = self.active;
        }
        let layer = view.addressed.is_layered().then(|| address.real(self, narrow)).filter(|_| view.kind.is_layered());
        address.lanes = self.active;
        let detail = match gradients {
            Some(gradients) => Detail::Gradients(gradients),
            None if implicit => Detail::Implicit,
            None => Detail::Lod(if op.l { address.real(self, narrow) } else { Value::ZERO }),
        };
        let least_lod = op.cl.then(|| address.real(self, narrow));
        Lookup { offset, bias, reference, detail, position, layer, least_lod }
    }

    fn sample_with(&mut self, access: &Access, view: &View<'_>, sampler: &Descriptor, mut lookup: Lookup) -> Texel {
        let (op, class) = (access.op, sampler.class as u8);
        if access.fields.unorm || class & sampling::UNNORMALISED != 0 {
            let flag = match sampler.table {
                Some(_) if !access.fields.unorm => self.descriptor_field(sampler, S::FORCE_UNNORMALIZED),
                _ => Value::ONES,
            };
            let in_texels = self.b.ne(flag, 0);
            self.normalise(view, &mut lookup, in_texels);
        }
        if op.kind == Kind::Gather && view.class.number() != Number::Float && !self.isa.is_rdna() {
            self.centre_on_nearest(view, &mut lookup);
        }
        let implicit_on_host = lookup.detail == Detail::Implicit && self.shape == Shape::Quad;
        let native = match op.kind {
            _ if op.kind != Kind::Gather && view.class.more_levels() != 0 => false,
            Kind::Lod => implicit_on_host,
            _ if class & (sampling::FOREIGN_WRAP | sampling::SPLIT_FILTER) != 0 => false,
            _ if lookup.offset != Value::ZERO && view.kind == ImageKind::Cube => false,
            Kind::Gather => {
                let first_level = view.class.more_levels() == 0 && class & sampling::RAISED == 0;
                first_level && axes(view.kind) == 2 && self.inst.op != emu_isa::Op::image_gather4h
            }
            _ => {
                let offset = self.b.as_const(lookup.offset);
                offset.is_some_and(Sampling::offset_fits) && (!op.cl || self.job.host.resource_min_lod)
            }
        };
        if !native {
            return self.sample_by_level(access, view, sampler, lookup);
        }
        if op.kind == Kind::Gather {
            (lookup.detail, lookup.bias, lookup.least_lod) = (Detail::Lod(Value::ZERO), None, None);
        } else if lookup.detail == Detail::Implicit && !implicit_on_host {
            let mut gradients = self.quad_gradients(lookup.position);
            if let Some(bias) = lookup.bias.take() {
                let factor = self.b.op(Op::Exp2, &[bias]);
                gradients = gradients.map(|gradient| gradient.map(|value| self.b.fmul(value, factor)));
            }
            lookup.detail = Detail::Gradients(gradients);
        }
        if let (Detail::Gradients(both), None) = (lookup.detail, lookup.least_lod)
            && both.iter().all(|gradient| gradient[..axes(view.kind)].iter().all(|&part| part == Value::ZERO))
        {
            // Some hosts take gradients one lane at a time.
            lookup.detail = Detail::Lod(self.b.constant(BELOW_ALL_LEVELS.to_bits()));
        }
        lookup.least_lod = lookup.least_lod.map(|least| self.below_most_lod(sampler, least));
        self.host_sample(access, op.kind, view, sampler, &lookup, access.returned)
    }

    /// Scales coordinates and gradients that count texels, where `in_texels` holds.
    fn normalise(&mut self, view: &View<'_>, lookup: &mut Lookup, in_texels: Value) {
        let margin = self.b.select(in_texels, EDGE_MARGIN, 0);
        for axis in 0..axes(view.kind) {
            let side = self.real_side(view, axis, Value::ZERO);
            let (side, inward) = (self.b.select(in_texels, side, 1.0), self.b.fadd(lookup.position[axis], margin));
            lookup.position[axis] = self.b.fdiv(inward, side);
            if let Detail::Gradients(gradients) = &mut lookup.detail {
                gradients.iter_mut().for_each(|gradient| gradient[axis] = self.b.fdiv(gradient[axis], side));
            }
        }
    }

    /// GCN gathers integers from the nearest texel onwards, half a texel past the usual footprint.
    fn centre_on_nearest(&mut self, view: &View<'_>, lookup: &mut Lookup) {
        for axis in 0..axes(view.kind).min(2) {
            let side = self.real_side(view, axis, Value::ZERO);
            let half = self.b.fdiv(0.5, side);
            lookup.position[axis] = self.b.fadd(lookup.position[axis], half);
        }
    }

    /// The differences from the first lane of the quad to its second and third.
    pub(super) fn quad_gradients(&mut self, position: [Value; 3]) -> [[Value; 3]; 2] {
        if matches!(self.shape, Shape::Single | Shape::Serial(_)) {
            return [[Value::ZERO; 3]; 2];
        }
        [0x55, 0xaa].map(|corner| {
            position.map(|value| {
                let [origin, other] = [0, corner].map(|lanes| self.b.op_with(Op::QuadShuffle, lanes, &[value]));
                if origin == other { Value::ZERO } else { self.b.fsub(other, origin) }
            })
        })
    }

    /// One Vulkan sample, gather or query, for a lookup that Vulkan can take as it is.
    pub(super) fn host_sample(
        &mut self,
        access: &Access,
        kind: Kind,
        view: &View<'_>,
        sampler: &Descriptor,
        lookup: &Lookup,
        wanted: u32,
    ) -> Texel {
        let (mut usage, mut count) = (view.usage(lookup.layer.is_some()), axes(view.kind));
        let (mut position, mut layer, mut detail) = (lookup.position, lookup.layer, lookup.detail);
        if view.kind == ImageKind::Cube {
            (position, layer, detail) = self.cube_direction(lookup);
            (usage, count) = (usage.cube(layer.is_some()), 3);
        }
        let mut coordinates = [position[0], position[1], position[2], Value::ZERO];
        coordinates[count] = layer.unwrap_or(Value::ZERO);
        let coordinates = &coordinates[..count + usize::from(layer.is_some() && kind != Kind::Lod)];
        let (compares, integer) = (lookup.reference.is_some(), view.class.number() != Number::Float);
        let degamma = sampler.class as u8 & sampling::DEGAMMA != 0 && !compares && !integer;
        let mut operands = [Value::UNDEF; 7];
        operands[0] = self.image_handle(Op::Image, usage.depth(compares).degamma(degamma).0, view.descriptor);
        operands[1] = self.image_handle(Op::Sampler, u32::from(compares) | u32::from(integer) << 1, sampler);
        operands[2] = self.b.op(Op::FloatVector, coordinates);

        let (mut how, mut len) = (Sampling::default(), 3);
        let mut add = |flag: u32, values: &[Value]| {
            operands[len..][..values.len()].copy_from_slice(values);
            (how.0, len) = (how.0 | if values.is_empty() { 0 } else { flag }, len + values.len());
        };
        match detail {
            Detail::Implicit => add(Sampling::BIAS, lookup.bias.as_slice()),
            Detail::Lod(_) if kind == Kind::Gather => {}
            Detail::Lod(lod) => add(Sampling::LOD, &[lod]),
            Detail::Gradients(both) => {
                add(Sampling::GRADIENTS, &both.map(|one| self.b.op(Op::FloatVector, &one[..count])))
            }
        }
        add(Sampling::REFERENCE, lookup.reference.as_slice());
        add(Sampling::LEAST_LOD, lookup.least_lod.as_slice());
        match self.b.as_const(lookup.offset) {
            Some(offset) => how = how.with_offset(offset, count),
            None => {
                let offsets = [0, 1].map(|axis| self.texel_offset(lookup, axis));
                add(Sampling::OFFSET, &[self.b.op(Op::IntVector, &offsets)]);
            }
        }
        let op = match kind {
            Kind::Lod => Op::ImageLod,
            Kind::Gather => {
                how = how.with_component(access.fields.dmask.trailing_zeros() & 3);
                Op::ImageGather
            }
            _ if detail == Detail::Implicit => Op::ImageSample,
            _ => Op::ImageSampleLod,
        };
        let vector = self.b.op_with(op, how.0, &operands[..len]);
        if kind == Kind::Sample && compares {
            let passed = self.b.extract(vector, 0);
            let whole = access.op.kind == Kind::Sample && access.returned != 1;
            return if whole { self.swizzled(view.class.selects(), [passed; 4], 1f32.to_bits()) } else { [passed; 4] };
        }
        self.take_apart(vector, if kind == Kind::Lod { wanted & 3 } else { wanted })
    }

    pub(super) fn texel_offset(&mut self, lookup: &Lookup, axis: usize) -> Value {
        self.b.sbfe(lookup.offset, 8 * axis as u32, 6)
    }
}
