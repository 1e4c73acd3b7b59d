//! What has been learned so far, as paths.

use std::collections::BTreeMap;

use pahub_base::Numbering;
use pahub_engine::Engine;
use pahub_engine::groups::{self, Groups, Mover};
use pahub_ir::Mark;
use pahub_ir::label::Label;
use pahub_lts::Relabelling;
use rustc_hash::FxHashMap;

use super::layout::Layout;
use crate::diagrams::{Effect, MOVERS, Path, Pattern, Patterns, Test, Touch};
use crate::reached::{Marking, Note};

/// The priority of a run-time error that no step can shut out.
pub(super) const CERTAIN: i32 = i32::MAX;

/// Paths that become one pattern when that is needed.
pub(super) struct Heap {
    pattern: Pattern,
    pub paths: Vec<Path>,
}

impl Default for Heap {
    fn default() -> Heap {
        Heap { pattern: Pattern::NONE, paths: Vec::new() }
    }
}

impl Heap {
    pub fn is_empty(&self) -> bool {
        self.pattern == Pattern::NONE && self.paths.is_empty()
    }

    pub fn pattern(&mut self, patterns: &mut Patterns) -> Pattern {
        if !self.paths.is_empty() {
            let more = patterns.of_paths(std::mem::take(&mut self.paths));
            self.pattern = patterns.union(vec![self.pattern, more]);
        }
        self.pattern
    }
}

/// The steps and the run-time errors of one priority.
#[derive(Default)]
pub(super) struct Class {
    pub steps: Heap,
    pub faults: Heap,
}

pub(super) struct Lessons<'p> {
    pub layout: Layout,
    /// The layout with which to start again, if this one has no room for some step.
    pub outgrown: Option<Layout>,
    pub notes: Numbering<Note>,
    pub labels: Numbering<Label>,
    pub classes: BTreeMap<i32, Class>,
    /// By top level: the steps that saturation has yet to be told of.
    pub unfiled: Vec<Vec<Path>>,
    /// The levels and codes of the components that have exited, until the patterns have marked them.
    pub exited: Vec<(u32, u32)>,
    /// Where an atomic run lacks labels, and where a step shifts a component.
    pub gaps: Vec<Path>,
    pub shifts: Vec<Path>,
    pub marked: [(Mark, Heap); 3],
    /// By position: where there is a component, and where it has ended.
    pub ends: Vec<[Heap; 2]>,
    engine: &'p Engine,
    relabelling: &'p Relabelling,
    /// By the engine's number of a label, and whether an assertion fails.
    known_notes: FxHashMap<(u32, bool), u32>,
}

/// The touch of a path at a level. It is added if there is none.
pub(super) fn touch(path: &mut Path, level: u32) -> &mut Touch {
    let index = path.binary_search_by_key(&level, |touch| touch.level).unwrap_or_else(|index| {
        path.insert(index, Touch { level, test: Test::ANY, effect: Effect::KEEP });
        index
    });
    &mut path[index]
}

impl<'p> Lessons<'p> {
    pub fn new(engine: &'p Engine, relabelling: &'p Relabelling, layout: Layout) -> Lessons<'p> {
        Lessons {
            outgrown: None,
            notes: Numbering::default(),
            labels: Numbering::default(),
            classes: BTreeMap::new(),
            unfiled: vec![Vec::new(); layout.slots.len()],
            exited: Vec::new(),
            gaps: Vec::new(),
            shifts: Vec::new(),
            marked: [Mark::End, Mark::Accept, Mark::Progress].map(|mark| (mark, Heap::default())),
            ends: (0..layout.positions()).map(|_| Default::default()).collect(),
            layout,
            engine,
            relabelling,
            known_notes: FxHashMap::default(),
        }
    }

    /// The note of the steps that have one of the engine's labels.
    pub fn note(&mut self, label: u32, fails: bool) -> u32 {
        *self.known_notes.entry((label, fails)).or_insert_with(|| {
            let label = self.relabelling.apply(&self.engine.label(label));
            self.notes.number(Note { label: label.map(|label| self.labels.number(label)), fails })
        })
    }

    /// Whether saturation fires the steps of a priority that have a note.
    pub fn is_free(&self, priority: i32, note: u32) -> bool {
        priority == self.layout.top_priority && self.notes[note as usize].label.is_some()
    }

    pub fn uncut(&self, steps: Pattern, patterns: &mut Patterns) -> Pattern {
        match self.relabelling.cuts() {
            true => patterns.map_notes(steps, |note| self.notes[note as usize].label.map(|_| note)),
            false => steps,
        }
    }

    pub fn admit_priority(&mut self, priority: i32) {
        if priority > self.layout.top_priority {
            let wider = self.outgrown.get_or_insert_with(|| self.layout.clone());
            wider.top_priority = priority.max(wider.top_priority);
        }
    }

    /// Takes note of a code that a slot can have.
    pub fn admit_code(&mut self, slot: u32, code: u32, groups: &mut Groups) {
        match self.layout.level(slot) {
            Some(level) if slot >= self.layout.first_component && !groups.is_running(slot, code) => {
                self.exited.push((level, code));
            }
            None if code != self.layout.fixed_code(slot) => {
                let wider = self.outgrown.get_or_insert_with(|| self.layout.clone());
                if wider.level(slot).is_none() {
                    *wider = wider.with_slot(slot);
                }
            }
            _ => {}
        }
    }

    /// The path that tests for a cube and then makes some writes.
    pub fn path(&mut self, cube: &[Touch], writes: &[(u32, u32)], groups: &mut Groups) -> Path {
        let mut path = cube.to_vec();
        for &(slot, code) in writes {
            self.admit_code(slot, code, groups);
            if let Some(level) = self.layout.level(slot) {
                touch(&mut path, level).effect = Effect::Set(code);
            }
        }
        path
    }

    pub fn add_step(&mut self, cube: &[Touch], step: &groups::Effect, groups: &mut Groups) {
        self.admit_priority(step.priority);
        let note = self.note(step.label, step.fails);
        let mut path = self.path(cube, &step.writes, groups);
        if self.is_free(step.priority, note) {
            self.unfiled[path[0].level as usize].push(path.clone());
        }
        self.shifts.extend(step.shifts.then(|| cube.to_vec()));
        step.movers.iter().for_each(|&mover| add_mover(&mut path, mover));
        path.push(Touch::note(note));
        self.classes.entry(step.priority).or_default().steps.paths.push(path);
    }

    pub fn add_fault(&mut self, cube: &[Touch], priority: i32) {
        self.classes.entry(priority).or_default().faults.paths.push(cube.to_vec());
    }

    pub fn marking(&mut self, patterns: &mut Patterns) -> Marking {
        let marked: Vec<_> =
            self.marked.iter_mut().map(|(mark, heap)| (*mark, heap.pattern(patterns))).collect();
        let ends = self.ends.iter_mut().filter(|_| marked[0].1 != Pattern::NONE);
        let ends = ends.map(|[there, ended]| (there.pattern(patterns), ended.pattern(patterns))).collect();
        Marking { marked, ends }
    }
}

/// A component that is active in one part of a step is active in all of it.
pub(super) fn add_mover(path: &mut Path, mover: Mover) {
    let own = touch(path, MOVERS + mover.position);
    own.effect = own.effect.max(Effect::Set(u32::from(mover.is_active)));
}
