//! The single steps of a process: alone, or with the receiver of its message.

use std::rc::Rc;

use pahub_ir::{Act, Action, Expr, ExprKind, GateId, Op, Pos, Type, VarId};
use pahub_source::deeper;

use super::Builder;
use super::threads::Runner;
use super::tree::{NO_STEP, Next, Outcome, Tree, World};
use crate::Refusal;
use crate::constants::{folded, truth};
use crate::expressions::{Values, is_small, substitute, twin};
use crate::moves::Joint;
use crate::states::updated;
use crate::term::{Jump, Term};

#[derive(Clone)]
struct Scope {
    runner: Runner,
    values: Values,
    /// As this process sees it, with its own writes.
    world: World,
    /// As it was before this step.
    before: Rc<World>,
    /// What it may receive. It then takes no other step.
    offer: Option<Rc<Offer>>,
}

struct Offer {
    /// The receiving gate.
    gate: GateId,
    values: Vec<Expr>,
    sender: (Runner, Jump),
    is_atomic: bool,
    rank: Expr,
    world: World,
}

type Steps = Result<Tree, Refusal>;

pub fn rank_type() -> Type {
    Type::int("", Some(i32::MIN.into()), Some(i32::MAX.into()))
}

fn refuse<T>(reason: &str) -> Result<T, Refusal> {
    Err(Refusal::new(reason, Pos::default()))
}

