//! Random expressions. Most variables hold only 0 and 1, so that a model has few states and many of its guards open.

use super::model::{Feature, Generator};
use super::statements::Context;

#[rustfmt::skip]
const OPERATORS: [&str; 16] = ["||", "&&", "|", "^", "&", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "+", "-"];

impl Generator {
    /// One that holds 0 or 1. A process has the local `x`.
    pub(super) fn variable(&mut self, context: Context) -> String {
        if context.process.is_some() && self.chance(35) {
            return self
                .pick_of(&["x", "x", "x", "x[0]", "row[x]"], &[(Feature::Structures, &["flats[x].b"])]);
        }
        let fields = ["pair.flat.a", "pair.marks[1]", "flats[1].a"];
        self.pick_of(
            &["g0", "g0", "g0", "g1", "g1", "flag", "done", "row[0]"],
            &[(Feature::Structures, &fields)],
        )
    }

    /// 0 or 1.
    pub(super) fn value(&mut self, context: Context) -> String {
        if self.has(Feature::Arithmetic) && self.chance(30) {
            return format!("(({}) & 1)", self.arithmetic(context, 2));
        }
        let variable = self.variable(context);
        self.pick(&[
            "0",
            "1",
            "true",
            &variable,
            &format!("1 - {variable}"),
            &format!("({variable} -> 0 : 1)"),
        ])
    }

    /// Any integer. It has few brackets, so that precedence matters.
    pub(super) fn arithmetic(&mut self, context: Context, depth: u32) -> String {
        if depth == 0 {
            let variable = self.variable(context);
            return self.pick(&[
                &variable,
                &variable,
                &variable,
                "2",
                "7",
                "'a'",
                "255",
                "32767",
                "2147483647",
            ]);
        }
        let left = self.arithmetic(context, depth - 1);
        match self.random.u8(..10) {
            0 => format!("({}({left}))", self.pick(&["-", "~", "!"])),
            1 => format!("(({left}) {} {})", self.pick(&["<<", ">>"]), self.pick(&["1", "9", "31"])),
            2 => format!("({left}) {} ({} + 2)", self.pick(&["/", "%"]), self.variable(context)),
            3 => format!("({left})"),
            _ => format!("{left} {} {}", self.pick(&OPERATORS), self.arithmetic(context, depth - 1)),
        }
    }

    /// One that may stand anywhere, and be negated.
    pub(super) fn condition(&mut self, context: Context) -> String {
        let special = match self.random.u8(..12) {
            0 | 1 if self.has(Feature::Buffers) => self.pick(&[
                "len(b0) == 1",
                "len(b1) < 2",
                "b0?[1]",
                "b1?[ask, _]",
                "b1??[tell, eval(g0)]",
                "len(bs[g0])",
            ]),
            2 | 3 if self.has(Feature::Remote) && context.process != Some(0) => {
                let earlier = self.random.usize(..context.process.unwrap_or(usize::MAX).min(self.processes));
                let place = format!("pc_value(0) < {}", self.random.u8(2..16));
                self.pick(&[
                    &format!("P{earlier}@here"),
                    "P0[0]@top",
                    "P0[0]@here",
                    "P0[0]:x == 1",
                    "P0:x == 0",
                    "P0:_pid == g0",
                    &place,
                ])
            }
            4 | 5 if self.has(Feature::Processes) => {
                self.pick(&["_nr_pr < 3", "_nr_pr > 2", "_last == 0", "_last != 1"])
            }
            6 | 7 if self.has(Feature::Enabled) && context.process != Some(0) => {
                self.pick(&["enabled(0)", "!enabled(0)"])
            }
            8 if self.has(Feature::Priorities) => self.pick(&["get_priority(1) > 1", "get_priority(2) == 0"]),
            9 if self.has(Feature::Arithmetic) => {
                self.pick(&["wide > 100", "half < 0", "whole % 3 == 1", "two == 3"])
            }
            10 if self.has(Feature::Structures) => {
                self.pick(&["kind == ask", "pitch != high", "len(pairs) == 1"])
            }
            _ => format!(
                "{} {} ({})",
                self.variable(context),
                self.pick(&["==", "==", "!=", "<="]),
                self.value(context)
            ),
        };
        format!("({special})")
    }

    /// A condition as a statement of a process.
    pub(super) fn guard(&mut self, context: Context) -> String {
        match self.random.u8(..8) {
            0 if self.has(Feature::Buffers) => {
                self.pick(&["empty(b0)", "nempty(b1)", "full(b0)", "nfull(b1)"])
            }
            // Under a claim, Spin leaves `timeout` true for the rest of an atomic run.
            1..=3 if self.has(Feature::Timeout) && !context.is_atomic => {
                self.pick(&["timeout", "timeout", "(timeout || x == 1)", "(timeout && g0)"])
            }
            4 if self.has(Feature::Priorities) => self.pick(&["(_priority > 1)", "(_pid == 1)"]),
            _ => self.condition(context),
        }
    }
}
