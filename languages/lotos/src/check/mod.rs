//! Static checks, from the syntax tree to a typed [`Specification`].

mod behaviours;
mod terms;
mod types;

use pahub_source::{Diagnostic, FileId, Ident, Scope, Sources, Span, call_components, deeper};

use crate::ast::{self, Declaration};
use crate::parser::{parse, parse_instantiation};
use crate::typed::{Behaviour, Id, Process, Specification};
use types::Signature;

/// `root` instantiates one of the outermost processes. The default is the specification's own behaviour.
pub fn check(
    sources: &mut Sources,
    file: FileId,
    root: Option<&str>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Specification> {
    let mut source = parse(sources, file).map_err(|error| diagnostics.push(error)).ok()?;
    for extension in ["t", "f"] {
        let path = std::path::Path::new(sources.name(file)).with_extension(extension);
        let warning = Diagnostic::doubt(format!("the C code in {} is ignored", path.display()));
        diagnostics.extend(
            path.is_file().then(|| warning.with_note("under CADP it may change the meaning of the model")),
        );
    }
    if let Some(text) = root.filter(|text| {
        !text.eq_ignore_ascii_case(&source.name.text)
            || source.processes.iter().any(|each| each.name.text.eq_ignore_ascii_case(text))
    }) {
        let file = sources.add("--root", text);
        start_with(
            &mut source,
            parse_instantiation(sources, file).map_err(|error| diagnostics.push(error)).ok()?,
        );
    }
    let mut checker = Checker::default();
    if let Some(parameter) = source.parameters.first() {
        checker.error(
            "a specification with value parameters cannot run",
            parameter.variable.span,
            "nothing gives it a value",
        );
    }
    checker.typed.processes.push(placeholder(&source));
    checker.process(&source, 0);
    checker.find_constructors();
    checker.check_recursion();
    let sound = checker.errors.is_empty();
    checker.errors.sort_by_key(Diagnostic::place);
    diagnostics.append(&mut checker.errors);
    sound.then_some(checker.typed)
}

/// Gates that the instantiation leaves out keep their formal names.
fn start_with(source: &mut ast::Process, mut call: ast::Behaviour<Ident, ast::Term>) {
    if let ast::Behaviour::Call(name, gates, ..) = &mut call
        && let Some(process) = source.processes.iter().find(|process| same(&process.name, name))
    {
        if gates.is_empty() {
            gates.clone_from(&process.gates);
        }
        let is_first = |&(at, gate): &(usize, &Ident)| !gates[..at].iter().any(|earlier| same(earlier, gate));
        source.gates = gates.iter().enumerate().filter(is_first).map(|(_, gate)| gate.clone()).collect();
        source.exits = process.exits.clone();
    }
    (source.body, source.parameters) = (call, Vec::new());
}

fn same(left: &Ident, right: &Ident) -> bool {
    left.text.eq_ignore_ascii_case(&right.text)
}

fn placeholder(source: &ast::Process) -> Process {
    Process {
        name: source.name.clone(),
        gates: vec![],
        parameters: vec![],
        exits: None,
        body: Behaviour::Stop,
    }
}

#[derive(Default)]
struct Checker {
    typed: Specification,
    errors: Vec<Diagnostic>,
    types: Scope<Signature>,
    signature: Signature,
    processes: Scope<Id>,
    gates: Scope<Id>,
    /// The innermost comes last.
    variables: Vec<Declaration<Id>>,
}

impl Checker {
    fn error(&mut self, message: impl Into<String>, span: Span, caption: impl Into<String>) {
        self.errors.push(Diagnostic::error(message).at(span, caption));
    }

    fn distinct<'a>(&mut self, what: &str, names: impl IntoIterator<Item = &'a Ident>) {
        let mut seen = std::collections::HashSet::new();
        for name in names.into_iter().filter(|name| !seen.insert(name.text.to_lowercase())) {
            self.error(format!("{what} `{}` is declared twice", name.text), name.span, "again here");
        }
    }

    fn declare_variables<'a>(
        &mut self,
        sources: impl IntoIterator<Item = &'a Declaration<Ident>>,
    ) -> Vec<Declaration<Id>> {
        let declare = |source: &Declaration<Ident>| {
            self.typed.variables.push(source.variable.clone());
            let declaration =
                Declaration { variable: self.typed.variables.len() - 1, sort: self.sort(&source.sort) };
            self.variables.push(declaration.clone());
            declaration
        };
        sources.into_iter().map(declare).collect()
    }

    fn declare_gates(&mut self, names: &[Ident]) -> Vec<Id> {
        self.distinct("gate", names);
        for name in names.iter().filter(|name| name.text.eq_ignore_ascii_case("i")) {
            self.error("`i` cannot name a gate", name.span, "it is the internal action");
        }
        let gates: Vec<Id> = (self.typed.gates.len()..).take(names.len()).collect();
        self.typed.gates.extend_from_slice(names);
        names.iter().zip(&gates).for_each(|(name, &gate)| self.gates.insert(&name.text, gate));
        gates
    }

    fn header(&mut self, source: &ast::Process) -> Process {
        self.distinct("parameter", source.parameters.iter().map(|each| &each.variable));
        let gates = self.declare_gates(&source.gates);
        let parameters = self.declare_variables(&source.parameters);
        let exits = source.exits.as_ref().map(|sorts| sorts.iter().map(|sort| self.sort(sort)).collect());
        Process { gates, parameters, exits, ..placeholder(source) }
    }

    /// A process sees the types and processes around it, but only its own gates and variables.
    fn process(&mut self, source: &ast::Process, id: Id) {
        let outer_types = self.types.mark();
        let outer_processes = self.processes.mark();
        let outer_signature = self.signature.clone();
        self.define_types(&source.types);
        if id == 0 {
            self.typed.processes[0] = self.header(source);
        }
        self.distinct("process", source.processes.iter().map(|inner| &inner.name));
        let first = self.typed.processes.len();
        for inner in &source.processes {
            self.processes.insert(&inner.name.text, self.typed.processes.len());
            let header = self.header(inner);
            self.typed.processes.push(header);
        }
        let Process { gates, parameters, exits, .. } = &self.typed.processes[id];
        let exits = exits.clone();
        self.variables = parameters.clone();
        self.gates = Scope::default();
        gates.iter().for_each(|&gate| self.gates.insert(&self.typed.gates[gate].text, gate));
        if exits.is_none() && self.may_exit(&source.body) {
            self.error(
                format!("`{}` may exit", source.name.text),
                source.name.span,
                "it is declared `noexit`",
            );
        }
        self.typed.processes[id].body =
            self.behaviour(&source.body, exits.as_deref()).unwrap_or(Behaviour::Stop);
        source.processes.iter().zip(first..).for_each(|(inner, id)| deeper(|| self.process(inner, id)));
        self.types.truncate(outer_types);
        self.processes.truncate(outer_processes);
        self.signature = outer_signature;
    }

    fn check_recursion(&mut self) {
        let mut calls = Vec::new();
        for (caller, process) in self.typed.processes.iter().enumerate() {
            each_call(&process.body, None, &mut |callee, span, context| {
                calls.push((caller, callee, span, context))
            });
        }
        let edges = calls.iter().map(|&(caller, callee, ..)| (caller, callee));
        let cycles = call_components(self.typed.processes.len(), edges);
        for (caller, callee, span, context) in calls {
            if let Some(context) = context.filter(|_| cycles[caller] == cycles[callee]) {
                self.error(format!("recursion {context}"), span, "this call leads back to its caller");
            }
        }
    }
}

/// Visits each call, with the operator around it that recursion may not pass through.
fn each_call(
    behaviour: &Behaviour,
    context: Option<&'static str>,
    visit: &mut dyn FnMut(Id, Span, Option<&'static str>),
) {
    if let Behaviour::Call(callee, .., span) = behaviour {
        visit(*callee, *span, context);
    }
    for (index, child) in behaviour.children().into_iter().enumerate() {
        let inner = match (behaviour, index) {
            (Behaviour::Parallel(..) | Behaviour::OverGates(_, _, Some(_), _), _) => {
                Some("through a parallel operator")
            }
            (Behaviour::Hide(..), _) => Some("through `hide`"),
            (Behaviour::Enable { .. }, 0) => Some("on the left of `>>`"),
            (Behaviour::Disable(..), 0) => Some("on the left of `[>`"),
            _ => context,
        };
        deeper(|| each_call(child, inner, visit));
    }
}
