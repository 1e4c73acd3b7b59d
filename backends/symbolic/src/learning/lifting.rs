//! Makes shared variables of the parameters of a model that is one linear process.
//!
//! The whole state of such a model is one component, and so one level. As cells, its parameters get a level each, an array or
//! a function of an enumeration gets one for each element, and a summand depends only on those that it reads. The states and
//! the transitions stay the same, but for run-time errors, which may come earlier.

use std::sync::Arc;

use pahub_engine::groups::Parts;
use pahub_engine::{Engine, Inspector, Options};
use pahub_ir::{
    Act, ArrayType, Binder, CellLayout, Expr, ExprKind, GateId, Model, Op, Process, ProcessId, Relabel,
    Shared, SharedId, Type, Undefined, VarId,
};
use pahub_linear::{Form, Locations};

/// With fewer cells there is little to gain.
const LEAST_CELLS: u32 = 2;
const MOST_CELLS: u32 = 1 << 14;
/// A sum stays as it is where it would become more summands than this.
const MOST_SUMMANDS: usize = 1 << 12;

pub(crate) struct Lifted {
    pub engine: Engine,
    /// The parameters that the states of the original hold, and their cells.
    variables: Vec<VarId>,
    cells: Vec<u32>,
}

impl Lifted {
    /// None unless the model is such a process, and its parameters can be treated.
    pub fn of(original: &Engine) -> Option<Lifted> {
        let source = original.model();
        if !source.shared.is_empty() || !source.families.is_empty() || original.initial().len() != 2 {
            return None;
        }
        let (process, bindings) = main_process(source)?;
        let form = Form::of(source).ok()?;
        let entry = form.instances.values().find(|instance| instance.process == Some(process))?.entry;
        let locations = Locations::of(&form, source, original.is_exact());
        let parameters = source[process].parameters.clone();
        let live = locations.is_location(entry).then(|| locations.live(entry).to_vec())?;
        let mut model = Model { claims: Vec::new(), ..source.clone() };
        for &parameter in &parameters {
            let initial = Expr::let_in(bindings.clone(), as_array(source, source.read(parameter))?);
            let name = source[parameter].name.clone();
            model.add_shared(Shared { name, ty: initial.ty.clone(), initial, is_place: false });
        }
        let layout = CellLayout::of(&model);
        let held = (0..).map(SharedId).zip(&parameters).filter(|(_, parameter)| live.contains(parameter));
        let (shared, variables): (Vec<SharedId>, Vec<VarId>) = held.unzip();
        if !(LEAST_CELLS..=MOST_CELLS).contains(&layout.count()) {
            return None;
        }
        let mut lifter = Lifter { model, process, parameters, live };
        let summands = lifter.summands(&source[process].body).into_iter().map(|summand| lifter.term(summand));
        let body = Process::Choice(summands.collect::<Option<_>>()?);
        let mut model = lifter.model;
        model[process].body = body;
        model[process].parameters.clear();
        drop_arguments(&mut model.init, process);
        model.processes.iter_mut().for_each(|definition| drop_arguments(&mut definition.body, process));
        let engine = Engine::new(Arc::new(model), &Options::default()).ok()?;
        let cells = shared.into_iter().flat_map(|shared| layout.cells_of(shared)).collect();
        let lifted = Lifted { engine, variables, cells };
        let mut inspector = Inspector::new(&lifted.engine);
        let agrees = lifted.agrees(
            &mut Parts::new(original),
            original.initial(),
            &mut inspector,
            lifted.engine.initial(),
        );
        drop(inspector);
        agrees.then_some(lifted)
    }

    /// Whether a state of the original is a state of this model.
    pub fn agrees(
        &self,
        parts: &mut Parts,
        original: &[u32],
        inspector: &mut Inspector,
        state: &[u32],
    ) -> bool {
        let cells = self.cells.iter().map(|&cell| inspector.cell_value(state, cell as usize));
        parts.of(original, &self.variables).is_some_and(|parts| cells.eq(parts))
    }
}

