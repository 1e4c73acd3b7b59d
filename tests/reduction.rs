//! Partial-order reduction, confluence and the lossy searches, against the full search of seeded random models.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use pahub_base::Budget;
use pahub_engine::{Engine, Options, Preserved};
use pahub_lts::{Equivalence, Lts, Mode, Operation, Pattern, Relabelling, Selection, compare};
use pahub_search::{Driver, Goal, Lossy, Omission, Outcome, Reduced, Relabelled, Summary, Threads, Wanted};
use pahub_source::Sources;

use crate::common::Folder;

pub fn statement(random: &mut Rng, own: usize, depth: u32) -> String {
    let shared = if random.u8(..3) == 0 { random.usize(..4) } else { own };
    let channel = ["r0", "r1", "b0"][random.usize(..3)];
    let value = random.u8(..2);
    let choice = if depth == 0 { random.u8(..12) } else { random.u8(8..18) };
    let mut inner = || statement(random, own, depth - 1);
    match choice {
        0..=2 => "x = 1 - x".into(),
        3 => format!("g{shared} = x"),
        4 => format!("g{shared} == {value}"),
        5 => format!("x = g{shared}"),
        6 => format!("{channel}!x"),
        7 => format!("{channel}?x"),
        8 => format!("g{shared} = 1 - g{shared}"),
        9 => format!("assert(x == {value} || g{shared} == 0)"),
        10 => ["timeout", "skip", "row[x] = 1", "x = row[1]"][usize::from(value) * 2 + shared % 2].into(),
        11 => "skip".into(),
        12 | 13 => format!("{}; {}", inner(), inner()),
        14 => format!("if :: {} :: x = 0; {} fi", inner(), inner()),
        15 => {
            format!("if :: {} :: else -> {} fi", statement(random, own, 0), statement(random, own, depth - 1))
        }
        16 => format!("atomic {{ {}; {} }}", inner(), inner()),
        _ => format!("do :: x = 1 - x; {} :: x == {value} -> break od", inner()),
    }
}

pub fn promela(random: &mut Rng) -> String {
    let mut text = "bit g0, g1, g2, g3, row[2]; chan r0 = [0] of { bit }; chan r1 = [0] of { bit }; chan b0 = [1] of { bit }\n".to_owned();
    let spawns = random.u8(..4) == 0;
    for own in 0..3 {
        let body = [(); 3].map(|()| statement(random, own, 2)).join("; ");
        let active = if spawns && own == 2 { "" } else { "active" };
        let run = if spawns && own == 0 { "run P2();" } else { "" };
        text += &format!("{active} proctype P{own}() {{ bit x; x = 1; {run} {body} }}\n");
    }
    text
}

/// A statement of a process that mostly keeps to its own array cell and its own ends of two queues.
fn queue_statement(random: &mut Rng, depth: u32) -> String {
    const USUAL: &[&str] =
        &["out!x", "out!1", "inp?x", "inp?1", "inp?0", "x = 1 - x", "row[me] = x", "x = row[me]"];
    const RARE: &[&str] = &[
        "inp!x",
        "out?x",
        "out!!x",
        "inp??1",
        "inp?<x>",
        "inp?[1]",
        "nempty(inp)",
        "nfull(out)",
        "empty(inp)",
        "full(out)",
        "empty(out)",
        "full(inp)",
        "x = len(out) % 2",
        "x = row[(me + 1) % 3]",
        "row[x] = 1",
        "out = inp",
        "me = x",
        "timeout",
        "g0 = x",
        "assert(x)",
        "q[x]!x",
        "q[0]?x",
        "r!x",
        "r?x",
    ];
    let kind = if depth == 0 { 0 } else { random.u8(..24) };
    let simple = *if random.u8(..9) == 0 { random.choice(RARE) } else { random.choice(USUAL) }.unwrap();
    let mut inner = || queue_statement(random, depth - 1);
    match kind {
        0..=9 => simple.into(),
        10..=13 => format!("{}; {}", inner(), inner()),
        14..=17 => format!("if :: {simple} :: {} fi", inner()),
        18 => format!("if :: {simple} :: else -> {} fi", inner()),
        19 | 20 => format!("atomic {{ {simple}; {} }}", inner()),
        21 => format!("{{ x = 0; {} }} unless {{ {simple} }}", inner()),
        22 => format!("d_step {{ {}; x = 1 - x }}", ["out!x", "inp?x"][simple.len() % 2]),
        _ => format!("do :: {simple}; {} :: x == 1 -> break od", inner()),
    }
}

