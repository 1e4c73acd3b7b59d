//! Each relation by its definition, and the meaning of formulas by fixed-point iteration.

use std::collections::{BTreeSet, VecDeque};

use pahub_lts::{Equivalence, Formula, Lts, Node, Preorder, Step};

type Set = BTreeSet<u32>;
pub type Relation = Vec<Vec<bool>>;

fn after(lts: &Lts, from: &Set, label: u32) -> Set {
    from.iter().flat_map(|&s| lts.outgoing(s)).filter(|e| e.label == label).map(|e| e.target).collect()
}

fn fixed_point(mut set: Set, step: impl Fn(&Set) -> Set) -> Set {
    loop {
        let next = step(&set);
        if next == set {
            return set;
        }
        set = next;
    }
}

fn silently(lts: &Lts, from: Set) -> Set {
    fixed_point(from, |set| set | &after(lts, set, 0))
}

fn before(lts: &Lts, label: u32, to: &Set) -> Set {
    lts.transitions().filter(|(_, l, t)| *l == label && to.contains(t)).map(|(s, _, _)| s).collect()
}

fn diverging(lts: &Lts, within: Set) -> Set {
    fixed_point(within, |set| set & &before(lts, 0, set))
}

/// The greatest relation, symmetric if asked, whose pairs all pass the test.
fn greatest(lts: &Lts, symmetric: bool, test: impl Fn(&Relation, u32, u32) -> bool) -> Relation {
    let mut related = vec![vec![true; lts.state_count()]; lts.state_count()];
    loop {
        let keeps = |p: u32, q: u32| {
            related[p as usize][q as usize] && test(&related, p, q) && (!symmetric || test(&related, q, p))
        };
        let next: Relation = lts.states().map(|p| lts.states().map(|q| keeps(p, q)).collect()).collect();
        if next == related {
            return related;
        }
        related = next;
    }
}

/// The greatest (bi)simulation for the given notion of a move.
fn by_moves(lts: &Lts, symmetric: bool, moves: impl Fn(Set, u32) -> Set) -> Relation {
    let table: Vec<[Set; 3]> =
        lts.states().map(|s| [0, 1, 2].map(|label| moves([s].into(), label))).collect();
    greatest(lts, symmetric, |related, p, q| {
        let mut labels = table[p as usize].iter().zip(&table[q as usize]);
        labels.all(|(ours, theirs)| {
            ours.iter().all(|&s| theirs.iter().any(|&t| related[s as usize][t as usize]))
        })
    })
}

fn tau_star_a(lts: &Lts, symmetric: bool) -> Relation {
    by_moves(
        lts,
        symmetric,
        |s, label| if label == 0 { Set::new() } else { after(lts, &silently(lts, s), label) },
    )
}

/// Divergence is a visible loop on each state of an internal cycle.
fn branching(lts: &Lts, divergence: bool) -> Relation {
    let reach: Vec<Set> = lts.states().map(|s| silently(lts, [s].into())).collect();
    let cyclic: Vec<bool> =
        lts.states().map(|s| lts.internal_successors(s).any(|t| reach[t as usize].contains(&s))).collect();
    greatest(lts, true, |related, p, q| {
        let stops = || reach[q as usize].iter().copied().filter(|&s| related[p as usize][s as usize]);
        let matched = lts.outgoing(p).iter().all(|edge| {
            let fits = |state: u32| related[edge.target as usize][state as usize];
            (edge.label == 0 && fits(q))
                || stops().any(|s| lts.outgoing(s).iter().any(|e| e.label == edge.label && fits(e.target)))
        });
        matched && (!divergence || !cyclic[p as usize] || stops().any(|s| cyclic[s as usize]))
    })
}

