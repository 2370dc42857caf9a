"""Format numbers and the register values that assembled captures start from."""

# gfx7's DATA_FORMAT, and gfx10's FORMAT for the layout's first number type.
LAYOUTS = {
    "8": (1, 1), "16": (2, 7), "8_8": (3, 14), "32": (4, 20), "16_16": (5, 23), "10_11_11": (6, 30),
    "2_10_10_10": (9, 50), "8_8_8_8": (10, 56), "32_32": (11, 62), "16_16_16_16": (12, 65),
    "32_32_32": (13, 72), "32_32_32_32": (14, 75),
}  # fmt: skip
NUMBER_TYPES = {"UNORM": 0, "SNORM": 1, "USCALED": 2, "SSCALED": 3, "UINT": 4, "SINT": 5, "FLOAT": 7}
# The VkFormat and the bytes of a texel.
TEXEL_FORMATS = {
    "8_8_8_8_UNORM": ("R8G8B8A8_UNORM", 4),
    "32_UINT": ("R32_UINT", 4),
    "32_FLOAT": ("R32_SFLOAT", 4),
    "32_32_32_32_FLOAT": ("R32G32B32A32_SFLOAT", 16),
    "8_UNORM": ("R8_UNORM", 1),
    "D16": ("D16_UNORM", 2),
    "D32": ("D32_SFLOAT", 4),
    "S8": ("S8_UINT", 1),
}


def format_numbers(name: str) -> tuple[int, int, int]:
    """gfx7's data format and number format, and gfx10's one number, of a name like "16_16_FLOAT"."""
    layout, kind = name.rsplit("_", 1)
    (data, first), number = LAYOUTS[layout], NUMBER_TYPES[kind]
    return data, number, first + min(number, 6) - (4 if layout.startswith("32") else 0)


def selects(channels: str) -> int:
    return sum("01--xyzw".index(channel) << 3 * i for i, channel in enumerate(channels))


