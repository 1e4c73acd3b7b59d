//! Fresh names after a step: those that its label shows get their lasting index, and the anonymous ones are
//! numbered in the order in which the state holds them, so that a loop that makes names comes back to its state.

use std::ops::Range;
use std::sync::atomic::Ordering;

use pahub_data::{Name, Tag, Value};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::Stepper;
use crate::plan::Joint;

#[derive(Default)]
pub(crate) struct Names {
    /// By slot and code: the names that a component holds and that may change, each once.
    held_by: Vec<Vec<Option<(u32, u32)>>>,
    held: Vec<Value>,
    /// By slot, code and the tuple of new names.
    renamed: FxHashMap<(u32, u32, Value), u32>,
    /// The shown names of the state whose successors are sought, and a tuple of all that the environment knows.
    shown: Vec<Value>,
    known: Option<Value>,
    /// Whether that tuple has been asked for.
    pub was_consulted: bool,
    /// The renaming under way.
    pub renaming: Vec<(Value, Value)>,
    counts: Vec<(u32, u32)>,
}

impl Stepper<'_> {
    /// Whether a label changes a name by showing it.
    pub(crate) fn is_revealed(&self, name: Value) -> bool {
        matches!(name.as_name(), Some(Name::Anonymous(family, _)) if self.network.form.revealed[family.index()])
    }

    fn is_renumbered(&self, name: Value) -> bool {
        matches!(name.as_name(), Some(Name::Anonymous(family, _)) if self.network.form.recurrent[family.index()])
    }

    #[inline]
    fn held_by(&mut self, slot: u32, code: u32) -> Range<usize> {
        let known = self.names.held_by.get(slot as usize).and_then(|codes| *codes.get(code as usize)?);
        let (start, end) = known.unwrap_or_else(|| self.list_names(slot, code));
        start as usize..end as usize
    }

    #[cold]
    fn list_names(&mut self, slot: u32, code: u32) -> (u32, u32) {
        let start = self.names.held.len();
        let mut pending = vec![self.coder.decode(slot, code)];
        while let Some(value) = pending.pop() {
            if let (Some(Tag::Control(_)), parts) = self.runner.view(value) {
                pending.extend(parts.iter().rev());
            } else if (self.is_revealed(value) || matches!(value.as_name(), Some(Name::Shown(..))))
                && !self.names.held[start..].contains(&value)
            {
                self.names.held.push(value);
            }
        }
        let table = &mut self.names.held_by;
        let range = (start as u32, self.names.held.len() as u32);
        table.resize(table.len().max(slot as usize + 1), Vec::new());
        let codes = &mut table[slot as usize];
        codes.resize(codes.len().max(code as usize + 1), None);
        codes[code as usize] = Some(range);
        range
    }

    /// Whether a change of a component can upset the numbering.
    pub(crate) fn names_differ(&mut self, slot: u32, before: u32, after: u32) -> bool {
        let before = self.held_by(slot, before);
        let after = self.held_by(slot, after);
        let numbered =
            |range| self.names.held[range as Range<usize>].iter().filter(|&&name| self.is_renumbered(name));
        !numbered(before).eq(numbered(after))
    }

    pub(crate) fn forget_source_names(&mut self) {
        self.names.known = None;
    }

    /// The private names that the state last expanded holds and that have shown in a label, as labels spell them.
    pub fn shown_names(&mut self) -> Vec<String> {
        self.known_names();
        let mut names: Vec<String> =
            self.names.shown.iter().map(|&it| self.network.program.spell_name(it)).collect();
        names.sort_unstable();
        names
    }

    /// The names that the environment knows in the source state, as a tuple.
    pub(crate) fn known_names(&mut self) -> Value {
        self.names.was_consulted = true;
        if let Some(known) = self.names.known {
            return known;
        }
        self.names.shown.clear();
        for slot in self.first_component..self.source.len() as u32 {
            let held = self.held_by(slot, self.source[slot as usize]);
            let shown =
                self.names.held[held].iter().filter(|name| matches!(name.as_name(), Some(Name::Shown(..))));
            self.names.shown.extend(shown);
        }
        self.names.shown.sort_unstable_by_key(|name| name.bits());
        self.names.shown.dedup();
        let model = self.network.model();
        let public = (0..model.public_names.len() as u32)
            .map(|name| Value::name(Name::Public(pahub_ir::NameId(name))));
        let extruded = self
            .names
            .shown
            .iter()
            .filter(|name| matches!(name.as_name(), Some(Name::Shown(id, _)) if model[id].extrudes));
        let known =
            self.runner.machine.make(Tag::Sequence, &public.chain(extruded.copied()).collect::<Vec<_>>());
        *self.names.known.insert(known)
    }

    /// The values of a step as its label shows them. The changes join the renaming under way.
    pub(crate) fn reveal(&mut self, joint: &Joint, values: Value) -> Value {
        let mut shown = self.runner.view(values).1.to_vec();
        for action in joint.actions.iter().filter(|action| action.visible) {
            let length = self.network.form.signatures[action.signature as usize].len();
            for value in &mut shown[action.first_value as usize..][..length] {
                let Some(Name::Anonymous(family, _)) = value.as_name() else { continue };
                if !self.network.shown[family.index()].load(Ordering::Relaxed) {
                    self.network.shown[family.index()].store(true, Ordering::Relaxed);
                }
                if !self.is_revealed(*value) {
                    continue;
                }
                self.known_names();
                let Names { renaming, shown: held, .. } = &mut self.names;
                if renaming.iter().all(|(old, _)| old != value) {
                    let mut free = (0..).map(|index| Value::name(Name::Shown(family, index)));
                    let name =
                        free.find(|name| !held.contains(name) && renaming.iter().all(|(_, new)| new != name));
                    renaming.extend(name.map(|name| (*value, name)));
                }
                *value = renamed(renaming, *value);
            }
        }
        self.runner.machine.make(Tag::Sequence, &shown)
    }

    /// Applies the renaming under way to a state, and numbers its other anonymous names afresh.
    pub(crate) fn renumber(&mut self, state: &mut [u32]) {
        self.names.counts.clear();
        for slot in self.first_component..state.len() as u32 {
            let code = state[slot as usize];
            let mut changes = false;
            let held = self.held_by(slot, code);
            self.runner.machine.top = 0;
            for index in held.clone() {
                let name = self.names.held[index];
                let known = self.names.renaming.iter().find(|(old, _)| *old == name).map(|&(_, new)| new);
                let new = known
                    .unwrap_or_else(|| if self.is_renumbered(name) { self.next_number(name) } else { name });
                changes |= new != name;
                self.runner.machine.push(new);
            }
            if changes {
                let key = (slot, code, self.runner.machine.make_popped(Tag::Sequence, 0));
                state[slot as usize] = self.names.renamed.get(&key).copied().unwrap_or_else(|| {
                    let component = self.coder.decode(slot, code);
                    let component = self.rename(component);
                    *self.names.renamed.entry(key).or_insert(self.coder.encode(slot, component))
                });
            }
        }
        self.names.renaming.clear();
    }

    fn next_number(&mut self, name: Value) -> Value {
        let Some(Name::Anonymous(family, _)) = name.as_name() else { return name };
        let counts = &mut self.names.counts;
        let index = counts.iter().position(|&(known, _)| known == family.0).unwrap_or_else(|| {
            counts.push((family.0, 0));
            counts.len() - 1
        });
        counts[index].1 += 1;
        self.names.renaming.push((name, Value::name(Name::Anonymous(family, counts[index].1))));
        Value::name(Name::Anonymous(family, counts[index].1))
    }

    fn rename(&mut self, value: Value) -> Value {
        let (Some(tag @ Tag::Control(_)), parts) = self.runner.view(value) else {
            return renamed(&self.names.renaming, value);
        };
        let parts: Vec<Value> = parts.iter().map(|&part| deeper(|| self.rename(part))).collect();
        self.runner.machine.make(tag, &parts)
    }
}

fn renamed(renaming: &[(Value, Value)], name: Value) -> Value {
    renaming.iter().find(|(old, _)| *old == name).map_or(name, |&(_, new)| new)
}
