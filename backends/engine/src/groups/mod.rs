//! The successor function cut into groups, for decision diagrams.
//!
//! Each call here does one piece of what [`Stepper::expand`] does, with the same code, and says which slots it has read.
//! Its result then holds in every state that has the same codes in those slots.
//!
//! | Piece | Reads | Gives |
//! |---|---|---|
//! | [`Groups::components`] | the shape | the positions of the components |
//! | [`Groups::summands`] | a component | the number of its summands |
//! | [`Groups::offer`] | the cells that one summand needs | its moves |
//! | [`Groups::join`], [`Groups::complete`] | nothing more | the steps that some moves make together |
//! | [`Groups::follow`] | what an atomic run or a change of shape needs | the steps that begin with one firing |
//! | [`Groups::expand`] | the whole state | all its steps, where no smaller piece can tell them |

mod joins;
mod parts;
mod runs;

use cranelift_entity::SecondaryMap;
use pahub_data::{Evaluated, Value};
use pahub_ir::Mark;
use rustc_hash::FxHashMap;

use crate::engine::Engine;
use crate::firings::PlacedMove;
use crate::join::Joiner;
use crate::labels::Labeller;
use crate::moves::{MoveTable, SetId};
use crate::rule_table::{PortId, RuleId, RuleTable};
use crate::runs::Runs;
use crate::slots::{FIRST_CELL, SHAPE_SLOT};
use crate::stepper::Stepper;
use crate::steps::Marks;

pub use joins::{Beginning, Joined, Role, RuleFacts};
pub use parts::Parts;
pub use runs::{Followed, Reads};

/// The slot of the shape, and that of the first cell.
pub const SHAPE: u32 = SHAPE_SLOT;
pub const CELLS: u32 = FIRST_CELL;

/// A move of the component at some position.
#[derive(Clone, Copy)]
pub struct Move(PlacedMove);

impl Move {
    pub fn position(self) -> u32 {
        self.0.position
    }
}

/// A rule of some shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rule {
    shape: u32,
    id: RuleId,
}

/// A role of a rule.
#[derive(Clone, Copy)]
pub struct Seat {
    pub rule: Rule,
    pub role: usize,
}

/// A transition, without its source.
#[derive(Clone, Debug, Default)]
pub struct Effect {
    pub label: u32,
    /// Whether an assertion fails in it.
    pub fails: bool,
    pub priority: i32,
    /// Slots with their new codes. Of two writes to one slot, the later counts.
    pub writes: Vec<(u32, u32)>,
    /// The components that take part or come to an end, if those were asked for.
    pub movers: Vec<Mover>,
    /// Whether it gives some component another position. That is known only together with the movers.
    pub shifts: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Mover {
    pub position: u32,
    /// Whether the step makes it count as able to move. A receiver, for one, only answers its sender.
    pub is_active: bool,
}

/// What one summand of a component offers.
#[derive(Default)]
pub struct Offer {
    pub moves: Vec<Move>,
    pub marks: Marks,
    /// Whether the component has exited or is at a valid end.
    pub has_ended: bool,
    /// Whether only [`Groups::expand`] can tell what comes of it: it starts or ends an operator without a step, or it
    /// has a move that happens only if another finds no partner.
    pub needs_whole_state: bool,
}

/// One thread's means to find the pieces. It forgets nothing, so what it hands out stays valid.
pub struct Groups<'p> {
    runs: Runs<'p>,
    /// It is made when a whole state is first expanded.
    stepper: Option<Box<Stepper<'p>>>,
    tells_movers: bool,
    /// By shape and port.
    seats: FxHashMap<u32, SecondaryMap<PortId, Vec<Seat>>>,
}

impl<'p> Groups<'p> {
    pub fn new(engine: &'p Engine, tells_movers: bool) -> Groups<'p> {
        let mut moves = MoveTable::new(&engine.compiled);
        moves.interpreter.is_describing = tells_movers;
        // A step that moves a name renumbers all the others.
        moves.trace.follows_shapes = !engine.compiled.has_names;
        let joiner = Joiner::new(moves, Labeller::new(&engine.compiled, &engine.labels));
        Groups { runs: Runs::new(engine, joiner), stepper: None, tells_movers, seats: FxHashMap::default() }
    }

    /// The shape must be one that [`Self::components`] has accepted.
    fn table(&mut self, shape: u32) -> &'p RuleTable {
        self.runs.rule_table(&[shape]).expect("its rules were made before")
    }

