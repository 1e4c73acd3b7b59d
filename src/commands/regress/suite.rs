//! The models of one folder, and the file of their expectations.

use std::path::{Path, PathBuf};

use pahub_library::{Failure, Language, Outcome};
use pahub_source::Sources;

use super::answer::Answer;
use crate::console::Status;

pub const FILE_NAME: &str = "expected.txt";
const HEADER: &str = "pahub regress 1";
const ARROW: &str = " => ";
const COMMANDS: [&str; 5] = ["explore", "reduce", "check", "compare", "translate"];
const CONFIRMATIONS: [&str; 4] = ["peer", "formula", "twin", "unconfirmed"];
const TARGETS: [&str; 3] = ["ir", "lnt", "mcrl2"];
/// What is asked of a model that the file does not list.
const FIRST_QUESTIONS: [&str; 2] = ["reduce -e strong", "check --deadlock"];

pub struct Suite {
    pub folder: PathBuf,
    /// The lines of its file, so that blessing keeps the comments and the order.
    lines: Vec<String>,
    pub models: Vec<Model>,
}

pub struct Model {
    pub file: String,
    /// The flags for every command, such as `--root`.
    pub flags: Vec<String>,
    /// The last line about it, if the file lists it.
    last_line: Option<usize>,
    pub cases: Vec<Case>,
}

pub struct Case {
    /// A command line without the model, as it is written and as words.
    pub text: String,
    pub words: Vec<String>,
    pub expected: Option<Answer>,
    line: Option<usize>,
}

impl Case {
    fn implied(text: &str, expected: Option<Answer>) -> Case {
        Case {
            text: text.to_owned(),
            words: text.split(' ').map(str::to_owned).collect(),
            expected,
            line: None,
        }
    }

    pub fn is_translation(&self) -> bool {
        self.words[0] == "translate"
    }

    /// A crash, or a translation that differs from its source, is never right.
    pub fn can_expect(&self, answer: Answer) -> bool {
        answer != Answer::Crash && !(self.is_translation() && answer == Answer::Status(Status::Violation))
    }

    fn parse(line: &str, number: usize) -> Result<Case, String> {
        let (text, rest) = line.rsplit_once(ARROW).unwrap_or((line, ""));
        let (answer, confirmation) = rest.split_once(';').unwrap_or((rest, ""));
        let case = Case {
            text: text.trim().to_owned(),
            words: words(text)?,
            expected: Answer::parse(answer),
            line: Some(number),
        };
        let is_output = |word: &String| {
            word.starts_with("-o") || word.starts_with("--output") || word.starts_with("--evidence")
        };
        if !case.words.first().is_some_and(|command| COMMANDS.contains(&command.as_str())) {
            Err(format!("a line starts with `model`, `skip` or one of the commands {}", COMMANDS.join(", ")))
        } else if case.words.iter().any(is_output) {
            Err("an expectation cannot write a file".to_owned())
        } else if rest.is_empty() {
            Ok(case)
        } else if case.expected.is_none_or(|expected| !case.can_expect(expected)) {
            Err(format!("`{}` is no result that this command can be expected to give", answer.trim()))
        } else if !CONFIRMATIONS.contains(&confirmation.split(':').next().unwrap_or_default().trim()) {
            Err(format!("after the result and `;`, say how it was confirmed: {}", CONFIRMATIONS.join(", ")))
        } else {
            Ok(case)
        }
    }
}

fn words(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text).ok_or_else(|| "a quote is never closed".to_owned())
}

/// `.xml` is too common, and an LTS is no model: those run only if they are listed.
fn is_model(path: &Path) -> bool {
    Language::of_path(path).is_some_and(|language| language != Language::Lts)
        && path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("xml"))
}

