//! A whole model as text.
//!
//! In a body, the end of a line separates two statements if the first could end there. So a line is only ever broken
//! after an operator or a comma.

use pahub_logic::ltl::{Formula, Infix, Prefix};
use pahub_source::layout::{Doc, INDENT, block, bracketed, commas, concat, join, lines, name, render, text};
use pahub_source::{Ident, deeper};

use crate::Binary;
use crate::operators::BINARY;
use crate::print::{operand, precedence};
use crate::tree::{
    Block, Declaration, Declarator, Expr, ExprKind, Initialiser, Proctype, Statement, StatementKind,
    TypeName, Unit,
};

/// What stands at the top of a file, before macros and inlines are expanded.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// Its lines.
    Comment(Vec<String>),
    /// A macro that stands for an expression.
    Define {
        name: Ident,
        parameters: Vec<Ident>,
        body: Expr,
    },
    Inline {
        name: Ident,
        parameters: Vec<Ident>,
        body: Vec<Statement>,
    },
    Unit(Unit),
}

/// The text of a file, with an empty line between two groups of items.
pub fn print(groups: &[Vec<Item>]) -> String {
    let groups = groups.iter().filter(|group| !group.is_empty());
    groups.map(|group| group.iter().map(print_item).collect::<String>()).collect::<Vec<_>>().join("\n")
}

pub fn print_item(item: &Item) -> String {
    render(&match item {
        Item::Comment(words) => comment(words),
        Item::Define { name, parameters, body } => {
            let parameters: Vec<&str> = parameters.iter().map(|parameter| &*parameter.text).collect();
            let head =
                if parameters.is_empty() { String::new() } else { format!("({})", parameters.join(", ")) };
            let body = render(&enclosed(body).nest(INDENT));
            text(format!("#define {}{head} {}", name.text, body.trim_end().replace('\n', " \\\n")))
        }
        Item::Inline { name: called, parameters, body } => {
            let head =
                concat([text("inline "), name(called), bracketed("(", parameters.iter().map(name), ")")]);
            braced(head, body)
        }
        Item::Unit(own) => unit(own),
    })
}

fn comment(words: &[String]) -> Doc {
    let words: Vec<String> = words.iter().map(|line| line.replace("*/", "* /").replace('\\', "/")).collect();
    match &words[..] {
        [only] => text(format!("/* {only} */")),
        _ => lines(
            [text("/*")]
                .into_iter()
                .chain(words.iter().map(|line| text(format!(" * {line}"))))
                .chain([text(" */")]),
        ),
    }
}

fn unit(unit: &Unit) -> Doc {
    let titled = |keyword: &str, title: &Option<Ident>| {
        text(title.as_ref().map_or(keyword.to_owned(), |title| format!("{keyword} {}", title.text)))
    };
    match unit {
        Unit::Variables(variables) => declaration(variables).append(";"),
        Unit::Mtype(set, constants) => {
            let set = set.as_ref().map_or(String::new(), |set| format!(":{}", set.text));
            bracketed(&format!("mtype{set} = {{ "), constants.iter().map(name), " };")
        }
        Unit::Typedef(called, fields) => {
            let fields = join(fields.iter().map(declaration), text(";").append(Doc::line()));
            block(text(format!("typedef {} {{", called.text)), fields, text("};"))
        }
        Unit::Proctype(own) => braced(heading(own), &own.body),
        Unit::Never(title, _, body) => braced(titled("never", title), body),
        Unit::Trace(keyword, body) => braced(name(keyword), body),
        Unit::Ltl(title, _, formula) => {
            block(titled("ltl", title).append(" {"), temporal(formula), text("}"))
        }
        // Only the parser makes these, and the other units no longer use them.
        Unit::Macro { .. } => Doc::nil(),
    }
}

