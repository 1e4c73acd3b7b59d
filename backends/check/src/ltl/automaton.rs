//! From LTL to a Büchi automaton with generalised acceptance on its moves (Couvreur, 1999).
//!
//! A state is a set of obligations. A move that puts an `until` off makes its promise, and a run is accepted if no
//! promise is made for ever. Moves are computed only for the letters that the graph shows, so the automaton's
//! exponential size is rarely paid.
//!
//! Conditions of fairness would each wait for a moment of their own from which they hold. They wait for one together (Babiak
//! et al., "Compositional approach to suspension and other improvements to LTL translation", 2013).

use std::collections::BTreeSet;
use std::sync::Arc;

use pahub_base::{Budget, Stop};
use pahub_ir::formula::{Atom, Ltl, Never};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::tables::Lists;

/// The state without obligations, which accepts every run.
pub(super) const SATISFIED: u32 = 0;
/// The work for one state's moves, which can be exponential in the formula: in comparisons of two covers.
const MAX_WORK: usize = 1 << 27;
const WORK_OF_A_COVER: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Literal(usize, bool),
    And(Vec<u32>),
    Or(Vec<u32>),
    /// The only operator on a cycle of nodes.
    Next(u32),
    Promise(u32),
}

/// One way to meet an obligation at one position of a run.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cover {
    next: BTreeSet<u32>,
    promises: BTreeSet<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub target: u32,
    /// A sorted list in [`Automaton::promises`].
    pub promises: u32,
}

#[derive(Clone, Default)]
pub(super) struct Automaton {
    pub atoms: Vec<Atom>,
    pub initial: u32,
    /// Whether it can accept a run that never comes to [`SATISFIED`].
    pub has_acceptance: bool,
    pub promises: Lists<u32>,
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, u32>,
    /// The node of a subformula or of its negation, by the subformula's address.
    translated: FxHashMap<(usize, bool), u32>,
    /// The node of an `until` or a `release`, by its operands.
    temporal: FxHashMap<(bool, u32, u32), u32>,
    /// For a node that no finite start of a run bears on, its *core*: the node holds if its core holds eventually, and the
    /// core then holds for good.
    cores: FxHashMap<u32, u32>,
    /// The operand of each `always` and of each `eventually`.
    always: FxHashMap<u32, u32>,
    eventually: FxHashMap<u32, u32>,
    pub states: Lists<u32>,
}

impl Automaton {
    pub fn violating(formula: &Ltl) -> Automaton {
        let mut automaton = Automaton::default();
        let root = automaton.translate(formula, false);
        automaton.starting_at(root)
    }

    pub fn of_never(never: &Never) -> Automaton {
        let mut automaton = Automaton {
            nodes: vec![Node::Or(Vec::new()); never.states.len().max(1)],
            ..Automaton::default()
        };
        for (index, state) in never.states.iter().enumerate() {
            automaton.has_acceptance |=
                state.accepting && state.moves.iter().any(|(_, target)| target.is_some());
            let moves = state.moves.iter().map(|(condition, target)| {
                let promise = target.filter(|_| !state.accepting).map(|_| Node::Promise(0));
                let mut parts = vec![automaton.translate(condition, true)];
                parts.extend(
                    target.map(Node::Next).into_iter().chain(promise).map(|node| automaton.add(node)),
                );
                automaton.add(Node::And(parts))
            });
            automaton.nodes[index] = Node::Or(moves.collect());
        }
        automaton.starting_at(0)
    }

    fn starting_at(mut self, root: u32) -> Automaton {
        self.states.number_list(&[]);
        Automaton { initial: self.states.number_list(&[root]), ..self }
    }

