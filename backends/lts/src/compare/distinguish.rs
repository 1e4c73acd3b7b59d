//! A formula for two states that are not bisimilar, read off the history of a refinement by rounds
//! (after Cleaveland, 1990, and Korver, 1991). Rounds keep the nesting of modalities small.

use pahub_base::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::{Formula, Node, Step};
use crate::{Edge, Equivalence, INTERNAL, Lts};

/// In a signature, this edge says that the state can stay in its block for ever.
const DIVERGENCE: Edge = Edge { label: u32::MAX, target: 0 };

/// A block that existed at some time, with the moves that all its states had when it was split off.
struct Block {
    parent: u32,
    depth: u32,
    signature: Vec<Edge>,
}

struct History<'a> {
    lts: &'a Lts,
    equivalence: Equivalence,
    branching: bool,
    blocks: Vec<Block>,
    formula: Formula,
    known: FxHashMap<(u32, u32), usize>,
}

/// Holds in the first root and fails in the second. The LTS is minimal, and saturated if the equivalence
/// asks for that, so its only internal cycles that matter are loops.
pub(super) fn formula(
    lts: &Lts,
    roots: [u32; 2],
    equivalence: Equivalence,
    budget: &Budget,
) -> Result<Formula, Stop> {
    let branching = matches!(equivalence, Equivalence::Branching | Equivalence::DivBranching);
    let blocks = vec![Block { parent: 0, depth: 0, signature: Vec::new() }];
    let mut history = History {
        lts,
        equivalence,
        branching,
        blocks,
        formula: Formula::default(),
        known: FxHashMap::default(),
    };
    let mut order: Vec<u32> = lts.states().collect();
    let components = lts.internal_components();
    order.sort_by_key(|&state| components.of[state as usize]);
    let mut block_of = vec![0; lts.state_count()];
    while block_of[roots[0] as usize] == block_of[roots[1] as usize] {
        history.round(&order, &mut block_of, budget)?;
    }
    let root = history.separate(block_of[roots[0] as usize], block_of[roots[1] as usize]);
    Ok(history.formula.rooted_at(root))
}

impl History<'_> {
    fn round(&mut self, order: &[u32], block_of: &mut [u32], budget: &Budget) -> Result<(), Stop> {
        let mut signatures: Vec<Vec<Edge>> = vec![Vec::new(); order.len()];
        for (done, &state) in order.iter().enumerate() {
            budget.advance("explaining", done, "states")?;
            let mut signature = Vec::new();
            for edge in self.lts.outgoing(state) {
                let target = block_of[edge.target as usize];
                if !self.branching || edge.label != INTERNAL || target != block_of[state as usize] {
                    signature.push(Edge { target, ..*edge });
                } else if edge.target == state {
                    signature.push(DIVERGENCE);
                } else {
                    signature.extend_from_slice(&signatures[edge.target as usize]);
                }
            }
            signature.sort_unstable();
            signature.dedup();
            signatures[state as usize] = signature;
        }
        let mut first = vec![None; self.blocks.len()];
        let mut splits = vec![false; self.blocks.len()];
        for (&block, signature) in block_of.iter().zip(&signatures) {
            splits[block as usize] |= *first[block as usize].get_or_insert(signature) != signature;
        }
        let mut children = FxHashMap::default();
        for (block, signature) in
            block_of.iter_mut().zip(&signatures).filter(|(block, _)| splits[**block as usize])
        {
            *block = *children.entry((*block, signature)).or_insert_with(|| {
                let depth = self.blocks[*block as usize].depth + 1;
                self.blocks.push(Block { parent: *block, depth, signature: signature.clone() });
                self.blocks.len() as u32 - 1
            });
        }
        Ok(())
    }

    /// Makes a formula that holds throughout one block and fails throughout another, disjoint one.
    fn separate(&mut self, mut yes: u32, mut no: u32) -> usize {
        while let a = &self.blocks[yes as usize]
            && let b = &self.blocks[no as usize]
            && a.parent != b.parent
        {
            if a.depth >= b.depth { yes = a.parent } else { no = b.parent }
        }
        if let Some(&node) = self.known.get(&(yes, no)) {
            return node;
        }
        let node = pahub_source::deeper(|| match (self.advantage(yes, no), self.advantage(no, yes)) {
            (Some((cost, step)), theirs) if theirs.is_none_or(|(other, _)| cost <= other) => {
                self.can(step, no)
            }
            (_, theirs) => {
                let (_, step) = theirs.expect("sibling blocks have different signatures");
                let converse = self.can(step, yes);
                self.formula.add(Node::Not(converse))
            }
        });
        self.known.insert((yes, no), node);
        node
    }

    fn targets(&self, block: u32, label: u32) -> Vec<u32> {
        super::pair::labelled(&self.blocks[block as usize].signature, label)
            .iter()
            .map(|edge| edge.target)
            .collect()
    }

    /// The move of one block that its sibling lacks and has the fewest rivals for, with their number.
    fn advantage(&self, block: u32, sibling: u32) -> Option<(usize, Edge)> {
        let theirs = &self.blocks[sibling as usize].signature;
        let own =
            self.blocks[block as usize].signature.iter().filter(|step| theirs.binary_search(step).is_err());
        own.map(|&step| (super::pair::labelled(theirs, step.label).len(), step)).min()
    }

    fn separate_all(&mut self, yes: u32, others: Vec<u32>) -> usize {
        let conjuncts = others.into_iter().map(|no| self.separate(yes, no)).collect();
        self.formula.all(conjuncts)
    }

    /// Says that a move is possible, in a way that fails throughout the block that lacks it.
    fn can(&mut self, step: Edge, lacking: u32) -> usize {
        let parent = self.blocks[lacking as usize].parent;
        let within =
            if self.branching { self.separate_all(parent, self.targets(lacking, INTERNAL)) } else { 0 };
        if step == DIVERGENCE {
            return self.formula.add(Node::Diverges { within });
        }
        let mut rivals = self.targets(lacking, step.label);
        rivals.extend((self.branching && step.label == INTERNAL).then_some(parent));
        let then = self.separate_all(step.target, rivals);
        let action = Step::Action(self.lts.labels[step.label as usize].clone());
        let steps = match self.equivalence {
            Equivalence::Weak if step.label == INTERNAL => vec![Step::Silence],
            Equivalence::Weak => vec![Step::Silence, action, Step::Silence],
            Equivalence::TauStarA => vec![Step::Silence, action],
            _ if self.branching && within == 0 => vec![Step::Silence, action],
            _ => vec![action],
        };
        let goal = self.formula.add(Node::Possibly(steps, then));
        if within == 0 { goal } else { self.formula.add(Node::Until { within, goal }) }
    }
}
