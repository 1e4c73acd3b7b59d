//! Reads a user's condition on the variables of a system. The operators may be spelled as in any of the languages.

use pahub_base::Budget;
use pahub_ir::{Expr, ExprKind, IBig, Meaning, Op, Type, VarId};
use pahub_source::{MAX_NESTING, deeper, did_you_mean};

use crate::data::{Evaluator, Scope};
use crate::setback::Setback;
use crate::system::System;
use crate::term::Term;
use crate::value::Value;

/// What is wrong with a text, and at which of its bytes.
#[derive(Debug)]
pub struct Mistake {
    pub offset: usize,
    pub message: String,
    pub note: Option<String>,
}

type Parsed<T = Expr> = Result<T, Mistake>;

/// The binary operators, loosest first. An implication is a disjunction whose first operand is negated.
const LEVELS: [&[(&str, Op)]; 7] = [
    &[("<->", Op::Eq), ("<=>", Op::Eq), ("equ", Op::Eq)],
    &[("->", Op::Or), ("=>", Op::Or), ("implies", Op::Or)],
    &[("||", Op::Or), ("or", Op::Or)],
    &[("&&", Op::And), ("and", Op::And)],
    &[
        ("==", Op::Eq),
        ("!=", Op::Ne),
        ("<>", Op::Ne),
        ("<=", Op::Le),
        (">=", Op::Ge),
        ("=", Op::Eq),
        ("<", Op::Lt),
        (">", Op::Gt),
    ],
    &[("+", Op::Add), ("-", Op::Sub)],
    &[("*", Op::Mul), ("div", Op::Div), ("mod", Op::Mod), ("/", Op::Quot), ("%", Op::Rem)],
];
const IMPLICATION: usize = 1;
const COMPARISON: usize = 4;

struct Parser<'a> {
    system: &'a System<'a>,
    text: &'a str,
    at: usize,
    depth: u32,
    /// The names of the variables. Each is read by the `VarId` of its position.
    names: &'a [(String, Value, Type)],
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_'".contains(letter)
}

/// A number counts as true unless it is zero, as in Promela.
fn truth(expr: Expr) -> Expr {
    if let Type::Int(_) = expr.ty { Expr::test(Op::Ne, [expr, Expr::integer(0)]) } else { expr }
}

