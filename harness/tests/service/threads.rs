//! Many threads on one service.

use std::sync::Barrier;

use emu_gpu::{Context, Error, Service, Wait};
use gcn2vk::emulator::replay;

use crate::*;

const THREADS: u64 = 8;

const _: () = {
    const fn shared<T: Send + Sync>() {}
    const fn moved<T: Send>() {}
    shared::<Service>();
    moved::<Context>();
};

#[test]
fn eight_threads_draw_invalidate_and_shut_down_at_once() {
    let captures = [FETCH, TEXTURED, SAXPY, "field/depth-clamp.gfx7", "field/window-offset.gfx7"].map(load);
    let (start, last) = (Barrier::new(THREADS as usize), load("graphics/forward_pbr.gfx7-aco"));
    let work = |device: &Device, service: Service, thread: u64| {
        let mut context = service.context(last.isa);
        let mut random = fastrand::Rng::with_seed(thread);
        // Each thread loads one capture after another over the same addresses of its own.
        let home = 0x80_0000_0000 + (thread << 28);
        start.wait();
        for _ in 0..12 {
            let capture = with_code_at(&captures[random.usize(..captures.len())], home);
            let memory = Memory::new(&capture.memory);
            service.invalidate(if random.bool() { home..home + (1 << 28) } else { 0..u64::MAX });
            let outcome = loop {
                let wait = if random.bool() { Wait::Forever } else { Wait::Never };
                match replay(device, &mut context, &capture, &memory, wait) {
                    Err(RunError::Service(Error::Pending)) => {}
                    outcome => break outcome.unwrap(),
                }
            };
            outcome.check(&capture).unwrap();
        }
        // The last thread to leave drops the service while this is being compiled.
        let state = GuestState::new(&with_code_at(&last, home));
        service.invalidate(home..home + (1 << 28));
        context.prewarm_draw(&state.registers, &state.memory).unwrap();
    };
    with_service(&[], |device, service| {
        let services = vec![service; THREADS as usize];
        std::thread::scope(|scope| {
            for (thread, service) in (0..).zip(services) {
                scope.spawn(move || work(device, service, thread));
            }
        });
    });
}
