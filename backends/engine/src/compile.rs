//! From the nodes of the linear form to instructions.

use pahub_data::{Compiler, Frame, Operand};
use pahub_ir::{Act, Expr, Model, Remark, RemarkKind};
use pahub_linear::{Form, KindId, Locations, Node, NodeId, PrimaryMap};

use crate::conditions::{self, Condition};
use crate::instructions::{Branch, CompiledAct, CompiledRemark, Instruction, NodeInfo, RemarkPart};
use crate::switch::Switch;

struct NodeCompiler<'a> {
    form: &'a Form,
    compiler: &'a mut Compiler,
    frame: Frame,
    /// The model, if the engine is to explain why a state is stuck.
    explained: Option<&'a Model>,
}

pub(crate) fn compile(
    form: &Form,
    locations: &Locations,
    compiler: &mut Compiler,
    explained: Option<&Model>,
) -> (PrimaryMap<NodeId, Instruction>, PrimaryMap<NodeId, NodeInfo>) {
    let mut instructions = PrimaryMap::from_iter([Instruction::Stop]);
    let mut info = PrimaryMap::from_iter([NodeInfo { is_location: true, ..NodeInfo::default() }]);
    for instance in form.instances.values() {
        let mut own = NodeCompiler { form, compiler, frame: Frame::of(&instance.parameters), explained };
        for node in instance.nodes() {
            instructions.push(own.instruction(&form[node]));
        }
        for node in instance.nodes() {
            let mut live_variables = locations.live(node).to_vec();
            live_variables.sort_unstable_by_key(|&variable| own.frame.slot(variable));
            info.push(NodeInfo {
                reads: form[node].reads().into_iter().map(|variable| own.frame.slot(variable)).collect(),
                reads_shared: form[node].reads_shared(),
                live: live_variables.iter().map(|&variable| own.frame.slot(variable)).collect(),
                live_variables,
                is_location: locations.is_location(node),
                frame_size: 0,
                conditions: own.conditions(&form[node]),
                indices: own.indices(&form[node]),
                switch: Switch::of(form, node, own.compiler, &mut own.frame).map(Box::new),
            });
        }
        instance.nodes().for_each(|node| info[node].frame_size = own.frame.size());
    }
    (instructions, info)
}

impl NodeCompiler<'_> {
    fn operands<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Operand> {
        exprs.into_iter().map(|expr| self.compiler.operand(&mut self.frame, expr)).collect()
    }

    fn conditions(&mut self, node: &Node) -> Vec<Condition> {
        match (node, self.explained) {
            (Node::If { condition, .. } | Node::Choose { condition, .. }, Some(model)) => {
                conditions::compile(condition, model, self.compiler, &mut self.frame)
            }
            _ => Vec::new(),
        }
    }

    fn indices(&mut self, node: &Node) -> Vec<Operand> {
        match (node, self.explained) {
            (Node::Assign { path, .. }, Some(_)) => self.operands(path),
            _ => Vec::new(),
        }
    }

    fn remarks(&mut self, remarks: &[Remark]) -> Vec<CompiledRemark> {
        let NodeCompiler { compiler, frame, explained, .. } = self;
        let mut part = |part: &Expr| RemarkPart {
            code: compiler.expr(frame, part),
            ty: part.ty.clone(),
            reads: frame.reads(part),
            reads_shared: part.reads_shared(),
        };
        let needed = remarks.iter().filter(|remark| explained.is_some() || remark.kind != RemarkKind::Awaits);
        let compile = |Remark { kind, parts, pos }: &Remark| CompiledRemark {
            kind: *kind,
            parts: parts.iter().map(&mut part).collect(),
            pos: *pos,
        };
        needed.map(compile).collect()
    }

    fn instruction(&mut self, node: &Node) -> Instruction {
        let NodeCompiler { form, compiler, frame, .. } = self;
        match node {
            Node::Stop => Instruction::Stop,
            Node::Choice(alternatives) => Instruction::Choice(alternatives.clone()),
            Node::Prefer(first, second) => Instruction::Prefer(*first, *second),
            Node::If { condition, then, otherwise } => {
                let sides = [(true, *then), (false, *otherwise)].map(|(wanted, next)| match next {
                    Form::STOP => (Vec::new(), next),
                    _ => (compiler.clauses(frame, condition, wanted, condition.pos), next),
                });
                Instruction::If(Box::new(Branch {
                    test: compiler.expr(frame, condition),
                    sides,
                    pos: condition.pos,
                }))
            }
            Node::Match { subjects, arms, pos } => Instruction::Match {
                matcher: Box::new(compiler.matcher(frame, subjects, arms)),
                arms: node.successors(),
                pos: *pos,
            },
            Node::Let { bindings, next } => {
                let bindings = bindings
                    .iter()
                    .map(|(variable, value)| (frame.slot(*variable), compiler.operand(frame, value)));
                Instruction::Let(bindings.collect(), *next)
            }
            Node::Choose { variables, condition, next, pos } => {
                let unknowns =
                    variables.iter().map(|&variable| compiler.unknown(frame, variable, *pos)).collect();
                Instruction::Choose(unknowns, compiler.clauses(frame, condition, true, *pos), *next)
            }
            Node::Fresh { variable, family, next } => {
                Instruction::Fresh(frame.slot(*variable), *family, *next)
            }
            Node::Assign { shared, path, value, next } => {
                let address = compiler.address(frame, *shared, path);
                Instruction::Assign(Box::new((address, compiler.expr(frame, value))), *next)
            }
            Node::Act { act, kind, next } => Instruction::Act(Box::new(self.act(act, *kind, *next))),
            Node::Call { instance, arguments, resume } => Instruction::Call {
                entry: form.instances[*instance].entry,
                arguments: self.operands(arguments),
                resume: *resume,
            },
            Node::Return(values) => Instruction::Return(self.operands(values)),
            Node::Resume { results, next } => {
                Instruction::Resume(results.iter().map(|&variable| frame.slot(variable)).collect(), *next)
            }
            Node::Start { operator, resume } => Instruction::Start { operator: *operator, resume: *resume },
            Node::Spawn { call, next } => Instruction::Spawn(*call, *next),
            Node::Mark(mark) => Instruction::Mark(*mark),
            Node::Fail(message, pos) => Instruction::Fail(message.clone(), *pos),
        }
    }

    fn act(&mut self, act: &Act, kind: KindId, next: NodeId) -> CompiledAct {
        let offers = act.actions.iter().flat_map(|action| &action.offers);
        let operands = self.operands(offers.clone().chain(&act.priority));
        CompiledAct {
            kind,
            first_register: self.frame.reserve(operands.len()),
            operands,
            offers: offers.count(),
            atomic: act.atomic,
            remarks: self.remarks(&act.remark),
            next,
            pos: act.pos,
        }
    }
}
