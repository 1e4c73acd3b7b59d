//! A naive interpreter of the IR, the twin of the linear form in the tests.
//!
//! It rewrites terms by the rules of the algebra, tries every value of every input, and shares no code with the
//! engine. It knows every construct of processes. Of data it knows all that is finite, and says so of the rest.
//!
//! A *term* is a process with the values of its free variables, and a *state* is a term with the values of the shared
//! variables. A *move* of a term is a step or an exit: `{ $x := 1; act a($x) }` has one step, with the action `a(1)`
//! and a write. A *transition* of a state is a step, or an atomic run of steps, that nothing overrules.
//!
//! Internal to pahub: any release may change this interface.

mod data;
mod labels;
mod moves;
mod names;
mod operations;
mod parallel;
mod relabel;
mod rules;
mod terms;
mod transitions;

use std::collections::{BTreeSet, HashMap};

use pahub_ir::Model;
use pahub_ir::label::Label;

use transitions::State;

#[derive(Debug, PartialEq, Eq)]
pub enum Stopped {
    /// A run-time error of the model.
    Fault(String),
    /// There are too many states, steps in an atomic run, or values of an input.
    TooLarge,
    Unsupported(String),
}

pub type Transition = (u32, Label, u32);

/// The number of states, of which 0 is the initial one, and the transitions.
pub fn explore(model: &Model, max_states: usize) -> Result<(u32, Vec<Transition>), Stopped> {
    let mut states = vec![State::initial(model)?];
    let mut numbers = HashMap::from([(states[0].clone(), 0)]);
    let mut transitions = Vec::new();
    let mut source = 0;
    while let Some(state) = states.get(source as usize).cloned() {
        let mut seen = BTreeSet::new();
        for (label, next) in state.transitions(model)? {
            let target = *numbers.entry(next).or_insert_with_key(|next| {
                states.push(next.clone());
                states.len() as u32 - 1
            });
            if seen.insert((label.is_internal(), label.to_string(), target)) {
                transitions.push((source, label, target));
            }
        }
        if states.len() > max_states {
            return Err(Stopped::TooLarge);
        }
        source += 1;
    }
    Ok((source, transitions))
}
