//! Random LOTOS specifications, with every operator.

use fastrand::Rng;

const TYPES: &str = "
library BOOLEAN, NATURAL endlib
type DATA is BOOLEAN, NATURAL
   sorts COLOUR, BOX
   opns RED (*! constructor *), BLUE (*! constructor *) : -> COLOUR
        EMPTY (*! constructor *) : -> BOX
        FULL (*! constructor *) : COLOUR, Bool -> BOX
        OTHER : COLOUR -> COLOUR
        WEIGHT : BOX -> Nat
        DOWN : Nat -> Nat
        _LIKE_ : COLOUR, COLOUR -> Bool
   eqns forall C, D : COLOUR, T : Bool, N : Nat
      ofsort COLOUR OTHER (RED) = BLUE; OTHER (C) = RED;
      ofsort Nat T, C = BLUE => WEIGHT (FULL (C, T)) = 2; WEIGHT (FULL (C, T)) = 1; WEIGHT (EMPTY) = 0;
                 DOWN (Succ (N)) = N; DOWN (0) = 2;
      ofsort Bool C LIKE C = true; C LIKE D = false;
endtype";

const SORTS: [&str; 4] = ["Nat", "Bool", "COLOUR", "BOX"];
const PROCESSES: usize = 2;

#[derive(Clone)]
struct Scope {
    gates: Vec<String>,
    variables: Vec<(String, &'static str)>,
    /// The sorts with which the behaviour may exit. None if it may not.
    exits: Option<Vec<&'static str>>,
    /// The processes below this number may be called.
    callees: usize,
    /// Whether the process that is being written may call itself here, and whether an action has come before.
    is_tail: bool,
    is_guarded: bool,
}

struct Generator {
    random: Rng,
    names: usize,
}

/// Each process has two gates and a number, and exits with a colour.
pub fn specification(seed: u64) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), names: 0 };
    let scope = |gates: &[&str], callees| Scope {
        gates: gates.iter().map(|&gate| gate.to_owned()).collect(),
        variables: Vec::new(),
        exits: Some(vec!["COLOUR"]),
        callees,
        is_tail: false,
        is_guarded: false,
    };
    let root = generator.behaviour(&scope(&["A", "B", "G"], PROCESSES), 4);
    let mut text = format!(
        "specification M [A, B, G] : exit (COLOUR) {TYPES}\nbehaviour\n({root}) [] ([false] -> exit (RED))\nwhere\n"
    );
    for index in 0..PROCESSES {
        let inner =
            Scope { variables: vec![("K".to_owned(), "Nat")], is_tail: true, ..scope(&["X", "Y"], index) };
        let body = generator.behaviour(&inner, 3);
        text += &format!(
            "process P{index} [X, Y] (K : Nat) : exit (COLOUR) :=\n({body}) [] ([K = 2] -> X; exit (RED))\nendproc\n"
        );
    }
    text + "endspec\n"
}

impl Generator {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn gate(&mut self, scope: &Scope) -> String {
        self.random.choice(&scope.gates).unwrap().clone()
    }

    fn term(&mut self, scope: &Scope, sort: &str, depth: u32) -> String {
        let own: Vec<_> = scope.variables.iter().filter(|(_, own)| *own == sort).collect();
        if let Some((variable, _)) = self.random.choice(own).filter(|_| self.random.bool()) {
            return variable.clone();
        }
        let kind = self.random.usize(..if depth == 0 { 2 } else { 5 });
        let mut inner = |sort| self.term(scope, sort, depth - 1);
        match (sort, kind) {
            ("Nat", 0 | 1) => kind.to_string(),
            ("Nat", 2) => format!("(({} + {}) mod 3)", inner("Nat"), inner("Nat")),
            ("Nat", 3) => format!("WEIGHT ({})", inner("BOX")),
            ("Nat", _) => format!("DOWN ({})", inner("Nat")),
            ("Bool", 0 | 1) => (kind == 0).to_string(),
            ("Bool", 2) => format!("({} < {})", inner("Nat"), inner("Nat")),
            ("Bool", 3) => format!("({} LIKE {})", inner("COLOUR"), inner("COLOUR")),
            ("Bool", _) => format!("(not ({}) or {})", inner("Bool"), inner("Bool")),
            ("COLOUR", 0 | 1) => ["RED", "BLUE"][kind].to_owned(),
            ("COLOUR", _) => format!("OTHER ({})", inner("COLOUR")),
            (_, 0 | 1) => "EMPTY".to_owned(),
            _ => format!("FULL ({}, {})", inner("COLOUR"), inner("Bool")),
        }
    }

    fn condition(&mut self, scope: &Scope) -> String {
        let sort = SORTS[self.random.usize(..SORTS.len())];
        match self.random.u8(..3) {
            0 => format!("{} of {sort} = {}", self.term(scope, sort, 0), self.term(scope, sort, 1)),
            _ => format!("{} or {}", self.term(scope, "Bool", 1), self.term(scope, "Bool", 1)),
        }
    }

    /// Declares a variable of a sort whose values can all be tried.
    fn declared(&mut self, scope: &mut Scope) -> (String, &'static str) {
        let variable = (self.name("V"), SORTS[self.random.usize(1..SORTS.len())]);
        scope.variables.push(variable.clone());
        variable
    }

