//! Binds the buffers that the CPU can locate, and declares typed views of them.
//!
//! A binding starts at an aligned address, so in general the shader adds a lead to each offset. Where this draw's
//! addresses and sizes are round, the code relies on that and guards it. Code that does not rely on it has no guard
//! and serves every draw, and all buffers of a kind go one way, so a shader has few variants.

use emu_spirv::Id;
use emu_spirv::spv::{self, Decoration, StorageClass};
use smallvec::SmallVec;

use super::Request;
use super::alignment::MOST_ZEROS;
use super::site::{Home, Site, Sum};
use crate::emit::Emitter;
use crate::error::Result;
use crate::ir::{Class, Op, Value, nature};
use crate::{BufferResource, Resource, Slot};

const VECTOR_BYTES: u32 = 16;
/// The most that is declared for a uniform buffer.
const UNIFORM_BYTES: u32 = 1 << 16;
const GDS_BYTES: u32 = 1 << 16;

#[derive(Default)]
pub(super) struct Bindings {
    list: SmallVec<[Binding; 8]>,
    /// Nothing changes a buffer that the module does not write.
    reads_are_constant: bool,
    /// The block type for each element type and storage class.
    blocks: SmallVec<[(Id, bool, Id); 8]>,
}

/// The scalar loads from one buffer, or all other accesses to it.
#[derive(Clone, Default)]
struct Binding {
    handle: Value,
    scalar: bool,
    written: bool,
    coherent: bool,
    /// No byte at or past this is accessed.
    extent: u32,
    /// The most bytes that are accessed at once.
    widest: u32,
    /// The other binding of the same handle.
    sibling: Option<u32>,
    number: Option<u32>,
    uniform: bool,
    /// What the address is a multiple of.
    alignment: u32,
    /// The dwords that the host can check as one.
    vector: u32,
    lead: Option<Slot>,
    /// The bytes from the start of the binding to the end of the buffer, where the host's check is not the guest's.
    limit: Option<Slot>,
    /// A variable for each type of element.
    views: SmallVec<[View; 3]>,
}

#[derive(Clone, Copy)]
struct View {
    element: Id,
    variable: Id,
}

impl Emitter<'_, '_> {
    pub(super) fn is_bound(&self, handle: Value) -> bool {
        self.function.is_planned(handle) || self.function[handle].op == Op::Gds
    }

    /// The place of a request's binding in the list. A handle has no id, so that holds its first binding's.
    #[inline]
    fn binding_of(&mut self, request: &Request<'_>) -> usize {
        let (list, scalar) = (&mut self.memory.bindings.list, request.op == Op::ScalarLoad);
        let (first, next) = (&mut self.buffers.ids[request.resource.index()].id, list.len() as u32);
        let found = match first.checked_sub(1) {
            None => std::mem::replace(first, next + 1) + next,
            Some(index) if list[index as usize].scalar == scalar => index,
            Some(index) => *list[index as usize].sibling.get_or_insert(next),
        };
        if found == next {
            list.push(Binding { handle: request.resource, scalar, ..Binding::default() });
        }
        found as usize
    }

    /// Whether a load reads what nothing changes during the draw.
    pub(super) fn is_constant(&mut self, load: Value) -> bool {
        let request = self.request(load);
        self.memory.bindings.reads_are_constant && self.is_bound(request.resource) && {
            let index = self.binding_of(&request);
            !self.memory.bindings.list[index].written
        }
    }

    pub(super) fn note_buffer_use(&mut self, request: &Request<'_>) {
        if !self.is_bound(request.resource) {
            self.memory.pages.written |= request.op.is(nature::EFFECT);
            return;
        }
        let index = self.binding_of(request);
        let binding = &mut self.memory.bindings.list[index];
        binding.written |= request.op.is(nature::EFFECT);
        binding.coherent |= request.access.coherent;
        binding.extent = binding.extent.max(request.extent);
        binding.widest = binding.widest.max(request.access.bytes);
    }

