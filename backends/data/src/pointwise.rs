//! Functions as values, and infinite sets and bags. Each is a base, which computes a result for any
//! argument, with finitely many exceptions that differ from it; so equal updates give equal values.

use pahub_ir::{Op, Type};
use pahub_source::deeper;

use crate::code::{Comprehension, Site};
use crate::collections::{combine, entries};
use crate::{Cause, Effort, Evaluated, Evaluator, Fault, Flow, Tag, Value};

impl<'p> Evaluator<'p> {
    pub fn apply(&mut self, function: Value, arguments: &[Value]) -> Evaluated<Value> {
        let heap = &self.program.heap;
        match (heap.tag(function), heap.parts(function)) {
            (Some(Tag::Closure(routine)), captured) => {
                let start = self.top;
                arguments.iter().chain(captured).for_each(|&value| self.push(value));
                self.call(routine, start)
            }
            (Some(Tag::Updated), [base, exceptions @ ..]) => {
                match exceptions.chunks_exact(2).find(|exception| exception[0] == arguments[0]) {
                    Some(exception) => Ok(exception[1]),
                    None => self.apply(*base, arguments),
                }
            }
            (Some(Tag::Table), pairs) => {
                let pair = pairs.chunks_exact(2).find(|pair| heap.parts(pair[0]) == arguments);
                let error =
                    || Fault::error("a function is applied to a term without a value", Default::default());
                pair.map(|pair| pair[1]).ok_or_else(error)
            }
            _ => Ok(Value::count(self.count_in(function, arguments[0])? as u32)),
        }
    }

    /// How often an element is in a collection of any kind.
    pub(crate) fn count_in(&mut self, collection: Value, element: Value) -> Evaluated<i64> {
        let heap = &self.program.heap;
        Ok(match (heap.tag(collection), heap.parts(collection)) {
            (Some(Tag::Everything), _) => 1,
            (Some(Tag::Combined(op)), &[left, right, is_bag]) => {
                let (left, right) = deeper(|| (self.count_in(left, element), self.count_in(right, element)));
                combine(op, is_bag == Value::TRUE, left?, right?)
            }
            (Some(Tag::Closure(_) | Tag::Updated), _) => {
                let count = self.apply(collection, &[element])?;
                count.as_small().ok_or_else(|| self.undecided(count, Default::default()))?
            }
            _ => entries(heap, collection).find(|&(known, _)| known == element).map_or(0, |(_, count)| count),
        })
    }

    /// The base, and the arguments of the exceptions. The base of a finite collection is an empty one.
    fn decompose(&mut self, value: Value) -> (Value, Vec<Value>) {
        let heap = &self.program.heap;
        match (heap.tag(value), heap.parts(value)) {
            (Some(Tag::Updated), [base, exceptions @ ..]) => {
                (*base, exceptions.iter().step_by(2).copied().collect())
            }
            (Some(tag @ (Tag::Set | Tag::Bag)), _) => {
                (self.make(tag, &[]), entries(heap, value).map(|(element, _)| element).collect())
            }
            _ => (value, Vec::new()),
        }
    }

    fn compose(&mut self, base: Value, mut exceptions: Vec<(Value, Value)>) -> Evaluated<Value> {
        let heap = &self.program.heap;
        exceptions.sort_by(|left, right| heap.compare(left.0, right.0));
        exceptions.dedup_by_key(|(argument, _)| *argument);
        if let Some(tag @ (Tag::Set | Tag::Bag)) = heap.tag(base) {
            let counts =
                exceptions.into_iter().map(|(element, count)| (element, count.as_small().unwrap_or(0)));
            return Ok(self.make_sorted(tag, counts));
        }
        let mut parts = vec![base];
        for (argument, result) in exceptions {
            if self.apply(base, &[argument])? != result {
                parts.extend([argument, result]);
            }
        }
        Ok(if parts.len() == 1 { base } else { self.make(Tag::Updated, &parts) })
    }

    pub(crate) fn update(&mut self, function: Value, argument: Value, result: Value) -> Evaluated<Value> {
        let heap = &self.program.heap;
        let (base, exceptions) = match (heap.tag(function), heap.parts(function)) {
            (Some(Tag::Updated), [base, exceptions @ ..]) => (*base, exceptions),
            (Some(Tag::Table), pairs) => {
                let changed = |pair: &[Value]| {
                    [pair[0], if heap.parts(pair[0]) == [argument] { result } else { pair[1] }]
                };
                return Ok(
                    self.make(Tag::Table, &pairs.chunks_exact(2).flat_map(changed).collect::<Vec<_>>())
                );
            }
            _ => (function, &[][..]),
        };
        let before =
            exceptions.chunks_exact(2).take_while(|old| heap.compare(old[0], argument).is_lt()).count() * 2;
        let after = before + if exceptions.get(before) == Some(&argument) { 2 } else { 0 };
        let new: &[Value] = if self.apply(base, &[argument])? == result { &[] } else { &[argument, result] };
        let parts = [&[base], &exceptions[..before], new, &exceptions[after..]].concat();
        Ok(if parts.len() == 1 { base } else { self.make(Tag::Updated, &parts) })
    }

