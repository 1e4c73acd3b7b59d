//! The groups of arguments that several commands take.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use pahub_library::{
    Approach, Equivalence, FRONT_ENDS, Input, Language, Logic, Mode, Outcome, Session, Spelling, load,
};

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

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Reading the model")]
pub struct Reading {
    /// The language, if the extension does not tell it
    #[arg(long = "from", value_name = "LANGUAGE", value_parser = language())]
    pub language: Option<Language>,
    /// The process to start with; also an instantiation such as 'P [G] (1)' or 'System<in,out>'; for PNML, one of several nets
    #[arg(long, value_name = "NAME")]
    pub root: Option<String>,
    /// π-calculus: whether the environment may use a private name sent to it [default: off for .pic, on for MWB]
    #[arg(long, value_parser = one_of(&[("on", true), ("off", false)]))]
    pub extrusion: Option<bool>,
    /// LNT: give all infix operators one precedence, as CADP did in 2020
    #[arg(long)]
    pub old_precedence: bool,
    /// The internal action of an .aut file [default: tau if it occurs, else i]
    #[arg(long, value_name = "LABEL")]
    pub internal: Option<String>,
    /// mCRL2, LNT and Petri nets: give a constant another value; `check` also sweeps a range such as N=2..5
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub constants: Vec<String>,
    #[command(flatten)]
    pub preprocessor: Preprocessor,
}

#[derive(Args, Clone, Default)]
pub struct Preprocessor {
    /// Promela: define a macro; `check` also sweeps a range such as N=2..5
    #[arg(short = 'D', long = "define", value_name = "NAME[=TEXT]")]
    pub definitions: Vec<String>,
    /// Promela: also look for included files here
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    pub folders: Vec<PathBuf>,
}

impl Reading {
    pub fn options(&self) -> pahub_library::Reading {
        let Reading { language, root, extrusion, old_precedence, internal, constants, preprocessor } =
            self.clone();
        let Preprocessor { definitions, folders } = preprocessor;
        let plain = pahub_library::Reading {
            language,
            root,
            extrusion,
            old_precedence,
            internal,
            ..Default::default()
        };
        pahub_library::Reading { definitions, constants, folders, ..plain }
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Changing labels (in this order; each flag may be repeated)")]
pub struct Relabel {
    /// Remove the transitions whose label or gate matches; or a .cut file
    #[arg(long, value_name = "PATTERN")]
    cut: Vec<String>,
    /// Make the labels that match internal; or a .hide or .hid file
    #[arg(long, value_name = "PATTERN")]
    hide: Vec<String>,
    /// Make all other labels internal
    #[arg(long, value_name = "PATTERN")]
    hide_all_but: Vec<String>,
    /// 'PATTERN -> TEXT', of which the first that matches applies; or a .rename or .ren file
    #[arg(long, value_name = "RULE")]
    rename: Vec<String>,
    /// What a pattern must match [default: the whole label, or a whole gate]
    #[arg(long = "match", value_name = "PART", value_parser = mode())]
    mode: Option<Mode>,
    /// Spell labels as this toolset does
    #[arg(long, value_parser = one_of(&[("cadp", Spelling::Cadp), ("mcrl2", Spelling::Mcrl2)]))]
    labels: Option<Spelling>,
}

impl Relabel {
    pub fn changes(&self) -> pahub_library::Relabel {
        let Relabel { cut, hide, hide_all_but, rename, mode, labels: spelling } = self.clone();
        let mode = mode.unwrap_or_default();
        pahub_library::Relabel { cut, hide, hide_all_but, rename, mode, spelling }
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
    pub fn read(&self, session: &mut Session) -> Outcome<Input> {
        let relabelling = self.relabel.changes().read(session, "")?;
        let mut input = load::read(session, &self.model, &self.reading.options())?;
        input.relabelling = relabelling;
        Ok(input)
    }
}

/// A parser for one of a few names.
pub fn named<T: Clone + Send + Sync + 'static>(
    names: impl IntoIterator<Item: Into<PossibleValue>>,
    value: impl Fn(&str) -> Option<T> + Clone + Send + Sync + 'static,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).map(move |name| value(&name).expect("each name has its value"))
}

fn one_of<T: Copy + Send + Sync>(table: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    named(table.iter().map(|row| row.0), |name| table.iter().find(|row| row.0 == name).map(|row| row.1))
}

/// A value with its name and then its aliases, and perhaps an explanation.
pub fn possible_value(names: &'static [&'static str], about: Option<&'static str>) -> PossibleValue {
    about.into_iter().fold(PossibleValue::new(names[0]).aliases(&names[1..]), PossibleValue::help)
}

pub fn language() -> impl TypedValueParser<Value = Language> {
    named(FRONT_ENDS.iter().map(|row| possible_value(row.names, row.about)), Language::named)
}

fn mode() -> impl TypedValueParser<Value = Mode> {
    let names = [&["total"][..], &["gate"], &["partial", "single"], &["multiple"]];
    let modes = [Mode::Total, Mode::Gate, Mode::Partial, Mode::Multiple];
    let value = move |name: &str| Some(modes[names.iter().position(|known| known.contains(&name))?]);
    named(names.map(|names| possible_value(names, None)), value)
}

pub fn logic() -> impl TypedValueParser<Value = Logic> {
    named(Logic::ALL.map(Logic::name), Logic::named)
}

pub fn method() -> impl TypedValueParser<Value = Approach> {
    named(Approach::ALL.iter().map(|method| method.name()), |name| {
        Approach::ALL.iter().copied().find(|method| method.name() == name)
    })
}

pub fn equivalence() -> impl TypedValueParser<Value = Equivalence> {
    named(equivalence_names(), Equivalence::named)
}

pub fn equivalence_names() -> [PossibleValue; 8] {
    Equivalence::ALL.map(|equivalence| PossibleValue::new(equivalence.name()).aliases(equivalence.aliases()))
}
