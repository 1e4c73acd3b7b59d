//! Checks a Promela model for growing numbers of processes, and prints the first violation step by step.
//!
//!     cargo run --example sweep

use pahub::{Model, Question, Settings};

/// A lock that is tested and then set, in two steps.
const LOCK: &str = "
bit locked; byte inside;
active [N] proctype worker() {
    do :: !locked -> locked = 1; inside++; assert(inside == 1); inside--; locked = 0 od
}";

fn main() -> Result<(), pahub::Error> {
    for workers in 1..=4 {
        let settings = Settings::default().define("N", &workers.to_string()).max_states(1_000_000);
        let verdict = Model::from_text_with(LOCK, "promela", settings)?.ask(Question::Assertions)?;
        println!("N = {workers}: {}", if verdict.holds { "holds" } else { "violated" });
        if !verdict.holds {
            verdict.steps.iter().for_each(|step| println!("  {}: {}", step.processes.join(", "), step.label));
            break;
        }
    }
    Ok(())
}
