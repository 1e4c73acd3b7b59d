//! From a user's bytes to text, and from text to what a terminal may be shown.

use std::borrow::Cow;
use std::fmt::Write;
use std::io;

/// Stands for bytes that were no text. All such bytes look alike then, so only a comment may hold it.
pub const UNDECODED: char = char::REPLACEMENT_CHARACTER;
pub const NOT_UTF_8: &str = "bytes that are not UTF-8; save the file as UTF-8";

/// The text is UTF-8, unless its byte order mark says that it is UTF-16.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Refuses a text with undecoded bytes anywhere, for a reader that has no tokens.
pub fn require_decoded(text: &str) -> io::Result<()> {
    let Some((number, line)) = (1..).zip(text.lines()).find(|(_, line)| line.contains([UNDECODED, '\0']))
    else {
        return Ok(());
    };
    let cause = if line.contains('\0') { ZERO_BYTE } else { NOT_UTF_8 };
    Err(io::Error::new(io::ErrorKind::InvalidData, format!("line {number} has {cause}")))
}

pub(crate) const ZERO_BYTE: &str =
    "a zero byte, as UTF-16 without a byte order mark does; save the file as UTF-8";

/// A terminal would obey a control character, so each but a line feed and a tab is written as JSON writes it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_obeyed = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    if !text.contains(is_obeyed) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::new();
    for letter in text.chars() {
        match is_obeyed(letter) {
            true => _ = write!(shown, "\\u{:04x}", u32::from(letter)),
            false => shown.push(letter),
        }
    }
    Cow::Owned(shown)
}

/// Passes text on as [`printable`] has it.
pub struct Printable<W>(pub W);

impl<W: io::Write> io::Write for Printable<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A character may be cut in two between calls, and its halves pass as they are.
        for chunk in bytes.utf8_chunks() {
            self.0.write_all(printable(chunk.valid()).as_bytes())?;
            self.0.write_all(chunk.invalid())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
