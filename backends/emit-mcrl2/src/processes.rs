//! The processes and actions of a flat model.

use pahub_flatten::rounds::{keeps_most, own_changes, short_call};
use pahub_ir::{Action, Expr, ExprKind, GateId, Model, Process, ProcessId, Relabel, Type, VarId};
use pahub_mcrl2::syntax::{
    self, ActionDeclaration, Data, Infix, Operator, ProcessDeclaration, ProcessKind, Relabelling,
    Specification, Variable,
};
use pahub_mcrl2::typed::Number;
use pahub_source::{Ident, deeper};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::Emitter;
use crate::build::{all, call, infix, name, number, truth};
use crate::expressions::MOST_PARTS;
use crate::sorts::number_sort;

/// A sum that names a value for the next state makes the condition of the action read all that the value reads.
/// mCRL2 then cannot remember the condition's solutions, so copying pays for larger values.
const MOST_PARTS_AFTER_ACTION: usize = 80;

/// A list of terms is copied to each use up to this size.
const MOST_PARTS_OF_TERMS: usize = 400;

const MOST_SUMMANDS: usize = 100;

/// Actions that `comm` or `rename` connect must be declared for the same sorts.
struct Actions {
    classes: UnionFind<u32>,
    /// The types of the offers in each class.
    offers: FxHashMap<u32, Vec<Vec<Type>>>,
    /// The gates that `comm` compares the offers of.
    merged: Vec<GateId>,
    /// The gates in use, those of actions first.
    gates: Vec<GateId>,
}

impl Actions {
    fn of(model: &Model) -> Actions {
        let mut classes = UnionFind::new(model.gates.len());
        let mut acted = Vec::<&Action>::new();
        let mut merged = vec![];
        let mut mentioned = vec![];
        model.walk(|term| match term {
            Process::Act(act) => acted.extend(&act.actions),
            Process::Relabel(Relabel::Hide(gates) | Relabel::Block(gates), _) => mentioned.extend(gates),
            Process::Relabel(Relabel::Allow(allowed), _) => mentioned.extend(allowed.iter().flatten()),
            Process::Relabel(Relabel::Rename(pairs), _) => pairs.iter().for_each(|&(from, to)| {
                classes.union(from.0, to.0);
                mentioned.extend([from, to]);
            }),
            Process::Relabel(Relabel::Merge(rules), _) => rules.iter().for_each(|(parts, result)| {
                parts.iter().for_each(|part| _ = classes.union(part.0, result.0));
                mentioned.extend(parts.iter().chain([result]));
                merged.push(*result);
            }),
            _ => {}
        });
        let mut offers: FxHashMap<u32, Vec<Vec<Type>>> = FxHashMap::default();
        for action in &acted {
            let known = offers.entry(classes.find(action.gate.0)).or_default();
            let types = action.offers.iter().map(|it| it.ty.clone()).collect();
            known.extend((!known.contains(&types)).then_some(types));
        }
        let mut gates: Vec<GateId> = acted.iter().map(|action| action.gate).chain(mentioned).collect();
        gates.sort();
        gates.dedup();
        Actions { classes, offers, merged, gates }
    }

    fn offers(&self, gate: GateId) -> &[Vec<Type>] {
        const NO_OFFERS: &[Vec<Type>] = &[Vec::new()];
        self.offers.get(&self.classes.find(gate.0)).map_or(NO_OFFERS, Vec::as_slice)
    }
}

struct Writer<'a, 'b> {
    data: &'a mut Emitter<'b>,
    actions: Actions,
    gates: FxHashMap<GateId, Ident>,
    processes: Vec<Ident>,
    /// The process that is being written, with the names of its parameters.
    current: Option<(ProcessId, FxHashMap<VarId, Ident>)>,
}

