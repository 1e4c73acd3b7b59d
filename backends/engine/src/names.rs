//! Fresh names after a step: those that its label shows get their lasting index, and the anonymous ones are
//! numbered in the order in which the state holds them, so that a loop that makes names comes back to its state.

use std::ops::Range;
use std::sync::atomic::Ordering;

use pahub_data::{Name, Tag, Value};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::compiled::Compiled;
use crate::interpreter::Interpreter;
use crate::rule_table::CompiledRule;

#[derive(Default)]
pub(crate) struct Names {
    /// By slot and code: the names that a component holds and that may change, each once.
    held_by: Vec<Vec<Option<(u32, u32)>>>,
    held: Vec<Value>,
    /// By slot, code and the tuple of new names.
    renamed: FxHashMap<(u32, u32, Value), u32>,
    /// The state whose successors are sought.
    source: Vec<u32>,
    /// The shown names that it holds, and a tuple of all that the environment knows.
    shown: Vec<Value>,
    known: Option<Value>,
    /// Whether that tuple has been asked for.
    pub was_consulted: bool,
    /// The renaming under way: each old name with its new one.
    renaming: Vec<(Value, Value)>,
    /// How many names of each family it has numbered.
    counts: Vec<(u32, u32)>,
}

/// Whether a label changes a name by showing it.
pub(crate) fn is_revealed(compiled: &Compiled, name: Value) -> bool {
    matches!(name.as_name(), Some(Name::Anonymous(family, _)) if compiled.families[family.index()].is_revealed)
}

fn is_renumbered(compiled: &Compiled, name: Value) -> bool {
    matches!(name.as_name(), Some(Name::Anonymous(family, _)) if compiled.families[family.index()].is_recurrent)
}

impl Names {
    #[inline]
    fn held_by(&mut self, interpreter: &mut Interpreter, slot: u32, code: u32) -> Range<usize> {
        let known = self.held_by.get(slot as usize).and_then(|codes| *codes.get(code as usize)?);
        let (start, end) = known.unwrap_or_else(|| self.list_names(interpreter, slot, code));
        start as usize..end as usize
    }

    #[cold]
    fn list_names(&mut self, interpreter: &mut Interpreter, slot: u32, code: u32) -> (u32, u32) {
        let start = self.held.len();
        let mut pending = vec![interpreter.coder.decode(slot, code)];
        while let Some(value) = pending.pop() {
            if let (Some(Tag::Control(_)), parts) = interpreter.compiled.view(value) {
                pending.extend(parts.iter().rev());
            } else if (is_revealed(interpreter.compiled, value)
                || matches!(value.as_name(), Some(Name::Shown(..))))
                && !self.held[start..].contains(&value)
            {
                self.held.push(value);
            }
        }
        let table = &mut self.held_by;
        let range = (start as u32, self.held.len() as u32);
        table.resize(table.len().max(slot as usize + 1), Vec::new());
        let codes = &mut table[slot as usize];
        codes.resize(codes.len().max(code as usize + 1), None);
        codes[code as usize] = Some(range);
        range
    }

    /// Whether a change of a component can upset the numbering.
    pub fn differ(&mut self, interpreter: &mut Interpreter, slot: u32, before: u32, after: u32) -> bool {
        let before = self.held_by(interpreter, slot, before);
        let after = self.held_by(interpreter, slot, after);
        let numbered = |range| {
            self.held[range as Range<usize>].iter().filter(|&&name| is_renumbered(interpreter.compiled, name))
        };
        !numbered(before).eq(numbered(after))
    }

    pub fn set_source(&mut self, state: &[u32]) {
        self.source.clear();
        self.source.extend_from_slice(state);
        self.known = None;
    }

    pub fn is_renaming(&self) -> bool {
        !self.renaming.is_empty()
    }

    /// The private names that the source state holds and that have shown in a label, as labels spell them.
    pub fn spell_shown(&mut self, interpreter: &mut Interpreter) -> Vec<String> {
        self.known(interpreter);
        let mut names: Vec<String> =
            self.shown.iter().map(|&it| interpreter.compiled.program.spell_name(it)).collect();
        names.sort_unstable();
        names
    }

