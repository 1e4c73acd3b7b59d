//! What a formula can tell apart: which labels may be hidden, and modulo which bisimulation a system may be
//! reduced, without a change of verdict (Mateescu and Wijs, "Property-dependent reductions adequate with
//! divergence-sensitive branching bisimilarity", 2014).

use std::sync::Arc;

use pahub_data::{Compiler, Evaluated, Evaluator, Frame, Program, Value};
use pahub_ir::formula::{Fixpoint, Formula, Path, Step};
use pahub_ir::label::Label;
use pahub_ir::{Expr, ExprKind, Literal, Model, Op, Process, VarId};
use pahub_lts::Equivalence;
use pahub_source::deeper;

use crate::probes::Reader;

pub struct Visibility {
    program: Program,
    frame_size: u32,
    probes: Vec<Matcher>,
    equivalence: Equivalence,
}

struct Matcher {
    reader: Reader,
    found: (VarId, u32),
    binds: bool,
    finds_internal: bool,
}

pub(crate) fn steps<'f>(formula: &'f Formula, out: &mut Vec<&'f Step>) {
    fn of_path<'f>(path: &'f Path, out: &mut Vec<&'f Step>) {
        deeper(|| match path {
            Path::Step(step) => out.push(step),
            Path::Sequence(parts) | Path::Choice(parts) => parts.iter().for_each(|part| of_path(part, out)),
            Path::Star(body) | Path::Plus(body) | Path::Loop(body) => of_path(body, out),
            Path::Test(formula) => steps(formula, out),
            Path::Assign(_) | Path::Choose(..) | Path::Continue | Path::Exit => {}
        })
    }
    deeper(|| match formula {
        Formula::Test(_) | Formula::Recur(..) => {}
        Formula::Not(operand) => steps(operand, out),
        Formula::And(operands) | Formula::Or(operands) => {
            operands.iter().for_each(|operand| steps(operand, out))
        }
        Formula::Equivalent(pair) => pair.iter().for_each(|operand| steps(operand, out)),
        Formula::Possibly(path, then) => {
            of_path(path, out);
            steps(then, out);
        }
        Formula::Fixpoint(fixpoint) => steps(&fixpoint.body, out),
    })
}

impl Visibility {
    pub fn of(model: &Model, formula: &Formula) -> Evaluated<Visibility> {
        let data = Model { processes: Vec::new(), init: Process::Stop, ..model.clone() };
        let program = Compiler::new(Arc::new(data)).finish();
        let mut frame = Frame::default();
        let mut all = Vec::new();
        steps(formula, &mut all);
        let mut probes = Vec::new();
        for probe in all.into_iter().flat_map(|step| &step.probes) {
            let reader = Reader::new(probe, &mut frame)?;
            let binds = !probe.shape.variables().is_empty();
            probes.push(Matcher {
                reader,
                found: (probe.found, frame.slot(probe.found)),
                binds,
                finds_internal: false,
            });
        }
        let mut visibility =
            Visibility { program, frame_size: frame.size(), probes, equivalence: Equivalence::Strong };
        let found = visibility.read(&Label::internal(model.spelling))?;
        visibility.probes.iter_mut().zip(found).for_each(|(probe, found)| probe.finds_internal = found);
        let mut stuttering = Stuttering { probes: &visibility.probes, sees_divergence: false };
        visibility.equivalence = match stuttering.formula(formula) {
            false => Equivalence::Strong,
            true if stuttering.sees_divergence => Equivalence::DivBranching,
            true => Equivalence::Branching,
        };
        Ok(visibility)
    }

    fn read(&self, label: &Label) -> Evaluated<Vec<bool>> {
        let mut evaluator = Evaluator::new(&self.program);
        evaluator.extend_to(self.frame_size);
        let found = |probe: &Matcher| {
            probe.reader.read(label, &mut evaluator).map(|()| evaluator.get(probe.found.1) == Value::TRUE)
        };
        self.probes.iter().map(found).collect()
    }

    /// Whether the formula may tell the label from the internal action.
    pub fn sees(&self, label: &Label) -> bool {
        let differs =
            |(probe, found): (&Matcher, bool)| found != probe.finds_internal || found && probe.binds;
        self.read(label).map_or(true, |found| self.probes.iter().zip(found).any(differs))
    }

    /// The coarsest bisimulation that is known to preserve the verdict.
    pub fn equivalence(&self) -> Equivalence {
        self.equivalence
    }
}

/// Decides whether a formula is blind to inert internal steps. It is if each step that it takes either is
/// repeated and may be internal, or is visible and has *slack*: any number of internal steps may precede it.
struct Stuttering<'a> {
    probes: &'a [Matcher],
    sees_divergence: bool,
}

fn truth(formula: &Formula) -> Option<bool> {
    match formula {
        Formula::Test(Expr { kind: ExprKind::Literal(Literal::Bool(truth)), .. }) => Some(*truth),
        Formula::Not(operand) => truth(operand).map(|truth| !truth),
        _ => None,
    }
}

