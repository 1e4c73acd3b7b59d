//! The formulas that explain a difference, and their text in MCL.

use std::fmt;

use pahub_ir::label::Label;
use rustc_hash::FxHashMap;

/// A part of a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Action(Label),
    /// Any number of internal steps.
    Silence,
}

/// An operator. Its operands are indices for [`Formula::node`], where 0 is always `True`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    True,
    Not(usize),
    And(Vec<usize>),
    Possibly(Vec<Step>, usize),
    /// Internal steps through states that satisfy `within` lead to one of them that satisfies `goal`.
    Until {
        within: usize,
        goal: usize,
    },
    /// Internal steps can go on for ever through states that satisfy `within`.
    Diverges {
        within: usize,
    },
    /// Every transition has one of these labels.
    OffersOnly(Vec<Label>),
}

/// A formula whose equal parts are shared. It displays as MCL.
#[derive(Clone, Debug)]
pub struct Formula {
    /// Each node with its number of operators as a tree.
    nodes: Vec<(Node, usize)>,
    numbers: FxHashMap<Node, usize>,
    root: usize,
    /// Whether some label is a sequence. A string then also matches a sequence with that action, unless it says not to.
    pub(super) is_among_sequences: bool,
}

/// Sharing is lost in print, which can make a text exponentially long.
const MAX_PRINTED_OPERATORS: usize = 1 << 20;

impl Default for Formula {
    fn default() -> Formula {
        let numbers = FxHashMap::from_iter([(Node::True, 0)]);
        Formula { nodes: vec![(Node::True, 1)], numbers, root: 0, is_among_sequences: false }
    }
}

impl Formula {
    pub fn root(&self) -> usize {
        self.root
    }

    pub fn node(&self, index: usize) -> &Node {
        &self.nodes[index].0
    }

    /// Some path with this trace ends in a state that satisfies `end`.
    pub(super) fn after(trace: &[Label], weak: bool, end: Node) -> Formula {
        let silence = || weak.then_some(Step::Silence);
        let steps = trace.iter().flat_map(|label| silence().into_iter().chain([Step::Action(label.clone())]));
        let steps = steps.chain(silence().filter(|_| end != Node::True)).collect();
        let mut formula = Formula::default();
        let end = formula.add(end);
        let root = formula.add(Node::Possibly(steps, end));
        formula.rooted_at(root)
    }

    pub(super) fn add(&mut self, node: Node) -> usize {
        let size = |&operand: &usize| self.nodes[operand].1;
        let operands = match &node {
            Node::True | Node::OffersOnly(_) => 0,
            Node::Not(operand) | Node::Possibly(_, operand) | Node::Diverges { within: operand } => {
                size(operand)
            }
            Node::And(operands) => operands.iter().map(size).sum(),
            Node::Until { within, goal } => size(within) + size(goal),
        };
        *self.numbers.entry(node).or_insert_with_key(|node| {
            self.nodes.push((node.clone(), MAX_PRINTED_OPERATORS.min(operands + 1)));
            self.nodes.len() - 1
        })
    }

    pub(super) fn all(&mut self, mut operands: Vec<usize>) -> usize {
        operands.sort_unstable();
        operands.dedup();
        match operands[..] {
            [] => 0,
            [only] => only,
            _ => self.add(Node::And(operands)),
        }
    }

    pub(super) fn rooted_at(self, root: usize) -> Formula {
        Formula { root, ..self }
    }

    pub(super) fn is_printable(&self) -> bool {
        self.nodes[self.root].1 < MAX_PRINTED_OPERATORS
    }

    /// `depth` counts the enclosing fixed points, to name their variables apart.
    fn print(&self, index: usize, depth: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operand =
            |index, depth| fmt::from_fn(move |f| pahub_source::deeper(|| self.print(index, depth, f)));
        match self.node(index) {
            Node::True => f.write_str("true"),
            Node::Not(negated) => match self.node(*negated) {
                Node::Possibly(steps, 0) => write!(f, "[{}] false", self.path(steps)),
                _ => write!(f, "not {}", operand(*negated, depth)),
            },
            Node::And(operands) => {
                for (place, &index) in operands.iter().enumerate() {
                    write!(f, "{}{}", if place == 0 { "(" } else { " and " }, operand(index, depth))?;
                }
                f.write_str(")")
            }
            Node::Possibly(steps, then) => write!(f, "<{}> {}", self.path(steps), operand(*then, depth)),
            Node::Until { within, goal } => {
                let within = operand(*within, depth + 1);
                let goal = operand(*goal, depth + 1);
                write!(f, "mu X{depth} . ({within} and ({goal} or <tau> X{depth}))")
            }
            Node::Diverges { within: 0 } => f.write_str("(<tau> @)"),
            Node::Diverges { within } => {
                write!(f, "nu X{depth} . ({} and <tau> X{depth})", operand(*within, depth + 1))
            }
            Node::OffersOnly(labels) if labels.is_empty() => f.write_str("[true] false"),
            Node::OffersOnly(labels) => {
                write!(
                    f,
                    "[not ({})] false",
                    labels.iter().map(|label| self.action(label)).collect::<Vec<_>>().join(" or ")
                )
            }
        }
    }

    fn path(&self, steps: &[Step]) -> String {
        let step = |step: &Step| match step {
            Step::Action(label) => self.action(label),
            Step::Silence => "tau*".to_owned(),
        };
        steps.iter().map(step).collect::<Vec<_>>().join(" . ")
    }

    fn action(&self, label: &Label) -> String {
        if label.is_internal() {
            return "tau".to_owned();
        }
        let string = format!("\"{}\"", label.text().replace('\\', r"\\").replace('"', "\\\""));
        if self.is_among_sequences && !string.contains('|') {
            format!("({string} and not '.*|.*')")
        } else {
            string
        }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(self.root, 1, f)
    }
}
