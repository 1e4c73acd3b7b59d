//! A formula as a graph of operators, without negations or regular expressions.

use std::collections::BTreeSet;

use pahub_ir::formula::{Fixpoint, Formula, Path, Probe};
use pahub_ir::{Expr, Model, Op, Pos, VarId};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::sequences::OnSequence;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Player {
    Verifier,
    Refuter,
}

impl Player {
    pub fn opponent(self) -> Player {
        if self == Player::Verifier { Player::Refuter } else { Player::Verifier }
    }

    /// The winner of a play in which this is the least priority that recurs.
    pub fn of(priority: u32) -> Player {
        if priority.is_multiple_of(2) { Player::Verifier } else { Player::Refuter }
    }
}

pub(super) type NodeId = u32;
/// A player who has no move loses.
pub(super) const TRUE: NodeId = 0;
pub(super) const FALSE: NodeId = 1;

#[derive(Clone, Debug)]
pub(super) enum Node {
    Test(Expr),
    Junction(Player, Vec<NodeId>),
    Select(Select),
    Assign(Vec<(VarId, Expr)>, NodeId),
    Fixpoint { priority: u32, body: NodeId },
}

/// The player picks values, a transition or both, so that the condition holds.
#[derive(Clone, Debug)]
pub(super) struct Select {
    pub player: Player,
    pub motion: Motion,
    pub probes: Vec<Probe>,
    pub variables: Vec<VarId>,
    pub condition: Expr,
    /// It is made by [`Equations::provide_for_sequences`], once the condition has its last form.
    pub on_sequence: Option<Box<OnSequence>>,
    pub next: NodeId,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Motion {
    /// No transition is picked.
    None,
    /// The transition gives its label, but is not taken.
    Look,
    /// The label is that of the state, as [`super::observations`] makes it.
    Observe,
    Step,
}

pub(super) struct Equations {
    pub nodes: Vec<Node>,
    pub root: NodeId,
}

/// The constant with which a player wins.
pub(super) fn win(player: Player) -> NodeId {
    if player == Player::Verifier { TRUE } else { FALSE }
}

/// The condition under which a player wins a test.
pub(super) fn wins_if(player: Player, test: Expr) -> Expr {
    let pos = test.pos;
    if player == Player::Verifier { test } else { test.negated().at(pos) }
}

impl Select {
    pub fn choice(player: Player, variables: Vec<VarId>, condition: Expr, next: NodeId, pos: Pos) -> Select {
        Select {
            player,
            motion: Motion::None,
            probes: Vec::new(),
            variables,
            condition,
            on_sequence: None,
            next,
            pos,
        }
    }

    /// The variables that the label sets.
    pub fn probed(&self) -> impl Iterator<Item = VarId> {
        self.probes.iter().flat_map(|probe| probe.shape.variables().into_iter().chain([probe.found]))
    }
}

impl Node {
    pub fn operands(&self) -> &[NodeId] {
        match self {
            Node::Test(_) => &[],
            Node::Junction(_, operands) => operands,
            Node::Select(Select { next, .. }) | Node::Assign(_, next) | Node::Fixpoint { body: next, .. } => {
                std::slice::from_ref(next)
            }
        }
    }

    pub fn writes(&self) -> Vec<VarId> {
        match self {
            Node::Select(select) => select.probed().chain(select.variables.iter().copied()).collect(),
            Node::Assign(bindings, _) => bindings.iter().map(|(variable, _)| *variable).collect(),
            _ => Vec::new(),
        }
    }

