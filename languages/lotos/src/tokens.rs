//! Tokens, with the text of each library in place of its name.

use std::collections::HashSet;

use pahub_source::scan::{run_length, word_length};
use pahub_source::{Diagnostic, FileId, Lexicon, Sources, Token, TokenKind, tokenize};

const LIBRARIES: [(&str, &str); 5] = [
    ("BOOLEAN", include_str!("library/boolean.lib")),
    ("NATURALNUMBER", include_str!("library/naturalnumber.lib")),
    ("NATURAL", include_str!("library/natural.lib")),
    ("BIT", include_str!("library/bit.lib")),
    ("OCTET", include_str!("library/octet.lib")),
];

const LEXICON: Lexicon = Lexicon {
    line_comments: &[],
    block_comments: &[("(*", "*)")],
    comments_nest: false,
    symbols: &["(", ")", "[", "]", "[]", "[>", "|", "||", "|||", ":", ":=", ";", ",", "!", "?"],
    special,
};

pub fn is_special_character(character: char) -> bool {
    "#%&*+-./<=>@\\^~{}".contains(character)
}

pub fn pragma_words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(str::to_ascii_lowercase)
}

fn special(text: &str) -> Option<(TokenKind, usize)> {
    if text.starts_with("(*!") {
        let length = text.find("*)")? + 2;
        let matters = |word: String| ["constructor", "external", "atomic", "primitive"].contains(&&*word);
        return pragma_words(&text[..length]).any(matters).then_some((TokenKind::Pragma, length));
    }
    let readings =
        [(TokenKind::Word, word_length(text)), (TokenKind::Symbol, run_length(text, is_special_character))];
    readings.into_iter().find(|&(_, length)| length > 0)
}

pub fn read(sources: &mut Sources, file: FileId) -> Result<Vec<Token>, Diagnostic> {
    let mut tokens = Vec::new();
    let end = include(sources, file, file, &mut HashSet::new(), &mut tokens)?;
    tokens.extend(end);
    Ok(tokens)
}

/// Appends a file's tokens but the last, which it returns. Each library is included once.
fn include(
    sources: &mut Sources,
    model: FileId,
    file: FileId,
    included: &mut HashSet<String>,
    tokens: &mut Vec<Token>,
) -> Result<Option<Token>, Diagnostic> {
    let mut own = tokenize(file, &sources.text(file), &LEXICON)?;
    let end = own.pop();
    let mut own = own.into_iter();
    while let Some(token) = own.next() {
        if !token.text.eq_ignore_ascii_case("library") {
            tokens.push(token);
            continue;
        }
        let malformed = || {
            Diagnostic::error("syntax error in `library`").at(token.span, "expected `library A, B endlib`")
        };
        loop {
            let name = own.next().filter(|name| name.kind == TokenKind::Word).ok_or_else(malformed)?;
            let separator = own.next().map(|next| next.text.to_lowercase());
            let separator = separator.filter(|text| text == "," || text == "endlib").ok_or_else(malformed)?;
            if let Some(library) = open(sources, model, &name, included)? {
                include(sources, model, library, included, tokens)?;
            }
            if separator == "endlib" {
                break;
            }
        }
    }
    Ok(end)
}

/// A file beside the model comes before a built-in library.
fn open(
    sources: &mut Sources,
    model: FileId,
    name: &Token,
    included: &mut HashSet<String>,
) -> Result<Option<FileId>, Diagnostic> {
    let upper = name.text.to_uppercase();
    let paths = [&upper, &name.text, &name.text.to_lowercase()]
        .map(|stem| sources.folder(model).join(format!("{stem}.lib")));
    if let Some(path) = paths.iter().find(|path| path.is_file()) {
        let unreadable = |error| {
            Diagnostic::error(format!("cannot read {}: {error}", path.display())).at(name.span, "named here")
        };
        return included.insert(upper).then(|| sources.load(path).map_err(unreadable)).transpose();
    }
    let plain = upper.strip_prefix("X_").unwrap_or(&upper).replace("BASICNATURALNUMBER", "NATURALNUMBER");
    let (_, text) = LIBRARIES.iter().find(|(known, _)| *known == plain).ok_or_else(|| {
        Diagnostic::error(format!("cannot find library `{}`", name.text))
            .at(name.span, format!("no file {upper}.lib lies beside the model, and none is built in"))
            .suggesting(&name.text, LIBRARIES.map(|(known, _)| known))
    })?;
    Ok(included.insert(plain.clone()).then(|| sources.add(format!("<library {plain}>"), text)))
}
