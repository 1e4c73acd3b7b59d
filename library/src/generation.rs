//! Counts, stores, minimises and saves the state space of a model, in one process or in several.

use std::sync::Arc;

use pahub_distributed::{Done, Mesh, Shard, Worker, minimise};
use pahub_engine::Preserved;
use pahub_ir::label::Label;
use pahub_lts::{Equivalence, Format, Lts, Relabelling, Writer, Written};
use pahub_search::Outcome::{Exhausted, Incomplete};
use pahub_search::{Figures, Omission, Reduced, Report, Threads, Trouble};
use pahub_source::Diagnostic;
use serde::Serialize;

use crate::cluster::{self, refuse_if};
use crate::input::{Contents, Input};
use crate::outcome::{Failure, Outcome, Size, size_of};
use crate::output::Destination;
use crate::question::Options;
use crate::session::Session;
use crate::subject::Subject;
use crate::{parts, slips, symbolic};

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

/// Compiles an input, and judges the patterns of its relabelling as far as that can be done in an instant.
pub(crate) fn prepare(session: &Session, input: Input, exact: bool) -> Outcome<Subject> {
    let subject = Subject::new(session, input, &pahub_engine::Options { exact, ..Default::default() })?;
    slips::of_relabellings(session, std::slice::from_ref(&subject))?;
    Ok(subject)
}

fn note_confluence(session: &Session, figures: &Figures) {
    if figures.is_reduced {
        let note = Diagnostic::note("confluent internal steps were taken first, which keeps the quotient");
        session.report(&note.with_note("`--no-confluence` turns that off"));
    }
}

/// An exploration or, if there is an equivalence, a reduction.
#[derive(Clone, Copy)]
pub struct Generation<'a> {
    pub session: &'a Session,
    pub equivalence: Option<Equivalence>,
    pub options: Options,
}

/// What the workers of a cluster have made.
enum Product {
    /// Only the report of their search, since no graph was wanted or none could be made.
    Report(Box<Report>),
    Written(Size, Written),
    /// A quotient that the first process has gathered, to reduce it further.
    Gathered(Option<Lts>),
}

type To<'a> = Option<&'a Destination<'a>>;

