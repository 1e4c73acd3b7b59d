//! CTL and the properties of the Model Checking Contest, against a naive labelling of the states.

use fastrand::Rng;
use serde_json::Value;

use crate::common::{Folder, seeds};

/// Each state has the list of its successors. State 0 is the first.
type Graph = Vec<Vec<usize>>;

/// A net whose one token walks through a graph. The transition from `s1` to `s2` is `t1_2`.
fn net(graph: &Graph) -> String {
    let mut text =
        r#"<pnml><net id="n" type="http://www.pnml.org/version-2009/grammar/ptnet"><page id="g">"#.to_owned();
    for (source, targets) in graph.iter().enumerate() {
        let tokens = u8::from(source == 0);
        text += &format!(
            r#"<place id="s{source}"><initialMarking><text>{tokens}</text></initialMarking></place>"#
        );
        for target in targets {
            let id = format!("t{source}_{target}");
            text += &format!(r#"<transition id="{id}"/><arc id="i{id}" source="s{source}" target="{id}"/>"#);
            text += &format!(r#"<arc id="o{id}" source="{id}" target="s{target}"/>"#);
        }
    }
    text + "</page></net></pnml>"
}

fn graph(rng: &mut Rng) -> Graph {
    let targets = |source| {
        let count = rng.usize(usize::from(source == 0)..3);
        rng.choose_multiple(0..6, count)
    };
    (0..6).map(targets).collect()
}

/// The flag of a temporal operator is set for "on all paths".
enum Ctl {
    In(Vec<usize>),
    Not(Box<Ctl>),
    And(Box<[Ctl; 2]>),
    Next(bool, Box<Ctl>),
    Finally(bool, Box<Ctl>),
    Globally(bool, Box<Ctl>),
    Until(bool, Box<[Ctl; 2]>),
}

fn formula(rng: &mut Rng, depth: u32) -> Ctl {
    let every = rng.bool();
    let kind = if depth == 0 { 0 } else { rng.u8(..8) };
    let mut operand = || formula(rng, depth - 1);
    match kind {
        0 => Ctl::In(rng.choose_multiple(0..6, 3)),
        1 => Ctl::Not(Box::new(operand())),
        2 => Ctl::And(Box::new([operand(), operand()])),
        3 => Ctl::Next(every, Box::new(operand())),
        4 => Ctl::Finally(every, Box::new(operand())),
        5 => Ctl::Globally(every, Box::new(operand())),
        _ => Ctl::Until(every, Box::new([operand(), operand()])),
    }
}

fn tag(name: &str, body: &str) -> String {
    format!("<{name}>{body}</{name}>")
}

fn places(states: &[usize]) -> String {
    states.iter().map(|state| tag("place", &format!("s{state}"))).collect()
}

fn marked(states: &[usize]) -> String {
    tag("integer-le", &(tag("integer-constant", "1") + &tag("tokens-count", &places(states))))
}

impl Ctl {
    /// By state.
    fn truths(&self, graph: &Graph) -> Vec<bool> {
        let states = 0..graph.len();
        let next = |every: bool, then: &[bool], state: usize| match every {
            true => graph[state].iter().all(|&target| then[target]),
            false => graph[state].iter().any(|&target| then[target]),
        };
        let limit = |first: bool, step: &dyn Fn(&[bool], usize) -> bool| {
            let round = |old: Vec<bool>, _| states.clone().map(|state| step(&old, state)).collect();
            (0..=graph.len()).fold(vec![first; graph.len()], round)
        };
        let until = |every, hold: Vec<bool>, goal: Vec<bool>| {
            limit(false, &|old, state| {
                goal[state] || hold[state] && !graph[state].is_empty() && next(every, old, state)
            })
        };
        match self {
            Ctl::In(set) => states.map(|state| set.contains(&state)).collect(),
            Ctl::Not(operand) => operand.truths(graph).into_iter().map(|truth| !truth).collect(),
            Ctl::And(pair) => pair[0]
                .truths(graph)
                .into_iter()
                .zip(pair[1].truths(graph))
                .map(|both| both.0 && both.1)
                .collect(),
            Ctl::Next(every, operand) => {
                states.map(|state| next(*every, &operand.truths(graph), state)).collect()
            }
            Ctl::Finally(every, goal) => until(*every, vec![true; graph.len()], goal.truths(graph)),
            Ctl::Until(every, pair) => until(*every, pair[0].truths(graph), pair[1].truths(graph)),
            Ctl::Globally(every, operand) => {
                let hold = operand.truths(graph);
                limit(true, &|old, state| {
                    hold[state] && (graph[state].is_empty() || next(*every, old, state))
                })
            }
        }
    }

    fn text(&self) -> String {
        let quantifier = |every: &bool| if *every { 'A' } else { 'E' };
        match self {
            Ctl::In(set) => {
                format!("(tokens (s{}) + tokens (s{}) + tokens (s{}) > 0)", set[0], set[1], set[2])
            }
            Ctl::Not(operand) => format!("(! {})", operand.text()),
            Ctl::And(pair) => format!("({} && {})", pair[0].text(), pair[1].text()),
            Ctl::Next(every, operand) => format!("({}X {})", quantifier(every), operand.text()),
            Ctl::Finally(every, operand) => format!("({}F {})", quantifier(every), operand.text()),
            Ctl::Globally(every, operand) => format!("({}G {})", quantifier(every), operand.text()),
            Ctl::Until(every, pair) => {
                format!("{}[{} U {}]", quantifier(every), pair[0].text(), pair[1].text())
            }
        }
    }

    fn xml(&self) -> String {
        let paths = |every: &bool, name, body: String| {
            tag(if *every { "all-paths" } else { "exists-path" }, &tag(name, &body))
        };
        match self {
            Ctl::In(set) => marked(set),
            Ctl::Not(operand) => tag("negation", &operand.xml()),
            Ctl::And(pair) => tag("conjunction", &(pair[0].xml() + &pair[1].xml())),
            Ctl::Next(every, operand) => paths(every, "next", operand.xml()),
            Ctl::Finally(every, operand) => paths(every, "finally", operand.xml()),
            Ctl::Globally(every, operand) => paths(every, "globally", operand.xml()),
            Ctl::Until(every, pair) => {
                paths(every, "until", tag("before", &pair[0].xml()) + &tag("reach", &pair[1].xml()))
            }
        }
    }
}

fn examination(formulas: impl IntoIterator<Item = String>) -> String {
    let property = |(number, body): (usize, String)| {
        tag("property", &(tag("id", &format!("q{number}")) + &tag("formula", &body)))
    };
    tag("property-set", &formulas.into_iter().enumerate().map(property).collect::<String>())
}

fn checks(folder: &Folder, arguments: &[&str]) -> Vec<Value> {
    let run = folder.pahub(&[&["check", "n.pnml", "--json"], arguments].concat());
    let report: Value = serde_json::from_str(&run.out).unwrap_or_default();
    report["checks"].as_array().unwrap_or_else(|| panic!("{run:?}")).clone()
}

/// Each answer as the contest writes it: `T`, `F`, a bound, or `?`.
fn answers(folder: &Folder, arguments: &[&str]) -> String {
    let letter = |check: Value| match (&check["bound"], check["verdict"].as_str()) {
        (Value::Null, Some("holds")) => "T".to_owned(),
        (Value::Null, Some("violated")) => "F".to_owned(),
        (Value::Null, _) => "?".to_owned(),
        (bound, _) => bound.to_string().replace('"', ""),
    };
    checks(folder, arguments).into_iter().map(letter).collect::<Vec<_>>().join(" ")
}

#[test]
fn ctl_agrees_with_a_naive_labelling() {
    for seed in seeds(20) {
        let rng = &mut Rng::with_seed(seed);
        let graph = graph(rng);
        let formulas: Vec<Ctl> = (0..12).map(|_| formula(rng, 3)).collect();
        let expected: Vec<&str> =
            formulas.iter().map(|own| if own.truths(&graph)[0] { "T" } else { "F" }).collect();
        let folder =
            Folder::with(&[("n.pnml", &net(&graph)), ("p.xml", &examination(formulas.iter().map(Ctl::xml)))]);
        let texts: Vec<String> = formulas.iter().map(Ctl::text).collect();
        let inline: Vec<&str> =
            texts.iter().flat_map(|text| ["-f", text]).chain(["--logic", "ctl"]).collect();
        for arguments in [&inline[..], &["p.xml"], &["p.xml", "--method", "symbolic"]] {
            assert_eq!(answers(&folder, arguments), expected.join(" "), "{graph:?} {texts:#?} {arguments:?}");
        }
    }
}

#[test]
fn an_action_atom_means_in_ctl_what_it_does_in_ltl() {
    let pairs = [
        ("AG (a -> AF b)", "[] (a -> <> b)"),
        ("A[a U b]", "a U b"),
        ("AG AF a", "[] <> a"),
        ("A[a W b]", "a W b"),
    ];
    for seed in seeds(20) {
        let rng = &mut Rng::with_seed(seed);
        let mut lines = vec!["(6, \"a\", 6)".to_owned(), "(6, \"b\", 6)".to_owned()];
        for (source, targets) in graph(rng).into_iter().enumerate() {
            lines.extend(
                targets.into_iter().map(|target| {
                    format!("({source}, \"{}\", {target})", ["a", "a", "b", "c"][rng.usize(..4)])
                }),
            );
        }
        let text = format!("des (0, {}, 7)\n{}\n", lines.len(), lines.join("\n"));
        let folder = Folder::with(&[("m.aut", &text)]);
        for (ctl, ltl) in pairs {
            let status =
                |logic, formula| folder.pahub(&["check", "m.aut", "--logic", logic, "-f", formula]).status;
            assert_eq!(status("ctl", ctl), status("ltl", ltl), "{ctl} on {text}");
        }
    }
}

#[test]
fn ctl_reads_promela_and_gives_a_trail() {
    let model = "byte x; active proctype P() { do :: x < 3 -> x++ :: x == 2 -> x = 0 od }";
    let folder =
        Folder::with(&[("m.pml", model), ("home.ctl", "AG EF (x == 0)"), ("top.ctl", "AG EF (x == 3)")]);
    folder.pahub(&["check", "m.pml", "top.ctl"]).expect(0, &["top.ctl: holds"]);
    folder.pahub(&["check", "m.pml", "home.ctl"]).expect(1, &["home.ctl: violated", "trace of"]);
    folder
        .pahub(&["check", "m.pml", "--logic", "ctl", "-f", "AG F (x == 0)"])
        .expect(2, &["path quantifier"]);
}

#[test]
fn a_run_of_the_contest_stays_in_its_deadlock() {
    let always = |body: String| tag("all-paths", &body);
    let fireable = tag("is-fireable", &tag("transition", "t0_1"));
    let formulas = [
        always(tag("next", &tag("next", &marked(&[1])))),
        always(tag("next", &tag("next", &marked(&[0])))),
        always(tag("finally", &tag("globally", &tag("negation", &fireable)))),
        always(tag("globally", &tag("finally", &fireable))),
        tag("exists-path", &tag("finally", "<deadlock/>")),
        tag("place-bound", &places(&[0, 1])),
        tag("place-bound", &places(&[2])),
    ];
    let folder =
        Folder::with(&[("n.pnml", &net(&vec![vec![1], vec![], vec![]])), ("p.xml", &examination(formulas))]);
    for method in ["search", "symbolic"] {
        assert_eq!(answers(&folder, &["p.xml", "--method", method]), "T F T F T 1 0");
    }
    assert_eq!(checks(&folder, &["p.xml"])[5]["name"], "q5");
}

/// The token goes between `s0` and `s1`, and each round adds one to `s2`. Nothing marks `s3`.
fn pump() -> String {
    net(&vec![vec![1], vec![0], vec![], vec![]])
        .replace("</page>", r#"<arc id="gain" source="t1_0" target="s2"/></page>"#)
}

#[test]
fn an_infinite_net_is_examined_by_proof_and_keeps_its_answers_at_a_limit() {
    let reachable = |states| tag("exists-path", &tag("finally", &marked(states)));
    let bound = |states| tag("place-bound", &places(states));
    let formulas = [reachable(&[2]), reachable(&[3]), bound(&[0, 1]), bound(&[2])];
    let folder = Folder::with(&[("n.pnml", &pump()), ("p.xml", &examination(formulas))]);
    assert_eq!(answers(&folder, &["p.xml", "--timeout", "60"]), "T F 1 inf");
    assert_eq!(answers(&folder, &["p.xml", "--max-states", "50"]), "T ? ? ?");
}

#[test]
fn an_unbounded_net_is_shown_with_the_sequence_that_repeats() {
    let folder = Folder::with(&[("n.pnml", &pump()), ("ring.pnml", &net(&vec![vec![1], vec![0]]))]);
    folder.pahub(&["check", "n.pnml", "--bounded"]).expect(1, &["violated", "s2", "t1_0"]);
    folder.pahub(&["check", "ring.pnml", "--bounded"]).expect(0, &["holds"]);
    folder.pahub(&["explore", "n.pnml", "--timeout", "60"]).expect(3, &["unbounded", "s2"]);
}

#[test]
fn a_formula_reads_an_array_at_a_computed_index() {
    // Only the second element is ever set, and `x` is odd at the end alone.
    let folder = Folder::with(&[("m.pml", "byte x, a[2]; active proctype P() { a[1] = 7; x = 2; x = 3 }")]);
    let check = |formula| folder.pahub(&["check", "m.pml", "--logic", "ctl", "-f", formula]);
    check("EF (a[x % 2] == 7)").expect(0, &["holds"]);
    check("EF (a[x % 2] == 7 && x == 2)").expect(1, &["violated"]);
}
