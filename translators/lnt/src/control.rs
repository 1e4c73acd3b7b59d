//! From assignments and jumps to single assignment. A statement is translated with its continuation, which is
//! a call wherever several places need it, so that no code is repeated (Kelsey, "A correspondence between
//! continuation passing style and static single assignment form", 1995).

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pahub_ir::{
    Arm, Constructor, DataId, Expr, ExprKind, Field, FunctionId, GateId, PART_MARK, Pattern, Pos, Process,
    ProcessDef, ProcessId, Type, VarId,
};
use pahub_lnt::typed::{EventId, Statement, StatementKind as Kind, VariableId};

use crate::functional::{as_expression, packed_type};
use crate::liveness::{
    Item, Live, Liveness, Target, each_statement, fall_throughs, is_computation, own_targets, written,
};
use crate::{Bindings, Lowering};

/// A longer sequence is cut into this many pieces, which bounds the depth of the result.
const MOST_PIECES: usize = 32;

#[derive(Clone, Default)]
pub struct Scope<'a> {
    pub bindings: Bindings,
    pub gates: BTreeMap<EventId, GateId>,
    pub targets: BTreeMap<Target, Rc<Next<'a>>>,
    /// The types that the term under construction exits with.
    pub results: Vec<Type>,
    /// Whether that term will be read as an expression.
    pub computes: bool,
}

impl Scope<'_> {
    pub fn liveness(&self) -> Liveness {
        Liveness { targets: self.targets.iter().map(|(target, next)| (*target, next.live.clone())).collect() }
    }

    /// The jumps that leave a piece of code.
    pub fn escapes(&self, piece: &[Statement]) -> BTreeSet<Target> {
        let mut targets = BTreeSet::new();
        if self.targets.is_empty() {
            return targets;
        }
        each_statement(piece, &mut |part| targets.extend(own_targets(part)));
        targets.retain(|target| self.targets.contains_key(target));
        targets
    }
}

/// What to do when a statement ends.
pub struct Next<'a> {
    pub live: Live,
    pub way: Way<'a>,
}

pub enum Way<'a> {
    Exit(Vec<VariableId>),
    /// Exits with this constructor, applied to the variables.
    Outcome(DataId, u32, Vec<VariableId>),
    /// Calls a process, or a function, with the live gates and variables.
    Process(ProcessId),
    Function(FunctionId),
    /// Goes on with this code. It may be used in one place only.
    Code(&'a [Statement], Rc<Next<'a>>),
    Unreachable,
}

impl<'a> Next<'a> {
    pub fn exit(variables: Vec<VariableId>) -> Rc<Next<'a>> {
        let live = variables.iter().copied().map(Item::Variable).collect();
        Rc::new(Next { live, way: Way::Exit(variables) })
    }

    pub fn outcome(data: DataId, index: u32, variables: Vec<VariableId>) -> Rc<Next<'a>> {
        let live = variables.iter().copied().map(Item::Variable).collect();
        Rc::new(Next { live, way: Way::Outcome(data, index, variables) })
    }

    pub fn unreachable() -> Rc<Next<'a>> {
        Rc::new(Next { live: Live::new(), way: Way::Unreachable })
    }

    pub fn code(piece: &'a [Statement], liveness: &mut Liveness, next: Rc<Next<'a>>) -> Rc<Next<'a>> {
        Rc::new(Next { live: liveness.before(piece, next.live.clone()), way: Way::Code(piece, next) })
    }

    fn is_exit(&self) -> bool {
        matches!(self.way, Way::Exit(_) | Way::Outcome(..))
    }

    /// The variables that a piece of code assigns and that are needed here.
    pub fn results_of(&self, piece: &[Statement]) -> Vec<VariableId> {
        written(piece).into_iter().filter(|&variable| self.live.contains(&Item::Variable(variable))).collect()
    }
}

pub fn with_bindings(mut bindings: Vec<(VarId, Expr)>, body: Process) -> Process {
    match body {
        Process::Let(later, body) => {
            bindings.extend(later);
            Process::Let(bindings, body)
        }
        body => Process::Let(bindings, Box::new(body)),
    }
}

/// One process and then another, unless that only hands the results on.
pub fn followed(first: Process, results: Vec<VarId>, second: Process) -> Process {
    let reads = results.iter().map(|&result| ExprKind::Var(result)).collect::<Vec<_>>();
    let hands_on =
        matches!(&second, Process::Exit(values) if values.iter().map(|value| &value.kind).eq(&reads));
    if hands_on { first } else { first.then(results, second) }
}

