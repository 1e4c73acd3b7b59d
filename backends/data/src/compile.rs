//! From the IR's expressions to code.

use std::sync::Arc;

use pahub_ir::{Binder, CellLayout, Expr, ExprKind, FunctionId, Literal, Model, Op, Pos, Type, VarId};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::code::{Comprehension, Head, Reads, Routine, Site};
use crate::{Code, Heap, Name, Program, Tag, Value};

/// The slots of the variables of one function or process.
#[derive(Default)]
pub struct Frame {
    slots: FxHashMap<VarId, u32>,
    size: u32,
    /// The function being compiled, whose application is undefined where no arm matches.
    function: Option<FunctionId>,
}

impl Frame {
    /// A frame that starts with these variables.
    pub fn of(variables: &[VarId]) -> Frame {
        let mut frame = Frame::default();
        variables.iter().for_each(|&variable| _ = frame.slot(variable));
        frame
    }

    pub fn slot(&mut self, variable: VarId) -> u32 {
        *self.slots.entry(variable).or_insert_with(|| {
            self.size += 1;
            self.size - 1
        })
    }

    /// The first of so many new slots that belong to no variable.
    pub fn reserve(&mut self, count: usize) -> u32 {
        self.size += count as u32;
        self.size - count as u32
    }

    pub fn size(&self) -> u32 {
        self.size
    }

    pub fn variables(&self) -> impl Iterator<Item = (VarId, u32)> {
        self.slots.iter().map(|(&variable, &slot)| (variable, slot))
    }

    /// For a binder whose code has been made.
    pub(crate) fn needed_by(&mut self, binder: &Expr) -> Reads {
        Reads { slots: self.reads(binder), frame_size: self.size }
    }

    /// The slots that an expression reads from outside itself.
    pub fn reads(&mut self, expr: &Expr) -> Vec<u32> {
        expr.free_variables().into_iter().map(|variable| self.slot(variable)).collect()
    }
}

/// Compiles functions when they are first called, so that unused ones cost nothing.
pub struct Compiler {
    pub(crate) model: Arc<Model>,
    pub(crate) program: Program,
    pub(crate) layout: CellLayout,
    heads: FxHashMap<Head, u32>,
    routine_of: FxHashMap<FunctionId, u32>,
    uncompiled: Vec<(FunctionId, u32)>,
    /// Lambdas with the same text are one, so that their closures are equal.
    lambdas: Vec<(Expr, u32)>,
}

impl Compiler {
    pub fn new(model: Arc<Model>) -> Compiler {
        let program = Program {
            model: model.clone(),
            heap: Heap::default(),
            cells: model.cells(),
            routines: vec![],
            heads: vec![],
            equalities: vec![],
        };
        let mut compiler = Compiler {
            model: model.clone(),
            program,
            layout: CellLayout::of(&model),
            heads: FxHashMap::default(),
            routine_of: FxHashMap::default(),
            uncompiled: Vec::new(),
            lambdas: Vec::new(),
        };
        for &function in &model.equalities {
            let entry = (model[model[function].parameters[0]].ty.clone(), compiler.routine(function));
            compiler.program.equalities.push(entry);
        }
        compiler
    }

    pub fn finish(mut self) -> Program {
        let model = self.model.clone();
        while let Some((function, routine)) = self.uncompiled.pop() {
            let mut frame = Frame { function: Some(function), ..Frame::of(&model[function].parameters) };
            let body = self.code(&mut frame, &model[function].body, true);
            let routine = &mut self.program.routines[routine as usize];
            (routine.body, routine.frame_size) = (body, frame.size);
        }
        self.program
    }

    pub fn expr(&mut self, frame: &mut Frame, expr: &Expr) -> Code {
        self.code(frame, expr, false)
    }

    pub fn exprs(&mut self, frame: &mut Frame, exprs: &[Expr]) -> Box<[Code]> {
        exprs.iter().map(|expr| self.expr(frame, expr)).collect()
    }

