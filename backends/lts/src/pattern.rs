//! CADP's patterns on labels: POSIX basic regular expressions, with back-references.

use std::fmt;

use fancy_regex::{Captures, Regex, RegexBuilder};

/// A back-reference or a word boundary makes the match backtrack, and each repetition multiplies its time by the label's length.
const MOST_REPETITIONS: usize = 6;

/// A malformed pattern, or a malformed line of a hide or rename file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatternError {
    /// Counted from 1, if the pattern is in a file.
    pub line: Option<usize>,
    pub message: String,
}

impl PatternError {
    pub(crate) fn new(message: impl Into<String>) -> PatternError {
        PatternError { line: None, message: message.into() }
    }
}

impl fmt::Display for PatternError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for PatternError {}

/// A compiled pattern. `( ) { } + ? |` are ordinary characters in it.
#[derive(Clone)]
pub struct Pattern {
    source: String,
    whole: Regex,
    anywhere: Regex,
}

/// Processes compare their patterns by this text.
impl std::fmt::Debug for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Pattern").field(&self.source).finish()
    }
}

impl Pattern {
    pub fn new(source: &str) -> Result<Pattern, PatternError> {
        Pattern::with_flags(source, "s")
    }

    /// Like [`Self::new`], but a letter also matches in the other case.
    pub fn in_any_case(source: &str) -> Result<Pattern, PatternError> {
        Pattern::with_flags(source, "si")
    }

    fn with_flags(source: &str, flags: &str) -> Result<Pattern, PatternError> {
        let malformed = |cause: String| PatternError::new(format!("malformed pattern `{source}`: {cause}"));
        let translated = translate(source).map_err(malformed)?;
        // A search that gave up would pass for a mismatch, so backtracking is not limited.
        let compile = |regex: String| {
            let built = RegexBuilder::new(&regex).backtrack_limit(usize::MAX).build();
            built.map_err(|error| malformed(error.to_string()))
        };
        Ok(Pattern {
            source: source.to_owned(),
            whole: compile(format!(r"(?{flags})\A(?:{translated})\z"))?,
            anywhere: compile(format!("(?{flags}){translated}"))?,
        })
    }

    /// The source of a pattern that matches just this text.
    pub fn escape(text: &str) -> String {
        text.chars().flat_map(|c| r"\.*[^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether the whole text matches.
    pub fn matches(&self, text: &str) -> bool {
        matches!(self.whole.is_match(text), Ok(true))
    }

    /// Whether some part of the text matches.
    pub fn occurs_in(&self, text: &str) -> bool {
        matches!(self.anywhere.is_match(text), Ok(true))
    }

    /// Checks that a replacement refers only to groups that exist.
    pub(crate) fn admit(&self, replacement: &str) -> Result<(), PatternError> {
        let mut letters = replacement.chars();
        while letters.any(|letter| letter == '\\') {
            let group = letters.next().and_then(|letter| letter.to_digit(10));
            if let Some(group) = group.filter(|&group| group as usize >= self.whole.captures_len()) {
                let message =
                    format!("`{replacement}` refers to group {group}, which `{}` lacks", self.source);
                return Err(PatternError::new(message));
            }
        }
        Ok(())
    }

    /// The replacement, if the whole text matches.
    pub(crate) fn replace_whole(&self, text: &str, replacement: &str) -> Option<String> {
        Some(expand(replacement, &self.whole.captures(text).ok()??))
    }

    /// The text with its first `limit` matches replaced (all, for 0), if there is a match.
    pub(crate) fn replace_parts(&self, text: &str, replacement: &str, limit: usize) -> Option<String> {
        let replace = |captures: &Captures<str>| expand(replacement, captures);
        self.occurs_in(text).then(|| self.anywhere.replacen(text, limit, replace).into_owned())
    }
}

/// `&` stands for the match and `\1` to `\9` for its groups.
fn expand(replacement: &str, captures: &Captures<str>) -> String {
    let group = |index: u32| captures.get(index as usize).map_or("", |found| found.as_str());
    let mut text = String::new();
    let mut letters = replacement.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '&' => text.push_str(group(0)),
            '\\' => {
                let escaped = letters.next().unwrap_or('\\');
                match escaped.to_digit(10) {
                    Some(index) => text.push_str(group(index)),
                    None => text.push(escaped),
                }
            }
            _ => text.push(letter),
        }
    }
    text
}

fn literal(letter: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(letter))
}

