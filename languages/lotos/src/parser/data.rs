//! ACT ONE types and terms.

use pahub_source::{Cursor, Ident, MAX_NESTING, Parsed, TokenKind};

use super::{is_identifier, name, names};
use crate::ast::{Attributes, Condition, Declaration, Equation, Morphism, Operation, Term, TypeDefinition};
use crate::tokens::pragma_words;

pub fn attribute_words(c: &mut Cursor) -> Vec<String> {
    let mut words = Vec::new();
    while c.peek().kind == TokenKind::Pragma {
        words.extend(pragma_words(&c.advance().text).filter(|word| !word.is_empty()));
    }
    words
}

fn attributes(c: &mut Cursor, formal: bool) -> Attributes {
    let words = attribute_words(c);
    let position = |wanted: &str| words.iter().position(|word| word == wanted);
    let primitive = position("primitive").and_then(|at| words.get(at + 1)).cloned();
    Attributes {
        formal,
        constructor: position("constructor").is_some(),
        external: position("external").is_some(),
        primitive,
    }
}

/// `X, Y : S`
pub fn declaration_group(c: &mut Cursor) -> Parsed<Vec<Declaration<Ident>>> {
    let variables = names(c, "a variable")?;
    c.expect(":")?;
    let sort = name(c, "a sort")?;
    Ok(variables.into_iter().map(|variable| Declaration { variable, sort: sort.clone() }).collect())
}

pub fn declarations(c: &mut Cursor) -> Parsed<Vec<Declaration<Ident>>> {
    Ok(c.separated(",", declaration_group)?.concat())
}

fn identifier(c: &mut Cursor, what: &'static str) -> Parsed<Ident> {
    if is_identifier(c) { Ok(c.advance().into()) } else { c.expected(what) }
}

/// The name of an operation, without the underscores that declare it infix.
fn operation_name(c: &mut Cursor) -> Parsed<Ident> {
    if c.skip("_") {
        return c.closed(|c| identifier(c, "an operation"), "_");
    }
    let name = identifier(c, "an operation")?;
    let inner = name.text.strip_prefix('_').and_then(|rest| rest.strip_suffix('_'));
    Ok(Ident::new(inner.unwrap_or(&name.text), name.span))
}

pub fn type_definition(c: &mut Cursor) -> Parsed<TypeDefinition> {
    let mut definition = TypeDefinition { name: name(c, "the type's name")?, ..TypeDefinition::default() };
    c.expect("is")?;
    if is_identifier(c) {
        definition.imports = names(c, "a type")?;
    }
    if c.eat("renamedby") {
        definition.morphism = Some(morphism(c, Vec::new())?);
    } else if c.eat("actualizedby") {
        let actuals = names(c, "a type")?;
        c.eat("using");
        definition.morphism = Some(morphism(c, actuals)?);
    }
    for (formal, [sorts, opns, eqns]) in
        [(true, ["formalsorts", "formalopns", "formaleqns"]), (false, ["sorts", "opns", "eqns"])]
    {
        if c.eat(sorts) {
            definition.sorts.extend(c.separated(",", |c| Ok((name(c, "a sort")?, attributes(c, formal))))?);
        }
        if c.eat(opns) {
            while is_identifier(c) {
                definition.operations.extend(operations(c, formal)?);
            }
        }
        if c.eat(eqns) {
            // Formal equations are requirements on the actual types, not rules.
            definition.equations.extend(equations(c)?.into_iter().filter(|_| !formal));
        }
    }
    c.expect("endtype").map(|()| definition)
}

fn morphism(c: &mut Cursor, actuals: Vec<Ident>) -> Parsed<Morphism> {
    let mut pairs = |keyword| {
        let mut pairs = Vec::new();
        let present = c.eat(keyword);
        while present && is_identifier(c) {
            let new = operation_name(c)?;
            attribute_words(c);
            c.expect("for")?;
            pairs.push((new, operation_name(c)?));
            c.eat(",");
        }
        Ok(pairs)
    };
    Ok(Morphism { actuals, sorts: pairs("sortnames")?, operations: pairs("opnnames")? })
}

fn operations(c: &mut Cursor, formal: bool) -> Parsed<Vec<Operation>> {
    let declared = c.separated(",", |c| Ok((operation_name(c)?, attributes(c, formal))))?;
    c.expect(":")?;
    let arguments = if c.is("->") { Vec::new() } else { names(c, "a sort")? };
    c.expect("->")?;
    let result = name(c, "a sort")?;
    let operation = |(name, attributes)| Operation {
        name,
        attributes,
        arguments: arguments.clone(),
        result: result.clone(),
    };
    Ok(declared.into_iter().map(operation).collect())
}

fn equations(c: &mut Cursor) -> Parsed<Vec<Equation>> {
    let forall = |c: &mut Cursor| if c.eat("forall") { declarations(c) } else { Ok(Vec::new()) };
    let mut equations = Vec::new();
    let mut shared = forall(c)?;
    while c.eat("ofsort") {
        let sort = name(c, "a sort")?;
        let variables = [shared.clone(), forall(c)?].concat();
        while is_identifier(c) || c.is("(") {
            let mut premises = c.separated(",", condition)?;
            let conclusion = if c.eat("=>") {
                Some(condition(c)?)
            } else {
                premises.pop().filter(|_| premises.is_empty())
            };
            let Some(Condition(left, Some(right))) = conclusion else { return c.expected("an equation") };
            equations.push(Equation {
                variables: variables.clone(),
                sort: sort.clone(),
                premises,
                left,
                right,
            });
            if !c.eat(";") {
                break;
            }
        }
        shared.extend(forall(c)?);
    }
    Ok(equations)
}

pub fn condition(c: &mut Cursor) -> Parsed<Condition<Term>> {
    Ok(Condition(term(c)?, c.optional("=", term)?))
}

/// All infix operations share one level, and group to the left.
pub fn term(c: &mut Cursor) -> Parsed<Term> {
    let mut left = operand(c)?;
    for _ in 0..MAX_NESTING {
        if !is_identifier(c) {
            return Ok(left);
        }
        let name = identifier(c, "an operation")?;
        left = Term { name, arguments: vec![left, operand(c)?], of: None };
    }
    c.refuse_at("a term chains too many operations", c.span(), "the limit is reached here")
}

fn operand(c: &mut Cursor) -> Parsed<Term> {
    let mut operand = c.nested(|c| {
        if c.eat("(") {
            return c.closed(term, ")");
        }
        let name = identifier(c, "a value")?;
        Ok(Term { name, arguments: c.optional_list("(", ")", term)?, of: None })
    })?;
    if c.skip("of") {
        operand.of = Some(name(c, "a sort")?);
    }
    Ok(operand)
}
