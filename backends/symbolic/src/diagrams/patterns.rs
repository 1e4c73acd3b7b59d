//! Sets of paths, as tries in which equal parts are one. They are small beside the sets of states, and are never collected.
//!
//! A path names only the levels that it touches, so reading, writing and copying stay apart: a level that is only
//! overwritten has no test, and one that is copied is not there at all.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

/// Below the levels of a state, a path may say more about its step. This level plus a position says whether the component
/// there is active in it or passive.
pub(crate) const MOVERS: u32 = 1 << 30;
/// The last level of a path holds a number, its *note*, whose meaning is up to the user.
pub(crate) const NOTES: u32 = 1 << 31;

/// The memo tables start again when they have so many entries.
const MOST_MEMOS: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Pattern(pub(super) u32);

impl Pattern {
    /// No path.
    pub const NONE: Pattern = Pattern(0);
    /// The one path that touches nothing.
    pub const END: Pattern = Pattern(1);

    pub(super) fn number(self) -> u32 {
        self.0
    }
}

/// The values from `least` to `most`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Test {
    pub least: u32,
    pub most: u32,
}

impl Test {
    pub const ANY: Test = Test { least: 0, most: u32::MAX };
    /// The values other than 0 that have not been [marked](Patterns::mark).
    pub const UNMARKED: Test = Test { least: u32::MAX, most: 0 };

    pub fn exactly(value: u32) -> Test {
        Test { least: value, most: value }
    }

