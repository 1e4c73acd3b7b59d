//! What a worker has learnt in each round, in a file from which a later run takes over.
//!
//! A file is a row of records, each a length, a checksum and its bytes. The first tells whose file it is. Nothing is
//! ever rewritten, so a run that is cut off leaves at worst half a record.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use pahub_base::Budget;
use pahub_search::Tally;
use serde::{Deserialize, Serialize};

use crate::agreement::News;
use crate::collective::{decoded, encoded};
use crate::links::version;
use crate::{Done, Mesh, Trouble};

pub(crate) struct Checkpoint<'a> {
    pub folder: &'a Path,
    /// So many searches of the command have come before this one.
    pub search: usize,
}

/// What a worker has learnt in one round.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    #[serde(with = "serde_bytes")]
    pub states: Vec<u8>,
    pub ends: Vec<u32>,
    pub edges: Vec<(u32, u32)>,
    pub labels: Vec<String>,
    pub tally: Tally,
    pub news: Vec<News>,
    /// It comes last, so that it can be read without the rest.
    pub ends_level: bool,
}

pub(crate) struct Log {
    pub file: BufWriter<File>,
    pub path: PathBuf,
    /// So many labels have been recorded.
    pub labels: usize,
}

impl Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(&(bytes.len() as u64).to_le_bytes())?;
        self.file.write_all(&crc32fast::hash(bytes).to_le_bytes())?;
        self.file.write_all(bytes).and_then(|()| self.file.flush())
    }

    pub fn append(&mut self, entry: &Entry) -> Done {
        self.write(&encoded(entry)).map_err(|error| Trouble::of_file(&self.path, error))
    }
}

/// The next record. There is none at the end, and where a record is cut off or damaged.
fn record(file: &mut impl Read) -> Option<Vec<u8>> {
    let mut length = [0; 8];
    let mut checksum = [0; 4];
    let mut bytes = Vec::new();
    file.read_exact(&mut length).and_then(|()| file.read_exact(&mut checksum)).ok()?;
    file.take(u64::from_le_bytes(length)).read_to_end(&mut bytes).ok()?;
    (!bytes.is_empty() && crc32fast::hash(&bytes).to_le_bytes() == checksum).then_some(bytes)
}

fn name(search: usize, worker: usize) -> String {
    format!("search-{search}.worker-{worker}")
}

impl Checkpoint<'_> {
    /// The levels in a worker's file. None if it has no file, or one that was never begun.
    fn finished_levels(&self, mesh: &mut Mesh, path: &Path, header: &[u8]) -> Done<Option<usize>> {
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => BufReader::new(file.map_err(|error| Trouble::of_file(path, error))?),
        };
        let Some(own) = record(&mut file) else {
            // A run that was cut off as it began has left the start of a record. Anything else is not ours to replace.
            let start = fs::read(path).map_err(|error| Trouble::of_file(path, error))?;
            let length = (header.len() as u64).to_le_bytes();
            return match start.iter().zip(&length).all(|(own, wanted)| own == wanted) {
                true => Ok(None),
                false => Err(Trouble::Error(format!("{}: it is no checkpoint; remove it", path.display()))),
            };
        };
        if own != header {
            let cause = match own.split_last_chunk().zip(header.split_last_chunk::<8>()) {
                Some(((then, workers), (now, _))) if then == now => {
                    format!(
                        "is of {} workers (processes times threads), and this run has {}",
                        u64::from_le_bytes(*workers),
                        mesh.workers
                    )
                }
                _ => "is of another model, command, options or version".to_owned(),
            };
            return Err(Trouble::Error(format!("{}: the checkpoint {cause}", path.display())));
        }
        let mut levels = 0;
        while let Some(bytes) = record(&mut file) {
            levels += usize::from(bytes.ends_with(&[1]));
            mesh.check()?;
        }
        Ok(Some(levels))
    }

    /// Replays the rounds of the levels that all workers have finished, and drops the others.
    pub(crate) fn open(&self, mesh: &mut Mesh, mut replay: impl FnMut(Entry, &Budget) -> Done) -> Done<Log> {
        mesh.budget.begin("reading the checkpoint");
        let path = self.folder.join(name(self.search, mesh.me));
        let header =
            [&version()[..], &mesh.fingerprint.to_le_bytes(), &(mesh.workers as u64).to_le_bytes()].concat();
        let own = self.finished_levels(mesh, &path, &header)?;
        let all = mesh.share(&own)?;
        if own.is_none() && all.iter().any(|&levels| levels > Some(1)) {
            let advice = "the other workers have theirs; bring it here, or empty their folders";
            return Err(Trouble::Error(format!(
                "{}: the checkpoint is missing or damaged; {advice}",
                path.display()
            )));
        }
        // No file is touched unless all are fit.
        mesh.share(&())?;
        let mut levels = all.into_iter().min().flatten().unwrap_or(0);
        let failed = |error| Trouble::of_file(&path, error);
        fs::create_dir_all(self.folder).map_err(failed)?;
        let file = File::options().read(true).append(true).create(true).open(&path).map_err(failed)?;
        let mut reader = BufReader::new(&file);
        let header_read = (levels > 0).then(|| record(&mut reader));
        while levels > 0 {
            let entry: Entry =
                decoded(&record(&mut reader).ok_or_else(|| failed(io::ErrorKind::InvalidData.into()))?);
            levels -= usize::from(entry.ends_level);
            replay(entry, mesh.budget).and_then(|()| mesh.check())?;
        }
        reader.stream_position().and_then(|end| file.set_len(end)).map_err(failed)?;
        let mut log = Log { file: BufWriter::new(file), path: path.clone(), labels: 0 };
        if header_read.is_none() {
            log.write(&header).map_err(failed)?;
        }
        Ok(log)
    }

    /// Removes the files of all searches before this one, once every worker has come this far.
    pub fn remove(&self, mesh: &mut Mesh) -> Done {
        mesh.share(&())?;
        (0..self.search).for_each(|search| _ = fs::remove_file(self.folder.join(name(search, mesh.me))));
        Ok(())
    }
}
