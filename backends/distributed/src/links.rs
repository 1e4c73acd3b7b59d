//! How processes meet, and how they notice that one is lost.
//!
//! Two processes have two connections. Timely gets one. The other carries only signs of life, because a machine that
//! has lost its power or its cable closes nothing.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Condvar, Mutex, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use timely::communication::allocator::zero_copy::stream::Stream;

use crate::secret::{Role, Secret};
use crate::{Done, Trouble};

/// How long a process waits for the others to start.
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(10);
const PULSE: Duration = Duration::from_millis(500);
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const SAME_SECRET: &str = "each needs the same ~/.config/pahub/secret, or the same --secret-file";
const ALIVE: u8 = 0;
const LEAVING: u8 = 1;
const UNPOISONED: &str = "no thread panics with the lock";

/// The processes of a run, as one of them knows them before they meet.
pub struct Cluster {
    /// The listener at this process's own address, and the secret that all must prove. A process that is alone needs neither.
    pub door: Option<(TcpListener, Secret)>,
    pub addresses: Vec<String>,
    pub process: usize,
    /// The most workers that this process wants to run. All run as many as the most modest.
    pub threads: usize,
    /// A hash of the model and the question, on which all processes must agree.
    pub fingerprint: u64,
}

/// Its fields must stay as they are, so that any two versions can tell each other apart. Its numbers have a fixed
/// width, because both ends of the exchange expect a message as long as their own.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Greeting {
    version: [u8; 32],
    #[serde(with = "postcard::fixint::le")]
    fingerprint: u64,
    #[serde(with = "postcard::fixint::le")]
    process: u32,
    #[serde(with = "postcard::fixint::le")]
    processes: u32,
    #[serde(with = "postcard::fixint::le")]
    threads: u32,
    /// Which of the caller's two connections to one process this is.
    connection: u8,
}

/// Workers send numbers as they lie in memory, and hash them as their processor does.
pub(crate) fn version() -> [u8; 32] {
    let order = if cfg!(target_endian = "little") { "" } else { " big-endian" };
    let text = format!("{} {}-bit{order}", env!("CARGO_PKG_VERSION"), usize::BITS);
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(b' '))
}

impl Greeting {
    /// Exchanges greetings. It gives none unless the other process proves the secret.
    fn trade(
        &self,
        stream: &mut TcpStream,
        secret: &Secret,
        role: Role,
        patience: Duration,
    ) -> Option<Greeting> {
        let called = if role == Role::Caller { stream.peer_addr() } else { stream.local_addr() }.ok()?;
        stream.set_nonblocking(false).and(stream.set_nodelay(true)).ok()?;
        stream.set_read_timeout(Some(patience)).ok()?;
        let other = secret.trade(stream, role, called.port(), &postcard::to_allocvec(self).ok()?).ok()?;
        stream.set_read_timeout(None).ok()?;
        postcard::from_bytes(&other).ok()
    }

    fn disagreement(&self, other: &Greeting) -> Option<String> {
        let shown = |version: &[u8]| String::from_utf8_lossy(version).trim().escape_debug().to_string();
        if self.version != other.version {
            Some(format!("runs pahub {}, and this one {}", shown(&other.version), shown(&self.version)))
        } else if self.processes != other.processes {
            Some(format!("expects {} processes, and this one {}", other.processes, self.processes))
        } else {
            (self.fingerprint != other.fingerprint)
                .then(|| "has another model, command or options".to_owned())
        }
    }
}

/// What the threads that listen to the other processes have found.
#[derive(Default)]
pub(crate) struct Watch {
    names: Vec<String>,
    loss: OnceLock<String>,
    /// The processes that have neither said that they are leaving, nor been lost.
    present: Mutex<usize>,
    has_changed: Condvar,
    pulses: Vec<TcpStream>,
}

impl Watch {
    pub fn loss(&self) -> Done {
        self.loss.get().map_or(Ok(()), |loss| Err(Trouble::Error(loss.clone())))
    }

