//! The translator alone, for an emulator that keeps its own pipeline code. It needs no device.

use std::ffi::c_char;
use std::sync::Arc;

use emu_gpu::Bindings;
use emu_gpu::shader::isa::Isa;
use emu_gpu::shader::{CodeHash, Guest, Host, Options, Outcome, Shader, Slot, Translator};
use serde_json::{Map, Value};

use crate::arguments::{destroy, given, new_handle, output, sized, text};
use crate::bindings::Gcn2vkBindings;
use crate::features::{Gcn2vkFeatures, Gcn2vkGpu, load};
use crate::guest::{Gcn2vkIsa, Gcn2vkMemory, Gcn2vkPart, Gcn2vkRegisters, Memory, to_isa, to_part};
use crate::result::{Failure, Gcn2vkResult, boundary};
use crate::shader::Gcn2vkShader;

/// How shaders are translated: `GCN2VK_OPTION_*` bits.
pub type Gcn2vkOptions = u32;
/// Lets the driver fuse `v_mad_f32`, which is faster and not exact, except in shaders that export a position.
pub const GCN2VK_OPTION_FUSE_MAD: Gcn2vkOptions = 1;
/// Marks the SPIR-V with guest addresses.
pub const GCN2VK_OPTION_DEBUG_INFO: Gcn2vkOptions = 2;

pub(crate) fn to_options(bits: Gcn2vkOptions, table_entries: u32) -> Result<Options, Failure> {
    if bits & !(GCN2VK_OPTION_FUSE_MAD | GCN2VK_OPTION_DEBUG_INFO) != 0 {
        return Err(Failure::invalid(format_args!("the options {bits:#x} have unknown bits")));
    }
    let has = |option| bits & option != 0;
    Ok(Options {
        fuse_mad: has(GCN2VK_OPTION_FUSE_MAD),
        debug_info: has(GCN2VK_OPTION_DEBUG_INFO),
        table_entries: (table_entries != 0).then_some(table_entries),
        ..Options::default()
    })
}

/// What to translate from, and for. Zero is the default of each field.
#[repr(C)]
pub struct Gcn2vkTranslatorInfo<'a> {
    /// `sizeof(Gcn2vkTranslatorInfo)`.
    pub struct_size: u32,
    /// The guest's instruction set.
    pub isa: Gcn2vkIsa,
    /// `GCN2VK_OPTION_*` bits; 0 for exact translation.
    pub options: Gcn2vkOptions,
    /// The most entries of a T# or S# table to read at each draw; 0 for 65,535.
    pub table_entries: u32,
    /// The GPU whose limits apply; null for a desktop GPU like NVIDIA's, with subgroups of 32.
    pub gpu: *const Gcn2vkGpu,
    /// With `gpu`: what is enabled on its device.
    pub features: Option<&'a Gcn2vkFeatures>,
    /// A JSON object that replaces some of the host's properties, or null: `{"subgroup_sizes": [64, 64]}`. The names
    /// are the fields of `emu_shader::Host`.
    pub host_json: *const c_char,
}

/// What a translator and its translations agree on.
struct Setting {
    isa: Isa,
    host: Host,
    options: Options,
    storage_bytes: u32,
}

/// Translates shaders. It keeps its buffers, so keep one for each thread.
pub struct Gcn2vkTranslator {
    translator: Translator,
    setting: Arc<Setting>,
}

fn edit_host(host: &Host, json: &str) -> Result<Host, Failure> {
    let invalid = |error| Failure::invalid(format_args!("info.host_json: {error}"));
    let mut fields = serde_json::to_value(host).map_err(invalid)?;
    for (name, value) in serde_json::from_str::<Map<String, Value>>(json).map_err(invalid)? {
        let unknown = || Failure::invalid(format_args!("info.host_json: a host has no {name}"));
        *fields.get_mut(&name).ok_or_else(unknown)? = value;
    }
    let host: Host = serde_json::from_value(fields).map_err(invalid)?;
    let [least, most] = host.subgroup_sizes;
    let powers = [least, most, host.storage_buffer_alignment, host.uniform_buffer_alignment];
    let valid = powers.iter().all(|&it| it.is_power_of_two() && it >= 4) && least <= most && most <= 128;
    if !valid || ![128, 256].contains(&host.push_constant_bytes) {
        return Err(Failure::invalid(format_args!(
            "info.host_json: subgroup sizes (at most 128) and alignments are powers of two from 4, and push constants \
             have 128 or 256 bytes"
        )));
    }
    Ok(host)
}

