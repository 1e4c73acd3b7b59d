//! The types of data.

use std::sync::Arc;

use crate::DataId;

/// Values of one type are totally ordered: numbers by size, constructors by position and then by their
/// fields, collections like words in a dictionary.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int(Arc<IntType>),
    Rational,
    Float,
    Char,
    String,
    /// A public or a fresh name. Names are never part of another value.
    Name,
    Data(DataId),
    Tuple(Arc<[Type]>),
    List(Arc<Type>),
    Set(Arc<Type>),
    Bag(Arc<Type>),
    Array(Arc<ArrayType>),
    Function(Arc<[Type]>, Arc<Type>),
}

/// Arithmetic is exact, and an integer of one type may stand where another is due: the bounds are a promise
/// of the translator, which it keeps with `Op::Check` and `Op::Wrap`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IntType {
    /// The source's name for it, such as `Nat`. It may be empty.
    pub name: String,
    pub min: Option<i64>,
    pub max: Option<i64>,
    /// Whether CADP's spelling gives it a sign.
    pub signed: bool,
    /// The values to try where nothing fixes one, if these are fewer than all.
    pub enumerated: Option<(i64, i64)>,
}

/// Cells are counted from 0. A value is spelled `name (cells..)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayType {
    pub name: String,
    pub element: Type,
    pub length: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DataType {
    pub name: String,
    pub constructors: Vec<Constructor>,
    /// Whether a type of one constant and one constructor (element, rest) is spelled as a list.
    pub spelled_as_list: bool,
}

impl DataType {
    /// The name of a constructor that stands for values which the others do not make.
    pub const UNLISTED: &str = "unlisted'";

    /// Whether its values are just those that its constructors make, each in one way.
    pub fn is_listable(&self) -> bool {
        self.constructors.iter().all(|constructor| constructor.name != DataType::UNLISTED)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constructor {
    /// As labels spell it.
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
}

impl IntType {
    /// What a type without a name is called in the text form, such as `0..255`.
    pub fn bounds(&self) -> String {
        [self.min, self.max].map(|bound| bound.map_or(String::new(), |bound| bound.to_string())).join("..")
    }
}

impl Type {
    pub fn int(name: &str, min: Option<i64>, max: Option<i64>) -> Type {
        let signed = min.is_none_or(|min| min < 0);
        Type::Int(Arc::new(IntType { name: name.to_owned(), min, max, signed, enumerated: None }))
    }

    /// All the integers.
    pub fn integer() -> Type {
        Type::int("", None, None)
    }

    /// The type of the elements of a collection.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Bag(element) => Some(element),
            Type::Array(array) => Some(&array.element),
            _ => None,
        }
    }

    /// Whether a value of this type may stand where `due` is due: they differ in bounds and names at most.
    pub fn fits(&self, due: &Type) -> bool {
        let all_fit = |left: &[Type], right: &[Type]| {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left.fits(right))
        };
        match (self, due) {
            (Type::Int(_), Type::Int(_)) => true,
            (Type::Tuple(left), Type::Tuple(right)) => all_fit(left, right),
            (Type::List(left), Type::List(right))
            | (Type::Set(left), Type::Set(right))
            | (Type::Bag(left), Type::Bag(right)) => left.fits(right),
            (Type::Array(left), Type::Array(right)) => {
                left.length == right.length && left.element.fits(&right.element)
            }
            (Type::Function(from, to), Type::Function(due_from, due_to)) => {
                all_fit(from, due_from) && to.fits(due_to)
            }
            _ => self == due,
        }
    }
}
