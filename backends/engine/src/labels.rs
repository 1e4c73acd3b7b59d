//! Numbers for labels. A label is spelled once, when it is first met.

use std::sync::Mutex;

use pahub_data::Value;
use pahub_ir::GateRole;
use pahub_ir::label::{Action, Datum, Label, Spelling};
use rustc_hash::FxHashMap;

use crate::compiled::Compiled;
use crate::rule_table::{CompiledRule, RuleAction};

pub(crate) const INTERNAL: u32 = 0;
/// A chain with a smaller number is one label.
const FIRST_LINK: u32 = 1 << 31;

/// The labels that any thread has met.
pub(crate) struct LabelTable {
    pub labels: Vec<Label>,
    numbers: FxHashMap<Label, u32>,
    spelling: Spelling,
}

impl LabelTable {
    pub fn new(spelling: Spelling) -> LabelTable {
        LabelTable { labels: vec![Label::internal(spelling)], numbers: FxHashMap::default(), spelling }
    }
}

fn number(table: &Mutex<LabelTable>, actions: Vec<Action>) -> u32 {
    let LabelTable { labels, numbers, spelling } =
        &mut *table.lock().expect("no thread panics with the lock");
    let label = match &actions[..] {
        // A network of stored LTSs makes one gate of a label with several actions.
        [Action { gate, values }] if values.is_empty() && gate.contains('|') => Label::parse(gate),
        _ => Label::new(actions, *spelling),
    };
    *numbers.entry(label).or_insert_with_key(|label| {
        labels.push(label.clone());
        labels.len() as u32 - 1
    })
}

/// An action of a rule, given the rule's values.
pub(crate) fn action_of(compiled: &Compiled, action: &RuleAction, values: &[Value]) -> Action {
    let offers = values[action.first_value as usize..].iter().zip(&compiled.form.algebra[action.signature]);
    let mut data: Vec<Datum> = offers.map(|(&value, ty)| compiled.program.datum(value, ty)).collect();
    let gate = &compiled.model()[action.gate];
    let GateRole::Channel { output } = gate.role else {
        return Action { gate: gate.name.clone(), values: data };
    };
    data.remove(0);
    data.extend(action.is_visible.then_some(Datum::Bool(output)));
    Action { gate: compiled.program.spell_name(values[action.first_value as usize]), values: data }
}

/// One thread's memo table of labels. A *chain* is a number for the labels of an atomic run so far: to spell the label
/// after each step would take time quadratic in the run's length.
pub(crate) struct Labeller<'p> {
    /// If not, every label is the internal one.
    pub is_on: bool,
    compiled: &'p Compiled,
    table: &'p Mutex<LabelTable>,
    /// By a rule's pattern and its values.
    known: FxHashMap<(u32, Value), u32>,
    chains: FxHashMap<Link, u32>,
    /// By chain, from `FIRST_LINK` on.
    links: Vec<Link>,
    spelled: FxHashMap<u32, u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Link {
    earlier: u32,
    label: u32,
}

impl<'p> Labeller<'p> {
    pub fn new(compiled: &'p Compiled, table: &'p Mutex<LabelTable>) -> Labeller<'p> {
        Labeller {
            is_on: true,
            compiled,
            table,
            known: FxHashMap::default(),
            chains: FxHashMap::default(),
            links: Vec::new(),
            spelled: FxHashMap::default(),
        }
    }

    /// The label of a rule, with its values as one tuple.
    pub fn label_of(&mut self, rule: &CompiledRule, values: Value) -> u32 {
        if rule.pattern == 0 || !self.is_on {
            return INTERNAL;
        }
        *self.known.entry((rule.pattern, values)).or_insert_with(|| {
            let visible = rule.actions.iter().filter(|action| action.is_visible);
            number(
                self.table,
                visible.map(|action| action_of(self.compiled, action, self.compiled.parts(values))).collect(),
            )
        })
    }

    /// The chain with one more label.
    pub fn extended(&mut self, earlier: u32, label: u32) -> u32 {
        if earlier == INTERNAL || label == INTERNAL {
            return earlier + label;
        }
        *self.chains.entry(Link { earlier, label }).or_insert_with_key(|&link| {
            self.links.push(link);
            FIRST_LINK + self.links.len() as u32 - 1
        })
    }

    /// The label with all the actions of a chain.
    pub fn spell(&mut self, chain: u32) -> u32 {
        if chain < FIRST_LINK {
            return chain;
        }
        *self.spelled.entry(chain).or_insert_with(|| {
            let mut labels = Vec::new();
            let mut rest = chain;
            while let Some(link) = rest.checked_sub(FIRST_LINK) {
                labels.push(self.links[link as usize].label);
                rest = self.links[link as usize].earlier;
            }
            labels.push(rest);
            let table = self.table.lock().expect("no thread panics with the lock");
            let actions = labels
                .iter()
                .rev()
                .flat_map(|&label| table.labels[label as usize].actions().to_vec())
                .collect();
            drop(table);
            number(self.table, actions)
        })
    }
}
