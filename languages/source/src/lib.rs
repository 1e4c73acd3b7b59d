//! Files, spans, tokens, diagnostics and layout that all languages share.
//!
//! Every language reads `x := ;` in the same steps:
//!
//! ```text
//! text        x := ;
//! tokens      Word `x`, Symbol `:=`, Symbol `;`, End
//! diagnostic  error: syntax error at `;`, with the caption "expected an expression" under that token
//! ```
//!
//! - [`Sources`] holds the text of every file that was read, each under a [`FileId`].
//! - A [`Span`] is a range of bytes in one file. All spans are equal, so that trees compare by their structure.
//! - A [`Token`] is a word, a number, a symbol or a quoted text. A *pragma* is a comment that carries meaning.
//! - A [`Lexicon`] is a language's table of comments and symbols, by which [`tokenize`] cuts a text into tokens.
//!   The module [`scan`] helps to describe its literals.
//! - A *rule* is a function that takes tokens from a [`Cursor`] and returns a tree. A parser is a set of rules that call
//!   one another, which is recursive descent.
//! - A [`Diagnostic`] is an error, a warning or a note, with the spans that it is about. A *doubt* is a warning that the
//!   result may be wrong.
//! - A [`Scope`] holds the names that a checker can see, each with its meaning.
//! - A *document* is text with the places where its lines may break. Printers build one, and [`layout`] fits it to the page.
//!
//! Internal to pahub: any release may change this interface.

mod cursor;
mod diagnostic;
mod files;
pub mod layout;
mod lexer;
pub mod scan;
mod scope;
pub mod text;

pub use cursor::{Cursor, MAX_NESTING, Parsed, SyntaxError};
pub use diagnostic::{Diagnostic, Severity, did_you_mean};
pub use files::{FileId, Ident, Location, Sources, Span, read_bounded};
pub use lexer::{Lexicon, MAX_EXPANSION, Token, TokenKind, quoted_length, tokenize, tokenize_undecoded};
pub use scope::Scope;

/// Runs one level of a recursion whose depth the input decides, on a stack that grows when it must.
pub fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}

/// Like collecting into an `Option`, but goes on after a failure, so that each item reports its errors.
pub fn every<T>(items: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    Vec::from_iter(items).into_iter().collect()
}

/// Numbers the strongly connected components of a call graph, whose calls are pairs of a caller and a callee.
/// Definitions that call one another get the same number, and a callee's is never higher than its caller's.
pub fn call_components(definitions: usize, calls: impl IntoIterator<Item = (usize, usize)>) -> Vec<usize> {
    let loops = (0..definitions).map(|definition| (definition, definition));
    let graph = petgraph::graph::DiGraph::<(), (), usize>::from_edges(calls.into_iter().chain(loops));
    let mut component = vec![0; definitions];
    for (number, members) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
        members.into_iter().for_each(|member| component[member.index()] = number);
    }
    component
}
