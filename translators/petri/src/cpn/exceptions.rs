//! ML's exceptions as failures of the IR, which `Catch` tells apart by their messages.

use pahub_ir::{Expr, ExprKind, Op, Type};
use pahub_petri::ml::typed::Term;
use pahub_source::Span;

use super::specialise::{Scope, Specialiser, UNNAMED, Value};
use crate::{Translated, build};

fn failure(exception: &str) -> String {
    format!("the exception `{exception}` is not handled")
}

impl<'a> Specialiser<'a> {
    pub fn raise(&mut self, exception: &str, ty: Type, span: Span) -> Expr {
        Expr::fail(failure(exception), ty).at(self.pos(span))
    }

    pub fn handle(
        &mut self,
        body: &'a Term,
        handlers: &'a [(Option<String>, Term)],
        scope: &Scope<'a>,
        arguments: &[Value<'a>],
    ) -> Translated<Expr> {
        let body = self.apply(body, scope, arguments.to_vec())?;
        let mut named: Vec<(String, Expr)> = Vec::new();
        for (exception, handler) in handlers {
            let handler = self.apply(handler, scope, arguments.to_vec())?;
            match exception {
                Some(exception) => named.push((failure(exception), handler)),
                None => return Ok(self.catch_all(body, named, handler)),
            }
        }
        let ty = body.ty.clone();
        Ok(Expr::new(ExprKind::Catch(Box::new(body), named), ty))
    }

    /// A result is a list of one value, and the other exceptions give the empty list, so their handler is not copied.
    fn catch_all(&mut self, body: Expr, named: Vec<(String, Expr)>, otherwise: Expr) -> Expr {
        let list = build::list_of(&body.ty);
        let result = |value: Expr| Expr::collect(vec![value], list.clone());
        let mut handlers: Vec<_> =
            named.into_iter().map(|(message, value)| (message, result(value))).collect();
        for message in self.program.exceptions.iter().map(|exception| failure(exception)) {
            if handlers.iter().all(|(known, _)| *known != message) {
                handlers.push((message, Expr::collect(Vec::new(), list.clone())));
            }
        }
        let outcome = Expr::new(ExprKind::Catch(Box::new(result(body)), handlers), list.clone());
        build::on_list(self.model, outcome, otherwise, |_, value, _| value)
    }

    /// An operation that may have no result. It raises ML's exception if a handler could catch that. Otherwise it
    /// fails by itself, which is faster and has a message that shows the operands.
    pub fn partial(&mut self, op: Op, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
        let exception = match op {
            Op::Head | Op::Tail | Op::Last => Some("Empty"),
            Op::Index => Some("Subscript"),
            Op::Div | Op::Mod | Op::Quot | Op::Rem => Some("Div"),
            _ => None,
        };
        let Some(exception) = exception.filter(|exception| self.program.may_handle(exception)) else {
            return Expr::op(op, operands, ty).at(self.pos(span));
        };
        let (bindings, operands) = self.model.bind_values(UNNAMED, operands);
        let length = || build::size(operands[0].clone());
        let has_result = match op {
            Op::Head | Op::Tail | Op::Last => Expr::test(Op::Gt, [length(), build::count(0)]),
            Op::Index => Expr::all([
                Expr::test(Op::Ge, [operands[1].clone(), build::count(0)]),
                Expr::test(Op::Lt, [operands[1].clone(), length()]),
            ]),
            _ => Expr::test(Op::Ne, [operands[1].clone(), build::count(0)]),
        };
        let raised = self.raise(exception, ty.clone(), span);
        Expr::let_in(bindings, Expr::conditional(has_result, Expr::op(op, operands, ty), raised))
    }
}
