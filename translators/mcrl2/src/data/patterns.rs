//! The left side of an equation as patterns, and as conditions where the IR's patterns end.

use pahub_ir::{Arm, Expr, ExprKind, Literal, Op, Pattern, Type};
use pahub_mcrl2::syntax::Container;
use pahub_mcrl2::typed::{self, Sort, Standard};
use pahub_source::deeper;
use rustc_hash::FxHashSet;

use super::DataTranslator;
use super::equations::Rule;
use super::symbols::Head;

/// What one left side has gathered so far.
#[derive(Default)]
struct Matching {
    bound: FxHashSet<usize>,
    conditions: Vec<Expr>,
}

impl DataTranslator<'_> {
    /// `None`, after a warning, for a rule that no value can match.
    pub(super) fn arm(&mut self, rule: &Rule, subjects: &[Expr], ty: &Type) -> Option<Arm<Expr>> {
        let mut matching = Matching::default();
        let mut patterns = vec![Pattern::Any; subjects.len()];
        for ((pattern, argument), subject) in patterns.iter_mut().zip(&rule.arguments).zip(subjects) {
            *pattern = self.pattern(argument, Some(subject), &mut matching)?;
        }
        matching
            .conditions
            .extend(rule.equation.condition.iter().map(|condition| self.expression(condition)));
        let mut body = self.expression(&rule.equation.right);
        if rule.arguments.len() < subjects.len() {
            body = Expr::new(ExprKind::Apply(Box::new(body), subjects.to_vec()), ty.clone());
        }
        let guard = Some(Expr::all(matching.conditions)).filter(|guard| !guard.is_true());
        Some(Arm { patterns, guard, body })
    }

    /// `subject` is the value to match, if it already has a name.
    fn pattern(
        &mut self,
        tree: &typed::Expr,
        subject: Option<&Expr>,
        matching: &mut Matching,
    ) -> Option<Pattern> {
        use typed::ExprKind as Typed;
        let mut inner = |trees: &[typed::Expr], this: &mut Self| -> Option<Vec<Pattern>> {
            deeper(|| trees.iter().map(|tree| this.pattern(tree, None, matching)).collect())
        };
        let cons = |tail, head| Pattern::cons(head, tail);
        Some(match (&*tree.kind, &tree.sort) {
            (Typed::Bool(truth), _) => Pattern::Literal(Literal::Bool(*truth)),
            (Typed::Number(digits), sort) if *sort != Sort::REAL => {
                Pattern::Literal(Literal::Int(digits.parse().ok()?))
            }
            (Typed::Call(function, fields), _) if self.symbols.positions.contains_key(function) => {
                Pattern::Construct(self.symbols.positions[function], inner(fields, self)?)
            }
            (Typed::Elements(elements), Sort::Container(Container::List, _)) => {
                inner(elements, self)?.into_iter().rfold(Pattern::Nil, cons)
            }
            (Typed::Standard(Standard::Cons, parts), _) => {
                inner(parts, self)?.into_iter().rev().reduce(cons)?
            }
            (Typed::Variable(variable), _) if subject.is_none() && matching.bound.insert(variable.id) => {
                Pattern::variable(self.bind(variable))
            }
            _ => {
                if let Some(subject) = subject {
                    return self.constrain(tree, subject.clone(), matching).map(|()| Pattern::Any);
                }
                let variable = self.model.new_variable("part", self.ty(&tree.sort));
                self.constrain(tree, self.model.read(variable), matching)?;
                Pattern::variable(variable)
            }
        })
    }

    /// The position of the IR's function whose call a pattern stands for, if only the form of a value can match it.
    /// That is a call without a result, or a function that still lacks arguments.
    fn called(&self, tree: &typed::Expr, bound: &FxHashSet<usize>) -> Option<u32> {
        let defined = |function: &usize| self.symbols.definitions.get(&Head::Declared(*function));
        let is_taken_apart = |map: &usize| self.symbols.signature.functions[*map].result == tree.sort;
        let id = match &*tree.kind {
            typed::ExprKind::Call(map, _)
                if !is_known(tree, bound) && !self.symbols.positions.contains_key(map) =>
            {
                defined(map).map(|id| self.symbols.uncurried.get(id).unwrap_or(id))
            }
            typed::ExprKind::Function(map) if self.symbols.matched.iter().any(is_taken_apart) => defined(map),
            _ => None,
        };
        id.map(|id| id.0)
    }

    /// Matches a value by conditions, and lets each new variable stand for its part of the value.
    fn constrain<'t>(&mut self, tree: &'t typed::Expr, value: Expr, matching: &mut Matching) -> Option<()> {
        use typed::ExprKind as Typed;
        if let Some(function) = self.called(tree, &matching.bound) {
            matching
                .conditions
                .push(Expr::test(Op::IsCall(function), [value.clone()]).at(self.pos(tree.span)));
            return (0..).zip(tree.operands()).try_for_each(|(index, argument)| {
                let ty =
                    self.model[self.model.functions[function as usize].parameters[index as usize]].ty.clone();
                let part = Expr::op(Op::Argument(function, index), [value.clone()], ty);
                deeper(|| self.constrain(argument, part, matching))
            });
        }
        if is_known(tree, &matching.bound) {
            matching.conditions.push(Expr::test(Op::Eq, [value, self.expression(tree)]));
            return Some(());
        }
        let part = |op, tree: &typed::Expr, this: &Self| Expr::op(op, [value.clone()], this.ty(&tree.sort));
        let minus = |amount: Expr| Expr::op(Op::Sub, [value.clone(), amount], Type::integer());
        let is_integer = matches!(value.ty, Type::Int(_));
        let parts: Vec<(&typed::Expr, Expr)> = match &*tree.kind {
            Typed::Variable(variable) => {
                if let (Type::Int(range), Type::Int(given)) = (self.ty(&variable.sort), &value.ty)
                    && let Some(least) = range.min.filter(|_| given.min < range.min)
                {
                    matching.conditions.push(Expr::test(Op::Ge, [value.clone(), Expr::integer(least)]));
                }
                if let ExprKind::Var(parameter) = value.kind {
                    self.model[parameter].name = variable.name.text.clone();
                }
                matching.bound.insert(variable.id);
                self.values.insert(variable.id, value);
                return Some(());
            }
            Typed::Call(function, fields) if self.symbols.positions.contains_key(function) => {
                let position = self.symbols.positions[function];
                matching.conditions.push(Expr::test(Op::Is(position), [value.clone()]));
                (0..)
                    .zip(fields)
                    .map(|(index, field)| (field, part(Op::Field(position, index), field, self)))
                    .collect()
            }
            Typed::Standard(function @ (Standard::Cons | Standard::Snoc), parts) => {
                let empty = Expr::collect(Vec::new(), value.ty.clone());
                matching.conditions.push(Expr::test(Op::Ne, [value.clone(), empty]));
                let ops =
                    if *function == Standard::Cons { [Op::Head, Op::Tail] } else { [Op::Front, Op::Last] };
                parts.iter().zip(ops).map(|(tree, op)| (tree, part(op, tree, self))).collect()
            }
            Typed::Elements(elements) if matches!(value.ty, Type::List(_)) => {
                let length = Expr::op(Op::Size, [value.clone()], Type::integer());
                matching.conditions.push(Expr::test(Op::Eq, [length, Expr::integer(elements.len())]));
                let element = |(index, tree): (usize, &'t typed::Expr)| {
                    (tree, Expr::op(Op::Index, [value.clone(), Expr::integer(index)], self.ty(&tree.sort)))
                };
                elements.iter().enumerate().map(element).collect()
            }
            Typed::Standard(function, operands) if is_integer => match (function, operands.as_slice()) {
                (Standard::Convert, [inner]) if inner.sort != Sort::REAL => vec![(inner, value.clone())],
                (Standard::Negate, [inner]) => {
                    vec![(inner, Expr::op(Op::Neg, [value.clone()], Type::integer()))]
                }
                (Standard::Succ, [inner]) => vec![(inner, minus(Expr::integer(1)))],
                (Standard::Add, [inner, known]) if is_known(known, &matching.bound) => {
                    vec![(inner, minus(self.expression(known)))]
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        if parts.is_empty() {
            self.report_unused(tree);
            return None;
        }
        deeper(|| parts.into_iter().try_for_each(|(tree, value)| self.constrain(tree, value, matching)))
    }
}

/// Whether all the variables in an expression already have values.
fn is_known(tree: &typed::Expr, bound: &FxHashSet<usize>) -> bool {
    let mut known = true;
    tree.walk(|part| {
        known &= !matches!(&*part.kind, typed::ExprKind::Variable(it) if !bound.contains(&it.id))
    });
    known
}
