//! Who calls whom, from the root on.

use std::collections::{HashMap, VecDeque};

use pahub_lnt::typed::Expr;
use pahub_source::{Diagnostic, Span, call_components, deeper};

use crate::typed::{Agent, AgentId, Behaviour, Prefix};

#[derive(Clone, Copy, Default)]
pub struct Site<'a> {
    pub callee: AgentId,
    pub arguments: &'a [Expr],
    /// Whether a replication makes several copies of this call.
    pub replicated: bool,
    span: Span,
    in_parallel: bool,
    /// Whether an action or a guard comes before it.
    guarded: bool,
}

pub struct CallGraph<'a> {
    /// The calls of each agent.
    pub sites: Vec<Vec<Site<'a>>>,
    /// The agents that the root may call, itself first.
    pub reachable: Vec<AgentId>,
    /// Agents that call one another have the same number, and a callee's is never higher than its caller's.
    pub component: Vec<usize>,
}

fn collect<'a>(behaviour: &'a Behaviour, mut site: Site<'a>, sites: &mut Vec<Site<'a>>) {
    match behaviour {
        Behaviour::Call(callee, arguments, span) => {
            sites.push(Site { callee: *callee, arguments, span: *span, ..site })
        }
        Behaviour::Prefixed(prefixes, _) => {
            site.guarded |=
                prefixes.iter().any(|prefix| !matches!(prefix, Prefix::Restrict(_) | Prefix::Variable(..)));
        }
        Behaviour::Parallel(_) => site.in_parallel = true,
        Behaviour::Replicate(2.., _) => (site.in_parallel, site.replicated) = (true, true),
        Behaviour::Replicate(..) | Behaviour::Sum(_) => {}
    }
    deeper(|| behaviour.children().iter().for_each(|child| collect(child, site, sites)));
}

impl<'a> CallGraph<'a> {
    pub fn new(agents: &'a [Agent], root: AgentId) -> CallGraph<'a> {
        let mut sites = vec![Vec::new(); agents.len()];
        agents.iter().zip(&mut sites).for_each(|(agent, sites)| collect(&agent.body, Site::default(), sites));
        let mut graph = CallGraph { sites, reachable: Vec::new(), component: Vec::new() };
        graph.component = graph.components(|_| true);
        graph.reachable = graph.search(root, |_| true).0;
        graph
    }

    fn components(&self, follows: fn(&Site) -> bool) -> Vec<usize> {
        let calls = self.sites.iter().enumerate().flat_map(|(caller, sites)| {
            sites.iter().filter(move |site| follows(site)).map(move |site| (caller, site.callee))
        });
        call_components(self.sites.len(), calls)
    }

    /// Breadth first: the agents in order, and the caller by which each was reached.
    fn search(
        &self,
        start: AgentId,
        follows: fn(&Site) -> bool,
    ) -> (Vec<AgentId>, HashMap<AgentId, AgentId>) {
        let mut order = Vec::new();
        let mut callers = HashMap::from([(start, start)]);
        let mut queue = VecDeque::from([start]);
        while let Some(caller) = queue.pop_front() {
            order.push(caller);
            for site in self.sites[caller].iter().filter(|site| follows(site)) {
                callers.entry(site.callee).or_insert_with(|| {
                    queue.push_back(site.callee);
                    caller
                });
            }
        }
        (order, callers)
    }

    /// Recursion through `|`, and recursion that no prefix guards: one error for each set of agents at fault.
    pub(crate) fn faults(&self, agents: &[Agent]) -> Vec<Diagnostic> {
        type Test = fn(&Site) -> bool;
        let kinds: [(Test, Test, &str, &str); 2] = [
            (|_| true, |site| site.in_parallel, "recursion through `|`", "each round would add an agent"),
            (
                |site| !site.guarded,
                |site| !site.guarded,
                "unguarded recursion",
                "no prefix or guard comes before it",
            ),
        ];
        let mut errors = Vec::new();
        for (follows, is_fault, message, caption) in kinds {
            let component = self.components(follows);
            let mut reported = vec![false; agents.len()];
            for &caller in &self.reachable {
                let returns = |site: &&Site| is_fault(site) && component[site.callee] == component[caller];
                let Some(site) = self.sites[caller].iter().find(returns) else { continue };
                if std::mem::replace(&mut reported[component[caller]], true) {
                    continue;
                }
                let callers = self.search(site.callee, follows).1;
                let back = std::iter::successors(Some(caller), |agent| {
                    (*agent != site.callee).then(|| callers[agent])
                });
                let mut cycle: Vec<&str> =
                    back.chain([caller]).map(|agent| &*agents[agent].name.text).collect();
                cycle.reverse();
                let note = format!("the cycle of calls: {}", cycle.join(" -> "));
                errors.push(Diagnostic::error(message).at(site.span, caption).with_note(note));
            }
        }
        errors
    }
}
