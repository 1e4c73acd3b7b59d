//! `explore` and `reduce`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pahub_distributed::{Done, Event, Goal, Mesh, Search, Shard, Trail, Trouble, minimise};
use pahub_engine::{Options, Preserved};
use pahub_explore::Counts;
use pahub_lts::{Equivalence, Format, Lts, Relabelling, Writer, Written, reduce};

use super::{Run, Searches, portable, tell};
use crate::commands::arguments::ModelInput;
use crate::language::Language;
use crate::load::{self, Subject};
use crate::output::{Destination, deliver, print_least_size, print_size};
use crate::session::{Outcome, Session, Verdict};
use crate::slips;

#[derive(Clone, Copy, Debug)]
pub enum Job {
    Explore { exact: bool },
    Reduce { equivalence: Equivalence, preserved: Option<Preserved> },
}

enum Source<'a> {
    Loaded(Subject),
    /// A `.plts` file, of which each worker keeps only its share.
    Stored(&'a Path, Relabelling),
}

enum Product {
    Delivered(Counts, Written),
    /// The counts of a search that has left out labels.
    Incomplete(Counts),
    /// A quotient that the first process has gathered, to reduce it further.
    Gathered(Option<Lts>),
    Fault(Event, Trail),
}

fn is_plts(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"PLTS"
}

impl Run<'_> {
    pub fn explore(
        &self,
        session: &mut Session,
        input: &ModelInput,
        exact: bool,
        to: Option<&Destination>,
    ) -> Outcome {
        self.refuse(&[(
            load::language_of(&input.model, &input.reading)? == Language::Lts,
            "exploring an LTS file",
        )])?;
        self.generate(session, input, Job::Explore { exact }, to)
    }

    pub fn reduce(
        &self,
        session: &mut Session,
        input: &ModelInput,
        (equivalence, preserved): (Equivalence, Option<Preserved>),
        to: Option<&Destination>,
    ) -> Outcome {
        self.refuse(&[(equivalence == Equivalence::DivBranching, "divbranching reduction")])?;
        self.generate(session, input, Job::Reduce { equivalence, preserved }, to)
    }

    fn generate(
        &self,
        session: &mut Session,
        input: &ModelInput,
        job: Job,
        to: Option<&Destination>,
    ) -> Outcome {
        let options = Options { exact: matches!(job, Job::Explore { exact: true }), ..Options::default() };
        let source = match load::language_of(&input.model, &input.reading)? {
            Language::Lts if is_plts(&input.model) => {
                session.files.note_read(&input.model);
                Source::Stored(&input.model, input.relabel.relabelling(session)?)
            }
            _ => Source::Loaded(input.load(session, &options)?),
        };
        let subject = match &source {
            Source::Loaded(subject @ Subject::Model(network, relabelling)) => {
                slips::of_partners(session, subject);
                (portable(network.model()), Some(relabelling))
            }
            Source::Loaded(Subject::Lts(_)) => (String::new(), None),
            Source::Stored(_, relabelling) => (String::new(), Some(relabelling)),
        };
        to.map(|to| to.permit(session)).transpose()?;
        let task = (job, subject, to.map(|to| (to.format, to.name.file_name())));
        let product =
            self.on_workers(session, &task, |mesh, searches| produce(mesh, searches, &source, job, to))?;
        if let Source::Loaded(subject) = &source {
            subject.note_omissions(session);
        }
        match (product, &source, job) {
            (Product::Fault(event, trail), Source::Loaded(Subject::Model(network, relabelling)), _) => {
                return Err(self
                    .fault(session, network.model(), &event, || tell(network, relabelling, &event, &trail)));
            }
            (Product::Gathered(Some(lts)), _, Job::Reduce { equivalence, .. }) => {
                deliver(session, to, &reduce(lts, equivalence, &session.budget)?)?;
            }
            (Product::Delivered(counts, written), ..) if self.roster.is_first() => {
                to.map_or(Ok(()), |to| to.close(session, Ok(written)))?;
                print_size(session, to, counts.states, counts.transitions)?;
            }
            (Product::Incomplete(counts), ..) if self.roster.is_first() => {
                print_least_size(session, counts.states, counts.transitions)?
            }
            _ => {}
        }
        // The process ends now, and freeing millions of small values would only delay that.
        std::mem::forget(source);
        Ok(Verdict::Holds)
    }
}

fn produce(
    mesh: &mut Mesh,
    searches: &mut Searches,
    source: &Source,
    job: Job,
    to: Option<&Destination>,
) -> Done<Product> {
    let budget = mesh.budget;
    let graph = match source {
        Source::Stored(path, relabelling) => Shard::of_rows(mesh, relabelling, |visit| {
            let scanned = pahub_lts::scan(path, budget, |first, rows| Ok(visit(first, rows)?));
            scanned.map_err(|error| Trouble::of_file(path, error))
        })?,
        Source::Loaded(Subject::Lts(lts)) => {
            Shard::of_rows(mesh, &Relabelling::default(), |visit| Ok(visit(0, lts).map(|()| lts.initial())?))?
        }
        Source::Loaded(Subject::Model(network, relabelling)) => {
            let (goal, preserved) = match job {
                Job::Explore { .. } => (if to.is_some() { Goal::Graph } else { Goal::Count }, None),
                Job::Reduce { preserved, .. } => (Goal::Graph, preserved),
            };
            let mut search = Search::new(mesh, (network, relabelling), None, goal, preserved)?;
            if let Some((event, trail)) = searches.run(mesh, &mut search)? {
                return Ok(Product::Fault(event, trail));
            } else if search.lacks_labels {
                return Ok(Product::Incomplete(search.counts));
            } else if let Goal::Count = goal {
                return Ok(Product::Delivered(search.counts, Written::default()));
            } else if search.has_reduced && mesh.me == 0 {
                slips::note_confluence(searches.session);
            }
            search.into_shard(mesh)?
        }
    };
    let graph = match job {
        Job::Explore { .. } => graph,
        Job::Reduce { equivalence, .. } => {
            let quotient =
                minimise(mesh, graph, !matches!(equivalence, Equivalence::Strong | Equivalence::Trace))?;
            if !matches!(equivalence, Equivalence::Strong | Equivalence::Branching) {
                return quotient.gather(mesh).map(Product::Gathered);
            }
            quotient
        }
    };
    if mesh.me == 0 && crate::unmatched::conclude(searches.session).is_err() {
        return Err(Trouble::Error("a pattern matches no label, so there is no result".to_owned()));
    }
    let counts = graph.counts(mesh)?;
    let written = to.map(|to| write(mesh, &graph, counts, to)).transpose()?;
    Ok(Product::Delivered(counts, written.unwrap_or_default()))
}

fn write(mesh: &mut Mesh, graph: &Shard, counts: Counts, to: &Destination) -> Done<Written> {
    if let (Format::Plts, Some(path), true) = (to.format, to.file(), mesh.workers > mesh.threads) {
        return graph.write_parts(mesh, path).map(|()| Written::default());
    }
    let failed = |error| Trouble::of_file(to.name, error);
    let writer = (mesh.me == 0).then(|| Writer::create(to.file(), to.format, &to.options));
    let mut writer = writer.transpose().map_err(failed)?;
    graph.funnel(mesh, |transitions, labels| {
        writer.as_mut().map_or(Ok(()), |writer| writer.push(transitions, labels).map_err(failed))
    })?;
    writer.map_or(Ok(Written::default()), |writer| writer.finish(counts.states as u32).map_err(failed))
}