impl Emitter<'_> {
    pub fn specification(&mut self) -> Specification {
        let model = self.model;
        let actions = Actions::of(self.model);
        let gates: FxHashMap<GateId, Ident> = actions
            .gates
            .iter()
            .map(|&gate| (gate, Ident::generated(self.names.behaviours.fresh(&model[gate].name))))
            .collect();
        let processes = model
            .processes
            .iter()
            .map(|it| Ident::generated(self.names.behaviours.fresh(&it.name)))
            .collect();
        self.gates = gates.iter().map(|(&gate, name)| (gate, name.text.clone())).collect();
        let mut writer = Writer { data: self, actions, gates, processes, current: None };
        writer.declare_actions();
        let processes =
            (0..model.processes.len() as u32).map(|index| writer.definition(ProcessId(index))).collect();
        (writer.data.names.locals, writer.current) = Default::default();
        let initial = writer.process(&model.init);
        self.define_pending_functions();
        Specification {
            header: Vec::new(),
            declarations: std::mem::take(&mut self.declarations),
            globals: Vec::new(),
            processes,
            initial,
        }
    }
}

fn chain(operator: Operator, operands: Vec<syntax::Process>, neutral: ProcessKind) -> syntax::Process {
    let flat = operands.into_iter().flat_map(|operand| match operand.kind {
        ProcessKind::Chain(inner, operands) if inner == operator => operands,
        ProcessKind::Delta if operator == Operator::Choice => Vec::new(),
        _ => vec![operand],
    });
    let mut operands: Vec<_> = flat.collect();
    if operands.len() > 1 {
        ProcessKind::Chain(operator, operands).into()
    } else {
        operands.pop().unwrap_or(neutral.into())
    }
}

/// mCRL2's tools run out of stack on a long choice, unless it is bracketed into groups.
fn shallow(choice: syntax::Process) -> syntax::Process {
    match choice.kind {
        ProcessKind::Chain(operator, operands) if operands.len() > MOST_SUMMANDS => {
            let groups = operands
                .chunks(operands.len().isqrt())
                .map(|group| chain(operator, group.to_vec(), ProcessKind::Delta));
            ProcessKind::Chain(operator, groups.collect()).into()
        }
        _ => choice,
    }
}

/// A sum with a condition, without the parts that are not needed.
fn sum(mut variables: Vec<Variable>, mut condition: Data, mut body: syntax::Process) -> syntax::Process {
    if let ProcessKind::Sum(inner, rest) = body.kind {
        variables.extend(inner);
        body = *rest;
    }
    if let ProcessKind::Condition(inner, rest, None) = body.kind {
        (condition, body) = (all([condition, inner]), *rest);
    }
    if body.kind == ProcessKind::Delta {
        return body;
    }
    if condition != truth(true) {
        body = ProcessKind::Condition(condition, Box::new(body), None).into();
    }
    if variables.is_empty() { body } else { ProcessKind::Sum(variables, Box::new(body)).into() }
}

impl Writer<'_, '_> {
    fn declare_actions(&mut self) {
        for &gate in &self.actions.gates {
            let mut declared = Vec::new();
            let mut first_types = Vec::new();
            for types in self.actions.offers(gate) {
                let sorts: Vec<syntax::Sort> = types.iter().map(|ty| self.data.sort(ty)).collect();
                let name = &self.data.model[gate].name;
                match declared.iter().position(|known| *known == sorts) {
                    None => {
                        declared.push(sorts);
                        first_types.push(types.clone());
                    }
                    Some(_) if self.actions.merged.contains(&gate) => {
                        self.data.refuse(
                            &format!("a rendezvous on `{name}` with offers of two types that have one sort"),
                            Default::default(),
                        );
                    }
                    // Types that differ only in their bounds have the same labels in the source too.
                    Some(known) if types.iter().zip(&first_types[known]).all(|(new, old)| new.fits(old)) => {}
                    Some(_) => self.data.warn(format!(
                        "the offers of `{name}` have two types with one sort, so their labels can coincide"
                    )),
                }
            }
            let name = &self.gates[&gate];
            self.data
                .declarations
                .actions
                .extend(declared.into_iter().map(|sorts| ActionDeclaration { name: name.clone(), sorts }));
        }
        // Actions with the same sorts are declared together.
        let mut profiles = Vec::new();
        self.data
            .declarations
            .actions
            .iter()
            .for_each(|it| profiles.extend((!profiles.contains(&it.sorts)).then(|| it.sorts.clone())));
        self.data
            .declarations
            .actions
            .sort_by_cached_key(|it| profiles.iter().position(|sorts| *sorts == it.sorts));
    }

