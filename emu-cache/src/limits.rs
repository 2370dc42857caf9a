//! What the cache accepts. Larger input is refused with [`Error::TooLarge`](crate::Error::TooLarge).

/// The largest guest record, in bytes.
pub const RECORD_BYTES: u64 = 16 << 20;

/// The largest entry of derived data, in bytes.
pub const DERIVED_BYTES: u64 = 512 << 20;

/// The largest file that [`Cache::merge`](crate::Cache::merge) reads, in bytes.
pub const MERGED_FILE_BYTES: u64 = 8 << 30;

/// The default for [`Options::derived_limit`](crate::Options::derived_limit).
pub const DEFAULT_DERIVED_LIMIT: u64 = 4 << 30;
