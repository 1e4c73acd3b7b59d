//! Functions that the rewritings need, written in the IR's own text. Each file is generic in the types `T` and `U`.

use pahub_ir::text::{Defined, define};
use pahub_ir::{Expr, Model, Type};
use rustc_hash::FxHashMap;

use crate::expressions::natural;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shelf {
    Bags,
    Cells,
    Integers,
    Lists,
    Pools,
    Rationals,
    Sets,
    Tables,
    Words,
}

/// The shelves that one model has been given so far.
#[derive(Default)]
pub struct Library(FxHashMap<(Shelf, Vec<Type>), Defined>);

pub fn load(model: &mut Model, text: &str, defined: &mut Defined) {
    defined.types.insert("Nat".into(), natural());
    define(model, text, defined).expect("the library's text is sound");
}

impl Library {
    pub fn shelf(&mut self, model: &mut Model, shelf: Shelf, types: &[Type]) -> &Defined {
        self.0.entry((shelf, types.to_vec())).or_insert_with(|| {
            let text = match shelf {
                Shelf::Bags => include_str!("bags.pir"),
                Shelf::Cells => include_str!("cells.pir"),
                Shelf::Integers => include_str!("integers.pir"),
                Shelf::Lists => include_str!("lists.pir"),
                Shelf::Pools => include_str!("pools.pir"),
                Shelf::Rationals => include_str!("rationals.pir"),
                Shelf::Sets => include_str!("sets.pir"),
                Shelf::Tables => include_str!("tables.pir"),
                Shelf::Words => include_str!("words.pir"),
            };
            let types = ["T", "U"].map(str::to_owned).into_iter().zip(types.iter().cloned()).collect();
            let mut defined = Defined { types, ..Defined::default() };
            load(model, text, &mut defined);
            defined
        })
    }

    pub fn call(
        &mut self,
        model: &mut Model,
        (shelf, types): (Shelf, &[Type]),
        name: &str,
        arguments: impl Into<Vec<Expr>>,
    ) -> Expr {
        let function = self.shelf(model, shelf, types).functions[name];
        model.call(function, arguments.into())
    }
}
