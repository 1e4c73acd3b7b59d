//! The table of the languages. A new language is a variant of [`Language`] and a row of [`FRONT_ENDS`].

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pahub_ir::Model;
use pahub_ir::formula::Property;
use pahub_lnt::Precedence;
use pahub_logic::{Logic, ltl};
use pahub_logic_to_ir::Translated;
use pahub_pic::Dialect;
use pahub_source::{Diagnostic, FileId, Sources};

use crate::constants::Constants;

/// A language in which a model can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// The pi-calculus, as PIC2LNT reads it.
    Pic,
    /// The pi-calculus, as the Mobility Workbench reads it.
    Mwb,
    Lnt,
    Lotos,
    Mcrl2,
    Promela,
    /// PNML, or a file of CPN Tools.
    Petri,
    /// A network of LTS files.
    Exp,
    Ir,
    /// An `.aut` or `.plts` file.
    Lts,
}

/// How a model is read. Each language heeds the fields that concern it.
#[derive(Clone, Default)]
pub struct Reading {
    /// Without it, the extension tells the language.
    pub language: Option<Language>,
    /// The process to start with.
    pub root: Option<String>,
    /// Whether the environment may use a private name of the pi-calculus that is sent to it.
    pub extrusion: Option<bool>,
    /// Whether all infix operators of LNT have one precedence.
    pub old_precedence: bool,
    /// The internal action of an `.aut` file.
    pub internal: Option<String>,
    /// The macros of Promela, each `NAME` or `NAME=TEXT`.
    pub definitions: Vec<String>,
    /// Other values for constants, each `NAME=VALUE`.
    pub constants: Vec<String>,
    /// The folders for Promela's `#include`.
    pub folders: Vec<PathBuf>,
    /// Whether the model is to be written in another language, so that a plain form matters more than a fast one.
    pub for_people: bool,
}

/// The text of a property.
#[derive(Clone, Copy)]
pub struct Formula {
    pub file: FileId,
    pub logic: Logic,
}

/// Translates a formula against the model that it came with. It knows the names by which formulas may speak of that model.
pub(crate) type Symbols =
    Rc<dyn Fn(&mut Sources, Formula, &Model, &mut Vec<Diagnostic>) -> Option<Translated>>;

/// The symbols in the IR's own tables, with those of an mCRL2 specification if the model is one.
pub(crate) fn declared(own: Option<pahub_mcrl2_to_ir::Symbols>) -> Symbols {
    Rc::new(move |sources, Formula { file, logic }, model, diagnostics| {
        pahub_logic_to_ir::translate(sources, file, logic, model, own.as_ref(), diagnostics)
    })
}

/// LTL and CTL are first read with Promela's expressions as their atoms, and then with patterns of actions. The model is
/// translated again with the formula, since remote references change what its states hold.
fn of_promela(source: FileId, options: pahub_promela::Options) -> Symbols {
    Rc::new(move |sources, formula, model, diagnostics| {
        let mut as_promela = Vec::new();
        let dialect = if formula.logic == Logic::Ctl { ltl::Dialect::Ctl } else { ltl::Dialect::Pahub };
        let options = pahub_promela::Options { formula: Some((formula.file, dialect)), ..options.clone() };
        if matches!(formula.logic, Logic::Ltl | Logic::Ctl)
            && let Some(mut model) =
                pahub_promela_to_ir::translate(sources, source, &options, &mut as_promela)
        {
            let property = match model.claims.pop()?.property {
                Property::Linear(quantified) if formula.logic == Logic::Ctl => {
                    let property = pahub_logic_to_ir::of_ctl(&quantified, &mut model, sources, formula.file);
                    property.map_err(|error| diagnostics.push(error)).ok()?
                }
                property => property,
            };
            return Some(Translated { model, property });
        }
        as_promela.retain(Diagnostic::is_error);
        let mut as_actions = Vec::new();
        let translated = declared(None)(sources, formula, model, &mut as_actions);
        let has_actions = sources.text(formula.file).contains(['{', '"', '\'']);
        let is_promela = translated.is_none() && !has_actions && !as_promela.is_empty();
        diagnostics.extend(if is_promela { as_promela } else { as_actions });
        translated
    })
}

