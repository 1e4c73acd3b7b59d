//! The search and the minimisation of a state space by workers on several machines.
//!
//! Every worker runs the same code on its own share of the states. They go through it in step, and all that they
//! tell one another passes through one timely dataflow, the [`Mesh`].
//!
//! Internal to pahub: any release may change this interface.

mod agreement;
mod checkpoint;
mod closure;
mod collective;
mod finding;
mod hosts;
mod layout;
mod levels;
mod links;
mod mesh;
mod outbox;
mod quotient;
mod refine;
mod scene;
mod search;
mod secret;
mod set;
mod shard;
mod successors;
mod trail;
mod worker;

pub use checkpoint::Checkpoint;
pub use hosts::{hosts_of_slurm, hosts_of_text, on_loopback};
pub use links::Cluster;
pub use mesh::Mesh;
pub use pahub_search::Trouble;
pub use refine::minimise;
pub use search::{Goal, Search};
pub use secret::Secret;
pub use shard::Shard;
pub use successors::Event;
pub use trail::Trail;
pub use worker::Worker;

pub type Done<T = ()> = Result<T, Trouble>;
