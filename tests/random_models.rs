//! Seeded random pi-calculus, LNT and Promela models: the engine against the naive interpreter, and the emitted
//! LNT and mCRL2 against their source.

use fastrand::Rng;

use crate::common::{Folder, seeds, twins_agree};
use crate::generators::{code, pi_model};

#[test]
fn lnt_programs_agree_with_the_naive_interpreter() {
    for seed in 0..20 {
        assert!(twins_agree("m.lnt", &code(&mut Rng::with_seed(seed), 4, 0).program(), &[]));
    }
}

#[test]
fn pi_models_agree_with_the_naive_interpreter() {
    for (is_open, extrusion) in [(false, "off"), (false, "on"), (true, "off"), (true, "on")] {
        let agrees = |&seed: &u64| {
            let text = pi_model(&mut Rng::with_seed(seed), 2, true, is_open);
            twins_agree("m.pic", &text, &["--extrusion", extrusion])
        };
        assert!((0..8).filter(agrees).count() >= 3, "too few models are small enough to compare");
    }
}

/// The numbers of states and transitions of the strong quotient, unless the model is large.
fn quotient(folder: &Folder, arguments: &[&str]) -> Option<[u64; 2]> {
    let run = folder.pahub(&[&["reduce", "-e", "strong", "--json"], arguments].concat());
    let report = || serde_json::from_str::<serde_json::Value>(&run.expect(0, &[]).out).unwrap();
    (run.status != 3).then(|| ["states", "transitions"].map(|key| report()[key].as_u64().unwrap()))
}

#[test]
fn names_made_in_loops_keep_their_quotient_in_lnt_and_mcrl2() {
    let mut compared = 0;
    for seed in 0..18 {
        let (is_open, extrusion) = [(false, "off"), (true, "off"), (true, "on")][seed as usize % 3];
        let text = pi_model(&mut Rng::with_seed(seed), 2, true, is_open);
        let folder = Folder::with(&[("m.pic", &text)]);
        let source = ["m.pic", "--extrusion", extrusion];
        let Some(expected) = quotient(&folder, &[&source[..], &["--max-states", "600"]].concat()) else {
            continue;
        };
        for (language, file) in [("lnt", "m.lnt"), ("mcrl2", "m.mcrl2")] {
            folder
                .pahub(&[&["translate", "--to", language, "-o", file], &source[..]].concat())
                .expect(0, &[]);
            let is_renamed = language == "lnt" && folder.path().join("m.ren").exists();
            let renaming: &[&str] = if is_renamed { &["--rename", "m.ren"] } else { &[] };
            assert_eq!(
                quotient(&folder, &[&[file], renaming].concat()),
                Some(expected),
                "{language}, extrusion {extrusion}: {text}"
            );
        }
        compared += 1;
    }
    assert!(compared >= 8, "only {compared} models are small enough to compare");
}

fn statement(rng: &mut Rng, size: u32) -> String {
    let variable = ["x", "y", "l"][rng.usize(..3)];
    let other = ["x", "y", "l", "1"][rng.usize(..4)];
    let channel = ["meeting", "queue"][rng.usize(..2)];
    match rng.u32(..if size == 0 { 5 } else { 11 }) {
        0 | 1 => format!("{variable} = ({other} + 1) % 3"),
        2 => format!("{variable} != {other}"),
        3 => format!("{channel}!{other}"),
        4 => format!("{channel}?{other}"),
        kind => {
            let [first, second] = [(); 2].map(|()| statement(rng, size - 1));
            match kind {
                5 => format!("{first}; {second}"),
                6 => format!("if :: {first} :: {second} fi"),
                7 => format!("skip; if :: {variable} < 2 -> {first} :: {channel}!2 :: else -> {second} fi"),
                8 => format!("{{ {first} }} unless {{ {variable} == 2 -> {second} }}"),
                9 => format!("if :: {first} :: timeout -> {second} fi"),
                _ => format!("atomic {{ {first}; {second} }}"),
            }
        }
    }
}

/// One process loops, and another starts a third.
fn promela_model(rng: &mut Rng) -> String {
    let [looping, started, first] = [2, 2, 1].map(|size| statement(rng, size));
    format!(
        "byte x, y = 1; chan meeting = [0] of {{ byte }}; chan queue = [1] of {{ byte }};
         active proctype a() {{ byte l; do :: {looping} od }}
         proctype b(byte l) {{ {started} }}
         init {{ byte l; atomic {{ run b(2); {first} }} }}"
    )
}

/// The engine's priorities, handshakes and atomic runs share no code with the scheduler of a translation.
#[test]
fn promela_models_agree_with_their_translations() {
    let mut kept = 0;
    for seed in 0..40 {
        // A process that starts its own kind leaves only the form with one process.
        let recursion = "active proctype r(byte depth) { if :: depth > 0 -> run r(depth - 1) :: else fi }";
        let text = promela_model(&mut Rng::with_seed(seed)) + if seed % 5 < 2 { recursion } else { "" };
        let target = ["lnt", "mcrl2"][seed as usize % 2];
        let run =
            Folder::with(&[("m.pml", &text)]).pahub(&["translate", "m.pml", "--to", target, "--verify"]);
        assert_eq!(run.status, 0, "{text}\n{}", run.err);
        kept += usize::from(!run.out.contains("System"));
    }
    assert!(
        (10..=30).contains(&kept),
        "{kept} models keep their processes, so one of the forms is hardly tried"
    );
}

#[test]
fn promela_models_agree_with_the_naive_interpreter() {
    let seeds = seeds(30);
    let agrees = |&seed: &u64| twins_agree("m.pml", &promela_model(&mut Rng::with_seed(seed)), &[]);
    assert!(
        seeds.clone().filter(agrees).count() * 2 > seeds.count(),
        "too few models are small enough to compare"
    );
}
