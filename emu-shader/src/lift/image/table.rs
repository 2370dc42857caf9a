//! Tables of T#s and S#s that a shader indexes at run time. They are bound as descriptor arrays.

use emu_guest::{Format, ImageDescriptor as T, Number};
use smallvec::SmallVec;

use super::Lifter;
use super::descriptor::{Descriptor, Descriptors};
use super::waterfall::{Claim, on_every_way};
use crate::error::{Result, host_lacks, past_limit};
use crate::ir::{Access, Builder, Merge, Op, Value, gcd};
use crate::lift::memory::WRAPPED;
use crate::limits::{TABLE_CLASSES, TABLE_ENTRIES};
use crate::plan::{ImageClass, Question, Slot, Survey};

/// How far an address is followed back.
const SUM_DEPTH: u32 = 8;
/// The step of an offset that the code does not scale.
const ASSUMED_STRIDE: u32 = 16;

/// All but the index is planned. Dword `n` of a descriptor is that of its entry, `& keep[n] | set[n]`.
#[derive(Clone, PartialEq)]
pub(super) struct Table {
    address: [Value; 2],
    /// The bytes from `address` that the guest can read.
    size: Value,
    stride: u32,
    /// The number of entries that the index can name, and later the length of the array.
    count: u32,
    /// Where the plan has the number of entries in use.
    len: Slot,
    pub keep: [Value; 8],
    pub set: [Value; 8],
    pub index: Value,
}

impl Table {
    pub fn values(&mut self) -> impl Iterator<Item = &mut Value> {
        self.address.iter_mut().chain([&mut self.size]).chain(&mut self.keep).chain(&mut self.set)
    }

    /// The operands of its handle, as `Op::Image` lists them.
    pub fn operands(&self, b: &mut Builder, dwords: usize) -> SmallVec<[Value; 21]> {
        let numbers = [self.stride, self.count, self.len.0.into()].map(|number| b.constant(number));
        [&self.address[..], &numbers, &self.keep[..dwords], &self.set[..dwords]]
            .into_iter()
            .flatten()
            .copied()
            .collect()
    }
}

/// The dword at `base + offset + constant`, or 0 if that is not within `size` of `base`.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    base: [Value; 2],
    size: Value,
    offset: Value,
    constant: u32,
}

/// A number that is `fixed`, which is planned, plus a multiple of `step`.
#[derive(Clone, Copy)]
struct Sum {
    fixed: Value,
    step: u32,
    /// A term is subtracted.
    falls: bool,
}

impl Lifter<'_, '_> {
    /// The table that a descriptor is an entry of, if it is one.
    pub(super) fn table_of(&mut self, dwords: &[Value]) -> Result<Option<Table>> {
        let (mut keep, mut set, mut entry) = ([Value::ZERO; 8], [Value::ZERO; 8], None);
        for (at, &dword) in dwords.iter().enumerate() {
            let loaded;
            (loaded, keep[at], set[at]) = self.peel_edits(dword);
            if keep[at] != Value::ZERO {
                let Some(place) = self.place_of(loaded) else { return Ok(None) };
                let place = Place { constant: place.constant.wrapping_sub(4 * at as u32), ..place };
                if *entry.get_or_insert(place) != place {
                    return Ok(None);
                }
            }
        }
        let Some(Place { base, size, offset, constant }) = entry else { return Ok(None) };
        let user = (self.b.origin, dwords.len());
        let [low, within] = [base[0], offset].map(|value| self.as_sum(value, Some(user), SUM_DEPTH));
        let high = self.as_sum(base[1], None, SUM_DEPTH);
        if !self.b.is_planned(size) || !self.b.is_planned(base[0]) && self.b.as_const(low.fixed).is_some() {
            return Ok(None);
        }
        let mut stride = gcd(low.step, within.step);
        let fixed = stride == 0;
        if fixed {
            stride = ASSUMED_STRIDE;
        } else if stride < ASSUMED_STRIDE {
            self.wait_for_loops(&[base[0], base[1], offset])?;
            self.approximate("a T# or S# at a computed offset is taken to lie a multiple of 16 bytes into its table");
            stride = ASSUMED_STRIDE;
        }
        let mut first = self.b.add(within.fixed, constant);
        // What a V# covers is all table, but a pointer's constant offset usually leads past other things.
        if !fixed && (low.falls || within.falls || size != Value::ONES) {
            first = self.b.umod(first, stride);
        }
        let (origin, start) = (self.b.by_cpu(low.fixed), self.b.sub(first, constant));
        let start = self.b.by_cpu(start);
        let moved = if low.step == 0 { Value::ZERO } else { self.b.sub(base[0], origin) };
        let beyond = self.b.sub(offset, start);
        let bytes = if fixed { Value::ZERO } else { self.b.add(moved, beyond) };
        let index = self.b.udiv(bytes, stride);
        let count = (self.b.possible_bits(bytes) / stride).saturating_add(1);
        let address = self.b.add64([low.fixed, high.fixed], [first, Value::ZERO]);
        let skipped = self.b.umin(first, size);
        let size = self.b.sub(size, skipped);
        Ok(Some(Table { address, size, stride, count, len: Slot::default(), keep, set, index }))
    }

