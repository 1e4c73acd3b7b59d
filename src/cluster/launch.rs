//! Who takes part in a run, by the flags or by Slurm's variables, and the start of local processes.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use clap::Args;
use pahub_distributed::{Cluster, Secret, hosts_of_slurm, hosts_of_text, on_loopback};

use super::secret;
use crate::leftovers;
use crate::session::{Failure, Outcome, Session};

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
    pub checkpoint: Option<PathBuf>,
}

pub enum Roster {
    /// This process starts the others.
    Leader(usize),
    /// With its number, and that of the processes.
    Local(usize, usize),
    Listed(usize, Vec<String>, Secret),
}

/// The processes that this one has started, which do not outlive it.
#[derive(Default)]
pub struct Children(Vec<Child>);

impl Drop for Children {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| _ = (child.kill(), child.wait()));
    }
}

fn number_in(variable: &str) -> Option<usize> {
    env::var(variable).ok()?.parse().ok()
}

/// Those of a step of `srun` with several tasks. A batch script has no list for a step, and is one process.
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
    /// None for an ordinary run.
    pub fn roster(&self, session: &mut Session) -> Outcome<Option<Roster>> {
        let processes = self.processes.map(usize::from);
        let addresses = match (&self.hosts, self.process, processes) {
            (None, None, Some(processes @ 2..)) if let Some(process) = number_in(LOCAL_PROCESS) => {
                return Ok(Some(Roster::Local(process, processes)));
            }
            (None, None, Some(processes)) => return Ok(Some(Roster::Leader(processes))),
            (None, Some(_), Some(processes)) => on_loopback(processes),
            (None, process, None) => match slurm_addresses()? {
                Some(addresses) => addresses,
                None if process.is_some() => {
                    return Err(Failure::error("--process needs --hosts or --processes"));
                }
                None => return Ok(self.checkpoint.is_some().then_some(Roster::Leader(1))),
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
        match self.process.or_else(|| number_in("SLURM_PROCID")) {
            Some(process) if process < addresses.len() => {
                let secret = secret::read(session, self.secret_file.as_deref())?;
                Ok(Some(Roster::Listed(process, addresses, secret)))
            }
            Some(process) => Err(Failure::error(format!(
                "there is no process {process} among {}, counted from 0",
                addresses.len()
            ))),
            None => Err(Failure::error("--hosts needs --process, to say which of them this is")),
        }
    }
}

/// On a port of loopback that the system picks.
fn listen_locally() -> io::Result<(TcpListener, String)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    listener.local_addr().map(|address| (listener, address.to_string()))
}

/// Where a process listens and what it asks of callers, and the addresses of all.
struct Seat {
    door: Option<(TcpListener, Secret)>,
    addresses: Vec<String>,
}

/// Runs this command again for each other process. Each tells its address, and is told a new secret and all the
/// addresses. That goes through a pipe, since other users can see the arguments of a process.
fn start(processes: usize, children: &mut Children) -> io::Result<Seat> {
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
    Ok(Seat { door: Some((listener, Secret::new(secret.as_bytes()))), addresses })
}

fn join() -> io::Result<Seat> {
    let (listener, own) = listen_locally()?;
    writeln!(io::stdout(), "{own}")?;
    match &io::stdin().lines().collect::<io::Result<Vec<String>>>()?[..] {
        [secret, addresses @ ..] if addresses.contains(&own) => {
            Ok(Seat { door: Some((listener, Secret::new(secret.as_bytes()))), addresses: addresses.to_vec() })
        }
        _ => Err(io::Error::other("the first has ended")),
    }
}

impl Roster {
    /// Whether this process gives the results.
    pub fn is_first(&self) -> bool {
        matches!(self, Roster::Leader(_) | Roster::Listed(0, ..))
    }

    pub fn is_alone(&self) -> bool {
        matches!(self, Roster::Leader(1))
    }

    /// The processes on this machine, which share its cores and its memory.
    pub fn neighbours(&self) -> usize {
        match self {
            Roster::Leader(processes) | Roster::Local(_, processes) => *processes,
            Roster::Listed(process, addresses, _) => {
                let host = |address: &String| address.rsplit_once(':').map(|(host, _)| host.to_owned());
                addresses.iter().filter(|&address| host(address) == host(&addresses[*process])).count()
            }
        }
    }

    pub fn cluster(&self, threads: Option<usize>, fingerprint: u64) -> Outcome<(Cluster, Children)> {
        let mut children = Children::default();
        let failed = |error| Failure::error(format!("cannot start the processes: {error}"));
        let (process, Seat { door, addresses }) = match self {
            Roster::Leader(1) => (0, Seat { door: None, addresses: on_loopback(1) }),
            Roster::Leader(processes) => (0, start(*processes, &mut children).map_err(failed)?),
            Roster::Local(process, _) => (*process, join().map_err(failed)?),
            Roster::Listed(process, addresses, secret) => {
                let own = &addresses[*process];
                let taken = |error| Failure::error(format!("cannot listen on {own}: {error}"));
                let listener = TcpListener::bind(own).map_err(taken)?;
                (*process, Seat { door: Some((listener, secret.clone())), addresses: addresses.clone() })
            }
        };
        let threads = threads.unwrap_or((rayon::current_num_threads() / self.neighbours()).max(1));
        Ok((Cluster { door, addresses, process, threads, fingerprint }, children))
    }
}
