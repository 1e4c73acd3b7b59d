//! One transition of a process, as expressions about the state before it.

use std::collections::BTreeSet;

use pahub_ir::{Action, Expr, ExprKind, Model, Op, Pos, SharedId, Type, VarId};

use crate::constants::truth;
use crate::construct;
use crate::expressions::fields;
use crate::simplify::{alike, conjuncts, interval, is_constant, opposite, retyped};
use crate::term::Jump;

#[derive(Clone, PartialEq)]
pub struct Write {
    pub shared: SharedId,
    /// Indices into arrays, and the positions of fields in records.
    pub path: Vec<Expr>,
    pub value: Expr,
}

/// The first statement of a transition, without the run that follows it. It is known for a receive, and for every
/// transition of a model with priorities.
#[derive(Clone, Default, PartialEq)]
pub struct Opening {
    pub conditions: Vec<Expr>,
    /// The priority. None is the same as 0.
    pub rank: Option<Expr>,
    pub is_send: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Step {
    /// The variables that a handshake gives values to.
    pub chosen: Vec<VarId>,
    pub conditions: Vec<Expr>,
    pub handshake: Option<Action>,
    pub opening: Opening,
    pub actions: Vec<Action>,
    pub writes: Vec<Write>,
    pub spawns: Vec<Jump>,
    /// For each spawn, how many of its kind the process has started before. They are there once instances are counted.
    pub tickets: Vec<Expr>,
    /// There is none if the process does nothing more.
    pub next: Option<Jump>,
    pub pos: Pos,
}

impl Step {
    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let opening = self.opening.conditions.iter_mut().chain(&mut self.opening.rank);
        let offers = self.handshake.iter_mut().chain(&mut self.actions).flat_map(|action| &mut action.offers);
        let written =
            self.writes.iter_mut().flat_map(|write| write.path.iter_mut().chain([&mut write.value]));
        let arguments = self.spawns.iter_mut().chain(&mut self.next).flat_map(|jump| &mut jump.arguments);
        let effects = written.chain(arguments).chain(&mut self.tickets);
        self.conditions.iter_mut().chain(opening).chain(offers).chain(effects)
    }

    pub fn reads(&mut self) -> BTreeSet<SharedId> {
        self.expressions_mut().flat_map(|expr| shared_in(expr)).collect()
    }

    /// Adds a condition. The result is false if the step can then never happen.
    pub fn require(&mut self, condition: Expr) -> bool {
        for new in conjuncts(condition) {
            let contrary = opposite(new.clone());
            if truth(&new) == Some(false) || self.conditions.iter().any(|old| excludes(old, &new, &contrary))
            {
                return false;
            } else if !self.conditions.iter().any(|old| excludes(old, &contrary, &new)) {
                self.conditions.push(new);
            }
        }
        true
    }
}

/// Two steps that differ only in the truth of their last condition are one.
pub fn add(steps: &mut Vec<Step>, mut step: Step) {
    while let Some(last) = steps.last()
        && let (Some((own, earlier)), Some((other, same))) =
            (step.conditions.split_last(), last.conditions.split_last())
        && earlier == same
        && alike(own, &opposite(other.clone()))
        && *last == (Step { conditions: last.conditions.clone(), ..step.clone() })
    {
        steps.pop();
        step.conditions.pop();
    }
    steps.push(step);
}

/// Whether one condition rules out another, whose opposite is given too.
fn excludes(known: &Expr, other: &Expr, contrary: &Expr) -> bool {
    match (&known.kind, &other.kind) {
        _ if alike(known, contrary) => true,
        (ExprKind::Op(Op::Eq, known), ExprKind::Op(Op::Eq, other)) if alike(&known[0], &other[0]) => {
            is_constant(&known[1]) && is_constant(&other[1]) && !alike(&known[1], &other[1])
        }
        _ => false,
    }
}

/// The condition that one priority is above another.
pub fn outranks(model: &Model, rank: Option<&Expr>, other: Option<&Expr>) -> Expr {
    let [rank, other] =
        [rank, other].map(|it| it.cloned().unwrap_or_else(|| Expr::int(0, Type::int("", Some(0), Some(0)))));
    match (interval(model, &rank), interval(model, &other)) {
        (Some((least, _)), Some((_, most))) if least > most => Expr::bool(true),
        (Some((_, most)), Some((least, _))) if most <= least => Expr::bool(false),
        _ => Expr::test(Op::Gt, [rank, other]),
    }
}

/// The shared variables that an expression reads.
pub fn shared_in(expr: &Expr) -> BTreeSet<SharedId> {
    let mut found = BTreeSet::new();
    expr.walk(&mut |part| {
        if let ExprKind::Shared(shared) = part.kind {
            found.insert(shared);
        }
    });
    found
}

/// Puts values in for some of the shared variables.
pub fn recall(expr: &mut Expr, value_of: &mut impl FnMut(SharedId) -> Option<Expr>) {
    match expr.kind {
        ExprKind::Shared(shared) => {
            *expr = value_of(shared).map_or_else(|| expr.clone(), |it| retyped(it, &expr.ty))
        }
        _ => expr.for_each_operand_mut(&mut |operand| recall(operand, value_of)),
    }
}

/// Makes the body of a function of an expression that reads shared variables. The result has a parameter for each.
pub fn close_over(
    model: &mut Model,
    source: &Model,
    shared: &BTreeSet<SharedId>,
    body: &mut Expr,
) -> Vec<VarId> {
    let declare = |&it: &SharedId| model.new_variable(&source[it].name, source[it].ty.clone());
    let parameters: Vec<VarId> = shared.iter().map(declare).collect();
    recall(body, &mut |read| Some(model.read(parameters[shared.iter().position(|&it| it == read)?])));
    parameters
}

pub fn read_shared(source: &Model, shared: SharedId) -> Expr {
    Expr::new(ExprKind::Shared(shared), source[shared].ty.clone())
}

fn field_position(index: &Expr) -> usize {
    index.constant_index().expect("a field has a fixed position") as usize
}

/// The type of a cell of an array, or of a field of a record.
pub fn part_type(model: &Model, whole: &Type, index: &Expr) -> Type {
    match whole {
        Type::Data(record) => model[*record].constructors[0].fields[field_position(index)].ty.clone(),
        _ => whole.element().expect("only arrays and records have parts").clone(),
    }
}

pub fn part(model: &Model, whole: Expr, path: &[Expr]) -> Expr {
    path.iter().fold(whole, |whole, index| {
        let ty = part_type(model, &whole.ty, index);
        match whole.ty {
            Type::Data(_) => Expr::op(Op::Field(0, field_position(index) as u32), [whole], ty),
            _ => Expr::op(Op::Index, [whole, index.clone()], ty),
        }
    })
}

/// An array or a record with one part replaced.
pub fn updated(model: &Model, whole: Expr, path: &[Expr], value: Expr) -> Expr {
    let Some((index, rest)) = path.split_first() else { return retyped(value, &whole.ty) };
    let ty = whole.ty.clone();
    if let Type::Data(_) = ty {
        let mut all = match whole.kind {
            ExprKind::Construct(_, all) => all,
            _ => fields(model, &whole, 0),
        };
        let field = &mut all[field_position(index)];
        *field = updated(model, field.clone(), rest, value);
        return construct(0, all, &ty);
    }
    let cell = updated(model, part(model, whole.clone(), &path[..1]), rest, value);
    Expr::op(Op::Update, [whole, index.clone(), cell], ty)
}
