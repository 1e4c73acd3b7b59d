//! The drivers that run in one process.

pub(crate) mod lossy;
pub(crate) mod threads;
