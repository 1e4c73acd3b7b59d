//! Actions as values, and a step with several actions as a step with one.

use std::collections::BTreeMap;

use pahub_ir::{Action, DataId, Expr, GateId, IntType, Model, Op, Process, Type, VarId};

use crate::construct;
use crate::expressions::{add_constructor, fields, list, natural};
use crate::library::{Library, Shelf};
use crate::states::parts;

/// The gate of a step that offers the list of its actions.
pub const SEVERAL: &str = "actions";

/// A data type with a constructor for each gate and each list of types that labels tell apart.
pub struct Actions {
    pub data: DataId,
    /// By constructor.
    pub gates: Vec<GateId>,
}

/// The least type of both, if their values are spelled alike.
fn joined(known: &Type, new: &Type) -> Option<Type> {
    match (known, new) {
        (Type::Int(known), Type::Int(new)) if known.signed == new.signed => {
            let min = known.min.min(new.min);
            let max = known.max.zip(new.max).map(|(a, b)| a.max(b));
            Some(Type::Int(IntType { min, max, ..IntType::clone(known) }.into()))
        }
        _ => (known == new).then(|| known.clone()),
    }
}

impl Actions {
    pub fn new(model: &mut Model) -> Actions {
        Actions { data: model.new_data_type("Action", Vec::new()), gates: Vec::new() }
    }

    pub fn value(&mut self, model: &mut Model, Action { gate, offers }: Action) -> Expr {
        let known =
            self.gates.iter().enumerate().filter(|(_, own)| **own == gate).find_map(|(position, _)| {
                let fields = &model[self.data].constructors[position].fields;
                let types = fields.iter().zip(&offers).map(|(field, offer)| joined(&field.ty, &offer.ty));
                types
                    .collect::<Option<Vec<_>>>()
                    .filter(|_| fields.len() == offers.len())
                    .map(|types| (position, types))
            });
        let name = model[gate].name.clone();
        let position = match known {
            Some((position, types)) => {
                model[self.data].constructors[position]
                    .fields
                    .iter_mut()
                    .zip(types)
                    .for_each(|(it, ty)| it.ty = ty);
                position
            }
            None => {
                self.gates.push(gate);
                add_constructor(
                    model,
                    self.data,
                    &name,
                    offers.iter().map(|it| (format!("{name}_value"), it.ty.clone())).collect(),
                )
            }
        };
        construct(position, offers, &Type::Data(self.data))
    }
}

/// The gate for each multiset of actions. An action is given by its gate and the number of its offers.
pub type Joined = BTreeMap<Vec<(GateId, usize)>, GateId>;

struct Joiner {
    actions: Actions,
    library: Library,
    gates: Joined,
}

/// Takes a linear form. A multi-action gets a gate of its own, with all the offers in an order that is the same for
/// the same multiset.
pub fn join_multi_actions(model: &mut Model) -> Joined {
    let mut joiner = None;
    for index in 0..model.processes.len() {
        let mut body = std::mem::replace(&mut model.processes[index].body, Process::Stop);
        join(model, &mut body, &mut joiner);
        model.processes[index].body = body;
    }
    joiner.map_or(Joined::new(), |joiner| joiner.gates)
}

fn join(model: &mut Model, term: &mut Process, joiner: &mut Option<Joiner>) {
    let Process::Seq(stages) = term else {
        return term.for_each_subterm_mut(&mut |subterm| join(model, subterm, joiner));
    };
    if let Process::Act(act) = &mut stages[0].process
        && act.actions.len() > 1
    {
        let joiner = joiner.get_or_insert_with(|| Joiner {
            actions: Actions::new(model),
            library: Library::default(),
            gates: Joined::new(),
        });
        let mut sorted = Vec::new();
        act.actions = vec![joiner.one_action(model, std::mem::take(&mut act.actions), &mut sorted)];
        if !sorted.is_empty() {
            *term = Process::Let(sorted, std::mem::replace(term, Process::Stop).into());
        }
    }
}

impl Joiner {
    /// `lists` gains a variable for each list of actions on one gate, in order.
    fn one_action(
        &mut self,
        model: &mut Model,
        actions: Vec<Action>,
        lists: &mut Vec<(VarId, Expr)>,
    ) -> Action {
        let mut values: Vec<Expr> = actions.into_iter().map(|it| self.actions.value(model, it)).collect();
        let position = |value: &Expr| parts(value).0;
        let shape = |value: &Expr| (self.actions.gates[position(value)], parts(value).1.len());
        values.sort_by_key(|value| (shape(value), position(value)));
        let gate = *self.gates.entry(values.iter().map(shape).collect()).or_insert_with_key(|shapes| {
            let names: Vec<&str> = shapes.iter().map(|(gate, _)| &*model[*gate].name).collect();
            model.new_gate(names.join("_"))
        });
        let ty = Type::Data(self.actions.data);
        let mut offers = Vec::new();
        for alike in values.chunk_by(|left, right| position(left) == position(right)) {
            if alike.len() == 1 || parts(&alike[0]).1.is_empty() {
                offers.extend_from_slice(parts(&alike[0]).1);
                continue;
            }
            let shelf = (Shelf::Lists, std::slice::from_ref(&ty));
            let sorted = self.library.call(model, shelf, "in_order", [list(alike.to_vec(), &ty)]);
            let all = model.new_variable("actions", sorted.ty.clone());
            lists.push((all, sorted));
            for index in 0..alike.len() {
                let action = Expr::op(Op::Index, [model.read(all), Expr::int(index, natural())], ty.clone());
                offers.extend(fields(model, &action, position(&alike[0])));
            }
        }
        Action { gate, offers }
    }
}
