//! Data expressions. Each gets its possible readings from the inside out, at most one for each sort, which
//! keeps overloading polynomial. Its context then takes the reading that needs the fewest casts.

use std::rc::Rc;

use pahub_source::{Diagnostic, Ident, Span, deeper, every};

use super::Checker;
use super::casts::{cast, distance, join};
use super::standard::{self, NUMBERS, UPDATE};
use crate::syntax::{self, Binder, Container, Data, DataKind};
use crate::typed::{Expr, ExprKind, Sort, Standard, Variable};

/// Something that a text can mean, with the steps of widening inside it.
#[derive(Clone)]
pub(super) struct Reading<T = Expr> {
    pub meaning: T,
    cost: usize,
    /// Another meaning is as good.
    ambiguous: bool,
}

/// The readings of one expression: never none.
pub(super) type Readings = Vec<Reading>;

impl<T> Reading<T> {
    fn plain(meaning: T) -> Reading<T> {
        Reading { meaning, cost: 0, ambiguous: false }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Reading<U> {
        Reading { meaning: change(self.meaning), cost: self.cost, ambiguous: self.ambiguous }
    }

    /// Counts in the choices of a part that was read on its own.
    fn after<U>(self, part: &Reading<U>) -> Reading<T> {
        Reading { cost: self.cost + part.cost, ambiguous: self.ambiguous || part.ambiguous, ..self }
    }
}

pub(super) fn cheapest<T>(readings: impl Iterator<Item = Reading<T>>) -> Option<Reading<T>> {
    readings.reduce(|best, next| match next.cost.cmp(&best.cost) {
        std::cmp::Ordering::Less => next,
        std::cmp::Ordering::Equal => Reading { ambiguous: true, ..best },
        std::cmp::Ordering::Greater => best,
    })
}

fn fit(readings: &Readings, sort: &Sort) -> Option<Reading> {
    cheapest(readings.iter().filter_map(|reading| {
        let cost = reading.cost + distance(&reading.meaning.sort, sort)?;
        Some(Reading { meaning: cast(&reading.meaning, sort)?, cost, ambiguous: reading.ambiguous })
    }))
}

pub(super) fn fit_all(operands: &[Readings], sorts: &[Sort]) -> Option<Reading<Vec<Expr>>> {
    let mut fitted = Reading::plain(Vec::new());
    for (operand, sort) in operands.iter().zip(sorts) {
        let reading = fit(operand, sort)?;
        fitted = fitted.after(&reading);
        fitted.meaning.push(reading.meaning);
    }
    (operands.len() == sorts.len()).then_some(fitted)
}

fn one_for_each_sort(mut readings: Readings) -> Readings {
    let mut kept = Vec::new();
    while let Some(sort) = readings.first().map(|reading| reading.meaning.sort.clone()) {
        kept.extend(cheapest(readings.extract_if(.., |reading| reading.meaning.sort == sort)));
    }
    kept
}

/// The sorts that all these expressions might be cast to.
fn common_sorts(operands: &[Readings]) -> Vec<Sort> {
    operands.iter().fold(vec![Sort::Any], |sorts, readings| {
        let mut joined = Vec::new();
        for sort in
            readings.iter().flat_map(|it| sorts.iter().filter_map(|sort| join(sort, &it.meaning.sort)))
        {
            if !joined.contains(&sort) {
                joined.push(sort);
            }
        }
        joined
    })
}

/// Every way to take one item from each list.
fn combinations(choices: impl Iterator<Item = Vec<Sort>>) -> Vec<Vec<Sort>> {
    choices.fold(vec![vec![]], |prefixes, sorts| {
        let extended = |prefix: &Vec<Sort>, sort: &Sort| prefix.iter().chain([sort]).cloned().collect();
        prefixes.iter().flat_map(|prefix| sorts.iter().map(|sort| extended(prefix, sort))).collect()
    })
}

fn expr(kind: ExprKind, sort: Sort, span: Span) -> Expr {
    Expr { kind: Rc::new(kind), sort, span }
}

pub(super) fn variable_expr(variable: &Variable, span: Span) -> Expr {
    expr(ExprKind::Variable(variable.clone()), variable.sort.clone(), span)
}

fn lambda(variables: &[Variable], body: Expr, span: Span) -> Expr {
    let sort =
        Sort::Function(variables.iter().map(|it| it.sort.clone()).collect(), Rc::new(body.sort.clone()));
    expr(ExprKind::Binder(Binder::Lambda, variables.to_vec(), body), sort, span)
}

fn standard_readings(name: &str, operands: &[Readings], span: Span) -> Readings {
    if standard::arity(name).is_none() || operands.len() > 3 {
        return Vec::new();
    }
    let choices = operands.iter().map(|readings| readings.iter().map(|it| it.meaning.sort.clone()).collect());
    let mut readings: Readings = Vec::new();
    for instance in combinations(choices).iter().flat_map(|sorts| standard::instances(name, sorts)) {
        let Some(fitted) = fit_all(operands, &instance.parameters) else { continue };
        let reading = fitted.map(|it| expr(ExprKind::Standard(instance.function, it), instance.result, span));
        if readings.iter().all(|known| known.meaning != reading.meaning) {
            readings.push(reading);
        }
    }
    readings
}

/// The readings of a function value with arguments.
fn applications(heads: &[Reading], arguments: &[Readings], span: Span) -> Readings {
    let apply = |head: &Reading| {
        let Sort::Function(domain, result) = &head.meaning.sort else { return None };
        Some(fit_all(arguments, domain)?.after(head).map(|arguments| {
            let kind = match &*head.meaning.kind {
                ExprKind::Function(function) => ExprKind::Call(*function, arguments),
                _ => ExprKind::Apply(head.meaning.clone(), arguments),
            };
            expr(kind, Sort::clone(result), span)
        }))
    };
    heads.iter().filter_map(apply).collect()
}

impl Checker {
    /// Checks an expression in the present scope, and casts it to the sort that its place wants.
    pub fn expression(&mut self, tree: &Data, wanted: &Sort) -> Option<Expr> {
        let readings = self.readings(tree)?;
        let reading = self.expect_sort(&readings, wanted)?;
        self.unambiguous(reading, tree.span)
    }

