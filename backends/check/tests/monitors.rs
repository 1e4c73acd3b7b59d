//! Monitors against the checkers that keep a graph. Every test that calls `check` compares the two.

use fastrand::Rng;
use pahub_base::Budget;
use pahub_check::{Answer, Check, Method, Options, Verdict};
use pahub_ir::label::Label;
use pahub_logic::Logic;
use pahub_lts::{Edge, Lts};
use pahub_search::{
    Driver, Event, Evidence, Expansion, Goal, LabelId, Local, NextState, Omission, Report, Shape, Space,
    Step, StepId, Strategy, Summary, Trouble,
};

use crate::naive::{LABELS, Meaning, Printer, Scope};
use crate::{lts, random_lts, translated};

/// An LTS as a space. Its one slot holds the number of the state.
struct Stored<'l>(&'l Lts);

struct Rows<'l> {
    lts: &'l Lts,
    edges: &'l [Edge],
    steps: Vec<StepId>,
}

impl Space for Stored<'_> {
    fn initial(&self) -> Vec<u32> {
        vec![self.0.initial()]
    }

    fn stepper(&self, _: bool) -> Box<dyn NextState + '_> {
        Box::new(Rows { lts: self.0, edges: &[], steps: Vec::new() })
    }

    fn labels_from(&self, first: usize) -> Vec<Label> {
        self.0.labels()[first..].to_vec()
    }
}

impl NextState for Rows<'_> {
    fn expand(&mut self, state: &[u32], _: bool) -> Result<(), Event> {
        self.edges = self.lts.outgoing(state[0]);
        self.steps = (0..self.edges.len()).map(StepId::passing).collect();
        Ok(())
    }

    fn expansion(&self) -> Expansion<'_> {
        Expansion { steps: &self.steps, ..Expansion::default() }
    }

    fn step(&self, id: StepId) -> Step {
        Step { label: LabelId(self.edges[id.passing_index().unwrap()].label), fails: false }
    }

    fn writes(&self, id: StepId, writes: &mut Vec<(u32, u32)>) {
        writes.push((0, self.edges[id.passing_index().unwrap()].target));
    }
}

/// Like a cluster, it cannot fall back on a graph.
struct Graphless<'b>(Local<'b>);

impl Driver for Graphless<'_> {
    fn search(&mut self, space: &dyn Space, goal: Goal) -> Result<Report, Trouble> {
        self.0.search(space, goal)
    }

    fn budget(&self) -> &Budget {
        self.0.budget()
    }

    fn is_local(&self) -> bool {
        false
    }
}

fn question(logic: Logic, text: &str) -> Check {
    let property = translated(logic, text).0.unwrap();
    Check::of_property(property.model, property.property)
}

fn ask(lts: &Lts, check: &Check, driver: &mut dyn Driver, options: Options) -> Answer {
    let answer = check.on_space(&Stored(lts), driver, &options).unwrap();
    for (evidence, step) in answer.evidence.iter().flat_map(|it| it.steps.iter().map(move |step| (it, step)))
    {
        let [source, target] = [step.source, step.target].map(|state| evidence.states[state.0 as usize][0]);
        let is_it = |edge: &Edge| edge.target == target && lts.labels()[edge.label as usize] == step.label;
        assert!(lts.outgoing(source).iter().any(is_it));
    }
    answer
}

/// It leaves all cycles to the search among the stored states.
struct Walkless<'b>(Local<'b>);

impl Driver for Walkless<'_> {
    fn search(&mut self, space: &dyn Space, goal: Goal) -> Result<Report, Trouble> {
        self.0.search(space, Goal { walks_after: None, ..goal })
    }

    fn budget(&self) -> &Budget {
        self.0.budget()
    }
}

/// The answers with and without random walks, when no search counts as small enough to be done again with a graph.
fn as_if_large(lts: &Lts, check: &Check, budget: &Budget) -> [Answer; 2] {
    let options =
        Options { strategy: Strategy { instant_states: 0, ..Strategy::default() }, ..Options::default() };
    [
        ask(lts, check, &mut Local::new(budget), options),
        ask(lts, check, &mut Walkless(Local::new(budget)), options),
    ]
}

/// The LTS that has only the steps of a trace or a lasso.
fn of_run(run: &Evidence) -> Lts {
    let steps = (0..).zip(&run.steps).map(|(label, step)| (step.source.0, label, step.target.0));
    crate::of_transitions(run.steps.iter().map(|step| step.label.clone()).collect(), steps.collect())
}

