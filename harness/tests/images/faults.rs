//! Faults that games exposed in other recompilers. Each texel holds its own index, so results can be worked out.

use emu_guest::{ImageDescriptor, ImageKind, Layout, Number, SamplerDescriptor as S};
use emu_isa::Isa;

use crate::kernel::{BOTH, Kernel, quads};
use crate::texture::{R32_FLOAT, R32_UINT, Texture, sampler, with_fields};

fn bits(real: u32) -> u32 {
    (real as f32).to_bits()
}

/// The coordinate of a texel's centre.
fn centre(texel: u32, side: u32) -> u32 {
    ((texel as f32 + 0.5) / side as f32).to_bits()
}

/// A kernel with the T# of a numbered image in `s[8:15]` and an S# in `s[16:19]`.
fn numbered(isa: Isa, texture: Texture, sampler: [u32; 4]) -> Kernel {
    let mut kernel = Kernel::new(isa);
    let descriptor = kernel.image(texture, |index| if texture.texels == R32_FLOAT { bits(index) } else { index });
    kernel.load(8, &descriptor);
    kernel.load(16, &sampler);
    kernel
}

const MIPPED: Texture = Texture { levels: 2, ..Texture::plane(R32_FLOAT, 8) };
const CUBES: Texture = Texture { kind: ImageKind::Cube, layers: 12, ..Texture::plane(R32_FLOAT, 2) };

#[test]
fn the_adjust_form_is_a_plain_sample() {
    let mut kernel = numbered(Isa::Ps5, MIPPED, sampler(&[]));
    kernel.input(4, |lane| [centre(lane / 4 % 8, 8), centre(0, 8), 0, 5 << 12]);
    // Opcode 0xa0, whose sampler has run-time bits in it.
    kernel.code("v_readfirstlane_b32 s7, v7 | s_or_b32 s19, s19, s7 | .long 0xf0800109, 0x00820804");
    let outcome = kernel.expect(8, |lane| [bits(lane / 4 % 8)]);
    assert!(outcome.shaders[0].approximations.iter().any(|found| found.reason.contains("adjustment")));
}

#[test]
fn cube_coordinates_arrive_projected() {
    for isa in BOTH {
        let mut kernel = numbered(isa, CUBES, sampler(&[]));
        let on_face = |texel: u32| (1.25 + texel as f32 / 2.0).to_bits();
        kernel.input(4, |lane| [on_face(lane % 2), on_face(lane / 2 % 2), bits(lane / 4 % 6 + 8 * (lane / 24 % 2)), 0]);
        kernel.code("image_sample_lz v8, v[4:6], s[8:15], s[16:19] dmask:1 dim:CUBE");
        kernel.expect(8, |lane| [bits(lane % 48)]);
    }
}

#[test]
fn a_projected_direction_is_sampled_as_it_was() {
    for isa in BOTH {
        let mut kernel = numbered(isa, CUBES, sampler(&[]));
        kernel.input(4, |lane| {
            let [s, t] = [lane % 2, lane / 2 % 2].map(|texel| 3.0 * texel as f32 - 1.5);
            let faces = [[3.0, -t, -s], [-3.0, -t, s], [s, 3.0, t], [s, -3.0, -t], [s, -t, 3.0], [-s, -t, -3.0]];
            let [x, y, z] = faces[lane as usize / 4 % 6].map(f32::to_bits);
            [x, y, z, lane / 24 % 2]
        });
        kernel.code(
            "v_cubema_f32 v11, v4, v5, v6 | v_cubesc_f32 v8, v4, v5, v6 | v_cubetc_f32 v9, v4, v5, v6
             v_cubeid_f32 v10, v4, v5, v6 | v_and_b32 v11, 0x7fffffff, v11 | v_rcp_f32 v11, v11 | v_cvt_f32_u32 v7, v7
             v_madak_f32 v8, v8, v11, 1.5 | v_madak_f32 v9, v9, v11, 1.5 | v_madmk_f32 v10, v7, 8.0, v10
             image_sample_lz v8, v[8:10], s[8:15], s[16:19] dmask:1 dim:CUBE
             v_mov_b32 v9, 0 | v_mov_b32 v10, 0 | v_mov_b32 v11, 0",
        );
        let outcome = kernel.expect(8, |lane| [bits(lane % 48)]);
        let text = emu_shader::spirv::disassemble(&outcome.shaders[0].modules[0].words).unwrap();
        assert!(!text.contains("OpFDiv"), "{text}");
    }
}

