//! Cycles without a graph and random walks, against the checker that keeps a graph, on models with processes.

use fastrand::Rng;
use pahub_base::Budget;
use pahub_check::{Answer, Check, Fairness, Method, Options, Verdict};
use pahub_engine::Engine;
use pahub_search::{
    Driver, Evidence, Goal, Local, ModelGraph, Report, Shape, Space, Strategy, Trouble, step_between,
};

use crate::common::{Folder, seeds};
use crate::reduction::{model, statement};

const CLAIMS: &str = "ltl a { [] (g0 -> <> g1) } ltl b { <> [] (g0 == g1) } ltl c { [] <> g2 }
    ltl d { ([] <> g0 && [] <> !g0) -> [] <> g1 } ltl e { <> (g3 && X !g3) }";

pub fn looping(random: &mut Rng) -> String {
    let mut text = "bit g0, g1, g2, g3, row[2]; chan r0 = [0] of { bit }; chan r1 = [0] of { bit }; chan b0 = [1] of { bit }\n".to_owned();
    for own in 0..3 {
        let body = [(); 2].map(|()| statement(random, own, 1)).join("; ");
        let rest = ["", "", ":: x -> break"][random.usize(..3)];
        let local = ["", "x = 1 - x;", "do :: x = 1 - x :: break od;"][random.usize(..3)];
        text += &format!(
            "active proctype P{own}() {{ bit x; do :: g{own} = 1 - g{own}; {local} {body} {rest} od }}\n"
        );
    }
    text + CLAIMS
}

/// A driver that may do without random walks.
struct Chosen<'b>(Local<'b>, bool);

impl Driver for Chosen<'_> {
    fn search(&mut self, space: &dyn Space, goal: Goal) -> Result<Report, Trouble> {
        self.0.search(space, Goal { walks_after: goal.walks_after.filter(|_| self.1), ..goal })
    }

    fn budget(&self) -> &Budget {
        self.0.budget()
    }
}

/// Whether each process that can move in every state of the cycle takes part in one of its steps, or could have.
fn may_be_fair(engine: &Engine, lasso: &Evidence, start: usize) -> bool {
    let mut stepper = engine.stepper(true);
    let mut neglected: Option<Vec<u32>> = None;
    for step in &lasso.steps[start..] {
        let [source, target] = [step.source, step.target].map(|state| &lasso.states[state.0 as usize]);
        assert!(step_between(&mut *stepper, source, target, false).is_some());
        let steps = stepper.expansion().steps.to_vec();
        let movers = stepper.observer().movers(source, &steps);
        let mut able: Vec<u32> = movers.iter().flat_map(|own| own.active.clone()).collect();
        for (id, own) in steps.iter().zip(&movers) {
            let mut writes = Vec::new();
            stepper.writes(*id, &mut writes);
            let mut reached = source.clone();
            writes.iter().for_each(|&(slot, code)| reached[slot as usize] = code);
            able.retain(|it| reached != *target || !own.active.contains(it) && !own.passive.contains(it));
        }
        able.retain(|process| neglected.as_ref().is_none_or(|so_far| so_far.contains(process)));
        neglected = Some(able);
    }
    neglected.is_some_and(|processes| processes.is_empty())
}

#[test]
fn verdicts_without_a_graph_are_those_with_one() {
    let budget = Budget::default().within(Some(20_000));
    // The verdicts that needed no graph: by fairness, and then those that hold, have a lasso, or a lasso from a walk.
    // Last come those of a reduced search.
    let mut counts = [[0; 4]; 2];
    for seed in seeds(16) {
        let text = looping(&mut Rng::with_seed(seed));
        let model = model("m.pml", &text);
        for claim in &model.claims {
            let check = Check::of_claim(&model, claim);
            let (observed, options) = check.engine_input(&model).unwrap();
            let engine = Engine::new(observed.into(), &options).unwrap();
            for (fairness, counts) in [Fairness::None, Fairness::Weak].into_iter().zip(&mut counts) {
                let strategy = Strategy { instant_states: 0, ..Strategy::default() };
                let options = Options { fairness, strategy, ..Options::default() };
                let expected =
                    check.on_graph(&mut ModelGraph::new(&engine, &budget), &options, &budget).verdict;
                for walks in [false, true]
                    .into_iter()
                    .filter(|_| matches!(expected, Verdict::Holds | Verdict::Violated))
                {
                    let mut driver = Chosen(Local::new(&budget), walks);
                    let Answer { verdict, evidence, method, figures, .. } =
                        check.on_space(&engine, &mut driver, &options).unwrap();
                    assert_eq!(verdict, expected, "seed {seed}, claim {}, {fairness:?}:\n{text}", claim.name);
                    counts[3] += usize::from(figures.is_reduced && method == Method::Monitor);
                    match evidence.filter(|_| method == Method::Monitor) {
                        Some(lasso @ Evidence { shape: Shape::Lasso(start), .. }) => {
                            assert!(
                                fairness == Fairness::None || may_be_fair(&engine, &lasso, start),
                                "seed {seed}:\n{text}"
                            );
                            counts[1 + usize::from(figures.is_walked)] += 1;
                        }
                        _ => counts[0] += usize::from(verdict == Verdict::Holds && method == Method::Monitor),
                    }
                }
            }
        }
    }
    assert!(counts.iter().flatten().all(|&count| count >= 3), "{counts:?}");
}

