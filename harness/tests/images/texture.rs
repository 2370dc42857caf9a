//! Images with their T#s, and S#s.

use emu_guest::{Field, Format, ImageDescriptor as T, ImageKind, Layout, Number, SamplerDescriptor as S};
use emu_isa::Isa;
use gcn2vk_capture::Image;

/// A guest format, and the Vulkan format that a capture holds it in.
pub type Texels = (Layout, Number, &'static str);
pub const R32_UINT: Texels = (Layout::X32, Number::Uint, "R32_UINT");
pub const R32_FLOAT: Texels = (Layout::X32, Number::Float, "R32_SFLOAT");

/// X, Y, Z and W, each in its place.
pub const IDENTITY: u32 = 0xfac;

#[derive(Clone, Copy, Debug)]
pub struct Texture {
    pub kind: ImageKind,
    pub texels: Texels,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub swizzle: u32,
    /// The level and the layer at which the view begins.
    pub first: [u32; 2],
}

pub fn with_fields<const N: usize>(mut dwords: [u32; N], fields: &[(Field, u32)]) -> [u32; N] {
    for &(field, value) in fields {
        dwords[field.dword as usize] = field.with(dwords[field.dword as usize], value);
    }
    dwords
}

/// Takes the nearest texel of the nearest level and repeats, but for `fields`.
pub fn sampler(fields: &[(Field, u32)]) -> [u32; 4] {
    with_fields(with_fields([0; 4], &[(S::MAX_LOD, 0xfff), (S::MIP_FILTER, 1)]), fields)
}

impl Texture {
    pub const fn plane(texels: Texels, side: u32) -> Self {
        Self {
            kind: ImageKind::D2,
            texels,
            extent: [side, side, 1],
            layers: 1,
            levels: 1,
            swizzle: IDENTITY,
            first: [0; 2],
        }
    }

    fn samples(&self) -> u32 {
        if self.kind.is_multisampled() { 4 } else { 1 }
    }

    /// `dword` gives the content, by its index.
    pub fn image(&self, address: u64, dword: impl FnMut(u32) -> u32) -> Image {
        let format = gcn2vk_capture::Format::from_name(self.texels.2).unwrap();
        let Self { extent, layers, levels, .. } = *self;
        let mut image = Image { address, format, extent, layers, levels, samples: self.samples(), bytes: Vec::new() };
        image.bytes = (0..).map(dword).flat_map(u32::to_le_bytes).take(image.size()).collect();
        image
    }

    pub fn descriptor(&self, isa: Isa, address: u64) -> [u32; 8] {
        let format = Some(Format { layout: self.texels.0, number: self.texels.1 });
        let code = (0..1024).find(|&code| Format::of_image(isa, code) == format).expect("the guest has the format");
        let ([width, height, depth], [first_layer, last_layer]) =
            (self.extent.map(|side| side - 1), T::layer_fields(isa));
        let last_level = if self.kind.is_multisampled() { self.samples().ilog2() } else { self.levels - 1 };
        let mut fields = vec![
            (T::BASE_LO, (address >> 8) as u32),
            (T::format_field(isa), code),
            (T::HEIGHT, height),
            (T::DST_SEL, self.swizzle),
            (T::BASE_LEVEL, self.first[0]),
            (T::LAST_LEVEL, last_level),
            (T::TYPE, 8 + self.kind as u32),
            (first_layer, self.first[1]),
            if self.kind == ImageKind::D3 { (T::DEPTH, depth) } else { (last_layer, self.layers - 1) },
        ];
        match isa.is_rdna() {
            true => fields.extend([(T::RDNA_WIDTH_LO, width), (T::RDNA_WIDTH_HI, width >> 2)]),
            false => fields.push((T::GFX7_WIDTH, width)),
        }
        with_fields([0; 8], &fields)
    }
}
