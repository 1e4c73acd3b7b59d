//! Functions from equations: each equation becomes one arm of a `Match` on the function's parameters.

use pahub_ir::{self as ir, Arm, Expr, ExprKind, FunctionId, Pattern};
use pahub_mcrl2::typed::{self, Equation, Role, Signature, Sort, Standard};
use pahub_source::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::DataTranslator;
use super::rule_order::in_order_of_use;
use super::symbols::{Head, name_of};

/// An equation with its left side taken apart.
#[derive(Clone)]
pub(super) struct Rule<'a> {
    pub equation: &'a Equation,
    /// The arguments of all applications: both in `f(x)(y)`. None in `f = lambda ..`.
    pub arguments: Vec<&'a typed::Expr>,
}

fn take_apart(equation: &Equation) -> Option<(Head, Rule<'_>)> {
    let mut left = &equation.left;
    let mut arguments = Vec::new();
    while let typed::ExprKind::Apply(head, later) = &*left.kind {
        arguments.splice(..0, later);
        left = head;
    }
    let (head, first) = match &*left.kind {
        typed::ExprKind::Function(function) => (Head::Declared(*function), &[][..]),
        typed::ExprKind::Call(function, first) => (Head::Declared(*function), &first[..]),
        typed::ExprKind::Standard(function, first) if *function != Standard::Convert => (
            Head::Standard(*function, first.iter().map(|operand| operand.sort.clone()).collect()),
            &first[..],
        ),
        _ => return None,
    };
    arguments.splice(..0, first);
    Some((head, Rule { equation, arguments }))
}

