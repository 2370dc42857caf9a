"""Runs a scene on a Vulkan device.

Each resource has a VkDeviceMemory of its own, and the scene's draw or dispatch is alone in its
submission, so a recorder beneath the driver can tell what belongs to the scene.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field

import numpy as np
import vulkan as vk
from scene import (
    Blend,
    Compare,
    Compute,
    Descriptor,
    Draw,
    Image,
    Resource,
    Sampler,
    Scene,
    SceneError,
    View,
    pack,
)

from device import Device, Handle, Structs, default_device, enum
from interface import STAGES, Allocation, Interface, Slot, as_range, as_view

OnSubmit = Callable[[str], None]

GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
USAGES = {
    "uniform_buffer": vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
    "storage_buffer": vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
    "uniform_texel_buffer": vk.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT,
    "storage_texel_buffer": vk.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT,
    "combined_image_sampler": vk.VK_IMAGE_USAGE_SAMPLED_BIT,
    "sampled_image": vk.VK_IMAGE_USAGE_SAMPLED_BIT,
    "storage_image": vk.VK_IMAGE_USAGE_STORAGE_BIT,
}


@dataclass
class ResourceResult:
    address: int
    size: int  # of the allocation
    initial: bytes
    final: bytes
    image: dict[str, object] | None
    compare: Compare | None
    expected: Callable[[int], bytes | None]  # by wave size; None where the reference run decides


@dataclass
class Result:
    resources: dict[str, ResourceResult]
    device: str
    wave_size: int
    pipeline_seconds: float
    gpu_seconds: float | None


@dataclass
class Needs:
    """How a scene uses a resource."""

    usage: int = 0
    view_kinds: set[str] = field(default_factory=set)


def aspect(image: Image) -> int:
    return vk.VK_IMAGE_ASPECT_DEPTH_BIT if image.format[0] in "Dd" else vk.VK_IMAGE_ASPECT_COLOR_BIT


class Run(Interface, ExitStack):
    """The Vulkan objects of one scene, destroyed when the context ends."""

    def __init__(self, device: Device, scene: Scene, wave_size: int | None) -> None:
        Interface.__init__(self, scene)
        ExitStack.__init__(self)
        self.device, self.wave_size, self.s = device, wave_size, Structs()

    def create(self, kind: str, **fields: object) -> Handle:
        info = getattr(self.s, f"{kind}CreateInfo")(**fields)
        handle = getattr(vk, f"vkCreate{kind}")(self.device.handle, info, None)
        self.callback(getattr(vk, f"vkDestroy{kind}"), self.device.handle, handle, None)
        return handle

    def _needs(self) -> dict[Resource, Needs]:
        needs = {resource: Needs() for resource in self.scene.resources().values()}
        for slot in self.slots.values():
            for item in slot.items:
                if "buffer" in slot.kind:
                    needs[as_range(item).buffer].usage |= USAGES[slot.kind]
                elif "image" in slot.kind:
                    view = as_view(item)
                    needs[view.image].usage |= USAGES[slot.kind]
                    needs[view.image].view_kinds.add(view.kind or view.image.kind)
        if self.scene.indirect:
            needs[self.scene.arguments].usage |= vk.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT
        if isinstance(draw := self.scene, Draw):
            for buffer, _ in draw.stream_out:
                needs[buffer].usage |= vk.VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT
            for vertices in draw.vertices:
                needs[vertices.buffer].usage |= vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
            if draw.index_buffer:
                needs[draw.index_buffer].usage |= vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
            for target in draw.color_targets:
                needs[target.image].usage |= vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
            if draw.depth_target:
                needs[draw.depth_target.image].usage |= vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
        return needs

    def _back(self, size: int, usage: int, properties: int, image: Handle = None) -> tuple[Allocation, Handle]:
        """A buffer on new memory, which also suits `image` if one is given."""
        device, s = self.device.handle, self.s
        buffer = self.create("Buffer", size=size, usage=usage | vk.lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        wants = [vk.vkGetBufferMemoryRequirements(device, buffer)]
        wants += [vk.vkGetImageMemoryRequirements(device, image)] if image else []
        size = max(want.size for want in wants)
        info = s.MemoryAllocateInfo(
            pNext=s.MemoryAllocateFlagsInfo(flags=vk.lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT),
            allocationSize=size,
            memoryTypeIndex=self.device.memory_type(wants[0].memoryTypeBits & wants[-1].memoryTypeBits, properties),
        )
        memory = vk.vkAllocateMemory(device, info, None)
        self.callback(vk.vkFreeMemory, device, memory, None)
        vk.vkBindBufferMemory(device, buffer, memory, 0)
        address = vk.lib.vkGetBufferDeviceAddress(device, vk.ffi.addressof(s.BufferDeviceAddressInfo(buffer=buffer)))
        return Allocation(buffer, address, size, None), memory

    def _buffer(self, content: bytes, usage: int) -> Allocation:
        if not content:
            raise SceneError("a buffer is empty")
        mappable = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        allocation, memory = self._back(len(content), usage, mappable)
        allocation.mapping = vk.vkMapMemory(self.device.handle, memory, 0, allocation.size, 0)
        allocation.mapping[:] = content.ljust(allocation.size, b"\0")
        return allocation

    def _image(self, image: Image, needs: Needs) -> Allocation:
        cube = any(kind.startswith("cube") for kind in needs.view_kinds)
        shape = {
            "format": enum("FORMAT", image.format),
            "imageType": enum("IMAGE_TYPE", "2d" if image.kind.startswith("cube") else image.kind[:2]),
            "tiling": vk.VK_IMAGE_TILING_OPTIMAL,
            "usage": needs.usage | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
            "flags": vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT * cube,
        }
        try:
            vk.vkGetPhysicalDeviceImageFormatProperties(self.device.physical, *shape.values())
        except vk.VkErrorFormatNotSupported:
            raise SceneError(f"{self.device.name} has no {image.kind} {image.format} image for this use") from None
        handle = self.create(
            "Image", **shape, extent=image.extent, mipLevels=image.levels, arrayLayers=image.layers, samples=1
        )
        # Only a buffer can be asked for its address, so a small one shares the image's memory.
        alias, memory = self._back(4, 0, 0, handle)
        vk.vkBindImageMemory(self.device.handle, handle, memory, 0)
        staging = self._buffer(image.initial, vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
        return Allocation(handle, alias.address, alias.size, staging.mapping, staging.handle)

    def _view(self, view: View) -> Handle:
        image = view.image
        swizzle = [{"0": "zero", "1": "one"}.get(c, c) for c in view.swizzle or image.swizzle]
        return self.create(
            "ImageView",
            image=self.allocations[image].handle,
            viewType=enum("IMAGE_VIEW_TYPE", view.kind or image.kind),
            format=enum("FORMAT", image.format),
            components=[enum("COMPONENT_SWIZZLE", "identity" if c == own else c) for c, own in zip(swizzle, "rgba")],
            subresourceRange=(aspect(image), *(view.levels or (0, image.levels)), *(view.layers or (0, image.layers))),
        )

    def _sampler(self, sampler: Descriptor) -> Handle:
        if not isinstance(sampler, Sampler):
            raise SceneError(f"a shader wants a sampler where the scene binds a {type(sampler).__name__}")
        modes = [sampler.address] * 3 if isinstance(sampler.address, str) else [*sampler.address, "clamp_to_edge"]
        low, high = (0, 0) if sampler.unnormalized else sampler.lod
        return self.create(
            "Sampler",
            magFilter=enum("FILTER", sampler.filter),
            minFilter=enum("FILTER", sampler.min_filter or sampler.filter),
            mipmapMode=enum("SAMPLER_MIPMAP_MODE", sampler.mip),
            **{f"addressMode{axis}": enum("SAMPLER_ADDRESS_MODE", mode) for axis, mode in zip("UVW", modes)},
            mipLodBias=sampler.bias,
            anisotropyEnable=sampler.anisotropy > 0,
            maxAnisotropy=sampler.anisotropy,
            compareEnable=sampler.compare is not None,
            compareOp=enum("COMPARE_OP", sampler.compare or "never"),
            minLod=low,
            maxLod=high,
            borderColor=enum("BORDER_COLOR", sampler.border),
            unnormalizedCoordinates=sampler.unnormalized,
        )

    def _descriptor(self, slot: Slot, item: Descriptor) -> Handle:
        if "buffer" not in slot.kind:
            sampler = item[1] if isinstance(item, tuple) else item
            return self.s.DescriptorImageInfo(
                sampler=self._sampler(sampler) if "sampler" in slot.kind else None,
                imageView=self._view(as_view(item)) if "image" in slot.kind else None,
                imageLayout=GENERAL,
            )
        part = as_range(item)
        buffer, size = self.allocations[part.buffer].handle, part.size or len(part.buffer.initial) - part.offset
        if size <= 0 or part.offset + size > len(part.buffer.initial):
            raise SceneError("a range lies outside its buffer")
        if "texel" not in slot.kind:
            return self.s.DescriptorBufferInfo(buffer=buffer, offset=0 if part.dynamic else part.offset, range=size)
        if not (name := part.format or part.buffer.format):
            raise SceneError("a texel buffer needs a format")
        texel_format = self.device.buffer_format(name, slot.kind)
        return self.create("BufferView", buffer=buffer, format=texel_format, offset=part.offset, range=size)

    def _descriptor_sets(self, layouts: list[Handle]) -> list[Handle]:
        if not layouts:
            return []
        s, counts = self.s, Counter(slot.type for slot in self.slots.values() for _ in slot.items)
        sizes = [s.DescriptorPoolSize(type=kind, descriptorCount=count) for kind, count in counts.items()]
        pool = self.create("DescriptorPool", maxSets=len(layouts), pPoolSizes=sizes)
        info = s.DescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        sets = list(vk.vkAllocateDescriptorSets(self.device.handle, info))
        for (group, binding), slot in self.slots.items():
            key = "TexelBufferView" if "texel" in slot.kind else "BufferInfo" if "buffer" in slot.kind else "ImageInfo"
            items = {f"p{key}": [self._descriptor(slot, item) for item in slot.items]}
            write = s.WriteDescriptorSet(dstSet=sets[group], dstBinding=binding, descriptorType=slot.type, **items)
            vk.vkUpdateDescriptorSets(self.device.handle, 1, [write], 0, None)
        return sets

    def _set_layout(self, group: int) -> Handle:
        bindings = [
            self.s.DescriptorSetLayoutBinding(
                binding=binding, descriptorType=slot.type, descriptorCount=len(slot.items), stageFlags=slot.stages
            )
            for (owner, binding), slot in self.slots.items()
            if owner == group
        ]
        return self.create("DescriptorSetLayout", pBindings=bindings)

    def _stages(self) -> list[Handle]:
        size = self.s.PipelineShaderStageRequiredSubgroupSizeCreateInfo(requiredSubgroupSize=self.wave_size)
        return [
            self.s.PipelineShaderStageCreateInfo(
                pNext=size if self.wave_size and stage == "comp" else None,
                stage=STAGES[stage],
                module=self.create("ShaderModule", codeSize=len(spirv), pCode=spirv),
                pName="main",
            )
            for stage, spirv in self.spirv.items()
        ]

    def _vertex_input(self, draw: Draw) -> Handle:
        s, bindings, attributes = self.s, [], []
        for i, vertices in enumerate(draw.vertices):
            rate = enum("VERTEX_INPUT_RATE", "instance" if vertices.per_instance else "vertex")
            bindings.append(s.VertexInputBindingDescription(binding=i, stride=vertices.stride, inputRate=rate))
            for location, name, offset in vertices.layout:
                value = self.device.buffer_format(name, "vertex_buffer")
                attributes.append(
                    s.VertexInputAttributeDescription(location=location, binding=i, format=value, offset=offset)
                )
        return s.PipelineVertexInputStateCreateInfo(
            pVertexBindingDescriptions=bindings, pVertexAttributeDescriptions=attributes
        )

    def _blend(self, blend: Blend | None, mask: str) -> Handle:
        fields = {}
        if blend:
            color = (blend.src, blend.dst, blend.op)
            for part, (src, dst, op) in (("Color", color), ("Alpha", blend.alpha or color)):
                fields[f"src{part}BlendFactor"] = enum("BLEND_FACTOR", src)
                fields[f"dst{part}BlendFactor"] = enum("BLEND_FACTOR", dst)
                fields[f"{part.lower()}BlendOp"] = enum("BLEND_OP", op)
        write = sum(enum("COLOR_COMPONENT", channel) for channel in set(mask))
        return self.s.PipelineColorBlendAttachmentState(blendEnable=bool(blend), colorWriteMask=write, **fields)

    def _graphics_info(self, draw: Draw, layout: Handle) -> Handle:
        s, depth = self.s, draw.depth_target
        return s.GraphicsPipelineCreateInfo(
            pNext=s.PipelineRenderingCreateInfo(
                pColorAttachmentFormats=[enum("FORMAT", target.image.format) for target in draw.color_targets],
                depthAttachmentFormat=depth and enum("FORMAT", depth.image.format),
            ),
            pStages=self._stages(),
            pVertexInputState=self._vertex_input(draw),
            pInputAssemblyState=s.PipelineInputAssemblyStateCreateInfo(
                topology=enum("PRIMITIVE_TOPOLOGY", "patch_list" if draw.tese else draw.topology),
                primitiveRestartEnable=draw.restart,
            ),
            pTessellationState=draw.tese and s.PipelineTessellationStateCreateInfo(patchControlPoints=draw.patch_size),
            pViewportState=s.PipelineViewportStateCreateInfo(
                pViewports=[draw.viewport], pScissors=[(draw.scissor_box[:2], draw.scissor_box[2:])]
            ),
            pRasterizationState=s.PipelineRasterizationStateCreateInfo(
                depthClampEnable=draw.depth_clamp,
                cullMode=enum("CULL_MODE", draw.cull),
                frontFace=enum("FRONT_FACE", draw.front),
                lineWidth=1,
            ),
            pMultisampleState=s.PipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pDepthStencilState=s.PipelineDepthStencilStateCreateInfo(
                depthTestEnable=depth and depth.test,
                depthWriteEnable=depth and depth.write,
                depthCompareOp=depth and enum("COMPARE_OP", depth.compare),
            ),
            pColorBlendState=s.PipelineColorBlendStateCreateInfo(
                pAttachments=[self._blend(target.blend, target.mask) for target in draw.color_targets],
                blendConstants=list(draw.blend_constants),
            ),
            layout=layout,
        )

    def build_pipeline(self) -> float:
        """Makes the pipeline, and returns the seconds that the driver took."""
        s, device = self.s, self.device.handle
        self.set_layouts = [self._set_layout(i) for i in range(max((g + 1 for g, _ in self.slots), default=0))]
        ranges = (
            [s.PushConstantRange(stageFlags=self.push_stages, size=len(self.push_constants()))]
            if self.push_stages
            else []
        )
        self.layout = self.create("PipelineLayout", pSetLayouts=self.set_layouts, pPushConstantRanges=ranges)
        if isinstance(self.scene, Draw):
            create, info = vk.vkCreateGraphicsPipelines, self._graphics_info(self.scene, self.layout)
        else:
            create = vk.vkCreateComputePipelines
            info = s.ComputePipelineCreateInfo(stage=self._stages()[0], layout=self.layout)
        start = time.perf_counter()
        self.pipeline = create(device, vk.ffi.NULL, 1, [info], None)[0]
        seconds = time.perf_counter() - start
        self.callback(vk.vkDestroyPipeline, device, self.pipeline, None)
        return seconds

    @contextmanager
    def _submission(self, on_submit: OnSubmit | None = None) -> Iterator[Handle]:
        """A command buffer that is submitted and waited for when the context ends."""
        s, device = self.s, self.device
        pool = self.create("CommandPool", queueFamilyIndex=device.family)
        info = s.CommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(device.handle, info)[0]
        vk.vkBeginCommandBuffer(commands, s.CommandBufferBeginInfo())
        yield commands
        vk.vkEndCommandBuffer(commands)
        if device.errors:
            raise SceneError("\n".join(device.errors))
        if on_submit:
            on_submit("before")
        vk.vkQueueSubmit(device.queue, 1, [s.SubmitInfo(pCommandBuffers=[commands])], vk.ffi.NULL)
        vk.vkQueueWaitIdle(device.queue)
        if on_submit:
            on_submit("after")

    def _barrier(self, commands: Handle, fresh: list[Image] | None = None) -> None:
        """Orders all earlier work before all later work and the host, and gives `fresh` images a layout."""
        anything = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
        memory = self.s.MemoryBarrier(srcAccessMask=anything, dstAccessMask=anything | vk.VK_ACCESS_HOST_READ_BIT)
        images = [
            self.s.ImageMemoryBarrier(
                dstAccessMask=anything,
                newLayout=GENERAL,
                srcQueueFamilyIndex=self.device.family,
                dstQueueFamilyIndex=self.device.family,
                image=self.allocations[image].handle,
                subresourceRange=(aspect(image), 0, image.levels, 0, image.layers),
            )
            for image in fresh or ()
        ]
        before = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        after = before | vk.VK_PIPELINE_STAGE_HOST_BIT
        vk.vkCmdPipelineBarrier(commands, before, after, 0, 1, [memory], 0, None, len(images), images or None)

    def _transfer(self, upload: bool) -> None:
        images = [resource for resource in self.allocations if isinstance(resource, Image)]
        with self._submission() as commands:
            self._barrier(commands, images if upload else None)
            for image in images:
                allocation = self.allocations[image]
                regions = [
                    self.s.BufferImageCopy(
                        bufferOffset=sum(map(image.level_size, range(level))),
                        imageSubresource=(aspect(image), level, 0, image.layers),
                        imageExtent=image.level_extent(level),
                    )
                    for level in range(image.levels)
                ]
                if upload:
                    vk.vkCmdCopyBufferToImage(
                        commands, allocation.staging, allocation.handle, GENERAL, len(regions), regions
                    )
                else:
                    vk.vkCmdCopyImageToBuffer(
                        commands, allocation.handle, GENERAL, allocation.staging, len(regions), regions
                    )
            self._barrier(commands)

    def _attachment(self, image: Image) -> Handle:
        return self.s.RenderingAttachmentInfo(
            imageView=self._view(View(image, "2d_array" if image.layers > 1 else "2d", (0, 1), swizzle="rgba")),
            imageLayout=GENERAL,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_LOAD,
            storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
        )

    def _draw(self, commands: Handle, draw: Draw) -> None:
        rendering = self.s.RenderingInfo(
            renderArea=((0, 0), draw.extent),
            layerCount=min((image.layers for image in draw.attachments), default=1),
            pColorAttachments=[self._attachment(target.image) for target in draw.color_targets],
            pDepthAttachment=draw.depth_target and self._attachment(draw.depth_target.image),
        )
        vk.vkCmdBeginRendering(commands, rendering)
        if buffers := [self.allocations[vertices.buffer].handle for vertices in draw.vertices]:
            vk.vkCmdBindVertexBuffers(commands, 0, len(buffers), buffers, [0] * len(buffers))
        if draw.index_buffer and draw.indices is not None:
            width = enum("INDEX_TYPE", draw.indices.dtype.name)
            vk.vkCmdBindIndexBuffer(commands, self.allocations[draw.index_buffer].handle, 0, width)
        with self._streaming(commands, draw) if draw.stream_out else nullcontext():
            if draw.indirect:
                command = vk.vkCmdDrawIndexedIndirect if draw.index_buffer else vk.vkCmdDrawIndirect
                command(commands, self.allocations[draw.arguments].handle, 0, 1, 0)
            else:
                command = vk.vkCmdDrawIndexed if draw.index_buffer else vk.vkCmdDraw
                command(commands, *np.frombuffer(draw.arguments.initial, np.int32).tolist())
        vk.vkCmdEndRendering(commands)

    @contextmanager
    def _streaming(self, commands: Handle, draw: Draw) -> Iterator[None]:
        names = ("BindTransformFeedbackBuffers", "BeginTransformFeedback", "EndTransformFeedback")
        bind, begin, end = (vk.vkGetDeviceProcAddr(self.device.handle, f"vkCmd{name}EXT") for name in names)
        buffers, starts = zip(*draw.stream_out)
        counters = self._buffer(
            pack(np.array(starts, np.uint32)), vk.VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_COUNTER_BUFFER_BIT_EXT
        )
        count, handles = len(buffers), [self.allocations[buffer].handle for buffer in buffers]
        bind(commands, 0, count, handles, [0] * count, [len(buffer.initial) for buffer in buffers])
        begin(commands, 0, count, [counters.handle] * count, list(range(0, 4 * count, 4)))
        yield
        end(commands, 0, 0, None, None)

    def _record(self, commands: Handle) -> None:
        point = enum("PIPELINE_BIND_POINT", "compute" if isinstance(self.scene, Compute) else "graphics")
        vk.vkCmdBindPipeline(commands, point, self.pipeline)
        if sets := self._descriptor_sets(self.set_layouts):
            parts = [as_range(item) for slot in self.slots.values() if slot.dynamic for item in slot.items]
            offsets = [part.offset if part.dynamic else 0 for part in parts]
            vk.vkCmdBindDescriptorSets(commands, point, self.layout, 0, len(sets), sets, len(offsets), offsets or None)
        if self.push_stages:
            push = self.push_constants()
            vk.vkCmdPushConstants(commands, self.layout, self.push_stages, 0, len(push), vk.ffi.from_buffer(push))
        if isinstance(self.scene, Compute) and self.scene.indirect:
            vk.vkCmdDispatchIndirect(commands, self.allocations[self.scene.arguments].handle, 0)
        elif isinstance(self.scene, Compute):
            vk.vkCmdDispatch(commands, *self.scene.group_counts)
        elif isinstance(self.scene, Draw):
            self._draw(commands, self.scene)

    def execute(self, on_submit: OnSubmit | None, timed: bool) -> float | None:
        """Uploads, runs and reads back. Returns the seconds of the draw or dispatch if `timed`."""
        for resource, needs in self._needs().items():
            self.allocations[resource] = (
                self._image(resource, needs)
                if isinstance(resource, Image)
                else self._buffer(resource.initial, needs.usage)
            )
        self._transfer(upload=True)
        queries = self.create("QueryPool", queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2) if timed else None
        with self._submission(on_submit) as commands:
            if timed:
                vk.vkCmdResetQueryPool(commands, queries, 0, 2)
                vk.vkCmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 0)
            self._record(commands)
            if timed:
                vk.vkCmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 1)
        self._transfer(upload=False)
        if not timed:
            return None
        ticks, flags = vk.ffi.new("uint64_t[2]"), vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        vk.vkGetQueryPoolResults(self.device.handle, queries, 0, 2, 16, ticks, 8, flags)
        return (ticks[1] - ticks[0]) * self.device.limits.timestampPeriod * 1e-9

    def outcome(self, resource: Resource) -> ResourceResult:
        allocation, initial = self.allocations[resource], resource.initial
        image = resource.describe() if isinstance(resource, Image) else None
        final = allocation.mapping[: len(initial)]
        return ResourceResult(
            allocation.address, allocation.size, initial, final, image, resource.out, resource.expected
        )


def run(
    scene: Scene,
    on_submit: OnSubmit | None = None,
    *,
    device: Device | None = None,
    wave_size: int | None = None,
    timed: bool = False,
) -> Result:
    """Runs a scene. `on_submit` hears "before" and "after" around the submission of its command.

    `wave_size` requires that subgroup size of a compute shader.
    """
    device = device or default_device()
    device.errors.clear()
    with Run(device, scene, wave_size) as state:
        pipeline_seconds = state.build_pipeline()
        gpu_seconds = state.execute(on_submit, timed)
        resources = {name: state.outcome(resource) for name, resource in scene.resources().items()}
    if device.errors:
        raise SceneError("\n".join(device.errors))
    return Result(resources, device.name, wave_size or device.wave_size, pipeline_seconds, gpu_seconds)
