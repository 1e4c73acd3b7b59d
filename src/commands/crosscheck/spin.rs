//! Spin's answers, with all its optimisations and reductions off.

use std::path::Path;
use std::process::Command;

use pahub_engine::Options;
use pahub_explore::Wanted;

use super::table::Table;
use super::tools::{Answer, Tools, complaint};
use super::{Case, Property, holds, is_free_of};
use crate::load::{self, Subject};
use crate::property::Check;
use crate::session::{Failure, Outcome, Session};

const ADVICE: &str = "crosscheck needs Spin and a C compiler, such as Debian's packages `spin` and `gcc`";

const BROKEN_TRACE: &str = "Spin stops where the model breaks its `trace` or `notrace` block";

/// The verifier's stack has a fixed depth. A search that is too deep is run again with the next.
const DEPTHS: [u64; 4] = [100_000, 2_000_000, 40_000_000, 400_000_000];

/// The verifier's test of an assertion, and one that heeds only those of the claim, which is process 0.
const ASSERTION_TESTS: [&str; 2] = ["if (!a && !noasserts)", "if (!a && ii == 0)"];

pub fn table(session: &Session, case: &Case, properties: &[Property]) -> Outcome<Table> {
    let spin = Spin { tools: Tools::new(session, ADVICE)?, session, case };
    let plain = spin.verifier("plain", "", false)?;
    let mut table = Table::new("Spin");
    if let Subject::Model(network, relabelling) =
        case.subject(session, &Options { exact: true, ..Options::default() })?
    {
        let counts = load::search(session, &network, &relabelling, |search| search.explore(None))?;
        let theirs = spin.search(&plain, &["-c0", "-E", "-A"])?.and_then(|found| match found.states {
            _ if found.breaks_trace => Err(BROKEN_TRACE.to_owned()),
            100_000_000.. => Err(format!("Spin rounds its count, to {}", found.states)),
            states => Ok(states),
        });
        table.count("states", counts.states, theirs);
    }
    let subject = case.subject(session, &Options::default())?;
    for (question, deadlocks, other_off) in [("deadlock freedom", true, "-A"), ("assertions", false, "-E")] {
        let ours = is_free_of(session, &subject, Wanted { deadlocks, failures: !deadlocks })?;
        table.verdict(question, ours, spin.verdict(&plain, &[other_off])?);
    }
    let acceptance = Check::of_acceptance(case.model.clone());
    let accepts_nothing = spin.verdict(&plain, &["-a", "-E", "-A"])?;
    table.verdict(&acceptance.name, holds(session, &subject, &acceptance)?, accepts_nothing.clone());
    // Under a claim, Spin also reports the cycles through the model's own `accept` labels.
    let of_claim = |verifier: &Answer<String>, name: &str| -> Outcome<Answer<bool>> {
        Ok(spin.verdict(verifier, &["-a", "-N", name])?.and_then(|holds| match accepts_nothing {
            Ok(false) if !holds => {
                Err("Spin does not tell the claim from the model's `accept` labels".to_owned())
            }
            _ => Ok(holds),
        }))
    };
    let (traces, claims): (Vec<_>, Vec<_>) = case.model.claims.iter().partition(|it| is_block(&it.name));
    let claimed = if claims.is_empty() { plain.clone() } else { spin.verifier("claimed", "", true)? };
    for claim in claims {
        let check = Check::of_claim(&case.model, claim);
        table.verdict(&check.name, holds(session, &subject, &check)?, of_claim(&claimed, &claim.name)?);
    }
    for claim in traces {
        let check = Check::of_claim(&case.model, claim);
        let theirs = spin.search(&plain, &["-c0", "-E", "-A"])?.map(|found| !found.breaks_trace);
        table.verdict(&check.name, holds(session, &subject, &check)?, theirs);
    }
    for property in properties {
        let claim = format!("ltl crosschecked {{ {}\n}}\n", session.sources.text(property.file));
        let theirs = of_claim(&spin.verifier("claimed", &claim, true)?, "crosschecked")?;
        table.verdict(&property.name, holds(session, &subject, &property.check())?, theirs);
    }
    Ok(table)
}

/// Whether a claim is a `trace` or a `notrace` block, which Spin checks in every search.
fn is_block(name: &str) -> bool {
    matches!(name, "trace" | "notrace")
}

