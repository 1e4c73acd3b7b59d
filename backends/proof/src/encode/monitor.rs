//! The automaton of a formula as one more component, which takes part in every summand.

use pahub_ir::formula::Step;

use super::Encoder;
use super::automaton::{Automaton, Node};
use super::components::{Rest, Site, values_in};
use super::runs::Run;
use crate::data::Scope;
use crate::setback::Done;
use crate::system::HazardKind;
use crate::term::{Mark, Term};

/// The monitor is the first component.
pub const MONITOR: usize = 0;
const MOST_TURNS: usize = 256;

/// A way in which the monitor is ready for a step.
pub struct Readiness<'m> {
    origin: usize,
    guard: Term,
    inputs: Vec<Term>,
    scope: Scope,
    step: &'m Step,
    next: usize,
}

/// One walk from a location of the monitor to its steps.
struct Walk<'m> {
    origin: usize,
    mark: Mark,
    /// A condition that holds in every state without a step.
    is_stuck: Term,
    inputs: Vec<Term>,
    /// The heads that the path has passed, each with its live values.
    passed: Vec<(usize, Vec<crate::value::Value>)>,
    found: Vec<Readiness<'m>>,
}

impl<'m> Encoder<'m> {
    fn automaton(&self) -> &'m Automaton<'m> {
        self.monitor.expect("only a goal with a formula has a monitor")
    }

    fn watching(&self, node: usize, scope: &Scope) -> Rest {
        Rest { site: Site::Watching(node), values: values_in(scope, &self.automaton().live[node]) }
    }

    fn assign(&mut self, bindings: &[(pahub_ir::VarId, &pahub_ir::Expr)], scope: &mut Scope) -> Done {
        let values: Vec<_> =
            bindings.iter().map(|(id, own)| Ok((*id, self.data.value(own, scope)?))).collect::<Done<_>>()?;
        scope.extend(values);
        Ok(())
    }

    pub(super) fn first_rest_of_monitor(&mut self) -> Done<Rest> {
        let automaton = self.automaton();
        let mut node = automaton.root;
        let mut scope = Scope::new();
        while let own @ Node::Assign(bindings, next) = &automaton.nodes[node]
            && !own.is_rest()
        {
            self.assign(bindings, &mut scope)?;
            node = *next;
        }
        Ok(self.watching(node, &scope))
    }

    /// The steps that the monitor is ready for. Where it accepts without one, that is a hazard.
    pub(super) fn readiness(&mut self, is_stuck: Term) -> Done<Vec<Readiness<'m>>> {
        let mark = self.data.context.mark();
        let mut walk =
            Walk { origin: 0, mark, is_stuck, inputs: Vec::new(), passed: Vec::new(), found: Vec::new() };
        for origin in 0..self.components[MONITOR].locations.len() {
            let (at, Rest { site: Site::Watching(node), values }) = self.stored(MONITOR, origin) else {
                continue;
            };
            let scope = self.automaton().live[node].iter().copied().zip(values).collect();
            walk.origin = origin;
            self.under(at, |this| this.prepare(node, scope, &mut walk))?;
        }
        Ok(walk.found)
    }

    fn prepare(&mut self, node: usize, mut scope: Scope, walk: &mut Walk<'m>) -> Done {
        self.data.tick()?;
        let automaton = self.automaton();
        match &automaton.nodes[node] {
            Node::Head(next) => {
                let here = (node, values_in(&scope, &automaton.live[node]));
                if walk.passed.contains(&here) {
                    return Ok(());
                } else if walk.passed.len() >= MOST_TURNS {
                    return self.data.refuse("a formula that recurs without a step");
                }
                walk.passed.push(here);
                self.under(Term::TRUE, |this| this.prepare(*next, scope, walk))?;
                walk.passed.pop();
                Ok(())
            }
            Node::HasStep(false, next) => self.under(walk.is_stuck, |this| this.prepare(*next, scope, walk)),
            Node::HasStep(true, _) => self.data.refuse("a formula that asks for a step beside another"),
            Node::Choose(variables, condition, next) => {
                for solution in self.data.solutions(variables, condition, &mut scope)? {
                    let known = walk.inputs.len();
                    walk.inputs.extend(solution.unknowns);
                    let scope = [&scope[..], &solution.values].concat();
                    self.under(solution.condition, |this| this.prepare(*next, scope, walk))?;
                    walk.inputs.truncate(known);
                }
                Ok(())
            }
            Node::Step(step, next) => {
                let guard = self.data.terms.all(self.data.context.facts_since(walk.mark));
                walk.found.push(Readiness {
                    origin: walk.origin,
                    guard,
                    inputs: walk.inputs.clone(),
                    scope,
                    step,
                    next: *next,
                });
                Ok(())
            }
            _ => self.pass_node(node, scope, &mut |this, next, scope| this.prepare(next, scope, walk)),
        }
    }

    /// Takes a node that needs no step and no choice of values.
    fn pass_node(
        &mut self,
        node: usize,
        mut scope: Scope,
        then: &mut dyn FnMut(&mut Self, usize, Scope) -> Done,
    ) -> Done {
        match &self.automaton().nodes[node] {
            Node::Accept => {
                self.data.pos = Default::default();
                self.data.hazard(HazardKind::Violation, Term::TRUE, "a run that settles the formula");
                Ok(())
            }
            Node::Fork(all) => all
                .iter()
                .try_for_each(|&next| self.under(Term::TRUE, |this| then(this, next, scope.clone()))),
            Node::Test(condition, truth, next) => {
                let condition = self.data.condition(condition, &mut scope)?;
                let passes = if *truth { condition } else { self.data.terms.not(condition) };
                self.under(passes, |this| then(this, *next, scope))
            }
            Node::Assign(bindings, next) => {
                self.assign(bindings, &mut scope)?;
                self.under(Term::TRUE, |this| then(this, *next, scope))
            }
            _ => unreachable!("the callers take the other nodes"),
        }
    }

    /// Lets the monitor read the label of a finished run, and commits the run with each rest that it can come to.
    pub(super) fn watch(&mut self, run: Run) -> Done {
        if self.monitor.is_none() {
            return self.commit(run);
        }
        for ready in self.ready.clone().iter() {
            let mut scope = ready.scope.clone();
            let matches =
                self.data.under(ready.guard, |data| data.admits(ready.step, &run.actions, &mut scope))?;
            let guard = self.data.terms.all(&[ready.guard, matches.unwrap_or(Term::FALSE)]);
            for case in self.data.terms.cases(&mut self.data.context, guard, &ready.inputs) {
                let substitution = &mut case.substitution();
                let terms = &mut self.data.terms;
                let scope =
                    scope.iter().map(|(id, value)| (*id, value.substituted(terms, substitution))).collect();
                let mut run = run.clone();
                run.inputs.extend(&case.unknowns);
                run.origins.insert(MONITOR, ready.origin);
                self.under(case.condition, |this| this.come_to_rest(ready.next, scope, &run))?;
            }
        }
        Ok(())
    }

    fn come_to_rest(&mut self, node: usize, scope: Scope, run: &Run) -> Done {
        if !self.automaton().nodes[node].is_rest() {
            return self.pass_node(node, scope, &mut |this, next, scope| this.come_to_rest(next, scope, run));
        }
        let mut run = run.clone();
        run.rests.insert(MONITOR, self.watching(node, &scope));
        self.commit(run)
    }
}
