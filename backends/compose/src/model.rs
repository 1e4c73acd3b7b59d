//! A network as a model of the IR, so that every command can take one.
//!
//! A part is a process with its state as a parameter, and a table of its transitions. Vectors with the same parts
//! and the same gate of their result share a gate, on which those parts meet with the offers of the result.

use std::collections::BTreeMap;

use pahub_ir::label::{self, Datum, Label, Spelling};
use pahub_ir::{
    Action, Arm, Constructor, DataId, DataType, Expr, ExprKind, Function, GateId, Literal, Model, Op,
    Pattern, Pos, Process, ProcessDef, Relabel, Rendezvous, Sync, Type,
};
use pahub_lts::INTERNAL;
use rustc_hash::FxHashMap;

use crate::network::{Network, Part};
use crate::refusals::is_refusal;

/// The tables of so many transitions compile in a moment.
const SMALL: usize = 1 << 17;

fn number(value: impl Into<pahub_ir::IBig>) -> Expr {
    Expr::int(value, Type::integer())
}

fn case<Body>(value: u32, body: Body) -> Arm<Body> {
    Arm::new(vec![Pattern::Literal(Literal::Int(value.into()))], body)
}

struct Builder {
    model: Model,
    /// Its constants are the values that have no literal, by their text.
    values: DataId,
    constants: FxHashMap<String, u32>,
}

impl Builder {
    fn offer(&mut self, datum: &Datum) -> Expr {
        match datum {
            Datum::Bool(truth) => Expr::bool(*truth),
            Datum::Int { value, signed: false } if *value >= 0.into() => {
                Expr::int(value.clone(), Type::int("Nat", Some(0), None))
            }
            Datum::Int { value, signed: true } => number(value.clone()),
            Datum::Float(number) => Expr::float(*number),
            Datum::Char(letter) => Expr::literal(Literal::Char(*letter), Type::Char),
            Datum::String(text) => Expr::literal(Literal::String(text.clone()), Type::String),
            _ => {
                let text = datum.spell(self.model.spelling);
                let constructors = &mut self.model[self.values].constructors;
                let index = *self.constants.entry(text).or_insert_with_key(|name| {
                    constructors.push(Constructor { name: name.clone(), fields: Vec::new() });
                    constructors.len() as u32 - 1
                });
                Expr::construct(index, Vec::new(), Type::Data(self.values))
            }
        }
    }

    /// A label that would be spelled otherwise is a gate without offers.
    fn gate_and_offers(&mut self, label: &Label) -> (String, Vec<Expr>) {
        match label.actions() {
            [label::Action { gate, values }]
                if label.respelled(self.model.spelling).text() == label.text() =>
            {
                (gate.clone(), values.iter().map(|value| self.offer(value)).collect())
            }
            _ => (label.text().to_owned(), Vec::new()),
        }
    }

    /// A transition is one number: its target times the number of labels, plus its label.
    fn process(&mut self, part: &Part, steps: Vec<Vec<Process>>) -> Process {
        let model = &mut self.model;
        let lts = &part.lts;
        let labels = part.uses.len() as u64;
        let name = std::path::Path::new(&*part.name).file_stem().unwrap_or_default().to_string_lossy();
        let [from, state, edge] =
            ["state", "state", "edge"].map(|name| model.new_variable(name, Type::integer()));
        let list = Type::List(Type::integer().into());
        let row = |state| {
            let edges = lts.outgoing(state).iter().filter(|edge| !steps[edge.label as usize].is_empty());
            let codes = edges.map(|edge| number(u64::from(edge.target) * labels + u64::from(edge.label)));
            case(state, Expr::collect(codes.collect(), list.clone()))
        };
        let body = Expr::matching(vec![model.read(from)], lts.states().map(row).collect(), list.clone());
        let table =
            Function { name: format!("{name}_edges"), parameters: vec![from], result: list.clone(), body };
        let edges = Expr::new(ExprKind::Call(model.add_function(table), vec![model.read(state)]), list);
        let definition = ProcessDef {
            name: name.into(),
            gates: vec![],
            parameters: vec![state],
            results: vec![],
            body: Process::Stop,
        };
        let id = model.add_process(definition);
        let piece = |op| Expr::op(op, [model.read(edge), number(labels)], Type::integer());
        let arms = (0..).zip(steps).filter(|(_, ways)| !ways.is_empty());
        let arms = arms.map(|(label, ways)| case(label, Process::Choice(ways)));
        let step = Process::Match(vec![piece(Op::Mod)], arms.collect(), Pos::default());
        let body = step.then(Vec::new(), Process::Call(id, Vec::new(), vec![piece(Op::Div)]));
        let condition = Expr::test(Op::Member, [model.read(edge), edges]);
        model[id].body = Process::Choose(vec![edge], condition, Box::new(body), Pos::default());
        Process::Call(id, Vec::new(), vec![number(lts.initial())])
    }
}