/// A ring of processes, of which two may share their text.
pub fn queues(random: &mut Rng) -> String {
    let mut text = format!(
        "bit g0, row[3]; chan r = [0] of {{ bit }}; chan q[3] = [{}] of {{ bit }};\n",
        random.u8(1..3)
    );
    for name in ["A", "B"] {
        let body = [(); 3].map(|()| queue_statement(random, 2)).join("; ");
        text += &format!("proctype {name}(byte me; chan inp, out) {{ bit x; out!me % 2; {body} }}\n");
    }
    let last =
        ["A(2, q[2], q[0])", "B(2, q[2], q[0])", "A(2, q[2], q[1])", "A(1, q[1], q[0])"][random.usize(..4)];
    text + &format!("init {{ atomic {{ run A(0, q[0], q[1]); run B(1, q[1], q[2]); run {last} }} }}")
}

/// Agents in a row, which talk to their neighbours and sometimes pass a channel on.
fn pi(random: &mut Rng) -> String {
    let mut text = String::new();
    for own in 0..4 {
        let mut chain = || {
            let prefixes = ["t", "t", "'l", "l", "'r", "r", "'r", "l", "'out", "'r<l>", "l(r)", "(^r)'l<r>"];
            let prefixes: Vec<&str> =
                (0..random.usize(1..4)).map(|_| prefixes[random.usize(..prefixes.len())]).collect();
            format!("{}.A{own}(l, r)", prefixes.join(".").replace("out", &format!("out{own}")))
        };
        let first = chain();
        let second = chain();
        text += &format!(
            "A{own}(l, r) = {}\n",
            if random.bool() { first } else { format!("({first}) + ({second})") }
        );
    }
    text + "MAIN = (^a, b, c, d)(A0(a, b) | A1(b, c) | A2(c, d) | A3(d, a))"
}

/// Four operands in a row, in a rendezvous or in multi-actions. Some start others, and some end.
pub fn algebra(random: &mut Rng) -> String {
    let mut text = "pir 1 model m labels mcrl2 undefined fails gate g0 gate g1 gate g2 gate g3 gate g4 gate out gate done gate m1 gate m2 gate m3\n".to_owned();
    let is_multi = random.bool();
    for own in 0..4 {
        let mut chain = || {
            let actions = (0..random.usize(1..4)).map(|_| match random.u8(..16) {
                0..=4 => format!("act g{own}()"),
                5..=9 => format!("act g{}()", own + 1),
                10 | 11 => "act out()".into(),
                12 => format!("par rendezvous() {{ act g{own}() || act out() }}"),
                13 if !is_multi => format!("prefer act g{own}() else act out()"),
                _ => if is_multi { "act out()" } else { "tau" }.into(),
            });
            let actions = actions.collect::<Vec<_>>().join("; ");
            format!(
                "{{ {actions}; {} }}",
                if random.u8(..5) == 0 { "exit()".into() } else { format!("call P{own}()") }
            )
        };
        let first = chain();
        let second = chain();
        text += &format!(
            "process P{own}() = {}\n",
            if random.bool() { first } else { format!("choice {{ {first} | {second} }}") }
        );
    }
    let operands = "{ call P0() || call P1() || call P2() || call P3() }";
    text + &match is_multi {
        true => format!(
            "init {{ allow([g0], [m1], [m2], [m3], [g4], [out]) in merge([g1, g1] -> m1, [g2, g2] -> m2, [g3, g3] -> m3) in par multi any {operands}; act done() }}"
        ),
        false => format!("init {{ par rendezvous(g1[0, 1], g2[1, 2], g3[2, 3]) {operands}; act done() }}"),
    }
}

