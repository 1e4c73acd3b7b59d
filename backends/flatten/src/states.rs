//! The symbolic steps of terms. A state is a value: its constructor is a place in the text, and its fields are the
//! variables that are alive there or, for a running operator, also the states of its operands.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pahub_ir::{Action, DataId, Expr, ExprKind, FirstStep, GateId, Op, Pos, SharedId, Sync, Type, VarId};
use pahub_linear::{Filter, Operator};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::expressions::{Values, add_constructor, as_fields, is_small, natural, substitute, twin};
use crate::moves::{Guard, Joint, Move, Outcome, bounded, bounded_beyond};
use crate::names::born;
use crate::operators::steps_of;
use crate::rows::join_rows;
use crate::sequence::Sequencer;
use crate::table::Table;
use crate::term::{Jump, Term};
use crate::{Output, Refusal, construct};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Node(usize),
    Running(usize),
}

/// What the variables and the shared variables stand for.
#[derive(Clone, Default)]
pub struct Scope {
    pub values: Values,
    pub shared: Store,
}

/// The values of the shared variables. A copy is cheap, since a step writes few of them.
#[derive(Clone, Default)]
pub struct Store {
    before: Rc<[Expr]>,
    written: BTreeMap<SharedId, Expr>,
}

impl Store {
    pub fn new(values: &[Expr]) -> Store {
        Store { before: values.into(), written: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.before.is_empty()
    }

    fn get(&self, shared: SharedId) -> &Expr {
        self.written.get(&shared).unwrap_or(&self.before[shared.index()])
    }
}

pub struct States<'a, 'b> {
    pub output: &'a mut Output<'b>,
    pub data: DataId,
    pub ty: Type,
    terms: &'a Sequencer,
    /// One for each constructor.
    pub places: Vec<Place>,
    positions: FxHashMap<Place, usize>,
    /// The nodes that a silent path can come back to. When this grows, the moves found so far are void.
    pub loop_heads: BTreeSet<usize>,
    /// The nodes that the present silent path has passed, and the operators around it.
    passed: Vec<usize>,
    around: Vec<usize>,
    table: Option<Table>,
}

pub type Moves = Result<Vec<Move>, Refusal>;

/// The constructor and the fields of a state that a move leads to.
pub fn parts(state: &Expr) -> (usize, &[Expr]) {
    let ExprKind::Construct(position, fields) = &state.kind else { unreachable!("a move builds its state") };
    (*position as usize, fields)
}

impl<'a, 'b> States<'a, 'b> {
    pub fn new(output: &'a mut Output<'b>, terms: &'a Sequencer) -> Self {
        let data = output.model.new_data_type("State", Vec::new());
        let (places, positions, loop_heads, passed, around, table) = Default::default();
        States {
            output,
            data,
            ty: Type::Data(data),
            terms,
            places,
            positions,
            loop_heads,
            passed,
            around,
            table,
        }
    }

    fn state(&mut self, place: Place, values: Vec<Expr>) -> Expr {
        let position = *self.positions.entry(place).or_insert_with(|| {
            let model = &mut self.output.model;
            let (name, operands, variables) = match place {
                Place::Node(node) => {
                    (&self.terms.nodes[node].name, 0, self.terms.nodes[node].parameters.clone())
                }
                Place::Running(it) => (
                    &self.terms.operators[it].name,
                    self.terms.operators[it].operands.len(),
                    self.terms.operators[it].kept(),
                ),
            };
            let operands = (1..=operands).map(|index| (format!("part{index}"), self.ty.clone()));
            let fields = operands.chain(as_fields(model, &variables)).collect();
            self.places.push(place);
            add_constructor(model, self.data, name, fields)
        });
        construct(position, values, &self.ty)
    }

    pub fn fields(&self, position: usize, state: &Expr) -> Vec<Expr> {
        crate::expressions::fields(&self.output.model, state, position)
    }

    fn value(&mut self, expr: &Expr, scope: &Scope) -> Expr {
        fn read_shared(expr: &mut Expr, scope: &Scope) {
            match expr.kind {
                ExprKind::Shared(shared) => expr.kind = scope.shared.get(shared).kind.clone(),
                _ => expr.for_each_operand_mut(&mut |operand| read_shared(operand, scope)),
            }
        }
        let mut value = substitute(&mut self.output.model, expr, &scope.values);
        read_shared(&mut value, scope);
        value
    }

