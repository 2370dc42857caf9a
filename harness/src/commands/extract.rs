//! `gcn2vk cache extract`.

use std::path::Path;

use anyhow::Result;
use emu_gpu::cache::{Cache, RecordKind};
use emu_gpu::record::Snapshot;
use emu_guest::reg;
use emu_shader::{Host, Options, Translator};
use gcn2vk_capture::{Capture, Command, Region};

use crate::translation::GuestState;

/// Where an indirect command finds arguments of 0: past all guest memory.
const ARGUMENTS: u64 = 1 << 56;

/// A capture without bulk data, and so with nothing to expect.
fn capture(Snapshot { isa, dispatch, registers, mut memory }: Snapshot) -> Capture {
    let count = |offset| registers.get(offset).max(1);
    let command = match dispatch {
        true => Command::Dispatch {
            groups: [reg::COMPUTE_DIM_X, reg::COMPUTE_DIM_Y, reg::COMPUTE_DIM_Z].map(count),
            initiator: registers.get(reg::COMPUTE_DISPATCH_INITIATOR),
            indirect: registers.flag(reg::DISPATCH_INDIRECT::ENABLE).then_some(ARGUMENTS),
        },
        false => Command::Draw {
            count: count(reg::VGT_NUM_INDICES),
            instances: count(reg::VGT_NUM_INSTANCES),
            index: None,
            indirect: registers.flag(reg::DRAW_INDIRECT::ENABLE).then_some(ARGUMENTS),
        },
    };
    if registers.flag(if dispatch { reg::DISPATCH_INDIRECT::ENABLE } else { reg::DRAW_INDIRECT::ENABLE }) {
        memory.push((ARGUMENTS, vec![0; 16]));
    }
    Capture {
        isa,
        origin: "a guest record: code and descriptors, without buffers or images".to_owned(),
        registers: registers.iter().collect(),
        command,
        memory: memory.into_iter().map(|(address, bytes)| Region { address, bytes }).collect(),
        images: Vec::new(),
        expect: Vec::new(),
    }
}

/// Saves each record that a desktop GPU has no translation for, or with `all` each record, as a capture in `out`.
/// `saved` hears of each, with the translator's message. Says whether every record could be read and saved.
pub fn run(cache: &Cache, out: &Path, all: bool, mut saved: impl FnMut(&Path, &str) -> Result<()>) -> Result<bool> {
    let mut complete = true;
    for key in cache.record_keys(RecordKind::Pipeline)? {
        let folder = out.join(format!("{key:.16}"));
        let save = || {
            let capture = capture(Snapshot::load(cache, key)?);
            let state = GuestState::new(&capture);
            let refusal = emu_gpu::contain(|| {
                Ok(state.translate(&mut Translator::new(), &Host::desktop(32), &Options::default())?)
            });
            let message = refusal.err().map(|error| error.to_string()).or(all.then(|| "it translates".to_owned()));
            anyhow::Ok(message.map(|message| capture.save(&folder).map(|()| message)).transpose()?)
        };
        match save() {
            Ok(message) => message.map_or(Ok(()), |message| saved(&folder, &message))?,
            Err(error) => {
                complete = false;
                eprintln!("error: record {key:.16}: {}", super::describe(&error));
            }
        }
    }
    Ok(complete)
}
