//! The draw-time service, through the interface that an emulator uses.

// Starting a service and finishing a frame are unsafe by their nature.
#![allow(unsafe_code)]

mod compiling;
mod failure;
mod hits;
mod state;
mod threads;

use std::path::Path;

use emu_gpu::ash::vk;
use emu_gpu::{Config, Context, Service, Wait};
use emu_guest::{Stage, reg};
use gcn2vk::emulator::{Device, DeviceOptions, Outcome, RunError, replay};
use gcn2vk::memory::Memory;
use gcn2vk::translation::GuestState;
use gcn2vk_capture::Capture;

/// A PS4 draw whose vertex shader calls a fetch shader.
const FETCH: &str = "console/ps4-fetch-shader.gfx7";
const TEXTURED: &str = "graphics/textured_triangle.gfx7-aco";
const SAXPY: &str = "compute/saxpy.gfx7-aco";

fn load(name: &str) -> Capture {
    Capture::load(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shaders-corpus/captures").join(name)).unwrap()
}

fn open(without: &[&str]) -> Device {
    let without = without.iter().map(|&name| name.to_owned()).collect();
    Device::open(&DeviceOptions { validate: true, without, ..DeviceOptions::default() }).unwrap()
}

/// Runs `test` with a new service, and checks that the validation layer has nothing to say, even of leaks.
fn with_service(without: &[&str], test: impl FnOnce(&Device, Service)) {
    let device = open(without);
    // SAFETY: the tests keep nothing of the service, and each replay waits for its commands.
    test(&device, unsafe { device.start_service(Config { threads: 2, ..Config::new(device.features) }) }.unwrap());
    assert_eq!(device.close(), Vec::<String>::new());
}

fn run(device: &Device, context: &mut Context, capture: &Capture) -> Result<Outcome, RunError> {
    replay(device, context, capture, &Memory::new(&capture.memory), Wait::Forever)
}

#[track_caller]
fn assert_passes(device: &Device, context: &mut Context, capture: &Capture) {
    run(device, context, capture).unwrap().check(capture).unwrap();
}

/// The command's pipeline in its final form.
fn pipeline(service: &Service, context: &mut Context, state: &GuestState) -> vk::Pipeline {
    state.prepare(context, Wait::Forever).unwrap();
    service.wait_idle();
    state.prepare(context, Wait::Forever).unwrap().pipeline()
}

/// The capture with its code at or above `address`.
fn with_code_at(capture: &Capture, address: u64) -> Capture {
    let mut state = GuestState::new(capture);
    state.move_code(address);
    Capture { registers: state.registers.iter().collect(), memory: state.memory.regions().to_vec(), ..capture.clone() }
}

fn code_address(state: &GuestState, stage: Stage) -> u64 {
    state.programs().iter().find(|program| program.stage == stage).unwrap().address
}

/// The fetch shader of [`FETCH`], whose address is the first user data.
fn fetch_address(state: &GuestState) -> u64 {
    let [low, high] = [0, 1].map(|index| u64::from(state.registers.get(reg::SPI_SHADER_USER_DATA_VS_0 + index)));
    low | high << 32
}

/// Changes a dword of guest memory and tells the service.
fn edit(service: &Service, state: &mut GuestState, address: u64, change: impl FnOnce(u32) -> u32) {
    let word = u32::from_le_bytes(*state.memory.bytes(address).first_chunk().unwrap());
    state.memory.write(address, &change(word).to_le_bytes()).unwrap();
    service.invalidate(address..address + 4);
}

#[test]
fn the_validation_layer_is_heard_and_names_a_leak() {
    let device = open(&[]);
    // SAFETY: a default sampler is valid. It is left undestroyed, which the layer must report.
    unsafe { device.handle().create_sampler(&vk::SamplerCreateInfo::default(), None) }.unwrap();
    assert!(device.close().iter().any(|message| message.contains("VkSampler")));
}
