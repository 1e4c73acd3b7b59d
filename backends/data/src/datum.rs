//! Between values and the data of labels.

use pahub_ir::label::Datum;
use pahub_ir::{DataId, Type};
use pahub_source::deeper;

use crate::collections::entries;
use crate::numbers::is_within;
use crate::{Evaluator, Name, Program, Tag, Value};

impl Program {
    pub fn datum(&self, value: Value, ty: &Type) -> Datum {
        let heap = &self.heap;
        let parts = self.heap.parts(value);
        let all = |types: &mut dyn Iterator<Item = &Type>| {
            parts.iter().zip(types).map(|(&part, ty)| deeper(|| self.datum(part, ty))).collect::<Vec<_>>()
        };
        let term = |name: &str, arguments| Datum::Term { name: name.to_owned(), arguments };
        match (ty, heap.tag(value)) {
            (_, Some(Tag::Stuck(head))) => {
                let head = &self.heads[head as usize];
                term(&head.name, all(&mut head.operands.iter()))
            }
            (_, Some(Tag::Closure(routine))) => {
                let routine = &self.routines[routine as usize];
                term(&routine.name, all(&mut routine.captured.iter()))
            }
            (_, Some(Tag::Everything)) => Datum::Raw("!{}".to_owned()),
            (_, Some(Tag::Combined(op))) => {
                term(&format!("{op:?}").to_lowercase(), all(&mut std::iter::repeat_n(ty, 2)))
            }
            (_, Some(Tag::Updated)) => Datum::Raw(self.spell_updates(parts, ty)),
            (Type::Function(from, to), Some(Tag::Table)) => {
                let spell = |value, ty| self.datum(value, ty).spell(self.model.spelling);
                let entry = |pair: &[Value]| {
                    let point: Vec<String> =
                        heap.parts(pair[0]).iter().zip(&**from).map(|(&it, ty)| spell(it, ty)).collect();
                    format!("[{} -> {}]", point.join(", "), spell(pair[1], to))
                };
                Datum::Raw(format!("table{}", parts.chunks_exact(2).map(entry).collect::<String>()))
            }
            (Type::Bool, _) => Datum::Bool(value == Value::TRUE),
            (Type::Int(int), _) => Datum::Int { value: heap.integer(value), signed: int.signed },
            (Type::Rational, _) => Datum::Rational(heap.rational(value)),
            (Type::Float, _) => Datum::Float(heap.float(value)),
            (Type::Char, _) => Datum::Char(char::from_u32((value.bits() >> 2) as u32).unwrap_or_default()),
            (Type::String, _) => Datum::String(heap.string(value)),
            (Type::Name, _) => Datum::name(self.spell_name(value)),
            (Type::Data(data), _) if self.model[*data].spelled_as_list => self.spelled_list(value, *data),
            (Type::Data(data), tag) => {
                let index = if let Some(Tag::Constructor(index)) = tag {
                    index as usize
                } else {
                    value.bits() as usize >> 2
                };
                let constructor = &self.model[*data].constructors[index];
                term(&constructor.name, all(&mut constructor.fields.iter().map(|field| &field.ty)))
            }
            (Type::Tuple(types), _) => term("", all(&mut types.iter())),
            (Type::List(element), _) => Datum::List(all(&mut std::iter::repeat(&**element))),
            (Type::Set(element), _) => Datum::Set(all(&mut std::iter::repeat(&**element))),
            (Type::Array(array), _) => term(&array.name, all(&mut std::iter::repeat(&array.element))),
            (Type::Bag(element), _) => Datum::Bag(
                entries(heap, value).map(|(part, count)| (self.datum(part, element), count.into())).collect(),
            ),
            (Type::Function(..), _) => unreachable!("a function is a closure or a table, updated or not"),
        }
    }

    pub fn spell_name(&self, name: Value) -> String {
        match name.as_name() {
            Some(Name::Public(name)) => self.model[name].name.clone(),
            Some(Name::Shown(family, index)) if self.model[family].several => {
                format!("{}({index})", self.model[family].name)
            }
            Some(Name::Shown(family, _) | Name::Anonymous(family, _)) => self.model[family].name.clone(),
            None => "?".to_owned(),
        }
    }

