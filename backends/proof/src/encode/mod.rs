//! From the linear form to a [`System`]: the product of the components, as summands over integer variables.
//!
//! Which components, locations and variables there are is found on the way. A *pass* makes all the summands for those
//! that are known. If it has met new ones it is void, and another follows.

mod automaton;
mod components;
mod firings;
mod monitor;
mod moves;
mod naming;
mod runs;
mod storage;

use std::collections::BTreeMap;
use std::rc::Rc;

use automaton::Automaton;
use components::{Component, Fork, Frame, Rest, Site};
use firings::Rules;
use monitor::{MONITOR, Readiness};
use pahub_base::Budget;
use pahub_ir::formula::Formula;
use pahub_ir::{Expr, Model, Pos, SharedId};
use pahub_linear::{Filter, Form, InternalSteps, KindId, Locations, Operator, OperatorId, PrimaryMap};
use runs::Run;
use storage::Storage;

use crate::data::Evaluator;
use crate::setback::{Done, Setback};
use crate::system::{HazardKind, Summand, System};
use crate::term::Term;
use crate::value::Value;

/// What a system is made for. Its run-time errors are always among its hazards.
#[derive(Clone, Copy, Default)]
pub struct Goal<'a> {
    pub deadlocks: bool,
    /// Assertions that fail.
    pub failures: bool,
    /// The runs which show that this formula has this truth.
    pub formula: Option<(&'a Formula, bool)>,
    /// Whether the formula can tell if an internal step comes alone, or at once with a step of another process.
    pub counts_internal_steps: bool,
    /// Expressions over the shared variables, about which questions will be asked.
    pub observed: &'a [Expr],
    /// Whether a variable keeps its value when it no longer matters, as a user's invariant expects.
    pub keeps_variables: bool,
    /// Whether an input with infinitely many values is the run-time error that it is for a search.
    pub lists_inputs: bool,
    /// A bound on the steps of the encoding, for work that is not worth a wait. It does not depend on the machine.
    pub most_work: Option<u64>,
}

impl Goal<'_> {
    /// The truth of a formula that one finite run can show, if it has one. A violation comes first.
    pub fn finite_truth(formula: &Formula) -> Result<bool, Setback> {
        Automaton::of(formula, false).map(|_| false).or_else(|_| Automaton::of(formula, true).map(|_| true))
    }
}

const MOST_WORK: u64 = 1 << 30;

struct Encoder<'m> {
    data: Evaluator<'m>,
    form: &'m Form,
    locations: Locations,
    goal: Goal<'m>,
    monitor: Option<&'m Automaton<'m>>,
    /// An operator whose operands only take turns.
    interleaving: OperatorId,
    is_unconditional: PrimaryMap<KindId, bool>,
    has_narrowed_choice: bool,

    storage: Storage,
    components: Vec<Component>,
    forks: Vec<Fork>,
    /// Where the components first rest. It is None until they do.
    initial: Option<BTreeMap<usize, Rest>>,
    /// How many names there are, public or private.
    names: i128,
    preferences: u32,

    rules: Rc<Rules>,
    ready: Rc<[Readiness<'m>]>,
    summands: Vec<Summand>,
    is_exact: bool,
}

impl<'m> System<'m> {
    pub fn of(model: &'m Model, goal: Goal, budget: &Budget) -> Result<System<'m>, Setback> {
        let refused = |construct: &str| Setback::refused(construct, Pos::default());
        if !model.equalities.is_empty() {
            return Err(refused("a communication that uses equations for `==`"));
        }
        let mut form = Form::of(model).map_err(|_| refused("so many processes with different gates"))?;
        let interleaving = form.algebra.add_operator(Operator::Disrupt);
        let monitor = goal.formula.map(|(formula, truth)| Automaton::of(formula, truth)).transpose()?;
        let mut encoder = Encoder {
            data: Evaluator::new(model, budget, goal.most_work.unwrap_or(MOST_WORK)),
            form: &form,
            locations: Locations::of(&form, model, goal.keeps_variables),
            goal,
            monitor: monitor.as_ref(),
            interleaving,
            is_unconditional: form.algebra.unconditional_kinds(model),
            has_narrowed_choice: model.has_narrowed_choice(),
            storage: Storage::new(model),
            components: Vec::new(),
            forks: Vec::new(),
            initial: None,
            names: model.public_names.len() as i128,
            preferences: 0,
            rules: Rc::default(),
            ready: Rc::new([]),
            summands: Vec::new(),
            is_exact: true,
        };
        let (root, first_values) = encoder.begin()?;
        let mut known_components = 0;
        while std::mem::take(&mut encoder.storage.has_grown) {
            if std::mem::replace(&mut known_components, encoder.components.len()) != encoder.components.len()
            {
                encoder.find_rules(root)?;
            }
            encoder.pass()?;
        }
        let observed =
            encoder.data.values(goal.observed, &mut Vec::new())?.iter().map(Value::number).collect();
        Ok(encoder.into_system(model, &first_values, observed))
    }
}

impl Encoder<'_> {
    /// Makes the initial state. It gives the component of the initial term, and the values of the shared variables.
    fn begin(&mut self) -> Done<(usize, Vec<Value>)> {
        for shared in &self.data.model.shared {
            let value = self.data.value(&shared.initial, &mut Vec::new())?;
            self.data.stored.push(value);
        }
        let first_values = self.data.stored.clone();
        let mut run = Run::default();
        if self.monitor.is_some() {
            self.add_component(None, None, None)?;
            run.rests.insert(MONITOR, self.first_rest_of_monitor()?);
        }
        let root = self.add_component(Some(self.form.entry()), None, None)?;
        run.unsettled.push((root, vec![Frame { node: self.form.entry(), scope: Vec::new() }]));
        self.proceed(run)?;
        let Some(rests) = self.initial.clone().filter(|_| self.data.hazards.is_empty()) else {
            return self.data.refuse("a model that has a run-time error before its first step");
        };
        for (component, rest) in &rests {
            self.locate(*component, rest)?;
        }
        self.spread_tokens(root)?;
        self.storage.has_grown = true;
        Ok((root, first_values))
    }

