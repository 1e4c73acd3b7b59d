//! Process terms with the values of their free variables: the control part of a state.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use pahub_ir::{GateId, Process, Relabel, Stage, Sync};

use crate::data::{Environment, Value};
use crate::names::Name;

/// A part of the model, known by its address.
pub(crate) struct At<'m, T: ?Sized>(pub &'m T);

impl<T: ?Sized> Clone for At<'_, T> {
    fn clone(&self) -> Self {
        At(self.0)
    }
}

impl<T: ?Sized> PartialEq for At<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T: ?Sized> Eq for At<'_, T> {}

impl<T: ?Sized> Hash for At<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Scope {
    pub values: Environment,
    pub gates: BTreeMap<GateId, GateId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Term<'m> {
    Run(At<'m, Process>, Scope),
    Done(Vec<Value>),
    /// The first of the stages, as far as it has come.
    Seq(Box<Term<'m>>, At<'m, [Stage]>, Scope),
    /// With the number of the operands that it started with. The others were spawned.
    Par(Sync, Vec<Term<'m>>, usize),
    Relabel(Relabel, Box<Term<'m>>),
    Disrupt(Box<[Term<'m>; 2]>),
}

impl Scope {
    pub fn gate(&self, gate: GateId) -> GateId {
        self.gates.get(&gate).copied().unwrap_or(gate)
    }

    pub fn all(&self, gates: &[GateId]) -> Vec<GateId> {
        gates.iter().map(|&gate| self.gate(gate)).collect()
    }

    pub fn with(&self, values: Environment) -> Scope {
        Scope { values, gates: self.gates.clone() }
    }

    fn for_terms<'t>(&self, terms: impl IntoIterator<Item = &'t Process>) -> Scope {
        let free: Vec<_> = terms.into_iter().flat_map(Process::free_variables).collect();
        self.with(self.values.clone().into_iter().filter(|(variable, _)| free.contains(variable)).collect())
    }
}

impl<'m> Term<'m> {
    pub fn start(process: &'m Process) -> Term<'m> {
        Term::Run(At(process), Scope::default())
    }

    pub fn of(process: &'m Process, scope: &Scope) -> Term<'m> {
        Term::Run(At(process), scope.for_terms([process]))
    }

    pub fn sequence(first: Term<'m>, stages: &'m [Stage], scope: &Scope) -> Term<'m> {
        match (first, stages) {
            (first, [_]) => first,
            (Term::Done(values), _) => {
                let scope = scope.with(
                    scope
                        .values
                        .clone()
                        .into_iter()
                        .chain(stages[0].results.iter().copied().zip(values))
                        .collect(),
                );
                Term::sequence(Term::of(&stages[1].process, &scope), &stages[1..], &scope)
            }
            // Passing on the results is no more than a tail call.
            (first, [stage, Stage { process: Process::Exit(values), .. }])
                if values
                    .iter()
                    .map(|value| value.kind.clone())
                    .eq(stage.results.iter().map(|&result| pahub_ir::ExprKind::Var(result))) =>
            {
                first
            }
            (first, _) => Term::Seq(
                first.into(),
                At(stages),
                scope.for_terms(stages[1..].iter().map(|stage| &stage.process)),
            ),
        }
    }

    /// Removes the spawned operands that have exited.
    pub fn tidy(&mut self) {
        match self {
            Term::Run(..) | Term::Done(_) => {}
            Term::Seq(body, ..) | Term::Relabel(_, body) => body.tidy(),
            Term::Disrupt(operands) => operands.iter_mut().for_each(Term::tidy),
            Term::Par(_, operands, own) => {
                let mut spawned = operands.split_off(*own);
                spawned.retain(|term| !matches!(term, Term::Done(_) | Term::Run(At(Process::Exit(_)), _)));
                operands.extend(spawned);
                operands.iter_mut().for_each(Term::tidy);
            }
        }
    }

    pub fn for_each_name(&mut self, visit: &mut impl FnMut(&mut Name)) {
        let (values, terms): (Vec<&mut Value>, &mut [Term]) = match self {
            Term::Run(_, scope) => (scope.values.values_mut().collect(), &mut []),
            Term::Done(values) => (values.iter_mut().collect(), &mut []),
            Term::Seq(first, _, scope) => (scope.values.values_mut().collect(), std::slice::from_mut(first)),
            Term::Par(_, operands, _) => (Vec::new(), operands),
            Term::Relabel(_, body) => (Vec::new(), std::slice::from_mut(body)),
            Term::Disrupt(operands) => (Vec::new(), &mut **operands),
        };
        values
            .into_iter()
            .filter_map(|value| if let Value::Name(name) = value { Some(name) } else { None })
            .for_each(&mut *visit);
        terms.iter_mut().for_each(|term| term.for_each_name(visit));
    }
}
