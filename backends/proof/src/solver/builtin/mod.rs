//! A small solver for linear integer arithmetic, so that the state equation, traps and equalities need no other program.

mod ratio;
mod search;
mod simplex;

use pahub_base::Budget;
use rustc_hash::FxHashMap;
use search::{Literal, Search, Verdict};
use simplex::Column;

use super::{Reply, Solver};
use crate::linear::{Row, combined};
use crate::setback::Done;
use crate::term::{Node, Operator, Range, Term, Terms, Valuation};

pub struct Builtin {
    /// It gives up a question after about so many operations on numbers.
    pub most_work: u64,
}

/// A sum of columns, and a constant.
type Sum = (Row<Column>, i128);

/// Turns terms into clauses over bounds on sums. Each method gives None where a number overflows.
struct Lowering<'t> {
    terms: &'t Terms,
    search: Search,
    literals: FxHashMap<Term, Literal>,
    sums: FxHashMap<Term, Sum>,
}

fn plus(left: &Sum, right: &Sum, factor: i128) -> Option<Sum> {
    let constant = crate::term::modest(left.1.checked_add(right.1.checked_mul(factor)?))?;
    Some((combined((&left.0, 1), (&right.0, factor))?, constant))
}

impl Lowering<'_> {
    /// The literals that a sum is not below a range, and not above it.
    fn within(&mut self, (row, constant): &Sum, Range { min, max }: Range) -> Option<[Literal; 2]> {
        let below = min.map_or(Some(!Literal::TRUE), |min| self.search.at_most(row, min - 1 - constant))?;
        Some([!below, max.map_or(Some(Literal::TRUE), |max| self.search.at_most(row, max - constant))?])
    }

    fn require(&mut self, premise: Literal, sum: &Sum, range: Range) -> Option<()> {
        for bound in self.within(sum, range)?.into_iter().filter(|&bound| bound != Literal::TRUE) {
            self.search.add_clause(vec![!premise, bound]);
        }
        Some(())
    }

    fn column(&mut self, range: Range) -> Option<Sum> {
        let sum = (vec![(self.search.simplex.add_column(), 1)], 0);
        self.require(Literal::TRUE, &sum, range).map(|()| sum)
    }

    fn all(&mut self, operands: Vec<Literal>) -> Literal {
        let whole = self.search.add_atom();
        operands.iter().for_each(|&operand| self.search.add_clause(vec![!whole, operand]));
        self.search.add_clause(operands.into_iter().map(|operand| !operand).chain([whole]).collect());
        whole
    }

    /// Lowers a term whose operands have been lowered.
    fn add(&mut self, term: Term) -> Option<()> {
        let literal = match self.terms[term] {
            Node::Bool(truth) => {
                if truth {
                    Literal::TRUE
                } else {
                    !Literal::TRUE
                }
            }
            Node::Not(inner) => !self.literals[&inner],
            Node::And(ref operands) => {
                self.all(operands.iter().map(|operand| self.literals[operand]).collect())
            }
            Node::AtMost(form, max) => {
                self.within(&self.sums[&form].clone(), Range { min: None, max: Some(max) })?[1]
            }
            Node::Equal(form, value) => {
                let bounds = self.within(&self.sums[&form].clone(), Range::only(value))?;
                self.all(bounds.to_vec())
            }
            _ => {
                let sum = self.number(term)?;
                self.sums.insert(term, sum);
                return Some(());
            }
        };
        self.literals.insert(term, literal);
        Some(())
    }

    fn number(&mut self, term: Term) -> Option<Sum> {
        let range = self.terms.range(term);
        match self.terms[term] {
            Node::Sum(ref addends, constant) => {
                // Each addend is a column of its own, and they were made in this order.
                let row = addends.iter().map(|(part, factor)| (self.sums[part].0[0].0, *factor));
                Some((row.collect(), constant))
            }
            Node::If(condition, then, otherwise) => {
                let own = self.column(range)?;
                let condition = self.literals[&condition];
                for (premise, side) in [(condition, then), (!condition, otherwise)] {
                    self.require(premise, &plus(&own, &self.sums[&side], -1)?, Range::only(0))?;
                }
                Some(own)
            }
            Node::Wrap(inner, min, max) => {
                let span = max - min + 1;
                let own = self.column(range)?;
                let turns =
                    self.column(self.terms.range(inner).plus(Range::only(-min)).divided(Range::only(span)))?;
                let whole = plus(&plus(&own, &turns, span)?, &self.sums[&inner], -1)?;
                self.require(Literal::TRUE, &whole, Range::only(0)).map(|()| own)
            }
            Node::Apply(Operator::Divide, dividend, divisor)
                if let Some(divisor) = self.terms.value(divisor) =>
            {
                let own = self.column(range)?;
                let remainder = plus(&self.sums[&dividend], &own, -divisor)?;
                self.require(Literal::TRUE, &remainder, Range::between(0, divisor - 1)).map(|()| own)
            }
            // What is not linear may have any value here, so a solution is tested before it is given.
            _ => self.column(range),
        }
    }
}

impl Solver for Builtin {
    fn solve(&mut self, terms: &Terms, facts: &[Term], goal: Term, budget: &Budget) -> Done<Reply> {
        let all = [facts, &[goal]].concat();
        let parts = terms.parts(all.iter().copied());
        let mut lowering = Lowering {
            terms,
            search: Search::new(),
            literals: FxHashMap::default(),
            sums: FxHashMap::default(),
        };
        let verdict = parts.iter().try_for_each(|&part| lowering.add(part)).and_then(|()| {
            let assumptions: Vec<Literal> = all.iter().map(|own| lowering.literals[own]).collect();
            lowering.search.solve(&assumptions, self.most_work, budget)
        });
        budget.check()?;
        Ok(match verdict {
            None => Reply::Unknown,
            Some(Verdict::Unsatisfiable(used)) => Reply::Unsatisfiable(
                facts.iter().copied().filter(|fact| used.contains(&lowering.literals[fact])).collect(),
            ),
            Some(Verdict::Satisfiable) => {
                let value =
                    |own: &Term| (*own, lowering.search.simplex.value(lowering.sums[own].0[0].0).floor());
                let mut solution: Valuation =
                    parts.iter().filter(|&&part| terms.is_variable(part)).map(value).collect();
                match all.iter().all(|&own| solution.holds(terms, own) == Some(true)) {
                    true => Reply::Satisfiable(solution),
                    false => Reply::Unknown,
                }
            }
        })
    }
}
