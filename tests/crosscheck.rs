//! `crosscheck`: with Spin, with mCRL2's tools, and with a stand-in for a peer that answers otherwise.

use std::process::Command;

use crate::common::{Folder, Run};

const COUNTER: &str = "#include \"limit.h\"
byte n;
active proctype count() { do :: n < LIMIT -> n++ :: n == LIMIT -> assert(n < MOST); n = 0 od }
ltl returns { [] <> (n == 0) }
ltl low { [] (n < 2) }
";

fn with_path(folder: &Folder, path: &std::path::Path, arguments: &[&str]) -> Run {
    folder.run(Command::new(env!("CARGO_BIN_EXE_pahub")).args(arguments).env("PATH", path).env_remove("CC"))
}

/// The words of the row for a question, after the question.
fn row(run: &Run, question: &str) -> String {
    let line = run.out.lines().find_map(|line| line.strip_prefix(question));
    line.unwrap_or_else(|| panic!("no row `{question}` in {run:?}"))
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_missing_peer_is_an_error() {
    let folder =
        Folder::with(&[("m.pml", "init { skip }"), ("m.mcrl2", "act a; init a;"), ("p.ltl", "<> a")]);
    with_path(&folder, folder.path(), &["crosscheck", "m.pml"]).expect(2, &["`spin` is not on PATH"]);
    with_path(&folder, folder.path(), &["crosscheck", "m.mcrl2"]).expect(2, &["`mcrl22lps` is not on PATH"]);
    folder.pahub(&["crosscheck", "m.mcrl2", "p.ltl"]).expect(2, &["p.ltl", ".mcf"]);
}

#[cfg(unix)]
#[test]
fn a_peer_that_differs_or_gives_up_is_no_agreement() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::with(&[("m.pml", "init { skip }")]);
    let install = |name: &str, script: &str| {
        std::fs::write(folder.path().join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(folder.path().join(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    };
    install("spin", "");
    install("cc", &format!("/bin/ln -s '{}/pan' plain", folder.path().display()));
    let answering = |report: &str| {
        install("pan", &format!("echo '{report}'"));
        with_path(&folder, folder.path(), &["crosscheck", "m.pml"])
    };
    answering("errors: 0\n 3 states, stored").expect(0, &["agree"]);
    assert_eq!(
        row(answering("errors: 0\n 4 states, stored").expect(1, &["differ"]), "states"),
        "3 4 DIFFERENT"
    );
    answering("errors: 1\n 3 states, stored").expect(1, &["violated"]);
    answering("pan: out of memory\nerrors: 0\n 3 states, stored").expect(3, &["no answer", "out of memory"]);
}

#[test]
#[ignore = "needs Spin and a C compiler"]
fn spin_agrees_on_counts_claims_and_properties() {
    let name = "it's $(a) model.pml";
    let folder =
        Folder::with(&[(name, COUNTER), ("limit.h", "#define LIMIT 3\n"), ("p.ltl", "[] (n <= LIMIT)")]);
    let run = folder.pahub(&["crosscheck", name, "p.ltl", "-D", "MOST=3"]);
    run.expect(0, &["agree"]);
    assert_eq!(row(&run, "assertions"), "violated violated");
    assert_eq!(row(&run, "claim returns"), "holds holds");
    assert_eq!(row(&run, "claim low"), "violated violated");
    assert_eq!(row(&run, "p.ltl"), "holds holds");
}

#[test]
#[ignore = "needs mCRL2's tools"]
fn mcrl2_agrees_on_its_own_models_and_on_translations() {
    let folder = Folder::with(&[
        ("m.mcrl2", "act put, get: Bool; proc B = sum b: Bool . put(b) . (get(b) + tau) . B; init B;"),
        ("m.pic", "agent Main = a.'b.Main"),
        ("loses.mcf", "[true* . put(true)] mu X . [!get(true)] X"),
        ("starts.mcl", "< {put !true} > true"),
        ("answers.mcl", "[ {a ...} ] < {b ...} > true"),
    ]);
    let run = folder.pahub(&["crosscheck", "m.mcrl2", "loses.mcf", "starts.mcl"]);
    run.expect(0, &["agree"]);
    assert_eq!(row(&run, "states, modulo strong bisimulation"), "3 3");
    assert_eq!(row(&run, "loses.mcf"), "violated violated");
    assert_eq!(row(&run, "starts.mcl"), "holds holds");
    assert_eq!(
        row(folder.pahub(&["crosscheck", "m.pic", "answers.mcl"]).expect(0, &[]), "answers.mcl"),
        "holds holds"
    );
}
