//! From text to terms, with the precedences of mCRL2's own grammar.

use pahub_mcrl2::parser::{LEXICON, data, name, section, sort, variables};
use pahub_mcrl2::syntax::{Data, Declarations, Variable};
use pahub_source::{Cursor, Diagnostic, FileId, Ident, Parsed, Sources, tokenize};

use super::{Kind, Specification, Term};

/// The infix operators, loosest first.
const STATE_OPERATORS: &[&str] = &["+", "=>", "||", "&&", "*"];
const REGULAR_OPERATORS: &[&str] = &["+", ".", "=>", "||", "&&"];
/// Where the operators of action formulas start among those of regular formulas.
const ACTION_LEVEL: usize = 2;

pub fn parse(sources: &Sources, file: FileId) -> Result<Specification, Diagnostic> {
    Cursor::new(tokenize(file, &sources.text(file), &LEXICON)?, false).parse_all(|cursor| {
        let mut declarations = Declarations::default();
        while section(cursor, &mut declarations, &["form"])? {}
        if !cursor.eat("form") {
            return match declarations == Declarations::default() {
                true => Ok(Specification { declarations, formula: state(cursor, 0)? }),
                false => Err(pahub_source::SyntaxError),
            };
        }
        let formula = state(cursor, 0)?;
        cursor.expect(";")?;
        while section(cursor, &mut declarations, &[])? {}
        Ok(Specification { declarations, formula })
    })
}

fn chain(
    cursor: &mut Cursor,
    operator: &'static str,
    mut operand: impl FnMut(&mut Cursor, bool) -> Parsed<Term>,
) -> Parsed<Term> {
    let start = cursor.span();
    let mut operands = vec![operand(cursor, true)?];
    while cursor.eat(operator) {
        operands.push(operand(cursor, false)?);
    }
    Ok(match operands.len() {
        1 => operands.remove(0),
        _ => Term { kind: Kind::Chain(operator, operands), span: cursor.since(start) },
    })
}

/// A state formula whose operators are at this level or tighter.
fn state(cursor: &mut Cursor, level: usize) -> Parsed<Term> {
    cursor.nested(|cursor| state_from(cursor, level, level))
}

/// As in mCRL2's parser, the body of a binder ends at an operator that is looser than the one before the
/// binder. `reach` is the level of that one.
fn state_from(cursor: &mut Cursor, level: usize, reach: usize) -> Parsed<Term> {
    match STATE_OPERATORS.get(level) {
        Some(operator) => chain(cursor, operator, |cursor, first| {
            state_from(cursor, level + 1, if first { reach } else { level })
        }),
        None => state_operand(cursor, reach),
    }
}

fn state_operand(cursor: &mut Cursor, reach: usize) -> Parsed<Term> {
    let start = cursor.span();
    let tightest = STATE_OPERATORS.len();
    let is_binder = cursor.is_at(2, ":") || cursor.is_at(2, ",");
    let quantifiers: &[_] =
        if is_binder { &["forall", "exists", "inf", "sup", "sum"] } else { &["forall", "exists"] };
    let kind = if let Some(prefix) = cursor.skip_any(&["!", "-"]) {
        Kind::Prefix(prefix, Box::new(state(cursor, tightest)?))
    } else if let Some(open) = cursor.skip_any(&["[", "<"]) {
        let path = regular(cursor, 0)?;
        cursor.expect(if open == "[" { "]" } else { ">" })?;
        Kind::Modal(open == "[", Box::new([path, state(cursor, tightest)?]))
    } else if let Some(quantifier) = cursor.skip_any(quantifiers) {
        Kind::Quantifier(quantifier, cursor.closed(variables, ".")?, Box::new(state(cursor, reach)?))
    } else if let Some(sign) = cursor.skip_any(&["mu", "nu"]) {
        let name = name(cursor, "the name of a fixed point")?;
        let parameters = cursor.optional_list("(", ")", parameter)?;
        cursor.expect(".")?;
        Kind::Fixpoint(sign, name, parameters, Box::new(state(cursor, reach)?))
    } else if let Some(keyword) = cursor.skip_any(&["delay", "yaled"]) {
        Kind::Delay(keyword, cursor.optional("@", data)?)
    } else if let Some(kind) = common_operand(cursor, state)? {
        kind
    } else {
        let (name, arguments) = applied(cursor, "a formula")?;
        Kind::Recur(name, arguments)
    };
    Ok(Term { kind, span: cursor.since(start) })
}

