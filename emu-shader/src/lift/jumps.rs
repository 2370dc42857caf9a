//! Where computed jumps go: far jumps, calls, returns and jump tables.

use emu_isa::Type;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lifter, Reg};
use crate::error::{Result, past_limit, unsupported};
use crate::flow::{Location, Site, Steer};
use crate::ir::{Op, Value, nature};
use crate::limits::JUMP_TARGETS;

/// The most values that a target may be computed from.
const EXPRESSION: usize = 256;

impl Lifter<'_, '_> {
    /// The address of the program, from its registers.
    pub(super) fn program_address(&mut self) -> [Value; 2] {
        self.address_in(self.program.pgm_lo)
    }

    /// The address in a PGM_LO register and the PGM_HI after it.
    pub fn address_in(&mut self, pgm_lo: u32) -> [Value; 2] {
        let b = &mut *self.b;
        let [low, high] = [0, 1].map(|half| b.register(pgm_lo + half));
        let (middle, high) = (b.shr(low, 24), b.and(high, 0xff));
        let high = b.shl(high, 8);
        [b.shl(low, 8), b.or(middle, high)]
    }

    /// Writes the address of the next instruction.
    pub(super) fn link(&mut self) {
        let base = self.bases[self.location.segment as usize].unwrap_or_default();
        let offset = self.b.constant(4 * (self.location.at + u32::from(self.inst.len)));
        let address = self.b.add64(base, [offset, Value::ZERO]);
        self.write_pair(self.inst.dst, address);
    }

    pub(super) fn computed_jump(&mut self) -> Result {
        let target = self.read_pair(self.inst.src[0], Type::B64);
        self.link();
        let number = if self.b.is_planned(target[0]) {
            let location = self.locate(target)?;
            self.target_number(location)
        } else {
            self.wait_for_loops(&target[..1])?;
            self.table_jump(target[0])?
        };
        self.set(Reg::steer(Steer::Jump), number);
        Ok(())
    }

    fn site(&self) -> Site {
        Site { frame: self.frame, location: self.location }
    }

    fn target_number(&mut self, target: Location) -> Value {
        let number = self.discovery.target_number(self.site(), target);
        self.found_code |= number.is_none();
        self.b.constant(number.unwrap_or(0))
    }

