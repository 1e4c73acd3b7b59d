//! The transitions of a state in the agreed layout, alone or in step with a monitor.

use pahub_check::{Advance, Failure, Monitor, Scene};
use pahub_engine::{FIRST_PASSING_STEP, Fault, Network, Preserved, Stepper};
use pahub_explore::Wanted;
use pahub_explore::parts::{Alphabet, CUT, Fields, Misfits, Patches, hash};
use pahub_ir::{Mark, Pos};
use pahub_lts::Relabelling;
use serde::{Deserialize, Serialize};

use crate::Done;
use crate::layout::{Layout, News, POSITION};
use crate::scene::InHand;

/// The label with which a run that has ended repeats its state.
pub(crate) const STUTTER: u32 = CUT - 1;

/// What ends a search at a state. Of those in one level, the least counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Event {
    Deadlock,
    /// The monitor has found its run.
    Found,
    /// The state has a step in which an assertion fails.
    Failure,
    /// The monitor cannot follow the property any further.
    Branches,
    /// A run-time error, with its file, line and column.
    ModelFault(String, [u32; 3]),
    PropertyFault(String, [u32; 3]),
}

impl Event {
    fn of(kind: fn(String, [u32; 3]) -> Event, fault: &Fault) -> Event {
        kind(fault.message.clone(), [fault.pos.file, fault.pos.line, fault.pos.column])
    }

    pub fn fault(&self) -> Option<Box<Fault>> {
        let (Event::ModelFault(message, place) | Event::PropertyFault(message, place)) = self else {
            return None;
        };
        Some(Fault::error(message, Pos { file: place[0], line: place[1], column: place[2] }))
    }
}

/// The transitions of one state.
#[derive(Default)]
pub(crate) struct Transitions {
    pub labels: Vec<u32>,
    /// The words of their targets. More may follow, which mean nothing.
    pub targets: Vec<u64>,
    pub hashes: Vec<u64>,
}

pub(crate) struct Successors<'n> {
    network: &'n Network,
    stepper: Stepper<'n>,
    has_labels: bool,
    pub alphabet: Alphabet<'n>,
    patches: Patches,
    pub layout: Layout,
    monitor: Option<&'n mut dyn Monitor>,
    pub wanted: Wanted,
    pub preserved: Option<Preserved>,
    /// The states that were not expanded in full.
    pub reduced: u64,
    /// Of the state last expanded. They mean nothing if it has added misfits.
    pub found: Transitions,
    pub misfits: Misfits,
    unwatched: Transitions,
    moves: Vec<(Option<usize>, u32)>,
    /// A hash table of transitions, each with the count of the expansion that wrote it.
    seen: Vec<(u64, usize)>,
    stamp: u64,
}

