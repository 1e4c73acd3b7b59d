//! Sorts, functions and data expressions.

mod comparisons;
mod equations;
mod expression;
mod patterns;
mod rule_order;
mod sorts;
mod symbols;

use pahub_ir::{self as ir, Model, VarId};
use pahub_mcrl2::typed::{Signature, Variable};
use pahub_source::{Diagnostic, Sources, Span};
use rustc_hash::FxHashMap;

pub use symbols::Symbols;

/// Translates typed expressions into a model, which gains the types, functions and variables that they need.
pub struct DataTranslator<'a> {
    pub model: &'a mut Model,
    sources: &'a Sources,
    symbols: Symbols,
    /// What each variable stands for, by its `id`.
    values: FxHashMap<usize, ir::Expr>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> DataTranslator<'a> {
    /// `signature` is that of `symbols` with any further declarations, which are added to the model.
    pub fn new(model: &'a mut Model, sources: &'a Sources, symbols: Symbols, signature: Signature) -> Self {
        let known_equations = symbols.signature.equations.len();
        let symbols = Symbols { signature: signature.clone(), ..symbols };
        let mut translator =
            DataTranslator { model, sources, symbols, values: FxHashMap::default(), diagnostics: Vec::new() };
        translator.declare(&signature, &signature.equations[known_equations..]);
        translator
    }

    /// Hands over errors and warnings, and the symbols if there is no error.
    pub fn finish(mut self, diagnostics: &mut Vec<Diagnostic>) -> Option<Symbols> {
        let failed = self.diagnostics.iter().any(Diagnostic::is_error);
        diagnostics.append(&mut self.diagnostics);
        (!failed).then_some(self.symbols)
    }

    /// Makes the IR's variable for one that later expressions use.
    pub fn bind(&mut self, variable: &Variable) -> VarId {
        let ty = self.ty(&variable.sort);
        let id = self.model.new_variable(&variable.name.text, ty);
        self.values.insert(variable.id, self.model.read(id));
        id
    }

    pub fn bind_all(&mut self, variables: &[Variable]) -> Vec<VarId> {
        variables.iter().map(|variable| self.bind(variable)).collect()
    }

    /// The gate of the actions with this name.
    pub fn gate(&self, name: &str) -> ir::GateId {
        self.symbols.gates[name]
    }

    pub(crate) fn pos(&mut self, span: Span) -> ir::Pos {
        self.model.pos(self.sources, span)
    }

    pub(crate) fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }
}
