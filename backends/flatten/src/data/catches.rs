//! `Catch` as a test. A function that may fail gets a twin, which gives the number of its failure or 0.

use pahub_ir::{Arm, Expr, ExprKind, FunctionId, Model, Op, Pattern};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use super::{Infallible, each_expr, rewrite};
use crate::expressions::{binding, declare, define, natural, substitute};

struct Failures {
    /// Those that some `Catch` names. The number of one is its position from 1, and any other failure stays one.
    messages: Vec<String>,
    /// By function, as the model had them.
    bodies: Vec<Expr>,
    can_fail: Vec<bool>,
    twins: FxHashMap<FunctionId, FunctionId>,
}

pub fn remove_catches(model: &mut Model) {
    let mut messages = Vec::new();
    each_expr(model, |expr| {
        if let ExprKind::Catch(_, handlers) = &expr.kind {
            messages.extend(handlers.iter().map(|(message, _)| message.clone()));
        }
    });
    if messages.is_empty() {
        return;
    }
    let bodies: Vec<Expr> = model.functions.iter().map(|function| function.body.clone()).collect();
    let mut failures =
        Failures { messages, can_fail: vec![false; bodies.len()], bodies, twins: FxHashMap::default() };
    loop {
        let can_fail: Vec<bool> = failures.bodies.iter().map(|body| failures.may_fail(body)).collect();
        if std::mem::replace(&mut failures.can_fail, can_fail) == failures.can_fail {
            break;
        }
    }
    let Ok(()): Infallible = rewrite(model, |model, expr| {
        let ExprKind::Catch(body, handlers) = &expr.kind else { return Ok(None) };
        let tested = failures.of(model, body);
        Ok(Some(failures.by_number(model, tested, handlers.clone(), |_| Expr::clone(body))))
    });
}

fn number(value: usize) -> Expr {
    Expr::int(value, natural())
}

impl Failures {
    fn number(&self, message: &str) -> usize {
        self.messages.iter().position(|known| known == message).map_or(0, |position| position + 1)
    }

    fn may_fail(&self, expr: &Expr) -> bool {
        let mut fails = false;
        expr.walk(&mut |part| match &part.kind {
            ExprKind::Fail(message) => fails |= self.number(message) > 0,
            ExprKind::Call(function, _) => fails |= self.can_fail.get(function.index()) == Some(&true),
            _ => {}
        });
        fails
    }

    fn by_number(
        &self,
        model: &mut Model,
        tested: Expr,
        cases: Vec<(String, Expr)>,
        otherwise: impl FnOnce(Expr) -> Expr,
    ) -> Expr {
        let failure = model.new_variable("failure", natural());
        let body = cases.into_iter().rfold(otherwise(model.read(failure)), |later, (message, body)| {
            Expr::conditional(
                Expr::test(Op::Eq, [model.read(failure), number(self.number(&message))]),
                body,
                later,
            )
        });
        binding(failure, substitute(model, &tested, &Default::default()), body)
    }

    /// The first failure of these expressions, or else `later`.
    fn first<'e>(
        &mut self,
        model: &mut Model,
        exprs: impl IntoIterator<Item = &'e Expr>,
        later: Expr,
    ) -> Expr {
        let failing: Vec<&Expr> = exprs.into_iter().filter(|expr| self.may_fail(expr)).collect();
        failing.into_iter().rfold(later, |later, expr| {
            let own = self.of(model, expr);
            let failure = model.new_variable("failure", natural());
            let is_sound = Expr::test(Op::Eq, [model.read(failure), number(0)]);
            if later == number(0) {
                own
            } else {
                binding(failure, own, Expr::conditional(is_sound, later, model.read(failure)))
            }
        })
    }

    fn of(&mut self, model: &mut Model, expr: &Expr) -> Expr {
        if !self.may_fail(expr) {
            return number(0);
        }
        deeper(|| match &expr.kind {
            ExprKind::Fail(message) => number(self.number(message)),
            ExprKind::If(test, yes, no) => {
                let later = Expr::conditional(Expr::clone(test), self.of(model, yes), self.of(model, no));
                self.first(model, [&**test], later)
            }
            ExprKind::Op(op @ (Op::And | Op::Or), operands) => {
                operands.iter().rfold(number(0), |later, operand| {
                    let (yes, no) = if *op == Op::And { (later, number(0)) } else { (number(0), later) };
                    self.first(model, [operand], Expr::conditional(operand.clone(), yes, no))
                })
            }
            ExprKind::Let(bindings, body) => {
                bindings.iter().rfold(self.of(model, body), |later, (variable, value)| {
                    self.first(model, [value], binding(*variable, value.clone(), later))
                })
            }
            ExprKind::Match(subjects, arms) => {
                let mut tested = Vec::new();
                for Arm { patterns, guard, body } in arms {
                    if let Some(guard) = guard.as_ref().filter(|guard| self.may_fail(guard)) {
                        let failure = self.of(model, guard);
                        let guard = Some(Expr::test(Op::Ne, [failure.clone(), number(0)]));
                        tested.push(Arm { patterns: patterns.clone(), guard, body: failure });
                    }
                    tested.push(Arm {
                        patterns: patterns.clone(),
                        guard: guard.clone(),
                        body: self.of(model, body),
                    });
                }
                tested.push(Arm::new(vec![Pattern::Any; subjects.len()], number(0)));
                self.first(model, subjects, Expr::matching(subjects.clone(), tested, natural()))
            }
            ExprKind::Catch(body, handlers) => {
                let cases =
                    handlers.iter().map(|(message, it)| (message.clone(), self.of(model, it))).collect();
                let tested = self.of(model, body);
                self.by_number(model, tested, cases, |failure| failure)
            }
            ExprKind::Call(function, arguments) if self.can_fail.get(function.index()) == Some(&true) => {
                let twin = self.twin(model, *function);
                let later = model.call(twin, arguments.clone());
                self.first(model, arguments, later)
            }
            ExprKind::Bind(..) => number(0),
            _ => {
                let mut operands = Vec::new();
                expr.for_each_operand(&mut |operand| operands.push(operand));
                self.first(model, operands, number(0))
            }
        })
    }

    fn twin(&mut self, model: &mut Model, function: FunctionId) -> FunctionId {
        if let Some(&known) = self.twins.get(&function) {
            return known;
        }
        let name = format!("{}_failure", model[function].name);
        let parameters = model[function].parameters.clone();
        let twin = declare(model, &name, &parameters, &natural());
        self.twins.insert(function, twin);
        let body = self.of(model, &self.bodies[function.index()].clone());
        define(model, twin, &parameters, &body);
        twin
    }
}
