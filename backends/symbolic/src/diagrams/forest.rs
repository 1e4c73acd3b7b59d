//! The nodes of all the sets of one search: how they are made, kept and collected, and when their maker pauses.

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use pahub_base::memory::{reserve_large, zeroed};
use pahub_base::{Budget, Limit, Stop};
use rustc_hash::FxHashMap;

use super::cache::Cache;
use super::frames::Frame;
use super::patterns::{Pattern, Patterns};
use super::schedule::Schedule;

/// The work between two looks at the limits, in edges that are visited. It takes well under a millisecond.
const WORK_BETWEEN_PAUSES: u64 = 1 << 14;
/// Garbage is left alone below this size, since the memo table may yet find a use for it.
const FIRST_COLLECTION: usize = 768 << 20;

/// Why work on diagrams has stopped. The forest is of no more use after that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    Limit(Limit),
    /// The attempt is given up, for a reason that its owner knows.
    Abandoned,
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Halt {
        if let Stop::Limit(limit) = stop { Halt::Limit(limit) } else { Halt::Abandoned }
    }
}

pub(crate) type Fallible<T = ()> = Result<T, Halt>;

/// Decides when an attempt may run, where several compete.
pub(crate) trait Referee: Send + Sync {
    /// Whether the attempt must now report.
    fn is_due(&self) -> bool;

    /// Takes the natural logarithm of the states found so far, and returns when the attempt may go on.
    fn report(&self, progress: f64, bytes: usize) -> Fallible;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Node(pub(super) u32);

impl Node {
    pub const EMPTY: Node = Node(0);
    /// The end of a vector.
    pub const LEAF: Node = Node(1);
}

/// A node that stays alive for as long as this handle does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Set(Arc<Node>);

impl Set {
    pub fn empty() -> Set {
        Set(Arc::new(Node::EMPTY))
    }

    pub fn is_empty(&self) -> bool {
        self.node() == Node::EMPTY
    }

