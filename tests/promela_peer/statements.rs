//! Random statements.

use super::model::{Feature, Generator};

/// Where a statement or an expression stands.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// The position of its proctype. None in a claim.
    pub process: Option<usize>,
    /// How deep statements may still nest.
    depth: u8,
    /// A loop here must end, since Spin stores no state of an atomic run.
    pub is_atomic: bool,
    in_loop: bool,
    in_unless: bool,
    /// Spin takes the options of a `D_proctype` that are jumps or `skip` for no choice.
    is_deterministic: bool,
}

impl Context {
    pub fn of(process: usize, head: &str) -> Context {
        Context {
            process: Some(process),
            depth: 2,
            is_deterministic: head.starts_with("D_"),
            ..Context::default()
        }
    }

    pub fn atomic(self) -> Context {
        Context { is_atomic: true, ..self }
    }

    fn inner(self) -> Context {
        Context { depth: self.depth.saturating_sub(1), ..self }
    }
}

impl Generator {
    /// It never blocks.
    fn assignment(&mut self, context: Context) -> String {
        match self.random.u8(..14) {
            0 | 1 if self.has(Feature::Arithmetic) => match self.chance(20) {
                true => self.pick(&["two++", "two--", "flag++"]),
                false => format!(
                    "{} = {}",
                    self.pick(&["wide", "half", "whole", "two"]),
                    self.arithmetic(context, 2)
                ),
            },
            2 if self.has(Feature::Structures) => {
                self.pick(&["kind = tell", "pitch = high", "pair.marks[0] = 2"])
            }
            3 => self.pick(&["flag++", "done--", "printf(\"%d %x\\n\", x, g0)", "printm(ask)", "_ = g0"]),
            4 => format!("CHECK({} || {})", self.condition(context), self.condition(context)),
            5 | 6 => format!(
                "{} = {}",
                self.variable(context),
                self.condition(context).replace("len(bs[g0])", "1")
            ),
            _ => format!("{} = {}", self.variable(context), self.value(context)),
        }
    }

    fn communication(&mut self, context: Context) -> Option<String> {
        let value = self.value(context);
        let variable = self.variable(context);
        let field = self.pick(&[&variable, &variable, "_", "1", "eval(x)"]);
        // Spin cannot undo a receive that changes the index of its channel.
        let index = if field == "g0" { "g1" } else { "g0" };
        let mut options = Vec::new();
        if self.has(Feature::Rendezvous) {
            options.extend([format!("r0!{value}"), format!("r0?{field}")].into_iter().cycle().take(6));
            options.extend([format!("rs[g0]!{value}, x"), format!("rs[{index}]?{field}, _")]);
        }
        if self.has(Feature::Buffers) {
            options.extend([format!("b0!{value}"), format!("b0?{field}")]);
            options.push(self.pick(&[
                format!("bs[x]!{value}"),
                format!("bs[{index}]?{field}"),
                format!("b0?<{field}>"),
            ]));
            options.push(self.pick(&[
                format!("b1!ask({value})"),
                format!("b1!!tell, {value}"),
                format!("b1!!ask, {value}"),
            ]));
            options.push(self.pick(&[
                format!("b1?ask({field})"),
                format!("b1??_, {field}"),
                format!("b1??<tell, {field}>"),
            ]));
        }
        if self.has(Feature::Trace) {
            options.extend([format!("b0!{value}"), "b0?_".to_owned()].into_iter().cycle().take(8));
        }
        if self.has(Feature::Structures) {
            options.push(self.pick(&["pairs!pair", "pairs?pair"]));
        }
        if self.has(Feature::Mobile) || self.has(Feature::Run) {
            options.extend([format!("own!{value}"), format!("own?{field}")].into_iter().cycle().take(4));
        }
        if self.has(Feature::Mobile) {
            let other = self.simple_channel();
            options.push(self.pick(&[
                format!("own = {other}"),
                format!("link!{other}"),
                "link?own".to_owned(),
            ]));
        }
        (!options.is_empty()).then(|| self.pick(&options))
    }

