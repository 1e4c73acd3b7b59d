//! Which multisets of gates can survive the operators above a term. Pushing this down is what keeps a
//! parallel composition with multi-actions from being multiplied out.

use std::collections::BTreeSet;

use pahub_ir::{GateId, Relabel, Sync};

use crate::algebra::Operator;

/// A step passes if its gates are one of the multisets, with any further actions on the free gates. All steps that
/// survive the operators pass, and some others may.
#[derive(Clone)]
pub struct Filter {
    pub(crate) multisets: BTreeSet<Vec<GateId>>,
    /// None if all gates are free.
    free: Option<BTreeSet<GateId>>,
    /// Whether part of a multiset passes too, since other operands may supply the rest.
    pub(crate) is_partial: bool,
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
        Filter { multisets: BTreeSet::from([Vec::new()]), free: None, is_partial: false }
    }

    fn is_free(&self, gate: GateId) -> bool {
        self.free.as_ref().is_none_or(|free| free.contains(&gate))
    }

    /// The gates of a sorted multiset that are not free.
    pub(crate) fn bound(&self, gates: &[GateId]) -> Vec<GateId> {
        gates.iter().copied().filter(|&gate| !self.is_free(gate)).collect()
    }

    pub(crate) fn admits(&self, gates: &[GateId]) -> bool {
        let bound = self.bound(gates);
        self.multisets.contains(&bound)
            || self.is_partial && self.multisets.iter().any(|whole| without(whole, &bound).is_some())
    }

    /// The filter for the operands of an operator. `alphabet` gives at least the gates on which a relabelled operand acts.
    pub fn inside(&self, operator: &Operator, alphabet: impl FnOnce() -> BTreeSet<GateId>) -> Filter {
        match operator {
            Operator::Relabel(relabel) => self.below(relabel, &alphabet()),
            Operator::Par(Sync::Multi(_)) => Filter { is_partial: true, ..self.clone() },
            Operator::Par(_) => Filter::everything(),
            Operator::Disrupt => self.clone(),
        }
    }

    fn below(&self, relabel: &Relabel, alphabet: &BTreeSet<GateId>) -> Filter {
        let rules: Vec<(Vec<GateId>, GateId)> = match relabel {
            Relabel::Allow(allowed) => {
                let sorted = allowed.iter().cloned().map(|mut gates| {
                    gates.sort();
                    gates
                });
                let multisets = sorted.filter(|gates| self.admits(gates)).chain([Vec::new()]);
                return Filter {
                    multisets: multisets.collect(),
                    free: Some(BTreeSet::new()),
                    is_partial: false,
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
                } else if self.is_partial && options.is_empty() {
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
        Filter { multisets, free: Some(free), is_partial: self.is_partial }
    }
}
