//! Functions, and what they share with processes: local names, bindings and `case`.

use std::collections::HashMap;

use pahub_flatten::simplify::{is_total, unconverted};
use pahub_ir::{Arm, Expr, ExprKind, FunctionId, GateId, Op, Type, VarId};
use pahub_lnt::ast::{self, Clause, Definition, Routine, Statement, StatementKind as Kind};
use pahub_source::{Ident, deeper};

use crate::jumps::Frame;
use crate::names::{Namer, apply, assign, conditional, failure, infix, reference, sequence};
use crate::variables::{Role, Slot, declare, placeholder};
use crate::{Emitted, Emitter};

/// The names within one function or process. Its variables get theirs last, and are declared at its top.
#[derive(Default)]
pub struct Locals {
    /// The function or process of the source that it serves.
    owner: String,
    pub gate_names: Namer,
    pub gates: HashMap<GateId, Ident>,
    pub labels: Namer,
    pub frames: Vec<Frame>,
    pub variables: HashMap<VarId, Ident>,
    slots: Vec<Slot>,
}

/// The types of a function's variables, of which the first so many are its parameters, and the type of its result.
#[derive(PartialEq, Eq, Hash)]
pub struct Signature {
    parameters: usize,
    types: Vec<Ident>,
    result: Ident,
}

type Build<'b, 'a> = &'b mut dyn FnMut(&mut Emitter<'a>, &Expr) -> Emitted<Statement>;

impl<'a> Emitter<'a> {
    pub(crate) fn slot(&mut self, wish: &str, ty: &Type, role: Role) -> Emitted<Ident> {
        let of = self.ty(ty)?;
        self.locals.slots.push(Slot { wish: wish.to_owned(), of, role });
        Ok(placeholder(self.locals.slots.len() - 1))
    }

    pub(crate) fn temporary(&mut self, wish: &str, ty: &Type) -> Emitted<Ident> {
        self.slot(wish, ty, Role::Local)
    }

    /// Gives a variable a new place, for the text that follows.
    pub(crate) fn bind(&mut self, variable: VarId, role: Role) -> Emitted<Ident> {
        let name = self.slot(&self.model[variable].name, &self.model[variable].ty, role)?;
        self.locals.variables.insert(variable, name.clone());
        Ok(name)
    }

    pub(crate) fn variable(&mut self, variable: VarId) -> Emitted<Ident> {
        self.locals.variables.get(&variable).cloned().map_or_else(|| self.bind(variable, Role::Local), Ok)
    }

    /// Builds a routine with names of its own. `build` fills in all but the name and the parameters.
    pub(crate) fn routine(
        &mut self,
        (name, owner): (Ident, Option<String>),
        inputs: &[VarId],
        build: impl FnOnce(&mut Self, &mut Routine) -> Emitted<Statement>,
    ) -> Emitted<Routine> {
        let owner = owner.unwrap_or_else(|| name.text.clone());
        let outer = std::mem::replace(&mut self.locals, Locals { owner, ..Locals::default() });
        inputs.iter().try_for_each(|&input| self.bind(input, Role::In).map(drop))?;
        let mut routine = Routine { name, ..Routine::default() };
        routine.body = build(self, &mut routine)?;
        routine.parameters = declare(&std::mem::replace(&mut self.locals, outer).slots, &mut routine.body);
        Ok(routine)
    }

    /// A function of the emitter's own for some purpose and type, which is defined when it is first needed.
    pub(crate) fn helper(
        &mut self,
        (purpose, ty): (&str, &Type),
        name: Option<Ident>,
        build: impl FnOnce(&mut Self, &mut Routine) -> Emitted<Statement>,
    ) -> Emitted<Ident> {
        let key = (purpose.to_owned(), self.ty(ty)?.text);
        if let Some(known) = self.helpers.get(&key) {
            return Ok(known.clone());
        }
        let name = name.unwrap_or_else(|| self.globals.fresh(&format!("{purpose}_{}", key.1)));
        self.helpers.insert(key, name.clone());
        let function = self.routine((name.clone(), None), &[], build)?;
        self.routines.push(Definition::Function(function));
        Ok(name)
    }

