//! The edges of a region, between the places of stored states.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Stored;
use super::region::Region;
use crate::expander::{Expander, Targets, Task};
use crate::packed::{Reader, hash};
use crate::rounds::{Finder, Places};
use crate::space::{Colour, Event, LabelId};
use crate::with_width;

/// So many states are expanded together, so that the misses of their targets in the processor's cache overlap.
const BATCH: usize = 16;

/// A bit for each place, which all threads share.
pub(crate) struct Marks(Vec<AtomicU64>);

impl Marks {
    pub fn new(places: u32, are_set: bool) -> Marks {
        Marks((0..places.div_ceil(64)).map(|_| AtomicU64::new(if are_set { u64::MAX } else { 0 })).collect())
    }

    #[inline]
    pub fn has(&self, place: u32) -> bool {
        self.0[place as usize / 64].load(Ordering::Relaxed) >> (place % 64) & 1 != 0
    }

    #[inline]
    pub fn add(&self, place: u32) {
        self.0[place as usize / 64].fetch_or(1 << (place % 64), Ordering::Relaxed);
    }

    #[inline]
    pub fn set(&self, place: u32, is_set: bool) {
        match is_set {
            true => self.add(place),
            false => _ = self.0[place as usize / 64].fetch_and(!(1 << (place % 64)), Ordering::Relaxed),
        }
    }
}

/// A few states that were taken from the log by their numbers.
pub(crate) struct Roots<'a> {
    all: &'a Places<'a>,
    reader: Reader<'a>,
    finder: Finder,
    pub numbers: Vec<u64>,
    pub places: Vec<u32>,
    pub words: Vec<u64>,
}

impl<'a> Roots<'a> {
    pub fn new(all: &'a Places<'a>) -> Roots<'a> {
        let reader = all.visited.log.reader();
        Roots {
            all,
            reader,
            finder: Finder::default(),
            numbers: Vec::new(),
            places: Vec::new(),
            words: Vec::new(),
        }
    }

    /// Takes the next few states at which the search of a region starts. False if there are none.
    pub fn load(&mut self, numbers: &mut impl Iterator<Item = u64>, region: &Region) -> Result<bool, Event> {
        let codec = &self.all.visited.codec;
        let width = codec.packing.words();
        self.numbers.clear();
        self.places.clear();
        self.words.resize(BATCH * width, 0);
        for number in numbers.filter(|&number| region.starts_at(number)) {
            let words = &mut self.words[self.numbers.len() * width..][..width];
            codec.decode(self.reader.key(number).map_err(Event::Limit)?, words);
            if region.has(codec.packing.code(words, 0)) {
                self.finder.ask(self.all, hash(words), words);
                self.numbers.push(number);
            }
            if self.numbers.len() == BATCH {
                break;
            }
        }
        self.words.truncate(self.numbers.len() * width);
        self.finder.answer(self.all, &mut self.places);
        Ok(!self.numbers.is_empty())
    }

    /// Keeps the states whose places pass a test.
    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        let width = self.all.visited.codec.packing.words();
        let mut kept = 0;
        for index in 0..self.places.len() {
            if keep(self.places[index]) {
                self.numbers[kept] = self.numbers[index];
                self.places[kept] = self.places[index];
                self.words.copy_within(index * width..(index + 1) * width, kept * width);
                kept += 1;
            }
        }
        self.numbers.truncate(kept);
        self.places.truncate(kept);
        self.words.truncate(kept * width);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub target: u32,
    pub label: LabelId,
    pub debts: u64,
}

/// The edges of some states.
#[derive(Default)]
pub(crate) struct Edges {
    list: Vec<Edge>,
    /// By state: where its edges end.
    ends: Vec<usize>,
    /// By state, in a game.
    pub refuter_chooses: Vec<bool>,
}

impl Edges {
    #[inline]
    pub fn of(&self, index: usize) -> &[Edge] {
        &self.list[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

/// One thread's means to find the edges of a region.
pub(crate) struct Walker<'a, 's> {
    pub stored: Stored<'a>,
    pub places: &'a Places<'a>,
    pub region: &'a Region<'a>,
    expander: &'a mut Expander<'s>,
    /// Room for a source and for a target.
    source: Vec<u64>,
    target: Vec<u64>,
    targets: Targets,
    colours: Vec<Colour>,
    finder: Finder,
    found: Vec<u32>,
    /// Whether the edges of the state last expanded have all their debts.
    pub is_exact: bool,
    pub expansions: u64,
}

impl<'a, 's> Walker<'a, 's> {
    pub fn new(
        stored: Stored<'a>,
        places: &'a Places,
        region: &'a Region,
        expander: &'a mut Expander<'s>,
    ) -> Self {
        let source = vec![0; stored.visited.codec.packing.words()];
        Walker {
            stored,
            places,
            region,
            expander,
            target: source.clone(),
            source,
            targets: Targets::default(),
            colours: Vec::new(),
            finder: Finder::default(),
            found: Vec::new(),
            is_exact: true,
            expansions: 0,
        }
    }

    /// The edges of the state in a place.
    pub fn expand(&mut self, place: u32, edges: &mut Edges) -> Result<(), Event> {
        let mut source = std::mem::take(&mut self.source);
        self.places.read(place, &mut source);
        let outcome = self.expand_all(&source, edges);
        self.source = source;
        outcome
    }

    /// The edges of some states of the region that lie side by side.
    pub fn expand_all(&mut self, sources: &[u64], edges: &mut Edges) -> Result<(), Event> {
        edges.list.clear();
        edges.ends.clear();
        edges.refuter_chooses.clear();
        with_width!(self.target.len(), self.list_edges(sources, edges))?;
        self.found.clear();
        self.finder.answer(self.places, &mut self.found);
        edges.list.iter_mut().zip(&self.found).for_each(|(edge, &place)| edge.target = place);
        Ok(())
    }

    fn list_edges<const WIDTH: usize>(&mut self, sources: &[u64], edges: &mut Edges) -> Result<(), Event> {
        let packing = &self.stored.visited.codec.packing;
        let width = if WIDTH == 0 { packing.words() } else { WIDTH };
        let task = Task { keeps_repetitions: true, ..self.stored.task };
        for source in sources.chunks_exact(width) {
            self.targets.clear(1);
            self.expander.expand(packing, source, &mut self.target[..width], task, &mut self.targets)?;
            let position = packing.code(source, 0);
            self.expansions += 1;
            match self.region {
                Region::Accepting(_) => {
                    self.colours.clear();
                    self.is_exact = self.expander.colours(&mut self.colours);
                }
                Region::Positions(_) => {
                    edges.refuter_chooses.push(self.expander.stepper.observer().refuter_chooses())
                }
                Region::Everything | Region::Reduced(..) => {}
            }
            let steps = self.targets.labels.iter().zip(self.targets.iter(width));
            for (index, (&label, (hash, words))) in steps.enumerate() {
                let debts = match self.region {
                    Region::Everything | Region::Positions(_) => Some(0),
                    Region::Accepting(acceptance) => acceptance.debts(position, self.colours[index]),
                    Region::Reduced(..) => (self.targets.tally.reduced > 0).then_some(0),
                };
                if let Some(debts) = debts {
                    self.finder.ask(self.places, hash, words);
                    edges.list.push(Edge { target: 0, label, debts });
                }
            }
            edges.ends.push(edges.list.len());
        }
        Ok(())
    }
}
