//! Random LNT programs, with every kind of statement.

use fastrand::Rng;

const DEFINITIONS: &str = "
type COLOUR is RED, BLUE with ==, != end type
type BOX is EMPTY, FULL (PAINT: COLOUR, SHUT: BOOL) with ==, !=, get, set end type
type NATS is list of NAT with ==, length, head end type
type ROW is array [0 .. 1] of NAT with == end type
type SMALL is range 1 .. 2 of NAT end type
type EVEN is NAT_E: NAT where (NAT_E < 3) and ((NAT_E mod 2) == 0) end type
function PUSH (NAT_X: NAT, NATS_L: NATS): NATS is
   if LENGTH (NATS_L) < 2 then return CONS (NAT_X, NATS_L) end if;
   return {}
end function
function DOWN [E: exit] (NAT_X: NAT): NAT is
   require 0 < NAT_X raise E;
   return (NAT_X + 2) mod 3
end function
function SWAP (in out NAT_X: NAT, in var NAT_Y: NAT, out var BOOL_Z: BOOL) is
   BOOL_Z := NAT_X < NAT_Y;
   if BOOL_Z then return end if;
   NAT_Y := (NAT_Y + 1) mod 3;
   NAT_X := NAT_Y
end function
";

const TYPES: [&str; 7] = ["NAT", "NAT", "BOOL", "COLOUR", "BOX", "NATS", "ROW"];

#[derive(Clone, Default)]
struct Scope {
    /// A name begins with that of its type. The Boolean tells whether it may be assigned.
    variables: Vec<(String, bool)>,
    /// None in a function.
    gates: Vec<String>,
    exceptions: Vec<String>,
    loops: Vec<String>,
    /// Whether `F` may be called, and whether `P` and `Q` may.
    has_function: bool,
    has_processes: bool,
}

struct Generator {
    random: Rng,
    names: usize,
}

pub fn program(seed: u64) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), names: 0 };
    let names = |names: &[&str]| -> Vec<String> { names.iter().map(|&name| name.to_owned()).collect() };
    let variables = |all: &[&str]| names(all).into_iter().map(|name| (name, true)).collect();
    let scope = Scope { variables: variables(&["NAT_X", "BOX_Y"]), ..Scope::default() };
    let function = generator.statement(&scope, 3);
    let scope = Scope {
        variables: variables(&["NAT_X", "COLOUR_Y"]),
        gates: names(&["X", "Y"]),
        has_function: true,
        ..scope
    };
    let returning = generator.statement(&Scope { exceptions: names(&["E"]), ..scope.clone() }, 2);
    let recursive = generator.statement(&scope, 1);
    let scope = Scope {
        variables: variables(&["NAT_A", "NAT_B"]),
        gates: names(&["A", "B", "G"]),
        has_processes: true,
        ..scope
    };
    let main = generator.statement(&scope, 4);
    format!(
        "module m is {DEFINITIONS}
function F (in var NAT_X: NAT, in var BOX_Y: BOX): NAT is {function}; return NAT_X end function
process P [X, Y: any, E: exit] (in out NAT_X: NAT, out COLOUR_Y: COLOUR) is COLOUR_Y := RED; {returning} end process
process Q [X, Y: any] (in var NAT_X: NAT, in var COLOUR_Y: COLOUR) is
   {recursive}; alt X (NAT_X); Q [Y, X] ((NAT_X + 1) mod 3, COLOUR_Y) [] null end alt
end process
process MAIN [A, B, G: any] is
   var NAT_A, NAT_B: NAT in NAT_A := 0; NAT_B := 1; {main}; G (NAT_A, NAT_B) end var
end process
end module\n"
    )
}

impl Scope {
    fn with(&self, variable: &str, is_assignable: bool) -> Scope {
        Scope {
            variables: [self.variables.clone(), vec![(variable.to_owned(), is_assignable)]].concat(),
            ..self.clone()
        }
    }

    /// The scope of a `where`, or of a part that no jump may leave.
    fn sealed(&self) -> Scope {
        Scope { exceptions: Vec::new(), loops: Vec::new(), ..self.clone() }
    }
}

impl Generator {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn one_of(&mut self, names: &[String]) -> Option<String> {
        self.random.choice(names).cloned()
    }

