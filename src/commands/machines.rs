//! Who takes part in a run, by the flags or by Slurm's variables, and the start of local processes.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use clap::Args;
use pahub_distributed::{Secret, hosts_of_slurm, hosts_of_text, on_loopback};
use pahub_library::{Connection, Failure, Membership, Outcome, Session, is_standard};

use super::secret;
use crate::leftovers;

/// Gives its number to a process that `--processes` has started.
const LOCAL_PROCESS: &str = "PAHUB_LOCAL_PROCESS";

#[derive(Args, Default)]
#[command(next_help_heading = "Several machines")]
pub struct Machines {
    /// A line HOST or HOST:PORT for each process
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Which of the processes this is, counted from 0 [default: SLURM_PROCID]
    #[arg(long, value_name = "N")]
    process: Option<usize>,
    /// The number of processes. Without --hosts and --process, they are all started on this machine
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    processes: Option<u16>,
    /// A file, the same on each machine, that only you can read [default: ~/.config/pahub/secret, made if absent]
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// Keep each finished level of the search in this folder, and resume from what it holds
    #[arg(long, value_name = "DIR")]
    checkpoint: Option<PathBuf>,
}

/// The processes that this one has started, which do not outlive it.
#[derive(Default)]
struct Children(Vec<Child>);

impl Drop for Children {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| _ = (child.kill(), child.wait()));
    }
}

fn number_in(variable: &str) -> Option<usize> {
    env::var(variable).ok()?.parse().ok()
}

/// Gives the addresses of the tasks, if this is a step of `srun` that has several. A batch script has no list for a step, and is one process.
fn slurm_addresses() -> Outcome<Option<Vec<String>>> {
    let (Ok(nodes), Ok(tasks)) = (env::var("SLURM_STEP_NODELIST"), env::var("SLURM_STEP_TASKS_PER_NODE"))
    else {
        return Ok(None);
    };
    let unreadable =
        || Failure::error(format!("Slurm's nodes `{nodes}` and tasks `{tasks}` do not fit; give --hosts"));
    Ok(Some(hosts_of_slurm(&nodes, &tasks).ok_or_else(unreadable)?).filter(|addresses| addresses.len() > 1))
}

impl Machines {
    /// Gives the session its place among the processes, unless this is an ordinary run.
    pub fn join(&self, session: &mut Session, model: &Path) -> Outcome {
        let checkpoint = self.checkpoint.clone();
        match self.place(session)? {
            Some(_) if is_standard(model) || model.metadata().is_ok_and(|file| !file.is_file()) => {
                return Err(Failure::error("each process reads the model itself, so it must be in a file"));
            }
            Some(place) => session.join(Membership { checkpoint, ..place }),
            None if checkpoint.is_some() || self.processes.is_some() => {
                session.join(Membership { checkpoint, ..Membership::alone() });
            }
            None => {}
        }
        Ok(())
    }

    /// Gives its place among several processes, or none if it is alone.
    fn place(&self, session: &mut Session) -> Outcome<Option<Membership>> {
        let processes = self.processes.map(usize::from);
        let addresses = match (&self.hosts, self.process, processes) {
            (None, None, Some(processes)) => return Ok((processes > 1).then(|| on_this_machine(processes))),
            (None, Some(_), Some(processes)) => on_loopback(processes),
            (None, process, None) => match slurm_addresses()? {
                Some(addresses) => addresses,
                None if process.is_some() => {
                    return Err(Failure::error("--process needs --hosts or --processes"));
                }
                None => return Ok(None),
            },
            (Some(path), ..) => {
                let name = path.display();
                let listed = hosts_of_text(&session.read_lines(path)?);
                let listed =
                    listed.map_err(|(line, cause)| Failure::error(format!("{name}:{line}: {cause}")))?;
                let tasks = number_in("SLURM_NTASKS").filter(|_| self.process.is_none());
                let count = processes.or(tasks).unwrap_or(listed.len());
                let few =
                    || Failure::error(format!("{name}: it has {} hosts for {count} processes", listed.len()));
                listed.get(..count).ok_or_else(few)?.to_vec()
            }
        };
        let process = self.process.or_else(|| number_in("SLURM_PROCID"));
        let process =
            process.ok_or_else(|| Failure::error("--hosts needs --process, to say which of them this is"))?;
        Membership::listed(process, addresses, secret::read(session, self.secret_file.as_deref())?).map(Some)
    }
}

/// The first process starts the others.
fn on_this_machine(processes: usize) -> Membership {
    let process = number_in(LOCAL_PROCESS).unwrap_or(0);
    let connect = move || {
        let connection = if process == 0 { start_others(processes) } else { join_first() };
        connection.map_err(|error| Failure::error(format!("cannot start the processes: {error}")))
    };
    Membership { process, neighbours: processes, checkpoint: None, connect: Box::new(connect) }
}

/// Listens on a port of loopback that the system picks.
fn listen_locally() -> io::Result<(TcpListener, String)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    listener.local_addr().map(|address| (listener, address.to_string()))
}

/// Runs this command again for each other process. Each tells its address, and is told a new secret and all the
/// addresses. That goes through a pipe, since other users can see the arguments of a process.
fn start_others(processes: usize) -> io::Result<Connection> {
    let mut children = Children::default();
    let secret = Secret::random_text()?;
    for process in 1..processes {
        let mut command = Command::new(env::current_exe()?);
        command.args(env::args_os().skip(1)).env(LOCAL_PROCESS, process.to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        children.0.push(leftovers::spawn(&mut command)?);
    }
    let (listener, own) = listen_locally()?;
    let mut addresses = vec![own];
    for output in children.0.iter_mut().filter_map(|child| child.stdout.take()) {
        let address = BufReader::new(output).lines().next().transpose()?;
        let address = address.filter(|address| address.parse::<std::net::SocketAddr>().is_ok());
        addresses.push(address.ok_or_else(|| io::Error::other("one of them could not read its files"))?);
    }
    for mut input in children.0.iter_mut().filter_map(|child| child.stdin.take()) {
        writeln!(input, "{secret}\n{}", addresses.join("\n"))?;
    }
    let door = Some((listener, Secret::new(secret.as_bytes())));
    Ok(Connection { door, addresses, guard: Box::new(children) })
}

fn join_first() -> io::Result<Connection> {
    let (listener, own) = listen_locally()?;
    writeln!(io::stdout(), "{own}")?;
    match &io::stdin().lines().collect::<io::Result<Vec<String>>>()?[..] {
        [secret, addresses @ ..] if addresses.contains(&own) => {
            let door = Some((listener, Secret::new(secret.as_bytes())));
            Ok(Connection { door, addresses: addresses.to_vec(), guard: Box::new(()) })
        }
        _ => Err(io::Error::other("the first has ended")),
    }
}
