//! `--symbolic` against the explicit engine on seeded random models, and against closed forms on models too large for that.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::common::{Folder, Run, seeds};
use crate::generators::{code, pi_model, pnml_net, promela_model};
use crate::{compositional, mcrl2, promela_peer, questions};

/// A model that is small enough to be listed.
struct Trial<'a> {
    folder: Folder,
    /// The file, and the flags with which it is read.
    model: &'a [&'a str],
    has_error: bool,
}

fn report(run: &Run) -> Value {
    serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("no report in\n{}{}", run.out, run.err))
}

fn size(run: &Run) -> [Value; 2] {
    ["states", "transitions"].map(|key| report(run)[key].clone())
}

impl<'a> Trial<'a> {
    /// Compares the counts. None if the model is too large.
    #[track_caller]
    fn of(model: &'a [&'a str], text: &str) -> Option<Trial<'a>> {
        let mut trial = Trial { folder: Folder::with(&[(model[0], text)]), model, has_error: false };
        let listed = trial.run("explore", &["--json", "--max-states", "1000"]);
        if listed.status == 3 {
            return None;
        }
        let counted = trial.run("explore", &["--json", "--symbolic"]);
        assert_eq!(counted.status, listed.status, "{text}\n{}{}", counted.err, listed.err);
        trial.has_error = listed.status == 2;
        assert!(trial.has_error || size(&counted) == size(&listed), "{text}\n{}{}", counted.out, listed.out);
        Some(trial)
    }

    fn run(&self, command: &str, flags: &[&str]) -> Run {
        self.folder.pahub(&[&[command], self.model, flags].concat())
    }

    #[track_caller]
    fn compare_quotients(&self, equivalence: &str) {
        let reduce = |flags: &[&str]| self.run("reduce", &[&["-e", equivalence], flags].concat());
        let listed = reduce(&["-o", "listed.aut"]);
        let symbolic = reduce(&["-o", "symbolic.aut", "--symbolic"]);
        let text = self.folder.read(self.model[0]);
        assert_eq!(
            (symbolic.status, &symbolic.out),
            (listed.status, &listed.out),
            "{text}\n{}",
            symbolic.err
        );
        let compare = || self.folder.pahub(&["compare", "listed.aut", "symbolic.aut"]).status;
        assert!(listed.status != 0 || compare() == 0, "{equivalence}: {text}");
    }
}

/// How often each verdict was given, and how often diagrams have refused a question.
#[derive(Debug, Default)]
struct Verdicts {
    given: [usize; 2],
    refused: usize,
}

impl Verdicts {
    /// Beside a run-time error, either engine may come to a violation first.
    #[track_caller]
    fn compare(&mut self, trial: &Trial, question: &[&str]) {
        let check = |flags: &[&str]| trial.run("check", &[question, flags].concat());
        let found = check(&["--symbolic", "--json"]);
        let context = || format!("{question:?}\n{}\n{}", trial.folder.read(trial.model[0]), found.err);
        if found.status == 2 && found.err.contains("decision diagrams cannot") {
            self.refused += 1;
        } else if trial.has_error {
            assert!(matches!(found.status, 1 | 2), "{}", context());
        } else {
            let due = check(&["--json", "--no-partial-order"]);
            assert_eq!(found.status, due.status, "{}", context());
            if let Some(count) = self.given.get_mut(due.status as usize) {
                *count += 1;
                let has_evidence = |run| !report(run)["checks"][0]["evidence"].is_null();
                assert!(due.status == 0 || has_evidence(&found) || !has_evidence(&due), "{}", context());
            }
        }
    }

    #[track_caller]
    fn require(&self, least: usize) {
        let [holding, violated] = self.given;
        assert!(holding.min(violated) >= least && 10 * self.refused <= holding + violated, "{self:?}");
    }
}

