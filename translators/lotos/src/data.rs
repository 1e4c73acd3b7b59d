//! Sorts become types, and the equations of an operation the arms of a function.

use pahub_ir::{Arm, Constructor, Expr, ExprKind, Field, FunctionId, Literal, Op, Pattern, Type};
use pahub_lotos::ast::{Condition, Declaration};
use pahub_lotos::typed::{Head, Id, Rule, Term};
use pahub_source::{Diagnostic, Ident, deeper};

use crate::{Translator, Waiting};

/// The greatest value of a sort that is shaped like zero and successor.
const GREATEST_NUMERAL: i64 = 255;

/// The patterns of one rule, as far as they are read.
#[derive(Default)]
struct Matching {
    bound: Vec<Id>,
    tests: Vec<Expr>,
}

impl Translator<'_> {
    fn refuse_external(&mut self, what: &str, name: &Ident, lack: &str) {
        let error = Diagnostic::error(format!("the external {what} `{}` is not supported", name.text));
        self.errors.push(error.at(name.span, format!("the root uses it, but it has no {lack}")));
    }

    pub(crate) fn ty(&mut self, sort: Id) -> Type {
        if !self.types.contains_key(&sort) {
            let ty = deeper(|| self.new_type(sort));
            self.types.insert(sort, ty);
        }
        self.types[&sort].clone()
    }

    fn new_type(&mut self, id: Id) -> Type {
        let sort = &self.source.sorts[id];
        let constructors: Vec<_> =
            sort.constructors.iter().map(|&each| &self.source.operations[each]).collect();
        let has = |name: &str| {
            constructors
                .iter()
                .any(|each| each.arguments.is_empty() && each.name.text.eq_ignore_ascii_case(name))
        };
        if constructors.is_empty() || sort.attributes.external {
            self.refuse_external("sort", &sort.name, "constructors in LOTOS");
            return Type::Bool;
        }
        if constructors.len() == 2 && has("true") && has("false") {
            return Type::Bool;
        }
        if constructors.len() == 2
            && [&[][..], &[id]].iter().all(|shape| constructors.iter().any(|each| each.arguments == *shape))
        {
            return Type::int(&sort.name.text, Some(0), Some(GREATEST_NUMERAL));
        }
        let data = self.model.new_data_type(&sort.name.text, Vec::new());
        self.types.insert(id, Type::Data(data));
        for constructor in constructors {
            let name = constructor.name.text.to_uppercase();
            let field = |(index, &sort): (usize, &Id)| Field {
                name: format!("{name}_{}", index + 1),
                ty: self.ty(sort),
            };
            let fields = constructor.arguments.iter().enumerate().map(field).collect();
            self.model[data].constructors.push(Constructor { name, fields });
        }
        Type::Data(data)
    }

    fn constructor_index(&self, operation: Id) -> Option<u32> {
        let constructors = &self.source.sorts[self.source.operations[operation].result].constructors;
        constructors.iter().position(|&each| each == operation).map(|index| index as u32)
    }

    /// The value of a numeral: successors of zero, through constants that name numerals.
    fn numeral<'t>(&'t self, mut term: &'t Term) -> Option<i64> {
        let mut value = 0;
        for _ in 0..=2 * GREATEST_NUMERAL + 1 {
            let Head::Operation(id) = term.head else { return None };
            term = match (
                self.constructor_index(id),
                &term.arguments[..],
                &self.source.operations[id].rules[..],
            ) {
                (Some(_), [], _) => return Some(value).filter(|&value| value <= GREATEST_NUMERAL),
                (Some(_), [inner], _) => {
                    value += 1;
                    inner
                }
                (None, [], [rule]) if rule.premises.is_empty() => &rule.value,
                _ => return None,
            };
        }
        None
    }

    pub(crate) fn term(&mut self, term: &Term) -> Expr {
        let (ty, id) = match term.head {
            Head::Variable(variable) => return self.values[&variable].clone(),
            Head::Operation(id) => (self.ty(term.sort), id),
        };
        if let (Type::Int(_), Some(value)) = (&ty, self.numeral(term)) {
            return Expr::int(value, ty);
        }
        let operation = &self.source.operations[id];
        let pos = self.pos(term.span);
        let mut operands: Vec<Expr> =
            deeper(|| term.arguments.iter().map(|argument| self.term(argument)).collect());
        let checked = |op, operands: Vec<Expr>| {
            Expr::op(Op::Check, [Expr::op(op, operands, Type::integer()).at(pos)], ty.clone())
        };
        let primitive =
            Op::NAMED.iter().find(|(_, name)| Some(*name) == operation.attributes.primitive.as_deref());
        match (self.constructor_index(id), &ty, primitive) {
            (Some(_), Type::Bool, _) => Expr::bool(operation.name.text.eq_ignore_ascii_case("true")),
            (Some(_), Type::Int(_), _) => checked(Op::Add, vec![operands.remove(0), Expr::integer(1)]),
            (Some(index), ..) => Expr::construct(index, operands, ty),
            (None, _, Some(&(op @ (Op::Add | Op::Sub | Op::Mul | Op::Pow), _))) => checked(op, operands),
            (None, _, Some(&(op, _))) => Expr::op(op, operands, ty),
            (None, _, None) => Expr::new(ExprKind::Call(self.function(id), operands), ty),
        }
        .at(pos)
    }

    pub(crate) fn condition(&mut self, Condition(left, right): &Condition<Term>) -> Expr {
        match (self.term(left), right.as_ref().map(|right| self.term(right))) {
            (left, Some(right)) if !right.is_true() => Expr::test(Op::Eq, [left, right]),
            (left, _) => left,
        }
    }

    fn function(&mut self, id: Id) -> FunctionId {
        if !self.functions.contains_key(&id) {
            let operation = &self.source.operations[id];
            let result = self.ty(operation.result);
            let function = self.model.new_function(&operation.name.text, Vec::new(), result);
            self.functions.insert(id, function);
            self.waiting.push(Waiting::Operation(id));
        }
        self.functions[&id]
    }

    pub(crate) fn define_function(&mut self, id: Id) {
        let operation = &self.source.operations[id];
        let function = self.functions[&id];
        if operation.rules.is_empty() || operation.attributes.external {
            return self.refuse_external("operation", &operation.name, "equations in LOTOS");
        }
        let mut subjects = Vec::new();
        for (index, &sort) in operation.arguments.iter().enumerate() {
            let ty = self.ty(sort);
            let parameter = self.model.new_variable(format!("arg{}", index + 1), ty);
            self.model[function].parameters.push(parameter);
            subjects.push(self.model.read(parameter));
        }
        let mut arms: Vec<Arm<Expr>> = operation.rules.iter().map(|rule| self.arm(rule)).collect();
        self.model[function].body = match arms[0].guard.is_none() && subjects.is_empty() {
            true => arms.swap_remove(0).body,
            false => Expr::matching(subjects, arms, self.model[function].result.clone())
                .at(self.pos(operation.name.span)),
        };
    }

    fn arm(&mut self, rule: &Rule) -> Arm<Expr> {
        let mut matching = Matching::default();
        let patterns = rule.patterns.iter().map(|pattern| self.pattern(pattern, &mut matching)).collect();
        let mut tests = matching.tests;
        tests.extend(rule.premises.iter().map(|premise| self.condition(premise)));
        Arm { patterns, guard: (!tests.is_empty()).then(|| Expr::all(tests)), body: self.term(&rule.value) }
    }

    fn pattern(&mut self, term: &Term, matching: &mut Matching) -> Pattern {
        let ty = self.ty(term.sort);
        match (term.head, &ty) {
            (Head::Variable(variable), _) if !matching.bound.contains(&variable) => {
                matching.bound.push(variable);
                return Pattern::variable(self.bind(&Declaration { variable, sort: term.sort }));
            }
            (Head::Operation(id), Type::Data(_)) if let Some(index) = self.constructor_index(id) => {
                return Pattern::Construct(
                    index,
                    deeper(|| term.arguments.iter().map(|each| self.pattern(each, matching)).collect()),
                );
            }
            (Head::Operation(id), Type::Bool) if self.constructor_index(id).is_some() => {
                return Pattern::Literal(Literal::Bool(self.term(term).is_true()));
            }
            (_, Type::Int(_)) if let Some(value) = self.numeral(term) => {
                return Pattern::Literal(Literal::Int(value.into()));
            }
            _ => {}
        }
        let matched = self.model.new_variable("value", ty);
        self.compare(self.model.read(matched), term, matching);
        Pattern::variable(matched)
    }

    /// Matches by tests: successors of a variable, a repeated variable, or a constant.
    fn compare(&mut self, mut value: Expr, mut term: &Term, matching: &mut Matching) {
        let mut successors = 0;
        while let (Head::Operation(id), [inner], Type::Int(_)) = (term.head, &term.arguments[..], &value.ty)
            && self.constructor_index(id).is_some()
        {
            (term, successors) = (inner, successors + 1);
        }
        if successors > 0 {
            matching.tests.push(Expr::test(Op::Ge, [value.clone(), Expr::integer(successors)]));
            value = Expr::op(Op::Sub, [value.clone(), Expr::integer(successors)], value.ty);
        }
        match term.head {
            Head::Variable(variable) if !matching.bound.contains(&variable) => {
                matching.bound.push(variable);
                self.values.insert(variable, value);
            }
            _ if term.arguments.is_empty() => {
                matching.tests.push(Expr::test(Op::Eq, [value, self.term(term)]))
            }
            _ => {
                let error =
                    Diagnostic::error("an equation that matches on a non-constructor is not supported");
                self.errors.push(error.at(term.span, "this operation is defined by equations"));
                self.bind_rest(term);
            }
        }
    }

    /// After an error, gives the remaining variables a value so that the rule can still be read.
    fn bind_rest(&mut self, term: &Term) {
        match term.head {
            Head::Variable(variable) => _ = self.bind(&Declaration { variable, sort: term.sort }),
            Head::Operation(_) => {
                deeper(|| term.arguments.iter().for_each(|argument| self.bind_rest(argument)))
            }
        }
    }
}
