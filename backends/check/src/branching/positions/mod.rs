//! The formula's side of the game: operators with the values of their live variables.
//!
//! Nothing here depends on a state, so data is evaluated once for each position and label, however large the
//! graph is.

mod retrace;

use std::collections::BTreeSet;
use std::sync::Arc;

use pahub_base::graph::{NONE, Rows};
use pahub_data::{
    Cause, Clause, Code, Compiler, Effort, Evaluated, Evaluator, Fault, Flow, Frame, Goal, Problem, Unknown,
    Value,
};
use pahub_ir::label::Label;
use pahub_ir::{Expr, Pos, VarId};
use pahub_lts::Naming;
use rustc_hash::{FxHashMap, FxHashSet};

use super::equations::{Equations, FALSE, Motion, Node, NodeId, Player, Select, TRUE, win};
use super::names::{Names, unfollowed_name};
use crate::probes::Reader;
use crate::sequences::RowReader;
use crate::tables::Pairs;
pub(super) use retrace::Hop;

/// Positions 0 and 1 are the constants true and false, which have the same numbers as operators.
pub(super) type PositionId = u32;

enum Operator {
    Test(Code, Pos),
    Junction(Player, Vec<NodeId>),
    Select(Selector),
    Assign(Vec<u32>, Box<[Code]>, NodeId),
    Fixpoint(u32, NodeId),
}

struct Selector {
    player: Player,
    motion: Motion,
    readers: Vec<Reader>,
    condition: Condition,
    /// It takes the place of the condition for a label that is a sequence.
    on_sequence: Option<(RowReader, Condition)>,
    /// The slots of the variables that it picks or reads from a label.
    own_slots: Vec<u32>,
    next: NodeId,
}

struct Condition {
    unknowns: Vec<Unknown>,
    clauses: Vec<Clause>,
}

/// Compiled equations.
pub(super) struct Operators {
    operators: Vec<Operator>,
    root: NodeId,
    /// The slots of each one's live variables.
    live: Rows,
    /// The slots of the variables that may hold a private name.
    name_holders: Vec<u32>,
    /// The strongly connected component of each, numbered after those that it depends on.
    block: Vec<u32>,
    /// For each block, the players who can win a play that stays in it.
    pub cycle_winners: Vec<Vec<Player>>,
    pub frame: Frame,
}

impl Operators {
    pub fn compile(
        equations: &Equations,
        live: &[BTreeSet<VarId>],
        name_holders: &BTreeSet<VarId>,
        compiler: &mut Compiler,
    ) -> Evaluated<Operators> {
        let mut frame = Frame::default();
        let mut slots = Rows::default();
        let mut operands = Rows::default();
        for (node, live) in equations.nodes.iter().zip(live) {
            slots.push(live.iter().map(|&variable| frame.slot(variable)));
            operands.push(node.operands().iter().copied());
        }
        let operators = equations.nodes.iter().map(|node| Operator::compile(node, compiler, &mut frame));
        let operators = operators.collect::<Evaluated<Vec<_>>>()?;
        let components = operands.components();
        let mut block = vec![0; operators.len()];
        let mut cycle_winners = Vec::new();
        for component in 0..components.count() {
            let members = components.row(component);
            members.iter().for_each(|&member| block[member as usize] = component);
            let wins = |player: &Player| {
                let is_own = |priority| Player::of(priority) == *player;
                members
                    .iter()
                    .any(|&it| matches!(operators[it as usize], Operator::Fixpoint(p, _) if is_own(p)))
            };
            cycle_winners.push([Player::Verifier, Player::Refuter].into_iter().filter(wins).collect());
        }
        let name_holders = name_holders.iter().map(|&variable| frame.slot(variable)).collect();
        Ok(Operators {
            operators,
            root: equations.root,
            live: slots,
            name_holders,
            block,
            cycle_winners,
            frame,
        })
    }
}

impl Operator {
    fn compile(node: &Node, compiler: &mut Compiler, frame: &mut Frame) -> Evaluated<Operator> {
        Ok(match node {
            Node::Test(test) => Operator::Test(compiler.expr(frame, test), test.pos),
            Node::Junction(player, operands) => Operator::Junction(*player, operands.clone()),
            Node::Select(select) => Operator::Select(Selector::compile(select, compiler, frame)?),
            Node::Assign(bindings, next) => Operator::Assign(
                bindings.iter().map(|(variable, _)| frame.slot(*variable)).collect(),
                bindings.iter().map(|(_, value)| compiler.expr(frame, value)).collect(),
                *next,
            ),
            Node::Fixpoint { priority, body } => Operator::Fixpoint(*priority, *body),
        })
    }
}

