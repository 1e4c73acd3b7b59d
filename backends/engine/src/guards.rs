//! Decides the guards of a choice before a state rests at it. The state then holds their truths, and not the
//! variables that only they read, so that states which differ in those alone are one.

use std::collections::BTreeSet;
use std::sync::Arc;

use pahub_ir::{Expr, ExprKind, Model, Process, Stage, Type, VarId};

pub(crate) fn decided_early(model: Arc<Model>) -> Arc<Model> {
    let mut gains = false;
    model.walk(|term| {
        if let Process::Seq(stages) = term {
            gains |= stages.windows(2).any(|pair| frees_a_variable(&model, pair));
        }
    });
    if !gains {
        return model;
    }
    let mut model = Arc::unwrap_or_clone(model);
    for index in 0..model.processes.len() {
        let mut body = std::mem::replace(&mut model.processes[index].body, Process::Stop);
        rewrite(&mut model, &mut body);
        model.processes[index].body = body;
    }
    let mut init = std::mem::replace(&mut model.init, Process::Stop);
    rewrite(&mut model, &mut init);
    Arc::new(Model { init, ..model })
}

/// Which names a state holds shows in its labels, so a guard on names stays where it is.
fn is_movable(model: &Model, guard: &Expr) -> bool {
    !matches!(guard.kind, ExprKind::Var(_))
        && !guard.reads_shared()
        && guard.free_variables().into_iter().all(|variable| model[variable].ty != Type::Name)
}

/// Whether an action is followed by a choice, with a variable that only its guards read. After an action every
/// variable has its value, so no guard is still needed to find one.
fn frees_a_variable(model: &Model, pair: &[Stage]) -> bool {
    let (Process::Act(_), Process::Choice(alternatives)) = (&pair[0].process, &pair[1].process) else {
        return false;
    };
    let movable =
        |alternative: &'_ Process| matches!(alternative, Process::If(guard, ..) if is_movable(model, guard));
    if !alternatives.iter().any(movable) {
        return false;
    }
    let mut tested = BTreeSet::<VarId>::new();
    let mut kept = BTreeSet::new();
    for alternative in alternatives {
        match alternative {
            Process::If(guard, then, otherwise) if movable(alternative) => {
                tested.extend(guard.free_variables());
                kept.extend(then.free_variables().into_iter().chain(otherwise.free_variables()));
            }
            _ => kept.extend(alternative.free_variables()),
        }
    }
    !tested.is_subset(&kept)
}

fn rewrite(model: &mut Model, term: &mut Process) {
    term.for_each_subterm_mut(&mut |inner| rewrite(model, inner));
    let Process::Seq(stages) = term else { return };
    for index in 1..stages.len() {
        if !frees_a_variable(model, &stages[index - 1..=index]) {
            continue;
        }
        let mut choice = std::mem::replace(&mut stages[index].process, Process::Stop);
        let mut truths = Vec::new();
        choice.for_each_subterm_mut(&mut |alternative| {
            if let Process::If(guard, ..) = alternative
                && is_movable(model, guard)
            {
                let truth = model.new_variable("guard", Type::Bool);
                truths.push((truth, std::mem::replace(guard, model.read(truth).at(guard.pos))));
            }
        });
        stages[index].process = Process::Let(truths, Box::new(choice));
    }
}