    fn definition(&mut self, id: ProcessId) -> ProcessDeclaration {
        let definition = &self.data.model[id];
        self.data.names.locals = Default::default();
        let parameters: Vec<Variable> =
            definition.parameters.iter().map(|&parameter| self.data.declare(parameter)).collect();
        self.current = Some((
            id,
            definition.parameters.iter().copied().zip(parameters.iter().map(|it| it.name.clone())).collect(),
        ));
        ProcessDeclaration {
            comment: self.data.comments.take_for_process(&definition.name),
            name: self.processes[id.index()].clone(),
            parameters,
            body: self.process(&definition.body),
        }
    }

    fn process(&mut self, term: &Process) -> syntax::Process {
        let model = self.data.model;
        deeper(|| match term {
            _ if let Some((own, names)) = &self.current
                && let Some(changes) = own_changes(model, *own, term)
                && keeps_most(model, *own, changes.len()) =>
            {
                let assignment = |(parameter, value): (VarId, &Expr)| {
                    (names[&parameter].clone(), self.data.expected(value, &model[parameter].ty))
                };
                ProcessKind::Assignment(
                    self.processes[own.index()].clone(),
                    changes.into_iter().map(assignment).collect(),
                )
                .into()
            }
            Process::Act(act) => {
                let actions = act.actions.iter().map(|it| self.action(it)).collect();
                let comment = self.data.comments.take_for_step(act.pos);
                syntax::Process { comment, ..chain(Operator::Synchronise, actions, ProcessKind::Tau) }
            }
            // Values are named before the action, so that the state after it holds them and not what they came from.
            Process::Seq(stages)
                if let [act, next] = stages.as_slice()
                    && short_call(model, &next.process).is_none()
                    && let Process::Let(bindings, next) = &next.process =>
            {
                self.with_bindings(bindings, MOST_PARTS_AFTER_ACTION, |this| {
                    chain(
                        Operator::Sequence,
                        vec![this.process(&act.process), this.process(next)],
                        ProcessKind::Delta,
                    )
                })
            }
            // What the first action takes from a partner joins the sums around it.
            Process::Seq(stages)
                if let Process::Choose(ids, test, act, pos) = &stages[0].process
                    && test.is_true()
                    && matches!(**act, Process::Act(_))
                    && ids.iter().all(|it| self.data.supplied.contains(it)) =>
            {
                let mut stages = stages.clone();
                stages[0].process = Process::clone(act);
                self.process(&Process::Choose(ids.clone(), test.clone(), Process::Seq(stages).into(), *pos))
            }
            Process::Seq(stages) => chain(
                Operator::Sequence,
                stages.iter().map(|it| self.apart(&it.process)).collect(),
                ProcessKind::Delta,
            ),
            Process::Choice(options) => shallow(chain(
                Operator::Choice,
                options.iter().map(|it| self.apart(it)).collect(),
                ProcessKind::Delta,
            )),
            Process::Par(_, operands) => chain(
                Operator::Parallel,
                operands.iter().map(|it| self.apart(it)).collect(),
                ProcessKind::Delta,
            ),
            Process::If(test, yes, no) => {
                match (self.data.expression(test), self.process(yes), self.process(no)) {
                    (test, yes, no) if no.kind == ProcessKind::Delta => sum(Vec::new(), test, yes),
                    (test, yes, no) => ProcessKind::Condition(test, Box::new(yes), Some(Box::new(no))).into(),
                }
            }
            Process::Let(bindings, body) => {
                self.with_bindings(bindings, MOST_PARTS, |this| this.process(body))
            }
            Process::Choose(ids, test, body, _) => {
                let (variables, bounds) = self.data.range_over(ids);
                sum(variables, all([bounds, self.data.expression(test)]), self.process(body))
            }
            Process::Call(callee, _, arguments) => {
                let arguments = arguments
                    .iter()
                    .zip(&model[*callee].parameters)
                    .map(|(it, &due)| self.data.expected(it, &model[due].ty));
                ProcessKind::Instance(self.processes[callee.index()].clone(), arguments.collect()).into()
            }
            Process::Relabel(relabel, body) => match (self.relabelling(relabel), self.process(body)) {
                (Some(operator), body) => ProcessKind::Relabel(operator, Box::new(body)).into(),
                (None, body) => body,
            },
            Process::Stop => ProcessKind::Delta.into(),
            _ => unreachable!("a flat model has no other terms"),
        })
    }

