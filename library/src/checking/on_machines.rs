//! The tasks that several processes can share: those that one finite run can settle.

use std::sync::Mutex;
use std::time::Instant;

use pahub_check::Verdict;
use pahub_search::Summary;

use super::decision::{Finding, Inquiry, needs_one_machine};
use super::task::{Goal, Task};
use crate::cluster::{self, refuse_if};
use crate::outcome::{Failure, Outcome};
use crate::question::{Answer, Approach, Failures};
use crate::subject::Subject;

const UNPOISONED: &str = "no thread panics with the lock";

/// Gives the outcome of each task, up to the first that keeps the others from being searched.
pub fn answer(inquiries: &[Inquiry], subject: &Subject) -> Outcome<Vec<Outcome<Vec<Answer>>>> {
    let Some(&Inquiry { session, options, .. }) = inquiries.first() else { return Ok(Vec::new()) };
    refuse_if(options.compositional, "--compositional")?;
    refuse_if(options.method.is_some_and(|method| method != Approach::Search), "this --method")?;
    refuse_if(options.failures == Failures::All, "--all-errors")?;
    refuse_if(options.vacuity, "--coverage")?;
    refuse_if(options.lossy == Some(Summary::Bits), "--bitstate")?;
    refuse_if(options.lossy == Some(Summary::Fingerprints), "--hash-compaction")?;
    let mut identities = vec![cluster::identity(subject)?, format!("{options:?}")];
    let engine = subject.engine().ok_or_else(|| cluster::refusal("checking an LTS file"))?;
    let mut searches = Vec::new();
    for inquiry @ Inquiry { task, .. } in inquiries {
        refuse_if(matches!(task.goal, Goal::Trace(_)), "--find")?;
        task.flag().map_or(Ok(()), |flag| refuse_if(true, flag))?;
        if let Some(check) = task.check() {
            let follows_names = format!("checking `{}`, which follows names from step to step,", task.name);
            refuse_if(check.follows_names_of(engine.inner.model()), &follows_names)?;
            if !check.is_monitored() {
                return Err(needs_one_machine(task));
            }
            identities.push(format!("{} {:?}", cluster::portable(&check.model), check.property));
        } else {
            identities.push(task.names().join(", "));
        }
        searches.push((inquiry, inquiry.observing(subject)?));
    }

    // What was found before a limit ends the run still counts, so it is kept outside the run.
    let findings = Mutex::new(Vec::new());
    let ending = cluster::on_workers(session, &identities, |worker| {
        for (inquiry, subject) in &searches {
            let Subject::Space(space) = subject else { unreachable!("an LTS was refused") };
            let finding = inquiry.search(worker, &**space)?;
            // Every worker has the same finding, so all go on or none does.
            let goes_on = matches!(finding.verdict, Verdict::Holds | Verdict::Violated | Verdict::Unknown(_));
            let keeps_findings = worker.mesh.me % worker.mesh.threads == 0;
            let rest = finding.part.filter(|_| options.failures == Failures::EachKind);
            let rest = rest.and_then(|name| inquiry.task.rest_after(name));
            if keeps_findings {
                findings.lock().expect(UNPOISONED).push((finding, None));
            }
            if let Some(task) = rest {
                let finding = Inquiry { task: &task, ..**inquiry }.search(worker, &**space)?;
                if keeps_findings && let Some(last) = findings.lock().expect(UNPOISONED).last_mut() {
                    last.1 = Some((task, finding));
                }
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
    let searched = searches.iter().zip(findings.into_inner().expect(UNPOISONED));
    let outcomes =
        searched.map(|((inquiry, subject), (finding, rest)): (_, (Finding, Option<(Task, Finding)>))| {
            let mut answers = inquiry.conclude(subject, finding)?;
            if let Some((task, finding)) = rest {
                let inquiry = Inquiry { task: &task, follows_failure: true, ..**inquiry };
                answers
                    .extend(inquiry.with_open_answers(inquiry.conclude(subject, finding), Instant::now())?);
            }
            Ok(answers)
        });
    Ok(outcomes.chain(ending.err().map(Err)).collect())
}
