//! Sorts as types, and a value of each for the global variables.

use std::sync::Arc;

use pahub_ir::{self as ir, Constructor, DataId, DataType, Expr, ExprKind, Field, Op, Type};
use pahub_mcrl2::syntax::Container;
use pahub_mcrl2::typed::{Number, Role, Signature, Sort, Variable};
use rustc_hash::FxHashSet;

use super::DataTranslator;

impl DataTranslator<'_> {
    pub fn ty(&self, sort: &Sort) -> Type {
        match sort {
            Sort::Bool | Sort::Any => Type::Bool,
            Sort::Number(Number::Pos) => Type::int("Pos", Some(1), None),
            Sort::Number(Number::Nat) => Type::int("Nat", Some(0), None),
            Sort::Number(Number::Int) => Type::int("Int", None, None),
            Sort::Number(Number::Real) => Type::Rational,
            Sort::Declared(index) => Type::Data(self.symbols.types[*index]),
            Sort::Container(Container::List, element) => Type::List(Arc::new(self.ty(element))),
            Sort::Container(Container::Set | Container::FSet, element) => {
                Type::Set(Arc::new(self.ty(element)))
            }
            Sort::Container(Container::Bag | Container::FBag, element) => {
                Type::Bag(Arc::new(self.ty(element)))
            }
            Sort::Function(domain, result) => {
                Type::Function(domain.iter().map(|sort| self.ty(sort)).collect(), Arc::new(self.ty(result)))
            }
        }
    }

    /// Adds the new sorts and constructors. `rewritten` are the functions that have equations.
    ///
    /// A sort without constructors has values all the same: the applications of its maps without equations,
    /// which therefore serve as its constructors.
    pub(super) fn declare_types(&mut self, signature: &Signature, rewritten: &FxHashSet<usize>) {
        let first_new = self.symbols.types.len();
        for name in &signature.sorts[first_new..] {
            self.symbols.types.push(self.model.new_data_type(&name.text, Vec::new()));
        }
        let new_functions = || signature.functions.iter().enumerate().skip(self.symbols.function_count);
        let constructors = || new_functions().filter(|(_, function)| function.role == Role::Constructor);
        let constructed: FxHashSet<&Sort> = constructors().map(|(_, function)| &function.result).collect();
        let unfree: FxHashSet<&Sort> =
            constructors().filter(|(index, _)| rewritten.contains(index)).map(|(_, it)| &it.result).collect();
        for (index, function) in new_functions() {
            let Sort::Declared(sort) = function.result else { continue };
            let is_abstract = sort >= first_new && !constructed.contains(&function.result);
            let builds = function.role == Role::Map && is_abstract && !rewritten.contains(&index);
            if function.role == Role::Constructor || builds {
                let position =
                    self.add_constructor(self.symbols.types[sort], &function.name.text, &function.parameters);
                self.symbols.positions.insert(index, position);
            }
        }
        for sort in first_new..signature.sorts.len() {
            if !constructed.contains(&Sort::Declared(sort)) || unfree.contains(&Sort::Declared(sort)) {
                // Its field makes the type infinite, so that a sum over it is an error instead of missing values.
                self.add_constructor(self.symbols.types[sort], DataType::UNLISTED, &[Sort::NAT]);
            }
        }
        self.name_fields(signature);
    }

    fn add_constructor(&mut self, data: DataId, name: &str, fields: &[Sort]) -> u32 {
        let fields = fields.iter().map(|sort| Field { name: String::new(), ty: self.ty(sort) }).collect();
        self.model[data].constructors.push(Constructor { name: name.to_owned(), fields });
        self.model[data].constructors.len() as u32 - 1
    }

    fn name_fields(&mut self, signature: &Signature) {
        for function in &signature.functions[self.symbols.function_count..] {
            if let (Role::Projection(fields), [Sort::Declared(sort)]) =
                (&function.role, &*function.parameters)
            {
                let constructors = &mut self.model[self.symbols.types[*sort]].constructors;
                for (constructor, field) in fields {
                    let position = self.symbols.positions[constructor] as usize;
                    constructors[position].fields[*field].name = function.name.text.clone();
                }
            }
        }
    }

    /// The types of all that a value of this type can hold inside it.
    pub(super) fn parts_of<'t>(&'t self, outer: &'t Type) -> FxHashSet<&'t Type> {
        let mut pending = vec![outer];
        let mut seen = FxHashSet::default();
        while let Some(ty) = pending.pop() {
            let parts: Vec<&Type> = match ty {
                Type::Data(id) => {
                    self.model[*id].constructors.iter().flat_map(|it| &it.fields).map(|it| &it.ty).collect()
                }
                Type::Function(domain, result) => domain.iter().chain([&**result]).collect(),
                _ => ty.element().into_iter().collect(),
            };
            pending.extend(parts.into_iter().filter(|part| seen.insert(*part)));
        }
        seen
    }

    /// A global variable may have any value of its sort. Like mCRL2's tools, this takes the simplest.
    pub(crate) fn define_global(&mut self, variable: &Variable) {
        let result = self.ty(&variable.sort);
        let undefined = || Expr::matching(Vec::new(), Vec::new(), result.clone());
        let body = self.simplest(&result, &mut Vec::new()).unwrap_or_else(undefined);
        let id = self.model.new_constant(&variable.name.text, body);
        self.values.insert(variable.id, self.model.call(id, Vec::new()));
    }

    fn simplest(&mut self, ty: &Type, entered: &mut Vec<DataId>) -> Option<Expr> {
        let kind = match ty {
            Type::Bool => return Some(Expr::bool(false)),
            Type::Int(range) => return Some(Expr::int(range.min.unwrap_or(0), ty.clone())),
            Type::Rational => ExprKind::Op(Op::Convert, vec![Expr::integer(0)]),
            Type::Function(domain, result) => {
                let variables = domain.iter().map(|ty| self.model.new_variable("x", ty.clone())).collect();
                ExprKind::Bind(ir::Binder::Lambda, variables, Box::new(self.simplest(result, entered)?))
            }
            Type::Data(id) if entered.contains(id) => return None,
            Type::Data(id) => {
                let mut constructors: Vec<_> = (0..).zip(self.model[*id].constructors.clone()).collect();
                constructors.sort_by_key(|(_, constructor)| !constructor.fields.is_empty());
                entered.push(*id);
                let value = constructors.iter().find_map(|(position, constructor)| {
                    let fields = constructor.fields.iter().map(|field| self.simplest(&field.ty, entered));
                    Some(ExprKind::Construct(*position, fields.collect::<Option<_>>()?))
                });
                entered.pop();
                value?
            }
            _ => ExprKind::Collect(Vec::new()),
        };
        Some(Expr::new(kind, ty.clone()))
    }
}
