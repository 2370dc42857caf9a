//! A failure costs one draw.

use emu_gpu::{Error, Unsupported, Wait};
use emu_guest::{GuestMemory, Stage, Unreadable, reg};
use emu_shader::ErrorKind;
use gcn2vk::translation::GuestState;

use crate::*;

/// A VOP3 opcode that gfx7 does not have.
const UNKNOWN: u32 = 0xd3fe_0000;

#[test]
fn bad_code_is_remembered_until_it_is_overwritten() {
    with_service(&[], |device, service| {
        let capture = load(SAXPY);
        let mut state = GuestState::new(&capture);
        let (address, mut original) = (code_address(&state, Stage::Cs), 0);
        edit(&service, &mut state, address, |word| {
            original = word;
            UNKNOWN
        });
        let mut context = service.context(state.isa);
        let mut refuse = |state: &GuestState| match state.prepare(&mut context, Wait::Forever) {
            Err(Error::Translation(error)) => assert!(matches!(error.kind, ErrorKind::Decode(_)), "{error}"),
            _ => panic!("the code was not refused"),
        };
        (0..100).for_each(|_| refuse(&state));
        assert_eq!(service.counters().refused, 1);

        let mut moving = state.clone();
        for frame in 1..5000 {
            moving.registers.set(reg::COMPUTE_USER_DATA_0 + 15, frame);
            refuse(&moving);
        }
        assert!(service.counters().refused < 25, "{:?}", service.counters());

        edit(&service, &mut state, address, |_| original);
        assert_passes(device, &mut context, &capture);
    });
}

/// Guest memory that answers reads from one range in another way.
struct Overlay<'a>(&'a Memory, std::ops::Range<u64>, fn() -> Unreadable);

impl GuestMemory for Overlay<'_> {
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
        let overlaps = address < self.1.end && self.1.start < address + 4 * out.len() as u64;
        if overlaps { Err(self.2()) } else { self.0.read(address, out) }
    }

    fn mapped_len(&self, address: u64) -> u64 {
        self.0.mapped_len(address)
    }
}

#[test]
fn a_texture_descriptor_that_the_gpu_wrote_needs_a_flush() {
    with_service(&[], |_, service| {
        let state = GuestState::new(&load(TEXTURED));
        let mut context = service.context(state.isa);
        let first = pipeline(&service, &mut context, &state);
        let descriptor = state.prepare(&mut context, Wait::Forever).unwrap().images()[0].descriptor.0;
        let places = state.memory.regions().iter().filter_map(|region| {
            let offset =
                region.bytes.windows(32).position(|bytes| bytes == bytemuck::cast_slice::<_, u8>(&descriptor))?;
            Some(region.address + offset as u64)
        });
        let place = places.min().unwrap();

        let newer = Overlay(&state.memory, place..place + 32, || Unreadable::GpuNewer);
        for mut context in [context, service.context(state.isa)] {
            match context.draw(&state.registers, &newer, Wait::Forever) {
                Err(Error::NeedsFlush { address, len }) => {
                    assert!(address < place + 32 && place < address + u64::from(len))
                }
                other => panic!("got {:?}", other.err()),
            }
            assert_eq!(pipeline(&service, &mut context, &state), first);
        }
    });
}

#[test]
fn a_panic_during_a_miss_is_an_error_of_that_draw() {
    with_service(&[], |device, service| {
        let capture = load(SAXPY);
        let state = GuestState::new(&capture);
        let mut context = service.context(state.isa);
        let broken = Overlay(&state.memory, 0..u64::MAX, || panic!("no memory"));
        let error = context.dispatch(&state.registers, &broken, Wait::Forever).err();
        assert!(matches!(&error, Some(Error::Panic(message)) if &**message == "no memory"), "{error:?}");
        assert_passes(device, &mut context, &capture);
    });
}

#[test]
fn state_that_needs_a_missing_feature_names_it() {
    with_service(&["logic_op"], |device, service| {
        let state = GuestState::new(&load("field/logic-operation.gfx7"));
        let mut context = service.context(state.isa);
        let error = state.prepare(&mut context, Wait::Forever).err();
        assert!(matches!(error, Some(Error::Unsupported(Unsupported::Feature("logic_op")))), "{error:?}");
        assert_passes(device, &mut context, &load(FETCH));
    });
}

#[test]
fn a_shader_that_needs_a_feature_which_is_off_is_refused_by_its_name() {
    for (name, feature) in [
        ("graphics/clip_cull_distances.gfx7-aco", "cull_distance"),
        ("geometry/point_sprites.gfx7-aco", "geometry_shader"),
    ] {
        with_service(&[feature], |_, service| {
            let state = GuestState::new(&load(name));
            let refusal = state.prepare(&mut service.context(state.isa), Wait::Forever).err();
            assert!(matches!(refusal, Some(Error::Unsupported(Unsupported::Feature(it))) if it == feature), "{name}");
        });
    }
}

#[test]
fn with_every_optional_feature_off_a_capture_passes_or_is_refused_by_name() {
    let optional = Vec::from_iter(emu_gpu::Features::default().by_name().skip(1).map(|(name, _)| name));
    with_service(&optional, |device, service| {
        let folders =
            gcn2vk_capture::find(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shaders-corpus/captures/field"));
        let mut passed = 0;
        for folder in folders.unwrap().iter().filter(|folder| folder.extension().is_some_and(|isa| isa == "gfx7")) {
            let capture = Capture::load(folder).unwrap();
            service.invalidate(0..u64::MAX);
            match run(device, &mut service.context(capture.isa), &capture) {
                Ok(outcome) => {
                    outcome.check(&capture).unwrap_or_else(|wrong| panic!("{}: {wrong}", folder.display()));
                    passed += 1;
                }
                Err(error) => {
                    let text = error.to_string();
                    let named = text.contains("the host lacks") || optional.iter().any(|name| text.contains(name));
                    assert!(named, "{}: {text}", folder.display());
                }
            }
        }
        assert!(passed > 40, "only {passed} passed");
    });
}

#[test]
fn only_the_first_target_can_blend_with_a_second_colour() {
    with_service(&[], |_, service| {
        let mut state = GuestState::new(&load("graphics/gbuffer_fill.gfx7-aco"));
        // Blending is on, with the second colour as the source's factor.
        state.registers.set(reg::CB_BLEND0_CONTROL + 1, 1 << 30 | 15);
        let refusal = state.prepare(&mut service.context(state.isa), Wait::Forever).err();
        assert!(matches!(refusal, Some(Error::Unsupported(Unsupported::Value { value: 1, .. }))), "{refusal:?}");
    });
}
