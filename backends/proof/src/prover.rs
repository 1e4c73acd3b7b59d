//! The order in which the techniques are tried: first those that need no solver, and each before a costlier one.

use std::time::{Duration, Instant};

use pahub_base::Budget;
use pahub_ir::Pos;
use pahub_ir::label::Label;
use rustc_hash::FxHashSet;

use crate::certificate::{Argument, HAZARDS_AT_ONCE, Proof};
use crate::horn;
use crate::invariants::counting::Counting;
use crate::invariants::guesses::Guesses;
use crate::invariants::induction::{Induction, inductive_part, support};
use crate::invariants::{equalities, intervals};
use crate::setback::Done;
use crate::simulation::Walker;
use crate::solver::{Builtin, External, Program, Reply, Solver};
use crate::system::{Hazard, HazardKind, State, System};
use crate::term::{Range, Term, Valuation};
use crate::unrolling::Unrolling;

/// What the built-in solver may spend on one question for each second of patience, and on one that only judges a candidate.
const WORK_A_SECOND: f64 = 2e7;
pub(crate) const WORK_FOR_A_CANDIDATE: u64 = 1 << 21;
const MOST_TRAPS: usize = 256;
/// The walks take about so many looks at a summand in all, and have at most so many steps.
const WALKED_LOOKS: usize = 1 << 18;
const MOST_WALKED_STEPS: usize = 6000;
/// The unrolling is this deep before the costlier guesses, and this deep at most.
const SHALLOW: usize = 3;
const DEEPEST: usize = 200;

/// What is to be ruled out, besides run-time errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// All that the system was made for.
    Goal,
    Errors,
    /// That the observed condition at this position has this truth.
    Truth(usize, bool),
    /// That the observed number at this position is above this one.
    Above(usize, u64),
}

#[derive(Clone)]
pub struct Effort {
    pub solver: Option<Program>,
    /// About how long each technique may take.
    pub patience: Duration,
    pub wants_script: bool,
}

pub enum Finding {
    Proved(Proof),
    /// The labels of a run that seems to lead to a violation or an error. Only the engine can confirm that.
    Suspected(Vec<Label>),
    /// What could not be ruled out. The flag tells whether more patience could help.
    Open(String, bool),
}

/// It keeps what it has learned, so that a further attempt goes on from there.
pub struct Prover<'m> {
    pub(crate) system: System<'m>,
    /// They are inductive together.
    pub(crate) lemmas: Vec<Term>,
    has_intervals: bool,
    has_equalities: bool,
    counting: Option<Counting>,
    traps: Vec<Term>,
    /// The aims that are known to be beyond the techniques without a solver.
    hard: Vec<Aim>,
    samples: Vec<State>,
    /// The guesses in hand, and how many kinds of guesses are finished.
    guesses: Option<Guesses>,
    guessed: usize,
    /// How many of the lemmas have come without a solver.
    plain: usize,
    external: Option<External>,
    /// How many steps from the initial state the last aim is known to be safe for.
    safe_depth: Option<(Aim, usize)>,
}

/// One call of [`Prover::prove`].
struct Attempt<'a> {
    aim: Aim,
    hazards: Vec<Hazard>,
    effort: &'a Effort,
    budget: &'a Budget,
    /// The hazard that the last solver could not rule out.
    obstacle: usize,
    has_given_up: bool,
}

