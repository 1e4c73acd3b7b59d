//! The processes of a system, and the parameters that hold their states.
//!
//! A process that starts at most once has a parameter for its place and one for each local variable. The processes
//! of a kind that can start again and again share one parameter, a list.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{DataId, Expr, ExprKind, GateId, Op, Pos, Type, VarId, Variable, source_name};
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Builder;
use super::tree::{Tree, World};
use crate::constants::{blank, folded};
use crate::expressions::{add_constructor, as_fields, fields, list, natural};
use crate::system::System;
use crate::term::{Jump, Term};
use crate::{Refusal, construct};

/// A kind with more processes than this gets a pool, since the text of each would be repeated.
const MOST_COPIES: usize = 12;
/// The position of the constructor for a process that has not started, or has ended.
const ABSENT: usize = 0;

/// The processes that start at one node.
pub struct Kind<'a> {
    name: String,
    data: DataId,
    positions: FxHashMap<usize, usize>,
    locals: Vec<Variable>,
    /// For each node, which local each of its parameters is.
    held: BTreeMap<usize, Vec<usize>>,
    /// The locals that some step changes.
    changed: FxHashSet<usize>,
    /// Each `Spawn`, and whether one process can pass it twice.
    spawns: Vec<(&'a Jump, bool)>,
    /// The nodes that offer an action on a gate.
    pub listeners: FxHashMap<GateId, Vec<usize>>,
    ends: bool,
    count: usize,
}

/// One process, or a pool.
pub struct Thread {
    pub kind: usize,
    name: String,
    /// The parameter for its place or for the list. A process with one place needs none.
    pub place: Option<VarId>,
    pub is_pool: bool,
    /// What stands for each local: a constant or a parameter.
    locals: BTreeMap<usize, Expr>,
    /// The thread that each `Spawn` starts, by the address of its jump.
    children: FxHashMap<*const Jump, usize>,
}

/// A process that is taking a step.
#[derive(Clone)]
pub struct Runner {
    pub thread: usize,
    /// Its position in the pool.
    pub index: Option<Expr>,
    /// The node whose variables its parameters hold.
    pub stored: Option<usize>,
}

fn jumps(term: &Term) -> Vec<&Jump> {
    let mut jumps = Vec::new();
    term.walk(&mut |part| jumps.extend(if let Term::Jump(jump) = part { Some(jump) } else { None }));
    jumps
}

fn reached(system: &System, start: &Term) -> BTreeSet<usize> {
    let mut seen = BTreeSet::new();
    let mut pending = jumps(start);
    while let Some(jump) = pending.pop() {
        if seen.insert(jump.node) {
            pending.extend(jumps(&system.nodes[jump.node].body));
        }
    }
    seen
}

fn first_gates(system: &System, node: usize) -> BTreeSet<GateId> {
    let mut gates = BTreeSet::new();
    let mut seen = BTreeSet::new();
    let mut pending = vec![&system.nodes[node].body];
    while let Some(term) = pending.pop() {
        match term {
            Term::Act(act, _) => gates.extend(act.actions.iter().map(|action| action.gate)),
            Term::Jump(jump) => pending.extend(seen.insert(jump.node).then(|| &system.nodes[jump.node].body)),
            _ => pending.extend(term.subterms()),
        }
    }
    gates
}

