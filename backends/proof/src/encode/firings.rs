//! Moves joined by the rules of the linear form, and what preferences and priorities leave of them.

use std::rc::Rc;

use pahub_ir::GateRole;
use pahub_linear::{KindId, Member, Rule};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use super::Encoder;
use super::moves::Move;
use crate::setback::Done;
use crate::term::{Mark, Range, Term};
use crate::value::Value;

const MOST_FIRINGS: usize = 1 << 18;

/// The rules among all the components that are known.
#[derive(Default)]
pub struct Rules {
    pub list: Vec<Rule>,
    /// By position: the component.
    pub players: Vec<usize>,
}

/// Moves that make a step together.
pub struct Firing<'m> {
    pub rule: usize,
    /// By role.
    pub moves: Vec<Rc<Move<'m>>>,
    pub guard: Term,
    pub inputs: Vec<Term>,
    pub priority: Term,
    /// Whether the guard holds only where the step can happen. It always holds wherever it can.
    is_exact: bool,
}

impl Firing<'_> {
    pub fn offers(&self, member: Member) -> &[Value] {
        &self.moves[member.role].offers[member.action]
    }
}

type Moves<'m> = FxHashMap<(usize, KindId), Vec<Rc<Move<'m>>>>;

struct Join<'a, 'm> {
    rules: &'a Rules,
    moves: &'a Moves<'m>,
    mark: Mark,
    /// The moves in the roles so far, each with its position.
    chosen: Vec<(u32, Rc<Move<'m>>)>,
    found: Vec<Firing<'m>>,
}

impl<'m> Encoder<'m> {
    /// The steps that some moves can make, less those that a preferred move shuts out.
    pub(super) fn firings(&mut self, all: Vec<Move<'m>>) -> Done<Vec<Firing<'m>>> {
        let mut moves = Moves::default();
        all.into_iter()
            .for_each(|own| moves.entry((own.component, own.kind)).or_default().push(Rc::new(own)));
        let rules = self.rules.clone();
        let mut join = Join {
            rules: &rules,
            moves: &moves,
            mark: self.data.context.mark(),
            chosen: Vec::new(),
            found: Vec::new(),
        };
        (0..rules.list.len()).try_for_each(|rule| self.join(rule, &mut join))?;
        let mut firings = join.found;
        let mut rivals = FxHashMap::<u32, Vec<(Term, bool)>>::default();
        for firing in &firings {
            for &preference in firing.moves.iter().flat_map(|own| &own.way.preferred) {
                let enabled = self.enabled(firing);
                rivals.entry(preference).or_default().push(enabled);
            }
        }
        for firing in &mut firings {
            let yields = firing.moves.iter().flat_map(|own| &own.way.yields);
            for &(enabled, is_exact) in yields.filter_map(|preference| rivals.get(preference)).flatten() {
                let is_free = self.data.terms.not(enabled);
                firing.guard = self.data.terms.all(&[firing.guard, is_free]);
                firing.is_exact &= is_exact;
                self.is_exact &= is_exact;
            }
        }
        Ok(firings)
    }

    /// Gives the next role of a rule to each move that fits.
    fn join(&mut self, number: usize, join: &mut Join<'_, 'm>) -> Done {
        let Join { rules, moves, .. } = *join;
        let rule = &rules.list[number];
        let role = join.chosen.len();
        let Some(wanted) = rule.roles.get(role) else { return self.close(number, join) };
        let twin = join.chosen.last().map(|earlier| earlier.0).filter(|_| wanted.is_twin);
        for &position in &wanted.players {
            if Some(position) < twin || join.chosen.iter().any(|earlier| earlier.0 == position) {
                continue;
            }
            for own in moves.get(&(rules.players[position as usize], wanted.kind)).into_iter().flatten() {
                self.data.tick()?;
                join.chosen.push((position, own.clone()));
                let mut conditions = vec![own.guard];
                // Each action of the role must agree with the first member that has been chosen, be that its own.
                for action in &rule.actions {
                    let chosen = || action.members.iter().filter(|member| member.role <= role);
                    let first = chosen().min_by_key(|member| member.role);
                    for (member, first) in
                        chosen().filter(|member| member.role == role).filter_map(|it| Some(it).zip(first))
                    {
                        conditions.push(self.agree(&join.chosen, [*member, *first]));
                    }
                }
                let fits = self.data.terms.all(&conditions);
                self.under(fits, |this| deeper(|| this.join(number, join)))?;
                join.chosen.pop();
            }
        }
        Ok(())
    }

    fn agree(&mut self, chosen: &[(u32, Rc<Move>)], members: [Member; 2]) -> Term {
        let [left, right] =
            members.map(|member| Value::of_parts(chosen[member.role].1.offers[member.action].clone()));
        left.equal(&mut self.data.terms, &right)
    }

    fn close(&mut self, number: usize, join: &mut Join<'_, 'm>) -> Done {
        let rule = &join.rules.list[number];
        let mut conditions = self.data.context.facts_since(join.mark).to_vec();
        for group in &rule.apart {
            let equal: Vec<Term> =
                group.iter().map(|&member| self.agree(&join.chosen, [member, group[0]])).collect();
            let all_equal = self.data.terms.all(&equal);
            conditions.push(self.data.terms.not(all_equal));
        }
        // The environment knows the public names, and learns no other, since no label may show one.
        let model = self.data.model;
        for (_, action) in
            rule.visible().filter(|(_, it)| matches!(model[it.gate].role, GateRole::Channel { .. }))
        {
            let channel = join.chosen[action.members[0].role].1.offers[action.members[0].action][0].number();
            conditions.push(
                self.data.terms.within(channel, Range::between(0, model.public_names.len() as i128 - 1)),
            );
        }
        let moves: Vec<Rc<Move>> = join.chosen.iter().map(|chosen| chosen.1.clone()).collect();
        let guard = self.data.terms.all(&conditions);
        if join.found.len() >= MOST_FIRINGS {
            return self.data.refuse("a model whose linear process is so large");
        } else if guard != Term::FALSE {
            join.found.push(Firing {
                rule: number,
                guard,
                inputs: moves.iter().flat_map(|own| &own.way.inputs).copied().collect(),
                priority: self
                    .data
                    .terms
                    .sum(&moves.iter().map(|own| (own.priority, 1)).collect::<Vec<_>>(), 0),
                is_exact: true,
                moves,
            });
        }
        Ok(())
    }

    /// A condition on the state under which a firing can happen, and whether it holds wherever the firing can.
    pub(super) fn enabled(&mut self, firing: &Firing) -> (Term, bool) {
        if !firing.is_exact || self.has_narrowed_choice && !firing.inputs.is_empty() {
            return (Term::FALSE, false);
        }
        self.data.terms.solvable(&mut self.data.context, firing.guard, &firing.inputs)
    }

    /// A condition that holds wherever none of some firings can happen.
    pub(super) fn none_enabled<'a>(
        &mut self,
        firings: impl IntoIterator<Item = (&'a Firing<'m>, Term)>,
    ) -> (Term, bool)
    where
        'm: 'a,
    {
        let mut is_exact = true;
        let mut each = Vec::new();
        for (firing, proviso) in firings.into_iter().filter(|(_, proviso)| *proviso != Term::FALSE) {
            let (enabled, is_own_exact) = self.enabled(firing);
            is_exact &= is_own_exact;
            each.push(self.data.terms.all(&[enabled, proviso]));
        }
        let some = self.data.terms.any(&each);
        (self.data.terms.not(some), is_exact)
    }

    /// For each firing, the condition that none of a higher priority can happen.
    pub(super) fn urgencies(&mut self, firings: &[Firing<'m>]) -> Vec<Term> {
        let mut known = FxHashMap::default();
        let of_firing = |own: &Firing| {
            *known.entry(own.priority).or_insert_with(|| {
                let is_higher =
                    firings.iter().map(|other| (other, self.data.terms.less(own.priority, other.priority)));
                let rivals: Vec<_> = is_higher.collect();
                let (none, is_exact) = self.none_enabled(rivals);
                self.is_exact &= is_exact;
                none
            })
        };
        firings.iter().map(of_firing).collect()
    }
}
