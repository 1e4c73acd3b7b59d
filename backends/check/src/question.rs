//! A property, and the choice of how to check it. Every condition under which a reduction, a monitor or an incomplete
//! set of labels still gives the right verdict is here.

use pahub_base::{Budget, Limit, Stop};
use pahub_data::{Evaluated, Fault};
use pahub_engine::Preserved;
use pahub_ir::formula::{Atom, Claim, Formula, Ltl, Property};
use pahub_ir::{Model, Pos};
use pahub_lts::{Equivalence, Graph};
use pahub_search::{
    Attempt, Driver, Event, Evidence, Figures, Gap, Goal, LabelNeed, ModelGraph, Monitor, Omission, Outcome,
    Product, Reduced, Report, Shape, Space, Strategy, Trouble, Wanted,
};

use crate::Failure;
use crate::branching::{FinitePlays, Witness, carries_names, check_formula, observed_by, seeks_witness};
use crate::ltl::{BadPrefixes, Fairness, Observed, Runs, Unobserved, check_runs};
use crate::sight::Sight;
use crate::vacuity::Patterns;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub fairness: Fairness,
    pub witness: Witness,
    pub strategy: Strategy,
}

impl Default for Options {
    fn default() -> Options {
        Options { fairness: Fairness::None, witness: Witness::Linear, strategy: Strategy::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Holds,
    Violated,
    Unknown(Omission),
    /// A run-time error of the model. The evidence leads to it.
    ModelFault(Box<Fault>),
    /// A run-time error of the property. The evidence leads to it, if it depends on a state.
    PropertyFault(Box<Fault>),
    /// No monitor can follow the property, and the driver keeps no graph.
    NeedsGraph,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Monitor,
    Graph,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub verdict: Verdict,
    pub evidence: Option<Evidence>,
    pub figures: Figures,
    pub method: Method,
    /// Whether every state is known to have been expanded, so that the space has no labels but those made so far.
    pub has_seen_all: bool,
}

impl Answer {
    fn new(verdict: Verdict, evidence: Option<Evidence>, method: Method) -> Answer {
        Answer { verdict, evidence, figures: Figures::default(), method, has_seen_all: false }
    }

    /// `seeks_witness` tells whether a run that settles the property shows that it holds.
    fn of_report(Report { outcome, figures }: Report, seeks_witness: bool, method: Method) -> Answer {
        let settled =
            |is_found: bool| if is_found == seeks_witness { Verdict::Holds } else { Verdict::Violated };
        let (verdict, evidence) = match outcome {
            Outcome::Exhausted => (settled(false), None),
            Outcome::Incomplete(Omission::Labels) => (Verdict::Unknown(Omission::Limit(Limit::Labels)), None),
            Outcome::Incomplete(omission) => (Verdict::Unknown(omission), None),
            Outcome::Found(Event::Settled, trace) => (settled(true), Some(trace)),
            Outcome::Found(Event::ModelFault(fault), trace) => (Verdict::ModelFault(fault), Some(trace)),
            Outcome::Found(Event::PropertyFault(fault), trace) => {
                (Verdict::PropertyFault(fault), Some(trace))
            }
            Outcome::Found(..) => (Verdict::NeedsGraph, None),
        };
        Answer { figures, ..Answer::new(verdict, evidence, method) }
    }
}

impl Attempt for Answer {
    fn figures(&self) -> &Figures {
        &self.figures
    }

    fn has_evidence(&self) -> Option<bool> {
        matches!(self.verdict, Verdict::Holds | Verdict::Violated).then_some(self.evidence.is_some())
    }
}

#[derive(Clone)]
pub struct Check {
    /// The model, with whatever the property declares.
    pub model: Model,
    /// It is None for the checks of cycles.
    pub property: Option<Property>,
    pub patterns: Patterns,
    question: Question,
}

#[derive(Clone)]
enum Question {
    Formula(Formula),
    /// There should be none of these runs. The equivalence preserves them, if they depend on labels alone.
    Runs(Box<Runs>, Equivalence),
}

enum Monitors {
    Formula(FinitePlays),
    Runs(BadPrefixes),
}

impl Check {
    pub fn of_property(model: Model, property: Property) -> Check {
        let check = match &property {
            Property::Branching(formula) => Check::asking(model, Question::Formula(formula.clone())),
            Property::Linear(formula) => Check::of_runs(model.under_claim(), Runs::violating(formula)),
            Property::Never(never) => Check::of_runs(model.under_claim(), Runs::accepted_by(never)),
        };
        Check { patterns: Patterns::of(&property), property: Some(property), ..check }
    }

    pub fn of_claim(model: &Model, claim: &Claim) -> Check {
        Check::of_property(model.clone(), claim.property.clone())
    }

    pub fn of_acceptance(model: Model) -> Check {
        Check::of_runs(model, Runs::acceptance_cycles())
    }

    /// As in Spin, a claim looks for the cycles.
    pub fn of_progress(model: Model) -> Check {
        Check::of_runs(model.under_claim(), Runs::non_progress_cycles())
    }

    pub fn of_livelocks(mut model: Model) -> Check {
        let runs = Box::new(Runs::livelocks(&mut model));
        Check::asking(model, Question::Runs(runs, Equivalence::DivBranching))
    }

    fn of_runs(model: Model, runs: Runs) -> Check {
        Check::asking(model, Question::Runs(Box::new(runs), Equivalence::Strong))
    }

    fn asking(model: Model, question: Question) -> Check {
        Check { model, property: None, patterns: Patterns::default(), question }
    }

    /// What a modal formula can see.
    pub fn sight(&self) -> Option<Sight> {
        let Question::Formula(formula) = &self.question else { return None };
        Sight::of(&self.model, formula).ok().filter(|_| !self.follows_names_of(&self.model))
    }

    /// Whether it must be told which private names of a model are new, at every step.
    pub fn follows_names_of(&self, model: &Model) -> bool {
        !model.families.is_empty() && self.carries_names()
    }

    /// Whether it may compare a name with the label of a later step.
    pub fn carries_names(&self) -> bool {
        matches!(&self.question, Question::Formula(formula) if carries_names(formula, &self.model))
    }

    /// An equivalence that preserves the runs that are sought, unless they depend on variables.
    pub fn preserved_by(&self) -> Option<Equivalence> {
        let Question::Runs(runs, equivalence) = &self.question else { return None };
        (runs.predicates().is_empty() && self.model.claim_count.is_none()).then_some(*equivalence)
    }

    pub fn is_about_runs(&self) -> bool {
        matches!(self.question, Question::Runs(..))
    }

    /// Whether one finite run can settle it, so that it can be checked with no graph kept.
    pub fn is_monitored(&self) -> bool {
        self.seeks_witness().is_some()
    }

    /// What the engine must be built from in place of the subject's model, if it must also evaluate conditions on the
    /// variables, track private names, or see that a claim runs.
    pub fn engine_input(&self, subject: &Model) -> Option<(Model, pahub_engine::Options)> {
        if self.follows_names_of(subject) {
            return Some((
                subject.clone(),
                pahub_engine::Options { tracks_names: true, ..Default::default() },
            ));
        }
        let observed = match &self.question {
            Question::Runs(runs, _) => runs.predicates(),
            Question::Formula(formula) => observed_by(formula, &self.model),
        };
        let is_needed = !observed.is_empty() || self.model.claim_count.is_some();
        is_needed.then(|| (self.model.clone(), pahub_engine::Options { observed, ..Default::default() }))
    }

    /// Checks it on a space, which for a model is the one that [`Self::engine_input`] asks for.
    pub fn on_space(
        &self,
        space: &dyn Space,
        driver: &mut dyn Driver,
        options: &Options,
    ) -> Result<Answer, Trouble> {
        let reduced = self.reduced(space, options);
        if let Some(answer) = self.by_monitor(space, &reduced, driver, options)? {
            return Ok(answer);
        }
        options.strategy.run(space, &reduced, |space, most_states| {
            Ok(self.by_graph(space, options, &driver.budget().within(most_states)))
        })
    }

    /// Checks it on a graph whose states have no variables, such as a stored LTS.
    pub fn on_graph(&self, graph: &mut dyn Graph, options: &Options, budget: &Budget) -> Answer {
        let stopped = |stop| Answer::new(verdict_of(stop), None, Method::Graph);
        Answer {
            has_seen_all: true,
            ..self.decide(&mut Unobserved(graph), options, budget).unwrap_or_else(stopped)
        }
    }

    /// The space without the interleavings that cannot change the verdict.
    fn reduced<'s>(&self, space: &'s dyn Space, options: &Options) -> Reduced<'static, &'s dyn Space> {
        // A subgraph that is to be saved must have all the steps of its states.
        let is_blind =
            |sight: &Sight| sight.equivalence() != Equivalence::Strong && options.witness == Witness::Linear;
        if let Some(sight) = self.sight().filter(is_blind) {
            return Reduced::seeing(space, Some(Preserved::Branching), move |label| sight.sees(label));
        }
        let stutters =
            matches!(&self.property, Some(Property::Linear(formula)) if allows_stuttering(formula));
        Reduced::new(space, (stutters && options.fairness == Fairness::None).then_some(Preserved::Runs))
    }

    /// A missing label could turn the verdict of a modal formula either way. A run that violates LTL stands.
    fn label_need(&self) -> LabelNeed {
        match &self.question {
            Question::Formula(_) if self.patterns.sees_labels() => LabelNeed::All,
            Question::Runs(runs, _) if runs.has_action_atoms() => LabelNeed::Some,
            _ => LabelNeed::None,
        }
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

    fn monitors(&self, seeks_witness: bool, explains_all: bool) -> Evaluated<Monitors> {
        let model = self.model.clone();
        Ok(match &self.question {
            Question::Formula(formula) => {
                Monitors::Formula(FinitePlays::new(model, formula, seeks_witness, explains_all)?)
            }
            Question::Runs(runs, _) => Monitors::Runs(runs.bad_prefixes(model)?),
        })
    }

    /// It is None if a graph can be kept, and would give a better answer.
    fn by_monitor(
        &self,
        space: &dyn Space,
        reduced: &dyn Space,
        driver: &mut dyn Driver,
        options: &Options,
    ) -> Result<Option<Answer>, Trouble> {
        let can_keep_graph = driver.is_local() && options.strategy.lossy.is_none();
        let without_search =
            |verdict| Ok((!can_keep_graph).then(|| Answer::new(verdict, None, Method::Monitor)));
        // If no witness is found, it takes the whole graph to explain why.
        let Some(seeks_witness) = self.seeks_witness().filter(|&seeks| !(seeks && can_keep_graph)) else {
            return without_search(Verdict::NeedsGraph);
        };
        let monitors = match self.monitors(seeks_witness, can_keep_graph) {
            Ok(monitors) => monitors,
            Err(fault) => return without_search(Verdict::PropertyFault(fault)),
        };
        let budget = driver.budget().clone();
        let new_monitor = || -> Box<dyn Monitor> {
            match &monitors {
                Monitors::Formula(plays) => plays.monitor(&budget),
                Monitors::Runs(prefixes) => prefixes.monitor(&budget),
            }
        };
        let products = [space, reduced].map(|space| Product::new(space, &new_monitor, self.label_need()));
        let goal = Goal {
            needs_all_labels: self.patterns.sees_labels(),
            always_reduces: true,
            ..Goal::finding(Wanted::default())
        };
        let mut report = options.strategy.search(driver, &products[0], &products[1], goal)?;
        products[0].project(&mut report);
        let answer = Answer::of_report(report, seeks_witness, Method::Monitor);
        let is_final = match answer.verdict {
            // The graph has the witness, if one is wanted or if it is a single run.
            Verdict::Holds if !self.is_about_runs() => {
                options.witness == Witness::Linear && products.iter().any(Product::has_choice)
            }
            // The user's limit is on the states of the model, of which the product may count each many times.
            Verdict::Unknown(Omission::Limit(Limit::States)) => {
                !products.iter().any(Product::has_several_positions)
            }
            // The graph checkers go on past an error if the verdict does not depend on it.
            Verdict::NeedsGraph | Verdict::ModelFault(_) | Verdict::PropertyFault(_) => false,
            _ => true,
        };
        Ok((is_final || !can_keep_graph).then_some(answer))
    }

    fn by_graph(&self, space: &dyn Space, options: &Options, budget: &Budget) -> Answer {
        let tolerated = if self.label_need() == LabelNeed::All { Gap::None } else { Gap::Labels };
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
                return Answer::new(verdict_of(stop), None, Method::Graph);
            }
            Err(stop) => stop,
        };
        Answer::of_report(graph.halt(stop), false, Method::Graph)
    }

