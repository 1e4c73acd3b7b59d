//! The evidence for a verdict, in the words of the user's model.

use std::any::Any;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pahub_engine::Story;
use pahub_ir::RemarkKind;
use pahub_ir::label::Label;
use pahub_lts::{Format, Lts, WriteOptions};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use crate::outcome::{Failure, Outcome};
use crate::output::{self, Destination};
use crate::session::Session;

/// The form of some evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// A finite path.
    Trace,
    /// A path, and then a cycle that is taken for ever.
    Lasso,
    /// Steps that branch. Each leaves the initial state, or the target of an earlier step.
    Subgraph,
}

/// The part of a model's behaviour that explains a verdict. It prints as `pahub check` shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    #[serde(rename = "kind")]
    pub shape: Shape,
    pub steps: Vec<Step>,
    /// For a lasso, the position of the first step of its cycle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle_start: Option<usize>,
    /// What has gone wrong, in lines of text. Their wording may change.
    pub explanation: Vec<String>,
    /// The state after the last step, or the one in which a subgraph branches. A stored LTS has none to show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_state: Option<State>,
    /// Whether it shows that a property holds.
    #[serde(skip)]
    pub is_witness: bool,
    /// Whether it is a whole run, whose last state has no transition.
    #[serde(skip)]
    pub ends: bool,
    /// Its states, by the numbers that its steps give them. Those of a stored LTS hold nothing, and are not listed.
    #[serde(skip)]
    pub states: Vec<State>,
    /// So many first steps are a path. That is all of them, but in a subgraph.
    #[serde(skip)]
    pub(crate) stem: usize,
    /// The processes that run on that path.
    #[serde(skip)]
    pub(crate) lanes: Vec<Lane>,
}

/// A process, with the name and the position that it had when it started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lane {
    pub process: String,
    pub position: u32,
}

/// One transition of some evidence. Its states are numbered from 0, which is the initial one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    pub source: u32,
    pub label: String,
    #[serde(rename = "internal")]
    pub is_internal: bool,
    pub target: u32,
    /// The actions that the label does not show.
    pub hidden: Vec<String>,
    /// The names of the processes that take part.
    #[serde(skip)]
    pub processes: Vec<String>,
    /// What each of those processes does.
    pub actors: Vec<Actor>,
    /// The shared variables that change, each with its new value.
    #[serde(serialize_with = "as_map")]
    pub changes: Vec<(String, String)>,
    /// Each process with the names of the pi-calculus that it holds after the step.
    #[serde(skip)]
    pub holders: Vec<(String, Vec<String>)>,
    /// The places of a net whose tokens change, each with the number of its new tokens of each colour.
    #[serde(skip)]
    pub(crate) tokens: Vec<(String, std::collections::BTreeMap<String, u64>)>,
    /// What it prints.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// Whether an assertion fails in it.
    #[serde(skip)]
    pub fails: bool,
    /// Whether it has a causal bearing on the failure.
    #[serde(skip)]
    pub is_relevant: bool,
    /// Whether it happens only because nothing else can.
    #[serde(skip)]
    pub(crate) is_last_resort: bool,
    #[serde(skip)]
    pub(crate) actions: Label,
    /// By position in its target: where that process was in its source.
    #[serde(skip)]
    pub(crate) origins: Vec<Option<u32>>,
    /// By position: the lanes of its source and of its target.
    #[serde(skip)]
    pub(crate) lanes: [Vec<Option<u32>>; 2],
}

