//! A model as a graph whose states are made when they are asked for.

use pahub_base::{Budget, Limit, Progress, Stop};
use pahub_engine::{Account, Fault, Marks, Network, Preserved, Step, Stepper, Steps};
use pahub_ir::label::{Datum, Label};
use pahub_lts::{Batch, Graph, Naming, Relabelling, Transition};

use crate::Wanted;
use crate::alphabet::{Alphabet, CUT};
use crate::expand::Task;
use crate::naming::Namings;
use crate::packing::Misfits;
use crate::round::Rounds;
use crate::visited::Visited;

pub struct ModelGraph<'n> {
    network: &'n Network,
    budget: &'n Budget,
    stepper: Stepper<'n>,
    narrator: Option<Stepper<'n>>,
    alphabet: Alphabet<'n>,
    namings: Option<Namings<'n>>,
    visited: Visited,
    /// For states that are asked for many at a time.
    rounds: Option<Rounds<'n>>,
    /// The state from which each was first reached.
    parents: Vec<u32>,
    /// The steps of the state last asked for.
    steps: Steps,
    state: Vec<u32>,
    words: Vec<u64>,
    targets: Vec<u64>,
    /// A bit for each state.
    expanded: Vec<u64>,
    expansions: u64,
    transitions: u64,
    fault: Option<Fault>,
    preserved: Option<Preserved>,
    /// The expansions so far that left out steps.
    reduced: u64,
    needs_all_labels: bool,
}

impl<'n> ModelGraph<'n> {
    /// The limits of the budget hold for its states.
    pub fn new(network: &'n Network, relabelling: &'n Relabelling, budget: &'n Budget) -> ModelGraph<'n> {
        ModelGraph {
            network,
            budget,
            stepper: Stepper::new(network),
            narrator: None,
            alphabet: Alphabet::new(network, relabelling),
            namings: network.tracks_names().then(|| Namings::new(network)),
            visited: Visited::new(network.initial()),
            rounds: None,
            parents: vec![0],
            steps: Steps::default(),
            state: Vec::new(),
            words: Vec::new(),
            targets: Vec::new(),
            expanded: Vec::new(),
            expansions: 0,
            transitions: 0,
            fault: None,
            preserved: None,
            reduced: 0,
            needs_all_labels: true,
        }
    }

    /// Lets it go on past an atomic run of which only some labels are made. Otherwise it stops there with
    /// [`Limit::Labels`]. Its paths are then real ones, but not all that there are.
    pub fn with_some_labels(self) -> Self {
        ModelGraph { needs_all_labels: false, ..self }
    }

    fn misses_labels(&self) -> bool {
        self.needs_all_labels && self.network.lacks_labels()
    }

    /// Leaves out interleavings, as long as so much is preserved. To be called before any state is expanded.
    pub fn reduce(&mut self, preserved: Preserved) {
        self.preserved = Some(preserved);
    }

    /// Lets the reduction take the labels that fail a test for internal ones.
    pub fn overlook(&mut self, sees: impl Fn(&Label) -> bool + Send + 'static) {
        self.alphabet.sight = (Some(Box::new(sees)), Vec::new());
    }

    pub fn has_reduced(&self) -> bool {
        self.reduced > 0
    }

    pub fn network(&self) -> &'n Network {
        self.network
    }

    pub fn progress(&self) -> Progress {
        Progress { states: self.visited.store.count().into(), transitions: self.transitions }
    }

    /// Those of the state whose successors were last asked for, in the order of its transitions.
    pub fn last_steps(&self) -> &[Step] {
        &self.steps.list
    }

    /// Those of the state whose successors were last asked for.
    pub fn last_marks(&self) -> Marks {
        self.steps.marks
    }