impl Selector {
    fn compile(select: &Select, compiler: &mut Compiler, frame: &mut Frame) -> Evaluated<Selector> {
        let readers =
            select.probes.iter().map(|probe| Reader::new(probe, frame)).collect::<Evaluated<_>>()?;
        let mut compile = |frame: &mut Frame, more: &[VarId], condition: &Expr| {
            let variables = select.variables.iter().chain(more);
            let unknowns = variables.map(|&it| compiler.unknown(frame, it, select.pos)).collect();
            Condition { unknowns, clauses: compiler.clauses(frame, condition, true, select.pos) }
        };
        let condition = compile(frame, &[], &select.condition);
        let on_sequence = (select.on_sequence.as_ref())
            .map(|step| (step.compile(frame), compile(frame, &step.unknowns, &step.condition)));
        let Select { player, motion, next, .. } = *select;
        let own_slots =
            select.variables.iter().copied().chain(select.probed()).map(|it| frame.slot(it)).collect();
        Ok(Selector { player, motion, readers, condition, on_sequence, own_slots, next })
    }
}

/// What the owner of a position can do in any state. It takes in all the owner's choices up to the next fixed point.
pub(super) struct Plan {
    pub owner: Player,
    /// The priority of a fixed point, and `NONE` for any other position.
    pub priority: u32,
    pub block: u32,
    /// The positions that the owner can go to without leaving the state.
    pub here: Vec<PositionId>,
    /// The positions from which the owner picks a label.
    pub selects: Vec<(PositionId, Motion)>,
}

#[derive(Clone)]
enum Meaning {
    Operator(NodeId, Arc<[Value]>),
    /// Nobody wins here. It matters only if the verdict depends on it.
    Failed(Box<Fault>),
}

pub(super) struct Positions<'p> {
    pub operators: &'p Operators,
    evaluator: Evaluator<'p>,
    meanings: Vec<Meaning>,
    numbers: FxHashMap<(NodeId, Arc<[Value]>), PositionId>,
    plans: Vec<Option<Arc<Plan>>>,
    /// The row of `targets` for a position and a label.
    matched: Pairs,
    targets: Rows,
    names: Names,
    /// The test that was evaluated last.
    last_test: Option<NodeId>,
    /// Whether the evaluation of any position has failed.
    pub has_failed: bool,
}

