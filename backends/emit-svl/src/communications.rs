//! Communication between any two operands, as in mCRL2, by rendezvous.
//!
//! The operands become a binary tree. An action that can communicate is offered once more for each level of the
//! tree, on a gate of that level. At its level the right side swaps the two gates of a pair, so that each meets
//! its counterpart, and the meeting is renamed to their result.

use std::collections::BTreeMap;

use pahub_compose::split::{Node, Split, reach};
use pahub_ir::{Action, GateId, Model, Process, Relabel, Rendezvous, Sync};

const OTHER_SHAPE: &str =
    "SVL has no multi-actions, and no steps of several parts that are not one communication";

fn under(relabel: Relabel, body: Node) -> Node {
    Node::Relabel(relabel, Box::new(body))
}

struct Rewriter<'s> {
    model: &'s mut Model,
    /// For each gate that communicates, its gate at each level.
    levels: BTreeMap<GateId, Vec<GateId>>,
    depth: usize,
}

pub fn as_rendezvous(split: &mut Split) -> Result<(), String> {
    if !has_multi(&split.root) {
        return Ok(());
    }
    // An internal step may happen together with any other, which no operator of SVL allows.
    let mut is_simple = true;
    for leaf in &split.leaves {
        reach(&split.model, leaf, |term| match term {
            Process::Act(act) => is_simple &= act.actions.len() == 1,
            Process::Call(_, gates, _) => is_simple &= gates.is_empty(),
            _ => is_simple &= !matches!(term, Process::Par(..) | Process::Relabel(..)),
        });
    }
    let depth = split.leaves.len().next_power_of_two().ilog2() as usize;
    let mut rewriter = Rewriter { model: &mut split.model, levels: BTreeMap::new(), depth };
    split.root = rewriter.rewrite(&split.root, false, &[]).filter(|_| is_simple).ok_or(OTHER_SHAPE)?;
    let levels = rewriter.levels;
    let bodies = split.model.processes.iter_mut().map(|process| &mut process.body);
    bodies.chain(&mut split.leaves).for_each(|body| offer_at_each_level(body, &levels));
    Ok(())
}

fn has_multi(node: &Node) -> bool {
    match node {
        Node::Leaf(_) => false,
        Node::Par(sync, operands) => matches!(sync, Sync::Multi(_)) || operands.iter().any(has_multi),
        Node::Relabel(_, body) => has_multi(body),
    }
}

fn offer_at_each_level(term: &mut Process, levels: &BTreeMap<GateId, Vec<GateId>>) {
    term.for_each_subterm_mut(&mut |subterm| offer_at_each_level(subterm, levels));
    if let Process::Act(act) = &*term
        && let [Action { gate, offers }] = &act.actions[..]
        && let Some(others) = levels.get(gate)
    {
        let twin = |&gate: &GateId| Process::act(vec![Action { gate, offers: offers.clone() }], act.pos);
        *term = Process::Choice([gate].into_iter().chain(others).map(twin).collect());
    }
}

/// The leaves under some `Multi` operators, if there is nothing else.
fn gather(node: &Node, leaves: &mut Vec<usize>) -> Option<()> {
    match node {
        Node::Leaf(leaf) => {
            leaves.push(*leaf);
            Some(())
        }
        Node::Par(Sync::Multi(_), operands) => {
            operands.iter().try_for_each(|operand| gather(operand, leaves))
        }
        _ => None,
    }
}

impl Rewriter<'_> {
    /// `is_single` says that an `Allow` above lets only single actions through; `rules` are those of a `Merge` since.
    fn rewrite(&mut self, node: &Node, is_single: bool, rules: &[(Vec<GateId>, GateId)]) -> Option<Node> {
        match node {
            Node::Relabel(_, _) if !rules.is_empty() => None,
            Node::Relabel(Relabel::Merge(rules), body) => self.rewrite(body, is_single, rules),
            Node::Relabel(relabel, body) => {
                let is_single = match relabel {
                    Relabel::Allow(sets) => sets.iter().all(|set| set.len() == 1),
                    Relabel::Hide(_) => false,
                    _ => is_single,
                };
                Some(under(relabel.clone(), self.rewrite(body, is_single, rules)?))
            }
            _ => {
                let mut leaves = Vec::new();
                let mut pairs = Vec::new();
                gather(node, &mut leaves).filter(|_| is_single)?;
                for (from, result) in rules {
                    let pair: [GateId; 2] = from[..].try_into().ok()?;
                    pair.iter().try_for_each(|&gate| self.add_levels(gate))?;
                    pairs.push((pair, *result));
                }
                Some(self.tree(&leaves, 0, &pairs))
            }
        }
    }

    /// `None` if the gate is in another pair, or twice in one.
    fn add_levels(&mut self, gate: GateId) -> Option<()> {
        let name = self.model[gate].name.clone();
        let levels = (1..=self.depth).map(|level| self.model.new_gate(format!("{name}_at{level}"))).collect();
        self.levels.insert(gate, levels).is_none().then_some(())
    }

    fn tree(&self, leaves: &[usize], level: usize, pairs: &[([GateId; 2], GateId)]) -> Node {
        if let [leaf] = leaves {
            let deeper = pairs.iter().flat_map(|(pair, _)| pair).flat_map(|gate| &self.levels[gate][level..]);
            return under(Relabel::Block(deeper.copied().collect()), Node::Leaf(*leaf));
        }
        let (left, right) = leaves.split_at(leaves.len() / 2);
        let own = || pairs.iter().map(|(pair, result)| (pair.map(|gate| self.levels[&gate][level]), *result));
        let swapped =
            Relabel::Rename(own().flat_map(|([one, other], _)| [(one, other), (other, one)]).collect());
        let sides =
            vec![self.tree(left, level + 1, pairs), under(swapped, self.tree(right, level + 1, pairs))];
        let rules = own().flat_map(|(pair, _)| pair).map(|gate| Rendezvous { gate, operands: vec![0, 1] });
        let results = own().flat_map(|(pair, result)| pair.map(|gate| (gate, result)));
        under(Relabel::Rename(results.collect()), Node::Par(Sync::Rendezvous(rules.collect()), sides))
    }
}
