//! Assertions, valid ends, claims and LTL have the same verdict on a translation as on its source.

use fastrand::Rng;

use crate::common::{Folder, seeds};
use crate::generators::{pnml_net, promela_model};

const TARGETS: [(&str, &str); 2] = [("lnt", "mcl"), ("mcrl2", "mcf")];

pub fn ltl(rng: &mut Rng, atoms: &[&str], depth: u32) -> String {
    if depth == 0 {
        return format!("({})", atoms[rng.usize(..atoms.len())]);
    }
    let operator = rng.usize(..10);
    let mut operand = || {
        let depth = rng.u32(..depth);
        ltl(rng, atoms, depth)
    };
    match operator {
        0..6 => format!("({} {})", ["!", "[]", "<>", "X", "[] <>", "<> []"][operator], operand()),
        _ => format!("({} {} {})", operand(), ["U", "->", "&&", "||"][operator - 6], operand()),
    }
}

/// The exit status of a check of a translation, under its renaming file if it has one.
fn verdict(folder: &Folder, model: &str, property: &str) -> i32 {
    let renaming: &[&str] = if model.ends_with("lnt") && folder.path().join("t.ren").exists() {
        &["--rename", "t.ren"]
    } else {
        &[]
    };
    let run = folder.pahub(&[&["check", model, property], renaming].concat());
    assert!(run.status < 2, "{}\n{}", folder.read(property), run.err);
    run.status
}

fn is_small(folder: &Folder, name: &str) -> bool {
    folder.pahub(&["explore", name, "--max-states", "400"]).status == 0
}

#[test]
fn the_questions_of_random_models_keep_their_verdicts() {
    let mut met = [0; 2];
    for seed in seeds(12) {
        let rng = &mut Rng::with_seed(seed);
        let atoms = ["x == 1", "y < x", "len(buffer) > 0", "a[x % 2] == 0"];
        let text = format!("{}ltl c {{ {} }}", promela_model(rng, true), ltl(rng, &atoms, 3));
        let folder = Folder::with(&[("m.pml", &text)]);
        if !is_small(&folder, "m.pml") {
            continue;
        }
        let (language, logic) = TARGETS[seed as usize % 2];
        let target = format!("t.{language}");
        folder
            .pahub(&["translate", "m.pml", "-o", &target, "--observe", "--verify"])
            .expect(0, &["equivalent"]);
        let questions: [(&str, &[&str]); 3] =
            [("ends", &["--deadlock"]), ("c", &["--ltl", "c"]), ("assertions", &["--assertions"])];
        for (name, flags) in &questions[..2 + usize::from(text.contains("assert"))] {
            let due = folder.pahub(&[&["check", "m.pml"], *flags].concat()).status;
            assert_eq!(verdict(&folder, &target, &format!("t.{name}.{logic}")), due, "{name}: {text}");
            met[due as usize] += 1;
        }
    }
    assert!(met.iter().all(|&count| count >= 3), "the verdicts were {met:?}");
}

#[test]
fn random_ltl_keeps_its_verdict_as_a_modal_formula() {
    let mut met = [0; 2];
    for seed in seeds(30) {
        let rng = &mut Rng::with_seed(seed);
        let observes = seed % 3 == 0;
        let atoms = ["t0", "t1", "t2", "p0 > 0", "p1 + p2 == 2"];
        let formula = ltl(rng, &atoms[..if observes { 5 } else { 3 }], 3);
        let net = pnml_net(rng);
        let folder = Folder::with(&[("m.pnml", &net), ("f.ltl", &formula)]);
        if !is_small(&folder, "m.pnml") {
            continue;
        }
        let (language, logic) = TARGETS[seed as usize % 2];
        let [target, property] = [format!("t.{language}"), format!("f.{logic}")];
        let translate = |flags: &[&str]| {
            let observe: &[&str] = if observes { &["--observe"] } else { &[] };
            folder
                .pahub(&[&["translate", "m.pnml", "--to", language], observe, flags].concat())
                .expect(0, &[]);
        };
        translate(&["-o", &target]);
        translate(&["--property", "f.ltl", "-o", &property]);
        let due = verdict(&folder, "m.pnml", "f.ltl");
        assert_eq!(verdict(&folder, &target, &property), due, "{formula}\n{net}");
        met[due as usize] += 1;
    }
    assert!(met.iter().all(|&count| count >= 3), "the verdicts were {met:?}");
}

const COUNTER: &str = "byte n; active [2] proctype P() { n++; assert(n < 2) } ltl small { [] (n <= 2) }";

#[test]
fn without_observation_only_the_assertions_come_along() {
    let folder = Folder::with(&[("m.pml", COUNTER), ("f.ltl", "<> (n == 2)")]);
    folder
        .pahub(&["translate", "m.pml", "-o", "t.lnt"])
        .expect(0, &["t.ends.mcl is not written", "--observe"]);
    assert_eq!(verdict(&folder, "t.lnt", "t.assertions.mcl"), 1);
    assert!(!folder.read("t.lnt").contains("observe"));
    folder.pahub(&["translate", "m.pml", "--to", "lnt", "--property", "f.ltl"]).expect(2, &["--observe"]);
    folder.pahub(&["translate", "m.pml", "--to", "ir", "--observe"]).expect(2, &["--observe applies to"]);
}

#[test]
fn the_header_names_what_is_observed() {
    let folder = Folder::with(&[("m.pml", COUNTER)]);
    folder
        .pahub(&["translate", "m.pml", "--to", "mcrl2", "--observe"])
        .expect(0, &["`observe`, which shows n.", "`invalid_end`"]);
}

#[test]
fn an_outdated_property_is_removed_and_an_edited_one_is_kept() {
    let folder = Folder::with(&[("m.pml", COUNTER)]);
    folder.pahub(&["translate", "m.pml", "-o", "t.mcrl2", "--observe"]).expect(0, &["wrote t.small.mcf"]);
    let edited = format!("% Mine.\n{}", folder.read("t.assertions.mcf"));
    std::fs::write(folder.path().join("t.assertions.mcf"), &edited).unwrap();
    folder.pahub(&["translate", "m.pml", "-o", "t.mcrl2"]).expect(0, &["t.assertions.mcf is not written"]);
    assert_eq!(folder.read("t.assertions.mcf"), edited);
    assert!(!folder.path().join("t.small.mcf").exists());
}
