//! Loads, stores and atomics: the instructions that need no sampler.

use emu_guest::{Format, ImageKind, Number, Select};
use emu_isa::ImageKind as Kind;
use smallvec::SmallVec;

use super::address::Address;
use super::formats::{can_convert, raw_format};
use super::view::{View, axes};
use super::{Access, Lifter, Texel, ZEROS, components};
use crate::error::{Result, host_lacks};
use crate::ir::{self, Atomic, Block, Merge, Op, Usage, Value};
use crate::plan::storage_format;

/// The stored images whose addresses the plan compares with a load's. With more, any load may see a store.
const COMPARED_STORES: usize = 16;

/// Where a texel lies.
#[derive(Clone, Copy)]
struct Place {
    coordinates: Value,
    level: Value,
    sample: Value,
    /// False out of range, where the host would not notice.
    inside: Value,
    usage: Usage,
}

pub(super) fn atomic_of(op: emu_isa::Op) -> Atomic {
    use emu_isa::Op::*;
    match op {
        image_atomic_cmpswap => Atomic::CompareSwap,
        image_atomic_add => Atomic::Add,
        image_atomic_sub => Atomic::Sub,
        image_atomic_rsub => Atomic::ReverseSub,
        image_atomic_smin => Atomic::SMin,
        image_atomic_umin => Atomic::UMin,
        image_atomic_smax => Atomic::SMax,
        image_atomic_umax => Atomic::UMax,
        image_atomic_and => Atomic::And,
        image_atomic_or => Atomic::Or,
        image_atomic_xor => Atomic::Xor,
        image_atomic_inc => Atomic::Increment,
        image_atomic_dec => Atomic::Decrement,
        image_atomic_fcmpswap => Atomic::FloatCompareSwap,
        image_atomic_fmin => Atomic::FloatMin,
        image_atomic_fmax => Atomic::FloatMax,
        _ => Atomic::Swap,
    }
}

impl Lifter<'_, '_> {
    /// Whether a load may read what this shader has stored, so that it must go through a storage image.
    pub(super) fn sees_stores(&mut self, access: &Access, dwords: &[Value; 8]) -> Result<bool> {
        let stores = |kind| matches!(kind, Kind::Store | Kind::Atomic);
        let any =
            || self.discovery.insts.iter().any(|decoded| decoded.inst.op.image().is_some_and(|op| stores(op.kind)));
        if !*self.job.images.has_stores.get_or_insert_with(any) {
            return Ok(false);
        }
        let mut sees = access.fields.policy.glc || self.job.images.reached.contains(&self.b.origin);
        for at in 0..self.job.images.stored.len() {
            sees = sees || self.may_alias(dwords[0], self.job.images.stored[at])?;
        }
        if !sees {
            self.job.images.fetched.push((dwords[0], self.b.block(), self.b.origin));
        }
        Ok(sees)
    }

    /// Lifting starts over if a loop leads from this store back to a load of the same image.
    pub(super) fn note_store(&mut self, dwords: &[Value; 8]) -> Result {
        let notes = &mut self.job.images;
        if notes.stored.len() <= COMPARED_STORES && !notes.stored.contains(&dwords[0]) {
            notes.stored.push(dwords[0]);
        }
        if notes.fetched.is_empty() {
            return Ok(());
        }
        let (b, here) = (&*self.b, self.b.block());
        let above = std::iter::successors(Some(here), |&block| (block != Block::ENTRY).then(|| b[block].dominator));
        let Some(header) = above.filter(|&block| matches!(b[block].merge, Merge::Loop(end) if end > here)).last()
        else {
            return Ok(());
        };
        for at in (0..self.job.images.fetched.len()).rev() {
            let (address, block, origin) = self.job.images.fetched[at];
            if block < header {
                break;
            } else if self.may_alias(address, dwords[0])? {
                self.job.images.fetched.remove(at);
                self.job.images.reached.insert(origin);
                self.deferred = Some(self.b.origin);
            }
        }
        Ok(())
    }

