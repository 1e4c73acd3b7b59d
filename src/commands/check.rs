use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use pahub_library::{
    Answer, Approach, Failure, Failures, Input, Logic, Omission, Options, Outcome, Question, Session,
    Summary, checking, coverage, evidence, output, pictures, sweep,
};

use super::arguments::{ModelInput, logic, method};
use super::machines::Machines;
use super::sweep::{Row, Sweep};
use super::verdicts::{Shown, Verdicts};
use crate::console::{Console, Ending, Status};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: ModelInput,
    /// Files of properties: .mcl, .mcf, .ltl or .ctl, or the .xml of the Model Checking Contest
    #[arg(value_name = "PROPERTY_FILE", help_heading = None)]
    properties: Vec<PathBuf>,
    /// Check this formula; it may be given several times
    #[arg(long, short, help_heading = "Checks")]
    formula: Vec<String>,
    /// The logic of --formula, and of a file whose extension names none [default: mcl]
    #[arg(long, value_parser = logic(), help_heading = "Checks")]
    logic: Option<Logic>,
    /// Look for a state without transitions
    #[arg(long, help_heading = "Checks")]
    deadlock: bool,
    /// Look for an assertion that fails
    #[arg(long, help_heading = "Checks")]
    assertions: bool,
    /// Look for a cycle of internal steps
    #[arg(long, help_heading = "Checks")]
    livelock: bool,
    /// Check the model's own claim of this name
    #[arg(long, value_name = "NAME", help_heading = "Checks")]
    ltl: Vec<String>,
    /// Look for a run that passes accepting states for ever, or ends in one
    #[arg(long, help_heading = "Checks")]
    acceptance_cycles: bool,
    /// Look for a cycle through no progress state
    #[arg(long, help_heading = "Checks")]
    progress: bool,
    /// Check that a Petri net is bounded, or else give steps that can repeat for ever and add tokens
    #[arg(long, help_heading = "Checks")]
    bounded: bool,
    /// Check that this condition on the variables holds at first and that every step keeps it; other proofs may then use it
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true, help_heading = "Checks")]
    invariant: Vec<String>,
    /// Use only this method [default: a search, which the others race if it takes long]
    #[arg(long, value_parser = method(), conflicts_with_all = ["compositional", "symbolic"], help_heading = "Checks")]
    method: Option<Approach>,
    /// In LTL and in cycles, ignore the runs in which a process can always move and never does
    #[arg(long, help_heading = "Checks")]
    fair: bool,
    /// Hide what each check cannot see, and reduce the model part by part before checking it
    #[arg(long, conflicts_with_all = ["bitstate", "hash_compaction"], help_heading = "Checks")]
    compositional: bool,
    /// Check on decision diagrams, which hold state spaces that are far too large to list
    #[arg(long, help_heading = "Checks", conflicts_with_all = [
        "compositional", "all_errors", "coverage", "find", "partial_order", "shortest", "bitstate", "hash_compaction",
    ])]
    symbolic: bool,
    /// Find every distinct deadlock and failed assertion, each with its own trail
    #[arg(long, conflicts_with_all = ["bitstate", "hash_compaction", "compositional"], help_heading = "Checks")]
    all_errors: bool,
    /// Also list what never happens, and tell if a formula holds only because its premise never occurs
    #[arg(long, conflicts_with_all = ["bitstate", "hash_compaction", "compositional"], help_heading = "Checks")]
    coverage: bool,
    /// Which steps of a trail to show [default: those that bear on the failure]
    #[arg(long, value_name = "WHICH", help_heading = "Checks")]
    steps: Option<Shown>,
    /// Save the evidence of the first violation, or else of the last check, as .json, .aut, .plts, .dot or .seq.
    /// A folder gets that of every violation, and .smt2 the obligations of a proof
    #[arg(long, short = 'o', value_name = "FILE", help_heading = "Checks")]
    evidence: Option<PathBuf>,
    /// Look for a shortest trace that matches a SEQ pattern, given as such or in a file
    #[arg(long, value_name = "PATTERN", help_heading = "Checks")]
    find: Option<String>,
    /// Also write the verdicts and traces as a page, or the first violation as a picture if the name ends in .svg
    #[arg(long, alias = "svg", value_name = "FILE", help_heading = "Checks")]
    html: Option<PathBuf>,
    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Checks")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    strategy: Strategy,
    #[command(flatten)]
    machines: Machines,
}

