//! Atomics: the host's own where it has them, and otherwise a loop around a compare and exchange.

use emu_spirv::spv::{self, GlslStd450Op as Gl, MemorySemantics, Scope, StorageClass};
use emu_spirv::{Builder, Exit, Id};

use super::Request;
use super::site::{Home, Site};
use crate::emit::Emitter;
use crate::error::{Result, host_lacks};
use crate::ir::{Atomic, Class, Value};

impl Emitter<'_, '_> {
    pub(super) fn atomic_at(&mut self, value: Value, request: &Request<'_>, site: Option<Site>) -> Result {
        let (Request { access, data, .. }, host) = (*request, self.job.host);
        let private = site
            .filter(|site| matches!(site.home, Home::Array { array, .. } if array.storage == StorageClass::Private));
        let (dwords, returns) = (access.dwords(), self.schedule.parts(value)[0] != 0);
        if dwords == 2 && !(host.int64 && (host.int64_atomics || private.is_some())) {
            return Err(host_lacks("64-bit atomics"));
        }
        let ty = self.spirv.int(32 * dwords, false);
        let mut operands = [0; 2];
        for (operand, parts) in operands.iter_mut().zip(data.chunks(dwords as usize)) {
            *operand = match *parts {
                [low, high] => self.join_halves(low, high),
                _ => self.uint(parts[0]),
            };
        }
        let change = |this: &mut Self, pointer| {
            let old = match private.filter(|_| dwords == 2) {
                Some(site) => {
                    let halves = [pointer, this.pointer_to(&site, 1, ty)];
                    change_pair(this.spirv, halves, access.atomic, operands)
                }
                None => this.atomic(pointer, access.atomic, operands[0], operands[1]),
            };
            returns.then_some(old)
        };
        let old = match site {
            Some(site) => self.with_pointer(&site, 0, ty, change),
            None => self.paged_span(request, 0).map(|span| self.with_mapped(span, ty, change))?,
        };
        if let Some(mut old) = old {
            if dwords == 2 {
                let pair = self.vector_type(Class::U, 2);
                old = self.spirv.bitcast(pair, old);
            }
            self.define_parts(value, 0, dwords, old, Class::U);
        }
        Ok(())
    }

    /// The 64-bit integer with these halves.
    pub fn join_halves(&mut self, low: Value, high: Value) -> Id {
        let halves = [self.uint(low), self.uint(high)];
        join(self.spirv, halves)
    }

    /// Changes the unsigned integer that `pointer` points to, and returns its old value.
    pub fn atomic(&mut self, pointer: Id, atomic: Atomic, data: Id, second: Id) -> Id {
        let spirv = &mut *self.spirv;
        let ty = spirv.type_of(data);
        let storage = spirv.pointee(spirv.type_of(pointer)).map(|(storage, _)| storage);
        if storage == Some(StorageClass::Private) {
            let old = spirv.load(pointer);
            let new = changed(spirv, atomic, old, data, second);
            spirv.store(pointer, new);
            return old;
        }
        let in_lds = storage == Some(StorageClass::Workgroup);
        // The guest orders its accesses by waiting for them, which leaves no trace in the code that is lifted.
        let orders = self.memory.communicates && !in_lds;
        let scope = if in_lds { Scope::Workgroup } else { Scope::Device };
        let semantics =
            if orders { (MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY).bits() } else { 0 };
        let [scope, semantics, relaxed] = [scope as u32, semantics, 0].map(|number| spirv.const_u32(number));
        let exchange = |spirv: &mut Builder, new, expected| {
            spirv.op(spv::Op::AtomicCompareExchange, ty, &[pointer, scope, semantics, relaxed, new, expected])
        };
        let opcode = match atomic {
            Atomic::Swap => spv::Op::AtomicExchange,
            Atomic::Add => spv::Op::AtomicIAdd,
            Atomic::Sub => spv::Op::AtomicISub,
            Atomic::SMin => spv::Op::AtomicSMin,
            Atomic::UMin => spv::Op::AtomicUMin,
            Atomic::SMax => spv::Op::AtomicSMax,
            Atomic::UMax => spv::Op::AtomicUMax,
            Atomic::And => spv::Op::AtomicAnd,
            Atomic::Or => spv::Op::AtomicOr,
            Atomic::Xor => spv::Op::AtomicXor,
            Atomic::CompareSwap => return exchange(spirv, data, second),
            _ => {
                let first = spirv.op(spv::Op::AtomicLoad, ty, &[pointer, scope, relaxed]);
                return spirv.repeat(&[first], |spirv, carried| {
                    let new = changed(spirv, atomic, carried[0], data, second);
                    let found = exchange(spirv, new, carried[0]);
                    let done = spirv.i_equal(found, carried[0]);
                    spirv.break_if(done, &[found]);
                    Exit::Continue(vec![found])
                })[0];
            }
        };
        spirv.op(opcode, ty, &[pointer, scope, semantics, data])
    }
}

