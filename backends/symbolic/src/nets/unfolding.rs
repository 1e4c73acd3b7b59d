//! From the linear form of a net to a place/transition net, with a place for each colour and a transition for each binding.
//!
//! The bindings come from the solver that the engine uses, on a marking in which each place has plenty of every colour that
//! it may ever hold. That marking starts with the initial colours and grows with what the bindings give. A model that does
//! anything else with its places than to test for tokens, take them and give them is not unfolded.

use std::sync::Arc as Shared;

use pahub_base::Budget;
use pahub_data::{
    Clause, Code, Compiler, Effort, Evaluator, Flow, Frame, Goal, Problem, Tag, Unknown, Value, cardinality,
};
use pahub_ir::label::{Action, Label};
use pahub_ir::{Expr, ExprKind, GateId, GateRole, Model, Op, Process, Relabel, SharedId, Type};
use pahub_linear::{Form, Node, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::net::{Arc, Net, Place, Transition, arc_of};

/// More tokens than any arc may ask for.
const PLENTY: u32 = i32::MAX as u32;
const MOST_PLACES: usize = 1 << 17;
const MOST_TRANSITIONS: usize = 1 << 21;
/// Where a colour set is infinite, the colours may well grow without end, though those of the real markings do not.
const MOST_TRANSITIONS_IF_INFINITE: usize = 1 << 12;
/// The bindings that may be looked at, for each transition that there may be.
const EFFORT: usize = 32;

/// A counter or a bag: a shared variable, or an element of one.
struct Cell {
    shared: SharedId,
    first: u32,
    /// With the length of the array.
    index: Option<(Code, u32)>,
}

enum Tokens {
    Plain(Code),
    /// A colour, and how many tokens of it if that is not one.
    Coloured(Code, Option<Code>),
    Bag(Code),
}

enum Demand {
    AtLeast(Cell, Tokens),
    /// The counter holds at most this number plus an offset.
    AtMost(Cell, Code, i64),
    /// A bag is not empty. That must follow from the other demands.
    Something(Cell),
}

/// A compiled node.
enum Stage {
    Stop,
    /// A run-time error, which only the engine can tell.
    Fail,
    Choice(Vec<NodeId>),
    /// A condition without which there is no step, with the variables that it binds.
    Guard {
        unknowns: Vec<Unknown>,
        clauses: Vec<Clause>,
        demands: Vec<Demand>,
        next: NodeId,
    },
    Branch(Code, [NodeId; 2]),
    Define(Vec<(u32, Code)>, NodeId),
    /// Tokens are taken or given, as their signs say.
    Change(Cell, Vec<(i64, Tokens)>, NodeId),
    Act(GateId, Vec<(Code, Type)>),
}

struct StageCompiler<'a> {
    model: &'a Model,
    form: &'a Form,
    compiler: Compiler,
    /// One frame serves all processes, since none calls itself within a step.
    frame: Frame,
}

