//! The interface for Rust programs.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::{fmt, io};

use clap::ValueEnum;
use pahub_check::{Fairness, Witness};
use pahub_explore::Wanted;
use pahub_ir::label::{Label, Spelling};
use pahub_linear::Options;
use pahub_logic::Logic;
use pahub_lts::{Equivalence, Lts, Operation, Pattern, Relabelling, Selection};

use crate::commands::arguments::{LtsOutput, Reading};
use crate::commands::{thread_pool, translate};
use crate::comparison::Comparison;
use crate::language::Language;
use crate::load::{self, Context, Input, Subject};
use crate::output::Destination;
use crate::property::{self, Check, Report};
use crate::safety;
use crate::session::{Failure, Outcome, Session};
use crate::simulation::Simulation;
use crate::translation::Translation;

/// A model in any language, or an LTS.
#[derive(Clone)]
pub struct Model {
    origin: Origin,
    relabelling: Relabelling,
    max_states: Option<u64>,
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

/// A transition system written in Rust.
///
/// ```
/// use pahub::{Model, System};
///
/// struct Counter(u8);
///
/// impl System for Counter {
///     type State = u8;
///
///     fn initial(&self) -> u8 {
///         0
///     }
///
///     fn successors(&self, &count: &u8) -> Vec<(Option<String>, u8)> {
///         if count < self.0 { vec![(Some("TICK".into()), count + 1)] } else { vec![] }
///     }
/// }
///
/// let model = Model::from_system(&Counter(3), 1000)?;
/// assert_eq!(model.explore()?.states, 4);
/// assert_eq!(model.check_safety()?.evidence, ["TICK"; 3]);
/// assert!(model.equivalent(&Model::from_text("act TICK; init TICK . TICK . TICK . delta;", "mcrl2")?, "strong")?);
///
/// let mut transcript = Vec::new();
/// model.simulate(&b"1\nrandom 5\n"[..], &mut transcript)?;
/// assert!(transcript.ends_with(b"after step 3: deadlock\n"));
/// assert!(Model::from_system(&Counter(200), 100).is_err_and(|error| error.is_inconclusive()));
/// # Ok::<(), pahub::Error>(())
/// ```
pub trait System {
    /// Equal values are one state.
    type State: Clone + Eq + Hash;

    /// The state in which the system starts.
    fn initial(&self) -> Self::State;

    /// Each transition's label, or `None` if it is internal, and its target. A label such as `SEND !1` or
    /// `send(1)` has a gate and values, which formulas can read.
    fn successors(&self, state: &Self::State) -> Vec<(Option<String>, Self::State)>;
}

/// What [`Model::explore`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Size {
    pub states: u64,
    pub transitions: u64,
}

/// The answer to a check.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    pub holds: bool,
    /// The labels of the trace, lasso or subgraph that shows it.
    pub evidence: Vec<String>,
    /// The evidence as `pahub check` prints it.
    pub explanation: String,
}

/// Bad input, a run-time error of the model, or a limit. It prints as the command's message.
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    is_inconclusive: bool,
}