impl<'a> Generation<'a> {
    pub fn new(session: &'a Session, equivalence: Option<Equivalence>) -> Generation<'a> {
        Generation { session, equivalence, options: Options::default() }
    }

    fn abstracts_internal_steps(self) -> bool {
        !matches!(self.equivalence, None | Some(Equivalence::Strong | Equivalence::Trace))
    }

    /// Taking confluent internal steps first keeps branching bisimilarity, and so every coarser equivalence.
    fn confluence(self) -> Option<Preserved> {
        (self.abstracts_internal_steps() && !self.options.all_interleavings).then_some(Preserved::Branching)
    }

    /// The LTS or its quotient, in this process's memory.
    pub fn lts(self, input: Input) -> Outcome<Lts> {
        let Generation { session, equivalence, options } = self;
        let subject = prepare(session, input, options.exact)?;
        if let Some(equivalence) = equivalence.filter(|_| options.symbolic) {
            return self.minimised(symbolic::quotient(session, &subject, equivalence)?);
        } else if let Some((engine, equivalence)) =
            subject.engine().zip(equivalence).filter(|_| options.compositional)
        {
            let relabel = |label: &Label| engine.relabelling.apply(label);
            if let Some(quotient) = parts::reduce(session, engine.inner.model(), &relabel, equivalence)? {
                return session.judge_patterns().map(|()| quotient);
            }
        }
        let (lts, figures) = crate::confluence::store(session, subject, self.confluence())?;
        note_confluence(session, &figures);
        self.minimised(lts)
    }

    fn minimised(self, lts: Lts) -> Outcome<Lts> {
        self.session.judge_patterns()?;
        let Some(equivalence) = self.equivalence else { return Ok(lts) };
        Ok(pahub_lts::reduce(lts, equivalence, &self.session.budget)?)
    }

    /// Counts the reachable part of the LTS or its quotient, and writes it if there is a destination. Of several
    /// processes, only the first gets the right count.
    pub fn count(self, input: Input, to: To) -> Outcome<Count> {
        let session = self.session;
        if session.membership.is_some() {
            return self.on_machines(input, to);
        } else if self.equivalence.is_some() {
            return self.deliver(&self.lts(input)?, to);
        }
        let subject = prepare(session, input, self.options.exact)?;
        slips::of_partners(session, &subject);
        subject.require_finite(session)?;
        let mut search = match subject {
            Subject::Space(ref space) => Threads::new(&**space, &session.budget),
            Subject::Lts(lts) => return self.deliver(&Arc::unwrap_or_clone(lts).reachable(), to),
        };
        let mut writer = to.map(|to| to.begin(session)).transpose()?;
        let report = match to.zip(writer.as_mut()) {
            None => search.count(),
            Some((to, writer)) => {
                let report = search.stream(&mut |transitions, labels| writer.push(transitions, labels));
                report.map_err(|error| Failure::of_file(to.name, error))?
            }
        };
        drop(search);
        let count = self.counted(&subject, report)?;
        if let Some((to, writer)) = to.zip(writer) {
            to.close(session, writer.finish(count.size.states as u32))?;
        }
        slips::of_full_search(session, &subject);
        session.discard(subject);
        Ok(count)
    }

    /// The count of a search that has met every state.
    fn counted(self, subject: &Subject, report: Report) -> Outcome<Count> {
        subject.note_leaks(self.session);
        let lacks_labels = report.outcome == Incomplete(Omission::Labels);
        if lacks_labels {
            slips::of_missing_labels(self.session);
        } else if report.outcome != Exhausted {
            return Err(subject.failure(self.session, report));
        }
        self.session.judge_patterns().map(|()| Count { size: report.figures.counts, lacks_labels })
    }

    fn deliver(self, lts: &Lts, to: To) -> Outcome<Count> {
        to.map_or(Ok(()), |to| to.write(self.session, lts))?;
        Ok(Count { size: size_of(lts), lacks_labels: false })
    }

    fn on_machines(self, input: Input, to: To) -> Outcome<Count> {
        let Generation { session, equivalence, options } = self;
        let is_stored = matches!(input.contents, Contents::Lts(_) | Contents::LtsFile(_));
        refuse_if(is_stored && equivalence.is_none(), "exploring an LTS file")?;
        refuse_if(options.compositional, "--compositional")?;
        refuse_if(options.symbolic, "--symbolic")?;
        refuse_if(equivalence == Some(Equivalence::DivBranching), "divbranching reduction")?;
        let target = to.map(|to| to.permit(session).map(|_| (to.format, to.name.file_name()))).transpose()?;
        let task = (options, equivalence, target);
        let product = if let Contents::LtsFile(path) = &input.contents {
            cluster::on_workers(session, &(task, &input.relabelling), |worker| {
                let shard = Shard::of_rows(worker.mesh, &input.relabelling, |visit| {
                    let scanned =
                        pahub_lts::scan(path, &session.budget, |first, rows| Ok(visit(first, rows)?));
                    scanned.map_err(|error| Trouble::of_file(path, error))
                })?;
                self.finish(worker.mesh, shard, to)
            })?
        } else {
            let subject = prepare(session, input, options.exact)?;
            slips::of_partners(session, &subject);
            let task = (task, cluster::identity(&subject)?);
            let product = cluster::on_workers(session, &task, |worker| self.generate(worker, &subject, to))?;
            if let Product::Report(report) = product {
                return self.counted(&subject, *report).inspect(|_| session.discard(subject));
            }
            subject.note_leaks(session);
            session.discard(subject);
            product
        };
        match product {
            Product::Gathered(Some(lts)) => self.deliver(&self.minimised(lts)?, to),
            Product::Written(size, written) => {
                to.map_or(Ok(()), |to| to.close(session, Ok(written)))?;
                Ok(Count { size, lacks_labels: false })
            }
            _ => Ok(Count::default()),
        }
    }

    fn generate(self, worker: &mut Worker, subject: &Subject, to: To) -> Done<Product> {
        let shard = match subject {
            Subject::Lts(lts) => Shard::of_rows(worker.mesh, &Relabelling::default(), |visit| {
                Ok(visit(0, lts).map(|()| lts.initial())?)
            })?,
            Subject::Space(space) if to.is_none() && self.equivalence.is_none() => {
                return Ok(Product::Report(Box::new(worker.count(&**space)?)));
            }
            Subject::Space(space) => match worker.graph(&Reduced::new(&**space, self.confluence()))? {
                Ok((shard, figures)) if worker.mesh.me == 0 => {
                    note_confluence(self.session, &figures);
                    shard
                }
                Ok((shard, _)) => shard,
                Err(report) => return Ok(Product::Report(report)),
            },
        };
        self.finish(worker.mesh, shard, to)
    }

    /// The workers minimise modulo strong or branching bisimulation. A coarser equivalence starts from that quotient.
    fn finish(self, mesh: &mut Mesh, mut shard: Shard, to: To) -> Done<Product> {
        if let Some(equivalence) = self.equivalence {
            shard = minimise(mesh, shard, self.abstracts_internal_steps())?;
            if !matches!(equivalence, Equivalence::Strong | Equivalence::Branching) {
                return shard.gather(mesh).map(Product::Gathered);
            }
        }
        if mesh.me == 0 && self.session.judge_patterns().is_err() {
            return Err(Trouble::Error("a pattern matches no label, so there is no result".to_owned()));
        }
        let counts = shard.counts(mesh)?;
        let written = to.map(|to| write(mesh, &shard, counts.states, to)).transpose()?;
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
