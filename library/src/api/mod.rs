//! The interface for Rust programs. Each call has a session of its own, and does what a command does in its one session.

mod error;
mod model;
mod settings;
mod shorthands;

pub use error::Error;
pub use model::{Model, ask};
pub use settings::{Settings, Warning};
pub use shorthands::Verdict;