impl Error {
    /// Whether a limit was reached.
    pub fn is_inconclusive(&self) -> bool {
        self.is_inconclusive
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

fn finish<T>(session: &Session, outcome: Outcome<T>) -> Result<T, Error> {
    outcome.map_err(|failure| {
        let is_inconclusive = session.exit_status(Err(failure)) == 3;
        Error { message: session.transcript().trim_end().to_owned(), is_inconclusive }
    })
}

/// Works on threads whose stacks have room for the deepest model.
fn work<T: Send>(
    max_states: Option<u64>,
    task: impl FnOnce(&mut Session) -> Outcome<T> + Send,
) -> Result<T, Error> {
    static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();
    let mut session = Session::silent(max_states);
    let outcome = match POOL.get_or_init(|| thread_pool(0).ok()) {
        Some(pool) => pool.install(|| task(&mut session)),
        None => Err(Failure::error("cannot start the threads")),
    };
    finish(&session, outcome)
}

fn named<T>(found: Option<T>, what: &str, name: &str) -> Outcome<T> {
    found.ok_or_else(|| Failure::error(format!("`{name}` is no {what}")))
}

impl Model {
    fn of(origin: Origin) -> Model {
        Model { origin, relabelling: Relabelling::default(), max_states: None }
    }

    /// Reads a file, whose extension tells its language.
    pub fn load(path: impl AsRef<Path>) -> Result<Model, Error> {
        let path = path.as_ref();
        let reading = Reading::default();
        work(None, |session| match load::language_of(path, &reading)? {
            Language::Lts => Ok(Model::of(Origin::Lts(load::read_lts(session, path, &reading)?))),
            language => {
                let file = load::read_text(session, path, language)?;
                Model::checked(session, path.display().to_string(), &session.sources.text(file), language)
            }
        })
    }

    /// Reads a text in a language that `--from` knows, such as `pic`, `lnt`, `mcrl2` or `promela`.
    pub fn from_text(text: &str, language: &str) -> Result<Model, Error> {
        let known = Language::from_str(language, true).ok().filter(|&known| known != Language::Lts);
        work(None, |session| {
            Model::checked(session, "model".to_owned(), text, named(known, "language of models", language)?)
        })
    }

    fn checked(session: &mut Session, name: String, text: &str, language: Language) -> Outcome<Model> {
        let model = Model::of(Origin::Text { name, text: text.to_owned(), language });
        model.read(session, &Reading::default()).map(|_| model)
    }

    /// Explores a system at once, and gives up after so many states.
    pub fn from_system<S: System>(system: &S, max_states: u64) -> Result<Model, Error> {
        let session = Session::silent(Some(max_states));
        let mut queue = vec![system.initial()];
        let mut states = HashMap::from([(system.initial(), 0)]);
        let mut labels = Vec::new();
        let mut numbers = HashMap::new();
        let mut transitions = Vec::new();
        let explore = || {
            let mut source = 0;
            while let Some(state) = queue.get(source as usize) {
                for (text, target) in system.successors(state) {
                    let label = *numbers.entry(text).or_insert_with_key(|text| {
                        labels.push(text.as_deref().map_or(Label::internal(Spelling::Cadp), Label::parse));
                        labels.len() as u32 - 1
                    });
                    let target = *states.entry(target).or_insert_with_key(|target| {
                        queue.push(target.clone());
                        queue.len() as u32 - 1
                    });
                    transitions.push((source, label, target));
                }
                session.budget.poll(queue.len() as u64, transitions.len() as u64)?;
                source += 1;
            }
            Ok(Model::of(Origin::Lts(Lts::from_chunks(0, source, labels, vec![transitions])?)))
        };
        finish(&session, explore())
    }

    /// Makes every later question give up after so many states.
    pub fn with_max_states(self, states: u64) -> Model {
        Model { max_states: Some(states), ..self }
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
        let (input, _) = self.read(session, &Reading::default())?;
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
        work(self.max_states, |session| {
            session.is_inexact = is_inexact;
            let target = named(
                translate::Target::from_str(language, true).ok(),
                "language that pahub writes",
                language,
            )?;
            if !self.relabelling.is_empty() {
                return Err(Failure::error("a model is translated before its labels are hidden"));
            }
            match self.read(session, &translate::reading_for(target, &Reading::default()))?.0 {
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
        work(self.max_states, |session| match self.subject(session)? {
            Subject::Model(network, relabelling) => {
                let counts = load::search(session, &network, &relabelling, |search| search.explore(None))?;
                // A program reads no warning, so it gets the right counts or none.
                if network.lacks_labels() {
                    return Err(Failure::Inconclusive(pahub_lts::Limit::Labels, None));
                }
                Ok(Size { states: counts.states, transitions: counts.transitions })
            }
            Subject::Lts(lts) => {
                let lts = lts.reachable();
                Ok(Size { states: lts.state_count() as u64, transitions: lts.transition_count() as u64 })
            }
        })
    }

    /// Looks for a deadlock or a failed assertion.
    pub fn check_safety(&self) -> Result<Verdict, Error> {
        work(self.max_states, |session| {
            let subject = self.subject(session)?;
            let wanted = Wanted { deadlocks: true, failures: true };
            Ok(verdict(&safety::check(session, &subject, wanted, &Default::default())?[0]))
        })
    }

    /// Checks what `pahub check` does by default: deadlocks, assertions, accepting states and the model's own claims.
    /// Gives the first violation.
    pub fn check_all(&self) -> Result<Verdict, Error> {
        work(self.max_states, |session| {
            let (input, _) = self.read(session, &Reading::default())?;
            let checks = if let Input::Model(model) = &input { Check::stated_by(model) } else { Vec::new() };
            let subject = Subject::new(session, input, self.relabelling.clone(), &Options::default())?;
            let wanted = Wanted { deadlocks: true, failures: true };
            let mut report = safety::check(session, &subject, wanted, &Default::default())?.remove(0);
            for check in &checks {
                if report.holds {
                    report =
                        check.run(session, &subject, Fairness::None, Witness::Linear, &Default::default())?;
                }
            }
            Ok(verdict(&report))
        })
    }

    /// Checks a formula in `mcl`, `mcf` or `ltl`.
    pub fn check(&self, logic: &str, formula: &str) -> Result<Verdict, Error> {
        work(self.max_states, |session| {
            let logic = named(Logic::named(logic), "logic", logic)?;
            let reading = Reading::default();
            let mut diagnostics = Vec::new();
            let ((input, context), file) =
                (self.read(session, &reading)?, session.sources.add("formula", formula));
            let blank = pahub_ir::Model::new("", Spelling::default());
            let model = if let Input::Model(model) = &input { model } else { &blank };
            let translated =
                property::translate(session, (file, logic), (model, &context), &reading, &mut diagnostics);
            let translated = session.accept(translated, &diagnostics)?;
            let subject = Subject::new(session, input, self.relabelling.clone(), &Options::default())?;
            let check = Check::of_property(formula.to_owned(), translated.model, translated.property);
            Ok(verdict(&check.run(
                session,
                &subject,
                Fairness::None,
                Witness::Linear,
                &Default::default(),
            )?))
        })
    }

    /// The quotient modulo an equivalence that `-e` knows, such as `strong` or `branching`.
    pub fn reduce(&self, equivalence: &str) -> Result<Model, Error> {
        work(self.max_states, |session| {
            let equivalence = named(Equivalence::named(equivalence), "equivalence", equivalence)?;
            let quotient = pahub_lts::reduce(self.lts(session)?, equivalence, &session.budget)?;
            Ok(Model { max_states: self.max_states, ..Model::of(Origin::Lts(quotient)) })
        })
    }

    /// Compares by an equivalence that `-e` knows.
    pub fn equivalent(&self, other: &Model, equivalence: &str) -> Result<bool, Error> {
        work(self.max_states, |session| {
            let equivalence = named(Equivalence::named(equivalence), "equivalence", equivalence)?;
            let mut side = |model: &Model| -> Outcome<_> {
                Ok((model.read(session, &Reading::default())?.0, model.relabelling.clone()))
            };
            let sides = [side(self)?, side(other)?];
            let relation = pahub_lts::Relation::Equivalence(equivalence);
            Ok(Comparison::new(session, sides)?.into_difference(session, relation)?.is_none())
        })
    }

    /// Writes the LTS, in the format that the extension names: `.aut`, `.plts`, `.dot` or `.seq`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let output = LtsOutput { output: Some(path.as_ref().to_owned()), ..LtsOutput::default() };
        work(self.max_states, |session| {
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
        work(self.max_states, |session| {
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

fn verdict(report: &Report) -> Verdict {
    let steps = report.story.iter().flat_map(|story| &story.steps);
    let explanation = report.story.as_ref().map(|story| story.text()).unwrap_or_default();
    Verdict { holds: report.holds, evidence: steps.map(|step| step.label.to_string()).collect(), explanation }
}
