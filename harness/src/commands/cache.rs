//! `gcn2vk cache`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use emu_gpu::cache::{Cache, Health, Merged, Options, limits};
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::{Global, JsonLines, print};

/// Looks after a cache
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Args)]
struct Folder {
    /// The cache's folder
    #[arg(long, value_name = "DIR")]
    cache: PathBuf,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Counts shaders, pipelines and bytes
    Stats(Folder),
    /// Checks every entry and repairs damage. Exits with 1 if there was any
    Verify(Folder),
    /// Takes the guest records of other caches
    Merge {
        #[command(flatten)]
        folder: Folder,
        /// Exported files, or cache folders
        #[arg(required = true, value_name = "SOURCE")]
        sources: Vec<PathBuf>,
    },
    /// Writes the guest records to one file. They contain the game's shader code
    Export {
        #[command(flatten)]
        folder: Folder,
        /// A file that does not exist yet
        file: PathBuf,
    },
    /// Saves each draw that cannot be translated as a capture, for a bug report. It contains the game's shader code
    Extract {
        #[command(flatten)]
        folder: Folder,
        /// The folder for the captures
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Saves every draw, as for one that the driver refuses
        #[arg(long)]
        all: bool,
    },
    /// Drops derived data, least recently used first
    Trim {
        #[command(flatten)]
        folder: Folder,
        /// How much derived data to keep, such as 500MB or 0
        #[arg(long, value_name = "SIZE", default_value_t = ByteSize(limits::DEFAULT_DERIVED_LIMIT))]
        max_bytes: ByteSize,
        /// Also drops all guest records but those of the N newest pipelines. They cannot be rebuilt
        #[arg(long, value_name = "N")]
        keep_pipelines: Option<usize>,
    },
}

/// Each result as text and as JSON.
struct Output(JsonLines);

impl Output {
    fn say(&mut self, text: &str, object: &Value) -> Result<()> {
        print(&ProgressBar::hidden(), text)?;
        self.0.write(object)
    }
}

/// Says whether all is well.
pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let mut output = Output(global.json()?);
    match &arguments.action {
        Action::Stats(folder) => stats(&open_existing(&folder.cache)?, &mut output)?,
        Action::Verify(folder) => return verify(&open_existing(&folder.cache)?, &mut output),
        Action::Merge { folder, sources } => {
            return merge(&Cache::open(&folder.cache, Options::default())?, sources, &mut output);
        }
        Action::Export { folder, file } => {
            let records = open_existing(&folder.cache)?.export(file)?;
            let text = format!("exported {records} records to {}; they contain the game's shader code", file.display());
            output.say(&text, &json!({ "records": records }))?;
        }
        Action::Extract { folder, out, all } => {
            return super::extract::run(&open_existing(&folder.cache)?, out, *all, |path, message| {
                let case = path.display().to_string();
                output.say(&format!("{case}: {message}"), &json!({ "case": case, "message": message }))
            });
        }
        Action::Trim { folder, max_bytes, keep_pipelines } => {
            let cache = open_existing(&folder.cache)?;
            let derived = cache.trim_derived(max_bytes.as_u64())?;
            let records = keep_pipelines.map_or(Ok(0), |keep| cache.trim_records(keep))?;
            let text = format!("dropped {derived} derived entries and {records} guest records");
            output.say(&text, &json!({ "derived_entries": derived, "records": records }))?;
        }
    }
    Ok(true)
}

/// Opens a cache, and does not make one of a mistyped path.
pub fn open_existing(folder: &Path) -> Result<Cache> {
    ensure!(Cache::exists(folder), "{}: no cache here", folder.display());
    Ok(Cache::open(folder, Options::default())?)
}

fn stats(cache: &Cache, output: &mut Output) -> Result<()> {
    let stats = cache.stats()?;
    let text = [
        format!("shaders        {}", stats.shaders),
        format!("pipelines      {}", stats.pipelines),
        format!("guest records  {}", ByteSize(stats.guest_bytes)),
        format!("derived data   {} in {} entries", ByteSize(stats.derived_bytes), stats.derived_entries),
    ];
    let object = json!({
        "shaders": stats.shaders,
        "pipelines": stats.pipelines,
        "bytes": stats.guest_bytes + stats.derived_bytes,
        "guest_bytes": stats.guest_bytes,
        "derived_bytes": stats.derived_bytes,
        "derived_entries": stats.derived_entries,
    });
    output.say(&text.join("\n"), &object)
}

fn verify(cache: &Cache, output: &mut Output) -> Result<bool> {
    let verified = cache.verify()?;
    let files = [("guest records", &verified.guest), ("derived data", &verified.derived)];
    for (name, Health { entries, repaired }) in files {
        let text = match repaired {
            Some(damage) => format!("{name}: was damaged ({damage}); repaired, with {entries} entries kept"),
            None => format!("{name}: {entries} entries, all intact"),
        };
        output.say(&text, &json!({ "file": name, "entries": entries, "repaired": repaired }))?;
    }
    Ok(files.iter().all(|(_, health)| health.repaired.is_none()))
}

/// A source that is refused does not stop the others.
fn merge(cache: &Cache, sources: &[PathBuf], output: &mut Output) -> Result<bool> {
    let mut all_well = true;
    for source in sources {
        let name = source.display().to_string();
        match cache.merge(source) {
            Ok(Merged { added, known, refused }) => {
                let text = format!("{name}: {added} records added, {known} known, {refused} refused");
                output.say(&text, &json!({ "source": name, "added": added, "known": known, "refused": refused }))?;
                all_well &= refused == 0;
            }
            Err(error) => {
                output.say(&format!("ERROR {error}"), &json!({ "source": name, "error": error.to_string() }))?;
                all_well = false;
            }
        }
    }
    Ok(all_well)
}
