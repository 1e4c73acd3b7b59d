//! The results as a table, as JSON and as JUnit XML.

use std::fmt::Write;

use pahub_source::text::printable;
use serde::Serialize;

use super::run::{Run, Standing, path_of};
use crate::console::{ChecksJson, Status};

/// From the best to the worst.
const STANDINGS: [(Standing, &str); 5] = [
    (Standing::Same, "ok"),
    (Standing::Blessed, "blessed"),
    (Standing::New, "new"),
    (Standing::Inconclusive, "inconclusive"),
    (Standing::Changed, "changed"),
];
const COLUMNS: [&str; 4] = ["direct", "ir", "lnt", "mcrl2"];
/// At most this many lines of the messages of a command are shown.
const SHOWN_LINES: usize = 12;

impl Run<'_> {
    fn path(&self) -> String {
        path_of(self.suite, self.model)
    }

    fn column(&self) -> &str {
        let targets = self.case.words.iter().map(|word| word.trim_start_matches("--to="));
        targets
            .filter(|_| self.case.is_translation())
            .find(|word| COLUMNS.contains(word))
            .unwrap_or(COLUMNS[0])
    }

    fn change(&self) -> String {
        match self.case.expected {
            Some(expected) => format!("expected {expected}, found {}", self.answer),
            None => format!("found {}", self.answer),
        }
    }
}

fn worst<'r>(runs: impl Iterator<Item = &'r Run<'r>> + Clone) -> &'static str {
    STANDINGS
        .iter()
        .rfind(|(standing, _)| runs.clone().any(|run| run.standing == *standing))
        .map_or("-", |(_, word)| word)
}

fn by_model<'r>(runs: &'r [Run<'r>]) -> impl Iterator<Item = &'r [Run<'r>]> {
    runs.chunk_by(|left, right| std::ptr::eq(left.model, right.model))
}

fn count(runs: &[Run], standing: Standing) -> usize {
    runs.iter().filter(|run| run.standing == standing).count()
}

pub(super) fn text(runs: &[Run]) -> String {
    let width = runs.iter().map(|run| run.path().chars().count()).max().unwrap_or(0);
    let row = |name: &str, cells: [&str; 4]| {
        format!("{name:width$}  {}", cells.map(|cell| format!("{cell:13}")).concat()).trim_end().to_owned()
            + "\n"
    };
    let mut text = row("model", COLUMNS);
    for own in by_model(runs) {
        text += &row(
            &own[0].path(),
            COLUMNS.map(|column| worst(own.iter().filter(move |run| run.column() == column))),
        );
    }
    for run in runs.iter().filter(|run| run.standing != Standing::Same) {
        _ = writeln!(
            text,
            "\n{}: {}: {}\n  {}",
            worst([run].into_iter()),
            run.path(),
            run.case.text,
            run.change()
        );
        if matches!(run.standing, Standing::Changed | Standing::Inconclusive) {
            run.messages.lines().take(SHOWN_LINES).for_each(|line| _ = writeln!(text, "    {line}"));
        }
    }
    for run in runs.iter().filter(|run| !run.warnings.is_empty() && run.standing != Standing::Changed) {
        _ = writeln!(text, "\n{}: {}", run.path(), run.case.text);
        run.warnings.lines().for_each(|line| _ = writeln!(text, "    {line}"));
    }
    let counts = STANDINGS.iter().filter(|(standing, _)| count(runs, *standing) > 0);
    let counts: Vec<String> =
        counts.map(|(standing, word)| format!("{} {word}", count(runs, *standing))).collect();
    let models = by_model(runs).count();
    let noun = if models == 1 { "model" } else { "models" };
    _ = writeln!(text, "\n{models} {noun}, {} checks: {}", runs.len(), counts.join(", "));
    if count(runs, Standing::New) > 0 {
        text += "`--bless` records the new results\n";
    }
    text
}

#[derive(Serialize)]
pub(super) struct RunJson<'r> {
    model: String,
    command: &'r str,
    status: &'static str,
    expected: Option<String>,
    found: String,
    warnings: &'r str,
}

pub(super) fn json<'r>(status: Status, runs: &'r [Run]) -> ChecksJson<RunJson<'r>> {
    let checks = runs.iter().map(|run| RunJson {
        model: run.path(),
        command: &run.case.text,
        status: worst([run].into_iter()),
        expected: run.case.expected.map(|expected| expected.to_string()),
        found: run.answer.to_string(),
        warnings: &run.warnings,
    });
    ChecksJson { verdict: status.word(), checks: checks.collect() }
}

/// XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    quick_xml::escape::escape(printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}

pub(super) fn junit(runs: &[Run]) -> String {
    let totals = |runs: &[Run]| {
        let [failures, errors, skipped] =
            [Standing::Changed, Standing::Inconclusive, Standing::New].map(|it| count(runs, it));
        format!(r#"tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}""#, runs.len())
    };
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"pahub regress\" {}>\n",
        totals(runs)
    );
    for own in by_model(runs) {
        let path = escaped(&own[0].path());
        _ = writeln!(xml, r#"  <testsuite name="{path}" {}>"#, totals(own));
        for run in own {
            let name = escaped(&run.case.text);
            let time = run.time.as_secs_f64();
            let remark = |tag| {
                format!(r#"<{tag} message="{}">{}</{tag}>"#, escaped(&run.change()), escaped(&run.messages))
            };
            let remark = match run.standing {
                Standing::Changed => remark("failure"),
                Standing::Inconclusive => remark("error"),
                Standing::New => remark("skipped"),
                _ if run.warnings.is_empty() => String::new(),
                Standing::Same | Standing::Blessed => {
                    format!("<system-err>{}</system-err>", escaped(&run.warnings))
                }
            };
            _ = writeln!(
                xml,
                r#"    <testcase classname="{path}" name="{name}" time="{time:.3}">{remark}</testcase>"#
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}
