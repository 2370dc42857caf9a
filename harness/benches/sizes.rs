//! The time and memory of a translation, from the smallest shader to the largest, for each kind of code.

#[path = "../tests/robust/pieces.rs"]
mod pieces;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/robust/program.rs"]
mod program;

use std::time::Instant;

use emu_shader::{Host, Options, Part, Translator};
use gcn2vk::translation::GuestState;
use program::Program;

fn microseconds(translator: &mut Translator, state: &GuestState) -> f64 {
    let start = Instant::now();
    translator.translate(Part::Compute, &state.guest(), &Host::desktop(32), &Options::default()).unwrap();
    start.elapsed().as_secs_f64() * 1e6
}

/// For each instruction: the least time of a warm translation, and the most that a cold one has allocated.
fn cost(piece: fn(&mut Program), instructions: usize) -> [f64; 2] {
    let program = pieces::repeated(piece, instructions);
    let (instructions, state, mut translator) = (program.instructions, program.state(), Translator::new());
    let bytes = allocation_counter::measure(|| _ = microseconds(&mut translator, &state)).bytes_max;
    let least = (0..9).map(|_| microseconds(&mut translator, &state)).fold(f64::MAX, f64::min);
    [least, bytes as f64].map(|total| total / instructions as f64)
}

fn main() {
    let first = microseconds(&mut Translator::new(), &pieces::repeated(Program::work, 10).state());
    println!("10 instructions: {first:.0} µs in a cold process, then {:.1} µs", 10.0 * cost(Program::work, 10)[0]);
    println!("{:26} 50,000 instructions    over 5,000", "");
    println!("{:26} {:>8} {:>8} {:>8} {:>8}", "", "ms", "MiB", "time", "memory");
    for &(name, piece) in pieces::PIECES {
        let [small, large] = [5_000, 50_000].map(|instructions| cost(piece, instructions));
        let [time, memory] = [0, 1].map(|figure| 10.0 * large[figure] / small[figure]);
        let (milliseconds, mebibytes) = (large[0] * 50.0, large[1] * 50_000.0 / f64::from(1 << 20));
        println!("{name:26} {milliseconds:8.1} {mebibytes:8.1} {time:8.1} {memory:8.1}");
    }
}
