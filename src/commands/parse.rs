use std::path::PathBuf;

use clap::Args;
use pahub_library::{Language, Logic, Session, load};
use serde::Serialize;

use super::arguments::{Preprocessor, Reading, language, logic};
use crate::console::{Console, Ending, Status};

#[derive(Args)]
pub struct Arguments {
    /// A model, a property or a script; `-` is standard input
    file: PathBuf,
    /// The language, if the extension does not tell it
    #[arg(long, value_name = "LANGUAGE", value_parser = language())]
    from: Option<Language>,
    /// The logic of a property, if the extension does not tell it
    #[arg(long, conflicts_with = "from", value_parser = logic())]
    logic: Option<Logic>,
    #[command(flatten)]
    preprocessor: Preprocessor,
}

#[derive(Serialize)]
struct Parsed {
    parses: bool,
}

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    let reading = Reading {
        language: arguments.from,
        preprocessor: arguments.preprocessor.clone(),
        ..Reading::default()
    };
    load::parse(session, &arguments.file, &reading.options(), arguments.logic)?;
    console.answer(Status::Success, "", &Parsed { parses: true })
}
