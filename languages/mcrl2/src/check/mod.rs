//! The static checks, which turn a syntax tree into a typed tree.

mod casts;
mod data;
mod declarations;
mod process;
mod standard;

use pahub_source::{Diagnostic, Ident};
use rustc_hash::FxHashMap;

pub use standard::is_standard_function;

use crate::syntax;
use crate::typed::{Signature, Sort, Specification, Variable};

/// Reports all the errors that it finds, and gives a tree if there is none.
pub fn check(tree: &syntax::Specification, diagnostics: &mut Vec<Diagnostic>) -> Option<Specification> {
    let mut checker = Checker::new(Signature::default());
    checker.declare(&tree.declarations);
    let globals = checker.bind(&tree.globals);
    let (processes, initial) = process::check_processes(&mut checker, tree);
    let signature = checker.finish(diagnostics)?;
    Some(Specification { signature, globals, processes, initial })
}

/// Checks declarations, and expressions in a scope of variables. A method that gives `None` has noted an
/// error, which [`Checker::finish`] hands over.
#[derive(Default)]
pub struct Checker {
    signature: Signature,
    sorts: FxHashMap<String, Sort>,
    /// The aliases that are declared and not yet expanded. `None` while one is being expanded.
    aliases: FxHashMap<String, Option<syntax::Sort>>,
    /// Structured sorts that are spelled alike are one sort.
    structs: FxHashMap<Vec<syntax::Constructor>, usize>,
    /// The structured sorts whose constructors are still to be declared.
    pending_structs: Vec<(usize, Vec<syntax::Constructor>)>,
    functions: FxHashMap<String, Vec<usize>>,
    actions: FxHashMap<String, Vec<usize>>,
    scope: Vec<Variable>,
    variable_count: usize,
    diagnostics: Vec<Diagnostic>,
}

impl Checker {
    /// Starts from what is already declared, such as a model's signature for a formula.
    pub fn new(signature: Signature) -> Checker {
        let standard = [
            ("Bool", Sort::Bool),
            ("Pos", Sort::POS),
            ("Nat", Sort::NAT),
            ("Int", Sort::INT),
            ("Real", Sort::REAL),
        ];
        let declared =
            signature.sorts.iter().enumerate().map(|(index, it)| (it.text.clone(), Sort::Declared(index)));
        let sorts = declared.chain(signature.aliases.iter().cloned());
        Checker {
            sorts: sorts.chain(standard.map(|(name, sort)| (name.to_owned(), sort))).collect(),
            functions: index_by_name(signature.functions.iter().map(|function| &function.name)),
            actions: index_by_name(signature.actions.iter().map(|action| &action.name)),
            signature,
            ..Checker::default()
        }
    }

    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Hands over the errors in the order of the text, and the signature if there is none.
    pub fn finish(mut self, diagnostics: &mut Vec<Diagnostic>) -> Option<Signature> {
        let place = |error: &Diagnostic| error.labels.first().map(|(span, _)| span.start);
        self.diagnostics.sort_by_key(place);
        // `x, y: Misspelt` resolves its sort twice.
        self.diagnostics.dedup_by(|a, b| place(a) == place(b) && a.message == b.message);
        let clean = self.diagnostics.is_empty();
        diagnostics.append(&mut self.diagnostics);
        clean.then_some(self.signature)
    }

    /// Brings variables into scope, until [`Checker::unbind`].
    pub fn bind(&mut self, variables: &[syntax::Variable]) -> Vec<Variable> {
        let typed = self.fresh_variables(variables);
        self.scope.extend(typed.iter().cloned());
        typed
    }

    /// Takes the variables that were bound last out of scope.
    pub fn unbind(&mut self, variables: &[Variable]) {
        self.scope.truncate(self.scope.len() - variables.len());
    }

    fn fresh_variables(&mut self, variables: &[syntax::Variable]) -> Vec<Variable> {
        self.require_distinct(variables.iter().map(|variable| &variable.name), "is declared twice");
        let typed = variables.iter().map(|variable| {
            let sort = self.sort(&variable.sort);
            self.fresh_variable(&variable.name, sort)
        });
        typed.collect()
    }

    fn fresh_variable(&mut self, name: &Ident, sort: Sort) -> Variable {
        self.variable_count += 1;
        Variable { id: self.variable_count - 1, name: name.clone(), sort }
    }

    fn variable(&self, name: &str) -> Option<&Variable> {
        self.scope.iter().rfind(|variable| variable.name.text == name)
    }

    fn require_distinct<'a>(&mut self, names: impl IntoIterator<Item = &'a Ident>, fault: &str) {
        let mut seen = FxHashMap::default();
        for name in names {
            if let Some(first) = seen.insert(&name.text, name) {
                self.report_repeated(name, first, fault);
            }
        }
    }

    fn report_repeated(&mut self, name: &Ident, first: &Ident, fault: &str) {
        let error = Diagnostic::error(format!("`{}` {fault}", name.text));
        self.diagnostics.push(error.at(name.span, "here").at(first.span, "and here"));
    }

    fn fail<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.diagnostics.push(error);
        None
    }
}

fn index_by_name<'a>(names: impl Iterator<Item = &'a Ident>) -> FxHashMap<String, Vec<usize>> {
    let mut index: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for (position, name) in names.enumerate() {
        index.entry(name.text.clone()).or_default().push(position);
    }
    index
}