pub fn equivalence(lts: &Lts, equivalence: Equivalence) -> Relation {
    let both_ways = |below: &dyn Fn(u32, u32) -> bool| {
        lts.states().map(|p| lts.states().map(|q| below(p, q) && below(q, p)).collect()).collect()
    };
    match equivalence {
        Equivalence::Strong => by_moves(lts, true, |s, label| after(lts, &s, label)),
        Equivalence::Branching => branching(lts, false),
        Equivalence::DivBranching => branching(lts, true),
        Equivalence::Weak => by_moves(lts, true, |s, label| match label {
            0 => silently(lts, s),
            _ => silently(lts, after(lts, &silently(lts, s), label)),
        }),
        Equivalence::TauStarA => tau_star_a(lts, true),
        Equivalence::Safety => {
            let below = tau_star_a(lts, false);
            both_ways(&|p, q| below[p as usize][q as usize])
        }
        Equivalence::Trace => both_ways(&|p, q| refines(lts, p, q, Preorder::Trace)),
        Equivalence::WeakTrace => both_ways(&|p, q| refines(lts, p, q, Preorder::WeakTrace)),
    }
}

pub fn refines(lts: &Lts, p: u32, q: u32, preorder: Preorder) -> bool {
    match preorder {
        Preorder::Simulation => {
            by_moves(lts, false, |s, label| after(lts, &s, label))[p as usize][q as usize]
        }
        Preorder::WeakSimulation => tau_star_a(lts, false)[p as usize][q as usize],
        _ => shortest_violation(lts, p, q, preorder).is_none(),
    }
}

/// The length of the shortest trace that breaks an inclusion, by determinising both sides.
pub fn shortest_violation(lts: &Lts, p: u32, q: u32, preorder: Preorder) -> Option<usize> {
    let weak = preorder != Preorder::Trace;
    let close = |set| if weak { silently(lts, set) } else { set };
    let offers = |&state: &u32| lts.outgoing(state).iter().map(|edge| edge.label).collect::<Set>();
    let divergent = diverging(lts, lts.states().collect());
    let mut queue = VecDeque::from([(close([p].into()), close([q].into()), 0)]);
    let mut seen = BTreeSet::new();
    while let Some((ours, theirs, length)) = queue.pop_front() {
        if ours.is_empty() || !seen.insert((ours.clone(), theirs.clone())) {
            continue;
        }
        if theirs.is_empty() {
            return Some(length);
        }
        if preorder == Preorder::FailuresDivergences {
            if !theirs.is_disjoint(&divergent) {
                continue;
            }
            let unmatched = |own: Set| !own.contains(&0) && !theirs.iter().any(|t| offers(t).is_subset(&own));
            if !ours.is_disjoint(&divergent) || ours.iter().map(offers).any(unmatched) {
                return Some(length);
            }
        }
        for label in u32::from(weak)..3 {
            queue.push_back((close(after(lts, &ours, label)), close(after(lts, &theirs, label)), length + 1));
        }
    }
    None
}

pub fn satisfying(lts: &Lts, formula: &Formula, node: usize) -> Set {
    let all: Set = lts.states().collect();
    let of = |node: &usize| satisfying(lts, formula, *node);
    match formula.node(node) {
        Node::True => all,
        Node::Not(operand) => &all - &of(operand),
        Node::And(operands) => operands.iter().fold(all, |set, operand| &set & &of(operand)),
        Node::Possibly(steps, then) => steps.iter().rfold(of(then), |set, step| match step {
            Step::Action(label) => {
                before(lts, lts.labels().iter().position(|l| l == label).unwrap() as u32, &set)
            }
            Step::Silence => fixed_point(set, |set| set | &before(lts, 0, set)),
        }),
        Node::Until { within, goal } => {
            let within = of(within);
            let goal = of(goal);
            fixed_point(Set::new(), |set| &within & &(&goal | &before(lts, 0, set)))
        }
        Node::Diverges { within } => diverging(lts, of(within)),
        Node::OffersOnly(labels) => {
            let allowed =
                |&s: &u32| lts.outgoing(s).iter().all(|e| labels.contains(&lts.labels()[e.label as usize]));
            lts.states().filter(allowed).collect()
        }
    }
}
