//! Answers questions on one set of reachable states.
//!
//! Deadlocks, assertions and reachability are tests on that set. A modal formula is a game, and a property of runs a search
//! for a fair path; both work on a [`product`], through which [`walks`] then find a trail.

mod arena;
mod formulas;
mod judgement;
mod observation;
mod parity;
mod product;
mod replay;
mod runs;
mod walks;

use dashu_int::{IBig, UBig};
use pahub_base::Limit;
use pahub_check::{Answer, Check, Method, Verdict};
use pahub_ir::formula::{Formula, Property};
use pahub_ir::label::Label;
use pahub_ir::{Expr, Mark, Model};
use pahub_search::{Event, Evidence, Figures, Omission, Report, Shape, Wanted};
use rustc_hash::FxHashSet;

use crate::diagrams::Set;
use crate::exploration::{Needs, Settings, Space, with_reached};
use crate::nets::Aim;
use crate::reached::Reached;
use crate::setback::{Outcome, Setback};
use formulas::Reachability;
use judgement::{Error, Judgement, Trail};
use observation::Cells;
pub(crate) use observation::Observer;
pub use replay::retold;

#[derive(Clone, Copy)]
pub enum Question<'a> {
    Safety(Wanted),
    /// The space must behave as the model of the check does. It need not observe anything.
    Property(&'a Check),
    /// The greatest value of an integer, with the model that has its tables.
    Bound(&'a Model, &'a Expr),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// In properties of runs, only the weakly fair ones count.
    pub is_fair: bool,
    /// A trail can take longer than the verdict. Those of deadlocks, assertions and run-time errors are always sought.
    pub wants_evidence: bool,
}

/// Evidence is in the codes of the space. No answer has a reason yet, and no figures are counted.
pub enum Finding {
    Safety(Report),
    /// A deadlock or a failed assertion that can be reached, but by no trace that is short enough to be told.
    Distant(Event),
    Property(Box<Answer>),
    Bound(IBig),
    /// This question alone has no answer.
    Open(Setback),
}

pub struct Told {
    /// That of the question.
    pub index: usize,
    pub finding: Finding,
    /// The number of the reachable states, unless a net was reduced so far that it is not known.
    pub states: Option<UBig>,
    /// If the question has patterns: all the labels of the space, and perhaps some more.
    pub labels: Vec<Label>,
    /// Whether the evidence, or the stem of a lasso, is as short as can be.
    pub is_shortest: bool,
}

fn formula(check: &Check) -> Option<&Formula> {
    if let Some(Property::Branching(formula)) = &check.property { Some(formula) } else { None }
}

impl<'a> Question<'a> {
    /// What a reduction of a net must keep for it. The later aims are also the harder to decide.
    fn aim(self) -> Aim {
        match self {
            Question::Safety(Wanted { deadlocks: true, .. }) => Aim::Deadlock,
            Question::Property(check) if formula(check).and_then(Reachability::of).is_none() => Aim::Graph,
            _ => Aim::Reachability,
        }
    }

    /// The expressions over the shared variables that it may evaluate, with their tables.
    fn observed(self) -> Option<(&'a Model, Vec<Expr>)> {
        match self {
            Question::Safety(_) => None,
            Question::Bound(model, expr) => Some((model, vec![expr.clone()])),
            Question::Property(check) => {
                let input = check.engine_input(&check.model);
                Some((&check.model, input.map_or(Vec::new(), |(_, options)| options.observed)))
            }
        }
    }
}

