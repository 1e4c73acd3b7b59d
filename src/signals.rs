//! Ctrl-C, SIGTERM and SIGHUP each ask for a tidy end, and none leaves a file or a process behind.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};

/// Sets the flag at each signal. A second Ctrl-C, while the flag is still set, ends the process at once.
#[cfg(unix)]
pub fn listen(interrupt: Arc<AtomicBool>) {
    use std::sync::atomic::Ordering;
    use std::time::Duration;
    use std::{process, thread};

    use signal_hook::consts::SIGHUP;

    use crate::leftovers;
    use crate::os::is_ignored;

    /// A command that has not ended by then is waiting for its user, or for a reader of its output.
    const GRACE: Duration = Duration::from_secs(3);

    // Under `nohup` the user wants the command to outlive its terminal.
    let wanted = [SIGINT, SIGTERM].into_iter().chain(Some(SIGHUP).filter(|&signal| !is_ignored(signal)));
    let Ok(mut signals) = signal_hook::iterator::Signals::new(wanted) else { return };
    _ = thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            if interrupt.swap(true, Ordering::Relaxed) && signal == SIGINT {
                leftovers::remove_all();
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
            leftovers::end_children();
            if signal != SIGINT {
                thread::sleep(GRACE);
                leftovers::remove_all();
                process::exit(3);
            }
        }
    });
}

#[cfg(not(unix))]
pub fn listen(interrupt: Arc<AtomicBool>) {
    for signal in [SIGINT, SIGTERM] {
        _ = signal_hook::flag::register_conditional_default(signal, interrupt.clone());
        _ = signal_hook::flag::register(signal, interrupt.clone());
    }
}