struct Spin<'s> {
    tools: Tools<'s>,
    session: &'s Session,
    case: &'s Case<'s>,
}

struct Search {
    states: u64,
    errors: u64,
    breaks_trace: bool,
}

impl Spin<'_> {
    /// Compiles a verifier for the model with a text at its end, and gives its name.
    fn verifier(&self, name: &str, appended: &str, has_claim: bool) -> Outcome<Answer<String>> {
        let arguments = self.case.arguments;
        let options = arguments.reading.preprocessor.options();
        let definitions: String = (options.definitions.iter())
            .map(|definition| definition.split_once('=').unwrap_or((definition, "1")))
            .map(|(name, text)| format!("#define {name} {text}\n"))
            .collect();
        let text = self.session.sources.text(self.case.file);
        self.tools.write("crosschecked.pml", format!("{definitions}#line 1\n{text}\n{appended}"))?;
        let own_folder = arguments.model.parent().unwrap_or(Path::new("")).join(".");
        let folders =
            [own_folder].into_iter().chain(options.folders).filter_map(|it| std::path::absolute(it).ok());
        let folders = std::env::join_paths(folders).map_err(|error| Failure::error(error.to_string()))?;
        let mut spin = Command::new("spin");
        spin.args(["-o1", "-o2", "-o3", "-a", "crosschecked.pml"]).env("CPATH", folders);
        match self.tools.run_command(&mut spin)? {
            Ok(printed) if printed.contains("Error") => return Ok(Err(complaint(&printed, &""))),
            Ok(_) => {}
            Err(reason) => return Ok(Err(reason)),
        }
        if has_claim {
            let source = self.tools.read("pan.c")?;
            if !source.contains(ASSERTION_TESTS[0]) {
                return Ok(Err("this version of Spin cannot be made to look at a claim alone".to_owned()));
            }
            self.tools.write("pan.c", source.replace(ASSERTION_TESTS[0], ASSERTION_TESTS[1]))?;
        }
        let megabytes = self.session.budget.max_memory.map(|bytes| format!("-DMEMLIM={}", bytes >> 20));
        let mut flags = vec!["-w", "-O1", "-DNOREDUCE", "-DVECTORSZ=32768", "-o", name, "pan.c"];
        flags.extend(megabytes.as_deref().into_iter().chain((!has_claim).then_some("-DNOCLAIM")));
        let compiler = std::env::var_os("CC").unwrap_or("cc".into());
        Ok(self.tools.run(compiler, &flags)?.map(|_| name.to_owned()))
    }

    fn verdict(&self, verifier: &Answer<String>, flags: &[&str]) -> Outcome<Answer<bool>> {
        Ok(self.search(verifier, flags)?.and_then(|found| match found.breaks_trace {
            true => Err(BROKEN_TRACE.to_owned()),
            false => Ok(found.errors == 0),
        }))
    }

    fn search(&self, verifier: &Answer<String>, flags: &[&str]) -> Outcome<Answer<Search>> {
        let verifier = match verifier {
            Ok(name) => self.tools.path(name),
            Err(reason) => return Ok(Err(reason.clone())),
        };
        for depth in DEPTHS {
            match self.tools.run(&verifier, &[&["-n", "-w20", &format!("-m{depth}")], flags].concat())? {
                Ok(printed) if printed.contains("max search depth too small") => {}
                printed => return Ok(printed.and_then(|printed| Search::of(&printed))),
            }
        }
        Ok(Err("the search is too deep for Spin".to_owned()))
    }
}

impl Search {
    fn of(printed: &str) -> Answer<Search> {
        let cut_short = ["too small", "out of memory", "MEMLIM bound"];
        if let Some(line) = printed.lines().find(|line| cut_short.iter().any(|words| line.contains(words))) {
            return Err(line.trim().to_owned());
        }
        let errors = printed.split_once("errors: ").and_then(|(_, rest)| rest.split_whitespace().next());
        let states =
            printed.split_once(" states, stored").and_then(|(head, _)| head.split_whitespace().next_back());
        let number = |digits: Option<&str>| digits?.parse::<f64>().ok().map(|number| number as u64);
        let (errors, states) =
            number(errors).zip(number(states)).ok_or_else(|| complaint(printed, &"no report"))?;
        Ok(Search { states, errors, breaks_trace: printed.contains("event_trace error") })
    }
}
