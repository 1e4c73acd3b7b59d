//! Conditions, compiled for the solver: each conjunct is a test, with the ways in which it suggests values.

use std::sync::Arc;

use pahub_ir::{Binder, Expr, ExprKind, IntType, Literal, Op, Pos, Type, VarId};
use pahub_source::deeper;

use crate::code::Query;
use crate::domain::cardinality;
use crate::unfold::unfolded;
use crate::{Code, Compiler, Frame};

/// A long sum bounds its terms in more ways than are worth having.
const MAX_HINTS: usize = 64;
/// How deep disjunctions may nest and still be split into cases.
const MAX_CASE_DEPTH: u32 = 6;

/// A variable whose values are sought.
#[derive(Debug)]
pub struct Unknown {
    pub slot: u32,
    pub ty: Type,
    pub(crate) name: String,
    pub(crate) pos: Pos,
}

/// An expression that can be evaluated once the slots that it reads are filled, or else matched with a value.
#[derive(Debug)]
pub struct Operand {
    pub code: Code,
    pub reads: Box<[u32]>,
    pub reads_shared: bool,
    pub(crate) shape: Shape,
    /// The routine by which its value is compared with one that is due, if the model has one for its type.
    pub(crate) equality: Option<u32>,
}

/// What the value of an expression tells about its variables.
#[derive(Debug)]
pub(crate) enum Shape {
    Opaque,
    Slot(u32, Option<Arc<IntType>>),
    Constructor(u32, Vec<Shape>),
    Sequence(Vec<Shape>),
    Cons(Box<[Shape; 2]>),
    /// The expression is this much more than the inner one.
    Offset(Box<Shape>, i64),
}

#[derive(Debug)]
pub struct Clause {
    pub test: Operand,
    pub(crate) hints: Vec<Hint>,
    /// Whether it says no more than a hint of equality does.
    pub(crate) is_equation: bool,
    pub(crate) pos: Pos,
}

/// A necessary condition of a clause, in a form that yields candidates. The test still decides.
#[derive(Debug)]
pub(crate) enum Hint {
    Equal(Shape, Operand),
    /// An element of a collection.
    Member(Shape, Operand),
    Bound {
        slot: u32,
        ty: Type,
        upper: bool,
        limit: Operand,
    },
    OneOf(Vec<Vec<Clause>>),
}

impl Shape {
    pub(crate) fn any_slot(&self, test: &impl Fn(u32) -> bool) -> bool {
        match self {
            Shape::Opaque => false,
            Shape::Slot(slot, _) => test(*slot),
            Shape::Constructor(_, parts) | Shape::Sequence(parts) => {
                parts.iter().any(|part| part.any_slot(test))
            }
            Shape::Cons(parts) => parts.iter().any(|part| part.any_slot(test)),
            Shape::Offset(inner, _) => inner.any_slot(test),
        }
    }
}

impl Compiler {
    pub fn unknown(&mut self, frame: &mut Frame, variable: VarId, pos: Pos) -> Unknown {
        let declared = &self.model[variable];
        Unknown { slot: frame.slot(variable), ty: declared.ty.clone(), name: declared.name.clone(), pos }
    }

    pub fn operand(&mut self, frame: &mut Frame, expr: &Expr) -> Operand {
        let equality = self.program.equality(&expr.ty).filter(|_| !matches!(expr.kind, ExprKind::Var(_)));
        Operand {
            equality,
            code: self.expr(frame, expr),
            reads: frame.reads(expr).into(),
            reads_shared: expr.reads_shared(),
            shape: self.shape(frame, unfolded(&self.model, expr).as_ref().unwrap_or(expr)),
        }
    }

    pub(crate) fn query(
        &mut self,
        frame: &mut Frame,
        variables: &[VarId],
        body: &Expr,
        wanted: bool,
        whole: &Expr,
    ) -> Query {
        let site = self.site(if wanted { "exists" } else { "forall" }, vec![Type::Bool], whole);
        let mut query = Query { unknowns: Vec::new(), clauses: Vec::new(), reads: Default::default(), site };
        self.extend_query(frame, &mut query, variables, (body, wanted), whole.pos);
        Query { reads: frame.needed_by(whole), ..query }
    }

