//! Mobile channels and binary handshakes, by rendezvous, for models whose names are known before they run.
//!
//! Names become the constants of a type. Parallel operands become a binary tree; each node has a gate for each
//! direction, and an action is a choice among the gates of the nodes above it and the environment's. So one
//! transition stays one (after Mateescu and Salaun, "Translating pi-calculus into LOTOS NT", 2010).

use std::collections::HashMap;

use pahub_ir::{
    Action, Constructor, DataType, Expr, ExprKind, GateId, GateRole, Literal, Model, Op, Pos, Process,
    ProcessDef, ProcessId, Relabel, Rendezvous, Stage, Sync, Type, VarId,
};
use pahub_source::deeper;

/// The gates on which a component sends and receives, from the innermost node outwards.
type Links = [[GateId; 2]];

pub fn as_rendezvous(source: &Model) -> Option<Model> {
    let has_channels = source.gates.iter().any(|gate| matches!(gate.role, GateRole::Channel { .. }));
    let mut has_constant_names = pahub_flatten::keep_names_fixed(source);
    source.walk(|term| match term {
        Process::Fresh(_, family, _) => {
            has_constant_names &= !source[*family].several && source.outside != Some(*family)
        }
        Process::Act(act) => has_constant_names &= act.actions.iter().all(|action| !action.offers.is_empty()),
        _ => {}
    });
    if !has_channels || !has_constant_names {
        return None;
    }
    let depth = depth(source)?;
    let mut model = source.clone();
    let constant = |name: &String| Constructor { name: name.clone(), fields: Vec::new() };
    let private = source.families.iter().map(|family| &family.name);
    let constructors =
        source.public_names.iter().map(|public| &public.name).chain(private).map(constant).collect();
    let ty = Type::Data(model.add_data_type(DataType {
        name: "Chan".into(),
        constructors,
        spelled_as_list: false,
    }));
    model.variables.iter_mut().filter(|each| each.ty == Type::Name).for_each(|each| each.ty = ty.clone());
    let public = model.new_gate("PUBLIC");
    let mut rewriter = Rewriter { source, model, ty, depth, public, helpers: HashMap::new() };
    for id in (0..source.processes.len() as u32).map(ProcessId) {
        let links = rewriter.new_links();
        let mut body = source[id].body.clone();
        rewriter.rewrite(&mut body, &links);
        (rewriter.model[id].gates, rewriter.model[id].body) = (links.concat(), body);
    }
    let unused = rewriter.model.new_gate("Unused");
    let mut init = source.init.clone();
    rewriter.rewrite(&mut init, &vec![[unused; 2]; depth]);
    rewriter.model.init = hidden_rendezvous(&[unused], vec![init, Process::Stop]);
    Some(rewriter.model)
}

/// The greatest number of nodes above a component, if it is bounded.
fn depth(model: &Model) -> Option<usize> {
    const MOST: usize = 32;
    fn within(term: &Process, known: &[usize]) -> usize {
        let mut deepest = if let Process::Call(callee, ..) = term { known[callee.index()] } else { 0 };
        term.for_each_subterm(&mut |part| deepest = deepest.max(within(part, known)));
        deepest
            + if let Process::Par(_, operands) = term {
                operands.len().next_power_of_two().ilog2() as usize
            } else {
                0
            }
    }
    let mut known = vec![0; model.processes.len()];
    let mut grows = true;
    while std::mem::take(&mut grows) {
        for (index, process) in model.processes.iter().enumerate().rev() {
            let depth = Some(within(&process.body, &known)).filter(|&depth| depth <= MOST)?;
            grows |= std::mem::replace(&mut known[index], depth) != depth;
        }
    }
    Some(within(&model.init, &known))
}

fn hidden_rendezvous(gates: &[GateId], operands: Vec<Process>) -> Process {
    let rules = gates.iter().map(|&gate| Rendezvous { gate, operands: vec![0, 1] }).collect();
    Process::Relabel(Relabel::Hide(gates.to_vec()), Box::new(Process::Par(Sync::Rendezvous(rules), operands)))
}

struct Rewriter<'a> {
    source: &'a Model,
    model: Model,
    ty: Type,
    depth: usize,
    public: GateId,
    /// The process that does an output or an input of these types.
    helpers: HashMap<(bool, Vec<Type>), ProcessId>,
}

