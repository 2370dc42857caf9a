//! A plan as text.

use std::fmt;

use super::{Guard, Plan, Step};

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Guard { index, mask, bits } in &self.register_guards {
            writeln!(f, "  require register {index:#x} & {mask:#x} == {bits:#x}")?;
        }
        for Guard { index, mask, bits } in &self.register_exclusions {
            writeln!(f, "  require register {index:#x} & {mask:#x} != {bits:#x}")?;
        }
        for (slot, value) in self.initial.iter().enumerate().filter(|(_, value)| **value != 0) {
            writeln!(f, "  ${slot} = {value:#x}")?;
        }
        let loads = Vec::from_iter(self.loads.iter().map(|&(to, offset)| Step::Register { to, offset }));
        for step in loads.iter().chain(&self.steps) {
            match *step {
                Step::Address { to, pgm_lo } => writeln!(f, "  ${} = 2 dwords of the address in {pgm_lo:#x}", to.0)?,
                Step::Gather(ref gather) => {
                    let [low, high] = gather.address.map(|slot| slot.0);
                    for part in &gather.parts {
                        writeln!(
                            f,
                            "  ${} = {} dwords at ${high}:${low} + {:#x}",
                            part.to.0,
                            part.count,
                            4 * part.offset
                        )?;
                    }
                }
                Step::Register { to, offset } => writeln!(f, "  ${} = register {offset:#x}", to.0)?,
                Step::Compute { to, op, args } => {
                    let args: Vec<_> = args.iter().filter(|&&arg| arg != to).map(|arg| format!("${}", arg.0)).collect();
                    writeln!(f, "  ${} = {op:?} {}", to.0, args.join(", "))?;
                }
                Step::Classify { to, question, dwords } => {
                    let [a, b, c, d] = dwords.map(|slot| slot.0);
                    writeln!(f, "  ${} = class of ${a}, ${b}, ${c}, ${d} as {question:?}", to.0)?;
                }
                Step::Overlap { to, written, ref ranges } => {
                    let lows = Vec::from_iter(ranges.iter().map(|(address, _)| format!("${}", address[0].0)));
                    let (written, read) = lows.split_at(written.into());
                    writeln!(f, "  ${} = overlap of buffers at {} with {}", to.0, written.join(", "), read.join(", "))?;
                }
                Step::Unmapped { to, address: [low, high] } => {
                    writeln!(f, "  ${} = whether ${}:${} is unmapped", to.0, high.0, low.0)?;
                }
                Step::Survey { to, ref survey } => {
                    let [low, high] = survey.address.map(|slot| slot.0);
                    writeln!(f, "  ${} = survey of ${high}:${low}, every {} bytes", to.0, survey.stride)?;
                }
                Step::Read { to, count, address: [low, high], offset, size } => {
                    let [to, low, high, offset, size] = [to, low, high, offset, size].map(|slot| slot.0);
                    writeln!(f, "  ${to} = {count} dwords at ${high}:${low} + ${offset}, within ${size}")?;
                }
            }
        }
        self.slot_guards
            .iter()
            .try_for_each(|Guard { index, mask, bits }| writeln!(f, "  require ${index} & {mask:#x} == {bits:#x}"))
    }
}
