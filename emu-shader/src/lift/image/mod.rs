//! Image instructions. Each runs once for every descriptor that can reach it, and selects pick the result.

mod address;
mod cube;
mod descriptor;
mod formats;
mod levels;
mod loops;
mod paths;
mod ray;
mod sample;
mod table;
mod texel;
mod view;
mod waterfall;

use emu_guest::Number;
use emu_isa::{Fields, ImageKind as Kind, ImageOp};

pub(crate) use self::descriptor::Notes;
use self::texel::atomic_of;
use self::view::View;
pub(super) use self::waterfall::on_every_way;
use super::Lifter;
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::plan::{ImageClass, Question, ask};

/// The four components that an instruction can return.
type Texel = [Value; 4];
const ZEROS: Texel = [Value::ZERO; 4];

/// The image instruction being lifted.
#[derive(Clone, Copy)]
struct Access {
    op: ImageOp,
    fields: emu_isa::Image,
    /// The components that go to registers.
    returned: u32,
}

/// The numbers of the bits that are set among the lowest four.
fn components(mask: u32) -> impl Iterator<Item = usize> {
    (0..4).filter(move |component| mask >> component & 1 != 0)
}

impl Lifter<'_, '_> {
    pub(super) fn image(&mut self) -> Result {
        let (Some(op), Fields::Image(fields)) = (self.inst.op.image(), self.inst.fields) else {
            return Err(unsupported("this instruction"));
        };
        let dmask = u32::from(fields.dmask).max(1);
        let returned = match op.kind {
            _ if self.inst.dst == emu_isa::Operand::None => 0,
            Kind::Gather | Kind::MsaaLoad | Kind::Bvh => 15,
            Kind::Atomic => dmask >> (u32::from(atomic_of(self.inst.op).has_second()) * dmask.count_ones() / 2),
            _ => dmask,
        };
        let access = &Access { op, fields, returned };
        if op.kind == Kind::Bvh {
            let results = self.intersect_ray(access);
            self.write_texel(access, results);
            return Ok(());
        }
        let mut dwords = [Value::ZERO; 8];
        for (index, dword) in (0..if fields.r128 { 4 } else { 8 }).zip(&mut dwords) {
            *dword = self.dword(self.inst.src[1], index);
        }
        let coherent = matches!(op.kind, Kind::Load | Kind::MsaaLoad) && self.sees_stores(access, &dwords)?;
        let question = Question::Image { rdna: self.isa.is_rdna(), asked: self.image_question(access, coherent) };
        let mut results = ZEROS;
        for descriptor in &self.image_descriptors(dwords, question)? {
            let view = &View::new(descriptor, ImageClass(descriptor.class), self.isa, &fields);
            let mut texel = match op.kind {
                Kind::ResInfo => self.dimensions(access, view),
                Kind::Sample | Kind::Gather | Kind::Lod => self.sample(access, view, dwords[7])?,
                _ => self.access_texel(access, view, coherent)?,
            };
            if fields.d16 {
                let integer = op.kind == Kind::ResInfo || op.kind != Kind::Lod && view.class.number() != Number::Float;
                components(returned).for_each(|at| texel[at] = self.narrow_data(texel[at], integer));
            }
            self.choose_texel(access, descriptor.when, texel, &mut results);
        }
        if matches!(op.kind, Kind::Store | Kind::Atomic) {
            self.note_store(&dwords)?;
        }
        self.write_texel(access, results);
        Ok(())
    }

    /// What the code depends on in a T#, as [`ask`] bits.
    fn image_question(&self, access: &Access, coherent: bool) -> u8 {
        let (op, host) = (access.op, self.job.host);
        let storage = ask::SWIZZLE
            | if host.formatless_images { ask::FOREIGN_FORMAT } else { ask::FORMAT }
            | if op.mip { ask::LEVELS } else { 0 };
        match op.kind {
            Kind::Atomic => ask::FORMAT,
            _ if op.pck => ask::FORMAT | storage & ask::LEVELS,
            Kind::Store => storage,
            Kind::Load | Kind::MsaaLoad if coherent => storage,
            Kind::Load | Kind::MsaaLoad if !host.robust_images => ask::SWIZZLE,
            Kind::Sample | Kind::Lod => {
                (if op.c && access.returned != 1 { ask::SWIZZLE } else { 0 })
                    | if host.view_min_lod { 0 } else { ask::RAISED }
            }
            Kind::Gather if op.lz => ask::RAISED,
            Kind::Gather => ask::MIPPED,
            _ => 0,
        }
    }

    /// Puts `texel` in place of `results` where `when` holds.
    #[inline]
    fn choose_texel(&mut self, access: &Access, when: Value, texel: Texel, results: &mut Texel) {
        if when == Value::TRUE {
            *results = texel;
        } else {
            components(access.returned).for_each(|at| results[at] = self.b.select(when, texel[at], results[at]));
        }
    }

    /// The components of a vector that `wanted` names.
    #[inline]
    fn take_apart(&mut self, vector: Value, wanted: u32) -> Texel {
        let mut texel = ZEROS;
        components(wanted).for_each(|at| texel[at] = self.b.extract(vector, at as u32));
        texel
    }

    fn narrow_data(&mut self, value: Value, integer: bool) -> Value {
        if integer { self.b.and(value, 0xffff) } else { self.b.op(Op::FToHalf, &[value]) }
    }

    fn write_texel(&mut self, access: &Access, texel: Texel) {
        let (data, mut dwords) = (self.inst.dst, 0);
        for (slot, component) in (0..).zip(components(access.returned)) {
            let mut value = texel[component];
            let index = slot >> u32::from(access.fields.d16);
            if access.fields.d16 {
                let (old, shift) = (self.dword(data, index), 16 * (slot % 2));
                let (kept, moved) = (self.b.and(old, 0xffff_0000u32 >> shift), self.b.shl(value, shift));
                value = self.b.or(kept, moved);
            }
            self.write(data, index, value);
            dwords = index + 1;
        }
        // Every texel is resident.
        if access.fields.tfe || access.fields.lwe {
            self.write(data, dwords, Value::ZERO);
        }
    }

    /// For an access that the hardware does not define either. It may lie on a path that is never taken.
    fn mismatch(&mut self, what: &str) -> Texel {
        self.approximate(&format!("{what} reads zeros and writes nothing"));
        ZEROS
    }
}
