//! Replays, translates and inspects captured console draws.

mod children;
pub mod commands;
pub mod difference;
pub mod dumps;
pub mod emulator;
pub mod memory;
pub mod picture;
pub mod report;
mod shard;
pub mod translation;
