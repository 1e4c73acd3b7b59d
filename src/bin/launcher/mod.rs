//! A filter runs the `pahub` beside it, so that one installation holds the code once.
#![cfg_attr(test, allow(dead_code))]

use std::io;
use std::process::{Command, ExitCode};

/// The filter becomes the command, so that a signal reaches the process that does the work.
#[cfg(unix)]
fn hand_over(command: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn hand_over(command: &mut Command) -> io::Result<ExitCode> {
    command.status().map(|status| ExitCode::from(status.code().unwrap_or(2) as u8))
}

pub fn main() -> ExitCode {
    let filter = env!("CARGO_BIN_NAME");
    let program = format!("pahub{}", std::env::consts::EXE_SUFFIX);
    let status = std::env::current_exe().and_then(|own| {
        hand_over(
            Command::new(own.with_file_name(&program))
                .args(["filter", filter])
                .args(std::env::args_os().skip(1)),
        )
    });
    status.unwrap_or_else(|error| {
        eprintln!("error: {filter} needs `{program}` in its own folder: {error}");
        ExitCode::from(2)
    })
}
