//! Facts about the LTS of a model, and about the markings of a net. The fields are the keys of `pahub info --json`.

use std::collections::BTreeMap;

use pahub_base::{Budget, Limit, Stop};
use pahub_ir::{Model, Process, Relabel};
pub use pahub_lts::{ComponentGraph, Degree, Fairness, Info as LtsInfo, LabelCount};
use pahub_lts::{Cycles, Edge, Liveness, Lts};
use pahub_search::{self as search, Markings, StateId, Threads};
use serde::Serialize;

use crate::evidence::as_map;
use crate::generation::prepare;
use crate::input::Input;
use crate::outcome::{Failure, Omission, Outcome, Size};
use crate::question::Options;
use crate::session::Session;
use crate::subject::Subject;

/// When time or memory has run out, only about so many transitions are described, which takes a moment.
const MOST_AFTER_A_STOP: usize = 500_000;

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
    /// If it is there, all the rest is about a part of the state space only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial: Option<Partial>,
}

/// How far the exploration came before a limit.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Partial {
    #[serde(skip)]
    pub omission: Omission,
    /// The states whose transitions are known. The others count neither as deadlocks nor in the degrees.
    pub explored_states: usize,
}

impl Info {
    pub(crate) fn size(&self) -> Size {
        Size { states: self.lts.states as u64, transitions: self.lts.transitions as u64 }
    }

    /// For work that has no use for a partial report.
    #[doc(hidden)]
    pub fn complete(self) -> Outcome<Info> {
        match self.partial {
            Some(partial) => Err(Failure::Inconclusive(partial.omission, Some(self.size()))),
            None => Ok(self),
        }
    }
}

/// The facts about a Petri net itself, in which no transition is hidden.
///
/// A partial report has no home markings and no dead or live transitions, since a part cannot show any.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NetInfo {
    pub places: Vec<Bounds>,
    pub dead_markings: MarkingSet,
    /// The markings that can be reached from every marking. If all are such, there are no examples.
    pub home_markings: MarkingSet,
    pub dead_transitions: Vec<String>,
    pub live_transitions: Vec<String>,
    /// In a partial report: the transitions that have not occurred so far.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unseen_transitions: Vec<String>,
    pub components: ComponentGraph,
    /// The class of each transition, unless there is no infinite run. In a partial report the true class may be lower.
    #[serde(serialize_with = "as_map")]
    pub fairness: Vec<(String, Fairness)>,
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

/// At a limit it describes the part that was explored.
#[doc(hidden)]
pub fn of(session: &Session, input: Input, options: &Options) -> Outcome<Info> {
    let subject = prepare(session, input, options.exact)?;
    let (explored, net) = match subject.engine().filter(|engine| engine.inner.model().has_places()) {
        None => (Explored::of(session, subject)?, None),
        Some(engine) => {
            let plain = unhidden(engine.inner.model());
            let is_plain = engine.relabelling.is_empty() && plain.init == engine.inner.model().init;
            let unhidden = match is_plain {
                true => subject.clone(),
                false => Subject::new(session, Input::of_ir(plain), &Default::default())?,
            };
            let (explored, net) = explore_net(session, &unhidden)?;
            let is_last =
                is_plain || explored.partial.is_some_and(|it| it.omission != Omission::Limit(Limit::States));
            (if is_last { explored } else { Explored::of(session, subject)? }, Some(net))
        }
    };
    if explored.partial.is_none() {
        session.judge_patterns()?;
    }
    Ok(Info { lts: LtsInfo::of_part(&explored.lts, explored.states()), net, partial: explored.partial })
}

/// A net with all its transitions shown.
pub(crate) fn unhidden(net: &Model) -> Model {
    let mut plain = net.clone();
    while let Process::Relabel(Relabel::Hide(_), shown) = plain.init {
        plain.init = *shown;
    }
    plain
}

/// An LTS whose last states may not have been explored.
struct Explored {
    lts: Lts,
    partial: Option<Partial>,
}

