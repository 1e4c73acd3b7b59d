//! Expressions and patterns.

use pahub_ir::{Arm, Expr, ExprKind, Literal, Op, Pattern, Pos, Type};
use pahub_lnt::typed::{self, Builtin, ExprKind as Source, Form, Operation, PatternKind, REAL, TypeId};
use pahub_source::deeper;

use crate::types::literal;
use crate::{Bindings, Lowering};

fn shifted(index: Expr, op: Op, by: i128) -> Expr {
    if by == 0 { index } else { Expr::op(op, [index, Expr::integer(by)], Type::integer()) }
}

impl Lowering<'_> {
    pub fn expression(&mut self, source: &typed::Expr, bindings: &Bindings) -> Expr {
        let ty = self.ty(source.ty);
        let kind = match &source.kind {
            Source::Variable(variable) => return self.read(*variable, bindings),
            Source::Integer(value) => return literal(*value, ty),
            Source::Bool(truth) => ExprKind::Literal(Literal::Bool(*truth)),
            Source::Real(number) => ExprKind::Literal(Literal::Float(*number)),
            Source::String(text) => ExprKind::Literal(Literal::String(text.to_string())),
            Source::Apply(Operation::Raising(event), inner) => {
                return deeper(|| self.raising(&inner[0], *event, bindings));
            }
            Source::Apply(_, sources) => {
                let operands =
                    deeper(|| sources.iter().map(|each| self.expression(each, bindings)).collect());
                return self.application(source, operands);
            }
        };
        Expr::new(kind, ty)
    }

    /// The operation of `source`, applied to operands that are already translated.
    pub(crate) fn application(&mut self, source: &typed::Expr, mut operands: Vec<Expr>) -> Expr {
        let Source::Apply(operation, sources) = &source.kind else { unreachable!("it has operands") };
        let first = sources.first().map_or(source.ty, |first| first.ty);
        let ty = self.ty(source.ty);
        let pos = self.pos(source.span);
        match operation {
            Operation::Call(function, events) => {
                Expr::new(ExprKind::Call(self.function(*function, events), operands), ty)
            }
            Operation::Construct(index) => Expr::construct(*index as u32, operands, ty),
            Operation::Field(field) => self.field(operands.remove(0), first, field, None, ty),
            Operation::Update(field) => {
                let record = operands.remove(0);
                let value = operands.remove(0);
                self.sharing(value, |this, value| this.field(record, first, field, Some(value), ty).at(pos))
            }
            Operation::Builtin(builtin) => self.builtin(*builtin, operands, first, source.ty, pos),
            Operation::Raising(_) => operands.remove(0),
        }
        .at(pos)
    }

    /// Only code that cannot be reached reads a variable without a value.
    pub(crate) fn read(&mut self, variable: typed::VariableId, bindings: &Bindings) -> Expr {
        let ty = self.program.variables[variable].ty;
        bindings.get(&variable).cloned().unwrap_or_else(|| Expr::fail("unassigned variable", self.ty(ty)))
    }

    /// Builds an expression that uses a value several times, but computes it once.
    fn sharing(&mut self, value: Expr, build: impl FnOnce(&mut Self, Expr) -> Expr) -> Expr {
        if matches!(value.kind, ExprKind::Var(_) | ExprKind::Literal(_)) {
            return build(self, value);
        }
        let (bindings, mut readers) = self.model.bind_values("value", vec![value]);
        Expr::let_in(bindings, build(self, readers.remove(0)))
    }

    /// Reads a field or, given a new value, updates it. Several constructors may have it.
    fn field(&mut self, record: Expr, of: TypeId, name: &str, new: Option<Expr>, ty: Type) -> Expr {
        let Form::Constructors(constructors) = &self.program.types[of].form else { return record };
        let position = |constructor: &typed::Constructor| {
            constructor.fields.iter().position(|field| field.name.text.eq_ignore_ascii_case(name))
        };
        let owners: Vec<(usize, usize)> = constructors
            .iter()
            .enumerate()
            .filter_map(|(index, each)| Some((index, position(each)?)))
            .collect();
        if let ([(constructor, field)], None) = (&owners[..], &new) {
            return Expr::op(Op::Field(*constructor as u32, *field as u32), [record], ty);
        }
        let arms = owners.into_iter().map(|(constructor, position)| {
            let variables: Vec<_> = constructors[constructor]
                .fields
                .iter()
                .map(|field| {
                    let ty = self.ty(field.ty);
                    self.model.new_variable(&field.name.text, ty)
                })
                .collect();
            let mut fields = self.model.read_all(&variables);
            let body = match &new {
                Some(value) => {
                    fields[position] = value.clone();
                    Expr::construct(constructor as u32, fields, ty.clone())
                }
                None => fields.swap_remove(position),
            };
            let patterns = variables.into_iter().map(Pattern::variable).collect();
            Arm::new(vec![Pattern::Construct(constructor as u32, patterns)], body)
        });
        Expr::matching(vec![record], arms.collect(), ty)
    }

    /// An exact integer, brought within the bounds of its type.
    fn bounded(&mut self, value: Expr, result: TypeId, pos: Pos) -> Expr {
        let op =
            if self.numbers(result).is_none_or(|numbers| numbers.checked) { Op::Check } else { Op::Wrap };
        Expr::op(op, [value.at(pos)], self.ty(result)).at(pos)
    }

    /// `first` is the type of the first operand.
    fn builtin(
        &mut self,
        builtin: Builtin,
        mut operands: Vec<Expr>,
        first: TypeId,
        result: TypeId,
        pos: Pos,
    ) -> Expr {
        let ty = self.ty(result);
        let op = match builtin {
            Builtin::Not => Op::Not,
            Builtin::And => Op::And,
            Builtin::Or => Op::Or,
            Builtin::Implies => {
                operands[0] = operands[0].clone().negated();
                Op::Or
            }
            Builtin::Equal => Op::Eq,
            Builtin::NotEqual => Op::Ne,
            Builtin::Less => Op::Lt,
            Builtin::LessOrEqual => Op::Le,
            Builtin::Greater => Op::Gt,
            Builtin::GreaterOrEqual => Op::Ge,
            Builtin::Add => Op::Add,
            Builtin::Subtract => Op::Sub,
            Builtin::Multiply => Op::Mul,
            Builtin::Divide if result == REAL => Op::Divide,
            Builtin::Divide if result == typed::NAT => Op::Div,
            Builtin::Divide => Op::Quot,
            Builtin::Modulo => Op::Mod,
            Builtin::Remainder => Op::Rem,
            Builtin::Power => Op::Pow,
            Builtin::Negate => Op::Neg,
            Builtin::SquareRoot => Op::Sqrt,
            Builtin::Cons => Op::Cons,
            Builtin::Concatenate => Op::Concat,
            Builtin::Length => Op::Size,
            Builtin::Head => Op::Head,
            Builtin::Tail => Op::Tail,
            Builtin::Member => Op::Member,
            Builtin::Fill => Op::Fill,
            Builtin::Element | Builtin::Index | Builtin::Store => {
                let low = if let Form::Array { low, .. } = self.program.types[first].form { low } else { 1 };
                operands[1] = shifted(operands[1].clone(), Op::Sub, low);
                if builtin == Builtin::Store { Op::Update } else { Op::Index }
            }
            Builtin::List => return Expr::collect(operands, ty),
            Builtin::Convert => return self.convert(operands.remove(0), first, result, pos),
            Builtin::Ord => {
                let position = shifted(code(operands.remove(0)), Op::Sub, self.origin(first));
                return self.bounded(position, result, pos);
            }
            Builtin::Val => return self.value_at(operands.remove(0), result, pos),
        };
        match op {
            Op::Add | Op::Sub | Op::Mul | Op::Quot | Op::Pow | Op::Neg | Op::Size if result != REAL => {
                self.bounded(Expr::op(op, operands, Type::integer()), result, pos)
            }
            _ => Expr::op(op, operands, ty),
        }
    }

    fn origin(&self, ty: TypeId) -> i128 {
        if let Form::Range { low, .. } = self.program.types[ty].form { low } else { 0 }
    }

    fn convert(&mut self, value: Expr, from: TypeId, to: TypeId, pos: Pos) -> Expr {
        let ty = self.ty(to);
        let target = &self.program.types[to];
        if from == to || self.program.types[from].form.base() == Some(to) {
            return Expr { ty, ..value };
        }
        match target.form {
            Form::Predefined if to == REAL || to == typed::STRING => Expr::op(Op::Convert, [value], ty),
            Form::Predefined if from == REAL => {
                let whole = self.sharing(value, |_, value| truncated(value));
                self.bounded(whole, to, pos)
            }
            Form::Predefined => self.bounded(value, to, pos),
            Form::Range { .. } if ty != Type::Char => self.bounded(value, to, pos),
            _ => self.sharing(value, |this, value| {
                let message = format!("a value is out of the range of type {}", target.name.text);
                let outside = Expr::fail(message, ty.clone()).at(pos);
                Expr::conditional(this.invariant(&value, to), Expr { ty, ..value }, outside)
            }),
        }
    }

    /// The inverse of `ord`.
    fn value_at(&mut self, position: Expr, of: TypeId, pos: Pos) -> Expr {
        let ty = self.ty(of);
        let position = shifted(position, Op::Add, self.origin(of));
        let values: Vec<Expr> = match &ty {
            Type::Bool => vec![Expr::bool(false), Expr::bool(true)],
            Type::Data(data) => {
                let constant = |index| Expr::construct(index as u32, Vec::new(), ty.clone());
                (0..self.model[*data].constructors.len()).map(constant).collect()
            }
            Type::Char => {
                let byte = Expr::op(Op::Check, [position], Type::int("", Some(0), Some(255))).at(pos);
                return self.convert(Expr::op(Op::Convert, [byte], Type::Char), typed::CHAR, of, pos);
            }
            _ => return self.bounded(position, of, pos),
        };
        let arms = values
            .into_iter()
            .enumerate()
            .map(|(index, value)| Arm::new(vec![Pattern::Literal(Literal::Int(index.into()))], value));
        Expr::matching(vec![position], arms.collect(), ty)
    }

    /// Binds the pattern's variables. A constant that is no literal becomes one of the `tests`.
    pub(crate) fn pattern(
        &mut self,
        source: &typed::Pattern,
        bindings: &mut Bindings,
        tests: &mut Vec<Expr>,
    ) -> Pattern {
        deeper(|| match &source.kind {
            PatternKind::Any => Pattern::Any,
            PatternKind::Bind(variable, inner) => {
                let inner = self.pattern(inner, bindings, tests);
                Pattern::Bind(self.bind(*variable, bindings), Box::new(inner))
            }
            PatternKind::Constant(value) => match self.expression(value, bindings) {
                Expr { kind: ExprKind::Literal(literal), .. } => Pattern::Literal(literal),
                Expr { kind: ExprKind::Collect(elements), ty: Type::List(_), .. } if elements.is_empty() => {
                    Pattern::Nil
                }
                value => {
                    let matched = self.model.new_variable("value", value.ty.clone());
                    tests.push(Expr::test(Op::Eq, [self.model.read(matched), value]));
                    Pattern::variable(matched)
                }
            },
            PatternKind::Construct(index, fields) => Pattern::Construct(
                *index as u32,
                fields.iter().map(|field| self.pattern(field, bindings, tests)).collect(),
            ),
            PatternKind::List(first, rest) => {
                let rest = rest.as_ref().map_or(Pattern::Nil, |rest| self.pattern(rest, bindings, tests));
                first
                    .iter()
                    .rfold(rest, |rest, head| Pattern::cons(self.pattern(head, bindings, tests), rest))
            }
        })
    }
}

/// A float without its fraction.
fn truncated(value: Expr) -> Expr {
    let floor = |value| Expr::op(Op::Floor, [value], Type::integer());
    let ceiling =
        Expr::op(Op::Neg, [floor(Expr::op(Op::Neg, [value.clone()], Type::Float))], Type::integer());
    Expr::conditional(Expr::test(Op::Lt, [value.clone(), Expr::float(0.0)]), ceiling, floor(value))
}

/// An integer, or the number that stands for a character, a Boolean or a constructor.
fn code(value: Expr) -> Expr {
    if matches!(value.ty, Type::Int(_)) { value } else { Expr::op(Op::Convert, [value], Type::integer()) }
}
