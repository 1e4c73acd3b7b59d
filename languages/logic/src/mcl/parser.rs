//! From tokens to terms.

use pahub_source::{Cursor, Ident, Parsed, Span, TokenKind};

use super::{Arm, Declaration, Kind, Modality, Offer, Pattern, Term};

pub const KEYWORDS: &[&str] = &[
    "among", "and", "any", "case", "choice", "continue", "do", "else", "elsif", "end", "equ", "exists",
    "exit", "export", "false", "for", "forall", "if", "implies", "in", "let", "loop", "mu", "nil", "not",
    "nu", "of", "or", "repeat", "tau", "then", "true", "until", "where", "while", "xor",
];
const COMPARISONS: &[&str] = &["=", "==", "<>", "!=", "<", "<=", ">", ">=", "isin"];
const ARITHMETIC: &[&str] = &["+", "-", "*", "/", "%", "^", "union", "inter", "diff"];

/// `<`, `>`, `*` and `+` mean one thing inside a modality and another outside.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    State,
    Regular,
    /// A regular formula that a `|` ends.
    Arm,
    /// An atom of LTL, where products bind tighter than sums.
    Atom,
}

pub(crate) fn state(cursor: &mut Cursor) -> Parsed<Term> {
    term(cursor, Place::State)
}

/// An action formula or a condition on the state, without a Boolean operator outside brackets.
pub(crate) fn atom(cursor: &mut Cursor) -> Parsed<Term> {
    comparison(cursor, Place::Atom)
}

fn made(cursor: &Cursor, start: Span, kind: Kind) -> Term {
    Term { kind, span: cursor.since(start) }
}

fn term(cursor: &mut Cursor, place: Place) -> Parsed<Term> {
    let sequence = |cursor: &mut Cursor| chain(cursor, ".", &repetition);
    cursor.nested(|cursor| match place {
        Place::State | Place::Atom => boolean(cursor, place),
        Place::Regular => chain(cursor, "|", &sequence),
        Place::Arm => {
            let start = cursor.span();
            let mut choices = vec![sequence(cursor)?];
            while cursor.is("|") && !starts_arm(cursor) {
                cursor.advance();
                choices.push(sequence(cursor)?);
            }
            Ok(joined(cursor, start, "|", choices))
        }
    })
}

/// Whether patterns and an arrow follow the `|` here.
fn starts_arm(cursor: &mut Cursor) -> bool {
    cursor.sees(|cursor| cursor.expect("|").and_then(|()| arm_head(cursor)))
}

type Rule<'a> = &'a dyn Fn(&mut Cursor) -> Parsed<Term>;

fn joined(cursor: &Cursor, start: Span, operator: &'static str, mut operands: Vec<Term>) -> Term {
    if operands.len() == 1 {
        operands.remove(0)
    } else {
        made(cursor, start, Kind::Chain(operator, operands))
    }
}

fn chain(cursor: &mut Cursor, operator: &'static str, operand: Rule) -> Parsed<Term> {
    let start = cursor.span();
    let operands = cursor.separated(operator, operand)?;
    Ok(joined(cursor, start, operator, operands))
}

