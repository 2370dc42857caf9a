//! Gives each dword that a stage writes for the next one a place among the host's variables.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::span::Span;
use super::trace::Touch;
use crate::error::{Result, unsupported};
use crate::ir::{Function, Op, Value};

/// The most addresses that one store of one lane may have to choose from.
const MOST_CHOICES: u32 = 128;

/// A memory through which stages talk. It is the immediate of a ring access until that is resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::FromRepr)]
pub enum Ring {
    Lds,
    /// From the hull shader to the domain shader.
    OffChip,
    Factors,
    /// From the export shader to the geometry shader.
    Exported,
    /// From the geometry shader to the copy shader. Its addresses count the dwords of one primitive.
    Emitted,
    /// No memory of the guest's: four launch values for each vertex, from a generated stage.
    Launch,
    /// The buffers of stream-out. Their addresses count from the start of one vertex.
    Streamed0,
    Streamed1,
    Streamed2,
    Streamed3,
}

impl Ring {
    pub const STREAMED: [Self; 4] = [Self::Streamed0, Self::Streamed1, Self::Streamed2, Self::Streamed3];

    pub fn of(immediate: u32) -> Self {
        Self::from_repr(immediate as usize).expect("the immediate was made from a ring")
    }

    /// The number of its stream-out buffer, if it is one.
    pub fn streamed(self) -> Option<u32> {
        (self as u32).checked_sub(Self::Streamed0 as u32)
    }
}

/// A variable of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bank {
    Input,
    PatchInput,
    Output,
    PatchOutput,
    /// What only the lane that wrote it reads.
    Private,
    OuterFactors,
    InnerFactors,
}

/// The place of one dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub bank: Bank,
    pub vertex: u32,
    pub slot: u32,
}

/// A dword of a ring, by the address of its first byte.
pub type Key = (Ring, u32);

#[derive(Clone, Default)]
pub struct Layout {
    pub cells: BTreeMap<Key, Cell>,
    pub vertices: u32,
    /// The dwords of each vertex, and of the patch.
    pub slots: u32,
    pub patch_slots: u32,
}

impl Layout {
    /// The launch values of this many vertices.
    pub fn of_launch(vertices: u32) -> Self {
        let cell = |dword| ((Ring::Launch, 4 * dword), Cell { bank: Bank::Input, vertex: dword / 4, slot: dword % 4 });
        Self { cells: (0..4 * vertices).map(cell).collect(), vertices, slots: 4, patch_slots: 0 }
    }

    /// The outputs, as the next stage's inputs.
    pub fn downstream(&self) -> Self {
        let input = |(&key, &cell): (&Key, &Cell)| match cell.bank {
            Bank::Output => Some((key, Cell { bank: Bank::Input, ..cell })),
            Bank::PatchOutput => Some((key, Cell { bank: Bank::PatchInput, ..cell })),
            _ => None,
        };
        Self { cells: self.cells.iter().filter_map(input).collect(), ..*self }
    }

    /// One vertex's layout for several, that many bytes apart.
    pub fn repeated(&self, vertices: u32, stride: u32) -> Self {
        let of_vertex = |vertex: u32| {
            let moved = move |(&(ring, address), &cell): (&Key, &Cell)| {
                ((ring, address.wrapping_add(vertex * stride)), Cell { vertex, ..cell })
            };
            self.cells.iter().map(moved)
        };
        Self { cells: (0..vertices).flat_map(of_vertex).collect(), vertices, ..*self }
    }

    /// The cells that these addresses reach.
    pub fn reached(&self, ring: Ring, bytes: Span) -> impl Iterator<Item = (u32, Cell)> {
        let near = self.cells.range((ring, bytes.first & !3)..=(ring, bytes.last));
        near.map(|(&(_, address), &cell)| (address, cell)).filter(move |&(address, _)| bytes.touches(address))
    }
}

