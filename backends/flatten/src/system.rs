//! Sequential processes side by side, which share variables and meet in handshakes.

use pahub_ir::{Action, GateId, Model, Pos, Sync};
use pahub_linear::{self as linear, Filter, Form, NodeId, Operator};
use pahub_source::deeper;

use crate::moves::Joint;
use crate::operators::steps_of;
use crate::sequence::{Continuation, Sequencer};
use crate::term::{Jump, Node, Term};
use crate::{Output, Refusal};

pub struct System<'a> {
    pub nodes: Vec<Node>,
    pub starts: Vec<Jump>,
    /// Innermost first.
    relabellings: Vec<Operator>,
    pub pairs: &'a [(GateId, GateId)],
    /// The gate of the action that stands for a run-time error.
    pub error: GateId,
}

/// The operators with which a linear form starts, as far as a system has them.
pub struct Top<'a> {
    /// Outermost first.
    pub relabellings: Vec<&'a Operator>,
    /// The handshakes of the parallel operator under those, if it has any.
    pub pairs: Option<&'a [(GateId, GateId)]>,
    components: Vec<NodeId>,
}

impl Top<'_> {
    pub fn of(form: &Form) -> Top<'_> {
        let mut top = Top { relabellings: Vec::new(), pairs: None, components: vec![form.entry()] };
        while let linear::Node::Start { operator, resume: None } = form[top.components[0]] {
            let components = form.operands[operator].clone();
            match &form.algebra[operator] {
                relabelling @ Operator::Relabel(_) => top.relabellings.push(relabelling),
                Operator::Par(Sync::Handshake(pairs)) => {
                    return Top { pairs: Some(pairs), components, ..top };
                }
                Operator::Par(Sync::Rendezvous(rules)) if rules.is_empty() => {
                    return Top { components, ..top };
                }
                _ => break,
            }
            top.components = components;
        }
        top
    }
}

pub fn unsupported(what: &str, pos: Pos) -> Refusal {
    Refusal::new(format!("{what} beside priorities, atomic runs or dynamic processes"), pos)
}

impl<'a> System<'a> {
    /// What the relabellings make of a step that a process takes alone.
    pub fn relabelled(&self, actions: Vec<Action>) -> Result<Vec<Joint>, Refusal> {
        let step = Joint { actions, ..Joint::default() };
        self.relabellings
            .iter()
            .try_fold(vec![step], |steps, operator| steps_of(operator, &[steps], &Filter::everything(), None))
    }

    /// Also gives the model to write into, which has the source's tables.
    pub fn of(mut output: Output<'a>) -> Result<(System<'a>, Model), Refusal> {
        if !output.source.families.is_empty() || !output.source.public_names.is_empty() {
            return Err(unsupported("names", Pos::default()));
        }
        let top = Top::of(output.form);
        let mut sequencer = Sequencer::new(true);
        let mut starts = Vec::new();
        for &component in &top.components {
            let term = sequencer.convert(&mut output, component, &Continuation::EXIT)?;
            starts.push(sequencer.jump_to(&output, term));
        }
        let system = System {
            nodes: sequencer.nodes,
            starts,
            relabellings: top
                .relabellings
                .iter()
                .rev()
                .map(|operator| output.passing_errors(operator))
                .collect(),
            pairs: top.pairs.unwrap_or_default(),
            error: output.error,
        };
        Ok((system, output.model))
    }

    pub fn is_end(&self, node: usize) -> bool {
        matches!(self.nodes[node].body, Term::Exit(_))
    }

    /// A name for a node as a place of its process, such as `user_at_12`.
    pub fn place_name(&self, node: usize) -> String {
        let name = &self.nodes[node].name;
        self.line(node).map_or(name.clone(), |line| format!("{name}_at_{line}"))
    }

    pub fn line(&self, node: usize) -> Option<u32> {
        first_line(&self.nodes[node].body)
    }
}

fn first_line(term: &Term) -> Option<u32> {
    match term {
        Term::Act(act, _) => Some(act.pos.line).filter(|&line| line > 0),
        _ => term.subterms().into_iter().find_map(|subterm| deeper(|| first_line(subterm))),
    }
}