#[test]
fn the_lasso_of_a_monitor_refutes_a_modal_formula_by_itself() {
    let budget = Budget::default();
    let mut lassos = [0, 0];
    for seed in 0..2500 {
        let mut random = Rng::with_seed(seed);
        let formula = Scope::default().formula(&mut random, 3 + seed as u32 % 4);
        let lts = random_lts(&mut random, &LABELS, 9);
        let text = Printer { mcl: true }.formula(&formula, 0, 0);
        for answer in as_if_large(&lts, &question(Logic::Mcl, &text), &budget) {
            assert_eq!(
                answer.verdict == Verdict::Holds,
                Meaning::holds(&lts, &formula),
                "seed {seed}: {text}"
            );
            if let (Method::Monitor, Some(run @ Evidence { shape: Shape::Lasso(_), .. })) =
                (answer.method, &answer.evidence)
            {
                assert!(!Meaning::holds(&of_run(run), &formula), "seed {seed}: {text}");
                lassos[usize::from(answer.figures.is_walked)] += 1;
            }
        }
    }
    assert!(lassos.iter().all(|&count| count > 10), "only {lassos:?} lassos");
}

#[test]
fn alternation_with_one_chooser_keeps_no_graph() {
    let budget = Budget::default();
    // They say that no run has A, in turn: for ever; for ever unless it has B for ever; from some point on.
    let formulas = [
        "mu X . nu Y . [A] X && [!A] Y",
        "nu Z . mu X . nu Y . [B] Z && [A] X && [!A && !B] Y",
        "nu Y . mu X . [A] X && [!A] Y",
    ];
    let mut verdicts = [0, 0];
    for (seed, text) in (0..900).zip(formulas.iter().cycle()) {
        let lts = random_lts(&mut Rng::with_seed(seed), &["A", "B", "C"], 12);
        let check = question(Logic::Mcf, text);
        let expected = check.on_graph(&mut &lts, &Options::default(), &budget).verdict;
        for answer in as_if_large(&lts, &check, &budget) {
            assert_eq!(answer.verdict, expected, "seed {seed}");
            verdicts[usize::from(expected == Verdict::Holds)] +=
                usize::from(answer.method == Method::Monitor);
        }
    }
    assert!(verdicts.iter().all(|&count| count > 200), "{verdicts:?}");
}

/// A search gives the verdict of the graph checkers, and evidence of the same shape. A trace is no longer than theirs.
pub fn assert_agreement(mut lts: &Lts, logic: Logic, text: &str) {
    let check = question(logic, text);
    let budget = Budget::default();
    let expected = check.on_graph(&mut lts, &Options::default(), &budget);
    // Long modal formulas are slow to compile, and have a test of their own.
    let is_quick = logic == Logic::Ltl || text.len() < 60;
    for answer in is_quick.then(|| as_if_large(lts, &check, &budget)).into_iter().flatten() {
        assert_eq!(answer.verdict, expected.verdict, "{text}");
        if let (Method::Monitor, Logic::Ltl, Some(run)) = (answer.method, logic, &answer.evidence) {
            let alone = check.on_graph(&mut &of_run(run), &Options::default(), &budget);
            assert_eq!(alone.verdict, Verdict::Violated, "{text}");
        }
    }
    if !check.is_monitored() {
        return;
    }
    let local = ask(lts, &check, &mut Local::new(&budget), Options::default());
    assert_eq!(local.verdict, expected.verdict, "{text}");
    let shape = |answer: &Answer| answer.evidence.as_ref().map(|evidence| evidence.shape);
    let length = |answer: &Answer| answer.evidence.as_ref().map(|evidence| evidence.steps.len());
    if local.method == Method::Monitor && local.verdict == Verdict::Violated {
        assert!(shape(&expected) != Some(Shape::Trace) || length(&local) <= length(&expected), "{text}");
    } else {
        assert_eq!(shape(&local), shape(&expected), "{text}");
    }
    let graphless = ask(lts, &check, &mut Graphless(Local::new(&budget)), Options::default()).verdict;
    let is_open = matches!(graphless, Verdict::NeedsGraph | Verdict::PropertyFault(_));
    // Without a graph, a formula that a finite run can prove is followed from the verifier's side instead.
    let has_other_side = logic != Logic::Ltl && graphless == Verdict::NeedsGraph;
    assert!(
        graphless == expected.verdict || is_open && local.method == Method::Graph || has_other_side,
        "{text}"
    );
}

