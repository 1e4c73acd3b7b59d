//! From a packed state to the packed targets of its transitions. Every driver spends most of its time here.

use pahub_base::Limit;
use serde::{Deserialize, Serialize};

use crate::packed::{Layout, Misfits, Patches, Shares, Unpacked, hash, owner};
use crate::space::{Colour, Event, Expansion, Gap, LabelId, NextState, Space, Step, StepId};

/// The events that end a search, besides those that a space raises itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    pub deadlocks: bool,
    /// Assertions and invariants that fail.
    pub failures: bool,
}

/// How a state is to be expanded.
#[derive(Clone, Copy, Default)]
pub struct Task {
    pub wanted: Wanted,
    /// A larger gap raises [`Limit::Labels`].
    pub tolerated: Gap,
    pub may_reduce: bool,
    /// See [`NextState::defer_proviso`].
    pub defers_proviso: bool,
    /// Whether steps with the same label and target are all listed.
    pub keeps_repetitions: bool,
    /// Whether nothing is asked of the stepper afterwards, so that it need not see the state.
    pub needs_only_targets: bool,
}

/// A *probe* is a target on its way to a hash table: its hash, the position of its transition, and then its words.
pub(crate) const PROBE_HEAD: usize = 2;

/// The probes that fall to one owner. Like all that threads write side by side, it has cache lines of its own.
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
        let start = self.length;
        self.length = start + length;
        if self.words.len() < start + length {
            self.grow();
        }
        &mut self.words[start..start + length]
    }

    #[cold]
    fn grow(&mut self) {
        self.words.resize(self.length + self.length / 4 + 32, 0);
    }
}

/// What has been counted and noticed in some states.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    pub transitions: u64,
    /// The count of the states that were not expanded in full.
    pub reduced: u64,
    pub has_met_failure: bool,
    pub lacks_labels: bool,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, other: Tally) {
        self.transitions += other.transitions;
        self.reduced += other.reduced;
        self.has_met_failure |= other.has_met_failure;
        self.lacks_labels |= other.lacks_labels;
    }
}

/// The transitions of one or more states, and what was noticed on the way.
#[derive(Default)]
pub struct Targets {
    pub labels: Vec<LabelId>,
    /// By owner.
    pub(crate) probes: Vec<Probes>,
    /// If there are any, the targets mean nothing: the layout must grow, and the states be expanded again.
    pub misfits: Misfits,
    /// Whether a step was left out that had the label and the target of another.
    pub has_repetition: bool,
    /// Whether the state last expanded was reduced to steps of which one goes back.
    pub goes_back: bool,
    /// It counts only the states that have raised no event.
    pub tally: Tally,
}

impl Targets {
    /// The targets to come are divided by their hashes among so many owners.
    #[inline]
    pub fn clear(&mut self, owners: usize) {
        self.labels.clear();
        self.misfits.clear();
        self.probes.resize_with(owners, Probes::default);
        self.probes.iter_mut().for_each(|probes| probes.length = 0);
        self.has_repetition = false;
        self.tally = Tally::default();
    }

    /// The hash and the words of each target, in the order of `labels`. There must be one owner.
    #[inline(always)]
    pub fn iter(&self, width: usize) -> impl DoubleEndedIterator<Item = (u64, &[u64])> {
        self.probes[0].words().chunks_exact(PROBE_HEAD + width).map(|probe| (probe[0], &probe[PROBE_HEAD..]))
    }
}

/// An entry of the hash table that finds repetitions among the transitions of one state.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// The count of the expansion that wrote it. Older entries are free, so the table is never cleared.
    stamp: u64,
    owner: u32,
    offset: u32,
}

/// One thread's means to expand packed states.
#[repr(align(128))]
pub struct Expander<'s> {
    pub stepper: Box<dyn NextState + 's>,
    pub spells_labels: bool,
    defers_proviso: bool,
    patches: Patches,
    shares: Shares,
    source: Unpacked,
    writes: Vec<(u32, u32)>,
    seen: Vec<Seen>,
    stamp: u64,
}

