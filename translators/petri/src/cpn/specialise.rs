//! From polymorphic and higher-order ML to the IR's first-order functions.
//!
//! A function value exists only during the translation, as a term with the locals that it sees. A definition gets a
//! copy for each type and each choice of function arguments, and the data inside those become its parameters. See
//! Chin and Darlington, "A higher-order removal method" (1996).

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use pahub_ir::{Expr, FunctionId, Literal, Model, Op, Pos, Type};
use pahub_petri::ml;
use pahub_petri::ml::typed::{self, Head, Kind, Program, Term};
use pahub_source::{Diagnostic, Sources, Span, deeper};

use crate::{Translated, names};

/// Recursion can wrap a function in another at each level, and then has no finite translation.
const MAX_CLOSURE_DEPTH: u32 = 12;
/// The terms that may be translated, copies included.
const MAX_WORK: u32 = 2_000_000;
const MAX_TYPE_SIZE: usize = 500;

/// The name of a variable until a pattern gives it one.
pub(super) const UNNAMED: &str = "_value";

/// The values of type variables.
pub(super) type Instance = BTreeMap<usize, typed::Type>;

#[derive(Clone, Default)]
pub(super) struct Scope<'a> {
    /// By local. Their data are variables or literals, which may be repeated.
    pub values: BTreeMap<usize, Value<'a>>,
    pub instance: Rc<Instance>,
}

#[derive(Clone)]
pub(super) enum Value<'a> {
    Data(Expr),
    /// A record whose fields are at hand, with its ground type.
    Fields(Vec<(String, Value<'a>)>, typed::Type),
    Closure(&'a Term, Scope<'a>),
}

/// A value without its data.
#[derive(PartialEq, Eq, Hash)]
enum Outline {
    Data,
    Fields(Vec<(String, Outline)>),
    Closure(*const Term, Vec<(usize, Outline)>, Rc<Instance>),
}

pub(super) struct Specialiser<'a> {
    pub program: &'a Program,
    pub model: &'a mut Model,
    pub types: HashMap<typed::Type, Type>,
    sources: &'a Sources,
    copies: HashMap<Vec<Outline>, FunctionId>,
    work: u32,
}

pub(super) fn is_huge(ty: &typed::Type) -> bool {
    let mut pending = vec![ty];
    (0..MAX_TYPE_SIZE).all(|_| pending.pop().map(|ty| pending.extend(ty.parts())).is_some())
}

impl Value<'_> {
    fn outline(&self, depth: u32) -> Translated<Outline> {
        Ok(match self {
            _ if depth > MAX_CLOSURE_DEPTH => {
                return Err(Diagnostic::error(
                    "recursion that builds ever larger functions is not supported",
                ));
            }
            Value::Data(_) => Outline::Data,
            Value::Fields(fields, _) => {
                let fields =
                    fields.iter().map(|(label, field)| Ok((label.clone(), field.outline(depth + 1)?)));
                Outline::Fields(fields.collect::<Translated<_>>()?)
            }
            Value::Closure(term, scope) => {
                let values =
                    scope.values.iter().map(|(&local, value)| Ok((local, value.outline(depth + 1)?)));
                Outline::Closure(*term, values.collect::<Translated<_>>()?, scope.instance.clone())
            }
        })
    }

    pub fn for_each_datum(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        match self {
            Value::Data(expr) => visit(expr),
            Value::Fields(fields, _) => fields.iter_mut().for_each(|(_, field)| field.for_each_datum(visit)),
            Value::Closure(_, scope) => {
                scope.values.values_mut().for_each(|value| value.for_each_datum(visit))
            }
        }
    }
}

pub(super) fn literal(literal: &ml::Literal) -> Literal {
    match literal {
        ml::Literal::Bool(value) => Literal::Bool(*value),
        ml::Literal::Int(value) => Literal::Int((*value).into()),
        ml::Literal::Real(value) => Literal::Float(*value),
        ml::Literal::Char(value) => Literal::Char(*value),
        ml::Literal::String(value) => Literal::String(value.clone()),
    }
}

