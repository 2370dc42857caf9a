//! An S#, and how it wraps, compares and blends texels. Anisotropic filters act as their isotropic forms.

use super::view::{Dim, Texel, View};
use crate::memory::Memory;
use crate::memory::format::Number;
use crate::vector::real::cube_face;
use crate::{field, signed};

/// An S#.
#[derive(Clone, Copy)]
pub struct Sampler(pub [u32; 4]);

impl Sampler {
    pub fn unnormalised(self) -> bool {
        field(self.0[0], 15, 1) != 0
    }

    pub fn forces_degamma(self) -> bool {
        field(self.0[0], 20, 1) != 0
    }

    pub fn lod_bias(self) -> f64 {
        signed(field(self.0[2], 0, 14).into(), 14) as f64 / 256.0
    }

    pub fn lod_range(self) -> (f64, f64) {
        [0, 12].map(|first| f64::from(field(self.0[1], first, 12)) / 256.0).into()
    }

    /// 0 for none, 1 for the nearest level, 2 for a blend of two.
    pub fn mip_filter(self) -> u32 {
        field(self.0[2], 26, 2)
    }

    fn is_linear(self, axis: usize, minifying: bool) -> bool {
        match field(self.0[2], 24, 2) {
            depth_filter @ 1.. if axis == 2 => depth_filter == 2,
            _ => field(self.0[2], if minifying { 22 } else { 20 }, 1) != 0,
        }
    }

    /// 0 repeats, 2 clamps to the edge, 4 to halfway into the border, 6 to the border. One more mirrors first.
    fn wrap_mode(self, axis: usize) -> u32 {
        field(self.0[0], 3 * axis as u32, 3)
    }

    /// The index inside the image, or `None` for the border.
    fn wrap(self, axis: usize, index: i64, size: i64) -> Option<u32> {
        let mode = self.wrap_mode(axis);
        let index = match mode {
            0 => index.rem_euclid(size),
            1 => index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)),
            3 | 5 | 7 => index.max(-1 - index),
            _ => index,
        };
        if mode < 4 {
            Some(index.clamp(0, size - 1) as u32)
        } else {
            (0..size).contains(&index).then_some(index as u32)
        }
    }

    /// The function's three bits say which of less, equal and greater pass.
    fn passes(self, reference: f64, depth: f64) -> bool {
        let function = field(self.0[0], 12, 3);
        match reference.partial_cmp(&depth) {
            Some(order) => function >> (order as i32 + 1) & 1 != 0,
            None => function & 5 == 5,
        }
    }
}

/// One lane's place in an image.
pub struct Lookup<'a> {
    pub memory: &'a Memory,
    pub view: &'a View,
    pub sampler: Sampler,
    pub position: [f64; 3],
    pub in_texels: bool,
    pub layer: u32,
    pub offset: [i64; 3],
    pub reference: Option<f64>,
}