/// A formula of mCRL2 in which fixed points may alternate. Its free variables are those below `bound`.
fn modal(rng: &mut Rng, actions: &[&str], depth: u32, bound: usize) -> String {
    let action = |rng: &mut Rng| actions[rng.usize(..actions.len())];
    let [first, second] = [action(rng), action(rng)];
    let path =
        [first.to_owned(), format!("!{first}"), format!("true* . {first}"), format!("{first}* . {second}")];
    let path = &path[rng.usize(..path.len())];
    if depth == 0 {
        let is_variable = bound > 0 && rng.u8(..4) > 0;
        return if is_variable { format!("X{}", rng.usize(..bound)) } else { rng.bool().to_string() };
    }
    let kind = rng.u8(1..9);
    let mut operand = |bound| modal(rng, actions, depth - 1, bound);
    match kind {
        1 | 2 => format!("[{path}] {}", operand(bound)),
        3 | 4 => format!("<{path}> {}", operand(bound)),
        5 => format!("({} && {})", operand(bound), operand(bound)),
        6 => format!("({} || {})", operand(bound), operand(bound)),
        7 => format!("(mu X{bound} . {})", operand(bound + 1)),
        _ => format!("(nu X{bound} . {})", operand(bound + 1)),
    }
}

fn alternating(rng: &mut Rng, actions: &[&str]) -> String {
    let [outer, inner] = if rng.bool() { ["nu", "mu"] } else { ["mu", "nu"] };
    let [first, second] = [(); 2].map(|()| modal(rng, actions, 2, 2));
    format!("{outer} X0 . {inner} X1 . ({first} {} {second})", if rng.bool() { "&&" } else { "||" })
}

fn ctl(rng: &mut Rng, atoms: &[&str], depth: u32) -> String {
    if depth == 0 {
        return format!("({})", atoms[rng.usize(..atoms.len())]);
    }
    let operator = rng.usize(..10);
    let mut operand = || ctl(rng, atoms, depth - 1);
    match operator {
        0..7 => format!("({} {})", ["!", "EX", "AX", "EF", "AF", "EG", "AG"][operator], operand()),
        7 | 8 => format!("{}[{} U {}]", ["E", "A"][operator - 7], operand(), operand()),
        _ => format!("({} && {})", operand(), operand()),
    }
}

#[test]
fn random_promela_has_the_explicit_counts_and_verdicts() {
    let mut verdicts = Verdicts::default();
    for seed in seeds(25) {
        let rng = &mut Rng::with_seed(seed);
        let atoms = ["x == 1", "y < x", "len(buffer) > 0", "a[x % 2] == 0"];
        let text = format!("{}ltl c {{ {} }}", promela_model(rng, true), questions::ltl(rng, &atoms, 3));
        let Some(trial) = Trial::of(&["m.pml"], &text) else { continue };
        let branching = ctl(rng, &atoms[..3], 2);
        let questions: [&[&str]; 5] = [
            &["--deadlock"],
            &["--assertions"],
            &["--ltl", "c"],
            &["--ltl", "c", "--fair"],
            &["--logic", "ctl", "-f", &branching],
        ];
        questions.iter().for_each(|question| verdicts.compare(&trial, question));
    }
    verdicts.require(15);
}

/// Those models have priorities, `run`, `unless`, `timeout` and `never` claims.
#[test]
fn every_construct_of_promela_has_the_explicit_counts_and_verdicts() {
    let mut verdicts = Verdicts::default();
    for seed in seeds(25) {
        let text = promela_peer::Generator::new(seed).model();
        let Some(trial) = Trial::of(&["m.pml", "-DCLAIMS"], &text) else { continue };
        let questions: [&[&str]; 6] = [
            &["--deadlock"],
            &["--assertions"],
            &["--ltl", "first"],
            &["--ltl", "second", "--fair"],
            &["--ltl", "third"],
            &[["--progress", "--acceptance-cycles"][seed as usize % 2]],
        ];
        questions.iter().for_each(|question| verdicts.compare(&trial, question));
    }
    verdicts.require(15);
}