    /// One step.
    pub(super) fn basic(&mut self, context: Context) -> String {
        match self.random.u8(..20) {
            0..=6 => self.communication(context).unwrap_or_else(|| self.assignment(context)),
            7..=9 => self.guard(context),
            10 | 11 if self.has(Feature::Priorities) => self.pick(&[
                "set_priority(_pid, 1)",
                "set_priority(0, 2 + x)",
                "set_priority(_pid, 3)",
                "_priority = 1 + g0",
            ]),
            _ => self.assignment(context),
        }
    }

    /// Its first statement has no label, no escape of its own and no jump, so that it may be any kind of guard.
    fn sequence(&mut self, context: Context) -> String {
        let first = match self.random.u8(..10) {
            0 if context.depth > 0 => format!("if {} fi", self.options(context.inner(), false)),
            1 | 2 if context.depth > 0 && self.has(Feature::Atomic) => self.atomic(context),
            _ => self.basic(context),
        };
        first + &self.continuation(context)
    }

    /// Spin complains of a label on a guard, and then gives it to the place after the guard.
    fn option(&mut self, context: Context) -> String {
        match self.random.u8(..12) {
            0 if !context.is_atomic => {
                format!("{}{}{}", self.label(), self.basic(context), self.continuation(context))
            }
            1 => format!("{{ {} }}", self.sequence(context)),
            2 if context.depth > 0 && !context.is_atomic => self.repetition(context.inner()),
            3 if self.has(Feature::DStep) => self.d_step(context) + &self.continuation(context),
            _ => self.sequence(context),
        }
    }

    fn continuation(&mut self, context: Context) -> String {
        let mut text = String::new();
        if self.chance(55) {
            text += &format!("{} {}", self.pick(&[";", " ->", ";\n   "]), self.labelled(context));
        }
        if self.chance(5) {
            text += "; skip; true; skip";
        }
        if self.has(Feature::Jumps) && self.chance(25) {
            let label =
                if self.has(Feature::Marks) && !context.is_atomic { self.label() } else { String::new() };
            text += &format!("; {label}{}", self.jump(context));
        }
        text
    }

    fn jump(&mut self, context: Context) -> String {
        if context.in_loop && self.chance(50) {
            "break".to_owned()
        } else {
            self.pick(&["goto here", "goto top", "goto inside"])
        }
    }

    fn options(&mut self, context: Context, may_have_else: bool) -> String {
        let mut options = Vec::new();
        for value in 0..self.random.u8(1..=2) {
            options.push(match context.is_deterministic {
                true => format!("{} == {value}{}", self.pick(&["g0", "g0", "x"]), self.continuation(context)),
                false if self.has(Feature::Jumps) && self.chance(10) => self.jump(context),
                false => self.option(context),
            });
        }
        // In `enabled`, Spin lets the `else` of one process depend on the options of another.
        if may_have_else && !self.has(Feature::Enabled) && self.chance(45) {
            let last = format!("else{}", self.continuation(context));
            options.insert(self.random.usize(..=options.len()), last);
        }
        options.iter().map(|option| format!(":: {option} ")).collect()
    }

    fn label(&mut self) -> String {
        let number = self.fresh();
        let marks = [format!("progress{number}: "), format!("ACCEPT({number}): ")];
        let end = format!("end{number}: ");
        self.pick_of(&["", "", "", &end], &[(Feature::Marks, &[&marks[0], &marks[1]])])
    }

    pub(super) fn labelled(&mut self, context: Context) -> String {
        let label = if context.is_atomic { self.pick(&["", "", "", "end"]) } else { self.label() };
        let label = if label == "end" { format!("end{}: ", self.fresh()) } else { label };
        let inner = context.inner();
        let kind = if context.depth == 0 { u8::MAX } else { self.random.u8(..16) };
        match kind {
            0 | 1 => format!("{label}if {} fi", self.options(inner, true)),
            2 | 3 if !context.is_atomic => label + &self.repetition(inner),
            4..=7 if self.has(Feature::Atomic) => label + &self.atomic(context),
            8 | 9 if self.has(Feature::DStep) => label + &self.d_step(context),
            10 | 11 if self.has(Feature::Unless) => {
                // At the entry of a block, Spin does not rank an outer escape above an inner one.
                let label = if context.in_unless { String::new() } else { label };
                format!("{label}{}", self.unless(inner, label.is_empty()))
            }
            12 | 13 if self.has(Feature::Loops) && !context.is_deterministic => self.counted(inner),
            14 if self.has(Feature::Inlines) => {
                label + &self.pick(&["flip(g0)", "swap(g1, x)", "x = least(g0, g1)"])
            }
            15 => {
                let name = format!("late{}", self.fresh());
                format!("{label}{{ {}; bit {name} = g0; g1 = {name} }}", self.basic(context))
            }
            _ => label + &self.basic(context),
        }
    }

