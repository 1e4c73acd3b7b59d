//! Properties of runs, as the search for a fair path in the product with an automaton of the bad ones.
//!
//! The automaton is that of the explicit checker. Its letters are sets here: the states are split by an atom only when a move
//! asks for it, and the labels by the values of the atoms about actions.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use pahub_base::Numbering;
use pahub_check::{RunAutomaton, Runs};
use pahub_ir::Model;
use pahub_ir::formula::Atom;
use pahub_search::Shape;

use super::judgement::{Error, Judgement, Trail};
use super::observation::Observer;
use super::product::{self, Cycles, Edge, Region};
use super::replay::unless_too_long;
use super::walks::Walk;
use crate::diagrams::{Fallible, Set};
use crate::reached::{Reached, Steps};
use crate::setback::Outcome;

/// The node of the automaton's state that accepts every run, and that of its initial state.
const SATISFIED: usize = 0;
const INITIAL: usize = 1;

/// What a move reads besides the state.
struct Letter {
    /// By atom.
    values: Vec<Option<bool>>,
    /// The states in which it can be read.
    states: Set,
    /// The indices of the labels that have these values. There are none if the state stays the same.
    labels: Option<Vec<usize>>,
    /// Whether it stands for any step, and so serves only a move that needs no further one.
    is_blind: bool,
}

struct Builder<'a, 'e> {
    reached: &'a mut Reached<'e>,
    automaton: RunAutomaton,
    /// By atom that is about the state: where it holds.
    truths: Vec<Option<Set>>,
    /// The states of the automaton, by node. The initial one has a node of its own, even if it accepts every run.
    nodes: Numbering<Option<u32>>,
}

/// The guard of each move of one state, by its target and its promises.
type Guards = BTreeMap<(usize, Vec<u32>), Set>;

impl Builder<'_, '_> {
    /// Adds the moves in a set of states, in all of which the atoms that have a value have that one.
    fn split(
        &mut self,
        state: u32,
        values: &mut [Option<bool>],
        states: Set,
        is_blind: bool,
        guards: &mut Guards,
    ) -> Outcome {
        if states.is_empty() {
            return Ok(());
        }
        let open = Cell::new(None);
        let value = |atom: usize| {
            open.set(open.get().or((values[atom].is_none() && self.truths[atom].is_some()).then_some(atom)));
            values[atom]
        };
        let moves = self.automaton.moves(state, &value, &self.reached.forest.budget)?;
        let Some((atom, truth)) = open.get().and_then(|atom| Some((atom, self.truths[atom].clone()?))) else {
            for (target, promises) in
                moves.into_iter().filter(|own| !is_blind || own.0 == RunAutomaton::SATISFIED)
            {
                let guard = guards
                    .entry((self.nodes.number(Some(target)) as usize, promises))
                    .or_insert_with(Set::empty);
                *guard = self.reached.forest.union(guard, &states)?;
            }
            return Ok(());
        };
        let holds = self.reached.forest.intersection(&states, &truth)?;
        let fails = self.reached.forest.difference(&states, &holds)?;
        for (value, part) in [(true, holds), (false, fails)] {
            values[atom] = Some(value);
            self.split(state, values, part, is_blind, guards)?;
        }
        values[atom] = None;
        Ok(())
    }

    /// The edges of all the states that can be entered, each with its promises.
    fn edges(&mut self, letters: &[Letter]) -> Outcome<Vec<(Edge, Vec<u32>)>> {
        let mut edges = Vec::new();
        let mut known = BTreeMap::<BTreeSet<usize>, Steps>::new();
        let mut from = INITIAL;
        while let Some(&state) = self.nodes.get(from) {
            let mut stepping = Vec::<((usize, Vec<u32>), Set, BTreeSet<usize>)>::new();
            for letter in letters {
                let mut guards = Guards::new();
                let mut states = letter.states.clone();
                if from == INITIAL {
                    let initial = self.reached.forest.singleton(&self.reached.initial);
                    states = self.reached.forest.intersection(&states, &initial)?;
                }
                let state = state.unwrap_or(self.automaton.initial());
                self.split(state, &mut letter.values.clone(), states, letter.is_blind, &mut guards)?;
                for (own, guard) in guards {
                    let alike =
                        stepping.iter_mut().find(|(other, known, _)| *other == own && *known == guard);
                    match (&letter.labels, alike) {
                        (None, _) => edges.push((Edge { from, to: own.0, guard, steps: None }, own.1)),
                        (Some(labels), Some((_, _, others))) => others.extend(labels),
                        (Some(labels), None) => stepping.push((own, guard, labels.iter().copied().collect())),
                    }
                }
            }
            for ((to, promises), guard, labels) in stepping {
                let steps = known
                    .entry(labels)
                    .or_insert_with_key(|own| self.reached.steps_labelled(|it| own.contains(&it)));
                edges.push((Edge { from, to, guard, steps: Some(steps.clone()) }, promises));
            }
            from += 1;
        }
        Ok(edges)
    }
}

