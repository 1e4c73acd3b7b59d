//! The symbolic linear form of a model: its variables, components, summands and synchronisation rules.
//!
//! It holds expressions and no compiled code. The engine compiles it, the lowering writes it in plainer languages, and
//! compositional reduction takes its rules. No other crate decides what a parallel or a relabelling operator does.
//!
//! ```text
//! process Cell() = choice { choose (x: bool) in { act put(x); act get(x); call Cell() } }
//! init par rendezvous(get[0, 1]) { call Cell() || { act get(true); stop } }
//! ```
//!
//! | Term | Meaning | Above |
//! |---|---|---|
//! | [`Node`] | One construct of a sequential process, with the nodes that follow it. Only an action makes a step. | `choose`, `act put(x)` |
//! | location | A node at which a process can rest between steps, with its live variables: see [`Locations`]. | `act get(x)`, with `x` |
//! | [`Summand`] | One alternative of a location: the silent nodes that lead to an action, and the cells that they read and write. | `choose .. put(x)` |
//! | component | A sequential process that is running. Its *position* counts the components from the left. | `Cell` at position 0 |
//! | [`Shape`] | The tree of the operators that are running, with the components at its leaves. | `par` over two |
//! | move | A step that one component offers. Its [`Kind`] is its gates and the types of its offers. | `get(bool)` |
//! | [`Rule`] | Which kinds of move, of which components, make a step together, and which offers must be equal. | `get` of 0 with `get` of 1 |
//!
//! The product of the components is never multiplied out, so the form grows with the text of the model.
//!
//! Internal to pahub: any release may change this interface.

mod algebra;
mod arcs;
mod build;
mod describe;
mod filter;
mod form;
mod locations;
mod multi_actions;
mod print;
mod relabel;
mod rule;
mod shape;
mod summands;
mod synchronise;

pub use algebra::{ActionKind, Algebra, Kind, KindId, Operator, OperatorId, SignatureId};
pub use arcs::{Arcs, Net, Threshold};
pub use build::TooManyInstances;
pub use cranelift_entity::{PrimaryMap, SecondaryMap};
pub use filter::Filter;
pub use form::{Form, Instance, InstanceId, Node, NodeId};
pub use locations::Locations;
pub use print::print;
pub use rule::{JointAction, Member, Played, Role, Rule, TooManyRules};
pub use shape::Shape;
pub use summands::{Access, CellSet, Summand};
pub use synchronise::InternalSteps;
