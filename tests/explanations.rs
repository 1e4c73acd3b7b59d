//! What `check` says of a failure. Each model is small enough to work out by hand what must be said.

use crate::common::{Folder, Run};

fn check(name: &str, text: &str, flags: &[&str]) -> Run {
    Folder::with(&[(name, text)]).pahub(&[&["check", name], flags].concat())
}

fn json(run: &Run) -> serde_json::Value {
    serde_json::from_str(&run.out).unwrap()
}

const ECHO: &str = "mtype = { REQ, ACK };
chan up = [1] of { mtype, byte }; chan down = [1] of { mtype, byte };
active proctype Client() { byte seq = 7;
  up!REQ,seq; down?ACK,eval(seq)
}
active proctype Server() { byte s;
end:
  do :: up?REQ,s -> down!ACK,s+1 od
}";

#[test]
fn the_manual_shows_what_is_said_of_a_deadlock() {
    let page = include_str!("../docs/evidence.md");
    let example = page.lines().skip_while(|line| !line.starts_with("    "));
    let shown = example.map_while(|line| line.strip_prefix("    ").or(line.is_empty().then_some("")));
    let shown = crate::common::without_figures(&shown.collect::<Vec<_>>().join("\n"));
    assert_eq!(check("echo.pml", ECHO, &[]).expect(1, &[]).out, shown);
}

#[test]
fn a_cycle_of_waiting_leaves_out_who_only_waits_for_it() {
    let text = "bool a, b;
        active proctype Left() { atomic { !a -> a = true }; atomic { !b -> b = true }; a = false; b = false }
        active proctype Right() { atomic { !b -> b = true }; atomic { !a -> a = true }; a = false; b = false }
        active proctype Watcher() { a && b; !a }";
    check("m.pml", text, &[])
        .expect(1, &["cycle of waiting: Left -> Right -> Left", "Watcher waits at `!a`"]);
}

#[test]
fn a_process_algebra_names_the_partner_that_is_missing() {
    let text =
        "act s, r, c: Nat; proc P = s(1) . P; Q = r(2) . Q; init allow({c}, comm({s | r -> c}, P || Q));";
    check("m.mcrl2", text, &[])
        .expect(1, &["P waits at `s(1)` (m.mcrl2:1)", "Q waits at `r(2)`", "no partner"]);
}

#[test]
fn agents_that_have_ended_are_told_from_those_that_wait() {
    check("m.pic", "agent Main = 'a.0", &[]).expect(1, &["all agents have ended"]);
    let stuck = check("m.pic", "agent Main = (^c)('a.0 | c.0)", &[]);
    assert!(!stuck.expect(1, &["waits at `c`"]).out.contains("all agents have ended"));
}

#[test]
fn a_dead_net_names_the_token_that_a_transition_lacks() {
    let net = include_str!("../corpus/faulty/philosophers.cpn");
    check("m.cpn", net, &[]).expect(1, &["TakeSecond(0) needs the token 1 in Forks, which is empty"]);
}

const WORKER: &str = "#define inside (crit == 1)
byte crit, tick; bool want;
active proctype Client() { do :: want = true; crit++; crit--; want = false od }
active proctype Clock() { do :: tick = 1 - tick od }
ltl live { [] (want -> <> inside) }
ltl early { (!inside) U (tick == 5) }
ltl never_served { [] <> (crit == 2) }";

#[test]
fn a_lasso_says_what_fails_who_starves_and_whether_fairness_helps() {
    check("m.pml", WORKER, &["--ltl", "live"]).expect(
        1,
        &[
            "`<> inside` (m.pml:5:27)",
            "although `want` holds",
            "Client (m.pml:3) never moves",
            "`--fair` would rule",
        ],
    );
    check("m.pml", WORKER, &["--ltl", "live", "--fair"]).expect(0, &[]);
    check("m.pml", WORKER, &["--ltl", "never_served", "--fair"]).expect(1, &["<> (crit == 2)"]);
}

#[test]
fn an_until_fails_where_its_left_side_does() {
    check("m.pml", WORKER, &["--ltl", "early"]).expect(
        1,
        &["`!inside` (m.pml:6:", "is false after step 2", "`tick == 5` has not held yet", "crit = 1"],
    );
}

