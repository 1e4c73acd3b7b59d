//! Chooses the ways in which a model can become a diagram, and races them.

use dashu_int::UBig;
use pahub_base::{Budget, Limit, resident_memory};
use pahub_engine::Engine;
use pahub_search::Relabelled;

use crate::learning::{self, Lifted, MOST_NEW_COMPONENTS};
use crate::nets::{self, Aim};
use crate::race::Race;
use crate::reached::Reached;
use crate::setback::{Outcome, Setback};

/// The operations go down the levels by recursion.
const STACK_FOR_A_LEVEL: usize = 3 << 10;
const LEAST_STACK: usize = 16 << 20;

/// A model with the user's changes to its labels.
pub type Space = Relabelled<Engine>;

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub budget: &'a Budget,
    /// So many orders are tried at a time.
    pub threads: usize,
    /// The most that the diagrams may take, if that is less than the budget leaves.
    pub max_bytes: Option<u64>,
}

/// What the diagram must be good for.
pub(crate) struct Needs<'a> {
    pub aim: Aim,
    /// Whether the value of a cell will be asked for.
    pub is_observed: &'a dyn Fn(u32) -> bool,
    /// Whether it will be asked which components take part in a step.
    pub tells_movers: bool,
}

impl Needs<'_> {
    pub fn of(aim: Aim) -> Needs<'static> {
        Needs { aim, is_observed: &|_| false, tells_movers: false }
    }
}

/// Finds the reachable states, and does some work on them.
pub(crate) fn with_reached<T>(
    space: &Space,
    needs: Needs,
    settings: &Settings,
    work: impl FnOnce(&mut Reached) -> Outcome<T>,
) -> Outcome<T> {
    let Settings { budget, threads, max_bytes } = *settings;
    let engine = &space.inner;
    let left = budget.max_memory.map(|most| most.saturating_sub(resident_memory().unwrap_or(0)) / 8 * 7);
    let most_bytes =
        left.into_iter().chain(max_bytes).min().and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX);
    let race =
        |levels: usize| Race { threads, most_bytes, stack_bytes: LEAST_STACK + STACK_FOR_A_LEVEL * levels };
    let finish = |mut reached: Reached, race: Race| {
        reached.forest.referee = None;
        stacker::grow(race.stack_bytes, || {
            if let Some(most) = budget.max_states
                && reached.encoding.keeps_count()
                && reached.state_count(&reached.states.clone())? > UBig::from(most)
            {
                return Err(Setback::Limit(Limit::States));
            }
            work(&mut reached)
        })
    };
    budget.begin("preparing the decision diagrams");
    if let Some(net) = nets::Study::new(engine, &space.relabelling, needs.aim, needs.is_observed, budget) {
        let race = race(net.depth());
        return finish(race.run(net.attempts(budget, most_bytes))?, race);
    }
    let lifted = Lifted::of(engine);
    let study = |lifted| learning::Study::new(engine, lifted, &space.relabelling, needs.tells_movers, budget);
    let studies = lifted.iter().map(Some).chain([None]).map(study).collect::<Result<Vec<_>, _>>()?;
    let width = lifted.as_ref().map_or(engine, |lifted| &lifted.engine).initial().len();
    let race = race(2 * (width + MOST_NEW_COMPONENTS));
    finish(race.run(studies.iter().flat_map(|study| study.attempts(budget, most_bytes)).collect())?, race)
}
