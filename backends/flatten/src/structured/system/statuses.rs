//! Steps that happen only if another cannot: one of a lower priority, such as `timeout`, and one that needs a send to
//! find no receiver, such as an `else` beside it.
//!
//! No rendezvous can test that. So each process whose steps are in question keeps a further shared variable, its
//! *status*, which tells what it waits for. A status is a constructor for each set of offers that the process can have,
//! with the local values that those depend on.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{DataId, Expr, ExprKind, GateId, IBig, Model, Op, Shared, SharedId, Type, VarId};
use rustc_hash::FxHashMap;

use super::instances::Instances;
use super::program::{Location, Program};
use super::runs::{Questions, asks};
use super::step::{Opening, Step, Write, add, close_over, outranks, part, read_shared, recall, shared_in};
use crate::constants::{connected, number, truth};
use crate::expressions::{Values, add_constructor, as_fields, fields, substitute, substitute_all};
use crate::simplify::{alike, is_total, opposite, simplified, size};
use crate::structured::refuse;
use crate::term::Jump;
use crate::{Refusal, construct};

/// The test for a step of a higher priority is a function if it has more parts than the first, and may have the second.
const MOST_INLINED: usize = 12;
const MOST_PARTS: usize = 30_000;

/// Something that a process is ready to do, on a condition.
#[derive(Clone, PartialEq)]
struct Offer {
    kind: Kind,
    condition: Expr,
}

#[derive(Clone, PartialEq)]
enum Kind {
    /// A step that needs no partner, with its priority.
    Alone(Option<Expr>),
    Send(GateId, Vec<Expr>),
    /// The condition speaks of the variables that stand for the gate's message.
    Receive(GateId),
}

/// A constructor of a status.
#[derive(Clone, Default, PartialEq)]
struct Case {
    fields: Vec<VarId>,
    offers: Vec<Offer>,
}

/// The statuses of the processes with one entry.
struct Board {
    data: DataId,
    cases: Vec<Case>,
    /// It is an array if the processes are several. There is none if the status never changes.
    variable: Option<SharedId>,
    count: usize,
}

/// A process, by its entry and its number.
type Instance = (usize, Expr);

struct Publisher<'a> {
    source: &'a mut Model,
    model: &'a mut Model,
    pairs: &'a [(GateId, GateId)],
    questions: Questions,
    /// The gates of the receives that some question is about.
    asked: BTreeSet<GateId>,
    /// The different priorities of the steps.
    ranks: Vec<Option<Expr>>,
    /// For the gate of each receive, the variables that stand for the fields of its message.
    messages: BTreeMap<GateId, Vec<VarId>>,
    /// The variables of the fields of cases. Cases that are alike then are equal.
    fields: FxHashMap<(usize, Type), VarId>,
    boards: BTreeMap<usize, Board>,
    /// By location: the status there, if its process has one, and the number of the process, if there are several.
    statuses: FxHashMap<usize, Expr>,
    numbers: FxHashMap<usize, Expr>,
    /// For a constant priority, or for one in a variable: the test for a step above it.
    tests: BTreeMap<Option<IBig>, (Option<VarId>, Expr)>,
}

impl Offer {
    fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let own = match &mut self.kind {
            Kind::Alone(rank) => rank.as_mut_slice(),
            Kind::Send(_, message) => message,
            Kind::Receive(_) => &mut [],
        };
        own.iter_mut().chain([&mut self.condition])
    }
}

fn index(value: usize) -> Expr {
    Expr::int(value, Type::int("", Some(value as i64), Some(value as i64)))
}

