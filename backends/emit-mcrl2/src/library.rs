//! Functions that the IR has built in and mCRL2 lacks. Each is declared when it is first used.

use pahub_ir::{Op, Type};
use pahub_mcrl2::syntax::{Data, DataKind, Equation, EquationSection, Infix, Sort};

use crate::Emitter;
use crate::build::{all, call, equation, infix, list, name, not, number, truth, variable};

/// Declares a variable for the equations of a helper.
type Declare<'a, 'b> = &'b mut dyn FnMut(&mut Emitter<'a>, &str, &Type) -> Data;

pub fn natural() -> Type {
    Type::int("Nat", Some(0), None)
}

pub fn singleton(ty: &Type, element: &Data) -> Data {
    if let Type::Bag(_) = ty {
        DataKind::Bag(vec![(element.clone(), number(1))])
    } else {
        DataKind::Set(vec![element.clone()])
    }
    .into()
}

fn rule(left: Data, right: Data) -> Equation {
    equation(truth(true), left, right)
}

fn fewer(count: &Data) -> Data {
    call("Int2Nat", [infix(count.clone(), Infix::Minus, number(1))])
}

fn positive(count: &Data) -> Data {
    infix(count.clone(), Infix::Greater, number(0))
}

fn cons(first: &Data, rest: Data) -> Data {
    infix(first.clone(), Infix::Cons, rest)
}

impl<'a> Emitter<'a> {
    pub fn declare_map(&mut self, wanted: &str, parameters: &[&Type], result: &Type) -> String {
        let (domain, result): (Vec<Sort>, _) =
            (parameters.iter().map(|ty| self.sort(ty)).collect(), self.sort(result));
        let function = self.names.function(wanted);
        self.declarations.maps.push(variable(
            &function,
            if domain.is_empty() { result } else { Sort::Function(domain, Box::new(result)) },
        ));
        function
    }

    /// The name of the helper for a purpose and a type. `define` gives its equations, the first time.
    pub fn helper(
        &mut self,
        purpose: &str,
        ty: &Type,
        parameters: &[&Type],
        result: &Type,
        define: impl FnOnce(&mut Self, &str, Declare<'a, '_>) -> Vec<Equation>,
    ) -> String {
        let key = (purpose.to_owned(), ty.clone());
        if let Some(known) = self.helpers.get(&key) {
            return known.clone();
        }
        let function = self.declare_map(purpose, parameters, result);
        self.helpers.insert(key, function.clone());
        let outer = std::mem::take(&mut self.names.locals);
        let mut variables = Vec::new();
        let equations = define(self, &function, &mut |this, wanted, ty| {
            let sort = this.sort(ty);
            let text = this.names.variable(wanted);
            variables.push(variable(&text, sort));
            name(&text)
        });
        self.names.locals = outer;
        self.declarations
            .equations
            .extend((!equations.is_empty()).then_some(EquationSection::new(variables, equations)));
        function
    }

    /// The first type that was met with the sort of this one. A helper that knows no bounds serves them all.
    fn by_sort(&mut self, ty: &Type) -> Type {
        let sort = self.sort(ty);
        self.first_types.entry(sort).or_insert_with(|| ty.clone()).clone()
    }

    /// A constant without equations. mCRL2's tools stop at it in a condition, and show it in a label.
    pub fn undefined(&mut self, reason: &str, ty: &Type) -> Data {
        name(&self.helper(reason, ty, &[], ty, |_, _, _| Vec::new()))
    }

    /// Gives an expression such as `[]` or `[1]` its sort where the context would not.
    pub fn annotated(&mut self, value: Data, ty: &Type) -> Data {
        let ty = &self.by_sort(ty);
        let identity = self.helper("typed", ty, &[ty], ty, |this, function, declare| {
            let x = declare(this, "x", ty);
            vec![rule(call(function, [x.clone()]), x)]
        });
        call(&identity, [value])
    }

    /// Has no result outside the bounds of the type.
    pub fn checked(&mut self, value: Data, ty: &Type) -> Data {
        let Type::Int(range) = ty else { return value };
        let function = self.helper(
            &format!("checked_{}", range.name),
            ty,
            &[&Type::integer()],
            ty,
            |this, function, declare| {
                let x = declare(this, "x", &Type::integer());
                let least = range.min.map(|least| infix(number(least), Infix::LessOrEqual, x.clone()));
                let most = range.max.map(|most| infix(x.clone(), Infix::LessOrEqual, number(most)));
                let result = crate::expressions::narrowed(x.clone(), pahub_mcrl2::typed::Number::Int, ty);
                vec![equation(all(least.into_iter().chain(most)), call(function, [x]), result)]
            },
        );
        call(&function, [value])
    }

