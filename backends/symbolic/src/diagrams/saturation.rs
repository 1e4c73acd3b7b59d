//! Saturation (Ciardo, Marmorstein and Siminiceanu, "Saturation unbound", 2003), and backwards within a set (Zhao and
//! Ciardo, "Symbolic CTL model checking of asynchronous systems using constrained saturation", 2009).
//!
//! A node is *saturated* if no event that begins at its level or below adds to it. Every node that a firing makes is
//! saturated before it is stored, which keeps the peak near the size of the result. Under a schedule without events, the
//! same recursions give the plain image and preimage.

use pahub_base::Limit;

use super::cache::{Key, Operation};
use super::forest::{Edge, Fallible, Forest, Halt, Node, Set};
use super::frames::Link;
use super::patterns::{Arc, Pattern};
use super::schedule::Schedule;

/// Finds the events of a schedule while it is used.
///
/// A node that was saturated earlier must stay so. That holds if each new path tests for something that no node of its top
/// level has had so far.
pub(crate) trait Teacher {
    /// Looks at what is new in the frame of a level, files the events of that level, and reopens the values that gain one.
    fn teach(&mut self, forest: &mut Forest, schedule: &mut Schedule, level: u32) -> Fallible;
}

struct Forwards<'a> {
    schedule: &'a mut Schedule,
    teacher: Option<&'a mut dyn Teacher>,
}

impl Forest {
    /// All that some vectors lead to, by events that a teacher finds on the way.
    pub fn explore(
        &mut self,
        set: &Set,
        schedule: &mut Schedule,
        teacher: &mut dyn Teacher,
    ) -> Fallible<Set> {
        self.holding(|forest| forest.saturate(set.node(), &mut Forwards { schedule, teacher: Some(teacher) }))
    }

    /// All that some vectors lead to in any number of steps. Here and below, a relation has no movers and no notes.
    pub fn successors(&mut self, set: &Set, relation: Pattern) -> Fallible<Set> {
        self.under(relation, |forest, schedule| {
            forest.saturate(set.node(), &mut Forwards { schedule, teacher: None })
        })
    }

    /// All that some vectors lead to in one step.
    pub fn image(&mut self, set: &Set, relation: Pattern) -> Fallible<Set> {
        self.under(Pattern::NONE, |forest, schedule| {
            forest.fire(set.node(), relation, &mut Forwards { schedule, teacher: None })
        })
    }

    /// The targets, and the vectors that lead to one by steps whose sources are all within a set.
    pub fn predecessors(&mut self, targets: &Set, relation: Pattern, within: &Set) -> Fallible<Set> {
        self.under(relation, |forest, schedule| forest.saturate_back(targets.node(), within.node(), schedule))
    }

    /// The vectors within a set that lead to a target in one step.
    pub fn preimage(&mut self, targets: &Set, relation: Pattern, within: &Set) -> Fallible<Set> {
        self.under(Pattern::NONE, |forest, schedule| {
            forest.fire_back(targets.node(), relation, within.node(), schedule)
        })
    }

    /// Like [`Self::predecessors`], by the steps that begin below the level of the targets.
    pub fn predecessors_below(&mut self, targets: &Set, relation: Pattern, within: &Set) -> Fallible<Set> {
        if targets.is_empty() {
            return Ok(Set::empty());
        }
        self.under(relation, |forest, schedule| {
            forest.saturate_children_back(targets.node(), within.node(), schedule)?;
            Ok(forest.seal(forest.level(targets.node())))
        })
    }

    fn under(
        &mut self,
        relation: Pattern,
        operation: impl FnOnce(&mut Forest, &mut Schedule) -> Fallible<Node>,
    ) -> Fallible<Set> {
        let known = self.schedules.remove(&relation);
        let mut schedule = known.unwrap_or_else(|| Schedule::of(relation, &mut self.patterns));
        let result = self.holding(|forest| operation(forest, &mut schedule));
        self.schedules.insert(relation, schedule);
        result
    }

    /// A collection may move the edges of a node between two calls of this.
    #[inline]
    fn edge(&self, node: Node, index: usize) -> Edge {
        self.edge_at(self.places(node).start + index)
    }