impl Rewriter<'_> {
    fn new_links(&mut self) -> Vec<[GateId; 2]> {
        (1..=self.depth)
            .map(|level| ["S", "R"].map(|role| self.model.new_gate(format!("{role}{level}"))))
            .collect()
    }

    fn constant(&self, index: usize) -> Expr {
        Expr::construct(index as u32, Vec::new(), self.ty.clone())
    }

    fn rewrite_value(&self, value: &mut Expr) {
        if let ExprKind::Literal(Literal::Name(name)) = value.kind {
            *value = self.constant(name.index());
        } else if value.ty == Type::Name {
            value.ty = self.ty.clone();
        }
        value.for_each_operand_mut(&mut |operand| self.rewrite_value(operand));
    }

    fn rewrite(&mut self, term: &mut Process, links: &Links) {
        term.for_each_expr_mut(&mut |value| self.rewrite_value(value));
        if let Process::Par(_, operands) = term {
            *term = self.tree(std::mem::take(operands), links);
            return;
        }
        term.for_each_subterm_mut(&mut |part| self.rewrite(part, links));
        *term = match std::mem::replace(term, Process::Stop) {
            Process::Call(callee, _, arguments) => Process::Call(callee, links.concat(), arguments),
            Process::Fresh(variable, family, body) => Process::Let(
                vec![(variable, self.constant(self.source.public_names.len() + family.index()))],
                body,
            ),
            Process::Act(act) if let Some(Action { gate, mut offers }) = act.actions.first().cloned() => {
                let output = self.source[gate].role == GateRole::Channel { output: true };
                let helper = self.helper(output, offers.iter().map(|offer| offer.ty.clone()).collect());
                offers.truncate(if output { offers.len() } else { 1 });
                Process::Call(helper, links.concat(), offers)
            }
            // The input that follows has become a call, which gives the values.
            Process::Choose(results, condition, body, _) => {
                let mut stages = match *body {
                    Process::Seq(stages) => stages,
                    input => {
                        [input, Process::skip()].map(|process| Stage { process, results: Vec::new() }).into()
                    }
                };
                if let Process::Call(helper, ..) = &mut stages[0].process
                    && !condition.is_true()
                {
                    *helper = self.restricted(&results, condition);
                }
                stages[0].results = results;
                Process::Seq(stages)
            }
            other => other,
        };
    }

    fn tree(&mut self, mut operands: Vec<Process>, links: &Links) -> Process {
        if operands.len() <= 1 {
            let mut only = operands.pop().unwrap_or(Process::Stop);
            self.rewrite(&mut only, links);
            return only;
        }
        let (right, [there, back]) =
            (operands.split_off(operands.len() / 2), ["A", "B"].map(|name| self.model.new_gate(name)));
        let side = |(part, link)| deeper(|| self.tree(part, &[&[link], &links[..links.len() - 1]].concat()));
        hidden_rendezvous(
            &[there, back],
            [(operands, [there, back]), (right, [back, there])].map(side).into(),
        )
    }

    fn helper(&mut self, output: bool, types: Vec<Type>) -> ProcessId {
        if !self.helpers.contains_key(&(output, types.clone())) {
            let variables: Vec<VarId> = types
                .iter()
                .enumerate()
                .map(|(at, ty)| self.model.new_variable(if at == 0 { "c" } else { "v" }, ty.clone()))
                .collect();
            let id = self.define_helper(output, &variables, Expr::bool(true));
            self.helpers.insert((output, types.clone()), id);
        }
        self.helpers[&(output, types)]
    }

    /// An input whose values must satisfy a condition on them alone.
    fn restricted(&mut self, received: &[VarId], condition: Expr) -> ProcessId {
        let channel = self.model.new_variable("c", self.ty.clone());
        self.define_helper(false, &[&[channel], received].concat(), condition)
    }

    fn define_helper(&mut self, output: bool, variables: &[VarId], condition: Expr) -> ProcessId {
        let (links, offers): (_, Vec<Expr>) =
            (self.new_links(), variables.iter().map(|&each| self.model.read(each)).collect());
        let (parameters, received) = variables.split_at(if output { variables.len() } else { 1 });
        let results = offers[parameters.len()..].to_vec();
        let branch = |gate, offers| {
            let stages =
                [Process::act(vec![Action { gate, offers }], Pos::default()), Process::Exit(results.clone())];
            let body = Process::Seq(stages.map(|process| Stage { process, results: Vec::new() }).into());
            Process::Choose(received.to_vec(), condition.clone(), Box::new(body), Pos::default())
        };
        let mut branches: Vec<Process> =
            links.iter().map(|link| branch(link[usize::from(!output)], offers.clone())).collect();
        if let Some(last) = self.source.public_names.len().checked_sub(1) {
            let visible = branch(self.public, offers.iter().cloned().chain([Expr::bool(output)]).collect());
            branches.push(Process::guarded(
                Expr::test(Op::Le, [offers[0].clone(), self.constant(last)]),
                visible,
            ));
        }
        let name = if output { "Send" } else { "Receive" }.into();
        let results = results.into_iter().map(|each| each.ty).collect();
        self.model.add_process(ProcessDef {
            name,
            gates: links.concat(),
            parameters: parameters.to_vec(),
            results,
            body: Process::Choice(branches),
        })
    }
}
