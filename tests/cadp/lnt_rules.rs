//! LNT's statements, by the rules of its reference manual: only an action is a step, and all else happens on the way to one.

use pahub_lnt::ast::{
    Assertion, Call, Expr, ExprKind, LoopHeader, Mode, Passing, Routine, Statement, StatementKind as S,
};
use pahub_lts::Lts;
use pahub_source::{Ident, Sources};

use super::lnt_data::{Evaluated, Rules, event, name_of, parts, type_of};
use super::{Action, At, Store, Value, explore, internal};
use crate::common::{Census, note};

/// What remains to be done.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term<'t> {
    Null,
    Stop,
    Statement(At<'t, Statement>),
    Then(Box<[Term<'t>; 2]>),
    /// The next round of a loop, or what follows the body in this round.
    Round(At<'t, Statement>),
    RestOfRound(At<'t, Statement>),
    /// A loop, `hide`, `disrupt` or `trap`, with what remains of its body.
    Inside(At<'t, Statement>, Box<Term<'t>>),
    Par(At<'t, Statement>, Vec<Term<'t>>),
    /// A routine with its own store, and for each result the parameter and the caller's variable.
    Called(Box<Term<'t>>, Store, Vec<[String; 2]>),
}

#[derive(Clone)]
pub enum Ending {
    Normally,
    Breaks(Option<String>),
    Returns(Option<Value>),
    Raises(String),
}

pub enum Move<'t> {
    Acts(Action, Term<'t>, Store),
    Ends(Ending, Store),
}

pub fn interpret(sources: &mut Sources, text: &str, census: &Census) -> Option<Lts> {
    let file = sources.add("m.lnt", text);
    let module =
        &pahub_lnt::parse(sources, file).unwrap_or_else(|error| panic!("{}", error.render(sources, false)));
    let rules = Rules { module, census };
    let main = rules.routine(&Ident::generated("MAIN")).unwrap();
    explore((start(&main.body), Store::default()), |(term, store)| {
        let step = |found| match found {
            Move::Acts(action, next, store) => (action, (next, store)),
            Move::Ends(Ending::Normally, _) => {
                (("exit".to_owned(), Vec::new()), (Term::Stop, Store::default()))
            }
            Move::Ends(..) => panic!("the generator lets nothing leave MAIN:\n{text}"),
        };
        rules.moves(term, store).into_iter().map(step).collect()
    })
}

fn start(statement: &Statement) -> Term<'_> {
    Term::Statement(At(statement))
}

fn then<'t>(first: Term<'t>, second: Term<'t>) -> Term<'t> {
    if first == Term::Null { second } else { Term::Then([first, second].into()) }
}

impl<'t> Rules<'t> {
    pub fn moves(&self, term: &Term<'t>, store: &Store) -> Vec<Move<'t>> {
        let raised = |exception| vec![Move::Ends(Ending::Raises(exception), store.clone())];
        match term {
            Term::Null => vec![Move::Ends(Ending::Normally, store.clone())],
            Term::Stop => Vec::new(),
            Term::Statement(At(statement)) => self.first_moves(statement, store).unwrap_or_else(raised),
            Term::Then(parts) => self.continued(
                &parts[0],
                store,
                |next| then(next, parts[1].clone()),
                |ending, store| matches!(ending, Ending::Normally).then(|| self.moves(&parts[1], store)),
            ),
            Term::Round(whole) | Term::RestOfRound(whole) => {
                let next = self.in_loop(whole.0, matches!(term, Term::Round(_)), store);
                next.map_or_else(raised, |next| self.moves(&next, store))
            }
            Term::Inside(whole, body) => self.inside(whole.0, body, store),
            Term::Par(whole, branches) => self.in_parallel(whole.0, branches, store),
            Term::Called(body, own, results) => {
                let back = |found| match found {
                    // A call in tail position leaves nothing to come back to.
                    Move::Acts(action, next @ Term::Called(..), _)
                        if results.is_empty() && is_closed(&next) =>
                    {
                        Move::Acts(action, next, store.clone())
                    }
                    Move::Acts(action, next, own) => {
                        Move::Acts(action, Term::Called(next.into(), own, results.clone()), store.clone())
                    }
                    Move::Ends(Ending::Normally | Ending::Returns(None), own) => {
                        let give = |store: Store, [formal, actual]: &[String; 2]| {
                            store.with(actual, own.values[formal].clone())
                        };
                        Move::Ends(Ending::Normally, results.iter().fold(store.clone(), give))
                    }
                    Move::Ends(ending, _) => Move::Ends(ending, store.clone()),
                };
                self.moves(body, own).into_iter().map(back).collect()
            }
        }
    }

    /// The moves of a part, with what remains put back in its place, and with the moves after the endings that are handled.
    fn continued(
        &self,
        part: &Term<'t>,
        store: &Store,
        put_back: impl Fn(Term<'t>) -> Term<'t>,
        handle: impl Fn(&Ending, &Store) -> Option<Vec<Move<'t>>>,
    ) -> Vec<Move<'t>> {
        let each = |found| match found {
            Move::Acts(action, next, store) => vec![Move::Acts(action, put_back(next), store)],
            Move::Ends(ending, store) => {
                handle(&ending, &store).unwrap_or_else(|| vec![Move::Ends(ending, store)])
            }
        };
        self.moves(part, store).into_iter().flat_map(each).collect()
    }

    fn in_loop(&self, whole: &'t Statement, is_start: bool, store: &Store) -> Evaluated<Term<'t>> {
        let S::Loop { header, body, .. } = &whole.kind else { unreachable!() };
        Ok(match (&**header, is_start) {
            (LoopHeader::While(test) | LoopHeader::For { until: false, condition: test, .. }, true)
                if !self.holds(test, store)? =>
            {
                Term::Null
            }
            (_, true) => then(start(body), Term::RestOfRound(At(whole))),
            (LoopHeader::For { until: true, condition, .. }, false) if self.holds(condition, store)? => {
                Term::Null
            }
            (LoopHeader::For { step, .. }, false) => then(start(step), Term::Round(At(whole))),
            (_, false) => Term::Round(At(whole)),
        })
    }

    fn inside(&self, whole: &'t Statement, body: &Term<'t>, store: &Store) -> Vec<Move<'t>> {
        let handle = |ending: &Ending, store: &Store| match (&whole.kind, ending) {
            (S::Loop { label, .. }, Ending::Breaks(name))
                if name.is_none() || label.as_ref().map(|it| &it.text) == name.as_ref() =>
            {
                Some(self.moves(&Term::Null, store))
            }
            (S::Trap(handlers, _), Ending::Raises(exception)) => {
                let handler = handlers.iter().find(|handler| handler.event.name.text == *exception)?;
                Some(self.moves(&start(&handler.body), store))
            }
            _ => None,
        };
        let mut moves = self.continued(body, store, |next| Term::Inside(At(whole), next.into()), handle);
        match &whole.kind {
            S::Disrupt(_, other) => moves.extend(self.moves(&start(other), store)),
            S::Hide(gates, _) => {
                for found in &mut moves {
                    if let Move::Acts(action, ..) = found
                        && gates.iter().any(|gate| gate.name.text == action.0)
                    {
                        *action = internal();
                    }
                }
            }
            _ => {}
        }
        moves
    }

    /// No branch reads what another writes, so they may take their turns on one store.
    fn in_parallel(&self, whole: &'t Statement, terms: &[Term<'t>], store: &Store) -> Vec<Move<'t>> {
        let S::Par { gates, branches } = &whole.kind else { unreachable!() };
        let waits = |branch: usize, gate: &str| {
            gates.iter().chain(&branches[branch].0).any(|it| store.gate(&it.text) == gate)
        };
        let mut moves = Vec::new();
        for leader in 0..terms.len() {
            for found in self.moves(&terms[leader], store) {
                let action = if let Move::Acts(action, ..) = &found { Some(action.clone()) } else { None };
                let takes_part = |&branch: &usize| {
                    action.as_ref().is_none_or(|(gate, _)| {
                        branch == leader || waits(leader, gate) && waits(branch, gate)
                    })
                };
                let joined = |mut terms: Vec<Term<'t>>, branch: usize, found| match found {
                    Move::Acts(own, next, store) if Some(&own) == action.as_ref() => {
                        terms[branch] = next;
                        Some((terms, store))
                    }
                    Move::Ends(Ending::Normally, store) if action.is_none() => Some((terms, store)),
                    _ => None,
                };
                let mut team = (0..terms.len()).filter(takes_part);
                let mut ways: Vec<_> = joined(terms.to_vec(), leader, found)
                    .filter(|_| team.next() == Some(leader))
                    .into_iter()
                    .collect();
                for branch in team {
                    for (so_far, store) in std::mem::take(&mut ways) {
                        let own = self.moves(&terms[branch], &store).into_iter();
                        ways.extend(own.filter_map(|found| joined(so_far.clone(), branch, found)));
                    }
                }
                moves.extend(ways.into_iter().map(|(terms, store)| match &action {
                    Some(action) => Move::Acts(action.clone(), Term::Par(At(whole), terms), store),
                    None => Move::Ends(Ending::Normally, store),
                }));
            }
        }
        moves
    }

    fn first_moves(&self, statement: &'t Statement, store: &Store) -> Evaluated<Vec<Move<'t>>> {
        note!(self.census, &statement.kind;
            S::Null, S::Stop, S::Sequence(_), S::Assign(..), S::AssignAny { .. }, S::Call(_, None), S::Call(_, Some(_)),
            S::Return(None), S::Return(Some(_)), S::Var(..), S::If { only: false, .. }, S::If { only: true, .. },
            S::Case { .. }, S::Loop { .. }, S::Break(None), S::Break(Some(_)), S::Alt(_), S::Par { .. }, S::Hide(..),
            S::Disrupt(..), S::Raise(_), S::Trap(..), S::Assert(_), S::Use(_), S::Access(_));
        let ends = |ending| Ok(vec![Move::Ends(ending, store.clone())]);
        let inside = |body| Term::Inside(At(statement), Box::new(body));
        let next = match &statement.kind {
            S::Null | S::Use(_) | S::Access(_) => Term::Null,
            S::Stop => Term::Stop,
            S::Sequence(parts) => {
                parts.iter().rev().map(start).reduce(|rest, first| then(first, rest)).unwrap()
            }
            S::Assign(target, value) => {
                return Ok(self.moves(&Term::Null, &self.assigned(target, value, store)?));
            }
            S::AssignAny { variable, of, condition } => {
                let stores = self.domain(&of.text).into_iter().map(|value| store.with(&variable.text, value));
                let stores = stores.filter(|store| self.passes(condition, store));
                return Ok(stores.map(|store| Move::Ends(Ending::Normally, store)).collect());
            }
            S::Call(call, condition) => match self.routine(&call.name) {
                Some(routine) => self.entry(routine, call, store)?,
                None => return self.communicate(call, condition, store),
            },
            S::Return(value) => {
                return ends(Ending::Returns(value.as_ref().map(|it| self.value(it, store)).transpose()?));
            }
            S::Var(_, body) => start(body),
            S::If { only, branches, otherwise } => {
                for (condition, body) in branches {
                    if self.holds(condition, store)? {
                        return Ok(self.moves(&start(body), store));
                    }
                }
                otherwise.as_deref().map_or(if *only { Term::Stop } else { Term::Null }, start)
            }
            S::Case { values, clauses, .. } => {
                let values = values.iter().map(|it| self.value(it, store)).collect::<Evaluated<Vec<_>>>()?;
                let mut rows =
                    clauses.iter().flat_map(|clause| clause.rows.iter().map(|row| (row, &clause.body)));
                let chosen = rows.find_map(|((patterns, condition), body)| {
                    let mut pairs = patterns.iter().zip(&values);
                    let store = pairs
                        .try_fold(store.clone(), |store, (it, value)| self.matching(it, value, &store))?;
                    self.passes(condition, &store).then(|| self.moves(&start(body), &store))
                });
                return Ok(chosen.expect("the last clause matches anything"));
            }
            S::Loop { header, .. } => {
                note!(self.census, &**header;
                    LoopHeader::Forever, LoopHeader::While(_), LoopHeader::For { until: false, .. }, LoopHeader::For { until: true, .. });
                let first = if let LoopHeader::For { start: first, .. } = &**header {
                    start(first)
                } else {
                    Term::Null
                };
                then(first, inside(Term::Round(At(statement))))
            }
            S::Break(label) => return ends(Ending::Breaks(label.as_ref().map(|label| label.text.clone()))),
            S::Alt(branches) => {
                return Ok(branches.iter().flat_map(|it| self.moves(&start(it), store)).collect());
            }
            S::Par { branches, .. } => {
                Term::Par(At(statement), branches.iter().map(|(_, body)| start(body)).collect())
            }
            S::Hide(_, body) | S::Disrupt(body, _) | S::Trap(_, body) => inside(start(body)),
            S::Raise(call) => return Err(store.gate(&call.name.text)),
            S::Assert(assertion) => self.require(assertion, store).map(|()| Term::Null)?,
        };
        Ok(self.moves(&next, store))
    }

    /// A `where`, in which the generator raises nothing.
    fn passes(&self, condition: &Option<Expr>, store: &Store) -> bool {
        condition.iter().all(|condition| self.holds(condition, store).unwrap())
    }

    fn require(&self, Assertion { condition, raises }: &Assertion, store: &Store) -> Evaluated<()> {
        if self.holds(condition, store)? {
            Ok(())
        } else {
            Err(store.gate(&raises.as_ref().unwrap().name.text))
        }
    }

    fn assigned(&self, target: &Expr, value: &Expr, store: &Store) -> Evaluated<Store> {
        let value = self.value(value, store)?;
        let ExprKind::Index(array, index) = &target.kind else {
            return Ok(store.with(name_of(target), value));
        };
        let mut whole = self.value(array, store)?;
        parts(&mut whole)[self.value(index, store)?.number() as usize] = value;
        Ok(store.with(name_of(array), whole))
    }

    fn communicate(&self, call: &Call, condition: &Option<Expr>, store: &Store) -> Evaluated<Vec<Move<'t>>> {
        let mut ways = vec![(Vec::new(), store.clone())];
        for offer in &call.arguments {
            let values = match (offer.passing, &offer.value.kind) {
                (Passing::Value, _) => vec![self.value(&offer.value, store)?],
                (_, ExprKind::Any(Some(ty))) => self.domain(&ty.text),
                (_, ExprKind::Call(_)) => self.domain("BOX"),
                _ => self.domain(type_of(name_of(&offer.value))),
            };
            for (row, store) in std::mem::take(&mut ways) {
                for value in &values {
                    let sent = (offer.passing == Passing::Value).then(|| store.clone());
                    let store = sent.or_else(|| self.matching(&offer.value, value, &store));
                    ways.extend(store.map(|store| ([&row[..], std::slice::from_ref(value)].concat(), store)));
                }
            }
        }
        ways.retain(|(_, store)| self.passes(condition, store));
        let gate = if call.name.text == "i" { "i".to_owned() } else { store.gate(&call.name.text) };
        Ok(ways
            .into_iter()
            .map(|(values, store)| Move::Acts((gate.clone(), values), Term::Null, store))
            .collect())
    }

    pub fn entry(&self, routine: &'t Routine, call: &Call, store: &Store) -> Evaluated<Term<'t>> {
        let mut own = Store::default();
        for (place, formal) in routine.events.iter().enumerate() {
            own.gates.insert(formal.name.text.clone(), store.gate(event(call, place)));
        }
        let mut results = Vec::new();
        for (place, (mode, formal)) in routine.parameters.iter().enumerate() {
            note!(self.census, mode; Mode::In, Mode::InVar, Mode::Out, Mode::OutVar, Mode::InOut);
            let named = call
                .arguments
                .iter()
                .find(|it| it.label.as_ref().is_some_and(|it| it.text == formal.name.text));
            let actual = &named.unwrap_or(&call.arguments[place]).value;
            if mode.is_input() {
                own = own.with(&formal.name.text, self.value(actual, store)?);
            }
            if mode.is_output() {
                results.push([formal.name.text.clone(), name_of(actual).to_owned()]);
            }
        }
        routine.requires.iter().try_for_each(|assertion| self.require(assertion, &own))?;
        Ok(Term::Called(start(&routine.body).into(), own, results))
    }
}

fn is_closed(term: &Term) -> bool {
    matches!(term, Term::Called(_, _, results) if results.is_empty())
}
