//! Bounds each open input by what its partners can send.
//!
//! An open action is *fed* if it can only happen together with a closed one. Its leaf then runs against a feeder,
//! which offers just the values that closed actions have shown on the gates that can meet its own.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{
    Action, Expr, ExprKind, GateId, Literal, Model, NameId, Pos, Process, ProcessDef, Relabel, Rendezvous,
    Sync, Type,
};
use pahub_source::deeper;

use super::Reason;
use super::actions::{Coded, Offers};
use super::constants::{constant, is_exact};
use super::openness::Openness;
use super::terms::{image, reach, reach_expressions};
use super::tree::Node;

/// A gate and a signature.
pub(crate) type Kind = (GateId, usize);
/// The actions of one kind in one leaf.
type Origin = (usize, Kind);

/// The actions of one kind that a node may show.
#[derive(Clone, Default)]
struct Flow {
    origins: BTreeSet<Origin>,
    /// Those that are open, and may have met no closed one.
    unfixed: BTreeSet<Origin>,
}

type Flows = BTreeMap<Kind, Flow>;

fn add(flows: &mut Flows, kind: Kind, flow: Flow) {
    let known = flows.entry(kind).or_default();
    known.origins.extend(flow.origins);
    known.unfixed.extend(flow.unfixed);
}

#[derive(Default)]
pub(crate) struct Feeding {
    /// By leaf: whether each of its kinds is open.
    open: Vec<BTreeMap<Kind, bool>>,
    /// The open actions that may happen without a closed one, and all that may meet another.
    unfixed: BTreeSet<Origin>,
    linked: BTreeSet<Origin>,
    /// By gate: the least gate whose actions its own may meet.
    families: Vec<GateId>,
    /// By leaf: the only channels that it can use, unless names travel.
    channels: Vec<Option<BTreeSet<usize>>>,
}

impl Feeding {
    pub fn of(coded: &Coded) -> Result<Feeding, Reason> {
        let model = &coded.model;
        let analyses: Vec<Openness> = coded.leaves.iter().map(|leaf| Openness::of(model, leaf)).collect();
        let renames = analyses.iter().any(|analysis| analysis.renames);
        let open = analyses.into_iter().map(|analysis| analysis.actions).collect();
        let mut feeding = Feeding {
            open,
            families: (0..model.gates.len() as u32).map(GateId).collect(),
            ..Feeding::default()
        };
        for ((gate, _), flow) in feeding.flows(&coded.root) {
            // The environment sends only on the public channels, which the feeder offers one by one.
            feeding.unfixed.extend(flow.unfixed.into_iter().filter(|_| !coded.is_channel(gate)));
        }
        let origins =
            || (0..).zip(&feeding.open).flat_map(|(leaf, kinds)| kinds.keys().map(move |&kind| (leaf, kind)));
        let met: Vec<Origin> =
            if renames { origins().collect() } else { feeding.linked.iter().copied().collect() };
        let types = met.iter().flat_map(|(_, (_, signature))| &coded.signatures[*signature]);
        if !types.collect::<Vec<_>>().into_iter().all(|ty| is_exact(model, ty, &mut Vec::new())) {
            return Err("its parts exchange reals, sets, bags or functions".into());
        }
        let travels =
            origins().any(|(_, (gate, signature))| coded.carried(gate, signature).contains(&Type::Name));
        feeding.channels =
            coded.leaves.iter().map(|leaf| (!travels).then(|| named_channels(model, leaf))).collect();
        feeding.unfixed.extend(met.iter().filter(|_| renames));
        let is_free = |&(leaf, kind): &Origin| {
            feeding.open[leaf][&kind] && (feeding.unfixed.contains(&(leaf, kind)) || coded.is_channel(kind.0))
        };
        if met.iter().any(is_free) && coded.leaves.iter().any(|leaf| chooses_narrowed(model, leaf)) {
            return Err("its parts negotiate numbers beyond those that are enumerated".into());
        }
        Ok(feeding)
    }

