//! What a term can do: take a step, or exit. Either may come after silent work, which has no effect until a step is taken.

use pahub_ir::{GateId, SharedId, Type};

use crate::Stopped;
use crate::data::Value;
use crate::terms::Term;

/// A gate with its offers. Two offers meet only if their types are equal too.
#[derive(Clone, PartialEq)]
pub(crate) struct Action {
    pub gate: GateId,
    pub offers: Vec<(Value, Type)>,
}

#[derive(Clone)]
pub(crate) enum Move<'m> {
    Step(Step<'m>),
    Exit(Vec<Value>, Effects<'m>),
}

/// An operand, by its position in each `par` above it, from the innermost.
pub(crate) type Operand = Vec<usize>;

#[derive(Clone)]
pub(crate) struct Step<'m> {
    pub actions: Vec<Action>,
    pub next: Term<'m>,
    pub effects: Effects<'m>,
    pub priority: i128,
    /// The operand that acts alone or that sends.
    pub leader: Operand,
    /// The operand that goes on in an atomic run.
    pub successor: Option<Operand>,
}

#[derive(Clone, Default)]
pub(crate) struct Effects<'m> {
    pub writes: Vec<Write>,
    pub spawned: Vec<Term<'m>>,
    /// The `prefer`s whose first side it takes, and those whose second side it takes, each by a number of its own.
    pub first_sides: Vec<u32>,
    pub second_sides: Vec<u32>,
}

#[derive(Clone)]
pub(crate) struct Write {
    pub variable: SharedId,
    pub indices: Vec<Value>,
    pub value: Value,
}

impl<'m> Effects<'m> {
    pub fn then(mut self, later: &Effects<'m>) -> Effects<'m> {
        self.writes.extend(later.writes.iter().cloned());
        self.spawned.extend(later.spawned.iter().cloned());
        self.first_sides.extend(&later.first_sides);
        self.second_sides.extend(&later.second_sides);
        self
    }

    /// The values of the shared variables after the writes.
    pub fn applied_to(&self, memory: &[Value]) -> Result<Vec<Value>, Stopped> {
        let mut memory = memory.to_vec();
        for Write { variable, indices, value } in &self.writes {
            let whole = &mut memory[variable.index()];
            let part = indices.iter().try_fold(whole, |whole, index| match (whole, index) {
                (Value::Sequence(parts), &Value::Int(index)) => parts.get_mut(usize::try_from(index).ok()?),
                _ => None,
            });
            *part.ok_or_else(|| Stopped::Fault("an index is out of bounds".into()))? = value.clone();
        }
        Ok(memory)
    }
}

impl<'m> Move<'m> {
    /// The same move, after some silent work.
    pub fn after(mut self, earlier: &Effects<'m>) -> Move<'m> {
        let (Move::Step(Step { effects, .. }) | Move::Exit(_, effects)) = &mut self;
        *effects = earlier.clone().then(effects);
        self
    }
}

/// Changes or drops each step, and leaves the exits.
pub(crate) fn map_steps<'m>(
    moves: Vec<Move<'m>>,
    change: impl Fn(Step<'m>) -> Option<Step<'m>>,
) -> Vec<Move<'m>> {
    let each = moves.into_iter().filter_map(|found| match found {
        Move::Step(step) => change(step).map(Move::Step),
        exit => Some(exit),
    });
    each.collect()
}
