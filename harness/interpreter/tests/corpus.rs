//! The interpreter against the captures, whose results come from their source shaders.

use gcn2vk_capture::{Capture, Command, find};

#[test]
fn every_dispatch_passes() {
    let (mut dispatches, mut failures) = (0, Vec::new());
    for path in find(concat!(env!("CARGO_MANIFEST_DIR"), "/../../shaders-corpus/captures")).unwrap() {
        let capture = Capture::load(&path).unwrap();
        if matches!(capture.command, Command::Dispatch { .. }) {
            dispatches += 1;
            let result = gcn2vk_interpreter::run(&capture).map_err(|error| error.to_string()).and_then(|outcome| {
                capture.check(&outcome.memory, &outcome.images).map_err(|mismatch| mismatch.to_string())
            });
            failures.extend(result.err().map(|message| format!("{}: {message}", path.file_name().unwrap().display())));
        }
    }
    assert!(dispatches > 0 && failures.is_empty(), "{} of {dispatches} fail:\n{}", failures.len(), failures.join("\n"));
}
