//! The search and the minimisation of a state space on several machines.
//!
//! - A [`Cluster`] is some *processes*, each with the same number of threads. Each thread is a *worker*.
//! - All workers run the same code in step. All that they tell one another passes through one timely dataflow, the
//!   [`Mesh`], in *parcels* of bytes.
//! - A state is *owned* by the worker that its hash names. A [`Shard`] is one worker's rows of a graph.
//! - A [`Worker`] is a driver of `pahub_search`. It expands the states of one *level*, those at one distance from the
//!   initial state, in one or more *rounds*. A *checkpoint* records the finished levels.
//! - A [`Trouble`] of one worker ends the run of all.
//!
//! ```
//! use pahub_base::Budget;
//! use pahub_distributed::Cluster;
//!
//! // One process of three workers, which needs no address and no secret.
//! let cluster = Cluster { door: None, addresses: vec![String::new()], process: 0, threads: 3, fingerprint: 0 };
//! let total = cluster.run(&Budget::default(), |mesh| mesh.sum(10 + mesh.me));
//! assert_eq!(total.ok(), Some(10 + 11 + 12));
//! ```
//!
//! Internal to pahub: any release may change this interface.

mod agreement;
mod checkpoint;
mod closure;
mod collective;
mod cycles;
mod finding;
mod games;
mod hosts;
mod levels;
mod links;
mod mesh;
mod minimise;
mod outbox;
mod partition;
mod quotient;
mod reversed;
mod rows;
mod secret;
mod set;
mod shard;
mod table;
mod worker;

pub use hosts::{hosts_of_slurm, hosts_of_text, on_loopback};
pub use links::Cluster;
pub use mesh::Mesh;
pub use minimise::minimise;
pub use pahub_search::Trouble;
pub use secret::Secret;
pub use shard::Shard;
pub use worker::Worker;

/// The result of work that all workers do together.
pub type Done<T = ()> = Result<T, Trouble>;
