//! CTL, as modal formulas without data or alternation (Emerson and Clarke, "Characterizing correctness properties of
//! parallel programs using fixpoints", 1980).
//!
//! A path goes on for ever or ends in a state without steps. There `EX` is false, `AX` is true, and `EG p` is `p`.
//!
//! As in LTL, an action atom speaks of the step that leaves a state. So beside such an atom, a path quantifier ranges
//! over the paths that begin with that step, and `AG (REQUEST -> AF GRANT)` means what it does in LTL.

use pahub_ir::formula::{Atom, Formula, Ltl, Path, Step};
use pahub_ir::{Expr, ExprKind, Literal, Pos};
use pahub_source::deeper;

/// Action atoms make a translation copy subformulas. It is given up at so many operators.
const MOST_OPERATORS: usize = 1 << 16;
const TOO_LARGE: &str = "this formula nests too many action atoms beside path quantifiers";

/// The error is a sentence for the user.
type Translated<T> = Result<T, &'static str>;

/// A path quantifier over a formula of LTL. The IR has none, so `A f` is written as the conjunction of `f` alone, and
/// `E f` as the disjunction of `f` alone. Nothing else makes a junction of one operand.
pub fn quantified(every: bool, path: Ltl) -> Ltl {
    if every { Ltl::And(vec![path]) } else { Ltl::Or(vec![path]) }
}

fn quantifier(formula: &Ltl) -> Option<(bool, &Ltl)> {
    match formula {
        Ltl::And(operands) if let [path] = &operands[..] => Some((true, path)),
        Ltl::Or(operands) if let [path] = &operands[..] => Some((false, path)),
        _ => None,
    }
}

/// Translates a formula in which each temporal operator is [`quantified`].
pub fn branching(formula: &Ltl) -> Translated<Formula> {
    Ok(operand(formula)?.negated().somewhere()?.negated())
}

/// A statement about a position of a path: a state, and the step that leaves it. Negations lie inside the leaves.
#[derive(Clone)]
enum Position {
    State(Formula),
    /// The step is in the set. Where the path ends, the statement is `at_end`.
    Step {
        set: Step,
        at_end: bool,
    },
    /// The step leads to a state that satisfies the formula.
    Next {
        then: Formula,
        at_end: bool,
    },
    /// A conjunction, if the flag is set, or else a disjunction.
    Junction(bool, Vec<Position>),
}

fn any_step() -> Step {
    Step { probes: Vec::new(), condition: Expr::bool(true) }
}

fn truth(formula: &Formula) -> Option<bool> {
    match formula {
        Formula::Test(Expr { kind: ExprKind::Literal(Literal::Bool(truth)), .. }) => Some(*truth),
        Formula::Not(operand) => truth(operand).map(|truth| !truth),
        _ => None,
    }
}

/// A conjunction or a disjunction, without its constant operands.
fn junction(is_all: bool, mut operands: Vec<Formula>) -> Formula {
    if operands.iter().any(|operand| truth(operand) == Some(!is_all)) {
        return Formula::bool(!is_all);
    }
    operands.retain(|operand| truth(operand).is_none());
    match operands.len() {
        0 => Formula::bool(is_all),
        1 => operands.remove(0),
        _ if is_all => Formula::And(operands),
        _ => Formula::Or(operands),
    }
}

impl Position {
    fn junction(is_all: bool, operands: impl IntoIterator<Item = Position>) -> Position {
        let mut states = Vec::new();
        let mut others = Vec::new();
        for operand in operands {
            match operand {
                Position::State(formula) => states.push(formula),
                Position::Junction(own, inner) if own == is_all => others.extend(inner),
                other => others.push(other),
            }
        }
        let state = junction(is_all, states);
        match truth(&state) {
            _ if others.is_empty() => return Position::State(state),
            Some(truth) if truth != is_all => return Position::State(state),
            Some(_) => {}
            None => others.insert(0, Position::State(state)),
        }
        if others.len() == 1 { others.remove(0) } else { Position::Junction(is_all, others) }
    }

    fn negated(self) -> Position {
        deeper(|| match self {
            Position::State(formula) => Position::State(formula.negated()),
            Position::Step { set: Step { probes, condition }, at_end } => {
                Position::Step { set: Step { probes, condition: condition.negated() }, at_end: !at_end }
            }
            Position::Next { then, at_end } => Position::Next { then: then.negated(), at_end: !at_end },
            Position::Junction(is_all, operands) => {
                Position::Junction(!is_all, operands.into_iter().map(Position::negated).collect())
            }
        })
    }

