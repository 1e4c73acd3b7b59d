//! The functions that are predefined, or generated for a type.

use pahub_source::{Diagnostic, Sources};

use super::types::DeclaredType;
use super::{Checker, Parameter, Signature};
use crate::ast::{self, Definition, ExprKind, Mode, Module, StatementKind};
use crate::parser::parse_templates;
use crate::typed::{
    BOOL, Builtin as B, CHAR, Form, INT, NAME, NAT, Operation, REAL, STRING, TypeId, Variable,
};

/// A function that no `with` asks for is taken only if nothing else fits.
const UNREQUESTED: u32 = 8;

const COMPARISONS: [(&str, B); 6] = [
    ("== = eq", B::Equal),
    ("!= <> ne", B::NotEqual),
    ("< lt", B::Less),
    ("<= le", B::LessOrEqual),
    ("> gt", B::Greater),
    (">= ge", B::GreaterOrEqual),
];

impl Checker {
    /// `names` are separated by blanks.
    fn builtin(&mut self, names: &str, operation: B, operands: &[TypeId], result: TypeId) {
        for name in names.split(' ') {
            let name = name.replace('~', " ");
            self.operation(&name, Operation::Builtin(operation), operands, result, self.cost_of(&name));
        }
    }

    /// Declares a function whose parameters have no names.
    fn operation(
        &mut self,
        name: &str,
        operation: Operation,
        operands: &[TypeId],
        result: TypeId,
        cost: u32,
    ) {
        let operand = |&ty: &TypeId| Parameter { name: String::new(), mode: Mode::In, ty };
        let parameters = operands.iter().map(operand).collect();
        self.add_signature(Signature {
            name: name.into(),
            parameters,
            result: Some(result),
            operation,
            cost,
        });
    }

    fn cost_of(&self, name: &str) -> u32 {
        let requested = self.context.requested.as_ref();
        if requested.is_none_or(|names| names.iter().any(|each| each.eq_ignore_ascii_case(name))) {
            0
        } else {
            UNREQUESTED
        }
    }

    pub(super) fn generate_functions(&mut self, sources: &mut Sources, types: &[DeclaredType]) {
        let file = sources.add("<predefined functions>", include_str!("predefined.lnt"));
        let templates = parse_templates(sources, file).expect("the predefined functions parse");
        types.iter().for_each(|declared| self.declare_constructors(declared.id));
        self.context.predefined = true;
        self.predefined_operations();
        let mut instances = Vec::new();
        let predefined: [(TypeId, &[&str]); 5] = [
            (NAT, &["ordered", "numbers"]),
            (INT, &["ordered", "numbers", "signed"]),
            (REAL, &["ordered", "signed"]),
            (CHAR, &["ordered", "characters"]),
            (STRING, &["ordered", "strings"]),
        ];
        for (ty, kinds) in predefined {
            self.instantiate(&templates, kinds, ty, &mut instances);
        }
        for DeclaredType { id, source, module } in types {
            let requested = source.with.iter().chain(&module.with).map(|name| name.text.clone());
            let always = [&*source.name.text, "nil", "cons", "insert"].map(str::to_owned);
            self.context.requested = Some(requested.chain(always).collect());
            let kinds = self.operations_of(*id, &mut instances);
            self.instantiate(&templates, kinds, *id, &mut instances);
        }
        for name in types.iter().flat_map(|declared| declared.source.with.iter().chain(&declared.module.with))
        {
            let known = ["get", "set", "card", "ord", "val", "first", "last", "succ", "pred", "string"];
            if self.signatures(&name.text).is_empty() && !known.contains(&&*name.text.to_lowercase()) {
                let error = Diagnostic::error(format!("`with` cannot generate `{}`", name.text));
                let known = self.functions.named.keys().map(String::as_str).chain(known);
                self.errors.push(error.at(name.span, "unknown function").suggesting(&name.text, known));
            }
        }
        for (ty, id, source) in instances {
            self.with_template_types(ty, |checker| checker.define_routine(&source, id, false));
        }
        self.context = Default::default();
    }

    fn with_template_types<T>(&mut self, ty: TypeId, inside: impl FnOnce(&mut Checker) -> T) -> T {
        let mark = self.types.mark();
        self.types.insert("T", ty);
        if let Form::Collection { element, .. } = self.program.types[ty].form {
            self.types.insert("E", element);
        }
        let result = inside(self);
        self.types.truncate(mark);
        result
    }

