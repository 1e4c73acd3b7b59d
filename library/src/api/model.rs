//! A model, and all that can be done with it.

use std::fmt;
use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::Arc;

use pahub_lts::{Equivalence, Lts, Relation};
use pahub_mobile::Bisimilarity;

use super::error::Error;
use super::settings::Settings;
use crate::comparison::{self, Difference};
use crate::generation::{Count, Generation};
use crate::info::{self, Info};
use crate::input::{Contents, Input, read_lts};
use crate::languages::{Language, Reading};
use crate::outcome::{Failure, Outcome};
use crate::output::Destination;
use crate::question::{Answer, Options, Question};
use crate::relabel::Relabel;
use crate::session::Session;
use crate::system::{System, Table};
use crate::translation::{self, Style, Target, Translation};
use crate::{checking, evidence, load, net_pages, output, pictures, simulation};

/// A model in any language, an LTS, or a [`System`].
#[derive(Clone)]
pub struct Model {
    origin: Origin,
    changes: Vec<Relabel>,
    pub(super) settings: Settings,
}

/// A text is read again for each call, since a formula or a target may change what its translation must keep.
#[derive(Clone)]
enum Origin {
    Text { name: String, text: Arc<str>, language: Language },
    Ready(Contents),
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.origin {
            Origin::Text { name, .. } => write!(formatter, "Model({name:?})"),
            Origin::Ready(Contents::Lts(lts)) => write!(formatter, "Model({} states)", lts.state_count()),
            Origin::Ready(_) => formatter.write_str("Model(a system)"),
        }
    }
}

/// Answers a question, as `pahub check` does. A search that meets a limit gives an inconclusive answer, and no error.
///
/// If the question has several parts, the answer is the [decisive](Answer::decisive) one.
pub fn ask(model: &Model, question: Question, options: &Options) -> Result<Answer, Error> {
    let answers = model.ask_all(&[question], options)?;
    Ok(Answer::decisive(&answers).expect("every question has a part").clone())
}

pub(super) fn named<T>(found: Option<T>, what: &str, name: &str) -> Result<T, Error> {
    found.ok_or_else(|| Error { message: format!("error: `{name}` is no {what}"), omission: None })
}

impl Model {
    fn of(origin: Origin, settings: &Settings) -> Model {
        Model { origin, changes: Vec::new(), settings: settings.clone() }
    }

    fn of_lts(lts: Lts, settings: &Settings) -> Model {
        Model::of(Origin::Ready(Contents::Lts(Arc::new(lts))), settings)
    }

    /// Reads a file, whose extension tells its language.
    pub fn load(path: impl AsRef<Path>) -> Result<Model, Error> {
        Model::load_with(path, Settings::default())
    }

    /// Like [`load`](Model::load). The settings hold for every later question too.
    pub fn load_with(path: impl AsRef<Path>, settings: Settings) -> Result<Model, Error> {
        let path = path.as_ref();
        settings.work(|session| match load::language_of(path, &settings.reading)? {
            Language::Lts => {
                load::require_heeded(&settings.reading, &[Language::Lts])?;
                Ok(Model::of_lts(read_lts(session, path, settings.reading.internal.clone())?, &settings))
            }
            language => {
                let file = load::read_text(session, path, language)?;
                load::translate(session, file, language, &settings.reading)?;
                let name = path.display().to_string();
                Ok(Model::of(Origin::Text { name, text: session.sources.text(file), language }, &settings))
            }
        })
    }

    /// Reads a text in a language that `--from` knows, such as `pic`, `lnt`, `mcrl2` or `promela`.
    pub fn from_text(text: &str, language: &str) -> Result<Model, Error> {
        Model::from_text_with(text, language, Settings::default())
    }

    /// Like [`from_text`](Model::from_text). The settings hold for every later question too.
    pub fn from_text_with(text: &str, language: &str, settings: Settings) -> Result<Model, Error> {
        let known = Language::named(language).filter(|&known| known != Language::Lts);
        let language = named(known, "language of models", language)?;
        let model =
            Model::of(Origin::Text { name: "model".to_owned(), text: text.into(), language }, &settings);
        model.work(|_, _| Ok(())).map(|()| model)
    }

    /// A system that each question explores on the fly and on all cores, only as far as it must.
    pub fn of_system<S>(system: S) -> Model
    where
        S: System<State: Send + Sync + 'static> + Send + Sync + 'static,
    {
        Model::of(Origin::Ready(Contents::System(Arc::new(system))), &Settings::default())
    }

