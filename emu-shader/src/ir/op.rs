//! The operations of the intermediate code. One row gives an operation's types, nature and SPIR-V.

use emu_spirv::spv::{self, GlslStd450Op as Gl};
use serde::{Deserialize, Serialize};

/// How an operation reads or makes a value. A 32-bit value has no type of its own: the emitter casts it as needed.
///
/// Only `U` and `F` have the two lowest bits, so a byte can gather how a value is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// No value.
    N = 0,
    /// One bit a lane.
    B = 4,
    /// 32 bits as an integer, of either sign.
    U = 1,
    /// 32 bits as a float.
    F = 2,
    /// A 64-bit float.
    D = 8,
    /// Whatever suits: the class of the operands, or of the users.
    X = 12,
    /// Several 32-bit values, to be taken apart by `Extract`, or a resource.
    V = 16,
}

/// How an operation is emitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    Core(spv::Op),
    Glsl(Gl),
    /// By the part of the emitter with this name.
    Own(Owner),
}

/// The parts of the emitter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Basic,
    Wave,
    Alu,
    Memory,
    Image,
    Stage,
}

/// What the passes must know of an operation.
pub mod nature {
    /// The first two operands may be swapped.
    pub const COMMUTES: u16 = 1;
    /// The CPU can compute it: `evaluate` knows it, or the binding plan does.
    pub const CPU: u16 = 1 << 1;
    /// Its result depends on when it runs, so that two alike are not one.
    pub const READS: u16 = 1 << 2;
    /// It is kept though its result is unused.
    pub const EFFECT: u16 = 1 << 3;
    /// Its first operand says in which lanes it runs. In the others its result is undefined.
    pub const MASKED: u16 = 1 << 4;
    /// Its result differs between lanes though its operands do not.
    pub const VARIES: u16 = 1 << 5;
    /// It reads its operands in the other lanes of the quad.
    pub const QUAD: u16 = 1 << 6;
    /// It reads its operands in other lanes of the wave.
    pub const WAVE: u16 = 1 << 7;
    /// If the CPU can compute its operands, the shader does not need them: it names a binding or a push constant.
    pub const HANDLE: u16 = 1 << 8;
    /// It accesses LDS. With `READS` it loads, with `EFFECT` it stores, with both it is atomic.
    pub const LDS: u16 = 1 << 9;
    /// The same for memory that the whole GPU shares. The operand after any mask is the resource.
    pub const GLOBAL: u16 = 1 << 10;
    /// Its result is the same in a wave but differs between the waves of a workgroup.
    pub const PER_WAVE: u16 = 1 << 11;
    /// It rounds, so a driver must not fuse it with another.
    pub const ROUNDS: u16 = 1 << 12;
    /// With `LDS`: it passes data between the lanes of a patch, and its stage has left it no address to compare.
    pub const PATCH: u16 = 1 << 13;
    /// It brings data from other lanes that nothing but those lanes can give.
    pub const TRAFFIC: u16 = 1 << 15;
}

/// Its size makes a look-up one shift.
#[repr(align(16))]
pub struct Row {
    /// The classes of the first operands; further ones are `X`.
    pub args: [Class; 4],
    pub result: Class,
    pub emit: Emit,
    pub nature: u16,
}

const fn padded(given: &[Class]) -> [Class; 4] {
    let mut args = [Class::X; 4];
    args.split_at_mut(given.len()).0.copy_from_slice(given);
    args
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident ($($arg:ident),*) -> $result:ident = $how:ident($($what:tt)+) $(, $nature:ident)*;)*) => {
        /// An operation. What is undefined in SPIR-V is undefined here: a shift takes a count below 32.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $name,)* }

        static ROWS: [Row; [$(Op::$name),*].len()] = [$(Row {
            args: padded(&[$(Class::$arg),*]),
            result: Class::$result,
            emit: operations!(@emit $how $($what)+),
            nature: 0 $(| nature::$nature)*,
        },)*];
    };
    (@emit Core $op:ident) => { Emit::Core(spv::Op::$op) };
    (@emit Glsl $op:ident) => { Emit::Glsl(Gl::$op) };
    (@emit Own $owner:ident) => { Emit::Own(Owner::$owner) };
}

