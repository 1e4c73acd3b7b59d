//! The states of a network, made when they are asked for.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use pahub_base::Stop;
use pahub_ir::label::Label;
use pahub_lts::{Edge, Graph, INTERNAL, Lts};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::network::Network;

/// The other moves of a vector, and its result.
type Rest<'n> = (&'n [(u32, u32)], u32);

/// A part, and where its state lies among the words of a whole state.
struct Slot<'n> {
    lts: &'n Lts,
    word: usize,
    shift: u32,
    mask: u64,
    /// For each label, the rest of each vector that starts with it.
    led: Vec<Vec<Rest<'n>>>,
}

impl<'n> Slot<'n> {
    fn edges(&self, state: &[u64]) -> &'n [Edge] {
        self.lts.outgoing((state[self.word] >> self.shift & self.mask) as u32)
    }

    fn set(&self, state: &mut [u64], own: u32) {
        state[self.word] = state[self.word] & !(self.mask << self.shift) | u64::from(own) << self.shift;
    }
}

/// The states that were met, one after another.
struct States {
    width: usize,
    words: Vec<u64>,
    /// Part of a state's hash, and its number.
    table: HashTable<(u32, u32)>,
}

impl States {
    fn number(&mut self, state: &[u64]) -> u32 {
        let States { width, words, table } = self;
        let spread = |hash: u32| u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hash = FxBuildHasher.hash_one(state) as u32;
        let holds = |&(known, number): &(u32, u32)| {
            known == hash && words[number as usize * *width..][..*width] == *state
        };
        let next = table.len() as u32;
        let (_, number) =
            *table.entry(spread(hash), holds, |&(hash, _)| spread(hash)).or_insert((hash, next)).get();
        if number == next {
            words.extend_from_slice(state);
        }
        number
    }
}

pub(crate) struct Product<'n> {
    slots: Vec<Slot<'n>>,
    /// The results of the vectors without a move.
    loops: Vec<u32>,
    labels: Vec<&'n Label>,
    states: States,
    source: Vec<u64>,
    target: Vec<u64>,
}

impl<'n> Product<'n> {
    pub fn new(network: &'n Network) -> Product<'n> {
        let mut slots = Vec::new();
        let mut word = 0;
        let mut shift = 0;
        for lts in network.parts.iter().map(|part| &*part.lts) {
            let bits = lts.state_count().next_power_of_two().ilog2().max(1);
            if shift + bits > u64::BITS {
                (word, shift) = (word + 1, 0);
            }
            slots.push(Slot {
                lts,
                word,
                shift,
                mask: (1 << bits) - 1,
                led: vec![Vec::new(); lts.labels().len()],
            });
            shift += bits;
        }
        slots.iter_mut().for_each(|slot| slot.led[INTERNAL as usize].push((&[], INTERNAL)));
        let mut labels = vec![network.internal()];
        let mut loops = Vec::new();
        let mut ids = FxHashMap::from_iter([(network.internal(), INTERNAL)]);
        for vector in &network.vectors {
            let result = *ids.entry(&vector.result).or_insert_with(|| {
                labels.push(&vector.result);
                labels.len() as u32 - 1
            });
            match vector.moves.split_first() {
                Some((&(part, label), others)) => {
                    slots[part as usize].led[label as usize].push((others, result))
                }
                None => loops.push(result),
            }
        }
        let mut source = vec![0; word + 1];
        slots.iter().for_each(|slot| slot.set(&mut source, slot.lts.initial()));
        let mut states = States { width: source.len(), words: Vec::new(), table: HashTable::new() };
        states.number(&source);
        Product { slots, loops, labels, states, target: source.clone(), source }
    }
}

pub(crate) fn labelled(edges: &[Edge], label: u32) -> &[Edge] {
    let edges = &edges[edges.partition_point(|edge| edge.label < label)..];
    &edges[..edges.iter().take_while(|edge| edge.label == label).count()]
}

/// Finds each way to make the moves, and leaves `target` as it was.
fn complete(slots: &[Slot], moves: &[(u32, u32)], target: &mut [u64], found: &mut impl FnMut(&[u64])) {
    let Some((&(part, label), others)) = moves.split_first() else { return found(target) };
    let slot = &slots[part as usize];
    let before = target[slot.word];
    for edge in labelled(slot.edges(target), label) {
        slot.set(target, edge.target);
        complete(slots, others, target, found);
    }
    target[slot.word] = before;
}

impl Graph for Product<'_> {
    fn initial(&self) -> u32 {
        0
    }

    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        let Product { slots, states, source, target, .. } = self;
        source.copy_from_slice(&states.words[state as usize * states.width..][..states.width]);
        target.copy_from_slice(source);
        out.clear();
        out.extend(self.loops.iter().map(|&result| (result, state)));
        for slot in slots.iter() {
            for edge in slot.edges(source) {
                slot.set(target, edge.target);
                for &(others, result) in &slot.led[edge.label as usize] {
                    complete(slots, others, target, &mut |target| out.push((result, states.number(target))));
                }
            }
            target[slot.word] = source[slot.word];
        }
        Ok(())
    }

    fn label(&self, id: u32) -> &Label {
        self.labels[id as usize]
    }

    fn label_count(&self) -> usize {
        self.labels.len()
    }
}
