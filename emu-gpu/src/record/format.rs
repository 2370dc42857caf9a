//! A draw or dispatch without its bulk data, to and from the cache's records.

use std::collections::HashSet;

use emu_cache::{Cache, Key, Record, RecordKind};
use emu_guest::{GuestMemory, Program, Registers};
use emu_shader::isa::{self, Isa, Op};
use emu_shader::{CodeHash, Guest, Part, Shader, Slot};
use serde::{Deserialize, Serialize};

use super::RecordError;
use super::memory::{Answers, Recording, Replay, Run};
use crate::shaders::programs;

/// An instruction set is stored as its place in this list.
const ISAS: [Isa; 4] = [Isa::Gfx7, Isa::Neo, Isa::Gfx10_3, Isa::Ps5];

/// More programs than a draw has hardware stages.
const MOST_PROGRAMS: usize = 8;

/// Reads are widened to lines of this size, so that another translator finds whole descriptors.
const LINE_BYTES: u64 = 64;
/// What is kept behind code that takes its own address, where its constants are.
const CONSTANT_BYTES: u64 = 1024;
/// Code that could not be translated has no known end and no known reads, so its record is generous.
const UNKNOWN_CODE_BYTES: u64 = 16 << 10;
const UNKNOWN_TABLE_BYTES: u64 = 512;
const UNKNOWN_TABLES: usize = 64;
const USER_DATA_DWORDS: usize = 32;

/// The data of a [`RecordKind::Pipeline`]. Its fields and their order are part of the cache's format.
#[derive(Serialize, Deserialize)]
struct Stored {
    isa: u8,
    dispatch: bool,
    /// Each register that is not 0: its distance from the one before, and its value.
    registers: Vec<(u32, u32)>,
    /// Where each of the record's parts lies.
    code_addresses: Vec<u64>,
    memory: Answers,
}

/// The records of a draw or dispatch that these shaders serve: one for each program, and then the pipeline's.
pub fn describe(guest: &Guest<'_>, shaders: &[&Shader]) -> Vec<Record> {
    let recording = Recording::new(guest.memory);
    for shader in shaders {
        let mut slots = vec![0; shader.plan.slots()];
        shader.plan.run(&Guest { memory: &recording, ..*guest }, &mut slots);
        for run in recording.runs() {
            recording.take(run.address / LINE_BYTES * LINE_BYTES, run.address % LINE_BYTES);
            recording.take(run.end(), run.end().wrapping_neg() % LINE_BYTES);
        }
        for range in &shader.code {
            let code = recording.take(Slot::address(range.address, &slots), range.bytes.into());
            if takes_its_address(guest.isa, &code) {
                // A jump table may lead as far as the code's mapping does.
                recording.mapped_len(code.address);
                recording.take(code.end(), CONSTANT_BYTES);
            }
        }
    }
    records(guest, &Vec::from_iter(shaders.iter().map(|shader| shader.part)), recording)
}

/// The records of a draw or dispatch that could not be translated. `attempt` tries again, so that its reads are noted.
pub(super) fn describe_failure(guest: &Guest<'_>, parts: &[Part], attempt: impl FnOnce(&Guest<'_>)) -> Vec<Record> {
    let recording = Recording::new(guest.memory);
    attempt(&Guest { memory: &recording, ..*guest });
    let mut tables = Vec::new();
    for program in all_programs(guest, parts) {
        let (_, bytes) = CodeHash::of_program(guest.isa, guest.memory, program.address);
        recording.take(program.address, u64::from(bytes) + UNKNOWN_CODE_BYTES);
        tables.push(guest.registers.range(program.user_data, USER_DATA_DWORDS).to_vec());
    }
    follow_pointers(&recording, tables);
    records(guest, parts, recording)
}

pub(super) fn all_programs(guest: &Guest<'_>, parts: &[Part]) -> Vec<Program> {
    parts.iter().flat_map(|&part| programs(part, guest)).collect()
}

