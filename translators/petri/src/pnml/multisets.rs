//! The terms whose values are multisets. Sums of tokens are kept apart, since each can bind variables.

use pahub_ir::{Expr, FunctionId, Op, Type};
use pahub_petri::xml::Element;
use pahub_source::deeper;

use super::sorts::extended;
use super::{Translator, exactly, operands};
use crate::Translated;
use crate::build::{self, arithmetic, bag_of, combine, convert, list_of};
use crate::net::{Key, Term};

/// A sort or a product with more values than this is computed, not written out.
const MAX_WRITTEN: u64 = Key::MAX_COUNT;

impl<'a> Translator<'a> {
    pub(super) fn is_multiset(&self, term: &Element) -> bool {
        match term.name.as_str() {
            "numberof" | "scalarproduct" | "add" | "subtract" | "all" | "empty" => true,
            "tuple" => {
                term.all("subterm").flat_map(|it| &it.children).any(|part| deeper(|| self.is_multiset(part)))
            }
            _ => false,
        }
    }

    /// The sort of a multiset that stands where none is due.
    pub(super) fn sort_of_tokens(&mut self, term: &'a Element) -> Translated<Type> {
        let parts = operands(term)?;
        deeper(|| match (term.name.as_str(), &parts[..]) {
            ("all" | "empty", _) => self.sort(term.first_child()?, ""),
            ("numberof" | "scalarproduct", [.., part])
            | ("add" | "subtract", [part, ..])
            | ("tuple", [part]) => self.sort_of_tokens(part),
            ("tuple", [_, ..]) => {
                parts.iter().map(|part| self.sort_of_tokens(part)).collect::<Translated<_>>().map(Type::Tuple)
            }
            _ => Ok(match self.colour(term)?.ty {
                Type::Bag(element) => (*element).clone(),
                ty => ty,
            }),
        })
    }

    pub(super) fn any_bag(&mut self, term: &'a Element) -> Translated<Expr> {
        let colour = self.sort_of_tokens(term)?;
        self.bag(term, &colour)
    }

    pub(super) fn bag(&mut self, term: &'a Element, colour: &Type) -> Translated<Expr> {
        Ok(build::bag(&self.multiset(term, colour)?, colour))
    }

    pub(super) fn multiset(&mut self, term: &'a Element, colour: &Type) -> Translated<Vec<Term>> {
        let parts = operands(term)?;
        deeper(|| match (term.name.as_str(), &parts[..], colour) {
            ("empty", ..) => Ok(Vec::new()),
            ("all", ..) => self.all(term, colour),
            ("add", ..) | ("numberof" | "tuple", [_], _) => self.sum(&parts, colour),
            ("numberof", [factor, rest @ ..], _) => self.scaled(factor, rest, colour),
            ("scalarproduct", ..) => {
                exactly(term).and_then(|[factor, rest]| self.scaled(factor, &[rest], colour))
            }
            ("subtract", [whole, rest @ ..], _) => {
                let whole = self.bag(whole, colour)?;
                let taken = build::bag(&self.sum(rest, colour)?, colour);
                Ok(vec![Term::Bag(combine(Op::Difference, whole, taken))])
            }
            ("tuple", _, Type::Tuple(types)) if types.len() == parts.len() => {
                let factors = parts.iter().zip(&**types).map(|(part, ty)| self.multiset(part, ty));
                let factors = factors.collect::<Translated<Vec<_>>>()?;
                Ok(self.product(&factors, types))
            }
            _ => self.single(term, colour),
        })
    }

    /// A colour, an operator that gives a multiset, or an element of a partition, which stands for its members.
    fn single(&mut self, term: &'a Element, colour: &Type) -> Translated<Vec<Term>> {
        if let Ok((_, group, partition)) = self.referent(term, "declaration")
            && group.name == "partitionelement"
            && self.named_sort(partition)? != *colour
        {
            return Ok(self
                .members(group, colour)?
                .into_iter()
                .map(|member| Term::Tokens(1, member))
                .collect());
        }
        let value = self.colour(term)?;
        Ok(vec![match value.ty.fits(&bag_of(colour)) {
            true => Term::Bag(value),
            false => Term::Tokens(1, self.fitted(value, colour, term)?),
        }])
    }

    fn sum(&mut self, parts: &[&'a Element], colour: &Type) -> Translated<Vec<Term>> {
        let sums = parts.iter().map(|part| self.multiset(part, colour));
        Ok(sums.collect::<Translated<Vec<_>>>()?.concat())
    }

    fn scaled(&mut self, factor: &'a Element, parts: &[&'a Element], colour: &Type) -> Translated<Vec<Term>> {
        let factor = self.colour_as(factor, &build::natural())?;
        let terms = self.sum(parts, colour)?;
        let known = build::as_integer(&factor).and_then(|factor| u64::try_from(factor).ok());
        let scale = |term: Term| match term {
            _ if known == Some(1) => term,
            Term::Tokens(number, colour)
                if let Some(product) = known.and_then(|it| it.checked_mul(number)) =>
            {
                Term::Tokens(product, colour)
            }
            term => Term::Bag(combine(Op::Scale, build::bag(&[term], colour), factor.clone())),
        };
        Ok(terms.into_iter().filter(|_| known != Some(0)).map(scale).collect())
    }

