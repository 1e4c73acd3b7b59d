//! The reachable markings of a Petri net.
//!
//! A net needs no learning: a transition tests and changes each of its places by itself, so its path has one touch for each,
//! whatever the numbers of tokens. The net is [unfolded](unfolding) and [reduced](reduction), places that exclude one another
//! share a level as a [unit](units), and the levels are ordered.

mod invariants;
mod levels;
mod net;
mod reduction;
mod tallies;
mod unfolding;
mod units;
mod weights;

use std::sync::{Arc as Shared, OnceLock};

use dashu_int::{IBig, UBig};
use pahub_base::{Budget, Numbering};
use pahub_engine::{Engine, Inspector};
use pahub_ir::label::{Datum, Label, Spelling};
use pahub_ir::{CellLayout, Legend};
use pahub_lts::Relabelling;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagrams::{Fallible, Forest, Path, Pattern, Patterns, Referee, Set, Touch};
use crate::order::{Hypergraph, Recipe, Start, Taken};
use crate::race::Attempt;
use crate::reached::{Encoding, Hop, Marking, Note, Reached, Steps, Stratum};
use levels::Levels;
use net::{Arc, Net};
pub(crate) use reduction::Aim;
use reduction::Reduced;
use units::Unit;
use weights::Scales;

/// After so many searches that have found a crowded unit, only the sure ones are kept.
const MOST_GUESSES: usize = 3;

/// Each with whether units share a level.
const RECIPES: [(Recipe, bool); 15] = [
    (Recipe::polished(Start::Sloan(2)), true),
    (Recipe::polished(Start::Sloan(2)).flipped(), true),
    (Recipe::polished(Start::Text).with_invariants(), true),
    (Recipe::polished(Start::Text).with_invariants().flipped(), true),
    (Recipe::plain(Start::Text), true),
    (Recipe::plain(Start::Text).flipped(), true),
    (Recipe::plain(Start::Sloan(16)), true),
    (Recipe::plain(Start::Sloan(16)).flipped(), true),
    (Recipe::polished(Start::Sloan(2)).with_invariants(), false),
    (Recipe::polished(Start::Sloan(2)).with_invariants().flipped(), false),
    (Recipe::polished(Start::Text), false),
    (Recipe::plain(Start::Sloan(2)), false),
    (Recipe::polished(Start::Shuffled(1)).with_invariants(), true),
    (Recipe::polished(Start::Shuffled(2)), true),
    (Recipe::polished(Start::Sloan(2)).with_hubs_last(), true),
];

/// A net, with what all attempts at it share.
pub(crate) struct Study<'e> {
    engine: &'e Engine,
    net: Net,
    reduced: Reduced,
    /// By transition of the original.
    notes: Vec<Note>,
    labels: Vec<Label>,
    /// Whether two transitions never have the same label and the same effect, so that each firing counts.
    has_distinct_firings: bool,
    units: Vec<Unit>,
    /// The places of the reduced net, in the order of the annotation or else of the text.
    listed: Vec<usize>,
    /// By cell.
    places: Vec<Vec<usize>>,
    invariants: OnceLock<Vec<Vec<usize>>>,
    taken: Taken,
}

/// The places of each unit that the model declares.
fn declared_units(engine: &Engine, places: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let layout = CellLayout::of(engine.model());
    let unit = |(_, legend): (&str, &Legend)| {
        let Legend::Unit(members) = legend else { return None };
        let cells = members.iter().flat_map(|&member| layout.cells_of(member));
        Some(cells.flat_map(|cell| &places[cell as usize]).copied().collect())
    };
    engine.model().legends().filter_map(unit).collect()
}

fn has_distinct_firings(net: &Net, notes: &[Note]) -> bool {
    let mut seen = FxHashSet::default();
    net.transitions.iter().zip(notes).filter(|(_, note)| note.label.is_some()).all(|(transition, note)| {
        let changes = transition.arcs.iter().filter(|arc| arc.change != 0).map(|arc| (arc.place, arc.change));
        seen.insert((note.label, changes.collect::<Vec<_>>()))
    })
}

