//! The choice of how to check a property. Every condition under which a reduction, a monitor or an incomplete set of
//! labels still gives the right verdict is here.

use pahub_base::{Budget, Limit, Stop};
use pahub_data::Evaluated;
use pahub_engine::Preserved;
use pahub_ir::formula::{Atom, Ltl, Property};
use pahub_ir::label::Datum;
use pahub_lts::{Equivalence, Graph};
use pahub_search::{
    Attempt, Driver, Evidence, Gap, Goal, ModelGraph, Monitored, Omission, Product, Reduced, Space, Strategy,
    Trouble, Wanted,
};

use crate::answer::{Answer, Method, Verdict};
use crate::branching::{
    Plays, Sought, Witness, check_formula, is_guarded, lacks_alternation, reason_along, seeks_witness,
};
use crate::corridor::Corridor;
use crate::decision::{Explanation, Failure};
use crate::ltl::wording::Wording;
use crate::ltl::{BadRuns, Fairness, blame, check_runs};
use crate::question::{Check, Question};
use crate::reason::Reason;
use crate::visibility::Visibility;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub fairness: Fairness,
    pub witness: Witness,
    pub strategy: Strategy,
}

impl Check {
    /// Whether it may be possible to check it with no graph kept.
    pub fn is_monitored(&self) -> bool {
        self.sought(false).is_some() || self.has_turns()
    }

    /// Checks it on a space, which for a model is the one that [`Self::engine_input`] asks for.
    pub fn on_space(
        &self,
        space: &dyn Space,
        driver: &mut dyn Driver,
        options: &Options,
    ) -> Result<Answer, Trouble> {
        let reduced = self.reduced(space, options);
        let answer = match driver.is_local() && options.strategy.lossy.is_none() {
            true => self.by_any_means(space, &reduced, driver, options)?,
            false => self.without_graph(space, &reduced, driver, options)?,
        };
        Ok(self.with_reason(answer, Some(space), driver.budget()))
    }

    /// A monitor is the cheapest means, then a game on stored states, and last the graph, which has the best evidence.
    fn by_any_means(
        &self,
        space: &dyn Space,
        reduced: &dyn Space,
        driver: &mut dyn Driver,
        options: &Options,
    ) -> Result<Answer, Trouble> {
        let mut both_choose = true;
        if let Some(sought) = self.sought(true) {
            match self.by_monitor(sought, space, reduced, driver, options)? {
                (answer, true) => return Ok(answer),
                (answer, false) => both_choose = answer.verdict == Verdict::NeedsGraph,
            }
        }
        // A graph does not know of the steps that a reduction has left out, by which fairness is judged.
        let for_graph =
            if options.fairness == Fairness::None || !self.is_about_runs() { reduced } else { space };
        let by_graph = |budget: &Budget| {
            options.strategy.run(space, for_graph, |space, most_states| {
                Ok(self.by_graph(space, options, &budget.within(most_states)))
            })
        };
        // A graph finds a finite witness on the fly, and keeps it.
        if !both_choose
            || !self.has_turns()
            || options.witness == Witness::Any
            || self.seeks_witness() == Some(true)
        {
            return by_graph(driver.budget());
        }
        let small = by_graph(&driver.budget().within(Some(options.strategy.instant_states)))?;
        if small.verdict != Verdict::Unknown(Omission::Limit(Limit::States)) {
            return Ok(small);
        }
        let (game, is_final) = self.by_monitor(Sought::WinningStrategy, space, reduced, driver, options)?;
        if is_final {
            return Ok(game);
        }
        let graph = by_graph(driver.budget())?;
        let is_open = |answer: &Answer| answer.has_evidence().is_none();
        Ok(if matches!(graph.verdict, Verdict::Unknown(_)) && !is_open(&game) {
            Answer { evidence: None, ..game }
        } else {
            graph
        })
    }

    /// Each monitor that may suit the property is tried in turn.
    fn without_graph(
        &self,
        space: &dyn Space,
        reduced: &dyn Space,
        driver: &mut dyn Driver,
        options: &Options,
    ) -> Result<Answer, Trouble> {
        let first = self.sought(false);
        let violation = self.sought(true).filter(|&sought| Some(sought) != first);
        let game = (options.strategy.lossy.is_none() && self.has_turns()).then_some(Sought::WinningStrategy);
        let mut best = Answer::new(Verdict::NeedsGraph, None, Method::Monitor);
        for sought in [first, violation, game].into_iter().flatten() {
            let (answer, _) = self.by_monitor(sought, space, reduced, driver, options)?;
            match answer.verdict {
                Verdict::NeedsGraph => {}
                Verdict::Unknown(Omission::Lossy { .. }) => best = answer,
                _ => return Ok(answer),
            }
        }
        Ok(best)
    }

