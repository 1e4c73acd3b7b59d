//! Random `ltl` formulas, `never` claims and `trace` blocks.

use super::model::{Feature, Generator};
use super::statements::Context;

/// The kind and the name of each claim.
pub const NAMES: [(&str, &str); 3] = [("ltl", "first"), ("ltl", "second"), ("never", "third")];

impl Generator {
    pub(super) fn claims(&mut self) -> String {
        let [first, second] = [self.pattern(), self.formula(2)];
        format!("ltl first {{ {first} }}\nltl second {{ {second} }}\nnever third {{ {} }}\n", self.never())
    }

    fn proposition(&mut self) -> String {
        match self.random.u8(..10) {
            0 => self.pick(&["(!g0 | g1)", "(!g1 & flag)", "(!g0 == g1)", "(!g0 + g1 > 1)"]),
            _ => self.condition(Context::default()),
        }
    }

    /// Spin cannot read back every expression that it prints into a formula.
    fn atom(&mut self) -> String {
        loop {
            let atom = self.proposition();
            if !["?", "->", "& 1)"].iter().any(|part| atom.contains(part)) {
                return atom;
            }
        }
    }

    fn pattern(&mut self) -> String {
        let [p, q, r] = [(); 3].map(|()| self.atom());
        if self.has(Feature::Marks) && self.chance(30) {
            return self.pick(&[format!("[] <> (!np_ || {p})"), format!("[] (np_ -> {p})")]);
        }
        self.pick(&[
            format!("[] ({p} || {q})"),
            format!("[] ({p} -> <> {q})"),
            format!("[] <> {p}"),
            format!("eventually always {p}"),
            format!("[] ({p} implies {q} W {r})"),
            format!("[] <> {p} -> [] <> {q}"),
            format!("{p} U {q} || [] {r} && {p}"),
        ])
    }

    fn formula(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.atom();
        }
        let left = self.formula(depth - 1);
        if self.chance(45) {
            return format!("{} ({left})", self.pick(&["[]", "<>", "!"]));
        }
        format!("({left}) {} {}", self.pick(&["U", "V", "W", "&&", "||", "->", "<->"]), self.atom())
    }

    fn never(&mut self) -> String {
        let [p, q, r] = [(); 3].map(|()| self.proposition());
        self.pick(&[
            format!("do :: true :: {p} -> break od; accept: do :: {q} od"),
            format!("do :: {p} && {q} -> break :: else od; {r}"),
            format!("do :: true :: np_ -> break od; accept: do :: np_ && {p} od"),
            format!("do :: assert({p} || {q}) od"),
            format!("do :: atomic {{ {p} -> assert({q}) }} :: true od"),
            format!("do :: true :: {p} -> goto end od; end: do :: {q} od"),
            format!("accept_all: if :: {p} -> goto other :: {q} -> goto accept_all fi; other: {r}; goto accept_all"),
            format!("{{ do :: true od }} unless {{ {p}; {q}; skip; skip; {r} }}"),
            format!("do :: atomic {{ {p}; if :: {q} -> goto accept :: else fi }} :: !{p} od; accept: do :: {r} od"),
        ])
    }

    pub(super) fn trace(&mut self) -> String {
        self.pick(&[
            "trace { do :: b0!_; b0?_ od }",
            "trace { do :: b0!0 :: b0!1; b0!_ od }",
            "trace { again: if :: b0?1 :: b0?0 -> goto again fi; end: do :: b0?1 od }",
            "notrace { do :: b0!0 :: b0!1 -> break od; b0!_ }",
            "notrace { b0!_; b0?1 }",
        ])
    }
}