/// Three rings of places with a token or two each, whose transitions sometimes also use a place that they share.
/// The last such place holds coloured tokens. A shared flag is no place.
fn net(random: &mut Rng) -> String {
    let mut text = "pir 2 model m labels mcrl2 undefined fails integers Nat = 0 .. _ integers D = 0 .. 1
        shared s0: Nat place = 1: Nat shared s1: Nat place = 0: Nat shared b: bag(D) place = [0: D]: bag(D)
        shared flag: bool = false\n"
        .to_owned();
    let mut calls = Vec::new();
    for ring in 0..3 {
        for at in 0..4 {
            text += &format!(
                "shared p{ring}_{at}: Nat place = {}: Nat\n",
                if at == 0 { random.u8(1..3) } else { 0 }
            );
        }
        for (number, from) in [0, 1, 2, 3, random.u8(..4)].into_iter().enumerate() {
            let (from, to) =
                (format!("$p{ring}_{from}"), if number < 4 { (from + 1) % 4 } else { random.u8(..4) });
            let to = format!("$p{ring}_{to}");
            let shared = format!("$s{}", random.u8(..2));
            let (test, binding, effect) = match random.u8(..32) {
                0 | 1 => (format!("{shared} >= 1: Nat"), "", format!("{shared} := ({shared} - 1: Nat);")),
                2 | 3 => (
                    "true".into(),
                    "",
                    format!(
                        "{shared} := ({shared} + 1: Nat); if ({shared} <= 2: Nat) then exit() else stop;"
                    ),
                ),
                4 => (format!("{shared} >= 1: Nat"), "", String::new()),
                5 => (format!("{shared} == 0: Nat"), "", String::new()),
                6 => ("true".into(), "", format!("{shared} := 0: Nat;")),
                7 => (
                    "true".into(),
                    "choose (x: D) where member(x, $b) in",
                    "$b := difference($b, [x]: bag(D));".into(),
                ),
                8 => ("size($b) < 2".into(), "", "$b := union($b, [1: D]: bag(D));".into()),
                9 => ("$flag == false".into(), "", String::new()),
                10 => ("true".into(), "", "$flag := ($flag == false);".into()),
                11 => ("true".into(), "", format!("choice {{ {shared} := 0: Nat | exit() }};")),
                _ => ("true".into(), "", String::new()),
            };
            let test = if test == "true" { test } else { format!("({test})") };
            text += &format!(
                "gate g{ring}_{number} process T{ring}_{number}() = if (({from} >= 1: Nat) && {test}) then {binding}
                {{ {from} := ({from} - 1: Nat); {to} := ({to} + 1: Nat); {effect} act g{ring}_{number}(); call Net() }} else stop\n"
            );
            calls.push(format!("call T{ring}_{number}()"));
        }
    }
    text + &format!("process Net() = choice {{ {} }} init call Net()", calls.join(" | "))
}

pub fn model(name: &str, text: &str) -> pahub_ir::Model {
    let run = Folder::with(&[(name, text)]).pahub(&["translate", name, "--to", "ir"]);
    let mut sources = Sources::default();
    assert_eq!(run.status, 0, "{text}\n{}", run.err);
    let file = sources.add("model.pir", &run.out);
    pahub_ir::text::parse(&sources, file).unwrap()
}

/// The number of states without transitions, and the labels that occur.
fn findings(lts: &Lts) -> (usize, BTreeSet<String>) {
    let labels = lts.transitions().map(|(_, label, _)| lts.labels()[label as usize].to_string());
    (lts.states().filter(|&state| lts.outgoing(state).is_empty()).count(), labels.collect())
}

