//! Declares and loads images and samplers.

use emu_guest::Number;
use emu_spirv::spv::{Decoration, Dim, ImageFormat, Op as Spv, StorageClass};
use emu_spirv::{Id, ImageType};
use rustc_hash::FxHashMap;

use super::Emitter;
use crate::error::Result;
use crate::ir::{Op, Usage, Value};
use crate::{ImageResource, Resource, SamplerResource, Slot, Source, ViewType};

/// What has been declared in the module so far.
#[derive(Default)]
pub(in crate::emit) struct Images {
    bound: FxHashMap<Value, Bound>,
    /// The last image and sampler that were combined, the label under which, and the result.
    combined: Option<([Value; 2], Id, Id)>,
}

#[derive(Clone, Copy, Default)]
struct Bound {
    binding: u32,
    variable: Id,
    ty: Id,
    /// What the variable holds, unless it is an array.
    loaded: Id,
    coherent: bool,
}

impl Emitter<'_, '_> {
    pub(super) fn bind_descriptor(&mut self, handle: Value) -> Result {
        let inst = &self.function[handle];
        let (resource, ty, count) = if inst.op == Op::Image {
            let (usage, source) = (Usage(inst.imm), self.source(handle)?);
            let count = source.count();
            let resource = ImageResource {
                source,
                view: usage.view(),
                multisampled: usage.is_multisampled(),
                number: usage.number(),
                storage_level: usage.storage_level(),
                raw: usage.is_raw(),
                written: false,
                depth: usage.is_depth(),
                degamma: usage.is_degamma(),
                wide: usage.is_wide(),
            };
            (Resource::Image(resource), self.image_type(usage), count)
        } else {
            let source = self.source(handle)?;
            let count = source.count();
            let resource = SamplerResource { source, compare: inst.imm & 1 != 0, integer: inst.imm & 2 != 0 };
            (Resource::Sampler(resource), self.spirv.sampler(), count)
        };
        let is_array = self.function.args(handle).len() > 8;
        let whole = if is_array { self.spirv.array(ty, count) } else { ty };
        let (binding, variable) = (self.job.bind(resource), self.spirv.global(StorageClass::UniformConstant, whole));
        self.decorate_binding(variable, binding);
        let loaded = if is_array { 0 } else { self.spirv.op(Spv::Load, ty, &[variable]) };
        self.images.bound.insert(handle, Bound { binding, variable, ty, loaded, coherent: false });
        Ok(())
    }

    fn source<const N: usize>(&mut self, handle: Value) -> Result<Source<[Slot; N]>> {
        let args = self.function.args(handle);
        if args.len() == N {
            return self.slots(args).map(Source::One);
        }
        let [stride, count, len] = [2, 3, 4].map(|at| self.function[args[at]].imm);
        let (address, keep, set) = (self.slots(args)?, self.slots(&args[5..])?, self.slots(&args[5 + N..])?);
        Ok(Source::Table { address, stride, count, len: Slot(len as u16), keep, set })
    }

    fn slots<const N: usize>(&mut self, values: &[Value]) -> Result<[Slot; N]> {
        let mut slots = [Slot::default(); N];
        for (slot, &value) in slots.iter_mut().zip(values) {
            *slot = self.job.slot(self.function, value)?;
        }
        Ok(slots)
    }

    fn image_type(&mut self, usage: Usage) -> Id {
        let component = match usage.number() {
            Number::Float => self.spirv.f32(),
            number => self.spirv.int(if usage.is_wide() { 64 } else { 32 }, number == Number::Sint),
        };
        let dim = match usage.view() {
            ViewType::D1 | ViewType::D1Array => Dim::Dim1D,
            ViewType::D2 | ViewType::D2Array => Dim::Dim2D,
            ViewType::D3 => Dim::Dim3D,
            ViewType::Cube | ViewType::CubeArray => Dim::DimCube,
        };
        self.spirv.image(ImageType {
            component,
            dim,
            depth: usage.is_depth(),
            arrayed: matches!(usage.view(), ViewType::D1Array | ViewType::D2Array | ViewType::CubeArray),
            multisampled: usage.is_multisampled(),
            storage: usage.storage_level().is_some(),
            format: if usage.is_wide() { ImageFormat::R64ui } else { usage.format() },
        })
    }

    /// The handle of a descriptor, and its index if it is an entry of an array.
    fn split_entry(&self, descriptor: Value) -> (Value, Option<Value>) {
        self.function.match_op(descriptor, Op::Entry).map_or((descriptor, None), |[array, index]| (array, Some(index)))
    }

    fn bound(&self, descriptor: Value) -> Bound {
        self.images.bound.get(&self.split_entry(descriptor).0).copied().unwrap_or_default()
    }

    pub(super) fn usage(&self, image: Value) -> Usage {
        Usage(self.function[self.split_entry(image).0].imm)
    }

    /// Marks what was made from an array's entry, whose index may differ between invocations.
    pub(super) fn mark_entry(&mut self, descriptor: Value, id: Id) {
        if self.function[descriptor].op == Op::Entry {
            self.spirv.decorate(id, Decoration::NonUniform, &[]);
        }
    }

    pub(super) fn descriptor_pointer(&mut self, descriptor: Value) -> Id {
        let variable = self.bound(descriptor).variable;
        let Some(index) = self.split_entry(descriptor).1 else { return variable };
        let index = self.uint(index);
        let pointer = self.spirv.access_chain(variable, &[index]);
        self.mark_entry(descriptor, pointer);
        pointer
    }

    pub(super) fn load_descriptor(&mut self, descriptor: Value) -> Id {
        let bound = self.bound(descriptor);
        if bound.loaded != 0 {
            return bound.loaded;
        }
        let pointer = self.descriptor_pointer(descriptor);
        let loaded = self.spirv.op(Spv::Load, bound.ty, &[pointer]);
        self.mark_entry(descriptor, loaded);
        loaded
    }

    /// SPIR-V lets a sampled image be used only in the block that makes it.
    pub(super) fn combined(&mut self, image: Value, sampler: Value) -> Id {
        let (pair, label) = ([image, sampler], self.spirv.current_block());
        if let Some((_, _, known)) = self.images.combined.filter(|last| (last.0, last.1) == (pair, label)) {
            return known;
        }
        let [loaded_image, loaded_sampler] = pair.map(|descriptor| self.load_descriptor(descriptor));
        let combined = self.spirv.combine(loaded_image, loaded_sampler);
        self.mark_entry(if self.function[image].op == Op::Entry { image } else { sampler }, combined);
        self.images.combined = Some((pair, label, combined));
        combined
    }

    /// Notes that a storage image is written, or that other views and invocations must see its accesses in order.
    pub(super) fn note_access(&mut self, image: Value, writes: bool, coherent: bool) {
        let Some(bound) = self.images.bound.get_mut(&self.split_entry(image).0) else { return };
        if let Resource::Image(resource) = &mut self.job.shader.resources[bound.binding as usize] {
            resource.written |= writes;
        }
        if coherent && !std::mem::replace(&mut bound.coherent, true) {
            self.spirv.qualify(bound.variable, &[Decoration::Coherent, Decoration::Aliased]);
        }
    }
}
