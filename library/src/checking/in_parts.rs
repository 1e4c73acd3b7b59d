//! Compositional checking: each task has the model reduced, part by part, as far as its verdict allows.

use std::sync::Arc;

use pahub_base::Limit;
use pahub_check::Verdict;
use pahub_compose::Workshop;
use pahub_ir::label::Label;
use pahub_ir::{Mark, Model};
use pahub_lts::Equivalence;

use super::decision::{Finding, Inquiry};
use super::task::{Goal, Task};
use crate::narration::ModelSpace;
use crate::outcome::{Failure, Omission, Outcome};
use crate::question::{Answer, Method, Options};
use crate::subject::Subject;
use crate::view::survey;
use crate::{parts, slips};

/// A violation is sought again among this many states of the model itself, since that tells who does what.
const EVIDENCE_STATES: u64 = 200_000;

/// Whether a task can tell a label from the internal one.
type Visible = Box<dyn Fn(&Label) -> bool>;

/// What may be hidden from a task, and an equivalence that then keeps its verdict. An LTS has no marks, variables,
/// assertions or processes, so there is none for a task that looks at those.
fn abstraction(model: &Model, task: &Task, options: &Options) -> Option<(Visible, Equivalence)> {
    let has_marks = [Mark::End, Mark::Accept, Mark::Progress].into_iter().any(|mark| model.has_mark(mark));
    let reads_states = task.check().is_some_and(|check| check.reads_variables());
    match &task.goal {
        _ if reads_states => None,
        Goal::Safety(wanted) if !wanted.failures && !has_marks => {
            Some((Box::new(|_| false), Equivalence::DivBranching))
        }
        Goal::Property(check) if let Some(visibility) = check.visibility() => {
            let equivalence = visibility.equivalence();
            Some((Box::new(move |label| visibility.sees(label)), equivalence))
        }
        Goal::Property(check) if !options.fair && !has_marks => {
            Some((Box::new(|_| true), check.preserved_by()?))
        }
        _ => None,
    }
}

/// Reduces and checks without a word to the user, as a rival of the search. The error says how far it came.
pub fn attempt(inquiry: Inquiry, space: &ModelSpace) -> Result<Finding, String> {
    let model = space.inner.model();
    let (is_visible, equivalence) =
        abstraction(model, inquiry.task, inquiry.options).ok_or("the check looks at states or processes")?;
    let shown = |label: Label| if is_visible(&label) { label } else { Label::internal(label.spelling()) };
    let workshop = Workshop::new(inquiry.budget, &|_| (), None);
    let reduced =
        workshop.reduce_in_parts(model, &|label| space.relabelling.apply(label).map(shown), equivalence);
    let so_far = || format!("its largest LTS had {}", workshop.largest());
    let quotient = reduced.map_err(|_| so_far())?.ok_or("the model cannot be split")?;
    match inquiry.on_lts(&quotient) {
        Finding { verdict: verdict @ (Verdict::Holds | Verdict::Violated), figures, part, .. } => {
            Ok(Finding { figures, part, ..Finding::bare(verdict, Method::Compositional) })
        }
        _ => Err(so_far()),
    }
}

pub fn answer(inquiry: Inquiry, subject: &Subject) -> Outcome<Vec<Answer>> {
    let Inquiry { session, task, options, .. } = inquiry;
    let Some(engine) = subject.engine().filter(|_| !matches!(task.goal, Goal::Trace(_))) else {
        return inquiry.answer(subject);
    };
    let model = engine.inner.model();
    let Some((is_visible, equivalence)) = abstraction(model, task, options) else {
        session.log("the model is not split: the check looks at its states or its processes");
        return inquiry.answer(subject);
    };
    // The quotient hides the labels that no pattern matches, so a pattern with a number is judged first.
    if let Some(check) = task.check() {
        slips::of_numbers(session, subject, check, || _ = survey(session, subject, || false))?;
    }
    let shown = |label: Label| if is_visible(&label) { label } else { Label::internal(label.spelling()) };
    let relabel = |label: &Label| engine.relabelling.apply(label).map(shown);
    let Some(quotient) = parts::reduce(session, model, &relabel, equivalence)? else {
        return inquiry.answer(subject);
    };
    let mut answer = inquiry.answer(&Subject::Lts(Arc::new(quotient)))?.remove(0);
    answer.method = Method::Compositional;
    if answer.holds() {
        return Ok(vec![Answer { evidence: None, ..answer }]);
    }
    let budget = &session.budget.within(Some(EVIDENCE_STATES));
    let direct = Inquiry { budget, ..inquiry }.answer(subject);
    if !matches!(direct, Err(Failure::Inconclusive(Omission::Limit(limit), _)) if limit != Limit::Interrupt) {
        debug_assert!(!direct.as_ref().is_ok_and(|it| it[0].holds()), "the reduction changed a verdict");
        return direct;
    }
    session.log("the evidence is that of the reduced model: it leaves out steps that the check cannot see");
    answer.evidence = answer.evidence.filter(|evidence| !evidence.steps.is_empty() || evidence.ends);
    Ok(vec![answer])
}
