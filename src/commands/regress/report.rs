//! The results as a table, as JSON and as JUnit XML.

use std::fmt::Write;

use pahub_source::text::printable;
use serde_json::{Value, json};

use super::{Run, Status, path_of};

/// From the best to the worst.
const STATUSES: [(Status, &str); 5] = [
    (Status::Same, "ok"),
    (Status::Blessed, "blessed"),
    (Status::New, "new"),
    (Status::Inconclusive, "inconclusive"),
    (Status::Changed, "changed"),
];
const COLUMNS: [&str; 4] = ["direct", "ir", "lnt", "mcrl2"];
/// Of the messages of a command.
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
    STATUSES
        .iter()
        .rfind(|(status, _)| runs.clone().any(|run| run.status == *status))
        .map_or("-", |(_, word)| word)
}

fn by_model<'r>(runs: &'r [Run<'r>]) -> impl Iterator<Item = &'r [Run<'r>]> {
    runs.chunk_by(|left, right| std::ptr::eq(left.model, right.model))
}

fn count(runs: &[Run], status: Status) -> usize {
    runs.iter().filter(|run| run.status == status).count()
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
    for run in runs.iter().filter(|run| run.status != Status::Same) {
        _ = writeln!(
            text,
            "\n{}: {}: {}\n  {}",
            worst([run].into_iter()),
            run.path(),
            run.case.text,
            run.change()
        );
        if matches!(run.status, Status::Changed | Status::Inconclusive) {
            run.messages.lines().take(SHOWN_LINES).for_each(|line| _ = writeln!(text, "    {line}"));
        }
    }
    for run in runs.iter().filter(|run| !run.warnings.is_empty() && run.status != Status::Changed) {
        _ = writeln!(text, "\n{}: {}", run.path(), run.case.text);
        run.warnings.lines().for_each(|line| _ = writeln!(text, "    {line}"));
    }
    let counts = STATUSES.iter().filter(|(status, _)| count(runs, *status) > 0);
    let counts: Vec<String> =
        counts.map(|(status, word)| format!("{} {word}", count(runs, *status))).collect();
    let models = by_model(runs).count();
    let noun = if models == 1 { "model" } else { "models" };
    _ = writeln!(text, "\n{models} {noun}, {} checks: {}", runs.len(), counts.join(", "));
    if count(runs, Status::New) > 0 {
        text += "`--bless` records the new results\n";
    }
    text
}

pub(super) fn json(runs: &[Run]) -> Value {
    let checks = runs.iter().map(|run| {
        json!({
            "model": run.path(), "command": run.case.text, "status": worst([run].into_iter()),
            "expected": run.case.expected.map(|expected| expected.to_string()), "found": run.answer.to_string(),
            "warnings": run.warnings,
        })
    });
    json!({ "verdict": if count(runs, Status::Changed) == 0 { "holds" } else { "violated" }, "checks": checks.collect::<Vec<_>>() })
}

/// XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    quick_xml::escape::escape(printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}

pub(super) fn junit(runs: &[Run]) -> String {
    let totals = |runs: &[Run]| {
        let [failures, errors, skipped] =
            [Status::Changed, Status::Inconclusive, Status::New].map(|it| count(runs, it));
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
            let remark = match run.status {
                Status::Changed => remark("failure"),
                Status::Inconclusive => remark("error"),
                Status::New => remark("skipped"),
                _ if run.warnings.is_empty() => String::new(),
                Status::Same | Status::Blessed => {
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
