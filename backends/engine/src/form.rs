//! Control as a graph of nodes over slots. Silent nodes lead to summands, each of which makes one step.

use pahub_data::{Address, Clause, Code, Matcher, Operand, Unknown};
use pahub_ir::{FamilyId, GateId, Mark, Pos, ProcessId, Relabel, Sync, Type};

pub(crate) type NodeId = u32;

/// Terms are nodes of the heap with `Tag::Control`. A component or a frame of its stack has the number of its
/// node, the stack below it, and the live slots. An operator has `OPERATOR` plus its number, and its operands.
pub(crate) mod term {
    pub const OPERATOR: u32 = 1 << 31;
    /// A component that has exited, with its values.
    pub const DONE: u32 = OPERATOR - 1;
    /// An operator, and the stack that goes on when it exits.
    pub const THEN: u32 = OPERATOR - 2;
    /// A term, and those that it has spawned.
    pub const SPAWNING: u32 = OPERATOR - 3;

    pub fn is_component(tag: u32) -> bool {
        tag < SPAWNING || tag == DONE
    }
}

pub(crate) enum Node {
    Stop,
    Choice(Vec<NodeId>),
    Prefer(NodeId, NodeId),
    If(Box<Branch>),
    Match {
        matcher: Box<Matcher>,
        arms: Vec<NodeId>,
        pos: Pos,
    },
    Bind(Vec<(u32, Operand)>, NodeId),
    Choose(Vec<Unknown>, Vec<Clause>, NodeId),
    Fresh(u32, FamilyId, NodeId),
    Assign(Box<(Address, Code)>, NodeId),
    Act(Box<Summand>),
    /// Without a node to resume at, it is a tail call.
    Call {
        instance: u32,
        arguments: Vec<Operand>,
        resume: Option<NodeId>,
    },
    Return(Vec<Operand>),
    /// Where a frame goes on: the slots that take the results, and the next node.
    Resume(Vec<u32>, NodeId),
    Start {
        operator: u32,
        resume: Option<NodeId>,
    },
    /// The call that is the new operand, and the next node.
    Spawn(NodeId, NodeId),
    Mark(Mark),
    Fail(String, Pos),
}

pub(crate) struct Branch {
    pub test: Code,
    /// For true and for false: the condition as the solver wants it, and the next node.
    pub sides: [(Vec<Clause>, NodeId); 2],
    pub pos: Pos,
}

pub(crate) struct Summand {
    pub kind: u32,
    /// The offers of all its actions, and last its priority if it has one.
    pub operands: Vec<Operand>,
    /// The first of the slots that hold the operands' values.
    pub first_slot: u32,
    pub offers: usize,
    pub atomic: bool,
    pub remark: Vec<(Code, Type)>,
    pub next: NodeId,
    pub pos: Pos,
}

#[derive(Default)]
pub(crate) struct NodeInfo {
    pub instance: u32,
    /// The slots that the node itself reads, but for those that it merely passes on.
    pub reads: Vec<u32>,
    pub reads_shared: bool,
    /// The cells that it may read and write, as in `footprints`.
    pub cells_read: u128,
    pub cells_written: u128,
    /// The slots whose values matter from here on, in order.
    pub live: Vec<u32>,
    /// Whether a state is never left at this node: it is silent, deterministic and local.
    pub eager: bool,
}

/// A process with actual gates.
pub(crate) struct Instance {
    /// None for the initial term.
    pub process: Option<ProcessId>,
    pub entry: NodeId,
    pub nodes: std::ops::Range<NodeId>,
    pub parameters: u32,
    pub frame_size: u32,
    /// The variables by slot.
    pub variables: Vec<Option<pahub_ir::VarId>>,
}

pub(crate) struct Operator {
    pub kind: OperatorKind,
    pub operands: Vec<NodeId>,
}

pub(crate) enum OperatorKind {
    Par(Sync),
    Relabel(Relabel),
    Disrupt,
}

/// What synchronisation sees of a summand: its gates, each with the number of the types of its offers.
pub(crate) type Kind = Vec<(GateId, u32)>;

#[derive(Default)]
pub(crate) struct Form {
    pub nodes: Vec<Node>,
    pub info: Vec<NodeInfo>,
    pub instances: Vec<Instance>,
    pub operators: Vec<Operator>,
    pub kinds: Vec<Kind>,
    pub signatures: Vec<Vec<Type>>,
    /// By kind: whether such a move has no partner, and nothing can keep it from happening.
    pub unconditional: Vec<bool>,
    /// By family: whether its names are made after the first state, and so need renumbering.
    pub recurrent: Vec<bool>,
    /// By family: whether a label changes a name by showing it. Such a name must differ from the next that is made.
    pub revealed: Vec<bool>,
}

impl Form {
    pub const STOP: NodeId = 0;

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn info(&self, id: NodeId) -> &NodeInfo {
        &self.info[id as usize]
    }

    pub fn instance_of(&self, id: NodeId) -> &Instance {
        &self.instances[self.info(id).instance as usize]
    }

    pub fn summand(&self, id: NodeId) -> &Summand {
        match self.node(id) {
            Node::Act(summand) => summand,
            _ => unreachable!("a move comes from a summand"),
        }
    }

    /// The nodes of the same frame that can come next in the same component.
    pub fn successors(&self, id: NodeId) -> Vec<NodeId> {
        match self.node(id) {
            Node::Stop | Node::Return(_) | Node::Mark(_) | Node::Fail(..) => Vec::new(),
            Node::Choice(nodes) | Node::Match { arms: nodes, .. } => nodes.clone(),
            Node::Prefer(first, second) => vec![*first, *second],
            Node::If(branch) => vec![branch.sides[0].1, branch.sides[1].1],
            Node::Act(summand) => vec![summand.next],
            Node::Call { resume, .. } | Node::Start { resume, .. } => resume.iter().copied().collect(),
            Node::Bind(_, next)
            | Node::Choose(_, _, next)
            | Node::Fresh(_, _, next)
            | Node::Assign(_, next)
            | Node::Resume(_, next)
            | Node::Spawn(_, next) => vec![*next],
        }
    }

    /// The nodes at which a node starts other components.
    pub fn forks(&self, id: NodeId) -> &[NodeId] {
        match self.node(id) {
            Node::Start { operator, .. } => &self.operators[*operator as usize].operands,
            Node::Spawn(call, _) => std::slice::from_ref(call),
            _ => &[],
        }
    }

    /// The nodes that can come next, through calls and, if asked, into other components.
    pub fn followers(&self, id: NodeId, through_forks: bool) -> Vec<NodeId> {
        let mut followers = self.successors(id);
        followers.extend(self.forks(id).iter().filter(|_| through_forks));
        match self.node(id) {
            // The operand that disrupts takes the place of its operator.
            Node::Start { operator, .. }
                if matches!(self.operators[*operator as usize].kind, OperatorKind::Disrupt) =>
            {
                followers.push(self.forks(id)[1])
            }
            Node::Call { instance, .. } => followers.push(self.instances[*instance as usize].entry),
            _ => {}
        }
        followers
    }

    /// The nodes reachable from some, through calls and, if asked, into other components.
    pub fn reachable(&self, from: impl IntoIterator<Item = NodeId>, through_forks: bool) -> Vec<NodeId> {
        let mut pending: Vec<NodeId> = from.into_iter().collect();
        let mut seen = rustc_hash::FxHashSet::default();
        let mut reached = Vec::new();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            reached.push(id);
            pending.extend(self.followers(id, through_forks));
        }
        reached
    }
}
