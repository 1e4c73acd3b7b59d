//! `$X`, `${X}` and `$1` in the texts of a statement. Nothing else in them is special: no text is ever run.

use std::collections::HashMap;

use pahub_source::Ident;
use pahub_source::scan::word_length;
use pahub_svl::ast::Word;

pub(crate) const SETTINGS: [&str; 7] = [
    "DEFAULT_PROCESS_FILE",
    "DEFAULT_LOTOS_FILE",
    "DEFAULT_MCL_LIBRARIES",
    "DEFAULT_EVALUATOR3_LIBRARIES",
    "DEFAULT_EVALUATOR4_LIBRARIES",
    "DEFAULT_REDUCTION_RELATION",
    "DEFAULT_COMPARISON_RELATION",
];

pub(crate) enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

/// The name at the start of what follows a `$`, and the length that it takes there.
fn reference(text: &str) -> Option<(&str, usize)> {
    match text.as_bytes().first()? {
        b'0'..=b'9' => Some((&text[..1], 1)),
        b'{' => {
            let inner = &text[1..];
            let length = word_length(inner);
            let is_name =
                !inner.starts_with(|c: char| c.is_ascii_digit()) || inner[..length].parse::<u32>().is_ok();
            (length > 0 && is_name && inner[length..].starts_with('}'))
                .then(|| (&inner[..length], length + 2))
        }
        _ => Some((&text[..word_length(text)], word_length(text))).filter(|(_, length)| *length > 0),
    }
}

pub(crate) fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once('$') {
        let unescaped = before.strip_suffix('\\');
        let (piece, length) = match reference(after).filter(|_| unescaped.is_none()) {
            Some((name, length)) => (Piece::Variable(name), length),
            None => (Piece::Text("$"), 0),
        };
        pieces.extend([Piece::Text(unescaped.unwrap_or(before)), piece]);
        text = &after[length..];
    }
    pieces.push(Piece::Text(text));
    pieces
}

/// A variable that is not here has its value from the environment, or else the empty one.
#[derive(Clone, Debug, Default)]
pub struct Variables(pub HashMap<String, String>);

impl Variables {
    pub fn get(&self, name: &str) -> String {
        self.0.get(name).cloned().or_else(|| std::env::var(name).ok()).unwrap_or_default()
    }

    /// The first of these that has a value.
    pub(crate) fn setting(&self, names: &[&str]) -> Option<String> {
        names.iter().map(|name| self.get(name)).find(|value| !value.is_empty())
    }

    pub(crate) fn substituted(&self, text: &str) -> String {
        let value = |piece| match piece {
            Piece::Text(text) => text.to_owned(),
            Piece::Variable(name) => self.get(name),
        };
        pieces(text).into_iter().map(value).collect()
    }

    /// The value of a text in quotes.
    pub fn expanded(&self, text: &Ident) -> Ident {
        Ident { text: self.substituted(&text.text.replace("\\\"", "\"")), span: text.span }
    }

    /// A gate without quotes is in upper case.
    pub(crate) fn labels(&self, words: &[Word]) -> Vec<Ident> {
        let gate =
            |text: &str| if matches!(text, "i" | "exit") { text.to_owned() } else { text.to_uppercase() };
        let labels = |word: &Word| {
            let Ident { text, span } = self.expanded(word.ident());
            let texts = match word {
                Word::Bare(_) => vec![gate(&text)],
                Word::Quoted(_) => vec![text],
                Word::List(_) => (0..)
                    .zip(text.split('"'))
                    .flat_map(|(index, part)| match index % 2 {
                        0 => part.split([',', ' ']).filter(|name| !name.is_empty()).map(gate).collect(),
                        _ => vec![part.to_owned()],
                    })
                    .collect(),
            };
            texts.into_iter().map(move |text| Ident { text, span })
        };
        words.iter().flat_map(labels).collect()
    }
}
