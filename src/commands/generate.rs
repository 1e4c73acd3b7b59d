//! `explore` and `reduce`.

use std::fmt::Display;
use std::path::PathBuf;

use clap::Args;
use pahub_base::Limit;
use pahub_library::{Destination, Equivalence, Failure, Generation, Omission, Options, Session, symbolic};
use pahub_lts::Format;
use pahub_source::Diagnostic;

use super::arguments::{ModelInput, equivalence, named};
use super::machines::Machines;
use crate::console::{Console, Ending, Status};

/// A search that gives up after so many states may have met a model that suits decision diagrams.
const MANY_STATES: u64 = 1 << 22;

#[derive(Args)]
pub struct Explore {
    /// Keep the source language's own notion of a state, and merge none that are equivalent
    #[arg(long)]
    exact: bool,
    /// Count on decision diagrams, which hold state spaces that are far too large to list
    #[arg(long, conflicts_with = "output")]
    symbolic: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Reduce {
    /// What the quotient must preserve
    #[arg(long, short, default_value = "strong", value_parser = equivalence())]
    equivalence: Equivalence,
    /// Generate every interleaving, even those that a confluent internal step makes needless
    #[arg(long)]
    no_confluence: bool,
    /// Split the model where its parts only synchronise, and reduce them before they are put together
    #[arg(long)]
    compositional: bool,
    /// Find the quotient on decision diagrams, so that only the quotient must be small enough to list
    #[arg(long, conflicts_with = "compositional")]
    symbolic: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub input: ModelInput,
    #[command(flatten)]
    pub lts: LtsOutput,
    #[command(flatten)]
    pub machines: Machines,
}

#[derive(Args)]
#[command(next_help_heading = "Writing the LTS")]
pub struct LtsOutput {
    /// Write the LTS, in the format that the extension names; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The format, if the extension does not tell it
    #[arg(long, requires = "output", value_parser = named(["aut", "plts", "dot", "seq"], Format::named))]
    pub format: Option<Format>,
    /// How to write the internal action, such as i or tau [default: as the model's language does]
    #[arg(long, value_name = "LABEL")]
    pub write_internal: Option<String>,
}

pub fn explore(session: &mut Session, console: &Console, arguments: &Explore) -> Ending {
    let Explore { exact, symbolic, ref common } = *arguments;
    let options = Options { exact, ..Options::default() };
    if !symbolic {
        let ending = common.run(session, console, None, options);
        if let Err(Failure::Inconclusive(Omission::Limit(Limit::Time | Limit::Memory), Some(size))) = ending
            && size.states >= MANY_STATES
        {
            session.report(&Diagnostic::note("`--symbolic` may count this model without listing its states"));
        }
        return ending;
    }
    common.machines.join(session, &common.input.model)?;
    let input = common.input.read(session)?;
    let count = symbolic::count(session, input, &options)?;
    console.answer(Status::Success, &size_text(&count.states, &count.transitions, count.lacks_labels), &count)
}

fn size_text(states: &dyn Display, transitions: &dyn Display, lacks_labels: bool) -> String {
    format!("{states} states, {}{transitions} transitions\n", if lacks_labels { "at least " } else { "" })
}

pub fn reduce(session: &mut Session, console: &Console, arguments: &Reduce) -> Ending {
    let Reduce { equivalence, no_confluence, compositional, symbolic, .. } = *arguments;
    let options = Options { all_interleavings: no_confluence, compositional, symbolic, ..Options::default() };
    arguments.common.run(session, console, Some(equivalence), options)
}

impl Common {
    /// Prints the size of the LTS, unless standard output carries the LTS itself.
    pub fn run(
        &self,
        session: &mut Session,
        console: &Console,
        equivalence: Option<Equivalence>,
        options: Options,
    ) -> Ending {
        self.machines.join(session, &self.input.model)?;
        let LtsOutput { output, format, write_internal } = &self.lts;
        let mut to = output.as_deref().map(|name| Destination::plan(session, name, *format)).transpose()?;
        to.iter_mut().for_each(|to| to.options.internal = write_internal.clone());
        let input = self.input.read(session)?;
        let count = Generation { session, equivalence, options }.count(input, to.as_ref())?;
        if session.is_helper() || to.is_some_and(|to| to.file().is_none()) {
            return Ok(Status::Success);
        }
        let text = size_text(&count.size.states, &count.size.transitions, count.lacks_labels);
        console.answer(Status::Success, &text, &count)
    }
}
