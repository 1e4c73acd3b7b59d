//! Names as values of a data type, and what the environment sees of the actions on channels.

use pahub_ir::{
    Action, DataId, Expr, ExprKind, GateId, GateRole, Literal, Model, Op, Process, Relabel, Type, VarId,
};
use rustc_hash::FxHashSet;

use crate::expressions::list;
use crate::{Output, construct};

/// The variables that may hold a public name: a flow analysis that does not tell channels apart.
struct Public(FxHashSet<VarId>);

impl Public {
    fn of(model: &Model) -> Public {
        let mut public = Public(FxHashSet::default());
        let mut is_sent = false;
        loop {
            let known = (public.0.len(), is_sent);
            model.walk(|term| {
                let flows: Vec<(VarId, bool)> = match term {
                    Process::Call(callee, _, values) => model[*callee]
                        .parameters
                        .iter()
                        .zip(values)
                        .map(|(&it, value)| (it, public.may_be(value)))
                        .collect(),
                    Process::Let(bindings, _) => {
                        bindings.iter().map(|(it, value)| (*it, public.may_be(value))).collect()
                    }
                    Process::Choose(variables, ..) => variables.iter().map(|&it| (it, is_sent)).collect(),
                    Process::Seq(stages) => {
                        let results = stages.iter().flat_map(|stage| &stage.results);
                        results.map(|&it| (it, model[it].ty == Type::Name)).collect()
                    }
                    Process::Match(_, arms, _) => {
                        let mut bound = Vec::new();
                        for pattern in arms.iter().flat_map(|arm| &arm.patterns) {
                            pattern.for_each_variable(&mut |it| bound.push((it, model[it].ty == Type::Name)));
                        }
                        bound
                    }
                    Process::Act(act) => {
                        is_sent |= act
                            .actions
                            .iter()
                            .flat_map(|action| action.offers.iter().skip(1))
                            .any(|offer| public.may_be(offer));
                        Vec::new()
                    }
                    _ => Vec::new(),
                };
                public.0.extend(flows.into_iter().filter(|(_, flows)| *flows).map(|(variable, _)| variable));
            });
            if known == (public.0.len(), is_sent) {
                return public;
            }
        }
    }

    fn may_be(&self, name: &Expr) -> bool {
        match name.kind {
            ExprKind::Var(variable) => self.0.contains(&variable),
            ExprKind::Construct(..) => false,
            _ => name.ty == Type::Name,
        }
    }
}

/// The actions that the environment may see, and that carry a name that may not be public.
fn exchanges(model: &Model) -> Vec<&Action> {
    let public = Public::of(model);
    let mut found = Vec::new();
    model.walk(|term| {
        let Process::Act(act) = term else { return };
        found.extend(act.actions.iter().filter(|Action { gate, offers }| {
            let is_channel = matches!(model[*gate].role, GateRole::Channel { .. });
            let is_seen = !is_channel || offers.first().is_some_and(|channel| public.may_be(channel));
            let mut carried = offers.iter().skip(usize::from(is_channel));
            is_seen && carried.any(|it| it.ty == Type::Name && !matches!(it.kind, ExprKind::Literal(_)))
        }));
    });
    found
}

pub fn is_sealed(model: &Model) -> bool {
    exchanges(model).is_empty()
}

/// Whether constants can stand for the names: none comes from the environment, and one that goes to it stays
/// private and needs no index.
pub fn keep_names_fixed(model: &Model) -> bool {
    let mut are_plain = true;
    let mut chosen = FxHashSet::<VarId>::default();
    model.walk(|term| match term {
        Process::Fresh(_, family, _) => are_plain &= !model[*family].several && !model[*family].extrudes,
        Process::Choose(variables, _, body, _) if !starts_with_input(model, body) => chosen.extend(variables),
        _ => {}
    });
    let is_output = |action: &&Action| model[action.gate].role == GateRole::Channel { output: true };
    let exchanges = exchanges(model);
    exchanges.is_empty()
        || are_plain && exchanges.iter().all(is_output) && chosen.iter().all(|&it| model[it].ty != Type::Name)
}