fn common_operand(
    cursor: &mut Cursor,
    inner: fn(&mut Cursor, usize) -> Parsed<Term>,
) -> Parsed<Option<Kind>> {
    let kind = match cursor.skip_any(&["(", "val", "true", "false"]) {
        Some("(") => inner(cursor, 0)?.kind,
        Some("val") => Kind::Value(cursor.expect("(").and_then(|()| data(cursor))?),
        truth => return Ok(truth.map(|truth| Kind::Bool(truth == "true"))),
    };
    cursor.expect(")")?;
    Ok(Some(kind))
}

fn parameter(cursor: &mut Cursor) -> Parsed<(Variable, Data)> {
    let name = name(cursor, "a parameter")?;
    cursor.expect(":")?;
    Ok((Variable { name, sort: cursor.closed(sort, "=")? }, data(cursor)?))
}

fn applied(cursor: &mut Cursor, what: &'static str) -> Parsed<(Ident, Vec<Data>)> {
    Ok((name(cursor, what)?, cursor.optional_list("(", ")", data)?))
}

fn regular(cursor: &mut Cursor, level: usize) -> Parsed<Term> {
    cursor.nested(|cursor| regular_from(cursor, level, level.max(ACTION_LEVEL)))
}

fn regular_from(cursor: &mut Cursor, level: usize, reach: usize) -> Parsed<Term> {
    let Some(operator) = REGULAR_OPERATORS.get(level) else { return action_operand(cursor, reach) };
    chain(cursor, operator, |cursor, first| {
        let operand = regular_from(cursor, level + 1, if first { reach } else { level.max(ACTION_LEVEL) })?;
        if level + 1 == ACTION_LEVEL { repeated(cursor, operand) } else { Ok(operand) }
    })
}

/// A `+` is a repetition unless an operand follows it.
fn repeated(cursor: &mut Cursor, body: Term) -> Parsed<Term> {
    let ends = [".", "+", "*", ")", "]", ">"].iter().any(|next| cursor.is_at(1, next));
    let Some(operator) = cursor.skip_any(if ends { &["*", "+"] } else { &["*"] }) else { return Ok(body) };
    let term = Term { span: cursor.since(body.span), kind: Kind::Postfix(operator, Box::new(body)) };
    cursor.nested(|cursor| repeated(cursor, term))
}

fn action_operand(cursor: &mut Cursor, reach: usize) -> Parsed<Term> {
    let start = cursor.span();
    let kind = if cursor.skip("!") {
        Kind::Prefix("!", Box::new(regular(cursor, REGULAR_OPERATORS.len())?))
    } else if let Some(quantifier) = cursor.skip_any(&["forall", "exists"]) {
        Kind::Quantifier(quantifier, cursor.closed(variables, ".")?, Box::new(regular(cursor, reach)?))
    } else if cursor.skip("tau") {
        Kind::Actions(Vec::new())
    } else if let Some(kind) = common_operand(cursor, regular)? {
        kind
    } else {
        Kind::Actions(cursor.separated("|", |cursor| applied(cursor, "an action formula"))?)
    };
    let term = Term { kind, span: cursor.since(start) };
    if !cursor.skip("@") {
        return Ok(term);
    }
    let kind = Kind::At(Box::new(term), pahub_mcrl2::parser::data_unit(cursor)?);
    Ok(Term { kind, span: cursor.since(start) })
}
