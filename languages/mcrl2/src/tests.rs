//! The printer leaves out every bracket that it can. Random trees show that it keeps those that matter.

use pahub_source::{Ident, Sources};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::syntax::{
    Binder, Data, DataKind, Infix, Operator, Prefix, Process, ProcessKind, Relabelling, Sort, Specification,
    Variable,
};

fn variable() -> impl Strategy<Value = Variable> {
    let named = || Sort::Named(Ident::generated("Nat"));
    let sorts = vec![named(), Sort::Function(vec![named()], Box::new(named()))];
    select(sorts).prop_map(|sort| Variable { name: Ident::generated("x"), sort })
}

fn data() -> BoxedStrategy<Data> {
    let leaves = vec![DataKind::Name("x".into()), DataKind::Number("1".into()), DataKind::Bool(true)];
    let tree = select(leaves).prop_map(Data::from).prop_recursive(4, 24, 2, |inner| {
        let boxed = || inner.clone().prop_map(Box::new);
        let several = |least| vec(inner.clone(), least..4);
        let infix = select(Infix::TABLE.map(|(infix, ..)| infix).to_vec());
        let prefix = select(&[Prefix::Not, Prefix::Minus, Prefix::Size]);
        let binder = select(&[Binder::Forall, Binder::Exists, Binder::Lambda]);
        prop_oneof![
            8 => (infix, boxed(), boxed()).prop_map(|(infix, left, right)| DataKind::Infix(infix, left, right)),
            2 => (prefix, boxed()).prop_map(|(prefix, operand)| DataKind::Prefix(prefix, operand)),
            2 => (binder, variable(), boxed()).prop_map(|(binder, bound, body)| DataKind::Binder(binder, vec![bound], body)),
            1 => several(2).prop_map(DataKind::And),
            1 => several(2).prop_map(DataKind::Or),
            1 => several(0).prop_map(DataKind::List),
            1 => several(0).prop_map(DataKind::Set),
            1 => vec((inner.clone(), inner.clone()), 0..3).prop_map(DataKind::Bag),
            1 => (variable(), boxed()).prop_map(|(bound, body)| DataKind::Comprehension(Box::new(bound), body)),
            1 => (boxed(), several(1)).prop_map(|(head, arguments)| DataKind::Apply(head, arguments)),
            1 => [inner.clone(), inner.clone(), inner.clone()].prop_map(|parts| DataKind::Update(Box::new(parts))),
            1 => (boxed(), inner.clone()).prop_map(|(body, value)| DataKind::Where(body, vec![(Ident::generated("x"), value)])),
        ]
        .prop_map(Data::from)
    });
    tree.boxed()
}

fn process() -> impl Strategy<Value = Process> {
    let data = data();
    let leaf = prop_oneof![
        Just(ProcessKind::Delta),
        Just(ProcessKind::Tau),
        vec(data.clone(), 0..2).prop_map(|arguments| ProcessKind::Instance(Ident::generated("a"), arguments)),
    ];
    leaf.prop_map(Process::from).prop_recursive(4, 24, 2, move |inner| {
        let boxed = || inner.clone().prop_map(Box::new);
        let operator = select(Operator::TABLE.map(|(operator, ..)| operator).to_vec());
        let condition = (data.clone(), boxed(), proptest::option::of(boxed()));
        prop_oneof![
            4 => (operator, vec(inner.clone(), 2..4)).prop_map(|(operator, operands)| ProcessKind::Chain(operator, operands)),
            4 => condition.prop_map(|(test, then, otherwise)| ProcessKind::Condition(test, then, otherwise)),
            2 => (variable(), boxed()).prop_map(|(bound, body)| ProcessKind::Sum(vec![bound], body)),
            1 => (boxed(), data.clone()).prop_map(|(timed, time)| ProcessKind::At(timed, time)),
            1 => boxed().prop_map(|body| ProcessKind::Relabel(Relabelling::Hide(Vec::new()), body)),
        ]
        .prop_map(Process::from)
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_printed_process_reads_back(initial in process()) {
        let (header, declarations, globals, processes) = Default::default();
        let tree = Specification { header, declarations, globals, processes, initial };
        let text = crate::print(&tree);
        let mut sources = Sources::default();
        let file = sources.add("model", &text);
        prop_assert_eq!(crate::parse(&sources, file).map_err(|error| error.message), Ok(tree), "{}", text);
    }
}
