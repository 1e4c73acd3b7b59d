//! The functions of CPN ML. The expected values are those of the Standard ML basis library's manual and of the
//! source of CPN Tools' simulator.

use super::cpn::{file, label, page, place, transition};
use super::pahub;

/// Each truth is the guard of a transition, which must therefore not be dead.
#[track_caller]
fn all_hold(declarations: &[&str], truths: &[&str]) {
    let mut nodes = vec![place("P", "", "()"), transition("Wrong", &label("cond", "1 = 2"), &[])];
    let guarded =
        |(number, truth): (usize, &&str)| transition(&format!("T{number}"), &label("cond", truth), &[]);
    nodes.extend(truths.iter().enumerate().map(guarded));
    pahub("n.cpn", &file(declarations, &page("Top", &nodes)), &["info"])
        .expect(0, &["dead transitions: Wrong\n"]);
}

#[test]
fn lists_and_multisets_keep_the_simulators_order() {
    all_hold(
        &["fun by_key ((v, _), (w, _)) = v < w; fun at_most ((v, _), (w, _)) = v <= w"],
        &[
            "remdupl [a, b, c, a, b] = [c, a, b]",
            "3 ** [a, b] = [a, a, a, b, b, b] andalso ~2 ** [a] = [] andalso (~2)`a = []",
            "1`a ^^ 2`b = [a, b, b] andalso 1`a :: [] = [[a]] andalso (1`a ++ 2 ** 1`b == [b, a, b])",
            "[true, 1 < 2] % a = [a] andalso [true, false] % a = [] andalso [] % a = [a]",
            "[true] // 2`a ++ [false] // 1`b = [a, a]",
            "(1`a != 1`b) andalso (1`a <<== 2`a) andalso (2`a >>== 2`a)",
            "sort by_key [(2, a), (1, b), (2, c), (1, a)] = [(1, b), (1, a), (2, a), (2, c)]",
            // The runs are the first two and the last two, and a merge prefers the later run.
            "sort at_most [(2, a), (2, b), (1, a), (2, c)] = [(1, a), (2, c), (2, a), (2, b)]",
            "unique_sort op < [3, 1, 3, 2, 1, 9, 0] = [0, 1, 2, 3, 9] andalso sort_int_list [] = []",
            "sort op > [4, 7, 1, 8, 2, 6, 3, 5, 5] = [8, 7, 6, 5, 5, 4, 3, 2, 1]",
            "pos c [a, c, c] = 1 andalso flatten [[1], [], [2]] = [1, 2] andalso fmap (fn v => [v, v]) [a] = [a, a]",
            "List.collate Int.compare ([1, 2], [1]) = GREATER andalso ListPair.foldl (fn (v, w, s) => v * w + s) 0 ([1, 2], [3, 4]) = 11",
        ],
    );
}

#[test]
fn colour_sets_have_the_simulators_functions() {
    all_hold(
        &[],
        &[
            r#"INT.mkstr ~5 = "(~5)" andalso BIG.mkstr ~1 = "~1" andalso PAIR.mkstr (a, 2) = "(a,2)""#,
            r#"E.mkstr_ms [b, a, b] = "1`a++\n2`b" andalso E.mkstr_ms [] = "empty""#,
            "SOME_OF.lt (4, 9) andalso SOME_OF.ord 4 = 1 andalso SOME_OF.all () = [9, 4, 6]",
            "WORD.lt ([a, b], [b]) andalso WORD.cmp ([a], [a, a]) = LESS andalso WORD.col 5 = [b, a]",
            "REC.lt ({to = a, at = 3}, {to = b, at = 1}) andalso MSG.lt (Data {to = c, at = 3}, Ack)",
            "BIG.all () = [1, 0, ~1] andalso BIG.ord 1 = 2 andalso BIG.first () = ~1 andalso ID.col 7 = id 8",
            "TWIN.set_2 (a, 1) 3 = (a, 3) andalso not (MSG.of_Data (Data {to = a, at = 9}))",
            r#"CODE.all () = ["a", "b", "aa", "ab", "ba", "bb"]"#,
            "(PAIR.set_2 (a, 1) 9 handle _ => (c, 1)) = (c, 1) andalso (SMALL.col 3 handle CPN'Error _ => 0) = 0",
        ],
    );
}

