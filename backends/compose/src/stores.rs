//! The LTSs that a plan describes by a few numbers: chaos, bags and queues.

use pahub_base::{Budget, Stop};
use pahub_ir::label::{Label, Spelling};
use pahub_lts::Lts;
use pahub_plan::Store;
use rustc_hash::FxHashMap;

fn label(text: &String) -> Label {
    if text == "i" { Label::internal(Spelling::Cadp) } else { Label::parse(text) }
}

pub(crate) fn chaos(labels: &[String]) -> Result<Lts, Stop> {
    let loops = (0..labels.len() as u32).map(|label| (0, label, 0)).collect();
    Lts::from_chunks(0, 1, labels.iter().map(label).collect(), vec![loops])
}

/// A state is the list of the items held, which is sorted in a bag.
pub(crate) fn store(store: &Store, budget: &Budget) -> Result<Lts, Stop> {
    let mut states = vec![Vec::<u32>::new()];
    let mut transitions = Vec::new();
    let mut numbers = FxHashMap::from_iter([(Vec::new(), 0)]);
    let mut source = 0;
    while let Some(held) = states.get(source as usize).cloned() {
        let added = (0..store.items.len() as u32).filter(|_| held.len() < store.places);
        let added = added.map(|item| (2 * item, [&held[..], &[item]].concat()));
        let is_free = |&at: &usize| at == 0 || !store.is_ordered && held[at - 1] != held[at];
        let removed = (0..held.len())
            .filter(is_free)
            .map(|at| (2 * held[at] + 1, [&held[..at], &held[at + 1..]].concat()));
        for (label, mut next) in added.chain(removed) {
            if !store.is_ordered {
                next.sort_unstable();
            }
            let target = *numbers.entry(next).or_insert_with_key(|next| {
                states.push(next.clone());
                states.len() as u32 - 1
            });
            transitions.push((source, label, target));
        }
        budget.poll(states.len() as u64, transitions.len() as u64)?;
        source += 1;
    }
    Lts::from_chunks(0, source, store.items.iter().flatten().map(label).collect(), vec![transitions])
}
