//! Counts, stores, minimises and saves the state space of a model, in one process or in several.

use std::sync::Arc;

use pahub_distributed::{Done, Mesh, Shard, Worker, minimise};
use pahub_engine::Preserved;
use pahub_ir::label::Label;
use pahub_lts::{Equivalence, Format, Lts, Relabelling, Writer, Written};
use pahub_search::{Figures, Omission, Reduced, Report, Threads, Trouble};
use pahub_source::Diagnostic;
use serde::Serialize;

use crate::cluster::{self, refuse_if};
use crate::input::{Contents, Input};
use crate::membership::Membership;
use crate::outcome::{Failure, Outcome, Size, size_of};
use crate::output::Destination;
use crate::question::Options;
use crate::session::Session;
use crate::subject::Subject;
use crate::{parts, slips};

/// The size of a state space, or a lower bound of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Count {
    #[serde(flatten)]
    pub size: Size,
    /// Whether an atomic run has infinitely many labels, so that all states were counted but not all transitions.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_labels: bool,
}

impl From<Size> for Count {
    fn from(size: Size) -> Count {
        Count { size, lacks_labels: false }
    }
}

/// Compiles an input, and judges the patterns of its relabelling as far as that can be done in an instant.
pub(crate) fn prepare(session: &Session, input: Input, exact: bool) -> Outcome<Subject> {
    let subject = Subject::new(session, input, &pahub_engine::Options { exact, ..Default::default() })?;
    slips::of_relabellings(session, std::slice::from_ref(&subject))?;
    Ok(subject)
}

/// The whole LTS, in this process's memory.
pub fn lts(session: &Session, input: Input) -> Outcome<Lts> {
    let lts = prepare(session, input, false)?.into_lts(session)?;
    session.judge_patterns().map(|()| lts)
}

/// Counts the reachable states and their transitions. If there is a destination, they are written as they are met.
pub fn explore(
    session: &Session,
    input: Input,
    options: &Options,
    to: Option<&Destination>,
) -> Outcome<Count> {
    if let Some(membership) = &session.membership {
        let is_stored = matches!(input.contents, Contents::Lts(_) | Contents::LtsFile(_));
        refuse_if(is_stored, "exploring an LTS file")?;
        return Job { session, options, equivalence: None, to }.run(membership, input);
    }
    let subject = prepare(session, input, options.exact)?;
    slips::of_partners(session, &subject);
    let space = match subject {
        Subject::Space(ref space) => space,
        Subject::Lts(lts) => return deliver(session, &Arc::unwrap_or_clone(lts).reachable(), to),
    };
    let mut search = Threads::new(&**space, &session.budget);
    let mut writer = to.map(|to| to.begin(session)).transpose()?;
    let report = match to.zip(writer.as_mut()) {
        None => search.count(),
        Some((to, writer)) => {
            let report = search.stream(&mut |transitions, labels| writer.push(transitions, labels));
            report.map_err(|error| Failure::of_file(to.name, error))?
        }
    };
    drop(search);
    let count = counted(session, &subject, report)?;
    session.judge_patterns()?;
    if let Some((to, writer)) = to.zip(writer) {
        to.close(session, writer.finish(count.size.states as u32))?;
    }
    slips::of_full_search(session, &subject);
    session.discard(subject);
    Ok(count)
}

/// The count of a search that has met every state.
fn counted(session: &Session, subject: &Subject, report: Report) -> Outcome<Count> {
    subject.note_leaks(session);
    let size = report.figures.counts;
    match report.outcome {
        pahub_search::Outcome::Exhausted => Ok(size.into()),
        pahub_search::Outcome::Incomplete(Omission::Labels) => {
            let warning = Diagnostic::warning("an atomic run can repeat visible actions any number of times");
            session.report(
                &warning.with_note("only some of its labels are made, so not all transitions are counted"),
            );
            Ok(Count { size, lacks_labels: true })
        }
        _ => Err(subject.failure(session, report)),
    }
}

