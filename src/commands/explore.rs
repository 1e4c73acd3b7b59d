use clap::Args;
use pahub_library::session::Session;
use pahub_library::{Options, generation};

use super::arguments::{LtsOutput, ModelInput};
use super::machines::Machines;
use crate::console::{Console, Ending};

#[derive(Args)]
pub struct Arguments {
    /// Keep the source language's own notion of a state, and merge none that are equivalent
    #[arg(long)]
    pub exact: bool,
    #[command(flatten)]
    pub input: ModelInput,
    #[command(flatten)]
    pub output: LtsOutput,
    #[command(flatten)]
    pub machines: Machines,
}

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    arguments.machines.join(session, &arguments.input.model)?;
    let options = Options { exact: arguments.exact, ..Options::default() };
    arguments.output.deliver(session, console, |session, to| {
        let input = arguments.input.read(session)?;
        generation::explore(session, input, &options, to)
    })
}
