//! The moves of a component, remembered by its code and by the cells that were read to find them.

use std::ops::Range;

use pahub_data::{Effort, Evaluated, Name, Tag, Value};
use rustc_hash::FxHashMap;

use crate::decisions::Decisions;
use crate::firings::{Routed, Span};
use crate::form::{NodeId, term};
use crate::labels::Chains;
use crate::slots::FIRST_CELL;
use crate::steps::Marks;
use crate::walk::{Completed, Ending, Harvest, OpenMove};
use crate::{Stepper, Usage};

/// When the cache has about this many bytes it starts again.
const CAPACITY: usize = 48 << 20;
/// Moves that came at about one a state, or slower, are cheap to make again. They get this much, and more as the
/// search grows.
const CAPACITY_IF_SLOW: usize = 12 << 20;
/// A component that is the whole state is seldom asked for its moves twice.
const CAPACITY_ALONE: usize = 1 << 17;
pub(crate) const NONE: u32 = u32::MAX;
/// Shared by all that can do nothing.
pub(crate) const EMPTY_LEAF: u32 = 0;

/// What a component, or one alternative of its choice, can do.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub moves: Span,
    pub extras: u32,
}

/// What few components have.
pub(crate) struct Extras {
    /// The terms that it can become without a step, with the writes on the way.
    pub silent: Vec<(Value, Range<u32>)>,
    pub marks: Marks,
}

#[derive(Clone, Copy)]
pub(crate) struct Move {
    /// A tuple, with holes if the move is open.
    pub offers: Value,
    /// The first offer, by which most would-be partners are told apart.
    pub first_offer: Value,
    pub kind: u32,
    /// The outcome of a closed move, or else the number of the open one.
    pub ending: u32,
    pub is_open: bool,
}

/// A move with all its values.
#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub offers: Value,
    pub next: Value,
    /// Slots and codes: the component itself unless it changes the shape, and the cells.
    pub writes: Span,
    pub origin: u32,
    pub summand: NodeId,
    pub priority: i32,
    pub reshapes: bool,
    pub moves_names: bool,
    pub shows_names: bool,
    pub atomic: bool,
}

struct Open<'p> {
    waiting: Box<OpenMove<'p>>,
    context: Context,
}

/// An open move, the effort, its fixed offers, and the names that the environment knows if they matter.
type Request = (u32, Effort, Value, Value);

/// Where a move comes from.
#[derive(Clone, Copy)]
struct Context {
    slot: u32,
    code: u32,
    origin: u32,
    summand: NodeId,
    cell_writes: (u32, u32),
}

#[derive(Default)]
pub(crate) struct Cache<'p> {
    /// By position and code: a tree of leaves for each alternative.
    roots: Vec<Vec<Span>>,
    /// The positions and codes that have trees.
    rooted: Vec<(u32, u32)>,
    decisions: Decisions,
    pub leaves: Vec<Leaf>,
    /// By leaf.
    pub routed: Vec<Routed>,
    pub moves: Vec<Move>,
    pub outcomes: Vec<Outcome>,
    pub writes: Vec<(u32, u32)>,
    pub extras: Vec<Extras>,
    open: Vec<Open<'p>>,

    completions: FxHashMap<Request, Option<Span>>,
    /// By move: those that shut it out.
    pub unless: FxHashMap<u32, Vec<Range<u32>>>,
    /// By outcome.
    pub remarks: FxHashMap<u32, String>,
    pub labels: FxHashMap<(u32, Value), u32>,
    pub chains: Chains,
    /// The codes of the cells that the machine holds.
    loaded_cells: Vec<u64>,
    /// The count of expanded states when the moves were last forgotten.
    forgotten_at: usize,
    pub stamps: Stamps,
}

/// When each cell was last read.
#[derive(Default)]
pub(crate) struct Stamps(Vec<u64>, u64);

impl Stamps {
    /// The slots of some cells, without repetitions.
    pub fn first_reads(&mut self, cells: &[u32]) -> impl Iterator<Item = u32> {
        self.1 += 1;
        let is_first = |cell: &&u32| std::mem::replace(&mut self.0[**cell as usize], self.1) != self.1;
        cells.iter().filter(is_first).map(|cell| FIRST_CELL + cell)
    }
}

