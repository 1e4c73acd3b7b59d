//! The comments of a printed linear form: components, rules, and the cells of each summand.

use std::sync::Arc;

use pahub_ir::{Cell, Model, Type, source_name};
use pahub_source::deeper;

use crate::filter::Filter;
use crate::form::{Form, Node, NodeId};
use crate::rule::{JointAction, Member, Rule};
use crate::shape::Shape;
use crate::summands::{Access, CellSet};
use crate::synchronise::InternalSteps;

pub(crate) fn describe_access(Access { reads, writes }: &Access, cells: &[Cell]) -> String {
    let listed = |set: &CellSet| {
        let name = |cell: u32| &cells[cell as usize].name;
        let parts = set.ranges().iter().flat_map(|range| match range.len() {
            ..=4 => range.clone().map(|cell| name(cell).clone()).collect(),
            _ => vec![format!("{} .. {}", name(range.start), name(range.end - 1))],
        });
        parts.collect::<Vec<_>>().join(", ")
    };
    format!("reads {{{}}}, writes {{{}}}", listed(reads), listed(writes))
}

/// The components that the text starts with, and the rules among them.
pub(crate) fn describe_start(form: &Form, model: &Model) -> Vec<String> {
    let mut components = Vec::new();
    let shape = initial_shape(form, form.entry(), &mut components, &mut Vec::new());
    let mut lines = vec!["Components:".to_owned()];
    for (position, &node) in components.iter().enumerate() {
        let forks = form.reachable([node], Form::followers).iter().any(|&node| !form.forks(node).is_empty());
        let remark = if forks { ", which can start others, with rules of their own" } else { "" };
        lines.push(format!("  {position}: {}{remark}", source_name(form.process_name(model, node))));
    }
    lines.push("Rules:".to_owned());
    match form.algebra.rules(&shape, &Filter::everything(), InternalSteps::Join) {
        Ok(rules) => lines.extend(rules.iter().map(|rule| describe_rule(form, model, rule))),
        Err(error) => lines.push(format!("  {error}")),
    }
    lines
}

/// Unfolds the calls and operators that come before every test and action. `entered` holds the calls on the way.
fn initial_shape(
    form: &Form,
    node: NodeId,
    components: &mut Vec<NodeId>,
    entered: &mut Vec<NodeId>,
) -> Shape {
    const MAX_COMPONENTS: usize = 1 << 12;
    let is_open = !entered.contains(&node) && components.len() < MAX_COMPONENTS;
    entered.push(node);
    let mut inner = |next: NodeId| deeper(|| initial_shape(form, next, components, entered));
    let shape = match &form[node] {
        Node::Let { next, .. } | Node::Fresh { next, .. } if is_open => inner(*next),
        Node::Call { instance, .. } if is_open => inner(form.instances[*instance].entry),
        Node::Start { operator, .. } if is_open && !form.forks(node).is_empty() => {
            Shape::Operator(*operator, form.forks(node).iter().map(|&operand| inner(operand)).collect())
        }
        _ => {
            components.push(node);
            Shape::Component {
                position: components.len() as u32 - 1,
                kinds: Arc::from(form.kinds_from([node])),
            }
        }
    };
    entered.pop();
    shape
}

/// Offers that must be equal have the same letter, as in `0: put(a)  &  1: get(a)  ->  pass(a), for a: bool`.
fn describe_rule(form: &Form, model: &Model, rule: &Rule) -> String {
    let mut offers = Vec::new();
    let mut typed = Vec::new();
    let mut letters = (0..).map(|count: u32| match char::from_u32('a' as u32 + count) {
        Some(letter @ 'a'..='z') => letter.to_string(),
        _ => format!("x{count}"),
    });
    for action in &rule.actions {
        let own: Vec<String> = letters.by_ref().take(form.algebra[action.signature].len()).collect();
        typed.extend(
            own.iter()
                .zip(&form.algebra[action.signature])
                .map(|(letter, ty)| format!("{letter}: {}", type_name(model, ty))),
        );
        offers.push(if own.is_empty() { String::new() } else { format!("({})", own.join(", ")) });
    }
    let offers_of = |member: Member| {
        let action = rule.actions.iter().position(|action: &JointAction| action.members.contains(&member));
        &offers[action.expect("each action of a role is in a joint action")]
    };
    let multi_action =
        |actions: Vec<String>| if actions.is_empty() { "tau".to_owned() } else { actions.join("|") };
    let roles = rule.roles.iter().enumerate().map(|(role, own)| {
        let players: Vec<String> = own.players.iter().map(u32::to_string).collect();
        let actions = form.algebra[own.kind].iter().enumerate();
        let actions = actions
            .map(|(action, kind)| format!("{}{}", model[kind.gate].name, offers_of(Member { role, action })));
        format!("{}: {}", players.join(" or "), multi_action(actions.collect()))
    });
    let label = rule.visible().map(|(index, action)| format!("{}{}", model[action.gate].name, offers[index]));
    let exceptions = rule.apart.iter().map(|group| {
        let equal: Vec<&str> = group.iter().map(|&member| offers_of(member).as_str()).collect();
        format!(", unless {}", equal.join(" = "))
    });
    let types = if typed.is_empty() { String::new() } else { format!(", for {}", typed.join(", ")) };
    format!(
        "  {}  ->  {}{types}{}",
        roles.collect::<Vec<_>>().join("  &  "),
        multi_action(label.collect()),
        exceptions.collect::<String>()
    )
}

/// Enough to tell apart the rules for one gate.
fn type_name(model: &Model, ty: &Type) -> String {
    match ty {
        Type::Bool => "bool".to_owned(),
        Type::Name => "names".to_owned(),
        Type::Int(int) if int.name.is_empty() => int.bounds(),
        Type::Int(int) => int.name.clone(),
        Type::Data(data) => model[*data].name.clone(),
        _ => ty
            .element()
            .map_or("other".to_owned(), |element| format!("collection of {}", type_name(model, element))),
    }
}