fn deliver(session: &Session, lts: &Lts, to: Option<&Destination>) -> Outcome<Count> {
    session.judge_patterns()?;
    to.map_or(Ok(()), |to| to.write(session, lts))?;
    Ok(size_of(lts).into())
}

fn abstracts_internal_steps(equivalence: Equivalence) -> bool {
    !matches!(equivalence, Equivalence::Strong | Equivalence::Trace)
}

/// Taking confluent internal steps first keeps branching bisimilarity, and so every coarser equivalence.
fn confluence(equivalence: Equivalence, options: &Options) -> Option<Preserved> {
    (abstracts_internal_steps(equivalence) && !options.all_interleavings).then_some(Preserved::Branching)
}

fn note_confluence(session: &Session, figures: &Figures) {
    if figures.is_reduced {
        let note = Diagnostic::note("confluent internal steps were taken first, which keeps the quotient");
        session.report(&note.with_note("`--no-confluence` turns that off"));
    }
}

/// The quotient modulo an equivalence, in this process's memory.
pub fn quotient(
    session: &Session,
    input: Input,
    equivalence: Equivalence,
    options: &Options,
) -> Outcome<Lts> {
    let subject = prepare(session, input, false)?;
    if let Some(engine) = subject.engine().filter(|_| options.compositional) {
        let relabel = |label: &Label| engine.relabelling.apply(label);
        if let Some(quotient) = parts::reduce(session, engine.inner.model(), &relabel, equivalence)? {
            return session.judge_patterns().map(|()| quotient);
        }
    }
    let lts = match subject {
        Subject::Space(ref space) => {
            let reduced = Reduced::new(&**space, confluence(equivalence, options));
            let mut search = Threads::new(&reduced, &session.budget);
            let (lts, figures) = subject.collect(session, &mut search)?;
            note_confluence(session, &figures);
            // The minimisation needs the memory that the search has held.
            drop(search);
            drop(subject);
            lts
        }
        Subject::Lts(lts) => Arc::unwrap_or_clone(lts),
    };
    session.judge_patterns()?;
    Ok(pahub_lts::reduce(lts, equivalence, &session.budget)?)
}

/// Counts the quotient modulo an equivalence, and writes it if there is a destination.
pub fn reduce(
    session: &Session,
    input: Input,
    equivalence: Equivalence,
    options: &Options,
    to: Option<&Destination>,
) -> Outcome<Count> {
    let Some(membership) = &session.membership else {
        return deliver(session, &quotient(session, input, equivalence, options)?, to);
    };
    refuse_if(options.compositional, "--compositional")?;
    refuse_if(equivalence == Equivalence::DivBranching, "divbranching reduction")?;
    Job { session, options, equivalence: Some(equivalence), to }.run(membership, input)
}

/// An exploration or a reduction that the workers of a cluster share.
struct Job<'a> {
    session: &'a Session,
    options: &'a Options,
    equivalence: Option<Equivalence>,
    to: Option<&'a Destination<'a>>,
}

/// What the workers have made.
enum Product {
    Written(Size, Written),
    /// A quotient that the first process has gathered, to reduce it further.
    Gathered(Option<Lts>),
}

