//! A model that is one choice of transitions over places, read back from the IR: what each transition needs, takes
//! and gives. Whatever else it does to a place is taken to conflict with every other use.

use std::collections::{BTreeSet, VecDeque};

use pahub_ir::{Expr, ExprKind, Literal, Model, Op, Process, ProcessId, Relabel, SharedId, Stage};
use pahub_source::deeper;

type Places = BTreeSet<usize>;

#[derive(Default)]
pub(crate) struct Arcs {
    /// More tokens there never disable one of its steps, nor change what that does.
    pub needs: Places,
    /// It reads these in some other way.
    pub inspects: Places,
    pub raises: Places,
    pub lowers: Places,
    /// The counters that it tests before all else, each with the least value that passes.
    pub thresholds: Vec<(usize, i64)>,
    /// Whether it may have several steps in one state.
    pub has_bindings: bool,
    /// Whether something other than a threshold, and whether a write, has been met on the way through its text.
    is_past_thresholds: bool,
    has_written: bool,
}

/// By process, for those that are transitions. None unless the model has this form, without priorities.
pub(crate) fn transitions(model: &Model) -> Option<Vec<Option<Arcs>>> {
    let mut start = Some(&model.init).filter(|_| model.is_net())?;
    while let Process::Relabel(Relabel::Hide(_), body) = start {
        start = body;
    }
    let Process::Call(net, ..) = start else { return None };
    let Process::Choice(alternatives) = &model[*net].body else { return None };
    model[*net].parameters.is_empty().then_some(())?;
    let mut transitions: Vec<Option<Arcs>> = model.processes.iter().map(|_| None).collect();
    for alternative in alternatives {
        let Process::Call(process, _, arguments) = alternative else { return None };
        arguments.iter().all(|argument| !argument.reads_shared()).then_some(())?;
        match &mut transitions[process.index()] {
            Some(arcs) => arcs.has_bindings = true,
            new => new.insert(Arcs::default()).follow(&model[*process].body, Some(*net))?,
        }
    }
    Some(transitions)
}

/// The place that an expression is, or is a part of.
fn place(expr: &Expr) -> Option<usize> {
    match &expr.kind {
        ExprKind::Shared(shared) => Some(shared.index()),
        ExprKind::Op(Op::Index, operands) if !operands[1].reads_shared() => place(&operands[0]),
        _ => None,
    }
}

fn literal(expr: &Expr) -> Option<i64> {
    let ExprKind::Literal(Literal::Int(value)) = &expr.kind else { return None };
    i32::try_from(value).ok().map(i64::from)
}

fn is_empty(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Collect(elements) if elements.is_empty()) || literal(expr) == Some(0)
}

pub(crate) fn places_in(expr: &Expr, places: &mut Places) {
    expr.walk(&mut |part| {
        if let ExprKind::Shared(shared) = part.kind {
            places.insert(shared.index());
        }
    });
}

/// How much a value adds to the part of a place at a path, if it only adds a constant or a bag.
fn increase(value: &Expr, shared: SharedId, path: &[Expr]) -> Option<i64> {
    match (&value.kind, path) {
        (ExprKind::Shared(read), []) if *read == shared => Some(0),
        (ExprKind::Op(Op::Index, operands), [index]) if operands[1] == *index && !index.reads_shared() => {
            (operands[0].kind == ExprKind::Shared(shared)).then_some(0)
        }
        (ExprKind::Op(op, operands), _) if operands.len() == 2 => {
            let change = match op {
                Op::Add => literal(&operands[1])?,
                Op::Sub => -literal(&operands[1])?,
                Op::Union if !operands[1].reads_shared() => 1,
                _ => return None,
            };
            Some(increase(&operands[0], shared, path)? + change)
        }
        _ => None,
    }
}

impl Arcs {
    /// A term must end with one action and a call of the net, if that is given, and must have no action otherwise.
    fn follow(&mut self, term: &Process, net: Option<ProcessId>) -> Option<()> {
        deeper(|| match term {
            Process::Stop | Process::Fail(..) => Some(()),
            Process::Exit(values) => (values.is_empty() && net.is_none()).then_some(()),
            Process::Assign(shared, path, value) if net.is_none() => {
                self.write(*shared, path, value);
                Some(())
            }
            Process::If(condition, then, otherwise) => {
                if **otherwise == Process::Stop {
                    self.require(condition)
                } else {
                    self.inspect(condition)
                }
                self.follow(then, net).and(self.follow(otherwise, net))
            }
            Process::Choose(_, condition, body, _) => {
                (self.has_bindings, self.is_past_thresholds) = (true, true);
                self.require(condition);
                self.follow(body, net)
            }
            Process::Let(bindings, body) => {
                bindings.iter().for_each(|(_, value)| self.inspect(value));
                self.follow(body, net)
            }
            Process::Seq(stages) => self.follow_stages(stages, net),
            _ => None,
        })
    }

