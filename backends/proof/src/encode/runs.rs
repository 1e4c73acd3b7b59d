//! From a firing to its summands: the components run on to their next locations, operators start and end, an atomic run
//! takes its further steps, and what has changed is stored.

use std::collections::BTreeMap;

use pahub_ir::{FirstStep, GateRole, Pos, SharedId, Sync, Type};
use pahub_linear::{Node, NodeId, Operator};

use super::Encoder;
use super::components::{Fork, Frame, Rest, Site, Stack};
use super::firings::Firing;
use super::moves::{Advance, MOST_CALLS, top};
use super::storage::{Address, add_updates};
use crate::setback::Done;
use crate::system::{Action, HazardKind, Summand};
use crate::term::{Case, Substitution, Term};
use crate::value::Value;

const MOST_STEPS: u32 = 512;
const MOST_SUMMANDS: usize = 1 << 18;

/// A transition that is being made. The context has its guard.
#[derive(Clone, Default)]
pub struct Run {
    pub inputs: Vec<Term>,
    pub actions: Vec<Action>,
    /// Where the components that have moved now rest.
    pub rests: BTreeMap<usize, Rest>,
    /// The stored location that each of them has left.
    pub origins: BTreeMap<usize, usize>,
    /// The components that have yet to run on to a location.
    pub unsettled: Vec<(usize, Stack)>,
    /// The calls that are yet to be given a component, each with the one that spawns it.
    spawns: Vec<(usize, NodeId, Frame)>,
    writes: Vec<(SharedId, Value)>,
    places: Vec<Pos>,
    /// The component that goes on alone, if it can.
    leader: Option<usize>,
    /// That of the first step.
    priority: Option<Term>,
    is_atomic: bool,
    steps: u32,
    calls: u32,
}

fn substituted(encoder: &mut Encoder, frame: &Frame, substitution: &mut Substitution) -> Frame {
    let terms = &mut encoder.data.terms;
    let scope = frame.scope.iter().map(|(id, value)| (*id, value.substituted(terms, substitution)));
    Frame { node: frame.node, scope: scope.collect() }
}

impl<'m> Encoder<'m> {
    /// Goes on with a firing, where a proviso holds.
    pub(super) fn fire(&mut self, firing: &Firing<'m>, proviso: Term, run: &Run) -> Done {
        let guard = self.data.terms.all(&[firing.guard, proviso]);
        for case in self.data.terms.cases(&mut self.data.context, guard, &firing.inputs) {
            self.under(case.condition, |this| this.fire_case(firing, &case, run.clone()))?;
        }
        Ok(())
    }

    fn fire_case(&mut self, firing: &Firing<'m>, case: &Case, mut run: Run) -> Done {
        let substitution = &mut case.substitution();
        let earlier_writes = run.writes.len();
        run.steps += 1;
        run.priority.get_or_insert(firing.priority);
        run.inputs.extend(&case.unknowns);
        for own in &firing.moves {
            self.data.pass(own.act.pos);
            if own.writes.iter().any(|new| run.writes[earlier_writes..].iter().any(|old| old.0 == new.0)) {
                return self.data.refuse("partners that write the same variable in one step");
            }
            let terms = &mut self.data.terms;
            run.writes
                .extend(own.writes.iter().map(|(id, value)| (*id, value.substituted(terms, substitution))));
            run.origins.extend(own.origin.map(|origin| (own.component, origin)));
            run.places.push(own.act.pos);
            run.is_atomic |= own.act.atomic;
            run.leader = own.act.atomic.then_some(own.component).or(run.leader);
            let next = own.next.iter().map(|frame| substituted(self, frame, substitution)).collect();
            run.unsettled.push((own.component, next));
            for (call, frame) in &own.way.spawns {
                run.spawns.insert(0, (own.component, *call, substituted(self, frame, substitution)));
            }
        }
        if run.steps > MOST_STEPS {
            return self.data.refuse("an atomic run that has no small bound");
        }
        let rules = self.rules.clone();
        let rule = &rules.list[firing.rule];
        let model = self.data.model;
        if self.goal.failures
            && rule.actions.iter().any(|action| model[action.gate].role == GateRole::Failure)
        {
            self.data.hazard(HazardKind::Violation, Term::TRUE, "a failure of the assertion");
            return Ok(());
        }
        let mut labels = vec![(Term::TRUE, std::mem::take(&mut run.actions))];
        for (_, action) in rule.visible() {
            let offers = firing.offers(action.members[0]).iter().zip(&self.form.algebra[action.signature]);
            let offers =
                offers.map(|(value, ty)| (value.substituted(&mut self.data.terms, substitution), ty.clone()));
            let offers = offers.collect();
            let cases = self.as_shown(&model[action.gate], offers)?;
            let mut longer = Vec::new();
            for (so_far, actions) in &labels {
                for (condition, own) in &cases {
                    longer.push((
                        self.data.terms.all(&[*so_far, *condition]),
                        [actions, std::slice::from_ref(own)].concat(),
                    ));
                }
            }
            labels = longer;
        }
        self.require_listable(case, &run, &labels);
        labels.into_iter().try_for_each(|(condition, actions)| {
            self.under(condition, |this| this.proceed(Run { actions, ..run.clone() }))
        })
    }

