//! Any file is read as a dump or refused, and a dump gives a valid capture. An input is a name, a zero and the file.

#![no_main]

use std::path::Path;

use gcn2vk::dumps::Dump;
use gcn2vk_fuzz::{attempt, dump_files, halves, start};
use libfuzzer_sys::fuzz_target;

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    dump_files::files().into_iter().map(|(name, contents, ..)| [name.as_bytes(), &[0], &contents].concat())
}

fuzz_target!(init: start("dump", seeds), |input: &[u8]| {
    let (name, contents) = halves(input);
    // The reader looks for a fetch shader beside the file, so the name must not lead to another folder.
    let name = String::from_utf8_lossy(name).replace(std::path::is_separator, "");
    attempt("dump", input, || {
        if let Ok(Some(dump)) = Dump::recognise(Path::new(&name), contents)
            && let Ok(assumed) = dump.assume()
        {
            assumed.capture.validate().unwrap();
        }
    });
});
