//! An assignment to an `.exp` file, which stores the operators and the names of the files that they apply to.

use pahub_plan::{Plan, StoredNetwork, Strategy, Task};
use pahub_source::{Ident, deeper};
use pahub_svl::ast::{Behaviour, Common, Labels, Renaming, Word};

use crate::behaviours::is_file;
use crate::{Translated, Translator};

/// Whether a `leaf reduction` goes on into its operands.
fn is_composite(node: &Behaviour, is_network: &impl Fn(&Ident) -> bool) -> bool {
    match node {
        Behaviour::Par(..) => true,
        Behaviour::Named(name) => is_network(name),
        Behaviour::Hide(_, _, body)
        | Behaviour::Cut(_, _, body)
        | Behaviour::Rename(_, _, body)
        | Behaviour::Generation(body)
        | Behaviour::Reduction(Some("leaf"), _, body) => deeper(|| is_composite(body, is_network)),
        _ => false,
    }
}

impl Translator<'_> {
    pub(crate) fn stored_network(&mut self, file: Ident, value: &Behaviour) -> Translated<Task> {
        let mut network = value.clone();
        let mut stored = StoredNetwork::default();
        self.settle(&mut network, &[], &file, &mut stored)?;
        stored.text = pahub_svl::print_network(&network);
        Ok(Task::WriteNetwork(file, stored))
    }

    /// Replaces the variables by their values, and what EXP lacks by files of their own. `reductions` are those of
    /// the `leaf reduction`s around the node, from the outermost.
    fn settle(
        &mut self,
        node: &mut Behaviour,
        reductions: &[&'static str],
        file: &Ident,
        stored: &mut StoredNetwork,
    ) -> Translated<()> {
        let is_composite = is_composite(node, &|name| self.variables.expanded(name).text.ends_with(".exp"));
        let operands: Vec<&mut Behaviour> = match node {
            _ if !reductions.is_empty() && !is_composite => {
                return self.store_part(node, reductions, file, stored);
            }
            Behaviour::Reduction(Some("leaf"), relation, body) if is_composite => {
                let (equivalence, _) = self.relation(relation, "DEFAULT_REDUCTION_RELATION")?;
                // The parallel operators do not preserve `tau*.a` equivalence.
                let congruence = if equivalence == "tau-star-a" { "branching" } else { equivalence };
                *node = (**body).clone();
                return deeper(|| self.settle(node, &[reductions, &[congruence]].concat(), file, stored));
            }
            Behaviour::Generation(body) if !reductions.is_empty() => {
                *node = (**body).clone();
                return deeper(|| self.settle(node, reductions, file, stored));
            }
            Behaviour::Named(name) if !reductions.is_empty() => {
                return self.within_network(&self.located(name), |this, inner| {
                    *node = inner;
                    deeper(|| this.settle(node, reductions, file, stored))
                });
            }
            Behaviour::Named(name) if is_file(&self.variables.expanded(name).text) => {
                stored.operands.push(self.located(name));
                *name = escaped(self.located(name));
                Vec::new()
            }
            Behaviour::Hide(_, labels, body) | Behaviour::Cut(_, labels, body) => {
                self.settle_labels(labels);
                vec![body]
            }
            Behaviour::Priority(_, levels, body) => {
                levels.iter_mut().for_each(|level| self.settle_labels(level));
                vec![body]
            }
            Behaviour::Rename(_, renaming, body) => {
                match renaming {
                    Renaming::Rules(rules) => rules
                        .iter_mut()
                        .flat_map(|(from, to)| [from, to])
                        .for_each(|word| self.settle_word(word)),
                    Renaming::File(file) => *file = escaped(self.located(file)),
                }
                vec![body]
            }
            Behaviour::Par(_, common, branches) => {
                let mut lists: Vec<_> = branches.iter_mut().map(|(own, _)| own).collect();
                match common {
                    Common::All => {}
                    Common::Listed(list) => lists.push(list),
                    Common::Vectors(vectors) => vectors
                        .iter_mut()
                        .flat_map(|(places, result)| places.iter_mut().flatten().chain([result]))
                        .for_each(|word| self.settle_word(word)),
                }
                for list in lists {
                    for (word, count) in std::mem::take(list) {
                        let count = count.map(|count| Word::Bare(self.variables.expanded(count.ident())));
                        list.extend(self.settled(&[word]).into_iter().map(|word| (word, count.clone())));
                    }
                }
                branches.iter_mut().map(|(_, body)| body).collect()
            }
            _ => return self.store_part(node, reductions, file, stored),
        };
        operands.into_iter().try_for_each(|operand| deeper(|| self.settle(operand, reductions, file, stored)))
    }

    fn store_part(
        &mut self,
        node: &mut Behaviour,
        reductions: &[&'static str],
        file: &Ident,
        stored: &mut StoredNetwork,
    ) -> Translated<()> {
        let reduced = |plan, &equivalence| Plan::Reduce(Strategy::Leaves, equivalence, Box::new(plan));
        let plan = reductions.iter().rev().fold(self.plan(node)?, reduced);
        let text = format!("{}.part{}.bcg", file.text.trim_end_matches(".exp"), stored.parts.len() + 1);
        stored.parts.push((Ident { text: text.clone(), ..*file }, plan));
        *node = Behaviour::Named(escaped(Ident::generated(text)));
        Ok(())
    }

    fn settled(&self, words: &[Word]) -> Vec<Word> {
        self.variables.labels(words).into_iter().map(|label| Word::Quoted(escaped(label))).collect()
    }

    fn settle_word(&self, word: &mut Word) {
        if let [settled] = &self.settled(std::slice::from_ref(word))[..] {
            *word = settled.clone();
        }
    }

    fn settle_labels(&self, labels: &mut Labels) {
        match labels {
            Labels::Listed { words, .. } => *words = self.settled(words),
            Labels::File(file) => *file = escaped(self.located(file)),
        }
    }
}

/// What to put in quotes for a value.
fn escaped(value: Ident) -> Ident {
    Ident { text: value.text.replace('"', "\\\"").replace('$', "\\$"), ..value }
}