    fn instantiate(
        &mut self,
        templates: &[Module],
        kinds: &[&str],
        ty: TypeId,
        instances: &mut Vec<Instance>,
    ) {
        let chosen = templates.iter().filter(|template| kinds.contains(&&*template.name.text));
        for definition in chosen.flat_map(|template| &template.definitions) {
            if let Definition::Function(source) = definition {
                self.declare_instance(ty, source.clone(), instances);
            }
        }
    }

    fn declare_instance(&mut self, ty: TypeId, source: ast::Routine, instances: &mut Vec<Instance>) {
        let cost = self.cost_of(&source.name.text);
        let id = self.with_template_types(ty, |checker| checker.declare_function(&source, cost));
        instances.push((ty, id, source));
    }

    fn declare_constructors(&mut self, ty: TypeId) {
        let Form::Constructors(constructors) = self.program.types[ty].form.clone() else { return };
        for (index, constructor) in constructors.iter().enumerate() {
            let field =
                |field: &Variable| Parameter { name: field.name.text.clone(), mode: Mode::In, ty: field.ty };
            let name = constructor.name.text.clone();
            let parameters = constructor.fields.iter().map(field).collect();
            let operation = Operation::Construct(index);
            if !self.add_signature(Signature { name, parameters, result: Some(ty), operation, cost: 0 }) {
                let message = format!("constructor `{}` is defined twice", constructor.name.text);
                self.error(message, constructor.name.span, "another has the same profile");
            }
        }
    }

    fn comparisons(&mut self, ty: TypeId, count: usize) {
        COMPARISONS[..count]
            .iter()
            .for_each(|&(names, operation)| self.builtin(names, operation, &[ty, ty], BOOL));
    }

    fn predefined_operations(&mut self) {
        [BOOL, NAT, INT, REAL, CHAR, STRING]
            .into_iter()
            .for_each(|ty| self.comparisons(ty, COMPARISONS.len()));
        self.comparisons(NAME, 2);
        self.builtin("not", B::Not, &[BOOL], BOOL);
        let connectives = [
            ("and and~then", B::And),
            ("or or~else", B::Or),
            ("=> implies", B::Implies),
            ("<=> iff", B::Equal),
            ("xor", B::NotEqual),
        ];
        connectives
            .into_iter()
            .for_each(|(names, operation)| self.builtin(names, operation, &[BOOL, BOOL], BOOL));
        for ty in [NAT, INT, REAL] {
            let division = if ty == REAL { "/" } else { "div /" };
            for (names, operation) in
                [("+", B::Add), ("-", B::Subtract), ("*", B::Multiply), (division, B::Divide)]
            {
                self.builtin(names, operation, &[ty, ty], ty);
            }
            self.builtin("**", B::Power, &[ty, if ty == REAL { REAL } else { NAT }], ty);
            if ty != REAL {
                self.builtin("mod %", B::Modulo, &[ty, ty], ty);
                self.builtin("rem", B::Remainder, &[ty, ty], ty);
                self.builtin("Real", B::Convert, &[ty], REAL);
            }
            if ty != NAT {
                self.builtin("-", B::Negate, &[ty], ty);
                self.builtin("+", B::Convert, &[ty], ty);
            }
        }
        self.builtin("Int", B::Convert, &[REAL], INT);
        self.builtin("Nat", B::Convert, &[REAL], NAT);
        self.builtin("sqrt", B::SquareRoot, &[REAL], REAL);
        self.builtin("Int NatToInt", B::Convert, &[NAT], INT);
        self.builtin("Nat IntToNat", B::Convert, &[INT], NAT);
        for ty in [BOOL, CHAR] {
            self.builtin("ord", B::Ord, &[ty], NAT);
            self.builtin("val", B::Val, &[NAT], ty);
        }
        for ty in [NAT, INT, CHAR] {
            self.builtin("String", B::Convert, &[ty], STRING);
        }
        self.builtin("& +", B::Concatenate, &[STRING, STRING], STRING);
        self.builtin("length", B::Length, &[STRING], NAT);
        self.builtin("element nth", B::Element, &[STRING, NAT], CHAR);
    }

