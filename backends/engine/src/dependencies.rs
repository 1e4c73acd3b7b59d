//! Which transitions of a net can enable, disable or disturb which, as the tables from which stubborn sets grow.

use std::collections::BTreeSet;

use pahub_ir::{ExprKind, SharedId};
use pahub_linear::{Arcs, Net, NodeId, Threshold};
use rustc_hash::FxHashMap;

use crate::compiled::Compiled;
use crate::slots::FIRST_CELL;

/// Each shared variable has a list of the transitions that use it in each of these ways.
#[derive(Clone, Copy)]
enum Use {
    Needs,
    Inspects,
    Raises,
    Lowers,
}

const USES: usize = 4;

fn list(variable: SharedId, way: Use) -> u32 {
    (variable.index() * USES + way as usize) as u32
}

fn lists(variables: &BTreeSet<SharedId>, way: Use) -> impl Iterator<Item = u32> {
    variables.iter().map(move |&variable| list(variable, way))
}

/// The lists that a stubborn set must hold if it holds a transition.
pub(crate) struct Demands {
    pub if_enabled: Vec<u32>,
    pub if_disabled: Vec<u32>,
    /// If one of these keeps the transition disabled, its one list will do.
    pub scapegoats: Vec<Scapegoat>,
    pub is_observed: bool,
}

/// A counter that must hold at least so many tokens, with the list of the transitions that add some.
pub(crate) struct Scapegoat {
    pub slot: u32,
    pub least: i64,
    pub feeders: u32,
}

pub(crate) struct Dependencies {
    /// The transition that each action belongs to.
    pub owners: FxHashMap<NodeId, usize>,
    pub demands: Vec<Demands>,
    pub lists: Vec<Vec<u32>>,
    /// By cell: the rank of its place, unless it is part of another shared variable.
    pub ranks: Vec<Option<u32>>,
}

impl Dependencies {
    pub fn of(compiled: &Compiled) -> Option<Dependencies> {
        let model = compiled.model();
        let cells = &compiled.form.cells;
        let net = Net::of(&compiled.form, model)?;
        let mut ranks = vec![None; cells.count() as usize];
        for (rank, place) in (0..).zip(net.flow_order(model)) {
            cells.cells_of(place).for_each(|cell| ranks[cell as usize] = Some(rank));
        }
        let mut observed = BTreeSet::new();
        for expr in &compiled.options.observed {
            expr.walk(&mut |part| {
                observed.extend(if let ExprKind::Shared(shared) = part.kind { Some(shared) } else { None })
            });
        }
        let mut all = vec![Vec::new(); model.shared.len() * USES];
        for (number, arcs) in (0..).zip(&net.transitions) {
            let reads = lists(&arcs.needs, Use::Needs).chain(lists(&arcs.inspects, Use::Inspects));
            let writes = lists(&arcs.raises, Use::Raises).chain(lists(&arcs.lowers, Use::Lowers));
            reads.chain(writes).for_each(|list| all[list as usize].push(number));
        }
        let demands = |arcs: &Arcs| {
            let changers = || lists(&arcs.inspects, Use::Raises).chain(lists(&arcs.inspects, Use::Lowers));
            let rivals = lists(&arcs.needs, Use::Lowers).chain(lists(&arcs.lowers, Use::Needs));
            let inspectors = lists(&arcs.lowers, Use::Inspects).chain(lists(&arcs.raises, Use::Inspects));
            let feeders = lists(&arcs.needs, Use::Raises).filter(|_| arcs.has_bindings);
            let scapegoat = |&Threshold { place, least }: &Threshold| Scapegoat {
                slot: FIRST_CELL + cells.cells_of(place).start,
                least,
                feeders: list(place, Use::Raises),
            };
            Demands {
                if_enabled: rivals.chain(inspectors).chain(changers()).chain(feeders).collect(),
                if_disabled: lists(&arcs.needs, Use::Raises).chain(changers()).collect(),
                scapegoats: arcs.thresholds.iter().map(scapegoat).collect(),
                is_observed: !arcs.raises.is_disjoint(&observed) || !arcs.lowers.is_disjoint(&observed),
            }
        };
        Some(Dependencies {
            demands: net.transitions.iter().map(demands).collect(),
            owners: net.owners,
            lists: all,
            ranks,
        })
    }
}