    /// Checks an expression whose place wants no particular sort.
    pub fn infer(&mut self, tree: &Data) -> Option<Expr> {
        self.expression(tree, &Sort::Any)
    }

    /// The two sides of an equation: only the right one may be cast.
    pub(super) fn sides(&mut self, left: &Data, right: &Data) -> Option<(Expr, Expr)> {
        let lefts = self.readings(left);
        let rights = self.readings(right);
        let lefts = lefts?;
        let rights = rights?;
        let pairs = lefts.iter().filter_map(|left| {
            Some(fit(&rights, &left.meaning.sort)?.after(left).map(|right| (left.meaning.clone(), right)))
        });
        match cheapest(pairs) {
            Some(pair) => self.unambiguous(pair, left.span.to(right.span)),
            None => self.expect_sort(&rights, &lefts[0].meaning.sort).and(None),
        }
    }

    pub(super) fn unambiguous<T>(&mut self, reading: Reading<T>, span: Span) -> Option<T> {
        if reading.ambiguous {
            let error = Diagnostic::error("this can be read in more than one way");
            return self.fail(error.at(span, "several declarations of a name in here fit equally well"));
        }
        Some(reading.meaning)
    }

    fn expect_sort(&mut self, readings: &Readings, wanted: &Sort) -> Option<Reading> {
        fit(readings, wanted).or_else(|| {
            let found = &readings[0].meaning;
            let spelled = self.signature.spell(wanted);
            let error = Diagnostic::error(format!("expected an expression of sort {spelled}"))
                .at(found.span, format!("this has sort {}", self.spell_readings(readings)));
            self.fail(match (&found.sort, wanted) {
                (Sort::Number(from), Sort::Number(_)) => {
                    error.with_note(format!("`{from:?}2{spelled}` converts it"))
                }
                _ => error,
            })
        })
    }

