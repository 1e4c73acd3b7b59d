//! Functions. Their statements are translated like behaviours, to a silent process that exits with one
//! value, which then reads as an expression.

use pahub_ir::{Arm, Expr, ExprKind, FunctionId, Op, Pos, Process, Type, VarId};
use pahub_lnt::typed::{EventId, Routine, RoutineId, VariableId};
use pahub_source::deeper;

use crate::control::{Next, Scope};
use crate::liveness::Target;
use crate::{Lowering, Traps, Waiting};

pub fn packed_type(types: &[Type]) -> Type {
    if let [only] = types { only.clone() } else { Type::Tuple(types.into()) }
}

pub fn packed(mut values: Vec<Expr>) -> Expr {
    let ty = packed_type(&values.iter().map(|value| value.ty.clone()).collect::<Vec<_>>());
    if values.len() == 1 { values.remove(0) } else { Expr::collect(values, ty) }
}

pub fn as_expression(process: Process, ty: &Type) -> Expr {
    let (kind, pos) = deeper(|| match process {
        Process::Exit(values) => {
            let value = packed(values);
            (value.kind, value.pos)
        }
        Process::Let(bindings, body) => {
            (ExprKind::Let(bindings, Box::new(as_expression(*body, ty))), Pos::default())
        }
        Process::If(condition, then, otherwise) => (
            Expr::conditional(condition, as_expression(*then, ty), as_expression(*otherwise, ty)).kind,
            Pos::default(),
        ),
        Process::Match(subjects, arms, pos) => {
            let arm = |Arm { patterns, guard, body }| Arm { patterns, guard, body: as_expression(body, ty) };
            (ExprKind::Match(subjects, arms.into_iter().map(arm).collect()), pos)
        }
        Process::Fail(message, pos) => (ExprKind::Fail(message), pos),
        _ => unreachable!("the checker admits no behaviour in a function"),
    });
    Expr { kind, ty: ty.clone(), pos }
}

pub fn outputs(routine: &Routine) -> Vec<VariableId> {
    routine.parameters.iter().filter(|(mode, _)| mode.is_output()).map(|&(_, variable)| variable).collect()
}

impl Lowering<'_> {
    /// The message of the failure that stands for a trapped exception.
    pub(crate) fn trapped_message(&self, trap: EventId) -> String {
        format!("exception {} ({trap})", self.program.events[trap].name.text)
    }

    pub(crate) fn types_of(&mut self, variables: &[VariableId]) -> Vec<Type> {
        variables.iter().map(|&variable| self.ty(self.program.variables[variable].ty)).collect()
    }

    /// The result, then the output parameters.
    fn results_of(&mut self, routine: &Routine) -> Vec<Type> {
        routine
            .result
            .map(|result| self.ty(result))
            .into_iter()
            .chain(self.types_of(&outputs(routine)))
            .collect()
    }

    /// A function is translated once for each way in which its exceptions are trapped.
    pub(crate) fn function(&mut self, source: RoutineId, events: &[EventId]) -> FunctionId {
        let routine = &self.program.functions[source];
        let trap = |(formal, actual): (&EventId, &EventId)| Some((*formal, *self.current.1.get(actual)?));
        let traps: Traps = routine.events.iter().zip(events).filter_map(trap).collect();
        if let Some(&known) = self.functions.get(&(source, traps.clone())) {
            return known;
        }
        let result = packed_type(&self.results_of(routine));
        let id = self.model.new_function(&routine.name.text, Vec::new(), result);
        self.functions.insert((source, traps.clone()), id);
        self.waiting.push(Waiting::Function(source, traps, id));
        id
    }

    pub(crate) fn bind_inputs(&mut self, routine: &Routine, scope: &mut Scope) -> Vec<VarId> {
        let inputs = routine.parameters.iter().filter(|(mode, _)| mode.is_input());
        inputs.map(|&(_, variable)| self.bind(variable, &mut scope.bindings)).collect()
    }

    pub(crate) fn define_function(&mut self, source: RoutineId, traps: Traps, id: FunctionId) {
        let routine = &self.program.functions[source];
        let Some(body) = &routine.body else { return self.refuse_external("function", &routine.name) };
        self.current = (&routine.name.text, traps);
        let mut scope = Scope { computes: true, results: self.results_of(routine), ..Scope::default() };
        self.model[id].parameters = self.bind_inputs(routine, &mut scope);
        let exit = Next::exit(outputs(routine));
        scope.targets.insert(Target::Return, exit.clone());
        let end = if routine.result.is_some() { Next::unreachable() } else { exit };
        let body = self.statement(body, scope, &end);
        self.model[id].body = as_expression(body, &self.model[id].result);
    }

    /// Assigns the parts of a packed value to variables.
    pub(crate) fn unpack(
        &mut self,
        value: Expr,
        variables: &[VariableId],
        scope: &mut Scope,
    ) -> Vec<(VarId, Expr)> {
        if let [only] = variables {
            return vec![(self.bind(*only, &mut scope.bindings), value)];
        }
        let tuple = self.model.new_variable("results", value.ty.clone());
        let mut bindings = vec![(tuple, value)];
        for (index, &variable) in (0..).zip(variables) {
            let part = self.bind(variable, &mut scope.bindings);
            let component =
                Expr::op(Op::Component(index), [self.model.read(tuple)], self.model[part].ty.clone());
            bindings.push((part, component));
        }
        bindings
    }
}
