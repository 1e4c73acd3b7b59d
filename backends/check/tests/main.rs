//! The checkers, from the text of a property to its verdict and evidence.

mod explanations;
mod infinite;
mod language;
mod modal;
mod monitors;
mod naive;
mod peer;
mod runs;

use fastrand::Rng;
use pahub_base::Budget;
use pahub_check::{Decision, Explanation, Failure, Fairness, Runs, Witness, check_formula, check_runs};
use pahub_ir::Model;
use pahub_ir::formula::Property;
use pahub_ir::label::{Label, Spelling};
use pahub_logic::Logic;
use pahub_logic_to_ir::{Translated, translate};
use pahub_lts::{Graph, Lts, Transition};
use pahub_source::Sources;

fn label(text: &str) -> Label {
    if text == "i" { Label::internal(Spelling::Cadp) } else { Label::parse(text) }
}

/// From lines such as `0 PUT !1 2`, with `;` between them.
fn lts(text: &str) -> Lts {
    let mut labels = Vec::new();
    let mut transitions = Vec::new();
    for line in text.split(';').map(str::trim) {
        let (source, rest) = line.split_once(' ').unwrap();
        let (name, target) = rest.rsplit_once(' ').unwrap();
        transitions.push((source.parse().unwrap(), labels.len() as u32, target.parse().unwrap()));
        labels.push(label(name));
    }
    of_transitions(labels, transitions)
}

fn of_transitions(labels: Vec<Label>, transitions: Vec<Transition>) -> Lts {
    let states = transitions.iter().map(|&(source, _, target)| source.max(target)).max().unwrap_or(0) + 1;
    Lts::from_chunks(0, states, labels, vec![transitions]).unwrap()
}

fn random_lts(random: &mut Rng, labels: &[&str], most_states: u32) -> Lts {
    let states = random.u32(1..=most_states);
    let mut transitions = Vec::new();
    for source in 0..states {
        for _ in 0..[0, 1, 1, 2, 2, 2, 3, 3][random.usize(..8)] {
            transitions.push((source, random.u32(..labels.len() as u32), random.u32(..states)));
        }
    }
    of_transitions(labels.iter().map(|text| label(text)).collect(), transitions)
}

/// The property unless it is refused, and the messages about it. It also checks that the printer keeps its tree.
fn translated(logic: Logic, text: &str) -> (Option<Translated>, String) {
    let mut sources = Sources::default();
    let mut diagnostics = Vec::new();
    let file = sources.add("property", text);
    if let Ok(tree) = pahub_logic::parse(&mut sources, file, logic) {
        let printed = pahub_logic::print(&tree);
        let copy = sources.add("printed", &printed);
        assert!(
            pahub_logic::parse(&mut sources, copy, logic) == Ok(tree),
            "{text}\nis printed as\n{printed}"
        );
    }
    let property =
        translate(&mut sources, file, logic, &Model::new("", Spelling::Cadp), None, &mut diagnostics);
    (property, diagnostics.iter().map(|diagnostic| diagnostic.render(&sources, false)).collect())
}

fn attempt(graph: &mut dyn Graph, logic: Logic, text: &str, budget: &Budget) -> Result<Decision, Failure> {
    let (property, messages) = translated(logic, text);
    match property.unwrap_or_else(|| panic!("{messages}")) {
        Translated { model, property: Property::Branching(formula) } => {
            check_formula(graph, model, &formula, Witness::Any, budget)
        }
        Translated { model, property: Property::Linear(formula) } => {
            check_runs(graph, model, Runs::violating(&formula), Fairness::None, budget)
        }
        other => panic!("no text translates to {other:?}"),
    }
}

fn check(mut lts: &Lts, logic: Logic, text: &str) -> Decision {
    let verdict = attempt(&mut lts, logic, text, &Budget::default())
        .unwrap_or_else(|failure| panic!("{text}: {failure:?}"));
    monitors::assert_agreement(lts, logic, text);
    verdict.evidence.iter().for_each(|evidence| assert_replays(lts, evidence));
    verdict
}

fn assert_replays(lts: &Lts, evidence: &Explanation) {
    let mut reached = vec![lts.initial()];
    for (source, label, target) in evidence.transitions() {
        assert!(lts.outgoing(source).iter().any(|edge| (edge.label, edge.target) == (label, target)));
        match evidence {
            Explanation::Subgraph(_) => assert!(reached.contains(&source)),
            _ => assert_eq!(reached.last(), Some(&source)),
        }
        reached.push(target);
    }
    if let Explanation::Lasso { stem, .. } = evidence {
        assert_eq!(reached.last(), reached.get(stem.len()));
    }
}
