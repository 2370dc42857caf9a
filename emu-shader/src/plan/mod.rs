//! The binding plan: the scalar code that computes a shader's descriptors, run by the CPU at each draw.

mod class;
mod gather;
mod print;
mod recorder;
mod survey;

use emu_guest::Unreadable;
use serde::{Deserialize, Serialize};

pub(crate) use self::class::{ImageClass, Question, ask, sampling, storage_format};
use self::gather::Gather;
pub(crate) use self::recorder::{Checkpoint, Recorder};
pub(crate) use self::survey::Survey;
use crate::Guest;
use crate::ir::{Op, evaluate};

/// One dword that a [`Plan`] computes: an index into the slice that [`Plan::run`] fills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot(pub u16);

impl Slot {
    /// More slots than any plan needs.
    pub const COUNT: usize = 1 << u16::BITS;

    /// Its value at this draw.
    #[inline]
    pub fn get(self, slots: &[u32]) -> u32 {
        slots[usize::from(self.0)]
    }

    /// The address in a pair of slots.
    #[inline]
    pub fn address([low, high]: [Self; 2], slots: &[u32]) -> u64 {
        u64::from(low.get(slots)) | u64::from(high.get(slots) & 0xffff) << 32
    }
}

/// What a plan found at a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The shader serves this draw, and the slots are filled.
    Match,
    /// Something that was folded into the code differs, or a read found newer data on the GPU: translate again.
    Mismatch,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Step {
    Register {
        to: Slot,
        offset: u32,
    },
    /// The low and high half of the address in a PGM_LO register and the PGM_HI after it.
    Address {
        to: Slot,
        pgm_lo: u32,
    },
    Gather(Box<Gather>),
    Compute {
        to: Slot,
        op: Op,
        args: [Slot; 3],
    },
    /// Dwords at `address + offset`; zeros where they are unmapped or not below `address + size`.
    Read {
        to: Slot,
        count: u8,
        address: [Slot; 2],
        offset: Slot,
        size: Slot,
    },
    /// Whether any of the first `written` ranges overlaps one of the others. Each is an address and a size.
    Overlap {
        to: Slot,
        written: u8,
        ranges: Box<[([Slot; 2], Slot)]>,
    },
    /// Whether nothing is mapped at an address.
    Unmapped {
        to: Slot,
        address: [Slot; 2],
    },
    /// The class of the T# or S# that begins with these dwords.
    Classify {
        to: Slot,
        question: Question,
        dwords: [Slot; 4],
    },
    Survey {
        to: Slot,
        survey: Box<Survey>,
    },
}

/// Bits of a register or a slot that the code depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Guard {
    pub index: u32,
    pub mask: u32,
    pub bits: u32,
}

/// A short program that computes addresses, descriptors and constants, and the guards on its results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The slots before any step: constants, and zeros.
    pub(crate) initial: Vec<u32>,
    /// The slots that take a register, which are filled before the steps.
    pub(crate) loads: Vec<(Slot, u32)>,
    pub(crate) steps: Vec<Step>,
    pub(crate) register_guards: Vec<Guard>,
    /// Register bits that must not have these values.
    pub(crate) register_exclusions: Vec<Guard>,
    pub(crate) slot_guards: Vec<Guard>,
}

impl Plan {
    /// The number of slots that [`Self::run`] needs.
    pub fn slots(&self) -> usize {
        self.initial.len() + gather::WINDOW
    }

    /// Fills `slots`, which has at least [`Self::slots`] of them, and checks the guards. It does not allocate.
    ///
    /// With an array of [`Slot::COUNT`] slots, the compiler drops its bounds checks.
    #[inline(always)]
    pub fn run(&self, guest: &Guest<'_>, slots: &mut [u32]) -> Outcome {
        let register = |guard: &Guard| guard.difference(guest.registers.get(guard.index));
        if self.register_guards.iter().any(|guard| register(guard) != 0)
            || self.register_exclusions.iter().any(|guard| register(guard) == 0)
        {
            return Outcome::Mismatch;
        }
        slots[..self.initial.len()].copy_from_slice(&self.initial);
        for &(to, offset) in &self.loads {
            slots[usize::from(to.0)] = guest.registers.get(offset);
        }
        for step in &self.steps {
            if step.run(guest, slots, self.initial.len()).is_err() {
                return Outcome::Mismatch;
            }
        }
        let differs = |guard: &Guard| guard.difference(Slot(guard.index as u16).get(slots)) != 0;
        if self.slot_guards.iter().any(differs) { Outcome::Mismatch } else { Outcome::Match }
    }

