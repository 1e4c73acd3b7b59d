//! The memo table of moves. Each summand of a component has a decision tree over the cells that it reads, whose results
//! are *move sets*.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use pahub_data::{Effort, Evaluated, Name, Tag, Value};
use pahub_linear::{KindId, NodeId};
use rustc_hash::FxHashMap;

use crate::compiled::{Compiled, Usage};
use crate::decisions::DecisionTrees;
use crate::instructions::{Instruction, Said, term};
use crate::interpreter::{Completed, Ending, Findings, Interpreter, OpenMove, Point};
use crate::lists::{Interval, NONE};
use crate::names::Names;
use crate::slots::FIRST_CELL;
use crate::steps::Marks;
use crate::trace::Trace;

/// When the table has about this many bytes it starts again.
const CAPACITY: usize = 48 << 20;
/// Moves that came at about one a state, or slower, are cheap to make again. They get this much, and more as the
/// search grows.
const CAPACITY_IF_SLOW: usize = 12 << 20;
/// A component that is the whole state is seldom asked for its moves twice.
const CAPACITY_ALONE: usize = 1 << 17;
/// So many nodes of a summand are looked at to tell whether it reads cells.
const LOOKAHEAD: usize = 32;
/// The move set of all that can do nothing.
pub(crate) const NO_MOVES: SetId = SetId(0);

/// A move set.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SetId(u32);
entity_impl!(SetId);

/// A move. It may be open.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct MoveId(u32);
entity_impl!(MoveId);

/// A move with all its values.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct OutcomeId(u32);
entity_impl!(OutcomeId);

/// What a component, or one summand of it, can do.
#[derive(Clone, Copy)]
pub(crate) struct MoveSet {
    pub moves: Interval,
    pub extras: u32,
}

/// What few components have.
pub(crate) struct Extras {
    /// The terms that it can become without a step, with the writes on the way.
    pub silent: Vec<(Value, Interval)>,
    pub marks: Marks,
}

#[derive(Clone, Copy)]
pub(crate) struct Move {
    /// A tuple, with holes if the move is open.
    pub offers: Value,
    /// The first offer, by which most would-be partners are told apart.
    pub first_offer: Value,
    pub kind: KindId,
    pub values: Values,
}

#[derive(Clone, Copy)]
pub(crate) enum Values {
    Closed(OutcomeId),
    /// Some wait for a partner. This is the index of the suspended walk.
    Open(usize),
}

impl Move {
    pub fn outcome(&self) -> Option<OutcomeId> {
        if let Values::Closed(outcome) = self.values { Some(outcome) } else { None }
    }
}

/// A move with all its values.
#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub offers: Value,
    pub next: Value,
    /// Slots and codes: the component itself unless it changes the shape, and the cells.
    pub writes: Interval,
    /// The move that it completes.
    pub origin: MoveId,
    pub act: NodeId,
    pub priority: i32,
    pub reshapes: bool,
    pub moves_names: bool,
    pub shows_names: bool,
    pub atomic: bool,
}

/// What an account says of one move.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Story {
    pub remarks: Vec<Said>,
    /// The cells on which it may depend, and those that it writes.
    pub reads: Arc<[u32]>,
    pub writes: Vec<u32>,
}

struct Open<'p> {
    waiting: Box<OpenMove<'p>>,
    context: Context,
}

/// An open move that is to be completed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Request {
    open: usize,
    effort: Effort,
    /// Its offers, with holes for those that no partner has fixed.
    fixed: Value,
    /// The names that the environment knows, if they matter.
    names: Value,
}

/// Where a move comes from.
#[derive(Clone, Copy)]
struct Context {
    slot: u32,
    code: u32,
    origin: MoveId,
    act: NodeId,
    cell_writes: Interval,
}

