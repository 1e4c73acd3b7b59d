//! Output that appears whole or not at all.

use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use pahub_source::text::Printable;
use same_file::Handle;
use tempfile::NamedTempFile;

/// The files beside their targets, some of which may be gone.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
const UNPOISONED: &str = "no thread panics with the lock";
/// A chain of symbolic links is followed as far as Linux would follow it.
const MOST_LINKS: usize = 40;

/// Where the bytes go.
pub(super) enum Sink {
    /// A file beside the target, which replaces it at the end.
    Beside(NamedTempFile, PathBuf),
    /// Standard output, a pipe or a device.
    Stream(Box<dyn Write + Send>),
}

/// What a path is to one who writes to it.
enum Place {
    /// A regular file, perhaps behind links, with what is known of the one that is there.
    File(PathBuf, Option<Metadata>),
    /// A pipe, a device, or a descriptor that the shell has opened.
    Stream,
    StandardError,
}

impl Place {
    fn of(path: &Path) -> io::Result<Place> {
        let existing = path.metadata().ok();
        match &existing {
            Some(existing) if existing.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(existing) if !existing.is_file() => return Ok(Place::Stream),
            Some(_)
                if Handle::from_path(path).is_ok_and(|file| Handle::stderr().is_ok_and(|it| it == file)) =>
            {
                return Ok(Place::StandardError);
            }
            _ => {}
        }
        let mut target = path.to_owned();
        for _ in 0..MOST_LINKS {
            if target.starts_with("/dev/fd") || target.starts_with("/proc") {
                return Ok(Place::Stream);
            }
            let Ok(link) = target.read_link() else { break };
            target = target.with_file_name("").join(link);
        }
        // Renaming would replace a file that may not be written, so that is asked first.
        if let Some(existing) = &existing {
            if existing.permissions().readonly() {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
            }
            File::options().append(true).open(&target)?;
        }
        Ok(Place::File(target, existing))
    }
}

/// A new file in the target's folder, with the owner and the mode of the one that it is to replace.
fn beside(target: &Path, existing: Option<&Metadata>) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.write(true).create_new(true);
    // Nobody may open it who could not open the old one.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if existing.is_some() { 0o600 } else { 0o666 });
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut unfinished = UNFINISHED.lock().expect(UNPOISONED);
    let file = tempfile::Builder::new().prefix(".pahub-").make_in(folder, |name| options.open(name))?;
    unfinished.retain(|path| path.exists());
    unfinished.push(file.path().to_owned());
    if let Some(existing) = existing {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only the superuser can give a file away, but others can keep its group.
            _ = fchown(file.as_file(), None, Some(existing.gid()));
            _ = fchown(file.as_file(), Some(existing.uid()), None);
        }
        // A file system without modes refuses this, and has none to keep.
        _ = file.as_file().set_permissions(existing.permissions());
    }
    Ok(file)
}

impl Sink {
    pub(super) fn open(path: Option<&Path>) -> io::Result<Sink> {
        let Some(path) = path else { return Ok(Sink::stream(io::stdout())) };
        Ok(match Place::of(path)? {
            Place::File(target, existing) => Sink::Beside(beside(&target, existing.as_ref())?, target),
            Place::Stream => Sink::stream(File::options().append(true).open(path)?),
            Place::StandardError => Sink::stream(io::stderr()),
        })
    }

    /// A new file that is as private as another one, if that exists.
    pub(super) fn open_like(path: &Path, model: &Path) -> io::Result<Sink> {
        Ok(Sink::Beside(beside(path, model.metadata().ok().as_ref())?, path.to_owned()))
    }

    fn stream(stream: impl Write + IsTerminal + Send + 'static) -> Sink {
        Sink::Stream(if stream.is_terminal() { Box::new(Printable(stream)) } else { Box::new(stream) })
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

/// Writes bytes beside a file and then in its place, or to standard output for `None`.
pub fn write_whole(path: Option<&Path>, bytes: &[u8]) -> io::Result<()> {
    let mut sink = Sink::open(path)?;
    sink.out().write_all(bytes)?;
    sink.close()
}

/// Fails as writing the file would, and changes nothing. A pipe is not opened, since its reader would see its end.
pub fn try_writing(path: &Path) -> io::Result<()> {
    match Place::of(path)? {
        Place::File(target, existing) => beside(&target, existing.as_ref()).map(drop),
        Place::Stream | Place::StandardError => Ok(()),
    }
}

/// Removes the file that writing to this path would replace, and tells whether there was one.
pub fn remove_output(path: &Path) -> io::Result<bool> {
    match Place::of(path)? {
        Place::File(target, Some(_)) => std::fs::remove_file(target).map(|()| true),
        _ => Ok(false),
    }
}

/// Removes the half-written files, when a process is about to end without dropping its writers. No file can be begun afterwards.
pub fn remove_unfinished() {
    let unfinished = UNFINISHED.lock().expect(UNPOISONED);
    unfinished.iter().for_each(|path| _ = std::fs::remove_file(path));
    std::mem::forget(unfinished);
}

/// The same where this very thread may hold the lock.
pub fn try_remove_unfinished() {
    if let Ok(paths) = UNFINISHED.try_lock() {
        paths.iter().for_each(|path| _ = std::fs::remove_file(path));
    }
}