    fn saturate(&mut self, node: Node, run: &mut Forwards) -> Fallible<Node> {
        let level = self.level(node);
        if level >= run.schedule.depth {
            return Ok(node);
        }
        let key = Key::new(Operation::Saturate, [node.0, 0], 0, run.schedule.number);
        if let Some(known) = self.cache.get(key) {
            return Ok(Node(known));
        }
        for index in 0..self.edges(node).len() {
            let Edge { value, child } = self.edge(node, index);
            self.path[level as usize] = value;
            let child = self.saturate(child, run)?;
            self.add(level, value, child)?;
        }
        let result = self.settle(level, run)?;
        self.cache.put(key, result.0);
        self.cache.put(Key::new(Operation::Saturate, [result.0, 0], 0, run.schedule.number), result.0);
        Ok(result)
    }

    /// The saturated image of a saturated node.
    #[inline]
    fn fire(&mut self, node: Node, relation: Pattern, run: &mut Forwards) -> Fallible<Node> {
        if relation == Pattern::END || node == Node::EMPTY {
            return Ok(node);
        } else if relation == Pattern::NONE {
            return Ok(Node::EMPTY);
        }
        let key = Key::new(Operation::Fire, [node.0, 0], relation.number(), run.schedule.number);
        self.cache.get(key).map_or_else(|| self.fire_anew(node, relation, run, key), |known| Ok(Node(known)))
    }

    fn fire_anew(&mut self, node: Node, relation: Pattern, run: &mut Forwards, key: Key) -> Fallible<Node> {
        let level = self.level(node);
        let view = self.patterns.view(relation, level);
        let edges = self.edges(node);
        let indices = self.patterns.span(view).map_or(0..edges.len(), |(least, most)| {
            edges.partition_point(|edge| edge.value < least)..edges.partition_point(|edge| edge.value <= most)
        });
        self.spend(1 + indices.len())?;
        for index in indices {
            let Edge { value, child } = self.edge(node, index);
            self.path[level as usize] = value;
            let kept = self.fire(child, view.rest, run)?;
            self.add(level, value, kept)?;
            let mut arcs = self.patterns.arcs_for(view, value);
            while let Some(arc) = arcs.next(&self.patterns) {
                self.follow(level, Edge { value, child }, arc, run)?;
            }
        }
        let result = self.settle(level, run)?;
        self.cache.put(key, result.0);
        Ok(result)
    }

    /// Adds to the frame of a level where an arc leads from an edge.
    #[inline]
    fn follow(&mut self, level: u32, from: Edge, arc: Arc, run: &mut Forwards) -> Fallible {
        let value = arc.effect.apply(from.value).ok_or(Halt::Limit(Limit::Size))?;
        self.path[level as usize] = value;
        let child = self.fire(from.child, arc.next, run)?;
        self.add(level, value, child)
    }

    /// Fires the events of a level on its frame until they add nothing, and makes a node of it.
    fn settle(&mut self, level: u32, run: &mut Forwards) -> Fallible<Node> {
        let events = run.schedule.levels.get(level as usize);
        if run.teacher.is_none() && events.is_none_or(|events| events.is_empty()) {
            return Ok(self.seal(level));
        }
        while !self.frames[level as usize].is_settled() {
            while let Some((value, child)) = self.frames[level as usize].dequeue() {
                self.fire_events(level, Edge { value, child }, run)?;
            }
            if let Some(teacher) = &mut run.teacher {
                teacher.teach(self, run.schedule, level)?;
            }
        }
        Ok(self.seal(level))
    }

    #[inline]
    fn fire_events(&mut self, level: u32, from: Edge, run: &mut Forwards) -> Fallible {
        if run.teacher.is_some() {
            self.frames[level as usize].fresh.push(from.value);
        }
        // An event that keeps the value replaces this child in the frame.
        self.pinned.push(from.child);
        self.spend(2)?;
        self.collect_if_due();
        for list in run.schedule.levels[level as usize].lists_for(from.value) {
            for index in 0..run.schedule.levels[level as usize].lists[list].len() {
                let arc = run.schedule.levels[level as usize].lists[list][index];
                if self.patterns.admits(level, arc.test, from.value) {
                    self.follow(level, from, arc, run)?;
                }
            }
        }
        self.pinned.pop();
        Ok(())
    }

