//! Makes one record of the variables that hold its fields.
//!
//! A source may give each field a variable of its own, such as `table.owner`, with an array for each array around it,
//! and name the record's type by a symbol. Variables that have just the fields of such a type are put together again.

use std::collections::BTreeMap;

use pahub_ir::{
    ArrayType, DataId, Expr, ExprKind, Meaning, Model, Op, Process, Shared, SharedId, Type, VarId,
};

use super::program::Program;
use super::step::{part, read_shared};
use crate::construct;
use crate::expressions::{Values, substitute_in};
use crate::simplify::{retyped, simplified};
use crate::structured::network::{bodies_mut, rewrite_term};

/// A field that is no record, nor an array of them.
struct Leaf {
    /// The name and the type of its variable.
    name: String,
    ty: Type,
    /// The way to it in the record: the position of a field, or `None` for an index.
    path: Vec<Option<usize>>,
}

/// The variables that make up one record or an array of them, in the order of its leaves.
struct Group<Id> {
    name: String,
    ty: Type,
    members: Vec<(Id, Leaf)>,
}

/// The types of records that the source names.
pub fn declared(source: &Model) -> Vec<DataId> {
    let is_record =
        |data: DataId| matches!(&source[data].constructors[..], [only] if !only.fields.is_empty());
    let types = source.symbols.iter().filter_map(|symbol| match symbol.meaning {
        Meaning::Type(Type::Data(data)) if is_record(data) => Some(data),
        _ => None,
    });
    types.collect()
}

fn has_records(ty: &Type, records: &[DataId]) -> bool {
    match ty {
        Type::Array(array) => has_records(&array.element, records),
        _ => matches!(ty, Type::Data(data) if records.contains(data)),
    }
}

fn array_like(array: &ArrayType, element: Type) -> Type {
    Type::Array(ArrayType { element, ..array.clone() }.into())
}

/// `None` if there are more than `most`, as in a type that holds itself.
fn leaves(model: &Model, records: &[DataId], name: &str, ty: &Type, most: usize) -> Option<Vec<Leaf>> {
    let behind = |step: Option<usize>, leaf: Leaf| Leaf { path: [vec![step], leaf.path].concat(), ..leaf };
    let mut found = Vec::new();
    match ty {
        _ if !has_records(ty, records) => {
            found.push(Leaf { name: name.into(), ty: ty.clone(), path: Vec::new() })
        }
        Type::Array(array) => {
            for leaf in leaves(model, records, name, &array.element, most)? {
                found.push(behind(None, Leaf { ty: array_like(array, leaf.ty), ..leaf }));
            }
        }
        Type::Data(data) if name.matches('.').count() < records.len() => {
            for (position, field) in model[*data].constructors[0].fields.iter().enumerate() {
                let name = format!("{name}.{}", field.name);
                let own = leaves(model, records, &name, &field.ty, most.checked_sub(found.len())?)?;
                found.extend(own.into_iter().map(|leaf| behind(Some(position), leaf)));
            }
        }
        _ => return None,
    }
    (found.len() <= most).then_some(found)
}

/// A record type, inside none, one and more of the arrays of another type.
fn in_arrays(record: DataId, like: &Type) -> Vec<Type> {
    let mut types = vec![Type::Data(record)];
    if let Type::Array(array) = like {
        types.extend(in_arrays(record, &array.element).into_iter().map(|element| array_like(array, element)));
    }
    types
}

fn groups<'v, Id: Copy>(
    model: &Model,
    records: &[DataId],
    variables: impl Iterator<Item = (Id, &'v str, &'v Type)>,
) -> Vec<Group<Id>> {
    let mut by_root = BTreeMap::<&str, Vec<(Id, &str, &Type)>>::new();
    for variable in variables {
        if let Some((root, _)) = variable.1.split_once('.') {
            by_root.entry(root).or_default().push(variable);
        }
    }
    let group = |(root, variables): (&str, Vec<(Id, &str, &Type)>)| {
        let mut types = records.iter().flat_map(|&record| in_arrays(record, variables[0].2));
        types.find_map(|ty| {
            let member = |leaf: Leaf| {
                let &(id, ..) =
                    variables.iter().find(|(_, name, ty)| *name == leaf.name && **ty == leaf.ty)?;
                Some((id, leaf))
            };
            let members = leaves(model, records, root, &ty, variables.len())?.into_iter().map(member);
            let members: Vec<_> = members.collect::<Option<_>>()?;
            (members.len() == variables.len()).then(|| Group { name: root.to_owned(), ty, members })
        })
    };
    by_root.into_iter().filter_map(group).collect()
}