    /// Splits a dword into `loaded & keep | set`, where the last two are planned.
    fn peel_edits(&mut self, mut dword: Value) -> (Value, Value, Value) {
        let (mut keep, mut set) = (Value::ONES, Value::ZERO);
        for _ in 0..SUM_DEPTH {
            let (op, operands) = (self.b[dword].op, self.b.args(dword));
            let (inner, fixed) = match (op, operands) {
                _ if self.b.is_planned(dword) => return (dword, Value::ZERO, dword),
                (Op::And | Op::Or, &[a, b] | &[b, a]) if self.b.is_planned(b) => (a, b),
                _ => break,
            };
            let bits = self.b.and(keep, fixed);
            if op == Op::And {
                keep = bits
            } else {
                set = self.b.or(set, bits)
            }
            dword = inner;
        }
        (dword, keep, set)
    }

    fn place_of(&mut self, dword: Value) -> Option<Place> {
        let [load] = self.b.match_op(dword, Op::Extract)?;
        let by_lane = self.b.match_op(load, Op::Load);
        let added = by_lane.map_or(0, |_| Access::decode(self.b[load].imm).offset) + 4 * self.b[dword].imm;
        let [buffer, offset] = self.b.match_op(load, Op::ScalarLoad).or(by_lane)?;
        let [low, high, size] = self.b.match_op(buffer, Op::Buffer)?;
        let offset = match self.b.match_op(offset, Op::Select) {
            Some([_, beyond, sum]) if self.b.as_const(beyond) == Some(WRAPPED) => sum,
            _ => offset,
        };
        let constant_part = self.b.as_const(offset).map(|constant| (Value::ZERO, constant));
        let (offset, constant) = constant_part.or(self.b.match_const(offset, Op::Add)).unwrap_or((offset, 0));
        Some(Place { base: [low, high], size, offset, constant: constant.wrapping_add(added) })
    }