impl Parser<'_> {
    fn mistake<T>(&self, offset: usize, message: impl Into<String>) -> Parsed<T> {
        Err(Mistake { offset, message: message.into(), note: None })
    }

    fn rest(&mut self) -> &str {
        self.at = self.text.len() - self.text[self.at..].trim_start().len();
        &self.text[self.at..]
    }

    fn sees(&mut self, token: &str) -> bool {
        let after = self.rest().strip_prefix(token);
        after.is_some_and(|after| !(token.ends_with(is_in_word) && after.starts_with(is_in_word)))
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_there = self.sees(token);
        self.at += if is_there { token.len() } else { 0 };
        is_there
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.mistake(self.at, format!("expected `{token}`")) }
    }

    fn word(&mut self) -> String {
        let word: String = self.rest().chars().take_while(|&letter| is_in_word(letter)).collect();
        self.at += word.len();
        word
    }

    fn condition(&self, expr: Expr, start: usize) -> Parsed {
        Some(truth(expr))
            .filter(|expr| expr.ty == Type::Bool)
            .map_or_else(|| self.mistake(start, "expected a condition"), Ok)
    }

    /// A truth counts as 0 or 1, and a constructor as its position.
    fn number(&self, expr: Expr, start: usize) -> Parsed {
        match expr.ty {
            Type::Int(_) => Ok(expr),
            Type::Bool => Ok(Expr::op(Op::Convert, [expr], Type::integer())),
            Type::Data(_) => Ok(self.system.model.ordinal(expr, Type::integer())),
            _ => self.mistake(start, "expected a number"),
        }
    }

    /// The operator of a level that comes next, unless it is the start of a longer one.
    fn operator(&mut self, level: usize) -> Option<Op> {
        let all = LEVELS.iter().enumerate().flat_map(|(level, own)| own.iter().map(move |own| (level, own)));
        let (own, (token, op)) =
            all.filter(|(_, own)| self.sees(own.0)).max_by_key(|(_, own)| own.0.len())?;
        (own == level && self.eat(token)).then_some(*op)
    }

    fn binary(&mut self, level: usize) -> Parsed {
        self.rest();
        let start = self.at;
        let is_negated = level == COMPARISON && self.eat("not");
        if is_negated {
            let operand = self.nested(|this| this.binary(level))?;
            return self.condition(operand, start).map(Expr::negated);
        } else if level == LEVELS.len() {
            return self.nested(Self::unary);
        }
        let outer = self.depth;
        let mut left = self.binary(level + 1)?;
        while let Some(op) = self.operator(level) {
            let middle = self.at;
            self.depth += 1;
            let right = self.nested(|this| this.binary(level + usize::from(level != IMPLICATION)))?;
            left = match level {
                IMPLICATION => {
                    Expr::test(op, [self.condition(left, start)?.negated(), self.condition(right, middle)?])
                }
                ..COMPARISON => {
                    Expr::test(op, [self.condition(left, start)?, self.condition(right, middle)?])
                }
                COMPARISON if left.ty.fits(&right.ty) => Expr::test(op, [left, right]),
                COMPARISON => Expr::test(op, [self.number(left, start)?, self.number(right, middle)?]),
                _ => Expr::op(op, [self.number(left, start)?, self.number(right, middle)?], Type::integer()),
            };
        }
        self.depth = outer;
        Ok(left)
    }

    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.depth > 8 * MAX_NESTING {
            return self.mistake(self.at, "the expression is nested too deeply");
        }
        self.depth += 1;
        let result = deeper(|| rule(self));
        self.depth -= 1;
        result
    }

    fn unary(&mut self) -> Parsed {
        self.rest();
        let start = self.at;
        if self.eat("!") {
            return self.nested(Self::unary).and_then(|own| self.condition(own, start)).map(Expr::negated);
        } else if self.eat("-") {
            return self
                .nested(Self::unary)
                .and_then(|own| self.number(own, start))
                .map(|own| Expr::op(Op::Neg, [own], Type::integer()));
        } else if self.eat("#") {
            return self.nested(Self::unary).and_then(|own| self.size(own, start));
        }
        let mut expr = self.primary()?;
        while self.eat("[") {
            let index = self.binary(0).and_then(|own| self.number(own, start))?;
            self.expect("]")?;
            let (Type::Array(_) | Type::List(_), Some(element)) = (&expr.ty, expr.ty.element().cloned())
            else {
                return self.mistake(start, "this is no array or list");
            };
            expr = Expr::op(Op::Index, [expr, index], element);
        }
        Ok(expr)
    }

    /// The tokens of a place, or the length of a list.
    fn size(&self, expr: Expr, start: usize) -> Parsed {
        match &expr.ty {
            Type::Int(_) => Ok(expr),
            Type::Array(array) if matches!(array.element, Type::Bag(_) | Type::List(_)) => {
                let part = |at| {
                    Expr::op(
                        Op::Size,
                        [Expr::op(Op::Index, [expr.clone(), Expr::integer(at)], array.element.clone())],
                        Type::integer(),
                    )
                };
                Ok((1..array.length)
                    .fold(part(0), |sum, at| Expr::op(Op::Add, [sum, part(at)], Type::integer())))
            }
            Type::List(_) | Type::Set(_) | Type::Bag(_) | Type::String => {
                Ok(Expr::op(Op::Size, [expr], Type::integer()))
            }
            _ => self.mistake(start, "this has no size"),
        }
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        let mut all = Vec::new();
        if self.eat("(") {
            all.push(self.binary(0)?);
            while self.eat(",") {
                all.push(self.binary(0)?);
            }
            self.expect(")")?;
        }
        Ok(all)
    }

    fn variable(&self, position: usize) -> Expr {
        Expr::new(ExprKind::Var(VarId(position as u32)), self.names[position].2.clone())
    }

    fn primary(&mut self) -> Parsed {
        let start = self.at;
        if self.eat("(") {
            let inner = self.binary(0)?;
            return self.expect(")").map(|()| inner);
        }
        let names = self.names;
        if let Some(position) =
            (0..names.len()).filter(|&at| self.sees(&names[at].0)).max_by_key(|&at| names[at].0.len())
        {
            self.at += names[position].0.len();
            return Ok(self.variable(position));
        }
        let word = self.word();
        if word.is_empty() {
            return self.mistake(start, "expected a value");
        } else if let Ok(number) = word.parse::<IBig>() {
            return Ok(Expr::integer(number));
        } else if let Ok(truth) = word.to_lowercase().parse() {
            return Ok(Expr::bool(truth));
        }
        let suffix = format!(".{word}");
        let mut locals: Vec<usize> = (0..names.len()).filter(|&at| names[at].0.ends_with(&suffix)).collect();
        if locals.is_empty() {
            locals.extend(
                (0..names.len()).filter(|&at| names[at].0.to_lowercase().ends_with(&suffix.to_lowercase())),
            );
        }
        match locals[..] {
            [only] if !self.sees("(") => Ok(self.variable(only)),
            [_, _, ..] if !self.sees("(") => {
                let all: Vec<&str> = locals.iter().map(|&at| names[at].0.as_str()).collect();
                let note = Some(format!("write one of: {}", all.join(", ")));
                Err(Mistake {
                    offset: start,
                    message: format!("several processes have a variable `{word}`"),
                    note,
                })
            }
            _ => self.arguments().and_then(|arguments| self.call(&word, arguments, start)),
        }
    }

    fn call(&self, name: &str, mut arguments: Vec<Expr>, start: usize) -> Parsed {
        let model = self.system.model;
        let fit = |types: Vec<&Type>| {
            types.len() == arguments.len() && arguments.iter().zip(types).all(|(own, ty)| own.ty.fits(ty))
        };
        for (id, data) in (0..).map(pahub_ir::DataId).zip(&model.data_types) {
            let is_it = |own: &pahub_ir::Constructor| {
                own.name.eq_ignore_ascii_case(name) && fit(own.fields.iter().map(|it| &it.ty).collect())
            };
            if let Some(position) = data.constructors.iter().position(is_it) {
                return Ok(Expr::construct(position as u32, arguments, Type::Data(id)));
            }
        }
        let is_it = |own: &pahub_ir::Function| {
            own.name == name && fit(own.parameters.iter().map(|&it| &model[it].ty).collect())
        };
        if let Some(position) = model.functions.iter().position(is_it) {
            return Ok(model.call(pahub_ir::FunctionId(position as u32), arguments));
        }
        let symbol = model.symbols.iter().find_map(|own| match &own.meaning {
            Meaning::Value(value) if own.name == name && arguments.is_empty() => Some(value.clone()),
            _ => None,
        });
        let numbers = |arguments: Vec<Expr>| {
            arguments.into_iter().map(|own| self.number(own, start)).collect::<Parsed<Vec<_>>>()
        };
        match (symbol, name, arguments.len()) {
            (Some(value), ..) => Ok(value),
            (_, "len" | "tokens" | "length" | "size" | "card", 1) => self.size(arguments.remove(0), start),
            (_, "abs", 1) => Ok(Expr::op(Op::Abs, numbers(arguments)?, Type::integer())),
            (_, "min" | "max", 2) => Ok(Expr::op(
                if name == "min" { Op::Min } else { Op::Max },
                numbers(arguments)?,
                Type::integer(),
            )),
            (_, "if", 3) if arguments[1].ty.fits(&arguments[2].ty) => {
                let condition = self.condition(arguments.remove(0), start)?;
                Ok(Expr::conditional(condition, arguments.remove(0), arguments.remove(0)))
            }
            _ => {
                let known = self.names.iter().map(|own| own.0.as_str());
                let listed: Vec<&str> = known.clone().take(12).collect();
                let note = match did_you_mean(name, known) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => format!("its variables and locations begin with: {}", listed.join(", ")),
                };
                Err(Mistake {
                    offset: start,
                    message: format!("the model has no variable or function `{name}` that fits here"),
                    note: Some(note),
                })
            }
        }
    }
}

