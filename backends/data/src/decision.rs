//! Pattern matching by backtracking automata, which never copy an arm (Augustsson, "Compiling pattern
//! matching", 1985).

use std::collections::BTreeMap;

use pahub_ir::{Arm, Expr, Op, Pattern};
use pahub_source::deeper;

use crate::{Code, Compiler, Evaluated, Evaluator, Frame, Tag, Value};

#[derive(Debug)]
pub struct Matcher {
    /// The subjects that are in no slot yet.
    pub(crate) subjects: Vec<(u32, Code)>,
    pub(crate) decision: Decision,
    /// The slots of the variables of all the patterns, arm after arm.
    pub variables: Vec<u32>,
    /// Where the variables of each arm end.
    arm_ends: Vec<usize>,
}

impl Matcher {
    pub fn arm_variables(&self, arm: u32) -> &[u32] {
        let end = |arm: usize| self.arm_ends.get(arm).copied().unwrap_or(self.variables.len());
        &self.variables[(arm as usize).checked_sub(1).map_or(0, end)..end(arm as usize)]
    }
}

#[derive(Debug)]
pub(crate) enum Decision {
    /// Copies slots to the pattern's variables, then tests the guard.
    Arm {
        index: u32,
        bindings: Vec<(u32, u32)>,
        guard: Option<Code>,
    },
    Switch {
        subject: u32,
        view: View,
        cases: Vec<Case>,
    },
    FirstOf(Vec<Decision>),
}

/// What a switch looks at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum View {
    Word,
    Constructor,
    Tuple,
    Emptiness,
}

#[derive(Debug)]
pub(crate) struct Case {
    pub key: u64,
    /// The parts that later tests need, each with its slot.
    pub parts: Vec<(u32, u32)>,
    pub then: Decision,
}

struct Row<'e> {
    index: u32,
    /// The refutable patterns still to be tested, each with the slot of its subject.
    tests: Vec<(u32, &'e Pattern)>,
    bindings: Vec<(u32, u32)>,
    guard: Option<&'e Expr>,
}

impl<'e> Row<'e> {
    fn expect(&mut self, frame: &mut Frame, subject: u32, pattern: &'e Pattern) {
        match pattern {
            Pattern::Any => {}
            Pattern::Bind(variable, inner) => {
                self.bindings.push((frame.slot(*variable), subject));
                self.expect(frame, subject, inner);
            }
            _ => self.tests.push((subject, pattern)),
        }
    }

    fn test_on(&self, subject: u32) -> Option<usize> {
        self.tests.iter().position(|&(slot, _)| slot == subject)
    }
}

impl Compiler {
    pub fn matcher<Body>(&mut self, frame: &mut Frame, subjects: &[Expr], arms: &[Arm<Body>]) -> Matcher {
        let mut computed = Vec::new();
        let mut slots = Vec::new();
        for subject in subjects {
            slots.push(match self.expr(frame, subject) {
                Code::Local(slot) if !slots.contains(&slot) => slot,
                code => {
                    computed.push((frame.reserve(1), code));
                    computed[computed.len() - 1].0
                }
            });
        }
        let mut rows = Vec::new();
        let mut variables = Vec::new();
        let mut arm_ends = Vec::new();
        for (index, arm) in (0..).zip(arms) {
            let mut row = Row { index, tests: Vec::new(), bindings: Vec::new(), guard: arm.guard.as_ref() };
            slots.iter().zip(&arm.patterns).for_each(|(&slot, pattern)| row.expect(frame, slot, pattern));
            rows.push(row);
            for pattern in &arm.patterns {
                pattern.for_each_variable(&mut |variable| variables.push(frame.slot(variable)));
            }
            arm_ends.push(variables.len());
        }
        Matcher { subjects: computed, decision: self.decision(frame, rows), variables, arm_ends }
    }

    fn decision(&mut self, frame: &mut Frame, rows: Vec<Row>) -> Decision {
        let mut alternatives = Vec::new();
        let mut rows = rows.into_iter().peekable();
        while let Some(row) = rows.next() {
            let Some(&(subject, _)) = row.tests.first() else {
                let guard = row.guard.map(|guard| self.expr(frame, guard));
                alternatives.push(Decision::Arm { index: row.index, bindings: row.bindings, guard });
                continue;
            };
            let mut run = vec![row];
            run.extend(std::iter::from_fn(|| rows.next_if(|row| row.test_on(subject).is_some())));
            alternatives.push(deeper(|| self.switch(frame, subject, run)));
        }
        if alternatives.len() == 1 { alternatives.remove(0) } else { Decision::FirstOf(alternatives) }
    }

