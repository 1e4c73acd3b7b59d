//! The vectors of a split model: the rules of the IR's operators, applied to the labels of its leaves.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use pahub_ir::label::Label;
use pahub_ir::{GateId, Relabel, Rendezvous, Sync};
use pahub_lts::{Equivalence, INTERNAL};
use pahub_source::deeper;

use super::Setback;
use super::actions::{Coded, Mark, Offers};
use super::multi::{Demand, combine};
use super::terms::image;
use super::tree::Node;
use crate::network::{Moves, Network, Part, Vector};

const MOST_MOVES: usize = 1 << 18;

/// A gate, and the number of its offers.
pub(crate) type Deed = (GateId, usize);

/// A step that a node may make.
#[derive(Clone)]
pub(crate) struct Move {
    pub moves: Moves,
    pub deeds: Vec<Deed>,
}

pub(crate) fn admit(count: usize) -> Result<(), Setback> {
    if count > MOST_MOVES {
        Err(Setback::Whole("its parts can step together in too many ways".into()))
    } else {
        Ok(())
    }
}

struct Builder {
    leaves: Vec<Vec<Move>>,
    /// Whether it matters that an internal step can happen together with another.
    joins_internal: bool,
}

pub(crate) fn network(
    coded: &Coded,
    parts: Vec<Part>,
    relabel: &dyn Fn(&Label) -> Option<Label>,
    equivalence: Equivalence,
) -> Result<Network, Setback> {
    let mut table = Vec::<Offers>::new();
    let mut numbers = HashMap::new();
    let mut vectors = Vec::new();
    let mut leaves = vec![Vec::new(); parts.len()];
    for (index, part) in (0..).zip(&parts) {
        for (id, label) in (INTERNAL..).zip(part.lts.labels()).filter(|&(id, _)| part.uses[id as usize] > 0) {
            let moves = vec![(index, id)];
            if Mark::of(label).is_some() {
                vectors.push(Vector { moves, result: Arc::new(label.clone()) });
                continue;
            }
            let deeds =
                label.actions().iter().filter_map(|action| coded.decode(action)).map(|(gate, offers)| {
                    let number = *numbers.entry(offers.key()).or_insert(table.len());
                    table.extend((number == table.len()).then_some(offers));
                    (gate, number)
                });
            leaves[index as usize].push(Move { moves, deeds: deeds.collect() });
        }
    }
    use Equivalence::{Branching, DivBranching, Strong, Trace};
    let mut builder =
        Builder { leaves, joins_internal: matches!(equivalence, Strong | Trace | Branching | DivBranching) };
    let mut results: HashMap<Vec<Deed>, Option<Arc<Label>>> = HashMap::new();
    for Move { mut moves, deeds } in builder.moves(&coded.root, &Demand::Any)? {
        let result = results.entry(deeds).or_insert_with_key(|deeds| {
            let label = coded
                .label(&deeds.iter().map(|&(gate, offers)| (gate, &table[offers])).collect::<Vec<_>>())?;
            if Mark::of(&label).is_some() { Some(label) } else { relabel(&label) }.map(Arc::new)
        });
        moves.sort_unstable();
        vectors.extend(result.clone().map(|result| Vector { moves, result }));
    }
    Ok(Network::new(parts, vectors))
}

impl Builder {
    /// At least the moves that the operators above let through.
    fn moves(&mut self, node: &Node, demand: &Demand) -> Result<Vec<Move>, Setback> {
        let (sync, operands) = match node {
            Node::Leaf(leaf) => return Ok(std::mem::take(&mut self.leaves[*leaf])),
            Node::Relabel(relabel, body) => {
                let inner = deeper(|| self.moves(body, &demand.below(relabel)))?;
                let changed =
                    |Move { moves, deeds }| Some(Move { moves, deeds: relabelled(relabel, deeds)? });
                return Ok(inner.into_iter().filter_map(changed).collect());
            }
            Node::Par(sync, operands) => (sync, operands),
        };
        let mut pending = Vec::from_iter(operands.iter().rev());
        let mut own = Vec::new();
        while let Some(operand) = pending.pop() {
            match (sync, operand) {
                (Sync::Multi(_), Node::Par(Sync::Multi(_), inner)) => pending.extend(inner.iter().rev()),
                _ => own.push(deeper(|| self.moves(operand, &Demand::Any))?),
            }
        }
        match sync {
            Sync::Rendezvous(rules) => rendezvous(rules, own),
            Sync::Handshake(pairs) => handshakes(pairs, own),
            Sync::Multi(_) => combine(own, demand, self.joins_internal),
        }
    }
}

