//! The interface for Rust programs.

mod answers;
mod questions;
mod settings;
mod system;

use std::io::{BufRead, Write};
use std::path::Path;
use std::{fmt, io};

use clap::ValueEnum;
use pahub_engine::Options;
use pahub_lts::{Equivalence, Lts, Operation, Pattern, Preorder, Relabelling, Relation, Selection};

use crate::commands::arguments::{LtsOutput, Reading};
use crate::commands::translate;
use crate::comparison::Comparison;
use crate::language::Language;
use crate::load::{self, Context, Input, Subject};
use crate::output::Destination;
use crate::session::{Failure, Outcome, Session};
use crate::simulation::Simulation;
use crate::translation::Translation;
use answers::finish;

pub use answers::{Difference, Error, Size, Step, Verdict, Warning};
pub use questions::Question;
pub use settings::Settings;
pub use system::System;

/// A model in any language, or an LTS.
#[derive(Clone)]
pub struct Model {
    origin: Origin,
    relabelling: Relabelling,
    settings: Settings,
}

/// A text is read again for each question, since a formula may change what its translation must keep.
#[derive(Clone)]
enum Origin {
    Text { name: String, text: String, language: Language },
    Lts(Lts),
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.origin {
            Origin::Text { name, .. } => write!(formatter, "Model({name:?})"),
            Origin::Lts(lts) => write!(formatter, "Model({} states)", lts.state_count()),
        }
    }
}

fn named<T>(found: Option<T>, what: &str, name: &str) -> Outcome<T> {
    found.ok_or_else(|| Failure::error(format!("`{name}` is no {what}")))
}

impl Model {
    fn of(origin: Origin, settings: Settings) -> Model {
        Model { origin, relabelling: Relabelling::default(), settings }
    }

    /// Reads a file, whose extension tells its language.
    pub fn load(path: impl AsRef<Path>) -> Result<Model, Error> {
        Model::load_with(path, Settings::default())
    }

    /// Like [`load`](Model::load). The settings hold for every later question too.
    pub fn load_with(path: impl AsRef<Path>, settings: Settings) -> Result<Model, Error> {
        let path = path.as_ref();
        let reading = &settings.reading;
        settings.work(|session| match load::language_of(path, reading)? {
            Language::Lts => {
                Ok(Model::of(Origin::Lts(load::read_lts(session, path, reading)?), settings.clone()))
            }
            language => {
                let file = load::read_text(session, path, language)?;
                let text = session.sources.text(file).to_string();
                let origin = Origin::Text { name: path.display().to_string(), text, language };
                Model::of(origin, settings.clone()).checked(session)
            }
        })
    }

    /// Reads a text in a language that `--from` knows, such as `pic`, `lnt`, `mcrl2` or `promela`.
    pub fn from_text(text: &str, language: &str) -> Result<Model, Error> {
        Model::from_text_with(text, language, Settings::default())
    }

    /// Like [`from_text`](Model::from_text). The settings hold for every later question too.
    pub fn from_text_with(text: &str, language: &str, settings: Settings) -> Result<Model, Error> {
        let known = Language::from_str(language, true).ok().filter(|&known| known != Language::Lts);
        settings.work(|session| {
            let language = named(known, "language of models", language)?;
            let origin = Origin::Text { name: "model".to_owned(), text: text.to_owned(), language };
            Model::of(origin, settings.clone()).checked(session)
        })
    }

    fn checked(self, session: &mut Session) -> Outcome<Model> {
        self.read(session, &self.settings.reading)?;
        Ok(self)
    }

    /// Makes every later question give up after so many states.
    pub fn with_max_states(self, states: u64) -> Model {
        Model { settings: self.settings.max_states(states), ..self }
    }

    /// Makes internal the labels that `--hide` would with these patterns.
    pub fn hide(mut self, patterns: &[&str]) -> Result<Model, Error> {
        let patterns = patterns
            .iter()
            .map(|pattern| Pattern::new(pattern).map_err(|error| Failure::error(error.message)));
        let patterns = finish(&Session::silent(None), patterns.collect())?;
        self.relabelling.operations.push(Operation::Hide(Selection {
            patterns,
            all_but: false,
            mode: Default::default(),
        }));
        Ok(self)
    }

    fn read(&self, session: &mut Session, reading: &Reading) -> Outcome<(Input, Context)> {
        match &self.origin {
            Origin::Lts(lts) => Ok((Input::Lts(lts.clone()), Context::None)),
            Origin::Text { name, text, language } => {
                let file = session.sources.add(name, text);
                load::translate_with_context(session, file, *language, reading)
            }
        }
    }

    fn subject(&self, session: &mut Session) -> Outcome<Subject> {
        let (input, _) = self.read(session, &self.settings.reading)?;
        Subject::new(session, input, self.relabelling.clone(), &Options::default())
    }

    fn lts(&self, session: &mut Session) -> Outcome<Lts> {
        self.subject(session)?.into_lts(session)
    }

