//! Values as labels show them.

use pahub_ir::label::Datum;
use pahub_ir::{Model, Type};

use crate::Stopped;
use crate::data::{TRUE, Value, unsupported};

pub(crate) fn datum(model: &Model, value: &Value, ty: &Type) -> Result<Datum, Stopped> {
    let all = |parts: &[Value], types: &mut dyn Iterator<Item = &Type>| {
        parts.iter().zip(types).map(|(part, ty)| datum(model, part, ty)).collect::<Result<Vec<_>, _>>()
    };
    Ok(match (value, ty) {
        (_, Type::Bool) => Datum::Bool(*value == TRUE),
        (Value::Int(value), Type::Int(int)) => Datum::Int { value: (*value).into(), signed: int.signed },
        (Value::Name(name), _) => Datum::name(name.spell(model)),
        (Value::Sequence(elements), Type::List(element)) => {
            Datum::List(all(elements, &mut std::iter::repeat(&**element))?)
        }
        (Value::Sequence(parts), Type::Tuple(types)) => {
            Datum::Term { name: String::new(), arguments: all(parts, &mut types.iter())? }
        }
        (Value::Set(elements), Type::Set(element)) => {
            Datum::Set(all(&Vec::from_iter(elements.iter().cloned()), &mut std::iter::repeat(&**element))?)
        }
        (Value::Bag(counts), Type::Bag(element)) => {
            let counted =
                counts.iter().map(|(value, &count)| Ok((datum(model, value, element)?, count.into())));
            Datum::Bag(counted.collect::<Result<_, _>>()?)
        }
        (Value::Sequence(cells), Type::Array(array)) => Datum::Term {
            name: array.name.clone(),
            arguments: all(cells, &mut std::iter::repeat(&array.element))?,
        },
        (Value::Data(index, fields), Type::Data(data)) => {
            let constructor = &model[*data].constructors[*index as usize];
            let arguments = all(fields, &mut constructor.fields.iter().map(|field| &field.ty))?;
            match (model[*data].spelled_as_list, &arguments[..]) {
                (true, [head, Datum::List(tail)]) => Datum::List([std::slice::from_ref(head), tail].concat()),
                (true, _) => Datum::List(Vec::new()),
                _ => Datum::Term { name: constructor.name.clone(), arguments },
            }
        }
        _ => return unsupported(ty),
    })
}
