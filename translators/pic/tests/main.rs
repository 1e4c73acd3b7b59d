//! The pi-calculus from text to traces. Some models are also read again from the LNT that is emitted for them.

use pahub_pic::Dialect;
use pahub_pic_to_ir::Options;
use pahub_test_support::{accepted, assert_refused, assert_traces, pi, read, read_pi, size, through_lnt};

#[test]
fn a_handshake_is_binary_and_typed() {
    let pair = pi("MAIN = (^c)('c<2>.0 | !2 c(n : Nat).'out<n + 1>.0 | c(b : Bool).'wrong.0)");
    assert_traces(&pair, &["i; out !3 !TRUE"]);
    assert_traces(&through_lnt(&pair), &["i; PUBLIC !OUT_1 !3 !TRUE"]);
}

#[test]
fn a_received_name_is_a_channel() {
    let mobile = pi("agent Main = (^c, d)('c<d>.d.'ok.0 | c(x).var n : Nat := 1 in [x != c][n > 0]'x.0)");
    assert_traces(&mobile, &["i; i; ok !TRUE"]);
    assert_traces(&through_lnt(&mobile), &["i; i; PUBLIC !OK !TRUE"]);
}

#[test]
fn extrusion_is_an_option() {
    let text = "MAIN = (^p)'a<p>.p.0";
    assert_traces(&pi(text), &["a !p !TRUE"]);
    let extruding = Options { extrusion: Some(true), ..Options::default() };
    assert_traces(&accepted(read_pi(text, &extruding)), &["a !p !TRUE; p !FALSE"]);
}

#[test]
fn the_environment_sends_known_names_and_one_more() {
    assert_traces(&pi("MAIN(a, b) = a(x).0"), &["a !a !FALSE", "a !b !FALSE", "a !new(0) !FALSE"]);
}

#[test]
fn a_restriction_in_a_loop_is_finite() {
    assert_eq!(
        size(&pi("agent P(c) = (^x)'c<x>.'x.P(c) agent Q(c) = c(y).y.'tick.Q(c) MAIN = (^c)(P(c) | Q(c))")),
        (3, 3)
    );
}

#[test]
fn mwb_scripts() {
    let script = "(* a (* nested *) comment *)\nagent R = (\\i,o) i.(\\x)'x.[o]\\\n  S o o\nagent S(a,b) = [a=b]'a\nweq R \\\n R\ncheck R <'a>TT & FF\n";
    let options = Options { dialect: Dialect::Mwb, root: Some("S".into()), ..Options::default() };
    let reading = read_pi(script, &options);
    assert!(reading.1.contains("skipped 2 command(s)"), "{}", reading.1);
    assert_traces(&accepted(reading), &[""]);
    let closed = format!("{script}agent Main = (^i,r)(R i o | 'i<r>.r(y).0)");
    assert_traces(&accepted(read_pi(&closed, &Options { root: None, ..options })), &["i; i; o !TRUE"]);
}

#[test]
fn data_comes_from_lnt_modules() {
    let folder = tempfile::tempdir().unwrap();
    let data = "type Tree is leaf, fork (l, r: Tree) end type
        function size (t: Tree): Nat is case t in leaf -> return 1 | any -> return size (t.l) + size (t.r) end case end function";
    std::fs::write(folder.path().join("trees.lib"), data).unwrap();
    let reading = read("", |sources, _, found| {
        let file = sources.add(
            folder.path().join("m.pic").display().to_string(),
            "import trees MAIN = 'a<size (fork (leaf, leaf)), leaf>.0",
        );
        pahub_pic_to_ir::translate(sources, file, &Options::default(), found)
    });
    assert_traces(&accepted(reading), &["a !2 !leaf !TRUE"]);
}

#[test]
fn faults_are_named() {
    let refused = |text, words: &[&str]| assert_refused(read_pi(text, &Options::default()), words);
    let faulty = "agent Cell(load : Nat) = 'a<laod + 1>.Cel(1) + load.Cell(1, 2) MAIN = Cell(true)";
    refused(
        faulty,
        &[
            "did you mean `load`",
            "did you mean `Cell`",
            "expected Chan, found Nat",
            "takes 1 argument",
            "found Bool",
        ],
    );
    refused("agent P = a.(Q | b.0) agent Q = c.P MAIN = P", &["recursion through `|`", "P -> Q -> P"]);
    refused("agent P = P + a.0 MAIN = P", &["unguarded recursion"]);
    refused("MAIN = a(x.0", &["syntax error"]);
}

#[test]
fn a_long_chain_keeps_its_first_variable() {
    let steps = "c(x : Bool).".repeat(100);
    let long = pi(&format!(
        "S(c, b : Bool) = 'c<b>.S(c, false) MAIN = (^c)(S(c, true) | c(y : Bool).{steps}'a<y, x>.0)"
    ));
    let steps = "i; ".repeat(101);
    assert_traces(&long, &[&format!("{steps}a !TRUE !FALSE !TRUE")]);
    assert_traces(&through_lnt(&long), &[&format!("{steps}PUBLIC !A !TRUE !FALSE !TRUE")]);
}
