//! The orders in which the parts of a network are reduced and put together.

use pahub_lts::{Equivalence, Lts};
use rayon::prelude::*;

use crate::Workshop;
use crate::groups::Group;
use crate::network::{Network, Part};
use crate::order::candidates;
use crate::product::Product;
use crate::restrict::Interface;
use crate::workshop::Built;

/// A step of the smart strategy may at first take so many states. The limit rises only when nothing fits.
const FIRST_LIMIT: u64 = 1 << 16;
/// The limit on the states of a product assumes so many steps for each.
const FEW_STEPS: u64 = 8;
/// A smaller part is reduced again sooner than it is fetched from the cache.
const WORTH_KEEPING: usize = 1 << 12;

/// The bisimulation that implies an equivalence, and is cheap to reduce by.
pub(crate) fn bisimulation(equivalence: Equivalence) -> Equivalence {
    match equivalence {
        Equivalence::Strong | Equivalence::Trace => Equivalence::Strong,
        Equivalence::DivBranching => equivalence,
        _ => Equivalence::Branching,
    }
}

/// The parallel operators do not preserve `tau*.a` equivalence.
fn congruence(equivalence: Equivalence) -> Equivalence {
    if equivalence == Equivalence::TauStarA { Equivalence::Branching } else { equivalence }
}

impl Workshop<'_> {
    /// Generates a whole network, and reduces it.
    pub(crate) fn whole(&self, network: Network, equivalence: Option<Equivalence>) -> Built<Lts> {
        let name = network.name();
        let key = self.key(|key| {
            key.add(equivalence.map(Equivalence::name));
            network.describe(key);
        });
        self.remembered(&name, key, || self.step(&name, equivalence, || Ok(network.generate(self.budget)?)))
    }

    fn reduce_groups(
        &self,
        network: &Network,
        groups: Vec<Vec<usize>>,
        equivalence: Equivalence,
    ) -> Built<Network> {
        let reduce = |members| {
            let group = network.group(members);
            let equivalence = Some(congruence(equivalence));
            let lts = match &group.inner.parts[..] {
                [only] if only.lts.transition_count() < WORTH_KEEPING => {
                    self.step(&only.name, equivalence, || Ok(group.inner.clone().generate(self.budget)?))
                }
                _ => self.whole(group.inner.clone(), equivalence),
            };
            lts.map(|lts| (group, lts))
        };
        Ok(network.replaced(groups.into_par_iter().map(reduce).collect::<Built<_>>()?))
    }

    /// Hides in each part what nobody else sees, and reduces it.
    pub(crate) fn leaves(&self, network: Network, equivalence: Equivalence) -> Built<Network> {
        let groups = (0..network.parts.len()).map(|part| vec![part]).collect();
        let reduced = self.reduce_groups(&network, groups, equivalence)?;
        Ok(Network { nodes: network.nodes, ..reduced })
    }

    /// Follows the parallel operators, from the inside out. Those that do not overlap are taken together.
    pub(crate) fn nodes(&self, network: Network, equivalence: Equivalence) -> Built<Lts> {
        let mut network = self.leaves(network, equivalence)?;
        let mut nodes = std::mem::take(&mut network.nodes);
        nodes.pop();
        while !nodes.is_empty() {
            let is_innermost = |at: usize| at == 0 || nodes[at - 1].start < nodes[at].start;
            let (now, later): (Vec<usize>, Vec<usize>) = (0..nodes.len()).partition(|&at| is_innermost(at));
            let groups = now.iter().map(|&at| nodes[at].clone().collect()).collect();
            network = self.reduce_groups(&network, groups, equivalence)?;
            let merged =
                |place: usize| now.iter().map(|&at| &nodes[at]).filter(move |node| node.end <= place);
            let moved = |place: usize| place - merged(place).map(|node| node.len() - 1).sum::<usize>();
            nodes = later.iter().map(|&at| moved(nodes[at].start)..moved(nodes[at].end)).collect();
        }
        self.whole(network, Some(equivalence))
    }

    /// Puts two parts together at a time. Whenever no pair fits the limit, all that is left is tried at once, so
    /// no step is much larger than the whole.
    pub(crate) fn smart(&self, network: Network, equivalence: Equivalence) -> Built<Lts> {
        let between = bisimulation(equivalence);
        let mut limit = FIRST_LIMIT;
        let mut network = if network.parts.len() > 1 { self.leaves(network, between)? } else { network };
        while network.parts.len() > 2 {
            let mut tried = candidates(&network).into_iter().map(|pair| {
                let group = network.group(pair.into());
                Ok(self.merge(&network, &group, between, limit)?.map(|lts| (group, lts)))
            });
            if let Some(merged) = tried.find_map(Built::transpose) {
                network = network.replaced(vec![merged?]);
                continue;
            }
            limit *= 4;
            let all = || network.clone();
            let whole = self.within(limit, |budget| {
                self.step(&all().name(), Some(equivalence), || Ok(all().generate(budget)?))
            })?;
            if let Some(whole) = whole {
                return Ok(whole);
            }
        }
        self.whole(network, Some(equivalence))
    }

    /// The reduced product of a group. If that is much larger than its parts, its neighbours are asked to restrict it.
    fn merge(
        &self,
        network: &Network,
        group: &Group,
        equivalence: Equivalence,
        limit: u64,
    ) -> Built<Option<Lts>> {
        let inner = &group.inner;
        let equivalence = Some(equivalence);
        let unrestricted = |limit| {
            self.within(limit, |budget| {
                self.step(&inner.name(), equivalence, || Ok(inner.clone().generate(budget)?))
            })
        };
        // Where each state has many steps, as that of a variable has, an interface is tried sooner.
        let degree = |part: &Part| part.lts.transition_count() / part.lts.state_count().max(1);
        let degree = inner.parts.iter().map(degree).sum::<usize>() as u64;
        let first_limit = limit.min(limit * FEW_STEPS / degree.max(1));
        let plain = unrestricted(first_limit)?;
        let last_resort = |found: Option<Lts>| match found {
            None if first_limit < limit => unrestricted(limit),
            found => Ok(found),
        };
        let parts: usize = inner.parts.iter().map(|part| part.lts.state_count()).sum();
        if plain.as_ref().is_some_and(|plain| plain.state_count() <= parts + parts / 4 + 16) {
            return Ok(plain);
        }
        let Some(lts) = self.interface(network.environment(group), limit)? else { return last_resort(plain) };
        let name = format!("{}, with an interface of {} states", inner.name(), lts.state_count());
        let interface = Interface { lts: &lts, synchronises: &|_| true, is_guess: false };
        let restricted = self.within(limit, |budget| {
            self.step(&name, equivalence, || Ok(interface.restrict(&mut Product::new(inner), budget)?))
        })?;
        last_resort(
            plain.into_iter().chain(restricted).min_by_key(|lts| (lts.state_count(), lts.transition_count())),
        )
    }
}
