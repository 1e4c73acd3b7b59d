//! The flags that hide, cut, rename and respell labels.

use std::path::Path;

use clap::{Args, ValueEnum};
use pahub_ir::label::Spelling;
use pahub_lts::{Mode, Operation, Pattern, PatternError, Relabelling, Renaming, Selection};

use crate::session::{Failure, Outcome, Session};

#[derive(Clone, Copy, ValueEnum)]
pub enum Match {
    Total,
    Gate,
    #[value(alias = "single")]
    Partial,
    Multiple,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Labels {
    Cadp,
    Mcrl2,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Changing labels (in this order; each flag may be repeated)")]
pub struct Relabel {
    /// Remove the transitions whose label or gate matches; or a .cut file
    #[arg(long, value_name = "PATTERN")]
    pub cut: Vec<String>,
    /// Make the labels that match internal; or a .hide or .hid file
    #[arg(long, value_name = "PATTERN")]
    pub hide: Vec<String>,
    /// Make all other labels internal
    #[arg(long, value_name = "PATTERN")]
    pub hide_all_but: Vec<String>,
    /// 'PATTERN -> TEXT', of which the first that matches applies; or a .rename or .ren file
    #[arg(long, value_name = "RULE")]
    pub rename: Vec<String>,
    /// What a pattern must match [default: the whole label, or a whole gate]
    #[arg(long = "match", value_name = "PART")]
    pub mode: Option<Match>,
    /// Spell labels as this toolset does
    #[arg(long)]
    pub labels: Option<Labels>,
    /// What the names of the flags start with, if they are for one side of a comparison.
    #[arg(skip)]
    pub side: &'static str,
}

fn names_file(argument: &str, extensions: &[&str]) -> bool {
    Path::new(argument)
        .extension()
        .is_some_and(|extension| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
        && !argument.contains("->")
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
    pub fn relabelling(&self, session: &mut Session) -> Outcome<Relabelling> {
        let mode = self.mode.map_or(Mode::default(), |mode| match mode {
            Match::Total => Mode::Total,
            Match::Gate => Mode::Gate,
            Match::Partial => Mode::Partial,
            Match::Multiple => Mode::Multiple,
        });
        let mut operations = Vec::new();
        let selections = [
            ("cut", &self.cut, &["cut"][..]),
            ("hide", &self.hide, &["hide", "hid"]),
            ("hide-all-but", &self.hide_all_but, &[]),
        ];
        for (flag, arguments, extensions) in selections {
            let operation = if flag == "cut" { Operation::Cut } else { Operation::Hide };
            let (files, patterns): (Vec<_>, Vec<_>) =
                arguments.iter().partition(|argument| names_file(argument, extensions));
            for path in files {
                let selection = rule_file(session, path, |text| Selection::from_file(text, flag, mode))?;
                let acts_as = if selection.all_but && flag == "hide" { ", as --hide-all-but" } else { "" };
                let origin = format!("--{}{flag} {path}{acts_as}", self.side);
                operations.push(session.unmatched.watch(&origin, mode, &selection.patterns));
                operations.push(operation(selection));
            }
            if !patterns.is_empty() {
                let patterns: Vec<Pattern> = patterns
                    .iter()
                    .map(|pattern| Pattern::new(pattern))
                    .collect::<Result<_, _>>()
                    .map_err(bad(flag))?;
                operations.push(session.unmatched.watch(&format!("--{}{flag}", self.side), mode, &patterns));
                operations.push(operation(Selection { patterns, all_but: flag == "hide-all-but", mode }));
            }
        }
        let (files, rules): (Vec<_>, Vec<_>) =
            self.rename.iter().partition(|argument| names_file(argument, &["rename", "ren"]));
        let mut renamings = Vec::new();
        for path in files {
            let renaming = rule_file(session, path, |text| Renaming::from_file(text, mode))?;
            renamings.push((format!("--{}rename {path}", self.side), renaming));
        }
        if !rules.is_empty() {
            let rules = rules.iter().map(|rule| Renaming::rule(rule)).collect::<Result<_, _>>();
            let renaming = rules.and_then(|rules| Renaming::new(rules, mode)).map_err(bad("rename"))?;
            renamings.push((format!("--{}rename", self.side), renaming));
        }
        for (origin, renaming) in renamings {
            operations.push(session.unmatched.watch(&origin, mode, renaming.patterns()));
            operations.push(Operation::Rename(renaming));
        }
        operations.extend(self.labels.map(|labels| match labels {
            Labels::Cadp => Operation::Respell(Spelling::Cadp),
            Labels::Mcrl2 => Operation::Respell(Spelling::Mcrl2),
        }));
        Ok(Relabelling { operations })
    }
}