    /// The variables that it reads itself, and needs from before.
    pub fn reads(&self) -> BTreeSet<VarId> {
        match self {
            Node::Test(test) => test.free_variables(),
            Node::Select(select) => &select.condition.free_variables() - &self.writes().into_iter().collect(),
            Node::Assign(bindings, _) => {
                bindings.iter().flat_map(|(_, value)| value.free_variables()).collect()
            }
            _ => BTreeSet::new(),
        }
    }
}

impl Equations {
    pub fn of(formula: &Formula) -> Equations {
        let constants = [Player::Refuter, Player::Verifier].map(|loser| Node::Junction(loser, Vec::new()));
        let mut builder = Builder {
            equations: Equations { nodes: constants.into(), root: TRUE },
            fixpoints: Vec::new(),
            loops: Vec::new(),
            priority: 0,
            closed: FxHashMap::default(),
        };
        let root = builder.formula(formula, Player::Verifier);
        Equations { root, ..builder.equations }
    }

    /// Gives each selection a condition for labels that are sequences. It is called last, and adds variables to the model.
    pub fn provide_for_sequences(&mut self, model: &mut Model) {
        for node in &mut self.nodes {
            if let Node::Select(select) = node {
                select.on_sequence = OnSequence::of(&select.probes, &select.condition, model).map(Box::new);
            }
        }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() as NodeId - 1
    }

    /// Small nested junctions of one player become one, and so do tests that are a junction's only operands.
    fn junction(&mut self, player: Player, operands: Vec<NodeId>) -> NodeId {
        const SMALL: usize = 64;
        let flattened = operands.iter().flat_map(|operand| match self.node(*operand) {
            Node::Junction(owner, inner) if *owner == player && inner.len() <= SMALL => inner.as_slice(),
            _ => std::slice::from_ref(operand),
        });
        let operands: Vec<NodeId> = flattened.copied().collect();
        let test =
            |&id: &NodeId| if let Node::Test(test) = self.node(id) { Some(test.clone()) } else { None };
        match (&operands[..], operands.iter().map(test).collect::<Option<Vec<Expr>>>()) {
            _ if operands.contains(&win(player)) => win(player),
            ([], _) => win(player.opponent()),
            ([only], _) => *only,
            (_, Some(tests)) => {
                let op = if player == Player::Verifier { Op::Or } else { Op::And };
                let pos = tests[0].pos;
                self.add(Node::Test(Expr::test(op, tests).at(pos)))
            }
            _ => self.add(Node::Junction(player, operands)),
        }
    }
}

/// In each method, `claimant` is the player who wants the formula, as it is written, to hold.
struct Builder<'f> {
    equations: Equations,
    fixpoints: Vec<(&'f Fixpoint, NodeId)>,
    /// The start of each enclosing loop, and what follows it.
    loops: Vec<(NodeId, NodeId)>,
    /// The priority of the nearest fixed point. Inner ones have no lower priority.
    priority: u32,
    /// The operands of equivalences, which are needed twice.
    closed: FxHashMap<(*const Formula, Player), NodeId>,
}

impl<'f> Builder<'f> {
    fn formula(&mut self, formula: &'f Formula, claimant: Player) -> NodeId {
        deeper(|| match formula {
            Formula::Test(test) if test.is_true() => win(claimant),
            Formula::Test(test) if test.kind == Expr::bool(false).kind => win(claimant.opponent()),
            Formula::Test(test) => self.equations.add(Node::Test(wins_if(claimant, test.clone()))),
            Formula::Not(operand) => self.formula(operand, claimant.opponent()),
            Formula::And(operands) | Formula::Or(operands) => {
                let player = if let Formula::Or(_) = formula { claimant } else { claimant.opponent() };
                let operands = operands.iter().map(|operand| self.formula(operand, claimant)).collect();
                self.equations.junction(player, operands)
            }
            Formula::Equivalent(pair) => {
                let cases = [claimant, claimant.opponent()].map(|side| {
                    let both = pair.iter().map(|operand| self.closed(operand, side)).collect();
                    self.equations.junction(claimant.opponent(), both)
                });
                self.equations.junction(claimant, cases.into())
            }
            Formula::Possibly(path, then) => {
                let next = self.formula(then, claimant);
                self.path(path, claimant, next)
            }
            Formula::Fixpoint(fixpoint) => {
                let winner = if fixpoint.greatest { claimant } else { claimant.opponent() };
                let start = self.fixpoint(winner, |builder, start| {
                    builder.fixpoints.push((fixpoint, start));
                    (builder.formula(&fixpoint.body, claimant), builder.fixpoints.pop()).0
                });
                self.assign(fixpoint.parameters.clone(), start)
            }
            Formula::Recur(name, arguments, _) => {
                let found = self.fixpoints.iter().rfind(|(fixpoint, _)| fixpoint.name == *name);
                let &(fixpoint, start) = found.expect("a formula has no free fixed-point variable");
                let parameters = fixpoint.parameters.iter().map(|(parameter, _)| *parameter);
                self.assign(parameters.zip(arguments.iter().cloned()).collect(), start)
            }
        })
    }

