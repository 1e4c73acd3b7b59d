use std::path::PathBuf;

use clap::Args;
use pahub_logic::Logic;
use pahub_pic::Dialect;
use serde_json::json;

use super::arguments::{Preprocessor, Reading, logic};
use crate::language::Language;
use crate::load;
use crate::property::logic_of;
use crate::session::{Outcome, Session, Verdict};

#[derive(Args)]
pub struct Arguments {
    /// A model, a property or a script; `-` is standard input
    file: PathBuf,
    /// The language, if the extension does not tell it
    #[arg(long, value_name = "LANGUAGE")]
    from: Option<Language>,
    /// The logic of a property, if the extension does not tell it
    #[arg(long, conflicts_with = "from", value_parser = logic())]
    logic: Option<Logic>,
    #[command(flatten)]
    preprocessor: Preprocessor,
}

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    match arguments.logic.or_else(|| logic_of(&arguments.file).filter(|_| arguments.from.is_none())) {
        Some(logic) => {
            let file = session.read(&arguments.file)?;
            pahub_logic::parse(&mut session.sources, file, logic)?;
        }
        None if arguments.from.is_none() && arguments.file.extension().is_some_and(|it| it == "svl") => {
            let file = session.read(&arguments.file)?;
            pahub_svl::parse(&session.sources, file)?;
        }
        None => parse_model(session, arguments)?,
    }
    session.answer("", json!({ "parses": true }))?;
    Ok(Verdict::Holds)
}

fn parse_model(session: &mut Session, arguments: &Arguments) -> Outcome<()> {
    let reading = Reading { from: arguments.from, ..Reading::default() };
    match load::language_of(&arguments.file, &reading)? {
        Language::Ir | Language::Lts => _ = load::read(session, &arguments.file, &reading)?,
        language => {
            let file = load::read_text(session, &arguments.file, language)?;
            let sources = &mut session.sources;
            match language {
                Language::Pic => pahub_pic::parse(sources, file, Dialect::Pic).map(drop),
                Language::Mwb => pahub_pic::parse(sources, file, Dialect::Mwb).map(drop),
                Language::Lnt => pahub_lnt::parse(sources, file).map(drop),
                Language::Lotos => pahub_lotos::parse(sources, file).map(drop),
                Language::Mcrl2 => pahub_mcrl2::parse(sources, file).map(drop),
                Language::Promela => {
                    pahub_promela::parse(sources, file, &arguments.preprocessor.options()).map(drop)
                }
                Language::Petri => pahub_petri::parse(sources, file).map(drop),
                Language::Exp => pahub_svl::parse_network(sources, file).map(drop),
                Language::Ir | Language::Lts => Ok(()),
            }?;
        }
    }
    Ok(())
}