    fn spelled_list(&self, mut value: Value, data: DataId) -> Datum {
        let mut elements = Vec::new();
        while let (Some(Tag::Constructor(index)), &[head, tail]) =
            (self.heap.tag(value), self.heap.parts(value))
        {
            elements.push(self.datum(head, &self.model[data].constructors[index as usize].fields[0].ty));
            value = tail;
        }
        Datum::List(elements)
    }

    fn spell_updates(&self, parts: &[Value], ty: &Type) -> String {
        let spell = |value, ty: &Type| self.datum(value, ty).spell(self.model.spelling);
        let count = Type::integer();
        let (from, to) = match ty {
            Type::Function(from, to) => (&from[0], &**to),
            Type::Set(element) => (&**element, &Type::Bool),
            _ => (ty.element().unwrap_or(ty), &count),
        };
        let updates = parts[1..]
            .chunks_exact(2)
            .map(|pair| format!("[{} -> {}]", spell(pair[0], from), spell(pair[1], to)));
        spell(parts[0], ty) + &updates.collect::<String>()
    }
}

impl Evaluator<'_> {
    pub fn spell(&self, value: Value, ty: &Type) -> String {
        self.program.datum(value, ty).spell(self.program.model.spelling)
    }

    /// The value of a type that a label's datum stands for, if there is one.
    pub fn value_of(&mut self, datum: &Datum, ty: &Type) -> Option<Value> {
        let model = &self.program.model;
        let heap = &self.program.heap;
        let mut all = |data: &[Datum], types: &mut dyn Iterator<Item = &Type>| {
            data.iter()
                .zip(types)
                .map(|(datum, ty)| deeper(|| self.value_of(datum, ty)))
                .collect::<Option<Vec<_>>>()
        };
        let (tag, parts) = match (datum, ty) {
            (Datum::Bool(value), Type::Bool) => return Some(Value::bool(*value)),
            (Datum::Int { value, .. }, Type::Int(bounds)) => {
                return is_within(value, bounds).then(|| heap.make_integer(value));
            }
            (Datum::Int { value, .. }, Type::Rational) => return Some(heap.make_integer(value)),
            (Datum::Rational(value), Type::Int(bounds))
                if value.is_int() && is_within(value.numerator(), bounds) =>
            {
                return Some(heap.make_rational(value));
            }
            (Datum::Rational(value), Type::Rational) => return Some(heap.make_rational(value)),
            (Datum::Float(value), Type::Float) => return Some(heap.make_float(*value)),
            (Datum::Char(value), Type::Char) => return Some(Value::count(u32::from(*value))),
            (Datum::String(value), Type::String) => return Some(heap.make_string(value)),
            (Datum::Term { name, arguments }, Type::Data(data)) => {
                let named = (0..)
                    .zip(&model[*data].constructors)
                    .filter(|(_, constructor)| constructor.name == *name);
                let (index, fields) = named
                    .filter(|(_, constructor)| constructor.fields.len() == arguments.len())
                    .find_map(|(index, constructor)| {
                        Some((index, all(arguments, &mut constructor.fields.iter().map(|field| &field.ty))?))
                    })?;
                if fields.is_empty() {
                    return Some(Value::count(index));
                }
                (Tag::Constructor(index), fields)
            }
            (Datum::Term { arguments, .. }, Type::Tuple(types)) if arguments.len() == types.len() => {
                (Tag::Sequence, all(arguments, &mut types.iter())?)
            }
            (Datum::List(elements) | Datum::Set(elements), Type::List(element)) => {
                (Tag::Sequence, all(elements, &mut std::iter::repeat(&**element))?)
            }
            (Datum::List(elements) | Datum::Set(elements), Type::Set(element)) => {
                let elements = all(elements, &mut std::iter::repeat(&**element))?;
                return Some(
                    self.make_collection(
                        Tag::Set,
                        elements.into_iter().map(|element| (element, 1)).collect(),
                    ),
                );
            }
            (Datum::Bag(counted), Type::Bag(element)) => {
                let entry = |(datum, count): &(Datum, _)| {
                    Some((self.value_of(datum, element)?, i64::try_from(count).ok()?))
                };
                let entries = counted.iter().map(entry).collect::<Option<_>>()?;
                return Some(self.make_collection(Tag::Bag, entries));
            }
            _ => return None,
        };
        Some(self.make(tag, &parts))
    }
}
