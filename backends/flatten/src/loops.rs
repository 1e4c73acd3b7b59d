//! Loops that can go round without a step.

use pahub_ir::{Expr, Op, Pos, Type};

use crate::Refusal;
use crate::expressions::{Helper, concatenation, list, natural};
use crate::moves::{Guard, Joint, Move, Outcome, bounded};
use crate::states::{Moves, Place, Scope, States, parts};

impl States<'_, '_> {
    /// A loop that can go round without a step has no finite unfolding. A function lists the states at the heads
    /// of loops that can be reached silently instead, and the move picks one of them.
    pub fn unroll_loops(&mut self, moves: Vec<Move>, scope: &Scope) -> Moves {
        let mut unrolled = Vec::new();
        for it in moves {
            let Outcome::Loop(state) = &it.outcome else {
                unrolled.push(it);
                continue;
            };
            let (heads, reached) = self.silently_reached(state, scope)?;
            for position in heads {
                let index = self.output.model.new_variable("turn", natural());
                let turn = self.output.model.read(index);
                let picked = Expr::op(Op::Index, [reached.clone(), turn.clone()], self.ty.clone());
                let exists = Expr::test(Op::Lt, [turn, Expr::op(Op::Size, [reached.clone()], natural())]);
                let tests = vec![exists, Expr::test(Op::Is(position as u32), [picked.clone()])];
                let mut found = self.round(position, &picked, scope)?;
                found.retain(|it| !matches!(it.outcome, Outcome::Loop(_)));
                unrolled.extend(
                    it.guard.and(&Guard { chosen: vec![index], tests, ..Guard::default() }).before(found),
                );
            }
        }
        bounded(unrolled)
    }

    fn round(&mut self, position: usize, state: &Expr, scope: &Scope) -> Moves {
        let Place::Node(node) = self.places[position] else { unreachable!("a loop starts at a node") };
        self.body(node, self.fields(position, state), scope)
    }

    /// The constructors of the states that follow silently on this one, and the list of those states.
    fn silently_reached(&mut self, start: &Expr, scope: &Scope) -> Result<(Vec<usize>, Expr), Refusal> {
        let ty = self.ty.clone();
        let states = Type::List(self.ty.clone().into());
        let (following, [state]) =
            Helper::new(&mut self.output.model, "next_rounds", [("state", &ty)], &states);
        let mut heads = vec![parts(start).0];
        let mut options = Vec::new();
        for next in 0.. {
            let Some(&position) = heads.get(next) else { break };
            for Move { guard, outcome } in self.round(position, &state, scope)? {
                let Outcome::Loop(target) = outcome else { continue };
                heads.extend((!heads.contains(&parts(&target).0)).then_some(parts(&target).0));
                let mut joint = Joint { guard, actions: Vec::new(), states: vec![(0, target)] };
                joint.inline_definitions(&mut self.output.model);
                if !joint.guard.is_only_tests() || !scope.shared.is_empty() {
                    let name = &self.output.model[self.data].constructors[position].name;
                    return Err(Refusal::new(
                        format!(
                            "a loop in `{name}` that can choose, or use a shared variable, without an action"
                        ),
                        Pos::default(),
                    ));
                }
                let test = Expr::all(
                    [Expr::test(Op::Is(position as u32), [state.clone()])]
                        .into_iter()
                        .chain(joint.guard.tests),
                );
                options.push(Expr::conditional(
                    test,
                    list(vec![joint.states.remove(0).1], &ty),
                    list(vec![], &ty),
                ));
            }
        }
        let model = &mut self.output.model;
        following.define(model, concatenation(&options, &ty));
        let (closure, [pending, seen]) =
            Helper::new(model, "rounds", [("pending", &states), ("seen", &states)], &states);
        let head = Expr::op(Op::Head, [pending.clone()], ty.clone());
        let tail = Expr::op(Op::Tail, [pending.clone()], states.clone());
        let more = concatenation(&[following.call([&head]), tail.clone()], &ty);
        let visit = closure.call([&more, &Expr::op(Op::Cons, [head.clone(), seen.clone()], states)]);
        let step = Expr::conditional(
            Expr::test(Op::Member, [head, seen.clone()]),
            closure.call([&tail, &seen]),
            visit,
        );
        closure
            .define(model, Expr::conditional(Expr::test(Op::Eq, [pending, list(vec![], &ty)]), seen, step));
        Ok((heads, closure.call([&list(vec![start.clone()], &ty), &list(vec![], &ty)])))
    }
}