    /// Given the low dwords of two images' addresses.
    fn may_alias(&mut self, a: Value, b: Value) -> Result<bool> {
        if self.job.images.stored.len() > COMPARED_STORES {
            return Ok(true);
        }
        let same = self.b.eq(a, b);
        Ok(!self.b.is_planned(same) || self.job.guard(self.b, same, 1)? != 0)
    }

    pub(super) fn access_texel(&mut self, access: &Access, view: &View<'_>, coherent: bool) -> Result<Texel> {
        let mut place = self.texel_place(access, view);
        let format = view.class.format(self.isa.is_rdna());
        let raw = format.and_then(raw_format);
        if access.op.pck || access.op.kind == Kind::Atomic {
            let Some(raw) = raw else { return Ok(self.mismatch("a raw access to texels that Vulkan cannot show raw")) };
            place.usage = place.usage.raw(if access.op.sgn { Number::Sint } else { Number::Uint });
            return self.access_raw(access, view, place, raw, coherent);
        }
        // A format that the class does not name is one that a storage image can have.
        let foreign = format.filter(|&format| storage_format(format).is_none());
        let storage = if foreign.is_some() { raw } else { format };
        let storable = foreign.is_none_or(|format| raw.is_some() && can_convert(format));
        if foreign.is_some() && storable {
            place.usage = place.usage.raw(Number::Uint);
        }
        match access.op.kind {
            Kind::Store if !storable => Ok(self.mismatch("a store to a compressed, shared-exponent or depth image")),
            Kind::Store => {
                let data = self.stored_data(access, view.class.number());
                let selects = view.class.selects();
                let source = |channel| selects.iter().position(|&select| select == Select::Channel(channel));
                let channels = [0, 1, 2, 3].map(|channel| source(channel).map_or(Value::ZERO, |at| data[at]));
                let texel = foreign.map_or(channels, |format| self.pack_texel(format, channels));
                self.store_texel(view, place, storage, texel)?;
                Ok(ZEROS)
            }
            Kind::MsaaLoad => {
                let (component, mut texel) = (access.fields.dmask.trailing_zeros() as usize & 3, ZEROS);
                let first = self.b.and(place.sample, !3u32);
                for (index, value) in (0u32..).zip(&mut texel) {
                    place.sample = self.b.or(first, index);
                    let storage = (coherent && storable).then_some((storage, foreign));
                    *value = self.load_texel(view, place, storage, 1 << component)?[component];
                }
                Ok(texel)
            }
            _ => self.load_texel(view, place, (coherent && storable).then_some((storage, foreign)), access.returned),
        }
    }

    /// Reads the integer coordinates. A multisampled image takes the last as the sample, also where it is a level.
    fn texel_place(&mut self, access: &Access, view: &View<'_>) -> Place {
        let (kind, addressed) = (view.kind, view.addressed);
        let mut address = Address::new(&access.fields, self.active);
        let mut next = |present: bool| if present { address.bits(self, access.fields.a16) } else { Value::ZERO };
        let mut position = [0, 1, 2].map(|axis| next(axis < axes(addressed)));
        let mut layer = next(addressed.is_layered());
        let last = next(addressed.is_multisampled() || access.op.mip);
        // The third coordinate is whichever of depth and layer the image has.
        if (addressed == ImageKind::D3) != (kind == ImageKind::D3) {
            std::mem::swap(&mut position[2], &mut layer);
        }
        let layered = kind.is_layered() && (addressed.is_layered() || addressed == ImageKind::D3);
        let sample = if kind.is_multisampled() { last } else { Value::ZERO };
        let level = if kind.is_multisampled() || addressed.is_multisampled() { Value::ZERO } else { last };

        let (checked, mut bounds) = (self.job.host.robust_images, SmallVec::<[_; 6]>::new());
        for (axis, at) in position.into_iter().enumerate().skip(if checked { axes(kind) } else { 0 }) {
            if at != Value::ZERO {
                bounds.push((at, self.level_side(view, axis, level)));
            }
        }
        if !checked {
            bounds.push((if layered { layer } else { Value::ZERO }, self.view_layers(view)));
            bounds.push((level, self.view_levels(view)[1]));
        }
        if kind.is_multisampled() {
            let doublings = self.descriptor_field(view.descriptor, emu_guest::ImageDescriptor::LAST_LEVEL);
            bounds.push((sample, self.b.shl(1, doublings)));
        }
        let inside =
            bounds.into_iter().filter(|&(value, _)| value != Value::ZERO).fold(Value::TRUE, |inside, (value, end)| {
                let below = self.b.ult(value, end);
                self.b.both(inside, below)
            });
        let mut coordinates = [position[0], position[1], position[2], layer];
        coordinates[axes(kind)] = layer;
        let coordinates = self.b.op(Op::IntVector, &coordinates[..axes(kind) + usize::from(layered)]);
        Place { coordinates, level, sample, inside, usage: view.usage(layered) }
    }

