//! What can always happen again: home states and live gates, from the terminal components.

use std::collections::BTreeMap;

use pahub_base::Numbering;

use crate::Lts;
use crate::structure::Components;

/// What can still happen from each state of an LTS, whose states must all be reachable.
pub struct Liveness {
    /// The states without transitions.
    pub dead_states: Vec<u32>,
    /// The states that can be reached from every state.
    pub home_states: Vec<u32>,
    /// For each gate that occurs: its transitions, and whether one can be reached from every state.
    pub gates: BTreeMap<String, (usize, bool)>,
}

impl Liveness {
    pub fn of(lts: &Lts) -> Liveness {
        let Components { of: component, count } = lts.components(|_| true);
        let mut is_terminal = vec![true; count];
        for (source, _, target) in lts.transitions() {
            is_terminal[component[source as usize] as usize] &=
                component[source as usize] == component[target as usize];
        }
        let terminals = is_terminal.iter().filter(|&&is_terminal| is_terminal).count();
        let mut inside: Vec<u32> =
            lts.states().filter(|&state| is_terminal[component[state as usize] as usize]).collect();
        inside.sort_by_key(|&state| component[state as usize]);

        let mut numbers = Numbering::default();
        let mut number = |gate: &String| numbers.number(gate.clone()) as usize;
        let gates: Vec<Vec<usize>> = lts
            .labels()
            .iter()
            .map(|label| label.actions().iter().map(|action| number(&action.gate)).collect())
            .collect();
        let mut occurrences = vec![0; numbers.len()];
        lts.transitions()
            .flat_map(|(_, label, _)| &gates[label as usize])
            .for_each(|&gate| occurrences[gate] += 1);
        // By gate: the terminal components that have it, and the last of them.
        let mut seen = vec![(0, None); numbers.len()];
        for &state in &inside {
            let own = Some(component[state as usize]);
            for &gate in lts.outgoing(state).iter().flat_map(|edge| &gates[edge.label as usize]) {
                seen[gate] = (seen[gate].0 + usize::from(seen[gate].1 != own), own);
            }
        }
        let occurring = numbers.iter().cloned().zip(0..).filter(|&(_, gate)| occurrences[gate] > 0);
        Liveness {
            dead_states: lts.states().filter(|&state| lts.outgoing(state).is_empty()).collect(),
            home_states: if terminals == 1 { inside } else { Vec::new() },
            gates: occurring
                .map(|(name, gate)| (name, (occurrences[gate], seen[gate].0 == terminals)))
                .collect(),
        }
    }
}