impl<'e> Study<'e> {
    /// None unless the model is a net that can be unfolded. The cells that are observed keep their places.
    pub fn new(
        engine: &'e Engine,
        relabelling: &Relabelling,
        aim: Aim,
        is_observed: &dyn Fn(u32) -> bool,
        budget: &Budget,
    ) -> Option<Study<'e>> {
        let net = unfolding::unfold(engine.model(), budget)?;
        let mut labels = Numbering::default();
        let note =
            |label| Note { label: relabelling.apply(label).map(|label| labels.number(label)), fails: false };
        let notes: Vec<Note> = net.transitions.iter().map(|transition| &transition.label).map(note).collect();
        let has_distinct_firings = has_distinct_firings(&net, &notes);
        let aim = if aim == Aim::Count && !has_distinct_firings { Aim::Graph } else { aim };
        let is_cut: Vec<bool> = notes.iter().map(|note| note.label.is_none()).collect();
        let is_kept: Vec<bool> = net.places.iter().map(|place| is_observed(place.cell)).collect();
        let reduced = Reduced::of(&net, &is_cut, &is_kept, aim);
        let mut places = vec![Vec::new(); CellLayout::of(engine.model()).count() as usize];
        net.places.iter().enumerate().for_each(|(place, own)| places[own.cell as usize].push(place));
        let declared = declared_units(engine, &places);
        let mut seen = FxHashSet::default();
        let listed = declared.iter().flatten().copied().chain(0..net.places.len());
        let listed = listed.filter(|&place| reduced.roots[place].is_some() && seen.insert(place)).collect();
        let units = units::find(&reduced, &declared);
        Some(Study {
            engine,
            labels: labels.to_vec(),
            invariants: OnceLock::new(),
            taken: Taken::default(),
            net,
            reduced,
            notes,
            has_distinct_firings,
            units,
            listed,
            places,
        })
    }

    /// The most levels that an attempt can have.
    pub fn depth(&self) -> usize {
        self.listed.len()
    }

    pub fn attempts<'s>(&'s self, budget: &'s Budget, most_bytes: usize) -> Vec<Attempt<'s, Reached<'s>>> {
        let attempt = |(recipe, has_units)| -> Attempt<Reached> {
            Box::new(move |referee| self.attempt(recipe, has_units, &referee, budget, most_bytes))
        };
        RECIPES.into_iter().map(attempt).collect()
    }

    fn levels(&self, units: &[&Unit], recipe: Recipe, forest: &mut Forest) -> Fallible<Levels> {
        let unit_of: FxHashMap<usize, &Unit> =
            units.iter().flat_map(|&unit| unit.places.iter().map(move |&place| (place, unit))).collect();
        let vertex = |place: &usize| match unit_of.get(place) {
            Some(unit) => (unit.places[0] == *place).then(|| unit.places.clone()),
            None => Some(vec![*place]),
        };
        let listed = Levels::new(self.listed.iter().filter_map(vertex).collect());
        let edge = |places: &mut dyn Iterator<Item = usize>| {
            places.filter_map(|place| listed.level(place)).collect()
        };
        let mut graph = Hypergraph { vertices: listed.places.len(), ..Hypergraph::default() };
        graph
            .edges
            .extend(self.reduced.transitions().map(|(_, arcs)| edge(&mut arcs.iter().map(|arc| arc.place))));
        if recipe.heeds_invariants {
            let invariants = self.invariants.get_or_init(|| invariants::supports(&self.reduced));
            graph.invariants.extend(invariants.iter().map(|places| edge(&mut places.iter().copied())));
        }
        let order = graph.order(recipe, forest)?;
        Ok(Levels::new(order.into_iter().map(|vertex| listed.places[vertex as usize].clone()).collect()))
    }

    fn attempt(
        &self,
        recipe: Recipe,
        has_units: bool,
        referee: &Shared<dyn Referee>,
        budget: &Budget,
        most_bytes: usize,
    ) -> Fallible<Reached<'_>> {
        let forest = |levels| Forest::refereed(levels, budget, most_bytes, referee);
        let mut units: Vec<&Unit> = self.units.iter().filter(|_| has_units).collect();
        for guesses in 1.. {
            let levels = self.levels(&units, recipe, &mut forest(0))?;
            self.taken.claim(
                levels.places.iter().map(|places| places.iter().map(|&it| it as u32).collect()).collect(),
            )?;
            let mut forest = forest(levels.places.len());
            let mut crowding = Vec::new();
            let mut paths = Vec::new();
            for (transition, arcs) in self.reduced.transitions() {
                forest.spend(16 * arcs.len())?;
                let path = levels.path(arcs, &mut crowding);
                paths.extend(path.map(|path| [path, vec![Touch::note(transition as u32)]].concat()));
            }
            let noted = forest.patterns.of_paths(paths);
            let stratum = Stratum::new(noted, None, &mut forest.patterns);
            let initial = levels.vector(&self.reduced.initial);
            let start = forest.singleton(&initial);
            let states = forest.successors(&start, stratum.bare)?;
            let crowded = crowded_levels(&mut forest, &states, crowding)?;
            if crowded.is_empty() {
                return Ok(self.reached(forest, levels, initial, states, stratum));
            }
            let is_crowded =
                |unit: &Unit| levels.level(unit.places[0]).is_some_and(|level| crowded.contains(&level));
            units.retain(|unit| !is_crowded(unit) && (unit.is_sure || guesses < MOST_GUESSES));
        }
        unreachable!("each search has fewer units than the one before")
    }

    fn reached(
        &self,
        forest: Forest,
        levels: Levels,
        initial: Vec<u32>,
        states: Set,
        stratum: Stratum,
    ) -> Reached<'_> {
        Reached {
            forest,
            encoding: Box::new(Markings { study: self, levels, inspector: Inspector::new(self.engine) }),
            initial,
            faulty: Set::empty(),
            sound: states.clone(),
            states,
            steps: Steps { strata: Vec::from_iter((stratum.noted != Pattern::NONE).then_some(stratum)) },
            notes: self.notes.clone(),
            labels: self.labels.clone(),
            marking: Marking::default(),
            positions: 0,
            has_shifts: false,
            lacks_labels: false,
            is_partial: false,
        }
    }
}

