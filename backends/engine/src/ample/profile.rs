//! A component, as far as independence goes: what its next transition uses, and what it may ever claim.

use pahub_data::{Evaluated, Name, Value};
use pahub_ir::GateRole;
use pahub_linear::{KindId, NodeId};

use crate::compiled::Compiled;
use crate::footprints::{Footprints, Touches, traits};
use crate::moves::MoveTable;
use crate::names::is_revealed;
use crate::outlook::{Extent, Need, Uses};
use crate::rule_table::{CompiledRule, PortId, RuleTable};

/// The ways in which another component may disturb a next transition.
pub(super) mod conflict {
    /// It may write what the transition reads.
    pub const READ: u8 = 1;
    /// It may use the other end of one of its queues.
    pub const OTHER_END: u8 = 2;
    /// It may be a partner, or may not commute with it.
    pub const STEP: u8 = 4;
}

/// The state in hand, with what is known of its shape and of the model.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub state: &'a [u32],
    pub table: &'a RuleTable,
    pub footprints: &'a Footprints,
}

/// A bit for each of some ports, and the first offer that is made there if it is known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Offer {
    ports: u128,
    value: Option<i64>,
}

/// The partner that a component waits for if it could meet one that has not been started yet.
const NEWCOMER: u128 = 1 << 127;

fn port_bit(port: PortId) -> u128 {
    1 << (port.as_u32() % 127)
}

fn name_bit(name: Value) -> u64 {
    1 << (name.bits().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58)
}

/// Sets of cells, as bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cells {
    reads: u128,
    writes: u128,
    sends: u128,
    receives: u128,
}

/// All that a component may ever do to others.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Claims {
    cells: Cells,
    /// The ports at which it may play.
    offers: Vec<Offer>,
    /// The ports at which it behaves differently when nobody is there.
    absences: u64,
    /// Private names, as channels.
    channels: u64,
}

/// What a component's next transition uses.
pub(super) struct Next {
    cells: Cells,
    /// The ports at which it waits for partners.
    awaited: Vec<Offer>,
    /// The ports to which it may come.
    arrivals: u64,
    channels: u64,
    pub is_atomic: bool,
    /// Whether the component may ever meet another.
    pub has_ports: bool,
    /// The queues that it tests.
    pub needs: Vec<(u32, Need)>,
}

impl Next {
    pub fn conflict(&self, claims: &Claims) -> u8 {
        let own = self.cells;
        let Cells { reads, writes, sends, receives } = claims.cells;
        let changes = writes | sends | receives;
        let contested = own.writes & (reads | changes)
            | own.sends & (reads | writes | sends)
            | own.receives & (reads | writes | receives);
        let fits = |left: &Offer, right: &Offer| {
            left.ports & right.ports != 0
                && left.value.zip(right.value).is_none_or(|(own, other)| own == other)
        };
        let may_meet = self.awaited.iter().any(|own| claims.offers.iter().any(|other| fits(own, other)))
            || self.arrivals & claims.absences | self.channels & claims.channels != 0;
        let kinds = [
            (conflict::READ, own.reads & changes != 0),
            (conflict::OTHER_END, (own.sends | own.receives) & changes != 0),
            (conflict::STEP, contested != 0 || may_meet),
        ];
        kinds.into_iter().filter(|(_, holds)| *holds).map(|(kind, _)| kind).sum()
    }
}

/// What a component may touch within some extent.
struct Reach {
    touches: Touches,
    /// It is there if the values of the component have been looked at.
    uses: Option<Uses>,
}

impl Reach {
    fn has(&self, kind: KindId) -> bool {
        self.touches.kinds >> (kind.as_u32() % 128) & 1 != 0
    }

    fn has_any(&self, traits: u8) -> bool {
        self.touches.traits & traits != 0
    }

    fn cells(&self) -> Cells {
        let Touches { reads, writes, .. } = self.touches;
        self.uses.as_ref().map_or(Cells { reads, writes, sends: 0, receives: 0 }, |uses| Cells {
            reads: uses.reads & reads,
            writes: uses.writes & writes,
            sends: uses.sends,
            receives: uses.receives,
        })
    }

    /// The offers that actions of a kind may make at some ports.
    fn offers(&self, kind: KindId, ports: u128, tells_values: bool) -> Vec<Offer> {
        let Some(uses) = self.uses.as_ref().filter(|_| tells_values) else {
            return vec![Offer { ports, value: None }];
        };
        uses.offers.iter().filter(|(own, _)| *own == kind).map(|&(_, value)| Offer { ports, value }).collect()
    }
}

/// The part of a profile that does not depend on the shape.
pub(super) struct Prospect {
    next: Reach,
    ever: Reach,
    has_nodes: bool,
}

impl Prospect {
    pub fn of(compiled: &Compiled, footprints: &Footprints, component: Value) -> Prospect {
        let nodes: Vec<NodeId> = compiled.nodes_of(component).collect();
        let reach = |touches, extent| Reach {
            touches,
            uses: footprints.outlook.as_ref().map(|outlook| outlook.uses(compiled, component, extent)),
        };
        let next = nodes.first().map(|&node| footprints.next[node]).unwrap_or_default();
        let ever = nodes.iter().fold(Touches::default(), |all, &node| all | footprints.ever[node]);
        Prospect {
            next: reach(next, Extent::NextTransition),
            ever: reach(ever, Extent::Ever),
            has_nodes: !nodes.is_empty(),
        }
    }
}

