//! A search for a truth of each atom, with clauses learned from conflicts (Marques-Silva and Sakallah, "GRASP", 1999).
//! The simplex judges each set of truths, and a value that is no integer gets an atom to branch on.

use std::collections::{BTreeMap, BinaryHeap};

use pahub_base::Budget;
use rustc_hash::{FxHashMap, FxHashSet};

use super::simplex::{Column, Conflict, Side, Simplex};
use crate::linear::{Row, shorten};

/// An atom, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal(u32);

impl Literal {
    pub const TRUE: Literal = Literal(0);

    fn new(atom: usize, truth: bool) -> Literal {
        Literal(2 * atom as u32 + u32::from(!truth))
    }

    fn atom(self) -> usize {
        self.0 as usize / 2
    }

    fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }
}

impl std::ops::Not for Literal {
    type Output = Literal;

    fn not(self) -> Literal {
        Literal(self.0 ^ 1)
    }
}

#[derive(Clone, Default)]
struct Atom {
    truth: Option<bool>,
    level: usize,
    /// The clause that has forced its truth.
    reason: Option<usize>,
    /// It says that this column is at most this number.
    bound: Option<(Column, i128)>,
    last_truth: bool,
    activity: u64,
}

pub enum Verdict {
    /// The simplex has integers that satisfy all.
    Satisfiable,
    /// Some of the assumptions, which contradict one another.
    Unsatisfiable(FxHashSet<Literal>),
}

const MOST_BRANCHES: u32 = 2000;

pub struct Search {
    pub simplex: Simplex,
    atoms: Vec<Atom>,
    clauses: Vec<Vec<Literal>>,
    /// By literal: the clauses that have it in one of their first two places.
    watchers: Vec<Vec<usize>>,
    /// The literals that are true, and how many of them the clauses and the simplex have seen.
    trail: Vec<Literal>,
    propagated: usize,
    /// For each decision: the length of the trail and the mark of the simplex before it.
    decisions: Vec<(usize, usize)>,
    queue: BinaryHeap<(u64, usize)>,
    conflicts: u64,
    sums: FxHashMap<Row<Column>, Column>,
    bounds: BTreeMap<(Column, i128), Literal>,
    /// The literals from before all decisions that a conflict has used.
    used: FxHashSet<Literal>,
    /// The clauses of one literal.
    units: Vec<Literal>,
}

impl Search {
    pub fn new() -> Search {
        let mut search = Search {
            simplex: Simplex::default(),
            atoms: Vec::new(),
            clauses: Vec::new(),
            watchers: Vec::new(),
            trail: Vec::new(),
            propagated: 0,
            decisions: Vec::new(),
            queue: BinaryHeap::new(),
            conflicts: 0,
            sums: FxHashMap::default(),
            bounds: BTreeMap::new(),
            used: FxHashSet::default(),
            units: vec![Literal::TRUE],
        };
        search.add_atom();
        search
    }

    pub fn add_atom(&mut self) -> Literal {
        self.atoms.push(Atom::default());
        self.watchers.extend([Vec::new(), Vec::new()]);
        self.queue.push((0, self.atoms.len() - 1));
        Literal::new(self.atoms.len() - 1, true)
    }

    /// The literal that a sum is at most a number. None if a number overflows.
    pub fn at_most(&mut self, sum: &[(Column, i128)], max: i128) -> Option<Literal> {
        let Some(&(_, first)) = sum.first() else {
            return Some(if max >= 0 { Literal::TRUE } else { !Literal::TRUE });
        };
        let mut form: Row<Column> =
            sum.iter().map(|&(column, factor)| (column, factor * first.signum())).collect();
        shorten(&mut form);
        let max = max.div_euclid(first.abs() / form[0].1);
        let column = match (&form[..], self.sums.get(&form)) {
            ([(only, _)], _) | (_, Some(only)) => *only,
            _ => {
                let column = self.simplex.add_sum(&form)?;
                self.sums.insert(form, column);
                column
            }
        };
        Some(if first > 0 { self.bound(column, max) } else { !self.bound(column, -max - 1) })
    }

    fn bound(&mut self, column: Column, max: i128) -> Literal {
        if let Some(&known) = self.bounds.get(&(column, max)) {
            return known;
        }
        let literal = self.add_atom();
        self.atoms[literal.atom()].bound = Some((column, max));
        // Once the search has begun, the simplex alone relates the bounds of a column.
        if self.trail.is_empty() {
            let tighter = self.bounds.range((column, i128::MIN)..(column, max)).next_back().map(|own| *own.1);
            let looser = self.bounds.range((column, max)..=(column, i128::MAX)).next().map(|own| *own.1);
            tighter.inspect(|&tighter| self.add_clause(vec![!tighter, literal]));
            looser.inspect(|&looser| self.add_clause(vec![!literal, looser]));
        }
        self.bounds.insert((column, max), literal);
        literal
    }

