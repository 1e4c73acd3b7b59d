//! Sorts, functions, actions and equations.

use std::rc::Rc;

use pahub_source::{Diagnostic, Ident, deeper};
use rustc_hash::FxHashSet;

use super::Checker;
use crate::syntax::{self, Constructor, Declarations};
use crate::typed::{Action, Equation, Expr, ExprKind, Function, Role, Sort, Variable};

impl Checker {
    /// Adds declarations to the signature. They may refer to each other in any order.
    pub fn declare(&mut self, declarations: &Declarations) {
        self.declare_sorts(&declarations.sorts);
        for (functions, role) in
            [(&declarations.constructors, Role::Constructor), (&declarations.maps, Role::Map)]
        {
            for function in functions {
                self.declare_function(function, role.clone());
            }
        }
        for action in &declarations.actions {
            self.declare_action(action);
        }
        for section in &declarations.equations {
            let variables = self.bind(&section.variables);
            for equation in &section.equations {
                let typed = self.equation(equation, &variables);
                self.signature.equations.extend(typed);
            }
            self.unbind(&variables);
        }
    }

    /// The sort that a text stands for: [`Sort::Any`] after an error.
    pub fn sort(&mut self, tree: &syntax::Sort) -> Sort {
        let sort = self.expand(tree);
        self.declare_pending_structs();
        sort
    }

    fn declare_sorts(&mut self, declarations: &[syntax::SortDeclaration]) {
        let mut aliases = Vec::new();
        let mut seen = FxHashSet::default();
        for syntax::SortDeclaration { name, definition, .. } in declarations {
            if !seen.insert((name, definition)) {
                continue;
            }
            if self.sorts.contains_key(&name.text) || self.aliases.contains_key(&name.text) {
                let error = Diagnostic::error(format!("the sort `{}` is declared twice", name.text));
                self.diagnostics.push(error.at(name.span, "this is the second time"));
                continue;
            }
            let index = match definition {
                None => self.new_sort(name.clone()),
                Some(syntax::Sort::Struct(constructors)) => self.structured(constructors, name.clone()),
                Some(other) => {
                    self.aliases.insert(name.text.clone(), Some(other.clone()));
                    aliases.push(name);
                    continue;
                }
            };
            self.sorts.insert(name.text.clone(), Sort::Declared(index));
            if self.signature.sorts[index].text != name.text {
                aliases.push(name);
            }
        }
        for name in aliases {
            let sort = self.named_sort(name);
            self.signature.aliases.push((name.text.clone(), sort));
        }
        self.declare_pending_structs();
    }

    fn new_sort(&mut self, name: Ident) -> usize {
        self.signature.sorts.push(name);
        self.signature.sorts.len() - 1
    }

    fn structured(&mut self, constructors: &[Constructor], name: Ident) -> usize {
        self.structs.get(constructors).copied().unwrap_or_else(|| {
            let index = self.new_sort(name);
            self.structs.insert(constructors.to_vec(), index);
            self.pending_structs.push((index, constructors.to_vec()));
            index
        })
    }

    /// Does not look inside structured sorts, through which a sort may refer to itself.
    fn expand(&mut self, tree: &syntax::Sort) -> Sort {
        deeper(|| match tree {
            syntax::Sort::Named(name) => self.named_sort(name),
            syntax::Sort::Container(container, element) => self.expand(element).inside(*container),
            syntax::Sort::Function(domain, result) => Sort::Function(
                domain.iter().map(|it| self.expand(it)).collect(),
                Rc::new(self.expand(result)),
            ),
            syntax::Sort::Struct(constructors) => {
                let first = &constructors[0].name;
                let name = Ident { text: format!("struct_{}", first.text), span: first.span };
                Sort::Declared(self.structured(constructors, name))
            }
        })
    }

    fn named_sort(&mut self, name: &Ident) -> Sort {
        if let Some(sort) = self.sorts.get(&name.text) {
            return sort.clone();
        }
        let error = match self.aliases.get_mut(&name.text).map(Option::take) {
            Some(Some(definition)) => {
                let sort = self.expand(&definition);
                self.sorts.insert(name.text.clone(), sort.clone());
                return sort;
            }
            Some(None) => Diagnostic::error(format!("the sort `{}` is defined by itself", name.text))
                .at(name.span, "a sort can refer to itself only through `struct`"),
            None => Diagnostic::unknown(
                "sort",
                name,
                self.sorts.keys().chain(self.aliases.keys()).map(String::as_str),
            ),
        };
        self.diagnostics.push(error);
        Sort::Any
    }