impl StageCompiler<'_> {
    /// The code of an expression that does not depend on the marking.
    fn closed(&mut self, expr: &Expr) -> Option<Code> {
        (!expr.reads_shared()).then(|| self.compiler.expr(&mut self.frame, expr))
    }

    fn cell_at(&mut self, shared: SharedId, path: &[Expr]) -> Option<Cell> {
        let index = match (&self.model[shared].ty, path) {
            (Type::Array(array), [index]) => Some((self.closed(index)?, array.length)),
            (Type::Int(_) | Type::Bag(_), []) => None,
            _ => return None,
        };
        Some(Cell { shared, first: self.form.cells.cells_of(shared).start, index })
    }

    fn cell(&mut self, expr: &Expr) -> Option<Cell> {
        let (shared, path) = address(expr)?;
        self.cell_at(shared, path)
    }

    fn demand(&mut self, condition: &Expr) -> Option<Demand> {
        let ExprKind::Op(op, operands) = &condition.kind else { return None };
        let [left, right] = &operands[..] else { return None };
        Some(match (op, &left.kind, &left.ty) {
            (Op::Member, ..) => {
                Demand::AtLeast(self.cell(right)?, Tokens::Coloured(self.closed(left)?, None))
            }
            (Op::Subset, ..) => Demand::AtLeast(self.cell(right)?, Tokens::Bag(self.closed(left)?)),
            (Op::Ge, ExprKind::Op(Op::Count, parts), _) => {
                let tokens = Tokens::Coloured(self.closed(&parts[1])?, Some(self.closed(right)?));
                Demand::AtLeast(self.cell(&parts[0])?, tokens)
            }
            (Op::Ge, _, Type::Int(_)) => {
                Demand::AtLeast(self.cell(left)?, Tokens::Plain(self.closed(right)?))
            }
            (Op::Le, _, Type::Int(_)) => Demand::AtMost(self.cell(left)?, self.closed(right)?, 0),
            (Op::Lt, _, Type::Int(_)) => Demand::AtMost(self.cell(left)?, self.closed(right)?, -1),
            (Op::Ne, _, Type::Bag(_)) if right.kind == ExprKind::Collect(Vec::new()) => {
                Demand::Something(self.cell(left)?)
            }
            _ => return None,
        })
    }

    fn guard(&mut self, unknowns: Vec<Unknown>, condition: &Expr, next: NodeId) -> Option<Stage> {
        let mut clauses = Vec::new();
        let mut demands = Vec::new();
        let mut pending = vec![condition];
        while let Some(part) = pending.pop() {
            if let ExprKind::Op(Op::And, operands) = &part.kind {
                pending.extend(operands.iter().rev());
                continue;
            }
            let demand = if part.reads_shared() { Some(self.demand(part)?) } else { None };
            // What a counter lacks is found out on the unfolded net, in fewer rounds.
            if !matches!(demand, Some(Demand::AtMost(..) | Demand::AtLeast(_, Tokens::Plain(_)))) {
                clauses.extend(self.compiler.clauses(&mut self.frame, part, true, part.pos));
            }
            demands.extend(demand);
        }
        Some(Stage::Guard { unknowns, clauses, demands, next })
    }

    /// What a value takes from the old contents of a cell, and gives to them.
    fn changes(&mut self, mut value: &Expr, own: (SharedId, &[Expr])) -> Option<Vec<(i64, Tokens)>> {
        let mut changes = Vec::new();
        while address(value) != Some(own) {
            let ExprKind::Op(op, operands) = &value.kind else { return None };
            let amount = self.closed(operands.get(1)?)?;
            changes.push(match op {
                Op::Add => (1, Tokens::Plain(amount)),
                Op::Sub => (-1, Tokens::Plain(amount)),
                Op::Union => (1, Tokens::Bag(amount)),
                Op::Difference => (-1, Tokens::Bag(amount)),
                _ => return None,
            });
            value = &operands[0];
        }
        changes.reverse();
        Some(changes)
    }

    fn definitions<'e>(
        &mut self,
        all: impl Iterator<Item = (pahub_ir::VarId, &'e Expr)>,
    ) -> Option<Vec<(u32, Code)>> {
        all.map(|(variable, value)| Some((self.frame.slot(variable), self.closed(value)?))).collect()
    }

    fn stage(&mut self, node: &Node) -> Option<Stage> {
        Some(match node {
            Node::Stop => Stage::Stop,
            Node::Fail(..) => Stage::Fail,
            Node::Choice(alternatives) => Stage::Choice(alternatives.clone()),
            Node::If { condition, then, otherwise: Form::STOP } => {
                self.guard(Vec::new(), condition, *then)?
            }
            Node::If { condition, then, otherwise } => {
                Stage::Branch(self.closed(condition)?, [*otherwise, *then])
            }
            Node::Choose { variables, condition, next, pos } => {
                let unknowns =
                    variables.iter().map(|&it| self.compiler.unknown(&mut self.frame, it, *pos)).collect();
                self.guard(unknowns, condition, *next)?
            }
            Node::Let { bindings, next } => Stage::Define(
                self.definitions(bindings.iter().map(|(variable, value)| (*variable, value)))?,
                *next,
            ),
            Node::Call { instance, arguments, resume: None } => {
                let callee = &self.form.instances[*instance];
                Stage::Define(
                    self.definitions(callee.parameters.iter().copied().zip(arguments))?,
                    callee.entry,
                )
            }
            Node::Assign { shared, path, value, next } => {
                Stage::Change(self.cell_at(*shared, path)?, self.changes(value, (*shared, path))?, *next)
            }
            Node::Act { act, .. } => {
                let [action] = &act.actions[..] else { return None };
                let offers = action.offers.iter().map(|offer| Some((self.closed(offer)?, offer.ty.clone())));
                let stage = Stage::Act(action.gate, offers.collect::<Option<_>>()?);
                return (self.model[action.gate].role == GateRole::Plain).then_some(stage);
            }
            _ => return None,
        })
    }
}

