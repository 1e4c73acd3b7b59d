//! From a property to its verdict on a model, with the evidence in the user's words.

use std::path::Path;

use pahub_base::{Budget, Limit, Stop};
use pahub_check::{
    Fairness, Movers, Observed, Patterns, Runs, Safety, Sight, Unobserved, Witness, carries_names,
    check_formula, check_runs, observed_by,
};
use pahub_engine::{Options, Preserved};
use pahub_explore::ModelGraph;
use pahub_ir::formula::{Atom, Claim, Formula, Ltl, Property};
use pahub_ir::label::{Datum, Label};
use pahub_ir::{Mark, Model, Process, Sync};
use pahub_logic::Logic;
use pahub_logic_to_ir::Translated;
use pahub_lts::{Batch, Equivalence, Graph};
use pahub_source::{Diagnostic, FileId};

use crate::commands::arguments::Reading;
use crate::evidence::{Evidence, Shape, Story};
use crate::load::{self, Context, Input, Subject, View};
use crate::safety::Strategy;
use crate::session::{Failure, Outcome, Session};
use crate::{safety, slips};

/// The result of one check.
pub struct Report {
    pub name: String,
    pub holds: bool,
    pub story: Option<Story>,
    /// Whether the story is a whole run, which ends where it does.
    pub stops: bool,
}

#[derive(Clone)]
pub struct Check {
    pub name: String,
    /// The model, with whatever the property declares.
    pub model: Model,
    /// None for cycles.
    pub property: Option<Property>,
    question: Question,
    patterns: Patterns,
    /// Whether it looks only at the variables, and cannot count the steps that leave them alone.
    allows_stuttering: bool,
}

#[derive(Clone)]
enum Question {
    Formula(Formula),
    /// There should be none of these. The equivalence preserves them, if they depend on labels alone.
    Runs(Box<Runs>, Equivalence),
}

/// The logic that a file's extension names.
pub fn logic_of(path: &Path) -> Option<Logic> {
    Logic::named(path.extension()?.to_str()?)
}

/// On a Promela model, LTL is first read with Promela's expressions as its atoms.
pub fn translate(
    session: &mut Session,
    (file, logic): (FileId, Logic),
    (model, context): (&Model, &Context),
    reading: &Reading,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Translated> {
    let sources = &mut session.sources;
    let mut as_promela = Vec::new();
    let mut found = Vec::new();
    if let (Context::Promela(source), Logic::Ltl) = (context, logic) {
        let options = pahub_promela_to_ir::Options { formula: Some(file), ..reading.preprocessor.options() };
        if let Some(mut model) = pahub_promela_to_ir::translate(sources, *source, &options, &mut as_promela) {
            return model.claims.pop().map(|claim| Translated { model, property: claim.property });
        }
        as_promela.retain(Diagnostic::is_error);
    }
    let symbols = if let Context::Mcrl2(symbols) = context { Some(&**symbols) } else { None };
    let translated = pahub_logic_to_ir::translate(sources, file, logic, model, symbols, &mut found);
    let has_actions = sources.text(file).contains(['{', '"', '\'']);
    diagnostics.extend(if translated.is_some() || has_actions || as_promela.is_empty() {
        found
    } else {
        as_promela
    });
    translated
}

pub fn claim_named<'m>(model: &'m Model, name: &str) -> Outcome<&'m Claim> {
    model.claims.iter().find(|claim| claim.name == name).ok_or_else(|| {
        let names: Vec<&str> = model.claims.iter().map(|claim| claim.name.as_str()).collect();
        let note = match names.is_empty() {
            true => "it has no claims; a formula is given with `--logic ltl -f`".to_owned(),
            false => format!("its claims are: {}", names.join(", ")),
        };
        Diagnostic::error(format!("the model has no claim `{name}`")).with_note(note).into()
    })
}