    /// An alternative whose variables do not take names from the next one.
    fn apart(&mut self, term: &Process) -> syntax::Process {
        let outer = self.data.names.locals.mark();
        let written = self.process(term);
        self.data.names.locals.forget_since(outer);
        written
    }

    /// mCRL2 has no `let` for processes: a sum over the one value that equals the definition does the same.
    /// It cannot sum over bags, and may search for ever for a list of terms, such as the processes of a pool.
    fn with_bindings(
        &mut self,
        bindings: &[(VarId, Expr)],
        most_parts: usize,
        body: impl FnOnce(&mut Self) -> syntax::Process,
    ) -> syntax::Process {
        let limit = |value: &Expr| match &value.ty {
            Type::Bag(_) => usize::MAX,
            Type::List(element) if matches!(**element, Type::Data(_)) => most_parts.max(MOST_PARTS_OF_TERMS),
            _ => most_parts,
        };
        let (variables, values): (Vec<Variable>, Vec<Data>) =
            bindings.iter().filter_map(|(id, value)| self.data.bind(*id, value, limit(value))).unzip();
        let equations = all(variables
            .iter()
            .zip(values)
            .map(|(it, value)| infix(name(&it.name.text), Infix::Equal, value)));
        sum(variables, equations, body(self))
    }

    /// Where an action is overloaded, each offer must have exactly its sort.
    fn action(&mut self, Action { gate, offers }: &Action) -> syntax::Process {
        let is_overloaded =
            self.actions.offers(*gate).iter().filter(|types| types.len() == offers.len()).count() > 1;
        let offer = |offer: &Expr| {
            if !is_overloaded {
                return self.data.expression(offer);
            }
            let data = self.data.exactly(offer, &offer.ty);
            let is_exact = matches!((&offer.kind, &data.kind), (ExprKind::Var(id), syntax::DataKind::Name(_)) if self.data.model[*id].ty == offer.ty);
            match number_sort(&offer.ty).filter(|_| !is_exact) {
                None | Some(Number::Pos) => data,
                Some(Number::Nat) => call("abs", [data]),
                Some(Number::Int) => infix(data, Infix::Minus, number(0)),
                Some(Number::Real) => infix(data, Infix::Divide, number(1)),
            }
        };
        ProcessKind::Instance(self.gates[gate].clone(), offers.iter().map(offer).collect()).into()
    }

    /// `None` for one that does nothing, which mCRL2 does not always let one write.
    fn relabelling(&self, relabel: &Relabel) -> Option<Relabelling> {
        let name = |gate: &GateId| self.gates[gate].clone();
        let names = |gates: &Vec<GateId>| gates.iter().map(name).collect::<Vec<_>>();
        Some(match relabel {
            Relabel::Hide(gates) if !gates.is_empty() => Relabelling::Hide(names(gates)),
            Relabel::Block(gates) if !gates.is_empty() => Relabelling::Block(names(gates)),
            Relabel::Allow(allowed) => Relabelling::Allow(allowed.iter().map(names).collect()),
            Relabel::Rename(pairs) if !pairs.is_empty() => {
                Relabelling::Rename(pairs.iter().map(|(a, b)| (name(a), name(b))).collect())
            }
            Relabel::Merge(rules) if !rules.is_empty() => {
                Relabelling::Communicate(rules.iter().map(|(a, b)| (names(a), name(b))).collect())
            }
            _ => return None,
        })
    }
}
