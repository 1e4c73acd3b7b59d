//! Random formulas are printed and parsed again.

use pahub_source::{Ident, Sources, Span};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::ltl::{Formula, Infix, Prefix};
use crate::mcl::{Kind, Modality, Offer, Term};
use crate::{Logic, Tree};

fn term(kind: Kind) -> Term {
    Term { kind, span: Span::default() }
}

/// A string or a pattern, which is an action formula of MCL and an atom of LTL.
fn action() -> impl Strategy<Value = Term> {
    let value = select(&["1", "2.5", "3e-1"]).prop_map(|digits| term(Kind::Number(digits.into())));
    let pattern = value
        .prop_map(|value| Kind::Action(vec![Offer::Gate(Ident::generated("a")), Offer::Send(value)], None));
    prop_oneof![Just(Kind::Tau), r#"[a\\" ]{0,4}"#.prop_map(Kind::String), pattern].prop_map(term)
}

fn regular() -> impl Strategy<Value = Term> {
    action().prop_recursive(3, 8, 2, |inner| {
        let chain = (select(&[".", "|"]), vec(inner.clone(), 2..4));
        let repeated = (select(&["*", "+", "?"]), inner);
        prop_oneof![
            chain.prop_map(|(operator, operands)| Kind::Chain(operator, operands)),
            repeated.prop_map(|(operator, body)| Kind::Postfix(operator, Box::new(body))),
        ]
        .prop_map(term)
    })
}

fn modal() -> impl Strategy<Value = Term> {
    any::<bool>().prop_map(|truth| term(Kind::Bool(truth))).prop_recursive(4, 16, 2, |inner| {
        let boxed = || inner.clone().prop_map(Box::new);
        let modality = select(Modality::BRACKETS.map(|(modality, ..)| modality).to_vec());
        let chain = (select(&["and", "or"]), vec(inner.clone(), 2..4));
        prop_oneof![
            (modality, regular(), boxed()).prop_map(|(modality, path, then)| Kind::Modal(
                modality,
                Box::new(path),
                Some(then)
            )),
            chain.prop_map(|(operator, operands)| Kind::Chain(operator, operands)),
            [inner.clone(), inner.clone()].prop_map(|pair| Kind::Infix("implies", Box::new(pair))),
            boxed().prop_map(|operand| Kind::Prefix("not", operand)),
            (select(&["mu", "nu"]), boxed()).prop_map(|(sign, body)| Kind::Fixpoint(
                sign,
                Ident::generated("Y"),
                Vec::new(),
                body
            )),
        ]
        .prop_map(term)
    })
}

fn temporal() -> impl Strategy<Value = Formula<Term>> {
    action().prop_map(Formula::Atom).prop_recursive(4, 16, 2, |inner| {
        let prefix = select(&[Prefix::Not, Prefix::Next, Prefix::Always, Prefix::Eventually]);
        let infix =
            select(&[Infix::Until, Infix::WeakUntil, Infix::Release, Infix::Implies, Infix::Equivalent]);
        prop_oneof![
            (prefix, inner.clone()).prop_map(|(prefix, operand)| Formula::Prefix(prefix, Box::new(operand))),
            (infix, [inner.clone(), inner.clone()])
                .prop_map(|(infix, pair)| Formula::Infix(infix, Box::new(pair))),
            vec(inner.clone(), 2..4).prop_map(Formula::And),
            vec(inner, 2..4).prop_map(Formula::Or),
        ]
    })
}

fn reads_back(tree: Tree, logic: Logic) -> Result<(), TestCaseError> {
    let text = crate::print(&tree);
    let mut sources = Sources::default();
    let file = sources.add("formula", &text);
    prop_assert_eq!(
        crate::parse(&mut sources, file, logic).map_err(|error| error.message),
        Ok(tree),
        "{}",
        text
    );
    Ok(())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_printed_mcl_formula_reads_back(formula in modal()) {
        reads_back(Tree::Mcl(formula), Logic::Mcl)?;
    }

    #[test]
    fn a_printed_ltl_formula_reads_back(formula in temporal()) {
        reads_back(Tree::Ltl(formula), Logic::Ltl)?;
    }
}
