//! Colours, depth, stencil and coverage, and which pixels live.

use emu_guest::reg::{self, CB_BLEND0_CONTROL as blend, DB_SHADER_CONTROL as control};
use emu_guest::{Field, Layout, target_of_export};
use emu_isa::Export;
use emu_spirv::Id;
use emu_spirv::spv::{self, BuiltIn, Decoration, ExecutionMode, StorageClass};

use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Class, Op, Value};
use crate::lift::{Lifter, Reg};
use crate::stage::interface::Sink;
use crate::stage::outputs::half_to_float;

/// Targets below this one are colours. Its components are depth, stencil and the sample mask.
const DEPTH: u8 = 8;
/// Not the guest's null target, but whether the pixel lives.
const LIVES: u8 = 9;

/// The pixels that the latest export with a valid mask kept.
const KEPT: Reg = Reg::stage(0);

/// The codes of SPI_SHADER_COL_FORMAT and SPI_SHADER_Z_FORMAT.
mod format {
    pub const R32: u32 = 1;
    pub const GR32: u32 = 2;
    pub const AR32: u32 = 3;
    pub const FP16: u32 = 4;
    pub const UNORM16: u32 = 5;
    pub const SNORM16: u32 = 6;
    pub const UINT16: u32 = 7;
    pub const SINT16: u32 = 8;
    pub const ABGR32: u32 = 9;
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Number {
    #[default]
    Float,
    Uint,
    Sint,
}

#[derive(Clone, Copy, Default)]
struct Color {
    number: Number,
    written: u8,
    variable: Option<Id>,
}

#[derive(Default)]
pub(super) struct Exports {
    colors: [Color; DEPTH as usize],
    /// Target 1 is target 0's second colour.
    dual_source: bool,
    writes_depth: bool,
    /// The effects that say which pixels live. They are dropped if all do.
    marks: Vec<Value>,
    kills: bool,
    has_valid_mask: bool,
    lives: Option<Id>,
}

impl Exports {
    pub fn launch(lifter: &mut Lifter<'_, '_>) -> Self {
        lifter.set(KEPT, Value::FALSE);
        Self::default()
    }

    pub fn lift(&mut self, lifter: &mut Lifter<'_, '_>, export: Export) -> Result {
        match export.target {
            ..DEPTH => self.color(lifter, export)?,
            DEPTH => self.depth(lifter, export),
            9 => {}
            other => return Err(unsupported(format!("export target {other} in a pixel shader"))),
        }
        if export.valid_mask {
            self.keep(lifter, lifter.active);
        }
        Ok(())
    }

    fn keep(&mut self, lifter: &mut Lifter<'_, '_>, kept: Value) {
        let (before, b) = (lifter.get(KEPT), &mut *lifter.b);
        let (launched, dropped) = (b.launched(), b.without(before, kept));
        for (mask, lives) in [(dropped, Value::FALSE), (kept, Value::TRUE)] {
            if mask != Value::FALSE && kept != before {
                Sink { target: LIVES, enable: 1 }.write(b, mask, [lives; 4]);
                self.marks.extend(b.effects.last());
            }
        }
        self.kills |= !b.within(launched, kept);
        self.has_valid_mask = true;
        lifter.set(KEPT, kept);
    }

    /// A wave that gives no valid mask keeps all its pixels.
    pub fn end(&mut self, lifter: &mut Lifter<'_, '_>) {
        if !self.has_valid_mask {
            self.keep(lifter, lifter.b.launched());
        }
    }

    /// Drops the marks if every pixel lives.
    pub fn finish(&mut self, b: &mut Builder) {
        if !self.kills {
            b.effects.retain(|effect| !self.marks.contains(effect));
        }
    }

