use pahub_ir::Model;

use crate::support::{behaviour, read, run, tree, write};

fn lnt(definitions: &str, body: &str) -> Model {
    let text = format!(
        "module model is {definitions}\nprocess MAIN [A, B, C: any] is {body} end process end module"
    );
    run(&text, |sources, file, found| pahub_lnt_to_ir::translate(sources, file, &Default::default(), found))
        .unwrap()
}

fn pi(text: &str) -> Model {
    let options =
        pahub_pic_to_ir::Options { dialect: pahub_pic::Dialect::Pic, root: None, extrusion: Some(true) };
    run(text, |sources, file, found| pahub_pic_to_ir::translate(sources, file, &options, found)).unwrap()
}

fn read_back(model: &Model) -> Model {
    let text = write(model).unwrap();
    read(&text).unwrap_or_else(|errors| panic!("{errors}\n{text}"))
}

#[track_caller]
fn check(model: Model, expected: &str) {
    assert_eq!(tree(&read_back(&model)), expected, "{}", write(&model).unwrap());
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
    let text = write(&model).unwrap();
    assert!(text.contains("proc Sender") && text.contains("proc Relay"), "{text}");
    check(model, "tau.output(done)");
}

#[test]
fn names_made_in_a_loop_or_received_keep_the_quotient() {
    let size = |model: &Model| (behaviour(model).state_count(), behaviour(model).transition_count());
    for text in [
        "agent A(c) = (^n)'c<n>.'n.A(c) agent B(c) = c(x).x.'got.B(c) agent Main = (^c)(A(c) | B(c) | A(c))",
        "agent Main = a(x).(^n)'x<n>.n(y).'y<x>.Main",
    ] {
        assert_eq!(size(&read_back(&pi(text))), size(&pi(text)), "{text}");
    }
}

#[test]
fn what_has_no_finite_form_is_refused() {
    let model = read("act a, b; proc P = a . (P || b); init P;").unwrap();
    assert!(write(&model).unwrap_err().contains("recursion of `P` through a parallel"));
}