impl Op {
    pub const COUNT: usize = ROWS.len();

    #[inline(always)]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The row of the operation that an immediate numbers.
    pub const fn row_of(number: u32) -> &'static Row {
        &ROWS[number as usize]
    }

    /// Whether it always has the one to three operands of its row.
    #[inline(always)]
    pub fn has_fixed_operands(self) -> bool {
        self == Self::Select || !matches!(self.row().emit, Emit::Own(_))
    }

    /// Whether it has any of these [`nature`] bits.
    #[inline(always)]
    pub fn is(self, nature: u16) -> bool {
        self.row().nature & nature != 0
    }
}

operations! {
    /// The immediate; a boolean is 0 or 1.
    Const () -> X = Own(Basic), CPU;
    /// Any value.
    Undef () -> X = Own(Basic);
    /// One operand for each predecessor of its block.
    Phi () -> X = Own(Basic);
    /// Stands for the value that the immediate numbers, until its users are redirected.
    Alias () -> X = Own(Basic);
    Select (B, X, X) -> X = Own(Basic), CPU;
    /// The dword of its operand that the immediate numbers.
    Extract (V) -> X = Own(Basic), CPU;
    /// The guest register at the immediate offset, at the time of the draw.
    Register () -> X = Own(Basic), CPU;
    /// Its operand, computed by the CPU and pushed.
    Pushed (X) -> X = Own(Basic), CPU, HANDLE;
    /// The double with this low and high half. `Extract` undoes it.
    Double (U, U) -> D = Own(Basic);

    BoolAnd (B, B) -> B = Core(LogicalAnd), COMMUTES, CPU;
    BoolOr (B, B) -> B = Core(LogicalOr), COMMUTES, CPU;
    BoolXor (B, B) -> B = Core(LogicalNotEqual), COMMUTES, CPU;
    BoolNot (B) -> B = Core(LogicalNot), CPU;

    Add (U, U) -> U = Core(IAdd), COMMUTES, CPU;
    Sub (U, U) -> U = Core(ISub), CPU;
    Mul (U, U) -> U = Core(IMul), COMMUTES, CPU;
    UMulHi (U, U) -> U = Own(Basic), COMMUTES, CPU;
    SMulHi (U, U) -> U = Own(Basic), COMMUTES, CPU;
    UDiv (U, U) -> U = Core(UDiv), CPU;
    UMod (U, U) -> U = Core(UMod), CPU;
    And (U, U) -> U = Core(BitwiseAnd), COMMUTES, CPU;
    Or (U, U) -> U = Core(BitwiseOr), COMMUTES, CPU;
    Xor (U, U) -> U = Core(BitwiseXor), COMMUTES, CPU;
    Not (U) -> U = Core(Not), CPU;
    Shl (U, U) -> U = Core(ShiftLeftLogical), CPU;
    Shr (U, U) -> U = Core(ShiftRightLogical), CPU;
    Sar (U, U) -> U = Core(ShiftRightArithmetic), CPU;
    UMin (U, U) -> U = Glsl(UMin), COMMUTES, CPU;
    UMax (U, U) -> U = Glsl(UMax), COMMUTES, CPU;
    SMin (U, U) -> U = Glsl(SMin), COMMUTES, CPU;
    SMax (U, U) -> U = Glsl(SMax), COMMUTES, CPU;
    /// Value, offset and width; the field must end within the dword.
    UBfe (U, U, U) -> U = Core(BitFieldUExtract), CPU;
    SBfe (U, U, U) -> U = Core(BitFieldSExtract), CPU;
    BitCount (U) -> U = Core(BitCount), CPU;
    BitReverse (U) -> U = Core(BitReverse), CPU;
    /// The number of the lowest set bit, or -1.
    FindLsb (U) -> U = Glsl(FindILsb), CPU;
    /// The number of the highest set bit, or -1.
    FindMsb (U) -> U = Glsl(FindUMsb), CPU;
    Eq (U, U) -> B = Core(IEqual), COMMUTES, CPU;
    ULt (U, U) -> B = Core(ULessThan), CPU;
    SLt (U, U) -> B = Core(SLessThan), CPU;

    /// The lane's number in its wave.
    LaneId () -> U = Own(Wave), VARIES;
    /// The wave's number in its workgroup.
    WaveId () -> U = Own(Wave), PER_WAVE;
    /// `WaveId` times the wave size, plus `LaneId`.
    ThreadIndex () -> U = Own(Wave), VARIES;
    /// The lane's place in its workgroup, along the immediate axis.
    ThreadId () -> U = Own(Wave), VARIES;
    /// The workgroup's place in the dispatch, along the immediate axis.
    GroupId () -> U = Own(Wave);
    /// The workgroups that the host dispatches along the immediate axis.
    GroupCount () -> U = Own(Wave);
    /// Whether its operand holds in any lane of the wave.
    Any (B) -> B = Own(Wave), WAVE;
    /// Whether its operand holds in any lane of the quad.
    QuadAny (B) -> B = Own(Wave), QUAD;
    /// The operand's bits in 32 lanes, from 32 times the immediate.
    Ballot (B) -> U = Own(Wave), WAVE, TRAFFIC;
    /// This lane's bit of the mask with this low and high half.
    LaneBit (U, U) -> B = Own(Wave), VARIES;
    /// The value in the first lane of the mask, or in lane 0 if that is empty.
    /// The immediate is 1 if the mask never has a second lane.
    ReadFirst (B, X) -> X = Own(Wave), WAVE;
    /// The first operand in the lane that the second names, which is the same in all lanes and within the wave.
    ReadLane (X, U) -> X = Own(Wave), WAVE;
    /// The first operand, but in the lane that the third names, the second.
    WriteLane (X, X, U) -> X = Own(Wave), VARIES;
    /// As `ReadLane`, but each lane names its own.
    Shuffle (X, U) -> X = Own(Wave), WAVE, TRAFFIC;
    /// The operand in another lane of the quad: two bits of the immediate for each.
    QuadShuffle (X) -> X = Own(Wave), QUAD, TRAFFIC;
    /// The operand of many lanes, combined as the immediate `Reduction` says.
    Reduce (U) -> U = Own(Wave), WAVE, TRAFFIC;
    /// All waves of the workgroup meet, and see what each other wrote. The immediate has `barrier` bits.
    Barrier () -> N = Own(Wave), EFFECT;
    /// The invocation's number in its subgroup or quad.
    HostLane () -> U = Own(Wave), VARIES;
    /// `Any`, `Ballot`, `ReadLane` and `Shuffle` within the host's subgroup or quad.
    HostAny (B) -> B = Own(Wave);
    HostBallot (B) -> U = Own(Wave);
    HostBroadcast (X, U) -> X = Own(Wave);
    HostShuffle (X, U) -> X = Own(Wave);
    /// `Reduce` within the host's subgroup: of all invocations, and of those up to each.
    HostReduce (U) -> U = Own(Wave);
    HostScan (U) -> U = Own(Wave), VARIES;

    // Floating point.
    FAdd (F, F) -> F = Core(FAdd), COMMUTES, ROUNDS;
    FSub (F, F) -> F = Core(FSub), ROUNDS;
    FMul (F, F) -> F = Core(FMul), COMMUTES, ROUNDS;
    FDiv (F, F) -> F = Core(FDiv), ROUNDS;
    /// Rounds once.
    Fma (F, F, F) -> F = Own(Alu), COMMUTES, ROUNDS;
    /// Rounds once or twice, as the host finds faster.
    FastFma (F, F, F) -> F = Glsl(Fma), COMMUTES, ROUNDS;
    FNeg (F) -> F = Core(FNegate);
    FAbs (F) -> F = Glsl(FAbs);
    Floor (F) -> F = Glsl(Floor);
    Ceil (F) -> F = Glsl(Ceil);
    Trunc (F) -> F = Glsl(Trunc);
    RoundEven (F) -> F = Glsl(RoundEven);
    /// The distance down to a whole number, always below 1.
    Fract (F) -> F = Own(Alu);
    /// These three pass over an operand that is a NaN.
    FMin (F, F) -> F = Glsl(NMin), COMMUTES;
    FMax (F, F) -> F = Glsl(NMax), COMMUTES;
    FClamp (F, F, F) -> F = Glsl(NClamp);
    Sqrt (F) -> F = Glsl(Sqrt);
    InverseSqrt (F) -> F = Glsl(InverseSqrt);
    Exp2 (F) -> F = Glsl(Exp2);
    Log2 (F) -> F = Glsl(Log2);
    Sin (F) -> F = Glsl(Sin);
    Cos (F) -> F = Glsl(Cos);
    UToF (U) -> F = Core(ConvertUToF);
    SToF (U) -> F = Core(ConvertSToF);
    /// Undefined out of range.
    FToU (F) -> U = Core(ConvertFToU);
    FToS (F) -> U = Core(ConvertFToS);
    /// As `FToU` and `FToS`, but they saturate, and a NaN gives 0.
    SaturateToU (F) -> U = Own(Alu);
    SaturateToS (F) -> U = Own(Alu);
    /// The nearest 16-bit float, with zeros above it.
    FToHalf (F) -> U = Own(Alu);
    /// The low half of its operand, as a 16-bit float.
    HalfToF (U) -> F = Own(Alu);
    /// Two floats rounded towards zero to 16 bits, the first in the low half.
    PackHalfRtz (F, F) -> U = Own(Alu);
    FEq (F, F) -> B = Core(FOrdEqual), COMMUTES;
    FLt (F, F) -> B = Core(FOrdLessThan);
    FLe (F, F) -> B = Core(FOrdLessThanEqual);
    /// Less or greater.
    FLg (F, F) -> B = Core(FOrdNotEqual), COMMUTES;
    IsNan (F) -> B = Core(IsNan);
    /// The operation on floats that the immediate numbers, on doubles.
    OnDoubles (D, D, D) -> D = Own(Alu), ROUNDS;
    TestDoubles (D, D) -> B = Own(Alu);
    /// The same, on both halves of dwords. Needs `Host::float16`.
    OnHalves (U, U, U) -> U = Own(Alu), ROUNDS;
    FToD (F) -> D = Core(FConvert);
    DToF (D) -> F = Core(FConvert);
    UToD (U) -> D = Core(ConvertUToF);
    SToD (U) -> D = Core(ConvertSToF);
    /// Undefined out of range.
    DToU (D) -> U = Core(ConvertFToU);
    DToS (D) -> U = Core(ConvertFToS);

    // Memory.
    /// The range of memory with this low address, high address and size in bytes. If the CPU cannot compute it, a
    /// fourth operand may spread it: its dwords then lie `4 << n` bytes apart.
    Buffer (U, U, U) -> V = Own(Memory), CPU, HANDLE;
    /// As many dwords as the immediate says, at a byte offset in a buffer that this draw does not change.
    ScalarLoad (V, U) -> V = Own(Memory), CPU;
    /// The global data share.
    Gds () -> V = Own(Memory);
    /// Its operand, which the shader must compute itself. A buffer at such an address is found by the page table.
    OnGpu (U) -> U = Core(CopyObject);
    /// The immediate of each of these is an `Access`. The operands are the mask, the resource, the address and data.
    Load (V, U) -> V = Own(Memory), READS, GLOBAL;
    Store (B, V, U) -> N = Own(Memory), EFFECT, MASKED, GLOBAL;
    Atomic (B, V, U) -> V = Own(Memory), READS, EFFECT, MASKED, VARIES, GLOBAL;
    LdsLoad (U) -> V = Own(Memory), READS, LDS;
    LdsStore (B, U) -> N = Own(Memory), EFFECT, MASKED, LDS;
    LdsAtomic (B, U) -> V = Own(Memory), READS, EFFECT, MASKED, VARIES, LDS;
    /// The resource of scratch is the lane.
    ScratchLoad (U, U) -> V = Own(Memory), READS, VARIES;
    ScratchStore (B, U, U) -> N = Own(Memory), EFFECT, MASKED;
    ScratchAtomic (B, U, U) -> V = Own(Memory), READS, EFFECT, MASKED, VARIES;
    /// Later loads see what the rest of the GPU has written.
    Fence (B) -> N = Own(Memory), EFFECT, MASKED;
    /// A number that grows each time.
    Clock () -> U = Own(Memory), READS;

    // Images.
    /// The image with this T#; the immediate is a `Usage`. For an array the operands are those of a `Source::Table`.
    Image () -> V = Own(Image), CPU, HANDLE;
    /// The same for an S#. Bit 0 of the immediate says that it compares, bit 1 that its image has integers.
    Sampler () -> V = Own(Image), CPU, HANDLE;
    /// What `v_cubeid_f32`, `v_cubesc_f32`, `v_cubetc_f32` and `v_cubema_f32` make of a direction.
    Cube (F, F, F) -> V = Own(Image);
    /// The right pixel of this pair less the left one, and the lower less the upper.
    AlongX (F) -> F = Core(DPdxFine), QUAD;
    AlongY (F) -> F = Core(DPdyFine), QUAD;
    /// One image or sampler of an array.
    Entry (V, U) -> V = Own(Image);
    /// One to four components, as an operand of the operations below.
    FloatVector (F, F, F, F) -> V = Own(Image);
    IntVector (U, U, U, U) -> V = Own(Image);
    /// Image, sampler, coordinates, and what the immediate lists: a `Sampling`.
    ImageSample (V, V, V, F) -> V = Own(Image), QUAD;
    /// The same with a level of detail or gradients.
    ImageSampleLod (V, V, V, F) -> V = Own(Image);
    /// The same on the first level, for one component of four texels.
    ImageGather (V, V, V, F) -> V = Own(Image);
    /// The level that `ImageSample` reads, and its level of detail before any clamp.
    ImageLod (V, V, V) -> V = Own(Image), QUAD;
    /// A texel of an image that the draw does not change: image, coordinates, and the level or sample.
    ImageFetch (V, V, U) -> V = Own(Image);
    /// The same for a storage image.
    ImageRead (V, V, U) -> V = Own(Image), READS, GLOBAL;
    /// Image, coordinates, data and sample. The immediate is 1 if other workgroups are to see it.
    ImageWrite (B, V, V, V) -> N = Own(Image), MASKED, EFFECT, GLOBAL;
    /// Image, coordinates, sample, and two halves each of the data and the value to compare with.
    /// The immediate is an `Access`.
    ImageAtomic (B, V, V, U) -> V = Own(Image), MASKED, READS, EFFECT, GLOBAL, VARIES;

    // Stages.
    /// A value that the stage is launched with, or that it reads from the stage before.
    Input () -> X = Own(Stage), VARIES;
    /// The same, a boolean.
    InputFlag () -> B = Own(Stage), VARIES;
    /// Four such values.
    Inputs () -> V = Own(Stage), VARIES;
    /// Hands components to what follows the stage. The immediate is a `stage::Sink`.
    Output (B) -> N = Own(Stage), MASKED, EFFECT;
    /// Counts up to its operand. The rest of its block, up to `NextVertex`, is repeated and emits a vertex each time,
    /// to the stream in the immediate of that.
    EachVertex (U) -> U = Own(Stage), EFFECT, VARIES;
    NextVertex () -> N = Own(Stage), EFFECT;
    EndStrip (B) -> N = Own(Stage), MASKED, EFFECT;
    /// Ends the invocation if its operand holds, which is the same in the whole workgroup.
    EndGroup (B) -> N = Own(Stage), EFFECT;
    /// A mesh shader says how many vertices and primitives it has.
    ReserveOutputs () -> N = Own(Stage), EFFECT;
    /// The dword at an address of the `stage::Ring` in the immediate, given the lanes that need it and the lane.
    RingLoad (B, U, U) -> X = Own(Stage), READS, VARIES;
    RingStore (B, U, U, F) -> N = Own(Stage), MASKED, EFFECT;
    /// The same, for a dword that passes between the lanes of a patch.
    SharedLoad (B, U, U) -> X = Own(Stage), READS, VARIES, LDS, PATCH;
    SharedStore (B, U, U, F) -> N = Own(Stage), MASKED, EFFECT, LDS, PATCH;
    /// A control shader copies its input point to its output point.
    ForwardInputs (B) -> N = Own(Stage), MASKED, EFFECT, LDS, PATCH;
    /// The first step of interpolating the attribute and channel in the immediate, at this barycentric.
    InterpolateFirst (X) -> F = Own(Stage), VARIES;
}
