//! The file of the secret by which processes that were started separately know one another.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pahub_distributed::Secret;
use pahub_library::{Failure, Outcome, Session, membership};
use pahub_source::Diagnostic;

fn default_path() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("pahub/secret"))
}

/// Processes that share a home may all try at once. The first one's file stands, and it appears whole.
fn create(path: &Path) -> io::Result<()> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", Secret::random_text()?)?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}

#[cfg(unix)]
fn is_private(file: &File) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let file = file.metadata()?;
    Ok(file.mode() & 0o077 == 0 && file.uid() == crate::os::effective_user())
}

#[cfg(not(unix))]
fn is_private(_: &File) -> io::Result<bool> {
    Ok(true)
}

/// Without a name it is the user's own file, which is made if there is none.
pub fn read(session: &Session, named: Option<&Path>) -> Outcome<Secret> {
    let path = named.map(Path::to_owned).or_else(default_path);
    let path = path
        .ok_or_else(|| Failure::error("there is no home folder to keep a secret in; give --secret-file"))?;
    let failed = |error| Failure::of_file(&path, error);
    if named.is_none() && !path.exists() {
        create(&path).map_err(failed)?;
    }
    session.note_read(&path);
    let file = File::open(&path).map_err(failed)?;
    if !is_private(&file).map_err(failed)? {
        let error = Diagnostic::error(format!(
            "{}: a secret must be yours, and closed to all others",
            path.display()
        ));
        return Err(error.with_note("make a new one, and give it `chmod 600`").into());
    }
    let bytes = pahub_source::read_bounded(file).map_err(failed)?;
    membership::secret(&bytes).map_err(|cause| Failure::error(format!("{}: {cause}", path.display())))
}
