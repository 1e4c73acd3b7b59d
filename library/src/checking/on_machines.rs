//! The tasks that several processes can share: those that one finite run can settle.

use std::sync::Mutex;

use pahub_check::Verdict;
use pahub_search::Summary;

use super::decision;
use super::task::{Goal, Task};
use crate::cluster::{self, refuse_if};
use crate::membership::Membership;
use crate::outcome::{Failure, Outcome};
use crate::question::{Answer, Options};
use crate::session::Session;
use crate::subject::Subject;

const UNPOISONED: &str = "no thread panics with the lock";

/// Gives the outcome of each task, up to the first that keeps the others from being searched.
pub fn answer(
    session: &Session,
    membership: &Membership,
    subject: &Subject,
    tasks: &[Task],
    options: &Options,
) -> Outcome<Vec<Outcome<Vec<Answer>>>> {
    refuse_if(options.compositional, "--compositional")?;
    refuse_if(tasks.iter().any(|task| matches!(task.goal, Goal::Trace(_))), "--find")?;
    refuse_if(options.lossy == Some(Summary::Bits), "--bitstate")?;
    refuse_if(options.lossy == Some(Summary::Fingerprints), "--hash-compaction")?;
    let mut identities = vec![cluster::identity(subject)?, format!("{options:?}")];
    let engine = subject.engine().ok_or_else(|| cluster::refusal("checking an LTS file"))?;
    let mut subjects = Vec::new();
    for task in tasks {
        if let Some(check) = task.check() {
            let follows_names = format!("checking `{}`, which follows names from step to step,", task.name);
            refuse_if(check.follows_names_of(engine.inner.model()), &follows_names)?;
            if !check.is_monitored() {
                return Err(decision::needs_one_machine(task));
            }
            identities.push(format!("{} {:?}", cluster::portable(&check.model), check.property));
        } else {
            identities.push(task.names().join(", "));
        }
        subjects.push(decision::observing(session, subject, task)?);
    }

    // What was found before a limit ends the run still counts, so it is kept outside the run.
    let findings = Mutex::new(Vec::new());
    let ending = cluster::on_workers(session, membership, &identities, |worker| {
        for (task, subject) in tasks.iter().zip(&subjects) {
            let Subject::Space(space) = subject else { unreachable!("an LTS was refused") };
            let finding = decision::search(worker, &**space, task, options)?;
            // Every worker has the same finding, so all go on or none does.
            let goes_on = matches!(finding.verdict, Verdict::Holds | Verdict::Violated | Verdict::Unknown(_));
            if worker.mesh.me % worker.mesh.threads == 0 {
                findings.lock().expect(UNPOISONED).push(finding);
            }
            if !goes_on {
                break;
            }
        }
        Ok(())
    });
    if let Err(failure @ Failure::Error(_)) = ending {
        return Err(failure);
    }
    let searched = tasks.iter().zip(&subjects).zip(findings.into_inner().expect(UNPOISONED));
    let outcomes = searched
        .map(|((task, subject), finding)| decision::conclude(session, subject, task, options, finding));
    Ok(outcomes.chain(ending.err().map(Err)).collect())
}
