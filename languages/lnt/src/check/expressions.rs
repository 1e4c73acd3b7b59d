//! Types expressions. Names overload on their result too, so each expression gets its cheapest reading for
//! every type that it may have, bottom up, and the context picks one (after Baker, "A one-pass algorithm for
//! overload resolution in Ada", 1982).

use pahub_source::{Diagnostic, Ident, Span, deeper};

use super::Checker;
use crate::ast::{self, Argument, ExprKind as Source};
use crate::lexicon::{integer_value, real_value};
use crate::typed::{
    BOOL, Builtin, CHAR, EventId, Expr, ExprKind, Form, INT, INVALID, NAT, Operation, REAL, STRING, TypeId,
    UNEXPECTED, Variable,
};

#[derive(Clone)]
pub(super) struct Reading {
    pub expr: Expr,
    pub cost: u32,
    /// A part that has another reading of the same type and cost.
    pub tie: Option<Span>,
}

impl Reading {
    /// The reading of a variable or a literal.
    pub fn leaf(kind: ExprKind, ty: TypeId, span: Span, cost: u32) -> Reading {
        Reading { expr: Expr { kind, ty, span }, cost, tie: None }
    }

    /// A predefined operation, made to raise an exception where it would fail.
    pub fn raising(self, event: EventId) -> Reading {
        match event {
            UNEXPECTED => self,
            _ => apply(Operation::Raising(event), &[&self], self.expr.ty, self.expr.span),
        }
    }
}

/// At most one for each type. There is none if an error was reported.
#[derive(Clone, Default)]
pub(super) struct Readings(pub Vec<Reading>);

impl Readings {
    pub fn of(&self, ty: TypeId) -> Option<&Reading> {
        self.0.iter().find(|reading| reading.expr.ty == ty)
    }

    pub fn add(&mut self, reading: Reading) {
        match self.0.iter_mut().find(|known| known.expr.ty == reading.expr.ty) {
            Some(known) if known.cost == reading.cost => known.tie = Some(reading.expr.span),
            Some(known) if known.cost > reading.cost => *known = reading,
            None if reading.expr.ty != INVALID => self.0.push(reading),
            _ => {}
        }
    }

    fn leaf(kind: ExprKind, ty: TypeId, span: Span) -> Readings {
        let mut readings = Readings::default();
        readings.add(Reading::leaf(kind, ty, span, 0));
        readings
    }
}

pub(super) fn apply(operation: Operation, operands: &[&Reading], ty: TypeId, span: Span) -> Reading {
    let kind = ExprKind::Apply(operation, operands.iter().map(|operand| operand.expr.clone()).collect());
    let cost = operands.iter().map(|each| each.cost).sum();
    let tie = operands.iter().find_map(|each| each.tie);
    Reading { expr: Expr { kind, ty, span }, cost, tie }
}

fn builtin(operation: Builtin, operands: &[&Reading], ty: TypeId, span: Span) -> Reading {
    apply(Operation::Builtin(operation), operands, ty, span)
}

impl Checker {
    /// Checks an expression whose context fixes its type.
    pub fn expect(&mut self, source: &ast::Expr, ty: TypeId) -> Option<Expr> {
        let readings = self.readings(source);
        let reading = self.select(&readings, ty, source.span)?;
        self.unambiguous(reading)
    }

    /// Checks an expression on its own. A number is then a Nat if it can be.
    pub fn infer(&mut self, source: &ast::Expr) -> Option<Expr> {
        let readings = self.readings(source);
        let best = readings.0.iter().min_by_key(|reading| reading.cost)?;
        let tied = readings.0.iter().filter(|reading| reading.cost == best.cost).count() > 1;
        self.unambiguous(&Reading { tie: best.tie.or(tied.then_some(source.span)), ..best.clone() })
    }

    pub(super) fn unambiguous(&mut self, reading: &Reading) -> Option<Expr> {
        if let Some(span) = reading.tie {
            let error = Diagnostic::error("ambiguous expression").at(span, "this has several possible types");
            self.report(error.with_note("`V of T` says which type is meant"));
        }
        reading.tie.is_none().then(|| reading.expr.clone())
    }

