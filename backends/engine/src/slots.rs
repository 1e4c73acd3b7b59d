//! The small codes that stand for values in the slots of a state.

use std::sync::{Arc, Mutex};

use pahub_data::Value;
use pahub_ir::{Cell, Type};
use rustc_hash::FxHashMap;

pub(crate) const SHAPE_SLOT: u32 = 0;
pub(crate) const FIRST_CELL: u32 = 1;
const RECENT: usize = 1 << 13;

/// The values that a slot has held, in the order in which any thread met them.
#[derive(Default)]
struct Dictionary {
    values: Vec<Value>,
    codes: FxHashMap<Value, u32>,
}

#[derive(Default)]
pub(crate) struct Dictionaries(Mutex<Vec<Arc<Mutex<Dictionary>>>>);

enum Coding {
    Natural,
    /// The sign is in the lowest bit, so that small numbers have small codes.
    Signed,
    /// With this thread's copy of the values.
    Listed(Arc<Mutex<Dictionary>>, Vec<Value>),
}

/// One thread's access to the codes.
pub(crate) struct Coder<'n> {
    shared: &'n Dictionaries,
    cells: &'n [Cell],
    codings: Vec<Coding>,
    recent: Box<[(u32, u32, Value)]>,
}

impl<'n> Coder<'n> {
    pub fn new(shared: &'n Dictionaries, cells: &'n [Cell]) -> Coder<'n> {
        Coder { shared, cells, codings: Vec::new(), recent: vec![(0, 0, Value::HOLE); RECENT].into() }
    }

    #[cold]
    fn extend_to(&mut self, last: u32) {
        let mut shared = self.shared.0.lock().expect("no thread panics with the lock");
        for slot in self.codings.len()..=last as usize {
            let cell = slot.checked_sub(FIRST_CELL as usize).map(|index| self.cells.get(index));
            if shared.len() <= slot {
                // In the slot of a component, code 0 says that there is none.
                let values = if let Some(None) = cell { vec![Value::HOLE] } else { Vec::new() };
                shared.push(Arc::new(Mutex::new(Dictionary { values, ..Dictionary::default() })));
            }
            let fits = |bound: Option<i64>| bound.is_some_and(|bound| i32::try_from(bound).is_ok());
            self.codings.push(match cell.flatten().map(|cell| &cell.ty) {
                Some(Type::Bool) => Coding::Natural,
                Some(Type::Int(int)) if fits(int.min) && fits(int.max) => match int.min >= Some(0) {
                    true => Coding::Natural,
                    false => Coding::Signed,
                },
                _ => Coding::Listed(shared[slot].clone(), Vec::new()),
            });
        }
    }

    #[inline]
    pub fn encode(&mut self, slot: u32, value: Value) -> u32 {
        if self.codings.len() <= slot as usize {
            self.extend_to(slot);
        }
        let number = value.as_small().unwrap_or_default() as i32;
        let dictionary = match &self.codings[slot as usize] {
            Coding::Natural => return number as u32,
            Coding::Signed => return (number << 1 ^ number >> 31) as u32,
            Coding::Listed(dictionary, _) => dictionary,
        };
        let hash = (value.bits() ^ u64::from(slot) << 40).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48;
        let recent = &mut self.recent[hash as usize % RECENT];
        if (recent.0, recent.2) != (slot, value) {
            let Dictionary { values, codes } =
                &mut *dictionary.lock().expect("no thread panics with the lock");
            let code = *codes.entry(value).or_insert_with(|| {
                values.push(value);
                values.len() as u32 - 1
            });
            *recent = (slot, code, value);
        }
        recent.1
    }

    #[inline]
    pub fn decode(&mut self, slot: u32, code: u32) -> Value {
        if self.codings.len() <= slot as usize {
            self.extend_to(slot);
        }
        match &mut self.codings[slot as usize] {
            Coding::Natural => Value::count(code),
            Coding::Signed => {
                Value::small(i64::from(code >> 1) ^ -i64::from(code & 1)).expect("32 bits are small")
            }
            Coding::Listed(dictionary, copy) => {
                if copy.len() <= code as usize {
                    let dictionary = dictionary.lock().expect("no thread panics with the lock");
                    copy.extend(&dictionary.values[copy.len()..]);
                }
                copy[code as usize]
            }
        }
    }

    /// Whether the codes of a slot that has been used stand for whatever this process met first.
    pub fn is_listed(&self, slot: u32) -> bool {
        matches!(self.codings[slot as usize], Coding::Listed(..))
    }
}
