use super::{Action, Datum, Label, Spelling};

fn int(value: i32, signed: bool) -> Datum {
    Datum::Int { value: value.into(), signed }
}

#[test]
fn each_spelling_follows_its_tool() {
    let term = Datum::Term { name: "C".into(), arguments: vec![int(1, false), int(2, true)] };
    let values = vec![term, Datum::List(vec![int(0, false)]), Datum::Bool(true), Datum::Float(0.25)];
    let actions = vec![Action { gate: "G".into(), values }, Action { gate: "A".into(), values: vec![] }];
    assert_eq!(Label::new(actions.clone(), Spelling::Cadp).text(), "G !C (1, +2) !{0} !TRUE !0.250000|A");
    assert_eq!(Label::new(actions, Spelling::Mcrl2).text(), "A|G(C(1, 2), [0], true, 0.250000)");
}

#[test]
fn a_parsed_label_spells_as_it_was_written() {
    for text in [
        r#"G !"a !b, \"c\012" !'|' !-3 !{} !P (Q, {1, 2})"#,
        "a(1 / 2, {1: 2}, {:}, x')|b([], f[1 -> 1], { d: D | d == d1 })",
    ] {
        let label = Label::parse(text);
        assert_eq!(label.respelled(label.spelling()).text(), text);
    }
    assert_eq!(Label::parse(r#"G !"a !b""#).actions()[0].values, [Datum::String("a !b".into())]);
}

#[test]
fn labels_correspond_by_structure() {
    let correspond = |left, right| Label::parse(left).corresponds_to(&Label::parse(right));
    assert!(correspond("a !+1 !TRUE !{2} !0.250000", "a(1, true, [2], 1 / 4)"));
    assert!(correspond("b|a(1,2)", "a(1, 2)|b"));
    assert!(correspond("PUT!false", "PUT !FALSE"));
    assert!(!correspond("a !1", "a !+1"));
    assert!(!correspond("a([1])", "a({1})"));
    assert!(!correspond("a", "A"));
    assert!(!Label::parse("i").corresponds_to(&Label::internal(Spelling::Cadp)));
}

#[test]
fn a_sequence_keeps_its_order_and_a_multi_action_has_none() {
    let correspond = |left, right| Label::parse(left).corresponds_to(&Label::parse(right));
    assert!(!correspond("a !1|b !2", "b !2|a !1"));
    assert!(!correspond("a | b", "b | a"));
    assert!(correspond("a|b", "b|a"));
    assert!(correspond("b !2|a !1", "a(1)|b(2)"));
    assert!(correspond("a(1) | b", "b | a(1)"));
}

#[test]
fn the_text_tells_a_sequence_from_a_multi_action() {
    let bare = ["b", "a"].map(|gate| Action { gate: gate.into(), values: vec![] }).to_vec();
    let parts = |label: Label| Some(label.sequence()?.iter().map(Label::to_string).collect::<Vec<_>>());
    assert_eq!(parts(Label::new(bare.clone(), Spelling::Cadp)).unwrap(), ["b", "a"]);
    assert_eq!(parts(Label::new(bare, Spelling::Mcrl2).respelled(Spelling::Cadp)), None);
    assert_eq!(parts(Label::parse("b|a !1 !2")).unwrap(), ["b", "a !1 !2"]);
    assert_eq!(parts(Label::parse(r#"a !"b|c""#)), None);
}

#[test]
fn a_gate_may_have_an_index() {
    let label = Label::parse("x(10) !a !TRUE");
    let values = vec![Datum::name("a"), Datum::Bool(true)];
    assert_eq!(label.actions(), [Action { gate: "x(10)".into(), values }]);
    assert_eq!(Label::parse("x(10)").actions()[0].gate, "x");
}
