//! Prints a tree. Nested infix operations are parenthesised, so that all dialects read them alike.

use pahub_source::layout::{
    Doc, INDENT, block, bracketed, commas, concat, join, lines, name, nested, optional_list, render, text,
};
use pahub_source::{Ident, deeper};

use crate::ast::{
    Argument, Assertion, Call, Clause, Declaration, Definition, Expr, ExprKind, LoopHeader, Mode, Module,
    Passing, Pragma, Routine, Statement, StatementKind as Kind, TypeDefinition, TypeForm,
};
use crate::lexicon::{escape, is_operator};

/// The version of LNT that is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Current,
    /// That of CADP 2020, which has `select` for `alt`, `..` in a range, and the functions of a `with` in quotes.
    Of2020,
}

pub fn print(module: &Module) -> String {
    print_in(module, Dialect::Current)
}

pub fn print_in(module: &Module, dialect: Dialect) -> String {
    let pragmas = (!module.pragmas.is_empty()).then(|| lines(module.pragmas.iter().map(pragma)));
    let mut parts: Vec<Doc> =
        pragmas.into_iter().chain(module.definitions.iter().map(|it| definition(it, dialect))).collect();
    if !module.name.text.is_empty() {
        let imports = optional_list(" (", module.imports.iter().map(name), ")");
        let with = optional_list(" with ", module.with.iter().map(name), "");
        parts.insert(
            0,
            concat([
                comment(&module.comment),
                text("module "),
                name(&module.name),
                imports,
                with,
                text(" is"),
            ]),
        );
        parts.push(text("end module"));
    }
    if !module.header.is_empty() {
        parts.insert(0, lines(module.header.iter().map(|line| text(format!("-- {line}")))));
    }
    render(&join(parts, Doc::hardline().append(Doc::hardline())))
}

fn comment(lines: &[String]) -> Doc {
    concat(lines.iter().map(|line| text(format!("-- {line}")).append(Doc::hardline())))
}

fn names(idents: &[Ident]) -> Doc {
    commas(idents.iter().map(name))
}

/// A block that always takes several lines.
fn tall(open: Doc, body: impl IntoIterator<Item = Doc>, close: &str) -> Doc {
    concat([open, Doc::hardline().append(lines(body)).nest(INDENT), Doc::hardline(), text(close)])
}

fn pragma(pragma: &Pragma) -> Doc {
    text(format!("!{} {}", pragma.name.text, pragma.arguments.join(", ")).trim_end())
}

fn declarations(declarations: &[Declaration]) -> Vec<Doc> {
    let groups = declarations.chunk_by(|left, right| left.of == right.of);
    groups.map(|group| declared("", group.iter(), &group[0].of)).collect()
}

fn declared<'a>(mode: &str, group: impl Iterator<Item = &'a Declaration>, of: &Ident) -> Doc {
    let names = join(group.map(|declaration| name(&declaration.name)), text(",").append(Doc::softline()));
    concat([text(mode), names, text(": "), name(of)])
}

fn definition(definition: &Definition, dialect: Dialect) -> Doc {
    match definition {
        Definition::Type(definition) => {
            comment(&definition.comment).append(type_definition(definition, dialect))
        }
        Definition::Channel(channel) => {
            let offer = |(label, of): &(Option<Ident>, Ident)| match label {
                Some(label) => text(format!("{}: {}", label.text, of.text)),
                None => name(of),
            };
            let profiles =
                channel.profiles.iter().map(|offers| bracketed("(", offers.iter().map(offer), ")"));
            block(text(format!("channel {} is", channel.name.text)), commas(profiles), text("end channel"))
        }
        Definition::Function(function) => routine("function", function, dialect),
        Definition::Process(process) => routine("process", process, dialect),
    }
}