    fn as_sum(&mut self, value: Value, user: Option<(u32, usize)>, depth: u32) -> Sum {
        let inst = self.b[value];
        let step = 1u32.checked_shl(self.b.possible_bits(value).trailing_zeros()).unwrap_or(0);
        let opaque = Sum { fixed: Value::ZERO, step, falls: false };
        if self.b.is_planned(value) {
            return Sum { fixed: value, step: 0, falls: false };
        }
        let (Some(depth), &[a, b]) = (depth.checked_sub(1), self.b.args(value)) else { return opaque };
        match (inst.op, self.b.as_const(b)) {
            (Op::Add | Op::Sub | Op::Or, _)
                if inst.op != Op::Or || self.b.possible_bits(a) & self.b.possible_bits(b) == 0 =>
            {
                let (a, b, subtracts) = (self.as_sum(a, user, depth), self.as_sum(b, user, depth), inst.op == Op::Sub);
                let fixed = self.b.op(if subtracts { Op::Sub } else { Op::Add }, &[a.fixed, b.fixed]);
                Sum { fixed, step: gcd(a.step, b.step), falls: a.falls || b.falls || subtracts && b.step != 0 }
            }
            // An index counts from 0, whatever is added to it before it is scaled.
            (Op::Shl | Op::Mul, Some(number)) => {
                let factor = if inst.op == Op::Shl { 1u32.wrapping_shl(number) as i32 } else { number as i32 };
                let inner = self.as_sum(a, user.filter(|_| factor.unsigned_abs() < ASSUMED_STRIDE), depth);
                let scale =
                    if inner.fixed == Value::ZERO && factor.unsigned_abs() < ASSUMED_STRIDE { inner.step } else { 1 };
                Sum { step: factor.unsigned_abs().saturating_mul(scale), falls: factor < 0, ..opaque }
            }
            (Op::And, Some(0xffff_fffc | 0xffff)) => {
                let inner = self.as_sum(a, user, depth);
                Sum { fixed: self.b.and(inner.fixed, b), ..inner }
            }
            (Op::ReadFirst, _) => {
                let lane = self.b.narrow(b, a);
                // A waterfall's mask is not yet known to stay within the one that wrote the pointer.
                if let Some([_, written, _]) = self.b.match_op(lane, Op::Select)
                    && !self.job.images.unproved.contains(&inst.origin)
                    && let sum = self.as_sum(written, user, depth)
                    && self.b.as_const(sum.fixed).is_none()
                {
                    self.job.images.claims.push(Claim { read: value, write: lane });
                    return sum;
                }
                self.as_sum(lane, user, depth)
            }
            (Op::Phi, _) if matches!(self.b[inst.block].merge, Merge::Loop(_)) => {
                let (entering, notes) = (self.as_sum(a, user, depth), &mut self.job.images);
                // The step of a loop is not known before its end.
                let step = user.and_then(|user| notes.steps.get(&user).copied());
                notes.stepping.extend(user.filter(|_| step.is_none()).map(|user| (user, value)));
                Sum { step: gcd(step.unwrap_or(1), entering.step), ..entering }
            }
            _ => opaque,
        }
    }

    /// Has lifting start over with the steps that loops take through tables, where those are constants.
    pub(super) fn learn_steps(&mut self) {
        for (user, phi) in std::mem::take(&mut self.job.images.stepping) {
            let (step, returning) = (self.job.images.steps.entry(user).or_insert(0), self.b.arg(phi, 1));
            let advances = on_every_way(self.b, [returning; 2], |b, [next, _]| match b.match_const(next, Op::Add) {
                Some((before, added)) if before == phi && (added as i32) > 0 => {
                    *step = gcd(*step, added);
                    true
                }
                _ => next == phi,
            });
            if advances {
                self.deferred = Some(user.0);
            } else {
                *step = 1;
            }
        }
    }

    /// Surveys a table, and adds a descriptor for each class of T# in it. S#s get one, with the bits of all.
    pub(super) fn table_classes(
        &mut self,
        mut table: Box<Table>,
        entry: Descriptor,
        question: Question,
        descriptors: &mut Descriptors,
    ) -> Result {
        if !self.job.host.descriptor_indexing {
            return Err(host_lacks("descriptor indexing"));
        }
        let mut classes = self.survey(&mut table, question)?;
        table.index = self.b.umin(table.index, table.count - 1);
        if matches!(question, Question::Sampler(_)) {
            descriptors.push(Descriptor {
                class: classes.iter().fold(0, |all, class| all | class),
                table: Some(table),
                ..entry
            });
            return Ok(());
        }
        // Code for the most levels serves fewer too. Classes that name their format go last, where they win.
        let (levels, format) = (ImageClass::MORE_LEVELS, ImageClass::FORMAT);
        let most_levels = classes.first().map_or(0, |&class| levels.of(class));
        classes.iter_mut().for_each(|class| *class = levels.with(*class, most_levels));
        classes.sort_unstable();
        classes.dedup();
        let mut unclaimed = entry.when;
        for &class in classes.iter().rev() {
            let differing = classes.iter().fold(0, |bits, other| bits | other ^ class);
            let suits = self.is_of_class(&entry.dwords, class, differing);
            descriptors.push(Descriptor {
                when: self.b.both(unclaimed, suits),
                class,
                table: Some(table.clone()),
                ..entry
            });
            if format.of(class) != 0 {
                unclaimed = self.b.without(unclaimed, suits);
            }
        }
        Ok(())
    }

