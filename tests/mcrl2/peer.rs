//! Random specifications, judged by mCRL2's own tools or by what those answered.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;
use std::process::Command;

use super::grammar::specification;
use super::read_aut;
use crate::common::Folder;

/// For each seed: a digest of its specification, and one of the LTS that `mcrl22lps` and `lps2lts` 202607.0 gave.
const RECORDED: &str = "tests/mcrl2/recorded.txt";
const NO_ANSWER: &str = "none";
pub const SEEDS: Range<u64> = 0..100;

/// Fowler, Noll and Vo's hash, which unlike the standard library's stays the same from release to release.
fn digest(text: &str) -> u64 {
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// The size of the strong quotient, and a digest that strongly bisimilar LTSs share. In each round a state is
/// described by its labels and the descriptions of their targets, until that tells no more states apart.
fn fingerprint(aut: &str) -> String {
    let (initial, transitions) = read_aut(aut);
    let as_bag = |label: &str| {
        let mut actions: Vec<&str> = label.split('|').collect();
        actions.sort_unstable();
        digest(&actions.join("|"))
    };
    let transitions: Vec<_> =
        transitions.into_iter().map(|(from, label, to)| (from, as_bag(label), to)).collect();
    let mut descriptions =
        vec![0; transitions.iter().map(|it| it.0.max(it.2)).max().unwrap_or(0).max(initial) + 1];
    let mut classes = 1;
    loop {
        let mut moves = vec![BTreeSet::new(); descriptions.len()];
        transitions.iter().for_each(|&(from, label, to)| _ = moves[from].insert((label, descriptions[to])));
        descriptions = moves.iter().map(|moves| digest(&format!("{moves:?}"))).collect();
        let distinct: BTreeSet<u64> = descriptions.iter().copied().collect();
        if std::mem::replace(&mut classes, distinct.len()) == distinct.len() {
            return format!("{classes} {:016x}", digest(&format!("{} {distinct:?}", descriptions[initial])));
        }
    }
}

fn ours(folder: &Folder) -> String {
    let run = folder.pahub(&["explore", "m.mcrl2", "-o", "-", "--threads", "1"]);
    if run.status == 0 { fingerprint(&run.out) } else { run.err }
}

/// None if a tool fails or takes too long, as the lineariser does on some quantifiers that it rewrites while they are open.
fn theirs(folder: &Folder, file: &str) -> Option<String> {
    let succeeds =
        |command: [&str; 3]| folder.run(Command::new("timeout").arg("20").args(command)).status == 0;
    let has_answer = succeeds(["mcrl22lps", file, "m.lps"]) && succeeds(["lps2lts", "m.lps", "m.aut"]);
    has_answer.then(|| fingerprint(&folder.read("m.aut")))
}

#[test]
fn random_specifications_have_the_recorded_answers() {
    let mut recorded = include_str!("recorded.txt").lines();
    for seed in SEEDS {
        let text = specification(seed);
        let answer =
            recorded.next().and_then(|line| line.strip_prefix(&format!("{seed} {:016x} ", digest(&text))));
        let answer = answer.unwrap_or_else(|| panic!("the generator has changed: record its answers again"));
        if answer != NO_ANSWER {
            assert_eq!(ours(&Folder::with(&[("m.mcrl2", &text)])), answer, "seed {seed}:{text}");
        }
    }
}

/// `MCRL2_SEEDS=n` tries so many seeds. `MCRL2_RECORD=1` writes the tools' answers down.
#[test]
#[ignore = "needs mcrl22lps and lps2lts on PATH"]
fn random_specifications_agree_with_mcrl2() {
    let seeds = std::env::var("MCRL2_SEEDS").map_or(SEEDS, |count| 0..count.parse().unwrap());
    let mut answers = String::new();
    let mut unanswered = Vec::new();
    let mut disagreements = String::new();
    for seed in seeds.clone() {
        let text = specification(seed);
        let folder = Folder::with(&[("m.mcrl2", &text)]);
        let answer = theirs(&folder, "m.mcrl2");
        match (&answer, ours(&folder)) {
            (None, _) => unanswered.push(seed),
            (Some(answer), own) if *answer != own => {
                write!(disagreements, "seed {seed}: {own} for {answer}{text}").unwrap()
            }
            _ => {}
        }
        if SEEDS.contains(&seed) {
            writeln!(answers, "{seed} {:016x} {}", digest(&text), answer.as_deref().unwrap_or(NO_ANSWER))
                .unwrap();
        }
    }
    println!("mCRL2 has no answer for the seeds {unanswered:?}");
    assert!(disagreements.is_empty(), "{disagreements}");
    assert!(unanswered.len() * 10 <= seeds.count(), "too few answers: are the tools on PATH?");
    if std::env::var_os("MCRL2_RECORD").is_some() {
        std::fs::write(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(RECORDED), answers).unwrap();
    }
}

#[test]
#[ignore = "needs mcrl22lps and lps2lts on PATH"]
fn mcrl2_reads_our_translations_as_we_read_their_sources() {
    let mut translated = 0;
    for seed in 0..40 {
        let text = specification(seed);
        let folder = Folder::with(&[("m.mcrl2", &text)]);
        let run = folder.pahub(&["translate", "m.mcrl2", "--to", "mcrl2", "-o", "emitted.mcrl2"]);
        if !run.err.contains("error: cannot write") {
            run.expect(0, &[]);
            assert_eq!(theirs(&folder, "emitted.mcrl2"), Some(ours(&folder)), "seed {seed}:{text}");
            translated += 1;
        }
    }
    assert!(translated >= 10, "only {translated} were translated");
}
