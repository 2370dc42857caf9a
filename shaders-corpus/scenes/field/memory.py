"""Counters, spills, aliases and crowds of buffers."""

import numpy as np
from assemble import QUAD, Capture, case, clip_space, colour_shader, corners, paint, pointer, words

from guest_code import passthrough


@case("fault 49: ds_append adds the number of active lanes once, to the counter that the high half of M0 names")
def append_and_consume(c: Capture) -> None:
    chosen = c.random(c.wave, 2)
    code = """
        s_mov_bN S[10], EXEC
        v_cmp_ne_u32 VCC, 0, v1
        s_mov_b32 m0, s8
        s_and_bN EXEC, EXEC, VCC
        ds_append v2 offset:4 gds
        s_waitcnt lgkmcnt(0)
        s_mov_bN EXEC, S[10]
        ds_append v3 offset:4 gds
        ds_consume v4 offset:4 gds
        s_waitcnt lgkmcnt(0)
        s_mov_b32 m0, 0x1000
        v_mov_b32 v5, 0x204
        ds_read_b32 v5, v5 gds
        s_waitcnt lgkmcnt(0)
    """
    count, nines = chosen.sum(), np.full(c.wave, 9, np.uint32)
    results = {"v2": np.where(chosen, 0, nines), "v3": count, "v4": count + c.wave, "v5": count}
    c.table(code, {"v1": chosen, "v2": nines}, results, user=[0x200 << 16 | 0x40])


@case("two V#s show the same memory, and a load through one sees a store through the other")
def aliased_buffers(c: Capture) -> None:
    data, new = c.random(72), c.random(64)
    base = c.memory(data)
    code = """
        buffer_load_dword v2, v0, s[8:11], 0 idxen
        s_waitcnt vmcnt(0)
        v_lshlrev_b32 v4, 2, v0
        buffer_store_dword v1, v4, s[12:15], 0 offen offset:20
        s_waitcnt vmcnt(0)
        buffer_load_dword v3, v0, s[8:11], 0 idxen
        s_waitcnt vmcnt(0)
    """
    c.table(code, {"v1": new}, {"v2": data[5:69], "v3": new}, user=c.buffer(base + 20, 64, 4) + c.buffer(base, 288))


@case("fault 32: one shader reads 80 buffers, half of them as constants")
def many_buffers(c: Capture) -> None:
    data = c.random(80 * 16).reshape(80, 16)
    base = c.memory(data)
    table = c.memory(words(*(c.buffer(base + 64 * i, 64) for i in range(80))))
    code = "v_lshlrev_b32 v2, 2, v0"
    for i in range(0, 80, 2):
        code += f"""
            s_movk_i32 s11, {16 * i}
            s_load_dwordx8 s[12:19], s[8:9], s11
            s_waitcnt lgkmcnt(0)
            s_buffer_load_dword s20, s[12:15], 3 * DWORD
            buffer_load_dword v3, v2, s[16:19], 0 offen
            s_waitcnt vmcnt(0) lgkmcnt(0)
            v_xor_b32 v3, s20, v3
            v_add_nc_u32 v1, v3, v1
        """
    total = (data[::2, 3:4] ^ data[1::2]).sum(0, np.uint32)
    c.table(code, {"v1": np.zeros(16, np.uint32)}, {"v1": total}, user=pointer(table))


@case("fault 48: a pixel shader spills to LDS, and stores again under a branch")
def pixel_spills(c: Capture) -> None:
    target, final = c.canvas()
    boxes = [(1, 2, 8, 12), (12, 1, 5, 14), (19, 3, 11, 8)]
    colours = np.array([[200, 10, 90, 255], [30, 160, 70, 255], [220, 120, 40, 255]], np.uint8)
    for box, (red, green, blue, alpha) in zip(boxes, colours, strict=True):
        paint(final, box, [blue if red > 127 else green, red, blue, alpha])
    spill = """
        s_mov_b32 m0, -1
        v_mbcnt_lo_u32_b32 v8, -1, 0
        v_mbcnt_hi_u32_b32 v8, -1, v8
        v_lshlrev_b32 v8, 2, v8
        ds_write2st64_b32 v8, v4, v5 offset1:1
        v_cmp_lt_f32 VCC, 0.5, v4
        s_and_saveexec_bN S[4], VCC
        s_cbranch_execz joined
        ds_write_b32 v8, v6 offset:256
    joined:
        s_mov_bN EXEC, S[4]
        ds_read_b32 v4, v8 offset:256
        ds_read_b32 v5, v8
        s_waitcnt lgkmcnt(0)
    """
    index, first = ("v5", 8) if c.rdna else ("v0", 0)
    fetch = f"""
        buffer_load_format_xyzw v[12:15], {index}, s[{first}:{first + 3}], 0 idxen
        buffer_load_format_xyzw v[16:19], {index}, s[{first + 4}:{first + 7}], 0 idxen
        s_waitcnt vmcnt(0)
        exp pos0 v12, v13, v14, v15 done
        exp param0 v16, v17, v18, v19
    """
    positions = np.concatenate([clip_space(target, corners(box)[QUAD]) for box in boxes])
    user = c.array(positions, "32_32_FLOAT", "xy01") + c.array(np.repeat(colours, 6, 0), "8_8_8_8_UNORM")
    vertex = c.program(passthrough(fetch) if c.rdna else fetch + "s_endpgm")
    c.draw([vertex], c.program(colour_shader(then=spill)), target, len(positions), vertex_user=user)
    c.registers[0x2C0B] |= 1 << 8  # EXTRA_LDS_SIZE
    c.expect(target, final, "u8", abs=1)
