//! One task, from its search to its answers.

use pahub_check::{Fairness, Verdict, Witness};
use pahub_search::{Driver, Event, Evidence, Figures, Local, Report, Shape, Space, Strategy, Trouble};
use pahub_source::Diagnostic;

use super::task::{ASSERTIONS, DEADLOCK_FREEDOM, Goal, Task, needs_whole_states};
use crate::cluster;
use crate::input::Input;
use crate::outcome::{Failure, Outcome, size_of};
use crate::question::{Answer, Conclusion, Method, Options};
use crate::session::Session;
use crate::slips::{self, Seen};
use crate::subject::Subject;
use crate::view::View;

/// What a search has found, before it is put into words.
pub struct Finding {
    pub verdict: Verdict,
    evidence: Option<Evidence>,
    figures: Figures,
    /// Whether every state has been expanded, so that the subject has no labels but those made so far.
    has_seen_all: bool,
    /// Which of deadlock freedom and the assertions is violated, if the search was for those.
    part: Option<&'static str>,
}

impl From<pahub_check::Answer> for Finding {
    fn from(
        pahub_check::Answer { verdict, evidence, figures, has_seen_all, .. }: pahub_check::Answer,
    ) -> Finding {
        Finding { verdict, evidence, figures, has_seen_all, part: None }
    }
}

impl From<Report> for Finding {
    fn from(Report { outcome, figures }: Report) -> Finding {
        use pahub_search::Outcome::{Exhausted, Found, Incomplete};
        let (verdict, evidence, part) = match outcome {
            Exhausted => (Verdict::Holds, None, None),
            Incomplete(omission) => (Verdict::Unknown(omission), None, None),
            Found(Event::ModelFault(fault), trace) => (Verdict::ModelFault(fault), Some(trace), None),
            Found(Event::Deadlock, trace) => (Verdict::Violated, Some(trace), Some(DEADLOCK_FREEDOM)),
            Found(Event::Failure, trace) => (Verdict::Violated, Some(trace), Some(ASSERTIONS)),
            Found(event, _) => unreachable!("only a monitor raises {event:?}"),
        };
        Finding { has_seen_all: verdict == Verdict::Holds, verdict, evidence, figures, part }
    }
}

/// Answers a task on this process's threads.
pub fn answer(session: &Session, subject: &Subject, task: &Task, options: &Options) -> Outcome<Vec<Answer>> {
    let subject = &observing(session, subject, task)?;
    let finding = match (subject, &task.goal) {
        (_, Goal::Trace(pattern)) => {
            let evidence = View::of_paths(session, subject).find_trace(pattern)?;
            let answer = decided(&task.name, evidence.is_some());
            return Ok(vec![Answer { evidence, ..answer }]);
        }
        (Subject::Space(space), _) => search(&mut Local::new(&session.budget), &**space, task, options)?,
        (Subject::Lts(lts), Goal::Property(check)) => {
            check.on_graph(&mut &**lts, &check_options(task, options), &session.budget).into()
        }
        // An LTS has no assertions, so they all hold.
        (Subject::Lts(lts), Goal::Safety(wanted)) => {
            let trace = wanted.deadlocks.then(|| lts.trace_to_deadlock()).flatten();
            let found = |trace: Vec<_>| {
                pahub_search::Outcome::Found(Event::Deadlock, Evidence::of(Shape::Trace, &trace, &**lts))
            };
            let outcome = trace.map_or(pahub_search::Outcome::Exhausted, found);
            Report { outcome, figures: Figures { counts: size_of(lts), ..Figures::default() } }.into()
        }
    };
    conclude(session, subject, task, options, finding)
}

/// The subject, compiled once more if the task must observe its variables, track its names or run a claim beside it.
pub fn observing(session: &Session, subject: &Subject, task: &Task) -> Outcome<Subject> {
    let Some((engine, check)) = subject.engine().zip(task.check()) else { return Ok(subject.clone()) };
    let Some((model, options)) = check.engine_input(engine.inner.model()) else { return Ok(subject.clone()) };
    Subject::new(session, Input { relabelling: engine.relabelling.clone(), ..Input::of_ir(model) }, &options)
}