/// The moves with a single action, by that action and then by operand.
fn singles(operands: &[Vec<Move>]) -> BTreeMap<Deed, Vec<(usize, &Moves)>> {
    let mut singles: BTreeMap<Deed, Vec<_>> = BTreeMap::new();
    for (position, own) in operands.iter().enumerate() {
        for step in own.iter().filter(|step| step.deeds.len() == 1) {
            singles.entry(step.deeds[0]).or_default().push((position, &step.moves));
        }
    }
    singles
}

fn rendezvous(rules: &[Rendezvous], operands: Vec<Vec<Move>>) -> Result<Vec<Move>, Setback> {
    let singles = singles(&operands);
    let mut all = Vec::new();
    for rule in rules {
        for (&deed, offered) in singles.range((rule.gate, 0)..=(rule.gate, usize::MAX)) {
            let mut meetings: Vec<Moves> = vec![Vec::new()];
            for &member in &rule.operands {
                let own: Vec<&Moves> =
                    offered.iter().filter(|step| step.0 == member as usize).map(|step| step.1).collect();
                admit(all.len() + meetings.len() * own.len())?;
                meetings = meetings
                    .iter()
                    .flat_map(|so_far| own.iter().map(move |more| [&so_far[..], more].concat()))
                    .collect();
            }
            all.extend(meetings.into_iter().map(|moves| Move { moves, deeds: vec![deed] }));
        }
    }
    for (position, own) in (0..).zip(operands) {
        let is_bound = |gate| rules.iter().any(|rule| rule.gate == gate && rule.operands.contains(&position));
        all.extend(own.into_iter().filter(|step| !matches!(step.deeds[..], [(gate, _)] if is_bound(gate))));
    }
    Ok(all)
}

fn handshakes(pairs: &[(GateId, GateId)], operands: Vec<Vec<Move>>) -> Result<Vec<Move>, Setback> {
    let singles = singles(&operands);
    let mut all = Vec::new();
    for &(send, receive) in pairs {
        for (&(_, offers), senders) in singles.range((send, 0)..=(send, usize::MAX)) {
            for &(sender, sent) in senders {
                let receivers =
                    singles.get(&(receive, offers)).into_iter().flatten().filter(|step| step.0 != sender);
                all.extend(
                    receivers
                        .map(|(_, taken)| Move { moves: [&sent[..], taken].concat(), deeds: Vec::new() }),
                );
                admit(all.len())?;
            }
        }
    }
    Ok(all.into_iter().chain(operands.into_iter().flatten()).collect())
}

fn relabelled(relabel: &Relabel, mut deeds: Vec<Deed>) -> Option<Vec<Deed>> {
    deeds.sort_unstable();
    match relabel {
        Relabel::Hide(gates) => deeds.retain(|(gate, _)| !gates.contains(gate)),
        Relabel::Block(gates) => return deeds.iter().all(|(gate, _)| !gates.contains(gate)).then_some(deeds),
        Relabel::Allow(sets) => {
            let count = |set: &[GateId], gate: GateId| set.iter().filter(|&&other| other == gate).count();
            let own: Vec<GateId> = deeds.iter().map(|&(gate, _)| gate).collect();
            let is_it = |set: &Vec<GateId>| {
                set.len() == own.len() && own.iter().all(|&gate| count(set, gate) == count(&own, gate))
            };
            return (own.is_empty() || sets.iter().any(is_it)).then_some(deeds);
        }
        Relabel::Rename(pairs) => deeds.iter_mut().for_each(|(gate, _)| *gate = image(pairs, *gate)),
        Relabel::Merge(rules) => {
            let mut merged = Vec::new();
            for (from, to) in rules {
                for (_, offers) in deeds.clone() {
                    let mut rest = deeds.clone();
                    let take = |&gate: &GateId| {
                        rest.iter().position(|&deed| deed == (gate, offers)).map(|at| rest.remove(at))
                    };
                    if from.iter().map(take).all(|taken| taken.is_some()) {
                        deeds = rest;
                        merged.push((*to, offers));
                    }
                }
            }
            deeds.extend(merged);
        }
    }
    Some(deeds)
}
