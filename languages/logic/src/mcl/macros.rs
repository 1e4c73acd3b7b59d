//! Tokens, with libraries included and macros replaced by their text.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use pahub_source::scan::{char, digit1, length, one_of, opt};
use pahub_source::{
    Cursor, Diagnostic, FileId, Lexicon, MAX_EXPANSION, Parsed, Sources, Token, TokenKind, did_you_mean,
    quoted_length, tokenize,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::FUNCTIONS;
use super::parser::KEYWORDS;

/// The libraries that are built in, each with its text. A file of the same name goes first.
const LIBRARIES: [(&str, &str); 3] = [
    ("standard.mcl", include_str!("standard.mcl")),
    ("ctl.mcl", include_str!("ctl.mcl")),
    ("actl.mcl", include_str!("actl.mcl")),
];

/// The macros of the built-in libraries, each with the name of its library.
fn built_in_macros() -> impl Iterator<Item = (&'static str, &'static str)> {
    let names =
        |text: &'static str| text.lines().filter_map(|line| line.strip_prefix("macro ")?.split(' ').next());
    LIBRARIES.into_iter().flat_map(move |(library, text)| names(text).map(move |name| (name, library)))
}

const LEXICON: Lexicon = Lexicon {
    line_comments: &[],
    block_comments: &[("(*", "*)")],
    comments_nest: false,
    symbols: &[
        "(", ")", "[", "]", "[[", "]]", "<", ">", "<<", ">>", "{", "}", ",", ":", ":=", ".", "...", "|", "*",
        "+", "-", "/", "%", "^", "?", "!", "#", "@", "-|", "->", "=", "<>", "<=", ">=", "==", "!=", "&&",
        "||", "<->",
    ],
    special: literal,
};

fn literal(text: &str) -> Option<(TokenKind, usize)> {
    match text.as_bytes()[0] {
        b'"' => Some((TokenKind::String, quoted_length(text)?)),
        b'\'' => Some((TokenKind::Quoted, quoted_length(text)?)),
        b'0'..=b'9' => {
            let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
            Some((TokenKind::Number, length(text, (digit1, opt((char('.'), digit1)), opt(exponent)))?))
        }
        _ => None,
    }
}

#[derive(Clone)]
enum Piece {
    Token(Token),
    Parameter(usize),
}

impl Piece {
    fn weight(&self) -> usize {
        if let Piece::Token(token) = self { token.weight() } else { 1 }
    }
}

struct Expander<'a> {
    sources: &'a mut Sources,
    /// The bodies of each name, by their number of parameters. The macros in them are already replaced.
    macros: FxHashMap<String, FxHashMap<usize, Vec<Piece>>>,
    included: FxHashSet<PathBuf>,
    yielded: Cell<usize>,
}

/// The tokens, and the fault of any call that looks like a mistaken use of a macro.
pub(crate) fn expanded_tokens(
    sources: &mut Sources,
    file: FileId,
) -> Result<(Vec<Token>, Option<Diagnostic>), Diagnostic> {
    let mut expander = Expander {
        sources,
        macros: FxHashMap::default(),
        included: FxHashSet::default(),
        yielded: Cell::new(0),
    };
    let mut pieces = Vec::new();
    let end = expander.file(file, &mut pieces)?;
    let token = |piece| if let Piece::Token(token) = piece { Some(token) } else { None };
    let tokens: Vec<Token> = pieces.into_iter().filter_map(token).chain([end]).collect();
    let missing = expander.missing_macro(&tokens);
    Ok((tokens, missing))
}

/// The cause of a syntax error in a formula that starts as `AG EF p` does.
pub(crate) fn ctl_without_parentheses(first: &Token) -> Option<Diagnostic> {
    built_in_macros().find(|&known| known == (&first.text, "ctl.mcl"))?;
    let error =
        Diagnostic::error(format!("`{}` is an operator of CTL, which MCL has as a macro", first.text));
    let note = "give `--logic ctl`; or write `library ctl.mcl end_library` first, and each operand in parentheses: `AG (EF (..))`";
    Some(error.at(first.span, "here").with_note(note))
}

