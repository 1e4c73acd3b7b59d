//! The hash-consed nodes of compound values, shared by all threads. Nothing is ever freed or moved.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use hashbrown::HashTable;
use pahub_ir::Op;
use pahub_source::deeper;
use rustc_hash::FxHasher;

use crate::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tag {
    Constructor(u32),
    /// A tuple, list, array or string.
    Sequence,
    /// Its elements in order.
    Set,
    /// Its elements in order, each followed by its positive count.
    Bag,
    /// The digits of a large integer in base 2^32, least first, and whether it is negative.
    Big(bool),
    /// Numerator and denominator, of a number that is no integer.
    Ratio,
    /// The upper and the lower half of the bits.
    Float,
    /// A lambda, by its number, with the values that it captured.
    Closure(u32),
    /// The predicate that always holds.
    Everything,
    /// The predicates or counts of sets or bags, combined point by point.
    Combined(Op),
    /// A function, an infinite set or an infinite bag, then the arguments in order at which it was changed,
    /// each followed by the new result.
    Updated,
    /// A function of finitely many arguments: each tuple of them in order, followed by its result.
    Table,
    /// An undefined application, by the number of its head, with its arguments.
    Stuck(u32),
    /// A term of the linear form, which gives the number its meaning.
    Control(u32),
}

#[derive(Debug)]
pub struct Node {
    pub tag: Tag,
    /// Whether an undefined application is anywhere in it.
    pub(crate) undefined: bool,
    /// Whether it may equal another node: it is undefined, or holds a function or an infinite collection.
    opaque: bool,
    pub parts: Box<[Value]>,
}

const SHARDS: usize = 64;
const SEGMENT_BITS: u32 = 12;
const GROUP_BITS: u32 = 10;

type Lazy<T> = OnceLock<Box<[T]>>;

fn lazy<T: Default>(cell: &Lazy<T>, bits: u32) -> &[T] {
    cell.get_or_init(|| (0..1 << bits).map(|_| T::default()).collect())
}

/// Keeps each lock on a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashTable<(u32, u32)>>);

pub struct Heap {
    groups: Box<[Lazy<Lazy<OnceLock<Node>>>]>,
    shards: Box<[Shard]>,
    count: AtomicU32,
}

impl Default for Heap {
    fn default() -> Heap {
        Heap {
            groups: (0..1 << (32 - SEGMENT_BITS - GROUP_BITS)).map(|_| OnceLock::new()).collect(),
            shards: (0..SHARDS).map(|_| Shard::default()).collect(),
            count: AtomicU32::new(0),
        }
    }
}

impl Heap {
    fn cell(&self, index: u32) -> &OnceLock<Node> {
        let group = lazy(&self.groups[(index >> (SEGMENT_BITS + GROUP_BITS)) as usize], GROUP_BITS);
        let segment = lazy(&group[(index >> SEGMENT_BITS) as usize % (1 << GROUP_BITS)], SEGMENT_BITS);
        &segment[index as usize % (1 << SEGMENT_BITS)]
    }

    #[inline(always)]
    pub fn node(&self, value: Value) -> Option<&Node> {
        let index = value.node_index()? as usize;
        let group = self.groups[index >> (SEGMENT_BITS + GROUP_BITS)].get()?;
        group.get((index >> SEGMENT_BITS) % (1 << GROUP_BITS))?.get()?.get(index % (1 << SEGMENT_BITS))?.get()
    }

    /// The parts of a node; none for any other value.
    #[inline]
    pub fn parts(&self, value: Value) -> &[Value] {
        self.node(value).map_or(&[], |node| &node.parts)
    }

    #[inline]
    pub fn tag(&self, value: Value) -> Option<Tag> {
        self.node(value).map(|node| node.tag)
    }

    pub(crate) fn is_undefined(&self, value: Value) -> bool {
        self.node(value).is_some_and(|node| node.undefined)
    }

    pub(crate) fn is_opaque(&self, value: Value) -> bool {
        self.node(value).is_some_and(|node| node.opaque)
    }

    #[inline(always)]
    pub(crate) fn hash(tag: Tag, parts: &[Value]) -> u32 {
        let mut hasher = FxHasher::default();
        tag.hash(&mut hasher);
        parts.iter().for_each(|part| hasher.write_u64(part.bits()));
        (hasher.finish().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
    }

    pub fn make(&self, tag: Tag, parts: &[Value]) -> Value {
        self.make_hashed(Heap::hash(tag, parts), tag, parts)
    }

    pub(crate) fn make_hashed(&self, hash: u32, tag: Tag, parts: &[Value]) -> Value {
        let widen = |hash: u32| u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26);
        let stuck = matches!(tag, Tag::Stuck(_));
        let mut table = self.shards[hash as usize % SHARDS].0.lock().expect("no thread panics with the lock");
        let same = |&(known_hash, index): &(u32, u32)| {
            known_hash == hash
                && self.cell(index).get().is_some_and(|node| node.tag == tag && *node.parts == *parts)
        };
        if let Some(&(_, index)) = table.find(widen(hash), same) {
            return Value::node(index, stuck);
        }
        let index = self.count.fetch_add(1, Relaxed);
        let undefined = stuck || parts.iter().any(|&part| self.is_undefined(part));
        let opaque = stuck
            || matches!(tag, Tag::Closure(_) | Tag::Everything | Tag::Table)
            || parts.iter().any(|&part| self.is_opaque(part));
        self.cell(index).get_or_init(|| Node { tag, undefined, opaque, parts: parts.into() });
        table.insert_unique(widen(hash), (hash, index), |&(hash, _)| widen(hash));
        Value::node(index, stuck)
    }

    /// The order of two values of one type, by their contents.
    #[inline]
    pub fn compare(&self, left: Value, right: Value) -> Ordering {
        match (left.as_small(), right.as_small()) {
            (Some(left), Some(right)) => left.cmp(&right),
            _ if left == right => Ordering::Equal,
            _ => self.compare_nodes(left, right),
        }
    }

    fn compare_nodes(&self, left: Value, right: Value) -> Ordering {
        let tag =
            |value: Value| self.tag(value).or(value.as_small().map(|index| Tag::Constructor(index as u32)));
        match (tag(left), tag(right)) {
            (None, None) => left.bits().cmp(&right.bits()),
            (Some(Tag::Float), Some(Tag::Float)) => self.float(left).total_cmp(&self.float(right)),
            (Some(Tag::Big(_) | Tag::Ratio), _) | (_, Some(Tag::Big(_) | Tag::Ratio))
                if !left.is_stuck() && !right.is_stuck() =>
            {
                self.rational(left).cmp(&self.rational(right))
            }
            (left_tag, right_tag) => {
                left_tag.cmp(&right_tag).then_with(|| self.compare_all(self.parts(left), self.parts(right)))
            }
        }
    }

    pub fn compare_all(&self, left: &[Value], right: &[Value]) -> Ordering {
        match left.iter().zip(right).find(|(left, right)| left != right) {
            Some((&left, &right)) => deeper(|| self.compare(left, right)),
            None => left.len().cmp(&right.len()),
        }
    }
}
