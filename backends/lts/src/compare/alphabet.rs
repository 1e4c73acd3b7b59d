//! One numbering for the labels of two systems, which may spell them differently.

use pahub_base::Stop;
use pahub_ir::label::{Label, Spelling};
use rustc_hash::FxHashMap;

use crate::lts::offset;
use crate::{Edge, INTERNAL, Lts};

/// A letter stands for at most one text on each side, so labels that differ within a side stay different.
pub(super) struct Alphabet {
    /// Each letter's label on the left and on the right.
    letters: Vec<[Option<Label>; 2]>,
    by_label: [FxHashMap<Label, u32>; 2],
    by_key: FxHashMap<String, Vec<u32>>,
}

impl Alphabet {
    /// Equal texts are paired first, so that a looser match cannot take their place.
    pub(super) fn new<'a>(
        left: impl Iterator<Item = &'a Label>,
        right: impl Iterator<Item = &'a Label>,
    ) -> Alphabet {
        let mut alphabet = Alphabet {
            letters: vec![[None, None]],
            by_label: Default::default(),
            by_key: Default::default(),
        };
        for label in left {
            alphabet.letter(0, label);
        }
        for label in right {
            if alphabet.by_label[0].contains_key(label) {
                alphabet.letter(1, label);
            }
        }
        alphabet
    }

    pub(super) fn letter(&mut self, side: usize, label: &Label) -> u32 {
        if let Some(&letter) = self.by_label[side].get(label) {
            return letter;
        }
        let letter = if label.is_internal() { INTERNAL } else { self.partner_or_new(side, label) };
        self.letters[letter as usize][side] = Some(label.clone());
        self.by_label[side].insert(label.clone(), letter);
        letter
    }

    fn partner_or_new(&mut self, side: usize, label: &Label) -> u32 {
        let alike = self.by_key.entry(label.key()).or_default();
        let partner =
            self.by_label[1 - side].get(label).into_iter().chain(alike.iter()).copied().find(|&letter| {
                let sides = &self.letters[letter as usize];
                sides[side].is_none()
                    && sides[1 - side].as_ref().is_some_and(|other| other.corresponds_to(label))
            });
        partner.unwrap_or_else(|| {
            alike.push(self.letters.len() as u32);
            self.letters.push([None, None]);
            self.letters.len() as u32 - 1
        })
    }

    /// A letter's label, as the left side spells it if it has it.
    pub(super) fn label(&self, letter: u32) -> Label {
        let label = self.letters[letter as usize].iter().flatten().next().cloned();
        label.unwrap_or_else(|| Label::internal(Spelling::Cadp))
    }
}

/// Both systems side by side, and their initial states there.
pub(super) fn union(left: &Lts, right: &Lts) -> Result<(Lts, [u32; 2]), Stop> {
    offset(left.edges.len() + right.edges.len())?;
    offset(left.state_count() + right.state_count())?;
    let used = [left, right].map(|lts| {
        let mut used = vec![false; lts.labels.len()];
        lts.edges.iter().for_each(|edge| used[edge.label as usize] = true);
        lts.labels.iter().zip(used).map(|(label, used)| used.then_some(label)).collect::<Vec<_>>()
    });
    let mut alphabet = Alphabet::new(used[0].iter().flatten().copied(), used[1].iter().flatten().copied());
    let mut offsets = vec![0];
    let mut edges = Vec::new();
    for (side, lts) in [left, right].into_iter().enumerate() {
        let letters: Vec<u32> =
            used[side].iter().map(|label| label.map_or(INTERNAL, |l| alphabet.letter(side, l))).collect();
        let first_state = offsets.len() as u32 - 1;
        let first_edge = edges.len() as u32;
        offsets.extend(lts.offsets[1..].iter().map(|end| first_edge + end));
        let moved =
            |edge: &Edge| Edge { label: letters[edge.label as usize], target: first_state + edge.target };
        edges.extend(lts.edges.iter().map(moved));
    }
    let labels = (0..alphabet.letters.len() as u32).map(|letter| alphabet.label(letter)).collect();
    let roots = [left.initial, left.state_count() as u32 + right.initial];
    Ok((Lts::from_rows(left.initial, labels, offsets, edges), roots))
}
