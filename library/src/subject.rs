//! An input that is ready to be searched, and what becomes of a search of it that has no result.

use std::cmp::Reverse;
use std::sync::Arc;

use pahub_base::Limit;
use pahub_engine::{Engine, Fault, Preserved};
use pahub_ir::Model;
use pahub_ir::label::Label;
use pahub_lts::Lts;
use pahub_search::Outcome::{Found, Incomplete};
use pahub_search::{self as search, Event, Figures, Markings, Reduced, Relabelled, Report, Threads};
use pahub_source::Diagnostic;

use crate::coverability::tell_if_unbounded;
use crate::evidence::Evidence;
use crate::explanation::{self, Focus};
use crate::input::{Contents, Input, read_lts};
use crate::narration::{Described, ModelSpace};
use crate::outcome::{Failure, Omission, Outcome};
use crate::output::confirm_plans;
use crate::session::Session;

/// A copy costs little.
#[derive(Clone)]
pub enum Subject {
    /// Its states are made when a search asks for them.
    Space(Arc<dyn Described>),
    Lts(Arc<Lts>),
}

impl Subject {
    pub fn new(session: &Session, input: Input, options: &pahub_engine::Options) -> Outcome<Subject> {
        confirm_plans(session)?;
        let Input { contents, relabelling, .. } = input;
        let lts = match contents {
            Contents::Ir(model) => {
                session.budget.begin("preparing the search");
                let engine = Engine::new(model.clone(), options);
                let engine = engine.map_err(|fault| run_time_error(session, &model, &fault))?;
                return Ok(Subject::Space(Arc::new(Relabelled::new(engine, relabelling))));
            }
            Contents::System(system) => return Ok(Subject::Space(system.space(relabelling))),
            Contents::Lts(lts) if relabelling.is_empty() => return Ok(Subject::Lts(lts)),
            Contents::Lts(lts) => Arc::unwrap_or_clone(lts),
            Contents::LtsFile(path) => read_lts(session, &path, None)?,
        };
        Ok(Subject::Lts(Arc::new(lts.relabelled(&relabelling))))
    }

    pub fn engine(&self) -> Option<&ModelSpace> {
        if let Subject::Space(space) = self { space.engine() } else { None }
    }

    /// The labels that the searches so far have made.
    pub fn labels(&self) -> Vec<Label> {
        match self {
            Subject::Space(space) => space.labels_from(0),
            Subject::Lts(lts) => lts.labels().to_vec(),
        }
    }

    /// Gives all its reachable behaviour, as far as that must be preserved, with the figures of the search.
    /// A stored LTS is copied only if something else still holds it.
    pub fn store(self, session: &Session, preserved: Option<Preserved>) -> Outcome<(Lts, Figures)> {
        self.require_finite(session)?;
        match self {
            Subject::Lts(lts) => Ok((Arc::unwrap_or_clone(lts), Figures::default())),
            Subject::Space(ref space) => {
                self.collect(session, &mut Threads::new(&Reduced::new(&**space, preserved), &session.budget))
            }
        }
    }

    /// Spares a search that could only end at the limit on memory, if a glance shows that it is of an unbounded net.
    pub fn require_finite(&self, session: &Session) -> Outcome {
        let is_unbounded = session.budget.max_states.is_none() && tell_if_unbounded(session, self, false);
        if is_unbounded { Err(Failure::Inconclusive(Omission::Unbounded, None)) } else { Ok(()) }
    }

    /// Stores all that a search of it meets.
    pub fn collect(&self, session: &Session, search: &mut Threads) -> Outcome<(Lts, Figures)> {
        let collected = search.collect();
        self.note_leaks(session);
        collected.map_err(|report| self.failure(session, *report))
    }

