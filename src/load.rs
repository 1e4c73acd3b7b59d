//! From a file to something that can be explored.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pahub_base::{Budget, Progress, Stop};
use pahub_engine::{Fault, Network, Options};
use pahub_explore::{Halt, Markings, ModelGraph, Search};
use pahub_ir::Model;
use pahub_ir::label::Label;
use pahub_lts::{Graph, Lts, ReadOptions, Relabelling, Transition};
use pahub_mcrl2_to_ir::Symbols;
use pahub_source::{Diagnostic, FileId};

use crate::commands::arguments::{Extrusion, Reading};
use crate::evidence::Evidence;
use crate::language::Language;
use crate::net_report::tell_growth;
use crate::session::{Failure, Outcome, Session, is_standard};

/// A file as it was read.
pub enum Input {
    Model(Box<Model>),
    Lts(Lts),
}

pub fn language_of(path: &Path, reading: &Reading) -> Outcome<Language> {
    reading.from.or_else(|| Language::of_path(path)).ok_or_else(|| match is_standard(path) {
        true => Failure::error("give the language of standard input with --from"),
        false => Failure::error(format!(
            "{}: the extension names no language; give one with --from",
            path.display()
        )),
    })
}

/// XML says how it is encoded.
pub fn read_text(session: &mut Session, path: &Path, language: Language) -> Outcome<FileId> {
    if language == Language::Petri {
        session.read_with(path, pahub_petri::decode)
    } else {
        session.read(path)
    }
}

pub fn read(session: &mut Session, path: &Path, reading: &Reading) -> Outcome<Input> {
    read_with_context(session, path, reading).map(|(input, _)| input)
}

pub fn read_lts(session: &Session, path: &Path, reading: &Reading) -> Outcome<Lts> {
    let file = Some(path).filter(|path| !is_standard(path));
    let options = ReadOptions { internal: reading.internal.clone() };
    session.files.note_read(path);
    Lts::read(file, &options, &session.budget).map_err(|error| Failure::of_file(path, error))
}

/// What a model's formulas may use besides its IR.
pub enum Context {
    None,
    Mcrl2(Box<Symbols>),
    /// The model is read again with each formula, since remote references change what its states hold.
    Promela(FileId),
}

/// Like [`read`], with the context of the model's formulas.
pub fn read_with_context(session: &mut Session, path: &Path, reading: &Reading) -> Outcome<(Input, Context)> {
    match language_of(path, reading)? {
        Language::Lts => Ok((Input::Lts(read_lts(session, path, reading)?), Context::None)),
        language => {
            let file = read_text(session, path, language)?;
            translate_with_context(session, file, language, reading)
        }
    }
}

pub fn translate_with_context(
    session: &mut Session,
    file: FileId,
    language: Language,
    reading: &Reading,
) -> Outcome<(Input, Context)> {
    session.budget.begin("translating");
    let mut diagnostics = Vec::new();
    let translated = match (language, &reading.root) {
        (Language::Exp, None) => Some((crate::compose::network(session, file)?, Context::None)),
        (Language::Mcrl2, None) => {
            pahub_mcrl2_to_ir::translate_with_symbols(&session.sources, file, &mut diagnostics)
                .map(|(model, symbols)| (model, Context::Mcrl2(Box::new(symbols))))
        }
        _ => translate(session, file, language, reading, &mut diagnostics).map(|model| {
            (model, if language == Language::Promela { Context::Promela(file) } else { Context::None })
        }),
    };
    let (model, context) = session.accept(translated, &diagnostics)?;
    debug_assert_eq!(pahub_ir::verify(&model), Ok(()), "a translator made an unsound model");
    Ok((Input::Model(Box::new(model)), context))
}

