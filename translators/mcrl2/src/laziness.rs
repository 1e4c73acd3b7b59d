//! Arguments that are evaluated only if the equation that applies needs them.
//!
//! mCRL2's rewriter is lazy, and the IR is strict. The difference shows only if an argument takes long or never ends,
//! which takes recursion other than on the parts of a value. So where a call has such an argument, the equations that can do without it are written
//! out in place of the call, with the argument where they use it. The call remains for the other equations.

use pahub_ir::{Arm, Expr, ExprKind, Function, FunctionId, Model, Op, Pattern, Process, VarId};
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

/// One function, or one expression of a process, may grow by so many nodes and so many times its own size.
/// Each copy has variables of its own, and a search copies all the variables of a process at each open input.
const MAX_GROWTH: (usize, usize) = (400, 4);

struct Delayer<'m> {
    model: &'m mut Model,
    /// The body of each function, before any call in it was written out.
    bodies: Vec<Expr>,
    /// By function: whether a call of it can lead to a recursive one.
    may_recurse: Vec<bool>,
    /// By function: whether a call of it can lead to recursion that is not structural.
    may_diverge: Vec<bool>,
    /// The function whose body is being changed. If both branches of a conditional call it, its time is exponential.
    current: Option<FunctionId>,
    /// The parameters that some call does not evaluate, by Mycroft's strictness analysis ("The theory and practice
    /// of transforming call-by-need into call-by-value", 1980).
    lazy: FxHashSet<VarId>,
    /// The functions that are being written out.
    open: Vec<FunctionId>,
    room: usize,
}

pub fn delay_arguments(model: &mut Model) {
    let bodies: Vec<Expr> = model.functions.iter().map(|function| function.body.clone()).collect();
    let functions = (0..).map(FunctionId).zip(&model.functions);
    let is_structural: Vec<bool> = functions.map(|(id, function)| is_structural(id, function)).collect();
    let mut delayer = Delayer {
        model,
        may_recurse: may_recurse(&bodies, |_| false),
        may_diverge: may_recurse(&bodies, |function| is_structural[function]),
        current: None,
        bodies,
        lazy: FxHashSet::default(),
        open: Vec::new(),
        room: 0,
    };
    while delayer.find_lazy_parameters() {}
    for index in 0..delayer.bodies.len() {
        let mut body = delayer.bodies[index].clone();
        delayer.current = Some(FunctionId(index as u32));
        delayer.root(&mut body);
        delayer.model.functions[index].body = body;
    }
    delayer.current = None;
    let mut processes = std::mem::take(&mut delayer.model.processes);
    let mut init = std::mem::take(&mut delayer.model.init);
    processes
        .iter_mut()
        .map(|process| &mut process.body)
        .chain([&mut init])
        .for_each(|body| delayer.process(body));
    model.processes = processes;
    model.init = init;
}

/// Whether there is a parameter for which each call of a function by itself passes a proper part of the value.
fn is_structural(id: FunctionId, function: &Function) -> bool {
    let arms = arms_of(&function.body, &function.parameters);
    let descends = |arm: &Arm<Expr>, position: usize| {
        let mut parts = Vec::new();
        if !matches!(arm.patterns[position], Pattern::Bind(..)) {
            arm.patterns[position].for_each_variable(&mut |variable| parts.push(ExprKind::Var(variable)));
        }
        let is_other_call = |part: &Expr| matches!(&part.kind, ExprKind::Call(callee, passed) if *callee == id && !parts.contains(&passed[position].kind));
        arm.guard.iter().chain([&arm.body]).all(|expr| count(expr, is_other_call) == 0)
    };
    (0..function.parameters.len()).any(|position| arms.iter().all(|arm| descends(arm, position)))
}

/// What is left after functions that call nothing else are taken away, one by one. A function that `is_harmless` may
/// call itself.
fn may_recurse(bodies: &[Expr], is_harmless: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut callers = vec![Vec::new(); bodies.len()];
    let mut calls = vec![0usize; bodies.len()];
    for (caller, body) in bodies.iter().enumerate() {
        body.walk(&mut |part| {
            if let ExprKind::Call(callee, _) = part.kind
                && !(callee.index() == caller && is_harmless(caller))
            {
                callers[callee.index()].push(caller);
                calls[caller] += 1;
            }
        });
    }
    let mut ending: Vec<usize> = (0..bodies.len()).filter(|&function| calls[function] == 0).collect();
    while let Some(function) = ending.pop() {
        for &caller in &callers[function] {
            calls[caller] -= 1;
            ending.extend((calls[caller] == 0).then_some(caller));
        }
    }
    calls.into_iter().map(|left| left > 0).collect()
}