#[test]
fn the_trace_of_a_monitor_is_all_the_evidence() {
    let budget = Budget::default();
    let mut monitored = 0;
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let formula = Scope::default().formula(&mut random, 3 + seed as u32 % 4);
        let lts = random_lts(&mut random, &LABELS, 9);
        let text = Printer { mcl: true }.formula(&formula, 0, 0);
        let answer = ask(&lts, &question(Logic::Mcl, &text), &mut Local::new(&budget), Options::default());
        assert_eq!(answer.verdict == Verdict::Holds, Meaning::holds(&lts, &formula), "seed {seed}: {text}");
        if let (Method::Monitor, Some(trace)) = (answer.method, answer.evidence) {
            let number = |state: pahub_search::StateId| trace.states[state.0 as usize][0];
            let steps = (0..)
                .zip(&trace.steps)
                .map(|(label, step)| (number(step.source), label, number(step.target)));
            let labels = trace.steps.iter().map(|step| step.label.clone()).collect();
            assert!(
                !Meaning::holds(&crate::of_transitions(labels, steps.collect()), &formula),
                "seed {seed}: {text}"
            );
            monitored += 1;
        }
    }
    assert!(monitored > 250, "only {monitored} traces came from a monitor");
}

#[test]
fn safety_formulas_keep_no_graph() {
    let graph = lts("0 A 1; 0 B 2; 1 B 0; 2 C 3; 3 A 0");
    let budget = Budget::default();
    for (logic, text, verdict, steps) in [
        (Logic::Mcl, "[true* . C . B] false", Verdict::Holds, None),
        (Logic::Mcl, "[true*] <true> true", Verdict::Holds, None),
        (Logic::Mcl, "[true* . C . A] false", Verdict::Violated, Some(3)),
        (
            Logic::Mcf,
            "nu X(n: Nat = 0) . val(n < 2) && [A] X(n + 1) && [!A] X(n)",
            Verdict::Violated,
            Some(3),
        ),
        (Logic::Ltl, "[] (C -> X A)", Verdict::Holds, None),
        (Logic::Ltl, "! C W A", Verdict::Violated, Some(2)),
    ] {
        let answer = ask(&graph, &question(logic, text), &mut Local::new(&budget), Options::default());
        assert_eq!((answer.method, answer.verdict), (Method::Monitor, verdict), "{text}");
        assert_eq!(answer.evidence.map(|trace| trace.steps.len()), steps, "{text}");
    }
}

#[test]
fn a_lossy_table_finds_a_violation_but_proves_nothing() {
    // The violation lies beyond the states that are first searched breadth first.
    const STATES: u32 = 60_000;
    let steps = (0..STATES).map(|state| (state, u32::from(state + 1 == STATES), (state + 1) % STATES));
    let ring = crate::of_transitions(vec![crate::label("A"), crate::label("B")], steps.collect());
    let budget = Budget::default();
    let strategy = Strategy { lossy: Some(Summary::Fingerprints), ..Strategy::default() };
    let ask = |text| {
        ask(
            &ring,
            &question(Logic::Mcl, text),
            &mut Local::new(&budget),
            Options { strategy, ..Options::default() },
        )
    };
    assert_eq!(ask("[true* . B . A] false").evidence.unwrap().steps.len() as u32, STATES + 1);
    assert!(matches!(ask("[true* . B . B] false").verdict, Verdict::Unknown(Omission::Lossy { .. })));
    assert_eq!(ask("mu X . [true] X").evidence.unwrap().shape, Shape::Lasso(0));
}

/// Tables of hashes miss nothing in such small spaces.
#[test]
fn a_nested_search_finds_the_cycles_that_the_graph_has() {
    let budget = Budget::default();
    let formulas = [
        (Logic::Ltl, "[] (A -> <> B)"),
        (Logic::Ltl, "([] <> A && [] <> B) -> [] <> C"),
        (Logic::Ltl, "<> [] A || <> [] B"),
        (Logic::Mcf, "[true* . C] mu X . [!B] X"),
        (Logic::Mcf, "mu X . nu Y . [A] X && [!A] Y"),
    ];
    let mut lassos = 0;
    for (seed, &(logic, text)) in (0..300).zip(formulas.iter().cycle()) {
        let lts = random_lts(&mut Rng::with_seed(seed), &["A", "B", "C"], 12);
        let check = question(logic, text);
        let lossy = Some(if seed % 2 == 0 { Summary::Fingerprints } else { Summary::Bits });
        let strategy = Strategy { lossy, seed: seed % 3, instant_states: 0, ..Strategy::default() };
        let answer = ask(&lts, &check, &mut Local::new(&budget), Options { strategy, ..Options::default() });
        let verdict = |mut lts: &Lts| check.on_graph(&mut lts, &Options::default(), &budget).verdict;
        assert_eq!(answer.verdict == Verdict::Violated, verdict(&lts) == Verdict::Violated, "seed {seed}");
        if let Some(run) = answer.evidence {
            assert_eq!(verdict(&of_run(&run)), Verdict::Violated, "seed {seed}");
            lassos += usize::from(matches!(run.shape, Shape::Lasso(_)));
        }
    }
    assert!(lassos > 50, "only {lassos} lassos");
}