/// Whether it is `<true> true`, which says that the state has a step.
fn is_any_step(formula: &Formula) -> bool {
    matches!(formula, Formula::Possibly(Path::Step(step), then) if step.condition.is_true() && truth(then) == Some(true))
}

fn conjuncts<'f>(formula: &'f Formula, out: &mut Vec<&'f Formula>) {
    match formula {
        Formula::And(operands) => operands.iter().for_each(|operand| deeper(|| conjuncts(operand, out))),
        _ => out.push(formula),
    }
}

fn negated(formula: &Formula) -> Option<&Formula> {
    if let Formula::Not(operand) = formula { Some(operand) } else { None }
}

impl Stuttering<'_> {
    /// The value of a step's condition on the internal action, if no data can change it.
    fn on_internal(&self, condition: &Expr) -> Option<bool> {
        let all = |operands: &[Expr], decisive: bool| {
            let values: Vec<_> =
                operands.iter().map(|operand| deeper(|| self.on_internal(operand))).collect();
            if values.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                (!values.contains(&None)).then_some(!decisive)
            }
        };
        match &condition.kind {
            ExprKind::Literal(Literal::Bool(truth)) => Some(*truth),
            ExprKind::Var(found) => {
                self.probes.iter().find(|probe| probe.found.0 == *found).map(|probe| probe.finds_internal)
            }
            ExprKind::Op(Op::Not, operands) => all(operands, true).map(|truth| !truth),
            ExprKind::Op(Op::And, operands) => all(operands, false),
            ExprKind::Op(Op::Or, operands) => all(operands, true),
            _ => None,
        }
    }

    fn may_be_internal(&self, path: &Path) -> bool {
        matches!(path, Path::Step(step) if self.on_internal(&step.condition) == Some(true))
    }

    fn formula(&mut self, formula: &Formula) -> bool {
        deeper(|| match formula {
            Formula::Test(_) | Formula::Recur(..) => true,
            Formula::Not(operand) => self.formula(operand),
            Formula::And(operands) | Formula::Or(operands) => {
                operands.iter().all(|operand| self.formula(operand))
            }
            Formula::Equivalent(pair) => pair.iter().all(|operand| self.formula(operand)),
            Formula::Possibly(path, then) => self.possibly(path, then, false),
            Formula::Fixpoint(fixpoint) => self.fixpoint(fixpoint),
        })
    }

    fn possibly(&mut self, path: &Path, then: &Formula, slack: bool) -> bool {
        match (self.path(path, slack), negated(then)) {
            (Some(true), Some(operand)) if is_any_step(operand) => {
                self.sees_divergence = true;
                true
            }
            (Some(slack), _) if let Formula::Possibly(path, then) = then => {
                deeper(|| self.possibly(path, then, slack))
            }
            (slack, _) => slack.is_some() && self.formula(then),
        }
    }

    /// `nu X . <A> X` and `mu X . ([A] X and ..)`, where `A` may be internal, speak of whole runs of such steps.
    fn fixpoint(&mut self, Fixpoint { name, body, .. }: &Fixpoint) -> bool {
        let recurs = |then: &Formula| matches!(then, Formula::Recur(called, values, _) if called == name && values.is_empty());
        let repeats = |formula: &Formula, is_box: bool| match formula {
            Formula::Possibly(path, then) if self.may_be_internal(path) => {
                if is_box {
                    negated(then).is_some_and(recurs)
                } else {
                    recurs(then)
                }
            }
            _ => false,
        };
        let mut parts = Vec::new();
        conjuncts(body, &mut parts);
        let (rounds, others): (Vec<&Formula>, Vec<&Formula>) =
            parts.into_iter().partition(|part| negated(part).is_some_and(|operand| repeats(operand, true)));
        let is_endless = repeats(body, false);
        if rounds.is_empty() && !is_endless {
            return self.formula(body);
        }
        self.sees_divergence = true;
        is_endless
            || others.into_iter().all(|part| match negated(part) {
                Some(Formula::Possibly(path, then)) => self.possibly(path, then, true),
                _ => is_any_step(part) || self.formula(part),
            })
    }

    /// Whether there is slack after the path. `None` if the path may count internal steps.
    fn path(&mut self, path: &Path, slack: bool) -> Option<bool> {
        deeper(|| match path {
            Path::Step(step) => (slack && self.on_internal(&step.condition) == Some(false)).then_some(false),
            Path::Sequence(parts) => parts.iter().try_fold(slack, |slack, part| self.path(part, slack)),
            Path::Choice(parts) => {
                parts.iter().try_fold(true, |all, part| Some(self.path(part, slack)? && all))
            }
            Path::Star(body) if self.may_be_internal(body) => Some(true),
            Path::Star(body) | Path::Plus(body) => {
                let again = self.path(body, slack)? && slack;
                if again == slack { Some(again) } else { self.path(body, false).map(|_| false) }
            }
            Path::Test(formula) => self.formula(formula).then_some(slack),
            Path::Assign(_) | Path::Choose(..) => Some(slack),
            Path::Loop(_) | Path::Continue | Path::Exit => None,
        })
    }
}