    fn lose(&self, process: usize, error: &io::Error) {
        let cause = match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
                format!("it has been silent for {} s", LONGEST_SILENCE.as_secs())
            }
            _ => "its connection was closed".to_owned(),
        };
        self.loss.get_or_init(|| format!("{} was lost: {cause}", self.names[process]));
    }

    fn listen(&self, process: usize, mut pulse: &TcpStream) {
        let mut sign = [ALIVE];
        let mut outcome = pulse.set_read_timeout(Some(LONGEST_SILENCE));
        while outcome.is_ok() && sign == [ALIVE] {
            outcome = pulse.read_exact(&mut sign);
        }
        outcome.err().inspect(|error| self.lose(process, error));
        *self.present.lock().expect(UNPOISONED) -= 1;
        self.has_changed.notify_all();
    }

    fn signal(&self, sign: u8) {
        self.pulses.iter().for_each(|mut pulse| _ = pulse.write_all(&[sign]));
    }

    /// Waits until the others have heard all that this process has to say, since its end would cut that off.
    pub fn leave(&self) {
        self.signal(LEAVING);
        let present = self.present.lock().expect(UNPOISONED);
        drop(self.has_changed.wait_timeout_while(present, LONGEST_SILENCE / 2, |present| *present > 0));
    }
}

/// A connection for timely, whose threads panic at any failure. Here they report it, and sleep until the process ends.
pub(crate) struct Link(TcpStream, usize, Arc<Watch>);

