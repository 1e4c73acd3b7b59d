//! The moves of agents as data. A summand for each pair of an output and an input would repeat every agent for
//! each of its partners. Instead `moves(state)` lists what an agent offers and `after(state, option, ..)` is what it
//! becomes, so two operands need one summand for each shape of message.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{
    Action, Arm, Constructor, DataId, Expr, ExprKind, Field, Function, FunctionId, GateId, Model, Op,
    Pattern, Type, VarId,
};

use crate::expressions::{Helper, Values, add_constructor, list, substitute, twin};
use crate::moves::{Guard, Move, Outcome};
use crate::names::{Maker, unborn};
use crate::{Output, construct};

/// The position of the constructor for a move whose condition is false. Those of the shapes follow it.
const BLOCKED: usize = 0;

/// An internal step, or an action without its values.
#[derive(Clone, PartialEq)]
struct Shape {
    gate: Option<GateId>,
    /// The type of each offer, and whether any value will do for it.
    offers: Vec<(Type, bool)>,
}

struct Entry {
    /// A value of the type `Move`.
    offered: Expr,
    shape: usize,
    received: Vec<VarId>,
    next: Expr,
}

/// The moves of one constructor of the state, in terms of variables for its fields.
struct Row {
    fields: Vec<VarId>,
    entries: Vec<Entry>,
}

pub struct Table {
    state: Type,
    data: DataId,
    /// The positions in a row. mCRL2 tries the constants of a type several times as fast as numbers below a bound.
    options: DataId,
    /// (moves, option): `blocked` beyond the end.
    pick: (Helper, [Expr; 2]),
    moves: Helper,
    subject: Expr,
    /// Each with its function `after`, which shapes that receive the same types share.
    shapes: Vec<(Shape, FunctionId)>,
    rows: BTreeMap<usize, Row>,
}

fn option(index: usize) -> Constructor {
    Constructor { name: format!("option{}", index + 1), fields: Vec::new() }
}

impl Shape {
    fn received(&self) -> impl Iterator<Item = &Type> {
        self.offers.iter().filter(|(_, is_open)| *is_open).map(|(ty, _)| ty)
    }

    /// `None` unless all that the move chooses is offered once as it is, and under no condition.
    fn of(model: &Model, it: &Move) -> Option<Shape> {
        let Outcome::Step(actions, _) = &it.outcome else { return None };
        let chosen = &it.guard.chosen;
        let mut open = Vec::new();
        let is_fixed = |expr: &Expr| !expr.free_variables().iter().any(|it| chosen.contains(it));
        let offer = |offer: &Expr| match offer.kind {
            ExprKind::Var(it) if chosen.contains(&it) && !open.contains(&it) && model[it].ty == offer.ty => {
                open.push(it);
                Some((offer.ty.clone(), true))
            }
            _ => is_fixed(offer).then(|| (offer.ty.clone(), false)),
        };
        let offers = actions.iter().flat_map(|it| &it.offers).map(offer).collect::<Option<_>>()?;
        (actions.len() <= 1 && open.len() == chosen.len() && it.guard.tests.iter().all(is_fixed))
            .then(|| Shape { gate: actions.first().map(|it| it.gate), offers })
    }
}

impl Table {
    pub fn new(model: &mut Model, state: &Type) -> Table {
        let data = model.new_data_type("Move", Vec::new());
        add_constructor(model, data, "blocked", Vec::new());
        let (moves, [subject]) =
            Helper::new(model, "moves", [("state", state)], &Type::List(Type::Data(data).into()));
        let options = model.new_data_type("Option", Vec::new());
        model[options].constructors.push(option(0));
        let parameters = [("row", &Type::List(Type::Data(data).into())), ("option", &Type::Data(options))];
        let pick = Helper::new(model, "pick", parameters, &Type::Data(data));
        Table {
            state: state.clone(),
            data,
            options,
            pick,
            moves,
            subject,
            shapes: Vec::new(),
            rows: BTreeMap::new(),
        }
    }

