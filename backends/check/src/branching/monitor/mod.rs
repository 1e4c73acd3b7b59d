//! A game as a monitor. One player, the *seeker*, looks for a play that wins: a finite one, or a cycle through the states.
//! The opponent may choose only as far as the current state tells which choice is best.

mod turns;

use pahub_base::Budget;
use pahub_base::graph::{NONE, Rows};
use pahub_data::{Evaluated, Evaluator};
use pahub_ir::Model;
use pahub_ir::formula::Formula;
use pahub_search::{
    Along, Block, Current, Cycles, Event, LabelId, LabelNeed, Monitor, Monitored, Move, Position,
};
use pahub_source::deeper;
use rustc_hash::FxHashSet;

use super::compiled::Compiled;
use super::equations::{Equations, Motion, Node, Player, Select, win};
use super::observations::Observations;
use super::positions::{Plan, Positions};
use crate::lookahead::ByKey;

/// Of a move that passes no fixed point. It is above all others, and even.
const NO_PRIORITY: u32 = u32::MAX - 1;

/// So many positions of one state are compared one by one, and further ones are hashed.
const FEW_POSITIONS: usize = 16;

/// Whether the seeker is the verifier. It is None if the formula has fixed points of both kinds.
pub(crate) fn seeks_witness(formula: &Formula) -> Option<bool> {
    let equations = Equations::of(formula);
    let wins_cycles = |player| {
        let is_own =
            |node: &Node| matches!(*node, Node::Fixpoint { priority, .. } if Player::of(priority) == player);
        equations.nodes.iter().any(is_own)
    };
    match (wins_cycles(Player::Verifier), wins_cycles(Player::Refuter)) {
        (true, true) => None,
        (false, false) => Some(matches!(
            equations.node(equations.root),
            Node::Junction(Player::Verifier, _) | Node::Select(Select { player: Player::Verifier, .. })
        )),
        (_, is_least) => Some(is_least),
    }
}

/// Whether each endless play that the refuter wins takes endlessly many steps, so that it is a cycle through states.
pub(crate) fn is_guarded(formula: &Formula) -> bool {
    let nodes = Equations::of(formula).nodes;
    let mut in_state = Rows::default();
    for node in &nodes {
        let takes_step = matches!(node, Node::Select(Select { motion: Motion::Step, .. }));
        in_state.push(node.operands().iter().copied().filter(|_| !takes_step));
    }
    let components = in_state.components();
    let is_least = |node: &u32| matches!(nodes[*node as usize], Node::Fixpoint { priority, .. } if Player::of(priority) == Player::Refuter);
    let is_cycle = |members: &[u32]| members.len() > 1 || in_state.row(members[0]).contains(&members[0]);
    (0..components.count())
        .map(|it| components.row(it))
        .all(|own| !is_cycle(own) || !own.iter().any(is_least))
}

/// Whether no fixed point depends on one of the other kind that encloses it.
pub(crate) fn lacks_alternation(formula: &Formula) -> bool {
    let nodes = Equations::of(formula).nodes;
    let mut operands = Rows::default();
    nodes.iter().for_each(|node| operands.push(node.operands().iter().copied()));
    let components = operands.components();
    let has = |members: &[u32], player| {
        members.iter().any(|&it| matches!(nodes[it as usize], Node::Fixpoint { priority, .. } if Player::of(priority) == player))
    };
    (0..components.count())
        .map(|it| components.row(it))
        .all(|own| !has(own, Player::Verifier) || !has(own, Player::Refuter))
}

/// Who seeks which plays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sought {
    FiniteWitness,
    FiniteViolation,
    /// Finite ones and cycles, for a [guarded](is_guarded) formula.
    AnyViolation,
    /// Both players choose, in a formula that [lacks alternation](lacks_alternation).
    WinningStrategy,
}

/// What the monitors of one formula share.
pub(crate) struct Plays {
    compiled: Compiled,
    seeker: Player,
    wins_cycles: bool,
    takes_turns: bool,
    /// Whether the run must be all the evidence. If not, it may leave out last steps by which the opponent also loses.
    explains_all: bool,
    budget: Budget,
}

impl Plays {
    pub fn new(
        model: Model,
        formula: &Formula,
        sought: Sought,
        explains_all: bool,
        budget: Budget,
    ) -> Evaluated<Plays> {
        let seeker = if sought == Sought::FiniteWitness { Player::Verifier } else { Player::Refuter };
        Ok(Plays {
            compiled: Compiled::new(model, Equations::of(formula))?,
            seeker,
            wins_cycles: sought == Sought::AnyViolation,
            takes_turns: sought == Sought::WinningStrategy,
            explains_all,
            budget,
        })
    }
}

