//! The commands on several machines, or with a checkpoint. Every process runs them, and the first gives the results.

mod check;
mod generate;
mod launch;
mod secret;

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use pahub_distributed::{Checkpoint, Done, Event, Mesh, Search, Trail, Trouble};
use pahub_engine::Network;
use pahub_ir::Model;
use pahub_lts::{Graph, Relabelling, Transition};
use pahub_source::Diagnostic;

use crate::evidence::{Evidence, Story};
use crate::load::{self, View};
use crate::session::{Failure, Outcome, Session};

pub use launch::Machines;
use launch::Roster;

/// This process's part in a run.
pub struct Run<'a> {
    roster: Roster,
    checkpoint: Option<&'a Path>,
}

impl From<Trouble> for Failure {
    fn from(trouble: Trouble) -> Failure {
        match trouble {
            Trouble::Error(message) => Failure::error(message),
            Trouble::Limit(limit, counts) => Failure::Inconclusive(limit, counts),
        }
    }
}

/// Its text without the names of its files, which may lie elsewhere on each machine.
fn portable(model: &Model) -> String {
    pahub_ir::text::print(&Model {
        name: String::new(),
        files: vec![String::new(); model.files.len()],
        ..model.clone()
    })
}

impl<'a> Run<'a> {
    /// None for an ordinary run.
    pub fn of(session: &mut Session, machines: &'a Machines, model: &Path) -> Outcome<Option<Run<'a>>> {
        let Some(roster) = machines.roster(session)? else { return Ok(None) };
        if !roster.is_alone() && (model == "-" || model.metadata().is_ok_and(|file| !file.is_file())) {
            return Err(Failure::error("each process reads the model itself, so it must be in a file"));
        }
        session.quiet |= !roster.is_first();
        session.files.record().is_helper = !roster.is_first();
        if !session.has_own_memory_limit {
            session.budget.max_memory =
                session.budget.max_memory.map(|bytes| bytes / roster.neighbours() as u64);
        }
        Ok(Some(Run { roster, checkpoint: machines.checkpoint.as_deref() }))
    }

    /// Refuses the first of these flags that is given.
    pub fn refuse(&self, flags: &[(bool, &str)]) -> Outcome<()> {
        match flags.iter().find(|(is_given, _)| *is_given) {
            Some((_, flag)) => Err(self.refusal(flag).into()),
            None => Ok(()),
        }
    }

    fn refusal(&self, what: &str) -> Diagnostic {
        Diagnostic::error(format!("{what} is not possible on several machines, or with a checkpoint"))
    }

    /// The processes must agree on the task, and so must a checkpoint.
    fn on_workers<T: Send>(
        &self,
        session: &Session,
        task: &dyn Debug,
        work: impl Fn(&mut Mesh, &mut Searches) -> Done<T> + Sync,
    ) -> Outcome<T> {
        let mut fingerprint = DefaultHasher::new();
        format!("{task:?} {}", self.checkpoint.is_some()).hash(&mut fingerprint);
        let (cluster, _children) = self.roster.cluster(session.threads, fingerprint.finish())?;
        Ok(cluster.run(&session.budget, |mesh| {
            let mut searches = Searches { session, folder: self.checkpoint, begun: 0 };
            let result = work(mesh, &mut searches)?;
            self.checkpoint.map_or(Ok(()), |folder| Checkpoint(folder, searches.begun).remove(mesh))?;
            Ok(result)
        })?)
    }

    /// How a command ends whose search has met a run-time error. `model` has the tables of the code that failed.
    fn fault(
        &self,
        session: &Session,
        model: &Model,
        event: &Event,
        story: impl FnOnce() -> Outcome<Story>,
    ) -> Failure {
        event.fault().inspect(|fault| session.report(&load::run_time_error(session, model, fault)));
        match self.roster.is_first().then(story) {
            Some(Ok(story)) if story.is_empty() => session.tell("it happens in the initial state\n"),
            Some(Ok(story)) => session.tell(&format!("it happens after this {}", story.text())),
            _ => {}
        }
        Failure::Reported
    }
}

/// The searches of one command, each with a checkpoint of its own.
struct Searches<'a> {
    session: &'a Session,
    folder: Option<&'a Path>,
    begun: usize,
}

impl Searches<'_> {
    fn run(&mut self, mesh: &mut Mesh, search: &mut Search) -> Done<Option<(Event, Trail)>> {
        if let Some(folder) = self.folder {
            let levels = search.resume(mesh, &Checkpoint(folder, self.begun))?;
            if levels > 0 && mesh.me == 0 {
                self.session
                    .report(&Diagnostic::note(format!("the search resumes after {levels} finished levels")));
            }
        }
        self.begun += 1;
        search.run(mesh)
    }
}

/// A trail in the user's words. That of a failed assertion ends with the step in which it fails.
fn tell(network: &Network, relabelling: &Relabelling, event: &Event, trail: &Trail) -> Outcome<Story> {
    let unlimited = Default::default();
    let mut out = Vec::new();
    let mut graph = pahub_explore::ModelGraph::new(network, relabelling, &unlimited).with_some_labels();
    let mut trace: Vec<Transition> = graph.replay(&trail.states)?;
    for ((source, label, target), text) in trace.iter_mut().zip(&trail.labels) {
        graph.successors(*source, &mut out)?;
        let spelled =
            |label| Some(graph.label(label)).filter(|label| !label.is_internal()).map(|label| label.text());
        let taken = out.iter().find(|other| other.1 == *target && spelled(other.0) == text.as_deref());
        *label = taken.map_or(*label, |taken| taken.0);
    }
    if *event == Event::Failure {
        crate::safety::add_failing_step(&mut graph, &mut trace)?;
    }
    Ok(Evidence::trace(trace).tell(&mut View::Model(Box::new(graph))))
}
