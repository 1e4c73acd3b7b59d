use std::fmt::Write;

use clap::Args;
use pahub_library::info::{NetInfo, Tokens};
use pahub_library::{Options, Session, info};

use super::arguments::ModelInput;
use crate::console::{Console, Ending, Status};

/// At most this many colours of a multiset are written out.
const MOST_COLOURS: usize = 12;

#[derive(Args)]
pub struct Arguments {
    /// Keep the source language's own notion of a state, and merge none that are equivalent
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    input: ModelInput,
}

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    let input = arguments.input.read(session)?;
    let whole = info::of(session, input, &Options { exact: arguments.exact, ..Options::default() })?;
    let info = &whole.lts;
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
        (
            "branching degree",
            format!("{} to {}, mean {:.2}", info.degree.min, info.degree.max, info.degree.mean),
        ),
        ("depth", info.depth.to_string()),
        ("labels", info.labels.len().to_string()),
    ] {
        _ = writeln!(text, "{:18}{value}", format!("{name}:"));
    }
    match &whole.net {
        Some(net) => text += &net_text(net, info.states),
        None => info.labels.iter().for_each(|it| _ = writeln!(text, "{:>12}  {}", it.count, it.label)),
    }
    console.answer(Status::Success, &text, &whole)
}

/// Writes tokens as CPN Tools does.
fn spell(tokens: &Tokens) -> String {
    let colours = match tokens {
        Tokens::Plain(count) => return count.to_string(),
        Tokens::Coloured(colours) if colours.is_empty() => return "empty".to_owned(),
        Tokens::Coloured(colours) => colours,
    };
    let mut terms: Vec<_> =
        colours.iter().take(MOST_COLOURS).map(|(colour, count)| format!("{count}`{colour}")).collect();
    terms.extend(
        (colours.len() > MOST_COLOURS).then(|| format!("{} more colours", colours.len() - MOST_COLOURS)),
    );
    terms.join(" ++ ")
}

fn net_text(net: &NetInfo, states: usize) -> String {
    let mut text = "\nbounds (least, most, place, multisets):\n".to_owned();
    for place in &net.places {
        _ = writeln!(text, "{:>6} {:>5}  {}", place.least, place.most, place.name);
        if let Some((lower, upper)) = place.lower.as_ref().zip(place.upper.as_ref()) {
            _ = writeln!(text, "{0:16}lower: {1}\n{0:16}upper: {2}", "", spell(lower), spell(upper));
        }
    }
    for (kind, set) in [("dead", &net.dead_markings), ("home", &net.home_markings)] {
        let remark = match set.examples.first() {
            None if set.count == states => " (all)",
            Some(first) if first.state == 0 => " (the initial one among them)",
            _ => "",
        };
        _ = writeln!(text, "{:18}{}{remark}", format!("{kind} markings:"), set.count);
        for example in &set.examples {
            let places: Vec<_> =
                example.marking.iter().map(|(name, tokens)| format!("{name}: {}", spell(tokens))).collect();
            let marking = if places.is_empty() { "no tokens".to_owned() } else { places.join("; ") };
            _ = writeln!(text, "{:>12}  {marking}", example.state);
        }
    }
    for (kind, names) in [("dead", &net.dead_transitions), ("live", &net.live_transitions)] {
        let list = match names.len() {
            0 => "none".to_owned(),
            count if count == net.dead_transitions.len() + net.occurrences.len() => "all".to_owned(),
            _ => names.join(", "),
        };
        _ = writeln!(text, "{:18}{list}", format!("{kind} transitions:"));
    }
    text += "occurrences:\n";
    net.occurrences.iter().for_each(|(name, count)| _ = writeln!(text, "{count:>12}  {name}"));
    text
}