impl<'s> Expander<'s> {
    pub fn new(space: &'s dyn Space, spells_labels: bool) -> Expander<'s> {
        Expander {
            stepper: space.stepper(spells_labels),
            spells_labels,
            defers_proviso: false,
            patches: Patches::default(),
            shares: Shares::default(),
            source: Unpacked::default(),
            writes: Vec::new(),
            seen: vec![Seen::default(); 512],
            stamp: 0,
        }
    }

    /// The observation key of the state last expanded.
    pub(crate) fn key(&mut self) -> Option<u64> {
        self.stepper.observer().key(self.source.codes())
    }

    /// See [`crate::Observer::colours`].
    pub fn colours(&mut self, colours: &mut Vec<Colour>) -> bool {
        self.stepper.observer().colours(self.source.codes(), colours)
    }

    /// Adds the transitions of a state. `target` is room for one state. Callers give both a constant length where
    /// they can, and this is inlined, so that the loops over words unroll.
    #[inline(always)]
    pub fn expand(
        &mut self,
        layout: &impl Layout,
        source: &[u64],
        target: &mut [u64],
        task: Task,
        out: &mut Targets,
    ) -> Result<(), Event> {
        let width = source.len();
        if self.defers_proviso != task.defers_proviso {
            self.defers_proviso = task.defers_proviso;
            self.stepper.defer_proviso(task.defers_proviso);
        }
        let packing = layout.packing();
        let shared = if task.needs_only_targets {
            self.shares.find(source, packing.version, task.may_reduce)
        } else {
            None
        };
        let expansion = match shared {
            Some(steps) => Expansion { steps, ..Expansion::default() },
            None => {
                let codes = self.source.update(layout, source);
                let expanded = self.stepper.expand(codes, task.may_reduce);
                if expanded.is_err() {
                    self.shares.forget();
                }
                expanded?;
                if task.needs_only_targets {
                    self.shares.missed(&mut *self.stepper, codes, source, packing, task.may_reduce);
                }
                let expansion = self.stepper.expansion();
                self.shares.keep_valid(expansion.epoch);
                self.patches.keep_valid(expansion.epoch, packing);
                if expansion.is_failure | expansion.steps.is_empty() | (expansion.gap != Gap::None) {
                    judge(&*self.stepper, task, out)?;
                }
                expansion
            }
        };
        if self.seen.len() < 4 * expansion.steps.len() {
            self.seen = vec![Seen::default(); (4 * expansion.steps.len()).next_power_of_two()];
        }
        self.stamp += 1;
        let stamp = self.stamp;
        let seen = &mut self.seen[..];
        let seen_mask = seen.len() - 1;
        let length = PROBE_HEAD + width;
        let probes = &mut out.probes[..];
        let labels = &mut out.labels;
        let mut has_failure = false;
        'steps: for &id in expansion.steps {
            let Step { label, fails } = match self.patches.get(id, width) {
                Some(patch) => patch.apply(source, target),
                None => {
                    let step = describe(&*self.stepper, id, &mut self.writes);
                    target.copy_from_slice(source);
                    self.patches.apply_new(id, step, &self.writes, layout, target, &mut out.misfits);
                    step
                }
            };
            has_failure |= fails;
            let hash = hash(target);
            let mut index = (hash as usize).wrapping_add(label.index()) & seen_mask;
            while seen[index].stamp == stamp && !task.keeps_repetitions {
                let probe = &probes[seen[index].owner as usize].words[seen[index].offset as usize..];
                if probe[0] == hash
                    && labels[probe[1] as usize] == label
                    && probe[PROBE_HEAD..][..width] == *target
                {
                    out.has_repetition = true;
                    continue 'steps;
                }
                index = (index + 1) & seen_mask;
            }
            let owner = owner(hash, probes.len());
            let own = &mut probes[owner];
            seen[index] = Seen { stamp, owner: owner as u32, offset: own.length as u32 };
            let probe = own.add(length);
            probe[0] = hash;
            probe[1] = labels.len() as u64;
            probe[PROBE_HEAD..].copy_from_slice(target);
            labels.push(label);
        }
        out.tally.has_met_failure |= has_failure;
        if has_failure && task.wanted.failures {
            return Err(Event::Failure);
        }
        out.tally.transitions = out.labels.len() as u64;
        out.tally.reduced += u64::from(expansion.is_reduced());
        out.goes_back = expansion.goes_back;
        Ok(())
    }
}

#[inline(never)]
fn describe(stepper: &dyn NextState, id: StepId, writes: &mut Vec<(u32, u32)>) -> Step {
    writes.clear();
    stepper.writes(id, writes);
    stepper.step(id)
}

/// Raises the event that the state last expanded is, if it is one.
#[cold]
pub(crate) fn judge(stepper: &dyn NextState, task: Task, out: &mut Targets) -> Result<(), Event> {
    let expansion = stepper.expansion();
    out.tally.lacks_labels |= expansion.gap != Gap::None;
    out.tally.has_met_failure |= expansion.is_failure;
    if expansion.gap > task.tolerated {
        Err(Event::Limit(Limit::Labels))
    } else if expansion.is_failure && task.wanted.failures {
        Err(Event::Failure)
    } else if expansion.steps.is_empty() && !expansion.is_end && task.wanted.deadlocks {
        Err(Event::Deadlock)
    } else {
        Ok(())
    }
}
