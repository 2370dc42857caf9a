//! A translated shader's plan and bindings survive any later registers and memory, and its guards miss nothing.
//!
//! An input is the number of a bundled case, and then changes: which register or dword, and the bits to flip in it.

#![no_main]

use std::sync::{LazyLock, OnceLock};

use emu_gpu::Bindings;
use emu_shader::{CodeHash, Outcome, Resource, Shader, Slot, Translator, spirv};
use gcn2vk_fuzz::case::Case;
use gcn2vk_fuzz::{attempt, start};
use libfuzzer_sys::fuzz_target;

const STORAGE_BYTES: u32 = 1 << 27;

static CASES: LazyLock<Vec<(Case, OnceLock<Option<Shader>>)>> =
    LazyLock::new(|| Case::bundled().into_iter().map(|case| (case, OnceLock::new())).collect());

fn translate(case: &Case) -> Result<Shader, emu_shader::Error> {
    let (host, options) = case.setting();
    Translator::new().translate(case.part, &case.state().guest(), &host, &options)
}

fn changed(mut case: Case, read: &[u32], changes: &[u8]) -> Case {
    for &[place, index, flipped @ ..] in changes.as_chunks::<6>().0 {
        let (run, index) = (usize::from(place / 2) % case.memory.len(), usize::from(index));
        if place % 2 == 0 {
            *case.registers.entry(read[index % read.len()]).or_default() ^= u32::from_le_bytes(flipped);
        } else if let Some(dword) = case.memory[run].1.chunks_mut(4).nth(index) {
            dword.iter_mut().zip(flipped).for_each(|(byte, bits)| *byte ^= bits);
        }
    }
    case
}

fn check(number: usize, changes: &[u8]) {
    let (original, shader) = &CASES[number % CASES.len()];
    let Some(shader) = shader.get_or_init(|| translate(original).ok()) else { return };
    let case = changed(original.clone(), &Vec::from_iter(original.registers.keys().copied()), changes);
    original.save("original");
    case.save("changed");
    let (state, host, mut slots) = (case.state(), case.setting().0, vec![0; shader.plan.slots()]);
    if shader.plan.run(&state.guest(), &mut slots) == Outcome::Mismatch {
        return;
    }
    let mut bindings = Bindings::default();
    bindings.add(shader, &slots, &state.guest(), &host, STORAGE_BYTES).unwrap();
    for buffer in &bindings.buffers {
        let (alignment, most) = match buffer.uniform {
            true => (host.uniform_buffer_alignment, host.uniform_buffer_bytes),
            false => (host.storage_buffer_alignment, STORAGE_BYTES),
        };
        assert!(buffer.address.is_multiple_of(alignment.into()) && buffer.size <= most, "{buffer:?}");
    }
    for view in bindings.images.iter().filter_map(|image| image.view().ok()?) {
        assert!(view.range.level_count > 0 && view.range.layer_count > 0, "an empty view\n{view:?}");
    }
    let same_code = shader.code.iter().all(|range| {
        CodeHash::read(&state.memory, Slot::address(range.address, &slots), range.bytes) == Ok(range.hash)
    });
    // A translation costs a hundred plans, so only inputs with few changes get one.
    if same_code && changes.len() < 24 {
        let fresh = translate(&case).unwrap_or_else(|error| panic!("the plan accepts what is refused\n{error}"));
        let listings =
            |shader: &Shader| Vec::from_iter(shader.modules.iter().map(|it| spirv::disassemble(&it.words).unwrap()));
        let both = || [listings(shader).concat(), listings(&fresh).concat()].join("\n=====\n");
        // A general variant serves states that have a better one, but then that one refuses the first state.
        let is_special = fresh.plan.run(&original.state().guest(), &mut vec![0; fresh.plan.slots()]) != Outcome::Match;
        // A table of V#s is bound or paged by whether its entries look alike. Both are exact, so that has no guard.
        let pages_more = fresh.resources.len() < shader.resources.len()
            && fresh.resources.iter().any(|it| matches!(it, Resource::PageTable { .. }));
        assert!(
            is_special || pages_more || fresh.modules == shader.modules,
            "the plan accepts what translates otherwise: {:?}\n{}",
            case.part,
            both()
        );
    }
}

fuzz_target!(
    init: start("plan", || (0..CASES.len() as u16).map(|number| [&number.to_le_bytes()[..], &[0; 6]].concat())),
    |input: &[u8]| {
        if let [low, high, changes @ ..] = input {
            attempt("plan", input, || check(u16::from_le_bytes([*low, *high]).into(), changes));
        }
    }
);
