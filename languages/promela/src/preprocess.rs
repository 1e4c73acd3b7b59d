//! The C preprocessor. A token that a macro yields has the span of the macro's use.
//!
//! Rescanning follows Prosser's algorithm (1986): each token carries the macros that it came from.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use pahub_logic::ltl::Dialect;
use pahub_source::{Diagnostic, FileId, MAX_EXPANSION, MAX_NESTING, Sources, Span, Token, TokenKind, deeper};

use crate::{condition, lexer};

const MAX_INCLUDE_DEPTH: u32 = 64;
/// Files that each include the next one twice double a text at each step.
const MAX_REPEATED_MEBIBYTES: usize = 4;
/// What it costs to open a file, as a length of text.
const BYTES_OF_OPENING: usize = 256;
/// The most tokens that a macro may make to be kept for later formulas. A chain of macros would grow quadratically.
const MAX_KEPT_EXPANSION: usize = 1024;
/// What gcc defines on Linux, where Spin runs it.
const PREDEFINED: &[&str] = &["linux", "unix", "__linux__", "__unix__", "__STDC__"];

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Each is `NAME`, `NAME=TEXT` or `NAME(PARAMETERS)=TEXT`.
    pub definitions: Vec<String>,
    /// Where included files are looked for, after the folder of the file that includes them.
    pub folders: Vec<PathBuf>,
    /// A formula of LTL or CTL over the model's own expressions, which becomes its last claim.
    pub formula: Option<(FileId, Dialect)>,
}

struct Macro {
    number: u32,
    parameters: Option<Vec<String>>,
    /// Whether its last parameter takes all further arguments.
    is_variadic: bool,
    body: Vec<Token>,
}

#[derive(Clone)]
struct Piece {
    token: Token,
    /// The numbers of the macros that may not expand it, in order.
    origins: Rc<Vec<u32>>,
}

struct Conditional {
    span: Span,
    is_active: bool,
    /// Whether no later branch can be taken.
    is_settled: bool,
}

struct Preprocessor<'a> {
    sources: &'a mut Sources,
    folders: &'a [PathBuf],
    macros: HashMap<String, Rc<Macro>>,
    output: Vec<Token>,
    defined: u32,
    /// The numbers of the macros that the command line defines.
    given: std::ops::Range<u32>,
    yielded: usize,
    included: HashMap<PathBuf, FileId>,
    /// The bytes of the files that were included before.
    repeated: usize,
    /// The files that have `#pragma once`.
    once: HashSet<FileId>,
    /// Whether the text in hand is the condition of an `#if`.
    is_condition: bool,
}

type Done<T = ()> = Result<T, Diagnostic>;

fn fail<T>(message: impl Into<String>, span: Span) -> Done<T> {
    Err(Diagnostic::error(message).at(span, ""))
}

fn spelled<'t>(tokens: impl IntoIterator<Item = &'t Token>, between: &str) -> String {
    tokens.into_iter().map(|token| &*token.text).collect::<Vec<_>>().join(between)
}

/// Each list ends with the end of its text.
pub struct Tokens {
    pub model: Vec<Token>,
    /// The formula is read under the model's macros.
    pub formula: Option<(Vec<Token>, Dialect)>,
    /// The macros without parameters that the model leaves defined, each with what it yields, or nothing if that is long.
    pub macros: Vec<(String, Vec<Token>)>,
}

