//! The processes that hold the shared variables and the buffers.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Action, Expr, GateId, Model, Op, Pos, Process, ProcessId, SharedId, Type, VarId};
use petgraph::unionfind::UnionFind;

use super::access::{Access, Argument, UpdateKind, element, fields};
use super::step::{part, updated};
use crate::expressions::head;
use crate::simplify::retyped;
use crate::structured::network::{Network, choice};

/// A step that uses more variables than this puts them into one process, since each would have to list all the offers.
const MOST_APART: usize = 2;
const MOST_BUFFERS_APART: usize = 6;

struct Store {
    name: String,
    process: ProcessId,
    parameters: BTreeMap<SharedId, VarId>,
    branches: Vec<Process>,
}

pub struct Stores {
    stores: Vec<Store>,
    homes: BTreeMap<SharedId, usize>,
}

fn is_buffer(ty: &Type) -> bool {
    std::iter::successors(Some(ty), |ty| ty.element()).any(|ty| matches!(ty, Type::List(_)))
}

impl Stores {
    pub fn new<'a>(source: &Model, model: &mut Model, accesses: impl Iterator<Item = &'a Access>) -> Stores {
        let mut groups = UnionFind::new(source.shared.len());
        let mut homes = BTreeMap::new();
        for access in accesses {
            let all: BTreeSet<SharedId> = access.variables().collect();
            let (buffers, plain): (Vec<SharedId>, _) =
                all.into_iter().partition(|&it| is_buffer(&source[it].ty));
            for (kind, most) in [(plain, MOST_APART), (buffers, MOST_BUFFERS_APART)] {
                if kind.len() > most {
                    kind.iter().for_each(|shared| _ = groups.union(kind[0].0, shared.0));
                }
            }
            homes.extend(access.variables().map(|shared| (shared, 0)));
        }
        let mut members = BTreeMap::<u32, Vec<SharedId>>::new();
        homes.keys().for_each(|&shared| members.entry(groups.find(shared.0)).or_default().push(shared));
        let mut stores = Vec::new();
        for members in members.into_values() {
            homes.extend(members.iter().map(|&shared| (shared, stores.len())));
            let name = source[members[0]].name.trim_start_matches('_').to_owned();
            let kind = match members[..] {
                [only] if is_buffer(&source[only].ty) => "Buffer",
                [_] => "Variable",
                _ if is_buffer(&source[members[0]].ty) => "Buffers",
                _ => "Variables",
            };
            let declare = |&shared: &SharedId| {
                (shared, model.new_variable(&source[shared].name, source[shared].ty.clone()))
            };
            let parameters: BTreeMap<_, _> = members.iter().map(declare).collect();
            let process = model.new_process(
                format!("{kind}_{name}"),
                parameters.values().copied().collect(),
                Process::Stop,
            );
            stores.push(Store { name, process, parameters, branches: Vec::new() });
        }
        Stores { stores, homes }
    }

    /// Gives a branch to each store that an access concerns. The result has their ports.
    pub fn serve(
        &mut self,
        network: &mut Network,
        access: &Access,
        name: &str,
        constants: &[Expr],
    ) -> Vec<GateId> {
        let mut concerned: Vec<usize> = access.variables().map(|shared| self.homes[&shared]).collect();
        concerned.sort_unstable();
        concerned.dedup();
        let is_one = concerned.len() == 1;
        let serve = |number: usize| {
            let store = &mut self.stores[number];
            let port = network.model.new_gate(if is_one {
                format!("on_{name}")
            } else {
                format!("{}_on_{name}", store.name)
            });
            let branch = store.branch(network, access, port, constants);
            store.branches.push(branch);
            port
        };
        concerned.into_iter().map(serve).collect()
    }

    /// Defines the processes, and gives their calls.
    pub fn finish(self, source: &Model, model: &mut Model) -> Vec<Process> {
        let start = |Store { process, parameters, branches, .. }: Store| {
            model[process].body = choice(branches);
            Process::Call(
                process,
                Vec::new(),
                parameters.keys().map(|&it| source[it].initial.clone()).collect(),
            )
        };
        self.stores.into_iter().map(start).collect()
    }
}

/// A branch of a store, as far as it is made.
struct Branch<'a> {
    network: &'a mut Network,
    types: &'a [Type],
    constants: &'a [Expr],
    offers: Vec<Option<Expr>>,
    variables: Vec<VarId>,
    conditions: Vec<Expr>,
}

