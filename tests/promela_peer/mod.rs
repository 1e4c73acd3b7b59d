//! Random Promela models, which between them use every construct, against Spin.
//!
//! `PAHUB_SPIN_SEEDS=1000..3000` chooses the seeds. Spin's verifier is compiled by `tcc`, which is quick about it.

mod claims;
mod coverage;
mod expressions;
mod model;
mod spin;
mod statements;

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;

use crate::common::Folder;
use model::Feature;
pub use model::Generator;
use spin::Verifier;

const SEEDS: Range<u64> = 0..400;
const MOST_STATES: u64 = 5_000;

/// Each question that both tools answered, with Spin's answer, and pahub's if that is another.
#[derive(Default)]
struct Answers {
    given: Vec<String>,
    differences: Vec<String>,
}

impl Answers {
    /// `errors` is None if Spin's search did not end.
    fn compare(&mut self, folder: &Folder, question: &str, errors: Option<u64>, flags: &[&str]) {
        let Some(errors) = errors else { return };
        self.given.push(format!("{question}: {}", if errors == 0 { "holds" } else { "violated" }));
        let run = folder.pahub(&[&["check", "m.pml", "--threads", "1"], flags].concat());
        if run.status != i32::from(errors > 0) {
            self.differences.push(format!(
                "check {}: Spin has {errors} errors\n{}{}",
                flags.join(" "),
                run.out,
                run.err
            ));
        }
    }
}

/// False if there is no more to compare.
fn compare_states(folder: &Folder, verifier: &Verifier, answers: &mut Answers) -> bool {
    let Some(search) = verifier.search(&["-c0", "-E", "-A"]).filter(|search| search.states <= MOST_STATES)
    else {
        answers.given.push("too large".to_owned());
        return false;
    };
    let run = folder.pahub(&["explore", "m.pml", "--exact", "--json", "--threads", "1"]);
    let report: serde_json::Value = serde_json::from_str(&run.out).unwrap_or_default();
    let agrees = match search.errors {
        0 => report["states"] == search.states,
        _ => run.status == 2 && run.err.contains("run-time error"),
    };
    answers.given.push(if search.errors == 0 { "states" } else { "run-time error" }.to_owned());
    if !agrees {
        answers.differences.push(format!("explore: Spin has {search:?}\n{}{}", run.out, run.err));
    }
    agrees && search.errors == 0
}

fn compare(generator: &Generator, text: &str) -> Answers {
    let folder = Folder::with(&[("m.pml", text)]);
    let mut answers = Answers::default();
    let Some(verifier) = Verifier::of(&folder, &[], &[]) else {
        answers.given.push("refused".to_owned());
        return answers;
    };
    if !compare_states(&folder, &verifier, &mut answers) {
        return answers;
    }
    answers.compare(&folder, "deadlock", verifier.errors(&["-A"]), &["--deadlock"]);
    answers.compare(&folder, "assertions", verifier.errors(&["-E"]), &["--assertions"]);
    if generator.has(Feature::Marks) {
        answers.compare(
            &folder,
            "acceptance",
            verifier.errors(&["-a", "-A", "-E"]),
            &["--acceptance-cycles"],
        );
        let errors =
            Verifier::of(&folder, &[], &["-DNP"]).and_then(|verifier| verifier.errors(&["-l", "-A"]));
        answers.compare(&folder, "progress", errors, &["--progress"]);
    }
    if generator.has(Feature::Trace) {
        let errors =
            Verifier::of(&folder, &["-DTRACE"], &[]).and_then(|verifier| verifier.errors(&["-A", "-E"]));
        let name = if text.contains("notrace") { "notrace" } else { "trace" };
        answers.compare(&folder, name, errors, &["-DTRACE", "--ltl", name]);
    }
    let Some(verifier) = Verifier::of(&folder, &["-DCLAIMS"], &[]) else {
        answers.given.push("claims refused".to_owned());
        return answers;
    };
    for (kind, name) in claims::NAMES {
        answers.compare(&folder, kind, verifier.errors(&["-a", "-N", name]), &["-DCLAIMS", "--ltl", name]);
    }
    answers
}

fn seeds() -> Range<u64> {
    let Ok(given) = std::env::var("PAHUB_SPIN_SEEDS") else { return SEEDS };
    let bounds = given.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    bounds.expect("PAHUB_SPIN_SEEDS is a range, such as 0..100")
}

#[test]
#[ignore = "needs spin, gcc and tcc; .ci/run installs them and runs it"]
fn random_models_mean_what_they_mean_to_spin() {
    let judge = |seed| {
        let mut generator = Generator::new(seed);
        let text = generator.model();
        let answers = compare(&generator, &text);
        if !answers.differences.is_empty() {
            println!("seed {seed}\n{text}\n{}", answers.differences.join("\n"));
        }
        (seed, answers)
    };
    let all: Vec<(u64, Answers)> = seeds().into_par_iter().map(judge).collect();
    let mut counts = BTreeMap::new();
    for answer in all.iter().flat_map(|(_, answers)| &answers.given) {
        *counts.entry(answer.as_str()).or_insert(0) += 1;
    }
    println!("{counts:#?}");
    let differing = all.iter().filter(|(_, answers)| !answers.differences.is_empty());
    assert_eq!(
        differing.map(|(seed, _)| *seed).collect::<Vec<_>>(),
        [0; 0],
        "pahub and Spin differ on these seeds"
    );
    for question in ["states", "ltl: holds"] {
        assert!(
            counts.get(question).is_some_and(|count| 3 * count >= all.len()),
            "too few answers: {question}"
        );
    }
}