/// Whether all the roles of a rule must have the same first offer.
fn agrees_on_first_offer(rule: &CompiledRule) -> bool {
    rule.equalities.is_empty()
        && rule.roles.iter().all(|role| role.offers.first() == rule.roles[0].offers.first())
}

/// The next transition is None if it cannot be told.
pub(super) fn profile(
    moves: &mut MoveTable,
    Context { state, table, footprints }: Context,
    position: u32,
    prospect: &Prospect,
) -> Evaluated<(Option<Next>, Claims)> {
    let compiled = moves.compiled;
    let own = &table.positions[position as usize];
    let Prospect { next, ever, has_nodes } = prospect;
    // The variables of a frame on a stack are not all set yet.
    let whole_text = Reach { touches: ever.touches, uses: None };
    let ever = if own.is_stack { &whole_text } else { ever };
    let is_channel = |kind: KindId| match compiled.form.algebra[kind] {
        [action] if !footprints.has_multi_actions && compiled.program.cells.is_empty() => {
            matches!(compiled.model()[action.gate].role, GateRole::Channel { .. })
        }
        _ => false,
    };
    let mut offers = Vec::new();
    let mut awaited = Vec::new();
    let mut awaits_ever = 0;
    for (kind, route) in own.routes.iter().filter(|(kind, _)| ever.has(*kind)) {
        for &port in &route.ports {
            let others = &table.ports[port].partners;
            let partners = others.iter().fold(0, |all, &other| all | port_bit(other));
            offers.extend(ever.offers(*kind, port_bit(port), true));
            awaits_ever |= partners;
            if next.has(*kind) && !is_channel(*kind) {
                let mut rules = others.iter().chain([&port]).flat_map(|&it| &table.ports[it].leads);
                let agrees = rules.all(|&rule| agrees_on_first_offer(&table.rules[rule]));
                awaited.extend(next.offers(*kind, partners, agrees));
            }
        }
    }
    let is_bound = |kind: KindId| footprints.has_multi_actions || !compiled.is_unconditional[kind];
    let kinds = || compiled.form.algebra.kinds();
    if kinds().any(|kind| next.has(kind) && is_bound(kind) && !is_channel(kind)) {
        awaited.push(Offer { ports: NEWCOMER, value: None });
    }
    let is_ever_bound = kinds().any(|kind| ever.has(kind) && is_bound(kind));
    if own.is_stack || ever.has_any(traits::FORKS) {
        offers = vec![Offer { ports: u128::MAX, value: None }];
        awaits_ever = if is_ever_bound { u128::MAX } else { 0 };
    } else if is_ever_bound {
        awaits_ever |= NEWCOMER;
    }
    let fold = |ports: u128| ports as u64 | (ports >> 64) as u64;
    let plays = offers.iter().fold(0, |all, offer| all | offer.ports);
    let names = compiled.names_in(moves.interpreter.component(state, position));
    let claims = Claims {
        cells: ever.cells(),
        offers,
        absences: if ever.has_any(traits::ATOMIC | traits::PREFERS) { fold(awaits_ever) } else { 0 },
        channels: match own.is_stack || ever.has_any(traits::TAKES_NAMES) {
            true => u64::MAX,
            false => names.iter().fold(0, |all, &name| all | name_bit(name)),
        },
    };
    // The environment's names and their indices depend on who holds one.
    let is_opaque = own.is_stack
        || !has_nodes
        || next.has_any(traits::FORKS | traits::RETURNS)
        || names.iter().any(|name| matches!(name.as_name(), Some(Name::Shown(..))))
        || compiled.has_names && (next.has_any(traits::ATOMIC) || !compiled.program.cells.is_empty());
    let channels = if is_opaque { None } else { channels_next(moves, state, position, is_channel)? };
    // Once another shows a name, the next index depends on who still holds it.
    let showable =
        names.iter().filter(|&&name| is_revealed(compiled, name)).fold(0, |all, &name| all | name_bit(name));
    let next = channels.map(|channels| Next {
        cells: next.cells(),
        awaited,
        // One that has not been started may test for any partner.
        arrivals: fold(plays) | u64::from(is_ever_bound) << 62,
        channels: channels | showable,
        is_atomic: next.has_any(traits::ATOMIC),
        has_ports: is_ever_bound || plays != 0 && !ever.has_any(traits::FORKS),
        needs: next.uses.iter().flat_map(|uses| uses.needs.iter().copied()).collect(),
    });
    Ok((next, claims))
}

/// The channels of a component's moves. None if it has a move that is not on a private channel or internal.
fn channels_next(
    moves: &mut MoveTable,
    state: &[u32],
    position: u32,
    is_channel: impl Fn(KindId) -> bool,
) -> Evaluated<Option<u64>> {
    if !moves.compiled.has_names {
        return Ok(Some(0));
    }
    let trees = moves.trees_of::<false>(state, position);
    let set = moves.set_of::<false>(state, position, trees, trees.first)?;
    let mut own = moves.sets[set].moves.ids().map(|id| &moves.list[id]);
    Ok(own.try_fold(0, |all, found| match found.first_offer.as_name() {
        Some(Name::Anonymous(..)) if is_channel(found.kind) => Some(all | name_bit(found.first_offer)),
        _ => (moves.compiled.form.algebra[found.kind].is_empty() && found.outcome().is_some()).then_some(all),
    }))
}
