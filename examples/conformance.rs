//! Checks a piece of Rust against its specification in mCRL2.
//!
//!     cargo run --example conformance

use pahub::{Model, Options, Preorder, Relation, System};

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
    let implementation = Model::of_system(Pool { slots: 2 });
    let specification = Model::from_text(SPECIFICATION, "mcrl2")?;
    let relation = Relation::Preorder(Preorder::Trace);
    let difference = implementation.compare(&specification, relation, &Options::default())?;
    let trace = difference.and_then(|difference| difference.trace).expect("the pool has a fault");
    println!("the specification does not allow {trace:?}");
    assert_eq!(trace, ["release"]);
    Ok(())
}