    fn code(&mut self, frame: &mut Frame, expr: &Expr, tail: bool) -> Code {
        deeper(|| self.shared_read(frame, expr).unwrap_or_else(|| self.construct(frame, expr, tail)))
    }

    fn construct(&mut self, frame: &mut Frame, expr: &Expr, tail: bool) -> Code {
        match &expr.kind {
            ExprKind::Literal(literal) => Code::Const(self.literal(literal)),
            ExprKind::Var(variable) => Code::Local(frame.slot(*variable)),
            ExprKind::Shared(_) => unreachable!("a shared variable is a path into itself"),
            ExprKind::Op(op, operands) => self.operation(frame, *op, operands, expr),
            ExprKind::Construct(index, fields) if fields.is_empty() => Code::Const(Value::count(*index)),
            ExprKind::Construct(index, fields) => self.make(frame, Tag::Constructor(*index), fields),
            ExprKind::Collect(elements) => self.collect(frame, elements, expr),
            ExprKind::Call(function, arguments) => {
                let call = if tail { Code::TailCall } else { Code::Call };
                call(self.routine(*function), self.exprs(frame, arguments))
            }
            ExprKind::If(condition, then, otherwise) => {
                let codes = [
                    self.expr(frame, condition),
                    self.code(frame, then, tail),
                    self.code(frame, otherwise, tail),
                ];
                let types = vec![Type::Bool, expr.ty.clone(), expr.ty.clone()];
                Code::If(Box::new((codes, self.site("if", types, expr))))
            }
            ExprKind::Let(bindings, body) => {
                let bindings =
                    bindings.iter().map(|(name, value)| (frame.slot(*name), self.expr(frame, value)));
                Code::Let(bindings.collect(), Box::new(self.code(frame, body, tail)))
            }
            ExprKind::Match(subjects, arms) => {
                let matcher = self.matcher(frame, subjects, arms);
                let mut bodies: Vec<Code> =
                    arms.iter().map(|arm| self.code(frame, &arm.body, tail)).collect();
                bodies.push(self.no_match(frame, subjects, expr));
                Code::Match(Box::new(matcher), bodies.into())
            }
            ExprKind::Bind(binder, variables, body) => self.binding(frame, *binder, variables, body, expr),
            ExprKind::Apply(function, arguments) => {
                let parts: Vec<&Expr> = std::iter::once(&**function).chain(arguments).collect();
                let site = self.site("apply", parts.iter().map(|part| part.ty.clone()).collect(), expr);
                Code::Apply(parts.iter().map(|part| self.expr(frame, part)).collect(), Box::new(site))
            }
            ExprKind::Fail(message) => Code::Fail(Box::new((message.clone(), expr.pos))),
            ExprKind::Catch(body, handlers) => {
                let body = Box::new(self.expr(frame, body));
                let handlers =
                    handlers.iter().map(|(name, handler)| (name.clone(), self.code(frame, handler, tail)));
                Code::Catch(body, handlers.collect())
            }
        }
    }

    pub(crate) fn literal(&self, literal: &Literal) -> Value {
        let heap = &self.program.heap;
        match literal {
            Literal::Bool(value) => Value::bool(*value),
            Literal::Int(value) => heap.make_integer(value),
            Literal::Float(value) => heap.make_float(*value),
            Literal::Char(value) => Value::count(u32::from(*value)),
            Literal::String(value) => heap.make_string(value),
            Literal::Name(name) => Value::name(Name::Public(*name)),
        }
    }

    fn make(&mut self, frame: &mut Frame, tag: Tag, parts: &[Expr]) -> Code {
        let codes = self.exprs(frame, parts);
        let constant = |code: &Code| if let Code::Const(value) = code { Some(*value) } else { None };
        match codes.iter().map(constant).collect::<Option<Vec<Value>>>() {
            Some(values) => Code::Const(self.program.heap.make(tag, &values)),
            None => Code::Make(tag, codes),
        }
    }