    fn add(&mut self, node: Node) -> u32 {
        *self.numbers.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() as u32 - 1
        })
    }

    fn junction(&mut self, all: bool, operands: Vec<u32>) -> u32 {
        let (lasting, mut others): (Vec<u32>, Vec<u32>) =
            operands.iter().partition(|it| self.cores.contains_key(it));
        let cores: Vec<u32> = lasting.iter().map(|it| self.cores[it]).collect();
        let node = |operands| if all { Node::And(operands) } else { Node::Or(operands) };
        if lasting.len() < 2 {
            return self.add(node(operands));
        }
        let must_wait = cores != lasting;
        let core = self.add(node(cores));
        let truth = self.add(Node::And(Vec::new()));
        let together = if must_wait { self.temporal(true, truth, core) } else { core };
        self.cores.insert(together, core);
        if others.is_empty() {
            return together;
        }
        others.push(together);
        self.add(node(others))
    }

    fn translate(&mut self, formula: &Ltl, positive: bool) -> u32 {
        let key = (std::ptr::from_ref(formula).addr(), positive);
        let known = self.translated.get(&key).copied();
        let node = known.unwrap_or_else(|| deeper(|| self.translate_new(formula, positive)));
        *self.translated.entry(key).or_insert(node)
    }

    fn translate_new(&mut self, formula: &Ltl, positive: bool) -> u32 {
        let mut all =
            |operands: &[Ltl], sign| operands.iter().map(|it| self.translate(it, sign)).collect::<Vec<_>>();
        match formula {
            Ltl::Atom(atom) => {
                let index = self.atoms.iter().position(|known| known == atom).unwrap_or(self.atoms.len());
                self.atoms.extend((index == self.atoms.len()).then(|| atom.clone()));
                self.add(Node::Literal(index, positive))
            }
            Ltl::Not(operand) => self.translate(operand, !positive),
            Ltl::And(operands) | Ltl::Or(operands) => {
                let operands = all(operands, positive);
                self.junction(matches!(formula, Ltl::And(_)) == positive, operands)
            }
            Ltl::Equivalent(pair) => {
                let cases = [all(&pair[..], positive), all(&pair[..], !positive)];
                let cases = cases.map(|case| self.junction(positive, case));
                self.junction(!positive, cases.into())
            }
            Ltl::Next(operand) => {
                let operand = self.translate(operand, positive);
                self.add(Node::Next(operand))
            }
            Ltl::Until(pair) => {
                let pair = all(&pair[..], positive);
                self.temporal(positive, pair[0], pair[1])
            }
            Ltl::WeakUntil(pair) => {
                let pair = all(&pair[..], positive);
                let either = self.junction(!positive, pair.clone());
                self.temporal(!positive, pair[1], either)
            }
        }
    }

    /// `left until right`, or its dual `left release right`, unrolled once.
    fn temporal(&mut self, is_until: bool, left: u32, right: u32) -> u32 {
        if let Some(&known) = self.temporal.get(&(is_until, left, right)) {
            return known;
        }
        // `a until (a until b)` is `a until b`, so `[] [] p` costs no more than `[] p`.
        if self.temporal.iter().any(|(inner, &node)| node == right && (inner.0, inner.1) == (is_until, left))
        {
            return right;
        }
        self.has_acceptance |= !is_until;
        let own = self.nodes.len() as u32;
        self.nodes.push(Node::Next(own));
        let mut later = vec![left, self.add(Node::Next(own))];
        later.extend(is_until.then(|| self.add(Node::Promise(own))));
        let later = self.add(if is_until { Node::And(later) } else { Node::Or(later) });
        let operands = vec![right, later];
        self.nodes[own as usize] = if is_until { Node::Or(operands) } else { Node::And(operands) };
        self.temporal.insert((is_until, left, right), own);
        match (is_until, &self.nodes[left as usize]) {
            (true, Node::And(none)) if none.is_empty() => {
                self.eventually.insert(own, right);
                self.cores.extend(self.always.contains_key(&right).then_some((own, right)));
            }
            (false, Node::Or(none)) if none.is_empty() => {
                self.always.insert(own, right);
                self.cores.extend(self.eventually.contains_key(&right).then_some((own, own)));
            }
            _ => {}
        }
        own
    }

    pub fn all_promises(&self) -> Vec<u32> {
        self.nodes
            .iter()
            .filter_map(|node| if let Node::Promise(own) = node { Some(*own) } else { None })
            .collect()
    }

    /// `value` gives an atom's value. The moves that need an atom without one are left out.
    pub fn moves(
        &mut self,
        state: u32,
        value: &dyn Fn(usize) -> Option<bool>,
        budget: &Budget,
    ) -> Result<Vec<Move>, Stop> {
        let mut expansion =
            Expansion { nodes: &self.nodes, value, known: FxHashMap::default(), work: 0, budget };
        let covers = expansion.all(self.states.list(state))?;
        let as_move = |Cover { next, promises }| {
            // `always f` unfolds `f` at the next position anyway.
            let implied: BTreeSet<u32> =
                next.iter().filter_map(|node| self.always.get(node).copied()).collect();
            Move {
                target: self.states.number_list(&Vec::from_iter(&next - &implied)),
                promises: self.promises.number_list(&Vec::from_iter(promises)),
            }
        };
        Ok(covers.into_iter().map(as_move).collect())
    }
}