    /// Enters the moves of a constructor and gives their shapes. If one does not fit, it enters none.
    pub fn enter(
        &mut self,
        output: &mut Output,
        position: usize,
        fields: Vec<VarId>,
        moves: &[Move],
        sending: GateId,
    ) -> Option<Vec<usize>> {
        let shapes: Option<Vec<Shape>> = moves.iter().map(|it| Shape::of(&output.model, it)).collect();
        let entries: Vec<Entry> = (shapes.iter().flatten().zip(moves))
            .filter_map(|(shape, it)| self.entry(output, shape, it, sending))
            .collect();
        let entered = shapes.map(|_| entries.iter().map(|entry| entry.shape).collect());
        let options = &mut output.model[self.options].constructors;
        options.extend((options.len()..entries.len()).map(option));
        self.rows.insert(position, Row { fields, entries });
        entered
    }

    fn entry(&mut self, output: &mut Output, shape: &Shape, it: &Move, sending: GateId) -> Option<Entry> {
        let Outcome::Step(actions, next) = &it.outcome else { return None };
        let maker = if shape.gate == Some(sending) { Maker::Sender } else { Maker::Receiver };
        let made: Values = (it.guard.fresh.iter().enumerate())
            .map(|(count, &(variable, family))| (variable, unborn(output, family, maker, count)))
            .collect();
        let model = &mut output.model;
        let ty = Type::Data(self.data);
        let mut given = Vec::new();
        let mut received = Vec::new();
        for (offer, (_, is_open)) in actions.iter().flat_map(|it| &it.offers).zip(&shape.offers) {
            match offer.kind {
                ExprKind::Var(variable) if *is_open => received.push(variable),
                _ => given.push(offer.clone()),
            }
        }
        let shape = self.number(model, shape);
        let offered = match (Expr::all(it.guard.tests.clone()), construct(BLOCKED + 1 + shape, given, &ty)) {
            (test, offered) if test.is_true() => offered,
            (test, offered) => Expr::conditional(test, offered, construct(BLOCKED, Vec::new(), &ty)),
        };
        let [offered, next] = [&offered, next].map(|expr| substitute(model, expr, &made));
        Some(Entry { offered, shape, received, next })
    }

    fn number(&mut self, model: &mut Model, shape: &Shape) -> usize {
        if let Some(known) = self.shapes.iter().position(|(known, _)| known == shape) {
            return known;
        }
        let given = shape.offers.iter().enumerate().filter(|(_, (_, is_open))| !is_open);
        let field = |(index, (ty, _)): (usize, &(Type, bool))| Field {
            name: if index == 0 { "channel" } else { "value" }.into(),
            ty: ty.clone(),
        };
        let name = shape.gate.map_or("silent".into(), |gate| format!("{}s", model[gate].name));
        model[self.data].constructors.push(Constructor { name, fields: given.map(field).collect() });
        let shared = self.shapes.iter().find(|(known, _)| known.received().eq(shape.received()));
        let after = shared.map(|(_, after)| *after).unwrap_or_else(|| {
            let declared = [("state", self.state.clone()), ("option", Type::Data(self.options))];
            let declared = declared.into_iter().chain(shape.received().map(|ty| ("received", ty.clone())));
            let parameters = declared.map(|(name, ty)| model.new_variable(name, ty)).collect();
            let result = self.state.clone();
            let body = Expr::bool(false);
            model.add_function(Function { name: "after".into(), parameters, result, body })
        });
        self.shapes.push((shape.clone(), after));
        self.shapes.len() - 1
    }

