//! A file of the Model Checking Contest: many properties of one net, which share their work.
//!
//! One breadth-first search looks at the conditions of all, and keeps its graph for those of CTL and LTL. If it does not end
//! soon, then random walks, the state equation, a search for each property and the shared search take turns that grow longer,
//! while decision diagrams work on the other cores.

mod survey;
mod walks;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use pahub_base::{Budget, Limit};
use pahub_check::{Check, Reason, Verdict};
use pahub_ir::formula::{Formula, Path, Property};
use pahub_ir::{Expr, ExprKind, Model, SharedId};
use pahub_petri_to_ir::contest::{self, NodeIds, Query};
use pahub_proof::{Aim, Effort, Program, Prover, Setback, System};
use pahub_search::{Evidence, Local};
use pahub_symbolic::{Question, Settings};
use survey::Survey;
use walks::Walks;

use super::decision::{Finding, Inquiry};
use super::race::{TICK, UNPOISONED, aside, for_time, spawn};
use super::task::{Goal, Task};
use crate::coverability::{self, Coverage};
use crate::input::Input;
use crate::narration::ModelSpace;
use crate::outcome::{Failure, Omission, Outcome};
use crate::question::{Answer, Approach, Bound, Conclusion, Method};
use crate::session::Session;
use crate::subject::Subject;
use crate::symbolic;

/// The shared search is alone for so long. The first turns are this long, and each round doubles them.
const HEAD_START: Duration = Duration::from_millis(1500);
const FIRST_TURN: Duration = Duration::from_millis(250);
/// A solver is worth starting only for a turn of this length.
const TURN_FOR_A_SOLVER: Duration = Duration::from_secs(4);

/// The properties of one file.
pub struct Examination {
    /// The net, with the tables that all of them use.
    model: Model,
    items: Vec<Item>,
    /// What one engine must evaluate for all of them.
    observed: Vec<Expr>,
}

struct Item {
    task: Task,
    kind: Kind,
    /// Its part of the observed expressions. It has just one, unless it is temporal.
    observed: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A marking in which the condition has the truth `sought` shows that the verdict is `holds`.
    Reachability {
        sought: bool,
        holds: bool,
    },
    Bound,
    Temporal,
}

/// A formula without the negations around it, and whether they are even in number.
fn stripped(mut formula: &Formula) -> (&Formula, bool) {
    let mut is_even = true;
    while let Formula::Not(operand) = formula {
        formula = operand;
        is_even = !is_even;
    }
    (formula, is_even)
}

fn as_reachability(property: &Property) -> Option<(Kind, Expr)> {
    let Property::Branching(formula) = property else { return None };
    let (Formula::Possibly(Path::Star(step), then), holds) = stripped(formula) else { return None };
    let (Formula::Test(condition), sought) = stripped(then) else { return None };
    matches!(&**step, Path::Step(step) if step.condition.is_true())
        .then(|| (Kind::Reachability { sought, holds }, condition.clone()))
}

impl Examination {
    pub fn read(session: &mut Session, input: &Input, path: &std::path::Path) -> Outcome<Examination> {
        let file = session.read_with(path, pahub_petri::decode)?;
        let declarations = input.declarations();
        let net = session.net.as_ref().filter(|net| Arc::ptr_eq(&net.model, &declarations));
        let ids =
            net.map(|net| NodeIds::of(&session.sources, net.file, net.root.as_deref())).unwrap_or_default();
        let contest::Examination { model, queries } =
            contest::translate(&session.sources, file, &declarations, &ids)?;
        if input.relabelling.cuts() {
            return Err(Failure::error(
                "the contest's properties are about the whole net, so no transition can be cut",
            ));
        }
        let mut observed = Vec::new();
        let mut items = Vec::new();
        for (name, query) in queries {
            let (goal, kind, own) = match query {
                Query::Bound(sum) => (Goal::Boundedness, Kind::Bound, vec![sum]),
                Query::Holds(property) => {
                    let reachability = as_reachability(&property);
                    let check = Check::of_property(model.clone(), property);
                    let temporal = || {
                        (
                            Kind::Temporal,
                            check.engine_input(&model).map(|input| input.1.observed).unwrap_or_default(),
                        )
                    };
                    let (kind, own) =
                        reachability.map_or_else(temporal, |(kind, condition)| (kind, vec![condition]));
                    (Goal::Property(Box::new(check)), kind, own)
                }
            };
            items.push(Item {
                task: Task::new(name, goal),
                kind,
                observed: observed.len()..observed.len() + own.len(),
            });
            observed.extend(own);
        }
        Ok(Examination { model, items, observed })
    }