fn type_definition(definition: &TypeDefinition, dialect: Dialect) -> Doc {
    let (dots, quote) = if dialect == Dialect::Of2020 { (" .. ", "\"") } else { (" ... ", "") };
    let range = |low, high| concat([expression(low), text(dots), expression(high)]);
    let form = match &definition.form {
        TypeForm::Constructors(constructors) => commas(constructors.iter().map(|constructor| {
            let fields = optional_list(" (", declarations(&constructor.fields), ")");
            let pragmas = constructor.pragmas.iter().map(|each| text(" ").append(pragma(each)));
            concat([name(&constructor.name), fields, concat(pragmas)])
        })),
        TypeForm::Collection { set, sorted, element } => {
            let sorted = if *sorted { "sorted " } else { "" };
            let kind = if *set { "set" } else { "list" };
            text(format!("{sorted}{kind} of {}", element.text))
        }
        TypeForm::Array { low, high, element } => {
            concat([text("array ["), range(low, high), text("] of "), name(element)])
        }
        TypeForm::Range { low, high, base } => {
            concat([text("range "), range(low, high), text(" of "), name(base)])
        }
        TypeForm::Predicate { variable, base, condition } => {
            concat([name(variable), text(": "), name(base), guard(condition)])
        }
    };
    let functions = definition.with.iter().map(|function| text(format!("{quote}{}{quote}", function.text)));
    let with = (!definition.with.is_empty()).then(|| text("with ").append(commas(functions)));
    let body = join(definition.pragmas.iter().map(pragma).chain([form]).chain(with), Doc::line());
    block(text(format!("type {} is", definition.name.text)), body, text("end type"))
}

fn routine(keyword: &str, routine: &Routine, dialect: Dialect) -> Doc {
    let groups = routine.parameters.chunk_by(|left, right| left.0 == right.0 && left.1.of == right.1.of);
    let parameters = groups.map(|group| {
        let mode = match group[0].0 {
            Mode::In => "",
            Mode::InVar => "in var ",
            Mode::Out => "out ",
            Mode::OutVar => "out var ",
            Mode::InOut => "in out ",
        };
        declared(mode, group.iter().map(|(_, declaration)| declaration), &group[0].1.of)
    });
    let mark = if is_operator(&routine.name.text) && routine.parameters.len() == 2 { "_" } else { "" };
    let header = concat([
        comment(&routine.comment),
        text(format!("{keyword} {mark}{}{mark}", routine.name.text)),
        optional_list(" [", declarations(&routine.events), "]"),
        optional_list(" (", parameters, ")"),
        routine.result.as_ref().map_or(Doc::nil(), |result| text(": ").append(name(result))),
        text(" is"),
    ]);
    let requires = routine.requires.iter().map(|each| assertion("require ", each).append(";"));
    let ensures = routine.ensures.iter().map(|each| assertion("ensure ", each).append(";"));
    let body = routine.pragmas.iter().map(pragma).chain(requires).chain(ensures);
    tall(header, body.chain([statement(&routine.body, dialect)]), &format!("end {keyword}"))
}

fn assertion(keyword: &str, assertion: &Assertion) -> Doc {
    let raises = assertion.raises.as_ref().map_or(Doc::nil(), |event| text(" raise ").append(call(event)));
    concat([text(keyword), expression(&assertion.condition), raises])
}

fn guard(condition: &Option<Expr>) -> Doc {
    condition.as_ref().map_or(Doc::nil(), |condition| text(" where ").append(expression(condition)))
}

fn indented(body: &Statement, dialect: Dialect) -> Doc {
    Doc::line().append(statement(body, dialect)).nest(INDENT)
}

/// Branches under an opening, each after the first with a mark in its margin.
fn branches(open: Doc, mark: &str, branches: impl Iterator<Item = Doc>, close: &str) -> Doc {
    let margins = std::iter::once("").chain(std::iter::repeat(mark));
    let marked = margins.zip(branches).map(|(mark, branch)| text(format!("{mark:3}")).append(nested(branch)));
    lines([open].into_iter().chain(marked).chain([text(close)]))
}