    pub fn value(self) -> Option<u32> {
        (self.least == self.most).then_some(self.least)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Effect {
    Add(i32),
    Set(u32),
    /// In a question: the value is wanted.
    Ask,
}

impl Effect {
    pub const KEEP: Effect = Effect::Add(0);

    /// None if the result is no number of 32 bits.
    #[inline]
    pub fn apply(self, value: u32) -> Option<u32> {
        match self {
            Effect::Add(change) => value.checked_add_signed(change),
            Effect::Set(new) => Some(new),
            Effect::Ask => Some(value),
        }
    }
}

/// What a path does at one level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Touch {
    pub level: u32,
    pub test: Test,
    pub effect: Effect,
}

impl Touch {
    pub fn note(number: u32) -> Touch {
        Touch { level: NOTES, test: Test::ANY, effect: Effect::Set(number) }
    }
}

/// Its levels rise.
pub(crate) type Path = Vec<Touch>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Arc {
    pub test: Test,
    pub effect: Effect,
    pub next: Pattern,
}

impl Arc {
    /// The arcs that test for one value come first, by that value.
    pub(super) fn order(&self) -> (bool, Test, Effect) {
        (self.test.value().is_none(), self.test, self.effect)
    }
}

/// A pattern as one level sees it.
#[derive(Clone, Copy)]
pub(crate) struct View {
    pub level: u32,
    /// Where its arcs begin, where those begin that admit several values, and where they end.
    first: u32,
    ranged: u32,
    end: u32,
    /// The paths that do not touch the level.
    pub rest: Pattern,
}

/// The arcs that admit one value. It borrows nothing, so that patterns can be made while it runs.
pub(crate) struct Arcs {
    exact: Range<u32>,
    ranged: Range<u32>,
    level: u32,
    value: u32,
}

impl Arcs {
    #[inline]
    pub fn next(&mut self, patterns: &Patterns) -> Option<Arc> {
        let arc = |index: u32| patterns.arcs[index as usize];
        match self.exact.next().map(arc) {
            Some(arc) if arc.test.least == self.value => return Some(arc),
            _ => self.exact = 0..0,
        }
        self.ranged.by_ref().map(arc).find(|arc| patterns.admits(self.level, arc.test, self.value))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Difference,
    Product,
    Tests,
}

pub(crate) struct Patterns {
    views: Vec<View>,
    arcs: Vec<Arc>,
    /// The patterns by their hashes. One whose hash is taken tries the next.
    by_hash: FxHashMap<u64, Pattern>,
    unions: FxHashMap<Box<[Pattern]>, Pattern>,
    memos: FxHashMap<(Operation, Pattern, Pattern), Pattern>,
    marked: FxHashSet<(u32, u32)>,
    /// The levels that two paths of a product may not both write.
    pub exclusive: FxHashSet<u32>,
}

impl Patterns {
    pub(super) fn new() -> Patterns {
        Patterns {
            views: vec![View { level: u32::MAX, first: 0, ranged: 0, end: 0, rest: Pattern::NONE }; 2],
            arcs: Vec::new(),
            by_hash: FxHashMap::default(),
            unions: FxHashMap::default(),
            memos: FxHashMap::default(),
            marked: FxHashSet::default(),
            exclusive: FxHashSet::default(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.arcs[..]) + 48 * self.views.len() + 64 * self.unions.len() + 32 * self.memos.len()
    }

    /// A key of the memo table of the nodes has room for no more patterns than this.
    pub(super) fn is_full(&self) -> bool {
        self.views.len() > 1 << 27 || self.arcs.len() > 1 << 31
    }

    pub(super) fn trim_memos(&mut self) {
        if self.unions.len() + self.memos.len() > MOST_MEMOS {
            self.unions.clear();
            self.memos.clear();
        }
    }

    /// Makes [`Test::UNMARKED`] reject a value of a level. No set may have that value yet.
    pub fn mark(&mut self, level: u32, value: u32) {
        self.marked.insert((level, value));
    }

    #[inline]
    pub fn admits(&self, level: u32, test: Test, value: u32) -> bool {
        (test.least..=test.most).contains(&value)
            || test == Test::UNMARKED && value != 0 && !self.marked.contains(&(level, value))
    }

    /// The highest level that some path touches.
    #[inline]
    pub fn top(&self, pattern: Pattern) -> u32 {
        self.views[pattern.0 as usize].level
    }

    /// The level must not be below the top of the pattern.
    #[inline]
    pub fn view(&self, pattern: Pattern, level: u32) -> View {
        let own = self.views[pattern.0 as usize];
        if own.level == level { own } else { View { level, first: 0, ranged: 0, end: 0, rest: pattern } }
    }

    pub fn arcs(&self, view: View) -> &[Arc] {
        &self.arcs[view.first as usize..view.end as usize]
    }

    #[inline]
    pub fn arcs_for(&self, view: View, value: u32) -> Arcs {
        let exact = &self.arcs[view.first as usize..view.ranged as usize];
        let first = view.first + exact.partition_point(|arc| arc.test.least < value) as u32;
        Arcs { exact: first..view.ranged, ranged: view.ranged..view.end, level: view.level, value }
    }

    /// The least and the greatest value that a path admits, if each path admits only one.
    #[inline]
    pub(super) fn span(&self, view: View) -> Option<(u32, u32)> {
        let is_exact = view.rest == Pattern::NONE && view.ranged == view.end && view.first < view.end;
        let value = |index: u32| self.arcs[index as usize].test.least;
        is_exact.then(|| (value(view.first), value(view.end - 1)))
    }

    /// The pattern with these arcs at a level, in any order, and with further paths that begin below it.
    pub fn make(&mut self, level: u32, mut arcs: Vec<Arc>, mut rest: Pattern) -> Pattern {
        arcs.retain(|arc| arc.next != Pattern::NONE);
        arcs.sort_unstable_by_key(Arc::order);
        let mut merged = Vec::with_capacity(arcs.len());
        for alike in arcs.chunk_by(|one, other| one.order() == other.order()) {
            let next = match alike {
                [only] => only.next,
                _ => self.union(alike.iter().map(|arc| arc.next).collect()),
            };
            match (alike[0].test, alike[0].effect) {
                (Test::ANY, Effect::KEEP) => rest = self.union(vec![rest, next]),
                _ => merged.push(Arc { next, ..alike[0] }),
            }
        }
        if merged.is_empty() {
            return rest;
        }
        let mut hasher = FxHasher::default();
        (level, rest, &merged).hash(&mut hasher);
        let mut hash = hasher.finish();
        while let Some(&known) = self.by_hash.get(&hash) {
            let view = self.views[known.0 as usize];
            if view.level == level && view.rest == rest && self.arcs(view) == merged {
                return known;
            }
            hash = hash.wrapping_add(1);
        }
        let first = self.arcs.len() as u32;
        let ranged = first + merged.partition_point(|arc| arc.test.value().is_some()) as u32;
        self.arcs.append(&mut merged);
        self.views.push(View { level, first, ranged, end: self.arcs.len() as u32, rest });
        *self.by_hash.entry(hash).or_insert(Pattern(self.views.len() as u32 - 1))
    }

    pub fn of_paths(&mut self, mut paths: Vec<Path>) -> Pattern {
        paths.sort_unstable();
        self.of_sorted(&paths, 0)
    }

    /// The pattern of what the paths do after their first touches, which they have in common.
    fn of_sorted(&mut self, paths: &[Path], common: usize) -> Pattern {
        let (ended, longer) = paths.split_at(paths.partition_point(|path| path.len() == common));
        let mut pattern = if ended.is_empty() { Pattern::NONE } else { Pattern::END };
        for at_level in longer.chunk_by(|one, other| one[common].level == other[common].level).rev() {
            let arc = |alike: &[Path]| {
                let Touch { test, effect, .. } = alike[0][common];
                Arc { test, effect, next: self.of_sorted(alike, common + 1) }
            };
            let arcs = at_level.chunk_by(|one, other| one[common] == other[common]).map(arc).collect();
            pattern = self.make(at_level[0][common].level, arcs, pattern);
        }
        pattern
    }

    /// Visits each path, after the touches so far.
    pub fn for_each_path(&self, mut pattern: Pattern, so_far: &mut Path, visit: &mut impl FnMut(&[Touch])) {
        while pattern > Pattern::END {
            let view = self.views[pattern.0 as usize];
            for &Arc { test, effect, next } in self.arcs(view) {
                so_far.push(Touch { level: view.level, test, effect });
                self.for_each_path(next, so_far, visit);
                so_far.pop();
            }
            pattern = view.rest;
        }
        if pattern == Pattern::END {
            visit(so_far);
        }
    }

    pub fn union(&mut self, mut all: Vec<Pattern>) -> Pattern {
        all.retain(|&pattern| pattern != Pattern::NONE);
        all.sort_unstable();
        all.dedup();
        if all.len() <= 1 {
            return all.pop().unwrap_or(Pattern::NONE);
        } else if let Some(&known) = self.unions.get(&all[..]) {
            return known;
        }
        let level = all.iter().map(|&pattern| self.top(pattern)).min().expect("there are several");
        let views = all.iter().map(|&pattern| self.view(pattern, level));
        let arcs = views.clone().flat_map(|view| self.arcs(view)).copied().collect();
        let rest = self.union(views.map(|view| view.rest).collect());
        let result = self.make(level, arcs, rest);
        self.unions.insert(all.into(), result);
        result
    }

    fn remembered(
        &mut self,
        key: (Operation, Pattern, Pattern),
        compute: impl FnOnce(&mut Patterns) -> Pattern,
    ) -> Pattern {
        self.memos.get(&key).copied().unwrap_or_else(|| {
            let result = compute(self);
            self.memos.insert(key, result);
            result
        })
    }

    /// The paths of one pattern that are none of the other.
    pub fn difference(&mut self, left: Pattern, right: Pattern) -> Pattern {
        if left == right || left == Pattern::NONE {
            return Pattern::NONE;
        } else if right == Pattern::NONE {
            return left;
        }
        self.remembered((Operation::Difference, left, right), |patterns| {
            let level = patterns.top(left).min(patterns.top(right));
            let own = patterns.view(left, level);
            let other = patterns.view(right, level);
            let mut arcs = patterns.arcs(own).to_vec();
            for arc in &mut arcs {
                if let Ok(index) = patterns.arcs(other).binary_search_by_key(&arc.order(), Arc::order) {
                    arc.next = patterns.difference(arc.next, patterns.arcs(other)[index].next);
                }
            }
            let rest = patterns.difference(own.rest, other.rest);
            patterns.make(level, arcs, rest)
        })
    }

    /// Each path of one pattern together with each of the other. Both test the source, and where both write, the second
    /// counts. A test must admit one value or all.
    pub fn product(&mut self, left: Pattern, right: Pattern) -> Pattern {
        if left == Pattern::NONE || right == Pattern::END {
            return left;
        } else if right == Pattern::NONE || left == Pattern::END {
            return right;
        }
        self.remembered((Operation::Product, left, right), |patterns| {
            let level = patterns.top(left).min(patterns.top(right));
            let one = patterns.view(left, level);
            let other = patterns.view(right, level);
            let is_exclusive = patterns.exclusive.contains(&level);
            let mut arcs = Vec::new();
            for first in patterns.arcs(one).to_vec() {
                arcs.push(Arc { next: patterns.product(first.next, other.rest), ..first });
                // A path that touches an exclusive level writes it.
                for index in (other.first..other.end).filter(|_| !is_exclusive) {
                    let second = patterns.arcs[index as usize];
                    let test = if first.test == Test::ANY { second.test } else { first.test };
                    if second.test == test || second.test == Test::ANY {
                        let effect = if second.effect == Effect::KEEP { first.effect } else { second.effect };
                        arcs.push(Arc { test, effect, next: patterns.product(first.next, second.next) });
                    }
                }
            }
            for second in patterns.arcs(other).to_vec() {
                arcs.push(Arc { next: patterns.product(one.rest, second.next), ..second });
            }
            let rest = patterns.product(one.rest, other.rest);
            patterns.make(level, arcs, rest)
        })
    }

    /// The same paths without their effects, movers and notes.
    pub fn tests(&mut self, pattern: Pattern) -> Pattern {
        if self.top(pattern) >= MOVERS {
            return pattern.min(Pattern::END);
        }
        self.remembered((Operation::Tests, pattern, pattern), |patterns| {
            let view = patterns.views[pattern.0 as usize];
            let rest = patterns.tests(view.rest);
            if rest == Pattern::END {
                return rest;
            }
            let mut arcs = patterns.arcs(view).to_vec();
            for arc in &mut arcs {
                *arc = Arc { effect: Effect::KEEP, next: patterns.tests(arc.next), ..*arc };
            }
            patterns.make(view.level, arcs, rest)
        })
    }

    /// The same paths without their movers and notes.
    pub fn bare(&mut self, pattern: Pattern) -> Pattern {
        self.map_below(pattern, MOVERS, &mut |_, _| Pattern::END, &mut FxHashMap::default())
    }

    /// The paths to whose notes `map` gives another, each with that one.
    pub fn map_notes(&mut self, pattern: Pattern, map: impl Fn(u32) -> Option<u32>) -> Pattern {
        let mut notes = |patterns: &mut Patterns, end: Pattern| {
            let arc = |note| Arc { test: Test::ANY, effect: Effect::Set(note), next: Pattern::END };
            let arcs = patterns.notes(end).filter_map(&map).map(arc).collect();
            patterns.make(NOTES, arcs, Pattern::NONE)
        };
        self.map_below(pattern, NOTES, &mut notes, &mut FxHashMap::default())
    }

    /// The notes of a pattern that has nothing else.
    pub fn notes(&self, end: Pattern) -> impl Iterator<Item = u32> {
        self.arcs(self.view(end, NOTES)).iter().filter_map(|arc| arc.effect.apply(0))
    }

    /// The paths that set a level to a value which is wanted.
    pub fn setting(&mut self, pattern: Pattern, level: u32, is_wanted: impl Fn(u32) -> bool) -> Pattern {
        let mut select = |patterns: &mut Patterns, below: Pattern| {
            let arcs = patterns.arcs(patterns.view(below, level)).iter();
            let arcs = arcs.filter(|arc| matches!(arc.effect, Effect::Set(value) if is_wanted(value)));
            let arcs = arcs.copied().collect();
            patterns.make(level, arcs, Pattern::NONE)
        };
        self.map_below(pattern, level, &mut select, &mut FxHashMap::default())
    }

    /// Replaces what the paths do from a level on.
    fn map_below(
        &mut self,
        pattern: Pattern,
        level: u32,
        map: &mut dyn FnMut(&mut Patterns, Pattern) -> Pattern,
        known: &mut FxHashMap<Pattern, Pattern>,
    ) -> Pattern {
        if pattern == Pattern::NONE {
            return pattern;
        } else if let Some(&result) = known.get(&pattern) {
            return result;
        }
        let view = self.views[pattern.0 as usize];
        let result = if view.level >= level {
            map(self, pattern)
        } else {
            let mut arcs = self.arcs(view).to_vec();
            arcs.iter_mut().for_each(|arc| arc.next = self.map_below(arc.next, level, map, known));
            let rest = self.map_below(view.rest, level, map, known);
            self.make(view.level, arcs, rest)
        };
        known.insert(pattern, result);
        result
    }

    /// The paths of a pattern, split by the highest level that they touch.
    pub fn by_top(&mut self, mut pattern: Pattern) -> Vec<(u32, Pattern)> {
        let mut parts = Vec::new();
        while self.top(pattern) < MOVERS {
            let view = self.views[pattern.0 as usize];
            parts.push((view.level, self.make(view.level, self.arcs(view).to_vec(), Pattern::NONE)));
            pattern = view.rest;
        }
        parts
    }

    /// Visits the note and the target of each path that a vector passes. The vector is as it was afterwards.
    pub fn for_each_target(
        &self,
        mut pattern: Pattern,
        vector: &mut [u32],
        visit: &mut dyn FnMut(u32, &[u32]),
    ) {
        while self.top(pattern) < NOTES {
            let view = self.views[pattern.0 as usize];
            match vector.get(view.level as usize).copied() {
                Some(value) => {
                    let mut arcs = self.arcs_for(view, value);
                    while let Some(arc) = arcs.next(self) {
                        vector[view.level as usize] = arc.effect.apply(value).unwrap_or(u32::MAX);
                        self.for_each_target(arc.next, vector, visit);
                    }
                    vector[view.level as usize] = value;
                }
                None => {
                    self.arcs(view).iter().for_each(|mover| self.for_each_target(mover.next, vector, visit))
                }
            }
            pattern = view.rest;
        }
        self.notes(pattern).for_each(|note| visit(note, vector));
    }
}
