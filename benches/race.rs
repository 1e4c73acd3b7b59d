//! Races pahub against the tools on PATH. A time is the wall time of whole processes, and memory their peak.

use std::error::Error;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use clap::Parser;
use wait4::Wait4;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Race pahub against mCRL2, Spin, ltsconvert and merc, whichever are on PATH
///
/// An .mcrl2 model is raced against mCRL2, and so is any other with an .mcrl2 twin beside it; a Promela model against
/// Spin's pan; an .aut file against ltsconvert and merc-lts.
#[derive(Parser)]
struct Arguments {
    /// [default: the models in benches/models]
    models: Vec<PathBuf>,
    #[arg(long, default_value = "2")]
    threads: String,
    /// Take the best of so many runs
    #[arg(long, default_value_t = 1)]
    runs: u32,
    #[arg(long, default_value = "--cached --control-flow", allow_hyphen_values = true)]
    lps2lts_flags: String,
    #[arg(long, default_value = "-E -m2000000 -w24", allow_hyphen_values = true)]
    pan_flags: String,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Cost {
    seconds: f64,
    mebibytes: f64,
}

struct Race {
    arguments: Arguments,
    pahub: PathBuf,
    work: tempfile::TempDir,
}

macro_rules! words {
    ($($word:expr),*) => { vec![$(OsStr::new(&$word).to_owned()),*] };
}

type Line = Vec<std::ffi::OsString>;

fn with_flags(mut line: Line, flags: &str) -> Line {
    line.extend(flags.split_whitespace().map(Into::into));
    line
}

fn is_on_path(program: &str) -> bool {
    std::env::var_os("PATH")
        .is_some_and(|path| std::env::split_paths(&path).any(|folder| folder.join(program).is_file()))
}

impl Race {
    fn file(&self, name: &str) -> PathBuf {
        self.work.path().join(name)
    }

    /// Runs commands one after another. The output of the last one is in the file `out`.
    fn run(&self, lines: &[Line]) -> Outcome<Cost> {
        let start = Instant::now();
        let mut peak = 0;
        for line in lines {
            let mut command = Command::new(&line[0]);
            command.args(&line[1..]).current_dir(self.work.path()).stdin(Stdio::null());
            let ended = command
                .stdout(File::create(self.file("out"))?)
                .stderr(File::create(self.file("err"))?)
                .spawn()?
                .wait4()?;
            if !ended.status.success() {
                return Err(format!(
                    "{} failed: {}",
                    line[0].display(),
                    std::fs::read_to_string(self.file("err"))?
                )
                .into());
            }
            peak = ended.rusage.maxrss.max(peak);
        }
        Ok(Cost { seconds: start.elapsed().as_secs_f64(), mebibytes: peak as f64 / f64::from(1 << 20) })
    }

    fn best(&self, lines: &[Line]) -> Outcome<Cost> {
        (1..self.arguments.runs).try_fold(self.run(lines)?, |best, _| {
            self.run(lines).map(|cost| if cost < best { cost } else { best })
        })
    }

    /// Runs pahub and then, if it is there, the peer; gives pahub's count of states in that case.
    fn heat(
        &self,
        title: &str,
        ours: Line,
        peer: &str,
        theirs: impl FnOnce() -> Outcome<Vec<Line>>,
    ) -> Outcome<Option<u64>> {
        let ours =
            self.best(&[
                [words![self.pahub], ours, words!["--json", "--threads", self.arguments.threads]].concat()
            ])?;
        let report: serde_json::Value = serde_json::from_reader(File::open(self.file("out"))?)?;
        print!(
            "{title:36} {:>9} states   pahub {:6.2} s {:5.0} MiB   ",
            report["states"].to_string(),
            ours.seconds,
            ours.mebibytes
        );
        if !is_on_path(peer) {
            println!("{peer} is not on PATH");
            return Ok(None);
        }
        let theirs = self.best(&theirs()?)?;
        let speed = theirs.seconds / ours.seconds;
        let memory = theirs.mebibytes / ours.mebibytes;
        println!(
            "{peer} {:6.2} s {:5.0} MiB   {speed:.1}x the speed, {memory:.1}x less memory",
            theirs.seconds, theirs.mebibytes
        );
        Ok(report["states"].as_u64())
    }