    /// Decides for each buffer what kind it is, what its address is a multiple of and who checks its size.
    pub(super) fn guard_alignments(&mut self) -> Result {
        let host = self.job.host;
        let is_uniform =
            |resource: &&Resource| matches!(resource, Resource::Buffer(BufferResource { uniform: true, .. }));
        // One uniform buffer is kept for constants that cannot be pushed.
        let mut room = (host.uniform_buffers as usize)
            .saturating_sub(1 + self.job.shader.resources.iter().filter(is_uniform).count());
        let (mut list, mut low_bits) = (std::mem::take(&mut self.memory.bindings.list), [0; 2]);
        let mut resources: SmallVec<[BufferResource; 8]> = SmallVec::new();
        for binding in list.iter_mut().filter(|binding| self.function[binding.handle].op == Op::Buffer) {
            let resource = self.buffer_resource(binding, room > 0)?;
            room -= usize::from(resource.uniform);
            low_bits[usize::from(resource.uniform)] |= self.job.recorder.peek(resource.address[0]);
            resources.push(resource);
        }
        let buffers = list.iter_mut().filter(|binding| self.function[binding.handle].op == Op::Buffer);
        for (binding, mut resource) in buffers.zip(resources) {
            let required = if resource.uniform { host.uniform_buffer_alignment } else { host.storage_buffer_alignment };
            let (recorder, low) = (&mut self.job.recorder, resource.address[0]);
            let shared = [required, VECTOR_BYTES]
                .into_iter()
                .find(|&alignment| low_bits[usize::from(resource.uniform)] % alignment == 0);
            let alignment = shared.unwrap_or(4).min(required).max(4);
            binding.alignment = if recorder.guard_if_zero(low, alignment - 1) { alignment } else { 1 };
            if binding.alignment < required {
                binding.lead = Some(recorder.derive(Op::And, low, required - 1)?);
                binding.vector = binding.vector.min(binding.alignment / 4);
            }
            if binding.vector == 0 || !(host.robust_buffers || resource.uniform) {
                // The last dword may lie partly beyond the size, and an unaligned one even beyond that.
                let size = recorder.derive(Op::UMin, resource.size, u32::MAX - 1024)?;
                binding.limit = Some(binding.lead.map_or(Ok(size), |lead| recorder.combine(Op::Add, size, lead))?);
                (resource.size, binding.vector) = (recorder.derive(Op::Add, size, 6)?, 1);
            }
            binding.number = Some(self.job.bind(Resource::Buffer(resource)));
        }
        self.memory.bindings.list = list;
        self.guard_overlaps()
    }

    /// Any two buffers may be the same memory. One that is only read counts as constant if this draw writes elsewhere.
    fn guard_overlaps(&mut self) -> Result {
        /// The most pairs that a draw compares.
        const PAIRS: usize = 64;
        self.memory.bindings.reads_are_constant = !self.memory.writes;
        if !self.memory.writes || self.memory.pages.written || self.memory.communicates {
            return Ok(());
        }
        let resources = &self.job.shader.resources;
        let ranges = |written: bool| {
            self.memory.bindings.list.iter().filter_map(move |binding| match &resources[binding.number? as usize] {
                Resource::Buffer(buffer) if buffer.written == written && !buffer.uniform => {
                    Some((buffer.address, buffer.size))
                }
                _ => None,
            })
        };
        let [written, read] = [true, false].map(|written| ranges(written).count());
        if (1..=PAIRS).contains(&(written * read)) {
            let ranges = ranges(true).chain(ranges(false)).collect();
            self.memory.bindings.reads_are_constant =
                self.job.recorder.guard_if_apart(&self.job.guest, written as u8, ranges)?;
        }
        Ok(())
    }

