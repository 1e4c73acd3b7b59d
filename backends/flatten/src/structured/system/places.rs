//! A net whose places only count their tokens. Each place is a process, and each transition a vector of its places.

use std::collections::BTreeMap;

use pahub_ir::{Action, Expr, Model, Process, SharedId};

use super::program::Program;
use super::step::{Step, recall};
use crate::Refusal;
use crate::structured::network::{Label, Network, Vector, choice};
use crate::structured::refuse;

/// What a transition asks of one place, and the place's next value.
#[derive(Default)]
struct Arc {
    conditions: Vec<Expr>,
    value: Option<Expr>,
}

fn only_place(expr: &Expr) -> Option<SharedId> {
    let mut places = Vec::new();
    recall(&mut expr.clone(), &mut |place| {
        places.push(place);
        None
    });
    places.first().copied().filter(|first| places.iter().all(|place| place == first))
}

/// `None` if a condition or an effect is about several places.
fn arcs(step: &Step) -> Option<BTreeMap<SharedId, Arc>> {
    let mut arcs = BTreeMap::<SharedId, Arc>::new();
    for condition in &step.conditions {
        arcs.entry(only_place(condition)?).or_default().conditions.push(condition.clone());
    }
    for write in &step.writes {
        if write.value.reads_shared() && only_place(&write.value) != Some(write.shared) {
            return None;
        }
        arcs.entry(write.shared).or_default().value = Some(write.value.clone());
    }
    let has_no_offers = step.actions.len() <= 1 && step.actions.iter().all(|it| it.offers.is_empty());
    (has_no_offers && step.chosen.is_empty() && step.spawns.is_empty() && step.next.is_some()).then_some(arcs)
}

pub fn split(source: &Model, model: Model, program: &Program) -> Result<Network, Refusal> {
    let steps = match (&program.locations[..], &program.starts[..]) {
        ([net], [_]) if net.parameters.is_empty() => &net.steps,
        _ => return refuse("its steps share variables"),
    };
    let mut network = Network { model, ..Network::default() };
    let model = &mut network.model;
    let mut places = BTreeMap::new();
    let mut lone = Vec::new();
    for step in steps {
        if step.opening.rank.is_some() {
            return refuse("a transition with a priority depends on the places of all the others");
        }
        let Some(arcs) = arcs(step) else { return refuse("its steps share variables") };
        let name = step.actions.first().map_or("silent".to_owned(), |action| model[action.gate].name.clone());
        let is_shared = arcs.len() > 1;
        let mut ports = Vec::new();
        lone.extend(arcs.is_empty().then(|| Process::act(step.actions.clone(), step.pos)));
        for (place, Arc { conditions, value }) in arcs {
            let (process, tokens, branches) = places.entry(place).or_insert_with(|| {
                let tokens = model.new_variable("tokens", source[place].ty.clone());
                (
                    model.new_process(&source[place].name, vec![tokens], Process::Stop),
                    model.read(tokens),
                    Vec::new(),
                )
            });
            let own = |mut expr: Expr| {
                recall(&mut expr, &mut |_| Some(tokens.clone()));
                expr
            };
            ports.extend(is_shared.then(|| model.new_gate(format!("{name}_at_{}", source[place].name))));
            let actions =
                ports.last().map_or(step.actions.clone(), |&gate| vec![Action { gate, offers: Vec::new() }]);
            let next = Process::Call(*process, Vec::new(), vec![value.map_or(tokens.clone(), own)]);
            let body = Process::act(actions, step.pos).then(Vec::new(), next);
            branches.push(Process::choose(Vec::new(), own(Expr::all(conditions)), body, step.pos));
        }
        if is_shared {
            let label = step.actions.first().map_or(Label::Internal, |action| Label::One(action.gate, 0));
            network.vectors.push(Vector { name, ports, types: Vec::new(), label, teams: Vec::new() });
        }
    }
    let mut components = Vec::new();
    for (place, (process, _, branches)) in places {
        model[process].body = choice(branches);
        components.push(Process::Call(process, Vec::new(), vec![source[place].initial.clone()]));
    }
    if !lone.is_empty() || components.is_empty() {
        let process = model.new_process("Free", Vec::new(), Process::Stop);
        components.push(Process::Call(process, Vec::new(), Vec::new()));
        model[process].body = choice(
            lone.into_iter().map(|act| act.then(Vec::new(), components[components.len() - 1].clone())),
        );
    }
    network.set_components(components);
    Ok(network)
}