impl<'a> Builder<'a> {
    fn add_kind(&mut self, start: &Jump) {
        let system = self.system;
        let model = &mut self.model;
        let name = source_name(&system.nodes[start.node].name).to_owned();
        let data = model.new_data_type(format!("{name}_Place"), Vec::new());
        add_constructor(model, data, &format!("no_{name}"), Vec::new());
        let (positions, locals, held, changed, spawns, listeners) = Default::default();
        let mut kind =
            Kind { name, data, positions, locals, held, changed, spawns, listeners, ends: false, count: 0 };
        let mut known = FxHashMap::default();
        for node in reached(system, &Term::Jump(start.clone())) {
            let mut namesakes = FxHashMap::<_, usize>::default();
            let held = system.nodes[node].parameters.iter().map(|&it| {
                let count = namesakes.entry(&model[it].name).or_default();
                *count += 1;
                *known.entry((&model[it].name, &model[it].ty, *count)).or_insert_with(|| {
                    kind.locals.push(model[it].clone());
                    kind.locals.len() - 1
                })
            });
            kind.held.insert(node, held.collect());
            kind.ends |= system.is_end(node);
            first_gates(system, node)
                .into_iter()
                .for_each(|it| kind.listeners.entry(it).or_default().push(node));
        }
        for (&node, held) in &kind.held {
            let definition = &system.nodes[node];
            let own: FxHashMap<usize, VarId> =
                held.iter().copied().zip(definition.parameters.iter().copied()).collect();
            for jump in jumps(&definition.body) {
                let passed = kind.held[&jump.node].iter().zip(&jump.arguments);
                let is_kept = |local: &usize, value: &Expr| {
                    own.get(local).is_some_and(|&it| value.kind == ExprKind::Var(it))
                };
                kind.changed
                    .extend(passed.filter(|(local, value)| !is_kept(local, value)).map(|(local, _)| *local));
            }
            definition.body.walk(&mut |term| {
                if let Term::Spawn(child, next) = term {
                    kind.spawns.push((child, reached(system, next).contains(&node)));
                }
            });
        }
        self.kinds.insert(start.node, kind);
    }

    /// Finds how many processes of each kind can start, up to one more than the limit.
    fn count_processes(&mut self) {
        let system = self.system;
        let many = MOST_COPIES + 1;
        let mut pending: Vec<(&Jump, usize)> = system.starts.iter().map(|start| (start, 1)).collect();
        while let Some((start, more)) = pending.pop() {
            if !self.kinds.contains_key(&start.node) {
                self.add_kind(start);
            }
            let kind = self.kinds.get_mut(&start.node).expect("it has been added");
            if kind.count < many {
                kind.count = many.min(kind.count + more);
                let is_pool = kind.count == many;
                pending.extend(
                    kind.spawns
                        .iter()
                        .map(|&(child, repeats)| (child, if repeats || is_pool { many } else { 1 })),
                );
            }
        }
    }

    fn add_thread(&mut self, start: &'a Jump, is_initial: bool) -> usize {
        let kind = &self.kinds[&start.node];
        let id = self.threads.len();
        let is_pool = kind.count > MOST_COPIES;
        let earlier = self.members.entry(start.node).or_default();
        if let (true, Some(&pool)) = (is_pool, earlier.first()) {
            return pool;
        }
        let (name, ty) = match kind.count {
            _ if is_pool => (format!("{}_pool", kind.name), Type::List(Type::Data(kind.data).into())),
            1 => (kind.name.clone(), Type::Data(kind.data)),
            _ => (format!("{}_{}", kind.name, earlier.len()), Type::Data(kind.data)),
        };
        earlier.push(id);
        let moves = is_pool || !is_initial || kind.ends || kind.held.len() > 1;
        let place = moves.then(|| {
            self.model.new_variable(if is_pool { name.clone() } else { format!("{name}_place") }, ty)
        });
        let constants = kind.held[&start.node].iter().zip(&start.arguments).filter(|(local, value)| {
            !is_pool && !kind.changed.contains(local) && matches!(value.kind, ExprKind::Literal(_))
        });
        let locals = constants.map(|(&local, value)| (local, value.clone())).collect();
        let spawns = kind.spawns.clone();
        self.threads.push(Thread {
            kind: start.node,
            name,
            place,
            is_pool,
            locals,
            children: Default::default(),
        });
        for (child, _) in spawns {
            let thread = deeper(|| self.add_thread(child, false));
            self.threads[id].children.insert(child, thread);
        }
        id
    }