fn heading(proctype: &Proctype) -> Doc {
    let priority =
        proctype.priority.iter().map(|priority| format!(" priority {}", operand(priority, u8::MAX)));
    let provided = proctype.provided.iter().map(|condition| format!(" provided ({condition})"));
    let clauses = text(priority.chain(provided).collect::<String>());
    if proctype.name.text == "init" {
        return text("init").append(clauses);
    }
    let active = match &proctype.active {
        None => String::new(),
        Some(count) if count.literal() == Some(1) => "active ".to_owned(),
        Some(count) => format!("active [{count}] "),
    };
    let keyword = if proctype.is_deterministic { "D_proctype" } else { "proctype" };
    let parameters = join(proctype.parameters.iter().map(declaration), text(";").append(Doc::softline()));
    concat([
        text(format!("{active}{keyword} {}(", proctype.name.text)),
        parameters.nest(INDENT),
        text(")"),
        clauses,
    ])
}

fn type_name(ty: &TypeName) -> Doc {
    name(&ty.name).append(ty.set.as_ref().map_or(Doc::nil(), |set| text(":").append(name(set))))
}

fn declaration(Declaration { is_hidden, ty, names }: &Declaration) -> Doc {
    let hidden = text(if *is_hidden { "hidden " } else { "" });
    concat([hidden, type_name(ty), text(" "), commas(names.iter().map(declarator))])
}

fn declarator(own: &Declarator) -> Doc {
    let length = own.length.iter().map(|length| format!("[{length}]"));
    let bits = own.bits.iter().map(|bits| format!(" : {bits}"));
    let initialiser = match &own.initialiser {
        None => Doc::nil(),
        Some(Initialiser::Value(value)) => text(format!(" = {value}")),
        Some(Initialiser::List(values)) => bracketed(" = { ", values.iter().map(expression), " }"),
        Some(Initialiser::Channel(capacity, fields)) => {
            bracketed(&format!(" = [{capacity}] of {{ "), fields.iter().map(type_name), " }")
        }
    };
    concat([name(&own.name), text(length.chain(bits).collect::<String>()), initialiser])
}

/// A body, each of whose statements has a line. A label stands at the margin.
fn braced(head: Doc, body: &[Statement]) -> Doc {
    let last = body.len().saturating_sub(1);
    let rows = body.iter().enumerate().map(|(at, own)| {
        let labels = own.labels.iter().map(|label| concat([Doc::hardline(), name(label), text(":")]));
        let row = concat([Doc::hardline(), kind(&own.kind), text(if at < last { ";" } else { "" })]);
        concat(labels).append(row.nest(INDENT))
    });
    concat([head, text(" {"), concat(rows), Doc::hardline(), text("}")])
}

/// An arrow follows a first statement that may block.
fn sequence(statements: &[Statement]) -> Doc {
    let parts = statements.iter().enumerate().map(|(at, own)| {
        let is_guard = match &own.kind {
            StatementKind::Condition(condition) => !matches!(condition.kind, ExprKind::Run { .. }),
            other => matches!(other, StatementKind::Else | StatementKind::Receive { .. }),
        };
        let separator = match at {
            _ if at + 1 == statements.len() => Doc::nil(),
            0 if is_guard => text(" ->").append(Doc::line()),
            _ => text(";").append(Doc::line()),
        };
        let labels = own.labels.iter().map(|label| name(label).append(": "));
        concat([concat(labels), deeper(|| kind(&own.kind)), separator])
    });
    concat(parts)
}

