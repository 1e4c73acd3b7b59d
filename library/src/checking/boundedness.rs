//! Whether a net is bounded.

use std::time::Instant;

use pahub_base::Limit;
use pahub_check::Verdict;
use pahub_ir::{Expr, Model, Op, Type};
use pahub_proof::{Aim, Effort, Goal, Prover, System};
use pahub_search::Omission;
use pahub_search::Outcome::Incomplete;

use super::by_proof::PATIENCE;
use super::decision::{Finding, Inquiry, cost};
use super::race::for_time;
use crate::coverability::{self, Coverage};
use crate::outcome::{Failure, Outcome};
use crate::question::{Answer, Approach, Conclusion, Method};
use crate::subject::Subject;

/// The state equation is tried once the search has met so many markings.
const FEW_STATES: u64 = 100_000;
/// Any bound will do, and one that the state equation gives is far below this.
const ANY_BOUND: u64 = 1 << 48;

fn all_tokens(model: &Model) -> Expr {
    let count = |(place, _)| match model.marking(place) {
        bag @ Expr { ty: Type::Bag(_), .. } => Expr::op(Op::Size, [bag], Type::integer()),
        counter => counter,
    };
    let mut counts: Vec<Expr> = model.places().map(count).collect();
    while counts.len() > 1 {
        let sum = |pair: &[Expr]| {
            if pair.len() == 1 { pair[0].clone() } else { Expr::op(Op::Add, pair, Type::integer()) }
        };
        counts = counts.chunks(2).map(sum).collect();
    }
    counts.remove(0)
}

fn by_proof(inquiry: Inquiry, model: &Model) -> Option<Finding> {
    let budget = &for_time(inquiry.budget, PATIENCE[2]);
    let system =
        System::of(model, Goal { observed: &[all_tokens(model)], ..Goal::default() }, budget).ok()?;
    let effort = Effort { solver: None, patience: PATIENCE[1], wants_script: inquiry.options.full_evidence };
    let pahub_proof::Finding::Proved(proof) =
        Prover::new(system).prove(Aim::Above(0, ANY_BOUND), &effort, budget).ok()?
    else {
        return None;
    };
    Some(Finding { proof: Some(proof), ..Finding::bare(Verdict::Holds, Method::Proof) })
}

pub fn answer(inquiry: Inquiry, subject: &Subject) -> Outcome<Vec<Answer>> {
    let Inquiry { session, budget, task, options, .. } = inquiry;
    let no_net = || Failure::error("--bounded asks about a Petri net, and this model has no places");
    let space = subject.engine().filter(|space| space.inner.model().has_places()).ok_or_else(no_net)?;
    let start = Instant::now();
    let proved = || {
        by_proof(inquiry, space.inner.model())
            .map(|finding| inquiry.conclude(subject, Finding { time: start.elapsed(), ..finding }))
    };
    if let Some(answers) = (options.approach() == Some(Approach::Proof)).then(proved).flatten() {
        return answers;
    }
    let search =
        |most_states| coverability::search(space, &|_| true, &budget.within(most_states)).ok_or_else(no_net);
    let may_prove = options.approach().is_none() && budget.max_states.is_none();
    let mut coverage = search(may_prove.then_some(FEW_STATES))?;
    if may_prove
        && matches!(&coverage, Coverage::Stopped(report) if report.outcome == Incomplete(Omission::Limit(Limit::States)))
    {
        if let Some(answers) = proved() {
            return answers;
        }
        coverage = search(None)?;
    }
    let (evidence, figures) = match coverage {
        Coverage::Unbounded(pump, figures) => (Some(pump.evidence(session, subject)), figures),
        Coverage::Bounded(figures) => (None, figures),
        Coverage::Stopped(report) => return Err(subject.failure(session, report)),
    };
    let blank = inquiry.blank(&task.name, Conclusion::of(evidence.is_none()));
    Ok(vec![Answer {
        evidence,
        size: Some(figures.counts),
        depth: figures.depth,
        cost: cost(start.elapsed()),
        ..blank
    }])
}