fn statement(node: &Statement, dialect: Dialect) -> Doc {
    let statement = |inner: &Statement| statement(inner, dialect);
    let indented = |inner: &Statement| indented(inner, dialect);
    let scope = |keyword: &str, declared: &[Declaration], body: &Statement| {
        let open = bracketed(&format!("{keyword} "), declarations(declared), " in");
        block(open, statement(body), text(format!("end {keyword}")))
    };
    deeper(|| match &node.kind {
        Kind::Null => text("null"),
        Kind::Stop => text("stop"),
        Kind::Sequence(parts) => join(parts.iter().map(statement), text(";").append(Doc::line())).group(),
        Kind::Assign(target, value) => concat([expression(target), text(" := "), expression(value)]),
        Kind::AssignAny { variable, of, condition } => {
            concat([name(variable), text(" := any "), name(of), guard(condition)])
        }
        Kind::Call(callee, condition) => concat([comment(&node.comment), call(callee), guard(condition)]),
        Kind::Return(None) => text("return"),
        Kind::Return(Some(value)) => text("return ").append(expression(value)),
        Kind::Var(variables, body) => scope("var", variables, body),
        Kind::Hide(gates, body) => scope("hide", gates, body),
        Kind::If { only, branches, otherwise } => {
            let keywords =
                std::iter::once(if *only { "only if " } else { "if " }).chain(std::iter::repeat("elsif "));
            let tests = keywords.zip(branches).map(|(keyword, (condition, body))| {
                concat([text(keyword), expression(condition), text(" then"), indented(body)])
            });
            let otherwise = otherwise.iter().map(|body| text("else").append(indented(body)));
            join(tests.chain(otherwise).chain([text("end if")]), Doc::line()).group()
        }
        Kind::Case { values, variables, clauses } => {
            let variables = optional_list(" var ", declarations(variables), "");
            let open = concat([text("case "), commas(values.iter().map(expression)), variables, text(" in")]);
            branches(open, "|", clauses.iter().map(|it| clause(it, dialect)), "end case")
        }
        Kind::Loop { header, label, body } => {
            let label = label.as_ref().map_or(Doc::nil(), |label| text(format!(" {} in", label.text)));
            block(
                concat([loop_header(header, dialect), text("loop"), label]),
                statement(body),
                text("end loop"),
            )
        }
        Kind::Break(label) => text("break").append(optional_list(" ", label.iter().map(name), "")),
        Kind::Alt(choices) => {
            let keyword = if dialect == Dialect::Of2020 { "select" } else { "alt" };
            branches(text(keyword), "[]", choices.iter().map(statement), &format!("end {keyword}"))
        }
        Kind::Par { gates, branches: parts } => {
            let parts = parts.iter().map(|(gates, body)| match gates.is_empty() {
                true => statement(body),
                false => concat([names(gates), text(" ->"), indented(body)]).group(),
            });
            branches(
                text("par").append(optional_list(" ", gates.iter().map(name), " in")),
                "||",
                parts,
                "end par",
            )
        }
        Kind::Disrupt(normal, by) => block(
            concat([text("disrupt"), indented(normal), Doc::line(), text("by")]),
            statement(by),
            text("end disrupt"),
        ),
        Kind::Raise(event) => text("raise ").append(call(event)),
        Kind::Trap(handlers, body) => {
            let handlers = handlers.iter().map(|handler| {
                let event = text(format!("{}: {} ->", handler.event.name.text, handler.event.of.text));
                event.append(indented(&handler.body)).group()
            });
            tall(branches(text("trap"), "|", handlers, "in"), [statement(body)], "end trap")
        }
        Kind::Assert(checked) => assertion("assert ", checked),
        Kind::Use(variables) => text("use ").append(names(variables)),
        Kind::Access(events) => text("access ").append(names(events)),
    })
}