impl Monitored for Plays {
    /// A play that the seeker wins among some of the labels is real, unless the opponent may have lost for want of one.
    fn label_need(&self) -> LabelNeed {
        match &self.compiled.label_readers[..] {
            [] => LabelNeed::None,
            readers if self.takes_turns || readers.contains(&self.seeker.opponent()) => LabelNeed::All,
            _ => LabelNeed::Some,
        }
    }

    fn may_be_stepwise(&self) -> bool {
        !self.takes_turns
    }

    fn cycles(&self) -> Option<Cycles> {
        self.wins_cycles.then_some(Cycles { promises: 0, is_fair: false })
    }

    fn monitor(&self) -> Box<dyn Monitor + '_> {
        let Compiled { operators, program, observed, .. } = &self.compiled;
        Box::new(Game {
            plays: self,
            positions: Positions::new(operators, Evaluator::new(program)),
            observations: Observations::of(*observed),
            observed: ByKey::default(),
            choosing: Vec::new(),
            met: Vec::new(),
            is_stepwise: false,
            chooser: Player::Refuter,
        })
    }
}

/// While a state is in hand, a move without a step stays in that state. A move's priority is the least that the play has
/// passed in its source.
struct Game<'p> {
    plays: &'p Plays,
    positions: Positions<'p>,
    observations: Observations,
    observed: ByKey,
    /// The opponent's positions whose options are being weighed. A play that comes back to one is the opponent's.
    choosing: Vec<Position>,
    /// For each play in hand, the positions that it has come to in this state, with their least priorities.
    met: Vec<(Position, u32)>,
    /// When the players take turns, the one who chooses among the moves that were last given.
    chooser: Player,
    /// Whether the seeker has only chosen among steps so far in this state, and the opponent has only won by one.
    is_stepwise: bool,
}

