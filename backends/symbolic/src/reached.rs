//! The reachable states of a model as one set, with its transition relation. All questions are answered on this.

use dashu_int::UBig;
use pahub_ir::Mark;
use pahub_ir::label::{Datum, Label};

use crate::diagrams::{Fallible, Forest, MOVERS, Pattern, Patterns, Set, Weights};

/// What the note of a path stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Note {
    /// The index of its label, after the user's changes. There is none if those cut the step.
    pub label: Option<u32>,
    /// Whether an assertion fails in the step.
    pub fails: bool,
}

/// One step of a path through the states.
#[derive(Clone, PartialEq)]
pub(crate) struct Hop {
    pub note: u32,
    pub target: Vec<u32>,
}

/// How vectors stand for the states of the engine.
pub(crate) trait Encoding: Send {
    /// The levels on which the value of a cell depends.
    fn levels_of(&self, cell: u32) -> Vec<u32>;

    /// The value of a cell, where some levels have these values. A place counts only the tokens of those levels.
    fn cell(&mut self, cell: u32, values: &[(u32, u32)]) -> Datum;

    /// Whether a transition of the engine that has the label of a hop is that hop.
    fn is_hop(&mut self, source: &[u32], target: &[u32], hop: &Hop) -> bool;

    /// The same path with the steps that a reduction has left out. If it ends in a deadlock, so does the result.
    fn completed(&self, hops: Vec<Hop>, _is_deadlock: bool) -> Vec<Hop> {
        hops
    }

    /// The condition under which a transition of a net is enabled, if the encoding knows it by the name of its gate.
    fn enabling(&self, _gate: &str, _: &mut Patterns) -> Option<Pattern> {
        None
    }

    /// Whether [`Self::size`] is exact.
    fn keeps_count(&self) -> bool {
        true
    }

    /// The number of the engine's states for which some vectors stand.
    fn size(&self, forest: &mut Forest, set: &Set) -> Fallible<UBig> {
        forest.size(set, &Weights::default())
    }

    /// The number of their transitions, unless the relation has to tell it.
    fn transition_count(&self, _: &mut Forest, _: &Set) -> Fallible<Option<UBig>> {
        Ok(None)
    }
}

/// The steps of one priority.
#[derive(Clone, PartialEq)]
pub(crate) struct Stratum {
    /// With notes, and without.
    pub noted: Pattern,
    pub bare: Pattern,
    /// The states in which no step of a higher priority shuts them out, unless these are all.
    pub sources: Option<Set>,
}

impl Stratum {
    pub fn new(noted: Pattern, sources: Option<Set>, patterns: &mut Patterns) -> Stratum {
        Stratum { noted, bare: patterns.bare(noted), sources }
    }
}

/// Some of the transitions.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Steps {
    pub strata: Vec<Stratum>,
}

impl Steps {
    /// The relation of those that can happen wherever they are enabled, and so take part in saturation.
    pub fn free(&self) -> Pattern {
        self.strata
            .iter()
            .find(|stratum| stratum.sources.is_none())
            .map_or(Pattern::NONE, |stratum| stratum.bare)
    }

    /// The others, each with the states in which they can happen.
    pub fn guarded(&self) -> impl Iterator<Item = (Pattern, &Set)> {
        self.strata.iter().filter_map(|stratum| Some((stratum.bare, stratum.sources.as_ref()?)))
    }

    fn map(&self, patterns: &mut Patterns, select: impl Fn(&mut Patterns, Pattern) -> Pattern) -> Steps {
        let mut strata = Vec::new();
        for stratum in &self.strata {
            match select(patterns, stratum.noted) {
                Pattern::NONE => {}
                noted if noted == stratum.noted => strata.push(stratum.clone()),
                noted => strata.push(Stratum::new(noted, stratum.sources.clone(), patterns)),
            }
        }
        Steps { strata }
    }
}

/// The conditions under which components have marks.
#[derive(Default)]
pub(crate) struct Marking {
    pub marked: Vec<(Mark, Pattern)>,
    /// For each position: when it has a component, and when that has exited or is at a valid end.
    pub ends: Vec<(Pattern, Pattern)>,
}

pub(crate) struct Reached<'e> {
    pub forest: Forest,
    pub encoding: Box<dyn Encoding + 'e>,
    pub initial: Vec<u32>,
    pub states: Set,
    /// The states that have a run-time error, and the others. Only those have transitions.
    pub faulty: Set,
    pub sound: Set,
    pub steps: Steps,
    pub notes: Vec<Note>,
    /// No two are equal. Some may be on no reachable transition.
    pub labels: Vec<Label>,
    pub marking: Marking,
    /// The number of the positions whose movers the paths name, if they were asked for.
    pub positions: u32,
    /// Whether some step gives a component another position, so that fairness cannot follow it.
    pub has_shifts: bool,
    /// Whether an atomic run has infinitely many labels, of which some are left out.
    pub lacks_labels: bool,
    /// Whether learning was broken off at a run-time error. States and steps are then missing.
    pub is_partial: bool,
}

