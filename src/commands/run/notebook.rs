//! What a run remembers from statement to statement. It is a file, since each may be a process of its own.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pahub_compose::{Cache, Size};
use pahub_source::Diagnostic;
use serde_json::{Value, json};

use crate::leftovers::Scratch;
use crate::session::{Failure, Outcome, Session, Verdict};

pub struct Notebook {
    pub folder: PathBuf,
    pub cache: Option<Cache>,
    /// Removes the folder at the end of the run.
    _owner: Option<Scratch>,
}

impl Notebook {
    pub fn create(cache: Option<Cache>) -> io::Result<Notebook> {
        let owner = Scratch::new()?;
        File::create_new(owner.path().join("notes"))?;
        Ok(Notebook { folder: std::path::absolute(owner.path())?, cache, _owner: Some(owner) })
    }

    pub fn open(folder: &Path, cache: Option<Cache>) -> Notebook {
        Notebook { folder: folder.to_owned(), cache, _owner: None }
    }

    /// Adds one line, which is an object with one field.
    pub fn note(&self, kind: &str, value: Value) -> Outcome<()> {
        let path = self.folder.join("notes");
        let line = format!("{}\n", json!({ kind: value }));
        let written =
            File::options().append(true).open(&path).and_then(|mut file| file.write_all(line.as_bytes()));
        written.map_err(|error| Failure::of_file(&path, error))
    }

    fn notes(&self) -> Outcome<Vec<Value>> {
        let path = self.folder.join("notes");
        let text = std::fs::read_to_string(&path).map_err(|error| Failure::of_file(&path, error))?;
        Ok(text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    /// The values of the notes of one kind.
    pub fn all(&self, kind: &str) -> Outcome<Vec<Value>> {
        Ok(self.notes()?.iter().filter_map(|note| note.get(kind).cloned()).collect())
    }

    /// Tells the process of one statement which files those before it have read and written.
    pub fn recall_files(&self, session: &Session) -> Outcome<()> {
        let paths =
            |kind| Outcome::Ok(self.all(kind)?.iter().filter_map(Value::as_str).map(PathBuf::from).collect());
        let mut record = session.files.record();
        record.read = paths("read")?;
        record.written = paths("wrote")?;
        record.script_start = self.folder.join("script").metadata().and_then(|file| file.modified()).ok();
        Ok(())
    }

    /// Notes the files that are new among those that this process has read and written. The shell may change its folder.
    pub fn keep_files(&self, session: &Session) -> Outcome<()> {
        let record = session.files.record();
        for (kind, paths) in
            [("read", &*record.read), ("read", session.sources.paths()), ("wrote", &record.written)]
        {
            let known = self.all(kind)?;
            for path in paths.iter().filter_map(|path| std::path::absolute(path).ok()) {
                let path = json!(path.to_string_lossy());
                if !known.contains(&path) {
                    self.note(kind, path)?;
                }
            }
        }
        Ok(())
    }

    /// Whether each expectation was met, since the innermost property that has not ended began.
    pub fn tally(&self) -> Outcome<Vec<bool>> {
        let mut depth = 0;
        let mut met = Vec::new();
        for note in self.notes()?.iter().rev() {
            depth += i32::from(note.get("end").is_some()) - i32::from(note.get("begin").is_some());
            if depth < 0 {
                break;
            }
            met.extend(note["check"]["passed"].as_bool());
        }
        Ok(met)
    }

    /// The files with steps that a guessed interface removed, which no later statement has read.
    pub fn doubtful_files(&self) -> Outcome<Vec<(String, String)>> {
        let mut files: Vec<(String, String)> = Vec::new();
        for note in self.notes()? {
            files.retain(|(file, _)| note["used"] != **file);
            files.extend(serde_json::from_value::<(String, String)>(note["doubtful"].clone()));
        }
        Ok(files)
    }

    pub fn conclude(&self, session: &Session) -> Outcome {
        let notes = self.notes()?;
        let sizes = notes
            .iter()
            .filter_map(|note| serde_json::from_value::<(u64, u64)>(note["largest"].clone()).ok());
        let (states, transitions) = sizes.max().unwrap_or_default();
        if states > 0 {
            session.log(&format!("largest LTS: {}", Size { states, transitions }));
        }
        if let Some((file, steps)) = self.doubtful_files()?.pop() {
            return Err(invalid_interface(&file, &steps).into());
        }
        if self.folder.join("absent").exists() {
            return Err(Failure::error("the script called a program of CADP that is not installed"));
        }
        let checks: Vec<&Value> = notes.iter().filter_map(|note| note.get("check")).collect();
        let holds = checks.iter().all(|check| check["passed"] != false);
        let largest = json!({ "states": states, "transitions": transitions });
        session.answer("", json!({ "verdict": if holds { "holds" } else { "violated" }, "checks": checks, "largest": largest }))?;
        Ok(if holds { Verdict::Holds } else { Verdict::Violated })
    }
}

pub fn invalid_interface(system: &str, steps: &str) -> Diagnostic {
    Diagnostic::error(format!("a user interface is not valid: {system} can take a step that it removed"))
        .with_note(format!("the steps, as they would show there: {steps}"))
}