impl Leaf {
    fn index_count(&self) -> usize {
        self.path.iter().filter(|step| step.is_none()).count()
    }

    /// The path to a part of the leaf in the record, given that in its own variable.
    fn path_in_record(&self, own: &[Expr]) -> Vec<Expr> {
        let mut indices = own.iter().cloned();
        let step = |step: &Option<usize>| step.map(Expr::integer).or_else(|| indices.next());
        let mut path = Vec::from_iter(self.path.iter().filter_map(step));
        path.extend(indices);
        path
    }
}

/// The record whose fields are these. If they are all those of one, it is that one.
fn record_of(fields: Vec<Expr>, ty: &Type) -> Expr {
    let whole = |(position, field): (usize, &Expr)| match &field.kind {
        ExprKind::Op(Op::Field(0, own), whole) if *own as usize == position && whole[0].ty == *ty => {
            Some(whole[0].kind.clone())
        }
        _ => None,
    };
    let mut wholes = fields.iter().enumerate().map(whole);
    match wholes.next().flatten() {
        Some(first) if wholes.all(|other| other.as_ref() == Some(&first)) => Expr::new(first, ty.clone()),
        _ => construct(0, fields, ty),
    }
}

/// The value of a type whose leaves have these values, each with the rest of its path.
fn assembled(model: &Model, ty: &Type, leaves: &[(&[Option<usize>], Expr)]) -> Expr {
    match (leaves, ty) {
        ([([], value)], _) => retyped(value.clone(), ty),
        (_, Type::Array(array)) => {
            let cell = |index: u32| {
                let own =
                    |value: &Expr| simplified(model, part(model, value.clone(), &[Expr::integer(index)]));
                assembled(
                    model,
                    &array.element,
                    &Vec::from_iter(leaves.iter().map(|it| (&it.0[1..], own(&it.1)))),
                )
            };
            let cells = Vec::from_iter((0..array.length).map(cell));
            match cells.iter().all(|cell| *cell == cells[0]) {
                true => Expr::op(Op::Fill, [cells[0].clone()], ty.clone()),
                false => Expr::collect(cells, ty.clone()),
            }
        }
        (_, Type::Data(data)) => {
            let field = |(position, field): (usize, &pahub_ir::Field)| {
                let own = leaves.iter().filter(|(path, _)| path[0] == Some(position));
                assembled(
                    model,
                    &field.ty,
                    &Vec::from_iter(own.map(|(path, value)| (&path[1..], value.clone()))),
                )
            };
            record_of(model[*data].constructors[0].fields.iter().enumerate().map(field).collect(), ty)
        }
        _ => unreachable!("only records and their arrays have leaves"),
    }
}

