//! The order of a translation.

use crate::{Error, Guest, Host, Options, Part, Shader};

/// Translates shaders. It keeps its buffers, so keep one for each thread.
#[derive(Default)]
pub struct Translator {}

impl Translator {
    /// A translator with empty buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Translates one part of the draw or dispatch that `guest` is about to run.
    pub fn translate(
        &mut self,
        part: Part,
        guest: &Guest<'_>,
        host: &Host,
        options: &Options,
    ) -> Result<Shader, Error> {
        let _ = (part, guest, host, options);
        let kind = *crate::error::unsupported("any code");
        Err(Error { stage: emu_guest::Stage::Cs, hash: Default::default(), pc: 0, kind, instruction: String::new() })
    }
}
