//! LNT from text to traces. Most models are also read again from the LNT that is emitted for them.

// Only the generator of LNT programs is used here.
#[allow(dead_code)]
#[path = "../../../tests/generators.rs"]
mod generators;
mod random;

use pahub_ir::Model;
use pahub_lnt::Precedence;
use pahub_lnt_to_ir::Options;
use pahub_test_support::{
    Reading, accepted, assert_reads_back, assert_refused, assert_traces, assert_traces_survive, lnt_module,
    quotient, read, read_lnt, size,
};

/// Also checks that printing and parsing keeps the tree.
fn model(definitions: &str, body: &str) -> Model {
    let text = lnt_module(definitions, body);
    assert_reads_back(&text, |sources, file| pahub_lnt::parse(sources, file), pahub_lnt::print);
    accepted(read_lnt(&text))
}

fn with_options(text: &str, options: Options) -> Reading {
    read(text, |sources, file, found| pahub_lnt_to_ir::translate(sources, file, &options, found))
}

#[track_caller]
fn check(definitions: &str, body: &str, expected: &[&str]) {
    assert_traces_survive(&model(definitions, body), expected);
}

#[track_caller]
fn refused(definitions: &str, body: &str, words: &[&str]) {
    assert_refused(read_lnt(&lnt_module(definitions, body)), words);
}

#[test]
fn silent_statements_settle_no_choice() {
    check("", "alt A [] NULL end alt; B", &["A; B; exit", "B; exit"]);
    check("", "select only if false then A end if; B [] if false then A end if; C end select", &["C; exit"]);
    check("", "disrupt A; stop by B; C end disrupt; A", &["A; B; C; A; exit", "B; C; A; exit"]);
    check("", "disrupt A by B; stop end disrupt; C", &["A; C; exit", "A; B", "B"]);
}

#[test]
fn offers_are_negotiated() {
    let body =
        "var X, Y: Nat in par A in A (7, ?X) where X < 2 || A (?Y, ?any Nat) end par; B (X + Y) end var";
    check("", body, &["A !7 !0; B !7; exit", "A !7 !1; B !8; exit"]);
    let types = "type T is N, P (F: Bool, G: Bool) end type";
    check(
        types,
        "var X: Bool in A (?P (X, true)); B (X) end var",
        &["A !P (FALSE, TRUE); B !FALSE; exit", "A !P (TRUE, TRUE); B !TRUE; exit"],
    );
    check("", "par A in A (1 of Nat) || A (1 of Int) end par", &[""]);
}

#[test]
fn enumeration_keeps_to_the_type() {
    let types =
        "type ODD is X: Nat where (X < 4) and ((X mod 2) == 1) end type type BOX is BOX (V: ODD) end type";
    check(types, "A (?any BOX)", &["A !BOX (1); exit", "A !BOX (3); exit"]);
    check("type T is range 'a' .. 'b' of Char end type", "A (?any T)", &["A !'a'; exit", "A !'b'; exit"]);
    check(
        "!nat_sup 1",
        "par A in A (?any Nat) || A (9) end par; B (?any Nat)",
        &["A !9; B !0; exit", "A !9; B !1; exit"],
    );
    check("!nat_sup 1", "var X: Nat in X := any Nat; par A in A (X) || A (9) end par end var", &[""]);
}

#[test]
fn jumps_leave_hide_and_disrupt() {
    let body = "var N: Nat in N := 0; loop L in hide H: none in H; N := N + 1; if N == 2 then break L end if end hide end loop; A (N) end var";
    check("", body, &["i; i; A !2; exit"]);
    check(
        "",
        "loop L in disrupt A; break L by B; stop end disrupt end loop; C",
        &["A; C; exit", "A; B", "B"],
    );
}

#[test]
fn functions_loop_and_give_outputs() {
    let functions = "type V is array [2 ... 4] of Nat end type
        function find (A: V, X: Nat, out AT: Nat): Bool is
           for AT := 2 until AT == 4 by AT := AT + 1 loop if A [AT] == X then return true end if end loop; return false
        end function
        function bump (in out A: V) is A [3] := A [3] + 1 end function";
    let body = "var W: V, K: Nat, F: Bool in W := V (5, 6, 9); eval bump (!?W); F := find (W, 7, ?K); A (F, K); F := find (X => 1, AT => ?K, A => W); A (F, K) end var";
    check(functions, body, &["A !TRUE !3; A !FALSE !4; exit"]);
}

#[test]
fn overloading_follows_the_result_type() {
    let definitions = "type T is X, Y end type type U is X end type function F: T is return Y end function
        function F: U is return X end function channel CU is (U) end channel
        process P [G: CU] is G (F) end process";
    check(definitions, "P [A]; B (F of T, -7 div 2, -7 mod 2, -7 rem 2)", &["A !X; B !Y !-3 !+1 !-1; exit"]);
    refused(definitions, "A (F)", &["ambiguous"]);
}