    pub fn names(&self) -> Vec<&str> {
        self.items.iter().map(|item| item.task.name.as_str()).collect()
    }
}

/// What is known of one property.
#[derive(Default)]
struct Entry {
    /// It comes with the subject whose states its evidence has, unless that is the shared one.
    finding: Option<(Finding, Option<Subject>)>,
    /// For a bound: the greatest value so far, or None if there is no greatest.
    most: Option<u64>,
}

/// What all methods share.
struct Board<'a> {
    inquiry: Inquiry<'a>,
    examination: &'a Examination,
    space: &'a ModelSpace,
    start: Instant,
    entries: Mutex<Vec<Entry>>,
    /// It is set when nothing is left to do.
    stop: Arc<AtomicBool>,
}

impl Board<'_> {
    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock().expect(UNPOISONED)
    }

    /// What a limit on states leaves open must not depend on time, so no other method joins the search then.
    fn approach(&self) -> Option<Approach> {
        self.inquiry.options.approach().or(self.inquiry.budget.max_states.map(|_| Approach::Search))
    }

    /// The positions of the properties without an answer, of the temporal ones or of the others.
    fn open(&self, is_temporal: bool) -> Vec<usize> {
        let entries = self.entries();
        let is_open = |&at: &usize| {
            entries[at].finding.is_none()
                && (self.examination.items[at].kind == Kind::Temporal) == is_temporal
        };
        (0..entries.len()).filter(is_open).collect()
    }

    /// A run-time error ends the work on all.
    fn settle(&self, position: usize, finding: Finding, subject: Option<Subject>) {
        let is_error = !matches!(finding.verdict, Verdict::Holds | Verdict::Violated);
        let mut entries = self.entries();
        entries[position].finding.get_or_insert((Finding { time: self.start.elapsed(), ..finding }, subject));
        if is_error || entries.iter().all(|entry| entry.finding.is_some()) {
            self.stop.store(true, Ordering::Relaxed);
        }
    }

    fn raise(&self, position: usize, value: u64) {
        self.entries()[position].most.iter_mut().for_each(|most| *most = value.max(*most));
    }

    /// Settles a question of reachability by a trace to a marking that it seeks.
    fn reach(&self, position: usize, trace: Evidence, finding: Finding) {
        let Item { kind, observed, .. } = &self.examination.items[position];
        let verdict = if matches!(kind, Kind::Reachability { holds: true, .. }) {
            Verdict::Holds
        } else {
            Verdict::Violated
        };
        let reason =
            Reason { step: trace.steps.len(), observed: observed.clone().collect(), ..Reason::default() };
        self.settle(
            position,
            Finding { verdict, evidence: Some(trace), reason: Some(reason), ..finding },
            None,
        );
    }

    /// Settles a property that is not temporal, once no marking is left that could change what is known of it.
    fn exhaust(&self, position: usize, finding: Finding) {
        let is_violated =
            matches!(self.examination.items[position].kind, Kind::Reachability { holds: true, .. });
        self.settle(
            position,
            Finding { verdict: if is_violated { Verdict::Violated } else { Verdict::Holds }, ..finding },
            None,
        );
    }

    /// Looks for proofs of the open properties that are not temporal. It gives the reason if there can be none.
    fn prove<'m>(
        &'m self,
        prover: &mut Option<Prover<'m>>,
        turn: Duration,
        budget: &Budget,
    ) -> Result<(), Setback> {
        let Examination { model, items, observed } = self.examination;
        let plain: Vec<&Item> = items.iter().filter(|item| item.kind != Kind::Temporal).collect();
        let prover = match prover {
            Some(prover) => prover,
            none => {
                let observed: Vec<Expr> =
                    plain.iter().map(|item| observed[item.observed.start].clone()).collect();
                let goal =
                    pahub_proof::Goal { observed: &observed, lists_inputs: true, ..Default::default() };
                none.insert(Prover::new(System::of(model, goal, &for_time(budget, 4 * turn))?))
            }
        };
        let solver = Program::find().filter(|_| turn >= TURN_FOR_A_SOLVER);
        let effort = Effort { solver, patience: turn / 4, wants_script: self.inquiry.options.full_evidence };
        for position in self.open(false) {
            let index = items[..position].iter().filter(|item| item.kind != Kind::Temporal).count();
            let aim = match items[position].kind {
                Kind::Reachability { sought, .. } => Aim::Truth(index, sought),
                _ => Aim::Above(index, self.entries()[position].most.unwrap_or(0)),
            };
            if let Ok(pahub_proof::Finding::Proved(proof)) =
                prover.prove(aim, &effort, &for_time(budget, turn))
            {
                self.exhaust(
                    position,
                    Finding { proof: Some(proof), ..Finding::bare(Verdict::Holds, Method::Proof) },
                );
            }
        }
        Ok(())
    }

    /// Looks for a sequence that fills the places of each open bound for ever.
    fn cover(&self, turn: Duration, budget: &Budget) {
        for position in
            self.open(false).into_iter().filter(|&at| self.examination.items[at].kind == Kind::Bound)
        {
            let mut places: Vec<SharedId> = Vec::new();
            self.examination.observed[self.examination.items[position].observed.start].walk(&mut |part| {
                places.extend(if let ExprKind::Shared(place) = part.kind { Some(place) } else { None });
            });
            let coverage = coverability::search(
                self.space,
                &|place| places.contains(&place),
                &for_time(budget, turn / 8),
            );
            if let Some(Coverage::Unbounded(..)) = coverage {
                self.entries()[position].most = None;
                self.exhaust(position, Finding::bare(Verdict::Holds, Method::Full));
            }
        }
    }

    /// Gives each open property a search of its own, which has reductions and stops as soon as it can.
    fn search_each(
        &self,
        subject: &Subject,
        subjects: &mut [Option<Subject>],
        turn: Duration,
        budget: &Budget,
    ) -> Outcome {
        for position in [self.open(false), self.open(true)].concat() {
            let Item { task, kind, .. } = &self.examination.items[position];
            if *kind == Kind::Bound || budget.check().is_err() || self.entries()[position].finding.is_some() {
                continue;
            }
            let own = match &mut subjects[position] {
                Some(own) => own,
                none => none.insert(Inquiry { task, ..self.inquiry }.observing(subject)?),
            };
            let budget = &for_time(budget, turn / 4);
            let space = own.engine().expect("a net has an engine");
            let finding = Inquiry { task, budget, ..self.inquiry }.search(&mut Local::new(budget), space)?;
            if !matches!(finding.verdict, Verdict::Unknown(_)) {
                self.settle(position, finding, Some(own.clone()));
            }
        }
        Ok(())
    }

    /// Decides the open properties on one set of reachable markings, with no evidence.
    fn draw_diagrams(&self, space: &ModelSpace, settings: &Settings) -> Result<(), pahub_symbolic::Setback> {
        let Examination { model, items, observed } = self.examination;
        let open = [self.open(false), self.open(true)].concat();
        let question = |&at: &usize| match items[at].task.check() {
            Some(check) => Question::Property(check),
            None => Question::Bound(model, &observed[items[at].observed.start]),
        };
        let questions: Vec<Question> = open.iter().map(question).collect();
        let mut ending = Ok(());
        pahub_symbolic::decide(space, &questions, Default::default(), settings, &mut |told| {
            let position = open[told.index];
            match told.finding {
                pahub_symbolic::Finding::Property(answer)
                    if matches!(answer.verdict, Verdict::Holds | Verdict::Violated) =>
                {
                    self.settle(position, Finding::bare(answer.verdict, Method::Symbolic), None)
                }
                pahub_symbolic::Finding::Bound(most) if let Ok(most) = u64::try_from(&most) => {
                    self.raise(position, most);
                    self.exhaust(position, Finding::bare(Verdict::Holds, Method::Symbolic));
                }
                pahub_symbolic::Finding::Open(setback) => ending = Err(setback),
                _ => {}
            }
        })?;
        ending
    }

    /// Starts the diagrams once the shared search has had its head start. They have all cores but one, and half of the memory.
    fn race_diagrams(&self, space: &ModelSpace, threads: usize) {
        let budget = &aside(self.inquiry.budget, &self.stop);
        while self.start.elapsed() < HEAD_START && budget.check().is_ok() {
            std::thread::sleep(TICK);
        }
        if budget.check().is_ok() {
            _ = self.draw_diagrams(
                space,
                &Settings { budget, threads, max_bytes: budget.max_memory.map(|bytes| bytes / 2) },
            );
        }
    }

    /// Works until all is decided, or a limit is reached.
    fn work(&self, subject: &Subject) -> Outcome {
        let session = self.inquiry.session;
        let approach = self.approach();
        if approach == Some(Approach::Symbolic) {
            let drawn = self
                .draw_diagrams(symbolic::space(session, subject)?, &symbolic::settings(self.inquiry.budget));
            drawn.map_err(|setback| symbolic::failure(session, subject, setback))?;
            return Err(Failure::Inconclusive(Omission::Unproved, None));
        }
        let mut shown = self.inquiry.budget.clone();
        shown.interrupt = self.stop.clone();
        let budget = &aside(self.inquiry.budget, &self.stop);
        let mut survey = (approach != Some(Approach::Proof)).then(|| Survey::new(self, &shown));
        if let Some(survey) = &mut survey {
            survey.advance(approach.is_none().then_some(HEAD_START))?;
        }
        let mut walks = Walks::new(self);
        let mut prover = None;
        let mut may_prove = true;
        let mut subjects = vec![None; self.examination.items.len()];
        let mut turn = FIRST_TURN;
        loop {
            shown.check().or_else(|stop| {
                if stop == Limit::Memory.into() && survey.take().is_some() { Ok(()) } else { Err(stop) }
            })?;
            if !self.open(false).is_empty() {
                walks.run(&for_time(budget, turn));
                match may_prove.then(|| self.prove(&mut prover, turn, budget)) {
                    Some(Err(setback @ Setback::Refused { .. })) if approach.is_some() => {
                        return Err(super::by_proof::failure(session, &self.examination.model, setback));
                    }
                    Some(Err(Setback::Refused { .. })) => may_prove = false,
                    _ => {}
                }
                self.cover(turn, budget);
            }
            if approach.is_none() {
                self.search_each(subject, &mut subjects, turn, budget)?;
            } else if turn >= TURN_FOR_A_SOLVER || self.open(false).is_empty() {
                return Err(Failure::Inconclusive(Omission::Unproved, None));
            }
            // A search that has run out of room gives its memory to the others.
            match survey.as_mut().map(|survey| survey.advance(Some(2 * turn))) {
                Some(Err(Failure::Inconclusive(Omission::Limit(Limit::Memory | Limit::Size), _))) => {
                    survey = None
                }
                Some(outcome) => outcome?,
                None if turn > LONGEST_TURN => return Err(Limit::Memory.into()),
                None => {}
            }
            turn *= 2;
        }
    }
}