    /// Tells of the private names that the searches so far have seen to reach an environment that cannot use them.
    pub fn note_leaks(&self, session: &Session) {
        let leaked = self.engine().map(|engine| engine.inner.take_leaked_binders()).unwrap_or_default();
        if !leaked.is_empty() {
            let names = leaked.join(", ");
            let message =
                format!("private names are sent to the environment, which cannot use them: {names}");
            session.report(&Diagnostic::note(message).with_note("`--extrusion on` lets it use them"));
        }
    }

    /// Puts what a search has found into the words of the user's model.
    pub fn explain(&self, session: &Session, found: search::Evidence, focus: Focus) -> Evidence {
        let space = if let Subject::Space(space) = self { Some(&**space) } else { None };
        explanation::describe(session, space, found, focus)
    }

    /// Why a search has no result: it left something out, or it met a run-time error.
    pub fn failure(&self, session: &Session, Report { outcome, figures }: Report) -> Failure {
        match outcome {
            Incomplete(omission) => self.inconclusive(session, omission, &figures),
            Found(Event::ModelFault(fault), trace) => self.fault(session, None, &fault, Some(trace)),
            _ => unreachable!("a search that has ended well is no failure"),
        }
    }

    pub fn inconclusive(&self, session: &Session, omission: search::Omission, figures: &Figures) -> Failure {
        let omission = match omission {
            search::Omission::Limit(limit) => Omission::Limit(limit),
            search::Omission::Labels => Omission::Limit(Limit::Labels),
            search::Omission::Lossy { coverage, table_bytes, is_full } => {
                Omission::MissedStates { coverage, table_bytes, ran_out_of_memory: is_full }
            }
        };
        if let Some(markings) = self.engine().and_then(|it| Markings::of(&it.inner, figures.sample.states()))
            && (session.is_helper() || !tell_if_unbounded(session, self, true))
        {
            tell_growth(session, markings);
        }
        Failure::Inconclusive(omission, Some(figures.counts))
    }

    /// Reports a run-time error with the trace that leads to it. If the code that failed is a property's, `tables` is
    /// the model with that property's declarations.
    pub fn fault(
        &self,
        session: &Session,
        tables: Option<&Model>,
        fault: &Fault,
        trace: Option<search::Evidence>,
    ) -> Failure {
        session.report(&self.run_time_error(session, tables, fault));
        if let Some(trace) = trace.map(|trace| self.explain(session, trace, Focus::Fault)) {
            let place = if trace.steps.is_empty() {
                "in the initial state\n".to_owned()
            } else {
                format!("after this {trace}")
            };
            session.listener.detail(&format!("it happens {place}"));
        }
        Failure::Reported
    }

    pub fn run_time_error(&self, session: &Session, tables: Option<&Model>, fault: &Fault) -> Diagnostic {
        let model = tables.or(self.engine().map(|engine| engine.inner.model()));
        run_time_error(session, model.expect("only an IR has run-time errors"), fault)
    }
}

fn run_time_error(session: &Session, model: &Model, fault: &Fault) -> Diagnostic {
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

/// Names the places of a net that a search has seen grow before it met a limit. That proves nothing about their bounds.
fn tell_growth(session: &Session, Markings { mut places, .. }: Markings) {
    const MOST_NAMED: usize = 3;
    const MANY_COLOURS: usize = 12;
    let tell = |title: &str, names: Vec<String>| {
        if !names.is_empty() {
            session.listener.detail(&format!("the places that {title}: {}\n", names.join(", ")));
        }
    };
    places.sort_by_key(|place| Reverse(place.most.saturating_sub(place.initial)));
    let grown = places.iter().take(MOST_NAMED).filter(|place| place.most > place.initial);
    let grown =
        grown.map(|place| format!("{} (from {} to {} tokens)", place.name, place.initial, place.most));
    tell("grew most", grown.collect());

    places.sort_by_key(|place| Reverse(place.upper.len()));
    let varied = places.iter().take(MOST_NAMED).filter(|place| place.upper.len() > MANY_COLOURS);
    let varied = varied.map(|place| format!("{} (at least {})", place.name, place.upper.len()));
    tell("held the most colours", varied.collect());
}
