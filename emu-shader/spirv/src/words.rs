//! The binary form of instructions and strings.

use crate::spv::Op;

/// The most words that one instruction can have.
pub(crate) const MAX_WORDS: usize = 0xffff;

/// The first word of an instruction that is `count` words long.
#[inline(always)]
pub(crate) fn first_word(opcode: Op, count: usize) -> u32 {
    (count as u32) << 16 | opcode as u32
}

/// The instruction at the start of `words`.
pub(crate) fn leading_instruction(words: &[u32]) -> &[u32] {
    words.first().and_then(|first| words.get(..(first >> 16) as usize)).unwrap_or_default()
}

/// The instructions of a section, in order.
pub(crate) fn instructions(mut words: &[u32]) -> impl Iterator<Item = &[u32]> {
    std::iter::from_fn(move || {
        let instruction = leading_instruction(words);
        words = &words[instruction.len()..];
        (!instruction.is_empty()).then_some(instruction)
    })
}

/// The words of a literal string, which ends at its first NUL.
pub(crate) fn string_words(text: &str) -> impl Iterator<Item = u32> + Clone {
    let bytes = text.as_bytes();
    let length = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    let (whole, rest) = bytes[..length].as_chunks::<4>();
    let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    whole.iter().map(|&chunk| u32::from_le_bytes(chunk)).chain([last])
}

/// One section of a module.
#[derive(Default)]
pub(crate) struct Section {
    pub words: Vec<u32>,
    /// An instruction that was too long to encode.
    pub overlong: Option<Op>,
}

impl Section {
    /// Appends an instruction whose first operands are `head`, which has at most four.
    #[inline(always)]
    pub fn push(&mut self, opcode: Op, head: &[u32], tail: &[u32]) {
        // With its length known, an instruction takes one capacity check and a few stores, and no `memcpy`.
        match *tail {
            [] => self.push_short(opcode, head, []),
            [a] => self.push_short(opcode, head, [a]),
            [a, b] => self.push_short(opcode, head, [a, b]),
            [a, b, c] => self.push_short(opcode, head, [a, b, c]),
            [a, b, c, d] => self.push_short(opcode, head, [a, b, c, d]),
            _ => self.push_long(opcode, head, tail),
        }
    }

    #[inline(always)]
    fn push_short<const N: usize>(&mut self, opcode: Op, head: &[u32], tail: [u32; N]) {
        let count = 1 + head.len() + N;
        let mut words = [first_word(opcode, count); 9];
        words[1..=head.len()].copy_from_slice(head);
        words[count - N..count].copy_from_slice(&tail);
        self.words.extend_from_slice(&words[..count]);
    }

    fn push_long(&mut self, opcode: Op, head: &[u32], tail: &[u32]) {
        let count = 1 + head.len() + tail.len();
        if count > MAX_WORDS {
            self.overlong = Some(opcode);
        } else {
            self.words.push(first_word(opcode, count));
            self.words.extend_from_slice(head);
            self.words.extend_from_slice(tail);
        }
    }

    /// Appends an instruction with a string between `head` and `tail`.
    pub fn push_string(&mut self, opcode: Op, head: &[u32], text: &str, tail: &[u32]) {
        let start = self.words.len();
        self.words.push(0);
        self.words.extend_from_slice(head);
        self.words.extend(string_words(text));
        self.words.extend_from_slice(tail);
        let count = self.words.len() - start;
        self.words[start] = first_word(opcode, count);
        if count > MAX_WORDS {
            self.overlong = Some(opcode);
            self.words.truncate(start);
        }
    }

    /// The instruction whose operands, after the first `skip`, are exactly `text`.
    pub fn find_string(&self, skip: usize, text: &str) -> Option<&[u32]> {
        instructions(&self.words).find(|words| words[1 + skip..].iter().copied().eq(string_words(text)))
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.overlong = None;
    }
}

/// A list of operands, on the stack unless it is long.
pub(crate) type Operands = smallvec::SmallVec<[u32; 12]>;

#[inline]
pub(crate) fn joined(head: &[u32], tail: &[u32]) -> Operands {
    let mut operands = Operands::from_slice(head);
    operands.extend_from_slice(tail);
    operands
}