/// The letters that can be read in some states. A label on which an atom has a run-time error is in none.
fn letters(
    reached: &mut Reached,
    automaton: &RunAutomaton,
    model: &Model,
    states: &Set,
    errors: &mut Vec<Error>,
) -> Outcome<Vec<Letter>> {
    let atoms = automaton.atoms();
    let unknown = vec![None; atoms.len()];
    let mut classes = BTreeMap::<Vec<Option<bool>>, Vec<usize>>::new();
    let values = match atoms.iter().any(|atom| matches!(atom, Atom::Action(_))) {
        true => automaton.action_values(model.clone(), &reached.labels),
        false => Ok(vec![Ok(unknown.clone()); reached.labels.len()]),
    };
    let values = values.unwrap_or_else(|fault| {
        errors.push(Error { fault, states: states.clone(), is_of_model: false });
        Vec::new()
    });
    for (label, values) in values.into_iter().enumerate() {
        match values {
            Ok(values) => classes.entry(values).or_default().push(label),
            Err(fault) => {
                let steps = reached.steps_labelled(|other| other == label);
                errors.push(Error { fault, states: reached.enabling(&steps, states)?, is_of_model: false });
            }
        }
    }
    let letter = |values, labels| Letter { values, states: states.clone(), labels, is_blind: false };
    let mut letters = vec![Letter { is_blind: true, ..letter(unknown, None) }];
    letters.extend(classes.into_iter().map(|(values, labels)| letter(values, Some(labels))));
    if automaton.stutters {
        let dead = reached.dead()?;
        let values = atoms.iter().map(|atom| matches!(atom, Atom::Action(_)).then_some(false)).collect();
        letters.push(Letter { states: reached.forest.intersection(states, &dead)?, ..letter(values, None) });
    }
    Ok(letters)
}

/// The edges within one component of the automaton, with its duties. It is None if no cycle there can be accepted.
fn cycles(
    reached: &mut Reached,
    edges: &[(Edge, Vec<u32>)],
    members: &[usize],
    able: &[(u32, Set)],
) -> Fallible<Option<Cycles>> {
    let inner =
        || edges.iter().filter(|(edge, _)| members.contains(&edge.from) && members.contains(&edge.to));
    let mut cycles = Cycles {
        edges: product::merged(reached, inner().map(|(edge, _)| edge.clone()))?,
        duties: Vec::new(),
    };
    for promise in inner().flat_map(|(_, promises)| promises).collect::<BTreeSet<_>>() {
        let keeping = inner().filter(|(_, promises)| !promises.contains(promise));
        cycles.duties.push(product::merged(reached, keeping.map(|(edge, _)| edge.clone()))?);
    }
    if cycles.edges.is_empty() || cycles.duties.iter().any(Vec::is_empty) {
        return Ok(None);
    }
    // A step is fair to a component that takes part in it, or that could not have moved.
    for (position, able) in able {
        let mut duty = Vec::new();
        for edge in &cycles.edges {
            duty.push(Edge { guard: reached.forest.difference(&edge.guard, able)?, ..edge.clone() });
            let own = edge.steps.as_ref().map(|steps| reached.steps_of(steps, *position, false));
            duty.extend(own.map(|steps| Edge { steps: Some(steps), ..edge.clone() }));
        }
        cycles.duties.push(duty);
    }
    Ok(Some(cycles))
}

/// For each position: the states in which its component can move, if there are any.
fn abilities(reached: &mut Reached) -> Fallible<Vec<(u32, Set)>> {
    let mut all = Vec::new();
    for position in 0..reached.positions {
        let own = reached.steps_of(&reached.steps.clone(), position, true);
        all.push((position, reached.enabling(&own, &reached.states.clone())?));
    }
    all.retain(|(_, states)| !states.is_empty());
    Ok(all)
}

