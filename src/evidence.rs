//! Evidence for a verdict, in the words of the user's model.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use pahub_explore::ModelGraph;
use pahub_ir::label::{Label, Spelling};
use pahub_lts::{Format, Lts, Transition, WriteOptions};
use serde_json::{Value, json};

use crate::load::View;
use crate::output::{self, Destination, write_text};
use crate::session::{Failure, Outcome, Session};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Trace,
    /// The steps from this index on are a cycle.
    Lasso(usize),
    Subgraph,
}

/// Transitions of a graph, of which the first leaves its initial state.
pub struct Evidence {
    pub shape: Shape,
    pub transitions: Vec<Transition>,
}

/// Evidence with all that there is to say of each step. Its states are numbered from 0.
pub struct Story {
    pub shape: Shape,
    pub steps: Vec<Step>,
}

#[derive(Default)]
pub struct Details {
    /// What the label does not show.
    pub hidden: Vec<String>,
    pub actors: Vec<Actor>,
    /// The shared variables that change, with their new values.
    pub changes: Vec<(String, String)>,
    /// After the step, each process with the names that it holds, if the model has any.
    pub holders: Vec<(String, Vec<String>)>,
}

pub struct Step {
    pub source: u32,
    pub label: Label,
    pub target: u32,
    pub details: Details,
}

pub struct Actor {
    /// Its place among the running components.
    pub position: u32,
    pub process: String,
    /// Whether another component is in the same process, so that its position must be shown.
    has_twin: bool,
    pub place: Option<(String, u32)>,
    remark: String,
}

impl Evidence {
    pub fn trace(transitions: Vec<Transition>) -> Evidence {
        Evidence { shape: Shape::Trace, transitions }
    }

    pub fn tell(&self, view: &mut View) -> Story {
        let mut numbers = HashMap::from([(view.graph().initial(), 0)]);
        let mut number = |state| {
            let next = numbers.len() as u32;
            *numbers.entry(state).or_insert(next)
        };
        let steps = (0..).zip(&self.transitions).map(|(index, &transition)| {
            // A path may pass a state twice, and must not turn into a loop by that.
            let (source, target) = match self.shape {
                Shape::Subgraph => (number(transition.0), number(transition.2)),
                Shape::Lasso(start) if index as usize + 1 == self.transitions.len() => (index, start as u32),
                _ => (index, index + 1),
            };
            let label = view.graph().label(transition.1).clone();
            let details =
                if let View::Model(graph) = view { details(graph, transition, &label) } else { None };
            Step { source, label, target, details: details.unwrap_or_default() }
        });
        Story { shape: self.shape, steps: steps.collect() }
    }
}

fn details(graph: &mut ModelGraph, transition: Transition, shown: &Label) -> Option<Details> {
    let ((account, own_label), model) = (graph.account(transition)?, graph.network().model());
    let hidden_by_user = own_label.actions().iter().filter(|_| shown.is_internal());
    let hidden = account
        .hidden
        .iter()
        .chain(hidden_by_user)
        .map(|action| Label::new(vec![action.clone()], model.spelling).to_string());
    let hidden = hidden.collect();
    let running: Vec<String> =
        graph.components(transition.0).into_iter().map(|(process, _)| process).collect();
    // A step without a place in the source adds nothing about a process that has one in this transition.
    let placed: Vec<u32> =
        account.participants.iter().filter(|own| own.pos.line > 0).map(|own| own.position).collect();
    let told =
        account.participants.into_iter().filter(|own| own.pos.line > 0 || !placed.contains(&own.position));
    let actors = told.map(|participant| {
        let file = model.files.get(participant.pos.file as usize).filter(|_| participant.pos.line > 0);
        Actor {
            position: participant.position,
            has_twin: running.iter().filter(|&process| *process == participant.process).count() > 1,
            process: participant.process,
            place: file.map(|file| (file.clone(), participant.pos.line)),
            remark: participant.remark,
        }
    });
    let values = graph.shared_values(transition.0).into_iter().zip(graph.shared_values(transition.2));
    let changes =
        values.filter(|(old, new)| old != new).map(|(_, (name, value))| (name, value.spell(Spelling::Mcrl2)));
    let holders = if model.families.is_empty() && model.public_names.is_empty() {
        Vec::new()
    } else {
        graph.holders(transition.2)
    };
    Some(Details { hidden, actors: actors.collect(), changes: changes.collect(), holders })
}

impl Step {
    /// Its statements and output, and the variables that it changes.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let remarks = self.details.actors.iter().flat_map(|actor| actor.remark.lines().map(str::to_owned));
        remarks.chain(self.details.changes.iter().map(|(name, value)| format!("  now {name} = {value}")))
    }

    fn headline(&self) -> String {
        match self.details.hidden.is_empty() {
            true => self.label.to_string(),
            false => format!("{}  ({})", self.label, self.details.hidden.join(", ")),
        }
    }

    fn json(&self) -> Value {
        let actors = self.details.actors.iter().map(|actor| {
            let (file, line) = actor.place.clone().unzip();
            json!({ "process": actor.process, "position": actor.position, "file": file, "line": line, "remark": actor.remark })
        });
        json!({
            "source": self.source, "label": self.label.text(), "internal": self.label.is_internal(), "target": self.target,
            "hidden": self.details.hidden, "actors": actors.collect::<Vec<_>>(),
            "changes": self.details.changes.iter().map(|(name, value)| (name.clone(), json!(value))).collect::<serde_json::Map<_, _>>(),
        })
    }
}

