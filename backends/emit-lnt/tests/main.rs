//! The forms that the emitter chooses. The tests of the translators also send their models through it.

// Only the generator of pi-calculus models is used here.
#[allow(dead_code)]
#[path = "../../../tests/generators.rs"]
mod generators;

use fastrand::Rng;
use pahub_test_support::{
    accepted, assert_reads_back, assert_traces_survive, lnt_module, pi, read_lnt, size, through_lnt,
};

use crate::generators::pi_model;

#[test]
fn alternatives_share_their_variables_and_parallel_branches_do_not() {
    let pick = |gate: &str, n: u32| format!("var x: Nat in x := any Nat where x == {n}; {gate} (x) end var");
    let left = [pick("A", 1), pick("A", 2)].join(" [] ");
    let right = pick("B", 3);
    let body = format!("par alt {left} end alt || {right} end par; stop");
    let source = lnt_module("", &body);
    assert_reads_back(&source, |sources, file| pahub_lnt::parse(sources, file), pahub_lnt::print);
    let model = accepted(read_lnt(&source));
    assert_traces_survive(&model, &["A !1; B !3", "A !2; B !3", "B !3; A !1", "B !3; A !2"]);
    let text = pahub_lnt::print(&pahub_emit_lnt::emit(&model, &Default::default()).unwrap());
    assert!(text.contains("var x, x_1: Nat in"), "{text}");
}

#[test]
fn names_made_in_a_loop_reach_lnt_by_the_linear_form() {
    let looping = pi(
        "P(c, old) = (^x)'c<x>.'old.P(c, x) Q(c, old) = c(y).old.'tick.Q(c, y) MAIN = (^c, d)(P(c, d) | Q(c, d))",
    );
    assert_eq!((size(&looping), size(&through_lnt(&looping))), ((3, 3), (3, 3)));
}

/// The engine's handshakes and the tree of rendezvous in the LNT are independent of one another.
#[test]
fn pi_models_keep_their_quotient_in_lnt() {
    let mut largest = 0;
    for seed in 0..60 {
        let text = pi_model(&mut Rng::with_seed(seed), 2, false, false);
        let model = pi(&text);
        assert_eq!(size(&through_lnt(&model)), size(&model), "{text}");
        largest = largest.max(size(&model).0);
    }
    assert!(largest > 20);
}
