//! Passes the libraries' log to a callback.

use std::ffi::{c_char, c_void};
use std::io;
use std::sync::{OnceLock, PoisonError, RwLock};

use tracing::{Level, Metadata};
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::{Layer, SubscriberExt};

use crate::arguments::nth;
use crate::result::{Failure, Gcn2vkResult, boundary};

/// How much a message matters: one of `GCN2VK_LOG_*`.
pub type Gcn2vkLogLevel = u32;
/// Something was lost.
pub const GCN2VK_LOG_ERROR: Gcn2vkLogLevel = 0;
/// A draw or the cache does not work as it should.
pub const GCN2VK_LOG_WARNING: Gcn2vkLogLevel = 1;
/// Progress.
pub const GCN2VK_LOG_INFO: Gcn2vkLogLevel = 2;
/// Details for a bug report.
pub const GCN2VK_LOG_DEBUG: Gcn2vkLogLevel = 3;

/// cbindgen:ignore
const LEVELS: [Level; 4] = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG];

/// Receives one message, on any thread and on several at once. It must not call this library.
pub type Gcn2vkLog = Option<unsafe extern "C" fn(user: *mut c_void, level: Gcn2vkLogLevel, message: *const c_char)>;

struct Sink {
    least: Level,
    callback: Gcn2vkLog,
    user: *mut c_void,
}

// SAFETY: the emulator has agreed to calls from any thread.
unsafe impl Send for Sink {}
// SAFETY: as above.
unsafe impl Sync for Sink {}

static SINK: RwLock<Sink> = RwLock::new(Sink { least: Level::ERROR, callback: None, user: std::ptr::null_mut() });

/// Takes one formatted event in each write.
struct Message(Gcn2vkLogLevel);

impl io::Write for Message {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = [line.trim_ascii(), b"\0"].concat();
        let sink = SINK.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(callback) = sink.callback {
            // SAFETY: the lock keeps the callback in place, and the text ends with a zero.
            unsafe { callback(sink.user, self.0, text.as_ptr().cast()) };
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl MakeWriter<'_> for Message {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        Self(self.0)
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Self {
        Self((0..).zip(&LEVELS).find(|&(_, level)| level == event.level()).map_or(self.0, |(code, _)| code))
    }
}

fn subscribe() -> bool {
    let wanted = dynamic_filter_fn(|event, _| SINK.read().is_ok_and(|sink| *event.level() <= sink.least));
    // Spans time the hot paths, and are switched off for good.
    let wanted = wanted.with_callsite_filter(|site| match site.is_event() {
        true => tracing::subscriber::Interest::sometimes(),
        false => tracing::subscriber::Interest::never(),
    });
    let plain = tracing_subscriber::fmt::layer().with_ansi(false).without_time().with_level(false).with_target(false);
    let layer = plain.with_writer(Message(GCN2VK_LOG_DEBUG)).with_filter(wanted);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer)).is_ok()
}

/// Sends messages of `level` and graver ones to `callback`, for the whole process. Null ends that. Once it returns,
/// the callback that it replaced is not running and is not called again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_set_log(level: Gcn2vkLogLevel, callback: Gcn2vkLog, user: *mut c_void) -> Gcn2vkResult {
    static SUBSCRIBED: OnceLock<bool> = OnceLock::new();
    boundary(|| {
        let least = nth(LEVELS, level, "log level")?;
        if !SUBSCRIBED.get_or_init(subscribe) {
            return Err(Failure::Other(Gcn2vkResult::System, "the program has its own tracing subscriber".into()));
        }
        *SINK.write().unwrap_or_else(PoisonError::into_inner) = Sink { least, callback, user };
        Ok(())
    })
}