/// Adds a conjunction to a disjunction of them. Two that differ only in the truth of their last test are one.
fn add_alternative(alternatives: &mut Vec<Vec<Expr>>, mut tests: Vec<Expr>) {
    let is_twin = |known: &[Expr], tests: &[Expr]| match (known.split_last(), tests.split_last()) {
        (Some((last, earlier)), Some((own, same))) => earlier == same && alike(own, &opposite(last.clone())),
        _ => false,
    };
    while let Some(position) = alternatives.iter().position(|known| is_twin(known, &tests)) {
        alternatives.remove(position);
        tests.pop();
    }
    if !alternatives.iter().any(|known| tests.starts_with(known)) {
        alternatives.push(tests);
    }
}

/// Gives the processes their statuses, and makes each step that depends on another process test them. `source` gains
/// the variables.
pub fn publish(
    (source, model): (&mut Model, &mut Model),
    program: &mut Program,
    instances: &Instances,
    pairs: &[(GateId, GateId)],
) -> Result<(), Refusal> {
    let questions = program.questions.clone();
    let is_asked = |(&gate, &function): (&GateId, _)| {
        let question = Questions::from([(gate, function)]);
        let mut tests =
            program.steps().flat_map(|step| step.conditions.iter().chain(&step.opening.conditions));
        tests.any(|test| asks(&question, test)).then_some(gate)
    };
    let asked = questions.iter().filter_map(is_asked).collect();
    let mut ranks = Vec::new();
    for step in program.steps() {
        ranks.extend((!ranks.contains(&step.opening.rank)).then(|| step.opening.rank.clone()));
    }
    let mut publisher = Publisher {
        source,
        model,
        pairs,
        questions,
        asked,
        ranks,
        messages: BTreeMap::new(),
        fields: FxHashMap::default(),
        boards: BTreeMap::new(),
        statuses: FxHashMap::default(),
        numbers: FxHashMap::default(),
        tests: BTreeMap::new(),
    };
    for (&entry, _) in instances.counts.iter().filter(|(_, count)| **count > 0) {
        publisher.add_board(program, instances, entry)?;
    }
    for location in 0..program.locations.len() {
        let mut steps = Vec::new();
        for mut step in std::mem::take(&mut program.locations[location].steps) {
            step.opening.conditions.clear();
            add(&mut steps, step);
        }
        let mut kept = Vec::new();
        for mut step in steps {
            publisher.add_writes(program, location, &mut step);
            if publisher.add_tests(program.locations[location].entry, location, &mut step)? {
                kept.push(step);
            }
        }
        program.locations[location].steps = kept;
    }
    program.drop_unreached();
    Ok(())
}

