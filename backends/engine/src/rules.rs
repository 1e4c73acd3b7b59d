//! The synchronisation rules of a shape: which kinds of move, of which components, make a step together.

use std::collections::{BTreeMap, BTreeSet};

use pahub_data::{Evaluated, Fault};
use pahub_ir::{GateId, Pos, Relabel, Rendezvous, Sync};
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::filter::{Filter, without};
use crate::form::{Form, OperatorKind};
use crate::plan::Shape;

const MAX_RULES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Rule {
    /// Each is played by a different component.
    pub roles: Vec<Role>,
    pub links: Vec<Link>,
    /// Actions, by their links, whose offers must not all be equal: else they would have merged.
    pub apart: Vec<Vec<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Role {
    pub kind: u32,
    /// The positions of the components that may play it.
    pub players: Vec<u32>,
}

/// Actions whose offers are equal, and the one action that they become.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Link {
    pub gate: GateId,
    pub signature: u32,
    pub visible: bool,
    /// Each is a role, and where the action starts among its offers. None are left once it has joined another link.
    pub members: Vec<(u32, u32)>,
    /// The link that took its members, or its own number.
    pub merged_into: u32,
}

impl Rule {
    fn visible(&self) -> impl Iterator<Item = (usize, &Link)> {
        self.links.iter().enumerate().filter(|(_, link)| link.visible)
    }

    fn gates(&self) -> Vec<GateId> {
        let mut gates: Vec<GateId> = self.visible().map(|(_, link)| link.gate).collect();
        gates.sort();
        gates
    }

    fn only_action(&self) -> Option<(GateId, u32)> {
        let mut visible = self.visible();
        visible.next().filter(|_| visible.next().is_none()).map(|(_, link)| (link.gate, link.signature))
    }

    fn beside(mut self, other: &Rule) -> Rule {
        let roles = self.roles.len() as u32;
        let links = self.links.len() as u32;
        self.roles.extend(other.roles.iter().cloned());
        self.links.extend(other.links.iter().map(|link| Link {
            members: link.members.iter().map(|&(role, offset)| (role + roles, offset)).collect(),
            merged_into: link.merged_into + links,
            ..*link
        }));
        self.apart.extend(other.apart.iter().map(|group| group.iter().map(|link| link + links).collect()));
        self
    }

    /// Makes one action of several.
    fn unite(&mut self, links: &[usize], gate: GateId) {
        for &other in &links[1..] {
            let members = std::mem::take(&mut self.links[other].members);
            (self.links[other].visible, self.links[other].merged_into) = (false, links[0] as u32);
            self.links[links[0]].members.extend(members);
        }
        self.links[links[0]].gate = gate;
    }

    /// Two rules of one action each, as one action on the first one's gate.
    fn meeting(&self, other: &Rule) -> Rule {
        let mut rule = self.clone().beside(other);
        let links: Vec<usize> = rule.visible().map(|(index, _)| index).collect();
        rule.unite(&links, rule.links[links[0]].gate);
        rule
    }

    /// False if some roles have fewer players between them than they need.
    fn can_be_cast(&self) -> bool {
        self.roles.iter().all(|role| {
            let is_covered =
                |other: &&Role| other.players.iter().all(|player| role.players.binary_search(player).is_ok());
            role.players.len() >= self.roles.len()
                || self.roles.iter().filter(is_covered).count() <= role.players.len()
        })
    }
}

/// Rules of one role that differ in their players alone become one.
fn pooled(rules: impl IntoIterator<Item = Rule>) -> Vec<Rule> {
    let mut pool = Vec::<Rule>::new();
    let mut index_of = FxHashMap::default();
    for mut rule in rules {
        let players =
            if rule.roles.len() == 1 { std::mem::take(&mut rule.roles[0].players) } else { Vec::new() };
        let index = *index_of.entry(rule).or_insert_with_key(|rule| {
            pool.push(rule.clone());
            pool.len() - 1
        });
        pool[index].roles[0].players.extend(players);
    }
    for rule in &mut pool {
        rule.roles[0].players.sort_unstable();
        rule.roles[0].players.dedup();
    }
    pool
}

fn too_many() -> Box<Fault> {
    let message = format!(
        "the parallel operands can combine in more than {MAX_RULES} ways; restrict their multi-actions"
    );
    Fault::error(message, Pos::default())
}

