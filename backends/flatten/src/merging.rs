//! `Merge` on symbolic steps. Which actions become one depends on their values, so there is a step for each
//! matching: its groups have equal offers, and no group among the actions that it leaves has.

use pahub_ir::{Action, Expr, GateId, Op};

use crate::Refusal;
use crate::moves::{Guard, Joint, MOST_MOVES, can_meet, too_many_moves};

/// Most matchings leave an action that is not wanted, and cost little. But their number grows as a factorial.
const MOST_MATCHINGS: usize = 100 * MOST_MOVES;

/// Some actions, by their positions, that a rule can make one.
struct Group {
    rule: usize,
    members: Vec<usize>,
}

struct Matcher<'a> {
    rules: &'a [(Vec<GateId>, GateId)],
    is_wanted: &'a dyn Fn(&[GateId]) -> bool,
    steps: Vec<Joint>,
    tried: usize,
}

pub fn merge(
    rules: &[(Vec<GateId>, GateId)],
    steps: Vec<Joint>,
    is_wanted: &dyn Fn(&[GateId]) -> bool,
) -> Result<Vec<Joint>, Refusal> {
    let mut matcher = Matcher { rules, is_wanted, steps: Vec::new(), tried: 0 };
    for step in steps {
        let of_rule = |rule: usize| {
            groups(&rules[rule].0, &step.actions).into_iter().map(move |members| Group { rule, members })
        };
        let all: Vec<Group> = (0..rules.len()).flat_map(of_rule).collect();
        matcher.extend(&step, &all, 0, &mut vec![None; step.actions.len()])?;
    }
    Ok(matcher.steps)
}

impl Matcher<'_> {
    /// `owners` has each action's group in the matching so far, which only the groups from `first` on may join.
    fn extend(
        &mut self,
        step: &Joint,
        all: &[Group],
        first: usize,
        owners: &mut [Option<usize>],
    ) -> Result<(), Refusal> {
        self.tried += 1;
        self.add(step, all, owners);
        if self.tried > MOST_MATCHINGS || self.steps.len() > MOST_MOVES {
            return Err(too_many_moves());
        }
        for (number, group) in all.iter().enumerate().skip(first) {
            if group.members.iter().all(|&it| owners[it].is_none()) {
                group.members.iter().for_each(|&it| owners[it] = Some(number));
                self.extend(step, all, number + 1, owners)?;
                group.members.iter().for_each(|&it| owners[it] = None);
            }
        }
        Ok(())
    }

    fn add(&mut self, step: &Joint, all: &[Group], owners: &[Option<usize>]) {
        let result = |at: usize| match owners[at].map(|number| &all[number]) {
            Some(group) => (group.members[0] == at).then_some((self.rules[group.rule].1, at)),
            None => Some((step.actions[at].gate, at)),
        };
        let (gates, places): (Vec<GateId>, Vec<usize>) = (0..owners.len()).filter_map(result).unzip();
        if !(self.is_wanted)(&gates) {
            return;
        }
        let mut met = Vec::new();
        let mut apart = Vec::new();
        for (number, group) in all.iter().enumerate() {
            // An earlier rule has the first pick.
            let is_left = |&at: &usize| owners[at].is_none_or(|owner| all[owner].rule > group.rule);
            if owners[group.members[0]] == Some(number) {
                met.extend(equalities(group, &step.actions));
            } else if group.members.iter().all(is_left) {
                match Expr::all(equalities(group, &step.actions)) {
                    equal if equal.is_true() => return,
                    equal => apart.push(Expr::test(Op::Not, [equal])),
                }
            }
        }
        met.append(&mut apart);
        let action = |(gate, at): (GateId, usize)| Action { gate, offers: step.actions[at].offers.clone() };
        self.steps.push(Joint {
            guard: step.guard.and(&Guard { tests: met, ..Guard::default() }),
            actions: gates.into_iter().zip(places).map(action).collect(),
            states: step.states.clone(),
        });
    }
}

fn equalities<'a>(group: &'a Group, actions: &'a [Action]) -> impl Iterator<Item = Expr> + 'a {
    let offers = &actions[group.members[0]].offers;
    let pairs = group.members[1..].iter().flat_map(move |&other| offers.iter().zip(&actions[other].offers));
    pairs
        .filter(|(left, right)| left.kind != right.kind)
        .map(|(left, right)| Expr::test(Op::Eq, [left.clone(), right.clone()]))
}

/// The ways to pick an action for each gate, all of which can have equal offers.
fn groups(gates: &[GateId], actions: &[Action]) -> Vec<Vec<usize>> {
    gates.iter().fold(vec![Vec::new()], |groups, &gate| {
        let fits = |group: &[usize], next: usize| {
            actions[next].gate == gate
                && group.iter().all(|&it| {
                    can_meet(&actions[it], &actions[next]) && (actions[it].gate != gate || it < next)
                })
        };
        let extend = |group: &Vec<usize>| {
            (0..actions.len())
                .filter(|&it| fits(group, it))
                .map(|it| [&group[..], &[it]].concat())
                .collect::<Vec<_>>()
        };
        groups.iter().flat_map(extend).collect()
    })
}