fn loop_header(header: &LoopHeader, dialect: Dialect) -> Doc {
    match header {
        LoopHeader::Forever => Doc::nil(),
        LoopHeader::While(condition) => concat([text("while "), expression(condition), text(" ")]),
        LoopHeader::For { start, until, condition, step } => {
            let test = text(if *until { " until " } else { " while " }).append(expression(condition));
            concat([
                text("for "),
                statement(start, dialect),
                test,
                text(" by "),
                statement(step, dialect),
                text(" "),
            ])
        }
    }
}

fn clause(clause: &Clause, dialect: Dialect) -> Doc {
    let rows = clause
        .rows
        .iter()
        .map(|(row, condition)| commas(row.iter().map(expression)).append(guard(condition)));
    concat([join(rows, Doc::softline().append("| ")), text(" ->"), indented(&clause.body, dialect)]).group()
}

fn call(call: &Call) -> Doc {
    let events = optional_list(" [", call.events.iter().map(argument), "]");
    concat([name(&call.name), events, optional_list(" (", call.arguments.iter().map(argument), ")")])
}

fn argument(argument: &Argument) -> Doc {
    let arrow = if argument.may_imply { " => " } else { " -> " };
    let label = argument.label.as_ref().map_or(Doc::nil(), |label| name(label).append(arrow));
    let passing = match argument.passing {
        Passing::Value => "",
        Passing::Receive => "?",
        Passing::Both => "!?",
    };
    concat([label, text(passing), unnamed(&argument.value)])
}

/// An argument or an index. There a bare `X => V` would read as a named argument, so it gets brackets.
fn unnamed(value: &Expr) -> Doc {
    let implies = matches!(&value.kind, ExprKind::Infix(_, operator, _) if operator.text == "=>");
    if implies { operand(value) } else { expression(value) }
}

fn operand(value: &Expr) -> Doc {
    match value.kind {
        ExprKind::Infix(..) | ExprKind::Of(..) | ExprKind::As(..) | ExprKind::Any(_) => {
            concat([text("("), expression(value), text(")")])
        }
        _ => expression(value),
    }
}

fn selection(value: &Expr, dot: &str) -> Doc {
    match &value.kind {
        ExprKind::Field(record, field) => concat([operand(record), text(dot), name(field)]),
        ExprKind::Update(record, fields) => {
            let fields =
                fields.iter().map(|(field, new)| concat([name(field), text(" -> "), expression(new)]));
            concat([operand(record), text(dot), bracketed("{", fields, "}")])
        }
        _ => expression(value),
    }
}

pub fn expression(value: &Expr) -> Doc {
    deeper(|| match &value.kind {
        ExprKind::Name(ident) => name(ident),
        ExprKind::Integer(digits) | ExprKind::Real(digits) => text(digits),
        ExprKind::Char(character) => text(escape(&character.to_string(), '\'')),
        ExprKind::String(string) => text(escape(string, '"')),
        ExprKind::Call(callee) if callee.arguments.is_empty() => call(callee).append(" ()"),
        ExprKind::Call(callee) => call(callee),
        ExprKind::Infix(left, operator, right) => {
            let right = Doc::softline().append(operand(right)).nest(INDENT);
            concat([operand(left), text(" "), name(operator), right])
        }
        ExprKind::Field(..) | ExprKind::Update(..) => selection(value, "."),
        ExprKind::Raising(inner, exception) => selection(inner, &format!(".[{}] ", exception.text)),
        ExprKind::Index(array, index) => concat([operand(array), text("["), unnamed(index), text("]")]),
        ExprKind::Of(inner, of) => concat([operand(inner), text(" of "), name(of)]),
        ExprKind::List(elements) => bracketed("{", elements.iter().map(expression), "}"),
        ExprKind::Any(of) => text("any").append(optional_list(" ", of.iter().map(name), "")),
        ExprKind::As(variable, pattern) => concat([name(variable), text(" as "), operand(pattern)]),
        ExprKind::Ellipsis => text("..."),
    })
}
