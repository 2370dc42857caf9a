"""Turns assembly text into guest code, with LLVM's assembler."""

from __future__ import annotations

import hashlib
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np


class CaseError(Exception):
    """A case that cannot be made into a capture."""


@dataclass(frozen=True)
class Target:
    name: str
    isa: str
    cpu: str
    wave: int

    @property
    def rdna(self) -> bool:
        return self.cpu.startswith("gfx10")


GFX7 = (Target("gfx7", "gfx7", "bonaire", 64),)
GFX10 = (Target("gfx10-w64", "gfx10.3", "gfx1013", 64), Target("gfx10-w32", "gfx10.3", "gfx1013", 32))
NEO = (Target("neo", "neo", "bonaire", 64),)
PS5 = (Target("ps5-w64", "ps5", "gfx1013", 64), Target("ps5-w32", "ps5", "gfx1013", 32))


GFX7_SPELLING = {
    r"v_(add|sub|subrev)_nc_u32 (\w+),": r"v_\1_i32 \2, vcc,",
    r"v_(add|sub|subrev)_co_u32": r"v_\1_i32",
    r"v_add_co_ci_u32": "v_addc_u32",
    r"v_sub_co_ci_u32": "v_subb_u32",
    r" dim:\w+": "",
}


def spell(target: Target, text: str) -> str:
    """The text as the assembler of this target takes it."""
    wide, rdna = target.wave == 64, target.rdna
    text = re.sub(r"\b(VCC|EXEC)\b", lambda m: m[1].lower() + ("" if wide else "_lo"), text)
    text = re.sub(r"\bS\[(\d+)\]", lambda m: f"s[{m[1]}:{int(m[1]) + 1}]" if wide else f"s{m[1]}", text)
    text = re.sub(r"_bN\b", f"_b{target.wave}", text)
    if not rdna:
        for pattern, name in GFX7_SPELLING.items():
            text = re.sub(pattern, name, text)
    return f".set RDNA, {int(rdna)}\n.set WAVE, {target.wave}\n.set DWORD, {4 if rdna else 1}\n{text}\n"


def machine_code(target: Target, source: str) -> bytes:
    width = [f"-mattr=+wavefrontsize{target.wave}"] if target.rdna else []
    with tempfile.TemporaryDirectory() as folder:
        elf, raw = Path(folder, "code.o"), Path(folder, "code.bin")
        for command in (
            ["llvm-mc-22", "-triple=amdgcn", f"-mcpu={target.cpu}", *width, "-filetype=obj", f"-o={elf}"],
            ["llvm-objcopy-22", "-O", "binary", "--only-section=.text", str(elf), str(raw)],
        ):
            done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
            if done.returncode or done.stderr:
                raise CaseError(done.stderr)
        if b".rel" in elf.read_bytes():
            raise CaseError("a label is undefined, or is used as an absolute address")
        return raw.read_bytes()


def desktop_words(line: str, wave: int = 64) -> list[int]:
    """The dwords of one instruction on gfx1030, which has some that gfx1013 lacks."""
    return np.frombuffer(machine_code(Target("gfx1030", "gfx10.3", "gfx1030", wave), line), "<u4").tolist()


def as_data(dwords: Sequence[int], line: str) -> str:
    """An encoded instruction as assembly. Its text stays as a comment, so that its registers are counted."""
    return f".long {', '.join(map(hex, dwords))} ; {line}"


def neo_only(line: str) -> str:
    """An instruction that the PS4 Pro adds to gfx7, for which LLVM has no target. `line` is its gfx10 text.

    The opcode numbers are those of gfx10. VOP3 keeps gfx7's layout, with opcode bit 9 in bit 16 and op_sel above clamp.
    """
    first, *rest = desktop_words(line)
    if first >> 26 == 0x35:
        opcode, clamp, op_sel = first >> 16 & 0x3FF, first >> 15 & 1, first >> 11 & 0xF
        first = 0x34 << 26 | (opcode & 0x1FF) << 17 | opcode >> 9 << 16 | op_sel << 12 | clamp << 11 | first & 0x7FF
    return as_data([first, *rest], line)


def register_count(bank: str, source: str) -> int:
    return 1 + max(map(int, re.findall(rf"\b{bank}(?:\[\d+:)?(\d+)\b", source)), default=0)


PS4_STAGES = {"ps": 0, "vs": 1, "cs": 4}


def with_footer(code: str, data: str, stage: str, header: bool) -> str:
    """A PS4 binary: the instruction that locates the footer, code, data, and the footer without its CRC."""
    digest = hashlib.blake2b((code + data).encode(), digest_size=8).hexdigest()
    return f"""
    binary_start:
        {"s_mov_b32 vcc_hi, (binary_footer - binary_start) / 8 - 1" if header else ""}
        {code}
    binary_code_end:
        {data}
        .p2alignl 3, 0
    binary_footer:
        .ascii "OrbShdr"
        .byte 7
        .long (binary_code_end - binary_start) << 8 | {PS4_STAGES[stage] << 2}, 0
        .quad 0x{digest}
    """


def passthrough(vertex_code: str) -> str:
    """An NGG program that hands each primitive on as it came, then runs `vertex_code` for each vertex."""
    return f"""
        s_mov_bN EXEC, -1
        s_bfe_u32 s0, s3, 0x40018           ; only the first wave allocates
        s_cbranch_scc1 allocated
        s_bfe_u32 s0, s2, 0x9000c
        s_bfe_u32 s1, s2, 0x90016
        s_lshl_b32 s1, s1, 12
        s_or_b32 m0, s0, s1
        s_nop 0
        s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    allocated:
        v_mbcnt_lo_u32_b32 v1, -1, 0
    .if WAVE == 64
        v_mbcnt_hi_u32_b32 v1, -1, v1
    .endif
        s_bfe_u32 s0, s3, 0x80008
        v_cmp_gt_u32 VCC, s0, v1
        s_and_saveexec_bN S[4], VCC
        s_cbranch_execz primitives_done
        exp prim v0, off, off, off done
        s_waitcnt expcnt(0)
    primitives_done:
        s_mov_bN EXEC, S[4]
        s_and_b32 s0, s3, 0xff
        v_cmp_gt_u32 VCC, s0, v1
        s_and_bN EXEC, EXEC, VCC
        s_cbranch_execz vertices_done
        {vertex_code}
    vertices_done:
        s_endpgm
    """


@dataclass(frozen=True)
class Program:
    address: int
    vgprs: int
    sgprs: int