impl Publisher<'_> {
    fn is_receive(&self, step: &Step) -> bool {
        step.handshake.as_ref().is_some_and(|action| self.pairs.iter().any(|pair| pair.1 == action.gate))
    }

    /// Whether a step of this priority may keep another from happening.
    fn may_outrank(&self, rank: Option<&Expr>) -> bool {
        self.ranks.iter().any(|other| truth(&outranks(self.model, rank, other.as_ref())) != Some(false))
    }

    /// The conditions on which a receive takes a message.
    fn acceptance(&mut self, step: &Step) -> Vec<Expr> {
        let action = step.handshake.as_ref().expect("it is a receive");
        let declare = |offer: &Expr| self.model.new_variable("field", offer.ty.clone());
        let message =
            self.messages.entry(action.gate).or_insert_with(|| action.offers.iter().map(declare).collect());
        let mut values = Values::default();
        let mut tests = Vec::new();
        for (wanted, sent) in action.offers.iter().zip(self.model.read_all(message)) {
            match wanted.kind {
                ExprKind::Var(input) if step.chosen.contains(&input) && !values.contains_key(&input) => {
                    values.insert(input, sent);
                }
                _ => tests.push(Expr::test(Op::Eq, [sent, wanted.clone()])),
            }
        }
        substitute_all(self.model, &[step.opening.conditions.clone(), tests].concat(), &values)
    }

    /// The offers of a location that the steps of others may depend on.
    fn offers(&mut self, location: &Location) -> Result<Vec<Offer>, Refusal> {
        let mut found = Vec::<(Kind, Vec<Vec<Expr>>)>::new();
        for step in &location.steps {
            let Opening { conditions, rank, is_send } = &step.opening;
            let is_receive = self.is_receive(step);
            let is_asked =
                is_receive && step.handshake.iter().any(|action| self.asked.contains(&action.gate));
            if !is_asked && !self.may_outrank(rank.as_ref()) {
                continue;
            }
            let tests = if is_receive { self.acceptance(step) } else { conditions.clone() };
            if is_asked && tests.iter().any(Expr::reads_shared)
                || is_receive && tests.iter().any(|test| asks(&self.questions, test))
            {
                return refuse(
                    "a step depends on whether a send finds a receiver, and that on other processes",
                );
            }
            let kind = match &step.handshake {
                Some(action) if is_receive => Kind::Receive(action.gate),
                Some(action) if *is_send => Kind::Send(action.gate, action.offers.clone()),
                _ => Kind::Alone(rank.clone()),
            };
            match found.iter_mut().find(|(known, _)| *known == kind) {
                Some((_, alternatives)) => add_alternative(alternatives, tests),
                None => found.push((kind, vec![tests])),
            }
        }
        let offer = |(kind, alternatives): (Kind, Vec<Vec<Expr>>)| {
            let condition =
                connected(Op::Or, alternatives.into_iter().map(|tests| connected(Op::And, tests)));
            Offer { kind, condition: simplified(self.model, condition) }
        };
        let mut offers = Vec::from_iter(found.into_iter().map(offer));
        // Beside an ordinary step that can always happen, no handshake outranks anything more.
        if offers.iter().any(|offer| offer.kind == Kind::Alone(None) && offer.condition.is_true()) {
            offers.retain(|offer| match &offer.kind {
                Kind::Alone(_) => true,
                Kind::Send(..) => false,
                Kind::Receive(gate) => self.asked.contains(gate),
            });
        }
        Ok(offers)
    }

    /// Puts a field in the place of each largest part of an expression that the process can compute by itself.
    fn abstract_locals(
        &mut self,
        expr: &mut Expr,
        parameters: &[VarId],
        case: &mut Case,
        values: &mut Vec<Expr>,
    ) {
        let free = expr.free_variables();
        let is_local = !expr.reads_shared() && free.iter().all(|it| parameters.contains(it));
        if free.is_empty() {
            return;
        } else if !is_local || !is_total(self.model, expr) {
            return expr.for_each_operand_mut(&mut |operand| {
                self.abstract_locals(operand, parameters, case, values)
            });
        }
        let position = values.iter().position(|known| known == expr).unwrap_or(values.len());
        if position == values.len() {
            let name = if expr.ty == Type::Bool { "holds" } else { "value" };
            let declare = || self.model.new_variable(name, expr.ty.clone());
            case.fields.push(*self.fields.entry((position, expr.ty.clone())).or_insert_with(declare));
            values.push(expr.clone());
        }
        *expr = self.model.read(case.fields[position]);
    }

    fn add_board(
        &mut self,
        program: &mut Program,
        instances: &Instances,
        entry: usize,
    ) -> Result<(), Refusal> {
        let mut found = Vec::new();
        for (number, location) in program.locations.iter().enumerate().filter(|(_, it)| it.entry == entry) {
            let mut case = Case::default();
            let mut values = Vec::new();
            for mut offer in self.offers(location)? {
                for expr in offer.expressions_mut() {
                    self.abstract_locals(expr, &location.parameters, &mut case, &mut values);
                }
                case.offers.push(offer);
            }
            found.push((number, case, values));
        }
        if found.iter().all(|(_, case, _)| case.offers.is_empty()) {
            return Ok(());
        }
        let name = program.name(entry).to_owned();
        let count = instances.counts[&entry];
        let data = self.model.new_data_type(format!("{name}_Status"), Vec::new());
        let mut board = Board { data, cases: Vec::new(), variable: None, count };
        let ends = |location: &Location| {
            location.entry == entry && location.steps.iter().any(|it| it.next.is_none())
        };
        let active = Vec::from_iter(program.starts.iter().filter(|start| start.node == entry).cloned());
        if active.len() < count || program.locations.iter().any(ends) {
            board.position(self.model, Case::default(), || format!("{name}_idle"));
        }
        for (number, case, values) in found {
            let line =
                program.locations[number].steps.first().map(|step| step.pos.line).filter(|&line| line > 0);
            let wish = match (&case.offers[..], line) {
                ([], _) => format!("{name}_idle"),
                ([Offer { kind: Kind::Alone(None), condition }], _) if condition.is_true() => {
                    format!("{name}_ready")
                }
                (_, Some(line)) => format!("{name}_at_{line}"),
                (_, None) => format!("{name}_waits"),
            };
            let position = board.position(self.model, case, || wish);
            self.statuses.insert(number, construct(position, values, &Type::Data(data)));
        }
        if board.cases.len() > 1 || !board.cases[0].fields.is_empty() {
            let mut cells =
                Vec::from_iter(active.iter().map(|start| self.status_after(program, data, Some(start))));
            cells.resize(count, self.status_after(program, data, None));
            let initial = match count {
                1 => cells.remove(0),
                _ => Expr::collect(cells, array_of(&name, data, count)),
            };
            let variable =
                Shared { name: format!("{name}_status"), ty: initial.ty.clone(), initial, is_place: false };
            board.variable = Some(self.source.add_shared(variable));
        }
        if count > 1 {
            self.numbers.extend(instances.number(self.model, program, entry)?);
        }
        self.boards.insert(entry, board);
        Ok(())
    }

    /// The status of a process after a jump. Without one it does nothing, which is then the first case.
    fn status_after(&mut self, program: &Program, data: DataId, jump: Option<&Jump>) -> Expr {
        let Some(jump) = jump else { return construct(0, Vec::new(), &Type::Data(data)) };
        let parameters = program.locations[jump.node].parameters.iter().copied();
        let status = substitute(
            self.model,
            &self.statuses[&jump.node],
            &parameters.zip(jump.arguments.clone()).collect(),
        );
        simplified(self.model, status)
    }

    /// Makes a step keep the statuses of its process and of those that it starts.
    fn add_writes(&mut self, program: &Program, location: usize, step: &mut Step) {
        let own =
            (program.locations[location].entry, step.next.as_ref(), self.numbers.get(&location).cloned());
        let started = step.spawns.iter().map(|spawn| {
            let number = spawn.arguments.get(self.number_position(program, spawn.node)).cloned();
            (spawn.node, Some(spawn), number)
        });
        for (position, (entry, jump, number)) in
            Vec::from_iter([own].into_iter().chain(started)).into_iter().enumerate()
        {
            let Some(&Board { data, variable: Some(shared), .. }) = self.boards.get(&entry) else { continue };
            let value = self.status_after(program, data, jump);
            if position > 0 || value != self.statuses[&location] {
                step.writes.push(Write { shared, path: Vec::from_iter(number), value });
            }
        }
    }

    /// The position of a process's number among the parameters of its entry. It is past them if there is none.
    fn number_position(&self, program: &Program, entry: usize) -> usize {
        let parameters = &program.locations[entry].parameters;
        let is_number =
            |&it: &VarId| self.numbers.get(&entry).is_some_and(|own| own.kind == ExprKind::Var(it));
        parameters.iter().position(is_number).unwrap_or(parameters.len())
    }

    /// The result is false if the step can never happen.
    fn add_tests(&mut self, entry: usize, location: usize, step: &mut Step) -> Result<bool, Refusal> {
        let own = (entry, self.numbers.get(&location).cloned().unwrap_or_else(|| index(0)));
        let opening = std::mem::take(&mut step.opening);
        let mut tests = std::mem::take(&mut step.conditions);
        tests.iter_mut().for_each(|test| self.answer(test, &own));
        // The sender tests for both sides of a handshake.
        if self.ranks.iter().any(Option::is_some) && !self.is_receive(step) {
            let mut is_outranked = self.is_outranked(opening.rank)?;
            // A process that is the only one of its kind knows its status.
            if let Some(&Board { variable: Some(variable), count: 1, .. }) = self.boards.get(&entry) {
                recall(&mut is_outranked, &mut |it| {
                    (it == variable).then(|| self.statuses[&location].clone())
                });
            }
            tests.push(opposite(is_outranked));
        }
        Ok(tests.into_iter().all(|test| step.require(simplified(self.model, test))))
    }

    fn instances(&self) -> Vec<Instance> {
        let own =
            |(&entry, board): (&usize, &Board)| (0..board.count).map(move |number| (entry, index(number)));
        self.boards.iter().flat_map(own).collect()
    }

    /// The condition that a process has an offer for which `test` holds. That sees the offer without its own condition,
    /// and gives the values of the variables of its message.
    fn has_offer(
        &mut self,
        process: &Instance,
        mut test: impl FnMut(&mut Self, &Kind) -> Option<(Expr, Values)>,
    ) -> Expr {
        let board = &self.boards[&process.0];
        let status = board.status(self.source, self.model, &process.1);
        let cases = board.cases.clone();
        let mut found = Vec::new();
        for (position, case) in cases.iter().enumerate() {
            let values: Values =
                case.fields.iter().copied().zip(fields(self.model, &status, position)).collect();
            let mut offered = Vec::new();
            for mut offer in case.offers.iter().cloned() {
                offer.expressions_mut().for_each(|expr| *expr = substitute(self.model, expr, &values));
                let Some((holds, message)) = test(self, &offer.kind) else { continue };
                let mut condition = substitute(self.model, &offer.condition, &message);
                self.answer(&mut condition, process);
                offered.push(connected(Op::And, [condition, holds]));
            }
            let is_there = match &case.fields[..] {
                _ if cases.len() == 1 => Expr::bool(true),
                [] => Expr::test(Op::Eq, [status.clone(), construct(position, Vec::new(), &status.ty)]),
                _ => Expr::test(Op::Is(position as u32), [status.clone()]),
            };
            found.push(connected(Op::And, [is_there, connected(Op::Or, offered)]));
        }
        connected(Op::Or, found)
    }

    /// The condition that a process other than the sender would take a message.
    fn would_take(&mut self, gate: GateId, message: &[Expr], sender: &Instance) -> Expr {
        let variables = self.messages.get(&gate).cloned().unwrap_or_default();
        let values: Values = variables.into_iter().zip(message.iter().cloned()).collect();
        let mut found = Vec::new();
        for receiver in self.instances() {
            let is_other = match receiver.0 == sender.0 {
                true => simplified(self.model, Expr::test(Op::Ne, [sender.1.clone(), receiver.1.clone()])),
                false => Expr::bool(true),
            };
            if truth(&is_other) != Some(false) {
                let takes = |_: &mut Self, kind: &Kind| {
                    (*kind == Kind::Receive(gate)).then(|| (Expr::bool(true), values.clone()))
                };
                found.push(connected(Op::And, [is_other, self.has_offer(&receiver, takes)]));
            }
        }
        connected(Op::Or, found)
    }

    /// Puts tests of the statuses in the place of the questions that a process asks.
    fn answer(&mut self, test: &mut Expr, asker: &Instance) {
        if let ExprKind::Call(function, message) = &test.kind
            && let Some((&gate, _)) = self.questions.iter().find(|(_, question)| *question == function)
        {
            *test = self.would_take(gate, message, asker);
        } else {
            test.for_each_operand_mut(&mut |operand| self.answer(operand, asker));
        }
    }

    /// The condition that some step of a higher priority can happen.
    fn is_outranked(&mut self, rank: Option<Expr>) -> Result<Expr, Refusal> {
        let constant = rank.as_ref().map_or(Some(IBig::ZERO), |rank| number(rank).cloned());
        if !self.tests.contains_key(&constant) {
            let variable = constant.is_none().then(|| self.model.new_variable("rank", rank_type()));
            let floor = variable.map(|it| self.model.read(it)).or(rank.clone());
            let test = self.has_step_above(floor.as_ref())?;
            let test =
                self.named(if variable.is_some() { "is_outranked" } else { "can_move" }, variable, test);
            self.tests.insert(constant.clone(), (variable, test));
        }
        let (variable, test) = &self.tests[&constant];
        Ok(substitute(self.model, test, &variable.iter().copied().zip(rank).collect()))
    }

    fn has_step_above(&mut self, floor: Option<&Expr>) -> Result<Expr, Refusal> {
        let mut found = Vec::new();
        let mut parts = 0;
        for process in self.instances() {
            let is_above = |this: &mut Self, kind: &Kind| {
                let holds = match kind {
                    Kind::Alone(rank) => outranks(this.model, rank.as_ref(), floor),
                    Kind::Send(gate, message) => {
                        let receives = Vec::from_iter(this.pairs.iter().filter(|pair| pair.0 == *gate));
                        let takers = Vec::from_iter(
                            receives.iter().map(|it| this.would_take(it.1, message, &process)),
                        );
                        connected(Op::And, [outranks(this.model, None, floor), connected(Op::Or, takers)])
                    }
                    Kind::Receive(_) => return None,
                };
                Some((holds, Values::default()))
            };
            found.push(self.has_offer(&process, is_above));
            parts += size(&found[found.len() - 1]);
            if parts > MOST_PARTS {
                return refuse(
                    "a step waits until no other can happen, and its processes can meet in too many ways",
                );
            }
        }
        Ok(simplified(self.model, connected(Op::Or, found)))
    }

    /// A long test becomes the call of a function.
    fn named(&mut self, name: &str, variable: Option<VarId>, test: Expr) -> Expr {
        if size(&test) <= MOST_INLINED {
            return test;
        }
        let shared = shared_in(&test);
        let own = variable.map(|it| (it, crate::expressions::twin(self.model, it)));
        let values = own.iter().map(|&(old, new)| (old, self.model.read(new))).collect();
        let mut body = substitute(self.model, &test, &values);
        let closed = close_over(self.model, self.source, &shared, &mut body);
        let function =
            self.model.new_function(name, own.iter().map(|it| it.1).chain(closed).collect(), Type::Bool);
        self.model[function].body = body;
        let readings = shared.into_iter().map(|it| read_shared(self.source, it));
        self.model
            .call(function, variable.map(|it| self.model.read(it)).into_iter().chain(readings).collect())
    }
}

impl Board {
    /// The position of the constructor for a case, which is added if it is new.
    fn position(&mut self, model: &mut Model, case: Case, name: impl FnOnce() -> String) -> usize {
        self.cases.iter().position(|known| *known == case).unwrap_or_else(|| {
            let fields = as_fields(model, &case.fields);
            self.cases.push(case);
            add_constructor(model, self.data, &name(), fields)
        })
    }

    fn status(&self, source: &Model, model: &Model, number: &Expr) -> Expr {
        match self.variable {
            None => construct(0, Vec::new(), &Type::Data(self.data)),
            Some(variable) if self.count == 1 => read_shared(source, variable),
            Some(variable) => part(model, read_shared(source, variable), std::slice::from_ref(number)),
        }
    }
}

fn array_of(name: &str, data: DataId, length: usize) -> Type {
    let array = pahub_ir::ArrayType {
        name: format!("{name}_Statuses"),
        length: length as u32,
        element: Type::Data(data),
    };
    Type::Array(array.into())
}

fn rank_type() -> Type {
    Type::int("", Some(i32::MIN.into()), Some(i32::MAX.into()))
}
