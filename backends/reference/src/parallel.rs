//! The moves of a parallel composition, from those of its operands.

use pahub_ir::{FirstStep, GateId, Rendezvous, Sync};

use crate::moves::{Action, Effects, Move, Step};
use crate::terms::Term;

/// An operand's position, and one of its steps.
type Part<'s, 'm> = (usize, &'s Step<'m>);

/// Some operands step together, which shows as these actions. The first leads.
struct Joint<'s, 'm> {
    actions: Vec<Action>,
    parts: Vec<Part<'s, 'm>>,
}

/// `moves` has those of each operand, and `own` is the number of the operands that were not spawned.
pub(crate) fn combine<'m>(
    sync: &Sync,
    operands: &[Term<'m>],
    own: usize,
    moves: Vec<Vec<Move<'m>>>,
) -> Vec<Move<'m>> {
    let mut parts = Vec::new();
    let mut exits = vec![(Vec::new(), Effects::default())];
    for (position, moves) in moves.iter().enumerate() {
        let earlier = std::mem::take(&mut exits);
        for found in moves {
            match found {
                Move::Step(step) => parts.push((position, step)),
                Move::Exit(values, effects) => exits.extend(
                    earlier
                        .iter()
                        .map(|(first, work)| ([&first[..], values].concat(), work.clone().then(effects))),
                ),
            }
        }
    }
    let joints = match sync {
        Sync::Rendezvous(rules) => rendezvous(rules, &parts),
        Sync::Handshake(pairs) => handshakes(pairs, &parts),
        Sync::Multi(first) => multi_actions(*first, &parts, operands.len()),
    };
    let later = if let Sync::Multi(_) = sync { &Sync::Multi(FirstStep::Any) } else { sync };
    let steps = joints.into_iter().map(|Joint { actions, parts }| {
        let mut operands = operands.to_vec();
        let mut effects = Effects::default();
        for &(position, step) in &parts {
            operands[position] = step.next.clone();
            effects = effects.then(&step.effects);
        }
        operands.append(&mut effects.spawned);
        let successor = |&(position, step): &Part| Some([step.successor.clone()?, vec![position]].concat());
        Move::Step(Step {
            actions,
            next: Term::Par(later.clone(), operands, own),
            effects,
            priority: parts.iter().map(|(_, step)| step.priority).sum(),
            leader: [parts[0].1.leader.clone(), vec![parts[0].0]].concat(),
            successor: parts.iter().rev().find_map(successor),
        })
    });
    steps.chain(exits.into_iter().map(|(values, effects)| Move::Exit(values, effects))).collect()
}

fn alone<'s, 'm>(&part: &Part<'s, 'm>) -> Joint<'s, 'm> {
    Joint { actions: part.1.actions.clone(), parts: vec![part] }
}

fn is_on(gate: GateId, (_, step): &Part) -> bool {
    matches!(&step.actions[..], [only] if only.gate == gate)
}

fn rendezvous<'s, 'm>(rules: &[Rendezvous], parts: &[Part<'s, 'm>]) -> Vec<Joint<'s, 'm>> {
    let is_bound = |part: &Part| {
        rules.iter().any(|rule| is_on(rule.gate, part) && rule.operands.contains(&(part.0 as u32)))
    };
    let mut joints: Vec<Joint> = parts.iter().filter(|part| !is_bound(part)).map(alone).collect();
    for rule in rules {
        let offered_by = |operand: u32| {
            parts.iter().filter(move |part| part.0 == operand as usize && is_on(rule.gate, part))
        };
        let mut meetings: Vec<Joint> = offered_by(rule.operands[0]).map(alone).collect();
        for &operand in &rule.operands[1..] {
            for Joint { actions, parts } in std::mem::take(&mut meetings) {
                let partners = offered_by(operand).filter(|(_, step)| step.actions == actions);
                meetings.extend(
                    partners.map(|&part| Joint {
                        actions: actions.clone(),
                        parts: [&parts[..], &[part]].concat(),
                    }),
                );
            }
        }
        joints.extend(meetings);
    }
    joints
}

fn handshakes<'s, 'm>(pairs: &[(GateId, GateId)], parts: &[Part<'s, 'm>]) -> Vec<Joint<'s, 'm>> {
    let mut joints: Vec<Joint> = parts.iter().map(alone).collect();
    for &(send, receive) in pairs {
        for &sender in parts.iter().filter(|part| is_on(send, part)) {
            let receivers = parts.iter().filter(|part| is_on(receive, part) && part.0 != sender.0);
            let agreeing = receivers.filter(|(_, step)| step.actions[0].offers == sender.1.actions[0].offers);
            joints.extend(
                agreeing.map(|&receiver| Joint { actions: Vec::new(), parts: vec![sender, receiver] }),
            );
        }
    }
    joints
}

fn multi_actions<'s, 'm>(first: FirstStep, parts: &[Part<'s, 'm>], operands: usize) -> Vec<Joint<'s, 'm>> {
    let mut joints = vec![Joint { actions: Vec::new(), parts: Vec::new() }];
    for &part in parts {
        let without_operand = joints.iter().filter(|joint| joint.parts.iter().all(|other| other.0 != part.0));
        let larger: Vec<Joint> = without_operand
            .map(|joint| Joint {
                actions: [&joint.actions[..], &part.1.actions].concat(),
                parts: [&joint.parts[..], &[part]].concat(),
            })
            .collect();
        joints.extend(larger);
    }
    joints.retain(|Joint { parts, .. }| match first {
        FirstStep::Any => !parts.is_empty(),
        FirstStep::Left => matches!(&parts[..], [(0, _)]),
        FirstStep::All => !parts.is_empty() && parts.len() == operands,
    });
    joints
}