    fn spell_readings(&self, readings: &Readings) -> String {
        readings.iter().map(|it| self.signature.spell(&it.meaning.sort)).collect::<Vec<_>>().join(" or ")
    }

    /// The error for operands that fit none of a name's declarations, which are given by their parameters.
    pub(super) fn misfit(&mut self, name: &str, operands: &[Readings], declared: &[Vec<Sort>], span: Span) {
        if let [parameters] = declared
            && parameters.len() == operands.len()
        {
            operands.iter().zip(parameters).for_each(|(operand, sort)| _ = self.expect_sort(operand, sort));
            return;
        }
        let found: Vec<String> = operands.iter().map(|readings| self.spell_readings(readings)).collect();
        let message = match found.len() {
            0 => format!("`{name}` needs arguments"),
            _ => format!("`{name}` cannot be applied to {}", found.join(" # ")),
        };
        let mut error = Diagnostic::error(message).at(span, "no declaration fits");
        for parameters in declared {
            let sorts = self.signature.spell_product(parameters);
            error = error
                .with_note(format!("it takes {}", if sorts.is_empty() { "no arguments" } else { &sorts }));
        }
        self.diagnostics.push(error);
    }

    pub(super) fn all_readings<'a>(
        &mut self,
        trees: impl IntoIterator<Item = &'a Data>,
    ) -> Option<Vec<Readings>> {
        every(trees.into_iter().map(|tree| self.readings(tree)))
    }

    fn readings(&mut self, tree: &Data) -> Option<Readings> {
        let span = tree.span;
        let only = |kind, sort| Some(vec![Reading::plain(expr(kind, sort, span))]);
        let readings = deeper(|| match &tree.kind {
            DataKind::Name(name) => self.name(name, span),
            DataKind::Bool(truth) => only(ExprKind::Bool(*truth), Sort::Bool),
            DataKind::Number(digits) => {
                let is_zero = digits.bytes().all(|digit| digit == b'0');
                only(ExprKind::Number(digits.clone()), if is_zero { Sort::NAT } else { Sort::POS })
            }
            DataKind::List(elements) => self.enumeration(Container::List, elements, ExprKind::Elements, span),
            DataKind::Set(elements) => self.enumeration(Container::FSet, elements, ExprKind::Elements, span),
            DataKind::Bag(entries) => {
                let counts = every(entries.iter().map(|(_, count)| self.expression(count, &Sort::NAT)))?;
                let build = |elements: Vec<Expr>| {
                    ExprKind::Counts(elements.into_iter().zip(counts.clone()).collect())
                };
                self.enumeration(Container::FBag, entries.iter().map(|(element, _)| element), build, span)
            }
            DataKind::And(operands) | DataKind::Or(operands) => {
                let function =
                    if matches!(tree.kind, DataKind::And(_)) { Standard::And } else { Standard::Or };
                let operands = every(operands.iter().map(|operand| self.expression(operand, &Sort::Bool)))?;
                only(ExprKind::Standard(function, operands), Sort::Bool)
            }
            DataKind::Comprehension(variable, body) => self.comprehension(variable, body, span),
            DataKind::Where(body, definitions) => self.local_definitions(body, definitions, span),
            DataKind::Binder(binder, variables, body) => self.binder(*binder, variables, body, span),
            DataKind::Prefix(prefix, operand) => self.call(prefix.symbol(), span, [&**operand], span),
            DataKind::Infix(infix, left, right) => self.call(infix.symbol(), span, [&**left, right], span),
            DataKind::Update(parts) => self.call(UPDATE, span, &**parts, span),
            DataKind::Apply(head, arguments) => match &head.kind {
                DataKind::Name(name) => self.call(name, head.span, arguments, span),
                _ => self.apply(head, arguments, span),
            },
        });
        readings.map(one_for_each_sort)
    }

