//! Sorts and data expressions.

use pahub_source::{Cursor, Ident, Parsed, Span, TokenKind};

use super::name;
use crate::syntax::{Binder, Constructor, Container, Data, DataKind, Infix, Prefix, Sort, Variable, level};

pub fn sort(cursor: &mut Cursor) -> Parsed<Sort> {
    match <[Sort; 1]>::try_from(sort_product(cursor)?) {
        Ok([sort]) => Ok(sort),
        Err(_) => cursor.expected("a result sort after `->`"),
    }
}

/// Sorts with `#` between them, or one function sort.
pub(super) fn sort_product(cursor: &mut Cursor) -> Parsed<Vec<Sort>> {
    cursor.nested(|cursor| {
        let factors: Vec<Sort> = cursor.separated("#", sort_factor)?.into_iter().flatten().collect();
        Ok(if cursor.eat("->") { vec![Sort::Function(factors, Box::new(sort(cursor)?))] } else { factors })
    })
}

fn sort_factor(cursor: &mut Cursor) -> Parsed<Vec<Sort>> {
    let sort = if cursor.skip("(") {
        return cursor.closed(sort_product, ")");
    } else if let Some(container) = Container::ALL.into_iter().find(|it| cursor.is(it.keyword())) {
        cursor.advance();
        cursor.expect("(")?;
        Sort::Container(container, Box::new(cursor.closed(sort, ")")?))
    } else if cursor.skip("struct") {
        Sort::Struct(cursor.separated("|", constructor)?)
    } else if cursor.is_any(&["Bool", "Pos", "Nat", "Int", "Real"]) {
        Sort::Named(cursor.ident("a sort", &[])?)
    } else {
        Sort::Named(name(cursor, "a sort")?)
    };
    Ok(vec![sort])
}

fn constructor(cursor: &mut Cursor) -> Parsed<Constructor> {
    let constructor = name(cursor, "the name of a constructor")?;
    let field = |cursor: &mut Cursor| {
        let named = cursor.is_at(1, ":");
        let projection = named.then(|| cursor.closed(|cursor| name(cursor, "a name"), ":")).transpose()?;
        Ok((projection, sort(cursor)?))
    };
    let fields = if cursor.eat("(") { cursor.closed(|it| it.separated(",", field), ")")? } else { vec![] };
    let recogniser = cursor.optional("?", |cursor| name(cursor, "the name of a recogniser"))?;
    Ok(Constructor { name: constructor, fields, recogniser })
}

/// `x, y: Nat`.
pub(super) fn names_of_a_sort(cursor: &mut Cursor) -> Parsed<Vec<Variable>> {
    let names = cursor.separated(",", |cursor| name(cursor, "a name"))?;
    cursor.expect(":")?;
    let sort = sort(cursor)?;
    Ok(names.into_iter().map(|name| Variable { name, sort: sort.clone() }).collect())
}

/// `x, y: Nat, b: Bool`.
pub fn variables(cursor: &mut Cursor) -> Parsed<Vec<Variable>> {
    Ok(cursor.separated(",", names_of_a_sort)?.into_iter().flatten().collect())
}

pub fn data(cursor: &mut Cursor) -> Parsed<Data> {
    binding(cursor, level::WHERE)
}

/// An expression without an infix operator outside brackets, such as a condition.
pub fn data_unit(cursor: &mut Cursor) -> Parsed<Data> {
    binding(cursor, level::PREFIX)
}

/// An expression whose operators bind at least as tightly as `loosest`.
fn binding(cursor: &mut Cursor, loosest: u8) -> Parsed<Data> {
    cursor.nested(|cursor| {
        let start = cursor.span();
        let first = operand(cursor, loosest)?;
        operators(cursor, first, start, loosest)
    })
}

