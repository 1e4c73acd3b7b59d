//! The linear equations that all reachable states satisfy (Karr, "Affine relationships among variables of a program",
//! 1976). For a net they are its P-invariants.
//!
//! At first each variable equals its initial value. Each summand then leaves only those combinations that it keeps.

use pahub_base::Budget;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::linear::{Row, coefficient, combined, eliminated, shorten};
use crate::setback::Done;
use crate::system::{Role, System};
use crate::term::{Context, Node, Range, Term, Terms, gcd};

/// The key of an equation's constant.
const CONSTANT: Term = Term::ONE;
/// The key under which a row notes the factor by which it has been multiplied.
const SCALE: Term = Term::FALSE;
const MOST_WORK: usize = 1 << 26;
/// With more variables, a summand that only adds constants is taken to be enabled, which saves most of the work on a net.
const FEW_VARIABLES: usize = 256;
/// A wrap with such a span is a machine's arithmetic, on which a model seldom relies.
const MACHINE_SPAN: i128 = 256;

struct Equation {
    /// No other equation has it.
    pivot: Term,
    /// Whether the pivot is a location. Such an equation is given up first, so that the others tell data by locations.
    is_of_location: bool,
    /// Its entries sum to zero.
    row: Row<Term>,
}

#[derive(Default)]
pub struct Basis {
    equations: Vec<Option<Equation>>,
    pivots: FxHashMap<Term, usize>,
    occurrences: FxHashMap<Term, FxHashSet<usize>>,
    work: usize,
}

fn row_of(terms: &Terms, number: Term) -> Row<Term> {
    let (addends, constant) = terms.addends(number);
    (constant != 0).then_some((CONSTANT, constant)).into_iter().chain(addends.iter().copied()).collect()
}

impl Basis {
    /// The equations of one point. Each term is no sum, and comes with its value.
    pub fn of_point(system: &System, point: impl IntoIterator<Item = (Term, i128)>) -> Basis {
        let mut basis = Basis::default();
        for (number, (pivot, value)) in point.into_iter().enumerate() {
            let is_of_location =
                system.variable(pivot).is_some_and(|own| matches!(own.role, Role::Location(_)));
            let row = (value != 0).then_some((CONSTANT, -value)).into_iter().chain([(pivot, 1)]).collect();
            basis.equations.push(Some(Equation { pivot, is_of_location, row }));
            basis.pivots.insert(pivot, number);
            basis.occurrences.entry(pivot).or_default().insert(number);
        }
        basis
    }

    fn take(&mut self, number: usize) -> Equation {
        let equation = self.equations[number].take().expect("only an equation that is kept is asked for");
        self.pivots.remove(&equation.pivot);
        for (key, _) in &equation.row {
            self.occurrences.get_mut(key).map(|own| own.remove(&number));
        }
        equation
    }

    /// Keeps the combinations on which a linear function is zero. It is given for the equations on which it is not, as a
    /// fraction. None stands for one that has overflowed.
    fn confine(&mut self, values: Vec<(usize, Option<[i128; 2]>)>) {
        let mut taken: Vec<_> =
            values.into_iter().map(|(number, value)| (number, self.take(number), value)).collect();
        taken.retain(|own| own.2.is_some());
        let cheapest =
            (0..taken.len()).min_by_key(|&at| (!taken[at].1.is_of_location, taken[at].1.row.len()));
        let Some((_, dropped, Some([above, below]))) = cheapest.map(|at| taken.swap_remove(at)) else {
            return;
        };
        for (number, equation, value) in taken {
            let factors = value.and_then(|[own_above, own_below]| {
                above.checked_mul(own_below).zip(own_above.checked_mul(below))
            });
            let row = factors.and_then(|(ours, theirs)| {
                let divisor = gcd(ours, theirs);
                combined((&equation.row, ours / divisor), (&dropped.row, -theirs / divisor))
            });
            let Some(mut row) = row else { continue };
            shorten(&mut row);
            self.work += row.len();
            row.iter().for_each(|entry| _ = self.occurrences.entry(entry.0).or_default().insert(number));
            self.pivots.insert(equation.pivot, number);
            self.equations[number] = Some(Equation { row, ..equation });
        }
    }

    /// Keeps what also holds at another point.
    pub fn admit(&mut self, value: &mut impl FnMut(Term) -> Option<i128>) {
        let mut at_point = |row: &Row<Term>| {
            row.iter()
                .try_fold(0i128, |sum, &(key, factor)| sum.checked_add(value(key)?.checked_mul(factor)?))
        };
        let all = self
            .equations
            .iter()
            .enumerate()
            .filter_map(|(number, own)| Some((number, at_point(&own.as_ref()?.row))));
        let broken = all
            .filter(|own| own.1 != Some(0))
            .map(|(number, own)| (number, own.map(|own| [own, 1])))
            .collect();
        self.confine(broken);
    }