/// The levels of the units into which a transition would put a second token, in one of the markings. If there is none, no
/// firing has been left out, and so the markings are all.
fn crowded_levels(forest: &mut Forest, markings: &Set, mut crowding: Vec<(u32, Path)>) -> Fallible<Vec<u32>> {
    let conditions = |some: &[(u32, Path)]| some.iter().map(|(_, path)| path.clone()).collect();
    let all = forest.patterns.of_paths(conditions(&crowding));
    let suspects = forest.enabling(markings, all)?;
    let mut levels = Vec::new();
    crowding.sort_unstable();
    for alike in crowding.chunk_by(|one, other| one.0 == other.0).filter(|_| !suspects.is_empty()) {
        let own = forest.patterns.of_paths(conditions(alike));
        levels.extend((!forest.enabling(&suspects, own)?.is_empty()).then_some(alike[0].0));
    }
    Ok(levels)
}

struct Markings<'s> {
    study: &'s Study<'s>,
    levels: Levels,
    inspector: Inspector<'s>,
}

/// The tokens that a cell holds, by the spelling of their colour.
fn tokens(contents: Datum) -> Vec<(Option<String>, IBig)> {
    match contents {
        Datum::Bag(entries) => {
            entries.into_iter().map(|(it, count)| (Some(it.spell(Spelling::Mcrl2)), count)).collect()
        }
        Datum::Int { value, .. } => vec![(None, value)],
        _ => Vec::new(),
    }
}