impl Expander<'_> {
    /// Finds a call of something unknown that is named like a macro, before its arguments make a syntax error.
    fn missing_macro(&self, tokens: &[Token]) -> Option<Diagnostic> {
        let bound = tokens.windows(2).filter(|pair| matches!(&*pair[0].text, "mu" | "nu"));
        let fixpoints: FxHashSet<&str> = bound.map(|pair| &*pair[1].text).collect();
        let calls = tokens.windows(2).filter(|pair| pair[0].kind == TokenKind::Word && pair[1].text == "(");
        calls.map(|pair| &pair[0]).find_map(|Token { text, span, .. }| {
            let is_operator = text.len() == 1 || KEYWORDS.contains(&&**text);
            if is_operator || fixpoints.contains(&**text) || FUNCTIONS.contains(&&*text.to_lowercase()) {
                return None;
            }
            let note = if self.macros.contains_key(text) {
                "a macro is known only after its definition".to_owned()
            } else if let Some((_, library)) = built_in_macros().find(|(name, _)| name == text) {
                format!("`library {library} end_library` defines it")
            } else {
                let known =
                    self.macros.keys().map(String::as_str).chain(built_in_macros().map(|(name, _)| name));
                let near = did_you_mean(text, known)
                    .filter(|_| text.contains('_') || text.starts_with(char::is_uppercase));
                format!("did you mean `{}`?", near?)
            };
            Some(
                Diagnostic::error(format!("unknown macro `{text}`")).at(*span, "not defined").with_note(note),
            )
        })
    }

    /// Gives the token that ends the file.
    fn file(&mut self, file: FileId, out: &mut Vec<Piece>) -> Result<Token, Diagnostic> {
        Cursor::new(tokenize(file, &self.sources.text(file), &LEXICON)?, false).parse_all(|cursor| {
            while !cursor.at_end() {
                if cursor.eat("macro") {
                    self.define(cursor)?;
                } else if cursor.eat("library") {
                    cursor.separated(",", |cursor| self.include(cursor, file, out))?;
                    cursor.expect("end_library")?;
                } else {
                    self.piece(cursor, &[], out)?;
                }
            }
            Ok(cursor.advance())
        })
    }

    fn include(&mut self, cursor: &mut Cursor, from: FileId, out: &mut Vec<Piece>) -> Parsed<()> {
        let start = cursor.span();
        let mut name = String::new();
        while !(cursor.at_end() || cursor.is(",") || cursor.is("end_library")) {
            name += cursor.advance().text.trim_matches('"');
        }
        if name.is_empty() {
            return cursor.expected("the name of a file");
        }
        let found =
            [PathBuf::from(&name), self.sources.folder(from).join(&name)].into_iter().find(|it| it.is_file());
        let path = found.as_deref().unwrap_or(Path::new(&name));
        if !self.included.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        let file = match found {
            None if let Some((_, text)) = LIBRARIES.iter().find(|(known, _)| *known == name) => {
                Ok(self.sources.add(&name, text))
            }
            _ => self.sources.load(path).map_err(|error| {
                Diagnostic::error(format!("cannot read the library `{name}`: {error}"))
                    .at(cursor.since(start), "looked up in the current folder and beside this file")
                    .with_note(format!("built in are only {}", LIBRARIES.map(|(name, _)| name).join(", ")))
            }),
        };
        file.and_then(|file| self.file(file, out)).map(drop).or_else(|error| cursor.refuse(error))
    }

    fn define(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let name = cursor.ident("the name of a macro", &[])?;
        let parameter = |cursor: &mut Cursor| Ok(cursor.ident("a parameter", &[])?.text);
        let parameters = cursor.optional_list("(", ")", parameter)?;
        cursor.expect("=")?;
        let mut body = Vec::new();
        while !cursor.eat("end_macro") {
            if cursor.at_end() || cursor.is("macro") {
                return Err(pahub_source::SyntaxError);
            }
            self.piece(cursor, &parameters, &mut body)?;
        }
        self.macros.entry(name.text).or_default().insert(parameters.len(), body);
        Ok(())
    }

    /// Copies one token, or replaces one use of a macro.
    fn piece(&self, cursor: &mut Cursor, parameters: &[String], out: &mut Vec<Piece>) -> Parsed<()> {
        let token = cursor.advance();
        if let Some(index) = parameters.iter().position(|name| *name == token.text) {
            out.push(Piece::Parameter(index));
            return Ok(());
        }
        let Some(bodies) = self.macros.get(&token.text).filter(|it| cursor.is("(") || it.contains_key(&0))
        else {
            out.push(Piece::Token(token));
            return Ok(());
        };
        let argument = |cursor: &mut Cursor| cursor.nested(|cursor| self.argument(cursor, parameters));
        let arguments = cursor.optional_list("(", ")", argument)?;
        let fault = |message: String| Diagnostic::error(message).at(token.span, "in this use");
        let Some(body) = bodies.get(&arguments.len()) else {
            return cursor.refuse(fault(format!(
                "no macro `{}` has {} parameters",
                token.text,
                arguments.len()
            )));
        };
        for piece in body {
            let pieces = match piece {
                Piece::Token(_) => std::slice::from_ref(piece),
                Piece::Parameter(index) => &arguments[*index],
            };
            self.yielded.update(|sum| sum + pieces.iter().map(Piece::weight).sum::<usize>().max(1));
            if self.yielded.get() > MAX_EXPANSION {
                return cursor.refuse(fault(format!("the macros make more than {MAX_EXPANSION} tokens")));
            }
            out.extend_from_slice(pieces);
        }
        Ok(())
    }

    fn argument(&self, cursor: &mut Cursor, parameters: &[String]) -> Parsed<Vec<Piece>> {
        let mut pieces = Vec::new();
        let mut depth = 0;
        while !(cursor.at_end() || depth == 0 && (cursor.is(",") || cursor.is(")"))) {
            depth +=
                i32::from(cursor.is("(") || cursor.is("{")) - i32::from(cursor.is(")") || cursor.is("}"));
            self.piece(cursor, parameters, &mut pieces)?;
        }
        Ok(pieces)
    }
}
