//! Flattens types: unions, renamings, actualisations and equations.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use pahub_source::{Diagnostic, Ident, deeper};

use super::{Checker, same};
use crate::ast::{self, Condition, Morphism, TypeDefinition};
use crate::typed::{Head, Id, Operation, Rule, Sort, Term};

/// Stands for a sort whose error is already reported.
pub const INVALID: Id = Id::MAX;

/// The meanings of each name, which is in upper case.
pub type Names = BTreeMap<String, BTreeSet<Id>>;

#[derive(Clone, Default)]
pub struct Signature {
    pub sorts: Names,
    pub operations: Names,
}

fn add(names: &mut Names, name: &str, id: Id) {
    names.entry(name.to_uppercase()).or_default().insert(id);
}

fn entries(names: &Names) -> impl Iterator<Item = (&str, Id)> {
    names.iter().flat_map(|(name, ids)| ids.iter().map(move |&id| (&**name, id)))
}

pub fn meanings(names: &Names, name: &str) -> Vec<Id> {
    names.get(&name.to_uppercase()).into_iter().flatten().copied().collect()
}

impl Signature {
    fn include(&mut self, other: &Signature) {
        entries(&other.sorts).for_each(|(name, id)| add(&mut self.sorts, name, id));
        entries(&other.operations).for_each(|(name, id)| add(&mut self.operations, name, id));
    }
}

fn new_name<'a>(pairs: &'a [(Ident, Ident)], old: &str) -> Option<&'a Ident> {
    pairs.iter().find(|(_, each)| each.text.eq_ignore_ascii_case(old)).map(|(new, _)| new)
}

/// What an actualisation makes of the sorts and operations of a parameterised type.
#[derive(Default)]
struct Images {
    sorts: HashMap<Id, Id>,
    operations: HashMap<Id, Id>,
}

impl Images {
    fn sort(&self, sort: Id) -> Id {
        *self.sorts.get(&sort).unwrap_or(&sort)
    }

    fn term(&self, term: &Term) -> Term {
        let head = match term.head {
            Head::Operation(operation) => {
                Head::Operation(*self.operations.get(&operation).unwrap_or(&operation))
            }
            variable => variable,
        };
        let arguments = deeper(|| term.arguments.iter().map(|argument| self.term(argument)).collect());
        Term { head, arguments, sort: self.sort(term.sort), span: term.span }
    }

    fn rule(&self, rule: &Rule) -> Rule {
        let premise = |Condition(left, right): &Condition<Term>| {
            Condition(self.term(left), right.as_ref().map(|right| self.term(right)))
        };
        let patterns = rule.patterns.iter().map(|pattern| self.term(pattern)).collect();
        Rule {
            premises: rule.premises.iter().map(premise).collect(),
            patterns,
            value: self.term(&rule.value),
        }
    }
}

impl Checker {
    pub(super) fn sort(&mut self, name: &Ident) -> Id {
        match meanings(&self.signature.sorts, &name.text)[..] {
            [sort] => return sort,
            [] => self.errors.push(Diagnostic::unknown(
                "sort",
                name,
                self.signature.sorts.keys().map(String::as_str),
            )),
            _ => {
                self.error(format!("several sorts are named `{}`", name.text), name.span, "this is ambiguous")
            }
        }
        INVALID
    }

    /// Defines the types of one block, each after those that it uses, and brings them into scope.
    pub(super) fn define_types(&mut self, definitions: &[TypeDefinition]) {
        self.distinct("type", definitions.iter().map(|definition| &definition.name));
        let mut visible = self.signature.clone();
        let mut waiting = definitions.iter().collect::<Vec<_>>();
        while !waiting.is_empty() {
            let is_ready = |definition: &&TypeDefinition| {
                let actuals = definition.morphism.iter().flat_map(|morphism| &morphism.actuals);
                !definition
                    .imports
                    .iter()
                    .chain(actuals)
                    .any(|used| waiting.iter().any(|other| same(&other.name, used)))
            };
            // In a cycle, one type is taken first and reports the other as unknown.
            let definition = waiting.remove(waiting.iter().position(is_ready).unwrap_or_default());
            self.signature = self.union(&definition.imports);
            match &definition.morphism {
                Some(morphism) if morphism.actuals.is_empty() => self.rename(morphism),
                Some(morphism) => self.actualise(morphism),
                None => {}
            }
            self.extend_type(definition);
            if !self.is_parameterised() {
                visible.include(&self.signature);
            }
            self.types.insert(&definition.name.text, std::mem::take(&mut self.signature));
        }
        self.signature = visible;
    }

