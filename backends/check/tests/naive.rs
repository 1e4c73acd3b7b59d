//! Random formulas, their texts in MCL and mCRL2, and their meaning by plain fixed-point iteration.

use fastrand::Rng;
use pahub_lts::Lts;

pub const LABELS: [&str; 5] = ["i", "a(0)", "a(1)", "b(0)", "b(1)"];
/// No label or constant tells 2 from a greater number, so these stand for all the naturals.
const NATURALS: usize = 3;

#[derive(Clone, Copy)]
pub enum Value {
    Constant(usize),
    Variable(usize),
}

pub enum Action {
    Any,
    Internal,
    Gate(&'static str, Value),
    WithAnyValue(&'static str),
    Not(Box<Action>),
    Or(Box<[Action; 2]>),
}

pub enum Path {
    Step(Action),
    Then(Box<[Path; 2]>),
    Either(Box<[Path; 2]>),
    Star(Box<Path>),
    Plus(Box<Path>),
}

/// A leading `bool` chooses the universal one of two duals. Variables are numbered by depth.
pub enum Formula {
    Constant(bool),
    Is(Value, usize),
    Not(Box<Formula>),
    Junction(bool, Box<[Formula; 2]>),
    Modal(bool, Path, Box<Formula>),
    Quantifier(bool, Box<Formula>),
    /// With a parameter, which is 0 or 1.
    Fixpoint(bool, usize, Box<Formula>),
    Recur(usize, usize),
}

/// Whether each enclosing fixed point may be used here, and how many variables there are.
#[derive(Clone, Default)]
pub struct Scope {
    usable: Vec<bool>,
    variables: usize,
}

impl Scope {
    fn value(&self, random: &mut Rng) -> Value {
        match self.variables {
            count if count > 0 && random.u8(..4) > 0 => Value::Variable(random.usize(..count)),
            _ => Value::Constant(random.usize(..2)),
        }
    }

    fn action(&self, random: &mut Rng) -> Action {
        let gate = ["a", "b"][random.usize(..2)];
        match random.u8(..10) {
            0 | 1 => Action::Any,
            2 => Action::Internal,
            3 => Action::WithAnyValue(gate),
            4 | 5 => Action::Not(Box::new(self.action(random))),
            6 => Action::Or(Box::new([self.action(random), self.action(random)])),
            _ => Action::Gate(gate, self.value(random)),
        }
    }

    fn path(&self, random: &mut Rng) -> Path {
        match random.u8(..12) {
            0 => Path::Then(Box::new([self.path(random), self.path(random)])),
            1 => Path::Either(Box::new([self.path(random), self.path(random)])),
            2 | 3 => Path::Star(Box::new(self.path(random))),
            4 => Path::Plus(Box::new(self.path(random))),
            _ => Path::Step(self.action(random)),
        }
    }

    pub fn formula(&self, random: &mut Rng, depth: u32) -> Formula {
        let mut inner = self.clone();
        let universal = random.bool();
        let usable: Vec<usize> = (0..self.usable.len()).filter(|&index| self.usable[index]).collect();
        match if depth == 0 { 0 } else { random.u8(1..12) } {
            0 if !usable.is_empty() && random.u8(..4) > 0 => {
                Formula::Recur(usable[random.usize(..usable.len())], random.usize(..2))
            }
            0 if universal => Formula::Is(self.value(random), random.usize(..2)),
            0 => Formula::Constant(random.bool()),
            1 => {
                inner.usable.iter_mut().for_each(|usable| *usable = !*usable);
                Formula::Not(Box::new(inner.formula(random, depth - 1)))
            }
            2..5 => Formula::Junction(
                universal,
                Box::new(
                    [0, 1]
                        .map(|_| (random.u32(1..3).min(depth), random.fork()))
                        .map(|(less, mut random)| self.formula(&mut random, depth - less)),
                ),
            ),
            5..9 => Formula::Modal(universal, self.path(random), Box::new(self.formula(random, depth - 1))),
            9 => {
                inner.variables += 1;
                Formula::Quantifier(universal, Box::new(inner.formula(random, depth - 1)))
            }
            _ => {
                inner.variables += 1;
                inner.usable.push(true);
                Formula::Fixpoint(universal, random.usize(..2), Box::new(inner.formula(random, depth - 1)))
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Printer {
    pub mcl: bool,
}

impl Printer {
    fn word(self, mcl: &'static str, mcf: &'static str) -> &'static str {
        if self.mcl { mcl } else { mcf }
    }

    fn value(value: Value) -> String {
        match value {
            Value::Constant(constant) => constant.to_string(),
            Value::Variable(index) => format!("v{index}"),
        }
    }

    fn action(self, action: &Action) -> String {
        match action {
            Action::Any => "true".to_owned(),
            Action::Internal => "tau".to_owned(),
            Action::Gate(gate, value) if self.mcl => format!("{{{gate} !{}}}", Printer::value(*value)),
            Action::Gate(gate, value) => format!("{gate}({})", Printer::value(*value)),
            Action::WithAnyValue(gate) if self.mcl => format!("'{gate}(.)'"),
            Action::WithAnyValue(gate) => format!("(exists n: Nat . {gate}(n))"),
            Action::Not(inner) => format!("({} {})", self.word("not", "!"), self.action(inner)),
            Action::Or(pair) => {
                format!("({} {} {})", self.action(&pair[0]), self.word("or", "||"), self.action(&pair[1]))
            }
        }
    }

    fn path(self, path: &Path) -> String {
        match path {
            Path::Step(action) => self.action(action),
            Path::Then(pair) => format!("({} . {})", self.path(&pair[0]), self.path(&pair[1])),
            Path::Either(pair) => {
                format!("({} {} {})", self.path(&pair[0]), self.word("|", "+"), self.path(&pair[1]))
            }
            Path::Star(body) => format!("({}*)", self.path(body)),
            Path::Plus(body) => format!("({}+)", self.path(body)),
        }
    }

    pub fn formula(self, formula: &Formula, variables: usize, fixpoints: usize) -> String {
        let same = |inner| self.formula(inner, variables, fixpoints);
        match formula {
            Formula::Constant(truth) => truth.to_string(),
            Formula::Is(value, constant) => {
                format!("{}({} == {constant})", self.word("", "val"), Printer::value(*value))
            }
            Formula::Not(inner) => format!("({} {})", self.word("not", "!"), same(inner)),
            Formula::Junction(all, pair) => {
                let operator = if *all { self.word("and", "&&") } else { self.word("or", "||") };
                format!("({} {operator} {})", same(&pair[0]), same(&pair[1]))
            }
            Formula::Modal(true, path, then) => format!("[{}] {}", self.path(path), same(then)),
            Formula::Modal(false, path, then) => format!("<{}> {}", self.path(path), same(then)),
            Formula::Quantifier(all, body) => {
                let body = self.formula(body, variables + 1, fixpoints);
                format!("({} v{variables}: Nat . {body})", if *all { "forall" } else { "exists" })
            }
            Formula::Fixpoint(greatest, first, body) => {
                let sign = if *greatest { "nu" } else { "mu" };
                let body = self.formula(body, variables + 1, fixpoints + 1);
                format!("({sign} X{fixpoints}(v{variables}: Nat {} {first}) . {body})", self.word(":=", "="))
            }
            Formula::Recur(index, argument) => format!("(X{index}({argument}))"),
        }
    }
}

/// A set of at most 64 states.
type States = u64;

pub struct Meaning<'l> {
    lts: &'l Lts,
    values: Vec<usize>,
    fixpoints: Vec<[States; 2]>,
}

impl Meaning<'_> {
    pub fn holds(lts: &Lts, formula: &Formula) -> bool {
        Meaning { lts, values: Vec::new(), fixpoints: Vec::new() }.states(formula) >> lts.initial() & 1 == 1
    }

    fn value(&self, value: Value) -> usize {
        match value {
            Value::Constant(constant) => constant,
            Value::Variable(index) => self.values[index],
        }
    }

    fn matches(&self, action: &Action, label: &str) -> bool {
        match action {
            Action::Any => true,
            Action::Internal => !label.contains('('),
            Action::Gate(gate, value) => label == format!("{gate}({})", self.value(*value)),
            Action::WithAnyValue(gate) => label.starts_with(gate),
            Action::Not(inner) => !self.matches(inner, label),
            Action::Or(pair) => pair.iter().any(|action| self.matches(action, label)),
        }
    }

    fn before(&self, path: &Path, goal: States) -> States {
        match path {
            Path::Step(action) => {
                let fits: Vec<bool> =
                    self.lts.labels().iter().map(|label| self.matches(action, label.text())).collect();
                let leading = self
                    .lts
                    .transitions()
                    .filter(|&(_, label, target)| fits[label as usize] && goal >> target & 1 == 1);
                leading.fold(0, |states, (source, ..)| states | 1 << source)
            }
            Path::Then(pair) => self.before(&pair[0], self.before(&pair[1], goal)),
            Path::Either(pair) => self.before(&pair[0], goal) | self.before(&pair[1], goal),
            Path::Star(body) => limit(goal, |states| states | self.before(body, states)),
            Path::Plus(body) => limit(self.before(body, goal), |states| states | self.before(body, states)),
        }
    }

    fn with(&mut self, value: usize, formula: &Formula) -> States {
        self.values.push(value);
        (self.states(formula), self.values.pop()).0
    }

    fn states(&mut self, formula: &Formula) -> States {
        let all_if = |truth: bool| if truth { !0 } else { 0 };
        let join = |all: bool| move |a: States, b: States| if all { a & b } else { a | b };
        match formula {
            Formula::Constant(truth) => all_if(*truth),
            Formula::Is(value, constant) => all_if(self.value(*value) == *constant),
            Formula::Not(inner) => !self.states(inner),
            Formula::Junction(all, pair) => join(*all)(self.states(&pair[0]), self.states(&pair[1])),
            Formula::Modal(every, path, then) => {
                let goal = self.states(then) ^ all_if(*every);
                self.before(path, goal) ^ all_if(*every)
            }
            Formula::Quantifier(all, body) => {
                (0..NATURALS).map(|value| self.with(value, body)).fold(all_if(*all), join(*all))
            }
            Formula::Fixpoint(greatest, first, body) => limit([all_if(*greatest); 2], |guess| {
                self.fixpoints.push(guess);
                ([0, 1].map(|value| self.with(value, body)), self.fixpoints.pop()).0
            })[*first],
            Formula::Recur(index, argument) => self.fixpoints[*index][*argument],
        }
    }
}

pub fn limit<T: Copy + PartialEq>(mut value: T, mut next: impl FnMut(T) -> T) -> T {
    loop {
        match next(value) {
            same if same == value => return value,
            other => value = other,
        }
    }
}