/// The process at which the model starts, and the bindings that give its parameters their first values.
fn main_process(model: &Model) -> Option<(ProcessId, Vec<(VarId, Expr)>)> {
    let mut bindings = Vec::new();
    let mut called = Vec::new();
    let mut term = &model.init;
    // A process may begin with definitions of its own, which are no part of the start.
    let mut known = 0;
    loop {
        term = match term {
            Process::Relabel(Relabel::Merge(_), _) => return None,
            Process::Relabel(_, inner) => inner,
            Process::Let(own, inner) => {
                bindings.extend(own.iter().cloned());
                inner
            }
            Process::Call(process, _, arguments) if !called.contains(process) => {
                called.push(*process);
                bindings.extend(model[*process].parameters.iter().copied().zip(arguments.iter().cloned()));
                known = bindings.len();
                &model[*process].body
            }
            _ => {
                bindings.truncate(known);
                return Some((*called.last()?, bindings));
            }
        };
    }
}

fn drop_arguments(term: &mut Process, process: ProcessId) {
    match term {
        Process::Call(called, _, arguments) if *called == process => arguments.clear(),
        _ => term.for_each_subterm_mut(&mut |inner| drop_arguments(inner, process)),
    }
}

/// The values of an enumeration, in the order of their positions.
fn enumerated(model: &Model, ty: &Type) -> Option<Vec<Expr>> {
    match ty {
        Type::Bool => Some(vec![Expr::bool(false), Expr::bool(true)]),
        Type::Data(data)
            if model[*data].constructors.iter().all(|constructor| constructor.fields.is_empty()) =>
        {
            let positions = 0..model[*data].constructors.len() as u32;
            Some(positions.map(|position| Expr::construct(position, Vec::new(), ty.clone())).collect())
        }
        _ => None,
    }
}

/// The values that a sum tries, if they are few.
fn listed(model: &Model, ty: &Type) -> Option<Vec<Expr>> {
    let Type::Int(int) = ty else { return enumerated(model, ty) };
    let range = int.min?..=int.max.filter(|_| int.enumerated.is_none())?;
    let is_short = range.end().abs_diff(*range.start()) < MOST_SUMMANDS as u64;
    is_short.then(|| range.map(|value| Expr::int(value, ty.clone())).collect())
}

/// Whether a cell of this type can hold whatever a parameter can. Where undefined terms are values, a cell for a bounded
/// number cannot. Nor can one for a Boolean, but [`Lifter::assign`] sees to that.
fn is_storable(model: &Model, ty: &Type) -> bool {
    match ty {
        Type::Function(..) => false,
        Type::Int(int) => model.undefined == Undefined::Fails || int.max.is_none(),
        Type::Array(array) => model.undefined == Undefined::Fails && is_storable(model, &array.element),
        Type::Tuple(parts) => {
            model.undefined == Undefined::Fails && parts.iter().all(|it| is_storable(model, it))
        }
        _ => true,
    }
}

/// A value as its shared variable holds it: a function becomes the array of its results.
fn as_array(model: &Model, value: Expr) -> Option<Expr> {
    let Type::Function(arguments, result) = &value.ty else {
        return is_storable(model, &value.ty).then_some(value);
    };
    let [argument] = &arguments[..] else { return None };
    let apply =
        |argument| Expr::new(ExprKind::Apply(Box::new(value.clone()), vec![argument]), (**result).clone());
    let results: Vec<Expr> = enumerated(model, argument)?.into_iter().map(apply).collect();
    let array = ArrayType { name: String::new(), element: (**result).clone(), length: results.len() as u32 };
    is_storable(model, result).then(|| Expr::collect(results, Type::Array(Arc::new(array))))
}

