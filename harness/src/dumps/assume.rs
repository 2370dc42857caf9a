//! Fills in the state that a dump lacks, so that it can be translated.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use emu_shader::Part;
use emu_shader::guest::{Field, Program, Registers, Stage, reg};
use emu_shader::isa::{Export, Fields, Inst, Op, Operand, WaveSize, encode, instructions};
use gcn2vk_capture::{Capture, Command, Region};

use super::{Dump, Purpose};
use crate::translation::GuestState;

/// Zeros at address 0, so that a pointer that is assumed to be 0 leads to null descriptors and more such pointers.
const ZERO_BYTES: usize = 1 << 20;
/// Each further piece of memory lies this far from the last, which is more than any file holds.
const SPACING: u64 = 1 << 28;
const S_ENDPGM: u32 = 0xbf81_0000;
const TRIANGLES: u32 = 4;
const PATCHES: u32 = 9;

/// A draw or dispatch made up around a dump.
pub struct Assumed {
    /// The draw or dispatch. It expects nothing.
    pub capture: Capture,
    /// The part that holds the dump's program.
    pub part: Part,
    /// What was made up, as phrases for people.
    pub assumptions: Vec<String>,
}

impl Assumed {
    /// The state for translating the dump's part alone.
    pub fn state(&self) -> GuestState {
        let parts: &[_] = match self.part {
            Part::Compute => &[Part::Compute],
            Part::Geometry => &[Part::Geometry],
            Part::Pixel => &[Part::Pixel],
        };
        GuestState { parts, ..GuestState::new(&self.capture) }
    }
}

impl Dump {
    /// Makes up the registers, memory and other stages that the file does not hold.
    pub fn assume(&self) -> Result<Assumed> {
        let stage = match self.purpose {
            Purpose::Stage(stage) => stage,
            Purpose::Copy => Stage::Vs,
            Purpose::Fetch => bail!("a fetch shader is translated with the shader that calls it: give that file"),
        };
        let wave = self.likely_wave();
        let mut state = State {
            dump: self,
            code: instructions(self.isa, wave, self.code()).filter_map(|(_, decoded)| decoded.ok()).collect(),
            registers: self.registers.iter().map(|(&offset, &value)| (offset, value)).collect(),
            memory: vec![Region { address: 0, bytes: vec![0; ZERO_BYTES] }],
            assumptions: Vec::new(),
        };
        state.wave_size(stage, wave);
        match stage {
            Stage::Cs => state.workgroup(),
            Stage::Ps => state.pixel_interface(),
            _ => state.geometry_stages(stage),
        }
        let program = Program::new(self.isa, &state.registers, stage);
        state.launch(&program);
        state.user_data(&program)?;
        state.programs(&program);
        let command = match stage {
            Stage::Cs => Command::Dispatch {
                groups: [1; 3],
                initiator: state.registers.get(reg::COMPUTE_DISPATCH_INITIATOR),
                indirect: None,
            },
            _ => Command::Draw { count: 3, instances: 1, index: None, indirect: None },
        };
        let capture = Capture {
            isa: self.isa,
            origin: self.format.to_owned(),
            registers: BTreeMap::from_iter(state.registers.iter()),
            command,
            memory: state.memory,
            images: Vec::new(),
            expect: Vec::new(),
        };
        Ok(Assumed { capture, part: Part::of(stage), assumptions: state.assumptions })
    }
}

struct State<'a> {
    dump: &'a Dump,
    code: Vec<Inst>,
    registers: Registers,
    memory: Vec<Region>,
    assumptions: Vec<String>,
}

