//! A model whose parts share variables, places or names, as processes that only meet by rendezvous.

use pahub_flatten::{Composition, Label as Shown, Lowering, Modulo, SEVERAL, Structured};
use pahub_ir::label::{Action, Datum};
use pahub_ir::{GateId, Meaning, Model};

use super::Reason;
use super::invariants::with_capacities;

/// Each variable, buffer and place becomes a process. `None` if the model has nothing of that kind.
pub fn as_processes(model: &Model) -> Option<Result<Structured, Reason>> {
    pahub_flatten::check_terms(model).ok()?;
    let mut model = pahub_flatten::without_undefined_calls(model);
    // Without their types, the fields of a record stay variables of their own, which are smaller parts.
    model.symbols.retain(|symbol| !matches!(symbol.meaning, Meaning::Type(_)));
    if model.has_places() {
        model = with_capacities(&model);
    }
    let structured = Lowering::of(&model).ok()?.structured(Composition::Rendezvous, Modulo::Strong)?;
    Some(structured.map_err(|refusal| refusal.construct))
}

/// Gives the actions of the source that an action of its processes stands for.
pub(crate) struct Meanings<'m> {
    pub source: &'m Model,
    pub processes: &'m Structured,
}

impl Meanings<'_> {
    pub fn of(&self, gate: GateId, values: &[Datum]) -> Vec<Action> {
        let Structured { model, renaming, .. } = self.processes;
        match renaming.iter().find(|renamed| renamed.gate == gate).map(|renamed| &renamed.label) {
            None => self.shown(gate, values),
            Some(Shown::Internal) => Vec::new(),
            Some(Shown::One(gate, count)) => self.shown(*gate, &values[..*count]),
            Some(Shown::Several { data, elements, .. }) => {
                let action = |(constructor, positions): &(u32, Vec<usize>)| Action {
                    gate: model[*data].constructors[*constructor as usize].name.clone(),
                    values: positions.iter().map(|&position| values[position].clone()).collect(),
                };
                elements.iter().map(action).collect()
            }
        }
    }

    fn shown(&self, gate: GateId, values: &[Datum]) -> Vec<Action> {
        let name = &self.processes.model[gate].name;
        let listed = |action: &Datum| match action {
            Datum::Term { name, arguments } => Action { gate: name.clone(), values: arguments.clone() },
            _ => unreachable!("an action in a list is a term"),
        };
        match values {
            [Datum::List(actions)] if name == SEVERAL && gate.index() >= self.source.gates.len() => {
                actions.iter().map(listed).collect()
            }
            _ => vec![Action { gate: name.clone(), values: values.to_vec() }],
        }
    }
}