fn reductions_keep_what_they_promise(name: &str, generate: fn(&mut Rng) -> String) {
    let seeds = std::env::var("PAHUB_SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
    let patterns =
        ["g0.*", "out0.*", "assert.*", "done"].map(|pattern| Pattern::new(pattern).unwrap()).into();
    let hiding = Relabelling {
        operations: vec![Operation::Hide(Selection { patterns, all_but: true, mode: Mode::Partial })],
    };
    let mut budget = Budget::default();
    let plain = Relabelling::default();
    let mut smaller = [0, 0];
    budget.max_states = Some(20_000);
    for seed in 0..seeds {
        let text = generate(&mut Rng::with_seed(seed));
        let engine = Engine::new(Arc::new(model(name, &text)), &Options::default()).unwrap();
        let lts = |relabelling: &Relabelling, preserved| {
            let space = Reduced::new(Relabelled::new(&engine, relabelling.clone()), preserved);
            Threads::new(&space, &budget).collect().map(|(lts, _)| lts)
        };
        let Ok(full) = lts(&plain, None) else { continue };
        let reduced = lts(&plain, Some(Preserved::Runs)).unwrap();
        assert_eq!(findings(&full), findings(&reduced), "seed {seed}:\n{text}");
        let confluent = lts(&hiding, Some(Preserved::Branching)).unwrap();
        smaller[0] += u64::from(reduced.transition_count() < full.transition_count());
        smaller[1] += u64::from(confluent.state_count() < full.state_count());
        let difference =
            compare(full.relabelled(&hiding), confluent, Equivalence::DivBranching, &Budget::default());
        assert!(difference.unwrap().is_none(), "seed {seed}:\n{text}");
    }
    assert!(smaller.iter().all(|&count| count >= seeds / 10), "only {smaller:?} of {seeds} were reduced");
}

#[test]
fn promela_models_keep_their_findings_and_quotients() {
    reductions_keep_what_they_promise("m.pml", promela);
}

#[test]
fn models_with_queues_keep_their_findings_and_quotients() {
    reductions_keep_what_they_promise("m.pml", queues);
}

/// The full search has more than 3^12 states. With each stage alone at its ends of two queues, one order is enough.
#[test]
fn the_stages_of_a_pipeline_are_not_interleaved() {
    let text = "chan q[13] = [2] of { byte }; byte seen[12];
        proctype Stage(byte me; chan inp, out) { byte v; inp?v; seen[me] = v; out!v; inp?v; seen[me] = v; out!v; end: false }
        init { byte i; atomic { for (i : 0 .. 11) { run Stage(i, q[i], q[i + 1]); q[i]!i } }; q[0]!9 }";
    let folder = Folder::with(&[("m.pml", text)]);
    let check = |flag| folder.pahub(&["check", "m.pml", "--max-states", "2000", flag]);
    check("--partial-order").expect(0, &["deadlock freedom: holds"]);
    check("--no-partial-order").expect(3, &[]);
}

/// Clients and servers that meet on one gate, and are told apart by their first offers.
fn numbered_gates(random: &mut Rng) -> String {
    let statements = [
        "G (me, 0)",
        "G (me, ?x) where x < 2",
        "G (1, x)",
        "G (?x, 1) where x < 3",
        "out0 (x)",
        "i",
        "x := 1; i",
    ];
    let mut body = || {
        let mut pick = || statements[random.usize(..statements.len())];
        format!(
            "var x: Nat in x := 0; {}; loop alt {}; {} [] {} end alt end loop end var",
            pick(),
            pick(),
            pick(),
            pick()
        )
    };
    let processes =
        ["C", "S"].map(|name| format!("process {name} [G, out0: any] (me: Nat) is {} end process", body()));
    let side = |name| format!("par {name} [G, out0] (0) || {name} [G, out0] (2) end par");
    let main =
        format!("process MAIN [G, out0: any] is par G in {} || {} end par end process", side("C"), side("S"));
    format!("module m is\n{}\n{main}\nend module", processes.join("\n"))
}

#[test]
fn models_with_numbered_gates_keep_their_findings_and_quotients() {
    reductions_keep_what_they_promise("m.lnt", numbered_gates);
}

/// The full search has 6^9 states.
#[test]
fn pairs_that_meet_with_different_values_are_not_interleaved() {
    let side = |name| Vec::from_iter((0..9).map(|me| format!("{name} [G] ({me})"))).join(" || ");
    let text = format!(
        "module m is
         process C [G: any] (me: Nat) is G (me, 1); G (me, 2); G (me, 3); G (me, 4); G (me, 5); stop end process
         process S [G: any] (me: Nat) is loop G (me, ?any Nat) end loop end process
         process MAIN [G: any] is par G in par {} end par || par {} end par end par end process end module",
        side("C"),
        side("S")
    );
    let folder = Folder::with(&[("m.lnt", &text)]);
    let check = |flag| folder.pahub(&["check", "m.lnt", "--assertions", "--max-states", "200", flag]);
    check("--partial-order").expect(0, &["holds"]);
    check("--no-partial-order").expect(3, &[]);
}

/// The first process could run alone for ever, and the failure needs the second.
#[test]
fn no_step_is_put_off_for_ever() {
    let text = "bit g; active proctype Spinner() { byte n; do :: n = (n + 1) % 200 od }
        active [2] proctype Writer() { g = 1 - g; assert(g == 1) }
        ltl quiet { [] !g }";
    let folder = Folder::with(&[("m.pml", text)]);
    for check in ["--assertions", "--ltl=quiet"] {
        folder.pahub(&["check", "m.pml", check, "--partial-order"]).expect(1, &["violated"]);
    }
    // Now its loop comes round only after 2^32 steps.
    let folder =
        Folder::with(&[("m.pml", &text.replace("byte n", "int n").replace("(n + 1) % 200", "n + 1"))]);
    let flags = ["check", "m.pml", "--assertions", "--partial-order", "--max-states", "20000"];
    folder.pahub(&flags).expect(1, &["violated"]);
}

#[test]
fn pi_models_keep_their_findings_and_quotients() {
    reductions_keep_what_they_promise("m.pic", pi);
}

#[test]
fn networks_keep_their_findings_and_quotients() {
    reductions_keep_what_they_promise("m.pir", algebra);
}

#[test]
fn nets_keep_their_findings_and_quotients() {
    reductions_keep_what_they_promise("m.pir", net);
}

#[test]
fn verdicts_on_markings_do_not_depend_on_the_reduction() {
    let mut verdicts = BTreeSet::new();
    let mut reduced = 0;
    for seed in 0..std::env::var("PAHUB_SEEDS").map_or(12, |seeds| seeds.parse().unwrap()) {
        let formula = [
            "[] not (tokens (p0_2) > 0 and tokens (s1) > 0)",
            "[] (tokens (s0) > 0 or tokens (p1_1) = 0)",
            "<> [] (tokens (s0) <= tokens (s1))",
        ][seed as usize % 3];
        let text = net(&mut Rng::with_seed(seed));
        let folder = Folder::with(&[("m.pir", &text)]);
        let [with, without] = [&[][..], &["--no-partial-order"]].map(|flags| {
            folder.pahub(&[&["check", "m.pir", "--logic", "ltl", "-f", formula], flags].concat())
        });
        assert_eq!(with.status, without.status, "{text}");
        verdicts.insert(with.status);
        reduced += u64::from(with.err.contains("partial-order reduction"));
    }
    assert!(verdicts == BTreeSet::from([0, 1]) && reduced > 0, "{verdicts:?}");
}

#[test]
fn verdicts_do_not_depend_on_the_reduction() {
    let seeds = std::env::var("PAHUB_SEEDS").map_or(32, |seeds| seeds.parse().unwrap());
    let mut verdicts = BTreeSet::new();
    let mut reduced = 0;
    for seed in 0..seeds {
        let (logic, formula) = [
            ("ltl", "[] (g0 -> <> g1)"),
            ("ltl", "<> [] (g0 == g1)"),
            ("ltl", "!g1 U g0"),
            ("ltl", "[] !(g0 && g1)"),
            ("mcl", "[ true* . 'g0.*' ] < true* . 'g1.*' > true"),
            ("mcl", "[ (not 'g1.*')* . 'g0.*' ] false"),
            ("mcl", "[ true* ] < true > true"),
            ("mcl", "mu X . (< true > true and [ not 'g2.*' ] X)"),
        ][seed as usize % 8];
        let text = promela(&mut Rng::with_seed(seed));
        let folder = Folder::with(&[("m.pml", &text)]);
        let [with, without] = [&[][..], &["--no-partial-order"]].map(|flags| {
            folder.pahub(&[&["check", "m.pml", "--logic", logic, "-f", formula], flags].concat())
        });
        assert_eq!(with.status, without.status, "{text}");
        verdicts.insert(with.status);
        reduced += u64::from(with.err.contains("partial-order reduction"));
    }
    assert!(verdicts.contains(&0) && verdicts.contains(&1) && reduced >= seeds / 8);
}

/// Each process has ten steps of its own, so the full search has more than 10^8 states.
const INDEPENDENT: &str = "byte done;
    active [8] proctype P() { byte x; x++; x++; x++; x++; x++; x++; x++; x++; x++; done++; assert(done < LIMIT) }";

#[test]
fn independent_steps_are_not_interleaved() {
    let folder = Folder::with(&[("m.pml", INDEPENDENT)]);
    let check =
        |flags: &[&str]| folder.pahub(&[&["check", "m.pml", "--max-states", "60000"], flags].concat());
    check(&["-DLIMIT=9"]).expect(0, &["assertions: holds", "partial-order reduction"]);
    check(&["-DLIMIT=9", "--no-partial-order"]).expect(3, &[]);
    check(&["-DLIMIT=8"]).expect(1, &["assertions: violated", "--shortest"]);
    check(&["-DLIMIT=8", "--shortest"]).expect(3, &[]);
}

#[test]
fn a_lossy_search_finds_faults_and_proves_nothing() {
    let folder = Folder::with(&[("m.pml", INDEPENDENT)]);
    for flag in ["--bitstate", "--hash-compaction"] {
        folder.pahub(&["check", "m.pml", "-DLIMIT=8", flag]).expect(1, &["assertions: violated", "done = 8"]);
        folder
            .pahub(&["check", "m.pml", "-DLIMIT=9", flag, "--json"])
            .expect(3, &["inconclusive", "\"coverage\""]);
    }
}

#[test]
fn a_lossy_search_with_room_meets_every_state() {
    // Three counters modulo 40 make 40^3 states, more than the first table holds.
    let counters = model("m.pml", "active [3] proctype P() { byte x; do :: x = (x + 1) % 40 od }");
    let engine = Engine::new(Arc::new(counters), &Options::default()).unwrap();
    let budget = Budget::default();
    for (summary, least) in [(Summary::Fingerprints, 64_000), (Summary::Bits, 63_900)] {
        let goal = Goal::finding(Wanted { deadlocks: true, failures: true });
        let report = Lossy::new(&budget, summary).search(&engine, goal).unwrap();
        assert!(matches!(report.outcome, Outcome::Incomplete(Omission::Lossy { is_full: false, .. })));
        assert!((least..=64_000).contains(&report.figures.counts.states), "{:?}", report.figures.counts);
    }
}

#[test]
fn long_atomic_runs_that_meet_again_keep_their_own_labels() {
    let text = "byte g; active proctype P() {
        byte i; atomic { if :: g = 1 :: g = 2 fi; g = 0; do :: i < 100 -> i++ :: else -> break od } }";
    // Two transitions through the run to one state, and then the process ends.
    Folder::with(&[("m.pml", text)])
        .pahub(&["explore", "m.pml", "--exact"])
        .expect(0, &["3 states, 3 transitions"]);
}

