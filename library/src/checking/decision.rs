//! One task, from its search to its answers.

use std::time::{Duration, Instant};

use pahub_base::{Budget, Limit, peak_memory};
use pahub_check::{Fairness, Reason, Verdict, Witness};
use pahub_ir::label::Label;
use pahub_lts::Lts;
use pahub_proof::Proof;
use pahub_search::Outcome::{Exhausted, Found, Incomplete};
use pahub_search::{Driver, Event, Evidence, Figures, Local, Report, Shape, Space, Strategy, Trouble};
use pahub_source::{Diagnostic, Severity};

use super::by_diagrams;
use super::race::Win;
use super::task::{ASSERTIONS, DEADLOCK_FREEDOM, Goal, Task, needs_whole_states};
use super::{by_proof, race};
use crate::cluster;
use crate::explanation::{self, Focus};
use crate::input::Input;
use crate::outcome::{Failure, Omission, Outcome, size_of};
use crate::question::{Answer, Approach, Conclusion, Cost, Method, Options};
use crate::session::Session;
use crate::slips::{self, Seen};
use crate::subject::Subject;
use crate::view::View;

/// What a method has found, before it is put into words.
pub struct Finding {
    pub verdict: Verdict,
    pub evidence: Option<Evidence>,
    pub reason: Option<Reason>,
    pub proof: Option<Proof>,
    /// It is None for the task's own search, whose figures tell what kind it was.
    pub method: Option<Method>,
    /// It is None if no states were counted.
    pub figures: Option<Figures>,
    pub time: Duration,
    /// Whether every state has been expanded, so that the subject has no labels but those made so far.
    pub has_seen_all: bool,
    /// Labels of the subject that its engine may not have made.
    pub labels: Vec<Label>,
    /// Which of deadlock freedom and the assertions is violated, if the search was for those.
    pub part: Option<&'static str>,
    /// Whether it is one of many, so that notes on how it was found would only be in the way.
    pub is_quiet: bool,
}

impl Finding {
    pub fn bare(verdict: Verdict, method: Method) -> Finding {
        Finding {
            verdict,
            evidence: None,
            reason: None,
            proof: None,
            method: Some(method),
            figures: None,
            time: Duration::ZERO,
            has_seen_all: false,
            labels: Vec::new(),
            part: None,
            is_quiet: false,
        }
    }

    fn of_search(verdict: Verdict, evidence: Option<Evidence>, figures: Figures) -> Finding {
        Finding { evidence, method: None, figures: Some(figures), ..Finding::bare(verdict, Method::Full) }
    }

    /// Says that no search of the subject's engine has made it, and which labels the other method knows of.
    pub fn come_from_elsewhere(&mut self, labels: Vec<Label>) {
        self.has_seen_all = false;
        self.labels = labels;
    }
}

impl From<pahub_check::Answer> for Finding {
    fn from(answer: pahub_check::Answer) -> Finding {
        let pahub_check::Answer { verdict, evidence, reason, figures, has_seen_all, .. } = answer;
        Finding { reason, has_seen_all, ..Finding::of_search(verdict, evidence, figures) }
    }
}

impl From<Report> for Finding {
    fn from(Report { outcome, figures }: Report) -> Finding {
        let (verdict, evidence, part) = match outcome {
            Exhausted => (Verdict::Holds, None, None),
            Incomplete(omission) => (Verdict::Unknown(omission), None, None),
            Found(Event::ModelFault(fault), trace) => (Verdict::ModelFault(fault), Some(trace), None),
            Found(Event::Deadlock, trace) => (Verdict::Violated, Some(trace), Some(DEADLOCK_FREEDOM)),
            Found(Event::Failure, trace) => (Verdict::Violated, Some(trace), Some(ASSERTIONS)),
            Found(event, _) => unreachable!("only a monitor raises {event:?}"),
        };
        let has_seen_all = verdict == Verdict::Holds;
        Finding { has_seen_all, part, ..Finding::of_search(verdict, evidence, figures) }
    }
}

/// A task, with all that says how it is to be done.
#[derive(Clone, Copy)]
pub struct Inquiry<'a> {
    pub session: &'a Session,
    pub budget: &'a Budget,
    pub task: &'a Task,
    pub options: &'a Options,
    /// Whether a failure of another kind has been found already. A run-time error may then be its consequence.
    pub follows_failure: bool,
}

