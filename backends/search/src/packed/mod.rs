//! States as strings of bits, and the tables that hold them.

mod codec;
mod compact;
mod geometry;
mod log;
mod packing;
mod patches;
mod pool;
mod sample;
mod shares;
mod tree;

pub(crate) use codec::{Codec, Conversion, Encoder};
pub(crate) use compact::{Arrivals, CompactTable};
pub(crate) use geometry::{KeyShape, Spot};
pub(crate) use log::{Keeping, Log, Reader};
pub(crate) use packing::Unpacked;
pub use packing::{Layout, Misfits, Packing, hash, owner};
pub(crate) use patches::Patches;
pub(crate) use pool::Pool;
pub use sample::Sample;
pub(crate) use shares::Shares;
