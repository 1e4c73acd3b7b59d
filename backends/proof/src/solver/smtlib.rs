//! Terms in the language SMT-LIB, written and read.

use easy_smt::{Context, SExpr, SExprData};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::term::{Node, Operator, Range, Term, Terms, modest};

pub fn number(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

/// The name of a variable in a conversation that no user reads.
pub fn plain_name(variable: Term) -> String {
    format!("v{}", variable.index())
}

/// The condition that a name is in a range, unless that has no bound.
pub fn range(name: &str, range: Range) -> Option<String> {
    match [range.min, range.max].map(|bound| bound.map(number)) {
        [Some(min), Some(max)] => Some(format!("(<= {min} {name} {max})")),
        [Some(min), None] => Some(format!("(<= {min} {name})")),
        [None, max] => max.map(|max| format!("(<= {name} {max})")),
    }
}

/// The command that declares a variable, and the one that confines it.
pub fn declaration(name: &str, within: Range) -> String {
    let confined = range(name, within).map(|condition| format!(" (assert {condition})"));
    format!("(declare-const {name} Int){}\n", confined.unwrap_or_default())
}

/// A part that occurs several times is named by a `let`, so that the text is linear in the term.
pub fn text(terms: &Terms, term: Term, name: &dyn Fn(Term) -> String) -> String {
    let parts = terms.parts([term]);
    let mut uses = FxHashMap::<Term, u32>::default();
    for &part in &parts {
        // A wrap is written with up to three copies of its operand.
        let copies = if let Node::Wrap(..) = terms[part] { 2 } else { 1 };
        terms.for_each_operand(part, &mut |operand| *uses.entry(operand).or_default() += copies);
    }
    let mut texts = FxHashMap::<Term, String>::default();
    let mut bindings = String::new();
    let mut depth = 0;
    for part in parts {
        let mut of = |operand: Term| match uses[&operand] {
            1 => texts.remove(&operand).unwrap_or_default(),
            _ => texts[&operand].clone(),
        };
        let mut own = if terms.is_variable(part) { name(part) } else { compound(terms, part, &mut of) };
        if uses.get(&part).is_some_and(|&count| count > 1) && own.len() > 48 && !terms.is_variable(part) {
            bindings += &format!("(let ((t{} {own})) ", part.index());
            depth += 1;
            own = format!("t{}", part.index());
        }
        texts.insert(part, own);
    }
    bindings + &texts[&term] + &")".repeat(depth)
}

fn compound(terms: &Terms, term: Term, of: &mut impl FnMut(Term) -> String) -> String {
    match terms[term] {
        Node::Bool(truth) => truth.to_string(),
        Node::Variable(_) => unreachable!("a variable has a name"),
        Node::Not(inner) => format!("(not {})", of(inner)),
        Node::And(ref operands) => {
            format!("(and {})", operands.iter().map(|&it| of(it)).collect::<Vec<_>>().join(" "))
        }
        Node::AtMost(form, max) => format!("(<= {} {})", of(form), number(max)),
        Node::Equal(form, value) => format!("(= {} {})", of(form), number(value)),
        Node::Sum(ref addends, constant) => {
            let product = |&(part, factor): &(Term, i128)| match factor {
                1 => of(part),
                -1 => format!("(- {})", of(part)),
                _ => format!("(* {} {})", number(factor), of(part)),
            };
            let mut all: Vec<String> = addends.iter().map(product).collect();
            all.extend((constant != 0 || all.is_empty()).then(|| number(constant)));
            if all.len() == 1 { all.remove(0) } else { format!("(+ {})", all.join(" ")) }
        }
        Node::If(condition, then, otherwise) => {
            format!("(ite {} {} {})", of(condition), of(then), of(otherwise))
        }
        Node::Wrap(inner, min, max) => {
            let span = max - min + 1;
            let own = of(inner);
            let [min_text, max_text] = [min, max].map(number);
            // Solvers do far better with two cases than with a remainder.
            match Range::between(min - span, max + span).covers(terms.range(inner)) {
                true => format!(
                    "(ite (> {own} {max_text}) (- {own} {span}) (ite (< {own} {min_text}) (+ {own} {span}) {own}))"
                ),
                false if min == 0 => format!("(mod {own} {span})"),
                false => format!("(+ {min_text} (mod (- {own} {min_text}) {span}))"),
            }
        }
        Node::Apply(operator, left, right) => {
            let sign = match operator {
                Operator::Add => "+",
                Operator::Multiply => "*",
                Operator::Divide => "div",
            };
            format!("({sign} {} {})", of(left), of(right))
        }
    }
}

/// Reads what a solver has written. A condition is read as its indicator, so that no sort needs to be known.
pub struct Reader<'a> {
    pub context: &'a Context,
    pub terms: &'a mut Terms,
    /// A later entry hides an earlier one.
    pub names: Vec<(String, Term)>,
}

