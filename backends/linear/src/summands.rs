//! Summands, and the cells of the shared variables that they read and write.

use std::ops::Range;

use pahub_ir::{Expr, ExprKind, Model, Op, SharedId, Type};
use pahub_source::deeper;

use crate::form::{Form, Node, NodeId};

/// A set of cells, as sorted ranges that do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CellSet(Vec<Range<u32>>);

impl CellSet {
    pub fn ranges(&self) -> &[Range<u32>] {
        &self.0
    }
}

impl FromIterator<Range<u32>> for CellSet {
    fn from_iter<Ranges: IntoIterator<Item = Range<u32>>>(ranges: Ranges) -> CellSet {
        let mut ranges: Vec<Range<u32>> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            if touches {
                earlier.end = earlier.end.max(later.end);
            }
            touches
        });
        CellSet(ranges)
    }
}

/// The cells that some nodes mention. An index that is no literal stands for each element of its array.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub reads: CellSet,
    pub writes: CellSet,
}

/// One alternative of a location. It ends at its actions, of which it has several only if it branches on the way.
/// Where it exits from a call, what follows depends on the caller, and belongs to that one's summands.
pub struct Summand {
    /// In reverse postorder, so the first is where it begins.
    pub nodes: Vec<NodeId>,
    pub access: Access,
}

/// An index on the way into a shared variable, if it is a literal.
type PathIndex = Option<u32>;

impl Form {
    /// The nodes at which the summands of a location begin.
    pub fn alternatives(&self, location: NodeId) -> Vec<NodeId> {
        match &self[location] {
            Node::Choice(alternatives) => alternatives.clone(),
            Node::Stop => Vec::new(),
            _ => vec![location],
        }
    }

    /// The nodes that can follow a node within the same step.
    pub fn silent_followers(&self, node: NodeId) -> Vec<NodeId> {
        match &self[node] {
            Node::Act { .. } => Vec::new(),
            _ => self.followers_and_forks(node),
        }
    }

    pub fn summand(&self, model: &Model, start: NodeId) -> Summand {
        let nodes = self.reachable([start], Form::silent_followers);
        Summand { access: self.access(model, &nodes), nodes }
    }

    pub fn access(&self, model: &Model, nodes: &[NodeId]) -> Access {
        let mut writes = Vec::new();
        for &node in nodes {
            if let Node::Assign { shared, path, .. } = &self[node] {
                let path: Vec<PathIndex> = path.iter().map(Expr::constant_index).collect();
                select(self.cells.cells_of(*shared).start, &model[*shared].ty, &path, &mut writes);
            }
        }
        let evaluated = nodes.iter().flat_map(|&node| self[node].expressions());
        Access { reads: self.cells_read(model, evaluated), writes: writes.into_iter().collect() }
    }

    pub fn cells_read<'e>(&self, model: &Model, expressions: impl IntoIterator<Item = &'e Expr>) -> CellSet {
        let mut ranges = Vec::new();
        for expr in expressions {
            for_each_read(expr, &mut Vec::new(), &mut |shared, path| {
                select(self.cells.cells_of(shared).start, &model[shared].ty, path, &mut ranges);
            });
        }
        ranges.into_iter().collect()
    }
}

/// Visits each part of a shared variable that an expression reads. `path` is what is selected from the expression.
fn for_each_read(expr: &Expr, path: &mut Vec<PathIndex>, visit: &mut impl FnMut(SharedId, &[PathIndex])) {
    deeper(|| match &expr.kind {
        ExprKind::Shared(shared) => visit(*shared, path),
        ExprKind::Op(Op::Component(index), operands) => {
            path.insert(0, Some(*index));
            for_each_read(&operands[0], path, visit);
        }
        ExprKind::Op(Op::Index, operands) if matches!(operands[0].ty, Type::Array(_)) => {
            path.insert(0, operands[1].constant_index());
            for_each_read(&operands[0], path, visit);
            for_each_read(&operands[1], &mut Vec::new(), visit);
        }
        _ => expr.for_each_operand(&mut |operand| for_each_read(operand, &mut Vec::new(), visit)),
    })
}

/// Adds the cells at the end of a path into a value whose cells begin at `first`.
fn select(first: u32, ty: &Type, path: &[PathIndex], ranges: &mut Vec<Range<u32>>) {
    if path.iter().all(Option::is_none) {
        return ranges.push(first..first + ty.cell_count());
    }
    let indices = match (path[0], ty) {
        (Some(index), _) => index..=index,
        (None, Type::Array(array)) => 0..=array.length,
        (None, _) => unreachable!("the index into a tuple is a literal"),
    };
    for (offset, part) in indices.filter_map(|index| ty.part(index)) {
        select(first + offset, part, &path[1..], ranges);
    }
}
