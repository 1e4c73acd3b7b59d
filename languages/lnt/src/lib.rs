//! The LNT language: syntax tree, parser, static checks and printer.
//!
//! Internal to pahub: any release may change this interface.

pub mod ast;
mod check;
mod lexicon;
mod modules;
mod parser;
mod printer;
pub mod typed;

pub use check::{Checker, check};
pub use lexicon::{is_reserved, literal_token};
pub use modules::load_imports;
pub use parser::{Grammar, Precedence, parse};
pub use printer::{expression as print_expression, print};

#[cfg(test)]
mod tests;
