//! Statements.

mod behaviour;

use pahub_source::{Cursor, Diagnostic, FileId, Ident, Parsed, Sources, Span, TokenKind, tokenize};

use crate::ast::{Behaviour, Property, Question, Statement, StatementKind as Kind, Word};
use crate::tokens::LEXICON;

const KEYWORDS: &str = "abstraction all bag branching but chaos check comparison cut deadlock divbranching end \
    expected fifo gate generation hide in is label labels leaf livelock multiple node observational of par partial \
    prio probabilistic property reduction refined rename result root safety single smart stochastic stop strong \
    sync tau total trace user using verify weak with";

pub fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == word)
}

struct Grammar<'a> {
    text: &'a str,
    /// In EXP a bare name is a file.
    is_network: bool,
}

pub fn parse(sources: &Sources, file: FileId) -> Result<Vec<Statement>, Diagnostic> {
    let text = sources.text(file);
    let grammar = Grammar { text: &text, is_network: false };
    let script = Cursor::new(tokenize(file, &text, &LEXICON)?, false).parse_all(|c| grammar.statements(c))?;
    resolve_checks(&script, &mut Vec::new())?;
    Ok(script)
}

pub fn parse_network(sources: &Sources, file: FileId) -> Result<Behaviour, Diagnostic> {
    let text = sources.text(file);
    Cursor::new(tokenize(file, &text, &LEXICON)?, false).parse_all(|c| {
        if let Some(language) = c.skip_any(&["ccs", "csp", "mcrl"]) {
            let message = format!("the `{language}` dialect of EXP is not supported");
            return c.refuse_at(message, c.since(c.span()), "only the operators of LOTOS and of `par` are");
        }
        c.skip_any(&["lotos", "elotos"]);
        c.skip_any(&["behaviour", "behavior"]);
        Grammar { text: &text, is_network: true }.behaviour(c)
    })
}

