"""The Vulkan device that scenes run on."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import vulkan as vk
from scene import (
    SceneError,
)

Handle = Any  # a Vulkan handle or structure, as cffi holds it

# Enabled where the device has them, each with its structure of features.
EXTENSIONS = {
    "VK_AMD_gcn_shader": None,
    "VK_AMD_shader_ballot": None,
    "VK_AMD_shader_explicit_vertex_parameter": None,
    "VK_AMD_shader_image_load_store_lod": None,
    "VK_AMD_shader_trinary_minmax": None,
    "VK_EXT_robustness2": "Robustness2FeaturesEXT",
    "VK_EXT_shader_atomic_float": "ShaderAtomicFloatFeaturesEXT",
    "VK_EXT_shader_atomic_float2": "ShaderAtomicFloat2FeaturesEXT",
    "VK_EXT_shader_image_atomic_int64": "ShaderImageAtomicInt64FeaturesEXT",
    "VK_EXT_shader_subgroup_ballot": None,
    "VK_EXT_shader_subgroup_vote": None,
    "VK_EXT_shader_viewport_index_layer": None,
    "VK_EXT_transform_feedback": "TransformFeedbackFeaturesEXT",
}
UNWANTED_FEATURES = ("sparse", "protectedMemory", "CaptureReplay", "MultiDevice", "nullDescriptor")


def enum(prefix: str, name: str) -> int:
    for suffix in ("", "_BIT"):
        if (value := getattr(vk.lib, f"VK_{prefix}_{name.upper()}{suffix}", None)) is not None:
            return value
    raise SceneError(f"there is no VK_{prefix}_{name.upper()}")


class Structs:
    """Makes `Vk` structures by name, and keeps what they point to alive as long as itself."""

    def __init__(self) -> None:
        self._alive: list[object] = []

    def __getattr__(self, name: str) -> Callable[..., Handle]:
        def make(**fields: object) -> Handle:
            value = getattr(vk, f"Vk{name}")(**{k: v for k, v in fields.items() if v is not None})
            self._alive.append((value, fields))
            return value

        return make


class Device:
    """The first physical device, with every feature that it has and a shader could use."""

    def __init__(self, validate: bool = False) -> None:
        s = self._structs = Structs()
        self.errors: list[str] = []
        self.instance = self._create_instance(validate)
        self.physical = vk.vkEnumeratePhysicalDevices(self.instance)[0]
        subgroup = s.PhysicalDeviceSubgroupProperties()
        properties = s.PhysicalDeviceProperties2(pNext=subgroup)
        vk.vkGetPhysicalDeviceProperties2(self.physical, properties)
        self.name = vk.ffi.string(properties.properties.deviceName).decode()
        self.limits = properties.properties.limits
        self.wave_size = subgroup.subgroupSize
        memory = vk.vkGetPhysicalDeviceMemoryProperties(self.physical)
        self.memory_types = [memory.memoryTypes[i].propertyFlags for i in range(memory.memoryTypeCount)]
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self.physical)
        self.family = next(i for i, f in enumerate(families) if f.queueFlags & vk.VK_QUEUE_GRAPHICS_BIT)
        present = {e.extensionName for e in vk.vkEnumerateDeviceExtensionProperties(self.physical, None)}
        extensions = [name for name in EXTENSIONS if name in present]
        info = s.DeviceCreateInfo(
            pNext=self._features(extensions),
            pQueueCreateInfos=[s.DeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])],
            ppEnabledExtensionNames=extensions,
        )
        self.handle = vk.vkCreateDevice(self.physical, info, None)
        self.queue = vk.vkGetDeviceQueue(self.handle, self.family, 0)

    def _create_instance(self, validate: bool) -> Handle:
        s = self._structs
        application = s.ApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        if not validate:
            return vk.vkCreateInstance(s.InstanceCreateInfo(pApplicationInfo=application), None)
        checks = [vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT]
        info = s.InstanceCreateInfo(
            pNext=s.ValidationFeaturesEXT(pEnabledValidationFeatures=checks),
            pApplicationInfo=application,
            ppEnabledLayerNames=["VK_LAYER_KHRONOS_validation"],
            ppEnabledExtensionNames=["VK_EXT_debug_utils", "VK_EXT_validation_features"],
        )
        instance = vk.vkCreateInstance(info, None)
        messenger = s.DebugUtilsMessengerCreateInfoEXT(
            messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
            pfnUserCallback=self._on_error,
        )
        vk.vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT")(instance, messenger, None)
        return instance

    def _on_error(self, _severity: int, _type: int, data: Handle, _user: Handle) -> int:
        self.errors.append(vk.ffi.string(data.pMessage).decode(errors="replace"))
        return vk.VK_FALSE

    def _features(self, extensions: list[str]) -> Handle:
        names = ["Vulkan11Features", "Vulkan12Features", "Vulkan13Features"]
        chain: list[Handle] = [None]
        for name in [*names, *filter(None, map(EXTENSIONS.get, extensions)), "Features2"]:
            chain.append(getattr(self._structs, f"PhysicalDevice{name}")(pNext=chain[-1]))
        vk.vkGetPhysicalDeviceFeatures2(self.physical, chain[-1])
        for features in (*chain[1:], chain[-1].features):
            for name in dir(features):
                if any(word in name for word in UNWANTED_FEATURES):
                    setattr(features, name, vk.VK_FALSE)
        return chain[-1]

    def memory_type(self, allowed: int, required: int) -> int:
        """An allowed type with the required properties, on the device if there is one."""
        fits = [i for i, flags in enumerate(self.memory_types) if allowed >> i & 1 and flags & required == required]
        if not fits:
            raise SceneError(f"{self.name} has no suitable memory type")
        return max(fits, key=lambda i: self.memory_types[i] & vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)

    def buffer_format(self, name: str, use: str) -> int:
        value = enum("FORMAT", name)
        features = vk.vkGetPhysicalDeviceFormatProperties(self.physical, value).bufferFeatures
        if not features & enum("FORMAT_FEATURE", use):
            raise SceneError(f"{self.name} has no {use} of format {name}")
        return value


@functools.cache
def default_device() -> Device:
    return Device()