#[test]
fn random_nets_have_the_explicit_counts_verdicts_and_facts() {
    let mut verdicts = Verdicts::default();
    for seed in seeds(30) {
        let rng = &mut Rng::with_seed(seed);
        let text = pnml_net(rng);
        let Some(trial) = Trial::of(&["m.pnml"], &text) else { continue };
        let atoms = ["p0 > 0", "p1 + p2 == 2", "p3 <= p0", "t0", "t1"];
        verdicts.compare(&trial, &["--deadlock"]);
        verdicts.compare(&trial, &["--logic", "ltl", "-f", &questions::ltl(rng, &atoms, 3)]);
        verdicts.compare(&trial, &["--logic", "ctl", "-f", &ctl(rng, &atoms[..3], 2)]);
        verdicts.compare(&trial, &["--logic", "mcf", "-f", &alternating(rng, &["t0", "t1", "t2"])]);
        let listed = report(&trial.run("info", &["--json"]));
        let symbolic = report(&trial.run("info", &["--json", "--symbolic"]));
        for key in ["dead_transitions", "live_transitions"] {
            assert!(symbolic["net"][key].is_array() && symbolic["net"][key] == listed["net"][key], "{text}");
        }
        for place in 0..4 {
            let bounds =
                |info: &Value| ["least", "most"].map(|key| info["net"]["places"][place][key].as_u64());
            assert!(
                bounds(&symbolic)[0].is_some() && bounds(&symbolic) == bounds(&listed),
                "{text}\n{listed}"
            );
        }
    }
    verdicts.require(15);
}

#[test]
fn random_mcrl2_has_the_explicit_counts_verdicts_and_quotients() {
    let mut verdicts = Verdicts::default();
    for seed in seeds(24) {
        let rng = &mut Rng::with_seed(seed);
        let text = compositional::mcrl2(rng, seed % 2 == 0);
        if let Some(trial) = Trial::of(&["m.mcrl2"], &text) {
            let actions = ["a", "b", "tau", "c(1)", "(exists n: Nat . t(n))"];
            verdicts.compare(&trial, &["--deadlock"]);
            verdicts.compare(&trial, &["--logic", "mcf", "-f", &modal(rng, &actions, 4, 0)]);
            verdicts.compare(&trial, &["--logic", "mcf", "-f", &alternating(rng, &actions)]);
            trial.compare_quotients(["strong", "branching", "branching"][seed as usize % 3]);
        }
        Trial::of(&["m.mcrl2"], &mcrl2::specification(seed));
    }
    verdicts.require(10);
}

#[test]
fn random_lnt_and_pi_have_the_explicit_counts_and_quotients() {
    let mut verdicts = Verdicts::default();
    for seed in seeds(12) {
        let rng = &mut Rng::with_seed(seed);
        let extrusion = ["off", "on"][seed as usize / 2 % 2];
        let models: [(&[&str], String); 4] = [
            (&["m.lnt"], compositional::lnt(rng)),
            (&["m.lnt"], code(rng, 4, 0).program()),
            (&["m.pic"], compositional::pi(rng)),
            (&["m.pic", "--extrusion", extrusion], pi_model(rng, 2, true, seed % 2 == 0)),
        ];
        for trial in models.iter().filter_map(|(model, text)| Trial::of(model, text)) {
            verdicts.compare(&trial, &["--deadlock"]);
            trial.compare_quotients(["strong", "branching", "weak"][seed as usize % 3]);
        }
    }
    verdicts.require(5);
}

/// Asserts that diagrams count a model as a search does.
#[track_caller]
pub fn counts_agree(file: &str, text: &str) {
    Trial::of(&[file], text);
}

/// Milner's scheduler has `3 n 2^(n - 1)` states and `3 n (n + 1) 2^(n - 2)` transitions.
fn scheduler(cyclers: usize) -> Folder {
    let cycler = |at| format!("{}({at}, {})", if at == 1 { "Ready" } else { "Idle" }, at % cyclers + 1);
    let text = format!(
        "act start, finish, give, take, pass: Pos;
         proc Idle(i, j: Pos) = take(i) . Ready(i, j);
              Ready(i, j: Pos) = start(i) . Busy(i, j);
              Busy(i, j: Pos) = finish(i) . Done(i, j) + give(j) . Late(i, j);
              Done(i, j: Pos) = give(j) . Idle(i, j);
              Late(i, j: Pos) = finish(i) . Idle(i, j);
         init allow({{start, finish, pass}}, comm({{give | take -> pass}}, {}));",
        (1..=cyclers).map(cycler).collect::<Vec<_>>().join(" || ")
    );
    Folder::with(&[("m.mcrl2", &text)])
}

#[test]
fn a_count_is_exact_and_in_json_a_string_where_a_number_would_be_rounded() {
    let count = |cyclers| size(&scheduler(cyclers).pahub(&["explore", "m.mcrl2", "--symbolic", "--json"]));
    assert_eq!(count(30), [json!(90u64 << 29), json!((90u64 * 31) << 28)]);
    assert_eq!(count(70), [210u128 << 69, (210 * 71) << 68].map(|number| json!(number.to_string())));
}

