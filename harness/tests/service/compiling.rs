//! Policies of waiting, libraries, and work ahead of a draw.

use std::time::{Duration, Instant};

use emu_gpu::{Error, Wait};
use emu_shader::Part;
use gcn2vk::translation::GuestState;

use crate::*;

#[test]
fn a_draw_that_does_not_wait_is_pending_until_its_pipeline_is_ready() {
    for wait in [Wait::Never, Wait::Until(Instant::now())] {
        with_service(&[], |device, service| {
            let capture = load("graphics/forward_pbr.gfx7-aco");
            let state = GuestState::new(&capture);
            let mut context = service.context(state.isa);
            let mut pending = 0;
            while let Err(error) = state.prepare(&mut context, wait) {
                assert!(matches!(error, Error::Pending), "{error}");
                pending += 1;
                std::thread::yield_now();
            }
            let counters = service.counters();
            assert_eq!((counters.pending, counters.translated, counters.pipelines), (pending, 2, 1));
            assert_passes(device, &mut context, &capture);
        });
    }
}

#[test]
fn a_distant_deadline_is_met() {
    with_service(&[], |_, service| {
        let state = GuestState::new(&load(SAXPY));
        let wait = Wait::Until(Instant::now() + Duration::from_secs(600));
        assert!(state.prepare(&mut service.context(state.isa), wait).is_ok());
    });
}

#[test]
fn a_linked_pipeline_is_replaced_by_one_that_draws_the_same() {
    with_service(&[], |device, service| {
        let capture = load(TEXTURED);
        let mut context = service.context(capture.isa);
        let linked = run(device, &mut context, &capture).unwrap();
        service.wait_idle();
        // SAFETY: the replay has waited for its commands.
        unsafe { service.finish_frame(service.end_frame()) };
        service.wait_idle();
        linked.check(&capture).unwrap();
        assert_passes(device, &mut context, &capture);
    });
}

#[test]
fn only_a_service_that_optimises_replaces_the_linked_pipeline() {
    let (device, state) = (open(&[]), GuestState::new(&load(TEXTURED)));
    let is_replaced = |optimize| {
        // SAFETY: the service is dropped before the device, and no command is submitted.
        let service = unsafe { device.start_service(Config { optimize, ..Config::new(device.features) }) }.unwrap();
        let mut context = service.context(state.isa);
        let first = state.prepare(&mut context, Wait::Forever).unwrap().pipeline();
        pipeline(&service, &mut context, &state) != first
    };
    assert!(!is_replaced(false));
    // A compile thread can finish before the first answer is given, but not every time.
    assert!((0..20).any(|_| is_replaced(true)));
}

#[test]
fn announced_stages_are_not_translated_again() {
    with_service(&[], |device, service| {
        let capture = load(TEXTURED);
        let state = GuestState::new(&capture);
        let mut loader = service.context(state.isa);
        for part in [Part::Pixel, Part::Geometry] {
            loader.announce(part, &state.registers, &state.memory).unwrap();
        }
        let outcome = run(device, &mut service.context(state.isa), &capture).unwrap();
        outcome.check(&capture).unwrap();
        assert_eq!((loader.counters().translated, outcome.translated), (2, 0));
    });
}

#[test]
fn tessellation_can_be_announced_while_the_draw_state_is_unusable() {
    with_service(&[], |_, service| {
        let mut state = GuestState::new(&load("field/hull-reads-lanes.gfx7"));
        state.registers.set_field(reg::CB_COLOR_CONTROL::MODE, 3);
        let mut context = service.context(state.isa);
        context.announce(Part::Geometry, &state.registers, &state.memory).unwrap();
        service.wait_idle();
        assert_ne!(context.counters().translated, 0);
    });
}

#[test]
fn a_prewarmed_draw_is_ready_without_waiting() {
    with_service(&[], |_, service| {
        let state = GuestState::new(&load(TEXTURED));
        service.context(state.isa).prewarm_draw(&state.registers, &state.memory).unwrap();
        service.wait_idle();
        assert_eq!(service.counters().queued, 0);
        assert!(state.prepare(&mut service.context(state.isa), Wait::Never).is_ok());
    });
}
