//! Hands the compositional engine its models and its log, and tells the user of its errors.

use std::path::Path;
use std::sync::Arc;

use pahub_compose::{Cache, Error, Network, Operands, Size, System, Workshop};
use pahub_ir::Model;
use pahub_ir::label::Label;
use pahub_lts::{Equivalence, Lts, Relabelling};
use pahub_plan::Plan;
use pahub_source::{Diagnostic, FileId, Ident};

use crate::commands::arguments::Reading;
use crate::language::Language;
use crate::load::{self, Context, Input, Subject};
use crate::session::{Failure, Outcome, Session};

fn source(session: &mut Session, file: &Ident, root: Option<&Ident>) -> Outcome<(System, Context)> {
    let place = root.unwrap_or(file).span;
    let path = Path::new(&file.text);
    let root = root.map(|root| root.text.clone());
    let fault = match Language::of_path(path) {
        None => Some("its extension names no language that pahub reads"),
        Some(_) if !path.exists() => Some("there is no such file"),
        Some(Language::Lts) if root.is_some() => Some("an LTS has no processes"),
        Some(_) => None,
    };
    if let Some(fault) = fault {
        return Err(Diagnostic::error(format!("{}: {fault}", file.text)).at(file.span, "named here").into());
    }
    let name =
        root.as_ref().map_or(file.text.clone(), |root| root.split_whitespace().collect::<Vec<_>>().join(" "));
    let input = load::read_with_context(session, path, &Reading { root, ..Reading::default() });
    if let Err(Failure::Reported) = input {
        session.report(&Diagnostic::note(format!("while reading `{name}`")).at(place, "named here"));
    }
    let (input, context) = input?;
    let system = match input {
        Input::Model(model) => System::Model(name, Arc::from(model), Relabelling::default()),
        Input::Lts(lts) => System::Network(Network::of(&name, lts)),
    };
    Ok((system, context))
}

/// The sources of some plans, and for each the name of its file and the context of its formulas.
pub fn operands(session: &mut Session, plans: &[&Plan]) -> Outcome<(Operands, Vec<(String, Context)>)> {
    let mut operands = Operands::default();
    let mut files = Vec::new();
    for plan in plans {
        plan.rule_files().into_iter().for_each(|file| session.files.note_read(Path::new(&file.text)));
        operands.load(plan, &mut |file, root| {
            let (system, context) = source(session, file, root)?;
            files.push((file.text.clone(), context));
            Outcome::Ok(system)
        })?;
    }
    crate::output::confirm_plans(session)?;
    Ok((operands, files))
}

/// Also gives the size of the largest LTS on the way.
pub fn work<T>(
    session: &Session,
    cache: Option<Cache>,
    work: impl FnOnce(&Workshop) -> Result<T, Error>,
) -> Outcome<(T, Size)> {
    let log = |line: &str| session.log(line);
    let workshop = Workshop::new(&session.budget, &log, cache);
    match work(&workshop) {
        Ok(result) => Ok((result, workshop.largest())),
        Err(Error::Stop(stop)) => Err(stop.into()),
        Err(Error::Invalid(diagnostic)) => Err(diagnostic.into()),
        Err(Error::Fault(model)) => {
            let input = Input::Model(Box::new(Arc::unwrap_or_clone(model)));
            Subject::new(session, input, Relabelling::default(), &Default::default())?.into_lts(session)?;
            Err(Failure::error("a model has a run-time error"))
        }
    }
}

/// An EXP network as a model.
pub fn network(session: &mut Session, file: FileId) -> Outcome<Model> {
    let plan = pahub_svl_to_plan::network(&mut session.sources, file)?;
    let (operands, _) = operands(session, &[&plan])?;
    let (network, _) = work(session, None, |workshop| workshop.network(workshop.system(&plan, &operands)?))?;
    Ok(network
        .to_model(&Path::new(session.sources.name(file)).file_stem().unwrap_or_default().to_string_lossy()))
}

/// `None` if the model is not split, of which the log gives the reason.
pub fn reduce_in_parts(
    session: &Session,
    model: &Model,
    relabel: &dyn Fn(&Label) -> Option<Label>,
    equivalence: Equivalence,
) -> Outcome<Option<Lts>> {
    let (lts, largest) =
        work(session, None, |workshop| workshop.reduce_in_parts(model, relabel, equivalence))?;
    lts.iter().for_each(|_| session.log(&format!("largest LTS: {largest}")));
    Ok(lts)
}
