//! The processes and scratch folders of a command, which must not outlive it when it is cut short.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

use pahub_base::{Budget, Stop};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};

/// A child has this long to remove its own files before it is killed.
const GRACE: Duration = Duration::from_millis(1500);
const POLL: Duration = Duration::from_millis(5);
const UNPOISONED: &str = "no thread panics with the lock";

enum Children {
    None,
    /// With the children that this process had before it became pahub, such as the `tee` of `> >(tee log)`.
    Started {
        inherited: HashSet<Pid>,
    },
    Ended,
}

static CHILDREN: Mutex<Children> = Mutex::new(Children::None);
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A temporary folder that only its owner can enter.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut folders = FOLDERS.lock().expect(UNPOISONED);
        let folder = builder.prefix("pahub-").tempdir()?;
        folders.retain(|path| path.exists());
        folders.push(folder.path().to_owned());
        Ok(Scratch(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// Starts a process that [`end_children`] will end, with all that it starts in turn.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let mut children = CHILDREN.lock().expect(UNPOISONED);
    match *children {
        Children::None => {
            let inherited = System::new().map(|mut system| descendants(&mut system, &HashSet::new()));
            *children = Children::Started { inherited: inherited.unwrap_or_default() };
            crate::os::adopt_orphans();
        }
        Children::Started { .. } => {}
        Children::Ended => return Err(io::ErrorKind::Interrupted.into()),
    }
    command.spawn()
}

/// Waits for a process to end. If a limit comes first, all the processes are ended.
pub fn wait(child: &mut Child, budget: &Budget) -> io::Result<Result<ExitStatus, Stop>> {
    loop {
        match (child.try_wait()?, budget.check().inspect_err(|_| end_children())) {
            (None, Ok(())) => std::thread::sleep(POLL),
            (Some(status), Ok(())) => return Ok(Ok(status)),
            (_, Err(stop)) => return Ok(Err(stop)),
        }
    }
}

/// Gives the living descendants. They stay in the terminal's process group, so that they can read from it and get its Ctrl-Z.
fn descendants(system: &mut System, spared: &HashSet<Pid>) -> HashSet<Pid> {
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
    let mut found = HashSet::new();
    let mut parents = vec![Pid::from_u32(std::process::id())];
    while let Some(parent) = parents.pop() {
        for (&id, process) in system.processes() {
            let is_living = process.status() != ProcessStatus::Zombie;
            if process.parent() == Some(parent) && is_living && !spared.contains(&id) && found.insert(id) {
                parents.push(id);
            }
        }
    }
    found
}

/// Asks the processes to end, and kills those that do not. None can be started afterwards.
pub fn end_children() {
    let mut children = CHILDREN.lock().expect(UNPOISONED);
    let Children::Started { inherited } = &*children else { return };
    let started = Instant::now();
    let Ok(mut system) = System::new() else { return };
    let mut asked = HashSet::new();
    while started.elapsed() < 2 * GRACE {
        let living = descendants(&mut system, inherited);
        if living.is_empty() {
            break;
        }
        for process in living.into_iter().filter_map(|id| system.process(id)) {
            if started.elapsed() > GRACE {
                process.kill();
            } else if asked.insert(process.pid()) {
                process.kill_with(Signal::Term);
            }
        }
        std::thread::sleep(POLL);
    }
    *children = Children::Ended;
}

/// For a process that is about to end without dropping what it holds.
pub fn remove_all() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        end_children();
        pahub_lts::remove_unfinished();
        let folders = FOLDERS.lock().expect(UNPOISONED);
        folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
        // The lock is kept, so that no other thread makes a folder before the end.
        std::mem::forget(folders);
    });
}