/// The shared variable that an expression is, or is an element of.
fn address(expr: &Expr) -> Option<(SharedId, &[Expr])> {
    match &expr.kind {
        ExprKind::Shared(shared) => Some((*shared, &[])),
        ExprKind::Op(Op::Index, operands) => match operands[0].kind {
            ExprKind::Shared(shared) => Some((shared, &operands[1..])),
            _ => None,
        },
        _ => None,
    }
}

/// A transition, as far as its nodes have been followed.
#[derive(Clone, Default)]
struct Draft {
    arcs: Vec<Arc>,
    /// The cells that must not be empty.
    occupied: Vec<u32>,
    /// The variables that have been given tokens. The marking at hand lacks those.
    fed: Vec<SharedId>,
}

struct Unfolder<'p> {
    evaluator: Evaluator<'p>,
    stages: &'p FxHashMap<NodeId, Stage>,
    frame_size: u32,
    hidden: Vec<GateId>,
    net: Net,
    /// By cell and colour. The colour of a counter is a hole.
    places: FxHashMap<(u32, Value), usize>,
    /// By cell: the colours that it may hold.
    colours: Vec<Vec<(Value, i64)>>,
    /// The cells whose colours the evaluator does not all have yet.
    grown: Vec<u32>,
    /// The alternatives and the values that were chosen on the way, and all such lists that have led to a transition.
    choices: Vec<Value>,
    done: FxHashSet<Box<[Value]>>,
    most_transitions: usize,
    effort: usize,
    budget: &'p Budget,
}

impl<'p> Unfolder<'p> {
    fn value(&mut self, code: &'p Code) -> Option<Value> {
        self.evaluator.refuel();
        self.evaluator.extend_to(self.frame_size);
        self.evaluator.eval(code, 0).ok().filter(|value| !value.is_stuck())
    }

    fn number(&mut self, code: &'p Code) -> Option<i64> {
        self.value(code)?.as_small().filter(|number| (0..=i64::from(PLENTY)).contains(number))
    }

    fn cell(&mut self, cell: &'p Cell) -> Option<u32> {
        let Some((index, length)) = &cell.index else { return Some(cell.first) };
        Some(cell.first + Some(self.number(index)? as u32).filter(|index| index < length)?)
    }

    fn place(&mut self, cell: u32, colour: Value) -> usize {
        *self.places.entry((cell, colour)).or_insert_with(|| {
            let program = self.evaluator.program;
            let spelled = program.cells[cell as usize].ty.element().map(|ty| program.datum(colour, ty));
            if spelled.is_some() {
                self.colours[cell as usize].push((colour, PLENTY.into()));
                self.grown.push(cell);
            }
            self.net.places.push(Place { cell, colour: spelled, initial: 0 });
            self.net.places.len() - 1
        })
    }

    /// Each colour of a bag with its number. A number of tokens has a hole for its colour.
    fn entries(&self, tokens: Value) -> Option<Vec<(Value, i64)>> {
        let heap = &self.evaluator.program.heap;
        let count = |count: Value| count.as_small().filter(|count| (0..=i64::from(PLENTY)).contains(count));
        match heap.tag(tokens) {
            Some(Tag::Bag) => {
                heap.parts(tokens).chunks_exact(2).map(|it| Some((it[0], count(it[1])?))).collect()
            }
            _ => Some(vec![(Value::HOLE, count(tokens)?)]),
        }
    }

    /// The places of some tokens in a cell, each with their number.
    fn tokens(&mut self, cell: &'p Cell, tokens: &'p Tokens) -> Option<Vec<(usize, i64)>> {
        let cell = self.cell(cell)?;
        let entries = match tokens {
            Tokens::Plain(code) | Tokens::Bag(code) => {
                self.value(code).and_then(|value| self.entries(value))?
            }
            Tokens::Coloured(colour, None) => vec![(self.value(colour)?, 1)],
            Tokens::Coloured(colour, Some(count)) => vec![(self.value(colour)?, self.number(count)?)],
        };
        let entries = entries.into_iter().filter(|&(_, count)| count > 0);
        Some(entries.map(|(colour, count)| (self.place(cell, colour), count)).collect())
    }

