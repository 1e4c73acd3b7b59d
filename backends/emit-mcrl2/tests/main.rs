//! Models of other languages, written as mCRL2 and read back.

use pahub_ir::Model;
use pahub_pic_to_ir::Options;
use pahub_test_support::{
    accepted, assert_refused, lnt_module, read_lnt, read_mcrl2, read_pi, size, through_mcrl2, tree,
    write_mcrl2,
};

fn lnt(definitions: &str, body: &str) -> Model {
    accepted(read_lnt(&lnt_module(definitions, body)))
}

fn pi(text: &str) -> Model {
    accepted(read_pi(text, &Options { extrusion: Some(true), ..Options::default() }))
}

#[track_caller]
fn check(model: Model, expected: &str) {
    assert_eq!(tree(&through_mcrl2(&model)), expected, "{}", accepted(write_mcrl2(&model)));
}

#[test]
fn rendezvous_interleave() {
    check(lnt("", "par i || A end par"), "A.tau.exit + tau.A.exit");
    check(lnt("", "var X: Nat in par A in A (?X); B (X + 1) || A (3) end par end var"), "A(3).B(4).exit");
    check(lnt("", "C; par A in A; B || A end par; C"), "C.A.B.C.exit");
    check(lnt("", "disrupt A; stop by B end disrupt"), "A.B.exit + B.exit");
}

#[test]
fn loops_may_go_round_silently() {
    let body = "var N: Nat in for N := 0 while N < 4 by N := N + 1 loop if (N mod 2) == 1 then A (N) end if end loop end var";
    check(lnt("", body), "A(1).A(3).exit");
}

#[test]
fn functions_keep_the_order_of_their_cases() {
    let sum = "function F (N: Nat): Nat is case N in 0 -> return 0 | any -> return N + F (N - 1) end case end function";
    check(lnt(sum, "A (F (3)); B (String (12 of Nat))"), "A(6).B([49, 50]).exit");
}

#[test]
fn agents_keep_their_names() {
    let model =
        pi("agent Sender(c) = 'c.0 agent Relay(c) = c.'done.0 agent Main = (^c)(Sender(c) | Relay(c))");
    let text = accepted(write_mcrl2(&model));
    assert!(text.contains("proc Sender") && text.contains("proc Relay"), "{text}");
    check(model, "tau.output(done)");
}

#[test]
fn names_made_in_a_loop_or_received_keep_the_quotient() {
    for text in [
        "agent A(c) = (^n)'c<n>.'n.A(c) agent B(c) = c(x).x.'got.B(c) agent Main = (^c)(A(c) | B(c) | A(c))",
        "agent Main = a(x).(^n)'x<n>.n(y).'y<x>.Main",
    ] {
        assert_eq!(size(&through_mcrl2(&pi(text))), size(&pi(text)), "{text}");
    }
}

#[test]
fn what_has_no_finite_form_is_refused() {
    let model = accepted(read_mcrl2("act a, b; proc P = a . (P || b); init P;"));
    assert_refused(write_mcrl2(&model), &["recursion of `P` through a parallel"]);
}
