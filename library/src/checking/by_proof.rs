//! Tasks that are answered by a proof: deadlocks, assertions, formulas that a finite run settles, and a user's invariant.

use std::time::{Duration, Instant};

use pahub_base::Budget;
use pahub_check::{Check, Verdict, as_modal};
use pahub_ir::formula::Formula;
use pahub_ir::{Model, Pos};
use pahub_lts::Equivalence;
use pahub_proof::{Aim, Effort, Judgement, Mistake, Program, Prover, Setback, System};
use pahub_search::Local;
use pahub_source::{Diagnostic, FileId, Span};

use super::decision::{Finding, Inquiry, cost};
use super::fence;
use super::task::Goal;
use crate::narration::ModelSpace;
use crate::outcome::{Failure, Omission, Outcome};
use crate::question::{Answer, Conclusion, Method};
use crate::session::Session;
use crate::subject::Subject;

/// How long each technique may take, in the first attempt and in those after it.
pub const PATIENCE: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(4), Duration::from_secs(16)];
/// A fault that a proof suspects is first sought among so many states, which gives the search's own trail.
const NEAR_STATES: u64 = 50_000;
pub const WITHOUT_SOLVER: &str =
    "with z3 or cvc5 on PATH, pahub would also try bounded search, k-induction, Houdini and, with z3, PDR";

/// Why an attempt has no answer.
pub enum Stall {
    Setback(Setback),
    /// What it could not rule out, and whether more patience could help.
    Open(String, bool),
}

impl From<Setback> for Stall {
    fn from(setback: Setback) -> Stall {
        Stall::Setback(setback)
    }
}

/// The attempts to prove one task.
pub struct Proving<'a> {
    inquiry: Inquiry<'a>,
    space: &'a ModelSpace,
    /// Whether a search runs beside it, whose verdict it must not contradict.
    is_racing: bool,
    /// Whether only the run-time errors of the model are to be ruled out.
    is_of_errors: bool,
    /// The verdict, if no run settles the task.
    holds: bool,
    prover: Option<Prover<'a>>,
    solver: Option<Program>,
}

fn refused(construct: &str) -> Setback {
    Setback::Refused { construct: construct.to_owned(), pos: Pos::default() }
}

fn formula_of(check: &Check, budget: &Budget) -> Result<Formula, Setback> {
    let property = check.property.as_ref().ok_or_else(|| refused("a question about cycles"))?;
    as_modal(property, budget).map_err(|cause| refused(&format!("this property, since {cause}")))
}