/// Operators that group to the left. Each one deepens the tree, but for a run of `or`.
fn infix(cursor: &mut Cursor, operators: &[&'static str], operand: Rule) -> Parsed<Term> {
    fn rest(cursor: &mut Cursor, mut left: Term, operators: &[&'static str], operand: Rule) -> Parsed<Term> {
        if operators.contains(&"or") && cursor.is("or") {
            let start = left.span;
            let mut operands = vec![left];
            while cursor.eat("or") {
                operands.push(operand(cursor)?);
            }
            left = joined(cursor, start, "or", operands);
        }
        let Some(operator) = cursor.skip_any(operators) else { return Ok(left) };
        let start = left.span;
        let operands = Box::new([left, operand(cursor)?]);
        let left = made(cursor, start, Kind::Infix(operator, operands));
        cursor.nested(|cursor| rest(cursor, left, operators, operand))
    }
    let first = operand(cursor)?;
    rest(cursor, first, operators, operand)
}

fn repetition(cursor: &mut Cursor) -> Parsed<Term> {
    fn postfix(cursor: &mut Cursor, body: Term) -> Parsed<Term> {
        let start = body.span;
        let kind = if let Some(operator) = cursor.skip_any(&["*", "+", "?"]) {
            Kind::Postfix(operator, Box::new(body))
        } else if cursor.skip("{") {
            let least = state(cursor)?;
            let most = match cursor.eat("...") || cursor.eat(",") {
                true => (!cursor.is("}")).then(|| state(cursor)).transpose()?,
                false => Some(least.clone()),
            };
            cursor.expect("}")?;
            Kind::Count(Box::new([body, least]), most.map(Box::new))
        } else {
            return Ok(body);
        };
        let repeated = made(cursor, start, kind);
        cursor.nested(|cursor| postfix(cursor, repeated))
    }
    let body = boolean(cursor, Place::Regular)?;
    postfix(cursor, body)
}

fn boolean(cursor: &mut Cursor, place: Place) -> Parsed<Term> {
    let conjunction = |cursor: &mut Cursor| chain(cursor, "and", &|cursor| unary(cursor, place));
    let disjunction = |cursor: &mut Cursor| infix(cursor, &["or", "xor"], &conjunction);
    infix(cursor, &["equ"], &|cursor| infix(cursor, &["implies"], &disjunction))
}

fn unary(cursor: &mut Cursor, place: Place) -> Parsed<Term> {
    let start = cursor.span();
    let operand = |cursor: &mut Cursor| cursor.nested(|cursor| unary(cursor, place)).map(Box::new);
    let kind = if cursor.skip("not") {
        Kind::Prefix("not", operand(cursor)?)
    } else if place != Place::State {
        return comparison(cursor, place);
    } else if let Some((modality, _, close)) = Modality::BRACKETS.into_iter().find(|it| cursor.is(it.1)) {
        cursor.advance();
        let path = Box::new(closed(cursor, Place::Regular, &[close])?);
        let endless = cursor.eat(if modality.every { "-|" } else { "@" });
        Kind::Modal(modality, path, (!endless).then(|| operand(cursor)).transpose()?)
    } else if cursor.skip("@") {
        cursor.expect("(")?;
        let path = closed(cursor, Place::Regular, &[")"])?;
        Kind::Modal(Modality { every: false, weak: false }, Box::new(path), None)
    } else if let Some(sign) = cursor.skip_any(&["mu", "nu"]) {
        let name = cursor.ident("the name of a fixed point", KEYWORDS)?;
        let parameters = bracketed(cursor, definitions)?;
        cursor.expect(".")?;
        Kind::Fixpoint(sign, name, parameters, operand(cursor)?)
    } else if let Some(quantifier) = cursor.skip_any(&["exists", "forall"]) {
        let variables = cursor.closed(ranges, ".")?;
        Kind::Quantifier(quantifier, variables, operand(cursor)?)
    } else {
        return comparison(cursor, place);
    };
    Ok(made(cursor, start, kind))
}

fn comparison(cursor: &mut Cursor, place: Place) -> Parsed<Term> {
    let factor = |cursor: &mut Cursor| chain(cursor, "#", &|cursor| factor(cursor, place));
    let product = |cursor: &mut Cursor| infix(cursor, &["*", "/", "%"], &factor);
    match place {
        Place::Regular | Place::Arm => factor(cursor),
        Place::State => infix(cursor, COMPARISONS, &|cursor| infix(cursor, ARITHMETIC, &factor)),
        Place::Atom => infix(cursor, COMPARISONS, &|cursor| infix(cursor, &["+", "-"], &product)),
    }
}

fn factor(cursor: &mut Cursor, place: Place) -> Parsed<Term> {
    let start = cursor.span();
    let kind = primary(cursor, place)?;
    let mut term = made(cursor, start, kind);
    if place == Place::Atom && cursor.is("[") && !cursor.is_at(1, "]") {
        cursor.advance();
        let kind = Kind::Index(Box::new([term, closed(cursor, place, &["]"])?]));
        term = made(cursor, start, kind);
    }
    if cursor.skip("of") {
        let kind = Kind::Of(Box::new(term), type_name(cursor)?);
        term = made(cursor, start, kind);
    }
    Ok(term)
}

/// A term, and the tokens that must follow it.
fn closed(cursor: &mut Cursor, place: Place, closers: &[&'static str]) -> Parsed<Term> {
    let term = term(cursor, place)?;
    cursor.expect_all(closers)?;
    Ok(term)
}

fn bracketed<T>(cursor: &mut Cursor, items: impl FnOnce(&mut Cursor) -> Parsed<Vec<T>>) -> Parsed<Vec<T>> {
    if !cursor.eat("(") || cursor.eat(")") {
        return Ok(Vec::new());
    }
    cursor.closed(items, ")")
}

fn arguments(cursor: &mut Cursor) -> Parsed<Vec<Term>> {
    bracketed(cursor, |cursor| cursor.separated(",", state))
}

fn primary(cursor: &mut Cursor, place: Place) -> Parsed<Kind> {
    let inner = |cursor: &mut Cursor| {
        let text = cursor.advance().text;
        text[1..text.len() - 1].to_owned()
    };
    match cursor.peek().kind {
        TokenKind::Number => return Ok(Kind::Number(cursor.advance().text)),
        TokenKind::String => return Ok(Kind::String(unescaped(&inner(cursor)))),
        TokenKind::Quoted => return Ok(Kind::Quoted(inner(cursor))),
        _ => {}
    }
    let starts_regular = place == Place::Regular
        && cursor.is_any(&["choice", "while", "repeat", "for", "loop", "continue", "exit", "export", "nil"]);
    if starts_regular {
        return iteration(cursor);
    }
    let openers = ["(", "{", "true", "false", "tau", "-", "+", "let", "if", "case", "prob"];
    Ok(match cursor.skip_any(&openers) {
        Some("(") => closed(cursor, place, &[")"])?.kind,
        Some("{") => action(cursor)?,
        Some("tau") => Kind::Tau,
        Some(truth @ ("true" | "false")) => Kind::Bool(truth == "true"),
        Some("let") => {
            let variables = cursor.closed(definitions, "in")?;
            Kind::Let(variables, Box::new(closed(cursor, place, &["end", "let"])?))
        }
        Some("if") => conditional(cursor, place)?,
        Some("case") => case(cursor, place)?,
        Some("prob") => {
            let path = closed(cursor, Place::Regular, &["is"])?;
            let Some(operator) = cursor.skip_any(COMPARISONS) else { return cursor.expected("a comparison") };
            let shown = cursor.eat("?");
            let bound = closed(cursor, Place::State, &["end", "prob"])?;
            Kind::Probability(Box::new([path, bound]), operator, shown)
        }
        Some(sign) => Kind::Prefix(sign, Box::new(cursor.nested(|cursor| factor(cursor, place))?)),
        None => {
            let what = if place == Place::Regular { "an action formula" } else { "a formula or a value" };
            Kind::Name(cursor.ident(what, KEYWORDS)?, arguments(cursor)?)
        }
    })
}

/// A backslash before any other character stays, as it does in a label's text.
fn unescaped(text: &str) -> String {
    text.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}

fn conditional(cursor: &mut Cursor, place: Place) -> Parsed<Kind> {
    let branch = |cursor: &mut Cursor| Ok([closed(cursor, Place::State, &["then"])?, term(cursor, place)?]);
    let branches = cursor.separated("elsif", branch)?;
    let otherwise = cursor.optional("else", |cursor| term(cursor, place))?;
    cursor.expect_all(&["end", "if"])?;
    Ok(Kind::If(branches, otherwise.map(Box::new)))
}

fn case(cursor: &mut Cursor, place: Place) -> Parsed<Kind> {
    let subject = term(cursor, Place::State)?;
    if !cursor.eat("is") {
        cursor.expect("in")?;
    }
    let arms = cursor.separated("|", |cursor| {
        let (patterns, guard) = arm_head(cursor)?;
        let body = term(cursor, if place == Place::Regular { Place::Arm } else { place })?;
        Ok(Arm { patterns, guard, body })
    })?;
    cursor.expect_all(&["end", "case"])?;
    Ok(Kind::Case(Box::new(subject), arms))
}

fn arm_head(cursor: &mut Cursor) -> Parsed<(Vec<Pattern>, Option<Term>)> {
    cursor.closed(|cursor| Ok((cursor.separated("|", pattern)?, cursor.optional("where", state)?)), "->")
}

/// The regular formulas that start with a keyword of their own.
fn iteration(cursor: &mut Cursor) -> Parsed<Kind> {
    let body = |cursor: &mut Cursor, opener, keyword| {
        cursor.expect(opener)?;
        closed(cursor, Place::Regular, &["end", keyword]).map(Box::new)
    };
    Ok(match cursor.advance().text.as_str() {
        "choice" => Kind::Choose(ranges(cursor)?, body(cursor, "in", "choice")?),
        "while" => Kind::While(Box::new([state(cursor)?, *body(cursor, "do", "while")?])),
        "repeat" => {
            let body = closed(cursor, Place::Regular, &["until"])?;
            Kind::Repeat(Box::new([body, closed(cursor, Place::State, &["end", "repeat"])?]))
        }
        "for" => {
            let name = cursor.closed(variable, ":")?;
            let ty = cursor.closed(type_name, "from")?;
            let range = Some([closed(cursor, Place::State, &["to"])?, state(cursor)?]);
            let step = cursor.optional("step", state)?;
            let counter = Declaration { name, ty, value: None, range };
            Kind::For(Box::new(counter), step.map(Box::new), body(cursor, "do", "for")?)
        }
        "loop" => {
            let has_parameters = cursor.is("(") && (cursor.is_at(2, ":") || cursor.is_at(2, ","));
            let parameters = if has_parameters { bracketed(cursor, definitions)? } else { Vec::new() };
            let results = if cursor.eat(":") { bracketed(cursor, ranges)? } else { Vec::new() };
            cursor.eat("in");
            Kind::Loop(parameters, results, Box::new(closed(cursor, Place::Regular, &["end", "loop"])?))
        }
        "continue" => Kind::Continue(arguments(cursor)?),
        "exit" => Kind::Exit(arguments(cursor)?),
        "export" => Kind::Export(bracketed(cursor, definitions)?),
        _ => Kind::Nil,
    })
}

fn action(cursor: &mut Cursor) -> Parsed<Kind> {
    let mut offers = Vec::new();
    if cursor.peek().kind == TokenKind::Word {
        offers.push(Offer::Gate(cursor.ident("a gate", &["where"])?));
    }
    loop {
        offers.push(if cursor.eat("!") {
            Offer::Send(state(cursor)?)
        } else if cursor.eat("?") {
            Offer::Receive(cursor.separated("|", pattern)?)
        } else if !offers.contains(&Offer::Ellipsis) && cursor.eat("...") {
            Offer::Ellipsis
        } else if offers.is_empty() {
            return cursor.expected("a gate");
        } else {
            break;
        });
    }
    let guard = cursor.optional("where", state)?;
    cursor.expect("}")?;
    Ok(Kind::Action(offers, guard.map(Box::new)))
}

fn pattern(cursor: &mut Cursor) -> Parsed<Pattern> {
    if cursor.eat("any") {
        return Ok(Pattern::Any(cursor.optional("of", type_name)?));
    }
    if cursor.peek().kind == TokenKind::Word && !cursor.is_any(&["true", "false", "empty"]) {
        let name = cursor.closed(variable, ":")?;
        let ty = type_name(cursor)?;
        cursor.optional("of", type_name)?;
        return Ok(Pattern::Variable(name, ty));
    }
    factor(cursor, Place::State).map(Pattern::Constant)
}

fn variable(cursor: &mut Cursor) -> Parsed<Ident> {
    cursor.ident("a variable", KEYWORDS)
}

fn type_name(cursor: &mut Cursor) -> Parsed<Ident> {
    cursor.ident("a type", KEYWORDS)
}

/// Groups such as `x, y: nat`, each completed by `rest`.
fn declarations(
    cursor: &mut Cursor,
    rest: fn(&mut Cursor, Declaration) -> Parsed<Declaration>,
) -> Parsed<Vec<Declaration>> {
    let groups = cursor.separated(",", |cursor| {
        let names = cursor.separated(",", variable)?;
        cursor.expect(":")?;
        let bare = Declaration { name: Ident::default(), ty: type_name(cursor)?, value: None, range: None };
        let common = rest(cursor, bare)?;
        Ok(names.into_iter().map(|name| Declaration { name, ..common.clone() }).collect::<Vec<_>>())
    })?;
    Ok(groups.concat())
}

fn definitions(cursor: &mut Cursor) -> Parsed<Vec<Declaration>> {
    declarations(cursor, |cursor, bare| {
        cursor.expect(":=")?;
        Ok(Declaration { value: Some(state(cursor)?), ..bare })
    })
}

fn ranges(cursor: &mut Cursor) -> Parsed<Vec<Declaration>> {
    declarations(cursor, |cursor, bare| {
        if !cursor.eat("among") {
            return Ok(bare);
        }
        cursor.expect("{")?;
        let range = [closed(cursor, Place::State, &["..."])?, closed(cursor, Place::State, &["}"])?];
        Ok(Declaration { range: Some(range), ..bare })
    })
}