    /// A conjunct that itself asks for a witness joins the query, so that its conditions bound the outer variables too.
    fn extend_query(
        &mut self,
        frame: &mut Frame,
        query: &mut Query,
        variables: &[VarId],
        (body, wanted): (&Expr, bool),
        pos: Pos,
    ) {
        query.unknowns.extend(variables.iter().map(|&variable| self.unknown(frame, variable, pos)));
        let needs_bounds =
            query.unknowns.iter().any(|unknown| cardinality(&self.model, &unknown.ty).is_none());
        let mut parts = Vec::new();
        conjuncts(body, wanted, &mut parts);
        for (part, wanted) in parts {
            match (&part.kind, wanted) {
                (ExprKind::Bind(Binder::Exists, inner, body), true)
                | (ExprKind::Bind(Binder::Forall, inner, body), false)
                    if needs_bounds
                        && inner.iter().all(|&variable| {
                            query.unknowns.iter().all(|known| known.slot != frame.slot(variable))
                        }) =>
                {
                    deeper(|| self.extend_query(frame, query, inner, (body, wanted), pos));
                }
                _ => query.clauses.extend(self.clauses(frame, part, wanted, pos)),
            }
        }
    }

    /// The conjuncts of a condition or, if it is wanted false, of its negation.
    pub fn clauses(&mut self, frame: &mut Frame, condition: &Expr, wanted: bool, pos: Pos) -> Vec<Clause> {
        self.clauses_within(frame, condition, wanted, pos, MAX_CASE_DEPTH)
    }

    fn clauses_within(
        &mut self,
        frame: &mut Frame,
        condition: &Expr,
        wanted: bool,
        pos: Pos,
        depth: u32,
    ) -> Vec<Clause> {
        let mut parts = Vec::new();
        conjuncts(condition, wanted, &mut parts);
        let clause = |(expr, wanted): (&Expr, bool)| {
            let test = if wanted { expr.clone() } else { expr.clone().negated() };
            let open = unfolded(&self.model, expr);
            let mut facts = Vec::new();
            let mut hints = Vec::new();
            let pos = if expr.pos.line > 0 { expr.pos } else { pos };
            conjuncts(open.as_ref().unwrap_or(expr), wanted, &mut facts);
            facts.iter().for_each(|&(fact, wanted)| self.hints(frame, fact, wanted, &mut hints));
            if let Some(cases) =
                facts.iter().find_map(|&(fact, wanted)| disjuncts(fact, wanted)).filter(|_| depth > 0)
            {
                let mut branches: Vec<_> =
                    cases.iter().map(|case| self.clauses_within(frame, case, true, pos, depth - 1)).collect();
                if branches.iter().flatten().any(|clause| !clause.hints.is_empty()) {
                    // A branch takes the place of the whole clause.
                    for branch in branches.iter_mut().filter(|_| facts.len() > 1) {
                        branch.extend(self.clauses_within(frame, &test, true, pos, 0));
                    }
                    hints.push(Hint::OneOf(branches));
                }
            }
            let is_equation = matches!(facts[..], [(Expr { kind: ExprKind::Op(Op::Eq | Op::Ne, sides), .. }, _)] if sides[0].ty != Type::Rational);
            Clause { test: self.operand(frame, &test), hints, is_equation, pos }
        };
        parts.into_iter().map(clause).collect()
    }