    /// A search meets a run-time error where nothing confines an input that matters.
    fn require_listable(&mut self, case: &Case, run: &Run, labels: &[(Term, Vec<Action>)]) {
        if !self.goal.lists_inputs || case.unknowns.is_empty() || self.has_narrowed_choice {
            return;
        }
        let offers =
            labels.iter().flat_map(|label| &label.1).flat_map(|action| &action.offers).map(|offer| &offer.0);
        let frames =
            run.unsettled.iter().flat_map(|own| &own.1).chain(run.spawns.iter().map(|spawn| &spawn.2));
        let kept = frames
            .flat_map(|frame| &frame.scope)
            .map(|own| &own.1)
            .chain(run.writes.iter().map(|write| &write.1));
        let used =
            self.data.terms.variables(offers.chain(kept).flat_map(Value::leaves).chain([case.condition]));
        let mut open = case.unknowns.iter().filter(|unknown| used.contains(unknown));
        if !open.all(|&unknown| case.confines(&mut self.data.terms, &mut self.data.context, unknown)) {
            self.data.hazard(
                HazardKind::Error,
                Term::TRUE,
                "an input with more values than a search can list",
            );
        }
    }

    /// An action as a label shows it, by cases. That of a channel is on the channel's name, and ends with its direction.
    fn as_shown(
        &mut self,
        gate: &pahub_ir::Gate,
        mut offers: Vec<(Value, Type)>,
    ) -> Done<Vec<(Term, Action)>> {
        let GateRole::Channel { output } = gate.role else {
            return Ok(vec![(Term::TRUE, Action { gate: gate.name.clone(), offers })]);
        };
        let channel = offers.remove(0).0;
        if offers.iter().any(|offer| offer.1 == Type::Name) {
            return self.data.refuse("a name that is exchanged with the environment");
        }
        offers.push((Value::Number(self.data.terms.number(output.into())), Type::Bool));
        let cases =
            self.data.instances(&channel, "a channel")?.into_iter().filter_map(|(condition, name)| {
                let name = self.data.model.public_names.get(self.data.terms.value(name.number())? as usize)?;
                Some((condition, Action { gate: name.name.clone(), offers: offers.clone() }))
            });
        Ok(cases.collect())
    }

    /// Does the next thing that a transition still needs.
    pub(super) fn proceed(&mut self, mut run: Run) -> Done {
        self.data.tick()?;
        if let Some((component, stack)) = run.unsettled.pop() {
            self.settle(component, stack, run)
        } else if let Some((spawner, call, frame)) = run.spawns.pop() {
            self.spawn(spawner, call, frame, run)
        } else if let Some((fork, has_ended)) = self.ending_fork(&run) {
            if run.leader.is_some() {
                self.under(has_ended, |this| {
                    this.data.refuse("an atomic run in which a parallel composition ends")
                })?;
            }
            self.under(has_ended, |this| this.end(fork, run.clone()))?;
            let goes_on = self.data.terms.not(has_ended);
            self.under(goes_on, |this| this.proceed(run))
        } else if let Some(leader) = run.leader.take() {
            self.go_on_alone(leader, run)
        } else if self.initial.is_none() {
            self.initial = Some(run.rests);
            Ok(())
        } else {
            self.watch(run)
        }
    }

