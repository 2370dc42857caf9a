//! What a warm draw does, and what makes it cold again.

use allocation_counter::measure;
use emu_gpu::Wait;
use emu_guest::{Stage, reg};
use gcn2vk::emulator::replay;
use gcn2vk::translation::GuestState;

use crate::*;

#[test]
fn warm_draws_allocate_nothing() {
    with_service(&[], |_, service| {
        let names = [FETCH, TEXTURED, SAXPY, "graphics/forward_pbr.gfx7-llvm", "field/stencil-two-sided.gfx7"];
        let moved = (1..).zip(names).map(|(index, name)| with_code_at(&load(name), 0x80_0000_0000 + (index << 28)));
        let states = Vec::from_iter(moved.map(|capture| GuestState::new(&capture)));
        let mut context = service.context(states[0].isa);
        let mut frame = || states.iter().for_each(|state| assert!(state.prepare(&mut context, Wait::Forever).is_ok()));
        assert!(measure(&mut frame).count_total > 0, "the allocator does not count");
        assert_eq!(measure(|| (0..10).for_each(|_| frame())).count_total, 0);
        assert_eq!((service.counters().hits, service.counters().misses), (50, 5));
    });
}

#[test]
fn new_addresses_sizes_and_constants_cause_no_compile() {
    with_service(&[], |device, service| {
        let capture = load(FETCH);
        let mut state = GuestState::new(&capture);
        let mut context = service.context(state.isa);
        let first = pipeline(&service, &mut context, &state);
        assert_passes(device, &mut context, &with_code_at(&capture, 0x80_0000_0000));

        let table =
            fetch_address(&state) & !0xffff_ffff | u64::from(state.registers.get(reg::SPI_SHADER_USER_DATA_VS_0 + 2));
        edit(&service, &mut state, table, |address| address + 0x100);
        edit(&service, &mut state, table + 8, |records| records - 3);
        state.registers.set(reg::PA_CL_VPORT_XSCALE, 3f32.to_bits());
        state.registers.set(reg::CB_COLOR0_BASE, 0x1234);
        assert_eq!(pipeline(&service, &mut context, &state), first);
        assert_eq!((service.counters().translated, service.counters().pipelines), (2, 1));
        let (_, values) = state.prepare(&mut context, Wait::Forever).unwrap().state().unwrap();
        assert_eq!((values.viewports()[0].width, values.color_targets()[0].address), (6.0, 0x12_3400));
    });
}

/// Overwrites a word of [`FETCH`]'s code and puts it back. `place` gives its address.
fn check_overwriting(place: impl FnOnce(&GuestState) -> u64, flip: u32) {
    with_service(&[], |device, service| {
        let capture = load(FETCH);
        let mut state = GuestState::new(&capture);
        let (mut context, mut other) = (service.context(state.isa), service.context(state.isa));
        let first = pipeline(&service, &mut context, &state);
        assert_eq!(pipeline(&service, &mut other, &state), first);
        let address = place(&state);

        edit(&service, &mut state, address, |word| word ^ flip);
        for context in [&mut context, &mut other] {
            assert_ne!(pipeline(&service, context, &state), first);
            assert!(replay(device, context, &capture, &state.memory, Wait::Forever).unwrap().check(&capture).is_err());
        }
        let translated = service.counters().translated;
        edit(&service, &mut state, address, |word| word ^ flip);
        assert_eq!(pipeline(&service, &mut other, &state), first);
        assert_passes(device, &mut context, &capture);
        assert_eq!(service.counters().translated, translated);
    });
}

/// The address of the last word of a program that `is_wanted`.
fn last_word(state: &GuestState, start: u64, is_wanted: impl Fn(u32) -> bool) -> u64 {
    let (_, bytes) = emu_shader::CodeHash::of_program(state.isa, &state.memory, start);
    let words = state.memory.bytes(start)[..bytes as usize].as_chunks().0;
    start + 4 * words.iter().rposition(|&word| is_wanted(u32::from_le_bytes(word))).unwrap() as u64
}

#[test]
fn an_overwritten_pixel_shader_gives_a_new_pipeline() {
    // The operands of `exp mrt0 v0, v0, v1, v1 compr` change places.
    check_overwriting(|state| last_word(state, code_address(state, Stage::Ps), |word| word >> 26 == 0x3e) + 4, 0x0101);
}

#[test]
fn an_overwritten_fetch_shader_gives_a_new_pipeline() {
    // The colour is loaded from four bytes further on.
    check_overwriting(|state| last_word(state, fetch_address(state), |word| word >> 26 == 0x38), 4);
}

#[test]
fn two_fetch_shaders_take_turns_under_one_vertex_shader() {
    with_service(&[], |_, service| {
        let mut first = GuestState::new(&load(FETCH));
        let (fetch, copy) = (fetch_address(&first), fetch_address(&first) + 0x400);
        let code = first.memory.bytes(fetch)[..0x100].to_vec();
        first.memory.write(copy, &code).unwrap();
        let load = last_word(&first, copy, |word| word >> 26 == 0x38);
        edit(&service, &mut first, load, |word| word ^ 4);
        let mut second = first.clone();
        second.registers.set(reg::SPI_SHADER_USER_DATA_VS_0, copy as u32);

        let mut context = service.context(first.isa);
        let [a, b, c, d] = [&first, &second, &first, &second].map(|state| pipeline(&service, &mut context, state));
        assert!(a != b && (a, b) == (c, d));
        assert_eq!(service.counters().misses, 2);
    });
}

#[test]
fn descriptor_pools_are_reused_as_frames_finish() {
    with_service(&[], |device, service| {
        let capture = load("console/descriptors-in-user-data.gfx7");
        let mut context = service.context(capture.isa);
        for draw in 0..1100 {
            assert_passes(device, &mut context, &capture);
            if draw % 100 == 0 {
                // SAFETY: each replay waits for its commands.
                unsafe { service.finish_frame(service.end_frame()) };
            }
        }
    });
}
