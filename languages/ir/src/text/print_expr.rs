//! Expressions and patterns as text.

use pahub_source::deeper;

use super::print::{Printer, quoted};
use super::{BINDERS, INFIX, usual_type, word_for};
use crate::{Arm, Expr, ExprKind, Literal, Op, Pattern, Pos, Type, VarId};

impl Printer<'_> {
    pub fn exprs(&mut self, exprs: &[Expr]) {
        self.list(["(", ", ", ")"], exprs, Self::expr);
    }

    pub fn expr(&mut self, expr: &Expr) {
        let needs_type = match &expr.kind {
            ExprKind::Construct(..) => false,
            kind => usual_type(self.model, kind).as_ref() != Some(&expr.ty),
        };
        // These end in an expression, which would take the type and the position for its own.
        let is_open = matches!(expr.kind, ExprKind::If(..) | ExprKind::Let(..) | ExprKind::Bind(..));
        let is_wrapped = is_open && (needs_type || expr.pos.line > 0);
        self.put(if is_wrapped { "(" } else { "" });
        deeper(|| self.bare(expr));
        self.put(if is_wrapped { ")" } else { "" });
        if needs_type {
            self.typed(&expr.ty);
        }
        self.pos(expr.pos);
    }

    fn bare(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Var(variable) => self.variable(*variable),
            ExprKind::Shared(shared) => self.put(&format!("${}", self.shared[shared.index()])),
            ExprKind::Op(op, operands) => self.operation(*op, operands),
            ExprKind::Construct(index, fields) => {
                self.construction(&expr.ty, *index, fields, |printer, (field, _)| printer.expr(field))
            }
            ExprKind::Collect(parts) => self.list(["[", ", ", "]"], parts, Self::expr),
            ExprKind::Call(function, arguments) => {
                self.out.push_str(&self.functions[function.index()]);
                self.exprs(arguments);
            }
            ExprKind::If(condition, then, otherwise) => {
                [("if ", condition), (" then ", then), (" else ", otherwise)]
                    .into_iter()
                    .for_each(|(word, part)| self.after(word, part));
            }
            ExprKind::Let(bindings, body) => {
                self.definitions_in(bindings);
                self.line("");
                self.expr(body);
            }
            ExprKind::Match(subjects, arms) => self.cases(subjects, arms, Pos::default(), Self::expr),
            ExprKind::Bind(binder, variables, body) => {
                self.put(word_for(BINDERS, binder).unwrap_or_default());
                self.bindings(variables);
                self.after(" in ", body);
            }
            ExprKind::Apply(function, arguments) => {
                self.list(["apply(", ", ", ")"], std::iter::once(&**function).chain(arguments), Self::expr)
            }
            ExprKind::Fail(message) => self.put(&format!("fail {}", quoted(message, '"'))),
            ExprKind::Catch(body, handlers) => {
                self.after("catch ", body);
                self.list([" { ", ", ", " }"], handlers, |printer, (message, handler)| {
                    printer.after(&format!("{} => ", quoted(message, '"')), handler);
                });
            }
        }
    }

    pub fn after(&mut self, text: &str, expr: &Expr) {
        self.put(text);
        self.expr(expr);
    }

    fn operation(&mut self, op: Op, operands: &[Expr]) {
        if let Some(symbol) = word_for(INFIX, &op) {
            return self.list(["(", &format!(" {symbol} "), ")"], operands, Self::expr);
        }
        self.put(&match op {
            Op::Component(index) => format!("component[{index}]"),
            Op::Is(constructor) => format!("is[{constructor}]"),
            Op::Field(constructor, field) => format!("field[{constructor}, {field}]"),
            Op::IsCall(function) => format!("is_call[{function}]"),
            Op::Argument(function, index) => format!("argument[{function}, {index}]"),
            _ => word_for(Op::NAMED, &op).unwrap_or_default().to_owned(),
        });
        self.exprs(operands);
    }

    fn literal(&mut self, literal: &Literal) {
        self.put(&match literal {
            Literal::Bool(value) => value.to_string(),
            Literal::Int(value) => value.to_string(),
            Literal::Float(value) => format!("float \"{value:?}\""),
            Literal::Char(value) => format!("char {}", quoted(&value.to_string(), '"')),
            Literal::String(value) => quoted(value, '"'),
            Literal::Name(name) => format!("&{}", self.names[name.index()]),
        });
    }

    fn construction<T>(
        &mut self,
        ty: &Type,
        index: u32,
        fields: &[T],
        field: impl FnMut(&mut Self, (&T, &Type)),
    ) {
        let Type::Data(data) = ty else {
            unreachable!("the verifier allows constructors of data types only")
        };
        self.put(&format!(
            "{}.{}",
            self.data_types[data.index()],
            self.constructors[data.index()][index as usize]
        ));
        if !fields.is_empty() {
            let types = self.model[*data].constructors[index as usize].fields.iter().map(|field| &field.ty);
            self.list(["(", ", ", ")"], fields.iter().zip(types), field);
        }
    }

    pub fn definitions_in(&mut self, bindings: &[(VarId, Expr)]) {
        self.list(["let ", ", ", " in"], bindings, |printer, (variable, value)| {
            printer.binding(*variable);
            printer.after(" = ", value);
        });
    }

    pub fn cases<Body>(
        &mut self,
        subjects: &[Expr],
        arms: &[Arm<Body>],
        pos: Pos,
        body: fn(&mut Self, &Body),
    ) {
        self.put("match ");
        self.exprs(subjects);
        self.pos(pos);
        self.put(" {");
        for arm in arms {
            self.line("| ");
            let types = subjects.iter().map(|subject| &subject.ty);
            self.list(["(", ", ", ")"], arm.patterns.iter().zip(types), Self::pattern);
            arm.guard.iter().for_each(|guard| self.after(" when ", guard));
            self.put(" => ");
            self.depth += 2;
            body(self, &arm.body);
            self.depth -= 2;
        }
        self.line("}");
    }

    fn pattern(&mut self, (pattern, ty): (&Pattern, &Type)) {
        deeper(|| match (pattern, ty) {
            (Pattern::Bind(variable, inner), _) => {
                self.binding(*variable);
                if **inner != Pattern::Any {
                    self.list([" as ", "", ""], [(&**inner, ty)], Self::pattern);
                }
            }
            (Pattern::Literal(literal), _) => self.literal(literal),
            (Pattern::Construct(index, fields), _) => self.construction(ty, *index, fields, Self::pattern),
            (Pattern::Tuple(parts), Type::Tuple(types)) => {
                self.list(["[", ", ", "]"], parts.iter().zip(&**types), Self::pattern)
            }
            (Pattern::Nil, _) => self.put("nil"),
            (Pattern::Cons(head, tail), Type::List(element)) => {
                self.list(["cons(", ", ", ")"], [(&**head, &**element), (tail, ty)], Self::pattern)
            }
            _ => self.put("_"),
        })
    }
}
