//! Sequential processes side by side, which share variables and meet in handshakes.

use pahub_ir::{Action, GateId, Model, Pos, Process, Relabel, Sync};
use pahub_source::deeper;

use crate::moves::{Joint, relabel};
use crate::sequence::{Continuation, Gates, Sequencer};
use crate::term::{Jump, Node, Term};
use crate::{Output, Refusal, walk};

pub struct System<'a> {
    pub nodes: Vec<Node>,
    pub starts: Vec<Jump>,
    /// Innermost first.
    relabellings: Vec<&'a Relabel>,
    pub pairs: &'a [(GateId, GateId)],
    pub error: GateId,
}

/// Whether a model has priorities, atomic runs or dynamic processes, or is a network of the kind that has them.
pub fn is_system(model: &Model) -> bool {
    let mut needs = false;
    let mut networks = 0;
    walk(model, |term| match term {
        Process::Act(act) => needs |= act.atomic || act.priority.is_some(),
        Process::Prefer(..) | Process::Spawn(..) => needs = true,
        Process::Par(..) | Process::Disrupt(..) => networks += 1,
        _ => {}
    });
    needs
        || !model.shared.is_empty()
            && networks == 1
            && matches!(top(&model.init).1, Process::Par(Sync::Handshake(_), _))
}

/// The relabellings at the top, innermost first, and what they apply to.
fn top(mut term: &Process) -> (Vec<&Relabel>, &Process) {
    let mut relabellings = Vec::new();
    while let Process::Relabel(relabel, body) = term {
        relabellings.insert(0, relabel);
        term = body;
    }
    (relabellings, term)
}

pub fn unsupported(what: &str, pos: Pos) -> Refusal {
    Refusal::new(format!("{what} beside priorities, atomic runs or dynamic processes"), pos)
}

impl System<'_> {
    /// What the relabellings make of a step that a process takes alone.
    pub fn relabelled(&self, actions: Vec<Action>) -> Result<Vec<Joint>, Refusal> {
        let step = Joint { actions, ..Joint::default() };
        self.relabellings.iter().try_fold(vec![step], |steps, how| relabel(how, self.error, steps, &|_| true))
    }

    /// Also gives the model to write into, which has the source's tables.
    pub fn of(source: &Model) -> Result<(System<'_>, Model), Refusal> {
        if !source.families.is_empty() || !source.public_names.is_empty() {
            return Err(unsupported("names", Pos::default()));
        }
        let mut output = Output::new(source);
        let mut sequencer = Sequencer::new(source, true);
        let (relabellings, body) = top(&source.init);
        let (pairs, operands): (&[(GateId, GateId)], _) = match body {
            Process::Par(Sync::Handshake(pairs), operands) => (pairs, &operands[..]),
            Process::Par(Sync::Rendezvous(rules), operands) if rules.is_empty() => (&[], &operands[..]),
            _ => (&[], std::slice::from_ref(body)),
        };
        let mut starts = Vec::new();
        for operand in operands {
            let term = sequencer.convert(&mut output, operand, &Gates::default(), &Continuation::EXIT)?;
            starts.push(sequencer.jump_to(&output, term));
        }
        Ok((
            System { nodes: sequencer.nodes, starts, relabellings, pairs, error: output.error },
            output.model,
        ))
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
