//! LTL against its direct evaluation on lassos; claims, marks and fairness.

use fastrand::Rng;
use pahub_base::{Budget, Stop};
use pahub_check::{Explanation, Fairness, Runs, check_runs};
use pahub_ir::formula::{Atom, Ltl, Never, NeverState};
use pahub_ir::label::{Datum, Label, Spelling};
use pahub_ir::{Expr, Mark, Model};
use pahub_logic::Logic;
use pahub_lts::{Graph, Lts, Movers};

use crate::naive::limit;
use crate::{assert_replays, check, label, lts, of_transitions, random_lts};

const LABELS: [&str; 3] = ["A", "B", "C"];

/// The last letter is followed by the one at `back`. An empty letter is the step of a run that has ended.
struct Word {
    letters: Vec<String>,
    back: usize,
}

/// A formula's text, and the positions of a word at which it holds.
fn random_formula(random: &mut Rng, depth: u32, word: &Word) -> (String, u64) {
    let positions = |test: &dyn Fn(usize) -> bool| {
        (0..word.letters.len()).filter(|&at| test(at)).fold(0, |set, at| set | 1 << at)
    };
    let next = |set: u64| {
        positions(&|at| set >> (if at + 1 < word.letters.len() { at + 1 } else { word.back }) & 1 == 1)
    };
    if depth == 0 {
        let atom = LABELS[random.usize(..3)];
        return (atom.to_owned(), positions(&|at| word.letters[at] == atom));
    }
    let less = random.u32(1..=depth);
    let operator = random.u8(..11);
    let ((left, p), (right, q)) =
        (random_formula(random, depth - less, word), random_formula(random, depth - 1, word));
    let (operator, set) = match operator {
        0 => return (format!("! {right}"), !q),
        1 => return (format!("X {right}"), next(q)),
        2 => return (format!("[] {right}"), limit(!0, |set| q & next(set))),
        3 => return (format!("F {right}"), limit(0, |set| q | next(set))),
        4 => ("U", limit(0, |set| q | p & next(set))),
        5 => ("W", limit(!0, |set| q | p & next(set))),
        6 => ("V", limit(!0, |set| q & (p | next(set)))),
        7 => ("&&", p & q),
        8 => ("||", p | q),
        9 => ("->", !p | q),
        _ => ("<->", !(p ^ q)),
    };
    (format!("({left} {operator} {right})"), set)
}

fn evaluate(seed: u64, word: &Word) -> (String, bool) {
    let (text, positions) = random_formula(&mut Rng::with_seed(!seed), 1 + seed as u32 % 5, word);
    (text, positions & 1 == 1)
}

/// A random run that goes on from some steps, until it ends or comes back to a state.
fn random_word(random: &mut Rng, lts: &Lts, start: &[(u32, u32, u32)]) -> Word {
    let text = |label: u32| lts.labels()[label as usize].text().to_owned();
    let mut letters: Vec<String> = start.iter().map(|step| text(step.1)).collect();
    let mut states = vec![start.last().map_or(0, |step| step.2)];
    loop {
        let edges = lts.outgoing(states[states.len() - 1]);
        let Some(edge) = random.choice(edges) else {
            return Word { back: letters.len(), letters: [letters, vec![String::new()]].concat() };
        };
        letters.push(text(edge.label));
        if let Some(back) = states.iter().position(|&state| state == edge.target) {
            return Word { letters, back: start.len() + back };
        }
        states.push(edge.target);
    }
}

#[test]
fn a_lasso_gets_the_verdict_of_direct_evaluation() {
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let length = random.u32(1..7);
        let back = random.u32(..7);
        let steps = (0..length)
            .map(|at| (at, random.u32(..3), if at + 1 < length { at + 1 } else { back.min(length) }));
        let lasso = of_transitions(LABELS.map(label).into(), steps.collect());
        let (text, expected) = evaluate(seed, &random_word(&mut random, &lasso, &[]));
        assert_eq!(check(&lasso, Logic::Ltl, &text).holds, expected, "seed {seed}: {text}");
    }
}

#[test]
fn evidence_violates_the_formula_and_no_run_violates_one_that_holds() {
    for seed in 0..1500 {
        let mut random = Rng::with_seed(seed);
        let lts = random_lts(&mut random, &LABELS, 6);
        let (text, _) = evaluate(seed, &random_word(&mut random, &lts, &[]));
        let verdict = check(&lts, Logic::Ltl, &text);
        let steps: Vec<_> = verdict.evidence.iter().flat_map(Explanation::transitions).collect();
        for _ in 0..8 {
            let word = match &verdict.evidence {
                Some(Explanation::Lasso { stem, cycle }) if !cycle.is_empty() => Word {
                    letters: steps.iter().map(|step| lts.labels()[step.1 as usize].to_string()).collect(),
                    back: stem.len(),
                },
                _ => random_word(&mut random, &lts, &steps),
            };
            assert_eq!(evaluate(seed, &word).1, verdict.holds, "seed {seed}: {text}");
        }
    }
}