    /// Whether it is a game that can be solved on stored states.
    fn has_turns(&self) -> bool {
        matches!(&self.question, Question::Formula(formula) if lacks_alternation(formula) && !self.follows_names_of(&self.model))
    }

    /// Adds the reason for a violation, unless a game has given it already.
    pub fn with_reason(&self, answer: Answer, space: Option<&dyn Space>, budget: &Budget) -> Answer {
        let Answer { verdict: Verdict::Violated, evidence: Some(evidence), reason: None, .. } = &answer
        else {
            return answer;
        };
        let reason = match (&self.question, &self.property, space) {
            (Question::Formula(formula), _, Some(space)) if answer.method == Method::Monitor => {
                let mut unlimited = budget.clone();
                unlimited.max_states = None;
                reason_along(Corridor::new(space, evidence), self.model.clone(), formula, &unlimited)
            }
            (Question::Runs(runs, _), Some(property), _) => {
                let predicates = runs.predicates();
                let mut stepper = space.map(|space| space.stepper(false));
                let mut observe = |state: usize, index| {
                    let value = stepper.as_mut()?.observer().value(evidence.states.get(state)?, index);
                    Some(value.ok()? == Datum::Bool(true))
                };
                let of_formula = |formula| {
                    let wording = Wording::of(formula, &self.model, self.claim);
                    blame::reason(formula, &wording, &self.model, evidence, &predicates, &mut observe)
                };
                let formula = if let Property::Linear(formula) = property { Some(formula) } else { None };
                let observed = (0..predicates.len()).collect();
                formula.and_then(of_formula).or(Some(Reason {
                    step: evidence.steps.len(),
                    observed,
                    ..Reason::default()
                }))
            }
            _ => None,
        };
        Answer { reason, ..answer }
    }

    /// Checks it on a graph whose states have no variables, such as a stored LTS.
    pub fn on_graph(&self, graph: &mut dyn Graph, options: &Options, budget: &Budget) -> Answer {
        let answer = self.decide(graph, options, budget).unwrap_or_else(Answer::of_stop);
        Answer { has_seen_all: true, ..self.with_reason(answer, None, budget) }
    }