pub fn tokens(sources: &mut Sources, file: FileId, options: &Options) -> Done<Tokens> {
    let definitions = PREDEFINED.iter().copied().chain(options.definitions.iter().map(String::as_str));
    let directives = definitions.map(|definition| {
        let (name, text) = definition.split_once('=').unwrap_or((definition, "1"));
        format!("#define {name} {}\n", text.replace('\n', " "))
    });
    let command_line = sources.add("<command line>", &directives.collect::<String>());
    let mut preprocessor = Preprocessor {
        sources,
        folders: &options.folders,
        macros: HashMap::new(),
        output: Vec::new(),
        defined: 0,
        given: 0..0,
        yielded: 0,
        included: HashMap::new(),
        repeated: 0,
        once: HashSet::new(),
        is_condition: false,
    };
    preprocessor.file(command_line, 0)?;
    preprocessor.given = PREDEFINED.len() as u32 + 1..preprocessor.defined + 1;
    let mut read = |file| {
        let end = preprocessor.file(file, 0)?;
        preprocessor.output.push(end);
        Ok(std::mem::take(&mut preprocessor.output))
    };
    let model = read(file)?;
    let formula =
        options.formula.map(|(file, dialect)| read(file).map(|tokens| (tokens, dialect))).transpose()?;
    let mut macros: Vec<_> = preprocessor.macros.clone().into_iter().collect();
    macros.retain(|(name, own)| own.parameters.is_none() && !PREDEFINED.contains(&&**name));
    macros.sort_by_key(|(_, own)| own.number);
    let end = &model[model.len() - 1];
    let yielded = |(name, _): (String, Rc<Macro>)| {
        preprocessor.yielded = MAX_EXPANSION - MAX_KEPT_EXPANSION;
        let token = Token { kind: TokenKind::Word, text: name.clone(), span: end.span, starts_line: false };
        let mut tokens = preprocessor.expanded(vec![token]).unwrap_or_default();
        tokens.push(end.clone());
        (name, tokens)
    };
    Ok(Tokens { macros: macros.into_iter().map(yielded).collect(), model, formula })
}

