//! The components that a model may ever run, the locations of each, and where their variables are kept.
//!
//! Each location has a variable that is 1 while the component is there. So control is a Petri net, and all that is known
//! of places and traps applies to it.

use std::sync::Arc;

use pahub_ir::{Type, VarId};
use pahub_linear::{NodeId, OperatorId, Shape};

use super::Encoder;
use super::storage::{Address, Description, add_updates};
use crate::data::Scope;
use crate::setback::Done;
use crate::system::Role;
use crate::term::{Range, Term};
use crate::value::Value;

const MOST_COMPONENTS: usize = 2048;
const MOST_LOCATIONS: usize = 4096;
const MOST_NESTED_FORKS: usize = 256;

/// A call under way: the node at which it goes on, and its variables.
#[derive(Clone)]
pub struct Frame {
    pub node: NodeId,
    pub scope: Scope,
}

/// The calls of a component, with the one that runs last.
pub type Stack = Vec<Frame>;

/// Where a component rests, without its data.
#[derive(Clone, PartialEq, Eq)]
pub enum Site {
    /// It has not been started, or has been cleared away.
    Idle,
    /// It has exited, and waits for the other operands of its operator.
    Exited,
    At(Vec<NodeId>),
    /// It has started the operands of the fork of this number, and goes on with these calls once they have exited.
    Waiting(usize, Vec<NodeId>),
    /// It is the monitor of a formula, at the node of this number.
    Watching(usize),
}

/// Where a component rests, with the values that its site needs.
#[derive(Clone)]
pub struct Rest {
    pub site: Site,
    pub values: Vec<Value>,
}

impl Rest {
    pub const IDLE: Rest = Rest { site: Site::Idle, values: Vec::new() };
}

pub struct Location {
    pub site: Site,
    /// It is the constant 1 as long as the component has no other location.
    pub at: Term,
    /// For each value of a rest here, the slot that holds it.
    pub slots: Vec<usize>,
}

/// The variables of one name and type share a slot, so that a proof speaks of them as the source does.
pub struct Slot {
    pub name: String,
    pub ty: Type,
    pub mould: Value,
}

pub struct Component {
    /// The node at which it starts. The monitor has none.
    pub entry: Option<NodeId>,
    pub parent: Option<usize>,
    /// If it is spawned: the component that does so.
    pub spawner: Option<usize>,
    /// The first is the initial one.
    pub locations: Vec<Location>,
    pub slots: Vec<Slot>,
}

/// An operator that a component starts, with the components for its operands and those that are spawned into it.
pub struct Fork {
    pub owner: usize,
    pub start: NodeId,
    /// The calls that go on after it.
    pub stack: Vec<NodeId>,
    pub operator: OperatorId,
    pub children: Vec<usize>,
}