    fn switch(&mut self, frame: &mut Frame, subject: u32, rows: Vec<Row>) -> Decision {
        let mut view = View::Word;
        let mut groups: BTreeMap<u64, (BTreeMap<u32, u32>, Vec<Row>)> = BTreeMap::new();
        for mut row in rows {
            let (_, pattern) = row.tests.remove(row.test_on(subject).expect("each row tests the subject"));
            let (key, parts): (u64, Vec<&Pattern>);
            (view, key, parts) = match pattern {
                Pattern::Literal(literal) => (View::Word, self.literal(literal).bits(), vec![]),
                Pattern::Construct(index, fields) => {
                    (View::Constructor, u64::from(*index), fields.iter().collect())
                }
                Pattern::Tuple(parts) => (View::Tuple, 0, parts.iter().collect()),
                Pattern::Nil => (View::Emptiness, 0, vec![]),
                Pattern::Cons(head, tail) => (View::Emptiness, 1, vec![&**head, &**tail]),
                Pattern::Any | Pattern::Bind(..) => unreachable!("a row keeps refutable patterns only"),
            };
            let (slots, group) = groups.entry(key).or_default();
            for (position, part) in (0..).zip(parts).filter(|(_, part)| **part != Pattern::Any) {
                let slot = *slots.entry(position).or_insert_with(|| frame.reserve(1));
                row.expect(frame, slot, part);
            }
            group.push(row);
        }
        let cases = groups.into_iter().map(|(key, (slots, rows))| Case {
            key,
            parts: slots.into_iter().collect(),
            then: self.decision(frame, rows),
        });
        Decision::Switch { subject, view, cases: cases.collect() }
    }
}

impl<'p> Evaluator<'p> {
    /// The first arm that matches, whose variables are then bound; or the number of arms.
    pub fn select(&mut self, matcher: &'p Matcher, base: u32) -> Evaluated<u32> {
        for (slot, code) in &matcher.subjects {
            let value = self.eval(code, base)?;
            self.set(base + slot, value);
        }
        Ok(self.decide(&matcher.decision, base)?.unwrap_or(matcher.arm_ends.len() as u32))
    }

    fn decide(&mut self, mut decision: &'p Decision, base: u32) -> Evaluated<Option<u32>> {
        loop {
            match decision {
                Decision::Arm { index, bindings, guard } => {
                    bindings.iter().for_each(|(to, from)| self.set(base + to, self.get(base + from)));
                    let applies = match guard {
                        Some(guard) => self.eval(guard, base)? == Value::TRUE,
                        None => true,
                    };
                    return Ok(applies.then_some(*index));
                }
                Decision::FirstOf(alternatives) => {
                    for alternative in alternatives {
                        if let Some(arm) = self.decide(alternative, base)? {
                            return Ok(Some(arm));
                        }
                    }
                    return Ok(None);
                }
                Decision::Switch { subject, view, cases } => match self.enter(base, *subject, *view, cases) {
                    Some(next) => decision = next,
                    None => return Ok(None),
                },
            }
        }
    }

    #[inline]
    fn enter(&mut self, base: u32, subject: u32, view: View, cases: &'p [Case]) -> Option<&'p Decision> {
        let value = self.get(base + subject);
        let node = self.program.heap.node(value);
        let key = match (view, node.map(|node| (node.tag, node.parts.is_empty()))) {
            (View::Word, _) => value.bits(),
            (View::Constructor, None) => value.as_small()? as u64,
            (View::Constructor, Some((Tag::Constructor(index), _))) => u64::from(index),
            (View::Tuple, Some((Tag::Sequence, _))) => 0,
            (View::Emptiness, Some((Tag::Sequence, empty))) => u64::from(!empty),
            _ => return None,
        };
        let case = &cases[cases.binary_search_by_key(&key, |case| case.key).ok()?];
        for &(position, slot) in &case.parts {
            let part = match (view, position) {
                (View::Emptiness, 1) => self.rest(value),
                _ => node?.parts[position as usize],
            };
            self.set(base + slot, part);
        }
        Some(&case.then)
    }

    /// A list that is not empty, without its first element.
    pub(crate) fn rest(&mut self, list: Value) -> Value {
        self.remembered(Op::Tail, [list, list], |evaluator| {
            evaluator.make(Tag::Sequence, &evaluator.program.heap.parts(list)[1..])
        })
    }
}
