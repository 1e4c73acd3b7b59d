//! Finds a trace in a model: one that matches a pattern, or one that was saved.

use std::collections::BTreeMap;
use std::path::Path;

use pahub_base::Limit;
use pahub_lts::{Format, Lts, ReadOptions, SequencePattern, Transition};
use pahub_source::Sources;
use pahub_source::text::require_decoded;
use serde_json::{Value, json};

use crate::evidence::{Evidence, Shape};
use crate::load::View;
use crate::session::{Failure, Outcome, Session};

/// The argument is a file, or else the pattern itself.
pub fn read_pattern(session: &mut Session, argument: &Path) -> Outcome<SequencePattern> {
    let text = argument.to_string_lossy();
    let file = match !argument.is_file() && SequencePattern::is_significant(&text) {
        true => session.sources.add("the pattern", &text),
        false => session.read(argument)?,
    };
    let name = session.sources.name(file);
    let text = session.sources.text(file);
    require_decoded(&text).map_err(|error| Failure::of_file(Path::new(name), error))?;
    if !text.lines().any(SequencePattern::is_significant) {
        return Err(Failure::error(format!(
            "{name}: it has only comments; a step looks like \"PUT !1\" or [PUT.*]"
        )));
    }
    SequencePattern::parse(&text)
        .map_err(|error| Failure::error(format!("{name}:{}: {}", error.line.unwrap_or(1), error.message)))
}

/// A shortest trace from the initial state that matches.
pub fn find(session: &Session, view: &mut View, pattern: &SequencePattern) -> Outcome<Option<Evidence>> {
    let initial = view.graph().initial();
    let found = pattern.find(view.graph(), initial, &session.budget);
    let found = found.map_err(|stop| view.failure(session, stop))?;
    if found.is_none() && view.lacks_labels() {
        return Err(view.failure(session, Limit::Labels.into()));
    }
    Ok(found.map(Evidence::trace))
}

/// A file may hold labels only, and one label may lead to several states, so all ways are followed at once.
pub fn load(session: &Session, view: &mut View, path: &Path) -> Outcome<Evidence> {
    let failed = |cause: String| Failure::error(format!("{}: {cause}", path.display()));
    let read = || Sources::default().load_lines(path).map_err(|error| Failure::of_file(path, error));
    session.files.note_read(path);
    crate::output::confirm_plans(session)?;
    let (steps, shape) = match Format::of_path(path) {
        Some(Format::Seq) => {
            let pattern = SequencePattern::parse(&read()?).map_err(|error| failed(error.to_string()))?;
            return find(session, view, &pattern)?
                .ok_or_else(|| failed("the model has no such trace".into()));
        }
        Some(_) => {
            let lts = Lts::read(Some(path), &ReadOptions::default(), &session.budget)
                .map_err(|error| Failure::of_file(path, error))?;
            first_path(&lts)
        }
        None => {
            let value: Value = serde_json::from_str(&read()?).map_err(|error| failed(error.to_string()))?;
            let mut checks = value["checks"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|check| check["verdict"] == "violated");
            let evidence = checks.next().map_or(&value, |check| &check["evidence"]);
            let steps = evidence["steps"].as_array().ok_or_else(|| failed("it has no `steps`".into()))?;
            let mut state = &json!(0);
            let onward = steps.iter().filter(|step| {
                let goes_on = evidence["kind"] != "subgraph" || step["source"] == *state;
                state = if goes_on { &step["target"] } else { state };
                goes_on
            });
            let cycle = evidence["cycle_start"].as_u64().map(|start| Shape::Lasso(start as usize));
            (onward.cloned().collect(), cycle.unwrap_or(Shape::Trace))
        }
    };
    match follow(session, view, &steps)? {
        Ok(transitions) => Ok(Evidence { shape, transitions }),
        Err(index) => {
            Err(failed(format!("the model cannot take step {}, {}", index + 1, steps[index]["label"])))
        }
    }
}

/// The way by the first transition of each state, until it ends or comes round.
fn first_path(lts: &Lts) -> (Vec<Value>, Shape) {
    let mut steps = Vec::new();
    let mut state = lts.initial();
    let mut seen = BTreeMap::new();
    while let Some(edge) = lts.outgoing(state).first() {
        if let Some(start) = seen.insert(state, steps.len()) {
            return (steps, Shape::Lasso(start));
        }
        let label = &lts.labels()[edge.label as usize];
        steps.push(json!({ "label": label.text(), "internal": label.is_internal() }));
        state = edge.target;
    }
    (steps, Shape::Trace)
}

/// The transitions, or else the first step that cannot be taken. Of several ways, those that agree best with
/// the recorded processes and values are kept. A model that has been edited may then still replay by its labels.
fn follow(session: &Session, view: &mut View, steps: &[Value]) -> Outcome<Result<Vec<Transition>, usize>> {
    let (mut layers, mut out) = (Vec::<BTreeMap<u32, Transition>>::new(), Vec::new());
    let mut states = vec![view.graph().initial()];
    for (index, step) in steps.iter().enumerate() {
        let mut fitting = Vec::new();
        for &state in &states {
            view.graph().successors(state, &mut out).map_err(|stop| view.failure(session, stop))?;
            fitting.extend(out.iter().map(|&(label, target)| (state, label, target)).filter(|transition| {
                let label = view.graph().label(transition.1);
                if step["internal"] == true { label.is_internal() } else { step["label"] == label.text() }
            }));
        }
        if fitting.len() > 1 && !step["actors"].is_null() {
            let told = Evidence::trace(fitting.clone()).tell(view).json();
            let agreement = |place: usize| {
                ["actors", "changes", "hidden"]
                    .iter()
                    .filter(|key| told["steps"][place][key] == step[key])
                    .count()
            };
            let best = (0..fitting.len()).map(agreement).max();
            fitting = (0..fitting.len())
                .filter(|&place| Some(agreement(place)) == best)
                .map(|place| fitting[place])
                .collect();
        }
        if fitting.is_empty() {
            return Ok(Err(index));
        }
        layers.push(fitting.into_iter().rev().map(|transition| (transition.2, transition)).collect());
        states = layers[index].keys().copied().collect();
    }
    // A trace that was saved for its deadlock should end in one.
    let is_stuck = |state: &u32| view.graph().successors(*state, &mut out).is_ok() && out.is_empty();
    let mut state = states.iter().copied().find(is_stuck).unwrap_or(states[0]);
    let backwards = layers.iter().rev().map(|layer| {
        let transition = layer[&state];
        state = transition.0;
        transition
    });
    let mut trace: Vec<Transition> = backwards.collect();
    trace.reverse();
    Ok(Ok(trace))
}
