//! Weak fairness as debts: a step owes to each process that could have moved and did not.
//!
//! A cycle is unfair if all its steps owe to one process. That needs each process to keep its position, so a step that
//! shifts one is taken to owe nothing. No fair cycle is lost by that.

use pahub_lts::Movers;

use crate::space::{NextState, StepId};

/// The processes of a step, with a bit for each position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Party {
    active: u64,
    present: u64,
    has_shifts: bool,
    /// Whether all the positions have bits.
    fits: bool,
}

impl Party {
    fn of(Movers { active, passive, shifts }: &Movers) -> Party {
        let bits =
            |positions: &[u32]| positions.iter().fold(0, |all, &it| all | 1u64.checked_shl(it).unwrap_or(0));
        Party {
            active: bits(active),
            present: bits(active) | bits(passive),
            has_shifts: !shifts.is_empty(),
            fits: active.iter().all(|&position| position < u64::BITS),
        }
    }
}

/// One thread's memo table of who takes part in the remembered steps.
#[derive(Default)]
pub(super) struct Neglect {
    epoch: u64,
    known: Vec<Option<Party>>,
    parties: Vec<Party>,
    are_kept: Vec<bool>,
    /// For each step of the state in hand, the positions that it neglects.
    pub by_step: Vec<u64>,
}

impl Neglect {
    /// Looks at the state that the stepper has last expanded. False if some neglect is left out.
    pub fn find(&mut self, stepper: &mut dyn NextState, state: &[u32]) -> bool {
        let expansion = stepper.expansion();
        if std::mem::replace(&mut self.epoch, expansion.epoch) != expansion.epoch {
            self.known.clear();
        }
        // A process whose steps a reduction has left out could still have moved.
        let all = if expansion.is_reduced() { expansion.unreduced } else { expansion.steps };
        let mut kept = expansion.steps.iter().peekable();
        self.are_kept.clear();
        self.are_kept.extend(expansion.unreduced.iter().map(|id| kept.next_if_eq(&id).is_some()));
        self.parties.clear();
        self.parties.extend(all.iter().map_while(|id| *self.known.get(id.0 as usize)?));
        if self.parties.len() < all.len() || cfg!(debug_assertions) {
            let steps = all.to_vec();
            self.learn(&steps, &stepper.observer().movers(state, &steps));
        }
        let able = self.parties.iter().fold(0, |all, party| all | party.active);
        let fits = self.parties.iter().all(|party| party.fits);
        if !self.are_kept.is_empty() {
            let mut are_kept = self.are_kept.iter();
            self.parties.retain(|_| are_kept.next() == Some(&true));
        }
        self.by_step.clear();
        let neglected = |party: &Party| if party.has_shifts { 0 } else { able & !party.present };
        self.by_step.extend(self.parties.iter().map(neglected));
        fits && self.parties.iter().all(|party| !party.has_shifts)
    }

    #[cold]
    fn learn(&mut self, steps: &[StepId], movers: &[Movers]) {
        let parties: Vec<Party> = movers.iter().map(Party::of).collect();
        debug_assert!(parties.starts_with(&self.parties), "a remembered step has other processes now");
        for (id, party) in steps.iter().zip(&parties).filter(|(id, _)| id.passing_index().is_none()) {
            self.known.resize(self.known.len().max(id.0 as usize + 1), None);
            self.known[id.0 as usize] = Some(*party);
        }
        self.parties = parties;
    }
}
