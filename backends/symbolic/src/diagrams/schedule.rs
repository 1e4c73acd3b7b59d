//! The paths of a pattern, filed under the highest level that each touches and under the value that it needs there.
//!
//! Unlike a pattern, a schedule changes in place. So one more path costs little, however many values its level has.

use rustc_hash::FxHashMap;

use super::patterns::{Arc, Pattern, Patterns};

/// The list of the arcs that admit several values.
const RANGED: usize = 0;

/// The arcs of one level.
#[derive(Clone)]
pub(crate) struct Events {
    pub lists: Vec<Vec<Arc>>,
    /// The list of the arcs that admit just this value.
    by_value: FxHashMap<u32, usize>,
}

impl Events {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_value.is_empty() && self.lists[RANGED].is_empty()
    }

    /// The lists in which an arc that admits a value can be.
    #[inline]
    pub fn lists_for(&self, value: u32) -> impl Iterator<Item = usize> + use<> {
        [RANGED].into_iter().chain(self.by_value.get(&value).copied())
    }
}

pub(crate) struct Schedule {
    /// It tells the results under this schedule from those under others.
    pub(super) number: u32,
    pub levels: Vec<Events>,
    /// No level from this one on has an event.
    pub(super) depth: u32,
}

impl Schedule {
    /// A schedule that a teacher fills. A forest may have only one, if it is used for saturation.
    pub fn growing(levels: usize) -> Schedule {
        let events = Events { lists: vec![Vec::new()], by_value: FxHashMap::default() };
        Schedule { number: u32::MAX, levels: vec![events; levels], depth: levels as u32 }
    }

    pub(super) fn of(pattern: Pattern, patterns: &mut Patterns) -> Schedule {
        let parts = patterns.by_top(pattern);
        let depth = parts.last().map_or(0, |&(level, _)| level as usize + 1);
        let mut schedule = Schedule { number: pattern.number(), ..Schedule::growing(depth) };
        for (level, part) in parts {
            for &arc in patterns.arcs(patterns.view(part, level)) {
                schedule.list_of(level, arc).push(arc);
            }
        }
        schedule
    }

    fn list_of(&mut self, level: u32, arc: Arc) -> &mut Vec<Arc> {
        let Events { lists, by_value } = &mut self.levels[level as usize];
        let index = arc.test.value().map_or(RANGED, |value| *by_value.entry(value).or_insert(lists.len()));
        lists.resize_with(lists.len().max(index + 1), Vec::new);
        &mut lists[index]
    }

    /// Files the paths of a pattern that begin at a level, and adds the values that have gained one. True if a new path
    /// admits several values.
    pub fn file(
        &mut self,
        level: u32,
        pattern: Pattern,
        patterns: &mut Patterns,
        gains: &mut Vec<u32>,
    ) -> bool {
        let mut is_wide = false;
        for arc in patterns.arcs(patterns.view(pattern, level)).to_vec() {
            let list = self.list_of(level, arc);
            match list.binary_search_by_key(&arc.order(), Arc::order) {
                Ok(index) => {
                    let both = patterns.union(vec![list[index].next, arc.next]);
                    if std::mem::replace(&mut list[index].next, both) == both {
                        continue;
                    }
                }
                Err(index) => list.insert(index, arc),
            }
            gains.extend(arc.test.value());
            is_wide |= arc.test.value().is_none();
        }
        is_wide
    }
}