    /// The model in `lnt`, `mcrl2` or `ir`. An LTS, and a model after [`hide`](Model::hide), are refused.
    /// So is a translation that may differ from the model, as where floats become rationals.
    pub fn translate(&self, language: &str) -> Result<String, Error> {
        self.translation(language, false)
    }

    /// Like [`translate`](Model::translate), with what `--inexact` accepts.
    pub fn translate_inexact(&self, language: &str) -> Result<String, Error> {
        self.translation(language, true)
    }

    fn translation(&self, language: &str, is_inexact: bool) -> Result<String, Error> {
        self.settings.work(|session| {
            session.is_inexact = is_inexact;
            let target = named(
                translate::Target::from_str(language, true).ok(),
                "language that pahub writes",
                language,
            )?;
            if !self.relabelling.is_empty() {
                return Err(Failure::error("a model is translated before its labels are hidden"));
            }
            match self.read(session, &translate::reading_for(target, &self.settings.reading))?.0 {
                Input::Model(model) => {
                    let options =
                        pahub_emit_lnt::Options { module: None, bits: pahub_emit_lnt::DEFAULT_BITS };
                    Ok(Translation::of(session, &model, target, &options)?.text)
                }
                Input::Lts(_) => Err(Failure::error("an LTS is saved, not translated")),
            }
        })
    }

    /// Counts the reachable states and their transitions, as `pahub explore` does.
    pub fn explore(&self) -> Result<Size, Error> {
        self.settings.work(|session| match self.subject(session)? {
            Subject::Model(network, relabelling) => {
                let counts = load::search(session, &network, &relabelling, |search| search.explore(None))?;
                // A program may read no warning, so it gets the right counts or none.
                if network.lacks_labels() {
                    return Err(Failure::Inconclusive(pahub_base::Limit::Labels, None));
                }
                Ok(Size { states: counts.states, transitions: counts.transitions })
            }
            Subject::Lts(lts) => {
                let lts = lts.reachable();
                Ok(Size { states: lts.state_count() as u64, transitions: lts.transition_count() as u64 })
            }
        })
    }

    /// The quotient modulo an equivalence that `-e` knows, such as `strong` or `branching`.
    pub fn reduce(&self, equivalence: &str) -> Result<Model, Error> {
        self.settings.work(|session| {
            let equivalence = named(Equivalence::named(equivalence), "equivalence", equivalence)?;
            let quotient = pahub_lts::reduce(self.lts(session)?, equivalence, &session.budget)?;
            Ok(Model::of(Origin::Lts(quotient), self.settings.clone()))
        })
    }

    /// Compares by an equivalence that `-e` knows.
    pub fn equivalent(&self, other: &Model, equivalence: &str) -> Result<bool, Error> {
        Ok(self.difference(other, equivalence)?.is_none())
    }

    /// Like [`equivalent`](Model::equivalent), with the reason if they are not.
    pub fn difference(&self, other: &Model, equivalence: &str) -> Result<Option<Difference>, Error> {
        self.compare(
            other,
            named(Equivalence::named(equivalence), "equivalence", equivalence).map(Relation::Equivalence),
        )
    }

    /// What this model does and the other does not allow, by a preorder that `--preorder` knows. None if it allows all.
    pub fn excess_over(&self, other: &Model, preorder: &str) -> Result<Option<Difference>, Error> {
        self.compare(other, named(Preorder::named(preorder), "preorder", preorder).map(Relation::Preorder))
    }

    fn compare(&self, other: &Model, relation: Outcome<Relation>) -> Result<Option<Difference>, Error> {
        self.settings.work(|session| {
            let relation = relation?;
            let mut side = |model: &Model| -> Outcome<_> {
                Ok((model.read(session, &model.settings.reading)?.0, model.relabelling.clone()))
            };
            let sides = [side(self)?, side(other)?];
            Ok(Comparison::new(session, sides)?
                .into_difference(session, relation)?
                .as_ref()
                .map(Difference::of))
        })
    }

    /// Writes the LTS, in the format that the extension names: `.aut`, `.plts`, `.dot` or `.seq`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let output = LtsOutput { output: Some(path.as_ref().to_owned()), ..LtsOutput::default() };
        self.settings.work(|session| {
            let destination = Destination::of(session, &output)?;
            let lts = self.lts(session)?;
            destination.map_or(Ok(()), |destination| destination.write(session, &lts))
        })
    }

    /// Carries out the commands of `pahub simulate`, one to a line, and writes what they show.
    pub fn simulate(
        &self,
        commands: impl BufRead + Send,
        mut output: impl Write + Send,
    ) -> Result<(), Error> {
        self.settings.work(|session| {
            let subject = self.subject(session)?;
            let mut simulation = Simulation::new(session, subject.view_of_paths(&session.budget), 0);
            let failed = |error: io::Error| Failure::error(format!("cannot write the output: {error}"));
            let mut show =
                |text: &str| output.write_all(text.as_bytes()).and_then(|()| output.flush()).map_err(failed);
            show(&simulation.menu()?)?;
            simulation.follow_script(commands, show)
        })
    }
}