    fn settle(&mut self, component: usize, mut stack: Stack, mut run: Run) -> Done {
        let node = top(&mut stack).node;
        if self.locations.is_location(node) {
            // Nothing follows a stop, so all stops are one location.
            stack.drain(..if matches!(self.form[node], Node::Stop) { stack.len() - 1 } else { 0 });
            run.rests.insert(component, self.rest_of(&stack, Site::At));
            return self.proceed(run);
        } else if let Node::Start { .. } = self.form[node] {
            return self.start(component, stack, run);
        }
        run.calls += u32::from(matches!(self.form[node], Node::Call { .. }));
        if run.calls > 16 * MOST_CALLS || self.initial.is_some() && run.calls > MOST_CALLS {
            return self.data.refuse("a loop without an action that has no small bound");
        }
        let first_hazard = self.data.hazards.len();
        let advance = self.advance(stack)?;
        self.after(first_hazard, Term::TRUE, |this| this.follow(component, advance, run))
    }

    fn follow(&mut self, component: usize, advance: Advance, mut run: Run) -> Done {
        match advance {
            Advance::To(mut branches) => {
                branches.retain(|branch| branch.0 != Term::FALSE);
                let last = branches.pop();
                for (condition, stack) in branches {
                    self.under(condition, |this| this.settle(component, stack, run.clone()))?;
                }
                let Some((condition, stack)) = last else { return Ok(()) };
                self.under(condition, |this| this.settle(component, stack, run))
            }
            Advance::Exit(values) => {
                let is_spawned = self.components[component].spawner.is_some();
                run.rests.insert(
                    component,
                    if is_spawned { Rest::IDLE } else { Rest { site: Site::Exited, values } },
                );
                self.proceed(run)
            }
        }
    }

    /// The condition that a component is at a site after a run so far, with its rest, and its location if it has not moved.
    fn resting(&mut self, run: &Run, component: usize, site: &Site) -> Option<(Term, Rest, Option<usize>)> {
        if let Some(rest) = run.rests.get(&component) {
            return (rest.site == *site).then(|| (Term::TRUE, rest.clone(), None));
        } else if self.initial.is_none() {
            return (*site == Site::Idle).then_some((Term::TRUE, Rest::IDLE, None));
        }
        let location = self.components[component].locations.iter().position(|own| own.site == *site)?;
        let (at, rest) = self.stored(component, location);
        Some((at, rest, Some(location)))
    }

    fn start(&mut self, component: usize, mut stack: Stack, mut run: Run) -> Done {
        let Frame { node: start, scope } = stack.pop().expect("a component that runs has a frame");
        let Node::Start { operator, resume } = self.form[start] else {
            unreachable!("the caller has seen the node")
        };
        let operands = self.form.forks(start);
        match &self.form.algebra[operator] {
            Operator::Disrupt => return self.data.refuse("`disrupt`"),
            Operator::Par(Sync::Multi(FirstStep::Left | FirstStep::All)) => {
                return self.data.refuse("a left merge");
            }
            _ if operands.is_empty() => return self.data.refuse("a model without processes"),
            _ if run.leader == Some(component) => {
                return self.data.refuse("an atomic run that starts a parallel composition");
            }
            _ => {}
        }
        stack.extend(resume.map(|node| Frame { node, scope: scope.clone() }));
        let nodes: Vec<NodeId> = stack.iter().map(|frame| frame.node).collect();
        let is_it = |fork: &Fork| fork.owner == component && fork.start == start && fork.stack == nodes;
        let fork = match self.forks.iter().position(is_it) {
            Some(known) => known,
            None => {
                self.forks.push(Fork {
                    owner: component,
                    start,
                    stack: nodes,
                    operator,
                    children: Vec::new(),
                });
                for &operand in operands {
                    self.add_component(Some(operand), Some(self.forks.len() - 1), None)?;
                }
                self.forks.len() - 1
            }
        };
        run.calls += 1;
        run.rests.insert(component, self.rest_of(&stack, |nodes| Site::Waiting(fork, nodes)));
        // The operands are idle whenever their operator is not running.
        let mut are_idle = Vec::new();
        for (child, &node) in self.forks[fork].children.clone().into_iter().zip(operands).rev() {
            let Some((at, _, origin)) = self.resting(&run, child, &Site::Idle) else {
                return self.make_idle(child);
            };
            are_idle.push(at);
            run.origins.extend(origin.map(|origin| (child, origin)));
            run.unsettled.push((child, vec![Frame { node, scope: scope.clone() }]));
        }
        let are_idle = self.data.terms.all(&are_idle);
        self.under(are_idle, |this| this.proceed(run))
    }

