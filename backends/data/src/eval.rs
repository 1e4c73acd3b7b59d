//! The interpreter of code. Small integers are dealt with here, and all else in the modules of their types.

use pahub_ir::Op;
use pahub_source::deeper;

use crate::code::{Routine, Site};
use crate::evaluator::{CALLS_BETWEEN_STACK_CHECKS, MAX_CALL_DEPTH};
use crate::{Cause, Code, Evaluated, Evaluator, Fault, Tag, Value};

impl<'p> Evaluator<'p> {
    /// Evaluates code in the frame that starts at `base`.
    #[inline(always)]
    pub fn eval(&mut self, code: &'p Code, base: u32) -> Evaluated<Value> {
        match code {
            Code::Const(value) => Ok(*value),
            Code::Local(slot) => Ok(self.get(base + slot)),
            Code::Cell(cell) => Ok(self.read_cell(*cell)),
            _ => self.eval_compound(code, base),
        }
    }

    /// Pushes the values of some code, and gives the address of the first.
    #[inline]
    pub fn push_all(&mut self, codes: &'p [Code], base: u32) -> Evaluated<u32> {
        let start = self.top;
        self.extend_to(start + codes.len() as u32);
        for (address, code) in (start..).zip(codes) {
            let value = self.eval(code, base)?;
            self.set(address, value);
        }
        Ok(start)
    }

    fn eval_all(&mut self, codes: &'p [Code], base: u32) -> Evaluated<Vec<Value>> {
        codes.iter().map(|code| self.eval(code, base)).collect()
    }

    fn eval_compound(&mut self, mut code: &'p Code, base: u32) -> Evaluated<Value> {
        loop {
            code = match code {
                Code::Binary(op, parts) => {
                    let left = self.eval(&parts.0, base)?;
                    let right = self.eval(&parts.1, base)?;
                    return self.binary(*op, left, right, &parts.2);
                }
                Code::Unary(op, parts) => {
                    return match (*op, self.eval(&parts.0, base)?) {
                        (Op::Not, Value::TRUE) => Ok(Value::FALSE),
                        (Op::Not, Value::FALSE) => Ok(Value::TRUE),
                        (op, operand) => self.operate(op, &[operand], &parts.1),
                    };
                }
                Code::Bounded(op, parts) => {
                    let operand = self.eval(&parts.0, base)?;
                    let min = parts.1;
                    let max = parts.2;
                    return match operand.as_small() {
                        Some(value) if min <= value && value <= max => Ok(operand),
                        _ => self.operate(*op, &[operand], &parts.3),
                    };
                }
                Code::Connective(decisive, operands, site) => {
                    return self.connect(*decisive, operands, site, base);
                }
                Code::Shared(address) => return self.read_shared(address, base),
                Code::Make(tag, parts) => {
                    let start = self.push_all(parts, base)?;
                    return Ok(self.make_popped(*tag, start));
                }
                Code::Call(routine, arguments) => {
                    let start = self.push_all(arguments, base)?;
                    return self.call(*routine, start);
                }
                Code::TailCall(routine, arguments) => {
                    let start = self.push_all(arguments, base)?;
                    self.stack.copy_within(start as usize..self.top as usize, base as usize);
                    &self.open(*routine, base)?.body
                }
                Code::If(parts) => match self.eval(&parts.0[0], base)? {
                    Value::TRUE => &parts.0[1],
                    Value::FALSE => &parts.0[2],
                    condition => return self.undecided_branch(condition, parts, base),
                },
                Code::Let(bindings, body) => {
                    for (slot, value) in bindings {
                        let value = self.eval(value, base)?;
                        self.set(base + slot, value);
                    }
                    body
                }
                Code::Match(matcher, bodies) => &bodies[self.select(matcher, base)? as usize],
                Code::Catch(body, handlers) => {
                    let top = self.top;
                    let depth = self.depth;
                    let fault = match self.eval(body, base) {
                        Err(fault) => fault,
                        result => return result,
                    };
                    let handler = fault.handler(handlers).ok_or(fault)?;
                    (self.top, self.depth) = (top, depth);
                    &handlers[handler].1
                }
                Code::Const(_) | Code::Local(_) | Code::Cell(_) => return self.eval(code, base),
                _ => return self.eval_rare(code, base),
            }
        }
    }