    /// The run-time error that last stopped it.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    fn stopped(&mut self, state: u32, fault: Fault) -> Stop {
        Stop::Fault { state, message: self.fault.insert(fault).message.clone() }
    }

    pub fn state(&self, number: u32) -> Vec<u32> {
        self.visited.store.state(number)
    }

    pub fn shared_values(&mut self, state: u32) -> Vec<(String, Datum)> {
        self.stepper.shared_values(&self.visited.store.state(state))
    }

    /// By position: the process that a component is in, and its variables.
    pub fn components(&mut self, state: u32) -> Vec<(String, Vec<(String, Datum)>)> {
        self.stepper.components(&self.visited.store.state(state))
    }

    /// By position: the process that a component is in, and the names that it holds.
    pub fn holders(&mut self, state: u32) -> Vec<(String, Vec<String>)> {
        self.stepper.holders(&self.visited.store.state(state))
    }

    /// Whether every state that it has met has been expanded, so that there are no others.
    pub fn is_complete(&self) -> bool {
        self.expanded.iter().map(|bits| bits.count_ones()).sum::<u32>() == self.visited.store.count()
    }

    fn load(&mut self, state: u32) {
        self.visited.store.read(state, &mut self.words);
        self.visited.store.packing.unpack(&self.words, &mut self.state);
    }

    /// The transitions by which a state was first reached.
    pub fn trace_to(&mut self, state: u32) -> Result<Vec<Transition>, Stop> {
        let parent = |&state: &u32| (state > 0).then(|| self.parents[state as usize]);
        let mut path: Vec<u32> = std::iter::successors(Some(state), parent).collect();
        path.reverse();
        let mut out = Vec::new();
        let step = |pair: &[u32]| {
            self.successors(pair[0], &mut out)?;
            let &(label, target) =
                out.iter().find(|(_, target)| *target == pair[1]).expect("a parent leads to its child");
            Ok((pair[0], label, target))
        };
        path.windows(2).map(step).collect()
    }

    /// The transitions along a path that a search found.
    pub fn replay(&mut self, path: &[Vec<u32>]) -> Result<Vec<Transition>, Stop> {
        let mut trace = Vec::new();
        let mut source = 0;
        let mut out = Vec::new();
        for next in &path[1..] {
            self.successors(source, &mut out)?;
            let words = self.visited.store.pack(next).unwrap_or_default();
            let taken = out
                .iter()
                .find(|&&(_, target)| !words.is_empty() && self.visited.store.holds(target, &words));
            let &(label, target) = taken.expect("there is one successor function");
            trace.push((source, label, target));
            source = target;
        }
        Ok(trace)
    }

    /// Who does what in a transition, and the label that the model itself gives it. If several steps make it,
    /// one that fails an assertion is preferred.
    pub fn account(&mut self, (source, label, target): Transition) -> Option<(Account, Label)> {
        let source = self.visited.store.state(source);
        let target = self.visited.store.state(target);
        let mut steps = Steps::default();
        let narrator = self.narrator.get_or_insert_with(|| Stepper::describing(self.network));
        let accounts = narrator.accounts(&source, &mut steps).ok()?;
        let told = steps.list.iter().zip(accounts);
        let matching = told.filter(|(step, _)| {
            let own = self.alphabet.translate(step.label) as usize;
            self.alphabet.labels.get(own) == self.alphabet.labels.get(label as usize)
                && steps.target(&source, step) == target
        });
        matching
            .min_by_key(|(step, _)| !step.fails)
            .map(|(step, account)| (account, self.network.label(step.label)))
    }

    /// The account of each transition of a state, in the order of `successors`.
    pub fn accounts(&mut self, state: u32) -> Vec<Account> {
        let narrator = self.narrator.get_or_insert_with(|| Stepper::describing(self.network));
        let mut steps = Steps::default();
        let accounts = narrator.accounts(&self.visited.store.state(state), &mut steps).unwrap_or_default();
        let told = steps.list.iter().zip(accounts);
        told.filter(|(step, _)| self.alphabet.translate(step.label) != CUT)
            .map(|(_, account)| account)
            .collect()
    }

    /// Packs the targets of the steps in hand, after widening the store if need be.
    fn pack_targets(&mut self, state: u32) -> Result<(), Stop> {
        loop {
            let mut misfits = Misfits::default();
            self.visited.make_room(self.steps.list.len(), false, self.budget)?;
            self.visited.store.read(state, &mut self.words);
            self.targets.clear();
            for step in &self.steps.list {
                let start = self.targets.len();
                self.targets.extend(self.words.iter().copied());
                let target = &mut self.targets[start..];
                let writes = self.steps.writes(step).iter();
                misfits.0.extend(
                    writes.filter(|&&(slot, code)| !self.visited.store.packing.set(target, slot, code)),
                );
                self.visited.prefetch(target);
            }
            if misfits.0.is_empty() {
                return Ok(());
            }
            self.visited.widen(&misfits);
        }
    }

    fn note_expansion(&mut self, state: u32) {
        self.expanded.resize(self.expanded.len().max(state as usize / 64 + 1), 0);
        self.expanded[state as usize / 64] |= 1 << (state % 64);
    }

    /// Leaves the successors of the states in the chunks, ready to be added. None if anything is in the way.
    fn expand_all(&mut self, rounds: &mut Rounds<'n>, states: &[u32]) -> Option<()> {
        let preserved = self.preserved;
        let budget = self.budget;
        let task = Task { listed: Some(states), wanted: Wanted::default(), preserved, budget };
        loop {
            rounds.expand(&mut self.visited, &mut self.alphabet, 0..states.len() as u32, task);
            if rounds.chunks().iter().any(|chunk| chunk.event.is_some()) || self.misses_labels() {
                return None;
            } else if let Some(misfits) = rounds.misfits() {
                self.visited.widen(&misfits);
                continue;
            }
            budget.admit(u64::from(self.visited.store.count()) + rounds.transitions() as u64).ok()?;
            if !self.visited.make_room(self.visited.largest_share(rounds.chunks()), false, budget).ok()? {
                return Some(());
            }
        }
    }

    fn add_all(&mut self, rounds: &Rounds, states: &[u32], batch: &mut Batch) {
        let first_new = self.visited.store.count();
        self.visited.add_targets(rounds.chunks(), true);
        for chunk in rounds.chunks() {
            batch.ends.extend(chunk.ends.iter().map(|end| batch.transitions.len() as u32 + end));
            batch.transitions.extend(chunk.labels.iter().map(|&label| (label, 0)));
            batch.keys.extend(&chunk.sights);
        }
        self.visited.for_each_answer(rounds.chunks(), first_new, |position, number| {
            batch.transitions[position].1 = number;
        });
        for (index, &state) in states.iter().enumerate() {
            self.note_expansion(state);
            for &(_, target) in batch.transitions_of(index).unwrap_or_default() {
                if target as usize == self.parents.len() {
                    self.parents.push(state);
                }
            }
        }
        self.transitions += batch.transitions.len() as u64;
        self.reduced += rounds.reduced();
    }
}

