//! The rules of a shape, from those of its operands. This is the meaning of the parallel operators.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{GateId, Relabel, Rendezvous, Sync};
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::algebra::{ActionKind, Algebra, Operator};
use crate::filter::Filter;
use crate::multi_actions::{OperandRule, products};
use crate::relabel::relabelled;
use crate::rule::{Rule, Rules, TooManyRules, admit, pooled};
use crate::shape::Shape;

/// What becomes of internal steps where any operands may step together.
#[derive(Clone, Copy, PartialEq)]
pub enum InternalSteps {
    /// They join other steps, as the IR says.
    Join,
    /// They only interleave. That keeps the weak equivalences, with exponentially fewer steps.
    Interleave,
}

impl Algebra {
    /// The rules of a shape. Those that cannot pass the filter of the operators around it may be left out.
    pub fn rules(&self, shape: &Shape, filter: &Filter, internal: InternalSteps) -> Rules {
        let (operator, operands) = match shape {
            Shape::Component { position, kinds } => {
                return Ok(kinds.iter().map(|&kind| Rule::alone(*position, kind, &self[kind])).collect());
            }
            Shape::Then { running, .. } => return self.rules(running, filter, internal),
            Shape::Operator(operator, operands) => (&self[*operator], operands),
        };
        let inner = filter.inside(operator, || self.alphabet(&operands[0]));
        let of_each = || -> Result<Vec<_>, _> {
            operands.iter().map(|operand| self.rules(operand, &inner, internal)).collect()
        };
        deeper(|| match operator {
            Operator::Disrupt => Ok(of_each()?.concat()),
            Operator::Relabel(relabel) => Ok(pooled(relabelled(self, of_each()?.concat(), relabel, filter)?)),
            Operator::Par(Sync::Rendezvous(meetings)) => rendezvous(meetings, of_each()?),
            Operator::Par(sync @ Sync::Handshake(pairs)) => {
                Ok(handshakes(pairs, self.operand_rules(shape, sync, &inner, internal)?))
            }
            Operator::Par(sync @ Sync::Multi(_)) => {
                let rules = self.operand_rules(shape, sync, &inner, internal)?;
                let stays_alone =
                    |own: &OperandRule| internal == InternalSteps::Interleave && own.rule.gates().is_empty();
                let (alone, joining): (Vec<_>, Vec<_>) = rules.into_iter().partition(stays_alone);
                Ok(alone.into_iter().map(|own| own.rule).chain(products(joining, filter)?).collect())
            }
        })
    }

    /// The gates on which a shape may act.
    fn alphabet(&self, shape: &Shape) -> BTreeSet<GateId> {
        match shape {
            Shape::Component { kinds, .. } => {
                kinds.iter().flat_map(|&kind| &self[kind]).map(|action| action.gate).collect()
            }
            Shape::Then { running, .. } => self.alphabet(running),
            Shape::Operator(operator, operands) => {
                let mut gates: BTreeSet<GateId> =
                    operands.iter().flat_map(|operand| deeper(|| self.alphabet(operand))).collect();
                if let Operator::Relabel(relabel) = &self[*operator] {
                    match relabel {
                        Relabel::Hide(gone) | Relabel::Block(gone) => {
                            gates.retain(|gate| !gone.contains(gate))
                        }
                        Relabel::Allow(multisets) => {
                            gates = &gates & &multisets.concat().into_iter().collect()
                        }
                        Relabel::Rename(pairs) => gates.extend(pairs.iter().map(|(_, to)| to)),
                        Relabel::Merge(merges) => gates.extend(merges.iter().map(|(_, to)| to)),
                    }
                }
                gates
            }
        }
    }

