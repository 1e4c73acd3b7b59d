//! Transition labels: gates with typed values, or the internal action.
//!
//! A label with several actions is one of two things. In mCRL2's spelling it is a *multi-action*: a bag of actions that
//! happen at once. In CADP's spelling it is a *sequence*: the actions of an atomic run, in their order. The text
//! alone tells which, so the kind survives a trip through a file.
//!
//! A label keeps the text that its source language would print beside its structure, so that nothing
//! downstream needs to know that language.

mod read;
mod spell;
#[cfg(test)]
mod tests;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use dashu_int::IBig;
use dashu_ratio::RBig;

/// What stands between the actions of a sequence that has no value, and so no `!` to tell it from a multi-action.
const BARE_SEPARATOR: &str = " | ";

/// Whose conventions a label's text follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Spelling {
    /// `G !C (1, +2) !{0, 1} !TRUE`, and `i` for the internal action.
    #[default]
    Cadp,
    /// `a(1)|b([1, 2], true)`, and `tau` for the internal action.
    Mcrl2,
}

/// A value that an action carries.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Bool(bool),
    /// `signed` is a fact about the type: CADP prints an Int as `+1` and a Nat as `1`.
    Int {
        value: IBig,
        signed: bool,
    },
    Rational(RBig),
    Float(f64),
    Char(char),
    String(String),
    /// A constructor with its arguments, or a bare name. With an empty name, a tuple.
    Term {
        name: String,
        arguments: Vec<Datum>,
    },
    List(Vec<Datum>),
    Set(Vec<Datum>),
    /// Elements with their multiplicities.
    Bag(Vec<(Datum, IBig)>),
    /// Text that is printed as it is.
    Raw(String),
}

impl Datum {
    /// A constant constructor or a channel name.
    pub fn name(name: impl Into<String>) -> Datum {
        Datum::Term { name: name.into(), arguments: Vec::new() }
    }

    /// The value as it appears inside a label.
    pub fn spell(&self, spelling: Spelling) -> String {
        let mut text = String::new();
        spell::datum(self, spelling.into(), &mut text);
        text
    }
}

/// A gate with the values exchanged on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub gate: String,
    pub values: Vec<Datum>,
}

/// Two labels are `==` if both are internal, or both are visible and have the same text.
/// [`Label::corresponds_to`] is the looser relation that holds across spellings.
#[derive(Clone, Debug)]
pub struct Label {
    text: Arc<str>,
    /// Shared, since each table of labels holds a copy.
    actions: Arc<[Action]>,
    spelling: Spelling,
}

impl Label {
    /// Spells some actions; none makes the internal action. mCRL2's spelling sorts them.
    pub fn new(mut actions: Vec<Action>, spelling: Spelling) -> Label {
        if spelling == Spelling::Mcrl2 && actions.len() > 1 {
            actions
                .sort_by_cached_key(|action| (action.gate.clone(), spell::action(action, spelling.into())));
        }
        let is_bare_sequence = spelling == Spelling::Cadp && !has_values(&actions);
        let separator = if is_bare_sequence { BARE_SEPARATOR } else { "|" };
        let text = match spelling {
            Spelling::Cadp if actions.is_empty() => "i".to_owned(),
            Spelling::Mcrl2 if actions.is_empty() => "tau".to_owned(),
            _ => {
                actions.iter().map(|a| spell::action(a, spelling.into())).collect::<Vec<_>>().join(separator)
            }
        };
        Label { text: text.into(), actions: actions.into(), spelling }
    }

    pub fn internal(spelling: Spelling) -> Label {
        Label::new(Vec::new(), spelling)
    }

    /// The same actions under a text of the caller's making.
    pub fn with_text(self, text: impl Into<String>) -> Label {
        Label { text: text.into().into(), ..self }
    }

    /// Recovers the structure of a visible label from either spelling, and keeps the text as it is.
    /// Whether `i` or `tau` is internal depends on the file, so here they are gates like any other.
    pub fn parse(text: &str) -> Label {
        let (actions, spelling) = read::actions(text);
        Label { text: text.into(), actions: actions.into(), spelling }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    pub fn spelling(&self) -> Spelling {
        self.spelling
    }

    pub fn is_internal(&self) -> bool {
        self.actions.is_empty()
    }

    /// The actions of a sequence, each as a label of its own. None for any other label.
    pub fn sequence(&self) -> Option<Vec<Label>> {
        let parts = self.text.contains('|').then(|| read::parts(&self.text))?;
        let is_sequence = parts.len() > 1 && read::actions(&self.text).1 == Spelling::Cadp;
        is_sequence.then(|| parts.into_iter().map(Label::parse).collect())
    }

    /// A multi-action keeps mCRL2's spelling, since CADP's would make a sequence of it.
    pub fn respelled(&self, spelling: Spelling) -> Label {
        let is_multi_action = self.spelling == Spelling::Mcrl2 && self.actions.len() > 1;
        Label::new(self.actions.to_vec(), if is_multi_action { Spelling::Mcrl2 } else { spelling })
    }

    /// The structure, less all that one of the spellings cannot show (the sign of `+1`, list against set)
    /// and the order of the actions. It is taken from the text, so it survives a trip through a file.
    pub fn key(&self) -> String {
        if self.is_internal() {
            return String::new();
        }
        let mut parts = spelled(&read::actions(&self.text).0, spell::Style::Key);
        parts.sort();
        parts.join("|")
    }

    /// Whether two labels from different sources mean the same. Within one spelling only blanks and the case
    /// of Booleans may differ; across spellings the keys decide. Only two sequences must agree on the order.
    pub fn corresponds_to(&self, other: &Label) -> bool {
        if self.is_internal() || other.is_internal() {
            return self == other;
        }
        let (ours, our_spelling) = read::actions(&self.text);
        let (theirs, their_spelling) = read::actions(&other.text);
        let style = if our_spelling == their_spelling { spell::Style::Exact } else { spell::Style::Key };
        let mut sides = [ours, theirs].map(|actions| spelled(&actions, style));
        if [our_spelling, their_spelling].contains(&Spelling::Mcrl2) {
            sides.iter_mut().for_each(|parts| parts.sort());
        }
        sides[0] == sides[1]
    }
}

fn has_values(actions: &[Action]) -> bool {
    actions.iter().any(|action| !action.values.is_empty())
}

fn spelled(actions: &[Action], style: spell::Style) -> Vec<String> {
    actions.iter().map(|action| spell::action(action, style)).collect()
}

impl PartialEq for Label {
    fn eq(&self, other: &Label) -> bool {
        self.is_internal() == other.is_internal() && (self.is_internal() || self.text == other.text)
    }
}

impl Eq for Label {}

impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (!self.is_internal()).then_some(&self.text).hash(state);
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