#[test]
fn the_standard_exceptions_are_handled() {
    all_hold(
        &[
            "fun first vs = hd vs handle List.Empty => ~1; fun only [v] = v; exception Mine of int",
            "fun classify f = (f (); 0) handle Div => 1 | Subscript => 2 | Mine v => 3 | other => 4",
            "local exception Empty in fun unrelated vs = hd vs handle Empty => 1 end",
        ],
        &[
            "first [] = ~1 andalso first [5] = 5 andalso (tl [] handle Empty => [a]) = [a]",
            "classify (fn () => 1 mod 0) = 1 andalso classify (fn () => List.nth ([a], ~1)) = 2",
            r#"classify (fn () => String.sub ("ab", 2)) = 2 andalso classify (fn () => raise Mine 8) = 3"#,
            "classify (fn () => valOf NONE) = 4 andalso classify (fn () => 7 div 2) = 0",
            "(only [] handle Match => 1) = 1 andalso (let val [v] = [1, 2] in v end handle Match => 1 | Bind => 2) = 2",
            r#"(chr 256 handle Chr => #"x") = #"x" andalso (ms_to_col [a, a] handle no_singleton => b) = b"#,
            "(1`a -- 1`b handle Subtract => 1`c) = [c] andalso (List.tabulate (~1, ~) handle Size => [1]) = [1]",
            // A handler does not catch what the handlers beside it raise, nor another exception of its name.
            "((hd [] handle Empty => 1 div 0 | _ => 5) handle Div => 6) = 6 andalso (unrelated [] handle Empty => 2) = 2",
        ],
    );
    let unhandled = transition("T", &label("cond", "(hd [] handle Div => 1) = 1"), &[]);
    pahub("n.cpn", &file(&[], &page("Top", &[unhandled])), &["explore"])
        .expect(2, &["head([]) is undefined"]);
}

#[test]
fn text_and_reals_are_as_in_the_basis_library() {
    all_hold(
        &["fun near (v, w) = abs (v - w) < 1E~9"],
        &[
            r##"String.tokens (fn v => v = #"|") "|ab||c" = ["ab", "c"] andalso String.fields Char.isSpace " a\t" = ["", "a", ""]"##,
            r#"String.map Char.toUpper "a1z" = "A1Z" andalso String.translate (fn v => str v ^ "-") "ab" = "a-b-""#,
            r#"String.toString "\"\n\001\200" = "\\\"\\n\\^A\\200" andalso List.all Char.isPunct (explode "!~_")"#,
            r#"map Int.fromString [" 12ab", "-3", "~4", "+5", "x1", "-"] = [SOME 12, SOME ~3, SOME ~4, SOME 5, NONE, NONE]"#,
            r#"map Real.fromString ["1.25", "~.5e1", "2E~2x", "3.", "."] = [SOME 1.25, SOME ~5.0, SOME 0.02, SOME 3.0, NONE]"#,
            r#"map Bool.fromString [" true", "no"] = [SOME true, NONE] andalso StringCvt.padLeft (chr 48) 3 "7" = "007""#,
            r#"map Real.toString [1.0, ~0.025, 1200.5, 2.0 / 3.0, 1.5E20] = ["1.0", "~0.025", "1200.5", "0.666666666667", "1.5E20"]"#,
            "near (Math.exp 1.0, Math.e) andalso near (Math.ln 8.0 / Math.ln 2.0, 3.0) andalso floor (Math.log10 1000.0) = 3",
            "near (Math.sin (Math.pi / 6.0), 0.5) andalso near (Math.tan (Math.pi / 4.0), 1.0) andalso near (Math.acos ~1.0, Math.pi)",
        ],
    );
}
