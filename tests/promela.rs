//! Promela, from text to verdict. The counts are Spin's.

use crate::common::Folder;

#[track_caller]
fn has_states(text: &str, states: u64) {
    let run = Folder::with(&[("m.pml", text)]).pahub(&["explore", "m.pml", "--exact", "--json"]);
    let report: serde_json::Value = serde_json::from_str(&run.expect(0, &[]).out).unwrap();
    assert_eq!(report["states"], states, "{text}");
}

#[test]
fn states_are_counted_as_spin_counts_them() {
    let models = [
        ("byte n; active [2] proctype a() { atomic { n++; n = n * 2 }; n > 2 }", 10),
        (
            "chan c = [0] of { byte }; byte n; active proctype a() { do :: c!n od } active proctype b() { byte v; do :: c?v -> n = (v + 1) % 3 od }",
            7,
        ),
        (
            "proctype w(chan r) { r!_pid } init { chan r = [2] of { byte }; run w(r); run w(r); r??2; r?_ }",
            26,
        ),
        ("byte n; init { { do :: n++ od } unless { n == 3 }; if :: timeout :: n < 3 fi }", 7),
        ("init { byte l; if :: l = 1 :: l = 2 fi; /* stuck */ */ false }", 3),
        (
            "chan c = [0] of { byte }; active proctype a() { end: c!1 } active proctype b() { end: c!2 } active proctype r() { byte x; { c?x; assert(x != 2) } unless { c?1 } }",
            11,
        ),
        ("init { if :: goto a :: goto b fi; a: b: false }", 2),
        ("active proctype a() { run c() } active proctype b() { skip } proctype c() { skip }", 13),
        (
            "hidden byte h; byte x=1, y=2; active [2] proctype p() { do :: d_step { h = x; x = y; y = h } :: atomic { h = x + _pid; if :: h > 1 -> x = h % 3 :: else fi } od }",
            8,
        ),
        ("byte x; active proctype a() provided (timeout) { x++; x++ } active proctype b() { x = 5 }", 6),
        (
            "byte x; active proctype a() { do :: x < 3 -> x++ :: x == 3 -> break od } active proctype b() provided (!enabled(0)) { assert(x == 3) }",
            11,
        ),
        (
            "chan c = [1] of { byte }; active proctype p() { do :: c!1; c?1 od } trace { do :: c!1; c?1; c!1; c?1 od }",
            4,
        ),
    ];
    models.into_iter().for_each(|(text, states)| has_states(text, states));
}

#[test]
fn macros_come_from_the_command_line_and_from_included_files() {
    let header = "#define JOIN(a, b) a ## b\n#if defined(N) && N > 2\n#define LIMIT \\\n N\n#else\n#define LIMIT 0\n#endif\n";
    let folder =
        Folder::with(&[("m.pml", "#include \"h.h\"\nbyte xy = LIMIT;\ninit { assert(JOIN(x, y) == 3) }")]);
    std::fs::create_dir(folder.path().join("inc")).unwrap();
    std::fs::write(folder.path().join("inc/h.h"), header).unwrap();
    folder.pahub(&["check", "m.pml"]).expect(2, &["cannot find the file `h.h`", "m.pml:1"]);
    folder.pahub(&["check", "m.pml", "-I", "inc"]).expect(1, &[]);
    folder.pahub(&["check", "m.pml", "-I", "inc", "-DN=3"]).expect(0, &[]);
}

#[test]
fn a_trail_reads_like_the_source() {
    let text = "byte g;\nactive proctype worker() {\n byte l; l = 4;\n printf(\"l is %d\\n\", l);\n g = l;\n assert(g < 4)\n}";
    let run = Folder::with(&[("m.pml", text)]).pahub(&["check", "m.pml"]);
    run.expect(1, &["worker", "m.pml:6", "l is 4", "now l = 4", "now g = 4", "assert(g < 4)"]);
}

#[test]
fn claims_are_checked_by_name() {
    let text = "byte n; active proctype a() { n = 1; done: n = 2 } ltl reaches { <> a@done } ltl low { [] (n < 2) } never { do :: n == 3 -> break :: else od }";
    let folder = Folder::with(&[("m.pml", text)]);
    for (name, status) in [("reaches", 0), ("low", 1), ("never_0", 0)] {
        folder.pahub(&["check", "m.pml", "--ltl", name]).expect(status, &[]);
    }
}

/// Each verdict is that of `pan -a -f`.
#[test]
fn verdicts_are_spins() {
    let meeting = "chan c = [0] of { byte }; active proctype q() { c?_; c?_ } notrace { c!1; c?1; c!2 }";
    let counter = "byte x; active proctype p() { do :: x = (x + 1) % 4 od }";
    for (common, text, status) in [
        ("", "byte x; init { d_step { timeout; if :: timeout -> x = 1 :: else fi }; assert(x == 1) }", 0),
        ("", "byte x; init { atomic { timeout; x = timeout }; assert(x == 0) }", 0),
        (
            "",
            "byte x; active proctype a() { if :: x++ :: x-- fi; end: false } init { x; assert(pc_value(0) == 5) }",
            0,
        ),
        ("", "chan c = [1] of { byte }; init { c!1; c?1; c!2 } trace { do :: c!1; c?1 od }", 1),
        (meeting, "active proctype p() { c!1; c!2 }", 1),
        (meeting, "active proctype p() { c!1; c!3 }", 0),
        (counter, "never { byte old; do :: old = x; assert(x == (old + 1) % 4) od }", 0),
        (counter, "never { byte n; do :: x == 0 -> n++ :: x != 0 :: n == 3 -> break od }", 1),
        (counter, "never { { do :: x < 5 od } unless { x == 2 } }", 1),
        (
            "chan c = [0] of { bit }; bit x; active proctype s() { do :: c!1 od }",
            "active proctype r() { do :: c?1 :: x = 1 od } ltl { <> x }",
            1,
        ),
    ] {
        Folder::with(&[("m.pml", &format!("{common} {text}"))])
            .pahub(&["check", "m.pml", "--fair"])
            .expect(status, &[]);
    }
}

#[test]
fn a_formula_on_the_command_line_speaks_promela() {
    let text = "#define over (m == done)\nmtype = { done }; mtype m; active proctype a() { byte l; l = 7; last: m = done }";
    let folder = Folder::with(&[("m.pml", text)]);
    for (formula, status) in [
        ("[] (a@last -> a:l == 7)", 0),
        ("<> over", 0),
        ("[] !a@last", 1),
        ("<> {m !1}", 0),
        ("<> a@lost", 2),
    ] {
        folder.pahub(&["check", "m.pml", "--logic", "ltl", "-f", formula]).expect(status, &[]);
    }
}

#[test]
fn faults_are_named() {
    for (text, words) in [
        ("byte count; init { cuont++; goto off }", &["did you mean `count`", "no label `off`"][..]),
        ("init { c_code { x++; } }", &["embedded C"]),
        ("proctype P() { assert(false) }", &["no process runs", "m.pml:1"]),
        ("", &["no process runs"]),
        ("inline f() { f() } init { f() }", &["calls itself"]),
        ("byte z; init { z = 1 / z }", &["m.pml:1", "run-time error"]),
        ("byte a[2]; init { byte i = 2; a[i] = 1 }", &["run-time error"]),
    ] {
        Folder::with(&[("m.pml", text)]).pahub(&["check", "m.pml"]).expect(2, words);
    }
}