impl State<'_> {
    /// Sets those of the registers that the dump lacks, and says so if there are any.
    fn assume(&mut self, what: impl Into<String>, values: impl IntoIterator<Item = (u32, u32)>) {
        let missing: Vec<_> =
            values.into_iter().filter(|(offset, _)| !self.dump.registers.contains_key(offset)).collect();
        for &(offset, value) in &missing {
            self.registers.set(offset, self.registers.get(offset) | value);
        }
        self.assumptions.extend((!missing.is_empty()).then(|| what.into()));
    }

    fn place(&mut self, words: &[u32]) -> u64 {
        let address = self.memory.len() as u64 * SPACING;
        self.memory.push(Region { address, bytes: words.iter().flat_map(|word| word.to_le_bytes()).collect() });
        address
    }

    fn point(&mut self, register: u32, words: &[u32]) {
        let address = self.place(words);
        self.registers.set(register, address as u32);
        self.registers.set(register + 1, (address >> 32) as u32);
    }

    fn exports(&self) -> impl Iterator<Item = Export> {
        self.code.iter().filter_map(|inst| if let Fields::Export(export) = inst.fields { Some(export) } else { None })
    }

    fn wave_size(&mut self, stage: Stage, wave: WaveSize) {
        if !self.dump.isa.is_rdna() {
            return;
        }
        self.assume(
            format!("wave{}, from how the code uses EXEC", wave.lanes()),
            [set(stage.wave32_flag(), (wave == WaveSize::W32).into())],
        );
    }

    fn workgroup(&mut self) {
        let sizes = [(reg::COMPUTE_NUM_THREAD_X, 8), (reg::COMPUTE_NUM_THREAD_Y, 8), (reg::COMPUTE_NUM_THREAD_Z, 1)];
        self.assume("workgroups of 8 x 8 x 1", sizes);
    }

    fn pixel_interface(&mut self) {
        const FP16_ABGR: u32 = 4;
        const ABGR_32: u32 = 9;
        let centre = reg::SPI_PS_INPUT_ENA::PERSP_CENTER.mask();
        self.assume(
            "perspective interpolation at the centre, and no other input VGPR",
            [(reg::SPI_PS_INPUT_ENA, centre), (reg::SPI_PS_INPUT_ADDR, centre)],
        );
        let attribute =
            |inst: &Inst| if let Fields::Interp(interp) = inst.fields { u32::from(interp.attribute) + 1 } else { 0 };
        let inputs = self.code.iter().map(attribute).max().unwrap_or(0).min(32);
        let routes = (0..inputs).map(|input| (reg::SPI_PS_INPUT_CNTL_0 + input, input));
        self.assume(
            format!("{inputs} smooth inputs, in the order of the parameters"),
            routes.chain([set(reg::SPI_PS_IN_CONTROL::NUM_INTERP, inputs)]),
        );
        let mut formats = [0; 8];
        let mut values = Vec::new();
        for export in self.exports() {
            match export.target {
                target @ 0..8 => formats[usize::from(target)] = if export.compressed { FP16_ABGR } else { ABGR_32 },
                8 => values
                    .extend([(reg::SPI_SHADER_Z_FORMAT, ABGR_32), set(reg::DB_SHADER_CONTROL::Z_EXPORT_ENABLE, 1)]),
                _ => {}
            }
        }
        self.assume("a depth export", values);
        let (mut exported, mut targets) = (Vec::new(), Vec::new());
        for (target, format) in (0..).zip(formats).filter(|&(_, format)| format != 0) {
            const RGBA32_FLOAT: u32 = reg::CB_COLOR0_INFO::NUMBER_TYPE.with(reg::CB_COLOR0_INFO::FORMAT.with(0, 14), 7);
            let channels = 15 << (4 * target);
            exported.extend([(reg::SPI_SHADER_COL_FORMAT, format << (4 * target)), (reg::CB_SHADER_MASK, channels)]);
            targets.extend([
                (reg::CB_TARGET_MASK, channels),
                (reg::CB_COLOR0_INFO + target * reg::COLOR_TARGET_STRIDE, RGBA32_FLOAT),
            ]);
            targets.extend([set(reg::CB_COLOR_CONTROL::MODE, 1), set(reg::CB_COLOR_CONTROL::ROP3, 0xcc)]);
        }
        self.assume("colours exported as four floats", exported);
        self.assume("a float target for each colour export", targets);
    }

    fn geometry_stages(&mut self, stage: Stage) {
        let (enabled, primitive, what) = match (stage, self.dump.purpose, self.dump.isa.is_rdna()) {
            (Stage::Ls | Stage::Hs, _, false) => (0x45, PATCHES, "tessellation of triangles with 3 control points"),
            (Stage::Ls | Stage::Hs, _, true) => (0x200d, PATCHES, "tessellation of triangles with 3 control points"),
            (Stage::Gs, _, true) => (0x0200_2000, TRIANGLES, "NGG pass-through of triangles"),
            (Stage::Es | Stage::Gs, ..) | (_, Purpose::Copy, _) => {
                (0xb0, TRIANGLES, "a geometry shader that makes 3 vertices of a triangle")
            }
            _ => (0, TRIANGLES, "triangles, without tessellation or a geometry shader"),
        };
        let mut values = vec![(reg::VGT_SHADER_STAGES_EN, enabled), (reg::VGT_PRIMITIVE_TYPE, primitive)];
        if primitive == PATCHES {
            use reg::VGT_LS_HS_CONFIG::{HS_NUM_INPUT_CP, HS_NUM_OUTPUT_CP, NUM_PATCHES};
            values.extend([set(NUM_PATCHES, 1), set(HS_NUM_INPUT_CP, 3), set(HS_NUM_OUTPUT_CP, 3)]);
            values.extend([set(reg::VGT_TF_PARAM::TYPE, 1), set(reg::VGT_TF_PARAM::TOPOLOGY, 2)]);
        } else if enabled != 0 {
            values.push(set(reg::VGT_GS_OUT_PRIM_TYPE::OUTPRIM_TYPE, 2));
        }
        if reg::VGT_SHADER_STAGES_EN::GS_EN.of(enabled) != 0 {
            const PARAMETER_DWORDS: u32 = 64;
            values.extend([set(reg::VGT_GS_MODE::MODE, 3), (reg::VGT_GS_MAX_VERT_OUT, 3)]);
            values.extend([
                (reg::VGT_ESGS_RING_ITEMSIZE, PARAMETER_DWORDS),
                (reg::VGT_GS_VERT_ITEMSIZE, PARAMETER_DWORDS),
            ]);
            values.push((reg::VGT_GSVS_RING_ITEMSIZE, 3 * PARAMETER_DWORDS));
        }
        self.assume(what, values);
        let last_parameter = self.exports().filter_map(|export| export.target.checked_sub(32)).max().unwrap_or(0);
        let outputs =
            [set(reg::SPI_VS_OUT_CONFIG::VS_EXPORT_COUNT, last_parameter.into()), (reg::SPI_SHADER_POS_FORMAT, 4)];
        self.assume("one position, and the parameters that the code exports", outputs);
        self.assume(
            "the usual viewport transform",
            [set(reg::PA_CL_VTE_CNTL::VPORT_ENA, 63), set(reg::PA_CL_VTE_CNTL::VTX_W0_FMT, 1)],
        );
    }

    fn launch(&mut self, program: &Program) {
        use reg::COMPUTE_PGM_RSRC2::{LDS_SIZE, TGID_X_EN, TGID_Y_EN, TGID_Z_EN, TIDIG_COMP_CNT};
        use reg::rsrc1::{DX10_CLAMP, FLOAT_MODE, VGPRS};
        let rsrc1 = [(FLOAT_MODE, 0xc0), (DX10_CLAMP, 1), (VGPRS, 63)]
            .map(|(field, value)| (program.rsrc1, field.with(0, value)));
        self.assume("f32 denormals flushed, DX10 clamp on and IEEE mode off", rsrc1);
        let mut rsrc2 = vec![(program.rsrc2, reg::rsrc2::USER_SGPR.with(0, 16))];
        let mut what = "16 user SGPRs".to_owned();
        if program.stage == Stage::Cs {
            rsrc2.extend([set(TGID_X_EN, 1), set(TGID_Y_EN, 1), set(TGID_Z_EN, 1), set(TIDIG_COMP_CNT, 2)]);
            what += ", then three group ids";
            if self.code.iter().any(|inst| matches!(inst.fields, Fields::Ds(_))) {
                rsrc2.push(set(LDS_SIZE, 64));
                what += ", and 32 KiB of LDS";
            }
        }
        self.assume(what, rsrc2);
    }

    fn user_data(&mut self, program: &Program) -> Result<()> {
        let dump = self.dump;
        let is_user_data = |register: u32| register.wrapping_sub(program.user_data) < 32;
        for (&register, words) in dump.pointees.iter().filter(|(register, _)| is_user_data(**register)) {
            self.point(register, words);
        }
        self.assumptions.push("zeros for all user data and descriptors that the file lacks".to_owned());
        let Some(&call) = self.code.iter().find(|inst| inst.op == Op::s_swappc_b64) else { return Ok(()) };
        let Operand::Sgpr(pointer) = call.src[0] else { return Ok(()) };
        let index = u32::from(pointer).checked_sub(program.first_user_sgpr()).filter(|&index| index < 16);
        let Some(register) = index.map(|index| program.user_data + index).filter(|at| !dump.pointees.contains_key(at))
        else {
            return Ok(());
        };
        if let Some(fetch) = &dump.fetch {
            self.point(register, fetch);
        } else {
            let src = [call.dst, Operand::None, Operand::None, Operand::None];
            let back = Inst { op: Op::s_setpc_b64, dst: Operand::None, src, ..call };
            self.point(register, &encode(dump.isa, program.wave, &back)?);
            self.assumptions.push("a fetch shader that loads nothing".to_owned());
        }
        Ok(())
    }

    /// Points the stage at the dump's code, and the other stages of a draw at a program that ends at once.
    fn programs(&mut self, own: &Program) {
        let mut programs = vec![(own.pgm_lo, self.place(&self.dump.words))];
        if own.stage != Stage::Cs {
            let empty = self.place(&[S_ENDPGM]);
            for other in Program::of_draw(self.dump.isa, &self.registers).filter(|other| other.stage != own.stage) {
                programs.push((other.pgm_lo, empty));
                self.assumptions.push(format!("an empty {} stage", other.stage));
            }
        }
        for (pgm_lo, address) in programs {
            self.registers.set(pgm_lo, (address >> 8) as u32);
            self.registers.set(pgm_lo + 1, (address >> 40) as u32);
        }
    }
}

/// A register's offset, and its value with only one field set.
const fn set(field: Field, value: u32) -> (u32, u32) {
    (field.dword, field.with(0, value))
}