/// The condition is false wherever its evaluation would fail.
pub fn read(system: &mut System, text: &str, budget: &Budget) -> Parsed<Term> {
    // A part of a variable, such as `count(P, 3)`, goes by the name that a proof prints.
    let mut names = system.names.clone();
    let parts = system
        .variables
        .iter()
        .filter(|own| own.role == crate::system::Role::Number && own.name.ends_with(')'));
    names.extend(parts.map(|own| (own.name.clone(), Value::Number(own.term), Type::integer())));
    let mut parser = Parser { system, text, at: 0, depth: 0, names: &names };
    let expr = parser.binary(0).and_then(|expr| parser.condition(expr, 0))?;
    if !parser.rest().is_empty() {
        return parser.mistake(parser.at, "expected an operator, or the end");
    }
    let mut data = Evaluator::new(system.model, budget, u64::MAX);
    data.stored = names[..system.model.shared.len()].iter().map(|own| own.1.clone()).collect();
    let mut scope: Scope = (0..).map(VarId).zip(names.into_iter().map(|own| own.1)).collect();
    std::mem::swap(&mut data.terms, &mut system.terms);
    let condition = data.condition(&expr, &mut scope);
    std::mem::swap(&mut data.terms, &mut system.terms);
    let condition = condition.map_err(|setback| {
        let message = match setback {
            Setback::Refused { construct, .. } => format!("a proof cannot treat {construct}"),
            Setback::Limit(limit) => pahub_base::Stop::Limit(limit).to_string(),
        };
        Mistake { offset: 0, message, note: None }
    })?;
    let fails = system.terms.any(&data.hazards.iter().map(|hazard| hazard.condition).collect::<Vec<_>>());
    let succeeds = system.terms.not(fails);
    Ok(system.terms.all(&[condition, succeeds]))
}
