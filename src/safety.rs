//! The search for deadlocks and failed assertions, which stops at the first of either.

use clap::Args;
use indicatif::HumanBytes;
use pahub_base::{Budget, Limit, Progress};
use pahub_engine::{Network, Preserved};
use pahub_explore::{Finding, Halt, LossySearch, ModelGraph, Path, Search, Summary, Wanted};
use pahub_lts::{Graph, Relabelling, Transition};
use pahub_source::Diagnostic;

use crate::evidence::{Evidence, Story};
use crate::load::{self, Subject, View};
use crate::property::Report;
use crate::session::{Failure, Outcome, Session};
use crate::slips;

/// So many states take an instant, so they are first searched in full, for the sake of a shortest trail.
const FULL_SEARCH_STATES: u64 = 50_000;

#[derive(Args, Debug, Default)]
#[command(next_help_heading = "The search")]
pub struct Strategy {
    /// Explore every interleaving, without partial-order reduction
    #[arg(long)]
    pub no_partial_order: bool,
    /// Give a shortest trail, even if that takes a search without reduction
    #[arg(long)]
    pub shortest: bool,
    /// Keep three bits of each state. Finds deadlocks and failed assertions, but cannot show their absence
    #[arg(long, conflicts_with_all = ["hash_compaction", "shortest"])]
    pub bitstate: bool,
    /// Like --bitstate, with four bytes of each state and almost no risk of missing one
    #[arg(long, conflicts_with = "shortest")]
    pub hash_compaction: bool,
}

impl Strategy {
    /// The limit of the full search for a shortest trail, after a reduced one of so many states has found some trail.
    pub fn states_for_shortest(&self, reduced: u64, limit: Option<u64>) -> Option<u64> {
        if self.shortest {
            limit
        } else {
            Some((4 * (reduced + FULL_SEARCH_STATES)).min(limit.unwrap_or(u64::MAX)))
        }
    }

    pub fn summary(&self) -> Option<Summary> {
        self.bitstate.then_some(Summary::Bits).or(self.hash_compaction.then_some(Summary::Fingerprints))
    }
}

pub fn note_reduction(session: &Session, has_evidence: bool) {
    let (message, advice) = match has_evidence {
        true => (
            "the evidence has only the interleavings that partial-order reduction kept",
            "`--shortest` looks among all",
        ),
        false => (
            "partial-order reduction left out interleavings that cannot change the verdict",
            "`--no-partial-order` turns it off",
        ),
    };
    session.report(&Diagnostic::note(message).with_note(advice));
}

/// A verdict that leaves assertions out should not be taken to cover them.
pub fn warn_of_failures(session: &Session, wanted: Wanted) {
    if !wanted.failures && session.has_met_failure.load(std::sync::atomic::Ordering::Relaxed) {
        let warning = Diagnostic::warning("the search met an assertion that fails");
        session.report(&warning.with_note("that was not asked about; `--assertions` gives its trail"));
    }
}

pub fn check(
    session: &Session,
    subject: &Subject,
    wanted: Wanted,
    strategy: &Strategy,
) -> Outcome<Vec<Report>> {
    let unlimited = Budget::default();
    let mut view = subject.view_of_paths(&unlimited);
    let found = match (subject, &mut view) {
        _ if !wanted.deadlocks && !wanted.failures => None,
        (Subject::Model(network, relabelling), View::Model(graph)) => {
            match (Hunt { session, network, relabelling, wanted }).find(strategy)? {
                None => {
                    slips::of_full_search(session, network, relabelling);
                    None
                }
                Some((finding, path)) => {
                    let mut trace = graph.replay(&path)?;
                    add_failing_step(graph, &mut trace)?;
                    Some((finding, trace))
                }
            }
        }
        (Subject::Lts(lts), _) if wanted.deadlocks => {
            lts.trace_to_deadlock().map(|trace| (Finding::Deadlock, trace))
        }
        _ => None,
    };
    Ok(reports(wanted, found.map(|(finding, trace)| (finding, Evidence::trace(trace).tell(&mut view)))))
}

