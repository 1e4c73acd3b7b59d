//! mCRL2 from text to behaviour. Each model is also read again from the mCRL2 that is emitted for it.

use pahub_test_support::{
    accepted, assert_reads_back, assert_refused, read_mcrl2, through_mcrl2, tree, write_mcrl2,
};

/// The text survives printing, and it and its translation back to mCRL2 behave as expected.
#[track_caller]
fn check(text: &str, expected: &str) {
    assert_reads_back(text, |sources, file| pahub_mcrl2::parse(sources, file), pahub_mcrl2::print);
    let model = accepted(read_mcrl2(text));
    assert_eq!(tree(&model), expected);
    assert_eq!(tree(&through_mcrl2(&model)), expected, "{}", accepted(write_mcrl2(&model)));
}

#[track_caller]
fn value(declarations: &str, sort: &str, expression: &str, expected: &str) {
    check(&format!("{declarations} act a: {sort}; init a({expression}) . delta;"), &format!("a({expected})"));
}

#[track_caller]
fn refused(text: &str, words: &[&str]) {
    assert_refused(read_mcrl2(text), words);
}

#[test]
fn numbers() {
    value("", "Int # Nat # Int", "-7 div 2, -7 mod 2, 2 - 3 * 4", "-4, 1, -10");
    value("", "Real # Int # Int", "1 / 2 + 1, round(5 / 2), ceil(-1 / 2)", "3 / 2, 3, 0");
    value("", "Pos", "exp(2, 70)", "1180591620717411303424");
}

#[test]
fn collections_take_their_sort_from_their_place() {
    value("", "List(Real)", "1 |> [] ++ [0, -1] <| 1 / 2", "[1, 0, -1, 1 / 2]");
    value(
        "",
        "Bool # Bool # Nat",
        "{1} < {0, 1}, 5 in { n: Nat | n > 3 }, count(1, {1: 2} + {1: 1, 0: 4})",
        "true, true, 3",
    );
    value("map f: Nat -> Nat; eqn f = lambda n: Nat . 0;", "Nat", "f[1 -> 5](1) + x whr x = f(2) end", "5");
}

#[test]
fn overloading_and_aliases() {
    let declarations = "sort N = Nat; T = struct t(left: N)?is_t | u(left: N, List(T));
        map f: N -> Pos; f: Bool -> Pos; var n: N; b: Bool; eqn f(n) = 1; f(b) = 2;";
    value(
        declarations,
        "Pos # Pos # Nat # Bool",
        "f(3), f(true), left(u(7, [])), is_t(t(0))",
        "1, 2, 7, true",
    );
}

#[test]
fn equations() {
    value("map f: Nat -> Nat; var n: Nat; eqn f(0) = 2; f(n) = 1;", "Nat", "f(0)", "1");
    value("map f: Nat -> Nat; var n: Nat; eqn f(0) = 1; f(n + 1) = 2 * f(n);", "Nat", "f(3)", "8");
    value("map f: Nat -> Nat -> Nat; var m, n: Nat; eqn f(m)(n) = m * n;", "Nat", "f(2)(3)", "6");
    value("sort S; cons c, d: S; eqn c == d = true;", "Bool", "c != d", "false");
    value("sort S = struct c(Nat) | d; glob s: S; p: Pos;", "S # Pos", "s, p", "d, 1");
}

#[test]
fn conditions_pair_with_their_else() {
    check("act a, b, c; init (true -> a + b <> c) . delta;", "a + b");
    check("act a, b, c; init (false -> a + false -> b <> c) . delta;", "c");
    check("act a, b; init false -> sum x: Bool . a || b;", "b");
}

#[test]
fn communication_and_termination() {
    check("act a; init a;", "a.Terminate");
    check("act a, b; init a || b;", "a.b.Terminate + a|b.Terminate + b.a.Terminate");
    let exchange = "allow({c}, comm({s|r -> c}, s(2) || sum n: Nat . r(n)))";
    check(&format!("act s, r, c: Nat; init {exchange};"), "c(2).Terminate");
    check(&format!("act s, r, c: Nat; d; init d . hide({{c}}, {exchange}) . d;"), "d.tau.d.Terminate");
    check("act a, b; init a ||_ b;", "a.b.Terminate");
    check(
        "act a: Nat; proc P(n: Nat, m: Nat) = (n < 2) -> P(n = n + 1) <> a(n + m); init P(0, 5);",
        "a(7).Terminate",
    );
}

#[test]
fn errors_name_their_cause() {
    refused(
        "act send: Nat; init sent(1) . send(true) . send(n);",
        &["did you mean `send`", "sort Nat", "`n`"],
    );
    refused("act a: Nat; init a(1 - 2);", &["Int2Nat"]);
    refused("sort A = List(A); init delta;", &["defined by itself"]);
    refused("act a; proc P = Q + a; Q = P; init P;", &["unguarded", "`Q` calls `P`"]);
    refused("act a, b: Nat; c; init comm({a|b -> c}, a(1));", &["`c` is not declared for Nat"]);
    refused("act a; init a @ 1 + dist b: Bool[1 / 2] . a;", &["time", "dist"]);
    refused("act a; init a +;", &["syntax error"]);
}

#[test]
fn long_texts_keep_to_the_stack() {
    let options: Vec<String> = (0..10_000).map(|n| format!("(true) -> a({n})")).collect();
    let model = accepted(read_mcrl2(&format!("act a: Nat; init ({}) . delta;", options.join(" + "))));
    assert_eq!(accepted(write_mcrl2(&model)).matches("a(").count(), 10_000);
}
