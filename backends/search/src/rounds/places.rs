//! While no state is added, each has a *place* in the tables, which can serve as its number.

use pahub_base::Limit;

use super::visited::Visited;
use crate::packed::{Encoder, Spot, owner};

pub(crate) struct Places<'v> {
    pub visited: &'v Visited,
    /// The first place of each owner, and last the count of all.
    firsts: Vec<u32>,
}

impl<'v> Places<'v> {
    pub fn new(visited: &'v Visited) -> Result<Places<'v>, Limit> {
        let mut firsts = vec![0];
        for owner in &visited.owners {
            let end = firsts[firsts.len() - 1] as usize + owner.table.lanes();
            firsts.push(end.try_into().map_err(|_| Limit::Size)?);
        }
        Ok(Places { visited, firsts })
    }

    pub fn count(&self) -> u32 {
        self.firsts[self.firsts.len() - 1]
    }

    /// The state in a place.
    #[inline]
    pub fn read(&self, place: u32, words: &mut [u64]) {
        let Visited { owners, codec, .. } = self.visited;
        let owner = self.firsts.partition_point(|&first| first <= place) - 1;
        let read = |key: &mut [u64]| owners[owner].table.read((place - self.firsts[owner]) as usize, key);
        if codec.tree.is_none() {
            return read(words);
        }
        let mut root = [0];
        read(&mut root);
        codec.decode(&root, words);
    }
}

/// One thread's means to find the places of stored states, many at a time.
#[derive(Default)]
pub(crate) struct Finder {
    states: Vec<u64>,
    owners: Vec<usize>,
    spots: Vec<Spot>,
    encoder: Encoder,
}

impl Finder {
    #[inline(always)]
    pub fn ask(&mut self, places: &Places, hash: u64, words: &[u64]) {
        self.states.extend_from_slice(words);
        self.owners.push(owner(hash, places.visited.owners.len()));
    }

    /// Adds the places of the states that were asked for, in their order.
    #[inline]
    pub fn answer(&mut self, places: &Places, found: &mut Vec<u32>) {
        match places.visited.codec.width() {
            1 => self.answer_all(places, 1, found),
            width => self.answer_all(places, width, found),
        }
        self.states.clear();
        self.owners.clear();
    }

    #[inline(always)]
    fn answer_all(&mut self, places: &Places, width: usize, found: &mut Vec<u32>) {
        let Visited { owners, codec, .. } = places.visited;
        let asked = self.encoder.keys(codec, &self.states).chunks_exact(width).zip(&self.owners);
        self.spots.clear();
        self.spots.extend(asked.clone().map(|(key, &owner)| {
            let spot = owners[owner].table.spot(key);
            owners[owner].table.prefetch(spot, 0);
            spot
        }));
        let place = |((key, &owner), &spot): ((_, &usize), _)| {
            places.firsts[owner] + owners[owner].table.find(key, spot) as u32
        };
        found.extend(asked.zip(&self.spots).map(place));
    }
}
