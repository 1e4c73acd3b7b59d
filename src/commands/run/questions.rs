//! Comparisons, formulas, deadlocks and livelocks. A model, or a network of small parts, is explored on the fly.

use std::path::Path;
use std::sync::Arc;

use pahub_check::{Fairness, Witness};
use pahub_compose::{Operands, System, Workshop};
use pahub_explore::{Wanted, private_names};
use pahub_ir::Model;
use pahub_logic::Logic;
use pahub_lts::{Difference, Equivalence, Lts, Operation, Preorder, Relabelling, Relation, Side};
use pahub_plan::{Formula, Plan, Question};

use super::notebook::{Notebook, invalid_interface};
use super::steps::{Built, build, refusals};
use crate::comparison::{Comparison, has_channels};
use crate::load::{Context, Input, Subject};
use crate::output::{Destination, withdraw};
use crate::property::{self, Check, Report, logic_of};
use crate::safety;
use crate::session::{Failure, Outcome, Session};

/// The answer, and its evidence as a text. The evidence also goes to the file, if there is any.
pub fn answer(
    session: &mut Session,
    notebook: &Notebook,
    question: &Question,
    file: Option<&Destination>,
) -> Outcome<(bool, String)> {
    let (plan, formula) = match question {
        Question::Equivalent(name, [left, right]) => {
            let equivalence = Equivalence::named(name).expect("plans use the names of the commands");
            let difference = compare(session, notebook, [left, right], Relation::Equivalence(equivalence))?;
            return explained(session, difference, file);
        }
        Question::Included(name, [left, right]) => {
            let preorder = Preorder::named(name).expect("plans use the names of the commands");
            let difference = compare(session, notebook, [left, right], Relation::Preorder(preorder))?;
            return explained(session, difference, file);
        }
        Question::Satisfies(plan, formula) => (plan, Some(formula)),
        Question::HasDeadlock(plan) | Question::HasLivelock(plan) => (plan, None),
    };
    let Operand { input, context, names } = operand(session, notebook, plan, Laziness::All)?;
    // After a renaming, the model's declarations no longer tell which actions there are.
    let is_renamed = input.1.operations.iter().any(|operation| matches!(operation, Operation::Rename(_)));
    let (model, context) = match &input.0 {
        Input::Model(model) if !is_renamed || matches!(context, Context::Promela(_)) => {
            ((**model).clone(), context)
        }
        _ => (Model::new("", Default::default()), Context::None),
    };
    let check = match (formula, question) {
        (Some(formula), _) => Some(translated(session, formula, (&model, &context))?),
        (None, Question::HasLivelock(_)) => Some(Check::of_livelocks(model)),
        (None, _) => None,
    };
    if names == Names::Spelled && check.as_ref().is_some_and(Check::carries_names) {
        return Err(lost_names());
    }
    let subject = subject(session, input)?;
    let witness = if file.is_some() { Witness::Any } else { Witness::Linear };
    let deadlocks = Wanted { deadlocks: true, failures: false };
    let Report { holds, story, .. } = match check {
        Some(check) => check.run(session, &subject, Fairness::None, witness, &Default::default())?,
        None => safety::check(session, &subject, deadlocks, &Default::default())?.remove(0),
    };
    match (file, &story) {
        (Some(file), Some(story)) => file.write(session, &story.lts_for(file.format)?)?,
        (Some(file), None) => withdraw(session, file.name)?,
        (None, _) => {}
    }
    Ok((
        holds == formula.is_some(),
        story.filter(|story| !story.is_empty()).map_or(String::new(), |story| story.text()),
    ))
}

/// What is explored on the fly, and not first stored as an LTS.
#[derive(Clone, Copy, PartialEq)]
enum Laziness {
    /// Models of the pi-calculus, whose LTSs would not tell which names are new.
    Agents,
    /// Any model, and a network of small parts.
    All,
}

/// What has become of the private names of the pi-calculus in an operand.
#[derive(Clone, Copy, PartialEq)]
enum Names {
    /// It is not made of agents that have any.
    None,
    /// They can be followed, or no label shows one.
    Kept,
    /// An LTS shows their spellings, which do not tell a new name from an old one.
    Spelled,
}