/// Puts the parameters of each process together. Those of an array of records stay, since a call passes them whole.
pub fn gather_parameters(model: &mut Model) {
    let records = declared(model);
    let mut changes = Vec::new();
    for index in 0..model.processes.len() {
        let parameters = model.processes[index].parameters.clone();
        let variables = parameters.iter().enumerate().map(|(at, &it)| (at, &*model[it].name, &model[it].ty));
        let mut own = groups(model, &records, variables);
        own.retain(|group| group.members.iter().all(|(_, leaf)| leaf.index_count() == 0));
        let mut values = Values::default();
        let mut wholes = Vec::<VarId>::new();
        for Group { name, ty, members } in &own {
            wholes.push(model.new_variable(name, ty.clone()));
            for (position, leaf) in members {
                let whole = model.read(wholes[wholes.len() - 1]);
                values.insert(parameters[*position], part(model, whole, &leaf.path_in_record(&[])));
            }
        }
        if !own.is_empty() {
            let mut body = std::mem::take(&mut model.processes[index].body);
            substitute_in(model, &mut body, &values);
            model.processes[index].body = body;
            model.processes[index].parameters = regrouped(parameters, &own, wholes);
        }
        changes.push(own);
    }
    let types = Model { data_types: model.data_types.clone(), ..Model::default() };
    let mut gather = |term: &mut Process| {
        let (Process::Call(callee, _, arguments) | Process::Spawn(callee, arguments)) = term else { return };
        let own = &changes[callee.index()];
        let whole = |Group { ty, members, .. }: &Group<usize>| {
            let leaves =
                members.iter().map(|(position, leaf)| (&leaf.path[..], arguments[*position].clone()));
            assembled(&types, ty, &Vec::from_iter(leaves))
        };
        let wholes = own.iter().map(whole).collect();
        *arguments = regrouped(std::mem::take(arguments), own, wholes);
    };
    bodies_mut(model).for_each(|body| rewrite_term(body, &mut gather));
}

/// A list in which the whole of each group stands where its first member did.
fn regrouped<T>(items: Vec<T>, groups: &[Group<usize>], wholes: Vec<T>) -> Vec<T> {
    let mut items = Vec::from_iter(items.into_iter().map(Some));
    for (group, whole) in groups.iter().zip(wholes) {
        group.members.iter().for_each(|(position, _)| items[*position] = None);
        items[group.members[0].0] = Some(whole);
    }
    items.into_iter().flatten().collect()
}

/// Makes an expression read the record. The result is false if it needs a field of all the records of an array.
fn read_record(model: &Model, expr: &mut Expr, whole: &Expr, members: &[(SharedId, Leaf)]) -> bool {
    let mut indices = Vec::new();
    let mut base = &*expr;
    while let ExprKind::Op(Op::Index, operands) = &base.kind {
        indices.insert(0, operands[1].clone());
        base = &operands[0];
    }
    let mut is_done = true;
    let Some((_, leaf)) = members.iter().find(|(shared, _)| base.kind == ExprKind::Shared(*shared)) else {
        expr.for_each_operand_mut(&mut |operand| is_done &= read_record(model, operand, whole, members));
        return is_done;
    };
    if indices.len() < leaf.index_count() {
        return false;
    }
    indices.iter_mut().for_each(|index| is_done &= read_record(model, index, whole, members));
    *expr = retyped(part(model, whole.clone(), &leaf.path_in_record(&indices)), &expr.ty);
    is_done
}

/// Puts the shared variables together. `source` gains the records.
pub fn gather_shared(source: &mut Model, model: &Model, program: &mut Program, records: &[DataId]) {
    let variables = (0..).map(SharedId).zip(&source.shared).map(|(id, it)| (id, &*it.name, &it.ty));
    for Group { name, ty, members } in groups(model, records, variables) {
        let leaves = members.iter().map(|(shared, leaf)| (&leaf.path[..], source[*shared].initial.clone()));
        let initial = assembled(model, &ty, &Vec::from_iter(leaves));
        let record = source.add_shared(Shared { name, ty, initial, is_place: false });
        let whole = read_shared(source, record);
        let mut steps = Vec::from_iter(program.locations.iter().map(|location| location.steps.clone()));
        let mut is_done = true;
        for step in steps.iter_mut().flatten() {
            step.expressions_mut().for_each(|expr| is_done &= read_record(model, expr, &whole, &members));
            for write in &mut step.writes {
                let Some((_, leaf)) = members.iter().find(|(shared, _)| *shared == write.shared) else {
                    continue;
                };
                is_done &= write.path.len() >= leaf.index_count();
                write.path = leaf.path_in_record(&write.path);
                write.shared = record;
            }
        }
        if is_done {
            program.locations.iter_mut().zip(steps).for_each(|(location, steps)| location.steps = steps);
        }
    }
}
