//! Random structured programs, run on the device and by a direct evaluator.

use emu_spirv::spv::Op;
use emu_spirv::{BuildError, Builder, Exit, Id};
use emu_spirv_check::{Words, compute, dispatch};

use crate::mistake;

const TURNS: u32 = 3;

/// Statements that each change one word of state, and how the last one leaves.
struct Body(Vec<Statement>, End);

enum Statement {
    Mix(u32),
    BreakIf(u32),
    IfElse(u32, Body, Body),
    Loop(Body),
    /// The cases for 0 and 1, for 2, and the default.
    Switch([Body; 3]),
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Next,
    Break,
    Continue,
    BreakSwitch,
    Return,
}

fn random_body(rng: &mut fastrand::Rng, depth: u32, in_loop: bool, in_switch: bool) -> Body {
    let statement = |_| match rng.u32(..if depth == 0 { 2 } else { 5 }) {
        1 if in_loop => Statement::BreakIf(1 << rng.u32(8..16)),
        0 | 1 => Statement::Mix(rng.u32(..) | 1),
        2 => {
            let [then, otherwise] = [(); 2].map(|()| random_body(rng, depth - 1, in_loop, in_switch));
            Statement::IfElse(1 << rng.u32(8..16), then, otherwise)
        }
        3 => Statement::Loop(random_body(rng, depth - 1, true, false)),
        _ => Statement::Switch([(); 3].map(|()| random_body(rng, depth - 1, in_loop, true))),
    };
    let statements = (0..2).map(statement).collect();
    let end = match rng.u32(..12) {
        0 | 1 if in_loop => End::Break,
        2 | 3 if in_loop => End::Continue,
        4 | 5 if in_switch => End::BreakSwitch,
        6 => End::Return,
        _ => End::Next,
    };
    Body(statements, end)
}

fn evaluate(body: &Body, state: &mut u32) -> End {
    for statement in &body.0 {
        let end = match statement {
            Statement::Mix(factor) => {
                *state = state.wrapping_mul(*factor).wrapping_add(*factor);
                End::Next
            }
            Statement::BreakIf(bit) => [End::Next, End::Break][usize::from(*state & bit != 0)],
            Statement::IfElse(bit, then, otherwise) => {
                evaluate(if *state & bit != 0 { then } else { otherwise }, state)
            }
            Statement::Loop(body) => {
                let last =
                    (0..TURNS).map(|_| evaluate(body, state)).find(|end| matches!(end, End::Break | End::Return));
                last.filter(|&end| end == End::Return).unwrap_or(End::Next)
            }
            Statement::Switch(cases) => match evaluate(&cases[[0, 0, 1, 2][(*state >> 30) as usize]], state) {
                End::BreakSwitch => End::Next,
                end => end,
            },
        };
        if end != End::Next {
            return end;
        }
    }
    body.1
}

fn has_bit(b: &mut Builder, state: Id, bit: u32) -> Id {
    let bit = b.const_u32(bit);
    let masked = b.bitwise_and(state, bit);
    b.i_equal(masked, bit)
}

/// `turn` is the innermost loop's next count, which its `Continue` carries beside the state.
fn build(b: &mut Builder, body: &Body, mut state: Id, turn: Id) -> Exit {
    for statement in &body.0 {
        let results = match statement {
            Statement::Mix(factor) => {
                let factor = b.const_u32(*factor);
                let product = b.i_mul(state, factor);
                vec![b.i_add(product, factor)]
            }
            Statement::BreakIf(bit) => {
                let condition = has_bit(b, state, *bit);
                b.break_if(condition, &[state]);
                vec![state]
            }
            Statement::IfElse(bit, then, otherwise) => {
                let condition = has_bit(b, state, *bit);
                b.if_else(condition, |b| build(b, then, state, turn), |b| build(b, otherwise, state, turn))
            }
            Statement::Loop(body) => {
                let [zero, one, turns] = [0, 1, TURNS].map(|value| b.const_u32(value));
                b.repeat(&[state, zero], |b, carried| {
                    let (done, turn) = (b.i_equal(carried[1], turns), b.i_add(carried[1], one));
                    b.break_if(done, &carried[..1]);
                    match build(b, body, carried[0], turn) {
                        Exit::Next(state) => Exit::Next(vec![state[0], turn]),
                        exit => exit,
                    }
                })
            }
            Statement::Switch(cases) => {
                let shift = b.const_u32(30);
                let selector = b.shift_right_logical(state, shift);
                b.switch(selector, &[&[0, 1], &[2]], |b, case| build(b, &cases[case.unwrap_or(2)], state, turn))
            }
        };
        let Some(&next) = results.first() else { return Exit::Unreachable };
        state = next;
    }
    match body.1 {
        End::Next => Exit::Next(vec![state]),
        End::Break => Exit::Break(vec![state]),
        End::Continue => Exit::Continue(vec![state, turn]),
        End::BreakSwitch => Exit::BreakSwitch(vec![state]),
        End::Return => Exit::Return(Some(state)),
    }
}

