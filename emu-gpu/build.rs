//! Names this build of the translator by the hash of its sources, so that derived data in a cache never outlives the
//! code that made it, and no one has a version number to raise.

use std::path::Path;
use std::{env, fs, io};

/// All that decides a translation's result, or how it is stored. A packaged crate has no neighbours: there, its
/// version names their sources, because it depends on exactly that version of them.
const SOURCES: [&str; 3] = ["src", "../emu-shader", "../Cargo.lock"];

fn main() -> io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    for source in SOURCES.into_iter().filter(|source| Path::new(source).exists()) {
        println!("cargo::rerun-if-changed={source}");
        hash(Path::new(source), &mut hasher)?;
    }
    println!("cargo::rustc-env=TRANSLATOR_BUILD={}-{}", env!("CARGO_PKG_VERSION"), hasher.finalize());
    Ok(())
}

fn hash(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    if path.is_file() {
        hasher.update(blake3::hash(&fs::read(path)?).as_bytes());
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().filter(|entry| !entry.ends_with("tests")).try_for_each(|entry| hash(entry, hasher))
}