    fn flows(&mut self, node: &Node) -> Flows {
        let mut flows = Flows::new();
        match node {
            Node::Leaf(leaf) => flows.extend(self.open[*leaf].iter().map(|(&kind, &is_open)| {
                let origins = BTreeSet::from([(*leaf, kind)]);
                (kind, Flow { unfixed: if is_open { origins.clone() } else { BTreeSet::new() }, origins })
            })),
            Node::Par(sync, operands) => {
                let operands: Vec<Flows> =
                    operands.iter().map(|operand| deeper(|| self.flows(operand))).collect();
                let rules = if let Sync::Rendezvous(rules) = sync { &rules[..] } else { &[] };
                for (position, own) in (0..).zip(&operands) {
                    let is_free = |gate| {
                        !rules.iter().any(|rule| rule.gate == gate && rule.operands.contains(&position))
                    };
                    own.iter()
                        .filter(|(kind, _)| is_free(kind.0))
                        .for_each(|(&kind, flow)| add(&mut flows, kind, flow.clone()));
                }
                for Rendezvous { gate, operands: members } in rules {
                    let sides: Vec<_> =
                        members.iter().map(|&member| (&operands[member as usize], *gate)).collect();
                    self.meetings(&sides)
                        .into_iter()
                        .for_each(|(signature, flow)| add(&mut flows, (*gate, signature), flow));
                }
                for &(send, receive) in if let Sync::Handshake(pairs) = sync { &pairs[..] } else { &[] } {
                    let meetings = self.meetings(&[(&flows, send), (&flows, receive)]);
                    self.unfixed.extend(meetings.into_iter().flat_map(|(_, flow)| flow.unfixed));
                }
            }
            Node::Relabel(relabel, body) => {
                let inner = deeper(|| self.flows(body));
                for (from, to) in if let Relabel::Merge(rules) = relabel { &rules[..] } else { &[] } {
                    from.iter().for_each(|&gate| self.join(gate, *to));
                    let meetings =
                        self.meetings(&from.iter().map(|&gate| (&inner, gate)).collect::<Vec<_>>());
                    meetings
                        .into_iter()
                        .for_each(|(signature, flow)| add(&mut flows, (*to, signature), flow));
                }
                for ((gate, signature), flow) in inner {
                    match relabel {
                        Relabel::Hide(gates) if gates.contains(&gate) => self.unfixed.extend(flow.unfixed),
                        Relabel::Block(gates) if gates.contains(&gate) => {}
                        Relabel::Allow(sets) if !sets.iter().flatten().any(|&allowed| allowed == gate) => {}
                        Relabel::Rename(pairs) => {
                            self.join(gate, image(pairs, gate));
                            add(&mut flows, (image(pairs, gate), signature), flow);
                        }
                        _ => add(&mut flows, (gate, signature), flow),
                    }
                }
            }
        }
        flows
    }

    /// By signature, what comes of one action from each side meeting the others.
    fn meetings(&mut self, sides: &[(&Flows, GateId)]) -> Vec<(usize, Flow)> {
        let Some(&(first, first_gate)) = sides.first() else { return Vec::new() };
        sides.iter().for_each(|&(_, gate)| self.join(gate, first_gate));
        let meeting = |(&(_, signature), _): (&Kind, &Flow)| {
            let flows = sides
                .iter()
                .map(|(flows, gate)| flows.get(&(*gate, signature)))
                .collect::<Option<Vec<_>>>()?;
            let is_fixed = flows.iter().any(|flow| flow.unfixed.is_empty());
            let unfixed =
                flows.iter().filter(|_| !is_fixed).flat_map(|flow| &flow.unfixed).copied().collect();
            let origins: BTreeSet<Origin> = flows.iter().flat_map(|flow| &flow.origins).copied().collect();
            self.linked.extend(origins.iter().filter(|_| sides.len() > 1));
            Some((signature, Flow { origins, unfixed }))
        };
        first.range((first_gate, 0)..=(first_gate, usize::MAX)).filter_map(meeting).collect()
    }

    fn join(&mut self, one: GateId, other: GateId) {
        let one = self.families[one.index()];
        let other = self.families[other.index()];
        if one != other {
            self.families
                .iter_mut()
                .filter(|family| **family == one.max(other))
                .for_each(|family| *family = one.min(other));
        }
    }

