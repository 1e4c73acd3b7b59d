//! The state equation and traps (Esparza and Melzer, "Verification of safety properties using integer programming: beyond
//! the state equation", 2000). They apply to each *counter*: a variable to which summands only add constants, as they do
//! to a place or a location.
//!
//! The state equation says that a counter is its initial value, plus what each summand adds times how often that has
//! happened. Those numbers become variables of the system, and the equation is then an invariant like any other.

use pahub_base::Budget;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::setback::Done;
use crate::system::{Changes, Role, System, Variable};
use crate::term::{Context, Range, Term, Valuation};

/// What a summand that can happen does to the counters that are never negative.
struct Effect {
    /// Those that it may empty.
    takes: Vec<Term>,
    /// Those that are positive after it.
    marks: Vec<Term>,
}

pub struct Counting {
    pub counters: FxHashSet<Term>,
    pub equations: Vec<Term>,
    /// The variables for how often something has happened, each with a summand that it stands for.
    counts: Vec<(Term, usize)>,
    /// The summands that are counted, each with its variable.
    counted: Vec<(usize, Term)>,
    effects: Vec<Effect>,
    places: Vec<Term>,
}

impl Counting {
    /// The context has what is known of every reachable state.
    pub fn of(system: &mut System, context: &mut Context, budget: &Budget) -> Done<Counting> {
        let mut counters: FxHashSet<Term> = system.variables.iter().map(|variable| variable.term).collect();
        let mut all = Vec::new();
        let mut effects = Vec::new();
        for (number, summand) in system.summands.iter().enumerate() {
            budget.check()?;
            let terms = &mut system.terms;
            let mark = context.mark();
            if context.assume(terms, summand.guard) {
                let changes = summand.changes(terms, context);
                changes
                    .iter()
                    .filter(|change| change.1.is_none())
                    .for_each(|change| _ = counters.remove(&change.0));
                let mut marks = terms.variables([summand.guard]);
                marks.extend(changes.iter().map(|change| change.0));
                marks.retain(|&own| {
                    context.tight_range(terms, summand.update_of(own).unwrap_or(own)).min >= Some(1)
                });
                let takes =
                    changes.iter().filter(|change| change.1 < Some(0)).map(|change| change.0).collect();
                effects.push(Effect { takes, marks });
                all.push((number, changes));
            }
            context.restore(mark);
        }
        let is_place =
            |own: &Term| counters.contains(own) && context.range(&system.terms, *own).min >= Some(0);
        let places = system.variables.iter().map(|variable| variable.term).filter(is_place).collect();
        let mut counting = Counting {
            counters,
            equations: Vec::new(),
            counts: Vec::new(),
            counted: Vec::new(),
            effects,
            places,
        };
        counting.write_equations(system, all);
        Ok(counting)
    }

    /// Summands with the same effect are counted together.
    fn write_equations(&mut self, system: &mut System, all: Vec<(usize, Changes)>) {
        let mut by_effect = FxHashMap::default();
        let mut rows = FxHashMap::<Term, Vec<(Term, i128)>>::default();
        for (summand, mut changes) in all {
            changes.retain(|change| self.counters.contains(&change.0) && change.1 != Some(0));
            if changes.is_empty() {
                continue;
            }
            let count = *by_effect.entry(changes).or_insert_with_key(|changes| {
                let count = system.terms.variable(Range::NATURAL);
                self.counts.push((count, summand));
                changes.iter().for_each(|&(own, change)| {
                    rows.entry(own).or_default().push((count, -change.unwrap_or(0)))
                });
                count
            });
            self.counted.push((summand, count));
        }
        for variable in &system.variables {
            if let Some(mut row) = rows.remove(&variable.term) {
                row.push((variable.term, 1));
                let sum = system.terms.sum(&row, 0);
                self.equations.push(system.terms.within(sum, Range::only(variable.initial)));
            }
        }
    }

    /// Does some work on the system with the counts among its variables.
    pub fn with_counts<T>(&self, system: &mut System, work: impl FnOnce(&mut System) -> T) -> T {
        let known = system.variables.len();
        let mut ranks = FxHashMap::<String, usize>::default();
        for &(term, summand) in &self.counts {
            let title = system.title(summand);
            let rank = ranks.entry(title.clone()).or_default();
            *rank += 1;
            let name = if *rank == 1 { format!("#{title}") } else { format!("#{title}/{rank}") };
            system.variables.push(Variable { term, name, initial: 0, role: Role::Count });
        }
        for &(summand, count) in &self.counted {
            let next = system.terms.plus(count, 1);
            system.summands[summand].updates.push((count, next));
        }
        let result = work(system);
        system.variables.truncate(known);
        self.counted.iter().for_each(|&(summand, _)| _ = system.summands[summand].updates.pop());
        result
    }

    /// The largest *trap* among some places: a set in which every summand that takes a token also leaves one.
    fn largest_trap(&self, mut places: FxHashSet<Term>) -> FxHashSet<Term> {
        loop {
            let size = places.len();
            for Effect { takes, marks } in &self.effects {
                if takes.iter().any(|own| places.contains(own))
                    && !marks.iter().any(|own| places.contains(own))
                {
                    takes.iter().for_each(|own| _ = places.remove(own));
                }
            }
            if places.len() == size {
                return places;
            }
        }
    }

    /// A lemma that a state breaks, if it has emptied a trap that was marked at first.
    pub fn trap(&self, system: &mut System, state: &mut Valuation) -> Option<Term> {
        /// Making a trap smaller may take so many looks at a summand.
        const MOST_LOOKS: usize = 1 << 19;
        let is_marked = |trap: &FxHashSet<Term>| {
            trap.iter().any(|&own| system.variable(own).is_some_and(|it| it.initial > 0))
        };
        let empty = self.places.iter().copied().filter(|&place| state.value(&system.terms, place) == Some(0));
        let mut trap = Some(self.largest_trap(empty.collect())).filter(is_marked)?;
        let members: Vec<Term> = self.places.iter().copied().filter(|place| trap.contains(place)).collect();
        for place in members.into_iter().take(MOST_LOOKS / self.effects.len().max(1)) {
            if trap.contains(&place) {
                let smaller = self.largest_trap(trap.iter().copied().filter(|&own| own != place).collect());
                trap = if is_marked(&smaller) { smaller } else { trap };
            }
        }
        let tokens = system.terms.sum(&trap.into_iter().map(|place| (place, 1)).collect::<Vec<_>>(), 0);
        Some(system.terms.truth(tokens))
    }
}
