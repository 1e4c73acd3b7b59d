//! The game of a modal formula, with a set of states for each position of the formula.
//!
//! The positions are those of the explicit checker, so data and labels mean the same here. A formula with few positions is
//! played in all states at each of them. One with data may have any number, so its plays are followed from the initial state.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use pahub_check::game::{Choice, Game, Rules};
use pahub_data::Fault;
use pahub_ir::Expr;
use pahub_ir::label::Datum;
use rustc_hash::FxHashMap;

use super::observation::Observer;
use super::product::Edge;
use crate::diagrams::{Fallible, Set};
use crate::reached::{Reached, Steps};
use crate::setback::Outcome;

const FEW_POSITIONS: usize = 256;
pub(super) const ROOT: usize = 0;

#[derive(Clone)]
pub(super) enum Kind {
    /// A position of the formula, by its number there.
    Open(u32),
    /// One whose edges are known.
    Played,
    /// An evaluation has failed, and nobody wins.
    Failed(Box<Fault>),
    /// The steps of a state were wanted, and it has a run-time error.
    Faulty,
}

#[derive(Clone)]
pub(super) struct Position {
    pub kind: Kind,
    pub is_verifiers: bool,
    pub priority: Option<u32>,
    /// It has at least the states in which a play can come here, and its edges lead into the domains of their targets.
    pub domain: Set,
    pub edges: Vec<Edge>,
}

struct Builder<'a, 'e, 'm> {
    reached: &'a mut Reached<'e>,
    observer: &'a mut Observer<'m>,
    game: Game<'a>,
    positions: Vec<Position>,
    /// By the formula's number.
    nodes: FxHashMap<u32, usize>,
    steps: BTreeMap<BTreeSet<usize>, Steps>,
}

