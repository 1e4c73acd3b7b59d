//! The primitives of the ML library, most of which bear the name of their operation in the IR.

use pahub_ir::{Expr, Op, Type};
use pahub_source::{Diagnostic, Span};

use super::specialise::{Specialiser, Value};
use crate::Translated;

impl<'a> Specialiser<'a> {
    pub fn primitive(
        &mut self,
        name: &str,
        argument: Option<Value<'a>>,
        ty: Type,
        span: Span,
    ) -> Translated<Expr> {
        let Some(argument) = argument else { return Ok(Expr::collect(Vec::new(), ty)) };
        let op = match name {
            "tokens" => return self.force(argument, Vec::new()),
            "sum" => Op::Concat,
            _ => Op::NAMED.iter().find(|(_, known)| *known == name).expect("the library names operations").0,
        };
        let labels: &[&str] = match op {
            Op::Not | Op::Neg | Op::Abs | Op::Sqrt | Op::Floor | Op::Convert => &[],
            Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::Atan => &[],
            Op::Head | Op::Tail | Op::Last | Op::Reverse | Op::Size => &[],
            Op::Slice => &["1", "2", "3"],
            _ => &["1", "2"],
        };
        let operands = match argument {
            _ if labels.is_empty() => vec![argument],
            Value::Fields(mut fields, _) => {
                fields.sort_by(|left, right| left.0.cmp(&right.0));
                fields.into_iter().map(|(_, field)| field).collect()
            }
            _ => labels
                .iter()
                .map(|label| self.select(argument.clone(), label, span))
                .collect::<Translated<_>>()?,
        };
        let operands = operands
            .into_iter()
            .map(|operand| self.force(operand, Vec::new()))
            .collect::<Translated<Vec<_>>>()?;
        // Inference lets overloaded operators have any type.
        let wanted = match (op, &operands[0].ty) {
            (Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Abs, ty)
                if !matches!(ty, Type::Int(_) | Type::Float) =>
            {
                "a number"
            }
            (Op::Size | Op::Slice, ty) if !matches!(ty, Type::List(_) | Type::String) => "a list or a string",
            (
                Op::Div
                | Op::Mod
                | Op::Quot
                | Op::Rem
                | Op::Divide
                | Op::Pow
                | Op::Sqrt
                | Op::Exp
                | Op::Log
                | Op::Head
                | Op::Tail
                | Op::Last
                | Op::Index,
                _,
            ) => {
                return Ok(self.partial(op, operands, ty, span));
            }
            _ => return Ok(Expr::op(op, operands, ty)),
        };
        Err(Diagnostic::error(format!("type mismatch: this operator needs {wanted}")).at(span, "here"))
    }
}
