//! `check`, for deadlocks, assertions and the properties that one finite run can settle.

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use pahub_base::{Limit, Stop};
use pahub_check::{Monitor, Safety};
use pahub_distributed::{Done, Event, Goal, Mesh, Search, Trail, Trouble};
use pahub_engine::{Network, Preserved};
use pahub_explore::{Finding, Wanted};
use pahub_ir::Model;
use pahub_lts::Relabelling;

use super::{Run, Searches, portable, tell};
use crate::load::Subject;
use crate::property::{Check, Report};
use crate::safety::{self, Strategy};
use crate::session::{Failure, Outcome, Session};

type Found = Option<(Event, Trail)>;

struct Question<'a> {
    name: &'a str,
    /// With whatever the property declares.
    model: &'a Model,
    safety: Safety,
    sees_labels: bool,
    /// The model once more, if it must also evaluate conditions on its variables.
    observing: Option<Subject>,
}

impl Question<'_> {
    fn network<'s>(&'s self, plain: &'s Network) -> &'s Network {
        if let Some(Subject::Model(network, _)) = &self.observing { network } else { plain }
    }

    fn answer(
        &self,
        mesh: &mut Mesh,
        searches: &mut Searches,
        model: (&Network, &Relabelling),
    ) -> Done<Found> {
        let watched = self.safety.watch(mesh.budget, |monitor: &mut dyn Monitor| {
            let model = (self.network(model.0), model.1);
            let goal = Goal::Find(Wanted::default());
            let mut search = Search::new(mesh, model, Some(&mut *monitor), goal, None)?;
            search.needs_all_labels = self.sees_labels;
            searches.run(mesh, &mut search)
        });
        watched.map_err(|failure| match failure {
            pahub_check::Failure::Stop(stop) => stop.into(),
            pahub_check::Failure::Property(fault, _) => {
                Trouble::Error(format!("{}: {}", self.name, fault.message))
            }
        })?
    }
}

/// As on one machine, a trail in the reduced graph is followed by a bounded search for a shorter one among all.
fn hunt(
    mesh: &mut Mesh,
    searches: &mut Searches,
    model: (&Network, &Relabelling),
    (wanted, strategy): (Wanted, &Strategy),
) -> Done<Found> {
    let preserved = Some(Preserved::Runs).filter(|_| !strategy.no_partial_order);
    let mut search = Search::new(mesh, model, None, Goal::Find(wanted), preserved)?;
    let found = searches.run(mesh, &mut search)?;
    let has_reduced = search.has_reduced;
    let states = search.counts.states;
    if has_reduced && found.is_some() {
        drop(search);
        let mut search = Search::new(mesh, model, None, Goal::Find(wanted), None)?;
        // One machine stops within a level, and these workers at its end.
        let bound = strategy.states_for_shortest(2 * states, None);
        search.most_states = bound.map(|bound| bound.min(mesh.budget.max_states.unwrap_or(u64::MAX)));
        if let shortest @ Some(_) = searches.run(mesh, &mut search)? {
            return Ok(shortest);
        }
    }
    if has_reduced && mesh.me == 0 {
        safety::note_reduction(searches.session, found.is_some());
    }
    Ok(found)
}

