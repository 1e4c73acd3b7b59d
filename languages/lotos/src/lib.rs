//! The LOTOS language: syntax tree, parser and static checks.
//!
//! ```text
//! specification Echo [ask, tell] : noexit
//! library BOOLEAN endlib
//! behaviour ask ?b : Bool; tell !not (b); stop
//! endspec
//! ```
//!
//! - A *sort* is a set of values, such as `Bool`. A *type* is a module of sorts, operations and equations.
//! - A *term* applies operations to variables, as `not (b)` does. A *constructor* is an operation that builds a value.
//! - A *rule* is an equation read from left to right. The rules of an operation are tried in their order.
//! - A *morphism* makes a type from another, by `renamedby` or `actualizedby`.
//! - A *behaviour* says which actions can happen. An action is a *gate*, such as `ask`, with *offers*: `?b : Bool` receives
//!   a value and `!not (b)` sends one.
//! - The *functionality* of a process says whether it can end, and with values of which sorts. Here it is `noexit`.
//!
//! [`parse`] gives the *syntax tree* ([`ast`]), with the libraries included. [`check()`] gives the *typed tree*
//! ([`typed`]), in which names are indices into tables, and the types are merged into those tables.
//!
//! Internal to pahub: any release may change this interface.

pub mod ast;
mod check;
mod parser;
mod tokens;
pub mod typed;

pub use check::check;
pub use parser::parse;
