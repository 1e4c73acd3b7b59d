//! The model about which both tools are asked.

use std::path::Path;

use pahub_library::{Answer, Input, Language, Outcome, Question, Reading, Session, checking};
use pahub_source::FileId;

/// A model, as the user wrote it and as pahub has read it.
pub struct Case<'a> {
    pub path: &'a Path,
    pub reading: Reading,
    pub language: Language,
    pub file: FileId,
    pub input: Input,
}

impl Case<'_> {
    /// pahub's answer, by the same way as `check` takes without flags.
    pub fn ask(&self, session: &mut Session, question: Question) -> Outcome<Answer> {
        checking::settle(session, self.input.clone(), question)
    }
}