fn substitute(expr: &mut Expr, variable: VarId, value: &Expr) {
    match expr.kind {
        ExprKind::Var(own) if own == variable => *expr = value.clone(),
        _ => expr.for_each_operand_mut(&mut |operand| substitute(operand, variable, value)),
    }
}

struct Lifter {
    /// Its shared variables are the parameters, in order.
    model: Model,
    process: ProcessId,
    parameters: Vec<VarId>,
    live: Vec<VarId>,
}

/// A step under way: what it computes from the source state, and then writes.
#[derive(Default)]
struct Update {
    bindings: Vec<(VarId, Expr)>,
    writes: Vec<Process>,
}

impl Lifter {
    fn shared(&self, expr: &Expr) -> Option<Expr> {
        let ExprKind::Var(variable) = expr.kind else { return None };
        let id = SharedId(self.parameters.iter().position(|&parameter| parameter == variable)? as u32);
        Some(Expr::new(ExprKind::Shared(id), self.model[id].ty.clone()))
    }

    /// Reads cells in the place of parameters, but for those in `kept`. False if a function is used whole, or a closure
    /// would read a cell after it has changed.
    fn replace(&self, expr: &mut Expr, kept: &[VarId]) -> bool {
        let is_replaced = |variable: &VarId| self.parameters.contains(variable) && !kept.contains(variable);
        match &mut expr.kind {
            ExprKind::Var(variable) if is_replaced(variable) => {
                let is_whole = matches!(expr.ty, Type::Function(..));
                *expr = self.shared(expr).expect("it is a parameter");
                return !is_whole;
            }
            ExprKind::Apply(function, arguments) => {
                if let Some(array) = self.shared(function) {
                    let mut index = Expr::op(Op::Convert, [arguments[0].clone()], Type::integer());
                    let is_done = self.replace(&mut index, kept);
                    *expr = Expr::op(Op::Index, [array, index], expr.ty.clone());
                    return is_done;
                }
            }
            ExprKind::Bind(Binder::Lambda | Binder::Comprehension, ..) => {
                return !expr.free_variables().iter().any(is_replaced);
            }
            _ => {}
        }
        let mut is_done = true;
        expr.for_each_operand_mut(&mut |operand| is_done &= self.replace(operand, kept));
        is_done
    }

    fn condition(&self, mut expr: Expr) -> Option<Expr> {
        self.replace(&mut expr, &[]).then_some(expr)
    }

    /// An undefined term holds the variables that it mentions, and no cells. So where such terms are values, the cells are
    /// first read into variables.
    fn value(&self, mut expr: Expr) -> Option<Expr> {
        let is_kept = |variable: &VarId| {
            self.model.undefined == Undefined::IsValue
                && self.parameters.contains(variable)
                && !matches!(self.model[*variable].ty, Type::Function(..))
        };
        let kept: Vec<VarId> = expr.free_variables().into_iter().filter(is_kept).collect();
        let reads = kept.iter().map(|&variable| Some((variable, self.shared(&self.model.read(variable))?)));
        let reads = reads.collect::<Option<_>>()?;
        self.replace(&mut expr, &kept).then(|| Expr::let_in(reads, expr))
    }

    /// Whether a variable helps to pick an element of a parameter in a term.
    fn is_index(&self, variable: VarId, term: &Process) -> bool {
        let mut is_index = false;
        let mut look = |expr: &Expr| {
            let (whole, index) = match &expr.kind {
                ExprKind::Apply(function, arguments) => (&**function, &arguments[0]),
                ExprKind::Op(Op::Index | Op::Update, operands) => (&operands[0], &operands[1]),
                _ => return,
            };
            let is_cut = matches!(whole.ty, Type::Array(_) | Type::Function(..));
            is_index |= is_cut && self.shared(whole).is_some() && index.free_variables().contains(&variable);
        };
        term.walk(&mut |inner| inner.for_each_expr(&mut |expr| expr.walk(&mut look)));
        is_index
    }

