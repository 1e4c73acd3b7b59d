//! The search of a model's states: all of them on all cores, or on demand as a graph.
//!
//! Internal to pahub: any release may change this interface.

mod alphabet;
mod crew;
mod expand;
mod graph;
mod lossy;
mod markings;
mod owner;
mod packing;
mod patches;
mod round;
mod rows;
mod search;
mod store;
mod table;
mod tree;
mod visited;

pub use graph::ModelGraph;
pub use lossy::{LossySearch, Summary};
pub use markings::{Markings, Multiset};
pub use search::{Counts, Finding, Halt, Path, Search, Sink, Wanted};
