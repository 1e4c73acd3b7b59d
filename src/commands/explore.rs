use clap::Args;
use pahub_engine::Options;
use pahub_explore::Halt;

use super::arguments::{LtsOutput, ModelInput};
use crate::cluster::{Machines, Run};
use crate::load::{self, Subject};
use crate::output::{Destination, deliver, print_least_size, print_size};
use crate::session::{Failure, Outcome, Session, Verdict};
use crate::slips;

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

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    let cluster = Run::of(session, &arguments.machines, &arguments.input.model)?;
    let destination = Destination::of(session, &arguments.output)?;
    if let Some(cluster) = cluster {
        return cluster.explore(session, &arguments.input, arguments.exact, destination.as_ref());
    }
    let subject = arguments.input.load(session, &Options { exact: arguments.exact, ..Options::default() })?;
    slips::of_partners(session, &subject);
    let (network, relabelling) = match subject {
        Subject::Model(network, relabelling) => (network, relabelling),
        Subject::Lts(lts) => {
            return deliver(session, destination.as_ref(), &lts.reachable()).map(|()| Verdict::Holds);
        }
    };
    let counts = match &destination {
        None => load::search(session, &network, &relabelling, |search| search.explore(None))?,
        Some(destination) => {
            let failed = |error| Failure::of_file(destination.name, error);
            let mut writer = destination.begin(session)?;
            let counts = load::search(session, &network, &relabelling, |search| {
                match search.explore(Some(&mut |transitions, labels| writer.push(transitions, labels))) {
                    Err(Halt::Sink(error)) => Ok(Err(error)),
                    counts => counts.map(Ok),
                }
            })?;
            let counts = counts.map_err(failed)?;
            destination.finish(session, writer, counts.states as u32)?;
            counts
        }
    };
    slips::of_full_search(session, &network, &relabelling);
    match network.lacks_labels() {
        true => print_least_size(session, counts.states, counts.transitions)?,
        false => print_size(session, destination.as_ref(), counts.states, counts.transitions)?,
    }
    // The process ends now, and freeing millions of small values would only delay that.
    std::mem::forget(network);
    Ok(Verdict::Holds)
}
