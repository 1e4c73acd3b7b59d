//! Spin's answers, with all its optimisations and reductions off.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use pahub_library::{Failure, Formula, Generation, Options, Outcome, Question, Session};

use super::case::Case;
use super::table::Table;
use super::tools::{Reply, Tools, complaint};

const ADVICE: &str = "crosscheck needs Spin and a C compiler, such as Debian's packages `spin` and `gcc`";

const BROKEN_TRACE: &str = "Spin stops where the model breaks its `trace` or `notrace` block";

/// The verifier's stack has a fixed depth. A search that is too deep is run again with the next.
const DEPTHS: [u64; 4] = [100_000, 2_000_000, 40_000_000, 400_000_000];

/// The verifier's test of an assertion, and one that heeds only those of the claim, which is process 0.
const ASSERTION_TESTS: [&str; 2] = ["if (!a && !noasserts)", "if (!a && ii == 0)"];

pub fn table(session: &mut Session, case: &Case, properties: &[(&Path, Formula)]) -> Outcome<Table> {
    let tools = Tools::new(&session.budget, ADVICE)?;
    let spin =
        Spin { tools, case, text: session.sources.text(case.file), max_memory: session.budget.max_memory };
    let plain = spin.verifier("plain", "", false)?;
    let mut table = Table::new("Spin");
    let options = Options { exact: true, ..Options::default() };
    let ours = Generation { session, equivalence: None, options }.count(case.input.clone(), None)?;
    let theirs = spin.search(&plain, &["-c0", "-E", "-A"])?.and_then(|found| match found.states {
        _ if found.breaks_trace => Err(BROKEN_TRACE.to_owned()),
        100_000_000.. => Err(format!("Spin rounds its count, to {}", found.states)),
        states => Ok(states),
    });
    table.count("states", ours.size.states, theirs);

    let claims: Vec<_> =
        properties.iter().map(|&(path, formula)| (path, session.sources.text(formula.file))).collect();
    let mut compare = |question: Question, theirs: Reply<bool>| {
        case.ask(session, question).map(|ours| table.verdict(&ours.name, ours.holds(), theirs))
    };
    compare(Question::Deadlocks, spin.verdict(&plain, &["-A"])?)?;
    compare(Question::Assertions, spin.verdict(&plain, &["-E"])?)?;
    let accepts_nothing = spin.verdict(&plain, &["-a", "-E", "-A"])?;
    compare(Question::AcceptanceCycles, accepts_nothing.clone())?;
    // Under a claim, Spin also reports the cycles through the model's own `accept` labels.
    let of_claim = |verifier: &Reply<String>, name: &str| -> Outcome<Reply<bool>> {
        Ok(spin.verdict(verifier, &["-a", "-N", name])?.and_then(|holds| match accepts_nothing {
            Ok(false) if !holds => {
                Err("Spin does not tell the claim from the model's `accept` labels".to_owned())
            }
            _ => Ok(holds),
        }))
    };
    let (blocks, own): (Vec<_>, Vec<_>) = case.input.claims().into_iter().partition(|name| is_block(name));
    let claimed = if own.is_empty() { plain.clone() } else { spin.verifier("claimed", "", true)? };
    for name in &own {
        compare(Question::Claim(name), of_claim(&claimed, name)?)?;
    }
    for name in &blocks {
        compare(
            Question::Claim(name),
            spin.search(&plain, &["-c0", "-E", "-A"])?.map(|found| !found.breaks_trace),
        )?;
    }
    for (path, text) in claims {
        let verifier = spin.verifier("claimed", &format!("ltl crosschecked {{ {text}\n}}\n"), true)?;
        compare(Question::File(path, None), of_claim(&verifier, "crosschecked")?)?;
    }
    Ok(table)
}

/// Whether a claim is a `trace` or a `notrace` block, which Spin checks in every search.
fn is_block(name: &str) -> bool {
    matches!(name, "trace" | "notrace")
}

struct Spin<'s> {
    tools: Tools,
    case: &'s Case<'s>,
    /// The text of the model.
    text: Arc<str>,
    max_memory: Option<u64>,
}

struct Search {
    states: u64,
    errors: u64,
    breaks_trace: bool,
}

impl Spin<'_> {
    /// Compiles a verifier for the model with a text at its end, and gives its name.
    fn verifier(&self, name: &str, appended: &str, has_claim: bool) -> Outcome<Reply<String>> {
        let Case { path, reading, .. } = self.case;
        let definitions: String = (reading.definitions.iter())
            .map(|definition| definition.split_once('=').unwrap_or((definition, "1")))
            .map(|(name, text)| format!("#define {name} {text}\n"))
            .collect();
        let text = &self.text;
        self.tools.write("crosschecked.pml", format!("{definitions}#line 1\n{text}\n{appended}"))?;
        let own_folder = path.parent().unwrap_or(Path::new("")).join(".");
        let folders = [own_folder]
            .into_iter()
            .chain(reading.folders.clone())
            .filter_map(|it| std::path::absolute(it).ok());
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
        let megabytes = self.max_memory.map(|bytes| format!("-DMEMLIM={}", bytes >> 20));
        let mut flags = vec!["-w", "-O1", "-DNOREDUCE", "-DVECTORSZ=32768", "-o", name, "pan.c"];
        flags.extend(megabytes.as_deref().into_iter().chain((!has_claim).then_some("-DNOCLAIM")));
        let compiler = std::env::var_os("CC").unwrap_or("cc".into());
        Ok(self.tools.run(compiler, &flags)?.map(|_| name.to_owned()))
    }

    fn verdict(&self, verifier: &Reply<String>, flags: &[&str]) -> Outcome<Reply<bool>> {
        Ok(self.search(verifier, flags)?.and_then(|found| match found.breaks_trace {
            true => Err(BROKEN_TRACE.to_owned()),
            false => Ok(found.errors == 0),
        }))
    }

    fn search(&self, verifier: &Reply<String>, flags: &[&str]) -> Outcome<Reply<Search>> {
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
    fn of(printed: &str) -> Reply<Search> {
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
