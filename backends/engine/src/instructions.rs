//! The nodes of the linear form with their expressions compiled, and the values that stand for running terms.

use pahub_data::{Address, Clause, Code, Matcher, Operand, Unknown};
use pahub_ir::{FamilyId, Mark, Pos, RemarkKind, Type, VarId};
use pahub_linear::{KindId, NodeId, OperatorId};

use crate::conditions::Condition;

use crate::switch::Switch;

/// A term is a value with `Tag::Control`. For a component, or a frame of its stack, the tag is the number of its node,
/// and the parts are the stack below it and its live variables. The other tags are these.
pub(crate) mod term {
    /// This plus the number of an operator. The parts are its operands.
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

/// A compiled [`pahub_linear::Node`]. A *register* is the index of a variable in the frame of its process.
pub(crate) enum Instruction {
    Stop,
    Choice(Vec<NodeId>),
    Prefer(NodeId, NodeId),
    If(Box<Branch>),
    Match {
        matcher: Box<Matcher>,
        arms: Vec<NodeId>,
        pos: Pos,
    },
    /// Each register with its new value.
    Let(Vec<(u32, Operand)>, NodeId),
    Choose(Vec<Unknown>, Vec<Clause>, NodeId),
    Fresh(u32, FamilyId, NodeId),
    Assign(Box<(Address, Code)>, NodeId),
    Act(Box<CompiledAct>),
    Call {
        entry: NodeId,
        arguments: Vec<Operand>,
        resume: Option<NodeId>,
    },
    Return(Vec<Operand>),
    /// The registers that take the results, and the next node.
    Resume(Vec<u32>, NodeId),
    Start {
        operator: OperatorId,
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

pub(crate) struct CompiledAct {
    pub kind: KindId,
    /// The offers of all its actions, and last its priority if it has one.
    pub operands: Vec<Operand>,
    /// The first of the registers that hold the operands' values.
    pub first_register: u32,
    pub offers: usize,
    pub atomic: bool,
    pub remarks: Vec<CompiledRemark>,
    pub next: NodeId,
    pub pos: Pos,
}

pub(crate) struct CompiledRemark {
    pub kind: RemarkKind,
    pub parts: Vec<RemarkPart>,
    pub pos: Pos,
}

/// A remark with its values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Said {
    pub kind: RemarkKind,
    pub parts: Vec<String>,
    pub pos: Pos,
}

pub(crate) struct RemarkPart {
    pub code: Code,
    pub ty: Type,
    pub reads: Vec<u32>,
    pub reads_shared: bool,
}

impl CompiledAct {
    /// The channel of the buffer that it uses first, and whether it sends to it.
    pub fn buffer_use(&self) -> Option<(&RemarkPart, bool)> {
        let remark =
            self.remarks.iter().find(|it| matches!(it.kind, RemarkKind::Sends | RemarkKind::Receives))?;
        Some((remark.parts.first()?, remark.kind == RemarkKind::Sends))
    }
}

#[derive(Default)]
pub(crate) struct NodeInfo {
    /// The registers whose values the node itself needs.
    pub reads: Vec<u32>,
    pub reads_shared: bool,
    /// The registers whose values matter from here on, in order, and their variables.
    pub live: Vec<u32>,
    pub live_variables: Vec<VarId>,
    pub is_location: bool,
    /// The number of registers of its process.
    pub frame_size: u32,
    /// In an engine that explains: the parts of its guard, and the indices of the cell that it writes.
    pub conditions: Vec<Condition>,
    pub indices: Vec<Operand>,
    /// It is there if the node is a long choice by the value of one variable.
    pub switch: Option<Box<Switch>>,
}
