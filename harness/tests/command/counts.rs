//! Costs that do not depend on the machine's load: allocations, SPIR-V words, and what barriers order.

use emu_shader::spirv::spv::{MemorySemantics, Op};
use emu_shader::{Host, Options, Shader, Translator};
use gcn2vk::translation::GuestState;
use gcn2vk_capture::Capture;

/// The bounds lie about a tenth above today's counts. Lower them when the counts fall.
const ALLOCATIONS_FOR_A_PART: f64 = 33.0;
const WORDS_FOR_AN_INSTRUCTION: f64 = 13.0;
const MOST_WORDS_FOR_AN_INSTRUCTION: f64 = 60.0;

fn translate(translator: &mut Translator, state: &GuestState) -> Vec<Shader> {
    state.translate(translator, &Host::desktop(32), &Options::default()).unwrap()
}

#[test]
fn a_warm_translation_allocates_little_and_writes_few_words() {
    let (mut translator, mut parts, mut allocations, mut ratios) = (Translator::new(), 0, 0, Vec::new());
    for path in
        ["compute", "graphics"].into_iter().flat_map(|folder| gcn2vk_capture::find(crate::bundled(folder)).unwrap())
    {
        let state = GuestState::new(&Capture::load(&path).unwrap());
        let shaders = translate(&mut translator, &state);
        allocations += allocation_counter::measure(|| drop(translate(&mut translator, &state))).count_total;
        parts += shaders.len();
        let words: usize = shaders.iter().flat_map(|shader| &shader.modules).map(|module| module.words.len()).sum();
        let instructions: u32 = shaders.iter().flat_map(|shader| &shader.code).map(|code| code.instructions).sum();
        ratios.push((words as f64 / f64::from(instructions), path));
    }
    let mean = (ratios.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let (worst, case) = ratios.iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    let allocations = allocations as f64 / parts as f64;
    println!("{allocations:.1} allocations a part; {mean:.2} words an instruction, {worst:.1} in {}", case.display());
    assert!(allocations <= ALLOCATIONS_FOR_A_PART);
    assert!(mean <= WORDS_FOR_AN_INSTRUCTION && *worst <= MOST_WORDS_FOR_AN_INSTRUCTION);
}

/// Which of buffers and images each barrier of a capture orders.
fn barrier_orders(case: &str) -> Vec<MemorySemantics> {
    let shaders = translate(&mut Translator::new(), &GuestState::new(&Capture::load(crate::bundled(case)).unwrap()));
    let (mut rest, mut constants, mut orders) = (&shaders[0].modules[0].words[5..], Vec::new(), Vec::new());
    while let Some((words, later)) = rest.first().map(|first| rest.split_at((first >> 16) as usize)) {
        match Op::from_u32(words[0] & 0xffff) {
            Some(Op::Constant) => constants.push((words[2], words[3])),
            Some(Op::ControlBarrier) => {
                let (_, bits) = constants.iter().find(|(id, _)| *id == words[3]).unwrap();
                orders.push(
                    MemorySemantics::from_bits_retain(*bits)
                        & (MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY),
                );
            }
            _ => {}
        }
        rest = later;
    }
    orders
}

#[test]
fn a_barrier_orders_buffers_only_between_a_write_and_an_access() {
    let (neither, buffers) = (MemorySemantics::empty(), MemorySemantics::UNIFORM_MEMORY);
    // The first stores only at its end, the second also between its two loops.
    let [mut sort, mut sum] =
        ["compute/bitonic_sort.gfx10-aco-w32", "compute/prefix_sum.gfx10-aco-w32"].map(barrier_orders);
    sort.dedup();
    sum.dedup();
    assert_eq!((sort, sum), (vec![neither], vec![neither, buffers]));
}

#[test]
fn a_barrier_orders_an_image_that_a_loop_has_written() {
    assert_eq!(barrier_orders("field/image-cleared-then-drawn.gfx7"), [MemorySemantics::IMAGE_MEMORY]);
}

#[test]
fn a_reduction_has_only_the_barriers_of_its_source() {
    for variant in ["gfx7-aco", "gfx10-aco-w32", "gfx10-llvm-w64"] {
        assert_eq!(barrier_orders(&format!("mixed/probe_harmonics.{variant}")).len(), 2, "{variant}");
    }
}

#[test]
fn the_loops_of_a_geometry_program_are_not_written_again_for_lanes_that_are_off() {
    // With a copy for each lane, these take 17,000 and 137,000 words.
    for (case, most) in [("stages/counted_points.gfx10-aco-w32", 11_500), ("mixed/hair_cards.gfx10-llvm-w32", 60_000)] {
        let shaders =
            translate(&mut Translator::new(), &GuestState::new(&Capture::load(crate::bundled(case)).unwrap()));
        let words: usize = shaders[0].modules.iter().map(|module| module.words.len()).sum();
        assert!(words <= most, "{case}: {words}");
    }
}
