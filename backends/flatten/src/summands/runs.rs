//! Atomic runs. A short one is written out. One that loops, or branches much, becomes a function for each of its
//! places, from the parameters that it uses to the list of its outcomes.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Expr, ExprKind, FunctionId, IBig, Op, Pos, Type, VarId};
use pahub_source::deeper;

use super::Builder;
use super::steps::rank_type;
use super::threads::Runner;
use super::tree::{NO_STEP, Next, Outcome, Tree, World};
use crate::constants::{folded, number};
use crate::expressions::{
    add_constructor, as_fields, binding, concatenation, declare, define, list, natural,
};
use crate::term::Jump;
use crate::{Refusal, construct};

/// The most steps that are written out after one first step.
const MOST_STEPS: usize = 48;
/// mCRL2 puts each named value in where it is used. This bounds the parts of a value once that is done.
const MOST_WEIGHT: usize = 600;

pub struct Run {
    thread: usize,
    node: usize,
    /// The rank that a step needs to be part of it.
    least: IBig,
    /// The position of the process in its pool.
    index: Option<VarId>,
    tree: Tree,
}

/// Runs that lead to one another have the same parameters and outcomes.
#[derive(Clone)]
pub struct Signature {
    used: Vec<VarId>,
    /// The fields of an outcome, after its actions.
    pub written: Vec<VarId>,
    pub outcome: Type,
    /// The constructors of the actions.
    pub shown: BTreeSet<usize>,
}

