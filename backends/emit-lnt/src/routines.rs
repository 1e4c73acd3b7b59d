//! Functions, and what they share with processes: local names, bindings and `case`.

use std::collections::{BTreeSet, HashMap};

use pahub_ir::{Arm, Expr, ExprKind, FunctionId, GateId, Op, Type, VarId};
use pahub_lnt::ast::{
    self, Clause, Declaration, Definition, Mode, Routine, Statement, StatementKind as Kind,
};
use pahub_source::{Ident, deeper};

use crate::names::{Namer, apply, assign, conditional, failure, infix, reference, sequence};
use crate::{Emitted, Emitter};

/// The names within one function or process. Its variables are declared together, at its top.
#[derive(Default)]
pub struct Locals {
    pub owner: String,
    pub namer: Namer,
    pub gates: HashMap<GateId, Ident>,
    /// The process, if its calls of itself are the rounds of a loop.
    pub looping: Option<pahub_ir::ProcessId>,
    variables: HashMap<VarId, Ident>,
    declarations: Vec<Declaration>,
    /// The names in use, in the order in which they were taken, each with the variable that it stands for.
    held: Vec<(Local, Option<VarId>)>,
    /// Those that earlier alternatives of the enclosing choices have used, and the present ones may use again.
    spare: BTreeSet<Local>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Local {
    wish: String,
    of: String,
    name: String,
}

impl Emitter<'_> {
    pub(crate) fn temporary(&mut self, wish: &str, ty: &Type) -> Emitted<Ident> {
        self.local(wish, ty, None)
    }

    pub(crate) fn variable(&mut self, variable: VarId) -> Emitted<Ident> {
        if !self.locals.variables.contains_key(&variable) {
            let name = self.local(&self.model[variable].name, &self.model[variable].ty, Some(variable))?;
            self.locals.variables.insert(variable, name);
        }
        Ok(self.locals.variables[&variable].clone())
    }

    fn local(&mut self, wish: &str, ty: &Type, variable: Option<VarId>) -> Emitted<Ident> {
        let of = self.ty(ty)?;
        let locals = &mut self.locals;
        let mut local = Local { wish: wish.to_owned(), of: of.text.clone(), name: String::new() };
        match locals.spare.range(&local..).next().filter(|spare| spare.wish == wish && spare.of == of.text) {
            Some(spare) => {
                local.name = spare.name.clone();
                locals.spare.remove(&local);
            }
            None => {
                let name = locals.namer.fresh_beside(wish, &self.globals);
                local.name = name.text.clone();
                locals.declarations.push(Declaration { name, of });
            }
        }
        let name = Ident::generated(&local.name);
        locals.held.push((local, variable));
        Ok(name)
    }

    /// Builds statements of which only one runs, so that they can share the names of their own variables.
    pub(crate) fn alternatives<T>(
        &mut self,
        branches: &[T],
        mut build: impl FnMut(&mut Self, &T) -> Emitted<Statement>,
    ) -> Emitted<Vec<Statement>> {
        let first = self.locals.held.len();
        let mut used = BTreeSet::new();
        let mut statements = Vec::new();
        for branch in branches {
            statements.push(build(self, branch)?);
            for (local, variable) in self.locals.held.drain(first..) {
                variable.and_then(|variable| self.locals.variables.remove(&variable));
                self.locals.spare.insert(local.clone());
                used.insert(local);
            }
        }
        // What follows may run in parallel with the choice.
        for local in used {
            self.locals.spare.remove(&local);
            self.locals.held.push((local, None));
        }
        Ok(statements)
    }

    /// Turns the variables that are declared so far into parameters.
    pub(crate) fn take_parameters(&mut self, mode: Mode) -> Vec<(Mode, Declaration)> {
        self.locals.declarations.drain(..).map(|declaration| (mode, declaration)).collect()
    }

    /// Builds a routine with names of its own. `build` fills in all but the name and the inputs.
    pub(crate) fn routine(
        &mut self,
        name: Ident,
        inputs: &[VarId],
        build: impl FnOnce(&mut Self, &mut Routine) -> Emitted<Statement>,
    ) -> Emitted<Routine> {
        let outer =
            std::mem::replace(&mut self.locals, Locals { owner: name.text.clone(), ..Locals::default() });
        inputs.iter().try_for_each(|&input| self.variable(input).map(drop))?;
        let mut routine = Routine { name, parameters: self.take_parameters(Mode::In), ..Routine::default() };
        let body = build(self, &mut routine)?;
        let mut declarations = std::mem::replace(&mut self.locals, outer).declarations;
        declarations.sort_by(|left, right| left.of.text.cmp(&right.of.text));
        routine.body =
            if declarations.is_empty() { body } else { Kind::Var(declarations, Box::new(body)).into() };
        Ok(routine)
    }

    pub(crate) fn function(&mut self, id: FunctionId) -> Ident {
        let name = self.functions.entry(id).or_insert_with(|| {
            self.waiting_functions.push(id);
            self.globals.fresh_beside(&self.model[id].name, &self.locals.namer)
        });
        name.clone()
    }

    pub(crate) fn define_function(&mut self, id: FunctionId) -> Emitted<()> {
        let function = &self.model[id];
        self.add_function(self.functions[&id].clone(), &function.parameters, &function.body, &function.result)
    }

