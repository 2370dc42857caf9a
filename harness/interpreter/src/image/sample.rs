//! Samples, gathers and LOD queries: what their address registers hold, and which levels they read.

use emu_isa::{Image, Inst};

use super::Address;
use super::filter::{Lookup, Sampler};
use super::view::{Dim, View};
use crate::memory::format::Number;
use crate::memory::transfer::Port;
use crate::{field, signed};

/// The operands of one lane, in the order of its registers.
#[derive(Default)]
struct Operands {
    offset: [i64; 3],
    bias: f64,
    reference: Option<f64>,
    /// Along the screen's x and y.
    gradients: Option<[[f64; 3]; 2]>,
    position: [f64; 3],
    layer: f64,
    lod: Option<f64>,
    least_lod: Option<f64>,
}

impl Operands {
    /// The name lists what is present, as in `image_sample_c_b_cl_o`.
    fn read(mut address: Address, name: &str, dim: Dim) -> Self {
        let has = |part| name.split('_').any(|found| found == part);
        let (mut operands, narrow) = (Self::default(), address.fields.a16);
        if has("o") {
            let packed = address.bits(false);
            operands.offset = [0, 8, 16].map(|first| signed(field(packed, first, 6).into(), 6));
        }
        if has("b") {
            operands.bias = address.real(narrow);
            address.align();
        }
        operands.reference = has("c").then(|| address.real(false));
        let vector = |address: &mut Address, narrow| {
            [0, 1, 2].map(|axis| if axis < dim.axes() { address.real(narrow) } else { 0.0 })
        };
        if has("d") || has("cd") {
            operands.gradients = Some([(); 2].map(|()| {
                let gradient = vector(&mut address, has("g16"));
                address.align();
                gradient
            }));
        }
        operands.position = vector(&mut address, narrow);
        if dim.has_layers() {
            operands.layer = address.real(narrow);
        }
        operands.lod = if has("l") { Some(address.real(narrow)) } else { has("lz").then_some(0.0) };
        operands.least_lod = has("cl").then(|| address.real(narrow));
        operands
    }
}

pub fn execute(port: &Port, inst: &Inst, fields: &Image, view: &View, dim: Dim) -> [u32; 4] {
    let (name, sampler) = (inst.op.name(), Sampler(port.wave.descriptor(inst.src[2])));
    let mut view = *view;
    if sampler.forces_degamma() && view.format.number == Number::Unorm && view.format.has_srgb_form() {
        view.format.number = Number::Srgb;
    }
    let view = &view;
    let read = |lane| Operands::read(Address::new(port.wave, fields, lane), name, dim);
    let operands = read(port.lane);
    let in_texels = fields.unorm || sampler.unnormalised();
    let scale = view.extent(0).map(|side| if in_texels { 1.0 } else { f64::from(side) });

    let unbiased = operands.lod.unwrap_or_else(|| {
        // Without gradients, the differences within the quad stand in, whether its lanes are active or not.
        let gradients = operands.gradients.unwrap_or_else(|| {
            let [origin, right, below] = [0, 1, 2].map(|corner| read(port.lane & !3 | corner).position);
            [right, below].map(|other| [0, 1, 2].map(|axis| other[axis] - origin[axis]))
        });
        let [x, y] = gradients
            .map(|gradient| (0..view.dim.axes()).map(|axis| (gradient[axis] * scale[axis]).powi(2)).sum::<f64>());
        x.max(y).log2() / 2.0
    });
    let biased = unbiased + operands.bias + sampler.lod_bias();
    let (least, most) = sampler.lod_range();
    let lod = biased.max(least).max(operands.least_lod.unwrap_or(f64::MIN)).min(most);
    let level =
        if sampler.mip_filter() == 0 { 0.0 } else { lod }.max(view.min_lod).clamp(0.0, (view.levels - 1).into());
    let nearest_level = (level + 0.5).floor();
    if name == "image_get_lod" {
        let clamped = if sampler.mip_filter() == 1 { nearest_level } else { level };
        return [clamped as f32, biased as f32, 0.0, 0.0].map(f32::to_bits);
    }

    let mut position = operands.position;
    let slice = operands.layer.round_ties_even() as i32;
    let mut layer = slice.max(0) as u32;
    if view.dim == Dim::Cube {
        // Coordinates on a face run from 1 to 2, and the third is 8 * cube + face.
        position = [position[0] - 1.0, position[1] - 1.0, 0.0];
        layer = (layer / 8).min((view.layers / 6).max(1) - 1) * 6 + (slice as u32 % 8).min(5);
    }
    // GCN takes integers from the nearest texel onwards, which Mesa makes up for with half a texel.
    if name.starts_with("image_gather4") && view.format.is_integer() && !port.wave.isa.is_rdna() {
        (0..2).for_each(|axis| position[axis] += 0.5 / scale[axis]);
    }
    let layer = layer.min(view.layers - 1);
    let Operands { offset, reference, .. } = operands;
    let lookup = Lookup { memory: port.memory, view, sampler, position, in_texels, layer, offset, reference };
    if name.starts_with("image_gather4") {
        return lookup.gather(
            nearest_level as u32,
            fields.dmask.trailing_zeros() as usize & 3,
            name.starts_with("image_gather4h"),
        );
    }
    let levels = match level.fract() {
        share if sampler.mip_filter() == 2 && share > 0.0 => {
            vec![(level as u32, 1.0 - share), (level as u32 + 1, share)]
        }
        _ => vec![(nearest_level as u32, 1.0)],
    };
    lookup.filter(&levels, lod > 0.0)
}
