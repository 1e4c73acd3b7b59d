//! What a step needs of the other components, as the offers of one action.
//!
//! The offers are those of the label, then a handshake's message, the values that it reads and writes, and the arguments
//! of the processes that it starts. A value that serves twice is offered once.

use std::collections::BTreeMap;

use pahub_ir::{Action, Expr, ExprKind, GateId, Model, Op, SharedId, Type, VarId};

use super::instances::Slot;
use super::step::{Step, Write, part, part_type, recall};
use crate::constants::number;
use crate::expressions::head;
use crate::simplify::{alike, retyped, simplified, unconverted};

/// The numbers are positions among the offers.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub types: Vec<Type>,
    pub label: Vec<(GateId, Vec<usize>)>,
    pub handshake: Option<(GateId, Vec<usize>)>,
    pub reads: Vec<(SharedId, usize)>,
    pub updates: Vec<Update>,
    pub starts: Vec<Start>,
}

/// The start of a waiting process.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Start {
    pub slot: Slot,
    pub arguments: Vec<Argument>,
    /// The offer that tells which of the waiting processes it is, if the slot does not.
    pub ticket: Option<usize>,
}

/// A change to the part of a variable at a path of indices.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Update {
    pub shared: SharedId,
    pub path: Vec<Argument>,
    pub kind: UpdateKind,
    /// The new value, or the fields of an element.
    pub values: Vec<Argument>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum UpdateKind {
    Write,
    /// Adds a last element to a list that has fewer than so many.
    Put(u32),
    /// Removes the first element of a list that has one.
    Take,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Argument {
    Offered(usize),
    /// By its position in the table of constants.
    Known(usize),
}

/// Who finds the message that a step takes from an array of buffers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indexing {
    /// The step offers the index, and the array's owner answers with the message.
    ByOwner,
    /// The step waits for no answer. It reads the whole array, unless the index is a constant that the owner's text can have.
    ByStep,
}

/// A step that reads no shared variable, since partners give it their values.
pub struct Request {
    pub access: Access,
    pub offers: Vec<Expr>,
    pub step: Step,
}

impl Access {
    pub fn variables(&self) -> impl Iterator<Item = SharedId> {
        self.reads.iter().map(|read| read.0).chain(self.updates.iter().map(|update| update.shared))
    }

    /// Whether it can follow another access in one step, though all that a step reads is from before it.
    pub fn can_follow(&self, earlier: &Access) -> bool {
        earlier.updates.iter().all(|first| {
            let mut later = self.updates.iter().filter(|update| update.shared == first.shared);
            self.reads.iter().all(|(shared, _)| *shared != first.shared)
                && later.all(|update| [first.kind, update.kind] == [UpdateKind::Write; 2])
        })
    }

    pub fn is_local(&self) -> bool {
        self.handshake.is_none() && self.starts.is_empty() && self.variables().next().is_none()
    }

    /// A receive together with a send, whose run has come first. The positions tell where the sender's offers are.
    pub fn with_sender(&self, sender: &Access) -> Option<(Access, Vec<usize>)> {
        let (own, sent) = (&self.handshake.as_ref()?.1, &sender.handshake.as_ref()?.1);
        if !own.iter().map(|&at| &self.types[at]).eq(sent.iter().map(|&at| &sender.types[at])) {
            return None;
        }
        let mut joint = self.clone();
        let place = |(position, ty): (usize, &Type)| match sent.iter().position(|&at| at == position) {
            Some(field) => own[field],
            None => {
                joint.types.push(ty.clone());
                joint.types.len() - 1
            }
        };
        let positions: Vec<usize> = sender.types.iter().enumerate().map(place).collect();
        joint.reads.extend(sender.reads.iter().map(|&(shared, at)| (shared, positions[at])));
        let moved = |own: &[usize]| Vec::from_iter(own.iter().map(|&at| positions[at]));
        joint.label.splice(0..0, sender.label.iter().map(|(gate, own)| (*gate, moved(own))));
        let argument = |it: &Argument| {
            if let Argument::Offered(at) = *it { Argument::Offered(positions[at]) } else { *it }
        };
        let arguments = |own: &[Argument]| own.iter().map(argument).collect();
        let update = |it: &Update| Update { path: arguments(&it.path), values: arguments(&it.values), ..*it };
        joint.updates.splice(0..0, sender.updates.iter().map(update));
        Some((joint, positions))
    }
}

/// The types of the fields of a list's elements.
fn field_types(list: &Type) -> Vec<Type> {
    match list.element() {
        Some(Type::Tuple(parts)) => parts.to_vec(),
        element => Vec::from_iter(element.cloned()),
    }
}