pub(crate) struct MoveTable<'p> {
    pub compiled: &'p Compiled,
    pub interpreter: Interpreter<'p>,
    pub names: Names,
    pub trace: Trace,
    /// Whether this table, or one that refers to it, has grown since its size was last looked at.
    pub has_grown: bool,
    pub sets: PrimaryMap<SetId, MoveSet>,
    pub list: PrimaryMap<MoveId, Move>,
    pub outcomes: PrimaryMap<OutcomeId, Outcome>,
    pub writes: Vec<(u32, u32)>,
    pub extras: Vec<Extras>,
    /// By move: the moves that shut it out.
    pub unless: FxHashMap<MoveId, Vec<Range<MoveId>>>,
    /// While steps are described: the story of each outcome, and the cells that were read to find each move.
    pub stories: FxHashMap<OutcomeId, Arc<Story>>,
    reads: FxHashMap<MoveId, Arc<[u32]>>,
    /// A copy of the compiled model's, for the inner loop.
    first_component: u32,
    /// By position and code: the trees of a component.
    roots: Vec<Vec<Interval>>,
    /// The positions and codes that have trees.
    rooted: Vec<(u32, u32)>,
    bundles: FxHashMap<NodeId, Vec<&'p [NodeId]>>,
    decisions: DecisionTrees,
    open: Vec<Open<'p>>,
    completions: FxHashMap<Request, Option<Interval>>,
    /// The number of expansions when the moves were last forgotten.
    forgotten_at: usize,
}

const EMPTY: MoveSet = MoveSet { moves: Interval { first: 0, count: 0 }, extras: NONE };

/// Whether the silent paths from a node read no shared variable, as far as a short look tells.
fn seems_local(compiled: &Compiled, node: NodeId) -> bool {
    let mut pending = vec![node];
    for _ in 0..LOOKAHEAD {
        let Some(node) = pending.pop() else { return true };
        if compiled.info[node].reads_shared {
            return false;
        }
        pending.extend(compiled.form.silent_followers(node));
    }
    false
}

impl<'p> MoveTable<'p> {
    pub fn new(compiled: &'p Compiled) -> Self {
        MoveTable {
            compiled,
            interpreter: Interpreter::new(compiled),
            names: Names::default(),
            trace: Trace::default(),
            has_grown: false,
            sets: PrimaryMap::from_iter([EMPTY]),
            list: PrimaryMap::new(),
            outcomes: PrimaryMap::new(),
            writes: Vec::new(),
            extras: Vec::new(),
            unless: FxHashMap::default(),
            stories: FxHashMap::default(),
            reads: FxHashMap::default(),
            first_component: compiled.first_component,
            roots: Vec::new(),
            rooted: Vec::new(),
            bundles: FxHashMap::default(),
            decisions: DecisionTrees::default(),
            open: Vec::new(),
            completions: FxHashMap::default(),
            forgotten_at: 0,
        }
    }

    pub fn bytes(&self) -> usize {
        self.decisions.bytes()
            + 44 * self.sets.len()
            + 72 * self.outcomes.len()
            + 8 * self.writes.len()
            + 320 * self.open.len()
            + 48 * self.completions.len()
    }

    /// Forgets the moves if they are many, and says so.
    pub fn make_room(&mut self, is_alone: bool, expansions: usize) -> bool {
        let bytes = self.bytes();
        let recent = expansions - self.forgotten_at;
        let earned = (3 * expansions).clamp(CAPACITY_IF_SLOW, CAPACITY);
        let capacity = if recent > bytes / 128 { earned } else { CAPACITY };
        let is_full = bytes > if is_alone { CAPACITY_ALONE } else { capacity };
        if is_full {
            self.forgotten_at = expansions;
            self.forget();
        }
        is_full
    }

    fn forget(&mut self) {
        self.rooted
            .drain(..)
            .for_each(|(position, code)| self.roots[position as usize][code as usize] = Interval::default());
        self.decisions.clear();
        self.sets.clear();
        self.sets.push(EMPTY);
        self.list.clear();
        self.outcomes.clear();
        self.writes.clear();
        self.extras.clear();
        self.open.clear();
        self.completions.clear();
        self.unless.clear();
        self.stories.clear();
        self.reads.clear();
    }

    /// The names that the environment knows in the source state, as a tuple.
    pub fn known_names(&mut self) -> Value {
        self.names.known(&mut self.interpreter)
    }

    /// The summands of a location that are remembered apart, each by the cells that it alone reads. Neighbours that seem to read none
    /// stay together. There are none if the location is remembered as a whole.
    fn bundles(&mut self, location: NodeId) -> &[&'p [NodeId]] {
        let compiled = self.compiled;
        self.bundles.entry(location).or_insert_with(|| match &compiled.instructions[location] {
            Instruction::Choice(alternatives)
                if compiled.first_component > FIRST_CELL && compiled.info[location].switch.is_none() =>
            {
                alternatives
                    .chunk_by(|&left, &right| seems_local(compiled, left) && seems_local(compiled, right))
                    .collect()
            }
            _ => Vec::new(),
        })
    }

