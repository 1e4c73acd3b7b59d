use clap::Args;
use pahub_engine::{Options, Preserved};
use pahub_lts::{Equivalence, reduce};

use super::arguments::{LtsOutput, ModelInput, equivalence};
use crate::cluster::{Machines, Run};
use crate::compose::reduce_in_parts;
use crate::load::{self, Subject};
use crate::output::{Destination, deliver};
use crate::session::{Outcome, Session, Verdict};
use crate::slips;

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

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    let cluster = Run::of(session, &arguments.machines, &arguments.input.model)?;
    let destination = Destination::of(session, &arguments.output)?;
    let is_weak = !matches!(arguments.equivalence, Equivalence::Strong | Equivalence::Trace);
    let preserved = (is_weak && !arguments.no_confluence).then_some(Preserved::Branching);
    if let Some(cluster) = cluster {
        cluster.refuse(&[(arguments.compositional, "--compositional")])?;
        return cluster.reduce(
            session,
            &arguments.input,
            (arguments.equivalence, preserved),
            destination.as_ref(),
        );
    }
    let lts = match arguments.input.load(session, &Options::default())? {
        Subject::Model(network, relabelling)
            if arguments.compositional
                && let Some(lts) = reduce_in_parts(
                    session,
                    network.model(),
                    &|label| relabelling.apply(label),
                    arguments.equivalence,
                )? =>
        {
            return deliver(session, destination.as_ref(), &lts).map(|()| Verdict::Holds);
        }
        Subject::Model(network, relabelling) if preserved.is_some() => {
            let (lts, has_reduced) = load::search(session, &network, &relabelling, |search| {
                Ok((search.reduce(preserved).collect()?, search.has_reduced()))
            })?;
            if has_reduced {
                slips::note_confluence(session);
            }
            lts
        }
        subject => subject.into_lts(session)?,
    };
    deliver(session, destination.as_ref(), &reduce(lts, arguments.equivalence, &session.budget)?)?;
    Ok(Verdict::Holds)
}