#[test]
fn a_space_too_large_to_list_is_checked_and_reduced() {
    let folder = scheduler(40);
    let pahub = |flags: &[&str]| folder.pahub(&[flags, &["m.mcrl2", "--symbolic"]].concat());
    let check = |formula| pahub(&["check", "--logic", "mcf", "-f", formula]);
    check("[true* . start(1)] mu X . ([!finish(1) && !start(2)] X && <true> true)").expect(0, &["holds"]);
    check("[true* . start(1) . (!finish(1))* . start(40)] false").expect(1, &["79 steps", "start(40)"]);
    let quotient = pahub(&["reduce", "-e", "branching", "--hide-all-but", "start", "--json"]);
    assert_eq!(size(&quotient), [40, 40].map(Value::from));
}

#[test]
fn a_trail_out_of_diagrams_is_replayed_by_the_engine() {
    let text = "bool fork[40]; active [40] proctype eater() {
        do :: atomic { !fork[_pid] -> fork[_pid] = true };
              atomic { !fork[(_pid + 1) % 40] -> fork[(_pid + 1) % 40] = true };
              fork[_pid] = false; fork[(_pid + 1) % 40] = false od }";
    let folder = Folder::with(&[("m.pml", text)]);
    folder.pahub(&["check", "m.pml", "--deadlock", "--symbolic", "-o", "t.json"]).expect(1, &["40 steps"]);
    let replay = folder.pahub(&["simulate", "m.pml", "--load", "t.json", "--random", "5"]);
    assert!(replay.status < 2 && replay.out.contains("nothing can move"), "{}{}", replay.out, replay.err);
}

#[test]
fn a_run_time_error_has_a_trace_and_only_if_it_is_reachable() {
    let model =
        |most| format!("byte a[3], i; active proctype p() {{ do :: i < {most} -> a[i] = 1; i++ od }}");
    let folder = Folder::with(&[("good.pml", &model(3)), ("bad.pml", &model(4))]);
    folder.pahub(&["explore", "good.pml", "--symbolic"]).expect(0, &[]);
    let listed = folder.pahub(&["explore", "bad.pml"]);
    assert_eq!(folder.pahub(&["explore", "bad.pml", "--symbolic"]).expect(2, &["i = 3"]).err, listed.err);
}

#[test]
fn limits_hold_and_what_diagrams_cannot_treat_is_refused_by_name() {
    let folder = Folder::with(&[
        ("up.mcrl2", "act up; proc C(n: Nat) = (n >= 0) -> up . C(n + 1); init C(0);"),
        ("m.aut", "des (0, 1, 2)\n(0, a, 1)\n"),
    ]);
    let explore = |flags: &[&str]| folder.pahub(&[&["explore", "--symbolic"], flags].concat());
    explore(&["up.mcrl2", "--max-states", "500"]).expect(3, &["states"]);
    explore(&["up.mcrl2", "--timeout", "1"]).expect(3, &["time limit"]);
    explore(&["m.aut"]).expect(2, &["a stored LTS"]);
}

#[test]
fn an_atom_without_a_value_is_an_error_only_where_the_formula_is_still_open() {
    let text = "byte x; bit a[2]; active proctype P() { x = 1; x = 2 }
        ltl early { (a[x] == 0) U (x == 1) } ltl late { [] (a[x] == 0) }";
    let folder = Folder::with(&[("m.pml", text)]);
    folder.pahub(&["check", "m.pml", "--symbolic", "--ltl", "early"]).expect(0, &["holds"]);
    folder.pahub(&["check", "m.pml", "--symbolic", "--ltl", "late"]).expect(2, &["out of the range"]);
}

#[test]
fn an_early_run_time_error_is_reported_though_the_states_have_no_end() {
    let text = "int n; bit a[2]; active proctype P() { do :: n++ :: n == 2 -> a[n] = 1 od }";
    Folder::with(&[("m.pml", text)])
        .pahub(&["explore", "m.pml", "--symbolic", "--timeout", "200"])
        .expect(2, &["out of the range"]);
}
