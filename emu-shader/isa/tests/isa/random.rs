//! Properties that hold for any words at all.

use emu_isa::{DecodeErrorKind, Isa, Listing, Operand, Style, WaveSize, decode, encode, length};
use fastrand::Rng;

fn targets() -> impl Iterator<Item = (Isa, WaveSize)> {
    Isa::ALL.into_iter().flat_map(|isa| [(isa, WaveSize::W32), (isa, WaveSize::W64)])
}

/// Half of the words are two-dword encodings, which are otherwise rare.
fn random_word(rng: &mut Rng) -> u32 {
    rng.u32(..) | if rng.bool() { 0xc000_0000 } else { 0 }
}

#[test]
fn what_decodes_stays_in_its_registers_and_encodes_again() {
    let mut rng = Rng::with_seed(1);
    for (isa, wave) in targets() {
        for _ in 0..100_000 {
            let words = [random_word(&mut rng), rng.u32(..), rng.u32(..), rng.u32(..), rng.u32(..)];
            let Ok(inst) = decode(isa, wave, &words) else { continue };
            let widths = inst.widths(isa, wave);
            let has_address_list = inst.op.image().is_some() && inst.len > 2;
            let sources = inst.src.into_iter().zip(widths.src).skip(has_address_list.into());
            for (operand, dwords) in sources.chain([(inst.dst, widths.dst), (inst.sdst, widths.sdst)]) {
                match operand {
                    Operand::Sgpr(first) => assert!(u32::from(first) + u32::from(dwords) <= 128, "{inst:?}"),
                    Operand::Vgpr(first) => assert!(u32::from(first) + u32::from(dwords) <= 256, "{inst:?}"),
                    _ => {}
                }
            }
            assert_eq!(decode(isa, wave, &encode(isa, wave, &inst).unwrap()), Ok(inst), "{words:08x?}");
            assert_eq!(length(isa, &words), inst.len.into());
            let cut = decode(isa, wave, &words[..usize::from(inst.len) - 1]).unwrap_err();
            assert_eq!(cut.kind, DecodeErrorKind::Truncated, "{isa} {words:08x?}");
        }
    }
}

#[test]
fn any_words_can_be_listed() {
    let mut rng = Rng::with_seed(2);
    for (isa, wave) in targets() {
        for count in 0..250usize {
            let words: Vec<_> = (0..count).map(|_| random_word(&mut rng)).collect();
            for style in [Style::Plain, Style::Labelled] {
                let lines = Listing { isa, wave, words: &words, style }.to_string().lines().count();
                assert!(lines >= count.div_ceil(emu_isa::MAX_LENGTH), "{words:08x?}");
            }
        }
    }
}