    #[inline(never)]
    fn eval_rare(&mut self, code: &'p Code, base: u32) -> Evaluated<Value> {
        match code {
            Code::Ternary(parts) => {
                let ([first, second, third], site) = &**parts;
                let operands = [self.eval(first, base)?, self.eval(second, base)?, self.eval(third, base)?];
                self.operate(site.op.expect("an operation's site"), &operands, site)
            }
            Code::Solvable(wanted, query) => match self.is_solvable(query, base) {
                Err(fault) if let Cause::Undecided(term) = fault.cause => {
                    self.undefined(&query.site, &[term])
                }
                is_solvable => Ok(Value::bool(is_solvable? == *wanted)),
            },
            Code::Comprehension(comprehension) => self.comprehend(comprehension, base),
            Code::Apply(parts, site) => {
                let parts = self.eval_all(parts, base)?;
                self.apply_first(&parts, site)
            }
            Code::Undefined(arguments, site) => {
                let arguments = self.eval_all(arguments, base)?;
                self.undefined(site, &arguments)
            }
            Code::Fail(failure) => Err(Fault::error(&failure.0, failure.1)),
            _ => self.eval(code, base),
        }
    }

    #[inline]
    fn connect(&mut self, decisive: Value, operands: &'p [Code], site: &Site, base: u32) -> Evaluated<Value> {
        let mut result = Value::bool(decisive == Value::FALSE);
        for operand in operands {
            let value = self.eval(operand, base)?;
            if value == decisive {
                return Ok(decisive);
            } else if value.is_stuck() {
                result = if result.is_stuck() { self.undefined(site, &[result, value])? } else { value };
            }
        }
        Ok(result)
    }

    #[inline(always)]
    pub(crate) fn binary(&mut self, op: Op, left: Value, right: Value, site: &Site) -> Evaluated<Value> {
        small_binary(op, left, right).map_or_else(|| self.operate(op, &[left, right], site), Ok)
    }

    /// Applies the first value to the others.
    pub(crate) fn apply_first(&mut self, parts: &[Value], site: &Site) -> Evaluated<Value> {
        if parts[0].is_stuck() { self.undefined(site, parts) } else { self.apply(parts[0], &parts[1..]) }
    }

    #[cold]
    fn undecided_branch(
        &mut self,
        condition: Value,
        (codes, site): &'p ([Code; 3], Site),
        base: u32,
    ) -> Evaluated<Value> {
        let operands = [vec![condition], self.eval_all(Code::branches_at_hand(codes), base)?].concat();
        self.undecided_choice(&operands, site)
    }

    /// The value of an `If` whose condition is undefined, given with the branches that are at hand.
    pub(crate) fn undecided_choice(&mut self, operands: &[Value], site: &Site) -> Evaluated<Value> {
        match operands {
            [_, then, otherwise] if then == otherwise => Ok(*then),
            _ => self.undefined(site, operands),
        }
    }

