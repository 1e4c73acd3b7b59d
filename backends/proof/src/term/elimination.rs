//! Getting rid of *unknowns*: variables for which some value is sought, as for a sum or an input.

use pahub_source::deeper;

use super::{Context, Node, Range, Substitution, Term, Terms};

/// Unknowns are tried value by value as long as that makes no more than so many cases.
const MOST_CASES: i128 = 64;
/// The same for a quantifier, which has no other way.
const MOST_INSTANCES: i128 = 1024;

/// Some of the solutions of a condition.
#[derive(Clone)]
pub struct Case {
    /// What is left of the condition.
    pub condition: Term,
    pub unknowns: Vec<Term>,
    /// The values of the other unknowns.
    values: Vec<(Term, Term)>,
}

impl Case {
    pub fn substitution(&self) -> Substitution {
        self.values.iter().copied().collect()
    }

    fn with_value(&self, terms: &mut Terms, unknown: Term, value: Term) -> Case {
        let mut substitution = Substitution::from_iter([(unknown, value)]);
        let fits = terms.within(value, terms.range(unknown));
        let condition = substitution.apply(terms, self.condition);
        let earlier = self.values.iter().map(|&(other, own)| (other, substitution.apply(terms, own)));
        Case {
            values: earlier.chain([(unknown, value)]).collect(),
            condition: terms.all(&[condition, fits]),
            unknowns: self.unknowns.iter().copied().filter(|&other| other != unknown).collect(),
        }
    }

    /// The terms at which a conjunct bounds an unknown, each with the side of the term on which the unknown must lie.
    fn bounds(&self, terms: &mut Terms, unknown: Term) -> Vec<(Term, std::cmp::Ordering)> {
        let mut found = Vec::new();
        for &conjunct in terms.conjuncts(self.condition).iter() {
            let Some((form, range)) = terms.as_bound(conjunct) else { continue };
            let Some(&(_, sign @ (1 | -1))) = terms.addends(form).0.iter().find(|addend| addend.0 == unknown)
            else {
                continue;
            };
            let rest = terms.sum(&[(form, 1), (unknown, -sign)], 0);
            if let Some(bound) =
                range.min.or(range.max).filter(|_| !terms.variables([rest]).contains(&unknown))
            {
                let side = (i128::from(range.min.is_some()) - i128::from(range.max.is_some())) * sign;
                found.push((terms.sum(&[(rest, -sign)], bound * sign), side.cmp(&0)));
            }
        }
        found
    }

    fn by_equations(mut self, terms: &mut Terms) -> Case {
        loop {
            let solved = self.unknowns.iter().find_map(|&unknown| {
                let bounds = self.bounds(terms, unknown);
                bounds.into_iter().find(|(_, side)| side.is_eq()).map(|(value, _)| (unknown, value))
            });
            let Some((unknown, value)) = solved else { return self };
            self = self.with_value(terms, unknown, value);
        }
    }

    /// The unknown with the fewest values, and those. None if there is none, or the case has no solution.
    fn narrowest(&self, terms: &Terms, context: &mut Context) -> Option<(Term, Range)> {
        let mark = context.mark();
        let is_possible = context.assume(terms, self.condition);
        let ranges = self.unknowns.iter().map(|&unknown| (unknown, context.range(terms, unknown)));
        let narrowest = ranges.min_by_key(|(_, range)| range.size().unwrap_or(i128::MAX));
        context.restore(mark);
        narrowest.filter(|_| is_possible)
    }

    /// Whether the conjuncts bound an unknown on both sides, so that a search can list its values.
    pub fn confines(&self, terms: &mut Terms, context: &mut Context, unknown: Term) -> bool {
        const MOST_LISTED: i128 = 1 << 24;
        let Range { min, max } = context.range(terms, unknown);
        let bounds = self.bounds(terms, unknown);
        let [below, above] = [std::cmp::Ordering::Greater, std::cmp::Ordering::Less]
            .map(|side| bounds.iter().any(|&(bound, own)| own == side && terms.value(bound).is_none()));
        match (Range { min, max }).size() {
            Some(size) if size <= MOST_LISTED => true,
            _ => below && (above || max.is_some()) || above && min.is_some(),
        }
    }
}