/// A `check` names a property whose definition has ended, so no property can check itself.
fn resolve_checks<'a>(statements: &'a [Statement], known: &mut Vec<&'a Property>) -> Result<(), Diagnostic> {
    for statement in statements {
        match &statement.kind {
            Kind::Property(property) => {
                resolve_checks(&property.body, known)?;
                let is_checked =
                    |other: &&&Property| other.name == property.name && !other.parameters.is_empty();
                if let Some(first) = known.iter().find(is_checked) {
                    let error = Diagnostic::error(format!("property `{}` is defined twice", first.name.text));
                    return Err(error.at(property.name.span, "again here").at(first.name.span, "first here"));
                }
                known.push(property);
            }
            Kind::Check(name, arguments) => {
                let Some(property) = known.iter().rfind(|property| property.name == *name) else {
                    let error = Diagnostic::error(format!("unknown property `{}`", name.text));
                    let names = known.iter().map(|property| &*property.name.text);
                    return Err(error.at(name.span, "not defined above").suggesting(&name.text, names));
                };
                let wanted = property.parameters.len();
                let given = arguments.len();
                if wanted == 0 || wanted != given {
                    let error =
                        Diagnostic::error(format!("property `{}` has {wanted} parameter(s)", name.text));
                    let caption =
                        if wanted == 0 { "it runs where it is defined" } else { "wrong number of values" };
                    return Err(error.at(name.span, caption));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// What lies between the first and the last character of the next token.
fn enclosed(c: &mut Cursor) -> Ident {
    let token = c.advance();
    Ident::new(&token.text[1..token.text.len() - 1], token.span)
}

fn string(c: &mut Cursor, what: &'static str) -> Parsed<Ident> {
    if c.peek().kind == TokenKind::String { Ok(enclosed(c)) } else { c.expected(what) }
}

fn word(c: &mut Cursor, what: &'static str) -> Parsed<Word> {
    match c.peek().kind {
        TokenKind::String => Ok(Word::Quoted(enclosed(c))),
        TokenKind::Quoted if c.peek().text.starts_with('{') => Ok(Word::List(enclosed(c))),
        TokenKind::Word | TokenKind::Number if !c.is_any(&["in", "end", "of"]) => {
            Ok(Word::Bare(c.advance().into()))
        }
        _ => c.expected(what),
    }
}

fn relation(c: &mut Cursor) -> Parsed<Option<Ident>> {
    let start = c.span();
    let simple = ["strong", "branching", "divbranching", "observational", "safety", "trace"];
    let text = if let Some(name) = c.skip_any(&simple) {
        name.to_owned()
    } else if c.skip("weak") {
        c.expect("trace")?;
        "weak trace".to_owned()
    } else if !c.skip("tau") {
        return Ok(None);
    } else if c.eat("*") {
        c.expect_all(&[".", "a"])?;
        "tau*.a".to_owned()
    } else {
        c.expect("-")?;
        let Some(kind) = c.skip_any(&["confluence", "compression", "divergence"]) else {
            return c.expected("`confluence`, `compression` or `divergence`");
        };
        format!("tau-{kind}")
    };
    let variant = c.skip_any(&["probabilistic", "stochastic"]);
    Ok(Some(Ident { text: variant.map_or(text, str::to_owned), span: c.since(start) }))
}

fn method_and_tool(c: &mut Cursor) -> Parsed<()> {
    if c.eat("using") {
        c.ident("a method", &[])?;
    }
    if c.eat("with") { c.ident("a tool", &[]).map(drop) } else { Ok(()) }
}

/// The text after `|=`, less the method and the tool at its start, unless that says that it is XTL.
fn formula(c: &mut Cursor) -> Ident {
    let token = c.advance();
    let mut text = token.text["|=".len()..].trim();
    for keyword in ["using", "with"] {
        if let Some(rest) = text
            .strip_prefix(keyword)
            .filter(|rest| rest.starts_with(char::is_whitespace) && !rest.trim_start().starts_with("xtl"))
        {
            text =
                rest.trim_start().trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').trim_start();
        }
    }
    let end = token.span.start + token.text.trim_end().len() as u32;
    Ident::new(text, Span { start: end - text.len() as u32, end, ..token.span })
}

fn starts_pragma(c: &Cursor, opener: &str) -> bool {
    c.peek().kind == TokenKind::Pragma && c.peek().text.starts_with(opener)
}

impl Grammar<'_> {
    fn statements(&self, c: &mut Cursor) -> Parsed<Vec<Statement>> {
        let mut statements = Vec::new();
        while !c.at_end() && !c.is("end") {
            let start = c.span();
            let kind = c.nested(|c| self.statement(c))?;
            let mut statement = Statement { span: c.since(start), ..kind.into() };
            let mut is_closed = c.eat(";") || matches!(statement.kind, Kind::Shell(_) | Kind::Property(_));
            if matches!(statement.kind, Kind::Shell(_) | Kind::Ask(..))
                && (c.is("result") || c.is("expected"))
            {
                if c.eat("result") {
                    statement.result = Some(c.ident("a variable", &[])?);
                    is_closed = c.eat(";");
                }
                if c.eat("expected") {
                    statement.expected = Some(word(c, "a value")?);
                    is_closed = c.eat(";");
                }
            }
            if !(is_closed || c.at_end() || c.is("end") || starts_pragma(c, "%")) {
                c.expect(";")?;
            }
            statements.push(statement);
        }
        Ok(statements)
    }

    fn statement(&self, c: &mut Cursor) -> Parsed<Kind> {
        if starts_pragma(c, "%") {
            return Ok(Kind::Shell(c.advance().text[1..].to_owned()));
        }
        if c.eat("property") {
            return self.property(c).map(Kind::Property);
        }
        if c.eat("check") {
            let name = c.ident("a property", &[])?;
            let arguments = c.optional_list("(", ")", |c| word(c, "a value"))?;
            return Ok(Kind::Check(name, arguments));
        }
        let target = (c.peek().kind == TokenKind::String && c.is_at(1, "=")).then(|| enclosed(c));
        if target.is_some() {
            c.advance();
        }
        if let Some(question) = self.question(c)? {
            return Ok(Kind::Ask(target, question));
        }
        let behaviour = self.behaviour(c)?;
        match target {
            _ if starts_pragma(c, "|=") => Ok(Kind::Ask(target, Question::Formula(formula(c), behaviour))),
            Some(file) => Ok(Kind::Assign(file, behaviour)),
            None => c.expected("`|=`"),
        }
    }

    fn property(&self, c: &mut Cursor) -> Parsed<Property> {
        let name = c.ident("the name of a property", &["is"])?;
        let parameters = c.optional_list("(", ")", |c| c.ident("a parameter", &[]))?;
        let mut comments = Vec::new();
        while c.peek().kind == TokenKind::String {
            comments.push(enclosed(c));
        }
        c.expect("is")?;
        let body = self.statements(c)?;
        c.expect_all(&["end", "property"])?;
        Ok(Property { name, parameters, comments, body })
    }

    /// Any question but an inline formula.
    fn question(&self, c: &mut Cursor) -> Parsed<Option<Question>> {
        if c.eat("verify") {
            let file = string(c, "a file")?;
            method_and_tool(c)?;
            c.expect("in")?;
            return Ok(Some(Question::Verify(file, self.behaviour(c)?)));
        }
        if let Some(sought) = c.skip_any(&["deadlock", "livelock"]) {
            method_and_tool(c)?;
            c.expect("of")?;
            let question = if sought == "deadlock" { Question::Deadlock } else { Question::Livelock };
            return Ok(Some(question(self.behaviour(c)?)));
        }
        let Some(relation) = c.attempt(|c| c.closed(relation, "comparison"))? else {
            return Ok(None);
        };
        method_and_tool(c)?;
        let left = self.behaviour(c)?;
        let Some(sign) = c.skip_any(&["==", "<=", ">="]) else { return c.expected("`==`, `<=` or `>=`") };
        Ok(Some(Question::Comparison(relation, sign, Box::new([left, self.behaviour(c)?]))))
    }
}
