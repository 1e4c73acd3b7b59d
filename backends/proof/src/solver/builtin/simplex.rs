//! Whether bounds on linear sums can all be met by rationals (Dutertre and de Moura, "A fast linear-arithmetic solver for
//! DPLL(T)", 2006). All numbers are exact, so there is no rounded answer to confirm. An operation gives None where one
//! would overflow.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::ratio::Ratio;
use super::search::Literal;
use crate::linear::{Row, coefficient, combined, eliminated};

/// An integer variable, or a name for a sum of earlier ones.
pub type Column = usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Lower,
    Upper,
}

#[derive(Clone, Copy)]
struct Bound {
    value: i128,
    cause: Literal,
}

#[derive(Default)]
pub struct Simplex {
    /// Each sums to zero, and has one *basic* column, which no other row has.
    rows: Vec<(Column, Row<Column>)>,
    /// By column: its row if it is basic, the rows in which it occurs, its value, and its bounds by side.
    own_rows: Vec<Option<usize>>,
    occurrences: Vec<FxHashSet<usize>>,
    values: Vec<Ratio>,
    bounds: Vec<[Option<Bound>; 2]>,
    /// Each change of a bound, with the bound before it.
    trail: Vec<(Column, Side, Option<Bound>)>,
    /// The basic columns that may be outside their bounds.
    suspects: BTreeSet<Column>,
    pub work: u64,
}

/// The causes of bounds that contradict one another.
pub type Conflict = Vec<Literal>;

impl Simplex {
    pub fn columns(&self) -> usize {
        self.values.len()
    }

    pub fn value(&self, column: Column) -> Ratio {
        self.values[column]
    }

    pub fn add_column(&mut self) -> Column {
        self.own_rows.push(None);
        self.occurrences.push(FxHashSet::default());
        self.values.push(Ratio::whole(0));
        self.bounds.push([None; 2]);
        self.values.len() - 1
    }

