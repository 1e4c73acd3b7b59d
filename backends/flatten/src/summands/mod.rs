//! A system as one process with a guarded summand for each statement, over parameters named after its variables.
//!
//! A handshake is a summand for each pair of a send and a receive that fit. A priority is a guard that asks whether
//! there is a step of a higher one. An atomic run is part of the summand of its first step.

mod runs;
mod steps;
mod threads;
mod tree;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Action, Expr, FunctionId, GateId, IBig, Model, Op, Pos, Process, ProcessId, Type, VarId};
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::actions::{Actions, SEVERAL};
use crate::constants::{folded, number};
use crate::expressions::{declare, define, fields, head, list, natural};
use crate::library::{Library, Shelf};
use crate::rounds::{all_arguments, next_round};
use crate::search::negation;
use crate::states::parts;
use crate::system::System;
use crate::{Output, Refusal};
use runs::{Run, Signature};
use threads::{Kind, Thread};
use tree::{Next, Outcome, Tree, World};

/// The text may have so many parts, and so many more for each part of the source.
const BUDGET: (usize, usize) = (20_000, 40);
/// The most parts of a value in a first step, once the values that it names are put in.
const MOST_WEIGHT: usize = 5_000;

pub struct Builder<'a> {
    system: &'a System<'a>,
    model: Model,
    library: Library,
    actions: Actions,
    /// The parameter for each shared variable, and their first values.
    shared: Vec<VarId>,
    initial: World,
    /// By the node at which they start.
    kinds: BTreeMap<usize, Kind<'a>>,
    members: FxHashMap<usize, Vec<usize>>,
    threads: Vec<Thread>,
    /// The threads and nodes at which a transition can end.
    resting: Vec<(usize, usize)>,
    known_resting: FxHashSet<(usize, usize)>,
    runs: Vec<Run>,
    run_numbers: FxHashMap<(usize, usize, IBig), usize>,
    /// By run.
    functions: Vec<(FunctionId, Signature)>,
    /// The nodes on the present silent path, and whether as a receiver.
    passed: Vec<(usize, bool)>,
    /// The parts of each named value once the values that it names are put in, and the most of late.
    weights: FxHashMap<VarId, usize>,
    heaviest: usize,
    budget: usize,
}

/// A flat model that is strongly bisimilar to the source. A label with several actions is their list, in order.
/// The text of a refusal is a clause that gives its reason.
pub fn summands(output: Output) -> Result<Model, Refusal> {
    let source = output.source;
    let (system, model) = System::of(output)?;
    let mut builder = Builder::new(&system, model);
    for shared in &source.shared {
        let parameter = builder.model.new_variable(&shared.name, shared.ty.clone());
        builder.shared.push(parameter);
        builder.initial.values.insert(parameter, shared.initial.clone());
    }
    let mut first = builder.start()?;
    first.values.extend(builder.initial.values.clone());
    let (steps, transitions) = builder.explore_text()?;
    let transitions = builder.prioritised(&steps, transitions)?;
    let parameters = [builder.shared.clone(), builder.thread_parameters()].concat();
    builder.define_runs(&parameters)?;
    for &parameter in &parameters {
        if let Entry::Vacant(entry) = first.values.entry(parameter) {
            entry.insert(builder.blank(parameter)?);
        }
    }
    // The types of an action's offers are known only once all its uses are.
    transitions.outcomes().into_iter().for_each(|outcome| _ = builder.action_list(&outcome.actions));
    let main = builder.model.new_process("System", parameters, Process::Stop);
    let several = builder.model.new_gate(SEVERAL);
    let mut writer = Writer { builder, main, several };
    writer.builder.model[main].body = writer.process(transitions);
    let first = writer.changes(first);
    let mut model = writer.builder.model;
    model.init = Process::Call(main, Vec::new(), all_arguments(&model, main, &first));
    Ok(model)
}

