//! Breadth-first search, level by level. A state belongs to the worker that its hash names.
//!
//! In a *round*, each worker expands some of its states of the level, and sends the targets to their owners. A state
//! that leads to a value on which the workers have not agreed waits for the next round, and the value is announced.

use pahub_base::{Budget, Limit};
use pahub_ir::label::Label;
use pahub_lts::Edge;
use pahub_search::packed::{Layout, Misfits};
use pahub_search::{
    Alphabet, Event, Expander, Figures, Goal, Outcome, Report, Space, Tally, Targets, Task, step_between,
    with_width,
};
use serde::{Deserialize, Serialize};

use crate::agreement::{Agreement, News};
use crate::checkpoint::{Checkpoint, Entry, Log};
use crate::finding::Finding;
use crate::outbox::Outbox;
use crate::set::Set;
use crate::{Done, Mesh, Shard, Trouble};

/// A worker's round ends after so many transitions or states, or when so many wait. Those must be expanded again, and
/// should find their moves still remembered.
const ROUND_TRANSITIONS: usize = 1 << 17;
const ROUND_STATES: u64 = 1 << 16;
const MOST_WAITING: usize = 1 << 10;
/// Parcels are merged in pieces of so many targets.
const PIECE: usize = 16;
/// So many states are tried before the workers ask one another whether one has found a parent.
const PARENTS_TRIED: usize = 1 << 12;

/// What a worker tells all others after a round.
#[derive(Serialize, Deserialize)]
struct Status {
    news: Vec<News>,
    /// Whether it has any state in the level, and any that it has not yet expanded.
    has_level: bool,
    has_more: bool,
    states: u64,
    tally: Tally,
    finding: Option<Finding>,
}

pub(crate) struct Levels<'s> {
    pub space: &'s dyn Space,
    pub goal: Goal,
    pub expander: Expander<'s>,
    pub layout: Agreement,
    /// The transitions of the state last expanded.
    targets: Targets,
    /// The codes that must be announced after this round.
    misfits: Misfits,
    pub states: Set,
    /// Where each level starts among this worker's states. The last entry is the end of the level in hand.
    starts: Vec<u32>,
    next: u32,
    waiting: Vec<u32>,
    tally: Tally,
    finding: Option<Finding>,
    pub outbox: Outbox,
    merged: Vec<u8>,
    keeps_graph: bool,
    /// Until the owner has answered, an edge's target is the owner.
    graph: Shard,
    /// The labels of the graph. Unlike those of the space, their numbers can be restored from a checkpoint.
    alphabet: Alphabet,
    log: Option<Log>,
    /// Whether some levels were expanded by an earlier run.
    pub has_resumed: bool,
    /// They are those of all workers together, after the last round.
    figures: Figures,
}