impl Story {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    fn kind(&self) -> &'static str {
        match self.shape {
            Shape::Trace => "trace",
            Shape::Lasso(_) => "lasso",
            Shape::Subgraph => "subgraph",
        }
    }

    /// A line such as "trace of 2 steps:", and a line for each step.
    pub fn text(&self) -> String {
        /// A subgraph can be as large as the model, and a terminal is no place for that.
        const MOST_OF_A_SUBGRAPH: usize = 200;
        let count = self.steps.len();
        let plural = if self.steps.len() == 1 { "" } else { "s" };
        let shown = if self.shape == Shape::Subgraph { count.min(MOST_OF_A_SUBGRAPH) } else { count };
        let heading = |index: usize| match self.shape {
            Shape::Subgraph => format!("{:>4} -> {:<4}", self.steps[index].source, self.steps[index].target),
            Shape::Lasso(start) if start == index => format!("  and then for ever:\n{:>4}.", index + 1),
            _ => format!("{:>4}.", index + 1),
        };
        let mut text = format!("{} of {count} step{plural}:\n", self.kind())
            + &lines(&self.steps[..shown], heading, true);
        if shown < count {
            _ = writeln!(text, "  and {} more, which --evidence saves", count - shown);
        }
        text
    }

    /// Each step under a heading of the caller's choice, with its effects or else only its statements.
    pub fn lines(&self, heading: impl Fn(usize) -> String, shows_effects: bool) -> String {
        lines(&self.steps, heading, shows_effects)
    }

    pub fn json(&self) -> Value {
        let mut object =
            json!({ "kind": self.kind(), "steps": self.steps.iter().map(Step::json).collect::<Vec<_>>() });
        if let Shape::Lasso(start) = self.shape {
            object["cycle_start"] = start.into();
        }
        object
    }

    /// Saves it as JSON or as an LTS, as the extension says.
    pub fn save(&self, session: &Session, path: &Path) -> Outcome<()> {
        let Some(format) = Story::format_of(path)? else {
            return write_text(session, Some(path), &format!("{:#}\n", self.json()));
        };
        Destination { name: path, format, options: WriteOptions::default() }
            .write(session, &self.lts_for(format)?)
    }

    /// A `.seq` file has no cycles, so it gets the stem of a lasso and one turn.
    pub fn lts_for(&self, format: Format) -> Outcome<Lts> {
        match (format, self.shape) {
            (Format::Seq, Shape::Lasso(_)) => {
                let length = self.steps.len() as u32;
                let labels = self.steps.iter().map(|step| step.label.clone()).collect();
                let transitions = (0..length).map(|step| (step, step, step + 1)).collect();
                Ok(Lts::from_chunks(0, length + 1, labels, vec![transitions])?)
            }
            _ => self.lts(),
        }
    }

    /// Tries the file before there is any evidence for it.
    pub fn plan(session: &Session, path: &Path) -> Outcome<()> {
        Story::format_of(path).and_then(|_| output::plan(session, path))
    }

    pub fn lts(&self) -> Outcome<Lts> {
        let states = self.steps.iter().map(|step| step.source.max(step.target)).max().unwrap_or(0) + 1;
        let transitions =
            (0..).zip(&self.steps).map(|(label, step)| (step.source, label, step.target)).collect();
        let labels = self.steps.iter().map(|step| step.label.clone()).collect();
        Ok(Lts::from_chunks(0, states, labels, vec![transitions])?)
    }

    /// None for JSON.
    fn format_of(path: &Path) -> Outcome<Option<Format>> {
        match Format::of_path(path) {
            None if path.extension().is_none_or(|extension| extension != "json") => Err(Failure::error(
                format!("{}: evidence is saved as .json, .aut, .plts, .dot or .seq", path.display()),
            )),
            format => Ok(format),
        }
    }
}

fn lines(steps: &[Step], heading: impl Fn(usize) -> String, shows_effects: bool) -> String {
    let width =
        steps.iter().map(|step| step.headline().len()).filter(|&width| width <= 44).max().unwrap_or(0);
    let mut text = String::new();
    for (index, step) in steps.iter().enumerate() {
        let mut actors: Vec<String> = step.details.actors.iter().map(Actor::text).collect();
        actors.dedup();
        let mut line = format!("{} {:width$}  {}", heading(index), step.headline(), actors.join(", "))
            .trim_end()
            .to_owned();
        match shows_effects {
            true => step.notes().for_each(|note| _ = write!(line, "\n        {note}")),
            false => step
                .details
                .actors
                .iter()
                .flat_map(|actor| actor.remark.lines())
                .take(1)
                .for_each(|first| _ = write!(line, "  {first}")),
        }
        text += &(line + "\n");
    }
    text
}

impl Actor {
    fn text(&self) -> String {
        let name =
            |file: &String| Path::new(file).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let process =
            if self.has_twin { format!("{}#{}", self.process, self.position) } else { self.process.clone() };
        self.place
            .as_ref()
            .map_or(process.clone(), |(file, line)| format!("{process} ({}:{line})", name(file)))
    }
}