    /// A load through a sampled view, or through a storage view with its format and the one to unpack.
    fn load_texel(
        &mut self,
        view: &View<'_>,
        place: Place,
        storage: Option<(Option<Format>, Option<Format>)>,
        wanted: u32,
    ) -> Result<Texel> {
        let one = if view.class.number() == Number::Float { 1f32.to_bits() } else { 1 };
        let selects = view.class.selects();
        let mut texel = match storage {
            None => self.fetch_texel(view, place, wanted),
            Some((format, foreign)) => {
                let stored = self.read_storage(view, place, format)?;
                let channels = foreign.map_or(stored, |format| self.unpack_texel(format, stored));
                self.swizzled(selects, channels, one)
            }
        };
        if place.inside != Value::TRUE {
            let outside = self.swizzled(selects, ZEROS, one);
            components(wanted).for_each(|at| texel[at] = self.b.select(place.inside, texel[at], outside[at]));
        }
        Ok(texel)
    }

    pub(super) fn swizzled(&mut self, selects: [Select; 4], channels: Texel, one: u32) -> Texel {
        selects.map(|select| match select {
            Select::Zero => Value::ZERO,
            Select::One => self.b.constant(one),
            Select::Channel(channel) => channels[usize::from(channel)],
        })
    }

    fn fetch_texel(&mut self, view: &View<'_>, place: Place, wanted: u32) -> Texel {
        let image = self.image_handle(Op::Image, place.usage.0, view.descriptor);
        let last = if view.kind.is_multisampled() { place.sample } else { place.level };
        let last = self.b.select(place.inside, last, 0);
        let vector = self.b.op(Op::ImageFetch, &[image, place.coordinates, last]);
        self.take_apart(vector, wanted)
    }

    /// Vulkan's storage views have one level each. Returns them with the lanes that use each.
    fn storage_views(
        &mut self,
        view: &View<'_>,
        place: Place,
        format: Option<Format>,
    ) -> Result<SmallVec<[(Value, Value); 1]>> {
        if view.kind.is_multisampled() && !self.job.host.multisampled_storage {
            return Err(host_lacks("multisampled storage images"));
        }
        let format = format.map(|format| match place.usage.number() {
            Number::Sint => Format { number: Number::Sint, ..format },
            _ => format,
        });
        let (mut views, lanes) = (SmallVec::new(), self.b.both(self.active, view.descriptor.when));
        let lanes = self.b.both(lanes, place.inside);
        for level in 0..=view.class.more_levels() {
            let chosen = self.b.eq(place.level, level);
            if chosen != Value::FALSE {
                let usage = place.usage.storage(level, format.and_then(storage_format));
                views.push((self.b.both(lanes, chosen), self.image_handle(Op::Image, usage.0, view.descriptor)));
            }
        }
        Ok(views)
    }

    fn read_storage(&mut self, view: &View<'_>, place: Place, format: Option<Format>) -> Result<Texel> {
        let (mut texel, sample) = (ZEROS, self.b.select(place.inside, place.sample, 0));
        for (lanes, image) in self.storage_views(view, place, format)? {
            let vector = self.b.op(Op::ImageRead, &[image, place.coordinates, sample]);
            let (read, when) = (self.take_apart(vector, 15), self.narrowed(lanes));
            texel = [0, 1, 2, 3].map(|at| self.b.select(when, read[at], texel[at]));
        }
        Ok(texel)
    }