#[test]
fn an_atomic_run_is_one_label_however_long_and_a_loop_of_them_is_reported() {
    let model = |body| format!("int g; active proctype P() {{ atomic {{ {body} }} }}");
    let long = model("do :: g < 20000 -> g++ :: else -> break od");
    let looping = model("skip; do :: g = 1 - g :: break od");
    let folder =
        Folder::with(&[("long.pml", &long), ("loop.pml", &looping), ("endless.pml", &model("do :: g++ od"))]);
    folder
        .pahub(&["explore", "long.pml", "--exact", "-o", "long.aut"])
        .expect(0, &["3 states, 2 transitions"]);
    assert_eq!(folder.read("long.aut").matches('!').count(), 20_000);
    folder.pahub(&["explore", "loop.pml"]).expect(0, &["can repeat visible actions"]);
    folder.pahub(&["explore", "endless.pml"]).expect(2, &["over 262144 steps", "endless.pml:1:"]);
    folder
        .pahub(&["explore", "endless.pml", "-o", "-"])
        .expect(2, &["actions in its label", "endless.pml:1:"]);
}

#[test]
fn no_verdict_rests_on_labels_that_were_left_out() {
    let model = "bit g; active proctype P() { atomic { skip; do :: g = 1 - g :: break od } }";
    let folder = Folder::with(&[("m.pml", model)]);
    // The run can write 0 five thousand times, though no label that is made does.
    let often = format!("[ \"{}\" ] false", ["g !1|g !0"; 5000].join("|"));
    for question in [
        &["check", "m.pml", "-f", &often][..],
        &["check", "m.pml", "--find", "\"g !7\""],
        &["compare", "m.pml", "m.pml"],
        &["compare", "m.pml", "m.pml", "--preorder", "trace"],
    ] {
        folder.pahub(question).expect(3, &["infinitely many labels"]);
    }
    folder.pahub(&["check", "m.pml", "--deadlock", "--logic", "ltl", "-f", "[] (g < 2)"]).expect(0, &[]);
    folder.pahub(&["check", "m.pml", "--find", "\"g !1\""]).expect(0, &[]);
    let both = ["check", "m.pml", "--processes", "2", "-f", "[ \"g !7\" ] false", "-f", "[ \"g !1\" ] false"];
    assert!(!folder.pahub(&both).expect(1, &["violated"]).out.contains("holds"));
}

