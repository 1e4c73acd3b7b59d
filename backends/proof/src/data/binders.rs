//! Variables that take any values which satisfy a condition: those of inputs, sums, bindings and quantifiers.

use std::collections::BTreeSet;

use pahub_ir::{Binder, Expr, ExprKind, Op, Type, VarId};
use pahub_source::deeper;

use super::{Evaluator, Scope, range_of};
use crate::setback::Done;
use crate::term::{Mark, Range, Term};
use crate::value::Value;

const DEEPEST_INPUT: usize = 8;

/// Values for some variables. They may hold new unknown numbers, for which the condition must be solved.
pub struct Solution {
    pub values: Scope,
    pub condition: Term,
    pub unknowns: Vec<Term>,
}

/// One search for solutions.
struct Search<'e> {
    variables: &'e [VarId],
    /// Each with those of the variables that it reads.
    conjuncts: Vec<(&'e Expr, Vec<VarId>)>,
    /// The length of the scope, and the state of the context, before it.
    depth: usize,
    mark: Mark,
    unknowns: Vec<Term>,
    found: Vec<Solution>,
}

fn add_conjuncts<'e>(condition: &'e Expr, all: &mut Vec<&'e Expr>) {
    match &condition.kind {
        ExprKind::Op(Op::And, operands) => operands.iter().for_each(|own| deeper(|| add_conjuncts(own, all))),
        _ => all.push(condition),
    }
}

/// What the open variables in a pattern of tuples and constructors must be, if the pattern is to equal a value.
fn exposed(pattern: &Expr, value: &Value, open: &[VarId], found: &mut Scope) {
    match &pattern.kind {
        ExprKind::Var(variable) if open.contains(variable) && found.iter().all(|own| own.0 != *variable) => {
            found.push((*variable, value.clone()));
        }
        ExprKind::Collect(parts) if matches!(pattern.ty, Type::Tuple(_)) => {
            parts.iter().enumerate().for_each(|(at, part)| exposed(part, &value.part(at), open, found));
        }
        ExprKind::Construct(position, fields) => {
            fields
                .iter()
                .enumerate()
                .for_each(|(at, own)| exposed(own, &value.field(*position, at), open, found));
        }
        _ => {}
    }
}