impl Run<'_> {
    pub fn is_first(&self) -> bool {
        self.roster.is_first()
    }

    fn unsafe_property(&self, name: &str) -> Failure {
        let error = self.refusal(&format!("checking `{name}`, which is no safety property,"));
        error.with_note("`--deadlock`, `--assertions` and `--ltl NAME` name single checks").into()
    }

    pub fn check(
        &self,
        session: &Session,
        subject: &Subject,
        (wanted, strategy): (Wanted, &Strategy),
        checks: &[Check],
    ) -> Outcome<Vec<Report>> {
        let Subject::Model(network, relabelling) = subject else {
            return Err(self.refusal("checking an LTS file").into());
        };
        let mut questions = Vec::new();
        for check @ Check { name, model, .. } in checks {
            if check.follows_names_of(network.model()) {
                return Err(self
                    .refusal(&format!("checking `{name}`, which follows names from step to step,"))
                    .into());
            }
            let safety = check.safety().ok_or_else(|| self.unsafe_property(name))?;
            questions.push(Question {
                name,
                model,
                safety,
                sees_labels: check.sees_labels(),
                observing: check.observing(session, subject)?,
            });
        }
        let properties: Vec<_> =
            checks.iter().map(|check| (portable(&check.model), &check.property)).collect();
        let task = (portable(network.model()), relabelling, wanted, strategy, properties);
        let answers = Mutex::new(Vec::new());
        let model = (&**network, relabelling);
        let ending = self.on_workers(session, &task, |mesh, searches| {
            let mut ending = Ok(());
            for question in [None].into_iter().chain(questions.iter().map(Some)) {
                let found = match question {
                    None if !wanted.deadlocks && !wanted.failures => None,
                    None => hunt(mesh, searches, model, (wanted, strategy))?,
                    Some(question) => match question.answer(mesh, searches, model) {
                        // All workers learn of this at once, and a later check may still find a violation.
                        Err(trouble @ Trouble::Limit(Limit::Labels, _)) => {
                            ending = Err(trouble);
                            continue;
                        }
                        found => found?,
                    },
                };
                let is_error = found.as_ref().is_some_and(|(event, _)| *event > Event::Failure);
                if mesh.me % mesh.threads == 0 {
                    answers.lock().expect("no thread panics with the lock").push((question, found));
                }
                if is_error {
                    break;
                }
            }
            let mut networks = questions.iter().map(|question| question.network(network)).chain([&**network]);
            if mesh.sum(networks.any(Network::has_met_failure).into())? > 0 {
                session.has_met_failure.store(true, Ordering::Relaxed);
            }
            ending
        });
        let observing = questions.iter().flat_map(|question| &question.observing);
        observing.chain([subject]).for_each(|searched| searched.note_omissions(session));
        let answers = answers.into_inner().expect("no thread panics with the lock");
        let mut reports = Vec::new();
        let answers =
            answers.into_iter().filter(|_| matches!(ending, Ok(()) | Err(Failure::Inconclusive(..))));
        for (question, found) in answers {
            reports.extend(self.reports(session, model, wanted, question, found)?);
        }
        match ending {
            Err(Failure::Inconclusive(limit, _)) if reports.iter().any(|report| !report.holds) => {
                session.tell(&format!("the remaining checks are inconclusive: {}\n", Stop::Limit(limit)));
                Ok(reports)
            }
            Ok(()) => {
                checks.iter().try_for_each(|check| check.warn_of_patterns(session, subject, None, false))?;
                Ok(reports)
            }
            Err(failure) => Err(failure),
        }
    }

    fn reports(
        &self,
        session: &Session,
        (network, relabelling): (&Network, &Relabelling),
        wanted: Wanted,
        question: Option<&Question>,
        found: Found,
    ) -> Outcome<Vec<Report>> {
        let network = question.map_or(network, |question| question.network(network));
        let story = found.as_ref().map(|(event, trail)| move || tell(network, relabelling, event, trail));
        Ok(match (found.as_ref().map(|(event, _)| event).zip(story), question) {
            (Some((Event::Branches, _)), Some(question)) => return Err(self.unsafe_property(question.name)),
            (Some((event @ Event::PropertyFault(..), story)), Some(question)) => {
                return Err(self.fault(session, question.model, event, story));
            }
            (Some((event @ Event::ModelFault(..), story)), _) => {
                return Err(self.fault(session, network.model(), event, story));
            }
            (found, None) => {
                let finding = |event: &Event| {
                    if *event == Event::Deadlock { Finding::Deadlock } else { Finding::Failure }
                };
                let found = found.map(|(event, story)| story().map(|story| (finding(event), story)));
                safety::reports(wanted, found.transpose()?)
            }
            (found, Some(Question { name, safety, .. })) => {
                let name = name.to_string();
                let holds = found.is_some() == safety.seeks_witness;
                vec![Report {
                    name,
                    holds,
                    story: found.map(|(_, story)| story()).transpose()?,
                    stops: false,
                }]
            }
        })
    }
}