pub(crate) fn rules(form: &Form, shape: &Shape, filter: &Filter) -> Evaluated<Vec<Rule>> {
    let (operator, operands) = match shape {
        Shape::Component(position, kinds) => {
            return Ok(kinds.iter().map(|&kind| alone(form, *position, kind)).collect());
        }
        Shape::Then(running, _) => return rules(form, running, filter),
        Shape::Operator(operator, operands) => (&form.operators[*operator as usize].kind, operands),
    };
    let each = |filter: &Filter| {
        operands.iter().map(|operand| rules(form, operand, filter)).collect::<Evaluated<Vec<_>>>()
    };
    deeper(|| match operator {
        OperatorKind::Disrupt => Ok(each(filter)?.concat()),
        OperatorKind::Relabel(relabel) => {
            let below = filter.below(relabel, &alphabet(form, &operands[0]));
            Ok(pooled(each(&below)?.concat().into_iter().flat_map(|rule| relabelled(rule, relabel))))
        }
        OperatorKind::Par(Sync::Rendezvous(meetings)) => rendezvous(meetings, each(&Filter::everything())?),
        OperatorKind::Par(sync @ Sync::Handshake(pairs)) => {
            Ok(handshakes(pairs, items(form, shape, sync, &Filter::everything())?))
        }
        OperatorKind::Par(sync @ Sync::Multi(_)) => {
            let mut partial = filter.clone();
            partial.partial = true;
            Products::new(items(form, shape, sync, &partial)?, filter).all()
        }
    })
}

fn alone(form: &Form, position: u32, kind: u32) -> Rule {
    let mut offset = 0;
    let links = (0..).zip(&form.kinds[kind as usize]).map(|(merged_into, &(gate, signature))| {
        let members = vec![(0, offset)];
        offset += form.signatures[signature as usize].len() as u32;
        Link { gate, signature, visible: true, members, merged_into }
    });
    Rule { roles: vec![Role { kind, players: vec![position] }], links: links.collect(), apart: Vec::new() }
}

/// The gates on which a shape may act.
fn alphabet(form: &Form, shape: &Shape) -> BTreeSet<GateId> {
    match shape {
        Shape::Component(_, kinds) => {
            kinds.iter().flat_map(|&kind| &form.kinds[kind as usize]).map(|action| action.0).collect()
        }
        Shape::Then(running, _) => alphabet(form, running),
        Shape::Operator(operator, operands) => {
            let mut gates: BTreeSet<GateId> =
                operands.iter().flat_map(|operand| deeper(|| alphabet(form, operand))).collect();
            if let OperatorKind::Relabel(relabel) = &form.operators[*operator as usize].kind {
                match relabel {
                    Relabel::Hide(gone) | Relabel::Block(gone) => gates.retain(|gate| !gone.contains(gate)),
                    Relabel::Allow(multisets) => gates = &gates & &multisets.concat().into_iter().collect(),
                    Relabel::Rename(pairs) => gates.extend(pairs.iter().map(|pair| pair.1)),
                    Relabel::Merge(merges) => gates.extend(merges.iter().map(|merge| merge.1)),
                }
            }
            gates
        }
    }
}

/// A rule of an operand, with that operand's number unless it is one component: distinct players see to those.
type Item = (Option<usize>, Rule);

/// The rules of the operands of an associative operator, and of its like nested directly in it.
fn items(form: &Form, shape: &Shape, sync: &Sync, filter: &Filter) -> Evaluated<Vec<Item>> {
    let is_alike = |operator: u32| match (&form.operators[operator as usize].kind, sync) {
        (OperatorKind::Par(Sync::Multi(_)), Sync::Multi(_)) => true,
        (OperatorKind::Par(other), _) => other == sync,
        _ => false,
    };
    let mut pending = vec![shape];
    let mut single = Vec::new();
    let mut composite = Vec::new();
    while let Some(shape) = pending.pop() {
        match shape {
            Shape::Operator(operator, operands) if is_alike(*operator) => {
                pending.extend(operands.iter().rev())
            }
            _ if shape.positions().len() == 1 => single.extend(rules(form, shape, filter)?),
            _ => {
                let operand = Some(shape.positions().start as usize);
                composite.extend(rules(form, shape, filter)?.into_iter().map(|rule| (operand, rule)));
            }
        }
    }
    Ok(pooled(single).into_iter().map(|rule| (None, rule)).chain(composite).collect())
}