/// Fairness picks among runs, so it means nothing to a modal formula.
pub fn require_runs(checks: &[Check], fairness: Fairness) -> Outcome<()> {
    if fairness == Fairness::None || checks.iter().all(Check::is_about_runs) {
        return Ok(());
    }
    Err(Failure::error("--fair applies to LTL and to cycles; a modal formula must state its own fairness"))
}

impl Check {
    pub fn of_property(name: String, model: Model, property: Property) -> Check {
        let patterns = Patterns::of(&property);
        let check = match property.clone() {
            Property::Branching(formula) => Check {
                name,
                model,
                property: None,
                question: Question::Formula(formula),
                allows_stuttering: false,
                patterns: Patterns::default(),
            },
            Property::Linear(formula) => Check {
                allows_stuttering: allows_stuttering(&formula),
                ..Check::of_runs(name, model.under_claim(), |_| Runs::violating(&formula))
            },
            Property::Never(never) => {
                Check::of_runs(name, model.under_claim(), |_| Runs::accepted_by(&never))
            }
        };
        Check { patterns, property: Some(property), ..check }
    }

    pub fn of_runs(name: String, mut model: Model, runs: impl FnOnce(&mut Model) -> Runs) -> Check {
        Check {
            name,
            question: Question::Runs(Box::new(runs(&mut model)), Equivalence::Strong),
            model,
            property: None,
            allows_stuttering: false,
            patterns: Patterns::default(),
        }
    }

    pub fn of_claim(model: &Model, claim: &Claim) -> Check {
        Check::of_property(format!("claim {}", claim.name), model.clone(), claim.property.clone())
    }

    pub fn of_acceptance(model: Model) -> Check {
        Check::of_runs("no acceptance cycle".to_owned(), model, |_| Runs::acceptance_cycles())
    }

    /// As in Spin, a claim looks for the cycles.
    pub fn of_progress(model: Model) -> Check {
        Check::of_runs("progress".to_owned(), model.under_claim(), |_| Runs::non_progress_cycles())
    }

    /// All that a model states of its runs: by accepting states, and by claims.
    pub fn stated_by(model: &Model) -> Vec<Check> {
        let acceptance = model.has_mark(Mark::Accept).then(|| Check::of_acceptance(model.clone()));
        acceptance.into_iter().chain(model.claims.iter().map(|claim| Check::of_claim(model, claim))).collect()
    }