    fn is_parameterised(&self) -> bool {
        entries(&self.signature.sorts).any(|(_, sort)| self.typed.sorts[sort].attributes.formal)
            || entries(&self.signature.operations)
                .any(|(_, operation)| self.typed.operations[operation].attributes.formal)
    }

    fn union(&mut self, names: &[Ident]) -> Signature {
        let mut union = Signature::default();
        for name in names {
            match self.types.find("type", name) {
                Ok(signature) => union.include(&signature),
                Err(error) => self.errors.push(error),
            }
        }
        union
    }

    fn check_old_names(&mut self, morphism: &Morphism) {
        let kinds = [
            ("sort", &morphism.sorts, &self.signature.sorts),
            ("operation", &morphism.operations, &self.signature.operations),
        ];
        for (what, pairs, names) in kinds {
            let missing = pairs.iter().filter(|(_, old)| meanings(names, &old.text).is_empty());
            self.errors.extend(
                missing.map(|(_, old)| Diagnostic::unknown(what, old, names.keys().map(String::as_str))),
            );
        }
    }

    /// As in CADP, a new name is an alias.
    fn rename(&mut self, morphism: &Morphism) {
        self.check_old_names(morphism);
        for (pairs, names) in [
            (&morphism.sorts, &mut self.signature.sorts),
            (&morphism.operations, &mut self.signature.operations),
        ] {
            for (old, id) in entries(&std::mem::take(names)) {
                add(names, new_name(pairs, old).map_or(old, |new| &new.text), id);
            }
        }
    }

    fn actualise(&mut self, morphism: &Morphism) {
        self.check_old_names(morphism);
        let actual = self.union(&morphism.actuals);
        let generic = std::mem::replace(&mut self.signature, actual);
        let mut images = Images::default();
        let renamed = |pairs, old: &str| {
            new_name(pairs, old).cloned().unwrap_or(Ident::new(old, morphism.actuals[0].span))
        };
        for (old, id) in entries(&generic.sorts) {
            let name = renamed(&morphism.sorts, old);
            let sort = self.typed.sorts[id].clone();
            if sort.attributes.formal {
                images.sorts.insert(id, self.sort(&name));
                continue;
            }
            if sort.generic && !images.sorts.contains_key(&id) {
                images.sorts.insert(id, self.typed.sorts.len());
                self.typed.sorts.push(Sort { name: name.clone(), generic: false, ..sort });
            }
            add(&mut self.signature.sorts, &name.text, images.sort(id));
        }
        let first_copy = self.typed.operations.len();
        for (old, id) in entries(&generic.operations) {
            let name = renamed(&morphism.operations, old);
            let source = self.typed.operations[id].clone();
            let arguments = source.arguments.iter().map(|&sort| images.sort(sort)).collect();
            let result = images.sort(source.result);
            let copy = Operation { name: name.clone(), arguments, result, generic: false, ..source };
            if copy.attributes.formal {
                match self.find_operation(&copy) {
                    Some(actual) => _ = images.operations.insert(id, actual),
                    None => self.error(
                        format!("no actual operation `{}` fits", name.text),
                        name.span,
                        "the formal one needs it",
                    ),
                }
            } else if source.generic {
                let image = *images.operations.entry(id).or_insert(self.typed.operations.len());
                self.typed.operations.extend((image == self.typed.operations.len()).then_some(copy));
                add(&mut self.signature.operations, &name.text, image);
            } else {
                add(&mut self.signature.operations, old, id);
            }
        }
        for copy in &mut self.typed.operations[first_copy..] {
            copy.rules = copy.rules.iter().map(|rule| images.rule(rule)).collect();
        }
    }

    fn find_operation(&self, wanted: &Operation) -> Option<Id> {
        meanings(&self.signature.operations, &wanted.name.text).into_iter().find(|&id| {
            let known = &self.typed.operations[id];
            (&known.arguments, known.result) == (&wanted.arguments, wanted.result)
        })
    }

