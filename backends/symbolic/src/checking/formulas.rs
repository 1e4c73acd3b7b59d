//! Modal formulas: the verdict of their game, and a play that shows a violation.

use std::collections::BTreeSet;

use pahub_check::game::Rules;
use pahub_ir::formula::{Formula, Path};
use pahub_ir::{Expr, Model};
use pahub_search::Shape;

use super::arena::{self, Kind, Position, ROOT};
use super::judgement::{Error, Judgement, Trail};
use super::observation::{Observation, Observer};
use super::parity;
use super::product::{self, Cycles, Edge, Region};
use super::replay::{unless_too_long, walk_to};
use super::walks::Walk;
use crate::diagrams::{Fallible, Set};
use crate::reached::Reached;
use crate::setback::Outcome;

/// A formula that says whether a condition has some value in a reachable state.
pub(super) struct Reachability<'f> {
    pub condition: &'f Expr,
    value: bool,
    /// Whether the formula holds if there is such a state.
    is_wanted: bool,
}

/// What is under some negations, and whether they cancel out.
fn unsigned(formula: &Formula) -> (&Formula, bool) {
    let Formula::Not(operand) = formula else { return (formula, true) };
    let (inner, sign) = unsigned(operand);
    (inner, !sign)
}

impl<'f> Reachability<'f> {
    pub fn of(formula: &'f Formula) -> Option<Reachability<'f>> {
        let (Formula::Possibly(Path::Star(body), then), is_wanted) = unsigned(formula) else { return None };
        let (Path::Step(step), (Formula::Test(condition), value)) = (&**body, unsigned(then)) else {
            return None;
        };
        let is_any = step.probes.is_empty() && step.condition.is_true();
        is_any.then_some(Reachability { condition, value, is_wanted })
    }

    fn check(
        &self,
        reached: &mut Reached,
        observation: &Observation,
        wants_trail: bool,
    ) -> Fallible<Judgement> {
        let targets = observation.with(self.value);
        let walk = if wants_trail && !targets.is_empty() { walk_to(reached, &targets)? } else { None };
        let trail = walk.map(|walk| Trail { walk, shape: Shape::Trace });
        Ok(if targets.is_empty() == self.is_wanted {
            Judgement::Violated(trail)
        } else {
            Judgement::Holds(trail)
        })
    }
}

/// `model` has the tables that the formula's expressions use.
pub(super) fn check(
    reached: &mut Reached,
    observer: &mut Observer,
    model: &Model,
    formula: &Formula,
    wants_trail: bool,
) -> Outcome<Judgement> {
    if let Some(reachability) = Reachability::of(formula).filter(|_| reached.faulty.is_empty()) {
        let observation = observer.observe(reached, reachability.condition)?;
        if observation.errors.is_empty() {
            return Ok(reachability.check(reached, &observation, wants_trail)?);
        }
    }
    let rules = match Rules::of(model.clone(), formula) {
        Ok(rules) => rules,
        Err(fault) => return Ok(Judgement::Error(Error { fault, states: Set::empty(), is_of_model: false })),
    };
    let positions = arena::positions(reached, observer, &rules)?;
    let won = parity::solve(reached, &positions, true)?;
    if !reached.forest.contains(&won[ROOT], &reached.initial) {
        let trail =
            wants_trail.then(|| unless_too_long(refutation(reached, &positions, &won))).transpose()?;
        return Ok(Judgement::Violated(trail.flatten().flatten()));
    }
    let failure = positions.iter().filter(|position| !position.domain.is_empty()).find_map(|position| {
        if let Kind::Failed(fault) = &position.kind { Some(fault.clone()) } else { None }
    });
    let Some(fault) = failure else { return Ok(Judgement::Holds(None)) };
    let won = parity::solve(reached, &positions, false)?;
    Ok(match reached.forest.contains(&won[ROOT], &reached.initial) {
        true => Judgement::Holds(None),
        false => Judgement::Error(Error { fault, states: Set::empty(), is_of_model: false }),
    })
}

/// The edges of the plays that a trail can show: all the refuter's, and those by which the verifier stays in its state. Of
/// those, the ones that lead on to steps are kept where there are any, since the others fail before the user's eyes.
fn shown_edges(reached: &mut Reached, positions: &[Position]) -> Fallible<Vec<Edge>> {
    let is_shown = |edge: &&Edge| !positions[edge.from].is_verifiers || edge.steps.is_none();
    let mut edges: Vec<Edge> =
        positions.iter().flat_map(|own| &own.edges).filter(is_shown).cloned().collect();
    let mut goes_on = vec![false; positions.len()];
    for members in product::components(positions.len(), edges.iter()) {
        let own = members.iter().flat_map(|&member| &positions[member].edges);
        let has_steps = own.filter(is_shown).any(|edge| edge.steps.is_some() || goes_on[edge.to]);
        members.into_iter().for_each(|member| goes_on[member] = has_steps);
    }
    for edge in edges.iter_mut().filter(|edge| positions[edge.from].is_verifiers && !goes_on[edge.to]) {
        for other in positions[edge.from].edges.iter().filter(|other| is_shown(other) && goes_on[other.to]) {
            edge.guard = reached.forest.difference(&edge.guard, &other.guard)?;
        }
    }
    Ok(edges)
}

/// A play that the refuter wins. It ends where the verifier has no move or only a choice among steps, or else in a cycle whose
/// least priority is odd.
fn refutation(reached: &mut Reached, positions: &[Position], won: &Region) -> Fallible<Option<Trail>> {
    let lost =
        positions.iter().zip(won).map(|(position, won)| reached.forest.difference(&position.domain, won));
    let lost: Region = lost.collect::<Fallible<_>>()?;
    let edges = shown_edges(reached, positions)?;
    let mut ends = vec![Set::empty(); positions.len()];
    for node in (0..positions.len()).filter(|&node| positions[node].is_verifiers) {
        let mut staying = positions[node].edges.iter().filter(|edge| edge.steps.is_none());
        ends[node] =
            staying.try_fold(lost[node].clone(), |end, edge| reached.forest.difference(&end, &edge.guard))?;
    }
    let mut walk = Walk::new(reached, ROOT);
    if walk.go(reached, &edges, &ends, &lost)? {
        return Ok(Some(Trail { walk, shape: Shape::Trace }));
    }
    let priorities: BTreeSet<u32> = positions.iter().filter_map(|position| position.priority).collect();
    for least in priorities.into_iter().filter(|priority| !priority.is_multiple_of(2)) {
        let is_allowed = |node: usize| positions[node].priority.is_none_or(|priority| priority >= least);
        let inner: Vec<Edge> =
            edges.iter().filter(|edge| is_allowed(edge.from) && is_allowed(edge.to)).cloned().collect();
        let duty =
            inner.iter().filter(|edge| positions[edge.from].priority == Some(least)).cloned().collect();
        let cycles = Cycles { edges: inner, duties: vec![duty] };
        let core = cycles.core(reached, lost.clone())?;
        if walk.go(reached, &edges, &core, &lost)? {
            let start = walk.circle(reached, &cycles, &core)?;
            let shape = if start == walk.hops.len() { Shape::Trace } else { Shape::Lasso(start) };
            return Ok(Some(Trail { walk, shape }));
        }
    }
    Ok(None)
}