#[test]
fn generated_functions() {
    let types = "type S is sorted set of Nat end type type R is R (F, G: Nat) with get, set end type type E is U, V, W with succ end type";
    check(types, "A (union ({3, 1}, {2, 3}), diff ({1, 2}, {2}))", &["A !{1, 2, 3} !{1}; exit"]);
    check(
        types,
        "A (R (1, 2).{G -> 5}, get_F (R (3, 4)), succ (U), ord (W), \"n\" & String (12))",
        &["A !R (1, 5) !3 !V !2 !\"n12\"; exit"],
    );
}

#[test]
fn a_function_of_the_user_does_not_change_a_generated_one() {
    let own = "type L is list of Nat end type function union (X, Y: L): L is return X end function";
    check(own, "A (append (2, {1}), union ({1}, {2}))", &["A !{1, 2} !{1}; exit"]);
}

#[test]
fn exceptions_are_trapped_or_fatal() {
    let half = "function half [E: exit] (X: Nat): Nat is require (X mod 2) == 0 raise E; ensure result <= X; return X div 2 end function";
    assert_traces(
        &model(half, "trap ODD: exit -> B in A (half [ODD] (4)); A (half [ODD] (3)) end trap; C"),
        &["A !2; B; C; exit"],
    );
    check("", "trap E: exit -> B in A; raise E end trap", &["A; B; exit"]);
    assert!(quotient(&model(half, "A (half (3))")).unwrap_err().contains("precondition"));
    assert!(
        quotient(&model("function F: Nat is ensure result > 1; return 1 end function", "A (F)"))
            .unwrap_err()
            .contains("postcondition")
    );
    assert!(quotient(&model("", "A (255 + 1)")).is_err());
}

#[test]
fn precedence_is_a_choice_with_a_warning() {
    let text = lnt_module("", "A (1 + 2 * 3)");
    for (precedence, trace) in [(Precedence::New, "A !7; exit"), (Precedence::Old, "A !9; exit")] {
        let reading = with_options(&text, Options { precedence, root: None });
        assert!(reading.1.contains("warning: the old and the new precedence"));
        assert_traces(&accepted(reading), &[trace]);
    }
    assert_eq!(read_lnt(&lnt_module("", "A (1 * 2 + 3)")).1, "");
}

#[test]
fn the_root_is_an_instantiation() {
    let text = "module m is process P [G, H: any] (N: Int) is G (N); H end process end module";
    for (root, trace) in [("P [x, y] (3)", "X !+3; Y; exit"), ("p (-1)", "G !-1; H; exit")] {
        assert_traces(
            &accepted(with_options(text, Options { root: Some(root.into()), ..Options::default() })),
            &[trace],
        );
    }
    assert_refused(read_lnt(text), &["MAIN", "--root"]);
}

#[test]
fn static_errors_are_all_reported() {
    refused(
        "",
        "var COUNT: Nat in COUNT := true; A (CONT); D end var",
        &["expected Nat, found Bool", "did you mean `COUNT`", "`D`"],
    );
    refused("", "var X: Nat in alt X := 1 [] A end alt; B (X) end var", &["`X` may be used before"]);
    refused("", "var X: Nat in X := 0; par A (?X) || B (X) end par end var", &["shared between"]);
    refused("process P [G: any] is G; P [G]; G end process", "P [A]", &["not in tail position"]);
    refused(
        "function F (X: Bool): Nat is if X then return 1 end if end function",
        "null",
        &["without a result"],
    );
    refused(
        "channel N is (Nat) end channel process P [G: N] is G (true); G end process",
        "null",
        &["expected Nat", "do not fit"],
    );
    refused("", "loop L in par break L || A end par end loop", &["no loop"]);
}

#[test]
fn externals_are_refused_only_when_used() {
    let external = "function F: Nat is !external null end function";
    check(external, "A", &["A; exit"]);
    refused(external, "A (F)", &["external function `F`"]);
}

#[test]
fn imports_ignore_case_and_c_code_gets_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("top.lnt", "module top (DATA) is process MAIN [A: any] is A (K) end process end module"),
        ("Data.lnt", "module Data is type T is K end type end module"),
        ("Data.fnt", ""),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let reading = read("", |sources, _, found| {
        let file = sources.load(&folder.path().join("top.lnt")).unwrap();
        pahub_lnt_to_ir::translate(sources, file, &Options::default(), found)
    });
    assert!(reading.1.contains("Data.fnt is ignored"));
    assert_traces(&accepted(reading), &["A !K; exit"]);
}

#[test]
fn long_sequences_and_choices() {
    let step = "A (?X) where X; if not (X) then break L end if";
    let count = 2_000;
    let body = format!("var X: Bool in loop L in {}; break L end loop end var", vec![step; count].join("; "));
    assert_eq!(size(&accepted(read_lnt(&lnt_module("", &body)))), (count + 2, count + 1));
    assert_eq!(
        size(&accepted(read_lnt(&lnt_module(
            "",
            &format!("alt {} end alt", vec!["A"; 10_000].join(" [] "))
        )))),
        (3, 2)
    );
}
