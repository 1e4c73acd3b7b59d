//! Behaviour expressions. A prefix operator reaches as far right as it can, even across the `||` of a `par`.

use pahub_source::{Cursor, Ident, Parsed, TokenKind};

use super::{Grammar, enclosed, is_keyword, method_and_tool, relation, string, word};
use crate::ast::{Abstraction, Alphabet, Behaviour, Common, Labels, Meeting, Mode, Renaming, Word};

const MODES: &[&str] = &["total", "partial", "gate", "single", "multiple", "label"];

fn words(c: &mut Cursor) -> Parsed<Vec<Word>> {
    Ok(c.attempt(|c| c.separated(",", |c| word(c, "a label")))?.unwrap_or_default())
}

fn labels(c: &mut Cursor) -> Parsed<Labels> {
    if c.eat("using") {
        return string(c, "a file").map(Labels::File);
    }
    let all_but = c.eat("all");
    let words = if !all_but || c.eat("but") { words(c)? } else { Vec::new() };
    Ok(Labels::Listed { all_but, words })
}

fn meetings(c: &mut Cursor) -> Parsed<Vec<Meeting>> {
    c.separated(",", |c| Ok((word(c, "a gate")?, c.optional("#", |c| word(c, "a number"))?)))
}

fn meetings_before(c: &mut Cursor, mark: &'static str) -> Parsed<Option<Vec<Meeting>>> {
    c.attempt(|c| c.closed(meetings, mark))
}

/// Whether a list and its arrow follow the `||` here, which then can only part two branches.
fn precedes_list(c: &mut Cursor) -> bool {
    c.sees(|c| c.expect("||").and_then(|()| c.closed(meetings, "->")))
}

/// What follows `|[`.
fn bracketed_gates(c: &mut Cursor) -> Parsed<Vec<Word>> {
    let gates = words(c)?;
    c.expect_all(&["]", "|"])?;
    Ok(gates)
}

fn vector(c: &mut Cursor) -> Parsed<(Vec<Option<Word>>, Word)> {
    let parts = c.separated("*", |c| if c.eat("_") { Ok(None) } else { word(c, "a label").map(Some) })?;
    c.expect("->")?;
    Ok((parts, word(c, "a label")?))
}

fn alphabet(c: &mut Cursor) -> Parsed<Alphabet> {
    if c.eat("using") {
        return string(c, "a file").map(Alphabet::File);
    }
    c.expect("with")?;
    if !c.is_at(1, "labels") {
        return words(c).map(Alphabet::Listed);
    }
    let count = word(c, "a number")?;
    c.advance();
    Ok(Alphabet::Numbered(count, c.separated(",", |c| word(c, "a label"))?))
}

