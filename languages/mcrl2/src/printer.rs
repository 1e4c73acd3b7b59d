//! From the syntax tree to text that parses back to the same tree.

use pahub_source::layout::{
    Doc, INDENT, bracketed, commas, concat, hanging, join, lines, name, nested, optional_list, render, text,
};
use pahub_source::{Ident, deeper};

use crate::syntax::{
    ActionDeclaration, Constructor, Data, DataKind, Declarations, Equation, EquationSection, Operator,
    Process, ProcessDeclaration, ProcessKind, Relabelling, Sort, SortDeclaration, Specification, Variable,
    level, process_level,
};

pub fn print(specification: &Specification) -> String {
    let globals = section("glob", groups(&specification.globals));
    let mut sections = sections(&specification.declarations, globals);
    let header = specification.header.iter().map(|line| text(format!("% {line}")));
    sections.insert(0, (!specification.header.is_empty()).then(|| lines(header)));
    sections.extend(specification.processes.iter().map(|it| Some(process_declaration(it))));
    sections.push(section("init", [process(&specification.initial, 0, true)].into_iter()));
    render(&join(sections.into_iter().flatten(), Doc::hardline().append(Doc::hardline())))
}

/// Each section, or `None` if it is empty. `globals` comes before the actions.
pub fn sections(declarations: &Declarations, globals: Option<Doc>) -> Vec<Option<Doc>> {
    let mut sections = vec![
        section("sort", declarations.sorts.iter().map(sort_declaration)),
        section("cons", groups(&declarations.constructors)),
        section("map", groups(&declarations.maps)),
    ];
    sections.extend(declarations.equations.iter().map(equation_section));
    sections.push(globals);
    sections.push(section("act", declarations.actions.chunk_by(|a, b| a.sorts == b.sorts).map(actions)));
    sections
}

fn section(keyword: &str, entries: impl Iterator<Item = Doc>) -> Option<Doc> {
    let entries: Vec<Doc> = entries.map(|entry| entry.append(";").group()).collect();
    (!entries.is_empty()).then(|| text(format!("{keyword:5}")).append(lines(entries).nest(5)))
}

fn parenthesised(needed: bool, document: Doc) -> Doc {
    if needed { concat([text("("), document.nest(1), text(")")]) } else { document }
}

fn sort_declaration(declaration: &SortDeclaration) -> Doc {
    let definition = declaration.definition.iter().map(|definition| text(" = ").append(sort(definition)));
    comment(&declaration.comment).append(name(&declaration.name).append(concat(definition)).group())
}

pub fn sort(tree: &Sort) -> Doc {
    deeper(|| match tree {
        Sort::Named(named) => name(named),
        Sort::Container(container, element) => {
            text(container.keyword()).append(bracketed("(", [sort(element)], ")"))
        }
        Sort::Function(domain, result) => concat([product(domain), text(" -> "), sort(result)]),
        Sort::Struct(constructors) => {
            let separator = Doc::softline().append("| ");
            text("struct ").append(join(constructors.iter().map(constructor), separator).nest(INDENT))
        }
    })
}

fn product(factors: &[Sort]) -> Doc {
    let factor = |it| parenthesised(matches!(it, &Sort::Function(..) | &Sort::Struct(_)), sort(it));
    join(factors.iter().map(factor), text(" # "))
}

fn constructor(constructor: &Constructor) -> Doc {
    let fields = constructor.fields.iter().map(|(projection, field)| {
        concat(projection.iter().map(|it| name(it).append(": "))).append(sort(field))
    });
    let recogniser = constructor.recogniser.iter().map(|it| text("?").append(name(it)));
    applied(name(&constructor.name), fields).append(concat(recogniser))
}

/// A head with its arguments in brackets, if it has any.
fn applied(head: Doc, arguments: impl Iterator<Item = Doc>) -> Doc {
    head.append(optional_list("(", arguments, ")"))
}

/// Neighbours of one sort share its mention.
fn groups(variables: &[Variable]) -> impl Iterator<Item = Doc> {
    variables.chunk_by(|a, b| a.sort == b.sort).map(|group| {
        concat([commas(group.iter().map(|it| name(&it.name))), text(": "), sort(&group[0].sort)])
    })
}

fn actions(group: &[ActionDeclaration]) -> Doc {
    let names = commas(group.iter().map(|action| name(&action.name)));
    if group[0].sorts.is_empty() { names } else { concat([names, text(": "), product(&group[0].sorts)]) }
}

fn equation_section(tree: &EquationSection) -> Option<Doc> {
    let equation = |Equation { condition, left, right }: &Equation| {
        let condition = condition.iter().map(|it| data(it).append(" ->").append(Doc::softline()));
        hanging(concat(condition).append(data(left)).append(" ="), data(right))
    };
    let equations = section("eqn", tree.equations.iter().map(equation))?;
    Some(
        comment(&tree.comment)
            .append(lines(section("var", groups(&tree.variables)).into_iter().chain([equations]))),
    )
}

