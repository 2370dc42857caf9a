//! Every image opcode, with random descriptors, modifiers and operands, against the interpreter.
//!
//! Positions keep clear of texels' edges, and gradients are whole levels, where devices may round as they like.

use emu_guest::{ImageKind as Shape, Layout, Number, SamplerDescriptor as S};
use emu_isa::{Fields, ImageKind as Kind, ImageOp, Inst, Isa, Op, Operand, Policy, WaveSize, encode};
use emu_shader::Host;
use fastrand::Rng;
use gcn2vk::emulator::Translation;
use gcn2vk_capture::{Element, Expect, Target};
use half::f16;

use crate::kernel::{EMULATOR, Kernel, LANES};
use crate::texture::{IDENTITY, R32_FLOAT, R32_UINT, Texels, Texture, sampler};

const FILTERED: [Texels; 3] = [
    (Layout::X32Y32Z32W32, Number::Float, "R32G32B32A32_SFLOAT"),
    (Layout::X16Y16Z16W16, Number::Unorm, "R16G16B16A16_UNORM"),
    (Layout::X8Y8Z8W8, Number::Unorm, "R8G8B8A8_UNORM"),
];
const INTEGERS: [Texels; 2] =
    [(Layout::X8Y8Z8W8, Number::Uint, "R8G8B8A8_UINT"), (Layout::X16Y16Z16W16, Number::Sint, "R16G16B16A16_SINT")];
/// No storage image has these.
const FOREIGN: [Texels; 3] = [
    (Layout::X1Y5Z5W5, Number::Unorm, "R5G5B5A1_UNORM_PACK16"),
    (Layout::X4Y4Z4W4, Number::Unorm, "B4G4R4A4_UNORM_PACK16"),
    (Layout::X8Y8Z8W8, Number::Srgb, "R8G8B8A8_SRGB"),
];
const ADDRESS: u8 = 4;
const DATA: u8 = 20;
const CASES_A_KERNEL: usize = 8;