/// A shift and a sum, since lavapipe with subgroups of 16 crashes on what it takes for a cast from a vector.
pub(super) fn join(spirv: &mut Builder, halves: [Id; 2]) -> Id {
    let (long, half) = (spirv.int(64, false), spirv.const_u32(32));
    let [low, high] = halves.map(|id| spirv.u_convert(long, id));
    let high = spirv.shift_left_logical(high, half);
    spirv.i_add(low, high)
}

/// Changes two dwords that no other invocation can see, and returns their old value.
fn change_pair(spirv: &mut Builder, pointers: [Id; 2], atomic: Atomic, [data, second]: [Id; 2]) -> Id {
    let halves = pointers.map(|pointer| spirv.load(pointer));
    let (old, pair) = (join(spirv, halves), spirv.vector(spirv.type_of(halves[0]), 2));
    let new = changed(spirv, atomic, old, data, second);
    let new = spirv.bitcast(pair, new);
    for (index, pointer) in (0..).zip(pointers) {
        let half = spirv.extract(new, &[index]);
        spirv.store(pointer, half);
    }
    old
}

/// Builds constants and comparisons for the bits of a float of 32 or 64 bits, so that no host flushes a denormal.
struct Bits {
    ty: Id,
    wide: bool,
}

impl Bits {
    fn constant(&self, spirv: &mut Builder, narrow: u32, wide: u64) -> Id {
        if self.wide { spirv.const_u64(wide) } else { spirv.const_u32(narrow) }
    }

    fn magnitude(&self, spirv: &mut Builder, bits: Id) -> Id {
        let mask = self.constant(spirv, u32::MAX >> 1, u64::MAX >> 1);
        spirv.bitwise_and(bits, mask)
    }

    fn is_nan(&self, spirv: &mut Builder, bits: Id) -> Id {
        let infinity = self.constant(spirv, f32::INFINITY.to_bits(), f64::INFINITY.to_bits());
        let magnitude = self.magnitude(spirv, bits);
        spirv.u_greater_than(magnitude, infinity)
    }

    /// A signed integer that orders as the float does, with -0 below +0.
    fn rank(&self, spirv: &mut Builder, bits: Id) -> Id {
        let top = self.constant(spirv, 31, 63);
        let sign = spirv.shift_right_arithmetic(bits, top);
        let flipped = self.magnitude(spirv, sign);
        spirv.bitwise_xor(bits, flipped)
    }

    fn floats_equal(&self, spirv: &mut Builder, first: Id, second: Id) -> Id {
        let (either, zero) = (spirv.bitwise_or(first, second), spirv.const_null(self.ty));
        let magnitudes = self.magnitude(spirv, either);
        let (zeros, same, nan) =
            (spirv.i_equal(magnitudes, zero), spirv.i_equal(first, second), self.is_nan(spirv, first));
        let (equal, number) = (spirv.logical_or(zeros, same), spirv.logical_not(nan));
        spirv.logical_and(equal, number)
    }

