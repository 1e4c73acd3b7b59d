//! Tasks that are decided on decision diagrams. They share one set of reachable states.

use std::time::{Duration, Instant};

use pahub_check::{Method as CheckMethod, Verdict};
use pahub_search::Event;
use pahub_source::Diagnostic;
use pahub_symbolic::{Finding as Found, Question, Setback, Told};

use super::decision::{Finding, Inquiry};
use super::task::{ASSERTIONS, DEADLOCK_FREEDOM, Goal};
use crate::outcome::{Failure, Outcome};
use crate::question::{Answer, Method};
use crate::subject::Subject;
use crate::symbolic::{self, Natural};

/// The outcome of each task, up to the first that ends in an error.
pub fn answer(inquiries: &[Inquiry], subject: &Subject) -> Outcome<Vec<Outcome<Vec<Answer>>>> {
    let Some(&Inquiry { session, .. }) = inquiries.first() else { return Ok(Vec::new()) };
    // A model that can see whether a claim runs has other states under one.
    let sees_claims = symbolic::space(session, subject)?.inner.model().claim_count.is_some();
    let mut outcomes = Vec::new();
    for batch in inquiries.chunks(if sees_claims { 1 } else { inquiries.len() }) {
        let subject = &if sees_claims { batch[0].observing(subject)? } else { subject.clone() };
        for (inquiry, (told, time)) in batch.iter().zip(decide(batch, subject)?) {
            let told = told.map_err(|setback| symbolic::failure(session, subject, setback));
            outcomes.push(told.and_then(|told| conclude(*inquiry, subject, told, time)));
            if outcomes.last().is_some_and(|last| !matches!(last, Ok(_) | Err(Failure::Inconclusive(..)))) {
                return Ok(outcomes);
            }
        }
    }
    Ok(outcomes)
}

pub fn question(goal: &Goal) -> Option<Question<'_>> {
    match goal {
        Goal::Safety(wanted) => Some(Question::Safety(*wanted)),
        Goal::Property(check) => Some(Question::Property(check)),
        _ => None,
    }
}

/// What is found for each task, and the time since the one before.
fn decide(batch: &[Inquiry], subject: &Subject) -> Outcome<Vec<(Result<Told, Setback>, Duration)>> {
    let Inquiry { session, budget, options, .. } = batch[0];
    let mut questions = Vec::new();
    for inquiry in batch {
        let refusal = || symbolic::refusal("decision diagrams cannot treat `--find`".to_owned());
        questions.push(question(&inquiry.task.goal).ok_or_else(refusal)?);
    }
    let mut found: Vec<_> = batch.iter().map(|_| None).collect();
    let mut start = Instant::now();
    let own = pahub_symbolic::Options { is_fair: options.fair, wants_evidence: true };
    let space = symbolic::space(session, subject)?;
    let ending = pahub_symbolic::decide(space, &questions, own, &symbolic::settings(budget), &mut |told| {
        let index = told.index;
        found[index] = Some((Ok(told), std::mem::replace(&mut start, Instant::now()).elapsed()));
    });
    let open = || (Err(ending.clone().expect_err("only a setback leaves a question open")), start.elapsed());
    Ok(found.into_iter().map(|found| found.unwrap_or_else(open)).collect())
}

/// Puts what the diagrams of a subject have found into words.
pub fn conclude(inquiry: Inquiry, subject: &Subject, told: Told, time: Duration) -> Outcome<Vec<Answer>> {
    let session = inquiry.session;
    let Told { finding, states, labels, is_shortest, .. } = told;
    let mut observing = subject.clone();
    let mut finding: Finding = match finding {
        Found::Open(setback) => return Err(symbolic::failure(session, subject, setback)),
        Found::Bound(_) => unreachable!("no task asks for a bound"),
        Found::Safety(report) => report.into(),
        Found::Distant(event) => {
            let mut finding =
                Finding::from(pahub_check::Answer::new(Verdict::Violated, None, CheckMethod::Monitor));
            finding.part = Some(if event == Event::Deadlock { DEADLOCK_FREEDOM } else { ASSERTIONS });
            finding
        }
        Found::Property(mut answer) => {
            // The reason for a violation is read off an engine that observes what the property does.
            if let Some((evidence, check)) = answer.evidence.take().zip(inquiry.task.check()) {
                observing = inquiry.observing(subject)?;
                let space = symbolic::space(session, &observing)?;
                answer.evidence =
                    pahub_symbolic::retold(&evidence, symbolic::space(session, subject)?, space);
                *answer = check.with_reason(*answer, Some(space), inquiry.budget);
            }
            (*answer).into()
        }
    };
    finding.come_from_elsewhere(labels);
    let mut answers = inquiry.conclude(&observing, finding)?;
    match answers.first().filter(|answer| answer.is_violated()).map(|answer| &answer.evidence) {
        Some(None) => {
            session.report(&Diagnostic::note("the violation has no trail that is short enough to be shown"))
        }
        Some(_) if !is_shortest => {
            session.report(&Diagnostic::note(
                "the trail comes from decision diagrams, and there may be a shorter one",
            ));
        }
        _ => {}
    }
    for answer in &mut answers {
        answer.method = Method::Symbolic;
        answer.size = None;
        answer.reachable = states.clone().map(Natural);
        answer.cost.time = time;
    }
    Ok(answers)
}
