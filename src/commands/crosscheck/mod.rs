//! `crosscheck`: the same questions to pahub and to the tool that a team trusts already.

mod mcrl2;
mod spin;
mod table;
mod tools;

use std::path::PathBuf;

use clap::Args;
use pahub_check::{Fairness, Witness};
use pahub_engine::Options;
use pahub_explore::Wanted;
use pahub_ir::Model;
use pahub_logic::Logic;
use pahub_logic_to_ir::Translated;
use pahub_source::FileId;

use super::arguments::Reading;
use crate::language::Language;
use crate::load::{self, Input, Subject};
use crate::property::{self, Check, logic_of};
use crate::safety;
use crate::session::{Failure, Outcome, Session};

#[derive(Args)]
pub struct Arguments {
    /// A model. Promela goes to Spin, and any other language to mCRL2's tools
    model: PathBuf,
    /// Files of properties: .ltl for Spin; .mcf or .mcl for mCRL2's tools
    #[arg(value_name = "PROPERTY_FILE")]
    properties: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

/// A model, as the user wrote it and as pahub has read it.
struct Case<'a> {
    arguments: &'a Arguments,
    language: Language,
    file: FileId,
    model: Model,
}

struct Property {
    name: String,
    file: FileId,
    logic: Logic,
    translated: Translated,
}

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    let language = load::language_of(&arguments.model, &arguments.reading)?;
    let no_model = || Failure::error("crosscheck takes a model, and this is an LTS");
    if language == Language::Lts {
        return Err(no_model());
    }
    let file = load::read_text(session, &arguments.model, language)?;
    let reading = Reading { for_people: true, ..arguments.reading.clone() };
    let (Input::Model(model), context) = load::translate_with_context(session, file, language, &reading)?
    else {
        return Err(no_model());
    };
    let mut properties = Vec::new();
    for path in &arguments.properties {
        let name = path.display().to_string();
        let logic = logic_of(path).filter(|&logic| logic != Logic::Ltl || language == Language::Promela);
        let logic = logic.ok_or_else(|| {
            Failure::error(format!(
                "{name}: a peer takes a property in .mcf or .mcl, and on Promela also in .ltl"
            ))
        })?;
        let file = session.read(path)?;
        let mut diagnostics = Vec::new();
        let translated =
            property::translate(session, (file, logic), (&model, &context), &reading, &mut diagnostics);
        properties.push(Property {
            name,
            file,
            logic,
            translated: session.accept(translated, &diagnostics)?,
        });
    }
    let (linear, modal): (Vec<_>, Vec<_>) = properties.into_iter().partition(|it| it.logic == Logic::Ltl);
    let case = Case { arguments, language, file, model: *model };
    let mut tables = Vec::new();
    if language == Language::Promela {
        tables.push(spin::table(session, &case, &linear)?);
    }
    if language != Language::Promela || !modal.is_empty() {
        tables.push(mcrl2::table(session, &case, &modal)?);
    }
    table::conclude(session, &tables)
}

impl Case<'_> {
    fn subject(&self, session: &Session, options: &Options) -> Outcome<Subject> {
        Subject::new(session, Input::Model(Box::new(self.model.clone())), Default::default(), options)
    }
}

impl Property {
    fn check(&self) -> Check {
        let Translated { model, property } = &self.translated;
        Check::of_property(self.name.clone(), model.clone(), property.clone())
    }
}

/// pahub's verdict, by the same way as `check` takes without flags.
fn holds(session: &Session, subject: &Subject, check: &Check) -> Outcome<bool> {
    Ok(check.run(session, subject, Fairness::None, Witness::Linear, &Default::default())?.holds)
}

fn is_free_of(session: &Session, subject: &Subject, wanted: Wanted) -> Outcome<bool> {
    Ok(safety::check(session, subject, wanted, &Default::default())?.iter().all(|report| report.holds))
}