    /// The positions of a shape that can move.
    pub fn components(&mut self, shape: u32) -> Evaluated<&'p [u32]> {
        Ok(&self.runs.rule_table(&[shape])?.components)
    }

    /// Whether the code in the slot of a position stands for something that has not exited.
    pub fn is_running(&mut self, slot: u32, code: u32) -> bool {
        let MoveTable { compiled, interpreter, .. } = &mut self.runs.joiner.moves;
        code != 0 && !compiled.has_exited(interpreter.coder.decode(slot, code))
    }

    /// The number of the summands of a component.
    pub fn summands(&mut self, state: &[u32], position: u32) -> u32 {
        self.runs.joiner.moves.trees_of::<false>(state, position).count
    }

    /// The slots of the cells that a summand reads, and what it offers.
    pub fn offer(&mut self, state: &[u32], position: u32, summand: u32) -> (Vec<u32>, Evaluated<Offer>) {
        let moves = &mut self.runs.joiner.moves;
        let trees = moves.trees_of::<false>(state, position);
        moves.trace.start(state.len());
        let set = moves.set_of::<true>(state, position, trees, trees.first + summand);
        moves.trace.is_on = false;
        let mut reads = moves.trace.reads.clone();
        if set.is_err() {
            reads.extend(moves.interpreter.slots_read());
        }
        (reads, set.map(|set| self.offer_of(state, position, set)))
    }

    fn offer_of(&mut self, state: &[u32], position: u32, set: SetId) -> Offer {
        let table = self.table(state[SHAPE_SLOT as usize]);
        let moves = &mut self.runs.joiner.moves;
        let compiled = moves.compiled;
        let had_exited = compiled.has_exited(moves.interpreter.component(state, position));
        let set = moves.sets[set];
        let mut offer = Offer::default();
        for id in set.moves.ids() {
            match moves.unless.contains_key(&id) {
                true => offer.needs_whole_state = true,
                false => offer.moves.push(Move(PlacedMove { position, id })),
            }
        }
        let Some(extras) = moves.extras.get(set.extras as usize) else { return offer };
        offer.marks = extras.marks;
        offer.has_ended = extras.marks.contains(Mark::End);
        // An operator whose operands have all exited is gone already, unless it is one that disrupts.
        let exit_matters = table.has_stacks && (!had_exited || table.has_disruption);
        for &(term, _) in &extras.silent {
            offer.has_ended |= compiled.has_exited(term);
            offer.needs_whole_state |= !compiled.has_exited(term) || exit_matters;
        }
        offer
    }

    /// The offers of a move. Those that wait for a partner are holes.
    pub fn offers(&self, own: Move) -> &'p [Value] {
        let moves = &self.runs.joiner.moves;
        moves.compiled.parts(moves.list[own.0.id].offers)
    }

    /// Whether a move has all its values.
    pub fn is_closed(&self, own: Move) -> bool {
        self.runs.joiner.moves.list[own.0.id].outcome().is_some()
    }

    /// The roles that a move can play in a shape.
    pub fn seats(&mut self, shape: u32, own: Move) -> Vec<Seat> {
        let table = self.table(shape);
        let kind = self.runs.joiner.moves.list[own.0.id].kind;
        let routes = &table.positions[own.position() as usize].routes;
        let Ok(index) = routes.binary_search_by_key(&kind, |(kind, _)| *kind) else { return Vec::new() };
        let (_, route) = &routes[index];
        let by_port = self.seats.entry(shape).or_insert_with(|| {
            let mut by_port = SecondaryMap::<PortId, Vec<Seat>>::new();
            for (id, rule) in table.rules.iter() {
                for (role, &port) in rule.ports.iter().enumerate() {
                    by_port[port].push(Seat { rule: Rule { shape, id }, role });
                }
            }
            by_port
        });
        let alone = route.alone.iter().map(|&id| Seat { rule: Rule { shape, id }, role: 0 });
        alone.chain(route.ports.iter().flat_map(|&port| by_port[port].iter().copied())).collect()
    }
}