#[test]
fn a_modal_formula_names_the_conjunct_that_fails_and_its_variables() {
    let text = "act put, get: Nat; init put(1) . get(1) . put(2) . get(3) . delta;";
    let formula = "[true*] <true*> true && forall n: Nat . [true* . put(n)] <get(n)> true";
    let run = check("m.mcrl2", text, &["--logic", "mcf", "-f", formula]);
    run.expect(
        1,
        &["`<get(n)> true` (formula:1:58) is false after step 3", "n = 2", "possible there: `get(3)`"],
    );
}

#[test]
fn a_deadlock_is_told_only_if_the_formula_fails_by_it() {
    let text = "act a, b; init a . delta;";
    check("m.mcrl2", text, &["-f", "[a] <true> true"])
        .expect(1, &["after step 1", "has come to a stop with step 1"]);
    assert!(!check("m.mcrl2", text, &["-f", "[a] false"]).expect(1, &[]).out.contains("stop"));
}

#[test]
fn a_witness_is_headed_as_one_and_a_subgraph_is_summarised() {
    let text =
        "act up, hit; proc P(n: Nat) = (n < 300) -> up . P(n + 1) + (n < 299) -> up . P(n + 2); init P(0);";
    check("m.mcrl2", text, &["-f", "<up> true"]).expect(0, &["witness: trace of 1 step"]);
    let run = check("m.mcrl2", text, &["-f", "<true* . hit> true"]);
    assert!(run.expect(1, &["599 steps among 301 states"]).out.lines().count() < 15, "{}", run.out);
}

