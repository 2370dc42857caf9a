//! Random hosts, and random changes to guest state. The fuzz targets use them too.

use emu_guest::{GuestMemory, Program};
use emu_shader::isa::{self, Isa, WaveSize};
use emu_shader::{CodeHash, Host, Options, WaveForm};
use fastrand::Rng;
use gcn2vk::translation::GuestState;

/// A host with random limits and features.
pub fn host(rng: &mut Rng) -> Host {
    let mut host = Host::desktop(4 << rng.u32(..5));
    host.subgroup_sizes[1] = (host.subgroup_sizes[0] << rng.u32(..3)).min(64);
    host.shared_memory_bytes = [16, 32, 48, 64][rng.usize(..4)] << 10;
    host.push_constant_bytes = 128 << rng.u32(..2);
    host.storage_buffer_alignment = 4 << rng.u32(..7);
    host.uniform_buffer_alignment = 4 << rng.u32(..7);
    // Going through JSON reaches every feature, however many there come to be.
    let (mut fields, odds) = (serde_json::to_value(host).unwrap(), [2, 6, 1000][rng.usize(..3)]);
    for field in fields.as_object_mut().unwrap().values_mut() {
        if let serde_json::Value::Bool(feature) = field {
            *feature ^= rng.u32(..odds) == 0;
        }
    }
    serde_json::from_value(fields).unwrap()
}

/// Options, most of them the defaults.
pub fn options(rng: &mut Rng) -> Options {
    let [fuse_mad, debug_info, poison, spreads] = [(); 4].map(|()| rng.u32(..8) == 0);
    let least_form = if spreads { [WaveForm::Subgroup, WaveForm::Folded][rng.usize(..2)] } else { WaveForm::Lane };
    Options { fuse_mad, debug_info, poison, least_form, ..Options::default() }
}

/// A word with a bit or a field changed, or an extreme one.
pub fn changed_word(rng: &mut Rng, word: u32) -> u32 {
    match rng.u32(..8) {
        0 => [0, u32::MAX, 1 << 31, rng.u32(..)][rng.usize(..4)],
        1 => word | 0xff << rng.u32(..32),
        2 => word & !(0xff << rng.u32(..32)),
        3 | 4 => word ^ rng.u32(1..64) << rng.u32(..32),
        _ => word ^ 1 << rng.u32(..32),
    }
}

/// The first words from `make` that are an instruction of at most `room` dwords.
fn valid(isa: Isa, wave: WaveSize, room: usize, mut make: impl FnMut() -> Vec<u32>) -> Vec<u32> {
    let fitting = |words: Vec<u32>| {
        let len = isa::decode(isa, wave, &words).ok()?.len.into();
        (len <= room).then(|| words[..len].to_vec())
    };
    (0..200).map(|_| make()).find_map(fitting).unwrap_or_else(|| vec![S_NOP])
}

const S_NOP: u32 = 0xbf80_0000;

/// Every family of encodings is about as likely, and so are the low registers that the code around uses.
fn random_words(rng: &mut Rng) -> Vec<u32> {
    let family = match rng.u32(..8) {
        0 => rng.u32(..) & 0x7fff_0000,
        1 => [0x7c00_0000, 0x7e00_0000][rng.usize(..2)] | rng.u32(..) & 0x01fe_fe00,
        2 => 0x8000_0000 | rng.u32(..) & 0x3f80_0000,
        3 => 0xbe80_0000 + (rng.u32(..3) << 23) + (rng.u32(..) & 0x003f_7f00),
        _ => 0xc000_0000 | rng.u32(..) & 0x3fff_0000,
    };
    let mut sparse = || rng.u32(..) & rng.u32(..) & [u32::MAX, 0x0f0f_0f0f, 0x041f_ff0f][rng.usize(..3)];
    let mut words = Vec::from_iter((0..isa::MAX_LENGTH).map(|_| sparse()));
    words[0] = family | words[0] & 0xffff;
    words
}

/// Changes some instructions of a program, most often into valid ones.
pub fn change_code(rng: &mut Rng, state: &mut GuestState, program: Program) {
    let (isa, wave) = (state.isa, program.wave);
    let mut code = vec![0; CodeHash::of_program(isa, &state.memory, program.address).1 as usize / 4];
    if code.is_empty() || state.memory.read(program.address, &mut code).is_err() {
        return;
    }
    let next = |&at: &usize| Some(at + isa::length(isa, &code[at..])).filter(|&next| next < code.len());
    let mut starts = Vec::from_iter(std::iter::successors(Some(0), next));
    starts.push(code.len());
    let (kind, first) = (rng.u32(..8), rng.usize(..starts.len() - 1));
    let count = if kind == 0 { rng.usize(2..12) } else { 1 };
    let (mut at, end) = (starts[first], starts[(first + count).min(starts.len() - 1)]);
    while at < end {
        let words = valid(isa, wave, end - at, || match kind {
            0 | 1 => random_words(rng),
            // A branch to another instruction.
            2 => {
                let distance = starts[rng.usize(..starts.len() - 1)].wrapping_sub(at + 1) as u16;
                vec![S_NOP | [2, 4, 5, 6, 7, 8, 9][rng.usize(..7)] << 16 | u32::from(distance)]
            }
            3 => code[starts[rng.usize(..starts.len() - 1)]..].iter().copied().take(isa::MAX_LENGTH).collect(),
            _ if at > starts[first] => vec![S_NOP],
            _ => {
                let (mut words, index) = (code[at..end].to_vec(), rng.usize(..end - at));
                words[index] = changed_word(rng, words[index]);
                words
            }
        });
        code[at..at + words.len()].copy_from_slice(&words);
        at += words.len();
    }
    if rng.u32(..40) == 0 {
        let index = rng.usize(..code.len());
        code[index] = rng.u32(..);
    }
    state.memory.write(program.address, bytemuck::cast_slice(&code)).unwrap();
}
