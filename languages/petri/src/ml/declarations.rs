//! The names in scope, and the declarations that add to them.

use std::collections::HashMap;
use std::rc::Rc;

use pahub_source::{Diagnostic, Scope, Span, deeper};

use super::syntax::{self, Declaration, Expr, PatternKind};
use super::typed::{Datatype, Definition, Head, Kind, Pattern, Program, Term, Type};
use super::unify::Field;
use super::{Literal, Parser, Source};

const LIBRARY: [&str; 3] =
    [include_str!("library/basis.sml"), include_str!("library/text.sml"), include_str!("library/tools.sml")];

pub(super) type Checked<T> = Result<T, Diagnostic>;

#[derive(Clone)]
pub struct Scheme {
    pub(super) generic: Vec<usize>,
    pub(super) ty: Type,
}

#[derive(Clone)]
pub enum Entry {
    /// A local, a definition or a primitive.
    Value(Kind, Scheme),
    /// It keeps its meaning in a pattern.
    Constant(Kind, Scheme),
    /// A variable of the net, which only inscriptions see: its local, its type and its colour set.
    Variable(usize, Type, usize),
    /// With its entry in [`Program::exceptions`].
    Exception(String),
    /// A name of something unsupported, with the plural by which a message calls such things.
    Refused(String),
    /// Its declaration has this error, which counts only if the name is used.
    Broken(Rc<Diagnostic>),
}

#[derive(Default)]
pub struct Checker {
    pub program: Program,
    pub(super) values: Scope<Entry>,
    types: Scope<Scheme>,
    /// By type variable: how many definitions enclose its first use.
    pub(super) levels: Vec<u32>,
    pub(super) level: u32,
    pub(super) fields: Vec<Field>,
    /// The type variables that the annotations of the present declaration name.
    type_variables: HashMap<String, Type>,
    /// While an inscription is checked, the variables of the net that were met, with their colour sets.
    pub met: Option<Vec<(usize, usize)>>,
}

/// The values that declarations inside an expression match, in order.
pub(super) type Matched = Vec<(Pattern, Term)>;

impl Checker {
    /// A checker in which the library is already declared.
    pub fn new() -> Checker {
        let mut checker =
            Checker { values: Scope::case_sensitive(), types: Scope::case_sensitive(), ..Checker::default() };
        let heads = [
            ("bool", Head::Bool),
            ("int", Head::Int),
            ("real", Head::Real),
            ("char", Head::Char),
            ("string", Head::String),
        ];
        heads.into_iter().for_each(|(name, head)| checker.types.insert(name, Type::simple(head).into()));
        checker.types.insert("unit", Type::record(Vec::new()).into());
        let list = checker.fresh().list();
        checker.types.insert("list", Scheme { generic: vec![0], ty: list });
        for text in LIBRARY {
            let library = Parser::default().parse_declarations(Source::Generated(text));
            for declaration in library.expect("the library parses") {
                checker.declare(&declaration).expect("the library is well typed");
            }
        }
        checker
    }

    pub fn add(&mut self, name: &str, entry: Entry) {
        self.values.insert(name, entry);
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.values.get(name)
    }

    pub fn named_type(&self, name: &str) -> Option<Type> {
        self.types.get(name).map(|scheme| scheme.ty.clone())
    }

    pub fn new_local(&mut self, name: &str) -> usize {
        self.program.locals.push(name.to_owned());
        self.program.locals.len() - 1
    }

    /// Gives a literal, or `()`, another name.
    pub fn rename(&mut self, name: &str, literal: Option<Literal>, ty: Type) {
        self.add(name, Entry::Constant(literal.map_or(Kind::Record(Vec::new()), Kind::Literal), ty.into()));
    }

