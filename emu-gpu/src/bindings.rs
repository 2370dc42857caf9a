//! What a draw binds, from the slots that its shaders' plans computed.

use emu_guest::{ImageDescriptor, SamplerDescriptor, Unreadable, reg};
use emu_shader::{Guest, Host, Part, Resource, Shader, Slot, Source, StreamOutBuffer};

use crate::gpu::Gpu;
use crate::host::PUSH_DWORDS;
use crate::{Error, ImageBinding, ImageUse, Sampler};

/// A range of guest memory that a draw binds. Bind as much of it as is mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferBinding {
    /// The first byte, aligned as the device requires of this kind of buffer.
    pub address: u64,
    /// The number of bytes; 0 for a null descriptor.
    pub size: u32,
    /// The shader may write to it.
    pub written: bool,
    /// It is a uniform buffer, not a storage buffer.
    pub uniform: bool,
}

/// Guest memory that a draw streams vertices to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamOutBinding {
    /// Its number, for `vkCmdBindTransformFeedbackBuffersEXT`.
    pub number: u32,
    /// The whole buffer.
    pub buffer: BufferBinding,
    /// The bytes that VGT_STRMOUT_BUFFER_OFFSET says are filled. Vulkan's counter buffer has the same meaning, so an
    /// emulator that keeps one on the GPU need not write that register.
    pub start: u32,
}

/// The bindings of a draw, in the order of its shaders' resources. The lists keep their capacity.
///
/// A [`crate::Context`] fills its own. An emulator that calls the translator itself fills one with [`Self::add`].
pub struct Bindings {
    /// The guest memory that is bound as buffers.
    pub buffers: Vec<BufferBinding>,
    /// The images, with each element of an array.
    pub images: Vec<ImageBinding>,
    /// The samplers, with each element of an array.
    pub samplers: Vec<Sampler>,
    /// The content of each [`Resource::Constants`], one after another.
    pub constants: Vec<u32>,
    /// The push constants, from offset 0. Those that no shader reads are stale.
    pub pushed: [u32; PUSH_DWORDS],
    /// For a draw that runs as a mesh shader, the workgroups to launch along x and y.
    pub mesh_groups: Option<[u32; 2]>,
    /// The buffers of stream-out. If there are any, draw with transform feedback active.
    pub stream_out: Vec<StreamOutBinding>,
}

impl Default for Bindings {
    fn default() -> Self {
        let (buffers, images, samplers, constants, stream_out) = Default::default();
        Self { buffers, images, samplers, constants, pushed: [0; PUSH_DWORDS], mesh_groups: None, stream_out }
    }
}

impl Bindings {
    /// Empties the lists.
    #[inline]
    pub fn clear(&mut self) {
        self.buffers.clear();
        self.images.clear();
        self.samplers.clear();
        self.constants.clear();
        self.mesh_groups = None;
        self.stream_out.clear();
    }

    /// [`Self::add`] on the service's own device.
    #[inline(always)]
    pub(crate) fn add_for(
        &mut self,
        gpu: &Gpu,
        shader: &Shader,
        slots: &[u32],
        guest: &Guest<'_>,
    ) -> Result<(), Error> {
        self.add(shader, slots, guest, &gpu.host, gpu.limits.max_storage_buffer_range)
    }

