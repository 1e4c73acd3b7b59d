//! Functions as equations.
//!
//! mCRL2's tools rewrite terms with variables in them. A recursive call inside an `if` whose test is not yet known
//! would unfold for ever, so recursion goes only through patterns and conditions, which wait.

use std::collections::BTreeSet;

use pahub_ir::{Arm, Expr, ExprKind, FunctionId, Model, Pattern, Type, Undefined, VarId};
use pahub_mcrl2::syntax::{Data, Equation, EquationSection, Infix, Variable};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use crate::Emitter;
use crate::build::{call, equation, infix, list, name, not, truth, variable};

type Branch<'a, 'b> = &'b mut dyn FnMut(&mut Emitter<'a>) -> Data;

/// Arms are compared in pairs up to this many.
const MOST_COMPARED: usize = 2_000;

/// The variables of a section of equations. Its patterns share them, so that they keep their names.
#[derive(Default)]
struct Variables {
    declared: Vec<Variable>,
    /// The names that were given for a wanted name and a type, and how many of them the present equation uses.
    given: FxHashMap<(String, Type), Vec<String>>,
    used: FxHashMap<(String, Type), usize>,
}

pub fn components(model: &Model) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = model.functions.iter().map(|_| graph.add_node(())).collect();
    for (&caller, function) in nodes.iter().zip(&model.functions) {
        function.body.walk(&mut |part| {
            if let ExprKind::Call(callee, _) = part.kind {
                graph.add_edge(caller, nodes[callee.index()], ());
            }
        });
    }
    let mut components = vec![0; nodes.len()];
    for (component, members) in kosaraju_scc(&graph).into_iter().enumerate() {
        members.into_iter().for_each(|member| components[member.index()] = component);
    }
    components
}

fn is_disjoint(left: &Pattern, right: &Pattern) -> bool {
    match (left, right) {
        (Pattern::Bind(_, inner), other) | (other, Pattern::Bind(_, inner)) => is_disjoint(inner, other),
        (Pattern::Any, _) | (_, Pattern::Any) => false,
        (Pattern::Construct(a, left), Pattern::Construct(b, right)) => a != b || are_disjoint(left, right),
        (Pattern::Tuple(left), Pattern::Tuple(right)) => are_disjoint(left, right),
        (Pattern::Cons(a, left), Pattern::Cons(b, right)) => is_disjoint(a, b) || is_disjoint(left, right),
        _ => left != right,
    }
}

fn are_disjoint(left: &[Pattern], right: &[Pattern]) -> bool {
    left.iter().zip(right).any(|(left, right)| is_disjoint(left, right))
}

/// Whether a pattern is a term of constructors in mCRL2 too.
fn is_term(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Literal(pahub_ir::Literal::Int(value)) => *value >= 0.into(),
        Pattern::Literal(literal) => !matches!(literal, pahub_ir::Literal::Float(_)),
        Pattern::Bind(_, inner) => is_term(inner),
        Pattern::Construct(_, parts) | Pattern::Tuple(parts) => parts.iter().all(is_term),
        Pattern::Cons(head, tail) => is_term(head) && is_term(tail),
        Pattern::Any | Pattern::Nil => true,
    }
}

impl<'a> Emitter<'a> {
    pub fn function(&mut self, id: FunctionId) -> String {
        if !self.functions.contains_key(&id) {
            let function = &self.model[id];
            let parameters: Vec<&Type> =
                function.parameters.iter().map(|&parameter| &self.model[parameter].ty).collect();
            let name = self.declare_map(&function.name, &parameters, &function.result);
            self.functions.insert(id, name);
            self.pending_functions.push(id);
        }
        self.functions[&id].clone()
    }

    /// A map that takes a call without a result to one of its arguments, or to `true`. On other values it is
    /// undefined, so that a rule with it as a condition does not apply.
    pub fn inspector(&mut self, function: u32, argument: Option<usize>) -> String {
        let definition = &self.model.functions[function as usize];
        let key = (format!("inspect {function} {argument:?}"), definition.result.clone());
        if let Some(known) = self.helpers.get(&key) {
            return known.clone();
        }
        let callee = self.function(FunctionId(function));
        let types: Vec<&Type> =
            definition.parameters.iter().map(|&parameter| &self.model[parameter].ty).collect();
        let wanted =
            argument.map_or(format!("is_{callee}"), |index| format!("{callee}_argument{}", index + 1));
        let map = self.declare_map(
            &wanted,
            &[&definition.result],
            argument.map_or(&Type::Bool, |index| types[index]),
        );
        let mut variables = Variables::default();
        let arguments: Vec<Data> =
            types.iter().map(|ty| self.pattern_variable("x", ty, &mut variables)).collect();
        let result = argument.map_or(truth(true), |index| arguments[index].clone());
        let equations = vec![equation(truth(true), call(&map, [call(&callee, arguments)]), result)];
        self.declarations.equations.push(EquationSection::new(variables.declared, equations));
        self.helpers.entry(key).or_insert(map).clone()
    }