impl Builder<'_> {
    /// The steps with which a run goes on, or its end if there is none.
    fn continued(&mut self, so_far: Outcome, runner: Runner, at: Jump) -> Result<Tree, Refusal> {
        let steps = self.steps(runner.clone(), at.clone(), &so_far.world)?.grafted(&mut |mut step| {
            let floors = [so_far.rank.clone(), Expr::int(0, rank_type())];
            let test = folded(Expr::all(floors.map(|floor| Expr::test(Op::Ge, [step.rank.clone(), floor]))));
            (step.actions, step.rank) = ([&so_far.actions[..], &step.actions].concat(), so_far.rank.clone());
            Ok(Tree::Leaf(step.into()).guarded(test))
        })?;
        if steps.is_total() {
            return Ok(steps);
        }
        let mut blocked = Outcome { next: Next::Rest, ..so_far };
        self.store(&runner, at, true, &mut blocked.world)?;
        self.or_else(steps, Tree::Leaf(blocked.into()))
    }

    fn written_out(&mut self, outcome: Outcome, steps_left: &mut usize) -> Result<Tree, Refusal> {
        let Next::Atomic(runner, at) = outcome.next.clone() else { return Ok(Tree::Leaf(outcome.into())) };
        let tree = self.continued(outcome, runner, at)?;
        let left = steps_left.checked_sub(tree.outcomes().len()).filter(|_| self.heaviest <= MOST_WEIGHT);
        *steps_left = left.ok_or_else(|| Refusal::new("an atomic run is long", Pos::default()))?;
        tree.grafted(&mut |outcome| self.written_out(outcome, steps_left))
    }

    /// The whole transitions that start with a step.
    pub fn completed(&mut self, outcome: Outcome) -> Result<Tree, Refusal> {
        let known = self.resting.len();
        let budget = self.budget;
        self.heaviest = 0;
        self.written_out(outcome.clone(), &mut { MOST_STEPS }).or_else(|_| {
            self.resting.drain(known..).for_each(|place| _ = self.known_resting.remove(&place));
            self.budget = budget;
            self.by_function(outcome)
        })
    }

    fn by_function(&mut self, mut outcome: Outcome) -> Result<Tree, Refusal> {
        if let Next::Atomic(runner, at) = outcome.next {
            let varies = || Refusal::new("a long atomic run has a priority that can change", Pos::default());
            let thread = runner.thread;
            let node = at.node;
            let least = number(&outcome.rank).ok_or_else(varies)?.clone();
            self.store(&runner, at, false, &mut outcome.world)?;
            let run = *self.run_numbers.entry((thread, node, least.clone())).or_insert_with(|| {
                let index = runner.index.as_ref().map(|_| self.model.new_variable("position", natural()));
                self.runs.push(Run { thread, node, least, index, tree: NO_STEP });
                self.runs.len() - 1
            });
            outcome.next = Next::Run(run, runner.index);
        }
        Ok(Tree::Leaf(outcome.into()))
    }

    pub fn follow_run(&mut self, run: usize) -> Result<(), Refusal> {
        let Run { thread, node, ref least, index, .. } = self.runs[run];
        let world = World::default();
        let rank = Expr::int(least.clone(), rank_type());
        let runner = Runner { thread, index: index.map(|it| self.model.read(it)), stored: Some(node) };
        let at = Jump { node, arguments: self.arguments(&runner, node, &world) };
        let tree =
            self.continued(Outcome { world, actions: Vec::new(), rank, next: Next::Rest }, runner, at)?;
        self.runs[run].tree = tree.grafted(&mut |outcome| self.by_function(outcome))?;
        Ok(())
    }

    /// For each run, the least of those that it leads to or comes from.
    fn groups(&self) -> Vec<usize> {
        let mut neighbours = vec![Vec::new(); self.runs.len()];
        for (own, run) in self.runs.iter().enumerate() {
            for outcome in run.tree.outcomes() {
                if let Next::Run(other, _) = outcome.next {
                    neighbours[own].push(other);
                    neighbours[other].push(own);
                }
            }
        }
        let mut groups = vec![usize::MAX; self.runs.len()];
        for first in 0..groups.len() {
            let mut pending = vec![first];
            while let Some(run) = pending.pop() {
                if groups[run] == usize::MAX {
                    groups[run] = first;
                    pending.extend(&neighbours[run]);
                }
            }
        }
        groups
    }

    fn signature(&mut self, trees: &[&Tree], parameters: &BTreeSet<VarId>) -> Signature {
        let mut used = BTreeSet::new();
        let mut written = BTreeSet::new();
        let mut shown = BTreeSet::new();
        for tree in trees {
            tree.walk(&mut |part| match part {
                Tree::If(expr, ..)
                | Tree::Let(_, expr, _)
                | Tree::Choose(_, expr, _)
                | Tree::Else(_, expr, _) => used.extend(expr.free_variables()),
                Tree::Leaf(outcome) => {
                    let offers = outcome.actions.iter().flat_map(|action| &action.offers);
                    used.extend(offers.chain(outcome.world.values.values()).flat_map(Expr::free_variables));
                    written.extend(outcome.world.values.keys());
                    shown.extend(outcome.actions.iter().map(|action| self.constructor(action)));
                }
                Tree::Choice(_) => {}
            });
        }
        let used = Vec::from_iter(&(&used & parameters) | &written);
        let written = Vec::from_iter(written);
        let data = self.model.new_data_type("Outcome", Vec::new());
        let values =
            as_fields(&self.model, &written).into_iter().map(|(name, ty)| (format!("new_{name}"), ty));
        let fields = [("shown".to_owned(), self.labels_type())].into_iter().chain(values).collect();
        add_constructor(&mut self.model, data, "outcome", fields);
        Signature { used, written, outcome: Type::Data(data), shown }
    }

    fn labels_type(&self) -> Type {
        Type::List(Type::Data(self.actions.data).into())
    }

    pub fn define_runs(&mut self, parameters: &[VarId]) -> Result<(), Refusal> {
        let groups = self.groups();
        let runs = std::mem::take(&mut self.runs);
        let mut members = BTreeMap::<usize, Vec<&Tree>>::new();
        groups.iter().zip(&runs).for_each(|(&group, run)| members.entry(group).or_default().push(&run.tree));
        let parameters = parameters.iter().copied().collect();
        let signatures: BTreeMap<usize, Signature> =
            members.into_iter().map(|(group, trees)| (group, self.signature(&trees, &parameters))).collect();
        let so_far = self.model.new_variable("so_far", self.labels_type());
        let mut declared = Vec::new();
        for (run, group) in runs.iter().zip(&groups) {
            let signature = &signatures[group];
            let name = format!("run_{}", self.system.place_name(run.node));
            self.spend(run.tree.outcomes().len() * signature.used.len() / 8)?;
            let own: Vec<VarId> =
                run.index.into_iter().chain([so_far]).chain(signature.used.iter().copied()).collect();
            let result = Type::List(signature.outcome.clone().into());
            self.functions.push((declare(&mut self.model, &name, &own, &result), signature.clone()));
            declared.push(own);
        }
        for (number, (run, own)) in runs.iter().zip(declared).enumerate() {
            let (function, signature): (FunctionId, _) = self.functions[number].clone();
            let body = self.listed(&run.tree, &self.model.read(so_far), &signature)?;
            define(&mut self.model, function, &own, &body);
        }
        Ok(())
    }

    fn current(&self, parameters: &[VarId], world: &World) -> Vec<Expr> {
        let pairs = parameters.iter().zip(self.model.read_all(parameters));
        pairs.map(|(parameter, old)| world.values.get(parameter).cloned().unwrap_or(old)).collect()
    }

    /// The outcomes of a run that starts in a world, after some actions.
    pub fn outcomes(&self, (run, index): (usize, &Option<Expr>), shown: Expr, world: &World) -> Expr {
        let (function, signature) = &self.functions[run];
        let arguments = index.iter().cloned().chain([shown]).chain(self.current(&signature.used, world));
        self.model.call(*function, arguments.collect())
    }

    fn listed(&mut self, tree: &Tree, so_far: &Expr, signature: &Signature) -> Result<Expr, Refusal> {
        let ty = &signature.outcome;
        let mut inner = |part: &Tree| deeper(|| self.listed(part, so_far, signature));
        Ok(match tree {
            Tree::Leaf(outcome) => {
                let shown = match self.action_list(&outcome.actions) {
                    Expr { kind: ExprKind::Collect(none), .. } if none.is_empty() => so_far.clone(),
                    own => Expr::op(Op::Concat, [so_far.clone(), own], so_far.ty.clone()),
                };
                match &outcome.next {
                    Next::Run(run, index) => self.outcomes((*run, index), shown, &outcome.world),
                    _ => {
                        let fields = [vec![shown], self.current(&signature.written, &outcome.world)].concat();
                        list(vec![construct(0, fields, ty)], ty)
                    }
                }
            }
            Tree::Choice(options) => {
                concatenation(&options.iter().map(inner).collect::<Result<Vec<_>, _>>()?, ty)
            }
            Tree::If(test, yes, no) => Expr::conditional(test.clone(), inner(yes)?, inner(no)?),
            Tree::Else(first, test, second) => Expr::conditional(test.clone(), inner(first)?, inner(second)?),
            Tree::Let(variable, value, body) => binding(*variable, value.clone(), inner(body)?),
            Tree::Choose(variables, test, body) => {
                let body = inner(body)?;
                self.over_all(variables, test, body)?
            }
        })
    }
}