    /// A union, intersection or difference of which an operand is infinite.
    pub(crate) fn combine_pointwise(&mut self, op: Op, left: Value, right: Value) -> Evaluated<Value> {
        let heap = &self.program.heap;
        let ((left_base, left_keys), (right_base, right_keys)) =
            (self.decompose(left), self.decompose(right));
        let is_bag = [left_base, right_base].iter().any(|&base| self.is_bag(base));
        let nothing = self.make(if is_bag { Tag::Bag } else { Tag::Set }, &[]);
        let is_all = |base| heap.tag(base) == Some(Tag::Everything);
        let same = left_base == right_base;
        let base = match op {
            Op::Union if right_base == nothing || is_all(left_base) || same && !is_bag => left_base,
            Op::Union if left_base == nothing || is_all(right_base) => right_base,
            Op::Intersection if left_base == nothing || is_all(right_base) || same => left_base,
            Op::Intersection if right_base == nothing || is_all(left_base) => right_base,
            Op::Difference if left_base == nothing || is_all(right_base) || same => nothing,
            Op::Difference if right_base == nothing => left_base,
            _ => self.make(Tag::Combined(op), &[left_base, right_base, Value::bool(is_bag)]),
        };
        let mut exceptions = Vec::new();
        for key in left_keys.into_iter().chain(right_keys) {
            let count = combine(op, is_bag, self.count_in(left, key)?, self.count_in(right, key)?);
            exceptions.push((key, heap.make_integer(&count.into())));
        }
        self.compose(base, exceptions)
    }

    /// An infinite set as a bag, or an infinite bag as a set: each element counts once.
    pub(crate) fn each_once(&mut self, collection: Value, as_bag: bool) -> Evaluated<Value> {
        let (base, keys) = self.decompose(collection);
        let everything = self.make(Tag::Everything, &[]);
        let base = self.make(Tag::Combined(Op::Intersection), &[base, everything, Value::bool(as_bag)]);
        let once = |key| Ok((key, Value::count((self.count_in(collection, key)? > 0).into())));
        let exceptions = keys.into_iter().map(once).collect::<Evaluated<_>>()?;
        self.compose(base, exceptions)
    }

    fn is_bag(&self, base: Value) -> bool {
        let heap = &self.program.heap;
        match heap.tag(base) {
            Some(Tag::Bag) => true,
            Some(Tag::Combined(_)) => heap.parts(base)[2] == Value::TRUE,
            Some(Tag::Closure(routine)) => self.program.routines[routine as usize].counts,
            _ => false,
        }
    }

    pub(crate) fn operate_on_set(
        &mut self,
        op: Op,
        operands: &[Value],
        site: &Site,
    ) -> Evaluated<Option<Value>> {
        let heap = &self.program.heap;
        if op == Op::Complement {
            let all = match site.result.element().and_then(|element| self.domain(element)) {
                Some(elements) => self.make(Tag::Set, &elements),
                None => self.make(Tag::Everything, &[]),
            };
            return self.operate_on_collection(Op::Difference, &[all, operands[0]]);
        }
        let rest = match heap.tag(operands[0]) {
            Some(Tag::Set | Tag::Bag) => {
                for (element, count) in entries(heap, operands[0]) {
                    if self.count_in(operands[1], element)? < count {
                        return Ok(Some(Value::FALSE));
                    }
                }
                return Ok(Some(Value::TRUE));
            }
            _ => self.combine_pointwise(Op::Difference, operands[0], operands[1])?,
        };
        let base = self.decompose(rest).0;
        match heap.tag(base) {
            Some(Tag::Set | Tag::Bag | Tag::Everything) => {
                Ok(Some(Value::bool(rest == base && heap.tag(base) != Some(Tag::Everything))))
            }
            _ => {
                let nothing = self.make(Tag::Set, &[]);
                let is_empty = self.agree_everywhere(
                    [rest, nothing],
                    arguments(&self.program.heads[site.head as usize].operands[0]),
                );
                let error =
                    || Fault::error("the inclusion of an infinite set or bag cannot be decided", site.pos);
                is_empty.map(|is_empty| Some(Value::bool(is_empty))).ok_or_else(error)
            }
        }
    }

