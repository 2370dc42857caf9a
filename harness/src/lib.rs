//! Replays, translates and inspects captured console draws.

pub mod commands;
pub mod difference;
pub mod dumps;
pub mod emulator;
pub mod memory;
pub mod picture;
pub mod translation;