impl Terms {
    /// Cases that together have just the solutions of a condition, with as few unknowns as is cheap.
    pub fn cases(&mut self, context: &mut Context, condition: Term, unknowns: &[Term]) -> Vec<Case> {
        let mut cases = Vec::new();
        let whole = Case { condition, unknowns: unknowns.to_vec(), values: Vec::new() };
        self.split(context, whole, MOST_CASES, &mut cases);
        cases
    }

    fn split(&mut self, context: &mut Context, case: Case, room: i128, cases: &mut Vec<Case>) {
        let case = case.by_equations(self);
        match case.narrowest(self, context) {
            _ if case.condition == Term::FALSE => {}
            None if !case.unknowns.is_empty() => {}
            Some((unknown, Range { min: Some(min), max: Some(max) })) if max - min < room => {
                for value in min..=max {
                    let value = self.number(value);
                    let one = case.with_value(self, unknown, value);
                    self.split(context, one, room / (max - min + 1), cases);
                }
            }
            _ => cases.push(case),
        }
    }

    /// A condition without the unknowns, under which the given one has a solution. The flag tells whether it is known to
    /// hold wherever there is one.
    pub fn solvable(&mut self, context: &mut Context, condition: Term, unknowns: &[Term]) -> (Term, bool) {
        let mut is_exact = true;
        let whole = Case { condition, unknowns: unknowns.to_vec(), values: Vec::new() };
        (self.instances(context, whole, MOST_INSTANCES, &mut is_exact), is_exact)
    }

    fn instances(&mut self, context: &mut Context, mut case: Case, room: i128, is_exact: &mut bool) -> Term {
        if case.unknowns.is_empty() {
            return case.condition;
        }
        case = case.by_equations(self);
        let present = self.variables([case.condition]);
        case.unknowns.retain(|unknown| present.contains(unknown));
        let Some((unknown, range)) = case.narrowest(self, context) else {
            return if case.unknowns.is_empty() { case.condition } else { Term::FALSE };
        };
        let alternatives: Vec<Case> = match (self[case.condition].clone(), range.size()) {
            (Node::Not(inner), _) if let Node::And(denied) = self[inner].clone() => {
                denied.iter().map(|&operand| Case { condition: self.not(operand), ..case.clone() }).collect()
            }
            (_, Some(size)) if size <= room => {
                let values: Vec<Term> =
                    (0..size).map(|at| self.number(range.min.unwrap_or(0) + at)).collect();
                values.into_iter().map(|value| case.with_value(self, unknown, value)).collect()
            }
            _ => {
                let values = self.test_points(&case, unknown, is_exact);
                values.into_iter().map(|value| case.with_value(self, unknown, value)).collect()
            }
        };
        if room == 0 {
            *is_exact = false;
            return Term::FALSE;
        }
        let room = room / alternatives.len().max(1) as i128;
        let each = |own| deeper(|| self.instances(context, own, room, is_exact));
        let all: Vec<Term> = alternatives.into_iter().map(each).collect();
        self.any(&all)
    }

    /// If only bounds constrain an unknown, it has a solution at one of them (Loos and Weispfenning, "Applying linear
    /// quantifier elimination", 1993).
    fn test_points(&mut self, case: &Case, unknown: Term, is_exact: &mut bool) -> Vec<Term> {
        let mut points: Vec<Term> = case.bounds(self, unknown).into_iter().map(|bound| bound.0).collect();
        let conjuncts = self.conjuncts(case.condition);
        let mentions = conjuncts.iter().filter(|&&conjunct| self.variables([conjunct]).contains(&unknown));
        *is_exact &= mentions.count() == points.len();
        let Range { min, max } = self.range(unknown);
        for value in min.into_iter().chain(max).chain([0, 1]) {
            points.push(self.number(value));
        }
        points.sort_unstable();
        points.dedup();
        points
    }
}
