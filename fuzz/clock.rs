//! The processor time of this process. By the wall clock, a busy machine would make sound cases look like hangs.
#![allow(unsafe_code)]

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct ProcessorTime(Duration);

impl ProcessorTime {
    pub fn now() -> ProcessorTime {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call only writes to the struct that it is given.
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
        ProcessorTime(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    pub fn elapsed(self) -> Duration {
        ProcessorTime::now().0.saturating_sub(self.0)
    }
}
