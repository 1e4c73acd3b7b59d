//! Values of which only a part is known.

use std::rc::Rc;

use pahub_ir::Type;
use pahub_source::deeper;

use super::range::Range;
use crate::{Evaluator, Heap, Tag, Value};

/// The variable that is to be refined next. The least goes first, so that none waits for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need {
    /// How many refinements have led to it.
    pub depth: u32,
    /// Less for the variables of an inner quantifier.
    pub level: i32,
    pub variable: u32,
}

impl Need {
    /// No variable is known to help.
    pub const NONE: Need = Need { level: i32::MAX, depth: u32::MAX, variable: u32::MAX };

    pub fn of<'t>(terms: impl IntoIterator<Item = &'t Term>) -> Need {
        terms.into_iter().map(Term::need).min().unwrap_or(Need::NONE)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Term {
    Known(Value),
    /// Anything of its type and, if that is a number, of the range.
    Open(Need, Range),
    /// Like a node of the heap, with a part that is not known.
    Node(Tag, Rc<[Term]>),
    /// A list that starts with these elements.
    Prefix(Rc<[Term]>, Need),
}

/// The first elements of a list and, unless they are all, what would show more.
pub(super) struct Elements {
    pub first: Vec<Term>,
    pub rest: Option<Need>,
}

impl Term {
    pub const UNKNOWN: Term = Term::Open(Need::NONE, Range::ALL);

    pub fn open(need: Need) -> Term {
        Term::Open(need, Range::ALL)
    }

    pub fn bool(value: bool) -> Term {
        Term::Known(Value::bool(value))
    }

    pub fn number(need: Need, range: Range) -> Term {
        range.single().and_then(Value::small).map_or(Term::Open(need, range), Term::Known)
    }

    pub fn node(evaluator: &mut Evaluator, tag: Tag, parts: Vec<Term>) -> Term {
        match Term::all_known(&parts) {
            Some(values) => Term::Known(evaluator.make(tag, &values)),
            None => Term::Node(tag, parts.into()),
        }
    }

    pub fn list(evaluator: &mut Evaluator, elements: Elements) -> Term {
        match elements.rest {
            None => Term::node(evaluator, Tag::Sequence, elements.first),
            Some(need) => Term::Prefix(elements.first.into(), need),
        }
    }

    pub fn known(&self) -> Option<Value> {
        if let Term::Known(value) = self { Some(*value) } else { None }
    }

    pub fn all_known(terms: &[Term]) -> Option<Vec<Value>> {
        terms.iter().map(Term::known).collect()
    }

    pub fn truth(&self) -> Option<bool> {
        self.known().filter(|value| !value.is_stuck()).map(|value| value == Value::TRUE)
    }

    /// The first variable that keeps it from being known whole.
    pub fn need(&self) -> Need {
        match self {
            Term::Known(_) => Need::NONE,
            Term::Open(need, _) => *need,
            Term::Node(_, parts) => deeper(|| Need::of(&**parts)),
            Term::Prefix(first, rest) => deeper(|| Need::of(&**first)).min(*rest),
        }
    }

    /// Where it lies, if it is a number.
    pub fn range(&self, heap: &Heap) -> Range {
        match self {
            Term::Open(_, range) => *range,
            Term::Known(value) if heap.tag(*value) == Some(Tag::Ratio) => {
                let floor = i64::try_from(heap.rational(*value).floor()).map_or(Range::ALL, Range::only);
                Range { high: floor.high.map(|floor| floor + 1), ..floor }
            }
            _ => self.known().and_then(Value::as_small).map_or(Range::ALL, Range::only),
        }
    }

    /// Its outermost node, if that is known and defined. A small integer counts as a constructor.
    pub fn opened(&self, heap: &Heap) -> Option<(Tag, Vec<Term>)> {
        match self {
            Term::Node(tag, parts) => Some((*tag, parts.to_vec())),
            Term::Known(value) if !value.is_stuck() => match heap.node(*value) {
                Some(node) => Some((node.tag, node.parts.iter().copied().map(Term::Known).collect())),
                None => Some((Tag::Constructor(value.as_small()?.try_into().ok()?), Vec::new())),
            },
            _ => None,
        }
    }

    pub fn elements(&self, heap: &Heap) -> Elements {
        match (self, self.opened(heap)) {
            (Term::Prefix(first, rest), _) => Elements { first: first.to_vec(), rest: Some(*rest) },
            (_, Some((Tag::Sequence, first))) => Elements { first, rest: None },
            _ => Elements { first: Vec::new(), rest: Some(self.need()) },
        }
    }

    /// Whether it is within the bounds of a type, which only those of integers have.
    pub fn lies_in(&self, ty: &Type, heap: &Heap) -> Term {
        let own = self.range(heap);
        let due = Range::of_type(ty);
        match own.within(due) == own {
            false if !own.is_apart(due) => Term::open(self.need()),
            is_inside => Term::bool(is_inside),
        }
    }

    pub fn negated(&self) -> Term {
        self.truth().map_or_else(|| Term::open(self.need()), |truth| Term::bool(!truth))
    }

    /// A disjunction if `decisive` is true, or else a conjunction, in Kleene's logic of three values.
    pub fn connected(decisive: bool, operands: impl IntoIterator<Item = Term>) -> Term {
        let mut result = Term::bool(!decisive);
        for operand in operands {
            match operand.truth() {
                Some(truth) if truth == decisive => return operand,
                Some(_) => {}
                None => result = Term::open(Need::of([&result, &operand])),
            }
        }
        result
    }

    pub fn equals(&self, other: &Term, heap: &Heap) -> Term {
        let undecided = || Term::open(Need::of([self, other]));
        let pairwise = |left: &[Term], right: &[Term]| {
            let pairs = left.iter().zip(right);
            Term::connected(false, pairs.map(|(left, right)| deeper(|| left.equals(right, heap))))
        };
        match (self, other) {
            (Term::Known(left), Term::Known(right)) => {
                match heap.is_opaque(*left) || heap.is_opaque(*right) {
                    true if left != right => Term::UNKNOWN,
                    _ => Term::bool(left == right),
                }
            }
            _ if self.range(heap).is_apart(other.range(heap)) => Term::bool(false),
            // The parts of the other side can wait until this one has a form.
            (Term::Open(need, _), Term::Node(..) | Term::Prefix(..))
            | (Term::Node(..) | Term::Prefix(..), Term::Open(need, _)) => Term::open(*need),
            (Term::Prefix(..), _) | (_, Term::Prefix(..)) => {
                let [left, right] = [self, other].map(|list| list.elements(heap));
                let is_shorter =
                    |own: &Elements, its: &Elements| own.rest.is_none() && own.first.len() < its.first.len();
                if is_shorter(&left, &right) || is_shorter(&right, &left) {
                    return Term::bool(false);
                }
                let rest = left.rest.into_iter().chain(right.rest).min().unwrap_or(Need::NONE);
                Term::connected(false, [pairwise(&left.first, &right.first), Term::open(rest)])
            }
            _ => match (self.opened(heap), other.opened(heap)) {
                (Some((own @ (Tag::Constructor(_) | Tag::Sequence), left)), Some((its, right))) => {
                    if own == its && left.len() == right.len() {
                        pairwise(&left, &right)
                    } else {
                        Term::bool(false)
                    }
                }
                _ => undecided(),
            },
        }
    }
}
