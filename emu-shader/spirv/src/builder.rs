//! The builder's state, the module-level instructions and the final assembly.

use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use crate::code::{Block, Frame};
use crate::flow::Join;
use crate::interface::References;
use crate::layout::{Extent, LayoutKey};
use crate::slots::Slots;
use crate::spv::{self, AddressingModel, BuiltIn, Capability, ExecutionMode, ExecutionModel, MemoryModel, Op};
use crate::types::Cache;
use crate::variables::BuiltInVariable;
use crate::words::{Section, first_word, instructions};
use crate::{BuildError, Id, NamePolicy, requirements};

const VERSION_1_6: u32 = 0x0001_0600;
const MAX_BOUND: usize = 0x3f_ffff;

/// What is known of an id.
#[derive(Clone, Copy, Default)]
pub(crate) struct IdInfo {
    /// The type of a value; otherwise zero.
    pub ty: Id,
    /// One more than the offset in `declarations` of a type, constant or global; otherwise zero.
    pub declared: u32,
}

pub(crate) struct EntryPoint {
    pub model: ExecutionModel,
    pub function: Id,
    name: Range<usize>,
}

/// Builds one SPIR-V 1.6 module for Vulkan at a time.
///
/// Calls may come in any order: each writes to its own section. Capabilities, extensions and interface lists follow
/// from what is used. After [`reset`](Self::reset) the buffers are reused: a warm builder allocates only its result,
/// except for layouts, slots, structured control flow and modules with several entry points.
#[derive(Default)]
pub struct Builder {
    /// Indexed by id minus one.
    pub(crate) ids: Vec<IdInfo>,
    pub(crate) error: Option<BuildError>,

    capabilities: Vec<Capability>,
    pub(crate) uses_device_scope: bool,
    extensions: Section,
    imports: Section,
    entry_section: Section,
    modes: Section,
    pub(crate) sources: Section,
    pub(crate) names: Section,
    pub(crate) processes: Section,
    pub(crate) annotations: Section,
    pub(crate) declarations: Section,
    /// The functions that have ended.
    pub(crate) functions: Section,
    /// What follows `functions`: most of the last one, which is usually most of the module, and so is not copied there.
    pub(crate) last_body: Vec<u32>,
    /// For each open function, outermost first: its header, first label and variables.
    pub(crate) prologues: Section,
    /// For each open function, outermost first: the rest of it.
    pub(crate) code: Section,
    pub(crate) frames: Vec<Frame>,
    pub(crate) block: Block,
    pub(crate) joins: Vec<Join>,

    pub(crate) cache: Cache,
    /// Interned declarations with their hashes.
    pub(crate) interned: HashTable<(u64, Id)>,
    /// Constants of one word, by type and value.
    pub(crate) word_constants: FxHashMap<u64, Id>,
    /// For types that hold 8-bit or 16-bit scalars, those widths or-ed together.
    pub(crate) narrow_widths: FxHashMap<Id, u32>,
    /// The decorated copy of each type that has been laid out.
    pub(crate) layouts: FxHashMap<LayoutKey, (Id, Extent)>,
    pub(crate) slots: Option<Box<Slots>>,
    pub(crate) name_policy: NamePolicy,

    pub(crate) entry_points: Vec<EntryPoint>,
    entry_names: String,
    pub(crate) globals: Vec<Id>,
    pub(crate) built_in_variables: Vec<BuiltInVariable>,
    /// Every built-in, with the variable or struct that it decorates.
    pub(crate) built_ins: Vec<(BuiltIn, Id)>,
}

impl Builder {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts another module in the same buffers.
    pub fn reset(&mut self) {
        self.ids.clear();
        self.error = None;
        self.capabilities.clear();
        self.sections().into_iter().for_each(Section::clear);
        self.last_body.clear();
        // The last function took the buffer that it was written in.
        if self.last_body.capacity() > self.code.words.capacity() {
            std::mem::swap(&mut self.last_body, &mut self.code.words);
        }
        self.frames.clear();
        self.block = Block::default();
        self.joins.clear();
        self.layouts.clear();
        self.slots = None;
        self.uses_device_scope = false;
        self.cache = Cache::default();
        self.interned.clear();
        self.word_constants.clear();
        self.narrow_widths.clear();
        self.entry_points.clear();
        self.entry_names.clear();
        self.globals.clear();
        self.built_in_variables.clear();
        self.built_ins.clear();
    }

    fn sections(&mut self) -> [&mut Section; 12] {
        [
            &mut self.extensions,
            &mut self.imports,
            &mut self.entry_section,
            &mut self.modes,
            &mut self.sources,
            &mut self.names,
            &mut self.processes,
            &mut self.annotations,
            &mut self.declarations,
            &mut self.functions,
            &mut self.prologues,
            &mut self.code,
        ]
    }

    /// A fresh id, for a label or a result that is referred to before it is defined.
    #[inline]
    pub fn id(&mut self) -> Id {
        self.typed_id(0)
    }

    #[inline(always)]
    pub(crate) fn typed_id(&mut self, ty: Id) -> Id {
        self.ids.push(IdInfo { ty, declared: 0 });
        self.ids.len() as Id
    }

    #[inline]
    pub(crate) fn info(&self, id: Id) -> IdInfo {
        self.ids.get(id.wrapping_sub(1) as usize).copied().unwrap_or_default()
    }

    /// The type of a value, or zero if `value` is not a value or is not defined yet.
    #[inline]
    pub fn type_of(&self, value: Id) -> Id {
        self.info(value).ty
    }

    #[cold]
    pub(crate) fn fail(&mut self, error: BuildError) {
        self.error.get_or_insert(error);
    }

