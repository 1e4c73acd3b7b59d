//! What is known on a path: conditions that hold, and the intervals that follow from them. It is quick and incomplete,
//! so it spares the solvers the questions that intervals settle.

use rustc_hash::FxHashMap;

use super::{Node, Range, Term, Terms};

/// How deep a question looks into a term, which bounds its cost whatever parts are shared.
const DEPTH: u32 = 6;
/// A bound on a longer sum is not passed on to its addends.
const MOST_ADDENDS: usize = 8;

#[derive(Clone, Default)]
pub struct Context {
    /// The conditions that were assumed, in order.
    facts: Vec<Term>,
    /// The ranges of forms, and of conditions as 0 or 1.
    ranges: FxHashMap<Term, Range>,
    /// Each change of a range, with the range before it.
    trail: Vec<(Term, Option<Range>)>,
}

/// A moment to which a context can return.
#[derive(Clone, Copy)]
pub struct Mark {
    facts: usize,
    trail: usize,
}

impl Context {
    pub fn mark(&self) -> Mark {
        Mark { facts: self.facts.len(), trail: self.trail.len() }
    }

    pub fn restore(&mut self, mark: Mark) {
        self.facts.truncate(mark.facts);
        for (term, old) in self.trail.drain(mark.trail..).rev() {
            match old {
                Some(range) => self.ranges.insert(term, range),
                None => self.ranges.remove(&term),
            };
        }
    }

    pub fn facts(&self) -> &[Term] {
        &self.facts
    }

    pub fn facts_since(&self, mark: Mark) -> &[Term] {
        &self.facts[mark.facts..]
    }

    /// Gives a variable a range for good, which may be wider than before. Nothing may have been assumed.
    pub fn set_range(&mut self, variable: Term, range: Range) {
        self.ranges.insert(variable, range);
    }

    /// False if the condition is seen to contradict what is known. The context must then be restored.
    pub fn assume(&mut self, terms: &Terms, condition: Term) -> bool {
        if self.ranges.get(&condition) == Some(&Range::only(0)) {
            return false;
        }
        for &conjunct in terms.conjuncts(condition).iter() {
            match self.decide(terms, conjunct) {
                Some(true) => {}
                Some(false) => return false,
                None => {
                    self.facts.push(conjunct);
                    if !self.learn(terms, conjunct, true, DEPTH) {
                        return false;
                    }
                }
            }
        }
        true
    }

    fn learn(&mut self, terms: &Terms, condition: Term, truth: bool, depth: u32) -> bool {
        match (&terms[condition], truth) {
            (Node::Bool(own), _) => *own == truth,
            (&Node::Not(inner), _) => self.learn(terms, inner, !truth, depth),
            (&Node::AtMost(form, max), true) => {
                self.confine(terms, form, Range { min: None, max: Some(max) })
            }
            (&Node::AtMost(form, max), false) => {
                self.confine(terms, form, Range { min: Some(max + 1), max: None })
            }
            (&Node::Equal(form, value), true) => self.confine(terms, form, Range::only(value)),
            (&Node::Equal(form, value), false) => {
                self.note(condition, Range::only(0));
                let Range { min, max } = self.range(terms, form);
                let min = min.filter(|&min| min == value).map(|min| min + 1);
                let max = max.filter(|&max| max == value).map(|max| max - 1);
                self.confine(terms, form, Range { min, max })
            }
            (Node::And(operands), true) => {
                depth == 0 || operands.iter().all(|&operand| self.learn(terms, operand, true, depth - 1))
            }
            (Node::And(operands), false) => {
                let mut open =
                    operands.iter().filter(|&&operand| self.truth(terms, operand, 1) != Some(true));
                let open = [open.next().copied(), open.next().copied()];
                self.note(condition, Range::only(0));
                match open {
                    [None, _] => false,
                    [Some(only), None] if depth > 0 => self.learn(terms, only, false, depth - 1),
                    _ => true,
                }
            }
            _ => unreachable!("only a condition is assumed"),
        }
    }

    fn note(&mut self, term: Term, range: Range) {
        self.trail.push((term, self.ranges.insert(term, range)));
    }

