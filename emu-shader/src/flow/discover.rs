//! Decodes the reachable code and cuts it into blocks, with a copy of a function for each call.
//!
//! Only the lifter can tell where a computed jump goes. It reports new targets, and discovery runs again.

use emu_guest::GuestMemory;
use emu_isa::{Family, Inst, Isa, Op, Operand, WaveSize};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Condition, Next, Node, Steer};
use crate::code::Code;
use crate::error::{Fault, Result, past_limit, unsupported};
use crate::limits::{BLOCKS, CALL_DEPTH, INSTRUCTIONS};

/// A dword of code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub segment: u32,
    pub at: u32,
}

/// An instruction within one inlined call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub frame: u32,
    pub location: Location,
}

#[derive(Clone, Copy)]
pub struct Decoded {
    pub inst: Inst,
    pub location: Location,
}

impl Decoded {
    pub fn following(&self) -> Location {
        Location { at: self.location.at + u32::from(self.inst.len), ..self.location }
    }

    /// A target before the start of the code becomes one past the limit on its size.
    pub fn branch_target(&self) -> Location {
        let at = self.inst.branch_target(self.location.at as usize).and_then(|at| u32::try_from(at).ok());
        Location { at: at.unwrap_or(u32::MAX), ..self.location }
    }
}

/// Code that moves as one: the program, or a function that it reaches through a pointer.
#[derive(Default)]
pub struct Segment {
    pub code: Code,
    /// By dword, one more than the index of the instruction there.
    decoded: Vec<u32>,
    /// Where its last instruction ends, in dwords.
    pub extent: u32,
    pub instructions: u32,
}

impl Segment {
    /// Leaves `location` after the last instruction that it adds, and says how that one hands on control.
    #[inline(never)]
    fn decode_run(
        &mut self,
        isa: Isa,
        wave: WaveSize,
        memory: &dyn GuestMemory,
        location: &mut Location,
        insts: &mut Vec<Decoded>,
    ) -> Result<Transfer> {
        loop {
            self.code.window(memory, location.at)?;
            self.decoded.resize(self.code.words.len(), 0);
            // Short of the last words, a whole instruction is there without asking for more.
            let (words, segment, mut at) = (&self.code.words[..], location.segment, location.at as usize);
            let (decoded, safe) =
                (&mut self.decoded[..words.len()], words.len().saturating_sub(emu_isa::MAX_LENGTH).max(at));
            while at <= safe {
                location.at = at as u32;
                if decoded[at] != 0 {
                    return Ok(Transfer::Joins(decoded[at] as usize - 1));
                }
                let new = insts.push_mut(Decoded { inst: Inst::NOP, location: Location { segment, at: at as u32 } });
                if !emu_isa::decode_into(&mut new.inst, isa, wave, &words[at..]) {
                    insts.pop();
                    return Ok(emu_isa::decode(isa, wave, &words[at..]).map(|_| Transfer::None)?);
                }
                let Inst { op, len, .. } = new.inst;
                decoded[at] = insts.len() as u32;
                at += usize::from(len);
                if matches!(op.family(), Family::Sopp | Family::Sop1 | Family::Sopk)
                    && !matches!(transfer(op), Transfer::None)
                {
                    location.at = at as u32;
                    return Ok(transfer(op));
                }
            }
            location.at = at as u32;
        }
    }
}

struct Frame {
    /// The call's frame, and the instruction after the call.
    returns_to: Site,
    link: Operand,
    depth: u32,
}

#[derive(Default)]
pub struct Discovery {
    pub insts: Vec<Decoded>,
    pub nodes: Vec<Node>,
    pub faults: Vec<(Location, Fault)>,
    segments: Vec<Segment>,
    segment_count: usize,
    segment_of_jump: FxHashMap<(Site, u64), u32>,
    /// Code goes on after a call whose target is not known yet, so that one round of lifting finds many targets.
    /// A wrong one does no harm: no later round goes there.
    pub steps_over_calls: bool,
    frames: Vec<Frame>,
    frame_of_call: FxHashMap<Site, u32>,
    targets: FxHashMap<Site, SmallVec<[Location; 2]>>,
    undecoded: Vec<Location>,
    /// The instructions that start a block, and the number of all of them.
    starts: Vec<u32>,
    node_of: FxHashMap<Site, u32>,
    unbuilt: Vec<(Site, u32)>,
}

enum Transfer {
    None,
    /// It runs on into this instruction, which is known.
    Joins(usize),
    End,
    Jump,
    /// Taken if the condition has this value.
    Branch(Condition, bool),
    Call,
    Computed,
}