/// Tells the answer to each question as soon as it is known, the cheap ones first. None says "holds" if a run-time error can be
/// reached. At a limit, those that were told stand.
pub fn decide(
    space: &Space,
    questions: &[Question],
    options: Options,
    settings: &Settings,
    tell: &mut dyn FnMut(Told),
) -> Result<(), Setback> {
    let mut observed = FxHashSet::default();
    for (model, expressions) in questions.iter().filter_map(|question| question.observed()) {
        let cells = Cells::of(model);
        observed.extend(expressions.iter().flat_map(|expr| cells.read_by(expr)));
    }
    let aim = questions.iter().map(|question| question.aim()).max().unwrap_or(Aim::Reachability);
    let needs = Needs { aim, is_observed: &|cell| observed.contains(&cell), tells_movers: options.is_fair };
    let mut order: Vec<usize> = (0..questions.len()).collect();
    order.sort_by_key(|&index| questions[index].aim());
    with_reached(space, needs, settings, |reached| {
        let is_counted = !reached.is_partial && reached.encoding.keeps_count();
        let states = is_counted.then(|| reached.state_count(&reached.states.clone())).transpose()?;
        let mut judge = Judge { space, reached, options, observer: None, is_shortest: true };
        for index in order {
            judge.is_shortest = true;
            let finding = match judge.answer(questions[index]) {
                Err(setback @ Setback::Limit(limit)) if limit != Limit::Labels => return Err(setback),
                finding => finding.unwrap_or_else(Finding::Open),
            };
            let has_patterns =
                matches!(questions[index], Question::Property(check) if !check.patterns.is_empty());
            let labels = if has_patterns { judge.reached.labels.clone() } else { Vec::new() };
            tell(Told { index, finding, states: states.clone(), labels, is_shortest: judge.is_shortest });
        }
        Ok(())
    })
}

/// It is an error if a state has a run-time error, or if steps are missing that might have been cut.
pub(crate) fn require_sound(space: &Space, reached: &mut Reached) -> Outcome {
    let mut judge = Judge { space, reached, options: Options::default(), observer: None, is_shortest: true };
    judge.require_targets().and_then(|()| judge.require_no_fault())
}

struct Judge<'a, 'e> {
    space: &'a Space,
    reached: &'a mut Reached<'e>,
    options: Options,
    /// The properties of one file share their tables, and often their atoms.
    observer: Option<Observer<'a>>,
    is_shortest: bool,
}

