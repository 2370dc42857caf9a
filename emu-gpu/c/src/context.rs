//! One thread's way into the service.

use std::time::{Duration, Instant};

use emu_gpu::ash::vk;
use emu_gpu::guest::Registers;
use emu_gpu::{Context, Prepared, Wait};

use crate::arguments::{destroy, given, new_handle, nth, output, size_tag, sized_output};
use crate::bindings::Gcn2vkBindings;
use crate::guest::{Gcn2vkIsa, Gcn2vkMemory, Gcn2vkPart, Gcn2vkRegisters, Memory, to_isa, to_part};
use crate::result::{Failure, Gcn2vkResult, boundary};
use crate::service::Gcn2vkService;
use crate::shader::Gcn2vkShader;

/// The timeout that waits until the pipeline is ready. Prefer it: a skipped draw can be lost for good.
pub const GCN2VK_WAIT_FOREVER: u64 = 0xffff_ffff_ffff_ffff;
/// The timeout that waits neither for the driver nor for the disk. New code is still translated during the call.
pub const GCN2VK_WAIT_NEVER: u64 = 0;

#[inline]
fn to_wait(timeout_ns: u64) -> Wait {
    match timeout_ns {
        GCN2VK_WAIT_FOREVER => Wait::Forever,
        GCN2VK_WAIT_NEVER => Wait::Never,
        _ => Instant::now().checked_add(Duration::from_nanos(timeout_ns)).map_or(Wait::Forever, Wait::Until),
    }
}

/// One thread's tables. A draw that it has seen before takes no lock, allocates nothing and hashes no code.
///
/// Its *answer* is that of the last `gcn2vk_draw` or `gcn2vk_dispatch`. The answer, and all that points into it, holds
/// until the context is next given registers. Its Vulkan handles hold until its frame is finished.
pub struct Gcn2vkContext(Context);

pub(crate) fn answer(context: Option<&mut Gcn2vkContext>) -> Result<Prepared<'_>, Failure> {
    given!(context)?.0.last().ok_or_else(|| Failure::invalid(format_args!("the context has no answer")))
}

/// Makes a context for one thread that processes commands. Keep it: it remembers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_context_create(
    service: Option<&Gcn2vkService>,
    isa: Gcn2vkIsa,
    context: *mut *mut Gcn2vkContext,
) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        unsafe { output!(context) }?.write(new_handle(Gcn2vkContext(given!(service)?.service.context(to_isa(isa)?))));
        Ok(())
    })
}

/// The answer to a draw or dispatch.
#[repr(C)]
pub struct Gcn2vkPrepared {
    /// `sizeof(Gcn2vkPrepared)`.
    pub struct_size: u32,
    /// The draw runs as a mesh shader.
    pub is_mesh: bool,
    /// For a mesh shader, the workgroups along x and y to give `vkCmdDrawMeshTasksEXT` in place of the draw.
    pub mesh_groups: [u32; 2],
    /// The pipeline. A later draw may get an optimised one in its place.
    pub pipeline: vk::Pipeline,
    /// Its layout: a set for each shader, and one range of push constants for `VK_SHADER_STAGE_ALL`.
    pub layout: vk::PipelineLayout,
    /// What it binds.
    pub bindings: *const Gcn2vkBindings,
}

impl From<Prepared<'_>> for Gcn2vkPrepared {
    #[inline]
    fn from(prepared: Prepared<'_>) -> Self {
        Self {
            struct_size: size_tag::<Self>(),
            is_mesh: prepared.is_mesh(),
            mesh_groups: prepared.mesh_groups().unwrap_or_default(),
            pipeline: prepared.pipeline(),
            layout: prepared.layout(),
            bindings: Gcn2vkBindings::lend(prepared.bindings()),
        }
    }
}