#[test]
fn a_layer_that_the_instruction_does_not_name_is_the_first() {
    for isa in BOTH {
        let array = Texture { kind: ImageKind::D2Array, layers: 3, first: [0, 1], ..Texture::plane(R32_UINT, 8) };
        let mut kernel = numbered(isa, array, sampler(&[]));
        kernel.input(4, |lane| [lane % 8, lane / 8, 1, 0]);
        kernel.code("image_load v8, v[4:5], s[8:15] dmask:1 dim:2D");
        kernel.expect(8, |lane| [64 + lane]);
    }
}

#[test]
fn the_level_of_a_multisampled_image_is_its_sample() {
    let texels = (Layout::X8Y8Z8W8, Number::Unorm, "R8G8B8A8_UNORM");
    let mut kernel =
        numbered(Isa::Gfx7, Texture { kind: ImageKind::D2Msaa, ..Texture::plane(texels, 4) }, sampler(&[]));
    kernel.input(4, |lane| [lane / 4 % 4, lane / 16, lane % 4, 0]);
    kernel.code("image_load_mip v8, v[4:6], s[8:15] dmask:1 unorm | v_mul_f32 v8, 255.0, v8 | v_rndne_f32 v8, v8");
    kernel.expect(8, |lane| [bits(lane)]);
}

#[test]
fn a_short_descriptor_has_four_dwords() {
    for isa in BOTH {
        let mut kernel = numbered(isa, Texture::plane(R32_UINT, 8), sampler(&[]));
        kernel.input(4, |lane| [lane % 8, lane / 8, u32::MAX, 0]);
        kernel.code("v_readfirstlane_b32 s12, v6 | v_readfirstlane_b32 s13, v6");
        kernel.code(if isa.is_rdna() { ".long 0xf0009108, 0x00020804" } else { ".long 0xf0009100, 0x00020804" });
        kernel.expect(8, |lane| [lane]);
    }
}

#[test]
fn texel_coordinates_still_wrap_and_leave_the_layer_alone() {
    for isa in BOTH {
        let array = Texture { kind: ImageKind::D2Array, layers: 2, ..Texture::plane(R32_FLOAT, 6) };
        let mut kernel = numbered(isa, array, sampler(&[(S::FORCE_UNNORMALIZED, 1)]));
        kernel.input(4, |lane| [bits(lane), bits(lane / 16), bits(lane % 2), 0]);
        kernel.code("image_sample_lz v8, v[4:6], s[8:15], s[16:19] dmask:1 dim:2D_ARRAY");
        kernel.expect(8, |lane| [bits(36 * (lane % 2) + 6 * (lane / 16) + lane % 6)]);
    }
}

#[test]
fn a_run_time_offset_counts_texels_of_the_sampled_level() {
    for isa in BOTH {
        let mut kernel = numbered(isa, MIPPED, sampler(&[]));
        kernel.input(4, |lane| [lane / 2, centre(0, 8), centre(0, 8), bits(lane % 2)]);
        kernel.code("image_sample_l_o v8, v[4:7], s[8:15], s[16:19] dmask:1 dim:2D");
        kernel.expect(8, |lane| [bits(if lane % 2 == 0 { lane / 2 % 8 } else { 64 + lane / 2 % 4 })]);
    }
}

#[test]
fn a_gather_reads_the_level_that_it_names() {
    for isa in BOTH {
        let mut kernel = numbered(isa, MIPPED, sampler(&[]));
        kernel.input(4, |lane| [0.25f32.to_bits(), 0.25f32.to_bits(), bits(lane % 2), 0]);
        kernel.code("image_gather4_l v[8:11], v[4:6], s[8:15], s[16:19] dmask:1 dim:2D");
        kernel.expect(8, |lane| if lane % 2 == 0 { [17, 18, 10, 9] } else { [68, 69, 65, 64] }.map(bits));
    }
}

#[test]
fn a_store_reaches_the_level_that_it_names_and_a_load_sees_it() {
    for isa in BOTH {
        let mut kernel = numbered(isa, Texture { texels: R32_UINT, ..MIPPED }, sampler(&[]));
        kernel.input(4, |lane| [lane % 4, lane / 4 % 8, lane / 32, 1000 + lane]);
        kernel.code(
            "image_store_mip v7, v[4:6], s[8:15] dmask:1 dim:2D
             image_load_mip v8, v[4:6], s[8:15] dmask:1 dim:2D",
        );
        let outcome = kernel.expect(8, |lane| [if lane < 48 { 1000 + lane } else { 0 }]);
        let texels = quads(&outcome.images[0].bytes).concat();
        assert_eq!(texels[64..], Vec::from_iter(1032..1048));
    }
}

