//! Statements and their sequences.

use pahub_source::{Cursor, Parsed, TokenKind};

use super::{Parser, is_name_at, name, starts_declaration};
use crate::Binary;
use crate::tree::{Block, Expr, ExprKind, Receive, Reference, Statement, StatementKind};

fn ends_sequence(cursor: &Cursor) -> bool {
    cursor.at_end() || cursor.is_any(&["}", "::", "fi", "od"])
}

impl Parser {
    pub(super) fn body(&mut self, cursor: &mut Cursor) -> Parsed<Vec<Statement>> {
        cursor.expect("{")?;
        cursor.closed(|cursor| self.sequence(cursor), "}")
    }

    pub(super) fn sequence(&mut self, cursor: &mut Cursor) -> Parsed<Vec<Statement>> {
        let lines_matter = std::mem::replace(&mut self.lines_matter, true);
        let mut statements = Vec::new();
        while cursor.eat(";") {}
        loop {
            let statement = cursor.nested(|cursor| self.statement(cursor))?;
            let mut is_separated = cursor.peek().starts_line || is_closed(&statement.kind);
            statements.push(statement);
            while cursor.eat(";") || cursor.eat("->") {
                is_separated = true;
            }
            if ends_sequence(cursor) || !is_separated {
                self.lines_matter = lines_matter;
                return Ok(statements);
            }
        }
    }

    fn statement(&mut self, cursor: &mut Cursor) -> Parsed<Statement> {
        let mut labels = Vec::new();
        while is_name_at(cursor, 0) && cursor.is_at(1, ":") && !self.proctypes.contains(&cursor.peek().text) {
            labels.push(name(cursor)?);
            cursor.advance();
        }
        let start = cursor.span();
        let kind = match labels.last() {
            Some(label) if ends_sequence(cursor) || cursor.is(";") => {
                return Ok(Statement { span: label.span, labels, kind: StatementKind::Skip });
            }
            _ => self.unlabelled(cursor)?,
        };
        let span = cursor.since(start);
        if !cursor.eat("unless") {
            return Ok(Statement { labels, kind, span });
        }
        let escape = cursor.nested(|cursor| self.statement(cursor))?;
        let kind = StatementKind::Unless(Box::new([Statement { labels: Vec::new(), kind, span }, escape]));
        Ok(Statement { labels, kind, span })
    }

    fn unlabelled(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        if starts_declaration(cursor) {
            return self.declaration(cursor).map(StatementKind::Declare);
        }
        Ok(if cursor.eat("if") {
            self.choice(cursor, "fi")?
        } else if cursor.eat("do") {
            self.choice(cursor, "od")?
        } else if cursor.eat("atomic") {
            StatementKind::Block(Block::Atomic, self.body(cursor)?)
        } else if cursor.eat("d_step") {
            StatementKind::Block(Block::Deterministic, self.body(cursor)?)
        } else if cursor.is("{") {
            StatementKind::Block(Block::Plain, self.body(cursor)?)
        } else if cursor.eat("inline") {
            StatementKind::Inline(None, self.body(cursor)?)
        } else if cursor.eat("for") {
            self.iteration(cursor)?
        } else if cursor.eat("select") {
            self.selection(cursor)?
        } else if cursor.eat("xr") || cursor.eat("xs") {
            StatementKind::Exclusive(cursor.separated(",", |cursor| self.reference(cursor))?)
        } else {
            self.simple(cursor)?
        })
    }

    fn simple(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        Ok(if cursor.eat("skip") {
            StatementKind::Skip
        } else if cursor.eat("else") {
            StatementKind::Else
        } else if cursor.eat("break") {
            StatementKind::Break
        } else if cursor.eat("goto") {
            StatementKind::Goto(name(cursor)?)
        } else if cursor.eat("return") {
            StatementKind::Return(self.expr(cursor)?)
        } else if cursor.eat("assert") {
            StatementKind::Assert(self.expr(cursor)?)
        } else if cursor.eat("printm") {
            StatementKind::Print("\"%e\"".to_owned(), vec![self.bracketed(cursor)?])
        } else if cursor.eat("printf") {
            cursor.expect("(")?;
            let format = cursor.take(TokenKind::String, "a string")?.text;
            let mut values = Vec::new();
            while cursor.eat(",") {
                values.push(self.enclosed(cursor)?);
            }
            cursor.expect(")")?;
            StatementKind::Print(format, values)
        } else if cursor.eat("set_priority") {
            let [pid, priority] = self.pair(cursor, "(", ",")?;
            StatementKind::SetPriority(pid, priority)
        } else {
            match self.expr(cursor)? {
                Expr { kind: ExprKind::Reference(reference), span } => {
                    match self.operation(cursor, &reference)? {
                        Some(kind) => kind,
                        None => StatementKind::Condition(Expr { kind: ExprKind::Reference(reference), span }),
                    }
                }
                condition => StatementKind::Condition(condition),
            }
        })
    }

