//! One worker as a driver of searches.

use std::path::Path;

use pahub_base::Budget;
use pahub_search::{Driver, Figures, Goal, Omission, Outcome, Report, Space};

use crate::checkpoint::Checkpoint;
use crate::levels::Levels;
use crate::{Done, Mesh, Shard, cycles, games};

/// All workers must ask for the same searches in the same order, and all get the same reports.
pub struct Worker<'w, 'm> {
    pub mesh: &'w mut Mesh<'m>,
    /// The folder of the checkpoint, in which each search has files of its own.
    folder: Option<&'w Path>,
    searches: usize,
    on_resume: &'w dyn Fn(usize),
}

impl<'w, 'm> Worker<'w, 'm> {
    pub fn new(mesh: &'w mut Mesh<'m>, folder: Option<&'w Path>) -> Self {
        Worker { mesh, folder, searches: 0, on_resume: &|_| {} }
    }

    /// The first worker tells the listener how many finished levels a search has taken over from the checkpoint.
    pub fn on_resume(self, listener: &'w dyn Fn(usize)) -> Self {
        Worker { on_resume: listener, ..self }
    }

    /// Counts all states and transitions.
    pub fn count(&mut self, space: &dyn Space) -> Done<Report> {
        self.search(space, Goal::transitions(false))
    }

    /// This worker's share of the whole graph, or else the report that says why there is none.
    pub fn graph(&mut self, space: &dyn Space) -> Done<Result<(Shard, Figures), Box<Report>>> {
        let mut levels = self.begin(space, Goal::transitions(true), true)?;
        Ok(match levels.run(self.mesh)? {
            Report { outcome: Outcome::Exhausted, figures } => Ok((levels.into_shard(self.mesh)?, figures)),
            report => Err(Box::new(report)),
        })
    }

    /// Removes the checkpoint, once all workers have come this far.
    pub fn finish(self) -> Done {
        self.folder.map_or(Ok(()), |folder| Checkpoint { folder, search: self.searches }.remove(self.mesh))
    }

    fn begin<'s>(&mut self, space: &'s dyn Space, goal: Goal, keeps_graph: bool) -> Done<Levels<'s>> {
        let mut levels = Levels::new(self.mesh, space, goal, keeps_graph)?;
        if let Some(folder) = self.folder {
            let finished = levels.resume(self.mesh, &Checkpoint { folder, search: self.searches })?;
            if finished > 0 && self.mesh.me == 0 {
                (self.on_resume)(finished);
            }
        }
        self.searches += 1;
        Ok(levels)
    }
}

impl Driver for Worker<'_, '_> {
    fn search(&mut self, space: &dyn Space, goal: Goal) -> Done<Report> {
        let mut levels = self.begin(space, goal, false)?;
        let report = levels.run(self.mesh)?;
        if let Outcome::Found(..) | Outcome::Incomplete(Omission::Limit(_)) = report.outcome {
            return Ok(report);
        }
        let found = match space.blocks() {
            blocks if blocks.is_empty() => cycles::accepted(self.mesh, &mut levels)?,
            blocks => games::refutation(self.mesh, &mut levels, &blocks)?,
        };
        Ok(Report { outcome: found.unwrap_or(report.outcome), ..report })
    }

    fn budget(&self) -> &Budget {
        self.mesh.budget
    }

    fn is_local(&self) -> bool {
        false
    }
}