    /// Declares a capability, once, with the extension that provides it.
    pub fn capability(&mut self, capability: Capability) {
        if capability != Capability::Shader && !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
            if let Some(extension) = requirements::extension_of(capability) {
                self.extension(extension);
            }
        }
    }

    /// The capabilities declared or inferred so far, besides `Shader`. Complete once the module is finished.
    pub fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    /// Declares an extension, once.
    pub fn extension(&mut self, name: &str) {
        if self.extensions.find_string(0, name).is_none() {
            self.extensions.push_string(Op::Extension, &[], name, &[]);
        }
    }

    /// Imports an extended instruction set, once.
    pub fn import(&mut self, name: &str) -> Id {
        if let Some(instruction) = self.imports.find_string(1, name) {
            return instruction[1];
        }
        // AMD's sets have the names of their extensions.
        if name.starts_with("SPV_") {
            self.extension(name);
        }
        let id = self.id();
        self.imports.push_string(Op::ExtInstImport, &[id], name, &[]);
        id
    }

    /// Selects the Vulkan memory model in place of GLSL450.
    pub fn vulkan_memory_model(&mut self) {
        self.capability(Capability::VulkanMemoryModel);
    }

    /// Makes `function` an entry point. Its interface list is written when the module is finished.
    pub fn entry_point(&mut self, model: ExecutionModel, function: Id, name: &str) {
        let start = self.entry_names.len();
        self.entry_names.push_str(name);
        self.entry_points.push(EntryPoint { model, function, name: start..self.entry_names.len() });
        self.require(requirements::of_model(model));
    }

    /// Gives an entry point an execution mode, once. Modes that take ids are written as `OpExecutionModeId`.
    pub fn execution_mode(&mut self, function: Id, mode: ExecutionMode, operands: &[u32]) {
        use ExecutionMode::{FPFastMathDefault, LocalSizeHintId, LocalSizeId, SubgroupsPerWorkgroupId};
        let head = [function, mode as u32];
        if instructions(&self.modes.words).any(|words| words[1..3] == head && words[3..] == *operands) {
            return;
        }
        let takes_ids = matches!(mode, LocalSizeId | LocalSizeHintId | SubgroupsPerWorkgroupId | FPFastMathDefault);
        self.modes.push(if takes_ids { Op::ExecutionModeId } else { Op::ExecutionMode }, &head, operands);
        self.require_for_mode(mode);
    }

    /// The words of the module.
    ///
    /// # Panics
    /// Where [`try_finish`](Self::try_finish) returns an error.
    pub fn finish(&mut self) -> Vec<u32> {
        self.try_finish().unwrap_or_else(|error| panic!("invalid SPIR-V module: {error}"))
    }

    /// The words of the module, or the first mistake made in building it.
    pub fn try_finish(&mut self) -> Result<Vec<u32>, BuildError> {
        self.write_entry_points()?;
        self.check()?;
        if self.uses_device_scope && self.capabilities.contains(&Capability::VulkanMemoryModel) {
            self.capability(Capability::VulkanMemoryModelDeviceScope);
        }

        let has = |capability| self.capabilities.contains(&capability);
        let addressing = match has(Capability::PhysicalStorageBufferAddresses) {
            true => AddressingModel::PhysicalStorageBuffer64,
            false => AddressingModel::Logical,
        };
        let memory = if has(Capability::VulkanMemoryModel) { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
        let declare = |capability: Capability| [first_word(Op::Capability, 2), capability as u32];
        let header = [spv::MAGIC_NUMBER, VERSION_1_6, 0, self.ids.len() as u32 + 1, 0];
        let rest: [&[u32]; 12] = [
            &self.extensions.words,
            &self.imports.words,
            &[first_word(Op::MemoryModel, 3), addressing as u32, memory as u32],
            &self.entry_section.words,
            &self.modes.words,
            &self.sources.words,
            &self.names.words,
            &self.processes.words,
            &self.annotations.words,
            &self.declarations.words,
            &self.functions.words,
            &self.last_body,
        ];
        let length = header.len() + 2 * (1 + self.capabilities.len()) + rest.iter().map(|s| s.len()).sum::<usize>();
        let mut words = Vec::with_capacity(length);
        words.extend_from_slice(&header);
        words.extend_from_slice(&declare(Capability::Shader));
        words.extend(self.capabilities.iter().flat_map(|&capability| declare(capability)));
        rest.iter().for_each(|section| words.extend_from_slice(section));
        Ok(words)
    }

    fn write_entry_points(&mut self) -> Result<(), BuildError> {
        self.entry_section.clear();
        // A lone entry point lists every global, which SPIR-V allows and which saves reading the code back.
        let references = (self.entry_points.len() > 1).then(|| References::new(self)).transpose()?;
        let globals = std::mem::take(&mut self.globals);
        for index in 0..self.entry_points.len() {
            let EntryPoint { model, function, ref name } = self.entry_points[index];
            let name = name.clone();
            let used = references.as_ref().map(|references| references.used_by(function, &globals));
            self.require_for_stage(model, function, used.as_deref());
            let interface = used.as_deref().unwrap_or(&globals);
            self.entry_section.push_string(
                Op::EntryPoint,
                &[model as u32, function],
                &self.entry_names[name],
                interface,
            );
        }
        self.globals = globals;
        Ok(())
    }

    fn check(&mut self) -> Result<(), BuildError> {
        if let Some(opcode) = self.sections().iter().find_map(|section| section.overlong) {
            return Err(BuildError::InstructionTooLong(opcode));
        }
        if !(self.prologues.words.is_empty() && self.code.words.is_empty()) {
            self.fail(BuildError::UnbalancedFunction);
        }
        if self.ids.len() >= MAX_BOUND {
            self.fail(BuildError::TooManyIds);
        }
        self.error.map_or(Ok(()), Err)
    }
}
