//! Linear temporal logic and CTL, over any kind of atom. On their own, their atoms are MCL's.

use pahub_source::layout::{Doc, concat, join, text};
use pahub_source::{Cursor, Diagnostic, FileId, Parsed, Sources, deeper};

use crate::mcl;

#[derive(Clone, Debug, PartialEq)]
pub enum Formula<A> {
    Atom(A),
    Prefix(Prefix, Box<Formula<A>>),
    Infix(Infix, Box<[Formula<A>; 2]>),
    And(Vec<Formula<A>>),
    Or(Vec<Formula<A>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Not,
    Next,
    Always,
    Eventually,
    /// The path quantifiers of CTL. Each stands directly before a temporal operator.
    EveryPath,
    SomePath,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Until,
    WeakUntil,
    Release,
    Implies,
    Equivalent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Binary operators group to the right. `G`, `F` and `R` are operators too.
    Pahub,
    /// Binary operators group to the left.
    Spin,
    /// Like `Pahub`, but each temporal operator has a path quantifier: `AG p`, `E<> p`, `A[p U q]`.
    Ctl,
}

/// Each operator with its spellings, first the one that is printed.
const PREFIXES: [(Prefix, &[&str]); 4] = [
    (Prefix::Not, &["!", "not"]),
    (Prefix::Next, &["X", "next"]),
    (Prefix::Always, &["always", "[]", "G"]),
    (Prefix::Eventually, &["eventually", "<>", "F"]),
];
const QUANTIFIERS: [(Prefix, &[&str]); 2] = [(Prefix::EveryPath, &["A"]), (Prefix::SomePath, &["E"])];
/// A quantifier and an operator in one word.
const QUANTIFIED: [([Prefix; 2], &[&str]); 6] = [
    ([Prefix::EveryPath, Prefix::Next], &["AX"]),
    ([Prefix::EveryPath, Prefix::Always], &["AG"]),
    ([Prefix::EveryPath, Prefix::Eventually], &["AF"]),
    ([Prefix::SomePath, Prefix::Next], &["EX"]),
    ([Prefix::SomePath, Prefix::Always], &["EG"]),
    ([Prefix::SomePath, Prefix::Eventually], &["EF"]),
];
type Level = &'static [(Infix, &'static [&'static str])];
const TEMPORAL: Level = &[
    (Infix::Until, &["U", "until", "stronguntil"]),
    (Infix::WeakUntil, &["W", "weakuntil"]),
    (Infix::Release, &["V", "release", "R"]),
];
const IMPLICATIONS: Level =
    &[(Infix::Implies, &["->", "implies"]), (Infix::Equivalent, &["<->", "equivalent", "equ"])];
const UNQUANTIFIED: &str = "in CTL, each temporal operator needs a path quantifier";
const AND: &[&str] = &["&&", "and", "/\\"];
const OR: &[&str] = &["||", "or", "\\/"];

/// A file may define and use MCL's macros.
pub fn parse(
    sources: &mut Sources,
    file: FileId,
    dialect: Dialect,
) -> Result<Formula<mcl::Term>, Diagnostic> {
    Cursor::new(mcl::expanded_tokens(sources, file)?.0, false)
        .parse_all(|cursor| formula(cursor, dialect, &mut mcl::parser::atom))
}

/// Reads a formula inside another language. `atom` reads an expression that has no `&&`, `||` or `->` outside
/// brackets; `true` and `false` are atoms. The lexicon needs `->` and `<->`, and may have `[]` and `<>`.
pub fn formula<A>(
    cursor: &mut Cursor,
    dialect: Dialect,
    atom: &mut dyn FnMut(&mut Cursor) -> Parsed<A>,
) -> Parsed<Formula<A>> {
    Parser { dialect, atom, is_before_until: false, has_half_closed: false }.implication(cursor)
}

/// Every binary operand is in brackets, so that both dialects read it alike.
pub fn document<A>(formula: &Formula<A>, atom: &dyn Fn(&A) -> Doc) -> Doc {
    fn spelling<T: PartialEq>(table: &[(T, &[&'static str])], operator: &T) -> Option<&'static str> {
        table.iter().find(|(known, _)| known == operator).map(|(_, spellings)| spellings[0])
    }
    let operand = |operand: &Formula<A>| match operand {
        Formula::Atom(_) | Formula::Prefix(..) => deeper(|| document(operand, atom)),
        _ => concat([text("("), deeper(|| document(operand, atom)), text(")")]),
    };
    let (operator, operands) = match formula {
        Formula::Atom(own) => return atom(own),
        Formula::Prefix(prefix, inner) => {
            return concat([
                text(spelling(&PREFIXES, prefix).or(spelling(&QUANTIFIERS, prefix)).unwrap_or_default()),
                text(" "),
                operand(inner),
            ]);
        }
        Formula::Infix(infix, pair) => {
            (spelling(TEMPORAL, infix).or(spelling(IMPLICATIONS, infix)), &pair[..])
        }
        Formula::And(operands) => (Some(AND[0]), &operands[..]),
        Formula::Or(operands) => (Some(OR[0]), &operands[..]),
    };
    join(
        operands.iter().map(operand),
        text(format!(" {}", operator.unwrap_or_default())).append(Doc::softline()),
    )
}

struct Parser<'a, A> {
    dialect: Dialect,
    atom: &'a mut dyn FnMut(&mut Cursor) -> Parsed<A>,
    /// Whether it reads the first operand in `A[p U q]`.
    is_before_until: bool,
    /// `]]` is one token of MCL. This tells that its first half has closed a formula.
    has_half_closed: bool,
}

type Rule<P, A> = fn(&mut P, &mut Cursor) -> Parsed<Formula<A>>;

impl<A> Parser<'_, A> {
    fn operator<T: Copy>(&self, cursor: &mut Cursor, table: &[(T, &[&'static str])]) -> Option<T> {
        if self.dialect == Dialect::Spin && cursor.is_any(&["G", "F", "R"]) {
            return None;
        }
        table
            .iter()
            .find(|(_, spellings)| cursor.skip_any(spellings).is_some())
            .map(|(operator, _)| *operator)
    }

    fn implication(&mut self, cursor: &mut Cursor) -> Parsed<Formula<A>> {
        let first = self.disjunction(cursor)?;
        self.binary(cursor, first, IMPLICATIONS, Self::disjunction)
    }

    fn disjunction(&mut self, cursor: &mut Cursor) -> Parsed<Formula<A>> {
        self.chain(cursor, OR, Formula::Or, |parser, cursor| {
            parser.chain(cursor, AND, Formula::And, Self::temporal)
        })
    }

    fn temporal(&mut self, cursor: &mut Cursor) -> Parsed<Formula<A>> {
        let first = self.unary(cursor)?;
        if self.dialect != Dialect::Ctl {
            return self.binary(cursor, first, TEMPORAL, Self::unary);
        }
        let span = cursor.span();
        if !self.is_before_until && self.operator(cursor, TEMPORAL).is_some() {
            return cursor.refuse_at(UNQUANTIFIED, span, "write `A[p U q]` or `E[p U q]`");
        }
        Ok(first)
    }

    fn chain(
        &mut self,
        cursor: &mut Cursor,
        spellings: &[&'static str],
        join: fn(Vec<Formula<A>>) -> Formula<A>,
        operand: Rule<Self, A>,
    ) -> Parsed<Formula<A>> {
        let mut operands = vec![operand(self, cursor)?];
        while cursor.skip_any(spellings).is_some() {
            operands.push(operand(self, cursor)?);
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { join(operands) })
    }

    fn binary(
        &mut self,
        cursor: &mut Cursor,
        left: Formula<A>,
        level: Level,
        operand: Rule<Self, A>,
    ) -> Parsed<Formula<A>> {
        let Some(operator) = self.operator(cursor, level) else { return Ok(left) };
        let right = operand(self, cursor)?;
        let join = |left, right| Formula::Infix(operator, Box::new([left, right]));
        cursor.nested(|cursor| match self.dialect {
            Dialect::Spin => self.binary(cursor, join(left, right), level, operand),
            _ => Ok(join(left, self.binary(cursor, right, level, operand)?)),
        })
    }

    fn prefix(&self, cursor: &mut Cursor) -> Option<Prefix> {
        [(Prefix::Always, "[", "]"), (Prefix::Eventually, "<", ">")]
            .into_iter()
            .find(|(_, open, close)| cursor.is(open) && cursor.is_at(1, close))
            .map(|(prefix, ..)| (prefix, cursor.advance(), cursor.advance()).0)
            .or_else(|| self.operator(cursor, &PREFIXES))
    }

    fn unary(&mut self, cursor: &mut Cursor) -> Parsed<Formula<A>> {
        cursor.nested(|cursor| {
            if self.may_negate_operand(cursor)
                && let Some(atom) = cursor.attempt(&mut *self.atom)?
            {
                return Ok(Formula::Atom(atom));
            }
            let span = cursor.span();
            match self.prefix(cursor) {
                Some(prefix) if self.dialect == Dialect::Ctl && prefix != Prefix::Not => {
                    return cursor.refuse_at(UNQUANTIFIED, span, "put `A` or `E` before it");
                }
                Some(prefix) => return Ok(Formula::Prefix(prefix, Box::new(self.unary(cursor)?))),
                None => {}
            }
            if self.dialect == Dialect::Ctl
                && let Some(formula) = self.quantified(cursor)?
            {
                return Ok(formula);
            }
            match cursor.attempt(|cursor| self.bracketed(cursor))? {
                Some(inner) => Ok(inner),
                None => (self.atom)(cursor).map(Formula::Atom),
            }
        })
    }

    /// None if no temporal operator follows, so that an `A` or an `E` is the name of something.
    fn quantified(&mut self, cursor: &mut Cursor) -> Parsed<Option<Formula<A>>> {
        let prefixed = |prefix, operand| Formula::Prefix(prefix, Box::new(operand));
        let in_two_words =
            |cursor: &mut Cursor| match (self.operator(cursor, &QUANTIFIERS), self.prefix(cursor)) {
                (Some(quantifier), Some(prefix)) if prefix != Prefix::Not => Ok([quantifier, prefix]),
                _ => cursor.expected("a formula"),
            };
        let pair = match self.operator(cursor, &QUANTIFIED) {
            None if cursor.is_any(&["A", "E"]) => cursor.attempt(in_two_words)?,
            None => return Ok(None),
            pair => pair,
        };
        if let Some([quantifier, prefix]) = pair {
            return Ok(Some(prefixed(quantifier, prefixed(prefix, self.unary(cursor)?))));
        }
        let outer = self.is_before_until;
        let until = cursor.attempt(|cursor| {
            let quantifier = self.operator(cursor, &QUANTIFIERS).unwrap_or(Prefix::EveryPath);
            let Some(opener) = cursor.skip_any(&["[", "("]) else { return cursor.expected("`[`") };
            self.is_before_until = true;
            let first = self.implication(cursor)?;
            self.is_before_until = false;
            let Some(operator) = self.operator(cursor, TEMPORAL) else { return cursor.expected("`U`") };
            let second = self.implication(cursor)?;
            if opener != "[" || !cursor.is("]]") {
                cursor.expect(if opener == "[" { "]" } else { ")" })?;
            } else if std::mem::take(&mut self.has_half_closed) {
                cursor.advance();
            } else {
                self.has_half_closed = true;
            }
            Ok(prefixed(quantifier, Formula::Infix(operator, Box::new([first, second]))))
        });
        self.is_before_until = outer;
        until
    }

    /// Whether a `!` comes next that may belong to an atom. It binds tighter than the atom's own operators, so
    /// `!a | b` is `(!a) | b`.
    fn may_negate_operand(&self, cursor: &Cursor) -> bool {
        let negations = (0..).take_while(|&distance| cursor.is_at(distance, "!")).count();
        let mut operators = PREFIXES.iter().flat_map(|(_, spellings)| *spellings);
        let is_name = |text: &str| self.dialect == Dialect::Spin && ["G", "F"].contains(&text);
        let mut quantifiers =
            QUANTIFIED.iter().map(|it| it.1).chain(QUANTIFIERS.iter().map(|it| it.1)).flatten();
        let is_quantified =
            self.dialect == Dialect::Ctl && quantifiers.any(|text| cursor.is_at(negations, text));
        negations > 0
            && !is_quantified
            && !operators.any(|text| cursor.is_at(negations, text) && !is_name(text))
    }

    /// Fails where the brackets turn out to be the start of an atom, as in `(x + 1) < y`.
    fn bracketed(&mut self, cursor: &mut Cursor) -> Parsed<Formula<A>> {
        cursor.expect("(")?;
        let inner = self.implication(cursor)?;
        cursor.expect(")")?;
        let binary = TEMPORAL.iter().chain(IMPLICATIONS).flat_map(|(_, spellings)| *spellings);
        let mut followers = binary.chain(AND).chain(OR).chain(&[")", "]", "]]", "}", ";"]);
        match cursor.at_end() || followers.any(|text| cursor.is(text)) {
            true => Ok(inner),
            false => cursor.expected("an operator"),
        }
    }
}
