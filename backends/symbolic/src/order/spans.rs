//! Two ways to shorten the sum of the *spans* of the edges: the distances between their first and last vertices.

use crate::diagrams::{Fallible, Forest};

const FORCE_ROUNDS: usize = 200;
/// Each of the two stops after about so many steps.
const MOST_WORK: usize = 1 << 26;

/// By vertex: where it is in an order.
pub(super) fn positions(order: &[u32]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &vertex)| positions[vertex as usize] = position);
    positions
}

/// The least and the greatest of some positions.
pub(super) fn extent(positions: impl Iterator<Item = usize>) -> (usize, usize) {
    positions.fold((usize::MAX, 0), |(first, last), position| (first.min(position), last.max(position)))
}

/// Moves each vertex to the mean of the centres of its edges, again and again, and keeps the best order on the way (Aloul,
/// Markov and Sakallah, "FORCE: a fast and easy-to-implement variable-ordering heuristic", 2003).
pub(super) fn force(best: &mut Vec<u32>, edges: &[Vec<u32>], forest: &mut Forest) -> Fallible {
    let work = best.len() + edges.iter().map(Vec::len).sum::<usize>();
    let mut order = best.clone();
    let mut least = usize::MAX;
    for _ in 0..FORCE_ROUNDS.min(2 + MOST_WORK / (4 * work + 1)) {
        forest.spend(work)?;
        let positions = positions(&order);
        let mut pulls = vec![(0.0, 0.0); order.len()];
        let mut spans = 0;
        for edge in edges {
            let own = edge.iter().map(|&vertex| positions[vertex as usize]);
            let (first, last) = extent(own.clone());
            let centre = own.sum::<usize>() as f64 / edge.len() as f64;
            spans += last - first;
            for &vertex in edge {
                pulls[vertex as usize].0 += centre;
                pulls[vertex as usize].1 += 1.0;
            }
        }
        if spans < least {
            least = spans;
            best.clone_from(&order);
        }
        let goal = |vertex: u32| match pulls[vertex as usize] {
            (_, 0.0) => positions[vertex as usize] as f64,
            (sum, count) => sum / count,
        };
        if order.is_sorted_by(|&one, &other| goal(one) <= goal(other)) {
            break;
        }
        order.sort_by(|&one, &other| goal(one).total_cmp(&goal(other)));
    }
    Ok(())
}

/// Takes out each vertex in turn and puts it back where the spans are least, until none gains by that.
pub(super) fn sift(order: &mut Vec<u32>, edges: &[Vec<u32>], forest: &mut Forest) -> Fallible {
    let count = order.len();
    let mut incident = vec![Vec::new(); count];
    edges.iter().for_each(|edge| edge.iter().for_each(|&vertex| incident[vertex as usize].push(edge)));
    let mut positions = positions(order);
    // By gap, of which the one at an index lies before the vertex at that index: how many edges cross it.
    let mut cuts = vec![0; count + 1];
    add_crossings(&mut cuts, edges.iter(), &positions, 1);
    let mut work = 0;
    let mut unmoved = 0;
    for vertex in (0..count).cycle() {
        let own = &incident[vertex];
        let step = 8 * count + 3 * own.iter().map(|edge| edge.len()).sum::<usize>();
        work += step;
        if unmoved == count || work > 8 * MOST_WORK {
            break;
        }
        forest.spend(step / 16)?;
        let from = positions[vertex];
        add_crossings(&mut cuts, own.iter().copied(), &positions, -1);
        cuts.remove(from);
        let others = |edge: &Vec<u32>| {
            let others = edge.iter().filter(|&&other| other as usize != vertex);
            extent(others.map(|&other| positions[other as usize]).map(|at| at - usize::from(at > from)))
        };
        let costs = costs(&cuts, own.iter().copied().map(others));
        let to = (0..count).min_by_key(|&gap| (costs[gap], gap != from)).expect("there is a vertex");
        unmoved = if to == from { unmoved + 1 } else { 0 };
        order.remove(from);
        order.insert(to, vertex as u32);
        (from.min(to)..=from.max(to)).for_each(|position| positions[order[position] as usize] = position);
        cuts.insert(to, cuts[to]);
        add_crossings(&mut cuts, own.iter().copied(), &positions, 1);
    }
    Ok(())
}

fn add_crossings<'e>(
    cuts: &mut [i64],
    edges: impl Iterator<Item = &'e Vec<u32>>,
    positions: &[usize],
    sign: i64,
) {
    let mut changes = vec![0; cuts.len()];
    for edge in edges {
        let (first, last) = extent(edge.iter().map(|&vertex| positions[vertex as usize]));
        changes[first + 1] += sign;
        changes[last + 1] -= sign;
    }
    let mut crossing = 0;
    for (cut, change) in cuts.iter_mut().zip(changes) {
        crossing += change;
        *cut += crossing;
    }
}

/// By gap: what a vertex there adds to the spans, up to a constant. It lengthens each other edge that crosses the gap, and
/// each of its own by its distance from the extent of the other vertices.
fn costs(cuts: &[i64], extents: impl Iterator<Item = (usize, usize)>) -> Vec<i64> {
    // The slope from a gap to the next, by where it changes.
    let mut bends = vec![0; cuts.len() + 1];
    for (first, last) in extents {
        bends[0] -= 1;
        bends[first] += 1;
        bends[last + 1] += 1;
    }
    let mut slope = 0;
    let mut distances = 0;
    let cost = |(cut, bend): (&i64, i64)| {
        let cost = cut + distances;
        slope += bend;
        distances += slope;
        cost
    };
    cuts.iter().zip(bends).map(cost).collect()
}
