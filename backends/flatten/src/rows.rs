//! The moves of one operand that look alike, as one move. The product of the operands then has a summand for each
//! combination of actions, however many places offer them and in however many ways.

use pahub_ir::{Action, Arm, Expr, ExprKind, GateId, Literal, Model, Op, Pattern, Type, VarId};

use crate::expressions::{Values, declare, define, natural, substitute, twin};
use crate::moves::{Guard, Joint, Move, Outcome};

/// The gates, and for each offer its type and whether it is the first mention of a chosen variable.
type Shape = Vec<(GateId, Vec<(Type, bool)>)>;

/// A move of the constructor at `position`, and the chosen variables in the order of their offers.
struct Member {
    position: usize,
    /// How many earlier moves of that constructor have its shape.
    option: usize,
    step: Joint,
    received: Vec<VarId>,
}

/// None unless the move chooses only what it offers, and under no condition: a solver must see those.
fn shaped(model: &mut Model, position: usize, it: &Move) -> Option<(Shape, Member)> {
    let Outcome::Step(actions, next) = &it.outcome else { return None };
    let mut step =
        Joint { guard: it.guard.clone(), actions: actions.clone(), states: vec![(0, next.clone())] };
    step.inline_definitions(model);
    let chosen = &step.guard.chosen;
    let mut received = Vec::new();
    let mut offer = |offer: &Expr| match offer.kind {
        ExprKind::Var(it) if chosen.contains(&it) && !received.contains(&it) && model[it].ty == offer.ty => {
            received.push(it);
            (offer.ty.clone(), true)
        }
        _ => (offer.ty.clone(), false),
    };
    let shape = step.actions.iter().map(|it| (it.gate, it.offers.iter().map(&mut offer).collect())).collect();
    let is_fixed = |test: &Expr| !test.free_variables().iter().any(|it| chosen.contains(it));
    let fits = received.len() == chosen.len()
        && step.guard.fresh.is_empty()
        && step.guard.tests.iter().all(is_fixed);
    fits.then_some((shape, Member { position, option: 0, step, received }))
}

/// The moves of a state, from those of each constructor that it can have.
pub fn join_rows(model: &mut Model, state: &Expr, rows: Vec<(usize, Vec<Move>)>, merges: bool) -> Vec<Move> {
    let at = |position: usize, moves| {
        Guard::test(Expr::test(Op::Is(position as u32), [state.clone()])).before(moves)
    };
    let mut moves = Vec::new();
    let mut groups = Vec::<(Shape, Vec<Member>, Move)>::new();
    for (position, it) in
        rows.into_iter().flat_map(|(position, row)| row.into_iter().map(move |it| (position, it)))
    {
        let Some((shape, member)) = merges.then(|| shaped(model, position, &it)).flatten() else {
            moves.extend(at(position, vec![it]));
            continue;
        };
        match groups.iter_mut().find(|(known, ..)| *known == shape) {
            Some((_, members, _)) => {
                let before = members.last().filter(|last| last.position == position);
                members.push(Member { option: before.map_or(0, |it| it.option + 1), ..member });
            }
            None => groups.push((shape, vec![member], it)),
        }
    }
    for (shape, members, first) in groups {
        match &members[..] {
            [only] => moves.extend(at(only.position, vec![first])),
            _ => moves.push(merged(model, state, &shape, &members)),
        }
    }
    moves
}

fn merged(model: &mut Model, state: &Expr, shape: &Shape, members: &[Member]) -> Move {
    let mut chosen: Vec<VarId> = members[0].received.iter().map(|&it| twin(model, it)).collect();
    let name = shape.first().map_or("tau".to_owned(), |(gate, _)| model[*gate].name.clone());
    let own = model.new_variable("state", state.ty.clone());
    let last = members.iter().map(|member| member.option).max().filter(|&last| last > 0);
    let option = last.map(|_| model.new_variable("option", natural()));
    // A function of the state and the option, and of the received values if it needs them, with a case for each member.
    let by_case =
        |model: &mut Model, name: String, part: &dyn Fn(&Joint) -> Expr, otherwise: Option<Expr>| {
            let mut arms = Vec::new();
            for member in members {
                let values: Values = member.received.iter().copied().zip(model.read_all(&chosen)).collect();
                let mut body = substitute(model, &part(&member.step), &values);
                abstracted(&mut body, state, own);
                let Type::Data(data) = state.ty else { unreachable!("a state is data") };
                let parts = vec![Pattern::Any; model[data].constructors[member.position].fields.len()];
                let mut patterns = vec![Pattern::Construct(member.position as u32, parts)];
                patterns.extend(option.map(|_| Pattern::Literal(Literal::Int(member.option.into()))));
                arms.push(Arm::new(patterns, body));
            }
            let ty = arms[0].body.ty.clone();
            let subjects = [&[own], option.as_slice()].concat();
            let any = vec![Pattern::Any; subjects.len()];
            arms.extend(otherwise.map(|body| Arm::new(any, body)));
            let body = Expr::matching(model.read_all(&subjects), arms, ty.clone());
            let others: Vec<VarId> = body.free_variables().into_iter().filter(|&it| it != own).collect();
            let parameters = [&[own], &others[..]].concat();
            let function = declare(model, &name, &parameters, &ty);
            define(model, function, &parameters, &body);
            model.call(function, [vec![state.clone()], model.read_all(&others)].concat())
        };
    let test = by_case(
        model,
        format!("can_{name}"),
        &|it| Expr::all(it.guard.tests.clone()),
        Some(Expr::bool(false)),
    );
    let mut received = model.read_all(&chosen).into_iter();
    let mut actions = Vec::new();
    for (at, (gate, offers)) in shape.iter().enumerate() {
        let offers = offers.iter().enumerate().filter_map(|(index, (_, is_open))| match is_open {
            true => received.next(),
            false => Some(by_case(
                model,
                format!("{}_offer", model[*gate].name),
                &|it| it.actions[at].offers[index].clone(),
                None,
            )),
        });
        actions.push(Action { gate: *gate, offers: offers.collect() });
    }
    let next = by_case(model, format!("after_{name}"), &|it| it.states[0].1.clone(), None);
    let bound = |(option, last)| Expr::test(Op::Le, [model.read(option), Expr::int(last, natural())]);
    let tests = option.zip(last).map(bound).into_iter().chain([test]).collect();
    chosen.extend(option);
    Move { guard: Guard { chosen, tests, ..Guard::default() }, outcome: Outcome::Step(actions, next) }
}

fn abstracted(expr: &mut Expr, state: &Expr, variable: VarId) {
    if expr.kind == state.kind {
        expr.kind = ExprKind::Var(variable);
    } else {
        expr.for_each_operand_mut(&mut |operand| abstracted(operand, state, variable));
    }
}