/// Whether there is none of the runs. `model` has the tables that their atoms use.
pub(super) fn check(
    reached: &mut Reached,
    observer: &mut Observer,
    model: &Model,
    runs: &Runs,
    wants_trail: bool,
) -> Outcome<Judgement> {
    let automaton = RunAutomaton::of(runs);
    let mut errors = Vec::new();
    let mut states = reached.states.clone();
    let mut truths = Vec::new();
    for atom in automaton.atoms() {
        truths.push(match atom {
            Atom::Action(_) => None,
            Atom::Marked(mark) => {
                states = reached.sound_part(&states)?;
                Some(reached.marked(*mark, &reached.states.clone())?)
            }
            Atom::State(condition) => {
                let observation = observer.observe(reached, condition)?;
                for (fault, faulty) in observation.errors.iter().cloned() {
                    states = reached.forest.difference(&states, &faulty)?;
                    errors.push(Error { fault, states: faulty, is_of_model: true });
                }
                Some(observation.with(true))
            }
        });
    }
    let letters = letters(reached, &automaton, model, &states, &mut errors)?;
    let mut nodes = Numbering::of(Some(RunAutomaton::SATISFIED));
    nodes.number(None);
    let mut builder = Builder { reached, automaton, truths, nodes };
    let edges = builder.edges(&letters)?;
    let nodes = builder.nodes.len();
    let mut within = vec![reached.states.clone(); nodes];
    within[INITIAL] = reached.forest.singleton(&reached.initial);
    let search =
        Search { edges: product::merged(reached, edges.iter().map(|(edge, _)| edge.clone()))?, within };
    if let Some(judgement) = search.violation(reached, &search.only(&[SATISFIED]), None, wants_trail)? {
        return Ok(judgement);
    }
    let able = abilities(reached)?;
    for members in product::components(search.within.len(), search.edges.iter()).iter().rev() {
        if let Some(cycles) = cycles(reached, &edges, members, &able)? {
            let core = cycles.core(reached, search.only(members))?;
            if let Some(judgement) = search.violation(reached, &core, Some(&cycles), wants_trail)? {
                return Ok(judgement);
            }
        }
    }
    // An atom without a value matters only in a state to which the automaton can follow a run.
    for error in errors.into_iter().filter(|error| !error.states.is_empty()) {
        let faulty = search.within.iter().map(|states| reached.forest.intersection(states, &error.states));
        let faulty = faulty.collect::<Fallible<Region>>()?;
        if search.violation(reached, &faulty, None, false)?.is_some() {
            return Ok(Judgement::Error(error));
        }
    }
    Ok(Judgement::Holds(None))
}

struct Search {
    edges: Vec<Edge>,
    within: Region,
}

impl Search {
    /// All states at some nodes, and none at the others.
    fn only(&self, nodes: &[usize]) -> Region {
        let part =
            |(node, states): (usize, &Set)| if nodes.contains(&node) { states.clone() } else { Set::empty() };
        self.within.iter().enumerate().map(part).collect()
    }

    /// None unless the targets can be reached. If they are the core of some cycles, the trail ends in one of those.
    fn violation(
        &self,
        reached: &mut Reached,
        targets: &Region,
        cycles: Option<&Cycles>,
        wants_trail: bool,
    ) -> Fallible<Option<Judgement>> {
        let is_started = |_: &Reached, region: &Region, _| !region[INITIAL].is_empty();
        if product::leading_to(reached, &self.edges, targets.clone(), &self.within, is_started)?[INITIAL]
            .is_empty()
        {
            return Ok(None);
        }
        let trail = wants_trail.then(|| unless_too_long(self.trail(reached, targets, cycles))).transpose()?;
        Ok(Some(Judgement::Violated(trail.flatten())))
    }

    fn trail(&self, reached: &mut Reached, targets: &Region, cycles: Option<&Cycles>) -> Fallible<Trail> {
        let mut walk = Walk::new(reached, INITIAL);
        walk.go(reached, &self.edges, targets, &self.within)?;
        let start = cycles.map(|cycles| walk.circle(reached, cycles, targets)).transpose()?;
        let shape = match start {
            None => Shape::Trace,
            Some(start) if start == walk.hops.len() => Shape::EndedRun,
            Some(start) => Shape::Lasso(start),
        };
        Ok(Trail { walk, shape })
    }
}