    pub fn define_pending_functions(&mut self) {
        while let Some(id) = self.pending_functions.pop() {
            (self.current, self.names.locals) = (Some(id), Default::default());
            let section = self.equations(id);
            self.declarations.equations.extend((!section.equations.is_empty()).then_some(section));
        }
    }

    fn equations(&mut self, id: FunctionId) -> EquationSection {
        let function = &self.model[id];
        let head = self.functions[&id].clone();
        let declared: Vec<Variable> =
            function.parameters.iter().map(|&parameter| self.declare(parameter)).collect();
        let arguments: Vec<Data> = declared.iter().map(|variable| name(&variable.name.text)).collect();
        let mut variables = Variables { declared, ..Variables::default() };
        let left = call(&head, arguments.clone());
        let equations = match &function.body.kind {
            ExprKind::Match(subjects, arms)
                if let Some(columns) = self.columns(&function.parameters, subjects, arms) =>
            {
                let rule = |arm: &Arm<Expr>| {
                    let mut arguments = arguments.clone();
                    variables.used.clear();
                    for (pattern, &column) in arm.patterns.iter().zip(&columns) {
                        let parameter = function.parameters[column];
                        let whole = arguments[column].clone();
                        arguments[column] =
                            self.pattern(pattern, &self.model[parameter].ty, Some(whole), &mut variables);
                        self.define(parameter, arguments[column].clone(), 1);
                    }
                    let guard = arm.guard.as_ref().map_or(truth(true), |guard| self.expression(guard));
                    equation(guard, call(&head, arguments), self.expected(&arm.body, &function.result))
                };
                arms.iter().map(rule).collect()
            }
            ExprKind::If(test, yes, no) if self.recurses(&function.body) => {
                let test = self.expression(test);
                let yes = equation(test.clone(), left.clone(), self.expected(yes, &function.result));
                vec![yes, equation(not(test), left, self.expected(no, &function.result))]
            }
            _ => vec![equation(truth(true), left, self.expected(&function.body, &function.result))],
        };
        let comment = self.comments.take_for_data(&self.model[id].name);
        EquationSection { comment, variables: variables.declared, equations }
    }

    /// The parameter that each subject is, if the arms can be equations: their order must not matter. Where an
    /// undefined application is a value, arms are rewrite rules already, and only a default for the rest is not.
    fn columns(&self, parameters: &[VarId], subjects: &[Expr], arms: &[Arm<Expr>]) -> Option<Vec<usize>> {
        let column = |subject: &Expr| {
            parameters.iter().position(|&parameter| subject.kind == ExprKind::Var(parameter))
        };
        let columns: Vec<usize> = subjects.iter().map(column).collect::<Option<_>>()?;
        let is_default =
            |arm: &Arm<Expr>| arm.guard.is_none() && arm.patterns.iter().all(|it| *it == Pattern::Any);
        let overlaps = |(index, arm): (usize, &Arm<Expr>)| {
            arms[..index].iter().any(|it| !are_disjoint(&it.patterns, &arm.patterns))
        };
        let mut seen = rustc_hash::FxHashSet::default();
        let is_new = |arm: &Arm<Expr>| matches!(arm.patterns.first(), Some(Pattern::Construct(it, _)) if seen.insert(*it));
        let is_unordered = arms.iter().all(is_new)
            || self.model.undefined == Undefined::IsValue && !arms.iter().any(is_default)
            || arms.len() <= MOST_COMPARED && !arms.iter().enumerate().any(overlaps);
        let are_distinct =
            columns.iter().enumerate().all(|(index, column)| !columns[..index].contains(column));
        (is_unordered && are_distinct && arms.iter().flat_map(|arm| &arm.patterns).all(is_term))
            .then_some(columns)
    }

