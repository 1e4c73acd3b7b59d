//! Spaces that are made of another space.

mod by_label;
mod neglect;
pub(crate) mod product;
pub(crate) mod reduced;
pub(crate) mod relabelled;
mod step_names;
