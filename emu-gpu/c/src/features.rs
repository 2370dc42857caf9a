//! The emulator's GPU, and the features to enable on it.

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use emu_gpu::ash::{self, vk};
use emu_gpu::{DeviceRequest, Error, Features};

use crate::arguments::{destroy, given, new_handle, not_null, output, size_tag, sized, sized_output, text};
use crate::result::{Failure, Gcn2vkResult, boundary};

/// cbindgen:ignore
type GetInstanceProcAddr = Option<vk::PFN_vkGetInstanceProcAddr>;

/// The emulator's GPU. The library loads no Vulkan of its own.
#[repr(C)]
pub struct Gcn2vkGpu {
    /// `sizeof(Gcn2vkGpu)`.
    pub struct_size: u32,
    /// The emulator's `vkGetInstanceProcAddr`.
    pub get_instance_proc_addr: GetInstanceProcAddr,
    /// An instance whose `apiVersion` is at least 1.3.
    pub instance: vk::Instance,
    /// One of its devices.
    pub physical_device: vk::PhysicalDevice,
}

pub(crate) fn vulkan_handle<T: vk::Handle + Copy>(handle: T, name: &str) -> Result<T, Failure> {
    not_null((!handle.is_null()).then_some(handle), name)
}

/// The instance's functions, and the physical device if it has Vulkan 1.3.
///
/// # Safety
/// The crate's conditions.
pub(crate) unsafe fn load(gpu: *const Gcn2vkGpu) -> Result<(ash::Instance, vk::PhysicalDevice), Failure> {
    // SAFETY: the caller's promise, and no handle is null.
    unsafe {
        let gpu = sized!(gpu)?;
        let loader = ash::StaticFn { get_instance_proc_addr: given!(gpu.get_instance_proc_addr)? };
        let physical = vulkan_handle(gpu.physical_device, "gpu.physical_device")?;
        let instance = ash::Instance::load(&loader, vulkan_handle(gpu.instance, "gpu.instance")?);
        if instance.get_physical_device_properties(physical).api_version < vk::API_VERSION_1_3 {
            return Err(Failure::Other(Gcn2vkResult::Unsupported, "the device does not have Vulkan 1.3".into()));
        }
        Ok((instance, physical))
    }
}

/// A set of features, by name. The service works with any set that has `required`.
pub struct Gcn2vkFeatures {
    pub(crate) set: Features,
    /// What the last [`Gcn2vkDeviceRequest`] points to.
    request: (DeviceRequest, Vec<*const c_char>, vk::PhysicalDeviceFeatures2<'static>),
}

fn new_features(set: Features) -> *mut Gcn2vkFeatures {
    new_handle(Gcn2vkFeatures { set, request: Default::default() })
}

/// # Safety
/// The crate's conditions.
unsafe fn switch(set: &mut Features, name: *const c_char) -> Result<&mut bool, Failure> {
    // SAFETY: the caller's promise.
    let name = not_null(unsafe { text(name, "name") }?, "name")?;
    let found = set.by_name().find(|&(known, _)| known == name);
    found.map(|(_, switch)| switch).ok_or_else(|| Failure::invalid(format_args!("there is no feature {name}")))
}

/// The name of the feature with this index, or null past the last. Indices may change between releases.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_feature_name(index: u32) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> =
        LazyLock::new(|| Features::default().by_name().filter_map(|(name, _)| CString::new(name).ok()).collect());
    NAMES.get(index as usize).map_or(std::ptr::null(), |name| name.as_ptr())
}

/// Makes the set of all features that a GPU supports.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_features_supported(
    gpu: *const Gcn2vkGpu,
    features: *mut *mut Gcn2vkFeatures,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions.
    boundary(|| unsafe {
        let (features, (instance, physical)) = (output!(features)?, load(gpu)?);
        let refused = |result| Error::Driver { call: "vkEnumerateDeviceExtensionProperties", result };
        features.write(new_features(Features::supported(&instance, physical).map_err(refused)?));
        Ok(())
    })
}

/// Makes the set of features that a device made from `info` has enabled. Those of Vulkan 1.1 to 1.3 count only if
/// they are in `VkPhysicalDeviceVulkan11Features` and its successors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_features_enabled_by(
    info: Option<&vk::DeviceCreateInfo<'_>>,
    features: *mut *mut Gcn2vkFeatures,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions.
    boundary(|| unsafe {
        output!(features)?.write(new_features(Features::enabled_by(given!(info)?)));
        Ok(())
    })
}

/// Whether the set has the feature with this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_features_get(
    features: Option<&Gcn2vkFeatures>,
    name: *const c_char,
    enabled: *mut bool,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions.
    boundary(|| unsafe {
        output!(enabled)?.write(*switch(&mut given!(features)?.set.clone(), name)?);
        Ok(())
    })
}

/// Adds the feature with this name to the set, or takes it out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_features_set(
    features: Option<&mut Gcn2vkFeatures>,
    name: *const c_char,
    enabled: bool,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions.
    boundary(|| unsafe { switch(&mut given!(features)?.set, name) }.map(|switch| *switch = enabled))
}

/// What to put in a `VkDeviceCreateInfo`. It holds until the set is asked for another request, or destroyed.
#[repr(C)]
pub struct Gcn2vkDeviceRequest {
    /// `sizeof(Gcn2vkDeviceRequest)`.
    pub struct_size: u32,
    /// For `enabledExtensionCount`.
    pub extension_count: u32,
    /// For `ppEnabledExtensionNames`.
    pub extensions: *const *const c_char,
    /// For `pNext`. The emulator may switch on more in this chain, and add structures that are not in it.
    pub features: *mut vk::PhysicalDeviceFeatures2<'static>,
}

/// The extensions and feature structures that enable the set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_features_request(
    features: Option<&mut Gcn2vkFeatures>,
    request: *mut Gcn2vkDeviceRequest,
) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        let (features, request) = (given!(features)?, unsafe { sized_output!(request) }?);
        let (owner, names, head) = &mut features.request;
        *owner = features.set.request();
        *names = owner.extensions().iter().map(|name| name.as_ptr()).collect();
        let chain = owner.features();
        *head = vk::PhysicalDeviceFeatures2 { p_next: chain.p_next, features: chain.features, ..Default::default() };
        request.write(Gcn2vkDeviceRequest {
            struct_size: size_tag::<Gcn2vkDeviceRequest>(),
            extension_count: names.len() as u32,
            extensions: names.as_ptr(),
            features: head,
        });
        Ok(())
    })
}

/// Frees a set of features.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_features_destroy(features: Option<Box<Gcn2vkFeatures>>) {
    destroy(features);
}
