//! What a command answers, as an expectation spells it.

use std::fmt;

use pahub_library::Size;

use crate::console::Status;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// The states and the transitions, which an expectation may leave open.
    Size(u64, Option<u64>),
    Status(Status),
    /// No exit status of ours. It cannot be expected.
    Crash,
}

impl Answer {
    pub fn parse(text: &str) -> Option<Answer> {
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [word] => Status::ALL.into_iter().find(|status| status.word() == word).map(Answer::Status),
            [states, "states"] => Some(Answer::Size(states.parse().ok()?, None)),
            [states, "states,", transitions, "transitions"] => {
                Some(Answer::Size(states.parse().ok()?, Some(transitions.parse().ok()?)))
            }
            _ => None,
        }
    }

    /// Reads the exit status of a command, and its JSON.
    pub fn of(command: &str, code: Option<i32>, output: &[u8]) -> Answer {
        match (code.and_then(Status::from_code), command) {
            (Some(Status::Success), "explore" | "reduce") => serde_json::from_slice(output)
                .map_or(Answer::Crash, |size: Size| Answer::Size(size.states, Some(size.transitions))),
            (status, _) => status.map_or(Answer::Crash, Answer::Status),
        }
    }

    pub fn meets(self, expected: Answer) -> bool {
        self == expected
            || matches!((self, expected), (Answer::Size(found, _), Answer::Size(states, None)) if found == states)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Answer::Size(states, None) => write!(f, "{states} states"),
            Answer::Size(states, Some(transitions)) => {
                write!(f, "{states} states, {transitions} transitions")
            }
            Answer::Status(status) => f.write_str(status.word()),
            Answer::Crash => f.write_str("a crash"),
        }
    }
}
