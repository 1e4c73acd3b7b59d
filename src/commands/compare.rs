use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use pahub_library::pictures::{self, Section};
use pahub_library::{
    Difference, Equivalence, Input, Language, Mode, Options, Outcome, Preorder, Relation, Session,
    comparison, load, output,
};
use serde::Serialize;

use super::arguments::{Reading, Relabel, equivalence, language, named};
use crate::console::{Console, Ending, Status};

/// Declares the flags that change the labels of one side.
macro_rules! one_side {
    ($name:ident under $heading:literal: $cut:ident, $hide:ident, $hide_all_but:ident, $rename:ident) => {
        #[derive(Args, Clone)]
        #[command(next_help_heading = $heading)]
        struct $name {
            #[arg(long, value_name = "PATTERN")]
            $cut: Vec<String>,
            #[arg(long, value_name = "PATTERN")]
            $hide: Vec<String>,
            #[arg(long, value_name = "PATTERN")]
            $hide_all_but: Vec<String>,
            #[arg(long, value_name = "RULE")]
            $rename: Vec<String>,
        }

        impl $name {
            fn changes(&self, mode: Mode) -> pahub_library::Relabel {
                let $name { $cut: cut, $hide: hide, $hide_all_but: hide_all_but, $rename: rename } =
                    self.clone();
                pahub_library::Relabel { cut, hide, hide_all_but, rename, mode, spelling: None }
            }
        }
    };
}

one_side!(LeftLabels under "Changing the labels of LEFT alone, first":
    left_cut, left_hide, left_hide_all_but, left_rename);
one_side!(RightLabels under "Changing the labels of RIGHT alone, first":
    right_cut, right_hide, right_hide_all_but, right_rename);

#[derive(Args)]
pub struct Arguments {
    /// A model or an LTS file
    left: PathBuf,
    /// Another, in any language
    right: PathBuf,
    /// Check that the two are equivalent in this sense
    #[arg(long, short, default_value = "strong", value_parser = equivalence())]
    equivalence: Equivalence,
    /// Check that RIGHT allows all that LEFT does
    #[arg(long, short, conflicts_with = "equivalence", value_parser = named(Preorder::ALL.map(Preorder::name), Preorder::named))]
    preorder: Option<Preorder>,
    /// The process of RIGHT to start with; --root is for LEFT
    #[arg(long, value_name = "NAME")]
    right_root: Option<String>,
    /// The language of RIGHT; --from is for LEFT, and for a RIGHT whose extension names none
    #[arg(long, value_name = "LANGUAGE", value_parser = language())]
    right_from: Option<Language>,
    /// Also write the verdict and the difference as a page, or as a picture if the name ends in .svg
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    both: Relabel,
    #[command(flatten)]
    left_labels: LeftLabels,
    #[command(flatten)]
    right_labels: RightLabels,
}

/// The result of a comparison, as JSON shows it.
#[derive(Serialize)]
pub struct Comparison<'a> {
    verdict: &'static str,
    relation: &'static str,
    /// It is absent if there is no difference, and null if there is no explanation of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    difference: Option<Option<Explanation<'a>>>,
}

#[derive(Serialize)]
struct Explanation<'a> {
    only: &'static str,
    formula: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<&'a [String]>,
    #[serde(skip)]
    is_weak: bool,
    /// The name of the side that has the trace and satisfies the formula.
    #[serde(skip)]
    name: &'a str,
}

impl<'a> Comparison<'a> {
    /// `names` are those of the left and the right side.
    pub fn new(
        relation: Relation,
        difference: Option<&'a Difference>,
        names: [&'a str; 2],
    ) -> Comparison<'a> {
        let verdicts = match relation {
            Relation::Equivalence(_) => ["equivalent", "different"],
            Relation::Preorder(_) => ["included", "not included"],
        };
        let explained = |difference: &'a Difference| {
            let side = usize::from(!difference.is_of_first);
            Some(Explanation {
                only: ["left", "right"][side],
                formula: difference.formula.as_deref()?,
                trace: difference.trace.as_deref(),
                is_weak: difference.is_weak,
                name: names[side],
            })
        };
        let verdict = verdicts[usize::from(difference.is_some())];
        Comparison { verdict, relation: relation.name(), difference: difference.map(explained) }
    }

    pub fn text(&self) -> String {
        let mut text = format!("{} ({})\n", self.verdict, self.relation);
        match &self.difference {
            None => {}
            Some(None) => text += "no explanation of a printable size was found within the limits\n",
            Some(Some(Explanation { only, name, trace: Some(trace), is_weak, .. })) => {
                let kind = if *is_weak { " of visible actions" } else { "" };
                _ = writeln!(text, "only the {only} side ({name}) has this trace{kind}:");
                (1..).zip(*trace).for_each(|(number, label)| _ = writeln!(text, "{number:>4}. {label}"));
            }
            Some(Some(Explanation { only, name, formula, .. })) => {
                _ = writeln!(text, "this formula holds only on the {only} side ({name}):\n  {formula}");
            }
        }
        text
    }
}

fn read_sides(session: &mut Session, arguments: &Arguments) -> Outcome<[Input; 2]> {
    let both = arguments.both.changes();
    let mut left_labels = arguments.left_labels.changes(both.mode).read(session, "left-")?;
    let mut right_labels = arguments.right_labels.changes(both.mode).read(session, "right-")?;
    let shared = both.read(session, "")?.operations;
    left_labels.operations.extend(shared.clone());
    right_labels.operations.extend(shared);

    let mut reading = arguments.reading.options();
    let mut left = load::read(session, &arguments.left, &reading)?;
    reading.language = arguments.right_from.or(Language::of_path(&arguments.right)).or(reading.language);
    reading.root = arguments.right_root.clone();
    // A process that one root leaves unused may well be the other root, so one file gets one round of warnings.
    let was_quiet = session.is_quiet;
    session.is_quiet |= arguments.left == arguments.right;
    let mut right = load::read(session, &arguments.right, &reading)?;
    session.is_quiet = was_quiet;
    left.relabelling = left_labels;
    right.relabelling = right_labels;
    Ok([left, right])
}

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    arguments.html.iter().try_for_each(|path| output::plan(session, path))?;
    let sides = read_sides(session, arguments)?;
    let relation =
        arguments.preorder.map_or(Relation::Equivalence(arguments.equivalence), Relation::Preorder);
    let options = Options { full_evidence: arguments.html.is_some(), ..Options::default() };
    let difference = comparison::compare(session, sides, relation, &options)?;
    let [left, right] = [&arguments.left, &arguments.right].map(|path| path.display().to_string());
    let result = Comparison::new(relation, difference.as_ref(), [&left, &right]);
    let text = result.text();
    if let Some(path) = &arguments.html {
        let chart =
            difference.as_ref().and_then(|difference| difference.evidence.as_ref()).map(pictures::chart);
        // A chart takes the place of the lines of the trace.
        let remarks = text.lines().skip(1).take(if chart.is_some() { 1 } else { usize::MAX });
        let section = Section {
            heading: result.relation.to_owned(),
            verdict: Some((result.verdict.to_owned(), difference.is_none())),
            remarks: remarks.map(str::to_owned).collect(),
            chart,
            ..Section::default()
        };
        pictures::save(session, path, format!("{left} and {right}"), vec![section])?;
    }
    console.answer(Status::of(difference.is_none()), &text, &result)
}