    /// False if the demand cannot be met.
    fn require(&mut self, demand: &'p Demand, draft: &mut Draft) -> Option<bool> {
        match demand {
            Demand::AtLeast(cell, tokens) => {
                if draft.fed.contains(&cell.shared) && !matches!(tokens, Tokens::Plain(_)) {
                    return None;
                }
                for (place, count) in self.tokens(cell, tokens)? {
                    let arc = arc_of(&mut draft.arcs, place);
                    arc.least = arc.least.max(u32::try_from((count - i64::from(arc.change)).max(0)).ok()?);
                }
            }
            Demand::AtMost(cell, bound, offset) => {
                let cell = self.cell(cell)?;
                let arc = arc_of(&mut draft.arcs, self.place(cell, Value::HOLE));
                let Ok(most) = u32::try_from(self.number(bound)? + offset - i64::from(arc.change)) else {
                    return Some(false);
                };
                arc.most = arc.most.min(most);
            }
            Demand::Something(cell) => {
                let cell = self.cell(cell)?;
                if draft.arcs.iter().any(|arc| arc.change != 0 && self.net.places[arc.place].cell == cell) {
                    return None;
                }
                draft.occupied.push(cell);
            }
        }
        Some(true)
    }

    /// The values of the unknowns in each solution, one solution after another, and the number of the solutions.
    fn solutions(&mut self, unknowns: &'p [Unknown], clauses: &'p [Clause]) -> Option<(Vec<Value>, usize)> {
        self.evaluator.refuel();
        self.evaluator.extend_to(self.frame_size);
        self.evaluator.cells_read.clear();
        let wanted: Vec<u32> = unknowns.iter().map(|unknown| unknown.slot).collect();
        wanted.iter().for_each(|&slot| self.evaluator.set(slot, Value::HOLE));
        let unknowns: Vec<_> = unknowns.iter().map(|unknown| (unknown, 0)).collect();
        let goals = clauses.iter().map(|clause| Goal::Holds(clause, 0)).collect();
        let problem = Problem { unknowns: &unknowns, wanted: &wanted, effort: Effort::Enumerate };
        let mut values = Vec::new();
        let mut count = 0;
        let flow = self.evaluator.solve(problem, goals, &mut |evaluator| {
            values.extend(wanted.iter().map(|&slot| evaluator.get(slot)));
            count += 1;
            Ok(if count > self.most_transitions { Flow::Done } else { Flow::Continue })
        });
        self.effort = self.effort.checked_sub(count + 1)?;
        (flow.ok()? == Flow::Continue && self.budget.check().is_ok()).then_some((values, count))
    }

    /// Goes on after a choice, unless that has been done in an earlier round.
    fn having_chosen(&mut self, values: &[Value], go_on: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.choices.extend(values);
        if !self.done.contains(&self.choices[..]) {
            go_on(self)?;
        }
        self.choices.truncate(self.choices.len() - values.len());
        Some(())
    }

    fn follow(&mut self, node: NodeId, mut draft: Draft) -> Option<()> {
        match &self.stages[&node] {
            Stage::Stop => Some(()),
            Stage::Fail => None,
            Stage::Choice(alternatives) => (0..).zip(alternatives).try_for_each(|(index, &next)| {
                self.having_chosen(&[Value::count(index)], |unfolder| unfolder.follow(next, draft.clone()))
            }),
            Stage::Guard { unknowns, clauses, demands, next } => {
                let (values, count) = self.solutions(unknowns, clauses)?;
                (0..count).try_for_each(|index| {
                    let solution = &values[index * unknowns.len()..][..unknowns.len()];
                    self.having_chosen(solution, |unfolder| {
                        let mut draft = draft.clone();
                        unknowns
                            .iter()
                            .zip(solution)
                            .for_each(|(own, &value)| unfolder.evaluator.set(own.slot, value));
                        for demand in demands {
                            if !unfolder.require(demand, &mut draft)? {
                                return Some(());
                            }
                        }
                        unfolder.follow(*next, draft)
                    })
                })
            }
            Stage::Branch(test, sides) => {
                let side = usize::from(self.value(test)? == Value::TRUE);
                self.follow(sides[side], draft)
            }
            Stage::Define(definitions, next) => {
                let values: Vec<Value> =
                    definitions.iter().map(|(_, code)| self.value(code)).collect::<Option<_>>()?;
                definitions
                    .iter()
                    .zip(values)
                    .for_each(|((slot, _), value)| self.evaluator.set(*slot, value));
                self.follow(*next, draft)
            }
            Stage::Change(cell, changes, next) => {
                for (sign, tokens) in changes {
                    for (place, count) in self.tokens(cell, tokens)? {
                        let arc = arc_of(&mut draft.arcs, place);
                        arc.change = i32::try_from(i64::from(arc.change) + sign * count).ok()?;
                        // Tokens that need not be there are taken only if they are, which no arc can say.
                        (arc.gives() >= 0).then_some(())?;
                    }
                    draft.fed.extend((*sign > 0).then_some(cell.shared));
                }
                self.follow(*next, draft)
            }
            Stage::Act(gate, offers) => self.finish(*gate, offers, draft),
        }
    }