/// Of the claims that a model states, those that need the whole graph are checked without a lossy table.
fn check_options(task: &Task, options: &Options) -> pahub_check::Options {
    let lossy = options.lossy.filter(|_| task.check().is_none_or(|check| check.is_monitored()));
    pahub_check::Options {
        fairness: if options.fair { Fairness::Weak } else { Fairness::None },
        witness: if options.full_evidence { Witness::Any } else { Witness::Path },
        strategy: Strategy { partial_order: !options.all_interleavings, shortest: options.shortest, lossy },
    }
}

/// Runs the search of a task under a driver: this process's threads, or a worker of a cluster.
pub fn search(
    driver: &mut dyn Driver,
    space: &dyn Space,
    task: &Task,
    options: &Options,
) -> Result<Finding, Trouble> {
    let options = check_options(task, options);
    match &task.goal {
        Goal::Safety(wanted) => options.strategy.find(driver, space, *wanted).map(Finding::from),
        Goal::Property(check) => check.on_space(space, driver, &options).map(Finding::from),
        Goal::Trace(_) => unreachable!("a trace is sought in a graph, under no driver"),
    }
}

pub fn method(task: &Task, options: &Options, is_reduced: bool) -> Method {
    match check_options(task, options).strategy.lossy {
        Some(_) => Method::Lossy,
        None if is_reduced => Method::PartialOrder,
        None => Method::Full,
    }
}

fn decided(name: &str, holds: bool) -> Answer {
    Answer::new(name, if holds { Conclusion::Holds } else { Conclusion::Violated })
}

/// Puts a finding into words, and reports what the user should know of the search.
pub fn conclude(
    session: &Session,
    subject: &Subject,
    task: &Task,
    options: &Options,
    finding: Finding,
) -> Outcome<Vec<Answer>> {
    let Finding { verdict, evidence, figures, has_seen_all, part } = finding;
    subject.note_leaks(session);
    let holds = match verdict {
        Verdict::Holds => true,
        Verdict::Violated => false,
        Verdict::Unknown(omission) => return Err(subject.inconclusive(session, omission, &figures)),
        Verdict::ModelFault(fault) => {
            return Err(subject.fault(session, subject.faulty_model(), &fault, evidence));
        }
        Verdict::PropertyFault(fault) => {
            let model = &task.check().expect("only a property has such an error").model;
            return Err(subject.fault(
                session,
                model,
                &fault,
                evidence.filter(|trace| !trace.steps.is_empty()),
            ));
        }
        Verdict::NeedsGraph if session.membership.is_some() => return Err(needs_one_machine(task)),
        Verdict::NeedsGraph => return Err(needs_whole_states()),
    };
    if figures.is_reduced {
        session.report(&reduction_note(evidence.is_some()));
    }
    // A process of a cluster knows only the labels and the actions of its own states.
    let is_alone = session.membership.is_none();
    match task.check() {
        Some(check) => {
            let seen = Seen { is_complete: is_alone && has_seen_all, has_proved: is_alone && holds };
            slips::of_property(session, subject, check, seen)?;
        }
        None if is_alone && has_seen_all => slips::of_full_search(session, subject),
        None => {}
    }
    let answer = |name| Answer {
        evidence: evidence.clone().map(|evidence| subject.describe(session, evidence)),
        method: method(task, options, figures.is_reduced),
        size: Some(figures.counts),
        has_met_failed_assertion: figures.has_met_failure,
        ..decided(name, holds)
    };
    Ok(part.map_or_else(|| task.names(), |part| vec![part]).into_iter().map(answer).collect())
}

pub fn needs_one_machine(task: &Task) -> Failure {
    let error = cluster::refusal(&format!("checking `{}`, which is no safety property,", task.name));
    error.with_note("`--deadlock`, `--assertions` and `--ltl NAME` name single checks").into()
}

fn reduction_note(has_evidence: bool) -> Diagnostic {
    if has_evidence {
        Diagnostic::note("the evidence has only the interleavings that partial-order reduction kept")
            .with_note("`--shortest` looks among all")
    } else {
        Diagnostic::note("partial-order reduction left out interleavings that cannot change the verdict")
            .with_note("`--no-partial-order` turns it off")
    }
}