impl Attempt<'_> {
    fn conditions(&self) -> Vec<Term> {
        self.hazards.iter().map(|hazard| hazard.condition).collect()
    }

    fn builtin(&self) -> Builtin {
        Builtin { most_work: (WORK_A_SECOND * self.effort.patience.as_secs_f64()) as u64 }
    }

    /// The lemmas that it takes to rule out the hazards, or else a state in which they do not, if one is known.
    fn exclude(
        &mut self,
        system: &mut System,
        lemmas: &[Term],
        solver: &mut dyn Solver,
    ) -> Done<Result<Vec<Term>, Option<Valuation>>> {
        let mut needed: Vec<Term> = Vec::new();
        let mut order: Vec<usize> = (0..self.hazards.len()).collect();
        order.rotate_left(self.obstacle);
        let mut induction = Induction::new(system, Vec::new());
        while !order.is_empty() {
            order.retain(|&at| !induction.excludes(&system.terms, self.hazards[at].condition));
            let some: Vec<usize> = order.drain(..order.len().min(HAZARDS_AT_ONCE)).collect();
            let goal =
                system.terms.any(&some.iter().map(|&at| self.hazards[at].condition).collect::<Vec<_>>());
            let core = match solver.solve(&system.terms, lemmas, goal, self.budget)? {
                Reply::Unsatisfiable(core) => core,
                Reply::Satisfiable(mut state) => {
                    let happens =
                        |at: &usize| state.holds(&system.terms, self.hazards[*at].condition) == Some(true);
                    self.obstacle = some.into_iter().find(happens).unwrap_or(0);
                    return Ok(Err(Some(state)));
                }
                Reply::Unknown => {
                    self.obstacle = some.first().copied().unwrap_or(0);
                    self.has_given_up = true;
                    return Ok(Err(None));
                }
            };
            for lemma in core.into_iter().filter(|lemma| !needed.contains(lemma)).collect::<Vec<_>>() {
                induction.context.assume(&system.terms, lemma);
                needed.push(lemma);
            }
        }
        Ok(Ok(needed))
    }

    /// Checks an argument with a solver that has had no part in finding it.
    fn certify(
        &self,
        system: &mut System,
        argument: Argument,
        technique: &str,
        program: Option<&Program>,
    ) -> Done<Option<Finding>> {
        let is_valid = match program {
            Some(program) => argument.is_valid(
                system,
                &mut External::new(program.clone(), 4 * self.effort.patience),
                self.budget,
            )?,
            None => argument.is_valid(
                system,
                &mut Builtin { most_work: 4 * self.builtin().most_work },
                self.budget,
            )?,
        };
        Ok(is_valid
            .then(|| Finding::Proved(proof(system, &argument, technique, program, self.effort.wants_script))))
    }

    /// The proof from some inductive lemmas, of which those that are needed rule out the hazards.
    fn conclude(
        &self,
        system: &mut System,
        [all, needed]: [&[Term]; 2],
        technique: &str,
        external: Option<&mut External>,
    ) -> Done<Option<Finding>> {
        let program = external.as_ref().map(|external| external.program.clone());
        let mut builtin = self.builtin();
        let solver: &mut dyn Solver = if let Some(external) = external { external } else { &mut builtin };
        let lemmas = support(system, all, needed.to_vec(), solver, self.budget)?;
        self.certify(
            system,
            Argument { lemmas, hazards: &self.hazards, further: Vec::new() },
            technique,
            program.as_ref(),
        )
    }

    /// What follows from a run of the system that ends in a hazard.
    fn suspect(&self, system: &System, labels: Option<Vec<Label>>, last: &mut Valuation) -> Option<Finding> {
        let happening =
            self.hazards.iter().filter(|hazard| last.holds(&system.terms, hazard.condition) == Some(true));
        let hazard = happening.min_by_key(|hazard| hazard.kind == HazardKind::Overflow)?;
        let labels = labels.filter(|_| hazard.kind != HazardKind::Overflow);
        Some(labels.map_or_else(|| Finding::Open(system.hazard_text(hazard), false), Finding::Suspected))
    }
}

pub(crate) fn proof(
    system: &System,
    argument: &Argument,
    technique: &str,
    program: Option<&Program>,
    wants_script: bool,
) -> Proof {
    let mut lemmas = argument.lemmas.clone();
    lemmas.sort_by_key(|&lemma| {
        (system.structure.contains(&lemma), system.terms.as_bound(lemma).is_none(), lemma)
    });
    Proof {
        technique: technique.to_owned(),
        solver: program.map(|program| program.name.to_owned()),
        invariant: lemmas.iter().map(|&lemma| system.wording(lemma)).collect(),
        script: wants_script.then(|| {
            Argument { lemmas, hazards: argument.hazards, further: argument.further.clone() }.script(system)
        }),
    }
}

/// Returns from the function if a technique has a finding.
macro_rules! try_technique {
    ($finding:expr) => {
        if let Some(finding) = $finding? {
            return Ok(Some(finding));
        }
    };
}