    fn all(&mut self, term: &'a Element, colour: &Type) -> Translated<Vec<Term>> {
        let ty = self.sort(term.first_child()?, "")?;
        match self.size(&ty) {
            _ if !ty.fits(colour) => Err(term.error("this `all` has not the sort that is due here")),
            None => Err(term.error("`all` needs a finite sort")),
            Some(..=MAX_WRITTEN) => self
                .values(&ty)
                .into_iter()
                .map(|value| Ok(Term::Tokens(1, self.fitted(value, colour, term)?)))
                .collect(),
            Some(_) => Ok(vec![Term::Bag(convert(self.listed(&ty), bag_of(colour)))]),
        }
    }

    /// The values of a finite sort, as a list.
    fn listed(&mut self, ty: &Type) -> Expr {
        let (function, arguments) = match ty {
            Type::Tuple(types) => (self.rows(types, 0), types.iter().map(|ty| self.listed(ty)).collect()),
            Type::Int(range) => {
                (self.range(), [range.min, range.max].into_iter().flatten().map(Expr::integer).collect())
            }
            _ => {
                let function = self.helpers.get(&("all", ty.clone())).copied().unwrap_or_else(|| {
                    self.model.new_constant("all", Expr::collect(self.values(ty), list_of(ty)))
                });
                self.helpers.insert(("all", ty.clone()), function);
                (function, Vec::new())
            }
        };
        self.model.call(function, arguments)
    }

    /// It splits in halves, since joining lists copies them.
    fn range(&mut self) -> FunctionId {
        if let Some(&known) = self.helpers.get(&("range", Type::Bool)) {
            return known;
        }
        let list = list_of(&Type::integer());
        let bounds = ["low", "high"].map(|it| self.model.new_variable(it, Type::integer()));
        let function = self.model.new_function("range", bounds.to_vec(), list.clone());
        let [low, high] = bounds.map(|bound| self.model.read(bound));
        let middle = arithmetic(Op::Div, arithmetic(Op::Add, low.clone(), high.clone()), Expr::integer(2));
        let halves =
            [[low.clone(), middle.clone()], [arithmetic(Op::Add, middle, Expr::integer(1)), high.clone()]];
        let [left, right] = halves.map(|half| self.model.call(function, half.to_vec()));
        let is_single = Expr::test(Op::Eq, [low.clone(), high]);
        self.model[function].body =
            Expr::conditional(is_single, Expr::collect(vec![low], list), combine(Op::Concat, left, right));
        self.helpers.insert(("range", Type::Bool), function);
        function
    }

    /// A tuple of multisets is their Cartesian product.
    fn product(&mut self, factors: &[Vec<Term>], types: &[Type]) -> Vec<Term> {
        let size = factors.iter().fold(1u64, |size, factor| size.saturating_mul(factor.len() as u64));
        if size <= MAX_WRITTEN {
            let rows = factors.iter().fold(vec![Vec::new()], |rows, factor| extended(&rows, factor));
            let token = |row: &Vec<Term>| {
                let weight = |term| build::known_weight(std::slice::from_ref(term));
                let number = row.iter().try_fold(1u64, |number, term| number.checked_mul(weight(term)?))?;
                Some(Term::Tokens(number, build::tuple(row.iter().map(|term| term.expr().clone()).collect())))
            };
            if let Some(tokens) = rows.iter().map(token).collect() {
                return tokens;
            }
        }
        let lists =
            factors.iter().zip(types).map(|(factor, ty)| convert(build::bag(factor, ty), list_of(ty)));
        let function = self.rows(types, 0);
        vec![Term::Bag(convert(
            self.model.call(function, lists.collect()),
            bag_of(&Type::Tuple(types.into())),
        ))]
    }

    /// The function that lists tuples, from `fixed` first components and a list for each of the others.
    fn rows(&mut self, types: &[Type], fixed: usize) -> FunctionId {
        let given =
            types.iter().enumerate().map(|(at, ty)| if at < fixed { ty.clone() } else { list_of(ty) });
        let (given, result): (Vec<Type>, _) = (given.collect(), list_of(&Type::Tuple(types.into())));
        let purpose = ("rows", Type::Function(given.clone().into(), result.clone().into()));
        if let Some(&known) = self.helpers.get(&purpose) {
            return known;
        }
        let parameters: Vec<_> =
            (1..).zip(given).map(|(at, ty)| self.model.new_variable(format!("part{at}"), ty)).collect();
        let values = self.model.read_all(&parameters);
        let function = self.model.new_function("rows", parameters, result.clone());
        self.model[function].body = match values.get(fixed) {
            None => Expr::collect(vec![build::tuple(values)], result),
            Some(list) => {
                let inner = self.rows(types, fixed + 1);
                build::on_list(
                    self.model,
                    list.clone(),
                    Expr::collect(Vec::new(), result),
                    |model, first, rest| {
                        let with = |value| [&values[..fixed], &[value], &values[fixed + 1..]].concat();
                        combine(Op::Concat, model.call(inner, with(first)), model.call(function, with(rest)))
                    },
                )
            }
        };
        self.helpers.insert(purpose, function);
        function
    }
}
