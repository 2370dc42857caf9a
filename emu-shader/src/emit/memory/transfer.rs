//! Loads and stores of any size and alignment, made of those that the host has.

use emu_spirv::Id;
use emu_spirv::spv::{self, MemoryAccess};

use super::site::{Home, Site, Sum};
use crate::emit::Emitter;
use crate::ir::{Access, Atomic, Class, Value};

impl Emitter<'_, '_> {
    pub(super) fn load_parts(&mut self, value: Value, site: &Site, access: Access) {
        let [read, floats] = self.schedule.parts(value).map(u32::from);
        // Bytes at known places in one dword share its load.
        let alone = matches!(site.home, Home::Buffer { .. }) && (site.zeros < 2 || access.coherent);
        if let Some(ty) = self.small_type(site, access, alone) {
            let loaded = self.with_pointer(site, 0, ty, |this, pointer| {
                let small = this.load_through(pointer, ty, access.coherent);
                Some(this.op(spv::Op::UConvert, Class::U, &[small]))
            });
            return self.define_part(value, 0, loaded.unwrap_or(0), Class::U);
        } else if access.bytes < 4 || !site.skew.is_zero() {
            return self.load_skewed(value, site, access);
        }
        let class = if 2 * floats.count_ones() > read.count_ones() { Class::F } else { Class::U };
        let mut left = read;
        while left != 0 {
            let dword = left.trailing_zeros();
            // A vector is worth loading for more than one of its parts, or if it starts with the only one.
            let (width, before) = self.vector_around(site, dword, left >> dword);
            if width == 1 {
                let (id, class) = self.load_one(site, dword, class, access.coherent);
                self.define_part(value, dword, id, class);
                left &= left - 1;
                continue;
            }
            let (vector, class) = self.load_vector(site, dword, width, class, access.coherent);
            // One cast of the vector takes the place of one for each part.
            let as_floats = (floats & left) >> dword & ((1 << (width - before)) - 1);
            let cast = (class == Class::U && as_floats.count_ones() > 1).then(|| {
                let ty = self.vector_type(Class::F, width);
                self.spirv.op(spv::Op::Bitcast, ty, &[vector])
            });
            for component in before..width {
                let part = dword + component - before;
                let (vector, class) =
                    cast.filter(|_| floats >> part & 1 != 0).map_or((vector, class), |cast| (cast, Class::F));
                if left >> part & 1 != 0 {
                    let id = self.op(spv::Op::CompositeExtract, class, &[vector, component]);
                    self.define_part(value, part, id, class);
                    left &= !(1 << part);
                }
            }
        }
    }

    /// The integer of 8 or 16 bits as which the host can do an access, if there is one and it is wanted.
    #[inline]
    fn small_type(&mut self, site: &Site, access: Access, wanted: bool) -> Option<Id> {
        let aligned = || !access.unaligned || (1 << site.zeros | site.byte.constant).is_multiple_of(access.bytes);
        let native = match site.home {
            Home::Buffer { .. } => self.job.host.small_storage,
            Home::Array { array, .. } => array.in_block,
        };
        (access.bytes < 4 && native && wanted && aligned()).then(|| self.spirv.int(8 * access.bytes, false))
    }

    /// The widest aligned vector that is worth loading for a dword and those `wanted` from it on, and the dword's
    /// place in that.
    fn vector_around(&self, site: &Site, dword: u32, wanted: u32) -> (u32, u32) {
        let (most, uniform) = self.widest_vector(site);
        let place = |width: u32| (site.byte.constant / 4 + dword) % width;
        let parts = |width: u32| (wanted & ((1 << (width - place(width))) - 1)).count_ones();
        match most {
            4 if parts(4) > 1 && uniform || parts(4) > parts(2) => (4, place(4)),
            2.. if parts(2) > 1 && !uniform => (2, 0),
            _ => (1, 0),
        }
    }

    fn load_through(&mut self, pointer: Id, ty: Id, coherent: bool) -> Id {
        let operands = [pointer, MemoryAccess::VOLATILE.bits()];
        self.spirv.op(spv::Op::Load, ty, &operands[..=usize::from(coherent)])
    }

    fn load_vector(&mut self, site: &Site, dword: u32, width: u32, class: Class, coherent: bool) -> (Id, Class) {
        let class = self.view_class(site, width, class);
        let ty = self.vector_type(class, width);
        let pointer = self.pointer_to(site, dword, ty);
        (self.load_through(pointer, ty, coherent), class)
    }