    /// A term as a choice of summands that have no choice in them, and no sum over an index. The engine finds the moves of each
    /// summand by themselves, so each then depends on few cells.
    fn summands(&self, term: &Process) -> Vec<Process> {
        let under = |body: &Process, wrap: &dyn Fn(Box<Process>) -> Process| -> Vec<Process> {
            self.summands(body).into_iter().map(Box::new).map(wrap).collect()
        };
        match term {
            Process::Stop => Vec::new(),
            Process::Choice(all) => all.iter().flat_map(|term| self.summands(term)).collect(),
            Process::Let(bindings, body) => under(body, &|body| Process::Let(bindings.clone(), body)),
            Process::If(condition, then, otherwise) => {
                let mut all = under(then, &|then| Process::guarded(condition.clone(), *then));
                all.extend(under(otherwise, &|other| Process::If(condition.clone(), Box::default(), other)));
                all
            }
            Process::Choose(variables, condition, body, pos) => {
                let mut all = self.summands(body);
                let mut cases = vec![Vec::new()];
                let mut rest = Vec::new();
                for &variable in variables {
                    let values = listed(&self.model, &self.model[variable].ty).filter(|values| {
                        values.len() * cases.len() * all.len() <= MOST_SUMMANDS
                            && self.is_index(variable, term)
                    });
                    let Some(values) = values else {
                        rest.push(variable);
                        continue;
                    };
                    let longer =
                        |case: &Vec<_>, value: &Expr| [&case[..], &[(variable, value.clone())]].concat();
                    cases = cases.iter().flat_map(|case| values.iter().map(|it| longer(case, it))).collect();
                }
                all = all
                    .into_iter()
                    .map(|body| Process::choose(rest.clone(), condition.clone(), body, *pos))
                    .collect();
                let fixed = |case: Vec<_>| {
                    all.iter().map(move |body| Process::Let(case.clone(), Box::new(body.clone())))
                };
                if rest.len() == variables.len() { all } else { cases.into_iter().flat_map(fixed).collect() }
            }
            _ => vec![term.clone()],
        }
    }