    fn extend_type(&mut self, definition: &TypeDefinition) {
        let marks = definition
            .sorts
            .iter()
            .map(|(_, marks)| marks)
            .chain(definition.operations.iter().map(|each| &each.attributes));
        let generic = self.is_parameterised() || marks.into_iter().any(|marks| marks.formal);
        for (name, attributes) in &definition.sorts {
            if meanings(&self.signature.sorts, &name.text).is_empty() {
                add(&mut self.signature.sorts, &name.text, self.typed.sorts.len());
                self.typed.sorts.push(Sort {
                    name: name.clone(),
                    attributes: attributes.clone(),
                    generic,
                    constructors: vec![],
                });
            }
        }
        for source in &definition.operations {
            let arguments = source.arguments.iter().map(|sort| self.sort(sort)).collect();
            let result = self.sort(&source.result);
            let name = source.name.clone();
            let attributes = source.attributes.clone();
            let operation = Operation { name, attributes, generic, arguments, result, rules: vec![] };
            let known = self.find_operation(&operation).or_else(|| self.find_anywhere(&operation));
            let id = known.unwrap_or(self.typed.operations.len());
            add(&mut self.signature.operations, &source.name.text, id);
            match self.typed.operations.get_mut(id) {
                // A specification's own definition replaces that of a library.
                Some(known)
                    if known.name.span.file != operation.name.span.file && !known.attributes.constructor =>
                {
                    *known = operation
                }
                Some(_) => {}
                None => self.typed.operations.push(operation),
            }
        }
        definition.equations.iter().for_each(|equation| _ = self.equation(equation));
    }

    /// Two types that declare one name with one profile declare one operation.
    fn find_anywhere(&self, wanted: &Operation) -> Option<Id> {
        let is_twin = |known: &Operation| {
            known.result == wanted.result
                && same(&known.name, &wanted.name)
                && known.arguments == wanted.arguments
        };
        self.typed.operations.iter().position(|known| !known.generic && !wanted.generic && is_twin(known))
    }

    fn equation(&mut self, equation: &ast::Equation) -> Option<()> {
        self.variables.clear();
        self.declare_variables(&equation.variables);
        let sort = self.sort(&equation.sort);
        let premises: Vec<_> = equation.premises.iter().map(|premise| self.condition(premise)).collect();
        let left = self.term(&equation.left, Some(sort));
        let value = self.term(&equation.right, Some(sort));
        let left = left?;
        let value = value?;
        let premises = premises.into_iter().collect::<Option<Vec<_>>>()?;
        let Head::Operation(operation) = left.head else {
            self.error("the left side of an equation is a variable", left.span, "an operation must head it");
            return None;
        };
        let mut bound = BTreeSet::new();
        each_variable(&left, &mut |variable, _| _ = bound.insert(variable));
        for used in
            premises.iter().flat_map(|Condition(left, right)| [left].into_iter().chain(right)).chain([&value])
        {
            each_variable(used, &mut |variable, term| {
                if !bound.contains(&variable) {
                    self.error(
                        "this variable is not on the left side of its equation",
                        term.span,
                        "rewriting gives it no value",
                    );
                }
            });
        }
        if self.typed.operations[operation].attributes.constructor {
            self.error("a constructor cannot be defined by equations", left.span, "this is a constructor");
        }
        self.typed.operations[operation].rules.push(Rule {
            premises,
            patterns: left.arguments.to_vec(),
            value,
        });
        Some(())
    }

    /// Where no comment marks any, the constructors of a sort are its operations without equations.
    pub(super) fn find_constructors(&mut self) {
        for inferring in [false, true] {
            let open: Vec<bool> = self.typed.sorts.iter().map(|sort| sort.constructors.is_empty()).collect();
            for (id, Operation { attributes, result, rules, generic, .. }) in
                self.typed.operations.iter().enumerate()
            {
                let is_free = rules.is_empty() && !attributes.external && attributes.primitive.is_none();
                if !generic
                    && open.get(*result) == Some(&true)
                    && (attributes.constructor || inferring && is_free)
                {
                    self.typed.sorts[*result].constructors.push(id);
                }
            }
        }
    }
}

fn each_variable(term: &Term, visit: &mut dyn FnMut(Id, &Term)) {
    match term.head {
        Head::Variable(variable) => visit(variable, term),
        Head::Operation(_) => {
            deeper(|| term.arguments.iter().for_each(|argument| each_variable(argument, visit)))
        }
    }
}
