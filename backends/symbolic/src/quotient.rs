//! Bisimulation by signature refinement (Wimmer, Herbstritt, Hermanns, Strampp and Becker, "Sigref", 2006; van Dijk and van de
//! Pol, "Multi-core symbolic bisimulation minimisation", 2018).
//!
//! A *partition* is the set of the states with one more level, which has the number of a state's block. Its *signatures* have
//! two levels more: a label, and a block to which that label leads. Equal nodes are one, so below the levels of a state its whole
//! signature is a single node, and that node is all that the next partition needs.

use pahub_base::Numbering;
use pahub_lts::Lts;
use rustc_hash::FxHashMap;

use crate::diagrams::{Fallible, Forest, Node, Pattern, Set};
use crate::reached::Reached;

struct Signer<'a> {
    forest: &'a mut Forest,
    /// The label that says nothing where it stays in its block, if there is one.
    inert: Option<u32>,
    known: FxHashMap<(Node, Pattern, Node), Node>,
}

impl Signer<'_> {
    /// The signatures that some steps give to their sources. Both sets are parts of the partition, and the notes are labels.
    fn signatures(&mut self, sources: Node, steps: Pattern, targets: Node) -> Fallible<Node> {
        if sources == Node::EMPTY || steps == Pattern::NONE || targets == Node::EMPTY {
            return Ok(Node::EMPTY);
        } else if let Some(&known) = self.known.get(&(sources, steps, targets)) {
            return Ok(known);
        }
        let level = self.forest.level(sources);
        let mut edges = Vec::new();
        for edge in self.forest.edges(sources).to_vec() {
            self.forest.spend(4)?;
            if level as usize == self.forest.levels() {
                edges.push((edge.value, self.entries(edge.value, steps, targets)));
                continue;
            }
            let view = self.forest.patterns.view(steps, level);
            let mut all = self.signatures(edge.child, view.rest, self.forest.child(targets, edge.value))?;
            let mut arcs = self.forest.patterns.arcs_for(view, edge.value);
            while let Some(arc) = arcs.next(&self.forest.patterns) {
                let below =
                    arc.effect.apply(edge.value).map_or(Node::EMPTY, |it| self.forest.child(targets, it));
                let more = self.signatures(edge.child, arc.next, below)?;
                all = self.forest.or(all, more)?;
            }
            edges.push((edge.value, all));
        }
        let result = self.forest.node(level, edges);
        self.known.insert((sources, steps, targets), result);
        Ok(result)
    }

    /// The labels of some steps from one block, each with the block of their target.
    fn entries(&mut self, source: u32, labels: Pattern, target: Node) -> Node {
        let level = self.forest.level(target);
        let block = self.forest.edges(target)[0].value;
        let below = self.forest.node(level + 2, [(block, Node::LEAF)]);
        let labels =
            self.forest.patterns.notes(labels).filter(|&label| block != source || Some(label) != self.inert);
        let edges: Vec<_> = labels.map(|label| (label, below)).collect();
        self.forest.node(level + 1, edges)
    }
}

/// Gives a block to each pair of an old block and a signature.
struct Refiner<'a> {
    forest: &'a mut Forest,
    blocks: Numbering<(Node, Node)>,
    known: FxHashMap<(Node, Node), Node>,
}

impl Refiner<'_> {
    fn refined(&mut self, partition: Node, signatures: Node) -> Fallible<Node> {
        if let Some(&known) = self.known.get(&(partition, signatures)) {
            return Ok(known);
        }
        let level = self.forest.level(partition).min(self.forest.levels() as u32);
        let mut edges = Vec::new();
        if level as usize == self.forest.levels() {
            edges.push((self.blocks.number((partition, signatures)), Node::LEAF));
        } else {
            for edge in self.forest.edges(partition).to_vec() {
                self.forest.spend(4)?;
                edges
                    .push((edge.value, self.refined(edge.child, self.forest.child(signatures, edge.value))?));
            }
        }
        let result = self.forest.node(level, edges);
        self.known.insert((partition, signatures), result);
        Ok(result)
    }
}

/// The next partition, and for each of its blocks the nodes of the old block and of the signature.
fn refine(forest: &mut Forest, partition: &Set, signatures: &Set) -> Fallible<(Set, Vec<(Node, Node)>)> {
    let mut blocks = Vec::new();
    let refined = forest.holding(|forest| {
        let mut refiner = Refiner { forest, blocks: Numbering::default(), known: FxHashMap::default() };
        refiner.refined(partition.node(), signatures.node()).inspect(|_| blocks = refiner.blocks.to_vec())
    })?;
    Ok((refined, blocks))
}

/// The quotient modulo strong bisimulation, or else branching. No state may have a run-time error.
pub(crate) fn quotient(reached: &mut Reached, is_branching: bool) -> Fallible<Lts> {
    let internal = reached.labels.iter().position(|label| label.is_internal()).filter(|_| is_branching);
    let inert = internal.map(|label| label as u32);
    let silent = reached.steps_labelled(|label| Some(label) == internal);
    let mut strata = Vec::new();
    for stratum in reached.steps.strata.clone() {
        let labelled =
            reached.forest.patterns.map_notes(stratum.noted, |note| reached.notes[note as usize].label);
        strata.push((labelled, stratum));
    }
    let (mut partition, mut blocks) = refine(&mut reached.forest, &reached.states, &Set::empty())?;
    loop {
        let mut signatures = Set::empty();
        for (labelled, stratum) in &strata {
            let sources = reached.sources(stratum, &partition)?;
            let own = reached.forest.holding(|forest| {
                Signer { forest, inert, known: FxHashMap::default() }.signatures(
                    sources.node(),
                    *labelled,
                    partition.node(),
                )
            })?;
            signatures = reached.forest.union(&signatures, &own)?;
        }
        // A signature begins with its own block, so it flows back only along the internal steps that stay in that.
        let signatures = reached.leading_to(&silent, &signatures, &partition)?;
        let count = blocks.len();
        let old = partition.clone();
        (partition, blocks) = refine(&mut reached.forest, &old, &signatures)?;
        if blocks.len() == count {
            return lts(reached, &old, &blocks);
        }
    }
}

/// The LTS of a partition that is stable, in the numbers of its own blocks.
fn lts(reached: &Reached, partition: &Set, blocks: &[(Node, Node)]) -> Fallible<Lts> {
    let forest = &reached.forest;
    let mut transitions = Vec::new();
    for source in blocks.iter().flat_map(|&(_, signature)| forest.edges(signature)) {
        for label in forest.edges(source.child) {
            transitions.extend(
                forest.edges(label.child).iter().map(|target| (source.value, label.value, target.value)),
            );
        }
    }
    let initial = reached.initial.iter().fold(partition.node(), |node, &value| forest.child(node, value));
    let labels = reached.labels.clone();
    Ok(Lts::from_chunks(forest.edges(initial)[0].value, blocks.len() as u32, labels, vec![transitions])?)
}
