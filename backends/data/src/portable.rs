//! Values by their contents, which mean the same in every process that has compiled the same model.
//!
//! The words list nodes after their parts, each as its tag, its number of parts and the parts. A part that is a node
//! has that node's position in the list for its index. The last entry holds the values themselves.

use pahub_ir::Op;
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::{Heap, Tag, Value};

const PLAIN: [Tag; 13] = [
    Tag::Sequence,
    Tag::Set,
    Tag::Bag,
    Tag::Big(false),
    Tag::Big(true),
    Tag::Ratio,
    Tag::Float,
    Tag::Everything,
    Tag::Combined(Op::Union),
    Tag::Combined(Op::Intersection),
    Tag::Combined(Op::Difference),
    Tag::Updated,
    Tag::Table,
];
const NUMBERED: [fn(u32) -> Tag; 5] =
    [|index| PLAIN[index as usize], Tag::Constructor, Tag::Closure, Tag::Stuck, Tag::Control];

fn word_of(tag: Tag) -> u64 {
    let (kind, number) = match tag {
        Tag::Constructor(number) => (1, number),
        Tag::Closure(number) => (2, number),
        Tag::Stuck(number) => (3, number),
        Tag::Control(number) => (4, number),
        _ => (0, PLAIN.iter().position(|&plain| plain == tag).expect("all other tags are listed") as u32),
    };
    u64::from(number) << 3 | kind
}

impl Heap {
    pub fn export(&self, values: &[Value]) -> Vec<u64> {
        let mut words = Vec::new();
        self.list(Tag::Sequence, values, &mut FxHashMap::default(), &mut words);
        words
    }

    fn list(&self, tag: Tag, parts: &[Value], listed: &mut FxHashMap<Value, Value>, words: &mut Vec<u64>) {
        for part in parts {
            if let Some(node) = self.node(*part).filter(|_| !listed.contains_key(part)) {
                deeper(|| self.list(node.tag, &node.parts, listed, words));
                listed.insert(*part, Value::node(listed.len() as u32, false));
            }
        }
        words.extend([word_of(tag), parts.len() as u64]);
        words.extend(parts.iter().map(|part| listed.get(part).unwrap_or(part).bits()));
    }

    /// The values that [`Self::export`] was given, here or in another process.
    pub fn import(&self, mut words: &[u64]) -> Vec<Value> {
        let mut nodes = Vec::new();
        loop {
            let (tag, (parts, rest)) = (words[0], words[2..].split_at(words[1] as usize));
            let own =
                |&word: &u64| Value(word).node_index().map_or(Value(word), |index| nodes[index as usize]);
            let parts: Vec<Value> = parts.iter().map(own).collect();
            if rest.is_empty() {
                return parts;
            }
            nodes.push(self.make(NUMBERED[tag as usize % 8]((tag >> 3) as u32), &parts));
            words = rest;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tower(heap: &Heap) -> Value {
        let tags = PLAIN.into_iter().chain(NUMBERED[1..].iter().map(|tag| tag(7))).cycle().take(80);
        tags.fold(Value::HOLE, |below, tag| heap.make(tag, &[below, Value::count(3), below]))
    }

    #[test]
    fn a_value_means_the_same_in_a_heap_with_other_indices() {
        let here = Heap::default();
        let there = Heap::default();
        there.make(Tag::Set, &[]);
        let words = here.export(&[tower(&here), Value::TRUE]);
        assert_eq!(there.import(&words), [tower(&there), Value::TRUE]);
        assert_ne!(tower(&here), tower(&there));
        assert_eq!(words.len(), 80 * 5 + 4, "a node that is shared is listed once");
    }
}
