//! `image_bvh_intersect_ray`: tests a ray against one node of a bounding volume hierarchy, in the shader.
//!
//! The manual gives the operands and the results. The layout of the nodes is the one that Mesa builds.

use emu_guest::Field;

use super::address::Address;
use super::{Access, Lifter, Texel};
use crate::ir::{Builder, Op, Value};

type Point = [Value; 3];

const BASE_HI: Field = Field::new(1, 0, 8);
const SORTS_BOXES: Field = Field::new(1, 31, 1);
const LAST_NODE_HI: Field = Field::new(3, 0, 10);
const GIVES_BARYCENTRICS: Field = Field::new(3, 24, 1);
/// The kinds of node, in a pointer's lowest bits. Those below are triangles.
const HALF_BOXES: u32 = 4;
const BOXES: u32 = 5;
const NO_CHILD: Value = Value::ONES;
const NODE_DWORDS: usize = 28;

struct Ray {
    extent: Value,
    origin: Point,
    direction: Point,
    inverse: Point,
}

impl Lifter<'_, '_> {
    #[cold]
    pub(super) fn intersect_ray(&mut self, access: &Access) -> Texel {
        let words = [0, 1, 2, 3].map(|index| self.dword(self.inst.src[1], index));
        let words = words.map(|word| self.b.by_cpu(word));
        let (mut address, narrow) = (Address::new(&access.fields, self.active), access.fields.a16);
        let low = address.bits(self, false);
        let high = if self.inst.op == emu_isa::Op::image_bvh64_intersect_ray {
            address.bits(self, false)
        } else {
            Value::ZERO
        };
        let extent = address.real(self, false);
        let [origin, direction, inverse] = [false, narrow, narrow].map(|narrow| address.reals(self, 3, narrow));
        let ray = Ray { extent, origin, direction, inverse };

        let b = &mut *self.b;
        let (kind, aligned, base_high) = (b.and(low, 7), b.and(low, !7u32), b.field(&words, BASE_HI));
        let (base, offset) = (shifted_up(b, [words[0], base_high], 8), shifted_up(b, [aligned, high], 3));
        let last_high = b.field(&words, LAST_NODE_HI);
        let last = shifted_up(b, [words[2], last_high], 3);
        let (above, level, further) = (b.ult(last[1], high), b.eq(last[1], high), b.ult(last[0], aligned));
        let beyond = b.select(level, further, above);
        let [low, high] = b.add64(base, offset);
        let pointer = [low, b.and(high, 0xffff)];
        let mut node = [Value::ZERO; NODE_DWORDS];
        for (offset, dwords) in (0..).step_by(16).zip(node.as_chunks_mut().0) {
            let place = self.pointer_place(pointer, Value::ZERO, offset);
            *dwords = self.load(&place, 16);
        }

        let b = &mut *self.b;
        let [sorts, barycentrics] = [SORTS_BOXES, GIVES_BARYCENTRICS].map(|field| {
            let bit = b.field(&words, field);
            b.ne(bit, 0)
        });
        let (children, hit) = (boxes(b, &node, kind, &ray, sorts), triangle(b, &node, kind, &ray, barycentrics));
        let (is_triangle, is_known) = (b.ult(kind, HALF_BOXES), b.ult(kind, BOXES + 1));
        let exists = b.without(is_known, beyond);
        [0, 1, 2, 3].map(|at| {
            let result = b.select(is_triangle, hit[at], children[at]);
            b.select(exists, result, NO_CHILD)
        })
    }
}

fn shifted_up(b: &mut Builder, [low, high]: [Value; 2], count: u32) -> [Value; 2] {
    let (carried, raised) = (b.shr(low, 32 - count), b.shl(high, count));
    [b.shl(low, count), b.or(raised, carried)]
}

fn each(b: &mut Builder, op: Op, p: Point, q: Point) -> Point {
    [0, 1, 2].map(|axis| b.op(op, &[p[axis], q[axis]]))
}

fn reduce(b: &mut Builder, op: Op, [x, y, z]: Point) -> Value {
    let first = b.op(op, &[x, y]);
    b.op(op, &[first, z])
}

fn dot(b: &mut Builder, p: Point, q: Point) -> Value {
    let products = each(b, Op::FMul, p, q);
    reduce(b, Op::FAdd, products)
}

fn cross(b: &mut Builder, [px, py, pz]: Point, [qx, qy, qz]: Point) -> Point {
    let (ahead, behind) =
        (each(b, Op::FMul, [py, pz, px], [qz, qx, qy]), each(b, Op::FMul, [pz, px, py], [qy, qz, qx]));
    each(b, Op::FSub, ahead, behind)
}

/// The one of `values` that `index` names, or the last.
fn pick(b: &mut Builder, index: Value, values: [Value; 4]) -> Value {
    (0..3u32).fold(values[3], |otherwise, at| {
        let named = b.eq(index, at);
        b.select(named, values[at as usize], otherwise)
    })
}