    /// The formula of the states that have such a position.
    fn somewhere(self) -> Translated<Formula> {
        let formula = with_all(vec![self], &mut { MOST_OPERATORS })?;
        if size(&formula) > MOST_OPERATORS { Err(TOO_LARGE) } else { Ok(formula) }
    }
}

/// The formula of the states in which one position satisfies all the statements. `fuel` bounds the cases.
fn with_all(mut pending: Vec<Position>, fuel: &mut usize) -> Translated<Formula> {
    let mut states = Vec::new();
    let mut leaves = Vec::new();
    let mut choices = Vec::new();
    pending.reverse();
    while let Some(position) = pending.pop() {
        *fuel = fuel.checked_sub(1).ok_or(TOO_LARGE)?;
        match position {
            Position::State(formula) => states.push(formula),
            Position::Junction(true, operands) => pending.extend(operands.into_iter().rev()),
            Position::Junction(false, operands) => choices.push(operands),
            leaf => leaves.push(leaf),
        }
    }
    if let Some(cases) = choices.pop() {
        leaves.extend(choices.into_iter().map(|operands| Position::Junction(false, operands)));
        let case = |case| deeper(|| with_all(leaves.iter().cloned().chain([case]).collect(), fuel));
        states.push(junction(false, cases.into_iter().map(case).collect::<Translated<_>>()?));
    } else if !leaves.is_empty() {
        states.push(by_one_step(leaves));
    }
    Ok(junction(true, states))
}

fn by_one_step(leaves: Vec<Position>) -> Formula {
    let mut step = any_step();
    let mut targets = Vec::new();
    let mut may_end = true;
    for leaf in leaves {
        match leaf {
            Position::Step { set, at_end } => {
                let is_new = |probe: &_| !step.probes.contains(probe);
                let new: Vec<_> = set.probes.into_iter().filter(is_new).collect();
                step.probes.extend(new);
                step.condition = Expr::all([step.condition, set.condition]);
                may_end &= at_end;
            }
            Position::Next { then, at_end } => {
                targets.push(then);
                may_end &= at_end;
            }
            _ => unreachable!("these are the leaves that speak of the step"),
        }
    }
    let ends = Formula::after(false, Path::Step(any_step()), Formula::bool(true)).negated();
    let goes_on = Formula::after(false, Path::Step(step), junction(true, targets));
    if may_end { Formula::Or(vec![goes_on, ends]) } else { goes_on }
}

fn size(formula: &Formula) -> usize {
    fn of_path(path: &Path) -> usize {
        match path {
            Path::Sequence(parts) => parts.iter().map(of_path).sum(),
            Path::Star(body) => of_path(body),
            Path::Test(formula) => size(formula),
            _ => 1,
        }
    }
    deeper(|| match formula {
        Formula::Test(_) | Formula::Recur(..) => 1,
        Formula::Not(operand) => size(operand),
        Formula::And(operands) | Formula::Or(operands) => operands.iter().map(size).sum(),
        Formula::Equivalent(pair) => pair.iter().map(size).sum(),
        Formula::Possibly(path, then) => of_path(path) + size(then),
        Formula::Fixpoint(fixpoint) => size(&fixpoint.body),
    })
}

/// Whether an action atom stands outside all path quantifiers.
fn fixes_step(formula: &Ltl) -> bool {
    deeper(|| match formula {
        _ if quantifier(formula).is_some() => false,
        Ltl::Atom(atom) => matches!(atom, Atom::Action(_)),
        Ltl::Not(operand) => fixes_step(operand),
        Ltl::And(operands) | Ltl::Or(operands) => operands.iter().any(fixes_step),
        Ltl::Equivalent(pair) => pair.iter().any(fixes_step),
        _ => false,
    })
}

fn operand(formula: &Ltl) -> Translated<Position> {
    position(formula, fixes_step(formula))
}

