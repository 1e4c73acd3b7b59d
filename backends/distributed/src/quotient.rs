//! The graph of the blocks of a partition. Each block's moves go to the worker that numbered it.

use std::ops::Range;

use pahub_lts::Edge;

use crate::partition::{Partition, mix};
use crate::{Done, Mesh, Shard};

/// The blocks are taken in so many slices, so that the graph and its quotient are never both whole.
const SLICES: u32 = 8;
const RECENT_MOVES: usize = 1 << 16;

/// The blocks whose indices, at their owners, lie in a range.
pub(crate) type Slice = Range<u32>;

impl Partition {
    pub fn slices(&self, mesh: &mut Mesh) -> Done<Vec<Slice>> {
        let most = mesh.share(&self.owned)?.into_iter().max().unwrap_or(1);
        let length = most.div_ceil(SLICES);
        Ok((0..most).step_by(length as usize).map(|start| start..most.min(start + length)).collect())
    }

    /// This worker's states in the blocks of a slice.
    pub fn members<'p>(&'p self, mesh: &Mesh, slice: &Slice) -> impl Iterator<Item = u32> + use<'p> {
        let locate = mesh.locator();
        let slice = slice.clone();
        self.graph.states().filter(move |&state| slice.contains(&locate(self.blocks[state as usize]).1))
    }

    /// Adds a sorted row for each of this worker's blocks in a slice. Inert steps, if they are kept, are loops.
    pub fn add_rows(&self, mesh: &mut Mesh, slice: &Slice, keeps_inert: bool, rows: &mut Shard) -> Done {
        let moves = self.members(mesh, slice).flat_map(|state| {
            let kept = self.moves(state).filter(move |&found| keeps_inert || !self.is_inert(state, found));
            kept.map(move |found| [self.blocks[state as usize], found.edge.label, found.block])
        });
        let mut recent = vec![[u32::MAX; 3]; RECENT_MOVES];
        let locate = mesh.locator();
        let news = moves.filter(|&found @ [block, label, target]| {
            let place = mix((u64::from(block) << 32 | u64::from(target)) ^ u64::from(label) << 20) as usize;
            std::mem::replace(&mut recent[place % RECENT_MOVES], found) != found
        });
        let mut gathered = Vec::<[u32; 3]>::new();
        let mut distinct = 0;
        let tidy = |moves: &mut Vec<[u32; 3]>| {
            moves.sort_unstable_by_key(|&[block, label, target]| {
                (u64::from(block) << 32 | u64::from(label), target)
            });
            moves.dedup();
            moves.len()
        };
        let share = self.graph.edges.len() / SLICES as usize;
        mesh.scatter(news.map(|found| (locate(found[0]).0, found)), |moves| {
            gathered.extend_from_slice(moves);
            if gathered.len() > 2 * distinct.max(share) + RECENT_MOVES {
                distinct = tidy(&mut gathered);
            }
            Ok(())
        })?;
        tidy(&mut gathered);
        let mut gathered = gathered.into_iter().peekable();
        for block in (slice.start..slice.end.min(self.owned)).map(|index| mesh.global(index)) {
            let row = std::iter::from_fn(|| gathered.next_if(|found| found[0] == block));
            rows.edges.extend(row.map(|[_, label, target]| Edge { label, target }));
            rows.end_row()?;
        }
        Ok(())
    }

    pub fn into_quotient(mut self, mesh: &mut Mesh) -> Done<Shard> {
        let mut quotient = Shard { labels: std::mem::take(&mut self.graph.labels), ..Shard::default() };
        for slice in self.slices(mesh)? {
            self.add_rows(mesh, &slice, false, &mut quotient)?;
            let locate = mesh.locator();
            self.graph.keep_rows(|state| locate(self.blocks[state]).1 >= slice.end);
        }
        Ok(quotient)
    }
}
