//! `gcn2vk bench cache`.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use emu_gpu::cache::{self, Cache, Key, Record, RecordKind};
use emu_shader::{Host, Options, Shader, Translator};
use serde_json::json;

use super::{cell, median};
use crate::commands::{Global, find_cases, load_case, print, progress};
use crate::translation::GuestState;

/// A game has several pipelines for each set of shaders.
const PIPELINES_A_SHADER_SET: u64 = 4;
const PIPELINES_A_FLUSH: u64 = 2000;
const OPENINGS: usize = 9;
const HOST: Host = Host::desktop(32);
const READS: u64 = 2000;
const ADDITIONS: u64 = 25;

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures whose records and translations are copied to fill the cache
    #[arg(default_value = "shaders-corpus/captures/graphics", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The size of the cache
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    pipelines: u64,
    /// Where the cache is made, and removed afterwards [default: the system's temporary folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

/// What one capture puts in a cache.
struct Model {
    shaders: Vec<Record>,
    pipeline: Record,
    state: GuestState,
    /// Each part's translation, as it is stored.
    translations: Vec<Vec<u8>>,
}

impl Model {
    fn new(path: &Path, translator: &mut Translator) -> Option<Self> {
        let state = GuestState::new(&load_case(path).ok()?);
        let shaders = state.translate(translator, &HOST, &Options::default()).ok()?;
        let translations = shaders.iter().map(cache::encode).collect();
        let mut records = emu_gpu::record::describe(&state.guest(), &Vec::from_iter(&shaders));
        Some(Self { pipeline: records.pop()?, shaders: records, state, translations })
    }
}

/// A result, and the microseconds that it took.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (black_box(work()), start.elapsed().as_secs_f64() * 1e6)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn open(folder: &Path) -> cache::Result<Cache> {
    Cache::open(folder, cache::Options { derived_limit: u64::MAX, ..Default::default() })
}

fn translation_key(set: u64, part: usize) -> Key {
    Key::of("bench", &(set, part))
}

fn model_of(models: &[Model], set: u64) -> &Model {
    &models[set as usize % models.len()]
}

/// A copy that is made distinct by a number at its end.
fn numbered(record: &Record, number: u64) -> Record {
    Record { data: [&record.data[..], &number.to_le_bytes()].concat(), ..record.clone() }
}

/// Stores copies of the models.
fn fill(folder: &Path, models: &[Model], pipelines: u64) -> Result<()> {
    let (cache, bar) = (open(folder)?, progress(pipelines as usize));
    let mut parts = Vec::new();
    for number in bar.wrap_iter(0..pipelines) {
        let set = number / PIPELINES_A_SHADER_SET;
        let model = model_of(models, set);
        if number % PIPELINES_A_SHADER_SET == 0 {
            parts = model.shaders.iter().map(|shader| cache.put_record(&numbered(shader, set))).collect();
            for (part, bytes) in model.translations.iter().enumerate() {
                cache.add_variant(translation_key(set, part), bytes.clone());
            }
        }
        let record = cache.put_record(&Record { parts: parts.clone(), ..numbered(&model.pipeline, number) });
        cache.put_derived(Key::of("bench pipeline", &number), cache::encode(&record));
        if number % PIPELINES_A_FLUSH == 0 {
            cache.flush()?;
        }
    }
    bar.finish_and_clear();
    Ok(cache.flush()?)
}

/// The microseconds to read and decode some translations, and to make the same ones. Each is done once, as in a game.
fn read_and_translate(
    cache: &Cache,
    models: &[Model],
    sets: u64,
    translator: &mut Translator,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (mut reads, mut translations) = (Vec::new(), Vec::new());
    for set in (0..READS.min(sets)).map(|sample| sample * sets / READS.min(sets)) {
        let state = &model_of(models, set).state;
        for (index, &part) in state.parts.iter().enumerate() {
            let (stored, read) =
                timed(|| cache::decode::<Shader>(cache.variants(translation_key(set, index)).first()?));
            let (made, translation) = timed(|| translator.translate(part, &state.guest(), &HOST, &Options::default()));
            ensure!(stored == Some(made?), "the cache lost a translation");
            reads.push(read);
            translations.push(translation);
        }
    }
    Ok((reads, translations))
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let mut translator = Translator::new();
    let models =
        Vec::from_iter(find_cases(&arguments.paths).iter().filter_map(|path| Model::new(path, &mut translator)));
    ensure!(!models.is_empty(), "found no capture that translates; name some");
    let scratch = arguments.scratch.clone().unwrap_or_else(std::env::temp_dir);
    let folder = tempfile::tempdir_in(&scratch).with_context(|| format!("cannot write {}", scratch.display()))?;
    let pipelines = arguments.pipelines;
    let (filled, fill_time) = timed(|| fill(folder.path(), &models, pipelines));
    filled?;

    let openings = Vec::from_iter((0..OPENINGS).map(|_| timed(|| open(folder.path())).1));
    let mut start_up = || {
        let cache = open(folder.path())?;
        let (keys, index_time) = timed(|| cache.record_keys(RecordKind::Pipeline));
        ensure!(keys?.len() as u64 == pipelines, "the cache lost a pipeline");
        let sets = pipelines.div_ceil(PIPELINES_A_SHADER_SET);
        read_and_translate(&cache, &models, sets, &mut translator).map(|times| (index_time, times))
    };
    // The first time, pages that the system has not kept come from the drive.
    let (first_index_time, (first_read, _)) = start_up()?;
    let (index_time, (read, translate)) = start_up()?;
    let cache = open(folder.path())?;
    let add = |number| {
        cache.put_record(&numbered(&models[0].pipeline, pipelines + number));
        let (flushed, time) = timed(|| cache.flush());
        flushed.map(|()| time)
    };
    let additions = (0..ADDITIONS).map(add).collect::<cache::Result<_>>()?;
    let stats = cache.stats()?;
    let row = json!({
        "pipelines": pipelines,
        "open_milliseconds": median(openings) / 1e3,
        "index_milliseconds": index_time / 1e3,
        "first_index_milliseconds": first_index_time / 1e3,
        "index_bytes": pipelines * size_of::<Key>() as u64,
        "write_microseconds_per_pipeline": fill_time / pipelines as f64,
        "add_one_milliseconds": median(additions) / 1e3,
        "first_read_median_microseconds": median(first_read),
        "read_mean_microseconds": mean(&read),
        "translate_mean_microseconds": mean(&translate),
        "read_median_microseconds": median(read),
        "translate_median_microseconds": median(translate),
        "guest_bytes_per_pipeline": stats.guest_bytes / pipelines,
        "derived_bytes_per_pipeline": stats.derived_bytes / pipelines,
        "process_memory_bytes": memory_stats::memory_stats().map(|memory| memory.physical_mem),
    });
    for (key, value) in row.as_object().into_iter().flatten() {
        print(&indicatif::ProgressBar::hidden(), format_args!("{key:32} {}", cell(value)))?;
    }
    global.json()?.write(&row).map(|()| true)
}