fn process_declaration(declaration: &ProcessDeclaration) -> Doc {
    let head = applied(text("proc ").append(name(&declaration.name)), groups(&declaration.parameters));
    let body = Doc::line().append(process(&declaration.body, 0, true)).nest(5);
    comment(&declaration.comment).append(concat([head, text(" ="), body, text(";")]).group())
}

fn comment(lines: &[String]) -> Doc {
    concat(lines.iter().map(|line| text(format!("% {line}")).append(Doc::hardline())))
}

pub fn data(tree: &Data) -> Doc {
    operand(tree, level::WHERE)
}

/// An expression in a place where operators looser than `loosest` need brackets.
fn operand(tree: &Data, loosest: u8) -> Doc {
    let (level, document) = deeper(|| data_with_level(tree));
    parenthesised(level < loosest, document)
}

fn data_with_level(tree: &Data) -> (u8, Doc) {
    let chain = |operands: &[Data], symbol: &'static str, level: u8| {
        let separator = Doc::softline().append(symbol);
        (level, join(operands.iter().map(|it| operand(it, level + 1)), separator))
    };
    let atom = match &tree.kind {
        DataKind::Name(spelling) | DataKind::Number(spelling) => text(spelling),
        DataKind::Bool(truth) => text(truth.to_string()),
        DataKind::List(elements) => bracketed("[", elements.iter().map(data), "]"),
        DataKind::Set(elements) => bracketed("{", elements.iter().map(data), "}"),
        DataKind::Bag(entries) if entries.is_empty() => text("{:}"),
        DataKind::Bag(entries) => {
            bracketed("{", entries.iter().map(|(it, count)| concat([data(it), text(": "), data(count)])), "}")
        }
        DataKind::Comprehension(bound, body) => {
            let domain = product(std::slice::from_ref(&bound.sort));
            concat([text("{ "), name(&bound.name), text(": "), domain, text(" | "), data(body), text(" }")])
        }
        DataKind::Apply(head, arguments) => {
            applied(operand(head, level::POSTFIX), arguments.iter().map(data))
        }
        DataKind::Update(parts) => {
            let [function, argument, result] = &**parts;
            let update = concat([data(argument), text(" -> "), data(result)]);
            operand(function, level::POSTFIX).append(bracketed("[", [update], "]"))
        }
        DataKind::Where(body, definitions) => {
            let definitions = commas(definitions.iter().map(assignment));
            let clause = concat([Doc::softline(), text("whr "), definitions, text(" end")]);
            return (level::WHERE, operand(body, level::BINDER + 1).append(clause));
        }
        DataKind::Binder(binder, variables, body) => {
            let head = concat([text(binder.keyword()), text(" "), commas(groups(variables)), text(" .")]);
            return (level::BINDER, hanging(head, operand(body, level::BINDER)));
        }
        DataKind::Prefix(prefix, inner) => {
            return (level::PREFIX, text(prefix.symbol()).append(operand(inner, level::PREFIX)));
        }
        DataKind::Infix(infix, left, right) => {
            let (level, left_level, right_level) = infix.levels();
            let symbol = text(format!(" {}", infix.symbol())).append(Doc::softline());
            return (level, concat([operand(left, left_level), symbol, operand(right, right_level)]));
        }
        DataKind::And(operands) => return chain(operands, "&& ", level::AND),
        DataKind::Or(operands) => return chain(operands, "|| ", level::OR),
    };
    (level::POSTFIX, atom)
}

fn assignment((variable, value): &(Ident, Data)) -> Doc {
    concat([name(variable), text(" = "), data(value)])
}

/// The place `is_open` if nothing but `+` or a closing bracket follows it. A sum can then end a sequence without brackets.
fn process(tree: &Process, loosest: u8, is_open: bool) -> Doc {
    let is_bracketed = level_of(tree) < loosest;
    let document = deeper(|| bare_process(tree, is_open || is_bracketed));
    comment(&tree.comment).append(if is_bracketed { parenthesised(true, document).group() } else { document })
}

fn level_of(tree: &Process) -> u8 {
    match &tree.kind {
        ProcessKind::Chain(operator, _) => Operator::TABLE[*operator as usize].2,
        ProcessKind::Sum(..) | ProcessKind::Distribution(..) => process_level::SUM,
        ProcessKind::Condition(..) => process_level::CONDITION,
        ProcessKind::At(..) => process_level::AT,
        _ => process_level::ATOM,
    }
}