fn kind(statement: &StatementKind) -> Doc {
    let body =
        |head: String, statements: &[Statement]| block(text(head + "{"), sequence(statements), text("}"));
    match statement {
        StatementKind::Declare(variables) => declaration(variables),
        // No verdict rests on `xr` and `xs`, and the tree does not tell one from the other.
        StatementKind::Exclusive(_) => text("skip"),
        StatementKind::Condition(condition) => expression(condition),
        StatementKind::Assert(condition) => concat([text("assert("), expression(condition), text(")")]),
        StatementKind::Send { channel, is_sorted, values } => {
            let values: Vec<String> = values.iter().map(|value| operand(value, u8::MAX)).collect();
            text(format!("{channel}{}{}", if *is_sorted { "!!" } else { "!" }, values.join(", ")))
        }
        StatementKind::Return(value) => text(format!("return {value}")),
        StatementKind::Call(called, arguments) => {
            name(called).append(bracketed("(", arguments.iter().map(expression), ")"))
        }
        StatementKind::Choice { repeats, options } => {
            let [open, close] = if *repeats { ["do", "od"] } else { ["if", "fi"] };
            let options =
                options.iter().map(|option| text(":: ").append(sequence(option).group().nest(INDENT)));
            lines([text(open)].into_iter().chain(options).chain([text(close)]))
        }
        StatementKind::Block(Block::Atomic, statements) => body("atomic ".into(), statements),
        StatementKind::Block(Block::Deterministic, statements) => body("d_step ".into(), statements),
        StatementKind::Block(Block::Plain, statements) | StatementKind::Inline(None, statements) => {
            body(String::new(), statements)
        }
        StatementKind::Inline(Some(target), statements) => body(format!("{target} = "), statements),
        StatementKind::Unless(parts) => {
            concat([sequence(&parts[..1]), text(" unless "), sequence(&parts[1..])])
        }
        StatementKind::ForRange(variable, bounds, statements) => {
            body(format!("for ({variable} : {} .. {}) ", bounds[0], bounds[1]), statements)
        }
        StatementKind::ForIn(variable, source, statements) => {
            body(format!("for ({variable} in {source}) "), statements)
        }
        StatementKind::Select { variable, bounds, .. } => {
            text(format!("select ({variable} : {} .. {})", bounds[0], bounds[1]))
        }
        simple => text(simple.text()),
    }
}

/// A long conjunction or disjunction wraps like words.
fn expression(expr: &Expr) -> Doc {
    let ExprKind::Chain(first, rest) = &expr.kind else { return text(expr.to_string()) };
    let connective @ (Binary::And | Binary::Or) = rest[0].0 else { return text(expr.to_string()) };
    let part = |part: &Expr| match precedence(part) <= BINARY[Binary::And as usize].2 {
        true => deeper(|| enclosed(part)),
        false => text(part.to_string()),
    };
    let parts = [&**first].into_iter().chain(rest.iter().map(|(_, right)| right)).map(part);
    join(parts, text(format!(" {}", BINARY[connective as usize].1)).append(Doc::softline()))
}

fn enclosed(expr: &Expr) -> Doc {
    match precedence(expr) {
        u8::MAX => expression(expr),
        _ => concat([text("("), expression(expr), text(")")]),
    }
}

/// Spin groups the binary operators in its own way, so each gets brackets.
fn temporal(formula: &Formula<Expr>) -> Doc {
    let part = |part: &Formula<Expr>| match part {
        Formula::Atom(_) => temporal(part),
        _ => concat([text("("), deeper(|| temporal(part)), text(")")]),
    };
    let chain = |word: &str, parts: &[Formula<Expr>]| {
        join(parts.iter().map(part), text(format!(" {word}")).append(Doc::softline()))
    };
    match formula {
        Formula::Atom(atom) => enclosed(atom),
        Formula::Prefix(prefix, inner) => {
            let word = match prefix {
                Prefix::Not => "!",
                Prefix::Next => "X ",
                Prefix::Always => "[] ",
                Prefix::Eventually => "<> ",
                Prefix::EveryPath => "A ",
                Prefix::SomePath => "E ",
            };
            text(word).append(part(inner))
        }
        Formula::Infix(infix, pair) => {
            let word = match infix {
                Infix::Until => "U",
                Infix::WeakUntil => "W",
                Infix::Release => "V",
                Infix::Implies => "->",
                Infix::Equivalent => "<->",
            };
            chain(word, &**pair)
        }
        Formula::And(parts) => chain("&&", parts),
        Formula::Or(parts) => chain("||", parts),
    }
}
