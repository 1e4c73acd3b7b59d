//! A state without steps: who waits for what and why, who has ended, and who waits for whom in a circle.

use std::collections::BTreeMap;

use pahub_engine::{Lack, Standing, Wait, standings};
use pahub_search::Narrator;

use super::history::{History, listed, moment};
use super::relevance::Causes;
use crate::evidence::{Actor, State};
use crate::trail::{MOST_STATEMENT, MOST_VALUE, says_something, shortened};

const MOST_PROCESSES: usize = 8;
const MOST_WAITS: usize = 3;
const MOST_TRANSITIONS: usize = 8;
const MOST_VALUES: usize = 3;
/// A process, its statement and the cause share a line if they have fewer characters than this.
const ONE_LINE: usize = 96;

/// The processes of a state, with the reasons why they do not move.
pub struct Scene<'a> {
    pub history: &'a History<'a>,
    /// The number of the steps before the state.
    pub steps: usize,
    pub state: &'a State,
    pub standings: Vec<Standing>,
}

/// Nothing, unless the last state has no step.
pub fn explain(history: &History, causes: &mut Causes) -> Vec<String> {
    let (Some(engine), Some(state)) = (history.engine, &history.evidence.last_state) else {
        return Vec::new();
    };
    let codes = history.last_codes();
    let cut = match Narrator::new(engine).transitions(codes) {
        Ok((transitions, cut)) if transitions.is_empty() => cut,
        _ => return Vec::new(),
    };
    let steps = history.steps().len();
    let when = moment(steps);
    if cut > 0 {
        causes.labels = true;
        causes.last_step = true;
        return vec![format!("nothing can move {when}, since every step that the model has there is cut")];
    } else if !engine.inner.explains() {
        causes.labels = true;
        causes.last_step = true;
        return vec![format!("nothing can move {when}")];
    }
    let scene = Scene { history, steps, state, standings: standings(&engine.inner, codes) };
    causes.whole_lanes = true;
    for standing in scene.standings.iter().filter(|standing| !standing.may_end) {
        causes.lanes.extend(history.lane(steps, standing.position));
        causes
            .cells
            .extend(standing.waits.iter().flat_map(|wait| &wait.cells).flat_map(|held| held.cells.clone()));
    }
    let model = engine.inner.model();
    if model.has_places() {
        causes.watched.extend(0..pahub_ir::CellLayout::of(model).count());
        return [vec![format!("no transition is enabled {when}; the nearest are:")], scene.transitions()]
            .concat();
    }
    let is_at_end = |standing: &Standing| standing.may_end || standing.waits.is_empty();
    if scene.standings.iter().all(is_at_end) {
        causes.lanes.extend(0..history.evidence.lanes.len() as u32);
        let mut lines = vec![match history.has_agents() {
            true => format!("all agents have ended {when}, and none waits for anything"),
            false => format!("nothing can move {when}, since each process has stopped or ended:"),
        }];
        lines.extend(scene.stopped());
        return lines;
    }
    [vec![format!("nothing can move {when}:")], scene.processes()].concat()
}