    fn model(&self, model: &Path) -> Outcome<()> {
        let name = model.file_name().unwrap_or_default().to_string_lossy();
        match model.extension().and_then(OsStr::to_str) {
            Some("aut") => ["strong", "branching"]
                .into_iter()
                .try_for_each(|equivalence| self.reducers(&name, model, equivalence)),
            Some("pml" | "pm" | "prm" | "prom" | "promela" | "spin") => self.spin(&name, model),
            _ if !model.with_extension("mcrl2").exists() => {
                Err(format!("{name} has no .mcrl2 twin to race against").into())
            }
            _ => {
                let generate = words!["lps2lts", format!("--threads={}", self.arguments.threads), "m.lps"];
                let lines = vec![
                    words!["mcrl22lps", model.with_extension("mcrl2"), "m.lps"],
                    with_flags(generate, &self.arguments.lps2lts_flags),
                ];
                self.heat(&name, words!["explore", model], "lps2lts", || Ok(lines)).map(drop)
            }
        }
    }

    /// The time of the C compiler is left out.
    fn spin(&self, name: &str, model: &Path) -> Outcome<()> {
        let states = self.heat(name, words!["explore", model, "--exact"], "spin", || {
            let compile = with_flags(words!["cc", "pan.c"], "-O2 -w -DNOREDUCE -DSAFETY -DNOCLAIM -o pan");
            self.run(&[words!["spin", "-o1", "-o2", "-o3", "-a", model], compile])?;
            Ok(vec![with_flags(words![self.file("pan"), "-n", "-c0"], &self.arguments.pan_flags)])
        })?;
        match states {
            Some(states)
                if !std::fs::read_to_string(self.file("out"))?
                    .contains(&format!(" {states} states, stored")) =>
            {
                Err(format!("pan counts other states than pahub in {name}").into())
            }
            _ => Ok(()),
        }
    }

    fn reducers(&self, name: &str, lts: &Path, equivalence: &str) -> Outcome<()> {
        // merc knows the internal action only as `i`.
        self.run(&[words![self.pahub, "explore", lts, "-o", "i.aut", "--write-internal", "i"]])?;
        let by_ltsconvert = if equivalence == "strong" { "-ebisim" } else { "-ebranching-bisim" };
        let peers = [
            ("ltsconvert", words!["ltsconvert", by_ltsconvert, lts, "out.aut"]),
            ("merc-lts", words!["merc-lts", "reduce", format!("{equivalence}-bisim"), "i.aut", "out.aut"]),
        ];
        for (peer, line) in peers {
            let ours = words!["reduce", lts, "-e", equivalence, "-o", "out.aut"];
            let Some(states) = self.heat(&format!("{name} {equivalence}"), ours, peer, || Ok(vec![line]))?
            else {
                continue;
            };
            let header = BufReader::new(File::open(self.file("out.aut"))?)
                .lines()
                .next()
                .transpose()?
                .unwrap_or_default();
            if !header.replace(' ', "").ends_with(&format!(",{states})")) {
                return Err(format!("{peer} gives another quotient of {name}: {header}").into());
            }
        }
        Ok(())
    }
}

fn main() -> Outcome<()> {
    let mut arguments = Arguments::parse();
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut models = std::mem::take(&mut arguments.models);
    if models.is_empty() {
        models =
            std::fs::read_dir(here.join("models"))?.map(|entry| Ok(entry?.path())).collect::<Outcome<_>>()?;
        models.sort();
    }
    if !Command::new(env!("CARGO"))
        .args(["build", "--release", "-p", "pahub", "--bin", "pahub"])
        .current_dir(here)
        .status()?
        .success()
    {
        return Err("pahub does not build".into());
    }
    let pahub = std::env::current_exe()?.with_file_name("../release/pahub");
    let race = Race { arguments, pahub, work: tempfile::tempdir()? };
    models.iter().try_for_each(|model| race.model(&model.canonicalize()?))
}
