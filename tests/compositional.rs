//! `--compositional` against the direct result, on seeded random networks and on models too large for that.

use fastrand::Rng;

use crate::common::Folder;
use crate::generators::{pi_model, pnml_net, promela_model};

fn pick<'a>(rng: &mut Rng, texts: &[&'a str]) -> &'a str {
    texts[rng.usize(..texts.len())]
}

fn several(
    rng: &mut Rng,
    count: std::ops::Range<usize>,
    separator: &str,
    mut one: impl FnMut(&mut Rng) -> String,
) -> String {
    (0..rng.usize(count)).map(|_| one(rng)).collect::<Vec<_>>().join(separator)
}

fn lnt_network(rng: &mut Rng, depth: u32) -> String {
    let gate = |rng: &mut Rng| pick(rng, &["A", "B", "C"]).to_owned();
    if depth == 0 {
        let step = |rng: &mut Rng| {
            let offer = pick(rng, &["", "", "", " (X)", " ((X + 1) mod 3)", " (?X) where X < 3", " (HIGH)"]);
            if rng.u8(..8) == 0 { "i".to_owned() } else { gate(rng) + offer }
        };
        let body = several(rng, 2..4, " [] ", |rng| several(rng, 1..3, "; ", step));
        return format!("var X: Nat in X := 0; loop L in alt {body} [] break L end alt end loop end var");
    }
    let branch = |rng: &mut Rng| {
        let depth = rng.u32(..depth);
        format!("{} -> {}", several(rng, 1..3, ", ", gate), lnt_network(rng, depth))
    };
    let par = format!("par {} end par", several(rng, 2..4, " || ", branch));
    if rng.bool() { format!("hide {}: any in {par} end hide", gate(rng)) } else { par }
}

pub fn lnt(rng: &mut Rng) -> String {
    let main = format!("process MAIN [A, B, C: any] is {} end process", lnt_network(rng, 2));
    format!("module m is type Small is LOW, HIGH end type {main} end module")
}

/// Only a wild one has internal steps, multi-actions and communications of three.
pub fn mcrl2(rng: &mut Rng, is_wild: bool) -> String {
    let steps =
        &["a", "b", "s(n)", "s(1)", "r(n)", "t(n)", "tau", "a|b", "r(0)|b"][..if is_wild { 9 } else { 6 }];
    let tame = |all: &'static [&'static str], count: usize| if is_wild { all } else { &all[..count] };
    let mut text = "act a, b; s, r, t, c: Nat; proc ".to_owned();
    let count = rng.usize(3..5);
    for at in 0..count {
        let summand = |rng: &mut Rng| match rng.u8(..4) {
            0 => format!("(sum m: Nat . (m < 3) -> r(m) . P{at}(m))"),
            _ => format!(
                "{} . P{at}((n + {}) mod 3)",
                several(rng, 1..3, " . ", |rng| pick(rng, steps).into()),
                rng.u8(..2)
            ),
        };
        text += &format!("P{at}(n: Nat) = {};", several(rng, 1..3, " + ", summand));
    }
    let parts: Vec<String> = (0..count).map(|at| format!("P{at}({})", at % 2)).collect();
    let inner =
        format!("comm({{{}}}, {})", pick(rng, tame(&["s|r -> c", "s|r|t -> c"], 1)), parts.join(" || "));
    let inner = pick(rng, tame(&["X", "rename({t -> c}, X)", "X", "hide({a}, X)"], 2)).replace('X', &inner);
    let allowed =
        several(rng, 2..5, ", ", |rng| pick(rng, tame(&["a", "b", "t", "c|b", "a|b", "c|c"], 3)).into());
    format!("{text} init hide({{{}}}, allow({{c, {allowed}}}, {inner}));", pick(rng, &["c", "b", "a, c"]))
}