#[inline]
fn transfer(op: Op) -> Transfer {
    match op {
        Op::s_endpgm | Op::s_endpgm_saved | Op::s_endpgm_ordered_ps_done | Op::s_code_end => Transfer::End,
        Op::s_branch => Transfer::Jump,
        Op::s_cbranch_scc0 => Transfer::Branch(Condition::Scc, false),
        Op::s_cbranch_scc1 => Transfer::Branch(Condition::Scc, true),
        Op::s_cbranch_vccz => Transfer::Branch(Condition::AnyVcc, false),
        Op::s_cbranch_vccnz => Transfer::Branch(Condition::AnyVcc, true),
        Op::s_cbranch_execz | Op::s_subvector_loop_begin => Transfer::Branch(Condition::AnyExec, false),
        Op::s_cbranch_execnz => Transfer::Branch(Condition::AnyExec, true),
        Op::s_subvector_loop_end => Transfer::Branch(Condition::Equals(Steer::Jump, 1), true),
        Op::s_call_b64 => Transfer::Call,
        Op::s_setpc_b64 | Op::s_swappc_b64 => Transfer::Computed,
        _ => Transfer::None,
    }
}

impl Discovery {
    /// Starts on the program at an address.
    pub fn reset(&mut self, address: u64) {
        self.insts.clear();
        self.faults.clear();
        self.segment_count = 0;
        self.segment_of_jump.clear();
        self.frames.clear();
        self.frame_of_call.clear();
        self.targets.clear();
        self.undecoded.clear();
        self.starts.clear();
        let start = Site { frame: 0, location: Location::default() };
        self.frames.push(Frame { returns_to: start, link: Operand::None, depth: 0 });
        self.add_segment(address);
        self.undecoded.push(start.location);
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments[..self.segment_count]
    }

    fn add_segment(&mut self, address: u64) -> u32 {
        if self.segment_count == self.segments.len() {
            self.segments.push(Segment::default());
        }
        let segment = &mut self.segments[self.segment_count];
        segment.code.reset(address);
        segment.decoded.clear();
        (segment.extent, segment.instructions) = (0, 0);
        self.segment_count += 1;
        self.segment_count as u32 - 1
    }

    /// Where the function of a frame returns to.
    pub fn return_of(&self, frame: u32) -> Location {
        self.frames[frame as usize].returns_to.location
    }

    /// The segment that a jump through a pointer enters.
    pub fn segment_entered(&mut self, site: Site, address: u64) -> u32 {
        let segment = self.segment_of_jump.get(&(site, address)).copied().unwrap_or_else(|| self.add_segment(address));
        self.segment_of_jump.insert((site, address), segment);
        segment
    }

    /// The value of [`Steer::Jump`] that leads from a computed jump to a target; `None` if it is new.
    pub fn target_number(&mut self, site: Site, target: Location) -> Option<u32> {
        let known = self.targets.entry(site).or_default();
        let number = known.iter().position(|&known| known == target);
        if number.is_none() {
            known.push(target);
            self.undecoded.push(target);
        }
        number.map(|number| number as u32)
    }

    /// Fills `nodes`, of which the first is the entry.
    pub fn run(&mut self, isa: Isa, wave: WaveSize, memory: &dyn GuestMemory) -> Result {
        while let Some(location) = self.undecoded.pop() {
            self.decode_run(isa, wave, memory, location);
            if self.insts.len() > INSTRUCTIONS as usize {
                return Err(past_limit("instructions", INSTRUCTIONS));
            }
        }
        self.starts.sort_unstable();
        self.nodes.clear();
        self.node_of.clear();
        self.unbuilt.clear();
        self.node(Site { frame: 0, location: Location::default() });
        let mut instructions = 0;
        while let Some((site, node)) = self.unbuilt.pop() {
            self.nodes[node as usize] = self.build(site)?;
            instructions += self.nodes[node as usize].code.len();
            if instructions > INSTRUCTIONS as usize {
                return Err(past_limit("instructions", INSTRUCTIONS));
            } else if self.nodes.len() > BLOCKS as usize {
                return Err(past_limit("blocks", BLOCKS));
            }
        }
        Ok(())
    }

    fn index(&self, location: Location) -> Option<usize> {
        (*self.segments[location.segment as usize].decoded.get(location.at as usize)? as usize).checked_sub(1)
    }

    /// Decodes from a location until control leaves the straight line or meets known code.
    fn decode_run(&mut self, isa: Isa, wave: WaveSize, memory: &dyn GuestMemory, mut location: Location) {
        let first = self.insts.len();
        let outcome =
            self.segments[location.segment as usize].decode_run(isa, wave, memory, &mut location, &mut self.insts);
        match (outcome, self.insts[first..].last().copied()) {
            (Err(_), _) if location.at == u32::MAX => {
                self.faults.push((location, unsupported("a branch to before the start of the code")));
            }
            (Err(fault), _) => self.faults.push((location, fault)),
            (Ok(Transfer::Jump), Some(end)) => self.undecoded.push(end.branch_target()),
            (Ok(Transfer::Branch(..) | Transfer::Call), Some(end)) => {
                self.undecoded.extend([end.branch_target(), location])
            }
            (Ok(Transfer::Computed), Some(end)) => {
                self.undecoded.extend(self.likely_target(self.insts.len() - 1));
                self.undecoded.extend((end.inst.op == Op::s_swappc_b64).then_some(location));
            }
            (Ok(Transfer::Joins(known)), _) => self.starts.push(known as u32),
            (Ok(_), _) => {}
        }
        if self.insts.len() > first {
            self.starts.push(self.insts.len() as u32);
            let segment = &mut self.segments[location.segment as usize];
            segment.extent = segment.extent.max(location.at);
            segment.instructions += (self.insts.len() - first) as u32;
        }
    }

