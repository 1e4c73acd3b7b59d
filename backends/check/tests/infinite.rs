//! A finite part of an infinite graph is enough.

use pahub_base::{Budget, Limit, Stop};
use pahub_check::Failure;
use pahub_ir::label::Label;
use pahub_logic::Logic;
use pahub_lts::Graph;

use crate::{attempt, label};

/// Counts up without end, and down but for 0. It can ring at 500.
struct Counter([Label; 3]);

impl Graph for Counter {
    fn initial(&self) -> u32 {
        0
    }

    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        *out = vec![(0, state + 1)];
        out.extend(state.checked_sub(1).map(|lower| (1, lower)));
        out.extend((state == 500).then_some((2, state)));
        Ok(())
    }

    fn label(&self, id: u32) -> &Label {
        &self.0[id as usize]
    }

    fn label_count(&self) -> usize {
        self.0.len()
    }
}

fn holds(logic: Logic, text: &str) -> Result<bool, Failure> {
    let mut budget = Budget::default();
    budget.max_states = Some(20_000);
    let verdict = attempt(&mut Counter(["UP", "DOWN", "RING"].map(label)), logic, text, &budget)?;
    assert!(verdict.states < 5_000, "{text}");
    Ok(verdict.holds)
}

#[test]
fn traces_and_cycles_are_found() {
    assert_eq!(holds(Logic::Mcl, "[true* . RING] false"), Ok(false));
    assert_eq!(holds(Logic::Mcl, "mu X . (<true> true and [not RING] X)"), Ok(false));
    assert_eq!(holds(Logic::Mcl, "<true* . RING> @"), Ok(true));
    assert_eq!(
        holds(Logic::Mcl, "[true*] <UP> true and <true*> <RING> @ and [UP] [DOWN] <DOWN> true"),
        Ok(false)
    );
    assert_eq!(holds(Logic::Mcf, "mu X . nu Y . [RING] X && [!RING] Y"), Ok(false));
    assert_eq!(holds(Logic::Ltl, "[] ! RING"), Ok(false));
    assert_eq!(holds(Logic::Ltl, "[] (RING -> <> DOWN)"), Ok(false));
}

#[test]
fn what_needs_every_state_is_inconclusive() {
    assert_eq!(holds(Logic::Mcl, "[true*] <UP> true"), Err(Limit::States.into()));
    assert_eq!(holds(Logic::Ltl, "[] (UP || DOWN || RING)"), Err(Limit::States.into()));
}
