//! Runs tasks on the states that saturation reaches, and keeps the questions that their reads leave.

use pahub_engine::groups::{Beginning, Followed, Groups, Move, Reads, SHAPE};
use pahub_engine::{Engine, Evaluated};
use pahub_ir::Mark;
use pahub_lts::Relabelling;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::Layout;
use super::lessons::{CERTAIN, Lessons, touch};
use super::meetings::{Meetings, Party};
use crate::diagrams::{
    Effect, Fallible, Forest, Halt, NOTES, Path, Pattern, Patterns, Schedule, Teacher, Test, Touch,
};

/// After a state with a run-time error, learning goes on for so many answers. What lies beyond an error may have no end,
/// but a small model should be seen whole, in case it has a violation that is nearer.
const ANSWERS_AFTER_A_FAULT: u32 = 10_000;

#[derive(Clone, Copy)]
enum Task {
    /// To find the components of a shape.
    Shape,
    /// To find the summands of the component at a position.
    Component(u32),
    /// To find the moves of a summand, which is given by its position and its index.
    Summand(u32, u32),
    Follow(Beginning),
    Expand,
}

/// A task that goes on for each answer to a question.
struct Waiter {
    task: Task,
    /// Whether it only wants to know if the level holds a component that is running.
    is_glance: bool,
    /// The tests that stand for answers which it has had, where they may come again.
    known: Vec<Box<[Test]>>,
}

#[derive(Default)]
struct Question {
    waiters: Vec<Waiter>,
    /// Whether it may have had answers, so that no further task can wait for it.
    is_filed: bool,
}

/// The steps and the run-time errors of one priority.
pub(super) struct Class {
    pub priority: i32,
    pub steps: Pattern,
    pub faults: Pattern,
}

/// The part of a learner that answers are handed to.
struct Pupil<'p> {
    groups: Groups<'p>,
    /// Questions with one path are told apart by a note, which is the index here. The first has none.
    questions: FxHashMap<Path, Vec<Question>>,
    /// By top level.
    unfiled: Vec<Vec<Path>>,
    /// The moves that have been found, each with its shape and its cube, and have yet to be joined.
    moves: Vec<(u32, Move, Path)>,
    expanded: FxHashSet<Vec<u32>>,
    has_end_marks: bool,
    answers_left: Option<u32>,
}

pub(super) struct Learner<'p> {
    pub lessons: Lessons<'p>,
    pupil: Pupil<'p>,
    meetings: Meetings<'p>,
    asked: Schedule,
    /// The answers so far: by the level and the test with which they begin, and by the value there if that was asked for.
    answered: FxHashMap<(u32, Test, Option<u32>), Pattern>,
    /// By top level: the steps of meetings that saturation has yet to be told of.
    unfiled: Vec<Vec<Pattern>>,
    fresh: Vec<u32>,
}