impl<'a> Proving<'a> {
    pub fn new(inquiry: Inquiry<'a>, space: &'a ModelSpace, is_racing: bool) -> Proving<'a> {
        Proving {
            inquiry,
            space,
            is_racing,
            is_of_errors: false,
            holds: true,
            prover: None,
            solver: Program::find(),
        }
    }

    pub fn of_errors(inquiry: Inquiry<'a>, space: &'a ModelSpace) -> Proving<'a> {
        Proving { is_of_errors: true, ..Proving::new(inquiry, space, true) }
    }

    fn model(&self) -> &'a Model {
        self.inquiry.task.check().map_or(self.space.inner.model(), |check| &check.model)
    }

    fn effort(&self, patience: Duration) -> Effort {
        Effort { solver: self.solver.clone(), patience, wants_script: self.inquiry.options.full_evidence }
    }

    fn encode(&mut self, budget: &Budget) -> Result<Prover<'a>, Setback> {
        let task = self.inquiry.task;
        let relabelling = &self.space.relabelling;
        let check = task.check().filter(|_| !self.is_of_errors);
        if !self.is_of_errors && relabelling.cuts()
            || !relabelling.is_empty() && check.is_some_and(|it| it.patterns.sees_labels())
        {
            return Err(refused("a model whose labels are hidden, cut or renamed from outside"));
        }
        let formula = check.map(|check| formula_of(check, budget)).transpose()?;
        let truth = formula.as_ref().map(pahub_proof::Goal::finite_truth).transpose()?;
        self.holds = truth != Some(true);
        let wanted = match &task.goal {
            Goal::Safety(wanted) if !self.is_of_errors => *wanted,
            Goal::Trace(_) => return Err(refused("`--find`")),
            _ => Default::default(),
        };
        let is_blind =
            |check: &Check| check.visibility().is_some_and(|it| it.equivalence() != Equivalence::Strong);
        let goal = pahub_proof::Goal {
            deadlocks: wanted.deadlocks,
            failures: wanted.failures,
            formula: formula.as_ref().zip(truth),
            counts_internal_steps: check.is_some_and(|check| !is_blind(check)),
            keeps_variables: !task.invariants.is_empty(),
            lists_inputs: self.is_racing,
            ..Default::default()
        };
        let mut prover = Prover::new(System::of(self.model(), goal, budget)?);
        // An invariant has an answer of its own, which tells of its mistakes. Here it only helps if it is inductive.
        for &file in task.invariants.iter().filter(|_| !matches!(task.goal, Goal::Invariant(_))) {
            if let Ok(stated) = prover.read_invariant(&self.inquiry.session.sources.text(file), budget) {
                prover.judge(stated, &self.effort(PATIENCE[1]), budget)?;
            }
        }
        Ok(prover)
    }

    /// Tries each technique once more, and goes on from what it has learned.
    pub fn attempt(&mut self, patience: Duration, budget: &Budget) -> Result<Finding, Stall> {
        if self.prover.is_none() {
            self.prover = Some(self.encode(budget)?);
        }
        let effort = self.effort(patience);
        let labels =
            match self.prover.as_mut().expect("it has just been made").prove(Aim::Goal, &effort, budget)? {
                pahub_proof::Finding::Proved(proof) => {
                    let verdict = if self.holds { Verdict::Holds } else { Verdict::Violated };
                    return Ok(Finding { proof: Some(proof), ..Finding::bare(verdict, Method::Proof) });
                }
                pahub_proof::Finding::Open(obstacle, may_go_on) => {
                    return Err(Stall::Open(obstacle, may_go_on));
                }
                pahub_proof::Finding::Suspected(_) if self.is_of_errors => {
                    return Err(Stall::Open("a run-time error".to_owned(), false));
                }
                pahub_proof::Finding::Suspected(labels) => labels,
            };
        let near = &budget.within(Some(NEAR_STATES));
        let direct = (!self.is_racing)
            .then(|| Inquiry { budget: near, ..self.inquiry }.search(&mut Local::new(near), self.space));
        let direct = direct.and_then(Result::ok).filter(|finding| finding.evidence.is_some());
        match direct.or_else(|| fence::replay(Inquiry { budget, ..self.inquiry }, self.space, &labels)) {
            Some(finding) => {
                Ok(Finding { method: Some(Method::Proof), figures: None, has_seen_all: false, ..finding })
            }
            None => {
                budget.check().map_err(Setback::from)?;
                Err(Stall::Open(
                    format!("a fault after {} steps, which the engine has not confirmed", labels.len()),
                    false,
                ))
            }
        }
    }

    /// How far the attempts have come, as a line of a message.
    pub fn account(&self, last: &Stall) -> String {
        let progress =
            self.prover.as_ref().map(|prover| format!(" ({})", prover.progress())).unwrap_or_default();
        match last {
            Stall::Setback(Setback::Refused { construct, pos }) => {
                format!("it cannot treat {construct}{}", place(self.model(), *pos))
            }
            Stall::Setback(Setback::Limit(_)) if self.prover.is_none() => {
                "it was still encoding the model".to_owned()
            }
            Stall::Setback(Setback::Limit(_)) => format!("it was still looking for an invariant{progress}"),
            Stall::Open(obstacle, _) => format!("it could not rule out {obstacle}{progress}"),
        }
    }

    /// What a user could do about a stall.
    pub fn advice(&self, last: &Stall) -> Option<&'static str> {
        match last {
            Stall::Setback(Setback::Refused { .. }) => None,
            _ if self.solver.is_none() => Some(WITHOUT_SOLVER),
            _ => Some("`--invariant` gives the proof a lemma of your own"),
        }
    }
}