impl Evaluator<'_> {
    pub fn solutions(
        &mut self,
        variables: &[VarId],
        condition: &Expr,
        scope: &mut Scope,
    ) -> Done<Vec<Solution>> {
        let mut conjuncts = Vec::new();
        add_conjuncts(condition, &mut conjuncts);
        let with_reads = |conjunct| {
            let free = Expr::free_variables(conjunct);
            (conjunct, variables.iter().copied().filter(|variable| free.contains(variable)).collect())
        };
        let mut search = Search {
            variables,
            conjuncts: conjuncts.into_iter().map(with_reads).collect(),
            depth: scope.len(),
            mark: self.context.mark(),
            unknowns: Vec::new(),
            found: Vec::new(),
        };
        self.solve(&mut search, 0, scope)?;
        Ok(search.found)
    }

    /// Goes on with the conjunct at a position.
    fn solve(&mut self, search: &mut Search, position: usize, scope: &mut Scope) -> Done {
        let conjunct = search.conjuncts.get(position);
        let wanted = conjunct.map_or(search.variables, |conjunct| &conjunct.1);
        let is_open = |variable: &VarId| scope[search.depth..].iter().all(|own| own.0 != *variable);
        let open: Vec<VarId> = wanted.iter().copied().filter(is_open).collect();
        let conjunct = conjunct.map(|conjunct| conjunct.0);
        if open.is_empty() {
            let Some(conjunct) = conjunct else {
                let condition = self.terms.all(self.context.facts_since(search.mark));
                let values = scope[search.depth..].to_vec();
                search.found.push(Solution { values, condition, unknowns: search.unknowns.clone() });
                return Ok(());
            };
            let condition = self.condition(conjunct, scope)?;
            return self
                .under(condition, |this| deeper(|| this.solve(search, position + 1, scope)))
                .map(drop);
        }
        let known = search.unknowns.len();
        let mut constraints = Vec::new();
        let candidates = match conjunct.map_or(Ok(None), |conjunct| self.sources(conjunct, &open, scope))? {
            Some(candidates) => candidates,
            None => {
                let ty = &self.model[open[0]].ty;
                // A net's bindings are listed, so that each changes its places by constants.
                let values = match self.model.has_places().then(|| self.domain(ty, 0)).flatten() {
                    Some(values) => values,
                    None => vec![self.unknown(ty, 0, &mut search.unknowns, &mut constraints)?],
                };
                values.into_iter().map(|value| vec![(open[0], value)]).collect()
            }
        };
        for candidate in candidates {
            let depth = scope.len();
            let mut conditions = constraints.clone();
            for (variable, value) in candidate {
                if let ty @ Type::Int(_) = &self.model[variable].ty {
                    conditions.push(self.terms.within(value.number(), range_of(ty)));
                }
                scope.push((variable, value));
            }
            let fits = self.terms.all(&conditions);
            self.under(fits, |this| deeper(|| this.solve(search, position, scope)))?;
            scope.truncate(depth);
        }
        search.unknowns.truncate(known);
        Ok(())
    }

    /// The only values that some of the open variables can have, if a conjunct is an equation or a membership that tells.
    fn sources(&mut self, conjunct: &Expr, open: &[VarId], scope: &mut Scope) -> Done<Option<Vec<Scope>>> {
        let (is_member, sides) = match &conjunct.kind {
            ExprKind::Op(Op::Member, sides) if matches!(sides[1].ty, Type::Set(_) | Type::Bag(_)) => {
                (true, sides)
            }
            ExprKind::Op(Op::Eq, sides) => (false, sides),
            _ => return Ok(None),
        };
        let bindings = |pattern: &Expr, value: &Value| {
            let mut found = Vec::new();
            exposed(pattern, value, open, &mut found);
            found
        };
        for (pattern, source) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
            let is_closed = || source.free_variables().iter().all(|variable| !open.contains(variable));
            if bindings(pattern, &Value::ZERO).is_empty() || !is_closed() {
                if is_member {
                    break;
                }
                continue;
            }
            let value = self.value(source, scope)?;
            let all: BTreeSet<Scope> = match is_member {
                true => value.counts().map(|(element, _)| bindings(pattern, element)).collect(),
                false => BTreeSet::from([bindings(pattern, &value)]),
            };
            return Ok(Some(all.into_iter().collect()));
        }
        Ok(None)
    }

    /// A value of a type, with a new unknown at each leaf. It is well formed where the constraints hold.
    fn unknown(
        &mut self,
        ty: &Type,
        depth: usize,
        unknowns: &mut Vec<Term>,
        constraints: &mut Vec<Term>,
    ) -> Done<Value> {
        let mut parts = |this: &mut Self, types: Vec<&Type>, constraints: &mut Vec<Term>| {
            let parts = types.into_iter().map(|ty| this.unknown(ty, depth + 1, unknowns, constraints));
            parts.collect::<Done<Vec<_>>>().map(Value::of_parts)
        };
        match ty {
            _ if depth > DEEPEST_INPUT => self.refuse("an input or a quantifier over a recursive type"),
            Type::Bool | Type::Int(_) | Type::Name => {
                // A field of a constructor that is not in use is zero, whatever its type.
                let range = if depth == 0 { range_of(ty) } else { range_of(ty).hull(Range::only(0)) };
                let unknown = self.terms.variable(range);
                unknowns.push(unknown);
                constraints.push(self.terms.within(unknown, range_of(ty)));
                Ok(Value::Number(unknown))
            }
            Type::Tuple(types) => parts(self, types.iter().collect(), constraints),
            Type::Array(array) => parts(self, vec![&array.element; array.length as usize], constraints),
            Type::Data(data) if self.model[*data].is_listable() => {
                let constructors = &self.model[*data].constructors;
                let tag = self.terms.variable(Range::between(0, (constructors.len() as i128 - 1).max(0)));
                let mut all = vec![Value::Number(tag)];
                constraints.push(Term::bool(!constructors.is_empty()));
                for (position, constructor) in (0..).zip(constructors) {
                    let mut own = Vec::new();
                    let fields =
                        parts(self, constructor.fields.iter().map(|field| &field.ty).collect(), &mut own)?;
                    let is_in_use = self.terms.within(tag, Range::only(position));
                    let is_well_formed = self.terms.all(&own);
                    let is_zero = fields.equal(&mut self.terms, &Value::ZERO);
                    constraints.push(self.terms.choice(is_in_use, is_well_formed, is_zero));
                    all.push(fields);
                }
                unknowns.push(tag);
                Ok(Value::of_parts(all))
            }
            _ => self.refuse("an input or a quantifier over lists, sets, texts or functions"),
        }
    }

    pub(super) fn bind(
        &mut self,
        binder: Binder,
        variables: &[VarId],
        body: &Expr,
        ty: &Type,
        scope: &mut Scope,
    ) -> Done<Value> {
        if let Binder::Exists | Binder::Forall = binder {
            let sought = if binder == Binder::Exists { body } else { &body.clone().negated() };
            let exists = self.exists(variables, sought, scope)?;
            let truth = if binder == Binder::Exists { exists } else { self.terms.not(exists) };
            return Ok(Value::Number(self.terms.indicator(truth)));
        }
        let mut results = Vec::new();
        for point in self.points(ty)? {
            let depth = scope.len();
            scope.extend(variables.iter().copied().zip(point.iter().cloned()));
            results.push((point[0].clone(), self.value(body, scope)?));
            scope.truncate(depth);
        }
        Ok(match binder {
            Binder::Lambda => Value::of_parts(results.into_iter().map(|result| result.1)),
            _ => Value::of_counts(
                results.into_iter().map(|(element, count)| (element, count.number())).collect(),
            ),
        })
    }

    fn exists(&mut self, variables: &[VarId], body: &Expr, scope: &mut Scope) -> Done<Term> {
        let mut cases = Vec::new();
        for Solution { condition, unknowns, .. } in self.solutions(variables, body, scope)? {
            let (solvable, is_exact) = self.terms.solvable(&mut self.context, condition, &unknowns);
            if !is_exact || variables.iter().any(|&variable| self.model.is_narrowed(&self.model[variable].ty))
            {
                let name = &self.model[variables[0]].name;
                return self.refuse(format!(
                    "the quantifier over `{name}`, which no equation or small bound settles"
                ));
            }
            cases.push(solvable);
        }
        Ok(self.terms.any(&cases))
    }
}
