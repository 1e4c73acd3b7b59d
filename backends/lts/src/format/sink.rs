//! Output that appears whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::NamedTempFile;

/// The files beside their targets, some of which may be gone.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
const UNPOISONED: &str = "no thread panics with the lock";

/// Where the bytes go.
pub(super) enum Sink {
    /// A file beside the target, which replaces it at the end.
    Beside(NamedTempFile, PathBuf),
    /// Standard output, a pipe or a device.
    Stream(Box<dyn Write + Send>),
}

impl Sink {
    pub(super) fn open(path: Option<&Path>) -> io::Result<Sink> {
        let Some(path) = path else { return Ok(Sink::Stream(Box::new(io::stdout()))) };
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Ok(Sink::Stream(Box::new(File::create(path)?)));
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().unwrap_or(Path::new("."));
        let mut unfinished = UNFINISHED.lock().expect(UNPOISONED);
        let file =
            tempfile::Builder::new().prefix(".pahub-").make_in(folder, |name| File::create_new(name))?;
        unfinished.retain(|path| path.exists());
        unfinished.push(file.path().to_owned());
        Ok(Sink::Beside(file, target))
    }

    pub(super) fn out(&mut self) -> &mut (dyn Write + Send) {
        match self {
            Sink::Beside(file, _) => file.as_file_mut(),
            Sink::Stream(stream) => stream,
        }
    }

    pub(super) fn close(self) -> io::Result<()> {
        match self {
            Sink::Beside(file, target) => Ok(file.persist(target).map(drop)?),
            Sink::Stream(mut stream) => stream.flush(),
        }
    }
}

/// Writes bytes beside a file and then in its place.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut sink = Sink::open(Some(path))?;
    sink.out().write_all(bytes)?;
    sink.close()
}

/// For a process that is about to end without dropping its writers.
pub fn remove_unfinished() {
    UNFINISHED.lock().expect(UNPOISONED).drain(..).for_each(|path| _ = std::fs::remove_file(path));
}

/// The same where this very thread may hold the lock.
pub(crate) fn try_remove_unfinished() {
    if let Ok(paths) = UNFINISHED.try_lock() {
        paths.iter().for_each(|path| _ = std::fs::remove_file(path));
    }
}
