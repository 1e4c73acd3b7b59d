//! A walk through a model, steered by one-line commands.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use pahub_lts::{Pattern, SequencePattern, Transition};
use pahub_search::Shape;
use pahub_source::Diagnostic;

use crate::evidence::{self, Evidence, Step};
use crate::input::Input;
use crate::outcome::{Failure, Outcome};
use crate::session::Session;
use crate::view::View;
use crate::{generation, replay};

const HELP: &str = "\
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

/// `until` gives up after this many steps.
const MOST_RANDOM_STEPS: usize = 100_000;
/// Of a longer run of steps, only the last are shown.
const MOST_SHOWN: usize = 100;

pub struct Simulation<'s> {
    session: &'s Session,
    view: View<'s>,
    trace: Vec<Transition>,
    /// What `back` has undone, the next step last.
    undone: Vec<Transition>,
    marks: BTreeMap<String, Vec<Transition>>,
    random: fastrand::Rng,
}

/// Lends a simulation, which is at the initial state, to whoever steers it. With `exact`, its states show all variables.
pub fn simulate<T>(
    session: &Session,
    input: Input,
    exact: bool,
    steer: impl FnOnce(&mut Simulation) -> Outcome<T>,
) -> Outcome<T> {
    let subject = generation::prepare(session, input, exact)?;
    let result = steer(&mut Simulation {
        session,
        view: View::of_paths(session, &subject),
        trace: Vec::new(),
        undone: Vec::new(),
        marks: BTreeMap::new(),
        random: fastrand::Rng::with_seed(0),
    })?;
    session.judge_patterns().map(|()| result)
}

impl Simulation<'_> {
    /// Starts the random choices again.
    pub fn seed(&mut self, seed: u64) {
        self.random.seed(seed);
    }

    /// Goes to the end of a saved trace, and gives that as it was saved: a lasso keeps its cycle.
    pub fn load(&mut self, path: &Path) -> Outcome<Evidence> {
        let (shape, trace) = replay::load(&mut self.view, path)?;
        self.jump(trace);
        Ok(self.view.describe(shape, &self.trace))
    }

    /// The steps so far.
    pub fn trace(&mut self) -> Evidence {
        self.view.describe(Shape::Trace, &self.trace)
    }

    fn jump(&mut self, trace: Vec<Transition>) {
        self.trace = trace;
        self.undone.clear();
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
            "trace" | "t" => return Ok(Some(self.trace().to_string())),
            "menu" | "m" => {}
            "back" | "b" => self.go_back(count()?),
            "reset" => self.go_back(before),
            "forward" | "f" => {
                self.trace.extend(self.undone.drain(self.undone.len().saturating_sub(count()?)..).rev())
            }
            "seed" => {
                self.seed(count()? as u64);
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
                self.jump(self.marks.get(argument).ok_or_else(unknown)?.clone());
                shown_from = usize::MAX;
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
                let found = self.view.find(from, &wanted)?;
                let found = found.ok_or_else(|| Failure::error("no such label can be reached from here"))?;
                found.into_iter().for_each(|step| self.take(step));
            }
            "save" => {
                evidence::save(self.session, &self.trace(), Path::new(needed("a file")?))?;
                return Ok(Some(String::new()));
            }
            "load" => {
                let (_, trace) = replay::load(&mut self.view, Path::new(needed("a file")?))?;
                self.jump(trace);
                shown_from = 0;
            }
            _ => self.choose(line.trim())?,
        }
        Ok(Some(self.steps_from(shown_from) + &self.menu()?))
    }

    /// Carries out commands, one to a line, and stops at the first that fails.
    pub fn follow_script(
        &mut self,
        script: impl std::io::BufRead,
        mut show: impl FnMut(&str) -> Outcome,
    ) -> Outcome {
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
        self.view.transitions(state)
    }

    fn choose(&mut self, word: &str) -> Outcome {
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
        let steps: Vec<Step> =
            self.trace[start..].iter().map(|&transition| self.view.step(transition)).collect();
        skipped + &evidence::table(&steps, |index| format!("{:>4}.", start + index + 1), Step::effects_below)
    }

    /// The steps that can be taken, with their numbers.
    pub fn menu(&mut self) -> Outcome<String> {
        let state = self.state();
        let choices = self.choices()?;
        let depth = self.trace.len();
        let place = if depth == 0 { "at the start".to_owned() } else { format!("after step {depth}") };
        if choices.is_empty() {
            return Ok(format!(
                "{place}: {}\n",
                if self.view.is_valid_end(state) { "a valid end" } else { "deadlock" }
            ));
        }
        let steps: Vec<Step> = choices.into_iter().map(|transition| self.view.step(transition)).collect();
        let number = |index: usize| format!("{:>5}", format!("[{}]", index + 1));
        let statement =
            |step: &Step| step.remarks().next().map(|first| format!("  {first}")).unwrap_or_default();
        Ok(format!("{place}, choose:\n{}", evidence::table(&steps, number, statement)))
    }

    fn variables(&mut self) -> String {
        let number = self.state();
        let Some(state) = self.view.state(number) else { return format!("state {number}\n") };
        let spelled = |(name, value): &(String, String)| format!("{name} = {value}");
        let mut text: String = state.shared.iter().map(|variable| spelled(variable) + "\n").collect();
        for (process, variables) in &state.processes {
            let colon = if variables.is_empty() { "" } else { ": " };
            _ = writeln!(
                text,
                "{process}{colon}{}",
                variables.iter().map(spelled).collect::<Vec<_>>().join(", ")
            );
        }
        text
    }
}

/// It must match the start of a label.
fn pattern(text: &str) -> Outcome<Pattern> {
    Pattern::new(&format!("{}.*", text.trim_end_matches('$'))).map_err(|error| Failure::error(error.message))
}