/// A box node is four child pointers and then their four boxes. Returns the children that the ray meets.
fn boxes(b: &mut Builder, node: &[Value; NODE_DWORDS], kind: Value, ray: &Ray, sorts: Value) -> Texel {
    let (is_half, limits) = (b.eq(kind, HALF_BOXES), [f32::MIN, f32::MAX].map(|limit| b.constant(limit.to_bits())));
    let inverse = ray.inverse.map(|value| b.op(Op::FClamp, &[value, limits[0], limits[1]]));
    let mut children = [0, 1, 2, 3].map(|child| {
        let corners = [0, 3].map(|corner| {
            [0, 1, 2].map(|axis| {
                let at = 6 * child + corner + axis;
                let half = b.shr(node[4 + at / 2], 16 * (at as u32 % 2));
                let widened = b.op(Op::HalfToF, &[half]);
                b.select(is_half, widened, node[4 + at])
            })
        });
        let [low, high] = corners.map(|corner| {
            let relative = each(b, Op::FSub, corner, ray.origin);
            each(b, Op::FMul, relative, inverse)
        });
        let (entries, exits) = (each(b, Op::FMin, low, high), each(b, Op::FMax, low, high));
        let (near, far) = (reduce(b, Op::FMax, entries), reduce(b, Op::FMin, exits));
        let ahead = b.op(Op::FMax, &[near, Value::ZERO]);
        let (crosses, reaches) = (b.op(Op::FLe, &[ahead, far]), b.op(Op::FLt, &[near, ray.extent]));
        let (meets, unused) = (b.both(crosses, reaches), b.op(Op::IsNan, &[corners[0][0]]));
        let hit = b.without(meets, unused);
        [b.select(hit, near, f32::INFINITY), b.select(hit, node[child], NO_CHILD)]
    });
    for at in [0, 1, 2, 0, 1, 0] {
        let (first, second) = (children[at], children[at + 1]);
        let nearer = b.op(Op::FLt, &[second[0], first[0]]);
        let swaps = b.both(sorts, nearer);
        children[at] = [0, 1].map(|part| b.select(swaps, second[part], first[part]));
        children[at + 1] = [0, 1].map(|part| b.select(swaps, first[part], second[part]));
    }
    children.map(|[_, child]| child)
}

/// A triangle node is a fan of five vertices and an id. Returns the distance as a fraction, and then either the
/// numerators of two barycentrics or the id and whether the ray hits.
fn triangle(b: &mut Builder, node: &[Value; NODE_DWORDS], kind: Value, ray: &Ray, barycentrics: Value) -> Texel {
    let [p, q, r] = [[0, 1, 2, 2], [1, 3, 3, 4], [2, 2, 4, 0]].map(|by_kind: [usize; 4]| {
        let corner = [0, 1, 2].map(|axis| pick(b, kind, by_kind.map(|vertex| node[3 * vertex + axis])));
        each(b, Op::FSub, corner, ray.origin)
    });
    // Two triangles get the same size for an edge that they share, so no ray slips between them.
    let weights = [(q, r), (r, p), (p, q)].map(|(from, to)| {
        let (edge, middle) = (each(b, Op::FSub, to, from), each(b, Op::FAdd, to, from));
        let normal = cross(b, edge, middle);
        let doubled = dot(b, ray.direction, normal);
        b.fmul(doubled, 0.5)
    });
    let (first_edge, second_edge) = (each(b, Op::FSub, q, p), each(b, Op::FSub, r, p));
    let (normal, denominator) = (cross(b, second_edge, first_edge), reduce(b, Op::FAdd, weights));
    let distance = dot(b, p, normal);
    let (sign, mut hit) = (b.and(denominator, 1u32 << 31), b.op(Op::FLg, &[denominator, Value::ZERO]));
    for numerator in weights.into_iter().chain([distance]) {
        let signed = b.xor(numerator, sign);
        let inside = b.op(Op::FLe, &[Value::ZERO, signed]);
        hit = b.both(hit, inside);
    }
    // The id says which vertex each barycentric belongs to, since a builder may rotate triangles to share vertices.
    let (id, byte) = (node[15], b.and(kind, 3));
    let (byte, plain) = (b.shl(byte, 3), [b.add(id, kind), b.one_if(hit)]);
    let rotation = b.shr(id, byte);
    let [i, j] = [0, 1].map(|at| {
        let vertex = b.ubfe(rotation, 2 * at as u32, 2);
        let weight = pick(b, vertex, [weights[0], weights[1], weights[2], Value::ZERO]);
        b.select(barycentrics, weight, plain[at])
    });
    [b.select(hit, distance, f32::INFINITY), b.select(hit, denominator, 1.0), i, j]
}