#[test]
fn random_programs_compute_what_the_evaluator_does() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..8 {
        let programs: Vec<_> = (0..6).map(|_| (random_body(&mut rng, 3, false, false), rng.u32(..))).collect();
        let module = compute(1, |b| {
            let (words, word) = (Words::new(b), b.u32());
            for (index, (body, _)) in (0..).zip(&programs) {
                let input = words.get(b, index);
                let function = b.function(word, &[word], |b, function| build(b, body, function.parameter(0), 0));
                let output = b.call(function, &[input]);
                words.set(b, index, output);
            }
        });
        let mut states: Vec<u32> = programs.iter().map(|&(_, input)| input).collect();
        let outputs = dispatch(&module, &states);
        for ((body, _), state) in programs.iter().zip(&mut states) {
            evaluate(body, state);
        }
        assert_eq!(outputs, states);
    }
}

#[test]
fn a_wide_switch_compares_both_words_and_falls_through() {
    let module = compute(1, |b| {
        let (words, long) = (Words::new(b), b.int(64, false));
        let halves = [0, 1].map(|index| words.get(b, index));
        let pair = b.concatenate(&halves);
        let selector = b.bitcast(long, pair);
        b.switch(selector, &[&[5], &[1 << 32 | 5], &[6]], |b, case| {
            let one = b.const_u32(1);
            words.set(b, 2 + case.unwrap_or(3) as u32, one);
            if case == Some(1) { Exit::FallThrough } else { Exit::NEXT }
        });
    });
    assert_eq!(dispatch(&module, &[5, 0, 0, 0, 0, 0])[2..], [1, 0, 0, 0]);
    assert_eq!(dispatch(&module, &[5, 1, 0, 0, 0, 0])[2..], [0, 1, 1, 0]);
    assert_eq!(dispatch(&module, &[6, 1, 0, 0, 0, 0])[2..], [0, 0, 0, 1]);
}

#[test]
fn exits_need_their_construct() {
    let bodies: [fn(&mut Builder) -> Exit; 5] = [
        |_| Exit::BREAK,
        |_| Exit::CONTINUE,
        |b| {
            let zero = b.const_u32(0);
            Exit::Next(b.switch(zero, &[], |_, _| Exit::FallThrough))
        },
        |b| {
            let zero = b.const_u32(0);
            Exit::Next(b.switch(zero, &[], |b, _| Exit::Next(b.repeat(&[], |_, _| Exit::BreakSwitch(vec![])))))
        },
        |b| {
            let void = b.void();
            Exit::Next(b.repeat(&[], |b, _| {
                b.function(void, &[], |_, _| Exit::BREAK);
                Exit::BREAK
            }))
        },
    ];
    for body in bodies {
        assert!(matches!(mistake(body), BuildError::MisplacedExit(_)));
    }
}

#[test]
fn carried_values_must_agree() {
    let arms = mistake(|b| {
        let (yes, zero) = (b.const_bool(true), b.const_u32(0));
        Exit::Next(b.if_else(yes, |_| Exit::Next(vec![yes]), |_| Exit::Next(vec![zero])))
    });
    let turns = mistake(|b| {
        let zero = b.const_u32(0);
        Exit::Next(b.repeat(&[zero], |_, _| Exit::CONTINUE))
    });
    assert!(matches!((arms, turns), (BuildError::MismatchedValues(_), BuildError::MismatchedValues(_))));
}

#[test]
fn a_raw_block_needs_exactly_one_terminator() {
    let two = mistake(|b| {
        b.op_void(Op::Return, &[]);
        Exit::NEXT
    });
    let none = mistake(|b| {
        let next = b.id();
        b.label(next);
        Exit::NEXT
    });
    assert!(matches!((two, none), (BuildError::MalformedBlock(_), BuildError::MalformedBlock(_))));
}