const NOISY: &str = "byte x, noise;
active proctype Noise() { noise++; noise++; noise++; noise++ }
active proctype Main() { byte i; do :: i < 20 -> i++ :: else -> break od; printf(\"done %d\\n\", i); x = i; assert(x < 20) }";

#[test]
fn steps_are_folded_on_the_screen_and_whole_in_a_file() {
    let folder = Folder::with(&[("m.pml", NOISY)]);
    let lines = |flags: &[&str]| {
        let run = folder.pahub(&[&["check", "m.pml", "--assertions", "-o", "t.json"], flags].concat());
        let saved: serde_json::Value = serde_json::from_str(&folder.read("t.json")).unwrap();
        // The loop takes two steps 20 times and one to leave, and three statements follow it.
        assert_eq!(saved["steps"].as_array().unwrap().len(), 44);
        run.expect(1, &[]).out.lines().filter(|line| line.contains(" Main (m.pml:3)  ")).count()
    };
    assert_eq!(
        [lines(&["--steps", "all"]), lines(&["--steps", "visible"]), lines(&["--steps", "printf"])],
        [44, 2, 0]
    );
    assert!(lines(&[]) < 20);
    folder.pahub(&["check", "m.pml", "--steps", "printf"]).expect(1, &["\ndone 20\n"]);
}

#[test]
fn steps_without_a_bearing_on_the_failure_are_folded() {
    let text = "byte x, noise;
        active proctype Noise() { noise++; noise++; noise++; noise++ }
        active proctype Main() { x = 1; assert(x == 0) }";
    let folder = Folder::with(&[("m.pml", text)]);
    let run =
        folder.pahub(&["check", "m.pml", "-f", "[true* . {noise !4} . true* . assertion_failed] false"]);
    // A formula about labels depends on every visible step.
    assert!(!run.expect(1, &["noise !2"]).out.contains("no bearing"));
    let late = "byte x, noise;
        active proctype Noise() { noise++; noise++; noise++; noise++ }
        active proctype Main() { x = 1; x == 0 }";
    check("m.pml", late, &[]).expect(1, &["(4 steps of Noise with no bearing on the failure)"]);
    let timed = late.replace("x = 1; x == 0", "timeout; assert(false)");
    assert!(!check("m.pml", &timed, &[]).expect(1, &["noise !2"]).out.contains("no bearing"));
}

const THREE_FAULTS: &str = "byte x;
active proctype P() {
  if
  :: x = 1; assert(x == 0)
  :: x = 2; x++; assert(x == 0)
  :: x = 4; x++; x++; x == 0
  fi
}";

#[test]
fn one_violation_hides_no_other_verdict() {
    let run = check("m.pml", THREE_FAULTS, &["--json"]);
    let checks = json(run.expect(1, &[]))["checks"].as_array().unwrap().clone();
    let verdicts: Vec<_> = checks.iter().map(|check| [&check["name"], &check["verdict"]]).collect();
    assert_eq!(verdicts, [["assertions", "violated"], ["deadlock freedom", "violated"]]);
    for key in ["states", "depth", "seconds", "memory"] {
        assert!(checks[0][key].is_number(), "{key}");
    }
}

#[test]
fn a_verdict_has_its_figures() {
    let run =
        check("m.mcrl2", "act a; proc P(n: Nat) = a . P((n + 1) mod 5); init P(0);", &["--no-partial-order"]);
    assert!(run.printed.starts_with("deadlock freedom: holds  ("), "{}", run.printed);
    let run = check("m.mcrl2", "act a: Nat; proc P(n: Nat) = a(n) . P((n + 1) mod 5); init P(0);", &[]);
    assert!(
        run.printed.contains("(by search, 5 states, depth 4, ") && run.printed.ends_with(" MiB)\n"),
        "{}",
        run.printed
    );
}

#[test]
fn all_errors_are_listed_and_saved_and_replay() {
    let folder = Folder::with(&[("m.pml", THREE_FAULTS), ("ok.pml", "active proctype P() { skip }")]);
    let run = folder.pahub(&["check", "m.pml", "--all-errors", "--evidence", "found"]);
    assert_eq!(
        run.expect(1, &["P (m.pml:4)", "P (m.pml:5)", "`x == 0` (m.pml:6)"])
            .out
            .matches(": violated")
            .count(),
        3
    );
    for (number, status, text) in [(1, 1, "x = 1"), (2, 1, "x = 3"), (3, 0, "x = 6")] {
        let file = format!("found/failure-{number}.json");
        folder.pahub(&["simulate", "m.pml", "--load", &file, "--random", "0"]).expect(status, &[text]);
    }
    std::fs::write(folder.path().join("found/mine.json"), "{}").unwrap();
    folder.pahub(&["check", "ok.pml", "--all-errors", "--evidence", "found"]).expect(0, &[]);
    let left: Vec<_> =
        std::fs::read_dir(folder.path().join("found")).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert_eq!(left, ["mine.json"]);
}

#[test]
fn all_errors_go_on_beside_a_run_time_error() {
    let text =
        "byte a[1], i; active proctype P() { if :: i = 1; a[i] = 1 :: skip; skip; skip; assert(false) fi }";
    let folder = Folder::with(&[("m.pml", text)]);
    let run = folder.pahub(&["check", "m.pml", "--all-errors", "--evidence", "found"]);
    assert!(folder.read("found/failure-1.json").contains("assertion_failed"));
    assert!(!run.expect(2, &["assertions: violated", "run-time error"]).out.contains("holds"));
}

#[test]
fn a_simulation_prints_and_stops_at_a_failed_assertion() {
    let text = r#"active proctype P() { byte i; do :: printf("%d,", i); i++; assert(i < 3) od }"#;
    let run = Folder::with(&[("m.pml", text)]).pahub(&["simulate", "m.pml", "--steps", "printf"]);
    assert_eq!(run.expect(1, &["assert(i < 3)"]).out.lines().next(), Some("0,1,2,"));
}

#[test]
fn coverage_lists_what_never_happens_in_each_language() {
    let unreached = |name: &str, text: &str| {
        let found = json(&check(name, text, &["--coverage", "--json"]))["coverage"]["unreached"].clone();
        found.as_array().unwrap().iter().map(|own| own["line"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    let promela = "byte x; active proctype P() { do\n:: x < 2 -> x++\n:: x > 5 ->\nx = 0\n:: x == 2 -> break od }\nproctype Q() { x = 9 }";
    assert_eq!(unreached("m.pml", promela), [3, 4, 6, 6]);
    let mcrl2 = "act a, b; proc P(n: Nat) = (n < 2) -> a . P(n + 1)\n+ (n > 5) -> b . P(0)\n+ a . delta\n. b;\nQ = a . Q; init P(0);";
    assert_eq!(unreached("m.mcrl2", mcrl2), [2, 4, 5]);
    let lnt =
        "module m is process MAIN [A, B: none] is par A in A ||\nB;\nA;\nA end par end process end module";
    // The first is the final `exit` of MAIN.
    assert_eq!(unreached("m.lnt", lnt), [1, 4]);
}

#[test]
fn coverage_tells_a_formula_whose_premise_never_occurs() {
    let text = "byte x; active proctype P() { x = 1 } ltl idle { [] (x > 5 -> <> (x == 0)) } ltl busy { [] (x > 0 -> x == 1) }";
    let run = check("m.pml", text, &["--coverage"]);
    assert_eq!(run.expect(0, &["its premise `x > 5`"]).out.matches("vacuously").count(), 1);
    let steps = "act a, b; proc P = a . b . P; init P;";
    check("m.mcrl2", steps, &["--coverage", "-f", "[true* . a . a] <b> true"]).expect(0, &["vacuously"]);
    assert!(
        !check("m.mcrl2", steps, &["--coverage", "-f", "[true* . a] <b> true"]).out.contains("vacuously")
    );
}

#[test]
fn a_number_for_a_name_is_an_error_in_every_kind_of_pattern() {
    // Spin numbers the constants of one declaration from the last, so ACK is 1.
    for flags in [
        &["-f", "[true* . {down_send !1 !8}] false"][..],
        &["-f", "[true* . \"down_send !1 !8\"] false"],
        &["--logic", "ltl", "-f", "[] !{down_send !1 ...}"],
        &["--logic", "mcf", "-f", "[true* . down_send(1, 8)] false"],
        &["--find", "<until> \"down_send !1 !8\""],
        &["--hide", "down_send !1 !.*"],
    ] {
        check("m.pml", ECHO, flags).expect(2, &["`ACK`"]);
    }
    check("m.pml", ECHO, &["-f", "[true* . {down_send !ACK !8}] false"]).expect(1, &[]);
}

#[test]
fn labels_and_states_have_the_names_of_the_source_and_no_bookkeeping() {
    let text = "mtype:colour = { RED, BLUE }; mtype = { GO };
        chan pass = [1] of { mtype:colour, chan };
        proctype P() { chan reply = [1] of { mtype }; pass!BLUE,reply; here: reply?GO; assert(false) }
        init { mtype:colour c; chan back; run P(); pass?c,back; P[1]@here; back!GO }";
    let run = check("m.pml", text, &["--steps", "all"]);
    run.expect(1, &["pass_send !BLUE !reply", "reply_send", "c = BLUE"]);
    assert!([" _", "local"].iter().all(|word| !run.out.contains(word)), "{}", run.out);
}

#[test]
fn a_chart_has_every_process_its_messages_its_output_and_the_last_state() {
    let text = "mtype = { PING }; chan c = [1] of { mtype };
        active proctype A() { c!PING }
        active proctype B() { c?PING; printf(\"<got it>\\n\"); assert(false) }
        active proctype Idle() { end: false }";
    let folder = Folder::with(&[("m.pml", text)]);
    folder.pahub(&["check", "m.pml", "--html", "why.html"]).expect(1, &[]);
    let page = folder.read("why.html");
    let chart = &page[page.find("<svg").unwrap()..page.rfind("</svg>").unwrap()];
    for wanted in [">Idle<", "&lt;got it&gt;", "PING", "c = []"] {
        assert!(chart.contains(wanted), "no `{wanted}` in {chart}");
    }
}

#[test]
fn an_action_of_mcrl2_that_is_only_part_of_a_step_is_warned_of() {
    let text = "chan c = [1] of { byte }; byte g; active proctype P() { c!7; c?g }";
    check("m.pml", text, &["--logic", "mcf", "-f", "[true* . g(7)] false"])
        .expect(0, &["a pattern matches no label", "c_receive !7|g !7"]);
}

#[test]
fn a_process_keeps_its_number_when_it_goes_on_under_another_name() {
    let text = "act a, b, c; proc P = a . Q; Q = b . delta; init P || P;";
    let run = check("m.mcrl2", text, &["--no-partial-order"]);
    assert!(!run.expect(1, &["P#0", "Q#0", "P#1", "Q#1"]).out.contains("Q ("), "{}", run.out);
}

#[test]
fn a_subgraph_begins_with_a_shortest_way_to_its_first_branch() {
    let text =
        "act a, b, quit, x, y; proc P(n: Nat) = a . P((n + 1) mod 4) + (n == 1 || n == 3) -> quit . Q(n);
        Q(n: Nat) = x . Q(n) + y . Q(n); init P(0);";
    check("m.mcrl2", text, &["-f", "[true*] <true* . a> true"]).expect(1, &["is false after step 2"]);
}
