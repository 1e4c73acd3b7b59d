//! A game as a monitor: one player, the seeker, looks for a finite play that wins, and loses all endless ones.
//! His opponent may choose only as far as the state in hand tells which choice is best.

use std::sync::Arc;

use pahub_base::Budget;
use pahub_data::{Compiler, Machine};
use pahub_ir::Model;
use pahub_ir::formula::Formula;
use pahub_source::deeper;
use rustc_hash::FxHashSet;

use super::equations::{Equations, Motion, win};
use super::observations::{self, Observations};
use super::positions::{Operators, Plan, PositionId, Positions};
use super::{Player, names, quantifiers};
use crate::lookahead::ByKey;
use crate::{Advance, Failure, Monitor, Scene};

type Moves = Vec<(Option<usize>, PositionId)>;

pub(crate) fn watch<T>(
    mut model: Model,
    formula: &Formula,
    seeks_witness: bool,
    budget: &Budget,
    work: impl FnOnce(&mut dyn Monitor) -> T,
) -> Result<T, Failure> {
    let mut equations = Equations::of(formula);
    let observations = Observations::of(observations::separate(&mut equations, &mut model).len());
    let live = quantifiers::postpone(&mut equations);
    equations.provide_for_sequences(&mut model);
    let name_holders = names::holders(&equations, &model);
    let mut compiler = Compiler::new(Arc::new(model));
    let operators = Operators::compile(&equations, &live, &name_holders, &mut compiler)?;
    let program = compiler.finish();
    let mut positions = Positions::new(&operators, Machine::new(&program));
    let root = positions.root();
    if let Some(fault) = positions.fault(root) {
        return Err(Box::new(fault.clone()).into());
    }
    let seeker = if seeks_witness { Player::Verifier } else { Player::Refuter };
    let (observed, choosing) = Default::default();
    Ok(work(&mut Game { positions, root, seeker, observations, observed, choosing, budget }))
}

struct Game<'p> {
    positions: Positions<'p>,
    root: PositionId,
    seeker: Player,
    observations: Observations,
    observed: ByKey,
    /// The opponent's positions whose options are being weighed. A play that comes back to one is his.
    choosing: Vec<PositionId>,
    budget: &'p Budget,
}

impl Game<'_> {
    fn options(&mut self, plan: &Plan, scene: &mut Scene) -> Result<Moves, Failure> {
        let mut options: Moves = plan.here.iter().map(|&next| (None, next)).collect();
        for &(select, motion) in &plan.selects {
            if motion == Motion::Observe {
                let label = self
                    .observed
                    .get(scene.sight, || self.observations.number(|index| scene.graph.observe(0, index)))?;
                let targets = self
                    .positions
                    .targets(select, label, || (&self.observations.labels[label as usize], None));
                options.extend(targets.iter().map(|&next| (None, next)));
                continue;
            }
            for (index, &label) in scene.labels.iter().enumerate() {
                let targets = self.positions.targets(select, label, || (scene.graph.label(label), None));
                options.extend(targets.iter().map(|&next| ((motion == Motion::Step).then_some(index), next)));
            }
        }
        match options.iter().find_map(|&(_, next)| self.positions.fault(next)) {
            Some(fault) => Err(Box::new(fault.clone()).into()),
            None => Ok(options),
        }
    }

    /// Adds what follows the opponent's best option.
    fn choose(&mut self, options: Moves, scene: &mut Scene, moves: &mut Moves) -> Result<Advance, Failure> {
        let mut open = None;
        let mut lost_by = None;
        let mut branches = false;
        for option in options {
            let mut next = Vec::new();
            match option {
                (None, position) => match deeper(|| self.advance(position, scene, &mut next))? {
                    Advance::Found => continue,
                    Advance::Branches => {
                        branches = true;
                        continue;
                    }
                    Advance::GoesOn => {}
                },
                (_, position) => next.extend((position != win(self.seeker.opponent())).then_some(option)),
            }
            match next.iter().find(|&&(_, position)| position == win(self.seeker)) {
                _ if next.is_empty() => return Ok(Advance::GoesOn),
                Some(&step) => lost_by = Some(step),
                None => branches |= open.replace(next).is_some(),
            }
        }
        Ok(match open.or(lost_by.map(|step| vec![step])) {
            _ if branches => Advance::Branches,
            None => Advance::Found,
            Some(best) => {
                moves.extend(best);
                Advance::GoesOn
            }
        })
    }
}

impl Monitor for Game<'_> {
    fn initial(&mut self) -> u32 {
        self.root
    }

    fn advance(&mut self, start: u32, scene: &mut Scene, moves: &mut Moves) -> Result<Advance, Failure> {
        let mut first = Some(start);
        let mut pending = Vec::new();
        let mut met = FxHashSet::default();
        let mut outcome = Advance::GoesOn;
        while let Some(position) = first.take().or_else(|| pending.pop()) {
            let plan = self.positions.plan(position).expect("a failed position is never entered");
            let options = self.options(&plan, scene)?;
            if plan.owner == self.seeker {
                for (transition, next) in options {
                    match transition {
                        None => pending.extend(met.insert(next).then_some(next)),
                        Some(_) => moves.push((transition, next)),
                    }
                }
            } else if !self.choosing.contains(&position) {
                self.choosing.push(position);
                let chosen = self.choose(options, scene, moves);
                self.choosing.pop();
                match chosen? {
                    Advance::Found => return Ok(Advance::Found),
                    Advance::Branches => outcome = Advance::Branches,
                    Advance::GoesOn => {}
                }
            }
            // Data can make a formula go on for ever without a step.
            if met.len() + self.choosing.len() > 256 {
                self.budget.check()?;
            }
        }
        Ok(outcome)
    }

    fn export(&self, position: u32) -> Vec<u64> {
        self.positions.export(position)
    }

    fn import(&mut self, words: &[u64]) -> u32 {
        self.positions.import(words)
    }
}
