//! Hides, minimises, saves and translates a model, and checks a property of its runs under fairness.
//!
//!     cargo run --example pipeline

use pahub::{Equivalence, Model, Options, Question, Style, Target};

/// A medium that may lose a message, after which the sender tries again.
const PROTOCOL: &str = "
act accept, send, lose, deliver;
proc Idle = accept . Sending;
proc Sending = send . (lose . Sending + deliver . Idle);
init Idle;";

const WORKERS: &str = "
bit done;
active proctype idler() { do :: skip od }
active proctype worker() { done = 1 }
ltl finishes { <> done }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let protocol = Model::from_text(PROTOCOL, "mcrl2")?;
    let service =
        protocol.clone().hide(&["send", "lose"])?.quotient(Equivalence::Branching, &Options::default())?;
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("service.aut");
    let count = service.generate(None, Some(&file), &Options::default())?;
    print!("{}", std::fs::read_to_string(file)?);
    assert_eq!(count.size.states, 2);

    print!("{}", protocol.translation(Target::Lnt, &Style::default())?);
    assert_eq!(protocol.verify_translation(Target::Lnt, &Style::default())?, None);

    let workers = Model::from_text(WORKERS, "promela")?;
    for fair in [false, true] {
        let answer =
            pahub::ask(&workers, Question::Claim("finishes"), &Options { fair, ..Options::default() })?;
        let cycle = answer.evidence.as_ref().and_then(|evidence| evidence.cycle_start);
        println!("fair: {fair}, {:?}, with a cycle from step {cycle:?}", answer.conclusion);
        assert_eq!(answer.holds(), fair);
    }
    Ok(())
}
