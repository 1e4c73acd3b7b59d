//! Specifications, processes and behaviours.

mod data;

use pahub_source::{Cursor, Diagnostic, FileId, Ident, Parsed, Sources, TokenKind};

use crate::ast::{self, Condition, ExitValue, Offer, Prefix, Process, Synchronised, Term, TypeDefinition};
use crate::tokens;
use data::{attribute_words, condition, declarations, term, type_definition};

type Behaviour = ast::Behaviour<Ident, Term>;

const KEYWORDS: &[&str] = &[
    "accept",
    "actualizedby",
    "any",
    "behavior",
    "behaviour",
    "choice",
    "endproc",
    "endspec",
    "endtype",
    "eqns",
    "exit",
    "for",
    "forall",
    "formaleqns",
    "formalopns",
    "formalsorts",
    "hide",
    "in",
    "is",
    "let",
    "noexit",
    "of",
    "ofsort",
    "opnnames",
    "opns",
    "par",
    "process",
    "renamedby",
    "sortnames",
    "sorts",
    "specification",
    "stop",
    "type",
    "using",
    "where",
];

/// A specification is read as the outermost process. Its libraries are read too.
pub fn parse(sources: &mut Sources, file: FileId) -> Result<Process, Diagnostic> {
    Cursor::new(tokens::read(sources, file)?, true).parse_all(|c| {
        c.expect("specification")?;
        process(c, true)
    })
}

/// Parses the text of `--root`.
pub(crate) fn parse_instantiation(sources: &mut Sources, file: FileId) -> Result<Behaviour, Diagnostic> {
    Cursor::new(tokens::read(sources, file)?, true).parse_all(call)
}

fn name(c: &mut Cursor, what: &'static str) -> Parsed<Ident> {
    c.ident(what, KEYWORDS)
}

fn names(c: &mut Cursor, what: &'static str) -> Parsed<Vec<Ident>> {
    c.separated(",", |c| name(c, what))
}

fn gate_list(c: &mut Cursor) -> Parsed<Vec<Ident>> {
    c.optional_list("[", "]", |c| name(c, "a gate"))
}

fn process(c: &mut Cursor, is_outermost: bool) -> Parsed<Process> {
    let own_name = name(c, "a name")?;
    let gates = gate_list(c)?;
    let parameters = c.optional("(", |c| c.closed(declarations, ")"))?.unwrap_or_default();
    c.expect(":")?;
    let mut exits = None;
    if !c.eat("noexit") {
        c.expect("exit")?;
        exits = Some(c.optional_list("(", ")", |c| name(c, "a sort"))?);
    }
    let mut types = Vec::new();
    let mut processes = Vec::new();
    if is_outermost {
        definitions(c, &mut types, &mut processes)?;
        if !c.eat("behavior") {
            c.expect("behaviour")?;
        }
    } else {
        c.expect(":=")?;
    }
    let body = behaviour(c)?;
    if c.eat("where") {
        definitions(c, &mut types, &mut processes)?;
    }
    c.expect(if is_outermost { "endspec" } else { "endproc" })?;
    Ok(Process { name: own_name, gates, parameters, exits, body, types, processes })
}

fn definitions(c: &mut Cursor, types: &mut Vec<TypeDefinition>, processes: &mut Vec<Process>) -> Parsed<()> {
    loop {
        if c.eat("type") {
            types.push(type_definition(c)?);
        } else if c.eat("process") {
            processes.push(c.nested(|c| process(c, false))?);
        } else {
            return Ok(());
        }
    }
}

fn behaviour(c: &mut Cursor) -> Parsed<Behaviour> {
    c.nested(|c| {
        let first = disabling(c)?;
        let span = c.span();
        if !c.eat(">>") {
            return Ok(first);
        }
        let atomic = attribute_words(c).iter().any(|word| word == "atomic");
        let accepted = c.optional("accept", |c| c.closed(declarations, "in"))?.unwrap_or_default();
        let then = Box::new(behaviour(c)?);
        Ok(Behaviour::Enable { first: Box::new(first), atomic, accepted, then, span })
    })
}

fn disabling(c: &mut Cursor) -> Parsed<Behaviour> {
    let first = parallel(c)?;
    Ok(if c.eat("[>") { Behaviour::Disable(Box::new(first), Box::new(c.nested(disabling)?)) } else { first })
}

fn parallel_operator(c: &mut Cursor) -> Parsed<Option<Synchronised<Ident>>> {
    Ok(if c.eat("|||") {
        Some(Synchronised::On(Vec::new()))
    } else if c.eat("||") {
        Some(Synchronised::All)
    } else if c.skip("|") {
        let gates = if c.eat("[]") { Vec::new() } else { c.list("[", "]", |c| name(c, "a gate"))? };
        c.expect("|")?;
        Some(Synchronised::On(gates))
    } else {
        None
    })
}

