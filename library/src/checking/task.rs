//! From questions to the searches that answer them.

use std::path::Path;

use pahub_check::Check;
use pahub_ir::formula::Claim;
use pahub_ir::{GateRole, Mark, Model};
use pahub_logic::Logic;
use pahub_logic_to_ir::Translated;
use pahub_lts::SequencePattern;
use pahub_search::Wanted;
use pahub_source::text::require_decoded;
use pahub_source::{Diagnostic, FileId};

use super::contest::Examination;
use crate::input::{Contents, Input};
use crate::languages::{Formula, logic_of};
use crate::outcome::{Failure, Outcome};
use crate::question::{Options, Question};
use crate::session::Session;

pub const DEADLOCK_FREEDOM: &str = "deadlock freedom";
pub const ASSERTIONS: &str = "assertions";

/// What one search looks for.
pub enum Goal {
    /// A deadlock or a failed assertion.
    Safety(Wanted),
    /// A trace that matches.
    Trace(SequencePattern),
    /// The verdict of a formula, or a cycle.
    Property(Box<Check>),
    /// Whether the condition in this text is inductive.
    Invariant(FileId),
    Boundedness,
    /// The answers to a file of the Model Checking Contest.
    Examination(Box<Examination>),
}

pub struct Task {
    pub name: String,
    pub goal: Goal,
    /// The texts of the user's invariants, which a proof may use.
    pub invariants: Vec<FileId>,
}

impl Task {
    /// Whether it is neither a property nor a safety question, of which each method has its own way.
    pub fn has_own_method(&self) -> bool {
        matches!(self.goal, Goal::Invariant(_) | Goal::Boundedness | Goal::Examination(_))
    }

    pub fn new(name: impl Into<String>, goal: Goal) -> Task {
        Task { name: name.into(), goal, invariants: Vec::new() }
    }

    fn of_safety(deadlocks: bool, failures: bool) -> Task {
        Task::new("", Goal::Safety(Wanted { deadlocks, failures }))
    }

    fn of_check(name: &str, check: Check) -> Task {
        Task::new(name, Goal::Property(Box::new(check)))
    }

    pub fn of_formula(name: &str, translated: Translated) -> Task {
        Task::of_check(name, Check::of_property(translated.model, translated.property))
    }

    /// The names of its answers. A search for both deadlocks and failed assertions has two.
    pub fn names(&self) -> Vec<&str> {
        let wanted = match &self.goal {
            Goal::Safety(wanted) => wanted,
            Goal::Examination(examination) => return examination.names(),
            _ => return vec![&self.name],
        };
        let parts = [wanted.deadlocks.then_some(DEADLOCK_FREEDOM), wanted.failures.then_some(ASSERTIONS)];
        parts.into_iter().flatten().collect()
    }

    /// The search for the other kind of failure, after this one has stopped at a failure of the named kind.
    pub fn rest_after(&self, name: &str) -> Option<Task> {
        let Goal::Safety(Wanted { deadlocks: true, failures: true }) = self.goal else { return None };
        let rest = Task::of_safety(name == ASSERTIONS, name == DEADLOCK_FREEDOM);
        Some(Task { invariants: self.invariants.clone(), ..rest })
    }

    /// How the user has asked for it, if it has a method of its own, which no driver can run.
    pub fn flag(&self) -> Option<&'static str> {
        match self.goal {
            Goal::Invariant(_) => Some("--invariant"),
            Goal::Boundedness => Some("--bounded"),
            Goal::Examination(_) => Some("a file of the contest's properties"),
            _ => None,
        }
    }

    pub fn check(&self) -> Option<&Check> {
        if let Goal::Property(check) = &self.goal { Some(check) } else { None }
    }
}

/// Translates every formula before any is checked, so that one call reports all their errors.
pub fn tasks(
    session: &mut Session,
    input: &Input,
    questions: &[Question],
    options: &Options,
) -> Outcome<Vec<Task>> {
    let mut tasks = Vec::new();
    let mut has_errors = false;
    for &question in questions {
        let parts = match parts(session, input, question) {
            Err(Failure::Reported) => {
                has_errors = true;
                continue;
            }
            parts => parts?,
        };
        for check in parts.iter().filter_map(Task::check) {
            // Fairness picks among runs, so it means nothing to a modal formula.
            if options.fair && !check.is_about_runs() {
                let advice = "a modal formula must state its own fairness";
                return Err(Failure::error(format!("--fair applies to LTL and to cycles; {advice}")));
            } else if options.lossy.is_some() && !check.is_monitored() && question != Question::All {
                return Err(needs_whole_states());
            }
        }
        if options.lossy.is_some() && parts.iter().any(|task| task.flag().is_some()) {
            return Err(needs_whole_states());
        }
        tasks.extend(parts);
    }
    let invariant = |task: &Task| if let Goal::Invariant(file) = task.goal { Some(file) } else { None };
    let invariants: Vec<FileId> = tasks.iter().filter_map(invariant).collect();
    tasks.iter_mut().for_each(|task| task.invariants.clone_from(&invariants));
    if has_errors { Err(Failure::Reported) } else { Ok(tasks) }
}