    /// One dword, or zero past the limit, in the class that is asked for if that is as cheap.
    fn load_one(&mut self, site: &Site, dword: u32, class: Class, coherent: bool) -> (Id, Class) {
        let class = self.view_class(site, 1, class);
        let ty = self.type_of(class);
        let valid = self.within_limit(site, dword);
        let loaded = match (site.home, valid) {
            // Nothing makes an index past the end of an array safe.
            (Home::Array { array, .. }, Some(valid)) => {
                let index = self.dword_index(site, dword);
                let operands = [valid, self.total(index), self.spirv.const_u32(0)];
                let index = Sum::of(self.op(spv::Op::Select, Class::U, &operands));
                let pointer = self.array_pointer(array, index);
                self.load_through(pointer, ty, false)
            }
            _ => {
                let pointer = self.pointer_to(site, dword, ty);
                self.load_through(pointer, ty, coherent)
            }
        };
        let checked = valid.map_or(loaded, |valid| {
            let zero = self.id(Value::ZERO, class);
            self.op(spv::Op::Select, class, &[valid, loaded, zero])
        });
        (checked, class)
    }

    fn load_bits(&mut self, site: &Site, dword: u32, coherent: bool) -> Id {
        match self.load_one(site, dword, Class::U, coherent) {
            (id, Class::U) => id,
            (id, _) => self.op(spv::Op::Bitcast, Class::U, &[id]),
        }
    }

    /// The skew in bits, and the bits of the dword that are left after it.
    fn skew_bits(&mut self, site: &Site) -> [Id; 2] {
        let Some(bytes) = site.skew.id else {
            return [8 * site.skew.constant, 32 - 8 * site.skew.constant].map(|bits| self.spirv.const_u32(bits));
        };
        let (bits, all) = (self.once_with(spv::Op::ShiftLeftLogical, bytes, 3), self.spirv.const_u32(32));
        [bits, self.once(spv::Op::ISub, Class::U, all, bits)]
    }

    /// Whether an access can run into one more dword than its size needs, and if only sometimes, when.
    fn straddles(&mut self, site: &Site, access: Access) -> Option<Option<Id>> {
        let room = 4 - access.bytes.min(4);
        match site.skew.id {
            _ if !access.unaligned || access.bytes == 1 => None,
            None => (site.skew.constant > room).then_some(None),
            Some(_) if access.bytes == 2 && site.zeros == 1 => None,
            Some(skew) => Some(Some(self.with_constant(spv::Op::UGreaterThan, Class::B, skew, room))),
        }
    }

    fn load_skewed(&mut self, value: Value, site: &Site, access: Access) {
        let (count, uint) = (access.dwords(), self.spirv.u32());
        let mut dwords = [0; 5];
        (0..count).for_each(|dword| dwords[dword as usize] = self.load_bits(site, dword, access.coherent));
        let Some(condition) = self.straddles(site, access) else {
            let first = match site.skew.id {
                Some(bytes) => self.once_with(spv::Op::ShiftLeftLogical, bytes, 3),
                None => self.spirv.const_u32(8 * site.skew.constant),
            };
            let bits = self.field_at(dwords[0], first, 8 * access.bytes);
            return self.define_part(value, 0, bits, Class::U);
        };
        let last = self.only_if(condition, None, |this| Some(this.load_bits(site, count, access.coherent)));
        dwords[count as usize] = last.unwrap_or(0);
        let [skew, rest] = self.skew_bits(site);
        for dword in 0..count as usize {
            let low = self.op(spv::Op::ShiftRightLogical, Class::U, &[dwords[dword], skew]);
            let mut bits = self.spirv.op(spv::Op::BitFieldInsert, uint, &[low, dwords[dword + 1], rest, skew]);
            if access.bytes == 2 {
                bits = self.with_constant(spv::Op::BitwiseAnd, Class::U, bits, 0xffff);
            }
            self.define_part(value, dword as u32, bits, Class::U);
        }
    }

    pub(super) fn store_parts(&mut self, site: &Site, access: Access, data: &[Value]) {
        if access.bytes >= 4 && site.skew.is_zero() {
            return self.store_dwords(site, data);
        } else if let Some(ty) = self.small_type(site, access, true) {
            let bits = self.uint(data[0]);
            let small = self.spirv.u_convert(ty, bits);
            return self.store_one(site, 0, ty, small);
        }
        let straddles = self.straddles(site, access);
        let Some(Some(skewed)) = straddles.filter(|_| access.bytes >= 4) else {
            return self.store_skewed(site, access, data, straddles);
        };
        // A cast made inside an `if` would be remembered beyond it.
        data.iter().for_each(|&dword| _ = [Class::U, Class::F].map(|class| self.id(dword, class)));
        let aligned = self.op(spv::Op::LogicalNot, Class::B, &[skewed]);
        self.only_if(Some(aligned), None, |this| {
            this.store_dwords(site, data);
            None
        });
        self.only_if(Some(skewed), None, |this| {
            this.store_skewed(site, access, data, Some(None));
            None
        });
    }