    /// Adds a clause that has a literal, before the search begins.
    pub fn add_clause(&mut self, mut literals: Vec<Literal>) {
        literals.sort_unstable();
        literals.dedup();
        match literals[..] {
            [only] => self.units.push(only),
            _ => _ = self.watch(literals),
        }
    }

    fn watch(&mut self, literals: Vec<Literal>) -> usize {
        literals
            .iter()
            .take(2)
            .for_each(|literal| self.watchers[literal.0 as usize].push(self.clauses.len()));
        self.clauses.push(literals);
        self.clauses.len() - 1
    }

    fn truth(&self, literal: Literal) -> Option<bool> {
        self.atoms[literal.atom()].truth.map(|truth| truth == literal.is_positive())
    }

    fn assign(&mut self, literal: Literal, reason: Option<usize>) {
        let atom = &mut self.atoms[literal.atom()];
        atom.truth = Some(literal.is_positive());
        atom.level = self.decisions.len();
        atom.reason = reason;
        self.trail.push(literal);
    }

    fn decide(&mut self, literal: Literal) {
        self.decisions.push((self.trail.len(), self.simplex.mark()));
        self.assign(literal, None);
    }

    /// Draws the consequences of the trail. A conflict is a list of true literals that cannot all be.
    fn propagate(&mut self) -> Option<Result<(), Conflict>> {
        while let Some(&literal) = self.trail.get(self.propagated) {
            self.propagated += 1;
            if let Some((column, max)) = self.atoms[literal.atom()].bound {
                let (side, value) =
                    if literal.is_positive() { (Side::Upper, max) } else { (Side::Lower, max + 1) };
                if let conflict @ Err(_) = self.simplex.confine(column, side, value, literal)? {
                    return Some(conflict);
                }
            }
            if let Some(clause) = self.visit_watchers(!literal) {
                return Some(Err(self.clauses[clause].iter().map(|&own| !own).collect()));
            }
        }
        Some(Ok(()))
    }

    /// Finds other literals to watch in place of one that has become false. It gives a clause that is false, if any is.
    fn visit_watchers(&mut self, falsified: Literal) -> Option<usize> {
        let mut watchers = std::mem::take(&mut self.watchers[falsified.0 as usize]);
        let mut conflict = None;
        self.simplex.work += 1 + watchers.len() as u64;
        watchers.retain(|&number| {
            if self.clauses[number][0] == falsified {
                self.clauses[number].swap(0, 1);
            }
            let other = self.clauses[number][0];
            if conflict.is_some() || self.truth(other) == Some(true) {
                return true;
            }
            let open = (2..self.clauses[number].len())
                .find(|&at| self.truth(self.clauses[number][at]) != Some(false));
            match (open, self.truth(other)) {
                (Some(at), _) => {
                    self.clauses[number].swap(1, at);
                    self.watchers[self.clauses[number][1].0 as usize].push(number);
                }
                (None, None) => self.assign(other, Some(number)),
                (None, _) => conflict = Some(number),
            }
            open.is_none()
        });
        self.watchers[falsified.0 as usize] = watchers;
        conflict
    }

    fn backtrack(&mut self, level: usize) {
        let Some(&(length, mark)) = self.decisions.get(level) else { return };
        for literal in self.trail.drain(length..) {
            let atom = &mut self.atoms[literal.atom()];
            atom.truth = None;
            atom.last_truth = literal.is_positive();
            self.queue.push((atom.activity, literal.atom()));
        }
        self.propagated = length;
        self.decisions.truncate(level);
        self.simplex.restore(mark);
    }

    /// The true literals that have forced one.
    fn causes(&self, literal: Literal) -> Vec<Literal> {
        let clause = self.atoms[literal.atom()].reason.map_or(&[][..], |clause| &self.clauses[clause]);
        clause.iter().filter(|&&own| own != literal).map(|&own| !own).collect()
    }

