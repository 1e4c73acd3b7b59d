//! Walks over terms: substitution, evaluation, and the variables that occur.

use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Node, Operator, Range, Term, Terms};

/// Terms for variables. It remembers what it has made of each term.
///
/// A term was simplified for the range of each of its variables. So the result means the same only where each
/// replacement lies in the range of the variable that it replaces.
#[derive(Clone, Default)]
pub struct Substitution(FxHashMap<Term, Term>);

impl FromIterator<(Term, Term)> for Substitution {
    fn from_iter<Pairs: IntoIterator<Item = (Term, Term)>>(pairs: Pairs) -> Substitution {
        Substitution(pairs.into_iter().collect())
    }
}

impl Substitution {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(&mut self, terms: &mut Terms, term: Term) -> Term {
        if self.is_empty() { term } else { terms.rewrite(term, &mut self.0, &mut |_, term| term) }
    }
}

impl Terms {
    pub fn for_each_operand(&self, term: Term, visit: &mut impl FnMut(Term)) {
        match &self[term] {
            Node::Bool(_) | Node::Variable(_) => {}
            Node::Not(only) | Node::AtMost(only, _) | Node::Equal(only, _) | Node::Wrap(only, ..) => {
                visit(*only)
            }
            Node::And(operands) => operands.iter().copied().for_each(visit),
            Node::Sum(addends, _) => addends.iter().map(|addend| addend.0).for_each(visit),
            Node::If(condition, then, otherwise) => {
                [*condition, *then, *otherwise].into_iter().for_each(visit)
            }
            Node::Apply(_, left, right) => [*left, *right].into_iter().for_each(visit),
        }
    }

    /// All that occurs in some terms, each once and after its operands.
    pub fn parts(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut pending: Vec<Term> = roots.into_iter().collect();
        let mut seen = FxHashSet::default();
        let mut parts = Vec::new();
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                parts.push(term);
                self.for_each_operand(term, &mut |operand| pending.push(operand));
            }
        }
        parts.sort_unstable();
        parts
    }

    /// The variables of some terms, in order.
    pub fn variables(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut parts = self.parts(roots);
        parts.retain(|&part| self.is_variable(part));
        parts
    }

    /// Makes a term again from the bottom up, and lets `change` replace each part. `known` has those that are done.
    pub fn rewrite(
        &mut self,
        term: Term,
        known: &mut FxHashMap<Term, Term>,
        change: &mut impl FnMut(&mut Terms, Term) -> Term,
    ) -> Term {
        if let Some(&result) = known.get(&term) {
            return result;
        }
        let mut operands = Vec::new();
        self.for_each_operand(term, &mut |operand| operands.push(operand));
        if operands.is_empty() {
            return term;
        }
        let mut is_same = true;
        for operand in &mut operands {
            let new = deeper(|| self.rewrite(*operand, known, change));
            is_same &= std::mem::replace(operand, new) == new;
        }
        let rebuilt = if is_same { term } else { self.with_operands(term, &operands) };
        let result = change(self, rebuilt);
        known.insert(term, result);
        result
    }

    fn with_operands(&mut self, term: Term, new: &[Term]) -> Term {
        match self[term].clone() {
            Node::Bool(_) | Node::Variable(_) => term,
            Node::Not(_) => self.not(new[0]),
            Node::And(_) => self.all(new),
            Node::AtMost(_, max) => self.within(new[0], Range { min: None, max: Some(max) }),
            Node::Equal(_, value) => self.within(new[0], Range::only(value)),
            Node::Sum(addends, constant) => {
                let parts: Vec<_> = new.iter().zip(addends.iter()).map(|(&new, old)| (new, old.1)).collect();
                self.sum(&parts, constant)
            }
            Node::If(..) => self.conditional(new[0], new[1], new[2]),
            Node::Wrap(_, min, max) => self.wrap(new[0], min, max),
            Node::Apply(Operator::Add, ..) => self.add(new[0], new[1]),
            Node::Apply(Operator::Multiply, ..) => self.multiply(new[0], new[1]),
            Node::Apply(Operator::Divide, ..) => self.divide(new[0], new[1]),
        }
    }
}

/// Values for variables, and the values of the terms that have been asked for since. A condition is 0 or 1, and a
/// variable that has been given no value is as near to 0 as its range allows.
#[derive(Clone, Default)]
pub struct Valuation {
    given: FxHashMap<Term, i128>,
    known: FxHashMap<Term, i128>,
}

impl FromIterator<(Term, i128)> for Valuation {
    fn from_iter<Pairs: IntoIterator<Item = (Term, i128)>>(pairs: Pairs) -> Valuation {
        Valuation { given: pairs.into_iter().collect(), known: FxHashMap::default() }
    }
}

impl Valuation {
    pub fn set(&mut self, variable: Term, value: i128) {
        self.given.insert(variable, value);
        if !self.known.is_empty() {
            self.known.clear();
        }
    }

    pub fn holds(&mut self, terms: &Terms, condition: Term) -> Option<bool> {
        self.value(terms, condition).map(|value| value == 1)
    }

    /// None if a number overflows.
    pub fn value(&mut self, terms: &Terms, term: Term) -> Option<i128> {
        let is_compound =
            matches!(terms[term], Node::If(..) | Node::Apply(..) | Node::Wrap(..) | Node::And(_));
        if !is_compound {
            return self.computed(terms, term);
        } else if let Some(&value) = self.known.get(&term) {
            return Some(value);
        }
        let value = deeper(|| self.computed(terms, term))?;
        self.known.insert(term, value);
        Some(value)
    }

    fn computed(&mut self, terms: &Terms, term: Term) -> Option<i128> {
        Some(match terms[term] {
            Node::Bool(truth) => truth.into(),
            Node::Variable(_) => self.given.get(&term).copied().unwrap_or_else(|| {
                let Range { min, max } = terms.range(term);
                min.unwrap_or(i128::MIN).max(max.unwrap_or(0).min(0))
            }),
            Node::Not(inner) => 1 - self.value(terms, inner)?,
            Node::And(ref operands) => {
                for &operand in operands.iter() {
                    if self.value(terms, operand)? == 0 {
                        return Some(0);
                    }
                }
                1
            }
            Node::AtMost(form, max) => (self.value(terms, form)? <= max).into(),
            Node::Equal(form, value) => (self.value(terms, form)? == value).into(),
            Node::Sum(ref addends, constant) => {
                addends.iter().try_fold(constant, |sum, &(term, factor)| {
                    sum.checked_add(self.value(terms, term)?.checked_mul(factor)?)
                })?
            }
            Node::If(condition, then, otherwise) => {
                let side = if self.holds(terms, condition)? { then } else { otherwise };
                self.value(terms, side)?
            }
            Node::Wrap(inner, min, max) => {
                min + self.value(terms, inner)?.checked_sub(min)?.rem_euclid(max - min + 1)
            }
            Node::Apply(operator, left, right) => {
                let left = self.value(terms, left)?;
                let right = self.value(terms, right)?;
                match operator {
                    Operator::Add => left.checked_add(right)?,
                    Operator::Multiply => left.checked_mul(right)?,
                    Operator::Divide if right > 0 => left.div_euclid(right),
                    Operator::Divide => 0,
                }
            }
        })
    }
}
