//! What the commands say about the markings of a net.

use std::fmt::Write;

use pahub_engine::{Network, Options};
use pahub_explore::{Markings, Multiset, Search};
use pahub_ir::{Process, Relabel};
use pahub_lts::{Liveness, Lts, Relabelling};
use serde_json::{Map, Value, json};

use crate::load::{self, Input, Subject};
use crate::session::{Outcome, Session};

/// So many markings of a kind, and colours of a multiset, are written out.
const SHOWN_MARKINGS: usize = 5;
const SHOWN_COLOURS: usize = 12;

pub struct Report {
    pub text: String,
    pub object: Value,
}

/// As CPN Tools writes it.
fn spell(tokens: &Multiset) -> String {
    let term = |(colour, count): (&String, &u64)| {
        if colour.is_empty() { count.to_string() } else { format!("{count}`{colour}") }
    };
    let mut terms: Vec<String> = tokens.iter().take(SHOWN_COLOURS).map(term).collect();
    terms.extend(
        (tokens.len() > SHOWN_COLOURS).then(|| format!("{} more colours", tokens.len() - SHOWN_COLOURS)),
    );
    if terms.is_empty() { "empty".to_owned() } else { terms.join(" ++ ") }
}

/// The places that a search which met a limit has seen grow. That proves nothing about their bounds.
pub fn tell_growth(session: &Session, markings: Option<Markings>) {
    const NAMED: usize = 3;
    let Some(Markings { mut places, .. }) = markings else { return };
    places.sort_by_key(|place| std::cmp::Reverse(place.most - place.initial));
    let grown = places.iter().take(NAMED).filter(|place| place.most > place.initial);
    let grown: Vec<_> = grown
        .map(|place| format!("{} (from {} to {} tokens)", place.name, place.initial, place.most))
        .collect();
    places.sort_by_key(|place| std::cmp::Reverse(place.upper.len()));
    let varied = places.iter().take(NAMED).filter(|place| place.upper.len() > SHOWN_COLOURS);
    let varied: Vec<_> =
        varied.map(|place| format!("{} (at least {})", place.name, place.upper.len())).collect();
    for (title, names) in [("grew most", grown), ("held the most colours", varied)] {
        if !names.is_empty() {
            session.tell(&format!("the places that {title}: {}\n", names.join(", ")));
        }
    }
}

/// The LTS of a net under a relabelling, and the report on the net itself, in which no transition is hidden.
pub fn explore(session: &Session, network: &Network, relabelling: &Relabelling) -> Outcome<(Lts, Report)> {
    let mut model = network.model().clone();
    if let Process::Relabel(Relabel::Hide(_), shown) = model.init {
        model.init = *shown;
    } else if relabelling.is_empty() {
        return load::search(session, network, relabelling, |search| {
            search.collect().map(|lts| reported(network, search, lts))
        });
    }
    let Subject::Model(plain, same) =
        Subject::new(session, Input::Model(Box::new(model)), Relabelling::default(), &Options::default())?
    else {
        unreachable!("a model stays one")
    };
    let (_, report) = explore(session, &plain, &same)?;
    Ok((load::search(session, network, relabelling, Search::collect)?, report))
}

fn reported(network: &Network, search: &Search, lts: Lts) -> (Lts, Report) {
    let mut markings =
        Markings::of(network, lts.states().map(|state| search.state(state))).expect("the model is a net");
    let (Liveness { dead_states, home_states, gates }, mut text) =
        (Liveness::of(&lts), "\nbounds (least, most, place, multisets):\n".to_owned());
    let mut places = Vec::new();
    for place in &markings.places {
        _ = writeln!(text, "{:>6} {:>5}  {}", place.least, place.most, place.name);
        let mut object = json!({ "name": place.name, "least": place.least, "most": place.most });
        for (title, tokens) in [("lower", &place.lower), ("upper", &place.upper)] {
            if place.upper.keys().any(|colour| !colour.is_empty()) {
                _ = writeln!(text, "{:16}{title}: {}", "", spell(tokens));
                object[title] = json!(tokens);
            }
        }
        places.push(object);
    }
    let mut object = json!({ "places": places });
    for (kind, states) in [("dead", dead_states), ("home", home_states)] {
        let is_all = kind == "home" && states.len() == lts.state_count();
        let remark = if is_all {
            " (all)"
        } else if states.first() == Some(&0) {
            " (the initial one among them)"
        } else {
            ""
        };
        _ = writeln!(text, "{:18}{}{remark}", format!("{kind} markings:"), states.len());
        let mut examples = Vec::new();
        for &state in states.iter().take(if is_all { 0 } else { SHOWN_MARKINGS }) {
            let tokens = markings.in_state(&search.state(state));
            let marked = || markings.places.iter().zip(&tokens).filter(|(_, tokens)| !tokens.is_empty());
            let spelled: Vec<String> =
                marked().map(|(place, tokens)| format!("{}: {}", place.name, spell(tokens))).collect();
            _ = writeln!(
                text,
                "{state:>12}  {}",
                if spelled.is_empty() { "no tokens".to_owned() } else { spelled.join("; ") }
            );
            let value =
                |tokens: &Multiset| tokens.get("").map_or_else(|| json!(tokens), |count| json!(count));
            let marking: Map<_, _> =
                marked().map(|(place, tokens)| (place.name.clone(), value(tokens))).collect();
            examples.push(json!({ "state": state, "marking": marking }));
        }
        object[format!("{kind}_markings")] = json!({ "count": states.len(), "examples": examples });
    }
    let all = || network.model().gates.iter().map(|gate| gate.name.as_str());
    let dead: Vec<&str> = all().filter(|&name| !gates.contains_key(name)).collect();
    let live: Vec<&str> =
        all().filter(|&name| gates.get(name).is_some_and(|&(_, is_live)| is_live)).collect();
    for (kind, names) in [("dead", dead), ("live", live)] {
        let list = match names.len() {
            0 => "none".to_owned(),
            count if count == all().count() => "all".to_owned(),
            _ => names.join(", "),
        };
        _ = writeln!(text, "{:18}{list}", format!("{kind} transitions:"));
        object[format!("{kind}_transitions")] = json!(names);
    }
    text += "occurrences:\n";
    gates.iter().for_each(|(name, (count, _))| _ = writeln!(text, "{count:>12}  {name}"));
    (lts, Report { text, object })
}
