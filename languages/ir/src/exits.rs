//! Which processes can exit, judging by their text.

use crate::{Model, Process};

impl Model {
    /// Tells for each process whether it can exit.
    pub fn exiting_processes(&self) -> Vec<bool> {
        let mut callers = vec![Vec::new(); self.processes.len()];
        for (caller, definition) in self.processes.iter().enumerate() {
            definition.body.walk(&mut |term| {
                if let Process::Call(callee, ..) = term {
                    callers[callee.index()].push(caller);
                }
            });
        }
        let mut exits = vec![false; callers.len()];
        let mut pending = Vec::from_iter(0..callers.len());
        while let Some(process) = pending.pop() {
            if !exits[process] && self.processes[process].body.can_exit(&exits) {
                exits[process] = true;
                pending.extend(&callers[process]);
            }
        }
        exits
    }
}

impl Process {
    /// Whether this term can exit. `processes` tells the same of each process that it may call.
    pub fn can_exit(&self, processes: &[bool]) -> bool {
        let mut any = false;
        let mut all = true;
        self.for_each_subterm(&mut |subterm| {
            let exits = subterm.can_exit(processes);
            (any, all) = (any || exits, all && exits);
        });
        match self {
            Process::Exit(_) | Process::Act(_) | Process::Assign(..) | Process::Spawn(..) => true,
            Process::Call(process, ..) => processes[process.index()],
            Process::Seq(_) | Process::Par(..) => all,
            _ => any,
        }
    }
}