impl<'m> Prover<'m> {
    pub fn new(system: System<'m>) -> Prover<'m> {
        Prover {
            system,
            lemmas: Vec::new(),
            has_intervals: false,
            has_equalities: false,
            counting: None,
            traps: Vec::new(),
            hard: Vec::new(),
            samples: Vec::new(),
            guesses: None,
            guessed: 0,
            plain: usize::MAX,
            external: None,
            safe_depth: None,
        }
    }

    /// Keeps those of some candidates that are inductive, as far as the built-in solver shows.
    pub(crate) fn learn(&mut self, candidates: Vec<Term>, budget: &Budget) -> Done {
        let solver = &mut Builtin { most_work: WORK_FOR_A_CANDIDATE };
        self.lemmas = inductive_part(&mut self.system, &self.lemmas, candidates, solver, budget)?;
        Ok(())
    }

    pub(crate) fn find_intervals(&mut self, budget: &Budget) -> Done {
        if !self.has_intervals {
            let mut candidates = intervals::candidates(&mut self.system, budget)?;
            candidates.extend(&self.system.structure);
            self.learn(candidates, budget)?;
            self.has_intervals = true;
        }
        Ok(())
    }

    pub(crate) fn find_equalities(&mut self, budget: &Budget) -> Done {
        if !self.has_equalities {
            let mut known = Induction::new(&self.system, self.lemmas.clone());
            let candidates = equalities::candidates(&mut self.system, &mut known.context, budget)?;
            self.learn(candidates, budget)?;
            self.has_equalities = true;
        }
        Ok(())
    }

    /// How far it has come, for a message at a limit.
    pub fn progress(&self) -> String {
        let System { variables, summands, .. } = &self.system;
        let mut text = format!(
            "{} variables, {} summands, {} lemmas",
            variables.len(),
            summands.len(),
            self.lemmas.len()
        );
        text.extend(self.safe_depth.map(|(_, depth)| format!(", no fault within {depth} steps")));
        let failed = self.external.as_ref().filter(|external| external.failures > 0);
        text.extend(
            failed.map(|external| format!("; {} died or hung, and was ended", external.program.name)),
        );
        text
    }

    fn hazards(&mut self, aim: Aim) -> Vec<Hazard> {
        let System { hazards, terms, observed, .. } = &mut self.system;
        let mut all: Vec<Hazard> = hazards
            .iter()
            .filter(|own| aim == Aim::Goal || own.kind != HazardKind::Violation)
            .cloned()
            .collect();
        let condition = match aim {
            Aim::Goal | Aim::Errors => return all,
            Aim::Truth(position, truth) => terms.within(observed[position], Range::only(truth.into())),
            Aim::Above(position, bound) => {
                terms.within(observed[position], Range { min: Some(i128::from(bound) + 1), max: None })
            }
        };
        all.insert(
            0,
            Hazard {
                condition,
                kind: HazardKind::Violation,
                what: "the marking in question".to_owned(),
                pos: Pos::default(),
            },
        );
        all
    }

    /// Tries every technique once.
    pub fn prove(&mut self, aim: Aim, effort: &Effort, budget: &Budget) -> Done<Finding> {
        let mut attempt =
            Attempt { aim, hazards: self.hazards(aim), effort, budget, obstacle: 0, has_given_up: false };
        if let Some(finding) = self.without_solver(&mut attempt)? {
            return Ok(finding);
        } else if let Some(program) = &effort.solver {
            let mut external =
                self.external.take().unwrap_or_else(|| External::new(program.clone(), effort.patience));
            external.set_patience(effort.patience);
            let finding = self.with_solver(&mut attempt, &mut external);
            attempt.has_given_up = !external.is_broken();
            self.external = Some(external);
            if let Some(finding) = finding? {
                return Ok(finding);
            }
        }
        let obstacle = attempt.hazards.get(attempt.obstacle).map(|hazard| self.system.hazard_text(hazard));
        Ok(Finding::Open(obstacle.unwrap_or_else(|| "a fault".to_owned()), attempt.has_given_up))
    }

    fn without_solver(&mut self, attempt: &mut Attempt) -> Done<Option<Finding>> {
        if self.hard.contains(&attempt.aim) {
            return Ok(None);
        }
        self.find_intervals(attempt.budget)?;
        if !self.has_equalities {
            try_technique!(self.by_plain_lemmas(attempt, "intervals"));
            self.find_equalities(attempt.budget)?;
        }
        try_technique!(self.by_plain_lemmas(attempt, "linear equalities"));
        if attempt.aim == Aim::Goal && self.samples.is_empty() {
            try_technique!(self.walk(attempt));
        }
        try_technique!(self.by_counting(attempt));
        self.hard.extend((!attempt.has_given_up).then_some(attempt.aim));
        Ok(None)
    }

    fn by_plain_lemmas(&mut self, attempt: &mut Attempt, technique: &str) -> Done<Option<Finding>> {
        let lemmas = &self.lemmas[..self.plain.min(self.lemmas.len())];
        let Ok(needed) = attempt.exclude(&mut self.system, lemmas, &mut attempt.builtin())? else {
            return Ok(None);
        };
        attempt.conclude(&mut self.system, [lemmas, &needed], technique, None)
    }

    fn by_counting(&mut self, attempt: &mut Attempt) -> Done<Option<Finding>> {
        let plain = &self.lemmas[..self.plain.min(self.lemmas.len())];
        let counting = match &mut self.counting {
            Some(counting) => counting,
            none => {
                let mut known = Induction::new(&self.system, plain.to_vec());
                none.insert(Counting::of(&mut self.system, &mut known.context, attempt.budget)?)
            }
        };
        // The state equation implies each equation among counters, and its own rows are far shorter.
        let terms = &self.system.terms;
        let is_implied = |&lemma: &Term| {
            let is_equation = terms
                .as_bound(lemma)
                .is_some_and(|(form, range)| range.value().is_some() && !terms.is_variable(form));
            is_equation
                && terms.variables([lemma]).iter().all(|variable| counting.counters.contains(variable))
        };
        let mut facts: Vec<Term> = plain.iter().copied().filter(|lemma| !is_implied(lemma)).collect();
        facts.extend(counting.equations.iter().chain(&self.traps));
        let until = Instant::now() + attempt.effort.patience;
        for _ in (0..MOST_TRAPS).filter(|_| !counting.equations.is_empty()) {
            let state = match attempt.exclude(&mut self.system, &facts, &mut attempt.builtin())? {
                Ok(needed) => {
                    let has_trap = needed.iter().any(|lemma| self.traps.contains(lemma));
                    let technique =
                        if has_trap { "the state equation and traps" } else { "the state equation" };
                    let all = [plain, &counting.equations, &self.traps].concat();
                    return counting.with_counts(&mut self.system, |system| {
                        attempt.conclude(system, [&all, &needed], technique, None)
                    });
                }
                Err(state) => state,
            };
            let Some(trap) = state.and_then(|mut state| counting.trap(&mut self.system, &mut state)) else {
                break;
            };
            facts.push(trap);
            self.traps.push(trap);
            if Instant::now() > until {
                attempt.has_given_up = true;
                break;
            }
        }
        Ok(None)
    }

    /// Gathers the samples.
    fn walk(&mut self, attempt: &Attempt) -> Done<Option<Finding>> {
        let system = &self.system;
        let mut walker = Walker::new(0);
        let mut left = (WALKED_LOOKS
            / (system.summands.len() + system.variables.len() + attempt.hazards.len()).max(1))
        .clamp(16, MOST_WALKED_STEPS);
        let mut samples = FxHashSet::default();
        for length in [8, 16, 32, 64, 128].into_iter().cycle() {
            attempt.budget.check()?;
            let mut run = walker.walk(system, system.initial(), length);
            for end in 0..run.len() {
                let (earlier, [stage, ..]) = run.split_at_mut(end) else {
                    unreachable!("the end is within the run")
                };
                if attempt
                    .hazards
                    .iter()
                    .any(|hazard| stage.state.holds(&system.terms, hazard.condition) == Some(true))
                {
                    let labels = earlier
                        .iter_mut()
                        .map(|own| system.label(&system.summands[own.summand?], &mut own.state));
                    return Ok(attempt.suspect(system, labels.collect(), &mut stage.state));
                }
                samples.extend(
                    system
                        .variables
                        .iter()
                        .map(|own| stage.state.value(&system.terms, own.term))
                        .collect::<Option<State>>(),
                );
            }
            left = left.saturating_sub(run.len());
            if left == 0 {
                break;
            }
        }
        self.samples = samples.into_iter().collect();
        Ok(None)
    }

    fn with_solver(&mut self, attempt: &mut Attempt, solver: &mut External) -> Done<Option<Finding>> {
        if self.plain == usize::MAX {
            self.plain = self.lemmas.len();
            // The solver may confirm what the built-in one could not.
            self.lemmas =
                inductive_part(&mut self.system, &self.lemmas, self.traps.clone(), solver, attempt.budget)?;
        }
        if self.samples.is_empty() {
            try_technique!(self.walk(attempt));
        }
        try_technique!(self.by_lemmas(attempt, "linear equalities", solver));
        try_technique!(self.by_guesses(attempt, 0, solver));
        try_technique!(self.by_unrolling(attempt, SHALLOW, solver));
        try_technique!(self.by_guesses(attempt, 1, solver));
        let candidates =
            horn::candidates(&mut self.system, &self.lemmas, &attempt.conditions(), solver, attempt.budget)?;
        if !candidates.is_empty() {
            self.lemmas = inductive_part(&mut self.system, &self.lemmas, candidates, solver, attempt.budget)?;
            try_technique!(self.by_lemmas(attempt, "property-directed reachability", solver));
        }
        self.by_unrolling(attempt, DEEPEST, solver)
    }

    fn by_lemmas(
        &mut self,
        attempt: &mut Attempt,
        technique: &str,
        solver: &mut External,
    ) -> Done<Option<Finding>> {
        let Ok(needed) = attempt.exclude(&mut self.system, &self.lemmas, solver)? else { return Ok(None) };
        attempt.conclude(&mut self.system, [&self.lemmas, &needed], technique, Some(solver))
    }

    /// The guesses of kind 0 have single premises, and those of kind 1 pairs.
    fn by_guesses(
        &mut self,
        attempt: &mut Attempt,
        kind: usize,
        solver: &mut External,
    ) -> Done<Option<Finding>> {
        if self.guessed != kind {
            return Ok(None);
        }
        let guesses = self.guesses.get_or_insert_with(|| {
            let mut known = Induction::new(&self.system, self.lemmas.clone());
            Guesses::new(
                &mut self.system,
                &mut known.context,
                &self.samples,
                &attempt.conditions(),
                kind == 1,
            )
        });
        // Guesses are the likeliest to succeed, so they get the most time.
        let until = Instant::now() + 3 * attempt.effort.patience;
        let Some(found) = guesses.settle(&mut self.system, &self.lemmas, solver, until, attempt.budget)?
        else {
            return Ok(None);
        };
        let known: FxHashSet<Term> = self.lemmas.iter().copied().collect();
        self.lemmas.extend(found.into_iter().filter(|lemma| !known.contains(lemma)));
        self.guesses = None;
        self.guessed += 1;
        self.by_lemmas(attempt, "Houdini", solver)
    }

    fn by_unrolling(
        &mut self,
        attempt: &mut Attempt,
        deepest: usize,
        solver: &mut External,
    ) -> Done<Option<Finding>> {
        let system = &mut self.system;
        let mut unrolling = Unrolling::new(system, &attempt.conditions());
        let until = Instant::now() + attempt.effort.patience;
        let checked = self.safe_depth.filter(|safe| safe.0 == attempt.aim).map_or(0, |safe| safe.1 + 1);
        for depth in (checked..=deepest).take_while(|_| Instant::now() < until) {
            let base = unrolling.base(system, depth);
            match solver.solve(&system.terms, &base.facts, base.goal, attempt.budget)? {
                Reply::Unknown => break,
                Reply::Unsatisfiable(_) => self.safe_depth = Some((attempt.aim, depth)),
                Reply::Satisfiable(mut solution) => {
                    let run = unrolling.run(system, depth, &mut solution);
                    return Ok(
                        run.and_then(|(labels, mut last)| attempt.suspect(system, Some(labels), &mut last))
                    );
                }
            }
            if depth == 0 || depth > SHALLOW && !depth.is_power_of_two() {
                continue;
            }
            let step = unrolling.induction(system, &self.lemmas, depth);
            if let Reply::Unsatisfiable(core) =
                solver.solve(&system.terms, &step.facts, step.goal, attempt.budget)?
            {
                let used: FxHashSet<Term> =
                    core.iter().filter_map(|fact| unrolling.originals.get(fact)).copied().collect();
                let needed = self.lemmas.iter().copied().filter(|lemma| used.contains(lemma)).collect();
                let lemmas = support(system, &self.lemmas, needed, solver, attempt.budget)?;
                let mut further: Vec<_> = (0..depth).map(|earlier| unrolling.base(system, earlier)).collect();
                further.push(unrolling.induction(system, &lemmas, depth));
                let technique = format!("{depth}-induction");
                return attempt.certify(
                    system,
                    Argument { lemmas, hazards: &[], further },
                    &technique,
                    Some(&solver.program),
                );
            }
        }
        Ok(None)
    }
}