    /// Gives a component the location that it lacks, which asks for another pass.
    fn make_idle(&mut self, component: usize) -> Done {
        self.locate(component, &Rest::IDLE)?;
        if self.storage.has_grown {
            Ok(())
        } else {
            self.data.refuse("an operand that is started while it runs")
        }
    }

    /// Each spawn in the text has a component, and one more for each further turn of a loop within one atomic run.
    fn spawn(&mut self, spawner: usize, call: NodeId, frame: Frame, mut run: Run) -> Done {
        let mut forks = std::iter::successors(self.components[spawner].parent, |&fork| {
            self.components[self.forks[fork].owner].parent
        });
        let Some(fork) =
            forks.find(|&fork| matches!(self.form.algebra[self.forks[fork].operator], Operator::Par(_)))
        else {
            return self.data.refuse("a process that is spawned outside any parallel composition");
        };
        let is_free = |child: &usize| {
            let own = &self.components[*child];
            own.entry == Some(call) && own.spawner == Some(spawner) && !run.rests.contains_key(child)
        };
        let child = match self.forks[fork].children.iter().copied().find(is_free) {
            Some(known) => known,
            None if std::iter::successors(Some(spawner), |&own| self.components[own].spawner).count() > 8 => {
                return self.data.refuse("a model that starts ever more processes");
            }
            None => self.add_component(Some(call), Some(fork), Some(spawner))?,
        };
        let Some((is_idle, _, origin)) = self.resting(&run, child, &Site::Idle) else {
            return self.make_idle(child);
        };
        let is_busy = self.data.terms.not(is_idle);
        self.data.hazard(HazardKind::Overflow, is_busy, "two running processes that one `run` has started");
        run.origins.extend(origin.map(|origin| (child, origin)));
        run.unsettled.push((child, vec![frame]));
        self.under(is_idle, |this| this.proceed(run))
    }

    fn last_site(&self, component: usize) -> Site {
        if self.components[component].spawner.is_some() { Site::Idle } else { Site::Exited }
    }

    /// A fork whose last operand may just have exited, with the condition that it has.
    fn ending_fork(&mut self, run: &Run) -> Option<(usize, Term)> {
        let ended = run.rests.iter().filter(|&(&component, rest)| rest.site == self.last_site(component));
        let forks: Vec<usize> =
            ended.filter_map(|(&component, _)| self.components[component].parent).collect();
        forks.into_iter().find_map(|fork| {
            let mut conditions = vec![self.resting(run, self.forks[fork].owner, &self.waiting(fork))?.0];
            for child in self.forks[fork].children.clone() {
                conditions.push(self.resting(run, child, &self.last_site(child))?.0);
            }
            let has_ended = self.data.terms.all(&conditions);
            let mark = self.data.context.mark();
            let is_possible = self.data.assume(has_ended);
            self.data.context.restore(mark);
            is_possible.then_some((fork, has_ended))
        })
    }

    fn waiting(&self, fork: usize) -> Site {
        Site::Waiting(fork, self.forks[fork].stack.clone())
    }

    fn end(&mut self, fork: usize, mut run: Run) -> Done {
        const SEEN: &str = "the fork was seen to end";
        let mut results = Vec::new();
        for child in self.forks[fork].children.clone() {
            if self.components[child].spawner.is_none() {
                let (_, rest, origin) = self.resting(&run, child, &Site::Exited).expect(SEEN);
                results.extend(rest.values);
                run.origins.extend(origin.map(|origin| (child, origin)));
                run.rests.insert(child, Rest::IDLE);
            }
        }
        let owner = self.forks[fork].owner;
        let (_, rest, origin) = self.resting(&run, owner, &self.waiting(fork)).expect(SEEN);
        run.origins.extend(origin.map(|origin| (owner, origin)));
        let advance = self.give_back(self.stack_of(&self.forks[fork].stack, &rest.values), results);
        self.follow(owner, advance, run)
    }

