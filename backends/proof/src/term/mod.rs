//! Terms of integer arithmetic. Each is stored once and in a normal form, so equal terms have equal numbers.
//!
//! A *condition* is a Boolean term. A *form* is a sum without a constant, whose coefficients have no common divisor and
//! whose first is positive. Each comparison is of a form with a constant, so `2y >= 2x + 1` is `x - y <= -1`.

mod context;
mod elimination;
mod range;
mod rewriting;

use std::ops::Index;
use std::rc::Rc;

pub use context::{Context, Mark};
pub use elimination::Case;
pub use range::{Range, gcd, modest};
pub use rewriting::{Substitution, Valuation};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);
    pub const ZERO: Term = Term(2);
    pub const ONE: Term = Term(3);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn bool(truth: bool) -> Term {
        if truth { Term::TRUE } else { Term::FALSE }
    }
}

/// Terms that are no sums, in order, each with its coefficient.
pub type Addends = Rc<[(Term, i128)]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Bool(bool),
    Not(Term),
    And(Rc<[Term]>),
    /// A form is at most a constant.
    AtMost(Term, i128),
    Equal(Term, i128),
    /// Addends and a constant. A number has no addends.
    Sum(Addends, i128),
    /// A variable, with a number that tells it from all others.
    Variable(u32),
    If(Term, Term, Term),
    /// The value between two bounds that differs from a term by a multiple of their span.
    Wrap(Term, i128, i128),
    Apply(Operator, Term, Term),
}

/// The arithmetic that no sum can express. A sum whose numbers would overflow is kept in this form too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Multiply,
    /// It rounds down. Its divisor is positive wherever its value matters.
    Divide,
}

pub struct Terms {
    nodes: Vec<Node>,
    /// By term: the values that it can have, given the ranges of the variables.
    ranges: Vec<Range>,
    numbers: FxHashMap<Node, Term>,
}

impl Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }
}

impl Default for Terms {
    fn default() -> Terms {
        let mut terms = Terms { nodes: Vec::new(), ranges: Vec::new(), numbers: FxHashMap::default() };
        terms.make(Node::Bool(false), Range::BIT);
        terms.make(Node::Bool(true), Range::BIT);
        terms.number(0);
        terms.number(1);
        terms
    }
}