    fn collect(&mut self, frame: &mut Frame, elements: &[Expr], whole: &Expr) -> Code {
        let (tag, element) = match &whole.ty {
            Type::Set(element) => (Tag::Set, element),
            Type::Bag(element) => (Tag::Bag, element),
            _ => return self.make(frame, Tag::Sequence, elements),
        };
        if elements.is_empty() {
            return Code::Const(self.program.heap.make(tag, &[]));
        }
        let site =
            Site { op: Some(Op::Convert), ..self.site("convert", vec![Type::List(element.clone())], whole) };
        Code::Unary(Op::Convert, Box::new((self.make(frame, Tag::Sequence, elements), site)))
    }

    pub(crate) fn site(&mut self, name: &str, operands: Vec<Type>, expr: &Expr) -> Site {
        self.site_of(Head { name: name.to_owned(), operands, function: None }, expr)
    }

    fn site_of(&mut self, head: Head, expr: &Expr) -> Site {
        let heads = &mut self.program.heads;
        let head = *self.heads.entry(head).or_insert_with_key(|head| {
            heads.push(head.clone());
            heads.len() as u32 - 1
        });
        Site { op: None, head, result: expr.ty.clone(), pos: expr.pos }
    }

    fn operation(&mut self, frame: &mut Frame, op: Op, operands: &[Expr], expr: &Expr) -> Code {
        let name = match (op, &operands[0].ty) {
            (Op::Field(constructor, field), Type::Data(data)) => {
                self.model[*data].constructors[constructor as usize].fields[field as usize].name.clone()
            }
            _ => Op::NAMED.iter().find(|(named, _)| *named == op).map_or("is", |(_, name)| name).to_owned(),
        };
        let types = operands.iter().map(|operand| operand.ty.clone()).collect();
        let site = Site { op: Some(op), ..self.site(&name, types, expr) };
        let codes = self.exprs(frame, operands);
        if let Op::And | Op::Or = op {
            return Code::Connective(Value::bool(op == Op::Or), codes, Box::new(site));
        }
        let mut codes = codes.into_iter();
        match (codes.next().expect("an operation has operands"), codes.next(), codes.next(), op, &expr.ty) {
            (only, None, _, Op::Check | Op::Wrap, Type::Int(bounds)) => {
                let min = bounds.min.unwrap_or(i64::MIN);
                let max = bounds.max.unwrap_or(i64::MAX);
                Code::Bounded(op, Box::new((only, min, max, site)))
            }
            (only, None, ..) => Code::Unary(op, Box::new((only, site))),
            (left, Some(right), None, ..) => Code::Binary(op, Box::new((left, right, site))),
            (first, Some(second), Some(third), ..) => Code::Ternary(Box::new(([first, second, third], site))),
        }
    }

    fn no_match(&mut self, frame: &mut Frame, subjects: &[Expr], expr: &Expr) -> Code {
        let (name, arguments) = match frame.function.map(|function| &self.model[function]) {
            Some(function) => (
                function.name.clone(),
                function.parameters.iter().map(|&name| self.model.read(name)).collect(),
            ),
            None => ("case".to_owned(), subjects.to_vec()),
        };
        let operands = arguments.iter().map(|argument| argument.ty.clone()).collect();
        let site = self.site_of(Head { name, operands, function: frame.function }, expr);
        Code::Undefined(self.exprs(frame, &arguments), Box::new(site))
    }

    fn routine(&mut self, function: FunctionId) -> u32 {
        if let Some(&routine) = self.routine_of.get(&function) {
            return routine;
        }
        let routine = self.declare(self.model[function].name.clone(), self.model[function].body.pos);
        self.routine_of.insert(function, routine);
        self.uncompiled.push((function, routine));
        routine
    }

    fn declare(&mut self, name: String, pos: Pos) -> u32 {
        let body = Code::Const(Value::FALSE);
        self.program.routines.push(Routine {
            frame_size: 0,
            body,
            name,
            pos,
            captured: Vec::new(),
            counts: false,
            completes: None,
        });
        self.program.routines.len() as u32 - 1
    }