struct Case {
    op: Op,
    parts: ImageOp,
    fields: emu_isa::Image,
    texture: Texture,
    /// The shape of the address.
    addressed: Shape,
    sampler: [u32; 4],
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn axes(shape: Shape) -> usize {
    1 + usize::from(!matches!(shape, Shape::D1 | Shape::D1Array)) + usize::from(shape == Shape::D3)
}

fn random_texture(rng: &mut Rng, parts: ImageOp) -> Texture {
    use Shape::*;
    let kind = match parts.kind {
        Kind::MsaaLoad => pick(rng, &[D2Msaa, D2MsaaArray]),
        Kind::Gather => pick(rng, &[D2, D2Array, Cube]),
        Kind::Sample | Kind::Lod if parts.c => pick(rng, &[D1, D2, D2Array, Cube]),
        Kind::Sample | Kind::Lod => pick(rng, &[D1, D1Array, D2, D2Array, D3, Cube]),
        Kind::Load | Kind::ResInfo if !parts.pck => {
            pick(rng, &[D1, D1Array, D2, D2Array, D3, Cube, D2Msaa, D2MsaaArray])
        }
        _ => pick(rng, &[D1, D1Array, D2, D2Array, D3, Cube]),
    };
    let texels = match parts.kind {
        Kind::Atomic => pick(rng, &[R32_UINT, R32_FLOAT, (Layout::X32Y32, Number::Uint, "R32G32_UINT")]),
        _ if parts.c => R32_FLOAT,
        _ if kind.is_multisampled() => FILTERED[2],
        Kind::Store if rng.bool() => pick(rng, &FOREIGN),
        _ if rng.u8(..4) == 0 && (kind != Cube || parts.kind != Kind::Gather) => pick(rng, &INTEGERS),
        _ => pick(rng, &FILTERED),
    };
    let extent =
        [if kind == Cube { 8 } else { 16 }, if axes(kind) > 1 { 8 } else { 1 }, if kind == D3 { 4 } else { 1 }];
    let layers = if kind == Cube { 12 } else { 1 + 2 * u32::from(kind.is_layered()) };
    let levels = if kind.is_multisampled() { 1 } else { pick(rng, &[1, 3, 3]) };
    let first = [rng.u32(..levels.min(2)), if kind == Cube { 0 } else { rng.u32(..layers.min(2)) }];
    let swizzle = if parts.c { 0x204 } else { pick(rng, &[IDENTITY, 0xf2e, 0x977, 0x22c]) };
    Texture { kind, texels, extent, layers, levels, swizzle, first }
}

impl Case {
    fn new(rng: &mut Rng, isa: Isa, op: Op) -> Self {
        let parts = op.image().unwrap();
        let texture = random_texture(rng, parts);
        let addressed = match texture.kind {
            Shape::D2Array if rng.u8(..4) == 0 => Shape::D2,
            Shape::D2 if rng.u8(..4) == 0 => Shape::D2Array,
            kind => kind,
        };
        let samples = matches!(parts.kind, Kind::Sample | Kind::Gather | Kind::Lod);
        let dmask = match parts.kind {
            Kind::Atomic => (1 << ((texture.texels.0.bytes() / 4) << u8::from(op.name().contains("cmpswap")))) - 1,
            _ if parts.c => 1,
            Kind::Gather | Kind::MsaaLoad => 1 << rng.u8(..4),
            Kind::Lod => 3,
            _ => pick(rng, &[15, 15, 1, 7, 10]),
        };
        let converts = matches!(parts.kind, Kind::Sample | Kind::Gather | Kind::Load | Kind::Store) && !parts.pck;
        let mut rarely = |possible: bool| possible && rng.u8(..5) == 0;
        let mut fields = emu_isa::Image {
            address: std::array::from_fn(|index| ADDRESS + index as u8),
            nsa: 0,
            dmask,
            dim: if isa.is_rdna() { addressed as u8 } else { 0 },
            da: !isa.is_rdna() && addressed.is_layered(),
            unorm: !samples,
            r128: rarely(texture.kind == Shape::D2),
            a16: rarely(isa != Isa::Gfx7),
            d16: rarely(isa != Isa::Gfx7 && converts),
            tfe: rarely(matches!(parts.kind, Kind::Sample | Kind::Load)),
            lwe: false,
            adjust: false,
            policy: Policy { glc: parts.kind == Kind::Atomic, ..Policy::default() },
        };
        if rarely(isa.is_rdna()) {
            fields.nsa = 3;
            rng.shuffle(&mut fields.address);
        }
        let modes: &[u32] = if texture.swizzle == IDENTITY { &[0, 1, 2, 3, 4, 5, 6, 7] } else { &[0, 1, 2, 3] };
        let (mode, filter) = (if texture.kind == Shape::Cube { 2 } else { pick(rng, modes) }, rng.u32(..2));
        let sampler = sampler(&[
            (S::CLAMP[0], mode),
            (S::CLAMP[1], mode),
            (S::CLAMP[2], mode),
            (S::DEPTH_COMPARE_FUNC, rng.u32(..8)),
            (S::XY_MAG_FILTER, filter),
            (S::XY_MIN_FILTER, filter),
            (S::MIP_FILTER, rng.u32(..if texture.texels.1.is_integer() { 2 } else { 3 })),
            (S::Z_FILTER, rng.u32(..3)),
            (S::MIN_LOD, pick(rng, &[0, 0, 256])),
            (S::LOD_BIAS, pick(rng, &[0, 0, 256, 0x3f00])),
            (S::BORDER_COLOR_TYPE, rng.u32(..3)),
        ]);
        Self { op, parts, fields, texture, addressed, sampler }
    }

    /// The address of each lane of a quad, as groups of values that are 16 bits wide or not.
    fn sample_address(&self, rng: &mut Rng, offset: u32) -> [Vec<(bool, Vec<f32>)>; 4] {
        let (parts, narrow, count) = (self.parts, self.fields.a16, axes(self.addressed));
        let cube = self.texture.kind == Shape::Cube;
        let texels = pick(rng, if cube { &[1.0, 2.0] } else { &[0.5, 1.0, 2.0, 4.0] });
        // A cube's corners are left to the device, so lookups keep to the middle rows of a face.
        let squeeze = |axis| if cube && axis == 1 { 0.5 } else { 1.0 };
        let step = |axis: usize| squeeze(axis) * texels / (self.texture.extent[axis] >> self.texture.first[0]) as f32;
        let origin = [65..95, 81..95, 0..1]
            .map(|on_face| rng.i32(if cube { on_face } else { -40..100 }) as f32 / 64.0 + 1.0 / 256.0);
        let level = |rng: &mut Rng| rng.i32(-3..10) as f32 / 4.0 + 0.125;
        let bias = level(rng);
        [0, 1, 2, 3].map(|corner| {
            let mut groups = Vec::new();
            groups.extend(parts.o.then(|| (false, vec![f32::from_bits(offset)])));
            groups.extend(parts.b.then(|| (narrow, vec![bias])));
            groups.extend(parts.c.then(|| (false, vec![rng.u32(..16) as f32 / 16.0 + 0.03125])));
            for along in (0..2).filter(|_| parts.d || parts.cd) {
                groups.push((
                    parts.g16,
                    Vec::from_iter((0..count).map(|axis| if axis == along { step(axis) } else { 0.0 })),
                ));
            }
            let mut body =
                Vec::from_iter((0..count).map(|axis| origin[axis] + (corner >> axis & 1) as f32 * step(axis)));
            let layer = if cube { 8 * rng.u32(..2) + rng.u32(..6) } else { rng.u32(..4) };
            body.extend(self.addressed.is_layered().then_some(layer as f32));
            body.extend((parts.l || parts.cl).then(|| level(rng)));
            groups.push((narrow, body));
            groups
        })
    }