pub fn fields(element: Expr) -> Vec<Expr> {
    match (&element.kind, &element.ty) {
        (ExprKind::Collect(fields), Type::Tuple(types)) => {
            fields.iter().zip(types.iter()).map(|(field, ty)| retyped(field.clone(), ty)).collect()
        }
        (_, Type::Tuple(types)) => (0..)
            .zip(types.iter())
            .map(|(at, ty)| Expr::op(Op::Component(at), [element.clone()], ty.clone()))
            .collect(),
        _ => vec![element],
    }
}

pub fn element(list: &Type, mut fields: Vec<Expr>) -> Expr {
    match list.element() {
        Some(ty @ Type::Tuple(_)) => Expr::collect(fields, ty.clone()),
        _ => fields.remove(0),
    }
}

/// A write, as the owner of its variable is to do it.
struct Change {
    shared: SharedId,
    path: Vec<Expr>,
    kind: UpdateKind,
    values: Vec<Expr>,
}

/// Leaves it to the owner of a list to test its length and to find its first element, where a step uses it as a queue.
fn change(source: &Model, model: &mut Model, step: &mut Step, position: usize, indexing: Indexing) -> Change {
    let Write { shared, path, value } = step.writes[position].clone();
    let is_only = step.writes.iter().filter(|it| it.shared == shared).count() == 1;
    let cell = part(model, Expr::new(ExprKind::Shared(shared), source[shared].ty.clone()), &path);
    let limit = |step: &Step, wanted: Op| {
        step.conditions.iter().enumerate().find_map(|(at, condition)| {
            let ExprKind::Op(op, sides) = &condition.kind else { return None };
            let ExprKind::Op(Op::Size, list) = &unconverted(&sides[0]).kind else { return None };
            (*op == wanted && alike(&list[0], &cell))
                .then_some((at, u32::try_from(number(sides.get(1)?)?).ok()?))
        })
    };
    let (kind, values) = match &value.kind {
        ExprKind::Op(Op::Snoc, operands)
            if is_only
                && alike(&operands[0], &cell)
                && let Some((at, capacity)) = limit(step, Op::Lt) =>
        {
            step.conditions.remove(at);
            let element = cell.ty.element().expect("it is a list");
            (UpdateKind::Put(capacity), fields(retyped(operands[1].clone(), element)))
        }
        ExprKind::Op(Op::Tail, operands)
            if is_only
                && alike(&operands[0], &cell)
                && let Some((at, 0)) = limit(step, Op::Ne) =>
        {
            let is_filled = step.conditions.remove(at);
            let variables: Vec<VarId> =
                field_types(&cell.ty).into_iter().map(|ty| model.new_variable("field", ty)).collect();
            let first = element(&cell.ty, model.read_all(&variables));
            for expr in step.expressions_mut() {
                put_first(expr, &cell, &first);
                *expr = simplified(model, expr.clone());
            }
            if indexing == Indexing::ByStep && !path.iter().all(is_fixed) {
                let sides = model.read_all(&variables).into_iter().zip(fields(head(&cell)));
                let equations = sides.map(|(input, field)| Expr::test(Op::Eq, [input, field]));
                step.conditions.splice(at..at, [is_filled].into_iter().chain(equations));
            }
            step.chosen.extend(&variables);
            (UpdateKind::Take, model.read_all(&variables))
        }
        _ => (UpdateKind::Write, vec![retyped(value, &cell.ty)]),
    };
    Change { shared, path, kind, values }
}

fn is_fixed(index: &Expr) -> bool {
    index.free_variables().is_empty() && !index.reads_shared()
}

fn put_first(expr: &mut Expr, list: &Expr, first: &Expr) {
    match &expr.kind {
        ExprKind::Op(Op::Index, operands)
            if operands[1].constant_index() == Some(0) && alike(&operands[0], list) =>
        {
            *expr = retyped(first.clone(), &expr.ty)
        }
        _ => expr.for_each_operand_mut(&mut |operand| put_first(operand, list, first)),
    }
}

struct Offers<'a>(Vec<Expr>, &'a mut Vec<Expr>);