impl Game<'_> {
    /// Adds all that the owner of a position can do in the current state.
    fn add_options(
        &mut self,
        plan: &Plan,
        priority: u32,
        current: &mut Current,
        moves: &mut Vec<Move>,
    ) -> Result<(), Event> {
        let by = |along| move |&target: &u32| Move { along, target: Position(target), priority, promises: 0 };
        moves.extend(plan.here.iter().map(by(Along::None)));
        for &(select, motion) in &plan.selects {
            if motion == Motion::Observe {
                let seen = self
                    .observed
                    .get(current.key(), || self.observations.number(|index| current.value(index)))?;
                let targets =
                    self.positions.targets(select, seen, || (&self.observations.labels[seen as usize], None));
                moves.extend(targets.iter().map(by(Along::None)));
                continue;
            }
            for (index, &label) in current.labels()?.iter().enumerate() {
                let targets = self.positions.targets(select, label.0, || (current.label(label), None));
                moves.extend(targets.iter().map(by(if motion == Motion::Step {
                    Along::Step(index)
                } else {
                    Along::None
                })));
            }
        }
        Ok(())
    }

    /// Whether the owner of a position wins by one of the steps, as in `<true> true`.
    #[inline]
    fn wins_by_a_step(&mut self, plan: &Plan, current: &Current) -> bool {
        let Ok(labels) = current.labels() else { return false };
        plan.selects.iter().filter(|(_, motion)| *motion == Motion::Step).any(|&(select, _)| {
            let wins = |&label: &LabelId| {
                self.positions
                    .targets(select, label.0, || (current.label(label), None))
                    .contains(&win(plan.owner))
            };
            labels.iter().any(wins)
        })
    }

    fn require_values(&self, options: &[Move]) -> Result<(), Event> {
        let suspects = if self.positions.has_failed { options } else { &[] };
        suspects.iter().try_for_each(|option| self.require_value(option.target))
    }

    #[inline]
    fn require_value(&self, position: Position) -> Result<(), Event> {
        self.positions
            .fault(position.0)
            .map_or(Ok(()), |fault| Err(Event::PropertyFault(Box::new(fault.clone()))))
    }

    /// Adds what follows the opponent's best option.
    fn choose(
        &mut self,
        options: Vec<Move>,
        current: &mut Current,
        moves: &mut Vec<Move>,
    ) -> Result<(), Event> {
        let seeker = self.plays.seeker;
        // The moves of an option that is still open, and the step of one that loses as soon as it is taken.
        let mut open = None;
        let mut losing = None;
        let mut branches = false;
        for option in options {
            let mut next = Vec::new();
            if option.along != Along::None {
                next.extend((option.target.0 != win(seeker.opponent())).then_some(option));
            } else {
                match deeper(|| self.play(option.target, option.priority, current, &mut next)) {
                    Err(Event::Settled) => continue,
                    Err(Event::Branches) => {
                        branches = true;
                        continue;
                    }
                    outcome => outcome?,
                }
            }
            branches |= self.plays.explains_all && (open.is_some() || losing.is_some());
            match next.iter().find(|next| next.target.0 == win(seeker)) {
                _ if next.is_empty() => return Ok(()),
                Some(&step) => losing = Some(vec![step]),
                None => branches |= open.replace(next).is_some(),
            }
        }
        if branches {
            return Err(Event::Branches);
        }
        open.or(losing).map(|best| moves.extend(best)).ok_or(Event::Settled)
    }

    /// Adds the steps that can follow from a position, to which the play has come with a least priority.
    fn play(
        &mut self,
        start: Position,
        priority: u32,
        current: &mut Current,
        moves: &mut Vec<Move>,
    ) -> Result<(), Event> {
        self.require_value(start)?;
        let first = self.met.len();
        self.met.push((start, priority));
        let outcome = self.play_from(first, current, moves);
        self.met.truncate(first);
        outcome
    }

    /// Plays the positions that have been met, from an index on.
    #[inline]
    fn play_from(&mut self, first: usize, current: &mut Current, moves: &mut Vec<Move>) -> Result<(), Event> {
        let mut later = FxHashSet::default();
        let mut outcome = Ok(());
        let mut done = first;
        while let Some(&(position, priority)) = self.met.get(done) {
            done += 1;
            let plan = self.positions.plan(position.0).expect("a failed position is never entered");
            if plan.owner != self.plays.seeker && self.wins_by_a_step(&plan, current) {
                continue;
            }
            let counts = self.plays.wins_cycles && plan.priority != NONE;
            let options = moves.len();
            self.add_options(
                &plan,
                if counts { priority.min(plan.priority) } else { priority },
                current,
                moves,
            )?;
            self.require_values(&moves[options..])?;
            let only_steps = plan.selects.iter().all(|(_, motion)| *motion == Motion::Step);
            self.is_stepwise &= only_steps && plan.owner == self.plays.seeker;
            if plan.owner == self.plays.seeker {
                let end = if only_steps { options + plan.here.len() } else { moves.len() };
                for option in moves.extract_if(options..end, |option| option.along == Along::None) {
                    let next = (option.target, option.priority);
                    let few = &self.met[first..self.met.len().min(first + FEW_POSITIONS)];
                    if !few.contains(&next) && (few.len() < FEW_POSITIONS || later.insert(next)) {
                        self.met.push(next);
                    }
                }
            } else if self.choosing.contains(&position) {
                moves.truncate(options);
            } else {
                self.choosing.push(position);
                let chosen = self.choose(moves.split_off(options), current, moves);
                self.choosing.pop();
                match chosen {
                    // The seeker may still win in another way.
                    Err(Event::Branches) => outcome = chosen,
                    chosen => chosen?,
                }
            }
            // Data can make a formula go on for ever without a step.
            if self.met.len() > 256 {
                self.plays.budget.check()?;
            }
        }
        outcome
    }
}

impl Monitor for Game<'_> {
    fn initial(&mut self) -> Position {
        Position(self.positions.root())
    }

    fn advance(
        &mut self,
        start: Position,
        current: &mut Current,
        moves: &mut Vec<Move>,
    ) -> Result<(), Event> {
        self.is_stepwise = !self.plays.takes_turns;
        match self.plays.takes_turns {
            true => self.take_turn(start, current, moves),
            false => self.play(start, NO_PRIORITY, current, moves),
        }
    }

    fn was_stepwise(&self) -> bool {
        self.is_stepwise
    }

    fn refuter_chooses(&self) -> bool {
        self.chooser == Player::Refuter
    }

    fn block(&mut self, position: Position) -> Option<Block> {
        let number = self.positions.plan(position.0).filter(|_| self.plays.takes_turns)?.block;
        let is_least = self.positions.operators.cycle_winners[number as usize].contains(&Player::Refuter);
        Some(Block { number, is_least })
    }

    fn export(&self, position: Position) -> Vec<u64> {
        self.positions.export(position.0)
    }

    fn import(&mut self, words: &[u64]) -> Position {
        Position(self.positions.import(words))
    }
}