    fn binding(
        &mut self,
        frame: &mut Frame,
        binder: Binder,
        variables: &[VarId],
        body: &Expr,
        whole: &Expr,
    ) -> Code {
        match binder {
            Binder::Exists | Binder::Forall => {
                let wanted = binder == Binder::Exists;
                Code::Solvable(wanted, Box::new(self.query(frame, variables, body, wanted, whole)))
            }
            Binder::Lambda => self.closure(frame, variables, body, whole),
            Binder::Comprehension => {
                let is_bag = matches!(whole.ty, Type::Bag(_));
                let condition = if is_bag { positive(body) } else { body.clone() };
                Code::Comprehension(Box::new(Comprehension {
                    query: self.query(frame, variables, &condition, true, whole),
                    count: is_bag.then(|| self.expr(frame, body)),
                    closure: self.closure(frame, variables, body, whole),
                    reads: frame.needed_by(whole),
                }))
            }
        }
    }

    fn closure(&mut self, outer: &mut Frame, parameters: &[VarId], body: &Expr, whole: &Expr) -> Code {
        let captured: Vec<VarId> = whole.free_variables().into_iter().collect();
        let text = anonymous(whole, &captured);
        let known = self.lambdas.iter().find(|(known, _)| *known == text).map(|&(_, routine)| routine);
        let routine = known.unwrap_or_else(|| {
            let completes = match &body.kind {
                ExprKind::Call(function, arguments) => {
                    let handed = captured.iter().chain(parameters).map(|&variable| ExprKind::Var(variable));
                    handed.eq(arguments.iter().map(|argument| argument.kind.clone())).then_some(*function)
                }
                _ => None,
            };
            let name = completes.map(|function| self.model[function].name.clone());
            let name = name.unwrap_or_else(|| format!("lambda_{}", self.lambdas.len()));
            let routine = self.declare(name, whole.pos);
            self.lambdas.push((text, routine));
            let mut frame = Frame::of(&[parameters, &captured].concat());
            let body = self.code(&mut frame, body, true);
            let types = captured.iter().map(|&variable| self.model[variable].ty.clone()).collect();
            let entry = &mut self.program.routines[routine as usize];
            (entry.body, entry.frame_size, entry.captured) = (body, frame.size, types);
            entry.completes = completes;
            entry.counts = matches!(whole.ty, Type::Bag(_));
            routine
        });
        let captured: Vec<Expr> = captured.iter().map(|&variable| self.model.read(variable)).collect();
        self.make(outer, Tag::Closure(routine), &captured)
    }
}

/// The condition under which a count is above zero, in the form from which the solver learns most.
fn positive(count: &Expr) -> Expr {
    match &count.kind {
        ExprKind::Literal(Literal::Int(value)) => Expr::bool(*value > 0.into()),
        ExprKind::If(condition, then, otherwise) if positive(otherwise) == Expr::bool(false) => {
            Expr::all([(**condition).clone(), positive(then)])
        }
        _ => Expr::test(Op::Gt, [count.clone(), Expr::int(0, count.ty.clone())]),
    }
}

/// A lambda without its positions, and with its parameters and captured variables numbered in order.
fn anonymous(lambda: &Expr, captured: &[VarId]) -> Expr {
    fn strip(expr: &mut Expr, order: &[VarId]) {
        let number = |variable: &mut VarId| {
            if let Some(index) = order.iter().position(|known| known == variable) {
                *variable = VarId(u32::MAX - index as u32);
            }
        };
        expr.pos = Pos::default();
        match &mut expr.kind {
            ExprKind::Var(variable) => number(variable),
            ExprKind::Bind(_, variables, _) => variables.iter_mut().for_each(number),
            _ => {}
        }
        expr.for_each_operand_mut(&mut |operand| strip(operand, order));
    }
    let mut order = captured.to_vec();
    lambda.for_each_bound(&mut |variable| order.push(variable));
    let mut text = lambda.clone();
    strip(&mut text, &order);
    text
}