pub fn list(context: &Context, expr: SExpr) -> Option<&[SExpr]> {
    if let SExprData::List(parts) = context.get(expr) { Some(parts) } else { None }
}

pub fn word(context: &Context, expr: SExpr) -> Option<&str> {
    if let SExprData::Atom(text) = context.get(expr) { Some(text) } else { None }
}

/// The value of a numeral, or of its negative.
pub fn integer(context: &Context, expr: SExpr) -> Option<i128> {
    match list(context, expr) {
        Some(&[sign, size]) if word(context, sign) == Some("-") => integer(context, size).map(|size| -size),
        _ => modest(word(context, expr)?.parse().ok()),
    }
}

impl Reader<'_> {
    /// None if it has a quantifier, or anything else that no term can express.
    pub fn number(&mut self, expr: SExpr) -> Option<Term> {
        let context = self.context;
        if let Some(value) = integer(context, expr) {
            return Some(self.terms.number(value));
        } else if let Some(text) = word(context, expr) {
            let named = self.names.iter().rfind(|own| own.0 == text).map(|own| own.1);
            return named.or_else(|| text.parse::<bool>().ok().map(|truth| self.terms.number(truth.into())));
        }
        let (head, operands) = list(context, expr)?.split_first()?;
        let head = word(context, *head)?;
        if let ("let", &[bindings, body]) = (head, operands) {
            let bind = |&binding: &SExpr| match *list(context, binding)? {
                [name, value] => Some((word(context, name)?.to_owned(), deeper(|| self.number(value))?)),
                _ => None,
            };
            let bound: Vec<_> = list(context, bindings)?.iter().map(bind).collect::<Option<_>>()?;
            let depth = self.names.len();
            self.names.extend(bound);
            let result = deeper(|| self.number(body));
            self.names.truncate(depth);
            return result;
        }
        let operands: Vec<Term> =
            operands.iter().map(|&own| deeper(|| self.number(own))).collect::<Option<_>>()?;
        self.apply(head, &operands)
    }

    fn apply(&mut self, head: &str, operands: &[Term]) -> Option<Term> {
        let terms = &mut *self.terms;
        let truths = |terms: &mut Terms| operands.iter().map(|&own| terms.truth(own)).collect::<Vec<_>>();
        let condition = match (head, operands) {
            ("+", _) => return operands.iter().copied().reduce(|left, right| terms.add(left, right)),
            ("*", _) => return operands.iter().copied().reduce(|left, right| terms.multiply(left, right)),
            ("-", &[only]) => return Some(terms.negative(only)),
            ("-", _) => return operands.iter().copied().reduce(|left, right| terms.subtract(left, right)),
            ("div" | "mod", &[left, right]) if terms.value(right)? > 0 => {
                return Some(terms.floor_division(left, right)[usize::from(head == "mod")]);
            }
            ("ite", &[condition, then, otherwise]) => {
                let condition = terms.truth(condition);
                return Some(terms.conditional(condition, then, otherwise));
            }
            ("not", &[only]) => terms.at_most(only, Term::ZERO),
            ("and" | "or" | "=>", _) => match (head, &truths(terms)[..]) {
                ("and", all) => terms.all(all),
                ("or", all) => terms.any(all),
                (_, &[premise, conclusion]) => terms.implies(premise, conclusion),
                _ => return None,
            },
            ("=", &[left, right]) => terms.equal(left, right),
            ("<=", &[left, right]) | (">=", &[right, left]) => terms.at_most(left, right),
            ("<", &[left, right]) | (">", &[right, left]) => terms.less(left, right),
            _ => return None,
        };
        Some(terms.indicator(condition))
    }
}
