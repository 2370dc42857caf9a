//! Invocation numbers, and the host's subgroup and quad operations.

use emu_guest::Stage;
use emu_spirv::Id;
use emu_spirv::spv::{self, BuiltIn, Scope, StorageClass};

use super::Emitter;
use crate::WaveForm;
use crate::error::{Result, unsupported};
use crate::ir::{Class, Op, Reduction, Value};
use crate::stage::Shape;

/// The third side of a workgroup that every host allows. A deeper one is laid out along the second.
const MOST_DEPTH: u32 = 64;

impl Emitter<'_, '_> {
    /// The host's workgroup: the guest's in lane form, and otherwise a row of subgroups, one for each wave.
    pub fn workgroup_size(&self) -> [u32; 3] {
        match self.waves.shape {
            Shape::Workgroup([x, y, z]) if self.waves.form == WaveForm::Lane && z > MOST_DEPTH => [x, y * z, 1],
            Shape::Workgroup(size) if self.waves.form == WaveForm::Lane => size,
            Shape::Workgroup(size) => {
                [size.iter().product::<u32>().div_ceil(self.program.wave.lanes()) * self.waves.width, 1, 1]
            }
            _ => [1; 3],
        }
    }

    fn thread_id(&mut self, axis: u32) -> Id {
        match self.waves.shape {
            Shape::Workgroup([_, y, z]) if z > MOST_DEPTH && axis > 0 => {
                let both = self.builtin_axis(BuiltIn::LocalInvocationId, 1);
                self.with_constant(if axis == 1 { spv::Op::UMod } else { spv::Op::UDiv }, Class::U, both, y)
            }
            _ => self.builtin_axis(BuiltIn::LocalInvocationId, axis),
        }
    }

    /// Loads a built-in input of one class.
    pub fn builtin(&mut self, built_in: BuiltIn, class: Class) -> Id {
        let ty = self.type_of(class);
        let variable = self.spirv.builtin(built_in, StorageClass::Input, ty);
        self.spirv.op(spv::Op::Load, ty, &[variable])
    }

    /// Loads one component of a built-in input that is three integers.
    pub fn builtin_axis(&mut self, built_in: BuiltIn, axis: u32) -> Id {
        let ty = self.vector_type(Class::U, 3);
        let variable = self.spirv.builtin(built_in, StorageClass::Input, ty);
        let whole = self.spirv.op(spv::Op::Load, ty, &[variable]);
        self.op(spv::Op::CompositeExtract, Class::U, &[whole, axis])
    }

    pub(super) fn with_constant(&mut self, opcode: spv::Op, class: Class, id: Id, number: u32) -> Id {
        let number = self.spirv.const_u32(number);
        self.op(opcode, class, &[id, number])
    }

    fn in_subgroup(&mut self, opcode: spv::Op, ty: Id, operands: &[Id]) -> Id {
        let mut all = [self.spirv.const_u32(Scope::Subgroup as u32); 3];
        all[1..=operands.len()].copy_from_slice(operands);
        self.spirv.op(opcode, ty, &all[..=operands.len()])
    }

    fn host_lane(&mut self) -> Id {
        let lane = self.builtin(BuiltIn::SubgroupLocalInvocationId, Class::U);
        if self.waves.shape == Shape::Quad { self.with_constant(spv::Op::BitwiseAnd, Class::U, lane, 3) } else { lane }
    }

    fn lane_id(&mut self) -> Id {
        match self.waves.shape {
            _ if self.program.stage == Stage::Hs => self.builtin(BuiltIn::InvocationId, Class::U),
            Shape::Workgroup(_) => {
                let index = self.builtin(BuiltIn::LocalInvocationIndex, Class::U);
                self.with_constant(spv::Op::BitwiseAnd, Class::U, index, self.program.wave.lanes() - 1)
            }
            Shape::Quad => self.host_lane(),
            Shape::Single | Shape::Serial(_) => self.spirv.const_u32(0),
        }
    }

