//! What a thread has worked out from the remembered moves: who can meet whom, and with what effect.
//!
//! All of it is numbered, so the usual state is expanded by copying a few ranges of numbers.

use std::ops::Range;

use pahub_data::Value;
use rustc_hash::FxHashMap;

use crate::cache::NONE;
use crate::decisions::Decisions;
use crate::steps::Step;

/// Consecutive numbers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub first: u32,
    pub count: u32,
}

impl Span {
    pub fn between(first: usize, end: usize) -> Span {
        Span { first: first as u32, count: (end - first) as u32 }
    }

    #[inline]
    pub fn numbers(self) -> Range<u32> {
        self.first..self.first + self.count
    }

    #[inline]
    pub fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.first as usize..][..self.count as usize]
    }
}

/// A list of numbers that takes a short span without a branch on its length.
#[derive(Default)]
pub(crate) struct Pile {
    items: Vec<u32>,
    length: usize,
}

impl Pile {
    #[inline(always)]
    pub fn add(&mut self, span: Span) {
        match self.items.get_mut(self.length..self.length + 4) {
            Some(room) if span.count <= 4 => {
                room.copy_from_slice(&[0, 1, 2, 3].map(|next| span.first + next))
            }
            _ => self.add_slowly(span),
        }
        self.length += span.count as usize;
    }

    #[inline(never)]
    fn add_slowly(&mut self, span: Span) {
        self.items.resize(self.items.len().max(self.length + span.count as usize + 4), 0);
        self.items[self.length..].iter_mut().zip(span.numbers()).for_each(|(item, number)| *item = number);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    pub fn retain(&mut self, keep: impl FnMut(&u32) -> bool) {
        self.items.truncate(self.length);
        self.items.retain(keep);
        self.length = self.items.len();
    }
}

impl std::ops::Deref for Pile {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &self.items[..self.length]
    }
}

/// What is unusual in a batch. The lowest byte holds the marks.
pub(crate) mod notice {
    /// A firing is not itself a step.
    pub const INDIRECT: u32 = 1 << 8;
    /// A move can be shut out by another.
    pub const UNLESS: u32 = 1 << 9;
    pub const STARTS: u32 = 1 << 10;
    pub const EXITS: u32 = 1 << 11;
    /// The component has exited or is at a valid end.
    pub const ENDS: u32 = 1 << 12;
    /// The batch depends on the names that the environment knows.
    pub const BY_NAMES: u32 = 1 << 13;
}

/// What a leaf of the cache, or a meeting, adds to a state's firings and to the search for more.
#[derive(Clone, Copy, Default)]
pub(crate) struct Batch {
    pub firings: Span,
    pub wants: Span,
    pub notices: u32,
}

/// A leaf as it serves one shape.
#[derive(Clone, Copy)]
pub(crate) struct Routed {
    pub shape: u32,
    pub batch: Batch,
    pub posts: Span,
}

impl Routed {
    pub const NOT_YET: Routed = {
        let nothing = Span { first: 0, count: 0 };
        Routed { shape: NONE, batch: Batch { firings: nothing, wants: nothing, notices: 0 }, posts: nothing }
    };
}

/// A move of the component at a position.
#[derive(Clone, Copy)]
pub(crate) struct Bid {
    pub position: u32,
    pub number: u32,
}

/// The moves of one leaf that wait at one port.
#[derive(Clone, Copy)]
pub(crate) struct Post {
    /// A bit for each first offer, by which most would-be partners are told apart.
    pub signature: u64,
    pub port: u32,
    pub bids: Span,
}

/// Ways to fill the first roles of a joint.
#[derive(Clone, Copy)]
pub(crate) struct Want {
    /// The first offers that the next role may have.
    pub signature: u64,
    /// That of the next role. `NONE` if all are filled, and only values are open.
    pub port: u32,
    pub joint: u32,
    pub filled: u32,
    /// So many for each way.
    pub bids: Span,
    pub is_last: bool,
}

/// A component's share in a step.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub position: u32,
    pub outcome: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    /// The firing is a step as it stands.
    Known,
    /// It begins an atomic run, whose steps are remembered in this tree.
    Run(u32),
    /// It depends on the whole state.
    Varies,
}

/// Moves that happen together.
#[derive(Clone, Copy)]
pub(crate) struct Firing {
    pub step: Step,
    pub effect: Effect,
    pub joint: u32,
    /// In the order of the roles.
    pub parts: Span,
    /// The joint's values, as a tuple.
    pub values: Value,
    /// The position that goes on in an atomic run, or `NONE`.
    pub successor: u32,
    pub reshapes: bool,
    pub moves_names: bool,
    pub shows_names: bool,
}

#[derive(Default)]
pub(crate) struct Firings {
    /// How often all this has been forgotten.
    pub epoch: u64,
    pub list: Vec<Firing>,
    pub parts: Vec<Part>,
    pub writes: Vec<(u32, u32)>,
    pub bids: Vec<Bid>,
    pub posts: Vec<Post>,
    pub wants: Vec<Want>,
    /// By leaf and shape, but for the shape that a leaf served last.
    pub routed: FxHashMap<(u32, u32), Routed>,
    /// By want and post.
    pub meetings: FxHashMap<u64, Batch>,
    pub meetings_by_names: FxHashMap<(u64, Value), Batch>,
    /// A result is an index of `run_steps`, or `NONE` if the run cannot be remembered.
    pub runs: Decisions,
    pub run_steps: Vec<Span>,
}

impl Firings {
    pub fn parts_of(&self, firing: u32) -> &[Part] {
        self.list[firing as usize].parts.of(&self.parts)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.list[..])
            + size_of_val(&self.posts[..])
            + size_of_val(&self.wants[..])
            + 8 * (self.parts.len() + self.writes.len() + self.bids.len() + self.run_steps.len())
            + 56 * (self.routed.len() + self.meetings.len() + self.meetings_by_names.len())
            + self.runs.bytes()
    }

    pub fn clear(&mut self) {
        self.epoch += 1;
        self.list.clear();
        self.parts.clear();
        self.writes.clear();
        self.bids.clear();
        self.posts.clear();
        self.wants.clear();
        self.routed.clear();
        self.meetings.clear();
        self.meetings_by_names.clear();
        self.runs.clear();
        self.run_steps.clear();
    }
}