    fn values(&mut self, exprs: &[Expr], scope: &Scope) -> Vec<Expr> {
        exprs.iter().map(|expr| self.value(expr, scope)).collect()
    }

    /// A large value gets a variable, so that a chain of assignments does not grow exponentially.
    /// Names, fractions and bags do not: a target may be unable to choose one.
    pub fn shared_out(&mut self, value: Expr, guard: &mut Guard) -> Expr {
        if is_small(&value) || matches!(value.ty, Type::Name | Type::Rational | Type::Float | Type::Bag(_)) {
            return value;
        }
        let variable = self.output.model.new_variable("value", value.ty.clone());
        guard.chosen.push(variable);
        guard.tests.push(Expr::test(Op::Eq, [self.output.model.read(variable), value]));
        self.output.model.read(variable)
    }

    /// The state before a node. Operators that start at once are shown as running, which halves the moves.
    pub fn target(&mut self, jump: &Jump, scope: &Scope) -> Expr {
        let arguments = self.values(&jump.arguments, scope);
        let node = &self.terms.nodes[jump.node];
        let inner = Scope {
            values: node.parameters.iter().copied().zip(arguments.clone()).collect(),
            ..Scope::default()
        };
        match node.body {
            Term::Operator(index, _) if !self.terms.passes_shared => self.started(index, &inner),
            _ => None,
        }
        .unwrap_or_else(|| self.state(Place::Node(jump.node), arguments))
    }

    fn started(&mut self, index: usize, scope: &Scope) -> Option<Expr> {
        let operator = &self.terms.operators[index];
        let waits = matches!(operator.kind, Operator::Par(Sync::Multi(FirstStep::Left | FirstStep::All)));
        if waits || self.around.contains(&index) {
            return None;
        }
        self.around.push(index);
        let mut fields: Vec<Expr> =
            operator.operands.iter().map(|operand| deeper(|| self.target(operand, scope))).collect();
        self.around.pop();
        fields.extend(operator.kept().iter().map(|variable| scope.values[variable].clone()));
        Some(self.state(Place::Running(index), fields))
    }

    /// The first state. If only new names come before an operator, they are made and the operator is running.
    pub fn initial(&mut self, jump: &Jump, start: &Scope) -> Expr {
        let terms = self.terms;
        let first = Term::Jump(jump.clone());
        let mut scope = start.clone();
        let mut term = &first;
        let mut entered = BTreeSet::new();
        let mut made = 0;
        loop {
            term = match term {
                _ if terms.passes_shared => break,
                Term::Jump(jump) if entered.insert(jump.node) => {
                    let node = &terms.nodes[jump.node];
                    let arguments = self.values(&jump.arguments, &scope);
                    if !arguments.iter().all(is_small) {
                        break;
                    }
                    scope.values = node.parameters.iter().copied().zip(arguments).collect();
                    &node.body
                }
                Term::Fresh(variable, family, body) => {
                    scope.values.insert(*variable, born(self.output, *family, made));
                    made += 1;
                    body
                }
                Term::Operator(index, _) if let Some(state) = self.started(*index, &scope) => return state,
                _ => break,
            };
        }
        self.target(jump, start)
    }

    pub fn define_table(&mut self) {
        if let Some(table) = &self.table {
            table.define(&mut self.output.model);
        }
    }

    /// The steps and exits of a state whose constructor is known.
    pub fn moves(&mut self, position: usize, fields: &[Expr], scope: &Scope) -> Moves {
        let passed = std::mem::take(&mut self.passed);
        let moves = match self.places[position] {
            Place::Node(node) => self.enter(node, fields.to_vec(), scope),
            Place::Running(index) => self.running(index, fields, scope),
        };
        let moves = self.unroll_loops(moves?, scope);
        self.passed = passed;
        moves
    }

    fn enter(&mut self, node: usize, arguments: Vec<Expr>, scope: &Scope) -> Moves {
        self.loop_heads.extend(self.passed.contains(&node).then_some(node));
        if self.loop_heads.contains(&node) {
            return Ok(vec![Move {
                guard: Guard::default(),
                outcome: Outcome::Loop(self.state(Place::Node(node), arguments)),
            }]);
        }
        self.body(node, arguments, scope)
    }

