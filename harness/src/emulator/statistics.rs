//! What a driver says of the machine code that it made.

use std::collections::BTreeMap;

use ash::{khr, vk};

use super::{Device, SourceScene};

/// A pipeline's machine code, as `VK_KHR_pipeline_executable_properties` and a pipeline cache give it.
pub struct MachineCode {
    /// The driver's whole-number statistics by name, summed over the stages.
    pub statistics: BTreeMap<String, u64>,
    /// The content of a pipeline cache with only this pipeline.
    pub binary: Vec<u8>,
}

impl SourceScene {
    /// Compiles one whole pipeline on a device that was opened with `statistics`.
    pub fn machine_code(
        &self,
        device: &Device,
        state: Option<&emu_gpu::state::FixedState>,
    ) -> Result<MachineCode, vk::Result> {
        let pipeline = self.build(device, state, true)?;
        let reports = khr::pipeline_executable_properties::Device::new(device.instance(), device.handle());
        let mut statistics = BTreeMap::new();
        // SAFETY: the extension is on, the pipeline has captured its statistics, and each value's format is checked.
        unsafe {
            let info = vk::PipelineInfoKHR::default().pipeline(pipeline.handle);
            for (index, _) in (0..).zip(reports.get_pipeline_executable_properties(&info)?) {
                let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.handle).executable_index(index);
                for statistic in reports.get_pipeline_executable_statistics(&info)? {
                    if statistic.format == vk::PipelineExecutableStatisticFormatKHR::UINT64 {
                        let name = statistic.name_as_c_str().unwrap_or_default().to_string_lossy().into_owned();
                        let sum: &mut u64 = statistics.entry(name).or_default();
                        *sum = sum.saturating_add(statistic.value.u64);
                    }
                }
            }
            Ok(MachineCode { statistics, binary: device.handle().get_pipeline_cache_data(pipeline.cache)? })
        }
    }
}
