//! Numbers for labels. A label is spelled once, when it is first met.

use pahub_data::Value;
use pahub_ir::GateRole;
use pahub_ir::label::{Action, Datum, Label, Spelling};
use rustc_hash::FxHashMap;

use crate::plan::{Joint, JointAction};
use crate::{Network, Stepper};

pub(crate) const INTERNAL: u32 = 0;
/// A chain with a smaller number is one label.
const FIRST_LINK: u32 = 1 << 31;

pub(crate) struct LabelTable {
    pub labels: Vec<Label>,
    numbers: FxHashMap<Label, u32>,
}

impl LabelTable {
    pub fn new(spelling: Spelling) -> LabelTable {
        LabelTable { labels: vec![Label::internal(spelling)], numbers: FxHashMap::default() }
    }
}

impl Network {
    pub(crate) fn action(&self, action: &JointAction, values: &[Value]) -> Action {
        let types = &self.form.signatures[action.signature as usize];
        let offers = values[action.first_value as usize..].iter().zip(types);
        let mut data: Vec<Datum> = offers.map(|(&value, ty)| self.program.datum(value, ty)).collect();
        let gate = &self.model()[action.gate];
        let GateRole::Channel { output } = gate.role else {
            return Action { gate: gate.name.clone(), values: data };
        };
        data.remove(0);
        data.extend(action.visible.then_some(Datum::Bool(output)));
        Action { gate: self.program.spell_name(values[action.first_value as usize]), values: data }
    }

    fn number(&self, actions: Vec<Action>) -> u32 {
        let label = match &actions[..] {
            // A network of stored LTSs makes one gate of a label with several actions.
            [Action { gate, values }] if values.is_empty() && gate.contains('|') => Label::parse(gate),
            _ => Label::new(actions, self.model().spelling),
        };
        let LabelTable { labels, numbers } =
            &mut *self.labels.lock().expect("no thread panics with the lock");
        *numbers.entry(label).or_insert_with_key(|label| {
            labels.push(label.clone());
            labels.len() as u32 - 1
        })
    }
}

impl Stepper<'_> {
    /// The label of a joint that is not internal, with these values as one tuple.
    pub(crate) fn label_of(&mut self, joint: &Joint, values: Value) -> u32 {
        let network = self.network;
        *self.cache.labels.entry((joint.pattern, values)).or_insert_with(|| {
            let visible = joint.actions.iter().filter(|action| action.visible);
            network.number(
                visible.map(|action| network.action(action, network.program.heap.parts(values))).collect(),
            )
        })
    }

    /// The label with all the actions of a chain.
    pub(crate) fn spell(&mut self, chain: u32) -> u32 {
        if chain < FIRST_LINK {
            return chain;
        }
        let (network, Chains { links, spelled, .. }) = (self.network, &mut self.cache.chains);
        *spelled.entry(chain).or_insert_with(|| {
            let mut labels = Vec::new();
            let mut rest = chain;
            while let Some(link) = rest.checked_sub(FIRST_LINK) {
                labels.push(links[link as usize].1);
                rest = links[link as usize].0;
            }
            labels.push(rest);
            network.number(labels.iter().rev().flat_map(|&it| network.label(it).actions().to_vec()).collect())
        })
    }
}

/// Numbers for the labels of a run so far. To spell each would take time quadratic in the run's length.
#[derive(Default)]
pub(crate) struct Chains {
    numbers: FxHashMap<(u32, u32), u32>,
    /// From `FIRST_LINK` on: a shorter chain, and the label that follows it.
    links: Vec<(u32, u32)>,
    spelled: FxHashMap<u32, u32>,
}

impl Chains {
    pub fn extended(&mut self, chain: u32, label: u32) -> u32 {
        if chain == INTERNAL || label == INTERNAL {
            return chain + label;
        }
        *self.numbers.entry((chain, label)).or_insert_with(|| {
            self.links.push((chain, label));
            FIRST_LINK + self.links.len() as u32 - 1
        })
    }
}