impl<'a> Lowering<'a> {
    pub(crate) fn read_all(&mut self, variables: &[VariableId], scope: &Scope) -> Vec<Expr> {
        variables.iter().map(|&variable| self.read(variable, &scope.bindings)).collect()
    }

    pub(crate) fn bind_all(&mut self, variables: &[VariableId], scope: &mut Scope) -> Vec<VarId> {
        variables.iter().map(|&variable| self.bind(variable, &mut scope.bindings)).collect()
    }

    /// An event that is no gate is an exception, on which nothing synchronises.
    pub(crate) fn gate(&mut self, event: EventId, scope: &Scope) -> GateId {
        scope
            .gates
            .get(&event)
            .copied()
            .unwrap_or_else(|| self.model.new_gate(&self.program.events[event].name.text))
    }

    pub(crate) fn resume(&mut self, next: &Next<'a>, scope: Scope<'a>) -> Process {
        let (gates, variables) = split(&next.live);
        match &next.way {
            Way::Exit(variables) => Process::Exit(self.read_all(variables, &scope)),
            Way::Outcome(data, index, variables) => Process::Exit(vec![Expr::construct(
                *index,
                self.read_all(variables, &scope),
                Type::Data(*data),
            )]),
            Way::Process(id) => {
                let gates = gates.into_iter().map(|event| self.gate(event, &scope)).collect();
                Process::Call(*id, gates, self.read_all(&variables, &scope))
            }
            Way::Function(id) => {
                let arguments = self.read_all(&variables, &scope);
                Process::Exit(vec![self.model.call(*id, arguments)])
            }
            Way::Code([statement], next) => self.statement(statement, scope, next),
            Way::Code(piece, next) => self.compound(piece, scope, next),
            Way::Unreachable => Process::Fail("a function ends without a result".into(), Pos::default()),
        }
    }

    pub(crate) fn sequence(
        &mut self,
        parts: &'a [Statement],
        scope: Scope<'a>,
        next: &Rc<Next<'a>>,
    ) -> Process {
        let is_null = |part: &Statement| matches!(&part.kind, Kind::Sequence(inner) if inner.is_empty());
        let parts = &parts[..parts.iter().rposition(|part| !is_null(part)).map_or(0, |last| last + 1)];
        let mut liveness = scope.liveness();
        let pieces = parts.chunks(parts.len().div_ceil(MOST_PIECES).max(1));
        let first = pieces.rfold(next.clone(), |next, piece| Next::code(piece, &mut liveness, next));
        self.resume(&first, scope)
    }

