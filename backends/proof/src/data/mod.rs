//! The IR's expressions, evaluated on values with unknown numbers at their leaves.
//!
//! Where an expression can fail, the condition for that becomes a hazard, and evaluation goes on with any value. That
//! is safe, since a proof rules out every hazard.

mod binders;
mod collections;
mod labels;
mod lists;
mod numbers;

use pahub_base::Budget;
use pahub_ir::{Arm, Expr, ExprKind, Literal, Model, Op, Pattern, Pos, SharedId, Type, VarId, source_name};
use pahub_source::deeper;

use crate::setback::{Done, Setback};
use crate::system::{Hazard, HazardKind};
use crate::term::{Context, Range, Term, Terms, modest};
use crate::value::Value;

/// A recursion that has met so many conditions which may go either way is taken to have no bound.
const MOST_OPEN_BRANCHES: u32 = 300;
const MOST_NESTED_CALLS: u32 = 1 << 14;
const MOST_TERMS: usize = 6 << 20;
/// A number is tried value by value only if it has no more values than this.
const MOST_CASES: i128 = 1024;

/// The values of variables. A later entry hides an earlier one.
pub type Scope = Vec<(VarId, Value)>;

pub struct Evaluator<'m> {
    pub model: &'m Model,
    pub terms: Terms,
    /// What holds on the way to the expression in hand.
    pub context: Context,
    pub hazards: Vec<Hazard>,
    /// The shared variables of the state, and what has been written to them since.
    pub stored: Vec<Value>,
    pub written: Vec<(SharedId, Value)>,
    /// The last place in the source that was passed.
    pub pos: Pos,
    budget: &'m Budget,
    work: u64,
    most_work: u64,
    open_branches: u32,
    nested_calls: u32,
}

pub fn raised(message: &str) -> String {
    format!("the run-time error \"{message}\"")
}