    /// Explores a system at once and on the caller's thread, and gives up after so many states. It serves for a
    /// system that threads cannot share. Evidence does not have the system's own states.
    pub fn from_system<S: System>(system: &S, max_states: u64) -> Result<Model, Error> {
        let settings = Settings::default().max_states(max_states);
        settings.in_session(|session| Ok(Model::of_system(Table::of(system, &session.budget)?)))
    }

    /// The same model under other settings, such as the limits for one question. It is still read as it was at first.
    pub fn with_settings(self, mut settings: Settings) -> Model {
        settings.reading = self.settings.reading;
        Model { settings, ..self }
    }

    /// The model with these changes to its labels, after any earlier ones.
    pub fn relabel(mut self, changes: Relabel) -> Result<Model, Error> {
        self.settings.in_session(|session| changes.read(session, ""))?;
        self.changes.push(changes);
        Ok(self)
    }

    fn input(&self, session: &mut Session, reading: &Reading) -> Outcome<Input> {
        let mut input = match &self.origin {
            Origin::Ready(contents) => Input::new(contents.clone()),
            Origin::Text { name, text, language } => {
                // No output may then replace the file that the text came from.
                session.note_read(Path::new(name));
                let file = session.sources.add(name, text);
                load::translate(session, file, *language, reading)?
            }
        };
        for changes in &self.changes {
            input.relabelling.operations.extend(changes.read(session, "")?.operations);
        }
        Ok(input)
    }

    fn work<T: Send>(&self, task: impl FnOnce(&mut Session, Input) -> Outcome<T> + Send) -> Result<T, Error> {
        self.settings.work(|session| {
            let input = self.input(session, &self.settings.reading)?;
            task(session, input)
        })
    }

    /// Gives an answer for each part of each question, as one run of `pahub check` does.
    ///
    /// A search for deadlocks and failed assertions stops at the first of either, and then answers only that part, unless
    /// [`Options::failures`] asks for more.
    pub fn ask_all(&self, questions: &[Question], options: &Options) -> Result<Vec<Answer>, Error> {
        self.work(|session, input| {
            self.settings.join(session)?;
            let mut answers = Vec::new();
            checking::ask(session, input, questions, options, &mut answers).map(|()| answers)
        })
    }

    /// The statements, summands and transitions that never happen, as for `check --coverage`.
    pub fn coverage(&self) -> Result<crate::Coverage, Error> {
        self.work(|session, input| crate::coverage::of(session, input))
    }

    /// Gives what tells two models apart, or nothing if the relation holds. Under a preorder, the other model must
    /// allow all that this one does. The limits are this model's.
    pub fn compare(
        &self,
        other: &Model,
        relation: Relation,
        options: &Options,
    ) -> Result<Option<Difference>, Error> {
        self.work(|session, left| {
            session.is_inexact |= other.settings.is_inexact;
            let right = other.input(session, &other.settings.reading)?;
            comparison::compare(session, [left, right], relation, options)
        })
    }

    /// Like [`compare`](Model::compare), for two agents of the pi-calculus and the late or open bisimilarities. Each of the
    /// `distinct` names differs from all other free names, as for `--distinct`.
    pub fn compare_agents(
        &self,
        other: &Model,
        bisimilarity: Bisimilarity,
        distinct: &[&str],
    ) -> Result<Option<Difference>, Error> {
        let distinct: Vec<String> = distinct.iter().map(|&name| name.to_owned()).collect();
        self.work(|session, left| {
            let right = other.input(session, &other.settings.reading)?;
            comparison::compare_agents(session, [left, right], bisimilarity, &distinct)
        })
    }

    /// Counts the LTS as `pahub explore` does, or its quotient modulo an equivalence as `pahub reduce` does. If there is a
    /// file, that is also written in the format that its extension names.
    pub fn generate(
        &self,
        modulo: Option<Equivalence>,
        file: Option<&Path>,
        options: &Options,
    ) -> Result<Count, Error> {
        self.work(|session, input| {
            self.settings.join(session)?;
            let to = file.map(|file| Destination::plan(session, file, None)).transpose()?;
            Generation { session, equivalence: modulo, options: *options }.count(input, to.as_ref())
        })
    }

