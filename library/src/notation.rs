//! Errors whose cause is the wrong notation: a symbol pasted from a paper, or a formula of another logic.

use std::path::Path;

use pahub_logic::Logic;
use pahub_source::{Diagnostic, Sources};

use crate::languages::{Language, logic_of};

/// What a text was read as.
#[derive(Clone, Copy)]
pub enum Notation {
    Model(Language),
    Formula(Logic),
    Script,
}

/// Each row has some characters, and what to write for any of them.
type Spellings = &'static [(&'static str, &'static str)];

/// What a word processor makes of plain characters, and the signs that every language spells alike.
const EVERYWHERE: Spellings = &[
    ("“”„‟«»″", "`\"`"),
    ("‘’‚‛′´ʼ", "`'`"),
    ("‐‑‒–—―−", "`-`"),
    ("…", "`...`"),
    ("·⋅∙•", "`.`"),
    ("∗⋆×", "`*`"),
    ("≤⩽", "`<=`"),
    ("≥⩾", "`>=`"),
    ("⟨〈〈‹", "`<`"),
    ("⟩〉〉›", "`>`"),
    ("∣│", "`|`"),
    ("≔", "`:=`"),
    ("→⟶", "`->`"),
    ("ﬁ", "`fi`"),
    ("ﬂ", "`fl`"),
    ("ﬀ", "`ff`"),
];
const INVISIBLE: &str = "\u{ad}\u{200b}\u{200c}\u{200d}\u{200e}\u{200f}\u{2060}\u{feff}";

const BOX: &str = "□◻☐⬜▢";
const DIAMOND: &str = "◇◊⋄♢◆";
const NEXT: &str = "○◯∘";
const IMPLIES: &str = "→⟶⇒⟹⊃";
const EQUIVALENT: &str = "↔⟷⇔⟺≡";
const MU: &str = "μµ";

const IN_WORDS: Spellings =
    &[("¬", "`not`"), ("∧", "`and`"), ("∨", "`or`"), ("⊤", "`true`"), ("⊥", "`false`"), ("≠", "`<>`")];
const IN_SIGNS: Spellings =
    &[("¬", "`!`"), ("∧", "`&&`"), ("∨", "`||`"), ("⊤", "`true`"), ("⊥", "`false`"), ("≠", "`!=`")];
const PI: Spellings = &[
    ("ν", "`^`, as in `(^x)P`"),
    ("τ", "`t`, as in `t.P`"),
    ("λ", "`\\`, as in `(\\x)P`"),
    ("∥‖", "`|`"),
    ("≝≜≡", "`=`"),
    ("∅𝟎", "`0`"),
    ("\u{304}\u{305}¯‾āēīōūȳḡ", "`'` before the channel, as in `'a<x>.P`"),
];
const LNT: Spellings =
    &[("τ", "`i`"), ("δ", "`stop`"), (BOX, "`[]`"), ("∥‖", "`||`"), ("⇒⟹", "`=>`"), ("⇔⟺", "`<=>`")];
const LOTOS: Spellings = &[("⫴⦀", "`|||`"), ("≫", "`>>`"), ("▷⊳", "`[>`")];
const MCRL2: Spellings = &[
    ("τ", "`tau`"),
    ("δ", "`delta`"),
    ("Σ∑", "`sum`, as in `sum x: S . P`"),
    ("∥‖", "`||`"),
    (DIAMOND, "`<>`"),
    ("∀", "`forall`"),
    ("∃", "`exists`"),
    ("λ", "`lambda`"),
    ("∈", "`in`"),
    ("⇒⟹", "`=>`"),
    ("≈", "`==`"),
    ("×", "`#` between sorts, and `*` between numbers"),
    ("▷⊳", "`|>`"),
    ("◁⊲", "`<|`"),
    ("∂", "`block`"),
    ("∇", "`allow`"),
    ("Γ", "`comm`"),
    ("ℕ", "`Nat`"),
    ("ℤ", "`Int`"),
    ("𝔹", "`Bool`"),
];
const TEMPORAL: Spellings = &[
    (BOX, "`[]`"),
    (DIAMOND, "`<>`"),
    (NEXT, "`X`"),
    ("𝒰𝓤", "`U`"),
    (IMPLIES, "`->`"),
    (EQUIVALENT, "`<->`"),
];
const MODAL: Spellings = &[
    (BOX, "`[ true* ]`, or `[]` in a formula of LTL with `--logic ltl`"),
    (
        DIAMOND,
        "`< true* >` for \"possibly\", or `<>` for \"eventually\" in a formula of LTL with `--logic ltl`",
    ),
    (NEXT, "`[ true ]`, or `X` in a formula of LTL with `--logic ltl`"),
    (MU, "`mu`"),
    ("ν", "`nu`"),
    ("τ", "`tau`"),
    ("∀", "`forall`"),
    ("∃", "`exists`"),
];
const MCL: Spellings = &[(IMPLIES, "`implies`"), (EQUIVALENT, "`equ`"), ("∈", "`isin`"), ("ε", "`nil`")];
const ML: Spellings = &[
    ("∧", "`andalso`"),
    ("∨", "`orelse`"),
    ("λ", "`fn`"),
    ("⇒⟹", "`=>`"),
    ("‘’‛´", "`` ` `` in a multiset"),
];

