//! The constructs of the languages, one by one, and their errors.

use pahub_check::Failure;
use pahub_logic::Logic;

use crate::{attempt, check, lts, translated};

/// Each line is `+` or `-`, for a formula that holds or fails, and the formula.
fn verdicts(logic: Logic, graph: &str, prelude: &str, cases: &str) {
    for case in cases.trim().lines().map(str::trim) {
        assert_eq!(
            check(&lts(graph), logic, &format!("{prelude} {}", &case[1..])).holds,
            case.starts_with('+'),
            "{case}"
        );
    }
}

#[test]
fn mcl_patterns_read_fields_by_their_spelling() {
    let graph = r#"0 PUT !3 !-2 !TRUE !RED (1) !"a b" !'c' !0.500000 1; 1 GET !3 2; 1 GET !+4 2; 2 exit 3"#;
    let cases = r#"
        + <{PUT !3 !-2 !true !"RED (1)" !"a b" !'c' !0.5}> true
        - <PUT or "PUT" or {PUT ?any} or {PUT ?x: int ...} or {PUT ?x: string ...}> true
        + <{?g: string ... ?r: real where g = "PUT" and r < 1}> true
        + <{PUT ?n: nat ...} . {GET !n}> true
        + <{PUT ?n: nat ...}> (<{GET !int (n + 1)}> true and [{GET !n + 1}] false)
        + <{PUT ?any ?any !TRUE ...}> true and [{PUT ?any ?any !False ...}] false
        + <{PUT ?1 | 3 ?any of int ...}> true
        + <'P.*' # "0.500000" . 'GET !\(.\)' . "exit"> [true] false
        - <'UT.*'> true
        + <true . ({GET ?n: nat} | {PUT ?n: nat})> n = 3
        + exists n: nat . <true . {GET !n}> true
        + forall n: nat among {4 ... 9}, b: bool . [true . {GET !n}] b
        + exists n: nat . [true . {GET !n}] false"#;
    verdicts(Logic::Mcl, graph, "", cases);
}

#[test]
fn mcl_regular_formulas_count_and_loop() {
    let cases = "
        + <A{3} . B> true and [A{2} . B] false and <A{1 ... 3} . B> true and <A{2,} . B> true
        - <A{0, 2} . B> true or <A{4 ...}> true
        + <A{3 ... 1} . A{3}> true
        + <A? . A+ . B . nil> true
        + [while <A> true do A end while] <B> true
        + <repeat A until <B> true end repeat . B> true
        + <for k: nat from 0 to 6 step 2 do A end for . B> true
        + <loop (n: nat := 0) : (m: nat) in A . continue (n + 1) | B . exit (n) end loop> m = 3
        + <choice n: nat among {1 ... 5} in A{n} . export (k: nat := n) end choice . B> k = 3
        + <let n: nat := 2 in case n in 0 | 1 -> B | m: nat where m > 1 -> A | B | any -> B end case end let> true
        + <if <B> true then B elsif false then B else A end if . if false then B end if . A> true
        + <<A . A . A . B . C>> true and [[A{3} . B . A]] false and [A{3} . B . C] false
        + <true* . tau . C> @ and [A] -| and not @ (B)";
    verdicts(Logic::Mcl, "0 A 1; 1 A 2; 2 A 3; 3 B 4; 4 i 5; 5 C 0", "", cases);
}

#[test]
fn mcl_data_and_precedence() {
    let cases = r#"
        + 1 + 3 / 2 = 2 and 2 ^ 70 > 0 and 7 % 4 = 3 and -1 < 0 and 1.0 / 4 = 0.25 and (0 of int) - 1 = -1
        + index ("abab", "b") = 2 and rindex ("abab", "b") = 4 and index ("a", "ab") = 0 and nth ("ab", 2) = 'b'
        + concat (prefix ("abc", 1), suffix ("abc", 1)) = "ac" and substr ("abc", 2, 1) = "b" and string (12) = "12"
        + 1 isin insert (1, empty) and (insert (1, empty) union insert (2, empty)) inter remove (1, empty) = empty
        + case 2 in 1 -> false | n: nat -> let m: nat := if n > 1 then n else 0 end if in m = 2 end let end case
        + if <B> true then false end if
        - false implies false implies false
        + (<A> true xor <B> true) equ true
        + mu X . X or true
        + mu X (n: nat := 3) . (n = 0 or <A> X (n - 1))
        + <A> true or <B> 0 - 1 = 0"#;
    verdicts(Logic::Mcl, "0 A 0", "", cases);
}

#[test]
fn macros_and_the_standard_library() {
    let prelude = "library standard.mcl, standard.mcl end_library macro M () = A end_macro macro M (A) = M . A end_macro";
    let cases = "
        + SOME (M (B)) and NEVER (M (M))
        + INEVITABLE (B) and not INEVITABLE (D) and FAIRLY (D) and not FAIRLY (E)
        + NOT_1_BEFORE_2 (B, A) and not NOT_1_BEFORE_2 (A, B)
        + ALTERNATE_1_THEN_2 (A, B) and not ALTERNATE_1_THEN_2 (B, A) and not ALTERNATE_1_THEN_2 (A, C)
        + AFTER_1_INEVITABLE_2 (A, B) and AFTER_1_FAIRLY_2 (B, A) and not AFTER_1_INEVITABLE_2 (B, A)
        + INEVITABLE_1_WHERE_2 (B, <D> true) and INEVITABLE_1_THEN_2 (A, B) and not INEVITABLE_1_THEN_2 (B, A)
        + INEVITABLE_1_TIMES_2 (A or B, 2) and not INEVITABLE_1_TIMES_2 (A, 2)
        + ALWAYS_1_UNTIL_2 (A, B) and not ALWAYS_1_UNTIL_2 (C, B)
        + NOT_1_TO_2_UNLESS_3 (B, A, D) and not NOT_1_TO_2_UNLESS_3 (B, A, C)";
    verdicts(Logic::Mcl, "0 A 1; 1 B 2; 2 C 2; 2 D 0", prelude, cases);
}