    pub(crate) fn comprehend(&mut self, comprehension: &'p Comprehension, base: u32) -> Evaluated<Value> {
        let top = self.top;
        let depth = self.depth;
        let mut found = Vec::new();
        let element = base + comprehension.query.unknowns[0].slot;
        let listed =
            self.solve_query(&comprehension.query, base, &[element], Effort::Enumerate, &mut |evaluator| {
                let count = comprehension
                    .count
                    .as_ref()
                    .map_or(Ok(Value::TRUE), |count| evaluator.eval(count, base))?;
                found.push((evaluator.get(element), count));
                Ok(Flow::Continue)
            });
        (self.top, self.depth) = (top, depth);
        match listed {
            Err(fault) if fault.cause != Cause::Error => self.eval(&comprehension.closure, base),
            listed => {
                listed?;
                let nothing = self.make(if comprehension.count.is_some() { Tag::Bag } else { Tag::Set }, &[]);
                self.compose(nothing, found)
            }
        }
    }

    /// Whether two values are equal; none if that rests on an undefined value.
    pub(crate) fn equal(&mut self, left: Value, right: Value, site: &Site) -> Evaluated<Option<bool>> {
        if left == right {
            return Ok(Some(true));
        }
        let program = self.program;
        self.equal_as(left, right, &program.heads[site.head as usize].operands[0], site)
    }

    fn equal_as(&mut self, left: Value, right: Value, ty: &'p Type, site: &Site) -> Evaluated<Option<bool>> {
        let program = self.program;
        let heap = &self.program.heap;
        if left == right || !(heap.is_opaque(left) || heap.is_opaque(right)) {
            return Ok(Some(left == right));
        } else if left.is_stuck() || right.is_stuck() {
            return Ok(None);
        }
        let ours = heap.parts(left);
        let theirs = heap.parts(right);
        let alike = heap.tag(left) == heap.tag(right) && ours.len() == theirs.len();
        let types: Vec<&Type> = match (ty, heap.tag(left)) {
            (Type::Set(_) | Type::Bag(_) | Type::Function(..), _) => {
                return self.equal_pointwise(left, right, ty, site);
            }
            _ if !alike => return Ok(Some(false)),
            (Type::Data(data), Some(Tag::Constructor(index))) => program.model[*data].constructors
                [index as usize]
                .fields
                .iter()
                .map(|field| &field.ty)
                .collect(),
            (Type::Tuple(types), _) => types.iter().collect(),
            _ => ty.element().into_iter().cycle().take(ours.len()).collect(),
        };
        let pairs = ours.iter().zip(theirs).zip(types).map(|((&left, &right), ty)| (left, right, ty));
        self.all_equal(pairs.collect(), site)
    }

    fn all_equal(&mut self, pairs: Vec<(Value, Value, &'p Type)>, site: &Site) -> Evaluated<Option<bool>> {
        let mut verdict = Some(true);
        for (left, right, ty) in pairs {
            match deeper(|| self.equal_as(left, right, ty, site))? {
                Some(false) => return Ok(Some(false)),
                Some(true) => {}
                None => verdict = None,
            }
        }
        Ok(verdict)
    }

    fn equal_pointwise(
        &mut self,
        left: Value,
        right: Value,
        ty: &'p Type,
        site: &Site,
    ) -> Evaluated<Option<bool>> {
        let heap = &self.program.heap;
        let (domain, result) = match ty {
            Type::Function(from, to) => (Type::Tuple(from.clone()), &**to),
            _ if heap.is_undefined(left) || heap.is_undefined(right) => return Ok(None),
            // Counts are compared as words, as Booleans are.
            _ => (Type::Tuple(ty.element().into_iter().cloned().collect()), &Type::Bool),
        };
        let ((left_base, left_keys), (right_base, right_keys)) =
            (self.decompose(left), self.decompose(right));
        let all = if left_base == right_base { None } else { self.domain(&domain) };
        let points: Vec<Vec<Value>> = match &all {
            Some(tuples) => tuples.iter().map(|&tuple| heap.parts(tuple).to_vec()).collect(),
            None => left_keys.into_iter().chain(right_keys).map(|key| vec![key]).collect(),
        };
        let mut pairs = Vec::new();
        for point in points {
            pairs.push((self.apply(left, &point)?, self.apply(right, &point)?, result));
        }
        let is_constant = |base| matches!(heap.tag(base), Some(Tag::Set | Tag::Everything));
        match self.all_equal(pairs, site)? {
            Some(true) if left_base != right_base && all.is_none() => {
                match is_constant(left_base) && is_constant(right_base) {
                    true => Ok(Some(false)),
                    false => self.agree_everywhere([left, right], arguments(ty)).map(Some).ok_or_else(|| {
                        Fault::error(
                            "the equality of these functions or infinite sets cannot be decided",
                            site.pos,
                        )
                    }),
                }
            }
            verdict => Ok(verdict),
        }
    }
}

/// The types of what a function, a set or a bag is applied to.
fn arguments(ty: &Type) -> &[Type] {
    if let Type::Function(from, _) = ty { from } else { ty.element().map_or(&[], std::slice::from_ref) }
}