/// Each operator deepens the tree, so each counts as a level of nesting.
fn operators(cursor: &mut Cursor, left: Data, start: Span, loosest: u8) -> Parsed<Data> {
    let infix = Infix::TABLE.iter().find(|(_, symbol, level)| *level >= loosest && cursor.is(symbol));
    let kind = if let Some(&(infix, ..)) = infix {
        cursor.advance();
        DataKind::Infix(infix, Box::new(left), Box::new(binding(cursor, infix.levels().2)?))
    } else if cursor.is("(") {
        DataKind::Apply(Box::new(left), arguments(cursor)?)
    } else if cursor.skip("[") {
        DataKind::Update(Box::new([left, cursor.closed(data, "->")?, cursor.closed(data, "]")?]))
    } else if loosest <= level::AND && cursor.is("&&") {
        DataKind::And(chain(cursor, left, "&&", level::AND)?)
    } else if loosest <= level::OR && cursor.is("||") {
        DataKind::Or(chain(cursor, left, "||", level::OR)?)
    } else if loosest == level::WHERE && cursor.is("whr") {
        cursor.advance();
        DataKind::Where(Box::new(left), cursor.closed(|cursor| cursor.separated(",", assignment), "end")?)
    } else {
        return Ok(left);
    };
    let left = Data { kind, span: cursor.since(start) };
    cursor.nested(|cursor| operators(cursor, left, start, loosest))
}

fn chain(cursor: &mut Cursor, first: Data, symbol: &'static str, level: u8) -> Parsed<Vec<Data>> {
    let mut operands = vec![first];
    while cursor.eat(symbol) {
        operands.push(binding(cursor, level + 1)?);
    }
    Ok(operands)
}

pub(super) fn arguments(cursor: &mut Cursor) -> Parsed<Vec<Data>> {
    cursor.expect("(")?;
    cursor.closed(|cursor| cursor.separated(",", data), ")")
}

pub(super) fn assignment(cursor: &mut Cursor) -> Parsed<(Ident, Data)> {
    Ok((cursor.closed(|cursor| name(cursor, "a name"), "=")?, data(cursor)?))
}

/// A binder's body ends at an operator that is looser than the one before the binder, as in mCRL2's parser.
fn operand(cursor: &mut Cursor, loosest: u8) -> Parsed<Data> {
    let start = cursor.span();
    let prefix = [Prefix::Not, Prefix::Minus, Prefix::Size].into_iter().find(|it| cursor.is(it.symbol()));
    let binder =
        [Binder::Forall, Binder::Exists, Binder::Lambda].into_iter().find(|it| cursor.is(it.keyword()));
    let kind = if let Some(prefix) = prefix {
        cursor.advance();
        DataKind::Prefix(prefix, Box::new(binding(cursor, level::PREFIX)?))
    } else if let Some(binder) = binder {
        cursor.advance();
        let variables = cursor.closed(variables, ".")?;
        let body = binding(cursor, loosest.saturating_sub(1).max(level::BINDER))?;
        DataKind::Binder(binder, variables, Box::new(body))
    } else if cursor.skip("(") {
        return cursor.closed(data, ")");
    } else if cursor.is("[") {
        DataKind::List(cursor.list("[", "]", data)?)
    } else if cursor.skip("{") {
        cursor.closed(inside_braces, "}")?
    } else if cursor.is("true") || cursor.is("false") {
        DataKind::Bool(cursor.advance().text == "true")
    } else if cursor.peek().kind == TokenKind::Number {
        DataKind::Number(cursor.advance().text)
    } else {
        DataKind::Name(name(cursor, "a data expression")?.text)
    };
    Ok(Data { kind, span: cursor.since(start) })
}

fn inside_braces(cursor: &mut Cursor) -> Parsed<DataKind> {
    if cursor.is("}") {
        return Ok(DataKind::Set(Vec::new()));
    }
    if cursor.eat(":") {
        return Ok(DataKind::Bag(Vec::new()));
    }
    let bound = cursor.attempt(|cursor| {
        let name = cursor.closed(|cursor| name(cursor, "a data expression"), ":")?;
        Ok(Variable { name, sort: cursor.closed(sort, "|")? })
    })?;
    if let Some(variable) = bound {
        return Ok(DataKind::Comprehension(Box::new(variable), Box::new(data(cursor)?)));
    }
    let first = data(cursor)?;
    if cursor.eat(":") {
        let mut entries = vec![(first, data(cursor)?)];
        while cursor.eat(",") {
            entries.push((cursor.closed(data, ":")?, data(cursor)?));
        }
        return Ok(DataKind::Bag(entries));
    }
    let mut elements = vec![first];
    while cursor.eat(",") {
        elements.push(data(cursor)?);
    }
    Ok(DataKind::Set(elements))
}