#[test]
fn a_livelock_is_a_cycle_of_internal_steps() {
    let is_free = |text| {
        let mut model = Model::new("", Spelling::Cadp);
        let runs = Runs::livelocks(&mut model);
        check_runs(&mut lts(text), model, runs, Fairness::None, &Budget::default()).unwrap().holds
    };
    assert!(is_free("0 i 1; 1 A 0; 1 i 2"));
    assert!(!is_free("0 A 1; 1 i 2; 2 i 1; 2 B 0"));
}

/// Each label is a process. The predicate and the marks hold in state 1.
struct Processes(Lts);

impl Graph for Processes {
    fn initial(&self) -> u32 {
        0
    }

    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        self.0.successors(state, out)
    }

    fn label(&self, id: u32) -> &Label {
        self.0.label(id)
    }

    fn label_count(&self) -> usize {
        self.0.label_count()
    }

    fn observe(&mut self, state: u32, _: usize) -> Result<Datum, Stop> {
        Ok(Datum::Bool(state == 1))
    }

    fn has_mark(&mut self, state: u32, _: Mark) -> Result<bool, Stop> {
        Ok(state == 1)
    }

    fn movers(&mut self, state: u32) -> Result<Vec<Movers>, Stop> {
        let alone = |process| Movers { active: vec![process], ..Default::default() };
        Ok(self.0.outgoing(state).iter().map(|edge| alone(edge.label)).collect())
    }
}

fn bad_run(text: &str, runs: Runs, fairness: Fairness) -> Option<Explanation> {
    let mut graph = Processes(lts(text));
    let verdict =
        check_runs(&mut graph, Model::new("", Spelling::Cadp), runs, fairness, &Budget::default()).unwrap();
    verdict.evidence.inspect(|evidence| assert_replays(&graph.0, evidence))
}

fn predicate() -> Ltl {
    Ltl::Atom(Atom::State(Expr::bool(true)))
}

#[test]
fn weak_fairness_excludes_only_the_neglect_of_a_process_that_stays_enabled() {
    let reaches = || Runs::violating(&predicate().eventually());
    assert!(bad_run("0 P 0; 0 Q 1", reaches(), Fairness::None).is_some());
    assert!(bad_run("0 P 0; 0 Q 1", reaches(), Fairness::Weak).is_none());
    assert!(bad_run("0 P 2; 2 P 0; 0 Q 1", reaches(), Fairness::Weak).is_some());
    assert_eq!(bad_run("0 P 0; 0 Q 0", reaches(), Fairness::Weak).unwrap().transitions().count(), 2);
}

#[test]
fn a_run_that_ends_may_accept_but_makes_no_cycle_without_progress() {
    let finds = |text, runs| bad_run(text, runs, Fairness::None).is_some();
    assert!(finds("0 P 1; 1 P 0", Runs::acceptance_cycles()));
    assert!(finds("0 P 0; 0 Q 1", Runs::acceptance_cycles()));
    assert!(!finds("0 P 0; 0 Q 1; 1 P 2", Runs::acceptance_cycles()));
    assert!(finds("0 P 1; 1 P 2; 2 P 2", Runs::non_progress_cycles()));
    assert!(!finds("0 P 1; 1 P 0; 0 Q 2", Runs::non_progress_cycles()));
}

#[test]
fn a_never_claim_ends_accepts_or_blocks() {
    let claim =
        |accepting, moves| Runs::accepted_by(&Never { states: vec![NeverState { accepting, moves }] });
    let ends = || claim(false, vec![(predicate().negated(), Some(0)), (predicate(), None)]);
    assert!(
        matches!(bad_run("0 P 2; 2 P 1; 1 P 1", ends(), Fairness::None), Some(Explanation::Trace(steps)) if steps.len() == 2)
    );
    assert_eq!(bad_run("0 P 2; 2 P 0", ends(), Fairness::None), None);
    let avoids = || claim(true, vec![(predicate().negated(), Some(0))]);
    assert!(
        matches!(bad_run("0 P 2", avoids(), Fairness::None), Some(Explanation::Lasso { cycle, .. }) if cycle.is_empty())
    );
    assert_eq!(bad_run("0 P 1; 1 P 0", avoids(), Fairness::None), None);
}