    /// The offsets of the registers that it reads.
    pub fn registers(&self) -> impl Iterator<Item = u32> + '_ {
        let addresses = self.steps.iter().filter_map(|step| match *step {
            Step::Address { pgm_lo, .. } => Some([pgm_lo, pgm_lo + 1]),
            _ => None,
        });
        let guarded = self.register_guards.iter().chain(&self.register_exclusions).map(|guard| guard.index);
        self.loads.iter().map(|&(_, offset)| offset).chain(addresses.flatten()).chain(guarded)
    }

    /// The same plan, in the form that runs fastest.
    fn arranged(&self) -> Self {
        let mut written = vec![false; self.initial.len()];
        let (mut loads, mut steps) = (Vec::new(), Vec::with_capacity(self.steps.len()));
        for step in &self.steps {
            let (first, count) = step.results();
            written[first.0.into()..][..count].fill(true);
            match *step {
                Step::Register { to, offset } => loads.push((to, offset)),
                _ => gather::push(&mut steps, step, |slot| {
                    (!written[usize::from(slot.0)]).then(|| slot.get(&self.initial))
                }),
            }
        }
        Self {
            initial: self.initial.clone(),
            loads,
            steps,
            register_guards: self.register_guards.clone(),
            register_exclusions: self.register_exclusions.clone(),
            slot_guards: self.slot_guards.clone(),
        }
    }
}

impl Guard {
    #[inline]
    fn difference(&self, value: u32) -> u32 {
        value & self.mask ^ self.bits
    }
}

impl Step {
    /// The first slot that a recorded step writes, and how many.
    fn results(&self) -> (Slot, usize) {
        match *self {
            Self::Register { to, .. }
            | Self::Compute { to, .. }
            | Self::Classify { to, .. }
            | Self::Unmapped { to, .. }
            | Self::Overlap { to, .. } => (to, 1),
            Self::Address { to, .. } => (to, 2),
            Self::Read { to, count, .. } => (to, count.into()),
            Self::Survey { to, .. } => (to, Survey::RESULTS),
            Self::Gather(_) => unreachable!("reads are joined only after recording"),
        }
    }

    /// Fails with the address and length of a read whose data is newer on the GPU. The plan has `own` slots.
    #[inline(always)]
    pub(crate) fn run(&self, guest: &Guest<'_>, slots: &mut [u32], own: usize) -> Result<(), (u64, u32)> {
        match *self {
            Self::Gather(ref gather) => return gather.run(guest, slots, own),
            Self::Address { to, pgm_lo } => {
                let address = guest.registers.address(pgm_lo, pgm_lo + 1);
                slots[usize::from(to.0)..][..2].copy_from_slice(&[address as u32, (address >> 32) as u32]);
            }
            Self::Register { to, offset } => slots[usize::from(to.0)] = guest.registers.get(offset),
            Self::Compute { to, op, args } => {
                slots[usize::from(to.0)] = evaluate(op, args.map(|arg| arg.get(slots))).unwrap_or(0);
            }
            Self::Classify { to, question, dwords } => {
                slots[usize::from(to.0)] = question.answer(dwords.map(|dword| dword.get(slots)));
            }
            Self::Overlap { to, written, ref ranges } => {
                slots[usize::from(to.0)] = overlap(ranges.split_at(written.into()), slots).into();
            }
            Self::Unmapped { to, address } => {
                slots[usize::from(to.0)] = (guest.memory.mapped_len(Slot::address(address, slots)) == 0).into();
            }
            Self::Survey { to, ref survey } => return survey.run(guest, slots, to),
            Self::Read { to, count, address, offset, size } => {
                let (offset, size) = (offset.get(slots), size.get(slots));
                let address = Slot::address(address, slots).wrapping_add(offset.into()) & !3;
                let within = (size.saturating_sub(offset & !3) / 4).min(count.into());
                return read(guest, address, &mut slots[usize::from(to.0)..][..within as usize]);
            }
        }
        Ok(())
    }
}

#[inline]
fn read(guest: &Guest<'_>, address: u64, out: &mut [u32]) -> Result<(), (u64, u32)> {
    match guest.memory.read(address, out) {
        Ok(()) => Ok(()),
        Err(Unreadable::GpuNewer) => Err((address, 4 * out.len() as u32)),
        Err(Unreadable::Unmapped) => read_mapped_part(guest, address, out),
    }
}

type Ranges<'a> = &'a [([Slot; 2], Slot)];

fn overlap((written, others): (Ranges<'_>, Ranges<'_>), slots: &[u32]) -> bool {
    let bounds = |&(address, size): &([Slot; 2], Slot)| {
        let start = Slot::address(address, slots);
        (start, start + u64::from(size.get(slots)))
    };
    written
        .iter()
        .map(bounds)
        .any(|(start, end)| others.iter().map(bounds).any(|other| other.0 < end && start < other.1))
}

/// A wide load may run past the end of a mapping, with only its first dwords used.
#[cold]
fn read_mapped_part(guest: &Guest<'_>, address: u64, out: &mut [u32]) -> Result<(), (u64, u32)> {
    let len = 4 * out.len() as u32;
    for (word, at) in out.chunks_mut(1).zip((address..).step_by(4)) {
        match guest.memory.read(at, word) {
            Ok(()) => {}
            Err(Unreadable::Unmapped) => word[0] = 0,
            Err(Unreadable::GpuNewer) => return Err((address, len)),
        }
    }
    Ok(())
}
