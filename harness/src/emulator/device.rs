//! The Vulkan instance and device.

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ash::{ext, khr, vk};
use emu_gpu::{Config, Features, Service};
use emu_shader::Host;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Which device to open, and how.
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    /// A device's index, or a part of its name. Without it, a GPU is preferred to a software driver.
    pub choice: Option<String>,
    /// Loads the validation layer and collects its messages.
    pub validate: bool,
    /// Names of [`Features`] to leave off.
    pub without: Vec<String>,
    /// Requires `VK_KHR_pipeline_executable_properties`.
    pub statistics: bool,
}

/// Why no device could be opened.
#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    /// The loader is not installed.
    #[error("no Vulkan loader: {0}")]
    Loader(#[from] ash::LoadingError),
    /// Validation was asked for, and the layer is not installed.
    #[error("the Vulkan validation layer is not installed")]
    NoValidationLayer,
    /// No device is both chosen and good enough.
    #[error("no usable Vulkan 1.3 device; found {0:?}")]
    NoDevice(Vec<String>),
    /// [`DeviceOptions::without`] has a name that is no optional feature.
    #[error("unknown feature {0:?}; the optional features are {1}")]
    UnknownFeature(String, String),
    /// [`DeviceOptions::statistics`] was asked for, and the driver has none.
    #[error("{0} lacks VK_KHR_pipeline_executable_properties")]
    NoStatistics(String),
    /// The driver refused.
    #[error("no usable Vulkan device: {0}")]
    Vulkan(#[from] vk::Result),
    /// The memory allocator refused.
    #[error("no usable Vulkan device: {0}")]
    Allocator(#[from] gpu_allocator::AllocationError),
}

type Messages = Mutex<Vec<String>>;

struct Instance {
    entry: ash::Entry,
    handle: ash::Instance,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    messages: Box<Messages>,
}

unsafe extern "system" fn collect(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the boxed list outlives the messenger.
    let (text, messages) = unsafe { ((*data).message_as_c_str(), &*messages.cast::<Messages>()) };
    lock(messages).push(text.unwrap_or_default().to_string_lossy().into_owned());
    vk::FALSE
}

/// A lock's guard, even after a panic under it: one failed case must not fail the rest.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Instance {
    fn new(validate: bool) -> Result<Self, DeviceError> {
        // SAFETY: the system's loader is trusted, and it stays loaded for as long as the instance lives.
        let entry = unsafe { ash::Entry::load() }?;
        let application = vk::ApplicationInfo::default().application_name(c"gcn2vk").api_version(vk::API_VERSION_1_3);
        let (layers, extensions) = ([VALIDATION_LAYER.as_ptr()], [ext::debug_utils::NAME.as_ptr()]);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if validate {
            info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        }
        // SAFETY: `info` points to live values.
        let handle = match unsafe { entry.create_instance(&info, None) } {
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => return Err(DeviceError::NoValidationLayer),
            result => result?,
        };
        let utils = ext::debug_utils::Instance::new(&entry, &handle);
        let mut instance = Self { entry, handle, messenger: None, messages: Box::default() };
        if validate {
            use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(collect))
                .user_data(std::ptr::from_ref(&*instance.messages).cast_mut().cast());
            // SAFETY: the extension is enabled, and `drop` destroys the messenger before the list.
            let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) }?;
            instance.messenger = Some((utils, messenger));
        }
        Ok(instance)
    }

    /// The best device that matches `choice`, with its name, its features and its queue family.
    fn choose(&self, choice: Option<&str>) -> Result<(vk::PhysicalDevice, String, Features, u32), DeviceError> {
        let (mut found, mut usable) = (Vec::new(), Vec::new());
        // SAFETY: the instance is live, and the devices are its own.
        unsafe {
            for (index, device) in self.handle.enumerate_physical_devices()?.into_iter().enumerate() {
                let properties = self.handle.get_physical_device_properties(device);
                let name = properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned();
                found.push(name.clone());
                let chosen = choice.is_none_or(|choice| match choice.parse::<usize>() {
                    Ok(wanted) => wanted == index,
                    Err(_) => name.to_lowercase().contains(&choice.to_lowercase()),
                });
                if !chosen || properties.api_version < vk::API_VERSION_1_3 {
                    continue;
                }
                let features = Features::supported(&self.handle, device)?;
                let families = self.handle.get_physical_device_queue_family_properties(device);
                let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
                let family = families.iter().position(|family| family.queue_flags.contains(both));
                if let Some(family) = family.filter(|_| features.required) {
                    let rank = match properties.device_type {
                        vk::PhysicalDeviceType::DISCRETE_GPU => 0,
                        vk::PhysicalDeviceType::CPU => 2,
                        _ => 1,
                    };
                    usable.push((rank, (device, name, features, family as u32)));
                }
            }
        }
        usable.into_iter().min_by_key(|&(rank, _)| rank).map(|(_, best)| best).ok_or(DeviceError::NoDevice(found))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device, the instance's only child besides the messenger, is gone by now.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.handle.destroy_instance(None);
        }
    }
}

struct Logical(ash::Device);

