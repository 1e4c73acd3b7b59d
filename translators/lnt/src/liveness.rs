//! What a piece of code needs on entry, what it assigns, and how it may be left.

use std::collections::{BTreeMap, BTreeSet};

use pahub_lnt::typed::{EventId, Expr, ExprKind, LoopId, Statement, StatementKind as Kind, VariableId};
use pahub_source::deeper;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Gate(EventId),
    Variable(VariableId),
}

pub type Live = BTreeSet<Item>;

/// Where a jump leads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Break(LoopId),
    Handler(EventId),
    Return,
}

pub fn each_exception(value: &Expr, visit: &mut dyn FnMut(EventId)) {
    if let ExprKind::Apply(operation, operands) = &value.kind {
        operation.events().iter().copied().for_each(&mut *visit);
        deeper(|| operands.iter().for_each(|operand| each_exception(operand, visit)));
    }
}

/// The jumps that a statement makes itself, or by a process that it calls.
pub fn own_targets(statement: &Statement) -> BTreeSet<Target> {
    let mut targets = immediate_targets(statement);
    if let Kind::CallProcess(call) = &statement.kind {
        targets.extend(call.events.iter().copied().map(Target::Handler));
    }
    targets
}

/// The jumps that a statement makes before any behaviour.
pub fn immediate_targets(statement: &Statement) -> BTreeSet<Target> {
    let mut targets: BTreeSet<Target> = match &statement.kind {
        Kind::Break(id) => [Target::Break(*id)].into(),
        Kind::Return(_) => [Target::Return].into(),
        Kind::Raise(event, _) => [Target::Handler(*event)].into(),
        Kind::CallFunction(call) => call.events.iter().copied().map(Target::Handler).collect(),
        _ => BTreeSet::new(),
    };
    statement.each_expression(&mut |value| {
        each_exception(value, &mut |event| _ = targets.insert(Target::Handler(event)))
    });
    targets
}

pub fn each_statement<'a>(piece: &'a [Statement], visit: &mut dyn FnMut(&'a Statement)) {
    piece.iter().for_each(|statement| statement.walk(visit));
}

pub fn written(piece: &[Statement]) -> BTreeSet<VariableId> {
    let mut written = BTreeSet::new();
    each_statement(piece, &mut |part| part.each_write(&mut |variable, _| _ = written.insert(variable)));
    written
}

/// Whether the code only computes, and can end.
pub fn is_computation(piece: &[Statement]) -> bool {
    let mut computes = true;
    let mut endless = BTreeSet::new();
    each_statement(piece, &mut |part| match part.kind {
        Kind::Loop(id, _) => _ = endless.insert(id),
        Kind::Break(id) => _ = endless.remove(&id),
        Kind::AssignAny(..) | Kind::CallProcess(_) | Kind::Action { .. } | Kind::Alt(_) => computes = false,
        Kind::Par(_) | Kind::Hide(..) | Kind::Disrupt(..) => computes = false,
        _ => {}
    });
    computes && endless.is_empty()
}

/// In how many places the translation goes on to what follows. Two stands for several.
pub fn fall_throughs(statement: &Statement) -> usize {
    deeper(|| match &statement.kind {
        Kind::Break(_) | Kind::Return(_) | Kind::Raise(..) => 0,
        Kind::Sequence(parts) => parts.last().map_or(1, |last| fall_throughs(last).max(1)),
        Kind::If(..) | Kind::Alt(_) => statement.children().into_iter().map(fall_throughs).sum(),
        Kind::Case(_, clauses) => {
            clauses.iter().map(|clause| clause.rows.len() * fall_throughs(&clause.body)).sum()
        }
        Kind::Loop(..) | Kind::Trap(..) => 2,
        _ => 1,
    })
}

/// A backward analysis. One pass is enough for a loop: going round adds nothing to what its start needs.
pub struct Liveness {
    pub targets: BTreeMap<Target, Live>,
}

fn read(value: &Expr, live: &mut Live) {
    value.each_variable(&mut |variable, _| _ = live.insert(Item::Variable(variable)));
}

impl Liveness {
    pub fn before(&mut self, piece: &[Statement], after: Live) -> Live {
        piece.iter().rfold(after, |live, statement| self.statement(statement, live))
    }

    pub fn statement(&mut self, statement: &Statement, after: Live) -> Live {
        let mut live = deeper(|| self.within(statement, after));
        for target in own_targets(statement) {
            live.extend(self.targets.get(&target).into_iter().flatten());
        }
        live
    }

    fn within(&mut self, statement: &Statement, mut live: Live) -> Live {
        match &statement.kind {
            Kind::Sequence(parts) => return self.before(parts, live),
            Kind::Loop(id, body) => {
                self.targets.insert(Target::Break(*id), live);
                return self.statement(body, Live::new());
            }
            Kind::Trap(handlers, body) => {
                for (event, handler) in handlers {
                    let needed = self.statement(handler, live.clone());
                    self.targets.insert(Target::Handler(*event), needed);
                }
                return self.statement(body, live);
            }
            Kind::Case(values, clauses) => {
                let after = std::mem::take(&mut live);
                for clause in clauses {
                    let body = self.statement(&clause.body, after.clone());
                    for (patterns, guard) in &clause.rows {
                        let mut needed = body.clone();
                        guard.iter().for_each(|guard| read(guard, &mut needed));
                        patterns.iter().for_each(|each| {
                            each.each_variable(&mut |bound, _| _ = needed.remove(&Item::Variable(bound)))
                        });
                        live.extend(needed);
                    }
                }
                values.iter().for_each(|value| read(value, &mut live));
                return live;
            }
            // No branch touches what another assigns, so they may be taken in turn.
            Kind::Par(branches) => {
                for (gates, branch) in branches {
                    let own = written(std::slice::from_ref(branch));
                    let (results, others) = live
                        .into_iter()
                        .partition(|item| matches!(item, Item::Variable(each) if own.contains(each)));
                    live = others;
                    live.extend(
                        self.statement(branch, results)
                            .into_iter()
                            .chain(gates.iter().copied().map(Item::Gate)),
                    );
                }
            }
            Kind::If(..) | Kind::Alt(_) | Kind::Disrupt(..) | Kind::Hide(..) => {
                live = statement
                    .children()
                    .into_iter()
                    .flat_map(|child| self.statement(child, live.clone()))
                    .collect();
            }
            Kind::Break(_) | Kind::Return(_) | Kind::Raise(..) => live.clear(),
            Kind::AssignAny(_, Some(condition)) | Kind::Action { condition: Some(condition), .. } => {
                read(condition, &mut live)
            }
            _ => {}
        }
        statement.each_write(&mut |variable, _| _ = live.remove(&Item::Variable(variable)));
        match &statement.kind {
            Kind::AssignAny(..) => {}
            Kind::Hide(gates, _) => gates.iter().for_each(|&gate| _ = live.remove(&Item::Gate(gate))),
            Kind::Action { gate, .. } => {
                live.extend(gate.map(Item::Gate));
                statement.sent().for_each(|value| read(value, &mut live));
            }
            _ => statement.each_expression(&mut |value| read(value, &mut live)),
        }
        if let Kind::CallProcess(call) = &statement.kind {
            let is_gate = |event: &EventId| !self.targets.contains_key(&Target::Handler(*event));
            live.extend(call.events.iter().copied().filter(is_gate).map(Item::Gate));
        }
        live
    }
}