    fn add_function(&mut self, name: Ident, parameters: &[VarId], body: &Expr, result: &Type) -> Emitted<()> {
        let function = self.routine(name, parameters, |this, routine| {
            routine.result = Some(this.ty(result)?);
            this.returning(body, result)
        })?;
        self.routines.push(Definition::Function(function));
        Ok(())
    }

    /// A call of a new function that computes the value.
    pub(crate) fn auxiliary(&mut self, value: &Expr) -> Emitted<ast::Expr> {
        let name = self.globals.fresh_beside(&format!("{}_value", self.locals.owner), &self.locals.namer);
        let parameters: Vec<VarId> = value.free_variables().into_iter().collect();
        self.add_function(name.clone(), &parameters, value, &value.ty)?;
        let arguments = parameters.iter().map(|&each| self.variable(each).map(|name| reference(&name)));
        Ok(apply(&name.text, arguments.collect::<Emitted<Vec<_>>>()?))
    }

    /// The function that lists a set, in the order of its elements.
    pub(crate) fn listing(&mut self, set: &Type, list: &Type) -> Emitted<Ident> {
        let key = (self.ty(set)?.text, self.ty(list)?.text);
        if let Some(known) = self.listings.get(&key) {
            return Ok(known.clone());
        }
        let name = self.globals.fresh_beside("listed", &self.locals.namer);
        self.listings.insert(key, name.clone());
        let function = self.routine(name.clone(), &[], |this, routine| {
            let all = reference(&this.temporary("all", set)?);
            (routine.parameters, routine.result) = (this.take_parameters(Mode::In), Some(this.ty(list)?));
            let rest = apply(&name.text, [apply("tail", [all.clone()])]);
            let [nothing, more] =
                [ast::ExprKind::List(Vec::new()).into(), apply("cons", [apply("head", [all.clone()]), rest])];
            let is_empty = infix(all, "==", nothing.clone());
            Ok(conditional(is_empty, Kind::Return(Some(nothing)).into(), Kind::Return(Some(more)).into()))
        })?;
        self.routines.push(Definition::Function(function));
        Ok(name)
    }

    fn returning(&mut self, value: &Expr, ty: &Type) -> Emitted<Statement> {
        deeper(|| {
            Ok(match &value.kind {
                ExprKind::If(condition, then, otherwise) => conditional(
                    self.expression(condition, &Type::Bool)?,
                    self.returning(then, ty)?,
                    self.returning(otherwise, ty)?,
                ),
                ExprKind::Let(bindings, body) => {
                    sequence([self.bindings(bindings)?, self.returning(body, ty)?])
                }
                ExprKind::Match(subjects, arms) => {
                    self.case(subjects, arms, |this, body| this.returning(body, ty))?
                }
                ExprKind::Fail(_) => failure(),
                ExprKind::Op(Op::Update, _) if matches!(ty, Type::Array(_)) => {
                    let copy = self.temporary("copy", ty)?;
                    sequence([
                        self.assignment(&copy, value, ty)?,
                        Kind::Return(Some(reference(&copy))).into(),
                    ])
                }
                _ => Kind::Return(Some(self.expression(value, ty)?)).into(),
            })
        })
    }

    pub(crate) fn assignment(&mut self, target: &Ident, value: &Expr, ty: &Type) -> Emitted<Statement> {
        if matches!(value.kind, ExprKind::Var(variable) if self.locals.variables.get(&variable) == Some(target))
        {
            return Ok(Statement::default());
        }
        let (ExprKind::Op(Op::Update, operands), Type::Array(array)) = (&value.kind, ty) else {
            return Ok(assign(target, self.expression(value, ty)?));
        };
        let cell = ast::ExprKind::Index(Box::new(reference(target)), self.index(&operands[1])?).into();
        let store = Kind::Assign(cell, self.expression(&operands[2], &array.element)?).into();
        Ok(sequence([assign(target, self.expression(&operands[0], ty)?), store]))
    }

    pub(crate) fn bindings(&mut self, bindings: &[(VarId, Expr)]) -> Emitted<Statement> {
        let assignments = bindings.iter().map(|(variable, value)| {
            let target = self.variable(*variable)?;
            self.assignment(&target, value, &self.model[*variable].ty)
        });
        assignments.collect::<Emitted<Vec<_>>>().map(sequence)
    }

    pub(crate) fn case<Body>(
        &mut self,
        subjects: &[Expr],
        arms: &[Arm<Body>],
        mut body: impl FnMut(&mut Self, &Body) -> Emitted<Statement>,
    ) -> Emitted<Statement> {
        let mut values = subjects.iter().map(|each| self.typed(each)).collect::<Emitted<Vec<_>>>()?;
        let mut clauses = Vec::new();
        for arm in arms {
            let patterns = arm
                .patterns
                .iter()
                .zip(subjects)
                .map(|(pattern, subject)| self.pattern(pattern, &subject.ty));
            let mut patterns = patterns.collect::<Emitted<Vec<_>>>()?;
            patterns.extend(subjects.is_empty().then(|| ast::ExprKind::Any(None).into()));
            let guard = arm.guard.as_ref().map(|guard| self.expression(guard, &Type::Bool)).transpose()?;
            clauses.push(Clause { rows: vec![(patterns, guard)], body: body(self, &arm.body)? });
        }
        values.extend(subjects.is_empty().then(|| apply("true", [])));
        Ok(if arms.is_empty() {
            failure()
        } else {
            Kind::Case { values, variables: Vec::new(), clauses }.into()
        })
    }
}