impl Grammar<'_> {
    pub(super) fn behaviour(&self, c: &mut Cursor) -> Parsed<Behaviour> {
        self.parallel(c, false)
    }

    fn parallel(&self, c: &mut Cursor, is_branch: bool) -> Parsed<Behaviour> {
        c.nested(|c| {
            let left = self.operand(c)?;
            let left = self.restrictions(c, left)?;
            let common = if c.eat("|||") {
                Common::Listed(Vec::new())
            } else if c.eat("|[") {
                Common::Listed(bracketed_gates(c)?.into_iter().map(|gate| (gate, None)).collect())
            } else if !is_branch && c.is("||") && !precedes_list(c) {
                c.advance();
                Common::All
            } else {
                return Ok(left);
            };
            let branches = vec![(Vec::new(), left), (Vec::new(), self.parallel(c, is_branch)?)];
            Ok(Behaviour::Par(None, common, branches))
        })
    }

    fn restrictions(&self, c: &mut Cursor, body: Behaviour) -> Parsed<Behaviour> {
        let Some(operator) = c.skip_any(&["-||", "-|||", "-|["]) else { return Ok(body) };
        let words = if operator == "-|[" { bracketed_gates(c)? } else { Vec::new() };
        let synchronised = Labels::Listed { all_but: operator == "-||", words };
        let user = c.eat("?");
        let restricted = Abstraction { mode: None, user, interface: self.operand(c)?, synchronised, body };
        c.nested(|c| self.restrictions(c, Behaviour::Abstraction(Box::new(restricted))))
    }

    /// The operand of a prefix operator, after its keyword.
    fn body(&self, c: &mut Cursor, keyword: &'static str) -> Parsed<Box<Behaviour>> {
        c.expect(keyword)?;
        self.behaviour(c).map(Box::new)
    }

    fn closed_body(&self, c: &mut Cursor, operator: &str) -> Parsed<Box<Behaviour>> {
        let body = self.body(c, "in")?;
        if c.is("end") && c.is_at(1, operator) {
            c.advance();
            c.advance();
        }
        Ok(body)
    }

    fn operand(&self, c: &mut Cursor) -> Parsed<Behaviour> {
        if c.peek().kind == TokenKind::String {
            let name = enclosed(c);
            if !c.skip(":") {
                return Ok(Behaviour::Named(name));
            }
            let process =
                if c.peek().kind == TokenKind::String { enclosed(c) } else { self.instantiation(c)? };
            return Ok(Behaviour::Process(Some(name), process));
        }
        if c.peek().kind == TokenKind::Word && !is_keyword(&c.peek().text) {
            let name = self.instantiation(c)?;
            return Ok(if self.is_network { Behaviour::Named(name) } else { Behaviour::Process(None, name) });
        }
        Ok(match c.skip_any(&["(", "stop", "generation", "chaos", "bag", "fifo", "refined"]) {
            Some("(") => c.closed(|c| self.behaviour(c), ")")?,
            Some("stop") => Behaviour::Stop,
            Some("generation") => Behaviour::Generation(self.body(c, "of")?),
            Some("chaos") => Behaviour::Chaos(alphabet(c)?),
            Some("refined") => {
                c.eat("user");
                c.expect("abstraction")?;
                let neighbours = if c.is("using") { Vec::new() } else { words(c)? };
                let interface = c.is("using").then(|| self.body(c, "using")).transpose()?;
                Behaviour::Refined(neighbours, interface, self.body(c, "of")?)
            }
            Some(store) => Behaviour::Store(store, word(c, "a number")?, alphabet(c)?),
            None => self.operator(c)?,
        })
    }

    /// The operators that may have a mode.
    fn operator(&self, c: &mut Cursor) -> Parsed<Behaviour> {
        let start = c.span();
        let strategy = match c.skip_any(&["leaf", "root", "node", "smart"]) {
            Some("root") if c.eat("leaf") => Some("root leaf"),
            strategy => strategy,
        };
        let mode = c.skip_any(MODES);
        let keywords = ["hide", "cut", "rename", "prio", "par", "user", "abstraction"];
        Ok(match strategy.is_none().then(|| c.skip_any(&keywords)).flatten() {
            Some("hide") => Behaviour::Hide(mode, labels(c)?, self.closed_body(c, "hide")?),
            Some("cut") => Behaviour::Cut(mode, labels(c)?, self.closed_body(c, "cut")?),
            Some("prio") => {
                Behaviour::Priority(mode, c.separated(">", labels)?, self.closed_body(c, "prio")?)
            }
            Some("rename") => {
                let rule = |c: &mut Cursor| {
                    Ok((word(c, "a label")?, c.expect("->").and_then(|()| word(c, "a label"))?))
                };
                let renaming = match c.eat("using") {
                    true => Renaming::File(string(c, "a file")?),
                    false => Renaming::Rules(c.separated(",", rule)?),
                };
                Behaviour::Rename(mode, renaming, self.closed_body(c, "rename")?)
            }
            Some("par") => self.par(c, mode)?,
            Some(first) => self.abstraction(c, mode, first == "user")?,
            None => {
                let variant = c.skip_any(&["probabilistic", "stochastic"]);
                let relation = relation(c)?.or(variant.map(|text| Ident::new(text, start)));
                if c.span().start == start.start && !c.is("reduction") {
                    return c.expected("a behaviour");
                }
                c.expect("reduction")?;
                method_and_tool(c)?;
                Behaviour::Reduction(strategy, relation, self.body(c, "of")?)
            }
        })
    }

    fn abstraction(&self, c: &mut Cursor, mode: Mode, user: bool) -> Parsed<Behaviour> {
        if user {
            c.expect("abstraction")?;
        }
        let interface = self.behaviour(c)?;
        let synchronised =
            if c.eat("sync") { labels(c)? } else { Labels::Listed { all_but: true, words: vec![] } };
        let body = *self.body(c, "of")?;
        Ok(Behaviour::Abstraction(Box::new(Abstraction { mode, user, interface, synchronised, body })))
    }

    fn par(&self, c: &mut Cursor, mode: Mode) -> Parsed<Behaviour> {
        let common = if c.eat("using") {
            Common::Vectors(c.closed(|c| c.separated(",", vector), "in")?)
        } else if c.eat("all") {
            c.expect("in").map(|()| Common::All)?
        } else {
            Common::Listed(meetings_before(c, "in")?.unwrap_or_default())
        };
        let has_lists = !matches!(common, Common::Vectors(_));
        let branches = c.separated("||", |c| {
            let own = if has_lists { meetings_before(c, "->")? } else { None };
            Ok((own.unwrap_or_default(), self.parallel(c, true)?))
        })?;
        c.expect_all(&["end", "par"])?;
        if let Common::Vectors(vectors) = &common
            && let Some((parts, result)) = vectors.iter().find(|(parts, _)| parts.len() != branches.len())
        {
            let message =
                format!("a vector has {} places, and its `par` {} operands", parts.len(), branches.len());
            return c.refuse_at(message, result.ident().span, "it has this result");
        }
        Ok(Behaviour::Par(mode, common, branches))
    }

    /// A name with its gates and values, which are left to the language of the process.
    fn instantiation(&self, c: &mut Cursor) -> Parsed<Ident> {
        let start = c.ident("a process", &[])?.span;
        for (open, close) in [("[", "]"), ("(", ")")] {
            let mut depth = 0;
            while depth > 0 || c.is(open) {
                if c.at_end() || c.is(";") {
                    c.expect(close)?;
                }
                depth += i32::from(c.is(open)) - i32::from(c.is(close));
                c.advance();
                if depth == 0 {
                    break;
                }
            }
        }
        let span = c.since(start);
        Ok(Ident::new(&self.text[span.start as usize..span.end as usize], span))
    }
}
