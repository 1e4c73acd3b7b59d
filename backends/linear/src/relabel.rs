//! What the relabelling operators make of a rule.

use pahub_ir::{GateId, Relabel};

use crate::algebra::Algebra;
use crate::filter::Filter;
use crate::rule::{JointAction, Rule, Rules, TooManyRules, admit};

/// Some actions of a rule, by their indices, and the gate that they would merge into.
type Group = (Vec<usize>, GateId);

pub(crate) fn relabelled(algebra: &Algebra, rules: Vec<Rule>, relabel: &Relabel, filter: &Filter) -> Rules {
    let mut result = Vec::new();
    for mut rule in rules {
        let gates = rule.gates();
        let visible = rule.actions.iter_mut().filter(|action| action.is_visible);
        match relabel {
            Relabel::Block(blocked) if gates.iter().any(|gate| blocked.binary_search(gate).is_ok()) => {
                continue;
            }
            Relabel::Allow(allowed) if !gates.is_empty() && allowed.binary_search(&gates).is_err() => {
                continue;
            }
            Relabel::Block(_) | Relabel::Allow(_) => {}
            Relabel::Hide(hidden) => {
                visible.for_each(|action| action.is_visible = hidden.binary_search(&action.gate).is_err())
            }
            Relabel::Rename(pairs) => visible.for_each(|action| {
                action.gate =
                    pairs.iter().find(|(from, _)| *from == action.gate).map_or(action.gate, |&(_, to)| to);
            }),
            Relabel::Merge(merges) => {
                let groups_of = |(from, to): &(Vec<GateId>, GateId)| {
                    let to = *to;
                    groups_on(&rule, from).into_iter().map(move |group| (group, to))
                };
                let groups: Vec<Group> = merges.iter().flat_map(groups_of).collect();
                let mut matchings = Matchings {
                    algebra,
                    rule: &rule,
                    groups: &groups,
                    filter,
                    tried: 0,
                    result: &mut result,
                };
                matchings.extend(&mut Vec::new(), 0)?;
                continue;
            }
        }
        result.push(rule);
    }
    Ok(result)
}

/// The sets of visible actions of one signature that have exactly these gates, which are sorted.
fn groups_on(rule: &Rule, gates: &[GateId]) -> Vec<Vec<usize>> {
    let mut groups = vec![Vec::<usize>::new()];
    for &gate in gates {
        for group in std::mem::take(&mut groups) {
            let fits = |&(index, action): &(usize, &JointAction)| {
                action.gate == gate
                    && group.last().is_none_or(|&last| {
                        let before = &rule.actions[last];
                        before.signature == action.signature && (before.gate != gate || last < index)
                    })
            };
            groups.extend(rule.visible().filter(fits).map(|(index, _)| [&group[..], &[index]].concat()));
        }
    }
    groups
}

/// Which actions merge depends on their values. So there is a rule for each matching, a set of disjoint groups: its
/// groups have equal offers, and no group among the actions that it leaves has.
struct Matchings<'a> {
    algebra: &'a Algebra,
    rule: &'a Rule,
    groups: &'a [Group],
    filter: &'a Filter,
    tried: usize,
    result: &'a mut Vec<Rule>,
}

impl<'a> Matchings<'a> {
    /// Adds the rule of a matching, and those of the larger ones that take further groups from `first` on.
    fn extend(&mut self, taken: &mut Vec<&'a Group>, first: usize) -> Result<(), TooManyRules> {
        self.tried += 1;
        admit(self.tried.max(self.result.len()))?;
        let is_left = |(group, _): &Group| {
            taken.iter().all(|(other, _)| other.iter().all(|action| !group.contains(action)))
        };
        let left: Vec<usize> = (0..self.groups.len()).filter(|&group| is_left(&self.groups[group])).collect();
        let actions_of = |group: usize| self.groups[group].0.iter().map(|&action| &self.rule.actions[action]);
        // Actions without offers are always equal, and so cannot be left apart.
        if left
            .iter()
            .all(|&group| actions_of(group).all(|action| !self.algebra[action.signature].is_empty()))
        {
            let mut rule = self.rule.clone().uniting(taken.iter().copied());
            rule.apart.extend(
                left.iter().map(|&group| actions_of(group).map(|action| action.members[0]).collect()),
            );
            if self.filter.admits(&rule.gates()) {
                self.result.push(rule);
            }
        }
        for group in left.into_iter().filter(|&group| group >= first) {
            taken.push(&self.groups[group]);
            self.extend(taken, group + 1)?;
            taken.pop();
        }
        Ok(())
    }
}
