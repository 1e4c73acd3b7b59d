//! The finished system, whose variables are called what the source calls them.

use pahub_ir::{Model, Pos, source_name};
use pahub_linear::{Form, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Encoder;
use super::components::{Component, Site};
use super::storage::add_updates;
use crate::system::{System, Variable};
use crate::term::{Range, Term};
use crate::value::Value;

fn tally<'a>(names: impl IntoIterator<Item = &'a String>) -> FxHashMap<String, usize> {
    let mut counts = FxHashMap::default();
    names.into_iter().for_each(|name| *counts.entry(name.clone()).or_default() += 1);
    counts
}

/// The names, with its rank after each that occurs more than once.
fn ranked(names: Vec<String>, with_rank: impl Fn(&str, usize) -> String) -> Vec<String> {
    let counts = tally(&names);
    let mut seen = FxHashMap::<String, usize>::default();
    let distinct = |name: String| {
        let rank = seen.entry(name.clone()).or_default();
        *rank += 1;
        if counts[&name] == 1 { name } else { with_rank(&name, *rank - 1) }
    };
    names.into_iter().map(distinct).collect()
}

fn primed(name: &str, rank: usize) -> String {
    format!("{name}{}", "'".repeat(rank))
}

impl Encoder<'_> {
    /// The process in which it first rests.
    fn component_name(&self, component: &Component) -> String {
        let running = component.locations.iter().find_map(|location| match &location.site {
            Site::At(nodes) => nodes.last().filter(|&&node| node != Form::STOP),
            _ => None,
        });
        match running.or(component.entry.as_ref()) {
            Some(&node) => source_name(self.form.process_name(self.data.model, node)).to_owned(),
            None => "formula".to_owned(),
        }
    }

    /// The line of the first action that can come next.
    fn site_name(&self, site: &Site, number: usize) -> String {
        let nodes = match site {
            Site::Idle => return "idle".to_owned(),
            Site::Exited => return "end".to_owned(),
            Site::Waiting(..) => return "par".to_owned(),
            Site::Watching(_) => return number.to_string(),
            Site::At(nodes) => self.form.reachable(nodes.last().copied(), Form::silent_followers),
        };
        let place = |node| if let Node::Act { act, .. } = &self.form[node] { Some(act.pos) } else { None };
        let first: Option<Pos> = nodes.into_iter().filter_map(place).filter(|pos| pos.line > 0).min();
        first.map_or("stop".to_owned(), |pos| pos.line.to_string())
    }

    pub(super) fn into_system<'m>(
        mut self,
        model: &'m Model,
        first_values: &[Value],
        observed: Vec<Term>,
    ) -> System<'m> {
        let is_sequential =
            |own: &&Component| own.locations.iter().any(|it| !matches!(it.site, Site::Waiting(..)));
        let titles = self
            .components
            .iter()
            .map(|own| if is_sequential(&own) { self.component_name(own) } else { String::new() });
        let titles = ranked(titles.collect(), |name, rank| format!("{name}[{rank}]"));
        let own_names = self.components.iter().flat_map(|own| own.slots.iter().map(|slot| &slot.name));
        let uses = tally(own_names.chain(model.shared.iter().map(|shared| &shared.name)));

        // Each variable, with its initial value and with what stands before its name.
        let mut found: Vec<(Term, Term, String)> = Vec::new();
        let mut names = Vec::new();
        let mut add = |mould: &Value, first: &Value, prefix: String| {
            let mut pairs = Vec::new();
            add_updates(&self.data, mould, first, &mut pairs);
            found.extend(pairs.into_iter().map(|(variable, first)| (variable, first, prefix.clone())));
        };
        for ((shared, mould), first) in model.shared.iter().zip(&self.data.stored).zip(first_values) {
            add(mould, first, String::new());
            names.push((shared.name.clone(), mould.clone(), shared.ty.clone()));
        }
        let initial = self.initial.take().unwrap_or_default();
        let mut places = Vec::new();
        for ((number, component), title) in self.components.iter().enumerate().zip(&titles) {
            let first_slots = &component.locations[0].slots;
            for (index, slot) in component.slots.iter().enumerate() {
                let first =
                    first_slots.iter().position(|&own| own == index).map(|at| &initial[&number].values[at]);
                let is_unique = uses[&slot.name] == 1;
                add(
                    &slot.mould,
                    first.unwrap_or(&Value::ZERO),
                    if is_unique { String::new() } else { format!("{title}.") },
                );
                names.push((format!("{title}.{}", slot.name), slot.mould.clone(), slot.ty.clone()));
            }
            let sites = component
                .locations
                .iter()
                .enumerate()
                .map(|(at, own)| format!("{title}@{}", self.site_name(&own.site, at)));
            for ((at, location), name) in
                component.locations.iter().enumerate().zip(ranked(sites.collect(), primed))
            {
                add(
                    &Value::Number(location.at),
                    &Value::Number(if at == 0 { Term::ONE } else { Term::ZERO }),
                    name.clone(),
                );
                names.push((name, Value::Number(location.at), pahub_ir::Type::Bool));
            }
            places.push(component.locations.iter().map(|location| (location.at, 1)).collect::<Vec<_>>());
        }
        found.sort_unstable();

        let Encoder { data, storage, summands, is_exact, .. } = self;
        let mut terms = data.terms;
        let spelled =
            found.iter().map(|(term, _, prefix)| with_prefix(prefix, &storage.descriptions[term].name));
        let variables =
            found.iter().zip(ranked(spelled.collect(), primed)).map(|(&(term, first, _), name)| Variable {
                term,
                name,
                initial: terms.value(first).expect("the initial state is constant"),
                role: storage.descriptions[&term].role.clone(),
            });
        let variables = variables.collect();
        let sums: Vec<Term> =
            places.iter().filter(|own| own.len() > 1).map(|own| terms.sum(own, 0)).collect();
        let structure = sums.into_iter().map(|sum| terms.within(sum, Range::only(1))).collect();
        let mut seen = FxHashSet::default();
        let mut hazards = data.hazards;
        hazards.retain(|hazard| seen.insert(hazard.condition));
        System { model, terms, variables, summands, hazards, structure, observed, names, is_exact }
    }
}

/// A process's name goes inside `len(..)` and `count(..)`.
fn with_prefix(prefix: &str, name: &str) -> String {
    match ["len(", "count("].into_iter().find(|opener| name.starts_with(opener)) {
        Some(opener) => format!("{opener}{prefix}{}", &name[opener.len()..]),
        None => format!("{prefix}{name}"),
    }
}
