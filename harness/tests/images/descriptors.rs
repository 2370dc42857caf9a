//! T#s and S#s that differ by path, are edited, or come from a table at run time.

use emu_guest::{ImageKind, SamplerDescriptor as S};
use emu_isa::Isa;
use emu_shader::Host;
use gcn2vk::emulator::Translation;

use crate::kernel::{BOTH, EMULATOR, Kernel};
use crate::texture::{R32_FLOAT, R32_UINT, Texture, sampler};

const LOAD: &str = "image_load v8, v[4:6], s[8:15] dmask:1 dim:2D_ARRAY";

/// The T# of an image whose texels all hold `value`.
fn plain(kernel: &mut Kernel, value: u32) -> [u32; 8] {
    kernel.image(Texture::plane(R32_UINT, 2), |_| value)
}

/// Runs `body` once for each value of `v7`, which it finds in `s7`, with the lanes that have it.
fn for_each_choice(kernel: &mut Kernel, choice: impl Fn(u32) -> u32, body: &str) {
    kernel.input(4, |lane| [0, 0, 0, choice(lane)]);
    kernel.code(&format!(
        "s_mov_b64 s[40:41], exec | next: | v_readfirstlane_b32 s7, v7 | v_cmp_eq_u32 vcc, s7, v7
         s_and_saveexec_b64 s[42:43], vcc | {body}
         s_xor_b64 exec, exec, s[42:43] | s_cbranch_execnz next | s_mov_b64 exec, s[40:41]"
    ));
}

#[test]
fn every_source_that_reaches_a_load_is_bound() {
    for isa in BOTH {
        let mut kernel = Kernel::new(isa);
        let [first, second, third] = [10, 11, 12].map(|value| plain(&mut kernel, value));
        for (sgpr, dwords) in [(16, first), (24, second), (32, third), (48, [0; 8])] {
            kernel.load(sgpr, &dwords);
        }
        let pairs = |line: &dyn Fn(String, usize) -> String| {
            (0..8).step_by(2).map(|at| line(format!("s[{}:{}]", 8 + at, 9 + at), at) + "\n").collect::<String>()
        };
        let pair = |first: usize| format!("s[{first}:{}]", first + 1);
        let select = pairs(&|to, at| format!("s_cselect_b64 {to}, {}, {}", pair(16 + at), pair(24 + at)));
        let body = format!(
            "s_cmp_lt_u32 s7, 2 | s_cbranch_scc0 high | s_cmp_eq_u32 s7, 0 | {select} s_branch join
             high: | {} s_cmp_eq_u32 s7, 2 | s_cbranch_scc1 join | {}
             join: | s_and_b32 s9, s9, 0xffffff00 | {LOAD}",
            copy(8, 32),
            copy(8, 48)
        );
        for_each_choice(&mut kernel, |lane| lane % 4, &body);
        kernel.expect(8, |lane| [[10, 11, 12, 0][lane as usize % 4]]);
    }
}

#[test]
fn junk_on_a_path_that_is_not_taken_does_no_harm() {
    let mut rng = fastrand::Rng::with_seed(1);
    for isa in BOTH {
        let mut kernel = Kernel::new(isa);
        kernel.input(4, |_| [0; 4]);
        kernel.code("v_mov_b32 v8, 7 | v_cmp_ne_u32 vcc, 0, v4 | s_cbranch_vccz done");
        for _ in 0..24 {
            let mut junk = [(); 8].map(|()| rng.u32(..));
            (junk[1], junk[3]) = (junk[1] & !(3 << 27), junk[3] | 1 << 31);
            kernel.load(8, &junk);
            kernel.load(16, &[(); 4].map(|()| rng.u32(..)));
            kernel.code("image_sample_c_lz v8, v[8:10], s[8:15], s[16:19] dmask:1 dim:2D");
            kernel.code("image_store v8, v[4:5], s[8:15] dmask:1 dim:2D");
        }
        kernel.code("done:");
        kernel.expect(8, |_| [7]);
    }
}

