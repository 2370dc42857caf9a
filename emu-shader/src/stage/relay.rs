//! A generated stage that only names its vertex, for a guest program that runs in a later host stage.

use emu_guest::{Stage, reg};
use emu_spirv::spv::{BuiltIn, StorageClass};
use emu_spirv::{Builder, Id};

use super::ring::{Bank, Cell, Layout, Ring};
use super::source::{DRAW_INPUTS, Source};
use crate::error::{Result, past_limit};
use crate::ir::Value;
use crate::job::Job;
use crate::lift::Lifter;
use crate::{Module, WaveForm};

/// Where the number of an indirect draw is, past the names of a patch's vertices.
const DRAW_NUMBER: u32 = 32 * 16;

/// Adds the module, and returns what a stage with that many input vertices can load. A patch goes with every vertex.
pub(super) fn add(job: &mut Job<'_>, source: &Source, guest_stage: Stage, vertices: u32) -> Result<Layout> {
    let (patch, mut layout) = (source.inputs(), Layout::of_launch(vertices));
    let mut quads: Vec<Cell> = Vec::new();
    for (&key, &cell) in &patch.cells {
        let quad = Cell { slot: cell.slot / 4, ..cell };
        let index = quads.iter().position(|&known| known == quad).unwrap_or(quads.len());
        quads.extend((index == quads.len()).then_some(quad));
        layout.cells.insert(key, Cell { bank: Bank::Input, vertex: 0, slot: 4 * (1 + index as u32) + cell.slot % 4 });
        layout.slots = 4 * (1 + quads.len() as u32);
        if layout.slots > job.host.stage_limits.geometry_input_components {
            let what = "dwords of a patch, for a program that culls after tessellation";
            return Err(past_limit(what, job.host.stage_limits.geometry_input_components - 4));
        }
    }
    let numbered = matches!(source, Source::Draw) && job.flag(reg::DRAW_INDIRECT::ENABLE);
    if numbered {
        layout.cells.insert((Ring::Launch, DRAW_NUMBER), Cell { bank: Bank::Input, vertex: 0, slot: 4 });
        layout.slots = 8;
    }

    let mut spirv = Builder::new();
    let void = spirv.void();
    let main = spirv.begin_function(void, &[]).id;
    let outputs = layout.vertex_variable(&mut spirv, StorageClass::Output, false);
    let points = (patch.slots != 0).then(|| patch.vertex_variable(&mut spirv, StorageClass::Input, true));
    let constants = (patch.patch_slots != 0).then(|| patch.patch_variable(&mut spirv, StorageClass::Input));
    let mut values = vec![name_of_vertex(&mut spirv, source)];
    if numbered {
        let number = built_in(&mut spirv, BuiltIn::DrawIndex);
        values.push(spirv.concatenate(&[number; 4]));
    }
    for quad in quads {
        let pointer = match quad.bank {
            Bank::Input => points.map(|points| spirv.member(points, &[quad.vertex, quad.slot])),
            _ => constants.map(|constants| spirv.member(constants, &[quad.slot])),
        };
        values.extend(pointer.map(|pointer| spirv.load(pointer)));
    }
    for (index, value) in (0..).zip(values) {
        let pointer = spirv.member(outputs, &[index]);
        spirv.store(pointer, value);
    }
    spirv.op_void(emu_spirv::spv::Op::Return, &[]);
    spirv.end_function();
    let (stage, words) = (source.declare(&mut spirv, main), spirv.finish());
    let module = Module { stage, guest_stage, words, subgroup_size: None, form: WaveForm::Lane, form_reason: None };
    job.shader.modules.push(module);
    Ok(layout)
}

/// An integer built-in, as the bits of a float.
fn built_in(spirv: &mut Builder, built_in: BuiltIn) -> Id {
    let (uint, float) = (spirv.u32(), spirv.f32());
    let variable = spirv.builtin(built_in, StorageClass::Input, uint);
    let value = spirv.load(variable);
    spirv.bitcast(float, value)
}

/// The values of [`Source::host_vertex`], as a vector of four floats.
fn name_of_vertex(spirv: &mut Builder, source: &Source) -> Id {
    let (float, zero) = (spirv.f32(), spirv.const_f32(0.0));
    let (triple, quad) = (spirv.vector(float, 3), spirv.vector(float, 4));
    let parts = match source {
        Source::Draw => DRAW_INPUTS.map(|input| built_in(spirv, input)).to_vec(),
        Source::Tessellator(_) => {
            let variable = spirv.builtin(BuiltIn::TessCoord, StorageClass::Input, triple);
            let coordinates = spirv.load(variable);
            vec![spirv.swizzle(coordinates, &[0, 1]), built_in(spirv, BuiltIn::PrimitiveId), zero]
        }
    };
    spirv.construct(quad, &parts)
}

/// The number of an indirect draw among those of its packet.
pub(super) fn draw_number(lifter: &mut Lifter<'_, '_>) -> Value {
    let address = lifter.b.constant(DRAW_NUMBER);
    lifter.ring_load(Ring::Launch, address, 4)[0]
}

/// What the generated stage says of one of the input vertices.
pub(super) fn host_vertex(lifter: &mut Lifter<'_, '_>, vertex: Value) -> [Value; 4] {
    let address = lifter.b.shl(vertex, 4);
    lifter.ring_load(Ring::Launch, address, 16)
}