    /// Counts the LTS on decision diagrams, as `pahub explore --symbolic` does.
    pub fn count_symbolically(&self, options: &Options) -> Result<crate::symbolic::Count, Error> {
        self.work(|session, input| crate::symbolic::count(session, input, options))
    }

    /// Describes the LTS from decision diagrams, as `pahub info --symbolic` does.
    pub fn symbolic_info(&self, options: &Options) -> Result<crate::symbolic::Info, Error> {
        self.work(|session, input| crate::symbolic::info(session, input, options))
    }

    /// The quotient modulo an equivalence, as a model in this program's memory.
    pub fn quotient(&self, equivalence: Equivalence, options: &Options) -> Result<Model, Error> {
        let equivalence = Some(equivalence);
        let lts =
            self.work(|session, input| Generation { session, equivalence, options: *options }.lts(input))?;
        Ok(Model::of_lts(lts, &self.settings))
    }

    /// Describes the LTS, and the markings if the model is a Petri net.
    pub fn info(&self, options: &Options) -> Result<Info, Error> {
        let info = self.partial_info(options)?;
        match &info.partial {
            Some(partial) => Err(Error::inconclusive(partial.omission, Some(info.size()))),
            None => Ok(info),
        }
    }

    /// Like [`info`](Model::info). At a limit it describes the part that was explored, and says so in [`Info::partial`].
    pub fn partial_info(&self, options: &Options) -> Result<Info, Error> {
        self.work(|session, input| info::of(session, input, options))
    }

    /// Draws the LTS, or its quotient, as `pahub view` does: on a page, or as a picture if the name ends in `.svg`.
    pub fn draw(&self, modulo: Option<Equivalence>, file: &Path) -> Result<(), Error> {
        self.work(|session, input| {
            output::plan(session, file)?;
            net_pages::of_model(session, file, self.title(), input, modulo)
        })
    }

    /// Draws answers about this model with their evidence, as `pahub check --html` does.
    pub fn draw_answers(&self, answers: &[Answer], file: &Path) -> Result<(), Error> {
        self.work(|session, _| pictures::of_answers(session, file, self.title(), answers))
    }

    fn title(&self) -> String {
        if let Origin::Text { name, .. } = &self.origin { name.clone() } else { "model".to_owned() }
    }

    fn with_translation<T: Send>(
        &self,
        target: Target,
        style: &Style,
        task: impl FnOnce(&mut Session, Translation) -> Outcome<T> + Send,
    ) -> Result<T, Error> {
        self.settings.work(|session| {
            let input = self.input(session, &translation::reading_for(target, &self.settings.reading))?;
            let translation = Translation::of(session, &input, target, style)?;
            task(session, translation)
        })
    }

    /// The text of the model in another language. An LTS, a system, and a model whose labels were changed are refused.
    /// So is a translation that may differ from the model, unless the settings are [`inexact`](Settings::inexact).
    pub fn translation(&self, target: Target, style: &Style) -> Result<String, Error> {
        self.with_translation(target, style, |_, translation| Ok(translation.text))
    }

    /// Reads the translation back, and compares it with the model, as for `translate --verify`.
    pub fn verify_translation(&self, target: Target, style: &Style) -> Result<Option<Difference>, Error> {
        self.with_translation(target, style, |session, translation| translation.difference(session))
    }

    /// The property in an `.mcl` or `.mcf` file, written for the translation, as for `translate --property`.
    pub fn translate_property(&self, file: &Path, target: Target, style: &Style) -> Result<String, Error> {
        self.with_translation(target, style, |session, translation| {
            let formula = translation::read_property(session, file)?;
            translation.property(session, formula)
        })
    }

    /// Carries out the commands of `pahub simulate`, one to a line, and writes what they show.
    pub fn simulate(
        &self,
        commands: impl BufRead + Send,
        mut output: impl Write + Send,
    ) -> Result<(), Error> {
        let mut show = |text: &str| {
            let written = output.write_all(text.as_bytes()).and_then(|()| output.flush());
            written.map_err(|error| Failure::error(format!("cannot write the output: {error}")))
        };
        self.work(|session, input| {
            simulation::simulate(session, input, true, |simulation| {
                show(&simulation.menu()?)?;
                simulation.follow_script(commands, show)
            })
        })
    }
}

impl evidence::Evidence {
    /// Writes it in the format that the extension names: `.json`, `.aut`, `.plts`, `.dot` or `.seq`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Settings::default().in_session(|session| evidence::save(session, self, path.as_ref()))
    }
}
