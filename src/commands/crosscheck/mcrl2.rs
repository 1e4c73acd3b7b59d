//! The answers of mCRL2's tools. A model in another language goes to them as pahub translates it.

use pahub_explore::Wanted;
use pahub_logic::Logic;
use pahub_lts::{Equivalence, Format, Lts, ReadOptions, WriteOptions, reduce};

use super::table::Table;
use super::tools::{Answer, Tools};
use super::{Case, Property, holds, is_free_of};
use crate::commands::translate::Target;
use crate::language::Language;
use crate::session::{Failure, Outcome, Session};
use crate::translation::Translation;

const ADVICE: &str =
    "crosscheck needs mCRL2's mcrl22lps, lps2lts, ltsconvert, ltscompare, lps2pbes and pbessolve";

pub fn table(session: &Session, case: &Case, properties: &[Property]) -> Outcome<Table> {
    let tools = Tools::new(session, ADVICE)?;
    let is_native = case.language == Language::Mcrl2;
    let needs_translation = !is_native || properties.iter().any(|property| property.logic != Logic::Mcf);
    let options = Default::default();
    let translation =
        needs_translation.then(|| Translation::of(session, &case.model, Target::Mcrl2, &options));
    let translation = translation.transpose()?;
    let linearised = |name: &str, text: &str| {
        tools.write("model.mcrl2", text)?;
        tools.run("mcrl22lps", &["model.mcrl2", name])
    };
    let source = is_native.then(|| linearised("source.lps", &session.sources.text(case.file))).transpose()?;
    let translated = translation.as_ref().map(|it| linearised("translated.lps", &it.text)).transpose()?;
    // Each gives what the last of some steps prints, on the source or on its translation.
    let on =
        |is_source: bool, first: (&str, &[&str]), later: &[(&str, &[&str])]| -> Outcome<Answer<String>> {
            let (linear, name) =
                if is_source { (&source, "source.lps") } else { (&translated, "translated.lps") };
            let mut answer = linear.clone().expect("the model was linearised in this form");
            let arguments = [&[name], first.1].concat();
            for (program, arguments) in [(first.0, &arguments[..])].iter().chain(later) {
                if answer.is_ok() {
                    answer = tools.run(program, arguments)?;
                }
            }
            Ok(answer)
        };

    let subject = case.subject(session, &Default::default())?;
    let ours = reduce(
        case.subject(session, &Default::default())?.into_lts(session)?,
        Equivalence::Strong,
        &session.budget,
    )?;
    let generated =
        on(is_native, ("lps2lts", &["full.aut"]), &[("ltsconvert", &["-ebisim", "full.aut", "theirs.aut"])])?;
    let theirs = match generated {
        Ok(_) => Ok(read_lts(session, &tools, "theirs.aut")?),
        Err(reason) => Err(reason),
    };
    let mut table = Table::new("mCRL2");
    for (unit, measure) in
        [("states", Lts::state_count as fn(&Lts) -> usize), ("transitions", Lts::transition_count)]
    {
        let count = theirs.as_ref().map(|lts| measure(lts) as u64).map_err(String::clone);
        table.count(&format!("{unit}, modulo strong bisimulation"), measure(&ours) as u64, count);
    }
    // In another language the labels differ, and a state without transitions may be a valid end.
    if is_native {
        let path = tools.path("ours.aut");
        ours.write(Some(&path), Format::Aut, &WriteOptions::default(), &session.budget)
            .map_err(|error| Failure::of_file(&path, error))?;
        let compared = match &theirs {
            Ok(_) => tools.run("ltscompare", &["-ebisim", "ours.aut", "theirs.aut"])?,
            Err(reason) => Err(reason.clone()),
        };
        table.verdict("bisimilar to pahub's LTS", true, compared.and_then(|printed| truth(&printed)));
        let is_free = is_free_of(session, &subject, Wanted { deadlocks: true, failures: false })?;
        let theirs = theirs.as_ref().map(|lts| lts.states().all(|state| !lts.outgoing(state).is_empty()));
        table.verdict("deadlock freedom", is_free, theirs.map_err(String::clone));
    }
    for property in properties {
        let as_written = is_native && property.logic == Logic::Mcf;
        let text = match translation.as_ref().filter(|_| !as_written) {
            None => session.sources.text(property.file).to_string(),
            Some(translation) => {
                let parts = (property.translated.clone(), property.file, property.logic);
                translation.property(session, &case.model, parts, &options)?
            }
        };
        tools.write("property.mcf", text)?;
        let solved =
            on(as_written, ("lps2pbes", &["-fproperty.mcf", "game.pbes"]), &[("pbessolve", &["game.pbes"])])?;
        let ours = holds(session, &subject, &property.check())?;
        table.verdict(&property.name, ours, solved.and_then(|printed| truth(&printed)));
    }
    Ok(table)
}

fn read_lts(session: &Session, tools: &Tools, name: &str) -> Outcome<Lts> {
    let path = tools.path(name);
    let options = ReadOptions { internal: Some("tau".to_owned()) };
    Lts::read(Some(&path), &options, &session.budget).map_err(|error| Failure::of_file(&path, error))
}

fn truth(printed: &str) -> Answer<bool> {
    let verdict = printed.lines().find_map(|line| line.trim().parse().ok());
    verdict.ok_or_else(|| super::tools::complaint(printed, &"no verdict"))
}
