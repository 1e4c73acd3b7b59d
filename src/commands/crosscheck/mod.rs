//! `crosscheck`: the same questions to pahub and to the tool that a team trusts already.

mod case;
mod mcrl2;
mod spin;
mod table;
mod tools;

use std::path::PathBuf;

use clap::Args;
use pahub_library::{Failure, Formula, Language, Logic, Session, Target, load, logic_of, translation};

use super::arguments::Reading;
use crate::console::{Console, Ending};
use case::Case;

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

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    let reading = translation::reading_for(Target::Mcrl2, &arguments.reading.options());
    let language = load::language_of(&arguments.model, &reading)?;
    if language == Language::Lts {
        return Err(Failure::error("crosscheck takes a model, and this is an LTS"));
    }
    let file = load::read_text(session, &arguments.model, language)?;
    let input = load::translate(session, file, language, &reading)?;
    let case = Case { path: &arguments.model, reading, language, file, input };
    let mut linear = Vec::new();
    let mut modal = Vec::new();
    for path in &arguments.properties {
        let Some(logic) =
            logic_of(path).filter(|&logic| logic != Logic::Ltl || language == Language::Promela)
        else {
            let path = path.display();
            return Err(Failure::error(format!(
                "{path}: a peer takes a property in .mcf or .mcl, and on Promela also in .ltl"
            )));
        };
        // An error in a property should not wait for the peer's answers to the other questions.
        let formula = Formula { file: session.read(path)?, logic };
        formula.translate(session, &case.input)?;
        if logic == Logic::Ltl { &mut linear } else { &mut modal }.push((path.as_path(), formula));
    }
    let mut tables = Vec::new();
    if language == Language::Promela {
        tables.push(spin::table(session, &case, &linear)?);
    }
    if language != Language::Promela || !modal.is_empty() {
        tables.push(mcrl2::table(session, &case, &modal)?);
    }
    table::conclude(console, &tables)
}
