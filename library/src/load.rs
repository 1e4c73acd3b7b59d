//! From a file or a text to an [`Input`].

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use pahub_compose::{Network, Operands, System};
use pahub_logic::Logic;
use pahub_lts::Relabelling;
use pahub_plan::Plan;
use pahub_source::{Diagnostic, FileId, Ident};

use crate::input::{Contents, Input, read_lts};
use crate::languages::{Language, Reading, Symbols, logic_of};
use crate::outcome::{Failure, Outcome};
use crate::session::{Session, is_standard};
use crate::{output, parts};

pub fn language_of(path: &Path, reading: &Reading) -> Outcome<Language> {
    reading.language.or_else(|| Language::of_path(path)).ok_or_else(|| match is_standard(path) {
        true => Failure::error("give the language of standard input with --from"),
        false => Failure::error(format!(
            "{}: the extension names no language; give one with --from",
            path.display()
        )),
    })
}

/// Reads the text of a model, in the encoding that its language has.
pub fn read_text(session: &mut Session, path: &Path, language: Language) -> Outcome<FileId> {
    session.read_with(path, language.front_end().decode)
}

pub fn read(session: &mut Session, path: &Path, reading: &Reading) -> Outcome<Input> {
    match language_of(path, reading)? {
        Language::Lts if session.membership.is_some() && is_plts(path) => {
            session.note_read(path);
            Ok(Input::new(Contents::LtsFile(path.to_owned())))
        }
        Language::Lts => read_lts(session, path, reading.internal.clone()).map(Input::of_lts),
        language => {
            let file = read_text(session, path, language)?;
            translate(session, file, language, reading)
        }
    }
}

fn is_plts(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"PLTS"
}

/// Translates a text in any language but that of LTS files.
pub fn translate(
    session: &mut Session,
    file: FileId,
    language: Language,
    reading: &Reading,
) -> Outcome<Input> {
    session.budget.begin("translating");
    let front_end = language.front_end();
    if reading.root.is_some() && !front_end.has_roots {
        let name = session.sources.name(file);
        return Err(Failure::error(format!("{name} has one initial process: --root does not apply")));
    }
    let Some(translate) = front_end.translate else { return network(session, file) };
    let mut diagnostics = Vec::new();
    let translated = translate(&mut session.sources, file, reading, &mut diagnostics);
    let (model, symbols) = session.accept(translated, diagnostics)?;
    debug_assert_eq!(pahub_ir::verify(&model), Ok(()), "a translator made an unsound model");
    Ok(Input { symbols, ..Input::of_ir(model) })
}

/// Checks the syntax of a model, of a script, or of a property if there is a `logic` or the extension names one.
pub fn parse(session: &mut Session, path: &Path, reading: &Reading, logic: Option<Logic>) -> Outcome {
    let goes_by_extension = reading.language.is_none();
    if let Some(logic) = logic.or(logic_of(path).filter(|_| goes_by_extension)) {
        let file = session.read(path)?;
        pahub_logic::parse(&mut session.sources, file, logic)?;
    } else if goes_by_extension && path.extension().is_some_and(|extension| extension == "svl") {
        let file = session.read(path)?;
        pahub_svl::parse(&session.sources, file)?;
    } else if let language = language_of(path, reading)?
        && language != Language::Lts
    {
        let file = read_text(session, path, language)?;
        (language.front_end().parse)(&mut session.sources, file, reading)?;
    } else {
        read(session, path, reading)?;
    }
    Ok(())
}

/// An EXP network as a model.
fn network(session: &mut Session, file: FileId) -> Outcome<Input> {
    let plan = pahub_svl_to_plan::network(&mut session.sources, file)?;
    let (operands, _) = operands(session, &plan)?;
    let network =
        parts::work(session, None, |workshop| workshop.network(workshop.system(&plan, &operands)?))?;
    let name = Path::new(session.sources.name(file)).file_stem().unwrap_or_default();
    Ok(Input::of_ir(network.to_model(&name.to_string_lossy())))
}

/// A file that a plan names.
pub(crate) struct OperandFile {
    pub name: String,
    pub symbols: Symbols,
}

/// Reads the files that a plan names.
pub(crate) fn operands(session: &mut Session, plan: &Plan) -> Outcome<(Operands, Vec<OperandFile>)> {
    let mut operands = Operands::default();
    let mut files = Vec::new();
    plan.rule_files().into_iter().for_each(|file| session.note_read(Path::new(&file.text)));
    operands.load(plan, &mut |file, root| {
        let words = |root: &Ident| root.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let name = root.map_or(file.text.clone(), words);
        let Input { contents, symbols, .. } = operand(session, file, root, &name)?;
        files.push(OperandFile { name: file.text.clone(), symbols });
        Outcome::Ok(match contents {
            Contents::Ir(model) => System::Model(name, model, Relabelling::default()),
            Contents::Lts(lts) => System::Network(Network::of(&name, Arc::unwrap_or_clone(lts))),
            Contents::LtsFile(path) => System::Network(Network::of(&name, read_lts(session, &path, None)?)),
            Contents::System(_) => unreachable!("no file holds a system that is written in Rust"),
        })
    })?;
    output::confirm_plans(session)?;
    Ok((operands, files))
}

fn operand(session: &mut Session, file: &Ident, root: Option<&Ident>, name: &str) -> Outcome<Input> {
    let path = Path::new(&file.text);
    let fault = match Language::of_path(path) {
        None => Some("its extension names no language that pahub reads"),
        Some(_) if !path.exists() => Some("there is no such file"),
        Some(Language::Lts) if root.is_some() => Some("an LTS has no processes"),
        Some(_) => None,
    };
    if let Some(fault) = fault {
        return Err(Diagnostic::error(format!("{}: {fault}", file.text)).at(file.span, "named here").into());
    }
    let input =
        read(session, path, &Reading { root: root.map(|root| root.text.clone()), ..Reading::default() });
    if let Err(Failure::Reported) = input {
        let place = root.unwrap_or(file).span;
        session.report(&Diagnostic::note(format!("while reading `{name}`")).at(place, "named here"));
    }
    input
}
