//! Result codes, and the details of a thread's last failure.

use std::cell::RefCell;
use std::ffi::c_char;
use std::fmt::Write;

use emu_gpu::Error;

use crate::arguments::output;

/// What a call came to. Only `GCN2VK_RESULT_DEVICE_LOST` concerns any other draw.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Gcn2vkResult {
    /// It succeeded.
    Ok = 0,
    /// The pipeline was not ready within the timeout: skip the draw, or ask again.
    Pending = 1,
    /// The GPU has newer data than the CPU: copy `gcn2vk_last_flush_range` back, and ask again.
    NeedsFlush = 2,
    /// Another thread wrote the code or a descriptor during the call: ask again.
    Changed = 3,
    /// The translation does not serve this draw: try another, or translate again.
    Mismatch = 4,
    /// A pointer is null, a `struct_size` is wrong, or a value is out of range.
    InvalidArgument = -1,
    /// A shader cannot be translated.
    Translation = -2,
    /// The guest's state has no equivalent on this device.
    Unsupported = -3,
    /// The driver refused.
    Driver = -4,
    /// The device is lost.
    DeviceLost = -5,
    /// A callback of the binder failed.
    Callback = -6,
    /// The operating system refused a thread or a file.
    System = -7,
    /// A bug in this library.
    Internal = -8,
}

/// Why a call failed.
pub(crate) enum Failure {
    Service(Error),
    Other(Gcn2vkResult, String),
}

impl Failure {
    #[cold]
    pub fn invalid(message: std::fmt::Arguments<'_>) -> Self {
        Self::Other(Gcn2vkResult::InvalidArgument, message.to_string())
    }

    fn code(&self) -> Gcn2vkResult {
        match self {
            Self::Service(Error::Pending) => Gcn2vkResult::Pending,
            Self::Service(Error::NeedsFlush { .. }) => Gcn2vkResult::NeedsFlush,
            Self::Service(Error::Changed) => Gcn2vkResult::Changed,
            Self::Service(Error::Translation(_)) => Gcn2vkResult::Translation,
            Self::Service(Error::Unsupported(_)) => Gcn2vkResult::Unsupported,
            Self::Service(Error::Driver { .. }) => Gcn2vkResult::Driver,
            Self::Service(Error::DeviceLost) => Gcn2vkResult::DeviceLost,
            Self::Service(Error::Thread(_)) => Gcn2vkResult::System,
            Self::Service(Error::Panic(_)) => Gcn2vkResult::Internal,
            Self::Other(code, _) => *code,
        }
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Service(error.into())
    }
}

#[derive(Default)]
struct LastFailure {
    /// Ends with a zero. It keeps its capacity, so that a pending draw allocates nothing here.
    message: String,
    flush: (u64, u32),
}

thread_local! {
    static LAST: RefCell<LastFailure> = RefCell::default();
}

/// The body of each exported function: a failure or a panic in `work` becomes a code and the thread's last error.
#[inline(always)]
pub(crate) fn boundary(work: impl FnOnce() -> Result<(), Failure>) -> Gcn2vkResult {
    match emu_gpu::contain(|| Ok(work().map_or_else(report, |()| Gcn2vkResult::Ok))) {
        Ok(code) => code,
        Err(panic) => report(panic.into()),
    }
}

#[cold]
fn report(failure: Failure) -> Gcn2vkResult {
    // The thread's storage is gone when a C++ destructor calls at its very end.
    let _ = LAST.try_with(|last| {
        let LastFailure { message, flush } = &mut *last.borrow_mut();
        if let Failure::Service(Error::NeedsFlush { address, len }) = failure {
            *flush = (address, len);
        }
        message.clear();
        match &failure {
            Failure::Service(error) => write!(message, "{error}\0"),
            Failure::Other(_, text) => write!(message, "{text}\0"),
        }
    });
    failure.code()
}

/// Why this thread's last failed call failed; never null. The text holds until the thread's next call that fails.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_last_error() -> *const c_char {
    let text = LAST.try_with(|last| Some(&last.borrow().message).filter(|it| !it.is_empty()).map(|it| it.as_ptr()));
    text.ok().flatten().map_or(c"".as_ptr(), <*const u8>::cast)
}

/// The guest memory that this thread's last `GCN2VK_RESULT_NEEDS_FLUSH` was about.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_last_flush_range(address: *mut u64, size: *mut u64) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        let (address, size) = unsafe { (output!(address)?, output!(size)?) };
        let (first, len) = LAST.with_borrow(|last| last.flush);
        address.write(first);
        size.write(len.into());
        Ok(())
    })
}

/// The library's version, such as `0.1.0`.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        assert_eq!(boundary(|| panic!("a bug")), Gcn2vkResult::Internal);
        // SAFETY: the text ends with a zero, and no call fails while it is read.
        assert_eq!(unsafe { std::ffi::CStr::from_ptr(gcn2vk_last_error()) }, c"internal error: a bug");
    }
}