    pub fn body(&mut self, node: usize, arguments: Vec<Expr>, scope: &Scope) -> Moves {
        let definition = &self.terms.nodes[node];
        let mut guard = Guard::default();
        let values = definition
            .parameters
            .iter()
            .zip(arguments)
            .map(|(&it, value)| (it, self.shared_out(value, &mut guard)));
        let scope = Scope { values: values.collect(), shared: scope.shared.clone() };
        self.passed.push(node);
        let moves = self.first(&definition.body, &scope);
        self.passed.pop();
        Ok(guard.before(moves?))
    }

    fn jump(&mut self, jump: &Jump, scope: &Scope) -> Moves {
        let arguments = self.values(&jump.arguments, scope);
        self.enter(jump.node, arguments, scope)
    }

    fn first(&mut self, term: &Term, scope: &Scope) -> Moves {
        let only = |outcome| Ok(vec![Move { guard: Guard::default(), outcome }]);
        let mut guard = Guard::default();
        let mut scope = scope.clone();
        let next = match term {
            Term::Exit(values) => return only(Outcome::Exit(self.values(values, &scope))),
            Term::Act(act, next) => {
                let Term::Jump(jump) = &**next else { unreachable!("every state has a node") };
                let actions = act
                    .actions
                    .iter()
                    .map(|it| Action { gate: it.gate, offers: self.values(&it.offers, &scope) });
                return only(Outcome::Step(actions.collect(), self.target(jump, &scope)));
            }
            Term::Choice(options) => {
                let moves = options.iter().map(|option| deeper(|| self.first(option, &scope)));
                let moves = moves.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
                return bounded_beyond(options.len(), moves);
            }
            Term::If(test, yes, no) => {
                let test = self.value(test, &scope);
                let yes = Guard::test(test.clone()).before(deeper(|| self.first(yes, &scope))?);
                let no = Guard::test(test.negated()).before(deeper(|| self.first(no, &scope))?);
                return bounded([yes, no].concat());
            }
            Term::Jump(jump) => return self.jump(jump, &scope),
            Term::Prefer(..) | Term::Spawn(..) => unreachable!("such a model is scheduled"),
            Term::Operator(index, _) => return self.start(*index, &scope),
            Term::Let(bindings, body) => {
                for (variable, value) in bindings {
                    let value = self.value(value, &scope);
                    scope.values.insert(*variable, self.shared_out(value, &mut guard));
                }
                body
            }
            Term::Choose(variables, test, body, _) => {
                guard.chosen = variables.iter().map(|&variable| self.renew(variable, &mut scope)).collect();
                guard.tests.push(self.value(test, &scope));
                body
            }
            Term::Fresh(variable, family, body) => {
                guard.fresh.push((self.renew(*variable, &mut scope), *family));
                body
            }
            Term::Assign(shared, path, value, next) => {
                let path = self.values(path, &scope);
                let value = self.value(value, &scope);
                let value =
                    self.shared_out(updated(scope.shared.get(*shared).clone(), &path, value)?, &mut guard);
                guard.writes.insert(*shared, value.clone());
                scope.shared.written.insert(*shared, value);
                next
            }
        };
        Ok(guard.before(deeper(|| self.first(next, &scope))?))
    }

    fn renew(&mut self, variable: VarId, scope: &mut Scope) -> VarId {
        let new = twin(&mut self.output.model, variable);
        scope.values.insert(variable, self.output.model.read(new));
        new
    }

    fn start(&mut self, index: usize, scope: &Scope) -> Moves {
        let operator = &self.terms.operators[index];
        self.open(index)?;
        let mut states = Vec::new();
        let mut moves = Vec::new();
        for operand in &operator.operands {
            let state = self.target(operand, scope);
            let (position, fields) = parts(&state);
            moves.push(self.moves(position, fields, scope)?);
            states.push(state);
        }
        self.combine(index, &states, moves, scope, true)
    }