    pub(super) fn emit_wave(&mut self, value: Value) -> Result {
        let (inst, args) = (&self.function[value], self.function.args(value));
        let class = match inst.op.row().result {
            Class::X => self.choose_class(value, &args[..1]),
            class => class,
        };
        let ty = if class == Class::N { 0 } else { self.type_of(class) };
        let id = match inst.op {
            Op::Barrier => {
                self.barrier(inst.imm);
                return Ok(());
            }
            Op::LaneId => self.lane_id(),
            Op::HostLane => self.host_lane(),
            Op::ThreadIndex => self.builtin(BuiltIn::LocalInvocationIndex, Class::U),
            Op::ThreadId => self.thread_id(inst.imm),
            Op::GroupId => self.builtin_axis(BuiltIn::WorkgroupId, inst.imm),
            Op::GroupCount => self.builtin_axis(BuiltIn::NumWorkgroups, inst.imm),
            Op::WaveId if self.waves.form != WaveForm::Lane => self.builtin(BuiltIn::SubgroupId, Class::U),
            Op::WaveId => {
                let index = self.builtin(BuiltIn::LocalInvocationIndex, Class::U);
                self.with_constant(spv::Op::UDiv, Class::U, index, self.program.wave.lanes())
            }
            Op::LaneBit => self.lane_bit(args[0], args[1]),
            Op::WriteLane => {
                let lanes = [self.lane_id(), self.uint(args[2])];
                let operands =
                    [self.op(spv::Op::IEqual, Class::B, &lanes), self.id(args[1], class), self.id(args[0], class)];
                self.op(spv::Op::Select, class, &operands)
            }
            // No quad is launched for helpers alone, and if one were, they would have no effect.
            Op::QuadAny if self.is_not_helper(args[0]) => self.spirv.const_bool(true),
            Op::QuadAny => {
                let holds = self.boolean(args[0]);
                self.quad_any(holds)
            }
            Op::QuadShuffle => {
                let source = self.id(args[0], class);
                self.quad_shuffle(source, ty, inst.imm)
            }
            Op::HostAny => {
                let holds = self.boolean(args[0]);
                self.in_subgroup(spv::Op::GroupNonUniformAny, ty, &[holds])
            }
            Op::HostBallot => {
                let (holds, words) = (self.boolean(args[0]), self.vector_type(Class::U, 4));
                let ballot = self.in_subgroup(spv::Op::GroupNonUniformBallot, words, &[holds]);
                self.op(spv::Op::CompositeExtract, Class::U, &[ballot, inst.imm])
            }
            Op::HostBroadcast | Op::HostShuffle => {
                let opcode = match (self.waves.shape, inst.op) {
                    (Shape::Quad, _) => spv::Op::GroupNonUniformQuadBroadcast,
                    (_, Op::HostBroadcast) => spv::Op::GroupNonUniformBroadcast,
                    _ => spv::Op::GroupNonUniformShuffle,
                };
                let operands = [self.id(args[0], class), self.uint(args[1])];
                self.in_subgroup(opcode, ty, &operands)
            }
            Op::HostReduce | Op::HostScan => {
                let Reduction { combiner, lanes } = Reduction::decode(inst.imm);
                let operands = [lanes as u32, self.uint(args[0])];
                self.in_subgroup(combiner.in_subgroup(), ty, &operands)
            }
            op => return Err(unsupported(format!("{op:?} in this wave form"))),
        };
        self.define(value, id, class);
        Ok(())
    }

    fn is_not_helper(&self, value: Value) -> bool {
        let is_helper = |[flag]: [Value; 1]| {
            (self.function[flag].op, self.function[flag].imm) == (Op::InputFlag, BuiltIn::HelperInvocation as u32)
        };
        self.program.stage == Stage::Ps && self.function.match_op(value, Op::BoolNot).is_some_and(is_helper)
    }