fn starts_with_input(model: &Model, term: &Process) -> bool {
    match term {
        Process::Seq(stages) => stages.first().is_some_and(|it| starts_with_input(model, &it.process)),
        Process::Act(act) => {
            act.actions.iter().any(|it| model[it.gate].role == GateRole::Channel { output: false })
        }
        _ => false,
    }
}

pub fn close(output: Output) -> Model {
    let Output { source, mut model, name_type, is_closed, .. } = output;
    let mut outward = Vec::new();
    for gate in (0..model.gates.len() as u32).map(GateId) {
        let GateRole::Channel { output } = model[gate].role else { continue };
        let (seen, unseen) = if output { ("output", "send") } else { ("input", "receive") };
        model[gate] =
            pahub_ir::Gate { name: if is_closed { seen } else { unseen }.into(), role: GateRole::Plain };
        outward.extend((!is_closed).then(|| (gate, model.new_gate(seen))));
    }
    let public = Public::of(&model);
    let publics = (0..source.public_names.len()).map(|it| construct(it, vec![], &Type::Name));
    let publics = list(publics.collect(), &Type::Name);
    let data = Retyping(name_type);
    for body in model.processes.iter_mut().map(|process| &mut process.body).chain([&mut model.init]) {
        offer_outward(body, &outward, &public, &publics);
        data.process(body);
    }
    if !outward.is_empty() {
        let inward = Relabel::Block(outward.iter().map(|(gate, _)| *gate).collect());
        model.init = Process::Relabel(inward, Box::new(std::mem::replace(&mut model.init, Process::Stop)));
    }
    model.functions.iter_mut().for_each(|function| data.expr(&mut function.body));
    let fields = model
        .data_types
        .iter_mut()
        .flat_map(|it| &mut it.constructors)
        .flat_map(|it| &mut it.fields)
        .map(|it| &mut it.ty);
    let results = model.functions.iter_mut().map(|function| &mut function.result);
    fields
        .chain(results)
        .chain(model.variables.iter_mut().map(|variable| &mut variable.ty))
        .for_each(|ty| data.ty(ty));
    Model { public_names: Vec::new(), families: Vec::new(), outside: None, ..model }
}

/// An action on a channel that may be public gets a twin, which is for the environment instead of a partner.
fn offer_outward(term: &mut Process, outward: &[(GateId, GateId)], public: &Public, publics: &Expr) {
    term.for_each_subterm_mut(&mut |subterm| offer_outward(subterm, outward, public, publics));
    if let Process::Act(act) = term
        && let [Action { gate, offers }] = act.actions.as_slice()
        && let Some((_, seen)) = outward.iter().find(|(inward, _)| inward == gate)
        && let Some(channel) = offers.first().filter(|channel| public.may_be(channel))
    {
        let mut twin = Process::act(vec![Action { gate: *seen, offers: offers.clone() }], act.pos);
        if !matches!(channel.kind, ExprKind::Literal(_)) {
            twin = Process::guarded(Expr::test(Op::Member, [channel.clone(), publics.clone()]), twin);
        }
        *term = Process::Choice(vec![term.clone(), twin]);
    }
}

/// Puts a data type in the place of the type of names.
struct Retyping(DataId);

impl Retyping {
    fn ty(&self, ty: &mut Type) {
        match ty {
            Type::Name => *ty = Type::Data(self.0),
            Type::List(element) if **element == Type::Name => *ty = Type::List(Type::Data(self.0).into()),
            _ => {}
        }
    }

    fn expr(&self, expr: &mut Expr) {
        self.ty(&mut expr.ty);
        if let ExprKind::Literal(Literal::Name(name)) = expr.kind {
            expr.kind = ExprKind::Construct(name.0, Vec::new());
        }
        expr.for_each_operand_mut(&mut |operand| self.expr(operand));
    }

    fn process(&self, term: &mut Process) {
        term.for_each_expr_mut(&mut |expr| self.expr(expr));
        term.for_each_subterm_mut(&mut |subterm| self.process(subterm));
    }
}