/// Extends a trace by a step in which an assertion fails, if its last state has one.
pub fn add_failing_step(graph: &mut ModelGraph, trace: &mut Vec<Transition>) -> Outcome<()> {
    let last = trace.last().map_or(0, |transition| transition.2);
    let mut out = Vec::new();
    graph.successors(last, &mut out)?;
    let failing = graph.last_steps().iter().zip(out).find(|(step, _)| step.fails);
    trace.extend(failing.map(|(_, (label, target))| (last, label, target)));
    Ok(())
}

pub fn reports(wanted: Wanted, found: Option<(Finding, Story)>) -> Vec<Report> {
    let report = |finding, story: Option<_>| Report {
        name: if finding == Finding::Deadlock { "deadlock freedom" } else { "assertions" }.to_owned(),
        holds: story.is_none(),
        story,
        stops: false,
    };
    let checked = [(wanted.deadlocks, Finding::Deadlock), (wanted.failures, Finding::Failure)];
    match found {
        Some((finding, story)) => vec![report(finding, Some(story))],
        None => checked.into_iter().filter(|check| check.0).map(|check| report(check.1, None)).collect(),
    }
}

struct Hunt<'a> {
    session: &'a Session,
    network: &'a Network,
    relabelling: &'a Relabelling,
    wanted: Wanted,
}

type Found = Option<(Finding, Path)>;

impl Hunt<'_> {
    fn find(&self, strategy: &Strategy) -> Outcome<Found> {
        let &Hunt { session, network, relabelling, wanted } = self;
        if !strategy.no_partial_order || strategy.summary().is_some() {
            match self.search_in_full(FULL_SEARCH_STATES) {
                Some(None) if strategy.summary().is_some() => {}
                Some(found) => return Ok(found),
                None => {}
            }
        }
        if let Some(summary) = strategy.summary() {
            return self.search_lossily(summary, !strategy.no_partial_order);
        }
        let preserved = Some(Preserved::Runs).filter(|_| !strategy.no_partial_order);
        let (found, has_reduced, counts) = load::search(session, network, relabelling, |search| {
            Ok((search.reduce(preserved).find(wanted)?, search.has_reduced(), search.counts()))
        })?;
        if has_reduced && found.is_some() {
            if strategy.shortest {
                return load::search(session, network, relabelling, |search| search.find(wanted));
            } else if let Some(shortest) = strategy
                .states_for_shortest(counts.states, None)
                .and_then(|states| self.search_in_full(states))
            {
                return Ok(shortest);
            }
        }
        if has_reduced {
            note_reduction(session, found.is_some());
        }
        Ok(found)
    }

    /// The answer of a search without reduction, if it has one within so many states.
    fn search_in_full(&self, states: u64) -> Option<Found> {
        let mut budget = self.session.budget.clone();
        budget.max_states = Some(states.min(budget.max_states.unwrap_or(u64::MAX)));
        let found = Search::new(self.network, self.relabelling, &budget).find(self.wanted).ok()?;
        load::note_omissions(self.session, self.network);
        Some(found)
    }

    fn search_lossily(&self, summary: Summary, reduces: bool) -> Outcome<Found> {
        let mut search = LossySearch::new(self.network, self.relabelling, &self.session.budget, summary);
        let result = search.find(self.wanted, reduces);
        let counts = Progress { states: search.counts.states, transitions: search.counts.transitions };
        let coverage = search.coverage();
        let table = HumanBytes(search.table_bytes());
        drop(search);
        let why = match result {
            Ok(_) if self.relabelling.cuts() && self.network.lacks_labels() => {
                return Err(Failure::Inconclusive(Limit::Labels, Some(counts)));
            }
            Ok(Some(found)) => return Ok(Some(found)),
            Ok(None) => "nothing was found, but states may have been missed",
            Err(Halt::Limit(Limit::Memory)) => "nothing was found before memory ran out",
            Err(halt) => {
                return Err(load::halted(self.session, self.network, self.relabelling, halt, counts));
            }
        };
        let reason = format!(
            "{why}; a table of {table} is expected to have kept {:.6}% of those met",
            100.0 * coverage
        );
        Err(Failure::Unproved { reason, coverage: Some((counts, coverage)) })
    }
}