    fn term(&mut self, term: Process) -> Option<Process> {
        Some(match term {
            Process::Stop => Process::Stop,
            Process::Fail(..) => term,
            Process::Choice(all) => {
                Process::Choice(all.into_iter().map(|it| self.term(it)).collect::<Option<_>>()?)
            }
            Process::If(condition, then, otherwise) => Process::If(
                self.condition(condition)?,
                Box::new(self.term(*then)?),
                Box::new(self.term(*otherwise)?),
            ),
            // A test that reads cells cannot wait to become a goal of the solver, so it must be one from the start.
            Process::Choose(mut variables, condition, body, pos) => match *body {
                Process::If(guard, then, otherwise) if *otherwise == Process::Stop => {
                    self.term(Process::Choose(variables, Expr::all([condition, guard]), then, pos))?
                }
                Process::Choose(inner, guard, then, _) => {
                    variables.extend(inner);
                    self.term(Process::Choose(variables, Expr::all([condition, guard]), then, pos))?
                }
                body => {
                    Process::Choose(variables, self.condition(condition)?, Box::new(self.term(body)?), pos)
                }
            },
            Process::Let(bindings, body) => {
                let bindings =
                    bindings.into_iter().map(|(variable, value)| Some((variable, self.value(value)?)));
                Process::Let(bindings.collect::<Option<_>>()?, Box::new(self.term(*body)?))
            }
            Process::Match(subjects, mut arms, pos) => {
                for arm in &mut arms {
                    arm.guard =
                        arm.guard.take().map_or(Some(None), |guard| self.condition(guard).map(Some))?;
                    arm.body = self.term(std::mem::take(&mut arm.body))?;
                }
                Process::Match(
                    subjects.into_iter().map(|it| self.value(it)).collect::<Option<_>>()?,
                    arms,
                    pos,
                )
            }
            Process::Seq(stages) => match <[_; 2]>::try_from(stages).ok()?.map(|stage| stage.process) {
                [Process::Act(act), rest] if !act.atomic => self.step(*act, rest)?,
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The variable that holds a value which is computed before any write.
    fn computed(&mut self, value: Expr, update: &mut Update) -> Option<Expr> {
        let variable = self.model.new_variable("value", value.ty.clone());
        update.bindings.push((variable, self.value(value)?));
        Some(self.model.read(variable))
    }

    /// An action, and what follows it up to the next call of the process.
    fn step(&mut self, mut act: Act, mut rest: Process) -> Option<Process> {
        let mut update = Update::default();
        for operand in act.actions.iter_mut().flat_map(|action| &mut action.offers).chain(&mut act.priority) {
            *operand = self.computed(operand.clone(), &mut update)?;
        }
        act.remark.clear();
        let mut later = Vec::new();
        while let Process::Let(bindings, inner) = rest {
            later.extend(bindings);
            rest = *inner;
        }
        let Process::Call(called, gates, mut arguments) = rest else { return None };
        let formal: &[GateId] = &self.model[self.process].gates;
        if called != self.process || gates != formal {
            return None;
        }
        // An array that is changed and then handed on would otherwise be read whole.
        for index in 0..later.len() {
            let (variable, value) = later[index].clone();
            let users = later[index + 1..].iter_mut().map(|(_, value)| value).chain(&mut arguments);
            let mut users: Vec<&mut Expr> =
                users.filter(|user| user.free_variables().contains(&variable)).collect();
            match (&mut users[..], &value.kind) {
                ([user], ExprKind::Op(Op::Update, _)) => substitute(user, variable, &value),
                _ => update.bindings.push((variable, self.value(value)?)),
            }
        }
        for (index, argument) in (0..).zip(arguments) {
            match self.live.contains(&self.parameters[index as usize]) {
                true => self.assign(SharedId(index), argument, &mut update)?,
                false if matches!(argument.kind, ExprKind::Var(_)) => {}
                false => _ = self.computed(argument, &mut update)?,
            }
        }
        update.writes.extend([Process::Act(Box::new(act)), Process::Call(called, gates, Vec::new())]);
        let define = |body, binding| Process::Let(vec![binding], Box::new(body));
        Some(update.bindings.into_iter().rfold(Process::sequence(update.writes), define))
    }

    /// Adds the writes that give a shared variable the value of an argument.
    fn assign(&mut self, shared: SharedId, argument: Expr, update: &mut Update) -> Option<()> {
        let own = ExprKind::Var(self.parameters[shared.index()]);
        let mut root = &argument;
        let mut changes = Vec::new();
        while let (ExprKind::Op(Op::Update, operands), Type::Array(_) | Type::Function(..)) =
            (&root.kind, &root.ty)
        {
            let index = match root.ty {
                Type::Array(_) => operands[1].clone(),
                _ => Expr::op(Op::Convert, [operands[1].clone()], Type::integer()),
            };
            changes.push((Some(index), operands[2].clone()));
            root = &operands[0];
        }
        if root.kind != own {
            // Two functions with the same results may be different values, and would become one array.
            changes = vec![(None, Some(argument).filter(|value| !matches!(value.ty, Type::Function(..)))?)];
        }
        for (index, value) in changes.into_iter().rev() {
            let path = index.into_iter().map(|index| self.computed(index, update)).collect::<Option<_>>()?;
            let value = self.computed(value, update)?;
            update.writes.push(match value.ty {
                // A truth that is undefined makes this an error.
                Type::Bool => {
                    let write =
                        |truth| Box::new(Process::Assign(shared, Vec::clone(&path), Expr::bool(truth)));
                    Process::If(value, write(true), write(false))
                }
                _ => Process::Assign(shared, path, value),
            });
        }
        Some(())
    }
}
