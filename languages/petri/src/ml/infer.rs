//! The types of expressions, by Damas and Milner's algorithm ("Principal type-schemes for functional programs", 1982).

use pahub_source::{Diagnostic, Span, deeper};

use super::declarations::{Checked, error, marked};
use super::syntax::{self, Expr, PatternKind};
use super::typed::{Clause, Head, Kind, Pattern, Term, Type};
use super::{Checker, Entry, Literal};

/// The structures of the basis library whose functions have side effects.
const EFFECTS: &[(&[&str], &str)] = &[
    (&["TextIO", "BinIO", "OS", "ConnManagementLayer"], "files and connections"),
    (&["Random", "CPN'Random"], "random draws"),
    (&["Array", "Array2"], "references"),
    (&["ModelTime", "Time", "Timer"], "time stamps and delays"),
];

pub(super) fn type_of(literal: &Literal) -> Type {
    Type::simple(match literal {
        Literal::Bool(_) => Head::Bool,
        Literal::Int(_) => Head::Int,
        Literal::Real(_) => Head::Real,
        Literal::Char(_) => Head::Char,
        Literal::String(_) => Head::String,
    })
}

impl Checker {
    pub fn check(&mut self, expr: &Expr, due: &Type) -> Checked<Term> {
        let term = self.infer(expr)?;
        self.unify(&term.ty, due, expr.span).map(|()| term)
    }

    pub fn infer(&mut self, expr: &Expr) -> Checked<Term> {
        let (kind, ty) = deeper(|| self.form(expr))?;
        Ok(Term { kind, ty, span: expr.span })
    }

    fn form(&mut self, expr: &Expr) -> Checked<(Kind, Type)> {
        let opened = |term: Term| (term.kind, term.ty);
        Ok(match &expr.kind {
            _ if let Some(name) = marked(expr, "CPN'primitive") => {
                (Kind::Primitive(name.into()), self.fresh())
            }
            syntax::Kind::Literal(literal) => (Kind::Literal(literal.clone()), type_of(literal)),
            syntax::Kind::Name(name) => self.name(name, expr.span)?,
            syntax::Kind::Select(label) => {
                let record = self.fresh();
                (Kind::Select(label.clone()), record.clone().to(self.field(&record, label, expr.span)?))
            }
            syntax::Kind::Record(fields) => {
                let fields = fields.iter().map(|(label, field)| Ok((label.clone(), self.infer(field)?)));
                let fields = fields.collect::<Checked<Vec<_>>>()?;
                let ty = record_type(
                    fields.iter().map(|(label, field)| (label.clone(), field.ty.clone())).collect(),
                    expr.span,
                )?;
                (Kind::Record(fields), ty)
            }
            syntax::Kind::List(elements) => {
                let ty = self.fresh();
                (
                    Kind::List(
                        elements.iter().map(|element| self.check(element, &ty)).collect::<Checked<_>>()?,
                    ),
                    ty.list(),
                )
            }
            syntax::Kind::Apply(pair) => self.application(&pair[0], &pair[1])?,
            syntax::Kind::Function(clauses) => {
                let arguments: Vec<Type> = clauses[0].patterns.iter().map(|_| self.fresh()).collect();
                self.function(clauses, arguments)?
            }
            syntax::Kind::If(parts) => {
                let condition = self.check(&parts[0], &Type::simple(Head::Bool))?;
                let then = self.infer(&parts[1])?;
                let otherwise = self.check(&parts[2], &then.ty)?;
                let ty = then.ty.clone();
                (Kind::If(Box::new([condition, then, otherwise])), ty)
            }
            syntax::Kind::Let(declarations, body) => {
                opened(self.scoped(|this| this.local(declarations, body))?)
            }
            syntax::Kind::Typed(inner, ty) => opened(self.ty(ty).and_then(|ty| self.check(inner, &ty))?),
            syntax::Kind::Raise(raised) => {
                let head = if let syntax::Kind::Apply(pair) = &raised.kind { &pair[0] } else { raised };
                let name = if let syntax::Kind::Name(name) = &head.kind { name } else { "" };
                (Kind::Raise(self.exception(name, head.span)?), self.fresh())
            }
            syntax::Kind::Handle(body, clauses) => {
                let body = self.infer(body)?;
                let handlers =
                    clauses.iter().map(|clause| self.scoped(|this| this.handler(clause, &body.ty)));
                let handlers = handlers.collect::<Checked<_>>()?;
                let ty = body.ty.clone();
                (Kind::Handle(Box::new(body), handlers), ty)
            }
        })
    }

    /// What an exception carries is dropped, so a handler may name it and the exception, but use neither.
    fn handler(&mut self, clause: &syntax::Clause, due: &Type) -> Checked<(Option<String>, Term)> {
        let pattern = &clause.patterns[0];
        let (exception, ignored) = match &pattern.kind {
            PatternKind::Name(name) if let Some(Entry::Exception(known)) = self.entry(name) => {
                (Some(known.clone()), None)
            }
            PatternKind::Construct(name, carried) => {
                (Some(self.exception(name, pattern.span)?), Some(&**carried))
            }
            _ => (None, Some(pattern)),
        };
        if let Some(ignored) = ignored {
            let ty = self.fresh();
            if !self.pattern(ignored, &ty)?.is_irrefutable() {
                return Err(error("exceptions as values are not supported: this tests one", ignored.span));
            }
            for name in ignored.names() {
                self.add(name, Entry::Refused("exceptions as values".to_owned()));
            }
        }
        self.program.handled.insert(exception.clone());
        Ok((exception, self.check(&clause.body, due)?))
    }

