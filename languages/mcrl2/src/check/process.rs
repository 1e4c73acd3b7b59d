//! Process definitions and expressions.

use pahub_source::{Diagnostic, Ident, Span, deeper, every};
use rustc_hash::{FxHashMap, FxHashSet};

use super::data::{cheapest, fit_all, variable_expr};
use super::{Checker, index_by_name};
use crate::syntax::{self, Data, Relabelling};
use crate::typed::{Expr, Process, ProcessDefinition, ProcessKind, Sort, Variable};

struct ProcessChecker<'a> {
    checker: &'a mut Checker,
    by_name: FxHashMap<String, Vec<usize>>,
    parameters: Vec<Vec<Variable>>,
}

/// A faulty part becomes `delta`: the checker has noted the error, so the tree is not used.
pub(super) fn check_processes(
    checker: &mut Checker,
    tree: &syntax::Specification,
) -> (Vec<ProcessDefinition>, Process) {
    let parameters = tree.processes.iter().map(|it| checker.fresh_variables(&it.parameters)).collect();
    let by_name = index_by_name(tree.processes.iter().map(|declaration| &declaration.name));
    let mut processes = ProcessChecker { checker, by_name, parameters };
    let definitions =
        (0..tree.processes.len()).map(|index| processes.definition(&tree.processes, index)).collect();
    (definitions, processes.process(&tree.initial))
}

impl Checker {
    /// Resolves an action with its arguments, to an index into the signature's actions.
    pub fn action(&mut self, name: &Ident, arguments: &[Data]) -> Option<(usize, Vec<Expr>)> {
        self.require_action(name)?;
        let declared = self.action_sorts(name);
        let (position, arguments) = self.resolve(name, arguments, &declared)?;
        Some((self.actions[&name.text][position], arguments))
    }

    fn require_action(&mut self, name: &Ident) -> Option<()> {
        if self.actions.contains_key(&name.text) {
            return Some(());
        }
        self.fail(Diagnostic::unknown("action", name, self.actions.keys().map(String::as_str)))
    }

    fn action_sorts(&self, name: &Ident) -> Vec<Vec<Sort>> {
        let namesakes = self.actions.get(&name.text).into_iter().flatten();
        namesakes.map(|&index| self.signature.actions[index].parameters.clone()).collect()
    }

    /// The position of the declaration that fits the arguments best.
    fn resolve(
        &mut self,
        name: &Ident,
        arguments: &[Data],
        declared: &[Vec<Sort>],
    ) -> Option<(usize, Vec<Expr>)> {
        let operands = self.all_readings(arguments)?;
        let fits = declared.iter().enumerate().filter_map(|(position, sorts)| {
            Some(fit_all(&operands, sorts)?.map(|arguments| (position, arguments)))
        });
        let Some(best) = cheapest(fits) else {
            self.misfit(&name.text, &operands, declared, name.span);
            return None;
        };
        self.unambiguous(best, arguments.last().map_or(name.span, |last| name.span.to(last.span)))
    }

    fn relabelling(&mut self, operator: &Relabelling) {
        match operator {
            Relabelling::Block(names) | Relabelling::Hide(names) => {
                names.iter().for_each(|name| _ = self.require_action(name));
            }
            Relabelling::Allow(allowed) => {
                allowed.iter().flatten().for_each(|name| _ = self.require_action(name))
            }
            Relabelling::Rename(pairs) => {
                self.require_distinct(pairs.iter().map(|(from, _)| from), "is renamed twice");
                pairs.iter().for_each(|(from, to)| _ = self.require_sorts_of(from, to));
            }
            Relabelling::Communicate(rules) => {
                let mut names: Vec<(&Ident, bool)> = Vec::new();
                for (parts, result) in rules {
                    parts.iter().try_for_each(|part| self.require_sorts_of(part, result));
                    let mut seen = FxHashSet::default();
                    let shared_result = names.iter().any(|&(name, is_part)| name == result && !is_part);
                    names.extend(parts.iter().filter(|part| seen.insert(*part)).map(|part| (part, true)));
                    names.extend((!shared_result && !parts.contains(result)).then_some((result, false)));
                }
                self.require_distinct(
                    names.iter().map(|(name, _)| *name),
                    "takes part in two communications",
                );
            }
        }
    }

    /// An action that turns into another keeps its data, so the other must be declared for that.
    fn require_sorts_of(&mut self, source: &Ident, target: &Ident) -> Option<()> {
        self.require_action(source).and(self.require_action(target))?;
        let declared = self.action_sorts(target);
        let Some(missing) = self.action_sorts(source).into_iter().find(|sorts| !declared.contains(sorts))
        else {
            return Some(());
        };
        let how = match missing.as_slice() {
            [] => "without arguments".to_owned(),
            sorts => format!("for {}", self.signature.spell_product(sorts)),
        };
        let error = Diagnostic::error(format!("the action `{}` is not declared {how}", target.text));
        self.fail(error.at(target.span, "the result").at(source.span, format!("this one is declared {how}")))
    }
}