    pub(crate) fn function(&mut self, id: FunctionId) -> Ident {
        let name = self.functions.entry(id).or_insert_with(|| {
            self.waiting_functions.push(id);
            self.globals.fresh(&self.model[id].name)
        });
        name.clone()
    }

    pub(crate) fn define_function(&mut self, id: FunctionId) -> Emitted<()> {
        let function = &self.model[id];
        let name = self.functions[&id].clone();
        let comment = self.comments.take_for_data(&name.text);
        let function = self.routine((name, None), &function.parameters, |this, routine| {
            routine.comment = comment;
            routine.result = Some(this.ty(&function.result)?);
            this.returning(&function.body, &function.result)
        })?;
        self.routines.push(Definition::Function(function));
        Ok(())
    }

    /// A call of a function that computes a value which LNT has only as a statement.
    pub(crate) fn auxiliary(&mut self, value: &Expr, ty: &Type) -> Emitted<ast::Expr> {
        match &value.kind {
            ExprKind::If(test, yes, no) if is_total(self.model, yes) && is_total(self.model, no) => {
                let arguments = [
                    self.expression(test, &Type::Bool)?,
                    self.expression(yes, ty)?,
                    self.expression(no, ty)?,
                ];
                return Ok(apply(&self.conditional_function(ty)?.text, arguments));
            }
            ExprKind::Op(Op::Update, operands) if let Some(element) = ty.element() => {
                let arguments = [
                    self.expression(&operands[0], ty)?,
                    self.natural(&operands[1])?,
                    self.expression(&operands[2], element)?,
                ];
                return Ok(apply(&self.updating_function(ty, element)?.text, arguments));
            }
            _ => {}
        }
        // In the order of their first use, the parameters of equal values correspond.
        let mut unseen = value.free_variables();
        let mut parameters = Vec::new();
        value.walk(&mut |part| {
            if let ExprKind::Var(variable) = part.kind {
                parameters.extend(unseen.take(&variable));
            }
        });
        let name = self.computing_function(&parameters, value, ty)?;
        let arguments = parameters.iter().map(|&each| self.variable(each).map(|name| reference(&name)));
        Ok(apply(&name.text, arguments.collect::<Emitted<Vec<_>>>()?))
    }

    /// The function that returns a value. Those that differ only in the names of their variables are one.
    fn computing_function(&mut self, parameters: &[VarId], value: &Expr, ty: &Type) -> Emitted<Ident> {
        let owner = self.locals.owner.clone();
        let wish = format!("{owner}_value");
        let result = self.ty(ty)?;
        let mut types = Vec::new();
        let mut unnamed = Statement::default();
        let function = self.routine((Ident::default(), Some(owner)), parameters, |this, _| {
            unnamed = this.returning(value, ty)?;
            types.extend(this.locals.slots.iter().map(|slot| slot.of.clone()));
            Ok(unnamed.clone())
        })?;
        let signature = Signature { parameters: parameters.len(), types, result: result.clone() };
        let known = self.auxiliaries.entry(signature).or_default();
        if let Some((_, name)) = known.iter().find(|(body, _)| *body == unnamed) {
            return Ok(name.clone());
        }
        let name = self.globals.fresh(&wish);
        known.push((unnamed, name.clone()));
        self.routines.push(Definition::Function(Routine {
            name: name.clone(),
            result: Some(result),
            ..function
        }));
        Ok(name)
    }

    /// It evaluates both values, so neither may fail.
    fn conditional_function(&mut self, ty: &Type) -> Emitted<Ident> {
        self.helper(("if", ty), None, |this, routine| {
            routine.result = Some(this.ty(ty)?);
            let test = reference(&this.slot("test", &Type::Bool, Role::In)?);
            let mut branch = |name| Ok(Kind::Return(Some(reference(&this.slot(name, ty, Role::In)?))).into());
            Ok(conditional(test, branch("yes")?, branch("no")?))
        })
    }

