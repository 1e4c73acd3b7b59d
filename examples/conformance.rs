//! Checks a piece of Rust against its specification in mCRL2.
//!
//!     cargo run --example conformance

use pahub::{Model, System};

/// A counter of free slots, which forgets to refuse a release when all are free.
struct Pool {
    slots: u8,
}

impl System for Pool {
    type State = u8;

    fn initial(&self) -> u8 {
        self.slots
    }

    fn successors(&self, &free: &u8) -> Vec<(Option<String>, u8)> {
        let acquire = free.checked_sub(1).map(|fewer| (Some("acquire".to_owned()), fewer));
        let release = (Some("release".to_owned()), (free + 1).min(self.slots));
        acquire.into_iter().chain([release]).collect()
    }
}

const SPECIFICATION: &str = "
act acquire, release;
proc Pool(taken: Nat) = (taken < 2) -> acquire . Pool(taken + 1) + (taken > 0) -> release . Pool(Int2Nat(taken - 1));
init Pool(0);";

fn main() -> Result<(), pahub::Error> {
    let implementation = Model::from_system(&Pool { slots: 2 }, 1_000)?;
    match implementation.excess_over(&Model::from_text(SPECIFICATION, "mcrl2")?, "trace")? {
        None => println!("the specification allows all that the pool does"),
        Some(difference) => {
            println!("the specification does not allow {:?}", difference.trace.unwrap_or_default())
        }
    }
    Ok(())
}
