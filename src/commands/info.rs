use std::fmt::Write;

use clap::Args;
use pahub_engine::Options;
use pahub_lts::Info;
use serde_json::json;

use super::arguments::ModelInput;
use crate::load::Subject;
use crate::net_report;
use crate::session::{Outcome, Session, Verdict};

#[derive(Args)]
pub struct Arguments {
    /// Keep the source language's own notion of a state, and merge none that are equivalent
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    input: ModelInput,
}

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    let options = Options { exact: arguments.exact, ..Options::default() };
    let (lts, net) = match arguments.input.load(session, &options)? {
        Subject::Model(network, relabelling) if network.model().is_net() => {
            net_report::explore(session, &network, &relabelling).map(|(lts, report)| (lts, Some(report)))?
        }
        subject => (subject.into_lts(session)?, None),
    };
    let info = Info::of(&lts);
    let mean = info.transitions as f64 / info.states as f64;
    let determinism = match info.nondeterministic_states {
        0 => "yes".to_owned(),
        count => format!("no, in {count} states"),
    };
    let mut text = String::new();
    for (name, value) in [
        ("states", format!("{} ({} unreachable)", info.states, info.unreachable_states)),
        ("transitions", format!("{} ({} internal)", info.transitions, info.internal_transitions)),
        ("deadlocks", info.deadlocks.to_string()),
        ("livelocks", info.livelocks.to_string()),
        ("deterministic", determinism),
        ("branching degree", format!("{} to {}, mean {mean:.2}", info.min_degree, info.max_degree)),
        ("depth", info.depth.to_string()),
        ("labels", info.labels.len().to_string()),
    ] {
        _ = writeln!(text, "{:18}{value}", format!("{name}:"));
    }
    match &net {
        Some(report) => text += &report.text,
        None => info.labels.iter().for_each(|(label, count)| _ = writeln!(text, "{count:>12}  {label}")),
    }
    let labels = info.labels.iter().map(
        |(label, count)| json!({ "label": label.text(), "internal": label.is_internal(), "count": count }),
    );
    let mut object = json!({
        "states": info.states, "transitions": info.transitions, "unreachable_states": info.unreachable_states,
        "internal_transitions": info.internal_transitions, "deadlocks": info.deadlocks, "livelocks": info.livelocks,
        "deterministic": info.nondeterministic_states == 0, "nondeterministic_states": info.nondeterministic_states,
        "degree": { "min": info.min_degree, "mean": mean, "max": info.max_degree }, "depth": info.depth,
        "labels": labels.collect::<Vec<_>>(),
    });
    net.into_iter().for_each(|report| object["net"] = report.object);
    session.answer(&text, object)?;
    Ok(Verdict::Holds)
}