impl Inquiry<'_> {
    /// Answers the task on this process's threads.
    pub fn answer(self, subject: &Subject) -> Outcome<Vec<Answer>> {
        let subject = &self.observing(subject)?;
        let start = Instant::now();
        let finding = match (subject, &self.task.goal) {
            (_, Goal::Trace(pattern)) => {
                let mut view = View::of_paths(self.session, subject);
                let evidence = view.find_witness(pattern)?;
                let answer = self.blank(&self.task.name, Conclusion::of(evidence.is_some()));
                let Figures { counts, depth, .. } = view.figures();
                return Ok(vec![Answer {
                    evidence,
                    size: Some(counts),
                    depth,
                    cost: cost(start.elapsed()),
                    ..answer
                }]);
            }
            _ if self.options.approach() == Some(Approach::Proof) => by_proof::decide(self, subject)?,
            _ if let Some(space) = subject.engine().filter(|_| self.may_race()) => {
                match race::decide(self, space)? {
                    Win::Found(finding) => *finding,
                    Win::Told(told) => return by_diagrams::conclude(self, subject, *told, start.elapsed()),
                }
            }
            (Subject::Space(space), _) => self.search(&mut Local::new(self.budget), &**space)?,
            (Subject::Lts(lts), _) => self.on_lts(lts),
        };
        let mut answers = self.conclude(subject, Finding { time: start.elapsed(), ..finding })?;
        if let [answer] = &mut answers[..]
            && self.options.vacuity
            && answer.holds()
        {
            answer.vacuity = self.vacuity(subject)?;
        }
        Ok(answers)
    }

    /// Options that only a search can heed leave it alone. So does a limit on states, whose result must not depend on time.
    fn may_race(self) -> bool {
        let Options { lossy, vacuity, .. } = *self.options;
        self.options.approach().is_none() && lossy.is_none() && !vacuity && self.budget.max_states.is_none()
    }

    pub fn on_lts(self, mut lts: &Lts) -> Finding {
        let figures = Figures { counts: size_of(lts), ..Figures::default() };
        match &self.task.goal {
            Goal::Property(check) => Finding {
                figures: Some(figures),
                ..check.on_graph(&mut lts, &self.check_options(), self.budget).into()
            },
            // An LTS has no assertions, so they all hold.
            Goal::Safety(wanted) => {
                let trace = wanted.deadlocks.then(|| lts.trace_to_deadlock()).flatten();
                let evidence = trace.map(|trace| Evidence::of(Shape::Trace, &trace, lts));
                Report {
                    outcome: evidence.map_or(Exhausted, |evidence| Found(Event::Deadlock, evidence)),
                    figures,
                }
                .into()
            }
            _ => unreachable!("the other goals have methods of their own"),
        }
    }

    /// Tells of the first premise of the task's formula that never occurs.
    fn vacuity(self, subject: &Subject) -> Outcome<Option<String>> {
        let Some(check) = self.task.check() else { return Ok(None) };
        let options = pahub_check::Options { witness: Witness::Path, ..self.check_options() };
        for premise in check.premises() {
            let task = Task::new("", Goal::Property(Box::new(premise.without_conclusion)));
            let weaker = task.check().expect("it has just been made");
            let answer = match (Inquiry { task: &task, ..self }).observing(subject)? {
                Subject::Space(space) => weaker.on_space(&*space, &mut Local::new(self.budget), &options)?,
                Subject::Lts(lts) => weaker.on_graph(&mut &*lts, &options, self.budget),
            };
            let named = premise.excerpt.map(|excerpt| explanation::quoted(check, &excerpt));
            match (answer.verdict, named) {
                (Verdict::Holds, Some(named)) if premise.is_whole => {
                    return Ok(Some(format!("the premise of {named} never occurs")));
                }
                (Verdict::Holds, Some(named)) => {
                    return Ok(Some(format!(
                        "its premise {named} never occurs where the formula looks for it"
                    )));
                }
                (Verdict::Holds, None) => return Ok(Some("a premise of it never occurs".to_owned())),
                (Verdict::Unknown(_), _) => {
                    self.session.report(&Diagnostic::warning(
                        "at a limit, it stays open whether a formula is vacuous",
                    ));
                    break;
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Like [`Self::answer`], for the other kind of failure. The user is told of the first if this takes more than an instant.
    pub fn answer_rest(self, subject: &Subject, found: &str) -> Outcome<Vec<Answer>> {
        const INSTANT_STATES: u64 = 200_000;
        let budget = &self.budget.within(Some(INSTANT_STATES));
        let is_searched =
            matches!(self.options.approach(), None | Some(Approach::Search | Approach::Compositional));
        if self.options.lossy.is_some() || !is_searched || matches!(subject, Subject::Lts(_)) {
            return self.answer(subject);
        }
        match (Inquiry { budget, ..self }).search_rest(subject) {
            Some(finding) => self.conclude(subject, finding),
            None => {
                let rest = self.task.names().concat();
                self.session.log(&format!(
                    "{found}: violated; checking {rest} too, unless Ctrl-C asks for the trail now"
                ));
                self.answer(subject)
            }
        }
    }

    /// None if it meets its limit of states.
    fn search_rest(self, subject: &Subject) -> Option<Finding> {
        let Subject::Space(space) = subject else { return None };
        let finding = self.search(&mut Local::new(self.budget), &**space).ok()?;
        (finding.verdict != Verdict::Unknown(pahub_search::Omission::Limit(Limit::States))).then_some(finding)
    }

    /// The subject, compiled once more if the task must observe its variables, track its names or run a claim beside it.
    pub fn observing(self, subject: &Subject) -> Outcome<Subject> {
        if let Some((engine, check)) = subject.engine().zip(self.task.check())
            && let Some((model, options)) = check.engine_input(engine.inner.model())
        {
            let input = Input { relabelling: engine.relabelling.clone(), ..Input::of_ir(model) };
            return Subject::new(self.session, input, &options);
        }
        Ok(subject.clone())
    }

    /// Of the claims that a model states, those that need the whole graph are checked without a lossy table.
    pub fn check_options(self) -> pahub_check::Options {
        let Options { fair, all_interleavings, shortest, lossy, full_evidence, .. } = *self.options;
        let lossy = lossy.filter(|_| self.task.check().is_none_or(|check| check.is_monitored()));
        pahub_check::Options {
            fairness: if fair { Fairness::Weak } else { Fairness::None },
            witness: if full_evidence { Witness::Any } else { Witness::Path },
            strategy: Strategy {
                partial_order: !all_interleavings,
                always_reduces: self.options.always_reduces,
                shortest,
                lossy,
                seed: self.options.seed,
                ..Strategy::default()
            },
        }
    }

    /// Runs the search under a driver: this process's threads, or a worker of a cluster.
    pub fn search(self, driver: &mut dyn Driver, space: &dyn Space) -> Result<Finding, Trouble> {
        let options = self.check_options();
        let start = Instant::now();
        let finding = match &self.task.goal {
            Goal::Safety(wanted) => options.strategy.find(driver, space, *wanted).map(Finding::from),
            Goal::Property(check) => check.on_space(space, driver, &options).map(Finding::from),
            _ => unreachable!("the other goals have methods of their own, under no driver"),
        };
        finding.map(|finding| Finding { time: start.elapsed(), ..finding })
    }

    /// An answer that has neither evidence nor figures yet.
    pub fn blank(self, name: &str, conclusion: Conclusion) -> Answer {
        let method = match self.options.approach() {
            Some(Approach::Proof) => Method::Proof,
            _ if self.check_options().strategy.lossy.is_some() => Method::Lossy,
            _ => Method::Full,
        };
        let name = name.to_owned();
        Answer {
            name,
            conclusion,
            evidence: None,
            method,
            proof: None,
            bound: None,
            remarks: Vec::new(),
            size: None,
            reachable: None,
            depth: None,
            cost: cost(Duration::ZERO),
            vacuity: None,
            has_met_failed_assertion: false,
        }
    }

    /// A task that has met a limit has inconclusive answers.
    pub fn with_open_answers(self, outcome: Outcome<Vec<Answer>>, start: Instant) -> Outcome<Vec<Answer>> {
        let Err(Failure::Inconclusive(omission, size)) = outcome else { return outcome };
        let open = |name| Answer {
            size,
            cost: cost(start.elapsed()),
            ..self.blank(name, Conclusion::Inconclusive(omission))
        };
        Ok(self.task.names().into_iter().map(open).collect())
    }

    /// Puts a finding into words, and reports what the user should know of the search.
    pub fn conclude(self, subject: &Subject, finding: Finding) -> Outcome<Vec<Answer>> {
        let Inquiry { session, task, .. } = self;
        let Finding {
            verdict,
            evidence,
            reason,
            proof,
            method,
            figures,
            time,
            has_seen_all,
            labels,
            part,
            is_quiet,
        } = finding;
        let size = figures.as_ref().map(|figures| figures.counts);
        let figures = figures.unwrap_or_default();
        subject.note_leaks(session);
        let holds = match verdict {
            Verdict::Holds => true,
            Verdict::Violated => false,
            Verdict::Unknown(omission) => return Err(subject.inconclusive(session, omission, &figures)),
            Verdict::ModelFault(fault) if self.follows_failure => {
                let mut warning = subject.run_time_error(session, None, &fault);
                warning.severity = Severity::Warning;
                session.report(&warning.with_note("`--all-errors` gives its trail"));
                return Err(Failure::Inconclusive(Omission::RunTimeError, size));
            }
            Verdict::ModelFault(fault) => return Err(subject.fault(session, None, &fault, evidence)),
            Verdict::PropertyFault(fault) => {
                let trace = evidence.filter(|trace| !trace.steps.is_empty());
                return Err(subject.fault(session, task.check().map(|check| &check.model), &fault, trace));
            }
            Verdict::NeedsGraph if session.membership.is_some() => return Err(needs_one_machine(task)),
            Verdict::NeedsGraph => return Err(needs_whole_states()),
        };
        // A process of a cluster knows only the labels and the actions of its own states, and another method need not make any.
        let is_alone = session.membership.is_none() && method.is_none();
        let seen = Seen { is_complete: is_alone && has_seen_all, has_proved: is_alone && holds, labels };
        let mut answer = self.blank("", Conclusion::of(holds));
        answer.method = method.unwrap_or(answer.method);
        if figures.is_reduced && answer.method == Method::Full {
            answer.method = Method::PartialOrder;
            if !figures.is_walked && !is_quiet {
                session.report(&reduction_note(evidence.is_some()));
            }
        }
        if figures.is_walked && !is_quiet {
            let note = Diagnostic::note("a random walk has found the trail, so there may be a shorter one");
            session.report(&note.with_note("`--shortest` looks for it"));
        }
        match task.check() {
            Some(check) => slips::of_property(session, subject, check, seen)?,
            None if seen.is_complete && !self.options.vacuity && !self.follows_failure => {
                slips::of_full_search(session, subject)
            }
            None => {}
        }
        let focus = match task.check() {
            _ if holds => Focus::Witness,
            Some(check) => Focus::Violation { check, reason: reason.as_ref(), is_fair: self.options.fair },
            None if part == Some(ASSERTIONS) => Focus::Assertion,
            None => Focus::Deadlock,
        };
        answer.evidence = evidence.map(|evidence| subject.explain(session, evidence, focus));
        if method == Some(Method::Compositional) && !holds {
            answer.remarks.push(
                "the model was reduced part by part; `--method compositional` gives a trail".to_owned(),
            );
        }
        answer.proof = proof;
        answer.size = size;
        answer.depth = figures.depth;
        answer.cost.time = time;
        answer.has_met_failed_assertion = figures.has_met_failure;
        let names = part.map_or_else(|| task.names(), |part| vec![part]);
        Ok(names.into_iter().map(|name| Answer { name: name.to_owned(), ..answer.clone() }).collect())
    }
}

pub fn cost(time: Duration) -> Cost {
    Cost { time, memory: peak_memory() }
}

pub fn needs_one_machine(task: &Task) -> Failure {
    let error = cluster::refusal(&format!("checking `{}`, which needs the whole graph,", task.name));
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
