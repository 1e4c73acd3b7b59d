//! Questions about the vectors of a set.
//!
//! A *question* is a path that tests some levels and asks for the values of others. An *answer* is the same path with those
//! values filled in, from a vector that passes the tests. So the answers are a projection of the set, under a condition.

use super::cache::{Key, Operation};
use super::forest::{Edge, Fallible, Forest, Node};
use super::patterns::{Arc, Effect, NOTES, Path, Pattern, Touch};

/// The work that an answer counts as, since its receiver runs the model on it.
const WORK_OF_AN_ANSWER: usize = 128;

/// It takes a vector, and the answer that this gives.
pub(crate) type Receiver<'a> = &'a mut dyn FnMut(&[u32], &[Touch]);

fn answered(effect: Effect, value: u32) -> Effect {
    if effect == Effect::Ask { Effect::Set(value) } else { effect }
}

impl Forest {
    /// All the answers that the vectors of a node give to some questions.
    pub fn answers(&mut self, node: Node, questions: Pattern) -> Fallible<Pattern> {
        if node == Node::EMPTY {
            return Ok(Pattern::NONE);
        } else if self.patterns.top(questions) >= NOTES {
            return Ok(questions);
        }
        let key = Key::new(Operation::Answers, [node.0, 0], questions.number(), 0);
        if let Some(known) = self.cache.get(key) {
            return Ok(Pattern(known));
        }
        let level = self.level(node);
        let view = self.patterns.view(questions, level);
        let mut found = Vec::new();
        let mut rests = Vec::new();
        self.spend(4 * self.edges(node).len())?;
        for place in self.places(node) {
            let Edge { value, child } = self.edge_at(place);
            let rest = self.answers(child, view.rest)?;
            if rest != Pattern::NONE && rests.last() != Some(&rest) {
                rests.push(rest);
            }
            let mut arcs = self.patterns.arcs_for(view, value);
            while let Some(arc) = arcs.next(&self.patterns) {
                found.push(Arc {
                    effect: answered(arc.effect, value),
                    next: self.answers(child, arc.next)?,
                    ..arc
                });
            }
        }
        let rest = self.patterns.union(rests);
        let result = self.patterns.make(level, found, rest);
        self.cache.put(key, result.number());
        Ok(result)
    }

    /// Hands out the answers that a value in the frame of a level gives to an arc of questions, unless they are known. Each
    /// comes with a whole vector that saturation has reached. Gives the answers that are known afterwards.
    pub fn new_answers(
        &mut self,
        level: u32,
        value: u32,
        arc: Arc,
        known: Pattern,
        to: Receiver,
    ) -> Fallible<Pattern> {
        let child = self.open_child(level, value);
        let all = self.answers(child, arc.next)?;
        let new = self.patterns.difference(all, known);
        if new == Pattern::NONE {
            return Ok(known);
        }
        self.path[level as usize] = value;
        let mut so_far = vec![Touch { level, test: arc.test, effect: answered(arc.effect, value) }];
        self.witness(child, arc.next, new, &mut so_far, to)?;
        Ok(self.patterns.union(vec![known, new]))
    }

    /// Finds a vector for each of the wanted answers, all of which the node gives to the questions.
    fn witness(
        &mut self,
        node: Node,
        questions: Pattern,
        wanted: Pattern,
        so_far: &mut Path,
        to: Receiver,
    ) -> Fallible {
        if self.patterns.top(questions) >= NOTES {
            let mut rest = node;
            while let Some(&Edge { value, child }) = self.edges(rest).first() {
                let level = self.level(rest);
                self.path[level as usize] = value;
                rest = child;
            }
            self.patterns.for_each_path(wanted, so_far, &mut |answer| to(&self.path, answer));
            return self.spend(WORK_OF_AN_ANSWER);
        }
        let level = self.level(node);
        let asked = self.patterns.view(questions, level);
        let view = self.patterns.view(wanted, level);
        let mut missing = self.patterns.arcs(view).to_vec();
        let mut missing_rest = view.rest;
        for place in self.places(node) {
            let Edge { value, child } = self.edge_at(place);
            self.path[level as usize] = value;
            missing_rest = self.witness_some(child, asked.rest, missing_rest, so_far, to)?;
            let mut arcs = self.patterns.arcs_for(asked, value);
            while let Some(arc) = arcs.next(&self.patterns) {
                let answer = Arc { effect: answered(arc.effect, value), ..arc };
                if let Ok(index) = missing.binary_search_by_key(&answer.order(), Arc::order) {
                    so_far.push(Touch { level, test: answer.test, effect: answer.effect });
                    missing[index].next =
                        self.witness_some(child, arc.next, missing[index].next, so_far, to)?;
                    so_far.pop();
                }
            }
        }
        Ok(())
    }

    /// Finds a vector for those of the wanted answers that the node gives, and returns the others.
    fn witness_some(
        &mut self,
        node: Node,
        questions: Pattern,
        wanted: Pattern,
        so_far: &mut Path,
        to: Receiver,
    ) -> Fallible<Pattern> {
        if wanted == Pattern::NONE {
            return Ok(wanted);
        }
        let given = self.answers(node, questions)?;
        let others = self.patterns.difference(wanted, given);
        if others != wanted {
            let here = self.patterns.difference(wanted, others);
            self.witness(node, questions, here, so_far, to)?;
        }
        Ok(others)
    }
}