    /// Division by any integer but zero: mCRL2's `div` wants a positive divisor.
    pub fn division(&mut self, op: Op) -> String {
        let integer = &Type::integer();
        self.helper(
            &format!("{op:?}_of").to_lowercase(),
            integer,
            &[integer; 2],
            integer,
            |this, function, declare| {
                let x = declare(this, "x", integer);
                let y = declare(this, "y", integer);
                let minus = |value: Data| crate::build::prefix(pahub_mcrl2::syntax::Prefix::Minus, value);
                let negative = |value: &Data| infix(value.clone(), Infix::Less, number(0));
                let left = call(function, [x.clone(), y.clone()]);
                let is_quotient = matches!(op, Op::Div | Op::Quot);
                let plain = |x: Data| {
                    infix(x, if is_quotient { Infix::Div } else { Infix::Mod }, call("Int2Pos", [y.clone()]))
                };
                let by_positive = match op {
                    Op::Div | Op::Mod => plain(x.clone()),
                    _ => call("if", [negative(&x), minus(plain(minus(x.clone()))), plain(x.clone())]),
                };
                let mirrored = call(function, [minus(x), minus(y.clone())]);
                vec![
                    equation(positive(&y), left.clone(), by_positive),
                    equation(negative(&y), left, if is_quotient { mirrored } else { minus(mirrored) }),
                ]
            },
        )
    }

    /// `BitAnd`, `BitOr` or `BitXor` in two's complement, where 0 and -1 are the numbers that halving leaves alone.
    pub fn bitwise(&mut self, op: Op) -> String {
        let integer = &Type::integer();
        self.helper(
            &format!("{op:?}").to_lowercase(),
            integer,
            &[integer; 2],
            integer,
            |this, function, declare| {
                let operands = [declare(this, "x", integer), declare(this, "y", integer)];
                let half = |value: Data| infix(value, Infix::Div, number(2));
                let [a, b] = operands.clone().map(|it| infix(it, Infix::Mod, number(2)));
                let bit = match op {
                    Op::BitAnd => call("min", [a, b]),
                    Op::BitOr => call("max", [a, b]),
                    _ => call("abs", [infix(a, Infix::Minus, b)]),
                };
                let is_last = all(operands.clone().map(|it| infix(half(it.clone()), Infix::Equal, it)));
                let higher = infix(number(2), Infix::Times, call(function, operands.clone().map(half)));
                let left = call(function, operands);
                vec![
                    equation(is_last.clone(), left.clone(), infix(number(0), Infix::Minus, bit.clone())),
                    equation(not(is_last), left, infix(higher, Infix::Plus, bit)),
                ]
            },
        )
    }

    /// `Update`, `Reverse`, `Slice` or `Fill` on lists of this type, with the parameters of the IR's operation.
    pub fn on_lists(&mut self, op: Op, ty: &Type) -> String {
        let count = &natural();
        let key = &self.by_sort(ty);
        let element = ty.element().unwrap_or(&Type::Char);
        let parameters = match op {
            Op::Update => vec![ty, count, element],
            Op::Slice => vec![ty, count, count],
            Op::Fill => vec![element, count],
            _ => vec![ty],
        };
        self.helper(&format!("{op:?}").to_lowercase(), key, &parameters, ty, |this, function, declare| {
            let used: &[&str] = match op {
                Op::Update => &["first", "rest", "x", "n"],
                Op::Slice => &["first", "rest", "m", "n"],
                Op::Fill => &["x", "n"],
                _ => &["first", "rest"],
            };
            let [first, rest, x, m, n] =
                [("first", element), ("rest", ty), ("x", element), ("m", count), ("n", count)]
                    .map(|(own, ty)| if used.contains(&own) { declare(this, own, ty) } else { name(own) });
            let whole = cons(&first, rest.clone());
            let empty = list(vec![]);
            let zero = number(0);
            let on = |arguments: &[&Data]| call(function, arguments.iter().map(|&argument| argument.clone()));
            match op {
                Op::Update => vec![
                    rule(on(&[&whole, &zero, &x]), cons(&x, rest.clone())),
                    equation(positive(&n), on(&[&whole, &n, &x]), cons(&first, on(&[&rest, &fewer(&n), &x]))),
                ],
                Op::Slice => vec![
                    rule(on(&[&empty, &m, &n]), empty.clone()),
                    rule(on(&[&whole, &zero, &zero]), empty.clone()),
                    equation(
                        positive(&n),
                        on(&[&whole, &zero, &n]),
                        cons(&first, on(&[&rest, &zero, &fewer(&n)])),
                    ),
                    equation(positive(&m), on(&[&whole, &m, &n]), on(&[&rest, &fewer(&m), &n])),
                ],
                Op::Fill => vec![
                    rule(on(&[&x, &zero]), empty),
                    equation(positive(&n), on(&[&x, &n]), cons(&x, on(&[&x, &fewer(&n)]))),
                ],
                _ => vec![
                    rule(on(&[&empty]), empty.clone()),
                    rule(on(&[&whole]), infix(on(&[&rest]), Infix::Snoc, first)),
                ],
            }
        })
    }