    fn shape(&mut self, frame: &mut Frame, expr: &Expr) -> Shape {
        let mut shapes =
            |parts: &[Expr]| parts.iter().map(|part| deeper(|| self.shape(frame, part))).collect();
        match &expr.kind {
            ExprKind::Construct(index, fields) if !fields.is_empty() => {
                Shape::Constructor(*index, shapes(fields))
            }
            ExprKind::Collect(parts) if !matches!(expr.ty, Type::Set(_) | Type::Bag(_)) => {
                Shape::Sequence(shapes(parts))
            }
            ExprKind::Var(variable) => match &self.model[*variable].ty {
                Type::Int(int) => Shape::Slot(frame.slot(*variable), Some(int.clone())),
                _ => Shape::Slot(frame.slot(*variable), None),
            },
            ExprKind::Op(Op::Cons, parts) => {
                Shape::Cons(Box::new([self.shape(frame, &parts[0]), self.shape(frame, &parts[1])]))
            }
            ExprKind::Op(op @ (Op::Add | Op::Sub), parts) => match (small(&parts[0]), small(&parts[1]), op) {
                (_, Some(offset), Op::Add) => Shape::Offset(Box::new(self.shape(frame, &parts[0])), offset),
                (_, Some(offset), _) => Shape::Offset(Box::new(self.shape(frame, &parts[0])), -offset),
                (Some(offset), _, Op::Add) => Shape::Offset(Box::new(self.shape(frame, &parts[1])), offset),
                _ => Shape::Opaque,
            },
            _ => cast_operand(expr).map_or(Shape::Opaque, |inner| self.shape(frame, inner)),
        }
    }

    fn hints(&mut self, frame: &mut Frame, expr: &Expr, wanted: bool, hints: &mut Vec<Hint>) {
        if expr.free_variables().is_empty() {
            return;
        }
        match (&expr.kind, wanted) {
            (ExprKind::Op(Op::Eq, sides), true) | (ExprKind::Op(Op::Ne, sides), false) => {
                self.suggest(frame, Hint::Equal, &sides[0], &sides[1], hints);
                self.suggest(frame, Hint::Equal, &sides[1], &sides[0], hints);
                for (side, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
                    if matches!((&side.kind, &side.ty), (ExprKind::Op(..), Type::Int(_))) {
                        [true, false]
                            .into_iter()
                            .for_each(|upper| self.isolate(frame, side, upper, other.clone(), hints));
                    }
                }
            }
            (ExprKind::Op(Op::Member, parts), true) => {
                self.suggest(frame, Hint::Member, &parts[0], &parts[1], hints)
            }
            (ExprKind::Op(op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge), sides), _)
                if matches!(sides[0].ty, Type::Int(_)) =>
            {
                let is_less = matches!(op, Op::Lt | Op::Le) == wanted;
                let gap = i32::from(matches!(op, Op::Lt | Op::Gt) == wanted);
                let (low, high) = if is_less { (&sides[0], &sides[1]) } else { (&sides[1], &sides[0]) };
                let gap = Expr::int(gap, Type::integer());
                self.isolate(frame, low, true, arithmetic(Op::Sub, high, &gap), hints);
                self.isolate(frame, high, false, arithmetic(Op::Add, low, &gap), hints);
            }
            _ => {}
        }
    }

    fn suggest(
        &mut self,
        frame: &mut Frame,
        hint: fn(Shape, Operand) -> Hint,
        sought: &Expr,
        given: &Expr,
        hints: &mut Vec<Hint>,
    ) {
        let shape = self.shape(frame, sought);
        if shape.any_slot(&|_| true) {
            hints.push(hint(shape, self.operand(frame, given)));
        }
    }

    /// Turns `side <= limit`, or `side >= limit` if it is no upper bound, into bounds on variables.
    fn isolate(&mut self, frame: &mut Frame, side: &Expr, upper: bool, limit: Expr, hints: &mut Vec<Hint>) {
        if hints.len() >= MAX_HINTS || side.free_variables().is_empty() {
            return;
        }
        let mut bound = |variable: VarId, compiler: &mut Compiler| {
            let slot = frame.slot(variable);
            let ty = compiler.model[variable].ty.clone();
            hints.push(Hint::Bound { slot, ty, upper, limit: compiler.operand(frame, &limit) });
        };
        match &side.kind {
            ExprKind::Var(variable) => bound(*variable, self),
            ExprKind::Op(Op::Size, parts) => {
                if let (ExprKind::Var(variable), Type::List(_)) = (&parts[0].kind, &parts[0].ty) {
                    bound(*variable, self);
                }
            }
            ExprKind::Op(Op::Add, parts) => {
                for (own, other) in [(&parts[0], &parts[1]), (&parts[1], &parts[0])] {
                    if upper && is_natural(other) && !other.free_variables().is_empty() {
                        self.isolate(frame, own, upper, limit.clone(), hints);
                    }
                    self.isolate(frame, own, upper, arithmetic(Op::Sub, &limit, other), hints);
                }
            }
            ExprKind::Op(Op::Sub, parts) => {
                self.isolate(frame, &parts[0], upper, arithmetic(Op::Add, &limit, &parts[1]), hints);
                self.isolate(frame, &parts[1], !upper, arithmetic(Op::Sub, &parts[0], &limit), hints);
            }
            ExprKind::Op(Op::Mul, parts) => {
                for (own, factor) in [(&parts[0], &parts[1]), (&parts[1], &parts[0])] {
                    if small(factor).is_some_and(|factor| factor > 0) {
                        self.isolate(frame, own, upper, arithmetic(Op::Div, &limit, factor), hints);
                    }
                }
            }
            ExprKind::Op(Op::Abs, parts) if upper => {
                let negated = Expr::op(Op::Neg, [limit.clone()], Type::integer());
                self.isolate(frame, &parts[0], true, limit, hints);
                self.isolate(frame, &parts[0], false, negated, hints);
            }
            _ => {
                if let Some(inner) = cast_operand(side) {
                    self.isolate(frame, inner, upper, limit, hints);
                }
            }
        }
    }
}

