//! `translate --to linear`. That its text means what the model means is part of `twins_agree`, on every random model.

use crate::common::Folder;

fn linear(name: &str, text: &str) -> String {
    Folder::with(&[(name, text)]).pahub(&["translate", name, "--to", "linear"]).expect(0, &[]).out.clone()
}

/// The comments of a text, without their `#`.
fn comments(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| Some(line.trim().strip_prefix('#')?.trim())).collect()
}

#[test]
fn the_rules_are_those_that_the_operators_let_through() {
    let model = "act put, get, pass: Bool; tick;
        proc Source = put(true) . Source;
             Sink = sum b: Bool . get(b) . tick . Sink;
        init allow({pass, tick}, comm({put | get -> pass}, Source || Sink || Sink));";
    let text = linear("m.mcrl2", model);
    let mut comments = comments(&text);
    comments[5..].sort_unstable();
    let expected = [
        "Components:",
        "0: Source",
        "1: Sink",
        "2: Sink",
        "Rules:",
        "0: put(a)  &  1 or 2: get(a)  ->  pass(a), for a: bool",
        "1 or 2: tick  ->  tick",
    ];
    assert_eq!(comments, expected, "{text}");
}

#[test]
fn a_summand_names_just_the_cells_that_it_touches() {
    let model =
        "pir 2 model m labels cadp undefined fails integers I = 0 .. 1 array Row = 2 of (bool, I) gate a
        shared row: Row = fill([false, 0: I]): Row shared at: I = 0: I shared unused: bool = false
        process P() = choice {
            if component[0](index($row, 1)) then { $at := 1: I; act a(); call P() } else stop
        |   { $row[$at][1] := 1: I; act a(); call P() }
        |   { act a(component[0](index($row, $at))); call P() }
        }
        init call P()";
    let text = linear("m.pir", model);
    let expected = [
        "reads {row[1].0}, writes {at}",
        "reads {at}, writes {row[0].1, row[1].1}",
        "reads {row[0].0, row[1].0, at}, writes {}",
    ];
    assert_eq!(comments(&text)[..3], expected, "{text}");
}

#[test]
fn the_text_grows_with_the_model_and_not_with_its_paths() {
    let model = |tests: usize| {
        let body = "if :: g -> x++ :: else -> x-- fi; ".repeat(tests);
        format!("bit g; active proctype P() {{ byte x; d_step {{ {body} g = x }} }}")
    };
    let [small, large] = [20, 200].map(|tests| linear("m.pml", &model(tests)).len());
    assert!(large < 12 * small, "{small} and {large} bytes");
}

/// Eight tokens that each take three steps of their own: 4^8 markings, of which one run visits 25.
fn chains(header: &str, place: &str, other: &str) -> String {
    let mut text =
        format!("{header} model m labels mcrl2 undefined fails integers Nat = 0 .. _ gate t {other}\n");
    let mut summands = Vec::new();
    for chain in 0..8 {
        for at in 0..4 {
            text += &format!("shared p{chain}_{at}: Nat {place} = {}: Nat\n", u8::from(at == 0));
        }
        summands.extend((0..3).map(|at| {
            let from = format!("$p{chain}_{at}");
            let to = format!("$p{chain}_{}", at + 1);
            format!("if ({from} >= 1: Nat) then {{ {from} := ({from} - 1: Nat); {to} := ({to} + 1: Nat); act t(); call Net() }} else stop")
        }));
    }
    text + &format!("process Net() = choice {{ {} }} init call Net()", summands.join(" | "))
}

#[test]
fn stubborn_sets_follow_the_places_that_a_model_states() {
    let flag = "shared flag: bool = false";
    for (model, status) in [
        (chains("pir 2", "place", ""), 1),
        (chains("pir 2", "place", flag), 1),
        (chains("pir 1", "", flag), 1),
        (chains("pir 2", "", ""), 3),
    ] {
        Folder::with(&[("m.pir", &model)])
            .pahub(&["check", "m.pir", "--max-states", "40000"])
            .expect(status, &[]);
    }
}

#[test]
fn a_place_must_be_able_to_hold_tokens() {
    let model = "pir 2 model m labels cadp undefined fails shared p: bool place = true init stop";
    Folder::with(&[("m.pir", model)]).pahub(&["explore", "m.pir"]).expect(2, &["a place holds", "m.pir:1:"]);
}

#[test]
fn an_action_after_a_network_is_not_hidden_with_the_network_s_own() {
    let model = "pir 2 model m labels mcrl2 undefined fails gate a gate c
        init { hide [c] in par multi any { act a() || act c() }; act c() }";
    for target in ["mcrl2", "lnt"] {
        Folder::with(&[("m.pir", model)])
            .pahub(&["translate", "m.pir", "--to", target, "--verify"])
            .expect(0, &[]);
    }
}
