//! Emits the operations that `Owner::Image` owns.

mod bindings;
mod cube;

use emu_guest::Number;
use emu_spirv::{Access, Id, Level, TexelOffset, spv};

pub(super) use self::bindings::Images;
use super::Emitter;
use crate::ViewType;
use crate::error::Result;
use crate::ir::{self, Class, Op, Sampling, Usage, Value};

impl Emitter<'_, '_> {
    pub(super) fn emit_image(&mut self, value: Value) -> Result {
        let (inst, args) = (&self.function[value], self.function.args(value));
        match inst.op {
            Op::Image | Op::Sampler => return self.bind_descriptor(value),
            Op::FloatVector | Op::IntVector => self.emit_vector(value, inst.op.row().args[0]),
            Op::Cube => self.emit_cube(value),
            Op::ImageSample | Op::ImageSampleLod | Op::ImageGather | Op::ImageLod => self.emit_sample(value),
            Op::ImageFetch | Op::ImageRead => {
                let (usage, coordinates) = (self.usage(args[0]), self.id(args[1], Class::V));
                let access = match inst.op {
                    Op::ImageFetch if !usage.is_multisampled() => Access::lod(self.uint(args[2])),
                    _ => self.sample_access(usage, args[2]),
                };
                let image = self.load_descriptor(args[0]);
                let texel = self.spirv.read_texel(image, coordinates, access);
                self.define_texel(value, texel, usage.number());
                if inst.op == Op::ImageRead {
                    self.note_access(args[0], false, true);
                }
            }
            Op::ImageWrite => {
                let (usage, coordinates, mut data) =
                    (self.usage(args[1]), self.id(args[2], Class::V), self.id(args[3], Class::V));
                if usage.number() == Number::Sint {
                    let signed = self.spirv.int(32, true);
                    let signed = self.spirv.vector(signed, 4);
                    data = self.spirv.op(spv::Op::Bitcast, signed, &[data]);
                }
                let (image, access) = (self.load_descriptor(args[1]), self.sample_access(usage, args[4]));
                self.spirv.write_texel(image, coordinates, data, access);
                self.note_access(args[1], true, inst.imm != 0);
            }
            Op::ImageAtomic => {
                let (image, coordinates) = (self.descriptor_pointer(args[1]), self.id(args[2], Class::V));
                let (wide, sample) = (self.usage(args[1]).is_wide(), self.uint(args[3]));
                let [data, expected] =
                    [4, 6].map(|at| if wide { self.join_halves(args[at], args[at + 1]) } else { self.uint(args[at]) });
                let pointer = self.spirv.texel_pointer(image, coordinates, Some(sample));
                self.mark_entry(args[1], pointer);
                let mut old = self.atomic(pointer, ir::Access::decode(inst.imm).atomic, data, expected);
                if wide {
                    let pair = self.vector_type(Class::U, 2);
                    old = self.spirv.bitcast(pair, old);
                }
                self.define_parts(value, 0, 1 + u32::from(wide), old, Class::U);
                self.note_access(args[1], true, true);
            }
            // An entry is loaded where it is used.
            _ => {}
        }
        Ok(())
    }

    fn emit_vector(&mut self, value: Value, class: Class) {
        let (args, mut parts) = (self.function.args(value), [0; 4]);
        parts.iter_mut().zip(args).for_each(|(part, &arg)| *part = self.id(arg, class));
        let id = match parts[..args.len()] {
            [only] => only,
            ref parts if args.iter().all(|&arg| self.function[arg].op == Op::Const) => self.spirv.const_vector(parts),
            ref parts => {
                let ty = self.vector_type(class, parts.len() as u32);
                self.spirv.construct(ty, parts)
            }
        };
        self.define(value, id, Class::V);
    }

    fn sample_access(&mut self, usage: Usage, sample: Value) -> Access {
        Access { sample: usage.is_multisampled().then(|| self.uint(sample)), ..Access::default() }
    }

    fn emit_sample(&mut self, value: Value) {
        let (inst, args) = (&self.function[value], self.function.args(value));
        let (how, usage, mut rest) = (Sampling(inst.imm), self.usage(args[0]), args[3..].iter());
        let mut next =
            |flag: u32, class| (how.0 & flag != 0).then(|| rest.next()).flatten().map(|&arg| self.id(arg, class));
        let (bias, lod) = (next(Sampling::BIAS, Class::F), next(Sampling::LOD, Class::F));
        let gradients = next(Sampling::GRADIENTS, Class::V).zip(next(Sampling::GRADIENTS, Class::V));
        let level = bias.map(Level::Bias).or(lod.map(Level::Lod)).or(gradients.map(|(x, y)| Level::Gradients(x, y)));
        let (reference, min_lod) = (next(Sampling::REFERENCE, Class::F), next(Sampling::LEAST_LOD, Class::F));
        let offset = match next(Sampling::OFFSET, Class::V) {
            Some(offset) => TexelOffset::Dynamic(offset),
            None => self.constant_offset(how.offsets(), usage.view()),
        };
        let access = Access { level: level.unwrap_or_default(), offset, reference, min_lod, ..Access::default() };
        let (combined, coordinates) = (self.combined(args[0], args[1]), self.id(args[2], Class::V));
        match inst.op {
            Op::ImageLod => {
                let pair = self.vector_type(Class::F, 2);
                let levels = self.spirv.image_query_lod(pair, combined, coordinates);
                self.define_parts(value, 0, 2, levels, Class::F);
            }
            Op::ImageGather => {
                let texels = self.spirv.gather(combined, coordinates, how.component(), access);
                self.define_texel(value, texels, usage.number());
            }
            _ => {
                let texel = self.spirv.sample(combined, coordinates, access);
                match reference {
                    Some(_) => self.define_part(value, 0, texel, Class::F),
                    None => self.define_texel(value, texel, usage.number()),
                }
            }
        }
    }

    fn constant_offset(&mut self, offsets: [i32; 3], view: ViewType) -> TexelOffset {
        if offsets == [0; 3] {
            return TexelOffset::None;
        }
        let parts = offsets.map(|offset| self.spirv.const_i32(offset));
        TexelOffset::Constant(match view {
            ViewType::D1 | ViewType::D1Array => parts[0],
            ViewType::D3 => self.spirv.const_vector(&parts),
            _ => self.spirv.const_vector(&parts[..2]),
        })
    }

    fn define_texel(&mut self, value: Value, mut texel: Id, number: Number) {
        if number == Number::Sint {
            let unsigned = self.vector_type(Class::U, 4);
            texel = self.spirv.op(spv::Op::Bitcast, unsigned, &[texel]);
        }
        self.define_parts(value, 0, 4, texel, if number == Number::Float { Class::F } else { Class::U });
    }
}