    /// The values that `root` is computed from, operands first, not looking into those where `stop` holds.
    fn expression(&self, root: Value, stop: impl Fn(Value) -> bool) -> Result<Vec<Value>> {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![root]);
        while let Some(value) = pending.pop() {
            if seen.insert(value) && !stop(value) {
                pending.extend(self.b.args(value));
            }
            if seen.len() > EXPRESSION {
                return Err(past_limit("steps to a jump's target", EXPRESSION as u32));
            }
        }
        let mut values: Vec<_> = seen.into_iter().collect();
        values.sort_unstable();
        Ok(values)
    }

    /// The place of a planned address that is computed from that of known code, and not before it.
    fn relative_location(&mut self, low: Value) -> Result<Option<Location>> {
        let parts = self.expression(low, |value| self.b[value].op == Op::ScalarLoad)?;
        let mut bases = self.bases.iter().enumerate().rev();
        let found =
            bases.find_map(|(segment, base)| base.filter(|base| parts.contains(&base[0])).map(|base| (segment, base)));
        let Some((segment, base)) = found else { return Ok(None) };
        if let Some(location) = self.location_in(segment as u32, low)? {
            return Ok(Some(location));
        }
        // A function that lies before its caller is a segment, but its addresses are computed from the caller's.
        let (returns_to, own) = (self.discovery.return_of(self.frame), self.location.segment);
        let derives = |lifter: &Self, segment: u32| {
            let Some([start, _]) = lifter.bases[segment as usize] else { return Ok(false) };
            lifter.expression(start, |value| lifter.b[value].op == Op::ScalarLoad).map(|parts| parts.contains(&base[0]))
        };
        if derives(self, returns_to.segment)? && self.location_in(returns_to.segment, low)? == Some(returns_to) {
            return Ok(Some(returns_to));
        }
        if derives(self, own)? { self.location_in(own, low) } else { Ok(None) }
    }

    /// The place of an address in a segment, unless it is before that. The code then depends on the distance.
    fn location_in(&mut self, segment: u32, low: Value) -> Result<Option<Location>> {
        let [start, _] = self.bases[segment as usize].unwrap_or_default();
        self.b.make_available(start);
        let distance = self.b.sub(low, start);
        let distance = self.job.guard(self.b, distance, u32::MAX)?;
        Ok((distance as i32 >= 0).then_some(Location { segment, at: distance / 4 }))
    }

    fn locate(&mut self, target: [Value; 2]) -> Result<Location> {
        if let Some(location) = self.relative_location(target[0])? {
            return Ok(location);
        } else if !self.b.is_planned(target[1]) {
            return Err(unsupported("a jump to an address that the GPU computes"));
        }
        let slots = [self.job.slot(self.b, target[0])?, self.job.slot(self.b, target[1])?];
        let address = self.job.recorder.peek_address(slots);
        let segment = self.discovery.segment_entered(self.site(), address);
        self.bases.resize(self.discovery.segments().len(), None);
        self.bases[segment as usize] = Some(target);
        Ok(Location { segment, at: 0 })
    }

    /// Tries each value of the one thing in the target that the CPU does not know.
    fn table_jump(&mut self, low: Value) -> Result<Value> {
        let bound =
            |value| self.b.match_const(value, Op::UMin).or(self.b.match_const(value, Op::And)).map(|(_, most)| most);
        let is_index = |value| {
            !self.b.is_planned(value)
                && (!self.b[value].op.is(nature::CPU) || bound(value).is_some_and(|most| most < JUMP_TARGETS))
        };
        let mut parts = self.expression(low, |value| self.b.is_planned(value) || is_index(value))?;
        parts.retain(|&value| !self.b.is_planned(value));
        let [index] = parts.iter().copied().filter(|&value| is_index(value)).collect::<Vec<_>>()[..] else {
            return Err(unsupported("a jump to an address that the GPU computes"));
        };
        let (most, bits) = (bound(index), self.b.possible_bits(index));
        let joined = self.b[index].op == Op::Phi && self.b.args(index).iter().all(|&arg| self.b.is_planned(arg));
        let choices: Vec<Value> = if joined {
            self.b.args(index).to_vec()
        } else {
            let numbers = (0..=most.unwrap_or(JUMP_TARGETS - 1)).filter(|number| number & !bits == 0);
            numbers.map(|number| self.b.constant(number)).collect()
        };
        let mut chosen = None;
        for choice in choices {
            self.b.make_available(choice);
            let target = self.substitute(&parts, index, choice);
            // An unbounded table ends where its entries stop leading into the code.
            let Some(location) = self.relative_location(target)?.filter(|&location| self.is_near_code(location)) else {
                if joined || most.is_some() {
                    return Err(unsupported("a jump table that leads out of the code"));
                }
                break;
            };
            let (number, matches) = (self.target_number(location), self.b.eq(index, choice));
            chosen = Some(chosen.map_or(number, |others| self.b.select(matches, number, others)));
        }
        chosen.ok_or_else(|| unsupported("a jump to an address that the GPU computes"))
    }

    fn is_near_code(&self, location: Location) -> bool {
        let address = self.discovery.segments()[location.segment as usize].code.address;
        location.at < crate::limits::CODE_BYTES / 4
            && self.job.guest.memory.mapped_len(address) > 4 * u64::from(location.at)
    }

    /// The last of `parts`, with `choice` in place of `index`.
    fn substitute(&mut self, parts: &[Value], index: Value, choice: Value) -> Value {
        let mut copies = FxHashMap::from_iter([(index, choice)]);
        let mut last = choice;
        for &part in parts.iter().filter(|&&part| part != index) {
            let args: Vec<_> = self.b.args(part).iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
            let (op, imm) = (self.b[part].op, self.b[part].imm);
            last = self.b.op_with(op, imm, &args);
            copies.insert(part, last);
        }
        last
    }
}