fn conjuncts<'e>(condition: &'e Expr, wanted: bool, parts: &mut Vec<(&'e Expr, bool)>) {
    match (&condition.kind, wanted) {
        (ExprKind::Op(Op::And, operands), true) | (ExprKind::Op(Op::Or, operands), false) => {
            operands.iter().for_each(|operand| deeper(|| conjuncts(operand, wanted, parts)));
        }
        (ExprKind::Op(Op::Not, operands), _) => conjuncts(&operands[0], !wanted, parts),
        (ExprKind::Literal(Literal::Bool(value)), _) if *value == wanted => {}
        _ => parts.push((condition, wanted)),
    }
}

fn is_natural(expr: &Expr) -> bool {
    match (&expr.kind, &expr.ty) {
        (_, Type::Int(int)) if int.min >= Some(0) => true,
        (ExprKind::Op(Op::Add | Op::Mul, parts), _) => parts.iter().all(is_natural),
        _ => small(expr) >= Some(0) || cast_operand(expr).is_some_and(is_natural),
    }
}

fn small(expr: &Expr) -> Option<i64> {
    match &expr.kind {
        ExprKind::Literal(Literal::Int(value)) => i32::try_from(value).ok().map(i64::from),
        _ => None,
    }
}

fn arithmetic(op: Op, left: &Expr, right: &Expr) -> Expr {
    Expr::op(op, [left.clone(), right.clone()], Type::integer())
}

/// The integer that an expression merely gives another type.
fn cast_operand(expr: &Expr) -> Option<&Expr> {
    match (&expr.kind, &expr.ty) {
        (ExprKind::Op(Op::Check | Op::Convert, operands), Type::Int(_) | Type::Rational) => {
            Some(&operands[0]).filter(|operand| matches!(operand.ty, Type::Int(_)))
        }
        _ => None,
    }
}

/// The cases of which one must hold, if the condition is a disjunction.
fn disjuncts(condition: &Expr, wanted: bool) -> Option<Vec<Expr>> {
    let signed = |expr: &Expr, wanted| if wanted { expr.clone() } else { expr.clone().negated() };
    match (&condition.kind, wanted) {
        (ExprKind::Op(Op::Or, cases), true) | (ExprKind::Op(Op::And, cases), false) => {
            Some(cases.iter().map(|case| signed(case, wanted)).collect())
        }
        (ExprKind::If(test, then, otherwise), _) => {
            let cases = [(true, then), (false, otherwise)]
                .into_iter()
                .filter(|(_, case)| ***case != Expr::bool(!wanted));
            Some(cases.map(|(side, case)| Expr::all([signed(test, side), signed(case, wanted)])).collect())
        }
        _ => None,
    }
}
