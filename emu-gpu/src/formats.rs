//! Guest formats as Vulkan formats.

use ash::vk::{self, Format as Vk};
use emu_guest::{Format, Layout, Number, Select};

/// Which of R, G, B and A (0 to 3) each channel in memory is, from the lowest bit up.
type Order = [u8; 4];
const RGBA: Order = [0, 1, 2, 3];
const BGRA: Order = [2, 1, 0, 3];
const ABGR: Order = [3, 2, 1, 0];
const ARGB: Order = [3, 0, 1, 2];

/// Formats that Vulkan numbers in a row: their channel order, the first, and the number class of each.
type Family = (Order, Vk, &'static [Number]);

/// The Vulkan formats with a layout's bits, the most widely supported first.
const fn families(layout: Layout) -> &'static [Family] {
    use Number::*;
    const BYTE: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
    const SHORT: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
    const PACKED: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
    const WIDE: &[Number] = &[Uint, Sint, Float];
    const COLOR: &[Number] = &[Unorm, Srgb];
    const DATA: &[Number] = &[Unorm, Snorm];
    const UNORM: &[Number] = &[Unorm];
    match layout {
        Layout::X8 => &[(RGBA, Vk::R8_UNORM, BYTE)],
        Layout::X8Y8 => &[(RGBA, Vk::R8G8_UNORM, BYTE)],
        Layout::X8Y8Z8W8 => &[(RGBA, Vk::R8G8B8A8_UNORM, BYTE), (BGRA, Vk::B8G8R8A8_UNORM, BYTE)],
        Layout::X16 => &[(RGBA, Vk::R16_UNORM, SHORT)],
        Layout::X16Y16 => &[(RGBA, Vk::R16G16_UNORM, SHORT)],
        Layout::X16Y16Z16W16 => &[(RGBA, Vk::R16G16B16A16_UNORM, SHORT)],
        Layout::X32 => &[(RGBA, Vk::R32_UINT, WIDE)],
        Layout::X32Y32 => &[(RGBA, Vk::R32G32_UINT, WIDE)],
        Layout::X32Y32Z32 => &[(RGBA, Vk::R32G32B32_UINT, WIDE)],
        Layout::X32Y32Z32W32 => &[(RGBA, Vk::R32G32B32A32_UINT, WIDE)],
        Layout::X11Y11Z10 => &[(RGBA, Vk::B10G11R11_UFLOAT_PACK32, &[Float])],
        Layout::X9Y9Z9E5 => &[(RGBA, Vk::E5B9G9R9_UFLOAT_PACK32, &[Float])],
        Layout::X10Y10Z10W2 => {
            &[(RGBA, Vk::A2B10G10R10_UNORM_PACK32, PACKED), (BGRA, Vk::A2R10G10B10_UNORM_PACK32, PACKED)]
        }
        Layout::X5Y6Z5 => &[(BGRA, Vk::R5G6B5_UNORM_PACK16, UNORM), (RGBA, Vk::B5G6R5_UNORM_PACK16, UNORM)],
        Layout::X5Y5Z5W1 => &[(BGRA, Vk::A1R5G5B5_UNORM_PACK16, UNORM)],
        Layout::X1Y5Z5W5 => &[(ABGR, Vk::R5G5B5A1_UNORM_PACK16, UNORM), (ARGB, Vk::B5G5R5A1_UNORM_PACK16, UNORM)],
        Layout::X4Y4Z4W4 => &[
            (ARGB, Vk::B4G4R4A4_UNORM_PACK16, UNORM),
            (ABGR, Vk::R4G4B4A4_UNORM_PACK16, UNORM),
            (BGRA, Vk::A4R4G4B4_UNORM_PACK16, UNORM),
            (RGBA, Vk::A4B4G4R4_UNORM_PACK16, UNORM),
        ],
        Layout::X4Y4 => &[([1, 0, 2, 3], Vk::R4G4_UNORM_PACK8, UNORM)],
        Layout::X24Y8 => &[(RGBA, Vk::X8_D24_UNORM_PACK32, UNORM)],
        Layout::Bc1 => &[(RGBA, Vk::BC1_RGBA_UNORM_BLOCK, COLOR)],
        Layout::Bc2 => &[(RGBA, Vk::BC2_UNORM_BLOCK, COLOR)],
        Layout::Bc3 => &[(RGBA, Vk::BC3_UNORM_BLOCK, COLOR)],
        Layout::Bc4 => &[(RGBA, Vk::BC4_UNORM_BLOCK, DATA)],
        Layout::Bc5 => &[(RGBA, Vk::BC5_UNORM_BLOCK, DATA)],
        Layout::Bc6 => &[(RGBA, Vk::BC6H_UFLOAT_BLOCK, DATA)],
        Layout::Bc7 => &[(RGBA, Vk::BC7_UNORM_BLOCK, COLOR)],
        Layout::X10Y11Z11 | Layout::X2Y10Z10W10 | Layout::X8Y24 | Layout::X32Y8 | Layout::GbGr | Layout::BgRg => &[],
    }
}

fn candidates(format: Format) -> impl Iterator<Item = (Vk, Order)> {
    families(format.layout).iter().filter_map(move |&(order, first, numbers)| {
        let member = numbers.iter().position(|&number| number == format.number)?;
        Some((Vk::from_raw(first.as_raw() + member as i32), order))
    })
}

/// The format and swizzle of an image view that reads as a T# with this format and these selects does.
pub(crate) fn view(format: Format, selects: [Select; 4]) -> Option<(Vk, vk::ComponentMapping)> {
    let (host, order) = candidates(format).next()?;
    let [r, g, b, a] = selects.map(|select| match select {
        Select::Zero => vk::ComponentSwizzle::ZERO,
        Select::One => vk::ComponentSwizzle::ONE,
        Select::Channel(channel) => {
            vk::ComponentSwizzle::from_raw(vk::ComponentSwizzle::R.as_raw() + i32::from(order[usize::from(channel)]))
        }
    });
    Some((host, vk::ComponentMapping { r, g, b, a }))
}

/// The format of a colour attachment that stores a pixel as a target with this format and COMP_SWAP does.
pub(crate) fn color_target(format: Format, swap: u32) -> Option<Vk> {
    let channels = format.layout.channels() as usize;
    let wanted = &format.layout.swapped(swap)[..channels];
    candidates(format).find(|(_, order)| order.starts_with(wanted)).map(|(host, _)| host)
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn unorm(layout: Layout) -> Format {
        Format { layout, number: Number::Unorm }
    }

    #[test]
    fn a_swap_chooses_the_channel_order() {
        let srgb = Format { layout: Layout::X8Y8Z8W8, number: Number::Srgb };
        assert_eq!(color_target(srgb, 1), Some(Vk::B8G8R8A8_SRGB));
        assert_eq!(color_target(unorm(Layout::X5Y6Z5), 2), Some(Vk::R5G6B5_UNORM_PACK16));
        assert_eq!(color_target(unorm(Layout::X10Y10Z10W2), 0), Some(Vk::A2B10G10R10_UNORM_PACK32));
        assert_eq!(color_target(unorm(Layout::X1Y5Z5W5), 2), Some(Vk::R5G5B5A1_UNORM_PACK16));
    }

    #[test]
    fn a_view_undoes_the_host_formats_order() {
        let (format, swizzle) = view(unorm(Layout::X5Y6Z5), Select::IDENTITY).unwrap();
        assert_eq!(format, Vk::R5G6B5_UNORM_PACK16);
        assert_eq!([swizzle.r, swizzle.b], [vk::ComponentSwizzle::B, vk::ComponentSwizzle::R]);
    }
}
