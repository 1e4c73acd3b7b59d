//! Bags, rationals and the rarer operations, by the functions of the library.

use pahub_ir::{Expr, ExprKind, Model, Op, Type};

use super::{contains, each_expr, retype, rewrite, rewrite_roots};
use crate::Refusal;
use crate::expressions::{element_of, list, natural};
use crate::library::{Library, Shelf};
use crate::search::listed_bag;

/// What stands for a bag, a rational or a function is ordered in its own way, and one function has several forms.
pub fn check_comparisons(model: &Model) -> Result<(), Refusal> {
    let mut refusal = None;
    each_expr(model, |expr| {
        let ExprKind::Op(op, operands) = &expr.kind else { return };
        let (ty, is_function) = (&operands[0].ty, |ty: &Type| matches!(ty, Type::Function(..)));
        let is_unsound = match op {
            Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Min | Op::Max if *ty != Type::Rational => {
                contains(model, ty, &|ty| is_function(ty) || matches!(ty, Type::Bag(_) | Type::Rational))
            }
            Op::Eq | Op::Ne => !is_function(ty) && contains(model, ty, &is_function),
            Op::Member => contains(model, ty, &is_function),
            _ => false,
        };
        if is_unsound {
            refusal.get_or_insert(Refusal::new(
                "this comparison of values that hold functions, bags or rationals",
                expr.pos,
            ));
        }
    });
    refusal.map_or(Ok(()), Err)
}

pub fn replace(model: &mut Model, library: &mut Library) -> Result<(), Refusal> {
    fn list_bags(model: &mut Model, library: &mut Library, expr: &mut Expr) {
        if let Some(bag) = listed_bag(expr) {
            expr.kind =
                library.call(model, (Shelf::Bags, &[element_of(bag)]), "bag_kinds", [bag.clone()]).kind;
        }
        expr.for_each_operand_mut(&mut |operand| list_bags(model, library, operand));
    }
    rewrite_roots(model, |model, root| {
        list_bags(model, library, root);
        Ok(())
    })?;
    rewrite(model, |model, expr| Ok(Replacer { model, library }.change(expr)))?;
    let rational = library.shelf(model, Shelf::Rationals, &[]).types["Rational"].clone();
    retype(model, |ty| match ty {
        Type::Rational => Some(rational.clone()),
        Type::Bag(element) => Some(Type::List(Type::Tuple([Type::clone(element), natural()].into()).into())),
        _ => None,
    });
    Ok(())
}

struct Replacer<'a> {
    model: &'a mut Model,
    library: &'a mut Library,
}

impl Replacer<'_> {
    fn call(&mut self, shelf: Shelf, of: &Type, name: &str, arguments: &[Expr]) -> Option<Expr> {
        let types: Vec<Type> = of.element().into_iter().cloned().collect();
        Some(self.library.call(self.model, (shelf, &types), name, arguments))
    }

    fn change(&mut self, expr: &Expr) -> Option<Expr> {
        let (op, operands) = match (&expr.kind, &expr.ty) {
            (ExprKind::Collect(items), Type::Bag(element)) if !items.is_empty() => {
                return self.call(Shelf::Bags, &expr.ty, "bag_from", &[list(items.clone(), element)]);
            }
            (ExprKind::Op(op, operands), _) => (*op, &operands[..]),
            _ => return None,
        };
        let first = &operands[if op == Op::Member { 1 } else { 0 }].ty;
        let (shelf, name) = match (op, first) {
            (Op::Eq | Op::Ne, _) => return None,
            (Op::Convert, _) => return self.conversion(&operands[0], &expr.ty),
            (_, Type::Rational) => {
                let name = Op::NAMED
                    .iter()
                    .find(|(named, _)| *named == op)
                    .map(|(_, name)| format!("ratio_{name}"))?;
                let is_known =
                    self.library.shelf(self.model, Shelf::Rationals, &[]).functions.contains_key(&name);
                return is_known.then(|| self.call(Shelf::Rationals, first, &name, operands))?;
            }
            (Op::Union, Type::Bag(_)) => (Shelf::Bags, "bag_sum"),
            (Op::Difference, Type::Bag(_)) => (Shelf::Bags, "bag_without"),
            (Op::Intersection, Type::Bag(_)) => (Shelf::Bags, "bag_common"),
            (Op::Subset, Type::Bag(_)) => (Shelf::Bags, "bag_within"),
            (Op::Member, Type::Bag(_)) => (Shelf::Bags, "bag_has"),
            (Op::Count, _) => (Shelf::Bags, "bag_count"),
            (Op::Size, Type::Bag(_)) => (Shelf::Bags, "bag_size"),
            (Op::Scale, _) => (Shelf::Bags, "bag_times"),
            (Op::Update, Type::List(_)) => (Shelf::Lists, "replaced"),
            (Op::Slice, Type::List(_)) => (Shelf::Lists, "sliced"),
            (Op::Sqrt, Type::Int(_)) => (Shelf::Integers, "root"),
            (Op::BitAnd, _) => (Shelf::Integers, "bitwise_and"),
            (Op::BitOr, _) => (Shelf::Integers, "bitwise_or"),
            (Op::BitXor, _) => (Shelf::Integers, "bitwise_xor"),
            (Op::Floor, Type::Int(_)) => return Some(operands[0].clone()),
            _ => return None,
        };
        self.call(shelf, first, name, operands)
    }

    /// Collections are converted by way of a list.
    fn conversion(&mut self, value: &Expr, to: &Type) -> Option<Expr> {
        let from = &value.ty;
        let operands = std::slice::from_ref(value);
        let items = match (from, to) {
            _ if from == to => return Some(value.clone()),
            (Type::Int(_), Type::Rational) => return self.call(Shelf::Rationals, from, "ratio_of", operands),
            (Type::Rational, Type::Int(_)) => {
                return self.call(Shelf::Rationals, from, "ratio_whole", operands);
            }
            (Type::Bag(_), Type::Set(_)) => self.call(Shelf::Bags, from, "bag_kinds", operands)?,
            (Type::Bag(_), _) => self.call(Shelf::Bags, from, "bag_items", operands)?,
            (Type::Set(element), Type::Bag(_)) => {
                Expr::op(Op::Convert, operands, Type::List(element.clone()))
            }
            (Type::List(_), _) => value.clone(),
            _ => return None,
        };
        match to {
            Type::List(_) if items.ty == *to => Some(items),
            Type::Set(_) => self.call(Shelf::Sets, to, "set_from", &[items]),
            Type::Bag(_) => self.call(Shelf::Bags, to, "bag_from", &[items]),
            _ => None,
        }
    }
}
