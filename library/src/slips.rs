//! Warnings about what is legal, but seldom meant.

use std::collections::BTreeSet;

use pahub_check::{Check, Miss};
use pahub_engine::{Idle, Usage};
use pahub_ir::label::Label;
use pahub_ir::{GateId, Model, Pos};
use pahub_source::Diagnostic;

use crate::numbered::Numbers;
use crate::outcome::Outcome;
use crate::session::Session;
use crate::subject::Subject;
use crate::view::survey;

/// A warning marks at most this many places.
const MOST_SHOWN: usize = 5;
/// Each text that pahub translates has these words in a comment on one of its first lines.
const OWN_MARK: &str = "Translated by pahub";
const HEADER_LINES: usize = 3;

pub(crate) fn is_translated(session: &Session, file: pahub_source::FileId) -> bool {
    session.sources.text(file).lines().take(HEADER_LINES).any(|line| line.contains(OWN_MARK))
}

fn warn<'c>(session: &Session, model: &Model, message: &str, places: impl Iterator<Item = (Pos, &'c str)>) {
    let spans = places.map(|(pos, caption)| (model.span(&session.sources, pos), caption.to_owned()));
    let mut warning = Diagnostic::warning(message);
    // A translation may well have actions that never happen, and its reader can do nothing about them.
    warning.labels =
        spans.filter(|(span, _)| span.file.is_some_and(|file| !is_translated(session, file))).collect();
    if warning.labels.len() > MOST_SHOWN {
        warning.notes.push(format!("and {} more", warning.labels.len() - MOST_SHOWN));
        warning.labels.truncate(MOST_SHOWN);
    }
    if !warning.labels.is_empty() {
        session.report(&warning);
    }
}

/// Warns of the actions that no search is needed to rule out.
pub fn of_partners(session: &Session, subject: &Subject) {
    let Some(engine) = subject.engine() else { return };
    let places = engine.inner.actions_without_partner().unwrap_or_default().into_iter();
    let places = places.map(|pos| (pos, "no partner has this action with these types, or it is blocked"));
    warn(session, engine.inner.model(), "an action has no possible partner", places);
}

/// Warns of the other actions that never happen, once a search has met all the model's behaviour.
pub fn of_full_search(session: &Session, subject: &Subject) {
    let Some(engine) = subject.engine().filter(|engine| !engine.relabelling.cuts()) else { return };
    let known = engine.inner.actions_without_partner().unwrap_or_default();
    let idle = engine.inner.idle(Usage::Fired).into_iter().filter(|idle| !known.contains(&idle.pos));
    // That a model never terminates is no slip, and no action of its text.
    let places = idle.filter(|idle| idle.name != "exit").map(|Idle { pos, usage, .. }| match usage {
        Usage::Offered => (pos, "it is offered, but never finds a partner"),
        _ => (pos, "it is never enabled"),
    });
    warn(session, engine.inner.model(), "an action never happens", places);
}

/// Warns that a count of transitions is only a lower bound.
pub fn of_missing_labels(session: &Session) {
    let warning = Diagnostic::warning("an atomic run can repeat visible actions any number of times");
    session
        .report(&warning.with_note("only some of its labels are made, so not all transitions are counted"));
}

/// The gates and public names that a label can show. A formal gate of a process only stands for others.
fn declared_names(model: &Model) -> impl Iterator<Item = &String> {
    let formal: BTreeSet<GateId> = model.processes.iter().flat_map(|process| process.gates.clone()).collect();
    let actual = (0..).map(GateId).zip(&model.gates).filter(move |(id, _)| !formal.contains(id));
    actual.map(|(_, gate)| &gate.name).chain(model.public_names.iter().map(|public| &public.name))
}

/// Judges the patterns of relabellings before the real search, as far as the declarations and a short search allow.
pub fn of_relabellings(session: &Session, subjects: &[Subject]) -> Outcome {
    let all_are_met = || session.patterns.all_are_met();
    let mut is_complete = true;
    let mut is_declared = true;
    for subject in subjects.iter().filter(|_| !all_are_met()) {
        if let Some(engine) = subject.engine() {
            let model = engine.inner.model();
            session.patterns.know_numbers(Numbers::of(model));
            let families = model.families.iter().map(|family| &family.name);
            declared_names(model).chain(families).for_each(|name| engine.relabelling.declare(name));
        } else if let Subject::Space(_) = subject {
            is_declared = false;
        }
        is_complete &= survey(session, subject, all_are_met);
    }
    let complaints = (session.patterns).take_unmatched("label of the model", |watched| {
        is_complete || is_declared && watched.is_unknown_name()
    });
    session.complain_of_patterns(complaints)
}