    /// Appends the bindings of a shader that was translated for `host`, from the slots that its plan has filled.
    /// `storage_bytes` is the device's `maxStorageBufferRange`.
    #[inline(always)]
    pub fn add(
        &mut self,
        shader: &Shader,
        slots: &[u32],
        guest: &Guest<'_>,
        host: &Host,
        storage_bytes: u32,
    ) -> Result<(), Error> {
        let first = shader.part.push_constants(host).0 as usize / 4;
        for (pushed, slot) in self.pushed[first..].iter_mut().zip(&shader.push_constants) {
            *pushed = slot.get(slots);
        }
        if let Some(groups) = shader.mesh_groups {
            self.mesh_groups = Some(groups.map(|slot| slot.get(slots)));
        }
        for &StreamOutBuffer { number, address, size, start } in &shader.stream_out {
            let address = Slot::address(address, slots) & !3;
            let buffer = BufferBinding { address, size: size.get(slots), written: true, uniform: false };
            self.stream_out.push(StreamOutBinding { number, buffer, start: start.get(slots) });
        }
        for resource in &shader.resources {
            match resource {
                Resource::Buffer(buffer) => {
                    let (alignment, most) = match buffer.uniform {
                        true => (host.uniform_buffer_alignment, host.uniform_buffer_bytes),
                        false => (host.storage_buffer_alignment, storage_bytes),
                    };
                    let (address, size) = (Slot::address(buffer.address, slots), buffer.size.get(slots));
                    let before = address as u32 & (alignment - 1);
                    self.buffers.push(BufferBinding {
                        address: address - u64::from(before),
                        size: if size == 0 { 0 } else { size.saturating_add(before).min(most) },
                        written: buffer.written,
                        uniform: buffer.uniform,
                    });
                }
                Resource::Image(image) => each_descriptor(&image.source, slots, guest, |words| {
                    let descriptor = ImageDescriptor(words);
                    self.images.push(ImageBinding { descriptor, usage: ImageUse::of(image), isa: guest.isa });
                    Ok(())
                })?,
                Resource::Sampler(sampler) => each_descriptor(&sampler.source, slots, guest, |words| {
                    let descriptor = SamplerDescriptor(words);
                    let border = match Sampler::has_table_border(&descriptor) {
                        true => border_color(&descriptor, shader.part, guest)?,
                        false => [0; 4],
                    };
                    self.samplers.push(Sampler {
                        descriptor,
                        compare: sampler.compare,
                        integer: sampler.integer,
                        border,
                    });
                    Ok(())
                })?,
                Resource::Constants(constants) => self.constants.extend(constants.iter().map(|slot| slot.get(slots))),
                _ => {}
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn each_descriptor<const N: usize>(
    source: &Source<[Slot; N]>,
    slots: &[u32],
    guest: &Guest<'_>,
    mut visit: impl FnMut([u32; N]) -> Result<(), Error>,
) -> Result<(), Error> {
    match *source {
        Source::One(ref words) => visit(std::array::from_fn(|index| words[index].get(slots))),
        Source::Table { address, stride, count, len, ref keep, ref set } => {
            let (first, len) = (Slot::address(address, slots), len.get(slots).min(count));
            for index in 0..len {
                let entry: [u32; N] = read(guest, first + u64::from(index) * u64::from(stride))?;
                visit(std::array::from_fn(|at| entry[at] & keep[at].get(slots) | set[at].get(slots)))?;
            }
            (len..count).try_for_each(|_| visit([0; N]))
        }
    }
}

/// Dwords of guest memory; zeros if they are not mapped.
fn read<const N: usize>(guest: &Guest<'_>, address: u64) -> Result<[u32; N], Error> {
    let mut words = [0; N];
    match guest.memory.read(address & !3, &mut words) {
        Ok(()) => Ok(words),
        Err(Unreadable::Unmapped) => Ok([0; N]),
        Err(Unreadable::GpuNewer) => Err(Error::NeedsFlush { address, len: 4 * N as u32 }),
    }
}

#[cold]
fn border_color(descriptor: &SamplerDescriptor, part: Part, guest: &Guest<'_>) -> Result<[u32; 4], Error> {
    let table = if part == Part::Compute { reg::TA_CS_BC_BASE_ADDR } else { reg::TA_BC_BASE_ADDR };
    let index = u64::from(descriptor.get(SamplerDescriptor::BORDER_COLOR_PTR));
    read(guest, guest.registers.address(table, table + 1) + 16 * index)
}
