//! Removes the phis that join only one value.

use crate::ir::{Function, Op, Value};

/// A phi that more sweeps would remove is only a little waste.
const SWEEPS: u32 = 6;

pub fn remove_needless_phis(function: &mut Function) {
    let mut phis = std::mem::take(&mut function.phis);
    for _ in 0..SWEEPS {
        let before = phis.len();
        phis.retain(|&phi| {
            let only = if function[phi].op == Op::Phi { only_input(function, phi) } else { return false };
            only.inspect(|&only| function.replace(phi, only)).is_none()
        });
        if phis.len() == before {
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