impl<'a> Builder<'a> {
    fn new(system: &'a System<'a>, mut model: Model) -> Builder<'a> {
        let (library, shared, initial, kinds, members, threads, resting) = Default::default();
        let (known_resting, runs, run_numbers, functions, passed, weights, heaviest) = Default::default();
        let actions = Actions::new(&mut model);
        let mut budget = BUDGET.0;
        system.nodes.iter().for_each(|node| node.body.walk(&mut |_| budget += BUDGET.1));
        Builder {
            system,
            model,
            library,
            actions,
            shared,
            initial,
            kinds,
            members,
            threads,
            resting,
            known_resting,
            runs,
            run_numbers,
            functions,
            passed,
            weights,
            heaviest,
            budget,
        }
    }

    fn spend(&mut self, parts: usize) -> Result<(), Refusal> {
        let left = self.budget.checked_sub(parts);
        self.budget = left.ok_or_else(|| Refusal::new("the summands would be too many", Pos::default()))?;
        Ok(())
    }

    fn rest(&mut self, thread: usize, node: usize) {
        self.resting.extend(self.known_resting.insert((thread, node)).then_some((thread, node)));
    }

    /// The first steps, and the transitions, of all the places that the text can reach.
    fn explore_text(&mut self) -> Result<(Tree, Tree), Refusal> {
        let mut found = Vec::new();
        let mut followed = 0;
        let world = World::default();
        loop {
            if let Some(&(thread, node)) = self.resting.get(found.len()) {
                self.heaviest = 0;
                let steps = self.at_nodes((thread, None), &[node], &world, |this, runner, at| {
                    this.steps(runner, at, &world)
                })?;
                if self.heaviest > MOST_WEIGHT {
                    return Err(Refusal::new("a step has a long chain of assignments", Pos::default()));
                }
                let transitions = steps.clone().grafted(&mut |outcome| self.completed(outcome))?;
                found.push(((thread, self.system.line(node)), steps, transitions));
            } else if followed < self.runs.len() {
                self.follow_run(followed)?;
                followed += 1;
            } else {
                found.sort_by_key(|(order, ..)| *order);
                let (steps, transitions): (Vec<_>, Vec<_>) = found.into_iter().map(|it| (it.1, it.2)).unzip();
                return Ok((Tree::choice(steps), Tree::choice(transitions)));
            }
        }
    }

    /// The transitions, each on the condition that no step has a higher rank.
    fn prioritised(&mut self, steps: &Tree, transitions: Tree) -> Result<Tree, Refusal> {
        let ranks: Option<BTreeSet<IBig>> =
            steps.outcomes().iter().map(|it| number(&it.rank).cloned()).collect();
        let own = self.model.new_variable("rank", steps::rank_type());
        let (name, floor) = match ranks.as_ref().map(Vec::from_iter).as_deref() {
            Some([] | [_]) => return Ok(transitions),
            Some(&[low, _]) => ("is_busy", Expr::int(low.clone(), steps::rank_type())),
            _ => ("is_outranked", self.model.read(own)),
        };
        let test =
            self.has_step(steps, &|it| folded(Expr::test(Op::Gt, [it.rank.clone(), floor.clone()])))?;
        let parameters = Vec::from_iter(test.free_variables());
        let function = declare(&mut self.model, name, &parameters, &Type::Bool);
        define(&mut self.model, function, &parameters, &test);
        let top = ranks.and_then(|mut ranks| ranks.pop_last());
        transitions.grafted(&mut |outcome| {
            if top.is_some() && number(&outcome.rank) == top.as_ref() {
                return Ok(Tree::Leaf(outcome.into()));
            }
            self.spend(parameters.len() / 8)?;
            let argument = |&it: &VarId| if it == own { outcome.rank.clone() } else { self.model.read(it) };
            let test = negation(self.model.call(function, parameters.iter().map(argument).collect()));
            Ok(Tree::Leaf(outcome.into()).guarded(test))
        })
    }

    fn constructor(&mut self, action: &Action) -> usize {
        parts(&self.actions.value(&mut self.model, action.clone())).0
    }

    fn action_list(&mut self, actions: &[Action]) -> Expr {
        let values =
            actions.iter().map(|action| self.actions.value(&mut self.model, action.clone())).collect();
        list(values, &Type::Data(self.actions.data))
    }
}

struct Writer<'a> {
    builder: Builder<'a>,
    main: ProcessId,
    several: GateId,
}