    /// The names that the environment knows in the source state, as a tuple.
    pub fn known(&mut self, interpreter: &mut Interpreter) -> Value {
        self.was_consulted = true;
        if let Some(known) = self.known {
            return known;
        }
        self.shown.clear();
        for slot in interpreter.compiled.first_component..self.source.len() as u32 {
            let held = self.held_by(interpreter, slot, self.source[slot as usize]);
            let shown = self.held[held].iter().filter(|name| matches!(name.as_name(), Some(Name::Shown(..))));
            self.shown.extend(shown);
        }
        self.shown.sort_unstable_by_key(|name| name.bits());
        self.shown.dedup();
        let model = interpreter.compiled.model();
        let public = (0..model.public_names.len() as u32)
            .map(|name| Value::name(Name::Public(pahub_ir::NameId(name))));
        let extruded = self
            .shown
            .iter()
            .filter(|name| matches!(name.as_name(), Some(Name::Shown(id, _)) if model[id].extrudes));
        let known =
            interpreter.evaluator.make(Tag::Sequence, &public.chain(extruded.copied()).collect::<Vec<_>>());
        *self.known.insert(known)
    }

    /// The values of a step as its label shows them. The changes join the renaming under way.
    pub fn reveal(&mut self, interpreter: &mut Interpreter, rule: &CompiledRule, values: Value) -> Value {
        let mut shown = interpreter.compiled.view(values).1.to_vec();
        for action in rule.actions.iter().filter(|action| action.is_visible) {
            let length = interpreter.compiled.form.algebra[action.signature].len();
            for value in &mut shown[action.first_value as usize..][..length] {
                let Some(Name::Anonymous(family, _)) = value.as_name() else { continue };
                let has_shown = &interpreter.compiled.families[family.index()].has_shown;
                if !has_shown.load(Ordering::Relaxed) {
                    has_shown.store(true, Ordering::Relaxed);
                }
                if !is_revealed(interpreter.compiled, *value) {
                    continue;
                }
                self.known(interpreter);
                let Names { renaming, shown: held, .. } = self;
                if renaming.iter().all(|(old, _)| old != value) {
                    let mut free = (0..).map(|index| Value::name(Name::Shown(family, index)));
                    let name =
                        free.find(|name| !held.contains(name) && renaming.iter().all(|(_, new)| new != name));
                    renaming.extend(name.map(|name| (*value, name)));
                }
                *value = renamed(renaming, *value);
            }
        }
        interpreter.evaluator.make(Tag::Sequence, &shown)
    }

    /// Applies the renaming under way to a state, and numbers its other anonymous names afresh.
    pub fn renumber(&mut self, interpreter: &mut Interpreter, state: &mut [u32]) {
        self.counts.clear();
        for slot in interpreter.compiled.first_component..state.len() as u32 {
            let code = state[slot as usize];
            let mut changes = false;
            let held = self.held_by(interpreter, slot, code);
            interpreter.evaluator.top = 0;
            for index in held.clone() {
                let name = self.held[index];
                let known = self.renaming.iter().find(|(old, _)| *old == name).map(|&(_, new)| new);
                let new = known.unwrap_or_else(|| {
                    if is_renumbered(interpreter.compiled, name) { self.next_number(name) } else { name }
                });
                changes |= new != name;
                interpreter.evaluator.push(new);
            }
            if changes {
                let key = (slot, code, interpreter.evaluator.make_popped(Tag::Sequence, 0));
                state[slot as usize] = self.renamed.get(&key).copied().unwrap_or_else(|| {
                    let component = interpreter.coder.decode(slot, code);
                    let component = self.rename(interpreter, component);
                    *self.renamed.entry(key).or_insert(interpreter.coder.encode(slot, component))
                });
            }
        }
        self.renaming.clear();
    }

    fn next_number(&mut self, name: Value) -> Value {
        let Some(Name::Anonymous(family, _)) = name.as_name() else { return name };
        let counts = &mut self.counts;
        let index = counts.iter().position(|&(known, _)| known == family.0).unwrap_or_else(|| {
            counts.push((family.0, 0));
            counts.len() - 1
        });
        counts[index].1 += 1;
        self.renaming.push((name, Value::name(Name::Anonymous(family, counts[index].1))));
        Value::name(Name::Anonymous(family, counts[index].1))
    }

    fn rename(&mut self, interpreter: &mut Interpreter, value: Value) -> Value {
        let (Some(tag @ Tag::Control(_)), parts) = interpreter.compiled.view(value) else {
            return renamed(&self.renaming, value);
        };
        let parts: Vec<Value> = parts.iter().map(|&part| deeper(|| self.rename(interpreter, part))).collect();
        interpreter.evaluator.make(tag, &parts)
    }
}

fn renamed(renaming: &[(Value, Value)], name: Value) -> Value {
    renaming.iter().find(|(old, _)| *old == name).map_or(name, |&(_, new)| new)
}
