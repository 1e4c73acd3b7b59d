//! Terms, states and summands in the words of the model.

use std::path::Path;

use pahub_ir::Pos;
use pahub_source::deeper;

use crate::system::{Hazard, Role, System};
use crate::term::{Node, Operator, Range, Term, Valuation};

/// A term that shares parts may be exponentially long as a text, so deeper parts are left out.
const DEEPEST: u32 = 12;

impl System<'_> {
    pub(crate) fn wording(&self, condition: Term) -> String {
        self.condition(condition, true, DEEPEST)
    }

    fn is_location(&self, term: Term) -> bool {
        self.variable(term).is_some_and(|variable| matches!(variable.role, Role::Location(_)))
    }

    /// A condition, or with `truth` unset its negation.
    fn condition(&self, term: Term, truth: bool, depth: u32) -> String {
        let operand = |own: Term, truth: bool| {
            let text = deeper(|| self.condition(own, truth, depth.saturating_sub(1)));
            let inner = if let Node::Not(inner) = self.terms[own] { inner } else { own };
            if matches!(self.terms[inner], Node::And(_)) { format!("({text})") } else { text }
        };
        let joined = |all: &[Term], truth, sign| {
            all.iter().map(|&own| operand(own, truth)).collect::<Vec<_>>().join(sign)
        };
        match self.terms[term] {
            _ if depth == 0 => "..".to_owned(),
            Node::Bool(own) => (own == truth).to_string(),
            Node::Not(inner) => self.condition(inner, !truth, depth),
            Node::And(ref operands) if truth => joined(operands, true, " && "),
            Node::And(ref operands) => {
                let is_premise = |own: &Term| {
                    self.terms
                        .as_bound(*own)
                        .is_some_and(|(form, range)| self.is_location(form) && range.min.is_some())
                };
                match operands.iter().copied().partition::<Vec<Term>, _>(is_premise) {
                    (premises, others) if others.is_empty() => {
                        format!("!({})", joined(&premises, true, " && "))
                    }
                    (premises, others) if premises.is_empty() => joined(&others, false, " || "),
                    (premises, others) => {
                        format!("{} -> {}", joined(&premises, true, " && "), joined(&others, false, " || "))
                    }
                }
            }
            Node::AtMost(form, max) if truth => self.comparison(form, ["<=", ">="], max, depth),
            Node::AtMost(form, max) => self.comparison(form, [">=", "<="], max + 1, depth),
            Node::Equal(form, value) => {
                self.comparison(form, [if truth { "==" } else { "!=" }; 2], value, depth)
            }
            _ => unreachable!("a number is no condition"),
        }
    }

    /// `signs` are the relation and its mirror image. No side has a negative coefficient.
    fn comparison(&self, form: Term, signs: [&str; 2], constant: i128, depth: u32) -> String {
        let Range { min, max } = self.terms.range(form);
        let is_end = signs[0] == "<=" && min == Some(constant) || signs[0] == ">=" && max == Some(constant);
        let signs = if is_end { ["=="; 2] } else { signs };
        match self.variable(form).map(|variable| (&variable.name, &variable.role)) {
            Some((name, Role::Location(_) | Role::Truth)) => {
                return format!("{}{name}", if constant == 1 { "" } else { "!" });
            }
            Some((name, Role::Tag(names))) if let Some(own) = names.get(constant as usize) => {
                return format!("{name} {} {own}", signs[0]);
            }
            _ => {}
        }
        let (left, right): (Vec<_>, Vec<_>) =
            self.terms.addends(form).0.iter().copied().partition(|addend| addend.1 > 0);
        let right: Vec<_> = right.into_iter().map(|(own, factor)| (own, -factor)).collect();
        let is_data = |side: &[(Term, i128)]| side.iter().any(|addend| !self.is_location(addend.0));
        if is_data(&right) && !is_data(&left) {
            return format!(
                "{} {} {}",
                self.sum(&right, 0, depth),
                signs[1],
                self.sum(&left, -constant, depth)
            );
        }
        match (signs[0], constant) {
            ("<=", -1) if !right.is_empty() => {
                format!("{} < {}", self.sum(&left, 0, depth), self.sum(&right, 0, depth))
            }
            (">=", 1) if !right.is_empty() => {
                format!("{} > {}", self.sum(&left, 0, depth), self.sum(&right, 0, depth))
            }
            _ => format!("{} {} {}", self.sum(&left, 0, depth), signs[0], self.sum(&right, constant, depth)),
        }
    }

    fn sum(&self, addends: &[(Term, i128)], constant: i128, depth: u32) -> String {
        let product = |&(own, factor): &(Term, i128)| match factor.abs() {
            1 => (factor < 0, self.number(own, depth)),
            size => (factor < 0, format!("{size} * {}", self.number(own, depth))),
        };
        let mut parts: Vec<(bool, String)> = addends.iter().map(product).collect();
        parts.extend((constant != 0 || parts.is_empty()).then(|| (constant < 0, constant.abs().to_string())));
        parts.sort_by_key(|part| part.0);
        let signed = |(position, (is_negative, text)): (usize, (bool, String))| match (position, is_negative)
        {
            (0, false) => text,
            (0, true) => format!("-{text}"),
            (_, false) => format!(" + {text}"),
            (_, true) => format!(" - {text}"),
        };
        parts.into_iter().enumerate().map(signed).collect()
    }

    /// A number that is no sum.
    fn number(&self, term: Term, depth: u32) -> String {
        let whole = |own: Term| {
            let (addends, constant) = self.terms.addends(own);
            deeper(|| self.sum(&addends, constant, depth - 1))
        };
        match self.terms[term] {
            Node::Variable(_) => self.variable(term).map_or("?".to_owned(), |variable| variable.name.clone()),
            _ if depth == 0 => "..".to_owned(),
            Node::If(condition, then, otherwise) => {
                format!(
                    "if({}, {}, {})",
                    self.condition(condition, true, depth - 1),
                    whole(then),
                    whole(otherwise)
                )
            }
            Node::Wrap(inner, 0, max) => format!("(({}) mod {})", whole(inner), max + 1),
            Node::Wrap(inner, min, max) => {
                format!("(({} + {}) mod {} - {1})", whole(inner), -min, max - min + 1)
            }
            Node::Apply(operator, left, right) => {
                let sign = match operator {
                    Operator::Add => "+",
                    Operator::Multiply => "*",
                    Operator::Divide => "div",
                };
                format!("(({}) {sign} ({}))", whole(left), whole(right))
            }
            _ => whole(term),
        }
    }

    /// Some of the variables of a state, each with its value. A location is there only if its component is.
    pub(crate) fn state_text(&self, variables: &[Term], state: &mut Valuation) -> Vec<String> {
        let told = variables.iter().filter_map(|&own| {
            let variable = self.variable(own)?;
            let value = state.value(&self.terms, own)?;
            Some(match &variable.role {
                Role::Location(_) => return (value == 1).then(|| variable.name.clone()),
                Role::Truth => format!("{} = {}", variable.name, value == 1),
                Role::Tag(names) => format!("{} = {}", variable.name, names.get(value as usize)?),
                Role::Number | Role::Count => format!("{} = {value}", variable.name),
            })
        });
        told.collect()
    }

    fn place(&self, pos: Pos) -> Option<String> {
        let file = self.model.files.get(pos.file as usize).filter(|_| pos.line > 0)?;
        Some(format!("{}:{}", Path::new(file).file_name().unwrap_or_default().display(), pos.line))
    }

    /// A word for a summand: its gate, or else its line.
    pub(crate) fn title(&self, summand: usize) -> String {
        let summand = &self.summands[summand];
        let line = || format!("line{}", summand.places.first().map_or(0, |pos| pos.line));
        summand.actions.first().map_or_else(line, |action| action.gate.clone())
    }

    /// A summand by its gates and its places in the source.
    pub(crate) fn described(&self, summand: usize) -> String {
        let summand = &self.summands[summand];
        let gates: Vec<&str> = summand.actions.iter().map(|action| action.gate.as_str()).collect();
        let mut places: Vec<String> = summand.places.iter().filter_map(|&pos| self.place(pos)).collect();
        places.dedup();
        format!(
            "`{}` ({})",
            if gates.is_empty() { "tau".to_owned() } else { gates.join("|") },
            places.join(", ")
        )
    }

    pub(crate) fn hazard_text(&self, Hazard { what, pos, .. }: &Hazard) -> String {
        self.place(*pos).map_or_else(|| what.clone(), |place| format!("{what} at {place}"))
    }
}
