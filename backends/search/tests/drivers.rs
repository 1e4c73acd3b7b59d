//! The drivers and the graph against a naive breadth-first search, on random spaces that are written in Rust.

use std::collections::{BTreeSet, HashMap};

use pahub_base::{Budget, Limit, Progress};
use pahub_ir::label::{Label, Spelling};
use pahub_lts::{Lts, Mode, Operation, Pattern, Relabelling, Selection, Transition};
use pahub_search::*;

const LABELS: u32 = 4;

/// Counters, and rules that each add something to one counter unless a hash of the state says no.
struct Counters {
    seed: u64,
    bounds: Vec<u32>,
    /// The slot, the increment and the label of each rule.
    rules: Vec<(usize, u32, u32)>,
    /// One state in so many has no step, and one in so many breaks the invariant.
    rarity: u64,
}

impl Counters {
    fn new(seed: u64) -> Counters {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bounds: Vec<u32> = (0..3).map(|_| random.u32(2..36)).collect();
        // A wide state takes other paths through the expander than a narrow one.
        bounds.extend(std::iter::repeat_n(u32::MAX, random.usize(..3) * 6));
        let rules = (0..9).map(|rule| (rule % 3, random.u32(1..3), random.u32(..LABELS))).collect();
        Counters { seed, bounds, rules, rarity: 1 << random.u32(6..16) }
    }

    fn dice(&self, state: &[u32], throw: u64) -> u64 {
        packed::hash(&[self.seed, throw, state[0].into(), state[1].into(), state[2].into()]) >> 8
    }

    fn fails(&self, state: &[u32]) -> bool {
        self.dice(state, 100).is_multiple_of(self.rarity)
    }

    /// Each step's label, slot and new code.
    fn steps(&self, state: &[u32]) -> Vec<(u32, usize, u32)> {
        let is_stuck = self.dice(state, 101).is_multiple_of(self.rarity);
        let enabled = (0..)
            .zip(&self.rules)
            .filter(|&(rule, _)| !is_stuck && !self.dice(state, rule).is_multiple_of(3));
        enabled
            .map(|(_, &(slot, increment, label))| {
                (label, slot, (state[slot] + increment) % self.bounds[slot])
            })
            .collect()
    }

    /// Each state with its distance, in breadth-first order, and all transitions.
    fn naive(&self, is_kept: impl Fn(u32) -> bool) -> (Vec<(Vec<u32>, usize)>, BTreeSet<Transition>) {
        let mut queue = vec![(self.initial(), 0)];
        let mut numbers = HashMap::from([(self.initial(), 0)]);
        let mut transitions = BTreeSet::new();
        for source in 0.. {
            let Some((state, distance)) = queue.get(source as usize).cloned() else { break };
            for (label, slot, code) in self.steps(&state).into_iter().filter(|step| is_kept(step.0)) {
                let mut target = state.clone();
                target[slot] = code;
                let number = *numbers.entry(target.clone()).or_insert_with(|| {
                    queue.push((target, distance + 1));
                    queue.len() as u32 - 1
                });
                transitions.insert((source, label, number));
            }
        }
        (queue, transitions)
    }
}

struct Stepper<'s> {
    space: &'s Counters,
    found: Vec<(u32, usize, u32)>,
    ids: Vec<StepId>,
    fails: bool,
}

impl Space for Counters {
    fn initial(&self) -> Vec<u32> {
        self.bounds.iter().map(|&bound| if bound == u32::MAX { bound } else { 0 }).collect()
    }

    fn stepper(&self, _: bool) -> Box<dyn NextState + '_> {
        Box::new(Stepper { space: self, found: Vec::new(), ids: Vec::new(), fails: false })
    }

    fn labels_from(&self, first: usize) -> Vec<Label> {
        let visible = (1..LABELS).map(|label| Label::parse(&format!("A{label}")));
        [Label::internal(Spelling::Cadp)].into_iter().chain(visible).skip(first).collect()
    }
}

impl Stepper<'_> {
    fn meaning(&self, id: StepId) -> (u32, usize, u32) {
        id.passing_index().map_or((id.0 % LABELS, 0, id.0 / LABELS), |index| self.found[index])
    }
}

