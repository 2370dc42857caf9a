//! A private array that is larger than the host allows, of which an invocation uses little.
//!
//! LDS is laid out for a whole group of primitives, and scratch for a whole wave. A page gets room in a smaller array
//! when it is first written.

use emu_spirv::spv::{GlslStd450Op, StorageClass};
use emu_spirv::{Builder, Exit, Id};

const MOST_PAGES: u32 = 256;

/// Functions from a dword's number to its place in the smaller array.
#[derive(Clone, Copy)]
pub(super) struct Pages {
    for_load: Id,
    for_store: Id,
}

impl Pages {
    /// For `dwords` that are kept in an array of `room`. Its first page stands for all that were never written.
    pub fn new(spirv: &mut Builder, dwords: u32, room: u32) -> Self {
        let size = dwords.div_ceil(MOST_PAGES).next_power_of_two();
        let (uint, last) = (spirv.u32(), (room / size).saturating_sub(1) * size);
        let table = spirv.array(uint, dwords.div_ceil(size));
        let [table, latest] = [table, uint].map(|ty| {
            let zeros = spirv.const_null(ty);
            spirv.global_with(StorageClass::Private, zeros)
        });
        let [zero, size, last] = [0, size, last].map(|number| spirv.const_u32(number));
        let [for_load, for_store] = [false, true].map(|claims| {
            spirv.function(uint, &[uint], |spirv, function| {
                let dword = function.parameter(0);
                let (page, within) = (spirv.u_div(dword, size), spirv.u_mod(dword, size));
                let entry = spirv.access_chain(table, &[page]);
                let mut start = spirv.load(entry);
                if claims {
                    let (is_new, before) = (spirv.i_equal(start, zero), spirv.load(latest));
                    let next = spirv.i_add(before, size);
                    let next = spirv.glsl(GlslStd450Op::UMin, uint, &[next, last]);
                    let after = spirv.select(is_new, next, before);
                    start = spirv.select(is_new, next, start);
                    spirv.store(latest, after);
                    spirv.store(entry, start);
                }
                Exit::Return(Some(spirv.i_add(start, within)))
            })
        });
        Self { for_load, for_store }
    }

    pub fn function(self, stores: bool) -> Id {
        if stores { self.for_store } else { self.for_load }
    }
}
