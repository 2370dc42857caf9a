//! Memory, image and export instructions.

use std::fmt;

use super::{Printer, joined};
use crate::op::Role;
use crate::{Buffer, Ds, Export, Family, Flat, Image, ImageKind, Op, Operand, Policy, ScalarMemory, Segment, Type};

const DIMENSIONS: [&str; 8] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

impl Printer<'_> {
    fn policy(&mut self, Policy { glc, slc, dlc }: Policy) -> fmt::Result {
        self.flags([("glc", glc), ("slc", slc), ("dlc", dlc)])
    }

    /// Writes the one field that is a store's source, a load's result and both for an atomic.
    fn data(&mut self, stored: usize) -> fmt::Result {
        if self.inst.src[stored] == Operand::None { self.results() } else { self.sources([stored]) }
    }

    pub(super) fn scalar_memory(&mut self, memory: ScalarMemory) -> fmt::Result {
        let inst = self.inst;
        self.mnemonic("")?;
        if matches!(inst.op, Op::s_atc_probe | Op::s_atc_probe_buffer) {
            self.item(inst.literal)?;
        }
        self.data(2)?;
        if inst.src[0] == Operand::None {
            return Ok(());
        }
        self.sources(0..2)?;
        let offset = if self.isa.is_rdna() { memory.offset } else { memory.offset / 4 };
        let (sign, size) = (if offset < 0 { "-" } else { "" }, offset.unsigned_abs());
        match (inst.src[1], offset) {
            (Operand::None, _) => self.item(format_args!("{sign}{size:#x}")),
            (_, 0) => Ok(()),
            _ => write!(self.out, " offset:{sign}{size:#x}"),
        }?;
        self.policy(memory.policy)
    }

    pub(super) fn ds(&mut self, ds: Ds) -> fmt::Result {
        self.mnemonic("")?;
        self.results()?;
        self.sources(0..3)?;
        if self.inst.op.row().role == Role::TwoAddresses {
            self.nonzero("offset0", ds.offset & 0xff)?;
            self.nonzero("offset1", ds.offset >> 8)?;
        } else {
            self.nonzero("offset", ds.offset)?;
        }
        self.flags([("gds", ds.gds)])
    }

    pub(super) fn buffer(&mut self, buffer: Buffer) -> fmt::Result {
        self.mnemonic("")?;
        if self.inst.src[1] == Operand::None {
            return Ok(());
        }
        self.data(3)?;
        self.source_or_off(0)?;
        self.sources(1..3)?;
        if self.inst.op.family() == Family::Mtbuf {
            write!(self.out, " format:{}", buffer.format)?;
        }
        self.flags([("idxen", buffer.idxen), ("offen", buffer.offen), ("addr64", buffer.addr64)])?;
        self.nonzero("offset", buffer.offset)?;
        self.policy(buffer.policy)?;
        self.flags([("lds", buffer.lds), ("tfe", buffer.tfe)])
    }

    pub(super) fn flat(&mut self, flat: Flat) -> fmt::Result {
        let segment = match flat.segment {
            Segment::Flat => "flat",
            Segment::Scratch => "scratch",
            Segment::Global => "global",
        };
        write!(self.out, "{segment}{}", self.inst.op.name().trim_start_matches("flat"))?;
        self.results()?;
        if self.inst.op.signature().src[0] != Type::None {
            self.source_or_off(0)?;
        }
        self.sources([3])?;
        if flat.segment != Segment::Flat {
            self.source_or_off(1)?;
        }
        self.nonzero("offset", flat.offset)?;
        self.policy(flat.policy)?;
        self.flags([("lds", flat.lds)])
    }

    pub(super) fn image(&mut self, image: Image) -> fmt::Result {
        let inst = self.inst;
        self.mnemonic("")?;
        // LLVM counts a status dword for stores too but not for `lwe`, and eight descriptor dwords even with `r128`.
        self.widths.src[3] += u8::from(image.tfe);
        self.widths.dst = self.widths.dst.saturating_sub(u8::from(image.lwe && !image.tfe));
        self.widths.src[1] = inst.op.signature().src[1].dwords(self.wave);
        self.data(3)?;
        if image.nsa == 0 {
            self.sources([0])?;
        } else {
            let registers = image.address.iter().take(self.widths.src[0].into());
            self.item(format_args!("[v{}]", joined(registers, ", v")))?;
        }
        self.sources(1..3)?;
        if inst.op.image().is_some_and(|op| op.kind == ImageKind::Bvh) {
            return self.flags([("a16", image.a16)]);
        }
        if image.dmask != 0 {
            write!(self.out, " dmask:{:#x}", image.dmask)?;
        }
        if self.isa.is_rdna() {
            write!(self.out, " dim:SQ_RSRC_IMG_{}", DIMENSIONS[usize::from(image.dim & 7)])?;
        }
        self.flags([("unorm", image.unorm)])?;
        self.policy(image.policy)?;
        self.flags([("r128", image.r128), ("a16", image.a16), ("tfe", image.tfe), ("lwe", image.lwe)])?;
        self.flags([("da", image.da), ("d16", image.d16), ("adjust", image.adjust)])
    }

    pub(super) fn export(&mut self, export: Export) -> fmt::Result {
        match export.target {
            target @ 0..=7 => write!(self.out, "exp mrt{target}"),
            8 => self.out.write_str("exp mrtz"),
            9 => self.out.write_str("exp null"),
            target @ 12..=16 => write!(self.out, "exp pos{}", target - 12),
            20 => self.out.write_str("exp prim"),
            target @ 32..=63 => write!(self.out, "exp param{}", target - 32),
            target => write!(self.out, "exp invalid_target_{target}"),
        }?;
        for component in 0..4 {
            match export.enable >> component & 1 {
                0 => self.item("off"),
                _ => self.source_or_off(if export.compressed { component / 2 } else { component }),
            }?;
        }
        self.flags([("done", export.done), ("compr", export.compressed), ("vm", export.valid_mask)])
    }
}
