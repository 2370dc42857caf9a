//! Reads of one table, joined so that a draw asks guest memory once for them all.

use serde::{Deserialize, Serialize};

use super::{Slot, Step, read};
use crate::Guest;

/// The most dwords that a joined read spans. The slots after a plan's own receive them.
pub(super) const WINDOW: usize = 192;

/// Reads at fixed offsets from one address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Gather {
    pub address: [Slot; 2],
    /// The first dword of any part and the one after the last, counted from `address`.
    span: [u32; 2],
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub to: Slot,
    pub count: u8,
    /// In dwords from the address.
    pub offset: u32,
}

impl Gather {
    /// Takes the part if the span stays within the window.
    fn add(&mut self, part: Part) -> bool {
        let span = [self.span[0].min(part.offset), self.span[1].max(part.offset + u32::from(part.count))];
        let fits = span[1] - span[0] <= WINDOW as u32;
        if fits {
            self.span = span;
            self.parts.push(part);
        }
        fits
    }

    #[inline(always)]
    pub fn run(&self, guest: &Guest<'_>, slots: &mut [u32], window: usize) -> Result<(), (u64, u32)> {
        let (base, [first, end]) = (Slot::address(self.address, slots) & !3, self.span);
        let at = |offset: u32| base + 4 * u64::from(offset);
        let (own, window) = slots.split_at_mut(window);
        let window = &mut window[..(end - first) as usize];
        if self.parts.len() == 1 || !guest.memory.read_ahead(at(first), window) {
            // Something between the parts may be all that cannot be read.
            let exact = |part: &Part| read(guest, at(part.offset), &mut own[part.to.0.into()..][..part.count.into()]);
            return self.parts.iter().try_for_each(exact);
        }
        for part in &self.parts {
            let (to, from) = (&mut own[part.to.0.into()..], &window[(part.offset - first) as usize..]);
            // Descriptors get copies of a fixed length, which need no call.
            match part.count {
                4 => to[..4].copy_from_slice(&from[..4]),
                8 => to[..8].copy_from_slice(&from[..8]),
                count => to[..count.into()].copy_from_slice(&from[..count.into()]),
            }
        }
        Ok(())
    }
}

/// Appends a step. An unbounded read at a fixed offset joins an earlier one from the same address, whose operands are
/// ready by then. `constant` gives the value of a slot that no step writes.
pub(super) fn push(steps: &mut Vec<Step>, step: &Step, constant: impl Fn(Slot) -> Option<u32>) {
    /// How far back a partner is looked for, which keeps a long plan's time linear.
    const REACH: usize = 64;
    let Step::Read { to, count, address, offset, size } = *step else { return steps.push(step.clone()) };
    let (Some(offset @ ..0xffff_0000), Some(u32::MAX)) = (constant(offset).filter(|at| at % 4 == 0), constant(size))
    else {
        return steps.push(step.clone());
    };
    let part = Part { to, count, offset: offset / 4 };
    let joins = |step: &mut Step| {
        if let Step::Gather(gather) = step { gather.address == address && gather.add(part) } else { false }
    };
    if !steps.iter_mut().rev().take(REACH).any(joins) {
        let span = [part.offset, part.offset + u32::from(count)];
        steps.push(Step::Gather(Box::new(Gather { address, span, parts: vec![part] })));
    }
}
