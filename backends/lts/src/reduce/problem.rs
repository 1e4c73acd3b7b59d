//! What the algorithms that refine a partition have in common.

use crate::lts::{Edge, INTERNAL, Lts};

/// An LTS to be partitioned. If `rank` is given, internal steps within a block are inert, and each
/// leads to a lower rank, except that an internal loop marks divergence and is never inert.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub lts: &'a Lts,
    pub rank: Option<&'a [u32]>,
}

impl Problem<'_> {
    /// Whether the transition is inert provided that it stays within a block.
    #[inline]
    pub(super) fn is_silent(self, source: u32, edge: Edge) -> bool {
        self.rank.is_some() && edge.label == INTERNAL && edge.target != source
    }
}

/// Scrambles a word, for the hashes of signatures.
#[inline]
pub(super) fn mix(word: u64) -> u64 {
    let product = u128::from(word) * 0x9e37_79b9_7f4a_7c15;
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93)
}