impl Encoder<'_> {
    pub(super) fn add_component(
        &mut self,
        entry: Option<NodeId>,
        parent: Option<usize>,
        spawner: Option<usize>,
    ) -> Done<usize> {
        let ancestors = std::iter::successors(parent, |&fork| self.components[self.forks[fork].owner].parent);
        if self.components.len() >= MOST_COMPONENTS || ancestors.count() > MOST_NESTED_FORKS {
            return self.data.refuse("a model that starts ever more processes");
        }
        self.components.push(Component { entry, parent, spawner, locations: Vec::new(), slots: Vec::new() });
        let id = self.components.len() - 1;
        parent.inspect(|&fork| self.forks[fork].children.push(id));
        self.storage.has_grown = true;
        if self.initial.is_some() {
            self.locate(id, &Rest::IDLE)?;
        }
        Ok(id)
    }

    /// The variables whose values a site needs, in order.
    fn live(&self, site: &Site) -> Vec<VarId> {
        match site {
            Site::At(nodes) | Site::Waiting(_, nodes) => {
                nodes.iter().flat_map(|&node| self.locations.live(node)).copied().collect()
            }
            Site::Watching(node) => self.monitor.map_or(Vec::new(), |monitor| monitor.live[*node].clone()),
            Site::Idle | Site::Exited => Vec::new(),
        }
    }

    pub(super) fn rest_of(&self, stack: &[Frame], site: impl FnOnce(Vec<NodeId>) -> Site) -> Rest {
        let values = stack.iter().flat_map(|frame| values_in(&frame.scope, self.locations.live(frame.node)));
        Rest { values: values.collect(), site: site(stack.iter().map(|frame| frame.node).collect()) }
    }

    pub(super) fn stack_of(&self, nodes: &[NodeId], values: &[Value]) -> Stack {
        let mut values = values.iter().cloned();
        let frame = |&node: &NodeId| Frame {
            node,
            scope: self.locations.live(node).iter().copied().zip(values.by_ref()).collect(),
        };
        nodes.iter().map(frame).collect()
    }

    /// A stored location as a rest, with the condition that the component is there.
    pub(super) fn stored(&mut self, component: usize, location: usize) -> (Term, Rest) {
        let own = &self.components[component];
        let Location { site, at, slots } = &own.locations[location];
        let values = slots.iter().map(|&slot| own.slots[slot].mould.clone()).collect();
        (self.data.terms.truth(*at), Rest { site: site.clone(), values })
    }

    /// The location for a rest, which is made if it is new.
    pub(super) fn locate(&mut self, component: usize, rest: &Rest) -> Done<usize> {
        let known = &self.components[component].locations;
        if let Some(found) = known.iter().position(|location| location.site == rest.site) {
            return Ok(found);
        } else if known.len() >= MOST_LOCATIONS {
            return self
                .data
                .refuse("a recursion that is not at the end of its process, or so many locations");
        }
        let model = self.data.model;
        let declared: Vec<(&str, Type)> = match (&rest.site, self.components[component].entry) {
            (Site::Exited, Some(entry)) => {
                self.form.result_types(model, entry).into_iter().map(|ty| ("result", ty)).collect()
            }
            (site, _) => {
                self.live(site).into_iter().map(|id| (&*model[id].name, model[id].ty.clone())).collect()
            }
        };
        if declared.len() != rest.values.len() {
            return self.data.refuse("an operand whose results are not known from its text");
        }
        let own = &mut self.components[component];
        let mut slots = Vec::new();
        for ((name, ty), value) in declared.into_iter().zip(&rest.values) {
            let is_free =
                |(at, slot): &(usize, &Slot)| slot.name == name && slot.ty == ty && !slots.contains(at);
            let slot = own.slots.iter().enumerate().find(is_free).map(|found| found.0).unwrap_or_else(|| {
                let is_fixed = value.is_constant(&self.data.terms)
                    && (!self.goal.keeps_variables || own.locations.is_empty());
                own.slots.push(Slot {
                    name: name.to_owned(),
                    ty,
                    mould: if is_fixed { value.clone() } else { Value::ZERO },
                });
                own.slots.len() - 1
            });
            slots.push(slot);
        }
        own.locations.push(Location { site: rest.site.clone(), at: Term::ONE, slots });
        self.storage.has_grown = true;
        let count = own.locations.len();
        for location in own.locations.iter_mut().filter(|location| count > 1 && location.at == Term::ONE) {
            let description = Description { name: String::new(), role: Role::Location(component) };
            location.at = self.storage.new_variable(&mut self.data, Range::BIT, description);
        }
        Ok(count - 1)
    }

    /// Adds the updates that take a component from a location to a rest, and the variables among them that are zero before.
    pub(super) fn relocate(
        &mut self,
        component: usize,
        origin: usize,
        rest: &Rest,
        updates: &mut Vec<(Term, Term)>,
        zeros: &mut Vec<Term>,
    ) -> Done {
        let target = self.locate(component, rest)?;
        let Component { locations, slots, .. } = &mut self.components[component];
        let [from, to] = [&locations[origin], &locations[target]];
        if origin != target {
            updates.extend([
                (from.at, self.data.terms.plus(from.at, -1)),
                (to.at, self.data.terms.plus(to.at, 1)),
            ]);
        }
        let resets = !self.goal.keeps_variables;
        for (&index, value) in to.slots.iter().zip(&rest.values) {
            let slot = &mut slots[index];
            let address = Address { name: &|| slot.name.clone(), ty: &slot.ty, depth: 0 };
            let mould = self.storage.fit(&mut self.data, &slot.mould, value, address)?;
            slot.mould = mould;
            let first = updates.len();
            add_updates(&self.data, &slot.mould, value, updates);
            if resets && !from.slots.contains(&index) {
                zeros.extend(updates[first..].iter().map(|update| update.0));
            }
        }
        for &index in from.slots.iter().filter(|index| resets && !to.slots.contains(index)) {
            add_updates(&self.data, &slots[index].mould, &Value::ZERO, updates);
        }
        Ok(())
    }

    /// The shape in which a component and all that it may ever start run side by side. It lists them by their positions.
    pub(super) fn shape(&self, component: usize, positions: &mut Vec<usize>) -> Shape {
        let kinds = self.form.kinds_from(self.components[component].entry);
        let forks: Vec<&Fork> = self.forks.iter().filter(|fork| fork.owner == component).collect();
        let mut parts = Vec::new();
        if !kinds.is_empty() || forks.is_empty() {
            parts.push(Shape::Component { position: positions.len() as u32, kinds: Arc::from(kinds) });
            positions.push(component);
        }
        for fork in forks {
            let operands =
                fork.children.iter().map(|&child| pahub_source::deeper(|| self.shape(child, positions)));
            parts.push(Shape::Operator(fork.operator, operands.collect()));
        }
        if parts.len() == 1 { parts.remove(0) } else { Shape::Operator(self.interleaving, parts) }
    }
}

/// A variable that is only passed on, and never read, may have no value.
pub fn values_in(scope: &Scope, variables: &[VarId]) -> Vec<Value> {
    let value = |id: &VarId| scope.iter().rfind(|own| own.0 == *id).map_or(Value::ZERO, |own| own.1.clone());
    variables.iter().map(value).collect()
}
