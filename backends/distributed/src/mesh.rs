//! The dataflow by which any worker sends a parcel to any other.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use pahub_base::Budget;
use serde_bytes::ByteBuf;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::allocator::TcpBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::core::input::Handle;
use timely::dataflow::operators::generic::operator::Operator;
use timely::worker::Worker;

use crate::links::{Meeting, Watch};
use crate::{Cluster, Done, Trouble};

/// Values as deep as the parsers allow are compared and dropped by recursion.
const STACK_BYTES: usize = 64 << 20;
/// A worker that waits looks at its limits this often.
const NAP: Duration = Duration::from_millis(50);

/// The worker that it is for, the one that has sent it, and its bytes or else the sender's trouble.
type Parcel = (u32, u32, Done<ByteBuf>);
type Outbox = Handle<u64, CapacityContainerBuilder<Vec<Parcel>>>;

#[derive(Default)]
struct Inbox {
    /// The parcels of each sender, in the order in which they were sent.
    parcels: Vec<VecDeque<Vec<u8>>>,
    trouble: Option<(usize, Trouble)>,
}

/// One worker's end of the dataflow. The workers of a process have consecutive numbers.
pub struct Mesh<'a> {
    pub me: usize,
    pub workers: usize,
    /// Each process has so many workers.
    pub threads: usize,
    pub budget: &'a Budget,
    pub(crate) fingerprint: u64,
    worker: Worker,
    input: Outbox,
    inbox: Rc<RefCell<Inbox>>,
    watch: &'a Watch,
}

impl Mesh<'_> {
    /// Sends a parcel, which leaves with the next [`Self::flush`].
    pub(crate) fn post(&mut self, to: usize, bytes: Vec<u8>) {
        match to == self.me {
            true => self.inbox.borrow_mut().parcels[to].push_back(bytes),
            false => self.input.send((to as u32, self.me as u32, Ok(bytes.into()))),
        }
    }

    pub(crate) fn flush(&mut self) {
        self.input.advance_to(self.input.time() + 1);
        self.worker.step();
    }

    pub(crate) fn receive(&mut self, from: usize) -> Done<Vec<u8>> {
        loop {
            if let Some(bytes) = self.inbox.borrow_mut().parcels[from].pop_front() {
                return Ok(bytes);
            }
            self.told()?;
            self.worker.step_or_park(Some(NAP));
            if self.inbox.borrow().parcels[from].is_empty() {
                self.check()?;
            }
        }
    }

    fn told(&self) -> Done {
        match self.inbox.borrow().trouble.clone() {
            Some((from, Trouble::Error(message))) if from / self.threads != self.me / self.threads => {
                Err(Trouble::Error(format!("{message} (as process {} reports)", from / self.threads)))
            }
            told => told.map_or(Ok(()), |(_, trouble)| Err(trouble)),
        }
    }

    /// Looks at the limits and for a lost process, as a long piece of work should now and then.
    pub(crate) fn check(&mut self) -> Done {
        self.budget.check()?;
        self.watch.loss().or_else(|loss| {
            // It may have said why it left.
            self.worker.step();
            self.told().and(Err(loss))
        })
    }

    /// No worker ends well unless all have done their work.
    fn conclude<T>(mut self, result: Done<T>) -> Done<T> {
        let result = result.and_then(|value| self.share(&()).map(|_| value));
        if let (Err(trouble), Ok(())) = (&result, self.told()) {
            for to in (0..self.workers).filter(|&to| to != self.me) {
                self.input.send((to as u32, self.me as u32, Err(trouble.clone())));
            }
            self.flush();
        }
        // Timely would now close its connections, and the others could not tell that from a loss.
        std::mem::forget(self);
        result
    }
}

fn dataflow(worker: &mut Worker) -> (Outbox, Rc<RefCell<Inbox>>) {
    let inbox =
        Rc::new(RefCell::new(Inbox { parcels: vec![VecDeque::new(); worker.peers()], trouble: None }));
    let mut input = Handle::new();
    let filled = inbox.clone();
    worker.dataflow(|scope| {
        let by_address = Exchange::new(|parcel: &Parcel| parcel.0.into());
        input.to_stream(scope).sink(by_address, "inbox", move |(arrivals, _)| {
            let Inbox { parcels, trouble } = &mut *filled.borrow_mut();
            arrivals.for_each(|_, batch: &mut Vec<Parcel>| {
                for (_, from, contents) in batch.drain(..) {
                    match contents {
                        Ok(bytes) => parcels[from as usize].push_back(bytes.into_vec()),
                        Err(told) => _ = trouble.get_or_insert((from as usize, told)),
                    }
                }
            });
        });
    });
    (input, inbox)
}

impl Cluster {
    /// Meets the other processes, and does the work on each of this one's workers. Gives the result of the first.
    /// The process should end soon after, since threads and connections are left behind.
    pub fn run<T: Send>(self, budget: &Budget, work: impl Fn(&mut Mesh) -> Done<T> + Sync) -> Done<T> {
        let process = self.process;
        let fingerprint = self.fingerprint;
        let hooks = Hooks::default();
        budget.begin("waiting for the other processes");
        let Meeting { links, threads, watch } = self.meet()?;
        let failed = |error| Trouble::Error(format!("cannot start the workers: {error}"));
        let local = ProcessBuilder::new_typed_vector(threads, hooks.refill.clone(), None);
        let (builders, guard) =
            initialize_networking_from_sockets(local, links, process, threads, hooks).map_err(failed)?;
        std::mem::forget(guard);
        let serve = |builder: TcpBuilder| {
            let mut worker =
                Worker::new(Default::default(), Allocator::Tcp(builder.build()), Some(Instant::now()));
            let (input, inbox) = dataflow(&mut worker);
            let me = worker.index();
            let workers = worker.peers();
            let mut mesh =
                Mesh { me, workers, threads, budget, fingerprint, worker, input, inbox, watch: &watch };
            let result = catch_unwind(AssertUnwindSafe(|| work(&mut mesh)));
            mesh.conclude(result.unwrap_or_else(|_| Err(Trouble::Error(format!("worker {me} has crashed")))))
        };
        let results = thread::scope(|scope| {
            let start = |builder| {
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || serve(builder))
            };
            let workers = builders.into_iter().map(start).collect::<Result<Vec<_>, _>>().map_err(failed)?;
            let ends: Vec<_> =
                workers.into_iter().map(|worker| worker.join().expect("it catches panics")).collect();
            ends.into_iter().collect::<Done<Vec<T>>>()
        });
        watch.leave();
        Ok(results?.swap_remove(0))
    }
}