impl ProcessChecker<'_> {
    fn sorts(&self, process: usize) -> Vec<Sort> {
        self.parameters[process].iter().map(|parameter| parameter.sort.clone()).collect()
    }

    fn definition(&mut self, declarations: &[syntax::ProcessDeclaration], index: usize) -> ProcessDefinition {
        let name = &declarations[index].name;
        let sorts = self.sorts(index);
        if let Some(&twin) =
            self.by_name[&name.text].iter().find(|&&it| it < index && self.sorts(it) == sorts)
        {
            self.checker.report_repeated(
                name,
                &declarations[twin].name,
                "is defined twice with the same sorts",
            );
        }
        if self.checker.action_sorts(name).contains(&sorts) {
            let error = Diagnostic::error(format!("`{}` is both an action and a process", name.text));
            self.checker.diagnostics.push(error.at(name.span, "with the same sorts"));
        }
        let parameters = self.parameters[index].clone();
        self.checker.scope.extend(parameters.iter().cloned());
        let body = self.process(&declarations[index].body);
        self.checker.unbind(&parameters);
        ProcessDefinition { name: name.clone(), parameters, body }
    }

    fn process(&mut self, tree: &syntax::Process) -> Process {
        Process { kind: deeper(|| self.kind(tree)).unwrap_or(ProcessKind::Delta), span: tree.span }
    }

    fn kind(&mut self, tree: &syntax::Process) -> Option<ProcessKind> {
        use syntax::ProcessKind as Written;
        Some(match &tree.kind {
            Written::Delta => ProcessKind::Delta,
            Written::Tau => ProcessKind::Tau,
            Written::Instance(name, arguments) => self.instance(name, arguments)?,
            Written::Assignment(name, assignments) => self.assignment(name, assignments, tree.span)?,
            Written::Chain(operator, operands) => {
                ProcessKind::Chain(*operator, operands.iter().map(|operand| self.process(operand)).collect())
            }
            Written::Sum(variables, body) => {
                let bound = self.checker.bind(variables);
                let body = self.process(body);
                self.checker.unbind(&bound);
                ProcessKind::Sum(bound, Box::new(body))
            }
            Written::Distribution(variables, density, body) => {
                let bound = self.checker.bind(variables);
                let density = self.checker.expression(density, &Sort::REAL);
                let body = self.process(body);
                self.checker.unbind(&bound);
                ProcessKind::Distribution(bound, density?, Box::new(body))
            }
            Written::Condition(condition, then, otherwise) => {
                let then = Box::new(self.process(then));
                let otherwise = otherwise.as_ref().map(|otherwise| Box::new(self.process(otherwise)));
                ProcessKind::Condition(self.checker.expression(condition, &Sort::Bool)?, then, otherwise)
            }
            Written::At(timed, time) => {
                ProcessKind::At(Box::new(self.process(timed)), self.checker.expression(time, &Sort::REAL)?)
            }
            Written::Relabel(operator, body) => {
                self.checker.relabelling(operator);
                ProcessKind::Relabel(operator.clone(), Box::new(self.process(body)))
            }
        })
    }

    fn instance(&mut self, name: &Ident, arguments: &[Data]) -> Option<ProcessKind> {
        let processes = self.by_name.get(&name.text).cloned().unwrap_or_default();
        let mut declared: Vec<Vec<Sort>> = processes.iter().map(|&process| self.sorts(process)).collect();
        declared.extend(self.checker.action_sorts(name));
        if declared.is_empty() {
            self.checker.all_readings(arguments);
            return self.unknown("action or process", name);
        }
        let (position, arguments) = self.checker.resolve(name, arguments, &declared)?;
        Some(match position.checked_sub(processes.len()) {
            None => ProcessKind::Call(processes[position], arguments),
            Some(position) => ProcessKind::Action(self.checker.actions[&name.text][position], arguments),
        })
    }

    fn unknown<T>(&mut self, what: &str, name: &Ident) -> Option<T> {
        let known = self.by_name.keys().chain(self.checker.actions.keys()).map(String::as_str);
        let error = Diagnostic::unknown(what, name, known);
        self.checker.fail(error)
    }

    /// Takes the process that has all the named parameters and whose other parameters are in scope.
    fn assignment(&mut self, name: &Ident, assignments: &[(Ident, Data)], span: Span) -> Option<ProcessKind> {
        self.checker.require_distinct(assignments.iter().map(|(name, _)| name), "is assigned twice");
        let Some(namesakes) = self.by_name.get(&name.text).cloned() else {
            return self.unknown("process", name);
        };
        let mut fitting = Vec::new();
        let mut errors = Vec::new();
        for process in namesakes {
            let known = self.checker.diagnostics.len();
            fitting
                .extend(self.arguments(process, assignments, span).map(|it| ProcessKind::Call(process, it)));
            errors = self.checker.diagnostics.split_off(known);
        }
        match fitting.len() {
            0 => self.checker.diagnostics.append(&mut errors),
            1 => return fitting.pop(),
            _ => {
                let error = Diagnostic::error(format!("several processes `{}` fit this call", name.text));
                self.checker.diagnostics.push(error.at(span, "give all the arguments by position"));
            }
        }
        None
    }

    fn arguments(&mut self, process: usize, assignments: &[(Ident, Data)], span: Span) -> Option<Vec<Expr>> {
        let checker = &mut *self.checker;
        let parameters = &self.parameters[process];
        if let Some((stray, _)) =
            assignments.iter().find(|(name, _)| parameters.iter().all(|it| it.name != *name))
        {
            let error = Diagnostic::error(format!("the process has no parameter `{}`", stray.text));
            let names = parameters.iter().map(|parameter| parameter.name.text.as_str());
            return checker.fail(error.at(stray.span, "assigned here").suggesting(&stray.text, names));
        }
        every(parameters.iter().map(|parameter| {
            if let Some((_, value)) = assignments.iter().find(|(name, _)| *name == parameter.name) {
                return checker.expression(value, &parameter.sort);
            }
            let kept = checker.variable(&parameter.name.text).map(|variable| variable_expr(variable, span));
            kept.and_then(|kept| super::casts::cast(&kept, &parameter.sort)).or_else(|| {
                let error =
                    Diagnostic::error(format!("the parameter `{}` gets no value", parameter.name.text));
                checker.fail(
                    error.at(span, "it is not assigned, and no variable of its name and sort is in scope"),
                )
            })
        }))
    }
}
