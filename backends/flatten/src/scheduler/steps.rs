//! The term of each place as an expression that lists its steps.

use pahub_ir::text::Defined;
use pahub_ir::{Act, Action, Arm, DataId, Expr, ExprKind, FunctionId, GateId, Model, Op, Pos, Type, VarId};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use super::globals::Globals;
use crate::actions::Actions;
use crate::expressions::{
    Values, add_constructor, as_fields, binding, concatenation, declare, define, fields, list, opening,
    substitute, twin,
};
use crate::library::Library;
use crate::moves::Joint;
use crate::search::Search;
use crate::states::updated;
use crate::system::{System, unsupported};
use crate::term::{Jump, Term};
use crate::{Refusal, construct};

/// The position of the constructor for a process that has exited.
const FINISHED: usize = 0;
/// A call that follows a write is written out in place, so there has to be an end.
const MOST_COPIES: usize = 100_000;

pub struct Network<'a> {
    pub system: &'a System<'a>,
    pub globals: Globals,
    pub defined: Defined,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// Steps alone, or sends.
    Driver,
    Receiver,
}

#[derive(Clone)]
struct Scope {
    role: Role,
    values: Values,
    /// With the writes so far.
    globals: Expr,
    started: Vec<Expr>,
    /// Whether the message is already known to be the one that the next action takes.
    is_matched: bool,
}

struct Lister<'a> {
    network: &'a Network<'a>,
    model: &'a mut Model,
    library: Library,
    actions: Actions,
    /// The node of each constructor after the first, and the other way round.
    places: Vec<usize>,
    positions: FxHashMap<usize, usize>,
    /// By constructor after the first: the sending gate and the types of the offers.
    messages: Vec<(GateId, Vec<Type>)>,
    /// The function of each node that is called without a step, unless it has no steps.
    functions: FxHashMap<(usize, Role), Option<FunctionId>>,
    passed: Vec<usize>,
    copies: usize,
    /// How many sends have been listed, and calls that may hide one.
    sends: usize,
}

/// None for a term that never has a step.
type Listed = Result<Option<Expr>, Refusal>;

impl Network<'_> {
    /// Gives `steps` and `receipts` their bodies. The result has the initial state.
    pub fn define(&self, model: &mut Model, actions: Actions) -> Result<(Actions, Expr), Refusal> {
        let (library, places, positions, messages, functions, passed) = Default::default();
        let mut lister = Lister {
            network: self,
            model,
            library,
            actions,
            places,
            positions,
            messages,
            functions,
            passed,
            copies: 0,
            sends: 0,
        };
        let scope =
            Scope { globals: self.globals.initial.clone(), ..lister.scope(Role::Driver, Values::default()) };
        let places = self.system.starts.iter().map(|start| lister.place(start, &scope)).collect();
        let state = vec![scope.globals, list(places, &self.defined.types["Place"])];
        let nothing = Arm::new(vec![opening(FINISHED, &[])], lister.list(Vec::new()));
        let mut arms = [vec![nothing.clone()], vec![nothing]];
        while let Some(&node) = lister.places.get(arms[0].len() - 1) {
            for (role, arms) in [Role::Driver, Role::Receiver].into_iter().zip(&mut arms) {
                let (parameters, body) = lister.node(node, role)?;
                let body = body.unwrap_or_else(|| lister.list(Vec::new()));
                arms.push(Arm::new(vec![opening(arms.len(), &parameters)], body));
            }
        }
        for (role, arms) in [Role::Driver, Role::Receiver].into_iter().zip(arms) {
            let function = lister.function(role);
            let ty = arms[0].body.ty.clone();
            let place = lister.model.read(lister.model[function].parameters[0]);
            lister.model[function].body = Expr::matching(vec![place], arms, ty);
        }
        Ok((lister.actions, construct(0, state, &self.defined.types["State"])))
    }
}

