//! The vectors of a split model: the linear form's rules, filled with the labels of its leaves.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use pahub_ir::label::Label;
use pahub_linear::{Algebra, Filter, InternalSteps, KindId, Member, Operator, Played, Shape};
use pahub_lts::{Equivalence, INTERNAL};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use super::Setback;
use super::actions::{Coded, Mark, Offers};
use super::tree::Node;
use crate::network::{Network, Part, Vector};

const MOST_VECTORS: usize = 1 << 18;

/// A label of a leaf, with the number of the offers of each of its actions. Equal offers have one number.
struct Move {
    label: u32,
    offers: Vec<usize>,
}

/// The moves of one kind in one leaf.
#[derive(Default)]
struct Moves {
    all: Vec<Move>,
    /// The indices of those in which an action, by its index, has certain offers.
    by_offers: FxHashMap<(usize, usize), Vec<usize>>,
}

fn too_many() -> Setback {
    Setback::Whole("its parts can step together in too many ways".into())
}

fn shape(node: &Node, kinds: &[BTreeSet<KindId>], algebra: &mut Algebra) -> Shape {
    let (operator, operands) = match node {
        Node::Leaf(leaf) => {
            return Shape::Component {
                position: *leaf as u32,
                kinds: kinds[*leaf].iter().copied().collect(),
            };
        }
        Node::Par(sync, operands) => (Operator::Par(sync.clone()), &operands[..]),
        Node::Relabel(relabel, body) => (Operator::Relabel(relabel.clone()), std::slice::from_ref(&**body)),
    };
    Shape::Operator(
        algebra.add_operator(operator),
        operands.iter().map(|operand| deeper(|| shape(operand, kinds, algebra))).collect(),
    )
}

pub(crate) fn network(
    coded: &Coded,
    parts: Vec<Part>,
    relabel: &dyn Fn(&Label) -> Option<Label>,
    equivalence: Equivalence,
) -> Result<Network, Setback> {
    let mut algebra = Algebra::default();
    let mut table = Vec::<Offers>::new();
    let mut numbers = HashMap::new();
    let mut vectors = Vec::new();
    let mut kinds = vec![BTreeSet::new(); parts.len()];
    let mut moves = FxHashMap::<(u32, KindId), Moves>::default();
    for (leaf, part) in (0..).zip(&parts) {
        for (id, label) in (INTERNAL..).zip(part.lts.labels()).filter(|&(id, _)| part.uses[id as usize] > 0) {
            if Mark::of(label).is_some() {
                vectors.push(Vector { moves: vec![(leaf, id)], result: Arc::new(label.clone()) });
                continue;
            }
            let actions: Vec<_> = label.actions().iter().filter_map(|action| coded.decode(action)).collect();
            let kind = algebra.kind(
                actions.iter().map(|(gate, offers)| (*gate, coded.signatures[offers.signature].clone())),
            );
            kinds[leaf as usize].insert(kind);
            let own = moves.entry((leaf, kind)).or_default();
            let offers = actions.into_iter().enumerate().map(|(action, (_, offers))| {
                let number = *numbers.entry(offers.key()).or_insert(table.len());
                table.extend((number == table.len()).then_some(offers));
                own.by_offers.entry((action, number)).or_default().push(own.all.len());
                number
            });
            let offers = offers.collect();
            own.all.push(Move { label: id, offers });
        }
    }
    use Equivalence::{Branching, DivBranching, Strong, Trace};
    let sees_joined_steps = matches!(equivalence, Strong | Trace | Branching | DivBranching);
    let internal = if sees_joined_steps { InternalSteps::Join } else { InternalSteps::Interleave };
    let shape = shape(&coded.root, &kinds, &mut algebra);
    let mut results = HashMap::new();
    let mut matches = 0;
    for rule in algebra.rules(&shape, &Filter::everything(), internal).map_err(|_| too_many())? {
        let offers_of =
            |matched: &[Played<&Move>], member: &Member| matched[member.role].by.offers[member.action];
        let candidates = |earlier: &[Played<&Move>], leaf: u32| -> Vec<&Move> {
            let own = &moves[&(leaf, rule.roles[earlier.len()].kind)];
            match rule.ties(earlier.len()).next() {
                Some((action, other)) => {
                    let fitting = own.by_offers.get(&(action, offers_of(earlier, &other)));
                    fitting.into_iter().flatten().map(|&index| &own.all[index]).collect()
                }
                None => own.all.iter().collect(),
            }
        };
        rule.for_each_match(&mut Vec::new(), &candidates, &mut |matched| {
            let are_equal = |group: &Vec<Member>| {
                group.iter().all(|member| offers_of(matched, member) == offers_of(matched, &group[0]))
            };
            if rule.actions.iter().all(|action| are_equal(&action.members))
                && !rule.apart.iter().any(are_equal)
            {
                let shown: Vec<_> = rule
                    .visible()
                    .map(|(_, action)| (action.gate, offers_of(matched, &action.members[0])))
                    .collect();
                let result = results.entry(shown).or_insert_with_key(|shown| {
                    let label = coded.label(
                        &shown.iter().map(|&(gate, offers)| (gate, &table[offers])).collect::<Vec<_>>(),
                    )?;
                    if Mark::of(&label).is_some() { Some(label) } else { relabel(&label) }.map(Arc::new)
                });
                let mut moves: Vec<_> =
                    matched.iter().map(|played| (played.position, played.by.label)).collect();
                moves.sort_unstable();
                vectors.extend(result.clone().map(|result| Vector { moves, result }));
                matches += 1;
            }
            if matches > MOST_VECTORS { Err(too_many()) } else { Ok(()) }
        })?;
    }
    Ok(Network::new(parts, vectors))
}
