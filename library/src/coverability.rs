//! Unbounded nets, recognised by a marking that strictly covers an earlier one on its path (Karp and Miller, "Parallel
//! program schemata", 1969). The steps between the two can then be repeated for ever, unless one of them minds the tokens
//! that they add, as an inhibitor arc does. Without such arcs, a breadth-first search of an unbounded net meets such a pair.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::{Duration, Instant};

use pahub_base::{Budget, Stop};
use pahub_engine::Inspector;
use pahub_ir::label::{Datum, Label};
use pahub_ir::{Expr, ExprKind, Model, Op, SharedId};
use pahub_linear::{Form, Net, Node};
use pahub_lts::{Graph, Transition};
use pahub_search::{self as search, Figures, ModelGraph, Multiset, Report, Shape};

use crate::evidence::Evidence;
use crate::explanation::Focus;
use crate::narration::ModelSpace;
use crate::session::Session;
use crate::subject::Subject;

/// A look that nobody has asked for ends after so many states or so much time.
const GLANCE: (u64, Duration) = (2_000, Duration::from_millis(50));
const LOOK: (u64, Duration) = (100_000, Duration::from_millis(400));

/// A trace whose last steps can be repeated for ever, and add tokens each time.
pub struct Pump {
    trace: search::Evidence,
    /// The number of the steps before those.
    start: usize,
    gains: BTreeMap<SharedId, u64>,
}

pub enum Coverage {
    Unbounded(Pump, Figures),
    /// Every marking has been met.
    Bounded(Figures),
    /// A limit or a run-time error has ended the search.
    Stopped(Report),
}

/// The place that an expression is, or is a slice of.
fn place_of(expr: &Expr) -> Option<SharedId> {
    match &expr.kind {
        ExprKind::Shared(place) => Some(*place),
        ExprKind::Op(Op::Index, operands) if !operands[1].reads_shared() => place_of(&operands[0]),
        _ => None,
    }
}

/// Adds the parts of a guard that more tokens could make false.
fn add_tests<'e>(guard: &'e Expr, tests: &mut Vec<&'e Expr>) {
    let is_count = |expr: &Expr| match &expr.kind {
        ExprKind::Op(Op::Count, operands) => place_of(&operands[0]).is_some() && !operands[1].reads_shared(),
        _ => place_of(expr).is_some(),
    };
    match &guard.kind {
        ExprKind::Op(Op::And, operands) => operands.iter().for_each(|operand| add_tests(operand, tests)),
        ExprKind::Op(Op::Ge, operands) if is_count(&operands[0]) => tests.push(&operands[1]),
        ExprKind::Op(Op::Member | Op::Subset, operands) if place_of(&operands[1]).is_some() => {
            tests.push(&operands[0])
        }
        ExprKind::Op(Op::Ne, operands)
            if place_of(&operands[0]).is_some() && operands[1].kind == ExprKind::Collect(Vec::new()) => {}
        _ => tests.push(guard),
    }
}

/// By gate: the variables whose growth may disable one of its steps, or change what that does.
fn minded(model: &Model) -> Option<HashMap<&str, BTreeSet<SharedId>>> {
    let form = Form::of(model).ok()?;
    let net = Net::of(&form, model)?;
    let mut by_gate = HashMap::<&str, BTreeSet<SharedId>>::new();
    for instance in form.instances.values() {
        let mut gates = Vec::new();
        let mut tests = Vec::new();
        let mut minded = BTreeSet::new();
        for id in instance.nodes() {
            match &form[id] {
                Node::If { condition, otherwise: Form::STOP, .. } | Node::Choose { condition, .. } => {
                    add_tests(condition, &mut tests)
                }
                Node::Assign { shared, path, value, .. } => {
                    let mut old = value;
                    while let ExprKind::Op(Op::Add | Op::Sub | Op::Union | Op::Difference, operands) =
                        &old.kind
                    {
                        tests.push(&operands[1]);
                        old = &operands[0];
                    }
                    let slice =
                        if let ExprKind::Op(Op::Index, operands) = &old.kind { &operands[1..] } else { &[] };
                    if place_of(old) != Some(*shared) || slice != path {
                        minded.insert(*shared);
                        tests.extend(path.iter().chain([old]));
                    }
                }
                node => {
                    tests.extend(node.expressions());
                    if let (Node::Act { act, .. }, true) = (node, net.owners.contains_key(&id)) {
                        gates.extend(act.actions.iter().map(|action| model[action.gate].name.as_str()));
                    }
                }
            }
        }
        tests.into_iter().for_each(|test| test.walk(&mut |part| minded.extend(place_of(part))));
        // What is not in the process of a transition may bear on any. The empty name stands for that.
        for gate in if gates.is_empty() { vec![""] } else { gates } {
            by_gate.entry(gate).or_default().extend(&minded);
        }
    }
    Some(by_gate)
}

