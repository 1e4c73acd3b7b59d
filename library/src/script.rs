//! What the statements of an SVL script do: build an LTS by a plan, or ask a question of the results of plans.

use std::path::Path;
use std::sync::Arc;

use pahub_compose::{Cache, System, refused_labels};
use pahub_ir::Model;
use pahub_logic::Logic;
use pahub_lts::{Equivalence, Lts, Preorder, Relation};
use pahub_plan::{Plan, Question};
use pahub_search::private_names;
use pahub_source::Diagnostic;

use crate::checking::{self, Task};
use crate::comparison::{self, has_channels};
use crate::input::{Contents, Input};
use crate::languages::Formula;
use crate::outcome::{Failure, Omission, Outcome};
use crate::output::{Destination, withdraw};
use crate::question::Options;
use crate::question::Question::{Deadlocks, File, Livelocks};
use crate::session::Session;
use crate::{evidence, load, parts};

/// The work of one statement, with a record of what it has used.
pub struct Work<'s> {
    session: &'s mut Session,
    cache: Option<Cache>,
    /// The size of the largest LTS that it has built.
    pub largest: pahub_compose::Size,
    /// The files of models and of LTSs that it has read.
    pub files: Vec<String>,
}

/// The steps of an LTS that a guessed interface has removed, although the system might take them.
pub struct Refusals {
    /// A few of them, in words.
    pub steps: String,
    /// Whether the plan has put something beside the restricted system, which should have ruled them out.
    pub are_overdue: bool,
}

/// What a statement answers.
pub struct Reply {
    pub is_true: bool,
    /// The evidence or the difference, in words.
    pub explanation: String,
}