impl Graph for ModelGraph<'_> {
    fn initial(&self) -> u32 {
        0
    }

    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        self.load(state);
        self.stepper.expand(&self.state).map_err(|fault| self.stopped(state, *fault))?;
        if let Some(preserved) = self.preserved {
            let passes = |label| self.alphabet.can_be_ample(label, preserved);
            let reduced = self.stepper.reduce(&self.state, preserved, passes);
            self.reduced += u64::from(reduced.map_err(|fault| self.stopped(state, *fault))?);
        }
        if self.misses_labels() {
            return Err(Limit::Labels.into());
        }
        self.stepper.copy_steps(&mut self.steps);
        self.steps.list.retain(|step| self.alphabet.translate(step.label) != CUT);
        self.pack_targets(state)?;
        self.note_expansion(state);
        out.clear();
        let held = if self.namings.is_some() { self.stepper.shown_names() } else { Vec::new() };
        for (step, words) in self.steps.list.iter().zip(self.targets.chunks_exact(self.words.len())) {
            let target = self.visited.number(words);
            if target as usize == self.parents.len() {
                self.parents.push(state);
            }
            let label = match &mut self.namings {
                Some(namings) => namings.number(step.label, &held, &mut self.alphabet),
                None => self.alphabet.translate(step.label),
            };
            out.push((label, target));
        }
        (self.expansions, self.transitions) = (self.expansions + 1, self.transitions + out.len() as u64);
        match self.expansions % 256 {
            0 => self.budget.poll(self.visited.store.count().into(), self.transitions),
            _ => self.budget.admit(self.visited.store.count().into()),
        }
    }

    fn expand_batch(&mut self, states: &[u32], batch: &mut Batch) {
        // A batch does not tell which names are new.
        let has_names = |graph: &mut Self| graph.namings.as_mut().is_some_and(Namings::are_needed);
        if has_names(self) {
            return;
        }
        let threads = self.visited.owners();
        let network = self.network;
        let mut rounds = self.rounds.take().unwrap_or_else(|| Rounds::new(threads, || Stepper::new(network)));
        if self.expand_all(&mut rounds, states).is_some() && !has_names(self) {
            self.add_all(&rounds, states, batch);
        }
        self.rounds = Some(rounds);
    }

    /// Of one of the network's observed expressions.
    fn observe(&mut self, state: u32, index: usize) -> Result<Datum, Stop> {
        self.load(state);
        self.stepper.observe(&self.state, index).map_err(|fault| self.stopped(state, *fault))
    }

    fn label(&self, id: u32) -> &Label {
        &self.alphabet.labels[id as usize]
    }

    fn naming(&self, id: u32) -> Option<&Naming> {
        self.namings.as_ref()?.of(id)
    }

    fn label_count(&self) -> usize {
        self.alphabet.labels.len()
    }
}