impl Link {
    fn unless_lost<T>(&self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|error| {
            self.2.lose(self.1, &error);
            loop {
                thread::park();
            }
        })
    }
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            Ok(0) => self.unless_lost(Err(io::ErrorKind::UnexpectedEof.into())),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => self.read(buffer),
            result => self.unless_lost(result),
        }
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.0.write_all(bytes);
        self.unless_lost(result.map(|()| bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Link {
    fn try_clone(&self) -> io::Result<Link> {
        Ok(Link(self.0.try_clone()?, self.1, self.2.clone()))
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.0.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.unless_lost(self.0.shutdown(how))
    }
}

pub(crate) struct Meeting {
    /// The connection to each process but this one.
    pub links: Vec<Option<Link>>,
    pub threads: usize,
    pub watch: Arc<Watch>,
}

type Connections = Vec<(TcpStream, Greeting)>;

impl Cluster {
    fn name(&self, process: usize) -> String {
        format!("process {process} at {}", self.addresses[process])
    }

    fn dial(
        &self,
        process: usize,
        own: &Greeting,
        secret: &Secret,
        deadline: Instant,
    ) -> Done<(TcpStream, Greeting)> {
        let failed = |cause: String| Trouble::Error(format!("{} {cause}", self.name(process)));
        let unknown = |error| failed(format!("cannot be looked up: {error}"));
        let addresses: Vec<_> = self.addresses[process].to_socket_addrs().map_err(unknown)?.collect();
        while Instant::now() < deadline {
            let connect = |address| TcpStream::connect_timeout(address, LONGEST_SILENCE).ok();
            if let Some(mut stream) = addresses.iter().find_map(connect) {
                return match own.trade(&mut stream, secret, Role::Caller, PATIENCE) {
                    Some(other) if other.process as usize == process => Ok((stream, other)),
                    Some(_) => Err(failed("does not answer as that process".to_owned())),
                    None => Err(failed(format!("does not share this one's secret; {SAME_SECRET}"))),
                };
            }
            thread::sleep(RETRY);
        }
        Err(failed(format!("has not started within {} s", PATIENCE.as_secs())))
    }

    /// Each process calls those before it, and is called by those after it.
    fn connect(&self, own: &Greeting) -> Done<Vec<Connections>> {
        let mut all: Vec<Connections> = self.addresses.iter().map(|_| Vec::new()).collect();
        let Some((listener, secret)) = &self.door else { return Ok(all) };
        let deadline = Instant::now() + PATIENCE;
        let differs = |other: &Greeting| other.version != own.version || other.processes != own.processes;
        let refusal = |other: &Greeting| {
            Trouble::Error(format!(
                "process {} {}",
                other.process,
                own.disagreement(other).unwrap_or_default()
            ))
        };
        for (process, connection) in (0..self.process).flat_map(|process| [(process, 0), (process, 1)]) {
            let (stream, other) = self.dial(process, &Greeting { connection, ..*own }, secret, deadline)?;
            if differs(&other) {
                return Err(refusal(&other));
            }
            all[process].push((stream, other));
        }
        listener.set_nonblocking(true).map_err(|error| Trouble::Error(error.to_string()))?;
        let (arrival, arrivals) = mpsc::channel();
        let mut has_refused = false;
        while let Some(missing) = (self.process + 1..all.len()).find(|&process| all[process].len() < 2) {
            if Instant::now() > deadline {
                let name = self.name(missing);
                let seconds = PATIENCE.as_secs();
                let hint = if has_refused {
                    format!(", and a caller lacked the secret; {SAME_SECRET}")
                } else {
                    String::new()
                };
                return Err(Trouble::Error(format!("{name} has not started within {seconds} s{hint}")));
            }
            // Each caller has a thread, so that a stranger who says nothing keeps nobody waiting.
            if let Ok((mut stream, _)) = listener.accept() {
                let own = *own;
                let secret = secret.clone();
                let arrival = arrival.clone();
                _ = thread::Builder::new().spawn(move || {
                    let other = own.trade(&mut stream, &secret, Role::Called, LONGEST_SILENCE);
                    _ = arrival.send(other.map(|other| (stream, other)));
                });
            }
            let Ok(caller) = arrivals.recv_timeout(RETRY / 10) else { continue };
            let Some((stream, other)) = caller else {
                has_refused = true;
                continue;
            };
            match all.get_mut(other.process as usize) {
                _ if differs(&other) => return Err(refusal(&other)),
                Some(known) if known.len() < 2 && other.process > own.process => known.push((stream, other)),
                _ => return Err(Trouble::Error(format!("two processes have the number {}", other.process))),
            }
        }
        Ok(all)
    }

    pub(crate) fn meet(mut self) -> Done<Meeting> {
        let [process, processes, threads] =
            [self.process, self.addresses.len(), self.threads].map(|it| it as u32);
        let own = Greeting {
            version: version(),
            fingerprint: self.fingerprint,
            process,
            processes,
            threads,
            connection: 0,
        };
        // Models are compared only when all have met, so that every process learns of a difference.
        let all = self.connect(&own)?;
        self.door = None;
        let mut threads = self.threads;
        for (_, other) in all.iter().flatten() {
            if let Some(difference) = own.disagreement(other) {
                return Err(Trouble::Error(format!("{} {difference}", self.name(other.process as usize))));
            }
            threads = threads.min(other.threads as usize);
        }
        let mut streams = Vec::new();
        let mut pulses = Vec::new();
        for mut connections in all {
            connections.sort_by_key(|(_, other)| other.connection);
            streams.push(connections.pop().map(|(stream, _)| stream));
            pulses.extend(connections.pop().map(|(stream, _)| stream));
        }
        let names = (0..streams.len()).map(|process| self.name(process)).collect();
        let watch = Arc::new(Watch { names, present: Mutex::new(pulses.len()), pulses, ..Watch::default() });
        for (index, process) in (0..streams.len()).filter(|&process| process != self.process).enumerate() {
            let watch = watch.clone();
            thread::spawn(move || watch.listen(process, &watch.pulses[index]));
        }
        let heart = watch.clone();
        thread::spawn(move || {
            while !heart.pulses.is_empty() {
                heart.signal(ALIVE);
                thread::sleep(PULSE);
            }
        });
        let link =
            |(process, stream): (usize, Option<TcpStream>)| Some(Link(stream?, process, watch.clone()));
        Ok(Meeting { links: streams.into_iter().enumerate().map(link).collect(), threads, watch })
    }
}
