//! LTL's operators, in terms of the few that the IR has.

use pahub_ir::formula::Ltl;
use pahub_logic::ltl::{Formula, Infix, Prefix};
use pahub_source::deeper;

use crate::ctl::quantified;

/// Translates a formula, given the translation of its atoms.
pub fn linear<A>(formula: &Formula<A>, atom: &mut dyn FnMut(&A) -> Ltl) -> Ltl {
    let mut part = |part: &Formula<A>| deeper(|| linear(part, atom));
    match formula {
        Formula::Atom(own) => atom(own),
        Formula::And(operands) => Ltl::And(operands.iter().map(part).collect()),
        Formula::Or(operands) => Ltl::Or(operands.iter().map(part).collect()),
        Formula::Prefix(Prefix::Not, operand) => part(operand).negated(),
        Formula::Prefix(Prefix::Next, operand) => Ltl::Next(Box::new(part(operand))),
        Formula::Prefix(Prefix::Always, operand) => part(operand).always(),
        Formula::Prefix(Prefix::Eventually, operand) => part(operand).eventually(),
        Formula::Prefix(Prefix::EveryPath, operand) => quantified(true, part(operand)),
        Formula::Prefix(Prefix::SomePath, operand) => quantified(false, part(operand)),
        Formula::Infix(operator, pair) => {
            let [left, right] = pair.each_ref().map(part);
            match operator {
                Infix::Until => Ltl::Until(Box::new([left, right])),
                Infix::WeakUntil => Ltl::WeakUntil(Box::new([left, right])),
                Infix::Release => Ltl::Until(Box::new([left.negated(), right.negated()])).negated(),
                Infix::Implies => Ltl::Or(vec![left.negated(), right]),
                Infix::Equivalent => Ltl::Equivalent(Box::new([left, right])),
            }
        }
    }
}
