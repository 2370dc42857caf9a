//! Sampling, reading and writing images.

use crate::spv::{ImageOperands, Op, StorageClass};
use crate::words::{Operands, joined};
use crate::{Builder, Id, ImageType};

/// How the level of detail is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// From the coordinate's derivatives when sampling; otherwise the base level.
    #[default]
    Implicit,
    /// From the coordinate's derivatives, plus this bias.
    Bias(Id),
    /// This level.
    Lod(Id),
    /// From these derivatives along x and y.
    Gradients(Id, Id),
}

/// What is added to the texel coordinates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TexelOffset {
    /// Nothing.
    #[default]
    None,
    /// A constant.
    Constant(Id),
    /// A computed value.
    Dynamic(Id),
    /// For a gather, a constant array with an offset for each of the four texels.
    PerTexel(Id),
}

/// The optional parts of an image access. They select the opcode and are written in the order that SPIR-V wants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The level of detail.
    pub level: Level,
    /// The offset in texels.
    pub offset: TexelOffset,
    /// The depth to compare with, when sampling or gathering.
    pub reference: Option<Id>,
    /// Whether a sample's coordinate is divided by its last component.
    pub projective: bool,
    /// The sample of a multisampled image.
    pub sample: Option<Id>,
    /// The lowest level of detail allowed.
    pub min_lod: Option<Id>,
}

impl Access {
    /// An access to one level.
    pub fn lod(level: Id) -> Self {
        Self { level: Level::Lod(level), ..Self::default() }
    }

    /// `leading`, then the mask and its operands if there are any.
    fn after(&self, leading: &[Id]) -> Operands {
        let mut operands = joined(leading, &[0]);
        let mut add = |flag: ImageOperands, values: &[Id]| {
            if !values.is_empty() {
                operands[leading.len()] |= flag.bits();
                operands.extend_from_slice(values);
            }
        };
        match self.level {
            Level::Implicit => {}
            Level::Bias(bias) => add(ImageOperands::BIAS, &[bias]),
            Level::Lod(lod) => add(ImageOperands::LOD, &[lod]),
            Level::Gradients(x, y) => add(ImageOperands::GRAD, &[x, y]),
        }
        match self.offset {
            TexelOffset::None => {}
            TexelOffset::Constant(offset) => add(ImageOperands::CONST_OFFSET, &[offset]),
            TexelOffset::Dynamic(offset) => add(ImageOperands::OFFSET, &[offset]),
            TexelOffset::PerTexel(offsets) => add(ImageOperands::CONST_OFFSETS, &[offsets]),
        }
        add(ImageOperands::SAMPLE, self.sample.as_slice());
        add(ImageOperands::MIN_LOD, self.min_lod.as_slice());
        if operands[leading.len()] == 0 {
            operands.pop();
        }
        operands
    }
}

impl Builder {
    /// Combines a loaded image and sampler.
    pub fn combine(&mut self, image: Id, sampler: Id) -> Id {
        let image_type = self.known_type(image);
        let ty = self.sampled_image(image_type);
        self.op(Op::SampledImage, ty, &[image, sampler])
    }

    /// The image in a combined image and sampler.
    pub fn image_of(&mut self, combined: Id) -> Id {
        let ty = self.expect_type(self.image_in(self.type_of(combined)), combined);
        self.op(Op::Image, ty, &[combined])
    }

    /// Samples a combined image and sampler. The result has four components, or one with a `reference`.
    pub fn sample(&mut self, combined: Id, coordinate: Id, access: Access) -> Id {
        let is_explicit = matches!(access.level, Level::Lod(_) | Level::Gradients(..));
        let opcode = match (access.projective, access.reference.is_some(), is_explicit) {
            (false, false, false) => Op::ImageSampleImplicitLod,
            (false, false, true) => Op::ImageSampleExplicitLod,
            (false, true, false) => Op::ImageSampleDrefImplicitLod,
            (false, true, true) => Op::ImageSampleDrefExplicitLod,
            (true, false, false) => Op::ImageSampleProjImplicitLod,
            (true, false, true) => Op::ImageSampleProjExplicitLod,
            (true, true, false) => Op::ImageSampleProjDrefImplicitLod,
            (true, true, true) => Op::ImageSampleProjDrefExplicitLod,
        };
        let ty = self.texel_type(combined, if access.reference.is_some() { 1 } else { 4 });
        self.op(opcode, ty, &access.after(&joined(&[combined, coordinate], access.reference.as_slice())))
    }

    /// Gathers one `component` of four texels, or their comparisons with a `reference`.
    pub fn gather(&mut self, combined: Id, coordinate: Id, component: u32, access: Access) -> Id {
        let (opcode, third) = match access.reference {
            Some(reference) => (Op::ImageDrefGather, reference),
            None => (Op::ImageGather, self.const_u32(component)),
        };
        let ty = self.texel_type(combined, 4);
        self.op(opcode, ty, &access.after(&[combined, coordinate, third]))
    }

    /// Reads one texel of a sampled image, storage image, texel buffer or input attachment.
    pub fn read_texel(&mut self, image: Id, coordinate: Id, access: Access) -> Id {
        let is_storage = self.image_type(self.type_of(image)).is_some_and(|image| image.storage);
        let ty = self.texel_type(image, 4);
        self.op(if is_storage { Op::ImageRead } else { Op::ImageFetch }, ty, &access.after(&[image, coordinate]))
    }

    /// Writes one texel of a storage image or texel buffer.
    pub fn write_texel(&mut self, image: Id, coordinate: Id, texel: Id, access: Access) {
        self.op_void(Op::ImageWrite, &access.after(&[image, coordinate, texel]));
    }

    /// A pointer for atomics to one texel of the image that `variable` points to.
    pub fn texel_pointer(&mut self, variable: Id, coordinate: Id, sample: Option<Id>) -> Id {
        let image = self.image_type(self.target_type(variable));
        let pointer = image.map(|image| self.pointer(StorageClass::Image, image.component));
        let (ty, sample) = (self.expect_type(pointer, variable), sample.unwrap_or_else(|| self.const_u32(0)));
        self.op(Op::ImageTexelPointer, ty, &[variable, coordinate, sample])
    }

    fn image_in(&self, ty: Id) -> Option<Id> {
        let (Op::TypeSampledImage, &[image]) = self.declaration(ty)? else { return None };
        Some(image)
    }

    fn texel_type(&mut self, image: Id, count: u32) -> Id {
        let ty = self.type_of(image);
        let description = self.image_type(self.image_in(ty).unwrap_or(ty));
        let texel = description.map(|ImageType { component, .. }| self.vector(component, count));
        self.expect_type(texel, image)
    }
}
