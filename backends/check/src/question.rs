//! A property that is ready to be checked, and what can be told of it without a search.

use pahub_ir::Model;
use pahub_ir::formula::{Claim, Formula, Property};
use pahub_lts::Equivalence;

use crate::branching::{carries_names, observed_by};
use crate::ltl::Runs;
use crate::vacuity::Patterns;
use crate::visibility::Visibility;

#[derive(Clone)]
pub struct Check {
    /// The model, with whatever the property declares.
    pub model: Model,
    /// It is None for the checks of cycles.
    pub property: Option<Property>,
    pub patterns: Patterns,
    pub(crate) question: Question,
    /// Its index among the claims of the model, or their number if it is none of them.
    pub(crate) claim: u32,
}

#[derive(Clone)]
pub(crate) enum Question {
    Formula(Formula),
    /// There should be none of these runs. The equivalence preserves them, if they depend on labels alone.
    Runs(Box<Runs>, Equivalence),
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
        let index = model.claims.iter().take_while(|other| other.name != claim.name).count();
        Check { claim: index as u32, ..Check::of_property(model.clone(), claim.property.clone()) }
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
        Check {
            claim: model.claims.len() as u32,
            model,
            property: None,
            patterns: Patterns::default(),
            question,
        }
    }

    /// What a modal formula can see.
    pub fn visibility(&self) -> Option<Visibility> {
        let Question::Formula(formula) = &self.question else { return None };
        Visibility::of(&self.model, formula).ok().filter(|_| !self.follows_names_of(&self.model))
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

    /// The runs of which there should be none, unless it is a modal formula.
    pub fn runs(&self) -> Option<&Runs> {
        if let Question::Runs(runs, _) = &self.question { Some(runs) } else { None }
    }

    /// Whether it looks into states, which an LTS does not keep.
    pub fn reads_variables(&self) -> bool {
        match &self.question {
            Question::Runs(runs, _) => !runs.predicates().is_empty(),
            Question::Formula(formula) => !observed_by(formula, &self.model).is_empty(),
        }
    }

    pub fn is_about_runs(&self) -> bool {
        matches!(self.question, Question::Runs(..))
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
}