    /// Whether the module asks for maximal reconvergence, under which helpers take part in subgroup operations.
    pub(super) fn reconverges(&self) -> bool {
        self.job.host.maximal_reconvergence && self.waves.form != WaveForm::Lane && self.waves.width > 1
    }

    pub fn quad_any(&mut self, holds: Id) -> Id {
        if self.reconverges() && self.job.host.subgroup_sizes[1] <= 32 {
            // One ballot is far quicker on NVIDIA's GPUs than two swaps.
            let (words, lane) =
                (self.vector_type(Class::U, 4), self.builtin(BuiltIn::SubgroupLocalInvocationId, Class::U));
            let ballot = self.in_subgroup(spv::Op::GroupNonUniformBallot, words, &[holds]);
            let first = [self.spirv.const_u32(15), self.with_constant(spv::Op::BitwiseAnd, Class::U, lane, 28)];
            let masks = [self.spirv.extract(ballot, &[0]), self.op(spv::Op::ShiftLeftLogical, Class::U, &first)];
            let in_quad = self.op(spv::Op::BitwiseAnd, Class::U, &masks);
            return self.with_constant(spv::Op::INotEqual, Class::B, in_quad, 0);
        }
        [0, 1].into_iter().fold(holds, |any, direction| {
            let (ty, operands) = (self.spirv.bool(), [any, self.spirv.const_u32(direction)]);
            let other = self.in_subgroup(spv::Op::GroupNonUniformQuadSwap, ty, &operands);
            self.op(spv::Op::LogicalOr, Class::B, &[any, other])
        })
    }

    fn lane_bit(&mut self, low: Value, high: Value) -> Id {
        let (lane, mut bits) = (self.lane_id(), self.uint(low));
        if low != high {
            let operands = [self.with_constant(spv::Op::ULessThan, Class::B, lane, 32), bits, self.uint(high)];
            bits = self.op(spv::Op::Select, Class::U, &operands);
        }
        let place = self.with_constant(spv::Op::BitwiseAnd, Class::U, lane, 31);
        let bit = self.field_at(bits, place, 1);
        self.with_constant(spv::Op::INotEqual, Class::B, bit, 0)
    }

    /// Each lane's source is a fixed lane, or is its own number with some bits flipped: whichever needs fewer reads.
    fn quad_shuffle(&mut self, source: Id, ty: Id, selects: u32) -> Id {
        let fixed = [0, 1, 2, 3].map(|lane| selects >> (2 * lane) & 3);
        let flips = [0, 1, 2, 3].map(|lane| fixed[lane] ^ lane as u32);
        let reads = |ways: [u32; 4], free: u32| (free..4).filter(|way| ways.contains(way)).count();
        let swaps = reads(flips, 1) <= reads(fixed, 0);
        let (ways, mut result) = (if swaps { flips } else { fixed }, None);
        for way in (0..4).filter(|way| ways.contains(way)) {
            let opcode = if swaps { spv::Op::GroupNonUniformQuadSwap } else { spv::Op::GroupNonUniformQuadBroadcast };
            let read = match way.checked_sub(swaps.into()) {
                Some(operand) => {
                    let operands = [source, self.spirv.const_u32(operand)];
                    self.in_subgroup(opcode, ty, &operands)
                }
                None => source,
            };
            result = Some(result.map_or(read, |others| {
                let lanes = (0..4).filter(|&lane| ways[lane] == way).fold(0, |lanes, lane| lanes | 1 << lane);
                let in_subgroup = self.builtin(BuiltIn::SubgroupLocalInvocationId, Class::U);
                let in_quad = self.with_constant(spv::Op::BitwiseAnd, Class::U, in_subgroup, 3);
                let lanes = self.spirv.const_u32(lanes);
                let bit = self.field_at(lanes, in_quad, 1);
                let chosen = self.with_constant(spv::Op::INotEqual, Class::B, bit, 0);
                self.spirv.op(spv::Op::Select, ty, &[chosen, read, others])
            }));
        }
        result.unwrap_or(source)
    }
}
