//! Fixed-function state, dynamic or in the pipeline.

use emu_guest::reg;
use gcn2vk::translation::GuestState;

use crate::*;

const NEWER_FEATURES: [&str; 3] = ["pipeline_libraries", "dynamic_blend", "dynamic_raster"];

#[test]
fn state_is_right_with_each_optional_way_switched_off() {
    let names = [
        "field/stencil-two-sided.gfx7",
        "field/multisample.gfx7",
        "field/clip-space-and-bias.gfx7",
        "field/depth-clamp.gfx7",
        "field/restart-and-provoking-vertex.gfx7",
        "graphics/dual_source_glass.gfx7-aco",
    ];
    for without in
        [&NEWER_FEATURES[..], &NEWER_FEATURES[..1], &NEWER_FEATURES[1..], &["depth_clip", "null_descriptors"]]
    {
        with_service(without, |device, service| {
            for capture in names.map(load) {
                service.invalidate(0..u64::MAX);
                assert_passes(device, &mut service.context(capture.isa), &capture);
            }
        });
    }
}

#[test]
fn dynamic_state_makes_no_pipeline() {
    for without in [&[][..], &NEWER_FEATURES] {
        with_service(without, |device, service| {
            let mut state = GuestState::new(&load(FETCH));
            let mut context = service.context(state.isa);
            let first = pipeline(&service, &mut context, &state);
            state.registers.set_field(reg::PA_SU_SC_MODE_CNTL::CULL_BACK, 1);
            state.registers.set_field(reg::DB_DEPTH_CONTROL::ZFUNC, 3);
            assert_eq!(pipeline(&service, &mut context, &state), first);
            state.registers.set(reg::CB_BLEND0_CONTROL, 0x4000_0504);
            assert_eq!(pipeline(&service, &mut context, &state) == first, device.features.dynamic_blend);
        });
    }
}

#[test]
fn random_state_is_drawn_or_refused_without_a_validation_message() {
    let registers = [
        reg::DB_DEPTH_CONTROL,
        reg::DB_EQAA,
        reg::DB_RENDER_CONTROL,
        reg::DB_RENDER_OVERRIDE,
        reg::DB_DEPTH_VIEW,
        reg::DB_STENCIL_CONTROL,
        reg::DB_STENCILREFMASK,
        reg::DB_DEPTH_BOUNDS_MIN,
        reg::DB_DEPTH_CLEAR,
        reg::DB_Z_INFO,
        reg::DB_STENCIL_INFO,
        reg::DB_ALPHA_TO_MASK,
        reg::CB_BLEND0_CONTROL,
        reg::CB_COLOR_CONTROL,
        reg::CB_TARGET_MASK,
        reg::CB_COLOR0_INFO,
        reg::CB_COLOR0_VIEW,
        reg::CB_COLOR0_ATTRIB,
        reg::PA_CL_CLIP_CNTL,
        reg::PA_CL_VTE_CNTL,
        reg::PA_SU_SC_MODE_CNTL,
        reg::PA_SU_LINE_CNTL,
        reg::PA_SU_POLY_OFFSET_CLAMP,
        reg::PA_SC_AA_CONFIG,
        reg::PA_SC_WINDOW_OFFSET,
        reg::PA_SC_SCREEN_SCISSOR_TL,
        reg::PA_SC_WINDOW_SCISSOR_TL,
        reg::PA_CL_VPORT_XSCALE,
        reg::PA_CL_VPORT_YSCALE,
        reg::PA_CL_VPORT_XOFFSET,
        reg::PA_CL_VPORT_ZSCALE,
        reg::VGT_PRIMITIVE_TYPE,
        reg::VGT_MULTI_PRIM_IB_RESET_EN,
    ];
    with_service(&[], |device, service| {
        let original = load("field/stencil-two-sided.gfx7");
        let mut context = service.context(original.isa);
        let (mut random, mut drawn) = (fastrand::Rng::with_seed(5), 0);
        for round in 0..300 {
            let mut capture = original.clone();
            let changes = [(); 3].map(|()| {
                let offset = registers[random.usize(..registers.len())];
                let flips = if random.bool() { random.u32(..) } else { 1 << random.u32(..12) };
                *capture.registers.entry(offset).or_default() ^= flips;
                (offset, capture.registers[&offset])
            });
            let state = GuestState::new(&capture);
            let viewports = |context: &mut Context| {
                let (_, values) = state.prepare(context, Wait::Forever).ok()?.state()?;
                Some(format!("{:?} {:?}", values.viewports(), values.scissors()))
            };
            assert_eq!(viewports(&mut context), viewports(&mut service.context(state.isa)), "{changes:x?}");
            match run(device, &mut context, &capture) {
                Ok(_) => drawn += 1,
                Err(error @ (RunError::Service(emu_gpu::Error::Panic(_)) | RunError::Vulkan(_))) => {
                    panic!("{changes:x?}: {error}")
                }
                Err(_) => {}
            }
            // An export to a target that is masked off is legal. Removing it would cost a compile.
            let mut messages = device.take_messages();
            messages.retain(|message| !message.contains("this write is unused"));
            assert_eq!(messages, Vec::<String>::new(), "round {round}: {changes:x?}");
        }
        assert!(drawn > 100, "only {drawn} were drawn");
    });
}

#[test]
fn switches_that_vulkan_lacks_are_refused_by_name() {
    let switches = [
        ("USE_VTX_KILL_FLAG", reg::PA_CL_VS_OUT_CNTL::USE_VTX_KILL_FLAG, 1),
        ("OVER_RAST_ENABLE", reg::PA_SC_CONSERVATIVE_RASTERIZATION_CNTL::OVER_RAST_ENABLE, 1),
        ("DEPTH_COPY", reg::DB_RENDER_CONTROL::DEPTH_COPY, 1),
        ("PA_SC_CLIPRECT_RULE", reg::PA_SC_CLIPRECT_RULE::CLIP_RULE, 0x5555),
        ("PARAM_GEN", reg::SPI_PS_IN_CONTROL::PARAM_GEN, 1),
        ("GS_FAST_LAUNCH", reg::VGT_SHADER_STAGES_EN::GS_FAST_LAUNCH, 1),
    ];
    with_service(&[], |_, service| {
        for (name, field, value) in switches {
            let mut state = GuestState::new(&load("graphics/textured_triangle.gfx10-aco-w32"));
            state.registers.set_field(field, value);
            let error = state.prepare(&mut service.context(state.isa), Wait::Forever).err().expect(name).to_string();
            assert!(error.contains(name), "{error}");
        }
    });
}
