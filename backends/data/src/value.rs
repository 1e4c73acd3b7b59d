//! A value is one machine word. Values are hash-consed, so equal values are equal words.

use pahub_ir::{FamilyId, NameId};

/// The two low bits tell a small integer from a node of the heap and from a name. Booleans, characters and
/// constructors without fields are small integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value(pub(crate) u64);

const NODE: u64 = 1;
const NAME: u64 = 2;
/// A node that is an undefined application.
const STUCK: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Public(NameId),
    /// No label has shown it, so its number means nothing.
    Anonymous(FamilyId, u32),
    Shown(FamilyId, u32),
}

impl Value {
    pub const FALSE: Value = Value(0);
    pub const TRUE: Value = Value(4);
    /// The contents of a slot whose variable has no value yet.
    pub const HOLE: Value = Value(u64::MAX - 1);

    #[inline]
    pub fn bool(value: bool) -> Value {
        Value(u64::from(value) << 2)
    }

    #[inline]
    pub fn small(value: i64) -> Option<Value> {
        value.checked_mul(4).map(|shifted| Value(shifted as u64))
    }

    #[inline]
    pub fn count(value: u32) -> Value {
        Value(u64::from(value) << 2)
    }

    #[inline]
    pub fn as_small(self) -> Option<i64> {
        (self.0 & 3 == 0).then_some(self.0 as i64 >> 2)
    }

    #[inline]
    pub fn is_stuck(self) -> bool {
        self.0 & 3 == STUCK
    }

    pub(crate) fn node(index: u32, stuck: bool) -> Value {
        Value(u64::from(index) << 2 | if stuck { STUCK } else { NODE })
    }

    #[inline]
    pub(crate) fn node_index(self) -> Option<u32> {
        (self.0 & NODE == NODE).then_some((self.0 >> 2) as u32)
    }

    pub fn name(name: Name) -> Value {
        let (kind, family, number) = match name {
            Name::Public(name) => (0, 0, name.0),
            Name::Anonymous(family, number) => (1, family.0, number),
            Name::Shown(family, number) => (2, family.0, number),
        };
        Value(u64::from(family) << 36 | u64::from(number) << 4 | kind << 2 | NAME)
    }

    #[inline]
    pub fn as_name(self) -> Option<Name> {
        let family = FamilyId((self.0 >> 36) as u32);
        let number = (self.0 >> 4) as u32;
        match self.0 & 15 {
            2 => Some(Name::Public(NameId(number))),
            6 => Some(Name::Anonymous(family, number)),
            10 => Some(Name::Shown(family, number)),
            _ => None,
        }
    }

    /// The word itself, for hashing. Its order differs from run to run: sort with [`crate::Heap::compare`].
    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }
}
