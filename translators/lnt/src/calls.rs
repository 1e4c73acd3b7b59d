//! Processes and their calls. A process is translated once for each way in which its exceptions are trapped.
//! If some are, it exits with a value that says how it ended, and the caller tests that value.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pahub_ir::{Arm, Constructor, DataId, Field, Pattern, Pos, Process, ProcessId, Type};
use pahub_lnt::typed::{EventId, Invocation, Routine, RoutineId};

use crate::control::{Next, Scope, Way, followed};
use crate::functional::outputs;
use crate::liveness::Target;
use crate::{Lowering, Traps, Waiting};

/// The constructor of an outcome that says that nothing was raised.
const ENDED: u32 = 0;

/// The constructor of an outcome that leads to each `trap`.
fn tags(traps: &Traps) -> BTreeMap<EventId, u32> {
    traps.values().copied().collect::<BTreeSet<_>>().into_iter().zip(ENDED + 1..).collect()
}

impl<'a> Lowering<'a> {
    pub(crate) fn call(&mut self, call: &Invocation, mut scope: Scope<'a>, next: &Rc<Next<'a>>) -> Process {
        let routine = &self.program.processes[call.routine];
        let mut gates = Vec::new();
        let mut traps = Traps::new();
        let mut handlers = BTreeMap::new();
        for (&formal, &actual) in routine.events.iter().zip(&call.events) {
            match scope.targets.get(&Target::Handler(actual)) {
                Some(handler) => {
                    traps.insert(formal, self.current.1[&actual]);
                    handlers.insert(self.current.1[&actual], handler.clone());
                }
                None => gates.push(self.gate(actual, &scope)),
            }
        }
        let inputs = call.inputs.iter().map(|input| self.expression(input, &scope.bindings)).collect();
        let first = Process::Call(self.process(call.routine, &traps), gates, inputs);
        let Some(data) = self.outcome_type(routine, &traps) else {
            let results = self.bind_all(&call.outputs, &mut scope);
            return followed(first, results, self.resume(next, scope));
        };
        // A tail call hands its outcome on untested, or recursion would pile the tests up.
        if matches!(&next.way, Way::Outcome(own, ENDED, results) if *own == data && *results == call.outputs)
        {
            return first;
        }
        let mut arms = Vec::new();
        for (trap, tag) in tags(&traps) {
            let body = self.resume(&handlers[&trap], scope.clone());
            arms.push(Arm::new(vec![Pattern::Construct(tag, Vec::new())], body));
        }
        let results = self.bind_all(&call.outputs, &mut scope).into_iter().map(Pattern::variable).collect();
        let patterns = vec![Pattern::Construct(ENDED, results)];
        arms.push(Arm::new(patterns, self.resume(next, scope)));
        let outcome = self.model.new_variable("outcome", Type::Data(data));
        first.then(vec![outcome], Process::Match(vec![self.model.read(outcome)], arms, Pos::default()))
    }

    /// The type that a process exits with, if one of its exceptions is trapped. Processes with like outputs
    /// and traps share it, so that one can end with a call of another.
    fn outcome_type(&mut self, routine: &Routine, traps: &Traps) -> Option<DataId> {
        if traps.is_empty() {
            return None;
        }
        let program = self.program;
        let results: Vec<_> = outputs(routine).into_iter().map(|each| &program.variables[each]).collect();
        let key = (results.iter().map(|each| each.ty).collect(), tags(traps).into_keys().collect());
        if let Some(&known) = self.outcomes.get(&key) {
            return Some(known);
        }
        let fields = results.iter().map(|each| Field { name: each.name.text.clone(), ty: self.ty(each.ty) });
        let mut constructors = vec![Constructor { name: "ENDED".into(), fields: fields.collect() }];
        constructors.extend(tags(traps).into_iter().map(|(trap, tag)| Constructor {
            name: format!("RAISED_{}_{tag}", program.events[trap].name.text),
            fields: Vec::new(),
        }));
        let name = format!("{}_outcome", routine.name.text);
        let data = self.model.new_data_type(name, constructors);
        self.outcomes.insert(key, data);
        Some(data)
    }

    fn process(&mut self, source: RoutineId, traps: &Traps) -> ProcessId {
        if let Some(&known) = self.processes.get(&(source, traps.clone())) {
            return known;
        }
        let routine = &self.program.processes[source];
        let results = match self.outcome_type(routine, traps) {
            Some(data) => vec![Type::Data(data)],
            None => self.types_of(&outputs(routine)),
        };
        let id = self.model.new_process(&routine.name.text, Vec::new(), Process::Stop);
        self.model[id].results = results;
        self.processes.insert((source, traps.clone()), id);
        self.waiting.push(Waiting::Process(source, traps.clone(), id));
        id
    }

    pub(crate) fn define_process(&mut self, source: RoutineId, traps: Traps, id: ProcessId) {
        let routine = &self.program.processes[source];
        let Some(body) = &routine.body else { return self.refuse_external("process", &routine.name) };
        let mut scope = Scope { results: self.model[id].results.clone(), ..Scope::default() };
        let mut end = Next::exit(outputs(routine));
        if let Some(data) = self.outcome_type(routine, &traps) {
            let tags = tags(&traps);
            for (&formal, trap) in &traps {
                scope.targets.insert(Target::Handler(formal), Next::outcome(data, tags[trap], Vec::new()));
            }
            end = Next::outcome(data, ENDED, outputs(routine));
        }
        let gates: Vec<_> = routine.events.iter().copied().filter(|each| !traps.contains_key(each)).collect();
        self.current = (&routine.name.text, traps);
        self.model[id].gates = self.declare_gates(&gates, &mut scope);
        self.model[id].parameters = self.bind_inputs(routine, &mut scope);
        self.model[id].body = self.statement(body, scope, &end);
    }
}
