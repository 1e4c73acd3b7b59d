//! Warnings about what is legal, but seldom meant.

use pahub_check::Patterns;
use pahub_explore::Search;
use pahub_ir::{Model, Pos};
use pahub_linear::{Network, Usage};
use pahub_lts::{Graph, Operation, Relabelling};
use pahub_source::Diagnostic;

use crate::load::{Subject, View};
use crate::session::Session;

const MOST_SHOWN: usize = 5;
/// If a check has not met every label, so many states are searched for the others.
const STATES_FOR_LABELS: u64 = 20_000;

fn warn(session: &Session, model: &Model, message: &str, places: &[(Pos, &str)]) {
    let spans = places.iter().map(|&(pos, caption)| (model.span(&session.sources, pos), caption));
    let spans: Vec<_> = spans.filter(|(span, _)| span.file.is_some()).collect();
    let warning = spans
        .iter()
        .take(MOST_SHOWN)
        .fold(Diagnostic::warning(message), |warning, &(span, caption)| warning.at(span, caption));
    match spans.len() {
        0 => {}
        count if count <= MOST_SHOWN => session.report(&warning),
        count => session.report(&warning.with_note(format!("and {} more", count - MOST_SHOWN))),
    }
}

pub fn of_partners(session: &Session, subject: &Subject) {
    if let Subject::Model(network, _) = subject {
        let places = network.actions_without_partner().unwrap_or_default();
        let places: Vec<_> = places
            .into_iter()
            .map(|pos| (pos, "no partner has this action with these types, or it is blocked"))
            .collect();
        warn(session, network.model(), "an action has no possible partner", &places);
    }
}

/// To be called when a search has met all the model's behaviour.
pub fn of_full_search(session: &Session, network: &Network, relabelling: &Relabelling) {
    if relabelling.operations.iter().any(|operation| matches!(operation, Operation::Cut(_))) {
        return;
    }
    let known = network.actions_without_partner().unwrap_or_default();
    let caption = |usage| {
        if usage == Usage::Offered {
            "it is offered, but never finds a partner"
        } else {
            "it is never enabled"
        }
    };
    let idle = network.idle_actions().into_iter().filter(|(pos, _)| !known.contains(pos));
    let places: Vec<_> = idle.map(|(pos, usage)| (pos, caption(usage))).collect();
    warn(session, network.model(), "an action never happens", &places);
}

/// `model` has the property's files, and `view` is the graph on which it was checked.
pub fn of_patterns(
    session: &Session,
    patterns: &Patterns,
    model: &Model,
    subject: &Subject,
    view: &mut View,
) {
    let met: Vec<_> =
        (0..view.graph().label_count() as u32).map(|label| view.graph().label(label).clone()).collect();
    if patterns.is_empty() || session.quiet || patterns.unmatched(model, &met).is_empty() {
        return;
    }
    let labels = match (subject, view) {
        (Subject::Model(network, relabelling), View::Model(graph)) if !graph.is_complete() => {
            let mut budget = session.budget.clone();
            budget.max_states = Some(STATES_FOR_LABELS);
            let Ok(lts) = Search::new(network, relabelling, &budget).collect() else { return };
            (0..lts.label_count() as u32).map(|label| lts.label(label).clone()).collect()
        }
        _ => met,
    };
    let places: Vec<_> = patterns
        .unmatched(model, &labels)
        .into_iter()
        .map(|pos| (pos, "the property may hold, or fail, vacuously"))
        .collect();
    warn(session, model, "a pattern matches no label of the model", &places);
}

pub fn note_confluence(session: &Session) {
    let note = Diagnostic::note("confluent internal steps were taken first, which keeps the quotient");
    session.report(&note.with_note("`--no-confluence` turns that off"));
}