    /// Makes the threads, and gives the world in which the first processes have started.
    pub fn start(&mut self) -> Result<World, Refusal> {
        self.count_processes();
        let mut world = World::default();
        for start in &self.system.starts {
            let thread = self.add_thread(start, true);
            if let Some(pool) = self.threads[thread].place.filter(|_| self.threads[thread].is_pool) {
                world.values.entry(pool).or_insert(list(Vec::new(), &self.place_type(thread)));
            }
            let arguments =
                start.arguments.iter().map(|it| self.value(it, &Default::default(), &self.initial.clone()));
            let start = Jump { node: start.node, arguments: arguments.collect() };
            self.store(&Runner { thread, index: None, stored: None }, start, true, &mut world)?;
        }
        Ok(world)
    }

    pub fn child(&self, parent: &Runner, start: &Jump) -> Runner {
        Runner {
            thread: self.threads[parent.thread].children[&std::ptr::from_ref(start)],
            index: None,
            stored: None,
        }
    }

    fn place_type(&self, thread: usize) -> Type {
        Type::Data(self.kinds[&self.threads[thread].kind].data)
    }

    fn position(&mut self, thread: usize, node: usize) -> usize {
        let system = self.system;
        let thread = &self.threads[thread];
        let kind = self.kinds.get_mut(&thread.kind).expect("each thread has a kind");
        if system.is_end(node) {
            return ABSENT;
        }
        *kind.positions.entry(node).or_insert_with(|| {
            let fields =
                as_fields(&self.model, if thread.is_pool { &system.nodes[node].parameters } else { &[] });
            add_constructor(&mut self.model, kind.data, &system.place_name(node), fields)
        })
    }

    fn local(&mut self, thread: usize, local: usize) -> Expr {
        let thread = &mut self.threads[thread];
        let Variable { name, ty } = &self.kinds[&thread.kind].locals[local];
        let parameter = thread.locals.entry(local).or_insert_with(|| {
            let variable = self
                .model
                .new_variable(format!("{}_{}", thread.name, name.trim_start_matches('_')), ty.clone());
            self.model.read(variable)
        });
        parameter.clone()
    }

    fn held(&self, thread: usize, node: usize) -> Vec<usize> {
        self.kinds[&self.threads[thread].kind].held[&node].clone()
    }

    pub fn blank(&self, variable: VarId) -> Result<Expr, Refusal> {
        let Variable { name, ty } = &self.model[variable];
        blank(&self.model, ty)
            .ok_or_else(|| Refusal::new(format!("`{name}` has no plain first value"), Pos::default()))
    }

    /// The parameters of the threads, in the order in which they are declared.
    pub fn thread_parameters(&self) -> Vec<VarId> {
        let variable = |value: &Expr| if let ExprKind::Var(it) = value.kind { Some(it) } else { None };
        self.threads
            .iter()
            .flat_map(|it| it.place.into_iter().chain(it.locals.values().filter_map(variable)))
            .collect()
    }

    /// The pools whose processes can end.
    pub fn thinning_pools(&self) -> BTreeSet<VarId> {
        self.threads
            .iter()
            .filter(|it| it.is_pool && self.kinds[&it.kind].ends)
            .filter_map(|it| it.place)
            .collect()
    }

    /// The variables of the node at which a process is stored.
    pub fn arguments(&mut self, runner: &Runner, node: usize, world: &World) -> Vec<Expr> {
        let Some(index) = &runner.index else {
            let held = self.held(runner.thread, node).into_iter().map(|local| {
                let local = self.local(runner.thread, local);
                self.value(&local, &Default::default(), world)
            });
            return held.collect();
        };
        let member = self.member(runner.thread, index, world);
        let position = self.position(runner.thread, node);
        fields(&self.model, &member, position)
    }

    fn place(&mut self, thread: usize, world: &World) -> Option<Expr> {
        let place = self.model.read(self.threads[thread].place?);
        Some(self.value(&place, &Default::default(), world))
    }

    fn member(&mut self, thread: usize, index: &Expr, world: &World) -> Expr {
        let pool = self.place(thread, world).expect("a pool has its parameter");
        Expr::op(Op::Index, [pool, index.clone()], self.place_type(thread))
    }

