use std::fmt::Write;

use clap::Args;
use pahub_library::info::{Fairness, Info, NetInfo, Tokens};
use pahub_library::{Options, Session, info, symbolic};

use super::arguments::ModelInput;
use crate::console::{Console, Ending, Status};

/// At most this many colours of a multiset are written out.
const MOST_COLOURS: usize = 12;

#[derive(Args)]
pub struct Arguments {
    /// Keep the source language's own notion of a state, and merge none that are equivalent
    #[arg(long)]
    exact: bool,
    /// Give the size, and a net's bounds and its dead and live transitions, from decision diagrams
    #[arg(long)]
    symbolic: bool,
    #[command(flatten)]
    input: ModelInput,
}

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    let input = arguments.input.read(session)?;
    let options = Options { exact: arguments.exact, ..Options::default() };
    if arguments.symbolic {
        let info = symbolic::info(session, input, &options)?;
        return console.answer(Status::Success, &symbolic_text(&info), &info);
    }
    let whole = info::of(session, input, &options)?;
    let info = &whole.lts;
    let determinism = match info.nondeterministic_states {
        0 if whole.partial.is_some() => "so far".to_owned(),
        0 => "yes".to_owned(),
        count => format!("no, in {count} states"),
    };
    let mut text = String::new();
    if let Some(partial) = whole.partial {
        let explored = partial.explored_states;
        _ = writeln!(text, "{:18}partial: {}", "status:", partial.omission);
        _ = writeln!(
            text,
            "{:18}the figures are those of the first {explored} states and their successors",
            ""
        );
    }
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
        Some(net) => text += &net_text(net, info.states, whole.partial.is_none()),
        None => info.labels.iter().for_each(|it| _ = writeln!(text, "{:>12}  {}", it.count, it.label)),
    }
    match whole.partial {
        None => console.answer(Status::Success, &text, &whole),
        Some(partial) => {
            console.tell(&format!("inconclusive: {}, so the report is partial\n", partial.omission));
            console.answer(Status::Inconclusive, &text, &partial_json(&whole, partial.omission.to_string()))
        }
    }
}

fn symbolic_text(info: &symbolic::Info) -> String {
    let symbolic::Count { states, transitions, lacks_labels, .. } = &info.count;
    let mut text = format!("{:18}{states}\n", "states:");
    _ = writeln!(text, "{:18}{}{transitions}", "transitions:", if *lacks_labels { "at least " } else { "" });
    _ = writeln!(text, "{:18}{}", "deadlocks:", info.deadlocks);
    let Some(net) = &info.net else { return text };
    text += "\nbounds (least, most, place):\n";
    net.places
        .iter()
        .for_each(|place| _ = writeln!(text, "{:>6} {:>5}  {}", place.least, place.most, place.name));
    _ = writeln!(text, "{:18}{}", "reversible:", if net.reversible { "yes" } else { "no" });
    for (kind, names) in [("dead", &net.dead_transitions), ("live", &net.live_transitions)] {
        let list = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        _ = writeln!(text, "{:18}{list}", format!("{kind} transitions:"));
    }
    text
}

/// It has the keys of any result at a limit, and null for what a part cannot show.
fn partial_json(info: &Info, reason: String) -> serde_json::Value {
    let mut object = serde_json::to_value(info).expect("its keys are texts");
    object["verdict"] = Status::Inconclusive.word().into();
    object["reason"] = reason.into();
    if let Some(net) = object.get_mut("net") {
        ["home_markings", "dead_transitions", "live_transitions"].iter().for_each(|key| net[key] = ().into());
    }
    object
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

fn net_text(net: &NetInfo, states: usize, is_whole: bool) -> String {
    let so_far = if is_whole { "" } else { " so far" };
    let graph = &net.components;
    let mut text = format!(
        "\n{:18}{} ({} terminal, {} with cycles), and {} arcs between them\n",
        "components:", graph.nodes, graph.terminal, graph.cyclic, graph.arcs
    );
    _ = writeln!(text, "bounds{so_far} (least, most, place, multisets):");
    for place in &net.places {
        _ = writeln!(text, "{:>6} {:>5}  {}", place.least, place.most, place.name);
        if let Some((lower, upper)) = place.lower.as_ref().zip(place.upper.as_ref()) {
            _ = writeln!(text, "{0:16}lower: {1}\n{0:16}upper: {2}", "", spell(lower), spell(upper));
        }
    }
    for (kind, set) in [("dead", &net.dead_markings), ("home", &net.home_markings)] {
        if kind == "home" && !is_whole {
            _ = writeln!(text, "{:18}unknown", "home markings:");
            continue;
        }
        let remark = match set.examples.first() {
            _ if !is_whole => so_far,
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
            _ if !is_whole && kind == "dead" && !net.unseen_transitions.is_empty() => {
                format!("unknown; these have not occurred so far: {}", net.unseen_transitions.join(", "))
            }
            _ if !is_whole && kind == "live" && net.dead_markings.count == 0 => "unknown".to_owned(),
            0 => "none".to_owned(),
            count if count == net.dead_transitions.len() + net.occurrences.len() => "all".to_owned(),
            _ => names.join(", "),
        };
        _ = writeln!(text, "{:18}{list}", format!("{kind} transitions:"));
    }
    text += &fairness_text(net, is_whole);
    text += "occurrences:\n";
    net.occurrences.iter().for_each(|(name, count)| _ = writeln!(text, "{count:>12}  {name}"));
    text
}

fn fairness_text(net: &NetInfo, is_whole: bool) -> String {
    if net.components.cyclic == 0 {
        let remark = if is_whole { "there is no infinite run" } else { "no infinite run so far" };
        return format!("{:18}{remark}\n", "fairness:");
    }
    let mut text =
        format!("fairness{}:\n", if is_whole { "" } else { " so far (a transition may yet move down)" });
    let classes = [
        (Fairness::Impartial, "impartial:"),
        (Fairness::Fair, "fair:"),
        (Fairness::Just, "just:"),
        (Fairness::None, "no fairness:"),
    ];
    for (class, heading) in classes {
        let names: Vec<&str> =
            net.fairness.iter().filter(|(_, own)| *own == class).map(|(name, _)| &**name).collect();
        _ = writeln!(
            text,
            "  {heading:16}{}",
            if names.is_empty() { "none".to_owned() } else { names.join(", ") }
        );
    }
    text
}