    /// Also sets the binding's `vector`, to 0 if the host cannot check its size at all.
    fn buffer_resource(&mut self, binding: &mut Binding, may_be_uniform: bool) -> Result<BufferResource> {
        let (host, args) = (self.job.host, self.function.args(binding.handle));
        let address = [self.job.slot(self.function, args[0])?, self.job.slot(self.function, args[1])?];
        let extent = binding.extent.checked_next_multiple_of(VECTOR_BYTES).unwrap_or(!(VECTOR_BYTES - 1));
        let mut size = if args[2] == Value::ONES {
            self.job.recorder.constant(extent)?
        } else {
            self.job.slot(self.function, args[2])?
        };
        let most = host.uniform_buffer_bytes.min(UNIFORM_BYTES).saturating_sub(host.uniform_buffer_alignment);
        let (low, small) = (self.job.recorder.peek(address[0]), most.checked_ilog2().map_or(0, |log| 1 << log));
        if binding.scalar && may_be_uniform && low.is_multiple_of(4) {
            let fits = extent <= most || self.job.recorder.peek(size) < small;
            // Hosts check a uniform buffer only in whole vectors.
            let checked = fits && host.robust_buffers && low.is_multiple_of(VECTOR_BYTES);
            if checked && self.size_is_round(binding.handle, size, VECTOR_BYTES) {
                let recorder = &mut self.job.recorder;
                binding.uniform = recorder.guard_if_zero(address[0], VECTOR_BYTES - 1)
                    && (extent <= most || recorder.guard_if_zero(size, !(small - 1)));
            } else if extent <= most && self.job.recorder.peek(size) >= binding.extent {
                let recorder = &mut self.job.recorder;
                let short = recorder.derive(Op::ULt, size, binding.extent)?;
                binding.uniform = recorder.guard_if_zero(short, 1);
                size = recorder.constant(extent)?;
            }
        }
        let widest = binding.widest.next_power_of_two().clamp(4, VECTOR_BYTES);
        let mut widths = [16, 8, 4].into_iter().filter(|&bytes| bytes <= widest);
        binding.vector = match binding.uniform {
            true => 4,
            false => widths.find(|&bytes| self.size_is_round(binding.handle, size, bytes)).unwrap_or(0) / 4,
        };
        Ok(BufferResource { address, size, written: binding.written, uniform: binding.uniform })
    }

    fn size_is_round(&mut self, handle: Value, slot: Slot, bytes: u32) -> bool {
        let size = self.function.arg(handle, 2);
        size == Value::ONES
            || self.function.possible_bits(size).is_multiple_of(bytes)
            || self.job.recorder.guard_if_zero(slot, bytes - 1)
    }

    /// Binds a storage buffer that is not guest memory, and returns its place in the list.
    pub(super) fn own_binding(&mut self, resource: Resource) -> usize {
        let number = Some(self.job.bind(resource));
        self.memory.bindings.list.push(Binding { number, written: true, vector: 1, ..Binding::default() });
        self.memory.bindings.list.len() - 1
    }

    pub(super) fn buffer_site(&mut self, request: &Request<'_>) -> Result<Site> {
        let index = self.binding_of(request);
        let home = Home::Buffer { binding: index, first: None };
        let Binding { number, alignment, lead, limit, uniform, .. } = self.memory.bindings.list[index];
        if self.function[request.resource].op == Op::Gds {
            self.memory.bindings.list[index].number = Some(number.unwrap_or_else(|| self.job.bind(Resource::Gds)));
            self.memory.bindings.list[index].vector = 1;
            let limit = (!self.job.host.robust_buffers).then_some(Sum::constant(GDS_BYTES));
            return Ok(Site { limit, ..self.site(request, home, None) });
        }
        let lead = lead.map(|slot| self.pushed_once(slot)).transpose()?;
        let site = self.site(request, home, lead.map(|lead| (lead, alignment.ilog2().min(MOST_ZEROS))));
        let Some(limit) = limit else { return Ok(site) };
        let mut limit = self.pushed_once(limit)?;
        if !self.job.host.robust_buffers && !uniform {
            // The binding is shorter than the buffer if its mapping ends first.
            let uint = self.spirv.u32();
            let view = self.view(index, uint, 4);
            let dwords = self.spirv.array_length(view, 0);
            let mapped = self.with_constant(spv::Op::ShiftLeftLogical, Class::U, dwords, 2);
            limit = self.least(limit, mapped);
        }
        Ok(Site { limit: Some(Sum::of(limit)), ..site })
    }

    /// The most dwords that can be accessed at once at a site, and whether it is in a uniform buffer.
    #[inline]
    pub(super) fn widest_vector(&self, site: &Site) -> (u32, bool) {
        let Home::Buffer { binding, .. } = site.home else { return (1, false) };
        let binding = &self.memory.bindings.list[binding];
        (binding.vector.min((1 << site.zeros) / 4).max(1), binding.uniform)
    }

