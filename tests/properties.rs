//! `check` and `parse` on properties.

use crate::common::Folder;

const BUFFER: &str = "
sort D = struct d1 | d2; Log = List(D);
act  put, get: D; lose: Log; unused;
proc B = sum d: D . put(d) . (get(d) + tau . lose([d])) . B;
init B;";

const LIGHTS: &str = "
module lights is
type COLOUR is RED, GREEN end type
process MAIN [SHOW, TICK: any] is
   hide WAIT: any in
      par loop SHOW (RED, 1 of Nat); SHOW (GREEN, 2 of Nat) end loop || loop WAIT end loop || loop TICK end loop end par
   end hide
end process
end module";

fn folder() -> Folder {
    Folder::with(&[
        ("buffer.mcrl2", BUFFER),
        ("lights.lnt", LIGHTS),
        ("counter.mcrl2", "act up: Nat; proc C(n: Nat) = up(n) . C(n + 1); init C(0);"),
        ("own.mcl", "macro LOST (D) = { lose !concat (concat (\"[\", D), \"]\") } end_macro"),
        (
            "lossy.mcl",
            "\u{feff}library own.mcl end_library (* é *)\r\n[true* . {put ?d: string}] <tau . LOST (d)> true",
        ),
        ("delivers.mcf", "[true*] forall d: D . [put(d)] mu X . [!get(d)] X"),
        ("shows.ltl", "[] <> {SHOW !\"GREEN\" ...}"),
    ])
}

#[test]
fn every_logic_applies_to_every_model() {
    let folder = folder();
    folder.pahub(&["check", "buffer.mcrl2", "lossy.mcl"]).expect(0, &["lossy.mcl: holds"]);
    let both = folder.pahub(&["check", "buffer.mcrl2", "lossy.mcl", "delivers.mcf", "--evidence", "why.aut"]);
    both.expect(1, &["lossy.mcl: holds", "delivers.mcf: violated", "lasso of 3 steps", "buffer.mcrl2:4"]);
    folder.pahub(&["check", "why.aut", "--logic", "ltl", "-f", "[] ! {get ...}"]).expect(0, &[]);
    let mcf = |model, formula| folder.pahub(&["check", model, "--logic", "mcf", "-f", formula]);
    mcf("buffer.mcrl2", "forall l: Log . [true* . (lose(l) + unused)] val(#l == 1)").expect(0, &[]);
    mcf("lights.lnt", "forall c: COLOUR, n: Nat . [true* . SHOW(c, n)] val(c == RED => n == 1)")
        .expect(0, &[]);
    mcf("lights.lnt", "[true* . SHOW(GREEN, 2)] false").expect(1, &["trace of 2 steps"]);
    mcf("counter.mcrl2", "forall n: Nat . [true* . up(n)] val(n < 40)").expect(1, &["trace of 41 steps"]);
}

#[test]
fn cycles_and_fairness() {
    let folder = folder();
    folder.pahub(&["check", "lights.lnt", "--livelock"]).expect(1, &["livelock freedom: violated", "WAIT"]);
    folder.pahub(&["check", "lights.lnt", "--livelock", "--fair"]).expect(0, &[]);
    folder.pahub(&["check", "buffer.mcrl2", "--livelock"]).expect(0, &[]);
    folder.pahub(&["check", "lights.lnt", "shows.ltl"]).expect(1, &["for ever"]);
    folder.pahub(&["check", "lights.lnt", "shows.ltl", "--fair"]).expect(0, &[]);
}

#[test]
fn mistakes_and_limits_are_no_verdicts() {
    let folder = folder();
    folder.pahub(&["parse", "delivers.mcf"]).expect(0, &[]);
    folder.pahub(&["parse", "delivers.mcf", "--logic", "mcl"]).expect(2, &["delivers.mcf:1"]);
    folder.pahub(&["check", "lights.lnt", "--ltl", "p"]).expect(2, &["no claim `p`"]);
    folder.pahub(&["check", "buffer.mcrl2", "-f", "[{putt ...}] false"]).expect(0, &["did you mean `put`"]);
    let counter = |formula| folder.pahub(&["check", "counter.mcrl2", "--max-states", "100", "-f", formula]);
    counter("[true*] <true> true").expect(3, &["inconclusive"]);
    counter("[true* . {up ?n: nat}] 2 - n < 3").expect(2, &["underflow", "trace of 4 steps"]);
}

#[test]
fn a_repeated_temporal_operator_costs_nothing() {
    let folder = Folder::with(&[("m.aut", "des (0, 2, 2)\n(0, a, 1)\n(1, b, 0)\n")]);
    for (inner, status) in [("(a -> <> b)", 0), ("a", 1)] {
        folder
            .pahub(&[
                "check",
                "m.aut",
                "--logic",
                "ltl",
                "--timeout",
                "60",
                "-f",
                &("[] ".repeat(300) + inner),
            ])
            .expect(status, &[]);
    }
}

