//! Breadth-first search, level by level. A state belongs to the worker that its hash names.
//!
//! In a round, each worker expands some of its states of the level, and sends the targets to their owners. A state that
//! leads to a value on which the workers have not agreed waits for the next round, and the value is announced.

use pahub_base::{Budget, Limit};
use pahub_check::Monitor;
use pahub_engine::{Network, Preserved};
use pahub_explore::parts::{CUT, Fields, hash, owner};
use pahub_explore::{Counts, TRIAL_STATES, WORTHWHILE, Wanted, with_width};
use pahub_ir::label::Label;
use pahub_lts::{Edge, Relabelling};
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Entry, Log};
use crate::layout::News;
use crate::set::Set;
use crate::successors::Successors;
use crate::{Checkpoint, Done, Event, Mesh, Shard, Trail, Trouble};

/// A worker's round ends after so many transitions or states, or when so many wait. Those must be expanded again, and
/// should find their moves still remembered.
const ROUND_TRANSITIONS: usize = 1 << 17;
const ROUND_STATES: u64 = 1 << 16;
const MOST_WAITING: usize = 1 << 10;
/// Parcels are merged in pieces of so many targets.
const PIECE: usize = 16;
const RECENT_WORDS: usize = 1 << 12;

#[derive(Clone, Copy)]
pub enum Goal {
    Count,
    /// The transitions are kept, for [`Search::into_shard`].
    Graph,
    /// Transitions that differ in their labels alone may be counted as one.
    Find(Wanted),
}

/// What a worker tells all others after a round.
#[derive(Default, Serialize, Deserialize)]
struct Report {
    news: Vec<News>,
    has_level: bool,
    has_more: bool,
    states: u64,
    transitions: u64,
    has_reduced: bool,
    lacks_labels: bool,
    event: Option<(Event, Vec<u64>)>,
}

pub struct Search<'n> {
    network: &'n Network,
    pub(crate) successors: Successors<'n>,
    pub(crate) states: Set,
    /// Where each level starts among this worker's states. The last entry is the end of the level in hand.
    pub(crate) levels: Vec<u32>,
    next: u32,
    waiting: Vec<u32>,
    goal: Goal,
    /// Whether a missing label spoils whatever is found, so that the search fails at once.
    is_built_on_labels: bool,
    /// The reduction that was asked for, which a worker gives up if it gains little.
    pub(crate) preserved: Option<Preserved>,
    /// With it, hashes give the initial state to worker 0.
    origin: u64,
    transitions: u64,
    event: Option<(Event, Vec<u64>)>,
    /// By owner: the targets of the round.
    outboxes: Vec<Vec<u8>>,
    merged: Vec<u8>,
    /// A direct-mapped cache of the targets that have been sent. Many transitions go where another has just gone.
    recent: Vec<u64>,
    recent_width: usize,
    /// Until the owner has answered, an edge's target is the owner.
    graph: Shard,
    log: Option<Log>,
    /// Of all workers, after the last round.
    pub counts: Counts,
    pub has_reduced: bool,
    /// Whether any worker has left out some of an atomic run's infinitely many labels.
    pub lacks_labels: bool,
    /// Whether the search then fails, unless it finds an event among the labels that it has.
    pub needs_all_labels: bool,
    /// The search gives up quietly when it has more states.
    pub most_states: Option<u64>,
}

