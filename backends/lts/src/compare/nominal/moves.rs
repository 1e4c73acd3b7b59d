//! States with names in their registers, and their moves among the names that an observer knows.
//!
//! The observer knows the names that either side holds. Any other name behaves like a new one, so one new name stands
//! for them all (Milner, Parrow and Walker, "A calculus of mobile processes", 1992).

use pahub_ir::label::Label;
use rustc_hash::FxHashSet;

use super::automaton::{Automaton, BLANK, Letter, Register};
use crate::INTERNAL;

/// A position in [`Known`], or `UNSEEN`.
pub(super) type Name = u32;

/// A name that a hidden step has made or received. It is new to the observer when it first shows.
const UNSEEN: Name = Name::MAX;

/// A state, and the name in each of its live registers.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Configuration {
    pub state: u32,
    names: Vec<Name>,
}

/// For each name that the observer knows: whether it may send it.
#[derive(Clone, Default)]
pub(super) struct Known(Vec<bool>);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct NewName {
    is_received: bool,
    can_be_sent: bool,
}

/// What the observer sees of a step.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Action {
    shape: u32,
    /// New names are numbered on from those that are known, in the order in which they show.
    names: Vec<Name>,
    new: Vec<NewName>,
}

pub(super) type Move = (Action, Configuration);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pair(pub [Configuration; 2]);

impl Action {
    pub fn is_internal(&self) -> bool {
        self.shape == INTERNAL
    }
}

impl Known {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn after(&self, action: &Action) -> Known {
        Known(self.0.iter().copied().chain(action.new.iter().map(|name| name.can_be_sent)).collect())
    }
}

impl Pair {
    /// An initial state holds no name that the observer knows.
    pub fn initial(left: u32, right: u32) -> Pair {
        Pair([left, right].map(|state| Configuration { state, names: Vec::new() }))
    }

    pub fn mirrored(&self) -> Pair {
        Pair([self.0[1].clone(), self.0[0].clone()])
    }
}

/// Numbers the names in the order in which they come, and gives the old number of each.
pub(super) fn renumber<'c>(configurations: impl IntoIterator<Item = &'c mut Configuration>) -> Vec<Name> {
    let mut old = Vec::new();
    let names = configurations.into_iter().flat_map(|configuration| &mut configuration.names);
    for name in names.filter(|name| **name != UNSEEN) {
        let place = old.iter().position(|known| known == name).unwrap_or(old.len());
        if place == old.len() {
            old.push(*name);
        }
        *name = place as Name;
    }
    old
}

