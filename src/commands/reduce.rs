use clap::Args;
use pahub_library::session::Session;
use pahub_library::{Equivalence, Options, generation};

use super::arguments::{LtsOutput, ModelInput, equivalence};
use super::machines::Machines;
use crate::console::{Console, Ending};

#[derive(Args)]
pub struct Arguments {
    /// What the quotient must preserve
    #[arg(long, short, default_value = "strong", value_parser = equivalence())]
    equivalence: Equivalence,
    /// Generate every interleaving, even those that a confluent internal step makes needless
    #[arg(long)]
    no_confluence: bool,
    /// Split the model where its parts only synchronise, and reduce them before they are put together
    #[arg(long)]
    compositional: bool,
    #[command(flatten)]
    input: ModelInput,
    #[command(flatten)]
    output: LtsOutput,
    #[command(flatten)]
    machines: Machines,
}

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    arguments.machines.join(session, &arguments.input.model)?;
    let Arguments { equivalence, no_confluence, compositional, .. } = *arguments;
    let options = Options { all_interleavings: no_confluence, compositional, ..Options::default() };
    arguments.output.deliver(session, console, |session, to| {
        let input = arguments.input.read(session)?;
        generation::reduce(session, input, equivalence, &options, to)
    })
}