pub fn needs_whole_states() -> Failure {
    Failure::error("--bitstate and --hash-compaction apply only to what one run can settle")
}

/// The tasks of one question.
pub fn parts(session: &mut Session, input: &Input, question: Question) -> Outcome<Vec<Task>> {
    let model = &*input.declarations();
    let of_claim =
        |claim: &Claim| Task::of_check(&format!("claim {}", claim.name), Check::of_claim(model, claim));
    let of_acceptance = || Task::of_check("no acceptance cycle", Check::of_acceptance(model.clone()));
    let mut inline = |logic, text: &str| {
        let formula = Formula { file: add_text(session, "formula", text), logic };
        formula.translate(session, input).map(|translated| Task::of_formula(&in_one_line(text), translated))
    };
    let task = match question {
        Question::All => {
            let can_fail = matches!(input.contents, Contents::System(_))
                || model.gates.iter().any(|gate| gate.role == GateRole::Failure);
            let mut tasks = vec![Task::of_safety(true, can_fail)];
            tasks.extend(model.has_mark(Mark::Accept).then(of_acceptance));
            tasks.extend(model.claims.iter().map(of_claim));
            return Ok(tasks);
        }
        Question::Deadlocks => Task::of_safety(true, false),
        Question::Assertions => Task::of_safety(false, true),
        Question::Safety => Task::of_safety(true, true),
        Question::Livelocks => Task::of_check("livelock freedom", Check::of_livelocks(model.clone())),
        Question::AcceptanceCycles => of_acceptance(),
        Question::NonProgressCycles => Task::of_check("progress", Check::of_progress(model.clone())),
        Question::Claim(name) => of_claim(claim_named(model, name)?),
        Question::Mcl(text) => inline(Logic::Mcl, text)?,
        Question::Mcf(text) => inline(Logic::Mcf, text)?,
        Question::Ltl(text) => inline(Logic::Ltl, text)?,
        Question::Ctl(text) => inline(Logic::Ctl, text)?,
        Question::Invariant(text) => {
            let file = add_text(session, "invariant", text);
            Task::new(format!("{} is inductive", in_one_line(text)), Goal::Invariant(file))
        }
        Question::Bounded => Task::new("boundedness", Goal::Boundedness),
        Question::File(path, _)
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml")) =>
        {
            Task::new("", Goal::Examination(Box::new(Examination::read(session, input, path)?)))
        }
        Question::File(path, logic) => {
            let name = path.display().to_string();
            let unknown =
                format!("{name}: a property ends in .mcl, .mcf, .ltl, .ctl or .xml, or else needs --logic");
            let logic = logic_of(path).or(logic).ok_or(Failure::error(unknown))?;
            let file = session.read(path)?;
            crate::renaming::require_for(session, file, input)?;
            Task::of_formula(&name, Formula { file, logic }.translate(session, input)?)
        }
        Question::Trace(pattern) => {
            Task::new("some trace matches", Goal::Trace(read_pattern(session, pattern)?))
        }
    };
    Ok(vec![task])
}

/// Adds a text that was given in a command, under a title that no other has.
fn add_text(session: &mut Session, title: &str, text: &str) -> FileId {
    let mut names = (1..).map(|number| if number == 1 { title.into() } else { format!("{title} {number}") });
    let name: Option<String> = names.find(|name| session.sources.find(name).is_none());
    session.sources.add(name.unwrap_or_default(), text)
}

fn in_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn claim_named<'m>(model: &'m Model, name: &str) -> Outcome<&'m Claim> {
    model.claims.iter().find(|claim| claim.name == name).ok_or_else(|| {
        let names: Vec<&str> = model.claims.iter().map(|claim| claim.name.as_str()).collect();
        let note = match names.is_empty() {
            true => "it has no claims; a formula is given with `--logic ltl -f`".to_owned(),
            false => format!("its claims are: {}", names.join(", ")),
        };
        Diagnostic::error(format!("the model has no claim `{name}`")).with_note(note).into()
    })
}

/// The argument is a file, or else the pattern itself.
fn read_pattern(session: &mut Session, argument: &str) -> Outcome<SequencePattern> {
    let file = match !Path::new(argument).is_file() && SequencePattern::is_significant(argument) {
        true => session.sources.add("the pattern", argument),
        false => session.read(Path::new(argument))?,
    };
    let name = session.sources.name(file);
    let text = session.sources.text(file);
    require_decoded(&text).map_err(|error| Failure::of_file(Path::new(name), error))?;
    if !text.lines().any(SequencePattern::is_significant) {
        return Err(Failure::error(format!(
            "{name}: it has only comments; a step looks like \"PUT !1\" or [PUT.*]"
        )));
    }
    SequencePattern::parse(&text)
        .map_err(|error| Failure::error(format!("{name}:{}: {}", error.line.unwrap_or(1), error.message)))
}