type Parse = fn(&mut Sources, FileId, &Reading) -> Result<(), Diagnostic>;
type Translation = Option<(Model, Symbols)>;
type Translate = fn(&mut Sources, FileId, &Reading, &mut Constants, &mut Vec<Diagnostic>) -> Translation;

/// All that the library knows of a language.
pub struct FrontEnd {
    pub language: Language,
    /// Its name, and then any others that it goes by.
    pub names: &'static [&'static str],
    /// An explanation, if its name needs one.
    pub about: Option<&'static str>,
    extensions: &'static [&'static str],
    /// Whether a file may hold several processes to start with.
    pub(crate) has_roots: bool,
    /// Whether it has a preprocessor, for `-D` and `-I`.
    pub(crate) has_macros: bool,
    /// Whether it has constants that `--set` can change.
    pub(crate) has_constants: bool,
    /// Its comments, which a translation keeps.
    pub(crate) comments: crate::comments::Marks,
    pub(crate) decode: fn(&[u8]) -> io::Result<String>,
    /// Checks the syntax alone.
    pub(crate) parse: Parse,
    /// An LTS and a network of them have none, since they are no texts of processes.
    pub(crate) translate: Option<Translate>,
}

const DEFAULTS: FrontEnd = FrontEnd {
    language: Language::Lts,
    names: &[],
    about: None,
    extensions: &[],
    has_roots: true,
    has_macros: false,
    has_constants: false,
    comments: &[],
    decode: |bytes| Ok(pahub_source::text::decode(bytes)),
    parse: |_, _, _| Ok(()),
    translate: None,
};