    fn updating_function(&mut self, array: &Type, element: &Type) -> Emitted<Ident> {
        self.helper(("update", array), None, |this, routine| {
            routine.result = Some(this.ty(array)?);
            let cells = reference(&this.slot("cells", array, Role::In)?);
            let index = reference(&this.slot("index", &Type::int("Nat", Some(0), None), Role::In)?);
            let cell = ast::ExprKind::Index(Box::new(cells.clone()), Box::new(index)).into();
            let store = Kind::Assign(cell, reference(&this.slot("value", element, Role::In)?));
            Ok(sequence([store.into(), Kind::Return(Some(cells)).into()]))
        })
    }

    /// The function that lists a set, in the order of its elements.
    pub(crate) fn listing(&mut self, set: &Type, list: &Type) -> Emitted<Ident> {
        self.require(set, "head")?;
        self.require(set, "tail")?;
        self.require(set, "==")?;
        self.helper(("listed", set), None, |this, routine| {
            routine.result = Some(this.ty(list)?);
            let all = reference(&this.slot("all", set, Role::In)?);
            let rest = apply(&routine.name.text, [apply("tail", [all.clone()])]);
            let [nothing, more] =
                [ast::ExprKind::List(Vec::new()).into(), apply("cons", [apply("head", [all.clone()]), rest])];
            let is_empty = infix(all, "==", nothing.clone());
            Ok(conditional(is_empty, Kind::Return(Some(nothing)).into(), Kind::Return(Some(more)).into()))
        })
    }

    /// The statement that finds which case of a value applies. `finish` says what becomes of the value in each.
    fn by_cases(&mut self, value: &Expr, finish: Build<'_, 'a>) -> Emitted<Statement> {
        deeper(|| {
            Ok(match &unconverted(value).kind {
                ExprKind::If(condition, then, otherwise) => conditional(
                    self.expression(condition, &Type::Bool)?,
                    self.by_cases(then, finish)?,
                    self.by_cases(otherwise, finish)?,
                ),
                ExprKind::Let(bindings, body) => {
                    sequence([self.bindings(bindings)?, self.by_cases(body, finish)?])
                }
                ExprKind::Match(subjects, arms) => {
                    self.case(subjects, arms, |this, body| this.by_cases(body, finish))?
                }
                ExprKind::Fail(_) => failure(),
                _ => finish(self, value)?,
            })
        })
    }

    fn returning(&mut self, value: &Expr, ty: &Type) -> Emitted<Statement> {
        self.by_cases(value, &mut |this, value| Ok(Kind::Return(Some(this.expression(value, ty)?)).into()))
    }

    pub(crate) fn assignment(&mut self, target: &Ident, value: &Expr, ty: &Type) -> Emitted<Statement> {
        self.by_cases(value, &mut |this, value| {
            // Cells are changed in place, as long as no later one needs the array as it was.
            let mut changes = Vec::new();
            let mut base = value;
            while let (ExprKind::Op(Op::Update, operands), Type::Array(_)) = (&base.kind, ty) {
                changes.push((&operands[1], &operands[2]));
                base = &operands[0];
            }
            let is_target = |it: &VarId| this.locals.variables.get(it) == Some(target);
            let reads_target = |(index, cell): &(&Expr, &Expr)| {
                index.free_variables().iter().chain(&cell.free_variables()).any(is_target)
            };
            let is_in_place = matches!(&base.kind, ExprKind::Var(it) if is_target(it));
            if changes.iter().rev().skip(usize::from(is_in_place)).any(reads_target) {
                return Ok(assign(target, this.expression(value, ty)?));
            }
            let mut statements = vec![assign(target, this.expression(base, ty)?)];
            for ((index, cell), element) in changes.into_iter().rev().zip(ty.element().into_iter().cycle()) {
                let place = ast::ExprKind::Index(Box::new(reference(target)), Box::new(this.natural(index)?));
                statements.push(Kind::Assign(place.into(), this.expression(cell, element)?).into());
            }
            Ok(sequence(statements))
        })
    }

    pub(crate) fn bindings(&mut self, bindings: &[(VarId, Expr)]) -> Emitted<Statement> {
        let assignments = bindings.iter().map(|(variable, value)| {
            let declared = &self.model[*variable];
            let target = self.temporary(&declared.name, &declared.ty)?;
            let assignment = self.assignment(&target, value, &declared.ty);
            self.locals.variables.insert(*variable, target);
            assignment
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