impl Lister<'_> {
    fn ty(&self, name: &str) -> &Type {
        &self.network.defined.types[name]
    }

    fn data(&self, name: &str) -> DataId {
        if let Type::Data(data) = self.ty(name) { *data } else { unreachable!("it is a data type") }
    }

    fn list(&self, steps: Vec<Expr>) -> Expr {
        list(steps, self.ty("Step"))
    }

    fn function(&self, role: Role) -> FunctionId {
        self.network.defined.functions[if role == Role::Driver { "steps" } else { "receipts" }]
    }

    /// The parameters after the place: the position or the message, the shared variables, and any others.
    fn context(&self, role: Role) -> Vec<VarId> {
        self.model[self.function(role)].parameters[1..].to_vec()
    }

    fn scope(&self, role: Role, values: Values) -> Scope {
        Scope {
            role,
            values,
            globals: self.model.read(self.context(role)[1]),
            started: Vec::new(),
            is_matched: false,
        }
    }

    fn has_effects(&self, scope: &Scope) -> bool {
        scope.globals.kind != ExprKind::Var(self.context(scope.role)[1]) || !scope.started.is_empty()
    }

    fn value(&mut self, expr: &Expr, scope: &Scope) -> Expr {
        fn read_shared(expr: &mut Expr, read: &impl Fn(pahub_ir::SharedId) -> Expr) {
            match expr.kind {
                ExprKind::Shared(shared) => expr.kind = read(shared).kind,
                _ => expr.for_each_operand_mut(&mut |operand| read_shared(operand, read)),
            }
        }
        let mut value = substitute(self.model, expr, &scope.values);
        read_shared(&mut value, &|shared| self.network.globals.read(self.model, &scope.globals, shared));
        value
    }

    fn values(&mut self, exprs: &[Expr], scope: &Scope) -> Vec<Expr> {
        exprs.iter().map(|expr| self.value(expr, scope)).collect()
    }

    fn renew(&mut self, variables: &[VarId], values: &mut Values) -> Vec<VarId> {
        let twins: Vec<VarId> = variables.iter().map(|&variable| twin(self.model, variable)).collect();
        values.extend(variables.iter().copied().zip(self.model.read_all(&twins)));
        twins
    }

    fn place(&mut self, jump: &Jump, scope: &Scope) -> Expr {
        let node = &self.network.system.nodes[jump.node];
        let data = self.data("Place");
        if let Term::Exit(_) = node.body {
            return construct(FINISHED, Vec::new(), &Type::Data(data));
        }
        let position = *self.positions.entry(jump.node).or_insert_with(|| {
            self.places.push(jump.node);
            let name = self.network.system.place_name(jump.node);
            add_constructor(self.model, data, &name, as_fields(self.model, &node.parameters))
        });
        construct(position, self.values(&jump.arguments, scope), &Type::Data(data))
    }

    fn node(&mut self, node: usize, role: Role) -> Result<(Vec<VarId>, Option<Expr>), Refusal> {
        let mut values = Values::default();
        let parameters = self.renew(&self.network.system.nodes[node].parameters, &mut values);
        Ok((parameters, self.body(node, &self.scope(role, values))?))
    }

    fn body(&mut self, node: usize, scope: &Scope) -> Listed {
        let definition = &self.network.system.nodes[node];
        if self.passed.contains(&node) {
            return Err(unsupported(
                &format!("a loop in `{}` without an action", definition.name),
                Pos::default(),
            ));
        }
        self.passed.push(node);
        let listed = self.term(&definition.body, scope);
        self.passed.pop();
        listed
    }

    fn jump(&mut self, jump: &Jump, scope: &Scope) -> Listed {
        let node = &self.network.system.nodes[jump.node];
        let arguments = self.values(&jump.arguments, scope);
        if self.has_effects(scope) {
            self.copies += 1;
            if self.copies > MOST_COPIES {
                return Err(unsupported("so many calls between a write and its action", Pos::default()));
            }
            let mut inner = Scope { values: Values::default(), ..scope.clone() };
            let bindings: Vec<_> =
                self.renew(&node.parameters, &mut inner.values).into_iter().zip(arguments).collect();
            let bound = |body| bindings.into_iter().rfold(body, |body, (it, value)| binding(it, value, body));
            return Ok(self.body(jump.node, &inner)?.map(bound));
        }
        let context = self.context(scope.role);
        self.sends += 1;
        if !self.functions.contains_key(&(jump.node, scope.role)) {
            let (parameters, body) = self.node(jump.node, scope.role)?;
            let parameters = [parameters, context.clone()].concat();
            let function = body.map(|body| {
                let function = declare(self.model, &format!("{}_steps", node.name), &parameters, &body.ty);
                define(self.model, function, &parameters, &body);
                function
            });
            self.functions.insert((jump.node, scope.role), function);
        }
        let arguments = [arguments, self.model.read_all(&context)].concat();
        Ok(self.functions[&(jump.node, scope.role)].map(|function| self.model.call(function, arguments)))
    }

    fn term(&mut self, term: &Term, scope: &Scope) -> Listed {
        deeper(|| self.listed(term, scope))
    }

    fn either(&self, test: Expr, yes: Option<Expr>, no: Option<Expr>) -> Option<Expr> {
        if test.is_true() || yes.is_none() && no.is_none() {
            return yes;
        }
        let [yes, no] = [yes, no].map(|side| side.unwrap_or_else(|| self.list(Vec::new())));
        Some(Expr::conditional(test, yes, no))
    }

    fn all(&self, lists: Vec<Expr>) -> Option<Expr> {
        (!lists.is_empty()).then(|| concatenation(&lists, self.ty("Step")))
    }

    fn listed(&mut self, term: &Term, scope: &Scope) -> Listed {
        Ok(match term {
            Term::Exit(_) => None,
            Term::Jump(jump) => self.jump(jump, scope)?,
            Term::Act(act, next) => {
                let Term::Jump(jump) = &**next else { unreachable!("every state has a node") };
                if scope.role == Role::Driver {
                    self.act(act, jump, scope)?
                } else {
                    self.receipt(act, jump, scope)?
                }
            }
            Term::Choice(options) => {
                let lists: Vec<_> =
                    options.iter().map(|option| self.term(option, scope)).collect::<Result<_, _>>()?;
                self.all(lists.into_iter().flatten().collect())
            }
            Term::If(test, yes, no) => {
                let test = self.value(test, scope);
                let yes = self.term(yes, scope)?;
                let no = self.term(no, scope)?;
                self.either(test, yes, no)
            }
            Term::Prefer(first, second) => self.prefer(first, second, scope)?,
            Term::Let(bindings, body) => {
                let mut inner = scope.clone();
                let mut bound = Vec::new();
                for (variable, value) in bindings {
                    let value = self.value(value, &inner);
                    bound.push((self.renew(&[*variable], &mut inner.values)[0], value));
                }
                self.term(body, &inner)?
                    .map(|body| bound.into_iter().rfold(body, |body, (it, value)| binding(it, value, body)))
            }
            Term::Assign(shared, path, value, next) => {
                let (globals, (path, value)) =
                    (&self.network.globals, (self.values(path, scope), self.value(value, scope)));
                let value = updated(globals.read(self.model, &scope.globals, *shared), &path, value)?;
                let written = globals.written(self.model, &scope.globals, *shared, value);
                let variable = self.model.new_variable("globals", written.ty.clone());
                let inner = Scope { globals: self.model.read(variable), ..scope.clone() };
                self.term(next, &inner)?.map(|body| binding(variable, written, body))
            }
            Term::Spawn(start, next) => {
                let mut inner = scope.clone();
                inner.started.push(self.place(start, scope));
                self.term(next, &inner)?
            }
            Term::Choose(variables, condition, body, pos) => {
                self.choose(variables, condition, body, *pos, scope)?
            }
            Term::Fresh(..) | Term::Operator(..) => {
                return Err(unsupported("a rendezvous, or an operator inside a process,", Pos::default()));
            }
        })
    }

    fn prefer(&mut self, first: &Term, second: &Term, scope: &Scope) -> Listed {
        let sends = self.sends;
        let preferred = self.term(first, scope)?;
        let may_send = self.sends > sends;
        let others = self.term(second, scope)?;
        let (Some(mut preferred), Some(others), Role::Driver) =
            (preferred.clone(), others.clone(), scope.role)
        else {
            return match (scope.role, preferred.or(others)) {
                (Role::Receiver, Some(_)) => {
                    Err(unsupported("a preference that involves the receiver of a handshake", Pos::default()))
                }
                (_, only) => Ok(only),
            };
        };
        if may_send {
            let arguments = [vec![preferred], self.model.read_all(&self.context(Role::Driver))].concat();
            preferred = self.model.call(self.network.defined.functions["preferred"], arguments);
        }
        let variable = self.model.new_variable("first", preferred.ty.clone());
        let is_empty = Expr::test(Op::Eq, [self.model.read(variable), self.list(Vec::new())]);
        Ok(Some(binding(variable, preferred, Expr::conditional(is_empty, others, self.model.read(variable)))))
    }

    fn choose(
        &mut self,
        variables: &[VarId],
        condition: &Expr,
        body: &Term,
        pos: Pos,
        scope: &Scope,
    ) -> Listed {
        let mut inner = scope.clone();
        let variables = self.renew(variables, &mut inner.values);
        let mut condition = self.value(condition, &inner);
        if let (Role::Receiver, Term::Act(act, _)) = (scope.role, body)
            && let [matches] = &self.matches(act, &inner)[..]
        {
            (condition, inner.is_matched) = (Expr::all([matches.clone(), condition]), true);
        }
        let Some(body) = self.term(body, &inner)? else { return Ok(None) };
        let mut search = Search { model: self.model, library: &mut self.library };
        let stages = search.plan(&variables, &condition, |_, _| true).map_err(|open| {
            unsupported(&format!("the choice of `{}` among too many values", search.model[open].name), pos)
        })?;
        Ok(Some(search.gather(stages, body)))
    }

    fn message(&mut self, sending: GateId, offers: &[Expr]) -> usize {
        let key = (sending, offers.iter().map(|offer| offer.ty.clone()).collect());
        1 + self.messages.iter().position(|known| *known == key).unwrap_or_else(|| {
            let name = self.model[sending].name.clone();
            let data = self.data("Message");
            add_constructor(
                self.model,
                data,
                &name,
                key.1.iter().map(|ty| (format!("{name}_field"), ty.clone())).collect(),
            );
            self.messages.push(key);
            self.messages.len() - 1
        })
    }

    /// For each pair in which it receives, the condition under which it takes the message.
    fn matches(&mut self, act: &Act, scope: &Scope) -> Vec<Expr> {
        let [action] = &act.actions[..] else { return Vec::new() };
        let pairs = self.network.system.pairs;
        let message = self.model.read(self.context(Role::Receiver)[0]);
        let conditions = pairs.iter().filter(|pair| pair.1 == action.gate).map(|pair| {
            let position = self.message(pair.0, &action.offers);
            let offers = self.values(&action.offers, scope);
            let equal = offers
                .into_iter()
                .zip(fields(self.model, &message, position))
                .map(|(a, b)| Expr::test(Op::Eq, [a, b]));
            Expr::all([Expr::test(Op::Is(position as u32), [message.clone()])].into_iter().chain(equal))
        });
        conditions.collect()
    }

    fn step(&mut self, act: &Act, actions: Vec<Action>, next: &Jump, scope: &Scope) -> Expr {
        let actions = actions.into_iter().map(|action| self.actions.value(self.model, action)).collect();
        let rank = act
            .priority
            .as_ref()
            .map_or(Expr::int(0, self.ty("Rank").clone()), |rank| self.value(rank, scope));
        let next = self.place(next, scope);
        let started = list(scope.started.clone(), self.ty("Place"));
        let parts = vec![
            list(actions, self.ty("Action")),
            rank,
            Expr::bool(act.atomic),
            next,
            scope.globals.clone(),
            started,
        ];
        construct(0, parts, self.ty("Step"))
    }

    fn receipt(&mut self, act: &Act, next: &Jump, scope: &Scope) -> Listed {
        let matches = self.matches(act, scope);
        if matches.is_empty() {
            return Ok(None);
        } else if self.has_effects(scope) {
            return Err(unsupported("a write by the receiver of a handshake", act.pos));
        }
        let test = if scope.is_matched { Expr::bool(true) } else { Expr::any(matches) };
        let step = self.step(act, Vec::new(), next, scope);
        Ok(self.either(test, Some(self.list(vec![step])), None))
    }

    fn act(&mut self, act: &Act, next: &Jump, scope: &Scope) -> Listed {
        let actions: Vec<Action> = act
            .actions
            .iter()
            .map(|it| Action { gate: it.gate, offers: self.values(&it.offers, scope) })
            .collect();
        let network = self.network;
        let mut lists = Vec::new();
        if let [Action { gate, offers }] = &actions[..]
            && network.system.pairs.iter().any(|pair| pair.0 == *gate)
        {
            self.sends += 1;
            let message = construct(self.message(*gate, offers), offers.clone(), self.ty("Message"));
            let parts = vec![message, self.step(act, Vec::new(), next, scope)];
            lists.push(self.list(vec![construct(1, parts, self.ty("Step"))]));
        }
        for Joint { guard, actions, .. } in network.system.relabelled(actions)? {
            let step = self.step(act, actions, next, scope);
            lists.extend(self.either(Expr::all(guard.tests), Some(self.list(vec![step])), None));
        }
        Ok(self.all(lists))
    }
}
