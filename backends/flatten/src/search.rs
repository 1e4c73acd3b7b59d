//! The values that satisfy a condition, by nested loops over lists, for targets that have no solver.

use std::collections::{BTreeSet, VecDeque};

use pahub_data::{cardinality, unfolded};
use pahub_ir::{Arm, Expr, ExprKind, Literal, Model, Op, Pattern, Type, VarId};
use pahub_source::deeper;

use crate::construct;
use crate::expressions::{
    binding, concatenation, declare, define, element_of, fields, head, list, substitute,
};
use crate::library::{Library, Shelf};

/// No type with more values than this is listed.
const MOST_VALUES: u64 = 1 << 16;

pub enum Stage {
    Test(Expr),
    Define(VarId, Expr),
    /// Each element of a list.
    Each(VarId, Expr),
    /// Left to the target.
    Open(VarId),
}

pub struct Search<'a> {
    pub model: &'a mut Model,
    pub library: &'a mut Library,
}

/// What remains to be planned.
struct Problem {
    unbound: BTreeSet<VarId>,
    conditions: VecDeque<Expr>,
    stages: Vec<Stage>,
}

pub fn negation(condition: Expr) -> Expr {
    match condition.kind {
        ExprKind::Op(Op::Not, mut operands) => operands.remove(0),
        ExprKind::Literal(Literal::Bool(value)) => Expr::bool(!value),
        _ => condition.negated(),
    }
}

/// The operands of a condition as a conjunction or as a disjunction, with negations moved inwards.
fn operands(connective: Op, condition: &Expr, wanted: bool, found: &mut Vec<Expr>) {
    let opposite = |op| match op {
        Op::Eq => Some(Op::Ne),
        Op::Ne => Some(Op::Eq),
        Op::Lt => Some(Op::Ge),
        Op::Le => Some(Op::Gt),
        Op::Gt => Some(Op::Le),
        Op::Ge => Some(Op::Lt),
        _ => None,
    };
    match &condition.kind {
        ExprKind::Op(op @ (Op::And | Op::Or), parts) if (*op == connective) == wanted => {
            parts.iter().for_each(|part| deeper(|| operands(connective, part, wanted, found)));
        }
        ExprKind::Op(Op::Not, parts) => operands(connective, &parts[0], !wanted, found),
        ExprKind::Op(op, sides)
            if !wanted
                && sides[0].ty != Type::Float
                && let Some(op) = opposite(*op) =>
        {
            found.push(Expr::test(op, sides.clone()))
        }
        _ => found.push(if wanted { condition.clone() } else { negation(condition.clone()) }),
    }
}

fn split(connective: Op, condition: &Expr) -> Vec<Expr> {
    let mut found = Vec::new();
    operands(connective, condition, true, &mut found);
    found
}

/// The condition under which a number is one of a type's.
pub fn within(value: &Expr, ty: &Type) -> Expr {
    let (Type::Int(due), Type::Int(own)) = (ty, &value.ty) else { return Expr::bool(true) };
    let bound = |op, limit: i64| Expr::test(op, [value.clone(), Expr::int(limit, Type::integer())]);
    let low = due.min.filter(|&min| own.min.is_none_or(|own| own < min)).map(|min| bound(Op::Ge, min));
    let high = due.max.filter(|&max| own.max.is_none_or(|own| own > max)).map(|max| bound(Op::Le, max));
    Expr::all(low.into_iter().chain(high))
}

/// The different elements of a collection, as a list.
pub fn elements(collection: &Expr) -> Expr {
    let element = element_of(collection);
    let convert = |value, ty| Expr::op(Op::Convert, [value], ty);
    match &collection.ty {
        Type::List(_) => collection.clone(),
        Type::Bag(_) => convert(
            convert(collection.clone(), Type::Set(element.clone().into())),
            Type::List(element.into()),
        ),
        _ => convert(collection.clone(), Type::List(element.into())),
    }
}

/// The bag whose different elements an expression lists, if [`elements`] made it.
pub fn listed_bag(expr: &Expr) -> Option<&Expr> {
    let (ExprKind::Op(Op::Convert, set), Type::List(_)) = (&expr.kind, &expr.ty) else { return None };
    let (ExprKind::Op(Op::Convert, bag), Type::Set(_)) = (&set[0].kind, &set[0].ty) else { return None };
    matches!(bag[0].ty, Type::Bag(_)).then_some(&bag[0])
}

impl Problem {
    fn is_ready(&self, expr: &Expr) -> bool {
        expr.free_variables().is_disjoint(&self.unbound)
    }

