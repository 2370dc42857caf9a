//! Ring accesses, as loads and stores of the host's variables.

use emu_spirv::spv::{BuiltIn, Decoration, StorageClass};
use emu_spirv::{Builder, Id};
use smallvec::{SmallVec, smallvec};

use super::{Bank, Lanes, Layout, Pick, Reach, Ring, Rings};
use crate::emit::Emitter;
use crate::error::{Result, past_limit};
use crate::ir::{Class, Op, Value, nature};
use crate::stage::interface::at_most;

/// The longest table from addresses to cells.
const MOST_ENTRIES: u32 = 1 << 14;
/// The entry of an address that has no cell. Others have the bank, the vertex and the slot from bits 24, 16 and 0.
const NO_CELL: u32 = 0xff << 24;

#[derive(Default)]
pub(super) struct Variables {
    banks: [Option<Id>; 7],
    /// By ring, its table and the length of that.
    tables: [Option<(Id, u32)>; 6],
    emitted: Option<Id>,
}

impl Layout {
    /// Declares the variable of the vertices' dwords: of one vertex, or an array.
    pub fn vertex_variable(&self, spirv: &mut Builder, storage: StorageClass, arrayed: bool) -> Id {
        let ty = quads(spirv, self.slots);
        let ty = if arrayed { spirv.array(ty, self.vertices) } else { ty };
        let variable = spirv.global(storage, ty);
        spirv.decorate(variable, Decoration::Location, &[0]);
        variable
    }

    /// Declares the variable of the patch's dwords.
    pub fn patch_variable(&self, spirv: &mut Builder, storage: StorageClass) -> Id {
        let ty = quads(spirv, self.patch_slots);
        let variable = spirv.global(storage, ty);
        spirv.decorate(variable, Decoration::Location, &[self.slots.div_ceil(4)]);
        spirv.qualify(variable, &[Decoration::Patch])
    }
}

fn quads(spirv: &mut Builder, dwords: u32) -> Id {
    let float = spirv.f32();
    let quad = spirv.vector(float, 4);
    spirv.array(quad, dwords.div_ceil(4))
}

fn field(spirv: &mut Builder, entry: Id, shift: u32, width: u32) -> Id {
    let [shift, width] = [shift, width].map(|number| spirv.const_u32(number));
    spirv.bit_field_u_extract(entry, shift, width)
}

impl Rings {
    fn variable(&mut self, spirv: &mut Builder, bank: Bank) -> Id {
        *self.variables.banks[bank as usize].get_or_insert_with(|| {
            let float = spirv.f32();
            let mut factors = |built_in, count| {
                let ty = spirv.array(float, count);
                let variable = spirv.builtin(built_in, StorageClass::Output, ty);
                spirv.qualify(variable, &[Decoration::Patch])
            };
            match bank {
                Bank::OuterFactors => factors(BuiltIn::TessLevelOuter, 4),
                Bank::InnerFactors => factors(BuiltIn::TessLevelInner, 2),
                Bank::Input => self.inputs.vertex_variable(spirv, StorageClass::Input, true),
                Bank::PatchInput => self.inputs.patch_variable(spirv, StorageClass::Input),
                Bank::Output => {
                    self.own.vertex_variable(spirv, StorageClass::Output, matches!(self.lanes, Lanes::Patch { .. }))
                }
                Bank::PatchOutput => self.own.patch_variable(spirv, StorageClass::Output),
                Bank::Private => {
                    let ty = spirv.array(float, self.private_slots);
                    spirv.local(ty)
                }
            }
        })
    }

    /// Declares the whole interface, whatever is left of its accesses.
    pub fn declare(&mut self, spirv: &mut Builder) {
        let sizes = [self.inputs.slots, self.inputs.patch_slots, self.own.slots, self.own.patch_slots];
        for (bank, slots) in [Bank::Input, Bank::PatchInput, Bank::Output, Bank::PatchOutput].into_iter().zip(sizes) {
            (slots != 0).then(|| self.variable(spirv, bank));
        }
    }

