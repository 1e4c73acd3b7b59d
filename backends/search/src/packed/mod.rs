//! States as strings of bits, and the tables that hold them.

mod packing;
mod patches;
mod pool;
mod rows;
mod store;
mod table;
mod tree;

pub(crate) use packing::Unpacked;
pub use packing::{Layout, Misfits, Packing, hash};
pub(crate) use patches::Patches;
pub(crate) use pool::Pool;
pub use rows::{Rows, Stride};
pub use store::Sample;
pub(crate) use store::Store;
pub use table::{Demand, Place, Table, owner};