#[derive(Args)]
#[command(next_help_heading = "The search")]
struct Strategy {
    /// Explore every interleaving, without partial-order reduction
    #[arg(long)]
    no_partial_order: bool,
    /// Use partial-order reduction even on a small model, and where it gains little
    #[arg(long, conflicts_with = "no_partial_order")]
    partial_order: bool,
    /// Give a shortest trail, even if that takes a search without reduction
    #[arg(long)]
    shortest: bool,
    /// Keep three bits of each state, and search in another order on each thread. Finds violations, but cannot show their absence
    #[arg(long, group = "lossy", conflicts_with = "shortest")]
    bitstate: bool,
    /// Like --bitstate, with four bytes of each state and almost no risk of missing one
    #[arg(long, group = "lossy", conflicts_with = "shortest")]
    hash_compaction: bool,
    /// With either of those two, search in other orders and with other hash functions
    #[arg(long, value_name = "NUMBER", requires = "lossy")]
    seed: Option<u64>,
}

impl Arguments {
    /// The model's claims come in its own order.
    fn questions(&self, input: &Input) -> Vec<Question<'_>> {
        let safety = match (self.deadlock, self.assertions) {
            (true, true) => Some(Question::Safety),
            (true, false) => Some(Question::Deadlocks),
            (false, assertions) => assertions.then_some(Question::Assertions),
        };
        let flagged = [
            safety,
            self.find.as_deref().map(Question::Trace),
            self.livelock.then_some(Question::Livelocks),
            self.acceptance_cycles.then_some(Question::AcceptanceCycles),
            self.progress.then_some(Question::NonProgressCycles),
            self.bounded.then_some(Question::Bounded),
        ];
        let own_claims = input.claims();
        let mut claims: Vec<&String> = self.ltl.iter().collect();
        claims.sort_by_key(|name| own_claims.iter().position(|own| own == *name));
        claims.dedup();