fn position(formula: &Ltl, is_fixed: bool) -> Translated<Position> {
    let all = |operands: &[Ltl]| -> Translated<Vec<Position>> {
        operands.iter().map(|operand| deeper(|| position(operand, is_fixed))).collect()
    };
    if let Some((every, path)) = quantifier(formula) {
        return deeper(|| of_paths(every, path, is_fixed));
    }
    Ok(match formula {
        Ltl::Atom(Atom::State(condition)) => Position::State(Formula::Test(condition.clone())),
        Ltl::Atom(Atom::Action(set)) => Position::Step { set: set.clone(), at_end: false },
        Ltl::Atom(Atom::Marked(_)) => return Err("`np_` has no meaning in CTL"),
        Ltl::Not(operand) => deeper(|| position(operand, is_fixed))?.negated(),
        Ltl::And(operands) => Position::junction(true, all(operands)?),
        Ltl::Or(operands) => Position::junction(false, all(operands)?),
        Ltl::Equivalent(pair) => match &all(&pair[..])?[..] {
            [Position::State(left), Position::State(right)] => {
                Position::State(Formula::Equivalent(Box::new([left.clone(), right.clone()])))
            }
            sides => {
                let both = Position::junction(true, sides.iter().cloned());
                let neither = Position::junction(true, sides.iter().cloned().map(Position::negated));
                let either_way = Position::junction(false, [both, neither]);
                either_way.clone().somewhere().map(|_| either_way)?
            }
        },
        _ => return Err("in CTL, each temporal operator needs a path quantifier of its own"),
    })
}

/// What a path must do, position by position. With `is_weak`, it may also put that off for ever, or until it ends.
enum Duty {
    /// `hold` is true before the first position at which `goal` is.
    Until { hold: Position, goal: Position, is_weak: bool },
    /// `hold` is true up to the first position at which `goal` is, and there too.
    Through { hold: Position, goal: Position, is_weak: bool },
}

impl Duty {
    /// The duty at one position, if `later` is true of the states from which some path does it.
    fn unfolded(&self, later: Formula) -> Position {
        let (Duty::Until { hold, goal, is_weak } | Duty::Through { hold, goal, is_weak }) = self;
        let next = Position::Next { then: later, at_end: *is_weak };
        match self {
            Duty::Until { .. } => {
                Position::junction(false, [goal.clone(), Position::junction(true, [hold.clone(), next])])
            }
            Duty::Through { .. } => {
                Position::junction(true, [hold.clone(), Position::junction(false, [goal.clone(), next])])
            }
        }
    }

    /// The formula of the states from which some path does the duty.
    fn possible(&self) -> Translated<Formula> {
        // A regular path is what the checkers follow best.
        if let Duty::Until { hold: Position::State(hold), goal, is_weak: false } = self {
            let step = Path::Step(any_step());
            let step = match truth(hold) {
                Some(true) => step,
                _ => Path::Sequence(vec![Path::test(hold.clone()), step]),
            };
            return Ok(Formula::after(false, step.star(), goal.clone().somewhere()?));
        }
        let (Duty::Until { is_weak, .. } | Duty::Through { is_weak, .. }) = *self;
        let again = Formula::Recur("X".to_owned(), Vec::new(), Pos::default());
        Ok(Formula::fixpoint("X", is_weak, Vec::new(), self.unfolded(again).somewhere()?))
    }
}

/// "Every path does it" is "no path fails to".
fn of_paths(every: bool, path: &Ltl, is_fixed: bool) -> Translated<Position> {
    let signed = |position: Position| if every { position.negated() } else { position };
    let some = match path {
        Ltl::Not(inner) => return Ok(of_paths(!every, inner, is_fixed)?.negated()),
        Ltl::Next(inner) => {
            let next = Position::Next { then: signed(operand(inner)?).somewhere()?, at_end: false };
            if is_fixed { next } else { Position::State(next.somewhere()?) }
        }
        Ltl::Until(pair) | Ltl::WeakUntil(pair) => {
            let is_weak = matches!(path, Ltl::WeakUntil(_));
            let first = signed(operand(&pair[0])?);
            let second = signed(operand(&pair[1])?);
            let duty = match every {
                true => Duty::Through { hold: second, goal: first, is_weak: !is_weak },
                false => Duty::Until { hold: first, goal: second, is_weak },
            };
            let possible = duty.possible()?;
            if is_fixed { duty.unfolded(possible) } else { Position::State(possible) }
        }
        _ => {
            return Err("in CTL, a temporal operator follows each path quantifier, and `np_` has no meaning");
        }
    };
    Ok(signed(some))
}
