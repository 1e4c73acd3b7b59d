//! The first phase of a round: the packed successors of a run of states.

use std::ops::Range;
use std::sync::Mutex;

use pahub_base::Budget;
use pahub_engine::{FIRST_PASSING_STEP, Fault, Preserved, Stepper};
use pahub_ir::Mark;
use pahub_lts::Batch;

use crate::alphabet::{Alphabet, CUT, Translation};
use crate::packing::{Misfits, Unpacked, hash};
use crate::patches::Patches;
use crate::search::{Finding, Halt, Wanted};
use crate::store::Store;
use crate::table::owner;
use crate::with_width;

/// The distinct transitions of consecutive states, in order.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Chunk {
    pub sources: Range<u32>,
    /// For each source, where its transitions end.
    pub ends: Vec<u32>,
    pub labels: Vec<u32>,
    /// For each source, if the task lists them.
    pub sights: Vec<u64>,
    /// By owner.
    pub probes: Vec<Probes>,
    pub misfits: Misfits,
    /// The sources that were not expanded in full.
    pub reduced: u32,
    /// Whether two steps were taken for one transition.
    pub has_repetition: bool,
    /// What ended the chunk early, and at which state.
    pub event: Option<(u32, Result<Finding, Halt>)>,
}

/// Before the words of a target: its hash, and the position of its transition in the chunk.
pub(crate) const PROBE_HEAD: usize = 2;

/// The targets that fall to one owner. Like all that threads write side by side, it has cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Probes {
    words: Vec<u64>,
    length: usize,
}

impl Probes {
    pub fn words(&self) -> &[u64] {
        &self.words[..self.length]
    }

    #[inline(always)]
    fn add(&mut self, length: usize) -> &mut [u64] {
        self.length += length;
        if self.words.len() < self.length {
            self.grow();
        }
        &mut self.words[self.length - length..][..length]
    }

    #[cold]
    fn grow(&mut self) {
        self.words.resize(self.length + self.length / 4 + 32, 0);
    }
}

/// A transition of the state in hand, in a hash table that finds repetitions.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// The count of the expansion that wrote it.
    stamp: u64,
    owner: u32,
    offset: u32,
}

#[repr(align(128))]
pub(crate) struct Expander<'n> {
    stepper: Stepper<'n>,
    patches: Patches,
    translation: Translation,
    source: Unpacked,
    /// Room for states that are too wide for the stack.
    wide: Vec<u64>,
    seen: Vec<Seen>,
    stamp: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    /// The states, if the sources are positions in a list.
    pub listed: Option<&'a [u32]>,
    pub wanted: Wanted,
    pub preserved: Option<Preserved>,
    pub budget: &'a Budget,
}

pub(crate) struct Round<'a, 'n> {
    pub store: &'a Store,
    pub alphabet: Mutex<&'a mut Alphabet<'n>>,
    pub owners: usize,
    pub task: Task<'a>,
}