/// From the basic syntax to that of the regex library.
fn translate(source: &str) -> Result<String, String> {
    let mut out = String::new();
    let mut rest = source;
    // Where the item that a `*` would repeat begins in `out`, and the same for each open group.
    let mut item = None;
    let mut open = Vec::new();
    let mut groups = 0;
    // Where each repeated item begins.
    let mut repeated = Vec::new();
    let mut is_nested = false;
    let mut backtracks = false;
    while let Some(letter) = take(&mut rest) {
        let here = out.len();
        let escaped =
            if letter == '\\' { Some(take(&mut rest).ok_or(r"it ends in a lone `\`")?) } else { None };
        let previous = item.replace(here);
        match (letter, escaped, previous) {
            ('*', _, Some(start)) | (_, Some('{'), Some(start)) => {
                let repetition = if letter == '*' { "*".to_owned() } else { interval(&mut rest)? };
                is_nested |= repeated.last().is_some_and(|&inner| inner >= start);
                repeated.push(start);
                out.insert_str(start, "(?:");
                out.push_str(&format!("){repetition}"));
                item = previous;
            }
            (_, Some('{'), None) => return Err(r"`\{` has nothing to repeat".into()),
            (_, Some('('), _) => {
                groups += 1;
                open.push(here);
                out.push('(');
                item = None;
            }
            (_, Some(')'), _) => {
                item = Some(open.pop().ok_or(r"`\)` has no `\(`")?);
                out.push(')');
            }
            (_, Some(digit @ '1'..='9'), _) if digit.to_digit(10) > Some(groups) => {
                return Err(format!(r"`\{digit}` refers to no group"));
            }
            (_, Some(special @ ('1'..='9' | '<' | '>')), _) => {
                backtracks = true;
                out.push_str(&format!(r"(?:\{special})"));
            }
            (_, Some(other), _) => out.push_str(&literal(other)),
            ('^', _, None) => {
                out.push('^');
                item = None;
            }
            ('$', _, _) if rest.is_empty() || rest.starts_with(r"\)") => out.push('$'),
            ('.', _, _) => out.push('.'),
            ('[', _, _) => out.push_str(&bracket(&mut rest)?),
            _ => out.push_str(&literal(letter)),
        }
    }
    if backtracks && (is_nested || repeated.len() > MOST_REPETITIONS) {
        return Err(format!(
            "with a back-reference or a word boundary, it may have {MOST_REPETITIONS} repetitions, and none within another"
        ));
    }
    if open.is_empty() { Ok(out) } else { Err(r"`\(` has no `\)`".into()) }
}

fn take(rest: &mut &str) -> Option<char> {
    let letter = rest.chars().next()?;
    *rest = &rest[letter.len_utf8()..];
    Some(letter)
}

fn interval(rest: &mut &str) -> Result<String, String> {
    let (bounds, after) = rest.split_once(r"\}").ok_or(r"`\{` has no `\}`")?;
    *rest = after;
    let (low, high) = bounds.split_once(',').unwrap_or((bounds, bounds));
    match (low.parse::<u16>(), high.parse::<u16>()) {
        (Ok(low), Ok(high)) if low <= high => Ok(format!("{{{low},{high}}}")),
        (Ok(low), _) if high.is_empty() => Ok(format!("{{{low},}}")),
        _ => Err(format!("`{bounds}` is not a count or an interval")),
    }
}

fn bracket(rest: &mut &str) -> Result<String, String> {
    const CLASSES: [&str; 12] = [
        "alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper",
        "xdigit",
    ];
    let mut out = String::from("[");
    if rest.starts_with('^') {
        out.extend(take(rest));
    }
    let empty = out.len();
    loop {
        if let Some((class, after)) = rest.strip_prefix("[:").and_then(|inner| inner.split_once(":]")) {
            if !CLASSES.contains(&class) {
                return Err(format!("there is no class `[:{class}:]`"));
            }
            out.push_str(&format!("[:{class}:]"));
            *rest = after;
            continue;
        }
        let low = take(rest).ok_or("`[` has no `]`")?;
        if low == ']' && out.len() > empty {
            return Ok(out + "]");
        }
        out.push_str(&literal(low));
        if let Some(after) = rest.strip_prefix('-').filter(|after| !after.starts_with(']')) {
            *rest = after;
            let high = take(rest).filter(|&high| low <= high).ok_or("a range is empty")?;
            out.push_str(&format!("-{}", literal(high)));
        }
    }
}
