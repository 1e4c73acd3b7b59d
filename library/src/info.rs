//! Facts about the LTS of a model, and about the markings of a net. The fields are the keys of `pahub info --json`.

use std::collections::BTreeMap;

use pahub_ir::{Process, Relabel};
use pahub_lts::{Liveness, Lts};
use pahub_search::{Markings, StateId, Threads};
use serde::Serialize;

use crate::evidence::as_map;
use crate::generation::prepare;
use crate::input::Input;
use crate::outcome::Outcome;
use crate::question::Options;
use crate::session::Session;
use crate::subject::Subject;

/// A report has at most this many markings of a kind.
const MOST_EXAMPLES: usize = 5;

/// What `pahub info` tells of a model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    pub states: usize,
    pub transitions: usize,
    pub unreachable_states: usize,
    pub internal_transitions: usize,
    /// The reachable states without a transition.
    pub deadlocks: usize,
    /// The reachable states on a cycle of internal transitions.
    pub livelocks: usize,
    pub deterministic: bool,
    /// The reachable states with two transitions of the same label.
    pub nondeterministic_states: usize,
    pub degree: Degree,
    /// The distance of the farthest reachable state.
    pub depth: u32,
    pub labels: Vec<LabelCount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub net: Option<NetInfo>,
}

/// The numbers of transitions that states have.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Degree {
    pub min: usize,
    pub mean: f64,
    pub max: usize,
}

/// A label, and the number of transitions that have it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LabelCount {
    pub label: String,
    pub internal: bool,
    pub count: usize,
}

/// The facts about a Petri net itself, in which no transition is hidden.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NetInfo {
    pub places: Vec<Bounds>,
    pub dead_markings: MarkingSet,
    /// The markings that can be reached from every marking. If all are such, there are no examples.
    pub home_markings: MarkingSet,
    pub dead_transitions: Vec<String>,
    pub live_transitions: Vec<String>,
    /// For each transition of the net that occurs, the number of its occurrences in the LTS.
    #[serde(skip)]
    pub occurrences: BTreeMap<String, usize>,
}

/// The fewest and the most tokens that a place holds: in all and, if it has colours, of each colour.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Bounds {
    pub name: String,
    pub least: u64,
    pub most: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower: Option<Tokens>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upper: Option<Tokens>,
}

/// The tokens on a place.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Tokens {
    Plain(u64),
    /// How many tokens have each colour.
    Coloured(BTreeMap<String, u64>),
}

/// The number of the markings of some kind, and the first few of them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MarkingSet {
    pub count: usize,
    pub examples: Vec<Marking>,
}

/// A state of the LTS, with the tokens on each place that has any.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Marking {
    pub state: u32,
    #[serde(serialize_with = "as_map")]
    pub marking: Vec<(String, Tokens)>,
}

#[doc(hidden)]
pub fn of(session: &Session, input: Input, options: &Options) -> Outcome<Info> {
    let subject = prepare(session, input, options.exact)?;
    let (lts, net) = match subject.engine().filter(|engine| engine.inner.model().has_places()) {
        None => (subject.into_lts(session)?, None),
        Some(engine) => {
            let mut plain = engine.inner.model().clone();
            let mut is_changed = !engine.relabelling.is_empty();
            while let Process::Relabel(Relabel::Hide(_), shown) = plain.init {
                plain.init = *shown;
                is_changed = true;
            }
            if is_changed {
                let plain = Subject::new(session, Input::of_ir(plain), &Default::default())?;
                let (_, net) = explore_net(session, &plain)?;
                (subject.into_lts(session)?, Some(net))
            } else {
                explore_net(session, &subject).map(|(lts, net)| (lts, Some(net)))?
            }
        }
    };
    session.judge_patterns()?;
    let facts = pahub_lts::Info::of(&lts);
    let labels = facts.labels.iter().map(|(label, count)| LabelCount {
        label: label.to_string(),
        internal: label.is_internal(),
        count: *count,
    });
    let mean = facts.transitions as f64 / facts.states as f64;
    Ok(Info {
        states: facts.states,
        transitions: facts.transitions,
        unreachable_states: facts.unreachable_states,
        internal_transitions: facts.internal_transitions,
        deadlocks: facts.deadlocks,
        livelocks: facts.livelocks,
        deterministic: facts.nondeterministic_states == 0,
        nondeterministic_states: facts.nondeterministic_states,
        degree: Degree { min: facts.min_degree, mean, max: facts.max_degree },
        depth: facts.depth,
        labels: labels.collect(),
        net,
    })
}

fn explore_net(session: &Session, subject: &Subject) -> Outcome<(Lts, NetInfo)> {
    let engine = subject.engine().expect("a net is a model");
    let mut search = Threads::new(engine, &session.budget);
    let (lts, _) = subject.collect(session, &mut search)?;
    let states = lts.states().map(|state| search.state(StateId(state)));
    let mut markings = Markings::of(&engine.inner, states).expect("the model is a net");
    let Liveness { dead_states, home_states, gates } = Liveness::of(&lts);

    let mut marking = |&state: &u32| {
        let tokens = markings.in_state(&search.state(StateId(state)));
        let marked = markings.places.iter().zip(tokens).filter(|(_, tokens)| !tokens.is_empty());
        let counted =
            |tokens: BTreeMap<_, _>| tokens.get("").copied().map_or(Tokens::Coloured(tokens), Tokens::Plain);
        Marking {
            state,
            marking: marked.map(|(place, tokens)| (place.name.clone(), counted(tokens))).collect(),
        }
    };
    let mut set = |states: &[u32], shown: usize| MarkingSet {
        count: states.len(),
        examples: states.iter().take(shown).map(&mut marking).collect(),
    };
    let dead_markings = set(&dead_states, MOST_EXAMPLES);
    let home_markings =
        set(&home_states, if home_states.len() == lts.state_count() { 0 } else { MOST_EXAMPLES });

    let places = markings.places.into_iter().map(|place| {
        let has_colours = place.upper.keys().any(|colour| !colour.is_empty());
        let [lower, upper] =
            [place.lower, place.upper].map(|tokens| has_colours.then_some(Tokens::Coloured(tokens)));
        Bounds { name: place.name, least: place.least, most: place.most, lower, upper }
    });
    let transitions = engine.inner.model().gates.iter().map(|gate| gate.name.clone());
    let is_live = |name: &String| gates.get(name).is_some_and(|&(_, is_live)| is_live);
    let net = NetInfo {
        places: places.collect(),
        dead_markings,
        home_markings,
        dead_transitions: transitions.clone().filter(|name| !gates.contains_key(name)).collect(),
        live_transitions: transitions.filter(is_live).collect(),
        occurrences: gates.iter().map(|(name, &(count, _))| (name.clone(), count)).collect(),
    };
    Ok((lts, net))
}