    /// The class in which to access that many dwords: that of a view that exists, or else the one that is wanted.
    #[inline]
    pub(super) fn view_class(&mut self, site: &Site, dwords: u32, wanted: Class) -> Class {
        let Home::Buffer { binding, .. } = site.home else { return Class::U };
        let (float, uint) = (self.spirv.f32(), self.spirv.u32());
        let binding = &self.memory.bindings.list[binding];
        let mut classes = binding.views.iter().filter_map(|view| match self.spirv.shape(view.element) {
            (component, count) if count == dwords || binding.uniform => [(float, Class::F), (uint, Class::U)]
                .into_iter()
                .find(|&(ty, _)| ty == component)
                .map(|(_, class)| class),
            _ => None,
        });
        let first = classes.next().unwrap_or(wanted);
        if classes.next().is_some() { wanted } else { first }
    }

    pub(super) fn bytes_of(&self, scalar: Id) -> u32 {
        self.spirv.declaration(scalar).and_then(|(_, operands)| operands.first()).map_or(4, |bits| bits / 8)
    }

    /// A pointer to the `element` that has a dword of a site.
    pub(super) fn buffer_pointer(
        &mut self,
        index: usize,
        first: Option<Id>,
        site: &Site,
        dword: u32,
        element: Id,
    ) -> Id {
        let (component, count) = self.spirv.shape(element);
        let (bytes, zero) = (self.bytes_of(component) * count, self.spirv.const_u32(0));
        let uniform = self.memory.bindings.list[index].uniform;
        // A uniform buffer is one array of vectors, unless the place in a vector would have to be computed.
        let in_vectors = uniform && site.zeros >= MOST_ZEROS;
        let (stored, stride) =
            if in_vectors { (self.spirv.vector(component, 4), VECTOR_BYTES) } else { (element, bytes) };
        let view = self.view(index, stored, stride);
        let (mut byte, shift) = (site.byte.plus(4 * dword), stride.ilog2());
        let aligned = site.zeros >= shift || byte.constant % stride == 0 || stride <= 4;
        if !aligned {
            byte = Sum::of(self.total(byte));
        }
        let first = first.map(|first| self.shifted(Sum::of(first), shift).id.unwrap_or(first));
        let place = self.shifted(byte, shift);
        let place = self.added(place, first);
        let mut chain = [view, zero, self.total(place), 0];
        if stride > bytes {
            chain[3] = self.spirv.const_u32(byte.constant / 4 % 4);
        }
        let pointer =
            self.spirv.pointer(if uniform { StorageClass::Uniform } else { StorageClass::StorageBuffer }, element);
        let chain = &chain[..3 + usize::from(stride > bytes)];
        if uniform { self.spirv.op(spv::Op::AccessChain, pointer, chain) } else { self.element_once(pointer, chain) }
    }

    /// The variable that shows a binding as an array of `element`.
    #[inline]
    fn view(&mut self, index: usize, element: Id, stride: u32) -> Id {
        let found = self.memory.bindings.list[index].views.iter().find(|view| view.element == element).copied();
        found.map_or_else(|| self.declare_view(index, element, stride), |view| view.variable)
    }

    fn declare_view(&mut self, index: usize, element: Id, stride: u32) -> Id {
        let Binding { number, uniform, written, coherent, .. } = self.memory.bindings.list[index];
        let known = self.memory.bindings.blocks.iter().find(|block| (block.0, block.1) == (element, uniform)).copied();
        let block = known.map_or_else(
            || {
                let len = uniform.then_some(self.job.host.uniform_buffer_bytes.min(UNIFORM_BYTES) / stride);
                let block = self.array_block_type(element, stride, len, 0);
                self.memory.bindings.blocks.push((element, uniform, block));
                block
            },
            |(.., block)| block,
        );
        let variable =
            self.spirv.global(if uniform { StorageClass::Uniform } else { StorageClass::StorageBuffer }, block);
        self.decorate_binding(variable, number.unwrap_or(0));
        if !uniform {
            let memory = &self.memory;
            let changes = written || !memory.bindings.reads_are_constant;
            self.spirv.decorate(variable, if changes { Decoration::Aliased } else { Decoration::NonWritable }, &[]);
            let shared = changes && memory.ordering.shares_buffers
                || written && (memory.communicates || memory.arrays.in_workspace);
            if coherent || memory.fenced || shared {
                self.spirv.decorate(variable, Decoration::Coherent, &[]);
            }
        }
        self.memory.bindings.list[index].views.push(View { element, variable });
        variable
    }
}