    fn select<'a>(&mut self, readings: &'a Readings, ty: TypeId, span: Span) -> Option<&'a Reading> {
        let found = readings.of(ty);
        if found.is_none() && !readings.0.is_empty() && ty != INVALID {
            let caption = format!("expected {}, found {}", self.type_name(ty), self.describe(readings));
            match readings.0[0].expr.kind {
                ExprKind::Integer(_) if readings.0[0].expr.ty != CHAR && self.bounds_of(ty).is_some() => {
                    self.error(
                        format!("this number is out of the range of {}", self.type_name(ty)),
                        span,
                        caption,
                    );
                }
                _ => self.error("type mismatch", span, caption),
            }
        }
        found
    }

    pub(super) fn describe(&self, readings: &Readings) -> String {
        let least = readings.0.iter().map(|reading| reading.cost).min();
        let cheapest = readings.0.iter().filter(|reading| Some(reading.cost) == least);
        cheapest.map(|reading| self.type_name(reading.expr.ty)).collect::<Vec<_>>().join(" or ")
    }

    pub(super) fn readings(&mut self, source: &ast::Expr) -> Readings {
        let span = source.span;
        deeper(|| match &source.kind {
            Source::Name(name) => self.name_readings(name),
            Source::Integer(text) => self.integer_readings(text, span),
            Source::Real(text) => {
                Readings::leaf(ExprKind::Real(real_value(text).unwrap_or_default()), REAL, span)
            }
            Source::Char(character) => {
                self.with_subtypes(Readings::leaf(ExprKind::Integer(*character as i128), CHAR, span))
            }
            Source::String(text) => Readings::leaf(ExprKind::String(text[..].into()), STRING, span),
            Source::Call(call) => self.call_readings(call, span),
            Source::Infix(left, operator, right) => {
                let operands = [self.readings(left), self.readings(right)];
                self.positional_readings(operator, &operands, span)
            }
            Source::Field(..) | Source::Update(..) => self.selection_readings(source, UNEXPECTED),
            Source::Raising(selection, exception) => {
                let event = self.event_named(exception).unwrap_or(UNEXPECTED);
                self.selection_readings(selection, event)
            }
            Source::Index(array, index) => self.index_readings(array, index, span),
            Source::Of(inner, of) => self.cast_readings(inner, of, span),
            Source::List(elements) => self.list_readings(elements, span),
            Source::Any(_) | Source::As(..) | Source::Ellipsis => {
                self.error("expected a value", span, "this has no value");
                Readings::default()
            }
        })
    }

    fn selection_readings(&mut self, source: &ast::Expr, event: EventId) -> Readings {
        let raising = |all: Readings| Readings(all.0.into_iter().map(|each| each.raising(event)).collect());
        match &source.kind {
            Source::Field(record, field) => raising(self.field_readings(record, field, source.span)),
            Source::Update(record, fields) => {
                let record = self.readings(record);
                fields.iter().fold(record, |record, (field, value)| {
                    raising(self.update_readings(&record, field, value, source.span))
                })
            }
            _ => self.readings(source),
        }
    }

    pub(super) fn name_readings(&mut self, name: &Ident) -> Readings {
        if let Some(&variable) = self.variables.get(&name.text) {
            let ty = self.program.variables[variable].ty;
            return Readings::leaf(ExprKind::Variable(variable), ty, name.span);
        }
        let Ok(truth) = name.text.to_lowercase().parse() else {
            return self.positional_readings(name, &[], name.span);
        };
        let mut readings = Readings::leaf(ExprKind::Bool(truth), BOOL, name.span);
        self.add_constants(&name.text, name.span, &mut readings);
        readings
    }

    /// A constructor may be named like a literal.
    fn add_constants(&self, name: &str, span: Span, readings: &mut Readings) {
        for signature in self.signatures(name).iter().filter(|signature| signature.parameters.is_empty()) {
            let reading = apply(signature.operation.clone(), &[], signature.result.unwrap_or(INVALID), span);
            readings.add(Reading { cost: 2, ..reading });
        }
    }

    fn bounds_of(&self, ty: TypeId) -> Option<(i128, i128)> {
        match (ty, &self.program.types[ty].form) {
            (NAT, _) => Some(self.program.nat.bounds),
            (INT, _) => Some(self.program.int.bounds),
            (_, Form::Range { low, high, .. }) => Some((*low, *high)),
            _ => None,
        }
    }

    fn integer_readings(&mut self, text: &str, span: Span) -> Readings {
        let value = integer_value(text).unwrap_or_default();
        let fits = |(low, high): (i128, i128)| self.context.predefined || (low..=high).contains(&value);
        let mut readings = Readings::default();
        if fits(self.program.nat.bounds) && !text.starts_with(['+', '-']) {
            readings.add(Reading::leaf(ExprKind::Integer(value), NAT, span, 0));
        }
        if fits(self.program.int.bounds) {
            readings.add(Reading::leaf(ExprKind::Integer(value), INT, span, 1));
        }
        self.add_constants(text, span, &mut readings);
        let mut readings = self.with_subtypes(readings);
        readings.add(Reading::leaf(ExprKind::Real(value as f64), REAL, span, 64));
        if readings.0.len() == 1 && !self.context.predefined {
            let error = Diagnostic::error(format!("`{text}` is out of the range of Nat and of Int"));
            self.report(
                error.at(span, "overflow").with_note("the pragmas `!nat_bits` and `!int_bits` widen them"),
            );
            return Readings::default();
        }
        readings
    }

    /// A literal is also one of each range and predicate type over its own.
    fn with_subtypes(&self, mut readings: Readings) -> Readings {
        for (ty, definition) in self.program.types.iter().enumerate() {
            let Some(literal) = definition.form.base().and_then(|base| readings.of(base)) else { continue };
            let ExprKind::Integer(value) = literal.expr.kind else { continue };
            let reading = match self.bounds_of(ty) {
                Some((low, high)) if !(low..=high).contains(&value) => continue,
                Some(_) => Reading { expr: Expr { ty, ..literal.expr.clone() }, ..*literal },
                None => builtin(Builtin::Convert, &[literal], ty, literal.expr.span),
            };
            readings.add(Reading { cost: 3, ..reading });
        }
        readings
    }

    /// The fields of all the constructors of a type.
    fn fields_of(&self, record: TypeId) -> impl Iterator<Item = &Variable> {
        let constructors =
            if let Form::Constructors(all) = &self.program.types[record].form { &all[..] } else { &[] };
        constructors.iter().flat_map(|constructor| &constructor.fields)
    }

    fn field_type(&self, record: TypeId, field: &Ident) -> Option<TypeId> {
        self.fields_of(record)
            .find(|each| each.name.text.eq_ignore_ascii_case(&field.text))
            .map(|each| each.ty)
    }

    fn with_field<'a>(&mut self, records: &'a Readings, field: &Ident) -> Vec<(&'a Reading, TypeId)> {
        let found: Vec<_> =
            records.0.iter().filter_map(|each| Some((each, self.field_type(each.expr.ty, field)?))).collect();
        if let (true, Some(record)) = (found.is_empty(), records.0.first()) {
            let known = self.fields_of(record.expr.ty).map(|each| &*each.name.text);
            let error =
                Diagnostic::error(format!("{} has no field `{}`", self.describe(records), field.text));
            self.errors.push(error.at(field.span, "unknown field").suggesting(&field.text, known));
        }
        found
    }

    fn field_readings(&mut self, record: &ast::Expr, field: &Ident, span: Span) -> Readings {
        if let Source::Name(name) = &record.kind {
            // In `ensure`, `X.in` and `X.out` are variables of their own.
            let moment = Ident { text: format!("{}.{}", name.text, field.text), span };
            if self.has_variable(&moment.text) {
                return self.name_readings(&moment);
            }
        }
        let records = self.readings(record);
        let mut readings = Readings::default();
        for (record, ty) in self.with_field(&records, field) {
            readings.add(apply(Operation::Field(field.text.clone()), &[record], ty, span));
        }
        readings
    }

    fn update_readings(
        &mut self,
        records: &Readings,
        field: &Ident,
        value: &ast::Expr,
        span: Span,
    ) -> Readings {
        let values = self.readings(value);
        let mut readings = Readings::default();
        let candidates = self.with_field(records, field);
        for &(record, ty) in &candidates {
            if let Some(value) = values.of(ty) {
                let update = Operation::Update(field.text.clone());
                readings.add(apply(update, &[record, value], record.expr.ty, span));
            }
        }
        if let (true, Some(&(_, ty))) = (readings.0.is_empty(), candidates.first()) {
            self.select(&values, ty, value.span);
        }
        readings
    }

    fn index_readings(&mut self, array: &ast::Expr, index: &ast::Expr, span: Span) -> Readings {
        if let (Source::Name(name), Source::Name(event)) = (&array.kind, &index.kind)
            && !self.has_variable(&name.text)
            && self.events.get(&event.text).is_some()
        {
            let events = vec![Argument::value(index.clone())];
            return self.call_readings(&ast::Call { name: name.clone(), events, arguments: vec![] }, span);
        }
        let arrays = self.readings(array);
        let indices = self.readings(index);
        let mut readings = Readings::default();
        let Some(index) = self.select(&indices, NAT, index.span) else { return readings };
        for array in &arrays.0 {
            if let Form::Array { element, .. } = self.program.types[array.expr.ty].form {
                readings.add(builtin(Builtin::Index, &[array, index], element, span));
            }
        }
        if readings.0.is_empty() && !arrays.0.is_empty() {
            self.error(
                "only an array has indices",
                array.span,
                format!("this is of type {}", self.describe(&arrays)),
            );
        }
        readings
    }

    fn cast_readings(&mut self, inner: &ast::Expr, of: &Ident, span: Span) -> Readings {
        let readings = self.readings(inner);
        let ty = self.type_named(of);
        let types = &self.program.types;
        let related =
            |from: TypeId| types[ty].form.base() == Some(from) || types[from].form.base() == Some(ty);
        let converted = readings.0.iter().filter(|each| related(each.expr.ty)).min_by_key(|each| each.cost);
        let reading = match (readings.of(ty), converted) {
            (None, Some(from)) => Some(builtin(Builtin::Convert, &[from], ty, span)),
            _ => self.select(&readings, ty, inner.span).cloned(),
        };
        Readings(reading.into_iter().map(|reading| Reading { cost: 0, ..reading }).collect())
    }

    /// `{a, b}` has every type that has `nil` and `cons`. A sorted type or a set is built by a `union` with `nil`.
    fn list_readings(&mut self, sources: &[ast::Expr], span: Span) -> Readings {
        let elements: Vec<Readings> = sources.iter().map(|element| self.readings(element)).collect();
        let mut readings = Readings::default();
        for cons in self.signatures("cons") {
            let ([element, _], Some(ty)) = (&cons.parameters[..], cons.result) else { continue };
            let of_type = |name, arity| {
                self.signatures(name)
                    .iter()
                    .find(|each| each.result == Some(ty) && each.parameters.len() == arity)
            };
            let operands: Option<Vec<&Reading>> = elements.iter().map(|each| each.of(element.ty)).collect();
            let (Some(operands), Some(nil)) = (operands, of_type("nil", 0)) else { continue };
            let empty = apply(nil.operation.clone(), &[], ty, span);
            if let Form::Collection { set, sorted, .. } = self.program.types[ty].form {
                let listed = builtin(Builtin::List, &operands, ty, span);
                let union = self.predefined.named["union"]
                    .iter()
                    .find(|each| (set || sorted) && each.result == Some(ty));
                readings.add(union.map_or(listed.clone(), |union| {
                    apply(union.operation.clone(), &[&listed, &empty], ty, span)
                }));
                continue;
            }
            readings.add(
                operands
                    .iter()
                    .rfold(empty, |rest, first| apply(cons.operation.clone(), &[first, &rest], ty, span)),
            );
        }
        if readings.0.is_empty() && elements.iter().all(|element| !element.0.is_empty()) {
            self.error("no list or set type has these elements", span, "this has no type");
        }
        readings
    }
}