/// Notes what each pair of dwords might point to, breadth first.
fn follow_pointers(recording: &Recording<'_>, mut tables: Vec<Vec<u32>>) {
    let mut seen = HashSet::new();
    let mut next = 0;
    while let Some(table) = tables.get(next).cloned() {
        let pointers = table.windows(2).map(|pair| u64::from(pair[0] & !3) | u64::from(pair[1] & 0xffff) << 32);
        let found = pointers
            .filter(|&address| seen.insert(address))
            .map(|address| recording.take(address, UNKNOWN_TABLE_BYTES));
        let room = UNKNOWN_TABLES.saturating_sub(tables.len());
        tables.extend(found.filter(|run| !run.bytes.is_empty()).take(room).map(|run| run.words().collect()));
        next += 1;
    }
}

fn takes_its_address(set: Isa, code: &Run) -> bool {
    let words = Vec::from_iter(code.words());
    let mut rest = &words[..];
    while !rest.is_empty() {
        if isa::decode(set, isa::WaveSize::W64, rest).is_ok_and(|inst| inst.op == Op::s_getpc_b64) {
            return true;
        }
        rest = rest.get(isa::length(set, rest)..).unwrap_or_default();
    }
    false
}

fn records(guest: &Guest<'_>, parts: &[Part], recording: Recording<'_>) -> Vec<Record> {
    let head = |program: Program| {
        recording.take(program.address, CodeHash::of_program(guest.isa, guest.memory, program.address).1.into())
    };
    let code = Vec::from_iter(all_programs(guest, parts).into_iter().map(head));
    let distances =
        guest.registers.iter().scan(0, |last, (offset, value)| Some((offset - std::mem::replace(last, offset), value)));
    let stored = Stored {
        isa: ISAS.iter().take_while(|&&known| known != guest.isa).count() as u8,
        dispatch: parts == [Part::Compute],
        registers: distances.collect(),
        code_addresses: code.iter().map(|run| run.address).collect(),
        memory: recording.finish(&code),
    };
    let shader = |run: Run| Record { kind: RecordKind::Shader, parts: Vec::new(), data: run.bytes };
    let mut records = Vec::from_iter(code.into_iter().map(shader));
    let parts = records.iter().map(Record::key).collect();
    records.push(Record { kind: RecordKind::Pipeline, parts, data: emu_cache::encode(&stored) });
    records
}

/// A recorded draw or dispatch, ready to be translated.
pub(super) struct Loaded {
    pub isa: Isa,
    pub dispatch: bool,
    pub registers: Box<Registers>,
    pub memory: Replay,
}

impl Loaded {
    /// The record may be someone else's, so nothing in it is taken on trust.
    pub fn new(cache: &Cache, key: Key) -> Result<Self, RecordError> {
        let record = cache.record(key).ok_or(RecordError::Missing(key))?;
        let stored: Stored = emu_cache::decode(&record.data).ok_or(RecordError::Malformed)?;
        if record.parts.len() != stored.code_addresses.len() || record.parts.len() > MOST_PROGRAMS {
            return Err(RecordError::Malformed);
        }
        let code = record.parts.iter().zip(stored.code_addresses).map(|(&part, address)| {
            Ok(Run { address, bytes: cache.record(part).ok_or(RecordError::Missing(part))?.data })
        });
        let registers = stored.registers.into_iter().scan(0_u32, |offset, (distance, value)| {
            *offset = offset.saturating_add(distance);
            Some((*offset, value))
        });
        Ok(Self {
            isa: *ISAS.get(usize::from(stored.isa)).ok_or(RecordError::Malformed)?,
            dispatch: stored.dispatch,
            registers: Box::new(registers.collect()),
            memory: Replay::new(stored.memory, code.collect::<Result<_, RecordError>>()?),
        })
    }

    pub fn guest(&self) -> Guest<'_> {
        Guest { isa: self.isa, registers: &self.registers, memory: &self.memory }
    }
}