/// Whether a term is a chain of sums, conditions without an alternative, and sequences. No other operator at its end
/// could then be taken for one of the terms around it.
fn is_straight(mut tree: &Process) -> bool {
    loop {
        tree = match &tree.kind {
            ProcessKind::Sum(_, body) | ProcessKind::Condition(_, body, None) => body,
            ProcessKind::Chain(Operator::Sequence | Operator::Choice, _) => return true,
            _ => {
                return level_of(tree) == process_level::ATOM
                    || matches!(tree.kind, ProcessKind::Chain(Operator::Synchronise, _));
            }
        }
    }
}

fn bare_process(tree: &Process, is_open: bool) -> Doc {
    use process_level::{AT, CONDITION, SUM};
    match &tree.kind {
        ProcessKind::Delta => text("delta"),
        ProcessKind::Tau => text("tau"),
        ProcessKind::Instance(head, arguments) => applied(name(head), arguments.iter().map(data)),
        ProcessKind::Assignment(head, assignments) => {
            name(head).append(bracketed("(", assignments.iter().map(assignment), ")"))
        }
        ProcessKind::Chain(Operator::Sequence, operands)
            if let Some((last, earlier)) = operands.split_last() =>
        {
            let level = level_of(tree);
            let is_bare = is_open && matches!(last.kind, ProcessKind::Sum(..)) && is_straight(last);
            let earlier = join(
                earlier.iter().map(|it| process(it, level + 1, false).group()),
                text(" .").append(Doc::softline()),
            );
            match is_bare {
                true => concat([earlier.group(), text(" ."), Doc::line(), process(last, SUM, true)]),
                false => {
                    concat([earlier, text(" ."), Doc::softline(), process(last, level + 1, false).group()])
                        .group()
                }
            }
        }
        ProcessKind::Chain(operator, operands) => {
            let (_, symbol, level) = Operator::TABLE[*operator as usize];
            let space = if level < CONDITION { Doc::line() } else { Doc::softline() };
            let is_choice = *operator == Operator::Choice;
            let operands = operands
                .iter()
                .map(|it| process(it, level + 1, is_choice).nest(if is_choice { 2 } else { 0 }).group());
            join(operands, space.append(symbol).append(" "))
        }
        ProcessKind::Sum(variables, body) => {
            let head = concat([text("sum "), commas(groups(variables)), text(" ."), Doc::softline()]);
            head.group().append(process(body, SUM, is_open))
        }
        ProcessKind::Distribution(variables, density, body) => {
            let head =
                concat([text("dist "), commas(groups(variables)), bracketed("[", [data(density)], "] .")]);
            hanging(head, process(body, SUM, false))
        }
        ProcessKind::Condition(condition, then, None) => {
            let head = concat([unit(condition), text(" ->"), Doc::softline()]);
            head.group().append(process(then, CONDITION + 1, is_open))
        }
        ProcessKind::Condition(condition, then, Some(otherwise)) => {
            let head = hanging(unit(condition).append(" ->"), process(then, CONDITION + 1, false).group());
            concat([head, Doc::line(), text("<> "), process(otherwise, CONDITION, false).group()])
        }
        ProcessKind::At(timed, time) => concat([process(timed, AT, false), text(" @ "), unit(time)]),
        ProcessKind::Relabel(operator, body) => {
            let body = Doc::line().append(process(body, 0, true).group()).append(")");
            relabelling(operator).append(nested(body)).group()
        }
    }
}

/// A condition or a time, for which the grammar has fewer forms than for other data.
fn unit(tree: &Data) -> Doc {
    fn is_unit(tree: &Data) -> bool {
        match &tree.kind {
            DataKind::Name(_) | DataKind::Bool(_) | DataKind::Number(_) => true,
            DataKind::Prefix(_, inner) | DataKind::Apply(inner, _) => is_unit(inner),
            _ => false,
        }
    }
    parenthesised(!is_unit(tree), data(tree))
}

fn relabelling(operator: &Relabelling) -> Doc {
    let multi_action = |parts: &Vec<Ident>| join(parts.iter().map(name), text("|"));
    let arrow = |from: Doc, to: &Ident| concat([from, text(" -> "), name(to)]);
    let (keyword, entries): (_, Vec<Doc>) = match operator {
        Relabelling::Block(names) => ("block", names.iter().map(name).collect()),
        Relabelling::Hide(names) => ("hide", names.iter().map(name).collect()),
        Relabelling::Allow(allowed) => ("allow", allowed.iter().map(multi_action).collect()),
        Relabelling::Rename(pairs) => {
            ("rename", pairs.iter().map(|(from, to)| arrow(name(from), to)).collect())
        }
        Relabelling::Communicate(rules) => {
            ("comm", rules.iter().map(|(parts, result)| arrow(multi_action(parts), result)).collect())
        }
    };
    text(keyword).append(bracketed("({", entries, "},"))
}
