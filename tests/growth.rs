//! Models that are long in one direction, whose answers are known by reasoning.

use crate::common::Folder;

/// Sixty values have an alternative each, one has a second, and one alternative is open under every value.
#[test]
fn a_long_choice_by_one_variable_has_all_its_open_alternatives() {
    let guards: String =
        (0..60).map(|value| format!(":: d_step {{ x == {value} -> x = {} }}\n", (value + 1) % 61)).collect();
    let promela = format!(
        "byte x; active proctype P() {{ do {guards} :: d_step {{ 7 == x && x > 0 -> x = 0 }} :: d_step {{ x % 2 == 0 -> x = 3 }} od }}"
    );
    let summands: String =
        (0..60).map(|value| format!("(s == {value}) -> a . P({}) + ", (value + 1) % 61)).collect();
    let mcrl2 = format!(
        "act a, b; proc P(s: Nat) = {summands} (7 == s && s > 0) -> a . P(0) + (s mod 2 == 0) -> b . P(3); init P(0);"
    );
    let folder = Folder::with(&[("m.pml", &promela), ("m.mcrl2", &mcrl2)]);
    // In Promela, the two steps from 2 to 3 have one label.
    folder.pahub(&["explore", "m.pml"]).expect(0, &["61 states, 91 transitions"]);
    folder.pahub(&["explore", "m.mcrl2"]).expect(0, &["61 states, 92 transitions"]);
}

#[test]
fn a_long_atomic_run_takes_memory_by_its_length() {
    let text = "int a[20000]; init { int i; d_step { for (i : 0 .. 19999) { a[i] = i } }; assert(a[19999] == 19999) }";
    let folder = Folder::with(&[("m.pml", text)]);
    // A copy of the state for each step would take 1.6 GB.
    folder.pahub(&["check", "m.pml", "--max-memory", "700M"]).expect(0, &["assertions: hold"]);
}

/// The corner at which it fails is expanded last, when the first states of a count have long been dropped.
#[test]
fn a_count_that_meets_a_run_time_error_late_still_gives_its_trace() {
    let text =
        "byte x, y, a[1]; active proctype P() { do :: d_step { x < 90 -> x++ } :: d_step { y < 90 -> y++ }
        :: d_step { x + y == 180 -> a[x] = 1 } od }";
    Folder::with(&[("m.pml", text)])
        .pahub(&["explore", "m.pml"])
        .expect(2, &["trace of 180 steps", "out of the range"]);
}
