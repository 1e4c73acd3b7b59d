//! This process's place among those that share a search.

use std::net::TcpListener;
use std::path::PathBuf;

use pahub_distributed::{Secret, on_loopback};

use crate::outcome::{Failure, Outcome};

/// How a process reaches the others.
pub struct Connection {
    /// Where it listens, and the secret that callers must prove. A process that is alone needs neither.
    pub door: Option<(TcpListener, Secret)>,
    /// The addresses of all the processes, in the order of their numbers.
    pub addresses: Vec<String>,
    /// Whatever must last as long as the search does, such as the processes that this one has started.
    pub guard: Box<dyn Send>,
}

/// Every process asks the same question, and the first gives the results.
pub struct Membership {
    /// The number of this process, from 0.
    pub process: usize,
    /// How many of the processes run on this machine, and so share its cores and its memory.
    pub neighbours: usize,
    /// The folder that keeps each finished level of a search.
    pub checkpoint: Option<PathBuf>,
    /// It is called once the model has been read.
    pub connect: Box<dyn Fn() -> Outcome<Connection> + Send + Sync>,
}

impl Membership {
    /// One process by itself, which serves to keep a checkpoint.
    pub fn alone() -> Membership {
        let connect = || Ok(Connection { door: None, addresses: on_loopback(1), guard: Box::new(()) });
        Membership { process: 0, neighbours: 1, checkpoint: None, connect: Box::new(connect) }
    }

    /// One of several processes that were started separately. An address is `HOST:PORT`.
    pub fn listed(process: usize, addresses: Vec<String>, secret: Secret) -> Outcome<Membership> {
        let Some(own) = addresses.get(process).cloned() else {
            let count = addresses.len();
            return Err(Failure::error(format!(
                "there is no process {process} among {count}, counted from 0"
            )));
        };
        let host = |address: &String| address.rsplit_once(':').map(|(host, _)| host.to_owned());
        let neighbours = addresses.iter().filter(|address| host(address) == host(&own)).count();
        let connect = move || {
            let listener = TcpListener::bind(&own)
                .map_err(|error| Failure::error(format!("cannot listen on {own}: {error}")))?;
            let door = Some((listener, secret.clone()));
            Ok(Connection { door, addresses: addresses.clone(), guard: Box::new(()) })
        };
        Ok(Membership { process, neighbours, checkpoint: None, connect: Box::new(connect) })
    }
}

/// The bytes of a secret must be at least so many. Whoever has seen one proof can try all shorter secrets against it.
const SHORTEST_SECRET: usize = 16;

/// The secret by which processes know one another, or else why these bytes are none.
pub fn secret(bytes: &[u8]) -> Result<Secret, String> {
    match bytes.trim_ascii() {
        bytes if bytes.len() >= SHORTEST_SECRET => Ok(Secret::new(bytes)),
        _ => Err(format!("a secret has at least {SHORTEST_SECRET} bytes")),
    }
}
