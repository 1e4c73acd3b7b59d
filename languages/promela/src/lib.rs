//! Promela: the preprocessor, the syntax tree, the parser and the static checks.
//!
//! Internal to pahub: any release may change this interface.

mod check;
mod condition;
mod inlines;
mod lexer;
mod operators;
mod parser;
mod preprocess;
mod print;
pub mod program;
pub mod tree;
mod walk;

use pahub_source::{Diagnostic, FileId, Sources};

pub use check::check;
pub use operators::{Binary, Query, Unary};
pub use preprocess::Options;

/// Reads a file with all that it includes. Macros and inlines are expanded.
pub fn parse(sources: &mut Sources, file: FileId, options: &Options) -> Result<Vec<tree::Unit>, Diagnostic> {
    let (model, formula) = preprocess::tokens(sources, file, options)?;
    parser::units(inlines::expand(model)?, formula)
}
