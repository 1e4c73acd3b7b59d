//! The moves of one component: every silent path from a location to an action, with its conditions and writes.

use pahub_ir::{Act, Mark, SharedId};
use pahub_linear::{KindId, Node, NodeId};
use pahub_source::deeper;

use super::Encoder;
use super::components::{Frame, Site, Stack};
use crate::data::raised;
use crate::setback::Done;
use crate::system::HazardKind;
use crate::term::{self, Term};
use crate::value::Value;

/// A silent path that makes so many calls is taken for a loop without a bound.
pub const MOST_CALLS: u32 = 1024;
const MOST_NESTED_CALLS: usize = 32;

/// What a path has met on its way to an action.
#[derive(Clone, Default)]
pub struct Way {
    pub inputs: Vec<Term>,
    /// The calls that it spawns, each with its first frame.
    pub spawns: Vec<(NodeId, Frame)>,
    /// The preferences on whose first side it lies, and those on whose second.
    pub preferred: Vec<u32>,
    pub yields: Vec<u32>,
    calls: u32,
}

pub struct Move<'m> {
    pub component: usize,
    /// The stored location that it leaves, unless the component has moved in the same atomic run.
    pub origin: Option<usize>,
    pub guard: Term,
    pub way: Way,
    pub act: &'m Act,
    pub kind: KindId,
    /// By action.
    pub offers: Vec<Vec<Value>>,
    pub priority: Term,
    pub writes: Vec<(SharedId, Value)>,
    pub next: Stack,
}

/// What one component offers.
pub struct Offer<'m> {
    pub moves: Vec<Move<'m>>,
    /// The conditions under which it is at a valid end.
    pub ends: Vec<Term>,
}

/// One walk from a location.
struct Walk<'m> {
    component: usize,
    origin: Option<usize>,
    mark: term::Mark,
    earlier_writes: usize,
    offer: Offer<'m>,
}

/// What a node without choice leads to.
pub enum Advance {
    /// One of these, by its condition.
    To(Vec<(Term, Stack)>),
    Exit(Vec<Value>),
}

pub fn top(stack: &mut Stack) -> &mut Frame {
    stack.last_mut().expect("a component that runs has a frame")
}

fn moved(mut stack: Stack, node: NodeId) -> Stack {
    top(&mut stack).node = node;
    stack
}

