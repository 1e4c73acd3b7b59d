//! LOTOS from text to traces. Each model is also read again from the LNT that is emitted for it.

use pahub_test_support::{Reading, accepted, assert_refused, assert_traces_survive, read};

fn specification(functionality: &str, types: &str, body: &str) -> String {
    format!(
        "specification S [a, b, c] : {functionality} library NATURAL endlib {types}\nbehaviour {body} endspec"
    )
}

fn read_lotos(text: &str) -> Reading {
    read(text, |sources, file, found| pahub_lotos_to_ir::translate(sources, file, &Default::default(), found))
}

#[track_caller]
fn check(functionality: &str, types: &str, body: &str, expected: &[&str]) {
    let text = specification(functionality, types, body);
    assert_traces_survive(&accepted(read_lotos(&text)), expected);
}

#[test]
fn termination_synchronises_and_enabling_is_a_step() {
    let body =
        "(a; exit (2, any Bool) ||| exit (any Nat, true)) >> accept n : Nat, t : Bool in b !n !t; exit";
    check("exit", "", body, &["A; i; B !2 !TRUE; exit"]);
    check("noexit", "", "(exit (1) ||| exit (2)) >> accept n : Nat in a; stop", &[""]);
    check("noexit", "", "a; exit >> (*! atomic *) b; stop", &["A; B"]);
    check("noexit", "", "a; exit ||| b; stop", &["A; B", "B; A"]);
    check("exit", "", "a; exit [> b; stop", &["A; exit", "A; B", "B"]);
}

#[test]
fn gates_are_substituted_and_hidden() {
    check("noexit", "", "P [c, c] where process P [x, y] : noexit := x; stop || y; stop endproc", &["C"]);
    check("noexit", "", "hide a in (a !3; stop |[a]| a ?n : Nat [n > 1]; b !n; stop)", &["i; B !3"]);
    check("noexit", "", "choice g in [a, b] [] par h in [g, g] |[c]| c; stop", &["C"]);
}

#[test]
fn equations_are_ordered_rules_with_inferred_constructors() {
    let types = "type T is Natural sorts L opns nil : -> L push : Nat, L -> L half : Nat -> Nat _same_ : L, L -> Bool
        eqns forall n : Nat, l, m : L ofsort Nat half (Succ (Succ (n))) = Succ (half (n)); n < 2 => half (n) = 0;
        ofsort Bool l same l = true; l same m = false; endtype";
    check(
        "noexit",
        types,
        "a !half (7) !(nil same nil) !(nil same push (0, nil)) !push (1 + 1 * 3, nil); stop",
        &["A !3 !TRUE !FALSE !PUSH (6, NIL)"],
    );
}

#[test]
fn parameterised_types_are_expanded() {
    let types = "type Cell is Boolean formalsorts E formalopns good : E -> Bool sorts C opns put : E -> C test : C -> Bool
        eqns forall x : E ofsort Bool test (put (x)) = good (x); endtype
        type Big is Natural opns big : Nat -> Bool eqns forall n : Nat ofsort Bool big (n) = n > 5; endtype
        type NatCell is Cell actualizedby Big using sortnames Nat for E NC for C opnnames big for good endtype
        type BoolCell is Cell actualizedby Boolean using sortnames Bool for E BC for C opnnames not for good endtype";
    check(
        "noexit",
        types,
        "a !test (put (7)) !test (put (true)) !put (1); stop",
        &["A !TRUE !FALSE !PUT (1)"],
    );
}

#[test]
fn faults_are_named() {
    let refused = |types, body, words: &[&str]| {
        assert_refused(read_lotos(&specification("noexit", types, body)), words)
    };
    refused(
        "",
        "d; a !ture; [3] -> stop",
        &["unknown gate `d`", "did you mean `TRUE`", "expected Bool, found Nat"],
    );
    refused("", "a; exit", &["declared `noexit`"]);
    refused(
        "",
        "P [a] where process P [g] : noexit := g; (P [g] ||| P [g]) endproc",
        &["recursion through a parallel"],
    );
    let external = "type T is Natural opns f (*! external *) : Nat -> Nat endtype";
    refused(external, "a !f (1); stop", &["external operation `f`"]);
    check("noexit", external, "a; stop", &["A"]);
}

#[test]
fn a_long_chain_keeps_its_first_variable() {
    let body = format!("a ?first : Nat [first = 4]; {} c !first; stop", "b ?x : Bool [x]; ".repeat(100));
    check("noexit", "", &body, &[&format!("A !4; {}C !4", "B !TRUE; ".repeat(100))]);
}
