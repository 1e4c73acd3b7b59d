//! Transitions as processes, and the net as the choice among them.

use pahub_ir::{Act, Action, Expr, GateId, Legend, Model, Op, Process, Relabel, VarId};
use pahub_petri::ArcKind;
use pahub_source::Sources;

use crate::binding::{self};
use crate::build::{self, combine};
use crate::layout::{self, Shape, Store};
use crate::net::{Net, Term, Transition};
use crate::{Options, Translated, names};

pub(crate) fn encode(net: &Net, model: &mut Model, sources: &Sources, options: &Options) -> Translated<()> {
    let stores = layout::lay_out(net, model, options);
    for unit in &net.units {
        model.add_legend(&unit.id, Legend::Unit(unit.places.iter().map(|&place| stores[place].id).collect()));
    }
    let main = model.new_process("Net", Vec::new(), Process::Stop);
    let mut levels: Vec<i64> = net.transitions.iter().map(|transition| transition.priority).collect();
    levels.sort_unstable();
    levels.dedup();
    let mut alternatives = Vec::new();
    let mut silent = Vec::new();
    for (transition, name) in
        net.transitions.iter().zip(names::of_nodes(net.transitions.iter().map(|it| &it.title)))
    {
        let gate = model.new_gate(&name);
        let pos = model.pos(sources, transition.title.span);
        let level = levels.partition_point(|&level| level < transition.priority) as u64;
        let act = Act {
            actions: vec![action(model, gate, transition)],
            priority: (level > 0).then(|| build::count(level)),
            pos,
            ..Act::default()
        };
        let plan = binding::plan(net, transition, &stores, model)?;
        let ending = [Process::Act(Box::new(act)), Process::Call(main, Vec::new(), Vec::new())];
        let body =
            plan.steps.into_iter().rfold(occurrence(net, transition, &stores, ending), |body, step| {
                Process::choose(step.variables, Expr::all(step.conditions), body, pos)
            });
        let counts =
            transition.readings.iter().map(|it| (it.variable, stores[it.place].count(it.colour.as_ref())));
        let body = if transition.readings.is_empty() {
            body
        } else {
            Process::Let(counts.collect(), Box::new(body))
        };
        let process = model.new_process(&name, plan.slice.iter().map(|slice| slice.0).collect(), body);
        let call = |arguments| Process::Call(process, Vec::new(), arguments);
        match plan.slice {
            Some((_, count)) => alternatives.extend((0..count).map(|at| call(vec![build::count(at.into())]))),
            None => alternatives.push(call(Vec::new())),
        }
        silent.extend(transition.is_silent.then_some(gate));
    }
    if !alternatives.is_empty() {
        model[main].body = Process::Choice(alternatives);
    }
    let start = Process::Call(main, Vec::new(), Vec::new());
    model.init =
        if silent.is_empty() { start } else { Process::Relabel(Relabel::Hide(silent), Box::new(start)) };
    Ok(())
}

/// The label carries the binding, so that two bindings with one effect stay two edges.
fn action(model: &Model, gate: GateId, transition: &Transition) -> Action {
    let bound = transition.variables.iter().map(|variable| variable.id);
    let mut variables: Vec<VarId> = bound.chain(transition.results.iter().map(|result| result.0)).collect();
    variables.sort_by_key(|&variable| &model[variable].name);
    Action { gate, offers: model.read_all(&variables) }
}

/// What follows the choice of a binding.
fn occurrence(net: &Net, transition: &Transition, stores: &[Store], ending: [Process; 2]) -> Process {
    let mut withdrawals = Vec::new();
    let mut writes = Vec::new();
    for place in transition.places() {
        let (store, [taken, given]) = (&stores[place], transition.effect(place));
        let [inputs, outputs] = [ArcKind::Input, ArcKind::Output].map(|kind| transition.terms(place, kind));
        match store.shape {
            // Terms that turn out equal must not share a token, so each is taken before the next is sought.
            Shape::Sliced(_) if inputs.len() > 1 => {
                withdrawals.extend(inputs.iter().map(|term| {
                    let Term::Tokens(number, colour) = term else { unreachable!("such a place is whole") };
                    Process::guarded(store.holds(*number, colour), change_slice(store, Op::Difference, term))
                }));
                writes.extend(outputs.iter().map(|term| change_slice(store, Op::Union, term)));
            }
            Shape::Sliced(_) => {
                writes.extend(taken.iter().map(|term| change_slice(store, Op::Difference, term)));
                writes.extend(given.iter().map(|term| change_slice(store, Op::Union, term)));
            }
            _ => writes.extend(change_whole(store, transition.resets(place), &taken, &given)),
        }
        if let Some(capacity) = net.places[place].capacity.filter(|_| !given.is_empty()) {
            let fits = Expr::test(Op::Le, [store.total(), build::count(capacity)]);
            writes.push(Process::guarded(fits, Process::skip()));
        }
    }
    writes.extend(ending);
    let mut rest =
        transition.checks.iter().rfold(Process::sequence(writes), |rest, (condition, message, pos)| {
            Process::If(condition.clone(), Box::new(rest), Box::new(Process::Fail(message.clone(), *pos)))
        });
    if !transition.results.is_empty() {
        rest = Process::Let(transition.results.clone(), Box::new(rest));
    }
    withdrawals.push(rest);
    Process::sequence(withdrawals)
}

fn change_slice(store: &Store, op: Op, term: &Term) -> Process {
    let path = store.path(term.expr());
    let change = build::bag(std::slice::from_ref(term), &store.colour);
    store.write(path.clone(), combine(op, store.read(path), change))
}

fn change_whole(store: &Store, resets: bool, taken: &[Term], given: &[Term]) -> Option<Process> {
    let is_counter = matches!(store.shape, Shape::Counter);
    let amount = |terms| if is_counter { build::weight(terms) } else { build::bag(terms, &store.colour) };
    if resets {
        return Some(store.write(None, amount(given)));
    }
    let operations = if is_counter { [Op::Sub, Op::Add] } else { [Op::Difference, Op::Union] };
    let changes = operations.into_iter().zip([taken, given]).filter(|(_, terms)| !terms.is_empty());
    let value = changes.fold(store.read(None), |value, (op, terms)| combine(op, value, amount(terms)));
    (!taken.is_empty() || !given.is_empty()).then(|| store.write(None, value))
}
