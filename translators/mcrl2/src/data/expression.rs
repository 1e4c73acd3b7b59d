//! Data expressions, and the standard functions as the IR's operations.

use std::sync::Arc;

use pahub_ir::{self as ir, Arm, Expr, ExprKind, IBig, Op, Pattern, Type};
use pahub_mcrl2::syntax::Binder;
use pahub_mcrl2::typed::{self, Role, Sort, Standard};
use pahub_source::{Span, deeper};

use super::DataTranslator;
use super::symbols::Head;

impl DataTranslator<'_> {
    pub fn expression(&mut self, tree: &typed::Expr) -> Expr {
        use typed::ExprKind as Typed;
        let ty = self.ty(&tree.sort);
        let kind = deeper(|| match &*tree.kind {
            Typed::Bool(truth) => Expr::bool(*truth).kind,
            Typed::Number(digits) => number(digits.parse().unwrap_or_default(), &ty).kind,
            Typed::Variable(variable) => self.values[&variable.id].kind.clone(),
            Typed::Function(function) => ExprKind::Call(self.function_value(*function, &ty), Vec::new()),
            Typed::Call(function, arguments) => {
                let arguments = self.expressions(arguments);
                self.call(*function, arguments)
            }
            Typed::Apply(head, arguments) => {
                ExprKind::Apply(Box::new(self.expression(head)), self.expressions(arguments))
            }
            Typed::Standard(function, operands) => self.standard(*function, operands, &ty, tree.span),
            Typed::Elements(elements) => ExprKind::Collect(self.expressions(elements)),
            Typed::Counts(entries) => self.bag(entries, &ty).kind,
            Typed::Comprehension(variable, body) => ExprKind::Bind(
                ir::Binder::Comprehension,
                vec![self.bind(variable)],
                Box::new(self.expression(body)),
            ),
            Typed::Binder(binder, variables, body) => {
                let binder = match binder {
                    Binder::Forall => ir::Binder::Forall,
                    Binder::Exists => ir::Binder::Exists,
                    Binder::Lambda => ir::Binder::Lambda,
                };
                ExprKind::Bind(binder, self.bind_all(variables), Box::new(self.expression(body)))
            }
            Typed::Where(body, definitions) => {
                let bindings =
                    definitions.iter().map(|(name, value)| (self.bind(name), self.expression(value)));
                ExprKind::Let(bindings.collect(), Box::new(self.expression(body)))
            }
        });
        let can_fail = !matches!(kind, ExprKind::Literal(_) | ExprKind::Var(_) | ExprKind::Construct(..));
        Expr { kind, ty, pos: if can_fail { self.pos(tree.span) } else { ir::Pos::default() } }
    }

    pub fn expressions(&mut self, trees: &[typed::Expr]) -> Vec<Expr> {
        trees.iter().map(|tree| self.expression(tree)).collect()
    }

    fn call(&self, function: usize, arguments: Vec<Expr>) -> ExprKind {
        match self.symbols.definitions.get(&Head::Declared(function)) {
            Some(&defined) => ExprKind::Call(defined, arguments),
            None => self.without_equations(function, arguments),
        }
    }

    /// What a function gives by its declaration alone.
    pub(super) fn without_equations(&self, function: usize, arguments: Vec<Expr>) -> ExprKind {
        let position = |constructor: &usize| self.symbols.positions[constructor];
        let declaration = &self.symbols.signature.functions[function];
        let made_by = |constructor: &usize, body| {
            let fields = self.symbols.signature.functions[*constructor].parameters.len();
            Arm::new(vec![Pattern::Construct(position(constructor), vec![Pattern::Any; fields])], body)
        };
        match &declaration.role {
            _ if self.symbols.positions.contains_key(&function) => {
                ExprKind::Construct(position(&function), arguments)
            }
            Role::Projection(fields) => {
                let field =
                    |(constructor, field): &(usize, usize)| Op::Field(position(constructor), *field as u32);
                if let [only] = fields.as_slice()
                    && !self.symbols.matched.contains(&function)
                {
                    return ExprKind::Op(field(only), arguments);
                }
                let read = |it| Expr::op(field(it), arguments.clone(), self.ty(&declaration.result));
                ExprKind::Match(arguments.clone(), fields.iter().map(|it| made_by(&it.0, read(it))).collect())
            }
            Role::Recogniser(constructors) if constructors.len() == 1 => {
                ExprKind::Op(Op::Is(position(&constructors[0])), arguments)
            }
            Role::Recogniser(constructors) => {
                let others = Arm::new(vec![Pattern::Any], Expr::bool(false));
                let arms = constructors.iter().map(|constructor| made_by(constructor, Expr::bool(true)));
                ExprKind::Match(arguments, arms.chain([others]).collect())
            }
            Role::Constructor | Role::Map => ExprKind::Match(arguments, Vec::new()),
        }
    }

    fn function_value(&mut self, function: usize, ty: &Type) -> ir::FunctionId {
        if let Some(&known) = self.symbols.function_values.get(&function) {
            return known;
        }
        let declaration = self.symbols.signature.functions[function].clone();
        let (variables, arguments) = self.parameters(&declaration.parameters);
        let call = Expr::new(self.call(function, arguments), self.ty(&declaration.result));
        let body = Expr::new(ExprKind::Bind(ir::Binder::Lambda, variables, Box::new(call)), ty.clone());
        let id = self.model.new_constant(declaration.name.text, body);
        self.symbols.function_values.insert(function, id);
        id
    }

    /// New variables of these sorts, and the expressions that read them.
    pub(super) fn parameters(&mut self, sorts: &[Sort]) -> (Vec<ir::VarId>, Vec<Expr>) {
        let fresh = |(index, sort): (usize, &Sort)| {
            let variable = self.model.new_variable(format!("x{}", index + 1), self.ty(sort));
            (variable, self.model.read(variable))
        };
        sorts.iter().enumerate().map(fresh).unzip()
    }

    fn bag(&mut self, entries: &[(typed::Expr, typed::Expr)], ty: &Type) -> Expr {
        match entries {
            [] => Expr::collect(Vec::new(), ty.clone()),
            [(element, count)] => {
                let once = Expr::collect(vec![self.expression(element)], ty.clone());
                Expr::op(Op::Scale, [once, self.expression(count)], ty.clone())
            }
            _ => {
                let (left, right) = entries.split_at(entries.len() / 2);
                Expr::op(Op::Union, [self.bag(left, ty), self.bag(right, ty)], ty.clone())
            }
        }
    }

    fn standard(&mut self, function: Standard, trees: &[typed::Expr], ty: &Type, span: Span) -> ExprKind {
        let mut operands = self.expressions(trees);
        let sorts: Vec<Sort> = trees.iter().map(|tree| tree.sort.clone()).collect();
        // mCRL2 defines `!=`, `>` and `>=` by `==`, `<` and `<=`, whatever equations those have.
        let basic = match function {
            Standard::NotEqual => Standard::Equal,
            Standard::Greater => Standard::Less,
            Standard::GreaterOrEqual => Standard::LessOrEqual,
            other => other,
        };
        let defined =
            |function| self.symbols.definitions.get(&Head::Standard(function, sorts.clone())).copied();
        if let Some(defined) = defined(function) {
            return ExprKind::Call(defined, operands);
        }
        let Some(defined) = defined(basic) else { return self.operation(function, operands, ty, span) };
        if basic == Standard::Equal {
            return ExprKind::Op(Op::Not, vec![Expr::new(ExprKind::Call(defined, operands), Type::Bool)]);
        }
        operands.reverse();
        ExprKind::Call(defined, operands)
    }

    /// One of the six relations, where no equation is for it on this sort.
    fn relation(&mut self, function: Standard, operands: Vec<Expr>, span: Span) -> ExprKind {
        let (basic, op) = match function {
            Standard::NotEqual => (Standard::Equal, Op::Ne),
            Standard::Greater => (Standard::Less, Op::Gt),
            Standard::GreaterOrEqual => (Standard::LessOrEqual, Op::Ge),
            _ => return self.compare_parts(function, operands, span).kind,
        };
        let is_converse = op != Op::Ne;
        let ordered = |mut sides: Vec<Expr>| {
            sides.rotate_left(usize::from(is_converse));
            sides
        };
        match self.compare_parts(basic, ordered(operands), span) {
            Expr { kind: ExprKind::Op(Op::Eq | Op::Lt | Op::Le, sides), .. } => {
                ExprKind::Op(op, ordered(sides))
            }
            converse if is_converse => converse.kind,
            equal => ExprKind::Op(Op::Not, vec![equal]),
        }
    }

    /// A standard function as mCRL2 itself defines it.
    pub(super) fn operation(
        &mut self,
        function: Standard,
        mut operands: Vec<Expr>,
        ty: &Type,
        span: Span,
    ) -> ExprKind {
        use Standard::*;
        let compares_elements =
            matches!(function, In | Count | Size | Union | Intersection | Difference | Update);
        let keyed =
            operands.iter().find(|it| matches!(it.ty, Type::Set(_) | Type::Bag(_) | Type::Function(..)));
        if let Some(keyed) = keyed.filter(|_| {
            compares_elements && !matches!(operands[operands.len() - 1].ty, Type::List(_) if function == In)
        }) {
            self.require_standard_equality(&keyed.ty, span);
        }
        let operand_type = operands[0].ty.clone();
        let unary = |op, operand: Expr| Expr::op(op, [operand], operand_type.clone());
        let one = number(IBig::ONE, &operand_type);
        let op = match function {
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => {
                return self.relation(function, operands, span);
            }
            In if matches!(operands[1].ty, Type::List(_)) => return self.occurs(operands, span),
            Implies => {
                let premise = unary(Op::Not, operands.remove(0));
                return ExprKind::Op(Op::Or, vec![premise, operands.remove(0)]);
            }
            If => return Expr::conditional(operands.remove(0), operands.remove(0), operands.remove(0)).kind,
            Convert => return convert(operands.remove(0), ty).kind,
            Divide => {
                return ExprKind::Op(Op::Divide, operands.into_iter().map(|it| convert(it, ty)).collect());
            }
            Succ | Pred => {
                operands.push(one);
                if function == Succ { Op::Add } else { Op::Sub }
            }
            Ceil => {
                operands = vec![Expr::op(Op::Floor, [unary(Op::Neg, operands.remove(0))], ty.clone())];
                Op::Neg
            }
            Round => {
                operands.push(Expr::op(Op::Divide, [one, number(2.into(), &Type::Rational)], Type::Rational));
                operands = vec![Expr::op(Op::Add, operands, Type::Rational)];
                Op::Floor
            }
            Pick => {
                operands = vec![Expr::op(Op::Convert, operands, Type::List(Arc::new(ty.clone())))];
                Op::Head
            }
            Count => {
                operands.reverse();
                Op::Count
            }
            Not => Op::Not,
            And => Op::And,
            Or => Op::Or,
            Negate => Op::Neg,
            Add => Op::Add,
            Subtract => Op::Sub,
            Multiply => Op::Mul,
            Div => Op::Div,
            Mod => Op::Mod,
            Exp => Op::Pow,
            Min => Op::Min,
            Max => Op::Max,
            Abs => Op::Abs,
            Sqrt => Op::Sqrt,
            Floor => Op::Floor,
            In => Op::Member,
            Size => Op::Size,
            Cons => Op::Cons,
            Snoc => Op::Snoc,
            Concat => Op::Concat,
            At => Op::Index,
            Head => Op::Head,
            Tail => Op::Tail,
            RightHead => Op::Last,
            RightTail => Op::Front,
            Union => Op::Union,
            Intersection => Op::Intersection,
            Difference => Op::Difference,
            Complement => Op::Complement,
            BagToSet | SetToBag => Op::Convert,
            Update => Op::Update,
        };
        ExprKind::Op(op, operands)
    }
}

fn number(value: IBig, ty: &Type) -> Expr {
    match ty {
        Type::Rational => Expr::op(Op::Convert, [Expr::integer(value)], Type::Rational),
        _ => Expr::int(value, ty.clone()),
    }
}

/// Between numbers, where a narrower type is checked. A finite set or bag needs no change.
fn convert(value: Expr, target: &Type) -> Expr {
    match (&value.ty, target) {
        (Type::Int(_), Type::Rational) => Expr::op(Op::Convert, [value], Type::Rational),
        (Type::Rational, Type::Int(_)) => convert(Expr::op(Op::Convert, [value], Type::integer()), target),
        (Type::Int(from), Type::Int(to)) if from.min < to.min => Expr::op(Op::Check, [value], target.clone()),
        _ => Expr { ty: target.clone(), ..value },
    }
}
