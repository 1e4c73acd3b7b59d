//! Opens the calls in an expression as far as its text decides them, so that the solver sees the bounds and
//! constructors that small functions hide.

use pahub_ir::{Arm, Expr, ExprKind, Model, Op, Pattern, VarId};
use pahub_source::deeper;

const MAX_DEPTH: u32 = 4;
/// The nodes that may be visited for one expression.
const FUEL: u32 = 2_000;

type Bindings = Vec<(VarId, Expr)>;

/// An equivalent expression; none if there is no call to open, or the result would be large.
pub fn unfolded(model: &Model, expr: &Expr) -> Option<Expr> {
    let mut unfolder = Unfolder { model, fuel: FUEL, opened: false };
    unfolder.expr(expr, &Vec::new(), 0).filter(|_| unfolder.opened)
}

struct Unfolder<'m> {
    model: &'m Model,
    fuel: u32,
    opened: bool,
}

impl Unfolder<'_> {
    fn expr(&mut self, expr: &Expr, bindings: &Bindings, depth: u32) -> Option<Expr> {
        self.fuel = self.fuel.checked_sub(1)?;
        let mut all = |parts: &[Expr]| {
            parts.iter().map(|part| deeper(|| self.expr(part, bindings, depth))).collect::<Option<Vec<_>>>()
        };
        let kind = match &expr.kind {
            ExprKind::Var(variable) => {
                let value =
                    bindings.iter().find(|(bound, _)| bound == variable).map_or(expr, |(_, value)| value);
                value.walk(&mut |_| self.fuel = self.fuel.saturating_sub(1));
                return Some(value.clone());
            }
            ExprKind::Literal(_) | ExprKind::Shared(_) => expr.kind.clone(),
            ExprKind::Construct(index, fields) => ExprKind::Construct(*index, all(fields)?),
            ExprKind::Collect(parts) => ExprKind::Collect(all(parts)?),
            ExprKind::Op(op, operands) => match (op, all(operands)?) {
                (Op::Field(index, field), operands) if matches!(operands[0].kind, ExprKind::Construct(made_by, _) if made_by == *index) =>
                {
                    return parts(&operands[0]).get(*field as usize).cloned();
                }
                (op, operands) => ExprKind::Op(*op, operands),
            },
            ExprKind::If(condition, then, otherwise) => {
                let mut part = |part: &Expr| self.expr(part, bindings, depth).map(Box::new);
                ExprKind::If(part(condition)?, part(then)?, part(otherwise)?)
            }
            ExprKind::Call(function, arguments) => {
                let arguments = all(arguments)?;
                let definition = &self.model[*function];
                let is_worth_it = depth < MAX_DEPTH
                    && arguments.iter().any(|argument| !argument.free_variables().is_empty());
                let inner: Bindings =
                    definition.parameters.iter().copied().zip(arguments.iter().cloned()).collect();
                match is_worth_it.then(|| self.expr(&definition.body, &inner, depth + 1)).flatten() {
                    Some(body) => {
                        self.opened = true;
                        return Some(body);
                    }
                    None => ExprKind::Call(*function, arguments),
                }
            }
            ExprKind::Match(subjects, arms) => {
                let subjects = all(subjects)?;
                let mut inner = bindings.clone();
                let arm = first_match(&subjects, arms, &mut inner)?;
                return self.expr(&arm.body, &inner, depth);
            }
            ExprKind::Let(definitions, body) => {
                let mut inner = bindings.clone();
                for (variable, value) in definitions {
                    inner.push((*variable, self.expr(value, &inner, depth)?));
                }
                return self.expr(body, &inner, depth);
            }
            _ => return None,
        };
        Some(Expr { kind, ty: expr.ty.clone(), pos: expr.pos })
    }
}

fn parts(expr: &Expr) -> &[Expr] {
    match &expr.kind {
        ExprKind::Construct(_, parts) | ExprKind::Collect(parts) => parts,
        _ => &[],
    }
}

fn first_match<'a>(
    subjects: &[Expr],
    arms: &'a [Arm<Expr>],
    bindings: &mut Bindings,
) -> Option<&'a Arm<Expr>> {
    for arm in arms {
        let outer = bindings.len();
        if all_match(&arm.patterns, subjects, bindings)? {
            return arm.guard.is_none().then_some(arm);
        }
        bindings.truncate(outer);
    }
    None
}

/// None if the text does not tell.
fn all_match(patterns: &[Pattern], subjects: &[Expr], bindings: &mut Bindings) -> Option<bool> {
    patterns.iter().zip(subjects).try_fold(true, |so_far, (pattern, subject)| {
        let matches = match (pattern, &subject.kind) {
            (Pattern::Any, _) => true,
            (Pattern::Bind(variable, inner), _) => {
                bindings.push((*variable, subject.clone()));
                all_match(std::slice::from_ref(inner), std::slice::from_ref(subject), bindings)?
            }
            (Pattern::Literal(due), ExprKind::Literal(given)) => due == given,
            (Pattern::Construct(due, fields), ExprKind::Construct(given, _)) => {
                due == given && all_match(fields, parts(subject), bindings)?
            }
            (Pattern::Tuple(fields), ExprKind::Collect(_)) => all_match(fields, parts(subject), bindings)?,
            _ => return None,
        };
        Some(so_far && matches)
    })
}
