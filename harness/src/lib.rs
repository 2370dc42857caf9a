//! Replays, translates and inspects captured console draws.
