//! A random model: its declarations and its processes. It keeps clear of what docs/promela.md lists as a difference.
//!
//! With `-DCLAIMS` it has claims, and neither assertions nor `accept` labels, which Spin would count against them.
//! With `-DTRACE` it has a `trace` or `notrace` block.

use fastrand::Rng;

use super::statements::Context;

/// Each model has a few of these, so that they meet often.
#[derive(Clone, Copy, PartialEq)]
pub enum Feature {
    Arithmetic,
    Atomic,
    Buffers,
    DStep,
    Deterministic,
    Enabled,
    /// A process that keeps the others from blocking for good.
    Environment,
    Inlines,
    Jumps,
    Loops,
    Marks,
    Mobile,
    Priorities,
    Processes,
    Provided,
    Remote,
    Rendezvous,
    Run,
    Structures,
    Timeout,
    Trace,
    Unless,
}

/// Each with its chance, in per cent.
const FEATURES: [(Feature, u8); 22] = [
    (Feature::Arithmetic, 30),
    (Feature::Atomic, 60),
    (Feature::Buffers, 45),
    (Feature::DStep, 25),
    (Feature::Deterministic, 6),
    (Feature::Enabled, 10),
    (Feature::Environment, 45),
    (Feature::Inlines, 25),
    (Feature::Jumps, 40),
    (Feature::Loops, 25),
    (Feature::Marks, 35),
    (Feature::Mobile, 35),
    (Feature::Priorities, 20),
    (Feature::Processes, 20),
    (Feature::Provided, 15),
    (Feature::Remote, 25),
    (Feature::Rendezvous, 55),
    (Feature::Run, 35),
    (Feature::Structures, 25),
    (Feature::Timeout, 25),
    (Feature::Trace, 15),
    (Feature::Unless, 30),
];

const PRELUDE: &str = "\
#ifdef CLAIMS
#define CHECK(condition) _ = (condition)
#define ACCEPT(number) plain ## number
#else
#define CHECK(condition) assert(condition)
#define ACCEPT(number) accept ## number
#endif
#if 010 + 0x10 == 24 && -1 > 0u && defined(CHECK)
#define TWO 2
#endif
mtype = { ask, tell }; mtype:tone = { low, high };
byte g0, g1 = 1; show bit flag; local bool done; byte row[TWO] = { 0, 1 };
";

const STRUCTURES: &str = "\
typedef Flat { byte a = 1; bit b }
typedef Pair { Flat flat; bool marks[2] }
Pair pair; Flat flats[2]; mtype kind = ask; mtype:tone pitch;
chan pairs = [2] of { Pair };
";

const INLINES: &str = "\
inline flip(variable) { variable = 1 - variable }
inline swap(left, right) { bit old = left; left = right; right = old }
inline least(left, right) { if :: left < right -> return left :: else -> return right fi }
";

pub struct Generator {
    pub(super) random: Rng,
    features: Vec<Feature>,
    /// The active proctypes.
    pub(super) processes: usize,
    /// The names that were made so far.
    names: u32,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        let mut random = Rng::with_seed(seed);
        let chosen = FEATURES.into_iter().filter(|&(_, chance)| random.u8(..100) < chance);
        let mut features: Vec<Feature> = chosen.map(|(feature, _)| feature).collect();
        if features.contains(&Feature::Priorities) || features.contains(&Feature::Enabled) {
            features.retain(|&feature| feature != Feature::Rendezvous);
        }
        if features.contains(&Feature::Trace) {
            features.push(Feature::Buffers);
        }
        let processes = if features.contains(&Feature::Run) || features.contains(&Feature::Environment) {
            2
        } else {
            random.usize(2..=3)
        };
        Generator { random, features, processes, names: 0 }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub(super) fn chance(&mut self, per_cent: u8) -> bool {
        self.random.u8(..100) < per_cent
    }

    pub(super) fn pick(&mut self, texts: &[impl AsRef<str>]) -> String {
        texts[self.random.usize(..texts.len())].as_ref().to_owned()
    }

    /// One text among those whose features the model has. At least one needs none.
    pub(super) fn pick_of(&mut self, always: &[&str], optional: &[(Feature, &[&str])]) -> String {
        let present = optional.iter().filter(|(feature, _)| self.has(*feature)).flat_map(|(_, texts)| *texts);
        let texts: Vec<&str> = always.iter().chain(present).copied().collect();
        self.pick(&texts)
    }

