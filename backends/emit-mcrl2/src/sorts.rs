//! Types as sorts, and the conditions that keep a chosen value within its type.

use pahub_ir::{Binder, ExprKind, Model, Op, Type};
use pahub_mcrl2::syntax::{Constructor, Container, Data, Infix, Prefix, Sort, SortDeclaration};
use pahub_mcrl2::typed::Number;
use pahub_source::Ident;

use crate::Emitter;
use crate::build::{all, call, equation, infix, list, named_sort, number, prefix, truth};

/// A data type or a tuple, by its position among the declared sorts.
#[derive(Clone, Copy)]
pub struct Struct(usize);

/// The narrowest number sort that holds a type. A character is its code.
pub fn number_sort(ty: &Type) -> Option<Number> {
    match ty {
        Type::Int(range) if range.min >= Some(1) && range.max.is_none() => Some(Number::Pos),
        Type::Int(range) if range.min >= Some(0) => Some(Number::Nat),
        Type::Int(_) => Some(Number::Int),
        Type::Char => Some(Number::Nat),
        Type::Rational | Type::Float => Some(Number::Real),
        _ => None,
    }
}

/// The types of the sets and bags that a comprehension or a complement makes, and of what these convert to.
pub fn general_types(model: &Model) -> Vec<Type> {
    let mut types = Vec::new();
    let mut listed = Vec::<*const pahub_ir::Expr>::new();
    let mut visit = |expr: &pahub_ir::Expr| {
        expr.walk(&mut |part| match &part.kind {
            ExprKind::Bind(Binder::Comprehension, ..) | ExprKind::Op(Op::Complement, _) => {
                types.push(part.ty.clone())
            }
            ExprKind::Op(_, from) if pahub_flatten::listed_bag(part).is_some() => listed.push(&from[0]),
            ExprKind::Op(Op::Convert, from)
                if listed.last() != Some(&std::ptr::from_ref(part))
                    && matches!(
                        (&from[0].ty, &part.ty),
                        (Type::Set(_), Type::Bag(_)) | (Type::Bag(_), Type::Set(_))
                    ) =>
            {
                types.extend([from[0].ty.clone(), part.ty.clone()]);
            }
            _ => {}
        });
    };
    model.functions.iter().for_each(|function| visit(&function.body));
    model.walk(|term| term.for_each_expr(&mut |expr| visit(expr)));
    types
}

