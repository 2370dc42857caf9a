//! What the graphics stages share: their inputs and outputs as operations, and the variables behind those.

use emu_guest::{Field, reg};
use emu_isa::Export;
use emu_spirv::Id;
use emu_spirv::spv::{BuiltIn, Decoration, GlslStd450Op, StorageClass};

use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Class, Op, Value};
use crate::job::Job;
use crate::lift::{Lifter, Reg};

/// The immediates of the [`Op::Input`]s before the rasterizer that are no built-ins.
pub(super) mod input {
    /// The tessellator's u, and after it v.
    pub const DOMAIN: u32 = 1 << 16;
    /// The vertex's number in its patch. The host's vertex shader runs as number 0.
    pub const POINT: u32 = DOMAIN + 2;
    /// What an indirect draw writes to a user SGPR, in the half of a merged program that has no vertex to ask.
    pub const UNSEEN: u32 = POINT + 1;
    /// The first of the places of the rings.
    pub const RING: u32 = UNSEEN + 1;
}

/// The immediate of an [`Op::Output`], whose operands after the mask are the four components and a thread.
#[derive(Clone, Copy)]
pub(super) struct Sink {
    /// What it writes, in the stage's own numbering.
    pub target: u8,
    /// The components that it writes.
    pub enable: u8,
}

impl Sink {
    pub fn of(immediate: u32) -> Self {
        Self { target: immediate as u8, enable: (immediate >> 8) as u8 }
    }

    pub fn write(self, b: &mut Builder, mask: Value, values: [Value; 4]) {
        self.write_for(b, mask, values, Value::UNDEF);
    }

    /// Writes the vertex or primitive of one of a group's threads.
    pub fn write_for(self, b: &mut Builder, mask: Value, values: [Value; 4], thread: Value) {
        let [x, y, z, w] = [0, 1, 2, 3].map(|index| if self.has(index) { values[index] } else { Value::UNDEF });
        if self.enable != 0 {
            b.op_with(Op::Output, u32::from(self.target) | u32::from(self.enable) << 8, &[mask, x, y, z, w, thread]);
        }
    }

    pub fn has(self, component: usize) -> bool {
        self.enable >> component & 1 != 0
    }

    pub fn components(self) -> impl Iterator<Item = usize> {
        (0..4).filter(move |&component| self.has(component))
    }
}

impl Builder {
    /// The host's built-in input, an integer or a boolean.
    pub(super) fn built_in(&mut self, built_in: BuiltIn) -> Value {
        self.op_with(Op::Input, built_in as u32, &[])
    }

    /// A field of a register, as it is at each draw.
    pub(super) fn register_field(&mut self, field: Field) -> Value {
        let register = self.register(field.dword);
        self.ubfe(register, field.shift, field.width)
    }
}

impl Lifter<'_, '_> {
    /// The active lanes that have a vertex or a primitive of their own.
    pub(super) fn filled_and_active(&mut self) -> Value {
        let present = self.b.present();
        self.b.both(self.active, present)
    }

    /// The SGPR below `end` that takes the user data register which a packet names by its place.
    pub(super) fn user_sgpr_at(&self, place: u32, end: u32) -> Option<Reg> {
        let number = (reg::FIRST_SHADER_REGISTER + place).checked_sub(self.program.user_data)?;
        Some(self.program.first_user_sgpr() + number).filter(|&sgpr| sgpr < end).map(Reg::sgpr)
    }

    /// Fills consecutive SGPRs, and returns the one after them.
    pub(super) fn pass_scalars(&mut self, first: u32, values: impl IntoIterator<Item = Value>) -> u32 {
        values.into_iter().fold(first, |sgpr, value| {
            self.set(Reg::sgpr(sgpr), value);
            sgpr + 1
        })
    }

    /// Fills consecutive VGPRs, and returns the one after them.
    pub(super) fn pass_vectors(&mut self, first: u32, values: impl IntoIterator<Item = Value>) -> u32 {
        values.into_iter().fold(first, |vgpr, value| {
            self.set(Reg::vgpr(vgpr), value);
            vgpr + 1
        })
    }

    /// The sources of an export. A compressed one has two, for two components each.
    pub(super) fn export_sources(&mut self, export: Export) -> [Value; 4] {
        [0, 1, 2, 3].map(|index| {
            let enabled = if export.compressed { export.enable >> (2 * index) & 3 } else { export.enable >> index & 1 };
            if enabled == 0 { Value::UNDEF } else { self.dword(self.inst.src[index], 0) }
        })
    }
}

impl Job<'_> {
    /// The parameters that the last stage before the rasterizer hands to the pixel stage.
    pub(super) fn parameter_count(&mut self) -> u32 {
        let none = self.guest.isa.is_rdna() && self.flag(reg::SPI_VS_OUT_CONFIG::NO_PC_EXPORT);
        if none { 0 } else { self.field(reg::SPI_VS_OUT_CONFIG::VS_EXPORT_COUNT) + 1 }
    }
}

impl Emitter<'_, '_> {
    /// An input or output variable at a location.
    pub(super) fn located(&mut self, storage: StorageClass, ty: Id, location: u32) -> Id {
        let variable = self.spirv.global(storage, ty);
        self.spirv.decorate(variable, Decoration::Location, &[location]);
        variable
    }

    /// Ends the invocation where a condition holds.
    pub(super) fn return_if(&mut self, condition: Id) {
        let (_, after) = self.begin_if(condition);
        self.spirv.op_void(emu_spirv::spv::Op::Return, &[]);
        self.end_if(after);
    }

    /// Loads one of the built-ins that several stages have, all integers.
    pub(super) fn emit_built_in(&mut self, value: Value) -> Result {
        let number = self.function[value].imm;
        let built_in = BuiltIn::from_u32(number).ok_or_else(|| unsupported("this stage's input"))?;
        let id = self.builtin(built_in, Class::U);
        self.define(value, id, Class::U);
        Ok(())
    }

    /// Emits an [`Op::Input`] of a stage before the rasterizer.
    pub(super) fn emit_input(&mut self, value: Value) -> Result {
        match self.function[value].imm {
            ..input::DOMAIN => return self.emit_built_in(value),
            input::UNSEEN => return Err(unsupported("an indirect draw's arguments in a program's second half")),
            input::POINT.. => {
                let zero = self.spirv.const_u32(0);
                self.define(value, zero, Class::U);
            }
            axis => {
                let ty = self.vector_type(Class::F, 3);
                let variable = self.spirv.builtin(BuiltIn::TessCoord, StorageClass::Input, ty);
                let coordinates = self.spirv.load(variable);
                let coordinate = self.spirv.extract(coordinates, &[axis - input::DOMAIN]);
                self.define(value, coordinate, Class::F);
            }
        }
        Ok(())
    }

    /// Stores components of a vector of four: all at once if `whole`, and otherwise leaving the others alone.
    pub(super) fn store_components(&mut self, pointer: Id, sink: Sink, ids: [Id; 4], whole: bool) {
        if whole {
            let ty = self.spirv.vector(self.spirv.type_of(ids[0]), 4);
            let vector = self.spirv.construct(ty, &ids);
            return self.spirv.store(pointer, vector);
        }
        for component in sink.components() {
            let place = self.spirv.member(pointer, &[component as u32]);
            self.spirv.store(place, ids[component]);
        }
    }
}

/// An index, kept within an array whose last is `most`.
pub(super) fn at_most(spirv: &mut emu_spirv::Builder, index: Id, most: u32) -> Id {
    let (uint, most) = (spirv.u32(), spirv.const_u32(most));
    spirv.glsl(GlslStd450Op::UMin, uint, &[index, most])
}