impl NextState for Stepper<'_> {
    /// The steps that write slot 0 are remembered ones, and the others are passing.
    fn expand(&mut self, state: &[u32], _: bool) -> Result<(), Event> {
        self.found = self.space.steps(state);
        let id = |(index, &(label, slot, code))| {
            if slot == 0 { StepId(code * LABELS + label) } else { StepId::passing(index) }
        };
        self.ids = self.found.iter().enumerate().map(id).collect();
        self.fails = self.space.fails(state);
        Ok(())
    }

    fn expansion(&self) -> Expansion<'_> {
        Expansion { steps: &self.ids, is_failure: self.fails, ..Expansion::default() }
    }

    fn step(&self, id: StepId) -> Step {
        Step { label: LabelId(self.meaning(id).0), fails: false }
    }

    fn writes(&self, id: StepId, writes: &mut Vec<(u32, u32)>) {
        let (_, slot, code) = self.meaning(id);
        writes.push((slot as u32, code));
    }
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn spelled(lts: &Lts) -> BTreeSet<Transition> {
    let number = |label: u32| {
        lts.labels()[label as usize].text().strip_prefix('A').map_or(0, |rest| rest.parse().unwrap())
    };
    lts.transitions().map(|(source, label, target)| (source, number(label), target)).collect()
}

#[test]
fn states_get_the_numbers_of_a_naive_search_on_any_number_of_threads() {
    let budget = Budget::default();
    for seed in 0..8 {
        let space = Counters::new(seed);
        let (states, transitions) = space.naive(|_| true);
        let counts = Progress { states: states.len() as u64, transitions: transitions.len() as u64 };
        on_threads(1 + seed as usize % 4, || {
            assert_eq!(Threads::new(&space, &budget).count().figures.counts, counts, "seed {seed}");
            assert!(
                spelled(&Threads::new(&space, &budget).collect().unwrap().0) == transitions,
                "seed {seed}"
            );
            let on_demand = Lts::from_graph(&mut ModelGraph::new(&space, &budget), &budget).unwrap();
            assert!(spelled(&on_demand) == transitions, "seed {seed}");
        });
    }
}

#[test]
fn a_cut_takes_away_what_only_its_label_leads_to() {
    let budget = Budget::default();
    for seed in 0..6 {
        let cut =
            Selection { patterns: vec![Pattern::new("A[12]").unwrap()], all_but: false, mode: Mode::Partial };
        let space =
            Relabelled::new(Counters::new(seed), Relabelling { operations: vec![Operation::Cut(cut)] });
        let (_, transitions) = space.inner.naive(|label| ![1, 2].contains(&label));
        assert!(spelled(&Threads::new(&space, &budget).collect().unwrap().0) == transitions, "seed {seed}");
    }
}

#[test]
fn the_first_event_comes_with_a_shortest_trail_and_the_same_counts_on_any_number_of_threads() {
    let budget = Budget::default();
    let mut found = 0;
    for seed in 0..24 {
        let space = Counters::new(seed);
        let wanted = Wanted { deadlocks: seed % 2 == 0, failures: seed % 2 == 1 };
        let is_wanted =
            |state: &[u32]| if wanted.failures { space.fails(state) } else { space.steps(state).is_empty() };
        let first = space.naive(|_| true).0.into_iter().find(|(state, _)| is_wanted(state));
        let [one, three] = [1, 3].map(|threads| {
            on_threads(threads, || Local::new(&budget).search(&space, Goal::finding(wanted)).unwrap())
        });
        assert_eq!((&one.outcome, one.figures.counts), (&three.outcome, three.figures.counts), "seed {seed}");
        let lossy = Lossy::new(&budget, Summary::Fingerprints).search(&space, Goal::finding(wanted)).unwrap();
        match (first, one.outcome, lossy.outcome) {
            (Some((state, distance)), Outcome::Found(_, shortest), Outcome::Found(_, any)) => {
                assert_eq!(
                    (shortest.states.last(), shortest.steps.len()),
                    (Some(&state), distance),
                    "seed {seed}"
                );
                assert!(is_wanted(any.states.last().unwrap()), "seed {seed}");
                found += 1;
            }
            (None, Outcome::Exhausted, Outcome::Incomplete(Omission::Lossy { .. })) => {
                assert_eq!(lossy.figures.counts, one.figures.counts, "seed {seed}");
            }
            outcomes => panic!("seed {seed}: {outcomes:?}"),
        }
    }
    assert!((8..24).contains(&found), "{found}");
}

#[test]
fn a_limit_is_an_omission_of_one_search_alone() {
    let space = Counters::new(1);
    let budget = Budget::default();
    let report = Threads::new(&space, &budget.within(Some(10))).count();
    assert_eq!(report.outcome, Outcome::Incomplete(Omission::Limit(Limit::States)));
    let states: Vec<_> = space.naive(|_| true).0.into_iter().map(|(state, _)| state).collect();
    assert!(report.figures.sample.states().filter(|state| states.contains(state)).count() > 10);
    assert_eq!(Threads::new(&space, &budget).count().outcome, Outcome::Exhausted);
}