impl<'s> Levels<'s> {
    pub fn new(mesh: &Mesh, space: &'s dyn Space, goal: Goal, keeps_graph: bool) -> Done<Levels<'s>> {
        let mut expander = Expander::new(space, keeps_graph);
        let layout = Agreement::new(&space.initial(), expander.stepper.observer());
        let initial = layout.pack(&space.initial()).expect("the workers agree on the initial state");
        let mut states = Set::new(layout.packing().bytes());
        if mesh.me == 0 {
            let bytes: Vec<u8> = initial.iter().flat_map(|word| word.to_le_bytes()).collect();
            states.add(&bytes[..layout.packing().bytes()], mesh.budget, drop)?;
        }
        Ok(Levels {
            space,
            goal,
            expander,
            layout,
            targets: Targets::default(),
            misfits: Misfits::new(),
            starts: vec![0, states.count()],
            states,
            next: 0,
            waiting: Vec::new(),
            tally: Tally::default(),
            finding: None,
            outbox: Outbox::new(mesh.workers, initial),
            merged: Vec::new(),
            keeps_graph,
            graph: Shard::default(),
            alphabet: Alphabet::of(space),
            log: None,
            has_resumed: false,
            figures: Figures::default(),
        })
    }

    /// Takes over the levels that an earlier run has finished, and gives their number. Later ones are added.
    pub fn resume(&mut self, mesh: &mut Mesh, checkpoint: &Checkpoint) -> Done<usize> {
        let log = checkpoint.open(mesh, |entry: Entry, budget| {
            self.states.add(&entry.states, budget, drop)?;
            self.graph.offsets.extend(entry.ends);
            self.graph.edges.extend(entry.edges.into_iter().map(|(label, target)| Edge { label, target }));
            entry.labels.iter().for_each(|text| _ = self.alphabet.number(Label::parse(text)));
            self.tally = entry.tally;
            self.conclude_round(&entry.news, entry.ends_level);
            Ok(())
        })?;
        self.log = Some(Log { labels: self.alphabet.labels().len(), ..log });
        self.has_resumed = self.starts.len() > 2;
        Ok(self.starts.len() - 2)
    }

    /// Searches until there is an event or no state is left.
    pub fn run(&mut self, mesh: &mut Mesh) -> Done<Report> {
        let outcome = self.until_event(mesh).map_err(|trouble| match trouble {
            Trouble::Limit(limit, None) => Trouble::Limit(limit, Some(self.figures.counts)),
            trouble => trouble,
        })?;
        Ok(Report { outcome, figures: self.figures.clone() })
    }

    fn until_event(&mut self, mesh: &mut Mesh) -> Done<Outcome> {
        loop {
            let first_new = self.states.count();
            let first_row = self.graph.offsets.len() - 1;
            let all = self.round(mesh)?;
            let states = all.iter().map(|status| status.states).sum();
            let mut total = Tally::default();
            all.iter().for_each(|status| total.add(status.tally));
            self.figures =
                Figures { depth: Some(self.starts.len() as u64 - 2), ..Figures::new(states, total) };
            self.finding = all.iter().filter_map(|status| status.finding.clone()).min();
            let ends_level = all.iter().all(|status| !status.has_more);
            match self.finding.clone() {
                Some(finding) if ends_level => {
                    let path = self.path_to(mesh, finding.state.clone(), self.starts.len() - 2)?;
                    return Ok(Outcome::of(finding.event(), self.space, || path));
                }
                // The level is finished first, since another worker may have a finding that ranks higher.
                Some(_) => {}
                None if self.gives_up(ends_level, mesh.budget) => {
                    return Ok(Outcome::of(Event::Limit(Limit::States), self.space, Vec::new));
                }
                None => mesh.budget.poll_uncapped(states, total.transitions)?,
            }
            if all.iter().all(|status| !status.has_level) {
                return Ok(self.goal.at_the_end(total.lacks_labels));
            }
            let news: Vec<News> = all.into_iter().flat_map(|status| status.news).collect();
            self.record(first_new, first_row, &news, ends_level)?;
            self.conclude_round(&news, ends_level);
        }
    }

    /// Whether a bounded search has too many states. It finishes its level, in which one thread may have been luckier
    /// in its order, but it stays within the user's limit.
    fn gives_up(&self, ends_level: bool, budget: &Budget) -> bool {
        let exceeds = |bound: u64| self.figures.counts.states > bound;
        self.goal
            .most_states
            .is_some_and(|most| ends_level && exceeds(most) || budget.max_states.is_some_and(exceeds))
    }

    fn conclude_round(&mut self, news: &[News], ends_level: bool) {
        self.layout.adopt(news, self.expander.stepper.observer());
        self.states.widen(self.layout.packing().bytes());
        if ends_level {
            self.next = self.starts[self.starts.len() - 1];
            self.starts.push(self.states.count());
        }
    }

    fn record(&mut self, first_new: u32, first_row: usize, news: &[News], ends_level: bool) -> Done {
        let Some(log) = &mut self.log else { return Ok(()) };
        let labels = &self.alphabet.labels()[log.labels..];
        log.labels += labels.len();
        let edges = &self.graph.edges[self.graph.offsets[first_row] as usize..];
        log.append(&Entry {
            states: self.states.since(first_new).to_vec(),
            ends: self.graph.offsets[first_row + 1..].to_vec(),
            edges: edges.iter().map(|edge| (edge.label, edge.target)).collect(),
            labels: labels.iter().map(|label| label.text().to_owned()).collect(),
            tally: self.tally,
            news: news.to_vec(),
            ends_level,
        })
    }

    /// Gives the status of each worker.
    fn round(&mut self, mesh: &mut Mesh) -> Done<Vec<Status>> {
        mesh.check()?;
        let &[.., start, end] = &self.starts[..] else { unreachable!("a search starts with a level") };
        let first_edge = self.graph.edges.len();
        let left =
            mesh.budget.max_states.map_or(u64::MAX, |max| max.saturating_sub(self.figures.counts.states));
        let most = (left / 4 / mesh.workers as u64).clamp(1, ROUND_STATES) as u32;
        let last = end.min(self.next.saturating_add(most));
        with_width!(self.layout.packing().words(), self.expand(mesh, last))?;
        self.outbox.take().enumerate().for_each(|(to, parcel)| mesh.post(to, parcel));
        mesh.announce(&Status {
            news: News::of(std::mem::take(&mut self.misfits), self.expander.stepper.observer()),
            has_level: start < end,
            has_more: self.next < end || !self.waiting.is_empty(),
            states: self.states.count().into(),
            tally: self.tally,
            finding: self.finding.clone(),
        });
        let parcels = (0..mesh.workers).map(|from| mesh.receive(from)).collect::<Done<Vec<_>>>()?;
        let numbers = self.add(&parcels, mesh.budget)?;
        let all = mesh.announcements()?;
        if self.keeps_graph {
            self.learn_targets(mesh, numbers, first_edge)?;
        }
        Ok(all)
    }

    /// Adds the targets of a round, and gives their numbers by sender if the graph is kept.
    ///
    /// States that one thread would meet one after another differ little, which makes them cheap to expand. So the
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
        match self.keeps_graph {
            true => self.states.add(&self.merged, budget, |number| {
                numbers[senders.next().expect("each target has its sender")].push(number);
            })?,
            false => self.states.add(&self.merged, budget, drop)?,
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

    /// Fills the outbox from the states that wait, and from some more before `last`.
    fn expand<const WIDTH: usize>(&mut self, mesh: &mut Mesh, last: u32) -> Done {
        let width = if WIDTH == 0 { self.layout.packing().words() } else { WIDTH };
        let mut narrow = [[0; WIDTH]; 2];
        let mut wide = vec![0; 2 * width];
        let room = if WIDTH == 0 { &mut wide } else { narrow.as_flattened_mut() };
        let (source, target) = room.split_at_mut(width);
        self.outbox.prepare(width);
        let again = std::mem::take(&mut self.waiting);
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
            self.visit(number, source, target)?;
            work += self.targets.labels.len();
        }
        Ok(())
    }

    #[inline(always)]
    fn visit(&mut self, number: u32, source: &[u64], target: &mut [u64]) -> Done {
        let task = Task { needs_only_targets: true, ..self.goal.task(number.into(), self.tally.reduced) };
        loop {
            self.targets.clear(1);
            let expanded = self.expander.expand(&self.layout, source, target, task, &mut self.targets);
            if let Err(event) = expanded {
                self.tally.add(self.targets.tally);
                self.finding = self.finding.take().into_iter().chain([Finding::new(event, source)?]).min();
            } else if !self.targets.misfits.is_empty() || self.keeps_graph && !self.waiting.is_empty() {
                // The rows of a graph must come in order, so all that follow a waiting state wait too.
                self.misfits.append(&mut self.targets.misfits);
                self.waiting.push(number);
            } else if self.goal.needs_spelling(&self.expander, &self.targets) {
                self.expander = Expander::new(self.space, true);
                continue;
            } else if self.finding.is_none() {
                self.send(source.len())?;
            }
            return Ok(());
        }
    }

    #[inline(always)]
    fn send(&mut self, width: usize) -> Done {
        let bytes = self.states.rows.stride.bytes;
        self.tally.add(self.targets.tally);
        for (&label, (hash, target)) in self.targets.labels.iter().zip(self.targets.iter(width)) {
            let owner = self.outbox.add(hash, target, bytes, self.keeps_graph);
            if self.keeps_graph {
                self.graph
                    .edges
                    .push(Edge { label: self.alphabet.adopt(self.space, label).0, target: owner });
            }
        }
        if self.keeps_graph {
            self.graph.end_row()?;
        }
        Ok(())
    }

    /// The level of one of this worker's states.
    pub fn level_of(&self, number: u32) -> usize {
        self.starts.partition_point(|&start| start <= number) - 1
    }

    pub fn words(&self, number: u32) -> Vec<u64> {
        let mut words = vec![0; self.layout.packing().words()];
        self.states.rows.read_into(number, &mut words);
        words
    }

    /// The states from the initial one to one of a level, in this process's own codes.
    pub fn path_to(&mut self, mesh: &mut Mesh, mut state: Vec<u64>, level: usize) -> Done<Vec<Vec<u32>>> {
        mesh.budget.begin("rebuilding the trail");
        state.resize(self.layout.packing().words(), 0);
        let mut path = vec![self.layout.unpack(&state)];
        for level in (0..level).rev() {
            let parent = self.parent(mesh, level, &path[path.len() - 1])?;
            path.push(self.layout.unpack(&parent));
        }
        path.reverse();
        Ok(path)
    }

    /// No parent is stored: all workers look for one among their states of the level before.
    fn parent(&mut self, mesh: &mut Mesh, level: usize, child: &[u32]) -> Done<Vec<u64>> {
        let mut candidates = self.starts[level]..self.starts[level + 1];
        let mut words = vec![0; self.layout.packing().words()];
        // A reduction that may have been given up is left out, since the whole space has all its steps.
        let may_reduce = self.goal.always_reduces;
        loop {
            let is_found = candidates.by_ref().take(PARENTS_TRIED).any(|candidate| {
                self.states.rows.read_into(candidate, &mut words);
                step_between(&mut *self.expander.stepper, &self.layout.unpack(&words), child, may_reduce)
                    .is_some()
            });
            mesh.check()?;
            let answers = mesh.share(&(is_found.then(|| words.clone()), candidates.is_empty()))?;
            let is_over = answers.iter().all(|&(_, is_over)| is_over);
            match answers.into_iter().find_map(|(parent, _)| parent) {
                Some(parent) => return Ok(parent),
                None => assert!(!is_over, "a state of that level found it"),
            }
        }
    }

    /// This worker's share of the graph, after a search that kept it and had no event.
    pub fn into_shard(self, mesh: &mut Mesh) -> Done<Shard> {
        let Levels { alphabet, states, graph, .. } = self;
        drop(states);
        Shard { labels: alphabet.labels().to_vec(), ..graph }.with_agreed_labels(mesh)
    }
}
