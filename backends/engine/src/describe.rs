//! Steps and states in the words of the source.

use pahub_data::{Evaluated, Tag};
use pahub_ir::Pos;
use pahub_ir::label::{Action, Datum};

use crate::form::{Form, term};
use crate::plan::Joint;
use crate::slots::FIRST_CELL;
use crate::{Network, Stepper, Steps};

/// What happens in one transition, besides its label.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Account {
    /// In an atomic run, those of each step in turn.
    pub participants: Vec<Participant>,
    /// The actions that the label does not show.
    pub hidden: Vec<Action>,
    /// The components of the source state that change their position, each with the new one. One that ends or
    /// becomes several has none.
    pub shifts: Vec<(u32, Option<u32>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Participant {
    /// Its place among the running components, from 0.
    pub position: u32,
    /// The position in the source state of the component that it is, or is a part of. None if it was spawned since.
    pub origin: Option<u32>,
    pub process: String,
    pub pos: Pos,
    pub remark: String,
}

/// What a describing stepper keeps while it expands a state.
#[derive(Default)]
pub(crate) struct Narration {
    /// One for each step so far.
    pub accounts: Vec<Account>,
    /// That of the run in hand.
    so_far: Account,
    source_positions: u32,
    /// By position in the state in hand: where the component was in the source state.
    pub origins: Vec<Option<u32>>,
    /// By position in the tree that was last planted: where the component was before.
    pub planted: Vec<Option<u32>>,
}

impl Narration {
    /// Makes the tree that was last planted the state in hand, and gives the origins to go back to.
    pub fn follow_planting(&mut self) -> Vec<Option<u32>> {
        let origins = self.planted.iter().map(|&before| self.origins[before? as usize]).collect();
        std::mem::replace(&mut self.origins, origins)
    }

    /// The state in hand is the target of a step.
    pub fn end_account(&mut self) {
        let mut heirs = vec![(0, 0); self.source_positions as usize];
        for (position, origin) in (0..).zip(&self.origins) {
            if let Some(origin) = *origin {
                heirs[origin as usize] = (heirs[origin as usize].0 + 1, position);
            }
        }
        let places = (0..).zip(heirs).map(|(from, (count, to))| (from, (count == 1).then_some(to)));
        let shifts = places.filter(|&(from, to)| to != Some(from)).collect();
        self.accounts.push(Account { shifts, ..self.so_far.clone() });
    }
}

/// How far the account of a run had got before a step.
#[derive(Default)]
pub(crate) struct Told {
    participants: usize,
    hidden: usize,
    origins: Option<Vec<Option<u32>>>,
}

impl<'p> Stepper<'p> {
    /// A stepper that gives accounts of its steps, at some cost.
    pub fn describing(network: &'p Network) -> Stepper<'p> {
        let mut stepper = Stepper::new(network);
        stepper.narration = Some(Narration::default());
        stepper.runner.keeps_remarks = true;
        stepper
    }

    /// The transitions of a state with, if this stepper is describing, an account of each.
    pub fn accounts(&mut self, state: &[u32], steps: &mut Steps) -> Evaluated<Vec<Account>> {
        if let Some(narration) = &mut self.narration {
            let source_positions = state.len() as u32 - self.first_component;
            let origins = (0..source_positions).map(Some).collect();
            *narration = Narration { source_positions, origins, ..Narration::default() };
        }
        self.successors(state, steps)?;
        Ok(self
            .narration
            .as_mut()
            .map(|narration| std::mem::take(&mut narration.accounts))
            .unwrap_or_default())
    }

    /// Adds a step to the account of the run so far. If it has reshaped the state, its tree was the last to be planted.
    #[inline]
    pub(crate) fn tell(&mut self, joint: &Joint, firing: u32, has_reshaped: bool) -> Told {
        let Some(narration) = &mut self.narration else { return Told::default() };
        let network = self.network;
        let so_far = &mut narration.so_far;
        let told =
            Told { participants: so_far.participants.len(), hidden: so_far.hidden.len(), origins: None };
        let parts = self.firings.parts_of(firing);
        let firing = &self.firings.list[firing as usize];
        so_far.participants.extend(parts.iter().map(|part| {
            let summand = self.cache.outcomes[part.outcome as usize].summand;
            Participant {
                position: part.position,
                origin: narration.origins[part.position as usize],
                process: network.process_name(summand).to_owned(),
                pos: network.form.summand(summand).pos,
                remark: self.cache.remarks.get(&part.outcome).cloned().unwrap_or_default(),
            }
        }));
        let hidden = joint.actions.iter().filter(|action| !action.visible);
        so_far
            .hidden
            .extend(hidden.map(|action| network.action(action, network.program.heap.parts(firing.values))));
        Told { origins: has_reshaped.then(|| narration.follow_planting()), ..told }
    }

    #[inline]
    pub(crate) fn untell(&mut self, told: Told) {
        if let Some(narration) = &mut self.narration {
            narration.so_far.participants.truncate(told.participants);
            narration.so_far.hidden.truncate(told.hidden);
            if let Some(origins) = told.origins {
                narration.origins = origins;
            }
        }
    }

    /// The value of one of the observed expressions in a state.
    pub fn observe(&mut self, state: &[u32], index: usize) -> Evaluated<Datum> {
        let (code, ty) = &self.network.observed[index];
        self.start_observing(state);
        Ok(self.network.program.datum(self.runner.machine.eval(code, 0)?, ty))
    }

    pub fn cell_value(&mut self, state: &[u32], cell: usize) -> Datum {
        let value = self.coder.decode(FIRST_CELL + cell as u32, self.network.cell_code(state, cell));
        self.network.program.datum(value, &self.network.program.cells[cell].ty)
    }

    /// The cells of the shared variables, by name. A place of a net is one piece, however many cells it has.
    pub fn shared_values(&mut self, state: &[u32]) -> Vec<(String, Datum)> {
        let network = self.network;
        let model = self.network.model();
        let cells = network.program.cells.iter().enumerate();
        let mut cells = cells.map(|(number, cell)| (cell.name.clone(), self.cell_value(state, number)));
        if !model.is_net() {
            return cells.collect();
        }
        let sum = |sum, slice| match (sum, slice) {
            (Datum::Bag(sum), Datum::Bag(slice)) => Datum::Bag([sum, slice].concat()),
            (sum, _) => sum,
        };
        let marking = |place: &pahub_ir::Shared| {
            let slices = cells.by_ref().take(place.ty.cells_of_place()?);
            Some((place.name.clone(), slices.map(|(_, slice)| slice).reduce(sum)?))
        };
        model.shared.iter().filter_map(marking).collect()
    }

    /// By position: the process that a component is in, and the names that it holds. Private names of one binder
    /// are told apart by primes.
    pub fn holders(&mut self, state: &[u32]) -> Vec<(String, Vec<String>)> {
        let network = self.network;
        let mut holders = Vec::new();
        let mut met = Vec::new();
        for slot in (self.first_component..state.len() as u32).filter(|&slot| state[slot as usize] != 0) {
            let component = self.coder.decode(slot, state[slot as usize]);
            let spelled = self.names_in(component).into_iter().rev().map(|name| {
                let text = network.program.spell_name(name);
                if !met.contains(&(name, text.clone())) {
                    met.push((name, text.clone()));
                }
                let earlier =
                    met.iter().take_while(|(other, _)| *other != name).filter(|(_, other)| *other == text);
                text.clone() + &"'".repeat(earlier.count())
            });
            let process = self.nodes_of(component).next().filter(|&node| node != Form::STOP);
            holders.extend(process.map(|node| (network.process_name(node).to_owned(), spelled.collect())));
        }
        holders
    }

    /// By position: the process that a component is in, and its variables that still matter.
    pub fn components(&mut self, state: &[u32]) -> Vec<(String, Vec<(String, Datum)>)> {
        let network = self.network;
        let model = self.network.model();
        let codes = (self.first_component..)
            .zip(&state[self.first_component as usize..])
            .take_while(|(_, code)| **code != 0);
        let components = codes.map(|(slot, &code)| match self.runner.view(self.coder.decode(slot, code)) {
            (Some(Tag::Control(node)), [_, values @ ..]) if node != term::DONE => {
                let variables = &network.form.instance_of(node).variables;
                let named = network.form.info(node).live.iter().zip(values).filter_map(|(&slot, &value)| {
                    let variable = &model[variables[slot as usize]?];
                    Some((variable.name.clone(), network.program.datum(value, &variable.ty)))
                });
                (network.process_name(node).to_owned(), named.collect())
            }
            _ => (String::new(), Vec::new()),
        });
        components.collect()
    }
}

impl Network {
    /// Two states have the same code in a cell if they have the same value there.
    #[inline]
    pub fn cell_code(&self, state: &[u32], cell: usize) -> u32 {
        state[FIRST_CELL as usize + cell]
    }

    fn process_name(&self, node: u32) -> &str {
        self.form
            .instance_of(node)
            .process
            .map_or(&self.model().name, |process| pahub_ir::source_name(&self.model()[process].name))
    }
}
