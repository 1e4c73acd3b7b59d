//! From verdicts and their evidence to a page or a picture.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pahub_library::output::{withdraw, write_text};
use pahub_library::{Answer, Evidence, Outcome, Session, Shape, evidence};
use pahub_lts::Format;
use pahub_source::Diagnostic;
use pahub_view::{Chart, Event, Page, Section};

use crate::console::Status;

/// A chart has only the last steps, since a browser is slow on more, and what went wrong shows at the end.
const MOST_EVENTS: usize = 2_000;

pub fn is_svg(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"))
}

/// A lane is a place among the running components, named after the first process that acts there.
pub fn chart(evidence: &Evidence) -> Chart {
    let skipped = evidence.steps.len().saturating_sub(MOST_EVENTS);
    let steps = &evidence.steps[skipped..];
    let mut lanes = BTreeMap::new();
    for actor in steps.iter().flat_map(|step| &step.actors) {
        lanes.entry(actor.position).or_insert(&actor.process);
    }
    let events = steps.iter().map(|step| {
        let actors = &step.actors;
        let mut own: Vec<usize> = actors.iter().map(|actor| lanes.range(..actor.position).count()).collect();
        own.dedup();
        Event {
            label: match (step.is_internal, &step.hidden[..], step.effects().next()) {
                (true, [_, ..], _) => step.hidden.join(", "),
                (true, [], Some(statement)) => statement,
                _ => step.label.clone(),
            },
            is_internal: step.is_internal,
            lanes: own,
            places: actors.iter().filter_map(|actor| actor.file.clone().zip(actor.line)).collect(),
            notes: step.effects().collect(),
            holders: step.holders.clone(),
        }
    });
    let events = events.collect();
    let name =
        |(position, &name): (&u32, &&String)| match lanes.values().filter(|&&other| other == name).count() {
            1 => name.clone(),
            _ => format!("{name}#{position}"),
        };
    let lanes = if lanes.is_empty() { vec!["system".to_owned()] } else { lanes.iter().map(name).collect() };
    let cycle_start = evidence.cycle_start.map(|start| start.saturating_sub(skipped));
    Chart { lanes, events, cycle_start, skipped }
}

pub fn section(answer: &Answer) -> Outcome<Section> {
    let verdict = Some((Status::of(answer.holds()).word().to_owned(), answer.holds()));
    let mut section = Section { heading: answer.name.clone(), verdict, ..Section::default() };
    let Some(found) = &answer.evidence else { return Ok(section) };
    if found.shape == Shape::Subgraph {
        section.lts = Some(evidence::lts(found, Format::Dot)?);
    } else if !found.steps.is_empty() {
        section.chart = Some(chart(found));
    } else if answer.is_violated() {
        section.remarks.push("In the initial state.".to_owned());
    }
    section.remarks.extend(found.ends.then(|| "The run ends after these steps.".to_owned()));
    Ok(section)
}

/// Writes a page or, to an .svg file, the chart or graph of the first violation.
pub fn save(session: &Session, path: &Path, title: String, mut sections: Vec<Section>) -> Outcome {
    if is_svg(path) {
        sections.sort_by_key(|section| !matches!(section.verdict, Some((_, false))));
        let picture = |section: &Section| {
            section.chart.as_ref().map(Chart::svg).or_else(|| section.lts.as_ref().map(pahub_view::graph_svg))
        };
        let picture = sections.iter().find_map(picture);
        return match picture {
            Some(picture) => write_text(session, Some(path), &picture),
            None => {
                session.report(&Diagnostic::note(format!("{}: there is no trace to draw", path.display())));
                withdraw(session, path)
            }
        };
    }
    let events = sections.iter().flat_map(|section| &section.chart).flat_map(|chart| &chart.events);
    let files: BTreeSet<&String> = events.flat_map(|event| &event.places).map(|(file, _)| file).collect();
    let sources = files.into_iter().filter_map(|name| {
        Some((name.clone(), session.sources.text(session.sources.find(name)?).to_string()))
    });
    let sources = sources.collect();
    write_text(session, Some(path), &Page { title, sections, sources }.html())
}