        let mut questions: Vec<Question> =
            self.invariant.iter().map(|text| Question::Invariant(text)).collect();
        questions.extend(flagged.into_iter().flatten());
        questions.extend(claims.into_iter().map(|name| Question::Claim(name)));
        questions.extend(self.properties.iter().map(|path| Question::File(path, self.logic)));
        questions.extend(
            self.formula.iter().map(|text| Question::formula(self.logic.unwrap_or(Logic::Mcl), text)),
        );
        if questions.is_empty() { vec![Question::All] } else { questions }
    }

    /// Whether `--evidence` names a folder: one that exists, or a name with a slash at its end, or with `--all-errors` one
    /// without an extension.
    fn is_folder(&self, path: &Path) -> bool {
        let has_slash = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
        path.is_dir() || has_slash || self.all_errors && path.extension().is_none()
    }

    fn saves_proof(&self) -> bool {
        self.evidence.as_deref().is_some_and(evidence::is_for_proof)
    }

    /// Refuses the flags that the method cannot heed.
    fn require_agreement(&self) -> Outcome {
        let options = self.options();
        let of_search = [
            (options.lossy.is_some(), "--bitstate and --hash-compaction apply"),
            (self.all_errors, "--all-errors applies"),
            (self.coverage, "--coverage applies"),
        ];
        let is_searched = matches!(options.method, None | Some(Approach::Search));
        match of_search.into_iter().find(|flag| flag.0 && !is_searched) {
            _ if self.saves_proof() && options.method != Some(Approach::Proof) => Err(Failure::error(
                "a file .smt2 takes the obligations of a proof, which only `--method proof` has",
            )),
            Some((_, flag)) => Err(Failure::error(format!("{flag} to `--method search` only"))),
            None => Ok(()),
        }
    }

    fn options(&self) -> Options {
        let Strategy { no_partial_order, partial_order, shortest, bitstate, hash_compaction, seed } =
            self.strategy;
        Options {
            fair: self.fair,
            all_interleavings: no_partial_order,
            always_reduces: partial_order,
            shortest,
            lossy: bitstate.then_some(Summary::Bits).or(hash_compaction.then_some(Summary::Fingerprints)),
            seed: seed.unwrap_or(0),
            method: self.method.or((self.saves_proof() && !self.compositional).then_some(Approach::Proof)),
            compositional: self.compositional,
            symbolic: self.symbolic,
            full_evidence: self.evidence.is_some(),
            exact: false,
            failures: if self.all_errors { Failures::All } else { Failures::EachKind },
            vacuity: self.coverage,
        }
    }
}

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    arguments.require_agreement()?;
    arguments.machines.join(session, &arguments.input.model)?;
    // The JUnit file is written even if an error comes before these are read.
    arguments.properties.iter().chain([&arguments.input.model]).for_each(|path| session.note_read(path));
    if let Some(path) = &arguments.evidence {
        if arguments.saves_proof() {
            output::plan(session, path)?
        } else if arguments.is_folder(path) {
            evidence::plan_folder(session, path)?
        } else {
            evidence::plan(session, path)?
        }
    }
    arguments.html.iter().chain(&arguments.junit).try_for_each(|path| output::plan(session, path))?;
    if arguments.evidence.is_some() && arguments.evidence == arguments.html {
        return Err(Failure::error("--evidence and --html name the same file"));
    }
    if arguments.junit.is_some() && [&arguments.evidence, &arguments.html].contains(&&arguments.junit) {
        return Err(Failure::error("--junit names the file of another output"));
    }
    let ask = |session: &mut Session, input: Input, answers: &mut Vec<Answer>| {
        let questions = arguments.questions(&input);
        checking::ask(session, input, &questions, &arguments.options(), answers)
    };
    let junit = arguments.junit.as_deref().filter(|_| !session.is_helper());
    let points = sweep::points(&arguments.input.reading.options())?;
    let steps = Shown::or_relevant(arguments.steps);
    if !points[0].values.is_empty() {
        if arguments.coverage {
            return Err(Failure::error("--coverage is of one model: give each constant one value"));
        }
        let save = &|session: &Session, answers: &[Answer]| save(session, arguments, answers);
        return Sweep { input: &arguments.input, junit, ask: &ask, save, steps }
            .run(session, console, &points);
    }
    let started = Instant::now();
    let mut answers = Vec::new();
    let mut coverage = None;
    let outcome = arguments.input.read(session).and_then(|input| {
        ask(session, input.clone(), &mut answers)?;
        if arguments.coverage && answers.iter().all(|answer| answer.omission().is_none()) {
            match coverage::of(session, input) {
                Err(Failure::Inconclusive(omission, _)) if answers.iter().any(Answer::is_violated) => {
                    console.tell(&format!("the coverage is inconclusive: {omission}\n"));
                }
                found => coverage = Some(found?),
            }
        }
        Ok(())
    });
    if let Some(path) = junit {
        let row = Row::new(console, &answers, outcome.as_ref().err(), started);
        row.write_junit(session, path, &arguments.input.model)?;
    }
    let open: Vec<&Answer> = answers.iter().filter(|answer| answer.omission().is_some()).collect();
    let is_violated = answers.iter().any(Answer::is_violated);
    let verdicts = Verdicts { answers: &answers, coverage: coverage.as_ref(), steps };
    if outcome.is_err() || !open.is_empty() && !is_violated {
        if open.len() < answers.len() && !session.is_helper() {
            console.say(&verdicts.text())?;
            if is_violated {
                save(session, arguments, &answers)?;
            }
        }
        return outcome.map(|()| give_up(session, console, &open, &verdicts));
    }
    let status = Status::of(!is_violated);
    if session.is_helper() {
        return Ok(status);
    }
    save(session, arguments, &answers)?;
    console.answer(status, &verdicts.text(), &verdicts.json(status))
}

/// A lossy search ends without a limit, so it names the checks that were not made after it.
fn give_up(session: &Session, console: &Console, open: &[&Answer], verdicts: &Verdicts) -> Status {
    let omission = open[0].omission().expect("an open answer has an omission");
    let is_lossy = matches!(omission, Omission::MissedStates { .. });
    let skipped = open.iter().filter(|answer| is_lossy && answer.omission() == Some(Omission::Skipped));
    let names: Vec<&str> = skipped.map(|answer| answer.name.as_str()).collect();
    console.give_up(&session.budget, omission, open[0].size, &names, verdicts.checks_at_limit())
}

fn save(session: &Session, arguments: &Arguments, answers: &[Answer]) -> Outcome {
    if let Some(path) = &arguments.evidence {
        match Answer::decisive(answers).and_then(|answer| answer.evidence.as_ref()) {
            _ if arguments.saves_proof() => evidence::save_proofs(session, answers, path)?,
            _ if arguments.is_folder(path) => {
                let violated = answers.iter().filter(|answer| answer.is_violated());
                evidence::save_all(session, violated.filter_map(|answer| answer.evidence.as_ref()), path)?;
            }
            Some(found) => evidence::save(session, found, path)?,
            None => output::withdraw(session, path)?,
        }
    }
    let Some(path) = &arguments.html else { return Ok(()) };
    pictures::of_answers(session, path, arguments.input.model.display().to_string(), answers)
}