    /// Learns a clause with one literal of the conflict's last level, and goes back to where that is forced. False if the
    /// conflict depends on no decision.
    fn learn(&mut self, conflict: Conflict) -> bool {
        let level = conflict.iter().map(|literal| self.atoms[literal.atom()].level).max().unwrap_or(0);
        if level == 0 {
            self.used.extend(conflict);
            return false;
        }
        self.backtrack(level);
        self.conflicts += 1;
        let mut seen = FxHashSet::default();
        let mut earlier = Vec::new();
        let mut open = 0;
        let mut causes = conflict;
        let mut position = self.trail.len();
        let pivot = loop {
            for literal in causes.into_iter().filter(|&literal| seen.insert(literal)) {
                // The atoms of the latest conflicts are decided first.
                self.atoms[literal.atom()].activity = self.conflicts;
                match self.atoms[literal.atom()].level {
                    0 => _ = self.used.insert(literal),
                    own if own == level => open += 1,
                    _ => earlier.push(!literal),
                }
            }
            position =
                (0..position).rfind(|&at| seen.contains(&self.trail[at])).expect("the level has a decision");
            open -= 1;
            if open == 0 {
                break self.trail[position];
            }
            causes = self.causes(self.trail[position]);
        };
        earlier.sort_by_key(|literal| std::cmp::Reverse(self.atoms[literal.atom()].level));
        self.backtrack(earlier.first().map_or(0, |literal| self.atoms[literal.atom()].level));
        let reason = (!earlier.is_empty()).then(|| self.watch([&[!pivot], &earlier[..]].concat()));
        self.assign(!pivot, reason);
        true
    }

    /// All that the used literals follow from.
    fn core(&mut self) -> Verdict {
        let mut pending: Vec<Literal> = self.used.iter().copied().collect();
        while let Some(literal) = pending.pop() {
            pending.extend(self.causes(literal).into_iter().filter(|&cause| self.used.insert(cause)));
        }
        Verdict::Unsatisfiable(std::mem::take(&mut self.used))
    }

    /// An atom without a truth, with the one that the simplex already satisfies.
    fn next_decision(&mut self) -> Option<Literal> {
        let number = std::iter::from_fn(|| self.queue.pop())
            .map(|own| own.1)
            .find(|&own| self.atoms[own].truth.is_none())?;
        let Atom { bound, last_truth, .. } = self.atoms[number];
        Some(Literal::new(
            number,
            bound.map_or(last_truth, |(column, max)| self.simplex.value(column).compare(max).is_le()),
        ))
    }

    /// A new atom whose both truths exclude the present value of a column, which is no integer.
    fn branch(&mut self, column: Column, turn: u32) -> Option<Literal> {
        let sum = if turn % 3 == 1 { self.simplex.split(column)? } else { vec![(column, 1)] };
        let add = |value: super::ratio::Ratio, &(part, factor): &(Column, i128)| {
            value.plus(self.simplex.value(part).times(factor, 1)?)
        };
        let value = sum.iter().try_fold(super::ratio::Ratio::whole(0), add)?;
        let literal = self.at_most(&sum, crate::term::modest(Some(value.floor()))?)?;
        Some(if value.floor() < 0 { !literal } else { literal })
            .filter(|&literal| self.truth(literal).is_none())
    }

    /// None if it gives up: at a limit, after so much work, or because a number overflows.
    pub fn solve(&mut self, assumptions: &[Literal], most_work: u64, budget: &Budget) -> Option<Verdict> {
        for &literal in std::mem::take(&mut self.units).iter().chain(assumptions) {
            match self.truth(literal) {
                None => self.assign(literal, None),
                Some(true) => {}
                Some(false) => {
                    return Some(Verdict::Unsatisfiable(FxHashSet::from_iter([literal, !literal])));
                }
            }
        }
        let mut next_poll = 0;
        let mut goes_on = |work: u64| {
            let is_due = work >= next_poll;
            next_poll = if is_due { work + 20_000 } else { next_poll };
            work < most_work && !(is_due && budget.check().is_err())
        };
        let mut branches = 0;
        let original = self.simplex.columns();
        while goes_on(self.simplex.work) {
            let judged = match self.propagate()? {
                Ok(()) => self.simplex.repair(&mut goes_on)?,
                conflict => conflict,
            };
            if let Err(conflict) = judged {
                if !self.learn(conflict) {
                    return Some(self.core());
                }
            } else if let Some(literal) = self.next_decision() {
                self.decide(literal);
            } else {
                let fractional: Vec<Column> =
                    (0..original).filter(|&it| self.simplex.value(it).integer().is_none()).collect();
                if fractional.is_empty() {
                    return Some(Verdict::Satisfiable);
                }
                branches += 1;
                self.simplex.work += original as u64;
                (branches < MOST_BRANCHES).then_some(())?;
                let literal =
                    self.branch(fractional[(branches as usize / 8) % fractional.len()], branches)?;
                self.decide(literal);
            }
        }
        None
    }
}