impl Reached<'_> {
    /// The steps whose notes pass a test.
    pub fn steps_where(&mut self, is_wanted: impl Fn(Note) -> bool) -> Steps {
        let keeps = |number: u32| is_wanted(self.notes[number as usize]).then_some(number);
        if (0..self.notes.len() as u32).all(|number| keeps(number).is_some()) {
            return self.steps.clone();
        }
        self.steps.map(&mut self.forest.patterns, |patterns, noted| patterns.map_notes(noted, keeps))
    }

    /// The steps whose labels are wanted, by their indices.
    pub fn steps_labelled(&mut self, is_wanted: impl Fn(usize) -> bool) -> Steps {
        self.steps_where(|note| note.label.is_none_or(|label| is_wanted(label as usize)))
    }

    /// Those of some steps in which the component at a position takes part, or else only those in which it is active.
    pub fn steps_of(&mut self, steps: &Steps, position: u32, is_active: bool) -> Steps {
        let is_wanted = |activity| activity >= u32::from(is_active);
        steps.map(&mut self.forest.patterns, |patterns, noted| {
            patterns.setting(noted, MOVERS + position, is_wanted)
        })
    }

    /// The states of a set that a stratum can leave.
    pub fn sources(&mut self, stratum: &Stratum, within: &Set) -> Fallible<Set> {
        let sound = self.sound_part(within)?;
        stratum
            .sources
            .as_ref()
            .map_or(Ok(sound.clone()), |sources| self.forest.intersection(&sound, sources))
    }

    pub fn sound_part(&mut self, set: &Set) -> Fallible<Set> {
        if self.faulty.is_empty() { Ok(set.clone()) } else { self.forest.intersection(set, &self.sound) }
    }

    fn over_strata(
        &mut self,
        steps: &Steps,
        within: &Set,
        part: impl Fn(&mut Forest, Pattern, &Set) -> Fallible<Set>,
    ) -> Fallible<Set> {
        let mut all = Set::empty();
        for stratum in steps.strata.iter().filter(|_| !within.is_empty()) {
            let sources = self.sources(stratum, within)?;
            let own = part(&mut self.forest, stratum.bare, &sources)?;
            all = self.forest.union(&all, &own)?;
        }
        Ok(all)
    }

    /// The states of a set that have one of the steps.
    pub fn enabling(&mut self, steps: &Steps, within: &Set) -> Fallible<Set> {
        self.over_strata(steps, within, |forest, relation, sources| forest.enabling(sources, relation))
    }

    /// The states of a set from which one of the steps leads to a target.
    pub fn before(&mut self, steps: &Steps, targets: &Set, within: &Set) -> Fallible<Set> {
        self.over_strata(steps, within, |forest, relation, sources| {
            forest.preimage(targets, relation, sources)
        })
    }

    /// The states to which one of the steps leads from a set.
    pub fn after(&mut self, steps: &Steps, sources: &Set) -> Fallible<Set> {
        self.over_strata(steps, sources, |forest, relation, sources| forest.image(sources, relation))
    }

    /// The targets, and the states that lead to one by steps whose sources are all within a set.
    pub fn leading_to(&mut self, steps: &Steps, targets: &Set, within: &Set) -> Fallible<Set> {
        let within = self.sound_part(within)?;
        let mut all = targets.clone();
        loop {
            let saturated = self.forest.predecessors(&all, steps.free(), &within)?;
            all = self.with_guarded_sources(steps, &saturated, &within)?;
            if all == saturated {
                return Ok(all);
            }
        }
    }

    /// The targets, and the states of a set that lead to one by a step which takes no part in saturation.
    pub fn with_guarded_sources(&mut self, steps: &Steps, targets: &Set, within: &Set) -> Fallible<Set> {
        let mut all = targets.clone();
        for (relation, sources) in steps.guarded() {
            let sources = self.forest.intersection(within, sources)?;
            let more = self.forest.preimage(targets, relation, &sources)?;
            all = self.forest.union(&all, &more)?;
        }
        Ok(all)
    }

    /// Each transition of a state among some steps.
    pub fn hops(&self, steps: &Steps, state: &[u32], mut visit: impl FnMut(u32, &[u32])) {
        let forest = &self.forest;
        for Stratum { noted, sources, .. } in
            steps.strata.iter().filter(|_| !forest.contains(&self.faulty, state))
        {
            if sources.as_ref().is_none_or(|sources| forest.contains(sources, state)) {
                forest.patterns.for_each_target(*noted, &mut state.to_vec(), &mut visit);
            }
        }
    }

    /// The states that have no transition and no run-time error.
    pub fn dead(&mut self) -> Fallible<Set> {
        let mut dead = self.sound.clone();
        for stratum in self.steps.strata.clone() {
            dead = match stratum.sources {
                None => self.forest.disabling(&dead, stratum.bare)?,
                Some(sources) => {
                    let candidates = self.forest.intersection(&dead, &sources)?;
                    let alive = self.forest.enabling(&candidates, stratum.bare)?;
                    self.forest.difference(&dead, &alive)?
                }
            };
        }
        Ok(dead)
    }

    /// The states of a set that have a mark.
    pub fn marked(&mut self, mark: Mark, within: &Set) -> Fallible<Set> {
        let pattern =
            self.marking.marked.iter().find(|(own, _)| *own == mark).map_or(Pattern::NONE, |own| own.1);
        let mut marked = self.forest.enabling(within, pattern)?;
        for &(is_there, has_ended) in self.marking.ends.iter().filter(|_| mark == Mark::End) {
            let present = self.forest.enabling(&marked, is_there)?;
            let running = self.forest.disabling(&present, has_ended)?;
            marked = self.forest.difference(&marked, &running)?;
        }
        Ok(marked)
    }

    pub fn state_count(&mut self, set: &Set) -> Fallible<UBig> {
        self.encoding.size(&mut self.forest, set)
    }

    /// Steps with one source, one label and one target count as one.
    pub fn transition_count(&mut self) -> Fallible<UBig> {
        if let Some(count) = self.encoding.transition_count(&mut self.forest, &self.states)? {
            return Ok(count);
        }
        let mut count = UBig::ZERO;
        for stratum in self.steps.strata.clone() {
            let sources = self.sources(&stratum, &self.states.clone())?;
            let labelled =
                self.forest.patterns.map_notes(stratum.noted, |note| self.notes[note as usize].label);
            count += self.forest.transition_count(&sources, labelled)?;
        }
        Ok(count)
    }
}