ONE = 0x3F800000
TRIANGLE_LIST, RECT_LIST = 4, 17
ALL_COMPUTE_UNITS = dict.fromkeys([0x2E16, 0x2E17, 0x2E19, 0x2E1A], 0xFFFFFFFF)
# One sample, no culling, no depth, no blending; the values are those that RADV sets.
DRAW_STATE = {
    0xA003: 0x28,  # DB_RENDER_OVERRIDE
    **dict.fromkeys([0xA00D, 0xA085, 0xA087, 0xA089, 0xA08B, 0xA091], 0x40004000),  # open scissors
    **dict.fromkeys([0xA090, 0xA094], 0x80000000),  # their window offset is off
    0xA083: 0xFFFF,  # PA_SC_CLIPRECT_RULE
    0xA08C: 0xAA99AAAA,  # PA_SC_EDGERULE
    **dict.fromkeys([0xA08E, 0xA08F], 0xF),  # CB_TARGET_MASK, CB_SHADER_MASK
    **dict.fromkeys([0xA0B5, 0xA113, 0xA2FB, 0xA2FD], ONE),  # ZMAX, ZSCALE, discard band
    **dict.fromkeys([0xA1B3, 0xA1B4], 2),  # SPI_PS_INPUT_ENA and _ADDR: perspective, at the centre
    0xA1B5: 0x86B,  # SPI_INTERP_CONTROL_0
    0xA1B8: 0x1000000,  # SPI_BARYC_CNTL
    0xA1C3: 4,  # SPI_SHADER_POS_FORMAT
    0xA201: 0x170000,  # DB_EQAA
    0xA202: 0xCC0010,  # CB_COLOR_CONTROL
    0xA203: 0x10,  # DB_SHADER_CONTROL
    0xA204: 0x1080000,  # PA_CL_CLIP_CNTL
    0xA205: 0x240,  # PA_SU_SC_MODE_CNTL
    0xA206: 0x43F,  # PA_CL_VTE_CNTL
    0xA20B: 0xC0000000,  # PA_SU_PRIM_FILTER_CNTL
    0xA280: 0x80008,  # PA_SU_POINT_SIZE
    0xA281: 0xFFFF0000,  # PA_SU_POINT_MINMAX
    0xA282: 8,  # PA_SU_LINE_CNTL
    0xA293: 0x760201BC,  # PA_SC_MODE_CNTL_1
    0xA297: 2,  # VGT_GS_PER_VS
    0xA2DC: 0x18700,  # DB_ALPHA_TO_MASK
    0xA2F9: 0x2D,  # PA_SU_VTX_CNTL
    **dict.fromkeys([0xA2FA, 0xA2FC], 0x447FBE00),  # guard band
    **dict.fromkeys([0xA30E, 0xA30F], 0xFFFFFFFF),  # sample mask
    0xA316: 14,  # VGT_VERTEX_REUSE_BLOCK_CNTL
}
DRAW_STATE_GFX7 = {
    0x2C07: 0x3FFFFF,  # SPI_SHADER_PGM_RSRC3_PS
    0x2C46: 0x3FFFFE,  # SPI_SHADER_PGM_RSRC3_VS
    0x2C47: 0x18,  # SPI_SHADER_LATE_ALLOC_VS
    0xA0D4: 0x16000012,  # PA_SC_RASTER_CONFIG
    0xA100: 0xFFFFFFFF,  # VGT_MAX_VTX_INDX
    0xA292: 2,  # PA_SC_MODE_CNTL_0
    0xA295: 0x80,  # VGT_GS_PER_ES
    0xA296: 0x40,  # VGT_ES_PER_GS
    0xA29B: 2,  # VGT_GS_OUT_PRIM_TYPE
    **dict.fromkeys([0xA2A8, 0xA2A9], 1),  # VGT_INSTANCE_STEP_RATE_0 and _1
    0xA2AA: 0x10007F,  # IA_MULTI_VGT_PARAM
    0xA317: 16,  # VGT_OUT_DEALLOC_CNTL
    0xA31D: 13 | 13 << 5,  # CB_COLOR0_ATTRIB: 8x8 tiles
}
DRAW_STATE_GFX10 = {
    0x2C07: 0x3F00FF,  # SPI_SHADER_PGM_RSRC3_PS
    0x2C81: 0x20FFFF,  # SPI_SHADER_PGM_RSRC4_GS
    0x2C87: 0x3FFFFD,  # SPI_SHADER_PGM_RSRC3_GS
    0xA00E: 6,  # DB_DFSM_CONTROL
    0xA1C2: 1,  # SPI_SHADER_IDX_FORMAT
    0xA1FF: 0x80,  # GE_MAX_OUTPUT_PER_SUBGROUP
    0xA20E: 0x78,  # PA_CL_NGG_CNTL
    0xA291: 0x20040080,  # VGT_GS_ONCHIP_CNTL
    0xA292: 0x22,  # PA_SC_MODE_CNTL_0
    0xA295: 0x100,  # VGT_GS_PER_ES
    0xA296: 0x80,  # VGT_ES_PER_GS
    0xA2AB: 1,  # VGT_ESGS_RING_ITEMSIZE
    0xA2D3: 1,  # GE_NGG_SUBGRP_CNTL
    0xA2E4: 4,  # VGT_GS_INSTANCE_CNT
    0xA311: 0x19FCE920,  # PA_SC_BINNER_CNTL_0
    0xA312: 0x3FF0154,  # PA_SC_BINNER_CNTL_1
    0xA313: 0x100000,  # PA_SC_CONSERVATIVE_RASTERIZATION_CNTL
    0xA314: 0x200,  # PA_SC_NGG_MODE_CNTL
    0xA317: 32,  # VGT_OUT_DEALLOC_CNTL
    0xA3B8: 0xDA58000,  # CB_COLOR0_ATTRIB3
    0xC259: 0xFFFFFFFF,  # GE_MAX_VTX_INDX
    0xC25B: 0x10080,  # GE_CNTL
    0xC260: 0x1FF,  # GE_PC_ALLOC
}
# CB_COLOR0_INFO and SPI_SHADER_COL_FORMAT: 8-bit targets take packed halves, the other whole floats.
TARGET_FORMATS = {"8_UNORM": (0x28004, 4), "8_8_8_8_UNORM": (0x28028, 4), "32_32_32_32_FLOAT": (0x60738, 9)}
