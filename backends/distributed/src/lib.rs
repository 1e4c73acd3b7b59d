//! The search and the minimisation of a state space by workers on several machines.
//!
//! Every worker runs the same code on its own share of the states. They go through it in step, and all that they
//! tell one another passes through one timely dataflow, the [`Mesh`].
//!
//! Internal to pahub: any release may change this interface.

mod checkpoint;
mod closure;
mod collective;
mod hosts;
mod layout;
mod links;
mod mesh;
mod quotient;
mod refine;
mod scene;
mod search;
mod secret;
mod set;
mod shard;
mod successors;
mod trail;

use std::path::Path;

use pahub_base::{Limit, Stop};
use pahub_lts::FileError;
use serde::{Deserialize, Serialize};

pub use checkpoint::Checkpoint;
pub use hosts::{hosts_of_slurm, hosts_of_text, on_loopback};
pub use links::Cluster;
pub use mesh::Mesh;
pub use refine::minimise;
pub use search::{Goal, Search};
pub use secret::Secret;
pub use shard::Shard;
pub use successors::Event;
pub use trail::Trail;

/// Why a worker cannot go on. It tells the others, and all of them end with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Trouble {
    /// With the states and transitions so far, if they are known.
    Limit(#[serde(with = "SentLimit")] Limit, Option<[u64; 2]>),
    Error(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Limit")]
enum SentLimit {
    States,
    Memory,
    Time,
    Interrupt,
    Size,
    Labels,
    Names,
}

pub type Done<T = ()> = Result<T, Trouble>;

impl From<Stop> for Trouble {
    fn from(stop: Stop) -> Trouble {
        match stop {
            Stop::Limit(limit) => Trouble::Limit(limit, None),
            Stop::Fault { message, .. } => Trouble::Error(message),
        }
    }
}

impl Trouble {
    pub fn of_file(path: &Path, error: impl Into<FileError>) -> Trouble {
        match error.into() {
            FileError::Stopped(stop) => stop.into(),
            error => Trouble::Error(format!("{}: {error}", path.display())),
        }
    }
}
