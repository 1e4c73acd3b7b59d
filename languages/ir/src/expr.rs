//! Expressions and patterns. Evaluation is strict, from left to right, except where a construct says otherwise.

use dashu_int::IBig;

use crate::{FunctionId, NameId, Op, Pos, SharedId, Type, VarId};

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    /// It may be any type that the operands' own type fits: this is how an integer changes its type.
    pub ty: Type,
    /// Worth giving where evaluation can fail.
    pub pos: Pos,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Bool(bool),
    Int(IBig),
    Float(f64),
    Char(char),
    String(String),
    Name(NameId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    Var(VarId),
    Shared(SharedId),
    Op(Op, Vec<Expr>),
    /// The constructor at this position in the expression's data type.
    Construct(u32, Vec<Expr>),
    /// A tuple, list, set or array of these elements, as the type says; a bag holds each once more.
    Collect(Vec<Expr>),
    Call(FunctionId, Vec<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Each binding sees the earlier ones.
    Let(Vec<(VarId, Expr)>, Box<Expr>),
    /// The first arm that matches. If none does, the result of the enclosing function is undefined.
    Match(Vec<Expr>, Vec<Arm<Expr>>),
    Bind(Binder, Vec<VarId>, Box<Expr>),
    /// A function value, applied.
    Apply(Box<Expr>, Vec<Expr>),
    /// A run-time error with this message, unless a `Catch` names it.
    Fail(String),
    /// The first expression or, if it fails with one of these messages, the expression beside that.
    Catch(Box<Expr>, Vec<(String, Expr)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binder {
    /// Values are found as for `Process::Choose`, so an infinite type needs bounds in the body.
    Exists,
    Forall,
    Lambda,
    /// Of one variable, as the type says: the set of its values that satisfy the body, or the bag that holds each
    /// as often as the body says. It may be infinite.
    Comprehension,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arm<Body> {
    /// One for each value that is matched.
    pub patterns: Vec<Pattern>,
    pub guard: Option<Expr>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Any,
    /// Binds the value, which must match the inner pattern too.
    Bind(VarId, Box<Pattern>),
    Literal(Literal),
    Construct(u32, Vec<Pattern>),
    Tuple(Vec<Pattern>),
    /// The empty list.
    Nil,
    /// The first element of a list, and the others.
    Cons(Box<Pattern>, Box<Pattern>),
}

impl Pattern {
    pub fn variable(variable: VarId) -> Pattern {
        Pattern::Bind(variable, Box::new(Pattern::Any))
    }

    pub fn for_each_variable(&self, visit: &mut impl FnMut(VarId)) {
        match self {
            Pattern::Any | Pattern::Literal(_) | Pattern::Nil => {}
            Pattern::Bind(variable, inner) => {
                visit(*variable);
                inner.for_each_variable(visit);
            }
            Pattern::Construct(_, parts) | Pattern::Tuple(parts) => {
                parts.iter().for_each(|part| part.for_each_variable(visit));
            }
            Pattern::Cons(head, tail) => {
                head.for_each_variable(visit);
                tail.for_each_variable(visit);
            }
        }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type) -> Expr {
        Expr { kind, ty, pos: Pos::default() }
    }

    pub fn at(self, pos: Pos) -> Expr {
        Expr { pos, ..self }
    }

    pub fn bool(value: bool) -> Expr {
        Expr::new(ExprKind::Literal(Literal::Bool(value)), Type::Bool)
    }

    pub fn int(value: impl Into<IBig>, ty: Type) -> Expr {
        Expr::new(ExprKind::Literal(Literal::Int(value.into())), ty)
    }

    pub fn op(op: Op, operands: impl Into<Vec<Expr>>, ty: Type) -> Expr {
        Expr::new(ExprKind::Op(op, operands.into()), ty)
    }

    /// An operation whose result is a Boolean.
    pub fn test(op: Op, operands: impl Into<Vec<Expr>>) -> Expr {
        Expr::op(op, operands, Type::Bool)
    }

    pub fn conditional(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        let ty = then.ty.clone();
        Expr::new(ExprKind::If(Box::new(condition), Box::new(then), Box::new(otherwise)), ty)
    }

    /// The conjunction of any number of conditions.
    pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
        let mut conditions: Vec<Expr> =
            conditions.into_iter().filter(|condition| !condition.is_true()).collect();
        match conditions.len() {
            0 => Expr::bool(true),
            1 => conditions.remove(0),
            _ => Expr::test(Op::And, conditions),
        }
    }

    pub fn is_true(&self) -> bool {
        self.kind == ExprKind::Literal(Literal::Bool(true))
    }
}