    /// A row without the pivots, which has a multiple of its value wherever the equations hold.
    fn reduced(&self, row: Row<Term>, further: &[Row<Term>]) -> Option<Row<Term>> {
        let own = row.iter().filter_map(|entry| self.equations[*self.pivots.get(&entry.0)?].as_ref());
        let own: Vec<_> = own.map(|equation| (&equation.row, equation.pivot)).collect();
        let further = further.iter().map(|row| (row, row[row.len() - 1].0));
        own.into_iter().chain(further).try_fold(row, |row, (pivot_row, pivot)| {
            if coefficient(&row, pivot) == 0 { Some(row) } else { eliminated(&row, pivot_row, pivot) }
        })
    }

    /// Gives up one equation that a summand does not keep, and tells whether there was any.
    fn weaken(&mut self, Transformer { changes, guard }: &Transformer) -> bool {
        let mut further: Vec<Row<Term>> = Vec::new();
        for row in guard {
            match self.reduced(row.clone(), &further).as_deref() {
                None | Some([]) => {}
                Some([(CONSTANT, _)]) => return false,
                Some(row) => further.push(row.to_vec()),
            }
        }
        let mut residues = FxHashMap::<usize, Option<Row<Term>>>::default();
        for (variable, change) in changes {
            for &number in self.occurrences.get(variable).into_iter().flatten() {
                let factor =
                    self.equations[number].as_ref().map_or(0, |own| coefficient(&own.row, *variable));
                let residue = residues.entry(number).or_insert_with(|| Some(vec![(SCALE, 1)]));
                *residue = residue.as_ref().and_then(|so_far| combined((so_far, 1), (change, factor)));
            }
        }
        self.work += residues.len();
        let mut residues: Vec<_> = residues
            .into_iter()
            .map(|(number, own)| (number, own.and_then(|own| self.reduced(own, &further))))
            .collect();
        residues.retain(|own| own.1.as_ref().is_none_or(|residue| residue.len() > 1));
        residues.sort_unstable_by_key(|own| own.0);
        let key = residues.iter().find_map(|own| Some(own.1.as_ref()?.last()?.0)).unwrap_or(CONSTANT);
        let values = residues
            .iter()
            .map(|(number, own)| (*number, own.as_ref().map(|own| [coefficient(own, key), own[0].1])));
        self.confine(values.filter(|own| own.1.is_none_or(|value| value[0] != 0)).collect());
        !residues.is_empty()
    }

    pub fn conditions(&self, terms: &mut Terms) -> Vec<Term> {
        let condition = |equation: &Equation| {
            let sum = terms.sum(&equation.row, 0);
            terms.within(sum, Range::only(0))
        };
        self.equations.iter().flatten().map(condition).collect()
    }
}

/// A summand, as far as it is linear.
struct Transformer {
    /// What it adds to each variable. A part that is not linear counts as a variable of its own.
    changes: Vec<(Term, Row<Term>)>,
    /// The equations in its guard.
    guard: Vec<Row<Term>>,
}

fn transformer(system: &mut System, summand: usize, context: &mut Context) -> Option<Transformer> {
    let summand = &system.summands[summand];
    let terms = &mut system.terms;
    context.assume(terms, summand.guard).then_some(())?;
    let mut changes = Vec::new();
    for &(variable, value) in &summand.updates {
        // The equations are only candidates, and they themselves often show that no such wrap takes place.
        let value = context.simplify(terms, value);
        let value = terms.rewrite(value, &mut FxHashMap::default(), &mut |terms, part| match terms[part] {
            Node::Wrap(inner, min, max) if max - min + 1 >= MACHINE_SPAN => inner,
            _ => part,
        });
        let change = terms.subtract(value, variable);
        changes.push((variable, row_of(terms, change)));
    }
    let adds_constants = changes.iter().flat_map(|change| &change.1).all(|entry| entry.0 == CONSTANT);
    let mut guard = Vec::new();
    for &conjunct in terms
        .conjuncts(summand.guard)
        .iter()
        .filter(|_| !adds_constants || system.variables.len() <= FEW_VARIABLES)
    {
        if let Some((form, _)) = terms.as_bound(conjunct)
            && let Some(value) = context.range(terms, form).value()
        {
            let difference = terms.plus(form, -value);
            guard.push(row_of(terms, difference));
        }
    }
    Some(Transformer { changes, guard })
}

/// The context has what is known of every reachable state. There are no candidates if the equations grow too long.
pub fn candidates(system: &mut System, context: &mut Context, budget: &Budget) -> Done<Vec<Term>> {
    let mut transformers = Vec::new();
    for summand in 0..system.summands.len() {
        budget.check()?;
        let mark = context.mark();
        transformers.extend(transformer(system, summand, context));
        context.restore(mark);
    }
    transformers.sort_by_key(|own| own.changes.len());
    let mut basis =
        Basis::of_point(system, system.variables.iter().map(|variable| (variable.term, variable.initial)));
    let mut has_weakened = true;
    while std::mem::take(&mut has_weakened) {
        for transformer in &transformers {
            budget.check()?;
            while basis.weaken(transformer) {
                has_weakened = true;
            }
            if basis.work > MOST_WORK {
                return Ok(Vec::new());
            }
        }
    }
    Ok(basis.conditions(&mut system.terms))
}
