//! A peer's programs, run in a scratch folder. They see only files whose names are ours, since Spin passes names to a shell.

use std::ffi::OsStr;
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use pahub_base::Budget;
use pahub_library::{Failure, Outcome};
use pahub_source::Diagnostic;

use crate::leftovers::{self, Scratch};

/// What a peer says, or why it says nothing.
pub type Reply<T> = Result<T, String>;

pub struct Tools {
    budget: Budget,
    folder: Scratch,
    /// How to get the programs.
    advice: &'static str,
}

impl Tools {
    pub fn new(budget: &Budget, advice: &'static str) -> Outcome<Tools> {
        let folder = Scratch::new().map_err(|error| Failure::of_file(&std::env::temp_dir(), error))?;
        Ok(Tools { budget: budget.clone(), folder, advice })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Outcome {
        std::fs::write(self.path(name), contents).map_err(|error| Failure::of_file(&self.path(name), error))
    }

    /// Only what is ASCII in a peer's file has a meaning here.
    pub fn read(&self, name: &str) -> Outcome<String> {
        let bytes =
            std::fs::read(self.path(name)).map_err(|error| Failure::of_file(&self.path(name), error))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome<Reply<String>> {
        self.run_command(Command::new(program).args(arguments))
    }

    /// Gives all that the program has printed. The limits of the command hold for it too.
    pub fn run_command(&self, command: &mut Command) -> Outcome<Reply<String>> {
        let program = PathBuf::from(command.get_program());
        let name = program.file_name().unwrap_or_default().display();
        let failed = |error: std::io::Error| match error.kind() {
            ErrorKind::NotFound => {
                Diagnostic::error(format!("`{name}` is not on PATH")).with_note(self.advice).into()
            }
            _ => Failure::of_file(&program, error),
        };
        let output = File::create(self.path("output")).map_err(failed)?;
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command.stderr(output.try_clone().map_err(failed)?).stdout(output);
        self.budget.begin("waiting for the peer");
        let mut child = leftovers::spawn(command).map_err(failed)?;
        let status = leftovers::wait(&mut child, &self.budget).map_err(failed)??;
        let printed = self.read("output")?;
        Ok(if status.success() {
            Ok(printed)
        } else {
            Err(format!("{name}: {}", complaint(&printed, &status)))
        })
    }
}

/// The line that tells best why a program has failed.
pub fn complaint(printed: &str, otherwise: &dyn std::fmt::Display) -> String {
    let lines = || printed.lines().map(str::trim).filter(|line| !line.is_empty());
    let error = lines().find(|line| line.to_lowercase().contains("error"));
    error.or(lines().next_back()).map_or_else(|| otherwise.to_string(), str::to_owned)
}