fn place(model: &Model, pos: Pos) -> String {
    let file = model.files.get(pos.file as usize).filter(|_| pos.line > 0);
    file.map(|file| format!(", near {}", crate::evidence::place_name(file, pos.line))).unwrap_or_default()
}

pub fn failure(session: &Session, model: &Model, setback: Setback) -> Failure {
    match setback {
        Setback::Limit(limit) => limit.into(),
        Setback::Refused { construct, pos } => {
            let error = Diagnostic::error(format!("a proof cannot treat {construct}"));
            let span = model.span(&session.sources, pos);
            let error =
                if span.file.is_some() { error.at(span, "it is met here, or just after") } else { error };
            error.with_note("`--method search` has no such limit").into()
        }
    }
}

pub fn space_of(subject: &Subject) -> Outcome<&ModelSpace> {
    subject.engine().ok_or_else(|| {
        Failure::error("a proof needs the text of a model, and this is a bare transition system")
    })
}

/// Decides a task by proof alone.
pub fn decide(inquiry: Inquiry, subject: &Subject) -> Outcome<Finding> {
    let Inquiry { session, budget, .. } = inquiry;
    let mut proving = Proving::new(inquiry, space_of(subject)?, false);
    budget.begin("looking for a proof");
    let mut patience = PATIENCE.into_iter().peekable();
    let stall = loop {
        match proving.attempt(patience.next().unwrap_or_default(), budget) {
            Ok(finding) => return Ok(finding),
            Err(Stall::Open(_, true)) if patience.peek().is_some() => {}
            Err(Stall::Setback(setback @ Setback::Refused { .. })) => {
                return Err(failure(session, proving.model(), setback));
            }
            Err(stall) => break stall,
        }
    };
    let advice = proving.advice(&stall).map(|advice| format!("try: {advice}\n")).unwrap_or_default();
    session.listener.detail(&format!("proof: {}\n{advice}", proving.account(&stall)));
    Err(match stall {
        Stall::Setback(Setback::Limit(limit)) => limit.into(),
        _ => Failure::Inconclusive(Omission::Unproved, None),
    })
}

/// Judges whether the condition in a file is inductive.
pub fn judge(inquiry: Inquiry, subject: &Subject, file: FileId) -> Outcome<Vec<Answer>> {
    let Inquiry { session, budget, task, .. } = inquiry;
    let start = Instant::now();
    let mut proving = Proving::of_errors(inquiry, space_of(subject)?);
    let model = proving.model();
    budget.begin("checking the invariant");
    let mut prover = proving.encode(budget).map_err(|setback| failure(session, model, setback))?;
    let stated = prover.read_invariant(&session.sources.text(file), budget).map_err(
        |Mistake { offset, message, note }| {
            let error = Diagnostic::error(message).at(Span::new(file, offset, offset), "here");
            let limit = budget.check().err().map(Failure::from);
            limit.unwrap_or_else(|| note.into_iter().fold(error, Diagnostic::with_note).into())
        },
    )?;
    let judgement = prover.judge(stated, &proving.effort(PATIENCE[2]), budget);
    let blank = |holds| Answer {
        method: Method::Proof,
        cost: cost(start.elapsed()),
        ..inquiry.blank(&task.name, Conclusion::of(holds))
    };
    match judgement.map_err(|setback| failure(session, model, setback))? {
        Judgement::Inductive(proof) => Ok(vec![Answer { proof: Some(proof), ..blank(true) }]),
        Judgement::Broken(remarks) => Ok(vec![Answer { remarks, ..blank(false) }]),
        Judgement::Undecided(doubt) => {
            let advice = if proving.solver.is_none() {
                "try: z3 or cvc5 on PATH would take such arithmetic further\n"
            } else {
                ""
            };
            session.listener.detail(&format!("proof: it stays open whether {doubt}\n{advice}"));
            Err(Failure::Inconclusive(Omission::Unproved, None))
        }
    }
}