    /// A new column that equals a sum.
    pub fn add_sum(&mut self, sum: &[(Column, i128)]) -> Option<Column> {
        let column = self.add_column();
        let mut row = combined((sum, 1), (&[(column, 1)], -1))?;
        for &(part, factor) in sum {
            self.values[column] = self.values[column].plus(self.values[part].times(factor, 1)?)?;
            if let Some(own) = self.own_rows[part] {
                row = eliminated(&row, &self.rows[own].1, part)?;
                self.work += row.len() as u64;
            }
        }
        row.iter().for_each(|entry| _ = self.occurrences[entry.0].insert(self.rows.len()));
        self.own_rows[column] = Some(self.rows.len());
        self.rows.push((column, row));
        Some(column)
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn restore(&mut self, mark: usize) {
        for (column, side, old) in self.trail.drain(mark..).rev() {
            self.bounds[column][side as usize] = old;
        }
    }

    pub fn confine(
        &mut self,
        column: Column,
        side: Side,
        value: i128,
        cause: Literal,
    ) -> Option<Result<(), Conflict>> {
        let is_beyond =
            |first: i128, second: i128| if side == Side::Lower { first > second } else { first < second };
        let [own, opposite] = [side as usize, 1 - side as usize].map(|side| self.bounds[column][side]);
        if let Some(opposite) = opposite.filter(|opposite| is_beyond(value, opposite.value)) {
            return Some(Err(vec![cause, opposite.cause]));
        } else if own.is_some_and(|own| !is_beyond(value, own.value)) {
            return Some(Ok(()));
        }
        self.trail.push((column, side, own));
        self.bounds[column][side as usize] = Some(Bound { value, cause });
        if self.own_rows[column].is_some() {
            self.suspects.insert(column);
        } else if self.broken(column).is_some() {
            self.shift(column, Ratio::whole(value).plus(self.values[column].times(-1, 1)?)?)?;
        }
        Some(Ok(()))
    }

    /// The bound that a column's value is beyond.
    fn broken(&self, column: Column) -> Option<(Side, Bound)> {
        let [lower, upper] = self.bounds[column];
        let lower = lower.filter(|bound| self.values[column].compare(bound.value).is_lt());
        let upper = upper.filter(|bound| self.values[column].compare(bound.value).is_gt());
        lower.map(|bound| (Side::Lower, bound)).or(upper.map(|bound| (Side::Upper, bound)))
    }

    /// Changes a column that is not basic, and with it those that are.
    fn shift(&mut self, column: Column, change: Ratio) -> Option<()> {
        self.values[column] = self.values[column].plus(change)?;
        self.work += self.occurrences[column].len() as u64;
        for &row in &self.occurrences[column] {
            let (basic, row) = &self.rows[row];
            let own = change.times(-coefficient(row, column), coefficient(row, *basic))?;
            self.values[*basic] = self.values[*basic].plus(own)?;
            self.suspects.insert(*basic);
        }
        Some(())
    }

    /// Brings every column within its bounds. `goes_on` is asked before each pivot, with the work so far.
    pub fn repair(&mut self, goes_on: &mut impl FnMut(u64) -> bool) -> Option<Result<(), Conflict>> {
        let mut pivots = 0;
        while let Some(&basic) = self.suspects.first() {
            let Some((row, (side, bound))) = self.own_rows[basic].zip(self.broken(basic)) else {
                self.suspects.pop_first();
                continue;
            };
            goes_on(self.work).then_some(())?;
            let entries = &self.rows[row].1;
            self.work += entries.len() as u64;
            let own = coefficient(entries, basic);
            // The bound that keeps a column from moving the basic one towards its own bound.
            let obstacle = |&(column, factor): &(Column, i128)| {
                let must_rise = (side == Side::Lower) == (factor.signum() != own.signum());
                self.bounds[column][usize::from(must_rise)]
                    .filter(|it| self.values[column] == Ratio::whole(it.value))
            };
            let others = entries.iter().filter(|entry| entry.0 != basic);
            // Bland's rule, which takes the first column, cannot cycle. The other keeps the rows short.
            pivots += 1;
            let cost = |entry: &&(Column, i128)| {
                if pivots > self.rows.len() { 0 } else { self.occurrences[entry.0].len() }
            };
            let Some(&(entering, factor)) =
                others.clone().filter(|it| obstacle(it).is_none()).min_by_key(cost)
            else {
                return Some(Err(others
                    .filter_map(obstacle)
                    .chain([bound])
                    .map(|bound| bound.cause)
                    .collect()));
            };
            let lack = Ratio::whole(bound.value).plus(self.values[basic].times(-1, 1)?)?;
            self.shift(entering, lack.times(-own, factor)?)?;
            self.pivot(row, entering)?;
        }
        Some(Ok(()))
    }

    fn pivot(&mut self, row: usize, entering: Column) -> Option<()> {
        let leaving = std::mem::replace(&mut self.rows[row].0, entering);
        self.own_rows[leaving] = None;
        self.own_rows[entering] = Some(row);
        self.suspects.insert(entering);
        let others: Vec<usize> =
            self.occurrences[entering].iter().copied().filter(|&other| other != row).collect();
        for other in others {
            let new = eliminated(&self.rows[other].1, &self.rows[row].1, entering)?;
            self.work += (new.len() + self.rows[row].1.len()) as u64;
            for &(column, _) in &self.rows[row].1 {
                match coefficient(&new, column) {
                    0 => self.occurrences[column].remove(&other),
                    _ => self.occurrences[column].insert(other),
                };
            }
            self.rows[other].1 = new;
        }
        Some(())
    }

    /// For a basic column with a fractional value, a sum with whole coefficients that has one too, and that hardly moves
    /// with the other columns. To branch on it does what Gomory's cut would, and is right however it was rounded.
    pub fn split(&self, basic: Column) -> Option<Row<Column>> {
        let row = &self.rows[self.own_rows[basic]?].1;
        let own = coefficient(row, basic);
        let rounded = |&(column, factor): &(Column, i128)| {
            (column, Ratio::new(2 * factor + own, 2 * own).map_or(0, Ratio::floor))
        };
        Some(row.iter().map(rounded).filter(|entry| entry.1 != 0).collect())
    }
}