impl Emitter<'_> {
    pub fn sort(&mut self, ty: &Type) -> Sort {
        if *ty == Type::Float {
            self.warn(
                "floating-point numbers are written as exact rationals, so results are not rounded".into(),
            );
        }
        let is_general = self.general.contains(ty);
        let (container, element) = match ty {
            Type::Data(_) | Type::Tuple(_) => {
                let Struct(index) = self.structured(ty);
                return Sort::Named(self.declarations.sorts[index].name.clone());
            }
            Type::Function(domain, result) => {
                return Sort::Function(
                    domain.iter().map(|ty| self.sort(ty)).collect(),
                    Box::new(self.sort(result)),
                );
            }
            Type::String => (Container::List, &Type::Char),
            Type::List(element) => (Container::List, &**element),
            Type::Array(array) => (Container::List, &array.element),
            Type::Set(element) => (if is_general { Container::Set } else { Container::FSet }, &**element),
            Type::Bag(element) => (if is_general { Container::Bag } else { Container::FBag }, &**element),
            _ => {
                return named_sort(
                    &number_sort(ty).map_or("Bool".to_owned(), |number| format!("{number:?}")),
                );
            }
        };
        Sort::Container(container, Box::new(self.sort(element)))
    }

    /// The types of the fields of each constructor.
    pub fn fields(&self, ty: &Type) -> Vec<Vec<Type>> {
        match ty {
            Type::Data(id) => self.model[*id]
                .constructors
                .iter()
                .map(|it| it.fields.iter().map(|it| it.ty.clone()).collect())
                .collect(),
            Type::Tuple(parts) => vec![parts.to_vec()],
            _ => Vec::new(),
        }
    }

    fn structured(&mut self, ty: &Type) -> Struct {
        if let Some(&known) = self.structs.get(ty) {
            return known;
        }
        // Tuples that differ only in the bounds of their numbers stand for each other, so they share a sort.
        let key = match ty {
            Type::Tuple(parts) => Type::Tuple(parts.iter().map(widened).collect()),
            _ => ty.clone(),
        };
        if key != *ty {
            return self.structured(&key);
        }
        let (wanted, names) = match ty {
            Type::Data(id) => (self.model[*id].name.as_str(), self.names.constructors[id.index()].clone()),
            _ => ("Tuple", vec![self.names.function("tuple")]),
        };
        let index = self.declarations.sorts.len();
        self.declarations.sorts.push(SortDeclaration {
            comment: self.comments.take_for_data(wanted),
            name: Ident::generated(self.names.sorts.fresh(wanted)),
            definition: None,
        });
        self.structs.insert(key, Struct(index));
        let fields = self.fields(ty);
        let constructor = |(name, fields): (String, Vec<Type>)| Constructor {
            name: Ident::generated(name),
            fields: fields.iter().map(|ty| (None, self.sort(ty))).collect(),
            recogniser: None,
        };
        let constructors: Vec<Constructor> = names.into_iter().zip(fields).map(constructor).collect();
        self.declarations.sorts[index].definition =
            (!constructors.is_empty()).then_some(Sort::Struct(constructors));
        Struct(index)
    }

    fn constructor_mut(&mut self, ty: &Type, position: u32) -> &mut Constructor {
        let Struct(index) = self.structured(ty);
        match &mut self.declarations.sorts[index].definition {
            Some(Sort::Struct(constructors)) => &mut constructors[position as usize],
            _ => unreachable!("the type has this constructor"),
        }
    }

    pub fn constructor(&mut self, ty: &Type, position: u32) -> String {
        self.constructor_mut(ty, position).name.text.clone()
    }

    /// The type that a field has in the sort.
    pub fn field_type(&self, ty: &Type, position: u32, field: usize) -> Type {
        match ty {
            Type::Data(id) => self.model[*id].constructors[position as usize].fields[field].ty.clone(),
            _ => widened(&self.fields(ty)[0][field]),
        }
    }

    pub fn recogniser(&mut self, ty: &Type, position: u32) -> String {
        let known = self.constructor_mut(ty, position).recogniser.clone().map(|name| name.text);
        let name = known.unwrap_or_else(|| {
            let constructor = self.constructor(ty, position);
            self.names.function(&format!("is_{constructor}"))
        });
        self.constructor_mut(ty, position).recogniser.insert(Ident::generated(name)).text.clone()
    }

    pub fn projection(&mut self, ty: &Type, position: u32, field: usize) -> String {
        let known = self.constructor_mut(ty, position).fields[field].0.clone().map(|name| name.text);
        let name = known.unwrap_or_else(|| {
            let given = if let Type::Data(id) = ty {
                self.model[*id].constructors[position as usize].fields[field].name.clone()
            } else {
                String::new()
            };
            let constructor = self.constructor(ty, position);
            self.names.function(&if given.is_empty() {
                format!("{constructor}_field{}", field + 1)
            } else {
                given
            })
        });
        self.constructor_mut(ty, position).fields[field].0.insert(Ident::generated(name)).text.clone()
    }

    /// Whether a type has fewer values than its sort.
    fn is_bounded(&self, ty: &Type, seen: &mut Vec<Type>) -> bool {
        match ty {
            Type::Int(range) => {
                range.max.is_some() || range.min.is_some_and(|least| !(0..=1).contains(&least))
            }
            Type::Char | Type::String | Type::Array(_) => true,
            _ if seen.contains(ty) => false,
            _ => {
                seen.push(ty.clone());
                self.fields(ty).iter().flatten().chain(ty.element()).any(|part| self.is_bounded(part, seen))
            }
        }
    }

    /// The condition under which a value of a type's sort is one of the type.
    pub fn within(&mut self, value: Data, ty: &Type) -> Data {
        let (least, most) = match ty {
            _ if !self.is_bounded(ty, &mut Vec::new()) => return truth(true),
            Type::Int(range) => (range.min.filter(|&least| least != 0), range.max),
            Type::Char => (None, Some(255)),
            Type::Array(array) => {
                return call(&self.cells_within(ty, &array.element), [value, number(array.length)]);
            }
            _ => return call(&self.validity(ty), [value]),
        };
        let least = least.map(|least| infix(number(least), Infix::LessOrEqual, value.clone()));
        all(least.into_iter().chain(most.map(|most| infix(value, Infix::LessOrEqual, number(most)))))
    }

    /// The equations go by the list, so that mCRL2 can list the arrays without trying longer and longer lists.
    fn cells_within(&mut self, ty: &Type, element: &Type) -> String {
        let count = crate::library::natural();
        self.helper("valid", ty, &[ty, &count], &Type::Bool, |this, function, declare| {
            let [first, rest, n] =
                [("first", element), ("rest", ty), ("n", &count)].map(|(name, ty)| declare(this, name, ty));
            let fewer = call("Int2Nat", [infix(n.clone(), Infix::Minus, number(1))]);
            let others = all([this.within(first.clone(), element), call(function, [rest.clone(), fewer])]);
            let cells = infix(first, Infix::Cons, rest);
            vec![
                equation(
                    truth(true),
                    call(function, [list(vec![]), n.clone()]),
                    infix(n.clone(), Infix::Equal, number(0)),
                ),
                equation(truth(true), call(function, [cells.clone(), number(0)]), truth(false)),
                equation(infix(n.clone(), Infix::Greater, number(0)), call(function, [cells, n]), others),
            ]
        })
    }

    fn validity(&mut self, ty: &Type) -> String {
        self.helper("valid", ty, &[ty], &Type::Bool, |this, function, declare| {
            let rule = |left: Data, right| equation(truth(true), call(function, [left]), right);
            let element = ty.element().unwrap_or(&Type::Char);
            match ty {
                Type::Data(_) | Type::Tuple(_) => {
                    let constructors = this.fields(ty);
                    let constructor = |(position, fields): (u32, Vec<Type>)| {
                        let values: Vec<Data> = (0..fields.len())
                            .map(|it| declare(this, "x", &this.field_type(ty, position, it)))
                            .collect();
                        let bounds = values.iter().zip(&fields).map(|(value, field)| match (ty, field) {
                            (Type::Tuple(_), Type::Int(range)) if range.min >= Some(0) => all([
                                infix(number(range.min.unwrap_or(0)), Infix::LessOrEqual, value.clone()),
                                this.within(value.clone(), field),
                            ]),
                            _ => this.within(value.clone(), field),
                        });
                        let bounds = all(bounds.collect::<Vec<_>>());
                        rule(call(&this.constructor(ty, position), values), bounds)
                    };
                    (0..).zip(constructors).map(constructor).collect()
                }
                Type::Set(_) | Type::Bag(_) => {
                    let whole = declare(this, "all", ty);
                    let first = call("pick", [whole.clone()]);
                    let is_empty = infix(prefix(Prefix::Size, whole.clone()), Infix::Equal, number(0));
                    let rest = infix(whole.clone(), Infix::Minus, crate::library::singleton(ty, &first));
                    let both = all([this.within(first, element), call(function, [rest])]);
                    let left = call(function, [whole]);
                    vec![
                        equation(is_empty.clone(), left.clone(), truth(true)),
                        equation(crate::build::not(is_empty), left, both),
                    ]
                }
                _ => {
                    let first = declare(this, "first", element);
                    let rest = declare(this, "rest", ty);
                    let both = all([this.within(first.clone(), element), call(function, [rest.clone()])]);
                    vec![rule(list(vec![]), truth(true)), rule(infix(first, Infix::Cons, rest), both)]
                }
            }
        })
    }
}

fn widened(ty: &Type) -> Type {
    match ty {
        Type::Int(_) => Type::integer(),
        Type::Tuple(parts) => Type::Tuple(parts.iter().map(widened).collect()),
        _ => ty.clone(),
    }
}
