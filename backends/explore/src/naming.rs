//! Labels that also tell which of their private names are new, for a network that tracks names.

use pahub_engine::Network;
use pahub_ir::label::{Datum, Label};
use pahub_ir::{FamilyId, Model};
use pahub_lts::{Naming, PrivateName};
use rustc_hash::FxHashMap;

use crate::alphabet::Alphabet;

pub(crate) struct Namings<'n> {
    network: &'n Network,
    /// By the network's number for a label: its private names, each once.
    shown: Vec<Vec<PrivateName>>,
    /// By the alphabet's number for a label, and a naming: the number of a copy of that label.
    copies: FxHashMap<(u32, Naming), u32>,
    by_copy: FxHashMap<u32, Naming>,
}

impl<'n> Namings<'n> {
    pub fn new(network: &'n Network) -> Namings<'n> {
        Namings { network, shown: Vec::new(), copies: FxHashMap::default(), by_copy: FxHashMap::default() }
    }

    pub fn of(&self, id: u32) -> Option<&Naming> {
        self.by_copy.get(&id)
    }

    /// Whether any label that the network has made so far has a private name.
    pub fn are_needed(&mut self) -> bool {
        self.catch_up();
        self.shown.iter().any(|names| !names.is_empty())
    }

    fn catch_up(&mut self) {
        let labels = self.network.labels_from(self.shown.len());
        self.shown.extend(labels.iter().map(|label| private_names(self.network.model(), label)));
    }

    /// The number for one of the network's labels, on a step from a state that holds these shown names. It is not cut.
    pub fn number(&mut self, label: u32, held: &[String], alphabet: &mut Alphabet) -> u32 {
        if self.shown.len() <= label as usize {
            self.catch_up();
        }
        let id = alphabet.translate(label);
        let shown = self.shown[label as usize].iter().cloned();
        let (mut old, new): (Vec<_>, Vec<_>) = shown.partition(|name| held.contains(&name.text));
        if !new.is_empty() {
            old = held.iter().filter_map(|text| private_name(self.network.model(), text)).collect();
        } else if old.is_empty() || alphabet.labels[id as usize].is_internal() {
            return id;
        }
        *self.copies.entry((id, Naming { new, old })).or_insert_with_key(|(_, naming)| {
            let copy = alphabet.copy(id);
            self.by_copy.insert(copy, naming.clone());
            copy
        })
    }
}

/// Those that a label of the model shows, each once.
pub fn private_names(model: &Model, label: &Label) -> Vec<PrivateName> {
    let mut names = Vec::new();
    for action in label.actions() {
        let values = action.values.iter().filter_map(|value| match value {
            Datum::Term { name, arguments } if arguments.is_empty() => Some(name),
            Datum::Raw(text) => Some(text),
            _ => None,
        });
        for name in [&action.gate].into_iter().chain(values).filter_map(|text| private_name(model, text)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

fn private_name(model: &Model, text: &str) -> Option<PrivateName> {
    let binder = text.split_once('(').map_or(text, |(binder, _)| binder);
    let family = FamilyId(model.families.iter().position(|family| family.name == binder)? as u32);
    let is_received = model.outside == Some(family);
    Some(PrivateName { text: text.to_owned(), is_received, can_be_sent: model[family].extrudes })
}
