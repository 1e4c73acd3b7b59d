//! The few calls to the operating system that have no safe wrapper.
#![allow(unsafe_code)]

/// Whether this process was started with the signal ignored, as `nohup` does.
#[cfg(unix)]
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads the present one.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut present) == 0 && present.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes this process the parent of its descendants when their own parents end, so that it can still find them.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    // SAFETY: it only sets a flag of this process.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong)
    };
}

/// The user with whose rights this process runs.
#[cfg(unix)]
pub fn effective_user() -> u32 {
    // SAFETY: it has no arguments, and cannot fail.
    unsafe { libc::geteuid() }
}
