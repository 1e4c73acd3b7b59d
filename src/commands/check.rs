use std::path::PathBuf;

use clap::Args;
use pahub_base::Stop;
use pahub_check::{Fairness, Witness};
use pahub_engine::Options;
use pahub_explore::Wanted;
use pahub_ir::label::Spelling;
use pahub_ir::{GateRole, Model};
use pahub_logic::Logic;
use serde_json::{Value, json};

use super::arguments::{ModelInput, logic};
use super::check_in_parts;
use crate::cluster::{Machines, Run};
use crate::evidence::Story;
use crate::load::{self, Context, Input, Subject};
use crate::property::{self, Check, Report, logic_of};
use crate::safety::{self, Strategy};
use crate::session::{Failure, Outcome, Session, Verdict};
use crate::{output, pictures, replay, slips, unmatched};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: ModelInput,
    /// Files of properties: .mcl, .mcf or .ltl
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
    /// In LTL and in cycles, ignore the runs in which a process can always move and never does
    #[arg(long, help_heading = "Checks")]
    fair: bool,
    /// Hide what each check cannot see, and reduce the model part by part before checking it
    #[arg(long, conflicts_with_all = ["bitstate", "hash_compaction"], help_heading = "Checks")]
    compositional: bool,
    /// Save the evidence of the first violation, or else of the last check, as .json, .aut, .plts, .dot or .seq
    #[arg(long, short = 'o', value_name = "FILE", help_heading = "Checks")]
    evidence: Option<PathBuf>,
    /// Look for a shortest trace that matches a SEQ pattern, given as such or in a file
    #[arg(long, value_name = "PATTERN", help_heading = "Checks")]
    find: Option<PathBuf>,
    /// Also write the verdicts and traces as a page, or the first violation as a picture if the name ends in .svg
    #[arg(long, alias = "svg", value_name = "FILE", help_heading = "Checks")]
    html: Option<PathBuf>,
    #[command(flatten)]
    strategy: Strategy,
    #[command(flatten)]
    machines: Machines,
}

impl Arguments {
    fn names_nothing(&self) -> bool {
        let flags = [
            self.deadlock,
            self.assertions,
            self.livelock,
            self.acceptance_cycles,
            self.progress,
            self.find.is_some(),
        ];
        !flags.contains(&true) && self.properties.is_empty() && self.formula.is_empty() && self.ltl.is_empty()
    }
}

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    let cluster = Run::of(session, &arguments.machines, &arguments.input.model)?;
    arguments.evidence.iter().try_for_each(|path| Story::plan(session, path))?;
    arguments.html.iter().try_for_each(|path| output::plan(session, path))?;
    if arguments.evidence.is_some() && arguments.evidence == arguments.html {
        return Err(Failure::error("--evidence and --html name the same file"));
    }
    let relabelling = arguments.input.relabel.relabelling(session)?;
    let (input, context) =
        load::read_with_context(session, &arguments.input.model, &arguments.input.reading)?;
    let model = match &input {
        Input::Model(model) => model,
        Input::Lts(_) => &Model::new("", Spelling::default()),
    };
    let mut checks = own_checks(arguments, model)?;
    checks.extend(properties(session, arguments, model, &context)?);
    let fairness = if arguments.fair { Fairness::Weak } else { Fairness::None };
    property::require_runs(&checks, fairness)?;
    let can_fail = model.gates.iter().any(|gate| gate.role == GateRole::Failure);
    let wanted = Wanted {
        deadlocks: arguments.deadlock || arguments.names_nothing(),
        failures: arguments.assertions || arguments.names_nothing() && can_fail,
    };
    let sought =
        arguments.find.as_deref().map(|pattern| replay::read_pattern(session, pattern)).transpose()?;
    let subject = Subject::new(session, input, relabelling, &Options::default())?;
    unmatched::review(session, &[&subject])?;
    slips::of_partners(session, &subject);
    let strategy = &arguments.strategy;
    if let Some(cluster) = cluster {
        cluster.refuse(&[
            (arguments.compositional, "--compositional"),
            (sought.is_some(), "--find"),
            (strategy.bitstate, "--bitstate"),
            (strategy.hash_compaction, "--hash-compaction"),
        ])?;
        return match cluster.check(session, &subject, (wanted, strategy), &checks)? {
            reports if cluster.is_first() => conclude(session, arguments, wanted, &reports),
            reports if reports.iter().all(|report| report.holds) => Ok(Verdict::Holds),
            _ => Ok(Verdict::Violated),
        };
    }
    if strategy.summary().is_some() && !checks.is_empty() && !arguments.names_nothing() {
        return Err(Failure::error(
            "--bitstate and --hash-compaction apply to deadlocks and assertions only",
        ));
    }
    let mut reports = match arguments.compositional {
        true => check_in_parts::safety(session, &subject, wanted, strategy)?,
        false => safety::check(session, &subject, wanted, strategy).map_err(|it| skipping(&checks, it))?,
    };
    if let Some(pattern) = sought {
        let mut view = subject.view_of_paths(&session.budget);
        let story = replay::find(session, &mut view, &pattern)?.map(|trace| trace.tell(&mut view));
        reports.push(Report {
            name: "some trace matches".to_owned(),
            holds: story.is_some(),
            story,
            stops: false,
        });
    }
    let witness = if arguments.evidence.is_some() { Witness::Any } else { Witness::Linear };
    for check in checks {
        let run =
            |session: &Session, subject: &Subject| check.run(session, subject, fairness, witness, strategy);
        let outcome = match arguments.compositional {
            true => check_in_parts::property(session, &subject, &check, fairness, run),
            false => run(session, &subject),
        };
        match outcome {
            Ok(report) => reports.push(report),
            Err(Failure::Inconclusive(limit, _)) if reports.iter().any(|report| !report.holds) => {
                session.tell(&format!("the remaining checks are inconclusive: {}\n", Stop::Limit(limit)));
                break;
            }
            Err(failure) if session.json => return Err(failure),
            Err(failure) => return session.print(&text(&reports)).and(Err(failure)),
        }
    }
    conclude(session, arguments, wanted, &reports)
}

