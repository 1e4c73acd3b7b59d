//! A system over several steps, for bounded search (Biere et al., 1999) and k-induction (Sheeran, Singh and Stålmarck,
//! 2000). The state after each step is a *frame* of new variables.

use pahub_ir::label::Label;
use rustc_hash::FxHashMap;

use crate::system::System;
use crate::term::{Range, Substitution, Term, Valuation};

struct Frame {
    /// From each variable of the state, and each input, to its copy.
    copies: Vec<(Term, Term)>,
    renaming: Substitution,
    /// The number of the summand that leaves it.
    choice: Term,
}

/// Conditions that must contradict one another, if a proof is right.
#[derive(Clone)]
pub struct Obligation {
    pub title: String,
    pub facts: Vec<Term>,
    pub goal: Term,
}

pub struct Unrolling {
    frames: Vec<Frame>,
    /// By frame: that its summand leads to the next.
    steps: Vec<Term>,
    /// That some hazard happens, and that none of those without inputs does.
    hazard: Term,
    safety: Term,
    /// From the copy of a lemma in a frame to that lemma.
    pub originals: FxHashMap<Term, Term>,
}

impl Unrolling {
    pub fn new(system: &mut System, hazards: &[Term]) -> Unrolling {
        let plain: Vec<Term> =
            hazards.iter().copied().filter(|&hazard| system.is_about_state(hazard)).collect();
        let plain = system.terms.any(&plain);
        Unrolling {
            frames: Vec::new(),
            steps: Vec::new(),
            hazard: system.terms.any(hazards),
            safety: system.terms.not(plain),
            originals: FxHashMap::default(),
        }
    }

    fn extend_to(&mut self, system: &mut System, depth: usize) {
        while self.frames.len() <= depth {
            let summands = system.summands.iter();
            let read = summands.flat_map(|own| own.updates.iter().map(|update| update.1).chain([own.guard]));
            let all = system
                .terms
                .variables(read.chain([self.hazard]).chain(system.variables.iter().map(|own| own.term)));
            let copies: Vec<_> =
                all.into_iter().map(|own| (own, system.terms.variable(system.terms.range(own)))).collect();
            let choice = system.terms.variable(Range::between(0, (system.summands.len() as i128 - 1).max(0)));
            self.frames.push(Frame { renaming: copies.iter().copied().collect(), copies, choice });
            if let [.., before, after] = &mut self.frames[..] {
                self.steps.push(step(system, before, after));
            }
        }
    }

    fn at(&mut self, system: &mut System, depth: usize, term: Term) -> Term {
        self.frames[depth].renaming.apply(&mut system.terms, term)
    }

    /// That no hazard happens after just so many steps from the initial state.
    pub fn base(&mut self, system: &mut System, depth: usize) -> Obligation {
        self.extend_to(system, depth);
        let first =
            system.variables.iter().map(|own| system.terms.within(own.term, Range::only(own.initial)));
        let first = first.collect::<Vec<_>>();
        let first = system.terms.all(&first);
        let facts = [&[self.at(system, 0, first)], &self.steps[..depth]].concat();
        Obligation {
            title: format!("No hazard happens after {depth} steps."),
            facts,
            goal: self.at(system, depth, self.hazard),
        }
    }

    /// That no hazard happens after so many steps without one, from any state that satisfies the lemmas.
    pub fn induction(&mut self, system: &mut System, lemmas: &[Term], depth: usize) -> Obligation {
        self.extend_to(system, depth);
        let mut facts = self.steps[..depth].to_vec();
        for frame in 0..=depth {
            for &lemma in lemmas {
                let copy = self.at(system, frame, lemma);
                self.originals.insert(copy, lemma);
                facts.push(copy);
            }
            if frame < depth {
                facts.push(self.at(system, frame, self.safety));
            }
        }
        let title = format!("No hazard follows {depth} steps without one, within the invariant.");
        Obligation { title, facts, goal: self.at(system, depth, self.hazard) }
    }

    /// The labels of the run in a solution of [`Self::base`], and its last state.
    pub fn run(
        &self,
        system: &System,
        depth: usize,
        solution: &mut Valuation,
    ) -> Option<(Vec<Label>, Valuation)> {
        let mut state = |frame: &Frame| {
            let values =
                frame.copies.iter().map(|&(own, copy)| Some((own, solution.value(&system.terms, copy)?)));
            Some((values.collect::<Option<Valuation>>()?, solution.value(&system.terms, frame.choice)?))
        };
        let mut labels = Vec::new();
        for frame in &self.frames[..depth] {
            let (mut before, choice) = state(frame)?;
            labels.push(system.label(system.summands.get(choice as usize)?, &mut before)?);
        }
        Some((labels, state(&self.frames[depth])?.0))
    }
}

fn step(system: &mut System, before: &mut Frame, after: &mut Frame) -> Term {
    let terms = &mut system.terms;
    let mut conditions = vec![Term::bool(!system.summands.is_empty())];
    let mut changers = FxHashMap::<Term, Vec<Term>>::default();
    for (number, summand) in (0..).zip(&system.summands) {
        let is_chosen = terms.within(before.choice, Range::only(number));
        let mut effects = vec![before.renaming.apply(terms, summand.guard)];
        for &(variable, value) in &summand.updates {
            let [new, value] = [after.renaming.apply(terms, variable), before.renaming.apply(terms, value)];
            effects.push(terms.equal(new, value));
            changers.entry(variable).or_default().push(is_chosen);
        }
        let effects = terms.all(&effects);
        conditions.push(terms.implies(is_chosen, effects));
    }
    for variable in &system.variables {
        let [old, new] = [&mut *before, &mut *after].map(|frame| frame.renaming.apply(terms, variable.term));
        let mut cases = changers.remove(&variable.term).unwrap_or_default();
        cases.push(terms.equal(old, new));
        conditions.push(terms.any(&cases));
    }
    terms.all(&conditions)
}