impl<'n> Search<'n> {
    pub fn new(
        mesh: &Mesh,
        (network, relabelling): (&'n Network, &'n Relabelling),
        monitor: Option<&'n mut dyn Monitor>,
        goal: Goal,
        preserved: Option<Preserved>,
    ) -> Done<Search<'n>> {
        let mut successors = Successors::new(network, relabelling, monitor);
        match goal {
            Goal::Count => {}
            Goal::Graph => _ = successors.spell_labels(),
            Goal::Find(wanted) => successors.wanted = wanted,
        }
        successors.preserved = preserved;
        let initial = successors.initial();
        let mut states = Set::new(successors.layout.bytes());
        if mesh.me == 0 {
            let bytes: Vec<u8> = initial.iter().flat_map(|word| word.to_le_bytes()).collect();
            states.add(&bytes[..successors.layout.bytes()], mesh.budget, drop)?;
        }
        Ok(Search {
            network,
            successors,
            levels: vec![0, states.count()],
            states,
            next: 0,
            waiting: Vec::new(),
            goal,
            preserved,
            origin: hash(&initial),
            transitions: 0,
            event: None,
            outboxes: vec![Vec::new(); mesh.workers],
            merged: Vec::new(),
            recent_width: initial.len(),
            recent: initial,
            graph: Shard::default(),
            log: None,
            counts: Counts::default(),
            has_reduced: false,
            lacks_labels: false,
            needs_all_labels: false,
            is_built_on_labels: matches!(goal, Goal::Graph) || relabelling.cuts(),
            most_states: None,
        })
    }

    /// Takes over the levels that an earlier run has finished, and gives their number. Later ones are added.
    pub fn resume(&mut self, mesh: &mut Mesh, checkpoint: &Checkpoint) -> Done<usize> {
        let log = checkpoint.open(mesh, |entry: Entry, budget| {
            self.states.add(&entry.states, budget, drop)?;
            self.graph.offsets.extend(entry.ends);
            self.graph.edges.extend(entry.edges.into_iter().map(|(label, target)| Edge { label, target }));
            entry.labels.iter().for_each(|text| _ = self.successors.alphabet.number(Label::parse(text)));
            (self.transitions, self.successors.reduced) = (entry.tally.transitions, entry.tally.reduced);
            self.lacks_labels = entry.tally.lacks_labels;
            self.conclude_round(&entry.news, entry.ends_level);
            Ok(())
        })?;
        self.log = Some(Log { labels: self.successors.alphabet.labels.len(), ..log });
        Ok(self.levels.len() - 2)
    }

    /// Searches until there is an event or no state is left. The trail is a shortest one in the graph searched.
    pub fn run(&mut self, mesh: &mut Mesh) -> Done<Option<(Event, Trail)>> {
        let found = self.until_event(mesh).map_err(|trouble| match trouble {
            Trouble::Limit(limit, None) => Trouble::Limit(limit, Some(self.counts)),
            trouble => trouble,
        })?;
        if found.is_none() && self.needs_all_labels && self.lacks_labels {
            return Err(Trouble::Limit(Limit::Labels, None));
        }
        found.map(|(event, state)| Ok((event, self.trail_to(mesh, state)?))).transpose()
    }

    fn until_event(&mut self, mesh: &mut Mesh) -> Done<Option<(Event, Vec<u64>)>> {
        loop {
            let first_new = self.states.count();
            let first_row = self.graph.offsets.len() - 1;
            let reports = self.round(mesh)?;
            let sum = |count: fn(&Report) -> u64| reports.iter().map(count).sum();
            self.counts = Counts { states: sum(|it| it.states), transitions: sum(|it| it.transitions) };
            self.has_reduced = reports.iter().any(|report| report.has_reduced);
            self.lacks_labels |= reports.iter().any(|report| report.lacks_labels);
            if self.lacks_labels && self.is_built_on_labels {
                return Err(Trouble::Limit(Limit::Labels, None));
            }
            let ends_level = reports.iter().all(|report| !report.has_more);
            // The level is finished first, so that the kind of event does not depend on who has which state.
            self.event = reports.iter().filter_map(|report| report.event.clone()).min();
            if ends_level && self.event.is_some() {
                return Ok(self.event.take());
            } else if self.event.is_none() {
                if self.most_states.is_some_and(|most| self.counts.states > most) {
                    return Ok(None);
                }
                mesh.budget.poll_uncapped(self.counts.states, self.counts.transitions)?;
                if reports.iter().all(|report| !report.has_level) {
                    return Ok(None);
                }
            }
            let news: Vec<News> = reports.into_iter().flat_map(|report| report.news).collect();
            self.record(first_new, first_row, &news, ends_level)?;
            self.conclude_round(&news, ends_level);
        }
    }

    fn conclude_round(&mut self, news: &[News], ends_level: bool) {
        news.iter().for_each(|news| self.successors.adopt(news));
        self.states.widen(self.successors.layout.bytes());
        if ends_level {
            self.next = self.levels[self.levels.len() - 1];
            self.levels.push(self.states.count());
        }
    }

    fn record(&mut self, first_new: u32, first_row: usize, news: &[News], ends_level: bool) -> Done {
        let Some(log) = &mut self.log else { return Ok(()) };
        let labels =
            if let Goal::Graph = self.goal { &self.successors.alphabet.labels[log.labels..] } else { &[] };
        log.labels += labels.len();
        let edges = &self.graph.edges[self.graph.offsets[first_row] as usize..];
        log.append(&Entry {
            states: self.states.since(first_new).to_vec(),
            ends: self.graph.offsets[first_row + 1..].to_vec(),
            edges: edges.iter().map(|edge| (edge.label, edge.target)).collect(),
            labels: labels.iter().map(|label| label.text().to_owned()).collect(),
            tally: crate::checkpoint::Tally {
                transitions: self.transitions,
                reduced: self.successors.reduced,
                lacks_labels: self.lacks_labels,
                has_met_failure: false,
            },
            news: news.to_vec(),
            ends_level,
        })
    }

    fn round(&mut self, mesh: &mut Mesh) -> Done<Vec<Report>> {
        mesh.check()?;
        let (&[.., start, end], first_edge) = (&self.levels[..], self.graph.edges.len()) else {
            unreachable!("a search starts with a level")
        };
        if self.next > TRIAL_STATES && self.successors.reduced < WORTHWHILE {
            self.successors.preserved = None;
        }
        let left = mesh.budget.max_states.map_or(u64::MAX, |max| max.saturating_sub(self.counts.states));
        let most = (left / 4 / mesh.workers as u64).clamp(1, ROUND_STATES) as u32;
        with_width!(self.successors.layout.words(), self.expand(mesh, end, most))?;
        for (to, outbox) in self.outboxes.iter_mut().enumerate() {
            let room = Vec::with_capacity(outbox.len() + outbox.len() / 4);
            mesh.post(to, std::mem::replace(outbox, room));
        }
        mesh.announce(&Report {
            news: self.successors.news(),
            has_level: start < end,
            has_more: self.next < end || !self.waiting.is_empty(),
            states: self.states.count().into(),
            transitions: self.transitions,
            has_reduced: self.successors.reduced > 0,
            lacks_labels: self.network.lacks_labels(),
            event: self.event.clone(),
        });
        let parcels = (0..mesh.workers).map(|from| mesh.receive(from)).collect::<Done<Vec<_>>>()?;
        let numbers = self.add(&parcels, mesh.budget)?;
        let reports = mesh.announcements()?;
        if let Goal::Graph = self.goal {
            self.learn_targets(mesh, numbers, first_edge)?;
        }
        Ok(reports)
    }

    /// Adds the targets of a round, and gives their numbers by sender if the graph is kept.
    ///
    /// States that one machine would meet one after another differ little, which makes them cheap to expand. So the
    /// parcels are merged evenly, which roughly keeps that order.
    fn add(&mut self, parcels: &[Vec<u8>], budget: &Budget) -> Done<Vec<Vec<u32>>> {
        let bytes = self.states.rows.stride.bytes;
        let mut numbers = vec![Vec::new(); parcels.len()];
        let turns = parcels.iter().map(Vec::len).max().unwrap_or(0).div_ceil(PIECE * bytes);
        let pieces = (0..turns).flat_map(|turn| {
            parcels.iter().enumerate().map(move |(from, parcel)| {
                let bound = |turn: usize| parcel.len() / bytes * turn / turns * bytes;
                (from, &parcel[bound(turn)..bound(turn + 1)])
            })
        });
        self.merged.clear();
        pieces.clone().for_each(|(_, piece)| self.merged.extend_from_slice(piece));
        let mut senders = pieces.flat_map(|(from, piece)| std::iter::repeat_n(from, piece.len() / bytes));
        match self.goal {
            Goal::Graph => self.states.add(&self.merged, budget, |number| {
                numbers[senders.next().expect("each target has its sender")].push(number);
            })?,
            _ => self.states.add(&self.merged, budget, drop)?,
        }
        Ok(numbers)
    }

    /// Tells the senders the numbers of their targets, and hears those of the edges from one on.
    fn learn_targets(&mut self, mesh: &mut Mesh, numbers: Vec<Vec<u32>>, first_edge: usize) -> Done {
        if (self.states.count() as usize + 1) * mesh.workers >= u32::MAX as usize {
            return Err(Trouble::Limit(Limit::Size, None));
        }
        numbers.iter().enumerate().for_each(|(to, numbers)| mesh.reply(to, numbers));
        let replies = (0..mesh.workers).map(|from| Ok(mesh.replies(from)?.into_iter()));
        let mut replies = replies.collect::<Done<Vec<_>>>()?;
        for Edge { target, .. } in &mut self.graph.edges[first_edge..] {
            *target +=
                replies[*target as usize].next().expect("each target is answered") * mesh.workers as u32;
        }
        Ok(())
    }

    /// Fills the outboxes from some states before the end of the level.
    fn expand<const WIDTH: usize>(&mut self, mesh: &mut Mesh, end: u32, most: u32) -> Done {
        let width = if WIDTH == 0 { self.successors.layout.words() } else { WIDTH };
        let mut narrow = [0; WIDTH];
        let mut wide = vec![0; width];
        let source = if WIDTH == 0 { &mut wide[..] } else { &mut narrow };
        self.prepare_recent(width);
        let again = std::mem::take(&mut self.waiting);
        let last = end.min(self.next.saturating_add(most));
        let mut work = 0;
        for (count, number) in again.into_iter().chain(self.next..last).enumerate() {
            if number == self.next {
                if work * width.div_ceil(4) >= ROUND_TRANSITIONS || self.waiting.len() >= MOST_WAITING {
                    break;
                }
                self.next += 1;
            }
            if count % 256 == 255 {
                mesh.check()?;
            }
            self.states.rows.read_into(number, source);
            self.visit(number, source)?;
            work += self.successors.found.labels.len();
        }
        Ok(())
    }

    #[inline(always)]
    fn visit(&mut self, number: u32, source: &[u64]) -> Done {
        loop {
            let misfits = self.successors.misfits.0.len();
            // The rows of a graph must come in order.
            let is_behind = matches!(self.goal, Goal::Graph) && !self.waiting.is_empty();
            if let Some(event) = self.successors.expand(source)? {
                self.event = self.event.take().into_iter().chain([(event, source.to_vec())]).min();
            } else if is_behind || self.successors.misfits.0.len() > misfits {
                self.waiting.push(number);
            } else if self.event.is_none() {
                let repeats =
                    !matches!(self.goal, Goal::Find(_)) && self.successors.drop_repetitions(source.len());
                // Only their labels can tell whether two steps to one target are one transition.
                if repeats && self.successors.spell_labels() {
                    continue;
                }
                self.send(source.len())?;
            }
            return Ok(());
        }
    }

    /// When states have another word, the cache is filled anew with one of its entries.
    fn prepare_recent(&mut self, width: usize) {
        let entries = 1 << (RECENT_WORDS / width).max(1).ilog2();
        if self.recent.len() != entries * width || self.recent_width != width {
            self.recent.truncate(self.recent_width);
            self.recent.resize(width, 0);
            (self.recent, self.recent_width) = (self.recent.repeat(entries), width);
        }
    }

    #[inline(always)]
    fn send(&mut self, width: usize) -> Done {
        let found = &self.successors.found;
        let bytes = self.states.rows.stride.bytes;
        let keeps_graph = matches!(self.goal, Goal::Graph);
        let mask = self.recent.len() / width - 1;
        for ((&label, &hash), target) in
            found.labels.iter().zip(&found.hashes).zip(found.targets.chunks_exact(width))
        {
            if label == CUT {
                continue;
            }
            self.transitions += 1;
            let to = owner(hash ^ self.origin, self.outboxes.len());
            let recent =
                self.recent[((hash >> 32) as usize & mask) * width..][..width].iter_mut().zip(target);
            let is_news = recent.fold(0, |all, (old, &new)| all | std::mem::replace(old, new) ^ new) != 0;
            let outbox = &mut self.outboxes[to];
            let end = outbox.len() + bytes * usize::from(is_news | keeps_graph);
            target.iter().for_each(|word| outbox.extend_from_slice(&word.to_le_bytes()));
            outbox.truncate(end);
            if keeps_graph {
                self.graph.edges.push(Edge { label, target: to as u32 });
            }
        }
        if keeps_graph {
            self.graph.end_row()?;
        }
        Ok(())
    }

    /// This worker's share of the graph, after a search that kept it and had no event.
    pub fn into_shard(self, mesh: &mut Mesh) -> Done<Shard> {
        let Search { successors, states, graph, .. } = self;
        drop(states);
        Shard { labels: successors.alphabet.labels, ..graph }.with_agreed_labels(mesh)
    }
}