impl Cache<'_> {
    pub fn new(cells: usize) -> Self {
        let mut cache = Cache {
            loaded_cells: vec![u64::MAX; cells],
            stamps: Stamps(vec![0; cells], 0),
            ..Cache::default()
        };
        cache.forget();
        cache
    }

    pub fn bytes(&self) -> usize {
        self.decisions.bytes()
            + 44 * self.leaves.len()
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
            .for_each(|(position, code)| self.roots[position as usize][code as usize] = Span::default());
        self.decisions.clear();
        self.leaves.clear();
        self.routed.clear();
        self.moves.clear();
        self.outcomes.clear();
        self.writes.clear();
        self.extras.clear();
        self.open.clear();
        self.completions.clear();
        self.unless.clear();
        self.remarks.clear();
        self.add_leaf(Leaf { moves: Span::default(), extras: NONE });
    }

    fn add_leaf(&mut self, leaf: Leaf) -> u32 {
        self.leaves.push(leaf);
        self.routed.push(Routed::NOT_YET);
        self.leaves.len() as u32 - 1
    }
}

impl<'p> Stepper<'p> {
    /// The trees of the component at a position.
    #[inline(always)]
    pub(crate) fn trees_of<const TRACED: bool>(&mut self, state: &[u32], position: u32) -> Span {
        let slot = self.first_component + position;
        if TRACED {
            self.run.note_read(slot);
        }
        let code = state[slot as usize];
        match self.cache.roots.get(position as usize).and_then(|roots| roots.get(code as usize)) {
            Some(&trees) if trees.count > 0 => trees,
            _ => self.add_trees(position, code),
        }
    }

    #[cold]
    fn add_trees(&mut self, position: u32, code: u32) -> Span {
        let component = self.coder.decode(self.first_component + position, code);
        let count = match self.runner.view(component).0 {
            Some(Tag::Control(node)) if node != term::DONE && !self.network.program.cells.is_empty() => {
                self.network.form.alternatives(node).len().max(1) as u32
            }
            _ => 1,
        };
        let trees = Span { first: self.cache.decisions.add_trees(count), count };
        self.cache.rooted.push((position, code));
        let roots = &mut self.cache.roots;
        roots.resize(roots.len().max(position as usize + 1), Vec::new());
        let roots = &mut roots[position as usize];
        roots.resize(roots.len().max(code as usize + 1), Span::default());
        roots[code as usize] = trees;
        trees
    }

    #[inline(always)]
    pub(crate) fn leaf_of<const TRACED: bool>(
        &mut self,
        state: &[u32],
        position: u32,
        trees: Span,
        tree: u32,
    ) -> Evaluated<u32> {
        loop {
            let note = |slot| {
                if TRACED {
                    self.run.note_read(slot);
                }
            };
            match self.cache.decisions.find(tree, state, note) {
                Some(leaf) => return Ok(leaf),
                None => self.learn(state, position, trees, tree)?,
            }
        }
    }

    #[inline(never)]
    fn learn(&mut self, state: &[u32], position: u32, trees: Span, tree: u32) -> Evaluated<()> {
        let slot = self.first_component + position;
        let code = state[slot as usize];
        let component = self.coder.decode(slot, state[slot as usize]);
        self.has_grown = true;
        self.load_cells(state);
        self.runner.reset(position);
        self.runner.machine.cells_read.clear();
        let explored = match self.runner.view(component).0 {
            Some(Tag::Control(term::DONE)) => {
                self.runner.harvest.silent.push((component, 0..0));
                Ok(())
            }
            _ => {
                self.runner.origin = component;
                let mut place = self.runner.restore(component);
                if trees.count > 1 {
                    place.node = self.network.form.alternatives(place.node)[(tree - trees.first) as usize];
                }
                self.runner.explore(place)
            }
        };
        let mut harvest = std::mem::take(&mut self.runner.harvest);
        explored?;
        let leaf = self.keep(&mut harvest, slot, code);
        self.runner.harvest = harvest;
        let cache = &mut self.cache;
        let leaf =
            if leaf.moves.count == 0 && leaf.extras == NONE { EMPTY_LEAF } else { cache.add_leaf(leaf) };
        cache.decisions.insert(tree, cache.stamps.first_reads(&self.runner.machine.cells_read), state, leaf);
        Ok(())
    }

    /// Gives the machine the shared variables of a state.
    pub(crate) fn load_cells(&mut self, state: &[u32]) {
        for (cell, (loaded, &code)) in
            (0..).zip(self.cache.loaded_cells.iter_mut().zip(&state[FIRST_CELL as usize..]))
        {
            if std::mem::replace(loaded, u64::from(code)) != u64::from(code) {
                self.runner.machine.cells[cell as usize] = self.coder.decode(FIRST_CELL + cell, code);
            }
        }
    }

