//! NGG programs, which export their own vertices and primitives.
//!
//! One that leaves its primitives alone is a vertex shader. Any other runs unchanged on a group of primitives that we
//! put together: as a [`mesh`] shader, or else as a geometry shader that takes the lanes in turn ([`serial`]).

mod mesh;
mod rectangle;
mod serial;
mod strips;

use emu_guest::Program;
use emu_guest::reg::VGT_SHADER_STAGES_EN as stages;
use emu_isa::Fields;
use emu_spirv::Id;

use self::mesh::Mesh;
use super::interface::Sink;
use super::outputs::{Outputs, PRIMITIVE_EXPORT};
use super::source::Source;
use crate::Error;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, IntoValue, Op, Value};
use crate::job::Job;
use crate::lift::Lifter;
use crate::translator::Translator;

/// The target of a primitive's word: three indices of 9 bits, 10 bits apart.
const PRIMITIVE: u8 = super::outputs::TARGETS as u8;
/// In that word: the primitive is not drawn.
const NULL_PRIMITIVE: u32 = 1 << 31;
const FIRST_TRIANGLE: u32 = 1 << 10 | 2 << 20;

/// Whether a primitive's word names the first vertices, in their order.
pub(super) fn is_first_primitive(word: u32) -> bool {
    const EDGE_FLAGS: u32 = 1 << 9 | 1 << 19 | 1 << 29;
    [0, 1 << 10, FIRST_TRIANGLE].contains(&(word & !EDGE_FLAGS))
}

/// Translates a program that needs whole primitives.
pub(super) fn translate(
    translator: &mut Translator,
    job: &mut Job<'_>,
    program: Program,
    source: &Source,
    has_geometry: bool,
) -> Result<(), Error> {
    let mesh = Mesh::new(job, program, source, has_geometry).map_err(|fault| translator.refuse(job, program, fault))?;
    if let Some(mut mesh) = mesh {
        match translator.compile(job, program, &mut mesh) {
            // The guards that ruled it out stay.
            Err(_) if mesh.is_too_large => job.shader.mesh_groups = None,
            outcome => return outcome,
        }
    }
    serial::translate(translator, job, program, source, has_geometry)
}

/// What the geometry engine tells the waves of a merged program.
pub(super) struct Group {
    /// The lanes of the first and of the second half, in the whole group.
    pub vertices: Value,
    pub primitives: Value,
    /// The vertices that it may export.
    pub exported: Value,
    pub waves: u32,
    /// The number of this wave, unless the host gives it.
    pub wave: Option<u32>,
    pub off_chip: Value,
    /// Of this lane's primitive: the place of its first vertex in the group, its number, and the instance to run.
    pub first_vertex: Value,
    pub primitive: Value,
    pub instance: Value,
    /// A corner that has the same place in every primitive, as in the two halves of a quad.
    pub fixed_corner: Option<(u32, u32)>,
    /// What a vertex's place is multiplied by.
    pub step: u32,
}

impl Default for Group {
    fn default() -> Self {
        let [vertices, primitives, exported, off_chip, first_vertex, primitive, instance] = [Value::ZERO; 7];
        Self {
            vertices,
            primitives,
            exported,
            waves: 1,
            wave: None,
            off_chip,
            first_vertex,
            primitive,
            instance,
            fixed_corner: None,
            step: 1,
        }
    }
}

/// Fields side by side, each with its lowest bit.
fn pack(b: &mut Builder, fields: impl IntoIterator<Item = (Value, u32)>) -> Value {
    fields.into_iter().fold(Value::ZERO, |word, (field, shift)| {
        let field = b.shl(field, shift);
        b.or(word, field)
    })
}

impl Group {
    fn places(&self, b: &mut Builder, corners: u32) -> [Value; 6] {
        [0, 1, 2, 3, 4, 5].map(|corner| match self.fixed_corner {
            Some((fixed, place)) if fixed == corner => b.constant(place),
            _ if corner < corners => b.add(self.first_vertex, corner),
            _ => Value::ZERO,
        })
    }

    /// This lane's primitive, as it is exported if nothing changes it.
    fn word(&self, b: &mut Builder, corners: u32) -> Value {
        let places = self.places(b, corners);
        pack(b, places.into_iter().zip([0, 10, 20]))
    }

    /// Fills the registers, given the vertices of a primitive and the four VGPRs of this lane's vertex.
    pub fn launch(&self, lifter: &mut Lifter<'_, '_>, corners: u32, vertex: [Value; 4]) {
        let passes_through = lifter.program.ngg && lifter.job.flag(stages::PRIMGEN_PASSTHRU_EN);
        let (b, lanes) = (&mut *lifter.b, lifter.program.wave.lanes());
        let wave = match self.wave.or((self.waves == 1).then_some(0)) {
            Some(wave) => b.constant(wave),
            None => b.op(Op::WaveId, &[]),
        };
        let (wave, waves) = (b.bounded(wave, self.waves.next_power_of_two() - 1), b.constant(self.waves));
        let earlier = b.mul(wave, lanes);
        let [vertices, primitives] = [self.vertices, self.primitives].map(|count| {
            let beyond = b.umax(count, earlier);
            let left = b.sub(beyond, earlier);
            b.umin(left, lanes)
        });
        let of_group = pack(b, [(self.exported, 12), (self.primitives, 22)]);
        let of_wave = pack(b, [(vertices, 0), (primitives, 8), (wave, 24), (waves, 28)]);

        let offsets = self.places(b, corners).map(|place| b.mul(place, self.step));
        let [mut first, second, third] = [0, 2, 4].map(|pair| pack(b, [(offsets[pair], 0), (offsets[pair + 1], 16)]));
        if passes_through {
            first = self.word(b, corners);
        }
        lifter.pass_scalars(2, [of_group, of_wave, self.off_chip, Value::ZERO]);
        lifter.pass_vectors(0, [first, second, self.primitive, self.instance, third].into_iter().chain(vertex));
    }
}

/// Lifts an export or a message. There is always room for what a program asks to export.
fn lift(lifter: &mut Lifter<'_, '_>, outputs: &mut Outputs) -> Result {
    match lifter.inst.fields {
        Fields::Export(export) if export.target == PRIMITIVE_EXPORT => {
            let word = lifter.export_sources(export)[0];
            let mask = lifter.filled_and_active();
            write_primitive(lifter.b, outputs, mask, word);
            Ok(())
        }
        Fields::Export(export) => outputs.lift(lifter, export),
        Fields::Scalar => Ok(()),
        _ => Err(unsupported("interpolation before the rasterizer")),
    }
}

fn write_primitive(b: &mut Builder, outputs: &Outputs, mask: Value, word: impl IntoValue) {
    let word = word.into_value(b);
    Sink { target: PRIMITIVE, enable: 1 }.write_for(b, mask, [word; 4], outputs.thread);
}

/// The three indices of a primitive's word, and whether it is not drawn.
fn unpack(spirv: &mut emu_spirv::Builder, word: Id) -> ([Id; 3], Id) {
    let [width, null] = [9, NULL_PRIMITIVE].map(|number| spirv.const_u32(number));
    let indices = [0, 10, 20].map(|shift| {
        let shift = spirv.const_u32(shift);
        spirv.bit_field_u_extract(word, shift, width)
    });
    (indices, spirv.u_greater_than_equal(word, null))
}
