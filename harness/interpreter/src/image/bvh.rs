//! Tests a ray against one node of a bounding volume hierarchy.
//!
//! The manual gives the operands and the results. The layout of the nodes is the one that Mesa builds.

use emu_isa::{Image, Inst, Op};

use super::Address;
use crate::float::Format;
use crate::memory::Memory;
use crate::{Fault, Wave, field, lanes, ones};

const NO_CHILD: u32 = u32::MAX;

struct Ray {
    extent: f32,
    origin: [f32; 3],
    direction: [f32; 3],
    inverse: [f32; 3],
}

pub fn execute(wave: &mut Wave, memory: &Memory, inst: &Inst, fields: &Image) -> Result<(), Fault> {
    let words: [u32; 4] = wave.descriptor(inst.src[1]);
    let base = (u64::from(words[1] & 0xff) << 32 | u64::from(words[0])) << 8;
    let last_node = u64::from(field(words[3], 0, 10)) << 32 | u64::from(words[2]);
    let (sorts, gives_barycentrics) = (words[1] >> 31 != 0, field(words[3], 24, 1) != 0);
    for lane in lanes(wave.exec()) {
        let mut address = Address::new(wave, fields, lane);
        let mut pointer = u64::from(address.bits(false));
        if inst.op == Op::image_bvh64_intersect_ray {
            pointer |= u64::from(address.bits(false)) << 32;
        }
        let extent = address.real(false) as f32;
        let [origin, direction, inverse] =
            [false, fields.a16, fields.a16].map(|narrow| [(); 3].map(|()| address.real(narrow) as f32));
        let ray = Ray { extent, origin, direction, inverse };
        let (node, kind) = (base + ((pointer & !7) << 3 & ones(48)), pointer as usize & 7);
        let results = match kind {
            _ if pointer >> 3 > last_node => [NO_CHILD; 4],
            0..4 => triangle(memory, node, kind, &ray, gives_barycentrics),
            4 => boxes(memory, node, 2, &ray, sorts),
            5 => boxes(memory, node, 4, &ray, sorts),
            _ => [NO_CHILD; 4],
        };
        for (index, value) in results.into_iter().enumerate() {
            wave.set_dword(inst.dst, index, lane, value);
        }
    }
    Ok(())
}

/// Three floats of `size` bytes each.
fn point(memory: &Memory, address: u64, size: u64) -> [f32; 3] {
    let format = Format::of_width(8 * size as u32);
    [0, 1, 2].map(|axis| format.decode(memory.read(address + axis * size, size as usize)) as f32)
}

/// A box node is four child pointers and then their four boxes. Returns the children that the ray meets.
fn boxes(memory: &Memory, node: u64, size: u64, ray: &Ray, sorts: bool) -> [u32; 4] {
    let mut children = [0, 1, 2, 3].map(|child| {
        let [low, high] = [0, 3].map(|corner| point(memory, node + 16 + (6 * child + corner) * size, size));
        let (mut near, mut far) = (f32::NEG_INFINITY, f32::INFINITY);
        for axis in 0..3 {
            let inverse = ray.inverse[axis].clamp(f32::MIN, f32::MAX);
            let [a, b] = [low, high].map(|corner| (corner[axis] - ray.origin[axis]) * inverse);
            (near, far) = (near.max(a.min(b)), far.min(a.max(b)));
        }
        let hit = !low[0].is_nan() && far >= near.max(0.0) && near < ray.extent;
        if hit { (near, memory.read(node + 4 * child, 4) as u32) } else { (f32::INFINITY, NO_CHILD) }
    });
    if sorts {
        children.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    children.map(|(_, child)| child)
}

/// A triangle node is a fan of five vertices and an id. Returns the distance as a fraction, and then either the
/// numerators of two barycentrics or the id and whether the ray hits.
fn triangle(memory: &Memory, node: u64, kind: usize, ray: &Ray, gives_barycentrics: bool) -> [u32; 4] {
    let corners = [[0, 1, 2], [1, 3, 2], [2, 3, 4], [2, 4, 0]][kind];
    let [a, b, c] = corners.map(|vertex| point(memory, node + 12 * vertex, 4).map(f64::from));
    let minus = |p: [f64; 3], q: [f64; 3]| [0, 1, 2].map(|axis| p[axis] - q[axis]);
    let cross = |p: [f64; 3], q: [f64; 3]| [(1, 2), (2, 0), (0, 1)].map(|(i, j)| p[i] * q[j] - p[j] * q[i]);
    let dot = |p: [f64; 3], q: [f64; 3]| p[0] * q[0] + p[1] * q[1] + p[2] * q[2];
    let (direction, from_corner) = (ray.direction.map(f64::from), minus(ray.origin.map(f64::from), a));
    let (first_edge, second_edge) = (minus(b, a), minus(c, a));
    let (p, q) = (cross(direction, second_edge), cross(from_corner, first_edge));
    let (denominator, distance, i, j) =
        (dot(p, first_edge), dot(second_edge, q), dot(from_corner, p), dot(direction, q));
    let weights = [denominator - i - j, i, j];
    let hit = denominator != 0.0 && weights.iter().chain([&distance]).all(|value| value / denominator >= 0.0);
    let [distance, denominator] =
        if hit { [distance as f32, denominator as f32] } else { [f32::INFINITY, 1.0] }.map(f32::to_bits);
    let id = memory.read(node + 60, 4) as u32;
    if !gives_barycentrics {
        return [distance, denominator, id.wrapping_add(kind as u32), hit.into()];
    }
    // The id says which vertex each barycentric belongs to, since a builder may rotate triangles to share vertices.
    let [i, j] = [0, 2]
        .map(|first| weights.get(field(id, 8 * kind as u32 + first, 2) as usize).map_or(0.0, |&weight| weight as f32));
    [distance, denominator, i.to_bits(), j.to_bits()]
}