    fn color(&mut self, lifter: &mut Lifter<'_, '_>, export: Export) -> Result {
        let [formats, mask] = [reg::SPI_SHADER_COL_FORMAT, reg::CB_SHADER_MASK].map(|at| lifter.job.register(at, !0));
        let format = formats >> (4 * export.target) & 15;
        if format == 0 || export.enable == 0 {
            return Ok(());
        }
        let target = target_of_export(formats, mask, export.target.into());
        self.dual_source |= target == 1 && is_dual_source(lifter);
        let buffer = if self.dual_source && target == 1 { 0 } else { target };
        let number_type = reg::CB_COLOR0_INFO::NUMBER_TYPE.plus(buffer * reg::COLOR_TARGET_STRIDE);
        let number = match format {
            format::FP16..=format::SNORM16 => Number::Float,
            format::UINT16 => Number::Uint,
            format::SINT16 => Number::Sint,
            _ if lifter.job.field_is(number_type, 4) => Number::Uint,
            _ if lifter.job.field_is(number_type, 5) => Number::Sint,
            _ => Number::Float,
        };
        // A normalised target rounds far more coarsely than a half does.
        let needs_halves = format == format::FP16 && lifter.job.field_is(number_type, 7);
        let order = component_order(lifter, buffer);
        let (sources, b) = (lifter.export_sources(export), &mut *lifter.b);
        let one = b.constant(if number == Number::Float { 1f32.to_bits() } else { 1 });
        let ([x, y, _, w], zero) = (sources, Value::ZERO);
        let values = match format {
            format::R32 => [x, zero, zero, one],
            format::GR32 => [x, y, zero, one],
            format::AR32 => [x, zero, zero, if lifter.isa.is_rdna() { y } else { w }],
            format::ABGR32 => sources,
            format::FP16..=format::SINT16 => {
                [0, 1, 2, 3].map(|index| unpack(b, format, sources[index / 2], index % 2, needs_halves))
            }
            other => return Err(unsupported(format!("colour export format {other}"))),
        };
        let values = order.map(|component| values[usize::from(component)]);
        let enable = (0..4).filter(|&index| values[index] != Value::UNDEF).fold(0, |enable, index| enable | 1 << index);
        let color = &mut self.colors[target as usize];
        (color.number, color.written) = (number, color.written | enable);
        Sink { target: target as u8, enable }.write(b, lifter.active, values);
        Ok(())
    }

    fn depth(&mut self, lifter: &mut Lifter<'_, '_>, export: Export) {
        let (sources, job) = (lifter.export_sources(export), &mut *lifter.job);
        let values = match job.field(reg::SPI_SHADER_Z_FORMAT::Z_EXPORT_FORMAT) {
            0 => return,
            format::UINT16 => {
                let [stencil, mask] =
                    [0, 1].map(|index| unpack(lifter.b, format::UINT16, sources[index], 1 - index, true));
                [Value::UNDEF, stencil, mask, Value::UNDEF]
            }
            _ => sources,
        };
        let allowed = [control::Z_EXPORT_ENABLE, control::STENCIL_TEST_VAL_EXPORT_ENABLE, control::MASK_EXPORT_ENABLE];
        let enabled = (0..3).filter(|&index| values[index] != Value::UNDEF && job.flag(allowed[index]));
        let enable = enabled.fold(0, |enable, index| enable | 1 << index);
        self.writes_depth |= enable & 1 != 0;
        Sink { target: DEPTH, enable }.write(lifter.b, lifter.active, values);
    }

    pub fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) {
        let (sink, args) = (Sink::of(emitter.function[value].imm), &emitter.function.args(value)[1..]);
        match sink.target {
            LIVES => {
                let (variable, lives) = (self.lives(emitter), emitter.boolean(args[0]));
                emitter.spirv.store(variable, lives);
            }
            DEPTH => sink.components().for_each(|component| store_depth(emitter, component, args[component])),
            target => self.store_color(emitter, sink, args, self.dual_source && target == 1),
        }
    }

    fn store_color(&mut self, emitter: &mut Emitter<'_, '_>, sink: Sink, values: &[Value], second: bool) {
        let color = &mut self.colors[usize::from(sink.target)];
        let class = if color.number == Number::Float { Class::F } else { Class::U };
        let mut ids = [0, 1, 2, 3].map(|component| emitter.id(values[component], class));
        if color.number == Number::Sint {
            let int = emitter.spirv.i32();
            ids = ids.map(|id| emitter.spirv.bitcast(int, id));
        }
        let variable = *color.variable.get_or_insert_with(|| {
            let ty = emitter.spirv.vector(emitter.spirv.type_of(ids[0]), 4);
            let variable = emitter.located(StorageClass::Output, ty, if second { 0 } else { sink.target.into() });
            if second {
                emitter.spirv.decorate(variable, Decoration::Index, &[1]);
            }
            variable
        });
        emitter.store_components(variable, sink, ids, sink.enable == color.written);
    }