    /// A move for each of these shapes, which picks an entry in the row of a state.
    pub fn look_up(&self, model: &mut Model, state: &Expr, shapes: &BTreeSet<usize>) -> Vec<Move> {
        let pick = |&number: &usize| {
            let ((shape, after), position) = (&self.shapes[number], (BLOCKED + 1 + number) as u32);
            let mut chosen = vec![model.new_variable("option", Type::Data(self.options))];
            let row = self.moves.call([state]);
            let picked = self.pick.0.call([&row, &model.read(chosen[0])]);
            let tests = vec![Expr::test(Op::Is(position), [picked.clone()])];
            let mut offers = Vec::new();
            for (ty, is_open) in &shape.offers {
                let field = Op::Field(position, (offers.len() + 1 - chosen.len()) as u32);
                offers.push(if *is_open {
                    chosen.push(model.new_variable("received", ty.clone()));
                    model.read(chosen[chosen.len() - 1])
                } else {
                    Expr::op(field, [picked.clone()], ty.clone())
                });
            }
            let arguments = [state.clone()].into_iter().chain(chosen.iter().map(|&it| model.read(it)));
            let next = Expr::new(ExprKind::Call(*after, arguments.collect()), self.state.clone());
            let actions = shape.gate.map(|gate| Action { gate, offers }).into_iter().collect();
            Move { guard: Guard { chosen, tests, ..Guard::default() }, outcome: Outcome::Step(actions, next) }
        };
        shapes.iter().map(pick).collect()
    }

    fn define_pick(&self, model: &mut Model) {
        let ((pick, subjects), ty) = (&self.pick, Type::Data(self.data));
        let arm = |patterns: [Pattern; 2], body| Arm::new(patterns.into(), body);
        let mut arms = vec![arm([Pattern::Nil, Pattern::Any], construct(BLOCKED, Vec::new(), &ty))];
        for index in 0..model[self.options].constructors.len() {
            let head = model.new_variable("first", ty.clone());
            let tail = model.new_variable("others", subjects[0].ty.clone());
            let row = Pattern::Cons(Pattern::variable(head).into(), Pattern::variable(tail).into());
            let body = index.checked_sub(1).map_or(model.read(head), |earlier| {
                pick.call([&model.read(tail), &construct(earlier, Vec::new(), &subjects[1].ty)])
            });
            arms.push(arm([row, Pattern::Construct(index as u32, Vec::new())], body));
        }
        pick.define(model, Expr::matching(subjects.to_vec(), arms, ty));
    }

    /// Gives the functions their bodies, once all rows are there.
    pub fn define(&self, model: &mut Model) {
        self.define_pick(model);
        let mut rows = Vec::new();
        let mut afters: BTreeMap<FunctionId, Vec<Arm<Expr>>> =
            self.shapes.iter().map(|(_, after)| (*after, Vec::new())).collect();
        for (&position, row) in &self.rows {
            let offered = row.entries.iter().map(|entry| entry.offered.clone()).collect();
            rows.push(row.arm(model, position, &list(offered, &Type::Data(self.data)), Values::default()));
            for (option, entry) in row.entries.iter().enumerate() {
                let after = self.shapes[entry.shape].1;
                let parameters = model[after].parameters[2..].iter().map(|&it| model.read(it));
                let received = entry.received.iter().copied().zip(parameters).collect();
                let mut arm = row.arm(model, position, &entry.next, received);
                arm.patterns.push(Pattern::Construct(option as u32, Vec::new()));
                afters.entry(after).or_default().push(arm);
            }
        }
        let result = Type::List(Type::Data(self.data).into());
        self.moves.define(model, Expr::matching(vec![self.subject.clone()], rows, result));
        for (after, arms) in afters {
            let subjects = model[after].parameters[..2].iter().map(|&it| model.read(it)).collect();
            model[after].body = Expr::matching(subjects, arms, self.state.clone());
        }
    }
}

impl Row {
    fn arm(&self, model: &mut Model, position: usize, body: &Expr, mut values: Values) -> Arm<Expr> {
        let twins: Vec<VarId> = self.fields.iter().map(|&field| twin(model, field)).collect();
        values.extend(self.fields.iter().copied().zip(twins.iter().map(|&it| model.read(it))));
        let pattern = Pattern::Construct(position as u32, twins.into_iter().map(Pattern::variable).collect());
        Arm::new(vec![pattern], substitute(model, body, &values))
    }
}