/// A search that proves nothing names the checks that would have come after it.
fn skipping(checks: &[Check], mut failure: Failure) -> Failure {
    if let (Failure::Unproved { reason, .. }, false) = (&mut failure, checks.is_empty()) {
        let names: Vec<&str> = checks.iter().map(|check| check.name.as_str()).collect();
        *reason = format!("not checked: {}; {reason}", names.join(", "));
    }
    failure
}

/// The checks that need no property from the user: the model's claims, and cycles.
fn own_checks(arguments: &Arguments, model: &Model) -> Outcome<Vec<Check>> {
    arguments.ltl.iter().try_for_each(|name| property::claim_named(model, name).map(drop))?;
    if arguments.names_nothing() {
        return Ok(Check::stated_by(model));
    }
    let claims = model.claims.iter().filter(|claim| arguments.ltl.contains(&claim.name));
    let claims = claims.map(|claim| Check::of_claim(model, claim));
    let cycles = [
        arguments.livelock.then(|| Check::of_livelocks(model.clone())),
        arguments.acceptance_cycles.then(|| Check::of_acceptance(model.clone())),
        arguments.progress.then(|| Check::of_progress(model.clone())),
    ];
    Ok(cycles.into_iter().flatten().chain(claims).collect())
}

/// Translates every property before any is checked, so that one run reports all their errors.
fn properties(
    session: &mut Session,
    arguments: &Arguments,
    model: &Model,
    context: &Context,
) -> Outcome<Vec<Check>> {
    let mut texts = Vec::new();
    for path in &arguments.properties {
        let logic = logic_of(path).or(arguments.logic).ok_or_else(|| {
            Failure::error(format!(
                "{}: a property ends in .mcl, .mcf or .ltl, or else needs --logic",
                path.display()
            ))
        })?;
        texts.push((path.display().to_string(), session.read(path)?, logic));
    }
    for (index, formula) in arguments.formula.iter().enumerate() {
        let file = if index == 0 { "formula".to_owned() } else { format!("formula {}", index + 1) };
        let name = formula.split_whitespace().collect::<Vec<_>>().join(" ");
        texts.push((name, session.sources.add(file, formula), arguments.logic.unwrap_or(Logic::Mcl)));
    }
    let mut diagnostics = Vec::new();
    let checks = texts.into_iter().map(|(name, file, logic)| {
        let reading = &arguments.input.reading;
        let translated =
            property::translate(session, (file, logic), (model, context), reading, &mut diagnostics)?;
        Some(Check::of_property(name, translated.model, translated.property))
    });
    let checks: Vec<Option<Check>> = checks.collect();
    session.accept(checks.into_iter().collect(), &diagnostics)
}

fn conclude(session: &Session, arguments: &Arguments, wanted: Wanted, reports: &[Report]) -> Outcome {
    safety::warn_of_failures(session, wanted);
    let violation = reports.iter().find(|report| !report.holds);
    if let Some(path) = &arguments.evidence {
        match violation.or(reports.last()).and_then(|report| report.story.as_ref()) {
            Some(story) => story.save(session, path)?,
            None => output::withdraw(session, path)?,
        }
    }
    if let Some(path) = &arguments.html {
        let sections = reports.iter().map(pictures::section).collect::<Outcome<_>>()?;
        pictures::save(session, path, arguments.input.model.display().to_string(), sections)?;
    }
    let checks = reports.iter().map(|report| {
        json!({ "name": report.name, "verdict": verdict(report.holds), "evidence": report.story.as_ref().map_or(Value::Null, Story::json) })
    });
    session.answer(
        &text(reports),
        json!({ "verdict": verdict(violation.is_none()), "checks": checks.collect::<Vec<_>>() }),
    )?;
    Ok(if violation.is_some() { Verdict::Violated } else { Verdict::Holds })
}

fn verdict(holds: bool) -> &'static str {
    if holds { "holds" } else { "violated" }
}

fn text(reports: &[Report]) -> String {
    let mut text = String::new();
    for report in reports {
        text += &format!("{}: {}\n", report.name, verdict(report.holds));
        match &report.story {
            Some(story) if story.is_empty() && !report.holds => text += "in the initial state\n",
            Some(story) if !story.is_empty() => text += &story.text(),
            _ => {}
        }
        if report.stops {
            text += "  and then the run ends\n";
        }
    }
    text
}
