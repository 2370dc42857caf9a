//! A persistent cache for shaders and pipelines. It knows no Vulkan and stores opaque blobs.
//!
//! A cache is a folder with two SQLite files, which several processes may hold at once:
//!
//! - **Guest records** ([`Record`]) are the user's data. They are named by their content, survive upgrades, can be
//!   merged, and are salvaged when their file is damaged.
//! - **Derived data** is whatever can be rebuilt from them. It is named by the caller's [`Key`], which must cover
//!   everything that the value depends on. A damaged entry is a miss.
//!
//! Writes return at once and reach the disk from a background thread.
//!
//! ```
//! use emu_cache::{Cache, Key, Options};
//!
//! let folder = tempfile::tempdir()?;
//! let key = Key::of("spirv", &("translator build", [0xbf81_0000_u32]));
//! Cache::open(folder.path(), Options::default())?.put_derived(key, b"words".to_vec());
//!
//! let cache = Cache::open(folder.path(), Options::default())?;
//! assert_eq!(cache.derived(key).as_deref(), Some(&b"words"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod database;
mod error;
mod key;
pub mod limits;
mod maintenance;
mod record;
mod row;
mod salvage;
mod store;
mod writer;

pub use cache::{Cache, Options};
pub use database::FORMAT_VERSION;
pub use error::{Error, Result};
pub use key::{Key, decode, encode};
pub use maintenance::{Health, Merged, Stats, Verified};
pub use record::{Record, RecordKind};