#[test]
fn what_is_started_shown_or_met_later_is_not_taken_for_independent() {
    let silent_start = "module m is process MAIN [x, y: none] is
        par select par null || i end par; x [] y end select || stop end par end process end module";
    let shown_later = "agent Gen(c, k, n: Nat) = (^x)([n = 0] 'k<x>.'c<x>.Gen(c, k, 1) + [n = 1] 'c<x>.0)
        agent Main = (^k, j)(Gen(c, k, 0) | k(y).'j<y>.0 | j(z).0)";
    let late_partner = "pir 1 model m labels cadp undefined fails gate c gate s gate r gate b
        init hide [s] in par handshake(s -> r) {
            { par rendezvous() { act c() || exit() }; act r(); stop } || { act s(); act b(); stop } }";
    for (name, text) in [("m.lnt", silent_start), ("m.pic", shown_later), ("m.pir", late_partner)] {
        let folder = Folder::with(&[(name, text)]);
        folder.pahub(&["reduce", name, "-e", "branching", "-o", "small.aut"]).expect(0, &[]);
        folder.pahub(&["compare", name, "small.aut", "-e", "branching"]).expect(0, &[]);
    }
}

#[test]
fn an_atomic_run_with_very_many_paths_has_few_states() {
    for (body, status) in [
        ("atomic { do :: g = 0 :: g = 1 :: break od }; assert(g == 0)", 1),
        ("atomic { do :: i < 24 -> i++ :: i < 24 -> i++; skip :: i == 24 -> break od }; assert(i == 24)", 0),
        ("atomic { do :: i = 0 :: i = 1 :: break od }; assert(i == 0)", 1),
    ] {
        let text = format!("bit g; active proctype P() {{ byte i; {body} }}");
        Folder::with(&[("m.pml", &text)]).pahub(&["check", "m.pml"]).expect(status, &["assertions"]);
    }
}
