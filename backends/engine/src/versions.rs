//! Numbers for the states that a long atomic run passes. Two states get the same number only if they are equal, and
//! that takes time and room by what a step writes, not by the size of the state.
//!
//! A version is a hash-consed Braun tree (Braun and Rem, "A logarithmic implementation of flexible arrays", 1983). It holds the
//! bits in which each slot differs from the first state.

use pahub_base::Numbering;

/// The default is that of the first state.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Version(u32);

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Node {
    difference: u32,
    children: [Version; 2],
}

pub(crate) struct Versions(Numbering<Node>);

impl Default for Versions {
    fn default() -> Versions {
        Versions(Numbering::of(Node::default()))
    }
}

impl Versions {
    /// The version of a state, given that of an earlier one and the old code of each write since.
    pub fn after(&mut self, version: Version, overwritten: &[(u32, u32)], state: &[u32]) -> Version {
        let is_first = |&(index, &(slot, _)): &(usize, &(u32, u32))| {
            overwritten[..index].iter().all(|&(earlier, _)| earlier != slot)
        };
        let firsts = overwritten.iter().enumerate().filter(is_first);
        firsts
            .fold(version, |version, (_, &(slot, old))| self.flip(version, slot, old ^ state[slot as usize]))
    }

    /// The version of a state, given an earlier state and its version.
    pub fn between(&mut self, version: Version, before: &[u32], after: &[u32]) -> Version {
        let code = |state: &[u32], slot: u32| state.get(slot as usize).copied().unwrap_or(0);
        let slots = 0..before.len().max(after.len()) as u32;
        slots.fold(version, |version, slot| self.flip(version, slot, code(before, slot) ^ code(after, slot)))
    }

    fn flip(&mut self, version: Version, slot: u32, bits: u32) -> Version {
        if bits == 0 {
            return version;
        }
        let mut node = self.0[version.0 as usize];
        match slot.checked_sub(1) {
            None => node.difference ^= bits,
            Some(below) => {
                let child = &mut node.children[below as usize % 2];
                *child = self.flip(*child, below / 2, bits);
            }
        }
        Version(self.0.number(node))
    }
}