impl Builder<'_> {
    /// An expression of the source, in terms of the parameters at the start of the transition.
    pub fn value(&mut self, expr: &Expr, values: &Values, world: &World) -> Expr {
        let mut reads = Values::default();
        let mut copy = expr.clone();
        fn name_shared(expr: &mut Expr, shared: &[VarId]) {
            match expr.kind {
                ExprKind::Shared(it) => expr.kind = ExprKind::Var(shared[it.index()]),
                _ => expr.for_each_operand_mut(&mut |operand| name_shared(operand, shared)),
            }
        }
        name_shared(&mut copy, &self.shared);
        copy.walk(&mut |part| {
            if let ExprKind::Var(it) = part.kind
                && let Some(value) = values.get(&it).or(world.values.get(&it))
            {
                reads.entry(it).or_insert_with(|| value.clone());
            }
        });
        folded(substitute(&mut self.model, &copy, &reads))
    }

    fn values(&mut self, exprs: &[Expr], scope: &Scope) -> Vec<Expr> {
        exprs.iter().map(|expr| self.value(expr, &scope.values, &scope.world)).collect()
    }

    fn evaluated(&mut self, jump: &Jump, scope: &Scope) -> Jump {
        Jump { node: jump.node, arguments: self.values(&jump.arguments, scope) }
    }

    /// A new variable for a value, which `bindings` gains.
    fn named(&mut self, like: VarId, value: Expr, bindings: &mut Vec<(VarId, Expr)>) -> Expr {
        let variable = twin(&mut self.model, like);
        let mut weight = 0usize;
        value.walk(&mut |part| {
            let own = if let ExprKind::Var(it) = part.kind { self.weights.get(&it).copied() } else { None };
            weight = weight.saturating_add(own.unwrap_or(1));
        });
        self.weights.insert(variable, weight);
        self.heaviest = self.heaviest.max(weight);
        bindings.push((variable, value));
        self.model.read(variable)
    }

    /// The value itself if it may be copied, and else a name for it.
    fn short(&mut self, like: VarId, value: Expr, bindings: &mut Vec<(VarId, Expr)>) -> Expr {
        if is_small(&value) { value } else { self.named(like, value, bindings) }
    }

    /// The steps of a process at a node.
    pub fn steps(&mut self, runner: Runner, at: Jump, world: &World) -> Steps {
        let mut world = world.clone();
        let mut bindings = Vec::new();
        for (&parameter, value) in &mut world.values {
            *value = self.short(parameter, value.clone(), &mut bindings);
        }
        let scope =
            Scope { runner, values: Values::default(), before: world.clone().into(), world, offer: None };
        Ok(self.enter(at, scope)?.under(bindings))
    }

    fn enter(&mut self, at: Jump, mut scope: Scope) -> Steps {
        let node = &self.system.nodes[at.node];
        let mut bindings = Vec::new();
        let key = (at.node, scope.offer.is_some());
        if self.passed.contains(&key) {
            return refuse(&format!("`{}` has a loop without an action", node.name));
        }
        let arguments = node.parameters.iter().zip(at.arguments);
        scope.values = arguments.map(|(&it, value)| (it, self.short(it, value, &mut bindings))).collect();
        self.passed.push(key);
        let steps = self.term(&node.body, &scope);
        self.passed.pop();
        Ok(steps?.under(bindings))
    }

    fn term(&mut self, term: &Term, scope: &Scope) -> Steps {
        self.spend(1)?;
        deeper(|| self.first(term, scope))
    }

    fn first(&mut self, term: &Term, scope: &Scope) -> Steps {
        match term {
            Term::Exit(_) => Ok(NO_STEP),
            Term::Jump(jump) => {
                let at = self.evaluated(jump, scope);
                self.enter(at, scope.clone())
            }
            Term::Act(act, next) => {
                let Term::Jump(next) = &**next else { unreachable!("every state has a node") };
                match &scope.offer {
                    Some(offer) => self.receive(offer, act, next, scope),
                    None => self.act(act, next, scope),
                }
            }
            Term::Choice(options) => Ok(Tree::choice(
                options.iter().map(|it| self.term(it, scope)).collect::<Result<Vec<_>, _>>()?,
            )),
            Term::If(test, yes, no) => {
                let test = self.value(test, &scope.values, &scope.world);
                match truth(&test) {
                    Some(holds) => self.term(if holds { yes } else { no }, scope),
                    None => Ok(Tree::either(test, self.term(yes, scope)?, self.term(no, scope)?)),
                }
            }
            Term::Prefer(first, second) => {
                let first = self.term(first, scope)?;
                let second = if first.is_total() { NO_STEP } else { self.term(second, scope)? };
                if scope.offer.is_some() && !(first.is_empty() && second.is_empty()) {
                    return refuse("a preference involves the receiver of a handshake");
                }
                self.or_else(first, second)
            }
            Term::Let(definitions, body) => {
                let mut scope = scope.clone();
                let mut bindings = Vec::new();
                for (variable, value) in definitions {
                    let value = match self.value(value, &scope.values, &scope.world) {
                        value @ Expr { kind: ExprKind::Literal(_) | ExprKind::Var(_), .. } => value,
                        value => self.named(*variable, value, &mut bindings),
                    };
                    scope.values.insert(*variable, value);
                }
                Ok(self.term(body, &scope)?.under(bindings))
            }
            Term::Choose(variables, test, body, _) => self.choose(variables, test, body, scope.clone()),
            Term::Assign(.., next) | Term::Spawn(_, next) if scope.offer.is_some() => {
                match self.term(next, scope)? {
                    steps if steps.is_empty() => Ok(steps),
                    _ => refuse("the receiver of a handshake writes"),
                }
            }
            Term::Assign(shared, path, value, next) => {
                let mut scope = scope.clone();
                let mut bindings = Vec::new();
                let parameter = self.shared[shared.index()];
                let old = self.value(&self.model.read(parameter), &Values::default(), &scope.world);
                let path = self.values(path, &scope);
                let value = self.value(value, &scope.values, &scope.world);
                let new = self.short(parameter, updated(old, &path, value)?, &mut bindings);
                scope.world.values.insert(parameter, new);
                Ok(self.term(next, &scope)?.under(bindings))
            }
            Term::Spawn(start, next) => {
                let (mut scope, child) = (scope.clone(), self.child(&scope.runner, start));
                let start = self.evaluated(start, &scope);
                self.store(&child, start, true, &mut scope.world)?;
                self.term(next, &scope)
            }
            Term::Fresh(..) | Term::Operator(..) => refuse("a process has an operator inside"),
        }
    }

    /// A variable that receives a value of a message is that value.
    fn choose(&mut self, variables: &[VarId], test: &Expr, body: &Term, mut scope: Scope) -> Steps {
        let mut open = variables.to_vec();
        if let Term::Act(act, _) = body
            && let (Some(offer), [action]) = (&scope.offer, &act.actions[..])
        {
            if !offer.fits(action) {
                return Ok(NO_STEP);
            }
            for (own, value) in action.offers.iter().zip(&offer.values) {
                if let ExprKind::Var(it) = own.kind
                    && open.contains(&it)
                    && self.model[it].ty == own.ty
                {
                    open.retain(|&other| other != it);
                    scope.values.insert(it, value.clone());
                }
            }
        }
        for variable in &mut open {
            let new = twin(&mut self.model, *variable);
            scope.values.insert(std::mem::replace(variable, new), self.model.read(new));
        }
        let test = self.value(test, &scope.values, &scope.world);
        let body = self.term(body, &scope)?;
        if !body.is_empty() && open.iter().any(|&it| self.model.is_narrowed(&self.model[it].ty)) {
            return refuse("a choice is among numbers whose range is narrowed");
        }
        Ok(body.chosen(open, test))
    }

    fn rank(&mut self, act: &Act, scope: &Scope) -> Expr {
        act.priority
            .as_ref()
            .map_or(Expr::int(0, rank_type()), |it| self.value(it, &scope.values, &scope.world))
    }

    /// The outcome once a process is at a node, where it rests unless its step was atomic.
    fn arrive(&mut self, mut outcome: Outcome, (runner, at): (Runner, Jump), is_atomic: bool) -> Steps {
        if is_atomic && !self.system.is_end(at.node) {
            outcome.next = Next::Atomic(runner, at);
        } else {
            self.store(&runner, at, true, &mut outcome.world)?;
        }
        self.spend(LEAF_COST + outcome.world.values.len())?;
        Ok(Tree::Leaf(outcome.into()))
    }

    fn act(&mut self, act: &Act, next: &Jump, scope: &Scope) -> Steps {
        let system = self.system;
        let rank = self.rank(act, scope);
        let next = self.evaluated(next, scope);
        let action = |it: &Action| Action { gate: it.gate, offers: self.values(&it.offers, scope) };
        let (actions, mut options): (Vec<Action>, _) = (act.actions.iter().map(action).collect(), Vec::new());
        if let [Action { gate: sending, offers }] = &actions[..] {
            for &(_, gate) in system.pairs.iter().filter(|pair| pair.0 == *sending) {
                let sender = (scope.runner.clone(), next.clone());
                let world = scope.world.clone();
                let offer = Offer {
                    gate,
                    values: offers.clone(),
                    sender,
                    is_atomic: act.atomic,
                    rank: rank.clone(),
                    world,
                };
                options.push(self.handshakes(offer.into(), scope)?);
            }
        }
        for Joint { guard, actions, .. } in system.relabelled(actions)? {
            let outcome =
                Outcome { world: scope.world.clone(), actions, rank: rank.clone(), next: Next::Rest };
            let step = self.arrive(outcome, (scope.runner.clone(), next.clone()), act.atomic)?;
            options.push(step.guarded(Expr::all(guard.tests)));
        }
        Ok(Tree::choice(options))
    }

    fn handshakes(&mut self, offer: Rc<Offer>, scope: &Scope) -> Steps {
        let mut options = Vec::new();
        for thread in 0..self.threads.len() {
            let is_own = thread == scope.runner.thread;
            let listeners = &self.kinds[&self.threads[thread].kind].listeners;
            let Some(nodes) =
                listeners.get(&offer.gate).filter(|_| !is_own || scope.runner.index.is_some()).cloned()
            else {
                continue;
            };
            let except = scope.runner.index.as_ref().filter(|_| is_own);
            let before = &scope.before;
            options.push(self.at_nodes((thread, except), &nodes, before, |this, runner, at| {
                let values = Values::default();
                let world = World::clone(before);
                this.enter(
                    at,
                    Scope { runner, values, world, before: before.clone(), offer: Some(offer.clone()) },
                )
            })?);
        }
        Ok(Tree::choice(options))
    }

    fn receive(&mut self, offer: &Offer, act: &Act, next: &Jump, scope: &Scope) -> Steps {
        let Some(action) = act.actions.first().filter(|it| act.actions.len() == 1 && offer.fits(it)) else {
            return Ok(NO_STEP);
        };
        let sides = self.values(&action.offers, scope).into_iter().zip(offer.values.iter().cloned());
        let equal = sides
            .filter(|(own, sent)| own.kind != sent.kind)
            .map(|(own, sent)| Expr::test(Op::Eq, [own, sent]));
        let test = folded(Expr::all(equal));
        if truth(&test) == Some(false) {
            return Ok(NO_STEP);
        }
        let rank = folded(Expr::op(Op::Add, [offer.rank.clone(), self.rank(act, scope)], rank_type()));
        let mut outcome = Outcome { world: offer.world.clone(), actions: Vec::new(), rank, next: Next::Rest };
        let receiver = (scope.runner.clone(), self.evaluated(next, scope));
        let sender = offer.sender.clone();
        let (leader, (other, at)) = if act.atomic { (receiver, sender) } else { (sender, receiver) };
        self.store(&other, at, true, &mut outcome.world)?;
        Ok(self.arrive(outcome, leader, act.atomic || offer.is_atomic)?.guarded(test))
    }
}

/// What a summand counts for, beside a condition or an assignment.
const LEAF_COST: usize = 4;

impl Offer {
    fn fits(&self, action: &Action) -> bool {
        action.gate == self.gate
            && action.offers.iter().map(|it| &it.ty).eq(self.values.iter().map(|it| &it.ty))
    }
}
