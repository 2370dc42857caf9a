//! What the emulator needs of a draw's fixed-function state, to begin rendering and to draw.

use emu_gpu::ash::vk;
use emu_gpu::state::Target;

use crate::arguments::{size_tag, sized_output};
use crate::context::{Gcn2vkContext, answer};
use crate::result::{Failure, Gcn2vkResult, boundary};

/// The number of colour targets.
pub const GCN2VK_COLOR_TARGETS: usize = 8;

/// The part of an image that a draw renders to.
#[repr(C)]
#[derive(Default)]
pub struct Gcn2vkTarget {
    /// The image's base address.
    pub address: u64,
    /// The attachment's format; `VK_FORMAT_UNDEFINED` if the draw does not use this target.
    pub format: vk::Format,
    /// The mip level.
    pub level: u32,
    /// The first layer.
    pub first_layer: u32,
    /// The number of layers.
    pub layers: u32,
}

impl From<&Target> for Gcn2vkTarget {
    fn from(&Target { address, format, level, first_layer, layers, .. }: &Target) -> Self {
        Self { address, format, level, first_layer, layers }
    }
}

/// A draw's targets, and the state that its draw command needs.
#[repr(C)]
pub struct Gcn2vkDrawState {
    /// `sizeof(Gcn2vkDrawState)`.
    pub struct_size: u32,
    /// The number of colour attachments. Give a null view for one that is not used.
    pub color_count: u32,
    /// The colour targets.
    pub color: [Gcn2vkTarget; GCN2VK_COLOR_TARGETS],
    /// The depth attachment.
    pub depth: Gcn2vkTarget,
    /// The stencil attachment. The guest keeps it apart from depth; with both, Vulkan needs one view of one image.
    pub stencil: Gcn2vkTarget,
    /// The samples in each pixel of the targets.
    pub samples: vk::SampleCountFlags,
    /// The topology that the pipeline draws.
    pub topology: vk::PrimitiveTopology,
    /// The number of viewports, and of scissors.
    pub viewport_count: u32,
    /// The viewports.
    pub viewports: *const vk::Viewport,
    /// The scissors. Where they reach past the render area, set them again, cut to it.
    pub scissors: *const vk::Rect2D,
    /// The draw command's `vertexOffset` or `firstVertex`.
    pub vertex_offset: i32,
    /// The index that restarts a strip. Vulkan's is all ones: for any other, the emulator must rewrite the indices.
    pub restart_index: u32,
    /// `restart_index` applies.
    pub restarts: bool,
    /// The draw may write depth.
    pub writes_depth: bool,
}

/// The state of the context's answer, which must be a draw's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_context_draw_state(
    context: Option<&mut Gcn2vkContext>,
    state: *mut Gcn2vkDrawState,
) -> Gcn2vkResult {
    boundary(|| {
        let dispatch = || Failure::invalid(format_args!("the context's answer is that of a dispatch"));
        let (fixed, values) = answer(context)?.state().ok_or_else(dispatch)?;
        let (colors, both) = (values.color_targets(), values.depth_target.unwrap_or_default());
        let aspect = |address, format| Gcn2vkTarget { address, format, ..(&both.image).into() };
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(state) }?.write(Gcn2vkDrawState {
            struct_size: size_tag::<Gcn2vkDrawState>(),
            color_count: colors.len() as u32,
            color: std::array::from_fn(|index| colors.get(index).map(Into::into).unwrap_or_default()),
            depth: aspect(both.image.address, fixed.depth.depth_format),
            stencil: aspect(both.stencil_address.unwrap_or(0), fixed.depth.stencil_format),
            samples: fixed.multisample.samples,
            topology: fixed.topology.host,
            viewport_count: values.viewports().len() as u32,
            viewports: values.viewports().as_ptr(),
            scissors: values.scissors().as_ptr(),
            vertex_offset: values.vertex_offset,
            restart_index: values.restart_index.unwrap_or(u32::MAX),
            restarts: values.restart_index.is_some(),
            writes_depth: fixed.depth.write,
        });
        Ok(())
    })
}
