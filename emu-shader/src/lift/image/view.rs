//! The view that an instruction and a T# make together, and its size.

use emu_guest::{ImageDescriptor as T, ImageKind};
use emu_isa::Isa;

use super::address::Address;
use super::descriptor::Descriptor;
use super::{Access, Lifter, Texel, ZEROS, components};
use crate::ViewType;
use crate::ir::{Op, Usage, Value};
use crate::plan::ImageClass;

pub(super) struct View<'a> {
    pub descriptor: &'a Descriptor,
    pub class: ImageClass,
    /// The shape of the image.
    pub kind: ImageKind,
    /// The shape of the address, which may be another.
    pub addressed: ImageKind,
}

/// The number of coordinates within a layer.
pub(super) const fn axes(kind: ImageKind) -> usize {
    match kind {
        ImageKind::D1 | ImageKind::D1Array => 1,
        ImageKind::D3 => 3,
        _ => 2,
    }
}

impl<'a> View<'a> {
    #[inline]
    pub fn new(descriptor: &'a Descriptor, class: ImageClass, isa: Isa, fields: &emu_isa::Image) -> Self {
        use ImageKind::*;
        let kind = class.kind();
        let addressed = match kind {
            _ if isa.is_rdna() => ImageKind::decode(8 + u32::from(fields.dim)).unwrap_or(kind),
            D1 | D1Array => [D1, D1Array][usize::from(fields.da)],
            D2 | D2Array => [D2, D2Array][usize::from(fields.da)],
            D2Msaa | D2MsaaArray => [D2Msaa, D2MsaaArray][usize::from(fields.da)],
            D3 | Cube => kind,
        };
        Self { descriptor, class, kind, addressed }
    }

    /// As a sampled image whose cube faces are layers. Without `layered` it shows the first layer.
    #[inline]
    pub fn usage(&self, layered: bool) -> Usage {
        let view = match (axes(self.kind), layered) {
            (1, false) => ViewType::D1,
            (1, true) => ViewType::D1Array,
            (2, false) => ViewType::D2,
            (2, true) => ViewType::D2Array,
            _ => ViewType::D3,
        };
        Usage::new(view, self.class.number(), self.kind.is_multisampled())
    }
}

impl Lifter<'_, '_> {
    /// The view's first level, as the T# counts, and the number of its levels.
    pub(super) fn view_levels(&mut self, view: &View<'_>) -> [Value; 2] {
        if view.kind.is_multisampled() {
            return [Value::ZERO, self.b.constant(1)];
        }
        let [first, last] = [T::BASE_LEVEL, T::LAST_LEVEL].map(|field| self.b.field(&view.descriptor.dwords, field));
        [first, self.inclusive_count(first, last)]
    }

    pub(super) fn view_layers(&mut self, view: &View<'_>) -> Value {
        if !view.kind.is_layered() {
            return self.b.constant(1);
        }
        let [first, last] = T::layer_fields(self.isa).map(|field| self.b.field(&view.descriptor.dwords, field));
        self.inclusive_count(first, last)
    }

    fn inclusive_count(&mut self, first: Value, last: Value) -> Value {
        let last = self.b.umax(first, last);
        let more = self.b.sub(last, first);
        let count = self.b.add(more, 1);
        self.b.by_cpu(count)
    }

    /// The texels along an axis of one of the view's levels.
    pub(super) fn level_side(&mut self, view: &View<'_>, axis: usize, level: Value) -> Value {
        let dwords = &view.descriptor.dwords;
        let last = match axis {
            _ if axis >= axes(view.kind) => return self.b.constant(1),
            0 if self.isa.is_rdna() => {
                let [low, high] = [T::RDNA_WIDTH_LO, T::RDNA_WIDTH_HI].map(|field| self.b.field(dwords, field));
                let high = self.b.shl(high, 2);
                self.b.or(low, high)
            }
            _ => self.b.field(dwords, [T::GFX7_WIDTH, T::HEIGHT, T::DEPTH][axis]),
        };
        let (mut side, [first, _]) = (self.b.add(last, 1), self.view_levels(view));
        for steps in [first, self.b.and(level, 15)] {
            if steps != Value::ZERO {
                let halved = self.b.shr(side, steps);
                side = self.b.umax(halved, 1);
            }
            if self.b[side].op != Op::Pushed {
                side = self.b.by_cpu(side);
            }
        }
        side
    }

    /// The same as a float.
    pub(super) fn real_side(&mut self, view: &View<'_>, axis: usize, level: Value) -> Value {
        let side = self.level_side(view, axis, level);
        self.b.op(Op::UToF, &[side])
    }

    /// `image_get_resinfo`, which reads the T# and needs no binding.
    pub(super) fn dimensions(&mut self, access: &Access, view: &View<'_>) -> Texel {
        let level = Address::new(&access.fields, self.active).bits(self, access.fields.a16);
        let ([_, levels], mut texel) = (self.view_levels(view), ZEROS);
        let exists = if level == Value::ZERO { Value::TRUE } else { self.b.ult(level, levels) };
        texel[3] = levels;
        for at in components(access.returned & 7) {
            let size = match (at, view.kind) {
                (1, ImageKind::D1Array) => self.view_layers(view),
                (2, ImageKind::D1Array) if !self.isa.is_rdna() => self.b.constant(1),
                (2, kind) if kind != ImageKind::D3 => self.view_layers(view),
                _ => self.level_side(view, at, level),
            };
            texel[at] = self.b.select(exists, size, 0);
        }
        texel
    }
}