#[test]
fn fairness_follows_a_process_whose_neighbour_forks() {
    let model = |behaviour: &str| {
        format!("module m is process MAIN [A, B, C, D: none] is {behaviour} end process end module")
    };
    let forking = "loop D; par A || B || A end par end loop";
    let cases = [
        (format!("par {forking} || C end par"), 0),
        (format!("par C || {forking} end par"), 0),
        (format!("par {forking} || C || loop par B || D end par end loop end par"), 0),
        ("par loop alt par A || B end par [] D end alt end loop || C end par".to_owned(), 0),
        // The process that can do C is a new one in each round, and may always choose B.
        (format!("par {forking} || loop par A || alt B [] C end alt end par end loop end par"), 1),
    ];
    for (behaviour, status) in cases {
        let folder = Folder::with(&[("m.lnt", &model(&behaviour))]);
        folder.pahub(&["check", "m.lnt", "--logic", "ltl", "-f", "<> C", "--fair"]).expect(status, &[]);
        folder.pahub(&["check", "m.lnt", "--logic", "ltl", "-f", "<> C"]).expect(1, &[]);
    }
}

#[test]
fn a_cut_step_makes_no_process_able_to_move() {
    let model = "module m is process MAIN [A, B, C: none] is par B || loop A end loop || C end par end process end module";
    let folder = Folder::with(&[("m.lnt", model)]);
    let eventually =
        |gate| folder.pahub(&["check", "m.lnt", "--cut", "B", "--fair", "--logic", "ltl", "-f", gate]);
    eventually("<> C").expect(0, &[]);
    eventually("<> [] ! A").expect(1, &[]);
}

#[test]
fn a_pattern_matches_any_action_of_an_atomic_step() {
    let model = |first, second| format!("byte x, y; init {{ atomic {{ {first}; {second}; x = 3 }}; y = 3 }}");
    let folder = Folder::with(&[("xy.pml", &model("x = 1", "y = 2")), ("yx.pml", &model("y = 2", "x = 1"))]);
    folder.pahub(&["explore", "xy.pml", "-o", "xy.aut"]).expect(0, &[]);
    let cases = [
        ("mcl", "[true* . {y !2}] false", 1),
        ("mcl", r#"<"y !2" . "y !3"> true and <"x !1|y !2|x !3"> true and <'y .*'> true"#, 0),
        ("mcl", "<not {y !2}> true", 1),
        ("mcl", "<{x !3} and {x !1} and not {x !2}> true", 0),
        ("mcl", "<{x ?n: nat where n > 1} . {y !n}> true", 0),
        ("mcl", "[{x ?n: nat}] <{y !n}> true", 1),
        ("mcl", "forall n: nat . [{x !n}] (n = 1 or n = 3)", 0),
        ("mcl", "exists n: nat . <(not {y !n}) . {y !n}> true", 0),
        ("ltl", "{x ?n: nat where n > 2} && ! {y !3} && X {y !3}", 0),
        ("ltl", "[] ! {x !3}", 1),
    ];
    for file in ["xy.pml", "xy.aut"] {
        for (logic, formula, status) in cases {
            folder.pahub(&["check", file, "--logic", logic, "-f", formula]).expect(status, &[]);
        }
        folder.pahub(&["compare", file, "yx.pml"]).expect(1, &["x !1|y !2|x !3"]);
    }
}

#[test]
fn the_formula_that_explains_a_difference_tells_an_action_from_a_sequence_that_has_it() {
    let folder = Folder::with(&[
        ("both.aut", "des (0, 2, 2)\n(0, \"a !1\", 1)\n(0, \"a !1|b !2\", 1)\n"),
        ("one.aut", "des (0, 1, 2)\n(0, \"a !1|b !2\", 1)\n"),
    ]);
    let compared = folder.pahub(&["compare", "both.aut", "one.aut", "--json"]);
    let answer: serde_json::Value = serde_json::from_str(&compared.expect(1, &[]).out).unwrap();
    let formula = answer["difference"]["formula"].as_str().unwrap();
    folder.pahub(&["check", "both.aut", "-f", formula]).expect(0, &[]);
    folder.pahub(&["check", "one.aut", "-f", formula]).expect(1, &[]);
}

#[test]
fn each_action_of_an_atomic_step_is_hidden_cut_and_renamed_by_itself() {
    let folder = Folder::with(&[("m.pml", "byte x, y; init { atomic { x = 1; y = 2 } }")]);
    let first_label = |flags: &[&str]| {
        let run = folder.pahub(&[&["explore", "m.pml", "-o", "-"], flags].concat());
        run.expect(0, &[]).out.split('"').nth(1).map(str::to_owned)
    };
    assert_eq!(first_label(&["--hide", "x !.*"]).unwrap(), "y !2");
    assert_eq!(first_label(&["--hide-all-but", "y !.*"]).unwrap(), "y !2");
    assert_eq!(first_label(&["--hide", "x !1|y !2"]).unwrap(), "i");
    assert_eq!(first_label(&["--rename", r"x !\(.*\) -> z !\1 !0"]).unwrap(), "z !1 !0|y !2");
    assert_eq!(first_label(&["--cut", "y !2"]), None);
}

#[test]
fn a_multi_action_stays_a_bag_in_either_spelling() {
    let folder = Folder::with(&[("m.mcrl2", "act a, b: Nat; init b(2) | a(1);")]);
    folder.pahub(&["check", "m.mcrl2", "--labels", "cadp", "-f", r#"<"a(1)|b(2)"> true"#]).expect(0, &[]);
}