impl Terms {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    fn make(&mut self, node: Node, range: Range) -> Term {
        *self.numbers.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.ranges.push(range);
            Term(self.nodes.len() as u32 - 1)
        })
    }

    pub fn range(&self, term: Term) -> Range {
        self.ranges[term.index()]
    }

    /// Every term is simplified on the assumption that the variable stays in its range, so each solver asserts that.
    pub fn variable(&mut self, range: Range) -> Term {
        self.make(Node::Variable(self.nodes.len() as u32), range)
    }

    pub fn is_variable(&self, term: Term) -> bool {
        matches!(self[term], Node::Variable(_))
    }

    /// The number must be [`modest`].
    pub fn number(&mut self, value: i128) -> Term {
        self.make(Node::Sum(Rc::new([]), value), Range::only(value))
    }

    pub fn value(&self, term: Term) -> Option<i128> {
        match &self[term] {
            Node::Sum(addends, constant) if addends.is_empty() => Some(*constant),
            _ => None,
        }
    }

    /// Any number as a sum.
    pub fn addends(&self, term: Term) -> (Addends, i128) {
        match &self[term] {
            Node::Sum(addends, constant) => (addends.clone(), *constant),
            _ => (Rc::new([(term, 1)]), 0),
        }
    }

    /// The sum of any numbers with their coefficients, and a constant.
    pub fn sum(&mut self, parts: &[(Term, i128)], constant: i128) -> Term {
        let Some((addends, constant)) = self.collected(parts, constant) else {
            let first = self.number(constant);
            return parts.iter().fold(first, |sum, &(term, factor)| {
                let factor = self.number(factor);
                let product = self.applied(Operator::Multiply, term, factor);
                self.applied(Operator::Add, sum, product)
            });
        };
        if let ([(only, 1)], 0) = (&addends[..], constant) {
            return *only;
        }
        let add = |sum: Range, &(term, factor): &(Term, i128)| sum.plus(self.range(term).scaled(factor));
        let range = addends.iter().fold(Range::only(constant), add);
        self.make(Node::Sum(addends.into(), constant), range)
    }

    /// None if a number grows too large.
    fn collected(&self, parts: &[(Term, i128)], mut constant: i128) -> Option<(Vec<(Term, i128)>, i128)> {
        let mut all = Vec::with_capacity(parts.len());
        for &(term, factor) in parts {
            let Node::Sum(addends, own) = &self[term] else {
                all.push((term, factor));
                continue;
            };
            constant = modest(constant.checked_add(own.checked_mul(factor)?))?;
            for &(term, own) in addends.iter() {
                all.push((term, modest(own.checked_mul(factor))?));
            }
        }
        all.sort_by_key(|addend| addend.0);
        let mut addends = Vec::with_capacity(all.len());
        for group in all.chunk_by(|left, right| left.0 == right.0) {
            let factor = modest(group.iter().try_fold(0i128, |sum, addend| sum.checked_add(addend.1)))?;
            addends.extend((factor != 0).then_some((group[0].0, factor)));
        }
        Some((addends, constant))
    }

    pub fn add(&mut self, left: Term, right: Term) -> Term {
        self.sum(&[(left, 1), (right, 1)], 0)
    }

    pub fn subtract(&mut self, left: Term, right: Term) -> Term {
        self.sum(&[(left, 1), (right, -1)], 0)
    }

    pub fn plus(&mut self, term: Term, constant: i128) -> Term {
        self.sum(&[(term, 1)], constant)
    }

    pub fn negative(&mut self, term: Term) -> Term {
        self.sum(&[(term, -1)], 0)
    }

    fn applied(&mut self, operator: Operator, left: Term, right: Term) -> Term {
        let range = operator.on_ranges(self.range(left), self.range(right));
        self.make(Node::Apply(operator, left, right), range)
    }

    pub fn multiply(&mut self, left: Term, right: Term) -> Term {
        match (self.value(left), self.value(right)) {
            (Some(factor), _) => self.sum(&[(right, factor)], 0),
            (_, Some(factor)) => self.sum(&[(left, factor)], 0),
            _ => self.applied(Operator::Multiply, left.min(right), left.max(right)),
        }
    }

    /// The quotient, rounded down, by a divisor that is positive wherever the result matters.
    pub fn divide(&mut self, dividend: Term, divisor: Term) -> Term {
        match self.range(dividend).divided(self.range(divisor)).value() {
            _ if divisor == Term::ONE => dividend,
            _ if self.value(divisor).is_some_and(|divisor| divisor <= 0) => Term::ZERO,
            Some(quotient) => self.number(quotient),
            None => self.applied(Operator::Divide, dividend, divisor),
        }
    }

    pub fn wrap(&mut self, term: Term, min: i128, max: i128) -> Term {
        let span = max - min + 1;
        let own = self.range(term);
        let turns = own.plus(Range::only(-min)).divided(Range::only(span)).value();
        match modest(turns.and_then(|turns| turns.checked_mul(span))) {
            Some(excess) => self.plus(term, -excess),
            None => self.make(Node::Wrap(term, min, max), Range::between(min, max)),
        }
    }

    pub fn conditional(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if condition == Term::TRUE || then == otherwise {
            return then;
        } else if condition == Term::FALSE {
            return otherwise;
        } else if let Some((then, otherwise)) = self.as_truth(then).zip(self.as_truth(otherwise)) {
            let truth = self.choice(condition, then, otherwise);
            return self.indicator(truth);
        } else if let Node::Not(inner) = self[condition] {
            return self.conditional(inner, otherwise, then);
        }
        self.make(Node::If(condition, then, otherwise), self.range(then).hull(self.range(otherwise)))
    }

    /// The number that is 1 where a condition holds, and 0 elsewhere.
    pub fn indicator(&mut self, condition: Term) -> Term {
        match self[condition] {
            Node::Bool(truth) => self.number(truth.into()),
            Node::Not(inner)
                if let Node::AtMost(bit, 0) = self[inner]
                    && self.range(bit) == Range::BIT =>
            {
                bit
            }
            Node::AtMost(bit, 0) if self.range(bit) == Range::BIT => self.subtract(Term::ONE, bit),
            _ => self.make(Node::If(condition, Term::ONE, Term::ZERO), Range::BIT),
        }
    }

    fn as_truth(&self, number: Term) -> Option<Term> {
        match self[number] {
            _ if number == Term::ZERO || number == Term::ONE => Some(Term::bool(number == Term::ONE)),
            Node::If(condition, Term::ONE, Term::ZERO) => Some(condition),
            _ => None,
        }
    }

    /// The condition that a number is positive. It undoes [`Self::indicator`].
    pub fn truth(&mut self, number: Term) -> Term {
        self.at_most(Term::ONE, number)
    }

    pub fn not(&mut self, condition: Term) -> Term {
        match self[condition] {
            Node::Bool(truth) => Term::bool(!truth),
            Node::Not(inner) => inner,
            _ => self.make(Node::Not(condition), Range::BIT),
        }
    }

    pub fn conjuncts(&self, condition: Term) -> Rc<[Term]> {
        match &self[condition] {
            Node::And(operands) => operands.clone(),
            Node::Bool(true) => Rc::new([]),
            _ => Rc::new([condition]),
        }
    }

    pub fn all(&mut self, conditions: &[Term]) -> Term {
        let mut operands = Vec::with_capacity(conditions.len());
        for &condition in conditions {
            match &self[condition] {
                Node::Bool(true) => {}
                Node::Bool(false) => return Term::FALSE,
                Node::And(inner) => operands.extend_from_slice(inner),
                _ => operands.push(condition),
            }
        }
        operands.sort_unstable();
        operands.dedup();
        let is_denied = |operand: &Term| matches!(self[*operand], Node::Not(inner) if operands.binary_search(&inner).is_ok());
        match operands[..] {
            [] => Term::TRUE,
            [only] => only,
            _ if operands.iter().any(is_denied) => Term::FALSE,
            _ => self.make(Node::And(operands.into()), Range::BIT),
        }
    }

    pub fn any(&mut self, conditions: &[Term]) -> Term {
        let negated: Vec<Term> = conditions.iter().map(|&condition| self.not(condition)).collect();
        let none = self.all(&negated);
        self.not(none)
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let unmet = self.not(premise);
        self.any(&[unmet, conclusion])
    }

    /// The conditional of conditions.
    pub fn choice(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let negated = self.not(condition);
        match (then, otherwise) {
            _ if then == otherwise => then,
            (Term::TRUE, _) => self.any(&[condition, otherwise]),
            (_, Term::TRUE) => self.any(&[negated, then]),
            _ => {
                let cases = [self.all(&[condition, then]), self.all(&[negated, otherwise])];
                self.any(&cases)
            }
        }
    }

    pub fn at_most(&mut self, left: Term, right: Term) -> Term {
        let difference = self.subtract(left, right);
        self.within(difference, Range { min: None, max: Some(0) })
    }

    pub fn less(&mut self, left: Term, right: Term) -> Term {
        let reverse = self.at_most(right, left);
        self.not(reverse)
    }

    pub fn equal(&mut self, left: Term, right: Term) -> Term {
        let difference = self.subtract(left, right);
        self.within(difference, Range::only(0))
    }

    /// A number that is no constant as `factor * form + constant`.
    pub fn as_form(&mut self, number: Term) -> (i128, Term, i128) {
        let Node::Sum(addends, constant) = self[number].clone() else { return (1, number, 0) };
        let divisor =
            addends.iter().fold(0, |divisor, addend| if divisor == 1 { 1 } else { gcd(divisor, addend.1) });
        let factor = divisor * addends[0].1.signum();
        let reduced: Vec<_> = addends.iter().map(|&(term, own)| (term, own / factor)).collect();
        (factor, self.sum(&reduced, 0), constant)
    }

    /// The condition that a number lies in a range.
    pub fn within(&mut self, number: Term, wanted: Range) -> Term {
        if wanted.covers(self.range(number)) {
            return Term::TRUE;
        } else if wanted.meet(self.range(number)).is_empty() {
            return Term::FALSE;
        }
        let (factor, form, constant) = self.as_form(number);
        // These numbers are modest, so their differences are exact.
        let shifted =
            Range { min: wanted.min.map(|min| min - constant), max: wanted.max.map(|max| max - constant) };
        let [min, max] = if factor > 0 {
            [shifted.min, shifted.max]
        } else {
            [shifted.max, shifted.min].map(|it| it.map(|it| -it))
        };
        let wanted = Range {
            min: min.map(|min| -(-min).div_euclid(factor.abs())),
            max: max.map(|max| max.div_euclid(factor.abs())),
        };
        self.form_within(form, wanted)
    }

    fn form_within(&mut self, form: Term, wanted: Range) -> Term {
        let own = self.range(form);
        let possible = wanted.meet(own);
        if possible.is_empty() || possible == own {
            return Term::bool(possible == own);
        }
        if let Node::If(condition, then, otherwise) = self[form]
            && (self.value(then).is_some() || self.value(otherwise).is_some())
        {
            let [then, otherwise] =
                [then, otherwise].map(|side| pahub_source::deeper(|| self.within(side, wanted)));
            return self.choice(condition, then, otherwise);
        }
        let min = possible.min.filter(|_| possible.min != own.min);
        let max = possible.max.filter(|_| possible.max != own.max);
        if let (Some(value), Some(_), Some(_)) = (possible.value(), min, max) {
            return self.make(Node::Equal(form, value), Range::BIT);
        }
        let below = min.map_or(Term::FALSE, |min| self.make(Node::AtMost(form, min - 1), Range::BIT));
        let bounds =
            [self.not(below), max.map_or(Term::TRUE, |max| self.make(Node::AtMost(form, max), Range::BIT))];
        self.all(&bounds)
    }

    /// The form that a comparison or the negation of an inequality is about, and the range to which it confines that.
    pub fn as_bound(&self, condition: Term) -> Option<(Term, Range)> {
        match self[condition] {
            Node::AtMost(form, max) => Some((form, Range { min: None, max: Some(max) })),
            Node::Equal(form, value) => Some((form, Range::only(value))),
            Node::Not(inner) if let Node::AtMost(form, max) = self[inner] => {
                Some((form, Range { min: Some(max + 1), max: None }))
            }
            _ => None,
        }
    }

    pub fn min(&mut self, left: Term, right: Term) -> Term {
        let is_left = self.at_most(left, right);
        self.conditional(is_left, left, right)
    }

    pub fn max(&mut self, left: Term, right: Term) -> Term {
        let is_right = self.at_most(left, right);
        self.conditional(is_right, right, left)
    }

    /// The quotient, rounded down, and the remainder, with the sign of the divisor. They mean nothing for a divisor of zero.
    pub fn floor_division(&mut self, dividend: Term, divisor: Term) -> [Term; 2] {
        let is_positive = self.at_most(Term::ZERO, divisor);
        let [signed, size] = [dividend, divisor].map(|own| {
            let negative = self.negative(own);
            self.conditional(is_positive, own, negative)
        });
        let size = self.max(size, Term::ONE);
        let quotient = self.divide(signed, size);
        let remainder = match self.value(divisor) {
            Some(divisor @ 1..) => self.wrap(dividend, 0, divisor - 1),
            _ => {
                let whole = self.multiply(quotient, divisor);
                self.subtract(dividend, whole)
            }
        };
        [quotient, remainder]
    }

    /// The quotient, rounded towards zero, and the remainder, with the sign of the dividend.
    pub fn truncating_division(&mut self, dividend: Term, divisor: Term) -> [Term; 2] {
        let signs = [dividend, divisor].map(|own| self.at_most(Term::ZERO, own));
        let size = self.signed(signs[0], dividend);
        let divisor = self.signed(signs[1], divisor);
        let [quotient, remainder] = self.floor_division(size, divisor).map(|own| self.signed(signs[0], own));
        [self.signed(signs[1], quotient), remainder]
    }

    /// The number where a condition holds, and its negative elsewhere.
    pub fn signed(&mut self, is_kept: Term, number: Term) -> Term {
        let negative = self.negative(number);
        self.conditional(is_kept, number, negative)
    }
}

impl Operator {
    pub fn on_ranges(self, left: Range, right: Range) -> Range {
        match self {
            Operator::Add => left.plus(right),
            Operator::Multiply => left.times(right),
            Operator::Divide => left.divided(right),
        }
    }
}

#[cfg(test)]
pub(crate) mod tests;