#[test]
fn games_without_alternation_are_solved_on_the_stored_states() {
    let budget = Budget::default();
    let mut verdicts = [0, 0];
    for seed in 0..2500 {
        let mut random = Rng::with_seed(seed);
        let formula = Scope::default().formula(&mut random, 3 + seed as u32 % 4);
        let lts = random_lts(&mut random, &LABELS, 9);
        let text = Printer { mcl: true }.formula(&formula, 0, 0);
        let answer =
            ask(&lts, &question(Logic::Mcl, &text), &mut Graphless(Local::new(&budget)), Options::default());
        // Only a graph can try a few values of an endless quantifier in place of all.
        if !matches!(answer.verdict, Verdict::NeedsGraph | Verdict::PropertyFault(_)) {
            assert_eq!(
                answer.verdict == Verdict::Holds,
                Meaning::holds(&lts, &formula),
                "seed {seed}: {text}"
            );
            verdicts[usize::from(answer.verdict == Verdict::Holds)] += 1;
        }
    }
    assert!(verdicts[0] + verdicts[1] > 2000 && verdicts.iter().all(|&count| count > 500), "{verdicts:?}");
}

/// From each corner of a grid there is a way to C, but no monitor can follow that.
#[test]
fn a_game_is_decided_by_its_first_states_where_they_are_enough() {
    let side = 70;
    let moves = |state: u32| {
        [(0, (state + 1) % (side * side)), (1, (state + side) % (side * side))]
            .map(|(label, to)| (state, label, to))
    };
    let steps = (0..side * side).flat_map(moves).chain([(side + 1, 2, 0)]);
    let grid = crate::of_transitions(["A", "B", "C"].map(crate::label).into(), steps.collect());
    let budget = Budget::default();
    for (text, verdict, is_early) in [
        ("[true*] <true* . C> true", Verdict::Holds, false),
        ("[true*] <(A | B)* . C . C> true", Verdict::Violated, false),
        ("[A | B] <true* . C> true && [true] [true] nu X . [C] X", Verdict::Holds, true),
    ] {
        let answer = ask(
            &grid,
            &question(Logic::Mcf, &text.replace('|', "+")),
            &mut Graphless(Local::new(&budget)),
            Options::default(),
        );
        assert_eq!(answer.verdict, verdict, "{text}");
        assert_eq!(answer.figures.counts.states < u64::from(side * side), is_early, "{text}");
    }
}

/// With a moment of its own for each condition, the automaton would have over 3^8 states.
#[test]
fn conditions_of_strong_fairness_wait_together() {
    let names: Vec<String> = (0..8).flat_map(|pair| [format!("A{pair}"), format!("B{pair}")]).collect();
    let steps = (0..16).map(|label| (0, label, 0));
    let flower =
        crate::of_transitions(names.iter().map(|name| crate::label(name)).collect(), steps.collect());
    let pairs: Vec<String> = (0..8).map(|pair| format!("([] <> A{pair} -> [] <> B{pair})")).collect();
    let budget = Budget::default();
    for (goal, verdict) in [("[] <> A3 -> [] <> B3", Verdict::Holds), ("[] <> B3", Verdict::Violated)] {
        let check = question(Logic::Ltl, &format!("({}) -> ({goal})", pairs.join(" && ")));
        let answer = ask(&flower, &check, &mut Graphless(Local::new(&budget)), Options::default());
        assert_eq!(answer.verdict, verdict);
        assert!(answer.figures.counts.states <= 257, "{:?}", answer.figures);
    }
}

#[test]
fn the_limit_on_states_counts_those_of_the_model() {
    let graph = lts("0 A 1; 0 B 1; 1 A 0");
    let check = question(Logic::Mcf, "nu X(n: Nat = 0) . [true] X((n + 1) mod 7) && [C] false");
    let budget = Budget::default().within(Some(2));
    assert_eq!(ask(&graph, &check, &mut Local::new(&budget), Options::default()).verdict, Verdict::Holds);
}