    pub fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        let (function, op) = (emitter.function, emitter.function[value].op);
        if op == Op::ForwardInputs {
            self.forward(emitter);
            return Ok(());
        }
        let (site, args) = (self.site(function, value), function.args(value));
        let data = op.is(nature::EFFECT).then(|| emitter.float(args[3]));
        let (ring, mut reaches, mut chooses) = (site.ring, site.reaches.clone(), site.chooses);
        let mut loaded = None;
        if ring == Ring::Emitted {
            let pointer = self.emitted_dword(emitter, args[1]);
            loaded = access(emitter.spirv, pointer, data);
        } else if let Some(address) = function.as_const(args[1]).filter(|_| site.reads_address()) {
            let cell = self.own.cells.get(&(ring, address & !3));
            let fixed =
                cell.map(|it| Reach { bank: it.bank, vertex: Pick::Fixed(it.vertex), slot: Pick::Fixed(it.slot) });
            (reaches, chooses) = (SmallVec::from_iter(fixed), false);
        }
        let listed = chooses || reaches.iter().any(|reach| reach.vertex == Pick::Listed || reach.slot == Pick::Listed);
        let entry = if listed { self.look_up(emitter, ring, args[1])? } else { 0 };
        for reach in reaches {
            let chosen = chooses.then(|| {
                let (bank, wanted) = (field(emitter.spirv, entry, 24, 8), emitter.spirv.const_u32(reach.bank as u32));
                emitter.spirv.i_equal(bank, wanted)
            });
            let guarded = chosen.filter(|_| data.is_some()).map(|chosen| emitter.begin_if(chosen));
            let pointer = self.pointer(emitter, reach, value, entry);
            let own = access(emitter.spirv, pointer, data);
            guarded.map(|(_, after)| emitter.end_if(after));
            loaded = match (chosen, own, loaded) {
                (Some(chosen), Some(own), Some(others)) => Some(emitter.spirv.select(chosen, own, others)),
                _ => own,
            };
        }
        if data.is_none() {
            let loaded = loaded.unwrap_or_else(|| emitter.float(Value::UNDEF));
            emitter.define(value, loaded, Class::F);
        }
        Ok(())
    }

    /// Indices stay in range in every lane, whatever its address.
    fn pointer(&mut self, emitter: &mut Emitter<'_, '_>, reach: Reach, access: Value, entry: Id) -> Id {
        let (inst, args) = (&emitter.function[access], emitter.function.args(access));
        let (vertices, slots) = match reach.bank {
            Bank::Input => (Some(self.inputs.vertices), self.inputs.slots),
            Bank::Output => (matches!(self.lanes, Lanes::Patch { .. }).then_some(self.own.vertices), self.own.slots),
            Bank::PatchInput => (None, self.inputs.patch_slots),
            Bank::PatchOutput => (None, self.own.patch_slots),
            Bank::Private => (None, self.private_slots),
            Bank::OuterFactors => (None, 4),
            Bank::InnerFactors => (None, 2),
        };
        let index = |emitter: &mut Emitter<'_, '_>, pick, shift, count: u32| {
            let index = match pick {
                Pick::Fixed(number) => return emitter.spirv.const_u32(number),
                Pick::Own if self.lane_count() <= count => return emitter.uint(args[2]),
                Pick::Own => emitter.uint(args[2]),
                Pick::Counted { first, step } => {
                    let (address, [first, step]) =
                        (emitter.uint(args[1]), [first, step].map(|it| emitter.spirv.const_u32(it)));
                    let distance = emitter.spirv.i_sub(address, first);
                    emitter.spirv.u_div(distance, step)
                }
                Pick::Listed => field(emitter.spirv, entry, shift, 16 - shift / 2),
            };
            at_most(emitter.spirv, index, count - 1)
        };
        let mut path: SmallVec<[Id; 3]> = match vertices {
            Some(_) if inst.op.is(nature::EFFECT) => smallvec![emitter.builtin(BuiltIn::InvocationId, Class::U)],
            Some(vertices) => smallvec![index(emitter, reach.vertex, 16, vertices)],
            None => SmallVec::new(),
        };
        match reach.slot {
            slot if reach.bank >= Bank::Private => path.push(index(emitter, slot, 0, slots)),
            Pick::Fixed(slot) => path.extend([slot / 4, slot % 4].map(|number| emitter.spirv.const_u32(number))),
            slot => {
                let slot = index(emitter, slot, 0, slots);
                path.extend([field(emitter.spirv, slot, 2, 14), field(emitter.spirv, slot, 0, 2)]);
            }
        }
        let variable = self.variable(emitter.spirv, reach.bank);
        emitter.spirv.access_chain(variable, &path)
    }

    /// The entry of an address, in a table just long enough that no two cells share a remainder.
    fn look_up(&mut self, emitter: &mut Emitter<'_, '_>, ring: Ring, address: Value) -> Result<Id> {
        let (address, spirv) = (emitter.uint(address), &mut *emitter.spirv);
        let (table, len) = match self.variables.tables[ring as usize] {
            Some(known) => known,
            None => {
                let entries = self.entries(ring).ok_or_else(|| past_limit("dwords in a ring", MOST_ENTRIES))?;
                let (uint, len) = (spirv.u32(), entries.len() as u32);
                let (ty, entries) =
                    (spirv.array(uint, len), Vec::from_iter(entries.iter().map(|&it| spirv.const_u32(it))));
                let entries = spirv.const_composite(ty, &entries);
                *self.variables.tables[ring as usize].insert((spirv.global_with(StorageClass::Private, entries), len))
            }
        };
        let (dword, len) = (field(spirv, address, 2, 30), spirv.const_u32(len));
        let index = spirv.u_mod(dword, len);
        let pointer = spirv.access_chain(table, &[index]);
        Ok(spirv.load(pointer))
    }

    fn entries(&self, ring: Ring) -> Option<Vec<u32>> {
        let cells = || self.own.cells.range((ring, 0)..=(ring, u32::MAX));
        let dropped = self.dropped.iter().filter(|key| key.0 == ring).map(|key| (key.1, NO_CELL));
        let listed = cells().map(|(key, cell)| (key.1, (cell.bank as u32) << 24 | cell.vertex << 16 | cell.slot));
        let listed = Vec::from_iter(listed.chain(dropped));
        let mut tried = vec![0; MOST_ENTRIES as usize];
        let len = (listed.len().max(1) as u32..=MOST_ENTRIES).find(|&len| {
            listed.iter().all(|&(address, _)| std::mem::replace(&mut tried[(address / 4 % len) as usize], len) != len)
        })?;
        let mut entries = vec![NO_CELL; len as usize];
        listed.into_iter().for_each(|(address, entry)| entries[(address / 4 % len) as usize] = entry);
        Some(entries)
    }

    /// One more dword than the ring has takes what is out of range.
    fn emitted_dword(&mut self, emitter: &mut Emitter<'_, '_>, index: Value) -> Id {
        let index = match emitter.function.as_const(index) {
            Some(index) => emitter.spirv.const_u32(index.min(self.emitted)),
            None => {
                let index = emitter.uint(index);
                at_most(emitter.spirv, index, self.emitted)
            }
        };
        let spirv = &mut *emitter.spirv;
        let variable = *self.variables.emitted.get_or_insert_with(|| {
            let float = spirv.f32();
            let ty = spirv.array(float, self.emitted + 1);
            spirv.local(ty)
        });
        spirv.access_chain(variable, &[index])
    }

    fn forward(&mut self, emitter: &mut Emitter<'_, '_>) {
        let (lane, spirv) = (emitter.builtin(BuiltIn::InvocationId, Class::U), &mut *emitter.spirv);
        let [inputs, outputs] = [Bank::Input, Bank::Output].map(|bank| self.variable(spirv, bank));
        for quad in 0..self.inputs.slots.div_ceil(4) {
            let path = [lane, spirv.const_u32(quad)];
            let [from, to] = [inputs, outputs].map(|variable| spirv.access_chain(variable, &path));
            let quad = spirv.load(from);
            spirv.store(to, quad);
        }
    }
}

/// Stores `data`, or without any loads.
fn access(spirv: &mut Builder, pointer: Id, data: Option<Id>) -> Option<Id> {
    data.inspect(|&data| spirv.store(pointer, data)).is_none().then(|| spirv.load(pointer))
}