    /// No two lanes name the same texel, and some lie outside the image.
    fn texel_address(&self, rng: &mut Rng, lane: u32) -> Vec<u32> {
        let mut values = match (self.parts.kind, axes(self.addressed)) {
            (Kind::ResInfo, _) => return vec![rng.u32(..4)],
            (_, 1) => vec![lane],
            (_, 2) => vec![lane % 8, lane / 8],
            _ => vec![lane % 8, lane / 8, rng.u32(..5)],
        };
        values.extend(self.addressed.is_layered().then(|| rng.u32(..=self.texture.layers)));
        values.extend((self.parts.mip || self.addressed.is_multisampled()).then(|| rng.u32(..4)));
        values
    }

    fn addresses(&self, rng: &mut Rng, offset: Option<u32>) -> Vec<Vec<u32>> {
        let pack = |narrow: bool, values: Vec<u32>| match narrow {
            true => Vec::from_iter(values.chunks(2).map(|pair| pair[0] | pair.get(1).map_or(0, |high| high << 16))),
            false => values,
        };
        if !matches!(self.parts.kind, Kind::Sample | Kind::Gather | Kind::Lod) {
            return Vec::from_iter((0..LANES).map(|lane| pack(self.fields.a16, self.texel_address(rng, lane))));
        }
        let reals = |(narrow, values): (bool, Vec<f32>)| {
            let bits = |&real: &f32| if narrow { f16::from_f32(real).to_bits().into() } else { real.to_bits() };
            pack(narrow, values.iter().map(bits).collect())
        };
        let quads = (0..LANES / 4).flat_map(|_| {
            let offset = offset.unwrap_or(rng.u32(..) & if self.texture.kind == Shape::Cube { 1 } else { 0x3f_3f3f });
            self.sample_address(rng, offset)
        });
        quads.map(|groups| groups.into_iter().flat_map(reals).collect()).collect()
    }

    fn datum(&self, rng: &mut Rng) -> u32 {
        let real = rng.i32(-4..36) as f32 / 32.0 + 1.0 / 64.0;
        match self.texture.texels.1 {
            _ if self.parts.pck => rng.u32(..),
            Number::Uint | Number::Sint if self.fields.d16 => rng.u32(..128) * 0x1_0001,
            Number::Uint | Number::Sint => rng.u32(..8),
            _ if self.fields.d16 => u32::from(f16::from_f32(real).to_bits()) * 0x1_0001,
            _ if self.parts.kind == Kind::Atomic => (rng.i32(-2..3) as f32).to_bits(),
            _ => real.to_bits(),
        }
    }

