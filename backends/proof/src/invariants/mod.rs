//! Ways to find *lemmas*: conditions that hold in every reachable state. Each only proposes them, and [`induction`] judges.

pub mod counting;
pub mod equalities;
pub mod guesses;
pub mod induction;
pub mod intervals;
