//! What every long computation needs, whatever it computes: limits, interruption and large arrays.
//!
//! Internal to pahub: any release may change this interface.

mod allowance;
mod budget;
pub mod memory;

pub use allowance::resident_memory;
pub use budget::{Activity, Budget, Limit, Progress, Stop};