struct Expansion<'a> {
    nodes: &'a [Node],
    value: &'a dyn Fn(usize) -> Option<bool>,
    known: FxHashMap<u32, Arc<[Cover]>>,
    work: usize,
    budget: &'a Budget,
}

impl Expansion<'_> {
    fn spend(&mut self, work: usize) -> Result<(), Stop> {
        self.work += work;
        let message = "the formula has too many ways to hold at one step; check its parts one by one";
        if self.work > MAX_WORK { Err(Stop::Fault { state: 0, message: message.to_owned() }) } else { Ok(()) }
    }

    fn covers(&mut self, node: u32) -> Result<Arc<[Cover]>, Stop> {
        if let Some(known) = self.known.get(&node) {
            return Ok(known.clone());
        }
        let covers = match &self.nodes[node as usize] {
            Node::Literal(atom, wanted) => {
                Vec::from_iter(((self.value)(*atom) == Some(*wanted)).then(Cover::default))
            }
            Node::Next(next) => vec![Cover { next: [*next].into(), ..Cover::default() }],
            Node::Promise(promise) => vec![Cover { promises: [*promise].into(), ..Cover::default() }],
            Node::And(operands) => deeper(|| self.all(operands))?,
            Node::Or(operands) => {
                let covers = operands.iter().map(|&operand| deeper(|| self.covers(operand)));
                let covers = covers.collect::<Result<Vec<_>, _>>()?.concat();
                self.least(covers)?
            }
        };
        Ok(self.known.entry(node).or_insert(covers.into()).clone())
    }

    fn all(&mut self, operands: &[u32]) -> Result<Vec<Cover>, Stop> {
        let mut covers = vec![Cover::default()];
        for &operand in operands {
            let others = self.covers(operand)?;
            self.spend(WORK_OF_A_COVER * covers.len() * others.len())?;
            let both =
                |a: &Cover, b: &Cover| Cover { next: &a.next | &b.next, promises: &a.promises | &b.promises };
            covers = self.least(covers.iter().flat_map(|a| others.iter().map(|b| both(a, b))).collect())?;
        }
        Ok(covers)
    }

    /// Drops each cover that asks for more than another.
    fn least(&mut self, mut covers: Vec<Cover>) -> Result<Vec<Cover>, Stop> {
        covers.sort_by_key(|cover| cover.next.len() + cover.promises.len());
        let mut kept: Vec<Cover> = Vec::new();
        for cover in covers {
            self.spend(kept.len())?;
            if !kept
                .iter()
                .any(|less| less.next.is_subset(&cover.next) && less.promises.is_subset(&cover.promises))
            {
                kept.push(cover);
                if kept.len().is_multiple_of(64) {
                    self.budget.check()?;
                }
            }
        }
        Ok(kept)
    }
}
