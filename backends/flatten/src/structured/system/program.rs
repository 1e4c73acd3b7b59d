//! The processes of a system as locations with their steps.

use pahub_ir::{Expr, Model, SharedId, Type, VarId};
use rustc_hash::FxHashMap;

use super::runs::{AtLoops, Memory, Questions, Runner};
use super::step::{Step, recall};
use crate::Refusal;
use crate::expressions::{Values, substitute, twin};
use crate::simplify::{alike, is_constant, simplified};
use crate::system::System;
use crate::term::Jump;

/// A place at which a process can rest. The jumps of its steps lead to locations, not to nodes.
pub struct Location {
    pub name: String,
    /// The location at which its process starts.
    pub entry: usize,
    pub parameters: Vec<VarId>,
    pub steps: Vec<Step>,
}

pub struct Program {
    pub locations: Vec<Location>,
    /// The processes that run from the start.
    pub starts: Vec<Jump>,
    pub questions: Questions,
}

/// The constants that a location always has.
#[derive(Clone, PartialEq)]
struct Known {
    parameters: Values,
    /// It is empty once another process may run.
    memory: Memory,
}

struct Explorer<'a> {
    runner: Runner<'a>,
    program: Program,
    numbers: FxHashMap<(Option<usize>, usize), usize>,
    nodes: Vec<usize>,
    known: Vec<Option<Known>>,
    /// Whether the steps of a location do not rest on its constants, once they are there.
    is_final: Vec<bool>,
    pending: Vec<usize>,
}

impl Program {
    pub fn of<'a>(
        system: &'a System<'a>,
        source: &'a Model,
        model: &'a mut Model,
    ) -> Result<Program, Refusal> {
        let program = Program { locations: Vec::new(), starts: Vec::new(), questions: Questions::new() };
        let (numbers, nodes, known, is_final, pending) = Default::default();
        let mut explorer = Explorer {
            runner: Runner::new(source, system, model),
            program,
            numbers,
            nodes,
            known,
            is_final,
            pending,
        };
        let is_alone = system.starts.len() == 1 && !source.shared.iter().any(|shared| shared.is_place);
        let memory = if is_alone { initial_memory(source) } else { Memory::new() };
        for start in &system.starts {
            let arguments = start.arguments.iter().map(|it| simplified(source, it.clone())).collect();
            let start = Jump { node: explorer.location(None, start.node), arguments };
            explorer.arrive(
                &start,
                &Known { parameters: Values::default(), memory: Memory::new() },
                memory.clone(),
            );
            explorer.program.starts.push(start);
        }
        while let Some(location) = explorer.pending.pop() {
            explorer.visit(location)?;
        }
        Ok(Program { questions: explorer.runner.questions, ..explorer.program })
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.locations.iter().flat_map(|location| &location.steps)
    }

    /// The name of the process that starts at an entry.
    pub fn name(&self, entry: usize) -> &str {
        pahub_ir::source_name(&self.locations[entry].name)
    }

    /// Gives each location of an entry a further parameter, which every step passes on. The result has them by location.
    /// The caller adds the first value to each start of the process.
    pub fn add_parameter(
        &mut self,
        model: &mut Model,
        entry: usize,
        name: &str,
        ty: &Type,
    ) -> FxHashMap<usize, Expr> {
        let mut parameters = FxHashMap::default();
        for (number, location) in self.locations.iter_mut().enumerate().filter(|(_, it)| it.entry == entry) {
            let parameter = model.new_variable(name, ty.clone());
            location.parameters.push(parameter);
            let jumps = location.steps.iter_mut().flat_map(|step| &mut step.next);
            jumps.for_each(|next| next.arguments.push(model.read(parameter)));
            parameters.insert(number, model.read(parameter));
        }
        parameters
    }

    /// Empties the locations that nothing leads to.
    pub fn drop_unreached(&mut self) {
        let mut is_reached = vec![false; self.locations.len()];
        let mut pending: Vec<usize> = self.starts.iter().map(|start| start.node).collect();
        while let Some(location) = pending.pop() {
            if !std::mem::replace(&mut is_reached[location], true) {
                let steps = self.locations[location].steps.iter();
                pending.extend(
                    steps.flat_map(|step| step.next.iter().chain(&step.spawns)).map(|jump| jump.node),
                );
            }
        }
        let unreached = self.locations.iter_mut().zip(is_reached).filter(|(_, is_reached)| !is_reached);
        unreached.for_each(|(location, _)| location.steps.clear());
    }
}