pub fn pi(rng: &mut Rng) -> String {
    let step = |rng: &mut Rng| {
        pick(rng, &["a", "'a", "b", "'b", "t", "'out", "'c<1>", "'out<true>", "c(x: Nat).'out<x>"]).into()
    };
    let count = rng.usize(3..5);
    let agent = |at| {
        let summand = |rng: &mut Rng| format!("{}.P{at}(a, b, c)", several(rng, 1..3, ".", step));
        format!("agent P{at}(a, b, c) = {}\n", several(rng, 1..3, " + ", summand))
    };
    let agents: String = (0..count).map(agent).collect();
    let call = |at| format!("P{at}({}, {}, v)", pick(rng, &["p", "q", "x"]), pick(rng, &["p", "q"]));
    format!("{agents} agent Main = (^p, q, v) ({})", (0..count).map(call).collect::<Vec<_>>().join(" | "))
}

/// Whether the model was split, by `--compositional` and by the script that `translate` writes.
#[track_caller]
fn agrees(name: &str, text: &str, equivalence: &str) -> [bool; 2] {
    let folder = Folder::with(&[(name, text)]);
    let reduce = |flags: &[&str]| folder.pahub(&[&["reduce", name, "-e", equivalence], flags].concat());
    let direct = reduce(&["-o", "direct.aut", "--max-states", "3000"]);
    if direct.status == 3 {
        return [false; 2];
    }
    let in_parts = reduce(&["-o", "parts.aut", "--compositional"]);
    assert_eq!(
        (0, 0, &direct.out),
        (direct.status, in_parts.status, &in_parts.out),
        "{text}\n{}{}",
        direct.err,
        in_parts.err
    );
    assert_eq!(folder.pahub(&["compare", "direct.aut", "parts.aut"]).status, 0, "{equivalence}: {text}");
    let written = folder.pahub(&["translate", name, "--to", "svl", "-e", equivalence, "-o", "plan.svl"]);
    let run = folder.pahub(&["run", "plan.svl"]);
    assert_eq!([written.status, run.status], [0, 0], "{text}\n{}{}", written.err, run.err);
    let is_alike = folder.pahub(&["compare", "direct.aut", "plan.bcg"]).status == 0
        && labels(&folder, "direct.aut") == labels(&folder, "plan.bcg");
    assert!(is_alike, "{equivalence}: {text}\n{}", folder.read("plan.svl"));
    [in_parts, written].map(|run| !run.err.contains("not split"))
}

/// The texts of the visible labels.
fn labels(folder: &Folder, file: &str) -> std::collections::BTreeSet<String> {
    let info: serde_json::Value = serde_json::from_str(&folder.pahub(&["info", file, "--json"]).out).unwrap();
    let visible = info["labels"].as_array().unwrap().iter().filter(|label| label["internal"] == false);
    visible.map(|label| label["label"].to_string()).collect()
}

#[test]
fn a_script_gives_the_labels_of_its_model() {
    let many: Vec<String> = (0..230).map(|number| format!("c{number}")).collect();
    let many = format!("sort C = struct {}; act a: C; init sum c: C . a(c);", many.join(" | "));
    let data = "sort D = struct e | E | E_1 | pair(D, Bool) | TRUE; act a: D # Int; Up, up: List(D);
        init a(pair(E, true), 1) . a(e, -1) . a(TRUE, 0) . Up([]) . up([E_1, e]);";
    for (name, text, is_lnt) in [
        ("m.pic", "agent Main = 'pay<ann, 1>.'pay<Ann, 2>.0 | (^key) 'lock<key, \"an ann\">.0", true),
        ("m.mwb", "agent Main(a, b) = a(x).'x<b>.0 | (^n) 'b<n>.n.0", true),
        ("m.mcrl2", data, true),
        ("m.mcrl2", &many, true),
        ("m.pml", "int x; init { x = 2; x = -1 }", true),
        ("m.pic", "agent Main = 'say<ann, \"an ANN\">.0", false),
        ("m.mcrl2", "act a: Real; b: FBag(Nat); init a(1/2) . b({1: 2});", false),
        ("m.mcrl2", "act a, b: Nat; init a(1) | b(2);", false),
        ("m.mcrl2", "act i; init i;", false),
        ("m.pml", "bit x, y; init { atomic { y = 1; x = 1 } }", true),
        (
            "m.pml",
            "mtype = { X }; mtype x; init { atomic { x = X; assert(false); assert(false) }; atomic { assert(false); assert(false) } }",
            true,
        ),
    ] {
        let folder = Folder::with(&[(name, text)]);
        folder.pahub(&["translate", name, "-o", "plan.svl", "-e", "strong"]).expect(0, &[]);
        folder.pahub(&["run", "plan.svl"]).expect(0, &[]);
        assert_eq!(labels(&folder, "plan.bcg"), labels(&folder, name), "{text}");
        assert_eq!(folder.path().join("plan_parts.lnt").exists(), is_lnt, "{text}");
        folder.pahub(&["translate", name, "-o", "plan.svl", "--inexact"]).expect(0, &[]);
        assert!(folder.read("plan.svl").contains("plan_parts.lnt"));
    }
}