    pub(super) fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let values = self.values.mark();
        let types = self.types.mark();
        let result = deeper(|| inner(self));
        self.values.truncate(values);
        self.types.truncate(types);
        result
    }

    /// A declaration of the net. After an error, the names that it declares are broken.
    pub fn declare(&mut self, declaration: &Declaration) -> Checked<()> {
        let values = self.values.mark();
        let fields = self.fields.len();
        self.type_variables.clear();
        let checked = self.declaration(declaration, None).and_then(|()| self.settle_fields());
        checked.inspect_err(|error| {
            self.values.truncate(values);
            self.fields.truncate(fields);
            self.level = 0;
            self.break_names(declaration, &Rc::new(error.clone()));
        })
    }

    fn break_names(&mut self, declaration: &Declaration, error: &Rc<Diagnostic>) {
        let names: Vec<&str> = match declaration {
            Declaration::Value(pattern, _) => self.variables_of(pattern),
            Declaration::Functions(functions) => functions.iter().map(|(name, _)| name.as_str()).collect(),
            Declaration::Datatypes(types) => {
                types.iter().flat_map(|it| &it.constructors).map(|it| it.0.as_str()).collect()
            }
            Declaration::Local(_, shown) => {
                return shown.iter().for_each(|inner| self.break_names(inner, error));
            }
            Declaration::Type(..) | Declaration::Exception(..) => Vec::new(),
        };
        names.into_iter().for_each(|name| self.add(name, Entry::Broken(error.clone())));
    }

    fn variables_of<'p>(&self, pattern: &'p syntax::Pattern) -> Vec<&'p str> {
        pattern
            .names()
            .into_iter()
            .filter(|name| !matches!(self.entry(name), Some(Entry::Constant(..))))
            .collect()
    }

    /// `matched` is none outside expressions.
    pub(super) fn declaration(
        &mut self,
        declaration: &Declaration,
        mut matched: Option<&mut Matched>,
    ) -> Checked<()> {
        let first_local = if matched.is_some() { self.program.locals.len() } else { 0 };
        match declaration {
            Declaration::Value(pattern, value) => return self.value(pattern, value, matched),
            Declaration::Functions(functions) => return self.functions(functions, first_local),
            Declaration::Datatypes(datatypes) => return self.datatypes(datatypes),
            Declaration::Type(parameters, name, written) => {
                let generic = self.parameters(parameters);
                let ty = self.ty(written)?;
                if let (syntax::Type::Record(fields), false) = (written, ty.is_tuple()) {
                    self.program.records.push((
                        ty.clone(),
                        name.clone(),
                        fields.iter().map(|it| it.0.clone()).collect(),
                    ));
                }
                self.types.insert(name, Scheme { generic, ty });
            }
            Declaration::Exception(name, Some(original)) => {
                self.add(name, Entry::Exception(self.exception(&original.text, original.span)?));
            }
            Declaration::Exception(name, None) => {
                // Each declaration makes a new exception, even under an old name.
                let mut unique = name.clone();
                while !self.program.exceptions.insert(unique.clone()) {
                    unique.push('\'');
                }
                self.add(name, Entry::Exception(unique));
            }
            Declaration::Local(hidden, shown) => {
                let mut lengths = Vec::new();
                for part in [hidden, shown] {
                    lengths.push((self.values.mark(), self.types.mark()));
                    part.iter()
                        .try_for_each(|inner| deeper(|| self.declaration(inner, matched.as_deref_mut())))?;
                }
                self.values.forget(lengths[0].0, lengths[1].0);
                self.types.forget(lengths[0].1, lengths[1].1);
            }
        }
        Ok(())
    }

    fn value(
        &mut self,
        pattern: &syntax::Pattern,
        value: &Expr,
        matched: Option<&mut Matched>,
    ) -> Checked<()> {
        let names = self.variables_of(pattern);
        let first_local = if matched.is_some() { self.program.locals.len() } else { 0 };
        let plain = match &pattern.kind {
            PatternKind::Name(_) => Some(value.clone()),
            PatternKind::Typed(inner, ty) if matches!(inner.kind, PatternKind::Name(_)) => Some(Expr {
                kind: syntax::Kind::Typed(Box::new(value.clone()), ty.clone()),
                span: value.span,
            }),
            _ => None,
        };
        let is_function =
            matches!(value.kind, syntax::Kind::Function(_)) && plain.is_some() && names.len() == 1;
        if let Some(matched) = matched.filter(|_| !is_function) {
            let value = self.infer(value)?;
            matched.push((self.pattern(pattern, &value.ty)?, value));
            return Ok(());
        }
        let mut entries = Vec::new();
        for name in &names {
            let part = || value.clone().matched(pattern.clone(), Expr::name(name, pattern.span));
            entries.push(self.definition(name, &plain.clone().unwrap_or_else(part), first_local)?);
        }
        names.into_iter().zip(entries).for_each(|(name, entry)| self.add(name, entry));
        Ok(())
    }

    fn definition(&mut self, name: &str, value: &Expr, first_local: usize) -> Checked<Entry> {
        if let Some(what) = marked(value, "CPN'refused") {
            return Ok(Entry::Refused(what.to_owned()));
        }
        self.level += 1;
        let body = self.infer(value)?;
        self.level -= 1;
        let scheme = self.generalised(body.ty.clone());
        if matches!(body.kind, Kind::Primitive(_) | Kind::Defined(_)) {
            return Ok(Entry::Value(body.kind, scheme));
        }
        self.program.definitions.push(Definition { name: name.to_owned(), body, first_local });
        Ok(Entry::Value(Kind::Defined(self.program.definitions.len() - 1), scheme))
    }

    fn functions(&mut self, functions: &[(String, Expr)], first_local: usize) -> Checked<()> {
        let first = self.program.definitions.len();
        self.level += 1;
        for (number, (name, function)) in (first..).zip(functions) {
            let body = Term { kind: Kind::Raise(String::new()), ty: self.fresh(), span: function.span };
            self.add(name, Entry::Value(Kind::Defined(number), body.ty.clone().into()));
            self.program.definitions.push(Definition { name: name.clone(), body, first_local });
        }
        for (number, (_, function)) in (first..).zip(functions) {
            self.program.definitions[number].body =
                self.check(function, &self.program.definitions[number].body.ty.clone())?;
        }
        self.level -= 1;
        for (number, (name, _)) in (first..).zip(functions) {
            let scheme = self.generalised(self.program.definitions[number].body.ty.clone());
            self.add(name, Entry::Value(Kind::Defined(number), scheme));
        }
        Ok(())
    }

    fn parameters(&mut self, names: &[String]) -> Vec<usize> {
        let parameter = |name: &String| {
            let variable = self.fresh();
            self.type_variables.insert(name.clone(), variable);
            self.levels.len() - 1
        };
        names.iter().map(parameter).collect()
    }

    fn datatypes(&mut self, datatypes: &[syntax::Datatype]) -> Checked<()> {
        let first = self.program.datatypes.len();
        for (number, datatype) in (first..).zip(datatypes) {
            let parameters = self.parameters(&datatype.parameters);
            let ty =
                Type::Named(Head::Data(number), parameters.iter().copied().map(Type::Variable).collect());
            self.types.insert(&datatype.name, Scheme { generic: parameters.clone(), ty });
            self.program.datatypes.push(Datatype {
                name: datatype.name.clone(),
                parameters,
                constructors: Vec::new(),
            });
        }
        for (number, datatype) in (first..).zip(datatypes) {
            let Scheme { generic, ty } =
                self.types.get(&datatype.name).expect("it was just declared").clone();
            self.type_variables
                .extend(datatype.parameters.iter().cloned().zip(generic.iter().copied().map(Type::Variable)));
            for (position, (name, argument)) in datatype.constructors.iter().enumerate() {
                let argument = argument.as_ref().map(|argument| self.ty(argument)).transpose()?;
                let ty = argument.clone().map_or(ty.clone(), |argument| argument.to(ty.clone()));
                self.add(
                    name,
                    Entry::Constant(Kind::Constructor(position), Scheme { generic: generic.clone(), ty }),
                );
                self.program.datatypes[number].constructors.push((name.clone(), argument));
            }
        }
        Ok(())
    }

    pub(super) fn ty(&mut self, written: &syntax::Type) -> Checked<Type> {
        deeper(|| match written {
            syntax::Type::Variable(name) => {
                let fresh = self.fresh();
                Ok(self.type_variables.entry(name.clone()).or_insert(fresh).clone())
            }
            syntax::Type::Function(pair) => Ok(self.ty(&pair[0])?.to(self.ty(&pair[1])?)),
            syntax::Type::Record(fields) => fields
                .iter()
                .map(|(label, ty)| Ok((label.clone(), self.ty(ty)?)))
                .collect::<Checked<_>>()
                .map(Type::record),
            syntax::Type::Named(name, arguments) => {
                let arguments =
                    arguments.iter().map(|argument| self.ty(argument)).collect::<Checked<Vec<_>>>()?;
                match self.types.get(&name.text) {
                    Some(scheme) if scheme.generic.len() == arguments.len() => {
                        Ok(self.applied(scheme, &arguments))
                    }
                    Some(scheme) => Err(error(
                        format!("the type `{}` takes {} arguments", name.text, scheme.generic.len()),
                        name.span,
                    )),
                    None => Err(error(format!("the type `{}` is not declared", name.text), name.span)
                        .suggesting(&name.text, self.types.names())),
                }
            }
        })
    }
}

impl From<Type> for Scheme {
    fn from(ty: Type) -> Scheme {
        Scheme { generic: Vec::new(), ty }
    }
}

pub(super) fn error(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::error(message).at(span, "here")
}

/// The text to which the library applies a marker.
pub(super) fn marked<'e>(expr: &'e Expr, marker: &str) -> Option<&'e str> {
    let syntax::Kind::Apply(pair) = &expr.kind else { return None };
    match (&pair[0].kind, &pair[1].kind) {
        (syntax::Kind::Name(name), syntax::Kind::Literal(Literal::String(text)))
            if name == marker && expr.span.file.is_none() =>
        {
            Some(text)
        }
        _ => None,
    }
}