    /// Moves a harvest into the cache.
    fn keep(&mut self, harvest: &mut Harvest<'p>, slot: u32, code: u32) -> Leaf {
        let first = self.cache.moves.len() as u32;
        let first_write = self.cache.writes.len() as u32;
        for (cell, value) in harvest.writes.drain(..) {
            self.cache.writes.push((FIRST_CELL + cell, self.coder.encode(FIRST_CELL + cell, value)));
        }
        let shifted = |range: &Range<u32>, by: u32| range.start + by..range.end + by;
        for found in harvest.moves.drain(..) {
            let origin = self.cache.moves.len() as u32;
            let writes = shifted(&found.writes, first_write);
            let context = Context {
                slot,
                code,
                origin,
                summand: found.summand,
                cell_writes: (writes.start, writes.end),
            };
            if !found.unless.is_empty() {
                self.cache
                    .unless
                    .insert(origin, found.unless.iter().map(|range| shifted(range, first)).collect());
            }
            let (offers, ending, is_open) = match found.ending {
                Ending::Closed(completed) => (completed.offers, self.add_outcome(completed, context), false),
                Ending::Open(waiting) => {
                    let offers = waiting.offers;
                    self.cache.open.push(Open { waiting, context });
                    (offers, self.cache.open.len() as u32 - 1, true)
                }
            };
            let first_offer = self.runner.view(offers).1.first().copied().unwrap_or(Value::HOLE);
            let kind = self.network.form.summand(found.summand).kind;
            self.network.note_usage(found.summand, Usage::Offered);
            self.cache.moves.push(Move { offers, first_offer, kind, ending, is_open });
        }
        let mut extras = NONE;
        if !harvest.silent.is_empty() || harvest.marks != Marks::default() {
            extras = self.cache.extras.len() as u32;
            let silent = harvest
                .silent
                .drain(..)
                .map(|(term, writes)| (term, shifted(&writes, first_write)))
                .collect();
            self.cache.extras.push(Extras { silent, marks: std::mem::take(&mut harvest.marks) });
        }
        Leaf { moves: Span::between(first as usize, self.cache.moves.len()), extras }
    }

    fn add_outcome(&mut self, completed: Completed, context: Context) -> u32 {
        let Completed { offers, next, priority, remark } = completed;
        let reshapes = !matches!(self.runner.view(next).0, Some(Tag::Control(tag)) if term::is_component(tag) && tag != term::DONE);
        let first = self.cache.writes.len();
        self.cache.writes.extend_from_within(context.cell_writes.0 as usize..context.cell_writes.1 as usize);
        let mut moves_names = false;
        if !reshapes {
            let code = self.coder.encode(context.slot, next);
            self.cache.writes.push((context.slot, code));
            moves_names = self.has_names && self.names_differ(context.slot, context.code, code);
        }
        let number = self.cache.outcomes.len() as u32;
        if !remark.is_empty() {
            self.cache.remarks.insert(number, remark);
        }
        self.cache.outcomes.push(Outcome {
            offers,
            next,
            writes: Span::between(first, self.cache.writes.len()),
            origin: context.origin,
            summand: context.summand,
            priority,
            reshapes,
            moves_names,
            shows_names: self
                .runner
                .view(offers)
                .1
                .iter()
                .any(|offer| matches!(offer.as_name(), Some(Name::Anonymous(..)))),
            atomic: self.network.form.summand(context.summand).atomic,
        });
        number
    }

    /// The outcomes of an open move with these offers fixed. None if they take more than the effort allows.
    #[inline]
    pub(crate) fn complete(&mut self, open: u32, fixed: Value, effort: Effort) -> Evaluated<Option<Span>> {
        let names = if effort == Effort::Full && self.has_names { self.known_names() } else { Value::FALSE };
        match self.cache.completions.get(&(open, effort, fixed, names)) {
            Some(&known) => Ok(known),
            None => self.complete_anew((open, effort, fixed, names)),
        }
    }

    fn complete_anew(&mut self, key: Request) -> Evaluated<Option<Span>> {
        let (open, effort, fixed, names) = key;
        let Open { waiting, context } = &self.cache.open[open as usize];
        let context = *context;
        self.runner.machine.known_names = self.runner.view(names).1.to_vec();
        let completions = self.runner.complete_open(waiting, self.runner.view(fixed).1, effort)?;
        let outcomes = completions.map(|completions| {
            let first = self.cache.outcomes.len();
            completions.into_iter().for_each(|completed| _ = self.add_outcome(completed, context));
            Span::between(first, self.cache.outcomes.len())
        });
        self.cache.completions.insert(key, outcomes);
        Ok(outcomes)
    }
}
