//! The third phase of a round: the new states get the numbers that one thread would have given them.

use std::ops::Range;

use super::owner::Owner;
use crate::packed::Pool;
use crate::with_width;

/// Fewer new states are put in order by one thread.
const MANY: usize = 1 << 10;

/// For 64 transitions of the round: which are the first to a new state, and how many such come before them.
#[derive(Default)]
pub(super) struct Ranks(Vec<(u64, u32)>);

impl Ranks {
    /// Gives the count of the new states.
    pub fn combine(&mut self, owners: &[Owner]) -> usize {
        self.0.clear();
        let mut before = 0;
        for block in 0..owners[0].first_bits.len() {
            let bits = owners.iter().fold(0, |all, owner| all | owner.first_bits[block]);
            self.0.push((bits, before));
            before += bits.count_ones();
        }
        self.0.push((0, before));
        before as usize
    }

    /// So many new states were met before the transition at a position.
    #[inline(always)]
    pub fn of(&self, position: u32) -> u32 {
        let (bits, before) = self.0[position as usize / 64];
        before + (bits & !(u64::MAX << (position % 64))).count_ones()
    }

    /// Writes the keys of the new states in order. Each thread does so for a stretch of the transitions.
    pub fn place(&self, owners: &[Owner], width: usize, mut room: &mut [u64], pool: &Pool) {
        if let [owner] = owners {
            return room.copy_from_slice(&owner.new_keys);
        }
        let count = if room.len() < MANY * width { 1 } else { pool.size() };
        let bound = |part: usize| ((self.0.len() - 1) * part / count * 64) as u32;
        let stretch = |part: usize| {
            let positions = bound(part)..bound(part + 1);
            let length = (self.of(positions.end) - self.of(positions.start)) as usize * width;
            (positions, room.split_off_mut(..length).expect("there is room for all"))
        };
        pool.for_each(&mut (0..count).map(stretch).collect::<Vec<_>>(), |_, (positions, room)| {
            owners.iter().for_each(|owner| with_width!(width, self.place_own(owner, width, positions, room)));
        });
    }

    fn place_own<const WIDTH: usize>(
        &self,
        owner: &Owner,
        width: usize,
        positions: &Range<u32>,
        room: &mut [u64],
    ) {
        let width = if WIDTH == 0 { width } else { WIDTH };
        let [start, end] =
            [positions.start, positions.end].map(|bound| owner.firsts.partition_point(|&it| it < bound));
        let lowest = self.of(positions.start);
        for (&first, key) in
            owner.firsts[start..end].iter().zip(owner.new_keys[start * width..].chunks_exact(width))
        {
            room[(self.of(first) - lowest) as usize * width..][..width].copy_from_slice(key);
        }
    }
}
