//! Predefined operations whose failure is an exception that a `trap` catches, as in `X div [E] Y`.

use pahub_ir::{Arm, Expr, ExprKind, Op, Pattern, Type};
use pahub_lnt::typed::{self, EventId};

use crate::{Bindings, Lowering};

impl Lowering<'_> {
    pub(crate) fn raising(&mut self, source: &typed::Expr, event: EventId, bindings: &Bindings) -> Expr {
        let (Some(&trap), typed::ExprKind::Apply(_, operands)) = (self.current.1.get(&event), &source.kind)
        else {
            return self.expression(source, bindings);
        };
        // The operands are computed first: their own failures are not this exception.
        let values = operands.iter().map(|operand| self.expression(operand, bindings)).collect();
        let (named, operands) = self.model.bind_values("operand", values);
        let mut operation = self.application(source, operands);
        guard(&mut operation, &self.trapped_message(trap));
        Expr::let_in(named, operation)
    }
}

/// Makes each part of an operation that has no result fail with the message.
fn guard(value: &mut Expr, message: &str) {
    let failure = Expr::fail(message, value.ty.clone()).at(value.pos);
    match &mut value.kind {
        ExprKind::Fail(_) => *value = failure,
        ExprKind::Let(bindings, body) => {
            bindings.iter_mut().for_each(|(_, bound)| guard(bound, message));
            guard(body, message);
        }
        ExprKind::If(_, then, otherwise) => {
            [then, otherwise].into_iter().for_each(|each| guard(each, message))
        }
        ExprKind::Match(_, arms) => arms.push(Arm::new(vec![Pattern::Any], failure)),
        ExprKind::Op(op, operands) => {
            operands.iter_mut().for_each(|operand| guard(operand, message));
            if let Some(condition) = domain(*op, operands, &value.ty) {
                *value = Expr::conditional(condition, value.clone(), failure);
            }
        }
        _ => {}
    }
}

/// Where a partial operation has a result.
fn domain(op: Op, operands: &[Expr], result: &Type) -> Option<Expr> {
    let zero = |like: &Expr| if like.ty == Type::Float { Expr::float(0.0) } else { Expr::integer(0) };
    let test = |op, index: usize, other| Expr::test(op, [operands[index].clone(), other]);
    let size = || Expr::op(Op::Size, [operands[0].clone()], Type::integer());
    Some(match (op, result) {
        (Op::Check, Type::Int(bounds)) => {
            let above = bounds.min.map(|min| test(Op::Ge, 0, Expr::integer(min)));
            Expr::all(above.into_iter().chain(bounds.max.map(|max| test(Op::Le, 0, Expr::integer(max)))))
        }
        (Op::Div | Op::Quot | Op::Mod | Op::Rem | Op::Divide, _) => test(Op::Ne, 1, zero(&operands[1])),
        (Op::Sqrt, _) => test(Op::Ge, 0, zero(&operands[0])),
        (Op::Head | Op::Tail, _) => test(Op::Ne, 0, Expr::collect(vec![], operands[0].ty.clone())),
        (Op::Index, _) => Expr::all([test(Op::Ge, 1, Expr::integer(0)), test(Op::Lt, 1, size())]),
        (Op::Field(constructor, _), _) => Expr::test(Op::Is(constructor), [operands[0].clone()]),
        _ => return None,
    })
}