    /// The trees of the component at a position.
    #[inline(always)]
    pub fn trees_of<const TRACED: bool>(&mut self, state: &[u32], position: u32) -> Interval {
        let slot = self.first_component + position;
        if TRACED {
            self.trace.note_read(slot);
        }
        let code = state[slot as usize];
        match self.roots.get(position as usize).and_then(|roots| roots.get(code as usize)) {
            Some(&trees) if trees.count > 0 => trees,
            _ => self.add_trees(position, code),
        }
    }

    #[cold]
    fn add_trees(&mut self, position: u32, code: u32) -> Interval {
        let component = self.interpreter.coder.decode(self.first_component + position, code);
        let location = self.compiled.nodes_of(component).next();
        let count = location.map_or(0, |location| self.bundles(location).len()).max(1) as u32;
        let trees = Interval { first: self.decisions.add_trees(count), count };
        self.rooted.push((position, code));
        let roots = &mut self.roots;
        roots.resize(roots.len().max(position as usize + 1), Vec::new());
        let roots = &mut roots[position as usize];
        roots.resize(roots.len().max(code as usize + 1), Interval::default());
        roots[code as usize] = trees;
        trees
    }

    /// The number of the move set that one of those trees has for a state.
    #[inline(always)]
    pub fn set_of<const TRACED: bool>(
        &mut self,
        state: &[u32],
        position: u32,
        trees: Interval,
        tree: u32,
    ) -> Evaluated<SetId> {
        loop {
            let note = |slot| {
                if TRACED {
                    self.trace.note_read(slot);
                }
            };
            match self.decisions.find(tree, state, note) {
                Some(set) => return Ok(SetId(set)),
                None => self.learn(state, position, trees, tree)?,
            }
        }
    }

    /// Whether a component has one tree, and that tests no cell.
    #[inline]
    pub fn is_constant(&self, trees: Interval) -> bool {
        trees.count == 1 && self.decisions.is_leaf(trees.first)
    }

    /// Tells the slots on which the moves at a position depend, once all its trees know the state.
    pub fn for_each_read(&mut self, state: &[u32], position: u32, mut tell: impl FnMut(u32)) {
        for tree in self.trees_of::<false>(state, position).numbers() {
            self.decisions.find(tree, state, &mut tell);
        }
    }

    #[inline(never)]
    fn learn(&mut self, state: &[u32], position: u32, trees: Interval, tree: u32) -> Evaluated<()> {
        let slot = self.first_component + position;
        let code = state[slot as usize];
        let component = self.interpreter.coder.decode(slot, state[slot as usize]);
        self.has_grown = true;
        self.interpreter.load_cells(state);
        self.interpreter.reset(position);
        let explored = match self.compiled.view(component).0 {
            Some(Tag::Control(term::DONE)) => {
                self.interpreter.findings.silent.push((component, 0..0));
                Ok(())
            }
            _ => {
                self.interpreter.origin = component;
                let point = self.interpreter.restore(component);
                let whole = [point.node];
                let nodes = if trees.count > 1 {
                    self.bundles(point.node)[(tree - trees.first) as usize]
                } else {
                    &whole
                };
                nodes.iter().try_for_each(|&node| self.interpreter.explore(Point { node, ..point }))
            }
        };
        let mut findings = std::mem::take(&mut self.interpreter.findings);
        explored?;
        let set = self.keep(&mut findings, slot, code);
        self.interpreter.findings = findings;
        let set = if set.moves.count > 0 || set.extras != NONE { self.sets.push(set) } else { NO_MOVES };
        self.decisions.insert(tree, self.interpreter.slots_read(), state, set.0);
        Ok(())
    }