    /// Where a far jump seems to go. The guess saves a round; the lifter has the last word.
    fn likely_target(&self, jump: usize) -> Option<Location> {
        let [here, add, _, _] = self.insts[..=jump].last_chunk()?;
        let distance = add.inst.constant(add.inst.src[1], emu_isa::Type::B32)? as i32 / 4;
        let distance = match (here.inst.op, add.inst.op) {
            (Op::s_getpc_b64, Op::s_add_u32) => distance,
            (Op::s_getpc_b64, Op::s_sub_u32) => -distance,
            _ => return None,
        };
        Some(Location { at: add.location.at.checked_add_signed(distance)?, ..add.location })
    }

    fn node(&mut self, site: Site) -> u32 {
        *self.node_of.entry(site).or_insert_with(|| {
            self.unbuilt.push((site, self.nodes.len() as u32));
            self.nodes.push(Node::default());
            self.nodes.len() as u32 - 1
        })
    }

    fn build(&mut self, Site { frame, location }: Site) -> Result<Node> {
        let Some(first) = self.index(location) else {
            let fault = self.faults.iter().position(|(at, _)| *at == location).unwrap_or_default();
            return Ok(Node::going(Next::Invalid(fault as u32)));
        };
        let last = self.starts[self.starts.partition_point(|&start| start as usize <= first)] as usize - 1;
        let end = self.insts[last];
        let [following, target] = [end.following(), end.branch_target()].map(|location| Site { frame, location });
        let next = match transfer(end.inst.op) {
            Transfer::End => Next::End,
            Transfer::Jump => Next::Goto(self.node(target)),
            Transfer::Branch(condition, when) if target != following => {
                let (taken, other) = (self.node(target), self.node(following));
                Next::Branch(condition, if when { [taken, other] } else { [other, taken] })
            }
            Transfer::None | Transfer::Joins(_) | Transfer::Branch(..) => Next::Goto(self.node(following)),
            Transfer::Call => {
                let frame = self.callee(following, end.inst.dst)?;
                Next::Goto(self.node(Site { frame, ..target }))
            }
            Transfer::Computed => self.computed_jump(frame, last)?,
        };
        let steps_over_call = self.steps_over_calls && next == Next::End && end.inst.op == Op::s_swappc_b64;
        let next = if steps_over_call { Next::Goto(self.node(following)) } else { next };
        let is_short_ending = next == Next::End && is_worth_copying(&self.insts[first..=last]);
        Ok(Node { code: first as u32..last as u32 + 1, frame, is_short_ending, steps_over_call, ..Node::going(next) })
    }

    fn callee(&mut self, returns_to: Site, link: Operand) -> Result<u32> {
        let depth = self.frames[returns_to.frame as usize].depth + 1;
        if depth > CALL_DEPTH {
            return Err(past_limit("nested calls", CALL_DEPTH));
        }
        Ok(*self.frame_of_call.entry(returns_to).or_insert_with(|| {
            self.frames.push(Frame { returns_to, link, depth });
            self.frames.len() as u32 - 1
        }))
    }

    /// A chain of tests, one for each known target but the last.
    fn computed_jump(&mut self, frame: u32, jump: usize) -> Result<Next> {
        let (end, likely) = (self.insts[jump], self.likely_target(jump));
        let Frame { returns_to, link, .. } = self.frames[frame as usize];
        let guess = likely.or((end.inst.src[0] == link).then_some(returns_to.location));
        let known =
            self.targets.entry(Site { frame, location: end.location }).or_insert_with(|| guess.into_iter().collect());
        let mut next = Next::End;
        for (number, location) in known.clone().into_iter().enumerate().rev() {
            let frame = match end.inst.op {
                _ if frame != 0 && location == returns_to.location => returns_to.frame,
                Op::s_swappc_b64 => self.callee(Site { frame, location: end.following() }, end.inst.dst)?,
                _ => frame,
            };
            let target = self.node(Site { frame, location });
            next = if next == Next::End {
                Next::Goto(target)
            } else {
                self.nodes.push(Node::going(next));
                Next::Branch(Condition::Equals(Steer::Jump, number as u32), [target, self.nodes.len() as u32 - 1])
            };
        }
        Ok(next)
    }
}

/// A store is not: with a copy on each way of a branch, no lane is idle on either, which rules out lane form.
fn is_worth_copying(ending: &[Decoded]) -> bool {
    use emu_isa::Fields::{Buffer, Ds, Flat, Image};
    ending.len() <= 4 && !ending.iter().any(|it| matches!(it.inst.fields, Buffer(_) | Flat(_) | Ds(_) | Image(_)))
}