    /// The space without the interleavings that cannot change the verdict.
    fn reduced<'s>(&self, space: &'s dyn Space, options: &Options) -> Reduced<'static, &'s dyn Space> {
        // A subgraph that is to be saved must have all the steps of its states.
        let is_blind = |visibility: &Visibility| {
            visibility.equivalence() != Equivalence::Strong && options.witness == Witness::Path
        };
        if let Some(visibility) = self.visibility().filter(is_blind) {
            return Reduced::seeing(space, Some(Preserved::Branching), move |label| visibility.sees(label));
        }
        let stutters =
            matches!(&self.property, Some(Property::Linear(formula)) if allows_stuttering(formula));
        let preserved =
            if options.fairness == Fairness::None { Preserved::Runs } else { Preserved::FairRuns };
        Reduced::new(space, stutters.then_some(preserved))
    }

    /// Whether the finite run that settles it shows that it holds, and not that it is violated. It is None if only an
    /// endless run can show the verdict, or if a monitor would have to follow private names.
    fn seeks_witness(&self) -> Option<bool> {
        match &self.question {
            Question::Formula(formula) => {
                seeks_witness(formula).filter(|_| !self.follows_names_of(&self.model))
            }
            Question::Runs(runs, _) => runs.have_bad_prefixes().then_some(false),
        }
    }

    /// What a monitor should look for first. Where a graph can be kept, that gives a witness.
    fn sought(&self, can_keep_graph: bool) -> Option<Sought> {
        match (self.seeks_witness(), &self.question) {
            (Some(false), _) => Some(Sought::FiniteViolation),
            (Some(true), _) if !can_keep_graph => Some(Sought::FiniteWitness),
            (_, Question::Formula(formula)) => {
                (is_guarded(formula) && !self.follows_names_of(&self.model)).then_some(Sought::AnyViolation)
            }
            (_, Question::Runs(runs, _)) => runs.fit_a_monitor().then_some(Sought::AnyViolation),
        }
    }

    fn monitored(
        &self,
        sought: Sought,
        explains_all: bool,
        fairness: Fairness,
        budget: Budget,
    ) -> Evaluated<Box<dyn Monitored>> {
        let model = self.model.clone();
        Ok(match &self.question {
            Question::Formula(formula) => Box::new(Plays::new(model, formula, sought, explains_all, budget)?),
            Question::Runs(runs, _) => Box::new(BadRuns::new(model, runs, fairness, budget)?),
        })
    }

    /// Also tells whether the answer is as good as a graph's.
    fn by_monitor(
        &self,
        sought: Sought,
        space: &dyn Space,
        reduced: &dyn Space,
        driver: &mut dyn Driver,
        options: &Options,
    ) -> Result<(Answer, bool), Trouble> {
        let can_keep_graph = driver.is_local() && options.strategy.lossy.is_none();
        let property = match self.monitored(sought, can_keep_graph, options.fairness, driver.budget().clone())
        {
            Ok(property) => property,
            Err(fault) => {
                return Ok((Answer::new(Verdict::PropertyFault(fault), None, Method::Monitor), false));
            }
        };
        let products = [space, reduced].map(|space| Product::new(space, &*property));
        let goal = Goal {
            needs_all_labels: self.patterns.sees_labels(),
            always_reduces: true,
            ..Goal::finding(Wanted::default())
        };
        let mut report = options.strategy.search(driver, &products[0], &products[1], goal)?;
        products[0].project(&mut report);
        let answer = Answer::of_report(report, sought == Sought::FiniteWitness, Method::Monitor);
        let seeks_cycles = sought == Sought::AnyViolation;
        let is_final = match answer.verdict {
            // The graph has the witness, if one is wanted or if it is a single run.
            Verdict::Holds if !self.is_about_runs() => {
                options.witness == Witness::Path && products.iter().any(Product::has_choice)
            }
            Verdict::Violated if sought == Sought::WinningStrategy => false,
            // A graph has the nearest of all cycles. For a small search it costs nothing, and so it is asked too.
            Verdict::Violated if seeks_cycles && !answer.figures.is_walked => {
                answer.figures.counts.states > options.strategy.instant_states && !options.strategy.shortest
            }
            // The user's limit is on the states of the model, of which the product may count each many times.
            Verdict::Unknown(Omission::Limit(Limit::States)) => {
                !seeks_cycles && !products.iter().any(Product::has_several_positions)
            }
            // The graph checkers go on past an error if the verdict does not depend on it.
            Verdict::NeedsGraph | Verdict::ModelFault(_) | Verdict::PropertyFault(_) => false,
            _ => true,
        };
        Ok((answer, is_final))
    }

    fn by_graph(&self, space: &dyn Space, options: &Options, budget: &Budget) -> Answer {
        // A missing label could turn the verdict of a game either way. A run that violates LTL stands.
        let tolerated =
            if self.patterns.sees_labels() && !self.is_about_runs() { Gap::None } else { Gap::Labels };
        let mut graph = ModelGraph::new(space, budget).tolerating(tolerated);
        let stop = match self.decide(&mut graph, options, budget) {
            Ok(answer)
                if answer.verdict == Verdict::Holds
                    && self.patterns.sees_labels()
                    && graph.lacks_labels() =>
            {
                Limit::Labels.into()
            }
            Ok(answer) => {
                return Answer { figures: graph.figures(), has_seen_all: graph.is_complete(), ..answer };
            }
            Err(stop @ Stop::Fault { .. }) if graph.fault().is_none() => {
                return Answer::of_stop(stop);
            }
            Err(stop) => stop,
        };
        Answer::of_report(graph.halt(stop), false, Method::Graph)
    }

    fn decide(&self, graph: &mut dyn Graph, options: &Options, budget: &Budget) -> Result<Answer, Stop> {
        let model = self.model.clone();
        let outcome = match &self.question {
            Question::Formula(formula) => check_formula(graph, model, formula, options.witness, budget),
            Question::Runs(runs, _) => check_runs(graph, model, (**runs).clone(), options.fairness, budget),
        };
        let reason = outcome.as_ref().ok().and_then(|found| found.reason.clone());
        let (verdict, evidence) = match outcome {
            Ok(found) => (if found.holds { Verdict::Holds } else { Verdict::Violated }, found.evidence),
            Err(Failure::Property(fault, trace)) => {
                (Verdict::PropertyFault(fault), (!trace.is_empty()).then_some(Explanation::Trace(trace)))
            }
            Err(Failure::Stop(stop)) => return Err(stop),
        };
        let evidence =
            evidence.map(|found| Evidence::of(found.shape(), &Vec::from_iter(found.transitions()), graph));
        Ok(Answer { reason, ..Answer::new(verdict, evidence, Method::Graph) })
    }
}

/// Whether a formula looks only at the variables, and cannot count the steps that leave them alone.
fn allows_stuttering(formula: &Ltl) -> bool {
    pahub_source::deeper(|| match formula {
        Ltl::Atom(atom) => matches!(atom, Atom::State(_)),
        Ltl::Next(_) => false,
        Ltl::Not(operand) => allows_stuttering(operand),
        Ltl::And(operands) | Ltl::Or(operands) => operands.iter().all(allows_stuttering),
        Ltl::Equivalent(pair) | Ltl::Until(pair) | Ltl::WeakUntil(pair) => pair.iter().all(allows_stuttering),
    })
}