#[test]
fn a_load_sees_the_store_of_the_turn_before() {
    for isa in BOTH {
        let mut kernel = numbered(isa, Texture::plane(R32_UINT, 8), sampler(&[]));
        kernel.input(4, |lane| [lane % 8, lane / 8, 0, 0]);
        kernel.code(
            "s_mov_b32 s7, 0 | again: | image_load v8, v[4:5], s[8:15] dmask:1 dim:2D | v_lshlrev_b32 v8, 1, v8
             image_store v8, v[4:5], s[8:15] dmask:1 dim:2D
             s_add_u32 s7, s7, 1 | s_cmp_lt_u32 s7, 3 | s_cbranch_scc1 again",
        );
        let outcome = kernel.expect(8, |lane| [8 * lane]);
        let images =
            outcome.shaders[0].resources.iter().filter(|found| matches!(found, emu_shader::Resource::Image(_)));
        assert_eq!(images.count(), 1);
    }
}

#[test]
fn the_reference_comes_before_the_coordinates() {
    for isa in BOTH {
        let mut kernel = numbered(isa, Texture::plane(R32_FLOAT, 8), sampler(&[(S::DEPTH_COMPARE_FUNC, 1)]));
        kernel.images[0].bytes = (0..64).flat_map(|index| (index as f32 / 64.0).to_le_bytes()).collect();
        kernel.input(4, |lane| [0.5f32.to_bits(), centre(lane % 8, 8), centre(lane / 8, 8), 0]);
        kernel.code("image_sample_c_lz v8, v[4:6], s[8:15], s[16:19] dmask:1 dim:2D");
        kernel.expect(8, |lane| [bits((lane > 32).into())]);
    }
}

#[test]
fn atomics_that_vulkan_lacks_lose_no_update() {
    for isa in BOTH {
        let mut kernel = numbered(isa, Texture::plane(R32_UINT, 2), sampler(&[]));
        kernel.input(4, |lane| [lane % 2, 0, 9, 0]);
        kernel.code(
            "image_atomic_inc v6, v[4:5], s[8:15] dmask:1 dim:2D | s_waitcnt vmcnt(0) | s_barrier
             image_load v8, v[4:5], s[8:15] dmask:1 dim:2D",
        );
        kernel.expect(8, |lane| [(lane % 2 + 32) % 10]);
    }
}

#[test]
fn a_sampler_can_force_the_srgb_curve() {
    let texture = Texture::plane((Layout::X8Y8Z8W8, Number::Unorm, "R8G8B8A8_UNORM"), 16);
    let mut kernel = numbered(Isa::Gfx7, texture, sampler(&[(S::FORCE_DEGAMMA, 1)]));
    // 188 of 255 is half the light.
    kernel.input(4, |_| [centre(188 % 16, 16), centre(188 / 16, 16), 0, 0]);
    kernel.code("image_sample_lz v8, v[4:5], s[8:15], s[16:19] dmask:1 | v_mul_f32 v8, 16.0, v8 | v_rndne_f32 v8, v8");
    kernel.expect(8, |_| [bits(8)]);
}

#[test]
fn the_least_level_of_a_view_holds_on_a_host_that_lacks_it() {
    let mut kernel = Kernel::new(Isa::Gfx7);
    let image = kernel.image(MIPPED, bits);
    kernel.load(8, &with_fields(image, &[(ImageDescriptor::MIN_LOD, 256)]));
    kernel.load(16, &sampler(&[]));
    kernel.input(4, |lane| [centre(lane % 4, 4), centre(0, 4), 0, 0]);
    kernel.code("image_sample_lz v8, v[4:5], s[8:15], s[16:19] dmask:1");
    let wanted = kernel.expect(8, |lane| [bits(64 + lane % 4)]);
    let lesser = crate::device::open(&["view_min_lod"]);
    assert!(lesser.run(&kernel.capture()).unwrap().memory == wanted.memory);
}

#[test]
fn each_sample_of_a_texel_is_stored_apart() {
    let texture =
        Texture { kind: ImageKind::D2Msaa, ..Texture::plane((Layout::X8Y8Z8W8, Number::Unorm, "R8G8B8A8_UNORM"), 4) };
    let mut kernel = numbered(Isa::Ps5, texture, sampler(&[]));
    kernel.input(4, |lane| [lane / 4 % 4, lane / 16, lane % 4, ((100 + lane) as f32 / 255.0).to_bits()]);
    kernel.code(
        "image_store v7, v[4:6], s[8:15] dmask:1 dim:2D_MSAA | image_load v8, v[4:6], s[8:15] dmask:1 dim:2D_MSAA
         v_mul_f32 v8, 255.0, v8 | v_rndne_f32 v8, v8",
    );
    kernel.expect(8, |lane| [bits(100 + lane)]);
}