impl Explorer<'_> {
    /// A location without an entry is an entry itself.
    fn location(&mut self, entry: Option<usize>, node: usize) -> usize {
        let entry = entry.filter(|&entry| self.nodes[entry] != node);
        *self.numbers.entry((entry, node)).or_insert_with(|| {
            let (own, number) = (&self.runner.system.nodes[node], self.nodes.len());
            let parameters =
                own.parameters.iter().map(|&parameter| twin(self.runner.model, parameter)).collect();
            let entry = entry.unwrap_or(number);
            self.program.locations.push(Location {
                name: own.name.clone(),
                entry,
                parameters,
                steps: Vec::new(),
            });
            self.nodes.push(node);
            self.known.push(None);
            self.is_final.push(false);
            number
        })
    }

    fn constant(&mut self, expr: &Expr, known: &Known) -> Option<Expr> {
        let mut expr = expr.clone();
        recall(&mut expr, &mut |shared| known.memory.get(&shared).cloned());
        let value = substitute(self.runner.model, &expr, &known.parameters);
        Some(simplified(self.runner.model, value)).filter(is_constant)
    }

    fn arrive(&mut self, jump: &Jump, before: &Known, memory: Memory) {
        let parameters = self.program.locations[jump.node].parameters.clone();
        let constant = |(parameter, argument)| Some((parameter, self.constant(argument, before)?));
        let parameters: Values = parameters.into_iter().zip(&jump.arguments).filter_map(constant).collect();
        let mut new = Known { parameters, memory };
        if let Some(old) = &self.known[jump.node] {
            new.parameters.retain(|parameter, value| {
                old.parameters.get(parameter).is_some_and(|old| alike(old, value))
            });
            new.memory.retain(|shared, value| old.memory.get(shared).is_some_and(|old| alike(old, value)));
            if new.parameters.len() == old.parameters.len() && new.memory.len() == old.memory.len() {
                return;
            }
        }
        self.known[jump.node] = Some(new);
        self.pending.push(jump.node);
    }

    /// A parameter that a step leaves as it was is passed on, and not its constant.
    fn restore_parameters(&self, next: &mut Jump, parameters: &[VarId], known: &Known) {
        let model = &*self.runner.model;
        let pairs = parameters.iter().zip(&self.program.locations[next.node].parameters);
        for ((own, later), argument) in pairs.zip(&mut next.arguments) {
            if model[*own] == model[*later]
                && known.parameters.get(own).is_some_and(|value| alike(value, argument))
            {
                *argument = model.read(*own);
            }
        }
    }

    /// Constants are put in only where they are needed: to unroll a loop, and to tell what is started.
    fn visit(&mut self, location: usize) -> Result<(), Refusal> {
        let known = self.known[location].clone().expect("something leads to it");
        if !self.is_final[location] {
            let parameters = self.program.locations[location].parameters.clone();
            let start = |model: &Model, values: &Values| {
                let argument = |parameter: &VarId| {
                    values.get(parameter).cloned().unwrap_or_else(|| model.read(*parameter))
                };
                Jump { node: self.nodes[location], arguments: parameters.iter().map(argument).collect() }
            };
            let (open, fixed) =
                (start(self.runner.model, &Values::default()), start(self.runner.model, &known.parameters));
            let error = self.runner.system.error;
            let mut attempt = |at_loops| -> Result<_, Refusal> {
                let plain = self.runner.steps(&open, Memory::new(), at_loops).ok();
                match plain.filter(|steps| steps.iter().all(|step| step.spawns.is_empty())) {
                    Some(steps) => Ok((steps, true)),
                    None => Ok((self.runner.steps(&fixed, known.memory.clone(), at_loops)?, false)),
                }
            };
            // A loop that only an error ends has been unrolled as far as its array goes, and a function is shorter.
            let fails = |step: &Step| step.actions.iter().any(|action| action.gate == error);
            let (mut steps, is_final) = match attempt(AtLoops::Unroll) {
                Ok(unrolled) if !unrolled.0.iter().any(fails) => unrolled,
                unrolled => match (unrolled, attempt(AtLoops::Fold)) {
                    (Ok(unrolled), Ok(folded)) if folded.0.len() < unrolled.0.len() => folded,
                    (unrolled, folded) => unrolled.or(folded)?,
                },
            };
            self.is_final[location] = is_final;
            let entry = self.program.locations[location].entry;
            for step in &mut steps {
                step.next.iter_mut().for_each(|next| next.node = self.location(Some(entry), next.node));
                step.spawns.iter_mut().for_each(|spawn| spawn.node = self.location(None, spawn.node));
                if !self.is_final[location] {
                    step.next.iter_mut().for_each(|next| self.restore_parameters(next, &parameters, &known));
                }
            }
            self.program.locations[location].steps = steps;
        }
        for step in self.program.locations[location].steps.clone() {
            let mut memory = if step.spawns.is_empty() { known.memory.clone() } else { Memory::new() };
            for write in &step.writes {
                let value = memory.remove(&write.shared).and_then(|_| self.constant(&write.value, &known));
                memory.extend(value.map(|value| (write.shared, value)));
            }
            step.spawns.iter().for_each(|spawn| self.arrive(spawn, &known, Memory::new()));
            step.next.iter().for_each(|next| self.arrive(next, &known, memory.clone()));
        }
        Ok(())
    }
}

/// The initial values that are constants.
fn initial_memory(source: &Model) -> Memory {
    let values = source.shared.iter().map(|shared| simplified(source, shared.initial.clone()));
    (0..).map(SharedId).zip(values).filter(|(_, value)| is_constant(value)).collect()
}
