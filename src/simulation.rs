//! A walk through a model, steered by one-line commands.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use pahub_ir::label::Spelling;
use pahub_lts::{Pattern, SequencePattern, Transition};
use pahub_source::Diagnostic;

use crate::evidence::Evidence;
use crate::load::View;
use crate::replay;
use crate::session::{Failure, Outcome, Session};

pub const HELP: &str = "\
N              take step N of the menu
back [N]       go back N steps; taking another step from there starts a branch
forward [N]    take again the steps that `back` undid
reset          go to the initial state
mark NAME      remember the trace so far
goto NAME      return to a marked trace
state          show the variables
menu           show the steps that can be taken
trace          show the steps so far
random [N]     take N steps at random
seed N         start the random choices again from a seed
until PATTERN  take steps at random until a label matches
find PATTERN   take a shortest way to a label that matches
save FILE      save the trace as .json, .seq, .aut, .plts or .dot
load FILE      replay a saved trace, or the evidence of `check`
quit
";

/// `until` gives up after so many steps.
const MOST_RANDOM_STEPS: usize = 100_000;
/// Of a longer run of steps, only the last are shown.
const MOST_SHOWN: usize = 100;

pub struct Simulation<'s> {
    session: &'s Session,
    pub view: View<'s>,
    pub trace: Vec<Transition>,
    /// What `back` has undone, the next step last.
    undone: Vec<Transition>,
    marks: BTreeMap<String, Vec<Transition>>,
    random: fastrand::Rng,
}