impl Pupil<'_> {
    fn wait(&mut self, question: Path, waiter: Waiter) {
        let top = question[0].level as usize;
        let alike = self.questions.entry(question.clone()).or_default();
        if alike.last().is_none_or(|last| last.is_filed) {
            alike.push(Question::default());
            self.unfiled[top].push(question);
        }
        alike.last_mut().expect("one has just been added").waiters.push(waiter);
    }

    /// Has a task run when some state is in a cube.
    fn await_cube(&mut self, task: Task, cube: Path) {
        self.wait(cube, Waiter { task, is_glance: false, known: Vec::new() });
    }

    /// The test that a task learns of a slot.
    fn test(&mut self, slot: u32, state: &[u32], is_glance: bool) -> Test {
        let code = state[slot as usize];
        if is_glance && self.groups.is_running(slot, code) { Test::UNMARKED } else { Test::exactly(code) }
    }

    /// Narrows a cube by slots that a task has read, and asks for their other codes.
    fn read(&mut self, task: Task, cube: &mut Path, slots: &[u32], is_glance: bool, at: (&[u32], &Layout)) {
        let (state, layout) = at;
        let is_known = |level| {
            let test = cube.binary_search_by_key(&level, |touch| touch.level).map(|index| cube[index].test);
            test.is_ok_and(|test| is_glance || test != Test::UNMARKED)
        };
        let mut levels: Vec<u32> =
            slots.iter().filter_map(|&slot| layout.level(slot)).filter(|&level| !is_known(level)).collect();
        if levels.is_empty() {
            return;
        }
        levels.sort_unstable();
        let mut question = cube.clone();
        let mut tests = Vec::new();
        for level in levels {
            let test = self.test(layout.slots[level as usize], state, is_glance);
            touch(&mut question, level).effect = Effect::Ask;
            touch(cube, level).test = test;
            tests.push(test);
        }
        self.wait(question, Waiter { task, is_glance, known: vec![tests.into()] });
    }

    fn read_each(
        &mut self,
        task: Task,
        cube: &mut Path,
        slots: &[u32],
        is_glance: bool,
        at: (&[u32], &Layout),
    ) {
        slots.iter().for_each(|&slot| self.read(task, cube, &[slot], is_glance, at));
    }

    /// Runs a task on a reachable state that is in the cube.
    fn perform(&mut self, task: Task, mut cube: Path, state: &[u32], lessons: &mut Lessons) {
        let at = (state, &lessons.layout);
        let shape = state[SHAPE as usize];
        match task {
            Task::Shape => {
                self.read(task, &mut cube, &[SHAPE], false, at);
                let Ok(positions) = self.groups.components(shape) else {
                    return self.fail(&cube, CERTAIN, lessons);
                };
                for &position in positions {
                    lessons.ends[position as usize][0].paths.push(cube.clone());
                    self.perform(Task::Component(position), cube.clone(), state, lessons);
                }
            }
            Task::Component(position) => {
                self.read(task, &mut cube, &[lessons.layout.first_component + position], false, at);
                for summand in 0..self.groups.summands(state, position) {
                    self.perform(Task::Summand(position, summand), cube.clone(), state, lessons);
                }
            }
            Task::Summand(position, summand) => {
                let (reads, offer) = self.groups.offer(state, position, summand);
                self.read_each(task, &mut cube, &reads, false, at);
                let Ok(offer) = offer else { return self.fail(&cube, CERTAIN, lessons) };
                for (_, heap) in lessons.marked.iter_mut().filter(|(mark, _)| offer.marks.contains(*mark)) {
                    heap.paths.push(cube.clone());
                }
                if offer.has_ended && self.has_end_marks {
                    lessons.ends[position as usize][1].paths.push(cube.clone());
                }
                self.moves.extend(offer.moves.into_iter().map(|own| (shape, own, cube.clone())));
                if offer.needs_whole_state {
                    self.perform(Task::Expand, cube, state, lessons);
                }
            }
            Task::Follow(beginning) => {
                let (reads, followed) = self.groups.follow(state, beginning);
                match reads {
                    Reads::Everything => self.read(task, &mut cube, &lessons.layout.slots, false, at),
                    Reads::Slots { codes, glances } => {
                        self.read_each(task, &mut cube, &codes, false, at);
                        self.read_each(task, &mut cube, &glances, true, at);
                    }
                }
                self.keep(followed, &cube, beginning.priority, lessons);
            }
            Task::Expand => {
                self.read(task, &mut cube, &lessons.layout.slots, false, at);
                if self.expanded.insert(state.to_vec()) {
                    let followed = self.groups.expand(state);
                    self.keep(followed, &cube, CERTAIN, lessons);
                }
            }
        }
    }

    fn keep(&mut self, followed: Evaluated<Followed>, cube: &[Touch], priority: i32, lessons: &mut Lessons) {
        let Ok(followed) = followed else { return self.fail(cube, priority, lessons) };
        followed.steps.iter().for_each(|step| lessons.add_step(cube, step, &mut self.groups));
        lessons.gaps.extend(followed.lacks_labels.then(|| cube.to_vec()));
    }

    /// A task has met a run-time error in a reachable state. It counts unless a step of a higher priority shuts it out.
    fn fail(&mut self, cube: &[Touch], priority: i32, lessons: &mut Lessons) {
        lessons.add_fault(cube, priority);
        if priority >= lessons.layout.top_priority {
            self.answers_left.get_or_insert(ANSWERS_AFTER_A_FAULT);
        }
    }

    /// Goes on with the tasks that wait for an answer.
    fn take_answer(&mut self, vector: &[u32], answer: &[Touch], lessons: &mut Lessons) {
        self.answers_left = self.answers_left.map(|left| left.saturating_sub(1));
        let (touches, index) = match answer.split_last() {
            Some((&Touch { level: NOTES, effect: Effect::Set(index), .. }, touches)) => {
                (touches, index as usize)
            }
            _ => (answer, 0),
        };
        let unanswered = |touch: &Touch| {
            if touch.effect == Effect::KEEP { *touch } else { Touch { effect: Effect::Ask, ..*touch } }
        };
        let question: Path = touches.iter().map(unanswered).collect();
        let state = lessons.layout.state(vector);
        let mut waiters = std::mem::take(&mut self.question(&question, index).waiters);
        for waiter in &mut waiters {
            let mut cube = question.clone();
            let mut tests = Vec::new();
            for touch in cube.iter_mut().filter(|touch| touch.effect == Effect::Ask) {
                touch.test = self.test(lessons.layout.slots[touch.level as usize], &state, waiter.is_glance);
                touch.effect = Effect::KEEP;
                tests.push(touch.test);
            }
            if !waiter.known.iter().any(|known| **known == tests) {
                waiter.known.extend((tests == [Test::UNMARKED]).then(|| tests.into()));
                self.perform(waiter.task, cube, &state, lessons);
            }
        }
        self.question(&question, index).waiters = waiters;
    }

    fn question(&mut self, path: &Path, index: usize) -> &mut Question {
        &mut self.questions.get_mut(path).expect("each answer has its question")[index]
    }

    /// The pattern of the new questions that begin at a level.
    fn file(&mut self, level: u32, patterns: &mut Patterns) -> Pattern {
        let mut paths = std::mem::take(&mut self.unfiled[level as usize]);
        for path in &mut paths {
            let alike = self.questions.get_mut(path).expect("it has been asked");
            let index = alike.len() - 1;
            alike[index].is_filed = true;
            path.extend((index > 0).then(|| Touch::note(index as u32)));
        }
        patterns.of_paths(paths)
    }

    /// Learns what some moves make together.
    fn join(&mut self, party: Party, lessons: &mut Lessons) {
        match self.groups.join(party.rule, &party.moves) {
            None => self.await_cube(Task::Expand, party.cube),
            Some(Err(_)) => lessons.add_fault(&party.cube, CERTAIN),
            Some(Ok(joined)) => {
                joined.steps.iter().for_each(|step| lessons.add_step(&party.cube, step, &mut self.groups));
                for beginning in joined.beginnings {
                    lessons.admit_priority(beginning.priority);
                    self.await_cube(Task::Follow(beginning), party.cube.clone());
                }
            }
        }
    }
}

