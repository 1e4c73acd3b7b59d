//! Modules and their definitions.

mod expression;
mod statement;

use std::cell::RefCell;

use pahub_source::{Cursor, Diagnostic, FileId, Ident, Parsed, Sources, Span, TokenKind, tokenize};

use crate::ast::{
    Assertion, Call, Channel, Constructor, Declaration, Definition, Mode, Module, Pragma, Routine, Statement,
    TypeDefinition, TypeForm,
};
use crate::lexicon::{KEYWORDS, LEXICON, is_operator};

pub(crate) use expression::is_connective;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precedence {
    /// `**`, then products, sums, comparisons and Boolean operators.
    #[default]
    New,
    /// One level for all infix operators, from left to right, as in 2020.
    Old,
}

/// The rules of LNT. A language that embeds LNT's expressions calls them on its own tokens.
pub struct Grammar {
    precedence: Precedence,
    reserved: &'static [&'static str],
    /// Expressions that the two precedences read differently.
    dialect_dependent: RefCell<Vec<Span>>,
}

pub fn parse(sources: &Sources, file: FileId) -> Result<Module, Diagnostic> {
    Grammar::new(Precedence::New, KEYWORDS).parse_file(sources, file, Grammar::module)
}

/// Parses a module, and warns if its meaning depends on the precedence.
pub(crate) fn parse_module(
    sources: &Sources,
    file: FileId,
    precedence: Precedence,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Module> {
    let grammar = Grammar::new(precedence, KEYWORDS);
    let module = grammar.parse_file(sources, file, Grammar::module).map_err(|e| diagnostics.push(e)).ok()?;
    diagnostics.extend(grammar.precedence_warning());
    Some(module)
}

/// Parses the text of `--root`.
pub(crate) fn parse_instantiation(sources: &Sources, file: FileId) -> Result<Call, Diagnostic> {
    Grammar::new(Precedence::New, KEYWORDS).parse_file(sources, file, Grammar::call)
}

/// Parses the value of `--set`.
pub(crate) fn parse_expression(
    sources: &Sources,
    file: FileId,
    precedence: Precedence,
) -> Result<crate::ast::Expr, Diagnostic> {
    Grammar::new(precedence, KEYWORDS).parse_file(sources, file, Grammar::expression)
}

/// Parses several modules in one file.
pub(crate) fn parse_templates(sources: &Sources, file: FileId) -> Result<Vec<Module>, Diagnostic> {
    Grammar::new(Precedence::New, KEYWORDS).parse_file(sources, file, |grammar, c| {
        std::iter::from_fn(|| (!c.at_end()).then(|| grammar.module(c))).collect()
    })
}

impl Grammar {
    pub fn new(precedence: Precedence, reserved: &'static [&'static str]) -> Grammar {
        Grammar { precedence, reserved, dialect_dependent: RefCell::default() }
    }

    /// Keywords are in lower case today, so `STOP` may be a gate. Before 2020 they could be in any case.
    fn parse_file<T>(
        &self,
        sources: &Sources,
        file: FileId,
        rule: fn(&Grammar, &mut Cursor) -> Parsed<T>,
    ) -> Result<T, Diagnostic> {
        let tokens = tokenize(file, &sources.text(file), &LEXICON)?;
        let read = |ignore_case| {
            self.dialect_dependent.take();
            Cursor::new(tokens.clone(), ignore_case).parse_all(|c| rule(self, c))
        };
        let reach = |error: &Diagnostic| error.labels.first().map(|(span, _)| span.start);
        read(false).or_else(|new| read(true).map_err(|old| if reach(&old) > reach(&new) { old } else { new }))
    }

    fn precedence_warning(&self) -> Option<Diagnostic> {
        const MOST_PLACES: usize = 5;
        let places = self.dialect_dependent.take();
        let (caption, note) = match self.precedence {
            Precedence::New => ("read with today's precedence", "`--old-precedence` chooses that of 2020"),
            Precedence::Old => {
                ("read from left to right", "today, products bind tighter than sums, and so on")
            }
        };
        let count = places.len();
        let message = format!("the old and the new precedence of LNT differ on {count} expression(s)");
        let warning = Diagnostic::warning(message).with_note(format!("{note}; parentheses suit both"));
        (count > 0).then(|| places.iter().take(MOST_PLACES).fold(warning, |w, &span| w.at(span, caption)))
    }

    fn name(&self, c: &mut Cursor, what: &'static str) -> Parsed<Ident> {
        c.ident(what, self.reserved)
    }

    fn names(&self, c: &mut Cursor, what: &'static str) -> Parsed<Vec<Ident>> {
        c.separated(",", |c| self.name(c, what))
    }

    /// A word, a number or an operator. The underscores of an infix definition `_op_` are dropped.
    fn function_name(&self, c: &mut Cursor) -> Parsed<Ident> {
        let token = c.peek();
        if token.kind == TokenKind::Number || token.kind == TokenKind::Symbol && is_operator(&token.text) {
            return Ok(c.advance().into());
        }
        let name = self.name(c, "a name")?;
        let infix = name.text.strip_prefix('_').and_then(|rest| rest.strip_suffix('_'));
        Ok(Ident::new(infix.filter(|op| !op.is_empty()).unwrap_or(&name.text), name.span))
    }

    fn module(&self, c: &mut Cursor) -> Parsed<Module> {
        // The data files of PIC may be bare definitions.
        if !c.eat("module") {
            let definitions = self.definitions(c)?;
            return match definitions.is_empty() {
                true => c.expected("a definition"),
                false => Ok(Module { definitions, ..Module::default() }),
            };
        }
        let name = self.name(c, "the module's name")?;
        let imports = c.optional_list("(", ")", |c| self.name(c, "a module"))?;
        let with = self.with_clause(c)?;
        c.expect("is")?;
        let pragmas = self.pragmas(c)?;
        let definitions = self.definitions(c)?;
        c.expect_all(&["end", "module"])?;
        Ok(Module { name, imports, with, pragmas, definitions, ..Module::default() })
    }

    fn definitions(&self, c: &mut Cursor) -> Parsed<Vec<Definition>> {
        let mut definitions = Vec::new();
        loop {
            definitions.push(if c.eat("type") {
                Definition::Type(self.type_definition(c)?)
            } else if c.eat("channel") {
                Definition::Channel(self.channel(c)?)
            } else if c.eat("function") {
                Definition::Function(self.routine(c, "function")?)
            } else if c.eat("process") {
                Definition::Process(self.routine(c, "process")?)
            } else {
                return Ok(definitions);
            });
        }
    }

    fn with_clause(&self, c: &mut Cursor) -> Parsed<Vec<Ident>> {
        if !c.eat("with") {
            return Ok(Vec::new());
        }
        c.separated(",", |c| {
            let name = if c.peek().kind == TokenKind::String {
                let token = c.advance();
                Ident::new(token.text.trim_matches(['"', '_']), token.span)
            } else {
                self.function_name(c)?
            };
            self.pragmas(c).map(|_| name)
        })
    }

    fn pragmas(&self, c: &mut Cursor) -> Parsed<Vec<Pragma>> {
        let mut pragmas = Vec::new();
        while c.skip("!") {
            let mut name = c.ident("a pragma", &[])?;
            name.text.make_ascii_lowercase();
            let mut arguments = Vec::new();
            while !["external", "list", "virtual", "pointer", "nopointer"].contains(&&*name.text) {
                let sign = if c.is("-") || c.is("+") { c.advance().text } else { String::new() };
                if !matches!(c.peek().kind, TokenKind::Number | TokenKind::String) {
                    return c.expected("the pragma's value");
                }
                arguments.push(sign + &c.advance().text);
                if !c.is(",") || c.ahead(1).kind != TokenKind::String {
                    break;
                }
                c.advance();
            }
            pragmas.push(Pragma { name, arguments });
        }
        Ok(pragmas)
    }

    fn type_definition(&self, c: &mut Cursor) -> Parsed<TypeDefinition> {
        let name = self.name(c, "the type's name")?;
        c.expect("is")?;
        let mut pragmas = self.pragmas(c)?;
        let form = self.type_form(c)?;
        pragmas.extend(self.pragmas(c)?);
        let with = self.with_clause(c)?;
        c.expect_all(&["end", "type"])?;
        Ok(TypeDefinition { comment: Vec::new(), name, pragmas, form, with })
    }

    fn type_form(&self, c: &mut Cursor) -> Parsed<TypeForm> {
        let of = |c: &mut Cursor| c.expect("of").and_then(|()| self.name(c, "a type"));
        let bounds = |c: &mut Cursor| {
            let low = self.primary(c)?;
            if !c.eat("..") {
                c.expect("...")?;
            }
            Ok((low, self.primary(c)?))
        };
        let sorted = c.is("sorted") && c.is_at(2, "of") && c.eat("sorted");
        if (c.is("list") || c.is("set")) && c.is_at(1, "of") {
            let set = c.advance().text.eq_ignore_ascii_case("set");
            Ok(TypeForm::Collection { set, sorted, element: of(c)? })
        } else if c.eat("array") {
            c.expect("[")?;
            let (low, high) = bounds(c)?;
            c.expect("]")?;
            Ok(TypeForm::Array { low, high, element: of(c)? })
        } else if c.is("range") && ![",", "(", "end", "with"].iter().any(|next| c.is_at(1, next)) {
            c.advance();
            let (low, high) = bounds(c)?;
            Ok(TypeForm::Range { low, high, base: of(c)? })
        } else if c.is_at(1, ":") {
            let variable = self.name(c, "a variable")?;
            c.advance();
            Ok(TypeForm::Predicate { variable, base: self.name(c, "a type")?, condition: self.condition(c)? })
        } else if c.is("end") || c.is("with") {
            Ok(TypeForm::Constructors(Vec::new()))
        } else {
            c.separated(",", |c| self.constructor(c)).map(TypeForm::Constructors)
        }
    }

    fn constructor(&self, c: &mut Cursor) -> Parsed<Constructor> {
        let name = self.function_name(c)?;
        let fields = c.optional_list("(", ")", |c| self.group(c))?.concat();
        Ok(Constructor { name, fields, pragmas: self.pragmas(c)? })
    }

    /// `X, Y: T`
    fn group(&self, c: &mut Cursor) -> Parsed<Vec<Declaration>> {
        let names = self.names(c, "a name")?;
        // Events could go without a channel before 2015.
        let of = match c.is("]") || c.is("in") {
            true => Ident::generated("any"),
            false => c.expect(":").and_then(|()| c.ident("a type or channel", &["end", "in", "is"]))?,
        };
        Ok(names.into_iter().map(|name| Declaration { name, of: of.clone() }).collect())
    }

    fn declarations(&self, c: &mut Cursor) -> Parsed<Vec<Declaration>> {
        Ok(c.separated(",", |c| self.group(c))?.concat())
    }

    fn channel(&self, c: &mut Cursor) -> Parsed<Channel> {
        let name = self.name(c, "the channel's name")?;
        c.expect("is")?;
        let offer = |c: &mut Cursor| {
            let first = self.name(c, "a type")?;
            Ok(if c.eat(":") { (Some(first), self.name(c, "a type")?) } else { (None, first) })
        };
        let mut profiles = c.separated(",", |c| c.list("(", ")", offer))?;
        // In `(X, Y: T)` the bare `X` is a name, not a type.
        for profile in &mut profiles {
            for at in (1..profile.len()).rev() {
                if profile[at].0.is_some() && profile[at - 1].0.is_none() {
                    profile[at - 1] = (Some(profile[at - 1].1.clone()), profile[at].1.clone());
                }
            }
        }
        c.expect_all(&["end", "channel"])?;
        Ok(Channel { name, profiles })
    }

    fn routine(&self, c: &mut Cursor, keyword: &'static str) -> Parsed<Routine> {
        let mut routine = Routine { name: self.function_name(c)?, ..Routine::default() };
        let events = c.optional_list("[", "]", |c| {
            c.eat("raise");
            self.group(c)
        });
        routine.events = events?.concat();
        routine.parameters = c.optional_list("(", ")", |c| self.parameters(c))?.concat();
        if keyword == "function" && c.eat(":") {
            routine.result = Some(self.name(c, "a type")?);
        }
        if c.eat("raises") {
            routine.events.extend(self.declarations_of_exceptions(c)?);
        }
        c.expect("is")?;
        routine.pragmas = self.pragmas(c)?;
        while is_contextual(c, "require") || is_contextual(c, "ensure") {
            let required = c.advance().text.eq_ignore_ascii_case("require");
            let list = if required { &mut routine.requires } else { &mut routine.ensures };
            list.push(self.assertion(c)?);
            if !c.is("end") {
                c.expect(";")?;
            }
        }
        let bodiless = c.is("end") && !routine.pragmas.is_empty();
        routine.body = if bodiless { Statement::default() } else { self.sequence(c)? };
        c.expect_all(&["end", keyword])?;
        Ok(routine)
    }

    fn declarations_of_exceptions(&self, c: &mut Cursor) -> Parsed<Vec<Declaration>> {
        c.separated(",", |c| {
            let name = self.name(c, "an exception")?;
            let of = if c.eat(":") { self.name(c, "a channel")? } else { Ident::generated("none") };
            Ok(Declaration { name, of })
        })
    }

    fn parameters(&self, c: &mut Cursor) -> Parsed<Vec<(Mode, Declaration)>> {
        let mode = if c.eat("in") {
            if c.eat("out") {
                Mode::InOut
            } else if c.eat("var") {
                Mode::InVar
            } else {
                Mode::In
            }
        } else if c.eat("out") {
            if c.eat("var") { Mode::OutVar } else { Mode::Out }
        } else if c.ahead(1).kind == TokenKind::Word && c.eat("inout") {
            Mode::InOut
        } else {
            Mode::In
        };
        Ok(self.group(c)?.into_iter().map(|declaration| (mode, declaration)).collect())
    }

    fn assertion(&self, c: &mut Cursor) -> Parsed<Assertion> {
        let condition = self.expression(c)?;
        Ok(Assertion { condition, raises: c.optional("raise", |c| self.call(c))? })
    }
}

/// Whether a word that older dialects leave free is a keyword here, and not a gate or a variable.
fn is_contextual(c: &Cursor, word: &str) -> bool {
    let after_a_name = [":=", ";", "[", "[]", "||", "|", ".", "end", "else", "elsif", "by", "where"];
    c.is(word) && !after_a_name.iter().any(|next| c.is_at(1, next))
}