    fn confine(&mut self, terms: &Terms, form: Term, wanted: Range) -> bool {
        let old = self.known_range(terms, form, 0);
        let new = old.meet(wanted);
        if new == old || new.is_empty() {
            return !new.is_empty();
        }
        self.note(form, new);
        let Node::Sum(addends, _) = &terms[form] else { return true };
        addends.len() > MOST_ADDENDS
            || addends.iter().all(|&(own, factor)| {
                let others = addends.iter().filter(|addend| addend.0 != own);
                let rest = others.fold(new, |rest, &(other, factor)| {
                    rest.plus(self.known_range(terms, other, 0).scaled(-factor))
                });
                self.confine(terms, own, rest.unscaled(factor))
            })
    }

    /// The truth of a condition, if it is seen to follow from what is known.
    pub fn decide(&mut self, terms: &Terms, condition: Term) -> Option<bool> {
        self.truth(terms, condition, DEPTH)
    }

    fn truth(&mut self, terms: &Terms, condition: Term, depth: u32) -> Option<bool> {
        if let Some(known) = self.ranges.get(&condition) {
            return known.value().map(|value| value == 1);
        }
        match &terms[condition] {
            Node::Bool(truth) => Some(*truth),
            Node::Not(inner) => self.truth(terms, *inner, depth).map(|truth| !truth),
            Node::And(_) if depth == 0 => None,
            Node::And(operands) => {
                let mut all = Some(true);
                for &operand in operands.iter() {
                    match self.truth(terms, operand, depth - 1) {
                        Some(false) => return Some(false),
                        Some(true) => {}
                        None => all = None,
                    }
                }
                all
            }
            _ => {
                let (form, wanted) = terms.as_bound(condition)?;
                let own = self.known_range(terms, form, depth / 2);
                if wanted.covers(own) { Some(true) } else { wanted.meet(own).is_empty().then_some(false) }
            }
        }
    }

    /// The values that a number can have here.
    pub fn range(&mut self, terms: &Terms, number: Term) -> Range {
        self.known_range(terms, number, DEPTH / 2)
    }

    /// Like [`Self::range`], and also uses what is known of the number's form.
    pub fn tight_range(&mut self, terms: &mut Terms, number: Term) -> Range {
        if terms.value(number).is_some() {
            return terms.range(number);
        }
        let (factor, form, constant) = terms.as_form(number);
        self.range(terms, form).scaled(factor).plus(Range::only(constant))
    }

    fn known_range(&mut self, terms: &Terms, number: Term, depth: u32) -> Range {
        let known =
            self.ranges.get(&number).map_or(terms.range(number), |range| range.meet(terms.range(number)));
        let by_parts = match terms[number] {
            Node::Sum(ref addends, constant) => {
                addends.iter().fold(Range::only(constant), |sum, &(term, factor)| {
                    sum.plus(self.known_range(terms, term, depth).scaled(factor))
                })
            }
            _ if depth == 0 => return known,
            Node::If(condition, then, otherwise) => {
                let sides = [(true, then), (false, otherwise)].map(|(truth, side)| {
                    let mark = self.mark();
                    let is_possible = self.truth(terms, condition, depth) != Some(!truth)
                        && self.learn(terms, condition, truth, 1);
                    let range = is_possible.then(|| self.known_range(terms, side, depth - 1));
                    self.restore(mark);
                    range
                });
                sides.into_iter().flatten().reduce(Range::hull).unwrap_or(known)
            }
            Node::Wrap(inner, ..) => {
                let inner = self.known_range(terms, inner, depth - 1);
                if terms.range(number).covers(inner) { inner } else { known }
            }
            Node::Apply(operator, left, right) => {
                let [left, right] = [left, right].map(|side| self.known_range(terms, side, depth - 1));
                operator.on_ranges(left, right)
            }
            _ => known,
        };
        known.meet(by_parts)
    }

    /// A term that has the same value wherever the facts hold.
    pub fn simplify(&mut self, terms: &mut Terms, term: Term) -> Term {
        terms.rewrite(term, &mut FxHashMap::default(), &mut |terms, part| match terms[part] {
            Node::AtMost(..) | Node::Equal(..) | Node::And(_) => {
                self.truth(terms, part, 2).map_or(part, Term::bool)
            }
            Node::Wrap(inner, min, max) => {
                if Range::between(min, max).covers(self.tight_range(terms, inner)) { inner } else { part }
            }
            _ => part,
        })
    }
}