/// Makes a translator. It keeps nothing that `info` points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_translator_create(
    info: *const Gcn2vkTranslatorInfo<'_>,
    translator: *mut *mut Gcn2vkTranslator,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions.
    boundary(|| unsafe {
        let (info, out) = (sized!(info)?, output!(translator)?);
        let (isa, options) = (to_isa(info.isa)?, to_options(info.options, info.table_entries)?);
        let mut setting = Setting { isa, host: Host::desktop(32), options, storage_bytes: u32::MAX };
        if !info.gpu.is_null() || info.features.is_some() {
            let (instance, physical) = load(info.gpu)?;
            setting.host = emu_gpu::describe_host(&instance, physical, &given!(info.features)?.set);
            setting.storage_bytes = instance.get_physical_device_properties(physical).limits.max_storage_buffer_range;
        }
        if let Some(json) = text(info.host_json, "info.host_json")? {
            setting.host = edit_host(&setting.host, json)?;
        }
        out.write(new_handle(Gcn2vkTranslator { translator: Translator::new(), setting: Arc::new(setting) }));
        Ok(())
    })
}

/// Frees a translator. Its translations stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_translator_destroy(translator: Option<Box<Gcn2vkTranslator>>) {
    destroy(translator);
}

/// A shader, and the plan that finds its bindings at each draw.
pub struct Gcn2vkTranslation {
    shader: Shader,
    setting: Arc<Setting>,
    slots: Vec<u32>,
    bindings: Bindings,
    /// For each range of the shader's code, the address at which it was last seen.
    seen_at: Vec<Option<u64>>,
}

impl Gcn2vkTranslation {
    fn serves(&mut self, guest: &Guest<'_>) -> bool {
        self.shader.plan.run(guest, &mut self.slots) == Outcome::Match
            && self.shader.code.iter().zip(&mut self.seen_at).all(|(code, seen_at)| {
                let address = Slot::address(code.address, &self.slots);
                if *seen_at != Some(address) {
                    *seen_at = (CodeHash::read(guest.memory, address, code.bytes) == Ok(code.hash)).then_some(address);
                }
                seen_at.is_some()
            })
    }
}

/// Translates one part of the draw or dispatch that the registers describe.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_translate(
    translator: Option<&mut Gcn2vkTranslator>,
    part: Gcn2vkPart,
    registers: Option<&Gcn2vkRegisters>,
    memory: *const Gcn2vkMemory,
    translation: *mut *mut Gcn2vkTranslation,
) -> Gcn2vkResult {
    boundary(|| {
        let Gcn2vkTranslator { translator, setting } = given!(translator)?;
        // SAFETY: the crate's conditions.
        let (memory, out) = unsafe { (Memory::new(memory)?, output!(translation)?) };
        let guest = Guest { isa: setting.isa, registers: &given!(registers)?.0, memory: &memory };
        let shader = translator.translate(to_part(part)?, &guest, &setting.host, &setting.options)?;
        let (slots, seen_at) = (vec![0; shader.plan.slots()], vec![None; shader.code.len()]);
        let (setting, bindings) = (Arc::clone(setting), Bindings::default());
        out.write(new_handle(Gcn2vkTranslation { shader, setting, slots, bindings, seen_at }));
        Ok(())
    })
}

/// The translation's shader, which lasts as long as it does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_translation_shader(
    translation: Option<&Gcn2vkTranslation>,
    shader: *mut *const Gcn2vkShader,
) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        unsafe { output!(shader) }?.write(Gcn2vkShader::lend(&given!(translation)?.shader));
        Ok(())
    })
}

/// Decodes the translation's bindings at a draw, or gives `GCN2VK_RESULT_MISMATCH` if the draw needs other code. They
/// hold until the next call. The guest's code is hashed only when its address has changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_translation_bind(
    translation: Option<&mut Gcn2vkTranslation>,
    registers: Option<&Gcn2vkRegisters>,
    memory: *const Gcn2vkMemory,
    bindings: *mut *const Gcn2vkBindings,
) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        let (it, memory, out) = unsafe { (given!(translation)?, Memory::new(memory)?, output!(bindings)?) };
        let guest = Guest { isa: it.setting.isa, registers: &given!(registers)?.0, memory: &memory };
        if !it.serves(&guest) {
            return Err(Failure::Other(Gcn2vkResult::Mismatch, "the translation does not serve this draw".into()));
        }
        it.bindings.clear();
        it.bindings.add(&it.shader, &it.slots, &guest, &it.setting.host, it.setting.storage_bytes)?;
        out.write(Gcn2vkBindings::lend(&it.bindings));
        Ok(())
    })
}

/// Says that the guest's code may have been overwritten: the next `gcn2vk_translation_bind` hashes it again.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_translation_invalidate(translation: Option<&mut Gcn2vkTranslation>) -> Gcn2vkResult {
    boundary(|| given!(translation).map(|it| it.seen_at.fill(None)))
}

/// Frees a translation.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_translation_destroy(translation: Option<Box<Gcn2vkTranslation>>) {
    destroy(translation);
}