/// What is explored on the fly, and not first stored as an LTS.
#[derive(Clone, Copy, PartialEq)]
enum Laziness {
    None,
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

const LOST_NAMES: Failure = Failure::Inconclusive(Omission::PrivateNames, None);

impl<'s> Work<'s> {
    pub fn new(session: &'s mut Session, cache: Option<Cache>) -> Work<'s> {
        Work { session, cache, largest: Default::default(), files: Vec::new() }
    }

    /// Carries out a plan only as far as it is not to be left for a search on the fly.
    fn operand(&mut self, plan: &Plan, laziness: Laziness) -> Outcome<(Input, Vec<Arc<Model>>)> {
        let (operands, mut files) = load::operands(self.session, plan)?;
        self.files.extend(files.iter().map(|file| file.name.clone()));
        let agents = operands.agents();
        let is_lazy = laziness == Laziness::All;
        let input = parts::work(self.session, self.cache.clone(), |workshop| {
            let input = match workshop.system(plan, &operands)? {
                System::Model(_, model, relabelling)
                    if is_lazy || laziness == Laziness::Agents && has_channels(&model) =>
                {
                    let symbols = files.pop().expect("a model comes from a file").symbols;
                    Input { symbols, relabelling, ..Input::of_ir(model) }
                }
                System::Network(network) if is_lazy && agents.is_empty() && network.suits_a_model() => {
                    Input::of_ir(network.to_model("network"))
                }
                system => Input::of_lts(workshop.lts(system, None)?),
            };
            self.largest = self.largest.max(workshop.largest());
            Ok(input)
        })?;
        Ok((input, agents))
    }

    /// Builds the LTS of a plan, and writes it.
    pub fn write(&mut self, plan: &Plan, to: &Destination) -> Outcome<Option<Refusals>> {
        let Contents::Lts(lts) = self.operand(plan, Laziness::None)?.0.contents else {
            unreachable!("it is not lazy")
        };
        let session = &*self.session;
        to.write(session, &lts)?;
        let name = to.name.display();
        session.log(&format!("wrote {name}: {}", pahub_compose::Size::of(&lts)));
        let Some(steps) = refused_steps(&lts) else { return Ok(None) };
        session.log(&format!("{name} has steps `:fail: ..` until its user interface is validated: {steps}"));
        Ok(Some(Refusals { steps, are_overdue: composes(plan) }))
    }

    /// The evidence also goes to the file, if there is any.
    pub fn ask(&mut self, question: &Question, to: Option<&Destination>) -> Outcome<Reply> {
        const SAME_NAMES: &str = "plans name relations as the commands do";
        let (plan, formula) = match question {
            Question::Equivalent(name, plans) => {
                let relation = Relation::Equivalence(Equivalence::named(name).expect(SAME_NAMES));
                return self.compare(plans, relation, to);
            }
            Question::Included(name, plans) => {
                let relation = Relation::Preorder(Preorder::named(name).expect(SAME_NAMES));
                return self.compare(plans, relation, to);
            }
            Question::Satisfies(plan, formula) => (plan, Some(formula)),
            Question::HasDeadlock(plan) | Question::HasLivelock(plan) => (plan, None),
        };
        let (input, names) = self.examined(plan, Laziness::All)?;
        let tasks = match (formula, question) {
            (Some(pahub_plan::Formula::Inline(file)), _) => {
                let formula = Formula { file: *file, logic: Logic::Mcl };
                vec![Task::of_formula("", formula.translate(self.session, &input)?)]
            }
            (Some(pahub_plan::Formula::File(name)), _) => {
                checking::parts(self.session, &input, File(Path::new(&name.text), Some(Logic::Mcl)))?
            }
            (None, Question::HasLivelock(_)) => checking::parts(self.session, &input, Livelocks)?,
            (None, _) => checking::parts(self.session, &input, Deadlocks)?,
        };
        if names == Names::Spelled && tasks[0].check().is_some_and(|check| check.carries_names()) {
            return Err(LOST_NAMES);
        }
        let options = Options { full_evidence: to.is_some(), ..Options::default() };
        let answer = checking::decide(self.session, input, &tasks, &options)?;
        if let Some(to) = to {
            save(
                self.session,
                to,
                answer.evidence.as_ref().map(|it| evidence::lts(it, to.format)).transpose()?,
            )?;
        }
        let shown = answer.evidence.as_ref().filter(|evidence| !evidence.steps.is_empty());
        // A script asks whether there is a deadlock or a livelock, where a check asks whether there is none.
        let is_true = answer.holds() == formula.is_some();
        Ok(Reply { is_true, explanation: shown.map(ToString::to_string).unwrap_or_default() })
    }

    fn compare(&mut self, plans: &[Plan; 2], relation: Relation, to: Option<&Destination>) -> Outcome<Reply> {
        let laziness = if let Relation::Preorder(_) = relation { Laziness::All } else { Laziness::Agents };
        let (left, left_names) = self.examined(&plans[0], laziness)?;
        let (right, right_names) = self.examined(&plans[1], laziness)?;
        let names = [left_names, right_names];
        if names.contains(&Names::Spelled) && !names.contains(&Names::None) {
            return Err(LOST_NAMES);
        }
        let difference = comparison::compare(self.session, [left, right], relation, &Options::default())?;
        if let Some(to) = to {
            let labels = difference.as_ref().and_then(|difference| difference.labels.clone());
            save(self.session, to, labels.map(evidence::path_lts).transpose()?)?;
        }
        let explanation = difference.as_ref().and_then(|difference| {
            let side = if difference.is_of_first { "left" } else { "right" };
            Some(format!("this formula holds only on the {side} side:\n  {}\n", difference.formula.as_ref()?))
        });
        Ok(Reply { is_true: difference.is_none(), explanation: explanation.unwrap_or_default() })
    }

    /// An operand of a question, with what has become of its private names.
    fn examined(&mut self, plan: &Plan, laziness: Laziness) -> Outcome<(Input, Names)> {
        let (input, agents) = self.operand(plan, laziness)?;
        let mut names = if agents.is_empty() { Names::None } else { Names::Kept };
        if let Contents::Lts(lts) = &input.contents {
            if let Some(steps) = refused_steps(lts) {
                return Err(invalid_interface("the system to verify", &steps).into());
            }
            let is_shown =
                |agent: &Arc<Model>| lts.labels().iter().any(|label| !private_names(agent, label).is_empty());
            if agents.iter().any(is_shown) {
                names = Names::Spelled;
            }
        }
        Ok((input, names))
    }
}

/// Without evidence, an earlier run's file is removed.
fn save(session: &Session, to: &Destination, evidence: Option<Lts>) -> Outcome {
    evidence.map_or_else(|| withdraw(session, to.name), |lts| to.write(session, &lts))
}

fn refused_steps(lts: &Lts) -> Option<String> {
    const MOST_SHOWN: usize = 5;
    let refused = refused_labels(lts);
    (!refused.is_empty()).then(|| refused[..refused.len().min(MOST_SHOWN)].join(", "))
}

/// Whether a plan puts something beside the systems that it restricts.
fn composes(plan: &Plan) -> bool {
    match plan {
        Plan::Parallel(..) => true,
        Plan::Restrict(_) => false,
        _ => plan.operands().into_iter().any(composes),
    }
}

pub fn invalid_interface(system: &str, steps: &str) -> Diagnostic {
    Diagnostic::error(format!("a user interface is not valid: {system} can take a step that it removed"))
        .with_note(format!("the steps, as they would show there: {steps}"))
}