/// A table of a float plane, an integer plane, a null entry and an array, and code that loads from entry `lane % 4`.
fn mixed_table(isa: Isa, edit: &str) -> Kernel {
    let mut kernel = Kernel::new(isa);
    let array = Texture { kind: ImageKind::D2Array, layers: 2, ..Texture::plane(R32_UINT, 1) };
    let entries = [
        kernel.image(Texture::plane(R32_FLOAT, 2), |_| 2.5f32.to_bits()),
        plain(&mut kernel, 21),
        [0; 8],
        kernel.image(array, |layer| 30 + layer),
    ];
    let first = kernel.entry(&entries.map(|entry| [&entry[..], &[0; 4]].concat()).concat());
    let body = format!(
        "v_mov_b32 v6, 1 | s_mul_i32 s7, s7, 48 | s_add_u32 s7, s7, {first} | s_load_dwordx8 s[8:15], s[4:5], s7"
    );
    for_each_choice(&mut kernel, |lane| lane % 4, &format!("{body} | {edit} | {LOAD}"));
    kernel
}

#[test]
fn one_table_mixes_shapes_and_number_classes() {
    for isa in BOTH {
        mixed_table(isa, "").expect(8, |lane| [[2.5f32.to_bits(), 21, 0, 31][lane as usize % 4]]);
    }
}

#[test]
fn an_edit_applies_to_each_entry_of_a_table() {
    for isa in BOTH {
        // The first component becomes the constant 1.
        let mut kernel = mixed_table(isa, "s_and_b32 s11, s11, -8 | s_or_b32 s11, s11, 1");
        kernel.expect(8, |lane| [[1f32.to_bits(), 1, 0, 1][lane as usize % 4]]);
    }
}

#[test]
fn a_table_is_refused_by_name_without_descriptor_indexing() {
    let mut kernel = mixed_table(Isa::Gfx7, "");
    kernel.output(8);
    let host = Some(Host { descriptor_indexing: false, ..EMULATOR.host() });
    let error = kernel.run_with(&Translation { host, ..Translation::default() }).unwrap_err().to_string();
    assert!(error.contains("the host lacks descriptor indexing"), "{error}");
}

#[test]
fn a_table_in_a_buffer_ends_with_its_descriptor() {
    for isa in BOTH {
        let mut kernel = Kernel::new(isa);
        let entries = Vec::from_iter((1..=24).flat_map(|value| plain(&mut kernel, value)));
        let address = crate::kernel::TABLE as u32 + kernel.entry(&entries) as u32;
        kernel.load(16, &[address, 0, 20 * 32, 0]);
        let body =
            format!("s_mov_b32 s19, s3 | s_lshl_b32 s7, s7, 5 | s_buffer_load_dwordx8 s[8:15], s[16:19], s7 | {LOAD}");
        for_each_choice(&mut kernel, |lane| lane, &body);
        kernel.expect(8, |lane| [if lane < 20 { lane + 1 } else { 0 }]);
    }
}

#[test]
fn a_loop_steps_through_a_table() {
    for (isa, padding) in BOTH.into_iter().flat_map(|isa| [(isa, 0), (isa, 2)]) {
        let (mut kernel, step) = (Kernel::new(isa), 32 + 4 * padding);
        let entries = [1, 2, 4].map(|value| [&plain(&mut kernel, value)[..], &[0; 2][..padding]].concat()).concat();
        let first = kernel.entry(&entries);
        kernel.input(4, |_| [0; 4]);
        kernel.code(&format!(
            "s_mov_b32 s7, {first} | again: | s_load_dwordx8 s[8:15], s[4:5], s7 | {LOAD} | v_or_b32 v7, v7, v8
             s_add_u32 s7, s7, {step} | s_cmp_lt_u32 s7, {} | s_cbranch_scc1 again",
            first + 3 * step
        ));
        kernel.expect(7, |_| [7]);
    }
}

