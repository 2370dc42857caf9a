//! Every memory instruction, format and kind of descriptor gives on the device what it gives in the interpreter.

mod buffers;
mod confinement;
#[path = "../device/mod.rs"]
mod device;
mod program;
mod shares;
mod tables;
mod variants;

use emu_shader::isa::{Family, Isa, Op};
use emu_shader::{Host, WaveForm};
use gcn2vk::emulator::{Emulator, Translation};

use crate::program::{Case, Program};

/// The instructions in one shader.
const BATCH: usize = 4;

fn operations(isa: Isa, families: &[Family]) -> Vec<Op> {
    let moves_data = |op: &Op| ["load", "store", "atomic", "ds_"].iter().any(|part| op.name().contains(part));
    let others = ["gws", "ds_nop", "swizzle", "permute"];
    let wanted = |op: &Op| op.exists_in(isa) && families.contains(&op.family()) && moves_data(op);
    Op::ALL.into_iter().filter(wanted).filter(|op| !others.iter().any(|part| op.name().contains(part))).collect()
}

/// The device as it is, with its least features and coarsest alignments, and with its waves folded and one view of LDS.
fn translations(emulator: &Emulator) -> [Translation; 3] {
    let host = Host {
        robust_buffers: false,
        small_storage: false,
        storage_buffer_alignment: 256,
        uniform_buffer_alignment: 256,
        shared_memory_bytes: 1024,
        push_constant_bytes: 128,
        uniform_buffers: 3,
        ..emulator.host()
    };
    let mut folded =
        Translation { host: Some(Host { shared_aliasing: false, ..emulator.host() }), ..Translation::default() };
    folded.options.least_form = WaveForm::Folded;
    [Translation::default(), Translation { host: Some(host), ..Translation::default() }, folded]
}

/// Set `MEMORY_SEED` to try other cases.
fn seed() -> u64 {
    std::env::var("MEMORY_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// Runs `rounds` cases of each operation.
fn check(families: &[Family], rounds: usize, case: fn(&mut fastrand::Rng, Isa, Op) -> Case) {
    let emulator = device::open(&[]);
    let [plain, lesser, folded] = translations(&emulator);
    let mut rng = fastrand::Rng::with_seed(seed());
    let mut failures = Vec::new();
    for isa in [Isa::Gfx7, Isa::Ps5] {
        let mut cases =
            Vec::from_iter(operations(isa, families).repeat(rounds).into_iter().map(|op| case(&mut rng, isa, op)));
        rng.shuffle(&mut cases);
        for (batch, translation) in cases
            .chunks(BATCH)
            .zip([&plain, &lesser, &plain, &plain, &lesser, &plain, &lesser, &folded].into_iter().cycle())
        {
            let Err(all) = Program::new(isa, batch).compare(&emulator, translation) else { continue };
            let alone =
                batch.chunks(1).filter_map(|case| Program::new(isa, case).compare(&emulator, translation).err());
            let alone = Vec::from_iter(alone);
            failures.extend(if alone.is_empty() { vec![all] } else { alone });
        }
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn buffer_instructions() {
    check(&[Family::Mubuf, Family::Mtbuf], 1, buffers::buffer);
}

#[test]
fn formats() {
    check(&[Family::Mtbuf], 3, buffers::formatted);
}

#[test]
fn scalar_instructions() {
    check(&[Family::Smem], 1, buffers::scalar);
}

#[test]
fn flat_instructions() {
    check(&[Family::Flat], 1, buffers::flat);
}

#[test]
fn lds_and_gds_instructions() {
    check(&[Family::Ds], 1, shares::share);
}