    fn finish(&mut self, gate: GateId, offers: &'p [(Code, Type)], draft: Draft) -> Option<()> {
        let program = self.evaluator.program;
        let is_needed = |&cell: &u32| {
            draft.arcs.iter().any(|arc| arc.least > 0 && self.net.places[arc.place].cell == cell)
        };
        let has_room =
            self.net.transitions.len() < self.most_transitions && self.net.places.len() < MOST_PLACES;
        (has_room && draft.occupied.iter().all(is_needed)).then_some(())?;
        let values = offers.iter().map(|(code, ty)| Some(program.datum(self.value(code)?, ty)));
        let action =
            Action { gate: program.model[gate].name.clone(), values: values.collect::<Option<_>>()? };
        let actions = if self.hidden.contains(&gate) { Vec::new() } else { vec![action] };
        let label = Label::new(actions, program.model.spelling);
        self.done.insert(self.choices[..].into());
        self.net.transitions.push(Transition { gate, label, arcs: draft.arcs });
        Some(())
    }

    /// Gives the evaluator the colours that are new. False if there are none.
    fn catch_up(&mut self) -> bool {
        let mut grown = std::mem::take(&mut self.grown);
        grown.sort_unstable();
        grown.dedup();
        for &cell in &grown {
            let colours = self.colours[cell as usize].clone();
            self.evaluator.cells[cell as usize] = self.evaluator.make_collection(Tag::Bag, colours);
        }
        !grown.is_empty()
    }
}

/// None if the model is no such net, if its unfolding is too large, or at a limit.
pub(super) fn unfold(model: &Model, budget: &Budget) -> Option<Net> {
    let is_plain = model.has_places() && model.shared.iter().all(|shared| shared.is_place);
    let form = Form::of(Some(model).filter(|_| is_plain)?).ok()?;
    pahub_linear::Net::of(&form, model)?;
    let mut hidden = Vec::new();
    let mut term = &model.init;
    let mut start = form.entry();
    while let Process::Relabel(Relabel::Hide(gates), inner) = term {
        hidden.extend(gates);
        term = inner;
        start = *form.forks(start).first()?;
    }
    let compiler = Compiler::new(Shared::new(model.clone()));
    let mut own = StageCompiler { model, form: &form, compiler, frame: Frame::default() };
    let nodes = form.reachable([start], Form::silent_followers);
    let stages =
        nodes.into_iter().map(|node| Some((node, own.stage(&form[node])?))).collect::<Option<_>>()?;
    let StageCompiler { mut compiler, mut frame, .. } = own;
    let initial: Vec<_> = (model.places())
        .map(|(id, place)| (compiler.address(&mut frame, id, &[]), compiler.expr(&mut frame, &place.initial)))
        .collect();
    let program = compiler.finish();
    let is_finite =
        |cell: &pahub_ir::Cell| cell.ty.element().is_none_or(|ty| cardinality(model, ty).is_some());
    let most_transitions =
        if program.cells.iter().all(is_finite) { MOST_TRANSITIONS } else { MOST_TRANSITIONS_IF_INFINITE };
    let mut unfolder = Unfolder {
        evaluator: Evaluator::new(&program),
        stages: &stages,
        frame_size: frame.size(),
        hidden,
        net: Net { places: Vec::new(), transitions: Vec::new() },
        places: FxHashMap::default(),
        colours: vec![Vec::new(); program.cells.len()],
        grown: Vec::new(),
        choices: Vec::new(),
        done: FxHashSet::default(),
        most_transitions,
        effort: EFFORT * most_transitions,
        budget,
    };
    for (address, value) in &initial {
        unfolder.evaluator.refuel();
        unfolder.evaluator.extend_to(frame.size());
        unfolder.evaluator.assign(address, value, 0, &mut Vec::new()).ok()?;
    }
    for cell in 0..program.cells.len() {
        for (colour, count) in unfolder.entries(unfolder.evaluator.cells[cell])? {
            let place = unfolder.place(cell as u32, colour);
            unfolder.net.places[place].initial = count as u32;
        }
    }
    unfolder.catch_up();
    unfolder.follow(start, Draft::default())?;
    while unfolder.catch_up() {
        unfolder.follow(start, Draft::default())?;
    }
    Some(unfolder.net)
}
