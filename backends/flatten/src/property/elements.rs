//! Patterns for one action of a sequence, which the target shows as a list of actions.
//!
//! mCRL2's logic can ask whether a list has an element. MCL sees the list as a string, in which it can look for a text
//! but from which it cannot read a number. So there the values that matter are tried one by one.

use pahub_data::cardinality;
use pahub_ir::{Expr, ExprKind, IntType, Op, Pos, Process, Type, VarId};

use super::quantifiers::{MOST_CONSTANTS, is_signed};
use super::{Converted, Converter, Pattern, Plain};
use crate::constants::{folded, truth};
use crate::expressions::{Values, substitute, substitute_all};
use crate::{Refusal, construct};

/// A checker tries each value of a quantifier in MCL, in each state.
const MOST_QUANTIFIED: u64 = 1 << 16;

/// An action in a list.
#[derive(Clone)]
pub struct Element {
    /// The type of the list's elements, and the position of the action's constructor there.
    pub ty: Type,
    pub constructor: usize,
    /// Its first values. The others may be anything.
    pub values: Vec<Expr>,
    /// The variables among those values that the formula has yet to choose.
    open: Vec<VarId>,
}

impl Converter<'_> {
    /// Takes a pattern whose one action is a constructor of the listed type. `values` are the formula's variables.
    pub(super) fn in_a_list(&mut self, pattern: Pattern, values: &Values) -> Pattern {
        let (Some(data), Some(gate)) = (self.map.actions, self.several()) else { return pattern };
        let Pattern { mut actions, mut variables, guard, .. } = pattern;
        let (position, mut offers) = actions.remove(0);
        self.narrow(&self.model[data].constructors[position.index()].name.clone(), &offers, &variables);
        let ty = Type::Data(data);
        let list = self.model.new_variable("step", Type::List(ty.clone().into()));
        let actions = vec![(gate, vec![self.model.read(list)])];
        if self.has_types {
            let member = [construct(position.index(), offers, &ty), self.model.read(list)];
            let bounds = variables.iter().map(|&variable| self.bounds(variable));
            let guard = Expr::all(bounds.chain([Expr::test(Op::Member, member), guard]));
            return Pattern { actions, variables: [vec![list], variables].concat(), guard, element: None };
        }
        let exported = values.iter().filter(|(variable, _)| self.exported.contains(variable));
        let read: Vec<VarId> =
            exported.map(|(_, it)| it).chain([&guard]).flat_map(Expr::free_variables).collect();
        while let Some(&Expr { kind: ExprKind::Var(last), .. }) = offers.last()
            && variables.contains(&last)
            && !read.contains(&last)
        {
            offers.pop();
            variables.retain(|&variable| variable != last);
        }
        let element = Element { ty, constructor: position.index(), values: offers, open: variables };
        Pattern { actions, variables: vec![list], guard, element: Some(element.into()) }
    }

    /// The translation has widened the numbers of an action. The variables for them get the source's bounds back.
    fn narrow(&mut self, gate: &str, offers: &[Expr], variables: &[VarId]) {
        let mut alike = Vec::new();
        self.source.walk(|term| {
            if let Process::Act(act) = term {
                let actions = act.actions.iter().filter(|action| action.offers.len() == offers.len());
                alike.extend(actions.filter(|action| self.source[action.gate].name == gate).cloned());
            }
        });
        for (index, offer) in offers.iter().enumerate() {
            let (&ExprKind::Var(variable), Type::Int(wide)) = (&offer.kind, &offer.ty) else { continue };
            let ranges = alike.iter().map(|action| match &action.offers[index].ty {
                Type::Int(range) => range.min.zip(range.max),
                _ => None,
            });
            let hull = ranges.reduce(|a, b| a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)))).flatten();
            if let Some((min, max)) = hull.filter(|_| variables.contains(&variable)) {
                let signed = is_signed(&offer.ty);
                let narrow = IntType { min: Some(min), max: Some(max), signed, ..IntType::clone(wide) };
                self.model[variable].ty = Type::Int(narrow.into());
            }
        }
    }

    fn require_few(&self, variables: &[VarId], most: u64, pos: Pos) -> Converted<()> {
        let count = variables.iter().try_fold(1u64, |count, &variable| {
            count.checked_mul(cardinality(&self.model, &self.model[variable].ty)?)
        });
        match count {
            Some(count) if count <= most => Ok(()),
            _ => Err(too_many_values(pos)),
        }
    }

    /// The same labels as patterns that leave no value of an element open.
    pub(super) fn written_out(&mut self, mut pattern: Pattern, pos: Pos) -> Converted<Vec<Pattern>> {
        let open = take_open(&mut pattern);
        self.require_few(&open, MOST_CONSTANTS, pos)?;
        let mut patterns = vec![pattern];
        for variable in open {
            let constants = self.all_values(&self.model[variable].ty).ok_or_else(|| too_many_values(pos))?;
            for pattern in std::mem::take(&mut patterns) {
                for constant in &constants {
                    patterns.extend(
                        self.with_values(&pattern, &Values::from_iter([(variable, constant.clone())])),
                    );
                }
            }
        }
        Ok(patterns)
    }

    /// None if the guard rules them out.
    fn with_values(&mut self, pattern: &Pattern, values: &Values) -> Option<Pattern> {
        let guard = folded(substitute(&mut self.model, &pattern.guard, values));
        let mut element = pattern.element.clone()?;
        element.values = substitute_all(&mut self.model, &element.values, values);
        (truth(&guard) != Some(false)).then(|| Pattern { guard, element: Some(element), ..pattern.clone() })
    }

    /// Some step of the pattern leads to a state that satisfies `then`, which reads the pattern's variables.
    pub(super) fn binding_step(&mut self, mut pattern: Pattern, then: Plain, pos: Pos) -> Converted {
        let open = take_open(&mut pattern);
        self.require_few(&open, MOST_QUANTIFIED, pos)?;
        let step = Plain::Binding(false, pattern, then.into());
        if open.is_empty() {
            return Ok(step);
        }
        let bounds = Plain::Test(Expr::all(open.iter().map(|&variable| self.bounds(variable))));
        Ok(Plain::Quantifier(false, open, Plain::junction(true, vec![bounds, step]).into()))
    }
}

fn take_open(pattern: &mut Pattern) -> Vec<VarId> {
    pattern.element.as_mut().map(|element| std::mem::take(&mut element.open)).unwrap_or_default()
}

fn too_many_values(pos: Pos) -> Refusal {
    Refusal::new("a pattern that reads a value of so large a type from a step with several actions", pos)
}