    fn repetition(&mut self, context: Context) -> String {
        let options = self.options(Context { in_loop: true, ..context }, false);
        let guard = self.guard(context);
        let leave = if context.is_deterministic {
            "else ->".to_owned()
        } else {
            self.pick(&["", &format!("{guard} ->")])
        };
        format!("do {options}:: {leave} break od")
    }

    fn atomic(&mut self, context: Context) -> String {
        let inside = context.inner().atomic();
        let first = if self.chance(70) { self.basic(context) } else { self.sequence(inside) };
        match self.random.u8(..8) {
            0 => format!("atomic {{ if {} fi }}", self.options(inside, true)),
            1 if !context.is_deterministic => {
                format!("atomic {{ {first}; do :: x == 0 -> x++ :: {} -> break od }}", self.basic(inside))
            }
            _ => format!("atomic {{ {first}; {}{} }}", self.labelled(inside), self.continuation(inside)),
        }
    }

    fn d_step(&mut self, context: Context) -> String {
        let guard = match self.random.u8(..8) {
            0..=2 => self.guard(context),
            3 => self.pick_of(&["b0!x", "b0?g1"], &[(Feature::Rendezvous, &["r0?g1", "r0?1"])]),
            4 => format!("if :: {} :: {} -> x = 0 fi", self.guard(context), self.guard(context)),
            _ => self.assignment(context),
        };
        let [first, second] = [(); 2].map(|()| self.assignment(context));
        let condition = self.condition(context);
        let rest = self.pick(&[
            format!("if :: {condition} -> {first} :: else -> {second} fi"),
            format!("if :: {first} :: {second} fi"),
            format!("do :: x == 0 -> {first}; x = 1 :: else -> break od; skip"),
            "scratch = g0; g0 = g1; g1 = scratch".to_owned(),
        ]);
        format!("d_step {{ {guard}; {rest} }}")
    }

    fn unless(&mut self, outer: Context, may_start_with_another: bool) -> String {
        let context = Context { in_unless: true, ..outer };
        let main = match self.random.u8(..6) {
            0 if !context.is_atomic => format!("{{ {} }}", self.repetition(context)),
            1 if self.has(Feature::Atomic) && !outer.in_unless => self.atomic(context),
            2 if context.depth > 0 && may_start_with_another => {
                format!("{{ {}; {} }}", self.unless(context.inner(), false), self.basic(context))
            }
            3 => format!("{{ if {} fi }}", self.options(context.inner(), true)),
            _ => format!("{{ {}; {} }}", self.basic(context), self.labelled(context)),
        };
        let guard =
            self.communication(context).filter(|_| self.chance(25)).unwrap_or_else(|| self.guard(context));
        match self.chance(25) {
            true => format!("{main} unless {guard}"),
            false if self.chance(20) => {
                format!("{main} unless {{ if :: {guard} :: {} -> x = 0 fi }}", self.guard(context))
            }
            false => format!("{main} unless {{ {guard}{} }}", self.continuation(context)),
        }
    }

    /// `for` or `select`. Each has a variable of its own, which leaves 0 and 1.
    fn counted(&mut self, context: Context) -> String {
        let index = format!("i{}", self.fresh());
        let body = self.basic(context);
        let statement = match self.random.u8(..6) {
            0 => format!("select({index} : 0 .. 1); x = {index}"),
            1 => format!("select({index} : g0 .. 1); x = {index}"),
            2 => format!("for ({index} in row) {{ row[{index}] = x }}"),
            3 if self.has(Feature::Structures) => "for (pair in pairs) { g0 = pair.flat.a }".to_owned(),
            4 => format!("for ({index} : 0 .. 2) {{ if :: g0 == {index} -> break :: g0 != {index} fi }}"),
            _ => format!("for ({index} : g0 .. 1) {{ {body} }}"),
        };
        format!("byte {index}; {statement}")
    }
}