    /// `whole` is a variable that may stand for the value.
    fn pattern(
        &mut self,
        pattern: &Pattern,
        ty: &Type,
        whole: Option<Data>,
        variables: &mut Variables,
    ) -> Data {
        let (position, parts) = match pattern {
            Pattern::Any => return whole.unwrap_or_else(|| self.pattern_variable("x", ty, variables)),
            Pattern::Bind(id, inner) => {
                let whole = whole.or_else(|| {
                    (**inner == Pattern::Any)
                        .then(|| self.pattern_variable(&self.model[*id].name, ty, variables))
                });
                let term = self.pattern(inner, ty, whole, variables);
                let sort = crate::sorts::number_sort(ty).unwrap_or(pahub_mcrl2::typed::Number::Pos);
                self.define(*id, crate::expressions::narrowed(term.clone(), sort, &self.model[*id].ty), 1);
                return term;
            }
            Pattern::Literal(literal) => return self.literal(literal, &Expr::bool(true)).0,
            Pattern::Nil => return list(Vec::new()),
            Pattern::Cons(head, tail) => {
                let head = self.pattern(head, ty.element().unwrap_or(ty), None, variables);
                return infix(head, Infix::Cons, self.pattern(tail, ty, None, variables));
            }
            Pattern::Construct(position, parts) => (*position, parts),
            Pattern::Tuple(parts) => (0, parts),
        };
        let parts: Vec<Data> = parts
            .iter()
            .enumerate()
            .map(|(index, it)| self.pattern(it, &self.field_type(ty, position, index), None, variables))
            .collect();
        call(&self.constructor(ty, position), parts)
    }

    fn pattern_variable(&mut self, wanted: &str, ty: &Type, variables: &mut Variables) -> Data {
        let key = (wanted.to_owned(), ty.clone());
        let given = variables.given.entry(key.clone()).or_default();
        let used = variables.used.entry(key).or_default();
        if *used == given.len() {
            given.push(self.names.variable(wanted));
            variables.declared.push(variable(&given[*used], self.sort(ty)));
        }
        *used += 1;
        name(&given[*used - 1])
    }

    /// Whether an expression calls the function that it is in, directly or not. Rewrite rules keep their `if`s:
    /// their author has seen to it that they end.
    pub fn recurses(&self, expr: &Expr) -> bool {
        let Some(current) = self.current.filter(|_| self.model.undefined == Undefined::Fails) else {
            return false;
        };
        let mut recurses = false;
        expr.walk(&mut |part| recurses |= matches!(part.kind, ExprKind::Call(it, _) if self.components[it.index()] == self.components[current.index()]));
        recurses
    }

    /// `if`, or a function with an equation for each outcome of the test where `whole` is recursive.
    pub fn conditional(
        &mut self,
        test: Data,
        whole: &Expr,
        ty: &Type,
        yes: Branch<'a, '_>,
        no: Branch<'a, '_>,
    ) -> Data {
        let Some(current) = self.current.filter(|_| self.recurses(whole)) else {
            return call("if", [test, yes(self), no(self)]);
        };
        self.with_function(current, (&whole.free_variables(), Some(test)), ty, |this, function, variables| {
            let left = |outcome| call(function, [truth(outcome)].into_iter().chain(variables.clone()));
            vec![equation(truth(true), left(true), yes(this)), equation(truth(true), left(false), no(this))]
        })
    }

    /// The call of a new function, named after `owner`, of a test if there is one and of some variables.
    pub fn with_function(
        &mut self,
        owner: FunctionId,
        (free, test): (&BTreeSet<VarId>, Option<Data>),
        ty: &Type,
        define: impl FnOnce(&mut Self, &str, Vec<Data>) -> Vec<Equation>,
    ) -> Data {
        let model = self.model;
        let outer = free.iter().map(|id| (*id, self.values[id].clone())).collect::<Vec<_>>();
        let arguments: Vec<Data> = free.iter().map(|&id| self.expression(&model.read(id))).collect();
        let parameters: Vec<&Type> =
            test.iter().map(|_| &Type::Bool).chain(free.iter().map(|&id| &model[id].ty)).collect();
        let function = self.declare_map(&model[owner].name, &parameters, ty);
        let locals = std::mem::take(&mut self.names.locals);
        let variables: Vec<Variable> = free.iter().map(|&id| self.declare(id)).collect();
        let equations = define(self, &function, variables.iter().map(|it| name(&it.name.text)).collect());
        self.declarations.equations.push(EquationSection::new(variables, equations));
        self.names.locals = locals;
        self.values.extend(outer);
        call(&function, test.into_iter().chain(arguments))
    }
}