    fn decide(&self, graph: &mut dyn Observed, options: &Options, budget: &Budget) -> Result<Answer, Stop> {
        let model = self.model.clone();
        let outcome = match &self.question {
            Question::Formula(formula) => check_formula(graph, model, formula, options.witness, budget),
            Question::Runs(runs, _) => check_runs(graph, model, (**runs).clone(), options.fairness, budget),
        };
        let (verdict, evidence) = match outcome {
            Ok(found) => (if found.holds { Verdict::Holds } else { Verdict::Violated }, found.evidence),
            Err(Failure::Property(fault, trace)) => {
                (Verdict::PropertyFault(fault), (!trace.is_empty()).then_some(crate::Evidence::Trace(trace)))
            }
            Err(Failure::Stop(stop)) => return Err(stop),
        };
        let evidence = evidence.map(|evidence| {
            let shape = match &evidence {
                crate::Evidence::Trace(_) => Shape::Trace,
                crate::Evidence::Lasso { cycle, .. } if cycle.is_empty() => Shape::EndedRun,
                crate::Evidence::Lasso { stem, .. } => Shape::Lasso(stem.len()),
                crate::Evidence::Subgraph(_) => Shape::Subgraph,
            };
            Evidence::of(shape, &Vec::from_iter(evidence.transitions()), graph)
        });
        Ok(Answer::new(verdict, evidence, Method::Graph))
    }
}

/// The verdict of a check that has stopped, but not at a run-time error of the model.
fn verdict_of(stop: Stop) -> Verdict {
    match stop {
        Stop::Limit(limit) => Verdict::Unknown(Omission::Limit(limit)),
        Stop::Fault { message, .. } => Verdict::PropertyFault(Fault::error(message, Pos::default())),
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