impl Scene<'_> {
    fn index(&self, position: u32) -> Option<usize> {
        self.state.whereabouts.iter().position(|own| own.position == position)
    }

    pub fn name(&self, position: u32) -> String {
        self.index(position).map_or("a process".to_owned(), |index| self.state.name(index))
    }

    /// The name with the variables, such as `Client(seq = 7)`.
    fn title(&self, position: u32) -> String {
        let variables = self.index(position).map_or(&[][..], |index| &self.state.processes[index].1);
        let variables: Vec<_> = variables.iter().filter(|it| says_something(it)).collect();
        let shown =
            variables.iter().map(|(name, value)| format!("{name} = {}", shortened(value, MOST_VALUE / 2)));
        let arguments = if variables.is_empty() { String::new() } else { format!("({})", listed(shown, 6)) };
        self.name(position) + &arguments
    }

    fn processes(&self) -> Vec<String> {
        let awaited = self.awaited();
        let circle = circle(&awaited);
        let mut waiting: Vec<&Standing> = self
            .standings
            .iter()
            .filter(|standing| !standing.may_end && !standing.waits.is_empty())
            .collect();
        waiting.sort_by_key(|standing| {
            circle.iter().position(|&own| own == standing.position).unwrap_or(usize::MAX)
        });
        let mut lines = Vec::new();
        if let Some(&first) = circle.first() {
            let names: Vec<String> =
                circle.iter().chain([&first]).map(|&position| self.name(position)).collect();
            lines.push(format!("  cycle of waiting: {}", shortened(&names.join(" -> "), 4 * MOST_STATEMENT)));
        }
        for standing in waiting.iter().take(MOST_PROCESSES) {
            lines.extend(self.waits(standing, "waits"));
        }
        if let Some(others) = waiting.get(MOST_PROCESSES..).filter(|others| !others.is_empty()) {
            lines.push(format!(
                "  these wait too: {}",
                listed(others.iter().map(|it| self.name(it.position)), 12)
            ));
        }
        lines.extend(self.stopped());
        lines.extend(self.ended());
        lines
    }

    /// The processes whose text has come to a stop that is no valid end.
    fn stopped(&self) -> Vec<String> {
        let stopped = self.standings.iter().filter(|standing| !standing.may_end && standing.waits.is_empty());
        let has_ended = if self.history.has_agents() { "has ended" } else { "has come to a stop" };
        let line = |standing: &Standing| {
            let lane = self.history.lane(self.steps, standing.position);
            let last = self.history.last_act(self.steps, |actor| lane.is_some() && actor.lane == lane);
            match (last, self.index(standing.position)) {
                (Some((step, actor)), _) => format!("  {actor} {has_ended} with step {step}"),
                (None, Some(_)) => format!("  {} has nothing to do", self.title(standing.position)),
                (None, None) => String::new(),
            }
        };
        stopped.map(line).filter(|line| !line.is_empty()).take(MOST_PROCESSES).collect()
    }

    fn ended(&self) -> Option<String> {
        let lanes = &self.history.evidence.lanes;
        let at_end = self
            .standings
            .iter()
            .filter(|standing| standing.may_end && self.index(standing.position).is_some());
        let mut names: Vec<String> = Vec::new();
        for standing in at_end {
            let place = standing.waits.first().and_then(|wait| self.history.place(wait.pos));
            names.push(
                self.name(standing.position) + &place.map(|place| format!(" ({place})")).unwrap_or_default(),
            );
        }
        let present: Vec<_> =
            self.state.whereabouts.iter().map(|own| self.history.lane(self.steps, own.position)).collect();
        let is_listed = |lane| {
            self.standings
                .iter()
                .any(|it| !it.may_end && self.history.lane(self.steps, it.position) == Some(lane))
        };
        let gone = (0..lanes.len() as u32).filter(|&lane| !present.contains(&Some(lane)) && !is_listed(lane));
        names.extend(gone.map(|lane| self.history.evidence.lane_name(lane)));
        (!names.is_empty()).then(|| format!("  ended validly: {}", listed(names, 12)))
    }

    /// The lines for one process. The verb says what it does.
    pub fn waits(&self, standing: &Standing, verb: &str) -> Vec<String> {
        let mut waits: Vec<&Wait> = standing.waits.iter().collect();
        waits.sort_by_key(|wait| !wait.is_offered && wait.awaits.is_none());
        // A statement may have become several actions, of which a false guard says most.
        let is_guarded =
            |wait: &Wait| standing.waits.iter().any(|other| other.pos == wait.pos && !other.is_offered);
        waits.retain(|wait| {
            !(wait.is_offered && wait.statement.is_some() && wait.awaits.is_none() && is_guarded(wait))
        });
        // Options that wait for the same reason share a line.
        let mut told: Vec<(Vec<String>, String)> = Vec::new();
        for wait in waits {
            let site = self.site(wait);
            let cause = self.cause(standing, wait);
            match told.iter_mut().find(|(_, known)| *known == cause) {
                Some((sites, _)) => sites.extend((!sites.contains(&site)).then_some(site)),
                None => told.push((vec![site], cause)),
            }
        }
        let mut told = told.into_iter().map(|(sites, cause)| (either(sites, 2), cause)).collect::<Vec<_>>();
        let title = self.title(standing.position);
        match &told[..] {
            [(site, cause)] if title.len() + site.len() + cause.len() < ONE_LINE => {
                return vec![format!("  {title} {verb} at {site}: {cause}")];
            }
            [(site, cause)] => return vec![format!("  {title} {verb} at {site}"), format!("      {cause}")],
            _ => {}
        }
        let more = told.split_off(told.len().min(MOST_WAITS)).len();
        let first = if more > 0 { format!(" (and {more} more, not shown)") } else { String::new() };
        let options = told.iter().map(|(site, cause)| format!("      {site}: {cause}"));
        [format!("  {title} {verb} at a choice{first}:")].into_iter().chain(options).collect()
    }

    fn site(&self, wait: &Wait) -> String {
        let text = shortened(wait.statement.as_ref().unwrap_or(&wait.action), MOST_STATEMENT);
        format!(
            "`{text}`{}",
            self.history.place(wait.pos).map(|place| format!(" ({place})")).unwrap_or_default()
        )
    }

    fn cause(&self, standing: &Standing, wait: &Wait) -> String {
        let history = self.history;
        let lane = history.lane(self.steps, standing.position);
        let mut parts = vec![match &wait.awaits {
            Some(awaits) => format!("waits for {awaits}"),
            None if wait.is_offered => "no partner is ready".to_owned(),
            None if wait.statement.is_some() => "it is not executable".to_owned(),
            None => match history.source_line(if wait.guard.line > 0 { wait.guard } else { wait.pos }) {
                Some(line) => format!("its guard is false in `{line}`"),
                None => "its guard is false".to_owned(),
            },
        }];
        parts.extend(wait.cells.iter().take(MOST_VALUES).map(|held| history.value(self.steps, held)));
        let variables = wait.variables.iter().filter(|_| wait.awaits.is_none()).take(MOST_VALUES);
        parts.extend(variables.map(|variable| history.variable(self.steps, lane, variable)));
        match wait.helpers.as_deref() {
            Some([]) if wait.is_offered => {
                parts.push("the others have no fitting actions left, or it is blocked".to_owned())
            }
            Some([]) => parts.push("no other process can change that any more".to_owned()),
            Some(helpers) if wait.is_offered && wait.awaits.is_none() => {
                let names = helpers.iter().map(|&helper| self.name(helper));
                parts.push(format!("{} might become one", either(names.collect(), 3)));
            }
            _ => {}
        }
        parts.join("; ")
    }

    /// For each waiting process, the one that it waits for most plainly. That is the last with which it has had to do, if
    /// that one can help at all, and otherwise the one that is nearest to helping.
    fn awaited(&self) -> BTreeMap<u32, u32> {
        let history = self.history;
        let is_waiting =
            |position: &u32| self.standings.iter().any(|it| it.position == *position && !it.may_end);
        let awaited = |standing: &Standing| {
            let helpers = standing.waits.iter().flat_map(|wait| wait.helpers.iter().flatten().copied());
            let helpers: Vec<u32> = helpers.filter(is_waiting).collect();
            let own = history.lane(self.steps, standing.position);
            let cells = || standing.waits.iter().flat_map(|wait| &wait.cells);
            let holds_up = |actor: &Actor| {
                cells().any(|held| actor.story.writes.iter().any(|it| held.cells.contains(it)))
            };
            let last = history.steps()[..self.steps].iter().rev().find_map(|step| {
                let takes_part = step.actors.iter().any(|actor| actor.lane == own);
                let others = step.actors.iter().filter(|actor| takes_part || holds_up(actor));
                let is_helper =
                    |actor: &Actor| helpers.iter().find(|&&it| history.lane(self.steps, it) == actor.lane);
                others.into_iter().find_map(is_helper)
            });
            Some((standing.position, *last.or(helpers.first())?))
        };
        self.standings.iter().filter(|standing| !standing.may_end).filter_map(awaited).collect()
    }

    /// The transitions of a net that lack least.
    fn transitions(&self) -> Vec<String> {
        let mut waits: Vec<&Wait> = self.standings.iter().flat_map(|standing| &standing.waits).collect();
        // A transition that has some of its tokens is nearer than one whose only input place is empty.
        waits.sort_by_key(|wait| {
            (wait.false_guards.saturating_sub(usize::from(wait.needs_met > 0)), wait.false_guards)
        });
        let line = |wait: &&Wait| {
            let mut lacks: Vec<String> = wait.lacks.iter().map(lack).collect();
            if lacks.is_empty() {
                let values = wait
                    .variables
                    .iter()
                    .map(|(name, value)| format!(", {name} = {}", shortened(value, MOST_VALUE)));
                lacks.push(format!("has tokens, but its guard is false{}", values.collect::<String>()));
            }
            let more = if lacks.len() > MOST_VALUES {
                format!("; and {} more", lacks.len() - MOST_VALUES)
            } else {
                String::new()
            };
            lacks.truncate(MOST_VALUES);
            format!("  {} {}{more}", shortened(&wait.action, MOST_STATEMENT), lacks.join("; "))
        };
        let mut lines: Vec<String> = waits.iter().take(MOST_TRANSITIONS).map(line).collect();
        lines.extend(
            (waits.len() > MOST_TRANSITIONS)
                .then(|| format!("  and {} more", waits.len() - MOST_TRANSITIONS)),
        );
        lines
    }
}