impl Explored {
    fn of(session: &Session, subject: Subject) -> Outcome<Explored> {
        match &subject {
            Subject::Space(space) => {
                Explored::by(&mut Threads::new(&**space, &session.budget), session, &subject)
            }
            Subject::Lts(_) => Ok(Explored { lts: subject.store(session, None)?.0, partial: None }),
        }
    }

    fn by(search: &mut Threads, session: &Session, subject: &Subject) -> Outcome<Explored> {
        let mut offsets = Vec::new();
        let mut edges = Vec::<Edge>::new();
        let mut labels = Vec::new();
        let report = search.stream(&mut |transitions, known| {
            u32::try_from(edges.len() + transitions.len()).map_err(|_| Stop::Limit(Limit::Size))?;
            labels.extend_from_slice(&known[labels.len()..]);
            for &(source, label, target) in transitions {
                offsets.resize(source as usize + 1, edges.len() as u32);
                edges.push(Edge { label, target });
            }
            Ok(())
        });
        let report = report.expect("this sink stops only at a limit");
        subject.note_leaks(session);
        let mut states = report.figures.counts.states as usize;
        let partial = match report.outcome {
            search::Outcome::Exhausted => None,
            search::Outcome::Incomplete(search::Omission::Limit(limit))
                if limit != Limit::Labels && !edges.is_empty() =>
            {
                let kept = offsets.partition_point(|&start| start as usize <= MOST_AFTER_A_STOP);
                if limit != Limit::States && kept < offsets.len() {
                    edges.truncate(offsets[kept] as usize);
                    edges.shrink_to_fit();
                    offsets.truncate(kept);
                }
                states = edges.iter().map(|edge| edge.target as usize + 1).fold(offsets.len(), usize::max);
                // It names the places that grew.
                subject.failure(session, report);
                Some(Partial { omission: Omission::Limit(limit), explored_states: offsets.len() })
            }
            _ => return Err(subject.failure(session, report)),
        };
        offsets.resize(states + 1, edges.len() as u32);
        Ok(Explored { lts: Lts::from_rows(0, labels, offsets, edges), partial })
    }

    /// The number of the states that were explored.
    fn states(&self) -> usize {
        self.partial.map_or(self.lts.state_count(), |partial| partial.explored_states)
    }
}

fn explore_net(session: &Session, subject: &Subject) -> Outcome<(Explored, NetInfo)> {
    let engine = subject.engine().expect("a net is a model");
    let mut search = Threads::new(engine, &session.budget);
    let explored = Explored::by(&mut search, session, subject)?;
    let lts = &explored.lts;
    let is_whole = explored.partial.is_none();
    let states = lts.states().map(|state| search.state(StateId(state)));
    let mut markings = Markings::of(&engine.inner, states).expect("the model is a net");
    let Liveness { mut dead_states, mut home_states, gates } = Liveness::of(lts);
    dead_states.retain(|&state| (state as usize) < explored.states());
    home_states.retain(|_| is_whole);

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
    let transitions: Vec<String> = engine.inner.model().gates.iter().map(|gate| gate.name.clone()).collect();
    let cycles = Cycles::of(lts);
    let components = cycles.graph(explored.states());
    // The limit that has ended the exploration must not end its report too.
    let mut unlimited = Budget::default();
    unlimited.max_memory = None;
    let classes = match components.cyclic {
        0 => Vec::new(),
        _ => cycles.fairness(&transitions, if is_whole { &session.budget } else { &unlimited })?,
    };
    let absent: Vec<String> = transitions.iter().filter(|name| !gates.contains_key(*name)).cloned().collect();
    let (dead_transitions, unseen_transitions) =
        if is_whole { (absent, Vec::new()) } else { (Vec::new(), absent) };
    let is_live = |name: &&String| is_whole && gates.get(*name).is_some_and(|&(_, is_live)| is_live);
    let net = NetInfo {
        places: places.collect(),
        dead_markings,
        home_markings,
        dead_transitions,
        live_transitions: transitions.iter().filter(is_live).cloned().collect(),
        unseen_transitions,
        components,
        fairness: transitions.into_iter().zip(classes).collect(),
        occurrences: gates.iter().map(|(name, &(count, _))| (name.clone(), count)).collect(),
    };
    Ok((explored, net))
}
