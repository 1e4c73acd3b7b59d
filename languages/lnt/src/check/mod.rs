//! Static checks, from syntax trees to a typed [`Program`].

mod calls;
mod expressions;
mod flow;
mod generated;
mod patterns;
mod recursion;
mod statements;
mod types;

use std::collections::HashMap;
use std::rc::Rc;

use pahub_source::{Diagnostic, FileId, Ident, Scope, Sources, Span};

use crate::ast::{self, Definition, Mode, Module};
use crate::constants::{Values, set_constants};
use crate::modules::load_imports;
use crate::parser::{Precedence, parse_instantiation, parse_module};
use crate::typed::{
    Channel, Event, EventId, INVALID, Operation, Program, Root, Routine, RoutineId, TypeId, Variable,
    VariableId,
};
use statements::Context;

/// Reads a principal module and its imports. `root` is an instantiation such as `P [G] (1)`; the default is `MAIN`.
pub fn check(
    sources: &mut Sources,
    file: FileId,
    root: Option<&str>,
    precedence: Precedence,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<(Program, Root)> {
    check_with_constants(sources, file, root, precedence, &mut |_| None, diagnostics)
}

/// Like [`check`], with other values for some constants of any of the modules.
pub fn check_with_constants(
    sources: &mut Sources,
    file: FileId,
    root: Option<&str>,
    precedence: Precedence,
    values: Values,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<(Program, Root)> {
    let principal = parse_module(sources, file, precedence, diagnostics)?;
    let mut modules = load_imports(sources, file, &principal.imports, &["lnt"], precedence, diagnostics)?;
    let call = match root {
        Some(text) => {
            let file = sources.add("--root", text);
            parse_instantiation(sources, file).map_err(|error| diagnostics.push(error)).ok()?
        }
        None => {
            ast::Call { name: Ident { text: "MAIN".into(), ..principal.name.clone() }, ..Default::default() }
        }
    };
    let pragmas = principal.pragmas.clone();
    modules.push(principal);
    set_constants(&mut modules, sources, precedence, values).map_err(|error| diagnostics.push(error)).ok()?;
    let mut checker = Checker::new(sources, &modules, &pragmas);
    let root = checker.root(call);
    checker.finish(diagnostics).zip(root)
}

/// One meaning of a function's name.
#[derive(Clone, Debug)]
struct Signature {
    name: String,
    parameters: Vec<Parameter>,
    result: Option<TypeId>,
    operation: Operation,
    /// Among the readings of an expression, the cheapest is taken.
    cost: u32,
}

#[derive(Clone, Debug)]
struct Parameter {
    name: String,
    mode: Mode,
    ty: TypeId,
}

/// The type of each parameter, and whether it is an input and an output.
type Profile = Vec<(TypeId, bool, bool)>;

/// Functions by their names in lower case.
#[derive(Default)]
struct Overloads {
    named: HashMap<String, Vec<Rc<Signature>>>,
    /// The places among its namesakes of each function that starts with a parameter of a type.
    by_first_type: HashMap<(String, TypeId), Vec<usize>>,
    /// The names of the formal parameters of the functions of each name, in lower case too.
    formals: std::collections::HashSet<(String, String)>,
    /// Every type adds to names such as `==`, so a new function is not compared with each namesake.
    profiles: std::collections::HashSet<(String, Profile, Option<TypeId>)>,
}

/// The definitions of some modules, against which further expressions can be checked.
#[derive(Default)]
pub struct Checker {
    program: Program,
    errors: Vec<Diagnostic>,
    types: Scope<TypeId>,
    channels: Scope<Rc<Channel>>,
    processes: Scope<RoutineId>,
    functions: Overloads,
    /// All that the predefined functions see, so that a user's `union` does not change `append`.
    predefined: Overloads,
    variables: Scope<VariableId>,
    events: Scope<EventId>,
    context: Context,
    loop_count: usize,
}

impl Checker {
    pub fn new(sources: &mut Sources, modules: &[Module], pragmas: &[ast::Pragma]) -> Checker {
        let mut checker = Checker::default();
        let definitions = || modules.iter().flat_map(|module| &module.definitions);
        checker.read_pragmas(pragmas);
        let types = checker.declare_types(modules);
        checker.declare_channels(definitions());
        let mut routines = Vec::new();
        for definition in definitions() {
            match definition {
                Definition::Function(source) => {
                    routines.push((source, checker.declare_function(source, 0), false))
                }
                Definition::Process(source) => routines.push((source, checker.declare_process(source), true)),
                _ => {}
            }
        }
        checker.generate_functions(sources, &types);
        checker.check_predicates(&types);
        for (source, id, is_process) in routines {
            checker.define_routine(source, id, is_process);
        }
        checker.errors.extend(recursion::check(&checker.program));
        checker
    }

    /// The program, unless an error was found.
    pub fn finish(mut self, diagnostics: &mut Vec<Diagnostic>) -> Option<Program> {
        self.errors.sort_by_key(Diagnostic::place);
        self.errors.dedup_by(|left, right| left.place() == right.place() && left == right);
        let sound = !self.errors.iter().any(Diagnostic::is_error);
        diagnostics.append(&mut self.errors);
        sound.then_some(self.program)
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.errors.push(diagnostic);
    }

    fn error(&mut self, message: impl Into<String>, span: Span, caption: impl Into<String>) {
        self.report(Diagnostic::error(message).at(span, caption));
    }

    fn defined_twice(&mut self, what: &str, name: &Ident, first: Span) {
        let error = Diagnostic::error(format!("{what} `{}` is defined twice", name.text));
        self.report(error.at(name.span, "defined again here").at(first, "first defined here"));
    }

    fn distinct<'a>(&mut self, what: &str, names: impl IntoIterator<Item = &'a Ident>) {
        let mut seen = HashMap::new();
        for name in names {
            if let Some(first) = seen.insert(name.text.to_lowercase(), name.span) {
                self.defined_twice(what, name, first);
            }
        }
    }

    pub fn type_named(&mut self, name: &Ident) -> TypeId {
        self.types.find("type", name).map_err(|error| self.errors.push(error)).unwrap_or(INVALID)
    }

    pub fn type_name(&self, ty: TypeId) -> &str {
        &self.program.types[ty].name.text
    }

    /// From now on, variables that differ by case are different.
    pub fn distinguish_case(&mut self) {
        self.variables = Scope::case_sensitive();
    }

    pub fn declare_variable(&mut self, name: &Ident, ty: TypeId) -> VariableId {
        self.program.variables.push(Variable { name: name.clone(), ty });
        self.variables.insert(&name.text, self.program.variables.len() - 1);
        self.program.variables.len() - 1
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.get(name).is_some()
    }

    /// Whether the name is that of a constructor or function without arguments.
    pub fn has_constant(&self, name: &str) -> bool {
        self.signatures(name).iter().any(|signature| signature.parameters.is_empty() && signature.cost == 0)
    }

    /// A mark, for [`Checker::leave_scope`] to forget the variables and events declared after it.
    pub fn enter_scope(&self) -> (usize, usize) {
        (self.variables.mark(), self.events.mark())
    }

    pub fn leave_scope(&mut self, (variables, events): (usize, usize)) {
        self.variables.truncate(variables);
        self.events.truncate(events);
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Checker) -> T) -> T {
        let mark = self.enter_scope();
        let result = inside(self);
        self.leave_scope(mark);
        result
    }

    fn overloads(&self) -> &Overloads {
        if self.context.predefined { &self.predefined } else { &self.functions }
    }

    fn signatures(&self, name: &str) -> &[Rc<Signature>] {
        self.overloads().named.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    /// Those that start with a parameter of one of these types, in their order.
    fn signatures_taking(&self, name: &str, types: impl Iterator<Item = TypeId>) -> Vec<Rc<Signature>> {
        let index = &self.overloads().by_first_type;
        let mut places: Vec<usize> =
            types.filter_map(|ty| index.get(&(name.to_lowercase(), ty))).flatten().copied().collect();
        places.sort_unstable();
        let namesakes = self.signatures(name);
        places.into_iter().map(|place| namesakes[place].clone()).collect()
    }

    fn declare_variables<'a>(
        &mut self,
        declarations: impl IntoIterator<Item = &'a ast::Declaration> + Clone,
    ) -> Vec<VariableId> {
        self.distinct("variable", declarations.clone().into_iter().map(|each| &each.name));
        let declare = |declaration: &ast::Declaration| {
            let ty = self.type_named(&declaration.of);
            self.declare_variable(&declaration.name, ty)
        };
        declarations.into_iter().map(declare).collect()
    }

    fn declare_event(&mut self, name: &Ident, channel: Option<Rc<Channel>>) -> EventId {
        if name.text.eq_ignore_ascii_case("i") {
            self.error("`i` cannot name a gate", name.span, "it is the internal action");
        }
        self.program.events.push(Event { name: name.clone(), channel });
        self.events.insert(&name.text, self.program.events.len() - 1);
        self.program.events.len() - 1
    }

    fn declare_events(&mut self, declarations: &[ast::Declaration]) -> Vec<EventId> {
        self.distinct("event", declarations.iter().map(|each| &each.name));
        let declare = |declaration: &ast::Declaration| {
            let channel = match declaration.of.text.eq_ignore_ascii_case("any") {
                true => None,
                false => self.channels.find("channel", &declaration.of).map_err(|e| self.errors.push(e)).ok(),
            };
            self.declare_event(&declaration.name, channel)
        };
        declarations.iter().map(declare).collect()
    }

    fn declare_channels<'a>(&mut self, definitions: impl Iterator<Item = &'a Definition>) {
        for name in ["none", "exit"] {
            self.channels
                .insert(name, Rc::new(Channel { name: Ident::generated(name), profiles: vec![vec![]] }));
        }
        self.declare_event(&Ident::generated("unexpected"), None);
        for definition in definitions {
            let Definition::Channel(ast::Channel { name, profiles }) = definition else { continue };
            if let Some(first) = self.channels.get(&name.text).filter(|first| first.name.span.file.is_some())
            {
                self.defined_twice("channel", name, first.name.span);
            }
            let mut offer = |(label, of): &(Option<Ident>, Ident)| Variable {
                name: label.clone().unwrap_or_default(),
                ty: self.type_named(of),
            };
            let profiles = profiles.iter().map(|offers| offers.iter().map(&mut offer).collect()).collect();
            self.channels.insert(&name.text, Rc::new(Channel { name: name.clone(), profiles }));
        }
    }

    fn header(&mut self, source: &ast::Routine) -> Routine {
        self.scoped(|checker| {
            let variables = checker.declare_variables(source.parameters.iter().map(|(_, each)| each));
            Routine {
                name: source.name.clone(),
                events: checker.declare_events(&source.events),
                parameters: source.parameters.iter().map(|(mode, _)| *mode).zip(variables).collect(),
                result: source.result.as_ref().map(|result| checker.type_named(result)),
                body: None,
            }
        })
    }

    fn parameters_of(&self, routine: &Routine) -> Vec<Parameter> {
        let parameter = |&(mode, variable): &(Mode, VariableId)| {
            let Variable { name, ty } = &self.program.variables[variable];
            Parameter { name: name.text.clone(), mode, ty: *ty }
        };
        routine.parameters.iter().map(parameter).collect()
    }

    /// Adds a meaning to a name, unless it has one with the same profile.
    fn add_signature(&mut self, signature: Signature) -> bool {
        let profile =
            |parameter: &Parameter| (parameter.ty, parameter.mode.is_input(), parameter.mode.is_output());
        let signature = Rc::new(signature);
        let add = |table: &mut Overloads| {
            let name = signature.name.to_lowercase();
            let parameters = signature.parameters.iter().map(profile).collect();
            let fresh = table.profiles.insert((name.clone(), parameters, signature.result));
            let namesakes = table.named.entry(name.clone()).or_default();
            if fresh {
                if let Some(first) = signature.parameters.first() {
                    table.by_first_type.entry((name.clone(), first.ty)).or_default().push(namesakes.len());
                }
                let formals = signature.parameters.iter().map(|formal| formal.name.to_lowercase());
                table.formals.extend(formals.map(|formal| (name.clone(), formal)));
                namesakes.push(signature.clone());
            }
            fresh
        };
        if self.context.predefined {
            add(&mut self.predefined);
        }
        add(&mut self.functions)
    }

    fn declare_function(&mut self, source: &ast::Routine, cost: u32) -> RoutineId {
        let function = self.header(source);
        let id = self.program.functions.len();
        let name = source.name.text.clone();
        let parameters = self.parameters_of(&function);
        let operation = Operation::Call(id, Vec::new());
        let fresh =
            self.add_signature(Signature { name, parameters, result: function.result, operation, cost });
        if !fresh && !self.context.predefined {
            let message = format!("function `{}` is defined twice", source.name.text);
            self.error(message, source.name.span, "another has the same parameter and result types");
        }
        self.program.functions.push(function);
        id
    }

    fn declare_process(&mut self, source: &ast::Routine) -> RoutineId {
        if let Some(&first) = self.processes.get(&source.name.text) {
            self.defined_twice("process", &source.name, self.program.processes[first].name.span);
        }
        let process = self.header(source);
        self.processes.insert(&source.name.text, self.program.processes.len());
        self.program.processes.push(process);
        self.program.processes.len() - 1
    }

    /// Gates that the instantiation leaves out keep their formal names.
    fn root(&mut self, mut call: ast::Call) -> Option<Root> {
        let found = self.processes.find("process", &call.name);
        let hint = "the root is `MAIN`, unless `--root` names another instantiation";
        let id = found.map_err(|error| self.report(error.with_note(hint))).ok()?;
        let formals: Vec<Event> = self.program.processes[id]
            .events
            .iter()
            .map(|&event| self.program.events[event].clone())
            .collect();
        let actual = |name: &Ident| ast::Argument::value(ast::ExprKind::Name(name.clone()).into());
        if call.events.iter().all(|event| event.value.kind == ast::ExprKind::Ellipsis) {
            call.events = formals.iter().map(|formal| actual(&formal.name)).collect();
        }
        let names: Vec<&str> = formals.iter().map(|formal| &*formal.name.text).collect();
        let actuals = calls::arrange(&call.events, &names).unwrap_or_default();
        let mut gates = Vec::new();
        for (formal, actual) in formals.iter().zip(actuals) {
            let name = match actual.map(|actual| &actual.value.kind) {
                Some(ast::ExprKind::Name(name)) => name,
                _ => &formal.name,
            };
            if self.events.get(&name.text).is_none() {
                gates.push(self.declare_event(name, formal.channel.clone()));
            }
        }
        self.context = Context::default();
        Some(Root { gates, call: self.call_process(id, &call, call.name.span)? })
    }
}