    /// The leader of an atomic run takes each step that it can. The run ends where it has none.
    fn go_on_alone(&mut self, leader: usize, run: Run) -> Done {
        let outer = std::mem::replace(&mut self.data.written, run.writes.clone());
        let mut moves = Vec::new();
        let others = (0..self.components.len()).filter(|&other| other != leader);
        for component in [leader].into_iter().chain(others) {
            let own = match run.rests.get(&component) {
                Some(Rest { site: Site::At(nodes), values }) => {
                    self.offer(component, None, Term::TRUE, self.stack_of(nodes, values))?.moves
                }
                Some(_) => Vec::new(),
                None => self.stored_offer(component)?.moves,
            };
            let needs_no_partner = own.iter().all(|own| self.is_unconditional[own.kind]);
            moves.extend(own);
            if component == leader && needs_no_partner && !self.form.algebra.has_multi_actions() {
                break;
            }
        }
        self.data.written = outer;
        let mut firings = self.firings(moves)?;
        firings.retain(|firing| firing.moves[0].component == leader);
        let least = self.data.terms.max(run.priority.unwrap_or(Term::ZERO), Term::ZERO);
        let allowed: Vec<_> =
            firings.iter().map(|own| (own, self.data.terms.at_most(least, own.priority))).collect();
        allowed.iter().try_for_each(|&(firing, is_allowed)| self.fire(firing, is_allowed, &run))?;
        let (is_blocked, is_exact) = self.none_enabled(allowed);
        self.is_exact &= is_exact;
        let is_blocked = self.data.context.simplify(&mut self.data.terms, is_blocked);
        self.under(is_blocked, |this| this.proceed(run))
    }

    /// Makes room for what has been written, and adds the updates.
    pub(super) fn store(&mut self, writes: &[(SharedId, Value)], updates: &mut Vec<(Term, Term)>) -> Done {
        let last: BTreeMap<SharedId, &Value> = writes.iter().map(|(id, value)| (*id, value)).collect();
        for (id, value) in last {
            let shared = &self.data.model[id];
            let address = Address { name: &|| shared.name.clone(), ty: &shared.ty, depth: 0 };
            let mould = self.data.stored[id.index()].clone();
            let mould = self.storage.fit(&mut self.data, &mould, value, address)?;
            add_updates(&self.data, &mould, value, updates);
            self.data.stored[id.index()] = mould;
        }
        Ok(())
    }

    pub(super) fn commit(&mut self, run: Run) -> Done {
        let first_hazard = self.data.hazards.len();
        let mut updates = Vec::new();
        let mut zeros = Vec::new();
        self.store(&run.writes, &mut updates)?;
        for (&component, rest) in &run.rests {
            self.relocate(component, run.origins[&component], rest, &mut updates, &mut zeros)?;
        }
        if self.storage.has_grown {
            return Ok(());
        } else if self.summands.len() >= MOST_SUMMANDS {
            return self.data.refuse("a model whose linear process is so large");
        }
        // A variable is zero while it does not matter. The guard says so, which spares every proof that lemma.
        let are_zero: Vec<Term> =
            zeros.iter().map(|&variable| self.data.terms.equal(variable, Term::ZERO)).collect();
        let are_zero = self.data.terms.all(&are_zero);
        self.after(first_hazard, are_zero, |this| {
            let data = &mut this.data;
            updates.iter_mut().for_each(|update| update.1 = data.context.simplify(&mut data.terms, update.1));
            updates.retain(|update| update.0 != update.1);
            updates.sort_unstable();
            let guard = data.terms.all(data.context.facts());
            let Run { inputs, actions, places, is_atomic, .. } = run;
            this.summands.push(Summand { inputs, guard, updates, actions, places, is_atomic });
            Ok(())
        })
    }
}