    fn open(&mut self, index: usize) -> Result<(), Refusal> {
        if self.around.contains(&index) {
            let name = &self.terms.operators[index].name;
            return Err(Refusal::new(
                format!("the recursion of `{name}` through a parallel, hiding or disrupting operator"),
                Pos::default(),
            ));
        }
        self.around.push(index);
        Ok(())
    }

    /// Each operand can be at any place that its moves can reach from its start.
    fn running(&mut self, index: usize, fields: &[Expr], scope: &Scope) -> Moves {
        let operator = &self.terms.operators[index];
        let (states, kept) = fields.split_at(operator.operands.len());
        let scope = Scope {
            values: operator.kept().into_iter().zip(kept.iter().cloned()).collect(),
            shared: scope.shared.clone(),
        };
        self.open(index)?;
        let sending = match &operator.kind {
            Operator::Par(Sync::Handshake(pairs)) if self.around.len() == 1 && scope.shared.is_empty() => {
                if let [(sending, receiving)] = pairs[..] {
                    (sending != receiving).then_some(sending)
                } else {
                    None
                }
            }
            _ => None,
        };
        let operands = operator.operands.iter().zip(states);
        let moves = operands.map(|(start, state)| self.operand(start, state, &scope, sending));
        let moves = moves.collect::<Result<_, _>>()?;
        self.combine(index, states, moves, &scope, false)
    }

    /// The moves of an operand. Given the gate on which it sends to the others, they go by the table if they can.
    fn operand(&mut self, start: &Jump, state: &Expr, scope: &Scope, sending: Option<GateId>) -> Moves {
        if let (ExprKind::Construct(position, fields), None) = (&state.kind, sending) {
            return deeper(|| self.moves(*position as usize, fields, scope));
        }
        let mut positions = vec![parts(&self.target(start, scope)).0];
        let mut rows = Vec::new();
        let mut shapes = BTreeSet::new();
        for next in 0.. {
            let Some(&position) = positions.get(next) else { break };
            let listed =
                sending.map_or(Ok(None), |sending| self.list(position, scope, sending, &mut shapes))?;
            let is_listed = listed.is_some();
            let found = listed
                .map_or_else(|| deeper(|| self.moves(position, &self.fields(position, state), scope)), Ok)?;
            for it in &found {
                if let Outcome::Step(_, target) = &it.outcome
                    && !positions.contains(&parts(target).0)
                {
                    positions.push(parts(target).0);
                }
            }
            rows.extend((!is_listed).then_some((position, found)));
        }
        let meets = self
            .around
            .iter()
            .any(|&it| matches!(self.terms.operators[it].kind, Operator::Par(Sync::Multi(_))));
        let mut own = join_rows(&mut self.output.model, state, rows, meets && scope.shared.is_empty());
        own.extend(self.table.iter().flat_map(|table| table.look_up(&mut self.output.model, state, &shapes)));
        Ok(own)
    }

    /// The moves of a constructor, if the table takes them. `shapes` then gains theirs.
    fn list(
        &mut self,
        position: usize,
        scope: &Scope,
        sending: GateId,
        shapes: &mut BTreeSet<usize>,
    ) -> Result<Option<Vec<Move>>, Refusal> {
        let model = &mut self.output.model;
        let fields = model[self.data].constructors[position].fields.clone();
        let fields: Vec<VarId> = fields.into_iter().map(|it| model.new_variable(it.name, it.ty)).collect();
        let values: Vec<Expr> = fields.iter().map(|&field| model.read(field)).collect();
        let moves = deeper(|| self.moves(position, &values, scope))?;
        let table = self.table.get_or_insert_with(|| Table::new(&mut self.output.model, &self.ty));
        let entered = table.enter(self.output, position, fields, &moves, sending);
        shapes.extend(entered.iter().flatten());
        Ok(entered.map(|_| moves))
    }