    fn declare_pending_structs(&mut self) {
        while let Some((index, constructors)) = self.pending_structs.pop() {
            let sort = Sort::Declared(index);
            for Constructor { name, fields, recogniser } in &constructors {
                let sorts: Vec<Sort> = fields.iter().map(|(_, field)| self.expand(field)).collect();
                let constructor = self.add_function(name, sorts.clone(), sort.clone(), Role::Constructor);
                for (position, ((projection, _), field)) in fields.iter().zip(sorts).enumerate() {
                    if let Some(name) = projection {
                        let role = Role::Projection(vec![(constructor, position)]);
                        self.add_function(name, vec![sort.clone()], field, role);
                    }
                }
                if let Some(name) = recogniser {
                    self.add_function(
                        name,
                        vec![sort.clone()],
                        Sort::Bool,
                        Role::Recogniser(vec![constructor]),
                    );
                }
            }
        }
    }

    fn declare_function(&mut self, syntax::Variable { name, sort }: &syntax::Variable, role: Role) {
        let (parameters, result) = match self.sort(sort) {
            Sort::Function(domain, result) => (domain.to_vec(), Sort::clone(&result)),
            constant => (Vec::new(), constant),
        };
        if role == Role::Constructor && !matches!(result, Sort::Declared(_) | Sort::Any) {
            let message =
                format!("the standard sort {} cannot get a constructor", self.signature.spell(&result));
            self.diagnostics.push(Diagnostic::error(message).at(name.span, "declare this under `map`"));
        }
        self.add_function(name, parameters, result, role);
    }

    /// A declaration may be repeated, and several constructors may share a projection or a recogniser.
    fn add_function(&mut self, name: &Ident, parameters: Vec<Sort>, result: Sort, role: Role) -> usize {
        let functions = &mut self.signature.functions;
        let namesakes = self.functions.entry(name.text.clone()).or_default();
        let same =
            |&index: &usize| functions[index].parameters == parameters && functions[index].result == result;
        let Some(index) = namesakes.iter().copied().find(same) else {
            namesakes.push(functions.len());
            functions.push(Function { name: name.clone(), parameters, result, role });
            return functions.len() - 1;
        };
        match (&mut functions[index].role, role) {
            (Role::Projection(fields), Role::Projection(more)) => fields.extend(more),
            (Role::Recogniser(constructors), Role::Recogniser(more)) => constructors.extend(more),
            (known, role) if *known == role => {}
            _ => {
                let first = functions[index].name.clone();
                self.report_repeated(name, &first, "is declared in two ways with the same sort");
            }
        }
        index
    }

    fn declare_action(&mut self, syntax::ActionDeclaration { name, sorts }: &syntax::ActionDeclaration) {
        let parameters: Vec<Sort> = sorts.iter().map(|sort| self.sort(sort)).collect();
        let actions = &mut self.signature.actions;
        let namesakes = self.actions.entry(name.text.clone()).or_default();
        match namesakes.iter().find(|&&index| actions[index].parameters == parameters) {
            Some(&index) => {
                let first = actions[index].name.clone();
                self.report_repeated(name, &first, "is declared twice with the same sorts");
            }
            None => {
                namesakes.push(actions.len());
                actions.push(Action { name: name.clone(), parameters });
            }
        }
    }

    fn equation(&mut self, tree: &syntax::Equation, variables: &[Variable]) -> Option<Equation> {
        let condition = tree.condition.as_ref().map(|condition| self.expression(condition, &Sort::Bool));
        let (left, right) = self.sides(&tree.left, &tree.right)?;
        let condition = condition.map_or(Some(None), |typed| typed.map(Some))?;
        let matched: FxHashSet<usize> =
            uses(&left, variables).iter().map(|(variable, _)| variable.id).collect();
        let used = condition.iter().chain([&right]).flat_map(|expr| uses(expr, variables));
        if let Some((variable, expr)) = used.into_iter().find(|(variable, _)| !matched.contains(&variable.id))
        {
            let message = format!("`{}` does not occur on the left of this equation", variable.name.text);
            return self.fail(Diagnostic::error(message).at(expr.span, "so it has no value here"));
        }
        Some(Equation { condition, left, right })
    }
}

/// Where these variables occur in an expression.
fn uses<'a>(expr: &'a Expr, variables: &[Variable]) -> Vec<(&'a Variable, &'a Expr)> {
    let mut found = Vec::new();
    expr.walk(|inner| match &*inner.kind {
        ExprKind::Variable(variable) if variables.iter().any(|it| it.id == variable.id) => {
            found.push((variable, inner));
        }
        _ => {}
    });
    found
}
