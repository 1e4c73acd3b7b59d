//! A call of a process by itself that leaves most parameters alone.
//!
//! With all its arguments, each step of a net would be as long as the net has places. So in a flat model such a call
//! has none, and a `Let` just around it gives the parameters that change their values, all at once.

use pahub_ir::{Expr, ExprKind, Model, Process, ProcessId, VarId};

use crate::expressions::Values;

/// A call that keeps at most so many parameters is written in full.
const FEW_PARAMETERS: usize = 4;

/// The parameters that change, with their new values.
pub type Changes<'a> = Vec<(VarId, &'a Expr)>;

fn is_change(parameter: VarId, value: &Expr) -> bool {
    value.kind != ExprKind::Var(parameter)
}

pub fn keeps_most(model: &Model, process: ProcessId, changes: usize) -> bool {
    model[process].parameters.len() > changes + FEW_PARAMETERS
}

/// A call of a process by itself, in which the other parameters keep their values.
pub fn next_round(model: &Model, process: ProcessId, mut changes: Vec<(VarId, Expr)>) -> Process {
    changes.retain(|(parameter, value)| is_change(*parameter, value));
    if keeps_most(model, process, changes.len()) {
        return Process::Let(changes, Process::Call(process, Vec::new(), Vec::new()).into());
    }
    Process::Call(process, Vec::new(), all_arguments(model, process, &changes))
}

/// The callee and the changes, if [`next_round`] has left out the arguments.
pub fn short_call<'a>(model: &Model, term: &'a Process) -> Option<(ProcessId, &'a [(VarId, Expr)])> {
    let Process::Let(changes, call) = term else { return None };
    let Process::Call(callee, _, arguments) = &**call else { return None };
    (arguments.len() < model[*callee].parameters.len()).then_some((*callee, changes))
}

pub fn all_arguments(model: &Model, process: ProcessId, changes: &[(VarId, Expr)]) -> Vec<Expr> {
    let mut values: Values = changes.iter().cloned().collect();
    model[process].parameters.iter().map(|it| values.remove(it).unwrap_or_else(|| model.read(*it))).collect()
}

/// What a term of a process changes, if it is a call of that process with its own gates, in either form.
pub fn own_changes<'a>(model: &Model, process: ProcessId, term: &'a Process) -> Option<Changes<'a>> {
    match (short_call(model, term), term) {
        (Some((_, changes)), _) => {
            Some(changes.iter().map(|(parameter, value)| (*parameter, value)).collect())
        }
        (_, Process::Call(callee, gates, arguments))
            if *callee == process && *gates == model[process].gates =>
        {
            let pairs = model[process].parameters.iter().copied().zip(arguments);
            Some(pairs.filter(|(parameter, value)| is_change(*parameter, value)).collect())
        }
        _ => None,
    }
}

/// The model with all the arguments of each call, as the IR's verifier wants it.
pub fn with_full_calls(model: &Model) -> Model {
    fn fill(model: &Model, term: &mut Process) {
        match short_call(model, term) {
            Some((callee, changes)) => {
                *term = Process::Call(callee, Vec::new(), all_arguments(model, callee, changes))
            }
            None => term.for_each_subterm_mut(&mut |subterm| fill(model, subterm)),
        }
    }
    let mut copy = model.clone();
    copy.processes.iter_mut().for_each(|process| fill(model, &mut process.body));
    copy
}
