//! mCRL2, from text to LTS.

mod coverage;
mod data;
mod grammar;
mod narrowing;
mod peer;

use std::collections::BTreeSet;

use crate::common::Folder;
pub use grammar::specification;

/// The transitions in the text of an `.aut` file, and its initial state.
pub fn read_aut(text: &str) -> (usize, Vec<(usize, &str, usize)>) {
    let number = |text: &str| text.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap();
    let mut lines = text.lines();
    let initial = number(lines.next().unwrap().split(',').next().unwrap());
    let transitions = lines.map(|line| {
        let parts: Vec<&str> = line.split('"').collect();
        (number(parts[0]), parts[1], number(parts[2]))
    });
    (initial, transitions.collect())
}

/// The labels of a specification's LTS.
#[track_caller]
fn labels(text: &str) -> BTreeSet<String> {
    let run = Folder::with(&[("m.mcrl2", text)]).pahub(&["explore", "m.mcrl2", "-o", "-"]);
    assert_eq!(run.status, 0, "{text}\n{}", run.err);
    read_aut(&run.out).1.into_iter().map(|transition| transition.1.to_owned()).collect()
}