impl<'m> Evaluator<'m> {
    pub fn new(model: &'m Model, budget: &'m Budget, most_work: u64) -> Evaluator<'m> {
        Evaluator {
            model,
            terms: Terms::default(),
            context: Context::default(),
            hazards: Vec::new(),
            stored: Vec::new(),
            written: Vec::new(),
            pos: Pos::default(),
            budget,
            work: 0,
            most_work,
            open_branches: 0,
            nested_calls: 0,
        }
    }

    pub fn refuse<T>(&self, construct: impl Into<String>) -> Done<T> {
        Err(Setback::refused(construct, self.pos))
    }

    pub fn pass(&mut self, pos: Pos) {
        if pos.line > 0 {
            self.pos = pos;
        }
    }

    /// Counts a unit of work.
    pub fn tick(&mut self) -> Done {
        self.work += 1;
        if !self.work.is_multiple_of(256) {
            return Ok(());
        } else if self.work > self.most_work || self.terms.count() > MOST_TERMS {
            return Err(Setback::refused("a model whose linear process is so large", Pos::default()));
        }
        Ok(self.budget.check()?)
    }

    pub fn assume(&mut self, condition: Term) -> bool {
        self.context.assume(&self.terms, condition)
    }

    pub fn decide(&mut self, condition: Term) -> Option<bool> {
        self.context.decide(&self.terms, condition)
    }

    pub fn range(&mut self, number: Term) -> Range {
        self.context.tight_range(&mut self.terms, number)
    }

    /// Notes what happens where a condition holds on the present path.
    pub fn hazard(&mut self, kind: HazardKind, condition: Term, what: impl Into<String>) {
        let mark = self.context.mark();
        if self.assume(condition) {
            let condition = self.terms.all(self.context.facts());
            self.hazards.push(Hazard { condition, kind, what: what.into(), pos: self.pos });
        }
        self.context.restore(mark);
    }

    /// Notes that the operation in hand has no result unless a condition holds.
    pub fn require(&mut self, condition: Term, otherwise: &str) {
        let fails = self.terms.not(condition);
        self.hazard(HazardKind::Error, fails, otherwise);
    }

    /// Assumes that none of the hazards from a position on has happened. False if one is sure to.
    pub fn survives(&mut self, first: usize) -> bool {
        (first..self.hazards.len()).all(|at| {
            let condition = self.context.simplify(&mut self.terms, self.hazards[at].condition);
            let avoided = self.terms.not(condition);
            self.assume(avoided)
        })
    }

    /// Does some work where a condition holds, unless that is seen to be nowhere.
    pub fn under<T>(&mut self, condition: Term, work: impl FnOnce(&mut Self) -> Done<T>) -> Done<Option<T>> {
        let mark = self.context.mark();
        let result = self.assume(condition).then(|| {
            let is_open = u32::from(!self.context.facts_since(mark).is_empty());
            self.open_branches += is_open;
            let result = work(self);
            self.open_branches -= is_open;
            result
        });
        self.context.restore(mark);
        result.transpose()
    }

    /// A conditional whose branches are evaluated only where they are taken.
    fn branch(
        &mut self,
        condition: Term,
        mut side: impl FnMut(&mut Self, bool) -> Done<Value>,
    ) -> Done<Value> {
        let negated = self.terms.not(condition);
        let then = self.under(condition, |this| side(this, true))?;
        let otherwise = self.under(negated, |this| side(this, false))?;
        Ok(match (then, otherwise) {
            (Some(then), Some(otherwise)) => {
                Value::conditional(&mut self.terms, condition, &then, &otherwise)
            }
            (then, otherwise) => then.or(otherwise).unwrap_or(Value::ZERO),
        })
    }

    /// A conditional of two values, which needs no term if the context decides it.
    pub fn select(&mut self, condition: Term, then: &Value, otherwise: &Value) -> Value {
        let condition = self.decide(condition).map_or(condition, Term::bool);
        Value::conditional(&mut self.terms, condition, then, otherwise)
    }

    /// What comes of trying each value of a number, among those in a range. Elsewhere the result means nothing.
    fn by_cases(
        &mut self,
        number: Term,
        among: Range,
        what: &str,
        mut case: impl FnMut(&mut Self, i128) -> Done<Value>,
    ) -> Done<Value> {
        let range = self.range(number).meet(among);
        let (Some(min), Some(max), Some(..=MOST_CASES)) = (range.min, range.max, range.size()) else {
            return self.refuse(format!("{what} that has so many possible values"));
        };
        let mut result = None;
        for value in (min..=max).rev() {
            self.tick()?;
            let own = case(self, value)?;
            let is_it = self.terms.within(number, Range::only(value));
            result = Some(result.map_or_else(|| own.clone(), |later| self.select(is_it, &own, &later)));
        }
        Ok(result.unwrap_or(Value::ZERO))
    }

    pub fn integer(&mut self, value: i128) -> Done<Term> {
        match modest(Some(value)) {
            Some(value) => Ok(self.terms.number(value)),
            None => self.refuse("a constant of more than 100 bits"),
        }
    }

    fn literal(&mut self, literal: &Literal) -> Done<Value> {
        let number = match literal {
            Literal::Bool(truth) => i128::from(*truth),
            Literal::Int(value) => i128::try_from(value).unwrap_or(i128::MAX),
            Literal::Char(letter) => u32::from(*letter).into(),
            Literal::Name(name) => name.0.into(),
            Literal::String(text) => return Ok(Value::of_text(&mut self.terms, text)),
            Literal::Float(_) => return self.refuse("real numbers"),
        };
        self.integer(number).map(Value::Number)
    }

    pub fn shared(&self, id: SharedId) -> Value {
        let written = self.written.iter().rfind(|write| write.0 == id).map(|write| &write.1);
        written.or(self.stored.get(id.index())).cloned().unwrap_or(Value::ZERO)
    }

    pub fn values(&mut self, exprs: &[Expr], scope: &mut Scope) -> Done<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr, scope)).collect()
    }

    pub fn value(&mut self, expr: &Expr, scope: &mut Scope) -> Done<Value> {
        self.tick()?;
        self.pass(expr.pos);
        if matches!(expr.ty, Type::Float | Type::Rational) {
            return self.refuse("real numbers");
        }
        let depth = scope.len();
        let value = match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal),
            // A variable that is only passed on, and never read, is in no state.
            ExprKind::Var(id) => {
                Ok(scope.iter().rfind(|own| own.0 == *id).map_or(Value::ZERO, |own| own.1.clone()))
            }
            ExprKind::Shared(id) => Ok(self.shared(*id)),
            _ => deeper(|| self.compound(expr, scope)),
        };
        scope.truncate(depth);
        value
    }

    fn compound(&mut self, expr: &Expr, scope: &mut Scope) -> Done<Value> {
        match &expr.kind {
            ExprKind::Op(Op::Not | Op::And | Op::Or, _) => {
                let condition = self.condition(expr, scope)?;
                Ok(Value::Number(self.terms.indicator(condition)))
            }
            ExprKind::Op(op, operands) => {
                let values = self.values(operands, scope)?;
                self.pass(expr.pos);
                self.operate(*op, &values, &operands[0].ty, expr)
            }
            ExprKind::Construct(position, fields) => {
                let fields = self.values(fields, scope)?;
                Ok(Value::constructed(&mut self.terms, *position, fields))
            }
            ExprKind::Collect(elements) => {
                let elements = self.values(elements, scope)?;
                self.collect(elements.into_iter().map(|element| (element, Term::ONE)).collect(), &expr.ty)
            }
            ExprKind::Call(function, arguments) => {
                let function = &self.model[*function];
                let arguments = self.values(arguments, scope)?;
                if self.open_branches > MOST_OPEN_BRANCHES || self.nested_calls > MOST_NESTED_CALLS {
                    let name = source_name(&function.name);
                    return self.refuse(format!("the function `{name}`, whose recursion has no small bound"));
                }
                scope.extend(function.parameters.iter().copied().zip(arguments));
                self.nested_calls += 1;
                let result = self.value(&function.body, scope);
                self.nested_calls -= 1;
                result
            }
            ExprKind::If(condition, then, otherwise) => {
                let condition = self.condition(condition, scope)?;
                self.branch(condition, |this, is_then| {
                    this.value(if is_then { then } else { otherwise }, scope)
                })
            }
            ExprKind::Let(bindings, body) => {
                for (variable, value) in bindings {
                    let value = self.value(value, scope)?;
                    scope.push((*variable, value));
                }
                self.value(body, scope)
            }
            ExprKind::Match(subjects, arms) => {
                let subjects = self.values(subjects, scope)?;
                self.first_arm(&subjects, arms, scope)
            }
            ExprKind::Bind(binder, variables, body) => self.bind(*binder, variables, body, &expr.ty, scope),
            ExprKind::Apply(function, arguments) => {
                let table = self.value(function, scope)?;
                let arguments = self.values(arguments, scope)?;
                self.apply(&table, &function.ty, arguments)
            }
            ExprKind::Fail(message) => {
                self.hazard(HazardKind::Error, Term::TRUE, raised(message));
                Ok(Value::ZERO)
            }
            ExprKind::Catch(body, handlers) => self.catch(body, handlers, scope),
            ExprKind::Literal(_) | ExprKind::Var(_) | ExprKind::Shared(_) => self.value(expr, scope),
        }
    }

    pub fn condition(&mut self, expr: &Expr, scope: &mut Scope) -> Done<Term> {
        match &expr.kind {
            ExprKind::Op(Op::Not, operands) => {
                let inner = deeper(|| self.condition(&operands[0], scope))?;
                Ok(self.terms.not(inner))
            }
            ExprKind::Op(op @ (Op::And | Op::Or), operands) => {
                // An operand is evaluated only where those before it have not settled the result.
                let signed = |terms: &mut Terms, own| if *op == Op::And { own } else { terms.not(own) };
                let mark = self.context.mark();
                let mut is_possible = true;
                for operand in operands {
                    let own = deeper(|| self.condition(operand, scope))?;
                    let goes_on = signed(&mut self.terms, own);
                    is_possible = self.assume(goes_on);
                    if !is_possible {
                        break;
                    }
                }
                let all =
                    if is_possible { self.terms.all(self.context.facts_since(mark)) } else { Term::FALSE };
                self.context.restore(mark);
                Ok(signed(&mut self.terms, all))
            }
            _ => {
                let number = self.value(expr, scope)?.number();
                Ok(self.terms.truth(number))
            }
        }
    }

    fn first_arm(&mut self, subjects: &[Value], arms: &[Arm<Expr>], scope: &mut Scope) -> Done<Value> {
        let Some((arm, later)) = arms.split_first() else {
            self.hazard(HazardKind::Error, Term::TRUE, "a value that no case matches");
            return Ok(Value::ZERO);
        };
        let depth = scope.len();
        let matches = self.matches(subjects, arm, scope)?;
        self.branch(matches, |this, is_taken| {
            if is_taken {
                return this.value(&arm.body, scope);
            }
            scope.truncate(depth);
            deeper(|| this.first_arm(subjects, later, scope))
        })
    }

    /// The condition that an arm is taken if no earlier one is. The scope gains its variables.
    pub fn matches<Body>(&mut self, subjects: &[Value], arm: &Arm<Body>, scope: &mut Scope) -> Done<Term> {
        let mut conditions = Vec::new();
        for (pattern, subject) in arm.patterns.iter().zip(subjects) {
            self.pattern(pattern, subject, scope, &mut conditions)?;
        }
        let fits = self.terms.all(&conditions);
        let Some(guard) = &arm.guard else { return Ok(fits) };
        let passes = self.under(fits, |this| this.condition(guard, scope))?.unwrap_or(Term::FALSE);
        Ok(self.terms.all(&[fits, passes]))
    }

    fn pattern(
        &mut self,
        pattern: &Pattern,
        value: &Value,
        scope: &mut Scope,
        conditions: &mut Vec<Term>,
    ) -> Done {
        let parts: Vec<(&Pattern, Value)> = match pattern {
            Pattern::Any => Vec::new(),
            Pattern::Bind(variable, inner) => {
                scope.push((*variable, value.clone()));
                vec![(inner, value.clone())]
            }
            Pattern::Literal(literal) => {
                conditions.push(self.literal(literal)?.equal(&mut self.terms, value));
                Vec::new()
            }
            Pattern::Construct(position, fields) => {
                conditions.push(self.terms.within(value.head(), Range::only((*position).into())));
                fields.iter().enumerate().map(|(at, field)| (field, value.field(*position, at))).collect()
            }
            Pattern::Tuple(parts) => {
                parts.iter().enumerate().map(|(at, part)| (part, value.part(at))).collect()
            }
            Pattern::Nil => {
                conditions.push(self.terms.at_most(value.head(), Term::ZERO));
                Vec::new()
            }
            Pattern::Cons(head, tail) => {
                conditions.push(self.terms.truth(value.head()));
                vec![(head, value.part(1)), (tail, self.tail(value))]
            }
        };
        parts.iter().try_for_each(|(inner, part)| deeper(|| self.pattern(inner, part, scope, conditions)))
    }

    /// The first error that the body raises decides which handler gives the value.
    fn catch(&mut self, body: &Expr, handlers: &[(String, Expr)], scope: &mut Scope) -> Done<Value> {
        let first = self.hazards.len();
        let first_term = self.terms.count();
        let mut result = self.value(body, scope)?;
        let read = self.terms.variables(self.hazards[first..].iter().map(|hazard| hazard.condition));
        if read.last().is_some_and(|variable| variable.index() >= first_term) {
            return self.refuse("an exception that leaves a quantifier");
        }
        let mut unharmed = Term::TRUE;
        let mut caught = Vec::new();
        for mut hazard in self.hazards.split_off(first) {
            let avoided = self.terms.not(hazard.condition);
            hazard.condition = self.terms.all(&[unharmed, hazard.condition]);
            unharmed = self.terms.all(&[unharmed, avoided]);
            match handlers.iter().find(|(message, _)| raised(message) == hazard.what) {
                Some((_, handler)) => caught.push((hazard.condition, handler)),
                None => self.hazards.push(hazard),
            }
        }
        for (condition, handler) in caught {
            if let Some(value) = self.under(condition, |this| this.value(handler, scope))? {
                result = self.select(condition, &value, &result);
            }
        }
        Ok(result)
    }

    /// `first` is the type of the first operand.
    fn operate(&mut self, op: Op, operands: &[Value], first: &Type, whole: &Expr) -> Done<Value> {
        let truth = |terms: &mut Terms, condition, is_wanted| {
            let condition = if is_wanted { condition } else { terms.not(condition) };
            Ok(Value::Number(terms.indicator(condition)))
        };
        match (op, operands) {
            (Op::Eq | Op::Ne, _) if has_function(self.model, first, &mut Vec::new()) => {
                self.refuse("the comparison of functions")
            }
            (Op::Eq | Op::Ne, [left, right]) => {
                let is_equal = left.equal(&mut self.terms, right);
                truth(&mut self.terms, is_equal, op == Op::Eq)
            }
            (Op::Lt | Op::Ge, [left, right]) | (Op::Gt | Op::Le, [right, left]) => {
                let is_less = self.less(left, right, first)?;
                truth(&mut self.terms, is_less, matches!(op, Op::Lt | Op::Gt))
            }
            (Op::Min, [left, right]) => self.less(left, right, first).map(|it| self.select(it, left, right)),
            (Op::Max, [left, right]) => self.less(left, right, first).map(|it| self.select(it, right, left)),
            (Op::Component(index), [tuple]) => Ok(tuple.part(index as usize)),
            (Op::Is(constructor) | Op::Field(constructor, _), [data]) => {
                let is_made_so = self.terms.within(data.head(), Range::only(constructor.into()));
                let Op::Field(_, field) = op else { return truth(&mut self.terms, is_made_so, true) };
                self.require(is_made_so, "the reading of a field that a value lacks");
                Ok(data.field(constructor, field as usize))
            }
            (Op::IsCall(_) | Op::Argument(..), _) => {
                self.refuse("an equation that matches an undefined term")
            }
            (Op::Convert, [value]) => self.convert(value, first, &whole.ty),
            (Op::Update, [table, argument, result]) if matches!(first, Type::Function(..)) => {
                self.update_function(table, first, argument, result)
            }
            _ if op >= Op::Cons => self.operate_on_collection(op, operands, whole),
            _ => {
                let numbers: Vec<Term> = operands.iter().map(Value::number).collect();
                self.calculate(op, &numbers, &whole.ty).map(Value::Number)
            }
        }
    }

    /// The order of a type: by the first part in which two values differ.
    fn less(&mut self, left: &Value, right: &Value, ty: &Type) -> Done<Term> {
        let number = Type::integer();
        let parts =
            |types: Vec<Type>| (0..).zip(types).map(|(at, ty)| (left.part(at), right.part(at), ty)).collect();
        let pairs: Vec<(Value, Value, Type)> = match ty {
            _ if left == right => Vec::new(),
            Type::Bool | Type::Int(_) | Type::Char => {
                return Ok(self.terms.less(left.number(), right.number()));
            }
            Type::Tuple(types) => parts(types.to_vec()),
            Type::Array(array) => parts(vec![array.element.clone(); array.length as usize]),
            Type::Data(data) => {
                let fields = |own: &pahub_ir::Constructor| {
                    Type::Tuple(own.fields.iter().map(|it| it.ty.clone()).collect())
                };
                parts([number].into_iter().chain(self.model[*data].constructors.iter().map(fields)).collect())
            }
            Type::List(_) | Type::String => {
                let mut pairs = Vec::new();
                for at in 1..=self.capacity(left)?.max(self.capacity(right)?) {
                    let [left_has, right_has] = [left, right].map(|list| {
                        let has = self.terms.within(list.head(), Range { min: Some(at as i128), max: None });
                        Value::Number(self.terms.indicator(has))
                    });
                    pairs.push((left_has, right_has, Type::Bool));
                    pairs.push((left.part(at), right.part(at), ty.element().cloned().unwrap_or(Type::Char)));
                }
                pairs
            }
            _ => return self.refuse("the order of sets, bags, names or functions"),
        };
        pairs.iter().try_rfold(Term::FALSE, |later, (left, right, ty)| {
            let is_equal = left.equal(&mut self.terms, right);
            let is_less = deeper(|| self.less(left, right, ty))?;
            let by_later = self.terms.all(&[is_equal, later]);
            Ok(self.terms.any(&[is_less, by_later]))
        })
    }
}

fn has_function(model: &Model, ty: &Type, seen: &mut Vec<pahub_ir::DataId>) -> bool {
    match ty {
        Type::Function(..) => true,
        Type::Tuple(parts) => parts.iter().any(|part| has_function(model, part, seen)),
        Type::Data(data) if !seen.contains(data) => {
            seen.push(*data);
            let mut fields = model[*data].constructors.iter().flat_map(|constructor| &constructor.fields);
            fields.any(|field| has_function(model, &field.ty, seen))
        }
        _ => ty.element().is_some_and(|element| has_function(model, element, seen)),
    }
}

/// The numbers that stand for the values of a scalar type.
pub fn range_of(ty: &Type) -> Range {
    match ty {
        Type::Bool => Range::BIT,
        Type::Int(int) => Range { min: int.min.map(i128::from), max: int.max.map(i128::from) },
        _ => Range::NATURAL,
    }
}