/// Checks the arguments that name a command, and runs `work` with them.
///
/// # Safety
/// The crate's conditions.
#[inline(always)]
unsafe fn command(
    context: Option<&mut Gcn2vkContext>,
    registers: Option<&Gcn2vkRegisters>,
    memory: *const Gcn2vkMemory,
    work: impl FnOnce(&mut Context, &Registers, &Memory) -> Result<(), Failure>,
) -> Gcn2vkResult {
    // SAFETY: the caller's promise.
    boundary(|| work(&mut given!(context)?.0, &given!(registers)?.0, &unsafe { Memory::new(memory) }?))
}

/// Finds or makes the pipeline of the draw that the registers describe, and decodes its state and bindings.
/// Call `gcn2vk_registers_set_draw` first.
///
/// `timeout_ns` is `GCN2VK_WAIT_FOREVER`, `GCN2VK_WAIT_NEVER`, or how long to wait for the compile threads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_draw(
    context: Option<&mut Gcn2vkContext>,
    registers: Option<&Gcn2vkRegisters>,
    memory: *const Gcn2vkMemory,
    timeout_ns: u64,
    prepared: *mut Gcn2vkPrepared,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions.
    unsafe {
        command(context, registers, memory, |context, registers, memory| {
            sized_output!(prepared)?.write(context.draw(registers, memory, to_wait(timeout_ns))?.into());
            Ok(())
        })
    }
}

/// As `gcn2vk_draw`, for a dispatch. Call `gcn2vk_registers_set_dispatch` first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_dispatch(
    context: Option<&mut Gcn2vkContext>,
    registers: Option<&Gcn2vkRegisters>,
    memory: *const Gcn2vkMemory,
    timeout_ns: u64,
    prepared: *mut Gcn2vkPrepared,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions.
    unsafe {
        command(context, registers, memory, |context, registers, memory| {
            sized_output!(prepared)?.write(context.dispatch(registers, memory, to_wait(timeout_ns))?.into());
            Ok(())
        })
    }
}

/// Translates one part and starts compiling it, when the game loads it and ahead of its first draw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_announce(
    context: Option<&mut Gcn2vkContext>,
    part: Gcn2vkPart,
    registers: Option<&Gcn2vkRegisters>,
    memory: *const Gcn2vkMemory,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions.
    unsafe {
        command(context, registers, memory, |it, registers, memory| {
            Ok(it.announce(to_part(part)?, registers, memory)?)
        })
    }
}

/// Starts compiling the pipeline of a draw that is likely to come, behind those that draws have asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_prewarm_draw(
    context: Option<&mut Gcn2vkContext>,
    registers: Option<&Gcn2vkRegisters>,
    memory: *const Gcn2vkMemory,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions.
    unsafe { command(context, registers, memory, |it, registers, memory| Ok(it.prewarm_draw(registers, memory)?)) }
}

/// The answer's shader that uses descriptor set `set`, or null if the pipeline has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_context_shader(
    context: Option<&mut Gcn2vkContext>,
    set: u32,
    shader: *mut *const Gcn2vkShader,
) -> Gcn2vkResult {
    boundary(|| {
        let found = answer(context)?.shaders().find(|shader| shader.part.set() == set);
        // SAFETY: the crate's conditions.
        unsafe { output!(shader) }?.write(found.map_or(std::ptr::null(), Gcn2vkShader::lend));
        Ok(())
    })
}

/// The service's `VkSampler` for one of the answer's samplers, for an emulator that writes descriptors itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_context_sampler(
    context: Option<&mut Gcn2vkContext>,
    index: u32,
    sampler: *mut vk::Sampler,
) -> Gcn2vkResult {
    boundary(|| {
        let mut prepared = answer(context)?;
        // SAFETY: the crate's conditions.
        unsafe { output!(sampler) }?.write(prepared.sampler(nth(prepared.samplers(), index, "sampler")?)?);
        Ok(())
    })
}

/// Frees a context. Its descriptor sets last until the current frame is finished.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_context_destroy(context: Option<Box<Gcn2vkContext>>) {
    destroy(context);
}
