//! Facts about the LTS of a model, and about the markings of a net. The fields are the keys of `pahub info --json`.

use std::collections::BTreeMap;

use pahub_ir::{Process, Relabel};
pub use pahub_lts::{Degree, Info as LtsInfo, LabelCount};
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
    #[serde(flatten)]
    pub lts: LtsInfo,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub net: Option<NetInfo>,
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
    let Some(engine) = subject.engine().filter(|engine| engine.inner.model().has_places()) else {
        let lts = LtsInfo::of(&subject.store(session, None)?.0);
        return session.judge_patterns().map(|()| Info { lts, net: None });
    };
    let mut plain = engine.inner.model().clone();
    while let Process::Relabel(Relabel::Hide(_), shown) = plain.init {
        plain.init = *shown;
    }
    let (lts, net) = if engine.relabelling.is_empty() && plain.init == engine.inner.model().init {
        explore_net(session, &subject)?
    } else {
        let (_, net) =
            explore_net(session, &Subject::new(session, Input::of_ir(plain), &Default::default())?)?;
        (subject.store(session, None)?.0, net)
    };
    session.judge_patterns().map(|()| Info { lts: LtsInfo::of(&lts), net: Some(net) })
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
