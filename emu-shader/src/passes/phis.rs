//! Removes the phis that join only one value.

use crate::ir::{Function, Inst, Op, Value, flag};

/// A phi that more sweeps would remove is only a little waste.
const SWEEPS: u32 = 6;

pub fn remove_needless_phis(function: &mut Function) {
    let mut phis = std::mem::take(&mut function.phis);
    for _ in 0..SWEEPS {
        // Only a phi with an operand after it can gain from another sweep.
        let (mut kept, mut reach, mut again) = (0, Value::UNDEF, false);
        for index in 0..phis.len() {
            let phi = phis[index];
            match function[phi] {
                // It was needed when it was made, and nothing has changed since.
                Inst { op: Op::Phi, flags, .. } if flags & flag::OPEN == 0 && function.aliases.is_empty() => {}
                Inst { op: Op::Phi, count: 2, held: [a, b, _], .. } => match [a, b].map(|arg| function.resolve(arg)) {
                    [a, b] if a == b && a == phi => function.replace(phi, Value::UNDEF),
                    [only, other] | [other, only] if other == only || other == phi => function.replace(phi, only),
                    [a, b] => reach = reach.max(a).max(b),
                },
                Inst { op: Op::Phi, .. } => match only_input(function, phi) {
                    Some(only) => function.replace(phi, only),
                    None => {
                        reach = function.args(phi).iter().fold(reach, |reach, &arg| reach.max(function.resolve(arg)))
                    }
                },
                _ => continue,
            }
            if function[phi].op == Op::Phi {
                (phis[kept], kept) = (phi, kept + 1);
            } else {
                again |= phi <= reach;
            }
        }
        phis.truncate(kept);
        if !again {
            break;
        }
    }
    function.phis = phis;
}

fn only_input(function: &Function, phi: Value) -> Option<Value> {
    let mut inputs = function.args(phi).iter().map(|&arg| function.resolve(arg)).filter(|&arg| arg != phi);
    let first = inputs.next().unwrap_or(Value::UNDEF);
    inputs.all(|input| input == first).then_some(first)
}