    /// Whether a match with a value would give one to some of these variables.
    fn exposes(pattern: &Expr, wanted: &BTreeSet<VarId>) -> bool {
        match (&pattern.kind, &pattern.ty) {
            (ExprKind::Var(variable), _) => wanted.contains(variable),
            (ExprKind::Construct(_, parts) | ExprKind::Op(Op::Cons, parts), _)
            | (ExprKind::Collect(parts), Type::Tuple(_) | Type::List(_)) => {
                parts.iter().any(|part| deeper(|| Problem::exposes(part, wanted)))
            }
            _ => false,
        }
    }

    /// The pattern of a condition, and the value or the collection that it is matched with.
    fn source(&self, condition: &Expr, wanted: &BTreeSet<VarId>) -> Option<(Op, Expr, Expr)> {
        let ExprKind::Op(op @ (Op::Eq | Op::Member), sides) = &condition.kind else { return None };
        let side = (0..if *op == Op::Eq { 2 } else { 1 })
            .find(|&side| Problem::exposes(&sides[side], wanted) && self.is_ready(&sides[1 - side]))?;
        Some((*op, sides[side].clone(), sides[1 - side].clone()))
    }
}

impl Search<'_> {
    /// A variable that no equation and no collection binds is listed if `lists` says so of its type, and is else
    /// left open. The error is a variable that cannot be listed.
    pub fn plan(
        &mut self,
        variables: &[VarId],
        condition: &Expr,
        lists: impl Fn(&Model, &Type) -> bool,
    ) -> Result<Vec<Stage>, VarId> {
        let conditions = split(Op::And, condition).into();
        let mut problem =
            Problem { unbound: variables.iter().copied().collect(), conditions, stages: Vec::new() };
        loop {
            while problem.conditions.front().is_some_and(|first| problem.is_ready(first)) {
                problem.stages.extend(problem.conditions.pop_front().map(Stage::Test));
            }
            let needed = problem
                .conditions
                .front()
                .map_or(problem.unbound.clone(), |it| &it.free_variables() & &problem.unbound);
            if needed.is_empty() {
                problem.stages.retain(|stage| !matches!(stage, Stage::Test(test) if test.is_true()));
                return Ok(problem.stages);
            }
            let source = |wanted| {
                problem
                    .conditions
                    .iter()
                    .enumerate()
                    .find_map(|(at, it)| Some((at, problem.source(it, wanted)?)))
            };
            if let Some((at, (op, pattern, given))) = source(&needed).or_else(|| source(&problem.unbound)) {
                // What stands before it may be there to protect it.
                let earlier: Vec<Expr> = problem.conditions.drain(..=at).take(at).collect();
                let (ready, waiting): (Vec<_>, Vec<_>) =
                    earlier.into_iter().partition(|it| problem.is_ready(it));
                problem.stages.extend(ready.into_iter().map(Stage::Test));
                waiting.into_iter().rev().for_each(|it| problem.conditions.push_front(it));
                let value = if op == Op::Member { self.each(&mut problem, elements(&given)) } else { given };
                self.unify(&mut problem, pattern, value);
                continue;
            }
            let is_defined = |variable: &VarId| {
                let is_it = |side: &Expr| side.kind == ExprKind::Var(*variable);
                problem
                    .conditions
                    .iter()
                    .any(|it| matches!(&it.kind, ExprKind::Op(Op::Eq, sides) if is_it(&sides[0])))
            };
            let mut order: Vec<VarId> =
                needed.iter().chain(problem.unbound.difference(&needed)).copied().collect();
            order.sort_by_key(is_defined);
            if !lists(self.model, &self.model[order[0]].ty) {
                problem.unbound.remove(&order[0]);
                problem.stages.push(Stage::Open(order[0]));
                continue;
            }
            let all = Expr::all(problem.conditions.iter().cloned());
            let listed = order.iter().find_map(|&it| Some((it, self.candidates(&problem, it, &all, true)?)));
            let (variable, candidates) = listed.ok_or(order[0])?;
            let value = self.each(&mut problem, candidates);
            self.unify(&mut problem, self.model.read(variable), value);
        }
    }

    fn each(&mut self, problem: &mut Problem, items: Expr) -> Expr {
        let item = self.model.new_variable("item", element_of(&items));
        problem.stages.push(Stage::Each(item, items));
        self.model.read(item)
    }

    fn unify(&mut self, problem: &mut Problem, pattern: Expr, mut value: Expr) {
        if !Problem::exposes(&pattern, &problem.unbound) {
            return problem.conditions.push_front(Expr::test(Op::Eq, [pattern, value]));
        }
        let is_fitting = |it: VarId| within(&value, &self.model[it].ty).is_true();
        if !matches!(value.kind, ExprKind::Var(_))
            && !matches!(pattern.kind, ExprKind::Var(it) if is_fitting(it))
        {
            let whole = self.model.new_variable("value", value.ty.clone());
            problem.stages.push(Stage::Define(whole, value));
            value = self.model.read(whole);
        }
        let part = |op, ty: &Type| Expr::op(op, [value.clone()], ty.clone());
        let (patterns, parts) = match (pattern.kind, &value.ty) {
            (ExprKind::Var(variable), _) => {
                problem.unbound.remove(&variable);
                let test = Stage::Test(within(&value, &self.model[variable].ty));
                return problem.stages.extend([test, Stage::Define(variable, value)]);
            }
            (ExprKind::Construct(position, patterns), _) => {
                problem.stages.push(Stage::Test(part(Op::Is(position), &Type::Bool)));
                (patterns, fields(self.model, &value, position as usize))
            }
            (ExprKind::Collect(patterns), Type::Tuple(types)) => {
                (patterns, (0..).zip(types.iter()).map(|(at, ty)| part(Op::Component(at), ty)).collect())
            }
            (kind, _) => {
                let element = element_of(&value);
                problem
                    .stages
                    .push(Stage::Test(Expr::test(Op::Ne, [value.clone(), list(Vec::new(), &element)])));
                let patterns = match kind {
                    ExprKind::Collect(mut items) => vec![items.remove(0), list(items, &element)],
                    ExprKind::Op(_, parts) => parts,
                    _ => unreachable!("nothing else exposes a variable"),
                };
                (patterns, vec![head(&value), part(Op::Tail, &value.ty)])
            }
        };
        patterns
            .into_iter()
            .zip(parts)
            .for_each(|(pattern, part)| deeper(|| self.unify(problem, pattern, part)));
    }

    /// A list with at least the values of a variable that satisfy a condition.
    fn candidates(
        &mut self,
        problem: &Problem,
        variable: VarId,
        condition: &Expr,
        by_type: bool,
    ) -> Option<Expr> {
        let opened = |it: Expr| split(Op::And, &unfolded(self.model, &it).unwrap_or(it));
        let facts: Vec<Expr> = split(Op::And, condition).into_iter().flat_map(opened).collect();
        let ty = self.model[variable].ty.clone();
        let is_it = |side: &Expr| side.kind == ExprKind::Var(variable);
        let is_its_size = |side: &Expr| matches!(&side.kind, ExprKind::Op(Op::Size, of) if is_it(&of[0]));
        let wanted = BTreeSet::from([variable]);
        let mut low = None;
        let mut high = None;
        for fact in &facts {
            match (problem.source(fact, &wanted), &fact.kind) {
                (Some((Op::Eq, pattern, value)), _) if is_it(&pattern) => {
                    return Some(list(vec![value.clone()], &value.ty));
                }
                (Some((_, pattern, items)), _) if is_it(&pattern) => return Some(elements(&items)),
                (_, ExprKind::Op(op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Eq), sides))
                    if let Type::List(element) = &ty
                        && let Some(side) = sides.iter().position(is_its_size)
                        && (*op == Op::Eq || matches!(op, Op::Lt | Op::Le) == (side == 0))
                        && problem.is_ready(&sides[1 - side])
                        && let Some(items) = self.all_of(element) =>
                {
                    let most = match (op, sides[1 - side].clone()) {
                        (Op::Lt | Op::Gt, limit) => {
                            Expr::op(Op::Sub, [limit, Expr::int(1, Type::integer())], Type::integer())
                        }
                        (_, most) => most,
                    };
                    return Some(self.library.call(
                        self.model,
                        (Shelf::Words, &[Type::clone(element)]),
                        "words",
                        [items, most],
                    ));
                }
                (_, ExprKind::Op(op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge), sides)) => {
                    for side in
                        (0..2).filter(|&side| is_it(&sides[side]) && problem.is_ready(&sides[1 - side]))
                    {
                        let is_upper = matches!(op, Op::Lt | Op::Le) == (side == 0);
                        if is_upper { &mut high } else { &mut low }.get_or_insert(sides[1 - side].clone());
                    }
                }
                _ => {}
            }
        }
        if let Type::Int(range) = &ty {
            let limit = |limit| Expr::int(limit, Type::integer());
            let own =
                range.enumerated.or(range.min.zip(range.max)).filter(|_| by_type && self.is_listable(&ty));
            let bounds =
                own.map(|(low, high)| (limit(low), limit(high))).or(low.or(range.min.map(limit)).zip(high));
            if let Some((low, high)) = bounds {
                return Some(self.library.call(self.model, (Shelf::Integers, &[]), "numbers", [low, high]));
            }
        } else if by_type && self.is_listable(&ty) {
            return self.values(&ty);
        }
        facts.iter().map(|fact| split(Op::Or, fact)).filter(|cases| cases.len() > 1).find_map(|cases| {
            let lists = cases.iter().map(|case| deeper(|| self.candidates(problem, variable, case, false)));
            let lists: Vec<Expr> = lists.collect::<Option<_>>()?;
            lists.iter().all(|it| it.ty == lists[0].ty).then(|| concatenation(&lists, &element_of(&lists[0])))
        })
    }

    fn is_listable(&self, ty: &Type) -> bool {
        cardinality(self.model, ty).is_some_and(|count| count <= MOST_VALUES)
    }

    /// All the values of a type, if they are few.
    fn all_of(&mut self, ty: &Type) -> Option<Expr> {
        let item = self.is_listable(ty).then(|| self.model.new_variable("item", ty.clone()))?;
        let stages = self.plan(&[item], &Expr::bool(true), |_, _| true).ok()?;
        Some(self.gather(stages, list(vec![self.model.read(item)], ty)))
    }

    /// All the values of a finite type that is no number.
    fn values(&mut self, ty: &Type) -> Option<Expr> {
        let shapes: Vec<Vec<Type>> = match ty {
            Type::Bool => return Some(list(vec![Expr::bool(false), Expr::bool(true)], ty)),
            Type::Tuple(parts) => vec![parts.to_vec()],
            Type::Array(array) => vec![vec![array.element.clone(); array.length as usize]],
            Type::Data(data) => self.model[*data]
                .constructors
                .iter()
                .map(|it| it.fields.iter().map(|it| it.ty.clone()).collect())
                .collect(),
            _ => return None,
        };
        if matches!(ty, Type::Data(_)) && shapes.iter().all(Vec::is_empty) {
            return Some(list(
                (0..shapes.len()).map(|position| construct(position, Vec::new(), ty)).collect(),
                ty,
            ));
        }
        let lists = shapes.into_iter().enumerate().map(|(position, types)| {
            let variables: Vec<VarId> =
                types.into_iter().map(|ty| self.model.new_variable("part", ty)).collect();
            let parts = self.model.read_all(&variables);
            let value = match ty {
                Type::Data(_) => construct(position, parts, ty),
                _ => Expr::collect(parts, ty.clone()),
            };
            let stages = self.plan(&variables, &Expr::bool(true), |_, _| true).ok()?;
            Some(self.gather(stages, list(vec![value], ty)))
        });
        Some(concatenation(&lists.collect::<Option<Vec<_>>>()?, ty))
    }

    /// Over all solutions: the disjunction of a condition, or the union or concatenation of a collection.
    pub fn gather(&mut self, stages: Vec<Stage>, innermost: Expr) -> Expr {
        let ty = innermost.ty.clone();
        let nothing =
            if ty == Type::Bool { Expr::bool(false) } else { Expr::collect(Vec::new(), ty.clone()) };
        stages.into_iter().rfold(innermost, |body, stage| match stage {
            Stage::Test(test) if ty == Type::Bool => Expr::all([test, body]),
            Stage::Test(test) => Expr::conditional(test, body, nothing.clone()),
            Stage::Define(variable, value) => binding(variable, value, body),
            Stage::Open(_) => unreachable!("all the variables were listed"),
            Stage::Each(item, items) => {
                let model = &mut *self.model;
                let [all, rest] = ["items", "rest"].map(|name| model.new_variable(name, items.ty.clone()));
                let free: Vec<VarId> = body.free_variables().into_iter().filter(|&it| it != item).collect();
                let parameters = [&[all], &free[..]].concat();
                let kept = model.read_all(&free);
                let function =
                    declare(model, if ty == Type::Bool { "for_some" } else { "for_each" }, &parameters, &ty);
                let both = vec![body, model.call(function, [vec![model.read(rest)], kept.clone()].concat())];
                let both = match ty {
                    Type::Bool => Expr::any(both),
                    Type::List(_) => Expr::op(Op::Concat, both, ty.clone()),
                    _ => Expr::op(Op::Union, both, ty.clone()),
                };
                let more = Pattern::Cons(Pattern::variable(item).into(), Pattern::variable(rest).into());
                let arms = [(Pattern::Nil, nothing.clone()), (more, both)]
                    .map(|(it, body)| Arm::new(vec![it], body));
                define(
                    model,
                    function,
                    &parameters,
                    &Expr::matching(vec![model.read(all)], arms.into(), ty.clone()),
                );
                let items = substitute(model, &items, &Default::default());
                model.call(function, [vec![items], kept].concat())
            }
        })
    }
}