    fn declared_functions(&self, name: &str, span: Span) -> Readings {
        let value = |&index: &usize| {
            let function = &self.signature.functions[index];
            let result = function.result.clone();
            Reading::plain(match function.parameters.as_slice() {
                [] => expr(ExprKind::Call(index, vec![]), result, span),
                domain => {
                    expr(ExprKind::Function(index), Sort::Function(domain.into(), Rc::new(result)), span)
                }
            })
        };
        self.functions.get(name).into_iter().flatten().map(value).collect()
    }

    fn name(&mut self, name: &str, span: Span) -> Option<Readings> {
        if let Some(variable) = self.variable(name) {
            return Some(vec![Reading::plain(variable_expr(variable, span))]);
        }
        let mut readings = self.declared_functions(name, span);
        if readings.is_empty() {
            readings = self.standard_values(name, span);
        }
        if readings.is_empty() { self.unknown(name, span) } else { Some(readings) }
    }

    /// A standard function on numbers without its arguments, as a `lambda` for each of its instances.
    fn standard_values(&mut self, name: &str, span: Span) -> Readings {
        let numbers = (0..standard::arity(name).unwrap_or(0)).map(|_| NUMBERS.map(Sort::Number).to_vec());
        let mut readings = Vec::new();
        for domain in combinations(numbers) {
            let fresh = |(sort, name)| self.fresh_variable(&Ident::generated(name), sort);
            let variables: Vec<Variable> = domain.into_iter().zip(["x", "y", "z"]).map(fresh).collect();
            let operands: Vec<_> =
                variables.iter().map(|it| vec![Reading::plain(variable_expr(it, span))]).collect();
            let bodies = standard_readings(name, &operands, span);
            readings.extend(bodies.into_iter().map(|body| body.map(|body| lambda(&variables, body, span))));
        }
        readings
    }

    fn unknown<T>(&mut self, name: &str, span: Span) -> Option<T> {
        if standard::arity(name).is_some() {
            return self
                .fail(Diagnostic::error(format!("`{name}` needs arguments")).at(span, "none is given"));
        }
        let variables = self.scope.iter().map(|variable| variable.name.text.as_str());
        let known = variables.chain(self.functions.keys().map(String::as_str));
        let known = known.chain(standard::names().map(|name| -> &str { name }));
        self.fail(Diagnostic::unknown("variable or function", &Ident::new(name, span), known))
    }

