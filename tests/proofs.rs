//! Proofs, and the race of the methods. The tests that are ignored need z3 on `PATH`.

use std::process::Command;

use fastrand::Rng;

use crate::common::{Folder, Run, seeds};
use crate::{generators, reduction};

/// Runs `pahub check` with only the folder on `PATH`, so that it finds no solver but one that the test has put there.
fn alone(folder: &Folder, arguments: &[&str]) -> Run {
    folder.run(
        Command::new(env!("CARGO_BIN_EXE_pahub")).env("PATH", folder.path()).arg("check").args(arguments),
    )
}

fn with_z3(folder: &Folder, arguments: &[&str]) -> Run {
    folder.pahub(&[&["check"], arguments].concat())
}

/// Counters near the ends of their types, with operations that wrap or fail.
fn arithmetic(rng: &mut Rng) -> String {
    const STEPS: [&str; 12] = [
        "x++",
        "x = x + 3",
        "y--",
        "y = x",
        "x = x * 2",
        "y = y / 2",
        "x = x - y",
        "y = x % 5",
        "x = x >> 1",
        "y = x & 6",
        "a[y % 3] = 1",
        "y = 12 / (x - 1)",
    ];
    let mut text = format!("byte x = {}, y = {}, turns; bit a[2];\n", rng.u8(250..), rng.u8(..3));
    for process in 0..2 {
        let mut step = || STEPS[rng.usize(..STEPS.len())];
        let body = format!("{}; {}", step(), step());
        text += &format!(
            "active proctype P{process}() {{ end: do :: d_step {{ turns < 3; turns++ }}; {body} od }}\n"
        );
    }
    let claim = ["x >= 100", "y <= 200", "x + y > 20", "x != y", "x * 16777216 >= 0"][rng.usize(..5)];
    text + &format!("active proctype Watch() {{ assert({claim}) }}\n")
}