fn rendezvous(meetings: &[Rendezvous], operands: Vec<Vec<Rule>>) -> Evaluated<Vec<Rule>> {
    let bound: FxHashSet<(GateId, u32)> = meetings
        .iter()
        .flat_map(|meeting| meeting.operands.iter().map(|&operand| (meeting.gate, operand)))
        .collect();
    let (mut result, mut offered) = (Vec::new(), FxHashMap::<(GateId, u32), Vec<Rule>>::default());
    for (operand, rule) in
        (0..).zip(operands).flat_map(|(operand, rules)| rules.into_iter().map(move |rule| (operand, rule)))
    {
        match rule.only_action().filter(|&(gate, _)| bound.contains(&(gate, operand))) {
            Some((gate, _)) => offered.entry((gate, operand)).or_default().push(rule),
            None => result.push(rule),
        }
    }
    for meeting in meetings {
        let mut parties = meeting
            .operands
            .iter()
            .map(|&operand| offered.get(&(meeting.gate, operand)).map_or(&[][..], |rules| rules));
        let mut joint = parties.next().unwrap_or_default().to_vec();
        for party in parties {
            let pairs = joint.iter().flat_map(|so_far| party.iter().map(move |rule| (so_far, rule)));
            joint = pairs
                .filter(|(so_far, rule)| so_far.only_action() == rule.only_action())
                .map(|(so_far, rule)| so_far.meeting(rule))
                .collect();
            if joint.len() > MAX_RULES {
                return Err(too_many());
            }
        }
        result.extend(joint);
    }
    Ok(pooled(result))
}

fn handshakes(pairs: &[(GateId, GateId)], items: Vec<Item>) -> Vec<Rule> {
    let mut by_action: BTreeMap<(GateId, u32), Vec<&Item>> = BTreeMap::new();
    for item in &items {
        item.1.only_action().into_iter().for_each(|action| by_action.entry(action).or_default().push(item));
    }
    let mut result = Vec::new();
    for &(send, receive) in pairs {
        for (&(_, signature), senders) in by_action.range((send, 0)..=(send, u32::MAX)) {
            let receivers = by_action.get(&(receive, signature)).map_or(&[][..], |items| items);
            for (sender, receiver) in
                senders.iter().flat_map(|sender| receivers.iter().map(move |receiver| (sender, receiver)))
            {
                let mut rule = sender.1.meeting(&receiver.1);
                rule.links.iter_mut().for_each(|link| link.visible = false);
                if (sender.0.is_none() || sender.0 != receiver.0) && rule.can_be_cast() {
                    result.push(rule);
                }
            }
        }
    }
    pooled(items.iter().map(|item| item.1.clone()).chain(result))
}

/// The sets of items whose gates together pass a filter, found as exact covers of each of its multisets.
struct Products<'f> {
    items: Vec<Item>,
    /// The gates of each item that are not free.
    bound: Vec<Vec<GateId>>,
    by_gate: FxHashMap<Option<GateId>, Vec<usize>>,
    filter: &'f Filter,
    seen: FxHashSet<Vec<usize>>,
    chosen: Vec<usize>,
    result: Vec<Rule>,
}

