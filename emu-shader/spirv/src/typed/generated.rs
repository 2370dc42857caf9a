//! Generated from the SPIR-V grammar by `tests/generated.rs`. Do not edit.

use super::Operand;
use super::rows::{statement_rows, value_rows};
use crate::spv::{GlslStd450Op, GroupOperation, MemorySemantics, Op, Scope};
use crate::{Builder, Id};

value_rows! { op Op "`Op"
    vector_extract_dynamic(a: Id, b: Id) -> scalar_type(a) = VectorExtractDynamic[a, b];
    vector_insert_dynamic(a: Id, b: Id, c: Id) -> known_type(a) = VectorInsertDynamic[a, b, c];
    copy_object(a: Id) -> known_type(a) = CopyObject[a];
    transpose(ty: Id, a: Id) -> given(ty) = Transpose[a];
    image_query_size_lod(ty: Id, a: Id, b: Id) -> given(ty) = ImageQuerySizeLod[a, b];
    image_query_size(ty: Id, a: Id) -> given(ty) = ImageQuerySize[a];
    image_query_lod(ty: Id, a: Id, b: Id) -> given(ty) = ImageQueryLod[a, b];
    image_query_levels(a: Id) -> u32() = ImageQueryLevels[a];
    image_query_samples(a: Id) -> u32() = ImageQuerySamples[a];
    convert_f_to_u(ty: Id, a: Id) -> given(ty) = ConvertFToU[a];
    convert_f_to_s(ty: Id, a: Id) -> given(ty) = ConvertFToS[a];
    convert_s_to_f(ty: Id, a: Id) -> given(ty) = ConvertSToF[a];
    convert_u_to_f(ty: Id, a: Id) -> given(ty) = ConvertUToF[a];
    u_convert(ty: Id, a: Id) -> given(ty) = UConvert[a];
    s_convert(ty: Id, a: Id) -> given(ty) = SConvert[a];
    f_convert(ty: Id, a: Id) -> given(ty) = FConvert[a];
    quantize_to_f16(a: Id) -> known_type(a) = QuantizeToF16[a];
    convert_ptr_to_u(ty: Id, a: Id) -> given(ty) = ConvertPtrToU[a];
    convert_u_to_ptr(ty: Id, a: Id) -> given(ty) = ConvertUToPtr[a];
    bitcast(ty: Id, a: Id) -> given(ty) = Bitcast[a];
    s_negate(a: Id) -> known_type(a) = SNegate[a];
    f_negate(a: Id) -> known_type(a) = FNegate[a];
    i_add(a: Id, b: Id) -> known_type(a) = IAdd[a, b];
    f_add(a: Id, b: Id) -> known_type(a) = FAdd[a, b];
    i_sub(a: Id, b: Id) -> known_type(a) = ISub[a, b];
    f_sub(a: Id, b: Id) -> known_type(a) = FSub[a, b];
    i_mul(a: Id, b: Id) -> known_type(a) = IMul[a, b];
    f_mul(a: Id, b: Id) -> known_type(a) = FMul[a, b];
    u_div(a: Id, b: Id) -> known_type(a) = UDiv[a, b];
    s_div(a: Id, b: Id) -> known_type(a) = SDiv[a, b];
    f_div(a: Id, b: Id) -> known_type(a) = FDiv[a, b];
    u_mod(a: Id, b: Id) -> known_type(a) = UMod[a, b];
    s_rem(a: Id, b: Id) -> known_type(a) = SRem[a, b];
    s_mod(a: Id, b: Id) -> known_type(a) = SMod[a, b];
    f_rem(a: Id, b: Id) -> known_type(a) = FRem[a, b];
    f_mod(a: Id, b: Id) -> known_type(a) = FMod[a, b];
    vector_times_scalar(a: Id, b: Id) -> known_type(a) = VectorTimesScalar[a, b];
    matrix_times_scalar(a: Id, b: Id) -> known_type(a) = MatrixTimesScalar[a, b];
    vector_times_matrix(ty: Id, a: Id, b: Id) -> given(ty) = VectorTimesMatrix[a, b];
    matrix_times_vector(ty: Id, a: Id, b: Id) -> given(ty) = MatrixTimesVector[a, b];
    matrix_times_matrix(ty: Id, a: Id, b: Id) -> given(ty) = MatrixTimesMatrix[a, b];
    outer_product(ty: Id, a: Id, b: Id) -> given(ty) = OuterProduct[a, b];
    dot(a: Id, b: Id) -> scalar_type(a) = Dot[a, b];
    i_add_carry(a: Id, b: Id) -> pair_type(a) = IAddCarry[a, b];
    i_sub_borrow(a: Id, b: Id) -> pair_type(a) = ISubBorrow[a, b];
    u_mul_extended(a: Id, b: Id) -> pair_type(a) = UMulExtended[a, b];
    s_mul_extended(a: Id, b: Id) -> pair_type(a) = SMulExtended[a, b];
    any(a: Id) -> bool() = Any[a];
    all(a: Id) -> bool() = All[a];
    is_nan(a: Id) -> bools_like(a) = IsNan[a];
    is_inf(a: Id) -> bools_like(a) = IsInf[a];
    logical_equal(a: Id, b: Id) -> bools_like(a) = LogicalEqual[a, b];
    logical_not_equal(a: Id, b: Id) -> bools_like(a) = LogicalNotEqual[a, b];
    logical_or(a: Id, b: Id) -> bools_like(a) = LogicalOr[a, b];
    logical_and(a: Id, b: Id) -> bools_like(a) = LogicalAnd[a, b];
    logical_not(a: Id) -> bools_like(a) = LogicalNot[a];
    select(a: Id, b: Id, c: Id) -> known_type(b) = Select[a, b, c];
    i_equal(a: Id, b: Id) -> bools_like(a) = IEqual[a, b];
    i_not_equal(a: Id, b: Id) -> bools_like(a) = INotEqual[a, b];
    u_greater_than(a: Id, b: Id) -> bools_like(a) = UGreaterThan[a, b];
    s_greater_than(a: Id, b: Id) -> bools_like(a) = SGreaterThan[a, b];
    u_greater_than_equal(a: Id, b: Id) -> bools_like(a) = UGreaterThanEqual[a, b];
    s_greater_than_equal(a: Id, b: Id) -> bools_like(a) = SGreaterThanEqual[a, b];
    u_less_than(a: Id, b: Id) -> bools_like(a) = ULessThan[a, b];
    s_less_than(a: Id, b: Id) -> bools_like(a) = SLessThan[a, b];
    u_less_than_equal(a: Id, b: Id) -> bools_like(a) = ULessThanEqual[a, b];
    s_less_than_equal(a: Id, b: Id) -> bools_like(a) = SLessThanEqual[a, b];
    f_ord_equal(a: Id, b: Id) -> bools_like(a) = FOrdEqual[a, b];
    f_unord_equal(a: Id, b: Id) -> bools_like(a) = FUnordEqual[a, b];
    f_ord_not_equal(a: Id, b: Id) -> bools_like(a) = FOrdNotEqual[a, b];
    f_unord_not_equal(a: Id, b: Id) -> bools_like(a) = FUnordNotEqual[a, b];
    f_ord_less_than(a: Id, b: Id) -> bools_like(a) = FOrdLessThan[a, b];
    f_unord_less_than(a: Id, b: Id) -> bools_like(a) = FUnordLessThan[a, b];
    f_ord_greater_than(a: Id, b: Id) -> bools_like(a) = FOrdGreaterThan[a, b];
    f_unord_greater_than(a: Id, b: Id) -> bools_like(a) = FUnordGreaterThan[a, b];
    f_ord_less_than_equal(a: Id, b: Id) -> bools_like(a) = FOrdLessThanEqual[a, b];
    f_unord_less_than_equal(a: Id, b: Id) -> bools_like(a) = FUnordLessThanEqual[a, b];
    f_ord_greater_than_equal(a: Id, b: Id) -> bools_like(a) = FOrdGreaterThanEqual[a, b];
    f_unord_greater_than_equal(a: Id, b: Id) -> bools_like(a) = FUnordGreaterThanEqual[a, b];
    shift_right_logical(a: Id, b: Id) -> known_type(a) = ShiftRightLogical[a, b];
    shift_right_arithmetic(a: Id, b: Id) -> known_type(a) = ShiftRightArithmetic[a, b];
    shift_left_logical(a: Id, b: Id) -> known_type(a) = ShiftLeftLogical[a, b];
    bitwise_or(a: Id, b: Id) -> known_type(a) = BitwiseOr[a, b];
    bitwise_xor(a: Id, b: Id) -> known_type(a) = BitwiseXor[a, b];
    bitwise_and(a: Id, b: Id) -> known_type(a) = BitwiseAnd[a, b];
    not(a: Id) -> known_type(a) = Not[a];
    bit_field_insert(a: Id, b: Id, c: Id, d: Id) -> known_type(a) = BitFieldInsert[a, b, c, d];
    bit_field_s_extract(a: Id, b: Id, c: Id) -> known_type(a) = BitFieldSExtract[a, b, c];
    bit_field_u_extract(a: Id, b: Id, c: Id) -> known_type(a) = BitFieldUExtract[a, b, c];
    bit_reverse(a: Id) -> known_type(a) = BitReverse[a];
    bit_count(a: Id) -> known_type(a) = BitCount[a];
    dpdx(a: Id) -> known_type(a) = DPdx[a];
    dpdy(a: Id) -> known_type(a) = DPdy[a];
    fwidth(a: Id) -> known_type(a) = Fwidth[a];
    dpdx_fine(a: Id) -> known_type(a) = DPdxFine[a];
    dpdy_fine(a: Id) -> known_type(a) = DPdyFine[a];
    fwidth_fine(a: Id) -> known_type(a) = FwidthFine[a];
    dpdx_coarse(a: Id) -> known_type(a) = DPdxCoarse[a];
    dpdy_coarse(a: Id) -> known_type(a) = DPdyCoarse[a];
    fwidth_coarse(a: Id) -> known_type(a) = FwidthCoarse[a];
    atomic_load(a: Id, memory: Scope, semantics: MemorySemantics) -> known_target(a) = AtomicLoad[a, memory, semantics];
    atomic_exchange(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicExchange[a, memory, semantics, b];
    atomic_compare_exchange(a: Id, memory: Scope, semantics: MemorySemantics, if_unequal: MemorySemantics, b: Id, c: Id)
        -> known_target(a) = AtomicCompareExchange[a, memory, semantics, if_unequal, b, c];
    atomic_i_increment(a: Id, memory: Scope, semantics: MemorySemantics)
        -> known_target(a) = AtomicIIncrement[a, memory, semantics];
    atomic_i_decrement(a: Id, memory: Scope, semantics: MemorySemantics)
        -> known_target(a) = AtomicIDecrement[a, memory, semantics];
    atomic_i_add(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicIAdd[a, memory, semantics, b];
    atomic_i_sub(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicISub[a, memory, semantics, b];
    atomic_s_min(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicSMin[a, memory, semantics, b];
    atomic_u_min(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicUMin[a, memory, semantics, b];
    atomic_s_max(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicSMax[a, memory, semantics, b];
    atomic_u_max(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicUMax[a, memory, semantics, b];
    atomic_and(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicAnd[a, memory, semantics, b];
    atomic_or(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicOr[a, memory, semantics, b];
    atomic_xor(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicXor[a, memory, semantics, b];
    subgroup_elect() -> bool() = GroupNonUniformElect[Scope::Subgroup];
    subgroup_all(a: Id) -> bool() = GroupNonUniformAll[Scope::Subgroup, a];
    subgroup_any(a: Id) -> bool() = GroupNonUniformAny[Scope::Subgroup, a];
    subgroup_all_equal(a: Id) -> bool() = GroupNonUniformAllEqual[Scope::Subgroup, a];
    subgroup_broadcast(a: Id, b: Id) -> known_type(a) = GroupNonUniformBroadcast[Scope::Subgroup, a, b];
    subgroup_broadcast_first(a: Id) -> known_type(a) = GroupNonUniformBroadcastFirst[Scope::Subgroup, a];
    subgroup_ballot(a: Id) -> ballot_type() = GroupNonUniformBallot[Scope::Subgroup, a];
    subgroup_inverse_ballot(a: Id) -> bool() = GroupNonUniformInverseBallot[Scope::Subgroup, a];
    subgroup_ballot_bit_extract(a: Id, b: Id) -> bool() = GroupNonUniformBallotBitExtract[Scope::Subgroup, a, b];
    subgroup_ballot_bit_count(operation: GroupOperation, a: Id)
        -> u32() = GroupNonUniformBallotBitCount[Scope::Subgroup, operation, a];
    subgroup_ballot_find_lsb(a: Id) -> u32() = GroupNonUniformBallotFindLSB[Scope::Subgroup, a];
    subgroup_ballot_find_msb(a: Id) -> u32() = GroupNonUniformBallotFindMSB[Scope::Subgroup, a];
    subgroup_shuffle(a: Id, b: Id) -> known_type(a) = GroupNonUniformShuffle[Scope::Subgroup, a, b];
    subgroup_shuffle_xor(a: Id, b: Id) -> known_type(a) = GroupNonUniformShuffleXor[Scope::Subgroup, a, b];
    subgroup_shuffle_up(a: Id, b: Id) -> known_type(a) = GroupNonUniformShuffleUp[Scope::Subgroup, a, b];
    subgroup_shuffle_down(a: Id, b: Id) -> known_type(a) = GroupNonUniformShuffleDown[Scope::Subgroup, a, b];
    subgroup_i_add(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformIAdd[Scope::Subgroup, operation, a];
    subgroup_f_add(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformFAdd[Scope::Subgroup, operation, a];
    subgroup_i_mul(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformIMul[Scope::Subgroup, operation, a];
    subgroup_f_mul(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformFMul[Scope::Subgroup, operation, a];
    subgroup_s_min(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformSMin[Scope::Subgroup, operation, a];
    subgroup_u_min(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformUMin[Scope::Subgroup, operation, a];
    subgroup_f_min(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformFMin[Scope::Subgroup, operation, a];
    subgroup_s_max(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformSMax[Scope::Subgroup, operation, a];
    subgroup_u_max(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformUMax[Scope::Subgroup, operation, a];
    subgroup_f_max(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformFMax[Scope::Subgroup, operation, a];
    subgroup_bitwise_and(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformBitwiseAnd[Scope::Subgroup, operation, a];
    subgroup_bitwise_or(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformBitwiseOr[Scope::Subgroup, operation, a];
    subgroup_bitwise_xor(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformBitwiseXor[Scope::Subgroup, operation, a];
    subgroup_logical_and(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformLogicalAnd[Scope::Subgroup, operation, a];
    subgroup_logical_or(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformLogicalOr[Scope::Subgroup, operation, a];
    subgroup_logical_xor(operation: GroupOperation, a: Id)
        -> known_type(a) = GroupNonUniformLogicalXor[Scope::Subgroup, operation, a];
    subgroup_quad_broadcast(a: Id, b: Id) -> known_type(a) = GroupNonUniformQuadBroadcast[Scope::Subgroup, a, b];
    subgroup_quad_swap(a: Id, b: Id) -> known_type(a) = GroupNonUniformQuadSwap[Scope::Subgroup, a, b];
    copy_logical(ty: Id, a: Id) -> given(ty) = CopyLogical[a];
    is_helper_invocation() -> bool() = IsHelperInvocationEXT[];
    atomic_f_min(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicFMinEXT[a, memory, semantics, b];
    atomic_f_max(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicFMaxEXT[a, memory, semantics, b];
    atomic_f_add(a: Id, memory: Scope, semantics: MemorySemantics, b: Id)
        -> known_target(a) = AtomicFAddEXT[a, memory, semantics, b];
}

statement_rows! {
    emit_vertex() = EmitVertex[];
    end_primitive() = EndPrimitive[];
    emit_stream_vertex(a: Id) = EmitStreamVertex[a];
    end_stream_primitive(a: Id) = EndStreamPrimitive[a];
    control_barrier(execution: Scope, memory: Scope, semantics: MemorySemantics)
        = ControlBarrier[execution, memory, semantics];
    memory_barrier(memory: Scope, semantics: MemorySemantics) = MemoryBarrier[memory, semantics];
    atomic_store(a: Id, memory: Scope, semantics: MemorySemantics, b: Id) = AtomicStore[a, memory, semantics, b];
    demote_to_helper_invocation() = DemoteToHelperInvocation[];
}

value_rows! { glsl GlslStd450Op "GLSL.std.450's `"
    glsl_round(a: Id) -> known_type(a) = Round[a];
    glsl_round_even(a: Id) -> known_type(a) = RoundEven[a];
    glsl_trunc(a: Id) -> known_type(a) = Trunc[a];
    glsl_f_abs(a: Id) -> known_type(a) = FAbs[a];
    glsl_s_abs(a: Id) -> known_type(a) = SAbs[a];
    glsl_f_sign(a: Id) -> known_type(a) = FSign[a];
    glsl_s_sign(a: Id) -> known_type(a) = SSign[a];
    glsl_floor(a: Id) -> known_type(a) = Floor[a];
    glsl_ceil(a: Id) -> known_type(a) = Ceil[a];
    glsl_fract(a: Id) -> known_type(a) = Fract[a];
    glsl_radians(a: Id) -> known_type(a) = Radians[a];
    glsl_degrees(a: Id) -> known_type(a) = Degrees[a];
    glsl_sin(a: Id) -> known_type(a) = Sin[a];
    glsl_cos(a: Id) -> known_type(a) = Cos[a];
    glsl_tan(a: Id) -> known_type(a) = Tan[a];
    glsl_asin(a: Id) -> known_type(a) = Asin[a];
    glsl_acos(a: Id) -> known_type(a) = Acos[a];
    glsl_atan(a: Id) -> known_type(a) = Atan[a];
    glsl_sinh(a: Id) -> known_type(a) = Sinh[a];
    glsl_cosh(a: Id) -> known_type(a) = Cosh[a];
    glsl_tanh(a: Id) -> known_type(a) = Tanh[a];
    glsl_asinh(a: Id) -> known_type(a) = Asinh[a];
    glsl_acosh(a: Id) -> known_type(a) = Acosh[a];
    glsl_atanh(a: Id) -> known_type(a) = Atanh[a];
    glsl_atan2(a: Id, b: Id) -> known_type(a) = Atan2[a, b];
    glsl_pow(a: Id, b: Id) -> known_type(a) = Pow[a, b];
    glsl_exp(a: Id) -> known_type(a) = Exp[a];
    glsl_log(a: Id) -> known_type(a) = Log[a];
    glsl_exp2(a: Id) -> known_type(a) = Exp2[a];
    glsl_log2(a: Id) -> known_type(a) = Log2[a];
    glsl_sqrt(a: Id) -> known_type(a) = Sqrt[a];
    glsl_inverse_sqrt(a: Id) -> known_type(a) = InverseSqrt[a];
    glsl_determinant(a: Id) -> scalar_type(a) = Determinant[a];
    glsl_matrix_inverse(a: Id) -> known_type(a) = MatrixInverse[a];
    glsl_modf(a: Id, b: Id) -> known_type(a) = Modf[a, b];
    glsl_modf_struct(a: Id) -> pair_type(a) = ModfStruct[a];
    glsl_f_min(a: Id, b: Id) -> known_type(a) = FMin[a, b];
    glsl_u_min(a: Id, b: Id) -> known_type(a) = UMin[a, b];
    glsl_s_min(a: Id, b: Id) -> known_type(a) = SMin[a, b];
    glsl_f_max(a: Id, b: Id) -> known_type(a) = FMax[a, b];
    glsl_u_max(a: Id, b: Id) -> known_type(a) = UMax[a, b];
    glsl_s_max(a: Id, b: Id) -> known_type(a) = SMax[a, b];
    glsl_f_clamp(a: Id, b: Id, c: Id) -> known_type(a) = FClamp[a, b, c];
    glsl_u_clamp(a: Id, b: Id, c: Id) -> known_type(a) = UClamp[a, b, c];
    glsl_s_clamp(a: Id, b: Id, c: Id) -> known_type(a) = SClamp[a, b, c];
    glsl_f_mix(a: Id, b: Id, c: Id) -> known_type(a) = FMix[a, b, c];
    glsl_step(a: Id, b: Id) -> known_type(a) = Step[a, b];
    glsl_smooth_step(a: Id, b: Id, c: Id) -> known_type(a) = SmoothStep[a, b, c];
    glsl_fma(a: Id, b: Id, c: Id) -> known_type(a) = Fma[a, b, c];
    glsl_frexp(a: Id, b: Id) -> known_type(a) = Frexp[a, b];
    glsl_frexp_struct(ty: Id, a: Id) -> given(ty) = FrexpStruct[a];
    glsl_ldexp(a: Id, b: Id) -> known_type(a) = Ldexp[a, b];
    glsl_pack_snorm4x8(a: Id) -> u32() = PackSnorm4x8[a];
    glsl_pack_unorm4x8(a: Id) -> u32() = PackUnorm4x8[a];
    glsl_pack_snorm2x16(a: Id) -> u32() = PackSnorm2x16[a];
    glsl_pack_unorm2x16(a: Id) -> u32() = PackUnorm2x16[a];
    glsl_pack_half2x16(a: Id) -> u32() = PackHalf2x16[a];
    glsl_pack_double2x32(ty: Id, a: Id) -> given(ty) = PackDouble2x32[a];
    glsl_unpack_snorm2x16(ty: Id, a: Id) -> given(ty) = UnpackSnorm2x16[a];
    glsl_unpack_unorm2x16(ty: Id, a: Id) -> given(ty) = UnpackUnorm2x16[a];
    glsl_unpack_half2x16(ty: Id, a: Id) -> given(ty) = UnpackHalf2x16[a];
    glsl_unpack_snorm4x8(ty: Id, a: Id) -> given(ty) = UnpackSnorm4x8[a];
    glsl_unpack_unorm4x8(ty: Id, a: Id) -> given(ty) = UnpackUnorm4x8[a];
    glsl_unpack_double2x32(ty: Id, a: Id) -> given(ty) = UnpackDouble2x32[a];
    glsl_length(a: Id) -> scalar_type(a) = Length[a];
    glsl_distance(a: Id, b: Id) -> scalar_type(a) = Distance[a, b];
    glsl_cross(a: Id, b: Id) -> known_type(a) = Cross[a, b];
    glsl_normalize(a: Id) -> known_type(a) = Normalize[a];
    glsl_face_forward(a: Id, b: Id, c: Id) -> known_type(a) = FaceForward[a, b, c];
    glsl_reflect(a: Id, b: Id) -> known_type(a) = Reflect[a, b];
    glsl_refract(a: Id, b: Id, c: Id) -> known_type(a) = Refract[a, b, c];
    glsl_find_i_lsb(a: Id) -> known_type(a) = FindILsb[a];
    glsl_find_s_msb(a: Id) -> known_type(a) = FindSMsb[a];
    glsl_find_u_msb(a: Id) -> known_type(a) = FindUMsb[a];
    glsl_interpolate_at_centroid(a: Id) -> known_target(a) = InterpolateAtCentroid[a];
    glsl_interpolate_at_sample(a: Id, b: Id) -> known_target(a) = InterpolateAtSample[a, b];
    glsl_interpolate_at_offset(a: Id, b: Id) -> known_target(a) = InterpolateAtOffset[a, b];
    glsl_n_min(a: Id, b: Id) -> known_type(a) = NMin[a, b];
    glsl_n_max(a: Id, b: Id) -> known_type(a) = NMax[a, b];
    glsl_n_clamp(a: Id, b: Id, c: Id) -> known_type(a) = NClamp[a, b, c];
}
