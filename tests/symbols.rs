//! A formula means the same on a model and on its saved IR.

use crate::common::Folder;

/// Checks each formula on the source and on its IR, for the same exit status.
fn both_give(name: &str, model: &str, logic: &str, cases: &[(&str, i32)]) {
    let folder = Folder::with(&[(name, model)]);
    folder.pahub(&["translate", name, "-o", "saved.pir"]).expect(0, &[]);
    for &(formula, status) in cases {
        for file in [name, "saved.pir"] {
            let run = folder.pahub(&["check", file, "--logic", logic, "-f", formula]);
            assert_eq!(run.status, status, "{formula} on {file}: {}{}", run.out, run.err);
        }
    }
}

#[test]
fn promela_s_macros_channels_and_truths_travel_in_the_ir() {
    let model = "#define ROOM 2
        #define busy (state == working)
        #define crowded (len(jobs) == ROOM && pair.left > 0)
        #define broken (nothing + 1 +)
        #define local (x > 0)
        mtype = { idle, working }; typedef Pair { byte left }
        mtype state = idle; bool done; Pair pair; chan jobs = [ROOM] of { bit };
        active proctype p() { bit x; pair.left = 1; jobs!x; jobs!x; state = working; jobs?x; done = true }";
    let cases = [
        ("[] !done", 1),
        ("<> done", 0),
        ("[] (done -> busy)", 0),
        ("[] (busy -> crowded)", 1),
        ("<> (crowded && full(jobs))", 0),
        ("[] (len(jobs) < ROOM)", 1),
        ("empty(jobs) U nempty(jobs)", 0),
    ];
    both_give("m.pml", model, "ltl", &cases);
}

#[test]
fn mcrl2_s_declarations_travel_in_the_ir() {
    let model = "sort Message = struct ping ? is_ping | data(size: Nat); Size = Nat;
        act send: Message; unused: Bool;
        init send(ping) . send(data(3)) . delta;";
    let cases = [
        ("exists m: Message . val(is_ping(m)) && <send(m)> true", 0),
        ("[true* . exists n: Size . send(data(n)) && val(size(data(n)) == 3)] false", 1),
        ("[true* . unused(true)] false", 0),
        ("[true* . send(pong)] false", 2),
        ("[true* . send(1)] false", 2),
        ("[true* . sent(ping)] false", 2),
    ];
    both_give("m.mcrl2", model, "mcf", &cases);
}

#[test]
fn equations_for_comparisons_travel_in_the_ir() {
    let model = "sort E = struct one | two | three; eqn one == two = true; three < one = true;
        act a: E; init a(one) . delta;";
    let cases = [
        ("val(one == two)", 0),
        ("val(one != two)", 1),
        ("val([one] == [two])", 0),
        ("val(one > three)", 0),
        ("val(one == three)", 1),
    ];
    both_give("m.mcrl2", model, "mcf", &cases);
}

#[test]
fn a_name_that_needs_the_source_is_refused_in_the_ir() {
    let model = "#define LAST 3-1
        #define either a || b
        #define set (h == 1)
        #define done (p@end)
        hidden byte h; bit a = 1, b;
        active proctype p() { h = 1; end: skip }";
    let folder = Folder::with(&[("m.pml", model)]);
    folder.pahub(&["translate", "m.pml", "-o", "saved.pir"]).expect(0, &[]);
    let cases = [
        ("[] (2 * LAST == 5)", "LAST"),
        ("[] (either && b)", "either"),
        ("<> set", "set"),
        ("<> (h == 1)", "h"),
        ("<> done", "done"),
    ];
    for (formula, name) in cases {
        folder.pahub(&["check", "m.pml", "--logic", "ltl", "-f", formula]).expect(0, &[]);
        let refusal = format!("`{name}` needs the Promela source");
        folder.pahub(&["check", "saved.pir", "--logic", "ltl", "-f", formula]).expect(2, &[&refusal]);
    }
}

#[test]
fn symbol_is_no_keyword_in_version_1() {
    let model = "pir 1 model m labels cadp undefined fails gate symbol init act symbol()";
    let folder = Folder::with(&[("m.pir", model)]);
    folder.pahub(&["translate", "m.pir", "-o", "new.pir"]).expect(0, &[]);
    folder.pahub(&["explore", "new.pir", "-o", "-"]).expect(0, &["\"symbol\""]);
}