    /// The rules of the operands of an associative operator, and of the same operator nested directly in it.
    fn operand_rules(
        &self,
        shape: &Shape,
        sync: &Sync,
        filter: &Filter,
        internal: InternalSteps,
    ) -> Result<Vec<OperandRule>, TooManyRules> {
        let is_same = |operator: &Operator| match (operator, sync) {
            (Operator::Par(Sync::Multi(_)), Sync::Multi(_)) => true,
            (Operator::Par(other), _) => other == sync,
            _ => false,
        };
        let mut pending = vec![shape];
        let mut single = Vec::new();
        let mut composite = Vec::new();
        while let Some(shape) = pending.pop() {
            match shape {
                Shape::Operator(operator, operands) if is_same(&self[*operator]) => {
                    pending.extend(operands.iter().rev())
                }
                _ if shape.positions().len() == 1 => single.extend(self.rules(shape, filter, internal)?),
                _ => {
                    let operand = Some(shape.positions().start);
                    let rules = self.rules(shape, filter, internal)?;
                    composite.extend(rules.into_iter().map(|rule| OperandRule { operand, rule }));
                }
            }
        }
        let single = pooled(single).into_iter().map(|rule| OperandRule { operand: None, rule });
        Ok(single.chain(composite).collect())
    }
}

fn rendezvous(meetings: &[Rendezvous], operands: Vec<Vec<Rule>>) -> Rules {
    let bound: FxHashSet<(GateId, u32)> = meetings
        .iter()
        .flat_map(|meeting| meeting.operands.iter().map(|&operand| (meeting.gate, operand)))
        .collect();
    let mut result = Vec::new();
    let mut offered = FxHashMap::<(GateId, u32), Vec<Rule>>::default();
    for (operand, rules) in (0..).zip(operands) {
        for rule in rules {
            match rule.only_action().filter(|action| bound.contains(&(action.gate, operand))) {
                Some(action) => offered.entry((action.gate, operand)).or_default().push(rule),
                None => result.push(rule),
            }
        }
    }
    for meeting in meetings {
        let rules_of = |&operand: &u32| offered.get(&(meeting.gate, operand)).map_or(&[][..], Vec::as_slice);
        let mut parties = meeting.operands.iter().map(rules_of);
        let mut joint = parties.next().unwrap_or_default().to_vec();
        for party in parties {
            for so_far in std::mem::take(&mut joint) {
                let fitting = party.iter().filter(|rule| rule.only_action() == so_far.only_action());
                joint.extend(fitting.map(|rule| so_far.meeting(rule)));
                admit(joint.len())?;
            }
        }
        result.extend(joint);
    }
    Ok(pooled(result))
}

fn handshakes(pairs: &[(GateId, GateId)], operands: Vec<OperandRule>) -> Vec<Rule> {
    let mut by_gate: FxHashMap<GateId, BTreeMap<ActionKind, Vec<&OperandRule>>> = FxHashMap::default();
    for own in &operands {
        if let Some(action) = own.rule.only_action() {
            by_gate.entry(action.gate).or_default().entry(action).or_default().push(own);
        }
    }
    let mut result = Vec::new();
    for (send, receive) in pairs {
        let Some((sent, received)) = by_gate.get(send).zip(by_gate.get(receive)) else { continue };
        for (action, senders) in sent {
            let Some(receivers) = received.get(&ActionKind { gate: *receive, ..*action }) else { continue };
            for sender in senders {
                let others = receivers.iter().filter(|receiver| !receiver.shares_operand_with(sender));
                result.extend(
                    others
                        .map(|receiver| handshake(&sender.rule, &receiver.rule))
                        .filter(Rule::has_enough_players),
                );
            }
        }
    }
    pooled(operands.iter().map(|own| own.rule.clone()).chain(result))
}

fn handshake(sender: &Rule, receiver: &Rule) -> Rule {
    let mut rule = sender.meeting(receiver);
    rule.actions.iter_mut().for_each(|action| action.is_visible = false);
    rule.roles[sender.roles.len()..].iter_mut().for_each(|role| role.is_passive = true);
    rule
}
