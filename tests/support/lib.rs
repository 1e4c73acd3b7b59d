//! What the tests of the translators and the emitters share: reading a text, and describing a small model's behaviour.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;
use std::sync::Arc;

use pahub_base::Budget;
use pahub_engine::{Engine, Stepper, Steps};
use pahub_ir::Model;
use pahub_lts::{Edge, Equivalence, Lts, reduce};
use pahub_source::{Diagnostic, FileId, Sources};

/// The result if there is one, and all the messages.
pub type Reading<T = Model> = (Option<T>, String);

pub fn read<T>(
    text: &str,
    translate: impl FnOnce(&mut Sources, FileId, &mut Vec<Diagnostic>) -> Option<T>,
) -> Reading<T> {
    let mut sources = Sources::default();
    let mut diagnostics = Vec::new();
    let file = sources.add("model", text);
    let model = translate(&mut sources, file, &mut diagnostics);
    (model, diagnostics.iter().map(|each| each.render(&sources, false)).collect())
}

pub fn read_lnt(text: &str) -> Reading {
    read(text, |sources, file, found| pahub_lnt_to_ir::translate(sources, file, &Default::default(), found))
}

#[track_caller]
pub fn accepted<T>((model, messages): Reading<T>) -> T {
    model.unwrap_or_else(|| panic!("{messages}"))
}

#[track_caller]
pub fn assert_refused<T>((model, messages): Reading<T>, words: &[&str]) {
    assert!(model.is_none(), "accepted, despite {words:?}");
    words.iter().for_each(|word| assert!(messages.contains(word), "no `{word}` in\n{messages}"));
}

/// The strong quotient, or the message of a run-time error.
pub fn quotient(model: &Model) -> Result<Lts, String> {
    const MOST_STATES: usize = 100_000;
    let engine =
        Engine::new(Arc::new(model.clone()), &Default::default()).map_err(|fault| fault.message.clone())?;
    let mut stepper = Stepper::new(&engine);
    let mut steps = Steps::default();
    let mut states = vec![engine.initial().to_vec()];
    let mut numbers = HashMap::from([(states[0].clone(), 0)]);
    let mut offsets = vec![0];
    let mut edges = Vec::new();
    while let Some(state) = states.get(offsets.len() - 1).cloned() {
        stepper.successors(&state, &mut steps).map_err(|fault| fault.message.clone())?;
        for step in &steps.list {
            let target = *numbers.entry(steps.target(&state, step)).or_insert_with_key(|target| {
                states.push(target.clone());
                states.len() as u32 - 1
            });
            edges.push(Edge { label: step.label, target });
        }
        offsets.push(edges.len() as u32);
        assert!(states.len() < MOST_STATES, "the state space does not end");
    }
    let lts = Lts::from_rows(0, engine.labels_from(0), offsets, edges);
    Ok(reduce(lts, Equivalence::Strong, &Budget::default()).unwrap())
}

/// The numbers of states and transitions of the strong quotient.
pub fn size(model: &Model) -> (usize, usize) {
    quotient(model).map(|lts| (lts.state_count(), lts.transition_count())).unwrap()
}

/// The maximal traces of an acyclic model, with `; ` between labels.
pub fn traces(model: &Model) -> BTreeSet<String> {
    let lts = quotient(model).unwrap();
    let mut waiting = vec![(lts.initial(), Vec::new())];
    let mut traces = BTreeSet::new();
    while let Some((state, trace)) = waiting.pop() {
        assert!(trace.len() < lts.state_count(), "a cycle: {trace:?}");
        for edge in lts.outgoing(state) {
            waiting.push((edge.target, [&trace[..], &[lts.labels()[edge.label as usize].text()]].concat()));
        }
        traces.extend(lts.outgoing(state).is_empty().then(|| trace.join("; ")));
    }
    traces
}

/// The model that is read from this one's LNT.
pub fn through_lnt(model: &Model) -> Model {
    let text = pahub_lnt::print(&pahub_emit_lnt::emit(model, &Default::default()).unwrap());
    let (model, messages) = read_lnt(&text);
    assert_eq!(messages, "", "{text}");
    model.unwrap()
}

#[track_caller]
pub fn assert_traces(model: &Model, expected: &[&str]) {
    assert_eq!(traces(model), expected.iter().map(|&trace| trace.to_owned()).collect());
}

/// The model has these traces, and so has its LNT.
#[track_caller]
pub fn assert_traces_survive(model: &Model, expected: &[&str]) {
    assert_traces(model, expected);
    assert_traces(&through_lnt(model), expected);
}

/// The behaviour of an acyclic model as a term, such as `a.(b + c)`.
pub fn tree(model: &Model) -> String {
    fn from(lts: &Lts, state: u32) -> Vec<String> {
        let branch =
            |edge: &Edge| match (lts.labels()[edge.label as usize].text(), from(lts, edge.target).as_slice())
            {
                (label, []) => label.to_owned(),
                (label, [only]) => format!("{label}.{only}"),
                (label, several) => format!("{label}.({})", several.join(" + ")),
            };
        let mut branches: Vec<String> = lts.outgoing(state).iter().map(branch).collect();
        branches.sort();
        branches
    }
    let lts = quotient(model).unwrap();
    from(&lts, lts.initial()).join(" + ")
}

pub fn read_mcrl2(text: &str) -> Reading {
    read(text, |sources, file, found| pahub_mcrl2_to_ir::translate(sources, file, found))
}

pub fn write_mcrl2(model: &Model) -> Reading<String> {
    read("", |sources, _, found| pahub_emit_mcrl2::emit(model, sources, found))
}

/// The model that is read from this one's mCRL2.
pub fn through_mcrl2(model: &Model) -> Model {
    let text = accepted(write_mcrl2(model));
    let (model, messages) = read_mcrl2(&text);
    model.unwrap_or_else(|| panic!("{messages}\n{text}"))
}

pub fn read_pi(text: &str, options: &pahub_pic_to_ir::Options) -> Reading {
    read(text, |sources, file, found| pahub_pic_to_ir::translate(sources, file, options, found))
}

/// A model in PIC's syntax.
pub fn pi(text: &str) -> Model {
    accepted(read_pi(text, &Default::default()))
}

/// An LNT module with these definitions, whose root has this body and the gates `A`, `B` and `C`.
pub fn lnt_module(definitions: &str, body: &str) -> String {
    format!("module model is {definitions}\nprocess MAIN [A, B, C: any] is\n{body}\nend process end module")
}

/// Asserts that the tree of a text is also the tree of its printed form.
#[track_caller]
pub fn assert_reads_back<T: Debug + PartialEq>(
    text: &str,
    parse: impl Fn(&mut Sources, FileId) -> Result<T, Diagnostic>,
    print: impl Fn(&T) -> String,
) {
    let tree = |text: &str| {
        accepted(read(text, |sources, file, found| {
            parse(sources, file).map_err(|error| found.push(error)).ok()
        }))
    };
    assert_eq!(tree(&print(&tree(text))), tree(text));
}
