//! Labelled transition systems in memory and on disk, minimised and compared.
//!
//! Internal to pahub: any release may change this interface.

mod compare;
mod format;
mod graph;
mod info;
mod liveness;
mod lts;
mod pattern;
mod reduce;
mod relabel;
mod sequence;
mod structure;

pub use compare::{Difference, Formula, Node, Preorder, Relation, Side, Step, compare, refines, relate};
pub use format::{
    FileError, Format, Part, ReadOptions, WriteOptions, Writer, Written, parts_of, remove_output,
    remove_unfinished, scan, try_remove_unfinished, try_writing, write_index, write_whole,
};
pub use graph::{Batch, Graph, Naming, PrivateName, has_met_names};
pub use info::Info;
pub use liveness::Liveness;
pub use lts::{Edge, INTERNAL, Lts, Transition};
pub use pattern::{Pattern, PatternError};
pub use reduce::{Equivalence, reduce};
pub use relabel::{Mode, Observer, Operation, Relabelling, Renaming, Selection};
pub use sequence::SequencePattern;