type Generator = fn(&mut Rng) -> String;

#[test]
fn random_networks_reduce_alike() {
    let seeds = std::env::var("PAHUB_SEEDS").map_or(12, |count| count.parse().unwrap());
    let mobile = |rng: &mut Rng| pi_model(rng, 2, false, false);
    let generators: [(&str, Generator, usize); 7] = [
        ("m.lnt", lnt, 3),
        ("m.mcrl2", |rng| mcrl2(rng, true), 0),
        ("m.mcrl2", |rng| mcrl2(rng, false), 3),
        ("m.pic", pi, 3),
        ("m.pic", mobile, 0),
        ("m.pml", |rng| promela_model(rng, false), 3),
        ("m.pnml", pnml_net, 3),
    ];
    for (name, generate, scripts) in generators {
        let equivalence =
            |seed| ["branching", "strong", "divbranching", "weak-trace", "branching", "tau-star-a"][seed % 6];
        let runs: Vec<[bool; 2]> = (0..seeds)
            .map(|seed| agrees(name, &generate(&mut Rng::with_seed(seed as u64)), equivalence(seed)))
            .collect();
        let split = [0, 1].map(|way| runs.iter().filter(|run| run[way]).count());
        assert!(
            split[0] >= seeds / 3 && split[1] >= scripts,
            "only {split:?} of the models like {name} were split"
        );
    }
}

#[test]
fn random_networks_check_alike() {
    let formulas = [
        "[true* . A . (not B)* . C] false",
        "[true*] <true*. {B ...}> true",
        "mu X . (<true> true and [not {A ...}] X)",
        "<true* . A . B> true",
        "<true> <not C> [A] false",
        "<true*> <tau> @",
        "[true* . {A ?x: nat}] <(not C)* . {B !x}> true",
        "<<A . B>> true",
        "[true*] <true> true",
    ];
    let flags: Vec<&str> =
        formulas.iter().flat_map(|formula| ["-f", formula]).chain(["--deadlock", "--livelock"]).collect();
    for seed in 0..8 {
        let text = lnt(&mut Rng::with_seed(seed));
        let folder = Folder::with(&[("m.lnt", &text)]);
        let verdicts = |more: &[&str]| {
            let run = folder.pahub(&[&["check", "m.lnt"], &flags[..], more].concat());
            run.out
                .lines()
                .filter(|line| line.ends_with("holds") || line.ends_with("violated"))
                .map(String::from)
                .collect::<Vec<_>>()
        };
        assert_eq!(verdicts(&["--compositional"]), verdicts(&[]), "{text}");
        assert_eq!(verdicts(&[]).len(), formulas.len() + 2);
    }
}

fn ring(cyclers: usize) -> String {
    let cycler = |at| format!("{}({at}, {})", if at == 1 { "Ready" } else { "Idle" }, at % cyclers + 1);
    format!(
        "act a, b, give, take, pass: Pos;
        proc Idle(i, j: Pos) = take(i) . Ready(i, j);
        Ready(i, j: Pos) = a(i) . (b(i) . give(j) + give(j) . b(i)) . Idle(i, j);
        init hide({{pass}}, allow({{a, b, pass}}, comm({{give | take -> pass}}, {})));",
        (1..=cyclers).map(cycler).collect::<Vec<_>>().join(" || ")
    )
}