    pub fn node(&self) -> Node {
        *self.0
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Edge {
    pub value: u32,
    pub child: Node,
}

#[derive(Clone, Copy, Default)]
struct Header {
    first: u32,
    /// It is 0 for a terminal, and for a node that has been collected.
    width: u32,
    level: u32,
    hash: u32,
}

pub(crate) struct Forest {
    pub patterns: Patterns,
    /// How much has been done, in edges that were visited.
    pub work: u64,
    pub budget: Budget,
    pub referee: Option<Arc<dyn Referee>>,
    pub(super) cache: Cache,
    /// The edges of the nodes that are being made, the innermost last.
    pub(super) building: Vec<Edge>,
    /// By level: the node that saturation is working on, and the value by which it has gone further down.
    pub(super) frames: Vec<Frame>,
    pub(super) path: Vec<u32>,
    /// Nodes in use that no frame and no handle holds.
    pub(super) pinned: Vec<Node>,
    pub(super) schedules: FxHashMap<Pattern, Schedule>,
    headers: Vec<Header>,
    edges: Vec<Edge>,
    /// An open hash table. An entry has the hash of a node in its upper half, and the node in the lower.
    table: Vec<u64>,
    vacant: Vec<Node>,
    handles: Vec<Arc<Node>>,
    next_pause: u64,
    next_collection: usize,
    is_collection_due: bool,
    most_bytes: usize,
}

impl Forest {
    /// A forest for vectors with so many levels.
    pub fn new(levels: usize, budget: &Budget, most_bytes: usize) -> Forest {
        let terminal = Header { level: u32::MAX, ..Header::default() };
        Forest {
            patterns: Patterns::new(),
            work: 0,
            budget: budget.clone(),
            referee: None,
            cache: Cache::new(),
            building: Vec::new(),
            frames: (0..levels).map(|_| Frame::default()).collect(),
            path: vec![0; levels],
            pinned: Vec::new(),
            schedules: FxHashMap::default(),
            headers: vec![terminal; 2],
            edges: Vec::new(),
            table: vec![0; 1 << 10],
            vacant: Vec::new(),
            handles: Vec::new(),
            next_pause: 0,
            next_collection: FIRST_COLLECTION.min(most_bytes / 8),
            is_collection_due: false,
            most_bytes,
        }
    }

    /// A forest that runs only when a referee lets it.
    pub fn refereed(levels: usize, budget: &Budget, most_bytes: usize, referee: &Arc<dyn Referee>) -> Forest {
        Forest { referee: Some(referee.clone()), ..Forest::new(levels, budget, most_bytes) }
    }

    pub fn levels(&self) -> usize {
        self.frames.len()
    }

    #[inline]
    pub fn level(&self, node: Node) -> u32 {
        self.headers[node.0 as usize].level
    }

    /// Where the edges of a node lie. A collection moves them.
    #[inline]
    pub(super) fn places(&self, node: Node) -> Range<usize> {
        let Header { first, width, .. } = self.headers[node.0 as usize];
        first as usize..(first + width) as usize
    }

    #[inline]
    pub(super) fn edge_at(&self, place: usize) -> Edge {
        self.edges[place]
    }

    /// The edges of a node, by rising value.
    #[inline]
    pub fn edges(&self, node: Node) -> &[Edge] {
        &self.edges[self.places(node)]
    }

    /// What may follow a value.
    #[inline]
    pub fn child(&self, node: Node, value: u32) -> Node {
        let edges = self.edges(node);
        match edges.get(value as usize) {
            Some(edge) if edge.value == value => edge.child,
            _ => edges
                .binary_search_by_key(&value, |edge| edge.value)
                .map_or(Node::EMPTY, |at| edges[at].child),
        }
    }

    /// The node with these values, which must rise, and these children. Those that are empty are left out.
    pub fn node(&mut self, level: u32, edges: impl IntoIterator<Item = (u32, Node)>) -> Node {
        let start = self.building.len();
        edges.into_iter().for_each(|(value, child)| self.push(value, child));
        self.finish(level, start)
    }

    /// Adds an edge to the node that is being made.
    #[inline]
    pub(super) fn push(&mut self, value: u32, child: Node) {
        if child != Node::EMPTY {
            self.building.push(Edge { value, child });
        }
    }

    /// The node of the edges that were pushed from an index on.
    pub(super) fn finish(&mut self, level: u32, start: usize) -> Node {
        let own = &self.building[start..];
        if own.is_empty() {
            return Node::EMPTY;
        }
        let mix = |hash: u64, edge: &Edge| {
            let word = u64::from(edge.value) << 32 | u64::from(edge.child.0);
            (hash.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        let hash = (own.iter().fold(u64::from(level), mix) >> 32) as u32;
        let mask = self.table.len() - 1;
        let mut index = hash as usize & mask;
        while self.table[index] != 0 {
            let known = Node(self.table[index] as u32);
            if (self.table[index] >> 32) as u32 == hash
                && self.level(known) == level
                && self.edges(known) == own
            {
                self.building.truncate(start);
                return known;
            }
            index = (index + 1) & mask;
        }
        let header = Header { first: self.edges.len() as u32, width: own.len() as u32, level, hash };
        if self.edges.capacity() < self.edges.len() + own.len() {
            let capacity = 2 * self.edges.len() + own.len();
            reserve_large(&mut self.edges, capacity);
        }
        self.edges.extend_from_slice(own);
        self.building.truncate(start);
        let node = self.vacant.pop().unwrap_or_else(|| {
            pahub_base::memory::make_room(&mut self.headers);
            self.headers.push(header);
            Node(self.headers.len() as u32 - 1)
        });
        self.headers[node.0 as usize] = header;
        self.table[index] = u64::from(hash) << 32 | u64::from(node.0);
        if 2 * self.node_count() > self.table.len() {
            self.fill_table(2 * self.table.len());
        }
        node
    }

    fn node_count(&self) -> usize {
        self.headers.len() - self.vacant.len()
    }

    #[cold]
    fn fill_table(&mut self, length: usize) {
        self.table = zeroed(length);
        for (node, header) in (0u64..).zip(&self.headers).filter(|(_, header)| header.width > 0) {
            let mut index = header.hash as usize & (length - 1);
            while self.table[index] != 0 {
                index = (index + 1) & (length - 1);
            }
            self.table[index] = u64::from(header.hash) << 32 | node;
        }
    }

    /// Keeps a node from being collected.
    pub fn hold(&mut self, node: Node) -> Set {
        if self.handles.len() == self.handles.capacity() {
            self.handles.retain(|handle| Arc::strong_count(handle) > 1);
            self.handles.reserve(self.handles.len() + 16);
        }
        let handle = Arc::new(node);
        self.handles.push(handle.clone());
        Set(handle)
    }

    /// Does an operation whose operands have handles, and gives one to its result.
    pub fn holding(&mut self, operation: impl FnOnce(&mut Forest) -> Fallible<Node>) -> Fallible<Set> {
        self.spend(1)?;
        self.collect_if_due();
        let node = operation(self)?;
        Ok(self.hold(node))
    }

    /// Accounts for work, and now and then looks at the limits.
    #[inline]
    pub fn spend(&mut self, work: usize) -> Fallible {
        self.work += work as u64;
        if self.work < self.next_pause { Ok(()) } else { self.pause() }
    }

    fn node_bytes(&self) -> usize {
        size_of_val(&self.edges[..]) + 2 * size_of::<Header>() * self.node_count()
    }

    #[cold]
    fn pause(&mut self) -> Fallible {
        self.next_pause = self.work + WORK_BETWEEN_PAUSES;
        self.budget.advance("working on decision diagrams", self.node_count(), "nodes")?;
        self.cache.grow(self.most_bytes / 6);
        self.patterns.trim_memos();
        self.is_collection_due = self.node_bytes() > self.next_collection;
        let bytes = self.node_bytes() + self.cache.bytes() + self.patterns.bytes();
        if bytes > self.most_bytes {
            return Err(Halt::Limit(Limit::Memory));
        } else if self.edges.len() > u32::MAX as usize / 8 * 7 || self.patterns.is_full() {
            return Err(Halt::Limit(Limit::Size));
        }
        let Some(referee) = self.referee.clone().filter(|referee| referee.is_due()) else { return Ok(()) };
        let progress = self.progress();
        if self.budget.max_states.is_some_and(|most| exceeds(progress, most)) {
            return Err(Halt::Limit(Limit::States));
        }
        referee.report(progress, bytes)
    }

    /// The natural logarithm of a number of vectors that saturation has certainly found.
    fn progress(&self) -> f64 {
        let mut known = FxHashMap::default();
        let mut most: f64 = 0.0;
        for frame in &self.frames {
            let sizes = frame.children().map(|child| self.log_size(child, &mut known));
            most = most.max(sizes.fold(f64::NEG_INFINITY, log_sum));
        }
        most
    }

    /// Whether a set has clearly more than so many vectors. That is known without big numbers.
    pub fn has_more_than(&self, set: &Set, count: u64) -> bool {
        !set.is_empty() && exceeds(self.log_size(set.node(), &mut FxHashMap::default()), count)
    }

    fn log_size(&self, node: Node, known: &mut FxHashMap<Node, f64>) -> f64 {
        if node == Node::LEAF {
            return 0.0;
        } else if let Some(&size) = known.get(&node) {
            return size;
        }
        let sizes = self.edges(node).iter().map(|edge| self.log_size(edge.child, known));
        let size = sizes.fold(f64::NEG_INFINITY, log_sum);
        known.insert(node, size);
        size
    }

    /// Every node that is still needed must be in a frame, pinned, or under a handle.
    #[inline]
    pub(super) fn collect_if_due(&mut self) {
        if self.is_collection_due {
            self.collect();
        }
    }

    /// Marks and sweeps. The nodes keep their numbers, so the memo table keeps what it knows of them.
    #[cold]
    fn collect(&mut self) {
        self.handles.retain(|handle| Arc::strong_count(handle) > 1);
        let mut pending: Vec<Node> = self.handles.iter().map(|handle| **handle).collect();
        pending.extend(self.frames.iter().flat_map(Frame::children));
        pending.extend(&self.pinned);
        let mut is_alive = vec![false; self.headers.len()];
        is_alive[..2].fill(true);
        let mut edges = Vec::new();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_alive[node.0 as usize], true) {
                let first = edges.len();
                edges.extend_from_slice(self.edges(node));
                let children = edges[first..].iter().map(|edge| edge.child);
                pending.extend(children.filter(|child| !is_alive[child.0 as usize]));
                self.headers[node.0 as usize].first = first as u32;
            }
        }
        self.edges = edges;
        self.vacant.clear();
        for node in (0..self.headers.len()).rev().filter(|&node| !is_alive[node]) {
            self.headers[node] = Header::default();
            self.vacant.push(Node(node as u32));
        }
        self.fill_table(self.table.len());
        self.cache.retain(|node| is_alive[node as usize]);
        let kept = self.node_bytes();
        let room = self.most_bytes.saturating_sub(kept + self.cache.bytes());
        self.next_collection = self.next_collection.max(kept + (2 * kept).min(room / 2).max(kept / 4));
        self.is_collection_due = false;
    }
}

fn exceeds(logarithm: f64, count: u64) -> bool {
    const ROUNDING: f64 = 1e-6;
    logarithm > (count as f64).ln() + ROUNDING
}

/// The logarithm of the sum of two numbers that are given by their logarithms.
fn log_sum(first: f64, second: f64) -> f64 {
    first.max(second) + (-(first - second).abs()).exp().ln_1p()
}