impl<'p> Learner<'p> {
    pub fn new(
        engine: &'p Engine,
        relabelling: &'p Relabelling,
        layout: Layout,
        tells_movers: bool,
        forest: &mut Forest,
    ) -> Learner<'p> {
        let levels = layout.slots.len();
        let components = layout.first_component..layout.width() as u32;
        forest.patterns.exclusive = components.filter_map(|slot| layout.level(slot)).collect();
        Learner {
            lessons: Lessons::new(engine, relabelling, layout),
            pupil: Pupil {
                groups: Groups::new(engine, tells_movers),
                questions: FxHashMap::default(),
                unfiled: vec![Vec::new(); levels],
                moves: Vec::new(),
                expanded: FxHashSet::default(),
                has_end_marks: engine.model().has_mark(Mark::End),
                answers_left: None,
            },
            meetings: Meetings::new(levels, tells_movers),
            asked: Schedule::growing(levels),
            answered: FxHashMap::default(),
            unfiled: vec![Vec::new(); levels],
            fresh: Vec::new(),
        }
    }

    /// Runs the first task, on the initial state.
    pub fn start(&mut self, initial: &[u32], forest: &mut Forest) -> Fallible {
        let state = self.lessons.layout.state(&self.lessons.layout.vector(initial));
        (0..)
            .zip(&state)
            .for_each(|(slot, &code)| self.lessons.admit_code(slot, code, &mut self.pupil.groups));
        self.pupil.perform(Task::Shape, Vec::new(), &state, &mut self.lessons);
        self.digest(forest)
    }

    pub fn is_broken_off(&self) -> bool {
        self.pupil.answers_left == Some(0)
    }

    pub fn has_lower_priorities(&self) -> bool {
        let top = self.lessons.layout.top_priority;
        top > 0 || self.lessons.classes.keys().any(|&priority| priority < top)
    }

    /// All that is known, from the highest priority down.
    pub fn classes(&mut self, patterns: &mut Patterns) -> Vec<Class> {
        self.lessons.classes.entry(0).or_default();
        let mut classes = Vec::new();
        for (&priority, class) in self.lessons.classes.iter_mut().rev() {
            let mut steps = vec![class.steps.pattern(patterns)];
            steps.extend((priority == 0).then(|| self.meetings.steps(patterns)));
            classes.push(Class {
                priority,
                steps: patterns.union(steps),
                faults: class.faults.pattern(patterns),
            });
        }
        classes
    }

    /// Joins the moves that have been found with all earlier ones.
    fn digest(&mut self, forest: &mut Forest) -> Fallible {
        let mut parties = Vec::new();
        for (shape, own, cube) in std::mem::take(&mut self.pupil.moves) {
            self.meetings.admit(
                shape,
                own,
                cube,
                (&mut self.pupil.groups, &mut self.lessons),
                forest,
                &mut parties,
            )?;
            for party in parties.drain(..) {
                forest.spend(32)?;
                self.pupil.join(party, &mut self.lessons);
            }
        }
        self.lessons.exited.drain(..).for_each(|(level, code)| forest.patterns.mark(level, code));
        if self.lessons.outgrown.is_some() { Err(Halt::Abandoned) } else { Ok(()) }
    }

    /// Puts the questions of a level to a value of its frame.
    fn ask(&mut self, forest: &mut Forest, level: u32, value: u32) -> Fallible {
        let events = &self.asked.levels[level as usize];
        for &arc in events.lists_for(value).flat_map(|list| &events.lists[list]) {
            if forest.patterns.admits(level, arc.test, value) {
                let asked = (arc.effect == Effect::Ask).then_some(value);
                let known = self.answered.entry((level, arc.test, asked)).or_insert(Pattern::NONE);
                let mut take = |vector: &[u32], answer: &[Touch]| {
                    self.pupil.take_answer(vector, answer, &mut self.lessons)
                };
                *known = forest.new_answers(level, value, arc, *known, &mut take)?;
            }
        }
        Ok(())
    }

    /// Tells saturation of the new steps that begin at a level.
    fn file_steps(&mut self, forest: &mut Forest, schedule: &mut Schedule, level: u32) {
        for relation in self.meetings.take_changed(level, &mut forest.patterns) {
            // The paths that begin lower were filed before the nodes down there were finished.
            for (top, part) in forest.patterns.by_top(relation).into_iter().filter(|&(top, _)| top <= level) {
                self.unfiled[top as usize].push(part);
            }
        }
        let paths = std::mem::take(&mut self.lessons.unfiled[level as usize]);
        let mut parts = std::mem::take(&mut self.unfiled[level as usize]);
        if paths.is_empty() && parts.is_empty() {
            return;
        }
        parts.push(forest.patterns.of_paths(paths));
        let mut gains = Vec::new();
        let steps = forest.patterns.union(parts);
        if schedule.file(level, steps, &mut forest.patterns, &mut gains) {
            gains = forest.open_values(level).collect();
        }
        gains.into_iter().for_each(|value| forest.reopen(level, value));
    }
}

impl Teacher for Learner<'_> {
    fn teach(&mut self, forest: &mut Forest, schedule: &mut Schedule, level: u32) -> Fallible {
        let mut fresh = std::mem::take(&mut self.fresh);
        forest.take_fresh(level, &mut fresh);
        while !self.is_broken_off() {
            if !self.pupil.unfiled[level as usize].is_empty() {
                let questions = self.pupil.file(level, &mut forest.patterns);
                if self.asked.file(level, questions, &mut forest.patterns, &mut fresh) {
                    fresh = forest.open_values(level).collect();
                }
            }
            if fresh.is_empty() {
                break;
            }
            fresh.sort_unstable();
            fresh.dedup();
            fresh.drain(..).try_for_each(|value| self.ask(forest, level, value))?;
            self.digest(forest)?;
        }
        fresh.clear();
        self.fresh = fresh;
        self.file_steps(forest, schedule, level);
        Ok(())
    }
}
