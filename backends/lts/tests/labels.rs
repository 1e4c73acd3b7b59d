use pahub_ir::label::Label;
use pahub_lts::{Mode, Operation, Pattern, Relabelling, Renaming, Selection};

fn apply(operation: Operation, label: &str) -> Option<String> {
    Relabelling { operations: vec![operation] }.apply(&Label::parse(label)).map(|label| label.to_string())
}

#[test]
fn patterns_are_posix_basic() {
    let matches = |pattern, text| Pattern::new(pattern).unwrap().matches(text);
    assert!(matches("EX !+0 .* !{0, 1} (a|b)?", "EX !+0 !X !{0, 1} (a|b)?"));
    assert!(matches(r"G !\([0-9]*\) !\1", "G !12 !12") && !matches(r"G !\([0-9]*\) !\1", "G !12 !1"));
    assert!(matches(r"[]a-c[:digit:]]\{2,3\}", "]b7") && !matches(r"a\{2\}", "aaa"));
    for malformed in [r"\(a*\)*\1b", r"\(a\)a*a*a*a*a*a*a*\1", r"\(a", "[a", r"a\1", r"a\{3,2\}", "a\\"] {
        assert!(Pattern::new(malformed).is_err(), "{malformed}");
    }
}

#[test]
fn hiding_and_cutting_go_by_action() {
    let select = |text| Selection::from_file(text, "hide", Mode::Gate).unwrap();
    assert_eq!(apply(Operation::Hide(select("hide\r\n\"a\"\r\n")), "a(1)|b").unwrap(), "b");
    assert_eq!(apply(Operation::Hide(select("hide all but\nA")), "AB !1").unwrap(), "i");
    assert_eq!(apply(Operation::Cut(select("hide\nb")), "a(1)|b"), None);
    assert_eq!(Selection::from_file("hide\n\n[", "hide", Mode::Gate).unwrap_err().line, Some(3));
}

#[test]
fn the_first_matching_rule_renames() {
    let rename = |rules: &str, mode, label| {
        apply(Operation::Rename(Renaming::from_file(&format!("rename\n{rules}"), mode).unwrap()), label)
            .unwrap()
    };
    assert_eq!(rename("A -> B\nB -> C", Mode::Gate, "A !A"), "B !A");
    assert_eq!(rename(r#""G !\(.\) !\(.\)" -> "H !\2 !\1""#, Mode::Total, "G !1 !2"), "H !2 !1");
    assert_eq!(rename("1 -> &0", Mode::Partial, "G !1 !1"), "G !10 !1");
    assert_eq!(rename("1 -> &0", Mode::Multiple, "G !1 !1"), "G !10 !10");
}
