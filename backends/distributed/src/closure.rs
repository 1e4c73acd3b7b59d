//! Signatures for branching bisimulation, where a state also has the moves that it reaches by inert steps.
//!
//! Those sets can be huge, so none is built. A state gets a word with a bit for each of its own moves, and bits flow
//! backwards along inert steps until nothing changes, round cycles too. In a *sketch*, hashes give the bits. Equivalent
//! states have equal sketches, so a split is always right, but a difference can be missed. When sketches split nothing
//! more, the moves of each block are numbered and tried 64 at a time, which misses none.

use std::cell::Cell;

use pahub_lts::{Edge, INTERNAL};

use crate::partition::{Partition, mix};
use crate::quotient::Slice;
use crate::{Done, Mesh, Shard};

/// The inert steps to this worker's states: for each, a row of their sources.
pub(crate) struct Inert {
    starts: Vec<u32>,
    sources: Vec<u32>,
}

impl Inert {
    pub fn of(mesh: &mut Mesh, partition: &Partition) -> Done<Inert> {
        let locate = mesh.locator();
        let states = partition.graph.states();
        let me = mesh.me as u32;
        let workers = mesh.workers as u32;
        let steps = || {
            states.clone().flat_map(move |state| {
                let inert =
                    partition.internal_moves(state).filter(move |&found| partition.is_inert(state, found));
                inert.map(move |found| (locate(found.edge.target), state * workers + me))
            })
        };
        let mut starts = vec![0u32; states.len() + 1];
        mesh.scatter(steps().map(|(target, _)| target), |targets| {
            targets.iter().for_each(|&target| starts[target as usize] += 1);
            Ok(())
        })?;
        let total = starts
            .iter_mut()
            .try_fold(0u32, |before, count| before.checked_add(*count).inspect(|&sum| *count = sum));
        let mut sources = vec![0; total.ok_or(pahub_base::Stop::Limit(pahub_base::Limit::Size))? as usize];
        mesh.scatter(steps().map(|((to, target), source)| (to, [target, source])), |steps| {
            for &[target, source] in steps {
                starts[target as usize] -= 1;
                sources[starts[target as usize] as usize] = source;
            }
            Ok(())
        })?;
        Ok(Inert { starts, sources })
    }

    fn sources(&self, state: u32) -> &[u32] {
        &self.sources[self.starts[state as usize] as usize..self.starts[state as usize + 1] as usize]
    }

    /// Gives each state the bits of all that it reaches.
    fn close(&self, mesh: &mut Mesh, words: &mut [u64]) -> Done {
        let words = Cell::from_mut(words).as_slice_of_cells();
        let locate = mesh.locator();
        let is_due = |state: u32| words[state as usize].get() != 0 && !self.sources(state).is_empty();
        let mut due: Vec<u32> = (0..words.len() as u32).filter(|&state| is_due(state)).collect();
        let is_waiting: Vec<Cell<bool>> = (0..words.len() as u32).map(|state| is_due(state).into()).collect();
        while mesh.sum(due.len())? > 0 {
            // Later states are mostly further from the start, and so have bits for the earlier ones.
            due.sort_unstable_by(|first, second| second.cmp(first));
            let messages = std::mem::take(&mut due).into_iter().flat_map(|state| {
                is_waiting[state as usize].set(false);
                let word = words[state as usize].get();
                let sources = self.sources(state).iter().map(move |&source| locate(source));
                sources.map(move |(to, source)| (to, [source, word as u32, (word >> 32) as u32]))
            });
            mesh.scatter(messages, |messages| {
                for &[state, low, high] in messages {
                    let word = &words[state as usize];
                    let bits = u64::from(high) << 32 | u64::from(low);
                    let gains = bits & !word.replace(word.get() | bits) != 0;
                    due.extend(
                        (gains && is_due(state) && !is_waiting[state as usize].replace(true))
                            .then_some(state),
                    );
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    pub fn sketches(self, mesh: &mut Mesh, partition: &Partition) -> Done<Vec<u64>> {
        let own = |state| {
            let moves = partition.moves(state).filter(|&found| !partition.is_inert(state, found));
            moves.fold(0, |word, found| word | 1 << (partition.hash(found) >> 58))
        };
        let mut words: Vec<u64> = partition.graph.states().map(own).collect();
        self.close(mesh, &mut words).map(|()| words)
    }

    /// A fingerprint of each state's exact signature.
    pub fn fingerprints(self, mesh: &mut Mesh, partition: &Partition) -> Done<Vec<u64>> {
        let mut fingerprints = vec![0; partition.blocks.len()];
        for slice in partition.slices(mesh)? {
            self.fill_slice(mesh, partition, &slice, &mut fingerprints)?;
        }
        Ok(fingerprints)
    }

    fn fill_slice(
        &self,
        mesh: &mut Mesh,
        partition: &Partition,
        slice: &Slice,
        fingerprints: &mut [u64],
    ) -> Done {
        let mut rows = Shard::default();
        let locate = mesh.locator();
        partition.add_rows(mesh, slice, true, &mut rows)?;
        let row = |block: u32| rows.row(locate(block).1 - slice.start);
        let block_of = move |state: u32| partition.blocks[state as usize];
        // A block without inert steps needs no pass.
        let passes = |block: u32| match row(block).binary_search(&Edge { label: INTERNAL, target: block }) {
            Ok(_) => row(block).len().div_ceil(64) as u32,
            Err(_) => 0,
        };
        let mut open = Vec::new();
        let mut hashes = Vec::new();
        let questions =
            partition.members(mesh, slice).map(|state| (state, locate(block_of(state)).0, block_of(state)));
        mesh.look_up(questions, passes, |state, passes| match passes {
            0 => fingerprints[state as usize] = partition.fingerprint(state, &mut hashes),
            _ => open.push((state, passes)),
        })?;
        let mut words = vec![0u64; fingerprints.len()];
        let mut pass = 0;
        while mesh.sum(open.len())? > 0 {
            let questions = open.iter().flat_map(|&(state, _)| {
                let moves = partition.moves(state).filter(move |&found| !partition.is_inert(state, found));
                moves.map(move |found| {
                    (state, locate(block_of(state)).0, [block_of(state), found.edge.label, found.block])
                })
            });
            mesh.look_up(
                questions,
                |[block, label, target]| {
                    row(block).partition_point(|&other| other < Edge { label, target }) as u32
                },
                |state, place| words[state as usize] |= u64::from(place / 64 == pass) << (place % 64),
            )?;
            self.close(mesh, &mut words)?;
            pass += 1;
            open.retain(|&(state, passes)| {
                let fingerprint = &mut fingerprints[state as usize];
                *fingerprint =
                    mix(mix(*fingerprint ^ partition.seed) ^ std::mem::take(&mut words[state as usize]));
                pass < passes
            });
        }
        Ok(())
    }
}
