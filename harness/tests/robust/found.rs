//! The inputs with which fuzzing found faults, in `tests/found`. Each folder's name says what its capture does.

use std::path::Path;

use emu_shader::{Host, Options, Translator};
use fastrand::Rng;
use gcn2vk::translation::GuestState;
use gcn2vk_capture::Capture;

use crate::change::{host, options};
use crate::{Modules, serves};

#[test]
fn each_gives_valid_modules_or_an_error() {
    let (modules, mut translator, rng) = (Modules::new(), Translator::new(), &mut Rng::with_seed(1));
    let mut settings = vec![(Host::desktop(32), Options::default())];
    settings.extend((0..7).map(|_| (host(rng), options(rng))));
    for folder in gcn2vk_capture::find(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/found")).unwrap() {
        let state = GuestState::new(&Capture::load(&folder).unwrap());
        for (index, (host, options)) in settings.iter().enumerate() {
            let name = format!("{}.{index}", folder.file_name().unwrap().display());
            for &part in state.parts {
                match translator.translate(part, &state.guest(), host, options) {
                    Ok(shader) => {
                        assert!(serves(&shader, &state.guest()), "{name}");
                        modules.add(&name, &shader);
                    }
                    Err(error) => assert!(!error.to_string().contains("a module this large"), "{name}: {error}"),
                }
            }
        }
    }
    assert_eq!(modules.faults(), None);
}