/// What a check has seen of the labels of its subject.
pub struct Seen {
    /// Whether it has met them all.
    pub is_complete: bool,
    /// Whether the property holds because of those that it has met.
    pub has_proved: bool,
    /// Those that it has met in another way than by the subject's own steps.
    pub labels: Vec<Label>,
}

/// Warns of the patterns of a property that match no label. A gate that is wrong only in its letter case is an error,
/// since the verdict is then about another question.
pub fn of_property(session: &Session, subject: &Subject, check: &Check, mut seen: Seen) -> Outcome {
    let Check { model, patterns, .. } = check;
    let mut labels = if patterns.is_empty() { Vec::new() } else { subject.labels() };
    labels.extend_from_slice(&seen.labels);
    if patterns.unmatched(model, &labels).is_empty() {
        return Ok(());
    }
    if !seen.is_complete {
        seen.is_complete = survey(session, subject, || false);
        labels = [subject.labels(), seen.labels].concat();
    }
    of_numbers(session, subject, check, || ())?;
    let among = if seen.is_complete { "of the model" } else { "that the search met" };
    for miss in patterns.unmatched(model, &labels).into_iter().take(MOST_SHOWN) {
        let Miss { pos, value, nearest, gate_in_other_case } = miss;
        let span = model.span(&session.sources, pos);
        if let Some((written, meant)) = gate_in_other_case
            && declared_names(model).all(|name| *name != written)
        {
            let error =
                Diagnostic::error(format!("no label has the gate `{written}`")).at(span, "named here");
            return Err(error.with_note(format!("did you mean `{meant}`?")).into());
        }
        // A search that stops at a violation has seen too little to blame a pattern.
        if (seen.is_complete || seen.has_proved)
            && !span.file.is_some_and(|file| is_translated(session, file))
        {
            let cause =
                value.map(|value| format!(": none has the value `{value}` there")).unwrap_or_default();
            let mut warning = Diagnostic::warning(format!("a pattern matches no label {among}{cause}"))
                .at(span, "the property may hold, or fail, vacuously");
            warning.notes.extend(nearest.map(|nearest| format!("did you mean `{nearest}`?")));
            session.report_unmatched(&warning);
        }
    }
    Ok(())
}

/// Refuses a property that has a number where the labels have a name. `make_labels` lets the subject make some first.
pub fn of_numbers(
    session: &Session,
    subject: &Subject,
    check: &Check,
    make_labels: impl FnOnce(),
) -> Outcome {
    let Check { model, patterns, .. } = check;
    let Some(numbers) = Numbers::of(model).filter(|_| !patterns.is_empty()) else { return Ok(()) };
    make_labels();
    let labels = subject.labels();
    let twins = numbers.twins(&labels);
    for miss in patterns.unmatched(model, &labels) {
        // A pattern that has the shape of a label and lacks only its value is at fault only if a twin has that value too.
        let fits = |twins: &[crate::numbered::Twin]| {
            let numbered: Vec<Label> = twins.iter().map(|twin| twin.numbered.clone()).collect();
            let again = patterns.unmatched(model, &numbered).into_iter().find(|again| again.pos == miss.pos);
            again.is_none_or(|again| again.value.is_some() && miss.value.is_none())
        };
        if fits(&twins) {
            let counts: Vec<usize> = (1..=twins.len()).collect();
            let first = counts.partition_point(|&count| !fits(&twins[..count]));
            let span = model.span(&session.sources, miss.pos);
            let error = numbers.complaint(&pattern_at(session, span), &twins[first]);
            return Err(error.at(span, "it could never match").into());
        }
    }
    Ok(())
}

/// The text of the pattern that starts at a span: up to its closing brace, bracket or quote.
fn pattern_at(session: &Session, span: pahub_source::Span) -> String {
    let text = span.file.map(|file| session.sources.text(file)).unwrap_or_default();
    let line = text[span.start as usize..].lines().next().unwrap_or_default();
    let closing = match line.chars().next() {
        Some(quote @ ('"' | '\'')) => quote,
        Some('{') => '}',
        _ => ')',
    };
    line.match_indices(closing).find(|&(at, _)| at > 0).map_or(line, |(at, _)| &line[..=at]).to_owned()
}
