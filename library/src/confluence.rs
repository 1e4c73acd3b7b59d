//! The exploration before a reduction. If it does not end at once, a proof looks for more steps to take first.

use pahub_base::Limit;
use pahub_engine::Preserved;
use pahub_ir::label::Label;
use pahub_lts::Lts;
use pahub_proof::{Goal, Prover, System};
use pahub_search::Outcome::Incomplete;
use pahub_search::{Figures, Omission, Reduced, Threads};
use pahub_source::Diagnostic;

use crate::narration::ModelSpace;
use crate::outcome::Outcome;
use crate::session::Session;
use crate::subject::Subject;

/// An exploration of so many states needs no proof.
const FEW_STATES: u64 = 20_000;
/// A model that takes more steps to encode is explored without one.
const MOST_WORK: u64 = 1 << 19;

/// All the behaviour of a subject that must be preserved, with the figures of the search.
pub fn store(session: &Session, subject: Subject, preserved: Option<Preserved>) -> Outcome<(Lts, Figures)> {
    if let Some(space) = subject.engine().filter(|_| preserved == Some(Preserved::Branching)) {
        match Threads::new(&Reduced::new(space, preserved), &session.budget.within(Some(FEW_STATES)))
            .collect()
        {
            Err(report) if report.outcome == Incomplete(Omission::Limit(Limit::States)) => {
                prove(session, space)
            }
            collected => {
                subject.note_leaks(session);
                return collected.map_err(|report| subject.failure(session, *report));
            }
        }
    }
    subject.store(session, preserved)
}

fn prove(session: &Session, space: &ModelSpace) {
    let budget = &session.budget;
    let is_hidden = |label: &Label| space.relabelling.apply(label).is_some_and(|shown| shown.is_internal());
    let goal = Goal { lists_inputs: true, most_work: Some(MOST_WORK), ..Goal::default() };
    let system = System::of(space.inner.model(), goal, budget);
    // A limit that ends the proof also ends the exploration, which reports it.
    let kinds =
        system.and_then(|system| Prover::new(system).confluent_steps(&is_hidden, budget)).unwrap_or_default();
    if !kinds.is_empty() {
        let count = kinds.len();
        let steps = if count == 1 {
            "1 kind of internal step commutes".to_owned()
        } else {
            format!("{count} kinds of internal step commute")
        };
        session.report(&Diagnostic::note(format!("a proof shows that {steps} with all others")));
        space.inner.know_confluent(kinds);
    }
}