    /// Makes room for a routine's frame at `base`, where its arguments are.
    #[inline]
    pub(crate) fn open(&mut self, routine: u32, base: u32) -> Evaluated<&'p Routine> {
        let routine = &self.program.routines[routine as usize];
        if !self.spend(1) || self.depth >= MAX_CALL_DEPTH {
            return Err(self.endless(routine));
        }
        self.extend_to(base + routine.frame_size);
        Ok(routine)
    }

    #[cold]
    fn endless(&self, routine: &Routine) -> Box<Fault> {
        let cause = match self.depth >= MAX_CALL_DEPTH {
            true => format!("its calls nest more than {MAX_CALL_DEPTH} deep"),
            false => "it has used up the work allowed for one step".to_owned(),
        };
        Fault::error(
            format!(
                "the evaluation of `{}` does not seem to end: {cause}",
                pahub_ir::source_name(&routine.name)
            ),
            routine.pos,
        )
    }

    /// Calls a routine on the values on the stack from `start` up, which are popped.
    #[inline]
    pub(crate) fn call(&mut self, routine: u32, start: u32) -> Evaluated<Value> {
        let body = &self.open(routine, start)?.body;
        self.depth += 1;
        let result = if self.depth.is_multiple_of(CALLS_BETWEEN_STACK_CHECKS) {
            deeper(|| self.eval(body, start))
        } else {
            self.eval(body, start)
        };
        (self.top, self.depth) = (start, self.depth - 1);
        result
    }

    pub(crate) fn call_with(&mut self, routine: u32, arguments: &[Value]) -> Evaluated<Value> {
        let start = self.top;
        arguments.iter().for_each(|&argument| self.push(argument));
        self.call(routine, start)
    }

    /// Applies a built-in operation to operands of any kind.
    pub(crate) fn operate(&mut self, op: Op, operands: &[Value], site: &Site) -> Evaluated<Value> {
        let result = match op {
            Op::Eq | Op::Ne => {
                self.equal(operands[0], operands[1], site)?.map(|equal| Value::bool(equal == (op == Op::Eq)))
            }
            Op::IsCall(function) => Some(Value::bool(self.arguments_of(operands[0], function).is_some())),
            Op::Argument(function, index) => {
                self.arguments_of(operands[0], function).and_then(|all| all.get(index as usize).copied())
            }
            _ if inspected(op, operands).iter().any(|operand| operand.is_stuck()) => None,
            Op::Not => Some(Value::bool(operands[0] == Value::FALSE)),
            Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Min | Op::Max => self.order(op, operands[0], operands[1]),
            Op::Component(_) | Op::Is(_) | Op::Field(..) => self.project(op, operands[0]),
            Op::Convert => self.convert(operands[0], site)?,
            Op::Member | Op::Count | Op::Scale | Op::Union | Op::Intersection | Op::Difference => {
                self.operate_on_collection(op, operands)?
            }
            Op::Complement | Op::Subset => self.operate_on_set(op, operands, site)?,
            Op::Update if self.program.heap.tag(operands[0]) != Some(Tag::Sequence) => {
                Some(self.update(operands[0], operands[1], operands[2])?)
            }
            _ if op >= Op::Cons => self.operate_on_sequence(op, operands, site),
            _ => self.calculate(op, operands, site)?,
        };
        let by_law = || operands.iter().any(|it| it.is_stuck()).then(|| self.by_law(op, operands, site))?;
        result.or_else(by_law).map_or_else(|| self.undefined(site, operands), Ok)
    }

    fn order(&self, op: Op, left: Value, right: Value) -> Option<Value> {
        let order = self.program.heap.defined_order(left, right)?;
        Some(match op {
            Op::Lt => Value::bool(order.is_lt()),
            Op::Le => Value::bool(order.is_le()),
            Op::Gt => Value::bool(order.is_gt()),
            Op::Ge => Value::bool(order.is_ge()),
            _ if order.is_le() == (op == Op::Min) => left,
            _ => right,
        })
    }

    fn project(&self, op: Op, value: Value) -> Option<Value> {
        let node = self.program.heap.node(value);
        let made_by =
            |index| node.map_or(value == Value::count(index), |node| node.tag == Tag::Constructor(index));
        match op {
            Op::Is(constructor) => Some(Value::bool(made_by(constructor))),
            Op::Field(constructor, _) if !made_by(constructor) => None,
            Op::Field(_, index) | Op::Component(index) => node?.parts.get(index as usize).copied(),
            _ => None,
        }
    }
}

/// The operands that must be defined. A collection may hold undefined values.
fn inspected(op: Op, operands: &[Value]) -> &[Value] {
    match op {
        Op::Cons | Op::Member => &operands[1..],
        Op::Snoc => &operands[..1],
        Op::Update => &operands[..2],
        Op::Fill => &[],
        _ => operands,
    }
}

/// The common operations on small integers, where the result is one too.
#[inline(always)]
fn small_binary(op: Op, left: Value, right: Value) -> Option<Value> {
    let left = left.as_small()?;
    let right = right.as_small()?;
    match op {
        Op::Eq => Some(Value::bool(left == right)),
        Op::Ne => Some(Value::bool(left != right)),
        Op::Lt => Some(Value::bool(left < right)),
        Op::Le => Some(Value::bool(left <= right)),
        Op::Gt => Some(Value::bool(left > right)),
        Op::Ge => Some(Value::bool(left >= right)),
        Op::Min => Value::small(left.min(right)),
        Op::Max => Value::small(left.max(right)),
        Op::Add => Value::small(left + right),
        Op::Sub => Value::small(left - right),
        Op::Mul => Value::small(left.checked_mul(right)?),
        Op::Div if right > 0 => Value::small(left.div_euclid(right)),
        Op::Mod if right > 0 => Value::small(left.rem_euclid(right)),
        Op::Quot => Value::small(left.checked_div(right)?),
        Op::Rem => Value::small(left.checked_rem(right)?),
        Op::BitAnd => Value::small(left & right),
        Op::BitOr => Value::small(left | right),
        Op::BitXor => Value::small(left ^ right),
        Op::Pow => Value::small(left.checked_pow(right.try_into().ok()?)?),
        _ => None,
    }
}
