//! Which multisets of gates can survive the operators above a term. Pushing this down is what keeps a
//! parallel composition with multi-actions from being multiplied out.

use std::collections::BTreeSet;

use pahub_ir::{GateId, Relabel};

/// It lets through at least all that survives: one of the multisets, with any actions on the free gates.
#[derive(Clone)]
pub(crate) struct Filter {
    pub multisets: BTreeSet<Vec<GateId>>,
    /// None if all gates are free.
    free: Option<BTreeSet<GateId>>,
    /// Whether part of a multiset passes too, since other operands may supply the rest.
    pub partial: bool,
}

/// What remains of a sorted multiset without the elements of another, if it has them all.
pub(crate) fn without(whole: &[GateId], part: &[GateId]) -> Option<Vec<GateId>> {
    let mut rest = whole.to_vec();
    for gate in part {
        rest.remove(rest.binary_search(gate).ok()?);
    }
    Some(rest)
}

impl Filter {
    pub fn everything() -> Filter {
        Filter { multisets: BTreeSet::from([Vec::new()]), free: None, partial: false }
    }

    pub fn is_free(&self, gate: GateId) -> bool {
        self.free.as_ref().is_none_or(|free| free.contains(&gate))
    }

    fn admits(&self, gates: &[GateId]) -> bool {
        let bound: Vec<GateId> = gates.iter().copied().filter(|&gate| !self.is_free(gate)).collect();
        self.multisets.contains(&bound)
            || self.partial && self.multisets.iter().any(|whole| without(whole, &bound).is_some())
    }

    /// The filter below an operator, whose operand acts on these gates at most.
    pub fn below(&self, relabel: &Relabel, alphabet: &BTreeSet<GateId>) -> Filter {
        let rules: Vec<(Vec<GateId>, GateId)> = match relabel {
            Relabel::Allow(allowed) => {
                let multisets =
                    allowed.iter().filter(|gates| self.admits(gates)).cloned().chain([Vec::new()]);
                return Filter {
                    multisets: multisets.collect(),
                    free: Some(BTreeSet::new()),
                    partial: false,
                };
            }
            Relabel::Block(gates) => {
                let free =
                    alphabet.iter().copied().filter(|gate| self.is_free(*gate) && !gates.contains(gate));
                return Filter { free: Some(free.collect()), ..self.clone() };
            }
            Relabel::Hide(gates) => {
                let free =
                    alphabet.iter().copied().filter(|gate| self.is_free(*gate) || gates.contains(gate));
                return self.expanded(free.collect(), |_| Vec::new(), alphabet);
            }
            Relabel::Rename(pairs) => pairs.iter().map(|&(from, to)| (vec![from], to)).collect(),
            Relabel::Merge(rules) => rules.clone(),
        };
        let rules = rules.into_iter().filter(|(from, _)| from.iter().all(|gate| alphabet.contains(gate)));
        let rules: Vec<_> = rules.collect();
        let into_free = rules.iter().filter(|(_, to)| self.is_free(*to)).flat_map(|(from, _)| from);
        let free = alphabet.iter().filter(|&&gate| self.is_free(gate)).chain(into_free).copied().collect();
        let origins =
            |gate| rules.iter().filter(|(_, to)| *to == gate).map(|(from, _)| from.clone()).collect();
        self.expanded(free, origins, alphabet)
    }

    /// Each gate of each multiset is replaced by itself or by one of its origins.
    fn expanded(
        &self,
        free: BTreeSet<GateId>,
        origins: impl Fn(GateId) -> Vec<Vec<GateId>>,
        alphabet: &BTreeSet<GateId>,
    ) -> Filter {
        let mut multisets = BTreeSet::new();
        for multiset in &self.multisets {
            let mut variants = BTreeSet::from([Vec::new()]);
            for &gate in multiset {
                let mut options = origins(gate);
                if alphabet.contains(&gate) {
                    options.push(vec![gate]);
                } else if self.partial && options.is_empty() {
                    options.push(Vec::new());
                }
                let extended = variants.iter().flat_map(|variant: &Vec<GateId>| {
                    options.iter().map(|option| {
                        let bound = option.iter().filter(|gate| !free.contains(gate));
                        let mut gates: Vec<GateId> = variant.iter().chain(bound).copied().collect();
                        gates.sort();
                        gates
                    })
                });
                variants = extended.collect();
            }
            multisets.extend(variants);
        }
        Filter { multisets, free: Some(free), partial: self.partial }
    }
}