/// It has more than 10^8 states, and fails only at the end of a run.
const WORKERS: &str = "byte total, ended;
    active [7] proctype Worker() { byte n; do :: n < 15 -> n++; total++ :: else -> break od; ended++ }
    active proctype Auditor() { ended == 7; assert(total == 106) }
    ltl unfinished { [] (ended < 7) }
    ltl overrun { <> (ended > 7) }";

#[test]
fn a_walk_finds_what_fails_at_the_end_of_every_run_on_any_number_of_threads() {
    let folder = Folder::with(&[("m.pml", WORKERS)]);
    for (check, text) in [
        ("--assertions", "total = 105"),
        ("--ltl=unfinished", "ended = 7"),
        ("--ltl=overrun", "the run ends"),
    ] {
        let [one, two] = ["1", "2"].map(|threads| {
            let flags = ["--max-states", "400000", "--threads", threads, "-o", "t.json"];
            folder.pahub(&[&["check", "m.pml", check], &flags[..]].concat())
        });
        assert_eq!(one.expect(1, &[text, "a random walk"]).out, two.out);
        let replay = folder.pahub(&["simulate", "m.pml", "--load", "t.json", "--random", "0"]);
        assert!(replay.status < 2 && replay.out.contains("ended = 7"), "{}", replay.err);
    }
    folder.pahub(&["check", "m.pml", "--assertions", "--shortest", "--max-states", "150000"]).expect(3, &[]);
}

/// Its only cycle lies behind 300 * 300 states, further than the walks go.
#[test]
fn a_cycle_among_many_states_is_explained() {
    let text =
        "act a, b, c, d; proc P(x, y: Nat) = (x < 299) -> a . P(x + 1, y) + (y < 299) -> b . P(x, y + 1)
        + (x + y > 0 && x + y < 598) -> d . D + (x + y == 598) -> c . c . P(x, y); D = d . D; init P(0, 0);";
    let folder = Folder::with(&[("m.mcrl2", text)]);
    for flags in [["--logic", "ltl", "-f", "<> d"], ["--logic", "mcf", "-f", "[true*] mu X . [!d] X"]] {
        let run = folder.pahub(&[&["check", "m.mcrl2"], &flags[..]].concat());
        run.expect(1, &["lasso of 600 steps", "steps 599 to 600 repeat for ever", "is false"]);
    }
}

/// Only weak fairness makes the second process move. The steps of both on their own variables need not be interleaved.
#[test]
fn a_reduced_search_judges_fairness_by_all_the_steps() {
    let text = "bit done; active proctype Busy() { byte n; do :: n = (n + 1) % 9 od }
        active [3] proctype Slow() { byte n; do :: n < 9 -> n++ :: else -> break od; done = 1 }
        ltl ends { <> done }";
    let folder = Folder::with(&[("m.pml", text)]);
    folder.pahub(&["check", "m.pml", "--ltl", "ends", "--fair"]).expect(0, &["holds"]);
    folder.pahub(&["check", "m.pml", "--ltl", "ends"]).expect(1, &["lasso"]);
}

#[test]
fn a_swarm_finds_a_cycle_and_its_seed_picks_the_trail() {
    let text = "byte a, b, c; active proctype A() { do :: a < 60 -> a++ :: else -> break od }
        active proctype B() { do :: b < 60 -> b++ :: else -> break od }
        active proctype C() { do :: c < 60 -> c++ :: a + b + c == 180 -> c = 59 od }
        ltl settles { <> [] (c == 60) }";
    let folder = Folder::with(&[("m.pml", text)]);
    let trail = |seed| {
        let flags =
            ["check", "m.pml", "--ltl", "settles", "--bitstate", "--seed", seed, "--evidence", "t.aut"];
        folder.pahub(&flags).expect(1, &["lasso"]);
        folder.read("t.aut")
    };
    assert_eq!(trail("1"), trail("1"));
    assert_ne!(trail("1"), trail("2"));
}
