use std::collections::HashMap;
use std::sync::Arc;

use pahub_base::Budget;
use pahub_engine::{Network, Stepper, Steps};
use pahub_ir::Model;
use pahub_lts::{Edge, Equivalence, Lts, reduce};
use pahub_source::{Diagnostic, FileId, Sources};

/// What a step gives, or its messages.
pub fn run<T>(
    text: &str,
    step: impl FnOnce(&mut Sources, FileId, &mut Vec<Diagnostic>) -> Option<T>,
) -> Result<T, String> {
    let mut sources = Sources::default();
    let file = sources.add("model", text);
    let mut diagnostics = Vec::new();
    step(&mut sources, file, &mut diagnostics)
        .ok_or_else(|| diagnostics.iter().map(|it| it.render(&sources, false)).collect())
}

pub fn read(text: &str) -> Result<Model, String> {
    run(text, |sources, file, diagnostics| pahub_mcrl2_to_ir::translate(sources, file, diagnostics))
}

pub fn write(model: &Model) -> Result<String, String> {
    run("", |sources, _, diagnostics| pahub_emit_mcrl2::emit(model, sources, diagnostics))
}

/// The behaviour modulo strong bisimulation.
pub fn behaviour(model: &Model) -> Lts {
    let network = Network::new(Arc::new(model.clone()), &Default::default()).unwrap();
    let mut stepper = Stepper::new(&network);
    let mut steps = Steps::default();
    let mut numbers = HashMap::from([(network.initial().to_vec(), 0)]);
    let mut queue = std::collections::VecDeque::from([network.initial().to_vec()]);
    let mut rows = vec![0];
    let mut edges = vec![];
    while let Some(source) = queue.pop_front() {
        stepper.successors(&source, &mut steps).unwrap();
        edges.extend(steps.list.iter().map(|step| {
            let state = steps.target(&source, step);
            let next = numbers.len() as u32;
            let target = *numbers.entry(state.clone()).or_insert(next);
            queue.extend((target == next).then_some(state));
            Edge { label: step.label, target }
        }));
        rows.push(edges.len() as u32);
        assert!(numbers.len() < 50_000, "too many states");
    }
    reduce(Lts::from_rows(0, network.labels_from(0), rows, edges), Equivalence::Strong, &Budget::default())
        .unwrap()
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
    let lts = behaviour(model);
    from(&lts, lts.initial()).join(" + ")
}