impl<'s> Simulation<'s> {
    pub fn new(session: &'s Session, view: View<'s>, seed: u64) -> Simulation<'s> {
        let (trace, undone, marks) = Default::default();
        Simulation { session, view, trace, undone, marks, random: fastrand::Rng::with_seed(seed) }
    }

    /// Carries out a command, and gives what there is to show. None after `quit`.
    pub fn execute(&mut self, line: &str) -> Outcome<Option<String>> {
        let (command, argument) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        let argument = argument.trim();
        let before = self.trace.len();
        let count = || match argument {
            "" => Ok(1),
            _ => {
                argument.parse::<usize>().map_err(|_| Failure::error(format!("`{argument}` is not a number")))
            }
        };
        let needed = |what: &str| {
            Some(argument)
                .filter(|text| !text.is_empty())
                .ok_or_else(|| Failure::error(format!("`{command}` needs {what}")))
        };
        let mut shown_from = before;
        match command {
            _ if command.is_empty() || command.starts_with('#') => return Ok(Some(String::new())),
            "quit" | "q" | "exit" => return Ok(None),
            "help" | "h" | "?" => return Ok(Some(HELP.to_owned())),
            "state" | "s" => return Ok(Some(self.variables())),
            "trace" | "t" => {
                return Ok(Some(Evidence::trace(self.trace.clone()).tell(&mut self.view).text()));
            }
            "menu" | "m" => {}
            "back" | "b" => self.go_back(count()?),
            "reset" => self.go_back(before),
            "forward" | "f" => {
                self.trace.extend(self.undone.drain(self.undone.len().saturating_sub(count()?)..).rev())
            }
            "seed" => {
                self.random.seed(count()? as u64);
                return Ok(Some(String::new()));
            }
            "mark" => {
                self.marks.insert(needed("a name")?.to_owned(), self.trace.clone());
                return Ok(Some(String::new()));
            }
            "goto" => {
                let unknown = || {
                    Diagnostic::error(format!("there is no mark `{argument}`"))
                        .suggesting(argument, self.marks.keys().map(|name| &**name))
                };
                (self.trace, self.undone, shown_from) =
                    (self.marks.get(argument).ok_or_else(unknown)?.clone(), Vec::new(), usize::MAX);
            }
            "random" | "r" => _ = self.wander(count()?, None)?,
            "until" | "u" => {
                if !self.wander(MOST_RANDOM_STEPS, Some(&pattern(needed("a pattern")?)?))? {
                    self.session.report(&Diagnostic::note("no label on the way matched"));
                }
            }
            "find" => {
                let wanted = SequencePattern::until(pattern(needed("a pattern")?)?);
                let from = self.state();
                let found = wanted.find(self.view.graph(), from, &self.session.budget);
                let found = found.map_err(|stop| self.view.failure(self.session, stop))?;
                if found.is_none() && self.view.lacks_labels() {
                    return Err(self.view.failure(self.session, pahub_base::Limit::Labels.into()));
                }
                found
                    .ok_or_else(|| Failure::error("no such label can be reached from here"))?
                    .into_iter()
                    .for_each(|step| self.take(step));
            }
            "save" => {
                let story = Evidence::trace(self.trace.clone()).tell(&mut self.view);
                return story.save(self.session, Path::new(needed("a file")?)).map(|()| Some(String::new()));
            }
            "load" => {
                let evidence = replay::load(self.session, &mut self.view, Path::new(needed("a file")?))?;
                (self.trace, self.undone, shown_from) = (evidence.transitions, Vec::new(), 0);
            }
            _ => self.choose(line.trim())?,
        }
        Ok(Some(self.steps_from(shown_from) + &self.menu()?))
    }

    /// Carries out commands, one to a line, and stops at the first that fails.
    pub fn follow_script(
        &mut self,
        script: impl std::io::BufRead,
        mut show: impl FnMut(&str) -> Outcome<()>,
    ) -> Outcome<()> {
        for (number, line) in (1..).zip(script.split(b'\n')) {
            let line = line.map_err(|error| Failure::of_file(Path::new("the commands"), error))?;
            match self.execute(String::from_utf8_lossy(&line).trim_start_matches('\u{FEFF}')) {
                Ok(Some(text)) => show(&text)?,
                Ok(None) => break,
                Err(Failure::Error(error)) => {
                    return Err(error.with_note(format!("in line {number} of the commands")).into());
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    fn state(&mut self) -> u32 {
        self.trace.last().map_or(self.view.graph().initial(), |step| step.2)
    }

    fn choices(&mut self) -> Outcome<Vec<Transition>> {
        let state = self.state();
        let mut out = Vec::new();
        let mut seen = std::collections::HashSet::new();
        self.view
            .graph()
            .successors(state, &mut out)
            .map_err(|stop| self.view.failure(self.session, stop))?;
        Ok(out
            .into_iter()
            .filter(|&step| seen.insert(step))
            .map(|(label, target)| (state, label, target))
            .collect())
    }

    fn choose(&mut self, word: &str) -> Outcome<()> {
        let Ok(number) = word.parse::<usize>() else {
            let commands = HELP.lines().filter_map(|line| line.split(' ').next());
            let error = Diagnostic::error(format!("`{word}` is no command; `help` lists them"));
            return Err(error.suggesting(word, commands).into());
        };
        let choices = self.choices()?;
        let chosen = number.checked_sub(1).and_then(|index| choices.get(index));
        self.take(*chosen.ok_or_else(|| {
            Failure::error(format!("there is no step {number}: the menu has {}", choices.len()))
        })?);
        Ok(())
    }

    fn take(&mut self, step: Transition) {
        if self.undone.pop() != Some(step) {
            self.undone.clear();
        }
        self.trace.push(step);
    }

    fn go_back(&mut self, count: usize) {
        self.undone.extend(self.trace.drain(self.trace.len().saturating_sub(count)..).rev());
    }

    /// Takes random steps, and says whether the last one matched.
    pub fn wander(&mut self, count: usize, goal: Option<&Pattern>) -> Outcome<bool> {
        for _ in 0..count {
            self.session.budget.check()?;
            let choices = self.choices()?;
            let Some(step) = self.random.choice(choices) else { break };
            self.take(step);
            if goal.is_some_and(|goal| goal.matches(self.view.graph().label(step.1).text())) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn steps_from(&mut self, first: usize) -> String {
        let start = first.max(self.trace.len().saturating_sub(MOST_SHOWN)).min(self.trace.len());
        let skipped =
            if start > first { format!("  after {} more steps:\n", start - first) } else { String::new() };
        skipped
            + &Evidence::trace(self.trace[start..].to_vec())
                .tell(&mut self.view)
                .lines(|index| format!("{:>4}.", start + index + 1), true)
    }

    pub fn menu(&mut self) -> Outcome<String> {
        let choices = self.choices()?;
        let depth = self.trace.len();
        let place = if depth == 0 { "at the start".to_owned() } else { format!("after step {depth}") };
        Ok(match &self.view {
            View::Model(graph) if choices.is_empty() && graph.last_marks().contains(pahub_ir::Mark::End) => {
                format!("{place}: a valid end\n")
            }
            _ if choices.is_empty() => format!("{place}: deadlock\n"),
            _ => {
                format!("{place}, choose:\n")
                    + &Evidence::trace(choices)
                        .tell(&mut self.view)
                        .lines(|index| format!("{:>5}", format!("[{}]", index + 1)), false)
            }
        })
    }

    fn variables(&mut self) -> String {
        let state = self.state();
        let View::Model(graph) = &mut self.view else { return format!("state {state}\n") };
        let mut text = String::new();
        let spelled = |(name, value): (String, pahub_ir::label::Datum)| {
            format!("{name} = {}", value.spell(Spelling::Mcrl2))
        };
        graph
            .shared_values(state)
            .into_iter()
            .for_each(|variable| _ = writeln!(text, "{}", spelled(variable)));
        let is_net = graph.network().model().is_net();
        for (process, variables) in
            graph.components(state).into_iter().filter(|(name, _)| !name.is_empty() && !is_net)
        {
            let variables: Vec<String> = variables.into_iter().map(spelled).collect();
            _ = writeln!(
                text,
                "{process}{}{}",
                if variables.is_empty() { "" } else { ": " },
                variables.join(", ")
            );
        }
        text
    }
}

/// It must match the start of a label.
fn pattern(text: &str) -> Outcome<Pattern> {
    Pattern::new(&format!("{}.*", text.trim_end_matches('$'))).map_err(|error| Failure::error(error.message))
}