/// Writes pairs as one object, in their order.
pub(crate) fn as_map<S: Serializer>(
    pairs: &[(String, impl Serialize)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

/// The part of one process in a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Actor {
    pub process: String,
    /// Its place among the running processes.
    pub position: u32,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Its statement and what that prints, in a language that has statements.
    pub remark: String,
    /// Its own variables that change, each with its new value.
    #[serde(serialize_with = "as_map", skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<(String, String)>,
    /// Its position in the source of the step, unless it has started since.
    #[serde(skip)]
    pub(crate) origin: Option<u32>,
    #[serde(skip)]
    pub(crate) lane: Option<u32>,
    #[serde(skip)]
    pub(crate) story: Arc<Story>,
    #[serde(skip)]
    pub(crate) fails: bool,
    /// Whether another running process has the same name, so that the position must be shown.
    #[serde(skip)]
    pub(crate) has_twin: bool,
}

/// What one state holds. Each variable comes with its value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct State {
    pub shared: Vec<(String, String)>,
    /// The name of each running process, with those of its variables that still matter.
    pub processes: Vec<(String, Vec<(String, String)>)>,
    /// The invariant of a [`System`](crate::System) that is false here.
    pub violated_invariant: Option<String>,
    pub(crate) own: Option<OwnState>,
    /// For each of the processes.
    pub(crate) whereabouts: Vec<Whereabouts>,
    /// Whether the shared variables are the places of a net.
    pub(crate) is_marking: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Whereabouts {
    pub position: u32,
    /// The file and the line of what it does next.
    pub place: Option<(String, u32)>,
    /// Whether another process has its name at some time in the evidence.
    pub has_twin: bool,
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let object = |pairs: &[(String, String)]| {
            serde_json::Map::from_iter(
                pairs.iter().map(|(name, value)| (name.clone(), value.as_str().into())),
            )
        };
        let process = |((name, variables), own): (&(String, Vec<_>), &Whereabouts)| {
            let (file, line) = own.place.clone().unzip();
            json!({ "process": name, "position": own.position, "file": file, "line": line, "variables": object(variables) })
        };
        let processes: Vec<_> = self.processes.iter().zip(&self.whereabouts).map(process).collect();
        json!({ "shared": object(&self.shared), "processes": processes }).serialize(serializer)
    }
}

impl State {
    /// The name of one of its processes, with the position if another has that name too.
    pub(crate) fn name(&self, index: usize) -> String {
        let name = &self.processes[index].0;
        match self.processes.iter().filter(|(other, _)| other == name).count() {
            1 if !self.whereabouts[index].has_twin => name.clone(),
            _ => format!("{name}#{}", self.whereabouts[index].position),
        }
    }

    /// The same with its place in the source.
    pub(crate) fn title(&self, index: usize) -> String {
        match &self.whereabouts[index].place {
            Some((file, line)) => format!("{} ({})", self.name(index), place_name(file, *line)),
            None => self.name(index),
        }
    }
}

/// Such as `lock.pml:7`.
pub(crate) fn place_name(file: &str, line: u32) -> String {
    format!("{}:{line}", Path::new(file).file_name().unwrap_or_default().display())
}

/// A state of a system that is written in Rust.
#[derive(Clone, Debug)]
pub(crate) struct OwnState(pub Arc<dyn Any + Send + Sync>);

/// The states of two pieces of evidence are compared by what they show.
impl PartialEq for OwnState {
    fn eq(&self, _: &OwnState) -> bool {
        true
    }
}

impl Eq for OwnState {}

impl Evidence {
    /// The states as the [`System`](crate::System) itself has them. There are none unless `T` is its type of states.
    pub fn own_states<T: Any>(&self) -> Option<Vec<&T>> {
        self.states.iter().map(|state| state.own.as_ref()?.0.downcast_ref()).collect()
    }

    /// The file and the line of the assertion that fails in the last step, if one does.
    pub fn failed_assertion(&self) -> Option<String> {
        let actor = self.steps.last()?.actors.iter().find(|actor| actor.fails)?;
        Some(place_name(actor.file.as_ref()?, actor.line?))
    }

    pub(crate) fn lane_name(&self, lane: u32) -> String {
        let Lane { process, position } = &self.lanes[lane as usize];
        match self.lanes.iter().filter(|other| other.process == *process).count() {
            1 => process.clone(),
            _ => format!("{process}#{position}"),
        }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name())?;
        let Some((file, line)) = self.file.as_ref().zip(self.line) else { return Ok(()) };
        write!(formatter, " ({})", place_name(file, line))
    }
}

impl Actor {
    pub(crate) fn name(&self) -> String {
        if self.has_twin { format!("{}#{}", self.process, self.position) } else { self.process.clone() }
    }

    pub(crate) fn statements(&self) -> impl Iterator<Item = String> {
        let told = self
            .story
            .remarks
            .iter()
            .filter(|said| matches!(said.kind, RemarkKind::Statement | RemarkKind::Note));
        told.map(|said| said.parts.concat().lines().map(str::trim).collect::<Vec<_>>().join("; "))
    }
}