pub fn translate(
    session: &mut Session,
    file: FileId,
    language: Language,
    reading: &Reading,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Model> {
    let sources = &mut session.sources;
    let root = reading.root.clone();
    match language {
        Language::Pic | Language::Mwb => {
            let options = pahub_pic_to_ir::Options {
                dialect: if language == Language::Pic {
                    pahub_pic::Dialect::Pic
                } else {
                    pahub_pic::Dialect::Mwb
                },
                root,
                extrusion: reading.extrusion.map(|extrusion| extrusion == Extrusion::On),
            };
            pahub_pic_to_ir::translate(sources, file, &options, diagnostics)
        }
        Language::Lnt => {
            let precedence =
                if reading.old_precedence { pahub_lnt::Precedence::Old } else { pahub_lnt::Precedence::New };
            pahub_lnt_to_ir::translate(
                sources,
                file,
                &pahub_lnt_to_ir::Options { root, precedence },
                diagnostics,
            )
        }
        Language::Lotos => {
            pahub_lotos_to_ir::translate(sources, file, &pahub_lotos_to_ir::Options { root }, diagnostics)
        }
        Language::Petri => {
            let options = pahub_petri_to_ir::Options { root, whole_places: reading.for_people };
            pahub_petri_to_ir::translate(sources, file, options, diagnostics)
        }
        _ if root.is_some() => {
            diagnostics.push(Diagnostic::error(format!(
                "{} has one initial process: --root does not apply",
                sources.name(file)
            )));
            None
        }
        Language::Mcrl2 => pahub_mcrl2_to_ir::translate(sources, file, diagnostics),
        Language::Promela => {
            pahub_promela_to_ir::translate(sources, file, &reading.preprocessor.options(), diagnostics)
        }
        Language::Ir => pahub_ir::text::parse(sources, file).map_err(|error| diagnostics.push(error)).ok(),
        Language::Lts | Language::Exp => unreachable!("`read` takes LTS files, and networks of them"),
    }
}

/// A model or an LTS, with the changes to its labels that the user asked for.
pub enum Subject {
    Model(Box<Network>, Relabelling),
    Lts(Lts),
}

/// A subject as a graph.
pub enum View<'s> {
    Model(Box<ModelGraph<'s>>),
    Lts(&'s Lts),
}

pub struct Survey {
    pub labels: Vec<Label>,
    /// Whether there are no others.
    pub is_complete: bool,
}

impl Subject {
    pub fn new(
        session: &Session,
        input: Input,
        relabelling: Relabelling,
        options: &Options,
    ) -> Outcome<Subject> {
        crate::output::confirm_plans(session)?;
        let model: Arc<Model> = match input {
            Input::Lts(lts) if relabelling.is_empty() => return Ok(Subject::Lts(lts)),
            Input::Lts(lts) => return Ok(Subject::Lts(lts.relabelled(&relabelling))),
            Input::Model(model) => model.into(),
        };
        session.budget.begin("preparing the search");
        let network =
            Network::new(model.clone(), options).map_err(|fault| run_time_error(session, &model, &fault))?;
        Ok(Subject::Model(Box::new(network), relabelling))
    }

    /// A graph that has all the transitions of each state, or else stops.
    pub fn view<'s>(&'s self, budget: &'s Budget) -> View<'s> {
        match self {
            Subject::Model(network, relabelling) => {
                View::Model(Box::new(ModelGraph::new(network, relabelling, budget)))
            }
            Subject::Lts(lts) => View::Lts(lts),
        }
    }

    /// A graph that may lack labels of an atomic run, for work that only follows paths or looks at states.
    pub fn view_of_paths<'s>(&'s self, budget: &'s Budget) -> View<'s> {
        match self.view(budget) {
            View::Model(graph) => View::Model(Box::new(graph.with_some_labels())),
            view => view,
        }
    }

    /// The labels of the first states. The search ends early once it `has_enough`.
    pub fn survey(&self, session: &Session, has_enough: impl Fn() -> bool) -> Survey {
        /// So many take an instant.
        const MOST_STATES: u64 = 20_000;
        const MOST_TRANSITIONS: u64 = 200_000;
        let mut budget = session.budget.clone();
        budget.max_states = Some(MOST_STATES);
        let mut view = self.view_of_paths(&budget);
        let mut is_complete = true;
        if let View::Model(graph) = &mut view {
            let mut out = Vec::new();
            let mut state = 0;
            while is_complete && u64::from(state) < graph.progress().states {
                is_complete = !has_enough()
                    && graph.progress().transitions < MOST_TRANSITIONS
                    && graph.successors(state, &mut out).is_ok();
                state += 1;
            }
        }
        Survey { labels: view.labels(), is_complete: is_complete && !view.lacks_labels() }
    }

    pub fn into_lts(self, session: &Session) -> Outcome<Lts> {
        match self {
            Subject::Lts(lts) => Ok(lts),
            Subject::Model(network, relabelling) => search(session, &network, &relabelling, Search::collect),
        }
    }

    pub fn note_omissions(&self, session: &Session) {
        if let Subject::Model(network, _) = self {
            note_omissions(session, network);
        }
    }
}

/// Runs a search, and tells the user of whatever keeps it from its answer.
pub fn search<'n, T>(
    session: &'n Session,
    network: &'n Network,
    relabelling: &'n Relabelling,
    run: impl FnOnce(&mut Search<'n>) -> Result<T, Halt>,
) -> Outcome<T> {
    let mut search = Search::new(network, relabelling, &session.budget);
    let result = run(&mut search);
    let counts = search.counts();
    if let Err(Halt::Limit(_)) = result {
        tell_growth(session, Markings::sampled(network, counts.states as u32, |state| search.state(state)));
    }
    drop(search);
    note_omissions(session, network);
    let counts = Progress { states: counts.states, transitions: counts.transitions };
    result.map_err(|halt| halted(session, network, relabelling, halt, counts))
}

/// How a command ends whose search has no answer.
pub fn halted(
    session: &Session,
    network: &Network,
    relabelling: &Relabelling,
    halt: Halt,
    counts: Progress,
) -> Failure {
    match halt {
        Halt::Limit(limit) => Failure::Inconclusive(limit, Some(counts)),
        Halt::Sink(error) => Failure::of_file(Path::new("the output"), error),
        Halt::Fault(fault, path) => {
            let unlimited = Budget::default();
            let mut graph = ModelGraph::new(network, relabelling, &unlimited).with_some_labels();
            let trace = graph.replay(&path);
            report_fault(session, &fault, trace.unwrap_or_default(), &mut View::Model(Box::new(graph)))
        }
    }
}

pub fn note_omissions(session: &Session, network: &Network) {
    session.has_met_failure.fetch_or(network.has_met_failure(), Ordering::Relaxed);
    let leaked = network.take_leaked_binders();
    if !leaked.is_empty() {
        let message = format!(
            "private names are sent to the environment, which cannot use them: {}",
            leaked.join(", ")
        );
        session.report(&Diagnostic::note(message).with_note("`--extrusion on` lets it use them"));
    }
}

pub fn run_time_error(session: &Session, model: &Model, fault: &Fault) -> Diagnostic {
    let span = model.span(&session.sources, fault.pos);
    let error = Diagnostic::error(&fault.message);
    match model.files.get(fault.pos.file as usize) {
        _ if span.file.is_some() => error.at(span, "the run-time error is here"),
        Some(file) if fault.pos.line > 0 => {
            error.with_note(format!("at {file}:{}:{}", fault.pos.line, fault.pos.column))
        }
        _ => error,
    }
}

fn report_fault(session: &Session, fault: &Fault, trace: Vec<Transition>, view: &mut View) -> Failure {
    if let View::Model(graph) = view {
        session.report(&run_time_error(session, graph.network().model(), fault));
    }
    session.tell(&match trace.is_empty() {
        true => "it happens in the initial state\n".to_owned(),
        false => format!("it happens after this {}", Evidence::trace(trace).tell(view).text()),
    });
    Failure::Reported
}

impl View<'_> {
    pub fn graph(&mut self) -> &mut dyn Graph {
        match self {
            View::Model(graph) => &mut **graph,
            View::Lts(lts) => lts,
        }
    }

    /// Those met so far.
    pub fn labels(&mut self) -> Vec<Label> {
        let graph = self.graph();
        (0..graph.label_count() as u32).map(|label| graph.label(label).clone()).collect()
    }

    /// Whether some of an atomic run's infinitely many labels were left out.
    pub fn lacks_labels(&self) -> bool {
        matches!(self, View::Model(graph) if graph.network().lacks_labels())
    }

    pub fn has_fault(&self) -> bool {
        matches!(self, View::Model(graph) if graph.fault().is_some())
    }

    /// How a command ends whose work on this graph was stopped. A run-time error is shown with its trace.
    pub fn failure(&mut self, session: &Session, stop: Stop) -> Failure {
        if let (Stop::Fault { state, .. }, View::Model(graph)) = (&stop, &mut *self)
            && let Some(fault) = graph.fault().cloned()
        {
            let trace = graph.trace_to(*state).unwrap_or_default();
            return report_fault(session, &fault, trace, self);
        }
        match (stop, self) {
            (Stop::Limit(limit), View::Model(graph)) => {
                let progress = graph.progress();
                tell_growth(
                    session,
                    Markings::sampled(graph.network(), progress.states as u32, |state| graph.state(state)),
                );
                Failure::Inconclusive(limit, Some(progress))
            }
            (stop, _) => stop.into(),
        }
    }
}
