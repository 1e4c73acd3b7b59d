use std::fmt;

use crate::outcome::{Omission, Size};

/// Bad input, a run-time error of the model, or a limit. It prints as the command's message.
#[derive(Clone, Debug)]
pub struct Error {
    pub(super) message: String,
    pub(super) omission: Option<Omission>,
}

impl Error {
    pub(super) fn inconclusive(omission: Omission, size: Option<Size>) -> Error {
        let counts =
            size.map(|size| format!(", after {} states and {} transitions", size.states, size.transitions));
        Error {
            message: format!("inconclusive: {omission}{}", counts.unwrap_or_default()),
            omission: Some(omission),
        }
    }

    /// Whether a limit was reached.
    pub fn is_inconclusive(&self) -> bool {
        self.omission.is_some()
    }

    /// What was left out, if it is inconclusive.
    pub fn omission(&self) -> Option<Omission> {
        self.omission
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