    fn closed(&mut self, formula: &'f Formula, claimant: Player) -> NodeId {
        let key = (std::ptr::from_ref(formula), claimant);
        let known = self.closed.get(&key).copied();
        let node = known.unwrap_or_else(|| self.formula(formula, claimant));
        *self.closed.entry(key).or_insert(node)
    }

    /// `winner` wins a play that passes here for ever.
    fn fixpoint(&mut self, winner: Player, body: impl FnOnce(&mut Self, NodeId) -> NodeId) -> NodeId {
        let outer = self.priority;
        let priority = outer + u32::from(Player::of(outer) != winner);
        let start = self.equations.add(Node::Fixpoint { priority, body: TRUE });
        self.priority = priority;
        self.equations.nodes[start as usize] = Node::Fixpoint { priority, body: body(self, start) };
        self.priority = outer;
        start
    }

    fn assign(&mut self, bindings: Vec<(VarId, Expr)>, next: NodeId) -> NodeId {
        if bindings.is_empty() { next } else { self.equations.add(Node::Assign(bindings, next)) }
    }

    fn path(&mut self, path: &'f Path, claimant: Player, next: NodeId) -> NodeId {
        deeper(|| match path {
            Path::Step(step) => {
                let pos = step.probes.first().map_or(step.condition.pos, |probe| probe.pos);
                let choice = Select::choice(claimant, Vec::new(), step.condition.clone(), next, pos);
                self.equations.add(Node::Select(Select {
                    motion: Motion::Step,
                    probes: step.probes.clone(),
                    ..choice
                }))
            }
            Path::Sequence(parts) => parts.iter().rfold(next, |next, part| self.path(part, claimant, next)),
            Path::Choice(parts) => {
                let operands = parts.iter().map(|part| self.path(part, claimant, next)).collect();
                self.equations.junction(claimant, operands)
            }
            Path::Star(body) => self.fixpoint(claimant.opponent(), |builder, start| {
                let again = builder.path(body, claimant, start);
                builder.equations.junction(claimant, vec![next, again])
            }),
            Path::Plus(body) => self.fixpoint(claimant.opponent(), |builder, start| {
                let after = builder.equations.junction(claimant, vec![next, start]);
                builder.path(body, claimant, after)
            }),
            Path::Test(test) => {
                let test = self.formula(test, claimant);
                self.equations.junction(claimant.opponent(), vec![test, next])
            }
            Path::Assign(bindings) => self.assign(bindings.clone(), next),
            Path::Choose(variables, condition, pos) => self.equations.add(Node::Select(Select::choice(
                claimant,
                variables.clone(),
                condition.clone(),
                next,
                *pos,
            ))),
            Path::Loop(body) => self.fixpoint(claimant.opponent(), |builder, start| {
                builder.loops.push((start, next));
                (builder.path(body, claimant, start), builder.loops.pop()).0
            }),
            Path::Continue => self.loops.last().expect("`Continue` is inside a loop").0,
            Path::Exit => self.loops.last().expect("`Exit` is inside a loop").1,
        })
    }
}
