//! Spaces that are made of another space.

pub(crate) mod product;
pub(crate) mod reduced;
pub(crate) mod relabelled;