    /// A mask within the active lanes, as a condition for those lanes.
    fn narrowed(&mut self, lanes: Value) -> Value {
        if lanes == self.active { Value::TRUE } else { self.b.narrow_boolean(lanes, self.active) }
    }

    fn store_texel(&mut self, view: &View<'_>, place: Place, format: Option<Format>, texel: Texel) -> Result {
        let data =
            self.b.op(if place.usage.number() == Number::Float { Op::FloatVector } else { Op::IntVector }, &texel);
        let coherent = matches!(self.inst.fields, emu_isa::Fields::Image(fields) if fields.policy.glc);
        for (lanes, image) in self.storage_views(view, place, format)? {
            self.b.op_with(Op::ImageWrite, coherent.into(), &[lanes, image, place.coordinates, data, place.sample]);
        }
        Ok(())
    }

    /// A component that DMASK leaves out is stored as 0.
    fn stored_data(&mut self, access: &Access, number: Number) -> Texel {
        let (mut data, narrow) = (ZEROS, access.fields.d16);
        for (slot, component) in (0u32..).zip(components(access.fields.dmask.into())) {
            let (bits, first) = (self.dword(self.inst.src[3], slot >> u32::from(narrow)), 16 * (slot % 2));
            data[component] = match number {
                _ if !narrow => bits,
                Number::Uint => self.b.ubfe(bits, first, 16),
                Number::Sint => self.b.sbfe(bits, first, 16),
                _ => {
                    let half = self.b.shr(bits, first);
                    self.b.op(Op::HalfToF, &[half])
                }
            };
        }
        data
    }

    /// The `pck` forms and the atomics, which see a texel's bits.
    fn access_raw(
        &mut self,
        access: &Access,
        view: &View<'_>,
        place: Place,
        raw: Format,
        coherent: bool,
    ) -> Result<Texel> {
        let dwords = (1 << raw.layout.bytes().div_ceil(4)) - 1;
        match access.op.kind {
            Kind::Atomic => self.texel_atomic(access, view, place, raw),
            Kind::Store => {
                let mut data = self.stored_data(access, view.class.number());
                // Vulkan may saturate what does not fit.
                data[0] = self.b.and(data[0], u32::MAX >> (32 - 8 * raw.layout.bytes().min(4)));
                self.store_texel(view, place, Some(raw), data).map(|()| ZEROS)
            }
            _ => {
                let read = if coherent {
                    self.read_storage(view, place, Some(raw))?
                } else {
                    self.fetch_texel(view, place, dwords)
                };
                let mut texel = ZEROS;
                components(dwords).for_each(|at| texel[at] = self.b.select(place.inside, read[at], 0));
                Ok(texel)
            }
        }
    }

    fn texel_atomic(&mut self, access: &Access, view: &View<'_>, place: Place, raw: Format) -> Result<Texel> {
        let atomic = atomic_of(self.inst.op);
        let (compares, imm) = (atomic.has_second(), ir::Access { atomic, ..ir::Access::default() }.encode());
        let dwords = (access.fields.dmask.count_ones() >> u32::from(compares)).max(1);
        if raw.layout.bytes() != 4 * dwords || dwords > 2 {
            return Ok(self.mismatch("an atomic on texels of another size"));
        } else if dwords != 1 && !self.job.host.int64_image_atomics {
            return Err(host_lacks("64-bit image atomics"));
        }
        let second = dwords * u32::from(compares);
        let data = [0, dwords - 1, second, second + dwords - 1].map(|index| self.dword(self.inst.src[3], index));
        let (mut texel, place) = (ZEROS, Place { usage: place.usage.wide(dwords == 2), ..place });
        for (lanes, image) in self.storage_views(view, place, Some(raw))? {
            let operands = [lanes, image, place.coordinates, place.sample, data[0], data[1], data[2], data[3]];
            let old = self.b.op_with(Op::ImageAtomic, imm, &operands);
            let old = self.take_apart(old, access.returned & ((1 << dwords) - 1));
            texel = old.map(|dword| self.b.select(place.inside, dword, 0));
        }
        Ok(texel)
    }
}