    fn follow_stages(&mut self, stages: &[Stage], net: Option<ProcessId>) -> Option<()> {
        let mut silently =
            |stages: &[Stage]| stages.iter().try_for_each(|stage| self.follow(&stage.process, None));
        match stages {
            [
                before @ ..,
                Stage { process: Process::Act(act), .. },
                Stage { process: Process::Call(next, ..), .. },
            ] if Some(*next) == net && act.priority.is_none() && !act.atomic => {
                silently(before)?;
                act.actions.iter().flat_map(|action| &action.offers).for_each(|offer| self.inspect(offer));
                Some(())
            }
            [before @ .., last] => silently(before).and_then(|()| self.follow(&last.process, net)),
            [] => net.is_none().then_some(()),
        }
    }

    fn inspect(&mut self, expr: &Expr) {
        self.is_past_thresholds = true;
        places_in(expr, &mut self.inspects);
    }

    fn require(&mut self, condition: &Expr) {
        let ExprKind::Op(op, operands) = &condition.kind else { return self.inspect(condition) };
        let needed = match (op, &operands[..]) {
            (Op::And, _) => return operands.iter().for_each(|operand| self.require(operand)),
            _ if self.has_written => None,
            (Op::Ge, [counter, least]) if matches!(counter.ty, pahub_ir::Type::Int(_)) => {
                let threshold = place(counter).zip(literal(least));
                self.thresholds.extend(threshold.filter(|_| !self.is_past_thresholds));
                threshold.map(|(place, _)| place)
            }
            (Op::Ne, [tokens, none]) if matches!(none.ty, pahub_ir::Type::Bag(_)) && is_empty(none) => {
                place(tokens)
            }
            (Op::Member | Op::Subset, [wanted, tokens]) if !wanted.reads_shared() => place(tokens),
            _ => None,
        };
        self.is_past_thresholds |= *op != Op::Ge;
        match needed {
            Some(place) => _ = self.needs.insert(place),
            None => self.inspect(condition),
        }
    }

    fn write(&mut self, shared: SharedId, path: &[Expr], value: &Expr) {
        (self.has_written, self.is_past_thresholds) = (true, true);
        let increase = increase(value, shared, path);
        self.raises.extend(increase.is_none_or(|increase| increase > 0).then_some(shared.index()));
        self.lowers.extend(increase.is_none_or(|increase| increase < 0).then_some(shared.index()));
        if increase.is_none() {
            self.inspects.insert(shared.index());
            path.iter().chain([value]).for_each(|expr| self.inspect(expr));
        }
    }
}

/// An order of the places in which tokens mostly go forward: that in which they could first get one.
pub(crate) fn ranks(model: &Model, transitions: &[&Arcs]) -> Vec<u32> {
    let mut ranks = vec![u32::MAX; model.shared.len()];
    let mut takers = vec![Vec::new(); model.shared.len()];
    let mut lacking: Vec<usize> = transitions.iter().map(|arcs| arcs.needs.len()).collect();
    for (transition, arcs) in transitions.iter().enumerate() {
        arcs.needs.iter().for_each(|&place| takers[place].push(transition));
    }
    let is_marked = |place: &usize| match &model.shared[*place].initial.kind {
        ExprKind::Op(Op::Fill, operands) => !is_empty(&operands[0]),
        _ => !is_empty(&model.shared[*place].initial),
    };
    let mut queue: VecDeque<usize> = (0..ranks.len()).filter(is_marked).collect();
    let mut next = 0;
    let mut others = 0..ranks.len();
    while let Some(place) = queue.pop_front().or_else(|| others.next()) {
        if ranks[place] == u32::MAX {
            (ranks[place], next) = (next, next + 1);
            for &transition in &takers[place] {
                lacking[transition] -= 1;
                queue.extend(transitions[transition].raises.iter().filter(|_| lacking[transition] == 0));
            }
        }
    }
    ranks
}