fn count(expr: &Expr, counts: impl Fn(&Expr) -> bool) -> usize {
    let mut count = 0;
    expr.walk(&mut |part| count += usize::from(counts(part)));
    count
}

fn uses(expr: &Expr, variable: VarId) -> usize {
    count(expr, |part| part.kind == ExprKind::Var(variable))
}

/// A function's body as arms, each with a pattern for every parameter.
fn arms_of(body: &Expr, parameters: &[VarId]) -> Vec<Arm<Expr>> {
    match &body.kind {
        ExprKind::Match(subjects, arms)
            if subjects
                .iter()
                .map(|it| it.kind.clone())
                .eq(parameters.iter().map(|&it| ExprKind::Var(it))) =>
        {
            arms.clone()
        }
        _ => vec![Arm::new(vec![Pattern::Any; parameters.len()], body.clone())],
    }
}

/// Whether an argument can take the place of its parameter in an arm: nothing tests it, copies it or captures it.
fn can_wait(arm: &Arm<Expr>, position: usize, parameter: VarId) -> bool {
    let captures =
        |part: &Expr| matches!(&part.kind, ExprKind::Bind(_, _, body) if uses(body, parameter) > 0);
    arm.patterns[position] == Pattern::Any
        && arm.guard.as_ref().is_none_or(|guard| uses(guard, parameter) == 0)
        && uses(&arm.body, parameter) <= 1
        && count(&arm.body, captures) == 0
}