struct Operand {
    input: (Input, Relabelling),
    /// Of its formulas.
    context: Context,
    names: Names,
}

fn lost_names() -> Failure {
    let reason = "the question is about private names, which an LTS does not keep; ask it of the agents themselves, \
        with no generation, reduction or composition";
    Failure::Unproved { reason: reason.to_owned(), coverage: None }
}

fn compare(
    session: &mut Session,
    notebook: &Notebook,
    plans: [&Plan; 2],
    relation: Relation,
) -> Outcome<Option<Difference>> {
    let laziness = if let Relation::Preorder(_) = relation { Laziness::All } else { Laziness::Agents };
    let left = operand(session, notebook, plans[0], laziness)?;
    let right = operand(session, notebook, plans[1], laziness)?;
    let names = [left.names, right.names];
    if names.contains(&Names::Spelled) && !names.contains(&Names::None) {
        return Err(lost_names());
    }
    Comparison::new(session, [left.input, right.input])?.into_difference(session, relation)
}

fn operand(session: &mut Session, notebook: &Notebook, plan: &Plan, laziness: Laziness) -> Outcome<Operand> {
    let prepare = |workshop: &Workshop, operands: &Operands| {
        let agents = operands.agents();
        let is_lazy = laziness == Laziness::All;
        let (input, is_as_read) = match workshop.system(plan, operands)? {
            System::Model(_, model, relabelling) if is_lazy || has_channels(&model) => {
                ((Input::Model(Box::new(Arc::unwrap_or_clone(model))), relabelling), true)
            }
            System::Network(network) if is_lazy && agents.is_empty() && network.suits_a_model() => {
                ((Input::Model(Box::new(network.to_model("network"))), Relabelling::default()), false)
            }
            system => ((Input::Lts(workshop.lts(system, None)?), Relabelling::default()), false),
        };
        Ok((input, is_as_read, agents))
    };
    let Built { result: (input, is_as_read, agents), context, .. } =
        build(session, notebook, &[plan], prepare)?;
    let mut names = if agents.is_empty() { Names::None } else { Names::Kept };
    if let Input::Lts(lts) = &input.0 {
        if let Some(steps) = refusals(lts) {
            return Err(invalid_interface("the system to verify", &steps).into());
        }
        let is_shown =
            |agent: &Arc<Model>| lts.labels().iter().any(|label| !private_names(agent, label).is_empty());
        if agents.iter().any(is_shown) {
            names = Names::Spelled;
        }
    }
    Ok(Operand { input, context: if is_as_read { context } else { Context::None }, names })
}

fn subject(session: &Session, (input, relabelling): (Input, Relabelling)) -> Outcome<Subject> {
    Subject::new(session, input, relabelling, &Default::default())
}

fn translated(session: &mut Session, formula: &Formula, model: (&Model, &Context)) -> Outcome<Check> {
    let text = match formula {
        Formula::File(file) => {
            (session.read(Path::new(&file.text))?, logic_of(Path::new(&file.text)).unwrap_or(Logic::Mcl))
        }
        Formula::Inline(text) => (*text, Logic::Mcl),
    };
    let mut diagnostics = Vec::new();
    let translated = property::translate(session, text, model, &Default::default(), &mut diagnostics);
    let translated = session.accept(translated, &diagnostics)?;
    Ok(Check::of_property(String::new(), translated.model, translated.property))
}

/// The file gets a trace that tells the sides apart, if there is one.
fn explained(
    session: &Session,
    difference: Option<Difference>,
    file: Option<&Destination>,
) -> Outcome<(bool, String)> {
    if let (Some(Difference::Trace { labels, .. }), Some(file)) = (&difference, file) {
        let steps = (0..labels.len() as u32).map(|step| (step, step, step + 1)).collect();
        file.write(session, &Lts::from_chunks(0, labels.len() as u32 + 1, labels.clone(), vec![steps])?)?;
    } else if let Some(file) = file {
        withdraw(session, file.name)?;
    }
    let told = difference.as_ref().and_then(Difference::formula).map(|(only, formula)| {
        format!(
            "this formula holds only on the {}:\n  {formula}\n",
            if only == Side::Left { "left side" } else { "right side" }
        )
    });
    Ok((difference.is_none(), told.unwrap_or_default()))
}