impl DataTranslator<'_> {
    /// Adds to the model what the signature has gained.
    pub(super) fn declare(&mut self, signature: &Signature, equations: &[Equation]) {
        let (mut heads, mut rules) = (Vec::new(), FxHashMap::<Head, Vec<Rule>>::default());
        for equation in equations {
            match take_apart(equation) {
                Some((Head::Declared(function), _)) if function < self.symbols.function_count => {
                    let error =
                        Diagnostic::error("a formula cannot add equations to a function of the model");
                    self.report(error.at(equation.left.span, "the model declares this"));
                }
                Some((head, rule)) => {
                    rule.arguments.iter().for_each(|argument| self.note_calls(argument));
                    heads.extend((!rules.contains_key(&head)).then(|| head.clone()));
                    rules.entry(head).or_default().push(rule);
                }
                None => self.report_headless(&equation.left),
            }
        }
        let declared = |head: &Head| if let Head::Declared(function) = head { Some(*function) } else { None };
        let rewritten: FxHashSet<usize> = heads.iter().filter_map(declared).collect();
        self.declare_types(signature, &rewritten);
        heads.retain(|head| {
            !matches!(head, Head::Standard(Standard::Equal, _)) || !self.is_structural(&rules[head])
        });
        for (index, function) in signature.functions.iter().enumerate().skip(self.symbols.function_count) {
            let is_inline = match &function.role {
                Role::Projection(fields) => fields.len() == 1 && !self.symbols.matched.contains(&index),
                role => matches!(role, Role::Recogniser(_)) || self.symbols.positions.contains_key(&index),
            };
            heads.extend((!is_inline && !rewritten.contains(&index)).then_some(Head::Declared(index)));
        }
        self.symbols.function_count = signature.functions.len();
        let rules_of = |head: &Head| rules.get(head).map_or(&[][..], Vec::as_slice);
        let ids: Vec<FunctionId> =
            heads.iter().map(|head| self.declare_function(head, rules_of(head))).collect();
        for (head, id) in heads.iter().zip(ids) {
            self.define_function(head, id, in_order_of_use(rules_of(head)));
        }
        for action in &signature.actions {
            if !self.symbols.gates.contains_key(&action.name.text) {
                self.symbols.gates.insert(action.name.text.clone(), self.model.new_gate(&action.name.text));
            }
        }
    }

    /// Puts the names that the specification has written out, or does not use, where a formula about the saved IR finds them.
    pub(crate) fn export_symbols(&mut self) {
        let symbols = self.symbols.clone();
        for (index, function) in symbols.signature.functions.iter().enumerate() {
            let head = Head::Declared(index);
            if matches!(function.role, Role::Projection(_) | Role::Recogniser(_))
                && !symbols.definitions.contains_key(&head)
            {
                let id = self.declare_function(&head, &[]);
                self.define_function(&head, id, Vec::new());
            }
        }
        for (name, sort) in &symbols.signature.aliases {
            let meaning = ir::Meaning::Type(self.ty(sort));
            self.model.symbols.push(ir::Symbol { name: name.clone(), meaning });
        }
        for action in &symbols.signature.actions {
            let meaning = ir::Meaning::Action(action.parameters.iter().map(|sort| self.ty(sort)).collect());
            self.model.symbols.push(ir::Symbol { name: action.name.text.clone(), meaning });
        }
        self.symbols = symbols;
    }

    fn note_calls(&mut self, argument: &typed::Expr) {
        argument.walk(|part| {
            if let typed::ExprKind::Call(function, arguments) = &*part.kind
                && !arguments.is_empty()
            {
                self.symbols.matched.insert(*function);
            }
        });
    }

    /// mCRL2's rewriter drops an equation whose left side starts with a variable, too.
    fn report_headless(&mut self, left: &typed::Expr) {
        let mut head = left;
        while let typed::ExprKind::Apply(inner, _) = &*head.kind {
            head = inner;
        }
        let diagnostic = match *head.kind {
            typed::ExprKind::Variable(_) => Diagnostic::warning("this equation is never used"),
            typed::ExprKind::Standard(..) => return,
            _ => Diagnostic::error("an equation that rewrites a literal or a binder is not supported"),
        };
        self.report(diagnostic.at(head.span, "a left side must start with a function"));
    }

    /// Equations over standard functions are laws that help a symbolic tool. They change no value, so they pass
    /// without a word.
    pub(super) fn report_unused(&mut self, part: &typed::Expr) {
        if matches!(*part.kind, typed::ExprKind::Standard(..)) {
            return;
        }
        if matches!(*part.kind, typed::ExprKind::Apply(..)) {
            let error =
                Diagnostic::error("a function value that is applied inside a left side is not supported");
            return self.report(error.at(part.span, "here"));
        }
        let warning = Diagnostic::warning("this equation is never used");
        self.report(warning.at(part.span, "no value has this form: it is not built from constructors"));
    }

    /// Whether equations for `==` only say that values are equal when they are built alike.
    fn is_structural(&self, rules: &[Rule]) -> bool {
        use typed::ExprKind::{Bool, Call, Standard as Operation, Variable};
        let is_constructor = |function| self.symbols.positions.contains_key(function);
        rules.iter().all(|Rule { equation, arguments }| match (&*arguments[0].kind, &*arguments[1].kind) {
            (Operation(..), _) | (_, Operation(..)) if matches!(arguments[0].sort, Sort::Declared(_)) => true,
            _ if arguments[0] == arguments[1] => *equation.right.kind == Bool(true),
            (Call(a, _), Call(b, _)) if a != b => {
                is_constructor(a) && is_constructor(b) && *equation.right.kind == Bool(false)
            }
            (Call(constructor, left), Call(_, right)) if is_constructor(constructor) => {
                let conjuncts = match &*equation.right.kind {
                    Operation(Standard::And, conjuncts) => conjuncts.as_slice(),
                    _ => std::slice::from_ref(&equation.right),
                };
                let differing = left.iter().zip(right).filter(|(a, b)| a != b);
                let expected = differing.map(|(a, b)| Operation(Standard::Equal, vec![a.clone(), b.clone()]));
                let are_variables = left.iter().chain(right).all(|field| matches!(*field.kind, Variable(_)));
                are_variables && expected.eq(conjuncts.iter().map(|it| typed::ExprKind::clone(&it.kind)))
            }
            _ => false,
        })
    }

    /// The name, the parameters and the result of what equations define.
    fn profile(&self, head: &Head, rules: &[Rule]) -> (String, Vec<Sort>, Sort) {
        match head {
            Head::Declared(index) => {
                let function = &self.symbols.signature.functions[*index];
                (function.name.text.clone(), function.parameters.clone(), function.result.clone())
            }
            Head::Standard(function, sorts) => {
                let mut left = &rules[0].equation.left;
                while let typed::ExprKind::Apply(head, _) = &*left.kind {
                    left = head;
                }
                (name_of(*function), sorts.clone(), left.sort.clone())
            }
        }
    }

    fn declare_function(&mut self, head: &Head, rules: &[Rule]) -> FunctionId {
        let (name, sorts, result) = self.profile(head, rules);
        let (parameters, _) = self.parameters(&sorts);
        let id = self.model.new_function(name, parameters, self.ty(&result));
        self.symbols.define(head.clone(), id);
        self.declare_uncurried(id, sorts, &result, rules);
        id
    }

    fn declare_uncurried(&mut self, id: FunctionId, sorts: Vec<Sort>, result: &Sort, rules: &[Rule]) {
        let Sort::Function(domain, range) = result else { return };
        if rules.iter().any(|rule| rule.arguments.len() > sorts.len()) {
            let all_sorts = [&sorts[..], domain].concat();
            let (parameters, _) = self.parameters(&all_sorts);
            let name = self.model[id].name.clone();
            let both = self.model.new_function(name, parameters, self.ty(range));
            self.symbols.uncurried.insert(id, both);
            self.declare_uncurried(both, all_sorts, range, rules);
        }
    }

    fn define_function(&mut self, head: &Head, id: FunctionId, rules: Vec<Rule>) {
        let (_, sorts, result) = self.profile(head, &rules);
        let arguments = self.model.read_all(&self.model[id].parameters);
        let ty = self.ty(&result);
        let otherwise = match head {
            Head::Standard(function, _) => {
                Some(self.operation(*function, arguments, &ty, rules[0].equation.left.span))
            }
            Head::Declared(function) => Some(self.without_equations(*function, arguments))
                .filter(|kind| !matches!(kind, ExprKind::Match(_, arms) if arms.is_empty())),
        };
        self.define(id, &sorts, &result, rules, otherwise);
    }

    /// Gives a function its body. `otherwise` is its result where no rule applies.
    fn define(
        &mut self,
        id: FunctionId,
        sorts: &[Sort],
        result: &Sort,
        rules: Vec<Rule>,
        otherwise: Option<ExprKind>,
    ) {
        let subjects = self.model.read_all(&self.model[id].parameters);
        let ty = self.ty(result);
        let pos = rules.first().map(|rule| self.pos(rule.equation.left.span)).unwrap_or_default();
        let (own, curried): (Vec<Rule>, Vec<Rule>) =
            rules.into_iter().partition(|it| it.arguments.len() <= sorts.len());
        let mut arms: Vec<Arm<Expr>> = own.iter().filter_map(|rule| self.arm(rule, &subjects, &ty)).collect();
        let otherwise = match result {
            Sort::Function(domain, range) if !curried.is_empty() => {
                Some(self.curry(id, sorts, domain, range, curried))
            }
            _ => otherwise,
        };
        let patterns = vec![Pattern::Any; subjects.len()];
        arms.extend(otherwise.map(|kind| Arm::new(patterns, Expr::new(kind, ty.clone()))));
        self.model[id].body = match arms.first() {
            Some(Arm { patterns, guard: None, .. }) if patterns.iter().all(|it| *it == Pattern::Any) => {
                arms.remove(0).body
            }
            _ => Expr::new(ExprKind::Match(subjects, arms), ty).at(pos),
        };
    }

    /// For rules such as `f(x)(y) = ..`: `f(x)` is the function that hands `x` and `y` to one that takes both.
    fn curry(
        &mut self,
        id: FunctionId,
        sorts: &[Sort],
        domain: &[Sort],
        range: &Sort,
        rules: Vec<Rule>,
    ) -> ExprKind {
        let all_sorts = [sorts, domain].concat();
        let both = self.symbols.uncurried[&id];
        self.define(both, &all_sorts, range, rules, None);
        let (variables, later) = self.parameters(domain);
        let call = self.model.call(both, [self.model.read_all(&self.model[id].parameters), later].concat());
        ExprKind::Bind(ir::Binder::Lambda, variables, Box::new(call))
    }
}