    /// The elements of a finite set or bag as a list. `pick` gives the least.
    pub fn elements(&mut self, ty: &Type, element: &Type, once_each: bool) -> String {
        let purpose = if once_each { "kinds" } else { "elements" };
        let key = &self.by_sort(ty);
        self.helper(purpose, key, &[ty], &Type::List(element.clone().into()), |this, function, declare| {
            let whole = declare(this, "all", ty);
            let least = call("pick", [whole.clone()]);
            let left = call(function, [whole.clone()]);
            let has_some = positive(&crate::build::prefix(pahub_mcrl2::syntax::Prefix::Size, whole.clone()));
            let taken = match once_each {
                true => {
                    DataKind::Bag(vec![(least.clone(), call("count", [least.clone(), whole.clone()]))]).into()
                }
                false => singleton(ty, &least),
            };
            let rest = call(function, [infix(whole, Infix::Minus, taken)]);
            vec![
                equation(not(has_some.clone()), left.clone(), list(vec![])),
                equation(has_some, left, cons(&least, rest)),
            ]
        })
    }

    /// The sum of some copies of a bag.
    pub fn scaled(&mut self, ty: &Type) -> String {
        self.helper("scaled", ty, &[ty, &natural()], ty, |this, function, declare| {
            let whole = declare(this, "all", ty);
            let n = declare(this, "n", &natural());
            let more = infix(whole.clone(), Infix::Plus, call(function, [whole.clone(), fewer(&n)]));
            vec![
                rule(call(function, [whole.clone(), number(0)]), DataKind::Bag(vec![]).into()),
                equation(positive(&n), call(function, [whole, n]), more),
            ]
        })
    }

    /// The set or bag of the elements of a list.
    pub fn gathered(&mut self, ty: &Type, element: &Type) -> String {
        let listed = Type::List(element.clone().into());
        let key = &self.by_sort(ty);
        self.helper("gathered", key, &[&listed], ty, |this, function, declare| {
            let first = declare(this, "first", element);
            let rest = declare(this, "rest", &listed);
            let empty = if let Type::Bag(_) = ty { DataKind::Bag(vec![]) } else { DataKind::Set(vec![]) };
            let more = infix(singleton(ty, &first), Infix::Plus, call(function, [rest.clone()]));
            vec![
                rule(call(function, [list(vec![])]), empty.into()),
                rule(call(function, [cons(&first, rest)]), more),
            ]
        })
    }

    /// An integer as the codes of its sign and digits.
    pub fn decimal(&mut self) -> String {
        let integer = &Type::integer();
        self.helper("decimal", integer, &[integer], &Type::String, |this, function, declare| {
            let x = declare(this, "x", integer);
            let with = |operator, right: u8| infix(x.clone(), operator, number(right));
            let left = call(function, [x.clone()]);
            let digit = infix(number(b'0'), Infix::Plus, with(Infix::Mod, 10));
            let longer = infix(call(function, [with(Infix::Div, 10)]), Infix::Snoc, digit.clone());
            vec![
                equation(
                    with(Infix::Less, 0),
                    left.clone(),
                    cons(&number(b'-'), call(function, [call("abs", [x.clone()])])),
                ),
                equation(
                    all([with(Infix::GreaterOrEqual, 0), with(Infix::Less, 10)]),
                    left.clone(),
                    list(vec![digit]),
                ),
                equation(with(Infix::GreaterOrEqual, 10), left, longer),
            ]
        })
    }

    /// The position of a value's constructor.
    pub fn ordinal(&mut self, ty: &Type) -> String {
        self.helper("ordinal", ty, &[ty], &natural(), |this, function, declare| {
            let constructors = this.fields(ty);
            let position = |(position, fields): (u32, Vec<Type>)| {
                let fields: Vec<Data> = fields.iter().map(|field| declare(this, "x", field)).collect();
                rule(call(function, [call(&this.constructor(ty, position), fields)]), number(position))
            };
            (0..).zip(constructors).map(position).collect()
        })
    }
}