impl Lookup<'_> {
    /// The first texel along an axis, and the weight of the one after it.
    fn footprint(&self, level: u32, axis: usize, linear: bool) -> (i64, f64) {
        let size = f64::from(self.view.extent(level)[axis]);
        let scaled = self.position[axis] * if self.in_texels { 1.0 } else { size };
        let at = if scaled.is_nan() { 0.0 } else { scaled.clamp(-1e12, 1e12) } + self.offset[axis] as f64;
        let at = match self.sampler.wrap_mode(axis) {
            _ if self.view.dim == Dim::Cube => at.clamp(0.0, size.next_down()),
            4 => at.clamp(0.0, size.next_down()),
            5 => at.abs().min(size.next_down()),
            _ => at,
        };
        let start = if linear { at - 0.5 } else { at };
        (start.floor() as i64, if linear { start - start.floor() } else { 0.0 })
    }

    /// The weighted blend of the texels on each of these levels, or their minimum or maximum.
    pub fn filter(&self, levels: &[(u32, f64)], minifying: bool) -> [u32; 4] {
        let mut taps = Vec::new();
        for &(level, level_weight) in levels {
            let footprints = [0, 1, 2].map(|axis| match axis < self.view.dim.axes() {
                true => self.footprint(
                    level,
                    axis,
                    !self.view.format.is_integer() && self.sampler.is_linear(axis, minifying),
                ),
                false => (0, 0.0),
            });
            for corner in 0..8 {
                let steps = [0, 1, 2].map(|axis| corner >> axis & 1);
                let shares =
                    (0..3).map(|axis| if steps[axis] == 1 { footprints[axis].1 } else { 1.0 - footprints[axis].1 });
                let weight = level_weight * shares.product::<f64>();
                if weight > 0.0 {
                    taps.push((weight, self.fetch(level, [0, 1, 2].map(|axis| footprints[axis].0 + steps[axis]))));
                }
            }
        }
        let blend = |channel: usize| {
            let values = taps.iter().map(|(weight, texel)| (weight, f64::from(f32::from_bits(texel[channel]))));
            let blended = match field(self.sampler.0[0], 29, 2) {
                1 => values.fold(f64::NAN, |least, (_, value)| least.min(value)),
                2 => values.fold(f64::NAN, |most, (_, value)| most.max(value)),
                _ => values.map(|(weight, value)| weight * value).sum(),
            };
            (blended as f32).to_bits()
        };
        let unblended = taps.len() == 1 || self.view.format.is_integer();
        self.view.swizzled(if unblended { taps[0].1 } else { [0, 1, 2, 3].map(blend) })
    }

    /// One component of each texel of a 2 by 2 footprint, or of a row of four.
    pub fn gather(&self, level: u32, component: usize, row: bool) -> [u32; 4] {
        let (x, y) = (self.footprint(level, 0, true).0, self.footprint(level, 1, !row).0);
        let steps = if row { [[-1, 0], [0, 0], [1, 0], [2, 0]] } else { [[0, 1], [1, 1], [1, 0], [0, 0]] };
        steps.map(|[right, down]| {
            let texel = self.fetch(level, [x + right, y + down, 0]);
            if self.reference.is_some() { texel[0] } else { self.view.swizzled(texel)[component] }
        })
    }

    /// The channels at an index that may be outside the image, or the result of the comparison in each.
    fn fetch(&self, level: u32, index: [i64; 3]) -> [u32; 4] {
        let extent = self.view.extent(level).map(i64::from);
        let channels = if self.view.dim == Dim::Cube && field(self.sampler.0[0], 28, 1) == 0 {
            let [x, y] = [0, 1].map(|axis| index[axis].clamp(0, extent[axis] - 1));
            if x != index[0] && y != index[1] {
                // Only three texels meet at a corner, and their mean stands for the fourth.
                let three = [[x, y, 0], [index[0], y, 0], [x, index[1], 0]].map(|index| self.fetch(level, index));
                let mean = |channel: usize| three.iter().map(|texel| f32::from_bits(texel[channel])).sum::<f32>() / 3.0;
                return if self.view.format.is_integer() { three[0] } else { [0, 1, 2, 3].map(mean).map(f32::to_bits) };
            }
            self.view.load(self.memory, self.cube_texel(level, index, extent[0] as f64))
        } else {
            let wrap = |axis| {
                if axis < self.view.dim.axes() { self.sampler.wrap(axis, index[axis], extent[axis]) } else { Some(0) }
            };
            match [0, 1, 2].map(wrap) {
                [Some(x), Some(y), Some(z)] => {
                    self.view.load(self.memory, Texel { position: [x, y, z], layer: self.layer, level, sample: 0 })
                }
                _ => self.border(),
            }
        };
        let Some(reference) = self.reference else { return channels };
        let reference = if self.view.format.number == Number::Unorm { reference.clamp(0.0, 1.0) } else { reference };
        [f32::from(self.sampler.passes(reference, f32::from_bits(channels[0]).into())).to_bits(); 4]
    }

    /// Follows the direction of a texel's centre, which leads to the next face if the texel is past an edge.
    fn cube_texel(&self, level: u32, index: [i64; 3], size: f64) -> Texel {
        let [s, t] = [0, 1].map(|axis| (2 * index[axis] + 1) as f64 / size - 1.0);
        let directions = [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]];
        let [face, s, t, major] = cube_face(directions[self.layer as usize % 6]);
        let [x, y] = [s, t].map(|along| ((along / major.abs() + 1.0) / 2.0 * size).min(size - 1.0) as u32);
        Texel { position: [x, y, 0], layer: self.layer / 6 * 6 + face as u32, level, sample: 0 }
    }

    fn border(&self) -> [u32; 4] {
        let one = self.view.format.one();
        let entry = self.memory.border_colours + 16 * u64::from(field(self.sampler.0[3], 0, 12));
        match self.sampler.0[3] >> 30 {
            0 => [0; 4],
            1 => [0, 0, 0, one],
            2 => [one; 4],
            _ => [0, 4, 8, 12].map(|at| self.memory.read(entry + at, 4) as u32),
        }
    }
}
