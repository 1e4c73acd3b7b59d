//! What a shell and `man` need to know of the commands.

use std::path::PathBuf;

use clap::{Args, Command};
use clap_complete::Shell;
use pahub_library::output::{plan_unnamed, write_text};
use pahub_library::{Failure, Session};

use crate::console::{Console, Ending, Status};

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

#[derive(Args)]
pub struct Pages {
    /// Where to write pahub.1, pahub-check.1 and the others
    folder: PathBuf,
}

pub fn completions(console: &Console, arguments: &Completions, mut command: Command) -> Ending {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "pahub", &mut script);
    console.print(&String::from_utf8_lossy(&script)).map(|()| Status::Success)
}

pub fn pages(session: &Session, Pages { folder }: &Pages, command: Command) -> Ending {
    std::fs::create_dir_all(folder).map_err(|error| Failure::of_file(folder, error))?;
    let mut command = command.disable_help_subcommand(true);
    command.build();
    for command in command.get_subcommands().filter(|command| !command.is_hide_set()).chain([&command]) {
        let page = clap_mangen::Man::new(command.clone());
        let path = folder.join(page.get_filename());
        let mut text = Vec::new();
        page.render(&mut text).map_err(|error| Failure::of_file(&path, error))?;
        let is_ours =
            |bytes: &[u8]| String::from_utf8_lossy(bytes).lines().any(|line| line.starts_with(".TH pahub"));
        plan_unnamed(session, &path, is_ours)?;
        write_text(session, Some(&path), &String::from_utf8_lossy(&text))?;
    }
    Ok(Status::Success)
}
