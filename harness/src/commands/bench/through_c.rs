//! Draws and translations through the C interface, for the benchmarks.

// This module is a boundary to C.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::hint::black_box;
use std::marker::PhantomData;
use std::ptr::{from_ref, null, null_mut};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use emu_guest::GuestMemory;
use emu_shader::{Host, Options, Part};
use gcn2vk_c::*;

use crate::emulator::Device;
use crate::memory::Memory;
use crate::translation::GuestState;

fn check(result: Gcn2vkResult) -> Result<()> {
    // SAFETY: the text ends with a zero, and is copied at once.
    ensure!(result == Gcn2vkResult::Ok, "{}", unsafe { CStr::from_ptr(gcn2vk_last_error()) }.to_string_lossy());
    Ok(())
}

/// The handle that `create` makes. The library's handles are boxes.
fn make<T>(create: impl FnOnce(*mut *mut T) -> Gcn2vkResult) -> Result<Box<T>> {
    let mut handle = null_mut();
    check(create(&mut handle))?;
    // SAFETY: a call that succeeds gives a new box.
    Ok(unsafe { Box::from_raw(handle) })
}

unsafe extern "C" fn read(memory: *mut c_void, address: u64, dwords: *mut u32, count: usize) -> Gcn2vkRead {
    // SAFETY: `user` is the command's memory, and the library gives room for `count` dwords.
    let (memory, out) = unsafe { (&*memory.cast::<Memory>(), std::slice::from_raw_parts_mut(dwords, count)) };
    memory.read(address, out).map_or(GCN2VK_READ_UNMAPPED, |()| GCN2VK_READ_OK)
}

unsafe extern "C" fn mapped_size(memory: *mut c_void, address: u64) -> u64 {
    // SAFETY: `user` is the command's memory.
    unsafe { &*memory.cast::<Memory>() }.mapped_len(address)
}

fn memory(state: &GuestState) -> Gcn2vkMemory {
    Gcn2vkMemory {
        struct_size: size_of::<Gcn2vkMemory>() as u32,
        user: from_ref(&state.memory).cast_mut().cast(),
        read: Some(read),
        mapped_size: Some(mapped_size),
    }
}

fn registers(state: &GuestState) -> Result<Box<Gcn2vkRegisters>> {
    // SAFETY: every pointer is to a live value.
    let mut registers = make(|out| unsafe { gcn2vk_registers_create(out) })?;
    for (offset, value) in state.registers.iter() {
        // SAFETY: one value is given.
        check(unsafe { gcn2vk_registers_write(Some(&mut registers), offset, &value, 1) })?;
    }
    Ok(registers)
}

/// The least time of `count` warm translations.
pub(super) fn time_translation(
    state: &GuestState,
    part: Part,
    host: &Host,
    options: &Options,
    count: u32,
) -> Result<Duration> {
    let (host, registers, memory) = (CString::new(serde_json::to_string(host)?)?, registers(state)?, memory(state));
    let bits = [(options.fuse_mad, GCN2VK_OPTION_FUSE_MAD), (options.debug_info, GCN2VK_OPTION_DEBUG_INFO)];
    let info = Gcn2vkTranslatorInfo {
        struct_size: size_of::<Gcn2vkTranslatorInfo<'_>>() as u32,
        isa: state.isa as Gcn2vkIsa,
        options: bits.iter().filter(|(wanted, _)| *wanted).map(|(_, bit)| bit).sum(),
        table_entries: options.table_entries.unwrap_or(0),
        gpu: null(),
        features: None,
        host_json: host.as_ptr(),
    };
    let part = match part {
        Part::Compute => GCN2VK_PART_COMPUTE,
        Part::Geometry => GCN2VK_PART_GEOMETRY,
        Part::Pixel => GCN2VK_PART_PIXEL,
    };
    // SAFETY: every pointer is to a live value.
    let mut translator = make(|out| unsafe { gcn2vk_translator_create(&info, out) })?;
    (0..=count).try_fold(Duration::MAX, |least, _| {
        let started = Instant::now();
        // SAFETY: every pointer is to a live value.
        let _translation =
            make(|out| unsafe { gcn2vk_translate(Some(&mut translator), part, Some(&registers), &memory, out) })?;
        Ok(least.min(started.elapsed()))
    })
}

/// A service, and a context for each instruction set.
pub(super) struct Processor<'a> {
    contexts: Vec<Box<Gcn2vkContext>>,
    device: PhantomData<&'a Device>,
}

impl<'a> Processor<'a> {
    pub fn new(device: &'a Device) -> Result<Self> {
        let gpu = Gcn2vkGpu {
            struct_size: size_of::<Gcn2vkGpu>() as u32,
            get_instance_proc_addr: Some(device.loader()),
            instance: device.instance().handle(),
            physical_device: device.physical,
        };
        // SAFETY: every pointer is to a live value, and the contexts borrow the device.
        unsafe {
            let mut features = make(|out| gcn2vk_features_supported(&gpu, out))?;
            for (name, &mut enabled) in device.features.clone().by_name() {
                check(gcn2vk_features_set(Some(&mut features), CString::new(name)?.as_ptr(), enabled))?;
            }
            let info = Gcn2vkServiceInfo {
                struct_size: size_of::<Gcn2vkServiceInfo<'_>>() as u32,
                gpu: &gpu,
                device: device.handle().handle(),
                features: Some(&features),
                cache_folder: null(),
                cache_limit: 0,
                options: 0,
                threads: 0,
                skip_cached_builds: false,
                keep_linked_pipelines: true,
                table_entries: 0,
            };
            let service = make(|out| gcn2vk_service_create(&info, out))?;
            let context = |isa| make(|out| gcn2vk_context_create(Some(&service), isa, out));
            let contexts = (GCN2VK_ISA_GFX7..=GCN2VK_ISA_PS5).map(context).collect::<Result<_>>()?;
            Ok(Self { contexts, device: PhantomData })
        }
    }

    /// The command of `state`, compiled.
    pub fn load<'b>(&'b mut self, state: &'b GuestState) -> Result<Command<'b>> {
        let registers = registers(state)?;
        let mut command = Command { context: &mut self.contexts[state.isa as usize], registers, state };
        command.time(1)?;
        Ok(command)
    }
}

pub(super) struct Command<'a> {
    context: &'a mut Gcn2vkContext,
    registers: Box<Gcn2vkRegisters>,
    state: &'a GuestState,
}

impl Command<'_> {
    /// The time of a call in nanoseconds, over `count` of them.
    pub fn time(&mut self, count: usize) -> Result<f64> {
        let memory = memory(self.state);
        // SAFETY: zeros are valid for each field.
        let mut prepared =
            Gcn2vkPrepared { struct_size: size_of::<Gcn2vkPrepared>() as u32, ..unsafe { std::mem::zeroed() } };
        // Hidden from the optimiser, as a function in another library would be.
        let prepare = black_box(if self.state.parts == [Part::Compute] { gcn2vk_dispatch } else { gcn2vk_draw });
        let started = Instant::now();
        for _ in 0..count {
            // SAFETY: every pointer is to a live value.
            check(unsafe {
                prepare(Some(self.context), Some(&self.registers), &memory, GCN2VK_WAIT_FOREVER, &mut prepared)
            })?;
        }
        Ok(started.elapsed().as_secs_f64() * 1e9 / count as f64)
    }
}