    /// Those of all the leaves.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.open.iter().flat_map(|kinds| kinds.keys().copied())
    }

    /// Where the values of a kind are gathered.
    pub fn pool(&self, (gate, signature): Kind) -> Kind {
        (self.families[gate.index()], signature)
    }

    pub fn is_closed(&self, leaf: usize, kind: Kind) -> bool {
        self.open[leaf].get(&kind) == Some(&false)
    }

    /// The kinds for which a leaf needs a feeder.
    pub fn fed(&self, leaf: usize) -> impl Iterator<Item = Kind> {
        let open = self.open[leaf].iter().filter(|(_, is_open)| **is_open).map(|(&kind, _)| kind);
        open.filter(move |&kind| !self.unfixed.contains(&(leaf, kind)))
    }

    pub fn may_use(&self, coded: &Coded, (leaf, (gate, _)): Origin, offers: &Offers) -> bool {
        let channel = coded.is_channel(gate).then(|| Coded::name_index(&offers.values[0])).flatten();
        self.channels[leaf].as_ref().zip(channel).is_none_or(|(known, channel)| known.contains(&channel))
    }

    /// The model of one leaf, with a feeder that offers these values. `None` if one cannot be written.
    pub fn model(&self, coded: &Coded, leaf: usize, food: &[(GateId, &Offers)]) -> Option<Model> {
        let mut model = Model { init: coded.leaves[leaf].clone(), ..coded.model.clone() };
        let fed: BTreeSet<Kind> = self.fed(leaf).collect();
        let gates: BTreeSet<GateId> = fed.iter().map(|&(gate, _)| gate).collect();
        if gates.is_empty() {
            return Some(model);
        }
        let act = |(gate, signature): Kind, mut offers: Vec<Expr>| {
            offers.push(Expr::int(signature, Type::integer()));
            Process::act(vec![Action { gate, offers }], Pos::default())
        };
        let mut ways = Vec::new();
        for &(gate, Offers { signature, values }) in food {
            let offers = values
                .iter()
                .zip(&coded.signatures[*signature])
                .map(|(value, ty)| constant(&model, value, ty));
            ways.push(act((gate, *signature), offers.collect::<Option<_>>()?));
        }
        for &kind in self.open[leaf].keys().filter(|(gate, _)| gates.contains(gate)) {
            let is_known =
                |name: &usize| self.channels[leaf].as_ref().is_none_or(|known| known.contains(name));
            let public =
                (0..coded.source.public_names.len()).filter(|_| coded.is_channel(kind.0)).filter(is_known);
            let name = |name| Expr::literal(Literal::Name(NameId(name as u32)), Type::Name);
            let starts: Vec<Vec<Expr>> =
                if fed.contains(&kind) { public.map(|at| vec![name(at)]).collect() } else { vec![vec![]] };
            for mut offers in starts {
                let types = coded.signatures[kind.1][offers.len()..].iter();
                let free: Vec<_> = types.map(|ty| model.new_variable("value", ty.clone())).collect();
                offers.extend(free.iter().map(|&variable| model.read(variable)));
                ways.push(Process::Choose(
                    free,
                    Expr::bool(true),
                    Box::new(act(kind, offers)),
                    Pos::default(),
                ));
            }
        }
        let feeder = ProcessDef {
            name: "feeder".into(),
            gates: vec![],
            parameters: vec![],
            results: vec![],
            body: Process::Stop,
        };
        let id = model.add_process(feeder);
        let feeder = Process::Call(id, Vec::new(), Vec::new());
        model[id].body = Process::Choice(ways).then(Vec::new(), feeder.clone());
        let rules = gates.into_iter().map(|gate| Rendezvous { gate, operands: vec![0, 1] }).collect();
        model.init = Process::Par(Sync::Rendezvous(rules), vec![coded.leaves[leaf].clone(), feeder]);
        Some(model)
    }
}

fn named_channels(model: &Model, leaf: &Process) -> BTreeSet<usize> {
    let mut names = BTreeSet::new();
    reach_expressions(model, leaf, |expr| {
        names.extend(if let ExprKind::Literal(Literal::Name(name)) = expr.kind {
            Some(name.index())
        } else {
            None
        })
    });
    names
}

fn chooses_narrowed(model: &Model, leaf: &Process) -> bool {
    let mut found = false;
    reach(model, leaf, |term| {
        if let Process::Choose(variables, ..) = term {
            found |= variables.iter().any(|&variable| model.is_narrowed(&model[variable].ty));
        }
    });
    found
}
