//! Two graphs as one automaton, whose letters say what a step does with the registers.

use pahub_base::{Budget, Numbering, Stop};
use pahub_ir::label::{Action, Datum, Label, Spelling};

use crate::compare::alphabet::union;
use crate::graph::{Naming, PrivateName, Unfolding};
use crate::reduce::{Bisimulation, minimise};
use crate::{Edge, Graph, INTERNAL, Lts};

/// The position of a private name's spelling in [`Automaton::registers`].
pub(super) type Register = u32;

/// What stands for a private name in a shape. No model can spell it.
pub(super) const BLANK: &str = "\0";

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Letter {
    /// The position in [`Automaton::shapes`] of the label without its private names.
    pub shape: u32,
    /// What fills each blank of the shape.
    pub slots: Vec<Slot>,
    /// The registers that get a new name. A step that is hidden or renamed may not show them.
    pub binds: Vec<Register>,
    /// The registers whose names the step shows, or which a name that it receives as new must differ from.
    reads: Vec<Register>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub register: Register,
    /// Whether the environment sends the name.
    pub is_input: bool,
}

pub(super) struct Automaton {
    lts: Lts,
    /// The letter of each label of the LTS.
    letters: Vec<Letter>,
    /// The first is the internal action.
    pub shapes: Vec<Label>,
    pub registers: Vec<PrivateName>,
    /// By state, in order: the registers that some later step reads before it binds them.
    live: Vec<Vec<Register>>,
    /// By state: whether it lies on a cycle of internal steps, and whether internal steps lead to one.
    pub is_on_cycle: Vec<bool>,
    pub diverges: Vec<bool>,
}

struct Tables {
    letters: Numbering<Letter>,
    shapes: Numbering<Label>,
    registers: Numbering<PrivateName>,
}

impl Tables {
    /// A label that is the number of the letter, so that the usual minimisation applies.
    fn encode(&mut self, label: &Label, naming: Option<&Naming>) -> Label {
        let letter = self.letter(label, naming.unwrap_or(&Naming::default()));
        match self.letters.number(letter) {
            INTERNAL => Label::internal(Spelling::Cadp),
            number => Label::parse(&number.to_string()),
        }
    }

    fn letter(&mut self, label: &Label, naming: &Naming) -> Letter {
        let mut actions: Vec<Action> = label.actions().to_vec();
        let mut slots = Vec::new();
        let mut is_private = |text: &str, is_input| {
            let name = naming.old.iter().chain(&naming.new).find(|name| name.text == text);
            slots.extend(name.map(|name| Slot { register: self.registers.number(name.clone()), is_input }));
            name.is_some()
        };
        for Action { gate, values } in &mut actions {
            if is_private(gate, false) {
                BLANK.clone_into(gate);
            }
            let is_input = values.last() == Some(&Datum::Bool(false));
            for value in values {
                if is_private(&value.spell(Spelling::Mcrl2), is_input) {
                    *value = Datum::name(BLANK);
                }
            }
        }
        let mut numbers = |names: &[PrivateName]| -> Vec<Register> {
            names.iter().map(|name| self.registers.number(name.clone())).collect()
        };
        let binds = numbers(&naming.new);
        let receives = naming.new.iter().any(|name| name.is_received);
        let mut reads = if receives { numbers(&naming.old) } else { Vec::new() };
        reads.retain(|&register| self.registers[register as usize].can_be_sent);
        reads.extend(slots.iter().map(|slot| slot.register).filter(|register| !binds.contains(register)));
        reads.sort_unstable();
        reads.dedup();
        Letter { shape: self.shapes.number(Label::new(actions, Spelling::Cadp)), slots, binds, reads }
    }
}

impl Automaton {
    /// Also gives the two initial states. States that are bisimilar with their registers as they are become one.
    pub fn of(
        sides: [(&dyn Graph, Unfolding); 2],
        bisimulation: Bisimulation,
        budget: &Budget,
    ) -> Result<(Automaton, [u32; 2]), Stop> {
        let mut tables = Tables {
            letters: Numbering::of(Letter::default()),
            shapes: Numbering::of(Label::internal(Spelling::Cadp)),
            registers: Numbering::default(),
        };
        let [left, right] = sides.map(|(graph, unfolding)| {
            let ids = 0..graph.label_count() as u32;
            let labels = ids.map(|id| tables.encode(graph.label(id), graph.naming(id))).collect();
            minimise(unfolding.labelled(labels), bisimulation, budget)
        });
        let (both, mut roots) = union(&left?, &right?)?;
        let lts = bisimulation.quotient(both, &mut roots, budget)?;
        let letter = |label: &Label| tables.letters[label.text().parse().unwrap_or(0)].clone();
        let mut automaton = Automaton {
            letters: lts.labels().iter().map(letter).collect(),
            lts,
            shapes: tables.shapes.to_vec(),
            registers: tables.registers.to_vec(),
            live: Vec::new(),
            is_on_cycle: Vec::new(),
            diverges: Vec::new(),
        };
        automaton.find_live_registers();
        automaton.find_divergence();
        Ok((automaton, roots))
    }

    pub fn steps(&self, state: u32) -> impl Iterator<Item = (&Letter, u32)> {
        self.lts.outgoing(state).iter().map(|edge| (&self.letters[edge.label as usize], edge.target))
    }

    pub fn live(&self, state: u32) -> &[Register] {
        &self.live[state as usize]
    }

    pub fn most_registers(&self) -> usize {
        self.live.iter().map(Vec::len).max().unwrap_or(0)
    }

    fn find_live_registers(&mut self) {
        let mut incoming = vec![Vec::new(); self.lts.state_count()];
        let mut pending = Vec::new();
        for (source, label, target) in self.lts.transitions() {
            incoming[target as usize].push((source, label));
            pending.extend(self.letters[label as usize].reads.iter().map(|&register| (source, register)));
        }
        self.live = vec![Vec::new(); incoming.len()];
        while let Some((state, register)) = pending.pop() {
            if let Err(place) = self.live[state as usize].binary_search(&register) {
                self.live[state as usize].insert(place, register);
                let keeps =
                    |(_, label): &&(u32, u32)| !self.letters[*label as usize].binds.contains(&register);
                pending.extend(
                    incoming[state as usize].iter().filter(keeps).map(|&(source, _)| (source, register)),
                );
            }
        }
    }

    /// An internal step that binds a name has a letter of its own, so minimisation has left its cycles.
    fn find_divergence(&mut self) {
        let mut offsets = vec![0];
        let mut edges = Vec::new();
        for state in self.lts.states() {
            let internal = self.steps(state).filter(|(letter, _)| letter.shape == INTERNAL);
            edges.extend(internal.map(|(_, target)| Edge { label: INTERNAL, target }));
            offsets.push(edges.len() as u32);
        }
        let internal = Lts::from_rows(0, vec![Label::internal(Spelling::Cadp)], offsets, edges);
        let component = internal.internal_components().of;
        let stays = |state: u32| {
            internal
                .internal_successors(state)
                .any(|next| component[next as usize] == component[state as usize])
        };
        self.is_on_cycle = internal.states().map(stays).collect();
        self.diverges = self.is_on_cycle.clone();
        let mut successors_first: Vec<u32> = internal.states().collect();
        successors_first.sort_unstable_by_key(|&state| component[state as usize]);
        for state in successors_first {
            let leads = internal.internal_successors(state).any(|next| self.diverges[next as usize]);
            self.diverges[state as usize] |= leads;
        }
    }
}
