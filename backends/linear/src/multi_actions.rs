//! The rules of operands of which any may step together. Only those sets of rules are made whose gates can pass the
//! filter: they are found as the exact covers of each of its multisets.

use pahub_ir::GateId;
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::filter::{Filter, without};
use crate::rule::{Rule, Rules, TooManyRules, admit};

/// A rule of one operand of a parallel operator.
pub(crate) struct OperandRule {
    /// The operand's first position. It is `None` for operands that are one component each, whose rules are pooled:
    /// that roles have different players is then enough to keep such an operand from taking part twice.
    pub operand: Option<u32>,
    pub rule: Rule,
}

impl OperandRule {
    pub fn shares_operand_with(&self, other: &OperandRule) -> bool {
        self.operand.is_some() && self.operand == other.operand
    }
}

/// All indices are those of `factors`.
struct Covers<'f> {
    factors: Vec<OperandRule>,
    /// The gates of each factor that are not free in the filter.
    bound: Vec<Vec<GateId>>,
    by_first_gate: FxHashMap<Option<GateId>, Vec<usize>>,
    filter: &'f Filter,
    seen: FxHashSet<Vec<usize>>,
    chosen: Vec<usize>,
    result: Vec<Rule>,
}

pub(crate) fn products(factors: Vec<OperandRule>, filter: &Filter) -> Rules {
    let bound: Vec<Vec<GateId>> = factors.iter().map(|factor| filter.bound(&factor.rule.gates())).collect();
    let mut by_first_gate: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (factor, gates) in bound.iter().enumerate() {
        by_first_gate.entry(gates.first().copied()).or_default().push(factor);
    }
    let mut covers = Covers {
        factors,
        bound,
        by_first_gate,
        filter,
        seen: FxHashSet::default(),
        chosen: Vec::new(),
        result: Vec::new(),
    };
    for multiset in &filter.multisets {
        covers.extend(multiset, &Rule::default())?;
    }
    Ok(covers.result)
}

impl Covers<'_> {
    /// Adds factors that supply the first missing gate. When none is missing, adds those whose gates are all free.
    fn extend(&mut self, missing: &[GateId], so_far: &Rule) -> Result<(), TooManyRules> {
        let gate = missing.first().copied();
        if gate.is_none() && !self.chosen.is_empty() {
            if !self.seen.insert(self.chosen.clone()) {
                return Ok(());
            }
            self.result.push(so_far.clone());
            admit(self.result.len())?;
        }
        // The factors for one gate are chosen in rising order, so that each set is found once.
        let previous =
            self.chosen.last().copied().filter(|&factor| self.bound[factor].first().copied() == gate);
        for factor in self.by_first_gate.get(&gate).cloned().unwrap_or_default() {
            let own = &self.factors[factor];
            if Some(factor) < previous
                || self.chosen.iter().any(|&other| self.factors[other].shares_operand_with(own))
            {
                continue;
            }
            let Some(rest) = without(missing, &self.bound[factor]) else { continue };
            let mut rule = so_far.clone().beside(&own.rule);
            rule.roles[so_far.roles.len()].is_twin = Some(factor) == previous;
            if rule.has_enough_players() {
                self.chosen.push(factor);
                deeper(|| self.extend(&rest, &rule))?;
                self.chosen.pop();
            }
        }
        match gate {
            Some(gate) if self.filter.is_partial => {
                self.extend(&missing[missing.partition_point(|&other| other == gate)..], so_far)
            }
            _ => Ok(()),
        }
    }
}