    pub(super) fn fresh(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    pub fn model(&mut self) -> String {
        let mut text = PRELUDE.to_owned() + &self.channels();
        for (feature, declarations) in [
            (
                Feature::Arithmetic,
                "byte wide = row[1] + 255; short half = wide - 1; int whole = half; unsigned two : 2;\n",
            ),
            (Feature::DStep, "hidden byte scratch;\n"),
            (Feature::Structures, STRUCTURES),
            (Feature::Inlines, INLINES),
        ] {
            text += if self.has(feature) { declarations } else { "" };
        }
        for process in 0..self.processes {
            text += &self.proctype(process);
        }
        if self.has(Feature::Environment) {
            text += &self.environment();
        }
        if self.has(Feature::Run) {
            text += &self.started();
        }
        if self.has(Feature::Trace) {
            text += &format!("#ifdef TRACE\n{}\n#endif\n", self.trace());
        }
        text + &format!("#ifdef CLAIMS\n{}#endif\n", self.claims())
    }

    /// Their order decides their numbers.
    fn channels(&mut self) -> String {
        let mut channels = vec!["chan b0 = [1] of { byte };"];
        if self.has(Feature::Buffers) {
            channels.extend(["chan b1 = [2] of { mtype, byte };", "chan bs[2] = [1] of { bit };"]);
        }
        if self.has(Feature::Rendezvous) {
            channels.extend(["chan r0 = [0] of { byte };", "chan rs[2] = [0] of { byte, bit };"]);
        }
        if self.has(Feature::Mobile) {
            channels.push("chan link = [1] of { chan };");
        }
        self.random.shuffle(&mut channels);
        channels.join(" ") + "\n"
    }

    /// A global channel whose messages have one field.
    pub(super) fn simple_channel(&mut self) -> String {
        self.pick_of(&["b0"], &[(Feature::Buffers, &["bs[1]"]), (Feature::Rendezvous, &["r0", "r0"])])
    }

    fn priority(&mut self) -> String {
        if self.has(Feature::Priorities) {
            self.pick(&["", " priority 1", " priority 2", " priority 3"])
        } else {
            String::new()
        }
    }

    fn head(&mut self, name: &str, parameters: &str) -> String {
        let keyword =
            if self.has(Feature::Deterministic) && self.chance(50) { "D_proctype" } else { "proctype" };
        let mut head = format!("{keyword} {name}({parameters}){}", self.priority());
        if self.has(Feature::Provided) && self.chance(50) {
            head += &self.pick(&[
                " provided (g0 == 0 || row[0] == 0)",
                " provided (g1 != flag)",
                " provided (g0 <= _pid)",
                " provided (len(b0) == 0 || g1)",
            ]);
        }
        head
    }

    fn proctype(&mut self, process: usize) -> String {
        let head = self.head(&format!("P{process}"), "");
        let is_last = process + 1 == self.processes && !self.has(Feature::Run);
        let count = if is_last && process == 1 && self.chance(25) { "[TWO] " } else { "" };
        let own = self.simple_channel();
        let mut locals = match self.chance(15) {
            true => "chan mine = [1] of { byte }; chan own = mine; ".to_owned(),
            false => format!("chan own = {own}; "),
        };
        if process == 0 && self.has(Feature::Buffers) && self.chance(10) {
            locals += "xs b0; xr b1; ";
        }
        format!("active {count}{head} {{\n  byte x; {locals}{}\n}}\n", self.body(Context::of(process, &head)))
    }

    fn environment(&mut self) -> String {
        let mut options = vec!["g0 = 1 - g0", "b0!g0", "b0?_", "g1 = g0"];
        if self.has(Feature::Rendezvous) {
            options.extend(["r0!g0", "r0?_", "atomic { r0?g1; r0!g1 }", "rs[g1]?_, _"]);
        }
        options.retain(|_| self.chance(60));
        let options: String = options.iter().map(|option| format!(":: {option} ")).collect();
        format!("active proctype Environment() {{ end: do {options}:: false od }}\n")
    }

    /// A proctype, and an `init` that runs it.
    fn started(&mut self) -> String {
        let has_structure = self.has(Feature::Structures);
        let head = self
            .head("Child", if has_structure { "chan own; byte x; Flat given" } else { "chan own; byte x" });
        let body = self.body(Context::of(self.processes, &head));
        let capacity = self.pick_of(&["1"], &[(Feature::Rendezvous, &["0"])]);
        let channel = if self.chance(50) { "own".to_owned() } else { self.simple_channel() };
        let rest = if has_structure { ", flats[1]" } else { "" };
        let run = format!("run Child({channel}, g0{rest}){}", self.priority());
        let context = Context::of(self.processes + 1, "");
        let after = self.basic(context);
        let start = self.pick(&[
            format!("{run}; {after}"),
            format!("atomic {{ child = {run}; {after} }}"),
            format!("atomic {{ {run}; {run} }}"),
            format!("do :: _nr_pr == before -> {run} :: {after}; break od"),
        ]);
        let wait = self.pick_of(&["skip"], &[(Feature::Processes, &["_nr_pr == before", "_nr_pr == child"])]);
        let locals = format!("byte x; pid child, before = _nr_pr; chan own = [{capacity}] of {{ byte }};");
        format!(
            "{head} {{\n  bit seen = x + g1; {body}\n}}\ninit{} {{ {locals} {start}; end: {wait} }}\n",
            self.priority()
        )
    }

    /// It has the labels `top` and `here`, and `inside` if there are jumps.
    fn body(&mut self, context: Context) -> String {
        let mut parts = Vec::new();
        for _ in 0..self.random.usize(1..=2) {
            parts.push(self.labelled(context));
        }
        let here = match self.has(Feature::Atomic) && self.chance(40) {
            true => format!("atomic {{ {}; {} }}", self.basic(context), self.basic(context.atomic())),
            false => self.basic(context),
        };
        parts.insert(self.random.usize(..=parts.len()), format!("here: {here}"));
        if self.has(Feature::Jumps) {
            let [first, second, third] = [(); 3].map(|()| self.basic(context.atomic()));
            parts.push(self.pick(&[
                format!("inside: {first}"),
                format!("atomic {{ {first}; inside: {second} }}"),
                format!("atomic {{ {first}; inside: {second}; {third} }}"),
            ]));
        }
        if self.chance(45) {
            parts.push(self.pick(&["x = 1 - x; goto top", "x = 1 - x; goto here"]));
        }
        let first = self.pick(&["x = 1 - x", "skip", "g0 = x"]);
        format!("top: {first};\n  {}", parts.join(";\n  "))
    }
}