/// Without the shared search, nothing would end the work, so it is given up after turns of this length.
const LONGEST_TURN: Duration = Duration::from_secs(30);

/// Gives an answer for each property, in their order. Those that a limit has left open are inconclusive.
pub fn answer(inquiry: Inquiry, subject: &Subject, examination: &Examination) -> Outcome<Vec<Answer>> {
    let Inquiry { session, budget, .. } = inquiry;
    let relabelling = subject.engine().map(|space| space.relabelling.clone()).unwrap_or_default();
    let options = pahub_engine::Options { observed: examination.observed.clone(), ..Default::default() };
    let shared =
        &Subject::new(session, Input { relabelling, ..Input::of_ir(examination.model.clone()) }, &options)?;
    let board = Board {
        inquiry,
        examination,
        space: shared.engine().expect("a net has an engine"),
        start: Instant::now(),
        entries: Mutex::new(
            examination.items.iter().map(|_| Entry { finding: None, most: Some(0) }).collect(),
        ),
        stop: Arc::default(),
    };
    let ending = std::thread::scope(|threads| {
        let (is_done, waiting) = std::sync::mpsc::channel::<()>();
        let stop = &board.stop;
        _ = std::thread::Builder::new().spawn_scoped(threads, move || {
            while waiting.recv_timeout(TICK) == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
                && !budget.interrupt.load(Ordering::Relaxed)
            {}
            stop.store(true, Ordering::Relaxed);
        });
        if let Some(space) = subject.engine().filter(|_| board.approach().is_none()) {
            let board = &board;
            let cores = rayon::current_num_threads().max(2) - 1;
            spawn(threads, cores, move || board.race_diagrams(space, cores));
        }
        let ending = board.work(subject);
        drop(is_done);
        ending
    });
    let (omission, size) = match ending {
        Err(Failure::Inconclusive(omission, size)) => (omission, size),
        Err(failure) => return Err(failure),
        Ok(()) => unreachable!("the work ends only when it is stopped"),
    };
    let mut answers = Vec::new();
    for (Item { task, kind, .. }, Entry { finding, most }) in
        examination.items.iter().zip(board.entries.into_inner().expect(UNPOISONED))
    {
        let own = Inquiry { task, ..inquiry };
        let Some((finding, subject)) = finding else {
            answers.push(Answer {
                size,
                cost: super::decision::cost(board.start.elapsed()),
                ..own.blank(&task.name, Conclusion::Inconclusive(omission))
            });
            continue;
        };
        let bound = (*kind == Kind::Bound).then_some(most.map_or(Bound::Infinite, Bound::Finite));
        let concluded =
            own.conclude(subject.as_ref().unwrap_or(shared), Finding { is_quiet: true, ..finding })?;
        answers.extend(concluded.into_iter().map(|answer| Answer { bound, ..answer }));
    }
    Ok(answers)
}
