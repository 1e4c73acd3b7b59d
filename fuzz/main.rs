//! Feeds mutated files to each reader, and keeps those on which it panics or is slow.
//!
//!     cargo run --profile fuzz -p pahub-fuzz -- --seconds 600 --only pml,aut
//!
//! Most of the time goes to parsers, static checks and translators; now and then a case that is accepted also meets the
//! engine and the emitters. No coverage guides the search. A mutant becomes a seed if it is accepted, or refused in new words.
//! A sound case with a huge search also counts as a hang: see whether `pahub check --timeout` ends it.

mod clock;
mod mutants;
mod readers;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{Seek, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use clap::Parser;
use clock::ProcessorTime;
use fastrand::Rng;
use pahub_source::Sources;
use readers::{MODELS, OTHERS, Readers};

/// A case that takes this long is kept.
const SLOW: Duration = Duration::from_secs(3);
/// A case that takes this long ends the run.
const PATIENCE: Duration = Duration::from_secs(40);
const REPORT_PERIOD: Duration = Duration::from_secs(30);
const LARGEST_SEED: usize = 1 << 15;
const MOST_OFFSPRING: usize = 2000;
/// The engine and the emitters get one part of the time in so many.
const PARTS: u32 = 6;

#[derive(Parser)]
struct Arguments {
    /// Folders of files to start from
    #[arg(default_values = ["corpus", "docs/tutorial", "fuzz/seeds"])]
    folders: Vec<PathBuf>,
    /// The processor time for each extension
    #[arg(long, default_value_t = 600)]
    seconds: u64,
    /// Fuzz only the readers of these extensions
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where the cases are kept. If the process dies, `current.*` there is the cause
    #[arg(long, default_value = "target/cases")]
    output: PathBuf,
}

type Seeds = BTreeMap<String, Vec<Vec<u8>>>;

static STARTED: Mutex<Option<ProcessorTime>> = Mutex::new(None);
static PANICKED_AT: Mutex<String> = Mutex::new(String::new());

fn gather(folder: &Path, seeds: &mut Seeds) -> io::Result<()> {
    let paths: BTreeSet<PathBuf> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    for path in paths {
        let extension = path.extension().unwrap_or_default().to_string_lossy().into_owned();
        let is_read = MODELS.iter().chain(&OTHERS).any(|&known| known == extension);
        if path.is_dir() {
            gather(&path, seeds)?;
        } else if is_read && path.metadata()?.len() <= LARGEST_SEED as u64 {
            seeds.entry(extension).or_default().push(fs::read(&path)?);
        }
    }
    Ok(())
}

/// Seeds in the formats that pahub writes itself, made from those in the others.
fn derive(extension: &str, seeds: &Seeds, scratch: &Path) -> Vec<Vec<u8>> {
    let derive = |language: &str, bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        let mut sources = Sources::default();
        if extension == "pir" {
            let file = sources.add("seed", &text);
            return Some(
                pahub_ir::text::print(&readers::model(language, &mut sources, file, &mut Vec::new())?).into(),
            );
        }
        pahub::Model::from_text(&text, language).ok()?.with_max_states(100).save(scratch).ok()?;
        fs::read(scratch).ok()
    };
    let languages = MODELS.iter().filter(|_| ["pir", "aut", "plts"].contains(&extension));
    let models = languages
        .flat_map(|&language| seeds.get(language).into_iter().flatten().map(move |seed| (language, seed)));
    models
        .filter_map(|(language, seed)| derive(language, seed))
        .filter(|seed| seed.len() <= LARGEST_SEED)
        .collect()
}

/// A message without the names and numbers in it.
fn kind_of(message: &str) -> String {
    message.split('`').step_by(2).flat_map(str::chars).filter(|c| c.is_ascii_lowercase()).take(40).collect()
}

/// The shortest of a few, since short ones are read sooner.
fn choose<'a>(random: &mut Rng, seeds: &'a [Vec<u8>]) -> &'a [u8] {
    let count = random.usize(1..8);
    (0..count)
        .map(|_| &seeds[random.usize(..seeds.len())])
        .min_by_key(|seed| seed.len())
        .expect("there is one")
}