    fn survey(&mut self, table: &mut Table, question: Question) -> Result<Vec<u32>> {
        let mut slots = [Slot::default(); 11];
        let values = [&table.address[..], &[table.size], &table.keep[..4], &table.set[..4]];
        for (slot, &value) in slots.iter_mut().zip(values.into_iter().flatten()) {
            *slot = self.job.slot(self.b, value)?;
        }
        let ([low, high, size, ..], edit) = (slots, [3, 7].map(|first| std::array::from_fn(|at| slots[first + at])));
        let limit = self.job.options.table_entries.map_or(TABLE_ENTRIES, |entries| entries.min(TABLE_ENTRIES));
        let most = table.count.min(limit);
        let survey = Survey { question, address: [low, high], size, stride: table.stride, most, edit };
        let job = &mut *self.job;
        let first = match job.images.surveys.get(&survey) {
            Some(&first) => first,
            None => job.recorder.survey(&job.guest, survey.clone())?,
        };
        job.images.surveys.insert(survey, first);
        let result = |at: usize| Slot(first.0 + at as u16);
        let classes = (Survey::CLASSES..Survey::RESULTS).map(|at| job.recorder.peek(result(at)));
        let classes = Vec::from_iter(classes.take_while(|&class| class != 0));
        if classes.len() > TABLE_CLASSES as usize {
            return Err(past_limit("classes of image in one table", TABLE_CLASSES));
        }
        let count = job.recorder.peek(result(Survey::COUNT));
        if count > limit {
            self.approximate("the entries of a table past the limit are null");
        }
        (table.len, table.count) = (result(Survey::LEN), count.min(table.count));
        Ok(classes)
    }

    /// Tests a loaded T# for the parts of a class in which others differ from it.
    fn is_of_class(&mut self, dwords: &[Value; 8], class: u32, differing: u32) -> Value {
        let (format, mut suits) = (T::format_field(self.isa), Value::TRUE);
        let mut untested = differing;
        for (part, field) in
            [(ImageClass::TYPE, T::TYPE), (ImageClass::SWIZZLE, T::DST_SEL), (ImageClass::FORMAT, format)]
        {
            untested &= !part.mask();
            if part.of(differing) != 0 && (part != ImageClass::FORMAT || part.of(class) != 0) {
                let found = self.b.field(dwords, field);
                let equal = self.b.eq(found, part.of(class));
                suits = self.b.both(suits, equal);
            }
        }
        if untested == 0 {
            return suits;
        }
        // A bit for each format, or on gfx7 for each NUM_FORMAT, says whether it has the number class.
        let (code, isa, wanted) = (self.b.field(dwords, format), self.isa, ImageClass(class).number());
        let (code, words) = if isa.is_rdna() { (code, 6) } else { (self.b.shr(code, 6), 1) };
        let has_number = |code: u32| {
            let number =
                if isa.is_rdna() { Format::rdna(code) } else { Format::gfx7(1, code) }.map(|format| format.number);
            number.filter(|number| number.is_integer()).unwrap_or(Number::Float) == wanted
        };
        let (word, bit, mut bits) = (self.b.shr(code, 5), self.b.and(code, 31), Value::UNDEF);
        for index in 0..words {
            let (here, set) = (self.b.eq(word, index), (0..32).filter(|bit| has_number(32 * index + bit)));
            bits = self.b.select(here, set.fold(0u32, |bits, bit| bits | 1 << bit), bits);
        }
        let found = self.b.ubfe(bits, bit, 1);
        let numbered = self.b.ne(found, 0);
        self.b.both(suits, numbered)
    }
}
