//! The typed tree. Channels and data are variables and expressions of LNT's typed tree.

use std::collections::HashMap;

use pahub_lnt::typed::{Expr, Program, VariableId};
use pahub_source::{Ident, Span};

pub type AgentId = usize;

#[derive(Debug)]
pub struct System {
    pub data: Program,
    pub agents: Vec<Agent>,
    pub root: AgentId,
    /// The variables that stand for a public name, with that name.
    pub public: HashMap<VariableId, String>,
}

#[derive(Debug)]
pub struct Agent {
    pub name: Ident,
    pub parameters: Vec<VariableId>,
    pub body: Behaviour,
}

pub type Behaviour = crate::ast::Tree<Prefix, AgentId, Expr>;

#[derive(Debug)]
pub enum Prefix {
    Internal(Span),
    Input(Expr, Vec<VariableId>),
    Output(Expr, Vec<Expr>),
    Guard(Expr),
    Restrict(VariableId),
    Variable(VariableId, Expr),
}

impl Prefix {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let (first, others) = match self {
            Prefix::Output(channel, values) => (Some(channel), &values[..]),
            Prefix::Input(value, _) | Prefix::Guard(value) | Prefix::Variable(_, value) => {
                (Some(value), &[][..])
            }
            Prefix::Internal(_) | Prefix::Restrict(_) => (None, &[][..]),
        };
        first.into_iter().chain(others)
    }
}