impl Suite {
    /// The suites of a folder and of all the folders in it, in order.
    pub fn all_in(folder: &Path) -> Outcome<Vec<Suite>> {
        let listing = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut entries = listing.map_err(|error| Failure::of_file(folder, error))?;
        entries.retain(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        entries.sort_by_key(|entry| entry.file_name());
        let (folders, files): (Vec<_>, Vec<_>) =
            entries.iter().partition(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        let files = files
            .iter()
            .filter(|file| is_model(&file.path()))
            .map(|file| file.file_name().to_string_lossy().into_owned());
        let mut suites = vec![Suite::read(folder, files.collect())?];
        for inner in folders {
            suites.extend(Suite::all_in(&inner.path())?);
        }
        Ok(suites)
    }

    /// The files that its commands may read, as far as its lines tell.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let words = self.models.iter().flat_map(|model| {
            let arguments = model.cases.iter().flat_map(|case| &case.words).chain(&model.flags);
            arguments
                .map(|word| word.split_once('=').map_or(word.as_str(), |(_, value)| value))
                .chain([&*model.file])
        });
        words.chain([FILE_NAME]).map(|word| self.folder.join(word)).filter(|path| path.is_file())
    }

    fn read(folder: &Path, mut unlisted: Vec<String>) -> Outcome<Suite> {
        let path = folder.join(FILE_NAME);
        let text = match Sources::default().load_lines(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => HEADER.into(),
            text => text.map_err(|error| Failure::of_file(&path, error))?,
        };
        let lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let mut suite = Suite { folder: folder.to_owned(), lines: lines.clone(), models: Vec::new() };
        let failure =
            |number: usize, cause| Failure::error(format!("{}:{}: {cause}", path.display(), number + 1));
        if lines.first().is_none_or(|first| first.trim() != HEADER) {
            return Err(failure(
                0,
                format!("the first line must be `{HEADER}`, the version that this pahub reads"),
            ));
        }
        for (number, line) in lines.iter().enumerate().skip(1) {
            suite.line(line.trim(), number, &mut unlisted).map_err(|cause| failure(number, cause))?;
        }
        suite.models.extend(unlisted.into_iter().map(|file| {
            let cases = FIRST_QUESTIONS.map(|text| Case::implied(text, None)).into();
            Model { file, flags: Vec::new(), last_line: None, cases }
        }));
        for model in suite
            .models
            .iter_mut()
            .filter(|model| Language::of_path(Path::new(&model.file)) != Some(Language::Lts))
        {
            for target in TARGETS {
                let is_stated = |case: &Case| {
                    case.is_translation()
                        && case.words.iter().any(|word| word.trim_start_matches("--to=") == target)
                };
                if !model.cases.iter().any(is_stated) {
                    model.cases.push(Case::implied(
                        &format!("translate --to {target}"),
                        Some(Answer::Status(Status::Success)),
                    ));
                }
            }
        }
        Ok(suite)
    }

    fn line(&mut self, line: &str, number: usize, unlisted: &mut Vec<String>) -> Result<(), String> {
        match line.split_whitespace().next() {
            None => {}
            Some(_) if line.starts_with('#') => {}
            Some(keyword @ ("model" | "skip")) => {
                let words = words(line)?;
                let [_, file, flags @ ..] = &words[..] else {
                    return Err(format!("`{keyword}` needs a file"));
                };
                if !self.folder.join(file).is_file() {
                    return Err(format!("there is no file `{file}`"));
                }
                unlisted.retain(|other| other != file);
                let model = Model {
                    file: file.clone(),
                    flags: flags.to_vec(),
                    last_line: Some(number),
                    cases: Vec::new(),
                };
                self.models.extend((keyword == "model").then_some(model));
            }
            Some(_) => {
                let case = Case::parse(line, number)?;
                let model = self.models.last_mut().ok_or("a line `model FILE` must come first")?;
                model.cases.push(case);
                model.last_line = Some(number);
            }
        }
        Ok(())
    }

    /// Its file with these answers in place of the old ones. A new answer is unconfirmed.
    pub fn blessed<'s>(&'s self, answers: impl Iterator<Item = (&'s Model, &'s Case, Answer)>) -> String {
        let mut lines = self.lines.clone();
        let mut added = None;
        let mut additions = vec![String::new(); lines.len() + 1];
        for (model, case, answer) in answers {
            let line = format!("  {}{ARROW}{answer}; unconfirmed", case.text);
            match (case.line, model.last_line) {
                (Some(own), _) => lines[own] = line,
                (None, Some(last)) => additions[last] += &format!("{line}\n"),
                (None, None) => {
                    if added.replace(&model.file) != Some(&model.file) {
                        additions[lines.len()] +=
                            &format!("\nmodel {}\n", shlex::try_quote(&model.file).unwrap_or_default());
                    }
                    additions[lines.len()] += &format!("{line}\n");
                }
            }
        }
        let lines = lines.iter().map(|line| format!("{line}\n")).chain([String::new()]);
        lines.zip(additions).map(|(line, addition)| line + &addition).collect()
    }
}