/// Parallel operators group to the right. A run of one operator is one node.
fn parallel(c: &mut Cursor) -> Parsed<Behaviour> {
    let choice = |c: &mut Cursor| {
        let mut parts = c.separated("[]", prefixed)?;
        Ok(if parts.len() == 1 { parts.remove(0) } else { Behaviour::Choice(parts) })
    };
    let mut runs: Vec<(Synchronised<Ident>, Vec<Behaviour>)> = Vec::new();
    let mut last = choice(c)?;
    while let Some(operator) = parallel_operator(c)? {
        match runs.last_mut() {
            Some((same, operands)) if *same == operator => operands.push(last),
            _ => runs.push((operator, vec![last])),
        }
        if runs.len() > pahub_source::MAX_NESTING as usize {
            return c.refuse_at(
                "too many parallel operators are nested",
                c.span(),
                "the limit is reached here",
            );
        }
        last = choice(c)?;
    }
    Ok(runs.into_iter().rfold(last, |last, (operator, mut operands)| {
        operands.push(last);
        Behaviour::Parallel(operator, operands)
    }))
}

fn bracketed_condition(c: &mut Cursor) -> Parsed<Condition<Term>> {
    c.expect("[")?;
    c.closed(condition, "]")
}

fn prefixed(c: &mut Cursor) -> Parsed<Behaviour> {
    let mut prefixes = Vec::new();
    loop {
        if c.is("[") {
            prefixes.push(Prefix::Guard(bracketed_condition(c)?));
            c.expect("->")?;
        } else if let Some(action) = c.attempt(action)? {
            prefixes.push(action);
        } else {
            let last = atom(c)?;
            return Ok(if prefixes.is_empty() {
                last
            } else {
                Behaviour::Prefixed(prefixes, Box::new(last))
            });
        }
    }
}

fn action(c: &mut Cursor) -> Parsed<Prefix<Ident, Term>> {
    let start = c.span();
    let mut offers = Vec::new();
    let gate = Some(name(c, "a behaviour")?).filter(|gate| !gate.text.eq_ignore_ascii_case("i"));
    while gate.is_some() && (c.is("!") || c.is("?")) {
        if c.advance().text == "!" {
            offers.push(Offer::Send(term(c)?));
        } else {
            offers.extend(data::declaration_group(c)?.into_iter().map(Offer::Receive));
        }
    }
    let predicate = if c.is("[") { Some(bracketed_condition(c)?) } else { None };
    let span = c.since(start);
    c.expect(";").map(|()| Prefix::Action { gate, offers, predicate, span })
}

fn scope_body(c: &mut Cursor, opener: &'static str) -> Parsed<Box<Behaviour>> {
    c.expect(opener)?;
    behaviour(c).map(Box::new)
}

fn atom(c: &mut Cursor) -> Parsed<Behaviour> {
    let span = c.span();
    if c.eat("stop") {
        Ok(Behaviour::Stop)
    } else if c.eat("exit") {
        let value = |c: &mut Cursor| {
            if c.eat("any") { name(c, "a sort").map(ExitValue::Any) } else { term(c).map(ExitValue::Value) }
        };
        Ok(Behaviour::Exit(c.optional_list("(", ")", value)?, span))
    } else if c.eat("(") {
        c.closed(behaviour, ")")
    } else if c.eat("hide") {
        Ok(Behaviour::Hide(names(c, "a gate")?, scope_body(c, "in")?))
    } else if c.eat("let") {
        let bindings = c.separated(",", |c| {
            let group = data::declaration_group(c)?;
            c.expect("=")?;
            let value = term(c)?;
            Ok(group.into_iter().map(|each| (each, value.clone())).collect::<Vec<_>>())
        })?;
        Ok(Behaviour::Let(bindings.concat(), scope_body(c, "in")?))
    } else if c.eat("choice") {
        match c.attempt(declarations)? {
            Some(variables) => Ok(Behaviour::Choose(variables, scope_body(c, "[]")?, span)),
            None => over_gates(c, false),
        }
    } else if c.eat("par") {
        over_gates(c, true)
    } else {
        call(c)
    }
}

fn over_gates(c: &mut Cursor, is_parallel: bool) -> Parsed<Behaviour> {
    let groups = c.separated(",", |c| {
        let formals = names(c, "a gate")?;
        c.expect("in")?;
        Ok((formals, c.list("[", "]", |c| name(c, "a gate"))?))
    })?;
    let operator = if is_parallel { parallel_operator(c)? } else { c.expect("[]").map(|()| None)? };
    if is_parallel && operator.is_none() {
        return c.expected("a parallel operator");
    }
    let formals =
        groups.iter().flat_map(|(formals, actuals)| formals.iter().map(move |formal| (formal, actuals)));
    Ok(formals.collect::<Vec<_>>().into_iter().rfold(behaviour(c)?, |body, (formal, actuals)| {
        Behaviour::OverGates(formal.clone(), actuals.clone(), operator.clone(), Box::new(body))
    }))
}

fn call(c: &mut Cursor) -> Parsed<Behaviour> {
    let process = name(c, "a behaviour")?;
    let gates = gate_list(c)?;
    let span = process.span;
    Ok(Behaviour::Call(process, gates, c.optional_list("(", ")", term)?, span))
}

fn is_identifier(c: &Cursor) -> bool {
    let token = c.peek();
    match token.kind {
        TokenKind::Word => !c.is_any(KEYWORDS),
        TokenKind::Symbol => {
            token.text.starts_with(tokens::is_special_character)
                && !["=", "=>", "->", ">>"].contains(&&*token.text)
        }
        _ => false,
    }
}
