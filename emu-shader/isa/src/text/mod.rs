//! Instructions as text in LLVM's syntax.

mod listing;
mod memory;
mod operand;
mod scalar;
mod vector;

use std::fmt::{self, Display, Write};

pub use listing::{Listing, Style};

use crate::{Fields, Inst, Isa, WaveSize, Widths};

impl Inst {
    /// The instruction in LLVM's syntax, with a numeric offset if it is a branch.
    ///
    /// What LLVM has no words for follows its habits: the PS5's "adjust" samples end in `adjust`.
    pub fn display(&self, isa: Isa, wave: WaveSize) -> impl Display {
        self.display_with_label(isa, wave, None)
    }

    fn display_with_label(&self, isa: Isa, wave: WaveSize, label: Option<listing::Label>) -> impl Display {
        fmt::from_fn(move |out| {
            let mut printer = Printer { out, inst: self, isa, wave, widths: self.widths(isa, wave), separator: " " };
            match self.fields {
                Fields::Scalar => printer.scalar(label),
                Fields::Vector(vector) => printer.vector(vector),
                Fields::Interp(interp) => printer.interpolation(interp),
                Fields::ScalarMemory(memory) => printer.scalar_memory(memory),
                Fields::Buffer(buffer) => printer.buffer(buffer),
                Fields::Flat(flat) => printer.flat(flat),
                Fields::Ds(ds) => printer.ds(ds),
                Fields::Image(image) => printer.image(image),
                Fields::Export(export) => printer.export(export),
            }
        })
    }
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    inst: &'a Inst,
    isa: Isa,
    wave: WaveSize,
    widths: Widths,
    /// What precedes the next operand.
    separator: &'static str,
}

impl Printer<'_> {
    fn mnemonic(&mut self, suffix: &str) -> fmt::Result {
        write!(self.out, "{}{suffix}", self.inst.op.mnemonic(self.isa))
    }

    /// Writes the next item of the operand list.
    fn item(&mut self, text: impl Display) -> fmt::Result {
        write!(self.out, "{}{text}", std::mem::replace(&mut self.separator, ", "))
    }

    /// Writes the modifiers that are on.
    fn flags<const N: usize>(&mut self, flags: [(&str, bool); N]) -> fmt::Result {
        flags.iter().filter(|(_, on)| *on).try_for_each(|(name, _)| write!(self.out, " {name}"))
    }

    /// Writes `name:value` unless the value is zero.
    fn nonzero(&mut self, name: &str, value: impl Into<i64>) -> fmt::Result {
        match value.into() {
            0 => Ok(()),
            value => write!(self.out, " {name}:{value}"),
        }
    }
}

/// The items with a separator between them.
fn joined<T: Display>(items: impl Iterator<Item = T> + Clone, separator: &'static str) -> impl Display {
    fmt::from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(index, item)| {
            f.write_str(if index == 0 { "" } else { separator })?;
            item.fmt(f)
        })
    })
}
