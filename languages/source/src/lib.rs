//! Files, spans, tokens, diagnostics and layout that all languages share.
//!
//! Internal to pahub: any release may change this interface.

mod cursor;
mod diagnostic;
mod files;
pub mod layout;
mod lexer;
pub mod scan;
pub mod text;

pub use cursor::{Cursor, MAX_NESTING, Parsed, SyntaxError};
pub use diagnostic::{Diagnostic, Severity, did_you_mean};
pub use files::{FileId, Ident, Location, Sources, Span, read_bounded};
pub use lexer::{Lexicon, MAX_EXPANSION, Token, TokenKind, quoted_length, tokenize, tokenize_undecoded};

/// Runs one level of a recursion whose depth the input decides, on a stack that grows when it must.
pub fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}
