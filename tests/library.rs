//! The interface for Rust programs, and its agreement with the other ways to ask.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pahub::{Model, Question, Settings};

use crate::common::Folder;

const ENDLESS: &str = "act up; proc C(n: Nat) = (n >= 0) -> up . C(n + 1); init C(0);";

#[test]
fn a_question_has_one_answer_by_command_script_two_processes_and_library() {
    let model = "mtype = { idle, busy }; mtype mode = idle; byte n;
        active proctype p() { do :: n < 2 -> atomic { mode = busy; n++ } :: n == 2 -> n = 0; mode = idle od }";
    let questions = [
        ("ltl", "[] (n <= 2)", true),
        ("ltl", "[] (mode == idle)", false),
        ("mcl", "[true* . {n !3}] false", true),
        ("mcl", "[true* . {n !2}] false", false),
    ];
    for (logic, formula, holds) in questions {
        let property = format!("p.{logic}");
        let script = format!("verify \"{property}\" in \"m.pml\";\n");
        let folder = Folder::with(&[("m.pml", model), (&property, formula), ("s.svl", &script)]);
        folder.pahub(&["check", "m.pml", &property]).expect(i32::from(!holds), &[]);
        folder.pahub(&["check", "m.pml", &property, "--processes", "2"]).expect(i32::from(!holds), &[]);
        folder.pahub(&["run", "s.svl"]).expect(0, &[if holds { "TRUE" } else { "FALSE" }]);
        assert_eq!(
            Model::load(folder.path().join("m.pml")).unwrap().check(logic, formula).unwrap().holds,
            holds
        );
    }
}

#[test]
fn evidence_has_its_processes_its_changes_and_its_cycle() {
    let text = "byte n; active proctype p() { n = 1; do :: n = 2; n = 1 od } ltl ends { <> (n == 3) }";
    let model = Model::from_text(text, "promela").unwrap();
    let verdict = model.ask(Question::Claim("ends")).unwrap();
    assert_eq!(verdict.evidence, ["n !1", "n !2", "n !1"]);
    assert_eq!(verdict.cycle_start, Some(1));
    assert_eq!(verdict.steps[1].processes, ["p"]);
    assert_eq!(verdict.steps[1].changes, [("n".to_owned(), "2".to_owned())]);
    assert_eq!(verdict.steps[2].target, verdict.steps[1].source);
    assert!(model.ask(Question::Claim("end")).unwrap_err().to_string().contains("its claims are: ends"));
    assert!(model.ask_fairly(Question::Mcl("true")).is_err());
}

#[test]
fn each_model_of_a_comparison_has_its_own_root() {
    let text = "agent Once(a) = 'a.0 agent Twice(a) = 'a.'a.0";
    let [once, twice] = ["Once", "Twice"]
        .map(|root| Model::from_text_with(text, "pic", Settings::default().root(root)).unwrap());
    assert_eq!(once.excess_over(&twice, "simulation").unwrap(), None);
    let difference = once.difference(&twice, "strong").unwrap().unwrap();
    assert!(!difference.is_of_first);
    assert_eq!(difference.trace.unwrap(), ["a !TRUE"; 2]);
}

#[test]
fn warnings_reach_the_caller() {
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let collected = warnings.clone();
    let settings = Settings::default().on_warning(move |warning| collected.lock().unwrap().push(warning));
    let model = Model::from_text_with("act send; init send . delta;", "mcrl2", settings).unwrap();
    assert!(model.ask(Question::Mcl("\n[true* . sned] false")).unwrap().holds);
    let first = &warnings.lock().unwrap()[0];
    assert!(first.message.contains("sned"), "{first:?}");
    assert_eq!(first.place, Some(("formula".to_owned(), 2)));
}

#[test]
fn an_endless_search_tells_its_progress_and_can_be_stopped() {
    let flag = Arc::new(AtomicBool::new(false));
    let shared = flag.clone();
    let settings = Settings::default().threads(1).cancelled_by(flag);
    let settings = settings.on_progress(move |size| shared.store(size.states > 0, Ordering::Relaxed));
    let stopped =
        |settings| Model::from_text_with(ENDLESS, "mcrl2", settings).and_then(|it| it.explore()).unwrap_err();
    assert!(stopped(settings).to_string().contains("interrupted"));
    assert!(
        stopped(Settings::default().timeout(Duration::from_millis(50))).to_string().contains("time limit")
    );
}