    /// A minimum or maximum. A quiet NaN loses, and a signalling one wins and becomes quiet.
    fn extreme(&self, spirv: &mut Builder, order: spv::Op, data: Id, old: Id) -> Id {
        let (ranks, boolean) = ([data, old].map(|bits| self.rank(spirv, bits)), spirv.bool());
        let [data_nan, old_nan] = [data, old].map(|bits| self.is_nan(spirv, bits));
        let ordered = spirv.op(order, boolean, &ranks);
        let number = spirv.logical_not(data_nan);
        let better = spirv.logical_and(ordered, number);
        let (takes_data, quiet_bit) = (spirv.logical_or(better, old_nan), self.constant(spirv, 1 << 22, 1 << 51));
        let chosen = spirv.select(takes_data, data, old);
        [(data, data_nan), (old, old_nan)].into_iter().fold(chosen, |otherwise, (bits, is_nan)| {
            let quiet = spirv.bitwise_or(bits, quiet_bit);
            let was_loud = spirv.i_not_equal(quiet, bits);
            let signals = spirv.logical_and(is_nan, was_loud);
            spirv.select(signals, quiet, otherwise)
        })
    }
}

/// The new content of memory.
fn changed(spirv: &mut Builder, atomic: Atomic, old: Id, data: Id, second: Id) -> Id {
    let ty = spirv.type_of(data);
    let bits = Bits { ty, wide: ty != spirv.u32() };
    let takes_data = match atomic {
        Atomic::Swap => return data,
        Atomic::Add => return spirv.i_add(old, data),
        Atomic::Sub => return spirv.i_sub(old, data),
        Atomic::ReverseSub => return spirv.i_sub(data, old),
        Atomic::SMin => return spirv.glsl(Gl::SMin, ty, &[old, data]),
        Atomic::UMin => return spirv.glsl(Gl::UMin, ty, &[old, data]),
        Atomic::SMax => return spirv.glsl(Gl::SMax, ty, &[old, data]),
        Atomic::UMax => return spirv.glsl(Gl::UMax, ty, &[old, data]),
        Atomic::And => return spirv.bitwise_and(old, data),
        Atomic::Or => return spirv.bitwise_or(old, data),
        Atomic::Xor => return spirv.bitwise_xor(old, data),
        Atomic::CompareSwap => spirv.i_equal(old, second),
        Atomic::FloatCompareSwap => bits.floats_equal(spirv, old, second),
        Atomic::FloatMin => return bits.extreme(spirv, spv::Op::SLessThan, data, old),
        Atomic::FloatMax => return bits.extreme(spirv, spv::Op::SGreaterThan, data, old),
        _ => return computed(spirv, &bits, atomic, [old, data, second]),
    };
    spirv.select(takes_data, data, old)
}

fn computed(spirv: &mut Builder, bits: &Bits, atomic: Atomic, [old, data, second]: [Id; 3]) -> Id {
    match atomic {
        Atomic::ClampedSub => {
            let taken = spirv.glsl(Gl::UMin, bits.ty, &[old, data]);
            spirv.i_sub(old, taken)
        }
        Atomic::FloatAdd => {
            let float = spirv.f32();
            let [old, data] = [old, data].map(|id| spirv.bitcast(float, id));
            let sum = spirv.f_add(old, data);
            spirv.bitcast(bits.ty, sum)
        }
        Atomic::Increment => {
            let [zero, one] = [0, 1].map(|number| bits.constant(spirv, number, number.into()));
            let (counts, next) = (spirv.u_less_than(old, data), spirv.i_add(old, one));
            spirv.select(counts, next, zero)
        }
        Atomic::Decrement => {
            let one = bits.constant(spirv, 1, 1);
            let next = spirv.i_sub(old, one);
            spirv.glsl(Gl::UMin, bits.ty, &[next, data])
        }
        Atomic::Wrap => {
            let (wraps, sum, difference) =
                (spirv.u_less_than(old, data), spirv.i_add(old, second), spirv.i_sub(old, data));
            spirv.select(wraps, sum, difference)
        }
        Atomic::ConditionalSwap => {
            let [shift, lowest, ones, payload] =
                [31, 0x1_0000_0001, 0xffff_ffff, 0x7fff_ffff_7fff_ffff].map(|number| spirv.const_u64(number));
            let tops = spirv.shift_right_logical(data, shift);
            let tops = spirv.bitwise_and(tops, lowest);
            let (taken, new) = (spirv.i_mul(tops, ones), spirv.bitwise_and(data, payload));
            let new = spirv.bitwise_and(new, taken);
            computed(spirv, bits, Atomic::MaskOr, [old, taken, new])
        }
        _ => {
            let kept = spirv.not(data);
            let kept = spirv.bitwise_and(old, kept);
            spirv.bitwise_or(kept, second)
        }
    }
}
