//! Warnings about what is legal, but seldom meant.

use pahub_check::{Miss, Patterns};
use pahub_engine::{Network, Usage};
use pahub_ir::{Model, Pos};
use pahub_lts::Relabelling;
use pahub_source::Diagnostic;

use crate::load::{Subject, View};
use crate::session::{Outcome, Session};

const MOST_SHOWN: usize = 5;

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
    if relabelling.cuts() {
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

/// `model` has the property's files, and `view` is the graph on which it was checked, if this process has it.
/// A gate that is wrong only in its letter case is an error, since the verdict is then about another question.
pub fn of_patterns(
    session: &Session,
    (patterns, model): (&Patterns, &Model),
    subject: &Subject,
    mut view: Option<&mut View>,
    holds: bool,
) -> Outcome<()> {
    let mut labels = view.as_mut().map(|view| view.labels()).unwrap_or_default();
    if patterns.is_empty() || patterns.unmatched(model, &labels).is_empty() {
        return Ok(());
    }
    let mut is_complete = match &view {
        Some(View::Model(graph)) => graph.is_complete(),
        view => view.is_some(),
    };
    if !is_complete {
        let survey = subject.survey(session, || false);
        labels.extend(survey.labels);
        is_complete = survey.is_complete;
    }
    let among = if is_complete { "of the model" } else { "that the search met" };
    let misses = patterns.unmatched(model, &labels);
    let is_declared = |gate: &str| {
        let gates = crate::unmatched::actual_gates(model).map(|gate| &gate.name);
        gates.chain(model.public_names.iter().map(|public| &public.name)).any(|name| name == gate)
    };
    for Miss { pos, value, nearest, gate_in_other_case } in misses.into_iter().take(MOST_SHOWN) {
        let span = model.span(&session.sources, pos);
        if let Some((written, meant)) = gate_in_other_case.filter(|(written, _)| !is_declared(written)) {
            let error =
                Diagnostic::error(format!("no label has the gate `{written}`")).at(span, "named here");
            return Err(error.with_note(format!("did you mean `{meant}`?")).into());
        }
        // A search that stops at a violation has seen too little to blame a pattern.
        if is_complete || holds && view.is_some() {
            let message = match value {
                Some(value) => {
                    format!("a pattern matches no label {among}: none has the value `{value}` there")
                }
                None => format!("a pattern matches no label {among}"),
            };
            let mut warning =
                Diagnostic::warning(message).at(span, "the property may hold, or fail, vacuously");
            warning.notes.extend(nearest.map(|nearest| format!("did you mean `{nearest}`?")));
            session.report_unmatched(&warning);
        }
    }
    Ok(())
}

pub fn note_confluence(session: &Session) {
    let note = Diagnostic::note("confluent internal steps were taken first, which keeps the quotient");
    session.report(&note.with_note("`--no-confluence` turns that off"));
}
