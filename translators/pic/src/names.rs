//! What can be said of a system's names before it runs.

use std::collections::{BTreeSet, HashMap, HashSet};

use pahub_lnt::typed::{Expr, ExprKind, NAME, VariableId};
use pahub_pic::CallGraph;
use pahub_pic::typed::{Behaviour, Prefix, System};
use pahub_source::deeper;

fn prefixes<'a>(system: &'a System, graph: &CallGraph) -> Vec<&'a Prefix> {
    let mut prefixes = Vec::new();
    for &agent in &graph.reachable {
        system.agents[agent].body.each_prefix(&mut |prefix| prefixes.push(prefix));
    }
    prefixes
}

fn variable_of(value: &Expr) -> Option<VariableId> {
    match value.kind {
        ExprKind::Variable(variable) => Some(variable),
        _ => None,
    }
}

/// The variables that stand for public names, in the agents that the root may call.
pub fn free(system: &System, graph: &CallGraph) -> BTreeSet<VariableId> {
    let arguments =
        graph.reachable.iter().flat_map(|&agent| &graph.sites[agent]).flat_map(|site| site.arguments);
    let mut free = BTreeSet::new();
    for value in prefixes(system, graph).into_iter().flat_map(Prefix::expressions).chain(arguments) {
        value.each_variable(&mut |variable, _| {
            free.extend(system.public.contains_key(&variable).then_some(variable))
        });
    }
    free
}

pub fn receives_names(system: &System, graph: &CallGraph) -> bool {
    let is_name = |&variable: &VariableId| system.data.variables[variable].ty == NAME;
    prefixes(system, graph)
        .iter()
        .any(|prefix| matches!(prefix, Prefix::Input(_, bound) if bound.iter().any(is_name)))
}

/// The variables that some prefix may read. A name that is only handed from call to call is not among them.
pub fn used(system: &System, graph: &CallGraph) -> HashSet<VariableId> {
    let mut waiting = Vec::new();
    let mut actuals: HashMap<VariableId, Vec<VariableId>> = HashMap::new();
    for value in prefixes(system, graph).into_iter().flat_map(Prefix::expressions) {
        value.each_variable(&mut |variable, _| waiting.push(variable));
    }
    for site in graph.reachable.iter().flat_map(|&agent| &graph.sites[agent]) {
        for (&formal, actual) in system.agents[site.callee].parameters.iter().zip(site.arguments) {
            let readers = if actual.ty == NAME { actuals.entry(formal).or_default() } else { &mut waiting };
            actual.each_variable(&mut |variable, _| readers.push(variable));
        }
    }
    let mut used = HashSet::new();
    while let Some(variable) = waiting.pop() {
        used.insert(variable);
        waiting.extend(actuals.remove(&variable).unwrap_or_default());
    }
    used
}

/// The restrictions in use, each with whether two of its names may be alive at once.
///
/// No recursion passes through `|`, so each entry into a cycle of calls is one thread, which leaves it once. Two
/// names need two threads, or one that comes round while it or a receiver still holds the earlier name.
pub fn binders(system: &System, graph: &CallGraph, used: &HashSet<VariableId>) -> Vec<(VariableId, bool)> {
    let mut threads = HashMap::from([(graph.component[system.root], 1)]);
    let mut cyclic = HashSet::new();
    let mut outliving = HashSet::new();
    let mut callers = graph.reachable.clone();
    callers.sort_by_key(|&agent| std::cmp::Reverse(graph.component[agent]));
    for &caller in &callers {
        let own = graph.component[caller];
        for site in &graph.sites[caller] {
            if graph.component[site.callee] == own {
                cyclic.insert(own);
                let pairs = system.agents[site.callee].parameters.iter().zip(site.arguments);
                outliving.extend(
                    pairs
                        .filter(|(formal, _)| used.contains(formal))
                        .filter_map(|(_, actual)| variable_of(actual)),
                );
            } else {
                let entering = if site.replicated { 2 } else { threads[&own] };
                threads
                    .entry(graph.component[site.callee])
                    .and_modify(|count| *count = 2)
                    .or_insert(entering);
            }
        }
    }
    let receives = receives_names(system, graph);
    for prefix in prefixes(system, graph) {
        match prefix {
            Prefix::Output(_, values) if receives => outliving.extend(values.iter().filter_map(variable_of)),
            Prefix::Variable(_, value) => outliving.extend(variable_of(value)),
            _ => {}
        }
    }
    let mut binders = Vec::new();
    for &agent in &graph.reachable {
        let component = graph.component[agent];
        each_restriction(&system.agents[agent].body, threads[&component] > 1, &mut |variable, copied| {
            let several = copied || cyclic.contains(&component) && outliving.contains(&variable);
            binders.extend(used.contains(&variable).then_some((variable, several)));
        });
    }
    binders
}

fn each_restriction(behaviour: &Behaviour, copied: bool, visit: &mut dyn FnMut(VariableId, bool)) {
    if let Behaviour::Prefixed(prefixes, _) = behaviour {
        for prefix in prefixes {
            if let Prefix::Restrict(variable) = prefix {
                visit(*variable, copied);
            }
        }
    }
    let copied = copied || matches!(behaviour, Behaviour::Replicate(2.., _));
    deeper(|| behaviour.children().iter().for_each(|child| each_restriction(child, copied, visit)));
}