impl Network {
    /// Whether exploring it as a model is likely to save work, and hides no refusal that is still to be judged.
    pub fn suits_a_model(&self) -> bool {
        let transitions: usize = self.parts.iter().map(|part| part.lts.transition_count()).sum();
        self.parts.len() > 1
            && transitions <= SMALL
            && !self.vectors.iter().any(|vector| is_refusal(&vector.result))
    }

    pub fn to_model(&self, name: &str) -> Model {
        let is_mcrl2 = |label: &Label| {
            label.spelling() == Spelling::Mcrl2 && !label.is_internal() && label.text().contains('(')
        };
        let mcrl2 =
            self.internal().text() == "tau" || self.vectors.iter().any(|vector| is_mcrl2(&vector.result));
        let mut model = Model::new(name, if mcrl2 { Spelling::Mcrl2 } else { Spelling::Cadp });
        let constructors = vec![Constructor { name: "NONE".into(), fields: Vec::new() }];
        let values =
            model.add_data_type(DataType { name: "Value".into(), constructors, spelled_as_list: false });
        let mut builder = Builder { model, values, constants: FxHashMap::from_iter([("NONE".into(), 0)]) };
        let mut steps: Vec<Vec<Vec<Process>>> =
            self.parts.iter().map(|part| vec![Vec::new(); part.uses.len()]).collect();
        steps
            .iter_mut()
            .for_each(|own| own[INTERNAL as usize].push(Process::act(Vec::new(), Pos::default())));
        let mut gates: BTreeMap<(Vec<u32>, Option<String>, usize), GateId> = BTreeMap::new();
        let mut namesakes: FxHashMap<(Vec<u32>, &Label), usize> = FxHashMap::default();
        for (index, vector) in self.vectors.iter().enumerate() {
            let parts: Vec<u32> = vector.moves.iter().map(|&(part, _)| part).collect();
            // Two vectors of the same parts with one result must not lend each other their moves.
            let (key, offers) = if vector.result.is_internal() {
                ((parts, None, 0), vec![number(index)])
            } else {
                let earlier = namesakes
                    .entry((parts.clone(), &vector.result))
                    .and_modify(|count| *count += 1)
                    .or_default();
                let (gate, offers) = builder.gate_and_offers(&vector.result);
                ((parts, Some(gate), *earlier), offers)
            };
            let new = |(_, name, _): &(_, Option<String>, _)| {
                builder.model.new_gate(name.as_deref().unwrap_or("hidden"))
            };
            let action = Action { gate: *gates.entry(key).or_insert_with_key(new), offers };
            for &(part, label) in &vector.moves {
                steps[part as usize][label as usize].push(Process::act(vec![action.clone()], Pos::default()));
            }
        }
        let operands =
            self.parts.iter().zip(steps).map(|(part, steps)| builder.process(part, steps)).collect();
        let hidden = gates.iter().filter(|((_, name, _), _)| name.is_none()).map(|(_, &gate)| gate).collect();
        let rules = gates.into_iter().map(|((operands, _, _), gate)| Rendezvous { gate, operands });
        let whole =
            Process::Par(Sync::Rendezvous(rules.filter(|rule| rule.operands.len() > 1).collect()), operands);
        Model { init: Process::Relabel(Relabel::Hide(hidden), Box::new(whole)), ..builder.model }
    }
}
