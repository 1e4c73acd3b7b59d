//! The size of a state space, and the bounds and the liveness of a net.

use dashu_int::UBig;
use pahub_ir::{Expr, Model, Op, Type};

use crate::checking::Observer;
use crate::reached::Reached;
use crate::setback::Outcome;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Count {
    pub states: UBig,
    pub transitions: UBig,
    /// Whether an atomic run has infinitely many labels, so that not all transitions were counted.
    pub lacks_labels: bool,
}

#[derive(Clone, Debug)]
pub struct Facts {
    pub count: Count,
    /// The states without a transition.
    pub deadlocks: UBig,
    pub net: Option<NetFacts>,
}

#[derive(Clone, Debug)]
pub struct NetFacts {
    /// Each place with the fewest and the most tokens that it holds.
    pub bounds: Vec<(String, i128, i128)>,
    /// Whether the initial marking can be reached from every marking.
    pub is_reversible: bool,
    /// The transitions that never occur, and those that can occur again from every marking.
    pub dead_transitions: Vec<String>,
    pub live_transitions: Vec<String>,
}

pub(crate) fn count(reached: &mut Reached) -> Outcome<Count> {
    let states = reached.state_count(&reached.states.clone())?;
    Ok(Count { states, transitions: reached.transition_count()?, lacks_labels: reached.lacks_labels })
}

/// `net` is the model, if the facts of a net are wanted. Each label must then show its transition.
pub(crate) fn facts(reached: &mut Reached, net: Option<&Model>) -> Outcome<Facts> {
    let dead = reached.dead()?;
    let net = net.map(|model| net_facts(reached, model, !dead.is_empty())).transpose()?;
    Ok(Facts { count: count(reached)?, deadlocks: reached.state_count(&dead)?, net })
}

fn net_facts(reached: &mut Reached, model: &Model, has_deadlock: bool) -> Outcome<NetFacts> {
    let mut observer = Observer::new(model);
    let mut bounds = Vec::new();
    for (id, place) in model.places() {
        let marking = model.marking(id);
        let is_counter = matches!(marking.ty, Type::Int(_));
        let tokens = if is_counter { marking } else { Expr::op(Op::Size, [marking], Type::integer()) };
        let (least, most) = observer.range(reached, &tokens)?;
        bounds.push((place.name.clone(), least, most));
    }
    let states = reached.states.clone();
    let steps = reached.steps.clone();
    let initial = reached.forest.singleton(&reached.initial);
    let is_reversible =
        states == initial || !has_deadlock && reached.leading_to(&steps, &initial, &states)? == states;
    let mut facts =
        NetFacts { bounds, is_reversible, dead_transitions: Vec::new(), live_transitions: Vec::new() };
    let labels = reached.labels.clone();
    for gate in &model.gates {
        let own =
            reached.steps_labelled(|label| labels[label].actions().iter().any(|it| it.gate == gate.name));
        let enabling = reached.enabling(&own, &states)?;
        if enabling.is_empty() {
            facts.dead_transitions.push(gate.name.clone());
        } else if is_reversible || !has_deadlock && reached.leading_to(&steps, &enabling, &states)? == states
        {
            facts.live_transitions.push(gate.name.clone());
        }
    }
    Ok(facts)
}
