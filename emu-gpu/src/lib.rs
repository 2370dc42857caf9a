//! Turns GCN 2 and RDNA 2 draws into Vulkan pipelines on an emulator's device.
