//! The translation of properties to the IR's formulas, with the checks of their names and types against a model.
//!
//! Internal to pahub: any release may change this interface.

mod ctl;
mod excerpts;
mod fixpoints;
mod labels;
mod ltl;
mod mcf;
mod mcl;

use pahub_ir::formula::{Ltl, Property};
use pahub_ir::{Model, Undefined};
use pahub_logic::{Logic, Tree};
use pahub_mcrl2_to_ir::Symbols;
use pahub_source::{Diagnostic, FileId, Sources};

pub use ctl::{branching, quantified};
pub use ltl::linear;

/// A property, with a copy of its model whose tables also hold what the property declares.
#[derive(Clone, Debug)]
pub struct Translated {
    pub model: Model,
    pub property: Property,
}

/// `symbols` are those of an mCRL2 specification, if the model is one. For an LTS, give an empty model.
pub fn translate(
    sources: &mut Sources,
    file: FileId,
    logic: Logic,
    model: &Model,
    symbols: Option<&Symbols>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Translated> {
    let tree = pahub_logic::parse(sources, file, logic).map_err(|error| diagnostics.push(error)).ok()?;
    let mut model = model.clone();
    let mut found = Vec::new();
    let property = match &tree {
        Tree::Mcl(term) => {
            model.undefined = Undefined::Fails;
            let has_places = model.has_places();
            let mut translator = mcl::Translator::new(&mut model, sources, &mut found);
            translator.sees_state = has_places;
            Some(Property::Branching(translator.formula(term)))
        }
        Tree::Mcf(tree) => {
            mcf::translate(tree, &mut model, sources, symbols, &mut found).map(Property::Branching)
        }
        Tree::Ltl(formula) => {
            let mut translator = mcl::Translator::new(&mut model, sources, &mut found);
            Some(Property::Linear(linear(formula, &mut |atom| translator.atom(atom))))
        }
        Tree::Ctl(formula) => {
            let mut translator = mcl::Translator::new(&mut model, sources, &mut found);
            let formula = linear(formula, &mut |atom| translator.atom(atom));
            of_ctl(&formula, &mut model, sources, file).map_err(|error| found.push(error)).ok()
        }
    };
    if let Some(Property::Branching(formula)) = &property {
        found.extend(fixpoints::check(formula, logic == Logic::Mcl, &model, sources));
    }
    let is_sound = !found.iter().any(Diagnostic::is_error);
    // A macro, or the condition of an `if`, is checked once for each use.
    Diagnostic::sort_and_merge(&mut found);
    diagnostics.append(&mut found);
    property.filter(|_| is_sound).map(|property| Translated { model, property })
}

/// The property for a formula of CTL whose atoms have been translated. `file` has its text.
pub fn of_ctl(
    formula: &Ltl,
    model: &mut Model,
    sources: &Sources,
    file: FileId,
) -> Result<Property, Diagnostic> {
    let whole = excerpts::whole(sources, file);
    excerpts::keep_wanted_atoms(model, formula);
    excerpts::add(model, sources, whole);
    branching(formula).map(Property::Branching).map_err(|cause| Diagnostic::error(cause).at(whole, "here"))
}