impl Preprocessor<'_> {
    /// Gives the token that ends the file.
    fn file(&mut self, file: FileId, depth: u32) -> Done<Token> {
        let (lines, end) = lexer::lines(file, &self.sources.text(file))?;
        let mut open = Vec::<Conditional>::new();
        let mut text = Vec::new();
        for line in lines {
            let is_active = open.last().is_none_or(|conditional| conditional.is_active);
            if line[0].text != "#" {
                text.extend(line.into_iter().filter(|_| is_active));
            } else if let [_, name, rest @ ..] = &line[..] {
                // A conditional changes no macro, so it may stand among the arguments of one.
                if !self.conditional(name, rest, &mut open)? && is_active {
                    self.flush(std::mem::take(&mut text))?;
                    self.directive(name, rest, file, depth)?;
                }
            }
        }
        self.flush(text)?;
        open.last().map_or(Ok(end), |conditional| fail("this conditional has no `#endif`", conditional.span))
    }

    fn flush(&mut self, text: Vec<Token>) -> Done {
        let tokens = self.expanded(text)?;
        self.output.extend(tokens);
        Ok(())
    }

    /// False if the directive is no part of a conditional.
    fn conditional(&mut self, name: &Token, rest: &[Token], open: &mut Vec<Conditional>) -> Done<bool> {
        if matches!(&*name.text, "if" | "ifdef" | "ifndef") {
            let is_settled = open.last().is_some_and(|outer| !outer.is_active);
            open.push(Conditional { span: name.span, is_active: false, is_settled });
        } else if !matches!(&*name.text, "elif" | "elifdef" | "elifndef" | "else" | "endif") {
            return Ok(false);
        }
        let Some(mut current) = open.pop() else {
            return fail(format!("`#{}` has no `#if`", name.text), name.span);
        };
        current.is_active = match (&*name.text, rest.first()) {
            ("endif", _) => return Ok(true),
            _ if current.is_settled => false,
            ("else", _) => true,
            (_, None) => return fail(format!("`#{}` needs an operand", name.text), name.span),
            ("ifdef" | "elifdef", Some(operand)) => self.macros.contains_key(&operand.text),
            ("ifndef" | "elifndef", Some(operand)) => !self.macros.contains_key(&operand.text),
            _ => self.condition(rest, name.span)?,
        };
        current.is_settled |= current.is_active;
        open.push(current);
        Ok(true)
    }

    fn condition(&mut self, rest: &[Token], span: Span) -> Done<bool> {
        self.is_condition = true;
        let mut tokens = self.expanded(rest.to_vec())?;
        self.is_condition = false;
        tokens.push(Token { kind: TokenKind::End, text: String::new(), span, starts_line: false });
        condition::holds(tokens)
    }

    /// Takes the operand of `defined` from the pieces that wait, and gives the answer.
    fn defined(&self, keyword: Piece, pending: &mut Vec<Piece>) -> Done<Piece> {
        let is_bracketed = pending.pop_if(|open| open.token.text == "(").is_some();
        let name = pending.pop_if(|name| name.token.kind == TokenKind::Word);
        let is_closed = !is_bracketed || pending.pop_if(|close| close.token.text == ")").is_some();
        let Some(name) = name.filter(|_| is_closed) else {
            return fail("`defined` needs a name", keyword.token.span);
        };
        let text = u8::from(self.macros.contains_key(&name.token.text)).to_string();
        Ok(Piece { token: Token { kind: TokenKind::Number, text, ..keyword.token }, ..keyword })
    }

    fn directive(&mut self, name: &Token, rest: &[Token], file: FileId, depth: u32) -> Done {
        match (&*name.text, rest) {
            ("define", [defined, rest @ ..]) if defined.kind == TokenKind::Word => self.define(defined, rest),
            ("undef", [defined, ..]) => {
                self.macros.remove(&defined.text);
                Ok(())
            }
            ("define" | "undef", _) => fail(format!("`#{}` needs a name", name.text), name.span),
            ("include", _) if depth == MAX_INCLUDE_DEPTH => {
                fail(format!("files include one another more than {MAX_INCLUDE_DEPTH} deep"), name.span)
            }
            ("include", _) => {
                let included = self.find(rest, name.span, file)?;
                if self.once.contains(&included) { Ok(()) } else { self.file(included, depth + 1).map(drop) }
            }
            ("pragma", [word]) if word.text == "once" => {
                self.once.insert(file);
                Ok(())
            }
            ("error", _) => fail(format!("#error {}", spelled(rest, " ")), name.span),
            ("pragma" | "line" | "warning", _) => Ok(()),
            _ if name.kind == TokenKind::Number => Ok(()),
            _ => Err(Diagnostic::error(format!("there is no directive `#{}`", name.text))
                .at(name.span, "")
                .suggesting(&name.text, ["define", "undef", "include", "ifdef", "ifndef", "elif", "endif"])),
        }
    }

    fn define(&mut self, name: &Token, rest: &[Token]) -> Done {
        let mut rest = rest.iter().cloned().peekable();
        let mut parameters = None;
        let mut is_variadic = false;
        if rest.next_if(|open| open.text == "(" && open.span.start == name.span.end).is_some() {
            let Some((lists, _)) = lexer::arguments(|| rest.next(), |token| &token.text) else {
                return fail("the parameters of this macro are not closed", name.span);
            };
            is_variadic = lists.last().is_some_and(|last| spelled(last, "").ends_with("..."));
            let parameter = |tokens: &Vec<Token>| match &tokens[..] {
                _ if spelled(tokens, "") == "..." => Ok("__VA_ARGS__".to_owned()),
                [name, dots @ ..]
                    if name.kind == TokenKind::Word && ["", "..."].contains(&&*spelled(dots, "")) =>
                {
                    Ok(name.text.clone())
                }
                _ => fail("each parameter of a macro is one name", name.span),
            };
            parameters = Some(lists.iter().map(parameter).collect::<Done<_>>()?);
        }
        let body: Vec<Token> = rest.collect();
        // gcc only warns here, and the verdict is then about another value than the user has asked for.
        if let Some(given) = self.macros.get(&name.text).filter(|known| self.given.contains(&known.number))
            && spelled(&given.body, " ") != spelled(&body, " ")
        {
            let name_text = &name.text;
            let error = Diagnostic::error(format!("`-D {name_text}` would have no effect"))
                .at(name.span, "the model gives it another value here");
            return Err(error.with_note(format!("put this line between `#ifndef {name_text}` and `#endif`")));
        }
        self.defined += 1;
        self.macros.insert(
            name.text.clone(),
            Rc::new(Macro { number: self.defined, parameters, is_variadic, body }),
        );
        Ok(())
    }

    fn find(&mut self, operand: &[Token], span: Span, from: FileId) -> Done<FileId> {
        let is_bracketed = operand.first().is_some_and(|open| open.text == "<");
        let operand = if is_bracketed { operand.to_vec() } else { self.expanded(operand.to_vec())? };
        let name = match &operand[..] {
            [quoted, ..] if quoted.kind == TokenKind::String => quoted.text.trim_matches('"').to_owned(),
            [open, name @ .., close] if open.text == "<" && close.text == ">" => spelled(name, ""),
            _ => return fail("`#include` needs the name of a file in quotes", span),
        };
        let folders = [self.sources.folder(from)].into_iter().chain(self.folders.iter().cloned());
        let Some(path) = folders.map(|folder| folder.join(&name)).find(|path| path.is_file()) else {
            let error = Diagnostic::error(format!("cannot find the file `{name}`"));
            return Err(error.at(operand[0].span, "").with_note("`-I FOLDER` adds a folder to look in"));
        };
        let path = path.strip_prefix(".").unwrap_or(&path);
        let unreadable = |error| Diagnostic::error(format!("cannot read `{name}`: {error}")).at(span, "");
        let file = match self.included.entry(path.canonicalize().map_err(unreadable)?) {
            Entry::Vacant(entry) => return Ok(*entry.insert(self.sources.load(path).map_err(unreadable)?)),
            Entry::Occupied(entry) => *entry.get(),
        };
        self.repeated += BYTES_OF_OPENING + self.sources.text(file).len();
        if self.repeated > MAX_REPEATED_MEBIBYTES << 20 {
            return fail(
                format!("the files that are included again come to more than {MAX_REPEATED_MEBIBYTES} MiB"),
                span,
            );
        }
        Ok(file)
    }

    fn expanded(&mut self, tokens: Vec<Token>) -> Done<Vec<Token>> {
        let origins = Rc::new(Vec::new());
        let pieces = tokens.into_iter().map(|token| Piece { token, origins: origins.clone() });
        Ok(self.rescan(pieces.collect(), 0)?.into_iter().map(|piece| piece.token).collect())
    }

    fn rescan(&mut self, mut pending: Vec<Piece>, depth: u32) -> Done<Vec<Piece>> {
        pending.reverse();
        let mut output = Vec::new();
        let nothing = Rc::new(Vec::new());
        while let Some(piece) = pending.pop() {
            if self.is_condition && piece.token.text == "defined" {
                output.push(self.defined(piece, &mut pending)?);
                continue;
            }
            let name = &piece.token;
            let is_called = pending.last().is_some_and(|next| next.token.text == "(");
            let found = self
                .macros
                .get(&name.text)
                .filter(|found| piece.origins.binary_search(&found.number).is_err());
            let Some(found) = found.filter(|found| is_called || found.parameters.is_none()).cloned() else {
                // Only an argument is scanned again.
                output.push(self.built_in(if depth == 0 {
                    Piece { origins: nothing.clone(), ..piece }
                } else {
                    piece
                }));
                continue;
            };
            let mut span = name.span;
            let mut origins = (*piece.origins).clone();
            let mut arguments = Vec::new();
            if let Some(parameters) = &found.parameters {
                pending.pop();
                let Some((given, close)) = lexer::arguments(|| pending.pop(), |piece| &piece.token.text)
                else {
                    return fail(format!("this use of `{}` has no `)`", name.text), span);
                };
                origins.retain(|origin| close.origins.binary_search(origin).is_ok());
                (span, arguments) =
                    (span.to(close.token.span), fitted(given, parameters, found.is_variadic, &piece)?);
            }
            if depth > MAX_NESTING / 8 || origins.len() >= MAX_NESTING as usize {
                return fail(format!("`{}` is nested in too many other macros", name.text), span);
            }
            origins.insert(origins.partition_point(|&origin| origin < found.number), found.number);
            self.count(1 + arguments.iter().map(Vec::len).sum::<usize>(), span)?;
            let origins = Rc::new(origins);
            let start = pending.len();
            let body = self.substituted(&found, &arguments, &origins, depth, span)?;
            pending.extend(body.into_iter().rev());
            for Piece { token, .. } in &mut pending[start..] {
                (token.span, token.starts_line) = (span, false);
            }
            pending.last_mut().into_iter().for_each(|next| next.token.starts_line |= name.starts_line);
        }
        Ok(output)
    }

    /// `span` is that of the macro that yields tokens of this weight.
    fn count(&mut self, weight: usize, span: Span) -> Done {
        self.yielded += weight;
        if self.yielded > MAX_EXPANSION {
            return fail(format!("the macros make more than {MAX_EXPANSION} tokens"), span);
        }
        Ok(())
    }

    fn built_in(&self, mut piece: Piece) -> Piece {
        let token = &mut piece.token;
        if matches!(&*token.text, "__LINE__" | "__FILE__")
            && let Some(location) = self.sources.locate(token.span)
        {
            (token.kind, token.text) = match &*token.text {
                "__LINE__" => (TokenKind::Number, location.line.to_string()),
                _ => (TokenKind::String, format!("{:?}", location.file)),
            };
        }
        piece
    }

    fn substituted(
        &mut self,
        found: &Macro,
        arguments: &[Vec<Piece>],
        origins: &Rc<Vec<u32>>,
        depth: u32,
        span: Span,
    ) -> Done<Vec<Piece>> {
        let argument = |token: &Token| {
            found.parameters.iter().flatten().position(|name| *name == token.text).map(|at| &arguments[at])
        };
        let own = |token: Token| Piece { token, origins: origins.clone() };
        let mut output = Vec::<Piece>::new();
        let mut body = found.body.iter().peekable();
        let mut pastes = false;
        let mut operand_start = 0;
        while let Some(token) = body.next() {
            if token.text == "##" {
                pastes = true;
                continue;
            }
            // As in gcc, `, ## ARGUMENTS` pastes nothing, and drops the comma if there is no argument.
            let is_rest = found.is_variadic && found.parameters.iter().flatten().last() == Some(&token.text);
            if pastes && is_rest && output.last().is_some_and(|comma| comma.token.text == ",") {
                pastes = false;
                output.pop_if(|_| arguments.last().is_some_and(Vec::is_empty));
            }
            let quoted =
                body.next_if(|next| token.text == "#" && argument(next).is_some()).and_then(argument);
            let mut pieces = match (quoted, argument(token)) {
                (Some(pieces), _) => {
                    let text = format!("{:?}", spelled(pieces.iter().map(|piece| &piece.token), " "));
                    vec![own(Token { kind: TokenKind::String, text, ..token.clone() })]
                }
                (_, Some(pieces)) if pastes || body.peek().is_some_and(|next| next.text == "##") => {
                    pieces.clone()
                }
                (_, Some(pieces)) => deeper(|| self.rescan(pieces.clone(), depth + 1))?,
                _ => vec![own(token.clone())],
            };
            self.count(pieces.iter().map(|piece| piece.token.weight()).sum::<usize>().max(1), span)?;
            if !std::mem::take(&mut pastes) {
                operand_start = output.len();
            } else if let (Some(left), false) = (output[operand_start..].last_mut(), pieces.is_empty()) {
                left.token.text += &pieces.remove(0).token.text;
                left.origins = origins.clone();
            }
            output.extend(pieces);
        }
        // Neighbours mostly have the same origins, and then share the union too.
        let mut before = origins.clone();
        let mut after = origins.clone();
        for piece in output.iter_mut().filter(|piece| !Rc::ptr_eq(&piece.origins, origins)) {
            if !Rc::ptr_eq(&piece.origins, &before) {
                let mut union = [&piece.origins[..], origins].concat();
                union.sort();
                union.dedup();
                (before, after) = (piece.origins.clone(), Rc::new(union));
            }
            piece.origins = after.clone();
        }
        Ok(output)
    }
}

/// One argument for each parameter.
fn fitted(
    mut given: Vec<Vec<Piece>>,
    parameters: &[String],
    is_variadic: bool,
    name: &Piece,
) -> Done<Vec<Vec<Piece>>> {
    if given.len() + 1 == parameters.len() && (is_variadic || given.is_empty()) {
        given.push(Vec::new());
    } else if is_variadic && given.len() > parameters.len() {
        let token = Token { kind: TokenKind::Symbol, text: ",".to_owned(), ..name.token.clone() };
        let rest = given.split_off(parameters.len() - 1).join(&Piece { token, ..name.clone() });
        given.push(rest);
    }
    if given.len() != parameters.len() {
        let (name, span) = (&name.token.text, name.token.span);
        return fail(format!("`{name}` takes {} arguments, not {}", parameters.len(), given.len()), span);
    }
    Ok(given)
}
