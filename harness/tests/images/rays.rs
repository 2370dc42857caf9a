//! The ray instructions, on random boxes and triangles, against the interpreter.

use emu_isa::Isa;
use fastrand::Rng;
use gcn2vk::emulator::Translation;
use half::f16;

use crate::kernel::{Kernel, LANES, TABLE, quads};

/// A number that halves hold, and whose sums and products with others like it are exact.
fn coordinate(rng: &mut Rng) -> f32 {
    rng.i32(-16..=16) as f32 / 4.0
}

fn halves(reals: &[f32]) -> Vec<u32> {
    let half = |&real: &f32| u32::from(f16::from_f32(real).to_bits());
    reals.chunks(2).map(|pair| half(&pair[0]) | pair.get(1).map_or(0, half) << 16).collect()
}

/// 128 bytes that begin with a node of one of the eight kinds.
fn node(rng: &mut Rng, kind: u32) -> Vec<u32> {
    let mut corners = |count, by: f32| Vec::from_iter((0..count).map(|_| coordinate(rng) + by));
    let boxes = Vec::from_iter((0..4).flat_map(|_| [corners(3, -4.0), corners(3, 4.0)].concat()));
    let mut dwords = match kind {
        0..4 => Vec::from_iter(corners(15, 0.0).iter().map(|real| (4.0 * real).to_bits()).chain([0x0912_0609])),
        4 => [vec![8, 16, 24, 32], halves(&boxes)].concat(),
        _ => Vec::from_iter([8, 16, 24, 32].into_iter().chain(boxes.iter().map(|real| real.to_bits()))),
    };
    dwords.resize(32, 0);
    dwords
}

#[test]
fn rays_meet_boxes_and_triangles() {
    let rng = &mut Rng::with_seed(1);
    for (wide, narrow, flags) in [(false, false, 1), (true, false, 0), (false, true, 0), (true, true, 1)] {
        let mut kernel = Kernel::new(Isa::Ps5);
        // The last two lanes point past the end.
        kernel.load(8, &[(TABLE as u32 >> 8) + 1, flags << 31, 2 * LANES - 5, 8 << 28 | flags << 24]);
        kernel.table.resize(64, 0);
        let rays = Vec::from_iter((0..LANES).map(|lane| {
            kernel.entry(&node(rng, lane % 7));
            let direction = [(); 3].map(|()| [-2.0, -1.0, 0.5, 1.0][rng.usize(..4)]);
            let vectors = [direction, direction.map(f32::recip)].concat();
            let mut ray = vec![16 * lane + lane % 7; 1];
            ray.extend(wide.then_some(0));
            ray.extend([3.0, coordinate(rng), coordinate(rng), coordinate(rng)].map(f32::to_bits));
            ray.extend(if narrow { halves(&vectors) } else { vectors.iter().map(|real| real.to_bits()).collect() });
            ray
        }));
        for first in [0, 4, 8] {
            kernel.input(4 + first, |lane| {
                [0, 1, 2, 3].map(|at| rays[lane as usize].get(first + at).map_or(0, |&bits| bits))
            });
        }
        let (name, suffix) = (if wide { "bvh64" } else { "bvh" }, if narrow { "a16" } else { "" });
        kernel.code(&format!("image_{name}_intersect_ray v[20:23], v[4:{}], s[8:11] {suffix}", 3 + rays[0].len()));
        let target = kernel.output(20);
        let (reference, outcome) =
            (gcn2vk_interpreter::run(&kernel.capture()), kernel.run_with(&Translation::default()));
        let [wanted, found] = [reference.unwrap().memory, outcome.unwrap().memory].map(|memory| {
            let results = quads(target.bytes(&memory, &[]).unwrap());
            Vec::from_iter(results.iter().map(|lane| lane.map(|bits| if bits == 1 << 31 { 0 } else { bits })))
        });
        let hits = (0..).zip(&wanted).filter(|(lane, result)| lane % 7 < 4 && f32::from_bits(result[0]).is_finite());
        assert!(hits.count() > 0);
        assert_eq!(found, wanted, "{name} {suffix}");
    }
}
