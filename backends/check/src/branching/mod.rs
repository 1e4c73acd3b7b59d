//! The modal mu-calculus, as a game between a player who verifies the formula and one who refutes it.
//!
//! [`equations`] turns a formula into a graph of operators, and [`quantifiers`] moves each quantifier to where a
//! label can settle it. [`positions`] gives the operators their data. [`search`] plays them against the states in
//! the [`arena`], [`cycles`] and [`parity`] judge the plays that never end, and [`strategy`] turns the winner's moves into evidence.
//! [`blame`] finds the subformula that fails in it.

mod arena;
mod blame;
mod compiled;
mod cycles;
mod equations;
pub mod game;
mod monitor;
mod names;
mod observations;
mod parity;
mod positions;
mod quantifiers;
mod representatives;
mod search;
mod strategy;

use pahub_base::{Budget, Limit};
use pahub_data::Evaluator;
use pahub_ir::Model;
use pahub_ir::formula::Formula;
use pahub_lts::Graph;

use crate::corridor::Corridor;
use crate::decision::{Decision, Failure};
use crate::reason::{Excerpts, Reason};
use equations::{Equations, Player};

use compiled::Compiled;
pub(crate) use monitor::{Plays, Sought, is_guarded, lacks_alternation, seeks_witness};
pub(crate) use names::carries_names;
use observations::Observations;
pub(crate) use observations::observed_by;
use positions::Positions;
use representatives::Pools;

/// What evidence is wanted if the formula holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Witness {
    /// A trace or a lasso, if that is all it takes.
    #[default]
    Path,
    /// A subgraph too, which may be the whole graph.
    Any,
}

/// Decides a formula in the initial state. `model` has the tables that the formula's expressions use.
pub fn check_formula(
    graph: &mut dyn Graph,
    model: Model,
    formula: &Formula,
    witness: Witness,
    budget: &Budget,
) -> Result<Decision, Failure> {
    let mut pooled = model.clone();
    let failure = match play(graph, model, Equations::of(formula), &Pools::default(), witness, None, budget) {
        Err(Failure::Property(fault, trace)) if fault.message.contains("too many values") => {
            Failure::Property(fault, trace)
        }
        outcome => return outcome,
    };
    // Perhaps a few of the quantifier's values can stand for all.
    let mut equations = Equations::of(formula);
    let is_about_labels = observed_by(formula, &pooled).is_empty();
    match is_about_labels.then(|| Pools::restrict(&mut equations, &mut pooled)).flatten() {
        Some(pools) => play(graph, pooled, equations, &pools, witness, None, budget),
        None => Err(failure),
    }
}

/// Why a trace violates a formula.
pub(crate) fn reason_along(
    mut corridor: Corridor,
    model: Model,
    formula: &Formula,
    budget: &Budget,
) -> Option<Reason> {
    let outside = Some(corridor.outside());
    let equations = Equations::of(formula);
    play(&mut corridor, model, equations, &Pools::default(), Witness::Path, outside, budget).ok()?.reason
}

fn play(
    graph: &mut dyn Graph,
    model: Model,
    equations: Equations,
    pools: &Pools,
    witness: Witness,
    outside: Option<u32>,
    budget: &Budget,
) -> Result<Decision, Failure> {
    let Compiled { mut operators, program, observed, places, .. } = Compiled::new(model, equations)?;
    let slots = pools.slots(&mut operators.frame);
    let mut evaluator = Evaluator::new(&program);
    evaluator.extend_to(operators.frame.size());
    pools.fill(&slots, &mut evaluator, graph, budget)?;
    let mut positions = Positions::new(&operators, evaluator);
    let (arena, states) =
        match search::run(graph, &mut positions, Observations::of(observed), outside, budget) {
            Err(Failure::Property(fault, _)) if fault == names::unfollowed_name() => {
                return Err(Limit::Names.into());
            }
            outcome => outcome?,
        };
    let holds = arena.winner(arena::ROOT) == Some(Player::Verifier);
    let (evidence, play) = strategy::evidence(&arena, &positions, !holds || witness == Witness::Any).unzip();
    let reason = play.filter(|_| !holds).map(|play| Reason {
        observed: (0..observed).collect(),
        ..blame::reason(&play, &arena, &mut positions, graph, &places, &Excerpts::of(&program.model))
    });
    Ok(Decision { holds, evidence, reason, states })
}
