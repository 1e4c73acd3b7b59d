//! The questions that have a verdict.

use pahub_check::{Fairness, Witness};
use pahub_engine::Options;
use pahub_explore::Wanted;
use pahub_ir::label::Spelling;
use pahub_logic::Logic;

use super::{Error, Model, Verdict, named};
use crate::load::{Input, Subject};
use crate::property::{self, Check};
use crate::safety;
use crate::session::{Outcome, Session};

/// What `pahub check` can be asked. It holds if the model is free of what is named, or satisfies it.
///
/// ```
/// use pahub::{Model, Question};
///
/// let text = "bit done; active proctype idle() { do :: skip od } active proctype work() { done = 1 }
///     ltl finishes { <> done }";
/// let model = Model::from_text(text, "promela")?;
/// assert!(model.ask(Question::Claim("finishes"))?.cycle_start.is_some());
/// assert!(model.ask_fairly(Question::Claim("finishes"))?.holds);
/// # Ok::<(), pahub::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Question<'a> {
    /// What `pahub check` asks by default: deadlocks, assertions, accepting states and the model's own claims.
    All,
    Deadlocks,
    Assertions,
    /// Deadlocks and failed assertions, in one search.
    Safety,
    Livelocks,
    AcceptanceCycles,
    NonProgressCycles,
    /// The model's own claim of this name.
    Claim(&'a str),
    Mcl(&'a str),
    /// A modal formula of mCRL2.
    Mcf(&'a str),
    Ltl(&'a str),
}

impl Model {
    /// If the question has several parts, the verdict is that of the first violation.
    pub fn ask(&self, question: Question) -> Result<Verdict, Error> {
        self.settings.work(|session| self.answer(session, question, Fairness::None))
    }

    /// Like [`ask`](Model::ask), under weak fairness as with `--fair`. A modal formula is refused.
    pub fn ask_fairly(&self, question: Question) -> Result<Verdict, Error> {
        self.settings.work(|session| self.answer(session, question, Fairness::Weak))
    }

    /// Looks for a deadlock or a failed assertion.
    pub fn check_safety(&self) -> Result<Verdict, Error> {
        self.ask(Question::Safety)
    }

    /// Checks a formula in `mcl`, `mcf` or `ltl`.
    pub fn check(&self, logic: &str, formula: &str) -> Result<Verdict, Error> {
        self.settings.work(|session| {
            let question = match named(Logic::named(logic), "logic", logic)? {
                Logic::Mcl => Question::Mcl(formula),
                Logic::Mcf => Question::Mcf(formula),
                Logic::Ltl => Question::Ltl(formula),
            };
            self.answer(session, question, Fairness::None)
        })
    }

    fn answer(&self, session: &mut Session, question: Question, fairness: Fairness) -> Outcome<Verdict> {
        let reading = &self.settings.reading;
        let (input, context) = self.read(session, reading)?;
        let model = match &input {
            Input::Model(model) => model,
            Input::Lts(_) => &pahub_ir::Model::new("", Spelling::default()),
        };
        let mut formula = |logic, text: &str| -> Outcome<Vec<Check>> {
            let file = session.sources.add("formula", text);
            let mut diagnostics = Vec::new();
            let translated =
                property::translate(session, (file, logic), (model, &context), reading, &mut diagnostics);
            let translated = session.accept(translated, &diagnostics)?;
            Ok(vec![Check::of_property(text.to_owned(), translated.model, translated.property)])
        };
        let checks = match question {
            Question::All => Check::stated_by(model),
            Question::Deadlocks | Question::Assertions | Question::Safety => Vec::new(),
            Question::Livelocks => vec![Check::of_livelocks(model.clone())],
            Question::AcceptanceCycles => vec![Check::of_acceptance(model.clone())],
            Question::NonProgressCycles => vec![Check::of_progress(model.clone())],
            Question::Claim(name) => vec![Check::of_claim(model, property::claim_named(model, name)?)],
            Question::Mcl(text) => formula(Logic::Mcl, text)?,
            Question::Mcf(text) => formula(Logic::Mcf, text)?,
            Question::Ltl(text) => formula(Logic::Ltl, text)?,
        };
        property::require_runs(&checks, fairness)?;
        let wanted = Wanted {
            deadlocks: matches!(question, Question::All | Question::Safety | Question::Deadlocks),
            failures: matches!(question, Question::All | Question::Safety | Question::Assertions),
        };
        let subject = Subject::new(session, input, self.relabelling.clone(), &Options::default())?;
        let mut last = safety::check(session, &subject, wanted, &Default::default())?.pop();
        for check in &checks {
            if last.as_ref().is_none_or(|report| report.holds) {
                last = Some(check.run(session, &subject, fairness, Witness::Linear, &Default::default())?);
            }
        }
        safety::warn_of_failures(session, wanted);
        Ok(Verdict::of(&last.expect("every question has a part")))
    }
}