    pub(super) fn exception(&self, name: &str, span: Span) -> Checked<String> {
        match self.entry(name) {
            Some(Entry::Exception(known)) => Ok(known.clone()),
            _ => {
                Err(error("expected the name of an exception: exceptions as values are not supported", span))
            }
        }
    }

    fn name(&mut self, name: &str, span: Span) -> Checked<(Kind, Type)> {
        let refused = |what: &str| error(format!("{what} are not supported: `{name}`"), span);
        let (structure, member) = name.split_once('.').unwrap_or_default();
        match self
            .entry(name)
            .or_else(|| self.entry(structure).filter(|it| matches!(it, Entry::Broken(_))))
            .cloned()
        {
            Some(Entry::Value(kind, scheme) | Entry::Constant(kind, scheme)) => {
                Ok((kind, self.instance(&scheme)))
            }
            Some(Entry::Variable(local, ty, set)) => {
                let met = self
                    .met
                    .as_mut()
                    .ok_or_else(|| error(format!("only a transition can use the variable `{name}`"), span))?;
                met.extend(Some((local, set)).filter(|variable| !met.contains(variable)));
                Ok((Kind::Local(local), ty))
            }
            Some(Entry::Exception(_)) => Err(refused("exceptions as values")),
            Some(Entry::Refused(what)) => Err(refused(&what)),
            Some(Entry::Broken(error)) => {
                Err(Diagnostic::clone(&error).at(span, format!("`{name}` is used here")))
            }
            None if member == "ran" => Err(refused("random draws")),
            None if let Some((_, what)) = EFFECTS.iter().find(|(names, _)| names.contains(&structure)) => {
                Err(refused(what))
            }
            None => {
                Err(error(format!("`{name}` is not declared"), span).suggesting(name, self.values.names()))
            }
        }
    }

    /// Where the function is written out, the argument goes first, so that the types of records are known.
    fn application(&mut self, function: &Expr, argument: &Expr) -> Checked<(Kind, Type)> {
        let span = function.span;
        let (function, argument, result) = match &function.kind {
            syntax::Kind::Select(label) => {
                let argument = self.infer(argument)?;
                let result = self.field(&argument.ty, label, span)?;
                (
                    Term {
                        kind: Kind::Select(label.clone()),
                        ty: argument.ty.clone().to(result.clone()),
                        span,
                    },
                    argument,
                    result,
                )
            }
            syntax::Kind::Function(clauses) if clauses[0].patterns.len() == 1 => {
                let argument = self.infer(argument)?;
                let (kind, ty) = self.function(clauses, vec![argument.ty.clone()])?;
                let result = ty.parts()[1].clone();
                (Term { kind, ty, span }, argument, result)
            }
            _ => {
                let function = self.infer(function)?;
                let due = self.fresh();
                let result = self.fresh();
                self.unify(&function.ty, &due.clone().to(result.clone()), span)?;
                (function, self.check(argument, &due)?, result)
            }
        };
        Ok(match argument.kind {
            // One token is a list of one element, which needs no function.
            Kind::Record(mut pair)
                if self.is_library(&function, "`")
                    && matches!(pair[0], (ref at, Term { kind: Kind::Literal(Literal::Int(1)), .. }) if at == "1") =>
            {
                (Kind::List(vec![pair.remove(1).1]), result)
            }
            _ => (Kind::Apply(Box::new([function, argument])), result),
        })
    }

    /// Whether a term is the library's function of this name.
    pub fn is_library(&self, term: &Term, name: &str) -> bool {
        let Kind::Defined(number) = term.kind else { return false };
        let definition = &self.program.definitions[number];
        definition.name == name && definition.body.span.file.is_none()
    }

    fn function(&mut self, clauses: &[syntax::Clause], arguments: Vec<Type>) -> Checked<(Kind, Type)> {
        let result = self.fresh();
        let clauses = clauses.iter().map(|clause| {
            self.scoped(|this| {
                let patterns =
                    clause.patterns.iter().zip(&arguments).map(|(pattern, ty)| this.pattern(pattern, ty));
                Ok(Clause {
                    patterns: patterns.collect::<Checked<_>>()?,
                    body: this.check(&clause.body, &result)?,
                })
            })
        });
        let clauses = clauses.collect::<Checked<_>>()?;
        Ok((
            Kind::Function(clauses),
            arguments.into_iter().rfold(result, |result, argument| argument.to(result)),
        ))
    }

    fn local(&mut self, declarations: &[syntax::Declaration], body: &Expr) -> Checked<Term> {
        let mut matched = Vec::new();
        declarations.iter().try_for_each(|declaration| self.declaration(declaration, Some(&mut matched)))?;
        Ok(matched.into_iter().rfold(self.infer(body)?, |body, (pattern, value)| {
            let ty = body.ty.clone();
            let span = value.span;
            let mismatch = (!pattern.is_irrefutable()).then(|| Clause {
                patterns: vec![Pattern::Any],
                body: Term { kind: Kind::Raise("Bind".to_owned()), ty: ty.clone(), span },
            });
            let kind = Kind::Function(
                [Clause { patterns: vec![pattern], body }].into_iter().chain(mismatch).collect(),
            );
            let function = Term { kind, ty: value.ty.clone().to(ty.clone()), span };
            Term { kind: Kind::Apply(Box::new([function, value])), ty, span }
        }))
    }
}

pub(super) fn record_type(fields: Vec<(String, Type)>, span: Span) -> Checked<Type> {
    let ty = Type::record(fields);
    match &ty {
        Type::Record(fields) if let Some(pair) = fields.windows(2).find(|pair| pair[0].0 == pair[1].0) => {
            Err(error(format!("the field `{}` is given twice", pair[0].0), span))
        }
        _ => Ok(ty),
    }
}