/// No forced method may say "holds" where the search does not, or the other way round. Gives how often a proof held.
fn compare_methods(check: fn(&Folder, &[&str]) -> Run, count: u64) -> usize {
    type Kind<'a> = (&'a str, fn(&mut Rng) -> String, &'a [&'a [&'a str]]);
    const SAFETY: &[&[&str]] = &[&["--deadlock"], &["--assertions"]];
    let kinds: [Kind; 8] = [
        ("m.pml", arithmetic, &[&["--assertions"]]),
        ("m.pml", |rng| generators::promela_model(rng, true), SAFETY),
        ("m.pml", reduction::promela, SAFETY),
        ("m.pml", reduction::queues, SAFETY),
        (
            "m.pir",
            reduction::algebra,
            &[&["--deadlock"], &["-f", "[true* . 'out' . (not 'g0')* . 'g4'] false"]],
        ),
        (
            "m.pnml",
            generators::pnml_net,
            &[
                &["--deadlock"],
                &["-f", "[true*] (tokens (p0) + tokens (p1) < 4)"],
                &["-f", "<true* . t0 . t0> true"],
            ],
        ),
        (
            "m.lnt",
            |rng| generators::code(rng, 3, 0).program(),
            &[&["--deadlock"], &["-f", "[true* . '.*!2' . (not '.*!1')* . '.*!0'] false"]],
        ),
        ("m.pic", |rng| generators::pi_model(rng, 2, false, false), &[&["--deadlock"]]),
    ];
    let mut proved = 0;
    for (seed, (name, generate, questions)) in seeds(count).flat_map(|seed| kinds.map(|kind| (seed, kind))) {
        let text = generate(&mut Rng::with_seed(seed));
        let folder = Folder::with(&[(name, &text)]);
        for &question in questions {
            let by = |method, limit: [&str; 2]| {
                check(&folder, &[&[name, "--method", method], &limit[..], question].concat())
            };
            let searched = by("search", ["--max-states", "5000"]);
            for method in ["proof", "symbolic"].into_iter().filter(|_| searched.status != 3) {
                let run = by(method, ["--timeout", "2"]);
                let is_open = run.status == 3 || run.err.contains("cannot treat");
                let agrees = matches!((searched.status, run.status), (0, 0) | (1 | 2, 1 | 2));
                // A witness may lie before a run-time error or behind it.
                let is_witness = question.iter().any(|part| part.starts_with('<'))
                    && [searched.status, run.status].contains(&2);
                assert!(
                    is_open || agrees || is_witness,
                    "{method} {question:?}, seed {seed}:\n{text}\n{searched:?}\n{run:?}"
                );
                proved += usize::from(method == "proof" && run.status == 0);
            }
        }
    }
    proved
}

#[test]
fn no_method_contradicts_the_search() {
    let proved = compare_methods(alone, 8);
    assert!(proved >= 15, "only {proved} proofs were found");
}

#[test]
#[ignore = "needs z3"]
fn no_proof_by_a_solver_contradicts_the_search() {
    let proved = compare_methods(with_z3, 4);
    assert!(proved >= 10, "only {proved} proofs were found");
}

const LEDGER: &str = "
    act earn, spend; show: Int;
    proc P(income, costs, balance: Int) =
        earn . P(income + 2, costs, balance + 2)
      + (balance > 0) -> spend . P(income, costs + 1, balance - 1)
      + show(income - costs) . P(income, costs, balance);
    init P(0, 0, 0);";
const SOLVENT: &str = "[true*] forall n: Int . [show(n)] val(n >= 0)";

/// Two processes draw numbers that grow for ever, and the lower goes first.
const QUEUE: &str = "
    act enter, leave;
    proc P(a, b: Nat, ina, inb: Bool) =
        (a == 0) -> tau . P(a = b + 1) + (b == 0) -> tau . P(b = a + 1)
      + (a > 0 && !ina && (b == 0 || a < b)) -> enter . P(ina = true)
      + (b > 0 && !inb && (a == 0 || b < a)) -> enter . P(inb = true)
      + ina -> leave . P(a = 0, ina = false) + inb -> leave . P(b = 0, inb = false);
    init P(0, 0, false, false);";
const EXCLUSION: &str = "[true* . enter . (!leave)* . enter] false";

#[test]
fn an_infinite_model_is_proved_without_a_flag_or_a_solver() {
    let folder = Folder::with(&[("m.mcrl2", LEDGER), ("p.mcf", SOLVENT)]);
    let run = alone(&folder, &["m.mcrl2", "p.mcf", "--timeout", "100"]);
    run.expect(0, &["p.mcf: holds", "with no solver", "balance >= 0"]);
    assert!(run.printed.contains("by proof"), "{run:?}");
    alone(&folder, &["m.mcrl2", "p.mcf", "--method", "proof", "--json"])
        .expect(0, &[r#""method":"proof""#, r#""invariant":["#]);
}

#[test]
fn a_huge_model_is_decided_without_a_flag() {
    let model = "bit a[48]; active [48] proctype P() { do :: a[_pid] = 1 - a[_pid] :: a[(_pid + 1) % 48] -> a[_pid] = 0 od }";
    let folder = Folder::with(&[("m.pml", model)]);
    let run = alone(&folder, &["m.pml", "--deadlock", "--json", "--timeout", "100"]);
    assert!(!run.expect(0, &[]).out.contains(r#""method":"search""#), "{run:?}");
}

#[test]
fn arithmetic_is_that_of_the_language() {
    let wraps = "byte x = 250; active proctype P() { do :: x++; assert(x > 0) od }";
    let sums =
        "int x = 2147483640; active proctype P() { end: do :: x < 2147483647 -> x++; assert(x + 1 > x) od }";
    let fails = "module m is process MAIN [G: any] is var X: Nat in X := 0; loop G; X := X + 1 end loop end var end process end module";
    let grows = "act g; proc P(x: Nat) = (x >= 0) -> g . P(x + 1); init P(0);";
    let folder = Folder::with(&[("m.pml", wraps), ("sums.pml", sums), ("m.lnt", fails), ("m.mcrl2", grows)]);
    for model in ["m.pml", "sums.pml"] {
        alone(&folder, &[model, "--assertions", "--method", "proof"]).expect(1, &["violated"]);
    }
    assert_ne!(alone(&folder, &["m.lnt", "--deadlock", "--method", "proof"]).status, 0);
    alone(&folder, &["m.mcrl2", "--deadlock", "--method", "proof"]).expect(0, &["holds"]);
}

#[test]
fn what_a_proof_cannot_do_is_named() {
    let folder = Folder::with(&[
        ("m.mcrl2", QUEUE),
        ("p.mcf", EXCLUSION),
        ("live.mcf", "[true*] <true* . enter> true"),
    ]);
    alone(&folder, &["m.mcrl2", "p.mcf", "--method", "proof"])
        .expect(3, &["could not rule out", "with z3 or cvc5 on PATH"]);
    alone(&folder, &["m.mcrl2", "live.mcf", "--method", "proof"]).expect(2, &["a proof cannot treat"]);
    alone(&folder, &["m.mcrl2", "p.mcf", "--timeout", "5"]).expect(3, &["proof: ", "symbolic: ", "try: "]);
}

#[test]
fn an_invariant_of_the_user_is_judged() {
    let folder = Folder::with(&[("m.mcrl2", LEDGER)]);
    let judge = |invariant| alone(&folder, &["m.mcrl2", "--invariant", invariant]);
    judge("income == costs + balance && balance >= 0").expect(0, &["holds"]);
    judge("balance <= 5").expect(1, &["earn", "m.mcrl2:4", "balance = "]);
    judge("balance > 0").expect(1, &["initial"]);
    judge("balanse > 0").expect(2, &["balance"]);
}

#[test]
fn an_invariant_does_not_hold_for_want_of_room_in_a_list() {
    // The counter reaches 20, but only along with a list that is longer than the encoding allows.
    let model = "act a;
        proc P(l: List(Bool), n: Nat) = (n < 20 && #l == n) -> a . P(true |> l, n + 1) + (n == 20) -> a . P(l, n);
        init P([], 0);";
    let folder = Folder::with(&[("m.mcrl2", model)]);
    alone(&folder, &["m.mcrl2", "--invariant", "n <= 8"]).expect(3, &["stays open"]);
}

#[cfg(unix)]
#[test]
fn a_solver_that_dies_hangs_or_babbles_gives_no_verdict() {
    use std::os::unix::fs::PermissionsExt;
    for script in ["exit 1", "exec /bin/sleep 600", "while read line; do echo unsat; done"] {
        let folder = Folder::with(&[
            ("m.mcrl2", QUEUE),
            ("p.mcf", EXCLUSION),
            ("z3", &format!("#!/bin/sh\n{script}\n")),
        ]);
        std::fs::set_permissions(folder.path().join("z3"), PermissionsExt::from_mode(0o755)).unwrap();
        alone(&folder, &["m.mcrl2", "p.mcf", "--method", "proof", "--timeout", "4"])
            .expect(3, &["died or hung"]);
    }
}

#[test]
#[ignore = "needs z3"]
fn a_solver_finds_each_obligation_of_a_saved_proof_unsatisfiable() {
    for (model, property) in [(LEDGER, SOLVENT), (QUEUE, EXCLUSION)] {
        let folder = Folder::with(&[("m.mcrl2", model), ("p.mcf", property)]);
        with_z3(&folder, &["m.mcrl2", "p.mcf", "--evidence", "proof.smt2"]).expect(0, &["proved by"]);
        let replies = folder.run(Command::new("z3").arg("proof.smt2")).out;
        assert!(replies.lines().count() > 2 && replies.lines().all(|line| line == "unsat"), "{replies}");
    }
}

#[test]
#[ignore = "needs z3"]
fn a_fault_that_takes_a_rare_input_is_found_and_replayed() {
    let model = "int x; active proctype P() { do :: x < 5000000 -> x = x * 2 + 1 :: x < 5000000 -> x = x * 2 :: assert(x != 77) od }";
    let folder = Folder::with(&[("m.pml", model)]);
    with_z3(&folder, &["m.pml", "--assertions", "--method", "proof"]).expect(1, &["violated", "x = 77"]);
}

#[test]
fn steps_that_commute_by_their_arithmetic_are_taken_first() {
    let model = "
        act top;
        proc P(a, b, c: Nat) = (a < 40) -> tau . P(a = a + 1) + (b < 40) -> tau . P(b = b + 1) + (c < 40) -> tau . P(c = c + 1)
          + (a + b + c == 120) -> top . P(0, 0, 0);
        init P(0, 0, 0);";
    let folder = Folder::with(&[("m.mcrl2", model), ("top.aut", "des (0, 1, 1)\n(0, \"top\", 0)\n")]);
    folder
        .pahub(&["reduce", "m.mcrl2", "-e", "branching", "--max-states", "30000", "-o", "m.aut"])
        .expect(0, &[]);
    folder.pahub(&["compare", "m.aut", "top.aut"]).expect(0, &[]);
}