    fn saturate_back(&mut self, targets: Node, within: Node, schedule: &Schedule) -> Fallible<Node> {
        let level = self.level(targets);
        if level >= schedule.depth || within == Node::EMPTY || within == targets {
            return Ok(targets);
        }
        let key = Key::new(Operation::SaturateBack, [targets.0, within.0], 0, schedule.number);
        if let Some(known) = self.cache.get(key) {
            return Ok(Node(known));
        }
        self.saturate_children_back(targets, within, schedule)?;
        let result = self.settle_back(level, within, schedule)?;
        self.cache.put(key, result.0);
        Ok(result)
    }

    /// Fills the frame of the level of the targets.
    fn saturate_children_back(&mut self, targets: Node, within: Node, schedule: &Schedule) -> Fallible {
        self.spend(self.edges(targets).len())?;
        for index in 0..self.edges(targets).len() {
            let Edge { value, child } = self.edge(targets, index);
            let child = self.saturate_back(child, self.child(within, value), schedule)?;
            self.add(self.level(targets), value, child)?;
        }
        Ok(())
    }

    /// The saturated preimage.
    fn fire_back(
        &mut self,
        targets: Node,
        relation: Pattern,
        within: Node,
        schedule: &Schedule,
    ) -> Fallible<Node> {
        if targets == Node::EMPTY || within == Node::EMPTY || relation == Pattern::NONE {
            return Ok(Node::EMPTY);
        } else if relation == Pattern::END {
            let sources = self.and(targets, within)?;
            self.pinned.push(sources);
            let result = self.saturate_back(sources, within, schedule);
            self.pinned.pop();
            return result;
        }
        let key = Key::new(Operation::FireBack, [targets.0, within.0], relation.number(), schedule.number);
        if let Some(known) = self.cache.get(key) {
            return Ok(Node(known));
        }
        let level = self.level(within);
        let view = self.patterns.view(relation, level);
        self.spend(self.edges(within).len())?;
        for index in 0..self.edges(within).len() {
            let Edge { value, child } = self.edge(within, index);
            if view.rest != Pattern::NONE {
                let sources = self.fire_back(self.child(targets, value), view.rest, child, schedule)?;
                self.add(level, value, sources)?;
            }
            let mut arcs = self.patterns.arcs_for(view, value);
            while let Some(arc) = arcs.next(&self.patterns) {
                let below = arc.effect.apply(value).map_or(Node::EMPTY, |target| self.child(targets, target));
                let sources = self.fire_back(below, arc.next, child, schedule)?;
                self.add(level, value, sources)?;
            }
        }
        let result = self.settle_back(level, within, schedule)?;
        self.cache.put(key, result.0);
        Ok(result)
    }

    fn settle_back(&mut self, level: u32, within: Node, schedule: &Schedule) -> Fallible<Node> {
        let events = schedule.levels.get(level as usize).filter(|events| !events.is_empty());
        let Some(events) = events.filter(|_| !self.frames[level as usize].is_settled()) else {
            return Ok(self.seal(level));
        };
        let mut links = std::mem::take(&mut self.frames[level as usize].links);
        links.clear();
        for &Edge { value: source, child } in self.edges(within) {
            let arcs = events.lists_for(source).flat_map(|list| &events.lists[list]);
            for arc in arcs.filter(|arc| self.patterns.admits(level, arc.test, source)) {
                let link = |target| Link { target, source, within: child, below: arc.next };
                links.extend(arc.effect.apply(source).map(link));
            }
        }
        links.sort_unstable_by_key(|link| link.target);
        self.spend(links.len())?;
        while let Some((value, child)) = self.frames[level as usize].dequeue() {
            self.pinned.push(child);
            self.spend(2)?;
            self.collect_if_due();
            let first = links.partition_point(|link| link.target < value);
            for link in links[first..].iter().take_while(|link| link.target == value) {
                let sources = self.fire_back(child, link.below, link.within, schedule)?;
                self.add(level, link.source, sources)?;
            }
            self.pinned.pop();
        }
        self.frames[level as usize].links = links;
        Ok(self.seal(level))
    }
}
