//! A process may call itself, directly or not, only as the last thing that it does.

use pahub_source::{Diagnostic, Span, call_components, deeper};

use crate::typed::{EventId, Program, RoutineId, Statement, StatementKind as Kind};

/// A call, with the reason why it is not a tail call.
type Site = (RoutineId, Span, Option<&'static str>);

pub(super) fn check(program: &Program) -> Vec<Diagnostic> {
    let mut sites = Vec::new();
    for (caller, process) in program.processes.iter().enumerate() {
        let mut calls = Vec::new();
        process.body.iter().for_each(|body| collect(body, None, &mut Vec::new(), &mut calls));
        sites.extend(calls.into_iter().map(|site| (caller, site)));
    }
    let component =
        call_components(program.processes.len(), sites.iter().map(|(caller, site)| (*caller, site.0)));
    let fault = |(caller, (callee, span, reason)): (RoutineId, Site)| {
        let reason = reason.filter(|_| component[caller] == component[callee])?;
        let name = &program.processes[callee].name.text;
        let error = Diagnostic::error(format!("the recursion of process `{name}` is not in tail position"));
        Some(error.at(span, format!("this call is {reason}")))
    };
    sites.into_iter().filter_map(fault).collect()
}

fn collect(
    statement: &Statement,
    reason: Option<&'static str>,
    trapped: &mut Vec<EventId>,
    calls: &mut Vec<Site>,
) {
    match &statement.kind {
        Kind::CallProcess(call) => {
            let is_trapped = call.events.iter().any(|event| trapped.contains(event));
            let reason = reason.or(is_trapped.then_some("in a `trap` that waits for its exception"));
            calls.push((call.routine, statement.span, reason));
        }
        Kind::Trap(handlers, _) => trapped.extend(handlers.iter().map(|(event, _)| event)),
        _ => {}
    }
    let children = statement.children();
    let is_null = |part: &&Statement| matches!(&part.kind, Kind::Sequence(parts) if parts.is_empty());
    let last = children.iter().rposition(|part| !is_null(part)).unwrap_or_default();
    for (index, child) in children.into_iter().enumerate() {
        let inner = match statement.kind {
            Kind::Sequence(_) if index < last => Some("followed by other behaviour"),
            Kind::Loop(..) => Some("in a loop"),
            Kind::Par(_) => Some("in a branch of `par`"),
            Kind::Disrupt(..) if index == 0 => Some("on the left of `disrupt`"),
            _ => None,
        };
        deeper(|| collect(child, inner.or(reason), trapped, calls));
    }
}
