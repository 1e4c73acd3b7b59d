//! From the moves of a term to the transitions of a state: preference, atomic runs and priority, in that order.

use pahub_ir::Model;
use pahub_ir::label::Label;

use crate::Stopped;
use crate::data::{Context, Environment, Value, evaluate};
use crate::moves::{Action, Move, Operand, Step};
use crate::names::{self, Name};
use crate::rules::Interpreter;
use crate::terms::Term;

/// A run of more steps is taken for one that does not end.
const MOST_RUN_STEPS: u32 = 48;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct State<'m> {
    term: Term<'m>,
    /// The value of each shared variable.
    memory: Vec<Value>,
}

/// A transition that is being made of steps.
struct Run<'m> {
    actions: Vec<Action>,
    target: State<'m>,
    /// That of its first step.
    priority: i128,
}

impl<'m> State<'m> {
    pub fn initial(model: &'m Model) -> Result<State<'m>, Stopped> {
        let mut memory = Vec::new();
        for shared in &model.shared {
            memory.push(evaluate(Context { model, memory: &memory }, &shared.initial, &Environment::new())?);
        }
        Ok(State { term: Term::start(&model.init), memory })
    }

    pub fn transitions(&self, model: &'m Model) -> Result<Vec<(Label, State<'m>)>, Stopped> {
        let mut runs = Vec::new();
        for step in self.steps(model)? {
            let start = Run { actions: Vec::new(), target: self.clone(), priority: step.priority };
            start.extend(model, step, MOST_RUN_STEPS, &mut runs)?;
        }
        let highest = runs.iter().map(|run| run.priority).max();
        runs.retain(|run| Some(run.priority) == highest);
        let held = self.names();
        let transition = |Run { actions, target: State { mut term, memory }, .. }| {
            term.tidy();
            let label = names::show(model, &held, actions, &mut term)?;
            Ok((label, State { term, memory }))
        };
        runs.into_iter().map(transition).collect()
    }

    fn names(&self) -> Vec<Name> {
        let mut held = Vec::new();
        self.term.clone().for_each_name(&mut |name| held.push(*name));
        held
    }

    /// The steps that can happen, less those on the second side of a `prefer` whose first side can.
    fn steps(&self, model: &'m Model) -> Result<Vec<Step<'m>>, Stopped> {
        let mut interpreter = Interpreter::new(model, names::receivable(model, self.names()));
        let mut moves = interpreter.moves(&self.term, &self.memory)?;
        // An input may receive a name that is made in the same step, so those are known only on a second look.
        if !interpreter.made.is_empty() {
            interpreter.names.append(&mut interpreter.made);
            moves = interpreter.moves(&self.term, &self.memory)?;
        }
        let steps = moves
            .into_iter()
            .filter_map(|found| if let Move::Step(step) = found { Some(step) } else { None });
        let mut steps: Vec<Step> =
            steps.filter(|step| step.actions.iter().all(|it| names::is_possible(model, it))).collect();
        let preferred: Vec<u32> = steps.iter().flat_map(|step| step.effects.first_sides.clone()).collect();
        steps.retain(|step| !step.effects.second_sides.iter().any(|side| preferred.contains(side)));
        Ok(steps)
    }
}

impl<'m> Run<'m> {
    /// Adds the whole runs that go on from this one with a step.
    fn extend(
        &self,
        model: &'m Model,
        step: Step<'m>,
        fuel: u32,
        runs: &mut Vec<Run<'m>>,
    ) -> Result<(), Stopped> {
        let fuel = fuel.checked_sub(1).ok_or(Stopped::TooLarge)?;
        if !step.effects.spawned.is_empty() {
            return Err(Stopped::Fault("a process is spawned outside any parallel composition".into()));
        }
        let target = State { memory: step.effects.applied_to(&self.target.memory)?, term: step.next };
        let run =
            Run { actions: [self.actions.clone(), step.actions].concat(), target, priority: self.priority };
        let later = step.successor.map_or(Ok(Vec::new()), |operand| run.steps_of(model, &operand))?;
        if later.is_empty() {
            runs.push(run);
            return Ok(());
        }
        later.into_iter().try_for_each(|step| run.extend(model, step, fuel, runs))
    }

    fn steps_of(&self, model: &'m Model, operand: &Operand) -> Result<Vec<Step<'m>>, Stopped> {
        let mut steps = self.target.steps(model)?;
        steps.retain(|step| step.leader.ends_with(operand) && step.priority >= self.priority.max(0));
        Ok(steps)
    }
}
