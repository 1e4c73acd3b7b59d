//! Answers questions about one model. This is the only way to a verdict, whoever asks and wherever the search runs.
//!
//! A question becomes one or more [`Task`]s. Each is decided by a search under a driver, or by a method that
//! [races](race) it, and what has been found is then put into words as an [`Answer`].

mod boundedness;
mod by_diagrams;
mod by_proof;
mod contest;
mod decision;
mod every_failure;
mod fence;
mod in_parts;
mod on_machines;
mod race;
mod task;

use std::time::Instant;

use pahub_base::Limit;
use pahub_source::Diagnostic;

use crate::input::Input;
use crate::outcome::{Failure, Omission, Outcome};
use crate::question::{Answer, Approach, Failures, Options, Question};
use crate::session::Session;
use crate::{generation, slips};
use decision::{Inquiry, cost};
pub(crate) use task::{Goal, Task, parts};

const SKIPPED: Outcome<Vec<Answer>> = Err(Failure::Inconclusive(Omission::Skipped, None));

/// Adds an answer for each part of each question, in their order. Those given before a failure stand.
pub fn ask(
    session: &mut Session,
    input: Input,
    questions: &[Question],
    options: &Options,
    answers: &mut Vec<Answer>,
) -> Outcome {
    let tasks = task::tasks(session, &input, questions, options)?;
    perform(session, input, &tasks, options, answers)?;
    // A verdict that leaves assertions out should not be taken to cover them.
    let asks_of_assertions =
        tasks.iter().any(|task| matches!(task.goal, Goal::Safety(wanted) if wanted.failures));
    if !asks_of_assertions && answers.iter().any(|answer| answer.has_met_failed_assertion) {
        let warning = Diagnostic::warning("the search met an assertion that fails");
        session.report(&warning.with_note("that was not asked about; `--assertions` gives its trail"));
    }
    Ok(())
}

/// Asks a question that must have a verdict, and gives the decisive answer.
pub fn settle(session: &mut Session, input: Input, question: Question) -> Outcome<Answer> {
    let tasks = task::tasks(session, &input, &[question], &Options::default())?;
    decide(session, input, &tasks, &Options::default())
}

/// Like [`settle`], for a question that has been read already.
pub(crate) fn decide(session: &Session, input: Input, tasks: &[Task], options: &Options) -> Outcome<Answer> {
    let mut answers = Vec::new();
    perform(session, input, tasks, options, &mut answers)?;
    let answer = Answer::decisive(&answers).expect("each task has an answer");
    answer.omission().map_or(Ok(answer.clone()), |omission| Err(Failure::Inconclusive(omission, answer.size)))
}

fn perform(
    session: &Session,
    input: Input,
    tasks: &[Task],
    options: &Options,
    answers: &mut Vec<Answer>,
) -> Outcome {
    let subject = generation::prepare(session, input, false)?;
    slips::of_partners(session, &subject);
    let budget = &session.budget;
    let inquiries: Vec<Inquiry> =
        tasks.iter().map(|task| Inquiry { session, budget, task, options, follows_failure: false }).collect();
    let is_symbolic = options.approach() == Some(Approach::Symbolic);
    let shared = match is_symbolic && tasks.iter().all(|task| !task.has_own_method()) {
        true => Some(by_diagrams::answer(&inquiries, &subject)),
        false => session.membership.as_ref().map(|_| on_machines::answer(&inquiries, &subject)),
    };
    let mut shared = shared.transpose()?.map(Vec::into_iter);
    let mut has_stopped = false;
    // Each search that has stopped at one kind of failure, with the index of its answer.
    let mut unfinished = Vec::new();
    for inquiry in inquiries {
        let start = Instant::now();
        let first = answers.len();
        let outcome = match (&mut shared, &inquiry.task.goal) {
            _ if has_stopped => SKIPPED,
            (Some(outcomes), _) => outcomes.next().unwrap_or(SKIPPED),
            (None, Goal::Safety(wanted)) if options.failures == Failures::All => {
                let outcome = every_failure::answer(inquiry, *wanted, &subject, answers);
                answers[first..].iter_mut().for_each(|answer| answer.cost = cost(start.elapsed()));
                outcome.map(|()| Vec::new())
            }
            (None, Goal::Invariant(file)) => by_proof::judge(inquiry, &subject, *file),
            (None, Goal::Boundedness) => boundedness::answer(inquiry, &subject),
            (None, Goal::Examination(examination)) => contest::answer(inquiry, &subject, examination),
            (None, _) if options.approach() == Some(Approach::Compositional) => {
                in_parts::answer(inquiry, &subject)
            }
            (None, _) if is_symbolic => by_diagrams::answer(&[inquiry], &subject)?.remove(0),
            (None, _) => inquiry.answer(&subject),
        };
        // Labels that cannot be made, or a proof that is not found, concern one task alone, so a later one may still be decided.
        let is_own = |omission| matches!(omission, Omission::Limit(Limit::Labels) | Omission::Unproved);
        has_stopped |= matches!(outcome, Err(Failure::Inconclusive(omission, _)) if !is_own(omission));
        answers.extend(inquiry.with_open_answers(outcome, start)?);
        if let ([answer], Failures::EachKind) = (&answers[first..], options.failures) {
            unfinished.extend(inquiry.task.rest_after(&answer.name).map(|rest| (first, rest)));
        }
    }
    // These come last, since one may take far longer than the search that found the first failure.
    for (first, task) in unfinished.iter().rev() {
        let start = Instant::now();
        let inquiry = Inquiry { session, budget, task, options, follows_failure: true };
        let outcome = match shared {
            _ if is_symbolic => by_diagrams::answer(&[inquiry], &subject)?.remove(0),
            Some(_) => SKIPPED,
            None => inquiry.answer_rest(&subject, &answers[*first].name),
        };
        answers.splice(first + 1..first + 1, inquiry.with_open_answers(outcome, start)?);
    }
    // A search that was cut short has seen too little to blame a pattern.
    if Answer::decisive(answers).is_some_and(|answer| answer.omission().is_some()) {
        return Ok(());
    }
    session.judge_patterns()
}