    /// The moves of the operator that was opened last, from those of its operands.
    fn combine(
        &mut self,
        index: usize,
        states: &[Expr],
        operands: Vec<Vec<Move>>,
        scope: &Scope,
        is_first: bool,
    ) -> Moves {
        self.around.pop();
        let operator = &self.terms.operators[index];
        let step = |operand: usize, it: &Move| match &it.outcome {
            Outcome::Step(actions, state) => Some(Joint {
                guard: it.guard.clone(),
                actions: actions.clone(),
                states: vec![(operand, state.clone())],
            }),
            _ => None,
        };
        let steps: Vec<Vec<Joint>> = operands
            .iter()
            .enumerate()
            .map(|(operand, own)| own.iter().filter_map(|it| step(operand, it)).collect())
            .collect();
        let all_gates = || (0..self.output.model.gates.len() as u32).map(GateId).collect();
        let around = self.around.iter().map(|&outer| &self.terms.operators[outer].kind);
        let filter = around.fold(Filter::everything(), |filter, outer| filter.inside(outer, all_gates));
        let first_step = match operator.kind {
            Operator::Par(Sync::Multi(first_step)) if is_first => first_step,
            _ => FirstStep::Any,
        };
        let stepping = if first_step == FirstStep::Left { &steps[..steps.len().min(1)] } else { &steps[..] };
        let model = matches!(operator.kind, Operator::Par(_)).then_some(&mut self.output.model);
        let mut joints = steps_of(&operator.kind, stepping, &filter, model)?;
        joints.retain(|joint| first_step != FirstStep::All || joint.states.len() == states.len());
        let mut moves =
            operator.handler.as_ref().map_or(Ok(Vec::new()), |handler| self.jump(handler, scope))?;
        let kept: Vec<Expr> = operator.kept().iter().map(|variable| scope.values[variable].clone()).collect();
        for Joint { guard, actions, states: changed } in joints {
            let mut fields = [states, &kept].concat();
            changed.into_iter().for_each(|(operand, state)| fields[operand] = state);
            moves.push(Move {
                guard,
                outcome: Outcome::Step(actions, self.state(Place::Running(index), fields)),
            });
        }
        for (guard, values) in joint_exits(&operands)? {
            let mut scope = scope.clone();
            scope.values.extend(operator.results.iter().copied().zip(values));
            scope.shared.written.extend(guard.writes.clone());
            moves.extend(guard.before(self.jump(&operator.next, &scope)?));
        }
        bounded_beyond(if let [only] = &operands[..] { only.len() } else { 0 }, moves)
    }
}

/// The ways for all operands to exit at once, with all their values.
fn joint_exits(operands: &[Vec<Move>]) -> Result<Vec<(Guard, Vec<Expr>)>, Refusal> {
    operands.iter().try_fold(vec![(Guard::default(), Vec::new())], |earlier, own| {
        let exits = own.iter().filter_map(|it| {
            if let Outcome::Exit(values) = &it.outcome {
                Some((it.guard.clone(), values.clone()))
            } else {
                None
            }
        });
        let (bare, mut exits): (Vec<_>, Vec<_>) =
            exits.partition(|(guard, values)| guard.is_only_tests() && values.is_empty());
        if !bare.is_empty() {
            exits.push((
                Guard::test(Expr::any(bare.into_iter().map(|(guard, _)| Expr::all(guard.tests)).collect())),
                Vec::new(),
            ));
        }
        let both = earlier.iter().flat_map(|(guard, values)| {
            exits.iter().map(move |it| (guard.and(&it.0), [&values[..], &it.1].concat()))
        });
        bounded(both.collect())
    })
}

/// A copy of `whole` with another value at the end of a path of indices.
pub fn updated(whole: Expr, path: &[Expr], value: Expr) -> Result<Expr, Refusal> {
    let Some((index, rest)) = path.split_first() else { return Ok(Expr { ty: whole.ty, ..value }) };
    let ty = whole.ty.clone();
    if let Some(element) = ty.element() {
        let cell =
            updated(Expr::op(Op::Index, [whole.clone(), index.clone()], element.clone()), rest, value)?;
        return Ok(Expr::op(Op::Update, [whole, index.clone(), cell], ty));
    }
    let Type::Tuple(types) = &ty else {
        return Err(Refusal::new("an assignment to this part of a variable", index.pos));
    };
    let component = |(position, ty): (u32, &Type)| {
        let old = Expr::op(Op::Component(position), [whole.clone()], ty.clone());
        if index.kind == Expr::int(position, natural()).kind {
            updated(old, rest, value.clone())
        } else {
            Ok(old)
        }
    };
    Ok(Expr::collect((0..).zip(types.iter()).map(component).collect::<Result<_, _>>()?, ty.clone()))
}