impl Branch<'_> {
    fn give(&mut self, position: usize, value: Expr) {
        match &self.offers[position] {
            Some(earlier) => self.conditions.push(Expr::test(Op::Eq, [earlier.clone(), value])),
            None => self.offers[position] = Some(retyped(value, &self.types[position])),
        }
    }

    fn take(&mut self, argument: Argument, name: &str) -> Expr {
        let position = match argument {
            Argument::Known(constant) => return self.constants[constant].clone(),
            Argument::Offered(position) => position,
        };
        let offer = self.offers[position].get_or_insert_with(|| {
            self.variables.push(self.network.filler(name, &self.types[position]));
            self.network.model.read(self.variables[self.variables.len() - 1])
        });
        offer.clone()
    }
}

impl Store {
    fn branch(&self, network: &mut Network, access: &Access, port: GateId, constants: &[Expr]) -> Process {
        let old: BTreeMap<SharedId, Expr> =
            self.parameters.iter().map(|(&shared, &it)| (shared, network.model.read(it))).collect();
        let offers = vec![None; access.types.len()];
        let mut branch = Branch {
            network,
            types: &access.types,
            constants,
            offers,
            variables: Vec::new(),
            conditions: Vec::new(),
        };
        for (shared, position) in access.reads.iter().filter(|(shared, _)| old.contains_key(shared)) {
            branch.give(*position, old[shared].clone());
        }
        let mut updates: Vec<_> =
            access.updates.iter().filter(|update| old.contains_key(&update.shared)).collect();
        updates.sort_by_key(|update| update.kind != UpdateKind::Take);
        let mut new = old.clone();
        for update in updates {
            let whole = &old[&update.shared];
            let path: Vec<Expr> =
                update.path.iter().map(|&position| branch.take(position, "index")).collect();
            let cell = part(&branch.network.model, whole.clone(), &path);
            let number = |value: u32| Expr::int(value, Type::int("", Some(value.into()), Some(value.into())));
            let value = match update.kind {
                UpdateKind::Write => {
                    let name = branch.network.model[self.parameters[&update.shared]].name.clone();
                    let is_read = access.reads.iter().any(|(shared, _)| *shared == update.shared);
                    branch.take(
                        update.values[0],
                        if !path.is_empty() {
                            "value"
                        } else if is_read {
                            "new"
                        } else {
                            &name
                        },
                    )
                }
                UpdateKind::Put(capacity) => {
                    let size =
                        Expr::op(Op::Size, [cell.clone()], Type::int("", Some(0), Some(capacity.into())));
                    branch.conditions.push(Expr::test(Op::Lt, [size, number(capacity)]));
                    let fields =
                        update.values.iter().map(|&position| branch.take(position, "field")).collect();
                    Expr::op(Op::Snoc, [cell.clone(), element(&cell.ty, fields)], cell.ty)
                }
                UpdateKind::Take => {
                    // The message depends on the index, so that is chosen first, among those of the array.
                    for (index, ty) in
                        path.iter().zip(std::iter::successors(Some(&whole.ty), |ty| ty.element()))
                    {
                        let (Type::Array(array), None) = (ty, index.constant_index()) else { continue };
                        branch.conditions.push(Expr::test(Op::Lt, [index.clone(), number(array.length)]));
                    }
                    branch
                        .conditions
                        .push(Expr::test(Op::Ne, [cell.clone(), Expr::collect(Vec::new(), cell.ty.clone())]));
                    for (argument, field) in update.values.iter().zip(fields(head(&cell))) {
                        let Argument::Offered(position) = *argument else {
                            unreachable!("a field is an input")
                        };
                        branch.give(position, field);
                    }
                    Expr::op(Op::Tail, [cell.clone()], cell.ty)
                }
            };
            let model = &branch.network.model;
            new.entry(update.shared).and_modify(|whole| *whole = updated(model, whole.clone(), &path, value));
        }
        let offers =
            (0..access.types.len()).map(|position| branch.take(Argument::Offered(position), "v")).collect();
        let step = Process::act(vec![Action { gate: port, offers }], Pos::default());
        let body =
            step.then(Vec::new(), Process::Call(self.process, Vec::new(), new.into_values().collect()));
        Process::choose(branch.variables, Expr::all(branch.conditions), body, Pos::default())
    }
}
