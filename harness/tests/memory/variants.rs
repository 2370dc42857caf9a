//! What a translation depends on, and what it does when the CPU cannot read a descriptor.

use emu_guest::{GuestMemory, Registers, Unreadable};
use emu_shader::isa::{Buffer, Fields, Inst, Isa, Op};
use emu_shader::{ErrorKind, Guest, Host, Options, Outcome, Part, Resource, Shader, Translator};
use gcn2vk::emulator::Translation;
use gcn2vk::memory::Memory;
use gcn2vk_capture::Capture;

use crate::program::*;

/// Guest memory in which the GPU has written everything but the code.
struct Stale(Memory);

impl GuestMemory for Stale {
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
        if address >> 32 == 1 { self.0.read(address, out) } else { Err(Unreadable::GpuNewer) }
    }

    fn mapped_len(&self, address: u64) -> u64 {
        self.0.mapped_len(address)
    }
}

/// Lends `work` a dispatch that loads four dwords from a buffer at `base` of that size.
fn with_load<T>(base: u32, size: u32, stale: bool, work: impl FnOnce(&Guest<'_>) -> T) -> T {
    let mut case = Case::new(&mut fastrand::Rng::with_seed(1));
    (case.descriptor, case.chosen_on_gpu) = ([base, 0, size, raw_word(Isa::Gfx7)], false);
    case.align(ADDRESS, 16);
    let fields = Fields::Buffer(Buffer { offen: true, ..Buffer::default() });
    case.code.push(Inst::new(
        Op::buffer_load_dwordx4,
        DATA,
        &[ADDRESS, DESCRIPTOR, emu_shader::isa::Operand::Int(0)],
        fields,
    ));
    let cases = [case];
    let capture = Program::new(Isa::Gfx7, &cases).capture;
    let mut registers = Registers::default();
    capture.registers.iter().for_each(|(&offset, &value)| registers.set(offset, value));
    let memory = Stale(Memory::new(&capture.memory));
    work(&Guest { isa: Isa::Gfx7, registers: &registers, memory: if stale { &memory } else { &memory.0 } })
}

fn translate(guest: &Guest<'_>, host: &Host) -> Result<Shader, ErrorKind> {
    Translator::new().translate(Part::Compute, guest, host, &Options::default()).map_err(|error| error.kind)
}

#[test]
fn only_code_for_round_buffers_depends_on_their_being_round() {
    let serves = |(base, size), (other_base, other_size)| {
        let shader = with_load(base, size, false, |guest| translate(guest, &Host::desktop(32)).unwrap());
        let mut slots = vec![0; shader.plan.slots()];
        with_load(other_base, other_size, false, |guest| shader.plan.run(guest, &mut slots)) == Outcome::Match
    };
    let (round, dwords, ragged) = ((0, 1024), (4, 1028), (1, 1023));
    assert!(serves(round, (4096, 64)) && !serves(round, dwords) && !serves(round, ragged));
    assert!(serves(dwords, round) && serves(dwords, (12, 8)) && !serves(dwords, ragged));
    assert!(serves(ragged, round) && serves(ragged, dwords) && serves(ragged, (2, 5)));
}

#[test]
fn a_descriptor_that_the_gpu_wrote_is_decoded_by_the_shader() {
    let shader = with_load(0, 1024, true, |guest| translate(guest, &Host::desktop(32))).unwrap();
    assert!(shader.resources.contains(&Resource::PageTable { written: false }));
    let host = Host { device_addresses: false, ..Host::desktop(32) };
    assert!(matches!(with_load(0, 1024, true, |guest| translate(guest, &host)), Err(ErrorKind::HostLacks(_))));
}

#[test]
fn descriptors_that_differ_by_path_are_all_bound() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../shaders-corpus/captures/field/buffer-by-path.gfx7");
    let (capture, emulator) = (Capture::load(path).unwrap(), crate::device::open(&[]));
    let host = Some(Host { device_addresses: false, ..emulator.host() });
    emulator.run_with(&capture, &Translation { host, ..Translation::default() }).unwrap().check(&capture).unwrap();
}

#[test]
fn a_buffer_counts_as_constant_only_while_the_draw_writes_elsewhere() {
    let shader = with_load(0, 1024, false, |guest| translate(guest, &Host::desktop(32)).unwrap());
    let mut slots = vec![0; shader.plan.slots()];
    let onto_the_results = |guest: &Guest<'_>| {
        let mut registers = guest.registers.clone();
        registers.set(0x2e40, WINDOWS as u32 + 512); // COMPUTE_USER_DATA_0 and 1
        registers.set(0x2e41, (WINDOWS >> 32) as u32);
        shader.plan.run(&Guest { registers: &registers, ..*guest }, &mut slots)
    };
    assert_eq!(with_load(0, 1024, false, onto_the_results), Outcome::Mismatch);
}
