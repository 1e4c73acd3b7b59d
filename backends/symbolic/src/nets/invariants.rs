//! The places of the invariants of a net: weighted sums of tokens that no transition changes.
//!
//! They serve only as a hint for the order. So the weights are not needed, and the elimination is done modulo a prime.

use rustc_hash::{FxHashMap, FxHashSet};

use super::reduction::Reduced;

const PRIME: u64 = (1 << 31) - 1;
const MOST_WORK: usize = 1 << 23;

/// By Fermat's little theorem.
fn inverse(number: u64) -> u64 {
    let factor = |bit: u32| if (PRIME - 2) >> bit & 1 == 1 { number } else { 1 };
    let square_and_multiply = |power: u64, bit| power * power % PRIME * factor(bit) % PRIME;
    (0..31).rev().fold(1, square_and_multiply)
}

/// The places of each invariant in a basis, or none if that takes too long to find. The shortest row is always the pivot, which
/// keeps the invariants small.
pub(super) fn supports(net: &Reduced) -> Vec<Vec<usize>> {
    let unit = |place: usize| net.roots[place].iter().map(|_| (place, 1)).collect();
    let mut rows: Vec<FxHashMap<usize, u64>> = (0..net.roots.len()).map(unit).collect();
    let mut holders: Vec<FxHashSet<usize>> = rows.iter().map(|row| row.keys().copied().collect()).collect();
    let mut work = 0;
    for (_, arcs) in net.transitions() {
        let mut changes = FxHashMap::<usize, u64>::default();
        for arc in arcs.iter().filter(|arc| arc.change != 0) {
            let factor = i64::from(arc.change).rem_euclid(PRIME as i64) as u64;
            work += holders[arc.place].len();
            for &row in &holders[arc.place] {
                let change = changes.entry(row).or_default();
                *change = (*change + factor * rows[row][&arc.place]) % PRIME;
            }
        }
        changes.retain(|_, change| *change != 0);
        let Some(pivot) = changes.keys().copied().min_by_key(|&row| (rows[row].len(), row)) else { continue };
        let scale = inverse(changes.remove(&pivot).expect("it is one of them"));
        let weights = std::mem::take(&mut rows[pivot]);
        weights.keys().for_each(|&place| _ = holders[place].remove(&pivot));
        work += weights.len() * changes.len();
        for (row, change) in changes {
            let factor = PRIME - change * scale % PRIME;
            for (&place, &weight) in &weights {
                let sum = (rows[row].get(&place).unwrap_or(&0) + factor * weight) % PRIME;
                if sum == 0 {
                    rows[row].remove(&place);
                    holders[place].remove(&row);
                } else {
                    rows[row].insert(place, sum);
                    holders[place].insert(row);
                }
            }
        }
        if work > MOST_WORK {
            return Vec::new();
        }
    }
    rows.into_iter().filter(|row| row.len() > 1).map(|row| row.into_keys().collect()).collect()
}
