//! The comments of a source, as lines for an emitter to write. Each is handed out once.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Model, Pos, Process, ProcessDef, Topic, VarId, source_name};
use rustc_hash::FxHashMap;

/// The comment on a step that has become part of an earlier one, as in an atomic run, goes back by so many lines.
const MOST_LINES_BACK: u32 = 8;

/// It stands before the name in the topic of a comment on a type or a function, since a process may have that name too.
pub const DATA_MARK: &str = "data ";

#[derive(Default)]
pub struct Comments {
    /// Those of processes, and those of types and functions, by the name in lower case.
    processes: FxHashMap<String, Vec<String>>,
    data: FxHashMap<String, Vec<String>>,
    /// By file and line.
    steps: BTreeMap<(u32, u32), Vec<String>>,
}

/// No character of a comment can end one of its lines early.
fn lines(text: &str) -> impl Iterator<Item = String> {
    let is_gap = |c: char| c.is_control() || c.is_whitespace() || c == pahub_source::text::UNDECODED;
    text.lines().map(move |line| line.replace(is_gap, " "))
}

/// The lines of the comments on the whole model.
pub fn opening_comment(source: &Model) -> Vec<String> {
    source.comments.iter().filter(|it| it.topic == Topic::Model).flat_map(|it| lines(&it.text)).collect()
}

impl Comments {
    /// Takes a model as it will be written.
    pub fn of(model: &Model) -> Comments {
        let mut written = BTreeSet::new();
        model.walk(|term| {
            if let Process::Act(act) = term {
                written.insert((act.pos.file, act.pos.line));
            }
        });
        let mut comments = Comments::default();
        for comment in &model.comments {
            let known = match &comment.topic {
                Topic::Model => continue,
                Topic::Name(name) => {
                    comments.add_named(model, name, &comment.text);
                    continue;
                }
                Topic::Steps(Pos { file, line, .. }) => {
                    let near = (*file, line.saturating_sub(MOST_LINES_BACK).max(1))..=(*file, *line.max(&1));
                    let Some(&step) = written.range(near).next_back() else { continue };
                    comments.steps.entry(step).or_default()
                }
            };
            known.extend(lines(&comment.text));
        }
        comments
    }

    /// The comment on a variable goes to what it has become: a process such as `Buffer_c`, a constant, or a parameter.
    fn add_named(&mut self, model: &Model, name: &str, text: &str) {
        if let Some(name) = name.strip_prefix(DATA_MARK) {
            return self.data.entry(name.to_lowercase()).or_default().extend(lines(text));
        }
        let is_own = |process: &&ProcessDef| {
            let own = source_name(&process.name);
            own.eq_ignore_ascii_case(name)
                || ["Variable_", "Buffer_"].iter().any(|it| own.strip_prefix(it) == Some(name))
        };
        let is_it = |&parameter: &VarId| model[parameter].name.split('.').next() == Some(name);
        let (known, key, text) = match model.processes.iter().find(is_own) {
            Some(process) => (&mut self.processes, source_name(&process.name), text.to_owned()),
            None if model.functions.iter().any(|it| it.name == name) => {
                (&mut self.data, name, text.to_owned())
            }
            None => match model.processes.iter().find(|process| process.parameters.iter().any(is_it)) {
                Some(owner) => (&mut self.processes, source_name(&owner.name), format!("{name}: {text}")),
                None => (&mut self.processes, name, text.to_owned()),
            },
        };
        known.entry(key.to_lowercase()).or_default().extend(lines(&text));
    }

    pub fn take_for_process(&mut self, name: &str) -> Vec<String> {
        self.processes.remove(&source_name(name).to_lowercase()).unwrap_or_default()
    }

    /// The comment on a type or a function.
    pub fn take_for_data(&mut self, name: &str) -> Vec<String> {
        self.data.remove(&name.to_lowercase()).unwrap_or_default()
    }

    pub fn take_for_step(&mut self, pos: Pos) -> Vec<String> {
        self.steps.remove(&(pos.file, pos.line)).unwrap_or_default()
    }
}