impl Automaton {
    /// Takes configurations that were renumbered together.
    pub fn known<'c>(&self, configurations: impl IntoIterator<Item = &'c Configuration>) -> Known {
        let mut known = Vec::new();
        for Configuration { state, names } in configurations {
            for (&register, &name) in self.live(*state).iter().zip(names).filter(|(_, name)| **name != UNSEEN)
            {
                known.resize(known.len().max(name as usize + 1), false);
                known[name as usize] = self.registers[register as usize].can_be_sent;
            }
        }
        Known(known)
    }

    /// The moves by the letters that pass a test.
    fn moves_by(&self, from: &Configuration, known: &Known, wanted: impl Fn(&Letter) -> bool) -> Vec<Move> {
        let held: Vec<(Register, Name)> =
            self.live(from.state).iter().copied().zip(from.names.iter().copied()).collect();
        let mut moves = Vec::new();
        for (letter, target) in self.steps(from.state).filter(|(letter, _)| wanted(letter)) {
            let contents = self.bindings(letter, held.clone(), known);
            moves.extend(
                contents.into_iter().filter_map(|contents| self.take(letter, contents, target, known)),
            );
        }
        moves
    }

    pub fn moves(&self, from: &Configuration, known: &Known) -> Vec<Move> {
        self.moves_by(from, known, |_| true)
    }

    pub fn after(&self, from: &Configuration, action: &Action, known: &Known) -> Vec<Configuration> {
        let moves = self.moves_by(from, known, |letter| letter.shape == action.shape);
        moves.into_iter().filter(|(own, _)| own == action).map(|(_, target)| target).collect()
    }

    /// All that internal steps lead to, the nearest first.
    pub fn closure(
        &self,
        from: impl IntoIterator<Item = Configuration>,
        known: &Known,
    ) -> Vec<Configuration> {
        let mut seen = FxHashSet::default();
        let mut all: Vec<Configuration> = from.into_iter().filter(|it| seen.insert(it.clone())).collect();
        let mut next = 0;
        while let Some(configuration) = all.get(next) {
            let targets = self.after(configuration, &Action::default(), known);
            all.extend(targets.into_iter().filter(|it| seen.insert(it.clone())));
            next += 1;
        }
        all
    }

    /// The ways to fill the registers that a letter binds. What a state receives as new is any name that it does not
    /// hold, so it may be one that the other side holds.
    fn bindings(
        &self,
        letter: &Letter,
        held: Vec<(Register, Name)>,
        known: &Known,
    ) -> Vec<Vec<(Register, Name)>> {
        let mut ways = vec![held];
        for &register in &letter.binds {
            let is_received = self.registers[register as usize].is_received;
            let sendable = (0..).zip(&known.0).filter(|(_, can_be_sent)| is_received && **can_be_sent);
            let candidates: Vec<Name> = [UNSEEN].into_iter().chain(sendable.map(|(name, _)| name)).collect();
            for way in std::mem::take(&mut ways) {
                let is_free = |name: &&Name| **name == UNSEEN || way.iter().all(|(_, taken)| taken != *name);
                ways.extend(
                    candidates.iter().filter(is_free).map(|&name| [&way[..], &[(register, name)]].concat()),
                );
            }
        }
        ways
    }

    /// None if the observer would have to send a name that it has never seen.
    fn take(
        &self,
        letter: &Letter,
        mut contents: Vec<(Register, Name)>,
        target: u32,
        known: &Known,
    ) -> Option<Move> {
        let place = |contents: &[(Register, Name)], register| {
            contents.iter().position(|&(own, _)| own == register).expect("a register that is read is live")
        };
        let mut action = Action { shape: letter.shape, ..Action::default() };
        for slot in &letter.slots {
            let index = place(&contents, slot.register);
            let name = &mut contents[index].1;
            if *name == UNSEEN {
                if slot.is_input && !letter.binds.contains(&slot.register) {
                    return None;
                }
                *name = (known.count() + action.new.len()) as Name;
                let register = &self.registers[slot.register as usize];
                action
                    .new
                    .push(NewName { is_received: register.is_received, can_be_sent: register.can_be_sent });
            }
            action.names.push(*name);
        }
        let names =
            self.live(target).iter().map(|&register| contents[place(&contents, register)].1).collect();
        Some((action, Configuration { state: target, names }))
    }
}

/// Spells the names of one explanation, so that no two look alike.
#[derive(Clone, Default)]
pub(super) struct Spellings {
    /// By name that is known now: how many had been met before it.
    ages: Vec<usize>,
    met: usize,
}

impl Spellings {
    /// A name has a `^` where it is new, and is known from then on.
    pub fn label(&mut self, automaton: &Automaton, action: &Action) -> Label {
        let shape = &automaton.shapes[action.shape as usize];
        if action.names.is_empty() {
            return shape.clone();
        }
        let mut text = shape.text().to_owned();
        for &name in &action.names {
            let is_new = name as usize == self.ages.len();
            if is_new {
                self.ages.push(self.met);
                self.met += 1;
            }
            let mark = if is_new { "^" } else { "" };
            text = text.replacen(BLANK, &format!("{mark}new({})", self.ages[name as usize]), 1);
        }
        Label::parse(&text)
    }

    /// Follows a renumbering of the names, as [`renumber`] has given it.
    pub fn renumbered(&self, old: &[Name]) -> Spellings {
        Spellings { ages: old.iter().map(|&name| self.ages[name as usize]).collect(), met: self.met }
    }
}