impl<'f> Products<'f> {
    fn new(items: Vec<Item>, filter: &'f Filter) -> Products<'f> {
        let bound = |item: &Item| item.1.gates().into_iter().filter(|&gate| !filter.is_free(gate)).collect();
        let bound: Vec<Vec<GateId>> = items.iter().map(bound).collect();
        let mut by_gate: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        bound
            .iter()
            .enumerate()
            .for_each(|(item, gates)| by_gate.entry(gates.first().copied()).or_default().push(item));
        Products {
            items,
            bound,
            by_gate,
            filter,
            seen: FxHashSet::default(),
            chosen: Vec::new(),
            result: Vec::new(),
        }
    }

    fn all(mut self) -> Evaluated<Vec<Rule>> {
        for multiset in &self.filter.multisets {
            self.cover(multiset, &Rule::default())?;
        }
        Ok(self.result)
    }

    fn cover(&mut self, missing: &[GateId], so_far: &Rule) -> Evaluated<()> {
        let gate = missing.first().copied();
        if gate.is_none() && !self.chosen.is_empty() {
            if !self.seen.insert(self.chosen.clone()) {
                return Ok(());
            }
            self.result.push(so_far.clone());
        }
        if self.result.len() > MAX_RULES {
            return Err(too_many());
        }
        let previous = self.chosen.last().copied().filter(|&item| self.bound[item].first().copied() == gate);
        for item in self.by_gate.get(&gate).cloned().unwrap_or_default() {
            let operand = self.items[item].0;
            let is_taken =
                operand.is_some() && self.chosen.iter().any(|&other| self.items[other].0 == operand);
            let Some(rest) =
                without(missing, &self.bound[item]).filter(|_| !is_taken && Some(item) >= previous)
            else {
                continue;
            };
            let rule = so_far.clone().beside(&self.items[item].1);
            if rule.can_be_cast() {
                self.chosen.push(item);
                deeper(|| self.cover(&rest, &rule))?;
                self.chosen.pop();
            }
        }
        match gate {
            Some(gate) if self.filter.partial => {
                self.cover(&missing[missing.partition_point(|&other| other == gate)..], so_far)
            }
            _ => Ok(()),
        }
    }
}

fn relabelled(mut rule: Rule, relabel: &Relabel) -> Vec<Rule> {
    let present = rule.gates();
    let visible = rule.links.iter_mut().filter(|link| link.visible);
    match relabel {
        Relabel::Hide(gates) => {
            visible.for_each(|link| link.visible = gates.binary_search(&link.gate).is_err())
        }
        Relabel::Block(gates) if present.iter().any(|gate| gates.binary_search(gate).is_ok()) => {
            return Vec::new();
        }
        Relabel::Block(_) => {}
        Relabel::Allow(multisets) if !present.is_empty() && multisets.binary_search(&present).is_err() => {
            return Vec::new();
        }
        Relabel::Allow(_) => {}
        Relabel::Rename(pairs) => visible.for_each(|link| {
            link.gate = pairs.iter().find(|pair| pair.0 == link.gate).map_or(link.gate, |pair| pair.1);
        }),
        Relabel::Merge(merges) => {
            let groups = merges
                .iter()
                .flat_map(|(from, to)| groups_on(&rule, from).into_iter().map(|group| (group, *to)));
            let mut variants = Vec::new();
            merge_some(&rule, &groups.collect::<Vec<_>>(), &mut Vec::new(), &mut variants);
            return variants;
        }
    }
    vec![rule]
}

/// The sets of visible links of one signature that have exactly these gates, which are sorted.
fn groups_on(rule: &Rule, gates: &[GateId]) -> Vec<Vec<usize>> {
    gates.iter().fold(vec![Vec::new()], |groups, &gate| {
        let extended = groups.iter().flat_map(|group: &Vec<usize>| {
            let last = group.last().map(|&last| (last, &rule.links[last]));
            let fits = move |&(index, link): &(usize, &Link)| {
                link.gate == gate
                    && last.is_none_or(|(last, before)| {
                        before.signature == link.signature && (before.gate != gate || last < index)
                    })
            };
            rule.visible().filter(fits).map(move |(index, _)| [&group[..], &[index]].concat())
        });
        extended.collect()
    })
}

/// One rule for each set of disjoint groups that merge. A group that is left whole must have unequal offers.
fn merge_some(
    rule: &Rule,
    groups: &[(Vec<usize>, GateId)],
    taken: &mut Vec<usize>,
    variants: &mut Vec<Rule>,
) {
    let is_whole = |group: &[usize], taken: &[usize]| {
        taken.iter().all(|&other| groups[other].0.iter().all(|link| !group.contains(link)))
    };
    let mut variant = rule.clone();
    taken.iter().for_each(|&group| variant.unite(&groups[group].0, groups[group].1));
    let whole = groups.iter().filter(|(group, _)| is_whole(group, taken));
    variant.apart.extend(whole.map(|(group, _)| group.iter().map(|&link| link as u32).collect()));
    variants.push(variant);
    for next in taken.last().map_or(0, |last| last + 1)..groups.len() {
        if is_whole(&groups[next].0, taken) {
            taken.push(next);
            merge_some(rule, groups, taken, variants);
            taken.pop();
        }
    }
}