    /// Declares the primitive operations of a type, and names the templates that give it more.
    fn operations_of(&mut self, ty: TypeId, instances: &mut Vec<Instance>) -> &'static [&'static str] {
        let name = self.type_name(ty).to_owned();
        self.comparisons(ty, COMPARISONS.len());
        match self.program.types[ty].form.clone() {
            Form::Constructors(constructors) => {
                self.builtin("ord", B::Ord, &[ty], NAT);
                constructors
                    .iter()
                    .flat_map(|constructor| &constructor.fields)
                    .for_each(|field| self.accessors(ty, field));
                let enumerated = constructors.iter().all(|constructor| constructor.fields.is_empty());
                if enumerated {
                    self.ordinal_operations(ty, constructors.len() as i128, instances)
                } else {
                    &[]
                }
            }
            Form::Collection { set, sorted, element } => {
                self.builtin("nil", B::List, &[], ty);
                self.builtin("cons", B::Cons, &[element, ty], ty);
                self.builtin("length card", B::Length, &[ty], NAT);
                self.builtin("head", B::Head, &[ty], element);
                self.builtin("tail", B::Tail, &[ty], ty);
                self.builtin("member", B::Member, &[element, ty], BOOL);
                self.builtin("element access", B::Element, &[ty, NAT], element);
                match (set, sorted) {
                    (false, false) => {
                        self.builtin("union", B::Concatenate, &[ty, ty], ty);
                        &["collections", "lists"]
                    }
                    (true, false) => &["collections", "sets"],
                    (false, true) => &["collections", "sorted_lists"],
                    (true, true) => &["collections", "sorted_sets"],
                }
            }
            Form::Array { low, high, element } => {
                self.builtin(&name, B::Fill, &[element], ty);
                self.builtin(&name, B::List, &vec![element; (high - low + 1) as usize], ty);
                &[]
            }
            Form::Range { low, high, base } => {
                self.conversions(ty, base);
                self.builtin("ord", B::Ord, &[ty], NAT);
                self.ordinal_operations(ty, high - low + 1, instances)
            }
            Form::Predicate { base, .. } => {
                self.conversions(ty, base);
                &[]
            }
            Form::Predefined | Form::External => &[],
        }
    }

    /// Older dialects give `get_F (V)` and `set_F (V, W)` besides `V.F` and `V.{F -> W}`.
    fn accessors(&mut self, record: TypeId, field: &Variable) {
        let name = &field.name.text;
        let get = Operation::Field(name.clone());
        self.operation(&format!("get_{name}"), get, &[record], field.ty, self.cost_of("get"));
        let set = Operation::Update(name.clone());
        self.operation(&format!("set_{name}"), set, &[record, field.ty], record, self.cost_of("set"));
    }

    fn conversions(&mut self, ty: TypeId, base: TypeId) {
        let requested = self.context.requested.take();
        for (from, to) in [(base, ty), (ty, base)] {
            let name = self.type_name(to).to_owned();
            self.builtin(&name, B::Convert, &[from], to);
        }
        self.context.requested = requested;
    }

    fn ordinal_operations(
        &mut self,
        ty: TypeId,
        count: i128,
        instances: &mut Vec<Instance>,
    ) -> &'static [&'static str] {
        let is_requested =
            ["val", "first", "last", "succ", "pred", "card"].iter().any(|name| self.cost_of(name) == 0);
        if !is_requested || count - 1 > self.program.nat.bounds.1 {
            return &[];
        }
        self.builtin("val", B::Val, &[NAT], ty);
        let span = self.program.types[ty].name.span;
        let ident = |text: &str| pahub_source::Ident::new(text, span);
        let number = |value: i128| ast::Expr { kind: ExprKind::Integer(value.to_string()), span };
        let value = |position| {
            let arguments = vec![ast::Argument::value(number(position))];
            let call = ast::Call { name: ident("val"), events: vec![], arguments };
            ast::Expr { kind: ExprKind::Call(call), span }
        };
        let mut constants = vec![("first", "T", value(0)), ("last", "T", value(count - 1))];
        if self.cost_of("card") == 0 && count <= self.program.nat.bounds.1 {
            constants.push(("card", "Nat", number(count)));
        }
        for (name, result, value) in constants {
            let body = StatementKind::Return(Some(value)).into();
            let source =
                ast::Routine { name: ident(name), result: Some(ident(result)), body, ..Default::default() };
            self.declare_instance(ty, source, instances);
        }
        &["ordinals"]
    }
}

/// A function of a template, declared for a type, whose body is still to be checked.
type Instance = (TypeId, crate::typed::RoutineId, ast::Routine);