impl Delayer<'_> {
    /// One round towards the fixed point. True if it found one more.
    fn find_lazy_parameters(&mut self) -> bool {
        let known = self.lazy.len();
        for (function, body) in self.model.functions.iter().zip(&self.bodies) {
            let arms = arms_of(body, &function.parameters);
            for (position, &parameter) in function.parameters.iter().enumerate() {
                let mut waiting = arms.iter().take_while(|arm| can_wait(arm, position, parameter));
                if waiting.any(|arm| !self.evaluates(&arm.body, parameter)) {
                    self.lazy.insert(parameter);
                }
            }
        }
        self.lazy.len() > known
    }

    /// Whether every evaluation of an expression needs a variable that occurs in it at most once.
    fn evaluates(&self, expr: &Expr, variable: VarId) -> bool {
        let needs = |part: &Expr| deeper(|| self.evaluates(part, variable));
        match &expr.kind {
            ExprKind::Var(own) => *own == variable,
            ExprKind::If(condition, ..) => needs(condition),
            ExprKind::Op(Op::And | Op::Or, operands) => needs(&operands[0]),
            ExprKind::Call(function, arguments) => {
                let mut pairs = self.model[*function].parameters.iter().zip(arguments);
                pairs.any(|(parameter, argument)| !self.lazy.contains(parameter) && needs(argument))
            }
            _ => {
                let mut found = false;
                expr.for_each_operand(&mut |operand| found |= needs(operand));
                found
            }
        }
    }

    fn process(&mut self, process: &mut Process) {
        process.for_each_expr_mut(&mut |expr| self.root(expr));
        process.for_each_subterm_mut(&mut |subterm| self.process(subterm));
    }

    fn root(&mut self, expr: &mut Expr) {
        self.room = MAX_GROWTH.0 + MAX_GROWTH.1 * count(expr, |_| true);
        self.expr(expr);
    }

    fn expr(&mut self, expr: &mut Expr) {
        match self.written_out(expr) {
            Some(kind) => expr.kind = kind,
            None => expr.for_each_operand_mut(&mut |operand| self.expr(operand)),
        }
    }

    fn written_out(&mut self, call: &Expr) -> Option<ExprKind> {
        let ExprKind::Call(function, arguments) = &call.kind else { return None };
        let parameters = self.model[*function].parameters.clone();
        let recurses = |part: &Expr| matches!(part.kind, ExprKind::Call(callee, _) if self.may_diverge[callee.index()] || self.current == Some(callee));
        let is_delayed =
            |&at: &usize| self.lazy.contains(&parameters[at]) && count(&arguments[at], recurses) > 0;
        let delayed: Vec<usize> = (0..arguments.len()).filter(is_delayed).collect();
        if delayed.is_empty() || self.open.contains(function) {
            return None;
        }
        let mut arms = arms_of(&self.bodies[function.index()], &parameters);
        let waiting = |at: usize| arms.iter().take_while(|arm| can_wait(arm, at, parameters[at])).count();
        let length = delayed.iter().map(|&at| waiting(at)).min()?;
        arms.truncate(length);
        let size = |expr: &Expr| count(expr, |_| true);
        self.room = self.room.checked_sub(arms.iter().map(|arm| size(&arm.body) + size(call)).sum())?;

        let mut bindings = Vec::new();
        let mut passed = arguments.clone();
        for (position, argument) in passed.iter_mut().enumerate() {
            if !delayed.contains(&position)
                && !matches!(argument.kind, ExprKind::Var(_) | ExprKind::Literal(_))
            {
                let variable = self.model.add_variable(self.model[parameters[position]].clone());
                self.expr(argument);
                bindings.push((variable, std::mem::replace(argument, self.model.read(variable))));
            }
        }
        let tested: Vec<usize> =
            (0..passed.len()).filter(|&at| arms.iter().any(|arm| arm.patterns[at] != Pattern::Any)).collect();
        let mut values: FxHashMap<VarId, Expr> =
            parameters.iter().copied().zip(passed.iter().cloned()).collect();
        // Each further copy of a recursive function would need one more, without end.
        let is_recursive = self.may_recurse[function.index()];
        self.open.extend(is_recursive.then_some(*function));
        for arm in &mut arms {
            arm.patterns = tested.iter().map(|&at| arm.patterns[at].clone()).collect();
            self.instantiate_arm(arm, &mut values);
            deeper(|| self.expr(&mut arm.body));
        }
        self.open.pop_if(|_| is_recursive);
        let body = match arms.first() {
            Some(Arm { patterns, guard: None, .. }) if patterns.iter().all(|it| *it == Pattern::Any) => {
                arms.swap_remove(0).body
            }
            _ => {
                let subjects = tested.iter().map(|&at| passed[at].clone()).collect();
                let body =
                    Expr { kind: ExprKind::Call(*function, passed), ty: call.ty.clone(), pos: call.pos };
                arms.push(Arm::new(vec![Pattern::Any; tested.len()], body));
                Expr::new(ExprKind::Match(subjects, arms), call.ty.clone())
            }
        };
        Some(Expr::let_in(bindings, body).kind)
    }

    /// Replaces variables by their values, and those that the expression binds by new ones.
    fn instantiate(&mut self, expr: &mut Expr, values: &mut FxHashMap<VarId, Expr>) {
        match &mut expr.kind {
            ExprKind::Var(variable) => {
                if let Some(value) = values.get(variable) {
                    expr.kind = value.kind.clone();
                    // Each copy of an argument needs variables of its own, too.
                    if !matches!(expr.kind, ExprKind::Var(_)) {
                        self.instantiate(expr, &mut FxHashMap::default());
                    }
                }
                return;
            }
            ExprKind::Match(subjects, arms) => {
                subjects.iter_mut().for_each(|subject| deeper(|| self.instantiate(subject, values)));
                return arms.iter_mut().for_each(|arm| deeper(|| self.instantiate_arm(arm, values)));
            }
            ExprKind::Let(bindings, _) => {
                bindings.iter_mut().for_each(|(variable, _)| self.renew(variable, values))
            }
            ExprKind::Bind(_, variables, _) => {
                variables.iter_mut().for_each(|variable| self.renew(variable, values))
            }
            _ => {}
        }
        expr.for_each_operand_mut(&mut |operand| self.instantiate(operand, values));
    }

    fn instantiate_arm(&mut self, arm: &mut Arm<Expr>, values: &mut FxHashMap<VarId, Expr>) {
        let mut pending: Vec<&mut Pattern> = arm.patterns.iter_mut().collect();
        while let Some(pattern) = pending.pop() {
            match pattern {
                Pattern::Bind(variable, inner) => {
                    self.renew(variable, values);
                    pending.push(inner);
                }
                Pattern::Construct(_, parts) | Pattern::Tuple(parts) => pending.extend(parts),
                Pattern::Cons(head, tail) => pending.extend([&mut **head, &mut **tail]),
                Pattern::Any | Pattern::Literal(_) | Pattern::Nil => {}
            }
        }
        arm.guard.iter_mut().chain([&mut arm.body]).for_each(|part| self.instantiate(part, values));
    }

    fn renew(&mut self, variable: &mut VarId, values: &mut FxHashMap<VarId, Expr>) {
        let new = self.model.add_variable(self.model[*variable].clone());
        values.insert(std::mem::replace(variable, new), self.model.read(new));
    }
}