impl<'n> Successors<'n> {
    pub fn new(
        network: &'n Network,
        relabelling: &'n Relabelling,
        monitor: Option<&'n mut dyn Monitor>,
    ) -> Successors<'n> {
        let (patches, wanted, found, misfits, unwatched, moves, seen) = Default::default();
        let has_labels = !relabelling.is_empty() || monitor.is_some();
        Successors {
            network,
            stepper: if has_labels { Stepper::new(network) } else { Stepper::new(network).without_labels() },
            has_labels,
            alphabet: Alphabet::new(network, relabelling),
            layout: Layout::new(network.initial().len()),
            preserved: None,
            reduced: 0,
            stamp: 0,
            patches,
            monitor,
            wanted,
            found,
            misfits,
            unwatched,
            moves,
            seen,
        }
    }

    /// Spells labels from now on, which can cost as much as all else. False if it did so already.
    pub fn spell_labels(&mut self) -> bool {
        if !self.has_labels {
            (self.stepper, self.patches) = (Stepper::new(self.network), Patches::default());
        }
        !std::mem::replace(&mut self.has_labels, true)
    }

    /// The words of the initial state, on whose values all workers agree without being told.
    pub fn initial(&mut self) -> Vec<u64> {
        let position = self.monitor.as_mut().map_or(0, |monitor| monitor.initial());
        let codes: Vec<_> =
            (0..).zip(self.network.initial().iter().copied()).chain([(POSITION, position)]).collect();
        self.misfits.0.extend(codes.iter().filter(|(_, code)| *code != 0));
        self.news().iter().for_each(|news| self.adopt(news));
        let mut words = vec![0; self.layout.words()];
        codes.into_iter().for_each(|(slot, code)| _ = self.layout.set(&mut words, slot, code));
        words
    }

    /// What the layout lacks for the misfits so far.
    pub fn news(&mut self) -> Vec<News> {
        let mut met = rustc_hash::FxHashSet::default();
        let misfits = self.misfits.0.drain(..).filter(|&misfit| met.insert(misfit));
        let news = misfits.map(|(slot, code)| match &self.monitor {
            Some(monitor) if slot == POSITION => News::Value(slot, monitor.export(code)),
            _ => self
                .stepper
                .export(slot, code)
                .map_or(News::Code(slot, code), |words| News::Value(slot, words)),
        });
        news.collect()
    }

    pub fn adopt(&mut self, news: &News) {
        match (news, &mut self.monitor) {
            (&News::Code(slot, code), _) => self.layout.make_room(slot, code),
            (News::Value(POSITION, words), Some(monitor)) => {
                self.layout.agree_on(POSITION, monitor.import(words))
            }
            (News::Value(slot, words), _) => self.layout.agree_on(*slot, self.stepper.import(*slot, words)),
        }
    }

    /// Leaves the transitions of a state in `found`.
    #[inline(always)]
    pub fn expand(&mut self, source: &[u64]) -> Done<Option<Event>> {
        self.layout.unpack(source);
        if let Err(fault) = self.step() {
            return Ok(Some(Event::of(Event::ModelFault, &fault)));
        }
        self.patches.keep_valid(self.stepper.epoch(), &self.layout);
        let steps = self.stepper.step_numbers();
        let width = source.len();
        let Transitions { labels, targets, .. } = &mut self.found;
        if targets.len() < steps.len() * width {
            targets.resize(steps.len() * width, 0);
        }
        labels.clear();
        let mut has_failure = false;
        let misfits = self.misfits.0.len();
        for &number in steps {
            let target = &mut targets[labels.len() * width..][..width];
            let (label, fails) = match self.patches.get(number, width) {
                Some(patch) => {
                    patch.apply(source, target);
                    (patch.label(), patch.fails())
                }
                None => {
                    let label = self.alphabet.translate(self.stepper.step(number).0.label);
                    let tools = (&self.stepper, &self.layout, &mut self.patches);
                    (label, apply_anew(tools, (number, label), (source, target), &mut self.misfits))
                }
            };
            if label != CUT {
                has_failure |= fails;
                labels.push(label);
            }
        }
        if has_failure && self.wanted.failures {
            return Ok(Some(Event::Failure));
        } else if labels.is_empty() && self.wanted.deadlocks && !self.stepper.marks().contains(Mark::End) {
            return Ok(Some(Event::Deadlock));
        } else if self.monitor.is_some()
            && self.misfits.0.len() == misfits
            && let event @ Some(_) = self.watch(source)?
        {
            return Ok(event);
        }
        let Transitions { labels, targets, hashes } = &mut self.found;
        hashes.clear();
        hashes.extend(targets[..labels.len() * width].chunks_exact(width).map(hash));
        Ok(None)
    }

    #[inline(always)]
    fn step(&mut self) -> Result<(), Box<Fault>> {
        self.stepper.expand(self.layout.state())?;
        if let Some(preserved) = self.preserved {
            let passes = |label| self.alphabet.can_be_ample(label, preserved);
            self.reduced += u64::from(self.stepper.reduce(self.layout.state(), preserved, passes)?);
        }
        Ok(())
    }

    /// Replaces the transitions of the model by those of its product with the monitor.
    #[inline(never)]
    fn watch(&mut self, source: &[u64]) -> Done<Option<Event>> {
        let Some(monitor) = &mut self.monitor else { return Ok(None) };
        std::mem::swap(&mut self.found, &mut self.unwatched);
        let state = self.layout.state();
        let width = source.len();
        let model = &self.unwatched;
        let sight = self.stepper.sight(state);
        let mut graph =
            InHand { stepper: &mut self.stepper, state, labels: &self.alphabet.labels, fault: None };
        let mut scene = Scene { graph: &mut graph, labels: &model.labels, sight };
        self.moves.clear();
        match monitor.advance(self.layout.position(), &mut scene, &mut self.moves) {
            Ok(Advance::GoesOn) => {}
            Ok(Advance::Found) => return Ok(Some(Event::Found)),
            Ok(Advance::Branches) => return Ok(Some(Event::Branches)),
            Err(Failure::Property(fault, _)) => return Ok(Some(Event::of(Event::PropertyFault, &fault))),
            Err(Failure::Stop(stop)) => {
                return graph
                    .fault
                    .map(|fault| Some(Event::of(Event::ModelFault, &fault)))
                    .ok_or(stop.into());
            }
        }
        let Transitions { labels, targets, .. } = &mut self.found;
        labels.clear();
        targets.resize(self.moves.len() * width, 0);
        for (&(transition, position), target) in self.moves.iter().zip(targets.chunks_exact_mut(width)) {
            target
                .copy_from_slice(transition.map_or(source, |index| &model.targets[index * width..][..width]));
            labels.push(transition.map_or(STUTTER, |index| model.labels[index]));
            if !self.layout.set(target, POSITION, position) {
                self.misfits.0.push((POSITION, position));
            }
        }
        Ok(None)
    }

    /// Gives the label `CUT` to each transition that repeats an earlier one. True if any does.
    #[inline(always)]
    pub fn drop_repetitions(&mut self, width: usize) -> bool {
        let Transitions { labels, targets, hashes } = &mut self.found;
        if self.seen.len() < 4 * labels.len() {
            self.seen = vec![(0, 0); (4 * labels.len()).next_power_of_two().max(512)];
        }
        self.stamp += 1;
        let seen = &mut self.seen[..];
        let stamp = self.stamp;
        let mut repeats = false;
        let target = |index: usize| &targets[index * width..][..width];
        'transitions: for (index, &hash) in hashes.iter().enumerate() {
            let mut place =
                ((hash >> 32) as usize).wrapping_add(labels[index] as usize * 7) & (seen.len() - 1);
            while seen[place].0 == stamp {
                let other = seen[place].1;
                if labels[other] == labels[index] && target(other) == target(index) {
                    (labels[index], repeats) = (CUT, true);
                    continue 'transitions;
                }
                place = (place + 1) & (seen.len() - 1);
            }
            seen[place] = (stamp, index);
        }
        repeats
    }
}

/// Makes the target of a step that has no patch yet, and tells whether an assertion fails in it.
#[inline(never)]
fn apply_anew(
    (stepper, layout, patches): (&Stepper, &Layout, &mut Patches),
    (number, label): (u32, u32),
    (source, target): (&[u64], &mut [u64]),
    misfits: &mut Misfits,
) -> bool {
    let (step, writes) = stepper.step(number);
    let writes = if label == CUT { &[] } else { writes };
    if number < FIRST_PASSING_STEP {
        patches.prepare((number, label, step.fails), writes, layout, misfits).apply(source, target);
    } else {
        target.copy_from_slice(source);
        misfits.0.extend(writes.iter().filter(|&&(slot, code)| !layout.set(target, slot, code)));
    }
    step.fails
}
