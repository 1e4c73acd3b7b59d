//! Nested scopes of names.

use std::collections::HashMap;

use crate::{Diagnostic, Ident};

/// Names with their meanings. A later declaration hides an earlier one of the same name.
pub struct Scope<T> {
    /// For each name, its meanings from the outermost to the innermost.
    meanings: HashMap<String, Vec<T>>,
    declared: Vec<String>,
    case_sensitive: bool,
}

impl<T> Default for Scope<T> {
    /// An empty scope that ignores case.
    fn default() -> Scope<T> {
        Scope { meanings: HashMap::new(), declared: Vec::new(), case_sensitive: false }
    }
}

impl<T: Clone> Scope<T> {
    pub fn case_sensitive() -> Scope<T> {
        Scope { case_sensitive: true, ..Scope::default() }
    }

    fn key(&self, name: &str) -> String {
        if self.case_sensitive { name.to_owned() } else { name.to_lowercase() }
    }

    pub fn insert(&mut self, name: &str, meaning: T) {
        self.meanings.entry(self.key(name)).or_default().push(meaning);
        self.declared.push(name.to_owned());
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.meanings.get(&self.key(name))?.last()
    }

    /// `what` says which kind of thing is sought, for the error.
    pub fn find(&self, what: &str, name: &Ident) -> Result<T, Diagnostic> {
        self.get(&name.text).cloned().ok_or_else(|| Diagnostic::unknown(what, name, self.names()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.declared.iter().map(String::as_str)
    }

    /// The number of declarations so far, which marks a point to come back to.
    pub fn mark(&self) -> usize {
        self.declared.len()
    }

    /// Forgets the declarations since a mark.
    pub fn truncate(&mut self, mark: usize) {
        self.forget(mark, self.mark());
    }

    /// Forgets the declarations between two marks, and keeps the later ones.
    pub fn forget(&mut self, from: usize, to: usize) {
        let mut removed = Vec::new();
        for name in self.declared.split_off(from).into_iter().rev() {
            let meaning = self.meanings.entry(self.key(&name)).or_default().pop();
            removed.extend(meaning.map(|meaning| (name, meaning)));
        }
        for (name, meaning) in removed.into_iter().rev().skip(to - from) {
            self.insert(&name, meaning);
        }
    }
}