    /// The steps of the processes of a thread that are at one of some nodes, but for the one at a position.
    pub fn at_nodes(
        &mut self,
        (thread, except): (usize, Option<&Expr>),
        nodes: &[usize],
        world: &World,
        mut steps: impl FnMut(&mut Self, Runner, Jump) -> Result<Tree, Refusal>,
    ) -> Result<Tree, Refusal> {
        let chosen = self.threads[thread].is_pool.then(|| self.model.new_variable("position", natural()));
        let index = chosen.map(|it| self.model.read(it));
        let mut options = Vec::new();
        for &node in nodes {
            let position = self.position(thread, node);
            let test = match (&index, self.place(thread, world)) {
                (Some(index), _) => Expr::test(Op::Is(position as u32), [self.member(thread, index, world)]),
                (_, Some(place)) => {
                    folded(Expr::test(Op::Eq, [place.clone(), construct(position, Vec::new(), &place.ty)]))
                }
                _ => Expr::bool(true),
            };
            if test != Expr::bool(false) {
                let runner = Runner { thread, index: index.clone(), stored: Some(node) };
                let arguments = self.arguments(&runner, node, world);
                options.push(steps(self, runner, Jump { node, arguments })?.guarded(test));
            }
        }
        let bounds = index.into_iter().flat_map(|index| {
            let size = Expr::op(Op::Size, Vec::from_iter(self.place(thread, world)), natural());
            let other = except.map(|own| Expr::test(Op::Ne, [index.clone(), own.clone()]));
            [Expr::test(Op::Lt, [index, size])].into_iter().chain(other)
        });
        Ok(Tree::choice(options).chosen(Vec::from_iter(chosen), Expr::all(bounds)))
    }

    /// Writes that a process is at a node. Unless it `rests` there, it is in the middle of an atomic run.
    pub fn store(
        &mut self,
        runner: &Runner,
        at: Jump,
        rests: bool,
        world: &mut World,
    ) -> Result<(), Refusal> {
        let thread = runner.thread;
        let is_end = self.system.is_end(at.node);
        if rests && !is_end {
            self.rest(thread, at.node);
        }
        if let Some(pool) = self.threads[thread].place.filter(|_| self.threads[thread].is_pool) {
            let arguments = if is_end { Vec::new() } else { at.arguments };
            let member = construct(self.position(thread, at.node), arguments, &self.place_type(thread));
            let old = self.place(thread, world).expect("it has one");
            let ty = self.model[pool].ty.clone();
            let new = match (&runner.index, old.kind) {
                (None, ExprKind::Collect(members)) => ExprKind::Collect([members, vec![member]].concat()),
                (None, kind) => ExprKind::Op(Op::Snoc, vec![Expr { kind, ..old }, member]),
                (Some(index), kind) => {
                    ExprKind::Op(Op::Update, vec![Expr { kind, ..old }, index.clone(), member])
                }
            };
            world.values.insert(pool, Expr::new(new, ty));
            world.thinned.extend(is_end.then_some(pool));
            return Ok(());
        }
        if let Some(place) = self.threads[thread].place.filter(|_| rests) {
            world.values.insert(
                place,
                construct(self.position(thread, at.node), Vec::new(), &self.place_type(thread)),
            );
        }
        // What a node does not hold is blank, so that a state has one form.
        let held = if is_end { Vec::new() } else { self.held(thread, at.node) };
        let before = runner.stored.map_or(Vec::new(), |node| self.held(thread, node));
        let dropped = before.into_iter().filter(|local| !held.contains(local)).map(|local| (local, None));
        for (local, value) in dropped.chain(held.iter().copied().zip(at.arguments.into_iter().map(Some))) {
            let ExprKind::Var(parameter) = self.local(thread, local).kind else { continue };
            match value.map_or_else(|| self.blank(parameter), Ok)? {
                Expr { kind: ExprKind::Var(same), .. } if same == parameter => {
                    world.values.remove(&parameter)
                }
                value => {
                    world.values.insert(parameter, Expr { ty: self.model[parameter].ty.clone(), ..value })
                }
            };
        }
        Ok(())
    }
}