    /// A variable hides the functions of its name only where it can take the arguments itself.
    fn call<'a>(
        &mut self,
        name: &str,
        name_span: Span,
        arguments: impl IntoIterator<Item = &'a Data>,
        span: Span,
    ) -> Option<Readings> {
        let operands = self.all_readings(arguments);
        let variable = self.variable(name).map(|it| Reading::plain(variable_expr(it, name_span)));
        let functions = self.declared_functions(name, name_span);
        if variable.is_none() && functions.is_empty() && standard::arity(name).is_none() {
            return self.unknown(name, name_span);
        }
        let operands = operands?;
        let mut readings = applications(variable.as_slice(), &operands, span);
        if readings.is_empty() {
            readings = applications(&functions, &operands, span);
            // Of two readings with the same casts, the user's own function wins.
            let standard = standard_readings(name, &operands, span).into_iter();
            readings.extend(
                standard.map(|it| Reading { cost: it.cost + usize::from(!functions.is_empty()), ..it }),
            );
        }
        let heads: Readings = variable.into_iter().chain(functions).collect();
        self.require_some(readings, name, &heads, &operands, span)
    }

    fn apply(&mut self, head: &Data, arguments: &[Data], span: Span) -> Option<Readings> {
        let heads = self.readings(head);
        let operands = self.all_readings(arguments);
        let heads = heads?;
        let operands = operands?;
        let name = self.spell_readings(&heads);
        self.require_some(applications(&heads, &operands, span), &name, &heads, &operands, span)
    }

    fn require_some(
        &mut self,
        readings: Readings,
        name: &str,
        heads: &Readings,
        operands: &[Readings],
        span: Span,
    ) -> Option<Readings> {
        if !readings.is_empty() {
            return Some(readings);
        }
        let sortless = operands.iter().chain([heads]).flatten().any(|it| it.meaning.sort == Sort::Any);
        if !sortless || self.diagnostics.is_empty() {
            let domain = |head: &Reading| match &head.meaning.sort {
                Sort::Function(domain, _) => domain.to_vec(),
                _ => Vec::new(),
            };
            self.misfit(name, operands, &heads.iter().map(domain).collect::<Vec<_>>(), span);
        }
        None
    }

    fn enumeration<'a>(
        &mut self,
        container: Container,
        elements: impl IntoIterator<Item = &'a Data>,
        build: impl Fn(Vec<Expr>) -> ExprKind,
        span: Span,
    ) -> Option<Readings> {
        let elements = self.all_readings(elements)?;
        let reading = |sort: Sort| {
            let fitted = fit_all(&elements, &vec![sort.clone(); elements.len()])?;
            Some(fitted.map(|elements| expr(build(elements), sort.inside(container), span)))
        };
        let readings: Readings = common_sorts(&elements).into_iter().filter_map(reading).collect();
        if readings.is_empty() {
            return self.fail(Diagnostic::error("these elements have no sort in common").at(span, "in here"));
        }
        Some(readings)
    }

    fn comprehension(&mut self, variable: &syntax::Variable, body: &Data, span: Span) -> Option<Readings> {
        let bound = self.bind(std::slice::from_ref(variable));
        let bodies = self.readings(body);
        self.unbind(&bound);
        let bodies = bodies?;
        let (container, body) = match fit(&bodies, &Sort::NAT) {
            Some(count) if fit(&bodies, &Sort::Bool).is_none() => (Container::Bag, count),
            _ => (Container::Set, self.expect_sort(&bodies, &Sort::Bool)?),
        };
        let sort = bound[0].sort.clone().inside(container);
        Some(vec![body.map(|body| expr(ExprKind::Comprehension(bound[0].clone(), body), sort, span))])
    }

    fn binder(
        &mut self,
        binder: Binder,
        variables: &[syntax::Variable],
        body: &Data,
        span: Span,
    ) -> Option<Readings> {
        let bound = self.bind(variables);
        let bodies = self.readings(body);
        self.unbind(&bound);
        if binder == Binder::Lambda {
            return Some(bodies?.into_iter().map(|it| it.map(|body| lambda(&bound, body, span))).collect());
        }
        let body = self.expect_sort(&bodies?, &Sort::Bool)?;
        Some(vec![body.map(|body| expr(ExprKind::Binder(binder, bound, body), Sort::Bool, span))])
    }

    /// The definitions of one `whr` do not see each other.
    fn local_definitions(
        &mut self,
        body: &Data,
        definitions: &[(Ident, Data)],
        span: Span,
    ) -> Option<Readings> {
        self.require_distinct(definitions.iter().map(|(name, _)| name), "is defined twice");
        let values = every(definitions.iter().map(|(_, value)| self.infer(value)))?;
        let fresh =
            |((name, _), value): (&(Ident, Data), &Expr)| self.fresh_variable(name, value.sort.clone());
        let bound: Vec<Variable> = definitions.iter().zip(&values).map(fresh).collect();
        self.scope.extend(bound.iter().cloned());
        let bodies = self.readings(body);
        self.unbind(&bound);
        let definitions: Vec<(Variable, Expr)> = bound.into_iter().zip(values).collect();
        let wrap = |body: Expr| expr(ExprKind::Where(body.clone(), definitions.clone()), body.sort, span);
        Some(bodies?.into_iter().map(|body| body.map(wrap)).collect())
    }
}
