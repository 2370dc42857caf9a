//! Why a draw has no pipeline.

use std::sync::Arc;

use ash::vk;
use emu_shader::ErrorKind;

/// Why a draw or dispatch cannot run now. Only [`Error::DeviceLost`] concerns any other draw.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The pipeline is being compiled, and the caller chose not to wait for it.
    #[error("the pipeline is not ready yet")]
    Pending,
    /// A descriptor or code lies in memory that the GPU has written: copy the range back and ask again.
    #[error("{len} bytes at {address:#x} are newer on the GPU")]
    NeedsFlush {
        /// The first byte.
        address: u64,
        /// The number of bytes.
        len: u32,
    },
    /// A shader cannot be translated.
    #[error("{0}")]
    Translation(Arc<emu_shader::Error>),
    /// The state has no equivalent on this device.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// The code or the descriptors of a shader changed while it was being translated.
    #[error("guest memory changed during the draw")]
    Changed,
    /// The driver refused.
    #[error("{call} failed: {result:?}")]
    Driver {
        /// The Vulkan command.
        call: &'static str,
        /// What it returned.
        result: vk::Result,
    },
    /// The device is lost.
    #[error("the Vulkan device is lost")]
    DeviceLost,
    /// A compile thread could not be started.
    #[error("cannot start a compile thread: {0}")]
    Thread(Arc<std::io::Error>),
    /// A bug in this library.
    #[error("internal error: {0}")]
    Panic(Arc<str>),
}

impl Error {
    pub(crate) fn driver(call: &'static str) -> impl Fn(vk::Result) -> Self {
        move |result| match result {
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            _ => Self::Driver { call, result },
        }
    }
}

impl From<emu_shader::Error> for Error {
    fn from(error: emu_shader::Error) -> Self {
        match error.kind {
            ErrorKind::NeedsFlush { address, len } => Self::NeedsFlush { address, len },
            _ => Self::Translation(Arc::new(error)),
        }
    }
}

/// Guest state that has no equivalent on this device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    /// A register or descriptor field has a value that Vulkan cannot express.
    #[error("{what} is {value:#x}, which is not supported")]
    Value {
        /// The field.
        what: &'static str,
        /// Its value.
        value: u32,
    },
    /// This one of [`crate::Features`] is not enabled, or this property of the device lacks a bit.
    #[error("the device does not have the feature {0} enabled")]
    Feature(&'static str),
    /// The device cannot render to a format, or blend in it.
    #[error("the device cannot render to {0:?} in this way")]
    Format(vk::Format),
    /// A limit of the device is too low.
    #[error("the draw needs {needed} {what}, and the device's limit is {limit}")]
    Limit {
        /// What there are too many of.
        what: &'static str,
        /// How many the draw needs.
        needed: u32,
        /// How many the device allows.
        limit: u32,
    },
}

impl Unsupported {
    pub(crate) fn unless(enabled: bool, feature: &'static str) -> Result<(), Self> {
        if enabled { Ok(()) } else { Err(Self::Feature(feature)) }
    }

    pub(crate) fn within(what: &'static str, needed: u32, limit: u32) -> Result<(), Self> {
        if needed <= limit { Ok(()) } else { Err(Self::Limit { what, needed, limit }) }
    }
}
