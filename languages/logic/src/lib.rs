//! The property languages: MCL, mCRL2's modal formulas, LTL and CTL, each with a syntax tree, a parser and a printer.
//!
//! "No `get` comes before the first `put`" is, in each [`Logic`]:
//!
//! ```text
//! mcl   [ (not "put")* . "get" ] false
//! mcf   [ (!put)* . get ] false
//! ltl   not "get" W "put"
//! ctl   A [ not "get" W "put" ]
//! ```
//!
//! - An *action formula*, such as `not "put"`, says which labels match.
//! - A *regular formula* joins action formulas by `.`, `*` and choice, and says which paths match.
//! - A *state formula* is true or false of a state. Its *modalities* are `[R] F`, "`F` holds after every path that matches `R`",
//!   and `<R> F`, "after some such path".
//! - A *fixed point* is a recursive state formula: the least for `mu`, and the greatest for `nu`.
//! - A formula of LTL is true or false of one run. An *atom* is a part of it without temporal operators, such as `"get"`.
//! - CTL has LTL's atoms and operators. A *path quantifier* stands before each operator: `A` for every path, and `E` for some.
//! - A *macro* of MCL is replaced by its text before parsing, and a *library* is a file of macros.
//!
//! [`parse`] gives a [`Tree`], and [`print()`] writes it back. What a name means and what type it has depends on the model, so
//! the translator checks those.
//!
//! Internal to pahub: any release may change this interface.

pub mod ltl;
pub mod mcf;
pub mod mcl;

use pahub_source::{Diagnostic, FileId, Sources, layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    Mcl,
    Mcf,
    Ltl,
    Ctl,
}

/// A property in any of the languages.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    Mcl(mcl::Term),
    Mcf(Box<mcf::Specification>),
    Ltl(ltl::Formula<mcl::Term>),
    Ctl(ltl::Formula<mcl::Term>),
}

impl Logic {
    pub const ALL: [Logic; 4] = [Logic::Mcl, Logic::Mcf, Logic::Ltl, Logic::Ctl];

    /// Its name, which is also the extension of its files.
    pub fn name(self) -> &'static str {
        match self {
            Logic::Mcl => "mcl",
            Logic::Mcf => "mcf",
            Logic::Ltl => "ltl",
            Logic::Ctl => "ctl",
        }
    }

    pub fn named(name: &str) -> Option<Logic> {
        Logic::ALL.into_iter().find(|logic| logic.name().eq_ignore_ascii_case(name))
    }
}

/// The libraries that the file names join `sources`.
pub fn parse(sources: &mut Sources, file: FileId, logic: Logic) -> Result<Tree, Diagnostic> {
    Ok(match logic {
        Logic::Mcl => Tree::Mcl(mcl::parse(sources, file)?),
        Logic::Mcf => Tree::Mcf(Box::new(mcf::parse(sources, file)?)),
        Logic::Ltl => Tree::Ltl(ltl::parse(sources, file, ltl::Dialect::Pahub)?),
        Logic::Ctl => Tree::Ctl(ltl::parse(sources, file, ltl::Dialect::Ctl)?),
    })
}

/// A text that parses to the same tree.
pub fn print(tree: &Tree) -> String {
    layout::render(&match tree {
        Tree::Mcl(term) => mcl::printer::term(term),
        Tree::Mcf(specification) => mcf::printer::specification(specification),
        Tree::Ltl(formula) | Tree::Ctl(formula) => ltl::document(formula, &mcl::printer::operand),
    })
}

#[cfg(test)]
mod tests;