#[test]
fn mcf_quantifiers_multi_actions_and_precedence() {
    let cases = "
        + forall n: Nat . [a(n)] val(n == 1)
        + exists n: Nat . [a(n)] false
        - forall n: Nat . <!a(n)> true
        + [true*] forall n: Nat . [exists m: Nat . b(m)|b(n)] val(n + n < 7)
        + <true . b(3)|b(2)> true && [true . b(2)] false
        + forall n, m: Nat . [true*] ([a(n)] false || [a(m)] false || val(n * m == 1))
        + forall n: Nat . val(n * n > 5) => [true* . a(n)] false
        + <true . true . c(red, f(1))> true && [true* . c(blue, f(1))] false
        + <a(1)+ + tau . tau*> true
        + false && mu X . false || true
        - [tau] mu X . true && false
        + false => false => false
        + sort C = struct red | blue; map w: C -> Nat; eqn w(red) = 1; w(blue) = 2; form exists x: C . <a(w(x))> <true . c(x, f(1))> true;";
    verdicts(Logic::Mcf, "0 a(1) 1; 1 b(2)|b(3) 2; 2 c(red, f(1)) 3", "", cases);
}

#[test]
fn errors_name_their_cause() {
    let cases = [
        (Logic::Mcl, "mu X . not X", "not monotone"),
        (Logic::Mcl, "nu X . (X equ true)", "not monotone"),
        (Logic::Mcl, "nu X . <if X then A end if> true", "not monotone"),
        (Logic::Mcl, "mu Loop . <A> Lop", "did you mean `Loop`"),
        (Logic::Mcl, "<{A ?n: nat}*> n = 1", "`n` is not declared"),
        (Logic::Mcl, "<{A ?n: natt}> true", "did you mean `nat`"),
        (Logic::Mcl, "1 = \"a\"", "type mismatch"),
        (Logic::Mcl, "mu X (n: nat := 0) . X", "takes 1 arguments"),
        (Logic::Mcl, "prob A is >= ? 0.5 end prob", "`prob` is not supported"),
        (Logic::Mcl, "[A] print (1)", "`print` is not supported"),
        (Logic::Mcl, "frob (1)", "unknown function `frob`"),
        (Logic::Mcl, "<<tau>> true", "weak modality"),
        (Logic::Mcl, "library absent.mcl end_library true", "cannot read the library"),
        (Logic::Mcl, "macro M (A) = A", "expected `end_macro`"),
        (Logic::Mcf, "nu X . X => false", "not monotone"),
        (Logic::Mcf, "<a @ 1> delay", "time is not supported"),
        (Logic::Mcf, "sup n: Nat . val(n) + true", "quantitative"),
        (Logic::Ltl, "A U", "syntax error"),
        (Logic::Ltl, "[] x > 1", "`x` is not declared"),
    ];
    for (logic, text, cause) in cases {
        let (property, messages) = translated(logic, text);
        assert!(property.is_none() && messages.contains(cause), "{text}: {messages}");
    }
}

#[test]
fn mcl_warns_of_alternation_but_not_of_looping() {
    let warns = |text| translated(Logic::Mcl, text).1.contains("alternation-free");
    assert!(warns("nu X . mu Y . (<A> X or <B> Y)") && warns("mu X . (true and [A*] X)"));
    assert!(
        !warns("nu X . <A* . B> X") && !warns("[A* . B] -|") && !warns("nu X . ([A*] X and mu Y . [B] Y)")
    );
}

#[test]
fn a_run_time_error_is_no_verdict() {
    let cases = [
        (Logic::Mcl, "<{A ?n: nat}> n - 2 = 0", "underflow"),
        (Logic::Mcl, "<'\\(A'> true", "malformed pattern"),
        (Logic::Mcf, "exists n: Nat . [A(n * n)] false", "`n` has too many values"),
    ];
    for (logic, text, cause) in cases {
        let outcome = attempt(&mut lts("0 A !1 0"), logic, text, &Default::default());
        assert!(
            matches!(&outcome, Err(Failure::Property(fault, _)) if fault.message.contains(cause)),
            "{text}: {outcome:?}"
        );
    }
}

#[test]
fn long_formulas_are_flat() {
    let repeated = |part: &str, separator| vec![part; 10_000].join(separator);
    let graph = lts("0 A 0");
    assert!(check(&graph, Logic::Mcl, &format!("<{}> true", repeated("A", " . "))).holds);
    assert!(check(&graph, Logic::Mcl, &repeated("<A> true", " and ")).holds);
    assert!(!check(&graph, Logic::Mcf, &format!("<{}> true", repeated("B", " || "))).holds);
}