/// Gives the number of places that panicked.
fn fuzz(extension: &str, all: &Seeds, arguments: &Arguments) -> io::Result<usize> {
    let current = arguments.output.join("current").with_extension(extension);
    let seeds = [all.get(extension).cloned().unwrap_or_default(), derive(extension, all, &current)].concat();
    if seeds.is_empty() {
        return Err(io::Error::other(format!("there is no .{extension} file to start from")));
    }
    let readers = Readers::new();
    let mut random = Rng::with_seed(arguments.seed);
    let mut current = fs::File::create(current)?;
    let mut offspring = Vec::new();
    let mut kinds = HashSet::new();
    let mut places = HashSet::new();
    let mut runs = 0u64;
    let mut accepted = 0u64;
    let mut deep = 0u64;
    let mut slow = 0u64;
    let wall = Instant::now();
    let start = ProcessorTime::now();
    let mut reported = wall;
    let mut spent_deep = Duration::ZERO;
    loop {
        let parents = if offspring.is_empty() || random.bool() { &seeds } else { &offspring };
        let own = choose(&mut random, parents);
        let other = choose(&mut random, &seeds);
        let bytes = match extension {
            "plts" => mutants::of_plts(&mut random, own).unwrap_or_default(),
            _ => mutants::of_text(&mut random, own, other),
        };
        current.rewind()?;
        current.write_all(&bytes)?;
        current.set_len(bytes.len() as u64)?;
        let started = ProcessorTime::now();
        *STARTED.lock().expect("no panic holds it") = Some(started);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            let outcome = readers.read(extension, &bytes);
            if outcome.is_ok() && spent_deep * PARTS < start.elapsed() {
                readers::go_on(extension, &bytes);
                (deep, spent_deep) = (deep + 1, spent_deep + started.elapsed());
            }
            outcome
        }));
        let keep = |name: &str, why: &str| {
            let path = arguments.output.join(format!("{name}-{}-{runs}.{extension}", arguments.seed));
            println!("{}: {why}", path.display());
            fs::write(path, &bytes)
        };
        match outcome {
            Err(_) => {
                let place = PANICKED_AT.lock().expect("no panic holds it").clone();
                if places.insert(kind_of(&place) + place.lines().next().unwrap_or_default()) {
                    keep("panic", &place)?;
                }
            }
            Ok(_) if started.elapsed() > SLOW => {
                slow += 1;
                keep("slow", &format!("{:.0?}", started.elapsed()))?;
            }
            Ok(outcome) => {
                accepted += u64::from(outcome.is_ok());
                let is_new = outcome.map_or_else(|message| kinds.insert(kind_of(&message)), |()| true);
                if is_new && bytes.len() < own.len() + 200 {
                    offspring.push(bytes);
                }
                if offspring.len() > MOST_OFFSPRING {
                    offspring.swap_remove(random.usize(..MOST_OFFSPRING));
                }
            }
        }
        runs += 1;
        let is_over = start.elapsed().as_secs() >= arguments.seconds;
        if is_over || reported.elapsed() > REPORT_PERIOD {
            reported = Instant::now();
            println!(
                "{extension}: {} s of processor time in {} s, {runs} mutants of {} files, {accepted} accepted, \
                {deep} taken further, {slow} slow, {} panics",
                start.elapsed().as_secs(),
                wall.elapsed().as_secs(),
                seeds.len(),
                places.len()
            );
        }
        if is_over {
            *STARTED.lock().expect("no panic holds it") = None;
            return Ok(places.len());
        }
    }
}

fn main() -> io::Result<ExitCode> {
    let arguments = Arguments::parse();
    let mut seeds = Seeds::new();
    arguments.folders.iter().try_for_each(|folder| gather(folder, &mut seeds))?;
    fs::create_dir_all(&arguments.output)?;
    panic::set_hook(Box::new(|panic| *PANICKED_AT.lock().expect("no panic holds it") = panic.to_string()));
    let worker = thread::Builder::new().stack_size(64 << 20).spawn(move || {
        let is_chosen =
            |extension: &&str| arguments.only.is_empty() || arguments.only.iter().any(|it| it == extension);
        let chosen = MODELS.into_iter().chain(OTHERS).filter(is_chosen);
        chosen.map(|extension| fuzz(extension, &seeds, &arguments)).sum::<io::Result<usize>>()
    })?;
    while !worker.is_finished() {
        thread::sleep(Duration::from_millis(200));
        if STARTED.lock().expect("no panic holds it").is_some_and(|started| started.elapsed() > PATIENCE) {
            return Err(io::Error::other("the current case hangs"));
        }
    }
    let failed =
        |_| io::Error::other(format!("the fuzzer {}", PANICKED_AT.lock().expect("no panic holds it")));
    Ok(u8::from(worker.join().map_err(failed)?? > 0).into())
}
