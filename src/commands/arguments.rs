//! The groups of arguments that several commands take.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use pahub_engine::Options;
use pahub_logic::Logic;
use pahub_lts::{Equivalence, Format};

use super::relabel::Relabel;
use crate::language::Language;
use crate::load::{self, Subject};
use crate::session::{Outcome, Session};

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The number of threads [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Give up after so many states
    #[arg(long, global = true, value_name = "N")]
    pub max_states: Option<u64>,
    /// Give up at so much memory, such as 500M or 4G; a bare number is in bytes [default: what the machine and its control groups leave]
    #[arg(long, global = true, value_name = "SIZE", value_parser = bytes)]
    pub max_memory: Option<u64>,
    /// Give up after so long, such as 30, 2.5s, 10m or 1h
    #[arg(long, global = true, value_name = "SECONDS", value_parser = duration)]
    pub timeout: Option<Duration>,
}

fn scaled(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (_, factor) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    Some(number.trim().parse::<f64>().ok()? * factor).filter(|amount| *amount >= 0.0)
}

fn bytes(text: &str) -> Result<u64, &'static str> {
    let units =
        [("", 0), ("k", 10), ("m", 20), ("g", 30), ("t", 40)].map(|(unit, power)| (unit, 2f64.powi(power)));
    let amount = scaled(text.trim_end_matches(['b', 'B']).trim_end_matches('i'), &units);
    amount.map(|amount| amount as u64).ok_or("expected a size such as 500M or 4G")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = scaled(text, &[("", 1.0), ("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)]);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a time such as 30, 2.5s, 10m or 1h")
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Extrusion {
    On,
    Off,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Reading the model")]
pub struct Reading {
    /// The language, if the extension does not tell it
    #[arg(long, value_name = "LANGUAGE")]
    pub from: Option<Language>,
    /// The process to start with; for LNT and LOTOS, an instantiation such as 'P [G] (1)'; for PNML, one of several nets
    #[arg(long, value_name = "NAME")]
    pub root: Option<String>,
    /// π-calculus: whether the environment may use a private name sent to it [default: off for .pic, on for MWB]
    #[arg(long)]
    pub extrusion: Option<Extrusion>,
    /// LNT: give all infix operators one precedence, as CADP did in 2020
    #[arg(long)]
    pub old_precedence: bool,
    /// The internal action of an .aut file [default: tau if it occurs, else i]
    #[arg(long, value_name = "LABEL")]
    pub internal: Option<String>,
    /// Whether the model is to be written in another language, so that a plain form matters more than a fast one.
    #[arg(skip)]
    pub for_people: bool,
    #[command(flatten)]
    pub preprocessor: Preprocessor,
}

#[derive(Args, Clone, Default)]
pub struct Preprocessor {
    /// Promela: define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=TEXT]")]
    pub definitions: Vec<String>,
    /// Promela: also look for included files here
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    pub folders: Vec<PathBuf>,
}

impl Preprocessor {
    pub fn options(&self) -> pahub_promela::Options {
        pahub_promela::Options {
            definitions: self.definitions.clone(),
            folders: self.folders.clone(),
            formula: None,
        }
    }
}

#[derive(Args)]
pub struct ModelInput {
    /// A file in any language that pahub reads, or an LTS file; `-` is standard input
    pub model: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub relabel: Relabel,
}

impl ModelInput {
    pub fn load(&self, session: &mut Session, options: &Options) -> Outcome<Subject> {
        let relabelling = self.relabel.relabelling(session)?;
        let input = load::read(session, &self.model, &self.reading)?;
        let subject = Subject::new(session, input, relabelling, options)?;
        crate::unmatched::review(session, &[&subject])?;
        Ok(subject)
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Writing the LTS")]
pub struct LtsOutput {
    /// Write the LTS, in the format that the extension names; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The format, if the extension does not tell it
    #[arg(long, requires = "output", value_parser = named(["aut", "plts", "dot", "seq"], Format::named))]
    pub format: Option<Format>,
    /// How to write the internal action, such as i or tau [default: as the model's language does]
    #[arg(long, value_name = "LABEL")]
    pub write_internal: Option<String>,
}

/// A parser for one of a few names.
pub fn named<T: Clone + Send + Sync + 'static>(
    names: impl IntoIterator<Item = &'static str>,
    value: fn(&str) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).map(move |name| value(&name).expect("each name has its value"))
}

pub fn logic() -> impl TypedValueParser<Value = Logic> {
    named(Logic::ALL.map(Logic::name), Logic::named)
}

pub fn equivalence() -> impl TypedValueParser<Value = Equivalence> {
    named(Equivalence::ALL.map(Equivalence::name), Equivalence::named)
}
