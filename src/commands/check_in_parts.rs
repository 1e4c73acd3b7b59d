//! `check --compositional`: each check has the model reduced as far as its verdict allows.

use pahub_base::Limit;
use pahub_check::Fairness;
use pahub_explore::Wanted;
use pahub_ir::label::Label;
use pahub_ir::{Model, Process};
use pahub_lts::Equivalence;

use crate::compose::reduce_in_parts;
use crate::load::Subject;
use crate::property::{Check, Report};
use crate::safety::{self, Strategy};
use crate::session::{Failure, Outcome, Session};

/// A violation is sought again in the model itself, among so many states, since that tells who does what.
const EVIDENCE_STATES: u64 = 200_000;

fn has_marks(model: &Model) -> bool {
    let mut found = false;
    for body in model.processes.iter().map(|process| &process.body).chain([&model.init]) {
        body.walk(&mut |term| found |= matches!(term, Process::Mark(_)));
    }
    found
}

/// Runs a check on the reduced model or, if there is none, on the model itself.
fn decide(
    session: &mut Session,
    subject: &Subject,
    (sees, equivalence): (&dyn Fn(&Label) -> bool, Equivalence),
    check: impl Fn(&Session, &Subject) -> Outcome<Report>,
) -> Outcome<Report> {
    let Subject::Model(network, relabelling) = subject else { return check(session, subject) };
    let shown = |label: Label| if sees(&label) { label } else { Label::internal(label.spelling()) };
    let relabel = |label: &Label| relabelling.apply(label).map(shown);
    let Some(lts) = reduce_in_parts(session, network.model(), &relabel, equivalence)? else {
        return check(session, subject);
    };
    let mut report = check(session, &Subject::Lts(lts))?;
    if report.holds {
        return Ok(Report { story: None, stops: false, ..report });
    }
    let limit = session.budget.max_states;
    session.budget.max_states = Some(limit.map_or(EVIDENCE_STATES, |limit| limit.min(EVIDENCE_STATES)));
    let direct = check(session, subject);
    session.budget.max_states = limit;
    match direct {
        Err(Failure::Inconclusive(limit, _)) if limit != Limit::Interrupt => {
            session.log(
                "the evidence is that of the reduced model: it leaves out steps that the check cannot see",
            );
            report.story = report.story.filter(|story| !story.is_empty());
            Ok(report)
        }
        direct => direct.inspect(|direct| debug_assert!(!direct.holds, "the reduction changed a verdict")),
    }
}

fn is_marked(subject: &Subject) -> bool {
    matches!(subject, Subject::Model(network, _) if has_marks(network.model()))
}

const NEEDS_STATES: &str = "the model is not split: the check looks at its states or its processes";

pub fn safety(
    session: &mut Session,
    subject: &Subject,
    wanted: Wanted,
    strategy: &Strategy,
) -> Outcome<Vec<Report>> {
    if !wanted.deadlocks || wanted.failures || is_marked(subject) {
        if wanted.deadlocks || wanted.failures {
            session.log(NEEDS_STATES);
        }
        return safety::check(session, subject, wanted, strategy);
    }
    let check = |session: &Session, subject: &Subject| {
        Ok(safety::check(session, subject, wanted, strategy)?.remove(0))
    };
    decide(session, subject, (&|_| false, Equivalence::DivBranching), check).map(|report| vec![report])
}

pub fn property(
    session: &mut Session,
    subject: &Subject,
    check: &Check,
    fairness: Fairness,
    run: impl Fn(&Session, &Subject) -> Outcome<Report>,
) -> Outcome<Report> {
    match (check.sight(), check.preserved_by()) {
        (Some(sight), _) => decide(session, subject, (&|label| sight.sees(label), sight.equivalence()), run),
        (_, Some(equivalence)) if fairness == Fairness::None && !is_marked(subject) => {
            decide(session, subject, (&|_| true, equivalence), run)
        }
        _ => {
            session.log(NEEDS_STATES);
            run(session, subject)
        }
    }
}