impl Step {
    /// The lines that tell its statements, their output, and the variables that change.
    pub fn effects(&self) -> impl Iterator<Item = String> {
        let changes = self.actors.iter().flat_map(|actor| &actor.changes).chain(&self.changes);
        let remarks = self.actors.iter().flat_map(|actor| actor.remark.lines()).map(str::to_owned);
        remarks.chain(changes.map(|(name, value)| format!("  now {name} = {value}")))
    }
}

/// The format that the extension names, or `None` for JSON.
fn format_of(path: &Path) -> Outcome<Option<Format>> {
    let format = Format::of_path(path);
    if format.is_none() && path.extension().is_none_or(|extension| extension != "json") {
        let path = path.display();
        return Err(Failure::error(format!("{path}: evidence is saved as .json, .aut, .plts, .dot or .seq")));
    }
    Ok(format)
}

/// Tries a file before there is any evidence for it.
pub fn plan(session: &Session, path: &Path) -> Outcome {
    format_of(path).and_then(|_| output::plan(session, path))
}

/// Whether a file is one for the obligations of proofs.
pub fn is_for_proof(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("smt2"))
}

/// Saves the scripts of the answers that have a proof, one after another. Without any, the file of an earlier run is removed.
pub fn save_proofs(session: &Session, answers: &[crate::Answer], path: &Path) -> Outcome {
    let mut scripts: Vec<&str> =
        answers.iter().filter_map(|answer| answer.proof.as_ref()?.script.as_deref()).collect();
    scripts.dedup();
    if scripts.is_empty() {
        session.log(&format!("{} is not written, since nothing has been proved", path.display()));
        return output::withdraw(session, path);
    }
    output::write_text(session, Some(path), &scripts.join("\n(reset)\n"))
}

fn numbered_file(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("failure-{number}.json"))
}

/// Makes a folder for evidence, and tries its first file.
pub fn plan_folder(session: &Session, folder: &Path) -> Outcome {
    std::fs::create_dir_all(folder).map_err(|error| Failure::of_file(folder, error))?;
    output::plan(session, &numbered_file(folder, 1))
}

/// Saves each in a folder, as `failure-1.json` and so on. The further files of an earlier run are removed.
pub fn save_all<'e>(session: &Session, all: impl Iterator<Item = &'e Evidence>, folder: &Path) -> Outcome {
    let mut files = (1..).map(|number| numbered_file(folder, number));
    all.zip(files.by_ref()).try_for_each(|(evidence, file)| save(session, evidence, &file))?;
    files.take_while(|file| file.exists()).try_for_each(|file| output::withdraw(session, &file))
}

/// Saves evidence as JSON or as an LTS, as the extension says.
pub fn save(session: &Session, evidence: &Evidence, path: &Path) -> Outcome {
    let Some(format) = format_of(path)? else {
        let text = serde_json::to_string_pretty(evidence).expect("its keys are texts");
        return output::write_text(session, Some(path), &(text + "\n"));
    };
    Destination { name: path, format, options: WriteOptions::default() }
        .write(session, &lts(evidence, format)?)
}

/// Evidence as an LTS that the format can hold. A `.seq` file has no cycles, so it gets the stem of a lasso and one turn.
pub fn lts(evidence: &Evidence, format: Format) -> Outcome<Lts> {
    let steps = &evidence.steps;
    let labels = steps.iter().map(|step| step.actions.clone()).collect();
    if (format, evidence.shape) == (Format::Seq, Shape::Lasso) {
        return path_lts(labels);
    }
    let states = steps.iter().map(|step| step.source.max(step.target)).max().unwrap_or(0) + 1;
    let transitions = (0..).zip(steps).map(|(label, step)| (step.source, label, step.target)).collect();
    Ok(Lts::from_chunks(0, states, labels, vec![transitions])?)
}

/// The LTS whose one path has these labels.
pub(crate) fn path_lts(labels: Vec<Label>) -> Outcome<Lts> {
    let length = labels.len() as u32;
    let transitions = (0..length).map(|step| (step, step, step + 1)).collect();
    Ok(Lts::from_chunks(0, length + 1, labels, vec![transitions])?)
}