impl Offers<'_> {
    /// A constant that is not among the offers yet need not be, since the partner's text can have it.
    fn argument(&mut self, value: &Expr, is_fit: impl Fn(usize, &Type) -> bool) -> Argument {
        if !value.free_variables().is_empty()
            || self.0.iter().any(|offer| offer.ty == value.ty && alike(offer, value))
        {
            return Argument::Offered(self.find(value, is_fit));
        }
        self.known(value)
    }

    fn known(&mut self, value: &Expr) -> Argument {
        let constants = &mut *self.1;
        Argument::Known(constants.iter().position(|known| known == value).unwrap_or_else(|| {
            constants.push(value.clone());
            constants.len() - 1
        }))
    }

    fn push(&mut self, value: &Expr) -> usize {
        self.0.push(value.clone());
        self.0.len() - 1
    }

    fn find(&mut self, value: &Expr, is_fit: impl Fn(usize, &Type) -> bool) -> usize {
        let known =
            self.0.iter().enumerate().position(|(at, known)| is_fit(at, &known.ty) && alike(known, value));
        known.unwrap_or_else(|| self.push(value))
    }

    fn value(&mut self, value: &Expr) -> usize {
        self.find(value, |_, ty| *ty == value.ty)
    }
}

/// `constants` gains the arguments that a started process need not be told. `parameters` gives the types of an entry's.
pub fn request(
    (source, model): (&Model, &mut Model),
    mut step: Step,
    slots: &[Slot],
    indexing: Indexing,
    constants: &mut Vec<Expr>,
    parameters: impl Fn(usize) -> Vec<VarId>,
) -> Request {
    // What is taken from one list may be put into another, so the takes come first.
    let mut order = Vec::from_iter(0..step.writes.len());
    order.sort_by_key(|&at| !matches!(step.writes[at].value.kind, ExprKind::Op(Op::Tail, _)));
    let mut changes = BTreeMap::new();
    for at in order {
        changes.insert(at, change(source, model, &mut step, at, indexing));
    }
    step.writes.clear();
    let mut reads = BTreeMap::new();
    let changed = changes.values_mut().flat_map(|change| change.path.iter_mut().chain(&mut change.values));
    for expr in step.expressions_mut().chain(changed) {
        recall(expr, &mut |shared| {
            let declared = &source[shared];
            let variable = *reads
                .entry(shared)
                .or_insert_with(|| model.new_variable(&declared.name, declared.ty.clone()));
            Some(model.read(variable))
        });
    }
    step.chosen.extend(reads.values());

    let mut offers = Offers(Vec::new(), constants);
    let mut access = Access::default();
    for Action { gate, offers: shown } in &step.actions {
        let is_single = step.actions.len() == 1;
        access.label.push((
            *gate,
            shown.iter().map(|it| if is_single { offers.push(it) } else { offers.value(it) }).collect(),
        ));
    }
    access.handshake = step.handshake.as_ref().map(|Action { gate, offers: message }| {
        let mut taken = Vec::new();
        for field in message {
            taken.push(offers.find(field, |at, ty| *ty == field.ty && !taken.contains(&at)));
        }
        (*gate, taken)
    });
    access.reads =
        reads.into_iter().map(|(shared, variable)| (shared, offers.value(&model.read(variable)))).collect();
    for Change { shared, path, kind, values } in changes.into_values() {
        let mut ty = source[shared].ty.clone();
        let index = |index: &Expr| {
            let whole = ty.clone();
            ty = part_type(model, &whole, index);
            let Type::Array(array) = whole else { return offers.known(index) };
            let last = (i64::from(array.length) - 1).max(255);
            let index = retyped(index.clone(), &Type::int("", Some(0), Some(last)));
            match indexing == Indexing::ByStep && kind == UpdateKind::Take && is_fixed(&index) {
                true => offers.known(&index),
                false => offers.argument(&index, |_, _| true),
            }
        };
        let path = path.iter().map(index).collect();
        // Steps that write different numbers can share a gate, if they offer them.
        let value = |value: &Expr| match step.spawns.is_empty() && value.ty.element().is_none() {
            true => Argument::Offered(offers.value(value)),
            false => offers.argument(value, |_, ty| *ty == value.ty),
        };
        access.updates.push(Update { shared, path, kind, values: values.iter().map(value).collect() });
    }
    for ((slot, spawn), ticket) in slots.iter().copied().zip(&step.spawns).zip(&step.tickets) {
        let argument = |(value, parameter): (&Expr, VarId)| {
            let value = retyped(value.clone(), &model[parameter].ty);
            offers.argument(&value, |_, ty| *ty == value.ty)
        };
        let arguments = spawn.arguments.iter().zip(parameters(slot.entry)).map(argument).collect();
        let ticket = number(ticket).is_none().then(|| offers.push(ticket));
        access.starts.push(Start { slot, arguments, ticket });
    }
    access.types = offers.0.iter().map(|offer| offer.ty.clone()).collect();
    Request { access, offers: offers.0, step }
}