#[test]
fn a_ring_needs_interfaces_and_a_check_hides_what_it_cannot_see() {
    let folder = Folder::with(&[("m.mcrl2", &ring(30))]);
    let pahub = |arguments: &[&str]| {
        folder.pahub(&[arguments, &["m.mcrl2", "--compositional", "--max-states", "300000"]].concat())
    };
    pahub(&["reduce", "-e", "branching", "--hide", "b"])
        .expect(0, &["30 states, 30 transitions", "interface"]);
    pahub(&["check", "-f", r#"[true* . "a(3)" . (not "a(20)")* . "a(3)"] false"#, "--deadlock"])
        .expect(0, &["divbranching"]);
    pahub(&["check", "-f", r#"[true* . "a(30)"] false"#]).expect(1, &["a(30)"]);
}

#[test]
fn a_part_may_be_infinite_or_fail_by_itself() {
    // The clocks make the whole large, and vanish in its quotient.
    let reduce = |clocks: usize, least: u32| {
        let text = format!(
            "module m is !nat_bits 32 process MAIN [UP, DOWN, ECHO: any] is par
               UP, DOWN -> var N: Nat in N := 0; loop alt UP; N := N + 1 [] DOWN (N); N := N - 1 end alt end loop end var
            || UP, DOWN -> var X: Nat in UP; UP; DOWN (?X); ECHO (X); DOWN (?X); DOWN (?X) where X >= {least}; stop end var
            {} end par end process end module",
            "|| i; i; i; stop ".repeat(clocks)
        );
        Folder::with(&[("m.lnt", &text)]).pahub(&["reduce", "m.lnt", "-e", "branching", "--compositional"])
    };
    reduce(10, 1).expect(0, &["6 states, 5 transitions", "largest"]);
    reduce(0, 1).expect(0, &["6 states, 5 transitions", "not split: it is small"]);
    reduce(10, 0).expect(2, &["not split", "underflow", "it happens after"]);
}

#[test]
fn values_beyond_those_enumerated_are_not_lost() {
    let model = |left: &str, right: &str| {
        format!(
            "module m is !nat_sup 1 process MAIN [G: any] is par G in G ({left}) || G ({right}) end par end process end module"
        )
    };
    assert!(agrees("m.lnt", &model("7, 8", "?any Nat, ?any Nat"), "strong")[0]);
    assert!(!agrees("m.lnt", &model("7, ?any Nat", "?any Nat, 8"), "strong")[0]);
}

#[test]
fn a_part_with_many_steps_gets_an_interface_before_a_large_product_is_made() {
    let folder = Folder::with(&[("m.pml", include_str!("../corpus/faulty/lost_update.pml"))]);
    let run = folder.pahub(&["reduce", "m.pml", "-e", "branching", "--compositional"]);
    let (_, largest) = run.expect(0, &["12 states"]).err.split_once("largest LTS: ").unwrap();
    let transitions: u64 = largest.split(' ').nth(2).unwrap().parse().unwrap();
    assert!(transitions < 100_000, "{}", run.err);
}

#[test]
fn the_log_says_why_parts_stay_together() {
    let text = "active proctype p(byte depth) { if :: depth < 2 -> run p(depth + 1) :: else fi }";
    let run = Folder::with(&[("m.pml", text)]).pahub(&["reduce", "m.pml", "--compositional"]);
    run.expect(0, &["not split: its text gives no small bound on how often `p` is started"]);
}

fn script_of(name: &str, text: &str) -> String {
    assert!(agrees(name, text, "branching")[1], "the script does not split {text}");
    Folder::with(&[(name, text)]).pahub(&["translate", name, "--to", "svl"]).out
}

#[test]
fn a_part_that_is_infinite_by_itself_is_generated_under_its_neighbours() {
    let model = "agent Main = (^job)(Source(job) | Server(job, 0 of Nat, 0 of Nat))
        agent Source(job) = (^line) 'job<line>.'line<2 of Nat>.(^next) 'job<next>.'next<1 of Nat>.0
        agent Server(job, load : Nat, done : Nat) = job(line).line(size : Nat).Server(job, load + size, done)
            + [load > 0] 'work<done>.Server(job, load - 1, done + 1)";
    assert!(script_of("m.pic", model).contains("abstraction"));
}

#[test]
fn an_input_takes_only_the_numbers_that_its_partners_send() {
    let model = "module m is !nat_bits 32 process MAIN [OUT: any] is hide IN: any in par IN in
           loop IN (3 of Nat); IN (5 of Nat) end loop
        || var A, B: Nat in loop IN (?A); IN (?B); OUT (A + B) end loop end var
        end par end hide end process end module";
    assert!(!script_of("m.lnt", model).contains("abstraction"));
}

#[test]
fn a_restriction_is_seen_wherever_it_is_written() {
    let agents = "agent Served(s, r) = 's<r>.r.'done.Served(s, r) agent Server(s) = s(x).'x.Server(s)
        agent Late(s) = tau.(^r) Served(s, r)";
    for clients in ["(^r) Served(s, r) | (^r) Served(s, r)", "!3 (^r) Served(s, r)", "Late(s) | Late(s)"] {
        let model = format!("agent Main = (^s)({clients} | Server(s)) {agents}");
        assert_eq!(agrees("m.pic", &model, "branching"), [true, true], "{clients}");
    }
}

#[test]
fn a_place_that_no_invariant_bounds_is_split_off_all_the_same() {
    // Only the absence of a token in `never` keeps `heap` from growing.
    let net = r#"<pnml><net id="n" type="http://www.pnml.org/version-2009/grammar/ptnet"><page id="g">
        <place id="start"><initialMarking><text>2</text></initialMarking></place><place id="never"/><place id="heap"/>
        <transition id="use"/><arc id="f" source="heap" target="use"/><transition id="move"/><transition id="pump"/>
        <arc id="a" source="start" target="move"/><arc id="b" source="move" target="heap"/>
        <arc id="c" source="never" target="pump"/><arc id="d" source="pump" target="never"/>
        <arc id="e" source="pump" target="heap"/></page></net></pnml>"#;
    assert_eq!(agrees("m.pnml", net, "strong"), [true, true]);
    assert!(script_of("m.pnml", net).contains("abstraction"));
}

#[test]
fn a_script_on_standard_output_carries_its_module() {
    let folder = Folder::with(&[("ring.mcrl2", &ring(3).replace("hide({pass}", "hide({b, pass}"))]);
    let script = folder.pahub(&["translate", "ring.mcrl2", "--to", "svl"]);
    std::fs::write(folder.path().join("s.svl"), &script.expect(0, &["smart branching reduction"]).out)
        .unwrap();
    folder.pahub(&["run", "s.svl"]).expect(0, &["wrote ring.bcg: 3 states, 3 transitions"]);
}

#[test]
fn an_agent_that_restricts_a_name_is_split_at_each_call() {
    let model = "agent Cell(l, r) = l.'r.Cell(l, r) agent Two(l, r) = (^m)(Cell(l, m) | Cell(m, r))
        agent Main = (^m)(Two(put, m) | Two(m, get))";
    assert_eq!(agrees("m.pic", model, "branching"), [true, true]);
}

#[test]
fn the_internal_action_is_respelled_too() {
    let folder = Folder::with(&[("m.pic", "agent Main = (^c)(c.0 | 'c.0)")]);
    folder
        .pahub(&["reduce", "m.pic", "--compositional", "--labels", "mcrl2", "-o", "-"])
        .expect(0, &["\"tau\"", "largest"]);
}

#[test]
fn offers_of_different_types_do_not_meet() {
    let model = "module m is type Small is range 0 ... 1 of Nat end type
        process MAIN [G: any] is par G in G (1 of Nat) || G (1 of Small) end par end process end module";
    assert_eq!(agrees("m.lnt", model, "strong"), [true, false]);
}

#[test]
fn the_classics_of_the_corpus_reduce_alike() {
    for system in ["philosophers/philosophers", "alternating_bit/abp", "leader/leader", "scheduler/scheduler"]
    {
        for language in ["pic", "lnt", "lotos", "mcrl2"] {
            let path = format!("{}/corpus/{system}.{language}", env!("CARGO_MANIFEST_DIR"));
            let name = path.rsplit('/').next().unwrap();
            assert!(
                agrees(name, &std::fs::read_to_string(&path).unwrap(), "branching")[0],
                "{path} is not split"
            );
        }
    }
}