    /// What is done to a variable at the start of a statement, if anything.
    fn operation(&mut self, cursor: &mut Cursor, reference: &Reference) -> Parsed<Option<StatementKind>> {
        let target = reference.clone();
        let is_new_line = self.is_new_line(cursor);
        Ok(Some(if cursor.eat("=") {
            match cursor.eat("inline") {
                true => StatementKind::Inline(Some(target), self.body(cursor)?),
                false => StatementKind::Assign(target, self.expr(cursor)?),
            }
        } else if cursor.eat("++") {
            StatementKind::Count(target, Binary::Add)
        } else if cursor.eat("--") {
            StatementKind::Count(target, Binary::Subtract)
        } else if (cursor.is("!") || cursor.is("!!")) && !is_new_line {
            let is_sorted = cursor.advance().text == "!!";
            StatementKind::Send { channel: target, is_sorted, values: self.message(cursor, Self::expr)? }
        } else if cursor.is("?") || cursor.is("??") {
            let is_random = cursor.advance().text == "??";
            let keeps = cursor.eat("<");
            let arguments = self.message(cursor, Self::unary)?;
            if keeps {
                cursor.expect(">")?;
            }
            StatementKind::Receive { receive: Receive { channel: target, is_random, arguments }, keeps }
        } else if cursor.is("(") && !is_new_line {
            let message = format!("there is no inline `{target}`");
            return cursor.refuse_at(message, target.span(), "none of this name is defined before this call");
        } else {
            return Ok(None);
        }))
    }

    fn choice(&mut self, cursor: &mut Cursor, close: &'static str) -> Parsed<StatementKind> {
        cursor.expect("::")?;
        let options = cursor.separated("::", |cursor| self.sequence(cursor))?;
        cursor.expect(close)?;
        Ok(StatementKind::Choice { repeats: close == "od", options })
    }

    /// Two expressions, up to a closing bracket.
    fn pair(&mut self, cursor: &mut Cursor, open: &'static str, between: &'static str) -> Parsed<[Expr; 2]> {
        cursor.expect(open)?;
        let first = self.enclosed(cursor)?;
        cursor.expect(between)?;
        let second = self.enclosed(cursor)?;
        cursor.expect(")")?;
        Ok([first, second])
    }

    fn iteration(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        cursor.expect("(")?;
        let variable = self.reference(cursor)?;
        if !cursor.eat("in") {
            let bounds = self.pair(cursor, ":", "..")?;
            return Ok(StatementKind::ForRange(variable, Box::new(bounds), self.body(cursor)?));
        }
        let collection = self.reference(cursor)?;
        cursor.expect(")")?;
        Ok(StatementKind::ForIn(variable, collection, self.body(cursor)?))
    }

    fn selection(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        cursor.expect("(")?;
        let variable = self.reference(cursor)?;
        let is_word = variable.bare().is_some_and(|name| !name.contains('_'));
        let is_plain = is_word
            && [1, 3].iter().all(|&distance| cursor.ahead(distance).kind == TokenKind::Number)
            && cursor.is_at(2, "..")
            && cursor.is_at(4, ")");
        Ok(StatementKind::Select { variable, bounds: Box::new(self.pair(cursor, ":", "..")?), is_plain })
    }
}

/// Whether the next statement may follow without a separator.
fn is_closed(kind: &StatementKind) -> bool {
    use StatementKind::{Block, Choice, Else, ForIn, ForRange, Inline, Unless};
    matches!(kind, Block(..) | Choice { .. } | Else | ForIn(..) | ForRange(..) | Inline(..) | Unless(_))
}
