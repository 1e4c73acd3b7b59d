//! The symbolic steps of an operator: the linear form's rules, filled with the symbolic steps of its operands.

use std::collections::BTreeMap;

use pahub_ir::{Action, Expr, ExprKind, Model, Op};
use pahub_linear::{Algebra, Filter, InternalSteps, KindId, Member, Operator, Played, Rule, Shape};
use pahub_source::deeper;

use crate::Refusal;
use crate::expressions::Values;
use crate::moves::{Joint, MOST_MOVES, too_many_moves};

/// The steps come in the order of the operands' own. Those that cannot pass the filter may be left out.
/// Given the model, an input takes its partner's offer as its value. Otherwise it gets a test that the two are equal.
pub fn steps_of(
    operator: &Operator,
    operands: &[Vec<Joint>],
    filter: &Filter,
    mut model: Option<&mut Model>,
) -> Result<Vec<Joint>, Refusal> {
    let mut algebra = Algebra::default();
    let mut by_kind = vec![BTreeMap::<KindId, Vec<usize>>::new(); operands.len()];
    for (own, steps) in by_kind.iter_mut().zip(operands) {
        for (index, step) in steps.iter().enumerate() {
            own.entry(algebra.kind_of(&step.actions)).or_default().push(index);
        }
    }
    let component = |(position, own): (u32, &BTreeMap<KindId, _>)| Shape::Component {
        position,
        kinds: own.keys().copied().collect(),
    };
    let shape =
        Shape::Operator(algebra.add_operator(operator.clone()), (0..).zip(&by_kind).map(component).collect());
    let step = |played: &Played<usize>| &operands[played.position as usize][played.by];
    // The steps of a single operand are no product: they stand in the text.
    let most = MOST_MOVES + if let [only] = operands { only.len() } else { 0 };
    let mut found = Vec::new();
    for rule in algebra.rules(&shape, filter, InternalSteps::Join).map_err(|_| too_many_moves())? {
        let candidates = |earlier: &[Played<usize>], position: u32| {
            let fits = |&by: &usize| {
                let own = &step(&Played { position, by }).actions;
                rule.ties(earlier.len()).all(|(action, other)| {
                    can_meet(&own[action], &step(&earlier[other.role]).actions[other.action])
                })
            };
            by_kind[position as usize][&rule.roles[earlier.len()].kind].iter().copied().filter(fits).collect()
        };
        rule.for_each_match(&mut Vec::new(), &candidates, &mut |matched| {
            if let Some(joint) =
                joined(&rule, &matched.iter().map(step).collect::<Vec<_>>(), model.as_deref_mut())
            {
                found.push((matched.to_vec(), joint));
            }
            if found.len() > most { Err(too_many_moves()) } else { Ok(()) }
        })?;
    }
    found.sort_by(|(left, _), (right, _)| (left.len(), left).cmp(&(right.len(), right)));
    Ok(found.into_iter().map(|(_, joint)| joint).collect())
}

/// The step that a rule makes of one step for each role. None if the text shows that the offers do not fit.
fn joined(rule: &Rule, steps: &[&Joint], mut model: Option<&mut Model>) -> Option<Joint> {
    let mut joint = steps.iter().fold(Joint::default(), |joint, step| joint.and(step));
    let index = |member: &Member| {
        steps[..member.role].iter().map(|step| step.actions.len()).sum::<usize>() + member.action
    };
    for action in &rule.actions {
        for other in &action.members[1..] {
            equate(&mut joint, [index(&action.members[0]), index(other)], model.as_deref_mut())?;
        }
    }
    for group in &rule.apart {
        let actions: Vec<&Action> = group.iter().map(|member| &joint.actions[index(member)]).collect();
        if actions[1..].iter().all(|other| can_meet(actions[0], other)) {
            let pairs = actions[1..].iter().flat_map(|other| actions[0].offers.iter().zip(&other.offers));
            let tests = pairs
                .filter(|(left, right)| left.kind != right.kind)
                .map(|(left, right)| Expr::test(Op::Eq, [left.clone(), right.clone()]));
            let are_equal = Some(Expr::all(tests)).filter(|are_equal| !are_equal.is_true())?;
            joint.guard.tests.push(are_equal.negated());
        }
    }
    let shown = rule.visible().map(|(_, action)| Action {
        gate: action.gate,
        offers: joint.actions[index(&action.members[0])].offers.clone(),
    });
    Some(Joint { actions: shown.collect(), ..joint })
}

/// Makes the offers of two actions of a step equal.
fn equate(joint: &mut Joint, actions: [usize; 2], mut model: Option<&mut Model>) -> Option<()> {
    can_meet(&joint.actions[actions[0]], &joint.actions[actions[1]]).then_some(())?;
    for index in 0..joint.actions[actions[0]].offers.len() {
        let [left, right] = actions.map(|action| joint.actions[action].offers[index].clone());
        let input = |offer: &Expr| match offer.kind {
            ExprKind::Var(variable)
                if joint.guard.chosen.contains(&variable) && model.as_ref()?[variable].ty == offer.ty =>
            {
                Some(variable)
            }
            _ => None,
        };
        let binding = input(&left)
            .map(|variable| (variable, &right))
            .or(input(&right).map(|variable| (variable, &left)));
        match binding.zip(model.as_deref_mut()) {
            Some(((variable, value), model)) if !value.free_variables().contains(&variable) => {
                joint.guard.chosen.retain(|&chosen| chosen != variable);
                joint.put(model, &Values::from_iter([(variable, value.clone())]));
            }
            _ if left.kind == right.kind => {}
            _ if differ(&left, &right) => return None,
            _ => joint.guard.tests.push(Expr::test(Op::Eq, [left, right])),
        }
    }
    Some(())
}

/// Whether the text leaves it possible that two actions of one signature have equal offers.
fn can_meet(left: &Action, right: &Action) -> bool {
    left.offers.iter().zip(&right.offers).all(|(left, right)| !differ(left, right))
}

fn differ(left: &Expr, right: &Expr) -> bool {
    match (&left.kind, &right.kind) {
        (ExprKind::Literal(one), ExprKind::Literal(other)) => left.ty == right.ty && one != other,
        (ExprKind::Construct(one, own), ExprKind::Construct(other, others)) => {
            one != other || own.iter().zip(others).any(|(left, right)| deeper(|| differ(left, right)))
        }
        _ => false,
    }
}