impl<'a> Judge<'a, '_> {
    fn require_targets(&self) -> Outcome {
        if self.reached.lacks_labels && self.space.relabelling.cuts() {
            Err(Setback::Limit(Limit::Labels))
        } else {
            Ok(())
        }
    }

    fn require_no_fault(&mut self) -> Outcome {
        let faulty = self.reached.faulty.clone();
        if faulty.is_empty() {
            return Ok(());
        }
        let too_far = || Setback::refused("a run-time error that lies too deep for a trace");
        let evidence = self.trace_to(&faulty)?.ok_or_else(too_far)?;
        Err(Setback::Fault(replay::fault(self.space, &evidence)?, Some(evidence)))
    }

    fn evidence(&mut self, Trail { walk, shape }: Trail, is_deadlock: bool) -> Outcome<Evidence> {
        let hops = walk.hops.len();
        let evidence = replay::evidence(self.space, self.reached, walk.hops, shape, is_deadlock)?;
        self.is_shortest = walk.is_shortest && evidence.steps.len() <= hops;
        Ok(evidence)
    }

    fn trace_to(&mut self, targets: &Set) -> Outcome<Option<Evidence>> {
        let walk = replay::walk_to(self.reached, targets)?;
        walk.map(|walk| self.evidence(Trail { walk, shape: Shape::Trace }, false)).transpose()
    }

    fn observer(&mut self, model: &'a Model) -> Observer<'a> {
        self.observer.take().filter(|observer| observer.serves(model)).unwrap_or_else(|| Observer::new(model))
    }

    fn answer(&mut self, question: Question<'a>) -> Outcome<Finding> {
        self.require_targets()?;
        if self.reached.is_partial {
            self.require_no_fault()?;
            return Err(replay::disagreement());
        }
        match question {
            Question::Safety(wanted) => self.safety(wanted),
            Question::Property(check) => {
                self.property(check).map(|answer| Finding::Property(Box::new(answer)))
            }
            Question::Bound(model, expr) => {
                self.require_no_fault()?;
                let mut observer = self.observer(model);
                let (_, most) = observer.range(self.reached, expr)?;
                self.observer = Some(observer);
                Ok(Finding::Bound(most.into()))
            }
        }
    }

    /// The states in which an assertion fails.
    fn failing(&mut self) -> Outcome<Set> {
        let steps = self.reached.steps_where(|note| note.fails);
        Ok(self.reached.enabling(&steps, &self.reached.states.clone())?)
    }

    /// Finds the nearest of what is wanted and of the run-time errors, as a breadth-first search would.
    fn safety(&mut self, wanted: Wanted) -> Outcome<Finding> {
        let mut deadlocks = Set::empty();
        if wanted.deadlocks {
            let dead = self.reached.dead()?;
            let ended = self.reached.marked(Mark::End, &dead)?;
            deadlocks = self.reached.forest.difference(&dead, &ended)?;
        }
        let failing = self.failing()?;
        let figures = Figures { has_met_failure: !failing.is_empty(), ..Figures::default() };
        let mut targets = self.reached.forest.union(&deadlocks, &self.reached.faulty.clone())?;
        if wanted.failures {
            targets = self.reached.forest.union(&targets, &failing)?;
        }
        if targets.is_empty() {
            return Ok(Finding::Safety(Report { outcome: pahub_search::Outcome::Exhausted, figures }));
        }
        let Some(mut walk) = replay::walk_to(self.reached, &targets)? else {
            self.require_no_fault()?;
            return Ok(Finding::Distant(if deadlocks.is_empty() { Event::Failure } else { Event::Deadlock }));
        };
        let is_deadlock = self.reached.forest.contains(&deadlocks, &walk.state);
        let steps = self.reached.steps_where(|note| note.fails);
        let fails = !is_deadlock && walk.hop(self.reached, &steps, |_| true)?;
        let evidence = self.evidence(Trail { walk, shape: Shape::Trace }, is_deadlock)?;
        let event = match (is_deadlock, fails) {
            (true, _) => replay::require_deadlock(self.space, &evidence).map(|()| Event::Deadlock)?,
            (_, true) => Event::Failure,
            _ => Event::ModelFault(replay::fault(self.space, &evidence)?),
        };
        Ok(Finding::Safety(Report { outcome: pahub_search::Outcome::Found(event, evidence), figures }))
    }

    fn property(&mut self, check: &'a Check) -> Outcome<Answer> {
        let Options { is_fair, wants_evidence } = self.options;
        let misses_labels = self.reached.lacks_labels && check.patterns.sees_labels();
        let mut observer = self.observer(&check.model);
        let judgement = match (formula(check), check.runs()) {
            _ if check.follows_names_of(self.space.inner.model()) => {
                return Err(Setback::refused("a formula that follows private names from step to step"));
            }
            (_, Some(_)) if is_fair && self.reached.has_shifts => {
                return Err(Setback::refused("fairness among processes that change their positions"));
            }
            (_, Some(runs)) => runs::check(self.reached, &mut observer, &check.model, runs, wants_evidence)?,
            _ if misses_labels => return Err(Setback::Limit(Limit::Labels)),
            (Some(formula), _) => {
                formulas::check(self.reached, &mut observer, &check.model, formula, wants_evidence)?
            }
            (None, None) => return Err(Setback::refused("this kind of property")),
        };
        self.observer = Some(observer);
        if !matches!(judgement, Judgement::Violated(_)) {
            self.require_no_fault()?;
        }
        let (verdict, evidence) = match judgement {
            Judgement::Holds(_) if misses_labels => (Verdict::Unknown(Omission::Limit(Limit::Labels)), None),
            Judgement::Holds(trail) => {
                (Verdict::Holds, trail.map(|it| self.evidence(it, false)).transpose()?)
            }
            Judgement::Violated(trail) => {
                (Verdict::Violated, trail.map(|it| self.evidence(it, false)).transpose()?)
            }
            Judgement::Error(Error { fault, .. }) if fault.cause == pahub_data::Cause::Unbounded => {
                return Err(Setback::refused(
                    "a quantifier over infinitely many values that no label settles",
                ));
            }
            Judgement::Error(Error { fault, states, is_of_model }) => {
                let verdict =
                    if is_of_model { Verdict::ModelFault(fault) } else { Verdict::PropertyFault(fault) };
                (verdict, if states.is_empty() { None } else { self.trace_to(&states)? })
            }
        };
        let figures = Figures { has_met_failure: !self.failing()?.is_empty(), ..Figures::default() };
        Ok(Answer { figures, ..Answer::new(verdict, evidence, Method::Monitor) })
    }
}
