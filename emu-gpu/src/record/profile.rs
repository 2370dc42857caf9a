//! The choices that an emulator ran with.

use emu_cache::{Cache, Record, RecordKind};
use emu_shader::{Host, Options};
use serde::{Deserialize, Serialize};

use crate::{Config, Features};

/// What an emulator chose, so that pre-warming builds what it will ask for. It is stored as JSON, whose names outlive
/// changes to these types.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// The [`Features`] that its device had and that it left off. Unlike those it enabled, they carry over to a new GPU.
    pub without: Vec<String>,
    /// [`Config::options`].
    pub options: Options,
    /// [`Config::host`].
    pub host: Option<Host>,
    /// [`Cache::derived_limit`].
    pub derived_limit: Option<u64>,
}

impl Profile {
    pub(crate) fn new(config: &Config, mut supported: Features) -> Self {
        let mut enabled = config.features;
        let left_off = supported.by_name().zip(enabled.by_name()).filter(|((_, has), (_, on))| **has && !**on);
        let without = left_off.map(|((name, _), _)| name.to_owned()).collect();
        let derived_limit = config.cache.as_deref().map(Cache::derived_limit);
        Self { without, options: config.options.clone(), host: config.host.clone(), derived_limit }
    }

    pub(crate) fn store(&self, cache: &Cache) {
        if let Ok(data) = serde_json::to_vec(self) {
            cache.put_record(&Record { kind: RecordKind::Host, parts: Vec::new(), data });
        }
    }

    /// Each profile that the cache has been used with. Features that this release does not know are left out.
    /// All get the largest of their limits, since they share the room.
    pub fn remembered(cache: &Cache) -> emu_cache::Result<Vec<Self>> {
        let records = cache.record_keys(RecordKind::Host)?.into_iter().filter_map(|key| cache.record(key));
        let stored = Vec::from_iter(records.filter_map(|record| serde_json::from_slice::<Self>(&record.data).ok()));
        let derived_limit = stored.iter().filter_map(|profile| profile.derived_limit).max();
        let mut profiles = Vec::new();
        for mut profile in stored.into_iter().map(|profile| Self { derived_limit, ..profile }) {
            profile.without.retain(|name| Features::default().by_name().any(|(known, _)| known == name));
            if !profiles.contains(&profile) {
                profiles.push(profile);
            }
        }
        Ok(profiles)
    }
}
