//! Random expressions are printed and parsed again, and literals are read as C reads them.

use pahub_source::{Cursor, Ident, Sources, layout, tokenize};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::ast::{Argument, Call, Expr, ExprKind};
use crate::lexicon::{KEYWORDS, LEXICON, unescape};
use crate::{Grammar, Precedence};

fn expression() -> impl Strategy<Value = Expr> {
    const OPERATORS: &[&str] = &["and", "or else", "=>", "==", "!=", "<", "+", "-", "*", "mod", "**", "&"];
    let name = || Ident::generated("x");
    let leaf = prop_oneof![
        Just(ExprKind::Name(name())),
        any::<i8>().prop_map(|number| ExprKind::Integer(number.to_string())),
        any::<u8>().prop_map(|code| ExprKind::Char(code.into())),
        "[\\x00-\\xff]{0,6}".prop_map(ExprKind::String),
    ];
    leaf.prop_map(Expr::from).prop_recursive(4, 24, 2, move |inner| {
        let boxed = || inner.clone().prop_map(Box::new);
        let operator = select(OPERATORS).prop_map(Ident::generated);
        let argument = inner.clone().prop_map(Argument::value);
        prop_oneof![
            6 => (boxed(), operator, boxed()).prop_map(|(left, operator, right)| ExprKind::Infix(left, operator, right)),
            2 => vec(argument, 0..3).prop_map(move |arguments| ExprKind::Call(Call { name: name(), events: Vec::new(), arguments })),
            1 => boxed().prop_map(move |record| ExprKind::Field(record, name())),
            1 => (boxed(), inner.clone()).prop_map(move |(record, new)| ExprKind::Update(record, vec![(name(), new)])),
            1 => (boxed(), boxed()).prop_map(|(array, index)| ExprKind::Index(array, index)),
            1 => boxed().prop_map(move |value| ExprKind::Of(value, name())),
            1 => vec(inner.clone(), 0..3).prop_map(ExprKind::List),
        ]
        .prop_map(Expr::from)
    })
}

proptest! {
    #![proptest_config(Config { cases: 10_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Emitted LNT must mean the same to an old CADP and to a new one.
    #[test]
    fn a_printed_expression_reads_back_under_both_precedences(tree in expression()) {
        let text = layout::render(&crate::print_expression(&tree));
        let tokens = tokenize(Sources::default().add("expression", &text), &text, &LEXICON).unwrap();
        for precedence in [Precedence::New, Precedence::Old] {
            let grammar = Grammar::new(precedence, KEYWORDS);
            let read = Cursor::new(tokens.clone(), false).parse_all(|cursor| grammar.expression(cursor));
            prop_assert_eq!(read.map_err(|error| error.message), Ok(tree.clone()), "{}", text);
        }
    }
}

#[test]
fn escapes_are_those_of_c() {
    assert_eq!(unescape(r#""\x41\x9g\1012\0\a\n\?\\\"""#).unwrap(), "A\tgA2\0\x07\n?\\\"");
    for malformed in [r#""\x""#, r#""\400""#, r#""\8""#, r#""\q""#] {
        assert_eq!(unescape(malformed), None, "{malformed}");
    }
}
