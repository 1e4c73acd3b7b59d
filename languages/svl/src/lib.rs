//! SVL scripts and EXP networks, which share their behaviour expressions: tree, parser and printer.
//!
//! ```text
//! % GATE=pass
//! "small.aut" = branching reduction of hide "$GATE" in ("left.lnt" |[pass]| "right.lnt");
//! deadlock of "small.aut";
//! ```
//!
//! - A *script* is a list of *statements*. The second line assigns to a file, and the third asks a *question*.
//! - A *shell line* starts with `%`. A quoted text may use the variables that it sets, as `"$GATE"` does.
//! - A *behaviour* is an expression whose value is a transition system: a file, or an operator on other behaviours.
//! - A *mode* is a keyword that varies an operator, as in `total hide` or `leaf reduction`.
//! - An *abstraction* keeps the part of a behaviour that it reaches when it runs with another, the *interface*.
//! - A *network* is the one behaviour that an `.exp` file holds.
//!
//! [`parse`] and [`parse_network`] give the trees of [`ast`], and [`print()`] and [`print_network`] write them back.
//!
//! Internal to pahub: any release may change this interface.

pub mod ast;
mod parser;
mod printer;
mod tokens;

pub use parser::{is_keyword, parse, parse_network};
pub use printer::{print, print_network};

#[cfg(test)]
mod tests;