/// `andalso` and `orelse` come back, so that a guard falls into conjuncts.
fn conditional(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    match (then.is_true(), otherwise == Expr::bool(false)) {
        (_, true) => Expr::all([condition, then]),
        (true, _) => Expr::test(Op::Or, [condition, otherwise]),
        _ => Expr::conditional(condition, then, otherwise),
    }
}

fn function_name(written: &str) -> String {
    match written {
        "`" => "copies".to_owned(),
        _ if !written.contains(char::is_alphabetic) => "operator".to_owned(),
        _ => names::identifier(written.trim_start_matches("CPN'")),
    }
}

impl<'a> Specialiser<'a> {
    pub fn new(program: &'a Program, model: &'a mut Model, sources: &'a Sources) -> Specialiser<'a> {
        Specialiser { program, model, types: HashMap::new(), sources, copies: HashMap::new(), work: 0 }
    }

    pub fn pos(&mut self, span: Span) -> Pos {
        self.model.pos(self.sources, span)
    }

    pub fn expr(&mut self, term: &'a Term, scope: &Scope<'a>) -> Translated<Expr> {
        self.apply(term, scope, Vec::new())
    }

    /// The type of a term after so many arguments.
    fn result(&mut self, term: &Term, scope: &Scope, arguments: usize) -> Translated<Type> {
        let ty = self.ground(&term.ty, &scope.instance);
        self.ground_ty((0..arguments).fold(&ty, |function, _| function.parts().pop().unwrap_or(function)))
    }

    /// What of a scope a term needs.
    fn captured(&self, term: &Term, scope: &Scope<'a>, before: usize) -> Scope<'a> {
        let locals = self.program.mentioned(term).into_iter().filter(|&local| local < before);
        let values = locals.filter_map(|local| Some((local, scope.values.get(&local)?.clone()))).collect();
        Scope { values, instance: scope.instance.clone() }
    }

    fn value(&mut self, term: &'a Term, scope: &Scope<'a>) -> Translated<Value<'a>> {
        Ok(match (&term.kind, self.ground(&term.ty, &scope.instance)) {
            (Kind::Local(local), _) => scope.values[local].clone(),
            (Kind::Record(fields), ty) => {
                let fields = fields
                    .iter()
                    .map(|(label, field)| Ok((label.clone(), deeper(|| self.value(field, scope))?)));
                Value::Fields(fields.collect::<Translated<_>>()?, ty)
            }
            (_, typed::Type::Named(Head::Function, _)) => {
                Value::Closure(term, self.captured(term, scope, usize::MAX))
            }
            _ => Value::Data(self.expr(term, scope)?),
        })
    }

    /// A value, applied to all the arguments that it takes.
    pub fn force(&mut self, value: Value<'a>, arguments: Vec<Value<'a>>) -> Translated<Expr> {
        match value {
            Value::Data(expr) => Ok(expr),
            Value::Closure(term, scope) => self.apply(term, &scope, arguments),
            Value::Fields(mut fields, ty) => {
                let ty = self.ground_ty(&ty)?;
                let order = self.fields(&ty);
                fields.sort_by_key(|(label, _)| order.iter().position(|(own, _)| own == label));
                let parts = fields
                    .into_iter()
                    .map(|(_, field)| self.force(field, Vec::new()))
                    .collect::<Translated<_>>()?;
                Ok(if let Type::Tuple(_) = ty {
                    Expr::collect(parts, ty)
                } else {
                    Expr::construct(0, parts, ty)
                })
            }
        }
    }

    pub fn select(&mut self, record: Value<'a>, label: &str, span: Span) -> Translated<Value<'a>> {
        let field = match record {
            Value::Fields(fields, _) => {
                fields.into_iter().find(|(own, _)| own == label).map(|(_, field)| field)
            }
            Value::Data(record) => {
                (0..).zip(self.fields(&record.ty)).find(|(_, (own, _))| own == label).map(|(at, (_, ty))| {
                    let op =
                        if let Type::Tuple(_) = record.ty { Op::Component(at) } else { Op::Field(0, at) };
                    Value::Data(Expr::op(op, [record], ty))
                })
            }
            Value::Closure(..) => None,
        };
        field.ok_or_else(|| {
            Diagnostic::error(format!("the record with the field `{label}` needs a type")).at(span, "here")
        })
    }

    /// A term, applied to all the arguments that it takes.
    pub fn apply(
        &mut self,
        term: &'a Term,
        scope: &Scope<'a>,
        mut arguments: Vec<Value<'a>>,
    ) -> Translated<Expr> {
        self.work += 1;
        if self.work > MAX_WORK {
            return Err(Diagnostic::error("the functions have too many instances").at(term.span, "here"));
        }
        // This also refuses a term that is still a function after its arguments.
        let ty = self.result(term, scope, arguments.len()).map_err(|error| error.at(term.span, "here"))?;
        deeper(|| match &term.kind {
            Kind::Literal(value) => Ok(Expr::literal(literal(value), ty)),
            Kind::Local(_) | Kind::Record(_) => {
                self.value(term, scope).and_then(|value| self.force(value, arguments))
            }
            Kind::Defined(number) => self.call(*number, term, scope, arguments, ty),
            Kind::Constructor(position) => {
                let fields = arguments.into_iter().map(|argument| self.force(argument, Vec::new()));
                Ok(Expr::construct(*position as u32, fields.collect::<Translated<_>>()?, ty))
            }
            Kind::Primitive(name) => self.primitive(name, arguments.pop(), ty, term.span),
            Kind::Select(label) => {
                self.select(arguments.remove(0), label, term.span).and_then(|it| self.force(it, arguments))
            }
            Kind::List(elements) => Ok(Expr::collect(
                elements.iter().map(|element| self.expr(element, scope)).collect::<Translated<_>>()?,
                ty,
            )),
            Kind::Apply(pair) => {
                arguments.insert(0, self.value(&pair[1], scope)?);
                self.apply(&pair[0], scope, arguments)
            }
            Kind::Function(clauses) => self.cases(clauses, scope, arguments, ty, term.span),
            Kind::If(parts) => {
                let condition = self.expr(&parts[0], scope)?;
                let then = self.apply(&parts[1], scope, arguments.clone())?;
                Ok(conditional(condition, then, self.apply(&parts[2], scope, arguments)?))
            }
            Kind::Raise(exception) => Ok(self.raise(exception, ty, term.span)),
            Kind::Handle(body, handlers) => self.handle(body, handlers, scope, &arguments),
        })
    }

    fn call(
        &mut self,
        number: usize,
        name: &Term,
        scope: &Scope<'a>,
        mut values: Vec<Value<'a>>,
        ty: Type,
    ) -> Translated<Expr> {
        let definition = &self.program.definitions[number];
        let mut inner = match (&definition.body.kind, definition.first_local) {
            (Kind::Literal(_), _) => return self.expr(&definition.body, scope),
            (_, 0) => Scope::default(),
            (_, first_local) => self.captured(&definition.body, scope, first_local),
        };
        let ground = self.ground(&name.ty, &scope.instance);
        if is_huge(&ground) {
            return Err(Diagnostic::error(format!("the type of `{}` is too large", definition.name))
                .at(name.span, "here"));
        }
        self.match_types(&definition.body.ty, &ground, Rc::make_mut(&mut inner.instance));
        values.insert(0, Value::Closure(&definition.body, inner));
        let outlines = values.iter().map(|value| value.outline(0)).collect::<Translated<Vec<_>>>();
        let outlines = outlines.map_err(|error| error.at(name.span, "here"))?;
        let known = self.copies.get(&outlines).copied();
        let mut arguments = Vec::new();
        let mut parameters = Vec::new();
        for value in &mut values {
            value.for_each_datum(&mut |datum| {
                arguments.push(datum.clone());
                if known.is_none() {
                    parameters.push(self.model.new_variable(UNNAMED, datum.ty.clone()));
                    *datum = self.model.read(parameters[parameters.len() - 1]);
                }
            });
        }
        let function = match known {
            Some(function) => function,
            None => {
                let function = self.model.new_function(function_name(&definition.name), parameters, ty);
                self.copies.insert(outlines, function);
                self.model[function].body = self.force(values.remove(0), values)?;
                function
            }
        };
        Ok(self.model.call(function, arguments))
    }
}