impl Job<'_> {
    /// Only the first process gets the right count.
    fn run(&self, membership: &Membership, input: Input) -> Outcome<Count> {
        let &Job { session, options, equivalence, to } = self;
        let target = to.map(|to| to.permit(session).map(|_| (to.format, to.name.file_name()))).transpose()?;
        if let Contents::LtsFile(path) = &input.contents {
            let task = (options, equivalence, target, &input.relabelling);
            return self.deliver(cluster::on_workers(session, membership, &task, |worker| {
                let shard = Shard::of_rows(worker.mesh, &input.relabelling, |visit| {
                    let scanned =
                        pahub_lts::scan(path, &session.budget, |first, rows| Ok(visit(first, rows)?));
                    scanned.map_err(|error| Trouble::of_file(path, error))
                })?;
                self.finish(worker.mesh, shard)
            })?);
        }
        let subject = prepare(session, input, options.exact)?;
        slips::of_partners(session, &subject);
        let task = (options, equivalence, target, cluster::identity(&subject)?);
        let generated =
            cluster::on_workers(session, membership, &task, |worker| self.generate(worker, &subject))?;
        subject.note_leaks(session);
        let count = match generated {
            Ok(product) => self.deliver(product)?,
            Err(report) => counted(session, &subject, *report)?,
        };
        session.discard(subject);
        session.judge_patterns().map(|()| count)
    }

    fn deliver(&self, product: Product) -> Outcome<Count> {
        match (product, self.equivalence) {
            (Product::Gathered(Some(lts)), Some(equivalence)) => {
                deliver(self.session, &pahub_lts::reduce(lts, equivalence, &self.session.budget)?, self.to)
            }
            (Product::Gathered(_), _) => Ok(Count::default()),
            (Product::Written(size, written), _) => {
                self.to.map_or(Ok(()), |to| to.close(self.session, Ok(written))).map(|()| size.into())
            }
        }
    }

    /// Gives only the report of the search if no graph is wanted, or none could be made.
    fn generate(&self, worker: &mut Worker, subject: &Subject) -> Done<Result<Product, Box<Report>>> {
        let shard = match subject {
            Subject::Lts(lts) => Shard::of_rows(worker.mesh, &Relabelling::default(), |visit| {
                Ok(visit(0, lts).map(|()| lts.initial())?)
            })?,
            Subject::Space(space) if self.to.is_none() && self.equivalence.is_none() => {
                return Ok(Err(Box::new(worker.count(&**space)?)));
            }
            Subject::Space(space) => {
                let preserved =
                    self.equivalence.and_then(|equivalence| confluence(equivalence, self.options));
                let (shard, figures) = match worker.graph(&Reduced::new(&**space, preserved))? {
                    Ok(generated) => generated,
                    Err(report) => return Ok(Err(report)),
                };
                if worker.mesh.me == 0 {
                    note_confluence(self.session, &figures);
                }
                shard
            }
        };
        self.finish(worker.mesh, shard).map(Ok)
    }

    /// The workers minimise modulo strong or branching bisimulation. A coarser equivalence starts from that quotient.
    fn finish(&self, mesh: &mut Mesh, mut shard: Shard) -> Done<Product> {
        if let Some(equivalence) = self.equivalence {
            shard = minimise(mesh, shard, abstracts_internal_steps(equivalence))?;
            if !matches!(equivalence, Equivalence::Strong | Equivalence::Branching) {
                return shard.gather(mesh).map(Product::Gathered);
            }
        }
        if mesh.me == 0 && self.session.judge_patterns().is_err() {
            return Err(Trouble::Error("a pattern matches no label, so there is no result".to_owned()));
        }
        let counts = shard.counts(mesh)?;
        let written = self.to.map(|to| write(mesh, &shard, counts.states, to)).transpose()?;
        Ok(Product::Written(counts, written.unwrap_or_default()))
    }
}

/// Each of several processes writes its own part of a `.plts` file. All else passes through the first worker.
fn write(mesh: &mut Mesh, shard: &Shard, states: u64, to: &Destination) -> Done<Written> {
    if let Some(path) = to.file().filter(|_| to.format == Format::Plts && mesh.workers > mesh.threads) {
        return shard.write_parts(mesh, path).map(|()| Written::default());
    }
    let failed = |error| Trouble::of_file(to.name, error);
    let writer = (mesh.me == 0).then(|| Writer::create(to.file(), to.format, &to.options));
    let mut writer = writer.transpose().map_err(failed)?;
    shard.funnel(mesh, |transitions, labels| {
        writer.as_mut().map_or(Ok(()), |writer| writer.push(transitions, labels).map_err(failed))
    })?;
    writer.map_or(Ok(Written::default()), |writer| writer.finish(states as u32).map_err(failed))
}
