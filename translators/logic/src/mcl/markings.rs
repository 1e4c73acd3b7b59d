//! `tokens (P)` and `count (P, colour)`, which ask about the marking of a net.

use pahub_ir::label::{Datum, Label};
use pahub_ir::{Expr, ExprKind, Op, Type};
use pahub_logic::mcl::{Kind, Term};
use pahub_source::{Diagnostic, Span};

use super::Translator;
use super::data::{int, nat};

impl Translator<'_> {
    /// `operands` are the place and, for `count`, a colour or the components of one.
    pub(super) fn tokens(&mut self, function: &str, operands: &[Term], span: Span) -> Option<Expr> {
        let Some((place, colour)) =
            operands.split_first().filter(|(_, rest)| rest.is_empty() == (function == "tokens"))
        else {
            return self.fail("`tokens` takes a place, and `count` a place and a colour", span);
        };
        if !self.sees_state {
            return self.fail("a marking cannot be read inside an action", span);
        }
        let marking = self.place(place)?;
        let (element, colour) = match (&marking.ty, colour) {
            (Type::Bag(_), []) => return Some(Expr::op(Op::Size, [marking], nat())),
            (_, []) => return Some(Expr { ty: nat(), ..marking }),
            (Type::Bag(element), colour) => ((**element).clone(), colour),
            _ => return self.fail("the tokens of this place have no colours; `tokens` counts them", span),
        };
        let colour = match (colour, &element) {
            ([whole], _) => self.colour(whole, &element)?,
            (_, Type::Tuple(types)) if types.len() == colour.len() => {
                let parts = colour
                    .iter()
                    .zip(&**types)
                    .map(|(part, ty)| self.colour(part, ty))
                    .collect::<Option<_>>()?;
                Expr::collect(parts, element)
            }
            _ => {
                return self
                    .fail(format!("the colours of this place have not {} components", colour.len()), span);
            }
        };
        Some(Expr::op(Op::Count, [marking, colour], nat()))
    }

    fn place(&mut self, term: &Term) -> Option<Expr> {
        let name = match &term.kind {
            Kind::Name(name, arguments) if arguments.is_empty() => &name.text,
            Kind::String(name) => name,
            _ => return self.fail("the name of a place is expected", term.span),
        };
        let places = || self.model.places();
        if let Some((place, _)) = places().find(|(_, place)| place.name == *name) {
            return Some(self.model.marking(place));
        }
        let error = Diagnostic::error(format!("the model has no place `{name}`"))
            .at(term.span, "`pahub info` lists the places");
        self.diagnostics.push(error.suggesting(name, places().map(|(_, place)| place.name.as_str())));
        None
    }

    /// A value of one of MCL's types, or else a text that spells the colour as a label does.
    fn colour(&mut self, term: &Term, ty: &Type) -> Option<Expr> {
        let spelled = match (ty, &term.kind) {
            (Type::Int(_), _) => return Some(self.value(term, &int())),
            (Type::Bool | Type::String | Type::Char | Type::Float, _) => return Some(self.value(term, ty)),
            (_, Kind::String(text)) => text,
            (_, Kind::Name(name, arguments))
                if arguments.is_empty() && self.scope.iter().all(|it| it.0 != name.text) =>
            {
                &name.text
            }
            _ => {
                return self
                    .fail("this colour must be written out in a string, as labels spell it", term.span);
            }
        };
        let value = match Label::parse(&format!("colour({spelled})")).actions() {
            [action] if action.values.len() == 1 => self.constant(&action.values[0], ty),
            _ => None,
        };
        value.or_else(|| self.fail(format!("`{spelled}` is no colour of this place"), term.span))
    }

    fn constant(&self, datum: &Datum, ty: &Type) -> Option<Expr> {
        let all = |data: &[Datum], types: Vec<&Type>| -> Option<Vec<Expr>> {
            (data.len() == types.len())
                .then(|| data.iter().zip(types).map(|(datum, ty)| self.constant(datum, ty)).collect())?
        };
        let kind = match (datum, ty) {
            (Datum::Bool(value), Type::Bool) => return Some(Expr::bool(*value)),
            (Datum::Int { value, .. }, Type::Int(_)) => return Some(Expr::int(value.clone(), int())),
            (Datum::Float(value), Type::Float) => return Some(Expr::float(*value)),
            (Datum::String(text), Type::String) => {
                return Some(Expr::string(text.clone()));
            }
            (Datum::List(elements), Type::List(element)) => {
                ExprKind::Collect(all(elements, vec![element; elements.len()])?)
            }
            (Datum::Term { name, arguments }, Type::Tuple(types)) if name.is_empty() => {
                ExprKind::Collect(all(arguments, types.iter().collect())?)
            }
            (Datum::Term { name, arguments }, Type::Data(data)) => {
                let (position, made) =
                    (0..).zip(&self.model[*data].constructors).find(|(_, made)| made.name == *name)?;
                let types = made.fields.iter().map(|field| &field.ty).collect();
                ExprKind::Construct(position, all(arguments, types)?)
            }
            _ => return None,
        };
        Some(Expr::new(kind, ty.clone()))
    }
}