pub const FRONT_ENDS: &[FrontEnd] = &[
    FrontEnd {
        language: Language::Pic,
        names: &["pic"],
        comments: &[("(*", "*)")],
        extensions: &["pic"],
        parse: |sources, file, _| pahub_pic::parse(sources, file, Dialect::Pic).map(drop),
        translate: Some(|sources, file, reading, _, diagnostics| {
            plain(pahub_pic_to_ir::translate(sources, file, &reading.pi(Dialect::Pic), diagnostics))
        }),
        ..DEFAULTS
    },
    FrontEnd {
        language: Language::Mwb,
        names: &["mwb"],
        comments: &[("(*", "*)")],
        extensions: &["mwb", "ag", "pi"],
        parse: |sources, file, _| pahub_pic::parse(sources, file, Dialect::Mwb).map(drop),
        translate: Some(|sources, file, reading, _, diagnostics| {
            plain(pahub_pic_to_ir::translate(sources, file, &reading.pi(Dialect::Mwb), diagnostics))
        }),
        ..DEFAULTS
    },
    FrontEnd {
        language: Language::Lnt,
        names: &["lnt"],
        comments: &[("(*", "*)"), ("--", "\n")],
        extensions: &["lnt"],
        has_constants: true,
        parse: |sources, file, _| pahub_lnt::parse(sources, file).map(drop),
        translate: Some(|sources, file, reading, constants, diagnostics| {
            let precedence = if reading.old_precedence { Precedence::Old } else { Precedence::New };
            let options = pahub_lnt_to_ir::Options { root: reading.root.clone(), precedence };
            let values = &mut |name: &_| constants.value_in_any_case(name);
            plain(pahub_lnt_to_ir::translate_with_constants(sources, file, &options, values, diagnostics))
        }),
        ..DEFAULTS
    },
    FrontEnd {
        language: Language::Lotos,
        names: &["lotos"],
        comments: &[("(*", "*)")],
        extensions: &["lotos", "lot"],
        parse: |sources, file, _| pahub_lotos::parse(sources, file).map(drop),
        translate: Some(|sources, file, reading, _, diagnostics| {
            let options = pahub_lotos_to_ir::Options { root: reading.root.clone() };
            plain(pahub_lotos_to_ir::translate(sources, file, &options, diagnostics))
        }),
        ..DEFAULTS
    },
    FrontEnd {
        language: Language::Mcrl2,
        names: &["mcrl2"],
        comments: &[("%", "\n")],
        extensions: &["mcrl2"],
        has_roots: false,
        parse: |sources, file, _| pahub_mcrl2::parse(sources, file).map(drop),
        has_constants: true,
        translate: Some(|sources, file, _, constants, diagnostics| {
            let tree = pahub_mcrl2::parse(sources, file).and_then(|mut tree| {
                pahub_mcrl2::set_constants(&mut tree, sources, &mut |name| constants.value_of(name))
                    .map(|()| tree)
            });
            let tree = tree.map_err(|error| diagnostics.push(error)).ok()?;
            let (model, symbols) = pahub_mcrl2_to_ir::translate_tree(&tree, sources, file, diagnostics)?;
            Some((model, declared(Some(symbols))))
        }),
        ..DEFAULTS
    },
    FrontEnd {
        language: Language::Promela,
        names: &["promela", "pml"],
        comments: &[("/*", "*/"), ("//", "\n")],
        extensions: &["pml", "pm", "prm", "prom", "promela", "spin"],
        has_macros: true,
        has_roots: false,
        parse: |sources, file, reading| pahub_promela::parse(sources, file, &reading.promela()).map(drop),
        translate: Some(|sources, file, reading, _, diagnostics| {
            let options = reading.promela();
            let model = pahub_promela_to_ir::translate(sources, file, &options, diagnostics)?;
            Some((model, of_promela(file, options)))
        }),
        ..DEFAULTS
    },
    FrontEnd {
        language: Language::Petri,
        names: &["petri", "pnml", "cpn"],
        about: Some("PNML, or a file of CPN Tools"),
        extensions: &["pnml", "xml", "cpn"],
        decode: pahub_petri::decode,
        has_constants: true,
        parse: |sources, file, _| pahub_petri::parse(sources, file).map(drop),
        translate: Some(|sources, file, reading, constants, diagnostics| {
            let options =
                pahub_petri_to_ir::Options { root: reading.root.clone(), whole_places: reading.for_people };
            let values = &mut |name: &_| constants.value_of(name);
            plain(pahub_petri_to_ir::translate(sources, file, options, values, diagnostics))
        }),
        ..DEFAULTS
    },
    FrontEnd {
        language: Language::Exp,
        names: &["exp"],
        about: Some("A network of LTS files"),
        extensions: &["exp"],
        has_roots: false,
        parse: |sources, file, _| pahub_svl::parse_network(sources, file).map(drop),
        ..DEFAULTS
    },
    FrontEnd {
        language: Language::Ir,
        names: &["ir", "pir"],
        extensions: &["pir"],
        has_roots: false,
        parse: |sources, file, _| pahub_ir::text::parse(sources, file).map(drop),
        translate: Some(|sources, file, _, _, diagnostics| {
            plain(pahub_ir::text::parse(sources, file).map_err(|error| diagnostics.push(error)).ok())
        }),
        ..DEFAULTS
    },
    FrontEnd {
        language: Language::Lts,
        names: &["lts", "aut", "plts"],
        about: Some("An .aut or .plts file"),
        extensions: &["aut", "plts", "bcg"],
        ..DEFAULTS
    },
];

/// Pairs a model with the symbols of its IR, for a language that has no others.
fn plain(model: Option<Model>) -> Translation {
    Some((model?, declared(None)))
}

impl Reading {
    fn pi(&self, dialect: Dialect) -> pahub_pic_to_ir::Options {
        pahub_pic_to_ir::Options { dialect, root: self.root.clone(), extrusion: self.extrusion }
    }

    fn promela(&self) -> pahub_promela::Options {
        let Reading { definitions, folders, .. } = self.clone();
        pahub_promela::Options { definitions, folders, formula: None }
    }
}

impl Language {
    /// The language that `--from` knows by this name, in any letter case.
    pub fn named(name: &str) -> Option<Language> {
        let name = name.to_ascii_lowercase();
        FRONT_ENDS.iter().find(|row| row.names.contains(&&*name)).map(|row| row.language)
    }

    /// The language that the extension of a file names.
    pub fn of_path(path: &Path) -> Option<Language> {
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        FRONT_ENDS.iter().find(|row| row.extensions.contains(&&*extension)).map(|row| row.language)
    }

    pub(crate) fn front_end(self) -> &'static FrontEnd {
        FRONT_ENDS.iter().find(|row| row.language == self).expect("each language has a row")
    }
}

/// The logic that the extension of a file names.
pub fn logic_of(path: &Path) -> Option<Logic> {
    Logic::named(path.extension()?.to_str()?)
}
