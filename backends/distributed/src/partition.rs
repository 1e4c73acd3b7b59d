//! A partition of a graph's states into blocks, of which each worker knows those of its own states and their targets.

use std::cell::Cell;

use pahub_base::Limit;
use pahub_lts::{Edge, INTERNAL};
use pahub_search::packed::{hash, owner};

use crate::set::Set;
use crate::{Done, Mesh, Shard, Trouble};

const RECENT_KEYS: usize = 1 << 14;

/// The targets of a worker's edges, as a set that knows the rank of each member.
struct Targets(Vec<(u64, u32)>);

impl Targets {
    fn of(edges: &[Edge]) -> Targets {
        let mut words =
            vec![(0u64, 0); edges.iter().map(|edge| edge.target as usize / 64 + 1).max().unwrap_or(0)];
        edges.iter().for_each(|edge| words[edge.target as usize / 64].0 |= 1 << (edge.target % 64));
        words.iter_mut().fold(0, |before, (bits, rank)| {
            *rank = before;
            before + bits.count_ones()
        });
        Targets(words)
    }

    fn members(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.0).flat_map(|(word, &(bits, _))| {
            let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * word + rest.trailing_zeros())
        })
    }

    #[inline]
    fn rank(&self, member: u32) -> usize {
        let (bits, before) = self.0[member as usize / 64];
        (before + (bits & !(u64::MAX << (member % 64))).count_ones()) as usize
    }
}

/// An edge, with the block of its target.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub edge: Edge,
    pub block: u32,
}

/// Blocks are numbered as states are, and the initial state's is 0.
pub(crate) struct Partition {
    pub graph: Shard,
    /// Whether internal steps within a block are inert.
    pub is_branching: bool,
    /// The block of each of this worker's states.
    pub blocks: Vec<u32>,
    targets: Targets,
    /// The block of each target, by its rank.
    target_blocks: Vec<u32>,
    /// The count of the blocks that this worker has numbered, and the count of all blocks.
    pub owned: u32,
    pub count: u64,
    pub seed: u64,
}

/// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
#[inline]
pub(crate) fn mix(word: u64) -> u64 {
    let word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ word >> 31
}

impl Partition {
    /// All states start in one block.
    pub fn new(mesh: &mut Mesh, graph: Shard, is_branching: bool) -> Done<Partition> {
        let internal = graph.edges.iter().filter(|edge| edge.label == INTERNAL).count();
        let targets = Targets::of(&graph.edges);
        Ok(Partition {
            is_branching: is_branching && mesh.sum(internal)? > 0,
            blocks: vec![0; graph.states().len()],
            target_blocks: vec![0; targets.members().count()],
            targets,
            owned: u32::from(mesh.me == 0),
            count: 1,
            seed: 0x9E37_79B9_7F4A_7C15,
            graph,
        })
    }

    #[inline]
    pub fn moves(&self, state: u32) -> impl Iterator<Item = Move> {
        self.graph.row(state).iter().map(|&edge| self.with_block(edge))
    }

    #[inline]
    pub fn internal_moves(&self, state: u32) -> impl Iterator<Item = Move> {
        self.graph.row(state).iter().filter(|edge| edge.label == INTERNAL).map(|&edge| self.with_block(edge))
    }

    #[inline]
    fn with_block(&self, edge: Edge) -> Move {
        Move { edge, block: self.target_blocks[self.targets.rank(edge.target)] }
    }

    #[inline]
    pub fn is_inert(&self, state: u32, Move { edge, block }: Move) -> bool {
        self.is_branching && edge.label == INTERNAL && block == self.blocks[state as usize]
    }

    #[inline]
    pub fn hash(&self, Move { edge, block }: Move) -> u64 {
        mix((u64::from(edge.label) << 32 | u64::from(block)) ^ self.seed)
    }

    /// A hash of the state's own moves, without those that it reaches by inert steps.
    pub fn fingerprint(&self, state: u32, hashes: &mut Vec<u64>) -> u64 {
        hashes.clear();
        hashes.extend(self.moves(state).map(|found| self.hash(found)));
        hashes.sort_unstable();
        hashes.chunk_by(PartialEq::eq).fold(self.seed, |all, equal| mix(all.wrapping_add(equal[0])))
    }

    /// Splits the blocks by a fingerprint for each state. False if none splits; their numbers change anyway.
    pub fn split(&mut self, mesh: &mut Mesh, fingerprints: Vec<u64>) -> Done<bool> {
        let blocks = Cell::from_mut(&mut self.blocks[..]).as_slice_of_cells();
        let locate = mesh.locator();
        let key = |state: u32| {
            let fingerprint = fingerprints[state as usize];
            [fingerprint as u32, (fingerprint >> 32) as u32, blocks[state as usize].get()]
        };
        let hash_of =
            |[low, high, block]: [u32; 3]| hash(&[u64::from(high) << 32 | u64::from(low), block.into()]);
        let (first_owner, first) = locate(self.graph.initial);
        let first =
            mesh.share(&(first_owner == mesh.me).then(|| key(first)))?[first_owner].unwrap_or_default();
        let mut keys = Set::new(size_of::<[u32; 3]>());
        let origin = hash_of(first);
        let budget = mesh.budget;
        if mesh.me == 0 {
            keys.add(bytemuck::bytes_of(&first), budget, drop)?;
        }
        // Without this cache, all the states of a large block would ask one worker.
        let recent = vec![Cell::new((first, 0)); RECENT_KEYS];
        let workers = mesh.workers;
        let questions = self.graph.states().filter_map(|state| {
            let key = key(state);
            let hash = hash_of(key);
            let place = &recent[(hash >> 32) as usize % RECENT_KEYS];
            let to = owner(hash ^ origin, workers);
            if place.get().0 == key {
                blocks[state as usize].set(place.get().1);
                return None;
            }
            Some(((state, key, place, to as u32), to, key))
        });
        mesh.consult(
            questions,
            |questions, answers| {
                keys.add(bytemuck::cast_slice(questions), budget, |number| answers.push(number))
            },
            |(state, key, place, to), number| {
                place.set((key, number.wrapping_mul(workers as u32).wrapping_add(to)));
                blocks[state as usize].set(place.get().1);
            },
        )?;
        self.owned = keys.count();
        self.seed = mix(self.seed);
        drop((keys, fingerprints));
        if (self.owned as usize + 1) * workers >= u32::MAX as usize {
            return Err(Trouble::Limit(Limit::Size, None));
        }
        let targets = self.target_blocks.iter_mut().zip(self.targets.members().map(locate));
        let questions = targets.map(|(block, (to, index))| (block, to, index));
        mesh.look_up(questions, |index| self.blocks[index as usize], |block, number| *block = number)?;
        let count = mesh.sum(self.owned as usize)?;
        budget.advance("reducing", count as usize, "blocks")?;
        Ok(std::mem::replace(&mut self.count, count) < count)
    }
}