    pub fn of_livelocks(mut model: Model) -> Check {
        let question = Question::Runs(Box::new(Runs::livelocks(&mut model)), Equivalence::DivBranching);
        Check {
            name: "livelock freedom".to_owned(),
            question,
            model,
            property: None,
            allows_stuttering: false,
            patterns: Patterns::default(),
        }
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

    pub fn safety(&self) -> Option<Safety> {
        Safety::of(self.model.clone(), self.property.clone()?)
    }

    pub fn is_about_runs(&self) -> bool {
        matches!(self.question, Question::Runs(..))
    }

    pub fn run(
        &self,
        session: &Session,
        subject: &Subject,
        fairness: Fairness,
        witness: Witness,
        strategy: &Strategy,
    ) -> Outcome<Report> {
        let observing = self.observing(session, subject)?;
        let subject = observing.as_ref().unwrap_or(subject);
        let mut bounded = session.budget.clone();
        let mut view = self.view(subject, &session.budget);
        if let (View::Model(graph), false) = (&mut view, strategy.no_partial_order) {
            self.allow_reduction(graph, fairness, witness);
        }
        let mut outcome = self.decide(&mut view, fairness, witness, &session.budget);
        if let View::Model(graph) = &view
            && graph.has_reduced()
        {
            let has_evidence = matches!(&outcome, Ok(verdict) if verdict.evidence.is_some());
            bounded.max_states = strategy.states_for_shortest(graph.progress().states, bounded.max_states);
            let mut full = self.view(subject, &bounded);
            match has_evidence.then(|| self.decide(&mut full, fairness, witness, &bounded)) {
                Some(again) if again.is_ok() || strategy.shortest => (view, outcome) = (full, again),
                _ => safety::note_reduction(session, has_evidence),
            }
        }
        subject.note_omissions(session);
        let verdict = outcome.map_err(|failure| match failure {
            pahub_check::Failure::Stop(stop) => view.failure(session, stop),
            pahub_check::Failure::Property(fault, trace) => {
                session.report(&load::run_time_error(session, &self.model, &fault));
                if !trace.is_empty() {
                    session.tell(&format!(
                        "it happens after this {}",
                        Evidence::trace(trace).tell(&mut view).text()
                    ));
                }
                Failure::Reported
            }
        })?;
        // The labels that were made are real ones, so a violating run stands.
        if verdict.holds && self.sees_labels() && view.lacks_labels() {
            return Err(view.failure(session, Limit::Labels.into()));
        }
        self.warn_of_patterns(session, subject, Some(&mut view), verdict.holds)?;
        let stops =
            matches!(&verdict.evidence, Some(pahub_check::Evidence::Lasso { cycle, .. }) if cycle.is_empty());
        let story = verdict.evidence.map(|evidence| shaped(&evidence).tell(&mut view));
        Ok(Report { name: self.name.clone(), holds: verdict.holds, story, stops })
    }

    /// Whether its verdict depends on what the labels are.
    pub fn sees_labels(&self) -> bool {
        self.patterns.sees_labels()
    }

    /// A missing label could turn the verdict of a modal formula either way, and so could one that is not cut.
    fn view<'s>(&self, subject: &'s Subject, budget: &'s Budget) -> View<'s> {
        let cuts = matches!(subject, Subject::Model(_, relabelling) if relabelling.cuts());
        match cuts || self.sees_labels() && !self.is_about_runs() {
            true => subject.view(budget),
            false => subject.view_of_paths(budget),
        }
    }

    /// `view` is the graph on which it was checked, if this process has it.
    pub fn warn_of_patterns(
        &self,
        session: &Session,
        subject: &Subject,
        view: Option<&mut View>,
        holds: bool,
    ) -> Outcome<()> {
        slips::of_patterns(session, (&self.patterns, &self.model), subject, view, holds)
    }

    /// A subgraph that is to be saved must have all the steps of its states.
    fn allow_reduction(&self, graph: &mut ModelGraph, fairness: Fairness, witness: Witness) {
        match self.sight() {
            _ if graph.network().tracks_names() => {}
            Some(sight) if sight.equivalence() != Equivalence::Strong && witness == Witness::Linear => {
                graph.reduce(Preserved::Branching);
                graph.overlook(move |label| sight.sees(label));
            }
            None if self.allows_stuttering && fairness == Fairness::None => graph.reduce(Preserved::Runs),
            _ => {}
        }
    }

    fn decide(
        &self,
        view: &mut View,
        fairness: Fairness,
        witness: Witness,
        budget: &Budget,
    ) -> Result<pahub_check::Verdict, pahub_check::Failure> {
        let model = self.model.clone();
        match (&self.question, view) {
            (Question::Formula(formula), view) => {
                check_formula(view.graph(), model, formula, witness, budget)
            }
            (Question::Runs(runs, _), View::Lts(lts)) => {
                check_runs(&mut Unobserved(*lts), model, (**runs).clone(), fairness, budget)
            }
            (Question::Runs(runs, _), View::Model(graph)) => {
                let mut watched = Watched { graph, expanded: None, is_directed: has_handshake(&model) };
                check_runs(&mut watched, model, (**runs).clone(), fairness, budget)
            }
        }
    }

    /// The subject once more, if it must also evaluate conditions on its variables, track its names, or see that a claim runs.
    pub fn observing(&self, session: &Session, subject: &Subject) -> Outcome<Option<Subject>> {
        let Subject::Model(network, relabelling) = subject else { return Ok(None) };
        if self.follows_names_of(network.model()) {
            let model = Input::Model(Box::new(network.model().clone()));
            let options = Options { tracks_names: true, ..Options::default() };
            return Subject::new(session, model, relabelling.clone(), &options).map(Some);
        }
        let observed = match &self.question {
            Question::Runs(runs, _) => runs.predicates(),
            Question::Formula(formula) => observed_by(formula, &self.model),
        };
        let options = Options { observed, ..Options::default() };
        let build = || {
            Subject::new(session, Input::Model(Box::new(self.model.clone())), relabelling.clone(), &options)
        };
        (!options.observed.is_empty() || self.model.claim_count.is_some()).then(build).transpose()
    }
}

fn allows_stuttering(formula: &Ltl) -> bool {
    pahub_source::deeper(|| match formula {
        Ltl::Atom(atom) => matches!(atom, Atom::State(_)),
        Ltl::Next(_) => false,
        Ltl::Not(operand) => allows_stuttering(operand),
        Ltl::And(operands) | Ltl::Or(operands) => operands.iter().all(allows_stuttering),
        Ltl::Equivalent(pair) | Ltl::Until(pair) | Ltl::WeakUntil(pair) => pair.iter().all(allows_stuttering),
    })
}

fn shaped(evidence: &pahub_check::Evidence) -> Evidence {
    let shape = match evidence {
        pahub_check::Evidence::Lasso { stem, cycle } if !cycle.is_empty() => Shape::Lasso(stem.len()),
        pahub_check::Evidence::Subgraph(_) => Shape::Subgraph,
        _ => Shape::Trace,
    };
    Evidence { shape, transitions: evidence.transitions().collect() }
}

fn has_handshake(model: &Model) -> bool {
    let mut found = false;
    for body in model.processes.iter().map(|process| &process.body).chain([&model.init]) {
        body.walk(&mut |term| found |= matches!(term, Process::Par(Sync::Handshake(_), _)));
    }
    found
}

/// A model's graph, as the search for runs wants it.
struct Watched<'g, 'n> {
    graph: &'g mut ModelGraph<'n>,
    /// The state whose steps the graph has in hand, and its transitions.
    expanded: Option<(u32, Vec<(u32, u32)>)>,
    /// Whether senders drive its communications.
    is_directed: bool,
}

impl Watched<'_, '_> {
    fn expand(&mut self, state: u32) -> Result<&[(u32, u32)], Stop> {
        let (known, mut transitions) =
            self.expanded.take().map_or((None, Vec::new()), |(known, out)| (Some(known), out));
        if known != Some(state) {
            self.graph.successors(state, &mut transitions)?;
        }
        Ok(&self.expanded.insert((state, transitions)).1)
    }
}

impl Graph for Watched<'_, '_> {
    fn initial(&self) -> u32 {
        self.graph.initial()
    }

    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        self.expand(state).map(|transitions| transitions.clone_into(out))
    }

    fn expand_batch(&mut self, states: &[u32], batch: &mut Batch) {
        self.graph.expand_batch(states, batch);
    }

    fn label(&self, id: u32) -> &Label {
        self.graph.label(id)
    }

    fn label_count(&self) -> usize {
        self.graph.label_count()
    }
}

impl Observed for Watched<'_, '_> {
    fn satisfies(&mut self, state: u32, predicate: usize) -> Result<bool, Stop> {
        Ok(self.graph.observe(state, predicate)? == Datum::Bool(true))
    }

    fn is_marked(&mut self, state: u32, mark: Mark) -> Result<bool, Stop> {
        self.expand(state)?;
        Ok(self.graph.last_marks().contains(mark))
    }

    fn movers(&mut self, state: u32, out: &mut Vec<Movers>) -> Result<(), Stop> {
        self.expand(state)?;
        out.clear();
        for account in self.graph.accounts(state) {
            let mut active: Vec<u32> = account.participants.iter().filter_map(|own| own.origin).collect();
            let passive = active.split_off(if self.is_directed { 1 } else { active.len() });
            out.push(Movers { active, passive, shifts: account.shifts });
        }
        Ok(())
    }
}