impl<'n> Expander<'n> {
    pub fn new(stepper: Stepper<'n>) -> Expander<'n> {
        let (patches, translation, source, wide, stamp) = Default::default();
        Expander { stepper, patches, translation, source, wide, seen: vec![Seen::default(); 512], stamp }
    }

    pub fn expand(&mut self, round: &Round, chunk: &mut Chunk) {
        (chunk.reduced, chunk.has_repetition) = (0, false);
        chunk.ends.clear();
        chunk.labels.clear();
        chunk.sights.clear();
        chunk.misfits.0.clear();
        chunk.probes.resize_with(round.owners, Probes::default);
        chunk.probes.iter_mut().for_each(|probes| probes.length = 0);
        chunk.event = with_width!(round.store.packing.words(), self.expand_all(round, chunk));
    }

    fn expand_all<const WIDTH: usize>(
        &mut self,
        round: &Round,
        chunk: &mut Chunk,
    ) -> Option<(u32, Result<Finding, Halt>)> {
        let mut narrow = [[0; WIDTH]; 2];
        let mut wide = std::mem::take(&mut self.wide);
        wide.resize(2 * round.store.packing.words(), 0);
        let room = if WIDTH == 0 { &mut wide } else { narrow.as_flattened_mut() };
        let mut event = None;
        for source in chunk.sources.clone() {
            if let Some(found) = self.expand_state(round, source, room, chunk).transpose() {
                event = Some((source, found));
                break;
            }
        }
        self.wide = wide;
        event
    }

    #[inline(always)]
    fn expand_state(
        &mut self,
        round: &Round,
        number: u32,
        room: &mut [u64],
        chunk: &mut Chunk,
    ) -> Result<Option<Finding>, Halt> {
        if number % 64 == 63 {
            round.task.budget.check()?;
        }
        let packing = &round.store.packing;
        let width = room.len() / 2;
        let (source, target) = room.split_at_mut(width);
        round.store.read_into(round.task.listed.map_or(number, |states| states[number as usize]), source);
        let state = self.source.update(packing, source);
        let halt = |fault: Box<Fault>| Halt::Fault(*fault, Vec::new());
        self.stepper.expand(state).map_err(halt)?;
        if let Some(preserved) = round.task.preserved {
            let passes = |label| self.translation.can_be_ample(label, preserved, &round.alphabet);
            chunk.reduced += u32::from(self.stepper.reduce(state, preserved, passes).map_err(halt)?);
        }
        if round.task.listed.is_some() {
            chunk.sights.push(self.stepper.sight(state).unwrap_or(Batch::UNKNOWN_KEY));
        }
        self.patches.keep_valid(self.stepper.epoch(), packing);
        let steps = self.stepper.step_numbers();
        let first = chunk.labels.len();
        if self.seen.len() < 4 * steps.len() {
            self.seen = vec![Seen::default(); (4 * steps.len()).next_power_of_two()];
        }
        self.stamp += 1;
        let seen = &mut self.seen[..];
        let stamp = self.stamp;
        'steps: for &step in steps {
            let (label, fails) = match self.patches.get(step, width) {
                Some(patch) => {
                    patch.apply(source, target);
                    (patch.label(), patch.fails())
                }
                None => {
                    let tools = (&self.stepper, &mut self.patches, &mut self.translation);
                    apply_anew(tools, round, step, (source, target), &mut chunk.misfits)
                }
            };
            if label == CUT {
                continue;
            } else if fails && round.task.wanted.failures {
                return Ok(Some(Finding::Failure));
            }
            let hash = hash(target);
            let mut index = (hash as usize).wrapping_add(label as usize * 7) & (seen.len() - 1);
            while seen[index].stamp == stamp {
                let probe = &chunk.probes[seen[index].owner as usize].words[seen[index].offset as usize..];
                if probe[0] == hash
                    && chunk.labels[probe[1] as usize] == label
                    && probe[PROBE_HEAD..][..width] == *target
                {
                    chunk.has_repetition = true;
                    continue 'steps;
                }
                index = (index + 1) & (seen.len() - 1);
            }
            let owner = owner(hash, round.owners);
            let probes = &mut chunk.probes[owner];
            seen[index] = Seen { stamp, owner: owner as u32, offset: probes.length as u32 };
            let probe = probes.add(PROBE_HEAD + width);
            (probe[0], probe[1]) = (hash, chunk.labels.len() as u64);
            probe[PROBE_HEAD..].copy_from_slice(target);
            chunk.labels.push(label);
        }
        chunk.ends.push(chunk.labels.len() as u32);
        let is_deadlock = chunk.labels.len() == first && !self.stepper.marks().contains(Mark::End);
        Ok((is_deadlock && round.task.wanted.deadlocks).then_some(Finding::Deadlock))
    }
}

/// Makes the target of a step that has no patch yet. Gives its label, and whether an assertion fails in it.
#[inline(never)]
fn apply_anew(
    (stepper, patches, translation): (&Stepper, &mut Patches, &mut Translation),
    round: &Round,
    number: u32,
    (source, target): (&[u64], &mut [u64]),
    misfits: &mut Misfits,
) -> (u32, bool) {
    let ((step, writes), packing) = (stepper.step(number), &round.store.packing);
    let label = translation.of(step.label, &round.alphabet);
    let writes = if label == CUT { &[] } else { writes };
    if number < FIRST_PASSING_STEP {
        patches.prepare((number, label, step.fails), writes, packing, misfits).apply(source, target);
    } else {
        target.copy_from_slice(source);
        misfits.0.extend(writes.iter().filter(|&&(slot, code)| !packing.set(target, slot, code)));
    }
    (label, step.fails)
}