    fn action(&mut self, scope: &mut Scope) -> String {
        let outer = scope.clone();
        scope.is_guarded = true;
        let mut text = self.gate(scope);
        let mut conditions = Vec::new();
        for _ in 0..[0, 0, 0, 1, 1, 1, 2][self.random.usize(..7)] {
            text += &match self.random.u8(..6) {
                0 => {
                    let (variable, sort) = self.declared(scope);
                    format!(" ?{variable} : {sort}")
                }
                1 => {
                    let variable = self.name("V");
                    conditions.push(format!("({variable} < 3)"));
                    scope.variables.push((variable.clone(), "Nat"));
                    format!(" ?{variable} : Nat")
                }
                2 | 3 => format!(" !{}", self.term(&outer, "Nat", 1)),
                kind => format!(" !{}", self.term(&outer, SORTS[kind as usize - 2], 1)),
            };
        }
        if text.contains('?') && self.random.bool() {
            conditions.push(format!("({} or {})", self.term(scope, "Bool", 1), self.term(scope, "Bool", 1)));
        }
        if conditions.is_empty() { text } else { format!("{text} [{}]", conditions.join(" and ")) }
    }

    fn operator(&mut self, scope: &Scope) -> String {
        match self.random.u8(..5) {
            0 => "||".to_owned(),
            1 | 2 => "|||".to_owned(),
            _ => format!("|[{}]|", self.gate(scope)),
        }
    }

    fn end(&mut self, scope: &Scope) -> String {
        let callees = scope.callees + usize::from(scope.is_tail && scope.is_guarded);
        match (&scope.exits, self.random.u8(..8)) {
            (Some(sorts), 0..=2) if sorts == &["COLOUR"] && callees > 0 => {
                let callee = self.random.usize(..callees);
                format!(
                    "P{callee} [{}, {}] ({})",
                    self.gate(scope),
                    self.gate(scope),
                    self.term(scope, "Nat", 1)
                )
            }
            (Some(sorts), 0..=6) if sorts.is_empty() => "exit".to_owned(),
            (Some(sorts), 0..=6) => {
                let mut result = |sort: &&str| match self.random.bool() {
                    true => format!("any {sort}"),
                    false => self.term(scope, sort, 1),
                };
                format!("exit ({})", sorts.iter().map(&mut result).collect::<Vec<_>>().join(", "))
            }
            _ => "stop".to_owned(),
        }
    }

    fn behaviour(&mut self, scope: &Scope, size: u32) -> String {
        let mut inner = scope.clone();
        let nested = Scope { is_tail: false, ..scope.clone() };
        let Some(rest) = size.checked_sub(1) else {
            let prefix = if self.random.bool() { self.action(&mut inner) + "; " } else { String::new() };
            return format!("({prefix}{})", self.end(&inner));
        };
        let text = match self.random.u8(..17) {
            0..=3 => format!("{}; {}", self.action(&mut inner), self.behaviour(&inner, rest)),
            4 => format!("i; {}", self.behaviour(&Scope { is_guarded: true, ..inner }, rest)),
            5 => format!("[{}] -> {}", self.condition(scope), self.behaviour(scope, rest)),
            6 | 7 => format!("{} [] {}", self.behaviour(scope, rest), self.behaviour(scope, rest)),
            8 | 9 => format!(
                "{} {} {}",
                self.behaviour(&nested, rest),
                self.operator(scope),
                self.behaviour(&nested, rest)
            ),
            10 => format!("({}) [> {}", self.behaviour(&nested, rest), self.behaviour(scope, rest)),
            11 | 12 => {
                let accepted: Vec<_> = (0..self.random.u8(..3)).map(|_| self.declared(&mut inner)).collect();
                let sorts: Vec<_> = accepted.iter().map(|(_, sort)| *sort).collect();
                let never = self.behaviour(&Scope { exits: None, ..nested.clone() }, 0);
                let anys: Vec<_> = sorts.iter().map(|sort| format!("any {sort}")).collect();
                let exit =
                    if anys.is_empty() { "exit".to_owned() } else { format!("exit ({})", anys.join(", ")) };
                let first = self.behaviour(&Scope { exits: Some(sorts), ..nested }, rest);
                let declarations: Vec<_> =
                    accepted.iter().map(|(variable, sort)| format!("{variable} : {sort}")).collect();
                let accept = if accepted.is_empty() {
                    String::new()
                } else {
                    format!("accept {} in", declarations.join(", "))
                };
                let atomic = if self.random.u8(..3) == 0 { "(*! atomic *)" } else { "" };
                format!(
                    "({first} [] ({never}) [] ([false] -> {exit})) >> {atomic} {accept} {}",
                    self.behaviour(&inner, rest)
                )
            }
            13 => {
                let gate = self.name("H");
                let gates = [scope.gates.clone(), vec![gate.clone(); 2]].concat();
                format!("hide {gate} in {}", self.behaviour(&Scope { gates, ..nested }, rest))
            }
            14 => {
                let (variable, sort) = self.declared(&mut inner);
                match self.random.bool() {
                    true => format!(
                        "let {variable} : {sort} = {} in {}",
                        self.term(scope, sort, 2),
                        self.behaviour(&inner, rest)
                    ),
                    false => format!("choice {variable} : {sort} [] {}", self.behaviour(&inner, rest)),
                }
            }
            kind => {
                let formal = self.name("F");
                let actuals = format!("[{}, {}]", self.gate(scope), self.gate(scope));
                let gates = [scope.gates.clone(), vec![formal.clone(); 2]].concat();
                let body = self.behaviour(&Scope { gates, ..nested }, rest.min(2));
                match kind {
                    15 => format!("choice {formal} in {actuals} [] {body}"),
                    _ => format!("par {formal} in {actuals} {} {body}", self.operator(scope)),
                }
            }
        };
        format!("({text})")
    }
}