    /// Stores a value of type `ty` at a dword, if that is in range.
    fn store_one(&mut self, site: &Site, dword: u32, ty: Id, id: Id) {
        match site.home {
            Home::Array { array, dump: Some(dump) } if self.bytes_of(ty) == 4 => {
                let mut index = self.dword_index(site, dword);
                if let Some(valid) = self.within_limit(site, dword) {
                    let operands = [valid, self.total(index), self.spirv.const_u32(dump / 4)];
                    index = Sum::of(self.op(spv::Op::Select, Class::U, &operands));
                }
                let pointer = self.array_pointer(array, index);
                self.spirv.op_void(spv::Op::Store, &[pointer, id]);
            }
            _ => {
                self.with_pointer(site, dword, ty, |this, pointer| {
                    this.spirv.op_void(spv::Op::Store, &[pointer, id]);
                    None
                });
            }
        }
    }

    fn store_dwords(&mut self, site: &Site, data: &[Value]) {
        let floats = data.iter().filter(|&&dword| self.class_of(dword) == Class::F).count();
        let (class, most) = (if 2 * floats > data.len() { Class::F } else { Class::U }, self.widest_vector(site).0);
        let mut dword = 0;
        while let Some(rest @ [_, ..]) = data.get(dword as usize..) {
            let fits = |&width: &u32| {
                width <= most && width as usize <= rest.len() && (site.byte.constant / 4 + dword).is_multiple_of(width)
            };
            let width = [4, 2].into_iter().find(fits).unwrap_or(1);
            let class = self.view_class(site, width, class);
            let mut parts = [0; 4];
            parts.iter_mut().zip(&rest[..width as usize]).for_each(|(id, &part)| *id = self.id(part, class));
            let ty = if width == 1 { self.type_of(class) } else { self.vector_type(class, width) };
            let id = if width == 1 {
                parts[0]
            } else {
                self.spirv.op(spv::Op::CompositeConstruct, ty, &parts[..width as usize])
            };
            self.store_one(site, dword, ty, id);
            dword += width;
        }
    }

    /// Stores whole dwords where it can, and changes the others atomically: other lanes may own their other bytes.
    fn store_skewed(&mut self, site: &Site, access: Access, data: &[Value], straddles: Option<Option<Id>>) {
        let ([skew, rest], uint) = (self.skew_bits(site), self.spirv.u32());
        let ones = self.spirv.const_u32(u32::MAX >> (32 - 8 * access.bytes.min(4)));
        let mut previous = None;
        for (dword, &part) in (0..).zip(data) {
            let mut bits = self.uint(part);
            if access.bytes < 4 {
                bits = self.op(spv::Op::BitwiseAnd, Class::U, &[bits, ones]);
            }
            let placed = self.op(spv::Op::ShiftLeftLogical, Class::U, &[bits, skew]);
            match previous.replace(bits) {
                None => {
                    let mask = self.op(spv::Op::ShiftLeftLogical, Class::U, &[ones, skew]);
                    self.merge_bits(site, 0, mask, placed);
                }
                Some(previous) => {
                    let carried = self.op(spv::Op::ShiftRightLogical, Class::U, &[previous, rest]);
                    let whole = self.op(spv::Op::BitwiseOr, Class::U, &[placed, carried]);
                    self.store_one(site, dword, uint, whole);
                }
            }
        }
        if let (Some(condition), Some(last)) = (straddles, previous) {
            self.only_if(condition, None, |this| {
                let [mask, bits] = [ones, last].map(|id| this.op(spv::Op::ShiftRightLogical, Class::U, &[id, rest]));
                this.merge_bits(site, access.dwords(), mask, bits);
                None
            });
        }
    }

    fn merge_bits(&mut self, site: &Site, dword: u32, mask: Id, bits: Id) {
        let uint = self.spirv.u32();
        self.with_pointer(site, dword, uint, |this, pointer| {
            this.atomic(pointer, Atomic::MaskOr, mask, bits);
            None
        });
    }
}
