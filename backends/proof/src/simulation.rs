//! Random walks through a system. They give the states from which lemmas are guessed, and find a shallow fault at once.

use fastrand::Rng;

use crate::system::{State, Summand, System};
use crate::term::{Range, Valuation};

/// An input is drawn so often before its summand is taken to be disabled, and lies within so much of a value in sight.
const DRAWS: usize = 4;
const SPREAD: i128 = 4;
/// With more summands, a walk takes the first that is enabled after a random one.
const FEW_SUMMANDS: usize = 128;

/// A state of a run, and the summand that leaves it. The valuation also has that summand's inputs.
pub struct Stage {
    pub state: Valuation,
    pub summand: Option<usize>,
}

pub struct Walker(Rng);

impl Walker {
    pub fn new(seed: u64) -> Walker {
        Walker(Rng::with_seed(seed))
    }

    /// Looks for inputs with which a summand is enabled, and leaves them in the valuation.
    fn enables(
        &mut self,
        system: &System,
        summand: &Summand,
        state: &[i128],
        valuation: &mut Valuation,
    ) -> bool {
        (0..if summand.inputs.is_empty() { 1 } else { DRAWS }).any(|_| {
            for &input in &summand.inputs {
                let Range { min, max } = system.terms.range(input);
                let centre =
                    if state.is_empty() || self.0.bool() { 0 } else { state[self.0.usize(..state.len())] };
                let value = centre.saturating_add(self.0.i128(-SPREAD..=SPREAD));
                valuation.set(input, value.max(min.unwrap_or(i128::MIN)).min(max.unwrap_or(i128::MAX)));
            }
            valuation.holds(&system.terms, summand.guard) == Some(true)
        })
    }

    /// A run of up to so many steps. Each walk favours other summands, so that some of them go to extremes.
    pub fn walk(&mut self, system: &System, mut state: State, steps: usize) -> Vec<Stage> {
        let count = system.summands.len();
        let skew = self.0.u32(..5);
        let weights: Vec<f32> =
            (0..count.min(FEW_SUMMANDS)).map(|_| (1u32 << self.0.u32(..=skew)) as f32).collect();
        let mut run = Vec::new();
        loop {
            let mut valuation = system.valuation(&state);
            let first = self.0.usize(..count.max(1));
            let mut order: Vec<usize> = (first..count).chain(0..first).collect();
            if count <= FEW_SUMMANDS {
                let keys: Vec<f32> = weights.iter().map(|weight| -self.0.f32().ln() / weight).collect();
                order.sort_by(|&left, &right| keys[left].total_cmp(&keys[right]));
            }
            let is_enabled =
                |&own: &usize| self.enables(system, &system.summands[own], &state, &mut valuation);
            let summand = order.into_iter().filter(|_| run.len() < steps).find(is_enabled);
            let next = summand.and_then(|own| system.after(&system.summands[own], &mut valuation));
            run.push(Stage { state: valuation, summand: summand.filter(|_| next.is_some()) });
            let Some(next) = next else { return run };
            state = next;
        }
    }
}