impl Writer<'_> {
    fn process(&mut self, tree: Tree) -> Process {
        deeper(|| match tree {
            Tree::Leaf(outcome) => self.summand(*outcome),
            Tree::Choice(options) if options.is_empty() => Process::Stop,
            Tree::Choice(options) => {
                Process::Choice(options.into_iter().map(|it| self.process(it)).collect())
            }
            Tree::If(test, yes, no) => Process::If(test, self.process(*yes).into(), self.process(*no).into()),
            Tree::Let(variable, value, body) => {
                Process::Let(vec![(variable, value)], self.process(*body).into())
            }
            Tree::Choose(variables, test, body) => {
                Process::Choose(variables, test, self.process(*body).into(), Pos::default())
            }
            Tree::Else(first, test, second) => {
                self.process(Tree::choice([*first, second.guarded(negation(test))]))
            }
        })
    }

    fn changes(&mut self, mut world: World) -> Vec<(VarId, Expr)> {
        let Builder { model, library, .. } = &mut self.builder;
        for pool in world.thinned {
            let member = Vec::from_iter(model[pool].ty.element().cloned());
            world.values.entry(pool).and_modify(|all| {
                *all = library.call(model, (Shelf::Pools, &member), "alive", [all.clone()])
            });
        }
        world.values.into_iter().collect()
    }

    fn step(&mut self, action: Option<Action>, world: World) -> Process {
        let changes = self.changes(world);
        let next = next_round(&self.builder.model, self.main, changes);
        Process::act(Vec::from_iter(action), Pos::default()).then(Vec::new(), next)
    }

    fn summand(&mut self, Outcome { mut world, actions, next, .. }: Outcome) -> Process {
        let builder = &mut self.builder;
        let shown = builder.action_list(&actions);
        let Next::Run(run, index) = next else {
            let action = match &actions[..] {
                [] => None,
                [only] => {
                    let position = builder.constructor(only);
                    let types = builder.model[builder.actions.data].constructors[position].fields.iter();
                    let offers = only
                        .offers
                        .iter()
                        .zip(types)
                        .map(|(it, field)| Expr { ty: field.ty.clone(), ..it.clone() });
                    Some(Action { gate: only.gate, offers: offers.collect() })
                }
                _ => Some(Action { gate: self.several, offers: vec![shown] }),
            };
            return self.step(action, world);
        };
        let outcomes = builder.outcomes((run, &index), shown, &world);
        let signature = builder.functions[run].1.clone();
        let declared =
            [("outcomes", outcomes.ty.clone()), ("choice", natural()), ("outcome", signature.outcome)];
        let [all, choice, taken] = declared.map(|(name, ty)| builder.model.new_variable(name, ty));
        let model = &builder.model;
        let picked = Expr::op(Op::Index, [model.read(all), model.read(choice)], model[taken].ty.clone());
        let exists =
            Expr::test(Op::Lt, [model.read(choice), Expr::op(Op::Size, [model.read(all)], natural())]);
        let mut values = fields(model, &model.read(taken), 0);
        let shown = values.remove(0);
        world.thinned.extend(&builder.thinning_pools() & &signature.written.iter().copied().collect());
        world.values.extend(signature.written.into_iter().zip(values));
        let singles = match &actions[..] {
            [] => signature.shown.clone(),
            [only] => BTreeSet::from([builder.constructor(only)]),
            _ => BTreeSet::new(),
        };
        let count = |op, count: u8| {
            Expr::test(op, [Expr::op(Op::Size, [shown.clone()], natural()), Expr::int(count, natural())])
        };
        let mut labels = Vec::from_iter(actions.is_empty().then(|| (count(Op::Eq, 0), None)));
        for position in singles {
            let test = Expr::all([count(Op::Eq, 1), Expr::test(Op::Is(position as u32), [head(&shown)])]);
            let gate = builder.actions.gates[position];
            let offers = fields(&builder.model, &head(&shown), position);
            labels.push((test, Some(Action { gate, offers })));
        }
        if actions.len() > 1 || !signature.shown.is_empty() {
            labels.push((count(Op::Gt, 1), Some(Action { gate: self.several, offers: vec![shown.clone()] })));
        }
        let steps =
            labels.into_iter().map(|(test, action)| Process::guarded(test, self.step(action, world.clone())));
        let body = Process::Let(vec![(taken, picked)], Process::Choice(steps.collect()).into());
        Process::Let(
            vec![(all, outcomes)],
            Process::Choose(vec![choice], exists, body.into(), Pos::default()).into(),
        )
    }
}
