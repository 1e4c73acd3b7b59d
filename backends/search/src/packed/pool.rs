//! Runs the short phases of a round on all threads. A thread that slept between two phases would take longer to
//! wake than the phase takes, so threads wait by spinning for a while.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_micros(500);

/// The threads of the present rayon pool.
#[derive(Default)]
pub(crate) struct Pool {
    /// Until it is set, the calling thread does all the work.
    pub is_awake: bool,
    /// The threads that have been asked to look out for work, and have not given up.
    alert: Arc<AtomicUsize>,
}

impl Pool {
    pub fn size(&self) -> usize {
        if self.is_awake { rayon::current_num_threads() } else { 1 }
    }

    pub fn for_each<T: Send>(&self, items: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
        self.for_each_if(true, items, work);
    }

    /// Other threads help only if there is much to do.
    pub fn for_each_if<T: Send>(&self, is_much: bool, items: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
        if !is_much || items.len() < 2 || self.size() < 2 {
            return items.iter_mut().enumerate().for_each(|(index, item)| work(index, item));
        }
        let [own, others @ ..] = items else { return };
        let pending = &AtomicUsize::new(others.len());
        let work = &work;
        rayon::in_place_scope(|scope| {
            for (index, item) in (1..).zip(others) {
                scope.spawn(move |_| {
                    work(index, item);
                    pending.fetch_sub(1, Ordering::Relaxed);
                });
            }
            self.alert_others();
            work(0, own);
            let start = Instant::now();
            while pending.load(Ordering::Relaxed) > 0 && start.elapsed() < PATIENCE {
                rayon::yield_local();
            }
        });
    }

    fn alert_others(&self) {
        let alert = self.alert.clone();
        let leader = rayon::current_thread_index();
        let others = rayon::current_num_threads() - usize::from(leader.is_some());
        if alert.compare_exchange(0, others, Ordering::Relaxed, Ordering::Relaxed).is_err() {
            return;
        }
        rayon::spawn_broadcast(move |thread| {
            if Some(thread.index()) == leader {
                return;
            }
            let mut last_work = Instant::now();
            while last_work.elapsed() < PATIENCE {
                match rayon::yield_now() {
                    Some(rayon::Yield::Executed) => last_work = Instant::now(),
                    _ => std::thread::yield_now(),
                }
            }
            alert.fetch_sub(1, Ordering::Relaxed);
        });
    }
}