    /// Makes room for the colours that can come to the places of a net. Each transition sees what those before it have
    /// found, so this takes far fewer rounds than passes would.
    fn spread_tokens(&mut self, root: usize) -> Done {
        let model = self.data.model;
        for (id, _) in model.places().filter(|(_, place)| matches!(place.ty, pahub_ir::Type::Int(_))) {
            let more = self.data.terms.plus(self.data.shared(id).number(), 1);
            self.store(&[(id, Value::Number(more))], &mut Vec::new())?;
        }
        let has_colours = model.places().any(|(_, place)| !matches!(place.ty, pahub_ir::Type::Int(_)));
        let last = self.components.len() - 1;
        let Site::At(nodes) = self.stored(last.max(root), 0).1.site else { return Ok(()) };
        let [node] = nodes[..] else { return Ok(()) };
        self.storage.has_grown = has_colours && self.locations.live(node).is_empty();
        while std::mem::take(&mut self.storage.has_grown) {
            for node in self.form.alternatives(node) {
                for own in self.offer(last, None, Term::TRUE, vec![Frame { node, scope: Vec::new() }])?.moves
                {
                    let writes: &[(SharedId, Value)] = &own.writes;
                    self.under(own.guard, |this| this.store(writes, &mut Vec::new()))?;
                }
            }
            self.data.hazards.clear();
        }
        Ok(())
    }

    fn find_rules(&mut self, root: usize) -> Done {
        // Without shared variables or priorities, steps at once lead where the same steps in turn do.
        let must_join =
            self.goal.counts_internal_steps || !self.data.model.shared.is_empty() || self.has_priorities();
        let internal = if must_join { InternalSteps::Join } else { InternalSteps::Interleave };
        let mut players = Vec::new();
        let shape = self.shape(root, &mut players);
        let Ok(list) = self.form.algebra.rules(&shape, &Filter::everything(), internal) else {
            return Err(Setback::refused("so many ways for processes to step together", Pos::default()));
        };
        self.rules = Rc::new(Rules { list, players });
        Ok(())
    }

    fn has_priorities(&self) -> bool {
        self.form.nodes.values().any(|node| match node {
            pahub_linear::Node::Act { act, .. } => act.atomic || act.priority.is_some(),
            _ => matches!(node, pahub_linear::Node::Prefer(..)),
        })
    }

    fn pass(&mut self) -> Done {
        self.data.hazards.clear();
        self.summands.clear();
        self.is_exact = !self.has_narrowed_choice;
        let mut moves = Vec::new();
        let mut marks = Vec::new();
        let mut have_ended = Vec::new();
        for component in usize::from(self.monitor.is_some())..self.components.len() {
            let mut offer = self.stored_offer(component)?;
            moves.append(&mut offer.moves);
            marks.extend(&offer.ends);
            let locations = self.components[component].locations.iter();
            let is_away = locations
                .filter(|location| !matches!(location.site, Site::At(_)))
                .map(|location| location.at);
            offer.ends.extend(is_away.collect::<Vec<_>>().into_iter().map(|at| self.data.terms.truth(at)));
            have_ended.push(self.data.terms.any(&offer.ends));
        }
        let firings = self.firings(moves)?;
        let asks_for_steps = |monitor: &Automaton| {
            monitor.nodes.iter().any(|node| matches!(node, automaton::Node::HasStep(..)))
        };
        let is_stuck = match self.goal.deadlocks || self.monitor.is_some_and(asks_for_steps) {
            true => self.none_enabled(firings.iter().map(|firing| (firing, Term::TRUE))).0,
            false => Term::TRUE,
        };
        if self.goal.deadlocks {
            have_ended.push(self.data.terms.any(&marks));
            let is_valid_end = self.data.terms.all(&have_ended);
            let is_no_end = self.data.terms.not(is_valid_end);
            let is_deadlock = self.data.terms.all(&[is_stuck, is_no_end]);
            self.data.pos = Pos::default();
            self.data.hazard(HazardKind::Violation, is_deadlock, "a deadlock");
        }
        if self.monitor.is_some() {
            self.ready = self.readiness(is_stuck)?.into();
        }
        let urgencies = self.urgencies(&firings);
        firings
            .iter()
            .zip(urgencies)
            .try_for_each(|(firing, is_urgent)| self.fire(firing, is_urgent, &Run::default()))
    }
}