    /// Makes a definition that a jump can call, with the live gates and variables as its parameters.
    pub(crate) fn define(
        &mut self,
        suffix: &str,
        live: Live,
        outer: &Scope<'a>,
        body: impl FnOnce(&mut Self, Scope<'a>, &Rc<Next<'a>>) -> Process,
    ) -> Rc<Next<'a>> {
        let mut scope = Scope { bindings: Bindings::new(), gates: BTreeMap::new(), ..outer.clone() };
        let (events, variables) = split(&live);
        let name = format!("{}{PART_MARK}{suffix}", self.current.0);
        let parameters = self.bind_all(&variables, &mut scope);
        let gates = self.declare_gates(&events, &mut scope);
        let way = if scope.computes {
            Way::Function(self.model.new_function(name, parameters, packed_type(&scope.results)))
        } else {
            let definition =
                ProcessDef { name, gates, parameters, results: scope.results.clone(), body: Process::Stop };
            Way::Process(self.model.add_process(definition))
        };
        let call = Rc::new(Next { live, way });
        let body = body(self, scope, &call);
        match call.way {
            Way::Function(id) => self.model[id].body = as_expression(body, &self.model[id].result),
            Way::Process(id) => self.model[id].body = body,
            _ => {}
        }
        call
    }

    pub(crate) fn declare_gates(&mut self, events: &[EventId], scope: &mut Scope) -> Vec<GateId> {
        let gates: Vec<GateId> =
            events.iter().map(|&event| self.model.new_gate(&self.program.events[event].name.text)).collect();
        scope.gates.extend(events.iter().copied().zip(gates.iter().copied()));
        gates
    }

    /// A continuation that several places may use.
    pub(crate) fn shareable(&mut self, next: &Rc<Next<'a>>, scope: &Scope<'a>) -> Rc<Next<'a>> {
        match next.way {
            Way::Code(..) => {
                self.define("rest", next.live.clone(), scope, |this, scope, _| this.resume(next, scope))
            }
            _ => next.clone(),
        }
    }

    /// The scope of a term that is left only by its exit.
    pub(crate) fn enclosed(&mut self, variables: &[VariableId], scope: &Scope<'a>) -> Scope<'a> {
        Scope { results: self.types_of(variables), targets: BTreeMap::new(), ..scope.clone() }
    }

    fn piece(&mut self, piece: &'a [Statement], scope: Scope<'a>, next: &Rc<Next<'a>>) -> Process {
        match piece {
            [statement] => self.branching(statement, scope, next),
            _ => self.sequence(piece, scope, next),
        }
    }

    /// Translates code that may end in several places, and chooses how these join.
    pub(crate) fn compound(
        &mut self,
        piece: &'a [Statement],
        mut scope: Scope<'a>,
        next: &Rc<Next<'a>>,
    ) -> Process {
        let is_code = matches!(next.way, Way::Code(..));
        // What follows `hide` or `disrupt` must not run inside it.
        let encloses = matches!(piece, [Statement { kind: Kind::Hide(..) | Kind::Disrupt(..), .. }]);
        // This case needs none of the walks below, which would make deep nesting quadratic.
        let keeps_no_variable = next.live.iter().all(|item| matches!(item, Item::Gate(_)));
        if !is_code && !encloses && (scope.computes || keeps_no_variable) {
            return self.piece(piece, scope, next);
        }
        let escapes = scope.escapes(piece);
        let results = next.results_of(piece);
        let computes = scope.computes || !results.is_empty() && is_computation(piece);
        let only_exits = next.is_exit() && escapes.iter().all(|target| scope.targets[target].is_exit());
        if encloses && !escapes.is_empty() && !only_exits {
            return self.dispatch(piece, &escapes, scope, next);
        }
        let must_end = is_code || computes != scope.computes || encloses && !only_exits;
        if !must_end || !escapes.is_empty() {
            let used_once = matches!(piece, [statement] if fall_throughs(statement) <= 1);
            let next = if used_once { next.clone() } else { self.shareable(next, &scope) };
            return self.piece(piece, scope, &next);
        }
        let inner = Scope { computes, ..self.enclosed(&results, &scope) };
        let ty = packed_type(&inner.results);
        let first = self.piece(piece, inner, &Next::exit(results.clone()));
        if computes {
            let bindings = self.unpack(as_expression(first, &ty), &results, &mut scope);
            return with_bindings(bindings, self.resume(next, scope));
        }
        let bound = self.bind_all(&results, &mut scope);
        followed(first, bound, self.resume(next, scope))
    }

    /// Runs code to its end, which gives a value that says where to go on, and with which variables.
    fn dispatch(
        &mut self,
        piece: &'a [Statement],
        escapes: &BTreeSet<Target>,
        scope: Scope<'a>,
        next: &Rc<Next<'a>>,
    ) -> Process {
        let name = format!("{}_outcome", self.current.0);
        let data = self.model.new_data_type(name, vec![]);
        let mut outcomes = Vec::new();
        let mut arms = Vec::new();
        for (index, after) in
            (0..).zip([next].into_iter().chain(escapes.iter().map(|target| &scope.targets[target])))
        {
            let variables = after.results_of(piece);
            let mut scope = scope.clone();
            let bound = self.bind_all(&variables, &mut scope);
            let fields = bound
                .iter()
                .map(|&each| Field { name: self.model[each].name.clone(), ty: self.model[each].ty.clone() });
            let constructor = Constructor { name: format!("WAY_{index}"), fields: fields.collect() };
            self.model[data].constructors.push(constructor);
            let patterns =
                vec![Pattern::Construct(index, bound.into_iter().map(Pattern::variable).collect())];
            arms.push(Arm::new(patterns, self.resume(after, scope)));
            outcomes.push(Next::outcome(data, index, variables));
        }
        let targets = escapes.iter().copied().zip(outcomes[1..].iter().cloned()).collect();
        let first =
            self.piece(piece, Scope { targets, results: vec![Type::Data(data)], ..scope }, &outcomes[0]);
        let outcome = self.model.new_variable("outcome", Type::Data(data));
        first.then(vec![outcome], Process::Match(vec![self.model.read(outcome)], arms, Pos::default()))
    }
}

fn split(live: &Live) -> (Vec<EventId>, Vec<VariableId>) {
    let mut gates = Vec::new();
    let mut variables = Vec::new();
    for item in live {
        match *item {
            Item::Gate(event) => gates.push(event),
            Item::Variable(variable) => variables.push(variable),
        }
    }
    (gates, variables)
}
