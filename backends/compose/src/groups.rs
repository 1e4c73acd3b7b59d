//! Takes some parts out of a network, and puts back one LTS that stands for them.
//!
//! Within a group, a step is labelled by its *class*: all the ways in which the rest of the network may complete
//! it. So steps that the rest cannot tell apart get one label, and a hidden step that needs nobody else is internal.

use std::sync::Arc;

use pahub_ir::label::{Action, Label, Spelling};
use pahub_lts::Lts;
use rustc_hash::FxHashMap;

use crate::network::{Moves, Network, Part, Vector};

pub(crate) struct Group {
    /// In order.
    members: Vec<usize>,
    pub inner: Network,
    classes: FxHashMap<Moves, Arc<Label>>,
}

/// The moves of some parts, which are numbered among themselves, and the moves of the others.
fn divide(moves: &Moves, members: &[usize]) -> (Moves, Moves) {
    let mut inner = Vec::new();
    let mut outer = Vec::new();
    for &(part, label) in moves {
        match members.binary_search(&(part as usize)) {
            Ok(position) => inner.push((position as u32, label)),
            Err(before) => outer.push((part - before as u32, label)),
        }
    }
    (inner, outer)
}

fn touches(vector: &Vector, members: &[usize]) -> bool {
    vector.moves.iter().any(|&(part, _)| members.binary_search(&(part as usize)).is_ok())
}

impl Network {
    pub(crate) fn group(&self, mut members: Vec<usize>) -> Group {
        members.sort_unstable();
        let (mut vectors, mut completions) = (Vec::new(), std::collections::BTreeMap::<Moves, Vec<_>>::new());
        for vector in self.vectors.iter().filter(|vector| touches(vector, &members)) {
            match divide(&vector.moves, &members) {
                (moves, outer) if outer.is_empty() && vector.result.is_internal() => {
                    vectors.push(Vector { moves, result: vector.result.clone() })
                }
                (moves, outer) => completions.entry(moves).or_default().push((
                    outer,
                    vector.result.is_internal(),
                    vector.result.text(),
                )),
            }
        }
        let mut names = FxHashMap::default();
        let mut classes = FxHashMap::default();
        for (moves, mut ways) in completions {
            ways.sort_unstable();
            let gate = format!("c{}", names.len());
            let name = || Arc::new(Label::new(vec![Action { gate, values: Vec::new() }], Spelling::Cadp));
            let result = names.entry(ways).or_insert_with(name);
            classes.insert(moves.clone(), result.clone());
            vectors.push(Vector { moves, result: result.clone() });
        }
        let parts = members.iter().map(|&member| self.parts[member].clone()).collect();
        Group { members, inner: Network { parts, vectors, nodes: Vec::new() }, classes }
    }

    /// The other parts, whose only visible steps are the classes of the group that they complete.
    pub(crate) fn environment(&self, group: &Group) -> Network {
        let internal = Arc::new(self.internal().clone());
        let vectors = self.vectors.iter().filter_map(|vector| {
            let (inner, moves) = divide(&vector.moves, &group.members);
            let result = group.classes.get(&inner).unwrap_or(&internal).clone();
            (!moves.is_empty() || !result.is_internal() && !vector.result.is_internal())
                .then_some(Vector { moves, result })
        });
        let others = (0..).zip(&self.parts).filter(|(part, _)| !group.members.contains(part));
        Network::new(others.map(|(_, part)| part.clone()).collect(), vectors.collect())
    }

    /// Each LTS takes the place of the first member of its group. No two groups overlap.
    pub(crate) fn replaced(&self, groups: Vec<(Group, Lts)>) -> Network {
        let mut group_of = vec![None; self.parts.len()];
        let mut made = Vec::new();
        let mut taken = Vec::new();
        for (index, (group, lts)) in groups.into_iter().enumerate() {
            group.members.iter().for_each(|&member| group_of[member] = Some(index));
            let leaves = group.inner.parts.iter().map(|part| part.leaves).sum();
            made.push(Part::new(&group.inner.parts[0].name, leaves, lts));
            taken.push(group);
        }
        let mut parts = Vec::new();
        let mut places = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            places.push(parts.len() as u32);
            match group_of[index] {
                Some(group) => parts.extend((taken[group].members[0] == index).then(|| made[group].clone())),
                None => parts.push(part.clone()),
            }
        }
        let vector = |vector: &Vector| {
            let mut moves = Vec::new();
            for &(part, label) in &vector.moves {
                let Some(index) = group_of[part as usize] else {
                    moves.push((places[part as usize], label));
                    continue;
                };
                let group = &taken[index];
                let labels = made[index].lts.labels();
                let (inner, outer) = divide(&vector.moves, &group.members);
                let class = group
                    .classes
                    .get(&inner)
                    .filter(|_| !outer.is_empty() || !vector.result.is_internal())?;
                let id = 1 + labels[1..].binary_search_by(|label| label.text().cmp(class.text())).ok()?;
                moves.push((places[group.members[0]], id as u32));
            }
            moves.sort_unstable();
            moves.dedup();
            Some(Vector { moves, result: vector.result.clone() })
        };
        Network::new(parts, self.vectors.iter().filter_map(vector).collect())
    }
}
