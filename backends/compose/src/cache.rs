//! The results of earlier runs, in files that are named by a hash of all that went into them.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::SystemTime;

use pahub_base::Budget;
use pahub_lts::{Format, Lts, ReadOptions, WriteOptions};

/// 128 bits, so that no two inputs will ever share one.
pub(crate) struct Key([DefaultHasher; 2]);

impl Key {
    pub fn of(describe: impl FnOnce(&mut Key)) -> Key {
        let mut key = Key(Default::default());
        key.0[1].write_u8(1);
        key.add(env!("CARGO_PKG_VERSION"));
        describe(&mut key);
        key
    }

    pub fn add(&mut self, item: impl Hash) {
        self.0.iter_mut().for_each(|hasher| item.hash(hasher));
    }

    pub fn add_lts(&mut self, lts: &Lts) {
        self.add((lts.initial(), lts.state_count(), lts.labels(), lts.labels()[0].text()));
        lts.states().for_each(|state| self.add(lts.outgoing(state)));
    }
}

/// A folder. It only saves time, so a file that cannot be read or written is no error.
#[derive(Clone)]
pub struct Cache(pub PathBuf);

impl Cache {
    fn path(&self, key: &Key) -> PathBuf {
        self.0.join(format!("{:016x}{:016x}.plts", key.0[0].finish(), key.0[1].finish()))
    }

    pub(crate) fn fetch(&self, key: &Key, budget: &Budget) -> Option<Lts> {
        let path = self.path(key);
        _ = File::open(&path).ok()?.set_modified(SystemTime::now());
        Lts::read(Some(&path), &ReadOptions::default(), budget).ok()
    }

    pub(crate) fn keep(&self, key: &Key, lts: &Lts, budget: &Budget) {
        _ = std::fs::create_dir_all(&self.0);
        _ = lts.write(Some(&self.path(key)), Format::Plts, &WriteOptions::default(), budget);
    }

    /// Removes the results that have not been used since then.
    pub fn sweep(&self, since: SystemTime) {
        for entry in std::fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let is_stale = entry.metadata().and_then(|file| file.modified()).is_ok_and(|used| used < since);
            let is_key = |stem: &str| stem.len() == 32 && stem.bytes().all(|digit| digit.is_ascii_hexdigit());
            if is_stale && entry.file_name().to_string_lossy().strip_suffix(".plts").is_some_and(is_key) {
                _ = std::fs::remove_file(entry.path());
            }
        }
    }
}