#[test]
fn samplers_of_a_table_keep_their_own_state() {
    for isa in BOTH {
        let mut kernel = Kernel::new(isa);
        let image = kernel.image(Texture::plane(R32_UINT, 4), |index| index);
        kernel.load(8, &image);
        let samplers = [sampler(&[]), sampler(&[(S::CLAMP[0], 2)]), sampler(&[(S::FORCE_UNNORMALIZED, 1)])];
        let first = kernel.entry(&samplers.concat());
        let body = format!(
            "s_lshl_b32 s7, s7, 4 | s_add_u32 s7, s7, {first} | s_load_dwordx4 s[16:19], s[4:5], s7 | v_mov_b32 v4, 2.3
             image_sample_lz v8, v[4:5], s[8:15], s[16:19] dmask:1 dim:2D"
        );
        for_each_choice(&mut kernel, |lane| lane % 3, &body);
        kernel.expect(8, |lane| [[1, 3, 2][lane as usize % 3]]);
    }
}

#[test]
fn a_shader_may_bind_hundreds_of_images() {
    let mut kernel = Kernel::new(Isa::Gfx7);
    kernel.input(4, |_| [0; 4]);
    for value in 1..=200 {
        let image = plain(&mut kernel, value);
        kernel.load(8, &image);
        kernel.code(&format!("{LOAD} | v_add_i32 v7, vcc, v7, v8"));
    }
    kernel.expect(7, |_| [200 * 201 / 2]);
}

/// Moves the T# at `from` to `to`, both SGPRs.
fn copy(to: usize, from: usize) -> String {
    (0..8).map(|at| format!("s_mov_b32 s{}, s{}\n", to + at, from + at)).collect()
}

#[test]
fn a_loop_swaps_two_images() {
    for isa in BOTH {
        let mut kernel = Kernel::new(isa);
        for (sgpr, value) in [(8, 1), (16, 2)] {
            let image = plain(&mut kernel, value);
            kernel.load(sgpr, &image);
        }
        kernel.input(4, |_| [0; 4]);
        kernel.code(&format!(
            "s_mov_b32 s7, 0 | again: | {LOAD} | v_lshlrev_b32 v7, 4, v7 | v_or_b32 v7, v7, v8 | {}
             s_add_u32 s7, s7, 1 | s_cmp_lt_u32 s7, 5 | s_cbranch_scc1 again",
            [copy(24, 8), copy(8, 16), copy(16, 24)].concat()
        ));
        kernel.expect(7, |_| [0x12121]);
    }
}

#[test]
fn a_loop_loads_the_image_of_its_next_turn() {
    for isa in BOTH {
        let mut kernel = Kernel::new(isa);
        let [entries @ .., last] = [1, 2, 3, 9].map(|value| plain(&mut kernel, value));
        kernel.load(8, &last);
        let first = kernel.entry(&entries.concat());
        kernel.input(4, |_| [0; 4]);
        kernel.code(&format!(
            "s_mov_b32 s7, 0 | again: | {LOAD} | v_lshlrev_b32 v7, 4, v7 | v_or_b32 v7, v7, v8
             s_lshl_b32 s6, s7, 5 | s_add_u32 s6, s6, {first} | s_load_dwordx8 s[8:15], s[4:5], s6
             s_add_u32 s7, s7, 1 | s_cmp_lt_u32 s7, 4 | s_cbranch_scc1 again"
        ));
        kernel.expect(7, |_| [0x9123]);
    }
}

#[test]
fn each_lane_loads_a_descriptor_of_its_own() {
    for isa in BOTH {
        let mut kernel = Kernel::new(isa);
        let entries = [5, 6, 7].map(|value| plain(&mut kernel, value)).concat();
        let address = crate::kernel::TABLE as u32 + kernel.entry(&entries) as u32;
        kernel.load(16, &[address, 0, 96, 0]);
        kernel.input(4, |lane| [lane % 3, 0, 0, 0]);
        kernel.code(
            "s_mov_b32 s19, s3 | v_lshlrev_b32 v4, 5, v4 | buffer_load_dwordx4 v[12:15], v4, s[16:19], 0 offen
             buffer_load_dwordx4 v[16:19], v4, s[16:19], 0 offen offset:16",
        );
        let read: String = (8..16).map(|sgpr| format!("v_readfirstlane_b32 s{sgpr}, v{}\n", sgpr + 4)).collect();
        for_each_choice(&mut kernel, |lane| lane % 3, &(read + LOAD));
        kernel.expect(8, |lane| [5 + lane % 3]);
    }
}
