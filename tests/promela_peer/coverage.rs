//! Which kinds of syntax node the generator makes. Each `match` is exhaustive, so a new kind must be listed here, and
//! then the test fails until the generator makes it.

use std::collections::BTreeSet;

use pahub_logic::ltl::{Formula, Infix, Prefix};
use pahub_promela::tree::StatementKind as S;
use pahub_promela::tree::{
    Block, Declaration, Expr, ExprKind, Initialiser, Receive, Reference, Statement, Unit,
};
use pahub_promela::{Binary, Options, Query, Unary};
use pahub_source::Sources;

use super::model::Generator;
use crate::common::{Census, note};

/// Debian builds Spin without the operator `X`.
const NEVER_MADE: [&str; 1] = ["Prefix::Next"];

/// The words that the tree keeps as names, or drops.
#[rustfmt::skip]
const WORDS: [&str; 32] = [
    "bit", "bool", "byte", "short", "int", "unsigned", "pid", "chan", "mtype", "hidden", "show", "local", "_", "_pid",
    "_nr_pr", "_last", "_priority", "timeout", "np_", "init", "active", "D_proctype", "priority", "provided", "xr",
    "xs", "printm", "trace", "notrace", "end", "accept", "true",
];

impl Census {
    fn unit(&self, unit: &Unit) {
        note!(self, unit;
            Unit::Variables(_), Unit::Mtype(None, _), Unit::Mtype(Some(_), _), Unit::Typedef(..), Unit::Proctype(_),
            Unit::Never(..), Unit::Ltl(..), Unit::Trace(..), Unit::Macro { .. });
        match unit {
            Unit::Variables(declaration) => self.declaration(declaration),
            Unit::Proctype(proctype) => self.statements(&proctype.body),
            Unit::Never(.., body) | Unit::Trace(_, body) => self.statements(body),
            Unit::Ltl(.., formula) => self.formula(formula),
            _ => {}
        }
    }

    fn declaration(&self, declaration: &Declaration) {
        for initialiser in declaration.names.iter().flat_map(|name| &name.initialiser) {
            note!(self, initialiser; Initialiser::Value(_), Initialiser::List(_), Initialiser::Channel(..));
        }
    }

    fn formula(&self, formula: &Formula<Expr>) {
        note!(self, formula; Formula::Atom(_), Formula::Prefix(..), Formula::Infix(..), Formula::And(_), Formula::Or(_));
        match formula {
            Formula::Atom(atom) => self.expr(atom),
            Formula::Prefix(prefix, operand) => {
                note!(self, prefix; Prefix::Not, Prefix::Next, Prefix::Always, Prefix::Eventually
                    => except Prefix::EveryPath | Prefix::SomePath);
                self.formula(operand);
            }
            Formula::Infix(infix, pair) => {
                note!(self, infix; Infix::Until, Infix::WeakUntil, Infix::Release, Infix::Implies, Infix::Equivalent);
                pair.iter().for_each(|operand| self.formula(operand));
            }
            Formula::And(operands) | Formula::Or(operands) => {
                operands.iter().for_each(|operand| self.formula(operand))
            }
        }
    }

    fn statements(&self, statements: &[Statement]) {
        for Statement { kind, .. } in statements {
            note!(self, kind;
                S::Declare(_), S::Exclusive(_), S::Skip, S::Else, S::Condition(_), S::Assign(..), S::Count(..),
                S::Send { is_sorted: false, .. }, S::Send { is_sorted: true, .. },
                S::Receive { keeps: false, receive: Receive { is_random: false, .. } },
                S::Receive { keeps: false, receive: Receive { is_random: true, .. } },
                S::Receive { keeps: true, receive: Receive { is_random: false, .. } },
                S::Receive { keeps: true, receive: Receive { is_random: true, .. } },
                S::Assert(_), S::Print(..), S::SetPriority(..), S::Goto(_), S::Break, S::Return(_),
                S::Choice { repeats: false, .. }, S::Choice { repeats: true, .. },
                S::Block(Block::Plain, _), S::Block(Block::Atomic, _), S::Block(Block::Deterministic, _),
                S::Inline(None, _), S::Inline(Some(_), _), S::Unless(_), S::ForRange(..), S::ForIn(..),
                S::Select { is_plain: false, .. }, S::Select { is_plain: true, .. } => except S::Call(..));
            match kind {
                S::Condition(value) | S::Assign(_, value) | S::Assert(value) => self.expr(value),
                S::Receive { receive, .. } => receive.arguments.iter().for_each(|field| self.expr(field)),
                S::Choice { options, .. } => options.iter().for_each(|option| self.statements(option)),
                S::Block(_, body) | S::Inline(_, body) | S::ForRange(.., body) | S::ForIn(.., body) => {
                    self.statements(body)
                }
                S::Unless(parts) => self.statements(&parts[..]),
                _ => {}
            }
        }
    }

    fn expr(&self, expr: &Expr) {
        use ExprKind as E;
        note!(self, &expr.kind;
            E::Number(_), E::Reference(_), E::Unary(Unary::Not, _), E::Unary(Unary::Negate, _),
            E::Unary(Unary::Complement, _), E::Chain(..), E::Conditional(_), E::Query(Query::Length, _),
            E::Query(Query::Empty, _), E::Query(Query::NotEmpty, _), E::Query(Query::Full, _), E::Query(Query::NotFull, _),
            E::Poll(Receive { is_random: false, .. }), E::Poll(Receive { is_random: true, .. }), E::Eval(_),
            E::Priority(_), E::Enabled(_), E::PlaceNumber(_), E::Run { priority: None, .. }, E::Run { priority: Some(_), .. },
            E::RemoteLabel(_, None, _), E::RemoteLabel(_, Some(_), _), E::RemoteVariable(_, None, _),
            E::RemoteVariable(_, Some(_), _) => except E::Macro(..));
        match &expr.kind {
            E::Reference(Reference(parts)) => {
                note!(self, &parts[..]; [] | [(_, None)], [(_, Some(_))], [_, _, ..])
            }
            E::Unary(_, operand) => self.expr(operand),
            E::Chain(first, rest) => {
                self.expr(first);
                for (operator, operand) in rest {
                    note!(self, operator;
                        Binary::Or, Binary::And, Binary::BitOr, Binary::BitXor, Binary::BitAnd, Binary::Equal,
                        Binary::Unequal, Binary::Less, Binary::AtMost, Binary::Greater, Binary::AtLeast, Binary::ShiftLeft,
                        Binary::ShiftRight, Binary::Add, Binary::Subtract, Binary::Multiply, Binary::Divide,
                        Binary::Remainder);
                    self.expr(operand);
                }
            }
            _ => {}
        }
    }
}

#[test]
fn the_generator_makes_every_kind_of_node() {
    let census = Census::default();
    let mut unused = BTreeSet::from(WORDS);
    for seed in super::SEEDS {
        let text = Generator::new(seed).model();
        text.split(|c: char| !c.is_alphanumeric() && c != '_').for_each(|word| _ = unused.remove(word));
        let mut sources = Sources::default();
        let file = sources.add("m.pml", &text);
        let options = Options {
            definitions: vec![["TRACE", "CLAIMS"][seed as usize % 2].to_owned()],
            ..Options::default()
        };
        let units = pahub_promela::parse(&mut sources, file, &options);
        let units = units.unwrap_or_else(|error| panic!("{}", error.render(&sources, false)));
        units.iter().for_each(|unit| census.unit(unit));
    }
    assert_eq!(census.never_met().into_iter().chain(unused).collect::<Vec<_>>(), NEVER_MADE);
}