    /// Adds the case to a kernel, and returns what is to be compared.
    fn add_to(&self, kernel: &mut Kernel, rng: &mut Rng) -> Vec<Expect> {
        let descriptor = kernel.image(self.texture, |_| match self.texture.texels {
            _ if self.parts.kind == Kind::Atomic => self.datum(rng),
            (_, Number::Float, _) => (rng.u32(..=16) as f32 / 16.0).to_bits(),
            _ => rng.u32(..),
        });
        kernel.load(8, &descriptor);
        kernel.load(16, &self.sampler);
        let offset = (self.parts.o && rng.bool()).then(|| if self.texture.kind == Shape::Cube { 1 } else { 0x01_3e03 });
        let addresses = self.addresses(rng, offset);
        for first in (ADDRESS..DATA).step_by(4) {
            let place = |register| self.fields.address.iter().position(|&named| named == register);
            let value = |lane: u32, register| place(register).and_then(|at| addresses[lane as usize].get(at).copied());
            kernel.input(first.into(), |lane| [0, 1, 2, 3].map(|index| value(lane, first + index).unwrap_or(0)));
        }
        if let Some(offset) = offset {
            kernel.code(&format!("v_mov_b32 v{}, {offset}", self.fields.address[0]));
        }
        [DATA, DATA + 4]
            .into_iter()
            .for_each(|first| kernel.input(first.into(), |_| [(); 4].map(|()| self.datum(rng))));
        let (data, signature) = (Operand::Vgpr(DATA), self.op.signature());
        let mut sources = [Operand::Vgpr(self.fields.address[0]), Operand::Sgpr(8), Operand::Sgpr(16), data];
        sources
            .iter_mut()
            .zip(signature.src)
            .filter(|(_, ty)| *ty == emu_isa::Type::None)
            .for_each(|(source, _)| *source = Operand::None);
        let result = if self.parts.kind == Kind::Store { Operand::None } else { data };
        let mut inst = Inst::new(self.op, result, &sources, Fields::Image(self.fields));
        let nsa = (inst.widths(kernel.isa, WaveSize::W64).src[0] - 1).div_ceil(4).max(1).min(self.fields.nsa);
        inst.fields = Fields::Image(emu_isa::Image { nsa, ..self.fields });
        encode(kernel.isa, WaveSize::W64, &inst).unwrap().iter().for_each(|word| kernel.code(&format!(".long {word}")));

        let exact = self.parts.pck || matches!(self.parts.kind, Kind::Atomic | Kind::ResInfo);
        let (element, abs) = match self.fields.d16 {
            _ if exact || self.texture.texels.1.is_integer() && self.parts.kind != Kind::Lod => (Element::U32, 0.0),
            true => (Element::F16, 0.05),
            false => (Element::F32, 0.05),
        };
        let name = format!("{} {:?} {:?} {:x?}", self.op, self.fields, self.texture, self.sampler);
        let expect = |target, element, abs| Expect {
            target,
            name: Some(name.clone()),
            bytes: Vec::new(),
            element,
            abs,
            rel: 0.0,
            outliers: 0,
            unordered: None,
        };
        let image = Target::Image(kernel.images.last().unwrap().address);
        let registers = [DATA, DATA + 4].map(|first| expect(kernel.output(first.into()), element, abs));
        [&registers[..], &[expect(image, Element::U8, 0.0)]].concat()
    }
}

/// Runs each opcode that `chosen` accepts once.
fn agree(isa: Isa, seed: u64, translation: &Translation, chosen: impl Fn(ImageOp) -> bool) {
    let rng = &mut Rng::with_seed(seed);
    let wanted =
        |op: &Op| op.exists_in(isa) && op.image().is_some_and(|parts| parts.kind != Kind::Bvh && chosen(parts));
    let mut faults = Vec::new();
    for ops in Vec::from_iter(Op::ALL.into_iter().filter(wanted)).chunks(CASES_A_KERNEL) {
        let mut kernel = Kernel::new(isa);
        let expects = Vec::from_iter(ops.iter().flat_map(|&op| Case::new(rng, isa, op).add_to(&mut kernel, rng)));
        let reference = gcn2vk_interpreter::run(&kernel.capture()).unwrap();
        let outcome = kernel.run_with(translation).unwrap_or_else(|error| panic!("{ops:?}: {error}"));
        for mut expect in expects {
            let bytes = expect.target.bytes(&reference.memory, &reference.images).unwrap();
            expect.bytes = bytes[..if matches!(expect.target, Target::Image(_)) { bytes.len() } else { 1024 }].to_vec();
            let found = expect.target.bytes(&outcome.memory, &outcome.images).unwrap();
            faults.extend(expect.compare(found).err().map(|mismatch| mismatch.to_string()));
        }
    }
    assert!(faults.is_empty(), "{isa:?}, seed {seed}:\n{}", faults.join("\n"));
}

/// `IMAGE_SEED` tries other cases.
fn seed() -> u64 {
    std::env::var("IMAGE_SEED").map_or(1, |seed| seed.parse().unwrap())
}

fn has_no_sampler(parts: ImageOp) -> bool {
    !matches!(parts.kind, Kind::Sample | Kind::Gather | Kind::Lod)
}

#[test]
fn every_opcode_of_the_ps4_agrees() {
    agree(Isa::Gfx7, seed(), &Translation::default(), |_| true);
}

#[test]
fn every_opcode_of_the_ps5_agrees() {
    agree(Isa::Ps5, seed(), &Translation::default(), |_| true);
}

#[test]
fn a_host_without_the_optional_image_features_agrees() {
    let host = Host {
        formatless_images: false,
        robust_images: false,
        resource_min_lod: false,
        view_min_lod: false,
        ..EMULATOR.host()
    };
    let translation = Translation { host: Some(host), ..Translation::default() };
    agree(Isa::Neo, seed(), &translation, |parts| has_no_sampler(parts) || parts.cl && !parts.o && !parts.c);
}
