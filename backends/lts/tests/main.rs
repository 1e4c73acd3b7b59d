//! The toolbox against the definitions, on seeded random systems and small examples.

mod files;
mod labels;
mod naive;
mod relations;

use pahub_base::Budget;
use pahub_ir::label::{Label, Spelling};
use pahub_lts::{FileError, Lts, ReadOptions, Transition};

fn read(bytes: &[u8]) -> Result<Lts, FileError> {
    Lts::read_from(bytes, 0, &ReadOptions::default(), &Budget::default())
}

fn aut(text: &str) -> Lts {
    read(text.as_bytes()).unwrap()
}

/// A system over `i`, `a` and `b`, which have the ids 0, 1 and 2.
fn system(states: u32, transitions: Vec<Transition>) -> Lts {
    let labels = vec![Label::internal(Spelling::Cadp), Label::parse("a"), Label::parse("b")];
    Lts::from_chunks(0, states, labels, vec![transitions]).unwrap()
}

fn random_transition(random: &mut fastrand::Rng, states: u32) -> Transition {
    let source = random.u32(..states);
    let target =
        if random.u8(..4) == 0 { random.u32(..states) } else { (source + random.u32(1..4)).min(states - 1) };
    (source, [0, 0, 1, 1, 2][random.usize(..5)], target)
}

fn random_system(random: &mut fastrand::Rng, states: u32) -> Lts {
    system(states, (0..random.u32(states..=3 * states)).map(|_| random_transition(random, states)).collect())
}