impl Notation {
    /// An earlier table goes before a later one.
    fn tables(self) -> &'static [Spellings] {
        match self {
            Notation::Model(Language::Pic | Language::Mwb) => &[PI, IN_WORDS],
            Notation::Model(Language::Lnt) => &[LNT, IN_WORDS],
            Notation::Model(Language::Lotos | Language::Exp) | Notation::Script => &[LOTOS, LNT, IN_WORDS],
            Notation::Model(Language::Mcrl2) => &[MCRL2, IN_SIGNS],
            Notation::Model(Language::Promela) => &[&[("τ", "`skip`")], TEMPORAL, IN_SIGNS],
            Notation::Model(Language::Petri) => &[ML, IN_WORDS],
            Notation::Model(Language::Ir | Language::Lts) => &[&[("τ", "`tau`")]],
            Notation::Formula(Logic::Mcl) => &[MODAL, MCL, IN_WORDS],
            Notation::Formula(Logic::Mcf) => &[MODAL, &[(IMPLIES, "`=>`")], MCRL2, IN_SIGNS],
            Notation::Formula(Logic::Ltl | Logic::Ctl) => &[&[("τ", "`tau`")], TEMPORAL, IN_SIGNS],
        }
    }

    fn name(self) -> &'static str {
        match self {
            Notation::Model(Language::Pic | Language::Mwb) => "an agent",
            Notation::Model(_) => "a model",
            Notation::Formula(logic) => logic_name(logic),
            Notation::Script => "a script",
        }
    }

    fn advice(self, symbol: char) -> Option<String> {
        if INVISIBLE.contains(symbol) {
            return Some(format!("delete the invisible character U+{:04X}", u32::from(symbol)));
        }
        let mut rows = self.tables().iter().copied().flatten().chain(EVERYWHERE);
        let listed =
            rows.find(|(symbols, _)| symbols.contains(symbol)).map(|(_, spelling)| (*spelling).to_owned());
        let narrow = match symbol {
            '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(symbol) - 0xff01 + u32::from('!')),
            '₀'..='₉' => char::from_digit(u32::from(symbol) - u32::from('₀'), 10),
            _ => None,
        };
        let spelling = listed.or(narrow.map(|plain| format!("`{plain}`")))?;
        Some(format!("for `{symbol}` write {spelling}"))
    }
}

fn logic_name(logic: Logic) -> &'static str {
    match logic {
        Logic::Mcl => "MCL",
        Logic::Mcf => "a modal formula of mCRL2",
        Logic::Ltl => "LTL",
        Logic::Ctl => "CTL",
    }
}

/// If an error is at a character beyond ASCII, this says what to write for it, and for the others on its line.
pub fn with_spellings(mut error: Diagnostic, sources: &Sources, notation: Notation) -> Diagnostic {
    let Some((Some(file), start)) = error.place().filter(|_| error.is_error()) else { return error };
    let text = sources.text(file);
    let line = text.get(start as usize..).and_then(|rest| rest.lines().next()).unwrap_or_default();
    let Some(first) = line.chars().next().filter(|&it| !it.is_ascii() && it != pahub_source::text::UNDECODED)
    else {
        return error;
    };
    if notation.advice(first).is_none() {
        let name = notation.name();
        return error.with_note(format!("outside comments and strings, {name} is written in ASCII"));
    }
    for advice in line.chars().filter(|it| !it.is_ascii()).filter_map(|symbol| notation.advice(symbol)) {
        if !error.notes.contains(&advice) {
            error.notes.push(advice);
        }
    }
    error
}

/// Such an error is about a slip within the logic, such as a macro whose library is missing.
pub fn names_its_fix(error: &Diagnostic) -> bool {
    !error.notes.is_empty()
}

/// The error for a text that was read in one logic, and is a formula of another. `file` is the name of the text.
pub fn of_another_logic(error: Diagnostic, file: &str, read_as: Logic, meant: Logic) -> Diagnostic {
    let extension = meant.name();
    let path = Path::new(file);
    let fix = if logic_of(path).is_some() {
        format!("the extension tells the logic: call the file {}", path.with_extension(extension).display())
    } else if path.extension().is_some_and(|extension| extension == "svl") {
        format!("after `|=` comes MCL; put the formula in a file, and `verify \"FILE.{extension}\"`")
    } else {
        format!("give `--logic {extension}`")
    };
    let [meant, read_as] = [meant, read_as].map(logic_name);
    let mut labels = error.labels;
    labels.truncate(1);
    labels.iter_mut().for_each(|(_, caption)| *caption = format!("as {read_as}: {}", error.message));
    let message = format!("this is {meant}, but it was read as {read_as}");
    Diagnostic { labels, ..Diagnostic::error(message).with_note(fix) }
}