impl Drop for Logical {
    fn drop(&mut self) {
        // SAFETY: every object of the device borrows the `Device` that owns this, so all are gone.
        unsafe { self.0.destroy_device(None) };
    }
}

/// An open device with one queue.
pub struct Device {
    /// The device's name.
    pub name: String,
    /// What is enabled on it.
    pub features: Features,
    /// The physical device.
    pub physical: vk::PhysicalDevice,
    pub(crate) limits: vk::PhysicalDeviceLimits,
    pub(crate) queue_family: u32,
    pub(crate) queue: Mutex<vk::Queue>,
    // These three are dropped in this order.
    pub(crate) allocator: Mutex<Allocator>,
    logical: Logical,
    instance: Instance,
}

impl Device {
    /// Opens a device with every feature that the service can use, except those in `options.without`.
    pub fn open(options: &DeviceOptions) -> Result<Self, DeviceError> {
        let instance = Instance::new(options.validate)?;
        let (physical, name, mut features, queue_family) = instance.choose(options.choice.as_deref())?;
        for unwanted in &options.without {
            let switch = features.by_name().skip(1).find(|(name, _)| name == unwanted);
            *switch.map(|(_, switch)| switch).ok_or_else(|| {
                let names = Vec::from_iter(Features::default().by_name().skip(1).map(|(name, _)| name));
                DeviceError::UnknownFeature(unwanted.clone(), names.join(", "))
            })? = false;
        }
        let mut request = features.request();
        let mut extensions = Vec::from_iter(request.extensions().iter().map(|name| name.as_ptr()));
        let mut chain = request.features();
        let mut reports = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
        if options.statistics {
            let wanted = khr::pipeline_executable_properties::NAME;
            // SAFETY: the physical device is the instance's own.
            let offered = unsafe { instance.handle.enumerate_device_extension_properties(physical) }?;
            if !offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(wanted)) {
                return Err(DeviceError::NoStatistics(name));
            }
            extensions.push(wanted.as_ptr());
            reports.pipeline_executable_info = vk::TRUE;
            chain = chain.push_next(&mut reports);
        }
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut chain);
        // SAFETY: the device supports all that is asked for, and the queue that is fetched was asked for.
        let (logical, queue) = unsafe {
            let logical = Logical(instance.handle.create_device(physical, &info, None)?);
            let queue = logical.0.get_device_queue(queue_family, 0);
            (logical, queue)
        };
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.handle.clone(),
            device: logical.0.clone(),
            physical_device: physical,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: gpu_allocator::AllocationSizes::new(64 << 20, 64 << 20),
        })?;
        let (queue, allocator) = (Mutex::new(queue), Mutex::new(allocator));
        // SAFETY: the physical device is the instance's own.
        let limits = unsafe { instance.handle.get_physical_device_properties(physical) }.limits;
        Ok(Self { name, features, physical, limits, queue_family, queue, allocator, logical, instance })
    }

    /// The instance.
    pub fn instance(&self) -> &ash::Instance {
        &self.instance.handle
    }

    /// The loader's `vkGetInstanceProcAddr`.
    pub fn loader(&self) -> vk::PFN_vkGetInstanceProcAddr {
        self.instance.entry.static_fn().get_instance_proc_addr
    }

    /// The logical device.
    pub fn handle(&self) -> &ash::Device {
        &self.logical.0
    }

    /// The commands of `VK_EXT_mesh_shader`, which work only if that is enabled.
    pub fn mesh_shader(&self) -> ext::mesh_shader::Device {
        ext::mesh_shader::Device::new(self.instance(), self.handle())
    }

    /// The same for `VK_EXT_transform_feedback`.
    pub fn transform_feedback(&self) -> ext::transform_feedback::Device {
        ext::transform_feedback::Device::new(self.instance(), self.handle())
    }

    /// The device, as the translator sees it.
    pub fn host(&self) -> Host {
        // SAFETY: the physical device is the instance's own, and has Vulkan 1.3.
        unsafe { emu_gpu::describe_host(self.instance(), self.physical, &self.features) }
    }

    /// Starts a service on this device.
    ///
    /// # Safety
    /// `config.features` are enabled, and the service and its contexts are dropped before the device.
    pub unsafe fn start_service(&self, config: Config) -> Result<Service, emu_gpu::Error> {
        // SAFETY: the handles belong together, and the caller vouches for the rest.
        unsafe { Service::new(self.instance(), self.physical, self.handle(), config) }
    }

    /// Whether the driver has given the device up, as it does after a shader that hangs or faults.
    pub fn is_lost(&self) -> bool {
        // SAFETY: the lock gives this thread the queue alone.
        unsafe { self.handle().queue_wait_idle(*lock(&self.queue)) == Err(vk::Result::ERROR_DEVICE_LOST) }
    }

    /// Whether the validation layer is on.
    pub fn is_validating(&self) -> bool {
        self.instance.messenger.is_some()
    }

    /// Destroys the device, and gives the validation layer's last messages, which name any object that has leaked.
    pub fn close(self) -> Vec<String> {
        let Self { allocator, logical, instance, .. } = self;
        drop(allocator);
        drop(logical);
        std::mem::take(&mut lock(&instance.messages))
    }

    /// Takes the validation layer's messages so far.
    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.instance.messages))
    }
}