impl<'m> Encoder<'m> {
    /// The moves from a site, given the condition that the component is there.
    pub(super) fn offer(
        &mut self,
        component: usize,
        origin: Option<usize>,
        at: Term,
        stack: Stack,
    ) -> Done<Offer<'m>> {
        let mut walk = Walk {
            component,
            origin,
            mark: self.data.context.mark(),
            earlier_writes: self.data.written.len(),
            offer: Offer { moves: Vec::new(), ends: Vec::new() },
        };
        self.under(at, |this| this.walk(stack, &Way::default(), &mut walk))?;
        Ok(walk.offer)
    }

    /// The moves from every location of a component.
    pub(super) fn stored_offer(&mut self, component: usize) -> Done<Offer<'m>> {
        let mut all = Offer { moves: Vec::new(), ends: Vec::new() };
        for location in 0..self.components[component].locations.len() {
            let (at, rest) = self.stored(component, location);
            let Site::At(nodes) = &rest.site else { continue };
            let own = self.offer(component, Some(location), at, self.stack_of(nodes, &rest.values))?;
            all.moves.extend(own.moves);
            all.ends.extend(own.ends);
        }
        Ok(all)
    }

    /// Does some work where a condition holds, unless that is seen to be nowhere.
    pub(super) fn under(&mut self, condition: Term, work: impl FnOnce(&mut Self) -> Done) -> Done {
        self.after(self.data.hazards.len(), condition, work)
    }

    /// Like [`Self::under`], and only where none of the hazards from a position on has happened.
    pub(super) fn after(
        &mut self,
        first_hazard: usize,
        condition: Term,
        work: impl FnOnce(&mut Self) -> Done,
    ) -> Done {
        let mark = self.data.context.mark();
        let is_possible = self.data.survives(first_hazard) && self.data.assume(condition);
        let result = if is_possible { deeper(|| work(self)) } else { Ok(()) };
        self.data.context.restore(mark);
        result
    }

    fn walk(&mut self, mut stack: Stack, way: &Way, walk: &mut Walk<'m>) -> Done {
        self.data.tick()?;
        let form = self.form;
        let first_hazard = self.data.hazards.len();
        let Frame { node, scope } = top(&mut stack);
        match &form[*node] {
            Node::Stop | Node::Mark(Mark::Accept | Mark::Progress) => Ok(()),
            Node::Mark(Mark::End) => {
                let condition = self.data.terms.all(self.data.context.facts_since(walk.mark));
                walk.offer.ends.extend(way.inputs.is_empty().then_some(condition));
                Ok(())
            }
            Node::Fail(message, pos) => {
                self.data.pass(*pos);
                self.data.hazard(HazardKind::Error, Term::TRUE, raised(message));
                Ok(())
            }
            Node::Choice(alternatives) => alternatives
                .iter()
                .try_for_each(|&next| deeper(|| self.walk(moved(stack.clone(), next), way, walk))),
            Node::Prefer(first, second) => self.prefer([*first, *second], stack, way, walk),
            Node::Choose { variables, condition, next, pos } => {
                self.data.pass(*pos);
                for solution in self.data.solutions(variables, condition, scope)? {
                    let mut stack = moved(stack.clone(), *next);
                    top(&mut stack).scope.extend(solution.values);
                    let way = Way { inputs: [&way.inputs[..], &solution.unknowns].concat(), ..way.clone() };
                    self.under(solution.condition, |this| this.walk(stack, &way, walk))?;
                }
                Ok(())
            }
            Node::Assign { shared, path, value, next } => {
                let path = self.data.values(path, scope)?;
                let value = self.data.value(value, scope)?;
                let whole = self.data.assigned(
                    &self.data.shared(*shared),
                    &self.data.model[*shared].ty,
                    &path,
                    value,
                )?;
                self.data.written.push((*shared, whole));
                let result =
                    self.after(first_hazard, Term::TRUE, |this| this.walk(moved(stack, *next), way, walk));
                self.data.written.pop();
                result
            }
            Node::Spawn { call, next } => {
                let Advance::To(mut called) =
                    self.advance(vec![Frame { node: *call, scope: scope.clone() }])?
                else {
                    unreachable!("what is spawned is a call")
                };
                let mut way = way.clone();
                way.spawns.push((*call, called.remove(0).1.remove(0)));
                self.after(first_hazard, Term::TRUE, |this| this.walk(moved(stack, *next), &way, walk))
            }
            Node::Start { .. } => {
                self.data.refuse("a parallel composition, `hide` or `disrupt` that starts within a choice")
            }
            Node::Act { act, kind, next } => self.reach(act, *kind, moved(stack, *next), way, walk),
            other => {
                let way =
                    Way { calls: way.calls + u32::from(matches!(other, Node::Call { .. })), ..way.clone() };
                if way.calls > MOST_CALLS {
                    return self.data.refuse("a loop without an action that has no small bound");
                }
                match self.advance(stack)? {
                    Advance::To(branches) => self.after(first_hazard, Term::TRUE, |this| {
                        let mut each = branches.into_iter();
                        each.try_for_each(|(condition, stack)| {
                            this.under(condition, |this| this.walk(stack, &way, walk))
                        })
                    }),
                    Advance::Exit(_) if !self.may_end_its_fork(walk.component) => Ok(()),
                    Advance::Exit(_) => {
                        self.data.refuse("an operand that can choose to exit without an action")
                    }
                }
            }
        }
    }

    fn may_end_its_fork(&self, component: usize) -> bool {
        let can_exit =
            |fork: usize| self.form.forks(self.forks[fork].start).iter().all(|&it| self.form.can_exit(it));
        self.components[component].parent.is_some_and(can_exit)
    }

    /// A move of the first side that needs no partner keeps the second from being looked at. The others are marked, and
    /// judged once their partners are known.
    fn prefer(&mut self, [first, second]: [NodeId; 2], stack: Stack, way: &Way, walk: &mut Walk<'m>) -> Done {
        if !way.inputs.is_empty() {
            return self.data.refuse("a preference that depends on an input");
        }
        self.preferences += 1;
        let [mut preferred, mut yielding] = [way.clone(), way.clone()];
        preferred.preferred.push(self.preferences);
        yielding.yields.push(self.preferences);
        let known = walk.offer.moves.len();
        deeper(|| self.walk(moved(stack.clone(), first), &preferred, walk))?;
        let certain = walk.offer.moves[known..]
            .iter()
            .filter(|own| self.is_unconditional[own.kind] && own.way.inputs.is_empty());
        let certain: Vec<Term> = certain.map(|own| own.guard).collect();
        let certain = self.data.terms.any(&certain);
        let certain = self.data.context.simplify(&mut self.data.terms, certain);
        let none = self.data.terms.not(certain);
        self.under(none, |this| this.walk(moved(stack, second), &yielding, walk))
    }

    fn reach(&mut self, act: &'m Act, kind: KindId, mut next: Stack, way: &Way, walk: &mut Walk<'m>) -> Done {
        self.data.pass(act.pos);
        let scope = &mut top(&mut next).scope;
        let offers =
            act.actions.iter().map(|action| self.data.values(&action.offers, scope)).collect::<Done<_>>()?;
        let priority =
            act.priority.as_ref().map_or(Ok(Value::ZERO), |own| self.data.value(own, scope))?.number();
        if act.priority.is_some()
            && self.data.terms.variables([priority]).iter().any(|it| way.inputs.contains(it))
        {
            return self.data.refuse("a priority that depends on an input");
        }
        walk.offer.moves.push(Move {
            component: walk.component,
            origin: walk.origin,
            guard: self.data.terms.all(self.data.context.facts_since(walk.mark)),
            way: way.clone(),
            act,
            kind,
            offers,
            priority,
            writes: self.data.written[walk.earlier_writes..].to_vec(),
            next,
        });
        Ok(())
    }

    /// Takes a node that makes no step, starts nothing and has no choice.
    pub(super) fn advance(&mut self, mut stack: Stack) -> Done<Advance> {
        let form = self.form;
        let Frame { node, scope } = top(&mut stack);
        let next = match &form[*node] {
            Node::If { condition, then, otherwise } => {
                let condition = self.data.condition(condition, scope)?;
                let negated = self.data.terms.not(condition);
                let sides =
                    vec![(condition, moved(stack.clone(), *then)), (negated, moved(stack, *otherwise))];
                return Ok(Advance::To(sides));
            }
            Node::Match { subjects, arms, pos } => {
                let subjects = self.data.values(subjects, scope)?;
                let mut branches = Vec::new();
                let mut unmatched = Term::TRUE;
                for arm in arms {
                    let mut stack = moved(stack.clone(), arm.body);
                    let scope = &mut top(&mut stack).scope;
                    let Some(matches) =
                        self.data.under(unmatched, |data| data.matches(&subjects, arm, scope))?
                    else {
                        break;
                    };
                    branches.push((self.data.terms.all(&[unmatched, matches]), stack));
                    let misses = self.data.terms.not(matches);
                    unmatched = self.data.terms.all(&[unmatched, misses]);
                }
                self.data.pass(*pos);
                self.data.hazard(HazardKind::Error, unmatched, "a value that no case matches");
                return Ok(Advance::To(branches));
            }
            Node::Let { bindings, next } => {
                let values = bindings.iter().map(|(id, value)| Ok((*id, self.data.value(value, scope)?)));
                let values: Vec<_> = values.collect::<Done<_>>()?;
                scope.extend(values);
                *next
            }
            Node::Fresh { variable, next, .. } => {
                if self.initial.is_some() {
                    return self.data.refuse("a name that is made while the model runs");
                }
                self.names += 1;
                scope.push((*variable, Value::Number(self.data.terms.number(self.names - 1))));
                *next
            }
            Node::Call { instance, arguments, resume } => {
                let callee = &form.instances[*instance];
                let scope =
                    callee.parameters.iter().copied().zip(self.data.values(arguments, scope)?).collect();
                match resume {
                    Some(resume) => *node = *resume,
                    None => _ = stack.pop(),
                }
                if stack.len() >= MOST_NESTED_CALLS {
                    return self.data.refuse("a recursion that is not at the end of its process");
                }
                stack.push(Frame { node: callee.entry, scope });
                callee.entry
            }
            Node::Return(results) => {
                let results = self.data.values(results, scope)?;
                stack.pop();
                return Ok(self.give_back(stack, results));
            }
            _ => unreachable!("only a node without choice advances"),
        };
        Ok(Advance::To(vec![(Term::TRUE, moved(stack, next))]))
    }

    /// Hands results to the last of some calls that wait for them.
    pub(super) fn give_back(&self, mut stack: Stack, values: Vec<Value>) -> Advance {
        let Some(caller) = stack.last_mut() else { return Advance::Exit(values) };
        let Node::Resume { results, next } = &self.form[caller.node] else {
            unreachable!("a frame waits to resume")
        };
        caller.scope.extend(results.iter().copied().zip(values));
        caller.node = *next;
        Advance::To(vec![(Term::TRUE, stack)])
    }
}