/// Who accesses a dword: a bit for each lane.
#[derive(Clone, Copy, Default)]
pub struct Use {
    pub writers: u64,
    pub readers: u64,
    /// The first instruction that writes it, and whether there is another.
    writer: Value,
    pub rewritten: bool,
}

impl Use {
    pub fn is_shared(self) -> bool {
        (self.writers | self.readers).count_ones() > 1
    }
}

/// Who writes and reads each dword that is written. `touches` are in the order of their accesses.
pub fn uses(function: &Function, touches: &[Touch]) -> Result<BTreeMap<Key, Use>> {
    let mut uses = FxHashMap::<Key, Use>::default();
    let is_store = |touch: &&Touch| function[touch.access].op == Op::RingStore;
    for touch in touches.iter().filter(is_store) {
        if touch.bytes.steps() >= MOST_CHOICES {
            return Err(unsupported("a store for the next stage at an address that nothing bounds"));
        }
        for address in touch.bytes.values() {
            let key = (Ring::of(function[touch.access].imm), address & !3);
            let used = uses.entry(key).or_insert(Use { writer: touch.access, ..Use::default() });
            used.writers |= 1 << touch.lane;
            used.rewritten |= used.writer != touch.access;
        }
    }
    let mut uses = BTreeMap::from_iter(uses);
    for touch in touches.iter().filter(|touch| !is_store(touch)) {
        let ring = Ring::of(function[touch.access].imm);
        let near = uses.range_mut((ring, touch.bytes.first & !3)..=(ring, touch.bytes.last));
        near.filter(|(key, _)| touch.bytes.touches(key.1)).for_each(|(_, used)| used.readers |= 1 << touch.lane);
    }
    Ok(uses)
}

/// Places dwords so that one store has the same slot in every lane.
pub struct Placer<'a> {
    pub layout: &'a mut Layout,
    pub uses: &'a BTreeMap<Key, Use>,
    /// Whether the next stage may read LDS.
    pub keeps_lds: bool,
    pub private_slots: u32,
    /// By lane, its first free slot.
    pub free: [u32; 64],
}

impl Placer<'_> {
    /// Places what one store writes. Its touches are in the order of their lanes.
    pub fn place(&mut self, ring: Ring, touches: &[Touch]) {
        let lanes = touches.chunk_by(|one, other| one.lane == other.lane);
        let addresses = |lane: &[Touch]| Vec::from_iter(lane.iter().flat_map(|touch| touch.bytes.values()));
        let lanes = Vec::from_iter(lanes.map(|lane| (lane[0].lane, addresses(lane))));
        for round in 0..lanes.iter().map(|(_, addresses)| addresses.len()).max().unwrap_or(0) {
            let row = lanes.iter().filter_map(|(lane, addresses)| Some((*lane, (ring, addresses.get(round)? & !3))));
            self.place_row(row);
        }
    }

    fn place_row(&mut self, row: impl Iterator<Item = (u32, Key)> + Clone) {
        let slot = row.clone().map(|(lane, _)| self.free[lane as usize]).max().unwrap_or(0);
        let private = self.private_slots;
        for (vertex, key) in row {
            let (used, kept) = (self.uses[&key], self.keeps_lds || key.0 != Ring::Lds);
            if self.layout.cells.contains_key(&key) || !kept && used.readers == 0 {
                continue;
            }
            let cell = if used.writers.count_ones() > 1 {
                self.layout.patch_slots += 1;
                Cell { bank: Bank::PatchOutput, vertex: 0, slot: self.layout.patch_slots - 1 }
            } else if kept || used.is_shared() {
                (self.free[vertex as usize], self.layout.slots) = (slot + 1, self.layout.slots.max(slot + 1));
                Cell { bank: Bank::Output, vertex, slot }
            } else {
                self.private_slots = private + 1;
                Cell { bank: Bank::Private, vertex, slot: private }
            };
            self.layout.cells.insert(key, cell);
        }
    }
}
