//! Changes to the labels of a model, as a user writes them.

use std::path::Path;

use pahub_ir::label::Spelling;
use pahub_lts::{Mode, Operation, Pattern, PatternError, Relabelling, Renaming, Selection};

use crate::outcome::{Failure, Outcome};
use crate::session::Session;

/// Changes to labels, which are made in the order of the fields. Write it with `..Relabel::default()`.
///
/// Each text is what the flag of the same name takes: a pattern or a rule, or else the name of a file of them.
#[derive(Clone, Debug, Default)]
pub struct Relabel {
    /// The transitions whose labels match are removed.
    pub cut: Vec<String>,
    /// The labels that match become internal.
    pub hide: Vec<String>,
    /// If there is any of these, the labels that match none become internal.
    pub hide_all_but: Vec<String>,
    /// Rules `PATTERN -> TEXT`, of which the first that matches applies.
    pub rename: Vec<String>,
    /// The part of a label that a pattern must match.
    pub mode: Mode,
    /// The toolset whose way of writing labels is wanted.
    pub spelling: Option<Spelling>,
}

/// Parts the names of files with one of these extensions from the other arguments.
fn files_and_others<'a>(arguments: &'a [String], extensions: &[&str]) -> (Vec<&'a String>, Vec<&'a String>) {
    arguments.iter().partition(|argument| {
        let extension = Path::new(argument).extension().unwrap_or_default();
        extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)) && !argument.contains("->")
    })
}

fn rule_file<T>(
    session: &mut Session,
    path: &str,
    read: impl FnOnce(&str) -> Result<T, PatternError>,
) -> Outcome<T> {
    read(&session.read_lines(Path::new(path))?)
        .map_err(|error| Failure::error(format!("{path}:{}: {}", error.line.unwrap_or(1), error.message)))
}

fn bad(flag: &str) -> impl Fn(PatternError) -> Failure {
    move |error| Failure::error(format!("--{flag}: {error}"))
}

impl Relabel {
    /// Reads the changes, and has the session watch their patterns. Messages put `prefix` before the name of a flag.
    #[doc(hidden)]
    pub fn read(&self, session: &mut Session, prefix: &str) -> Outcome<Relabelling> {
        let mode = self.mode;
        let mut operations = Vec::new();
        let selections = [
            ("cut", &self.cut, &["cut"][..]),
            ("hide", &self.hide, &["hide", "hid"]),
            ("hide-all-but", &self.hide_all_but, &[]),
        ];
        for (flag, arguments, extensions) in selections {
            let operation = if flag == "cut" { Operation::Cut } else { Operation::Hide };
            let (files, patterns) = files_and_others(arguments, extensions);
            for path in files {
                let selection = rule_file(session, path, |text| Selection::from_file(text, flag, mode))?;
                let acts_as = if selection.all_but && flag == "hide" { ", as --hide-all-but" } else { "" };
                let origin = format!("--{prefix}{flag} {path}{acts_as}");
                operations.push(session.patterns.watch(&origin, mode, &selection.patterns));
                operations.push(operation(selection));
            }
            if !patterns.is_empty() {
                let patterns = patterns.iter().map(|pattern| Pattern::new(pattern).map_err(bad(flag)));
                let patterns = patterns.collect::<Outcome<Vec<_>>>()?;
                operations.push(session.patterns.watch(&format!("--{prefix}{flag}"), mode, &patterns));
                operations.push(operation(Selection { patterns, all_but: flag == "hide-all-but", mode }));
            }
        }
        let (files, rules) = files_and_others(&self.rename, &["rename", "ren"]);
        let mut renamings = Vec::new();
        for path in files {
            let renaming = rule_file(session, path, |text| Renaming::from_file(text, mode))?;
            renamings.push((format!("--{prefix}rename {path}"), renaming));
        }
        if !rules.is_empty() {
            let rules = rules.iter().map(|rule| Renaming::rule(rule)).collect::<Result<_, _>>();
            let renaming = rules.and_then(|rules| Renaming::new(rules, mode)).map_err(bad("rename"))?;
            renamings.push((format!("--{prefix}rename"), renaming));
        }
        for (origin, renaming) in renamings {
            operations.push(session.patterns.watch(&origin, mode, renaming.patterns()));
            operations.push(Operation::Rename(renaming));
        }
        operations.extend(self.spelling.map(Operation::Respell));
        Ok(Relabelling { operations })
    }
}