impl<'p> Positions<'p> {
    pub fn new(operators: &'p Operators, evaluator: Evaluator<'p>) -> Positions<'p> {
        let mut positions = Positions {
            operators,
            evaluator,
            meanings: Vec::new(),
            numbers: FxHashMap::default(),
            plans: Vec::new(),
            matched: Pairs::default(),
            targets: Rows::default(),
            names: Names::default(),
            last_test: None,
            has_failed: false,
        };
        positions.intern(TRUE);
        positions.intern(FALSE);
        positions
    }

    pub fn root(&mut self) -> PositionId {
        self.refuel();
        self.resolve(self.operators.root)
    }

    pub fn count(&self) -> usize {
        self.meanings.len()
    }

    pub fn fault(&self, position: PositionId) -> Option<&Fault> {
        if let Meaning::Failed(fault) = &self.meanings[position as usize] { Some(fault) } else { None }
    }

    fn operator(&self, node: NodeId) -> &'p Operator {
        &self.operators.operators[node as usize]
    }

    fn add(&mut self, meaning: Meaning) -> PositionId {
        self.has_failed |= matches!(meaning, Meaning::Failed(_));
        self.meanings.push(meaning);
        self.plans.push(None);
        self.meanings.len() as PositionId - 1
    }

    fn values(&self, node: NodeId) -> Arc<[Value]> {
        self.operators.live.row(node).iter().map(|&slot| self.evaluator.get(slot)).collect()
    }

    fn intern(&mut self, node: NodeId) -> PositionId {
        let key = (node, self.values(node));
        if let Some(&known) = self.numbers.get(&key) {
            return known;
        }
        let position = self.add(Meaning::Operator(node, key.1.clone()));
        *self.numbers.entry(key).or_insert(position)
    }

    /// The operator of a position that has not failed, and its values by their contents.
    pub fn export(&self, position: PositionId) -> Vec<u64> {
        let Meaning::Operator(node, values) = &self.meanings[position as usize] else { return Vec::new() };
        [vec![u64::from(*node)], self.evaluator.program.heap.export(values)].concat()
    }

    pub fn import(&mut self, words: &[u64]) -> PositionId {
        self.load(words[0] as NodeId, &self.evaluator.program.heap.import(&words[1..]));
        self.intern(words[0] as NodeId)
    }

    fn refuel(&mut self) {
        self.evaluator.refuel();
        self.evaluator.extend_to(self.operators.frame.size());
    }

    fn load(&mut self, node: NodeId, values: &[Value]) {
        self.refuel();
        self.operators
            .live
            .row(node)
            .iter()
            .zip(values)
            .for_each(|(&slot, &value)| self.evaluator.set(slot, value));
    }

    /// The position of an operator with the values on the evaluator, after the moves that leave no choice.
    fn resolve(&mut self, node: NodeId) -> PositionId {
        match self.forced(node) {
            Ok(node) => self.intern(node),
            Err(fault) => self.add(Meaning::Failed(fault)),
        }
    }

    fn forced(&mut self, mut node: NodeId) -> Evaluated<NodeId> {
        loop {
            node = match self.operator(node) {
                Operator::Test(code, pos) => {
                    self.last_test = Some(node);
                    let value = self.evaluator.eval(code, 0)?;
                    return Ok(if self.evaluator.truth(value, *pos)? { TRUE } else { FALSE });
                }
                Operator::Assign(slots, codes, next) => {
                    let start = self.evaluator.push_all(codes, 0)?;
                    (start..)
                        .zip(slots)
                        .for_each(|(from, &to)| self.evaluator.set(to, self.evaluator.get(from)));
                    *next
                }
                Operator::Junction(player, operands) if !operands.is_empty() => {
                    let mut open = Vec::new();
                    for &operand in operands {
                        let is_test = matches!(self.operator(operand), Operator::Test(..));
                        match is_test.then(|| self.forced(operand)) {
                            Some(Ok(constant)) if constant == win(*player) => return Ok(constant),
                            Some(Ok(_)) => {}
                            _ => open.push(operand),
                        }
                    }
                    // A test that has only ruled out an operand has ended nothing.
                    self.last_test = self.last_test.filter(|_| open.is_empty());
                    match open[..] {
                        [] => return Ok(win(player.opponent())),
                        [only] => only,
                        _ => return Ok(node),
                    }
                }
                _ => return Ok(node),
            }
        }
    }

    /// A position whose evaluation has failed has no plan.
    #[inline]
    pub fn plan(&mut self, position: PositionId) -> Option<Arc<Plan>> {
        if self.plans[position as usize].is_none() {
            self.plans[position as usize] = self.make_plan(position).map(Arc::new);
        }
        self.plans[position as usize].clone()
    }

    /// The plan of a position that has been played.
    #[inline]
    pub fn known_plan(&self, position: PositionId) -> &Plan {
        self.plans[position as usize].as_ref().expect("the position has been played")
    }

    fn make_plan(&mut self, position: PositionId) -> Option<Plan> {
        let Meaning::Operator(node, values) = self.meanings[position as usize].clone() else { return None };
        let (priority, first) = match *self.operator(node) {
            Operator::Fixpoint(priority, body) => {
                self.load(node, &values);
                (priority, self.resolve(body))
            }
            _ => (NONE, position),
        };
        let owner = self.owner(first).unwrap_or(Player::Verifier);
        let block = self.operators.block[node as usize];
        let mut plan = Plan { owner, priority, block, here: Vec::new(), selects: Vec::new() };
        let mut pending = vec![first];
        let mut seen = FxHashSet::default();
        while let Some(next) = pending.pop() {
            if !seen.insert(next) {
                continue;
            }
            match self.meanings[next as usize].clone() {
                Meaning::Operator(node, values) if self.owner(next) == Some(owner) => {
                    match self.operator(node) {
                        Operator::Select(select) if select.motion != Motion::None => {
                            plan.selects.push((next, select.motion));
                        }
                        _ => pending.extend(self.choices(node, &values, None).into_iter().rev()),
                    }
                }
                _ => plan.here.push(next),
            }
        }
        if plan.here.contains(&win(owner)) {
            plan.here = vec![win(owner)];
            plan.selects.clear();
        }
        Some(plan)
    }

    /// Whether every option of a plan is a constant.
    pub fn ends_at_once(&self, plan: &Plan) -> bool {
        let is_constant = |node: NodeId| node == TRUE || node == FALSE;
        let ends = |&(select, _): &(PositionId, Motion)| {
            let Meaning::Operator(node, _) = self.meanings[select as usize] else { return false };
            let Operator::Select(Selector { next, .. }) = *self.operator(node) else { return false };
            is_constant(next) || matches!(self.operator(next), Operator::Test(..))
        };
        plan.here.iter().all(|&next| is_constant(next)) && plan.selects.iter().all(ends)
    }

    fn owner(&self, position: PositionId) -> Option<Player> {
        let Meaning::Operator(node, _) = self.meanings[position as usize] else { return None };
        match *self.operator(node) {
            Operator::Junction(player, _) | Operator::Select(Selector { player, .. }) => Some(player),
            _ => None,
        }
    }

    /// Where a transition with this label can lead from a position that picks one.
    #[inline]
    pub fn targets<'l>(
        &mut self,
        position: PositionId,
        id: u32,
        label: impl FnOnce() -> (&'l Label, Option<&'l Naming>),
    ) -> &[PositionId] {
        let mut row = *self.matched.entry(position, id);
        if row == NONE {
            let Meaning::Operator(node, values) = self.meanings[position as usize].clone() else {
                return &[];
            };
            let targets = match label() {
                (label, Some(naming)) if !naming.new.is_empty() => {
                    self.by_new_names(node, &values, label, naming)
                }
                (label, _) => self.choices(node, &values, Some(label)),
            };
            row = self.targets.count();
            self.targets.push(targets);
            *self.matched.entry(position, id) = row;
        }
        self.targets.row(row)
    }

    /// The moves of a selection by a transition that shows new names.
    #[cold]
    fn by_new_names(
        &mut self,
        node: NodeId,
        values: &[Value],
        label: &Label,
        naming: &Naming,
    ) -> Vec<PositionId> {
        let Operators { live, name_holders, .. } = self.operators;
        let holders: Vec<bool> = live.row(node).iter().map(|slot| name_holders.contains(slot)).collect();
        self.refuel();
        let ways = self.names.before_step(values, &holders, naming, &mut self.evaluator);
        let mut choices: Vec<_> =
            ways.iter().flat_map(|values| self.choices(node, values, Some(label))).collect();
        let mut seen = FxHashSet::default();
        choices.retain(|&choice| seen.insert(choice));
        // A name that is read from a step that is not taken would be new once more when it is taken.
        let is_taken = matches!(self.operator(node), Operator::Select(Selector { motion: Motion::Step, .. }));
        if is_taken || choices.is_empty() {
            choices
        } else {
            vec![self.add(Meaning::Failed(unfollowed_name()))]
        }
    }

    /// The moves of a junction or a selection, but for those that lose at once.
    fn choices(&mut self, node: NodeId, values: &[Value], label: Option<&Label>) -> Vec<PositionId> {
        let mut choices = Vec::new();
        let player = match self.operator(node) {
            Operator::Junction(player, operands) => {
                for &operand in operands {
                    self.load(node, values);
                    choices.push(self.resolve(operand));
                }
                *player
            }
            Operator::Select(select) => {
                self.load(node, values);
                let mut solutions = Vec::new();
                let outcome = self.solve(select, label, self.operators.live.row(select.next), &mut solutions);
                for values in solutions {
                    self.load(select.next, &values);
                    choices.push(self.resolve(select.next));
                }
                choices.extend(outcome.err().map(|fault| self.add(Meaning::Failed(fault))));
                select.player
            }
            _ => unreachable!("only junctions and selections have an owner"),
        };
        let mut seen = FxHashSet::default();
        choices.retain(|&choice| choice != win(player.opponent()) && seen.insert(choice));
        choices
    }

    /// Finds the values of the wanted slots after a selection.
    fn solve(
        &mut self,
        select: &'p Selector,
        label: Option<&Label>,
        wanted: &[u32],
        solutions: &mut Vec<Vec<Value>>,
    ) -> Evaluated<()> {
        let mut condition = &select.condition;
        if let Some(label) = label {
            select.readers.iter().try_for_each(|reader| reader.read(label, &mut self.evaluator))?;
            if let Some((rows, on_sequence)) = &select.on_sequence
                && let Some(actions) = label.sequence()
            {
                rows.read(&select.readers, &actions, &mut self.evaluator)?;
                condition = on_sequence;
            }
        }
        condition.unknowns.iter().for_each(|unknown| self.evaluator.set(unknown.slot, Value::HOLE));
        let is_open = self.evaluator.has_hole(wanted, 0);
        let unknowns: Vec<_> = condition.unknowns.iter().map(|unknown| (unknown, 0)).collect();
        let goals = condition.clauses.iter().map(|clause| Goal::Holds(clause, 0)).collect();
        let problem = Problem { unknowns: &unknowns, wanted, effort: Effort::Full };
        let outcome = self.evaluator.solve(problem, goals, &mut |evaluator| {
            solutions.push(wanted.iter().map(|&slot| evaluator.get(slot)).collect());
            Ok(if is_open { Flow::Continue } else { Flow::Done })
        });
        outcome.map(drop).map_err(|mut fault| {
            if fault.cause == Cause::Unbounded {
                fault.message = fault.message.replace("partner", "action");
            }
            fault
        })
    }
}
