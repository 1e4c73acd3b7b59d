//! From questions to the searches that answer them.

use std::path::Path;

use pahub_check::Check;
use pahub_ir::formula::Claim;
use pahub_ir::{GateRole, Mark, Model};
use pahub_logic::Logic;
use pahub_logic_to_ir::Translated;
use pahub_lts::SequencePattern;
use pahub_search::Wanted;
use pahub_source::Diagnostic;
use pahub_source::text::require_decoded;

use crate::input::{Contents, Formula, Input};
use crate::languages::logic_of;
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
}

pub struct Task {
    pub name: String,
    pub goal: Goal,
}

impl Task {
    pub fn of_safety(deadlocks: bool, failures: bool) -> Task {
        Task { name: String::new(), goal: Goal::Safety(Wanted { deadlocks, failures }) }
    }

    pub fn of_check(name: &str, check: Check) -> Task {
        Task { name: name.to_owned(), goal: Goal::Property(Box::new(check)) }
    }

    pub fn of_formula(name: &str, translated: Translated) -> Task {
        Task::of_check(name, Check::of_property(translated.model, translated.property))
    }

    fn of_claim(model: &Model, claim: &Claim) -> Task {
        Task::of_check(&format!("claim {}", claim.name), Check::of_claim(model, claim))
    }

    fn of_acceptance(model: &Model) -> Task {
        Task::of_check("no acceptance cycle", Check::of_acceptance(model.clone()))
    }

    pub fn of_livelocks(model: &Model) -> Task {
        Task::of_check("livelock freedom", Check::of_livelocks(model.clone()))
    }

    /// The names of its answers. A search for both deadlocks and failed assertions has two.
    pub fn names(&self) -> Vec<&str> {
        let Goal::Safety(wanted) = self.goal else { return vec![&self.name] };
        let parts = [wanted.deadlocks.then_some(DEADLOCK_FREEDOM), wanted.failures.then_some(ASSERTIONS)];
        parts.into_iter().flatten().collect()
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
    let mut reader = Reader { session, input, diagnostics: Vec::new(), inline_formulas: 0 };
    let mut tasks = Vec::new();
    for &question in questions {
        let parts = reader.tasks(question)?;
        for check in parts.iter().filter_map(Task::check) {
            // Fairness picks among runs, so it means nothing to a modal formula.
            if options.fair && !check.is_about_runs() {
                let message =
                    "--fair applies to LTL and to cycles; a modal formula must state its own fairness";
                return Err(Failure::error(message));
            } else if options.lossy.is_some() && !check.is_monitored() && question != Question::All {
                return Err(needs_whole_states());
            }
        }
        tasks.extend(parts);
    }
    reader.session.accept(Some(tasks), reader.diagnostics)
}

pub fn needs_whole_states() -> Failure {
    Failure::error(
        "--bitstate and --hash-compaction apply to deadlocks, assertions and safety properties only",
    )
}

struct Reader<'a> {
    session: &'a mut Session,
    input: &'a Input,
    /// A formula that has an error among these has no task.
    diagnostics: Vec<Diagnostic>,
    inline_formulas: usize,
}

impl Reader<'_> {
    fn tasks(&mut self, question: Question) -> Outcome<Vec<Task>> {
        let model = &*self.input.declarations();
        Ok(match question {
            Question::All => {
                let can_fail = matches!(self.input.contents, Contents::System(_))
                    || model.gates.iter().any(|gate| gate.role == GateRole::Failure);
                let mut tasks = vec![Task::of_safety(true, can_fail)];
                tasks.extend(model.has_mark(Mark::Accept).then(|| Task::of_acceptance(model)));
                tasks.extend(model.claims.iter().map(|claim| Task::of_claim(model, claim)));
                tasks
            }
            Question::Deadlocks => vec![Task::of_safety(true, false)],
            Question::Assertions => vec![Task::of_safety(false, true)],
            Question::Safety => vec![Task::of_safety(true, true)],
            Question::Livelocks => vec![Task::of_livelocks(model)],
            Question::AcceptanceCycles => vec![Task::of_acceptance(model)],
            Question::NonProgressCycles => {
                vec![Task::of_check("progress", Check::of_progress(model.clone()))]
            }
            Question::Claim(name) => vec![Task::of_claim(model, claim_named(model, name)?)],
            Question::Mcl(text) => self.inline(Logic::Mcl, text),
            Question::Mcf(text) => self.inline(Logic::Mcf, text),
            Question::Ltl(text) => self.inline(Logic::Ltl, text),
            Question::File(path, logic) => {
                let name = path.display().to_string();
                let unknown = format!("{name}: a property ends in .mcl, .mcf or .ltl, or else needs --logic");
                let logic = logic_of(path).or(logic).ok_or(Failure::error(unknown))?;
                let file = self.session.read(path)?;
                self.formula(&name, Formula { file, logic })
            }
            Question::Trace(pattern) => {
                let goal = Goal::Trace(read_pattern(self.session, pattern)?);
                vec![Task { name: "some trace matches".to_owned(), goal }]
            }
        })
    }

    fn inline(&mut self, logic: Logic, text: &str) -> Vec<Task> {
        self.inline_formulas += 1;
        let file = match self.inline_formulas {
            1 => self.session.sources.add("formula", text),
            number => self.session.sources.add(format!("formula {number}"), text),
        };
        self.formula(&text.split_whitespace().collect::<Vec<_>>().join(" "), Formula { file, logic })
    }

    fn formula(&mut self, name: &str, formula: Formula) -> Vec<Task> {
        let translated = formula.try_to_translate(self.session, self.input, &mut self.diagnostics);
        assert!(
            translated.is_some() || self.diagnostics.iter().any(Diagnostic::is_error),
            "a formula was lost"
        );
        translated.into_iter().map(|translated| Task::of_formula(name, translated)).collect()
    }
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
