//! What the commands of a script for the Mobility Workbench do: compare two agents, or look for a deadlock.

use std::collections::HashSet;

use pahub_mobile::Bisimilarity;
use pahub_pic::Dialect;
use pahub_pic::ast::Specification;
use pahub_pic::script::Question;
pub use pahub_pic::script::Request;
use pahub_pic::typed::System;
use pahub_source::{Diagnostic, FileId, Span};

use crate::checking;
use crate::comparison::{self, Difference};
use crate::input::Input;
use crate::languages::Language;
use crate::notation::{Notation, with_spellings};
use crate::outcome::Outcome;
use crate::question::Answer;
use crate::session::Session;

/// What a command answers.
pub enum Reply {
    Comparison(Bisimilarity, Option<Box<Difference>>),
    /// It holds if there is no deadlock.
    Deadlocks(Box<Answer>),
}

/// The commands of a script that ask something, in their order.
pub fn requests(session: &mut Session, file: FileId) -> Outcome<Vec<Request>> {
    let requests = pahub_pic::script::read(&mut session.sources, file);
    Ok(requests.map_err(|error| with_spellings(error, &session.sources, Notation::Model(Language::Mwb)))?)
}

pub fn answer(session: &mut Session, Request { span, question }: Request) -> Outcome<Reply> {
    let file = span.file.expect("a command stands in a file");
    match question? {
        Question::Deadlocks(agent) => {
            let system = checked(session, file, agent)?;
            let input = translated(session, file, &system)?;
            checking::settle(session, input, crate::Question::Deadlocks).map(Box::new).map(Reply::Deadlocks)
        }
        Question::Equivalent { is_weak, distinct, agents: [left, right] } => {
            let mut systems = [checked(session, file, left)?, checked(session, file, right)?];
            share_parameters(&mut systems, span)?;
            let sides = [translated(session, file, &systems[0])?, translated(session, file, &systems[1])?];
            let bisimilarity = if is_weak { Bisimilarity::WeakOpen } else { Bisimilarity::Open };
            let distinct: Vec<String> = distinct.into_iter().map(|name| name.text).collect();
            let difference = comparison::compare_agents(session, sides, bisimilarity, &distinct)?;
            Ok(Reply::Comparison(bisimilarity, difference.map(Box::new)))
        }
    }
}

fn checked(session: &mut Session, file: FileId, specification: Specification) -> Outcome<System> {
    let root = specification.agents.last().map(|agent| agent.name.text.clone());
    let mut diagnostics = Vec::new();
    let sources = &mut session.sources;
    let system = pahub_pic::check_specification(
        sources,
        file,
        specification,
        Dialect::Mwb,
        root.as_deref(),
        &mut diagnostics,
    );
    session.accept(system, diagnostics)
}

fn translated(session: &Session, file: FileId, system: &System) -> Outcome<Input> {
    let options = pahub_pic_to_ir::Options { dialect: Dialect::Mwb, ..Default::default() };
    let mut diagnostics = Vec::new();
    let model = pahub_pic_to_ir::translate_system(system, &session.sources, file, &options, &mut diagnostics);
    session.accept(model, diagnostics).map(Input::of_ir)
}

/// Two abstractions are compared by giving both the same new names, whatever their parameters are called. The names are
/// spelled as the first one's parameters.
fn share_parameters(systems: &mut [System; 2], command: Span) -> Outcome {
    let parameters = systems.each_ref().map(|system| system.agents[system.root].parameters.clone());
    if let [left, right] = parameters.each_ref().map(Vec::len)
        && left != right
    {
        let message = format!("the first agent still takes {left} name(s), and the second {right}");
        let error = Diagnostic::error(message).at(command, "in this command");
        return Err(error.with_note("give each its arguments, as in `P<a,b>`").into());
    }
    let mut taken: HashSet<String> =
        systems.iter().flat_map(|system| system.public.values().cloned()).collect();
    for (&left, &right) in parameters[0].iter().zip(&parameters[1]) {
        let mut name = systems[0].data.variables[left].name.text.clone();
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        systems[0].data.variables[left].name.text.clone_from(&name);
        systems[1].data.variables[right].name.text = name;
    }
    Ok(())
}
