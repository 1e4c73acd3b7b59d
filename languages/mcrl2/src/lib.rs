//! The mCRL2 language: syntax tree, parser, type checker and printer.
//!
//! [`parse`] gives a [`syntax::Specification`], which [`print`] writes back and [`check`] turns into a
//! [`typed::Specification`]. A language that embeds mCRL2's data uses the rules in [`parser`] and a [`Checker`].
//!
//! Internal to pahub: any release may change this interface.

mod check;
pub mod parser;
pub mod printer;
pub mod syntax;
pub mod typed;

pub use check::{Checker, check, is_standard_function};
pub use parser::parse;
pub use printer::print;

#[cfg(test)]
mod tests;