    /// Moves what a walk has found into the table.
    fn keep(&mut self, findings: &mut Findings<'p>, slot: u32, code: u32) -> MoveSet {
        let first = self.list.len() as u32;
        let first_write = self.writes.len() as u32;
        for (cell, value) in findings.writes.drain(..) {
            self.writes.push((FIRST_CELL + cell, self.interpreter.coder.encode(FIRST_CELL + cell, value)));
        }
        let reads = self
            .interpreter
            .is_describing
            .then(|| self.interpreter.slots_read().map(|slot| slot - FIRST_CELL));
        let reads: Option<Arc<[u32]>> = reads.map(Iterator::collect);
        let shifted = |range: &Range<u32>| MoveId(range.start + first)..MoveId(range.end + first);
        let writes_of =
            |range: &Range<u32>| Interval { first: first_write + range.start, count: range.len() as u32 };
        for found in findings.moves.drain(..) {
            let origin = self.list.next_key();
            let context =
                Context { slot, code, origin, act: found.act, cell_writes: writes_of(&found.writes) };
            self.reads.extend(reads.clone().map(|reads| (origin, reads)));
            if !found.unless.is_empty() {
                self.unless.insert(origin, found.unless.iter().map(shifted).collect());
            }
            let (offers, values) = match found.ending {
                Ending::Closed(completed) => {
                    (completed.offers, Values::Closed(self.add_outcome(completed, context)))
                }
                Ending::Open(waiting) => {
                    let offers = waiting.offers;
                    self.open.push(Open { waiting, context });
                    (offers, Values::Open(self.open.len() - 1))
                }
            };
            let first_offer = self.compiled.parts(offers).first().copied().unwrap_or(Value::HOLE);
            let kind = self.compiled.act(found.act).kind;
            self.compiled.note_usage(found.act, Usage::Offered);
            self.list.push(Move { offers, first_offer, kind, values });
        }
        let mut extras = NONE;
        if !findings.silent.is_empty() || findings.marks != Marks::default() {
            extras = self.extras.len() as u32;
            let silent = findings.silent.drain(..).map(|(term, writes)| (term, writes_of(&writes))).collect();
            self.extras.push(Extras { silent, marks: std::mem::take(&mut findings.marks) });
        }
        MoveSet { moves: Interval::between(first as usize, self.list.len()), extras }
    }

    fn add_outcome(&mut self, completed: Completed, context: Context) -> OutcomeId {
        let Completed { offers, next, priority, remarks } = completed;
        let reshapes = !matches!(self.compiled.view(next).0, Some(Tag::Control(tag)) if term::is_component(tag) && tag != term::DONE);
        let first = self.writes.len();
        let cell_writes = context.cell_writes.numbers();
        self.writes.extend_from_within(cell_writes.start as usize..cell_writes.end as usize);
        let mut moves_names = false;
        if !reshapes {
            let code = self.interpreter.coder.encode(context.slot, next);
            self.writes.push((context.slot, code));
            moves_names = self.compiled.has_names
                && self.names.differ(&mut self.interpreter, context.slot, context.code, code);
        }
        let number = self.outcomes.next_key();
        if self.interpreter.is_describing {
            let reads = self.reads.get(&context.origin).cloned().unwrap_or_default();
            let writes =
                context.cell_writes.of(&self.writes).iter().map(|(slot, _)| slot - FIRST_CELL).collect();
            self.stories.insert(number, Arc::new(Story { remarks, reads, writes }));
        }
        self.outcomes.push(Outcome {
            offers,
            next,
            writes: Interval::between(first, self.writes.len()),
            origin: context.origin,
            act: context.act,
            priority,
            reshapes,
            moves_names,
            shows_names: self
                .compiled
                .parts(offers)
                .iter()
                .any(|offer| matches!(offer.as_name(), Some(Name::Anonymous(..)))),
            atomic: self.compiled.act(context.act).atomic,
        })
    }

    /// The outcomes of an open move with these offers fixed. None if they take more than the effort allows.
    #[inline]
    pub fn complete(&mut self, open: usize, fixed: Value, effort: Effort) -> Evaluated<Option<Interval>> {
        let names =
            if effort == Effort::Full && self.compiled.has_names { self.known_names() } else { Value::FALSE };
        let request = Request { open, effort, fixed, names };
        match self.completions.get(&request) {
            Some(&known) => Ok(known),
            None => self.complete_anew(request),
        }
    }

    fn complete_anew(&mut self, key: Request) -> Evaluated<Option<Interval>> {
        let Request { open, effort, fixed, names } = key;
        let Open { waiting, context } = &self.open[open];
        let context = *context;
        self.interpreter.evaluator.known_names = self.compiled.parts(names).to_vec();
        let completions = self.interpreter.complete_open(waiting, self.compiled.parts(fixed), effort)?;
        let outcomes = completions.map(|completions| {
            let first = self.outcomes.len();
            completions.into_iter().for_each(|completed| _ = self.add_outcome(completed, context));
            Interval::between(first, self.outcomes.len())
        });
        self.completions.insert(key, outcomes);
        Ok(outcomes)
    }
}