/// The first few alternatives, and the number of the others.
fn either(mut items: Vec<String>, most: usize) -> String {
    let more = items.split_off(items.len().min(most)).len();
    items.extend((more > 0).then(|| format!("{more} more")));
    items.join(" or ")
}

fn lack(Lack { place, marking, is_excess, count, tokens }: &Lack) -> String {
    let holds = match marking.as_str() {
        "0" | "{:}" => "is empty".to_owned(),
        _ => format!("holds {}", shortened(marking, MOST_VALUE)),
    };
    let wanted = match (count.as_deref().filter(|&count| count != "1"), tokens) {
        _ if *is_excess => return format!("is held back by {place}, which {holds}"),
        (Some(count), Some(tokens)) => format!("{count} copies of the token {tokens}"),
        (Some(count), None) => format!("{count} tokens"),
        (None, Some(tokens)) if tokens.starts_with('{') => format!("the tokens {tokens}"),
        (None, Some(tokens)) => format!("the token {tokens}"),
        (None, None) if holds == "is empty" || count.is_some() => "a token".to_owned(),
        (None, None) => "a fitting token".to_owned(),
    };
    format!("needs {} in {place}, which {holds}", shortened(&wanted, MOST_VALUE))
}

/// The first cycle in a graph where each vertex has at most one successor.
fn circle(next: &BTreeMap<u32, u32>) -> Vec<u32> {
    for &start in next.keys() {
        let onwards = std::iter::successors(next.get(&start), |position| next.get(position));
        let way: Vec<u32> = onwards.take(next.len()).copied().collect();
        if let Some(back) = way.iter().position(|&position| position == start) {
            return [&[start], &way[..back]].concat();
        }
    }
    Vec::new()
}