    fn variable(&mut self, scope: &Scope, ty: &str, to_assign: bool) -> Option<String> {
        let fits = |(name, is_assignable): &&(String, bool)| {
            name.starts_with(&format!("{ty}_")) && *is_assignable >= to_assign
        };
        self.one_of(&scope.variables.iter().filter(fits).map(|(name, _)| name.clone()).collect::<Vec<_>>())
    }

    fn ty(&mut self) -> &'static str {
        TYPES[self.random.usize(..TYPES.len())]
    }

    /// Each number is below 3.
    fn value(&mut self, scope: &Scope, ty: &str, depth: u32) -> String {
        if let Some(variable) =
            self.variable(scope, ty, false).filter(|_| depth == 0 || self.random.u8(..3) == 0)
        {
            return variable;
        }
        let kind = self.random.usize(..if depth == 0 { 2 } else { 9 });
        let exception = self.one_of(&scope.exceptions);
        let mut inner = |ty| self.value(scope, ty, depth.saturating_sub(1));
        match (ty, kind, exception) {
            ("NAT", 0 | 1, _) => format!("({} of NAT)", kind * 2),
            ("NAT", 2, _) => format!("LENGTH ({})", inner("NATS")),
            ("NAT", 3, _) => format!("({})[{} mod 2]", inner("ROW"), inner("NAT")),
            ("NAT", 4, _) if scope.has_function => {
                format!("F (BOX_Y -> {}, NAT_X -> {})", inner("BOX"), inner("NAT"))
            }
            ("NAT", 5, Some(exception)) => format!("DOWN [{exception}] ({})", inner("NAT")),
            ("NAT", 6, Some(exception)) => format!("HEAD [{exception}] ({})", inner("NATS")),
            ("NAT", ..) => format!("(({} + {} + 1) mod 3)", inner("NAT"), inner("NAT")),
            ("BOOL", 0 | 1, _) => ["TRUE", "FALSE"][kind].to_owned(),
            ("BOOL", 2..=4, _) => {
                format!("({} {} {})", inner("BOOL"), ["and then", "or else", "xor"][kind - 2], inner("BOOL"))
            }
            ("BOOL", 5, _) => format!("({} != {})", inner("BOX"), inner("BOX")),
            ("BOOL", ..) => format!("NOT ({} < {})", inner("NAT"), inner("NAT")),
            ("COLOUR", 2..=5, Some(exception)) => format!("({}).[{exception}] PAINT", inner("BOX")),
            ("COLOUR", 6, _) => format!("FULL ({}, {}).PAINT", inner("COLOUR"), inner("BOOL")),
            ("COLOUR", ..) => ["RED", "BLUE"][kind % 2].to_owned(),
            ("BOX", 0 | 1, _) => ["EMPTY", "FULL (BLUE, TRUE)"][kind].to_owned(),
            ("BOX", 2, _) => format!("FULL ({}, TRUE).{{SHUT -> {}}}", inner("COLOUR"), inner("BOOL")),
            ("BOX", ..) => format!("FULL ({}, {})", inner("COLOUR"), inner("BOOL")),
            ("NATS", 0 | 1, _) => ["({} of NATS)", "({2, 1} of NATS)"][kind].to_owned(),
            ("NATS", ..) => format!("PUSH ({}, {})", inner("NAT"), inner("NATS")),
            (_, 0 | 1, _) => format!("ROW ({kind})"),
            _ => format!("ROW ({}, {})", inner("NAT"), inner("NAT")),
        }
    }

    fn action(&mut self, scope: &Scope) -> String {
        let gate = self.one_of(&scope.gates).unwrap();
        let ty = ["NAT", "NAT", "COLOUR", "BOX"][self.random.usize(..4)];
        match (self.random.u8(..9), self.variable(scope, ty, true)) {
            (0, _) => "i".to_owned(),
            (1 | 2, _) => gate,
            (3 | 4, Some(variable)) => {
                let bound = if ty == "NAT" { format!("({variable} < 3) and ") } else { String::new() };
                format!(
                    "{gate} (?{variable}) where {bound}({} or {})",
                    self.value(&scope.sealed(), "BOOL", 1),
                    self.value(&scope.sealed(), "BOOL", 1)
                )
            }
            (5, Some(variable)) if ty == "COLOUR" => format!("{gate} (?FULL ({variable}, any BOOL))"),
            (5, _) => format!("{gate} (?any COLOUR)"),
            (6, _) => {
                let other = self.ty();
                format!("{gate} ({}, !{})", self.value(scope, ty, 1), self.value(scope, other, 1))
            }
            _ => format!("{gate} ({})", self.value(scope, ty, 2)),
        }
    }

    fn simple(&mut self, scope: &Scope) -> String {
        let is_process = !scope.gates.is_empty();
        let ty = self.ty();
        let target = self.variable(scope, ty, true);
        let number = self.variable(scope, "NAT", true);
        let gates = format!(
            "{}, {}",
            self.one_of(&scope.gates).unwrap_or_default(),
            self.one_of(&scope.gates).unwrap_or_default()
        );
        let exception = self.one_of(&scope.exceptions);
        match (self.random.u8(..24), target, number, exception) {
            (0..=2, Some(target), ..) if ty == "ROW" => {
                format!(
                    "{target} [{} mod 2] := {}",
                    self.value(&scope.sealed(), "NAT", 0),
                    self.value(scope, "NAT", 1)
                )
            }
            (0..=4, Some(target), ..) => format!("{target} := {}", self.value(scope, ty, 2)),
            (5, _, Some(number), _) if is_process => {
                format!("{number} := any NAT where {number} < {}", self.value(&scope.sealed(), "NAT", 0))
            }
            (6, _, Some(number), _) if is_process => {
                let ty = ["SMALL", "EVEN"][self.random.usize(..2)];
                let chosen = self.name(&format!("{ty}_"));
                format!("var {chosen}: {ty} in {chosen} := any {ty}; {number} := NAT ({chosen}) end var")
            }
            (7, _, Some(number), _) => {
                let flag = self.name("BOOL_");
                format!(
                    "var {flag}: BOOL in eval SWAP (!?{number}, {}, ?{flag}); use {flag} end var",
                    self.value(scope, "NAT", 1)
                )
            }
            (8, .., Some(exception)) => format!("assert {} raise {exception}", self.value(scope, "BOOL", 1)),
            (9, .., Some(exception)) => {
                format!("if {} then raise {exception} end if", self.value(scope, "BOOL", 1))
            }
            (10 | 11, ..) if let Some(label) = self.one_of(&scope.loops) => {
                let label = if self.random.bool() { "" } else { &label };
                format!("if {} then break {label} end if", self.value(scope, "BOOL", 1))
            }
            (12..=14, _, Some(number), Some(exception)) if scope.has_processes => {
                let colour = self.name("COLOUR_");
                format!(
                    "var {colour}: COLOUR in P [{gates}, {exception}] (!?{number}, ?{colour}); G ({colour}) end var"
                )
            }
            (15, ..) if scope.has_processes => format!("Q [{gates}] ({}, BLUE)", self.value(scope, "NAT", 1)),
            (16, ..) if is_process => format!("alt stop [] null [] access {} end alt", scope.gates[0]),
            _ if is_process => self.action(scope),
            (_, _, Some(number), _) => format!("{number} := {}", self.value(scope, "NAT", 2)),
            _ => "null".to_owned(),
        }
    }

    fn case(&mut self, scope: &Scope, size: u32) -> String {
        let [colour, whole, head] = ["COLOUR_", "BOX_", "NAT_"].map(|stem| self.name(stem));
        let subjects = format!("{}, {}", self.value(scope, "BOX", 1), self.value(scope, "NATS", 1));
        let first = scope.with(&colour, false).with(&whole, false);
        format!(
            "case {subjects} var {colour}: COLOUR, {whole}: BOX, {head}: NAT in
               {whole} as FULL ({colour}, any BOOL), any NATS where {} -> {}
             | EMPTY, {{{head}}} | any BOX, CONS (2, CONS ({head}, any NATS)) -> {}
             | any, any -> {} end case",
            self.value(&first.sealed(), "BOOL", 1),
            self.statement(&first, size),
            self.statement(&scope.with(&head, false), size / 2),
            self.statement(scope, size / 2),
        )
    }

    fn looping(&mut self, scope: &Scope, size: u32) -> String {
        let [label, counter] = ["L", "NAT_"].map(|stem| self.name(stem));
        let inner = Scope { loops: [scope.loops.clone(), vec![label.clone()]].concat(), ..scope.clone() };
        let kind = self.random.u8(..if scope.gates.is_empty() { 3 } else { 4 });
        if kind == 3 {
            let action = self.action(scope);
            return format!(
                "loop {label} in alt break {label} [] {action}; {} end alt end loop",
                self.statement(&inner, size)
            );
        }
        let body = self.statement(&inner.with(&counter, false), size);
        let step = format!("{counter} := {counter} + 1");
        let text = match kind {
            0 => format!("{counter} := 0; while {counter} < 2 loop {label} in {body}; {step} end loop"),
            1 => format!("for {counter} := 0 while {counter} < 2 by {step} loop {label} in {body} end loop"),
            _ => format!("for {counter} := 1 until {counter} == 2 by {step} loop {label} in {body} end loop"),
        };
        format!("var {counter}: NAT in {text} end var")
    }

    /// A variable is either assigned by one branch and unknown to the others, or read by all.
    fn parallel(&mut self, scope: &Scope, size: u32) -> String {
        let count = self.random.usize(2..=3);
        let owners: Vec<usize> = scope.variables.iter().map(|_| self.random.usize(..=count)).collect();
        let global = self.one_of(&scope.gates).filter(|_| self.random.u8(..3) == 0);
        let local = self.one_of(&scope.gates).filter(|gate| global.as_ref() != Some(gate));
        let branch = |index: usize| {
            let own = scope.variables.iter().zip(&owners).filter(|(_, owner)| [index, count].contains(owner));
            let variables =
                own.map(|((name, is_assignable), &owner)| (name.clone(), *is_assignable && owner == index));
            let interface = local
                .as_ref()
                .filter(|_| self.random.bool())
                .map_or(String::new(), |gate| format!("{gate} -> "));
            interface
                + &self.statement(
                    &Scope { variables: variables.collect(), ..scope.sealed() },
                    size.min(4 - count as u32),
                )
        };
        let branches: Vec<String> = (0..count).map(branch).collect();
        format!(
            "par {}{} end par",
            global.map_or(String::new(), |gate| format!("{gate} in ")),
            branches.join(" || ")
        )
    }

    fn statement(&mut self, scope: &Scope, size: u32) -> String {
        let Some(rest) = size.checked_sub(1) else { return self.simple(scope) };
        match self.random.u8(..if scope.gates.is_empty() { 11 } else { 17 }) {
            0..=3 => format!("{};\n{}", self.statement(scope, rest), self.statement(scope, rest)),
            4 | 5 => {
                let ty = self.ty();
                let variable = self.name(&format!("{ty}_"));
                let value = self.value(scope, ty, 1);
                format!(
                    "var {variable}: {ty} in {variable} := {value}; {} end var",
                    self.statement(&scope.with(&variable, true), rest)
                )
            }
            6 => {
                let [first, second] = [1, 2].map(|depth| self.value(scope, "BOOL", depth));
                let [one, two, three] = [rest, rest / 2, 0].map(|size| self.statement(scope, size));
                format!("if {first} then {one} elsif {second} then {two} else {three} end if")
            }
            7 => self.case(scope, rest),
            8 => self.looping(scope, rest),
            9 | 10 => {
                let exception = self.name("E");
                let inner = Scope {
                    exceptions: [scope.exceptions.clone(), vec![exception.clone()]].concat(),
                    ..scope.clone()
                };
                format!(
                    "trap {exception}: exit -> {} in {} end trap",
                    self.statement(scope, rest / 2),
                    self.statement(&inner, rest)
                )
            }
            11 | 12 => {
                let guard = self.value(scope, "BOOL", 1);
                format!(
                    "alt {} [] only if {guard} then {} end if end alt",
                    self.statement(scope, rest),
                    self.statement(scope, rest)
                )
            }
            13 | 14 => self.parallel(scope, rest),
            15 => {
                let gate = self.name("H");
                let gates = [scope.gates.clone(), vec![gate.clone(); 2]].concat();
                format!(
                    "hide {gate}: any in {} end hide",
                    self.statement(&Scope { gates, ..scope.clone() }, rest)
                )
            }
            _ => {
                let variables = scope.variables.iter().map(|(name, _)| (name.clone(), false)).collect();
                let first = self.statement(&Scope { variables, ..scope.clone() }, rest);
                format!(
                    "disrupt {first} by {}; {} end disrupt",
                    self.action(scope),
                    self.statement(scope, rest / 2)
                )
            }
        }
    }
}