struct Search<'a> {
    space: &'a ModelSpace,
    graph: ModelGraph<'a>,
    inspector: Inspector<'a>,
    /// By cell: its variable, and the tokens for each code that has been met.
    cells: Vec<(SharedId, HashMap<u32, Rc<Multiset>>)>,
    minded: HashMap<&'a str, BTreeSet<SharedId>>,
}

/// By cell and colour: how many more tokens one marking has than another.
type Difference = BTreeMap<(usize, String), i128>;

impl Search<'_> {
    /// A value that is no number of tokens counts as one token of that colour.
    fn tokens(&mut self, codes: &[u32], cell: usize) -> Rc<Multiset> {
        let (owner, known) = &mut self.cells[cell];
        let tokens = known.entry(self.space.inner.cell_code(codes, cell)).or_insert_with(|| {
            let count = |number: pahub_ir::IBig| number.try_into().unwrap_or(u64::MAX);
            Rc::new(
                match (self.inspector.cell_value(codes, cell), self.space.inner.model()[*owner].is_place) {
                    (Datum::Bag(entries), true) => {
                        entries.into_iter().map(|(colour, own)| (format!("{colour:?}"), count(own))).collect()
                    }
                    (Datum::Int { value, .. }, true) => Multiset::from([(String::new(), count(value))]),
                    (other, _) => Multiset::from([(format!("{other:?}"), 1)]),
                },
            )
        });
        tokens.clone()
    }

    fn total(&mut self, state: u32) -> u128 {
        let codes = self.graph.state(state);
        (0..self.cells.len())
            .map(|cell| self.tokens(&codes, cell).values().copied().map(u128::from).sum::<u128>())
            .sum()
    }

    fn difference(&mut self, states: [u32; 2]) -> Difference {
        let codes = states.map(|state| self.graph.state(state));
        let mut difference = Difference::new();
        for cell in 0..self.cells.len() {
            if self.space.inner.cell_code(&codes[0], cell) != self.space.inner.cell_code(&codes[1], cell) {
                for (codes, sign) in codes.iter().zip([-1, 1]) {
                    for (colour, &count) in self.tokens(codes, cell).iter() {
                        *difference.entry((cell, colour.clone())).or_default() += sign * i128::from(count);
                    }
                }
            }
        }
        difference.retain(|_, change| *change != 0);
        difference
    }

    fn minds(&self, label: &Label, place: SharedId) -> bool {
        let gate = label.actions().first().map(|action| action.gate.as_str());
        let gate = gate.filter(|gate| self.space.relabelling.is_empty() && self.minded.contains_key(gate));
        self.minded
            .iter()
            .any(|(own, places)| gate.is_none_or(|gate| [gate, ""].contains(own)) && places.contains(&place))
    }

    /// Whether some steps can be taken once more, each with the effect that it had. A withdrawal that stops at zero has
    /// another effect on a larger marking, and would show here.
    fn repeats(&mut self, steps: &[Transition]) -> Result<bool, Stop> {
        let mut state = steps[steps.len() - 1].2;
        let mut edges = Vec::new();
        for &(source, label, target) in steps {
            let effect = self.difference([source, target]);
            self.graph.successors(state, &mut edges)?;
            match edges.iter().find(|edge| edge.0 == label && self.difference([state, edge.1]) == effect) {
                Some(edge) => state = edge.1,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// The pump that ends in a state, if it covers a marking on its path.
    fn pump(&mut self, path: &[u32], is_wanted: &dyn Fn(SharedId) -> bool) -> Result<Option<Pump>, Stop> {
        let state = path[path.len() - 1];
        for start in (0..path.len() - 1).rev() {
            let difference = self.difference([path[start], state]);
            if difference.values().any(|&change| change < 0) {
                continue;
            }
            let mut gains = BTreeMap::new();
            difference.iter().for_each(|((cell, _), &change)| {
                *gains.entry(self.cells[*cell].0).or_default() += change as u64
            });
            if !gains.keys().copied().any(is_wanted) {
                continue;
            }
            let trace = self.graph.trace_to(state)?;
            let is_minded =
                |step: &Transition| gains.keys().any(|&place| self.minds(self.graph.label(step.1), place));
            if trace.len() + 1 == path.len()
                && !trace[start..].iter().any(is_minded)
                && self.repeats(&trace[start..])?
            {
                return Ok(Some(Pump {
                    trace: search::Evidence::of(Shape::Trace, &trace, &self.graph),
                    start,
                    gains,
                }));
            }
        }
        Ok(None)
    }

    /// Only a marking with more tokens than any before it on its path is compared with those. An infinite path has
    /// infinitely many such markings, so one of them covers another (Dickson, 1913).
    fn run(&mut self, is_wanted: &dyn Fn(SharedId) -> bool, budget: &Budget) -> Result<Option<Pump>, Stop> {
        // By state: its parent, and the most tokens on its path. It is None for a state that only a repetition has met.
        let mut known = vec![Some((0, self.total(0)))];
        let mut queue = std::collections::VecDeque::from([0]);
        let mut edges = Vec::new();
        while let Some(state) = queue.pop_front() {
            self.graph.successors(state, &mut edges)?;
            for &(_, target) in &edges {
                known.resize(known.len().max(target as usize + 1), None);
                if known[target as usize].is_some() {
                    continue;
                }
                let peak = known[state as usize].map_or(0, |own| own.1);
                let total = self.total(target);
                known[target as usize] = Some((state, peak.max(total)));
                queue.push_back(target);
                if total > peak {
                    budget.check()?;
                    let parent = |&own: &u32| known[own as usize].filter(|_| own > 0).map(|own| own.0);
                    let mut path: Vec<u32> = std::iter::successors(Some(target), parent).collect();
                    path.reverse();
                    if let Some(pump) = self.pump(&path, is_wanted)? {
                        return Ok(Some(pump));
                    }
                }
            }
        }
        Ok(None)
    }
}

/// Looks for a pump that fills one of the wanted places. None if the model has no places.
pub fn search(space: &ModelSpace, is_wanted: &dyn Fn(SharedId) -> bool, budget: &Budget) -> Option<Coverage> {
    let model = Some(space.inner.model()).filter(|model| model.has_places())?;
    let layout = pahub_ir::CellLayout::of(model);
    // With priorities or local state, more tokens may change anything.
    let everything = || HashMap::from([("", model.places().map(|place| place.0).collect())]);
    let mut search = Search {
        space,
        graph: ModelGraph::new(space, budget),
        inspector: Inspector::new(&space.inner),
        cells: (0..layout.count()).map(|cell| (layout.owner(cell), HashMap::new())).collect(),
        minded: minded(model).unwrap_or_else(everything),
    };
    Some(match search.run(is_wanted, budget) {
        Ok(Some(pump)) => Coverage::Unbounded(pump, search.graph.figures()),
        Ok(None) => Coverage::Bounded(search.graph.figures()),
        Err(stop) => Coverage::Stopped(search.graph.halt(stop)),
    })
}

impl Pump {
    pub fn evidence(self, session: &Session, subject: &Subject) -> Evidence {
        let model = subject.engine().expect("only a net has a pump").inner.model();
        let gain = |(&place, &count): (&SharedId, &u64)| {
            format!("{count} token{} to {}", if count == 1 { "" } else { "s" }, model[place].name)
        };
        let gains: Vec<String> = self.gains.iter().map(gain).collect();
        let steps = match (self.start + 1, self.trace.steps.len()) {
            (first, last) if first == last => format!("step {last}"),
            (first, last) => format!("steps {first} to {last}"),
        };
        let sentence = format!(
            "the net is unbounded: {steps} can be repeated for ever, and each round adds {}",
            gains.join(", ")
        );
        Evidence { explanation: vec![sentence], ..subject.explain(session, self.trace, Focus::Fault) }
    }
}

/// Tells the user if a short search shows a net to be unbounded. After a limit it looks for longer, with time of its own.
pub fn tell_if_unbounded(session: &Session, subject: &Subject, is_after_limit: bool) -> bool {
    let Some(space) = subject.engine().filter(|space| space.inner.model().has_places()) else { return false };
    let (states, time) = if is_after_limit { LOOK } else { GLANCE };
    let mut budget = Budget::default().within(Some(states));
    budget.deadline = Some(Instant::now() + time);
    let Some(Coverage::Unbounded(pump, _)) = search(space, &|_| true, &budget) else { return false };
    session.listener.detail(&pump.evidence(session, subject).text(crate::trail::Steps::Relevant));
    true
}