impl Builder<'_, '_, '_> {
    fn add(&mut self, kind: Kind) -> usize {
        self.positions.push(Position {
            kind,
            is_verifiers: false,
            priority: None,
            domain: Set::empty(),
            edges: Vec::new(),
        });
        self.positions.len() - 1
    }

    fn node(&mut self, position: u32) -> usize {
        let node = self.nodes.get(&position).copied().unwrap_or_else(|| self.add(Kind::Open(position)));
        *self.nodes.entry(position).or_insert(node)
    }

    fn steps(&mut self, labels: BTreeSet<usize>) -> Steps {
        self.steps
            .entry(labels)
            .or_insert_with_key(|own| self.reached.steps_labelled(|it| own.contains(&it)))
            .clone()
    }

    /// Adds the targets of a choice that observes some expressions, each with the states in which it is one.
    fn observe(&mut self, choice: u32, expressions: &[Expr], guards: &mut Vec<(usize, Set)>) -> Outcome {
        let mut classes = vec![(Vec::<Datum>::new(), self.reached.states.clone())];
        for expr in expressions {
            let observation = self.observer.observe(self.reached, expr)?;
            for (fault, states) in observation.errors {
                guards.push((self.add(Kind::Failed(fault)), states));
            }
            for (values, states) in std::mem::take(&mut classes) {
                for (value, own) in &observation.classes {
                    let both = self.reached.forest.intersection(&states, own)?;
                    classes.extend(
                        (!both.is_empty())
                            .then(|| ([&values[..], std::slice::from_ref(value)].concat(), both)),
                    );
                }
            }
        }
        for (values, states) in classes {
            for target in self.game.after_values(choice, &values).to_vec() {
                guards.push((self.node(target), states.clone()));
            }
        }
        Ok(())
    }

    /// Finds the owner and the edges of a position, unless they are known.
    fn play(&mut self, from: usize) -> Outcome {
        let Kind::Open(position) = self.positions[from].kind else { return Ok(()) };
        let turn = match self.game.turn(position) {
            Ok(turn) => turn,
            Err(fault) => {
                self.positions[from].kind = Kind::Failed(fault);
                return Ok(());
            }
        };
        let states = self.reached.states.clone();
        let mut guards: Vec<(usize, Set)> =
            turn.here.iter().map(|&target| (self.node(target), states.clone())).collect();
        // By target, and by whether the step is taken.
        let mut labels = BTreeMap::<(u32, bool), BTreeSet<usize>>::new();
        for (number, choice) in &turn.choices {
            if let Choice::Observe(expressions) = choice {
                self.observe(*number, expressions, &mut guards)?;
                continue;
            } else if !self.reached.faulty.is_empty() {
                guards.push((self.add(Kind::Faulty), self.reached.faulty.clone()));
            }
            self.reached.forest.spend(16 * self.reached.labels.len())?;
            for (index, label) in self.reached.labels.iter().enumerate() {
                for &target in self.game.after_label(*number, index as u32, label) {
                    labels.entry((target, matches!(choice, Choice::Step))).or_default().insert(index);
                }
            }
        }
        let mut edges = Vec::new();
        for ((target, is_taken), labels) in labels {
            let to = self.node(target);
            let steps = self.steps(labels);
            match is_taken {
                true => edges.push(Edge { from, to, guard: states.clone(), steps: Some(steps) }),
                false => guards.push((to, self.reached.enabling(&steps, &states)?)),
            }
        }
        edges.extend(guards.into_iter().map(|(to, guard)| Edge { from, to, guard, steps: None }));
        let edges = super::product::merged(self.reached, edges)?;
        let own = &mut self.positions[from];
        *own = Position {
            kind: Kind::Played,
            is_verifiers: turn.is_verifiers,
            priority: turn.priority,
            edges,
            ..own.clone()
        };
        Ok(())
    }

    /// Plays each position in all states. False if they turn out to be many.
    fn play_everywhere(&mut self) -> Outcome<bool> {
        let mut node = ROOT;
        while node < self.positions.len() && self.positions.len() <= FEW_POSITIONS {
            self.play(node)?;
            node += 1;
        }
        let is_done = node == self.positions.len();
        self.positions
            .iter_mut()
            .filter(|_| is_done)
            .for_each(|own| own.domain = self.reached.states.clone());
        Ok(is_done)
    }

    fn follow_plays(&mut self) -> Outcome {
        self.positions[ROOT].domain = self.reached.forest.singleton(&self.reached.initial);
        let mut queue = VecDeque::from([ROOT]);
        let mut is_queued = BTreeSet::from([ROOT]);
        while let Some(node) = queue.pop_front() {
            is_queued.remove(&node);
            self.play(node)?;
            for edge in self.positions[node].edges.clone() {
                let targets = targets(self.reached, &edge, &self.positions[node].domain)?;
                let domain = &mut self.positions[edge.to].domain;
                let wider = self.reached.forest.union(domain, &targets)?;
                if std::mem::replace(domain, wider) != *domain && is_queued.insert(edge.to) {
                    queue.push_back(edge.to);
                }
            }
        }
        Ok(())
    }
}

/// Where an edge leads from some states. A loop is taken any number of times.
fn targets(reached: &mut Reached, edge: &Edge, sources: &Set) -> Fallible<Set> {
    match &edge.steps {
        None => reached.forest.intersection(sources, &edge.guard),
        Some(steps) if edge.from != edge.to => reached.after(steps, sources),
        Some(steps) => {
            let saturated = reached.forest.successors(sources, steps.free())?;
            let more =
                if steps.guarded().count() > 0 { reached.after(steps, &saturated)? } else { Set::empty() };
            reached.forest.union(&saturated, &more)
        }
    }
}

pub(super) fn positions(
    reached: &mut Reached,
    observer: &mut Observer,
    rules: &Rules,
) -> Outcome<Vec<Position>> {
    let mut builder = Builder {
        reached,
        observer,
        game: rules.game(),
        positions: Vec::new(),
        nodes: FxHashMap::default(),
        steps: BTreeMap::new(),
    };
    let root = builder.game.root();
    builder.node(root);
    if !builder.play_everywhere()? {
        builder.follow_plays()?;
    }
    Ok(builder.positions)
}
