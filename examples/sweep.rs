//! Checks a Promela model for growing numbers of processes, and prints the first violation step by step.
//!
//!     cargo run --example sweep

use std::time::Duration;

use pahub::{Conclusion, Model, Options, Question, Settings};

/// A lock that is tested and then set, in two steps.
const LOCK: &str = "
bit locked; byte inside;
active [N] proctype worker() {
    do :: !locked -> locked = 1; inside++; assert(inside == 1); inside--; locked = 0 od
}";

fn main() -> Result<(), pahub::Error> {
    for workers in 1..=4 {
        let settings = Settings::default()
            .define("N", &workers.to_string())
            .timeout(Duration::from_secs(60))
            .on_warning(|warning| eprintln!("warning: {}", warning.message))
            .on_progress(|size| eprintln!("{} states so far", size.states));
        let model = Model::from_text_with(LOCK, "promela", settings)?;
        let answer = pahub::ask(&model, Question::Assertions, &Options::default())?;
        match answer.conclusion {
            Conclusion::Holds => println!("N = {workers}: holds"),
            Conclusion::Inconclusive(omission) => println!("N = {workers}: {omission}"),
            Conclusion::Violated => {
                println!("N = {workers}: violated");
                let evidence = answer.evidence.expect("a failed assertion has a trace");
                for step in &evidence.steps {
                    let state = &evidence.states[step.target as usize];
                    println!("  worker {} leaves {:?}", step.actors[0].position, state.shared);
                }
                return Ok(());
            }
        }
    }
    panic!("two workers can both pass the test");
}
