//! Linear temporal logic over any kind of atom. On its own, its atoms are MCL's.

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
}

/// Each operator with its spellings, first the one that is printed.
const PREFIXES: [(Prefix, &[&str]); 4] = [
    (Prefix::Not, &["!", "not"]),
    (Prefix::Next, &["X", "next"]),
    (Prefix::Always, &["always", "[]", "G"]),
    (Prefix::Eventually, &["eventually", "<>", "F"]),
];
type Level = &'static [(Infix, &'static [&'static str])];
const TEMPORAL: Level = &[
    (Infix::Until, &["U", "until", "stronguntil"]),
    (Infix::WeakUntil, &["W", "weakuntil"]),
    (Infix::Release, &["V", "release", "R"]),
];
const IMPLICATIONS: Level =
    &[(Infix::Implies, &["->", "implies"]), (Infix::Equivalent, &["<->", "equivalent", "equ"])];
const AND: &[&str] = &["&&", "and", "/\\"];
const OR: &[&str] = &["||", "or", "\\/"];

/// A file may define and use MCL's macros.
pub fn parse(sources: &mut Sources, file: FileId) -> Result<Formula<mcl::Term>, Diagnostic> {
    Cursor::new(mcl::expanded_tokens(sources, file)?.0, false)
        .parse_all(|cursor| formula(cursor, Dialect::Pahub, &mut mcl::parser::atom))
}

/// Reads a formula inside another language. `atom` reads an expression that has no `&&`, `||` or `->` outside
/// brackets; `true` and `false` are atoms. The lexicon needs `->` and `<->`, and may have `[]` and `<>`.
pub fn formula<A>(
    cursor: &mut Cursor,
    dialect: Dialect,
    atom: &mut dyn FnMut(&mut Cursor) -> Parsed<A>,
) -> Parsed<Formula<A>> {
    Parser { dialect, atom }.implication(cursor)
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
                text(spelling(&PREFIXES, prefix).unwrap_or_default()),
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
        self.binary(cursor, first, TEMPORAL, Self::unary)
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
            Dialect::Pahub => Ok(join(left, self.binary(cursor, right, level, operand)?)),
        })
    }

    fn unary(&mut self, cursor: &mut Cursor) -> Parsed<Formula<A>> {
        let in_two_tokens = [(Prefix::Always, "[", "]"), (Prefix::Eventually, "<", ">")]
            .into_iter()
            .find(|(_, open, close)| cursor.is(open) && cursor.is_at(1, close))
            .map(|(prefix, ..)| (prefix, cursor.advance(), cursor.advance()).0);
        cursor.nested(|cursor| {
            if in_two_tokens.is_none()
                && self.may_negate_operand(cursor)
                && let Some(atom) = cursor.attempt(&mut *self.atom)?
            {
                return Ok(Formula::Atom(atom));
            }
            if let Some(prefix) = in_two_tokens.or_else(|| self.operator(cursor, &PREFIXES)) {
                return Ok(Formula::Prefix(prefix, Box::new(self.unary(cursor)?)));
            }
            match cursor.attempt(|cursor| self.bracketed(cursor))? {
                Some(inner) => Ok(inner),
                None => (self.atom)(cursor).map(Formula::Atom),
            }
        })
    }

    /// Whether a `!` comes next that may belong to an atom. It binds tighter than the atom's own operators, so
    /// `!a | b` is `(!a) | b`.
    fn may_negate_operand(&self, cursor: &Cursor) -> bool {
        let negations = (0..).take_while(|&distance| cursor.is_at(distance, "!")).count();
        let mut operators = PREFIXES.iter().flat_map(|(_, spellings)| *spellings);
        let is_name = |text: &str| self.dialect == Dialect::Spin && ["G", "F"].contains(&text);
        negations > 0 && !operators.any(|text| cursor.is_at(negations, text) && !is_name(text))
    }

    /// Fails where the brackets turn out to be the start of an atom, as in `(x + 1) < y`.
    fn bracketed(&mut self, cursor: &mut Cursor) -> Parsed<Formula<A>> {
        cursor.expect("(")?;
        let inner = self.implication(cursor)?;
        cursor.expect(")")?;
        let binary = TEMPORAL.iter().chain(IMPLICATIONS).flat_map(|(_, spellings)| *spellings);
        let mut followers = binary.chain(AND).chain(OR).chain(&[")", "}", ";"]);
        match cursor.at_end() || followers.any(|text| cursor.is(text)) {
            true => Ok(inner),
            false => cursor.expected("an operator"),
        }
    }
}