impl Encoding for Markings<'_> {
    fn levels_of(&self, cell: u32) -> Vec<u32> {
        self.study.places[cell as usize].iter().filter_map(|&place| self.levels.level(place)).collect()
    }

    fn cell(&mut self, cell: u32, values: &[(u32, u32)]) -> Datum {
        let places = &self.study.net.places;
        let mut bag = Vec::new();
        let mut count = 0;
        for &(level, value) in values {
            for &place in
                self.levels.places[level as usize].iter().filter(|&&place| places[place].cell == cell)
            {
                count = self.levels.tokens(place, value);
                bag.extend(
                    places[place].colour.iter().filter(|_| count > 0).map(|it| (it.clone(), count.into())),
                );
            }
        }
        let is_counter =
            self.study.places[cell as usize].first().is_some_and(|&it| places[it].colour.is_none());
        if is_counter { Datum::Int { value: count.into(), signed: false } } else { Datum::Bag(bag) }
    }

    fn is_hop(&mut self, source: &[u32], target: &[u32], hop: &Hop) -> bool {
        let Study { engine, net, .. } = self.study;
        let mut changes = FxHashMap::<(u32, Option<String>), IBig>::default();
        for cell in (0..self.study.places.len())
            .filter(|&it| engine.cell_code(source, it) != engine.cell_code(target, it))
        {
            for (state, sign) in [(source, -1), (target, 1)] {
                for (colour, count) in tokens(self.inspector.cell_value(state, cell)) {
                    *changes.entry((cell as u32, colour)).or_default() += count * sign;
                }
            }
        }
        for arc in &net.transitions[hop.note as usize].arcs {
            let place = &net.places[arc.place];
            let colour = place.colour.as_ref().map(|colour| colour.spell(Spelling::Mcrl2));
            *changes.entry((place.cell, colour)).or_default() -= arc.change;
        }
        changes.values().all(IBig::is_zero)
    }

    fn completed(&self, hops: Vec<Hop>, is_deadlock: bool) -> Vec<Hop> {
        let firings = hops.iter().map(|hop| hop.note as usize).collect();
        let firings = self.study.reduced.original_firings(firings, is_deadlock);
        firings.into_iter().map(|transition| Hop { note: transition as u32, target: Vec::new() }).collect()
    }

    fn enabling(&self, gate: &str, patterns: &mut Patterns) -> Option<Pattern> {
        let Study { engine, net, reduced, .. } = self.study;
        let mut paths = Vec::new();
        for transition in
            net.transitions.iter().filter(|transition| engine.model()[transition.gate].name == gate)
        {
            let tests = transition.arcs.iter().filter(|arc| arc.is_test());
            let tests: Vec<Arc> = tests.map(|&arc| Arc { change: -(arc.least as i32), ..arc }).collect();
            let is_plain = |arc: &Arc| {
                let level = self.levels.level(arc.place).filter(|_| reduced.roots[arc.place].is_some());
                level.is_some_and(|level| {
                    arc.most == Arc::UNBOUNDED || self.levels.places[level as usize].len() == 1
                })
            };
            tests.iter().all(is_plain).then_some(())?;
            paths.extend(self.levels.enabling(&tests));
        }
        Some(patterns.of_paths(paths))
    }

    fn keeps_count(&self) -> bool {
        self.study.reduced.keeps_count
    }

    fn size(&self, forest: &mut Forest, set: &Set) -> Fallible<UBig> {
        if set.is_empty() {
            Ok(UBig::ZERO)
        } else {
            Scales::new(&self.study.reduced, &self.levels, set, forest)?.markings()
        }
    }

    fn transition_count(&self, forest: &mut Forest, set: &Set) -> Fallible<Option<UBig>> {
        let Study { net, reduced, notes, has_distinct_firings, .. } = self.study;
        let uncut = net.transitions.iter().zip(notes).filter(|(_, note)| note.label.is_some());
        let arcs = uncut.map(|(transition, _)| &transition.arcs[..]);
        has_distinct_firings
            .then(|| Scales::new(reduced, &self.levels, set, forest)?.firings(arcs))
            .transpose()
    }
}
