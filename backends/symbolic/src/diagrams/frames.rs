//! Nodes that still change. A recursion goes only downwards, so one *frame* for each level is enough.

use std::collections::VecDeque;

use super::forest::{Fallible, Forest, Node};
use super::patterns::Pattern;

#[derive(Clone, Copy)]
struct Entry {
    value: u32,
    child: Node,
    is_queued: bool,
}

/// An event of one level that leads from one value to another, where the levels below do their part.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub target: u32,
    pub source: u32,
    /// What may follow the source.
    pub within: Node,
    pub below: Pattern,
}

#[derive(Default)]
pub(super) struct Frame {
    /// By rising value.
    entries: Vec<Entry>,
    /// The values whose children have grown since events were last fired from them.
    queue: VecDeque<u32>,
    /// The values whose children have grown since a teacher last saw them.
    pub fresh: Vec<u32>,
    pub links: Vec<Link>,
}

impl Frame {
    pub fn children(&self) -> impl Iterator<Item = Node> {
        self.entries.iter().map(|entry| entry.child)
    }

    pub fn is_settled(&self) -> bool {
        self.queue.is_empty()
    }

    #[inline]
    fn find(&self, value: u32) -> Result<usize, usize> {
        match self.entries.get(value as usize) {
            Some(entry) if entry.value == value => Ok(value as usize),
            _ if self.entries.last().is_none_or(|last| last.value < value) => Err(self.entries.len()),
            _ => self.entries.binary_search_by_key(&value, |entry| entry.value),
        }
    }

    #[inline]
    fn enqueue(&mut self, index: usize) {
        let entry = &mut self.entries[index];
        if !std::mem::replace(&mut entry.is_queued, true) {
            self.queue.push_back(entry.value);
        }
    }

    /// The next value whose child has grown, with that child.
    #[inline]
    pub fn dequeue(&mut self) -> Option<(u32, Node)> {
        let value = self.queue.pop_front()?;
        let index = self.find(value).expect("a value in the queue has an entry");
        self.entries[index].is_queued = false;
        Some((value, self.entries[index].child))
    }
}

impl Forest {
    /// Adds to what may follow a value in the frame of a level.
    #[inline]
    pub(super) fn add(&mut self, level: u32, value: u32, child: Node) -> Fallible {
        if child == Node::EMPTY {
            return Ok(());
        }
        let frame = &mut self.frames[level as usize];
        match frame.find(value) {
            Ok(index) => {
                let old = frame.entries[index].child;
                let new = self.or(old, child)?;
                if new != old {
                    let frame = &mut self.frames[level as usize];
                    frame.entries[index].child = new;
                    frame.enqueue(index);
                }
            }
            Err(index) => {
                frame.entries.insert(index, Entry { value, child, is_queued: true });
                frame.queue.push_back(value);
            }
        }
        Ok(())
    }

    /// Makes a node of the frame of a level, which is empty again afterwards.
    #[inline]
    pub(super) fn seal(&mut self, level: u32) -> Node {
        let start = self.building.len();
        let frame = &mut self.frames[level as usize];
        let edges = frame.entries.drain(..);
        self.building.extend(edges.map(|Entry { value, child, .. }| super::forest::Edge { value, child }));
        frame.queue.clear();
        self.finish(level, start)
    }

    /// The values in the frame of a level whose children have grown since this was last asked.
    pub fn take_fresh(&mut self, level: u32, fresh: &mut Vec<u32>) {
        fresh.append(&mut self.frames[level as usize].fresh);
    }

    pub fn open_values(&self, level: u32) -> impl Iterator<Item = u32> {
        self.frames[level as usize].entries.iter().map(|entry| entry.value)
    }

    /// What follows a value so far in the frame of a level.
    pub fn open_child(&self, level: u32, value: u32) -> Node {
        let frame = &self.frames[level as usize];
        frame.find(value).map_or(Node::EMPTY, |index| frame.entries[index].child)
    }

    /// Has the events of a value fired once more, if the frame of its level has that value.
    pub fn reopen(&mut self, level: u32, value: u32) {
        let frame = &mut self.frames[level as usize];
        if let Ok(index) = frame.find(value) {
            frame.enqueue(index);
        }
    }
}
