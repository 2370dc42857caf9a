//! Keeps what the lanes of one invocation export, and at the end emits it as strips.

use emu_guest::reg;
use emu_spirv::spv::{self, StorageClass};
use emu_spirv::{Builder, Exit, Id};

use super::{NULL_PRIMITIVE, PRIMITIVE, rectangle, unpack};
use crate::emit::Emitter;
use crate::ir::{Class, Value};
use crate::stage::interface::{Sink, at_most};
use crate::stage::outputs::Outputs;
use crate::stage::source::Primitive;

#[derive(Default)]
pub(super) struct Exported {
    vertices: u32,
    primitives: u32,
    /// The first primitive is three corners of a rectangle.
    is_rectangle: bool,
    /// By target, an array of a vector for each vertex, or of its only component.
    targets: Vec<Option<Id>>,
    words: Option<Id>,
}

impl Exported {
    pub fn new(vertices: u32, primitives: u32, is_rectangle: bool) -> Self {
        let vertices = vertices + u32::from(is_rectangle);
        Self { vertices, primitives, is_rectangle, targets: vec![None; PRIMITIVE.into()], words: None }
    }

    fn is_scalar(&self, written: u8) -> bool {
        written.is_power_of_two() && !self.is_rectangle
    }

    /// The size of all its arrays.
    pub fn bytes(&self, outputs: &Outputs) -> u32 {
        let targets = outputs.written.iter().filter(|&&written| written != 0);
        self.vertices * (4 + targets.map(|&written| if self.is_scalar(written) { 4 } else { 16 }).sum::<u32>())
    }

    fn target(&mut self, emitter: &mut Emitter<'_, '_>, target: u8, written: u8) -> Id {
        let is_scalar = self.is_scalar(written);
        *self.targets[usize::from(target)].get_or_insert_with(|| {
            let element = if is_scalar { emitter.spirv.f32() } else { emitter.vector_type(Class::F, 4) };
            let ty = emitter.spirv.array(element, self.vertices);
            emitter.spirv.global(StorageClass::Private, ty)
        })
    }

    /// Every lane has a word, though only the first may be read.
    fn words(&mut self, spirv: &mut Builder) -> Id {
        *self.words.get_or_insert_with(|| {
            let (uint, null) = (spirv.u32(), spirv.const_u32(NULL_PRIMITIVE));
            let ty = spirv.array(uint, self.vertices);
            let nulls = spirv.const_composite(ty, &vec![null; self.vertices as usize]);
            spirv.local_with(nulls)
        })
    }

    /// Emits an export of one lane.
    pub fn keep(&mut self, emitter: &mut Emitter<'_, '_>, outputs: &Outputs, value: Value) {
        let (sink, args) = (Sink::of(emitter.function[value].imm), emitter.function.args(value));
        let lane = emitter.uint(args[5]);
        if sink.target == PRIMITIVE {
            let (words, word) = (self.words(emitter.spirv), emitter.uint(args[1]));
            let pointer = emitter.spirv.access_chain(words, &[lane]);
            return emitter.spirv.store(pointer, word);
        }
        let written = outputs.written[usize::from(sink.target)];
        let (array, ids) =
            (self.target(emitter, sink.target, written), [1, 2, 3, 4].map(|index| emitter.float(args[index])));
        let pointer = emitter.spirv.access_chain(array, &[lane]);
        if self.is_scalar(written) {
            return emitter.spirv.store(pointer, ids[written.ilog2() as usize]);
        }
        emitter.store_components(pointer, sink, ids, sink.enable == written);
    }

    /// Emits the primitives. One that carries on the strip before it adds only one vertex.
    pub fn draw(&mut self, emitter: &mut Emitter<'_, '_>, outputs: &mut Outputs, primitive: Primitive) {
        let provokes_last = emitter.job.flag(reg::PA_SU_SC_MODE_CNTL::PROVOKING_VTX_LAST);
        let (vertex, spirv) = (self.vertex_function(emitter, outputs), &mut *emitter.spirv);
        let [zero, one, none, count] = [0, 1, u32::MAX, self.primitives].map(|number| spirv.const_u32(number));
        let (words, even) = (self.words(spirv), spirv.const_bool(false));
        if self.is_rectangle {
            rectangle::complete(spirv, &self.targets, words);
        }
        // The loop carries the strip's last two vertices, and whether its next triangle is an odd one.
        spirv.repeat(&[zero, none, none, even], |spirv, carried| {
            let &[number, older, newer, odd] = carried else { return Exit::Unreachable };
            let (done, next) = (spirv.u_greater_than_equal(number, count), spirv.i_add(number, one));
            spirv.break_if(done, &[]);
            let pointer = spirv.access_chain(words, &[number]);
            let word = spirv.load(pointer);
            let ([a, b, c], null) = unpack(spirv, word);
            spirv.if_then(null, |_| Exit::Continue(vec![next, older, newer, odd]));
            // What it would share with the strip and add to it, and how a strip of its own would end.
            let (shared, added, ends) = match primitive {
                Primitive::Point => ([older, newer], a, [a, a]),
                Primitive::Line => ([older, a], b, [a, b]),
                _ if provokes_last => ([spirv.select(odd, b, a), spirv.select(odd, a, b)], c, [b, c]),
                _ => ([a, spirv.select(odd, c, b)], spirv.select(odd, b, c), [b, c]),
            };
            let same = [spirv.i_equal(shared[0], older), spirv.i_equal(shared[1], newer)];
            let joins = spirv.logical_and(same[0], same[1]);
            let starts = spirv.logical_not(joins);
            spirv.if_then(starts, |spirv| {
                spirv.op_void(spv::Op::EndPrimitive, &[]);
                [a, b][..primitive.vertices() as usize - 1].iter().for_each(|&index| _ = spirv.call(vertex, &[index]));
                Exit::NEXT
            });
            let (older, newer) = (spirv.select(joins, newer, ends[0]), spirv.select(joins, added, ends[1]));
            spirv.call(vertex, &[newer]);
            let was_odd = spirv.logical_and(joins, odd);
            Exit::Continue(vec![next, older, newer, spirv.logical_not(was_odd)])
        });
    }

    /// A function that emits the vertex with a given index.
    fn vertex_function(&mut self, emitter: &mut Emitter<'_, '_>, outputs: &mut Outputs) -> Id {
        let (void, uint) = (emitter.spirv.void(), emitter.spirv.u32());
        let function = emitter.spirv.begin_function(void, &[uint]);
        let index = at_most(emitter.spirv, function.parameter(0), self.vertices - 1);
        for (target, enable) in (0..).zip(outputs.written).filter(|&(_, enable)| enable != 0) {
            let (array, spirv) = (self.target(emitter, target, enable), &mut *emitter.spirv);
            let pointer = spirv.access_chain(array, &[index]);
            let kept = spirv.load(pointer);
            let ids = [0, 1, 2, 3].map(|component| {
                let part = if self.is_scalar(enable) { kept } else { spirv.extract(kept, &[component]) };
                if Outputs::class(target, component as usize) == Class::U { spirv.bitcast(uint, part) } else { part }
            });
            outputs.store(emitter, None, Sink { target, enable }, ids);
        }
        emitter.spirv.op_void(spv::Op::EmitVertex, &[]);
        emitter.spirv.op_void(spv::Op::Return, &[]);
        emitter.spirv.end_function();
        function.id
    }
}