    fn lives(&mut self, emitter: &mut Emitter<'_, '_>) -> Id {
        *self.lives.get_or_insert_with(|| {
            let dead = emitter.spirv.const_bool(false);
            emitter.spirv.local_with(dead)
        })
    }

    pub fn kill_unmarked(&mut self, emitter: &mut Emitter<'_, '_>) {
        if self.kills {
            let variable = self.lives(emitter);
            let lives = emitter.spirv.load(variable);
            let dead = emitter.spirv.logical_not(lives);
            let (_, after) = emitter.begin_if(dead);
            emitter.spirv.op_void(spv::Op::DemoteToHelperInvocation, &[]);
            emitter.end_if(after);
        }
    }

    pub fn declare(&self, emitter: &mut Emitter<'_, '_>, main: Id) {
        match self.writes_depth.then(|| emitter.job.field(control::CONSERVATIVE_Z_EXPORT)) {
            Some(1) => emitter.spirv.execution_mode(main, ExecutionMode::DepthLess, &[]),
            Some(2) => emitter.spirv.execution_mode(main, ExecutionMode::DepthGreater, &[]),
            _ => {}
        }
    }
}

/// The exported component that each component of a target's output takes.
fn component_order(lifter: &mut Lifter<'_, '_>, target: u32) -> [u8; 4] {
    let mut field = |field: Field| lifter.job.field(field.plus(target * reg::COLOR_TARGET_STRIDE));
    let swap = field(reg::CB_COLOR0_INFO::COMP_SWAP);
    let layout = (swap != 0).then(|| Layout::decode(field(reg::CB_COLOR0_INFO::FORMAT))).flatten();
    layout.filter(|layout| layout.is_swapped_by_shader(swap)).map_or([0, 1, 2, 3], |layout| layout.swapped(swap))
}

/// Whether target 0 blends, with a factor from 15 to 18.
fn is_dual_source(lifter: &mut Lifter<'_, '_>) -> bool {
    let equations = [
        (blend::ENABLE, [blend::COLOR_SRCBLEND, blend::COLOR_DESTBLEND]),
        (blend::SEPARATE_ALPHA_BLEND, [blend::ALPHA_SRCBLEND, blend::ALPHA_DESTBLEND]),
    ];
    // The enables are asked last, so that ordinary blending can be switched without a new variant.
    for (enable, factors) in equations {
        for factor in factors {
            let pair = Field::new(factor.dword, factor.shift + 1, factor.width - 1);
            if lifter.job.field_is(factor, 15) || lifter.job.field_is(pair, 16 / 2) || lifter.job.field_is(factor, 18) {
                return lifter.job.flag(blend::ENABLE) && lifter.job.flag(enable);
            }
        }
    }
    false
}

/// One half of a compressed export. Unless `exact`, a float that was just packed is taken as it was.
fn unpack(b: &mut Builder, format: u32, pair: Value, half: usize, exact: bool) -> Value {
    let shift = 16 * half as u32;
    match (format, b.match_op::<2>(pair, Op::PackHalfRtz)) {
        _ if pair == Value::UNDEF => pair,
        (format::FP16, Some(floats)) if !exact => floats[half],
        (format::FP16, _) => half_to_float(b, pair, half),
        (format::UINT16, _) => b.ubfe(pair, shift, 16),
        (format::SINT16, _) => b.sbfe(pair, shift, 16),
        (format::UNORM16, _) => {
            let bits = b.ubfe(pair, shift, 16);
            let number = b.op(Op::UToF, &[bits]);
            b.fdiv(number, 65535.0)
        }
        _ => {
            let bits = b.sbfe(pair, shift, 16);
            let number = b.op(Op::SToF, &[bits]);
            b.fdiv(number, 32767.0)
        }
    }
}

fn store_depth(emitter: &mut Emitter<'_, '_>, component: usize, value: Value) {
    let class = if component == 0 { Class::F } else { Class::U };
    let mut id = emitter.id(value, class);
    let mut ty = emitter.type_of(class);
    let built_in = [BuiltIn::FragDepth, BuiltIn::FragStencilRefEXT, BuiltIn::SampleMask][component];
    if built_in == BuiltIn::SampleMask {
        ty = emitter.spirv.array(ty, 1);
        id = emitter.spirv.construct(ty, &[id]);
    }
    let variable = emitter.spirv.builtin(built_in, StorageClass::Output, ty);
    emitter.spirv.store(variable, id);
}
